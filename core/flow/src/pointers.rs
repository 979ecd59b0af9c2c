//! The 64-bit addresses that memory instructions take, and the loads that bring arguments.

use gcnls_asm::InstructionId;
use gcnls_asm::KernelField::{KernargSegmentPtr, PreloadLength, PreloadOffset};
use gcnls_isa::{Field, Register, Registers, Space, Transfer};

use crate::census::Class;
use crate::flow::Flow;
use crate::kernels::Body;
use crate::memo::Movable;
use crate::op::Op;
use crate::registers::{Definition, DefinitionSearch, reaches_in_same_lanes};
use crate::set::RegisterSet;

/// The pair that holds the pointer of an access. In a buffer descriptor it shares the high half with other fields.
#[inline]
pub fn pointer_of(op: Op) -> Option<Registers> {
    let field = match op.space()? {
        Space::Scalar | Space::Buffer => Field::Base,
        Space::Global if op.operand(Field::Base).is_some() => Field::Base,
        Space::Global | Space::Flat => Field::Addr,
        Space::Lds | Space::Image | Space::Scratch => return None,
    };
    op.operand(field).filter(|registers| registers.count >= 2).map(|registers| registers.first.tuple(2))
}

pub fn writes_memory(op: Op) -> bool {
    matches!(op.transfer(), Some(Transfer::Store | Transfer::Atomic))
}

/// An instruction, or the launch, that gives the low half of a pointer its value.
#[derive(Clone, Copy)]
pub struct Origin {
    pub definition: Definition,
    /// The register that it writes, which moves may copy to the pointer's.
    pub register: Register,
    /// An access that takes the pointer.
    pub access: InstructionId,
}

impl Movable for (InstructionId, Register) {
    fn moved(self, by: i32) -> Self {
        (self.0.moved(by), self.1)
    }
}

/// Where the low halves of all pointers come from, each with one of its accesses.
pub fn origins(flow: &Flow) -> Vec<Origin> {
    origins_along(flow, |_, _, _| true)
}

/// The same, where each read is seen to run in lanes of its write. That costs far more to find.
pub fn origins_in_same_lanes(flow: &Flow) -> Vec<Origin> {
    origins_along(flow, |writer, register, reader| reaches_in_same_lanes(flow, writer, register, reader))
}

fn origins_along(flow: &Flow, reaches: impl Fn(Op, Register, Op) -> bool) -> Vec<Origin> {
    let first_uses = flow.gather("pointers", |block, uses| {
        let Some(first) = flow.census().in_block(block, Class::MEMORY).next() else { return };
        let mut seen = RegisterSet::default();
        for op in (first.0..=block.last.0).map(|id| flow.op(InstructionId(id))) {
            if let Some(pointer) = pointer_of(op).filter(|pointer| !seen.has(pointer.first)) {
                seen.insert(pointer.first.tuple(1));
                uses.push((op.id, pointer.first));
            }
            op.writes().for_each(|written| seen.remove(written));
        }
    });
    let mut search = DefinitionSearch::default();
    let mut origins = Vec::new();
    for (access, register) in first_uses {
        let mut pending = vec![(access, register)];
        while let Some((reader, register)) = pending.pop() {
            for definition in search.find(flow, flow.op(reader), register) {
                if let Definition::Instruction(id) = definition
                    && !reaches(flow.op(id), register, flow.op(reader))
                {
                    continue;
                }
                match copied(flow, definition, register) {
                    Some(source) => pending.push(source),
                    None => origins.push(Origin { definition, register, access }),
                }
            }
        }
    }
    origins
}

/// If a definition is a move between registers: the move, and the register that it copies to this one.
pub fn copied(flow: &Flow, definition: Definition, register: Register) -> Option<(InstructionId, Register)> {
    let Definition::Instruction(id) = definition else { return None };
    let op = flow.op(id);
    let mut parts = op.components().filter(|_| !op.effects().crosses_lanes());
    parts.find_map(|part| {
        let result = part.operand(Field::Dst).filter(|result| result.contains(register))?;
        let source = part.operand(part.form.moved()?).filter(|source| source.count == result.count)?;
        Some((id, source.first.offset((register.index() - result.first.index()) as u16)))
    })
}

/// Dwords of the argument segment that come into registers together.
#[derive(Clone, Copy)]
pub struct ArgumentLoad {
    /// A scalar load through the argument pointer, or the launch for preloaded arguments.
    pub definition: Definition,
    pub offset: u64,
    pub registers: Registers,
}

impl ArgumentLoad {
    /// The offset of the dword that a register gets.
    pub fn offset_of(&self, register: Register) -> Option<u64> {
        let dwords = register.index().wrapping_sub(self.registers.first.index());
        self.registers.contains(register).then(|| self.offset + 4 * dwords as u64)
    }

    pub fn end(&self) -> u64 {
        self.offset + 4 * u64::from(self.registers.count)
    }
}

/// Those at a constant offset from the argument pointer, where no path has changed that.
pub fn argument_loads(flow: &Flow, body: &Body) -> Vec<ArgumentLoad> {
    let offset = 4 * u64::from(body.kernel.descriptor[PreloadOffset]);
    let preloaded = body.preloaded(PreloadLength).filter(|registers| registers.count > 0);
    let mut loads: Vec<_> = preloaded
        .map(|registers| ArgumentLoad { definition: Definition::Launch, offset, registers })
        .into_iter()
        .collect();
    let Some(pointer) = body.preloaded(KernargSegmentPtr) else { return loads };
    let is_reached = |&&block: &&usize| {
        !flow.written()[block].has_any(pointer) && flow.usage().of(block).exposed.all().has_any(pointer)
    };
    for &block in body.blocks.iter().filter(is_reached) {
        for op in flow.ops(&flow.graph.blocks[block]) {
            if op.space() == Some(Space::Scalar)
                && op.transfer() == Some(Transfer::Load)
                && op.reads().all(|read| read == pointer)
                && let Some(offset) = op.byte_offset().and_then(|offset| u64::try_from(offset).ok())
                && let Some(registers) = op.writes().next()
            {
                loads.push(ArgumentLoad { definition: Definition::Instruction(op.id), offset, registers });
            }
            if op.writes_any(pointer) {
                break;
            }
        }
    }
    loads
}
