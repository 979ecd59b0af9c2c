//! A program with the analyses that its rules share, each computed when first asked for.

use std::sync::{Arc, OnceLock};

use gcnls_asm::{Diagnostic, Edit, InstructionId, Program, Severity};
use gcnls_isa::{Family, Registers, Traits};

use crate::Depth;
use crate::census::{Census, Class};
use crate::graph::{Block, Graph};
use crate::hazards::{self, Authority, Violation};
use crate::kernels::{self, Body};
use crate::launch::Launch;
use crate::lds::{self, Findings};
use crate::memo::{Fingerprints, Memo, Memos, Movable};
use crate::op::Op;
use crate::pointers::{self, Origin};
use crate::registers::{self, Liveness, SoleDefinitions, Usage};
use crate::set::RegisterSet;
use crate::waits::Scoreboard;

/// The number of instructions from which threads save more time than it takes to start them and give them memory.
const WORTH_THREADS: usize = 4000;

pub struct Flow<'a> {
    pub program: &'a Program,
    pub graph: Arc<Graph>,
    pub launch: Arc<Launch>,
    /// Whether the fixes that move code are wanted.
    pub may_move_code: bool,
    pub is_worth_threads: bool,
    depth: Depth,
    fingerprints: Option<Fingerprints<'a>>,
    shared: Shared<'a>,
}

#[derive(Default)]
struct Shared<'a> {
    scoreboard: OnceLock<Scoreboard>,
    hazards: OnceLock<Arc<[Violation]>>,
    usage: OnceLock<Usage>,
    sole_definitions: OnceLock<SoleDefinitions>,
    written: OnceLock<Vec<RegisterSet>>,
    dead_writes: OnceLock<Vec<InstructionId>>,
    liveness: OnceLock<Liveness>,
    census: OnceLock<Census>,
    pointer_origins: OnceLock<Vec<Origin>>,
    bodies: OnceLock<Vec<Body<'a>>>,
    lds: OnceLock<Vec<Findings>>,
}

impl<'a> Flow<'a> {
    /// With nothing known about the launch.
    pub fn new(program: &'a Program, depth: Depth) -> Self {
        Flow::launched(program, &Launch::default(), depth)
    }

    pub fn launched(program: &'a Program, launch: &Launch, depth: Depth) -> Self {
        Flow::from_parts(program, Graph::new(program).into(), launch.clone().into(), depth)
    }

    pub fn from_parts(program: &'a Program, graph: Arc<Graph>, launch: Arc<Launch>, depth: Depth) -> Self {
        Flow {
            program,
            graph,
            launch,
            may_move_code: program.dump.is_none(),
            is_worth_threads: program.instructions.len() >= WORTH_THREADS,
            depth,
            fingerprints: None,
            shared: Shared::default(),
        }
    }

    pub fn with_memos(self, memos: Option<&'a Memos>) -> Self {
        let fingerprints = memos
            .map(|memos| Fingerprints::new(memos, self.program, &self.graph, (self.depth, &self.launch)));
        // After an edit most blocks are remembered, and what is left is too little to share out.
        let is_worth_threads = self.is_worth_threads && memos.is_none_or(Memos::is_empty);
        Flow { fingerprints, is_worth_threads, ..self }
    }

    /// What the analysis of this name has found in blocks before.
    pub fn memo<T: Movable>(&self, name: &'static str) -> Memo<'_, T> {
        Memo::new(name, self.fingerprints.as_ref())
    }

    /// What `find` makes of each block in turn, from the block's instructions alone.
    #[inline]
    pub fn gather<T: Movable>(
        &self,
        name: &'static str,
        mut find: impl FnMut(&Block, &mut Vec<T>),
    ) -> Vec<T> {
        let mut memo = self.memo(name);
        let mut results = Vec::with_capacity(self.program.instructions.len());
        for (id, block) in self.graph.blocks.iter().enumerate() {
            memo.extend(&mut results, id, (), |results| find(block, results));
        }
        results
    }

    pub fn family(&self) -> Family {
        self.program.target.family()
    }

    pub fn wants(&self, severity: Severity) -> bool {
        severity != Severity::Hint || self.depth == Depth::Hints
    }

    /// LLVM's padding takes all hazards to find, as the remedy for a graver one may cover it.
    pub fn heeds(&self, authority: Authority) -> bool {
        authority == Authority::Hardware || self.depth != Depth::Warnings
    }

    #[inline]
    pub fn op(&self, id: InstructionId) -> Op<'a> {
        Op::new(self.program, id)
    }

    pub fn ops(&self, block: &Block) -> impl DoubleEndedIterator<Item = Op<'a>> + use<'a> {
        let program = self.program;
        block.ids().map(move |id| Op::new(program, id))
    }

    pub fn scoreboard(&self) -> &Scoreboard {
        self.shared.scoreboard.get_or_init(|| Scoreboard::new(self))
    }

    pub fn hazards(&self) -> &Arc<[Violation]> {
        self.shared.hazards.get_or_init(|| hazards::findings(self).into())
    }

    pub fn usage(&self) -> &Usage {
        self.shared.usage.get_or_init(|| Usage::new(self))
    }

    pub fn sole_definitions(&self) -> &SoleDefinitions {
        self.shared.sole_definitions.get_or_init(|| SoleDefinitions::new(&self.graph))
    }

    /// For each block, what the code may have written between its kernel's launch and the block's start.
    pub fn written(&self) -> &[RegisterSet] {
        self.shared.written.get_or_init(|| registers::written(self))
    }

    /// The ALU instructions whose results nothing reads, in order.
    pub fn dead_writes(&self) -> &[InstructionId] {
        self.shared.dead_writes.get_or_init(|| registers::dead_writes(self))
    }

    /// Code that cannot be seen is taken to read every register.
    pub fn liveness(&self) -> &Liveness {
        self.shared.liveness.get_or_init(|| Liveness::new(self, RegisterSet::ALL))
    }

    /// Whether some path from an instruction reads what it has put in these registers, if writes replace them whole.
    pub fn may_be_read(&self, writer: Op, registers: Registers) -> bool {
        let block = self.graph.block_of(writer.id);
        let mut unread: RegisterSet = [registers].into_iter().collect();
        for op in (writer.id.0 + 1..=self.graph.blocks[block].last.0).map(|id| self.op(InstructionId(id))) {
            if op.reads().any(|read| unread.has_any(read)) || op.is(Traits::MOVREL) {
                return true;
            }
            op.writes().for_each(|written| unread.remove(written));
            if unread.is_empty() {
                return false;
            }
        }
        !(self.liveness().at_end(self, block).all() & unread).is_empty()
    }

    pub fn census(&self) -> &Census {
        self.shared.census.get_or_init(|| Census::new(self))
    }

    /// The instructions that have any of these classes, in order.
    pub fn all_of(&self, wanted: Class) -> impl Iterator<Item = Op<'a>> {
        self.census().all(wanted).map(|id| self.op(id))
    }

    pub fn pointer_origins(&self) -> &[Origin] {
        self.shared.pointer_origins.get_or_init(|| pointers::origins(self))
    }

    /// The kernels that the rules check.
    pub fn bodies(&self) -> &[Body<'a>] {
        self.shared.bodies.get_or_init(|| kernels::checked_bodies(self))
    }

    /// What each of [`Flow::bodies`] does in LDS.
    pub fn lds(&self) -> &[Findings] {
        self.shared.lds.get_or_init(|| lds::survey(self))
    }

    /// Whether code can grow or shrink just before an instruction without changing a distance that it relies on.
    pub fn can_move(&self, id: InstructionId) -> bool {
        self.may_move_code && self.graph.frozen(self.program).obstacle(self.op(id).place()).is_none()
    }

    /// The instruction that always runs just before this one, if a fix may rewrite it.
    pub fn editable_before(&self, op: Op<'a>) -> Option<Op<'a>> {
        let block = &self.graph.blocks[self.graph.block_of(op.id)];
        op.previous().filter(|previous| block.first != op.id && previous.is_editable())
    }

    /// Offers to insert a statement before an instruction, or says why that has to be done by hand.
    pub fn with_insertion(&self, mut diagnostic: Diagnostic, before: Op, statement: &str) -> Diagnostic {
        if !self.may_move_code {
            return diagnostic;
        }
        if let Some(kind) = self.graph.frozen(self.program).obstacle(before.place()) {
            diagnostic.message +=
                &format!("; there is no quick fix, as an insertion here would {}", kind.harm());
            return diagnostic;
        }
        diagnostic.with_fix(
            format!("Insert `{}`", statement.replace('\n', "` and `")),
            Edit::InsertBefore(before.step(), statement.into()),
        )
    }
}
