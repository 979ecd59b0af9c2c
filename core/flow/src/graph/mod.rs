//! The control-flow graph.
//!
//! Each instruction lies in exactly one block. A call has two kinds of edge: its [callees](Graph::callees), and the
//! return address as its [successor](Graph::successors). An analysis goes through a routine once, however often and
//! however deep it is called, and uses a summary of it to get from each call to that call's own return address.

mod adjacency;
mod calls;
pub mod conditions;
pub mod jumps;
mod loops;
mod marks;
mod modes;
mod order;
mod returns;
mod solve;
mod split;
mod summaries;
pub mod value_set;
mod walk;
mod worklist;

use std::ops::Range;
use std::sync::OnceLock;

use foldhash::HashMap;
use gcnls_asm::{InstructionId, Program};

use adjacency::Adjacency;
pub use calls::{Routine, RoutineId};
pub use loops::{LoopId, Loops};
pub use marks::mark;
pub use modes::{Mode, Switch};
pub use solve::Forward;
pub use summaries::Transfer;
pub use walk::{Decision, Progress};

use crate::distances::Frozen;

/// An index into [`Graph::blocks`].
pub type BlockId = usize;

/// How control leaves a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Exit {
    /// It falls through, branches or jumps to its successors. With none, the wave ends.
    Plain,
    /// It calls one of the block's callees. With no successor, none of them returns.
    Call,
    /// The routine returns to its caller, which lies outside the program if it `may_leave`.
    Return { may_leave: bool },
    /// Code that cannot be seen: a call to an unknown routine, data, or a broken line.
    Opaque,
    /// A jump to an unknown place, which may be a return.
    Unknown,
    /// The code ends here, although execution goes on.
    Off,
}

impl Exit {
    /// Whether code that cannot be seen may run next.
    pub fn leaves_sight(self) -> bool {
        matches!(self, Exit::Opaque | Exit::Unknown | Exit::Return { may_leave: true })
    }

    /// Whether a routine may get back to its caller this way.
    pub fn may_return(self) -> bool {
        matches!(self, Exit::Return { .. } | Exit::Unknown)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Block {
    pub first: InstructionId,
    pub last: InstructionId,
    /// Where execution goes if the last instruction does not jump, or after the routine that it calls.
    pub next: Option<BlockId>,
    /// The first of its [targets](Graph::targets).
    pub taken: Option<BlockId>,
    pub exit: Exit,
    /// The routine that it belongs to, if a call leads here.
    pub routine: Option<RoutineId>,
    /// Code outside the program can come here: a kernel, a function or a global label starts.
    pub is_entry: bool,
    /// Hardware starts a kernel here.
    pub is_launch: bool,
    /// GPR indexing may be on, or the high bits of VGPR numbers are uncertain. So the VGPRs that instructions name
    /// need not be the ones that they use.
    pub is_indexed: bool,
    /// VSKIP may be on, so vector instructions may not run at all.
    pub may_skip: bool,
    /// gfx1250's multi-group replay mode may be on, so hardware seldom waits for `xcnt` by itself.
    pub is_multi_group: bool,
    /// The expert scheduling mode may be on, so hardware does not order the VALU and memory instructions.
    pub is_expert: bool,
    /// gfx1250's stall after a WMMA instruction may be off, so the wave goes on before the product has run.
    pub runs_ahead: bool,
}

impl Block {
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = InstructionId> + ExactSizeIterator + use<> {
        (self.first.0..self.last.0 + 1).map(InstructionId)
    }

    /// Where its instructions are among the program's.
    pub fn indexes(&self) -> Range<usize> {
        self.first.index()..self.last.index() + 1
    }
}

#[derive(Default)]
pub struct Graph {
    /// In the order of their places.
    pub blocks: Vec<Block>,
    /// The targets of the blocks that a `.cf_*` directive gives several.
    tables: HashMap<BlockId, Vec<BlockId>>,
    pub routines: Vec<Routine>,
    /// Every block, function by function, each in reverse postorder. Routines come last, callers before callees.
    pub order: Vec<BlockId>,
    /// Where each function starts in `order`.
    function_starts: Vec<usize>,
    /// The entries, and then one block of each stretch of code that they do not reach.
    pub roots: Vec<BlockId>,
    predecessors: OnceLock<Adjacency>,
    callers: OnceLock<Adjacency>,
    loops: OnceLock<Loops>,
    frozen: OnceLock<Frozen>,
}

impl Graph {
    pub fn new(program: &Program) -> Graph {
        let mut graph = Graph { blocks: split::blocks(program), ..Graph::default() };
        marks::apply(program, &mut graph);
        calls::find_routines(program, &mut graph);
        order::arrange(&mut graph);
        returns::find_returns(program, &mut graph);
        modes::follow(program, &mut graph);
        for &id in &program.undecided_vgprs {
            let block = graph.block_of(id);
            graph.blocks[block].is_indexed = true;
        }
        graph
    }

    /// Where a block's last instruction may jump or call.
    #[inline]
    pub fn targets(&self, block: BlockId) -> &[BlockId] {
        let table = if self.tables.is_empty() { None } else { self.tables.get(&block) };
        table.map_or(self.blocks[block].taken.as_slice(), Vec::as_slice)
    }

    /// The blocks that can follow one in the same function. For a call, that is its return address.
    #[inline]
    pub fn successors(&self, block: BlockId) -> impl DoubleEndedIterator<Item = BlockId> + Clone {
        let jumps = if self.blocks[block].exit == Exit::Call { &[] } else { self.targets(block) };
        self.blocks[block].next.into_iter().chain(jumps.iter().copied())
    }

    /// The entries of the routines that a block may call.
    #[inline]
    pub fn callees(&self, block: BlockId) -> &[BlockId] {
        if self.blocks[block].exit == Exit::Call { self.targets(block) } else { &[] }
    }

    /// The blocks that have this one as a successor.
    pub fn predecessors(&self, block: BlockId) -> &[BlockId] {
        let reversed = || Adjacency::reversed(self.blocks.len(), |source| self.successors(source));
        self.predecessors.get_or_init(reversed).of(block)
    }

    /// The blocks that can run just before one: a call before its routine, and the routine's returns before the
    /// return address.
    pub fn comes_from(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        let through_calls = self.predecessors(block).iter().flat_map(move |&source| {
            let returns = self.called_routines(source).flat_map(|routine| &self.routines[routine].returns);
            returns.copied().chain(self.callees(source).is_empty().then_some(source))
        });
        through_calls.chain(self.callers(block).iter().copied())
    }

    /// The blocks that `root` leads to or calls without passing one that is `seen`, in reverse postorder.
    pub fn reach(&self, root: BlockId, seen: &mut [bool]) -> Vec<BlockId> {
        let edges = |block| self.successors(block).chain(self.callees(block).iter().copied());
        order::reverse_postorder(root, seen, edges)
    }

    pub fn in_order(&self) -> impl DoubleEndedIterator<Item = (BlockId, &Block)> {
        self.order.iter().map(|&block| (block, &self.blocks[block]))
    }

    /// The blocks of each kernel, function and routine. Those that several lead to count for the first.
    pub fn functions(&self) -> impl Iterator<Item = &[BlockId]> {
        let ends = self.function_starts.iter().copied().skip(1).chain([self.order.len()]);
        self.function_starts.iter().zip(ends).map(|(&start, end)| &self.order[start..end])
    }

    pub fn frozen(&self, program: &Program) -> &Frozen {
        self.frozen.get_or_init(|| Frozen::new(program, self))
    }

    pub fn loop_forest(&self) -> &Loops {
        self.loops.get_or_init(|| Loops::new(self))
    }

    pub fn block_of(&self, id: InstructionId) -> BlockId {
        self.blocks.partition_point(|block| block.last < id)
    }
}
