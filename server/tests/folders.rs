//! `check`, `fmt` and `report` as CI runs them: on folders, with a baseline, and in the formats of other tools.

use std::fs;

use gcnls_tests::gcnls;
use gcnls_tests::project::kernel;
use serde_json::{Value, json};
use tempfile::TempDir;

const TARGET: &str = "// gcnls: target=gfx942\n";
const RACE: &str = "s_load_dword s4, s[0:1], 0\ns_mov_b32 m0, s4\n";
const X86: &str = "main:\nmovq %rsp,%rbp\nret\n";
const QUIET: &str = "--level=dead-write=allow";

struct Tree(TempDir);

struct Run {
    status: i32,
    out: String,
    log: String,
}

impl Tree {
    fn new(files: &[(&str, &str)]) -> Self {
        let tree = Self(TempDir::new().unwrap());
        files.iter().for_each(|(name, text)| tree.write(name, text));
        tree
    }

    fn write(&self, name: &str, text: &str) {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, text)).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn run(&self, call: &str) -> Run {
        self.run_in("", call)
    }

    fn run_in(&self, folder: &str, call: &str) -> Run {
        let top = self.0.path().canonicalize().unwrap();
        let mut command = gcnls();
        command.args(call.split(' ')).arg(QUIET).current_dir(top.join(folder)).env("GITHUB_WORKSPACE", top);
        let output = command.output().unwrap();
        let [out, log] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Run { status: output.status.code().unwrap(), out, log }
    }
}

impl Run {
    fn objects(&self) -> impl Iterator<Item = Value> {
        self.out.lines().map(|line| serde_json::from_str(line).unwrap())
    }

    /// Of JSON, each finding's file, line and code.
    fn places(&self) -> Vec<String> {
        let place = |found: Value| format!("{}:{} {}", found["file"], found["line"], found["code"]);
        self.objects().map(|found| place(found).replace("\\\\", "/").replace('"', "")).collect()
    }

    fn ending(&self) -> (i32, &str) {
        (self.status, self.log.lines().last().unwrap_or_default())
    }
}

fn racy() -> String {
    format!("{TARGET}{RACE}s_endpgm\n")
}

#[test]
fn a_folder_is_searched_without_what_is_hidden_ignored_excluded_or_foreign() {
    let racy = &racy();
    let tree = Tree::new(&[
        ("gcnls.toml", "target = 'gfx942'\nexclude = ['vendor/', 'old_*.s', '/top.s']"),
        (".gitignore", "build/\n[\n"),
        ("a/.gitignore", "*.s\n!k.s\n"),
        ("a/k.s", racy),
        ("a/made.s", racy),
        ("b/top.s", racy),
        ("b/gcnls.toml", ""),
        ("b/old_k.s", racy),
        ("build/k.s", racy),
        (".hidden/k.s", racy),
        ("host.s", X86),
        ("notes.txt", racy),
        ("top.s", racy),
        ("vendor/k.s", racy),
    ]);
    let all = tree.run("check --json . a a/k.s");
    assert_eq!(all.places(), ["a/k.s:3 missing-wait", "b/top.s:3 missing-wait"]);
    assert!(all.log.contains("passed over 1 file with no sign of AMD GPU code: host.s\n"), "{}", all.log);
    assert_eq!(all.ending(), (0, "checked 2 files: 0 errors, 2 warnings, 0 hints"));
    assert_eq!(tree.run("check --deny-warnings .").status, 1);
    assert_eq!(tree.run_in("a", "check --json ../b").places().len(), 1);
    // What a call names is never left out.
    assert_eq!(tree.run("check --json vendor top.s build/k.s").places().len(), 3);
}

#[test]
fn an_include_is_checked_inside_its_sources_and_its_findings_are_told_once() {
    let source =
        &format!("{TARGET}N = 0\n.include \"../lib/race.inc\"\n.include \"../lib/part.s\"\ns_endpgm\n");
    let whole =
        &kernel("", &RACE.replace("s_mov", ".ifndef VARIANT\ns_mov").replace("m0, s4", "m0, s4\n.endif"));
    let tree = Tree::new(&[
        ("src/a.s", source),
        ("src/b.s", source),
        ("lib/race.inc", RACE),
        ("lib/part.s", ".long N\n"),
        ("lib/unused.inc", "s_nop M\n"),
        ("variant.s", "VARIANT = 1\n.include \"whole.s\"\n"),
        ("whole.s", whole),
    ]);
    let run = tree.run("check --json .");
    let waits = Vec::from_iter(run.places().into_iter().filter(|place| place.ends_with("missing-wait")));
    assert_eq!(waits, ["lib/race.inc:2 missing-wait", "whole.s:9 missing-wait"]);
    assert!(run.log.contains("passed over 1 include that none of the sources reads: lib"), "{}", run.log);
    assert!(run.ending().1.starts_with("checked 4 files: 0 errors"), "{}", run.log);
}

#[test]
fn an_unreadable_file_is_reported_and_the_rest_are_taken() {
    let tree = Tree::new(&[("a.s", "\0\0\0\0"), ("b.s", &racy())]);
    let check = tree.run("check --json .");
    assert_eq!(check.places(), ["a.s:1 include", "b.s:3 missing-wait"]);
    assert_eq!(check.ending(), (1, "checked 2 files: 1 error, 1 warning, 0 hints"));
    assert_eq!(tree.run("report .").ending(), (1, "reported 0 kernels of 2 files; 1 failed"));
    assert_eq!(tree.run("fmt .").ending(), (1, "formatted 1 of 2 files; 1 failed"));
}

#[cfg(unix)]
#[test]
fn a_broken_link_is_reported_and_a_loop_of_links_is_not_entered() {
    let tree = Tree::new(&[("k.s", &racy())]);
    std::os::unix::fs::symlink("absent", tree.0.path().join("gone.s")).unwrap();
    std::os::unix::fs::symlink(".", tree.0.path().join("loop")).unwrap();
    let run = tree.run("check .");
    assert!(run.log.contains("error: cannot read gone.s"), "{}", run.log);
    assert_eq!(run.ending(), (1, "checked 1 file: 0 errors, 1 warning, 0 hints; 1 path could not be read"));
    let log: Value = serde_json::from_str(&tree.run("check --output-format sarif .").out).unwrap();
    assert_eq!(log["runs"][0]["invocations"][0]["executionSuccessful"], false);
}

#[test]
fn a_folder_is_formatted_with_its_includes_and_without_other_assembly() {
    let source = format!("{TARGET}.include \"lib/data.inc\"\n");
    let tree =
        Tree::new(&[("k.s", &source), ("lib/data.inc", ".long 1  \n"), ("host.s", X86), ("old.s", RACE)]);
    tree.write("gcnls.toml", "target = 'gfx942'\nexclude = 'old.s'");
    assert!(tree.run("check k.s").log.contains("write a list of globs"));
    assert_eq!(tree.run("fmt .").ending(), (1, "formatted 0 of 3 files; 3 failed"));
    tree.write("gcnls.toml", "target = 'gfx942'\nexclude = ['old.s']");
    assert_eq!(tree.run("fmt --check .").ending(), (1, "would format 1 of 2 files"));
    assert_eq!(tree.run("fmt .").ending(), (0, "formatted 1 of 2 files"));
    assert_eq!(tree.run("fmt --check .").ending(), (0, "would format 0 of 2 files"));
    assert_eq!([tree.read("host.s"), tree.read("old.s")], [X86, RACE]);
}

#[test]
fn a_report_of_a_folder_names_each_file() {
    let data = format!("{TARGET}.data\n.long 1\n");
    let tree =
        Tree::new(&[("a.s", &kernel("", "")), ("b.s", &kernel("", "")), ("data.s", &data), ("host.s", X86)]);
    let text = tree.run("report .");
    assert_eq!(Vec::from_iter(text.out.lines().filter(|line| line.starts_with("=="))), ["== a.s", "== b.s"]);
    assert_eq!(text.ending(), (0, "reported 2 kernels of 3 files"));
    let files = tree.run("report --json .").objects().map(|kernel| kernel["file"].clone()).collect::<Value>();
    assert_eq!(files, json!(["a.s", "b.s"]));
    assert_eq!(tree.run("report a.s b.s --svg out.svg").status, 2);
    assert_eq!(tree.run("report data.s").status, 1);
}

#[test]
fn a_level_on_the_command_line_beats_that_of_the_project() {
    let tree = Tree::new(&[("k.s", &racy()), ("gcnls.toml", "levels.missing-wait = 'allow'")]);
    assert_eq!(tree.run("check --deny-warnings k.s").ending(), (0, ""));
    assert_eq!(tree.run("check --level missing-wait=error k.s").status, 1);
    for (level, reason) in [
        ("hazard", "CODE=LEVEL"),
        ("hazzard=hint", "`hazard`?"),
        ("hazard=off", "allow"),
        ("syntax=hint", "stays"),
    ] {
        let run = tree.run(&format!("check --level {level} k.s"));
        assert!(run.status == 2 && run.log.contains(reason), "{}", run.log);
    }
}

#[test]
fn a_configuration_applies_to_the_sources_of_a_folder_that_have_it() {
    let project =
        "[[files]]\nglob = 'a.s'\nconfigurations.calm.symbols.N = 0\nconfigurations.racy.symbols.N = 1";
    let chosen = format!("{TARGET}.if N\n{RACE}.endif\n");
    let tree = Tree::new(&[("gcnls.toml", project), ("a.s", &chosen), ("b.s", &racy())]);
    let places = tree.run("check --json --config racy .").places();
    assert_eq!(places, ["a.s:4 missing-wait", "b.s:3 missing-wait"]);
    let misspelt = tree.run("check --config rasy .");
    assert_eq!(misspelt.ending(), (2, "error: none of the files has a configuration `rasy`"));
    assert_eq!(tree.run("check --config racy a.s b.s").status, 2);
}

#[test]
fn a_baseline_survives_moved_lines_and_fails_on_a_new_finding() {
    let race = |label: &str| RACE.replace("s_mov", &format!("{label}:\ns_mov")) + "s_waitcnt lgkmcnt(0)\n";
    let source = |head: &str, labels: &[&str]| {
        format!("{TARGET}{head}{}s_endpgm\n", String::from_iter(labels.iter().map(|label| race(label))))
    };
    let tree = Tree::new(&[("src/k.s", &source("", &["a", "b"])), ("ci/.keep", "")]);
    let check = || tree.run("check --json --baseline ci/known.json .");
    assert!(check().status == 2 && check().log.contains("--write-baseline"));
    let written = tree.run("check --write-baseline ci/known.json .");
    assert_eq!(
        written.ending(),
        (0, "checked 1 file: 0 errors, 0 warnings, 0 hints; wrote 2 findings to ci/known.json")
    );

    tree.write("src/k.s", &source("// more\n\n", &["c", "b"]).replace("m0, s4\n", "m0,s4 // why\r\n"));
    assert_eq!(tree.run("fmt .").status, 0);
    assert_eq!((check().status, check().places()), (0, vec![]));
    assert_eq!(tree.run_in("src", "check --baseline ../ci/known.json k.s").status, 0);

    // Of three equal lines, the added one is the new one.
    tree.write("src/k.s", &source("", &["new", "a", "b"]));
    assert_eq!((check().status, check().places()), (1, vec!["src/k.s:4 missing-wait".into()]));
    tree.write("src/k.s", &source("", &["a"]));
    assert!(
        check().log.ends_with("accepts 1 finding, and lists 1 more that `--write-baseline` would drop\n")
    );
    tree.write("src/copy.s", &source("", &["a"]));
    assert_eq!(check().places(), ["src/copy.s:4 missing-wait"]);
    fs::remove_file(tree.0.path().join("src/k.s")).unwrap();
    assert!(check().log.contains("accepts 0 findings, and lists 2 more"), "{}", check().log);
}

#[test]
fn a_baseline_replaces_only_a_baseline() {
    let tree =
        Tree::new(&[("a.s", &racy()), ("b.s", &racy()), ("known.json", "{\"gcnls-baseline\": [\n<<<<<<<")]);
    assert_eq!((tree.run("check --write-baseline a.s b.s").status, tree.read("a.s")), (2, racy()));
    assert_eq!(tree.run("check --baseline known.json .").status, 2);
    assert_eq!(tree.run("check --write-baseline known.json .").status, 0);
    tree.write("known.json", &format!("\u{feff}{}", tree.read("known.json").replace('\n', "\r\n")));
    assert_eq!(tree.run("check --baseline known.json .").status, 0);
}

#[cfg(unix)]
#[test]
fn names_and_messages_stay_text() {
    let source = format!("{TARGET}.warning \"5% {{0}} [a](b)\"\n");
    let tree = Tree::new(&[("src/a,b:%\n::error::é.s", &source), ("src/##[error].s", X86)]);
    let github = tree.run_in("src", "check --output-format github .");
    assert_eq!(
        github.out,
        "::warning title=gcnls%3A user-warning,file=src/a%2Cb%3A%25%0A%3A%3Aerror%3A%3Aé.s,line=2,endLine=2,\
         col=1,endColumn=25::a,b:%25%0A::error::é.s:2:1: 5%25 {0} [a](b)\n\
         ::notice title=gcnls::passed over 1 file with no sign of AMD GPU code: ##[error].s\n"
    );
    assert_eq!(github.log, "checked 1 file: 0 errors, 1 warning, 0 hints\n");
    let log: Value = serde_json::from_str(&tree.run("check --output-format sarif .").out).unwrap();
    let result = &log["runs"][0]["results"][0];
    assert_eq!(result["message"]["text"], "5% {{0}} [a] (b)");
    let uri = "src/a%2Cb%3A%25%0A%3A%3Aerror%3A%3A%C3%A9.s";
    assert_eq!(result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"], uri);
}

#[test]
fn a_result_in_sarif_has_its_rule_notes_and_fix() {
    let tree = Tree::new(&[("k.s", &racy())]);
    let log: Value = serde_json::from_str(&tree.run("check --output-format sarif ./k.s").out).unwrap();
    let run = &log["runs"][0];
    let result = &run["results"][0];
    assert!(
        run["tool"]["driver"]["rules"].as_array().unwrap().iter().any(|rule| rule["id"] == result["ruleId"])
    );
    assert_eq!((&result["ruleId"], &result["level"]), (&json!("missing-wait"), &json!("warning")));
    let expected = json!({
        "artifactLocation": {"uri": "k.s", "uriBaseId": "SRCROOT"},
        "region": {"startLine": 3, "startColumn": 1, "endLine": 3, "endColumn": 17},
    });
    assert_eq!(result["locations"][0]["physicalLocation"], expected);
    assert_eq!(result["relatedLocations"][0]["physicalLocation"]["region"]["startLine"], 2);
    let inserted = &result["fixes"][0]["artifactChanges"][0]["replacements"][0]["insertedContent"]["text"];
    assert_eq!(inserted, "s_waitcnt lgkmcnt(0)\n");
}

#[test]
fn a_code_object_is_checked_unless_its_source_lies_beside_it() {
    let tree = Tree::new(&[("k.s", &kernel("", RACE))]);
    let build = |output: &str| assert_eq!(tree.run(&format!("build k.s -o {output}")).status, 0);
    build("k.co");
    build("shipped.hsaco");
    let run = tree.run("check --output-format github .");
    let start = "::warning title=gcnls%3A missing-wait,file=shipped.hsaco::shipped.hsaco: main+0x8: ";
    assert!(run.out.lines().any(|line| line.starts_with(start)) && !run.out.contains("=k.co"), "{}", run.out);
    assert!(tree.run("check .").log.contains("1 code object beside a source of the same name: k.co"));
    assert_eq!(tree.run("fmt .").ending(), (0, "formatted 1 of 1 file"));

    assert_eq!(tree.run("check --write-baseline known.json shipped.hsaco").status, 0);
    for (body, status) in [(format!("s_nop 0\n{RACE}"), 0), (RACE.replace("m0", "vcc_lo"), 1)] {
        tree.write("k.s", &kernel("", &body));
        build("shipped.hsaco");
        assert_eq!(tree.run("check --baseline known.json shipped.hsaco").status, status);
    }
}

#[test]
fn a_file_named_as_a_code_object_is_never_taken_for_a_source() {
    let pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 4096\n";
    let tree =
        Tree::new(&[("empty.co", ""), ("pointer.hsaco", pointer), ("gcnls.toml", "target = 'gfx942'")]);
    for call in ["check .", "check --target gfx942 ."] {
        assert_eq!(tree.run(call).ending(), (1, "checked 2 files: 2 errors, 0 warnings, 0 hints"));
    }
}

#[test]
fn the_code_of_each_gpu_in_a_compilers_output_is_fixed() {
    let part = |gpu| {
        let mark = |kind| format!("# __CLANG_OFFLOAD_BUNDLE____{kind}__ hip-amdgcn-amd-amdhsa--{gpu}\n");
        let code = format!(".amdgcn_target \"amdgcn-amd-amdhsa--{gpu}\"\n{RACE}s_endpgm\n");
        mark("START") + &code + &mark("END")
    };
    let tree = Tree::new(&[("k.s", &(part("gfx942") + &part("gfx950")))]);
    assert_eq!(tree.run("check --fix --deny-warnings .").status, 0);
    assert_eq!(tree.read("k.s").matches("s_waitcnt lgkmcnt(0)").count(), 2);
}
