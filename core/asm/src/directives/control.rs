//! Directives that read other files, speak to the user or stop the walk.

use std::io;
use std::path::{Path, PathBuf};

use crate::code::Code;
use crate::diagnostic::{Diagnostic, Span, excerpt};
use crate::lexer::Kind;
use crate::program::ExpansionKind;
use crate::walk::{Failed, Lines, Parsed, Walk};

impl Walk<'_> {
    pub(super) fn include(&mut self) -> Parsed<()> {
        let file = self.search(Self::load).inspect_err(|_| self.frames.lost_lines = true)?;
        self.end()?;
        self.expand(ExpansionKind::Include(file), Lines::File(file), |walk| walk.run_file(file)).map(drop)
    }

    pub(super) fn include_bytes(&mut self) -> Parsed<()> {
        let bytes = self.search(|walk, path| walk.files.bytes(path))?;
        let length = bytes.len() as i64;
        let has_skip = self.eat(Kind::Comma) && self.peek().kind != Kind::Comma;
        let skip = if has_skip { self.absolute_in(0..=length, "the number of bytes to skip")? } else { 0 };
        let count = if self.eat(Kind::Comma) { self.absolute_in(0..=i64::MAX, "the count")? } else { length };
        self.count_text(bytes.len());
        let bytes = &bytes[skip as usize..][..count.min(length - skip) as usize];
        let span = self.cursor.head.to(self.program.span(self.cursor.step));
        if let Some(listing) = &mut self.program.listing {
            let row = |bytes: &[u8]| {
                format!(".byte {}\n", bytes.iter().map(u8::to_string).collect::<Vec<_>>().join(", "))
            };
            listing.replace(span, bytes.chunks(16).map(row).collect());
        }
        self.emit(bytes)
    }

    /// Reads a path, and opens it in the first folder that has it.
    fn search<T>(&mut self, open: impl Fn(&mut Self, &Path) -> io::Result<T>) -> Parsed<T> {
        let (span, name) = (self.span(self.peek()), self.text_string()?);
        let folders = self.search_folders();
        for path in folders.iter().map(|folder| folder.join(&name)) {
            match open(self, &path) {
                Ok(opened) => return Ok(opened),
                Err(error)
                    if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {}
                Err(error) => {
                    return Err(self.fail(
                        Code::Include,
                        span,
                        format!("cannot read {}: {error}", path.display()),
                    ));
                }
            }
        }
        let shown = |folder: &PathBuf| {
            if folder.as_os_str().is_empty() { ".".into() } else { folder.display().to_string() }
        };
        let folders = folders.iter().map(shown).collect::<Vec<_>>().join(", ");
        let message = format!(
            "`{}` is not in {folders}; add its folder with `-I`, or to `include` in gcnls.toml",
            excerpt(&name)
        );
        Err(self.fail(Code::Include, span, message))
    }

    /// LLVM's folders, and then the one of the file that is being read.
    fn search_folders(&self) -> Vec<PathBuf> {
        let current = &self.program.sources[self.program.steps[self.cursor.step].file].path;
        let mut folders = self.options.include_folders.clone();
        folders.extend(current.parent().map(Path::to_owned).filter(|folder| !folders.contains(folder)));
        folders
    }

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
