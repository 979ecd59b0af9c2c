//! `missing-wait` on paths that the values of the branch conditions rule out, each beside a twin that can run.

use crate::fixture::{check, check_both, findings, kernel};

const LDS: &str = "//~ s_waitcnt lgkmcnt(0)";

fn lines(text: &str) -> String {
    text.replace(" | ", "\n")
}

/// A kernel with one pointer among its arguments, and this said of its work-groups.
fn described(code: &str, size: &str) -> String {
    let kernel = kernel(&lines(code), &["user_sgpr_kernarg_segment_ptr 1"]);
    format!(
        "{kernel}.amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.kernels:
  - {{ .name: k, .symbol: k.kd, .wavefront_size: 64, {size}, .kernarg_segment_size: 16,
      .kernarg_segment_align: 8, .sgpr_count: 32, .vgpr_count: 16, .group_segment_fixed_size: 0,
      .private_segment_fixed_size: 0, .args: [{{ .offset: 0, .size: 8, .value_kind: global_buffer }},
      {{ .offset: 8, .size: 8, .value_kind: by_value }}] }}
.end_amdgpu_metadata"
    )
}

#[test]
fn a_loop_of_even_length_does_not_end_halfway() {
    let source = |before: &str, step: &str, mark: &str| {
        lines(&format!(
            "{before}
         again:
             ds_read_b32 v1, v0 | {step} | s_cbranch_scc0 done
             s_waitcnt lgkmcnt(0) | {step} | s_cbranch_scc1 again
         done:
             v_mov_b32 v2, v1 {mark}
         end:
             s_endpgm"
        ))
    };
    let to_zero = "s_sub_u32 s4, s4, 1 | s_cmp_lg_u32 s4, 0";
    let while_positive = "s_add_i32 s4, s4, -1 | s_cmp_gt_i32 s4, 0";
    let upwards = "s_addk_i32 s5, 16 | s_cmp_lt_i32 s5, s4";
    let guard = "s_cmp_le_i32 s4, 0 | s_cbranch_scc1 end";
    let cases = [
        ("s_lshl_b32 s4, s4, 1", to_zero, ""),
        ("s_and_b32 s4, s4, -2", to_zero, ""),
        ("s_mul_i32 s4, s4, 6", to_zero, ""),
        ("s_mul_i32 s4, s4, 3", to_zero, LDS),
        ("s_mov_b32 s4, 6", while_positive, ""),
        ("s_mov_b32 s4, 100000", while_positive, ""),
        ("s_mov_b32 s4, 100001", while_positive, LDS),
        (&format!("s_lshl_b32 s4, s4, 1 | {guard}"), while_positive, ""),
        // A count of zero leaves at the first test.
        ("s_lshl_b32 s4, s4, 1", while_positive, LDS),
        (&format!("s_lshl_b32 s4, s4, 5 | {guard} | s_mov_b32 s5, 0"), upwards, ""),
        (&format!("s_lshl_b32 s4, s4, 4 | {guard} | s_mov_b32 s5, 0"), upwards, LDS),
        ("s_lshl_b32 s4, s4, 5 | s_mov_b32 s5, 0", upwards, LDS),
        ("s_mov_b32 s4, 0x200000 | s_mov_b32 s5, 0", upwards, ""),
        ("s_mov_b32 s4, 0x200000 | s_mov_b32 s5, 16", upwards, LDS),
    ];
    for (before, step, mark) in cases {
        check_both("missing-wait", "gfx900", &source(before, step, mark));
    }
}

#[test]
fn a_branch_on_the_number_of_turns_knows_which_half_came_last() {
    // The load is in flight only after an even number of steps.
    let leave = "s_cmp_lt_i32 s5, s4 | s_cbranch_scc0";
    let source = |step: &str, turns: &str, mark: &str| {
        lines(&format!(
            "s_mov_b32 s5, 32 | s_cmp_eq_u32 s6, 0 | s_cbranch_scc1 end
             s_cmp_lt_i32 s5, s4 | s_cbranch_scc0 done
         again:
             ds_read_b32 v1, v0 | {step} | {leave} done
             s_waitcnt lgkmcnt(0) | {step} | {leave} done
             s_branch again
         done:
             {turns} | s_cbranch_scc0 end
             v_mov_b32 v2, v1 {mark}
         end:
             s_endpgm"
        ))
    };
    let step = "s_addk_i32 s5, 32";
    let is_odd =
        |added: u32| format!("s_add_u32 s7, s4, {added} | s_lshr_b32 s7, s7, 5 | s_and_b32 s7, s7, 1");
    let cases = [
        (step, is_odd(31), ""),
        (step, "s_add_u32 s7, s4, 31 | s_bitcmp1_b32 s7, 5".into(), ""),
        (step, is_odd(31) + " | s_cmp_eq_u32 s7, 0", LDS),
        // Each of these is wrong for one remainder.
        (step, is_odd(30), LDS),
        (step, is_odd(32), LDS),
        (step, format!("s_add_u32 s4, s4, 1 | {}", is_odd(31)), LDS),
        ("s_addk_i32 s5, 96", is_odd(31), LDS),
        ("s_addk_i32 s5, 32 | s_sub_u32 s4, s4, s8", is_odd(31), LDS),
    ];
    for (step, turns, mark) in cases {
        check_both("missing-wait", "gfx900", &source(step, &turns, mark));
    }
}

#[test]
fn two_branches_on_one_bit_agree() {
    let source = |second: u32, mark: &str| {
        lines(&format!(
            "s_bitcmp1_b32 s4, 2 | s_cbranch_scc0 skip | ds_read_b32 v1, v0
             skip: | s_and_b32 s5, s4, {second} | s_cbranch_scc1 end | v_mov_b32 v2, v1 {mark}
             end: | s_endpgm"
        ))
    };
    check("missing-wait", "gfx900", &source(4, ""));
    check("missing-wait", "gfx900", &source(2, LDS));
}

#[test]
fn a_finding_that_a_false_one_has_hidden_is_checked_as_closely() {
    let source = |last: u32, mark: &str| {
        lines(&format!(
            "s_and_b32 s4, s4, 3 | ds_read_b32 v1, v0
             s_cmp_gt_u32 s4, 3 | s_cbranch_scc0 second | v_mov_b32 v2, v1 | s_endpgm
             second: | s_cmp_gt_u32 s4, 4 | s_cbranch_scc0 third | v_mov_b32 v2, v1 | s_endpgm
             third: | s_cmp_gt_u32 s4, {last} | s_cbranch_scc0 end | v_mov_b32 v2, v1 {mark}
             end: | s_endpgm"
        ))
    };
    check("missing-wait", "gfx900", &source(3, ""));
    check("missing-wait", "gfx900", &source(2, LDS));
}

/// A load, a wait in each case of `s4`, and a use.
fn cases(before: &str, values: &[u32], mark: &str) -> String {
    let case = |value| {
        format!("s_cmp_eq_u32 s4, {value} | s_cbranch_scc0 not{value} | s_waitcnt 0 | not{value}: | ")
    };
    let cases: String = values.iter().map(case).collect();
    lines(&format!("ds_read_b32 v1, v0 | {before} | {cases}v_mov_b32 v2, v1 {mark} | s_endpgm"))
}

#[test]
fn cases_may_cover_every_value() {
    check_both("missing-wait", "gfx900", &cases("s_and_b32 s4, s4, 3", &[0, 1, 2, 3], ""));
    check_both("missing-wait", "gfx900", &cases("s_and_b32 s4, s4, 3", &[0, 1, 3], LDS));
    check_both("missing-wait", "gfx900", &cases("s_and_b32 s4, s4, 0x14", &[0, 4, 16, 20], ""));
    check_both("missing-wait", "gfx900", &cases("s_min_u32 s4, s4, 2", &[0, 1, 2], ""));
    check_both("missing-wait", "gfx900", &cases("s_min_i32 s4, s4, 2", &[0, 1, 2], LDS));
}

#[test]
fn cases_may_cover_every_wave() {
    let wave = "v_lshrrev_b32 v3, 6, v0 | v_readfirstlane_b32 s4, v3";
    let check = |code: String, size| check("missing-wait", "gfx900", &described(&code, size));
    check(cases(wave, &[0, 1, 2], ""), ".max_flat_workgroup_size: 192");
    check(cases(wave, &[0, 1, 2], LDS), ".max_flat_workgroup_size: 193");
    let tripled = format!("{wave} | s_mul_i32 s4, s4, 3");
    let required = ".max_flat_workgroup_size: 1024, .reqd_workgroup_size: [192, 1, 1]";
    check(cases(&tripled, &[0, 3, 6], ""), required);
    check(cases(&tripled, &[0, 6], LDS), required);
}

#[test]
fn a_size_that_is_not_stated_rules_nothing_out() {
    let code = cases("v_lshrrev_b32 v3, 6, v0 | v_readfirstlane_b32 s4, v3", &[0], LDS);
    check("missing-wait", "gfx900", &kernel(&code, &[]));
}

#[test]
fn a_value_may_be_tested_against_any_number_of_constants() {
    let values: Vec<_> = (0..64).collect();
    check("missing-wait", "gfx900", &cases("s_and_b32 s4, s4, 63", &values, ""));
    check("missing-wait", "gfx900", &cases("s_and_b32 s4, s4, 63", &values[1..], LDS));
}

#[test]
fn a_search_that_is_cut_short_says_so_once() {
    let values: Vec<_> = (0..1500).map(|value| 2 * value).collect();
    let found = findings("gfx900", &cases("s_nop 0", &values, ""));
    let codes = found
        .iter()
        .map(|found| found.code.name())
        .filter(|code| !["strict-wait", "dead-write"].contains(code));
    assert_eq!(codes.collect::<Vec<_>>(), ["incomplete-analysis", "missing-wait"]);
}

#[test]
fn a_finding_past_the_budget_for_loops_says_so() {
    let says_so = |loops: usize| {
        let long =
            "s_mov_b32 s6, 0 | 1: | s_add_u32 s6, s6, 1 | s_cmp_lt_u32 s6, 9999 | s_cbranch_scc1 1b | ";
        let code =
            "ds_read_b32 v1, v0 | s_cbranch_vccz use | s_waitcnt lgkmcnt(0) | use: | ds_write_b32 v0, v1";
        let found = findings("gfx900", &lines(&format!("{}{code} | s_endpgm", long.repeat(loops))));
        let missing = found.iter().find(|found| found.code.name() == "missing-wait").unwrap();
        format!("{:?}", missing.notes).contains("the budget for values in loops ran out")
    };
    assert_eq!([says_so(1), says_so(8)], [false, true]);
}

#[test]
fn a_flat_load_through_an_argument_comes_from_memory() {
    let source = |address: &str, between: &str, mark: &str| {
        let code = format!(
            "s_load_dwordx4 s[4:7], s[0:1], 0 | s_waitcnt lgkmcnt(0) | {address}
             flat_load_dword v1, v[2:3] | {between} | s_waitcnt vmcnt(0)
             v_mov_b32 v4, v1 {mark} | s_endpgm"
        );
        described(&code, ".max_flat_workgroup_size: 256")
    };
    let indexed = "v_mov_b32 v3, s5 | v_add_co_u32 v2, vcc, s4, v0 | v_addc_co_u32 v3, vcc, 0, v3, vcc";
    let shared = "s_mov_b64 s[8:9], src_shared_base";
    let addresses = [
        ("v_mov_b32 v2, s4 | v_mov_b32 v3, s5", ""),
        (indexed, ""),
        ("v_mad_u64_u32 v[2:3], vcc, v0, 12, s[4:5]", ""),
        ("v_mov_b32 v2, s6 | v_mov_b32 v3, s7", LDS),
        (&format!("{shared} | v_mov_b32 v2, s4 | v_mov_b32 v3, s9"), LDS),
        (&format!("{shared} | s_cmp_eq_u32 s6, 0 | s_cselect_b32 s5, s5, s9 | {indexed}"), LDS),
        ("global_load_dwordx2 v[2:3], v0, s[4:5] | s_waitcnt vmcnt(0)", LDS),
    ];
    for (address, mark) in addresses {
        for between in ["s_nop 0", "s_branch next | next:"] {
            check("missing-wait", "gfx900", &source(address, between, mark));
        }
    }
}
