//! The slowest and the fastest execution of each access.

use foldhash::{HashMap, HashSet};
use gcnls_asm::InstructionId;

use super::access::{Access, Pattern};
use super::cycles::Cycles;
use super::scene::Scene;

#[derive(Default)]
pub(super) struct Costs {
    /// With the cycles of the fastest.
    slowest: HashMap<InstructionId, (Cycles, u32)>,
    /// The accesses with an execution whose cycles are unknown.
    partly_unknown: HashSet<InstructionId>,
    /// Each with the offset for which it was worked out.
    known: HashMap<Pattern, (u32, Option<Cycles>)>,
}

impl Costs {
    pub fn inspect(&mut self, scene: &Scene, access: &Access) {
        let (terms, target) = (scene.terms(), &scene.flow.program.target);
        let (pattern, offset) = access.pattern(terms);
        let &mut (known_offset, known) =
            self.known.entry(pattern).or_insert_with(|| (offset, access.cycles(terms, target)));
        let Some(mut cycles) = known.filter(|cycles| cycles.is_exec_known) else {
            self.partly_unknown.insert(access.instruction);
            return;
        };
        if let Some(bank) = cycles.conflict.as_mut().and_then(|conflict| conflict.bank.as_mut()) {
            *bank = cycles.banking.bank(offset.wrapping_sub(known_offset).wrapping_add(4 * *bank));
        }
        let (slowest, fewest) = self.slowest.entry(access.instruction).or_insert((cycles, cycles.cycles));
        *fewest = cycles.cycles.min(*fewest);
        if cycles.cycles > slowest.cycles {
            *slowest = cycles;
        }
    }

    /// For each access whose executions are all known.
    pub fn fewest_cycles(&self) -> Vec<(InstructionId, u32)> {
        let known = self.slowest.iter().filter(|(id, _)| !self.partly_unknown.contains(id));
        known.map(|(&id, &(_, fewest))| (id, fewest)).collect()
    }

    pub fn into_sorted(self) -> Vec<(InstructionId, Cycles)> {
        let mut costs: Vec<_> = self.slowest.into_iter().map(|(id, (slowest, _))| (id, slowest)).collect();
        costs.sort_unstable_by_key(|&(id, _)| id);
        costs
    }
}
