//! How an instruction reaches LDS, as far as its own words tell.

use gcnls_isa::{Addressing, Field, Register, Space, Traits, Transfer};

use crate::op::Op;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Read,
    Write,
    Atomic,
    /// A load from memory that goes straight to LDS.
    Fill,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    pub kind: Kind,
    /// At each address.
    pub bytes: u8,
    pub addressing: Addressing,
    /// The VGPR with each lane's address; or M0, from which the lanes follow each other.
    pub register: Register,
    offsets: [u32; 2],
}

impl Shape {
    /// `None` for GDS, and for what has no plain address in each lane, such as `ds_append` and the shuffles.
    pub fn of(op: Op) -> Option<Shape> {
        let memory = op.effects().memory?;
        let (kind, bytes) = match (memory.space, memory.transfer) {
            (Space::Lds, _) if memory.bytes == 0 || op.is(Traits::LDS_DIRECT) || op.is_gds() => return None,
            (Space::Lds, Transfer::Load) => (Kind::Read, memory.bytes),
            (Space::Lds, Transfer::Store) => (Kind::Write, memory.bytes),
            (Space::Lds, Transfer::Atomic) => (Kind::Atomic, memory.bytes),
            // Narrower data is extended to a dword.
            (_, Transfer::Load) if op.writes().next().is_none() && op.is_lds_dma() => {
                (Kind::Fill, memory.bytes.max(4))
            }
            _ => return None,
        };
        let register = match kind == Kind::Fill || op.is(Traits::ADDTID) {
            true => Register::M0,
            false => op.operand(Field::Addr)?.first,
        };
        let scaled =
            |unit: u32| [Field::Offset0, Field::Offset1].map(|field| op.field(field).unwrap_or(0) * unit);
        let offsets = match memory.addressing {
            Addressing::TwoAddresses => scaled(bytes.into()),
            Addressing::Stride64 => scaled(64 * u32::from(bytes)),
            Addressing::Plain | Addressing::Transposed => [op.byte_offset().unwrap_or(0) as u32; 2],
        };
        Some(Shape { kind, bytes, addressing: memory.addressing, register, offsets })
    }

    /// What the instruction adds for each of a lane's addresses. Two equal offsets give one access.
    pub fn offsets(&self) -> &[u32] {
        &self.offsets[..if self.offsets[0] == self.offsets[1] { 1 } else { 2 }]
    }

    /// The natural alignment of an address, which is also the distance between lanes that follow each other.
    pub fn alignment(&self) -> u32 {
        u32::from(self.bytes).next_power_of_two()
    }
}

/// The operands that a [`Probe`](crate::values::Probe) must take for an [`Access`](super::Access) to be made.
pub fn is_address(op: Op, operand: gcnls_isa::Access) -> bool {
    let is_own_address = operand.field() == Field::Addr && op.space() == Some(Space::Lds);
    operand.reads() && (is_own_address || operand.first() == Register::M0)
}
