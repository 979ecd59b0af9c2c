//! The pipeline for HSAIL, which has settings and findings as assembly does, and no `Program`.

use std::path::Path;
use std::sync::Arc;

use gcnls_hsail::{Container, Lines, Source};
use gcnls_object::Format;
use gcnls_source::{Code, Diagnostic, Files, Location};

use super::{Analysis, Context, Mode};
use crate::diagnostics::Finding;
use crate::settings::{Level, allowed_by_line};
use crate::workspace::is_named_as_hsail;

/// An HSAIL document as it was checked.
pub struct Hsail {
    /// Its module, names and entries.
    pub source: Source,
    /// Converts the source's spans.
    pub lines: Lines,
    /// What the spans point into.
    pub text: Arc<String>,
}

/// By its name, or by its first statement, as standard input has no name.
pub(crate) fn is_hsail(path: &Path, files: &dyn Files) -> bool {
    is_named_as_hsail(path) || files.text(path).is_ok_and(|text| gcnls_hsail::starts_as_module(&text))
}

impl Hsail {
    /// Whether a comment on the diagnostic's line, or alone on the lines above, allows it.
    fn allows(&self, diagnostic: &Diagnostic) -> bool {
        let line = |index: u32| &self.text[self.lines.line(index).range()];
        let own = diagnostic.span.start.line;
        let is_allow =
            |line: &&str| line.trim_ascii_start().starts_with('/') && allowed_by_line(line).next().is_some();
        let above = (0..own).rev().map(line).take_while(is_allow);
        above.chain([line(own)]).flat_map(allowed_by_line).any(|name| name == diagnostic.name())
    }
}

impl Analysis {
    /// `None` unless the document is HSAIL.
    pub fn hsail(&self) -> Option<&Hsail> {
        self.hsail.as_ref()
    }

    /// Of a BRIG module, or of an ELF file that holds one; `None` for any other file.
    pub fn of_brig(path: &Path, file: &[u8]) -> Option<Self> {
        Some(match gcnls_hsail::disassemble(gcnls_hsail::find_module(file)?) {
            Ok(_) => Self::new(path.into()),
            Err(reason) => Self::of_unreadable(path, None, &reason),
        })
    }

    pub(super) fn check_hsail(&mut self, context: &Context, files: &dyn Files) {
        self.resolved = self.resolver.resolve(&self.path, &self.path, context, files);
        let text = files.text(&self.path).unwrap_or_default();
        let hsail = Hsail { source: Source::new(&text), lines: Lines::new(&self.path, &text), text };
        let refusal = match context.mode {
            Mode::Expand | Mode::Report => {
                Some("HSAIL holds no GPU code; `build`, `check` and `disasm` take it")
            }
            _ if self.format() == Format::Raw => {
                Some("HSAIL has no raw format; leave `--format` out, or give `obj`")
            }
            _ => None,
        };
        let refusal =
            refusal.map(|reason| Diagnostic::new(Code::Unsupported, Location::start_of(&self.path), reason));
        let found = hsail.source.diagnostics.iter().map(|diagnostic| hsail.lines.locate(diagnostic));
        let leveled = |mut diagnostic: Diagnostic| {
            if !diagnostic.is_error() {
                let level =
                    Level::apply(&self.resolved.settings.levels, diagnostic.code, diagnostic.severity);
                let is_own = *diagnostic.span.path == *self.path;
                diagnostic.severity = level.filter(|_| !(is_own && hsail.allows(&diagnostic)))?;
            }
            Some(Finding::from(diagnostic))
        };
        self.findings =
            self.resolved.problems.iter().cloned().chain(refusal).chain(found).filter_map(leveled).collect();
        self.hsail = Some(hsail);
    }

    pub(super) fn hsail_output(&self) -> Option<Vec<u8>> {
        let container = if self.format() == Format::Obj { Container::Elf } else { Container::Brig };
        self.hsail().filter(|_| !self.has_errors())?.source.build(container)
    }
}
