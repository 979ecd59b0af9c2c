//! Compares a changed program with the one that was written.

use std::ops::Range;

use gcnls_asm::{Code, Diagnostic, Place, Program, Span, StepId};

use super::layout::{Layout, Moves};
use super::proof::ResolvedTargets;
use super::sum::{Term, View};
use super::{Distance, Goal, Kind, find};
use crate::graph::Graph;

/// Everything in a program that depends on the addresses of its code.
pub struct Snapshot {
    layout: Layout,
    distances: Vec<Distance>,
    targets: ResolvedTargets,
}

/// A distance that no longer holds.
pub struct BrokenDistance<'a> {
    pub distance: &'a Distance,
    /// What would mend it, if a number can.
    pub change: Option<Change>,
    /// The code that it spans now.
    pub range: Range<Place>,
    /// The statement of [`Distance::entered_from`].
    pub way_in: Option<StepId>,
}

#[derive(Clone, Copy)]
pub enum Change {
    /// An instruction's constant gets this value.
    Set(StepId, i64),
    /// This is added to an expression.
    Add(Span, i64),
}

/// Proves that every branch and PC-relative address of `before` reaches the same thing in `after`, which has
/// instructions added or waits changed. The error's span is in `before`.
pub fn prove_distances(before: &Program, after: &Program) -> Result<(), Diagnostic> {
    Snapshot::new(before).prove(after)
}

impl Snapshot {
    pub fn new(program: &Program) -> Snapshot {
        Snapshot {
            layout: Layout::new(program),
            distances: find::distances(program, &Graph::new(program)),
            targets: ResolvedTargets::new(program),
        }
    }

    /// For a caller that keeps the distances of one kind by itself.
    pub(crate) fn without(mut self, kind: Kind) -> Snapshot {
        self.distances.retain(|distance| distance.kind != kind);
        self
    }

    /// See [`prove_distances`].
    pub fn prove(&self, later: &Program) -> Result<(), Diagnostic> {
        let moves = self.moves(later)?;
        let refusal = |(kind, span): (Kind, Span)| {
            let message = format!("the inserted code would {}; {}", kind.harm(), kind.remedy());
            Diagnostic::new(Code::Allocation, span, message)
        };
        self.targets.compare(&ResolvedTargets::new(later), &self.layout, &moves).map_err(refusal)?;
        // The bytes do not show a stride, nor what an entry of a table means.
        let view = View { program: later, moves: Some(&moves) };
        match self.distances.iter().find(|distance| shortfall(distance, view, &moves) != 0) {
            Some(distance) => Err(refusal((distance.kind, distance.span))),
            None => Ok(()),
        }
    }

    pub(crate) fn broken_distances(&self, later: &Program) -> Result<Vec<BrokenDistance<'_>>, Diagnostic> {
        if self.distances.is_empty() {
            return Ok(Vec::new());
        }
        let moves = self.moves(later)?;
        let view = View { program: later, moves: Some(&moves) };
        let broken_distances = self.distances.iter().filter_map(|distance| {
            let bytes = Some(shortfall(distance, view, &moves)).filter(|&bytes| bytes != 0)?;
            let change = distance.sum.adjustable.and_then(|(term, factor)| match term {
                _ if bytes % factor != 0 => None,
                Term::Constant(id, _) => {
                    Some(Change::Set(view.op(id).step(), view.value(term) + bytes / factor))
                }
                Term::Addend(id) => Some(Change::Add(later.references.all[id].span, bytes / factor)),
                _ => None,
            });
            let way_in = distance.entered_from.map(|id| view.op(id).step());
            Some(BrokenDistance { distance, change, range: range(distance, view), way_in })
        });
        Ok(broken_distances.collect())
    }

    fn moves(&self, later: &Program) -> Result<Moves, Diagnostic> {
        let message =
            "the change gives other code here, so what its branches and addresses reach cannot be compared";
        self.layout
            .moves(&Layout::new(later))
            .map_err(|span| Diagnostic::new(Code::Allocation, span, message))
    }
}

/// How many bytes a sum falls short of its goal.
fn shortfall(distance: &Distance, view: View, moves: &Moves) -> i64 {
    let value = distance.sum.value(view);
    match distance.goal {
        Goal::Constant(constant) => constant - value,
        Goal::Place(place) => i64::from(moves.landing(place).entry) - value,
    }
}

fn range(distance: &Distance, view: View) -> Range<Place> {
    let goal = if let Goal::Place(place) = distance.goal { Some(Term::Place(place)) } else { None };
    let places =
        distance.sum.terms.iter().map(|&(term, _)| term).chain(goal).filter_map(|term| view.place(term));
    places.clone().min().unwrap_or_default()..places.max().unwrap_or_default()
}
