//! The part of an instruction that decides which rows of the tables it can take part in.

use gcnls_isa::{Access, Bank, Effects, Register, Registers, Traits, Unit};

use crate::op::Op;

bitflags::bitflags! {
    /// The kinds of register that an instruction reads and writes. SCC, which hardware always checks, does not count.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Uses: u8 {
        const READS_SCALAR = 1;
        const WRITES_SCALAR = 2;
        const WRITES_EXEC = 4;
        const WRITES_M0 = 8;
        const WRITES_AGPR = 16;
        const READS_AGPR = 32;
        const WRITES_PART = 64;
    }
}

impl Uses {
    /// The flags that an access of each register can have.
    const BY_REGISTER: [Uses; Register::COUNT] = {
        let scalar = Uses::READS_SCALAR.union(Uses::WRITES_SCALAR);
        let mut table = [scalar; Register::COUNT];
        let mut index = Register::SCALARS;
        while index < Register::COUNT {
            let is_vgpr = index >= Bank::Vgpr.indexes().start;
            table[index] =
                if is_vgpr { Uses::WRITES_PART } else { Uses::READS_AGPR.union(Uses::WRITES_AGPR) };
            index += 1;
        }
        table[Register::SCC.index()] = Uses::empty();
        table[Register::M0.index()] = scalar.union(Uses::WRITES_M0);
        table[Register::EXEC_LO.index()] = scalar.union(Uses::WRITES_EXEC);
        table[Register::EXEC_HI.index()] = scalar.union(Uses::WRITES_EXEC);
        table
    };

    #[inline]
    pub fn of(access: Access) -> Uses {
        let reads = Uses::READS_SCALAR | Uses::READS_AGPR;
        let writes = !(reads | Uses::WRITES_PART);
        let only_if = |holds: bool, uses: Uses| Uses::from_bits_retain(uses.bits() * u8::from(holds));
        let by_role = only_if(access.reads(), reads)
            | only_if(access.writes(), writes)
            | only_if(access.is_partial(), Uses::WRITES_PART);
        Uses::BY_REGISTER[access.first().index()] & by_role
    }
}

#[derive(Clone, Copy)]
pub struct Shape {
    pub effects: Effects,
    pub uses: Uses,
}

impl Shape {
    pub fn is(self, traits: Traits) -> bool {
        self.effects.is(traits)
    }

    pub fn on(self, unit: Unit) -> bool {
        self.effects.unit == unit
    }

    pub fn valu(self) -> bool {
        self.on(Unit::Valu)
    }

    /// A VALU instruction other than a matrix multiplication.
    pub fn plain_valu(self) -> bool {
        self.valu() && !self.is(Traits::MFMA)
    }

    /// A vector memory or LDS instruction, or an export.
    pub fn transfers(self) -> bool {
        matches!(self.effects.unit, Unit::Vmem | Unit::Lds | Unit::Export)
    }

    pub fn valu_that(self, uses: Uses) -> bool {
        self.valu() && self.uses.contains(uses)
    }

    pub fn salu_that(self, uses: Uses) -> bool {
        self.on(Unit::Salu) && self.uses.contains(uses)
    }
}

/// A bit for every four registers. Tuples whose signatures are disjoint do not overlap.
#[inline]
pub fn signature(registers: Registers) -> u64 {
    let indexes = registers.indexes();
    let (first, end) = (indexes.start as u32 / 4, (indexes.end as u32).div_ceil(4));
    // The low registers of each bank are the busiest, so the banks start apart.
    ((1u64 << (end - first)) - 1).rotate_left(first + first / 64 * 21)
}

pub fn reads_vector(access: Access) -> bool {
    access.reads() && access.first().is_vector()
}

pub fn writes_vector(access: Access) -> bool {
    access.writes() && access.first().is_vector()
}

pub fn reads_scalar(access: Access) -> bool {
    Uses::of(access).contains(Uses::READS_SCALAR)
}

pub fn writes_scalar(access: Access) -> bool {
    Uses::of(access).contains(Uses::WRITES_SCALAR)
}

pub fn uses_vector(access: Access) -> bool {
    access.first().is_vector()
}

/// Whether LLVM takes a destination for a source too, as the instruction may keep some of its lanes or bits.
pub fn is_tied(op: Op, access: Access) -> bool {
    let keeps_bits = Traits::NARROWS | Traits::FP4_RESULT | Traits::MIXED_FORMATS;
    writes_vector(access)
        && (op.is(Traits::DPP | Traits::WRITE_LANE) || access.is_partial() && op.is(keeps_bits))
}
