//! The editor's settings. A bad one costs only itself, and those of other servers are none of ours.

use gcnls_ide::Settings;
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
/// Other tools have these too, and any path is a sound value, so they do not show whose a message is.
const COMMON_KEYS: [&str; 2] = ["include", "output"];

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

    /// What a message puts in place of these, if it has settings for gcnls, and a complaint for each part that was
    /// left out. The settings are bare, or under a `gcnls` key.
    pub fn replaced_by(&self, message: &Value, addressee: Addressee) -> (Option<Self>, Vec<String>) {
        let nested = message.get("gcnls");
        let (mut given, mut unknown) = (Map::new(), Vec::new());
        for (key, value) in nested.unwrap_or(message).as_object().into_iter().flatten() {
            match own_key(key) {
                Some(own) => _ = given.insert(own.into(), value.clone()),
                None if CLIENT_KEYS.contains(&key.as_str()) => {}
                None => unknown.push(format!("`{key}`: there is no such setting")),
            }
        }
        let (mut kept, mut complaints) = (Map::new(), Vec::new());
        for (key, value) in given.iter().filter(|(_, value)| !value.is_null()) {
            kept.extend(sound_part(key, value, &mut complaints).map(|part| (key.clone(), part)));
        }
        let is_surely_ours =
            given.contains_key(BUILD_ON_SAVE) || kept.keys().any(|key| !COMMON_KEYS.contains(&key.as_str()));
        if nested.is_some() || addressee == Addressee::Gcnls {
            complaints.extend(unknown);
        } else if !is_surely_ours && !unknown.is_empty() {
            return (None, Vec::new());
        } else if !is_surely_ours && kept.is_empty() && !complaints.is_empty() {
            // This may be a slip of the user's, or another server's `target`.
            return (None, complaints);
        }
        if given.is_empty() {
            return (None, complaints);
        }
        let mut preferences = Self::deserialize(Value::Object(kept)).unwrap_or_default();
        // Files get written by this one, so it is not turned on by being left out or by being unreadable.
        preferences.build_on_save = match given.get(BUILD_ON_SAVE) {
            None => self.build_on_save,
            Some(value) => Some(value.is_null() || *value == true),
        };
        (Some(preferences), complaints)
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
