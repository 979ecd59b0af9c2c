//! Comments that speak to gcnls: `gcnls: target=gfx90a N=4` and `gcnls: allow(hazard)`.

use std::cell::LazyCell;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use gcnls_asm::{Source, StatementId, joined_lines};
use gcnls_isa::Target;
use gcnls_source::{Code, Diagnostic, Location, excerpt, folder_of, nearest};
use memchr::memmem::Finder;

use super::table::{self, Setting};
use super::value::{SymbolName, Value};
use super::{Settings, recognise_dialect};
use crate::text::mentions;

const MOST_PROBLEMS: usize = 16;
const OPENERS: [&str; 4] = ["//", "/*", ";", "#"];

/// A word `NAME=VALUE` of a comment.
pub(super) struct Assignment {
    pub name: String,
    pub value: String,
    /// Otherwise it gives a setting.
    pub is_symbol: bool,
    pub path: PathBuf,
    /// The bytes of the name.
    pub range: Range<usize>,
}

/// What follows a `gcnls:` in a comment, up to the end of its line.
struct Comment<'a> {
    text: &'a str,
    offset: usize,
    /// Whether it is on a bare inner line of a block comment, where a file's header may speak of gcnls in prose.
    is_inner: bool,
}

/// `is_joined` tells whether the line that starts at an offset goes on from the line before.
fn comments(text: &str, is_joined: impl Fn(usize) -> bool) -> impl Iterator<Item = Comment<'_>> {
    const MARK: &str = "gcnls:";
    mentions(text, MARK).filter_map(move |mention| {
        let outside_strings = || mention.before.split('"').step_by(2);
        let opened = outside_strings().any(|code| OPENERS.iter().any(|mark| code.contains(mark)));
        let is_inner = !opened && mention.before.trim_ascii() != "*";
        let line_start = mention.end - MARK.len() - mention.before.len();
        let in_comment = !is_inner || !mention.before.contains("*/") && is_joined(line_start);
        let text = mention.after.split_once("*/").map_or(mention.after, |(body, _)| body);
        in_comment.then_some(Comment { text, offset: mention.end, is_inner })
    })
}

/// For a text that has not been split into lines. Few need that, so it is done only for one that does.
fn comments_of_file(text: &str) -> impl Iterator<Item = Comment<'_>> {
    let joined =
        LazyCell::new(|| Vec::from_iter(joined_lines(text, recognise_dialect(text).unwrap_or_default())));
    comments(text, move |start| {
        let next = joined.partition_point(|lines| lines.end <= start);
        joined.get(next).is_some_and(|lines| lines.start < start)
    })
}

/// A text with the same settings as this one, and nothing else.
pub(crate) fn comments_alone(text: &str) -> String {
    let alone = |Comment { text, is_inner, .. }| match is_inner {
        true => format!("/*\ngcnls:{text}*/\n"),
        false => format!("// gcnls:{text}\n"),
    };
    comments_of_file(text).map(alone).collect()
}

/// The codes of an `allow`, and the reason after them.
fn parse_allow(comment: &str) -> Option<(impl Iterator<Item = &str>, &str)> {
    let (list, reason) = comment.trim_ascii_start().strip_prefix("allow(")?.split_once(')')?;
    Some((list.split(',').map(str::trim_ascii), reason))
}

/// A line, with those that a block comment joins to it.
fn joined_to(source: &Source, line: usize) -> Range<usize> {
    let first = source.lines[..=line].iter().rposition(|line| !line.continues).unwrap_or(0);
    first..line + 1 + source.lines[line + 1..].iter().take_while(|line| line.continues).count()
}

static ALLOW: LazyLock<Finder> = LazyLock::new(|| Finder::new("allow("));

/// If not, no line of the file needs a look.
pub(crate) fn may_allow(source: &Source) -> bool {
    ALLOW.find(source.text.as_bytes()).is_some()
}

fn allowed_on(source: &Source, lines: Range<usize>) -> impl Iterator<Item = &str> {
    let start = source.lines[lines.start].start as usize;
    let text = &source.text[start..source.line_range(lines.end - 1).end];
    let is_joined = move |offset| source.lines[source.line_at(start + offset)].continues;
    let comments = ALLOW.find(text.as_bytes()).map(|_| comments(text, is_joined)).into_iter().flatten();
    comments.filter_map(|comment| parse_allow(comment.text)).flat_map(|(codes, _)| codes)
}

/// The codes that a line allows, read without the lines around it.
pub(crate) fn allowed_by_line(line: &str) -> impl Iterator<Item = &str> {
    comments(line, |_| false).filter_map(|comment| parse_allow(comment.text)).flat_map(|(codes, _)| codes)
}

/// The first line of the comments just above `line` that hold an `allow` and no code; `line` itself if there are none.
pub(crate) fn first_allow_above(source: &Source, line: usize) -> usize {
    let before = |lines: &Range<usize>| Some(joined_to(source, lines.start.checked_sub(1)?));
    let stands_alone = |lines: &Range<usize>| {
        source.lines[lines.clone()].iter().all(|line| line.statement == StatementId::EMPTY)
            && allowed_on(source, lines.clone()).next().is_some()
    };
    let above = std::iter::successors(before(&joined_to(source, line)), before);
    above.take_while(stands_alone).last().map_or(line, |lines| lines.start)
}

/// The codes and kinds that comments silence on a line.
pub(crate) fn allowed(source: &Source, line: usize) -> impl Iterator<Item = &str> {
    let own = joined_to(source, line);
    allowed_on(source, first_allow_above(source, line).min(own.start)..own.end)
}

pub(super) fn read(
    path: &Path,
    text: &str,
    problems: &mut Vec<Diagnostic>,
    assignments: &mut Vec<Assignment>,
) -> Settings {
    let mut settings = Settings::default();
    for Comment { text: comment, offset, is_inner } in comments_of_file(text) {
        let mut note = |Word { name, value, start }: Word, is_symbol| {
            let range = offset + start..offset + start + name.len();
            assignments.push(Assignment {
                name: name.into(),
                value: value.into(),
                is_symbol,
                path: path.into(),
                range,
            });
        };
        let problem = match parse_allow(comment) {
            Some((codes, reason)) => check_allow(codes, reason).err().map(unused),
            None if !comment.contains('=') => advice_for_prose(comment).map(unused),
            None if is_inner
                && let Err(reason) = Settings::default().read_comment(comment, &mut |_, _| ()) =>
            {
                Some(unused(format!("this line sets nothing: {reason}")))
            }
            None => {
                let known_conflict = settings.conflict();
                match settings.read_comment(comment, &mut note) {
                    Ok(()) => settings.conflict().filter(|_| known_conflict.is_none()).map(unused),
                    Err(message) => Some((Code::Settings, message)),
                }
            }
        };
        // Warnings do not crowd an error out.
        if let Some((code, message)) = problem
            && problems.iter().filter(|problem| problem.code == code).count() < MOST_PROBLEMS
        {
            let location = Location::within(path, text, offset..offset + comment.trim_end().len());
            problems.push(Diagnostic::new(code, location, message));
        }
    }
    settings.anchored(folder_of(path))
}

fn unused(message: String) -> (Code, String) {
    (Code::UnusedSetting, message)
}

fn check_allow<'a>(mut codes: impl Iterator<Item = &'a str>, reason: &str) -> Result<(), String> {
    codes.try_for_each(|name| Code::parse(name).map(drop))?;
    match reason.trim_start_matches([' ', '\t', ',']).split_once('=').and_then(|(key, _)| table::find(key)) {
        Some(Setting { name, .. }) => {
            Err(format!("what follows an `allow` is its reason; set `{name}` in a comment of its own"))
        }
        None => Ok(()),
    }
}

/// A comment without an `=` is prose, but its first word may show that more was meant.
fn advice_for_prose(comment: &str) -> Option<String> {
    let ends_word = |next: char| !next.is_ascii_alphanumeric() && !"_-".contains(next);
    let word = comment.trim_ascii_start().split(ends_word).next()?.to_ascii_lowercase();
    if word == "allow" || nearest(&word, ["allow"]).is_some() {
        return Some("this comment allows nothing; write `allow(CODE)`, with no blank before the `(`".into());
    }
    let names_target = || word.parse::<Target>().ok().and(table::find("target"));
    let Setting { name, set, is_about_launch, .. } = table::resembled(&word).or_else(names_target)?;
    // Prose may well start with such a word as "arguments".
    let rest = comment.trim_ascii_start()[word.len()..].trim_start_matches([' ', '\t', ':']);
    if *is_about_launch && !rest.starts_with(|first: char| first.is_ascii_digit()) {
        return None;
    }
    Some(match set {
        Some(_) => format!("this comment sets nothing; write a setting as `{name}=VALUE`"),
        None => format!("this comment sets nothing; the setting `{name}` belongs in gcnls.toml"),
    })
}

struct Word<'a> {
    name: &'a str,
    value: &'a str,
    /// Its offset in the comment.
    start: usize,
}

/// Blanks and commas part the words of a comment, but for the commas of a list, as in `workgroup=16,16`.
fn words(comment: &str) -> impl Iterator<Item = Result<Word<'_>, String>> {
    const SEPARATORS: [char; 3] = [' ', '\t', ','];
    let first_word = |text: &str| text.find(SEPARATORS).unwrap_or(text.len());
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end + comment[end..].find(|next| !SEPARATORS.contains(&next))?;
        end = start + first_word(&comment[start..]);
        let Some((name, _)) = comment[start..end].split_once('=') else {
            let word = excerpt(&comment[start..end]);
            return Some(Err(format!("write each setting as NAME=VALUE, without blanks; `{word}` is not")));
        };
        while table::find(name).is_some_and(|setting| setting.is_about_launch)
            && let Some(item) = comment[end..].strip_prefix(',').map(|rest| &rest[..first_word(rest)])
            && !(item.is_empty() || item.contains('='))
        {
            end += 1 + item.len();
        }
        Some(Ok(Word { name, value: &comment[start + name.len() + 1..end], start }))
    })
}

impl Settings {
    /// Tells `note` of each word, and whether it defines a symbol.
    fn read_comment(&mut self, comment: &str, note: &mut dyn FnMut(Word, bool)) -> Result<(), String> {
        for word in words(comment) {
            let word @ Word { name, value, .. } = word?;
            let may_be_symbol = SymbolName::parse(name).is_ok() && i64::parse(value).is_ok();
            let setting = table::find(name).filter(|setting| !(setting.is_about_launch && may_be_symbol));
            let setter = setting.and_then(|setting| setting.set);
            match setter {
                Some(set) => set(self, value)?,
                None => self.define(&format!("{name}={value}")).map_err(|reason| {
                    reason + &table::resembled(name).map(Setting::advice).unwrap_or_default()
                })?,
            }
            note(word, setter.is_none());
        }
        Ok(())
    }
}
