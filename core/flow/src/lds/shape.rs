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
    /// A store to memory that comes straight from LDS.
    Spill,
}

impl Kind {
    pub fn only_reads(self) -> bool {
        matches!(self, Kind::Read | Kind::Spill)
    }

    /// Whether the data passes between LDS and memory.
    pub fn is_copy(self) -> bool {
        matches!(self, Kind::Fill | Kind::Spill)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    pub kind: Kind,
    /// At each address; 0 for a tensor's tile, whose descriptor tells.
    pub bytes: u8,
    pub addressing: Addressing,
    /// The VGPR with each lane's address; M0, from which the lanes follow each other; or the SGPR with a tile's.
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
            (_, Transfer::Load) if op.is(Traits::ASYNC | Traits::TENSOR) => (Kind::Fill, memory.bytes),
            (_, Transfer::Store) if op.is(Traits::ASYNC | Traits::TENSOR) && op.is_lds_dma() => {
                (Kind::Spill, memory.bytes)
            }
            // Narrower data is extended to a dword.
            (_, Transfer::Load) if op.writes().next().is_none() && op.is_lds_dma() => {
                (Kind::Fill, memory.bytes.max(4))
            }
            _ => return None,
        };
        let register = match kind {
            _ if op.is(Traits::TENSOR) => op.operand(Field::Base)?.first.offset(1),
            Kind::Fill | Kind::Spill if op.is(Traits::ASYNC) => op.operand(Field::LdsAddr)?.first,
            _ if kind == Kind::Fill || op.is(Traits::ADDTID) => Register::M0,
            _ => op.operand(Field::Addr)?.first,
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
    let is_own_address = is_own_address || operand.field() == Field::LdsAddr || op.is(Traits::TENSOR);
    operand.reads() && (is_own_address || operand.first() == Register::M0)
}
