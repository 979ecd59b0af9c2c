//! Profiles, on the command line and in an editor.

use gcnls_tests::client::range;
use gcnls_tests::project::{BODY, Project, kernel, text};
use gcnls_tests::shell;
use serde_json::{Value, json};

const MACROS: &str = ".macro LOAD\nds_read_b32 v1, v0\ns_waitcnt lgkmcnt(0)\n.endm\n";
const TRACE: &str = "CodeObj,Vaddr,Instruction,Hitcount,Latency,Stall,Idle,Source
1,5632,; main,0,0,0,0,
1,5632,\"ds_read_b32 v1, v0\",10,100,20,0,
1,5640,s_waitcnt lgkmcnt(0),10,800,800,0,
1,5644,s_cbranch_scc1 65532,10,90,0,10,
1,5648,s_endpgm,1,10,0,0,
";

fn project() -> Project {
    let source = kernel(".include \"m.inc\"", "LOAD\ns_cbranch_scc1 main");
    Project::new(&[("k.s", &source), ("m.inc", MACROS), ("stats.csv", TRACE), ("bad.csv", "Name,Calls\n")])
}

/// The hints of the profile, each after its line.
fn hints(project: &mut Project, name: &str) -> Vec<String> {
    let hints =
        project.client.ask("inlayHint", &project.uri(name), (0, 0), json!({"range": range((0, 0), (99, 0))}));
    let hints = hints
        .as_array()
        .unwrap()
        .iter()
        .map(|hint| format!("{} {}", hint["position"]["line"], text(&hint["label"])));
    hints.filter(|hint| hint.contains('%')).collect()
}

#[test]
fn the_report_has_loops_and_worst_lines() {
    let project = project();
    let run = shell(project.folder.path(), "$GCNLS report k.s --profile stats.csv | tr -s ' '");
    let report = String::from_utf8(run.stdout).unwrap();
    for expected in [
        "The profile matches this build in all 4 instructions that ran.\n",
        " loops turns cycles a turn stall idle bound set by\n k.s:7 10 100 82 1 ",
        " worst lines share hits latency stall idle\n k.s:7 90.0% 20 900 820 0 LOAD\n k.s:8 9.0% 10 90 0 10 s_cbranch_scc1 main\n",
        " worst in macros share hits latency stall idle\n m.inc:3 80.0% 10 800 800 0 s_waitcnt lgkmcnt(0)\n",
    ] {
        assert!(report.contains(expected), "{expected}\n{report}");
    }
    let run = shell(project.folder.path(), "$GCNLS report k.s --json --profile stats.csv | tail -n 1");
    let profile = &serde_json::from_slice::<Value>(&run.stdout).unwrap()["profile"];
    assert_eq!(
        (&profile["same_build"], &profile["worst"][0]["line"], &profile["total"]["latency"]),
        (&json!(true), &json!(7), &json!(1000))
    );
}

#[test]
fn the_report_spares_the_profile_and_refuses_a_bad_one() {
    let project = project();
    let status = |arguments: &str| {
        shell(project.folder.path(), &format!("$GCNLS report k.s {arguments}")).status.code()
    };
    assert_eq!(status("--profile stats.csv --svg stats.csv"), Some(2));
    assert_eq!(project.text("stats.csv"), TRACE);
    assert_eq!([status("--profile bad.csv"), status("--profile absent.csv")], [Some(1), Some(2)]);
}

#[test]
fn an_editor_shows_figures_that_follow_edits() {
    let mut project = project();
    project.open("k.s");
    project.open("m.inc");
    let loaded = project.command("gcnls.loadProfile", "k.s", project.uri("stats.csv"))["result"].take();
    assert_eq!(
        (&loaded["worst"][0]["uri"], &loaded["worst"][0]["line"]),
        (&json!(project.uri("k.s")), &json!(BODY))
    );
    let refused = project.command("gcnls.loadProfile", "k.s", "bad.csv");
    assert!(text(&refused["error"]["message"]).starts_with("cannot read the profile bad.csv: no line names"));

    let call = "‹90.0% · 20 hits · 900 cycles · 820 stalled";
    assert_eq!(
        hints(&mut project, "k.s"),
        [&format!("6 {call}›"), "7 ‹9.0% · 10 hits · 90 cycles›", "8 ‹1.0% · 1 hit · 10 cycles›"]
    );
    assert_eq!(hints(&mut project, "m.inc")[1], "2 ‹80.0% · 10 hits · 800 cycles · 800 stalled›");
    let hover =
        text(&project.client.ask("hover", &project.uri("k.s"), (BODY, 1), json!({}))["contents"]["value"]);
    assert!(
        hover.contains(".macro LOAD") && hover.contains("20 hits of 2 instructions took 900 cycles"),
        "{hover}"
    );
    assert!(hover.contains("ran 10 turns of 100 cycles"), "{hover}");

    project.client.replace_line(&project.uri("k.s"), BODY, "// A comment is no other build.\nLOAD");
    assert_eq!(hints(&mut project, "k.s")[0], format!("7 {call}›"));
    project.client.replace_line(&project.uri("k.s"), BODY + 2, "s_cbranch_vccz main");
    assert_eq!(
        hints(&mut project, "k.s"),
        [&format!("7 {call} · other build›"), "9 ‹1.0% · 1 hit · 10 cycles · other build›"]
    );
    let summary = text(&project.command("gcnls.profile", "k.s", Value::Null)["result"]["summary"]);
    assert!(summary.starts_with("The profile is of another build. 3 of the 4 instructions"), "{summary}");

    project.command("gcnls.clearProfile", "k.s", Value::Null);
    assert_eq!(hints(&mut project, "k.s"), [""; 0]);
    assert_eq!(project.command("gcnls.profile", "k.s", Value::Null)["result"], Value::Null);
}
