//! How the editor's analysis finds settings, targets and includers, and where it puts what it reports.

use std::fs;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;

use gcnls_driver::workspace::Index;
use gcnls_driver::{Analysis, Context, Mode, Settings};
use gcnls_source::Fix;
use gcnls_source::{Code, Disk, apply};
use tempfile::TempDir;

const STATED: &str = ".amdgcn_target \"amdgcn-amd-amdhsa--gfx90a\"\n";
const MISSING_WAIT: &str = "s_load_dword s4, s[0:1], 0\ns_mov_b32 m0, s4\ns_endpgm\n";

struct Workspace {
    folder: TempDir,
    settings: Settings,
    configuration: Option<&'static str>,
}

impl Workspace {
    fn new(files: &[(&str, &str)]) -> Self {
        let workspace =
            Self { folder: TempDir::new().unwrap(), settings: Settings::default(), configuration: None };
        files.iter().for_each(|(name, text)| workspace.write(name, text));
        workspace
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    fn update(&self, analysis: &mut Analysis) {
        let workspace = &[self.folder.path().into()];
        let index = &Index::default();
        index.scan_workspace(&Disk, workspace, &AtomicBool::new(false));
        let mode = Mode::Editor { workspace, index };
        let settings = &self.settings;
        let configuration = self.configuration;
        let cancel = &AtomicBool::new(false);
        analysis.update(&Context { files: &Disk, mode, settings, configuration, cancel }).unwrap();
    }

    fn open(&self, name: &str) -> Analysis {
        let mut analysis = Analysis::new(self.path(name));
        self.update(&mut analysis);
        analysis
    }

    fn apply(&self, fix: &Fix) {
        let path = &fix.edit.location.path;
        fs::write(path, apply(&fs::read_to_string(path).unwrap_or_default(), [&fix.edit]).0).unwrap();
    }
}

/// The errors and warnings, as `file:line code`.
fn serious(analysis: &Analysis) -> Vec<String> {
    let reports =
        analysis.diagnostics().into_iter().filter(|report| report.severity != gcnls_source::Severity::Hint);
    reports
        .map(|report| {
            let name = report.span.path.file_name().unwrap().display();
            format!("{name}:{} {}", report.span.start.line + 1, report.code.name())
        })
        .collect()
}

fn target(analysis: &Analysis) -> String {
    let target = analysis.target().unwrap();
    format!("{target}/{}{}", target.wave.lanes(), if analysis.target_is_guessed() { "?" } else { "" })
}

fn first_fix(analysis: &Analysis, code: Code) -> Fix {
    analysis.diagnostics().into_iter().find(|report| report.code == code).unwrap().fixes.remove(0)
}

#[test]
fn each_source_of_settings_beats_the_next() {
    let mut workspace = Workspace::new(&[("k.s", "s_endpgm\n")]);
    workspace.settings = serde_json::from_str(r#"{"target": "gfx803"}"#).unwrap();
    let mut analysis = workspace.open("k.s");
    assert_eq!(target(&analysis), "gfx803/64");
    let database = r#"[{"directory": "..", "file": "k.s", "command": "clang -target amdgcn--amdhsa -mcpu=gfx900 -c k.s"}]"#;
    for (name, text, expected) in [
        ("build/compile_commands.json", database, "gfx900/64"),
        ("gcnls.toml", "target = 'gfx906'", "gfx906/64"),
        ("gcnls.toml", "target = 'gfx906'\n[[files]]\nglob = '*.s'\ntarget = 'gfx908'", "gfx908/64"),
        ("k.s", STATED, "gfx90a/64"),
        ("k.s", "/* gcnls: target=gfx1100 wave=64 */\n", "gfx1100/64"),
    ] {
        workspace.write(name, text);
        workspace.update(&mut analysis);
        assert_eq!((target(&analysis), serious(&analysis)), (expected.into(), vec![]), "{text}");
    }
}

#[test]
fn globs_match_as_in_gitignore() {
    for (glob, matches) in [
        ("k.s", true),
        ("/k.s", false),
        ("*/k.s", false),
        ("b", true),
        ("a/", true),
        ("a/**/*.s", true),
        ("*.inc", false),
    ] {
        let project = format!("target = 'gfx900'\n[[files]]\nglob = '{glob}'\ntarget = 'gfx942'");
        let workspace = Workspace::new(&[("gcnls.toml", &project), ("a/b/k.s", "")]);
        assert_eq!(target(&workspace.open("a/b/k.s")) == "gfx942/64", matches, "{glob}");
    }
}

#[test]
fn the_first_configuration_holds_until_another_is_chosen() {
    let project = "[configurations.old]\ntarget = 'gfx900'\n[configurations.new]\ntarget = 'gfx1201'";
    let mut workspace = Workspace::new(&[("gcnls.toml", project), ("k.s", "")]);
    let mut analysis = workspace.open("k.s");
    assert_eq!(analysis.configurations(), ["old", "new"]);
    assert_eq!(target(&analysis), "gfx900/64");
    workspace.configuration = Some("new");
    workspace.update(&mut analysis);
    assert_eq!(target(&analysis), "gfx1201/32");
}

#[test]
fn a_mistake_in_the_settings_is_shown_where_it_is() {
    for (project, advice) in [
        ("wave = 64\ntraget = 'gfx90a'", "did you mean `target`"),
        ("wave = 64\ntarget = 'gfx90z'", "not a known processor"),
        ("[symbols]\nN = 'many'", "64-bit integer"),
        ("[levels]\nmissing-waits = 'allow'", "did you mean `missing-wait`"),
        ("[levels]\nsyntax = 'allow'", "stays one"),
        ("[[files]]\nglob = '[a'", "not a glob"),
        ("wave = 64\n[[files]]", "needs a `glob`"),
        ("wave = 64\ntarget = gfx90a", "quoted"),
        ("wave = 64\ntarget\u{a0}= 'gfx90a'", "no-break space"),
    ] {
        let analysis = Workspace::new(&[("gcnls.toml", project), ("k.s", STATED)]).open("k.s");
        assert_eq!(serious(&analysis), ["gcnls.toml:2 settings"], "{project}");
        assert!(analysis.diagnostics()[0].message.contains(advice), "{:?}", analysis.diagnostics());
    }
}

#[test]
fn a_target_is_inferred_for_every_family() {
    for (name, text, expected) in [
        (
            "k.s",
            "v_mullit_f32 v0, v1, v2, v3\ns_load_dword s0, s[0:1], 1\nv_add_i32 v0, vcc, v1, v2",
            "gfx701/64?",
        ),
        ("k.s", "v_add_u32 v0, vcc, v1, v2\nflat_load_dword v0, v[0:1]", "gfx803/64?"),
        ("k.s", "global_load_dword v0, v[0:1], off", "gfx900/64?"),
        ("k.s", "v_mfma_f32_4x4x1f32 a[0:3], v0, v1, a[0:3]", "gfx908/64?"),
        ("k.s", "v_pk_fma_f32 v[0:1], v[2:3], v[4:5], v[6:7]", "gfx90a/64?"),
        ("k.s", "global_load_dword v0, v[0:1], off sc1", "gfx942/64?"),
        ("k.s", "v_permlane16_swap_b32 v0, v1", "gfx950/64?"),
        ("k.s", "v_add_nc_u32 v0, v1, v2\nv_cmp_eq_u32 vcc_lo, v0, v1", "gfx1030/32?"),
        ("k.s", "v_add_nc_u32 v0, v1, v2\nv_cmp_eq_u32 vcc, v0, v1", "gfx1030/64?"),
        ("k.s", "global_load_b32 v0, v[0:1], off", "gfx1100/32?"),
        ("k.s", "s_wait_loadcnt 0", "gfx1201/32?"),
        ("k.s", "s_wait_tensorcnt 0", "gfx1250/32?"),
        (
            "k.s",
            "s_waitcnt_vscnt null, 0\nv_wmma_f32_16x16x16_f16 v[0:7], v[8:11], v[12:15], 0",
            "gfx1170/32?",
        ),
        ("conv_gfx940/k.s", "s_endpgm", "gfx940/64?"),
        ("conv_gfx11_fp16.s", "s_endpgm", "gfx1100/32?"),
        ("gfx900/k.s", "s_wait_loadcnt 0", "gfx1201/32?"),
        ("k.s", ".if .amdgcn.gfx_generation_number != 8\n.error \"GFX8 only\"\n.endif", "gfx803/64?"),
    ] {
        assert_eq!(target(&Workspace::new(&[(name, text)]).open(name)), expected, "{text}");
    }
}

#[test]
fn a_guess_follows_the_edits() {
    let workspace = Workspace::new(&[("k.s", "s_nop 0\n")]);
    let mut analysis = workspace.open("k.s");
    for (text, expected) in [
        ("s_wait_loadcnt 0\n", "gfx1201/32?"),
        ("s_nop 1\n", "gfx900/64?"),
        (STATED, "gfx90a/64"),
        ("s_nop 0\n", "gfx900/64?"),
    ] {
        workspace.write("k.s", text);
        workspace.update(&mut analysis);
        assert_eq!(target(&analysis), expected);
    }
}

#[test]
fn a_guess_is_not_built_until_it_is_pinned() {
    for way in 0..2 {
        let workspace = Workspace::new(&[("k [1].s", "v_add_nc_u32 v0, v1, v2\nv_cmp_eq_u32 vcc, v0, v1\n")]);
        let mut analysis = workspace.open("k [1].s");
        assert_eq!(analysis.output(), None);
        let guess =
            analysis.diagnostics().into_iter().find(|report| report.code == Code::GuessedTarget).unwrap();
        workspace.apply(&guess.fixes[way]);
        workspace.update(&mut analysis);
        assert_eq!(target(&analysis), "gfx1030/64");
        assert!(analysis.output().is_some());
    }
}

#[test]
fn code_for_other_processors_is_left_alone() {
    let x86 = ".text\n.globl main\nmain:\n  movq %rsp, %rbp\n  ret\n";
    let workspace =
        Workspace::new(&[("x86.s", x86), ("gpu.s", ".include \"body.inc\""), ("body.inc", "s_endpgm")]);
    let analysis = workspace.open("x86.s");
    assert!(analysis.program().is_none() && analysis.diagnostics().is_empty());
    assert!(workspace.open("gpu.s").program().is_some());
}

#[test]
fn missing_symbols_make_one_diagnostic_whose_fix_defines_them() {
    let source = format!(
        "{STATED}.ifndef ABI\n.error \"ABI must be defined\"\n.end\n.endif\n\
         .if ABI == 5\n.rept rows\ns_nop 0\n.endr\n.if tile.depth > 8\n.error \"too deep\"\n.endif\n.endif\ns_endpgm\n"
    );
    let workspace = Workspace::new(&[("gcnls.toml", "[symbols]\nother = 1"), ("k.s", &source)]);
    let mut analysis = workspace.open("k.s");
    assert_eq!(serious(&analysis), ["k.s:2 undefined-symbol"]);
    assert!(analysis.diagnostics()[0].message.contains("`ABI`, `rows`, `tile.depth`"));
    workspace.apply(&first_fix(&analysis, Code::UndefinedSymbol));
    workspace.update(&mut analysis);
    assert_eq!(serious(&analysis), [""; 0]);
}

#[test]
fn among_several_missing_symbols_a_near_name_is_no_slip_but_a_label_is() {
    let source = format!(
        "{STATED}pad_w = 1\n.if rows\n.endif\n.if depth\n.endif\ns_mov_b32 s0, pad_h\ns_branch away\n"
    );
    let analysis = Workspace::new(&[("k.s", &source)]).open("k.s");
    assert_eq!(serious(&analysis), ["k.s:3 undefined-symbol", "k.s:8 undefined-symbol"]);
    assert!(analysis.diagnostics()[0].message.contains("`rows`, `depth`, `pad_h`"));
    let late =
        format!("{STATED}.if rows\n.endif\n.if depth\n.endif\n.if k % 2\n.endif\n.ifndef k\nk = 4\n.endif\n");
    assert_eq!(serious(&Workspace::new(&[("k.s", &late)]).open("k.s")), ["k.s:2 undefined-symbol"]);
}

#[test]
fn a_fragment_is_analysed_with_an_includer_and_a_target_that_reach_it() {
    let root =
        ".set v_sum, 4\n.if .amdgcn.gfx_generation_number == 11\n.include \"outer.inc\"\n.endif\ns_oops\n";
    let workspace = Workspace::new(&[
        ("a_near_miss.s", &format!("{STATED}.if 0\n.include \"inner.inc\"\n.endif\n")),
        ("kernels/k.s", root),
        ("kernels/outer.inc", ".include \"../common/inner.inc\"\n"),
        ("common/inner.inc", "v_mov_b32 v[v_sum], 0\nv_mov_b32 v[v_sum+300], 0\n"),
    ]);
    let analysis = workspace.open("common/inner.inc");
    assert_eq!((analysis.root(), target(&analysis)), (&*workspace.path("kernels/k.s"), "gfx1100/32?".into()));
    assert_eq!(serious(&analysis).len(), 1);
    assert!(serious(&analysis)[0].starts_with("inner.inc:2"));
}

#[test]
fn a_demanded_symbol_takes_the_value_that_reaches_a_fragment() {
    let root = ".ifndef ABI\n.error \"no ABI\"\n.endif\n.if ABI == 5\n.elseif ABI == 4\n.include \"old.inc\"\n.endif";
    let workspace = Workspace::new(&[("k.s", &format!("{STATED}{root}")), ("old.inc", "s_nop ABI")]);
    let analysis = workspace.open("old.inc");
    assert_eq!(serious(&analysis), [""; 0]);
    assert!(analysis.diagnostics()[0].message.contains("checked with ABI=4"));
    workspace.write("old.inc", ".if depth\n.endif");
    assert_eq!(serious(&workspace.open("old.inc")), ["old.inc:1 undefined-symbol"]);
}

#[test]
fn an_error_in_a_macro_sits_on_the_call_and_is_told_once() {
    let workspace = Workspace::new(&[
        (
            "m.inc",
            ".macro PUT x\n.rept 3\n.byte \\x\n.endr\n.byte \\x\n.endm\n.macro TYPO\ns_nopp 0\n.endm\n",
        ),
        ("k.s", &format!("{STATED}.include \"m.inc\"\nPUT 1\nPUT 300\nTYPO\nTYPO\n")),
    ]);
    let analysis = workspace.open("k.s");
    assert_eq!(serious(&analysis), ["k.s:4 out-of-range", "k.s:5 unknown-instruction"]);
    let body = &analysis.diagnostics().into_iter().find(|report| report.is_error()).unwrap().notes[0].0;
    assert_eq!((&*body.path, body.start.line), (&*workspace.path("m.inc"), 2));
    assert_eq!(
        serious(&workspace.open("m.inc")),
        ["m.inc:3 out-of-range", "m.inc:5 out-of-range", "m.inc:8 unknown-instruction"]
    );
}

#[test]
fn an_include_tells_of_the_errors_behind_it() {
    let workspace =
        Workspace::new(&[("k.s", &format!("{STATED}.include \"a.inc\"\n")), ("a.inc", ".byte 256\n")]);
    assert_eq!(serious(&workspace.open("k.s")), ["a.inc:1 out-of-range", "k.s:2 include"]);
}

#[test]
fn comments_and_levels_silence_warnings_but_no_errors() {
    let check = |project: &str, text: &str| {
        serious(&Workspace::new(&[("gcnls.toml", project), ("k.s", &format!("{STATED}{text}"))]).open("k.s"))
    };
    assert_eq!(check("", MISSING_WAIT), ["k.s:3 missing-wait"]);
    assert_eq!(check("levels.missing-wait = 'allow'", MISSING_WAIT), [""; 0]);
    for comment in ["; gcnls: allow(missing-wait)", "/* gcnls: allow(missing-wait) by design */"] {
        assert_eq!(check("", &MISSING_WAIT.replace("m0, s4", &format!("m0, s4 {comment}"))), [""; 0]);
        assert_eq!(check("", &MISSING_WAIT.replace("s_mov", &format!("{comment}\ns_mov"))), [""; 0]);
        assert_eq!(check("", &format!("{comment}\n{MISSING_WAIT}")), ["k.s:4 missing-wait"]);
    }
    assert_eq!(
        check("", ".byte 256 // gcnls: allow(out-of-range)"),
        ["k.s:2 out-of-range", "k.s:2 unused-setting"]
    );
}

#[test]
fn an_inserted_wait_follows_labels_and_spares_the_other_calls_of_a_macro() {
    let start = format!("{STATED}.macro USE x\ns_mov_b32 m0, \\x\n.endm\ns_load_dword s4, s[0:1], 0\n");
    for (before, after) in [
        ("\tUSE s4\n", "\ts_waitcnt lgkmcnt(0)\n\tUSE s4\n"),
        ("a: s_mov_b32 m0, s4\n", "a: s_waitcnt lgkmcnt(0)\n   s_mov_b32 m0, s4\n"),
    ] {
        let workspace = Workspace::new(&[("k.s", &format!("{start}{before}"))]);
        workspace.apply(&first_fix(
            &workspace.open("k.s"),
            gcnls_driver::explain::codes().find(|code| code.name() == "missing-wait").unwrap(),
        ));
        assert_eq!(fs::read_to_string(workspace.path("k.s")).unwrap(), format!("{start}{after}"));
    }
}

#[test]
fn a_misspelt_argument_is_mended_in_the_call() {
    let source = format!("{STATED}.set v_temp, 1\n.macro ZERO x\nv_mov_b32 v[\\x], 0\n.endm\nZERO v_tmep\n");
    let workspace = Workspace::new(&[("k.s", &source)]);
    workspace.apply(&first_fix(&workspace.open("k.s"), Code::UndefinedSymbol));
    assert_eq!(fs::read_to_string(workspace.path("k.s")).unwrap(), source.replace("v_tmep", "v_temp"));
}

#[test]
fn a_dialect_and_gpu_code_are_recognised_with_any_line_ends() {
    for end in ["\n", "\r\n", "\r"] {
        let clrx = "# A miner\n.gpu Fiji\ns_endpgm\n".replace('\n', end);
        let bare = ".text\ns_endpgm\n".replace('\n', end);
        let workspace = Workspace::new(&[("clrx.s", &clrx), ("bare.s", &bare)]);
        assert_eq!(target(&workspace.open("clrx.s")), "gfx803/64");
        assert!(workspace.open("bare.s").target_is_guessed());
    }
}

#[test]
fn misplaced_parts_of_operands_are_not_gathered_as_symbols() {
    let source = "// gcnls: target=gfx803
v_cmp_lt_i16 vcc, v1 clamp src0_sel:BYTE_0
v_cmp_lt_i16 vcc, v2 clamp src0_sel:BYTE_0
s_mov_b32 s0, BUF_DATA_FORMAT_32
s_mov_b32 s0, BUF_NUM_FORMAT_SINT
v_mov_b32 v0, vcc.l
v_mov_b32 v0, m0.h
";
    let lines = (2..=7).map(|line| format!("k.s:{line} undefined-symbol"));
    assert_eq!(serious(&Workspace::new(&[("k.s", source)]).open("k.s")), Vec::from_iter(lines));
}
