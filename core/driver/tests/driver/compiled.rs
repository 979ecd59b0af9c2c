//! A compiler's output.

use gcnls_driver::{Analysis, Mode};
use gcnls_source::{Location, Severity};

use crate::{Memory, analyse};

/// A function as LLVM prints it. The body starts on line 6.
fn function(target: &str, body: &str) -> String {
    format!(
        ".amdgcn_target \"amdgcn-amd-amdhsa--{target}\"\n\
         .globl f ; -- Begin function f\nf:\n.file 0 \"/src\" \"k.hip\"\n.file 1 \"./include\" \"load.h\"\n\
         {body}\ns_endpgm\n; -- End function\n"
    )
}

fn check(text: &str, flags: &str) -> Analysis {
    analyse(&Memory::new(&[("k.s", text)]), Memory::path("k.s"), Mode::Check, flags)
}

fn notes(text: &str) -> Vec<String> {
    let show = |(Location { path, start, .. }, message): (Location, String)| {
        let path = path.to_string_lossy().replace('\\', "/");
        format!("{}:{}:{} {message}", &path[path.find('/').unwrap()..], start.line + 1, start.column + 1)
    };
    check(text, "").diagnostics().into_iter().flat_map(|found| found.notes).map(show).collect()
}

fn lines_of(severity: Severity, text: &str, flags: &str) -> Vec<u32> {
    let analysis = check(text, flags);
    let found = analysis.findings().iter().filter(|finding| finding.severity == severity);
    found.map(|finding| finding.location.start.line + 1).collect()
}

const LOAD: &str = ";;#ASMSTART\nglobal_load_dword v2, v[0:1], off\n;;#ASMEND";
const USE: &str = "global_store_dword v[0:1], v2, off";

#[test]
fn a_finding_has_notes_at_its_source_lines() {
    let call = "; ./include/load.h:9:3 @[ tile.h:4:7 @[ k.hip:16:13 ] ]";
    assert_eq!(
        notes(&function("gfx900", &format!(".loc 1 9 3 {call}\n{LOAD}\n.loc 0 17 10\n{USE}"))),
        [
            "/src/k.hip:17:10 it is compiled from this line",
            "/memory/k.s:8:1 v2 is loaded here",
            "/src/include/load.h:9:3 that lies in this `asm` statement, whose instructions the compiler does not see",
            "/src/k.hip:16:13 which is inlined here",
        ]
    );
}

#[test]
fn inline_assembly_is_named_without_a_line_table() {
    let expected = [
        "/memory/k.s:8:1 v2 is loaded here",
        "/memory/k.s:7:1 that lies in inline assembly; to see its source line, compile with `-gline-tables-only`",
    ];
    assert_eq!(notes(&function("gfx900", &format!("\n{LOAD}\n{USE}"))), expected);
    assert_eq!(notes(&function("gfx900", &format!(".loc 0 0 3\n{LOAD}\n{USE}"))), expected);
}

#[test]
fn an_error_has_a_source_line_only_in_inline_assembly() {
    assert_eq!(
        notes(&function("gfx900", ".loc 0 5 1\n;;#ASMSTART\nv_mov_b32 v0\n;;#ASMEND\n.p2align x y")),
        ["/src/k.hip:5:1 it lies in this `asm` statement, whose instructions the compiler does not see"]
    );
}

const DEAD_WRITES: &str = "v_mov_b32 v1, 0\n;;#ASMSTART\nv_mov_b32 v2, 0\n;;#ASMEND";

#[test]
fn only_what_a_person_wrote_gets_hints() {
    let text = function("gfx900", DEAD_WRITES);
    assert_eq!(lines_of(Severity::Hint, &text, ""), [8]);
    assert_eq!(lines_of(Severity::Hint, &format!("{text}g:\nv_mov_b32 v3, 0\ns_endpgm"), ""), [8, 13]);
    assert_eq!(lines_of(Severity::Hint, &function("gfx900", "v_mov_b32 v1, 0"), ""), [0; 0]);
    let terse = text.replace("; --", ";");
    assert_eq!(lines_of(Severity::Hint, &terse, ""), [6, 8]);
    assert_eq!(lines_of(Severity::Hint, &format!("{terse}.ident \"clang version 22\""), ""), [8]);
}

#[test]
fn padding_that_an_edit_has_taken_from_clang_22_gets_its_hint() {
    let hints = |version: &str| {
        let text = function("gfx942", "v_cmp_eq_u32 vcc, 0, v0\nv_cndmask_b32 v1, 0, v0, vcc");
        lines_of(Severity::Hint, &format!("{text}.ident \"clang version {version}\""), "")
    };
    assert_eq!(hints("22.1.0"), [7]);
    assert_eq!(hints("19.1.7"), [0; 0]);
}

#[test]
fn settings_bring_the_hints_back() {
    let text = function("gfx900", "v_mov_b32 v1, 0");
    assert_eq!(lines_of(Severity::Hint, &text, "--compiler-hints"), [6]);
    assert_eq!(lines_of(Severity::Hint, &format!("{text}; gcnls: compiler-hints=true"), ""), [6]);
    let files = Memory::new(&[("k.s", &text), ("gcnls.toml", "levels.dead-write = 'warning'")]);
    assert_eq!(crate::messages(&analyse(&files, Memory::path("k.s"), Mode::Check, "")).len(), 1);
}

fn bundle(targets: &[&str]) -> String {
    let part = |id: &str, text: &str| {
        format!(
            "\n# __CLANG_OFFLOAD_BUNDLE____START__ {id}\n{text}\n# __CLANG_OFFLOAD_BUNDLE____END__ {id}\n"
        )
    };
    let device = |target: &&str| {
        part(&format!("hip-amdgcn-amd-amdhsa--{target}"), &function(target, &format!("{LOAD}\n{USE}")))
    };
    part("host-x86_64-pc-linux-gnu-", "f:\n retq # /*") + &String::from_iter(targets.iter().map(device))
}

#[test]
fn of_a_bundle_one_device_is_assembled() {
    let build =
        |text: &str, flags| analyse(&Memory::new(&[("k.s", text)]), Memory::path("k.s"), Mode::Build, flags);
    let alone = build(&function("gfx942", &format!("{LOAD}\n{USE}")), "").output().unwrap();
    let both = bundle(&["gfx900:xnack-", "gfx942"]);
    assert_eq!(build(&bundle(&["gfx942"]), "").output().unwrap(), alone);
    assert_eq!(build(&both, "--target gfx942").output().unwrap(), alone);
    assert_eq!(check(&both, "").configurations(), ["gfx900:xnack-", "gfx942"]);
    assert_eq!(lines_of(Severity::Warning, &both, "--target gfx900"), [16]);
    assert_eq!(lines_of(Severity::Warning, &both, "--target gfx942"), [31]);
    let has = "7 target: this file has code for gfx900:xnack-, gfx942";
    assert_eq!(crate::messages(&build(&both, "")), [format!("{has}; pick one with `--target`")]);
    assert_eq!(crate::messages(&check(&both, "--target gfx90a")), [format!("{has}, and none for gfx90a")]);
}

#[test]
fn llvms_ir_gets_one_error() {
    let text =
        "; ModuleID = 'k.hip'\ntarget triple = \"amdgcn-amd-amdhsa\"\ndefine void @f() {\n ret void\n}\n";
    let advice = "for assembly, compile with `-fno-gpu-rdc` and without `-emit-llvm`";
    assert_eq!(crate::messages(&check(text, "")), [format!("2 target: this is LLVM's IR; {advice}")]);
}
