//! `.include` and `.incbin`, and where their files are looked for.

use std::io;
use std::path::{Path, PathBuf};

use crate::code::Code;
use crate::diagnostic::{Diagnostic, Span, excerpt};
use crate::lexer::Kind;
use crate::program::{ExpansionKind, Options};
use crate::walk::{Lines, Parsed, Walk};

impl Options {
    /// The folders that LLVM and CLRX search, in their order, and then that of the file which names the include.
    fn search_folders<'a>(&'a self, includer: &'a Path) -> impl Iterator<Item = &'a Path> {
        let given = self.working_folder.iter().chain(&self.include_folders);
        given.map(PathBuf::as_path).chain(includer.parent())
    }

    /// The paths that `name` can mean in `includer`. The first one that exists is read.
    pub fn include_candidates<'a>(
        &'a self,
        includer: &'a Path,
        name: &'a str,
    ) -> impl Iterator<Item = PathBuf> {
        self.search_folders(includer).map(move |folder| folder.join(name))
    }
}

fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

impl Walk<'_> {
    pub(super) fn include(&mut self) -> Parsed<()> {
        let found = self.search(|walk, path| walk.files.text(path));
        let (path, text) = found.inspect_err(|_| self.frames.lost_lines = true)?;
        self.end()?;
        let file = self.load(&path, text);
        self.expand(ExpansionKind::Include(file), Lines::File(file), |walk| walk.run_file(file)).map(drop)
    }

    pub(super) fn include_bytes(&mut self) -> Parsed<()> {
        let (_, bytes) = self.search(|walk, path| walk.files.bytes(path))?;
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

    /// Reads a name, and then the first file that it can mean.
    fn search<T: PartialEq>(&mut self, read: fn(&Self, &Path) -> io::Result<T>) -> Parsed<(PathBuf, T)> {
        let (span, name) = (self.span(self.peek()), self.text_string()?);
        let includer = &self.program.sources[self.program.steps[self.cursor.step].file].path;
        let candidates: Vec<_> = self.options.include_candidates(includer, &name).collect();
        let first_of = |walk: &Self, start: usize| {
            let results = (start..candidates.len()).map(|index| (index, read(walk, &candidates[index])));
            results.into_iter().find(|(_, result)| !result.as_ref().is_err_and(is_absent))
        };
        let Some((index, result)) = first_of(self, 0) else {
            let message = self.absence(includer, &name);
            return Err(self.fail(Code::Include, span, message));
        };
        let path = &candidates[index];
        let contents = result.map_err(|error| {
            self.fail(Code::Include, span, format!("cannot read {}: {error}", path.display()))
        })?;
        let is_from_working_folder = index == 0 && self.options.working_folder.is_some();
        if is_from_working_folder
            && candidates.get(1) != Some(path)
            && let Some((other, Ok(other_contents))) = first_of(self, 1)
            && other_contents != contents
        {
            self.warn_of_hidden_file(span, path, &candidates[other]);
        }
        Ok((path.clone(), contents))
    }

    fn absence(&self, includer: &Path, name: &str) -> String {
        let mut folders = Vec::new();
        for folder in self.options.search_folders(includer) {
            let shown = if folder.as_os_str().is_empty() { ".".into() } else { folder.display().to_string() };
            if !folders.contains(&shown) {
                folders.push(shown);
            }
        }
        format!(
            "`{}` is not in {}; add its folder with `-I`, or to `include` in gcnls.toml",
            excerpt(name),
            folders.join(", ")
        )
    }

    /// The source then means one thing here, and another in an editor or from any other folder.
    fn warn_of_hidden_file(&mut self, span: Span, read: &Path, hidden: &Path) {
        let message = format!(
            "this reads {}, as the working folder comes first; from another folder it would read {}, which \
             differs; rename one, or write more of its path",
            read.display(),
            hidden.display()
        );
        self.report(Diagnostic::new(Code::HiddenInclude, span, message));
    }
}
