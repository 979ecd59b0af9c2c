//! Safe fixes are proved in every configuration, whoever asks for them.
#![cfg(unix)]

use gcnls_tests::client::range;
use gcnls_tests::project::Project;
use gcnls_tests::shell;
use serde_json::{Value, json};

const TWO_FAMILIES: (&str, &str) =
    ("gcnls.toml", "configurations.new.target = 'gfx1201'\nconfigurations.old.target = 'gfx900'\n");
const RACE: &str = "s_load_dword s2, s[0:1], 0\ns_mov_b32 s3, s2\ns_endpgm\n";

#[test]
fn a_target_in_the_call_does_not_let_a_fix_break_a_configuration() {
    let source = format!(".include \"empty.inc\"\n{RACE}");
    for (source, flags) in [(RACE, ""), (&source, "-I inc")] {
        let project = Project::new(&[TWO_FAMILIES, ("k.s", source), ("inc/empty.inc", "")]);
        let result =
            shell(project.folder.path(), &format!("$GCNLS check --fix --target gfx1201 {flags} k.s"));
        let notes = String::from_utf8(result.stderr).unwrap();
        assert!(notes.contains("`old`, without this call's settings, would get an error"), "{notes}");
        assert_eq!(project.text("k.s"), source);
    }
}

/// An unsaved text after the action, as a client asks for it on saving; `None` if it is not offered.
fn fix_all(settings: (&str, &str), text: &str) -> Option<String> {
    let mut project = Project::new(&[settings, ("k.s", "")]);
    let uri = project.uri("k.s");
    project.client.open(&uri, text);
    let context = json!({"diagnostics": [], "only": ["source.fixAll"], "triggerKind": 2});
    let params = json!({"range": range((0, 0), (0, 0)), "context": context});
    let actions = project.client.ask("codeAction", &uri, (0, 0), params);
    let offset = |at: &Value| {
        let [line, column] = ["line", "character"].map(|key| at[key].as_u64().unwrap() as usize);
        text.split_inclusive('\n').take(line).map(str::len).sum::<usize>() + column
    };
    let mut fixed = text.to_owned();
    for edit in actions.get(0)?["edit"]["changes"].as_object()?.values().next()?.as_array()?.iter().rev() {
        let range = offset(&edit["range"]["start"])..offset(&edit["range"]["end"]);
        fixed.replace_range(range, edit["newText"].as_str()?);
    }
    Some(fixed)
}

#[test]
fn the_editor_leaves_out_a_fix_that_breaks_another_configuration() {
    assert_eq!(fix_all(TWO_FAMILIES, RACE), None);
    let guarded = format!(".if .amdgcn.gfx_generation_number == 12\n{RACE}.endif\n");
    assert_eq!(fix_all(TWO_FAMILIES, &guarded), Some(guarded.replace("s_mov", "s_wait_kmcnt 0\ns_mov")));
}

#[test]
fn the_editor_makes_the_same_fixes_as_the_command_line() {
    let settings = ("gcnls.toml", "target = 'gfx90a:xnack-'");
    let source = "  ds_read_b32 v1, v0\r\n  v_mov_b32 v2, 0\r\n  v_add_f32_dpp v2, v2, v1 row_shr:1\r\n\
                  \x20 ds_read_b32 v3, v0\r\nend: ds_write_b32 v2, v3";
    let project = Project::new(&[settings, ("k.s", source)]);
    shell(project.folder.path(), "$GCNLS check --fix k.s");
    assert_eq!(project.text("k.s").matches("s_waitcnt").count(), 2);
    assert_eq!(fix_all(settings, source), Some(project.text("k.s")));
}
