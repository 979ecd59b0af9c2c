//! From diagnostics about steps to diagnostics about files: one for each mistake, where the user can act on it.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use foldhash::HashSet;
use gcnls_asm::{ExpansionKind, FileId, Program, Span, StepId};
use gcnls_flow::{HintFixes, LazyDiagnostic};
use gcnls_source::{Code, Diagnostic, Location, Position, Severity, Topic};

use super::compiled::{Authorship, SourceLine, is_described_code};
use super::finding::Detail;
use crate::analysis::Outcome;
use crate::settings::{Level, allowed, may_allow};
use crate::{Finding, Settings};

/// A longer chain of calls is shown by its two ends.
const LONGEST_CHAIN: usize = 8;

pub(crate) struct Locator<'a> {
    pub program: &'a Program,
    outcome: &'a Outcome,
    /// The file that the user is looking at.
    document: FileId,
    levels: &'a BTreeMap<Code, Level>,
    has_compiler_hints: bool,
    seen: HashSet<Mistake>,
    /// For each file, whether it may have an `allow` comment.
    may_allow: Vec<OnceCell<bool>>,
}

/// A key for telling duplicates: two diagnostics that share one have one cause, and only the first is shown.
#[derive(PartialEq, Eq, Hash)]
enum Mistake {
    /// A statement is reached again from the same call, as in a repeat.
    Statement { site: Written, body: Written, column: u32, code: &'static str },
    /// One bad argument spoils several lines of a macro, or one bad line spoils every call.
    Message { statement: Written, message: String },
}

/// A file, and the offset of a statement in it.
type Written = (FileId, u32);

impl<'a> Locator<'a> {
    pub fn new(program: &'a Program, outcome: &'a Outcome, settings: &'a Settings) -> Self {
        let document = outcome.document.unwrap_or(FileId::ROOT);
        let may_allow = vec![OnceCell::new(); outcome.paths.len()];
        let levels = &settings.levels;
        let has_compiler_hints = settings.compiler_hints == Some(true);
        Self { program, outcome, document, levels, has_compiler_hints, seen: HashSet::default(), may_allow }
    }

    fn authorship(&self) -> &Authorship {
        self.outcome.authorship.get_or_init(|| Authorship::of(self.program))
    }

    /// If not, all of the code is a compiler's, and nobody could act on a hint.
    pub fn may_show_hints(&self) -> bool {
        self.has_compiler_hints || self.authorship().has_handwritten_code()
    }

    /// A compiler that pads as the rule expects leaves none out, so such a hint is about an edit of its output.
    pub fn shows_lost_padding(&self) -> bool {
        self.authorship().is_from_known_llvm
    }

    pub fn reserve(&mut self, findings: usize) {
        self.seen.reserve(findings);
    }

    /// The source that has this normal path.
    pub fn file(&self, path: &Path) -> Option<FileId> {
        self.outcome.paths.iter().position(|known| **known == *path).map(FileId::new)
    }

    /// Where a diagnostic about the whole of a file is shown.
    pub fn first_line(&self, file: FileId) -> Location {
        self.bytes(file, self.program.sources[file].line_range(0))
    }

    pub fn bytes(&self, file: FileId, range: Range<usize>) -> Location {
        self.bytes_from(file, self.program.sources[file].line_at(range.start), range)
    }

    /// The bytes start on the line `first`, or soon after it.
    fn bytes_from(&self, file: FileId, first: usize, range: Range<usize>) -> Location {
        let source = &self.program.sources[file];
        let position = |offset: usize| {
            let line = first
                + source.lines[first + 1..].iter().take_while(|line| line.start as usize <= offset).count();
            Position { line: line as u32, column: offset as u32 - source.lines[line].start }
        };
        Location {
            path: self.outcome.paths[file.index()].clone(),
            start: position(range.start),
            end: position(range.end),
        }
    }

    pub fn span(&self, span: Span) -> Location {
        let location = self.program.locate(span);
        self.bytes_from(location.file, self.line(span.step).1 as usize, location.range)
    }

    /// A span and the macro calls that led to it, innermost first, as far as the nearest `.include`.
    pub fn frames(&self, span: Span) -> impl Iterator<Item = Span> {
        let callers = self.program.callers(span.step);
        let calls = callers.take_while(|caller| !matches!(caller.kind, ExpansionKind::Include(_)));
        let calls = calls.filter(|caller| caller.kind != ExpansionKind::Repeat);
        [span].into_iter().chain(calls.map(|caller| self.program.span(caller.call)))
    }

    fn line(&self, step: StepId) -> (FileId, u32) {
        let step = self.program.steps[step];
        (step.file, step.line)
    }

    /// The outermost statement of the document that led to a span: the span itself, a call or an `.include`.
    pub fn in_document(&self, span: Span) -> Option<Span> {
        let calls = self.program.callers(span.step).filter(|caller| caller.kind != ExpansionKind::Repeat);
        let chain = [span].into_iter().chain(calls.map(|caller| self.program.span(caller.call)));
        chain.filter(|frame| self.line(frame.step).0 == self.document).last()
    }

    /// `None` if it is allowed, repeats an earlier one, or has nothing to do with the fragment being looked at.
    pub fn finding(&mut self, mut cause: LazyDiagnostic) -> Option<Finding> {
        let LazyDiagnostic { code, kind, mut severity, .. } = cause;
        if severity != Severity::Error {
            severity = self.level(code, kind, severity)?;
            let is_allowed = |frame: Span| self.is_allowed(self.line(frame.step), code, kind);
            // What a level has made a hint, or has raised from one, was asked for.
            let is_advice = [severity, cause.severity] == [Severity::Hint; 2]
                && !self.has_compiler_hints
                && code != Code::PartialListing
                && !(code == gcnls_flow::LLVM_PADDING && self.shows_lost_padding());
            let is_moot = |span: Span| is_advice && self.authorship().is_compilers(self.program, span.step);
            cause = cause.retain_places(|span| !is_moot(span) && !self.frames(span).any(is_allowed))?;
        }
        let frames = || self.frames(cause.span).enumerate();
        let (call_depth, site) = match self.document {
            FileId::ROOT => frames().last()?,
            document => {
                let own = frames().filter(|(_, frame)| self.line(frame.step).0 == document).last();
                own.or_else(|| self.in_document(cause.span).and_then(|_| frames().last()))?
            }
        };
        let is_new = self.is_new(&cause, site);
        is_new.then(|| Finding {
            location: self.span(site),
            severity,
            code,
            detail: Detail::InProgram { cause, call_depth },
        })
    }

    /// Shows a diagnostic at `site`. `inner` leads from its own span up to there, through the macro calls between.
    pub fn diagnostic_at(&self, site: Span, inner: &[Span], cause: &gcnls_asm::Diagnostic) -> Diagnostic {
        let note = |span, message: &str| (self.span(span), message.to_owned());
        let is_near_an_end =
            |&(depth, _): &(usize, _)| depth < LONGEST_CHAIN / 2 || depth + LONGEST_CHAIN / 2 >= inner.len();
        let chain = inner.iter().enumerate().filter(is_near_an_end).map(|(depth, &frame)| {
            note(frame, if depth == 0 { "it arises on this line" } else { "by way of this call" })
        });
        let mut notes: Vec<_> = chain.collect();
        notes.extend(self.source_notes(cause.span, "it"));
        for (index, (span, message)) in cause.notes.iter().enumerate() {
            notes.push(note(*span, message));
            // The first note has the other party, such as the load that is not waited for.
            if index == 0 && span.step != cause.span.step {
                notes.extend(self.source_notes(*span, "that"));
            }
            let call = self.frames(*span).skip(1).last().filter(|call| call.step != site.step);
            notes.extend(call.filter(|_| cause.notes.len() <= 2).map(|call| note(call, "in this call")));
        }
        Diagnostic {
            code: cause.code,
            kind: cause.kind,
            severity: cause.severity,
            span: self.span(site),
            message: cause.message.clone(),
            notes,
            fixes: cause.fixes.iter().filter_map(|fix| self.fix(cause, fix)).collect(),
        }
    }

    /// Notes on where a compiler got a statement from. `subject` is the word by which they refer to it.
    fn source_notes(&self, Span { step, .. }: Span, subject: &str) -> Vec<(Location, String)> {
        let program = self.program;
        let asm_statement = self.authorship().asm_statement(program, step);
        let is_code = asm_statement.is_some() || is_described_code(program, step);
        let source = is_code.then(|| self.outcome.compiled_from.line_of(program, step)).flatten();
        let Some(SourceLine { location, inlined_at }) = source else {
            let message = format!(
                "{subject} lies in inline assembly; to see its source line, compile with `-gline-tables-only`"
            );
            let comment = |line| program.sources[FileId::ROOT].line_range(line as usize);
            return Vec::from_iter(
                asm_statement.map(|line| (self.bytes(FileId::ROOT, comment(line)), message)),
            );
        };
        let message = match asm_statement {
            Some(_) => format!(
                "{subject} lies in this `asm` statement, whose instructions the compiler does not see"
            ),
            None => format!("{subject} is compiled from this line"),
        };
        let call = inlined_at.map(|call| (call, "which is inlined here".to_owned()));
        [(location, message)].into_iter().chain(call).collect()
    }

    /// A diagnostic as `allow` comments and levels leave it.
    pub fn leveled(&self, diagnostic: Diagnostic) -> Option<Diagnostic> {
        if diagnostic.is_error() {
            return Some(diagnostic);
        }
        let Diagnostic { code, kind, span: ref location, .. } = diagnostic;
        let severity = self.level(code, kind, diagnostic.severity)?;
        let file = self.file(&location.path);
        let is_allowed = file.is_some_and(|file| self.is_allowed((file, location.start.line), code, kind));
        (!is_allowed).then_some(Diagnostic { severity, ..diagnostic })
    }

    fn is_allowed(&self, (file, line): (FileId, u32), code: Code, kind: Option<&Topic>) -> bool {
        let source = &self.program.sources[file];
        *self.may_allow[file.index()].get_or_init(|| may_allow(source))
            && allowed(source, line as usize).any(|name| {
                name == code.name()
                    || Some(name) == kind.map(|kind| kind.name)
                    || Some(name) == wider_code(code)
            })
    }

    /// The level of a kind beats that of its code.
    fn level(&self, code: Code, kind: Option<&'static Topic>, found: Severity) -> Option<Severity> {
        let own = kind.map(Code::Rule).into_iter().chain([code]).find(|key| self.levels.contains_key(key));
        let is_wider_allowed =
            |wider| self.levels.iter().any(|(key, &level)| (key.name(), level) == (wider, Level::Allow));
        match own {
            Some(key) => Level::apply(self.levels, key, found),
            None => (!wider_code(code).is_some_and(is_wider_allowed)).then_some(found),
        }
    }

    fn is_new(&mut self, cause: &LazyDiagnostic, site: Span) -> bool {
        let LazyDiagnostic { code, span, .. } = *cause;
        let written = |step: StepId| (self.line(step).0, self.program.written(step).0 as u32);
        let call = written(site.step);
        let body = written(span.step);
        let verbatim = self.program.is_verbatim(span.step);
        let column = if verbatim { span.start } else { 0 };
        let mut new = self.seen.insert(Mistake::Statement { site: call, body, column, code: code.name() });
        if call != body {
            let worded = cause.worded_with(self.program, HintFixes::Unwanted);
            let message = |statement| Mistake::Message { statement, message: worded.message.clone() };
            new &= self.seen.insert(message(call));
            // An `.error` in a macro is an assertion about each call.
            let is_in_body = verbatim && code != Code::UserError || code == Code::UnknownInstruction;
            if is_in_body && cause.severity == Severity::Error {
                new &= self.seen.insert(message(body));
            }
        }
        new
    }

    /// One error on an `.include` line of the document, for all those in the files behind it.
    pub fn include_summary(&self, include: Span, errors: &[&Finding]) -> Diagnostic {
        let first = errors[0].describe(Some(self), HintFixes::Unwanted);
        let name = first.span.path.file_name().unwrap_or_default().display();
        let more = if errors.len() > 1 { format!(" (and {} more)", errors.len() - 1) } else { String::new() };
        let message = format!("in {name}, line {}: {}{more}", first.span.start.line + 1, first.message);
        let note = |error: &&Finding| {
            (error.location.clone(), error.describe(Some(self), HintFixes::Unwanted).message)
        };
        let notes = errors.iter().take(LONGEST_CHAIN).map(note).collect();
        Diagnostic { notes, ..Diagnostic::new(Code::Include, self.span(include), message) }
    }
}

/// The code that also silences this one: to allow `hazard` allows the padding that only LLVM asks for.
fn wider_code(code: Code) -> Option<&'static str> {
    (code.name() == "llvm-padding").then_some("hazard")
}
