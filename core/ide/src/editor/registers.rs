//! Ties the registers that an instruction accesses to the words that name them.

use std::ops::Range;

use gcnls_asm::{InstructionId, Kind};
use gcnls_isa::{Access, Bank, Field, Registers, Traits};

use super::Editor;
use super::line::{Line, Word, nesting};
use super::navigation::{HIGHLIGHTED_LINES, Highlight, Usage};
use super::resolve::Referent;

pub(super) const BANKS: [&str; 5] = ["s", "v", "a", "acc", "ttmp"];

/// A register operand as it is written, such as `v3` or `s[base:base+1]`.
pub(super) struct Mention {
    /// Bytes of the statement.
    pub bytes: Range<usize>,
    pub access: Access,
    /// Whether it has a symbol, a parameter or arithmetic in it.
    pub is_computed: bool,
}

impl Mention {
    pub fn holds(&self, word: Word) -> bool {
        self.bytes.contains(&word.token.range().start)
    }
}

/// Whether a name is that of one register of a bank, or of half of one.
pub(super) fn is_numbered_register(name: &str) -> bool {
    let name = name.strip_suffix(".l").or(name.strip_suffix(".h")).unwrap_or(name);
    let bank = name.trim_end_matches(|c: char| c.is_ascii_digit());
    bank.len() < name.len() && BANKS.contains(&bank)
}

impl Editor<'_> {
    /// The operands in a bank. Empty where they cannot be told apart, as when a parameter is a whole operand.
    pub(super) fn register_mentions(&self, id: InstructionId) -> Vec<Mention> {
        let instruction = &self.program.instructions[id];
        let line = self.line_of(instruction.step);
        let mut written: Vec<_> = line.words().filter_map(register_tokens).collect();
        // A variable in a bank's brackets is part of that operand.
        written.dedup_by(|inner, outer| inner.start < outer.end);
        let is_in_bank =
            |access: &&Access| access.field() != Field::Implicit && access.first().bank() != Bank::Special;
        let mut accesses: Vec<_> = self.program.accesses(instruction).iter().filter(is_in_bank).collect();
        // The halves of a dual issue have the same fields, and each is in order already.
        if !instruction.form.effects().is(Traits::DUAL) {
            accesses.sort_by_key(|access| instruction.form.position(access.field()));
        }
        if accesses.len() != written.len() {
            return Vec::new();
        }
        let mention = |(range, &access): (Range<usize>, &Access)| {
            let is_named = line.word(range.start).is_some_and(is_variable);
            let tokens = &line.tokens()[range];
            let is_plain = |kind| matches!(kind, Kind::Integer | Kind::Colon) || nesting(kind) != 0;
            let bytes = tokens[0].start as usize..tokens[tokens.len() - 1].end as usize;
            Mention {
                bytes,
                access,
                is_computed: is_named || !tokens[1..].iter().all(|token| is_plain(token.kind)),
            }
        };
        written.into_iter().zip(accesses).map(mention).collect()
    }

    /// The writes that reach a read, or the reads that a write reaches.
    pub(super) fn register_highlights(&self, word: Word) -> Option<Vec<Highlight>> {
        let id = self.first_instruction(word.line)?;
        let special = Registers::named(word.text()).and_then(|named| {
            let mut accesses = self.program.accesses(&self.program.instructions[id]).iter();
            accesses.find(|access| access.registers().overlaps(named)).copied()
        });
        let in_bank = || self.register_mentions(id).into_iter().find(|at| at.holds(word));
        let access = special.or_else(|| Some(in_bank()?.access))?;
        let meetings =
            std::iter::once((id, access)).chain(gcnls_flow::register_uses(self.program, id, access));
        let is_near = |&(id, _): &(InstructionId, Access)| {
            let line = self.line_of(self.program.instructions[id].step);
            line.file != self.file || line.number.abs_diff(word.line.number) <= HIGHLIGHTED_LINES
        };
        let mut highlights: Vec<_> =
            meetings.filter(is_near).filter_map(|(id, access)| self.highlight(id, access)).collect();
        highlights.sort_by_key(|highlight| highlight.location.start);
        highlights.dedup_by(|later, earlier| later.location == earlier.location);
        Some(highlights)
    }

    /// The operand itself; or the mnemonic, or the call in the document, where the operand is not written out.
    fn highlight(&self, id: InstructionId, access: Access) -> Option<Highlight> {
        let step = self.program.instructions[id].step;
        let line = self.line_of(step);
        let operand = self.register_mentions(id).into_iter().find(|mention| mention.access == access);
        let named = || line.words().find(|word| Registers::named(word.text()) == Some(access.registers()));
        let location = match line.file == self.file {
            true => {
                operand.map(|at| line.locate(at.bytes)).or_else(|| Some(named().or(line.head())?.location()))
            }
            false => self.outermost_line(step).and_then(Line::head).map(Word::location),
        };
        Some(Highlight {
            location: location?,
            usage: if access.writes() { Usage::Write } else { Usage::Read },
        })
    }

    /// The instruction that the first run of a line gave.
    pub(super) fn first_instruction(&self, line: Line) -> Option<InstructionId> {
        self.own_instructions(line).first().copied()
    }
}

fn is_variable(word: Word) -> bool {
    let editor = word.line.editor;
    !editor.program.variables.declared.is_empty()
        && matches!(word.referent(), Some(Referent::Symbol(path)) if editor.is_variable(path))
}

/// The tokens of the register operand that starts at this word.
pub(super) fn register_tokens(word: Word) -> Option<Range<usize>> {
    word.name().filter(|_| !word.is_escaped())?;
    if word.next_kind() != Kind::LeftBracket {
        return (is_numbered_register(word.text()) || is_variable(word))
            .then_some(word.index..word.index + 1);
    }
    let mut depth = 0;
    let length = word.line.tokens()[word.index + 1..].iter().position(|token| {
        depth += nesting(token.kind);
        depth == 0
    })?;
    (BANKS.contains(&word.text()) || is_variable(word)).then_some(word.index..word.index + length + 2)
}
