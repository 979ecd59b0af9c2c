//! Whether the word before the cursor is whole.

use gcnls_asm::{Kind, Severity};
use gcnls_isa::{Accepts, Mnemonic, Registers};

use super::CompletionKind::{self, *};
use super::offers::Offer;
use crate::editor::Editor;
use crate::editor::cursor::Cursor;
use crate::editor::layout::BlockKind;
use crate::editor::line::{Word, is_name};
use crate::editor::registers::is_numbered_register;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum WordState {
    /// It cannot stay as it is.
    Partial,
    /// It may be meant as it is, or be the start of a longer word.
    Possible(CompletionKind),
    /// It means something, and the line may end with it.
    Finished,
}

impl Editor<'_> {
    pub(super) fn word_state(&self, cursor: &Cursor, offers: &[Offer]) -> WordState {
        let typed = cursor.typed_text();
        let is_offered = offers.iter().any(|(kind, label)| match kind {
            Directive | Field | Modifier => label.eq_ignore_ascii_case(typed),
            _ => label == typed,
        });
        let mnemonic = Mnemonic::find(typed).filter(|_| cursor.starts_statement());
        let names_parameter_or_file =
            cursor.follows(Kind::Backslash) || offers.first().is_some_and(|(kind, _)| *kind == File);
        let takes_keyword = cursor.previous().and_then(Word::keywords_after).is_some();
        match mnemonic {
            _ if typed.is_empty() => WordState::Partial,
            Some(mnemonic) if self.needs_operands(mnemonic) => WordState::Possible(Instruction),
            Some(_) => WordState::Finished,
            None if is_offered => WordState::Finished,
            None if names_parameter_or_file => WordState::Partial,
            None if cursor.line.is_in(BlockKind::Metadata) => in_metadata(cursor),
            None if self.is_bare_parameter(cursor) => WordState::Finished,
            None if cursor.starts_statement() => WordState::Partial,
            None if takes_keyword && !is_numbered_register(typed) && Registers::named(typed).is_none() => {
                WordState::Partial
            }
            None if self.is_operand(typed) || self.assembles_as_typed(cursor) => WordState::Finished,
            None if is_name(typed) && self.takes_unknown_names(cursor) => WordState::Possible(New),
            None => WordState::Partial,
        }
    }

    fn needs_operands(&self, mnemonic: Mnemonic) -> bool {
        // The number after `s_endpgm`, the only operand of its instruction, may be left out.
        mnemonic.synopses(&self.program.target).first().is_some_and(|form| match &form.operands[..] {
            [] => false,
            [only] => only.accepts != Accepts::CONSTANT || !only.keywords.is_empty(),
            _ => true,
        })
    }

    /// Under `.altmacro` a parameter needs no backslash.
    fn is_bare_parameter(&self, cursor: &Cursor) -> bool {
        let mut parameters = cursor.line.macros_around().flat_map(|(_, around)| &around.parameters);
        !cursor.starts_statement()
            && parameters.any(|parameter| self.program.names.text(parameter.name) == cursor.typed_text())
    }

    /// A number, a register or a symbol, whether or not it suits this place.
    fn is_operand(&self, typed: &str) -> bool {
        let lower = typed.to_ascii_lowercase();
        let is_symbol = |name| self.program.symbols.last(name).is_some();
        typed == "."
            || typed.starts_with(|first: char| first.is_ascii_digit())
            || is_numbered_register(&lower)
            || Registers::named(&lower).is_some()
            || self.program.names.find(typed).is_some_and(is_symbol)
    }

    /// Whether the line gave an instruction and no error, in which case the word is a keyword that the instruction takes.
    fn assembles_as_typed(&self, cursor: &Cursor) -> bool {
        let ends_word = cursor
            .line
            .word(cursor.index)
            .is_some_and(|word| word.columns().end as usize == cursor.typed.end);
        let Some(id) = self.first_instruction(cursor.line).filter(|_| ends_word) else { return false };
        let step = self.program.instructions[id].step;
        let mut errors = self.program.diagnostics.iter().filter(|found| found.severity == Severity::Error);
        !errors.any(|error| error.span.step == step)
    }

    /// A branch often names a label that is yet to be written, and a directive or a macro may declare a name. A line
    /// that has not run may name a keyword, or a symbol whose definition has not run either.
    fn takes_unknown_names(&self, cursor: &Cursor) -> bool {
        let head = cursor.head().filter(|&head| !self.is_call(head));
        let Some(mnemonic) = head.and_then(|head| Mnemonic::find(head.text())) else { return true };
        let forms = mnemonic.synopses(&self.program.target);
        let mut operands = forms.iter().filter_map(|form| form.operands.get(cursor.operand()));
        operands.any(|operand| operand.accepts.contains(Accepts::LABEL)) || cursor.line.first_step().is_none()
    }
}

/// A value may be any text, of several words too. Only a key starts with a dot.
fn in_metadata(cursor: &Cursor) -> WordState {
    if cursor.follows(Kind::Name) {
        WordState::Finished
    } else if cursor.typed_text().starts_with('.') {
        WordState::Partial
    } else {
        WordState::Possible(New)
    }
}
