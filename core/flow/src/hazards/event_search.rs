//! Follows the hazards that end with an event, however far away that is.
//!
//! A walk keeps only what the hazard is about, not the instruction that began it. Two walks that meet in the same state
//! can therefore merge, and the work grows with the program's length, not with its square.

use std::hash::Hash;

use foldhash::HashSet;
use gcnls_asm::{InstructionId, Topic};
use gcnls_isa::{Access, Registers, Traits, Unit};

use super::{Authority, Inventory, Remedy, Violation, gfx10, gfx1250, scalar_unit};
use crate::flow::Flow;
use crate::graph::BlockId;
use crate::op::Op;

/// One row of a table of hazards that end with an event.
pub struct EventHazard {
    pub kind: &'static Topic,
    /// The two instructions, in words for a message. It also identifies the row, so it is unique.
    pub situation: &'static str,
    pub on: fn(&Inventory) -> bool,
    pub first: fn(Op) -> bool,
    /// The accesses of the first instruction that are at risk, if the hazard is about registers.
    pub through: Option<fn(Access) -> bool>,
    /// Judges each instruction that follows the first.
    pub next: fn(Producer, Op, &mut Elapsed) -> Verdict,
    pub remedy: Remedy,
    pub authority: Authority,
}

/// All that a row may know of its first instruction.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Producer {
    registers: Option<Registers>,
    pub unit: Unit,
    pub is_transcendental: bool,
    pub has_result: bool,
}

/// What a path has passed since the first instruction.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Elapsed {
    /// VALU instructions or wait states, as the row has it.
    pub count: u8,
    /// Whether the one event that the row looks out for, such as a branch, has happened.
    pub has_seen_event: bool,
    /// A wait has seen the first instruction complete.
    pub has_landed: bool,
    pub has_changed_function: bool,
}

/// What an instruction means for a hazard: it goes on, it has ended, or the instruction runs into it through these
/// registers.
pub enum Verdict {
    Open,
    Over,
    Violated(Option<Registers>),
}

impl Verdict {
    pub fn over_if(holds: bool) -> Verdict {
        if holds { Verdict::Over } else { Verdict::Open }
    }

    /// For a hazard that only the very next instruction can run into.
    pub fn violated_if(holds: bool) -> Verdict {
        if holds { Verdict::Violated(None) } else { Verdict::Over }
    }
}

impl Producer {
    pub fn covers(self, registers: Registers) -> bool {
        self.registers.is_none_or(|own| own.overlaps(registers))
    }

    /// A violation, if one of the accesses that `picks` takes overlaps the producer.
    pub fn violated_by(self, op: Op, picks: impl Fn(Access) -> bool) -> Option<Verdict> {
        let access = op.accesses().find(|&access| self.covers(access.registers()) && picks(access))?;
        Some(Verdict::Violated(Some(access.registers())))
    }
}

impl EventHazard {
    /// What an instruction that fits `first` puts at risk.
    pub fn producers<'a>(&self, op: Op<'a>) -> impl Iterator<Item = Producer> + use<'a> {
        let through = self.through;
        let producer = Producer {
            registers: None,
            unit: op.effects().unit,
            is_transcendental: op.is(Traits::TRANS),
            has_result: op.writes().next().is_some(),
        };
        let at_risk = op.accesses().filter(move |&access| through.is_some_and(|picks| picks(access)));
        let registers =
            at_risk.map(|access| Some(access.registers())).chain(through.is_none().then_some(None));
        registers.map(move |registers| Producer { registers, ..producer })
    }

    fn starts(&self, op: Op, producer: Producer) -> bool {
        (self.first)(op) && self.producers(op).any(|own| own == producer)
    }
}

fn all_rows() -> impl Iterator<Item = &'static EventHazard> {
    scalar_unit::HAZARDS.iter().chain(gfx10::HAZARDS).chain(gfx1250::HAZARDS)
}

pub fn rows(inventory: &Inventory) -> impl Iterator<Item = &'static EventHazard> {
    all_rows().filter(|row| (row.on)(inventory))
}

pub fn row_of(violation: &Violation) -> Option<&'static EventHazard> {
    all_rows().find(|row| row.situation == violation.situation)
}

pub fn search(flow: &Flow, inventory: &Inventory, violations: &mut Vec<Violation>) {
    for row in rows(inventory).filter(|row| flow.heeds(row.authority)) {
        let mut walks = MergingWalks::new(flow);
        let mut memo = flow.memo(row.situation);
        let mut firsts = Vec::new();
        for (id, block) in flow.graph.blocks.iter().enumerate() {
            memo.extend(&mut firsts, id, (), |firsts| {
                firsts.extend(flow.ops(block).filter(|&op| (row.first)(op)).map(|op| op.id));
            });
            firsts.drain(..).for_each(|first| follow_hazard(row, &mut walks, id, first, violations));
        }
    }
}

fn follow_hazard(
    row: &EventHazard,
    walks: &mut MergingWalks<(Producer, Elapsed)>,
    block: BlockId,
    first: InstructionId,
    violations: &mut Vec<Violation>,
) {
    let EventHazard { kind, situation, authority, remedy, .. } = *row;
    for producer in row.producers(walks.flow.op(first)) {
        walks.follow(block, first, (producer, Elapsed::default()), |op, (_, elapsed)| {
            match (row.next)(producer, op, elapsed) {
                // An instruction that begins the same hazard afresh has a walk of its own.
                Verdict::Open => return !row.starts(op, producer),
                Verdict::Over => {}
                Verdict::Violated(registers) => {
                    violations.push(Violation {
                        first,
                        second: op.id,
                        registers,
                        kind,
                        situation,
                        authority,
                        remedy,
                    });
                }
            }
            false
        });
    }
}

/// Walks from many instructions, each of which stops where an earlier one has been in the same state.
pub struct MergingWalks<'f, 'a, State> {
    flow: &'f Flow<'a>,
    /// For each instruction, whether walks may meet there. In a routine they do not, as each returns to its own caller.
    meeting_points: Vec<bool>,
    seen: HashSet<(InstructionId, State)>,
}

impl<'f, 'a, State: Copy + Eq + Hash> MergingWalks<'f, 'a, State> {
    pub fn new(flow: &'f Flow<'a>) -> Self {
        let mut meeting_points = vec![false; flow.program.instructions.len()];
        for block in &flow.graph.blocks {
            meeting_points[block.first.index()] = block.routine.is_none();
        }
        MergingWalks { flow, meeting_points, seen: HashSet::default() }
    }

    /// As [`Graph::walk`](crate::graph::Graph::walk), where what `visit` finds must follow from the state alone.
    pub fn follow(
        &mut self,
        block: BlockId,
        from: InstructionId,
        state: State,
        mut visit: impl FnMut(Op, &mut State) -> bool,
    ) {
        self.flow.graph.walk(block, from, state, |id, state| {
            let is_new = !self.meeting_points[id.index()] || self.seen.insert((id, *state));
            is_new && visit(self.flow.op(id), state)
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_two_rows_share_a_situation() {
        let situations: HashSet<_> = all_rows().map(|row| row.situation).collect();
        assert_eq!(situations.len(), all_rows().count());
    }
}
