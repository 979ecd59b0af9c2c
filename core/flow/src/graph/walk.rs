//! Follows every path from one instruction.
//!
//! Paths that reach a block in the same state go on as one, so the work is bounded by blocks times states. A routine
//! is walked once for each state in which it is entered, and the states in which it returns are kept for later calls.

use std::hash::Hash;

use foldhash::{HashMap, HashSet};
use gcnls_asm::InstructionId;

use super::{BlockId, Exit, Graph};

/// What a search makes of an instruction on its path.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    GoOn,
    /// This path leads nowhere.
    Stop,
    Found,
}

/// A conditional branch, and the way that it goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Decision {
    pub branch: InstructionId,
    pub is_taken: bool,
}

/// An index into [`Walk::calls`]; `None` on a path that has entered no routine, and so may return to any caller.
type Context = Option<usize>;

/// A path at the start of a block.
#[derive(Clone, Copy)]
struct Arrival<State> {
    block: BlockId,
    state: State,
    context: Context,
    /// The arrival that it came from; for a return address, that at the call. `None` in the block of the start.
    parent: Option<usize>,
}

/// The calls of one entry in one state.
struct Calls<State> {
    /// Each call's return address, with the context and the arrival of the call.
    addresses: Vec<(BlockId, Context, Option<usize>)>,
    returned: Vec<State>,
}

struct Walk<'g, State> {
    graph: &'g Graph,
    /// In the order in which they are followed, which is breadth first.
    arrivals: Vec<Arrival<State>>,
    seen: HashSet<(BlockId, State, Context)>,
    contexts: HashMap<(BlockId, State), usize>,
    calls: Vec<Calls<State>>,
}

impl Graph {
    /// Shows `visit` the instructions that can follow `from` in `block`, along each path until it returns false or
    /// the path is lost from sight. Each path carries its own state, which must have few values.
    #[inline]
    pub fn walk<State: Copy + Eq + Hash>(
        &self,
        block: BlockId,
        from: InstructionId,
        mut state: State,
        mut visit: impl FnMut(InstructionId, &mut State) -> bool,
    ) {
        let mut step = |id, state: &mut State| if visit(id, state) { Progress::GoOn } else { Progress::Stop };
        if self.pass(block, from.0 + 1, &mut state, &mut step) == Progress::GoOn {
            let mut walk = Walk::new(self);
            walk.leave(block, state, None, None);
            walk.search(&mut step, |_| false);
        }
    }

    /// The branches that decide whether a search from `from` finds something: on the shortest path that does, those
    /// whose other side does not. It gives the last `count` of them, in the order in which they run.
    pub fn decisions<State: Copy + Eq + Hash>(
        &self,
        from: InstructionId,
        mut state: State,
        count: usize,
        mut step: impl FnMut(InstructionId, &mut State) -> Progress,
    ) -> Vec<Decision> {
        let start = self.block_of(from);
        if self.pass(start, from.0 + 1, &mut state, &mut step) != Progress::GoOn {
            return Vec::new();
        }
        let mut walk = Walk::new(self);
        walk.leave(start, state, None, None);
        let goal = walk.search(&mut step, |_| false);
        let backwards =
            std::iter::successors(goal, |&at| walk.arrivals[at].parent).map(|at| walk.arrivals[at]);

        let mut rest_of_path = HashSet::default();
        let decide = |Arrival { block, state, parent, .. }| {
            rest_of_path.insert((block, state));
            let fork = parent.map_or(start, |parent: usize| walk.arrivals[parent].block);
            let (next, taken) = self.blocks[fork].next.zip(self.blocks[fork].taken)?;
            if self.blocks[fork].exit != Exit::Plain {
                return None;
            }
            let is_taken = block != next;
            let mut other_side = Walk::new(self);
            other_side.enter(if is_taken { next } else { taken }, state, None, None);
            let rejoins = |arrival: &Arrival<State>| rest_of_path.contains(&(arrival.block, arrival.state));
            let finds_too = other_side.search(&mut step, rejoins).is_some();
            (!finds_too).then_some(Decision { branch: self.blocks[fork].last, is_taken })
        };
        let mut decisions: Vec<_> = backwards.filter_map(decide).take(count).collect();
        decisions.reverse();
        decisions
    }

    /// Goes from the instruction numbered `start` to the end of its block.
    #[inline]
    fn pass<State>(
        &self,
        block: BlockId,
        start: u32,
        state: &mut State,
        step: &mut impl FnMut(InstructionId, &mut State) -> Progress,
    ) -> Progress {
        let mut all = (start..self.blocks[block].last.0 + 1).map(|id| step(InstructionId(id), state));
        all.find(|&progress| progress != Progress::GoOn).unwrap_or(Progress::GoOn)
    }
}

impl<'g, State: Copy + Eq + Hash> Walk<'g, State> {
    fn new(graph: &'g Graph) -> Self {
        let (seen, contexts) = Default::default();
        Walk { graph, arrivals: Vec::new(), seen, contexts, calls: Vec::new() }
    }

    /// The first arrival that is a goal, or in whose block `step` finds something.
    fn search(
        &mut self,
        step: &mut impl FnMut(InstructionId, &mut State) -> Progress,
        is_goal: impl Fn(&Arrival<State>) -> bool,
    ) -> Option<usize> {
        for at in 0.. {
            let arrival = *self.arrivals.get(at)?;
            let Arrival { block, mut state, context, .. } = arrival;
            if is_goal(&arrival) {
                return Some(at);
            }
            match self.graph.pass(block, self.graph.blocks[block].first.0, &mut state, step) {
                Progress::GoOn => self.leave(block, state, context, Some(at)),
                Progress::Stop => {}
                Progress::Found => return Some(at),
            }
        }
        None
    }

    fn enter(&mut self, block: BlockId, state: State, context: Context, parent: Option<usize>) {
        if self.seen.insert((block, state, context)) {
            self.arrivals.push(Arrival { block, state, context, parent });
        }
    }

    fn leave(&mut self, id: BlockId, state: State, context: Context, arrival: Option<usize>) {
        let graph = self.graph;
        let block = &graph.blocks[id];
        match (block.exit, context) {
            (Exit::Opaque, _) => {}
            (Exit::Call, _) => {
                for &entry in graph.callees(id) {
                    self.call(entry, block.next, state, context, arrival);
                }
            }
            (Exit::Return { .. }, Some(calls)) if !self.calls[calls].returned.contains(&state) => {
                self.calls[calls].returned.push(state);
                for (address, outer, call) in self.calls[calls].addresses.clone() {
                    self.enter(address, state, outer, call);
                }
            }
            (Exit::Return { .. }, None) => {
                let callers = block.routine.into_iter().flat_map(|routine| &graph.routines[routine].callers);
                for address in callers.filter_map(|&call| graph.blocks[call].next) {
                    self.enter(address, state, None, arrival);
                }
            }
            _ => graph.successors(id).for_each(|successor| self.enter(successor, state, context, arrival)),
        }
    }

    fn call(
        &mut self,
        entry: BlockId,
        address: Option<BlockId>,
        state: State,
        outer: Context,
        call: Option<usize>,
    ) {
        let calls = *self.contexts.entry((entry, state)).or_insert_with(|| {
            self.calls.push(Calls { addresses: Vec::new(), returned: Vec::new() });
            self.calls.len() - 1
        });
        self.enter(entry, state, Some(calls), call);
        if let Some(address) = address {
            self.calls[calls].addresses.push((address, outer, call));
            for returned in self.calls[calls].returned.clone() {
                self.enter(address, returned, outer, call);
            }
        }
    }
}
