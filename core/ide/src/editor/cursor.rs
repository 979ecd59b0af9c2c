//! Where in a half-typed statement the cursor is.

use std::ops::Range;

use gcnls_asm::Kind;
use gcnls_source::Position;

use super::Editor;
use super::line::{Line, Word, label_tokens};

pub(super) struct Cursor<'a> {
    pub line: Line<'a>,
    /// The columns of the part of a name or a string that is before the cursor.
    pub typed: Range<usize>,
    /// How many tokens come before that.
    pub index: usize,
}

impl Editor<'_> {
    /// `None` in a comment.
    pub(super) fn cursor(&self, position: Position) -> Option<Cursor<'_>> {
        let line = self.statement_at(position)?;
        let column = position.column as usize;
        let last = line.words().rfind(|word| word.columns().start < position.column);
        let is_text = |word: &Word| {
            matches!(word.token.kind, Kind::Name | Kind::Integer | Kind::Float | Kind::String | Kind::Stray)
        };
        if let Some(word) = last.filter(|word| position.column <= word.columns().end).filter(is_text) {
            return Some(Cursor { line, typed: word.columns().start as usize..column, index: word.index });
        }
        let before = last.or_else(|| line.separators().nth(line.part?.checked_sub(1)? as usize));
        let gap =
            line.text().get(before.map_or(0, |word| word.columns().end as usize).min(column)..column)?;
        let in_comment = before.is_none() && line.starts_in_comment() || !gap.trim().is_empty();
        (!in_comment).then_some(Cursor {
            line,
            typed: column..column,
            index: last.map_or(0, |word| word.index + 1),
        })
    }
}

impl<'a> Cursor<'a> {
    pub fn typed_text(&self) -> &'a str {
        &self.line.text()[self.typed.clone()]
    }

    pub fn previous(&self) -> Option<Word<'a>> {
        self.line.word(self.index.checked_sub(1)?)
    }

    pub fn follows(&self, kind: Kind) -> bool {
        self.previous().is_some_and(|before| before.token.kind == kind)
    }

    pub fn starts_statement(&self) -> bool {
        self.index == label_tokens(self.line.tokens())
    }

    /// The statement's head, if the cursor is past it.
    pub fn head(&self) -> Option<Word<'a>> {
        self.line.head().filter(|head| head.index < self.index)
    }

    /// The index of the operand that the cursor is in.
    pub fn operand(&self) -> usize {
        self.line.operands().iter().take_while(|operand| operand.end < self.index).count()
    }
}
