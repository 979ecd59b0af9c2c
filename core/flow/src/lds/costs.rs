//! The slowest execution of each access.

use std::cmp::Reverse;

use foldhash::HashMap;
use gcnls_asm::InstructionId;

use super::access::{Access, Pattern};
use super::cycles::Cycles;
use super::scene::Scene;

#[derive(Default)]
pub(super) struct Costs {
    executions: Vec<(InstructionId, Cycles)>,
    /// Each with the offset for which it was worked out.
    known: HashMap<Pattern, (u32, Option<Cycles>)>,
}

impl Costs {
    pub fn inspect(&mut self, scene: &Scene, access: &Access) {
        let terms = scene.terms();
        let target = &scene.flow.program.target;
        let (pattern, offset) = access.pattern(terms);
        let &mut (known_offset, known) =
            self.known.entry(pattern).or_insert_with(|| (offset, access.cycles(terms, target)));
        let Some(mut cycles) = known.filter(|cycles| cycles.is_exec_known) else { return };
        if let Some(bank) = cycles.conflict.as_mut().and_then(|conflict| conflict.bank.as_mut()) {
            *bank = cycles.banking.bank(offset.wrapping_sub(known_offset).wrapping_add(4 * *bank));
        }
        self.executions.push((access.instruction, cycles));
    }

    pub fn into_sorted(mut self) -> Vec<(InstructionId, Cycles)> {
        self.executions.sort_by_key(|&(id, cycles)| (id, Reverse(cycles.cycles)));
        self.executions.dedup_by_key(|&mut (id, _)| id);
        self.executions
    }
}
