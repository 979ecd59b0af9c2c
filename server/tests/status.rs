//! What the server says about builds and settings is true, and it sends only what the client can take.

use std::fs;

use gcnls_tests::client::{Client, range};
use gcnls_tests::project::{BODY, Project, kernel, text};
use serde_json::{Value, json};

fn with_include(params: Value) -> Project {
    let source = kernel(".include \"values.inc\"", "s_nop COUNT");
    let mut project = Project::with(params, &[("k.s", &source), ("values.inc", ".set COUNT, 1\n")]);
    project.open("k.s");
    project
}

fn save_again(project: &mut Project, name: &str) {
    project.save(name, &project.text(name));
}

/// Takes the next change of the build's state, which must be to `state`.
fn next_state(project: &mut Project, state: &str) -> Value {
    let status = project.client.notification("gcnls/status", |status| status["build"].is_string());
    assert_eq!(status["build"], state, "{status}");
    status
}

fn configure(project: &mut Project, settings: Value) {
    project.client.notify("workspace/didChangeConfiguration", json!({"settings": settings}));
}

#[test]
fn built_means_that_the_output_is_that_of_the_saved_sources() {
    let mut project = with_include(json!({}));
    next_state(&mut project, "unbuilt");
    save_again(&mut project, "k.s");
    assert_eq!(next_state(&mut project, "built")["output"], project.uri("k.co"));
    for (name, changed) in [("values.inc", ".set COUNT, 2\n"), ("gcnls.toml", "code-object-version = 5\n")] {
        project.write(name, changed);
        let note = text(&next_state(&mut project, "stale")["buildNote"]);
        assert_eq!(note, "k.co is not what the saved sources and settings give; saving builds it");
        save_again(&mut project, name);
        next_state(&mut project, "built");
    }
    let source = project.text("k.s");
    project.write("k.s", &source.replace("s_nop", "s_sleep"));
    next_state(&mut project, "stale");
    project.write("k.s", &source);
    next_state(&mut project, "built");
    project.write("k.co", "another tool's");
    next_state(&mut project, "refused");
    fs::remove_file(project.path("k.co")).unwrap();
    next_state(&mut project, "unbuilt");
}

#[test]
#[cfg(unix)]
fn a_link_that_leads_elsewhere_makes_the_output_stale() {
    for (link, old, new) in [("now/values.inc", "../v1/values.inc", "../v2/values.inc"), ("all", "v1", "v2")]
    {
        let source = kernel(".include \"values.inc\"", "s_nop COUNT");
        let mut project = Project::new(&[
            ("k.s", &source),
            ("gcnls.toml", "include = ['now', 'all']"),
            ("now/empty.inc", ""),
            ("v1/values.inc", "COUNT = 1\n"),
            ("v2/values.inc", "COUNT = 2\n"),
        ]);
        let point = |project: &Project, file| {
            std::os::unix::fs::symlink(file, project.path(".link")).unwrap();
            fs::rename(project.path(".link"), project.path(link)).unwrap();
        };
        point(&project, old);
        project.open("k.s");
        next_state(&mut project, "unbuilt");
        save_again(&mut project, "k.s");
        next_state(&mut project, "built");
        point(&project, new);
        project.report_change(link);
        next_state(&mut project, "stale");
        point(&project, old);
        next_state(&mut project, "built");
    }
}

#[test]
fn a_save_does_not_replace_the_output_of_another_source() {
    let (one, two) = (kernel("", "s_nop 1"), kernel("", "s_nop 2"));
    let mut project = Project::new(&[("one.s", &one), ("two.s", &two), ("gcnls.toml", "output = 'k.co'")]);
    project.open("one.s");
    save_again(&mut project, "one.s");
    project.status("one.s", "build", "built");
    let built = fs::read(project.path("k.co")).unwrap();

    project.client = Client::start(gcnls_tests::gcnls(), project.folder.path(), json!({}));
    project.open("two.s");
    save_again(&mut project, "two.s");
    let message = project.message();
    assert!(message.contains("k.co is the output of") && message.contains("one.s too"), "{message}");
    project.status("two.s", "build", "refused");
    assert_eq!(fs::read(project.path("k.co")).unwrap(), built);

    project.write("gcnls.toml", "[[files]]\nglob = 'two.s'\noutput = 'k.co'");
    save_again(&mut project, "two.s");
    project.status("two.s", "build", "built");
}

#[test]
fn a_save_builds_a_clrx_kernel_however_it_is_described() {
    for kernel in [
        ".amd\n.kernel k\n.config\n.dims x\n.text",
        ".amd\n.kernel k\n.header\n.fill 8, 4, 1\n.metadata\n.ascii \";ARGSTART:k\"\n.text",
        ".gallium\n.kernel k\n.config\n.dims x\n.text\nk:",
        ".gallium\n.kernel k\n.proginfo\n.entry 1, 2\n.entry 2, 3\n.entry 3, 4\n.text\nk:",
    ] {
        let mut project = Project::new(&[("k.s", &format!(".gpu Pitcairn\n{kernel}\ns_endpgm\n"))]);
        project.open("k.s");
        save_again(&mut project, "k.s");
        project.status("k.s", "build", "built");
        let built = gcnls_tests::shell(project.folder.path(), "$GCNLS build k.s -o -").stdout;
        assert_eq!(fs::read(project.path("k.co")).unwrap(), built, "{kernel}");
    }
}

#[test]
fn only_a_message_with_settings_for_gcnls_replaces_them() {
    let options = json!({"initializationOptions": {"symbols": {"N": 1}}});
    let mut project = Project::with(options, &[("k.s", &kernel("", "s_nop N"))]);
    configure(&mut project, json!({"gcnls": {"trace": {"server": "off"}}}));
    configure(&mut project, json!({"include": ["src"], "python": {}}));
    configure(&mut project, json!({"gcnls": {"symbol": {"N": 2}}}));
    assert!(project.message().ends_with("`symbol`: there is no such setting"));
    configure(&mut project, json!({"target": "es2020"}));
    assert!(project.message().contains("`target`"));
    assert_eq!(project.open("k.s"), [""; 0]);

    configure(&mut project, json!({"symbols": {"M": 1}, "python": {}}));
    let undefined = |sent: &Value| sent["diagnostics"].to_string().contains("`N` is not defined");
    project.client.notification("textDocument/publishDiagnostics", undefined);
    configure(&mut project, json!({"gcnls": {"buildOnSave": false, "symbols": {"N": 1}}}));
    project.status("k.s", "buildNote", "k.co has not been built; `build-on-save` is off");
}

#[test]
fn each_configuration_has_its_own_state_and_the_choice_outlasts_the_server() {
    let settings = "[configurations.one]\nsymbols = {N = 1}\noutput = 'one.co'\n\
                    [configurations.two]\nsymbols = {N = 2}\noutput = 'two.co'\n";
    let mut project = Project::new(&[("k.s", &kernel("", "s_nop N")), ("gcnls.toml", settings)]);
    project.open("k.s");
    next_state(&mut project, "unbuilt");
    save_again(&mut project, "k.s");
    assert_eq!(next_state(&mut project, "built")["configuration"], "one");
    project.command("gcnls.selectConfiguration", "k.s", "two");
    assert_eq!(next_state(&mut project, "unbuilt")["configuration"], "two");

    project.client = Client::start(gcnls_tests::gcnls(), project.folder.path(), json!({}));
    project.open("k.s");
    assert_eq!(project.client.notification("gcnls/status", |_| true)["configuration"], "two");
}

#[test]
fn a_save_that_builds_nothing_says_why_once() {
    let guessed = kernel("", "s_nop 0").replacen(".amdgcn_target", "//", 1);
    let files = [
        ("guessed.s", &guessed[..], "guessed.s is not built: its target is a guess"),
        ("bare.s", "// gcnls: target=gfx90a\ns_endpgm\n", "bare.s is not built: it defines no kernel"),
        ("wrong.s", &kernel(".include \"part.inc\"", "s_wrong"), "wrong.s has errors, so it is not built"),
    ];
    let mut project = Project::new(&[("part.inc", "\n"), ("x86.s", "ret\n")]);
    project.open("x86.s");
    save_again(&mut project, "x86.s");
    for (name, source, reason) in files {
        project.write(name, source);
        project.open(name);
        save_again(&mut project, name);
        save_again(&mut project, name);
        let message = project.message();
        assert!(message.starts_with(reason), "{message}");
        project.status(name, "buildNote", &message);
    }
    project.client.close(&project.uri("wrong.s"));
    project.open("part.inc");
    save_again(&mut project, "part.inc");
    assert!(project.message().starts_with("part.inc is not built: it is a fragment"));
}

#[test]
fn a_bad_setting_costs_only_itself_and_is_reported() {
    let mut project = Project::new(&[("k.s", &kernel("", "s_nop GOOD"))]);
    let settings = json!({"target": "gfx9999", "symbols": {"GOOD": 1, "BAD": "many"}, "build-on-save": false, "wave": null});
    configure(&mut project, json!({"gcnls": settings}));
    let message = project.message();
    assert!(
        message.contains("`symbols.BAD`") && message.contains("`target`") && !message.contains("GOOD"),
        "{message}"
    );
    for foreign in [json!({"python": {"analysis": true}}), json!({}), json!({"gcnls": {}}), Value::Null] {
        configure(&mut project, foreign);
    }
    assert_eq!(project.open("k.s"), [""; 0]);
    configure(&mut project, json!({"gcnls": {"symbols": {"GOOD": 2}}}));
    save_again(&mut project, "k.s");
    project.status("k.s", "buildNote", "k.co has not been built; `build-on-save` is off");
    project.quit();
    assert!(!project.path("k.co").exists());
}

#[test]
fn no_setting_and_no_command_builds_in_an_untrusted_workspace() {
    let mut project = with_include(json!({"initializationOptions": {"trusted": false}}));
    configure(&mut project, json!({"gcnls": {"build-on-save": true, "trusted": true}}));
    save_again(&mut project, "k.s");
    for command in ["gcnls.build", "gcnls.adoptOutput"] {
        project.command(command, "k.s", "");
    }
    for _ in 0..3 {
        assert_eq!(project.message(), "k.s is not built: the workspace is not trusted");
    }
    assert!(!project.path("k.co").exists());
    project.client.notify("gcnls/trust", json!({"trusted": true}));
    save_again(&mut project, "k.s");
    project.status("k.s", "build", "built");
}

#[test]
fn expanded_source_has_the_unsaved_text_and_the_editors_settings() {
    let source = kernel("", "s_nop 0");
    let mut project =
        Project::with(json!({"initializationOptions": {"symbols": {"N": 5}}}), &[("k.s", &source)]);
    project.open("k.s");
    let expand = |project: &mut Project, line: &str| {
        project.client.replace_line(&project.uri("k.s"), BODY, line);
        project.client.request("gcnls/expand", json!({"textDocument": {"uri": project.uri("k.s")}}))
    };
    assert!(text(&expand(&mut project, "s_sleep N + 1")["result"]["text"]).contains("s_sleep 6"));
    let refusal = text(&expand(&mut project, "s_sleep M")["error"]["message"]);
    assert!(
        refusal.starts_with("k.s cannot be expanded while it has errors; in k.s, line 7: `M`"),
        "{refusal}"
    );
    assert_eq!(project.text("k.s"), source);
}

#[test]
fn a_code_object_is_disassembled_and_a_damaged_one_gets_a_message() {
    let mut project = with_include(json!({}));
    save_again(&mut project, "k.s");
    project.status("k.s", "build", "built");
    let whole = fs::read(project.path("k.co")).unwrap();
    fs::write(project.path("cut.co"), &whole[..100]).unwrap();
    let mut disassemble =
        |name| project.client.request("gcnls/disassemble", json!({"uri": project.uri(name)}));
    assert!(text(&disassemble("k.co")["result"]["text"]).contains("s_nop 1"));
    for name in ["cut.co", "absent.co"] {
        assert!(text(&disassemble(name)["error"]["message"]).starts_with(&format!("cannot read {name}: ")));
    }
}

#[test]
fn every_listed_target_is_taken_as_a_setting() {
    let mut project = Project::new(&[("k.s", "s_endpgm\n")]);
    project.open("k.s");
    let targets = project.client.request("gcnls/targets", Value::Null)["result"].take();
    let gfx90a = targets.as_array().unwrap().iter().find(|target| target["name"] == "gfx90a").unwrap();
    assert_eq!(gfx90a["variants"], json!(["gfx90a:xnack-", "gfx90a:xnack+"]));
    for target in targets.as_array().unwrap() {
        configure(&mut project, json!({"target": target["name"]}));
        project.status("k.s", "target", &text(&target["name"]));
    }
}

#[test]
fn no_registers_are_counted_while_variables_have_only_stand_ins() {
    let body = ".regvar low:v, high:v\nv_mov_b32 low, 1\nv_add_u32 high, low, low";
    let mut project = Project::new(&[("k.s", &kernel("", body))]);
    project.open("k.s");
    let kernels = |project: &mut Project| project.command("gcnls.pressure", "k.s", "")["result"][0].take();
    assert!(text(&kernels(&mut project)["summary"]).contains(" VGPR"));
    project.client.edit(&project.uri("k.s"), range((BODY + 2, 0), (BODY + 2, 0)), "v_wrong low\n");
    let summary = "registers are not allocated until the errors are mended";
    assert_eq!(kernels(&mut project), json!({"name": "main", "summary": summary, "pressure": []}));
}

#[test]
fn the_count_of_hidden_diagnostics_comes_beside_shown_ones_and_is_no_graver() {
    let hints = "s_waitcnt vmcnt(0)\nv_mov_b32 v1, 0\n".repeat(150);
    let files = [
        ("k.s", &kernel(".include \"noisy.inc\"", &hints)[..]),
        ("noisy.inc", &".warning \"w\"\n".repeat(130)),
    ];
    let mut project = Project::new(&files);
    project.client.open(&project.uri("k.s"), files[0].1);
    for (name, severity, start) in
        [("k.s", 4, ""), ("noisy.inc", 3, "30 more diagnostics are not shown (30 user-warning)")]
    {
        let diagnostics = project.client.diagnostics(&project.uri(name));
        assert_eq!((diagnostics.len(), &diagnostics[100]["severity"]), (101, &json!(severity)));
        let message = text(&diagnostics[100]["message"]);
        assert!(message.starts_with(start) && message.contains("more diagnostics"), "{message}");
    }
}

#[test]
fn a_client_gets_only_what_it_declared() {
    let source = kernel(".macro BAD\ns_endpgn\n.endm", "BAD");
    let whole = json!({"textDocument": {
        "publishDiagnostics": {"relatedInformation": true},
        "codeAction": {"codeActionLiteralSupport": {"codeActionKind": {"valueSet": []}}, "isPreferredSupport": true},
        "rename": {"prepareSupport": true},
    }});
    let commands_only = json!({"workspace": {"applyEdit": true}});
    for capabilities in [whole.clone(), commands_only.clone(), json!({})] {
        let is_whole = capabilities == whole;
        let mut project = Project::with(json!({"capabilities": capabilities}), &[("k.s", &source)]);
        assert_eq!(project.client.capabilities["renameProvider"].is_object(), is_whole);
        project.client.open(&project.uri("k.s"), &source);
        let error = project.client.diagnostics(&project.uri("k.s")).remove(0);
        assert_eq!(error["relatedInformation"].is_array(), is_whole);
        let params = json!({"range": error["range"], "context": {"diagnostics": []}});
        let action = project
            .client
            .ask("codeAction", &project.uri("k.s"), (0, 0), params)
            .get(0)
            .cloned()
            .unwrap_or_default();
        assert_eq!((action["edit"].is_object(), action["isPreferred"].is_boolean()), (is_whole, is_whole));
        assert_eq!(action["command"].is_string(), capabilities == commands_only);
        if capabilities == commands_only {
            project.client.request("workspace/executeCommand", action);
            let asked = project.client.answer("workspace/applyEdit", |_| json!({"applied": true}));
            assert_eq!(asked["edit"]["changes"][project.uri("k.s")][0]["newText"], "s_endpgm");
        }
    }
}
