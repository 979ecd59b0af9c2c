//! Looks ahead from each instruction for a second one that follows too soon.

use foldhash::HashMap;
use gcnls_asm::InstructionId;
use gcnls_isa::{Access, Field, Traits};

use super::review::review;
use super::shape::{Shape, Uses, signature};
use super::{Authority, Breach, Hazard, Link, Pair, Remedy, States, distance, matrix, states};
use crate::flow::Flow;
use crate::graph::{Block, BlockId};
use crate::memo::Movable;
use crate::op::Op;

/// A bit for each row that applies to the target.
type Rows = u32;

/// All that the search needs to dismiss a pair without looking at either instruction.
#[derive(Clone, Copy, Default)]
struct Summary {
    as_first: Rows,
    as_second: Rows,
    /// The signature of every register that it uses.
    signature: u64,
    /// The signature of the registers through which it can endanger a later instruction.
    exposed: u64,
    /// The most wait states that it can need after it.
    reach: u8,
    /// The wait states that it gives.
    states: u8,
    /// The `s_nop`s with which an alignment directive follows it.
    padding: u8,
}

impl Movable for Summary {}

struct Search<'f, 'a> {
    flow: &'f Flow<'a>,
    rows: Vec<&'static Hazard>,
    /// The rows that hold whatever the registers.
    unlinked: Rows,
    summaries: Vec<Summary>,
}

pub fn wait_states(flow: &Flow, breaches: &mut Vec<Breach>) {
    let applies = |row: &&Hazard| (row.on)(&flow.program.target) && flow.wants(row.authority.severity());
    let rows: Vec<_> = states::HAZARDS.iter().chain(matrix::HAZARDS).filter(applies).collect();
    let unlinked = select(&rows, |row| matches!(row.link, Link::Always));
    let search = Search { flow, summaries: summarise(flow, &rows), rows, unlinked };
    let mut memo = flow.memo("wait states");
    for (id, block) in flow.graph.own_blocks().iter().enumerate().filter(|(_, block)| !block.is_indexed) {
        memo.extend(breaches, id, (), |breaches| {
            let possible = as_second(&search.summaries[block.indexes()]);
            let firsts = block
                .ids()
                .filter(|&first| search.may_start(first, possible) && search.ends_in(block, first));
            firsts.for_each(|first| search.follow(id, first, breaches));
        });
    }
    let possible = as_second(&search.summaries);
    for (id, block) in flow.graph.in_order().filter(|(_, block)| !block.is_indexed) {
        let last = block.ids().rev().take(2 * usize::from(matrix::LONGEST) + 1);
        let firsts = last.filter(|&first| search.may_start(first, possible) && !search.ends_in(block, first));
        firsts.for_each(|first| search.follow(id, first, breaches));
    }
}

fn as_second(summaries: &[Summary]) -> Rows {
    summaries.iter().fold(0, |rows, summary| rows | summary.as_second)
}

fn select(rows: &[&Hazard], holds: impl Fn(&Hazard) -> bool) -> Rows {
    rows.iter().enumerate().filter(|(_, row)| holds(row)).map(|(bit, _)| 1 << bit).sum()
}

fn summarise(flow: &Flow, rows: &[&Hazard]) -> Vec<Summary> {
    let of_shape = |shape: Shape| {
        let most = |row: &&Hazard| match row.states {
            States::Fixed(most) | States::UpTo(most, _) => most,
        };
        let reach = rows.iter().filter(|row| (row.first)(shape)).map(most).max().unwrap_or(0);
        let (as_first, as_second) =
            (select(rows, |row| (row.first)(shape)), select(rows, |row| (row.second)(shape)));
        Summary { as_first, as_second, reach, ..Summary::default() }
    };
    let mut known = HashMap::<u64, Summary>::default();
    let mut of_op = |op: Op| {
        let (mut uses, mut all, mut exposed) = (Uses::empty(), 0, 0);
        for access in op.accesses() {
            let bits = signature(access.registers());
            let is_exposed =
                access.writes() | (access.field() == Field::Src2) | (access.field() == Field::Data);
            (uses, all, exposed) =
                (uses | Uses::of(access), all | bits, exposed | (bits * u64::from(is_exposed)));
        }
        let key = u64::from(op.form().number()) << 8 | u64::from(uses.bits());
        let shared = known.get(&key).copied();
        let shared = shared
            .unwrap_or_else(|| *known.entry(key).or_insert(of_shape(Shape { effects: op.effects(), uses })));
        Summary { signature: all, exposed, states: distance(flow.family(), op), ..shared }
    };
    let mut summaries =
        flow.gather("shapes", |block, summaries| summaries.extend(flow.ops(block).map(&mut of_op)));
    for pair in flow.graph.own_blocks().windows(2).filter(|pair| pair[0].taken.is_none()) {
        let padding =
            flow.op(pair[1].first).place().offset.saturating_sub(flow.op(pair[0].last).end().offset);
        summaries[pair[0].last.index()].padding = (padding / 4).min(64) as u8;
    }
    summaries
}

impl Search<'_, '_> {
    fn may_start(&self, first: InstructionId, rows: Rows) -> bool {
        self.summaries[first.index()].as_first & rows != 0
    }

    /// Whether the search from an instruction, and the review of what it finds, stay before the end of its block.
    fn ends_in(&self, block: &Block, first: InstructionId) -> bool {
        first.0 + 2 * u32::from(self.summaries[first.index()].reach) < block.last.0
    }

    #[inline]
    fn follow(&self, block: BlockId, first: InstructionId, breaches: &mut Vec<Breach>) {
        let summary = self.summaries[first.index()];
        self.flow.graph.walk(block, first, summary.padding, |second, present| {
            let later = &self.summaries[second.index()];
            let rows = summary.as_first & later.as_second;
            let rows = rows & if summary.exposed & later.signature != 0 { !0 } else { self.unlinked };
            if rows != 0 && !self.examine(rows, block, [first, second], *present, breaches) {
                return false;
            }
            *present += later.states + later.padding;
            *present < summary.reach
        });
    }

    /// Records the pair's breaches, and tells whether the first instruction still matters after the second.
    #[inline(never)]
    fn examine(
        &self,
        mut rows: Rows,
        block: BlockId,
        [first, second]: [InstructionId; 2],
        present: u8,
        breaches: &mut Vec<Breach>,
    ) -> bool {
        let (target, first, second) = (&self.flow.program.target, self.flow.op(first), self.flow.op(second));
        while rows != 0 {
            let row = self.rows[rows.trailing_zeros() as usize];
            rows &= rows - 1;
            let mut weigh = |access: Option<Access>| {
                let needed = match row.states {
                    States::Fixed(needed) => needed,
                    States::UpTo(_, states) => states(&Pair { target, first, second, access }),
                };
                if needed > present {
                    let (registers, remedy) =
                        (access.map(Access::registers), Remedy::States { needed, present });
                    let Hazard { situation, authority, .. } = *row;
                    let mut breach = Breach {
                        first: first.id,
                        second: second.id,
                        registers,
                        situation,
                        authority,
                        remedy,
                    };
                    if authority == Authority::Hardware {
                        breach.authority =
                            review(self.flow, block, &breach, needed, self.summaries[first.id.index()].reach);
                    }
                    breaches.push(breach);
                }
            };
            let Link::Overlap(earlier, later) = row.link else {
                weigh(None);
                continue;
            };
            for registers in first.accesses().filter(|&access| earlier(access)).map(Access::registers) {
                let linked = second
                    .accesses()
                    .filter(|&access| access.registers().overlaps(registers) && later(access));
                linked.for_each(|access| weigh(Some(access)));
            }
        }
        // A matrix instruction that writes the same registers stands in for the first from here on.
        let both_matrix = first.is(Traits::MFMA) && second.is(Traits::MFMA);
        !(both_matrix && first.writes().any(|result| second.writes_any(result)))
    }
}

#[cfg(test)]
mod tests {
    use gcnls_isa::{Processor, Target};

    use super::*;

    #[test]
    fn the_rows_of_every_target_fit_a_mask() {
        for target in Processor::ALL.iter().map(Target::new) {
            let rows = states::HAZARDS.iter().chain(matrix::HAZARDS).filter(|row| (row.on)(&target));
            assert!(rows.count() <= Rows::BITS as usize, "{target}");
        }
    }
}
