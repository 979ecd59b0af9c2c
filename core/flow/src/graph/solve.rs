//! The fixed point of a forward analysis.

use super::worklist::Worklist;
use super::{BlockId, Exit, Graph};

pub trait Forward {
    type State: Clone;

    /// The state where code that cannot be seen leads.
    fn unknown(&self) -> Self::State;

    /// The state in which hardware starts a kernel.
    fn launched(&self) -> Self::State {
        self.unknown()
    }

    fn run(&self, block: BlockId, state: &mut Self::State);

    /// Widens `state` to cover `other` too, and tells whether that changed it.
    fn join(&self, state: &mut Self::State, other: &Self::State) -> bool;

    /// The state after code that cannot be seen, given the one before it.
    fn after_unseen(&self, _before: &Self::State) -> Self::State {
        self.unknown()
    }

    /// The state at a call's return address. `at_return` covers every caller of the routine that starts at
    /// `_entry`, so it is always right; what the routine leaves alone is known better from `_at_call`.
    fn resume(&self, _entry: BlockId, _at_call: &Self::State, at_return: &Self::State) -> Self::State {
        at_return.clone()
    }
}

struct Solver<'g, A: Forward> {
    graph: &'g Graph,
    analysis: &'g A,
    at_starts: Vec<Option<A::State>>,
    /// For each routine.
    at_returns: Vec<Option<A::State>>,
    worklist: Worklist,
}

impl Graph {
    /// The state at the start of each block.
    pub fn solve<A: Forward>(&self, analysis: &A) -> Vec<A::State> {
        let mut solver = Solver {
            graph: self,
            analysis,
            at_starts: vec![None; self.blocks.len()],
            at_returns: vec![None; self.routines.len()],
            worklist: self.forward_worklist(),
        };
        for &root in &self.roots {
            solver.arrive(
                root,
                &if self.blocks[root].is_launch { analysis.launched() } else { analysis.unknown() },
            );
        }
        while let Some(block) = solver.worklist.pop() {
            solver.visit(block);
        }
        solver.at_starts.into_iter().map(|state| state.unwrap_or_else(|| analysis.unknown())).collect()
    }
}

impl<A: Forward> Solver<'_, A> {
    fn visit(&mut self, id: BlockId) {
        let graph = self.graph;
        let analysis = self.analysis;
        let block = &graph.blocks[id];
        let returns_from = block.routine.filter(|_| block.exit.may_return());
        if block.next.is_none() && block.taken.is_none() && returns_from.is_none() {
            return;
        }
        let Some(mut state) = self.at_starts[id].clone() else { return };
        analysis.run(id, &mut state);
        match block.exit {
            Exit::Call => return self.call(id, &state),
            Exit::Opaque => state = analysis.after_unseen(&state),
            _ => {}
        }
        graph.successors(id).for_each(|successor| self.arrive(successor, &state));
        if let Some(routine) = returns_from {
            let state = if block.exit == Exit::Unknown { analysis.after_unseen(&state) } else { state };
            if merge(analysis, &mut self.at_returns[routine], &state) {
                self.worklist.extend(&graph.routines[routine].callers);
            }
        }
    }

    fn call(&mut self, call: BlockId, at_call: &A::State) {
        let graph = self.graph;
        for (&entry, routine) in graph.callees(call).iter().zip(graph.called_routines(call)) {
            self.arrive(entry, at_call);
            if let (Some(address), Some(at_return)) = (graph.blocks[call].next, &self.at_returns[routine]) {
                self.arrive(address, &self.analysis.resume(entry, at_call, at_return));
            }
        }
    }

    fn arrive(&mut self, block: BlockId, state: &A::State) {
        if merge(self.analysis, &mut self.at_starts[block], state) {
            self.worklist.push(block);
        }
    }
}

fn merge<A: Forward>(analysis: &A, known: &mut Option<A::State>, state: &A::State) -> bool {
    match known {
        Some(known) => analysis.join(known, state),
        None => {
            *known = Some(state.clone());
            true
        }
    }
}
