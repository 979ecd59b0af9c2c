//! From diagnostics about steps to reports about files: one for each mistake, where the user can act on it.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use gcnls_asm::{Code, Diagnostic, ExpansionKind, FileId, Program, Severity, Span, StepId};

use crate::files::normalize;
use crate::report::{Location, Position, Related, Report};
use crate::settings::{Level, allows};

/// A longer chain of calls is shown by its two ends.
const LONGEST_CHAIN: usize = 8;

pub(crate) struct Locator<'a> {
    pub program: &'a Program,
    paths: Vec<Arc<Path>>,
    /// The file that the user is looking at.
    document: FileId,
    levels: &'a BTreeMap<Code, Level>,
    seen: HashSet<Mistake>,
}

/// Two diagnostics that share one of these have one cause.
#[derive(PartialEq, Eq, Hash)]
enum Mistake {
    /// A statement is reached again from the same call, as in a repeat.
    Statement { site: (FileId, u32), body: (FileId, u32), column: u32, code: Code },
    /// One bad argument spoils several lines of a macro, or one bad line spoils every call.
    Message { line: (FileId, u32), message: String },
}

impl<'a> Locator<'a> {
    pub fn new(program: &'a Program, document: FileId, levels: &'a BTreeMap<Code, Level>) -> Self {
        let paths = program.sources.iter().map(|source| normalize(&source.path).into()).collect();
        Self { program, paths, document, levels, seen: HashSet::new() }
    }

    pub fn bytes(&self, file: FileId, range: Range<usize>) -> Location {
        let source = &self.program.sources[file];
        let position = |offset: usize| {
            let line = source.line_at(offset);
            Position { line: line as u32, column: offset as u32 - source.lines[line].start }
        };
        Location {
            path: self.paths[file.index()].clone(),
            start: position(range.start),
            end: position(range.end),
        }
    }

    pub fn span(&self, span: Span) -> Location {
        let location = self.program.locate(span);
        self.bytes(location.file, location.range)
    }

    /// A span, then the macro calls that led to it within one inclusion.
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
    pub fn report(&mut self, diagnostic: Diagnostic) -> Option<Report> {
        let mut frames: Vec<_> = self.frames(diagnostic.span).collect();
        let severity = self.severity(&diagnostic, &frames)?;
        if self.document != FileId::ROOT {
            let own = frames.iter().rposition(|frame| self.line(frame.step).0 == self.document);
            frames.truncate(own.or_else(|| self.in_document(diagnostic.span).map(|_| frames.len()))? + 1);
        }
        let site = frames.pop()?;
        self.is_new(&diagnostic, site)
            .then(|| Report { severity, ..self.report_at(site, &frames, diagnostic) })
    }

    /// `inner` leads from the diagnostic's own span up to the site.
    pub fn report_at(&self, site: Span, inner: &[Span], diagnostic: Diagnostic) -> Report {
        let related = |span, message: &str| Related { location: self.span(span), message: message.into() };
        let ends =
            |&(depth, _): &(usize, _)| depth < LONGEST_CHAIN / 2 || depth + LONGEST_CHAIN / 2 >= inner.len();
        let chain = inner.iter().enumerate().filter(ends).map(|(depth, &frame)| {
            related(frame, if depth == 0 { "it arises on this line" } else { "by way of this call" })
        });
        let mut all: Vec<_> = chain.collect();
        for (span, message) in &diagnostic.notes {
            all.push(related(*span, message));
            let call = self.frames(*span).skip(1).last().filter(|call| call.step != site.step);
            all.extend(
                call.filter(|_| diagnostic.notes.len() <= 2).map(|call| related(call, "in this call")),
            );
        }
        let fixes = diagnostic.fixes.iter().filter_map(|fix| self.fix(&diagnostic, fix)).collect();
        let Diagnostic { code, severity, message, .. } = diagnostic;
        Report { location: self.span(site), severity, code, message, related: all, fixes }
    }

    fn severity(&self, diagnostic: &Diagnostic, frames: &[Span]) -> Option<Severity> {
        let allowed_at = |frame: &Span| {
            let (file, line) = self.line(frame.step);
            let (source, line) = (&self.program.sources[file], line as usize);
            let start = source.lines[line.saturating_sub(1)].start as usize;
            allows(&source.text[start..source.line_range(line).end], diagnostic.code)
        };
        match diagnostic.severity {
            Severity::Error => Some(Severity::Error),
            _ if frames.iter().any(allowed_at) => None,
            severity => Level::apply(self.levels, diagnostic.code, severity),
        }
    }

    fn is_new(&mut self, diagnostic: &Diagnostic, site: Span) -> bool {
        let Diagnostic { code, span, .. } = *diagnostic;
        let (call, body, verbatim) =
            (self.line(site.step), self.line(span.step), self.program.is_verbatim(span.step));
        let column = if verbatim { span.start } else { 0 };
        let mut new = self.seen.insert(Mistake::Statement { site: call, body, column, code });
        if call != body {
            let message = |line| Mistake::Message { line, message: diagnostic.message.clone() };
            new &= self.seen.insert(message(call));
            // An `.error` in a macro is an assertion about each call.
            let is_in_body = verbatim && code != Code::UserError || code == Code::UnknownInstruction;
            if is_in_body && diagnostic.severity == Severity::Error {
                new &= self.seen.insert(message(body));
            }
        }
        new
    }

    /// One error on an `.include` line of the document, for all those in the files behind it.
    pub fn include_summary(&self, include: Span, errors: &[&Report]) -> Report {
        let first = errors[0];
        let name = first.location.path.file_name().unwrap_or_default().display();
        let more = if errors.len() > 1 { format!(" (and {} more)", errors.len() - 1) } else { String::new() };
        let message = format!("in {name}, line {}: {}{more}", first.location.start.line + 1, first.message);
        let related =
            |error: &&Report| Related { location: error.location.clone(), message: error.message.clone() };
        let related = errors.iter().take(LONGEST_CHAIN).map(related).collect();
        Report { related, ..Report::new(Code::Include, self.span(include), message) }
    }
}
