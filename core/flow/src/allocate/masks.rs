//! How lane masks derive from one another, which decides in which lanes a value is needed.

use arrayvec::ArrayVec;
use gcnls_isa::semantics::{Input, Logic};
use gcnls_isa::{Field, Register, Traits, Unit};

use super::code::{Cell, CellAccess, FIRST_ELEMENT, LinearCode};
use crate::graph::{BlockId, Forward};
use crate::op::Op;

/// A mask is named by its first cell.
pub const EXEC: Cell = Register::EXEC_LO.index() as Cell;

/// What an instruction puts in a scalar register, taken as a mask.
#[derive(Clone, Copy, PartialEq)]
pub enum Mask {
    Empty,
    AllOnes,
    Copy(Cell),
    PartOf(Cell),
    Union(Cell, Cell),
    PartOfUnion(Cell, Cell),
    Unknown,
}

impl Mask {
    /// Masks that together have every lane of this one.
    pub fn cover(self) -> Option<ArrayVec<Cell, 2>> {
        match self {
            Mask::Empty => Some(ArrayVec::new()),
            Mask::Copy(one) | Mask::PartOf(one) => Some([one].into_iter().collect()),
            Mask::Union(one, other) | Mask::PartOfUnion(one, other) => Some([one, other].into()),
            Mask::AllOnes | Mask::Unknown => None,
        }
    }
}

impl LinearCode<'_, '_> {
    pub fn mask_width(&self) -> u16 {
        self.program.target.wave.mask_registers().into()
    }

    /// What a write makes of the mask named `location`, if it changes that at all.
    pub fn mask_written(&self, op: Op, location: Cell) -> Option<Mask> {
        let changes = |access: &&CellAccess| {
            access.writes
                && access.first < location + Cell::from(self.mask_width())
                && location < access.cells().end
        };
        let access = self.accesses(op.id).iter().find(changes)?;
        let is_whole = access.first == location && access.count == self.mask_width() && !access.is_partial;
        Some(if is_whole { self.derive(op, access) } else { Mask::Unknown })
    }

    fn derive(&self, op: Op, result: &CellAccess) -> Mask {
        let source = |field| match self.accesses(op.id).iter().find(|access| access.field == field) {
            Some(access)
                if access.count == self.mask_width()
                    && !(EXEC + 2..FIRST_ELEMENT).contains(&access.first) =>
            {
                Mask::Copy(access.first)
            }
            None if op.constant(field) == Some(0) => Mask::Empty,
            None if op.constant(field) == Some(-1) => Mask::AllOnes,
            _ => Mask::Unknown,
        };
        if op.effects().unit != Unit::Salu {
            return if op.is(Traits::COMPARE) { Mask::PartOf(EXEC) } else { Mask::Unknown };
        }
        let mask = |input| match input {
            Input::Operand(field) => source(field),
            Input::Exec => Mask::Copy(EXEC),
            Input::Inverted(_) | Input::Other => Mask::Unknown,
        };
        let logic = if result.field == Field::Dst { op.form().logic() } else { op.form().exec_logic() };
        match logic {
            Some(Logic::Copy(source)) => mask(source),
            Some(Logic::And(one, other)) => match (mask(one), mask(other)) {
                (_, Mask::Copy(EXEC)) => Mask::PartOf(EXEC),
                (Mask::Copy(one), _) | (_, Mask::Copy(one)) => Mask::PartOf(one),
                _ => Mask::Unknown,
            },
            Some(Logic::Or(one, other)) => match (mask(one), mask(other)) {
                (Mask::AllOnes, _) | (_, Mask::AllOnes) => Mask::AllOnes,
                (Mask::Copy(one), Mask::Copy(other)) => Mask::Union(one, other),
                _ => Mask::Unknown,
            },
            Some(Logic::Xor(one, other)) => match (mask(one), mask(other)) {
                (Mask::Copy(one), Mask::Copy(other)) => Mask::PartOfUnion(one, other),
                _ => Mask::Unknown,
            },
            None => Mask::Unknown,
        }
    }
}

bitflags::bitflags! {
    /// How a mask compares with the lanes that were active at the entry.
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub struct Reach: u8 {
        const WITHIN = 1;
        const COVERS = 2;
        /// It has every lane of the wave.
        const ALL = 4;
    }
}

/// The masks of which something is known. Forgetting the oldest is safe.
type Known = ArrayVec<(Cell, Reach), 24>;

struct Analysis<'c, 'f, 'a> {
    code: &'c LinearCode<'f, 'a>,
}

/// What is known of EXEC at each instruction of the line.
pub fn reaches(code: &LinearCode) -> Vec<Reach> {
    let graph = &code.flow.graph;
    let analysis = Analysis { code };
    let mut reaches = vec![Reach::empty(); code.end as usize / 2];
    for (block, mut known) in graph.solve(&analysis).into_iter().enumerate() {
        analysis.follow(block, &mut known, |point, reach| reaches[point as usize / 2] = reach);
    }
    reaches
}

fn reach_of(known: &Known, location: Cell) -> Reach {
    known.iter().find(|entry| entry.0 == location).map_or(Reach::empty(), |entry| entry.1)
}

impl Analysis<'_, '_, '_> {
    fn follow(&self, block: BlockId, known: &mut Known, mut note: impl FnMut(u32, Reach)) {
        for (op, point) in self.code.ops(block) {
            note(point, reach_of(known, EXEC));
            let results =
                self.code.accesses(op.id).iter().filter(|access| access.writes && !access.is_vector);
            if results.clone().next().is_none() {
                continue;
            }
            let before = known.clone();
            known.retain(|&mut (location, _)| self.code.mask_written(op, location).is_none());
            for location in results.map(|access| access.first) {
                let of = |location| reach_of(&before, location);
                let reach = match self.code.mask_written(op, location).unwrap_or(Mask::Unknown) {
                    Mask::Empty => Reach::WITHIN,
                    Mask::AllOnes => Reach::COVERS | Reach::ALL,
                    Mask::Copy(one) => of(one),
                    Mask::PartOf(one) => of(one) & Reach::WITHIN,
                    Mask::Union(one, other) => {
                        (of(one) & of(other)) | (of(one) | of(other)).difference(Reach::WITHIN)
                    }
                    Mask::PartOfUnion(one, other) => of(one) & of(other) & Reach::WITHIN,
                    Mask::Unknown => Reach::empty(),
                };
                if known.is_full() && !reach.is_empty() {
                    known.remove(
                        known
                            .iter()
                            .position(|entry| entry.1 == Reach::WITHIN && entry.0 != EXEC)
                            .unwrap_or(0),
                    );
                }
                known.extend((!reach.is_empty()).then_some((location, reach)));
            }
        }
    }
}

impl Forward for Analysis<'_, '_, '_> {
    type State = Known;

    fn unknown(&self) -> Known {
        [(EXEC, Reach::WITHIN | Reach::COVERS)].into_iter().collect()
    }

    fn after_unseen(&self, _: &Known) -> Known {
        Known::new()
    }

    fn resume(&self, entry: BlockId, at_call: &Known, at_return: &Known) -> Known {
        let footprint = &self.code.footprints[self.code.flow.graph.routine_at(entry)];
        let is_kept = |&&(mask, _): &&(Cell, Reach)| footprint.keeps_mask(self.code, mask);
        let changed = at_return.iter().filter(|known| !is_kept(known));
        changed.chain(at_call.iter().filter(is_kept)).copied().take(at_call.capacity()).collect()
    }

    fn run(&self, block: BlockId, known: &mut Known) {
        self.follow(block, known, |_, _| {});
    }

    fn join(&self, known: &mut Known, other: &Known) -> bool {
        let shared = known.iter().map(|&(location, reach)| (location, reach & reach_of(other, location)));
        let joined: Known = shared.filter(|entry| !entry.1.is_empty()).collect();
        std::mem::replace(known, joined.clone()) != joined
    }
}
