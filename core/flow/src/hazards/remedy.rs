//! What ends a hazard, and its source text.

use gcnls_isa::{Family, Field, Traits};

use super::Violation;
use crate::flow::Flow;
use crate::op::Op;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Remedy {
    States {
        needed: u8,
        present: u8,
    },
    /// VALU instructions in between, for which `v_nop` will do.
    Slots {
        needed: u8,
        present: u8,
    },
    /// A wait for an ALU counter to reach zero.
    Drain(AluCounter),
    /// A wait for it to fall to this count.
    Count(AluCounter, u8),
    Statement(&'static str),
    /// Any VALU instruction that does real work.
    Valu,
    /// Nothing that could be inserted helps. The text tells the author what does.
    Rewrite(&'static str),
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

    /// The greatest count, at which a wait waits for nothing.
    pub(super) fn limit(self) -> u32 {
        self as u32 >> (self as u32).trailing_zeros()
    }

    /// What an instruction lets stay outstanding, if it waits for this counter.
    #[inline]
    pub(super) fn count_of(self, op: Op) -> Option<u32> {
        if !op.is(Traits::WAIT_ALU) {
            return op.is_wait_for_idle().then_some(0);
        }
        let count = (op.field(Field::Simm16)? & self as u32) >> (self as u32).trailing_zeros();
        (count < self.limit()).then_some(count)
    }

    pub(super) fn is_drained_by(self, op: Op) -> bool {
        op.is(Traits::WAIT_ALU) && self.count_of(op) == Some(0)
    }
}

impl Violation {
    /// How many wait states or slots it lacks.
    pub fn shortfall(&self) -> u8 {
        match self.remedy {
            Remedy::States { needed, present } | Remedy::Slots { needed, present } => needed - present,
            _ => 0,
        }
    }

    /// What to insert before the second instruction; where that is wait states or slots, this many.
    pub fn statement(&self, flow: &Flow, states: u8) -> Option<String> {
        let family = flow.family();
        Some(match self.remedy {
            Remedy::States { .. } => nops(family, states),
            Remedy::Slots { .. } => vector_nops(states),
            Remedy::Count(counter, count) => format!("s_wait_alu depctr_{}({count})", counter.name()),
            Remedy::Drain(counter) if !flow.program.quirks().named_dependency_counters => {
                format!("s_waitcnt_depctr {:#06x}", !(counter as u16))
            }
            Remedy::Drain(counter) if family >= Family::Gfx12 => {
                format!("s_wait_alu depctr_{}(0)", counter.name())
            }
            Remedy::Drain(counter) => format!("s_waitcnt_depctr depctr_{}(0)", counter.name()),
            Remedy::Statement(statement) => statement.into(),
            Remedy::Valu => {
                let register = flow.op(self.second).operand(Field::Src0)?.first;
                format!("v_mov_b32 {register}, {register}")
            }
            Remedy::Rewrite(_) => return None,
        })
    }
}

/// The fewest `s_nop`s that give this many wait states, one a line.
pub fn nops(family: Family, states: u8) -> String {
    let longest = longest_nop(family);
    let lengths = (0..states).step_by(longest.into()).map(|given| (states - given).min(longest));
    lengths.map(|length| format!("s_nop {}", length - 1)).collect::<Vec<_>>().join("\n")
}

pub fn vector_nops(count: u8) -> String {
    vec!["v_nop"; count.into()].join("\n")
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
