//! What the server does across the files of a workspace, open or closed.

use std::fs;

use gcnls_tests::client::range;
use gcnls_tests::includers::{INCLUDE, SHARED, project, references, rename};
use gcnls_tests::project::{BODY, Project, kernel, text};
use serde_json::{Value, json};

const NONE: [&str; 0] = [];

fn recognise(project: &mut Project, name: &str) -> Value {
    project.client.request("gcnls/recognise", json!({"uri": project.uri(name)}))["result"]["dialect"].take()
}

#[test]
fn references_and_renames_reach_closed_includers_and_no_namesake() {
    let mut project = project(json!({}), &[]);
    project.open("near.s");
    assert_eq!(references(&mut project, "near.s", "DEPTH"), ["far/far.s:6", "near.s:6", "shared.inc:0"]);
    assert_eq!(rename(&mut project, "near.s", "DEPTH", "HEIGHT"), "far/far.s 1, near.s 1, shared.inc 1");
    assert_eq!(rename(&mut project, "near.s", "PAUSE", "REST"), "far/far.s 1, near.s 1, shared.inc 1");
    project.open("shared.inc");
    assert_eq!(rename(&mut project, "shared.inc", "cycles", "count"), "far/far.s 1, shared.inc 2");
    assert_eq!(rename(&mut project, "near.s", "main", "start"), "near.s 4");
}

#[test]
fn a_rename_follows_a_name_through_headers_configurations_and_further_includes() {
    let settings = "[[files]]\nglob = 'two.s'\n[files.configurations.a]\ninclude = ['a']\n\
                    [files.configurations.b]\ninclude = ['b']\n";
    let files = [
        ("gcnls.toml", settings),
        ("two.s", &kernel(".include \"part.h\"", "s_nop 0")),
        ("a/part.h", "\n"),
        ("b/part.h", ".INCLUDE \"../shared.inc\"\n.include \"../use.inc\"\n"),
        ("use.inc", "s_nop DEPTH\n"),
        ("own.s", &kernel("DEPTH = 3", ".include \"use.inc\"")),
        ("named.s", &kernel(".macro USE file\n.include \"\\file\"\n.endm\nUSE shared.inc", "s_nop DEPTH")),
    ];
    let mut project = project(json!({}), &files);
    project.open("near.s");
    assert_eq!(
        rename(&mut project, "near.s", "DEPTH", "HEIGHT"),
        "far/far.s 1, named.s 1, near.s 1, own.s 1, shared.inc 1, use.inc 1"
    );
}

#[test]
fn a_rename_covers_a_source_in_which_the_definition_does_not_run() {
    let files = [
        ("mode.inc", ".if FAST\n.set LANES, 2\n.endif\n"),
        ("fast.s", &kernel("FAST = 1", ".include \"mode.inc\"\ns_nop LANES")),
        ("slow.s", &kernel("FAST = 0", ".include \"mode.inc\"\n.if FAST\ns_nop LANES\n.endif")),
    ];
    let mut project = Project::new(&files);
    project.open("fast.s");
    assert_eq!(rename(&mut project, "fast.s", "LANES", "ROWS"), "fast.s 1, mode.inc 1, slow.s 1");
}

#[test]
fn a_rename_that_would_harm_another_source_is_refused() {
    let pastes = ".macro READ part\ns_nop DE\\part\n.endm\nREAD PTH";
    let guarded = "[configurations.plain]\n[configurations.debug]\nsymbols = {DEBUG = 1}\n";
    for (body, settings, refusal) in [
        (".set HEIGHT, 9", "", "in third.s, `HEIGHT` is already the name of a symbol"),
        (pastes, "", "in third.s, renaming `DEPTH` would change the code"),
        (".ifdef HEIGHT\ns_nop 7\n.endif", "", "in third.s, renaming `DEPTH` would change the code"),
        (&format!(".ifdef DEBUG\n{pastes}\n.endif"), guarded, "in third.s [debug], renaming `DEPTH` would"),
    ] {
        let mut project =
            project(json!({}), &[("third.s", &kernel(INCLUDE, body)), ("gcnls.toml", settings)]);
        project.open("near.s");
        let answer = rename(&mut project, "near.s", "DEPTH", "HEIGHT");
        assert!(answer.starts_with(refusal), "{answer}");
    }
}

#[test]
fn the_index_follows_the_disk_and_unsaved_buffers() {
    let mut project = project(json!({}), &[]);
    project.open("near.s");
    references(&mut project, "near.s", "DEPTH");
    fs::remove_dir_all(project.path("far")).unwrap();
    project.write("new.s", &kernel(INCLUDE, "s_nop DEPTH"));
    project.open("other/other.s");
    project.client.replace_line(&project.uri("other/other.s"), 1, ".include \"../shared.inc\"");
    let expected = ["near.s:6", "new.s:6", "other/other.s:6", "shared.inc:0"];
    assert_eq!(references(&mut project, "near.s", "DEPTH"), expected);
}

#[test]
fn a_client_that_watches_files_is_asked_to_and_believed() {
    let watches =
        json!({"capabilities": {"workspace": {"didChangeWatchedFiles": {"dynamicRegistration": true}}}});
    let mut project = project(watches, &[("lonely.inc", "s_nop HEIGHT\n")]);
    let registration = project.client.answer("client/registerCapability", |_| Value::Null);
    assert_eq!(registration["registrations"][0]["method"], "workspace/didChangeWatchedFiles");
    assert_eq!(project.open("lonely.inc").len(), 1);
    project.write("far/new.s", &kernel("HEIGHT = 1", ".include \"../lonely.inc\""));
    project.report_change("far/new.s");
    project.status("lonely.inc", "includer", &project.uri("far/new.s"));
    assert_eq!(project.problems("lonely.inc"), NONE);
}

#[test]
fn a_search_of_many_sources_shows_its_progress_and_can_be_cancelled() {
    let slow = kernel(INCLUDE, ".rept 100000\nPAUSE DEPTH\n.endr");
    let names: Vec<_> = (0..200).map(|number| format!("slow{number}.s")).collect();
    let mut project =
        project(json!({}), &names.iter().map(|name| (&name[..], &slow[..])).collect::<Vec<_>>());
    project.open("near.s");
    for by_token in [false, true] {
        let mut params = project.at("near.s", "DEPTH");
        (params["newName"], params["workDoneToken"]) = ("HEIGHT".into(), "mine".into());
        let id = project.client.start_request("textDocument/rename", params);
        project.client.notification("$/progress", |progress| progress["value"]["kind"] == "begin");
        project.client.replace_line(&project.uri("near.s"), BODY, "PAUSE DEPTH");
        assert_eq!(project.problems("near.s"), NONE, "typing goes on meanwhile");
        match by_token {
            true => project.client.notify("window/workDoneProgress/cancel", json!({"token": "mine"})),
            false => project.client.notify("$/cancelRequest", json!({"id": id})),
        }
        assert_eq!(project.client.response(id)["error"]["code"], -32800);
        project.client.notification("$/progress", |progress| progress["value"]["kind"] == "end");
    }
}

#[test]
fn saving_an_include_reports_the_closed_sources_that_it_broke_until_they_are_mended() {
    let mut project = project(json!({}), &[("unset.s", &kernel(INCLUDE, ".if FROM_MAKEFILE\n.endif"))]);
    project.client.notify("workspace/didChangeConfiguration", json!({"settings": {"build-on-save": false}}));
    project.open("shared.inc");
    project.save("shared.inc", &SHARED.replace("WIDTH", "BREADTH").replace("DEPTH, 1", "DEPTH, 3"));
    assert_eq!(project.problems("far/far.s"), ["7 `WIDTH` is not defined"]);
    assert_eq!(
        project.message(),
        "After the change to shared.inc: it broke far/far.s; it changed the code of near.s; \
         the code of unset.s cannot be compared, for errors from before"
    );
    let unset = project.uri("unset.s");
    assert!(
        project.client.unasked("textDocument/publishDiagnostics").iter().all(|sent| sent["uri"] != unset)
    );
    assert!(!project.path("near.co").exists());

    project.save("far/far.s", &project.text("far/far.s").replace("WIDTH", "BREADTH"));
    assert_eq!(project.problems("far/far.s"), NONE);
    project.save("shared.inc", SHARED);
    assert_eq!(project.problems("far/far.s").len(), 1);
    fs::remove_file(project.path("far/far.s")).unwrap();
    project.report_change("far/far.s");
    assert_eq!(project.problems("far/far.s"), NONE);
}

#[test]
fn saving_the_settings_checks_each_configuration_of_the_closed_sources() {
    let settings = |small: &str, large: &str| {
        format!("[configurations.small.symbols]\n{small}\n[configurations.large.symbols]\n{large}\n")
    };
    let mut project =
        Project::new(&[("gcnls.toml", &settings("N = 1", "N = 2")), ("k.s", &kernel("", "s_nop N"))]);
    project.open("gcnls.toml");
    project.save("gcnls.toml", &settings("N = 3", ""));
    assert_eq!(project.problems("k.s"), ["6 `N` is not defined (in the configuration `large`)"]);
    assert_eq!(
        project.message(),
        "After the change to gcnls.toml: it broke k.s; it changed the code of k.s [small]"
    );
    project.save("gcnls.toml", "[configurations");
    assert!(
        project.message().starts_with("closed sources are not checked with gcnls.toml while it has an error")
    );
    project.save("gcnls.toml", &settings("N = 3", "N = 2"));
    assert_eq!(project.problems("k.s"), NONE);
}

#[test]
fn a_closed_source_loses_its_errors_however_they_are_mended() {
    let mends: [fn(&mut Project); 3] = [
        |project| {
            project.write("later.inc", SHARED);
            project.report_change("later.inc");
        },
        |project| {
            fs::remove_dir_all(project.path("far")).unwrap();
            project.report_change("far");
        },
        |project| {
            let settings = json!({"settings": {"gcnls": {"include": ["spare"]}}});
            project.client.notify("workspace/didChangeConfiguration", settings);
        },
    ];
    for mend in mends {
        let mut project = project(json!({}), &[("spare/later.inc", SHARED), ("twin/later.inc", "")]);
        project.open("shared.inc");
        project.save("shared.inc", ".include \"later.inc\"\n");
        project.client.close(&project.uri("shared.inc"));
        project.write("near.s", &kernel("", ""));
        project.report_change("near.s");
        let shared = project.uri("shared.inc");
        let is_closed = |sent: &Value| sent["uri"] == shared && sent["version"].is_null();
        let method = "textDocument/publishDiagnostics";
        project.client.notification("window/showMessage", |sent| text(&sent["message"]).contains("it broke"));
        project.client.notification(method, |sent| is_closed(sent) && sent["diagnostics"] != json!([]));
        project.client.clear_backlog();
        mend(&mut project);
        project.client.notification(method, |sent| is_closed(sent) && sent["diagnostics"] == json!([]));
    }
}

#[test]
fn bad_settings_hold_up_only_their_own_sources_and_only_until_they_are_mended() {
    let early = kernel(".include \"../shared.inc\"", "s_nop WIDTH");
    let mut project = project(json!({}), &[("a/gcnls.toml", "wave = 64\n"), ("a/early.s", &early)]);
    project.open("a/gcnls.toml");
    project.save("a/gcnls.toml", "wav = 64\n");
    assert!(project.message().starts_with("closed sources are not checked with a/gcnls.toml while"));
    project.open("shared.inc");
    project.write("shared.inc", &SHARED.replace("WIDTH", "BREADTH"));
    project.report_change("shared.inc");
    project.report_change("a/gcnls.toml");
    project
        .client
        .notify("textDocument/didSave", json!({"textDocument": {"uri": project.uri("a/gcnls.toml")}}));
    assert_eq!(project.message(), "After the change to shared.inc: it broke far/far.s");
    project.save("a/gcnls.toml", "wave = 64\n");
    assert_eq!(project.problems("a/early.s"), ["6 `WIDTH` is not defined"]);
}

#[test]
#[cfg(unix)]
fn references_follow_a_link_to_its_new_file() {
    let mut project = project(json!({}), &[("linked.s", &kernel(".include \"link.inc\"", "s_nop DEPTH"))]);
    project.open("near.s");
    for (file, is_reached) in [("other/shared.inc", false), ("shared.inc", true)] {
        fs::remove_file(project.path("link.inc")).ok();
        std::os::unix::fs::symlink(file, project.path("link.inc")).unwrap();
        assert_eq!(references(&mut project, "near.s", "DEPTH").contains(&"linked.s:6".into()), is_reached);
    }
}

#[test]
fn settings_that_another_program_changes_are_checked_too() {
    let files =
        [("gcnls.toml", "symbols = {N = 1}\n"), ("k.s", &kernel("", "s_nop N")), ("open.s", &kernel("", ""))];
    let mut project = Project::new(&files);
    project.open("open.s");
    project.write("gcnls.toml", "");
    project.report_change("gcnls.toml");
    assert_eq!(project.problems("k.s"), ["6 `N` is not defined"]);
}

#[test]
fn the_server_says_which_files_are_ours() {
    let files = [
        ("kernel.s", &kernel(".include \"constants.h\"", ".include \"sub/only_macros.inc\"")[..]),
        ("constants.h", ".include \"sub/deep.def\"\n"),
        ("sub/deep.def", "DEEP = 1\n"),
        ("sub/only_macros.inc", ".macro NOTHING\n.endm\n"),
        ("wrapper.s", "VARIANT = 2\n.include \"kernel.s\"\n"),
        ("miner.s", ".rawcode\n.gpu Fiji\nROUNDS = 2; .include \"round.s\"\n"),
        ("round.s", "ROUNDS = ROUNDS + 1 # more\n"),
        ("new.amdgcn", ""),
        ("new.gcn", ""),
        ("new.clrx", ""),
        ("x86.s", ".include \"x86.inc\"\nmovq %rsp, %rbp\n// .include \"kernel.s\"\n"),
        ("x86.inc", ".set SIZE, 8\n"),
        ("inline.h", "asm(R\"(\ns_waitcnt vmcnt(0)\n)\");\n"),
    ];
    let mut project = Project::with(json!({"initializationOptions": {"target": "gfx90a"}}), &files);
    project.open("kernel.s");
    references(&mut project, "kernel.s", "main");
    let answers: Vec<_> = files.iter().map(|(name, _)| recognise(&mut project, name)).collect();
    let expected = json!([
        "llvm", "llvm", "llvm", "llvm", "llvm", "clrx", "clrx", "llvm", "llvm", "clrx", null, null, null
    ]);
    assert_eq!(Value::from(answers), expected);
}

#[test]
fn a_file_becomes_ours_when_a_kernel_comes_to_include_it() {
    let mut project = project(json!({}), &[("later.inc", ".set LATER, 1\n")]);
    assert_eq!(recognise(&mut project, "later.inc"), Value::Null);
    project.open("near.s");
    project.client.edit(&project.uri("near.s"), range((1, 0), (1, 0)), ".include \"later.inc\"\n");
    let told = project.client.notification("gcnls/recognised", |_| true);
    assert_eq!(told, json!({"uri": project.uri("later.inc"), "dialect": "llvm"}));
}

#[test]
fn a_clrx_fragment_is_checked_inside_its_includer() {
    let main = ".amdcl2\n.gpu Fiji\n.64bit\nsum = %v4\n.include \"first.s\"\n.include \"body.s\"\n";
    let files = [
        ("main.s", main),
        ("first.s", ".kernel first\n.config\n.dims x\n.text\nv_mov_b32 sum, 0\n"),
        ("body.s", "v_mov_b32 sum, 1; s_nop 0 # two\nv_mov_b32 total, 1\ns_endpgm\n"),
    ];
    let mut project = Project::new(&files);
    assert_eq!(project.open("first.s"), NONE);
    let problems = project.open("body.s");
    assert!(problems.len() == 1 && problems[0].starts_with("1 "), "{problems:?}");
    assert_eq!(project.status("body.s", "dialect", "clrx")["includer"], project.uri("main.s"));
}

#[test]
fn a_uri_stands_for_its_file_however_it_is_spelt() {
    let mut project = project(json!({}), &[]);
    let (plain, shared) = (project.uri("near.s"), project.uri("shared.inc").replace('+', "%2B"));
    let escaped = plain.replace('+', "%2B");
    project.client.open(&shared, SHARED);
    project.client.open(&escaped, &project.text("near.s"));
    project.client.diagnostics(&escaped);
    let change = json!({"textDocument": {"uri": plain, "version": 2}, "contentChanges": [{"text": kernel(INCLUDE, "s_nop WIDTH")}]});
    project.client.notify("textDocument/didChange", change);
    project.client.notification("textDocument/publishDiagnostics", |sent| {
        sent["uri"] == escaped && sent["version"] == 2
    });
    let definition = project.client.ask("definition", &plain, (BODY, 7), json!({}));
    assert_eq!(definition, json!([{"uri": shared, "range": range((1, 5), (1, 10))}]));
}

#[cfg(unix)]
#[test]
fn a_workspace_behind_a_link_is_named_through_the_link() {
    let Project { folder, .. } = project(json!({}), &[]);
    let outer = tempfile::tempdir().unwrap();
    let link = outer.path().join("link");
    std::os::unix::fs::symlink(folder.path(), &link).unwrap();
    let mut client = gcnls_tests::client::Client::start(gcnls_tests::gcnls(), &link, json!({}));
    let uri = |name| gcnls_tests::client::uri(&link.join(name));
    client.open(&uri("near.s"), &kernel(INCLUDE, "s_nop DEPTH"));
    let found =
        client.ask("references", &uri("near.s"), (BODY, 7), json!({"context": {"includeDeclaration": true}}));
    let files: Vec<_> = found.as_array().unwrap().iter().map(|place| text(&place["uri"])).collect();
    assert_eq!(files, ["near.s", "shared.inc", "far/far.s"].map(uri));
}

#[test]
fn an_include_with_the_same_time_and_length_is_read_again_when_it_is_reported() {
    let mut project = project(json!({}), &[]);
    assert_eq!(project.open("near.s"), NONE);
    let path = project.path("shared.inc");
    let time = fs::metadata(&path).unwrap().modified().unwrap();
    fs::write(&path, SHARED.replace("DEPTH", "OTHER")).unwrap();
    fs::File::options().write(true).open(&path).unwrap().set_modified(time).unwrap();
    project.report_change("shared.inc");
    while project.problems("near.s") != ["6 `DEPTH` is not defined"] {}
}
