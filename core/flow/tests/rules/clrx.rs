//! The rules and the allocator on sources in the CLRX dialect.

use crate::fixture::{check, completed, findings};

fn kernel(config: &str, code: &str) -> String {
    format!(
        ".rocm\n.kernel k\n.config\n.dims x\n.use_kernarg_segment_ptr\n{config}\n.text\nk: .skip 256\n{code}\ns_endpgm\n"
    )
}

#[track_caller]
fn messages(target: &str, source: &str, code: &str) -> Vec<String> {
    findings(target, source)
        .into_iter()
        .filter(|found| found.code.name() == code)
        .map(|found| found.message)
        .collect()
}

#[test]
fn a_wait_is_missing_through_a_register_symbol() {
    let code = "n = %s4\ns_load_dword n, s[0:1], 0; s_mov_b32 m0, n # //~ s_waitcnt lgkmcnt(0)";
    check("missing-wait", "gfx803", &kernel("", code));
}

#[test]
fn variables_get_registers_and_waits_and_are_counted() {
    let code = ".autowait\n.regvar quad:v:4, sum:v\ns_mov_b32 m0, -1\nds_read_b128 quad, v0\n\
                v_add_f32 sum, quad[0], quad[3]; ds_write_b32 v0, sum";
    let done = completed("gfx803", &kernel("", code));
    assert_eq!(done.diagnostics, []);
    assert!(done.listing().unwrap().contains("s_waitcnt lgkmcnt(0)"));
    assert_eq!(done.kernels[0].descriptor[gcnls_asm::KernelField::NextFreeVgpr], 8);
}

#[test]
fn the_configuration_is_compared_with_the_code() {
    let code = "v_mov_b32 v6, 0; s_mov_b32 s13, 0; ds_write_b32 v0, v6";
    let found = messages("gfx900", &kernel(".vgprsnum 4", code), "register-count");
    assert_eq!(found, ["`k` uses v6, but gets only 4 such registers; raise `.vgprsnum`"]);
    assert!(messages("gfx900", &kernel("", code), "segment-size")[0].contains("`.localsize`"));
    let staged = kernel(".arg tile, \"int*\", 4, 4, dynshptr, i32, 4, local", code);
    assert_eq!(messages("gfx900", &staged, "segment-size"), [""; 0]);
}

#[test]
fn a_mask_written_as_a_pair_is_one_register_in_a_wave32_kernel() {
    let source =
        kernel(".wavefront_size 32\n.vgprsnum 4", "s_load_dword s5, s[0:1], 0\nv_cmp_eq_u32 s[4:5], v0, v7");
    assert_eq!(messages("gfx1010", &source, "missing-wait"), [""; 0]);
    assert_eq!(messages("gfx1010", &source, "register-count"), [""; 0]);
}

#[test]
fn a_fix_is_spelt_as_clrxasm_reads_it() {
    let code = ".rawcode\nds_write_b32 v0, v1\nglobal_store_dword v0, v1, s[0:1]\ns_mov_b32 s0, 0 # //~ s_waitcnt_depctr 0xffe3";
    check("hazard", "gfx1010", code);
}

#[test]
fn an_operand_that_the_hardware_ignores_is_no_use_of_its_variable() {
    let code = ".rawcode\n.regvar old:v, at:v\nv_mov_b32 at, 0\nbuffer_load_dword old, at, s[0:3], 0 offen lds\ns_endpgm";
    assert_eq!(completed("gfx803", code).diagnostics, []);
}

/// Kernels with four user SGPRs, the work-group's id in s4, and four VGPRs.
fn older_formats(code: &str) -> [String; 4] {
    let entries = [
        (0x8000_1041u32, 4),
        (0x8000_1042, 14),
        (0x8000_1043, 0xc0),
        (0x8000_1044, 0),
        (0x8000_1045, 0),
        (0x2e13, 0x88),
    ];
    let entries: String = entries.iter().map(|(key, value)| format!(".entry {key}, {value}\n")).collect();
    [
        ".amd\n.kernel k\n.config\n.dims x\n.vgprsnum 4\n.userdata imm_const_buffer, 1, 0, 4\n.text".into(),
        format!(".amd\n.kernel k\n.proginfo\n{entries}.text"),
        ".gallium\n.kernel k\n.config\n.dims x\n.vgprsnum 4\n.text\nk:".into(),
        ".gallium\n.kernel k\n.proginfo\n.entry 0xb848, 0xc0040\n.entry 0xb84c, 0x88\n.text\nk:".into(),
    ]
    .map(|start: String| format!("{start}\n{code}\ns_endpgm\n"))
}

#[test]
fn catalyst_and_gallium_kernels_start_with_what_their_format_gives() {
    for source in older_formats("s_add_u32 m0, s3, s4\nds_write_b32 v0, v0") {
        assert_eq!(messages("gfx803", &source, "unwritten-register"), [""; 0], "{source}");
    }
    for (code, rule) in [
        ("s_add_u32 m0, s5, 1\nds_write_b32 v0, v0", "unwritten-register"),
        ("s_mov_b32 m0, -1\nds_write_b32 v0, v1", "unwritten-register"),
        ("v_mov_b32 v4, 0", "register-count"),
    ] {
        for source in older_formats(code) {
            assert_eq!(messages("gfx803", &source, rule).len(), 1, "{source}");
        }
    }
}
