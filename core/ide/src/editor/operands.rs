//! Finds the instructions and the operands that a line or a word leads to, through macros too.

use gcnls_asm::{ExpansionKind, InstructionId, Kind, Origin, StepId};
use gcnls_isa::{Access, Registers};

use super::Editor;
use super::line::{Line, Word};
use super::registers::register_tokens;
use super::resolve::Referent;
use super::subject::has_word;

/// Some operands, in the order of their instructions.
pub(super) type Operands = Vec<(InstructionId, Access)>;

impl Editor<'_> {
    /// Those that a line of the document gave, itself or by the macros that it calls. It counts from 0.
    pub fn instructions_on(&self, line: u32) -> Vec<InstructionId> {
        self.instructions_where(|step| self.lines_leading_to(step).any(|own| own.number == line))
    }

    /// The statements of the document that gave a step: its own, and the calls of the macros that it is in.
    pub(super) fn lines_leading_to(&self, step: StepId) -> impl Iterator<Item = Line<'_>> {
        let calls = self.program.callers(step).filter(|call| matches!(call.kind, ExpansionKind::Macro(_)));
        let steps = std::iter::once(step).chain(calls.map(|call| call.call));
        steps.filter(|&step| self.program.steps[step].file == self.file).map(|step| self.line_of(step))
    }

    /// Those that a statement gave itself, each time that it ran.
    pub(super) fn own_instructions(&self, line: Line) -> Vec<InstructionId> {
        self.instructions_where(|step| {
            self.program.steps[step].line == line.number && self.line_of(step) == line
        })
    }

    fn instructions_where(&self, is_wanted: impl Fn(StepId) -> bool) -> Vec<InstructionId> {
        let numbered = self.program.instructions.iter().enumerate();
        let found = numbered.filter(|(_, own)| own.origin != Origin::Inserted && is_wanted(own.step));
        found.map(|(index, _)| InstructionId::new(index)).collect()
    }

    pub(super) fn accesses(&self, id: InstructionId) -> impl Iterator<Item = Access> + Clone {
        self.program.accesses(&self.program.instructions[id]).iter().copied()
    }

    /// The operand of an instruction that a word of its statement is part of.
    pub(super) fn operand_at(&self, word: Word, id: InstructionId) -> Option<Access> {
        if let Some(mention) = self.register_mentions(id).into_iter().find(|mention| mention.holds(word)) {
            return Some(mention.access);
        }
        // Special registers are no mentions, and nor is any operand where a parameter is a whole one.
        let position = word.line.operands().iter().position(|tokens| tokens.contains(&word.index))?;
        let in_place = self.operand_in_place(id, position);
        if let Some(named) = Registers::named(word.text()) {
            return in_place
                .into_iter()
                .chain(self.accesses(id))
                .find(|access| access.registers().overlaps(named));
        }
        let is_parameter = matches!(word.referent(), Some(Referent::Parameter(..)));
        in_place.filter(|_| is_parameter || written_register(word).is_some())
    }

    fn operand_in_place(&self, id: InstructionId, position: usize) -> Option<Access> {
        let form = self.program.instructions[id].form;
        self.accesses(id).find(|access| form.position(access.field()) == Some(position))
    }

    /// For an argument of a macro call: where the expansion first reads each register that the argument names, unless it
    /// has written it by then, and where it last writes it.
    pub(super) fn operands_from_argument(&self, word: Word) -> Operands {
        let name =
            Some(word.text()).filter(|_| word.token.kind == Kind::Name && word.line.head() != Some(word));
        let Some(argument) = written_register(word).or(name) else { return Vec::new() };
        let mut operands = Operands::new();
        for id in
            self.instructions_where(|step| self.lines_leading_to(step).skip(1).any(|call| call == word.line))
        {
            let texts = self.program.text(self.program.instructions[id].step).split(',').enumerate();
            let places = texts.filter(|(_, text)| has_word(text, argument)).map(|(position, _)| position);
            let mut own: Vec<_> = places.filter_map(|position| self.operand_in_place(id, position)).collect();
            own.sort_by_key(|access| access.writes());
            for access in own {
                let is_same = |earlier: Access| earlier.registers() == access.registers();
                if access.writes() {
                    operands.retain(|&(_, earlier)| !(earlier.writes() && is_same(earlier)));
                }
                if access.writes() || !operands.iter().any(|&(_, earlier)| is_same(earlier)) {
                    operands.push((id, access));
                }
            }
        }
        operands
    }
}

/// The text of the register, such as `v[base+1]`, that a word is part of.
fn written_register<'a>(word: Word<'a>) -> Option<&'a str> {
    let line = word.line;
    let tokens = &line.tokens()
        [line.words().filter_map(register_tokens).find(|tokens| tokens.contains(&word.index))?];
    Some(&line.code()[tokens.first()?.start as usize..tokens.last()?.end as usize])
}
