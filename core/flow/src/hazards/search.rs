//! Looks ahead from each instruction for a second one that follows too soon.

use foldhash::HashMap;
use gcnls_asm::{InstructionId, Topic};
use gcnls_isa::{Access, Field, Register, Registers, Target, Traits};

use super::review::review;
use super::shape::{Shape, Uses, signature};
use super::{Authority, EXEC, Remedy, Violation, gfx940, matrix, states, wait_states};
use crate::flow::Flow;
use crate::graph::{Block, BlockId};
use crate::memo::Movable;
use crate::op::Op;

/// One row of a table of wait states.
pub struct Hazard {
    pub kind: &'static Topic,
    pub situation: &'static str,
    pub on: fn(&Target) -> bool,
    pub first: fn(Shape) -> bool,
    pub second: fn(Shape) -> bool,
    pub link: Link,
    pub states: States,
    pub authority: Authority,
}

pub enum Link {
    /// The shapes are enough.
    Always,
    /// An access of the first instruction overlaps one of the second.
    Overlap(fn(Access) -> bool, fn(Access) -> bool),
}

pub enum States {
    Fixed(u8),
    /// At most this many.
    UpTo(u8, fn(&Pair) -> u8),
}

/// Two instructions that fit a row.
pub struct Pair<'f, 'a> {
    pub flow: &'f Flow<'a>,
    pub target: &'a Target,
    pub first: Op<'a>,
    pub second: Op<'a>,
    /// The wait states between the two.
    pub present: u8,
    /// The second instruction's access, if the row links the two by a register.
    pub access: Option<Access>,
}

/// A bit for each row that applies to the target.
type Rows = u64;

/// All that the search needs to dismiss a pair without looking at either instruction.
#[derive(Clone, Copy, Default)]
struct OpSummary {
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
    /// The `s_nop`s with which an alignment directive follows it, as far as any hazard counts them.
    padding: u8,
}

impl Movable for OpSummary {}

struct Search<'f, 'a> {
    flow: &'f Flow<'a>,
    rows: Vec<&'static Hazard>,
    /// The rows that hold whatever the registers.
    unlinked: Rows,
    summaries: Vec<OpSummary>,
}

fn all_rows() -> impl Iterator<Item = &'static Hazard> {
    states::HAZARDS.iter().chain(gfx940::HAZARDS).chain(matrix::HAZARDS)
}

pub fn search(flow: &Flow, violations: &mut Vec<Violation>) {
    let applies = |row: &&Hazard| (row.on)(&flow.program.target) && flow.heeds(row.authority);
    let rows: Vec<_> = all_rows().filter(applies).collect();
    let unlinked = select(&rows, |row| matches!(row.link, Link::Always));
    let search = Search { flow, summaries: summarise(flow, &rows), rows, unlinked };
    let mut memo = flow.memo("wait states");
    for (id, block) in flow.graph.blocks.iter().enumerate() {
        memo.extend(violations, id, (), |violations| {
            let possible = as_second(&search.summaries[block.indexes()]);
            let firsts = block
                .ids()
                .filter(|&first| search.may_start(first, possible) && search.ends_in(block, first));
            firsts.for_each(|first| search.follow(id, first, violations));
        });
    }
    let possible = as_second(&search.summaries);
    for (id, block) in flow.graph.in_order() {
        let last = block.ids().rev().take(usize::from(matrix::LONGEST) + 1);
        let firsts = last.filter(|&first| search.may_start(first, possible) && !search.ends_in(block, first));
        firsts.for_each(|first| search.follow(id, first, violations));
    }
}

fn as_second(summaries: &[OpSummary]) -> Rows {
    summaries.iter().fold(0, |rows, summary| rows | summary.as_second)
}

fn select(rows: &[&Hazard], holds: impl Fn(&Hazard) -> bool) -> Rows {
    rows.iter().enumerate().filter(|(_, row)| holds(row)).map(|(bit, _)| 1 << bit).sum()
}

fn summarise(flow: &Flow, rows: &[&Hazard]) -> Vec<OpSummary> {
    let of_shape = |shape: Shape| {
        let most = |row: &&Hazard| match row.states {
            States::Fixed(most) | States::UpTo(most, _) => most,
        };
        let reach = rows.iter().filter(|row| (row.first)(shape)).map(most).max().unwrap_or(0);
        let as_first = select(rows, |row| (row.first)(shape));
        let as_second = select(rows, |row| (row.second)(shape));
        OpSummary { as_first, as_second, reach, ..OpSummary::default() }
    };
    let mut known = HashMap::<u64, OpSummary>::default();
    let mut of_op = |op: Op| {
        let mut uses = Uses::empty();
        let mut all = 0;
        let mut exposed = 0;
        for access in op.accesses() {
            let bits = signature(access.registers());
            let is_exposed =
                access.writes() | (access.field() == Field::Src2) | (access.field() == Field::Data);
            uses |= Uses::of(access);
            all |= bits;
            exposed |= bits * u64::from(is_exposed);
        }
        let key = u64::from(op.form().number()) << 8 | u64::from(uses.bits());
        let shared = known.get(&key).copied();
        let shared = shared
            .unwrap_or_else(|| *known.entry(key).or_insert(of_shape(Shape { effects: op.effects(), uses })));
        OpSummary { signature: all, exposed, states: wait_states(flow.family(), op), ..shared }
    };
    let mut summaries =
        flow.gather("shapes", |block, summaries| summaries.extend(flow.ops(block).map(&mut of_op)));
    for pair in flow.graph.blocks.windows(2).filter(|pair| pair[0].taken.is_none()) {
        let padding =
            flow.op(pair[1].first).place().offset.saturating_sub(flow.op(pair[0].last).end().offset);
        summaries[pair[0].last.index()].padding = (padding / 4).min(matrix::LONGEST.into()) as u8;
    }
    summaries
}

impl Search<'_, '_> {
    fn may_start(&self, first: InstructionId, rows: Rows) -> bool {
        self.summaries[first.index()].as_first & rows != 0
    }

    /// Whether the search from an instruction, and the review of what it finds, stay before the end of its block.
    fn ends_in(&self, block: &Block, first: InstructionId) -> bool {
        first.0 + u32::from(self.summaries[first.index()].reach) < block.last.0
    }

    #[inline]
    fn follow(&self, block: BlockId, first: InstructionId, violations: &mut Vec<Violation>) {
        let summary = self.summaries[first.index()];
        self.flow.graph.walk(block, first, summary.padding, |second, present| {
            let later = &self.summaries[second.index()];
            let rows = summary.as_first & later.as_second;
            let rows = rows & if summary.exposed & later.signature != 0 { !0 } else { self.unlinked };
            if rows != 0 && !self.examine(rows, block, [first, second], *present, violations) {
                return false;
            }
            *present += later.states + later.padding;
            *present < summary.reach
        });
    }

    /// Records the pair's violations, and tells whether the first instruction still matters after the second.
    #[inline(never)]
    fn examine(
        &self,
        mut rows: Rows,
        block: BlockId,
        [first, second]: [InstructionId; 2],
        present: u8,
        violations: &mut Vec<Violation>,
    ) -> bool {
        let (first, second) = (self.flow.op(first), self.flow.op(second));
        let pair = |access| Pair {
            flow: self.flow,
            target: &self.flow.program.target,
            first,
            second,
            present,
            access,
        };
        while rows != 0 {
            let row = self.rows[rows.trailing_zeros() as usize];
            rows &= rows - 1;
            let Link::Overlap(earlier, later) = row.link else {
                violations.extend(self.weigh(row, block, &pair(None), None));
                continue;
            };
            for own in first.accesses().filter(|&access| earlier(access)) {
                let is_linked =
                    |&access: &Access| access.registers().overlaps(own.registers()) && later(access);
                for access in second.accesses().filter(is_linked) {
                    violations.extend(self.weigh(row, block, &pair(Some(access)), Some(own)));
                }
            }
        }
        !stands_in(first, second)
    }

    /// The pair's violation of one row. `own` is the first instruction's side of the link.
    #[inline]
    fn weigh(&self, row: &Hazard, block: BlockId, pair: &Pair, own: Option<Access>) -> Option<Violation> {
        let present = pair.present;
        let needed = match row.states {
            States::Fixed(needed) => needed,
            States::UpTo(_, states) => states(pair),
        };
        if needed <= present {
            return None;
        }
        let registers = pair.access.map(Access::registers);
        let graph = &self.flow.graph;
        let is_indexed =
            || graph.blocks[block].is_indexed || graph.blocks[graph.block_of(pair.second.id)].is_indexed;
        if registers.is_some_and(|registers| registers.first.is_vector()) && is_indexed() {
            return None;
        }
        let Hazard { kind, situation, authority, .. } = *row;
        let remedy = Remedy::States { needed, present };
        let violation = Violation {
            first: pair.first.id,
            second: pair.second.id,
            registers,
            kind,
            situation,
            authority,
            remedy,
        };
        let result = match own.zip(registers) {
            Some((own, registers)) => own.writes().then(|| common(own.registers(), registers)),
            None => pair.first.writes().find(|written| written.overlaps(EXEC)),
        };
        let authority =
            result.map_or(Some(authority), |result| review(self.flow, block, &violation, result))?;
        Some(Violation { authority, ..violation })
    }
}

/// The registers that two overlapping tuples share.
fn common(one: Registers, other: Registers) -> Registers {
    let (one, other) = (one.indexes(), other.indexes());
    let start = one.start.max(other.start);
    Register::from_index(start).tuple((one.end.min(other.end) - start) as u8)
}

/// Whether the second of two matrix instructions has the same result and accumulator, so that its own hazards cover
/// those of the first.
fn stands_in(first: Op, second: Op) -> bool {
    let is_same =
        |field| first.operand(field).is_none_or(|registers| second.operand(field) == Some(registers));
    first.is(Traits::MFMA) && second.is(Traits::MFMA) && is_same(Field::Dst) && is_same(Field::Src2)
}

#[cfg(test)]
mod tests {
    use gcnls_isa::Processor;

    use super::*;

    #[test]
    fn the_rows_of_every_target_fit_a_mask() {
        for target in Processor::ALL.iter().map(Target::new) {
            let rows = all_rows().filter(|row| (row.on)(&target));
            assert!(rows.count() <= Rows::BITS as usize, "{target}");
        }
    }
}
