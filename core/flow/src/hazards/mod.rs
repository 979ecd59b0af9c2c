//! Dependencies that hardware does not check, as tables, and the search for those that a program leaves open.

mod clauses;
pub mod kinds;
mod matrix;
mod review;
mod scalar_reads;
mod search;
mod shape;
mod stalls;
mod states;

use gcnls_asm::{InstructionId, Severity};
use gcnls_isa::{Access, Control, Family, Field, Register, Registers, Target, Traits};

use self::shape::Shape;
use crate::flow::Flow;
use crate::memo::Movable;
use crate::op::Op;

/// Two instructions that are too close.
#[derive(Clone, Copy, Debug)]
pub struct Breach {
    pub first: InstructionId,
    pub second: InstructionId,
    /// The registers of the second instruction that tie the two together.
    pub registers: Option<Registers>,
    /// The situation, such as "a VALU write of an SGPR that a memory instruction reads".
    pub situation: &'static str,
    pub authority: Authority,
    pub remedy: Remedy,
}

impl Movable for Breach {
    fn moved(self, by: i32) -> Self {
        Breach { first: self.first.moved(by), second: self.second.moved(by), ..self }
    }
}

impl Breach {
    /// How many wait states it lacks.
    pub fn shortfall(&self) -> u8 {
        match self.remedy {
            Remedy::States { needed, present } => needed - present,
            _ => 0,
        }
    }

    /// The remedy as source text; where that is wait states, this many.
    pub fn statement(&self, flow: &Flow, states: u8) -> String {
        let family = flow.family();
        match self.remedy {
            Remedy::States { .. } => nops(family, states),
            Remedy::Drain(counter) if flow.program.dialect() == gcnls_asm::Dialect::Clrx => {
                format!("s_waitcnt_depctr {:#06x}", !(counter as u16))
            }
            Remedy::Drain(counter) if family >= Family::Gfx12 => {
                format!("s_wait_alu depctr_{}(0)", counter.name())
            }
            Remedy::Drain(counter) => format!("s_waitcnt_depctr depctr_{}(0)", counter.name()),
            Remedy::Statement(statement) => statement.into(),
            Remedy::Valu => {
                let register = flow
                    .op(self.second)
                    .operand(Field::Src0)
                    .map_or("v0".into(), |source| source.first.to_string());
                format!("v_mov_b32 {register}, {register}")
            }
        }
    }
}

/// The fewest `s_nop`s that give this many wait states, one a line.
pub fn nops(family: Family, states: u8) -> String {
    let longest = longest_nop(family);
    let lengths = (0..states).step_by(longest.into()).map(|given| (states - given).min(longest));
    lengths.map(|length| format!("s_nop {}", length - 1)).collect::<Vec<_>>().join("\n")
}

/// Who asks for a remedy, the weightiest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Authority {
    Hardware,
    /// The manuals ask for it, but shipped kernels do without.
    Manual,
    /// LLVM pads here, but the manuals do not ask for it.
    Llvm,
    /// Only a branch that skips other work comes too soon. LLVM's own code has such paths.
    Shortcut,
    /// It matters only if XNACK is on, which the target leaves open.
    Xnack,
}

impl Authority {
    pub fn severity(self) -> Severity {
        if self == Authority::Hardware { Severity::Warning } else { Severity::Hint }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Remedy {
    States {
        needed: u8,
        present: u8,
    },
    /// A wait for an ALU counter to reach zero.
    Drain(AluCounter),
    Statement(&'static str),
    /// Any VALU instruction that does real work.
    Valu,
}

/// A field of `s_waitcnt_depctr` and `s_wait_alu`; its value is the field's mask.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AluCounter {
    SaSdst = 0x0001,
    VaVcc = 0x0002,
    VmVsrc = 0x001c,
    VaSdst = 0x0e00,
    VaVdst = 0xf000,
}

impl AluCounter {
    pub fn name(self) -> &'static str {
        match self {
            AluCounter::SaSdst => "sa_sdst",
            AluCounter::VaVcc => "va_vcc",
            AluCounter::VmVsrc => "vm_vsrc",
            AluCounter::VaSdst => "va_sdst",
            AluCounter::VaVdst => "va_vdst",
        }
    }

    fn is_drained_by(self, op: Op) -> bool {
        op.is(Traits::WAIT_ALU) && op.field(Field::Simm16).is_some_and(|bits| bits & self as u32 == 0)
    }
}

/// Every breach, in no order, and perhaps several for one instruction.
pub fn breaches(flow: &Flow) -> Vec<Breach> {
    let mut breaches = Vec::new();
    match flow.family() < Family::Gfx10 {
        true => search::wait_states(flow, &mut breaches),
        false => stalls::search(flow, &mut breaches),
    }
    scalar_reads::search(flow, &mut breaches);
    clauses::search(flow, &mut breaches);
    breaches
}

/// The most wait states that one `s_nop` gives.
pub fn longest_nop(family: Family) -> u8 {
    if family < Family::Gfx8 { 8 } else { 16 }
}

/// The wait states that an instruction puts between its neighbours.
#[inline]
pub fn wait_states(family: Family, op: Op) -> u8 {
    let count = op.is(Traits::NOP).then(|| op.field(Field::Simm16)).flatten();
    count.map_or(1, |count| count as u8 % longest_nop(family) + 1)
}

const VCC: Registers = Register::VCC_LO.tuple(2);
const EXEC: Registers = Register::EXEC_LO.tuple(2);

/// One row of a table of wait states.
struct Hazard {
    situation: &'static str,
    on: fn(&Target) -> bool,
    first: fn(Shape) -> bool,
    second: fn(Shape) -> bool,
    link: Link,
    states: States,
    authority: Authority,
}

enum Link {
    /// The shapes are enough.
    Always,
    /// An access of the first instruction overlaps one of the second.
    Overlap(fn(Access) -> bool, fn(Access) -> bool),
}

enum States {
    Fixed(u8),
    /// At most this many.
    UpTo(u8, fn(&Pair) -> u8),
}

/// Two instructions that fit a row.
struct Pair<'a> {
    target: &'a Target,
    first: Op<'a>,
    second: Op<'a>,
    /// The second instruction's access, if the row links the two by a register.
    access: Option<Access>,
}

/// Compilers neither pad for nor look through a call, a return or a computed jump, whose latency covers any hazard.
fn is_far_jump(op: Op) -> bool {
    matches!(op.effects().control, Control::SetPc | Control::SwapPc)
}

/// The wait states that a search for hazards counts for an instruction.
#[inline]
fn distance(family: Family, op: Op) -> u8 {
    if is_far_jump(op) { matrix::LONGEST } else { wait_states(family, op) }
}
