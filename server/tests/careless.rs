//! The server with clients that send what they should not, or go away.

use gcnls_tests::client::{Client, uri};
use gcnls_tests::gcnls;
use serde_json::{Value, json};
use tempfile::TempDir;

const SOURCE: &str = "// gcnls: target=gfx900\ns_endpgm\n";

/// A session in which one document is open, and the URI of that.
fn session(folder: &TempDir) -> (Client, String) {
    let (mut client, uri) =
        (Client::start(gcnls(), folder.path(), json!({})), uri(&folder.path().join("k.s")));
    client.open(&uri, SOURCE);
    client.diagnostics(&uri);
    (client, uri)
}

fn change(uri: &str, change: &str) -> String {
    let params = format!(r#"{{"textDocument":{{"uri":"{uri}","version":9}},"contentChanges":[{change}]}}"#);
    format!(r#"{{"jsonrpc":"2.0","method":"textDocument/didChange","params":{params}}}"#)
}

fn format(client: &mut Client, uri: &str) -> Value {
    let params = json!({ "textDocument": { "uri": uri }, "options": { "tabSize": 2, "insertSpaces": true } });
    client.request("textDocument/formatting", params)
}

#[test]
fn a_lost_edit_is_shown_and_stops_edits_until_the_text_is_sent_again() {
    for broken in [r#"{"text":"a}"#, r#"{"text":7}"#] {
        let folder = TempDir::new().unwrap();
        let (mut client, uri) = session(&folder);
        client.send_text(&change(&uri, broken));
        let shown = client.notification("window/showMessage", |_| true);
        assert!(shown["message"].as_str().unwrap().contains("k.s, so its copy is out of date"), "{shown}");
        assert!(client.ask("hover", &uri, (1, 2), json!({})).is_object());
        assert!(format(&mut client, &uri)["error"].is_object());
        client.close(&uri);
        client.open(&uri, SOURCE);
        assert!(format(&mut client, &uri)["result"].is_array());
    }
}

#[test]
fn half_a_surrogate_pair_keeps_its_edit_and_the_columns_after_it() {
    let folder = TempDir::new().unwrap();
    let (mut client, uri) = session(&folder);
    client.send_text(&change(&uri, r#"{"text":"// gcnls: target=gfx900\n/*\ud83d*/ s_oops\n"}"#));
    let published = client.notification("textDocument/publishDiagnostics", |params| params["version"] == 9);
    assert_eq!(published["diagnostics"][0]["range"]["start"], json!({ "line": 1, "character": 6 }));
}

#[test]
fn every_request_is_answered() {
    let folder = TempDir::new().unwrap();
    let (mut client, _) = session(&folder);
    client.send_text(r#"{"jsonrpc":"2.0","id":70,"method":"textDocument/hover","params":{oops}}"#);
    assert_eq!(client.response(70)["error"]["code"], -32700);
    assert_eq!(client.request("$/unheardOf", json!({}))["error"]["code"], -32601);
}

#[test]
#[cfg(target_os = "linux")]
fn the_server_ends_with_the_editors_process() {
    let folder = TempDir::new().unwrap();
    let mut editor = std::process::Command::new("sleep").arg("60").spawn().unwrap();
    let mut by_option = gcnls();
    by_option.args(["--stdio", &format!("--clientProcessId={}", editor.id())]);
    let clients = [(by_option, json!({})), (gcnls(), json!({ "processId": editor.id() }))]
        .map(|(command, params)| Client::start(command, folder.path(), params));
    editor.kill().and_then(|()| editor.wait()).unwrap();
    for mut client in clients {
        assert_eq!(client.wait().code(), Some(1));
    }
}
