//! Finding one's way in the JSON schema of `gcnls.toml`.

use std::sync::LazyLock;

use gcnls_driver::Settings;
use serde_json::Value;

static ROOT: LazyLock<Value> = LazyLock::new(gcnls_driver::settings::schema);

/// What the schema says about one key or table.
#[derive(Clone, Copy)]
pub struct Schema(&'static Value);

impl Schema {
    /// Follows the keys from the top of the file.
    pub fn at(keys: &[&str]) -> Option<Self> {
        keys.iter().try_fold(Self(&ROOT), |table, key| table.member(key))
    }

    pub fn member(self, key: &str) -> Option<Self> {
        let table = self.definition();
        table["properties"]
            .get(key)
            .or(table.get("additionalProperties").filter(|any| any.is_object()))
            .map(Self)
    }

    /// The keys that a table is known to have, with the settings last and in their usual order.
    pub fn members(self) -> Vec<(&'static str, Self)> {
        let properties = self.definition()["properties"].as_object().into_iter().flatten();
        let mut members: Vec<_> = properties.map(|(name, member)| (name.as_str(), Self(member))).collect();
        members.sort_by_key(|&(name, _)| Settings::keys().position(|key| key == name));
        members
    }

    pub fn description(self) -> Option<&'static str> {
        self.0["description"].as_str()
    }

    /// Whether it can have a header of its own.
    pub fn is_table(self) -> bool {
        self.definition()["type"] == "object"
    }

    /// Whether it takes no values but those of [`Self::values`].
    pub fn is_enumeration(self) -> bool {
        self.definition()["enum"].is_array()
    }

    /// The values to offer. JSON spells them as TOML does.
    pub fn values(self) -> Vec<String> {
        let definition = self.definition();
        if definition["type"] == "boolean" {
            return vec!["true".into(), "false".into()];
        }
        let listed = ["enum", "examples"].into_iter().filter_map(|keyword| definition[keyword].as_array());
        listed.flatten().map(Value::to_string).collect()
    }

    /// Follows a reference, and goes into an array, as the keys under `[[files]]` are those of an item.
    fn definition(self) -> &'static Value {
        let own = self.0.get("items").unwrap_or(self.0);
        // Draft 7 ignores what stands beside a reference, so one that has a description is wrapped in `allOf`.
        let reference = own["$ref"].as_str().or(own["allOf"][0]["$ref"].as_str());
        reference.and_then(|reference| ROOT.pointer(reference.strip_prefix('#')?)).unwrap_or(own)
    }
}
