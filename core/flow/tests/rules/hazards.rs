use gcnls_asm::Diagnostic;

use crate::fixture::{analysed, check, check_both, completed, findings, kernel};

/// Each case is instructions with ` | ` between them, and what the last must be marked with; `None` for silence.
/// A mark that starts with `llvm` is for `llvm-padding`.
#[track_caller]
pub fn cases(target: &str, cases: &[(&str, Option<&str>)]) {
    for (code, mark) in cases {
        let code = code.replace(" | ", "\n");
        let (hazard, padding) = match mark.map(|mark| mark.strip_prefix("llvm ").ok_or(mark)) {
            Some(Ok(fix)) => (String::new(), format!(" //~ hint {fix}")),
            Some(Err(fix)) => (format!(" //~ {fix}"), String::new()),
            None => Default::default(),
        };
        check("hazard", target, &format!("{code}{hazard}"));
        check("llvm-padding", target, &format!("{code}{padding}"));
    }
}

#[test]
fn gcn() {
    cases("gfx600", &[("v_readfirstlane_b32 s0, v0 | s_load_dword s2, s[0:1], 0", Some("s_nop 3"))]);
    let all = [
        ("s_setreg_b32 hwreg(HW_REG_MODE), s0 | s_getreg_b32 s1, hwreg(HW_REG_MODE)", Some("s_nop 1")),
        ("s_setreg_b32 hwreg(HW_REG_MODE), s0 | s_getreg_b32 s1, hwreg(HW_REG_STATUS)", None),
        ("v_readfirstlane_b32 s0, v0 | s_nop 1 | global_load_dword v1, v0, s[0:1]", Some("s_nop 4")),
        ("v_readfirstlane_b32 s0, v0 | v_readlane_b32 s1, v1, s0", Some("s_nop 3")),
        ("v_cmp_eq_u32 vcc, v0, v1 | v_div_fmas_f32 v0, v1, v2, v3", Some("s_nop 3")),
        ("v_cmp_eq_u32 vcc, v0, v1 | v_mov_b32 v0, vccz", Some("s_nop 4")),
        ("v_cmp_eq_u32 vcc, v0, v1 | v_cndmask_b32 v0, v1, v2, vcc", None),
        ("v_cmp_eq_u32 vcc, v0, v1 | v_mov_b32 v0, vcc_lo", None),
        ("global_store_dwordx4 v0, v[4:7], s[0:1] | ds_read_b128 v[4:7], v0", None),
        ("v_mov_b32 v0, 0 | v_mov_b32_dpp v1, v0 row_shr:1", Some("s_nop 1")),
        ("v_cmpx_eq_u32 vcc, v0, v1 | v_mov_b32_dpp v1, v0 row_shr:1", Some("s_nop 4")),
        ("global_store_dwordx4 v0, v[4:7], s[0:1] | v_mov_b32 v5, 0", Some("s_nop 0")),
        ("buffer_store_dwordx4 v[4:7], off, s[0:3], s4 | v_mov_b32 v5, 0", None),
        (
            "v_cmpx_eq_u32 vcc, v0, v1 | s_mov_b64 exec, -1 | v_mov_b32_dpp v1, v0 row_shr:1",
            Some("llvm s_nop 3"),
        ),
        (
            "v_readfirstlane_b32 s0, v0 | s_cbranch_scc0 1f | v_not_b32 v2, v2 | s_nop 1 | 1: | v_readlane_b32 s1, v1, s0",
            Some("s_nop 2"),
        ),
        ("s_mov_b32 m0, 0 | s_movrels_b32 s0, s1", Some("s_nop 0")),
        ("s_mov_b32 m0, 0 | ds_read_b32 v1, v0", None),
    ];
    cases("gfx900:xnack-", &all);
}

#[test]
fn the_shortest_path_counts_and_padding_gives_states() {
    let source = "
        v_readfirstlane_b32 s0, v0
        s_cbranch_scc0 join
        s_nop 7
    join:
        v_readlane_b32 s1, v1, s0 //~ s_nop 2
        v_readfirstlane_b32 s0, v0
        .p2align 6
        v_readlane_b32 s1, v1, s0";
    check("hazard", "gfx900", source);
}

#[test]
fn forwarding_on_gfx942() {
    let all = [
        ("v_rcp_f32 v0, v1 | v_add_f32 v2, v0, v0", Some("s_nop 0")),
        ("v_rcp_f32 v0, v1 | v_rcp_f32 v2, v0", None),
        ("v_mov_b32_sdwa v0, v1 dst_sel:WORD_1 | v_add_f32 v2, v0, v0", Some("s_nop 0")),
        ("v_readfirstlane_b32 s0, v0 | v_add_f32 v2, s0, v0", Some("s_nop 1")),
        ("v_cmp_eq_u32 vcc, v0, v1 | v_cndmask_b32 v0, v1, v2, vcc", Some("llvm s_nop 1")),
        ("global_store_dwordx4 v0, v[4:7], s[0:1] | v_mov_b32 v5, 0", Some("s_nop 1")),
    ];
    cases("gfx942", &all);
    cases("gfx950", &[("v_mov_b32 v0, 0 | v_permlane32_swap_b32 v0, v1", Some("s_nop 1"))]);
}

#[test]
fn matrix_results_by_passes_and_overlap() {
    let first = "v_mfma_f32_16x16x16f16 a[0:3], v[0:1], v[2:3], a[0:3]";
    for (target, read, overlap) in [("gfx908", 9, 1), ("gfx90a", 10, 7), ("gfx942", 6, 4), ("gfx950", 7, 5)] {
        let all = [
            (&*format!("{first} | {first}"), None),
            (&format!("{first} | v_accvgpr_read_b32 v4, a1"), Some(&*format!("s_nop {read}"))),
            (
                &format!("{first} | v_mfma_f32_16x16x16f16 a[8:11], v[0:1], v[2:3], a[2:5]"),
                Some(&format!("s_nop {overlap}")),
            ),
            (&format!("v_mov_b32 v0, 0 | {first}"), Some("s_nop 1")),
        ];
        cases(target, &all);
    }
    let long = "v_mfma_f32_32x32x2f32 v[0:15], v16, v17, v[0:15] | v_mov_b32 v20, v0";
    let dot = "v_dot2_f32_f16 v0, v1, v2, v0";
    let all = [
        (long, Some("s_nop 15; s_nop 2")),
        (&format!("{dot} | {dot}"), None),
        (&format!("{dot} | v_mov_b32 v1, v0"), Some("s_nop 2")),
    ];
    cases("gfx90a", &all);
}

#[test]
fn matrix_instructions_in_between_give_one_state_each() {
    let mfma = |result| format!("v_mfma_f32_16x16x16_f16 {result}, v[0:1], v[2:3], 0");
    let code = format!("{} | {} | {} | v_mov_b32 v0, v4", mfma("v[4:7]"), mfma("v[8:11]"), mfma("v[12:15]"));
    cases("gfx942", &[(&code, Some("s_nop 4"))]);
}

#[test]
fn one_missing_nop_is_one_finding() {
    let source = "
        v_mfma_f32_4x4x1f32 a[0:3], v0, v1, a[0:3]
        v_accvgpr_read_b32 v4, a0 //~ s_nop 4
        v_accvgpr_read_b32 v5, a1";
    check("hazard", "gfx90a", source);
}

#[test]
fn clauses_matter_with_xnack() {
    let clause = "s_load_dword s2, s[0:1], 0 | s_load_dwordx2 s[0:1], s[4:5], 8";
    for (target, mark) in
        [("gfx900:xnack+", Some("s_nop 0")), ("gfx900", Some("hint s_nop 0")), ("gfx900:xnack-", None)]
    {
        cases(target, &[(clause, mark)]);
    }
}

#[test]
fn rdna1() {
    let load = "global_load_dword v1, v0, s[0:1]";
    let all = [
        (&*format!("{load} | s_mov_b32 s0, 0"), Some("s_waitcnt_depctr depctr_vm_vsrc(0)")),
        (&format!("{load} | v_nop | s_mov_b32 s0, 0"), None),
        ("s_load_dword s2, s[0:1], 0 | v_readfirstlane_b32 s0, v0", Some("s_mov_b32 null, 0")),
        ("s_mov_b32 s0, exec_lo | v_cmpx_eq_u32 v0, v1", Some("s_waitcnt_depctr depctr_sa_sdst(0)")),
        (
            "s_mov_b32 s0, exec_lo | v_fma_f32 v2, v3, v4, v5 | v_cmpx_eq_u32 v0, v1",
            Some("s_waitcnt_depctr depctr_sa_sdst(0)"),
        ),
        ("s_mov_b32 s0, exec_lo | v_add_co_u32 v2, null, v3, v4 | v_cmpx_eq_u32 v0, v1", None),
        (&format!("ds_read_b32 v2, v0 | s_branch next | next: | {load}"), Some("s_waitcnt_vscnt null, 0")),
        ("v_cmpx_eq_u32 v0, v1 | v_nop | v_permlane16_b32 v2, v3, s0, s1", Some("v_mov_b32 v3, v3")),
    ];
    cases("gfx1010:xnack-", &all);
    cases("gfx1030", &all.map(|(code, _)| (code, None)));
}

#[test]
fn rdna3() {
    let drain = Some("s_waitcnt_depctr depctr_va_vdst(0)");
    let wmma = "v_wmma_f32_16x16x16_f16 v[0:7], v[8:15], v[16:23], v[0:7]";
    let all = [
        ("v_rcp_f32 v0, v1 | .rept 5 | v_nop | .endr | v_mov_b32 v2, v0", drain),
        ("v_rcp_f32 v0, v1 | .rept 6 | v_nop | .endr | v_mov_b32 v2, v0", None),
        (&format!("{wmma} | {wmma}"), None),
        (&format!("{wmma} | v_wmma_f32_16x16x16_f16 v[24:31], v[0:7], v[16:23], v[24:31]"), Some("v_nop")),
    ];
    cases("gfx1100", &all);
    let mask = "v_cndmask_b32 v0, v1, v2, s[0:1] | s_mov_b64 s[0:1], 0 | s_mov_b32 s2, s0";
    let wave64 = [
        ("v_mov_b32 v0, 0 | s_mov_b64 exec, -1 | v_mov_b32 v1, 0 | v_add_f32 v2, v0, v1", drain),
        (mask, Some("s_waitcnt_depctr depctr_sa_sdst(0)")),
        ("v_rcp_f32 v0, v1 | v_mov_b32 v2, v0", drain),
    ];
    cases("gfx1100/64", &wave64);
}

#[test]
fn rdna4() {
    let all = [
        ("v_mov_b32 v0, s1 | s_mov_b32 s0, 1 | s_mov_b32 s2, s0", Some("s_wait_alu depctr_sa_sdst(0)")),
        ("v_mov_b32 v0, s2 | s_mov_b32 s0, 1 | s_mov_b32 s2, s0", None),
        (
            "v_mov_b32 v0, s0 | v_readfirstlane_b32 s0, v1 | v_mov_b32 v0, s0",
            Some("s_wait_alu depctr_va_sdst(0)"),
        ),
        (
            "v_mov_b32 v0, vcc_lo | v_cmp_eq_u32 v0, v1 | v_mov_b32 v0, vcc_lo",
            Some("s_wait_alu depctr_va_vcc(0)"),
        ),
    ];
    cases("gfx1201", &all);
}

#[test]
fn skipping_vector_instructions() {
    let all = [
        ("s_setvskip s0, 0 | s_getreg_b32 s1, hwreg(HW_REG_MODE)", Some("s_nop 1")),
        ("s_setvskip s0, 0 | s_getreg_b32 s1, hwreg(HW_REG_STATUS)", None),
        ("s_setvskip s0, 0 | v_mov_b32 v0, 0", None),
        ("s_setreg_b32 hwreg(HW_REG_MODE, 28, 1), s0 | v_mov_b32 v0, 0", Some("s_nop 1")),
        ("s_setreg_b32 hwreg(HW_REG_MODE), s0 | s_mov_b32 s1, 0 | ds_read_b32 v1, v0", Some("s_nop 0")),
        ("s_setreg_b32 hwreg(HW_REG_MODE, 0, 28), s0 | v_mov_b32 v0, 0", None),
    ];
    cases("gfx900", &all);
}

#[test]
fn denormal_mode_after_a_float_atomic() {
    let atomic = "global_atomic_fmax v0, v1, s[0:1]";
    let all = [
        (&*format!("{atomic} | s_nop 1 | s_denorm_mode 0"), Some("v_nop")),
        (&format!("{atomic} | s_nop 2 | s_denorm_mode 0"), None),
        ("global_atomic_smax v0, v1, s[0:1] | s_denorm_mode 0", None),
    ];
    cases("gfx1030", &all);
}

#[test]
fn direct_loads_wait_for_the_last_use_of_their_register() {
    let (valu, memory) =
        ["va_vdst", "vm_vsrc"].map(|name| format!("s_waitcnt_depctr depctr_{name}(0)")).into();
    let all = [
        ("v_mov_b32 v2, v1 | v_mov_b32 v3, 0 | lds_direct_load v1 wait_vdst:2", Some(&*valu)),
        ("v_mov_b32 v2, v1 | v_mov_b32 v3, 0 | lds_direct_load v1 wait_vdst:1", None),
        ("v_mov_b32 v2, v1 | v_rcp_f32 v3, v4 | lds_direct_load v1 wait_vdst:1", Some(&valu)),
        ("v_mov_b32 v2, v4 | lds_param_load v1, attr0.x wait_vdst:15", None),
        ("global_store_b32 v0, v1, s[0:1] | lds_param_load v1, attr0.x", Some(&memory)),
        ("global_store_b32 v0, v1, s[0:1] | v_mov_b32 v3, 0 | lds_param_load v1, attr0.x", None),
    ];
    cases("gfx1100", &all);
    let store = "global_store_b32 v0, v1, s[0:1]";
    let all = [
        (&*format!("{store} | ds_direct_load v1 wait_vm_vsrc:1"), Some("s_wait_alu depctr_vm_vsrc(0)")),
        (&format!("{store} | ds_direct_load v1 wait_vm_vsrc:0"), None),
    ];
    cases("gfx1201", &all);
}

fn hazards(target: &str, code: &str) -> Vec<Diagnostic> {
    let all = findings(target, &code.replace(" | ", "\n"));
    all.into_iter().filter(|found| matches!(found.code.name(), "hazard" | "llvm-padding")).collect()
}

/// The padding that `.autowait` gives code that has none.
fn padding(target: &str, code: &str) -> Vec<String> {
    let program = completed(target, &format!(".autowait\n{}", code.replace(" | ", "\n")));
    assert_eq!(program.diagnostics, []);
    let is_hazard = |found: &Diagnostic| matches!(found.code.name(), "hazard" | "llvm-padding");
    assert_eq!(analysed(&program, None).into_iter().find(is_hazard), None);
    let is_padding = |line: &&str| {
        ["s_nop", "v_nop", "s_wait_alu", "s_waitcnt_depctr", "v_mov_b32"]
            .iter()
            .any(|name| line.starts_with(name))
    };
    program.listing().unwrap().lines().map(str::trim).filter(is_padding).map(String::from).collect()
}

#[test]
fn a_later_matrix_instruction_takes_over_only_what_it_writes() {
    let pair = "v_mfma_f32_32x32x8_f16 v[8:23], v[2:3], v[2:3], 0 | v_mfma_f32_16x16x16_f16 v[8:11], v[2:3], v[2:3], 0";
    let all = [
        (&*format!("{pair} | s_nop 6 | v_mov_b32 v0, v12"), Some("s_nop 9")),
        (&format!("{pair} | s_nop 6 | v_mov_b32 v0, v11"), None),
        (&format!("{pair} | s_nop 6 | ds_write_b128 v0, v[10:13]"), Some("s_nop 9")),
    ];
    cases("gfx942", &all);
}

#[test]
fn different_matrix_instructions_on_one_accumulator() {
    let mfma = |shape, factor| format!("v_mfma_f32_16x16x{shape}_f16 a[0:3], {factor}, {factor}, a[0:3]");
    let wide = mfma(32, "v[0:3]");
    let narrow = mfma(16, "v[0:1]");
    cases(
        "gfx950",
        &[(&format!("{wide} | {narrow}"), Some("hint s_nop 5")), (&format!("{wide} | {wide}"), None)],
    );
    assert_eq!(padding("gfx950", &format!("{wide} | {narrow} | s_endpgm")), ["s_nop 5"]);
}

#[test]
fn rows_of_the_manuals_that_llvm_lacks() {
    let into = "v_mfma_f32_16x16x16_f16 v[8:11], v[0:1], v[2:3], v[4:7]";
    let all = [
        (&*format!("v_dot2_f32_f16 v0, v20, v21, 0 | {into}"), Some("s_nop 2")),
        (&format!("v_mfma_f32_4x4x1_16b_f32 v[2:5], v20, v21, 0 | s_nop 3 | {into}"), None),
        (&format!("v_mfma_f32_4x4x1_16b_f32 v[6:9], v20, v21, 0 | {into}"), Some("s_nop 1")),
        ("v_cvt_pk_fp8_f32 v0, v1, v2 | v_cvt_pk_fp8_f32 v0, v3, v4 op_sel:[0,0,1]", Some("s_nop 0")),
        ("ds_gws_init v0 gds | s_endpgm", Some("s_waitcnt 0")),
    ];
    cases("gfx942", &all);
    let all = [
        ("s_setprio 1 | s_getreg_b32 s0, hwreg(4)", Some("s_nop 0")),
        ("s_setprio 1 | s_getreg_b32 s0, hwreg(2)", None),
        ("s_sethalt 0 | s_getreg_b32 s0, hwreg(2)", Some("s_nop 0")),
        ("v_cmpx_eq_u32 v0, v1 | v_nop | v_permlane16_b32 v2, v3, s0, s1", Some("llvm v_mov_b32 v3, v3")),
    ];
    cases("gfx1201", &all);
    cases("gfx1030", &[("v_cmpx_eq_u32 v0, v1 | v_permlane16_b32 v2, v3, s0, s1", Some("v_mov_b32 v3, v3"))]);
}

#[test]
fn writes_of_part_of_a_register() {
    let high = "v_mov_b32_sdwa v0, v1 dst_sel:WORD_1";
    let all = [
        ("v_cvt_sr_fp8_f32 v0, v1, v2 op_sel:[0,0,1,0] | v_mov_b32 v3, v0", Some("s_nop 0")),
        ("v_cvt_sr_fp8_f32 v0, v1, v2 | v_mov_b32 v3, v0", None),
        ("v_cvt_scalef32_pk_fp4_f32 v0, v1, v2, v3 | v_mov_b32 v3, v0", Some("s_nop 0")),
        (
            &format!("{high} | v_mov_b32_sdwa v0, v2 dst_sel:WORD_0 dst_unused:UNUSED_PRESERVE"),
            Some("s_nop 0"),
        ),
        (&format!("{high} | v_mov_b32 v0, 0"), Some("llvm s_nop 0")),
    ];
    cases("gfx950", &all);
    let drain = Some("s_waitcnt_depctr depctr_va_vdst(0)");
    cases("gfx1100", &[("v_rcp_f32 v0, v1 | v_permlane16_b32 v0, v2, s0, s1", drain)]);
}

#[test]
fn a_wide_store_with_an_offset_in_an_sgpr() {
    let code = "buffer_store_dwordx4 v[4:7], off, s[0:3], s4 | v_mov_b32 v5, 0";
    cases("gfx942", &[(code, Some("s_nop 0"))]);
    cases("gfx90a", &[(code, None)]);
}

#[test]
fn readers_of_m0_have_kinds() {
    let readers = [
        ("gfx942", "global_load_lds_dword v1, s[4:5]", "hazard/m0-lds"),
        ("gfx900", "v_mov_b32 v0, lds_direct", "hazard/m0-lds"),
        ("gfx900", "s_ttracedata", "hazard/m0-message"),
        ("gfx900", "s_movrels_b32 s0, s1", "hazard/m0-movrel"),
    ];
    for (target, reader, kind) in readers {
        let code = format!("s_mov_b32 m0, 0 | {reader}");
        cases(target, &[(&code, Some("s_nop 0"))]);
        assert_eq!(hazards(target, &code)[0].kind.unwrap().name, kind);
    }
    cases("gfx900", &[("s_mov_b32 m0, 0 | v_mov_b32 v0, v254", None)]);
}

#[test]
fn bugs_of_gfx90a() {
    let between = |mfma| format!("v_mov_b32 v0, 0 | {mfma} | global_store_dword v1, v0, s[0:1]");
    let all = [
        (&*between("v_mfma_f64_4x4x4f64 v[2:3], v[4:5], v[6:7], 0"), Some("s_nop 0")),
        (&between("v_mfma_f32_4x4x1f32 v[2:5], v6, v7, 0"), None),
    ];
    cases("gfx90a", &all);
    for (target, count, mark) in [("gfx90a", 8, "//~"), ("gfx90a", 9, ""), ("gfx942", 8, "")] {
        let code = format!("v_lshlrev_b64 v[0:1], v7, v[2:3] {mark}\ns_endpgm");
        check("hazard", target, &kernel(&code, &[&format!("next_free_vgpr {count}"), "accum_offset 8"]));
    }
}

#[test]
fn the_allocator_keeps_a_shift_amount_out_of_the_last_register() {
    let source = ".regvar x:v\nv_mov_b32 x, 1\nv_lshlrev_b64 v[0:1], x, v[0:1]\nds_write_b128 v6, v[0:3]\n\
                  ds_write_b64 v6, v[4:5]\ns_endpgm";
    let amount = |target| {
        let program = completed(target, source);
        program.registers_of(&program.variables.uses[0]).first.number()
    };
    assert_eq!((amount("gfx90a"), amount("gfx942")), (8, 7));
}

#[test]
fn vccz_goes_stale() {
    let halves = "s_mov_b32 vcc_lo, s0 | s_mov_b32 vcc_hi, s1";
    let refresh = Some("s_mov_b64 vcc, vcc");
    let branch = "1: s_cbranch_vccz 1b";
    let all = [
        (&*format!("{halves} | {branch}"), refresh),
        (&format!("{halves} | s_cmp_eq_u32 src_vccz, 1"), refresh),
        (&format!("{halves} | v_mov_b32 v0, vccz"), refresh),
        (&format!("{halves} | s_cmp_eq_u32 vcc_lo, execz"), None),
        (&format!("{halves} | s_and_b64 vcc, vcc, exec | {branch}"), None),
    ];
    cases("gfx900", &all);
    cases("gfx1030", &all.map(|(code, _)| (code, None)));
    let load = "s_load_dword s2, s[0:1], 0";
    let compare = "v_cmp_eq_u32 vcc, v0, v1";
    let wait = "s_waitcnt lgkmcnt(0)";
    let all = [
        (&*format!("{load} | {compare} | {branch}"), Some("s_waitcnt lgkmcnt(0); s_mov_b64 vcc, vcc")),
        (&format!("{load} | {compare} | {wait} | {branch}"), refresh),
        (&format!("{load} | {wait} | {compare} | {branch}"), None),
    ];
    cases("gfx700", &all);
    cases("gfx803", &all.map(|(code, _)| (code, None)));
}

#[test]
fn a_scalar_store_is_written_back() {
    let store = "s_store_dword s2, s[0:1], 0";
    let all = [
        (&*format!("{store} | s_endpgm"), Some("s_dcache_wb")),
        (&format!("{store} | s_dcache_wb | s_endpgm"), None),
        (&format!("{store} | s_cbranch_scc0 1f | s_dcache_wb | 1: | s_endpgm"), Some("s_dcache_wb")),
        (&format!("{store} | s_dcache_wb_vol | s_endpgm"), Some("s_dcache_wb")),
        (&format!("{store} glc | s_endpgm"), Some("llvm s_dcache_wb")),
    ];
    cases("gfx900:xnack-", &all);
    check_both("hazard", "gfx803", &format!("{store}\ns_endpgm //~ s_dcache_wb"));
}

#[test]
fn a_replay_must_find_what_the_first_try_found() {
    let load = "global_load_dword v1, v0, s[0:1]";
    let all = [
        (&*format!("{load} | global_store_dword v0, v2, s[0:1]"), Some("s_nop 0")),
        (&format!("global_store_dword v0, v2, s[0:1] | {load}"), None),
        (&format!("s_cbranch_scc0 1f | {load} | 1: | global_load_dword v0, v2, s[0:1]"), Some("s_nop 0")),
        ("s_load_dwordx2 s[0:1], s[0:1], 4", Some("")),
        ("s_load_dwordx2 s[0:1], s[0:1], 8", None),
        ("s_load_dword s0, s[0:1], 0", None),
    ];
    cases("gfx90a:xnack+", &all);
    cases("gfx90a:xnack-", &all.map(|(code, _)| (code, None)));
}

#[test]
fn declared_clauses_and_separate_image_addresses() {
    cases(
        "gfx1100",
        &[("s_clause 32", Some("s_clause 31")), ("s_clause 31", None), ("s_clause 0x83e", None)],
    );
    cases("gfx1030", &[("s_clause 63", Some("s_clause 62")), ("s_clause 62", None)]);
    let image =
        "image_sample_d v[0:3], [v4, v6, v8, v10, v12, v14], s[0:7], s[8:11] dmask:0xf dim:SQ_RSRC_IMG_2D";
    let all = [
        (&*format!("{image} | buffer_load_dword v20, off, s[0:3], 0 offset:4"), Some("s_nop 0")),
        (&format!("{image} | buffer_load_dword v20, off, s[0:3], 0 offset:8"), None),
        (&format!("s_clause 1 | {image}"), Some("")),
    ];
    cases("gfx1010:xnack-", &all);
    cases("gfx1030", &all.map(|(code, _)| (code, None)));
}

#[test]
fn hazards_go_into_a_routine_and_back_to_their_own_caller() {
    let source = "
        v_readfirstlane_b32 s0, v0
        s_call_b64 s[30:31], leaf
        v_readlane_b32 s1, v1, s0 //~ s_nop 1
        s_nop 7
        s_call_b64 s[30:31], leaf
        v_readlane_b32 s1, v1, s0
        v_readfirstlane_b32 s2, v0
        s_call_b64 s[30:31], reader
        s_endpgm
    leaf:
        s_setpc_b64 s[30:31]
    reader:
        v_readlane_b32 s1, v1, s2 //~ s_nop 2
        s_setpc_b64 s[30:31]";
    check("hazard", "gfx900", source);
    let source = "
        v_rcp_f32 v0, v1
        s_call_b64 s[30:31], leaf
        v_mov_b32 v2, v0 //~ s_waitcnt_depctr depctr_va_vdst(0)
        s_waitcnt_depctr 0
        s_call_b64 s[30:31], leaf
        v_mov_b32 v2, v0
        s_endpgm
    leaf:
        s_setpc_b64 s[30:31]";
    check("hazard", "gfx1100", source);
}

#[test]
fn only_a_call_that_cannot_be_followed_is_padded_for_the_worst() {
    let seen = "s_call_b64 s[30:31], leaf | s_endpgm | leaf: | s_setpc_b64 s[30:31]";
    assert_eq!(padding("gfx90a:xnack-", seen), [""; 0]);
    let unseen = "s_swappc_b64 s[30:31], s[0:1] | s_endpgm";
    assert_eq!(padding("gfx90a:xnack-", unseen), ["s_nop 15", "s_nop 3"].repeat(2));
    assert_eq!(padding("gfx1201", unseen), ["s_wait_alu 0", "v_nop"].repeat(2));
}

#[test]
fn other_code_may_have_read_any_sgpr_on_gfx12() {
    let pair = "s_mov_b32 s0, 1\ns_mov_b32 s1, s0";
    let wait = "//~ s_wait_alu depctr_sa_sdst(0)";
    let function = format!(".type f,@function\nf:\n{pair} {wait}\ns_wait_alu 0\ns_setpc_b64 s[30:31]");
    check("hazard", "gfx1201", &function);
    check(
        "hazard",
        "gfx1201",
        &kernel(&format!("{pair}\ns_swappc_b64 s[30:31], s[4:5]\n{pair} {wait}\ns_endpgm"), &[]),
    );
    let leaves = ".type f,@function | f: | s_mov_b32 s0, 1 | s_setpc_b64 s[30:31]";
    cases("gfx1201", &[(leaves, Some("llvm s_wait_alu depctr_sa_sdst(0)"))]);
}

#[test]
fn no_number_of_branches_or_instructions_hides_a_hazard() {
    let skips = ".rept 12 | s_cbranch_scc1 1f | s_setprio 1 | 1: | .endr";
    let code =
        format!("v_mfma_f32_32x32x2f32 a[0:15], v0, v1, a[0:15] | {skips} | v_accvgpr_read_b32 v2, a0");
    cases("gfx90a", &[(&code, Some("s_nop 6"))]);
    assert_eq!(padding("gfx90a", &format!("{code} | s_endpgm")), ["s_nop 6"]);
    let far = format!(".rept 40 | {skips} | .endr");
    let drain = Some("s_waitcnt_depctr depctr_va_vdst(0)");
    cases("gfx1100", &[(&format!("v_rcp_f32 v0, v1 | {far} | v_mov_b32 v2, v0"), drain)]);
    let forwarded =
        format!("v_mov_b32 v0, 0 | s_mov_b64 exec, -1 | {far} | v_mov_b32 v1, 0 | v_add_f32 v2, v0, v1");
    cases("gfx1100/64", &[(&forwarded, drain)]);
}

#[test]
fn the_branch_that_makes_a_path_short_is_named() {
    let short_paths = [
        ("gfx900", "v_readfirstlane_b32 s0, v0", "s_nop 7", "v_readlane_b32 s1, v1, s0"),
        ("gfx1100", "v_rcp_f32 v0, v1", "s_waitcnt_depctr 0", "v_mov_b32 v2, v0"),
    ];
    for (target, first, remedy, second) in short_paths {
        let found = hazards(target, &format!("{first} | s_cbranch_scc0 1f | {remedy} | 1: | {second}"));
        let notes: Vec<_> = found[0].notes.iter().map(|(_, note)| note.as_str()).collect();
        assert_eq!(notes, ["it depends on this", "it happens if this branch is taken"]);
    }
}

#[test]
fn llvm_s_padding_is_one_hint() {
    for (places, notes, is_cut) in [(3, 3, false), (150, 100, true)] {
        let code =
            format!(".rept {places} | v_cmp_eq_u32 vcc, v0, v1 | v_cndmask_b32 v0, v1, v2, vcc | .endr");
        let [hint] = &hazards("gfx942", &code)[..] else { panic!("not one finding") };
        assert_eq!((hint.code.name(), hint.notes.len()), ("llvm-padding", notes));
        assert!(hint.message.contains(&format!("{places} places")));
        assert_eq!(hint.message.contains("the first 100"), is_cut);
    }
}

#[test]
fn an_access_that_a_routine_has_waited_for_does_not_reach_its_caller() {
    for (wait, mark) in [("s_nop 0", "//~ s_waitcnt_vscnt null, 0"), ("s_waitcnt vmcnt(0)", "")] {
        let source = format!(
            "s_call_b64 s[30:31], leaf\ns_branch next\nnext:\nds_read_b32 v2, v0 {mark}\ns_endpgm\n\
             leaf:\nglobal_load_dword v1, v0, s[0:1]\n{wait}\ns_setpc_b64 s[30:31]"
        );
        check("hazard", "gfx1010:xnack-", &source);
    }
}

#[test]
fn the_index_of_a_sparse_product_is_a_factor() {
    let wmma = "v_wmma_f32_16x16x16_f16 v[0:7], v[8:11], v[12:15], 0";
    let sparse = |index| format!("{wmma} | v_swmmac_f32_16x16x32_f16 v[24:31], v[8:11], v[16:23], {index}");
    cases("gfx1201", &[(&sparse("v1"), Some("v_nop")), (&sparse("v12"), None)]);
}

#[test]
fn a_copy_that_parts_two_instructions_comes_after_the_waits_for_its_source() {
    let code = "v_rcp_f32 v1, v0 | v_cmpx_eq_u32 v0, v3 | v_permlane64_b32 v2, v1 | s_endpgm";
    assert_eq!(padding("gfx1100", code), ["s_waitcnt_depctr depctr_va_vdst(0)", "v_mov_b32 v1, v1"]);
}
