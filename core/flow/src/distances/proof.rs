//! What a program's bytes and relocations reach. This knows nothing of sums or of how an operand was written, so
//! comparing it before and after a change checks the model and the assembler's adjustments alike.

use std::collections::BTreeMap;

use gcnls_asm::{InstructionId, Name, Program, Span};

use super::Kind;
use super::layout::{Layout, Moves};
use crate::graph::jumps::{self, Pointer};
use crate::kernels;
use crate::op::Op;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Site {
    Branch(InstructionId),
    /// An instruction that jumps to or accesses an address.
    Address(InstructionId),
    /// A kernel's first or second entry.
    Launch(usize, usize),
    Symbol(String),
}

pub struct ResolvedTargets {
    pointers: BTreeMap<Site, (Pointer, Span)>,
    /// The branches whose offset the first RDNA parts mistake.
    mistaken: Vec<InstructionId>,
}

impl ResolvedTargets {
    pub fn new(program: &Program) -> ResolvedTargets {
        let mut pointers = Vec::new();
        let mut mistaken = Vec::new();
        for op in Op::all(program) {
            let Some(target) = program.branch_target(&program.instructions[op.id]) else { continue };
            pointers.push((Site::Branch(op.id), (Pointer::Place(target), op.span())));
            let words = (i64::from(target.offset) - i64::from(op.end().offset)) / 4;
            mistaken.extend(program.target.processor.mistakes_branch(words).then_some(op.id));
        }
        let addresses = jumps::addresses(program).into_iter();
        pointers.extend(addresses.map(|(op, pointer)| (Site::Address(op.id), (pointer, op.span()))));
        for (index, kernel) in program.kernels.iter().enumerate() {
            let launches = kernels::launches(kernel).enumerate();
            pointers
                .extend(launches.map(|(entry, place)| {
                    (Site::Launch(index, entry), (Pointer::Place(place), kernel.span))
                }));
        }
        let span_of = |name: Name| {
            program.symbols.last(name).and_then(|definition| definition.span).unwrap_or_default()
        };
        for (name, place) in kernels::exported_places(program) {
            pointers.push((
                Site::Symbol(program.names.text(name).into()),
                (Pointer::Place(place), span_of(name)),
            ));
        }
        ResolvedTargets { pointers: pointers.into_iter().collect(), mistaken }
    }

    /// Fails with the first thing that reaches something else in `later`.
    pub fn compare(
        &self,
        later: &ResolvedTargets,
        layout: &Layout,
        moves: &Moves,
    ) -> Result<(), (Kind, Span)> {
        for (site, &(pointer, span)) in &self.pointers {
            let (kind, counterpart) = match *site {
                Site::Branch(id) => (Kind::Branch, Site::Branch(moves.id(id))),
                Site::Address(id) => (Kind::Address, Site::Address(moves.id(id))),
                Site::Launch(_, 1) => (Kind::Preload, site.clone()),
                Site::Launch(..) | Site::Symbol(_) => (Kind::Offset, site.clone()),
            };
            let is_kept = match (pointer, later.pointers.get(&counterpart).map(|found| found.0)) {
                (Pointer::Place(old), Some(Pointer::Place(new))) => {
                    let landing = moves.landing(old);
                    new.section == old.section && (landing.earliest..=landing.latest).contains(&new.offset)
                }
                (old, new) => new == Some(old),
            };
            if !is_kept {
                return Err((kind, span));
            }
            if let (&Site::Branch(old), Site::Branch(new)) = (site, counterpart)
                && later.mistaken.binary_search(&new).is_ok()
                && self.mistaken.binary_search(&old).is_err()
            {
                return Err((Kind::Branch, layout.span(old)));
            }
        }
        Ok(())
    }
}
