//! The edits that rename something in one program, and the reasons not to.

use gcnls_asm::{Kind, Name, Span};
use gcnls_isa::{Mnemonic, Registers};

use super::Editor;
use super::layout::BlockKind;
use super::line::{Word, is_name, last_part};
use super::registers::is_numbered_register;
use super::resolve::Referent;
use crate::{Cancelled, Location, Position, TextEdit};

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
    #[error("it has the name `{0}` and is not AMD GPU code, so the rename cannot be tried out on it")]
    Foreign(String),
    /// It is another source's, or another configuration's.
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
        Ok(words.iter().map(edit).collect())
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
