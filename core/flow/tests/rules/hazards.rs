use crate::fixture::check;

/// Each case is instructions with ` | ` between them, and what the last must be marked with; `None` for silence.
#[track_caller]
fn cases(target: &str, cases: &[(&str, Option<&str>)]) {
    for (code, mark) in cases {
        let mark = mark.map(|mark| format!(" //~ {mark}")).unwrap_or_default();
        check("hazard", target, &(code.replace(" | ", "\n") + &mark));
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
        ("v_mov_b32 v0, 0 | v_mov_b32_dpp v1, v0 row_shr:1", Some("s_nop 1")),
        ("v_cmpx_eq_u32 vcc, v0, v1 | v_mov_b32_dpp v1, v0 row_shr:1", Some("s_nop 4")),
        ("global_store_dwordx4 v0, v[4:7], s[0:1] | v_mov_b32 v5, 0", Some("s_nop 0")),
        ("buffer_store_dwordx4 v[4:7], off, s[0:3], s4 | v_mov_b32 v5, 0", None),
        (
            "v_cmpx_eq_u32 vcc, v0, v1 | s_mov_b64 exec, -1 | v_mov_b32_dpp v1, v0 row_shr:1",
            Some("hint s_nop 3"),
        ),
        (
            "v_readfirstlane_b32 s0, v0 | s_cbranch_scc0 1f | v_not_b32 v2, v2 | s_nop 1 | 1: | v_readlane_b32 s1, v1, s0",
            Some("hint s_nop 2"),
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
        ("v_cmp_eq_u32 vcc, v0, v1 | v_cndmask_b32 v0, v1, v2, vcc", Some("hint s_nop 1")),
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
fn matrix_instructions_in_between_make_a_hint() {
    let mfma = |result| format!("v_mfma_f32_16x16x16_f16 {result}, v[0:1], v[2:3], 0");
    let code = format!("{} | {} | {} | v_mov_b32 v0, v4", mfma("v[4:7]"), mfma("v[8:11]"), mfma("v[12:15]"));
    cases("gfx942", &[(&code, Some("hint s_nop 4"))]);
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
    let clause = "s_load_dword s2, s[0:1], 0 | s_load_dwordx2 s[0:1], s[0:1], 8";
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
        (&format!("ds_read_b32 v2, v0 | s_branch next | next: | {load}"), Some("s_waitcnt_vscnt null, 0")),
        ("v_cmpx_eq_u32 v0, v1 | v_permlane16_b32 v2, v3, s0, s1", Some("v_mov_b32 v3, v3")),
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
        (mask, Some("hint s_waitcnt_depctr depctr_sa_sdst(0)")),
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
