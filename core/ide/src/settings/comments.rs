//! Comments that speak to gcnls: `gcnls: target=gfx90a N=4` and `gcnls: allow(hazard)`.

use std::path::Path;
use std::sync::LazyLock;

use gcnls_asm::{Code, Severity, excerpt};
use memchr::memmem::Finder;

use super::Settings;
use super::value::{SCALARS, Value};
use crate::files::{folder_of, mentions};
use crate::report::{Location, Report};

const MOST_PROBLEMS: usize = 16;

/// The text after each `gcnls:` in a comment, with its offset.
fn comments(text: &str) -> impl Iterator<Item = (usize, &str)> {
    mentions(text, "gcnls:").filter_map(|mention| {
        let outside_strings = || mention.before.split('"').step_by(2);
        let opened =
            outside_strings().any(|code| ["//", "/*", ";", "#"].iter().any(|mark| code.contains(mark)));
        let in_comment = opened || mention.before.trim_ascii() == "*";
        let body = mention.after.split_once("*/").map_or(mention.after, |(body, _)| body);
        in_comment.then_some((mention.end, body))
    })
}

fn allowed_codes(comment: &str) -> Option<impl Iterator<Item = &str>> {
    let (list, _reason) = comment.trim_ascii_start().strip_prefix("allow(")?.split_once(')')?;
    Some(list.split(',').map(str::trim_ascii))
}

pub(crate) fn allows(text: &str, code: Code) -> bool {
    static ALLOW: LazyLock<Finder> = LazyLock::new(|| Finder::new("allow("));
    ALLOW.find(text.as_bytes()).is_some()
        && comments(text)
            .filter_map(|(_, comment)| allowed_codes(comment))
            .flatten()
            .any(|name| name == code.name())
}

pub(super) fn read(path: &Path, text: &str, problems: &mut Vec<Report>) -> Settings {
    let mut settings = Settings::default();
    for (offset, comment) in comments(text) {
        let (outcome, severity) = match allowed_codes(comment) {
            Some(mut names) => (names.try_for_each(|name| Code::parse(name).map(drop)), Severity::Warning),
            // Without an `=` it is prose.
            None if comment.contains('=') => (settings.read_comment(comment), Severity::Error),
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
    fn read_comment(&mut self, comment: &str) -> Result<(), String> {
        for word in comment.split([' ', '\t', ',']).filter(|word| !word.is_empty()) {
            let (key, value) = word.split_once('=').ok_or_else(|| {
                format!("write each setting as NAME=VALUE, without blanks; `{}` is not", excerpt(word))
            })?;
            match SCALARS.iter().find(|(name, _)| *name == key) {
                Some((_, set)) => set(self, value)?,
                None if key == "include" => self.include.push(value.into()),
                None => self.define(word)?,
            }
        }
        Ok(())
    }
}
