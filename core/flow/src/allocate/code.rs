//! The program as the allocator sees it: the blocks in one linear order, and each instruction as the cells that it
//! reads and writes.

use std::ops::Range;

use gcnls_asm::{InstructionId, Program, VariableId, VariableUse};
use gcnls_isa::{Access, Bank, Field, Register, Traits, Unit};

use super::Outcome;
use super::footprints::{Footprint, footprints};
use crate::flow::Flow;
use crate::graph::{Block, BlockId};
use crate::op::Op;

/// The unit of liveness: one physical register, or one element of a variable. Registers are numbered first, by their
/// index, and elements from [`FIRST_ELEMENT`].
pub type Cell = u32;
pub const FIRST_ELEMENT: Cell = Register::COUNT as Cell;

/// A position in the linear order. Each instruction has two: it reads at the even one, and writes at the next.
pub type ProgramPoint = u32;

/// One operand of an instruction, as a range of cells.
#[derive(Clone, Copy)]
pub struct CellAccess {
    pub first: Cell,
    pub count: u16,
    pub field: Field,
    pub is_vector: bool,
    pub reads: bool,
    pub writes: bool,
    /// The write may leave bits of the old value even in active lanes.
    pub is_partial: bool,
    /// The variable operand that it stems from.
    pub operand: Option<u32>,
}

impl CellAccess {
    pub fn cells(&self) -> Range<Cell> {
        self.first..self.first + Cell::from(self.count)
    }
}

pub struct LinearCode<'f, 'a> {
    pub flow: &'f Flow<'a>,
    pub program: &'a Program,
    accesses: Vec<CellAccess>,
    /// For each instruction, the index of its first entry in `accesses`.
    bounds: Vec<u32>,
    /// The first point of each block.
    pub starts: Vec<ProgramPoint>,
    pub end: ProgramPoint,
    /// For each cell, a point before which no path has written it. Lanes that were never written hold no value.
    pub earliest_writes: Vec<ProgramPoint>,
    /// For each routine.
    pub footprints: Vec<Footprint>,
}

impl<'f, 'a> LinearCode<'f, 'a> {
    pub fn new(flow: &'f Flow<'a>) -> Outcome<Self> {
        let program = flow.program;
        let graph = &flow.graph;
        let starts = vec![0; graph.blocks.len()];
        let mut code = LinearCode {
            flow,
            program,
            accesses: Vec::new(),
            bounds: vec![0],
            starts,
            end: 0,
            earliest_writes: Vec::new(),
            footprints: Vec::new(),
        };
        for block in &graph.blocks {
            flow.ops(block).try_for_each(|op| code.add(op, block))?;
        }
        for (id, block) in graph.in_order() {
            code.starts[id] = code.end;
            code.end += 2 * (block.last.0 - block.first.0 + 1);
        }
        code.footprints = footprints(&code);
        code.find_earliest_writes();
        Ok(code)
    }

    fn add(&mut self, op: Op, block: &Block) -> Outcome<()> {
        for ((access, first), used) in op.named_accesses().zip(op.variable_uses()) {
            let mut cells = CellAccess {
                first,
                count: access.count().into(),
                field: access.field(),
                is_vector: access.first().is_vector(),
                // `v_writelane_b32` keeps the other lanes without looking at them.
                reads: access.reads() && !(access.writes() && op.is(Traits::WRITE_LANE)),
                writes: access.writes(),
                is_partial: access.is_partial() || access.writes() && block.may_skip && op.is_skippable(),
                operand: used.map(|used| used.operand),
            };
            if access.field() != Field::Implicit
                && (op.is(Traits::MOVREL) || block.is_indexed && cells.is_vector)
            {
                self.widen_to_variable(&mut cells, op, access, used)?;
            }
            self.accesses.push(cells);
        }
        self.bounds.push(self.accesses.len() as u32);
        Ok(())
    }

    /// An index can reach any element of a variable. How far it reaches past a physical register has to be said.
    fn widen_to_variable(
        &self,
        cells: &mut CellAccess,
        op: Op,
        access: Access,
        used: Option<&VariableUse>,
    ) -> Outcome<()> {
        let declared = &self.program.variables.declared;
        let bank = access.first().bank();
        if let Some(used) = used {
            let count = declared[used.variable].count;
            cells.first = self.first_cell(used.variable);
            cells.is_partial |= count > cells.count;
            cells.count = count;
        } else if declared.iter().any(|variable| variable.bank == bank && variable.pinned.is_none())
            && !op.accesses().any(|other| other.field() == Field::Implicit && other.first().bank() == bank)
        {
            let message = format!(
                "an index may be added to {} here, and variables must keep clear of all that it reaches; \
                 name those registers on the line before, as in `.usereg {}:rw`",
                access.registers(),
                access.registers(),
            );
            return super::refuse(op.span(), message);
        }
        Ok(())
    }

    fn find_earliest_writes(&mut self) {
        let elements = self
            .program
            .variables
            .declared
            .last()
            .map_or(0, |last| last.first_element + u32::from(last.count));
        let mut earliest_writes = vec![ProgramPoint::MAX; (FIRST_ELEMENT + elements) as usize];
        earliest_writes[..FIRST_ELEMENT as usize].fill(0);
        let graph = &self.flow.graph;
        let mut is_called = vec![false; graph.routines.len()];
        for (id, block) in graph.in_order() {
            // Routines come last in the linear order and may run in any order, so a write in one counts from the start
            // of the first.
            let routines_start = block.routine.map(|_| self.starts[graph.blocks_of(0)[0]]);
            let mut note = |cell: usize, point| {
                earliest_writes[cell] = earliest_writes[cell].min(routines_start.unwrap_or(point))
            };
            for (op, point) in self.ops(id) {
                let written =
                    self.accesses(op.id).iter().filter(|cells| cells.writes).flat_map(CellAccess::cells);
                written.for_each(|cell| note(cell as usize, point + 1));
            }
            for routine in graph.called_routines(id) {
                if !std::mem::replace(&mut is_called[routine], true) {
                    self.footprints[routine]
                        .written
                        .ones()
                        .for_each(|cell| note(cell, self.points(id).end - 1));
                }
            }
        }
        // A write anywhere in a loop reaches the whole loop over the back edge.
        let loops: Vec<_> = graph.loops().map(|blocks| self.points_of(blocks)).collect();
        for earliest_write in &mut earliest_writes {
            let around = loops.get(loops.partition_point(|span| span.end <= *earliest_write));
            *earliest_write = around.map_or(*earliest_write, |span| span.start.min(*earliest_write));
        }
        self.earliest_writes = earliest_writes;
    }

    pub fn first_cell(&self, variable: VariableId) -> Cell {
        FIRST_ELEMENT + self.program.variables.declared[variable].first_element
    }

    /// The variable of a cell, and the cell's index in it.
    pub fn element(&self, cell: Cell) -> Option<(VariableId, u16)> {
        let declared = &self.program.variables.declared;
        let element = cell.checked_sub(FIRST_ELEMENT)?;
        let index = declared.partition_point(|variable| variable.first_element <= element) - 1;
        Some((VariableId::new(index), (element - declared[index].first_element) as u16))
    }

    pub fn accesses(&self, id: InstructionId) -> &[CellAccess] {
        &self.accesses[self.bounds[id.index()] as usize..self.bounds[id.index() + 1] as usize]
    }

    pub fn points(&self, block: BlockId) -> Range<ProgramPoint> {
        let start = self.starts[block];
        let block = &self.flow.graph.blocks[block];
        start..start + 2 * (block.last.0 - block.first.0 + 1)
    }

    /// The points of blocks that are consecutive in the linear order.
    pub fn points_of(&self, blocks: &[BlockId]) -> Range<ProgramPoint> {
        self.starts[blocks[0]]..self.points(blocks[blocks.len() - 1]).end
    }

    /// A block's instructions, each with the point at which it reads.
    pub fn ops(&self, block: BlockId) -> impl DoubleEndedIterator<Item = (Op<'a>, ProgramPoint)> + use<'a> {
        let start = self.starts[block];
        let block = self.flow.graph.blocks[block];
        self.flow.ops(&block).map(move |op| (op, start + 2 * (op.id.0 - block.first.0)))
    }

    pub fn instruction_at(&self, point: ProgramPoint) -> InstructionId {
        let graph = &self.flow.graph;
        let block = graph.order[graph.order.partition_point(|&block| self.starts[block] <= point) - 1];
        InstructionId(graph.blocks[block].first.0 + (point - self.starts[block]) / 2)
    }

    /// Whether an instruction may write part of its result before it has read all its sources.
    pub fn writes_early(&self, op: Op) -> bool {
        let effects = op.effects();
        let target = self.program.target;
        effects.memory.is_some() && effects.unit != Unit::Lds && target.may_replay()
            || effects.is(Traits::EARLY_WRITE | Traits::MFMA | Traits::WMMA | Traits::INTERP)
    }
}

/// The bank of a physical cell that variables can be given, and its number there.
pub fn allocatable(cell: Cell) -> Option<(Bank, u16)> {
    let register = (cell < FIRST_ELEMENT).then(|| Register::from_index(cell as usize))?;
    matches!(register.bank(), Bank::Sgpr | Bank::Vgpr | Bank::Agpr)
        .then(|| (register.bank(), register.number()))
}
