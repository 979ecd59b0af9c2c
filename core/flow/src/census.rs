//! The few kinds of instruction that many analyses start from, found in one pass over the program.

use gcnls_asm::InstructionId;
use gcnls_isa::{Register, Space, Traits, Transfer, Unit};

use crate::flow::Flow;
use crate::graph::Block;
use crate::memo::Movable;
use crate::op::Op;

bitflags::bitflags! {
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub struct Class: u8 {
        const LDS = 1;
        /// Any other access to memory.
        const MEMORY = 2;
        const BARRIER = 4;
        /// It writes an SGPR, VCC, M0 or EXEC.
        const WRITES_SCALAR = 8;
        /// A comparison, a sum that takes a carry, or a scalar instruction that names or changes EXEC.
        const USES_FLAG = 16;
        /// A load that writes no register, as one straight to LDS.
        const LOADS_ELSEWHERE = 32;
    }
}

impl Movable for Class {}

/// The class of each instruction.
pub struct Census(Vec<Class>);

impl Census {
    pub fn new(flow: &Flow) -> Census {
        Census(flow.gather("census", |block, classes| classes.extend(flow.ops(block).map(class_of))))
    }

    /// The instructions that have any of these classes, in order.
    pub fn all(&self, wanted: Class) -> impl Iterator<Item = InstructionId> {
        matching(&self.0, 0, wanted)
    }

    pub fn in_block(&self, block: &Block, wanted: Class) -> impl Iterator<Item = InstructionId> + use<'_> {
        matching(&self.0[block.indexes()], block.first.0, wanted)
    }
}

fn matching(classes: &[Class], first: u32, wanted: Class) -> impl Iterator<Item = InstructionId> {
    classes
        .iter()
        .zip(first..)
        .filter(move |(class, _)| class.intersects(wanted))
        .map(|(_, id)| InstructionId(id))
}

#[inline]
fn class_of(op: Op) -> Class {
    let effects = op.effects();
    let mut class = Class::empty();
    let mut has_flag_source = false;
    for access in op.accesses().filter(|access| !access.first().is_vector()) {
        if access.writes() && access.first() <= Register::EXEC_HI {
            class |= Class::WRITES_SCALAR;
        }
        if effects.unit == Unit::Salu && access.registers().overlaps(Register::EXEC_LO.tuple(2)) {
            class |= Class::USES_FLAG;
        }
        has_flag_source |= access.reads() && (effects.unit == Unit::Valu || access.first() == Register::SCC);
    }
    if effects.is(Traits::COMPARE) || has_flag_source && op.form().sum().is_some_and(|sum| sum.has_carry) {
        class |= Class::USES_FLAG;
    }
    if let Some(memory) = effects.memory {
        class |= if memory.space == Space::Lds { Class::LDS } else { Class::MEMORY };
        class.set(
            Class::LOADS_ELSEWHERE,
            memory.transfer == Transfer::Load && op.writes().next().is_none() || effects.is(Traits::LDS_DMA),
        );
    }
    class.set(Class::BARRIER, effects.is(Traits::BARRIER | Traits::BARRIER_SETUP));
    class
}
