//! Every distinct statement, lexed once, whether it came from a file or from a macro.

use std::ops::Range;

use foldhash::HashMap;

use crate::id::id;
use crate::interner::{Interner, Names};
use crate::lexer::{Kind, Token, lex};
use crate::program::Dialect;

id! {
    /// The text of a statement, without the blanks and comments around it.
    StatementId
}

impl StatementId {
    pub const EMPTY: Self = Self(0);
}

pub struct Statements {
    pub(crate) dialect: Dialect,
    texts: Interner,
    pub(crate) tokens: Vec<Token>,
    /// Where the tokens of each statement start, and where those of the last one end.
    bounds: Vec<u32>,
    /// For a line with several statements, the offset and the text of each.
    parts: HashMap<StatementId, Vec<(u32, StatementId)>>,
}

impl Default for Statements {
    fn default() -> Self {
        let mut statements = Self {
            dialect: Dialect::Llvm,
            texts: Interner::default(),
            tokens: Vec::new(),
            bounds: vec![0],
            parts: HashMap::default(),
        };
        statements.intern("", &mut Names::default());
        statements
    }
}

impl Statements {
    pub(crate) fn intern(&mut self, text: &str, names: &mut Names) -> StatementId {
        let (number, new) = self.texts.intern(text);
        if new {
            lex(text, self.dialect, names, &mut self.tokens);
            self.bounds.push(self.tokens.len() as u32);
            if self.dialect == Dialect::Clrx {
                self.split(StatementId(number), text, names);
            }
        }
        StatementId(number)
    }

    fn split(&mut self, whole: StatementId, text: &str, names: &mut Names) {
        if self.tokens(whole).iter().all(|token| token.kind != Kind::Semicolon) {
            return;
        }
        let runs = self.tokens(whole).split(|token| matches!(token.kind, Kind::Semicolon | Kind::End));
        let range = |run: &[Token]| {
            run.first().zip(run.last()).map_or(0..0, |(first, last)| first.range().start..last.range().end)
        };
        let ranges: Vec<_> = runs.map(range).collect();
        let parts =
            ranges.into_iter().map(|range| (range.start as u32, self.intern(&text[range], names))).collect();
        self.parts.insert(whole, parts);
    }

    /// The statements that `;` separates in a line's text, with their offsets; `None` if there is only one.
    #[inline]
    pub fn parts(&self, whole: StatementId) -> Option<&[(u32, StatementId)]> {
        if self.parts.is_empty() { None } else { self.parts.get(&whole).map(Vec::as_slice) }
    }

    pub fn text(&self, statement: StatementId) -> &str {
        self.texts.text(statement.0)
    }

    /// The last token is always `Kind::End`.
    pub fn tokens(&self, statement: StatementId) -> &[Token] {
        &self.tokens[self.token_range(statement)]
    }

    /// The index of the token that says what a statement does. CLRX looks past labels for it, pasted ones too.
    pub(crate) fn command_index(&self, statement: StatementId) -> usize {
        let (tokens, mut start) = (self.tokens(statement), 0);
        for (index, token) in tokens.iter().enumerate().take_while(|_| self.dialect == Dialect::Clrx) {
            match token.kind {
                Kind::Colon => start = index + 1,
                _ if index > start && tokens[index - 1].end != token.start => break,
                _ => {}
            }
        }
        start
    }

    pub(crate) fn token_range(&self, statement: StatementId) -> Range<usize> {
        self.bounds[statement.index()] as usize..self.bounds[statement.index() + 1] as usize
    }

    /// Roughly the memory in use.
    pub(crate) fn bytes(&self) -> usize {
        self.texts.bytes() + self.texts.count() * 32 + size_of_val(&self.tokens[..])
    }
}
