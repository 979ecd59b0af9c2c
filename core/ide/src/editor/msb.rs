//! What `s_set_vgpr_msb` makes of an operand.

use gcnls_asm::InstructionId;
use gcnls_flow::{MsbSource, msb_source, vgpr_operands};
use gcnls_isa::{Access, Bank, Register, Traits, VgprMsb};

use super::Editor;
use super::hover::{Paragraph, listing};
use super::line::Word;
use super::registers::Mention;

impl Editor<'_> {
    /// The fields of the operand of `s_set_vgpr_msb`.
    pub(super) fn msb_fields(&self, id: InstructionId) -> Option<String> {
        let instruction = &self.program.instructions[id];
        let is_set = instruction.form.effects().is(Traits::SET_VGPR_MSB);
        is_set.then(|| VgprMsb::whole(self.program.bytes(instruction)[0]).to_string())
    }

    /// Whether an access may be one of those that the setting leaves uncertain, so that it has no one register.
    pub(super) fn may_be_undecided(&self, id: InstructionId, access: Access) -> bool {
        let is_low_vgpr = access.first().bank() == Bank::Vgpr && access.first().index() < Register::DIRECT;
        is_low_vgpr && self.program.undecided_vgprs.binary_search(&id).is_ok()
    }

    /// Whether a plain operand means `v256` or higher, and neither it nor a comment after it says so.
    pub(super) fn hides_high_bits(&self, id: InstructionId, mention: &Mention) -> bool {
        let first = mention.access.first();
        let is_stated = || {
            let mut operands = vgpr_operands(self.program, id).into_iter();
            operands
                .any(|it| it.span.start as usize == mention.bytes.start && it.stated == Some(first.number()))
        };
        first.index() >= Register::DIRECT
            && self.written_number(id, mention) != Some(first.number())
            && !is_stated()
    }

    /// The first number of a plain operand.
    fn written_number(&self, id: InstructionId, mention: &Mention) -> Option<u16> {
        let text = &self.line_of(self.program.instructions[id].step).code()[mention.bytes.clone()];
        text.split(|c: char| !c.is_ascii_digit()).find(|digits| !digits.is_empty())?.parse().ok()
    }

    /// For `s_set_vgpr_msb`, its fields. For a VGPR, the one that it means and the lines that decide that.
    pub(super) fn high_bits(&self, word: Word, id: InstructionId) -> Vec<Paragraph> {
        match self.msb_fields(id) {
            Some(fields) => {
                let caption = "Each later VGPR operand gets 256 times its field added:";
                vec![Paragraph::Prose(caption.to_owned()), Paragraph::Code(fields)]
            }
            None => self.real_vgprs(word, id).unwrap_or_default(),
        }
    }

    fn real_vgprs(&self, word: Word, id: InstructionId) -> Option<Vec<Paragraph>> {
        let mention = self.register_mentions(id).into_iter().find(|mention| mention.holds(word))?;
        let written = mention.access.registers().without_msb();
        if mention.access.first().bank() != Bank::Vgpr
            || self.written_number(id, &mention) != Some(written.first.number())
        {
            return None;
        }
        let MsbSource { field, meanings, writers } = msb_source(self.program, id, mention.access)?;
        let meanings = Vec::from_iter(meanings.iter().map(|real| format!("`{real}`")));
        let caption = match meanings[..] {
            [] => {
                format!("The high bits for {field} are not known here, so neither is what `{written}` means.")
            }
            _ => format!("`{written}` means {} here, by the high bits for {field}.", meanings.join(" or ")),
        };
        let rows = writers.iter().map(|&writer| {
            let writer = &self.program.instructions[writer];
            vec![self.text_of(writer), format!("// {}", self.place(writer.step))]
        });
        Some(
            [Paragraph::Prose(caption)]
                .into_iter()
                .chain((!writers.is_empty()).then(|| listing(rows)))
                .collect(),
        )
    }
}
