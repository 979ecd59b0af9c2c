//! Registers in one flat space that is the same on every GPU, and an instruction's accesses to them.

use std::{fmt, ops::Range};

use arrayvec::ArrayString;

use crate::Field;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Bank {
    Sgpr,
    /// The trap handler's temporaries.
    Ttmp,
    /// Registers with a name of their own, such as VCC, EXEC, M0 and SCC.
    Special,
    Vgpr,
    Agpr,
}

// The VGPRs come last, so that a processor with only 256 of them uses an unbroken start of the space.
const FIRST_AGPR: usize = 256;
const FIRST_VGPR: usize = FIRST_AGPR + Bank::DIRECT_VGPRS;

impl Bank {
    /// How many VGPRs, or AGPRs, the eight bits of an operand can tell apart.
    pub const DIRECT_VGPRS: usize = 256;

    /// The most VGPRs that any processor has. [`Processor::register_count`](crate::Processor::register_count) tells
    /// how many one has.
    pub const MAX_VGPRS: usize = 1024;

    /// The bank's place in the flat space.
    pub const fn indexes(self) -> Range<usize> {
        match self {
            Bank::Sgpr => 0..106,
            Bank::Ttmp => 108..124,
            Bank::Special => 124..FIRST_AGPR,
            Bank::Agpr => FIRST_AGPR..FIRST_VGPR,
            Bank::Vgpr => FIRST_VGPR..Register::COUNT,
        }
    }

    /// What stands before the number in a register's name.
    pub const fn prefix(self) -> &'static str {
        match self {
            Bank::Sgpr => "s",
            Bank::Ttmp => "ttmp",
            Bank::Special => "",
            Bank::Vgpr => "v",
            Bank::Agpr => "a",
        }
    }
}

/// One 32-bit register. Indexes below 256 are scalar, and follow GFX10's operand codes where it has them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Register(u16);

impl Register {
    /// The size of the flat space.
    pub const COUNT: usize = FIRST_VGPR + Bank::MAX_VGPRS;

    /// How many registers come before `v256`. Most processors have no others; see
    /// [`Processor::register_space`](crate::Processor::register_space).
    pub const DIRECT: usize = FIRST_VGPR + Bank::DIRECT_VGPRS;

    /// How many registers come before the vector ones.
    pub const SCALARS: usize = FIRST_AGPR;

    pub const VCC_LO: Register = Register(106);
    pub const VCC_HI: Register = Register(107);
    pub const M0: Register = Register(124);
    pub const NULL: Register = Register(125);
    pub const EXEC_LO: Register = Register(126);
    pub const EXEC_HI: Register = Register(127);
    pub const FLAT_SCRATCH_LO: Register = Register(128);
    pub const XNACK_MASK_LO: Register = Register(130);
    pub const TBA_LO: Register = Register(132);
    pub const TMA_LO: Register = Register(134);
    pub const FLAT_SCRATCH_BASE_LO: Register = Register(230);
    /// The scalar registers from this one on are sources only, and can stand wherever an inline constant can.
    pub const FIRST_READ_ONLY: Register = Register::FLAT_SCRATCH_BASE_LO;
    pub const SHARED_BASE: Register = Register(235);
    pub const SHARED_LIMIT: Register = Register(236);
    pub const PRIVATE_BASE: Register = Register(237);
    pub const PRIVATE_LIMIT: Register = Register(238);
    pub const POPS_EXITING_WAVE_ID: Register = Register(239);
    pub const VCCZ: Register = Register(251);
    pub const EXECZ: Register = Register(252);
    pub const SCC: Register = Register(253);
    pub const LDS_DIRECT: Register = Register(254);

    pub const fn from_index(index: usize) -> Register {
        Register(index as u16)
    }

    pub const fn sgpr(number: u16) -> Register {
        Register(number)
    }

    pub const fn vgpr(number: u16) -> Register {
        Register(FIRST_VGPR as u16 + number)
    }

    pub const fn agpr(number: u16) -> Register {
        Register(FIRST_AGPR as u16 + number)
    }

    pub const fn index(self) -> usize {
        self.0 as usize
    }

    pub const fn bank(self) -> Bank {
        match self.index() {
            0..106 => Bank::Sgpr,
            108..124 => Bank::Ttmp,
            FIRST_AGPR..FIRST_VGPR => Bank::Agpr,
            FIRST_VGPR.. => Bank::Vgpr,
            _ => Bank::Special,
        }
    }

    /// The 3 of `v3`; a special register's index.
    pub const fn number(self) -> u16 {
        match self.bank() {
            Bank::Special => self.0,
            bank => self.0 - bank.indexes().start as u16,
        }
    }

    pub const fn is_vector(self) -> bool {
        self.index() >= Register::SCALARS
    }

    pub const fn offset(self, by: u16) -> Register {
        Register(self.0 + by)
    }

    /// This register and those after it, `count` in all.
    pub const fn tuple(self, count: u8) -> Registers {
        Registers { first: self, count }
    }
}

/// Consecutive registers of one bank. Prints as `v3`, `s[0:1]` or `vcc`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Registers {
    pub first: Register,
    pub count: u8,
}

/// Where a register has several names, the first is the one that is printed.
const NAMES: &[(&str, Registers)] = &[
    ("vcc", Register::VCC_LO.tuple(2)),
    ("exec", Register::EXEC_LO.tuple(2)),
    ("vcc_lo", Register::VCC_LO.tuple(1)),
    ("vcc_hi", Register::VCC_HI.tuple(1)),
    ("exec_lo", Register::EXEC_LO.tuple(1)),
    ("exec_hi", Register::EXEC_HI.tuple(1)),
    ("m0", Register::M0.tuple(1)),
    ("null", Register::NULL.tuple(1)),
    ("flat_scratch", Register::FLAT_SCRATCH_LO.tuple(2)),
    ("flat_scratch_lo", Register::FLAT_SCRATCH_LO.tuple(1)),
    ("flat_scratch_hi", Register::FLAT_SCRATCH_LO.offset(1).tuple(1)),
    ("xnack_mask", Register::XNACK_MASK_LO.tuple(2)),
    ("xnack_mask_lo", Register::XNACK_MASK_LO.tuple(1)),
    ("xnack_mask_hi", Register::XNACK_MASK_LO.offset(1).tuple(1)),
    ("tba", Register::TBA_LO.tuple(2)),
    ("tba_lo", Register::TBA_LO.tuple(1)),
    ("tba_hi", Register::TBA_LO.offset(1).tuple(1)),
    ("tma", Register::TMA_LO.tuple(2)),
    ("tma_lo", Register::TMA_LO.tuple(1)),
    ("tma_hi", Register::TMA_LO.offset(1).tuple(1)),
    ("src_flat_scratch_base_lo", Register::FLAT_SCRATCH_BASE_LO.tuple(1)),
    ("src_flat_scratch_base_hi", Register::FLAT_SCRATCH_BASE_LO.offset(1).tuple(1)),
    ("src_shared_base", Register::SHARED_BASE.tuple(1)),
    ("src_shared_limit", Register::SHARED_LIMIT.tuple(1)),
    ("src_private_base", Register::PRIVATE_BASE.tuple(1)),
    ("src_private_limit", Register::PRIVATE_LIMIT.tuple(1)),
    ("src_pops_exiting_wave_id", Register::POPS_EXITING_WAVE_ID.tuple(1)),
    ("src_vccz", Register::VCCZ.tuple(1)),
    ("src_execz", Register::EXECZ.tuple(1)),
    ("src_scc", Register::SCC.tuple(1)),
    ("src_lds_direct", Register::LDS_DIRECT.tuple(1)),
    ("shared_base", Register::SHARED_BASE.tuple(1)),
    ("shared_limit", Register::SHARED_LIMIT.tuple(1)),
    ("private_base", Register::PRIVATE_BASE.tuple(1)),
    ("private_limit", Register::PRIVATE_LIMIT.tuple(1)),
    ("pops_exiting_wave_id", Register::POPS_EXITING_WAVE_ID.tuple(1)),
    ("vccz", Register::VCCZ.tuple(1)),
    ("execz", Register::EXECZ.tuple(1)),
    ("scc", Register::SCC.tuple(1)),
    ("lds_direct", Register::LDS_DIRECT.tuple(1)),
];

impl Registers {
    /// The special register, or pair, of this name.
    pub fn named(name: &str) -> Option<Registers> {
        NAMES.iter().find(|(known, _)| *known == name).map(|&(_, registers)| registers)
    }

    pub fn names() -> impl Iterator<Item = &'static str> {
        NAMES.iter().map(|&(name, _)| name)
    }

    pub fn name(self) -> Option<&'static str> {
        NAMES.iter().find(|(_, known)| *known == self).map(|&(name, _)| name)
    }

    pub const fn indexes(self) -> Range<usize> {
        self.first.index()..self.first.index() + self.count as usize
    }

    pub fn iter(self) -> impl Iterator<Item = Register> {
        self.indexes().map(Register::from_index)
    }

    pub fn contains(self, register: Register) -> bool {
        self.indexes().contains(&register.index())
    }

    pub const fn overlaps(self, other: Registers) -> bool {
        self.indexes().start < other.indexes().end && other.indexes().start < self.indexes().end
    }
}

fn push_number(text: &mut ArrayString<16>, number: u16) {
    for power in [1000, 100, 10, 1].into_iter().filter(|&power| number >= power || power == 1) {
        text.push(char::from(b'0' + (number / power % 10) as u8));
    }
}

impl fmt::Display for Registers {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let bank = self.first.bank();
        let number = self.first.number();
        match (bank, self.count) {
            (Bank::Special, _) => f.write_str(self.name().or(self.first.tuple(1).name()).unwrap_or("?")),
            (_, count) => {
                // A disassembly is mostly registers, and `write!` would take most of its time.
                let mut text = ArrayString::<16>::new();
                text.push_str(bank.prefix());
                if count > 1 {
                    text.push('[');
                    push_number(&mut text, number);
                    text.push(':');
                    push_number(&mut text, number + u16::from(count) - 1);
                    text.push(']');
                } else {
                    push_number(&mut text, number);
                }
                f.write_str(&text)
            }
        }
    }
}

impl fmt::Debug for Registers {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl fmt::Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.tuple(1).fmt(f)
    }
}

impl fmt::Debug for Register {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

bitflags::bitflags! {
    /// What an instruction does with a register. An accumulator has both `READ` and `WRITE`.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct Role: u8 {
        const READ = 1;
        const WRITE = 2;
        /// The write keeps some bits or lanes even under a full EXEC: D16, `v_writelane`, SDWA, DPP.
        const PARTIAL = 4;
    }
}

/// One run of registers that an instruction reads or writes, in four bytes.
///
/// `null` and the read-only apertures give no access, and `vccz` and `execz` count as VCC and EXEC.
/// That vector instructions obey EXEC is told by [`Effects`](crate::Effects), not by an access.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Access {
    /// The first register's index, with the role above it.
    packed: u16,
    count: u8,
    field: Field,
}

const _: () = assert!(Register::COUNT <= 1 << Access::ROLE_SHIFT);

impl Access {
    const ROLE_SHIFT: u32 = 12;

    pub const fn new(registers: Registers, role: Role, field: Field) -> Access {
        let packed = registers.first.0 | (role.bits() as u16) << Access::ROLE_SHIFT;
        Access { packed, count: registers.count, field }
    }

    /// A number that no other access has.
    pub const fn number(self) -> u32 {
        self.packed as u32 | (self.count as u32) << 16 | (self.field as u32) << 24
    }

    pub const fn first(self) -> Register {
        Register(self.packed & ((1 << Access::ROLE_SHIFT) - 1))
    }

    pub const fn count(self) -> u8 {
        self.count
    }

    pub const fn registers(self) -> Registers {
        self.first().tuple(self.count)
    }

    pub const fn role(self) -> Role {
        Role::from_bits_retain((self.packed >> Access::ROLE_SHIFT) as u8)
    }

    pub const fn reads(self) -> bool {
        self.role().contains(Role::READ)
    }

    pub const fn writes(self) -> bool {
        self.role().contains(Role::WRITE)
    }

    pub const fn is_partial(self) -> bool {
        self.role().contains(Role::PARTIAL)
    }

    /// The operand's field, or [`Field::Implicit`] if the source does not name the register.
    pub const fn field(self) -> Field {
        self.field
    }
}

impl fmt::Debug for Access {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let letters = [(self.reads(), "r"), (self.writes(), "w"), (self.is_partial(), "p")];
        letters.iter().filter(|(holds, _)| *holds).try_for_each(|(_, letter)| f.write_str(letter))?;
        write!(f, ":{}", self.registers())
    }
}
