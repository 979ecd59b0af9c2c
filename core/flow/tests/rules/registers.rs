use crate::fixture::{check, kernel};

#[test]
fn a_register_is_unwritten_if_no_path_and_no_preload_writes_it() {
    let code = "
        s_add_u32 s8, s1, s2
        s_add_u32 s8, s3, 1 //~
        s_add_u32 s9, s3, 2
        s_cbranch_scc0 join
        v_mov_b32 v1, 0
    join:
        v_xor_b32 v2, v2, v2
        v_add_f32 v0, v1, v2
        flat_store_dword v[2:3], v0 //~
        s_swappc_b64 s[30:31], s[0:1]
        v_add_f32 v0, v9, v9
        s_endpgm";
    check("unwritten-register", "gfx900", &kernel(code, &["user_sgpr_kernarg_segment_ptr 1"]));
}

#[test]
fn a_write_under_a_partial_exec_keeps_the_other_lanes() {
    let code = "
        v_mov_b32 v1, 0
        v_mov_b32 v2, 0 //~ hint
        v_mov_b32 v3, 0
        v_mov_b32 v4, 0 //~ hint
        v_cmp_eq_u32 vcc, 0, v0
        s_and_saveexec_b64 s[2:3], vcc
        v_mov_b32 v2, 1
        v_mov_b32 v3, 1
        v_mov_b32_dpp v5, v3 row_shr:1
        v_add_f32 v1, v2, v5
        s_or_b64 exec, exec, s[2:3]
        v_mov_b32 v4, 1
        ds_write_b32 v4, v1
        s_endpgm";
    check("dead-write", "gfx900", &kernel(code, &[]));
}

#[test]
fn exec_is_full_again_from_registers_that_hold_all_ones() {
    let source = |high: &str, mark: &str| {
        let code = format!(
            "v_mov_b32 v1, 0 {mark}
             s_mov_b32 s2, -1
             s_mov_b32 s3, {high}
             s_mov_b64 exec, s[2:3]
             v_mov_b32 v1, 1
             s_mov_b64 exec, -1
             ds_write_b32 v0, v1
             s_endpgm"
        );
        check("dead-write", "gfx900", &kernel(&code, &[]));
    };
    source("-1", "//~ hint");
    source("1", "");
    source("-1\ns_movreld_b32 s0, 1", "");
}

#[test]
fn loops_returns_and_indexes_keep_values_alive() {
    check("dead-write", "gfx900", "top:\nds_write_b32 v0, v1\nv_mov_b32 v1, 0\ns_cbranch_scc0 top\ns_endpgm");
    check("dead-write", "gfx900", "v_mov_b32 v0, 0\ns_setpc_b64 s[30:31]");
    check("dead-write", "gfx803", "v_mov_b32 v5, 0\nv_movrels_b32 v1, v4\nds_write_b32 v0, v1\ns_endpgm");
}

#[test]
fn names_may_share_a_register_while_their_lives_do_not_overlap() {
    let source = "
        v_a = 1
        v_b = 1
        v_mov_b32 v[v_a], 0
        ds_write_b32 v0, v[v_a]
        v_mov_b32 v[v_a], 1
        v_mov_b32 v[v_b], 2
        ds_write_b32 v0, v[v_b]
        v_mov_b32 v[v_a], 3
        v_mov_b32 v[v_b], 4 //~
        v_add_f32 v2, v[v_a], v0
        s_endpgm";
    check("register-clash", "gfx900", source);
}

#[test]
fn only_a_name_that_mostly_numbers_a_register_needs_its_brackets() {
    let source = "
        v_base = 4
        stride = 8
        v_mov_b32 v[v_base], stride
        v_mov_b32 v[v_base+stride], 0
        s_mov_b32 m0, v_base
        v_add_u32 v0, v_base+1, v0 //~ v[v_base+1]";
    check("register-as-constant", "gfx900", source);
}

#[test]
fn code_is_unreachable_only_if_every_jump_is_known() {
    let code = |jump, mark| kernel(&format!("{jump}\ns_nop 0\ns_setprio 1 {mark}\nend:\ns_endpgm"), &[]);
    check("unreachable", "gfx900", &code("s_branch end", "//~ hint"));
    check("unreachable", "gfx900", &code("s_setpc_b64 s[0:1]", ""));
}

#[test]
fn every_path_must_end() {
    check("missing-end", "gfx900", &kernel("s_cbranch_scc0 out\ns_endpgm\nout:\ns_setprio 1 //~", &[]));
    check("missing-end", "gfx900", &kernel("top:\ns_branch top", &[]));
}
