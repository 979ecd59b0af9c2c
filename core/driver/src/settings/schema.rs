//! The JSON schema of `gcnls.toml`. It follows from [`Settings`], whose fields' comments are its descriptions.

use std::borrow::Cow;
use std::collections::BTreeMap;

use gcnls_asm::clrx::Gpu;
use gcnls_asm::{CodeObjectVersion, Dialect};
use gcnls_isa::{Processor, Target, Wave};
use gcnls_source::Severity;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};

use super::Settings;
use super::launch::{LdsBytes, MOST_LDS_BYTES, MOST_WORK_ITEMS, Workgroup};
use super::value::{ALTMACROS, Altmacro, DIALECTS, LEVELS, Level, Parsed};
use crate::explain::codes_and_kinds;

/// The JSON schema of `gcnls.toml`, in draft 7, which TOML editors read.
pub fn schema() -> serde_json::Value {
    // A setting that is left out has no value of its own: a weaker source of settings may give one.
    let without_defaults = RecursiveTransform(|schema: &mut Schema| _ = schema.remove("default"));
    let generator = SchemaSettings::draft07().with_transform(without_defaults).into_generator();
    generator.into_root_schema_for::<Top>().into()
}

/// Settings for the sources in this folder and under it.
#[derive(JsonSchema)]
#[schemars(title = "gcnls.toml", deny_unknown_fields)]
#[expect(dead_code, reason = "`project_file.rs` reads the file key by key, to report every mistake")]
struct Top {
    /// Globs of the files and folders that `check`, `fmt` and `report` leave out when they search a folder.
    #[serde(default)]
    exclude: Vec<String>,
    /// Sections for the files that match a glob. A later one wins.
    #[serde(default)]
    files: Vec<Section>,
    #[serde(flatten)]
    scope: Scope,
}

#[derive(JsonSchema)]
#[schemars(deny_unknown_fields)]
#[expect(dead_code, reason = "as for `Top`")]
struct Section {
    /// The files that this section is for, as in .gitignore.
    glob: String,
    #[serde(flatten)]
    scope: Scope,
}

#[derive(JsonSchema)]
#[expect(dead_code, reason = "as for `Top`")]
struct Scope {
    /// Named variants of a source. The first is the default.
    #[serde(default)]
    configurations: BTreeMap<String, Settings>,
    #[serde(flatten)]
    settings: Settings,
}

/// The table `levels`, whose keys are known.
pub(super) struct Levels;

/// Gives each type a definition of this name.
macro_rules! definitions {
    ($($type:ty, $name:literal, |$generator:pat_param| $schema:expr;)*) => {$(
        impl JsonSchema for $type {
            fn schema_name() -> Cow<'static, str> {
                $name.into()
            }

            fn json_schema($generator: &mut SchemaGenerator) -> Schema {
                $schema
            }
        }
    )*};
}

definitions! {
    Parsed<Dialect>, "Dialect", |_| one_of(&DIALECTS);
    Parsed<Altmacro>, "Altmacro", |_| one_of(&ALTMACROS);
    Parsed<Level>, "Level", |_| one_of(&LEVELS);
    Parsed<Gpu>, "Gpu", |_| text_such_as(Gpu::all().map(Gpu::name));
    Parsed<Target>, "Target", |_| text_such_as(Processor::ALL.iter().map(|processor| processor.name));
    Parsed<Wave>, "Wave", |_| json_schema!({ "enum": [32, 64] });
    Parsed<CodeObjectVersion>, "CodeObjectVersion", |_| json_schema!({
        "enum": Vec::from_iter(CodeObjectVersion::SUPPORTED),
    });
    Parsed<LdsBytes>, "LdsBytes", |_| json_schema!({ "type": "integer", "minimum": 0, "maximum": MOST_LDS_BYTES });
    Workgroup, "Workgroup", |_| workgroup();
    Levels, "Levels", |generator| levels(generator);
}

fn one_of<T>(choices: &[(&str, T)]) -> Schema {
    json_schema!({ "enum": Vec::from_iter(choices.iter().map(|(name, _)| name)) })
}

fn text_such_as(examples: impl Iterator<Item = &'static str>) -> Schema {
    json_schema!({ "type": "string", "examples": Vec::from_iter(examples) })
}

fn workgroup() -> Schema {
    let extent = json_schema!({ "type": "integer", "minimum": 1, "maximum": MOST_WORK_ITEMS });
    let list = json_schema!({ "type": "array", "items": extent, "minItems": 1, "maxItems": 3 });
    json_schema!({ "anyOf": [extent, list, { "type": "string" }] })
}

fn levels(generator: &mut SchemaGenerator) -> Schema {
    let mut properties = BTreeMap::new();
    for code in codes_and_kinds().filter(|code| code.severity() != Severity::Error) {
        let mut level = generator.subschema_for::<Parsed<Level>>();
        level.insert("description".into(), code.topic().summary.into());
        properties.insert(code.name(), level);
    }
    json_schema!({ "type": "object", "additionalProperties": false, "properties": properties })
}

#[test]
fn the_schema_has_each_setting_and_no_other_key() {
    use std::collections::BTreeSet;
    let schema = schema();
    for (table, extra) in [
        ("", &["exclude", "files", "configurations"][..]),
        ("/definitions/Section", &["glob", "configurations"]),
        ("/definitions/Settings", &[]),
    ] {
        let table = schema.pointer(table).unwrap();
        let keys = table["properties"].as_object().unwrap().keys().map(String::as_str);
        assert_eq!(BTreeSet::from_iter(keys), Settings::keys().chain(extra.iter().copied()).collect());
        assert_eq!(table["additionalProperties"], false);
    }
}
