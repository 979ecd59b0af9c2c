//! Which symbols a source is said to need from outside, and where the advice about them leads.

use std::fs;
use std::sync::atomic::AtomicBool;

use gcnls_driver::workspace::Index;
use gcnls_driver::{Analysis, Context, Mode, Settings};
use gcnls_source::{Diagnostic, Disk, apply};
use tempfile::TempDir;

const STATED: &str = ".amdgcn_target \"amdgcn-amd-amdhsa--gfx90a\"\n";

fn folder(source: &str) -> TempDir {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("k.s"), source).unwrap();
    fs::write(folder.path().join("more.inc"), ".set from_include, 1\n").unwrap();
    folder
}

fn analyse(folder: &TempDir) -> Analysis {
    let mode = Mode::Editor { workspace: &[], index: &Index::default() };
    let cancel = &AtomicBool::new(false);
    let mut analysis = Analysis::new(folder.path().join("k.s"));
    let context = Context { files: &Disk, mode, settings: &Settings::default(), configuration: None, cancel };
    analysis.update(&context).unwrap();
    analysis
}

fn errors(folder: &TempDir) -> Vec<Diagnostic> {
    analyse(folder).diagnostics().into_iter().filter(Diagnostic::is_error).collect()
}

fn follow(error: &Diagnostic, title: &str) {
    let fix = error.fixes.iter().find(|fix| fix.title.starts_with(title)).unwrap();
    let path = &fix.edit.location.path;
    fs::write(path, apply(&fs::read_to_string(path).unwrap_or_default(), [&fix.edit]).0).unwrap();
}

/// The names in the one error of a source.
#[track_caller]
fn listed(source: &str) -> String {
    let errors = errors(&folder(&format!("{STATED}{source}\n")));
    assert_eq!(errors.len(), 1, "{errors:#?}");
    let names = errors[0].message.split(';').next().unwrap().split('`').skip(1).step_by(2);
    names.collect::<Vec<_>>().join(" ")
}

#[test]
fn every_parameter_is_listed_at_once() {
    for (source, expected) in [
        (".if wide * tall + deep\n.endif", "wide tall deep"),
        ("s_nop pause\n.if wide > 1\ns_nop rest\n.endif", "pause wide rest"),
        ("s_nop pause\ns_sleep rest\ns_setprio level", "pause rest level"),
        ("s_nop pause + rest", "pause rest"),
        ("area = wide * tall\n.if area\n.endif", "wide tall"),
        (".if mode\n.rept rows\n.endr\n.elseif other\n.byte fill\n.endif", "mode rows other fill"),
        (".rept rows\ns_add_u32 s0, s1, step\n.endr", "rows step"),
        (".if mode\nds_read_b32 v[base+1], v0 offset:skip gds\n.endif", "mode base skip"),
        (".macro PUT x\n.byte \\x + bias\n.endm\n.if mode\nPUT fill\n.endif", "mode fill bias"),
        (".if mode\n.ifndef size\n.error \"no size\"\n.endif\n.endif", "mode size"),
        (
            ".macro NEED x\n.ifndef \\x\n.error \"no\"\n.endif\n.endm\n.macro PRESET x\n.ifndef \\x\n\\x = 1\n.endif\n.endm\n\
             .if mode\nNEED size\n.endif\n.if early\n.endif\nPRESET early\nPRESET late\n.byte late",
            "mode early size",
        ),
    ] {
        assert_eq!(listed(source), expected, "{source}");
    }
}

#[test]
fn nothing_is_listed_that_the_source_could_define_or_that_is_no_symbol() {
    let allocator = ".macro TAKE name\n.set \\name, 4\n.endm\n.macro PAIR first\nTAKE \\first\n.endm\n";
    for rest in [
        &format!("{allocator}.if mode\nPAIR tile\n.endif\n.if tile\n.endif\nv_mov_b32 v[tile], 0")[..],
        ".macro ROW n\nrow_\\n = 1\n.endm\n.if mode\nROW 3\n.endif\n.rept row_3\n.endr",
        ".if mode\n.include \"more.inc\"\n.endif\n.rept from_include\n.endr",
        ".if mode\n.ifdef DEBUG\n.byte DEBUG\n.endif\n.endif",
        "old = 1\n.set old, UNDEF\n.if mode\n.endif",
        ".macro UNUSED\n.byte never\n.endm\n.if 0\n.if skipped\n.endif\n.endif\n.if mode\n.endif",
        ".if mode\nglobal_load_dword v0, v[0:1], off glc\ns_setreg_b32 hwreg(HW_REG_MODE, 0, 2), s0\n\
         s_waitcnt vmcnt(0) & lgkmcnt(0)\nv_add_co_u32 v0, vcc, -v1, exec_lo dst_sel:WORD_1\n\
         s_add_u32 s0, s0, table@rel32@lo+4\ns_branch away\n.endif",
        ".macro OP kind\nv_add_\\kind v0, v0, v0\n.endm\n.if mode\nOP f32\n.irp each, 1, 2\n.byte \\each\n.endr\n.endif",
    ] {
        assert_eq!(listed(rest), "mode", "{rest}");
    }
}

#[test]
fn a_definition_that_did_not_run_is_named_and_not_respelt() {
    let errors =
        errors(&folder(&format!("{STATED}rowsA = 1\n.if 0\nrowsB = 2\n.endif\n.rept rowsB\n.endr\n")));
    assert_eq!(errors[0].message, "`rowsB` is not defined, as its definition in k.s, line 4, did not run");
    assert_eq!(errors[0].fixes, []);
}

#[test]
fn a_name_that_may_be_a_slip_can_also_be_added_to_the_settings() {
    for line in ["s_nop pad_h", ".rept pad_h\n.endr"] {
        let folder = folder(&format!("{STATED}pad_w = 1\n{line}\n"));
        let error = errors(&folder).remove(0);
        let titles: Vec<_> = error.fixes.iter().map(|fix| &fix.title[..]).collect();
        assert_eq!(titles, ["Change to `pad_w`", "Add `pad_h` to gcnls.toml"]);
        follow(&error, "Add");
        assert_eq!(errors(&folder), []);
    }
}

#[test]
fn one_fix_defines_a_lone_name_or_all_of_several() {
    for body in ["s_nop pause", "s_nop pause\ns_nop pad_h", ".if pad_h\ns_nop pause\n.endif"] {
        let folder = folder(&format!("{STATED}pad_w = 1\n{body}\n"));
        let found = errors(&folder);
        let mut titles = found.iter().flat_map(|error| &error.fixes).map(|fix| &fix.title);
        assert_eq!(titles.any(|title| title == "Change to `pad_w`"), body.contains("pad_h"), "{body}");
        follow(found.iter().find(|error| error.message.contains("`pause`")).unwrap(), "Add");
        assert_eq!(errors(&folder), [], "{body}");
    }
}

#[test]
fn an_error_points_to_the_placeholders_that_it_follows_from_and_does_not_sway_the_guess() {
    let folder = folder(
        ".if .amdgcn.gfx_generation_number != 9\n.error \"GFX9 only\"\n.end\n.endif\n\
         odd = rows % 2\n.if odd\n.error \"rows must be even\"\n.endif\n.rept depth\n.endr\n.byte 255 + depth\n.byte 256\n",
    );
    follow(&errors(&folder)[0], "Add the missing");
    let found = errors(&folder);
    assert_eq!(found[0].message, "rows must be even (gcnls.toml still has a placeholder for `rows`)");
    assert!(
        found[1].message.ends_with("placeholder for `depth`)") && !found[2].message.contains("placeholder")
    );
    let settings = folder.path().join("gcnls.toml");
    let place = &found[0].notes[0].0;
    let text = fs::read_to_string(&settings).unwrap();
    assert!(
        *place.path == settings && text.lines().nth(place.start.line as usize).unwrap().starts_with("rows")
    );
    assert_eq!(analyse(&folder).target().unwrap().processor.name, "gfx900");

    fs::write(settings, text.replace("rows = 1", "rows = 3")).unwrap();
    assert_eq!(errors(&folder)[0].message, "rows must be even");
}
