//! The files that a source would include under other conditions, or with other folders to search.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashSet;
use gcnls_asm::Options;
use gcnls_source::Files;

use super::index::site;
use super::{Graph, Survey, included_names};
use crate::Analysis;

type File = (PathBuf, Arc<String>);

/// An include that no setting resolves, and whose name fits several files.
pub struct Ambiguity {
    /// As the `.include` has it.
    pub name: String,
    /// The paths and texts of those files, and of all that they include.
    pub files: Vec<File>,
}

impl Survey<'_> {
    /// Adds to the program, as lines that never ran, each file that an `.include` names and that was not read.
    pub fn add_skipped_includes(&self, analysis: &mut Analysis) -> Vec<Ambiguity> {
        let graph = &self.graph();
        let (program, options) = analysis.program_and_options();
        let includes = Includes { options, graph, files: self.files };
        let read = program.sources.iter().map(|source| (source.path.clone(), source.text.clone()));
        let (all, ambiguous) = includes.closure(read.collect());
        for (path, text) in all.into_iter().skip(program.sources.len()) {
            program.add_skipped_source(path, text);
        }
        let ambiguity = |name: String| {
            let files_named = graph.files_named(&name).into_iter().filter_map(|path| includes.read(path));
            Ambiguity { files: includes.closure(files_named.collect()).0, name }
        };
        ambiguous.into_iter().map(ambiguity).collect()
    }
}

struct Includes<'a> {
    options: Options,
    graph: &'a Graph,
    files: &'a dyn Files,
}

impl Includes<'_> {
    fn read(&self, path: &Path) -> Option<File> {
        Some((path.into(), self.files.text(path).ok()?))
    }

    /// The files and then all that they include, and the names on the way that fit several files.
    fn closure(&self, mut all: Vec<File>) -> (Vec<File>, Vec<String>) {
        let mut seen: HashSet<_> = all.iter().map(|(path, _)| site(self.files, path)).collect();
        let mut ambiguous = Vec::new();
        let mut next = 0;
        while let Some((includer, text)) = all.get(next).cloned() {
            next += 1;
            for name in included_names(&text) {
                let resolved =
                    self.options.include_candidates(&includer, name).find_map(|path| self.read(&path));
                let found = resolved.or_else(|| match self.graph.files_named(name)[..] {
                    [] => None,
                    [only] => self.read(only),
                    _ => {
                        ambiguous.push(name.to_owned());
                        None
                    }
                });
                all.extend(found.filter(|(path, _)| seen.insert(site(self.files, path))));
            }
        }
        (all, ambiguous)
    }
}
