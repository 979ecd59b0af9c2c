//! Symbols that a setting defines to no effect. Any name can be a symbol, so a misspelt setting is one too.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use gcnls_asm::{Code, FileId, Files, Program, Source, excerpt};
use memchr::memmem;

use super::comments::Defined;
use super::table::{self, Setting};
use super::value::SymbolName;
use super::{Resolved, Settings};
use crate::files::normalize;
use crate::index::included_names;
use crate::locate::Locator;
use crate::report::Report;

const MOST_REPORTS: usize = 16;

pub(crate) fn unused_settings(resolved: &Resolved, locator: &Locator, files: &dyn Files) -> Vec<Report> {
    let (program, settings) = (locator.program, &resolved.settings);
    // A file that could not be read may hold any name.
    if program.diagnostics.iter().any(|diagnostic| diagnostic.code == Code::Include) {
        return Vec::new();
    }
    let uses = Uses { program, settings, files, skipped_includes: OnceCell::new(), pasted: OnceCell::new() };
    let in_comments = resolved.defined.iter().filter(|defined| !uses.contains(&defined.name));
    let in_comments = in_comments.filter_map(|defined| about_comment(defined, locator));

    // Other settings serve many sources, so a symbol of theirs that this one does not use is no mistake in itself.
    let is_from_comment = |name: &str| resolved.defined.iter().any(|defined| defined.name == name);
    let in_force = numbers_in_force(program, settings);
    let misplaced = settings.symbols.iter().filter_map(|(SymbolName(name), &value)| {
        let (setting, actual) = in_force.iter().find(|(setting, _)| setting.takes(value) && setting.is_resembled_by(name))?;
        (value != *actual && !is_from_comment(name) && !uses.contains(name)).then(|| {
            let setting = setting.name;
            format!("the source never uses the symbol `{name}`; the setting is `{setting}`, and it is still {actual}")
        })
    });
    let dropped = settings.c_macros.iter().filter(|(name, _)| !settings.symbols.contains_key(name));
    let dropped = dropped.filter(|(name, _)| uses.contains(&name.0)).map(|(name, value)| {
        format!(
            "`-D {0}` defines nothing here, as clang does not preprocess this file; for a symbol, pass `-Wa,-defsym,{0}={value}`",
            excerpt(&name.0)
        )
    });
    let first_line = || locator.bytes(FileId::ROOT, program.sources[FileId::ROOT].line_range(0));
    let elsewhere = misplaced.chain(dropped).filter_map(|message| {
        locator.leveled(FileId::ROOT, Report::new(Code::UnusedSetting, first_line(), message))
    });
    in_comments.chain(elsewhere).take(MOST_REPORTS).collect()
}

fn about_comment(Defined { name, path, range }: &Defined, locator: &Locator) -> Option<Report> {
    let file = locator
        .program
        .sources
        .iter()
        .position(|source| normalize(&source.path) == *path)
        .map(FileId::new)?;
    let location = locator.bytes(file, range.clone());
    let message = format!("`{}` is not a setting, and the source uses no such symbol", excerpt(name));
    match table::resembled(name) {
        Some(setting) => Some(Report::new(Code::Settings, location, message + &setting.advice())),
        None => locator.leveled(file, Report::new(Code::UnusedSetting, location, message)),
    }
}

/// The settings whose values a symbol could have.
fn numbers_in_force(program: &Program, settings: &Settings) -> [(&'static Setting, i64); 3] {
    [
        ("wave", program.target.wave.lanes().into()),
        ("code-object-version", program.code_object_version.into()),
        ("cumode", (settings.cumode == Some(true)).into()),
    ]
    .map(|(name, value)| (table::find(name).expect("the table has it"), value))
}

/// The names that a source uses, with these settings or with any others.
struct Uses<'a> {
    program: &'a Program,
    settings: &'a Settings,
    files: &'a dyn Files,
    skipped_includes: OnceCell<Vec<Arc<String>>>,
    /// The names in the statements that macros gave.
    pasted: OnceCell<HashSet<&'a str>>,
}

impl<'a> Uses<'a> {
    fn contains(&self, name: &str) -> bool {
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
            .any(|source| words(&source.text, name).any(|offset| is_code(source, offset)))
            || self.pasted.get_or_init(|| self.find_pasted()).contains(name)
            || self
                .skipped_includes
                .get_or_init(|| self.read_skipped())
                .iter()
                .any(|text| words(text, name).next().is_some())
    }

    fn find_pasted(&self) -> HashSet<&'a str> {
        let program = self.program;
        let statements =
            program.steps.iter().filter(|step| step.expansion.is_some()).map(|step| step.statement);
        let statements: foldhash::HashSet<_> = statements.collect();
        let tokens = statements.into_iter().flat_map(|statement| program.statements.tokens(statement));
        tokens.filter_map(|token| token.name()).map(|name| program.names.text(name)).collect()
    }

    /// The files that an `.include` names in a branch that was not taken, and those that they include.
    fn read_skipped(&self) -> Vec<Arc<String>> {
        let (sources, options) = (&self.program.sources, self.settings.options());
        let mut texts: Vec<_> =
            sources.iter().map(|source| (source.path.clone(), source.text.clone())).collect();
        let mut seen: HashSet<PathBuf> = sources.iter().map(|source| normalize(&source.path)).collect();
        let mut next = 0;
        while let Some((includer, text)) = texts.get(next).cloned() {
            for name in included_names(&text) {
                let read = |path: PathBuf| Some((normalize(&path), self.files.text(&path).ok()?));
                let found = options.include_candidates(&includer, name).find_map(read);
                texts.extend(found.filter(|(path, _)| seen.insert(path.clone())));
            }
            next += 1;
        }
        texts.into_iter().skip(sources.len()).map(|(_, text)| text).collect()
    }
}

/// The offsets at which `name` stands as a whole word.
fn words<'a>(text: &'a str, name: &'a str) -> impl Iterator<Item = usize> {
    let in_word = |next: char| next.is_ascii_alphanumeric() || next == '_';
    memmem::find_iter(text.as_bytes(), name).filter(move |&start| {
        !text[..start].ends_with(in_word) && !text[start + name.len()..].starts_with(in_word)
    })
}
