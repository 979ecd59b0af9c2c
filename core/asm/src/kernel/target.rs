//! `.amdgcn_target` and `.amdhsa_code_object_version`.

use super::CodeObjectVersion;
use crate::code::Code;
use crate::diagnostic::{Diagnostic, Span, excerpt};
use crate::walk::{Failed, Parsed, Walk};

impl Walk<'_> {
    pub(crate) fn version(&self) -> CodeObjectVersion {
        CodeObjectVersion(self.program.code_object_version)
    }

    pub(crate) fn target_directive(&mut self) -> Parsed<()> {
        let (span, text) = (self.span(self.peek()), self.text_string()?);
        let (version, current) = (self.version(), self.program.target);
        let target = match version.read_target(&text) {
            // The older spellings leave modes out, and so cannot contradict them.
            _ if self.options.target.is_some() && text == version.spell(current) => current,
            Some(Ok(target)) => target,
            Some(Err(error)) => return Err(self.fail(Code::Target, span, error.to_string())),
            None => {
                let message = format!(
                    "`{}` is not an AMD HSA target, such as `amdgcn-amd-amdhsa--gfx90a`",
                    excerpt(&text)
                );
                return Err(self.fail(Code::Target, span, message));
            }
        };
        self.state_target(target, span)
    }

    pub(crate) fn version_directive(&mut self) -> Parsed<()> {
        let (first, supported) = (self.peek(), CodeObjectVersion::SUPPORTED);
        let version = self.absolute_in(
            (*supported.start()).into()..=(*supported.end()).into(),
            "the code object version",
        )?;
        self.require_version(version as u8, self.span_from(first))
    }

    pub(super) fn require_version(&mut self, version: u8, span: Span) -> Parsed<()> {
        let current = self.program.code_object_version;
        if let Some(earlier) = self.kernels.version_stated_at.filter(|_| version != current) {
            let message =
                format!("this belongs to code object version {version}, but the source is version {current}");
            self.report(
                Diagnostic::new(Code::Target, span, message)
                    .with_note(earlier, "the version follows from this"),
            );
            return Err(Failed);
        }
        self.kernels.version_stated_at.get_or_insert(span);
        self.state_version(version);
        if self.frames.is_running() { Ok(()) } else { Err(Failed) }
    }

    /// Refuses the current directive in version 2, which has `instead`.
    pub(crate) fn require_later_version(&mut self, head: Span, instead: &str) -> Parsed<()> {
        if !self.version().is_v2() {
            return Ok(());
        }
        let message = format!("this needs code object version 3 or later; version 2 has `{instead}`");
        let notes = self.kernels.version_stated_at.map(|span| (span, "the version follows from this".into()));
        self.report(Diagnostic {
            notes: notes.into_iter().collect(),
            ..Diagnostic::new(Code::Target, head, message)
        });
        Err(Failed)
    }
}
