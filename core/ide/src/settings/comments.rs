//! Comments that speak to gcnls: `gcnls: target=gfx90a N=4` and `gcnls: allow(hazard)`.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use gcnls_asm::{Code, Severity, Source, StatementId, excerpt};
use memchr::memmem::Finder;

use super::Settings;
use super::table::{self, Setting};
use super::value::Value;
use crate::files::{folder_of, mentions};
use crate::report::{Location, Report};

const MOST_PROBLEMS: usize = 16;
const OPENERS: [&str; 4] = ["//", "/*", ";", "#"];

/// A symbol that a comment defines, and the bytes of its name.
pub(super) struct Defined {
    pub name: String,
    pub path: PathBuf,
    pub range: Range<usize>,
}

/// The text after each `gcnls:` in a comment, with its offset.
fn comments(text: &str) -> impl Iterator<Item = (usize, &str)> {
    mentions(text, "gcnls:").filter_map(|mention| {
        let outside_strings = || mention.before.split('"').step_by(2);
        let opened = outside_strings().any(|code| OPENERS.iter().any(|mark| code.contains(mark)));
        let in_comment = opened || mention.before.trim_ascii() == "*";
        let body = mention.after.split_once("*/").map_or(mention.after, |(body, _)| body);
        in_comment.then_some((mention.end, body))
    })
}

fn allowed_codes(comment: &str) -> Option<impl Iterator<Item = &str>> {
    let (list, _reason) = comment.trim_ascii_start().strip_prefix("allow(")?.split_once(')')?;
    Some(list.split(',').map(str::trim_ascii))
}

fn allowed_on(source: &Source, line: usize) -> impl Iterator<Item = &str> {
    static ALLOW: LazyLock<Finder> = LazyLock::new(|| Finder::new("allow("));
    let text = &source.text[source.line_range(line)];
    let comments = ALLOW.find(text.as_bytes()).map(|_| comments(text)).into_iter().flatten();
    comments.filter_map(|(_, comment)| allowed_codes(comment)).flatten()
}

/// The first of the lines just above `line` that hold an `allow` and no code; `line` itself if there are none.
pub(crate) fn first_allow_above(source: &Source, line: usize) -> usize {
    let stands_alone = |&above: &usize| {
        let text = || source.text[source.line_range(above)].trim_ascii_start();
        source.lines[above].statement == StatementId::EMPTY
            && (text().starts_with('*') || OPENERS.iter().any(|mark| text().starts_with(mark)))
            && allowed_on(source, above).next().is_some()
    };
    (0..line).rev().take_while(stands_alone).last().unwrap_or(line)
}

/// The codes and kinds that comments silence on a line.
pub(crate) fn allowed(source: &Source, line: usize) -> impl Iterator<Item = &str> {
    (first_allow_above(source, line)..=line).flat_map(|line| allowed_on(source, line))
}

pub(super) fn read(
    path: &Path,
    text: &str,
    problems: &mut Vec<Report>,
    defined: &mut Vec<Defined>,
) -> Settings {
    let mut settings = Settings::default();
    for (offset, comment) in comments(text) {
        let mut define = |name: &str, start: usize| {
            let range = offset + start..offset + start + name.len();
            defined.push(Defined { name: name.into(), path: path.into(), range });
        };
        let (outcome, severity) = match allowed_codes(comment) {
            Some(mut names) => (names.try_for_each(|name| Code::parse(name).map(drop)), Severity::Warning),
            // Without an `=` it is prose.
            None if comment.contains('=') => (settings.read_comment(comment, &mut define), Severity::Error),
            None => continue,
        };
        if let Err(message) = outcome
            && problems.len() < MOST_PROBLEMS
        {
            let location = Location::within(path, text, offset..offset + comment.trim_end().len());
            problems.push(Report { severity, ..Report::new(Code::Settings, location, message) });
        }
    }
    settings.anchored(folder_of(path))
}

impl Settings {
    /// Tells `defined` the name and the offset of each symbol.
    fn read_comment(&mut self, comment: &str, defined: &mut dyn FnMut(&str, usize)) -> Result<(), String> {
        let mut next = 0;
        for word in comment.split([' ', '\t', ',']) {
            let start = next;
            next += word.len() + 1;
            if word.is_empty() {
                continue;
            }
            let (key, value) = word.split_once('=').ok_or_else(|| {
                format!("write each setting as NAME=VALUE, without blanks; `{}` is not", excerpt(word))
            })?;
            match table::find(key).and_then(|setting| setting.set) {
                Some(set) => set(self, value)?,
                None => {
                    self.define(word).map_err(|reason| match table::resembled(key) {
                        Some(setting) => format!("{reason}{}", setting.advice()),
                        None => reason,
                    })?;
                    defined(key, start);
                }
            }
        }
        Ok(())
    }
}

impl Setting {
    /// Ends a message about a word of a comment that resembles this setting.
    pub fn advice(&self) -> String {
        match self.set {
            Some(_) => format!("; did you mean the setting `{}`?", self.name),
            None => format!("; the setting `{}` belongs in gcnls.toml", self.name),
        }
    }
}
