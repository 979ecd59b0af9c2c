//! The control-flow graph.
//!
//! A routine is copied into each call that resolves to it, so that no analysis has to know about calls, and
//! what one caller has in flight never returns to another.

mod calls;
pub mod conditions;
mod jumps;
mod marks;
mod solve;
mod split;

use std::ops::Range;
use std::sync::OnceLock;

use gcnls_asm::{InstructionId, Program};

use jumps::NumberedJumps;
pub use marks::mark;
pub use solve::Forward;

/// An index into [`Graph::blocks`].
pub type BlockId = usize;

/// What lies between a block and its successors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// Nothing. With no successor, the wave ends.
    Plain,
    /// Code that cannot be seen: a call to an unknown routine, data, or a broken line.
    Opaque,
    /// A jump to an unknown place, which may be a return.
    Unknown,
    /// The code ends here, although execution goes on.
    Off,
}

#[derive(Clone, Copy, Debug)]
pub struct Block {
    pub first: InstructionId,
    pub last: InstructionId,
    /// Where execution goes if the last instruction does not jump.
    pub next: Option<BlockId>,
    pub taken: Option<BlockId>,
    pub exit: Exit,
    /// Code outside the program can come here: a kernel, a function or a global label starts.
    pub is_entry: bool,
    /// Hardware starts a kernel here.
    pub is_launch: bool,
    /// GPR indexing is on, so the VGPRs that instructions name are not the ones that they use.
    pub is_indexed: bool,
    /// Another block has the same instructions.
    pub is_shared: bool,
}

impl Block {
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = InstructionId> + ExactSizeIterator + use<> {
        (self.first.0..self.last.0 + 1).map(InstructionId)
    }

    /// Where its instructions are among the program's.
    pub fn indexes(&self) -> Range<usize> {
        self.first.index()..self.last.index() + 1
    }

    pub fn successors(&self) -> impl DoubleEndedIterator<Item = BlockId> + use<> {
        self.next.into_iter().chain(self.taken)
    }
}

pub struct Graph {
    /// First the program's own blocks, in the order of their places; then the copies.
    pub blocks: Vec<Block>,
    own: usize,
    /// Every block, in reverse postorder from each root in turn.
    pub order: Vec<BlockId>,
    /// The entries, then a block of each piece of code that they do not reach.
    pub roots: Vec<BlockId>,
    /// The block that each edge leaves, by the block that it enters; and where those of each block start.
    incoming: OnceLock<(Vec<BlockId>, Vec<usize>)>,
    numbered_jumps: OnceLock<NumberedJumps>,
}

impl Graph {
    pub fn new(program: &Program) -> Graph {
        let mut blocks = split::blocks(program);
        let own = blocks.len();
        marks::apply(program, &mut blocks);
        calls::copy_routines(program, &mut blocks);
        let mut graph = Graph {
            blocks,
            own,
            order: Vec::new(),
            roots: Vec::new(),
            incoming: OnceLock::new(),
            numbered_jumps: OnceLock::new(),
        };
        let mut seen = vec![false; graph.blocks.len()];
        let (entries, others): (Vec<_>, Vec<_>) =
            (0..graph.blocks.len()).partition(|&block| graph.blocks[block].is_entry);
        for root in entries.into_iter().chain(others) {
            if !seen[root] || graph.blocks[root].is_entry {
                let reached = graph.reach(root, &mut seen);
                graph.order.extend(reached);
                graph.roots.push(root);
            }
        }
        graph
    }

    pub fn is_root(&self, block: BlockId) -> bool {
        let rank = |block: BlockId| (!self.blocks[block].is_entry, block);
        self.roots.binary_search_by_key(&rank(block), |&root| rank(root)).is_ok()
    }

    /// The blocks that `root` leads to without passing one that is `seen`, in reverse postorder.
    pub fn reach(&self, root: BlockId, seen: &mut [bool]) -> Vec<BlockId> {
        let (mut finished, mut stack) = (Vec::new(), vec![(root, false)]);
        while let Some((block, is_finished)) = stack.pop() {
            if is_finished {
                finished.push(block);
            } else if !std::mem::replace(&mut seen[block], true) {
                stack.push((block, true));
                stack.extend(self.blocks[block].successors().map(|successor| (successor, false)));
            }
        }
        finished.reverse();
        finished
    }

    pub fn in_order(&self) -> impl DoubleEndedIterator<Item = (BlockId, &Block)> {
        self.order.iter().map(|&block| (block, &self.blocks[block]))
    }

    pub fn predecessors(&self, block: BlockId) -> &[BlockId] {
        let (sources, starts) = self.incoming.get_or_init(|| {
            let mut ends = vec![0; self.blocks.len() + 1];
            self.blocks.iter().flat_map(Block::successors).for_each(|target| ends[target] += 1);
            (1..ends.len()).for_each(|block| ends[block] += ends[block - 1]);
            let mut sources = vec![0; ends[self.blocks.len()]];
            for (source, block) in self.in_order().rev() {
                for target in block.successors() {
                    ends[target] -= 1;
                    sources[ends[target]] = source;
                }
            }
            (sources, ends)
        });
        &sources[starts[block]..starts[block + 1]]
    }

    pub fn numbered_jumps(&self, program: &Program) -> &NumberedJumps {
        self.numbered_jumps.get_or_init(|| NumberedJumps::new(program, self.own_blocks()))
    }

    pub fn own_blocks(&self) -> &[Block] {
        &self.blocks[..self.own]
    }

    pub fn block_of(&self, id: InstructionId) -> BlockId {
        self.own_blocks().partition_point(|block| block.last < id)
    }

    /// Shows `visit` the instructions that can follow `from` in `block`, along each path until it returns
    /// false or the path is lost from sight. Each path carries its own state. The number of forks is bounded.
    #[inline]
    pub fn walk<State: Copy + PartialEq>(
        &self,
        block: BlockId,
        from: InstructionId,
        state: State,
        mut visit: impl FnMut(InstructionId, &mut State) -> bool,
    ) {
        const MOST_PATHS: usize = 64;
        let (mut block, mut start, mut state) = (&self.blocks[block], from.0 + 1, state);
        let mut paths = Vec::new();
        for done in 0..MOST_PATHS {
            let goes_on = (start..block.last.0 + 1).all(|id| visit(InstructionId(id), &mut state));
            if goes_on && block.exit != Exit::Opaque {
                for path in block.successors().map(|successor| (successor, state)) {
                    if !paths.contains(&path) {
                        paths.push(path);
                    }
                }
            }
            let Some(&(next, carried)) = paths.get(done) else { return };
            block = &self.blocks[next];
            (start, state) = (block.first.0, carried);
        }
    }
}
