//! The language server, driven over the protocol as an editor drives it.

use std::fs;
use std::path::PathBuf;

use gcnls_tests::client::{Client, range, uri};
use serde_json::{Value, json};
use tempfile::TempDir;

const NAMES: &str = ".set v_value, 2\n";
const KERNEL: &str = r#".amdgcn_target "amdgcn-amd-amdhsa--gfx90a"
.include "names.inc"
.globl negate
.p2align 8
.type negate,@function
negate:
  s_load_dwordx2 s[2:3], s[0:1], 0
  v_lshlrev_b32 v1, 2, v0
  s_waitcnt lgkmcnt(0)
  global_load_dword v[v_value], v1, s[2:3]
  s_waitcnt vmcnt(0)
  /* 😀 */ v_not_b32 v[v_value], v[v_value]
  global_store_dword v1, v[v_value], s[2:3]
  s_endpgm
.rodata
.p2align 6
.amdhsa_kernel negate
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_next_free_vgpr 4
  .amdhsa_next_free_sgpr 4
  .amdhsa_accum_offset 4
.end_amdhsa_kernel
"#;
const SHIFT_LINE: usize = 7;
const WAIT_LINE: usize = 10;

/// A workspace with `negate.s` open and found free of errors, and `names.inc` on the disk.
struct Session {
    client: Client,
    folder: TempDir,
    kernel: String,
}

impl Session {
    fn new() -> Self {
        Self::with(json!({}), KERNEL, &[])
    }

    fn with(params: Value, kernel: &str, files: &[(&str, &str)]) -> Self {
        let folder = tempfile::Builder::new().prefix("gcnls ü ").tempdir().unwrap();
        for (name, text) in [("names.inc", NAMES), ("negate.s", kernel)].iter().chain(files) {
            fs::write(folder.path().join(name), text).unwrap();
        }
        let client = Client::start(gcnls_tests::gcnls(), folder.path(), params);
        let mut session = Self { client, kernel: uri(&folder.path().join("negate.s")), folder };
        session.client.open(&session.kernel, kernel);
        assert_eq!(session.problems("negate.s"), [""; 0]);
        session
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn uri(&self, name: &str) -> String {
        uri(&self.path(name))
    }

    /// The line and code of each error and warning in the file's next diagnostics.
    fn problems(&mut self, name: &str) -> Vec<String> {
        let diagnostics = self.client.diagnostics(&self.uri(name));
        let serious = diagnostics.iter().filter(|found| found["severity"].as_i64() <= Some(2));
        serious
            .map(|found| format!("{} {}", found["range"]["start"]["line"], found["code"].as_str().unwrap()))
            .collect()
    }

    fn ask(&mut self, method: &str, at: (usize, usize), params: Value) -> Value {
        self.client.ask(method, &self.kernel, at, params)
    }

    fn save(&mut self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
        self.client.notify("textDocument/didSave", json!({"textDocument": {"uri": self.uri(name)}}));
    }

    fn await_status(&mut self, key: &str, value: &str) -> Value {
        self.client.notification("gcnls/status", |status| status[key] == value)
    }

    fn command(&mut self, name: &str, argument: &str) -> Value {
        let params = json!({"command": name, "arguments": [self.kernel, argument]});
        self.client.request("workspace/executeCommand", params)
    }

    /// Ends the server, which finishes its builds first.
    fn quit(&mut self) {
        assert!(self.client.request("shutdown", Value::Null)["error"].is_null());
        assert!(self.client.exit().success());
    }

    fn output(&self) -> Option<Vec<u8>> {
        fs::read(self.path("negate.co")).ok()
    }
}

fn without_target() -> String {
    KERNEL.replace(KERNEL.lines().next().unwrap(), "")
}

#[test]
fn the_newest_version_gets_its_diagnostics() {
    let mut session = Session::new();
    for length in 1..=12 {
        session.client.replace_line(&session.kernel, SHIFT_LINE, &"v_lshlrev_b32"[..length]);
    }
    assert_eq!(session.problems("negate.s"), ["7 unknown-instruction"]);
    session.client.edit(&session.kernel, range((SHIFT_LINE, 12), (SHIFT_LINE, 12)), "2 v1, 2, v0");
    assert_eq!(session.problems("negate.s"), [""; 0]);
}

#[test]
fn positions_count_the_agreed_unit() {
    for (encoding, column) in [("utf-16", 23), ("utf-8", 25)] {
        let params = json!({"capabilities": {"general": {"positionEncodings": [encoding]}}});
        let mut session = Session::with(params, KERNEL, &[]);
        assert_eq!(session.client.capabilities["positionEncoding"], encoding);
        assert_eq!(
            session.ask("hover", (11, column), json!({}))["range"],
            range((11, column), (11, column + 7))
        );
        let definition = json!([{"uri": session.uri("names.inc"), "range": range((0, 5), (0, 12))}]);
        assert_eq!(session.ask("definition", (11, column), json!({})), definition);
    }
}

#[test]
fn source_text_stays_text_in_a_hover() {
    let markdown = json!({"capabilities": {"textDocument": {"hover": {"contentFormat": ["markdown"]}}}});
    let source = format!("{KERNEL}.macro M text=\"```![](x)\"\n.endm\n");
    let hover = Session::with(markdown, &source, &[]).ask("hover", (22, 7), json!({}));
    let text = hover["contents"]["value"].as_str().unwrap();
    assert!(text.starts_with("````amdgpu\n.macro M") && text.ends_with("\n````"), "{text}");
    assert_eq!(Session::new().ask("hover", (SHIFT_LINE, 4), json!({}))["contents"]["kind"], "plaintext");
}

#[test]
fn a_missing_wait_comes_with_its_fix() {
    let mut session = Session::new();
    session.client.replace_line(&session.kernel, WAIT_LINE, "");
    assert_eq!(session.problems("negate.s"), ["11 missing-wait"]);
    let params = json!({"range": range((11, 0), (11, 0)), "context": {"diagnostics": []}});
    let actions = session.ask("codeAction", (11, 0), params);
    let edit = &actions[0]["edit"]["changes"][&session.kernel][0];
    session.client.edit(&session.kernel, edit["range"].clone(), edit["newText"].as_str().unwrap());
    assert_eq!(session.problems("negate.s"), [""; 0]);
}

#[test]
fn an_unsaved_include_counts_until_it_is_closed() {
    let mut session = Session::new();
    session.client.open(&session.uri("names.inc"), ".set v_value, 999\n");
    assert!(session.problems("negate.s").contains(&"9 operand".to_owned()));
    session.client.close(&session.uri("names.inc"));
    assert_eq!(session.problems("negate.s"), [""; 0]);
}

#[test]
fn an_include_that_changes_on_the_disk_is_noticed() {
    let mut session = Session::new();
    let staged = session.path("staged");
    fs::write(&staged, format!("{NAMES}.nonsense\n")).unwrap();
    fs::rename(staged, session.path("names.inc")).unwrap();
    assert_eq!(session.problems("names.inc"), ["1 unknown-directive"]);
    session.client.close(&session.kernel);
    assert_eq!(session.problems("names.inc"), [""; 0]);
}

#[test]
fn diagnostics_are_bounded_with_errors_first() {
    let mut session = Session::new();
    let flood = ".warning \"careful\"\n".repeat(300) + ".error \"the last\"";
    session.client.replace_line(&session.kernel, SHIFT_LINE, &format!("v_mov_b32 v1, 0\n{flood}"));
    let diagnostics = session.client.diagnostics(&session.kernel);
    assert_eq!((diagnostics.len(), &diagnostics[0]["code"]), (101, &json!("user-error")));
    assert!(diagnostics[100]["message"].as_str().unwrap().contains("more diagnostics"));
}

#[test]
fn a_runaway_file_holds_up_neither_another_nor_its_next_edit() {
    let mut session = Session::new();
    let runaway = session.uri("runaway.s");
    session.client.open(&runaway, "// gcnls: target=gfx90a\n.rept 1000000000\ns_nop 0\n.endr\n");
    assert!(session.ask("hover", (SHIFT_LINE, 4), json!({})).is_object());
    session.client.replace_line(&runaway, 1, ".rept 1");
    assert_eq!(session.problems("runaway.s"), [""; 0]);
}

#[test]
fn other_assembly_is_left_alone_and_untitled_buffers_are_not() {
    let mut session = Session::new();
    session.client.open(&session.uri("x86.s"), "main:\n  movq %rsp, %rbp\n  ret\n");
    assert_eq!(session.client.diagnostics(&session.uri("x86.s")), [Value::Null; 0]);
    session.client.open("untitled:Untitled-1", "// gcnls: target=gfx90a\ns_mov_b32 s0\n");
    assert_eq!(session.client.diagnostics("untitled:Untitled-1")[0]["severity"], 1);
}

#[test]
fn a_failed_build_keeps_the_output_and_says_that_it_is_stale() {
    let mut session = Session::new();
    session.save("negate.s", KERNEL);
    session.await_status("build", "built");
    let built = session.output().unwrap();
    session.save("negate.s", &KERNEL.replace("v_not_b32", "v_not_b33"));
    let message = session.client.notification("window/showMessage", |_| true);
    assert_eq!(message["message"], "negate.s has errors, so negate.co is stale");
    assert_eq!(session.output(), Some(built));
}

#[test]
fn saving_an_include_rebuilds_its_includer_even_as_the_editor_quits() {
    let mut session = Session::new();
    session.save("negate.s", KERNEL);
    session.await_status("build", "built");
    let before = session.output();
    session.save("names.inc", ".set v_value, 3\n");
    session.quit();
    assert_ne!(session.output(), before);
}

#[test]
fn another_tools_output_is_replaced_only_once_adopted() {
    let mut session = Session::with(json!({}), KERNEL, &[("negate.co", "the vendor's")]);
    session.save("negate.s", KERNEL);
    session.client.answer("window/showMessageRequest", |question| question["actions"][0].clone());
    session.save("negate.s", KERNEL);
    let output = session.path("negate.co");
    session.client.answer("window/showMessageRequest", |question| {
        assert_eq!(fs::read(output).unwrap(), b"the vendor's");
        question["actions"][1].clone()
    });
    session.await_status("build", "built");
    assert!(session.output().unwrap().starts_with(b"\x7fELF"));
}

#[test]
fn build_on_save_can_be_turned_off() {
    let mut session = Session::with(json!({"initializationOptions": {"build-on-save": false}}), KERNEL, &[]);
    session.save("negate.s", KERNEL);
    session.quit();
    assert_eq!(session.output(), None);
}

#[test]
fn a_guessed_target_is_shown_and_never_built() {
    let mut session = Session::with(json!({}), &without_target(), &[]);
    assert_eq!(session.client.notification("gcnls/status", |_| true)["guessed"], true);
    session.save("negate.s", &without_target());
    session.quit();
    assert_eq!(session.output(), None);
}

#[test]
fn the_editors_settings_can_state_the_target() {
    let mut session = Session::with(json!({}), &without_target(), &[]);
    session
        .client
        .notify("workspace/didChangeConfiguration", json!({"settings": {"gcnls": {"target": "gfx950"}}}));
    assert_eq!(session.await_status("target", "gfx950")["guessed"], false);
}

#[test]
fn the_user_chooses_a_configuration() {
    let settings = "[configurations.new]\ntarget = \"gfx942\"\n[configurations.old]\ntarget = \"gfx90a\"\n";
    let mut session = Session::with(json!({}), &without_target(), &[("gcnls.toml", settings)]);
    assert_eq!(session.await_status("target", "gfx942")["configurations"], json!(["new", "old"]));
    assert!(session.command("gcnls.selectConfiguration", "old")["error"].is_null());
    assert_eq!(session.await_status("configuration", "old")["target"], "gfx90a");
    let refusal = session.command("gcnls.selectConfiguration", "odd");
    assert_eq!(refusal["error"]["message"], "no configuration is named `odd`; this file has [new, old]");
}

#[test]
fn exit_without_shutdown_is_a_failure() {
    assert_eq!(Session::new().client.exit().code(), Some(1));
}

#[test]
fn semantic_tokens_are_relative_and_count_utf16() {
    let params = json!({"range": range((11, 0), (12, 0))});
    let tokens = Session::new().ask("semanticTokens/range", (0, 0), params);
    assert_eq!(tokens["data"], json!([11, 23, 7, 0, 0, 0, 12, 7, 0, 0]));
}

#[test]
fn a_rename_reaches_the_include_or_fails_with_the_reason() {
    let mut session = Session::new();
    let changes = session.ask("rename", (11, 24), json!({"newName": "v_item"}))["changes"].take();
    let count = |name| changes[session.uri(name)].as_array().unwrap().len();
    assert_eq!((count("names.inc"), count("negate.s")), (1, 4));
    let at = range((11, 24), (11, 24))["start"].take();
    let params = json!({"textDocument": {"uri": session.kernel}, "position": at, "newName": "negate"});
    let refusal = session.client.request("textDocument/rename", params);
    assert_eq!(refusal["error"]["message"], "`negate` is already the name of a symbol");
}

#[test]
fn include_paths_are_completed_and_symbols_are_found_in_includes() {
    let mut session = Session::new();
    let items = session.ask("completion", (1, 13), json!({}))["items"].take();
    assert_eq!(items[0]["textEdit"], json!({"range": range((1, 10), (1, 13)), "newText": "names.inc"}));
    let found = session.client.request("workspace/symbol", json!({"query": "vval"}))["result"].take();
    assert_eq!(found[0]["location"]["uri"], session.uri("names.inc"));
}

#[test]
fn a_client_is_told_to_ask_again_when_an_include_changes() {
    let params = json!({"capabilities": {"workspace": {"inlayHint": {"refreshSupport": true}}}});
    let mut session = Session::with(params, KERNEL, &[]);
    session.client.open(&session.uri("names.inc"), ".set v_value, 3\n");
    session.client.answer("workspace/inlayHint/refresh", |_| Value::Null);
    let hints = session.ask("inlayHint", (0, 0), json!({"range": range((9, 0), (10, 0))}));
    assert_eq!(hints[0]["label"], "‹v3›");
}

#[test]
fn references_come_as_a_list_as_null_or_as_an_error() {
    let Session { client, kernel, .. } = &mut Session::new();
    let context = || json!({"context": {"includeDeclaration": true}});
    let found = client.ask("references", kernel, (9, 23), context());
    let places = found.as_array().unwrap();
    assert_eq!((places.len(), &places[1]), (5, &json!({"uri": kernel, "range": range((11, 23), (11, 30))})));
    assert_eq!(client.ask("references", "file:///not/open.s", (0, 0), context()), Value::Null);
    assert_eq!(client.request("textDocument/references", json!({}))["error"]["code"], -32602);
}

#[test]
fn an_output_that_cannot_be_written_on_save_is_told_of() {
    let files =
        [("gcnls.toml", "output = 'taken/negate.co'\n"), ("taken", "a file, where a folder should be")];
    let mut session = Session::with(json!({}), KERNEL, &files);
    session.save("negate.s", KERNEL);
    let message = session.client.notification("window/showMessage", |_| true);
    assert!(message["message"].as_str().unwrap().starts_with("cannot write"), "{message}");
    session.await_status("build", "refused");
}

#[test]
fn two_editors_take_turns_at_one_output() {
    let mut session = Session::new();
    let mut other = Client::start(gcnls_tests::gcnls(), session.folder.path(), json!({}));
    other.open(&session.kernel, KERNEL);
    let mut outputs = Vec::new();
    for text in [KERNEL.to_owned(), KERNEL.replace("v_not_b32", "v_mov_b32")] {
        std::mem::swap(&mut session.client, &mut other);
        session.save("negate.s", &text);
        // Either server sees the other's output, so only a message tells that this one has built.
        session.command("gcnls.build", "");
        let message = session.client.notification("window/showMessage", |_| true);
        assert!(message["message"].as_str().unwrap().starts_with("built "), "{message}");
        outputs.push(session.output().unwrap());
    }
    assert_ne!(outputs[0], outputs[1]);
}

#[test]
fn files_in_the_folders_of_includes_are_completed() {
    let common = TempDir::new().unwrap();
    fs::write(common.path().join("namespace.inc"), "").unwrap();
    let mut session =
        Session::with(json!({"initializationOptions": {"include": [common.path()]}}), KERNEL, &[]);
    let items = session.ask("completion", (1, 13), json!({}))["items"].take();
    assert_eq!([&items[0]["label"], &items[1]["label"]], ["names.inc", "namespace.inc"]);
}
