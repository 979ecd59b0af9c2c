//! One line on what an instruction does. Mnemonics are built from words, so the line is too.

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
    let (sizes, rest) =
        words.split_at(words.find(|c: char| !c.is_ascii_digit() && c != 'x').unwrap_or(words.len()));
    let [m, n, k] = sizes.split('x').collect::<Vec<_>>()[..] else { return None };
    Some((format!("{m}×{k} times {k}×{n}"), rest.trim_start_matches('_')))
}
