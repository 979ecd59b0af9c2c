use std::path::Path;

use expect_test::expect;
use gcnls_isa::{Family, Processor};
use gcnls_source::Location;

use super::{Fixture, ask, check};
use crate::editor::completions_in_new_file;

fn labels(fixture: &Fixture) -> String {
    let items = fixture
        .editor
        .completions(fixture.cursor, fixture.context.files)
        .map_or(Vec::new(), |found| found.items);
    items.into_iter().map(|item| item.label).collect::<Vec<_>>().join(" ")
}

fn first(fixture: &Fixture) -> String {
    let found = fixture.editor.completions(fixture.cursor, fixture.context.files).unwrap();
    let item = &found.items[0];
    let remark = [&item.detail, &item.description]
        .into_iter()
        .flatten()
        .fold(item.label.clone(), |all, part| all + "; " + part);
    fixture.underline([(found.location, remark)])
}

fn signature(fixture: &Fixture) -> String {
    let help = fixture.editor.signatures(fixture.cursor).unwrap();
    let signature = &help.signatures[help.active_signature];
    let active = signature.parameters[help.active_parameter].clone();
    format!(
        "{}«{}»{}",
        &signature.label[..active.start],
        &signature.label[active.clone()],
        &signature.label[active.end..]
    )
}

#[test]
fn a_statement_starts_with_what_this_target_has() {
    check(
        "v_mfma_f64$0",
        labels,
        expect![
            "v_mfma_f64_4x4x4f64 v_mfma_f64_16x16x4f64 v_mfma_f32_16x16x4bf16_1k v_mfma_f32_16x16x4f16 v_mfma_f32_16x16x4f32"
        ],
    );
    check("// gcnls: target=gfx900\nv_mfma_f64$0", labels, expect![""]);
    check(
        ".macro s_wakeup_all n=1\n.endm\nhere: s_wakeu$0",
        first,
        expect![[r#"
        main.s:3: here: s_wakeu
                        ^^^^^^^ s_wakeup_all; s_wakeup_all n=1
    "#]],
    );
    check(
        "  s_mov_b6$0",
        first,
        expect![[r#"
            main.s:1:   s_mov_b6
                        ^^^^^^^^ s_mov_b64; s_mov_b64 dst:s×2, src0:s|const×2; Copies the 64 bits of `src0` to `dst`.
        "#]],
    );
    check(
        "  .p2al$0",
        first,
        expect![[r#"
        main.s:1:   .p2al
                    ^^^^^ .p2align; Pads to a multiple of two to this power. A kernel's code needs 8, and its descriptor 6.
    "#]],
    );
    check("s_nop 0 // s_no$0", labels, expect![""]);
}

const NAMES: &str = "count = 4\nagain:\n";

#[test]
fn operands_are_of_the_right_kind() {
    let unless_predefined = |fixture: &Fixture| {
        let all = labels(fixture);
        all.split(' ').filter(|label| !label.starts_with(['.', 'U'])).collect::<Vec<_>>().join(" ")
    };
    check(&format!("{NAMES}s_branch $0"), unless_predefined, expect!["again"]);
    check(&format!("{NAMES}s_mov_b64 $0"), unless_predefined, expect!["exec s[ vcc"]);
    check(&format!("{NAMES}s_mov_b64 s[0:1], $0"), unless_predefined, expect!["exec s[ vcc count"]);
    check(&format!("{NAMES}v_mov_b32 v[$0"), unless_predefined, expect!["count"]);
    check(&format!("{NAMES}ds_read_b32 v0, v1 $0"), unless_predefined, expect!["gds offset:"]);
    check(
        &format!("{NAMES}ds_read_b32 v0, v1 offset:cou$0"),
        first,
        expect![[r#"
        main.s:3: ds_read_b32 v0, v1 offset:cou
                                            ^^^ count; count = 4
    "#]],
    );
    check("s_waitcnt $0", unless_predefined, expect!["expcnt( lgkmcnt( vmcnt("]);
    check(".macro M from, to\n.long \\$0\n.endm", labels, expect!["from to"]);
}

#[test]
fn descriptors_and_metadata_offer_their_own_words() {
    check(
        ".amdhsa_kernel k\n.amdhsa_next$0\n.end_amdhsa_kernel",
        labels,
        expect![".amdhsa_next_free_sgpr .amdhsa_next_free_vgpr .amdhsa_exception_fp_ieee_inexact"],
    );
    let metadata = |lines: &str| format!(".amdgpu_metadata\n{lines}\n.end_amdgpu_metadata");
    check(&metadata("$0"), labels, expect!["amdhsa.kernels amdhsa.printf amdhsa.version"]);
    check(&metadata("amdhsa.kernels:\n  - .args:\n      - {.size: 4, .off$0"), labels, expect![".offset"]);
    check(
        &metadata("amdhsa.kernels:\n  - .args:\n      - .size: 4\n    .sym$0"),
        labels,
        expect![".symbol .device_enqueue_symbol .uses_dynamic_stack"],
    );
    check(
        &metadata("amdhsa.kernels:\n  - .args:\n      - .access: $0"),
        labels,
        expect!["read_only read_write write_only"],
    );
}

#[test]
fn items_are_in_the_order_in_which_people_count() {
    let first_five = |fixture: &Fixture| Vec::from_iter(labels(fixture).split(' ').take(5)).join(" ");
    check(
        "s_load_dword$0",
        first_five,
        expect!["s_load_dword s_load_dwordx2 s_load_dwordx4 s_load_dwordx8 s_load_dwordx16"],
    );
    check("t10 = 1\nt9 = 2\nt100 = 3\nv_mov_b32 v0, t$0", labels, expect!["t9 t10 t100"]);
}

/// The lookalikes are there to be offered in the place of what is typed.
const LOOKALIKES: &str = "
.macro SYNC\n.endm\n.macro SYNC_ALL\n.endm
v3_base = 1\ns10_x = 2\nvcc_mask = 3\nm0_save = 4\ntile = 5\ntile_x = 6\nx16 = 7\nNUM_DWORDS = 8
offset_done = 9\nnull_base = 10\nloop_end:\n";

#[test]
fn a_word_that_can_end_the_line_gets_no_offer() {
    let lines = [
        "v_mov_b32 v4, v3",
        "v_mov_b32 v4, s10",
        "v_mov_b32 v4, 16",
        "v_mov_b32 v4, tile",
        "v_mov_b32 v4, loop_end",
        "v_mov_b32 v4, src_scc",
        "v_mov_b32 v4, 1.0",
        "v_add_f32 v999, v3",
        "s_mov_b32 s0, m0",
        "s_mov_b64 exec, vcc",
        "global_load_dword v0, v[0:1], off",
        "global_load_dword v0, v[0:1], off glc",
        "ds_read_b32 v0, v1 offset:16",
        "v_mov_b32_sdwa v0, v1 src0_sel:DWORD",
        "s_endpgm",
        "S_ENDPGM",
        "s_barrier",
        "SYNC",
        ".end",
        ".text",
        ".long tile",
        "here = .",
        "s_nop 0 /",
    ];
    for line in lines {
        assert_eq!(ask("target = 'gfx90a'", &format!("{LOOKALIKES}{line}$0"), labels), "", "after {line}");
    }
    check(".macro M a, ab\nv_mov_b32 v0, \\a$0\n.endm", labels, expect![""]);
    check(&format!("{LOOKALIKES}.macro M\nv_mov_b32 v0, v3$0\n.endm"), labels, expect![""]);
}

#[test]
fn free_text_in_metadata_and_a_bare_parameter_stay_as_typed() {
    let metadata = |value: &str| {
        format!(".amdgpu_metadata\namdhsa.kernels:\n  - .language: {value}$0\n.end_amdgpu_metadata")
    };
    let first = |fixture: &Fixture| {
        fixture.editor.completions(fixture.cursor, fixture.context.files).unwrap().items.remove(0).label
    };
    check(&metadata("OpenCL"), first, expect!["OpenCL"]);
    check(&metadata("OpenCL C"), labels, expect![""]);
    check(".altmacro\nN_TILES = 2\n.macro M N\nv_mov_b32 v999, N$0\n.endm\nM 1", labels, expect![""]);
}

#[test]
fn a_word_that_may_be_meant_comes_first() {
    let offered = |line: &str, expected| check(&format!("{LOOKALIKES}{line}"), labels, expected);
    offered("s_branch loop$0", expect!["loop loop_end"]);
    offered(".globl loop$0", expect!["loop loop_end"]);
    offered("SYNC til$0", expect!["til tile tile_x"]);
    offered(".macro M\nv_mov_b32_sdwa v0, v1 src0_sel:DWORD$0\n.endm", expect!["DWORD NUM_DWORDS"]);
    offered(".macro M\ntil = 1\nv_mov_b32 v0, til$0\n.endm", expect!["til tile tile_x"]);
    offered("v_mov_b32 v0, til$0", expect!["tile tile_x"]);
    offered("v_mov_b32 v0, til$0e", expect!["tile tile_x"]);
}

#[test]
fn the_skeleton_is_a_clean_kernel_that_names_the_launch_registers() {
    for processor in Processor::ALL {
        let outcome = |empty: &Fixture| {
            let items = empty.editor.completions(empty.cursor, empty.context.files).unwrap().items;
            let skeleton = items.into_iter().find_map(|item| item.template).unwrap();
            let verdict = |whole: &Fixture| {
                assert_eq!(whole.editor.analysis.diagnostics(), [], "{}", processor.name);
                whole.editor.program.kernels.len().to_string()
            };
            check(&format!("// gcnls: target={}\n{skeleton}", processor.name), verdict, expect!["1"]);
            let used = skeleton
                .replace("  s_endpgm", "  s_mov_b32 m0, args[1]\n  v_mov_b32 item, group\n  s_endpgm");
            let group = |whole: &Fixture| {
                let program = whole.editor.program;
                let source = program.accesses(&program.instructions[1]).iter().find(|access| access.reads());
                let expected = if processor.family >= Family::Gfx12 { "ttmp9" } else { "s2" };
                assert_eq!(source.unwrap().registers().to_string(), expected);
                String::new()
            };
            check(&format!("// gcnls: target={}\n{used}", processor.name), group, expect![""]);
            String::new()
        };
        check(&format!("// gcnls: target={}\nkernel$0", processor.name), outcome, expect![""]);
    }
}

#[test]
fn a_pin_takes_the_launch_values_of_its_bank_and_target() {
    let on = |target: &str, line: &str| format!("// gcnls: target={target}\nworkitem = 1\n{line}");
    check(
        &on("gfx906", ".regvar n:s, i:v = $0"),
        labels,
        expect!["workitem_id_x workitem_id_y workitem_id_z"],
    );
    check(
        &on("gfx942", ".regvar i:v = workitem$0"),
        labels,
        expect!["workitem_id_x workitem_id_xy workitem_id_xyz"],
    );
    check(
        &on("gfx1201", ".regvar i:v, y:s:1 = workgroup_id$0"),
        labels,
        expect!["workgroup_id_x workgroup_id_y workgroup_id_yz"],
    );
    check(&on("gfx942", ".regvar i:v = workitem_id_x$0"), labels, expect![""]);
    check(&on("gfx942", ".regvar i:v = v0$0"), labels, expect![""]);
    check(".autowait o$0", labels, expect!["off on"]);
}

#[test]
fn a_new_file_offers_a_skeleton_for_each_processor() {
    let offered = |text: &str| {
        let path = Path::new("new.s");
        let end = Location::within(path, text, text.len()..text.len()).end;
        completions_in_new_file(path, text, end).map_or(Vec::new(), |found| found.items)
    };
    for text in ["", "ker", "// A sum.\n\n  kernel942"] {
        let item = offered(text).into_iter().find(|item| item.label == "kernel gfx942").unwrap();
        assert!(item.template.unwrap().starts_with(".amdgcn_target \"amdgcn-amd-amdhsa--gfx942\"\n"));
    }
    for text in ["main:\nkernel", "// a kernel", "kernel:", "ret"] {
        assert!(offered(text).is_empty(), "{text}");
    }
}

#[test]
fn a_signature_marks_the_operand_at_the_cursor() {
    check("v_add_f32 v0, $0", signature, expect!["v_add_f32 dst:v, «src0:v|s|const», src1:v"]);
    check(
        "v_add_f32 v0, v1, $0s[2:2] clamp",
        signature,
        expect!["v_add_f32 dst:v, src0:v|s|const, «src1:v|s|const» [clamp mul: div:]"],
    );
    let definition = ".macro M a:req, b=2, rest:vararg\n.endm\n";
    check(&format!("{definition}M (1, 2), $0"), signature, expect!["M a:req, «b=2», rest:vararg"]);
    check(&format!("{definition}M b=$0"), signature, expect!["M a:req, «b=2», rest:vararg"]);
    check(&format!("{definition}M 1, 2, 3, 4$0"), signature, expect!["M a:req, b=2, «rest:vararg»"]);
}

#[test]
fn typing_goes_by_the_statement_that_has_the_cursor() {
    let label = |fixture: &Fixture| {
        fixture.editor.completions(fixture.cursor, fixture.context.files).unwrap().items[0].label.clone()
    };
    check(".gpu Fiji\ns_nop 0; s_endp$0", label, expect!["s_endpgm"]);
    check(".gpu Fiji\n.macro M; .endm\ns_nop 0; $0", label, expect!["M"]);
    let parameter = |fixture: &Fixture| {
        let found = fixture.editor.signatures(fixture.cursor).unwrap();
        format!("{} of {}", found.active_parameter, found.signatures[0].label)
    };
    check(
        ".gpu Fiji\nv_add_f32 v0, v1, v2; s_mov_b32 s0, $0",
        parameter,
        expect!["1 of s_mov_b32 dst:s, src0:s|const"],
    );
}
