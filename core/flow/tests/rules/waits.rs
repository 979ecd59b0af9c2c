use gcnls_asm::InstructionId;
use gcnls_flow::{Load, result_wait, wait_effect};

use crate::fixture::{check, check_both, kernel, program};

#[test]
fn one_missing_wait_is_one_finding_whose_fix_serves_the_later_uses() {
    let source = "
        global_load_dword v1, v0, s[0:1]
        global_load_dword v2, v0, s[0:1]
        global_load_dword v3, v0, s[0:1]
        v_mov_b32 v4, v1 //~ s_waitcnt vmcnt(1)
        v_mov_b32 v5, v2";
    check_both("missing-wait", "gfx900", source);
}

#[test]
fn a_wait_that_covers_the_wrong_load_is_tightened() {
    let source = "
        ds_read_b32 v1, v0
        ds_read_b32 v2, v0
        s_waitcnt vmcnt(3) lgkmcnt(1)
        v_mov_b32 v2, 0 //~ s_waitcnt vmcnt(3) lgkmcnt(0)";
    check_both("missing-wait", "gfx900", source);
}

#[test]
fn scalar_loads_return_in_any_order() {
    let source = "
        s_load_dword s2, s[0:1], 0
        s_load_dword s3, s[0:1], 4
        ds_read_b32 v1, v0
        ds_read_b32 v2, v0
        s_waitcnt lgkmcnt(1)
        v_mov_b32 v3, v1
        s_mov_b32 s4, s2 //~ s_waitcnt lgkmcnt(0)";
    check_both("missing-wait", "gfx900", source);
}

#[test]
fn each_family_counts_stores_and_spells_its_wait_its_own_way() {
    for (target, wait) in
        [("gfx900", "s_waitcnt vmcnt(1)"), ("gfx1030", "s_waitcnt vmcnt(0)"), ("gfx1201", "s_wait_loadcnt 0")]
    {
        let source = format!(
            "global_load_dword v1, v0, s[0:1]
             global_store_dword v0, v2, s[0:1]
             v_mov_b32 v3, v1 //~ {wait}"
        );
        check_both("missing-wait", target, &source);
    }
    check_both(
        "missing-wait",
        "gfx1201",
        "s_load_b32 s2, s[0:1], 0\ns_wait_dscnt 0\ns_mov_b32 s3, s2 //~ s_wait_kmcnt 0",
    );
}

#[test]
fn flat_loads_count_twice_from_gfx9() {
    let waits = [
        ("gfx803", "s_waitcnt vmcnt(0)"),
        ("gfx900", "s_waitcnt vmcnt(0) lgkmcnt(0)"),
        ("gfx1201", "s_wait_loadcnt_dscnt 0x0"),
    ];
    for (target, wait) in waits {
        check_both(
            "missing-wait",
            target,
            &format!("flat_load_dword v2, v[0:1]\nv_mov_b32 v3, v2 //~ {wait}"),
        );
    }
}

#[test]
fn a_full_counter_has_retired_its_oldest_load() {
    let source = |later, mark| {
        format!("ds_read_b32 v1, v0\n.rept {later}\nds_write_b32 v0, v0\n.endr\nv_mov_b32 v2, v1 {mark}")
    };
    check_both("missing-wait", "gfx900", &source(14, "//~ s_waitcnt lgkmcnt(14)"));
    check_both("missing-wait", "gfx900", &source(15, ""));
}

#[test]
fn loads_of_one_queue_may_share_a_register() {
    let source = "
        ds_read_u16_d16 v1, v0
        ds_read_u16_d16_hi v1, v0
        global_load_dword v2, v0, s[0:1]
        global_load_dword v2, v0, s[0:1]
        ds_read_b32 v2, v0 //~ s_waitcnt vmcnt(0)";
    check_both("missing-wait", "gfx900", source);
}

#[test]
fn data_that_is_read_late_must_be_kept() {
    let store = "buffer_store_dword v1, off, s[0:3], 0\nv_mov_b32 v2, v1\nv_mov_b32 v1, 0";
    check("missing-wait", "gfx600", &format!("{store} //~ s_waitcnt expcnt(0)"));
    check("missing-wait", "gfx701", store);
    check("missing-wait", "gfx900", "exp mrt0 v0, v1, v2, v3\nv_mov_b32 v2, 0 //~ s_waitcnt expcnt(0)");
}

#[test]
fn loops_carry_loads_round_and_the_shortest_path_decides() {
    let source = "
    top:
        v_add_f32 v2, v2, v1 //~ s_waitcnt vmcnt(1)
        global_load_dword v1, v0, s[0:1]
        global_store_dword v0, v2, s[0:1]
        s_cbranch_scc1 top
        global_store_dword v0, v2, s[0:1]
        s_branch top";
    check_both("missing-wait", "gfx900", source);
}

#[test]
fn calls_are_followed_and_callers_kept_apart() {
    let source = "
        ds_read_b32 v1, v0
        s_call_b64 s[4:5], routine
        v_mov_b32 v3, v1 //~ s_waitcnt lgkmcnt(0)
        s_waitcnt vmcnt(0) lgkmcnt(0)
        s_call_b64 s[4:5], routine
        v_mov_b32 v3, v1
        v_mov_b32 v3, v2 //~ s_waitcnt vmcnt(0)
        s_swappc_b64 s[4:5], s[6:7]
        v_mov_b32 v3, v2
        s_endpgm
    routine:
        global_load_dword v2, v0, s[0:1]
        s_setpc_b64 s[4:5]";
    check_both("missing-wait", "gfx900", source);
}

#[test]
fn computed_jumps_are_followed() {
    let source = "
        ds_read_b32 v1, v0
        s_getpc_b64 s[4:5]
        s_add_i32 s6, far, 4
        s_add_u32 s4, s4, s6
        s_addc_u32 s5, s5, 0
        s_setpc_b64 s[4:5]
        v_mov_b32 v2, v1
        s_endpgm
    far:
        v_mov_b32 v2, v1 //~ s_waitcnt lgkmcnt(0)";
    check("missing-wait", "gfx900", source);
}

#[test]
fn nothing_is_inserted_under_a_branch_by_number() {
    check("missing-wait", "gfx900", "ds_read_b32 v1, v0\ns_cbranch_scc0 1\nv_mov_b32 v2, v1 //~\ns_endpgm");
}

#[test]
fn a_broken_wait_is_not_also_a_missing_one() {
    let program = program("gfx900", "ds_read_b32 v1, v0\ns_waitcn lgkmcnt(0)\nds_write_b32 v0, v1");
    assert_eq!((program.diagnostics.len(), crate::fixture::analysed(&program, None)), (1, vec![]));
}

#[test]
fn a_barrier_needs_the_writes_that_it_publishes() {
    let source = "
        ds_write_b32 v0, v1
        s_barrier //~ s_waitcnt lgkmcnt(0)
        ds_read_b32 v2, v0
        ds_write_b32 v0, v1
        s_barrier
        s_waitcnt lgkmcnt(0)
        s_barrier
        ds_read_b32 v2, v0";
    check_both("missing-wait", "gfx900", source);
}

#[test]
fn a_load_to_lds_holds_no_register_but_must_land() {
    let code = "
        buffer_load_dword v0, s[0:3], 0 offen lds
        v_mov_b32 v0, 0
        ds_read_b32 v1, v0 //~ s_waitcnt vmcnt(0)
        s_endpgm";
    check("missing-wait", "gfx900", &kernel(code, &[]));
}

#[test]
fn a_wait_is_too_strict_only_where_it_orders_no_memory() {
    let code = "
        s_waitcnt vmcnt(0) //~ hint
        ds_read_b32 v1, v0
        ds_read_b32 v2, v0
        s_waitcnt lgkmcnt(0) //~ hint s_waitcnt lgkmcnt(1)
        v_mov_b32 v3, v1
        s_waitcnt lgkmcnt(0)
        ds_read_b32 v1, v2
        ds_write_b32 v0, v3
        s_waitcnt lgkmcnt(0)
        s_barrier
        s_endpgm";
    check("strict-wait", "gfx900", &kernel(code, &[]));
    check("strict-wait", "gfx900", "function:\ns_waitcnt vmcnt(0)\ns_setpc_b64 s[30:31]");
}

#[test]
fn hover_tells_what_a_wait_retires_and_what_a_load_needs() {
    let source = "
        global_load_dword v1, v0, s[0:1]
        global_load_dword v2, v0, s[0:1]
        s_waitcnt vmcnt(1)
        v_mov_b32 v3, v1";
    let program = program("gfx900", source);
    let numbers = |loads: &[Load]| loads.iter().map(|load| load.instruction.0).collect::<Vec<_>>();
    let effect = wait_effect(&program, InstructionId(2)).unwrap();
    assert_eq!((numbers(&effect.retired), numbers(&effect.in_flight)), (vec![0], vec![1]));
    let result = result_wait(&program, InstructionId(0)).unwrap();
    assert_eq!((&*result.wait, result.first_use), ("s_waitcnt vmcnt(1)", Some(InstructionId(3))));
    assert_eq!(
        (wait_effect(&program, InstructionId(3)), result_wait(&program, InstructionId(3))),
        (None, None)
    );
}

#[test]
fn branches_on_one_value_are_taken_together() {
    let source = |between, mark| {
        format!(
            "s_cmp_eq_u32 s4, 0
             s_cbranch_scc1 skip
             ds_read_b32 v1, v0
         skip:
             {between}
             s_cmp_gt_u32 s4, 0
             s_cbranch_scc0 empty
             s_waitcnt lgkmcnt(0)
         empty:
             v_mov_b32 v1, 0 {mark}"
        )
    };
    check_both("missing-wait", "gfx900", &source("s_mov_b32 s5, 0", ""));
    check_both("missing-wait", "gfx900", &source("s_sub_u32 s4, s4, 1", "//~ s_waitcnt lgkmcnt(0)"));
}

#[test]
fn a_value_that_was_ruled_out_stays_so_in_its_copies() {
    let source = |between: &str, step: &str, mark: &str| {
        format!(
            "s_cmp_eq_u32 s4, 1
             s_cbranch_scc1 end
             {}
             ds_read_b32 v1, v0
             s_mov_b32 s5, s4
         again:
             {}
             s_cmp_eq_i32 s5, 0
             s_cbranch_scc1 use
             s_waitcnt lgkmcnt(0)
         use:
             v_mov_b32 v2, v1 {mark}
         end:
             s_endpgm",
            between.replace(" | ", "\n"),
            step.replace(" | ", "\n"),
        )
    };
    let decrement = "s_sub_i32 s5, s5, 1";
    let missing = "//~ s_waitcnt lgkmcnt(0)";
    let cases = [
        ("", decrement, ""),
        ("", "s_add_i32 s5, s5, -1", ""),
        ("s_cbranch_vccz join | s_mov_b32 s6, 0 | join:", decrement, ""),
        ("s_cbranch_vccz join | s_mov_b32 s4, s6 | join:", decrement, missing),
        ("s_movreld_b32 s0, s6", decrement, missing),
        ("s_swappc_b64 s[30:31], s[8:9]", decrement, missing),
        ("", "s_sub_i32 s5, s5, 2", missing),
        ("", "s_subb_u32 s5, s5, 1", missing),
        ("", "s_sub_i32 s5, s5, 1 | s_cbranch_vccz again", missing),
    ];
    cases
        .iter()
        .for_each(|(between, step, mark)| check_both("missing-wait", "gfx900", &source(between, step, mark)));
}

#[test]
fn a_load_does_not_reach_the_lanes_that_its_mask_left_out() {
    let source = |mask: &str, mark: &str| {
        format!(
            "ds_read_b32 v1, v0
             s_andn2_b64 exec, s[2:3], {mask}
             v_mov_b32 v1, 0 {mark}"
        )
    };
    check_both("missing-wait", "gfx900", &source("exec", ""));
    check_both("missing-wait", "gfx900", &source("vcc", "//~ s_waitcnt lgkmcnt(0)"));
}

#[test]
fn the_sides_of_an_if_have_other_lanes_across_branches_too() {
    const LOAD: &str = "ds_read_b32 v1, v0";
    const WAIT: &str = "//~ s_waitcnt lgkmcnt(0)";
    let sides = |before: &str, then: &str, otherwise: &str, after: &str| {
        let source = format!(
            "{before}
             s_and_saveexec_b64 s[2:3], vcc
             s_cbranch_execz other
             {then}
             other:
             s_andn2_b64 exec, s[2:3], exec
             s_cbranch_execz end
             v_mov_b32 v1, 0 {otherwise}
             end:
             s_mov_b64 exec, s[2:3]
             {after}"
        );
        check("missing-wait", "gfx900", &source);
    };
    sides("", LOAD, "", "");
    sides("", LOAD, "", &format!("v_add_f32 v2, v1, v1 {WAIT}"));
    sides(LOAD, "s_nop 0", WAIT, "");
    let narrowed = format!("{LOAD}\ns_and_saveexec_b64 s[4:5], s[6:7]");
    sides("", &narrowed, WAIT, "");
    sides("", &format!("{narrowed}\ns_mov_b64 exec, s[4:5]"), "", "");
}
