//! Jumps and loads whose address has a part that is known only at run time. Unless that part provably comes from
//! labels, it counts bytes, and the code that it may span must keep its size.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use gcnls_asm::{MarkKind, Place, Program, SectionId};
use gcnls_isa::Control;

use super::evaluate::Purpose;
use super::find::{is_difference, moved};
use super::state::{Index, Value};
use super::sum::{View, instruction_over};
use super::trace::Trace;
use crate::graph::mark;
use crate::kernels;
use crate::op::Op;

/// What must keep its size for a computed address to stay right.
pub enum Constraint<'a> {
    /// The distances between these places, which are in order.
    Stride(Op<'a>, Vec<Place>),
    Section(Op<'a>, SectionId),
}

/// `is_followed` tells of each reference whether it is a term of a known sum, and so no entry of a table.
pub fn constraints<'a>(program: &'a Program, trace: &Trace, is_followed: &[bool]) -> Vec<Constraint<'a>> {
    if trace.uses.is_empty() && trace.blind_jumps.is_empty() {
        return Vec::new();
    }
    let tables = Tables::new(program, is_followed);
    let mut constraints = Vec::new();
    // The first instruction whose address may count across any code.
    let mut anywhere = None;
    for used in &trace.uses {
        let op = Op::new(program, used.site);
        match (used.purpose, &used.value) {
            (Purpose::Escape, value) if value.is_bare(program) => anywhere = anywhere.or(Some(op)),
            (Purpose::Escape | Purpose::Other, _) | (_, Value::Address { index: Index::None, .. }) => {}
            (purpose, Value::Address { sum, index })
                if purpose == Purpose::Jump || sum.points_at_code(program) =>
            {
                let targets = marked_targets(program, op);
                match sum.place(View::of(program)) {
                    Some(base) if *index == Index::Entry && tables.lead(base, &targets) => {}
                    Some(base)
                        if !targets.is_empty() && targets.iter().all(|to| to.section == base.section) =>
                    {
                        constraints.push(stride(
                            op,
                            targets.into_iter().chain([base]).chain(tables.scaled_from(base)),
                        ));
                    }
                    _ => anywhere = anywhere.or(Some(op)),
                }
            }
            (_, Value::Several { is_indexed: true, .. }) => anywhere = anywhere.or(Some(op)),
            _ => {}
        }
    }
    for jump in &trace.blind_jumps {
        let op = Op::new(program, jump.id);
        let targets = marked_targets(program, op);
        let named = targets.iter().filter(|target| tables.addressed.contains(target)).count();
        if jump.is_computed && targets.len() < 2 {
            anywhere = anywhere.or(Some(op));
        } else if jump.is_computed {
            // Its base may be any place of which the address is taken.
            constraints.push(stride(op, targets.into_iter().chain(tables.addressed.iter().copied())));
        } else if (1..targets.len()).contains(&named) {
            // No label leads to some target, so whoever stored the address has counted to it.
            constraints.push(stride(op, targets));
        }
    }
    if let Some(op) = anywhere {
        let sections: BTreeSet<_> = Op::all(program).map(|op| op.place().section).collect();
        constraints.extend(sections.into_iter().map(|section| Constraint::Section(op, section)));
    }
    constraints
}

fn stride<'a>(jump: Op<'a>, places: impl IntoIterator<Item = Place>) -> Constraint<'a> {
    Constraint::Stride(jump, BTreeSet::from_iter(places).into_iter().collect())
}

/// Where `.cf_*` directives say that an instruction goes.
fn marked_targets(program: &Program, op: Op) -> Vec<Place> {
    let marks = [MarkKind::Jump, MarkKind::ConditionalJump, MarkKind::Call]
        .map(|kind| mark(program, op.place(), kind));
    marks.into_iter().flatten().flat_map(|mark| mark.targets.iter().copied()).collect()
}

/// The places that labels can lead a computed jump to, by the base that they count from.
#[derive(Default)]
struct Tables {
    entries: HashMap<Place, HashSet<Place>>,
    /// The labels of entries such as `(case-base)/4+2`, in which a number may count code in any unit.
    scaled: HashMap<Place, Vec<Place>>,
    /// Every place in code of which the program or the loader takes the address, but for launching a kernel.
    addressed: HashSet<Place>,
}

impl Tables {
    fn new(program: &Program, is_followed: &[bool]) -> Tables {
        let mut tables = Tables::default();
        let descriptors: HashSet<_> = program.kernels.iter().map(|kernel| kernel.span).collect();
        for (reference, &is_followed) in program.references.all.iter().zip(is_followed) {
            let (Some(place), Some(plus)) = (reference.place, reference.plus) else { continue };
            if descriptors.contains(&reference.span) || !program.sections[plus.section].is_code() {
                continue;
            }
            let holder = instruction_over(program, place).map(|id| Op::new(program, id));
            // The number of a PC-relative operand counts back to its `s_getpc_b64`.
            let is_relative = holder.is_some() && reference.minus == Some(place);
            let named = [plus].into_iter().chain(moved(plus, reference.number).filter(|_| !is_relative));
            if holder.is_none_or(|holder| holder.effects().control == Control::Next) {
                tables.addressed.extend(named.clone());
            }
            let Some(minus) = reference.minus.filter(|_| !is_followed) else { continue };
            // A label may stand before `s_getpc_b64`, as in `case-start-4`.
            let is_get_pc = |id| Op::new(program, id).effects().control == Control::GetPc;
            let after_get_pc =
                moved(minus, 4).filter(|_| program.instruction_at(minus).is_some_and(is_get_pc));
            if is_difference(reference) {
                let base = after_get_pc.filter(|_| reference.number == -4).unwrap_or(minus);
                tables.entries.entry(base).or_default().extend(named);
            } else {
                for base in [minus].into_iter().chain(after_get_pc) {
                    tables.scaled.entry(base).or_default().push(plus);
                }
            }
        }
        let entries: HashSet<_> = program.kernels.iter().filter_map(|kernel| kernel.entry).collect();
        let exported = kernels::exported_places(program).map(|(_, place)| place);
        let is_routine =
            |place: &Place| program.sections[place.section].is_code() && !entries.contains(place);
        tables.addressed.extend(exported.filter(is_routine));
        tables
    }

    /// Whether a table of plain label differences counts from `base`, and has an entry for each of these targets.
    fn lead(&self, base: Place, targets: &[Place]) -> bool {
        let name_all = |named: &HashSet<Place>| targets.iter().all(|target| named.contains(target));
        self.entries.get(&base).is_some_and(name_all) && !self.scaled.contains_key(&base)
    }

    fn scaled_from(&self, base: Place) -> impl Iterator<Item = Place> {
        self.scaled.get(&base).into_iter().flatten().copied()
    }
}
