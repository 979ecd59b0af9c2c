use gcnls_isa::Field;

use super::{kernel, lds_instructions, reads_of};
use crate::flow::Flow;
use crate::values::{Slice, Start, Trace, all_paths, each_path};
use crate::{Depth, Launch};

fn run<T>(target: &str, workgroup: [u32; 3], code: &str, run: impl FnOnce(&Flow, &Slice, &Start) -> T) -> T {
    let program = kernel(target, code);
    let launch = Launch { workgroup: Some(workgroup), ..Launch::default() };
    let flow = Flow::launched(&program, &launch, Depth::Hints);
    let probed = lds_instructions(&program);
    run(&flow, &Slice::new(&flow, reads_of(&probed)), &Start::kernel(&flow, &flow.bodies()[0]))
}

/// For each execution, the address of one work-item: `?` if it is unknown, and `~` after it if the lane may be off.
fn addresses(flow: &Flow, trace: &Trace, item: usize) -> String {
    let terms = &trace.terms;
    let (wave, lane) = (item / terms.lanes(), item % terms.lanes());
    let own = trace.executions().filter(|(visit, _)| visit.waves >> wave & 1 != 0);
    let shown = own.map(|(_, sample)| {
        let address = trace.before(sample, flow.op(sample.instruction).operand(Field::Addr).unwrap().first);
        let number = terms.in_lane(address, wave, lane).map_or("?".into(), |number| number.to_string());
        number + if terms.in_wave(sample.exec, wave).is_some() { "" } else { "~" }
    });
    shown.collect::<Vec<_>>().join(" ")
}

fn merged(code: &str) -> String {
    run("gfx900", [128, 1, 1], code, |flow, slice, start| addresses(flow, &all_paths(flow, slice, start), 65))
}

fn paths(code: &str) -> Vec<String> {
    let mut found = Vec::new();
    run("gfx900", [128, 1, 1], code, |flow, slice, start| {
        each_path(flow, slice, start, 3, |path| found.push(addresses(flow, path.trace, 65))).unwrap();
    });
    found
}

#[test]
fn work_items_are_numbered_as_each_family_does() {
    let item = |target, code| {
        run(target, [16, 8, 1], code, |flow, slice, start| {
            addresses(flow, &all_paths(flow, slice, start), 35)
        })
    };
    assert_eq!(item("gfx900", "ds_write_b32 v0, v0\nds_write_b32 v1, v0"), "3 2");
    assert_eq!(item("gfx942", "ds_write_b32 v0, v0\nds_write_b32 v1, v0"), "2051 ?");
    assert_eq!(item("gfx1201", "s_bfe_u32 s2, ttmp8, 0x50019\nv_mov_b32 v1, s2\nds_store_b32 v1, v0"), "1");
}

#[test]
fn the_low_bits_of_a_global_index_are_known() {
    let index = "v_lshl_add_u32 v1, s2, 7, v0";
    assert_eq!(merged(&format!("{index}\nv_and_b32 v1, 63, v1\nds_write_b32 v1, v0")), "1");
    assert_eq!(merged(&format!("{index}\nv_bfe_u32 v1, v1, 4, 3\nds_write_b32 v1, v0")), "4");
    assert_eq!(merged(&format!("{index}\nv_and_b32 v1, 255, v1\nds_write_b32 v1, v0")), "?");
}

#[test]
fn the_low_half_of_a_sum_is_known_without_the_high_half() {
    let sum = "v_mov_b32 v4, v0\nv_mad_u64_u32 v[2:3], vcc, v0, 5, v[4:5]";
    assert_eq!(merged(&format!("{sum}\nds_write_b32 v2, v0\nds_write_b32 v3, v0")), "390 ?");
}

const EITHER: &str =
    "s_load_dword s2, s[0:1], 0\ns_cmp_eq_u32 s2, 7\ns_cbranch_scc1 skip\nv_add_u32 v0, 100, v0\nskip:";

#[test]
fn an_unknown_branch_gives_an_unknown_value_or_two_paths() {
    let code = format!("{EITHER}\nds_write_b32 v0, v0");
    assert_eq!(merged(&code), "?");
    assert_eq!(paths(&code), ["165", "65"]);
}

#[test]
fn no_path_contradicts_itself() {
    let again = "s_sub_u32 s2, s2, 6\ns_cmp_lt_u32 s2, 2\ns_cbranch_scc1 end\nv_add_u32 v0, 1000, v0\nend:";
    assert_eq!(paths(&format!("{EITHER}\n{again}\nds_write_b32 v0, v0")), ["1165", "165", "65"]);
}

#[test]
fn alternating_buffers_are_followed_in_every_turn() {
    let code = "s_load_dword s2, s[0:1], 0\nagain:\nds_write_b32 v0, v0\nv_xor_b32 v0, 256, v0\n\
                s_sub_u32 s2, s2, 1\ns_cmp_lg_u32 s2, 0\ns_cbranch_scc1 again\nds_write_b32 v0, v0";
    assert_eq!(merged(code), "65 321 65 321 65 321 ?");
    assert_eq!(paths(code), ["65 321 65 321"]);
}

#[test]
fn exec_is_known_again_after_divergent_code() {
    let start = "s_load_dword s2, s[0:1], 0\nv_mov_b32 v2, v0";
    let branch = "v_cmp_gt_u32 vcc, s2, v0\ns_and_saveexec_b64 s[4:5], vcc\ns_xor_b64 s[4:5], exec, s[4:5]\n\
                  v_mov_b32 v2, 5\nds_write_b32 v2, v0\ns_andn2_saveexec_b64 s[4:5], s[4:5]\nds_write_b32 v2, v0\n\
                  s_or_b64 exec, exec, s[4:5]\nds_write_b32 v0, v0";
    assert_eq!(merged(&format!("{start}\n{branch}")), "5~ 65~ 65");
    let repeat = "s_mov_b64 s[4:5], 0\nagain:\nv_add_u32 v2, 128, v2\nv_cmp_le_u32 vcc, s2, v2\n\
                  s_or_b64 s[4:5], vcc, s[4:5]\ns_andn2_b64 exec, exec, s[4:5]\ns_cbranch_execnz again\n\
                  s_or_b64 exec, exec, s[4:5]\nds_write_b32 v0, v0";
    assert_eq!(merged(&format!("{start}\n{repeat}")), "65");
    assert_eq!(paths(&format!("{start}\n{repeat}")), ["65"]);
}

#[test]
fn a_masked_write_brings_in_the_old_value_only_for_lanes_that_are_read() {
    let steps = |between: &str| {
        let code = format!(
            "v_lshlrev_b32 v1, 2, v0\ns_and_saveexec_b64 s[4:5], vcc\nv_mov_b32 v1, 8\n{between}\nds_read_b32 v2, v1"
        );
        run("gfx900", [64, 1, 1], &code, |flow, slice, _| {
            let names =
                slice.steps(0).iter().map(|step| flow.op(step.id(&flow.graph.blocks[0])).form().name());
            names.filter(|name| name.starts_with("v_lshlrev")).count()
        })
    };
    assert_eq!([steps(""), steps("s_mov_b64 exec, s[4:5]"), steps("v_mov_b32 v1, v1 row_shr:1")], [0, 1, 1]);
}

#[test]
fn waves_keep_their_own_values_past_a_branch_on_their_number() {
    let code =
        "v_readfirstlane_b32 s2, v0\ns_cmp_eq_u32 s2, 0\ns_cbranch_scc1 skip\nv_add_u32 v0, 100, v0\nskip:";
    assert_eq!(merged(&format!("{code}\nds_write_b32 v0, v0")), "165");
}

#[test]
fn a_scalar_comes_back_from_the_lane_that_it_was_spilled_to() {
    let code = "v_writelane_b32 v5, 12, 3\nv_writelane_b32 v5, s9, 4\nv_readlane_b32 s2, v5, 3\nv_add_u32 v1, s2, v0";
    assert_eq!(merged(&format!("{code}\nds_write_b32 v1, v0")), "77");
}

#[test]
fn deep_loops_and_calls_end_within_the_budget() {
    let depth = 0..60;
    let open: String = depth.clone().map(|loop_| format!("again{loop_}:\nv_add_u32 v0, 4, v0\n")).collect();
    let close: String =
        depth.rev().map(|loop_| format!("s_cmp_eq_u32 s9, {loop_}\ns_cbranch_scc1 again{loop_}\n")).collect();
    run("gfx900", [64, 1, 1], &format!("{open}ds_write_b32 v0, v0\n{close}"), |flow, slice, start| {
        assert!(all_paths(flow, slice, start).is_complete);
        assert!(each_path(flow, slice, start, 3, |_| {}).is_ok());
    });
    let routine = |level| {
        format!(
            "f{level}:\ns_call_b64 s[4:5], f{0}\ns_call_b64 s[4:5], f{0}\ns_setpc_b64 s[6:7]\n",
            level + 1
        )
    };
    let routines: String = (0..30).map(routine).collect();
    let code =
        format!("s_call_b64 s[4:5], f0\ns_endpgm\n{routines}f30:\nds_write_b32 v0, v0\ns_setpc_b64 s[4:5]");
    run("gfx900", [64, 1, 1], &code, |flow, slice, start| {
        assert!(!all_paths(flow, slice, start).is_complete);
        assert!(each_path(flow, slice, start, 3, |_| {}).is_err());
    });
}

#[test]
fn a_path_may_choose_what_floats_make_of_arguments() {
    let branch = "s_cbranch_vccz skip\nv_add_u32 v0, 100, v0\nskip:\nds_write_b32 v0, v0";
    let after = |code: &str| paths(&format!("s_load_dword s2, s[0:1], 0\n{code}\n{branch}"));
    assert_eq!(after("v_cmp_eq_f32 vcc, s2, 0"), ["165", "65"]);
    assert_eq!(after("v_cmp_eq_f32 vcc, s2, v0"), ["?"]);
    let third = "v_cvt_f32_u32 v1, 3\nv_rcp_f32 v1, v1";
    assert_eq!(after(&format!("{third}\nv_mul_f32 v1, s2, v1\nv_cmp_eq_u32 vcc, 0, v1")), ["165", "65"]);
    assert_eq!(after(&format!("{third}\nv_cmp_eq_u32 vcc, 0, v1")), ["?"]);
}

#[test]
fn a_path_gets_past_a_test_of_a_product_of_sizes() {
    let product: String = (5..12).map(|size| format!("s_mul_i32 s4, s4, s{size}\n")).collect();
    let code = format!(
        "s_load_dwordx8 s[4:11], s[0:1], 0\n{product}s_cmp_lt_u32 s2, s4\ns_cbranch_scc0 end\nds_write_b32 v0, v0\nend:"
    );
    assert!(paths(&code).contains(&"65".into()));
}

#[test]
fn nested_loops_that_are_entered_in_the_middle_stay_within_the_budget() {
    let unknown = "ds_read_b32 v1, v0\nv_cmp_eq_u32 vcc, 0, v1\ns_cbranch_vccz";
    let open: String = (0..7)
        .map(|at| format!("{unknown} middle{at}\nagain{at}:\nv_add_u32 v0, 4, v0\nmiddle{at}:\n"))
        .collect();
    let close: String = (0..7).rev().map(|at| format!("{unknown} again{at}\n")).collect();
    assert_eq!(paths(&format!("{open}{close}")).len(), 1);
}

#[test]
fn code_that_an_earlier_choice_ruled_out_gets_its_own_path() {
    let code = format!(
        "s_load_dwordx2 s[2:3], s[0:1], 0\ns_cmp_eq_u32 s2, 0\ns_cbranch_scc0 on\ns_mov_b32 s3, 0\non:\n{}\
         s_cmp_eq_u32 s3, 0\ns_cbranch_scc1 end\nds_write_b32 v0, v0\nend:",
        (0..40).map(|at| format!("s_branch next{at}\nnext{at}:\n")).collect::<String>()
    );
    assert!(paths(&code).contains(&"65".into()));
}

#[test]
fn a_detour_goes_on_only_while_its_samples_differ() {
    let lengths = |detour: &str| {
        let reads = "ds_read_b32 v2, v1\n".repeat(60);
        let later: String = (0..5).map(|part| format!("{reads}s_branch on{part}\non{part}:\n")).collect();
        let code = format!(
            "s_load_dword s4, s[0:1], 0\nv_mov_b32 v1, v0\ns_cmp_eq_u32 s4, 0\ns_cbranch_scc1 join\n{detour}\njoin:\n{later}"
        );
        let mut lengths = Vec::new();
        run("gfx900", [64, 1, 1], &code, |flow, slice, start| {
            each_path(flow, slice, start, 1, |path| lengths.push(path.trace.executions().count())).unwrap();
        });
        lengths
    };
    assert_eq!(lengths("s_nop 0"), [300, 120]);
    assert_eq!(lengths("v_add_u32 v1, 4, v1"), [300, 300]);
}
