//! A program with the analyses that its rules share, each computed when first asked for.

use std::cell::OnceCell;

use gcnls_asm::{Diagnostic, Edit, InstructionId, Program, Severity};
use gcnls_isa::Family;

use crate::Depth;
use crate::graph::{Block, Graph, NumberedJumps};
use crate::op::Op;
use crate::waits::Traffic;

pub struct Flow<'a> {
    pub program: &'a Program,
    pub graph: Graph,
    depth: Depth,
    traffic: OnceCell<Traffic>,
    numbered_jumps: OnceCell<NumberedJumps>,
}

impl<'a> Flow<'a> {
    pub fn new(program: &'a Program, depth: Depth) -> Self {
        let (traffic, numbered_jumps) = Default::default();
        Flow { program, graph: Graph::new(program), depth, traffic, numbered_jumps }
    }

    pub fn family(&self) -> Family {
        self.program.target.family()
    }

    pub fn wants(&self, severity: Severity) -> bool {
        severity != Severity::Hint || self.depth == Depth::Hints
    }

    #[inline]
    pub fn op(&self, id: InstructionId) -> Op<'a> {
        Op::new(self.program, id)
    }

    pub fn ops(&self, block: &Block) -> impl DoubleEndedIterator<Item = Op<'a>> + use<'a> {
        let program = self.program;
        block.ids().map(move |id| Op::new(program, id))
    }

    pub fn traffic(&self) -> &Traffic {
        self.traffic.get_or_init(|| Traffic::new(self))
    }

    /// Whether code can grow or shrink just before an instruction without breaking a jump by number.
    pub fn can_move(&self, id: InstructionId) -> bool {
        !self.numbered_jumps.get_or_init(|| NumberedJumps::new(self.program)).cross(id)
    }

    /// The instruction that always runs just before this one, if a fix may rewrite it.
    pub fn editable_before(&self, op: Op<'a>) -> Option<Op<'a>> {
        let block = &self.graph.blocks[self.graph.block_of(op.id)];
        op.previous().filter(|previous| block.first != op.id && previous.is_editable())
    }

    /// Offers to insert a statement before an instruction, or says why that has to be done by hand.
    pub fn with_insertion(&self, mut diagnostic: Diagnostic, before: Op, statement: &str) -> Diagnostic {
        if !self.can_move(before.id) {
            diagnostic.message += ", and adjust the numeric branch offsets that span it";
            return diagnostic;
        }
        diagnostic
            .with_fix(format!("Insert `{}`", statement.replace('\n', "` and `")), Edit::InsertBefore(before.step(), statement.into()))
    }
}
