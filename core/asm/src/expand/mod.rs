//! The expander: gives the statements that are to run, through includes, macros, repeats and conditions.
//!
//! It keeps a stack of frames, each a file or a body. A directive that expands something only pushes a frame, from
//! which the next lines come. The expander runs no statement and emits nothing.

mod arguments;
mod characters;
mod conditions;
mod include;
mod macros;
mod memo;
mod repeat;
mod substitute;

use std::path::PathBuf;
use std::rc::Rc;

pub(crate) use characters::starts_operand;
use conditions::Condition;
pub(crate) use conditions::{Branch, Verdict};
use foldhash::HashMap;
pub(crate) use include::find_file;
use macros::Macros;
use memo::Substitutions;
use repeat::Repeat;
use substitute::Substitution;

use crate::eval::Evaluator;
use crate::limits::EXPANSION_DEPTH;
use crate::parser::{Cursor, Parser};
use crate::prelude::*;
use crate::program::{Expansion, ExpansionId, ExpansionKind, StepId};
use crate::syntax::{FileId, Source, StatementId};

#[derive(Default)]
pub(crate) struct Expander {
    frame: Frame,
    outer: Vec<Frame>,
    conditions: Vec<Condition>,
    pub macros: Macros,
    loaded: HashMap<PathBuf, FileId>,
    /// See [`Program::undecided`].
    pub undecided: Vec<StatementId>,
    /// The directives so far that decide what runs.
    decisions: usize,
    /// A call, a condition or a repeat was broken, so code is missing here.
    pub has_gap: bool,
    pub cache: ExpansionCache,
}

/// What an expander leaves to the next pass.
#[derive(Default)]
pub(crate) struct ExpansionCache {
    /// Files of the last pass that this one has not read yet.
    pub sources: HashMap<PathBuf, Source>,
    pub substitutions: Substitutions,
}

#[derive(Default)]
struct Frame {
    lines: Lines,
    /// The index of the next line.
    next: usize,
    /// The next of the statements that `;` separates on that line.
    part: u32,
    /// How many conditions were open when it began.
    conditions: usize,
    /// `.exitm` has run.
    exited: bool,
    repeat: Option<Box<Repeat>>,
    /// The end of the statement that began it.
    caller: Cursor,
}

enum Lines {
    File(FileId),
    Body(Rc<[BodyLine]>, Substitution),
}

impl Default for Lines {
    fn default() -> Self {
        Lines::File(FileId::ROOT)
    }
}

/// A statement, and where it is written.
#[derive(Clone, Copy)]
pub(crate) struct BodyLine {
    statement: StatementId,
    file: FileId,
    line: u32,
    part: u32,
    has_backslash: bool,
}

impl Expander {
    pub fn new(cache: ExpansionCache) -> Self {
        Self { cache, ..Self::default() }
    }

    /// The next line that has a statement, as written. It may be one to skip.
    #[inline(always)]
    pub fn next_line(&mut self, parser: &mut Parser, eval: &mut Evaluator) -> Option<BodyLine> {
        loop {
            if let Some(line) = self.line_of_frame(parser) {
                return Some(line);
            }
            if !self.pass_end_of_frame(parser, eval) {
                return None;
            }
        }
    }

    #[inline(always)]
    fn line_of_frame(&mut self, session: &mut Session) -> Option<BodyLine> {
        let frame = &mut self.frame;
        while !frame.exited && session.budget.is_running() {
            let line = match &frame.lines {
                &Lines::File(file) => {
                    let mut statement = session.trace.sources[file].lines.get(frame.next)?.statement;
                    let part = frame.part;
                    if let Some(parts) = session.trace.statements.parts(statement) {
                        statement = parts[part as usize].1;
                        frame.part = (part + 1) % parts.len() as u32;
                    }
                    BodyLine { statement, file, line: frame.next as u32, part, has_backslash: false }
                }
                Lines::Body(lines, _) => *lines.get(frame.next)?,
            };
            frame.next += usize::from(frame.part == 0);
            if session.budget.count_line() {
                session.poll(Some((line.file, line.line as usize)));
            }
            if line.statement != StatementId::EMPTY {
                return Some(line);
            }
        }
        None
    }

    /// Goes on with the next round or the outer frame, and says whether there is one.
    #[inline(never)]
    fn pass_end_of_frame(&mut self, parser: &mut Parser, eval: &mut Evaluator) -> bool {
        match self.frame.lines {
            Lines::File(file) => report_open_comment(parser, file),
            // As in LLVM, a condition that holds may stay open past the end of a body.
            Lines::Body(..) if self.is_skipping() => {
                self.report_open_conditions(parser, self.frame.conditions)
            }
            Lines::Body(..) => {}
        }
        if self.frame.repeat.is_some() {
            parser.count_work();
            if parser.budget.is_running() && self.start_round(parser, eval) {
                return true;
            }
        }
        self.pop_frame(parser)
    }

    /// Makes `lines` the source of statements, on behalf of the current one.
    fn push_frame(&mut self, parser: &mut Parser, kind: ExpansionKind, lines: Lines) -> Parsed<()> {
        if self.outer.len() == EXPANSION_DEPTH {
            let span = parser.statement_span();
            let message = format!(
                "macros, repeats and includes nest more than {EXPANSION_DEPTH} deep here; does one lead back to itself?"
            );
            return Err(parser.exceed(span, message));
        }
        let call = parser.step;
        parser.expansion = Some(ExpansionId::new(parser.trace.expansions.len()));
        parser.trace.expansions.push(Expansion { kind, call, end: call });
        let frame =
            Frame { lines, conditions: self.conditions.len(), caller: parser.cursor(), ..Frame::default() };
        self.outer.push(std::mem::replace(&mut self.frame, frame));
        Ok(())
    }

    /// Says whether there was an outer frame to go back to.
    fn pop_frame(&mut self, parser: &mut Parser) -> bool {
        let (Some(outer), Some(id)) = (self.outer.pop(), parser.expansion) else { return false };
        let frame = std::mem::replace(&mut self.frame, outer);
        parser.seek(frame.caller);
        parser.trace.expansions[id].end = StepId::new(parser.trace.steps.len());
        parser.expansion = parser.trace.steps[parser.step].expansion;
        if let (Lines::Body(_, substitution), None) = (frame.lines, frame.repeat) {
            self.macros.spare.push(substitution);
        }
        true
    }

    /// Makes a step of a line, unless nothing is left of it after substitution.
    #[inline(always)]
    pub fn begin_step(&mut self, session: &mut Session, line: BodyLine) -> Option<(StepId, StatementId)> {
        let statement = Some(self.substituted(session, line)).filter(|&text| text != StatementId::EMPTY)?;
        let step = session.record(statement, line.file, line.line, line.part);
        if session.expansion.is_some() {
            session.count_text(session.trace.statements.text_range(statement).len());
        }
        Some((step, statement))
    }

    /// Notes that the current directive decides what runs. A `.rept` with a fixed count always decides alike.
    pub fn note_decision(&mut self, parser: &Parser) {
        let is_name = |token: &Token| matches!(token.kind, Kind::Name | Kind::String);
        self.decisions +=
            usize::from(parser.head_text() != ".rept" || parser.remaining().iter().any(is_name));
    }

    /// Reads up to the end of the block that the current directive opens, and hands its lines to `read`.
    ///
    /// Without an end, the pass goes on at the first line that does not look like one of the block's.
    pub fn block<T>(
        &mut self,
        parser: &mut Parser,
        looks_inside: fn(&str) -> bool,
        read: impl FnOnce(&mut Parser, Block) -> Parsed<T>,
    ) -> Parsed<T> {
        let head = parser.head();
        let is_complete = parser.end();
        let opener = parser.head_text().to_ascii_lowercase();
        let closer = format!(".end_{}", &opener[1..]);
        let first = StepId::new(parser.trace.steps.len());
        let mut resume_line = self.frame.next;
        let mut kept_steps = first.index();
        let mut is_inside = true;
        while let Some(line) = self.line_of_frame(parser) {
            let Some((step, _)) = self.begin_step(parser, line) else { continue };
            parser.move_to(step);
            if parser.peek_text() == opener {
                break;
            }
            if parser.peek_text() == closer {
                let result = read(parser, Block { first, end: step });
                parser.move_to(step);
                parser.next();
                return is_complete.and(result);
            }
            let text = parser.trace.text(step);
            is_inside &= looks_inside(text) || text.starts_with(".end_");
            if is_inside {
                resume_line = self.frame.next;
                kept_steps = step.index() + 1;
            }
        }
        if !parser.budget.is_running() {
            return Err(Failed);
        }
        self.frame.next = resume_line;
        parser.trace.steps.truncate(kept_steps);
        parser.move_to(head.step);
        Err(parser.fail(Code::Syntax, head, format!("this block is never closed; add `{closer}`")))
    }
}

/// The steps of a block's lines, which follow each other, and of the directive that closes it.
#[derive(Clone, Copy)]
pub(crate) struct Block {
    first: StepId,
    pub end: StepId,
}

impl Block {
    pub fn lines(self) -> impl Iterator<Item = StepId> {
        (self.first.0..self.end.0).map(StepId)
    }
}

fn report_open_comment(session: &mut Session, file: FileId) {
    let source = &session.trace.sources[file];
    if let Some(offset) = source.open_comment.filter(|_| session.budget.is_running()) {
        let span = session.line_span(file, source.line_at(offset as usize));
        let message = "a `/*` on this line is never closed; add `*/`";
        session.abandon_with(Diagnostic::new(Code::Syntax, span, message));
    }
}
