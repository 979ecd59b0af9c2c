//! Every distinct statement, lexed once, whether it came from a file or from a macro.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use foldhash::HashMap;

use super::{Interner, Kind, Lexer, Name, Names, RegisterName, Token};
use crate::dialect::Dialect;
use crate::id::id;

id! {
    /// The text of a statement, without the blanks and comments around it.
    StatementId
}

impl StatementId {
    pub const EMPTY: Self = Self(0);
}

pub struct Statements {
    pub(crate) dialect: Dialect,
    /// No other table has this number, so a cache can tell whether its ids belong here.
    pub(crate) identity: u64,
    lexer: Lexer,
    texts: Interner,
    pub(crate) tokens: Vec<Token>,
    /// Where the tokens of each statement start, and where those of the last one end.
    bounds: Vec<u32>,
    /// For a line with several statements, the offset and the text of each.
    parts: HashMap<StatementId, Vec<(u32, StatementId)>>,
    /// For each name, the register that it can start.
    registers: Vec<Option<RegisterName>>,
}

impl Default for Statements {
    fn default() -> Self {
        static NEXT_IDENTITY: AtomicU64 = AtomicU64::new(1);
        let mut statements = Self {
            identity: NEXT_IDENTITY.fetch_add(1, Ordering::Relaxed),
            dialect: Dialect::default(),
            lexer: Lexer::default(),
            texts: Interner::default(),
            tokens: Vec::new(),
            bounds: vec![0],
            parts: HashMap::default(),
            registers: Vec::new(),
        };
        statements.intern("", 0..0, &mut Names::default());
        statements
    }
}

impl Statements {
    /// The statement that is the part `code` of `text`, as [`extent`](super::extent::extent) finds it.
    #[inline(always)]
    pub(crate) fn intern(&mut self, text: &str, code: Range<usize>, names: &mut Names) -> StatementId {
        let text = &text[code.start..];
        let end = code.len();
        let (number, new) = self.texts.intern(&text[..end]);
        if new {
            self.add(StatementId(number), text, end, names);
        }
        StatementId(number)
    }

    /// A label of a dump: a name of any characters, and then all up to the colon.
    pub(crate) fn intern_label(&mut self, text: &str, name_length: usize, names: &mut Names) -> StatementId {
        let (number, new) = self.texts.intern(text);
        if new {
            self.tokens.extend(Token::label(names.intern(&text[..name_length]), name_length, text.len()));
            self.close_statement(names);
        }
        StatementId(number)
    }

    #[inline(always)]
    fn close_statement(&mut self, names: &Names) {
        self.bounds.push(self.tokens.len() as u32);
        for name in (self.registers.len()..names.count()).map(Name::new) {
            self.registers.push(RegisterName::of(names.text(name), self.dialect.quirks()));
        }
    }

    #[inline(never)]
    fn add(&mut self, statement: StatementId, text: &str, end: usize, names: &mut Names) {
        let quirks = self.dialect.quirks();
        self.lexer.lex(text, end, quirks, names, &mut self.tokens);
        self.close_statement(names);
        if quirks.semicolon_separates
            && self.tokens(statement).iter().any(|token| token.kind == Kind::Semicolon)
        {
            self.split(statement, text, names);
        }
    }

    /// Makes room for the statements of so many new lines and bytes, of which about half are usually distinct.
    pub(crate) fn reserve(&mut self, lines: usize, bytes: usize) {
        self.texts.reserve(lines / 2, bytes / 2);
        self.bounds.reserve(lines / 2);
        self.tokens.reserve((bytes / 4).min(12 * lines));
    }

    #[inline]
    pub(crate) fn register_name(&self, token: Token) -> Option<RegisterName> {
        self.registers[token.name()?.index()]
    }

    fn split(&mut self, whole: StatementId, text: &str, names: &mut Names) {
        let runs = self.tokens(whole).split_inclusive(|token| token.kind == Kind::Semicolon);
        let range = |run: &[Token]| match run {
            [.., last, _separator] => run[0].range().start..last.range().end,
            _ => run[0].range().start..run[0].range().start,
        };
        let ranges: Vec<_> = runs.map(range).collect();
        let parts =
            ranges.into_iter().map(|range| (range.start as u32, self.intern(text, range, names))).collect();
        self.parts.insert(whole, parts);
    }

    /// The statements that `;` separates in a line's text, with their offsets; `None` if there is only one.
    #[inline]
    pub fn parts(&self, whole: StatementId) -> Option<&[(u32, StatementId)]> {
        if self.parts.is_empty() { None } else { self.parts.get(&whole).map(Vec::as_slice) }
    }

    #[inline]
    pub fn text(&self, statement: StatementId) -> &str {
        self.texts.text(statement.0)
    }

    /// The texts of all statements, one after the other.
    #[inline]
    pub(crate) fn all_text(&self) -> &str {
        self.texts.all()
    }

    #[inline]
    pub(crate) fn text_range(&self, statement: StatementId) -> Range<usize> {
        self.texts.range(statement.0)
    }

    /// The last token is always `Kind::End`.
    #[inline]
    pub fn tokens(&self, statement: StatementId) -> &[Token] {
        &self.tokens[self.token_range(statement)]
    }

    /// The index of the token that says what a statement does. It may follow labels, pasted ones too.
    pub(crate) fn command_index(&self, statement: StatementId) -> usize {
        let tokens = if self.dialect.quirks().directive_after_label { self.tokens(statement) } else { &[] };
        let mut start = 0;
        for (index, token) in tokens.iter().enumerate() {
            match token.kind {
                Kind::Colon => start = index + 1,
                _ if index > start && tokens[index - 1].end != token.start => break,
                _ => {}
            }
        }
        start
    }

    #[inline]
    pub(crate) fn token_range(&self, statement: StatementId) -> Range<usize> {
        self.bounds[statement.index()] as usize..self.bounds[statement.index() + 1] as usize
    }

    /// Roughly the memory in use.
    pub(crate) fn bytes(&self) -> usize {
        self.all_text().len() + self.texts.count() * 32 + size_of_val(&self.tokens[..])
    }
}
