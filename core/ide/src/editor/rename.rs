//! Rename. It is tried out before it is offered: the renamed source must give the same bytes.

use gcnls_asm::{Kind, Name};
use gcnls_isa::{Mnemonic, Registers};

use super::Editor;
use super::layout::BlockKind;
use super::line::{Word, is_name, last_part};
use super::registers::is_numbered_register;
use super::resolve::Referent;
use crate::{Context, Location, Position, TextEdit};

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
}

impl Editor<'_> {
    /// The name at `position`, if it can be renamed.
    pub fn renamable(&self, position: Position) -> Result<Location, Refusal> {
        self.subject(position).map(|(word, ..)| {
            let end = word.token.end as usize;
            word.line.locate(end - last_part(word.text()).len()..end)
        })
    }

    /// `context` is the one that the analysis ran in.
    pub fn rename(&self, position: Position, new: &str, context: &Context) -> Result<Vec<TextEdit>, Refusal> {
        let (word, referent, name) = self.subject(position)?;
        let old = last_part(word.text());
        if new == old {
            return Ok(Vec::new());
        }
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
        edits.sort_by_key(|edit| edit.location.start);
        match self.keeps_code(&edits, context) {
            true => Ok(edits),
            false => Err(Refusal::ChangesCode(old.to_owned())),
        }
    }

    fn subject(&self, position: Position) -> Result<(Word<'_>, Referent, Name), Refusal> {
        let word = self.word_at(position).ok_or(Refusal::NoName)?;
        let referent = word.referent().ok_or(Refusal::NoName)?;
        let name = referent.name().ok_or(Refusal::NoName)?;
        let is_outside =
            |name| self.program.symbols.history(name).any(|definition| definition.span.is_none());
        if referent == Referent::Symbol(name) && is_outside(name) {
            return Err(Refusal::Outside(word.text().to_owned()));
        }
        let is_pasted = |span: &_| self.origin(name, *span).is_none();
        match self.declarations(referent).into_iter().find(is_pasted) {
            Some(span) => Err(Refusal::Pasted(word.text().to_owned(), self.place(span.step))),
            None => Ok((word, referent, name)),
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
