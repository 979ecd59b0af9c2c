//! Keeps every distance that the code relies on while waits are inserted.
//!
//! A number that serves only one distance is adjusted. A wait inside a jump table or a clause is hoisted to the jump or
//! the `s_clause` before it. Any other change of a distance is refused.

use std::collections::BTreeMap;

use foldhash::HashSet;
use gcnls_asm::{Code, Diagnostic, Origin, Plan, Program, StepId};
use gcnls_isa::{Traits, Waits};

use super::{MOST_ROUNDS, Outcome, Reassemble};
use crate::distances::{BrokenDistance, Change, Kind, Snapshot};
use crate::op::Op;
use crate::waits::{statements, tighten};

pub struct Placement {
    /// Of the program before anything was inserted.
    snapshot: Snapshot,
    hoisted: Hoisted,
}

/// What has been moved out of jump tables and clauses, by the step before which it now stands.
#[derive(Clone, Default, PartialEq)]
struct Hoisted {
    waits: BTreeMap<StepId, Waits>,
    /// The padding that has left a clause, with the step that it was for.
    padding: HashSet<(StepId, String)>,
}

/// An instruction of the plan, with its index in [`Plan::insertions`].
type Inserted<'a> = (usize, Op<'a>);

impl Placement {
    pub fn new(program: &Program) -> Placement {
        Placement { snapshot: Snapshot::new(program), hoisted: Hoisted::default() }
    }

    /// For insertions that a clause may hold.
    pub fn across_clauses(program: &Program) -> Placement {
        Placement { snapshot: Snapshot::new(program).without(Kind::Clause), hoisted: Hoisted::default() }
    }

    /// Assembles the source with a plan's insertions, and changes the plan until every distance holds.
    pub fn apply(&mut self, program: &mut Program, plan: &mut Plan, reassemble: Reassemble) -> Outcome<()> {
        // A number that outgrows an inline constant lengthens its instruction, which may call for other changes.
        for round in 1.. {
            plan.insertions.sort_by_key(|&(step, _)| step);
            reassemble(program, plan)?;
            let broken_distances = self.snapshot.broken_distances(program).map_err(|error| vec![error])?;
            let Some(first) = broken_distances.first() else { break };
            let inserted = inserted(program);
            if round == MOST_ROUNDS {
                return Err(vec![refusal(program, plan, &inserted, first)]);
            }
            if broken_distances.iter().any(|broken| broken.change.is_some()) {
                adjust(plan, &broken_distances);
            } else if let Err(broken) = hoist(&mut self.hoisted, program, plan, &inserted, &broken_distances)
            {
                return Err(vec![refusal(program, plan, &inserted, broken)]);
            }
        }
        Ok(())
    }

    pub fn prove(&self, program: &Program) -> Outcome<()> {
        self.snapshot.prove(program).map_err(|error| vec![error])
    }
}

/// The inserted instructions, in the order of their addresses.
fn inserted(program: &Program) -> Vec<Inserted<'_>> {
    let mut ops: Vec<_> =
        Op::all(program).filter(|op| op.origin() == Origin::Inserted && !op.is_appended()).collect();
    ops.sort_by_key(|op| op.step());
    let mut numbered: Vec<_> = ops.into_iter().enumerate().collect();
    numbered.sort_by_key(|(_, op)| op.id);
    numbered
}

/// The insertions before the end of a distance, and how many of them are before its start too.
fn up_to<'i, 'a>(inserted: &'i [Inserted<'a>], broken: &BrokenDistance) -> (&'i [Inserted<'a>], usize) {
    let count = |bound| inserted.partition_point(|(_, op)| op.place() < bound);
    (&inserted[..count(broken.range.end)], count(broken.range.start))
}

/// Changes the numbers that mend distances. One that serves several follows the first; if the others need another
/// value, the rounds run out and the program is refused.
fn adjust(plan: &mut Plan, broken_distances: &[BrokenDistance]) {
    let mut changed = HashSet::default();
    for change in broken_distances.iter().filter_map(|broken| broken.change) {
        match change {
            Change::Set(step, value) if changed.insert((step, None)) => {
                plan.adjusted_operands.insert(step, value);
            }
            Change::Add(span, bytes) if changed.insert((span.step, Some(span))) => {
                *plan.addends.entry(span).or_default() += bytes;
            }
            _ => {}
        }
    }
}

/// Moves the insertions inside jump tables and clauses to the instruction that enters them. A hoisted wait has counts
/// of zero, since the operations that its counts allowed for are not issued yet. Fails with a distance that hoisting
/// cannot mend.
fn hoist<'m, 's>(
    hoisted: &mut Hoisted,
    program: &Program,
    plan: &mut Plan,
    inserted: &[Inserted],
    broken_distances: &'m [BrokenDistance<'s>],
) -> Result<(), &'m BrokenDistance<'s>> {
    let before = hoisted.clone();
    for broken in broken_distances {
        let (earlier, outside) = up_to(inserted, broken);
        let Some(way_in) = broken.way_in else { continue };
        for &(index, op) in earlier[outside..].iter().filter(|(_, op)| op.step() != way_in) {
            if op.is(Traits::WAIT) {
                hoisted.waits.remove(&op.step());
                let waits = hoisted.waits.entry(way_in).or_default();
                op.waits().iter().for_each(|(counter, _)| tighten(waits, counter, 0));
            } else if broken.distance.kind == Kind::Clause
                && hoisted.padding.insert(plan.insertions[index].clone())
            {
                plan.insertions[index].0 = way_in;
            }
        }
    }
    if *hoisted == before {
        return Err(&broken_distances[0]);
    }
    // The next round finds again those of the other waits that are still needed.
    let waits: HashSet<_> =
        inserted.iter().filter(|(_, op)| op.is(Traits::WAIT)).map(|&(index, _)| index).collect();
    let others = std::mem::take(&mut plan.insertions).into_iter().enumerate();
    plan.insertions
        .extend(others.filter(|(index, _)| !waits.contains(index)).map(|(_, insertion)| insertion));
    for (&step, &waits) in &hoisted.waits {
        plan.insertions
            .extend(statements(program.target.family(), waits).lines().map(|line| (step, line.into())));
    }
    Ok(())
}

fn refusal(program: &Program, plan: &Plan, inserted: &[Inserted], broken: &BrokenDistance) -> Diagnostic {
    let kind = broken.distance.kind;
    let (earlier, outside) = up_to(inserted, broken);
    // With nothing inserted inside it, a distance changes through its padding.
    let Some(&(index, op)) = earlier.get(outside).or(earlier.last()).or(inserted.first()) else {
        return Diagnostic::new(
            Code::Allocation,
            broken.distance.span,
            format!("allocation would {}", kind.harm()),
        );
    };
    let message = format!(
        "`{}` is needed here, and would {}; {}",
        plan.insertions[index].1,
        kind.harm(),
        kind.remedy()
    );
    Diagnostic::new(Code::Allocation, program.span(op.step()), message)
        .with_note(broken.distance.span, "this relies on the distance")
}
