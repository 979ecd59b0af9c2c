//! The value that each register holds where an instruction reads or writes it.
//!
//! A value is a web: all the writes that reach a common read. Giving each web a register of its own changes nothing,
//! so two programs whose webs correspond one to one compute the same.

use gcnls_asm::{InstructionId, KernelField, Place};
use gcnls_isa::{Bank, Family, Field, Register, Space};

use super::listing::Part;
use crate::flow::Flow;
use crate::graph::{Block, BlockId, Exit};
use crate::kernels;
use crate::set::RegisterSet;
use crate::union_find::UnionFind;

/// An index into [`Values::all`].
pub type ValueId = u32;

/// What a register holds when code outside the program passes control.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Input {
    /// A dword of what a descriptor's field asks for, whichever SGPR that goes to.
    Preloaded(KernelField, u8),
    Register(Register),
}

#[derive(Clone, Copy)]
pub struct Value {
    pub register: Register,
    /// The first instruction that writes it, and which of its operands does.
    pub writer: Option<(InstructionId, u16)>,
    pub input: Option<Input>,
    /// Code that cannot be followed may use it by its register's name.
    pub is_pinned: bool,
}

/// One register of one access.
#[derive(Clone, Copy)]
pub struct Operand {
    pub register: Register,
    pub field: Field,
    pub read: Option<ValueId>,
    /// The earlier value, of which a write leaves lanes or bits that are read later.
    pub kept: Option<ValueId>,
    pub written: Option<ValueId>,
}

pub struct Values {
    pub all: Vec<Value>,
    operands: Vec<Operand>,
    /// Where the operands of each instruction start, and then their number.
    starts: Vec<usize>,
}

impl Values {
    pub fn new(flow: &Flow, parts: &[Part]) -> Values {
        let mut builder = Builder::new(flow);
        builder.mark_inputs();
        (0..flow.graph.blocks.len()).for_each(|block| builder.run(block));
        builder.pin_parts(parts);
        builder.finish()
    }

    pub fn operands(&self, id: InstructionId) -> &[Operand] {
        &self.operands[self.starts[id.index()]..self.starts[id.index() + 1]]
    }

    pub fn get(&self, id: ValueId) -> &Value {
        &self.all[id as usize]
    }
}

/// The values of some registers at the start of a block or at a routine's returns. They are numbered in order.
#[derive(Clone)]
struct Junction {
    registers: RegisterSet,
    first: ValueId,
}

impl Junction {
    fn values(&self) -> impl Iterator<Item = (Register, ValueId)> {
        self.registers.iter().zip(self.first..)
    }

    /// Pairs its values of some registers with what those hold on the way in.
    fn joins(
        &self,
        held: &[Option<ValueId>],
        registers: &RegisterSet,
    ) -> impl Iterator<Item = (ValueId, ValueId)> {
        let wanted = self.values().filter(|&(register, _)| registers.has(register));
        wanted.filter_map(|(register, value)| Some((held[register.index()]?, value)))
    }
}

struct Builder<'f, 'a> {
    flow: &'f Flow<'a>,
    values: Values,
    block_starts: Vec<Junction>,
    routine_returns: Vec<Junction>,
    /// Pairs of values that are one.
    joins: Vec<(ValueId, ValueId)>,
    /// What each register holds, in the block that is being run.
    current: Vec<Option<ValueId>>,
}

impl<'f, 'a> Builder<'f, 'a> {
    fn new(flow: &'f Flow<'a>) -> Self {
        let graph = &flow.graph;
        let mut all = Vec::new();
        let existing = RegisterSet::of(0..flow.program.target.processor.register_space());
        let mut junction = |registers: RegisterSet| {
            let registers = registers & &existing;
            let first = all.len() as ValueId;
            all.extend(registers.iter().map(unwritten));
            Junction { registers, first }
        };
        let block_starts =
            (0..graph.blocks.len()).map(|block| junction(flow.liveness().at_start(block).all())).collect();
        let routine_returns = graph.routines.iter().map(|_| junction(RegisterSet::ALL)).collect();
        let values = Values { all, operands: Vec::new(), starts: vec![0] };
        Builder { flow, values, block_starts, routine_returns, joins: Vec::new(), current: Vec::new() }
    }

    fn mark_inputs(&mut self) {
        let program = self.flow.program;
        let graph = &self.flow.graph;
        // Code that nothing is seen to reach never runs, unless a jump is unknown or the program is a fragment.
        let may_all_run =
            program.kernels.is_empty() || graph.blocks.iter().any(|block| block.exit.leaves_sight());
        for &root in &graph.roots {
            let block = &graph.blocks[root];
            if !block.is_launch && (block.is_entry || may_all_run) {
                self.mark(root, |register| Some(Input::Register(register)));
            }
        }
        for body in kernels::bodies(self.flow) {
            let launched = body.launched(program);
            let preloaded = Vec::from_iter(body.kernel.descriptor.preloaded_sgprs());
            let input = |register: Register| {
                let index = register.index() as u32;
                match preloaded.iter().find(|(_, first, count)| (*first..first + count).contains(&index)) {
                    Some(&(field, first, _)) => Some(Input::Preloaded(field, (index - first) as u8)),
                    None if launched.has(register)
                        || matches!(register.bank(), Bank::Special | Bank::Ttmp) =>
                    {
                        Some(Input::Register(register))
                    }
                    None => None,
                }
            };
            for entry in kernels::launches(body.kernel).filter_map(|place| program.instruction_at(place)) {
                self.mark(graph.block_of(entry), input);
            }
        }
    }

    fn mark(&mut self, block: BlockId, input: impl Fn(Register) -> Option<Input>) {
        for (register, value) in self.block_starts[block].values() {
            self.values.all[value as usize].input = input(register);
        }
    }

    fn add(&mut self, value: Value) -> ValueId {
        self.values.all.push(value);
        self.values.all.len() as ValueId - 1
    }

    /// A register that is not live holds a value that nothing else knows.
    fn held(&mut self, register: Register) -> ValueId {
        let value = self.current[register.index()].unwrap_or_else(|| self.add(unwritten(register)));
        *self.current[register.index()].insert(value)
    }

    fn run(&mut self, id: BlockId) {
        let flow = self.flow;
        let block = &flow.graph.blocks[id];
        self.current.clear();
        self.current.resize(flow.program.target.processor.register_space(), None);
        for (register, value) in self.block_starts[id].values() {
            self.current[register.index()] = Some(value);
        }
        let mut keeps = self.keeping_writes(id);
        for op in flow.ops(block) {
            let first = self.values.operands.len();
            for access in op.accesses() {
                for register in access.registers().iter() {
                    let index = (self.values.operands.len() - first) as u16;
                    let read = access.reads().then(|| self.held(register));
                    let kept = keeps.pop_if(|keep| *keep == (op.id, index)).map(|_| self.held(register));
                    let written = access
                        .writes()
                        .then(|| self.add(Value { writer: Some((op.id, index)), ..unwritten(register) }));
                    self.values.operands.push(Operand {
                        register,
                        field: access.field(),
                        read,
                        kept,
                        written,
                    });
                }
            }
            for operand in self.values.operands[first..].iter().filter(|operand| operand.written.is_some()) {
                self.current[operand.register.index()] = operand.written;
            }
            self.values.starts.push(self.values.operands.len());
        }
        self.leave(id);
    }

    /// The operands of a block whose writes let some of the old value through to a read, the last first.
    fn keeping_writes(&self, id: BlockId) -> Vec<(InstructionId, u16)> {
        let flow = self.flow;
        let mut live = flow.liveness().at_end(flow, id);
        let mut keeps = Vec::new();
        for op in flow.ops(&flow.graph.blocks[id]).rev() {
            let lanes = flow.usage().lanes[op.id.index()];
            let first = keeps.len();
            let operands =
                op.accesses().flat_map(|access| access.registers().iter().map(move |it| (access, it)));
            for ((access, register), index) in operands.zip(0..) {
                if access.writes() && live.sees_past(op, access, register, lanes) {
                    keeps.push((op.id, index));
                }
            }
            keeps[first..].reverse();
            live.step_back(op, lanes);
        }
        keeps
    }

    /// Joins what the registers hold at the end of a block with what they hold wherever it leads.
    fn leave(&mut self, id: BlockId) {
        let flow = self.flow;
        let graph = &flow.graph;
        let block = &graph.blocks[id];
        if block.exit.leaves_sight() || block.exit == Exit::Off {
            self.current.iter().flatten().for_each(|&value| self.values.all[value as usize].is_pinned = true);
        }
        if let Some(routine) = block.routine.filter(|_| block.exit.may_return()) {
            let live = flow.liveness().at_end(flow, id).all();
            self.joins.extend(self.routine_returns[routine].joins(&self.current, &live));
        }
        if block.exit != Exit::Call {
            return graph.successors(id).for_each(|next| self.enter(next, &RegisterSet::ALL));
        }
        for &entry in graph.callees(id) {
            self.enter(entry, &RegisterSet::ALL);
            let Some(next) = block.next else { continue };
            let routine = graph.routine_at(entry);
            let passing = flow.liveness().passing(flow, id, routine).all();
            self.enter(next, &passing);
            for (register, value) in
                self.block_starts[next].values().filter(|&(register, _)| !passing.has(register))
            {
                self.joins.push((value, self.routine_returns[routine].first + register.index() as ValueId));
            }
        }
    }

    fn enter(&mut self, block: BlockId, registers: &RegisterSet) {
        self.joins.extend(self.block_starts[block].joins(&self.current, registers));
    }

    /// No register of a function may be renamed if some of its code uses registers or goes to places that it does not name.
    fn pin_parts(&mut self, parts: &[Part]) {
        let flow = self.flow;
        let instructions = &flow.program.instructions;
        let is_obscure = |id: BlockId, block: &Block| {
            // Before GFX10, the encoding does not tell how many registers an image address takes.
            let has_image =
                flow.family() < Family::Gfx10 && flow.ops(block).any(|op| op.space() == Some(Space::Image));
            block.exit == Exit::Unknown || flow.usage().of(id).is_indexed || has_image
        };
        let obscure = flow.graph.blocks.iter().enumerate().filter(|&(id, block)| is_obscure(id, block));
        let obscure = Vec::from_iter(obscure.map(|(_, block)| instructions[block.first].place));
        let Values { all, operands, starts } = &mut self.values;
        let first_operand = |place: Place| starts[instructions.partition_point(|it| it.place < place)];
        for Part { places, .. } in parts {
            let next = obscure.get(obscure.partition_point(|&place| place < places.start));
            if next.is_some_and(|place| places.contains(place)) {
                let operands = &operands[first_operand(places.start)..first_operand(places.end)];
                let values = operands.iter().flat_map(|operand| [operand.read, operand.written]).flatten();
                values.for_each(|value| all[value as usize].is_pinned = true);
            }
        }
    }

    fn finish(self) -> Values {
        let mut values = self.values;
        let mut webs = UnionFind::new(values.all.len() as u32);
        self.joins.into_iter().for_each(|(one, other)| webs.unite(one, other));
        for id in 0..values.all.len() {
            let member = values.all[id];
            let web = &mut values.all[webs.root(id as ValueId) as usize];
            web.writer = web.writer.or(member.writer);
            web.input = web.input.or(member.input);
            web.is_pinned |= member.is_pinned;
        }
        for operand in &mut values.operands {
            for value in [&mut operand.read, &mut operand.kept, &mut operand.written].into_iter().flatten() {
                *value = webs.root(*value);
            }
        }
        values
    }
}

fn unwritten(register: Register) -> Value {
    Value { register, writer: None, input: None, is_pinned: false }
}
