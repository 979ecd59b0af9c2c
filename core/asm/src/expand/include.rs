//! Reads files, and looks for those that `.include` and `.incbin` name.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gcnls_source::Files;

use super::{Expander, Lines};
use crate::parser::Parser;
use crate::prelude::*;
use crate::program::ExpansionKind;
use crate::syntax::{FileId, Framing, Source};

fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

impl Expander {
    /// Makes the root the source of statements.
    pub fn open_root(&mut self, session: &mut Session, path: &Path) {
        let text = session.files.text(path);
        let root = self.load(session, path, text.as_ref().cloned().unwrap_or_default());
        match text {
            Ok(_) => session.poll(None),
            Err(error) => {
                let span = session.line_span(root, 0);
                session.fail(Code::Include, span, format!("cannot read {}: {error}", path.display()));
            }
        }
    }

    pub fn include(&mut self, parser: &mut Parser) -> Parsed<()> {
        let found = find_file(parser, |files, path| files.text(path));
        let (path, text) = found.inspect_err(|_| parser.reports.lost_lines = true)?;
        parser.end()?;
        let file = self.load(parser, &path, text);
        self.push_frame(parser, ExpansionKind::Include(file), Lines::File(file))?;
        // Loading it may have passed the limit on names.
        parser.poll(Some((file, 0)));
        Ok(())
    }

    /// Brings a file's lines up to date, once in a pass.
    fn load(&mut self, session: &mut Session, path: &Path, text: Arc<String>) -> FileId {
        *self.loaded.entry(path.into()).or_insert_with(|| {
            let trace = &mut session.trace;
            let framing =
                if trace.sources.is_empty() { session.options.framing.clone() } else { Framing::Source };
            let earlier = self.cache.sources.remove(path).filter(|source| source.framing == framing);
            let unread = || Source { path: path.into(), framing, ..Source::default() };
            let file = trace.add_source(earlier.unwrap_or_else(unread), text);
            trace.steps.reserve(trace.sources[file].lines.len());
            file
        })
    }
}

/// Reads a name, and then the first file that it can mean.
pub fn find_file<T: PartialEq>(
    parser: &mut Parser,
    read: fn(&dyn Files, &Path) -> io::Result<T>,
) -> Parsed<(PathBuf, T)> {
    let (name, span) = parser.spanned(Parser::text_string)?;
    let includer = &parser.trace.sources[parser.trace.steps[parser.step].file].path;
    let candidates: Vec<_> = parser.options.include_candidates(includer, &name).collect();
    let files = parser.files;
    let first_of = |start: usize| {
        let results = (start..candidates.len()).map(|index| (index, read(files, &candidates[index])));
        results.into_iter().find(|(_, result)| !result.as_ref().is_err_and(is_absent))
    };
    let Some((index, result)) = first_of(0) else {
        let message = absence(parser, includer, &name);
        return Err(parser.fail(Code::Include, span, message));
    };
    let path = &candidates[index];
    let contents = result.map_err(|error| {
        parser.fail(Code::Include, span, format!("cannot read {}: {error}", path.display()))
    })?;
    let is_from_working_folder = index == 0 && parser.options.working_folder.is_some();
    if is_from_working_folder
        && candidates.get(1) != Some(path)
        && let Some((other, Ok(other_contents))) = first_of(1)
        && other_contents != contents
    {
        warn_of_hidden_file(parser, span, path, &candidates[other]);
    }
    Ok((path.clone(), contents))
}

fn absence(session: &Session, includer: &Path, name: &str) -> String {
    let mut folders = Vec::new();
    for folder in session.options.search_folders(includer) {
        let shown = if folder.as_os_str().is_empty() { ".".into() } else { folder.display().to_string() };
        if !folders.contains(&shown) {
            folders.push(shown);
        }
    }
    let folders = folders.join(", ");
    format!(
        "`{}` is not in {folders}; add its folder with `-I`, or to `include` in gcnls.toml",
        excerpt(name)
    )
}

/// The source then means one thing here, and another in an editor or from any other folder.
fn warn_of_hidden_file(session: &mut Session, span: Span, read: &Path, hidden: &Path) {
    let message = format!(
        "this reads {}, as the working folder comes first; from another folder it would read {}, which \
             differs; rename one, or write more of its path",
        read.display(),
        hidden.display()
    );
    session.report(Diagnostic::new(Code::HiddenInclude, span, message));
}
