//! `s_set_vgpr_msb` as the author writes it.

use gcnls_isa::Bank;

use crate::fixture::{check, findings, kernel, program};

/// The VGPRs of the last instruction, after some lines.
fn real(target: &str, source: &str) -> String {
    let program = program(target, source);
    assert_eq!(program.diagnostics, []);
    let last = program.instructions.last().unwrap();
    let vgprs = program.accesses(last).iter().filter(|access| access.first().bank() == Bank::Vgpr);
    Vec::from_iter(vgprs.map(|access| access.registers().to_string())).join(" ")
}

/// The right sides are what llvm-objdump 22 prints.
#[test]
fn each_operand_gets_the_bits_of_its_field() {
    for (line, expected) in [
        ("v_fma_f32 v0, v1, v2, v3", "v0 v257 v514 v771"),
        ("v_fmamk_f32 v0, v1, 1.5, v2", "v0 v257 v770"),
        ("v_fmaak_f32 v0, v1, v2, 1.5", "v0 v257 v514"),
        ("v_fmac_f32_e64 v0, v1, v2", "v0 v257 v514"),
        ("v_dual_fmamk_f32 v0, v1, 1.5, v2 :: v_dual_add_f32 v1, v2, v3", "v0 v257 v770 v1 v258 v515"),
        ("v_dual_add_f32 v0, v1, v2 :: v_dual_fmamk_f32 v1, v2, 1.5, v3", "v0 v257 v514 v1 v258 v771"),
        ("v_swmmac_f32_16x16x64_f16 v[0:7], v[8:15], v[16:31], v32", "v[0:7] v[264:271] v[528:543] v800"),
        (
            "v_wmma_scale_f32_16x16x128_f8f6f4 v[0:7], v[8:23], v[24:39], v[0:7], v50, v51",
            "v[0:7] v[264:279] v[536:551] v[768:775] v50 v51",
        ),
        ("global_load_async_to_lds_b32 v1, v[2:3], off", "v1 v[258:259]"),
        ("global_store_async_from_lds_b32 v[2:3], v1, off", "v[258:259] v513"),
        ("global_atomic_add_u32 v0, v[2:3], v1, off th:TH_ATOMIC_RETURN", "v0 v[258:259] v513"),
        ("buffer_store_b32 v1, v2, s[0:3], null offen", "v1 v258"),
        ("ds_store_2addr_b32 v1, v2, v3", "v257 v514 v771"),
        ("ds_store_addtid_b32 v1", "v513"),
        ("v_add_f64 v[254:255], v[254:255], v[254:255]", "v[254:255] v[510:511] v[766:767]"),
        ("global_store_b128 v0, v[254:257], s[0:1]", "v256 v[766:769]"),
    ] {
        assert_eq!(real("gfx1250", &format!("s_set_vgpr_msb 0x4039\n{line}")), expected, "{line}");
    }
}

#[test]
fn the_setting_follows_control_flow_and_not_the_text() {
    let jump = "s_set_vgpr_msb 0x40\n s_branch far\n s_set_vgpr_msb 0\n s_endpgm\n far: v_mov_b32 v1, v2";
    assert_eq!(real("gfx1250", jump), "v257 v2");
    let call = |body: &str| {
        format!(
            "s_branch go\n f: {body}\n s_set_pc_i64 s[2:3]\n go: s_call_i64 s[2:3], f\n s_set_vgpr_msb 1\n s_call_i64 s[2:3], f\n v_mov_b32 v1, v2"
        )
    };
    assert_eq!(real("gfx1250", &call("s_nop 0")), "v1 v258");
    assert_eq!(real("gfx1250", &call("s_set_vgpr_msb 0x80")), "v513 v2");
    assert_eq!(real("gfx1250", "s_set_vgpr_msb 1\n .globl mid\n mid: v_mov_b32 v1, v2"), "v1 v258");
}

#[test]
fn mode_holds_the_same_bits() {
    let after = |write: &str| format!("s_set_vgpr_msb 2\n s_setreg_imm32_b32 {write}\n v_mov_b32 v1, v2");
    assert_eq!(real("gfx1250", &after("hwreg(HW_REG_WAVE_MODE), 0xd000")), "v257 v770");
    assert_eq!(real("gfx1251", &after("hwreg(HW_REG_WAVE_MODE, 12, 2), 3")), "v769 v514");
    assert_eq!(real("gfx1251", &after("hwreg(HW_REG_WAVE_MODE, 14, 1), 1")), "v1 v770");
    check("vgpr-msb", "gfx1251", &after("hwreg(HW_REG_WAVE_MODE, 23, 1), 1"));
    check("vgpr-msb", "gfx1250", &(after("hwreg(HW_REG_WAVE_MODE, 23, 1), 1") + " //~"));
    check("vgpr-msb", "gfx1250", &after("hwreg(HW_REG_WAVE_MODE, 23, 1), 0x8001"));
    assert_eq!(real("gfx1250", &after("hwreg(HW_REG_WAVE_MODE, 25, 1), 0x1001")), "v257 v2");
}

#[test]
fn bits_from_a_register_silence_the_rules() {
    let code = "s_set_vgpr_msb 0x40\n v_mov_b32 v1, 0\n s_setreg_b32 hwreg(HW_REG_WAVE_MODE, 12, 8), ttmp9
        ds_store_b32 v0, v1\n s_endpgm";
    let source = kernel(code, &["next_free_vgpr 258"]);
    check("vgpr-msb", "gfx1250", &source);
    check("unwritten-register", "gfx1250", &source);
}

#[test]
fn paths_that_differ_are_reported_once_and_only_where_it_matters() {
    let source = "
        loop:
          v_mov_b32 v1, 0
          v_add_f32 v1, v2, v3 //~
          s_cbranch_scc0 on
          v_mov_b32 v1, v2
        on:
          v_mov_b32 v1, v2
          s_set_vgpr_msb 1
          v_mov_b32 v1, v2
          s_cbranch_scc1 loop
          s_set_vgpr_msb 0xc0
          ds_load_b128 v[254:257], v0 //~
          s_endpgm";
    check("vgpr-msb", "gfx1250", source);
    let messages = findings("gfx1250", source).into_iter().filter(|found| found.code.name() == "vgpr-msb");
    let messages: Vec<_> = messages.map(|found| found.message).collect();
    assert!(
        messages[0]
            .starts_with("v2 means v2 or v258 here, as paths arrive with different high bits for src0")
    );
    assert_eq!(messages[1], "v[254:257] means v[1022:1025] here, which runs past v1023");
}

#[test]
fn the_rules_see_the_real_registers() {
    let waits = "
        s_set_vgpr_msb 0x40
        ds_load_b32 v1, v0
        s_set_vgpr_msb 0
        v_mov_b32 v2, v1
        s_set_vgpr_msb 1
        v_mov_b32 v2, v1 //~ s_wait_dscnt 0
        s_endpgm";
    check("missing-wait", "gfx1250", waits);
    let unwritten =
        "s_set_vgpr_msb 0x44\n v_mov_b32 v1, 0\n ds_store_b32 v0, v1\n ds_store_b32 v1, v1 //~\n s_endpgm";
    check("unwritten-register", "gfx1250", &kernel(unwritten, &["next_free_vgpr 258"]));
    let counts = findings("gfx1250", &kernel("s_set_vgpr_msb 0x80\n ds_swizzle_b32 v1, v0\n s_endpgm", &[]));
    assert!(counts.iter().any(|found| found.message.contains("uses v513")), "{counts:#?}");
}

#[test]
fn values_follow_the_real_registers() {
    let code = |stride: u32| {
        format!(
            "s_set_vgpr_msb 0x40\n v_lshlrev_b32 v0, {stride}, v0\n s_set_vgpr_msb 0x41\n v_mov_b32 v1, v0
             ds_load_b32 v2, v1 offset:128\n s_endpgm"
        )
    };
    let is_reported = |stride| {
        let program = program(
            "gfx1250",
            &kernel(&code(stride), &["next_free_vgpr 259", "group_segment_fixed_size 256"]),
        );
        let launch = crate::lds::group_of(32);
        let found = gcnls_flow::analyse(&program, &launch, gcnls_flow::Depth::Warnings, None);
        found.iter().any(|found| found.code.name() == "lds-bounds")
    };
    assert_eq!([2, 3].map(is_reported), [false, true]);
}

#[test]
fn comments_are_held_to_the_setting() {
    let source = "
        s_set_vgpr_msb 0x41
        v_add_f32 v0 /*v256*/, -v0 /*v256*/, v0 /* vector */
        buffer_atomic_add_u32 v1 /*v257*/, v2 /*v258*/, s[0:3], null offen th:TH_ATOMIC_RETURN
        v_add_f32 v0 /*v256*/, v0, v0 /*v256*/ //~
        v_mov_b64 v[0:1] /*v[512:513]*/, 0
        s_set_vgpr_msb 0x40
        v_mov_b64 v[0:1] /*v[256:257]*/, 0
        v_mov_b32 v3 /*v258*/, 0 //~
        s_endpgm";
    check("vgpr-comment", "gfx1250", source);
    check("vgpr-comment", "gfx1250", "v_mov_b32 v0 /*v256*/, 0 //~");
    check("vgpr-comment", "gfx1200", "v_mov_b32 v0 /*v256*/, 0");
}

#[test]
fn a_missing_comment_counts_if_the_next_setting_bears_it_out() {
    for rest in [
        "v_mov_b32 v1, v0 /*v256*/ //~\ns_set_vgpr_msb 0x0100",
        "v_mov_b32 v1, v0 /*v256*/\ns_set_vgpr_msb 0x4100",
        "v_mov_b32 v1, v0 /*v256*/\ns_set_vgpr_msb 0",
        "v_mov_b32 v1, v0 /* copy */\ns_set_vgpr_msb 0x0100",
    ] {
        check(
            "vgpr-comment",
            "gfx1250",
            &format!("s_set_vgpr_msb 0x41\nv_mov_b32 v0 /*v256*/, 0\n{rest}\ns_endpgm"),
        );
    }
}

#[test]
fn a_high_name_needs_leave_to_insert_code() {
    let errors = program("gfx1250", "v_mov_b32 v300, 0").diagnostics;
    assert!(errors[0].message.ends_with("set the high bits to 1 yourself and write v44"), "{errors:?}");
    assert!(program("gfx1250", ".autowait\n v_mov_b32 v1024, 0").has_errors());
    assert!(program("gfx1200", ".autowait\n v_mov_b32 v256, 0").has_errors());
}
