//! A workspace in which several sources share an include, and the requests that reach across it.

use serde_json::{Value, json};

use crate::project::{Project, kernel, text};

pub const SHARED: &str = ".set DEPTH, 1\n.set WIDTH, 2\n.macro PAUSE cycles\ns_nop \\cycles\n.endm\n";
pub const INCLUDE: &str = ".include \"shared.inc\"";

/// `near.s` and `far/far.s` include `shared.inc`. `other/other.s` includes a file of that name in its own folder.
/// `params` adds to those of `initialize`, and `more` to the files.
pub fn project(params: Value, more: &[(&str, &str)]) -> Project {
    let near = kernel(INCLUDE, "PAUSE DEPTH");
    let far = kernel(".include \"../shared.inc\"", ".ifdef DEPTH\nPAUSE cycles=WIDTH\n.endif");
    let files = [
        ("shared.inc", SHARED),
        ("near.s", &near),
        ("far/far.s", &far),
        ("other/shared.inc", SHARED),
        ("other/other.s", &near),
    ];
    Project::with(params, &[&files, more].concat())
}

/// The references to the first `word` in a file, as `file:line`.
pub fn references(project: &mut Project, name: &str, word: &str) -> Vec<String> {
    let mut params = project.at(name, word);
    params["context"] = json!({"includeDeclaration": true});
    let found = project.client.request("textDocument/references", params)["result"].take();
    let place = |at: &Value| format!("{}:{}", project.name(&text(&at["uri"])), at["range"]["start"]["line"]);
    let mut places: Vec<_> = found.as_array().unwrap().iter().map(place).collect();
    places.sort();
    places
}

/// Renames the first `word` in a file, and gives each edited file with its number of edits, or the refusal.
pub fn rename(project: &mut Project, name: &str, word: &str, new: &str) -> String {
    let mut params = project.at(name, word);
    params["newName"] = new.into();
    let response = project.client.request("textDocument/rename", params);
    let Some(changes) = response["result"]["changes"].as_object() else {
        return text(&response["error"]["message"]);
    };
    let count = |(uri, edits): (&String, &Value)| {
        format!("{} {}", project.name(uri), edits.as_array().unwrap().len())
    };
    changes.iter().map(count).collect::<Vec<_>>().join(", ")
}
