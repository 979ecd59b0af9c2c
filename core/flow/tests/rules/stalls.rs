//! The allocator weighs the waits that its choices cause.

use gcnls_isa::Bank;

use crate::fixture::completed;
use crate::variables::{extent, listing};

/// The VALU reads `scale`, which dies just before `i` is born.
fn counting(fields: &str) -> String {
    format!(
        ".autowait\n.regvar n:s, scale:s, i:s, sum:v\nk:\ns_load_b32 n, s[0:1], 0\ns_load_b32 scale, s[0:1], 4\n\
         v_mul_lo_u32 sum, scale, v0\ns_mov_b32 i, 0\ntop: v_add_f32 sum, sum, sum\ns_add_u32 i, i, 1\ns_cmp_lt_u32 i, n\n\
         s_cbranch_scc1 top\nds_store_b32 sum, sum\ns_endpgm\n.rodata\n.amdhsa_kernel k\n{fields}\n.end_amdhsa_kernel"
    )
}

/// The lines from `top:` to the branch back that start with `prefix`.
#[track_caller]
fn in_loop(target: &str, source: &str, prefix: &str) -> usize {
    let listing = listing(target, source);
    let body = listing.split_once("top: ").unwrap().1.split_once(" top").unwrap().0;
    body.split("; ").filter(|line| line.starts_with(prefix)).count()
}

#[test]
fn a_counter_keeps_out_of_a_pair_that_the_valu_has_read() {
    for fields in ["", ".amdhsa_next_free_sgpr .amdgcn.next_free_sgpr", ".amdhsa_next_free_sgpr 4"] {
        assert_eq!(in_loop("gfx1201", &counting(fields), "s_wait_alu"), 0, "{fields}");
    }
}

/// All three values live together, and the VALU reads one of them, so in three registers one counter shares its pair.
fn crowded(fields: &str) -> String {
    format!(
        ".autowait\n.regvar scale:s, cold:s, hot:s\nk:\ns_mov_b32 hot, 0\ns_mov_b32 scale, 3\ns_mov_b32 cold, 0\nouter:\n\
         top: v_mul_lo_u32 v0, scale, v0\ns_add_u32 hot, hot, 1\ns_bitcmp1_b32 hot, 0\ns_cbranch_scc1 top\n\
         s_add_u32 cold, cold, 1\ns_cmp_lt_u32 cold, 9\ns_cbranch_scc1 outer\ns_endpgm\n\
         .rodata\n.amdhsa_kernel k\n{fields}\n.end_amdhsa_kernel"
    )
}

#[test]
fn within_a_budget_the_outer_loop_gets_the_waits() {
    let tight = crowded(".amdhsa_next_free_sgpr 3");
    assert_eq!(in_loop("gfx1201", &tight, "s_wait_alu"), 0);
    assert_eq!(extent(&completed("gfx1201", &tight), Bank::Sgpr), 3);
}

#[test]
fn more_sgprs_are_taken_only_where_they_are_free_and_help() {
    let code = ".autowait\n.regvar scale:s, i:s\nk:\ns_mov_b32 scale, 3\ns_mov_b32 i, 0\ntop: v_mul_lo_u32 v0, scale, v0\n\
                s_add_u32 i, i, 1\ns_cmp_lt_u32 i, 9\ns_cbranch_scc1 top\n";
    let sgprs = |end: &str| extent(&completed("gfx1201", &format!("{code}{end}")), Bank::Sgpr);
    assert_eq!(extent(&completed("gfx1100", &format!("{code}s_endpgm")), Bank::Sgpr), 2);
    assert_eq!(sgprs("s_endpgm\n.rodata\n.amdhsa_kernel k\n.end_amdhsa_kernel"), 3);
    assert_eq!(sgprs("s_endpgm\n.rodata\n.amdhsa_kernel k\n.amdhsa_next_free_sgpr 2\n.end_amdhsa_kernel"), 2);
    assert_eq!(sgprs(".globl k\n.cf_ret\ns_setpc_b64 ttmp[0:1]"), 2);
}

#[test]
fn a_value_keeps_out_of_a_register_that_the_last_turn_still_stores_from() {
    let source = ".autowait\n.regvar quad:v:4, t:v:2, at:v, wide:v:8\nds_read_b128 wide[0:3], v0\nds_read_b128 wide[4:7], v0\n\
                  ds_write_b128 wide[0], wide[4:7]\nds_write_b128 wide[0], wide[0:3]\nv_mov_b32 at, 0\n\
                  top: v_mov_b64 t, 1\nds_write_b64 at, t\n.rept 30\nv_add_u32 at, 1, at\n.endr\nds_read_b128 quad, at\n\
                  global_store_dwordx4 at, quad, s[0:1]\ns_cbranch_scc1 top\ns_endpgm";
    assert_eq!(in_loop("gfx942:xnack-", source, "s_nop"), 0);
}
