//! Every distinct statement, lexed once, whether it came from a file or from a macro.

use std::ops::Range;

use crate::id::id;
use crate::interner::{Interner, Names};
use crate::lexer::{Token, lex};

id! {
    /// The text of a statement, without the blanks and comments around it.
    StatementId
}

impl StatementId {
    pub const EMPTY: Self = Self(0);
}

pub struct Statements {
    texts: Interner,
    pub(crate) tokens: Vec<Token>,
    /// Where the tokens of each statement start, and where those of the last one end.
    bounds: Vec<u32>,
}

impl Default for Statements {
    fn default() -> Self {
        let mut statements = Self { texts: Interner::default(), tokens: Vec::new(), bounds: vec![0] };
        statements.intern("", &mut Names::default());
        statements
    }
}

impl Statements {
    pub(crate) fn intern(&mut self, text: &str, names: &mut Names) -> StatementId {
        let (number, new) = self.texts.intern(text);
        if new {
            lex(text, names, &mut self.tokens);
            self.bounds.push(self.tokens.len() as u32);
        }
        StatementId(number)
    }

    pub fn text(&self, statement: StatementId) -> &str {
        self.texts.text(statement.0)
    }

    /// The last token is always `Kind::End`.
    pub fn tokens(&self, statement: StatementId) -> &[Token] {
        &self.tokens[self.token_range(statement)]
    }

    pub(crate) fn token_range(&self, statement: StatementId) -> Range<usize> {
        self.bounds[statement.index()] as usize..self.bounds[statement.index() + 1] as usize
    }

    /// Roughly the memory in use.
    pub(crate) fn bytes(&self) -> usize {
        self.texts.bytes() + self.texts.count() * 32 + size_of_val(&self.tokens[..])
    }
}
