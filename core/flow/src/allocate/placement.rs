//! Keeps every distance that the code relies on while waits go in: a number is adjusted where one serves only that
//! distance, a wait leaves a jump table or a clause for the instruction that leads there, and anything else is refused.

use std::collections::BTreeMap;

use foldhash::HashSet;
use gcnls_asm::{Code, Diagnostic, Origin, Plan, Program, StepId};
use gcnls_isa::{Traits, Waits};

use super::{MOST_ROUNDS, Outcome, Rewalk};
use crate::distances::{Change, Kind, Miss, Survey};
use crate::op::Op;
use crate::waits::{statements, tighten};

pub struct Placement {
    /// Of the program before anything was inserted.
    survey: Survey,
    hoisted: Hoisted,
}

/// What stands before a jump for the sake of its table, or before an `s_clause`.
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
        Placement { survey: Survey::new(program), hoisted: Hoisted::default() }
    }

    /// Walks the source with a plan's insertions, and changes the plan until every distance holds.
    pub fn apply(&mut self, program: &mut Program, plan: &mut Plan, rewalk: Rewalk) -> Outcome<()> {
        // A number that outgrows an inline constant lengthens its instruction, which may call for other changes.
        for round in 1.. {
            plan.insertions.sort_by_key(|&(step, _)| step);
            rewalk(program, plan)?;
            let misses = self.survey.misses(program).map_err(|error| vec![error])?;
            let Some(first) = misses.first() else { break };
            let inserted = inserted(program);
            if round == MOST_ROUNDS {
                return Err(vec![refusal(program, plan, &inserted, first)]);
            }
            if misses.iter().any(|miss| miss.change.is_some()) {
                adjust(plan, &misses);
            } else if let Err(miss) = hoist(&mut self.hoisted, program, plan, &inserted, &misses) {
                return Err(vec![refusal(program, plan, &inserted, miss)]);
            }
        }
        Ok(())
    }

    pub fn prove(&self, program: &Program) -> Outcome<()> {
        self.survey.prove(program).map_err(|error| vec![error])
    }
}

/// In the order of their places.
fn inserted(program: &Program) -> Vec<Inserted<'_>> {
    let mut ops: Vec<_> = Op::all(program).filter(|op| op.origin() == Origin::Inserted).collect();
    ops.sort_by_key(|op| op.step());
    let mut numbered: Vec<_> = ops.into_iter().enumerate().collect();
    numbered.sort_by_key(|(_, op)| op.id);
    numbered
}

/// Those that lie before a distance's end, and how many of them lie before its start too.
fn up_to<'i, 'a>(inserted: &'i [Inserted<'a>], miss: &Miss) -> (&'i [Inserted<'a>], usize) {
    let count = |bound| inserted.partition_point(|(_, op)| op.place() < bound);
    (&inserted[..count(miss.stretch.end)], count(miss.stretch.start))
}

/// A number that serves several distances follows the first. If the others need another, they never settle.
fn adjust(plan: &mut Plan, misses: &[Miss]) {
    let mut changed = HashSet::default();
    for change in misses.iter().filter_map(|miss| miss.change) {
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

/// Moves what lies inside jump tables and clauses to their ways in. A wait counts to zero there, as it no longer
/// knows what is issued on the way. Fails with a distance for which that has been tried, or cannot be.
fn hoist<'m, 's>(
    hoisted: &mut Hoisted,
    program: &Program,
    plan: &mut Plan,
    inserted: &[Inserted],
    misses: &'m [Miss<'s>],
) -> Result<(), &'m Miss<'s>> {
    let before = hoisted.clone();
    for miss in misses {
        let (earlier, outside) = up_to(inserted, miss);
        let Some(way_in) = miss.way_in else { continue };
        for &(index, op) in earlier[outside..].iter().filter(|(_, op)| op.step() != way_in) {
            if op.is(Traits::WAIT) {
                hoisted.waits.remove(&op.step());
                let waits = hoisted.waits.entry(way_in).or_default();
                op.waits().iter().for_each(|(counter, _)| tighten(waits, counter, 0));
            } else if miss.distance.kind == Kind::Clause
                && hoisted.padding.insert(plan.insertions[index].clone())
            {
                plan.insertions[index].0 = way_in;
            }
        }
    }
    if *hoisted == before {
        return Err(&misses[0]);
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

fn refusal(program: &Program, plan: &Plan, inserted: &[Inserted], miss: &Miss) -> Diagnostic {
    let (kind, (earlier, outside)) = (miss.distance.kind, up_to(inserted, miss));
    // With nothing inserted inside it, a distance changes through its padding.
    let Some(&(index, op)) = earlier.get(outside).or(earlier.last()).or(inserted.first()) else {
        return Diagnostic::new(
            Code::Allocation,
            miss.distance.span,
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
        .with_note(miss.distance.span, "this relies on the distance")
}
