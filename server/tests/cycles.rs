//! The cycles of loops, as `report` and the server show them, and the manual's page on tuning.

use std::fs;

use gcnls_tests::client::range;
use gcnls_tests::project::Project;
use gcnls_tests::{gcnls, root, shell};
use serde_json::{Value, json};

const SNIPPET: &str = "\
// gcnls: target=gfx942
.macro TWO_PRODUCTS
  v_mfma_f32_32x32x8_f16 a[0:15], v[2:3], v[2:3], a[0:15]
  v_mfma_f32_32x32x8_f16 a[0:15], v[2:3], v[2:3], a[0:15]
.endm
  s_mov_b32 s4, 8
top:
  s_waitcnt vmcnt(0)
  TWO_PRODUCTS
  global_load_dwordx2 v[2:3], v0, s[0:1]
  s_sub_u32 s4, s4, 1
  s_cbranch_scc0 top
  s_endpgm
";

struct Report {
    status: Option<i32>,
    text: String,
    messages: String,
    chart: String,
}

fn report(source: &str, options: &str) -> Report {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("k.s"), source).unwrap();
    let run = shell(folder.path(), &format!("$GCNLS report k.s --svg k.svg {options}"));
    Report {
        status: run.status.code(),
        text: String::from_utf8(run.stdout).unwrap(),
        messages: String::from_utf8(run.stderr).unwrap(),
        chart: fs::read_to_string(folder.path().join("k.svg")).unwrap_or_default(),
    }
}

fn object(source: &str, options: &str) -> Value {
    serde_json::from_str(&report(source, &format!("--json {options}")).text).unwrap()
}

#[test]
fn a_snippet_has_its_loops() {
    let object = object(SNIPPET, "");
    let found = &object["loops"][0];
    let shown = ["line", "end_line", "cycles", "bound_by", "flops", "longest_path"].map(|key| &found[key]);
    assert_eq!(json!([object["kernel"], shown]), json!([null, [8, 12, 124, "matrix", 32768, null]]));
    assert_eq!(
        found["waits"],
        json!([{"line": 8, "load_line": 10, "distance": 28, "turns_back": 1, "stall": 52}])
    );
}

#[test]
fn lines_are_reported_with_the_loops_within_them() {
    let products = object(SNIPPET, "--lines 9");
    assert_eq!(json!([products["selection"]["cycles"], products["loops"]]), json!([64, []]));
    assert_eq!(object(SNIPPET, "--lines 7-12")["loops"][0]["cycles"], 124);
    let body = report(SNIPPET, "--lines 3-4");
    assert_eq!((body.status, body.messages.contains("name its call")), (Some(1), true));
    assert_eq!(
        ["0", "9-8", "x"].map(|lines| report(SNIPPET, &format!("--lines {lines}")).status),
        [Some(2); 3]
    );
}

#[test]
fn a_snippet_with_no_loop_is_one_selection() {
    let selection = &object("s_nop 3\nv_mov_b32 v0, 0\n", "--target gfx90a")["selection"];
    assert_eq!(json!([selection["cycles"], selection["wave"]["nops"]]), json!([20, 16]));
}

#[test]
fn a_gpu_without_costs_says_so() {
    let source = "top: v_add_f32 v0, v0, v0\ns_branch top\n";
    let Report { text, messages, .. } = report(source, "--target gfx803");
    assert!(text.contains("cycles are unknown for gfx803") && text.contains("64 FLOPs"), "{text}");
    assert!(messages.contains("the chart is empty"), "{messages}");
    assert_eq!(object(source, "--target gfx803")["loops"][0].get("cycles"), Some(&Value::Null));
}

#[test]
fn wave64_takes_its_halves_in_turn() {
    let cycles = |options| {
        object(".rept 9\nv_exp_f32 v1, v0\n.endr\n", options)["selection"]["repeated_cycles"].clone()
    };
    assert_eq!(["--target gfx1100", "--target gfx1100 --wave 64"].map(cycles), [36, 72]);
}

#[test]
fn a_chart_says_what_it_leaves_out() {
    for (loops, is_told) in [(32, false), (33, true)] {
        let source = format!(".rept {loops}\n1: s_cbranch_scc1 1b\n.endr\n");
        let Report { chart, messages, .. } = report(&source, "--target gfx942");
        assert_eq!((chart.matches("A turn of").count(), messages.contains("leaves out")), (32, is_told));
    }
}

#[test]
fn a_long_turn_has_no_more_bars_than_pixels() {
    let chart = report("top:\n.rept 30000\nv_mov_b32 v0, 0\n.endr\ns_branch top\n", "--target gfx942").chart;
    assert!((4000..2 * 8 * 786).contains(&chart.matches("class=\"bar\"").count()));
}

fn editing() -> (Project, Value) {
    let params = json!({
        "capabilities": {"experimental": {"timeline": true}},
        "initializationOptions": {"inlay-hints": {"cycles": true, "waits": false}},
    });
    let mut project = Project::with(params, &[("k.s", SNIPPET)]);
    let uri = project.uri("k.s");
    project.client.open(&uri, SNIPPET);
    (project, json!({"uri": uri}))
}

#[test]
fn a_lens_leads_to_the_timeline_that_report_draws() {
    let (mut project, document) = editing();
    let lenses = project.client.request("textDocument/codeLens", json!({"textDocument": document}));
    let command = &lenses["result"][0]["command"];
    assert_eq!(
        command["title"],
        "loop: 6 instructions · at least 124 cycles a turn, set by the matrix unit · matrix unit 51% · 32768 FLOPs · 512 bytes"
    );
    let mut timeline = |range: &Value| {
        project.client.request("gcnls/timeline", json!({"textDocument": document, "range": range}))
    };
    let bars =
        |svg: &str| Vec::from_iter(svg.lines().filter(|line| line.contains("\"bar\"")).map(String::from));
    let drawn = bars(timeline(&command["arguments"][1])["result"]["svg"].as_str().unwrap());
    assert_eq!(drawn, bars(&report(SNIPPET, "").chart));
    assert!(drawn[0].contains("data-line=\"7\"") && drawn[0].contains("stalls 52 cycles"), "{drawn:?}");
    assert_eq!(timeline(&range((8, 0), (10, 0)))["result"]["title"], "Lines 9-10");
    assert_eq!(timeline(&range((6, 0), (6, 0)))["result"]["title"], "A turn of the loop on lines 8-12");
    assert!(timeline(&range((5, 0), (5, 0)))["error"]["message"].as_str().unwrap().contains("in no loop"));
}

#[test]
fn hints_give_each_line_its_cycle_and_its_stall() {
    let (mut project, document) = editing();
    let params = json!({"textDocument": document, "range": range((0, 0), (12, 0))});
    let hints = project.client.request("textDocument/inlayHint", params);
    let shown = |hint: &Value| format!("{} {}", hint["position"]["line"], hint["label"].as_str().unwrap());
    assert_eq!(
        Vec::from_iter(hints["result"].as_array().unwrap().iter().map(shown)),
        [
            "5 ‹cycle 0›",
            "7 ‹cycle 52 · stalls 52 · 28 cycles after the load on line 10, a turn earlier›",
            "8 ‹cycles 56-88 · stalls 28 for the matrix unit›",
            "9 ‹cycle 92›",
            "10 ‹cycle 96›",
            "11 ‹cycle 104 · stalls 4 for scc›",
        ]
    );
}

/// Each `console` block is a command in `examples/tuning` with lines of its output, and each `gas` block is quoted from there.
#[test]
fn the_page_on_tuning_shows_what_its_commands_print() {
    let page = fs::read_to_string(root().join("docs/tuning.md")).unwrap();
    let folder = root().join("examples/tuning");
    let blocks =
        |fence| Vec::from_iter(page.split(fence).skip(1).filter_map(|rest| rest.split("```").next()));
    assert!(blocks("```console\n").len() >= 4 && blocks("```gas\n").len() >= 2);
    for block in blocks("```console\n") {
        let (command, shown) = block.split_once('\n').unwrap();
        let arguments = command.strip_prefix("$ gcnls ").unwrap().split(' ');
        let run = gcnls().args(arguments).current_dir(&folder).output().unwrap();
        let printed = String::from_utf8([run.stdout, run.stderr].concat()).unwrap();
        for part in shown.split("...\n") {
            assert!(printed.contains(part), "{command} does not print\n{part}\nbut\n{printed}");
        }
    }
    let sources = ["first.s", "tuned.s"].map(|name| fs::read_to_string(folder.join(name)).unwrap()).concat();
    assert!(blocks("```gas\n").iter().all(|quoted| sources.contains(quoted)));
    for call in ["check --deny-warnings first.s tuned.s", "fmt --check first.s tuned.s gemm.inc"] {
        assert!(
            gcnls().args(call.split(' ')).current_dir(&folder).output().unwrap().status.success(),
            "{call}"
        );
    }
    for (name, lines) in [("first", "14-28"), ("tuned", "24-44")] {
        let source = fs::read_to_string(folder.join(format!("{name}.s"))).unwrap();
        let chart = report(&source, &format!("-I '{}' --lines {lines}", folder.display())).chart;
        let picture = fs::read_to_string(root().join(format!("docs/images/{name}.svg"))).unwrap();
        assert!(picture == chart, "draw docs/images/{name}.svg again, with --lines {lines}");
    }
}
