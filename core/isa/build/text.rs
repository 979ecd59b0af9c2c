//! Reading table text, and writing Rust text.

use std::{fmt::Display, fs, ops::RangeInclusive, path::Path};

/// The tables' names for the variants of `Generation`.
pub const GENERATIONS: [&str; 10] = ["6", "7", "8", "9", "90a", "940", "10", "11", "12", "1250"];

pub struct Line {
    place: String,
    pub words: Vec<String>,
}

/// The lines of a file that are neither blank nor comments.
pub fn lines(path: &Path) -> Vec<Line> {
    let text = fs::read_to_string(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    let line = |(index, text): (usize, &str)| Line {
        place: format!("{}:{}", path.display(), index + 1),
        words: text.split_whitespace().map(String::from).collect(),
    };
    text.lines()
        .enumerate()
        .filter(|(_, text)| !text.is_empty() && !text.starts_with('#'))
        .map(line)
        .collect()
}

impl Line {
    pub fn fail(&self, problem: impl Display) -> ! {
        panic!("{}: {problem}", self.place)
    }

    pub fn number(&self, text: &str) -> u32 {
        self.wide_number(text).try_into().unwrap_or_else(|_| self.fail(format!("`{text}` is too large")))
    }

    pub fn wide_number(&self, text: &str) -> u64 {
        let parsed = text.strip_prefix("0x").map_or_else(|| text.parse(), |hex| u64::from_str_radix(hex, 16));
        parsed.unwrap_or_else(|_| self.fail(format!("`{text}` is not a number")))
    }

    /// Reads `9` or `8-940`.
    pub fn generations(&self, text: &str) -> RangeInclusive<usize> {
        let index = |name| GENERATIONS.iter().position(|known| *known == name);
        let (first, last) = text.split_once('-').unwrap_or((text, text));
        let (Some(first), Some(last)) = (index(first), index(last)) else {
            self.fail(format!("`{text}` is not a range of the generations {GENERATIONS:?}"))
        };
        first..=last
    }
}

/// `op_sel` as `OpSel`. The compiler checks that the variant exists.
pub fn variant(name: &str) -> String {
    name.split('_').map(|word| word[..1].to_uppercase() + &word[1..]).collect()
}

pub fn flags<S: AsRef<str>>(kind: &str, names: impl IntoIterator<Item = S>) -> String {
    let union = |name: S| format!(".union({kind}::{})", name.as_ref().to_uppercase());
    format!("{kind}::empty(){}", names.into_iter().map(union).collect::<String>())
}

pub fn list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    format!("[{}]", items.into_iter().map(|item| format!("{item},")).collect::<String>())
}

pub fn array<T: Display>(name: &str, kind: &str, items: impl IntoIterator<Item = T>) -> String {
    let items: Vec<_> = items.into_iter().map(|item| format!("\n{item}")).collect();
    format!("pub(crate) static {name}: [{kind}; {}] = {};\n", items.len(), list(&items))
}

/// Emits `groups` end to end as `name`, and where each starts, and the last ends, as `name_STARTS`.
pub fn grouped<T: Display>(name: &str, kind: &str, groups: &[Vec<T>]) -> String {
    let ends = groups.iter().scan(0, |end, group| {
        *end += group.len();
        Some(*end)
    });
    array(name, kind, groups.iter().flatten())
        + &array(&format!("{name}_STARTS"), "u16", [0].into_iter().chain(ends))
}
