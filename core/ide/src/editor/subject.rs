//! A name that is followed from one program into the others that share its files.

use gcnls_asm::{FileId, Kind};
use gcnls_driver::workspace::Viewpoint;
use gcnls_source::{Position, TextEdit};

use super::line::{Word, last_part};
use super::resolve::Referent;
use super::{Editor, Highlight, Refusal};

/// What the user pointed at, in terms that hold outside the program in which it was found.
pub struct Subject {
    pub(crate) name: Spelling,
    /// Where it was found.
    pub(crate) home: Viewpoint,
    pub(crate) mentions: Vec<Highlight>,
}

pub(crate) struct Spelling {
    /// Without the scopes before it.
    pub text: String,
    kind: NameKind,
}

#[derive(Clone, Copy)]
enum NameKind {
    Symbol,
    Macro,
    Parameter,
}

/// What a subject stands for in one program. With scopes, that can be several symbols.
pub(crate) struct Trace<'a> {
    editor: Editor<'a>,
    referents: Vec<Referent>,
    /// For a parameter of a macro whose definition did not run here, an argument that may be given by its name.
    stray_argument: Option<Refusal>,
}

impl<'a> Editor<'a> {
    /// The symbol, label, macro or parameter at `position`.
    pub fn subject(&self, position: Position) -> Option<Subject> {
        let word = self.word_at(position)?;
        let kind = match word.referent()? {
            Referent::Symbol(_) => NameKind::Symbol,
            Referent::Macro(_) => NameKind::Macro,
            Referent::Parameter(..) => NameKind::Parameter,
            Referent::NumericLabel(_) | Referent::File(_) => return None,
        };
        Some(Subject {
            name: Spelling { text: last_part(word.text()).into(), kind },
            home: self.analysis.viewpoint(),
            mentions: self.references(position),
        })
    }

    pub fn subject_to_rename(&self, position: Position) -> Result<Subject, Refusal> {
        self.renamable(position)?;
        self.subject(position).ok_or(Refusal::NoName)
    }

    /// Finds what the words at known places stand for here. `is_known` takes a place in one of the program's files.
    pub(crate) fn trace(mut self, name: &Spelling, is_known: impl Fn(FileId, Position) -> bool) -> Trace<'a> {
        // In this program the definition may be in a branch that was not taken.
        match (name.kind, self.program.names.find(&name.text)) {
            (NameKind::Symbol, presumed) => self.presumed_symbol = presumed,
            (NameKind::Macro, presumed) => self.macro_names.extend(presumed),
            (NameKind::Parameter, _) => {}
        }
        let is_seed = |word: &Word| {
            word.name().is_some()
                && word.text().ends_with(&name.text)
                && is_known(word.line.file, word.line.position(word.token.start as usize))
        };
        let mut referents = Vec::new();
        for referent in self.words().filter(is_seed).filter_map(Word::referent) {
            if !referents.contains(&referent) {
                referents.push(referent);
            }
        }
        let is_stray = |word: &Word| {
            word.text() == name.text
                && word.next_kind() == Kind::Equal
                && word.line.head().is_some()
                && !is_seed(word)
        };
        let is_skipped_parameter = matches!(name.kind, NameKind::Parameter)
            && referents.is_empty()
            && self.words().any(|word| is_seed(&word));
        let stray = is_skipped_parameter.then(|| self.words().find(is_stray)).flatten();
        let stray_argument = stray.map(|word| Refusal::Stray(name.text.clone(), word.place()));
        Trace { editor: self, referents, stray_argument }
    }
}

impl Trace<'_> {
    pub fn mentions(&self) -> Vec<Highlight> {
        let of = |&referent: &Referent| self.editor.mentions(referent, self.editor.words());
        self.referents.iter().filter_map(of).flatten().collect()
    }

    pub fn rename(mut self, new: &str) -> Result<Vec<TextEdit>, Refusal> {
        let each = self.referents.iter().map(|&referent| self.editor.rename(referent, new));
        let edits = each.collect::<Result<Vec<_>, _>>()?.concat();
        if let Some(refusal) = self.stray_argument {
            return Err(refusal);
        }
        for &referent in &self.referents {
            self.editor.check_strings(referent, new)?;
            self.editor.check_capture(referent, new)?;
        }
        Ok(edits)
    }
}

/// The offsets at which a text has a name that is no part of a longer one.
pub(super) fn word_offsets<'a>(text: &'a str, name: &'a str) -> impl Iterator<Item = usize> {
    let continues = |c: char| c.is_ascii_alphanumeric() || "_.$".contains(c);
    let is_whole = move |&at: &usize| {
        !text[..at].ends_with(continues) && !text[at + name.len()..].starts_with(continues)
    };
    text.match_indices(name).map(|(at, _)| at).filter(is_whole)
}

pub(crate) fn has_word(text: &str, name: &str) -> bool {
    word_offsets(text, name).next().is_some()
}
