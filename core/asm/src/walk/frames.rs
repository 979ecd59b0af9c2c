//! Where the next statement comes from: a file, or the body of a macro or a repeat.

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashMap;

use super::{Failed, Head, Parsed, Walk};
use crate::code::Code;
use crate::diagnostic::{Diagnostic, Span};
use crate::lexer::Kind;
use crate::limits;
use crate::macros::{BodyLine, Substitution};
use crate::program::{Expansion, ExpansionId, ExpansionKind, Step, StepId};
use crate::source::{FileId, Source};
use crate::statements::StatementId;

const LINES_BETWEEN_POLLS: usize = 4096;

#[derive(Default)]
pub(crate) struct Frames {
    pub current: Frame,
    outer: Vec<Frame>,
    loaded: HashMap<PathBuf, FileId>,
    pub usage: Usage,
    stop: Option<Stop>,
    pub passed_limit: bool,
    /// An include could not be read, or an open condition hid lines, so an unknown name is most likely from there.
    pub lost_lines: bool,
}

/// What the walk has used of its limits.
#[derive(Clone, Copy, Default)]
pub(crate) struct Usage {
    lines_visited: usize,
    text_bytes: usize,
}

impl Usage {
    /// After what has happened since `earlier` has happened so many more `times`.
    pub fn extrapolated(self, earlier: Usage, times: u64) -> Usage {
        let grown = |now: usize, before: usize| {
            let more = ((now - before) as u64).saturating_mul(times);
            now + more.min(u32::MAX.into()) as usize
        };
        Usage {
            lines_visited: grown(self.lines_visited, earlier.lines_visited),
            text_bytes: grown(self.text_bytes, earlier.text_bytes),
        }
    }

    /// The limit and its unit.
    pub fn passed_limit(self) -> Option<(usize, &'static str)> {
        let lines = (self.lines_visited > limits::LINES).then_some((limits::LINES, "lines"));
        lines.or((self.text_bytes > limits::TEXT_BYTES).then_some((limits::TEXT_BYTES, "bytes of text")))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stop {
    /// At `.end`.
    Ended,
    /// At a limit, or because the result is no longer wanted.
    Abandoned,
}

#[derive(Default)]
pub(crate) struct Frame {
    pub lines: Lines,
    /// The index of the next line.
    pub next: usize,
    /// The next of the statements that `;` separates on that line.
    pub part: u32,
    pub expansion: Option<ExpansionId>,
    /// How many conditions were open when it began.
    pub conditions: usize,
    /// `.exitm` has run.
    pub exited: bool,
}

pub(crate) enum Lines {
    File(FileId),
    Body(Rc<[BodyLine]>, Substitution),
}

impl Default for Lines {
    fn default() -> Self {
        Lines::File(FileId::ROOT)
    }
}

impl Frames {
    pub fn ran_to_end(&self) -> bool {
        self.stop != Some(Stop::Abandoned)
    }

    pub fn is_running(&self) -> bool {
        self.stop.is_none()
    }

    pub fn end(&mut self) {
        self.stop = Some(Stop::Ended);
    }

    pub fn abandon(&mut self) {
        self.stop = Some(Stop::Abandoned);
    }
}

impl Walk<'_> {
    pub(super) fn run_root(&mut self, path: &Path) {
        match self.files.text(path) {
            Ok(text) => {
                let root = self.load(path, text);
                self.run_file(root);
            }
            Err(error) => {
                let root = self.load(path, Arc::default());
                let span = self.line_span(root, 0);
                self.fail(Code::Include, span, format!("cannot read {}: {error}", path.display()));
            }
        }
    }

    /// Brings a file's lines up to date, once in a walk.
    pub(crate) fn load(&mut self, path: &Path, text: Arc<String>) -> FileId {
        if let Some(&file) = self.frames.loaded.get(path) {
            return file;
        }
        let file = FileId::new(self.program.sources.len());
        let earlier = self.cache.sources.remove(path);
        let mut source = earlier.unwrap_or_else(|| Source { path: path.into(), ..Source::default() });
        source.update(text, &mut self.program.statements, &mut self.program.names);
        self.program.reserve(source.lines.len());
        self.program.sources.push(source);
        self.frames.loaded.insert(path.into(), file);
        file
    }

    pub(crate) fn run_file(&mut self, file: FileId) {
        // Loading it may have passed the limit on names.
        self.poll();
        self.run_lines();
        let source = &self.program.sources[file];
        if let Some(offset) = source.open_comment.filter(|_| self.frames.is_running()) {
            let span = self.line_span(file, source.line_at(offset as usize));
            self.abandon_with(Diagnostic::new(
                Code::Syntax,
                span,
                "a `/*` on this line is never closed; add `*/`",
            ));
        }
    }

    /// A span for a message about a line that did not run.
    pub(crate) fn line_span(&mut self, file: FileId, line: usize) -> Span {
        let whole = self.program.sources[file].lines[line].statement;
        let statement = self.program.statements.parts(whole).map_or(whole, |parts| parts[0].1);
        let step =
            self.record(BodyLine { statement, file, line: line as u32, part: 0, has_backslash: false });
        self.program.span(step)
    }

    /// Runs `run` with `lines` as the source of statements, on behalf of the current one.
    pub(crate) fn expand(
        &mut self,
        kind: ExpansionKind,
        lines: Lines,
        run: impl FnOnce(&mut Self),
    ) -> Parsed<Lines> {
        let cursor = self.cursor;
        if self.frames.outer.len() == limits::EXPANSION_DEPTH {
            let message = format!(
                "macros, repeats and includes nest more than {} deep here; does one lead back to itself?",
                limits::EXPANSION_DEPTH
            );
            return Err(self.abandon(self.program.span(cursor.step), message));
        }
        let id = ExpansionId::new(self.program.expansions.len());
        self.program.expansions.push(Expansion { kind, call: cursor.step, end: cursor.step });
        let frame = Frame {
            lines,
            next: 0,
            part: 0,
            expansion: Some(id),
            conditions: self.conditions.len(),
            exited: false,
        };
        self.frames.outer.push(std::mem::replace(&mut self.frames.current, frame));
        run(self);
        let outer = self.frames.outer.pop().expect("pushed above");
        self.program.expansions[id].end = StepId::new(self.program.steps.len());
        self.cursor = cursor;
        Ok(std::mem::replace(&mut self.frames.current, outer).lines)
    }

    /// Runs the rest of the current frame.
    pub(crate) fn run_lines(&mut self) {
        while let Some(line) = self.next_line() {
            if self.is_skipping() {
                self.skip(line);
            } else if let Some((step, statement)) = self.begin_step(line)
                && !self.recall(step, statement)
            {
                self.move_into(step, statement);
                // The error is reported, and the next line is a fresh start.
                let _ = self.statement();
            }
        }
    }

    /// Looks at a line in a skipped branch, only as far as conditions need it.
    #[inline(never)]
    fn skip(&mut self, line: BodyLine) {
        let pasted = self
            .program
            .statements
            .tokens(line.statement)
            .iter()
            .take(2)
            .any(|token| token.kind == Kind::Backslash);
        let head_line = if pasted { self.substituted(line) } else { line };
        let first = self.program.statements.command_index(head_line.statement);
        let Some(name) = self.program.statements.tokens(head_line.statement)[first].name() else { return };
        if let Head::Conditional(_) = self.head(name) {
            let _ = self.enter(line).map(|_| {
                (0..first).for_each(|_| _ = self.next());
                self.statement()
            });
        } else if self.is_skipping_blindly() {
            let line = self.substituted(line);
            self.program.undecided.push(line.statement);
            self.poison_definition(line.statement);
        }
    }

    /// The next line of the current frame that has a statement, as written.
    #[inline(always)]
    pub(crate) fn next_line(&mut self) -> Option<BodyLine> {
        loop {
            let frame = &mut self.frames.current;
            if frame.exited || self.frames.stop.is_some() {
                return None;
            }
            let line = match &frame.lines {
                &Lines::File(file) => {
                    let (mut statement, part) =
                        (self.program.sources[file].lines.get(frame.next)?.statement, frame.part);
                    if let Some(parts) = self.program.statements.parts(statement) {
                        (statement, frame.part) = (parts[part as usize].1, (part + 1) % parts.len() as u32);
                    }
                    BodyLine { statement, file, line: frame.next as u32, part, has_backslash: false }
                }
                Lines::Body(lines, _) => *lines.get(frame.next)?,
            };
            frame.next += usize::from(frame.part == 0);
            self.count_line();
            if line.statement != StatementId::EMPTY {
                return Some(line);
            }
        }
    }

    #[inline]
    pub(crate) fn count_line(&mut self) {
        self.frames.usage.lines_visited += 1;
        if self.frames.usage.lines_visited.is_multiple_of(LINES_BETWEEN_POLLS) {
            self.poll();
        }
    }

    #[cold]
    pub(crate) fn poll(&mut self) {
        if self.files.cancelled() {
            self.frames.abandon();
        }
        let names = (self.program.names.count() > limits::NAMES).then_some((limits::NAMES, "names"));
        if let Some((limit, unit)) = self.frames.usage.passed_limit().or(names) {
            let span = self.responsible_span();
            self.abandon(span, format!("the source expands to more than the limit of {limit} {unit} here"));
        }
    }

    pub(crate) fn count_text(&mut self, bytes: usize) {
        self.frames.usage.text_bytes += if self.frames.outer.is_empty() { 0 } else { bytes };
        if self.frames.usage.text_bytes > limits::TEXT_BYTES {
            self.poll();
        }
    }

    /// The outermost macro call or repeat under way, or else the current line.
    pub(crate) fn responsible_span(&mut self) -> Span {
        let mut frames = self.frames.outer.iter();
        let frame =
            frames.find(|frame| matches!(frame.lines, Lines::Body(..))).unwrap_or(&self.frames.current);
        match frame.lines {
            Lines::File(file) => self.line_span(file, frame.next.saturating_sub(1)),
            Lines::Body(..) => self
                .program
                .span(frame.expansion.map_or(self.cursor.step, |id| self.program.expansions[id].call)),
        }
    }

    /// Stops the walk at a limit.
    #[cold]
    pub(crate) fn abandon(&mut self, span: Span, message: String) -> Failed {
        self.frames.passed_limit = true;
        self.abandon_with(Diagnostic::new(Code::Limit, span, message))
    }

    /// Stops the walk. What would follow from the unread rest, such as undefined labels, is not reported.
    pub(crate) fn abandon_with(&mut self, diagnostic: Diagnostic) -> Failed {
        if self.frames.ran_to_end() {
            self.frames.abandon();
            self.program.diagnostics.push(diagnostic);
        }
        Failed
    }

    /// Makes `line` the current statement, unless nothing is left of it after substitution.
    fn enter(&mut self, line: BodyLine) -> Option<StepId> {
        let (step, statement) = self.begin_step(line)?;
        self.move_into(step, statement);
        Some(step)
    }

    #[inline(always)]
    fn begin_step(&mut self, line: BodyLine) -> Option<(StepId, StatementId)> {
        let line = self.substituted(line);
        let step = (line.statement != StatementId::EMPTY).then(|| self.record(line))?;
        if !self.frames.outer.is_empty() {
            self.count_text(self.program.statements.text_range(line.statement).len());
        }
        Some((step, line.statement))
    }

    #[inline(always)]
    fn record(&mut self, BodyLine { statement, file, line, part, .. }: BodyLine) -> StepId {
        self.program.steps.push(Step {
            statement,
            file,
            line,
            part,
            expansion: self.frames.current.expansion,
        });
        StepId::new(self.program.steps.len() - 1)
    }

    /// Moves to the next statement of a block that its directive reads for itself.
    pub(crate) fn block_statement(&mut self) -> Option<StepId> {
        loop {
            let line = self.next_line()?;
            if let Some(step) = self.enter(line) {
                return Some(step);
            }
        }
    }
}
