//! Finds every distance that a program relies on.

use foldhash::HashSet;
use gcnls_asm::{InstructionId, Origin, Place, Program, Reference, SectionId, Span};
use gcnls_isa::{Control, Family, Field, Traits};

use super::computed::{self, Constraint};
use super::evaluate::Use;
use super::state::Value;
use super::sum::{ReferenceId, Sum, Term, View, instruction_over};
use super::trace::trace;
use super::{Distance, Goal, Kind};
use crate::graph::Graph;
use crate::kernels;
use crate::op::Op;

/// The instructions that contain a reference to a label, and those that read the program counter.
pub struct ReferenceIndex {
    /// Sorted by instruction.
    instructions: Vec<(InstructionId, ReferenceId)>,
    places: HashSet<Place>,
    pub get_pcs: Vec<InstructionId>,
}

impl ReferenceIndex {
    fn new(program: &Program) -> ReferenceIndex {
        let places = program
            .references
            .all
            .iter()
            .enumerate()
            .filter_map(|(id, reference)| Some((id, reference.place?)));
        let mut held: Vec<_> =
            places.filter_map(|(id, place)| Some((instruction_over(program, place)?, id))).collect();
        held.sort_unstable();
        ReferenceIndex {
            instructions: held,
            get_pcs: Op::all(program)
                .filter(|op| op.effects().control == Control::GetPc)
                .map(|op| op.id)
                .collect(),
            places: program.references.all.iter().filter_map(|reference| reference.place).collect(),
        }
    }

    pub fn instructions(&self) -> impl Iterator<Item = InstructionId> {
        self.instructions.iter().map(|&(id, _)| id)
    }

    pub fn reference_in(&self, id: InstructionId) -> Option<ReferenceId> {
        let index = self.instructions.binary_search_by_key(&id, |&(holder, _)| holder).ok()?;
        Some(self.instructions[index].1)
    }

    pub fn has_reference_at(&self, place: Place) -> bool {
        self.places.contains(&place)
    }
}

/// Whether a reference is the plain distance from one place to another.
pub fn is_difference(reference: &Reference) -> bool {
    reference.plus.is_some() && reference.minus.is_some() && !reference.is_part
}

pub fn moved(place: Place, bytes: i64) -> Option<Place> {
    Some(Place { offset: i64::from(place.offset).checked_add(bytes)?.try_into().ok()?, ..place })
}

pub fn distances(program: &Program, graph: &Graph) -> Vec<Distance> {
    let references = ReferenceIndex::new(program);
    let mut finder = Finder {
        program,
        found: Vec::new(),
        is_followed: vec![false; program.references.all.len()],
        opaque_sections: HashSet::default(),
    };
    let trace = trace(program, graph, &references);
    finder.branches(graph, &references);
    finder.addresses(&trace.uses);
    finder.offsets(&references);
    for constraint in computed::constraints(program, &trace, &finder.is_followed) {
        match constraint {
            Constraint::Stride(jump, places) => {
                finder.keep_apart(Kind::Stride, jump.span(), places, Some(jump.id))
            }
            Constraint::Section(op, section) => finder.keep_section(op, section),
        }
    }
    for kernel in &program.kernels {
        finder.keep_apart(Kind::Preload, kernel.span, kernels::launches(kernel).collect(), None);
    }
    if program.target.family() >= Family::Gfx10 {
        finder.clauses();
    }
    finder.found
}

struct Finder<'a> {
    program: &'a Program,
    found: Vec<Distance>,
    /// For each reference, whether it is a term of a branch or of an address that has been found.
    is_followed: Vec<bool>,
    opaque_sections: HashSet<SectionId>,
}

impl Finder<'_> {
    /// Adds a sum that must reach what it reaches now.
    fn push(&mut self, kind: Kind, span: Span, mut sum: Sum) {
        let view = View::of(self.program);
        let place = sum.place(view);
        // Of several labels at one place, the sum means the one that it names. Padding may come between them.
        let label = sum.terms.iter().find(|&&(term, factor)| {
            let is_meant =
                |label: Place| Some(label) == place || !self.program.sections[label.section].is_code();
            matches!(term, Term::Plus(_)) && factor == 1 && view.place(term).is_some_and(is_meant)
        });
        let goal = match (label.copied(), place) {
            (None, Some(place)) => Goal::Place(place),
            (label, _) => {
                sum.terms.extend(label.map(|(term, _)| (term, -1)));
                Goal::Constant(sum.value(view))
            }
        };
        self.found.push(Distance { kind, span, sum, goal, entered_from: None });
    }

    /// Requires the distance between each two neighbours of these sorted places to stay the same.
    fn keep_apart(
        &mut self,
        kind: Kind,
        span: Span,
        places: Vec<Place>,
        entered_from: Option<InstructionId>,
    ) {
        for pair in places.windows(2).filter(|pair| pair[0].section == pair[1].section) {
            let length = Term::Number((pair[1].offset - pair[0].offset).into());
            let sum = Sum::new([(Term::Place(pair[0]), 1), (length, 1)]);
            self.found.push(Distance { kind, span, sum, goal: Goal::Place(pair[1]), entered_from });
        }
    }

    /// Assumes the worst of an address that an instruction computes: that it counts any bytes of the section.
    fn keep_section(&mut self, op: Op, section: SectionId) {
        if self.opaque_sections.insert(section) {
            let instructions = &self.program.instructions;
            let later = &instructions[instructions.partition_point(|other| other.place.section < section)..];
            let places = later.iter().map(|other| other.place);
            let mut places: Vec<_> = places.take_while(|place| place.section == section).collect();
            places.push(Place { section, offset: self.program.sections[section].bytes.len() as u32 });
            places.dedup();
            self.keep_apart(Kind::Unknown, op.span(), places, None);
        }
    }

    fn branches(&mut self, graph: &Graph, references: &ReferenceIndex) {
        for op in graph.blocks.iter().map(|block| Op::new(self.program, block.last)) {
            let Some((field, unit)) = op.form().branch_operand() else { continue };
            let end = (Term::End(op.id), 1);
            let count = Term::Constant(op.id, field);
            let held = references.reference_in(op.id);
            held.inspect(|&id| self.is_followed[id] = true);
            match (held.map(|id| (id, self.program.references.all[id])), op.origin()) {
                // The distance is in a register, or is left to the linker.
                _ if field == Field::Src0
                    && self.program.branch_target(&self.program.instructions[op.id]).is_none() =>
                {
                    self.keep_section(op, op.place().section)
                }
                (Some((id, reference)), Origin::Mnemonic)
                    if field == Field::Src0 && is_difference(&reference) =>
                {
                    self.push(Kind::Branch, reference.span, Sum::new([end]).add(&Sum::of_reference(id), 1))
                }
                (
                    Some((id, Reference { minus: None, is_part: false, number, span, .. })),
                    Origin::Mnemonic,
                ) => {
                    if number != 0 {
                        self.push(Kind::Offset, span, Sum::of_reference(id));
                    }
                }
                (None, Origin::Mnemonic) => {
                    self.push(Kind::Branch, op.span(), Sum::new([end]).with_adjustable(count, unit))
                }
                _ => self.push(Kind::Branch, op.span(), Sum::new([end, (count, unit)])),
            }
        }
    }

    fn addresses(&mut self, uses: &[Use]) {
        let mut seen = HashSet::default();
        for used in uses {
            let Value::Address { sum, .. } = &used.value else { continue };
            if sum.terms.len() > 1 && seen.insert(sum) {
                sum.references().for_each(|id| self.is_followed[id] = true);
                let span = match sum.adjustable {
                    Some((Term::Addend(id), _)) => self.program.references.all[id].span,
                    Some((Term::Constant(id, _), _)) => Op::new(self.program, id).span(),
                    _ => Op::new(self.program, used.site).span(),
                };
                self.push(Kind::Address, span, sum.clone());
            }
        }
    }

    /// The references whose use is not known, such as those of a table in data.
    fn offsets(&mut self, references: &ReferenceIndex) {
        let program = self.program;
        let bases: HashSet<_> = references.get_pcs.iter().map(|&id| Op::new(program, id).end()).collect();
        let descriptors: HashSet<_> = program.kernels.iter().map(|kernel| kernel.span).collect();
        for (id, &Reference { span, place, plus, minus, number, is_part }) in
            program.references.all.iter().enumerate()
        {
            if self.is_followed[id] {
                continue;
            }
            let holder = place.and_then(|place| instruction_over(program, place));
            if let Some(holder) = holder.filter(|_| minus == place && !bases.is_empty()) {
                // A PC-relative reference whose `s_getpc_b64` was not found may count from any of them.
                let holder = Op::new(program, holder);
                self.keep_section(holder, holder.place().section);
                continue;
            }
            if number == 0 {
                continue;
            }
            // In `target-start-4`, the number may count from either label, unless that is at an `s_getpc_b64`.
            let counts_to_base = minus
                .filter(|minus| number == -4 && !bases.contains(minus))
                .is_some_and(|minus| moved(minus, 4).is_some_and(|base| bases.contains(&base)));
            let from_plus =
                !counts_to_base && plus.is_some_and(|plus| program.sections[plus.section].is_code());
            let from_minus = counts_to_base
                || from_plus
                    && minus.is_some_and(|minus| {
                        !bases.contains(&minus) && program.instruction_at(minus).is_some()
                    });
            let is_adjustable =
                from_plus != from_minus && !is_part && place.is_some() && !descriptors.contains(&span);
            for (label, factor, applies) in
                [(Term::Plus(id), 1, from_plus), (Term::Minus(id), -1, from_minus)]
            {
                if applies {
                    let mut sum = Sum::new([(label, 1)]).with_adjustable(Term::Addend(id), factor);
                    sum.adjustable = sum.adjustable.filter(|_| is_adjustable);
                    self.push(Kind::Offset, span, sum);
                }
            }
        }
    }

    /// `s_clause` counts the instructions that follow it, and no wait may be among them.
    fn clauses(&mut self) {
        let instructions = &self.program.instructions;
        for op in Op::all(self.program).filter(|op| op.is(Traits::CLAUSE)) {
            let length = op.field(Field::Simm16).map_or(0, |bits| bits as usize & 63) + 1;
            let last = instructions[(op.id.index() + length).min(instructions.len() - 1)].place;
            let inside_last = Place { offset: last.offset + 1, ..last };
            if op.end() < inside_last {
                self.keep_apart(Kind::Clause, op.span(), vec![op.end(), inside_last], Some(op.id));
            }
        }
    }
}
