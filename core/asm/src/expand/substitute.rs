//! Puts a call's arguments into a line of its body.

use std::ops::Range;

use super::memo::Substituted;
use super::{BodyLine, Expander, Lines};
use crate::limits::STATEMENT_BYTES;
use crate::prelude::*;
use crate::syntax::{Names, StatementId, extent, find_any, in_name, skip};

/// Lets sixteen bytes at a time be read up to the line's end, which the blank keeps apart from any `\`.
const PADDING: &str = " \n              ";

#[derive(Default)]
pub(crate) struct Substitution {
    /// The values of all arguments.
    pub(super) text: String,
    /// Each parameter, with its part of `text`.
    pub(super) arguments: Vec<(Name, Option<Range<usize>>)>,
    /// What `\@` stands for. A `.rept` leaves it alone.
    pub(super) call: Option<u64>,
    /// What `\+` stands for.
    pub(super) round: u64,
    /// Under `.altmacro`, an `&` may end a parameter's name.
    alternate: bool,
    /// Whether a parameter's name is replaced with no backslash before it.
    bare_names: bool,
    /// Where the body's lines start among the remembered ones.
    pub(super) memo: Option<usize>,
}

/// What a line has taken from its expansion, other than by `\parameter`.
#[derive(Default)]
struct Taken {
    bare_name: bool,
    counter: bool,
}

impl Substitution {
    pub(super) fn reset(&mut self, parameters: impl Iterator<Item = Name>, session: &Session) {
        self.text.clear();
        self.arguments.clear();
        self.arguments.extend(parameters.map(|name| (name, None)));
        let is_llvm = session.quirks.llvm_altmacro;
        self.call = None;
        self.round = 0;
        self.memo = None;
        self.alternate = session.altmacro && is_llvm;
        self.bare_names = session.altmacro
            && !(session.options.altmacro_needs_backslash && is_llvm)
            && !self.arguments.is_empty();
    }

    /// Has `name` stand for `value` in the rest of the body, as CLRX's `local` does.
    pub(crate) fn add_local(&mut self, name: Name, value: &str) {
        self.arguments.push((name, Some(self.text.len()..self.text.len() + value.len())));
        self.text += value;
        self.bare_names = true;
    }

    fn value(&self, word: &str, names: &Names) -> Option<&str> {
        let (_, range) = self.arguments.iter().find(|(name, _)| names.is(*name, word))?;
        Some(&self.text[range.clone().unwrap_or_default()])
    }

    /// Writes `line` to `result`, stopping once that is past the limit.
    fn apply(&self, mut line: &str, names: &Names, result: &mut String) -> Taken {
        let mut taken = Taken::default();
        while !line.is_empty() && result.len() <= STATEMENT_BYTES {
            let plain = match self.bare_names {
                true => skip(line.as_bytes(), 0, |byte| byte != b'\\' && !in_name(byte)),
                false => find_any(line.as_bytes(), [b'\\']),
            };
            *result += &line[..plain];
            line = &line[plain..];
            let length = match (line.as_bytes(), self.call) {
                ([], _) => 0,
                ([b'\\', b'@', ..], Some(call)) => {
                    *result += &call.to_string();
                    taken.counter = true;
                    2
                }
                ([b'\\', b'+', ..], _) => {
                    *result += &self.round.to_string();
                    taken.counter = true;
                    2
                }
                ([b'\\', b'(', b')', ..], _) => 3,
                ([first, ..], _) => {
                    let start = usize::from(*first == b'\\');
                    let end = skip(line.as_bytes(), start, in_name);
                    let value = self.value(&line[start..end], names);
                    *result += value.unwrap_or(&line[..end]);
                    taken.bare_name |= start == 0 && value.is_some();
                    let may_join = self.alternate && (start == 1 || value.is_some());
                    end + usize::from(may_join && line[end..].starts_with('&'))
                }
            };
            line = &line[length..];
        }
        taken
    }
}

impl Expander {
    /// A line of the current frame as it is to run.
    #[inline(always)]
    pub(super) fn substituted(&mut self, session: &mut Session, line: BodyLine) -> StatementId {
        match &self.frame.lines {
            Lines::Body(_, substitution) if line.has_backslash || substitution.bare_names => {
                self.substitute(session, line)
            }
            _ => line.statement,
        }
    }

    fn substitute(&mut self, session: &mut Session, line: BodyLine) -> StatementId {
        let written = line.statement;
        let Lines::Body(_, substitution) = &self.frame.lines else { return written };
        let slot =
            substitution.memo.filter(|_| !substitution.bare_names).map(|start| start + self.frame.next - 1);
        if let Some(known) =
            slot.map(|slot| self.cache.substitutions.lines[slot]).filter(|known| known.written == written)
        {
            session.count_text(known.length as usize);
            return known.result;
        }
        let trace = &session.trace;
        let result = &mut self.macros.line;
        result.clear();
        let taken = substitution.apply(trace.statements.text(written), &trace.names, result);
        if taken.bare_name {
            session.reports.bare_name_lines.insert((line.file, line.line));
        }
        let length = result.len();
        if length > STATEMENT_BYTES {
            let span = session.responsible_span(None);
            let message =
                format!("a statement of this expansion grows past the limit of {STATEMENT_BYTES} bytes");
            session.exceed(span, message);
            return StatementId::EMPTY;
        }
        // An argument may have brought blanks or a comment with it.
        *result += PADDING;
        let code = extent(result.as_bytes(), 0, session.quirks).code;
        let statement = session.trace.intern(result, code);
        if let Some(slot) = slot.filter(|_| !taken.counter) {
            self.cache.substitutions.lines[slot] =
                Substituted { written, result: statement, length: length as u32 };
        }
        session.count_text(length);
        statement
    }
}
