//! What hardware leaves to the code on gfx1250, and in the expert scheduling mode.

use gcnls_asm::InstructionId;
use gcnls_flow::{result_wait, wait_effect};

use crate::fixture::{check, completed, kernel, program};
use crate::hazards::cases;

const MULTI_GROUP: &str = "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 25, 1), 1";
const EXPERT: &str = "s_setreg_imm32_b32 hwreg(26, 0, 2), 2";
const LOAD: &str = "global_load_b32 v1, v0, s[0:1]";
const PRODUCT: &str = "v_wmma_f32_16x16x32_f16 v[0:7], v[8:15], v[16:23], v[24:31]";

/// Each case is instructions with ` | ` between them, and the fix for the last; empty for silence.
#[track_caller]
fn waits(target: &str, mode: &str, cases: &[(&str, &str)]) {
    for (code, fix) in cases {
        let mark = if fix.is_empty() { String::new() } else { format!("//~ {fix}") };
        let code = code.replace("LOAD", LOAD).replace(" | ", "\n");
        check("missing-wait", target, &kernel(&format!("{mode}\n{code} {mark}\ns_endpgm"), &[]));
    }
}

/// The lines that `.autowait` adds to a kernel.
fn inserted(target: &str, code: &str) -> Vec<String> {
    let code = code.replace(" | ", "\n");
    let program = completed(target, &kernel(&format!(".autowait\n{code}\ns_endpgm"), &["next_free_vgpr 64"]));
    assert_eq!(program.diagnostics, []);
    let is_inserted = |line: &&str| line.starts_with("s_wait") || *line == "v_nop";
    program.listing().unwrap().lines().map(str::trim).filter(is_inserted).map(String::from).collect()
}

#[test]
fn a_replay_needs_its_sources() {
    let all = [
        ("LOAD | v_mov_b32 v0, 0", "s_wait_xcnt 0"),
        ("LOAD | global_load_b32 v2, v3, s[2:3] | s_mov_b32 s0, 0", "s_wait_xcnt 1"),
        ("LOAD | s_mov_b32 exec_lo, 1", "s_wait_xcnt 0"),
        ("s_load_b32 s4, s[0:1], 0 | s_load_b32 s5, s[2:3], 0 | s_mov_b32 s0, 0", "s_wait_xcnt 0"),
        ("LOAD | s_wait_loadcnt 0 | v_mov_b32 v0, 0", ""),
        ("LOAD | global_load_b32 v0, v3, s[2:3]", ""),
        ("LOAD | s_load_b32 s4, s[2:3], 0 | v_mov_b32 v0, 0", ""),
        ("LOAD | s_cbranch_scc0 1f | 1: | v_mov_b32 v0, 0", ""),
        ("LOAD | v_nop | global_atomic_add_u32 v2, v3, s[2:3]", "s_wait_xcnt 0"),
        ("global_atomic_add_u32 v2, v3, s[2:3] | global_atomic_add_u32 v2, v3, s[4:5]", ""),
    ];
    waits("gfx1250", MULTI_GROUP, &all);
    let after_load = |result: &str, mark: &str| {
        let code = format!(
            "global_store_b32 v[8:9], v0, off\nglobal_load_b32 {result}, v0, s[0:1]\nv_mov_b32 v9, 2"
        );
        check("missing-wait", "gfx1250", &kernel(&format!("{MULTI_GROUP}\n{code} {mark}\ns_endpgm"), &[]));
    };
    after_load("v8", "");
    after_load("v7", "//~ s_wait_xcnt 1");
    let function = format!(".globl f\nf:\n{LOAD}\nv_mov_b32 v0, 0 //~ s_wait_xcnt 0\ns_set_pc_i64 s[30:31]");
    check("missing-wait", "gfx1250", &kernel(&format!("{MULTI_GROUP}\ns_endpgm\n{function}"), &[]));
}

#[test]
fn in_the_single_group_mode_hardware_waits_after_each_run() {
    let all = [
        ("LOAD | v_mov_b32 v0, 0", ""),
        ("LOAD | global_atomic_add_u32 v2, v3, s[2:3]", "s_wait_xcnt 0"),
        ("LOAD | v_nop | global_atomic_add_u32 v2, v3, s[2:3]", ""),
        ("s_load_b32 s4, s[0:1], 0 | s_prefetch_inst_pc_rel 0, null, 1", "s_wait_xcnt 0"),
    ];
    waits("gfx1250", "", &all);
}

#[test]
fn copies_have_their_own_counters() {
    let copy = "global_load_async_to_lds_b32 v2, v3, s[2:3]";
    let all = [
        (&*format!("LOAD | {copy} | s_wait_loadcnt 1 | v_mov_b32 v4, v1"), "s_wait_loadcnt 0"),
        (&format!("{copy} | s_wait_loadcnt 0 | ds_load_b32 v4, v2"), "s_wait_asynccnt 0"),
        (&format!("{copy} | s_wait_asynccnt 0 | ds_load_b32 v4, v2"), ""),
        ("tensor_load_to_lds s[0:3], s[4:11] | ds_load_b32 v4, v2", "s_wait_tensorcnt 0"),
        ("LOAD | global_prefetch_b8 v3, s[2:3] | s_wait_loadcnt 1 | v_mov_b32 v4, v1", "s_wait_loadcnt 0"),
    ];
    waits("gfx1250", "", &all);
}

#[test]
fn a_wait_says_which_copies_and_translations_it_retires() {
    let copy = "global_load_async_to_lds_b32 v2, v3, s[2:3]";
    let program = program(
        "gfx1250",
        &format!("{MULTI_GROUP}\n{copy}\n{copy}\n{LOAD}\ns_wait_xcnt 0\ns_wait_asynccnt 0"),
    );
    let retired = |wait| {
        Vec::from_iter(
            wait_effect(&program, InstructionId(wait)).unwrap().retired.iter().map(|load| load.instruction.0),
        )
    };
    assert!(retired(4).contains(&3));
    assert_eq!(retired(5), [2]);
    assert_eq!(result_wait(&program, InstructionId(1)).unwrap().wait, "s_wait_asynccnt 0");
}

#[test]
fn a_wait_on_xcnt_is_needless_only_if_no_mode_needs_it() {
    check("strict-wait", "gfx1250", &kernel(&format!("{LOAD}\nv_nop\ns_wait_xcnt 0\ns_endpgm"), &[]));
    let twice = format!("{MULTI_GROUP}\n{LOAD}\ns_wait_xcnt 0\ns_wait_xcnt 0 //~ hint\ns_endpgm");
    check("strict-wait", "gfx1250", &kernel(&twice, &[]));
}

#[test]
fn only_vector_instructions_fill_the_slots_beside_a_product() {
    let after = |rest| format!("{PRODUCT} | {rest}");
    let [one, four, five] = [1, 4, 5].map(|count| vec!["v_nop"; count].join("; "));
    let all = [
        (&*after("s_nop 7 | v_mov_b32 v40, v0"), Some(&*four)),
        (&after("v_nop | v_nop | v_not_b32 v41, v42 | v_mov_b32 v8, 0"), Some(&one)),
        (&after("v_mov_b32 v24, 0"), Some(&four)),
        (&after("v_wmma_f32_16x16x32_f16 v[40:47], v[0:7], v[16:23], 0"), Some(&five)),
        (&after("v_wmma_f32_16x16x32_f16 v[0:7], v[8:15], v[16:23], v[0:7]"), None),
        (&after("v_mov_b32 v40, v8"), None),
        (
            &after("v_wmma_f32_16x16x32_f16 v[40:47], v[48:55], v[16:23], 0 | v_mov_b32 v8, 0"),
            Some("llvm v_nop; v_nop; v_nop"),
        ),
        (&after("ds_store_b32 v40, v0"), None),
        (
            "v_wmma_f32_16x16x64_fp8_fp8 v[0:7], v[8:15], v[16:23], 0 | v_nop | v_mov_b32 v40, v0",
            Some("llvm v_nop; v_nop; v_nop"),
        ),
        ("v_swmmac_f32_16x16x64_f16 v[0:7], v[8:15], v[16:31], v32 | v_mov_b32 v32, 0", Some("v_nop; v_nop")),
    ];
    cases("gfx1250", &all);
    cases("gfx1251", &[(&after("v_nop | v_nop | v_nop | v_nop | v_mov_b32 v40, v0"), Some(&four))]);
    assert_eq!(inserted("gfx1250", &after("v_mov_b32 v40, v0 | v_mov_b32 v41, v1")), ["v_nop"; 4]);
}

#[test]
fn other_hazards_of_gfx1250() {
    let all = [
        ("s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 2), 0 | s_set_vgpr_msb 0", Some("s_nop 0")),
        ("v_nop | s_getreg_b32 s0, hwreg(HW_REG_STATUS)", Some("s_wait_alu 0")),
        ("s_wait_idle | s_getreg_b32 s0, hwreg(HW_REG_STATUS)", None),
        (
            "s_mov_b32 s102, 0 | s_mov_b32 s0, src_flat_scratch_base_lo",
            Some("s_wait_alu depctr_sa_sdst(0) depctr_va_sdst(0)"),
        ),
        ("s_mov_b32 s102, 0 | s_mov_b32 s0, src_flat_scratch_base_hi", None),
        ("v_nop | ds_atomic_async_barrier_arrive_b64 v0", Some("s_wait_alu depctr_vm_vsrc(0)")),
        ("s_clause 62", None),
    ];
    cases("gfx1250", &all);
}

#[test]
fn rdna_3_5_and_gfx1170_have_the_hazards_of_their_family() {
    for target in ["gfx1154", "gfx1170"] {
        cases(target, &[("v_rcp_f32 v0, v1 | v_mul_f32 v2, v0, v0", None)]);
        waits(target, "", &[("LOAD | v_mov_b32 v2, v1", "s_waitcnt vmcnt(0)")]);
    }
    let chain = "v_wmma_f32_16x16x16_f16 v[0:7], v[8:11], v[12:15], 0 | v_wmma_f32_16x16x16_f16 v[16:23], v[0:3], v[12:15], 0";
    cases("gfx1170", &[(chain, Some("v_nop"))]);
}

#[test]
fn the_expert_mode_leaves_vgprs_between_units_to_the_code() {
    let far = format!("v_mov_b32 v1, 0 | {} | ds_store_b32 v0, v1", ["v_not_b32 v9, v9"; 20].join(" | "));
    let all = [
        ("v_mov_b32 v1, 0 | ds_store_b32 v0, v1", Some("s_wait_alu depctr_va_vdst(0)")),
        ("v_mov_b32 v1, 0 | v_mov_b32 v2, 0 | ds_store_b32 v0, v1", Some("s_wait_alu depctr_va_vdst(1)")),
        ("v_mov_b32 v1, 0 | v_mov_b32 v2, 0 | s_wait_alu depctr_va_vdst(1) | ds_store_b32 v0, v1", None),
        ("v_mov_b32 v1, 0 | v_rcp_f32 v2, v3 | ds_store_b32 v0, v1", Some("s_wait_alu depctr_va_vdst(0)")),
        ("v_mov_b32 v2, v1 | ds_load_b32 v1, v0", Some("s_wait_alu depctr_va_vdst(0)")),
        (&far, Some("llvm s_wait_alu depctr_va_vdst(14)")),
        ("ds_store_b32 v0, v1 | v_mov_b32 v1, 0", Some("s_wait_alu depctr_vm_vsrc(0)")),
        ("ds_store_b32 v0, v1 | s_wait_dscnt 0 | v_mov_b32 v1, 0", None),
        (
            "v_mov_b32 v1, 0 | s_cbranch_scc0 1f | s_wait_alu 0 | 1: | ds_store_b32 v0, v1",
            Some("s_wait_alu depctr_va_vdst(0)"),
        ),
        ("s_setreg_imm32_b32 hwreg(26, 0, 2), 0 | v_mov_b32 v1, 0 | ds_store_b32 v0, v1", None),
        // A count holds for LDS although a global load is outstanding too.
        (
            &format!(
                "{LOAD} | ds_store_b32 v2, v3 | ds_store_b32 v4, v5 | s_wait_alu depctr_vm_vsrc(1) | v_mov_b32 v3, 0"
            ),
            None,
        ),
    ];
    for (code, mark) in all {
        for target in ["gfx1201", "gfx1250"] {
            cases(target, &[(&format!("{EXPERT} | {code}"), mark)]);
        }
    }
    let store = "global_store_b32 v0, v1, s[0:1]";
    cases(
        "gfx1201",
        &[(&format!("{EXPERT} | {store} | v_mov_b32 v1, 0"), Some("s_wait_alu depctr_vm_vsrc(0)"))],
    );
    cases("gfx1250", &[(&format!("{EXPERT} | {store} | s_wait_xcnt 0 | v_mov_b32 v1, 0"), None)]);
}

#[test]
fn autowait_waits_only_for_the_copy_that_is_read() {
    let fill = |offset| format!("global_load_async_to_lds_b32 v1, v1, s[0:1] offset:{offset}");
    let code = format!(
        "v_and_b32 v1, 31, v0 | v_lshlrev_b32 v1, 2, v1 | {} | {} | ds_load_b32 v2, v1",
        fill(0),
        fill(128)
    );
    assert_eq!(inserted("gfx1250", &code), ["s_wait_asynccnt 1"]);
    assert_eq!(
        inserted("gfx1250", &format!("{code} | {}", fill(0))),
        ["s_wait_asynccnt 1", "s_wait_dscnt 0"]
    );
    assert_eq!(inserted("gfx1250", &format!("{code} | {}", fill(256))), ["s_wait_asynccnt 1"]);
    let spill = "ds_store_b32 v0, v0 | global_store_async_from_lds_b32 v0, v0, s[0:1] | ds_store_b32 v0, v0";
    assert_eq!(inserted("gfx1250", spill), ["s_wait_dscnt 0", "s_wait_asynccnt 0"]);
    let unknown_tile =
        "tensor_load_to_lds s[0:3], s[4:11] | s_barrier_signal -1 | s_barrier_wait -1 | ds_load_b32 v2, v0";
    assert_eq!(inserted("gfx1250", unknown_tile), ["s_wait_tensorcnt 0"]);
}

#[test]
fn a_kernel_that_preloads_has_one_entry() {
    let fields = ["user_sgpr_kernarg_segment_ptr 1", "user_sgpr_kernarg_preload_length 2", "kernarg_size 8"];
    check("preload-entry", "gfx1250", &kernel("global_store_b32 v0, v0, s[2:3]\ns_endpgm", &fields));
}

#[test]
fn an_asynchronous_copy_reads_its_addresses_late_in_the_multi_group_mode() {
    let code = format!("{EXPERT} | global_load_async_to_lds_b32 v2, v3, s[2:3] | v_mov_b32 v3, 0");
    cases("gfx1250", &[(&format!("{MULTI_GROUP} | {code}"), Some("s_wait_alu depctr_vm_vsrc(0)"))]);
    cases("gfx1250", &[(&code, Some("llvm s_wait_alu depctr_vm_vsrc(0)"))]);
}

#[test]
fn only_a_product_surely_needs_a_slot_after_a_transcendental_instruction() {
    let all = [
        (&*format!("v_rcp_f32 v8, v40 | {PRODUCT}"), Some("v_nop")),
        (&format!("v_rcp_f32 v40, v0 | {PRODUCT}"), Some("v_nop")),
        ("v_rcp_f32 v0, v1 | s_nop 0 | v_mul_f32 v2, v0, v0", Some("v_nop")),
        ("v_rcp_f32 v0, v1 | v_mov_b32 v1, 0", Some("v_nop")),
        ("v_rcp_f32 v0, v1 | v_swap_b32 v2, v1", Some("v_nop")),
        ("v_rcp_f32 v0, v1 | v_rcp_f32 v2, v0", Some("hint v_nop")),
        ("v_rcp_f32 v0, v1 | v_rcp_f32 v2, v1", None),
    ];
    cases("gfx1250", &all);
    for (code, mark) in all {
        assert_eq!(inserted("gfx1250", code), Vec::from_iter(mark.map(|_| "v_nop")), "{code}");
    }
}

#[test]
fn a_wave_stalls_until_a_product_has_read_its_factors() {
    let code = format!("{EXPERT} | {PRODUCT} | ds_load_b32 v8, v40");
    let wait = "s_wait_alu depctr_va_vdst(0)";
    cases("gfx1250", &[(&code, Some(&format!("llvm {wait}")))]);
    cases("gfx1250", &[(&format!("s_setreg_imm32_b32 hwreg(26, 2, 1), 1 | {code}"), Some(wait))]);
    assert_eq!(inserted("gfx1250", &code), [wait]);
}

#[test]
fn a_count_of_faster_instructions_does_not_cover_a_slow_result() {
    let rest = "s_wait_alu depctr_va_vdst(1) | ds_store_b32 v40, v0";
    let wait = Some("s_wait_alu depctr_va_vdst(0)");
    let all = [
        (&*format!("{EXPERT} | {PRODUCT} | v_mov_b32 v41, 0 | {rest}"), wait),
        (&format!("{EXPERT} | v_rcp_f32 v0, v1 | v_mov_b32 v41, 0 | s_branch 1f | 1: | {rest}"), wait),
        (&format!("{EXPERT} | v_rcp_f32 v0, v1 | v_rcp_f32 v41, v1 | s_branch 1f | 1: | {rest}"), None),
        (&format!("{EXPERT} | v_mov_b32 v0, 0 | v_rcp_f32 v41, v1 | {rest}"), None),
    ];
    cases("gfx1250", &all);
}

#[test]
fn autowait_counts_neither_on_skipped_instructions_nor_on_the_switch_of_mode() {
    let masked = "s_mov_b32 exec_lo, s0 | v_mov_b32 v2, 0 | s_mov_b32 exec_lo, -1";
    for code in [format!("{EXPERT} | v_mov_b32 v1, 0 | {masked}"), format!("v_mov_b32 v1, 0 | {EXPERT}")] {
        let code = format!("{code} | ds_store_b32 v0, v1");
        assert_eq!(inserted("gfx1250", &code), ["s_wait_alu depctr_va_vdst(0)"], "{code}");
    }
}
