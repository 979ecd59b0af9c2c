//! The edits that rename something in one program, and the reasons not to.

use gcnls_asm::{Kind, MacroId, Name, Span};
use gcnls_driver::Cancelled;
use gcnls_isa::{Mnemonic, Registers};
use gcnls_source::{Location, Position, TextEdit};

use super::Editor;
use super::layout::BlockKind;
use super::line::{Word, is_name, last_part};
use super::registers::is_numbered_register;
use super::resolve::Referent;
use super::subject::{has_word, word_offsets};

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("only a symbol, a label, a macro or a parameter can be renamed")]
    NoName,
    #[error("`{0}` is predefined or comes from the settings; change it there")]
    Outside(String),
    #[error("`{0}` is pasted together by a macro ({1}), so no edit of the name would reach it")]
    Pasted(String, String),
    #[error("`{0}` is not a name; use letters, digits, `_`, `.` and `$`, and no digit first")]
    Malformed(String),
    #[error("`{0}` is already the name of {1}")]
    Clash(String, &'static str),
    #[error("renaming `{0}` would change the code: a macro pastes or compares this name, or the new one")]
    ChangesCode(String),
    #[error("renaming `{old}` would change the code: `{new}` is already in use ({place})")]
    Captured { old: String, new: String, place: String },
    #[error("`{0}` is in a string that a macro may turn into code ({1}); change it there first")]
    Quoted(String, String),
    #[error("`{0}` may be an argument ({1}) of a macro whose definition did not run")]
    Stray(String, String),
    #[error("the include `{0}` fits several files; add its folder to `include` in gcnls.toml")]
    Ambiguous(String),
    #[error("it has the name `{0}` and is not AMD GPU code, so the rename cannot be tried out on it")]
    Foreign(String),
    /// A refusal that arose in another source or configuration, which is named first.
    #[error("in {0}, {1}")]
    Elsewhere(String, Box<Refusal>),
    #[error("the rename was cancelled")]
    Cancelled,
}

impl From<Cancelled> for Refusal {
    fn from(_: Cancelled) -> Self {
        Self::Cancelled
    }
}

impl Word<'_> {
    /// As a refusal names it.
    pub(super) fn place(self) -> String {
        let file = self.line.source().path.file_name().unwrap_or_default();
        format!("{}, line {}", file.display(), self.line.number + 1)
    }

    fn is_in_macro(self, id: MacroId) -> bool {
        self.line.macros_around().any(|(around, _)| around == id)
    }
}

impl Editor<'_> {
    /// The name at `position`, if it can be renamed.
    pub fn renamable(&self, position: Position) -> Result<Location, Refusal> {
        let word = self.word_at(position).ok_or(Refusal::NoName)?;
        self.check_renamable(word.referent().ok_or(Refusal::NoName)?)?;
        let end = word.token.end as usize;
        Ok(word.line.locate(end - last_part(word.text()).len()..end))
    }

    pub(super) fn rename(&self, referent: Referent, new: &str) -> Result<Vec<TextEdit>, Refusal> {
        let name = self.check_renamable(referent)?;
        let old = last_part(self.program.names.text(name));
        self.check_name(referent, new)?;
        let mut words: Vec<_> = referent.among(self.words()).collect();
        if referent == Referent::Symbol(name) && self.program.kernels.iter().any(|kernel| kernel.name == name)
        {
            words.extend(self.other_kernel_names(name));
        }
        let edit = |word: &Word| {
            // The name may follow a quote, or the scopes of a path.
            let before = match word.token.kind {
                Kind::String => 1,
                _ => word.text().len() - last_part(word.text()).len(),
            };
            let start = word.token.start as usize + before;
            TextEdit { location: word.line.locate(start..start + old.len()), text: new.to_owned() }
        };
        let mut edits: Vec<_> = words.iter().map(edit).collect();
        if let Referent::Parameter(id, _) = referent {
            // A parameter is substituted inside strings too.
            for string in self.words().filter(|word| word.token.kind == Kind::String && word.is_in_macro(id))
            {
                let escaped =
                    word_offsets(string.text(), old).filter(|&at| string.text()[..at].ends_with('\\'));
                edits.extend(escaped.map(|at| string.token.start as usize + at).map(|start| TextEdit {
                    location: string.line.locate(start..start + old.len()),
                    text: new.to_owned(),
                }));
            }
        }
        Ok(edits)
    }

    /// Refuses if either name is in a quoted argument of a macro, which may drop the quotes and read it as code.
    /// Assembling the result would not show that where a condition skips the call.
    pub(super) fn check_strings(&self, referent: Referent, new: &str) -> Result<(), Refusal> {
        let (Referent::Symbol(old) | Referent::Macro(old)) = referent else { return Ok(()) };
        let is_macro = |head: Word| {
            let defines = |word: Word| {
                word.text().eq_ignore_ascii_case(head.text())
                    && word.previous().is_some_and(|before| before.text().eq_ignore_ascii_case(".macro"))
            };
            self.is_call(head) || self.words().any(defines)
        };
        let takes_arguments = |head: Word| {
            [".macro", ".irp"].iter().any(|known| known.eq_ignore_ascii_case(head.text())) || is_macro(head)
        };
        let names = [last_part(self.program.names.text(old)), new];
        for string in self.words().filter(|word| word.token.kind == Kind::String) {
            if let Some(name) = names.into_iter().find(|name| has_word(string.text(), name))
                && !string.line.is_in(BlockKind::Metadata)
                && string.line.head().is_some_and(takes_arguments)
            {
                return Err(Refusal::Quoted(name.into(), string.place()));
            }
        }
        Ok(())
    }

    /// Refuses if a word already has the new name and stands for nothing, as in a skipped `.ifdef`. The renamed
    /// definition would capture it.
    pub(super) fn check_capture(&mut self, referent: Referent, new: &str) -> Result<(), Refusal> {
        let (Some(old), Some(name)) = (referent.name(), self.program.names.find(new)) else { return Ok(()) };
        let old = last_part(self.program.names.text(old)).to_owned();
        let is_free = self.program.symbols.last(name).is_none();
        match referent {
            Referent::Symbol(_) => self.presumed_symbol = Some(name),
            Referent::Macro(_) => _ = self.macro_names.insert(name),
            _ => {}
        }
        let is_captured = |word: &Word| match referent {
            Referent::Parameter(id, _) => word.is_escaped() && word.is_in_macro(id),
            Referent::Macro(_) => word.referent() == Some(Referent::Macro(name)),
            _ => is_free && word.referent() == Some(Referent::Symbol(name)),
        };
        match self.words().filter(|word| word.name() == Some(name)).find(is_captured) {
            Some(word) => Err(Refusal::Captured { old, new: new.into(), place: word.place() }),
            None => Ok(()),
        }
    }

    fn check_renamable(&self, referent: Referent) -> Result<Name, Refusal> {
        let name = referent.name().ok_or(Refusal::NoName)?;
        let written = || last_part(self.program.names.text(name)).to_owned();
        let is_outside =
            |name| self.program.symbols.history(name).any(|definition| definition.span.is_none());
        if referent == Referent::Symbol(name) && is_outside(name) {
            return Err(Refusal::Outside(written()));
        }
        // A definition that a condition without a value hides has the span of that condition, and no value.
        let is_hidden =
            |span: &Span| self.program.undecided.contains(&self.program.steps[span.step].statement);
        let is_pasted = |span: &Span| self.origin(name, *span).is_none() && !is_hidden(span);
        match self.declarations(referent).into_iter().find(is_pasted) {
            Some(span) => Err(Refusal::Pasted(written(), self.place(span.step))),
            None => Ok(name),
        }
    }

    fn check_name(&self, referent: Referent, new: &str) -> Result<(), Refusal> {
        if !is_name(new) {
            return Err(Refusal::Malformed(new.to_owned()));
        }
        let old = referent.name().map_or("", |name| self.program.names.text(name));
        let known = self.program.names.find(&format!("{}{new}", &old[..old.len() - last_part(old).len()]));
        let clash = match referent {
            Referent::Symbol(_) if is_numbered_register(new) || Registers::named(new).is_some() => {
                "a register"
            }
            Referent::Symbol(_) if known.is_some_and(|name| self.program.symbols.last(name).is_some()) => {
                "a symbol"
            }
            Referent::Macro(_) if Mnemonic::find(new).is_some() => "an instruction",
            Referent::Macro(_) if known.is_some_and(|name| self.macro_names.contains(&name)) => "a macro",
            Referent::Parameter(id, _)
                if self.program.macros[id].parameters.iter().any(|other| Some(other.name) == known) =>
            {
                "a parameter"
            }
            _ => return Ok(()),
        };
        Err(Refusal::Clash(new.to_owned(), clash))
    }

    /// The words that start with a kernel's name and are more than it: `name.kd`, and strings in metadata.
    fn other_kernel_names(&self, kernel: Name) -> impl Iterator<Item = Word<'_>> {
        let descriptor = self.program.names.find(&format!("{}.kd", self.program.names.text(kernel)));
        self.words().filter(move |word| match word.line.is_in(BlockKind::Metadata) {
            true => word.name() != Some(kernel) && word.kernel_in_metadata() == Some(kernel),
            false => word.name().is_some() && word.name() == descriptor,
        })
    }
}
