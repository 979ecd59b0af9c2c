//! Lines and words as they are written, whether or not they ran.

use std::ops::Range;

use gcnls_asm::{
    Expansion, ExpansionKind, FileId, Kind, Macro, MacroId, Name, Source, StatementId, StepId, Token,
};
use gcnls_source::{Location, Position};

use super::Editor;

/// A line, or one statement of a line that has several.
#[derive(Clone, Copy)]
pub(super) struct Line<'a> {
    pub editor: &'a Editor<'a>,
    pub file: FileId,
    pub number: u32,
    /// Which of the statements that `;` separates, in the CLRX dialect; `None` for all of the line.
    pub part: Option<u32>,
    statement: StatementId,
    /// Where the statement starts in the file.
    offset: u32,
}

/// One token of a line.
#[derive(Clone, Copy)]
pub(super) struct Word<'a> {
    pub line: Line<'a>,
    pub index: usize,
    pub token: Token,
}

impl Editor<'_> {
    pub(super) fn lines(
        &self,
        file: FileId,
    ) -> impl ExactSizeIterator<Item = Line<'_>> + DoubleEndedIterator {
        let count = self.program.sources[file].lines.len() as u32;
        (0..count).map(move |number| self.whole_line(file, number))
    }

    pub(super) fn whole_line(&self, file: FileId, number: u32) -> Line<'_> {
        let gcnls_asm::Line { statement, code, .. } = self.program.sources[file].lines[number as usize];
        Line { editor: self, file, number, part: None, statement, offset: code }
    }

    /// Every word of the program's files.
    pub(super) fn words(&self) -> impl Iterator<Item = Word<'_>> {
        self.files().flat_map(|file| self.lines(file)).flat_map(Line::statements).flat_map(Line::words)
    }

    /// A line of the document.
    pub(super) fn line(&self, number: u32) -> Option<Line<'_>> {
        let exists = (number as usize) < self.program.sources[self.file].lines.len();
        exists.then(|| self.whole_line(self.file, number))
    }

    /// The statement of the document that has the cursor.
    pub(super) fn statement_at(&self, position: Position) -> Option<Line<'_>> {
        let line = self.line(position.line)?;
        Some(line.statement(
            line.separators().take_while(|word| word.columns().end <= position.column).count() as u32,
        ))
    }

    /// A step's statement, as it is written.
    pub(super) fn line_of(&self, step: StepId) -> Line<'_> {
        let step = &self.program.steps[step];
        self.whole_line(step.file, step.line).statement(step.part)
    }

    /// The line of the document that leads to a step: for one in a macro, the outermost call.
    pub(super) fn outermost_line(&self, step: StepId) -> Option<Line<'_>> {
        let calls = self.program.callers(step).filter(|expansion| expansion.kind != ExpansionKind::Repeat);
        let lines = std::iter::once(step).chain(calls.map(|call| call.call)).map(|step| self.line_of(step));
        lines.filter(|line| line.file == self.file).last()
    }

    /// The word under the cursor. Between two, a name is the likelier wish than punctuation.
    pub(super) fn word_at(&self, position: Position) -> Option<Word<'_>> {
        let touches = |word: &Word| (word.columns().start..=word.columns().end).contains(&position.column);
        let touching = self.statement_at(position)?.words().filter(touches);
        touching.max_by_key(|word| matches!(word.token.kind, Kind::Name | Kind::Integer | Kind::String))
    }
}

impl<'a> Line<'a> {
    pub fn source(self) -> &'a Source {
        &self.editor.program.sources[self.file]
    }

    fn entry(self) -> gcnls_asm::Line {
        self.source().lines[self.number as usize]
    }

    fn parts(self) -> Option<&'a [(u32, StatementId)]> {
        self.editor.program.statements.parts(self.entry().statement)
    }

    fn statement(self, part: u32) -> Self {
        let Some((offset, statement)) = self.parts().map(|parts| parts[part as usize]) else { return self };
        Self { part: Some(part), statement, offset: self.entry().code + offset, ..self }
    }

    pub fn statements(self) -> impl Iterator<Item = Self> {
        (0..self.parts().map_or(1, <[_]>::len) as u32).map(move |part| self.statement(part))
    }

    /// The semicolons between the statements of the whole line.
    pub fn separators(self) -> impl Iterator<Item = Word<'a>> {
        self.at(self.number).words().filter(|word| word.token.kind == Kind::Semicolon)
    }

    /// All of a line of the same file.
    pub fn at(self, number: u32) -> Self {
        self.editor.whole_line(self.file, number)
    }

    /// The offset of the statement in its file.
    pub fn offset(self) -> usize {
        self.offset as usize
    }

    /// All of the line but its ending.
    pub fn text(self) -> &'a str {
        &self.source().text[self.source().line_range(self.number as usize)]
    }

    /// The statement, without the blanks and comments around it.
    pub fn code(self) -> &'a str {
        self.editor.program.statements.text(self.statement)
    }

    /// The column at which the statement starts.
    pub fn indent(self) -> u32 {
        self.offset - self.entry().start
    }

    pub fn starts_in_comment(self) -> bool {
        self.entry().continues
    }

    pub fn tokens(self) -> &'a [Token] {
        self.editor.program.statements.tokens(self.statement)
    }

    pub fn words(self) -> impl DoubleEndedIterator<Item = Word<'a>> + Clone {
        let tokens = self.tokens();
        (0..tokens.len() - 1).map(move |index| Word { line: self, index, token: tokens[index] })
    }

    pub fn word(self, index: usize) -> Option<Word<'a>> {
        let token = *self.tokens().get(index).filter(|token| token.kind != Kind::End)?;
        Some(Word { line: self, index, token })
    }

    /// The word that says what the statement is: the first after its labels, unless that is assigned to.
    pub fn head(self) -> Option<Word<'a>> {
        let head = self.word(label_tokens(self.tokens()))?;
        (head.token.kind == Kind::Name && head.next_kind() != Kind::Equal).then_some(head)
    }

    pub fn first_step(self) -> Option<StepId> {
        let firsts = self.editor.first_steps(self.file);
        match self.part {
            None | Some(0) => firsts.of_lines[self.number as usize],
            Some(part) => firsts.of_later_parts.get(&(self.number, part)).copied(),
        }
    }

    /// Each time that the line ran.
    pub fn steps(self) -> impl Iterator<Item = StepId> {
        let steps = self.editor.program.steps.iter().enumerate();
        let here = steps.filter(move |(_, step)| {
            step.line == self.number
                && step.file == self.file
                && self.part.is_none_or(|part| part == step.part)
        });
        here.map(|(index, _)| StepId::new(index))
    }

    /// The macro calls, repeats and includes that the line started.
    pub fn expansions(self) -> impl Iterator<Item = &'a Expansion> {
        let expansions = self.editor.program.expansions.iter();
        expansions.filter(move |expansion| self.editor.line_of(expansion.call) == self)
    }

    /// The macros whose definition the line is part of, innermost first.
    pub fn macros_around(self) -> impl Iterator<Item = (MacroId, &'a Macro)> {
        let macros = self.editor.program.macros.iter().enumerate().rev();
        macros.map(|(index, found)| (MacroId::new(index), found)).filter(move |(_, found)| {
            let first = self.editor.line_of(found.span.step);
            first.file == self.file && (first.number..=found.last_line).contains(&self.number)
        })
    }

    /// The position of a byte of the statement. A block comment can carry a statement on to later lines.
    pub fn position(self, byte: usize) -> Position {
        let lines = &self.source().lines;
        let offset = self.offset + byte as u32;
        let later = lines[self.number as usize + 1..].iter().take_while(|line| line.start <= offset).count();
        let line = self.number + later as u32;
        Position { line, column: offset - lines[line as usize].start }
    }

    /// The place of some bytes of the statement.
    pub fn locate(self, bytes: Range<usize>) -> Location {
        self.between(self.position(bytes.start), self.position(bytes.end))
    }

    pub fn locate_columns(self, columns: Range<usize>) -> Location {
        let position = |column: usize| Position { line: self.number, column: column as u32 };
        self.between(position(columns.start), position(columns.end))
    }

    pub fn location(self) -> Location {
        self.locate(0..self.code().len())
    }

    /// From this line's statement to the end of that on line `last`.
    pub fn through(self, last: u32) -> Location {
        self.between(self.position(0), self.at(last).location().end)
    }

    fn between(self, start: Position, end: Position) -> Location {
        Location { path: self.source().path.as_path().into(), start, end }
    }
}

impl<'a> Word<'a> {
    pub fn name(self) -> Option<Name> {
        self.token.name()
    }

    pub fn text(self) -> &'a str {
        &self.line.code()[self.token.range()]
    }

    pub fn columns(self) -> Range<u32> {
        self.line.indent() + self.token.start..self.line.indent() + self.token.end
    }

    pub fn location(self) -> Location {
        self.line.locate(self.token.range())
    }

    pub fn previous(self) -> Option<Word<'a>> {
        self.line.word(self.index.checked_sub(1)?)
    }

    pub fn next_kind(self) -> Kind {
        self.line.tokens()[self.index + 1].kind
    }

    /// Whether it has a backslash in front, as a macro's parameter has.
    pub fn is_escaped(self) -> bool {
        self.previous().is_some_and(|before| before.token.kind == Kind::Backslash)
    }

    /// How many brackets and parentheses are open before it.
    pub fn depth(self) -> isize {
        self.line.tokens()[..self.index].iter().map(|token| nesting(token.kind)).sum()
    }
}

impl PartialEq for Line<'_> {
    fn eq(&self, other: &Self) -> bool {
        (self.file, self.number, self.part) == (other.file, other.number, other.part)
    }
}

impl PartialEq for Word<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.line == other.line && self.index == other.index
    }
}

/// What a token adds to the depth of brackets and parentheses.
pub(super) fn nesting(kind: Kind) -> isize {
    match kind {
        Kind::LeftBracket | Kind::LeftParen => 1,
        Kind::RightBracket | Kind::RightParen => -1,
        _ => 0,
    }
}

/// How many tokens the labels at the start of a statement take. One may be pasted together, as `loop_\@:` is.
pub(super) fn label_tokens(tokens: &[Token]) -> usize {
    use Kind::*;
    let is_part =
        |token: &Token| matches!(token.kind, Name | Integer | Backslash | At | LeftParen | RightParen);
    let is_pasted = |pair: &&[Token]| pair[0].end == pair[1].start && pair.iter().all(is_part);
    let mut taken = 0;
    loop {
        let rest = &tokens[taken..];
        let word = 1 + rest.windows(2).take_while(is_pasted).count();
        match rest.get(word) {
            Some(next) if next.kind == Colon => taken += word + 1,
            _ => return taken,
        }
    }
}

/// A name without the scopes before it.
pub(super) fn last_part(path: &str) -> &str {
    &path[path.rfind(':').map_or(0, |colon| colon + 1)..]
}

/// Whether a text can be written as one name.
pub(super) fn is_name(text: &str) -> bool {
    let is_letter = |c: char| c.is_ascii_alphabetic() || "_.$".contains(c);
    text != "." && text.starts_with(is_letter) && text.chars().all(|c| is_letter(c) || c.is_ascii_digit())
}

/// Whether a name has the letters of a query in their order, as editors match them.
pub(super) fn has_in_order(name: &str, query: &str) -> bool {
    let mut letters = name.bytes();
    query.bytes().all(|wanted| letters.any(|letter| letter.eq_ignore_ascii_case(&wanted)))
}
