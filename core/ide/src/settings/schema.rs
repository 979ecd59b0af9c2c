//! A JSON schema of `gcnls.toml`, for tools that know TOML and not gcnls.

use serde_json::{Map, Value, json};

use super::table::{CONFIGURATIONS, FILES, GLOB, LEVELS, SETTINGS, Setting, Values, adjustable_codes, keys};

pub fn schema() -> Value {
    let table = |extra: Value| {
        let reference = |key: &str| (key.into(), json!({ "$ref": format!("#/definitions/{key}") }));
        let mut properties: Map<_, _> = keys().map(reference).collect();
        properties.extend(extra.as_object().cloned().unwrap_or_default());
        json!({ "type": "object", "additionalProperties": false, "properties": properties })
    };
    let configurations = json!({ "$ref": "#/definitions/configurations" });
    let glob = json!({ "type": "string", "description": GLOB.1 });
    let mut section = table(json!({ "glob": glob, "configurations": configurations }));
    section["required"] = json!(["glob"]);
    let files = json!({ "type": "array", "description": FILES.1, "items": section });
    let mut schema = table(json!({ "files": files, "configurations": configurations }));
    schema["$schema"] = "http://json-schema.org/draft-07/schema#".into();
    schema["title"] = super::project::NAME.into();
    schema["definitions"] = SETTINGS.iter().map(|setting| (setting.name, definition(setting))).collect();
    schema["definitions"]["configurations"] = json!({ "type": "object", "description": CONFIGURATIONS.1, "additionalProperties": table(json!({})) });
    schema
}

fn definition(setting: &Setting) -> Value {
    let mut definition = match setting.values {
        Values::Words(words) => json!({ "enum": words }),
        Values::Examples(examples) => json!({ "type": "string", "examples": examples() }),
        Values::Numbers(numbers) => json!({ "enum": numbers() }),
        Values::Truth => json!({ "type": "boolean" }),
        Values::Path => json!({ "type": "string" }),
        Values::Paths => json!({ "type": "array", "items": { "type": "string" } }),
        Values::Symbols => json!({ "type": "object", "additionalProperties": { "type": "integer" } }),
        Values::Levels => {
            let levels: Value =
                adjustable_codes().map(|code| (code.name(), json!({ "enum": LEVELS }))).collect();
            json!({ "type": "object", "additionalProperties": false, "properties": levels })
        }
    };
    definition["description"] = setting.description.into();
    definition
}
