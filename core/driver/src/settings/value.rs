//! The values of settings. A flag, a comment, `gcnls.toml` and the editor all spell them alike.

use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;

use gcnls_asm::clrx::Gpu;
use gcnls_asm::{CodeObjectVersion, Dialect, integer};
use gcnls_isa::{Target, Wave};
use gcnls_source::{Code, Severity, excerpt, nearest};
use serde::de::{Deserialize, Deserializer, Error, Visitor};

use super::Settings;
use crate::explain::codes_and_kinds;

pub(super) trait Value: Sized {
    fn parse(text: &str) -> Result<Self, String>;
}

pub(super) fn store<T: Value>(slot: &mut Option<T>, text: &str) -> Result<(), String> {
    T::parse(text).map(|value| *slot = Some(value))
}

impl Settings {
    /// Defines a symbol from `NAME=VALUE`, or from `NAME`, which gives it 1, or 0 in the CLRX dialect.
    pub(super) fn define(&mut self, definition: &str) -> Result<(), String> {
        let (name, value) = definition.split_once('=').unwrap_or((definition, "1"));
        if name == definition {
            self.valueless.insert(name.into());
        } else {
            self.valueless.remove(name);
        }
        self.symbols.insert(SymbolName::parse(name)?, i64::parse(value)?);
        Ok(())
    }

    /// From `CODE=LEVEL`.
    pub(super) fn set_level(&mut self, assignment: &str) -> Result<(), String> {
        let (code, level) = assignment.split_once('=').ok_or("write CODE=LEVEL, such as hazard=error")?;
        self.levels.insert(Code::parse(code)?, Level::parse(level)?);
        Ok(())
    }
}

pub(super) fn one_of<T: Copy>(text: &str, what: &str, choices: &[(&str, T)]) -> Result<T, String> {
    choices.iter().find(|(name, _)| *name == text).map(|&(_, value)| value).ok_or_else(|| {
        let names: Vec<_> = choices.iter().map(|&(name, _)| name).collect();
        format!("`{}` is not {what}; write one of: {}", excerpt(text), names.join(", "))
    })
}

pub(super) fn unknown<'a>(text: &str, what: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let advice = nearest(text, known).map(|right| format!("; did you mean `{right}`?"));
    format!("`{}` is not {what}{}", excerpt(text), advice.unwrap_or_default())
}

impl Value for Target {
    fn parse(text: &str) -> Result<Self, String> {
        text.parse::<Target>().map_err(|error| error.to_string())
    }
}

pub(super) const DIALECTS: [(&str, Dialect); 2] = [("llvm", Dialect::Llvm), ("clrx", Dialect::Clrx)];

impl Value for Dialect {
    fn parse(text: &str) -> Result<Self, String> {
        one_of(text, "a dialect", &DIALECTS)
    }
}

impl Value for Gpu {
    fn parse(text: &str) -> Result<Self, String> {
        Gpu::find(text).ok_or_else(|| unknown(text, "one of CLRX's GPUs", Gpu::names()))
    }
}

impl Value for Wave {
    fn parse(text: &str) -> Result<Self, String> {
        one_of(text, "a wave size", &[("32", Wave::W32), ("64", Wave::W64)])
    }
}

impl Value for bool {
    fn parse(text: &str) -> Result<Self, String> {
        one_of(text, "a truth value", &[("true", true), ("false", false)])
    }
}

impl Value for i64 {
    fn parse(text: &str) -> Result<Self, String> {
        let magnitude = text.strip_prefix('-').unwrap_or(text);
        // C's suffixes, which source may have, are no part of a symbol's value.
        let value = integer(magnitude).ok().filter(|_| !magnitude.ends_with(['u', 'U', 'l', 'L']));
        let value = value.and_then(|value| u64::try_from(value).ok()).ok_or_else(|| {
            format!("a symbol's value must be a 64-bit integer, and `{}` is not", excerpt(text))
        })?;
        Ok(if text.starts_with('-') { value.wrapping_neg() } else { value } as i64)
    }
}

impl Value for Code {
    fn parse(text: &str) -> Result<Self, String> {
        let names = codes_and_kinds().map(|code| code.name());
        match codes_and_kinds().find(|code| code.name() == text) {
            None => Err(unknown(text, "the code of a diagnostic", names)),
            Some(code) if code.severity() == Severity::Error => {
                Err(format!("`{text}` is an error, and stays one; only warnings and hints can be changed"))
            }
            Some(code) => Ok(code),
        }
    }
}

impl Value for CodeObjectVersion {
    fn parse(text: &str) -> Result<Self, String> {
        let (oldest, newest) = Self::SUPPORTED.into_inner();
        let version = text.parse().ok().filter(|version| Self::SUPPORTED.contains(version)).map(Self);
        version.ok_or_else(|| {
            format!("`{}` is not a code object version; they run from {oldest} to {newest}", excerpt(text))
        })
    }
}

/// Whose rule `.altmacro` follows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Altmacro {
    Llvm14,
    Llvm22,
}

pub(super) const ALTMACROS: [(&str, Altmacro); 2] =
    [("llvm14", Altmacro::Llvm14), ("llvm22", Altmacro::Llvm22)];

impl Value for Altmacro {
    fn parse(text: &str) -> Result<Self, String> {
        one_of(text, "a rule for `.altmacro`", &ALTMACROS)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Level {
    Allow,
    Shown(Severity),
}

impl Level {
    /// The severity that the levels give a warning or hint, or `None` if they allow it.
    pub fn apply(levels: &BTreeMap<Code, Level>, code: Code, found: Severity) -> Option<Severity> {
        match levels.get(&code) {
            None => Some(found),
            Some(Level::Allow) => None,
            // A finding that its rule made milder than usual is not raised with the rest.
            Some(&Level::Shown(level)) if found > code.severity() => Some(level.max(found)),
            Some(&Level::Shown(level)) => Some(level),
        }
    }
}

pub(super) const LEVELS: [(&str, Level); 4] = [
    ("allow", Level::Allow),
    ("hint", Level::Shown(Severity::Hint)),
    ("warning", Level::Shown(Severity::Warning)),
    ("error", Level::Shown(Severity::Error)),
];

impl Value for Level {
    fn parse(text: &str) -> Result<Self, String> {
        one_of(text, "a level", &LEVELS)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct SymbolName(pub String);

impl Value for SymbolName {
    fn parse(text: &str) -> Result<Self, String> {
        let valid = text.starts_with(|first: char| !first.is_ascii_digit())
            && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.$".contains(&byte));
        valid
            .then(|| Self(text.into()))
            .ok_or_else(|| format!("`{}` is not the name of a symbol", excerpt(text)))
    }
}

/// Reads a value from a string, a number or a truth value alike.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Parsed<T>(T);

impl<'de, T: Value> Deserialize<'de> for Parsed<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Parser(PhantomData))
    }
}

struct Parser<T>(PhantomData<T>);

impl<T: Value> Visitor<'_> for Parser<T> {
    type Value = Parsed<T>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a string or an integer")
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Parsed<T>, E> {
        T::parse(text).map(Parsed).map_err(E::custom)
    }

    fn visit_i64<E: Error>(self, number: i64) -> Result<Parsed<T>, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<Parsed<T>, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_bool<E: Error>(self, truth: bool) -> Result<Parsed<T>, E> {
        self.visit_str(&truth.to_string())
    }
}

pub(super) fn scalar<'de, D: Deserializer<'de>, T: Value>(deserializer: D) -> Result<Option<T>, D::Error> {
    Ok(Option::<Parsed<T>>::deserialize(deserializer)?.map(|parsed| parsed.0))
}

pub(super) fn keyed<'de, D: Deserializer<'de>, K: Value + Ord, V: Value>(
    deserializer: D,
) -> Result<BTreeMap<K, V>, D::Error> {
    let table = BTreeMap::<Parsed<K>, Parsed<V>>::deserialize(deserializer)?;
    Ok(table.into_iter().map(|(key, value)| (key.0, value.0)).collect())
}
