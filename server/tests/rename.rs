//! References and rename where assembling a source does not show all that it may read.

use gcnls_tests::includers::{INCLUDE, project, references, rename};
use gcnls_tests::project::{Project, kernel};
use serde_json::json;

#[test]
fn references_and_renames_go_through_includes_that_did_not_run() {
    let files = [
        ("branch.s", &kernel(INCLUDE, ".if MODE == 2\n.include \"outer.inc\"\n.endif")[..]),
        ("outer.inc", ".include \"inner.inc\"\n"),
        ("inner.inc", "s_nop DEPTH\nPAUSE cycles=1\n"),
        ("optional.s", &kernel("", &format!(".if 0\n{INCLUDE}\n.endif\n.ifdef DEPTH\n.endif"))),
        ("scripted.s", &kernel(".include \"lib.inc\"", "s_nop DEPTH")),
        ("lib/lib.inc", ".include \"../shared.inc\"\n"),
        ("own.s", &kernel("LOCAL = 1", ".if 0\n.include \"local.inc\"\n.endif")),
        ("local.inc", "s_nop LOCAL\n"),
    ];
    let mut project = project(json!({}), &files);
    project.open("near.s");
    assert_eq!(
        rename(&mut project, "near.s", "DEPTH", "HEIGHT"),
        "far/far.s 1, inner.inc 1, near.s 1, optional.s 1, scripted.s 1, shared.inc 1"
    );
    project.open("own.s");
    assert_eq!(references(&mut project, "own.s", "LOCAL"), ["local.inc:0", "own.s:1"]);
    project.open("shared.inc");
    assert_eq!(
        rename(&mut project, "shared.inc", "cycles", "count"),
        "far/far.s 1, inner.inc 1, shared.inc 2"
    );
    project.write("optional.s", &kernel("", &format!(".if 0\n{INCLUDE}\nPAUSE cycles=1\n.endif")));
    let answer = rename(&mut project, "shared.inc", "cycles", "count");
    assert!(
        answer.starts_with("in optional.s, `cycles` may be an argument (optional.s, line 9)"),
        "{answer}"
    );
}

#[test]
fn a_parameter_is_renamed_inside_strings() {
    let mut project = Project::new(&[("k.s", &kernel(".macro FAIL why\n.error \"why: \\why\"\n.endm", ""))]);
    project.open("k.s");
    assert_eq!(rename(&mut project, "k.s", "why", "reason"), "k.s 2");
}

#[test]
fn a_rename_is_refused_where_an_include_fits_several_files() {
    let mut project = project(json!({}), &[("lost/lost.s", &kernel(INCLUDE, ".ifdef DEPTH\n.endif"))]);
    project.open("near.s");
    let answer = rename(&mut project, "near.s", "DEPTH", "HEIGHT");
    assert!(answer.starts_with("in lost/lost.s, the include `shared.inc` fits several files"), "{answer}");
    assert_eq!(rename(&mut project, "near.s", "PAUSE", "REST"), "far/far.s 1, near.s 1, shared.inc 1");
}

#[test]
fn a_rename_is_tried_on_a_part_that_also_builds_alone() {
    let part = format!("{INCLUDE}\n.ifndef WHOLE\n.irp end, PTH\ns_nop DE\\end\n.endr\n.endif\n");
    let mut project =
        project(json!({}), &[("part.s", &part), ("whole.s", &kernel("WHOLE = 1", ".include \"part.s\""))]);
    project.open("near.s");
    let answer = rename(&mut project, "near.s", "DEPTH", "HEIGHT");
    assert!(answer.starts_with("in part.s, renaming `DEPTH` would change the code"), "{answer}");
}

#[cfg(unix)]
#[test]
fn each_link_to_a_source_has_its_own_includes() {
    let mut project = project(json!({}), &[]);
    std::os::unix::fs::symlink("other/other.s", project.path("other.s")).unwrap();
    project.open("near.s");
    assert_eq!(
        rename(&mut project, "near.s", "DEPTH", "HEIGHT"),
        "far/far.s 1, near.s 1, other/other.s 1, other/shared.inc 1, shared.inc 1"
    );
}

#[test]
fn a_rename_is_refused_where_skipped_code_has_the_new_name_or_quotes_the_old() {
    for (line, refusal) in [
        (".ifdef HEIGHT\n.endif", "`HEIGHT` is already in use (third.s, line 8)"),
        ("PAUSE \"DEPTH + 1\"", "`DEPTH` is in a string that a macro may turn into code (third.s, line 8)"),
        (".error \"DEPTH is no HEIGHT\"\ns_waitcnt HEIGHT(0)", "near.s 1, shared.inc 1"),
    ] {
        let mut project =
            project(json!({}), &[("third.s", &kernel(INCLUDE, &format!(".if 0\n{line}\n.endif")))]);
        project.open("near.s");
        let answer = rename(&mut project, "near.s", "DEPTH", "HEIGHT");
        assert!(answer.contains(refusal), "{answer}");
    }
}
