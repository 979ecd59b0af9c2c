//! The editor's settings. An invalid one is left out and the rest apply. Those meant for other servers are ignored.

use gcnls_driver::Settings;
use gcnls_ide::editor::HintKinds;
use serde::Deserialize;
use serde_json::{Map, Value, json};

const BUILD_ON_SAVE: &str = "build-on-save";
/// Not a preference: it is read once, from the options of `initialize`.
const TRUSTED: &str = "trusted";
const INLAY_HINTS: &str = "inlay-hints";
/// The names that these have in VS Code's settings, which some clients pass on as they are.
const ALIASES: [(&str, &str); 2] = [("buildOnSave", BUILD_ON_SAVE), ("inlayHints", INLAY_HINTS)];
/// What a client keeps among our settings for its own use.
const CLIENT_KEYS: [&str; 3] = [TRUSTED, "trace", "server"];
/// Other tools have settings of these names, and any path is a valid value, so they do not show that a message is for us.
const COMMON_KEYS: [&str; 3] = ["include", "output", "arguments"];

/// Whom the bare keys of a message are for. Some clients send each change of settings to all their servers.
#[derive(Clone, Copy, PartialEq)]
pub enum Addressee {
    Gcnls,
    Anyone,
}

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

    /// The preferences after a message, or `None` if it has no settings for gcnls, and an error for each part that was
    /// left out. The settings are bare, or under a `gcnls` key.
    pub fn replaced_by(&self, message: &Value, addressee: Addressee) -> (Option<Self>, Vec<String>) {
        let nested = message.get("gcnls");
        let mut given = Map::new();
        let mut unknown = Vec::new();
        for (key, value) in nested.unwrap_or(message).as_object().into_iter().flatten() {
            match own_key(key) {
                Some(own) => _ = given.insert(own.into(), value.clone()),
                None if CLIENT_KEYS.contains(&key.as_str()) => {}
                None => unknown.push(format!("`{key}`: there is no such setting")),
            }
        }
        let mut kept = Map::new();
        let mut errors = Vec::new();
        for (key, value) in given.iter().filter(|(_, value)| !value.is_null()) {
            kept.extend(valid_part(key, value, &mut errors).map(|part| (key.clone(), part)));
        }
        let is_surely_ours =
            given.contains_key(BUILD_ON_SAVE) || kept.keys().any(|key| !COMMON_KEYS.contains(&key.as_str()));
        if nested.is_some() || addressee == Addressee::Gcnls {
            errors.extend(unknown);
        } else if !is_surely_ours && !unknown.is_empty() {
            return (None, Vec::new());
        } else if !is_surely_ours && kept.is_empty() && !errors.is_empty() {
            // This may be a slip of the user's, or another server's `target`.
            return (None, errors);
        }
        if given.is_empty() {
            return (None, errors);
        }
        let mut preferences = Self::deserialize(Value::Object(kept)).unwrap_or_default();
        // This setting writes files, so a message that omits it keeps the old value, and an invalid value turns it off.
        preferences.build_on_save = match given.get(BUILD_ON_SAVE) {
            None => self.build_on_save,
            Some(value) => Some(value.is_null() || *value == true),
        };
        (Some(preferences), errors)
    }
}

fn own_key(key: &str) -> Option<&'static str> {
    let key = ALIASES.iter().find(|(alias, _)| *alias == key).map_or(key, |(_, own)| own);
    [BUILD_ON_SAVE, INLAY_HINTS].into_iter().chain(Settings::keys()).find(|own| *own == key)
}

/// Anything but `true` withholds trust.
pub fn withholds_trust(options: &Value) -> bool {
    [&options[TRUSTED], &options["gcnls"][TRUSTED]].iter().any(|value| !value.is_null() && **value != true)
}

/// The value, without the members that cannot be read.
fn valid_part(key: &str, value: &Value, errors: &mut Vec<String>) -> Option<Value> {
    let mut is_valid = |name: &str, value: Value| {
        let outcome = Preferences::deserialize(json!({ key: value }));
        outcome.map_err(|error| errors.push(format!("`{name}`: {error}"))).is_ok()
    };
    match value {
        // Lua has one empty table for both a list and a map.
        Value::Array(items) if items.is_empty() => None,
        Value::Object(members) if members.is_empty() => None,
        // The other lists, such as the dimensions of `workgroup`, mean something only as a whole.
        Value::Array(items) if key == "include" => {
            let valid: Vec<_> = items.iter().filter(|item| is_valid(key, json!([item]))).cloned().collect();
            (!valid.is_empty()).then_some(valid.into())
        }
        Value::Object(members) => {
            let mut valid = members.clone();
            valid.retain(|name, member| is_valid(&format!("{key}.{name}"), json!({ name: member })));
            (!valid.is_empty()).then_some(valid.into())
        }
        scalar => is_valid(key, scalar.clone()).then(|| scalar.clone()),
    }
}
