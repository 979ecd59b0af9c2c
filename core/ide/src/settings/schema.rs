//! A JSON schema of `gcnls.toml`, from which editors complete and describe its keys.

use gcnls_asm::clrx::Gpu;
use gcnls_asm::{CodeObjectVersion, Severity};
use gcnls_isa::Processor;
use serde_json::{Map, Value, json};

pub fn schema() -> Value {
    let table = |extra: Value| {
        let mut properties = settings();
        properties.extend(extra.as_object().cloned().unwrap_or_default());
        json!({ "type": "object", "additionalProperties": false, "properties": properties })
    };
    let configurations = json!({ "$ref": "#/definitions/configurations" });
    let glob =
        json!({ "type": "string", "description": "The files that this section is for, as in .gitignore" });
    let mut section = table(json!({ "glob": glob, "configurations": configurations }));
    section["required"] = json!(["glob"]);
    let files =
        json!({ "type": "array", "description": "Sections by glob; a later one wins", "items": section });
    let mut schema = table(json!({ "files": files, "configurations": configurations }));
    schema["$schema"] = "http://json-schema.org/draft-07/schema#".into();
    schema["title"] = super::project::NAME.into();
    schema["definitions"] = settings_definitions().into();
    schema["definitions"]["configurations"] = json!({
        "type": "object",
        "description": "Named variants of a source; the first is the default",
        "additionalProperties": table(json!({})),
    });
    schema
}

fn settings() -> Map<String, Value> {
    super::value::keys().map(|key| (key.into(), json!({ "$ref": format!("#/definitions/{key}") }))).collect()
}

fn settings_definitions() -> Map<String, Value> {
    let processors: Vec<_> = Processor::ALL.iter().map(|processor| processor.name).collect();
    let level = json!({ "enum": ["allow", "hint", "warning", "error"] });
    let codes = crate::codes().filter(|code| code.severity() != Severity::Error);
    let levels: Map<_, _> = codes.map(|code| (code.name().into(), level.clone())).collect();
    let gpus: Vec<_> = Gpu::all().map(Gpu::name).collect();
    let rows = [
        ("dialect", "The syntax of the source", json!({ "enum": ["llvm", "clrx"] })),
        ("gpu", "The GPU by its name in CLRX, such as Fiji", json!({ "type": "string", "examples": gpus })),
        (
            "target",
            "The GPU and its modes, such as gfx90a:xnack-",
            json!({ "type": "string", "examples": processors }),
        ),
        ("wave", "The wave size", json!({ "enum": [32, 64] })),
        (
            "code-object-version",
            "For a source that states none",
            json!({ "enum": Vec::from_iter(CodeObjectVersion::SUPPORTED) }),
        ),
        ("altmacro", "Whose rule .altmacro follows", json!({ "enum": ["llvm14", "llvm22"] })),
        ("cumode", "Whether a work-group stays on one compute unit", json!({ "type": "boolean" })),
        ("true16", "Whether 16-bit operands name register halves", json!({ "type": "boolean" })),
        (
            "include",
            "Folders to look for includes in",
            json!({ "type": "array", "items": { "type": "string" } }),
        ),
        (
            "symbols",
            "Symbols to define",
            json!({ "type": "object", "additionalProperties": { "type": "integer" } }),
        ),
        (
            "levels",
            "The level of a warning or hint",
            json!({ "type": "object", "additionalProperties": false, "properties": levels }),
        ),
        (
            "output",
            "The output's path; {stem} is the source's name without its ending",
            json!({ "type": "string" }),
        ),
    ];
    let described = rows.into_iter().map(|(key, description, mut definition)| {
        definition["description"] = description.into();
        (key.into(), definition)
    });
    described.collect()
}

#[test]
fn every_setting_is_described() {
    assert!(settings().keys().eq(settings_definitions().keys()));
}
