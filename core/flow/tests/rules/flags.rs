//! Carries, conditions and masks that are lost, and loops that cannot end.

use crate::fixture::{check, check_both, findings};

#[test]
fn the_low_half_of_an_address_needs_its_carry_taken() {
    let scalar = |code: &str| {
        check_both("lost-carry", "gfx900", &format!("{code}\nglobal_store_dword v0, v1, s[4:5]\ns_endpgm"))
    };
    scalar("s_add_u32 s4, s4, s6 //~");
    scalar("s_sub_u32 s3, s7, s3\ns_subb_u32 s4, 0, s4");
    scalar("s_and_b32 s4, s4, 0xffffff00\ns_add_u32 s4, s4, 16");
    scalar("s_and_b32 s4, s4, 0xffffff00\ns_add_u32 s4, s4, 256 //~");
    scalar("s_sub_u32 s4, s4, s6 //~\ns_sub_u32 s5, s5, 0");
    scalar("s_add_i32 s8, s4, s6 //~\ns_mov_b32 s9, s5\ns_mov_b64 s[4:5], s[8:9]");
    scalar("s_add_u32 s4, s4, s6 //~\ns_add_u32 s7, s7, 1\ns_addc_u32 s5, s5, 0");
    scalar("s_add_u32 s4, s4, s6\ns_mov_b32 s7, 0\ns_addc_u32 s5, s5, 0");
    scalar("s_add_u32 s6, s6, 4\ns_add_u32 s4, s4, s6\ns_branch on\non:\ns_addc_u32 s5, s5, 0");
    let vector =
        |code: &str| check("lost-carry", "gfx900", &format!("{code}\nflat_load_dword v0, v[2:3]\ns_endpgm"));
    vector("v_add_u32 v2, 64, v2 //~");
    vector("v_add_u32 v2, 64, v2 //~\nv_addc_co_u32 v3, vcc, 0, v3, vcc");
    vector("v_add_co_u32 v2, s[0:1], 64, v2 //~\nv_addc_co_u32 v3, vcc, 0, v3, vcc");
    vector("v_add_co_u32 v2, s[0:1], 64, v2\nv_addc_co_u32 v3, vcc, 0, v3, s[0:1]");
    vector("v_add_u32 v2, 64, v2\ns_mov_b64 s[0:1], src_shared_base\nv_mov_b32 v3, s1");
    vector("v_lshl_add_u32 v2, v0, 2, s4 //~");
    vector("v_mad_u32_u24 v2, v0, 4, s4 //~");
    vector("v_add_u32 v2, s4, v0\nv_cmp_lt_u32 vcc, v2, v0\nv_addc_co_u32 v3, vcc, 0, v3, vcc");
    let advancing = "top:\nbuffer_load_dword v1, v0, s[8:11], 0 offen\ns_add_u32 s8, s8, 256 //~\n\
                     s_sub_u32 s2, s2, 1\ns_cbranch_scc0 top\ns_endpgm";
    check("lost-carry", "gfx900", advancing);
    check("lost-carry", "gfx900", "v_add_u32 v0, 4, v0\nglobal_store_dword v0, v1, s[4:5]");
}

#[test]
fn an_access_that_starts_a_block_takes_its_address_from_the_block_before() {
    let code = "v_add_u32 v2, 3, v2
                s_cbranch_scc0 end
                v_add_co_u32 v2, vcc, s4, v0
                v_addc_co_u32 v3, vcc, 0, v3, vcc
                s_cbranch_vccz end
                global_load_dword v2, v[2:3], off
                end:
                s_endpgm";
    check("lost-carry", "gfx900", code);
}

#[test]
fn a_sum_on_one_side_of_an_if_is_no_address_on_the_other() {
    const LOAD: &str = "global_load_dword v1, v[4:5], off";
    let sides = |then: &str, otherwise: &str, after: &str| {
        let source = format!(
            "s_and_saveexec_b64 s[6:7], vcc
             s_xor_b64 s[6:7], exec, s[6:7]
             {then}
             s_andn2_saveexec_b64 s[6:7], s[6:7]
             {otherwise}
             s_or_b64 exec, exec, s[6:7]
             {after}
             s_endpgm"
        );
        check("lost-carry", "gfx900", &source);
    };
    sides("v_add_u32 v4, 3, v4", LOAD, "");
    sides("s_add_i32 s1, s1, 3\nv_mov_b32 v4, s1", LOAD, "");
    sides("v_add_u32 v4, 3, v4 //~", "", LOAD);
    sides("", &format!("v_add_u32 v4, 3, v4 //~\n{LOAD}"), "");
}

#[test]
fn the_carry_of_a_loaded_pointer_reaches_its_high_half() {
    let loaded = |code: &str| {
        check("lost-carry", "gfx900", &format!("s_load_dwordx4 s[4:7], s[0:1], 0\n{code}\ns_endpgm"))
    };
    let scalar = |code: &str| loaded(&format!("{code}\nglobal_store_dword v0, v1, s[4:5]"));
    scalar("s_add_u32 s4, s4, s6\ns_subb_u32 s5, s5, 0 //~");
    scalar("s_sub_u32 s4, s4, s6\ns_addc_u32 s5, s5, 0 //~");
    scalar("s_sub_u32 s4, s4, s6\ns_subb_u32 s5, s5, 0");
    scalar("s_add_u32 s4, s4, s6\ns_addc_u32 s7, s7, 0 //~");
    scalar("s_add_u32 s4, s4, s6 //~\ns_add_u32 s4, s4, s7\ns_addc_u32 s5, s5, 0");
    scalar("s_add_u32 s6, s6, 4\ns_add_u32 s4, s4, s6\ns_addc_u32 s5, s5, 0");
    let by_lane = "v_mov_b32 v3, s5\nv_add_co_u32 v2, vcc, s4, v0\nv_addc_co_u32 v3, vcc, 0, v3, vcc\n\
                   flat_store_dword v[2:3], v0";
    loaded(&format!("s_add_u32 s4, s4, s6 //~\n{by_lane}"));
    loaded(&format!("s_add_u32 s4, s4, s6\ns_addc_u32 s5, s5, 0\n{by_lane}"));
}

#[test]
fn a_carry_in_comes_from_a_sum_or_a_test() {
    let lost = |code: &str| check_both("lost-carry", "gfx900", &format!("{code}\ns_endpgm"));
    lost("s_add_u32 s4, s4, s6\ns_and_b32 s7, s2, 3 //~\ns_addc_u32 s5, s5, 0");
    lost("s_sub_u32 s4, s4, s6\ns_cmp_eq_u32 s7, 3 //~\ns_subb_u32 s5, s5, 0");
    lost("s_add_i32 s4, s4, s6\ns_addc_u32 s5, s5, 0 //~");
    lost("s_lshl_b32 s4, s4, 1\ns_addc_u32 s5, s5, s5 //~");
    lost("s_cmp_eq_u32 s7, 3\ns_addc_u32 s5, s5, 0");
    lost("s_add_u32 s4, s4, s6\ns_bitcmp0_b32 s2, 3\ns_addc_u32 s5, s9, 0");
    lost("s_add_u32 s4, s4, s6\ns_addc_u32 s5, s5, 0\ns_addc_u32 s6, s6, 0");
    check(
        "lost-carry",
        "gfx803",
        "v_add_u32 v2, vcc, 1, v2\nv_cmp_eq_u32 vcc, 0, v0\nv_addc_u32 v3, vcc, 0, v3, vcc",
    );
}

#[test]
fn a_comparison_must_last_until_its_reader() {
    let lost = |code: &str| check_both("lost-condition", "gfx900", &format!("{code}\nend:\ns_endpgm"));
    lost("s_cmp_eq_u32 s0, 1\ns_and_b32 s2, s2, 3 //~\ns_cselect_b32 s3, 1, 2");
    lost("s_cmp_eq_u32 s0, 1\ns_add_u32 s4, s4, 8 //~\ns_addc_u32 s5, s5, 0\ns_cbranch_scc1 end");
    lost("s_cmp_eq_u32 s0, 1\ns_cbranch_execz end\ns_lshl_b32 s2, s2, 1 //~\ns_cbranch_scc1 end");
    lost("s_cmp_eq_u32 s0, 1\ns_mul_i32 s2, s2, 3\ns_cbranch_scc1 end");
    lost("s_cmp_eq_u32 s0, 1\ns_cselect_b32 s3, 1, 2\ns_sub_u32 s2, s2, 1\ns_cbranch_scc1 end");
    lost("s_cmp_eq_u32 s0, 1\ns_add_u32 s4, s4, 8\ns_cmp_eq_u32 s4, 64\ns_cbranch_scc1 end");
    lost("v_cmp_eq_u32 vcc, 0, v0\nv_add_co_u32 v1, vcc, 4, v1 //~\nv_cndmask_b32 v2, v3, v4, vcc");
    lost("v_cmp_eq_u32 s[0:1], 0, v0\nv_add_co_u32 v1, vcc, 4, v1\nv_cndmask_b32 v2, v3, v4, s[0:1]");
    lost("v_cmp_eq_u32 s[0:1], 0, v0\nv_add_co_u32 v1, s[0:1], 4, v1 //~\nv_cndmask_b32 v2, v3, v4, s[0:1]");
    lost("v_cmp_eq_u32 s[0:1], 0, v0\ns_mov_b64 s[0:1], exec\nv_cndmask_b32 v2, v3, v4, s[0:1]");
    let clamp = ".macro clamp\ns_cmp_lt_u32 s2, 9 //~\ns_cselect_b32 s2, s2, 9\n.endm";
    check(
        "lost-condition",
        "gfx900",
        &format!("{clamp}\ns_cmp_eq_u32 s0, 1\nclamp\ns_cbranch_scc1 end\nend:\ns_endpgm"),
    );
}

#[test]
fn both_halves_of_exec_are_restored() {
    let store = "global_store_dword v0, v1, s[0:1]";
    let masked = |before: &str, after: &str| {
        check("exec-not-restored", "gfx900", &format!("{before}\n{store}\n{after}\n{store}\ns_endpgm"));
    };
    masked("s_and_saveexec_b64 s[2:3], vcc", "s_mov_b32 exec_lo, s2 //~");
    masked("v_cmpx_eq_u32 vcc, 0, v0", "s_mov_b32 exec_lo, -1 //~");
    masked("v_cmpx_eq_u32 vcc, 0, v0", "s_mov_b32 exec_lo, -1\ns_mov_b32 exec_hi, -1");
    masked("s_mov_b64 exec, 1", "s_mov_b32 exec_lo, 0\ns_mov_b32 exec_hi, -1");
    masked("s_mov_b64 exec, -1\ns_mov_b32 exec_hi, 0", "s_mov_b32 exec_hi, -1");
    let narrow = "v_cmpx_eq_u32 0, v0\nglobal_store_b32 v0, v1, s[0:1]\ns_mov_b32 exec_lo, -1 //~\ns_barrier";
    check("exec-not-restored", "gfx1100/64", narrow);
    check("exec-not-restored", "gfx1100", &narrow.replace("//~", ""));
}

#[test]
fn a_saved_mask_is_used_unless_the_lanes_leave_for_good() {
    let saved = |mark: &str, rest: &str| {
        let code = format!("s_and_saveexec_b64 s[2:3], vcc {mark}\n{rest}\ns_endpgm");
        check_both("exec-not-restored", "gfx900", &code);
    };
    saved("//~", "ds_write_b32 v0, v1\ns_barrier\nds_read_b32 v1, v0");
    saved("//~", "s_cbranch_execz join\nv_mov_b32 v1, 0\njoin:\ns_nop 0\nds_write_b32 v0, v1");
    saved("", "s_cbranch_execz end\nds_write_b32 v0, v1\ns_barrier\nend:");
    saved("", "ds_write_b32 v0, v1");
    let (skip, restore) = ("s_cbranch_execz join\nv_mov_b32 v1, 0", "s_mov_b64 exec, s[2:3]");
    saved("//~", &format!("{skip}\n{restore}\njoin:\nds_write_b32 v0, v1"));
    saved("", &format!("{skip}\njoin:\n{restore}\nds_write_b32 v0, v1"));
    saved("", &format!("{skip}\n{restore}\njoin:\ns_barrier"));
    saved("", "ds_write_b32 v0, v1\ns_mov_b64 exec, -1\ns_barrier");
}

#[test]
fn a_loop_changes_what_its_exit_tests() {
    let looping = |body: &str| {
        check_both("endless-loop", "gfx900", &format!("top:\nds_write_b32 v0, v1\n{body}\nend:\ns_endpgm"));
    };
    looping("s_add_u32 s5, s5, 1\ns_cmp_lt_u32 s4, 16\ns_cbranch_scc1 top //~");
    looping("s_sub_u32 s5, s4, 1\ns_cbranch_scc1 end //~\ns_branch top");
    looping("v_cmp_lt_u32 vcc, v0, v2\ns_cbranch_vccnz top //~");
    looping("s_cbranch_execnz top //~");
    looping("s_branch top //~");
    looping("v_cmpx_lt_u32 vcc, v0, v2\ns_cbranch_execnz top //~");
    looping("v_cmp_lt_u32 vcc, v0, v2\ns_and_b64 exec, exec, vcc\ns_cbranch_execnz top //~");
    looping("v_cmp_ge_u32 vcc, v0, v2\ns_andn2_b64 exec, exec, vcc\ns_cbranch_execz end //~\ns_branch top");
    looping("v_readfirstlane_b32 s4, v0\nv_cmpx_ne_u32 vcc, s4, v0\ns_cbranch_execnz top");
    looping("v_cmp_lt_u32 vcc, v0, v2\ns_andn2_b64 exec, vcc, exec\ns_cbranch_execnz top");
    looping("s_sub_u32 s4, s4, 1\ns_cbranch_scc0 top");
    looping("v_add_u32 v0, 4, v0\nv_cmpx_lt_u32 vcc, v0, v2\ns_cbranch_execnz top");
    looping("s_load_dword s4, s[0:1], 0\ns_waitcnt lgkmcnt(0)\ns_cmp_eq_u32 s4, 0\ns_cbranch_scc1 top");
    looping("s_cmp_eq_u32 s4, 0\ns_mov_b32 s4, 1\ns_cbranch_scc1 top");
    looping("s_cmp_eq_u32 0, 1\ns_cbranch_scc1 top");
    check("endless-loop", "gfx900", "halt:\ns_sleep 1\ns_branch halt");
}

#[test]
fn an_endless_loop_is_found_past_long_loops_or_said_to_be_unchecked() {
    let source = |count: usize, mark: &str| {
        let long = "s_mov_b32 s6, 0\n1:\ns_add_u32 s6, s6, 1\ns_cmp_lt_u32 s6, 9999\ns_cbranch_scc1 1b\n"
            .repeat(count);
        format!("{long}top:\nds_write_b32 v0, v1\ns_cmp_lt_u32 s4, 16\ns_cbranch_scc1 top{mark}\ns_endpgm")
    };
    check("endless-loop", "gfx900", &source(8, " //~"));
    let is_unchecked = |count| {
        findings("gfx900", &source(count, "")).iter().any(|found| found.code.name() == "incomplete-analysis")
    };
    assert_eq!([is_unchecked(8), is_unchecked(20)], [false, true]);
}

#[test]
fn a_loop_that_polls_lds_direct_can_end() {
    let polling = |source: &str, mark: &str| {
        let code = format!(
            "top:\nv_add_f32 v1, v2, v1\nv_cmp_eq_u32 vcc, {source}, v0\ns_cbranch_vccz top{mark}\ns_endpgm"
        );
        check("endless-loop", "gfx900", &code);
    };
    polling("src_lds_direct", "");
    polling("m0", " //~");
}

#[test]
fn a_barrier_just_before_the_end_needs_no_lanes() {
    let masked = |mark: &str, rest: &str| {
        let code =
            format!("s_and_saveexec_b64 s[2:3], vcc{mark}\nds_write_b32 v0, v1\ns_barrier\n{rest}s_endpgm");
        check("exec-not-restored", "gfx900", &code);
    };
    masked("", "");
    masked(" //~", "ds_read_b32 v1, v0\n");
}
