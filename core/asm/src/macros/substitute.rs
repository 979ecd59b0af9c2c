//! Puts a call's arguments into a line of its body.

use std::ops::Range;

use super::memo::Substituted;
use super::{BodyLine, Macros};
use crate::extent::extent;
use crate::interner::{Name, Names};
use crate::lexer::in_name;
use crate::limits::STATEMENT_BYTES;
use crate::program::{Dialect, Options};
use crate::scan::{find_any, skip};
use crate::source::FileId;
use crate::statements::StatementId;
use crate::walk::{Lines, Walk};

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
    pub(super) fn reset(
        &mut self,
        parameters: impl Iterator<Item = Name>,
        macros: &Macros,
        options: &Options,
    ) {
        self.text.clear();
        self.arguments.clear();
        self.arguments.extend(parameters.map(|name| (name, None)));
        let is_llvm = options.dialect == Dialect::Llvm;
        (self.call, self.round, self.memo, self.alternate) = (None, 0, None, macros.alternate && is_llvm);
        self.bare_names =
            macros.alternate && !(options.altmacro_needs_backslash && is_llvm) && !self.arguments.is_empty();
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

impl Walk<'_> {
    /// A line of the current frame as it is to run.
    #[inline(always)]
    pub(crate) fn substituted(&mut self, line: BodyLine) -> BodyLine {
        match &self.frames.current.lines {
            Lines::Body(_, substitution) if line.has_backslash || substitution.bare_names => {
                BodyLine { statement: self.substitute(line.statement, (line.file, line.line)), ..line }
            }
            _ => line,
        }
    }

    fn substitute(&mut self, written: StatementId, line: (FileId, u32)) -> StatementId {
        let Lines::Body(_, substitution) = &self.frames.current.lines else { return written };
        let slot = substitution
            .memo
            .filter(|_| !substitution.bare_names)
            .map(|start| start + self.frames.current.next - 1);
        if let Some(known) =
            slot.map(|slot| self.cache.substitutions.lines[slot]).filter(|known| known.written == written)
        {
            self.count_text(known.length as usize);
            return known.result;
        }
        let (program, result) = (&mut self.program, &mut self.macros.line);
        result.clear();
        let taken = substitution.apply(program.statements.text(written), &program.names, result);
        if taken.bare_name {
            self.reports.bare_name_lines.insert(line);
        }
        let length = result.len();
        if length > STATEMENT_BYTES {
            let span = self.responsible_span();
            self.abandon(
                span,
                format!("a statement of this expansion grows past the limit of {STATEMENT_BYTES} bytes"),
            );
            return StatementId::EMPTY;
        }
        // An argument may have brought blanks or a comment with it.
        *result += PADDING;
        let code = extent(result.as_bytes(), 0, self.options.dialect).code;
        let statement = program.statements.intern(result, code, &mut program.names);
        if let Some(slot) = slot.filter(|_| !taken.counter) {
            self.cache.substitutions.lines[slot] =
                Substituted { written, result: statement, length: length as u32 };
        }
        self.count_text(length);
        statement
    }
}
