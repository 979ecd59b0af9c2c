//! Text to a module. A statement that cannot be read becomes [`Statement::Damaged`], and the next one is read.
//!
//! Any statement is taken in any place. Where it may stand is for the validator to say.

mod constant;
mod cursor;
mod declaration;
mod instruction;
mod lexer;
mod literal;
mod recovery;

use std::sync::Arc;

use gcnls_source::{Code, excerpt, line_starts, nearest};

use crate::module::{
    Block, Executable, ExecutableKind, Loc, Module, Span, Spanned, Statement, Symbol, Value,
};
use crate::table::Opcode;
use crate::words::{Control, Segment, Word};
use crate::{Checked, Diagnostic, Problems, ensure, problem};
use cursor::Cursor;
use instruction::first_part;
use lexer::Kind;
use recovery::{MODULE_KEYWORDS, OTHER_KEYWORDS};

/// The words that start a statement or qualify a variable, other than opcodes, segments and control directives.
pub fn keywords() -> impl Iterator<Item = &'static str> {
    MODULE_KEYWORDS.iter().chain(OTHER_KEYWORDS).chain(&["alloc", "align", "const"]).copied()
}

/// How a mnemonic of AMD's extensions starts.
const VENDOR_PREFIXES: [&str; 2] = ["amd_", "gcn_"];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    Module,
    Body,
    ArgBlock,
}

struct Parser<'a> {
    cursor: Cursor<'a>,
    /// A `loc` that names no file keeps the last one.
    file: Arc<[u8]>,
    /// Whether the user has been told that an extension of AMD's is not supported.
    told_of_vendor: bool,
    /// Whether a brace is missing or spare in the current body.
    unbalanced: bool,
}

pub(crate) fn parse(text: &str) -> (Module, Problems) {
    let mut parser =
        Parser { cursor: Cursor::new(text), file: Arc::default(), told_of_vendor: false, unbalanced: false };
    let statements = parser.block(Place::Module);
    (Module { statements }, parser.cursor.problems)
}

/// Whether the first thing in a text, comments apart, is an HSAIL `module` directive.
pub fn starts_as_module(text: &str) -> bool {
    let mut cursor = Cursor::new(text);
    cursor.eat_word("module") && cursor.token.kind == Kind::Name(b'&')
}

impl Parser<'_> {
    fn report(&mut self, problem: Diagnostic) {
        self.cursor.problems.report(problem);
    }

    /// The statements up to the end of the file or of a body, whose closing brace is left.
    fn block(&mut self, place: Place) -> Block {
        let mut block = Block::new();
        loop {
            self.comments(&mut block);
            let cursor = &self.cursor;
            // A function that starts in the first column ends an unclosed body, as an argument block ends another.
            let ends_body = cursor.at(b'}')
                || MODULE_KEYWORDS.contains(&cursor.word()) && cursor.is_at_margin(cursor.token)
                || place == Place::ArgBlock && cursor.at(b'{');
            if cursor.token.kind == Kind::End
                || place != Place::Module && ends_body
                || cursor.problems.is_full()
            {
                return block;
            }
            let start = cursor.token.span;
            let node = self.statement(place).unwrap_or_else(|problem| {
                self.report(*problem);
                self.damaged(start, place)
            });
            block.push(Spanned { span: self.cursor.since(start), node });
        }
    }

    /// BRIG keeps the comments between statements, a line to an entry.
    fn comments(&mut self, block: &mut Block) {
        for span in self.cursor.take_comments() {
            let comment = self.cursor.slice(span);
            if cursor::is_open_comment(comment) {
                self.report(*cursor::open_comment(span));
                let names = recovery::names_in(&self.cursor, Span { start: span.start + 2, ..span });
                block.push(Spanned { span, node: Statement::Damaged(names) });
                continue;
            }
            let is_block = comment.starts_with("/*");
            let text = &comment[2..comment.len() - if is_block { 2 } else { 0 }];
            let lines =
                line_starts(text).map(|start| text[start..].split(['\n', '\r']).next().unwrap_or_default());
            let kept =
                lines.enumerate().filter(|&(index, line)| !(is_block && index == 0 && line.is_empty()));
            block.extend(kept.map(|(_, line)| Spanned { span, node: Statement::Comment(line.into()) }));
        }
    }

    /// Skips a statement that has a mistake. If a body follows, it was a heading, and the body is still checked.
    fn damaged(&mut self, start: Span, place: Place) -> Statement {
        let has_body = (self.cursor.at(b'{') && self.cursor.token.span == start)
            || recovery::skip_statement(&mut self.cursor, start, place != Place::Module);
        let names = recovery::names_since(&self.cursor, start);
        if !has_body || place != Place::Module {
            return Statement::Damaged(names);
        }
        let mut executable = Executable { damaged: true, ..Executable::new(ExecutableKind::Function, "") };
        executable.symbol.name.span = start;
        executable.body.push(Statement::Damaged(names).into());
        self.body(&mut executable);
        executable.into()
    }

    fn statement(&mut self, place: Place) -> Checked<Statement> {
        let cursor = &mut self.cursor;
        let (word, kind) = (cursor.word(), cursor.token.kind);
        let statement = match kind {
            Kind::Word if let Some(opcode) = Opcode::of_mnemonic(word) => {
                instruction::instruction(cursor, opcode)?.into()
            }
            Kind::Name(b'@') => {
                let name = cursor.name()?;
                return cursor.expect(b':').map(|_| Statement::Label(name));
            }
            Kind::Punctuation(b'{') if place != Place::Module => return Ok(self.arg_block()),
            _ if cursor.eat_word("module") => Statement::Header(declaration::header(cursor)?),
            _ if cursor.eat_word("pragma") => {
                Statement::Pragma(cursor.separated(|cursor| cursor.spanned(instruction::pragma_operand))?)
            }
            _ if cursor.eat_word("extension") => self.extension()?,
            _ if cursor.eat_word("loc") => self.loc()?,
            _ if let Some(control) = Control::named(word) => {
                cursor.advance();
                let operand = |cursor: &mut Cursor| match cursor.eat_word("WAVESIZE") {
                    true => Ok(Value::Wavesize),
                    false => Ok(Value::Integer(cursor.integer()?.into())),
                };
                let operands = if cursor.at(b';') {
                    Vec::new()
                } else {
                    cursor.separated(|cursor| cursor.spanned(operand))?
                };
                Statement::Control(control, operands)
            }
            _ if VENDOR_PREFIXES.iter().any(|prefix| word.starts_with(prefix)) => {
                let start = cursor.token.span;
                self.refuse_vendor(start);
                return Ok(self.damaged(start, place));
            }
            _ => return self.declaration(place),
        };
        self.end_statement()?;
        Ok(statement)
    }

    fn end_statement(&mut self) -> Checked {
        self.semicolon()?;
        ensure!(
            !recovery::at_remainder(&self.cursor),
            Syntax,
            self.cursor.previous,
            "this `;` ends the statement, and no statement starts with `{}`",
            self.cursor.shown()
        );
        Ok(())
    }

    /// One that is missing at the end of a line is reported, and the statement is kept.
    fn semicolon(&mut self) -> Checked {
        let Err(problem) = self.cursor.expect(b';') else { return Ok(()) };
        let lexer::Token { kind, starts_line, .. } = self.cursor.token;
        if !(starts_line || kind == Kind::End || recovery::at_closing_brace(&self.cursor))
            || self.cursor.at_open_comment()
        {
            return Err(problem);
        }
        let end = self.cursor.previous.end;
        self.report(problem.with_fix("Add `;`", (Span { start: end, end }, ";".into())));
        Ok(())
    }

    fn refuse_vendor(&mut self, span: Span) {
        if !std::mem::replace(&mut self.told_of_vendor, true) {
            self.report(*problem(Code::Unsupported, span, crate::VENDOR_REFUSAL));
        }
    }

    fn extension(&mut self) -> Checked<Statement> {
        let name = self.cursor.spanned(Cursor::string)?;
        if crate::is_unsupported_extension(&name.node) {
            self.refuse_vendor(name.span);
            return Ok(Statement::Damaged(Vec::new()));
        }
        Ok(Statement::Extension(name.node))
    }

    fn loc(&mut self) -> Checked<Statement> {
        let cursor = &mut self.cursor;
        let number = |cursor: &mut Cursor| {
            cursor.integer_where("a line or a column has 32 bits", |value| value.try_into().ok())
        };
        let line = number(cursor)?;
        let column = if cursor.token.kind == Kind::Number { number(cursor)? } else { 1 };
        if cursor.token.kind == Kind::String {
            self.file = cursor.string()?.into();
        }
        Ok(Statement::Loc(Loc { line, column, file: self.file.clone() }))
    }

    fn declaration(&mut self, place: Place) -> Checked<Statement> {
        let cursor = &mut self.cursor;
        let symbol = declaration::prefix(cursor);
        let start = cursor.token.span;
        let statement = if let Some(kind) = declaration::executable_kind(cursor)? {
            return Ok(self.executable(Executable { symbol, ..Executable::new(kind, "") }, start, place));
        } else if cursor.eat_word("fbarrier") {
            Statement::Fbarrier(Symbol { name: cursor.name()?, ..symbol })
        } else if declaration::starts_variable(cursor.word()) {
            declaration::variable(cursor, symbol)?.into()
        } else {
            return Err(unknown_statement(cursor, place));
        };
        self.end_statement()?;
        Ok(statement)
    }

    fn executable(&mut self, mut executable: Executable, start: Span, place: Place) -> Statement {
        executable.symbol.name.span = start;
        let ending = if executable.has_body() { b'{' } else { b';' };
        let heading = declaration::heading(&mut self.cursor, &mut executable).and_then(|()| match place {
            Place::Module if self.cursor.at(ending) || ending == b';' && !self.cursor.at(b'{') => Ok(()),
            Place::Module if ending == b';' => {
                Err(self.cursor.expected("`;`, as a declaration or a signature has no body"))
            }
            Place::Module if self.cursor.at(b';') => {
                Err(self.cursor.expected("`{`, or `decl` before the heading"))
            }
            Place::Module => Err(self.cursor.expected("`{`")),
            _ => Err(problem(
                Code::Declaration,
                start,
                "a kernel, a function or a signature cannot stand inside another",
            )),
        });
        if let Err(problem) = heading {
            self.report(*problem);
            recovery::skip_heading(&mut self.cursor);
            let damage = Statement::Damaged(recovery::names_since(&self.cursor, start));
            if place != Place::Module {
                if self.cursor.eat(b'{') {
                    recovery::skip_braces(&mut self.cursor);
                }
                self.cursor.eat(b';');
                return damage;
            }
            executable = Executable {
                damaged: true,
                outputs: vec![],
                inputs: vec![],
                body: vec![damage.into()],
                ..executable
            };
        }
        if self.cursor.at(b'{')
            || executable.damaged && recovery::starts_body_statement(&self.cursor, self.cursor.token)
        {
            self.body(&mut executable);
        } else if executable.damaged {
            self.cursor.eat(b';');
        } else if let Err(problem) = self.semicolon() {
            self.report(*problem);
            recovery::skip_statement(&mut self.cursor, start, false);
        }
        executable.into()
    }

    /// The braces with what they hold, and the semicolon after them.
    fn body(&mut self, executable: &mut Executable) {
        let open = self.cursor.token.span;
        self.cursor.eat(b'{');
        self.unbalanced = false;
        let body = &mut executable.body;
        body.append(&mut self.block(Place::Body));
        while self.cursor.at(b'}') && !recovery::at_last_brace(&self.cursor) {
            let close = self.cursor.advance();
            self.cursor.eat(b';');
            self.report_brace(close, "this `}` closes the body, and more of the body follows it");
            body.append(&mut self.block(Place::Body));
        }
        if !self.cursor.eat(b'}') {
            self.unclosed(open, body);
        } else if let Err(problem) = self.semicolon() {
            self.report(*problem);
        }
        if self.unbalanced {
            *body = recovery::without_arg_blocks(std::mem::take(body));
        }
    }

    /// One wrong brace makes others seem wrong, so only the first of a body is reported.
    fn report_brace(&mut self, brace: Span, message: &str) {
        if !std::mem::replace(&mut self.unbalanced, true) {
            self.report(*problem(Code::Syntax, brace, message));
        }
    }

    /// Reports a brace that is left open, unless an earlier mistake may have swallowed its partner.
    fn unclosed(&mut self, open: Span, block: &Block) {
        self.unbalanced |= block.last().is_some_and(|last| matches!(last.node, Statement::Damaged(_)));
        let message = match self.cursor.at(b'{') {
            true => {
                "this `{` has no `}` before the next `{`, and an argument block cannot stand inside another"
            }
            false => "this `{` has no `}`",
        };
        self.report_brace(open, message);
    }

    fn arg_block(&mut self) -> Statement {
        let open = self.cursor.advance();
        let block = self.block(Place::ArgBlock);
        // `};` with no more of the body after it is the body's.
        let cursor = &mut self.cursor;
        let next = cursor.after(cursor.token);
        let ends_body = next.is(b';') && !recovery::suggests_body(cursor, cursor.after(next));
        if ends_body || !cursor.eat(b'}') {
            self.unclosed(open, &block);
        }
        Statement::ArgBlock(block)
    }
}

fn unknown_statement(cursor: &Cursor, place: Place) -> Box<Diagnostic> {
    let Span { start, end } = cursor.token.span;
    let word = first_part(cursor.word());
    if cursor.token.kind != Kind::Word || word.is_empty() {
        let message = format!("a statement cannot start with `{}`", cursor.shown());
        return problem(Code::Syntax, Span { start, end }, message);
    }
    let vocabulary = Segment::VOCABULARY.iter().chain(Control::VOCABULARY).map(|entry| entry.1);
    let opcodes = Opcode::all().map(Opcode::name).filter(|_| place != Place::Module);
    let spelling = nearest(word, opcodes.chain(keywords()).chain(vocabulary));
    let (code, what) = match place {
        Place::Module => (Code::UnknownDirective, "directive or segment"),
        _ => (Code::UnknownInstruction, "instruction"),
    };
    let span = Span { start, end: start + word.len() as u32 };
    Box::new(
        problem(code, span, format!("HSAIL 1.0 has no {what} `{}`", excerpt(word))).with_spelling(spelling),
    )
}
