//! An address as a sum of symbolic terms, so that it can be evaluated again after code has moved.

use gcnls_asm::{InstructionId, Place, Program, SectionId};
use gcnls_isa::Field;

use super::layout::Moves;
use crate::op::Op;

/// An index into [`gcnls_asm::References::all`].
pub type ReferenceId = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Term {
    /// The end of an instruction: what `s_getpc_b64` and a call give, and what a branch counts from.
    End(InstructionId),
    /// A place that follows the code, as a label does.
    Place(Place),
    Plus(ReferenceId),
    Minus(ReferenceId),
    /// The number of a reference.
    Addend(ReferenceId),
    /// The constant in a field of an instruction.
    Constant(InstructionId, Field),
    Number(i64),
}

/// Terms, each with its factor.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Sum {
    pub terms: Vec<(Term, i64)>,
    /// An [`Term::Addend`] or a [`Term::Constant`] that serves nothing but this sum, and so may be changed.
    pub adjustable: Option<(Term, i64)>,
}

/// Where terms are evaluated: the program in which they were found, or a later one with the moves between the two.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub program: &'a Program,
    pub moves: Option<&'a Moves>,
}

impl<'a> View<'a> {
    pub fn of(program: &'a Program) -> Self {
        View { program, moves: None }
    }

    pub fn op(self, id: InstructionId) -> Op<'a> {
        Op::new(self.program, self.moves.map_or(id, |moves| moves.id(id)))
    }

    /// Where a term points, unless it is a number.
    pub fn place(self, term: Term) -> Option<Place> {
        match term {
            Term::End(id) => Some(self.op(id).end()),
            Term::Place(place) => {
                Some(self.moves.map_or(place, |moves| Place { offset: moves.landing(place).entry, ..place }))
            }
            Term::Plus(id) => self.program.references.all[id].plus,
            Term::Minus(id) => self.program.references.all[id].minus,
            Term::Addend(_) | Term::Constant(..) | Term::Number(_) => None,
        }
    }

    /// A place counts as its offset. No distance is 2 GiB long, so the low word of a constant tells its sign.
    pub fn value(self, term: Term) -> i64 {
        match term {
            Term::Addend(id) => (self.program.references.all[id].number as i32).into(),
            Term::Constant(id, field) => self.op(id).constant(field).map_or(0, |value| (value as i32).into()),
            Term::Number(number) => number,
            _ => self.place(term).map_or(0, |place| place.offset.into()),
        }
    }
}

impl Sum {
    pub fn new(terms: impl IntoIterator<Item = (Term, i64)>) -> Sum {
        Sum { terms: terms.into_iter().collect(), adjustable: None }
    }

    /// The whole value of a reference.
    pub fn of_reference(id: ReferenceId) -> Sum {
        Sum::new([(Term::Plus(id), 1), (Term::Minus(id), -1)]).with_adjustable(Term::Addend(id), 1)
    }

    pub fn with_adjustable(mut self, term: Term, factor: i64) -> Sum {
        self.terms.push((term, factor));
        Sum { adjustable: Some((term, factor)), ..self }
    }

    pub fn add(mut self, other: &Sum, factor: i64) -> Sum {
        let scaled = |&(term, own): &(Term, i64)| (term, own * factor);
        self.terms.extend(other.terms.iter().map(scaled));
        Sum { adjustable: other.adjustable.as_ref().map(scaled).or(self.adjustable), ..self }
    }

    pub fn references(&self) -> impl Iterator<Item = ReferenceId> {
        self.terms.iter().filter_map(|&(term, _)| if let Term::Addend(id) = term { Some(id) } else { None })
    }

    pub fn value(&self, view: View) -> i64 {
        self.terms.iter().map(|&(term, factor)| factor * view.value(term)).sum()
    }

    /// The place that it points at, if its addresses cancel but for one.
    pub fn place(&self, view: View) -> Option<Place> {
        let sections =
            || self.terms.iter().filter_map(|&(term, factor)| Some((view.place(term)?.section, factor)));
        let count = |section: SectionId| -> i64 {
            sections().filter(|&(other, _)| other == section).map(|(_, factor)| factor).sum()
        };
        let (section, _) = sections().find(|&(section, _)| count(section) == 1)?;
        let is_alone = sections().all(|(other, _)| other == section || count(other) == 0);
        Some(Place { section, offset: self.value(view).try_into().ok().filter(|_| is_alone)? })
    }

    pub fn is_in_code_section(&self, program: &Program) -> bool {
        self.place(View::of(program)).is_some_and(|place| program.sections[place.section].is_code())
    }

    /// Whether it points at an instruction, and not at data among them.
    pub fn points_at_code(&self, program: &Program) -> bool {
        let Some(place) = self.place(View::of(program)) else { return false };
        instruction_over(program, place).is_some() || matches!(self.terms[..], [(Term::End(_), _)])
    }
}

pub fn instruction_over(program: &Program, place: Place) -> Option<InstructionId> {
    let index = program.instructions.partition_point(|instruction| instruction.end() <= place);
    (program.instructions.get(index)?.place <= place).then(|| InstructionId::new(index))
}
