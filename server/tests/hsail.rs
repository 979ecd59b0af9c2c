//! HSAIL on the command line and over the protocol.

use std::fs;
use std::path::Path;

use gcnls_tests::project::{Project, text};
use gcnls_tests::{gcnls, root};
use serde_json::json;

fn example() -> String {
    fs::read_to_string(root().join("examples/saxpy.hsail")).unwrap()
}

/// The exit status, with all that was printed.
fn run(folder: &Path, arguments: &str) -> (i32, String) {
    let output = gcnls().args(arguments.split(' ')).current_dir(folder).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into())
}

#[test]
fn a_module_is_built_checked_and_disassembled() {
    let folder = tempfile::tempdir().unwrap();
    let (folder, read) = (folder.path(), |name| fs::read(folder.path().join(name)).unwrap());
    fs::write(folder.join("k.hsail"), format!("\u{feff}{}", example().replace('\n', "\r\n"))).unwrap();
    for call in [
        "build k.hsail",
        "build k.hsail --format obj",
        "disasm k.o -o again.hsail",
        "build again.hsail",
        "check k.brig k.o k.hsail --fix",
    ] {
        assert_eq!(run(folder, call), (0, String::new()), "{call}");
    }
    assert!(read("k.brig").starts_with(b"HSA BRIG") && read("k.o").starts_with(b"\x7fELF"));
    assert_eq!(read("again.brig"), read("k.brig"));

    fs::write(folder.join("short.brig"), &read("k.brig")[..200]).unwrap();
    fs::write(folder.join("short.o"), &read("k.o")[..200]).unwrap();
    fs::write(folder.join("wrong.hsail"), example().replace("fma_f32", "fma_u32")).unwrap();
    for (call, reason) in [
        ("disasm short.brig", "truncated"),
        ("check short.brig", "truncated"),
        ("disasm short.o", "cut short"),
        ("check .", "wrong.hsail:9:5"),
        ("build k.hsail --format raw", "no raw format"),
        ("fmt k.hsail", "does not format HSAIL"),
        ("report k.brig", "holds no GPU code"),
        ("report k.hsail", "holds no GPU code"),
        ("expand k.hsail", "holds no GPU code"),
        ("values k.hsail", "holds no GPU code"),
        ("diff k.hsail again.hsail", "holds no GPU code"),
    ] {
        let (status, printed) = run(folder, call);
        assert!(status == 1 && printed.contains(reason), "{call}: {printed}");
    }
}

#[test]
fn a_warning_can_be_allowed_or_made_an_error() {
    let folder = tempfile::tempdir().unwrap();
    let lines = "global_u8 &a = 256; // gcnls: allow(changed-constant)\n// gcnls: allow(changed-constant)\nglobal_u8 &b = 257;\nglobal_u8 &c = 258;\n";
    fs::write(folder.path().join("k.hsail"), example() + lines).unwrap();
    let (status, printed) = run(folder.path(), "check --json k.hsail");
    assert!(status == 0 && printed.lines().count() == 1 && printed.contains("258 does not fit"), "{printed}");
    assert_eq!(run(folder.path(), "build k.hsail --level changed-constant=error").0, 1);
    assert!(!folder.path().join("k.brig").exists());
}

#[test]
fn an_editor_gets_names_and_entries() {
    let mut project = Project::new(&[("k.hsail", &example())]);
    assert_eq!(project.open("k.hsail"), [""; 0]);
    let mut ask = |method: &str, word| {
        let mut params = project.at("k.hsail", word);
        params["context"] = json!({"includeDeclaration": true});
        project.client.request(&format!("textDocument/{method}"), params)["result"].take()
    };
    let hover = text(&ask("hover", "fma_f32")["contents"]["value"]);
    assert!(
        hover.contains("one rounding") && hover.contains("BrigInstBasic") && hover.contains("09 00"),
        "{hover}"
    );
    assert!(text(&ask("hover", "%n];")["contents"]["value"]).contains("kernarg_u32 %n"));
    assert_eq!(ask("definition", "%n];")[0]["range"]["start"], json!({"line": 13, "character": 79}));
    assert_eq!(ask("references", "%sum").as_array().unwrap().len(), 3);
    let outline = ask("documentSymbol", "module");
    let names: Vec<_> = outline.as_array().unwrap().iter().map(|symbol| text(&symbol["name"])).collect();
    assert_eq!(names, ["&multiply_add", "&saxpy", "@done"]);
}

#[test]
fn saving_builds_and_replaces_no_file_of_another_tool() {
    let mut project = Project::new(&[("k.hsail", &example()), ("k.brig", "the vendor's")]);
    project.open("k.hsail");
    project.save("k.hsail", &example());
    project.status("k.hsail", "build", "refused");
    assert_eq!(project.text("k.brig"), "the vendor's");
    fs::remove_file(project.path("k.brig")).unwrap();
    project.save("k.hsail", &example());
    project.status("k.hsail", "build", "built");
    let built = fs::read(project.path("k.brig")).unwrap();
    project.save("k.hsail", &example().replace("ret;", "ret"));
    project.status("k.hsail", "build", "stale");
    assert_eq!(fs::read(project.path("k.brig")).unwrap(), built);
}
