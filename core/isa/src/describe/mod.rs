//! One line on what an instruction does, put together from the meanings of the words in its mnemonic.

use std::collections::HashMap;
use std::sync::LazyLock;

use crate::Mnemonic;

type Table = LazyLock<HashMap<&'static str, &'static str>>;

/// Where an instruction acts, by the start of its name.
static SCOPES: Table = LazyLock::new(|| rows(include_str!("scopes.txt")));
/// What it does, by the words that follow, or by those and the scope together.
static OPERATIONS: Table = LazyLock::new(|| rows(include_str!("operations.txt")));
/// Any words after those.
static QUALIFIERS: Table = LazyLock::new(|| rows(include_str!("qualifiers.txt")));

impl Mnemonic {
    /// Such as "In each lane, adds its sources (32-bit float)."
    pub fn description(self) -> Option<String> {
        let name = self.name();
        let (scope, rest) = longest_match(&SCOPES, name)?;
        let readings = [rest, name].into_iter().filter_map(|words| longest_match(&OPERATIONS, words));
        let (operation, mut rest) = readings.max_by_key(|(_, rest)| name.len() - rest.len())?;
        let mut qualifiers = Vec::new();
        while !rest.is_empty() {
            let (qualifier, after) = shape(rest).or_else(|| {
                longest_match(&QUALIFIERS, rest).map(|(qualifier, after)| (qualifier.to_owned(), after))
            })?;
            qualifiers.push(qualifier);
            rest = after;
        }
        let details =
            if qualifiers.is_empty() { String::new() } else { format!(" ({})", qualifiers.join("; ")) };
        Some(format!("{scope}, {operation}{details}."))
    }
}

/// A row is written `key key: text`.
fn rows(table: &str) -> HashMap<&str, &str> {
    let rows = table.lines().filter_map(|row| row.split_once(": "));
    rows.flat_map(|(keys, text)| keys.split(' ').map(move |key| (key, text))).collect()
}

/// The text of the longest key that `words` starts with, and the words after that key.
fn longest_match<'a>(table: &Table, words: &'a str) -> Option<(&'static str, &'a str)> {
    let mut ends = std::iter::once(words.len()).chain(words.rmatch_indices('_').map(|(at, _)| at));
    ends.find_map(|end| Some((*table.get(&words[..end])?, words[end..].trim_start_matches('_'))))
}

/// Reads a matrix shape such as `16x16x4`, which older names run together with the type after it.
fn shape(words: &str) -> Option<(String, &str)> {
    let sizes = words.split(|c: char| !c.is_ascii_digit() && c != 'x').next()?.trim_end_matches('x');
    let rest = &words[sizes.len()..];
    let [m, n, k] = sizes.split('x').collect::<Vec<_>>()[..] else { return None };
    Some((format!("{m}×{k} times {k}×{n}"), rest.trim_start_matches('_')))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_instruction_has_a_description() {
        let missing = Mnemonic::all().filter(|mnemonic| mnemonic.description().is_none());
        assert_eq!(missing.map(Mnemonic::name).collect::<Vec<_>>(), [""; 0]);
    }

    #[test]
    fn words_combine() {
        let describe = |name| Mnemonic::find(name).unwrap().description().unwrap();
        assert_eq!(describe("v_add_f32"), "In each lane, adds its sources (32-bit float).");
        assert_eq!(
            describe("ds_max_rtn_u32"),
            "In LDS, takes the greater value (returns the old value; unsigned 32-bit)."
        );
        assert!(
            describe("v_mfma_f32_32x32x8f16").ends_with("(32-bit float; 32×8 times 8×32; 16-bit float).")
        );
    }
}
