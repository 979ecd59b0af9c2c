//! Settings that would otherwise be lost in silence, kinds of hazard, and `gcnls.toml` in an editor.
#![cfg(unix)]

use std::fs;

use gcnls_tests::client::{Client, uri};
use gcnls_tests::{gcnls, shell};
use serde_json::{Value, json};
use tempfile::TempDir;

fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    folder
}

/// The errors and warnings of `k.s`, as `line severity code`, and the kind if there is one.
fn check(files: &[(&str, &str)], flags: &str) -> Vec<String> {
    let output = shell(folder(files).path(), &format!("$GCNLS check --json {flags} k.s")).stdout;
    let found = serde_json::Deserializer::from_slice(&output).into_iter::<Value>().map(Result::unwrap);
    let outline = |found: Value| {
        let words = ["line", "severity", "code", "kind"].map(|key| found[key].to_string()).join(" ");
        words.replace('"', "").replace(" null", "")
    };
    found.filter(|found| found["severity"] != "hint").map(outline).collect()
}

const RDNA: &str = "--target gfx1030";

#[test]
fn a_comment_defines_no_symbol_that_is_never_used() {
    for (words, expected) in [
        ("wave_size=64", "1 error settings"),
        ("WAVE=64", "1 error settings"),
        ("code_object_version=5", "1 error settings"),
        ("cumod=1", "1 error settings"),
        ("ABI_VERSION=5", "1 warning unused-setting"),
        ("TILE=4", "1 warning unused-setting"),
        ("WAVES_PER_GROUP=4", "1 warning unused-setting"),
    ] {
        let source = format!("// gcnls: {words}\nTILE_M = 1 // {words}\ns_oops\n");
        assert_eq!(check(&[("k.s", &source)], RDNA), [expected, "3 error unknown-instruction"], "{words}");
    }
    let allowed =
        [("k.s", "// gcnls: TILE=4\ns_endpgm\n"), ("gcnls.toml", "levels.unused-setting = 'allow'")];
    assert_eq!(check(&allowed, RDNA), [""; 0]);
}

#[test]
fn a_symbol_is_used_wherever_other_settings_might_reach_it() {
    for body in [
        ".if 0\ns_nop wave_size\n.endif",
        ".ifdef wave_size\n.endif",
        ".if wave_size==64\n.endif",
        ".if 0\npad \"wave_size + 1\"\n.endif",
        ".macro never\ns_nop wave_size\n.endm",
        ".macro pick what\ns_nop wave_\\what\n.endm\npick size",
        ".include \"outer.inc\"",
        ".if 0\n.include \"outer.inc\"\n.endif",
    ] {
        let source = format!("// gcnls: wave_size=64\n{body}\ns_endpgm\n");
        let files = [
            ("k.s", &*source),
            ("outer.inc", ".include \"inner.inc\"\n"),
            ("inner.inc", "s_nop wave_size\n"),
        ];
        assert_eq!(check(&files, RDNA), [""; 0], "{body}");
    }
}

#[test]
fn a_shared_symbol_is_reported_only_if_it_looks_like_a_setting_that_is_not_in_force() {
    let check = |project, flags: &str| {
        check(&[("k.s", "s_endpgm\n"), ("gcnls.toml", project)], &format!("{RDNA} {flags}"))
    };
    assert_eq!(check("[symbols]\nTILE = 4\nwave = 64", ""), ["1 warning unused-setting"]);
    assert_eq!(check("", "-D WAVE_SIZE=64"), ["1 warning unused-setting"]);
    assert_eq!(check("symbols.TILE = 4", "-D WAVE_SIZE=64 -D WAVES=4 --wave 64"), [""; 0]);
}

const CLANG: &str = "-target amdgcn-amd-amdhsa -mcpu=gfx900";
const TESTS_N: &str = ".ifdef N\n.byte 1\n.else\n.byte 2\n.endif\n";

/// Calls of clang, and the byte that each gives.
const DEFINITIONS: [(&str, u8); 6] = [
    ("-DN k.s", 2),
    ("-x assembler -DN k.s", 2),
    ("-DN -x assembler tests.S", 2),
    ("-DN=7 -Wa,-defsym,N=3 value.s", 3),
    ("-DN=7 value.S", 7),
    ("-x assembler-with-cpp -DN=7 value.s", 7),
];

fn definitions_folder() -> TempDir {
    folder(&[("k.s", TESTS_N), ("tests.S", TESTS_N), ("value.s", ".byte N\n"), ("value.S", ".byte N\n")])
}

#[test]
fn with_clangs_flags_a_macro_reaches_only_a_preprocessed_source() {
    let folder = definitions_folder();
    let build = |flags: &str| shell(folder.path(), &format!("$GCNLS build --format raw -o - {flags}"));
    for (flags, byte) in DEFINITIONS {
        assert_eq!(build(&format!("{CLANG} {flags}")).stdout, [byte], "{flags}");
    }
    assert_eq!(build("--target gfx900 -DN k.s").stdout, [1]);
    assert_eq!(check(&[("k.s", TESTS_N)], &format!("{CLANG} -DN -DOTHER")), ["1 warning unused-setting"]);
    let database =
        json!([{ "directory": ".", "file": "k.s", "command": format!("clang {CLANG} -DN -c k.s") }]);
    fs::write(folder.path().join("compile_commands.json"), database.to_string()).unwrap();
    assert_eq!(build("k.s").stdout, [2]);
}

#[test]
#[ignore = "needs LLVM 22"]
fn clang_gives_those_bytes() {
    let folder = definitions_folder();
    let [clang, readelf] = ["clang", "llvm-readelf"].map(gcnls_tests::llvm_tool);
    for (flags, byte) in DEFINITIONS {
        let script = format!("{clang:?} {CLANG} -nogpulib -c {flags} -o k.o && {readelf:?} -x .text k.o");
        let dump = String::from_utf8(shell(folder.path(), &script).stdout).unwrap();
        assert!(dump.contains(&format!("0x00000000 {byte:02x} ")), "{flags}: {dump}");
    }
}

const CDNA: &str = "--target gfx90a:xnack-";
const HAZARDS: &str = "v_mov_b32 v0, 0\nv_mov_b32_dpp v0, v0 quad_perm:[1,0,3,2]\n\
                       v_readfirstlane_b32 s0, v0\nglobal_store_dword v0, v0, s[0:1]\ns_endpgm\n";
const DPP: &str = "2 warning hazard hazard/dpp";
const SGPR: &str = "4 warning hazard hazard/sgpr-memory";

#[test]
fn a_level_for_a_kind_beats_one_for_its_code_unless_that_comes_from_a_stronger_source() {
    let check = |project, flags: &str| {
        check(&[("k.s", HAZARDS), ("gcnls.toml", project)], &format!("{CDNA} {flags}"))
    };
    assert_eq!(check("", ""), [DPP, SGPR]);
    assert_eq!(check("levels.'hazard/dpp' = 'allow'", ""), [SGPR]);
    let project = "levels = { hazard = 'allow', 'hazard/dpp' = 'error' }";
    assert_eq!(check(project, ""), ["2 error hazard hazard/dpp"]);
    assert_eq!(check(project, "-w"), [""; 0]);
}

#[test]
fn an_allow_covers_its_own_line_or_standing_alone_the_next() {
    let check = |after: &str, comment: &str| {
        check(&[("k.s", &HAZARDS.replacen(after, &format!("{after}{comment}"), 1))], CDNA)
    };
    assert_eq!(check("3,2]", " // gcnls: allow(hazard/dpp)"), [SGPR]);
    assert_eq!(check("3,2]", " // gcnls: allow(hazard/m0-lds)"), [DPP, SGPR]);
    assert_eq!(check("v0, 0", " // gcnls: allow(hazard)"), [DPP, SGPR]);
    assert_eq!(check("s0, v0", "\n; gcnls: allow(hazard)\n/* gcnls: allow(dead-write) */"), [DPP]);
}

#[test]
fn a_fix_does_not_come_between_an_allow_and_its_line() {
    let (load, rest) = ("s_load_dword s4, s[0:1], 0\n", "// gcnls: allow(dead-write)\ns_mov_b32 s5, s4\n");
    let folder = folder(&[("k.s", &format!("{load}{rest}"))]);
    let fixed = shell(folder.path(), &format!("$GCNLS check --fix {CDNA} k.s; cat k.s")).stdout;
    assert_eq!(String::from_utf8(fixed).unwrap(), format!("{load}s_waitcnt lgkmcnt(0)\n{rest}"));
}

#[test]
fn the_terminal_shows_errors_first_and_names_kinds() {
    let folder = folder(&[("a.s", HAZARDS), ("b.s", &format!("{HAZARDS}s_oops\n"))]);
    let text =
        String::from_utf8(shell(folder.path(), &format!("$GCNLS check {CDNA} a.s b.s")).stderr).unwrap();
    let rank = |line: &str| ["error[", "warning[", "hint["].iter().position(|start| line.starts_with(start));
    assert!(text.starts_with("error[") && text.lines().filter_map(rank).is_sorted(), "{text}");
    assert!(text.contains("warning[hazard/dpp]"), "{text}");
    assert!(shell(folder.path(), "$GCNLS explain hazard/dpp").status.success());
}

#[test]
fn the_editor_checks_completes_and_describes_the_project_file() {
    let folder = folder(&[]);
    let (mut client, uri) =
        (Client::start(gcnls(), folder.path(), json!({})), uri(&folder.path().join("gcnls.toml")));
    client.open(&uri, "target = 'gfx900'\nwave_size = 64\n[symbols]\nA = 'x'\nB = 1\nC = 'y'\n");
    let lines: Vec<_> =
        client.diagnostics(&uri).iter().map(|found| found["range"]["start"]["line"].clone()).collect();
    assert_eq!(lines, [1, 3, 5]);
    assert_eq!(client.ask("completion", &uri, (1, 3), json!({}))["items"][0]["label"], "wave");
    assert!(client.ask("hover", &uri, (0, 2), json!({})).to_string().contains("The GPU and its modes"));
    client.edit(&uri, gcnls_tests::client::range((1, 0), (6, 0)), "");
    assert_eq!(client.diagnostics(&uri), [Value::Null; 0]);
}

#[test]
fn the_editor_names_the_kind_of_a_hazard() {
    let folder = folder(&[]);
    let (mut client, uri) =
        (Client::start(gcnls(), folder.path(), json!({})), uri(&folder.path().join("k.s")));
    client.open(&uri, &format!("// gcnls: target=gfx90a:xnack-\n{HAZARDS}"));
    let first = client.diagnostics(&uri).remove(0);
    assert!(first["code"] == "hazard" && first["message"].to_string().contains("[hazard/dpp]"), "{first}");
}

#[test]
fn a_word_that_is_not_read_as_a_symbol_is_no_use() {
    for body in [
        ".rodata\ntext: .asciz \"the \\\" wave_size\"",
        ".wave_size:",
        "wave_size.x = 1",
        ".macro define\nwave_size = 6\n.endm\ndefine",
        ".amdgpu_metadata\namdhsa.version: [1, 2]\namdhsa.kernels: []\nwave_size: 1\n.end_amdgpu_metadata",
        ".if 0\n.include \"other.inc\"\n.endif",
    ] {
        let source = format!("// gcnls: wave_size=64\ns_endpgm\n{body}\n");
        let found = check(&[("k.s", &source), ("other.inc", "; wave_size\n.print \"wave_size\"\n")], RDNA);
        assert!(found.contains(&"1 error settings".into()), "{body}: {found:?}");
    }
}

#[test]
fn any_line_of_a_block_comment_speaks_to_gcnls() {
    let wave64 =
        |head: &str| check(&[("k.s", &format!("{head}\nv_cmp_eq_u32 vcc, v0, v1\ns_endpgm\n"))], RDNA);
    assert_eq!(wave64("/*\n  gcnls: wave=64\n*/"), [""; 0]);
    assert_eq!(wave64("/* A header.\r\n ** gcnls: wave=64 */"), [""; 0]);
    assert_eq!(wave64("/*\n gcnls: wave=64\n gcnls: it takes N=4\n*/"), ["3 warning unused-setting"]);
    assert_eq!(wave64("// gcnls: wave=64\n// no /* block\ngcnls: wave=32"), [""; 0]);
    for comment in
        ["/* gcnls: allow(hazard)\n*/\n", "/*\ngcnls: allow(hazard)\n*/\n", "/*\ngcnls: allow(hazard)\n*/ "]
    {
        let source = HAZARDS.replace("global", &format!("{comment}global"));
        assert_eq!(check(&[("k.s", &source)], CDNA), [DPP], "{comment}");
    }
}

#[test]
fn prose_that_starts_like_a_setting_gets_a_warning_that_can_be_silenced() {
    let check = |words: &str, flags: &str| {
        check(&[("k.s", &format!("// gcnls: {words}\ns_endpgm\n"))], &format!("{RDNA} {flags}"))
    };
    let slips = ["wave64", "wave 64", "wave: 64", "gfx90a", "allow (hazard)", "alow(hazard)", "allow(hazard"];
    for words in slips.into_iter().chain(["allow(nothing)", "allow(hazard) wave=64"]) {
        assert_eq!(check(words, ""), ["1 warning unused-setting"], "{words}");
        assert_eq!(check(words, "-w"), [""; 0], "{words}");
    }
    for words in [
        "",
        "this wave is fine",
        "all is well",
        "allow(hazard) as wave=64",
        "allow(unused-setting)\n// gcnls: wave64",
    ] {
        assert_eq!(check(words, ""), [""; 0], "{words}");
    }
}

#[test]
fn a_gpu_and_a_target_that_differ_are_reported() {
    let project = |text| [("k.s", "s_endpgm\n"), ("gcnls.toml", text)];
    assert_eq!(check(&project("gpu = 'Fiji'\ntarget = 'gfx942'"), ""), ["2 warning unused-setting"]);
    assert_eq!(check(&project("gpu = 'Fiji'\n[configurations.new]\ntarget = 'gfx942'"), ""), [""; 0]);
    let comments = "// gcnls: target=gfx942\n// gcnls: gpu=Fiji\n// gcnls: wave=64\ns_endpgm\n";
    assert_eq!(check(&[("k.s", comments)], ""), ["2 warning unused-setting"]);
    let folder = folder(&project("gpu = 'gfx900'\ntarget = 'gfx900:xnack+'"));
    let listing = String::from_utf8(shell(folder.path(), "$GCNLS expand k.s").stdout).unwrap();
    assert!(listing.contains("gfx900:xnack+"), "{listing}");
    assert_eq!(shell(folder.path(), "$GCNLS check --target gfx942 -g Fiji k.s").status.code(), Some(2));
}

#[test]
fn clangs_own_folders_come_before_those_that_it_hands_on() {
    let folder = folder(&[("k.s", ".include \"x.inc\"\n")]);
    shell(folder.path(), "mkdir a b; echo .byte 1 >a/x.inc; echo .byte 2 >b/x.inc");
    for (flags, byte) in [("-Wa,-Ia -Ib", 2), ("-Xassembler -Ia -Ib", 2), ("-Wa,-I,a -Wa,-Ib", 1)] {
        let built = shell(folder.path(), &format!("$GCNLS build --format raw -o - {CLANG} {flags} k.s"));
        assert_eq!(built.stdout, [byte], "{flags}");
    }
}

#[test]
fn the_assemblers_own_warnings_can_be_silenced() {
    let stated_wave = ".amdhsa_kernel k\n.amdhsa_next_free_vgpr 2\n.amdhsa_next_free_sgpr 0\n\
                       .amdhsa_wavefront_size32 0\n.end_amdhsa_kernel";
    let wave32 = format!("k: v_cmp_eq_u32 vcc_lo, v0, v1\ns_endpgm\n.rodata\n{stated_wave}");
    for (code, source, flags) in [
        ("hidden-include", ".include \"x.inc\"", "--target gfx900"),
        ("outside-text", "s_mov_b32 s0, x@rel32@lo\n.rodata\nx: .long 0", "--target gfx900 --format raw"),
        ("late-label", ".rawcode\nx: s_nop 0\n.scope a\ns_branch x\nx: s_endpgm\n.ends", "-g Fiji"),
        ("other-wave-size", &wave32, RDNA),
    ] {
        let folder = folder(&[("k.s", source), ("x.inc", "s_nop 1\n")]);
        shell(folder.path(), "mkdir sub; mv k.s sub; echo s_nop 2 >sub/x.inc");
        let messages =
            || String::from_utf8(shell(folder.path(), &format!("$GCNLS check {flags} sub/k.s")).stderr);
        assert!(messages().unwrap().contains(&format!("warning[{code}]")), "{code}: {:?}", messages());
        fs::write(folder.path().join("gcnls.toml"), format!("levels.{code} = 'allow'")).unwrap();
        assert!(!messages().unwrap().contains(code), "{code}");
    }
}
