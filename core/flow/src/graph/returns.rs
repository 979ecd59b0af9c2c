//! Tells a routine's returns from its other computed jumps, by following the return address through registers.

use foldhash::HashSet;
use gcnls_asm::{MarkKind, Program};
use gcnls_isa::{Control, Field, Traits};

use super::order::reverse_postorder;
use super::{Block, BlockId, Exit, Graph, mark};
use crate::op::Op;

/// A register by its [name](Op::named_accesses), or one lane of it, which is where compilers save an SGPR.
type Location = (u32, Option<i64>);

/// Where the low words of code addresses are. A call is taken to leave the caller's copies as they were.
#[derive(Clone, Default, PartialEq)]
struct ReturnAddresses {
    /// Whether a call leads here. Paths without one have no return address, so a join ignores their `own`.
    is_called: bool,
    /// The locations that hold the return address on every path from a call.
    own: Vec<Location>,
    /// Those that may hold another: a caller's return address, a program counter, or a sum with an address.
    others: Vec<Location>,
}

impl ReturnAddresses {
    fn step(&mut self, op: Op) {
        let lane = || op.constant(Field::Src1);
        let source = op.operand_name(Field::Src0).and_then(|name| match op.is(Traits::READ_LANE) {
            true => Some((name, Some(lane()?))),
            false => Some((name, None)),
        });
        let copies = op.is_move() || op.is(Traits::READ_LANE | Traits::READ_FIRST_LANE | Traits::WRITE_LANE);
        let is_copied_from =
            |list: &[Location]| copies && source.is_some_and(|source| list.contains(&source));
        let is_address = |name| self.own.contains(&(name, None)) || self.others.contains(&(name, None));
        let terms = op.scalar_sum().into_iter().flat_map(|sum| [sum.left, sum.right]);
        let adds_to_address = terms.filter_map(|field| op.operand_name(field)).any(is_address);
        let gives_address = matches!(op.effects().control, Control::GetPc | Control::Call | Control::SwapPc);
        let is_own = is_copied_from(&self.own);
        let is_other = is_copied_from(&self.others) || adds_to_address || gives_address;

        let written_lane = op.is(Traits::WRITE_LANE).then(lane).flatten();
        for (access, first) in op.named_accesses().filter(|(access, _)| access.writes()) {
            let is_kept = |&(name, lane): &Location| {
                !(first..first + u32::from(access.count())).contains(&name)
                    || lane.zip(written_lane).is_some_and(|(one, other)| one != other)
            };
            self.own.retain(is_kept);
            self.others.retain(is_kept);
        }
        let result = op.operand_name(Field::Dst).map(|name| (name, written_lane));
        self.own.extend(result.filter(|_| is_own));
        self.others.extend(result.filter(|_| is_other));
    }

    /// The state at the entry of a routine that `call` has just led to.
    fn entered_by(&self, call: Op) -> ReturnAddresses {
        let own = Vec::from_iter(call.operand_name(Field::Dst).map(|name| (name, None)));
        let outer = self.own.iter().chain(&self.others).filter(|location| !own.contains(location));
        ReturnAddresses { is_called: true, others: outer.copied().collect(), own }
    }

    fn join(&mut self, other: &ReturnAddresses) -> bool {
        let before = (self.is_called, self.own.len(), self.others.len());
        match (self.is_called, other.is_called) {
            (true, true) => self.own.retain(|location| other.own.contains(location)),
            (false, true) => self.own.clone_from(&other.own),
            (_, false) => {}
        }
        self.is_called |= other.is_called;
        for location in &other.others {
            if !self.others.contains(location) {
                self.others.push(*location);
            }
        }
        before != (self.is_called, self.own.len(), self.others.len())
    }
}

/// A jump returns if its register holds the return address or `.cf_ret` says so, unless it may hold another address.
pub fn find_returns(program: &Program, graph: &mut Graph) {
    let has_marks = program.marks.iter().any(|mark| mark.kind == MarkKind::Return);
    if graph.routines.is_empty() && !has_marks {
        return;
    }
    let at_jumps = follow(program, graph, has_marks);
    let mut runs_uncalled = vec![false; graph.blocks.len()];
    for &root in &graph.roots {
        reverse_postorder(root, &mut runs_uncalled, |block| graph.successors(block));
    }
    for (id, block) in graph.blocks.iter_mut().enumerate().filter(|(_, block)| block.exit == Exit::Unknown) {
        let jump = Op::new(program, block.last);
        let addresses = &at_jumps[id];
        let target = jump.operand_name(Field::Src0).filter(|_| jump.effects().control == Control::SetPc);
        let is_in = |list: &[Location]| target.is_some_and(|name| list.contains(&(name, None)));
        let is_marked = mark(program, jump.place(), MarkKind::Return).is_some();
        if (is_in(&addresses.own) || is_marked) && !is_in(&addresses.others) {
            block.exit = Exit::Return { may_leave: runs_uncalled[id] };
        }
        if let Some(routine) = block.routine {
            graph.routines[routine].returns.push(id);
        }
    }
}

/// The state before the last instruction of each block. Outside routines it matters only if there are marks.
fn follow(program: &Program, graph: &Graph, has_marks: bool) -> Vec<ReturnAddresses> {
    let mut at_starts = vec![ReturnAddresses::default(); graph.blocks.len()];
    let mut at_jumps = at_starts.clone();
    let mut worklist = graph.forward_worklist();
    worklist.extend(&graph.order);
    while let Some(id) = worklist.pop() {
        let block = &graph.blocks[id];
        let mut addresses = at_starts[id].clone();
        let mut arrive = |next: BlockId, addresses: &ReturnAddresses| {
            if at_starts[next].join(addresses) {
                worklist.push(next);
            }
        };
        let is_followed = has_marks || block.routine.is_some();
        for op in block.ids().filter(|_| is_followed).map(|id| Op::new(program, id)) {
            if op.id == block.last {
                at_jumps[id] = addresses.clone();
            }
            addresses.step(op);
        }
        graph.successors(id).for_each(|next| arrive(next, &addresses));
        graph
            .callees(id)
            .iter()
            .for_each(|&entry| arrive(entry, &addresses.entered_by(Op::new(program, block.last))));
    }
    at_jumps
}

impl Graph {
    /// If some call goes to an unknown place, the blocks whose addresses are taken.
    pub fn pointer_targets(&self, program: &Program) -> Vec<BlockId> {
        let is_unknown_call = |block: &Block| {
            block.exit == Exit::Opaque
                && matches!(Op::new(program, block.last).effects().control, Control::Call | Control::SwapPc)
        };
        if !self.blocks.iter().any(is_unknown_call) {
            return Vec::new();
        }
        let branches = program.instructions.iter().filter(|it| program.branch_target(it).is_some());
        let branches: HashSet<_> = branches.map(|branch| branch.step).collect();
        let pointers = program.references.all.iter().filter(|it| !branches.contains(&it.span.step));
        let targets = pointers.filter_map(|pointer| program.instruction_at(pointer.plus?));
        targets.filter_map(|id| self.blocks.binary_search_by_key(&id, |block| block.first).ok()).collect()
    }

    /// The returns that end a call of one of these blocks.
    pub fn returns_from(&self, entries: &[BlockId]) -> Vec<BlockId> {
        let mut seen = vec![false; self.blocks.len()];
        let reach = |&entry: &BlockId| reverse_postorder(entry, &mut seen, |block| self.successors(block));
        entries.iter().flat_map(reach).filter(|&block| self.blocks[block].exit.may_return()).collect()
    }
}
