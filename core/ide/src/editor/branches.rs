//! Branches that name no label: those by number, as a disassembler prints them.

use gcnls_asm::InstructionId;
use gcnls_source::{Location, Position};

use super::Editor;
use super::hover::Paragraph;

impl Editor<'_> {
    fn destination(&self, branch: InstructionId) -> Option<InstructionId> {
        self.program.instruction_at(self.program.branch_target(&self.program.instructions[branch])?)
    }

    fn location_of(&self, id: InstructionId) -> Location {
        self.line_of(self.program.instructions[id].step).location()
    }

    /// Where the branch on the cursor's line goes.
    pub(super) fn branch_destination(&self, position: Position) -> Option<Location> {
        let branch = self.first_instruction(self.statement_at(position)?)?;
        Some(self.location_of(self.destination(branch)?))
    }

    /// The branches that go to the instruction on the cursor's line.
    pub fn branches_to(&self, position: Position) -> Vec<Location> {
        let here = self.statement_at(position).and_then(|line| self.first_instruction(line));
        let Some(here) = here else { return Vec::new() };
        let all = (0..self.program.instructions.len()).map(InstructionId::new);
        all.filter(|&id| self.destination(id) == Some(here)).map(|id| self.location_of(id)).collect()
    }

    /// In a dump, where a branch goes.
    pub(super) fn listed_destination(&self, id: InstructionId) -> Vec<Paragraph> {
        let program = self.program;
        if program.dump.is_none() || program.instructions[id].form.branch_operand().is_none() {
            return Vec::new();
        }
        let Some(destination) = self.destination(id) else {
            return vec![Paragraph::Prose("Goes to code that the listing does not show.".into())];
        };
        let step = program.instructions[destination].step;
        vec![
            Paragraph::Prose(format!("Goes to {}:", self.place(step))),
            Paragraph::Code(program.text(step).into()),
        ]
    }
}
