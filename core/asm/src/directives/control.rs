//! Directives that speak to the user or stop the walk.

use crate::code::Code;
use crate::diagnostic::{Diagnostic, Span};
use crate::lexer::Kind;
use crate::walk::{Failed, Parsed, Walk};

impl Walk<'_> {
    /// LLVM shows the text as it is written, escapes and all.
    fn message(&mut self, default: &str) -> Parsed<(Span, String)> {
        let span = self.program.span(self.cursor.step);
        if self.at_end() {
            return Ok((span, default.into()));
        }
        let token = self.expect(Kind::String, "a message in double quotes")?;
        let quoted = self.text(token);
        Ok((span, quoted[1..quoted.len() - 1].replace(char::is_control, " ")))
    }

    pub(super) fn user_error(&mut self) -> Parsed<()> {
        let (span, message) = self.message("the source reports an error here")?;
        // An `.error` right under `.ifndef NAME` is how a source asks for `-D NAME`.
        let wanted = self.conditions.last().and_then(|condition| condition.undefined);
        match wanted.filter(|_| !self.frames.lost_lines) {
            Some(name) => {
                let message = format!("`{}` is not defined: {message}", self.quote(name));
                self.program.missing.push((name, span));
                self.report_always(Diagnostic::new(Code::UndefinedSymbol, span, message));
                self.poison_symbol(name, span);
            }
            None => self.report(Diagnostic::new(Code::UserError, span, message)),
        }
        Err(Failed)
    }

    pub(super) fn user_warning(&mut self) -> Parsed<()> {
        let (span, message) = self.message("the source reports a warning here")?;
        self.report(Diagnostic::new(Code::UserWarning, span, message));
        Ok(())
    }

    pub(super) fn print(&mut self) -> Parsed<()> {
        let (_, message) = self.message("")?;
        self.program.printed.push(message);
        Ok(())
    }

    pub(super) fn abort(&mut self) -> Parsed<()> {
        self.rest();
        self.fail(Code::UserError, self.program.span(self.cursor.step), "the source stops the build here");
        self.end_source()
    }

    /// An `.end` under a condition and after an error is a guard. Nothing will be built, so the walk reads on.
    pub(super) fn end_source(&mut self) -> Parsed<()> {
        if self.reports.has_errors() && !self.conditions.is_empty() {
            self.reports.muted = true;
        } else {
            self.frames.end();
        }
        Ok(())
    }
}
