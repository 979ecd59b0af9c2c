//! Tests as one string. `//- name` starts a file, and `$0` is the cursor. The document is the file with the
//! cursor, or else the first. The target is gfx90a unless the fixture states another.

mod banks;
mod display;
mod dump;
mod edits;
mod format;
mod formulas;
mod meanings;
mod msb;
mod navigation;
mod typing;
mod values;

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use expect_test::Expect;
use gcnls_driver::workspace::{Index, Survey};
use gcnls_driver::{Analysis, Context, Mode, Settings};
use gcnls_source::{Files, Location, Position, TextEdit};

use super::Editor;

pub struct Fixture<'a> {
    pub editor: Editor<'a>,
    pub cursor: Position,
    pub context: &'a Context<'a>,
    pub survey: Survey<'a>,
    texts: &'a Texts,
}

struct Texts(BTreeMap<PathBuf, Arc<String>>);

impl Files for Texts {
    fn text(&self, path: &Path) -> io::Result<Arc<String>> {
        self.0.get(path).cloned().ok_or(io::ErrorKind::NotFound.into())
    }
}

/// Checks what `answer` makes of a fixture.
#[track_caller]
pub fn check(fixture: &str, answer: impl FnOnce(&Fixture) -> String, expected: Expect) {
    expected.assert_eq(&ask("target = 'gfx90a'", fixture, answer));
}

/// For a fixture that means the same in the CLRX dialect, whose nearest GPU is gfx906.
#[track_caller]
pub fn check_both(fixture: &str, answer: impl Fn(&Fixture) -> String, expected: Expect) {
    let [llvm, clrx] = ["target = 'gfx90a'", "target = 'gfx906'\ndialect = 'clrx'"]
        .map(|settings| ask(settings, fixture, &answer));
    expected.assert_eq(&llvm);
    assert_eq!(clrx, llvm, "in the CLRX dialect");
}

fn ask(settings: &str, fixture: &str, answer: impl FnOnce(&Fixture) -> String) -> String {
    let folder = std::path::absolute("/fixture").unwrap();
    let fixture = format!("main.s\n{}", fixture.strip_prefix('\n').unwrap_or(fixture));
    let mut texts = BTreeMap::new();
    let mut open = Vec::new();
    let mut document = None;
    for (name, text) in fixture.split("//- ").filter_map(|file| file.split_once('\n')) {
        let path = folder.join(name);
        if let Some(offset) = text.find("$0") {
            document = Some(Location::within(&path, text, offset..offset));
        }
        open.push(path.clone());
        texts.insert(path, Arc::new(text.replace("$0", "")));
    }
    let Location { path, start: cursor, .. } = document.unwrap_or(Location::start_of(&open[0]));
    let texts = Texts(texts);
    let settings = toml::from_str::<Settings>(settings).unwrap();
    let index = Index::default();
    texts.0.iter().for_each(|(path, text)| _ = index.edit(&texts, path, Some(text)));
    let mode = Mode::Editor { workspace: &[], index: &index };
    let context = Context::new(&texts, mode, &settings);
    let mut analysis = Analysis::new(path.to_path_buf());
    analysis.update(&context).unwrap();
    let editor = Editor::new(&analysis).unwrap();
    let Context { settings, cancel, .. } = context;
    let survey = Survey { files: &texts, workspace: &[], index: &index, settings, cancel, progress: &|_| () };
    answer(&Fixture { editor, cursor, context: &context, survey, texts: &texts })
}

impl Fixture<'_> {
    /// Each location's first line, with carets and a remark under its part.
    pub fn underline(&self, marks: impl IntoIterator<Item = (Location, String)>) -> String {
        let show = |(Location { path, start, end }, remark): (Location, String)| {
            let line = self.texts.0[&*path].lines().nth(start.line as usize).unwrap();
            let place = format!("{}:{}: ", path.file_name().unwrap().display(), start.line + 1);
            let end = if end.line == start.line { end.column as usize } else { line.len() };
            let carets = "^".repeat((end - start.column as usize).max(1));
            format!(
                "{place}{line}\n{}{}\n",
                " ".repeat(place.len() + start.column as usize),
                format!("{carets} {remark}").trim_end()
            )
        };
        marks.into_iter().map(show).collect()
    }

    /// The files that `edits` change, as they are afterwards.
    pub fn apply(&self, edits: &[TextEdit]) -> String {
        let changed = self.texts.0.iter().filter_map(|(path, text)| {
            let (text, count) =
                gcnls_source::apply(text, edits.iter().filter(|edit| *edit.location.path == **path));
            (count > 0).then_some(text)
        });
        changed.collect::<Vec<_>>().join("\n//-\n")
    }
}
