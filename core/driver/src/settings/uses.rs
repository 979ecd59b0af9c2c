//! Whether a source uses a name, with its settings or with any others.

use std::cell::{LazyCell, OnceCell};
use std::collections::HashSet;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use gcnls_asm::{Kind, Program, Source};
use gcnls_source::Files;
use memchr::memmem;

use super::Settings;
use crate::text::{Mention, mentions};
use crate::workspace::included_names;

pub(super) struct Uses<'a> {
    program: &'a Program,
    settings: &'a Settings,
    files: &'a dyn Files,
    skipped_includes: OnceCell<Vec<Arc<String>>>,
    /// The names in the statements that macros gave.
    pasted: OnceCell<HashSet<&'a str>>,
}

impl<'a> Uses<'a> {
    pub fn new(program: &'a Program, settings: &'a Settings, files: &'a dyn Files) -> Self {
        Self { program, settings, files, skipped_includes: OnceCell::new(), pasted: OnceCell::new() }
    }

    pub fn contains(&self, name: &str) -> bool {
        let is_code = |source: &Source, offset: usize| {
            let lines = &source.lines[..=source.line_at(offset)];
            // A statement that goes on over several lines is kept with the first that has any of it.
            let first = lines.iter().rposition(|line| !line.continues).unwrap_or(0);
            lines[first..].iter().any(|line| {
                let length = self.program.statements.text(line.statement).len();
                (line.code as usize..line.code as usize + length).contains(&offset)
            })
        };
        self.program
            .sources
            .iter()
            .any(|source| possible_uses(&source.text, name).any(|offset| is_code(source, offset)))
            || self.pasted.get_or_init(|| self.find_pasted()).contains(name)
            || self
                .skipped_includes
                .get_or_init(|| self.read_skipped())
                .iter()
                .any(|text| possible_uses(text, name).next().is_some())
    }

    fn find_pasted(&self) -> HashSet<&'a str> {
        let program = self.program;
        let statements =
            program.steps.iter().filter(|step| step.expansion.is_some()).map(|step| step.statement);
        let statements: foldhash::HashSet<_> = statements.collect();
        let pairs =
            statements.into_iter().flat_map(|statement| program.statements.tokens(statement).windows(2));
        let read = pairs.filter(|pair| pair[1].kind != Kind::Equal).filter_map(|pair| pair[0].name());
        read.map(|name| program.names.text(name)).collect()
    }

    /// The files that an `.include` names in a branch that was not taken, and those that they include.
    fn read_skipped(&self) -> Vec<Arc<String>> {
        let sources = &self.program.sources;
        let options = self.settings.options();
        let mut texts: Vec<_> =
            sources.iter().map(|source| (source.path.clone(), source.text.clone())).collect();
        let mut seen: HashSet<PathBuf> =
            sources.iter().map(|source| self.files.normal_path(&source.path)).collect();
        let mut next = 0;
        while let Some((includer, text)) = texts.get(next).cloned() {
            for name in included_names(&text) {
                let read =
                    |path: PathBuf| Some((self.files.normal_path(&path), self.files.text(&path).ok()?));
                let found = options.include_candidates(&includer, name).find_map(read);
                texts.extend(found.filter(|(path, _)| seen.insert(path.clone())));
            }
            next += 1;
        }
        texts.into_iter().skip(sources.len()).map(|(_, text)| text).collect()
    }
}

/// The offsets at which `name` could be read as a symbol. It works on the text, as a skipped include has no tokens.
fn possible_uses<'a>(text: &'a str, name: &'a str) -> impl Iterator<Item = usize> {
    let in_name = |next: char| next.is_ascii_alphanumeric() || "_.$".contains(next);
    let metadata = LazyCell::new(|| metadata_blocks(text));
    memmem::find_iter(text.as_bytes(), name).filter(move |&start| {
        let (before, after) = (&text[..start], &text[start + name.len()..]);
        let is_assigned = after
            .trim_start_matches([' ', '\t'])
            .strip_prefix('=')
            .is_some_and(|rest| !rest.starts_with('='));
        !(before.ends_with(in_name)
            || after.starts_with(in_name)
            || is_assigned
            || ends_in_string_or_comment(before.rsplit(['\n', '\r']).next().unwrap_or_default())
            || metadata.iter().any(|block| block.contains(&start)))
    })
}

/// Only a directive's string counts as one: a macro loses the quotes of its arguments, and may read them as code.
fn ends_in_string_or_comment(line: &str) -> bool {
    let mut words = line.split('"').next().unwrap_or_default().split([' ', '\t']);
    let head = words.find(|word| !word.is_empty() && !word.ends_with(':')).unwrap_or_default();
    let is_directive = head.starts_with('.') && head != ".irp";
    is_directive && line.replace("\\\"", "").matches('"').count() % 2 == 1
        || ["//", ";", "#"].iter().any(|mark| head.starts_with(mark))
}

/// The YAML of a text, in which no symbol is read.
fn metadata_blocks(text: &str) -> Vec<Range<usize>> {
    let mut blocks = Vec::new();
    for name in ["amdgpu_metadata", "amd_amdgpu_hsa_metadata"] {
        let (opener, closer) = (format!(".{name}"), format!(".end_{name}"));
        let starts = mentions(text, &opener).filter(Mention::starts_line).map(|mention| mention.end);
        blocks.extend(starts.map_while(|start| Some(start..start + text[start..].find(&closer)?)));
    }
    blocks
}
