//! The editor's settings. A bad one costs only itself, and those of other servers are none of ours.

use gcnls_ide::Settings;
use gcnls_ide::editor::HintKinds;
use serde::Deserialize;
use serde_json::{Map, Value, json};

const BUILD_ON_SAVE: &str = "build-on-save";
/// Not a preference: it is read once, from the options of `initialize`.
const TRUSTED: &str = "trusted";

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Preferences {
    build_on_save: Option<bool>,
    pub inlay_hints: HintKinds,
    #[serde(flatten)]
    pub settings: Settings,
}

impl Preferences {
    pub fn builds_on_save(&self) -> bool {
        self.build_on_save != Some(false)
    }

    /// What a message puts in place of these, and a complaint for each part that was left out. `None` if it has
    /// nothing for gcnls. The settings are bare, or under a `gcnls` key.
    pub fn replaced_by(&self, message: &Value) -> Option<(Self, Vec<String>)> {
        let is_ours = |key: &str| {
            [BUILD_ON_SAVE, "inlay-hints"].into_iter().chain(Settings::keys()).any(|ours| ours == key)
        };
        let given = match message.get("gcnls") {
            Some(nested) => nested.as_object().filter(|given| !given.is_empty())?,
            None => message.as_object().filter(|given| given.keys().any(|key| is_ours(key)))?,
        };
        let (mut kept, mut complaints) = (Map::new(), Vec::new());
        for (key, value) in given.iter().filter(|(key, value)| is_ours(key) && !value.is_null()) {
            kept.extend(sound_part(key, value, &mut complaints).map(|part| (key.clone(), part)));
        }
        let mut preferences = Self::deserialize(Value::Object(kept)).unwrap_or_default();
        // Files get written by this one, so it is not turned on by being left out or by being unreadable.
        preferences.build_on_save = match given.get(BUILD_ON_SAVE) {
            None => self.build_on_save,
            Some(value) => Some(value.is_null() || *value == true),
        };
        Some((preferences, complaints))
    }
}

/// Anything but `true` withholds trust.
pub fn withholds_trust(options: &Value) -> bool {
    [&options[TRUSTED], &options["gcnls"][TRUSTED]].iter().any(|value| !value.is_null() && **value != true)
}

/// The value, without the members that cannot be read.
fn sound_part(key: &str, value: &Value, complaints: &mut Vec<String>) -> Option<Value> {
    let mut is_sound = |name: &str, value: Value| {
        let outcome = Preferences::deserialize(json!({ key: value }));
        outcome.map_err(|error| complaints.push(format!("`{name}`: {error}"))).is_ok()
    };
    match value {
        // Lua has one empty table for both a list and a map.
        Value::Array(items) if items.is_empty() => None,
        Value::Object(members) if members.is_empty() => None,
        Value::Array(items) => {
            let sound: Vec<_> = items.iter().filter(|item| is_sound(key, json!([item]))).cloned().collect();
            (!sound.is_empty()).then_some(sound.into())
        }
        Value::Object(members) => {
            let mut sound = members.clone();
            sound.retain(|name, member| is_sound(&format!("{key}.{name}"), json!({ name: member })));
            (!sound.is_empty()).then_some(sound.into())
        }
        scalar => is_sound(key, scalar.clone()).then(|| scalar.clone()),
    }
}
