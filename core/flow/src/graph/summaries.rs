//! What a routine does from its entry to its return, with the routines that it calls in turn.

use std::collections::BTreeSet;

use super::adjacency::Adjacency;
use super::{BlockId, Exit, Graph, RoutineId};

/// What some code does to the state of an analysis.
pub trait Transfer: Clone {
    /// This code, followed by `later`.
    fn then(&self, later: &Self) -> Self;

    /// Widens it to cover the paths of `other` too, and tells whether that changed it.
    fn join(&mut self, other: &Self) -> bool;
}

impl Graph {
    /// For each routine, the union of `own` over it and every routine that it can call. `unite` tells whether it
    /// changed its first argument.
    pub fn over_callees<T: Clone>(
        &self,
        own: impl FnMut(RoutineId) -> T,
        unite: impl Fn(&mut T, &T) -> bool,
    ) -> Vec<T> {
        let mut all: Vec<_> = (0..self.routines.len()).map(own).collect();
        let mut pending: BTreeSet<_> = (0..self.routines.len()).collect();
        while let Some(callee) = pending.pop_last() {
            let inner = all[callee].clone();
            let callers = self.routines[callee].callers.iter().filter_map(|&call| self.blocks[call].routine);
            pending.extend(callers.filter(|&caller| unite(&mut all[caller], &inner)));
        }
        all
    }

    /// For each routine, whether something holds of it or of any routine that it can call.
    pub fn holds_in_callees(&self, holds: impl FnMut(RoutineId) -> bool) -> Vec<bool> {
        self.over_callees(holds, |caller, &callee| callee && !std::mem::replace(caller, true))
    }

    /// For each block of a routine, the transfer from its start to the routine's return; `None` if no path returns.
    /// `own` gives that of a block's instructions and of any code that cannot be seen at its end.
    pub fn transfers<T: Transfer>(&self, own: impl Fn(BlockId) -> T) -> Vec<Option<T>> {
        if self.routines.is_empty() {
            return Vec::new();
        }
        let edges = |block| self.successors(block).chain(self.callees(block).iter().copied());
        let dependants = Adjacency::reversed(self.blocks.len(), edges);
        let mut transfers: Vec<Option<T>> = (0..self.blocks.len()).map(|_| None).collect();
        let mut worklist = self.backward_worklist();
        while let Some(block) = worklist.pop() {
            if self.blocks[block].routine.is_none() {
                continue;
            }
            let Some(found) = self.transfer_from(block, own(block), &transfers) else { continue };
            if join_into(&mut transfers[block], &found) {
                worklist.extend(dependants.of(block));
            }
        }
        transfers
    }

    fn transfer_from<T: Transfer>(&self, block: BlockId, own: T, transfers: &[Option<T>]) -> Option<T> {
        let exit = self.blocks[block].exit;
        let through = match exit {
            Exit::Call => own.then(&any_of(self.callees(block).iter().copied(), transfers)?),
            _ => own,
        };
        let mut all = any_of(self.successors(block), transfers).map(|rest| through.then(&rest));
        if exit.may_return() {
            join_into(&mut all, &through);
        }
        all
    }
}

fn any_of<T: Transfer>(blocks: impl Iterator<Item = BlockId>, transfers: &[Option<T>]) -> Option<T> {
    let mut all = None;
    for transfer in blocks.filter_map(|block| transfers[block].as_ref()) {
        join_into(&mut all, transfer);
    }
    all
}

fn join_into<T: Transfer>(known: &mut Option<T>, other: &T) -> bool {
    match known {
        Some(known) => known.join(other),
        None => {
            *known = Some(other.clone());
            true
        }
    }
}
