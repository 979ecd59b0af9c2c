//! Follows the bits that come from an unwritten register, to see whether they reach an address.

use arrayvec::ArrayVec;
use gcnls_isa::semantics::{Binary, Domain, Lanes, Unary, ones};
use gcnls_isa::{Field, Register, Registers};

use super::StartingLanes;
use crate::flow::Flow;
use crate::op::Op;

/// Undefined bits are followed in this many registers at once. Any more count as defined.
const MOST_REGISTERS: usize = 4;

/// Registers, each with its undefined bits; the unused places have none.
type Undefined = [(Register, u32); MOST_REGISTERS];

/// The first access whose address takes bits that `op` computes from an unwritten register.
pub fn undefined_address<'a>(flow: &Flow<'a>, op: Op, unwritten: Register) -> Option<Op<'a>> {
    let mut undefined = [(Register::NULL, 0); MOST_REGISTERS];
    undefined[0] = (unwritten, u32::MAX);
    step(op, &mut undefined);
    // Other reads of the register are findings of their own.
    undefined
        .iter_mut()
        .filter(|(register, _)| *register == unwritten && !op.writes_any(unwritten.tuple(1)))
        .for_each(|entry| entry.1 = 0);
    let mut found = None;
    let exec = flow.program.target.lane_mask(Register::EXEC_LO);
    let start = (undefined, StartingLanes::START);
    flow.graph.walk(flow.graph.block_of(op.id), op.id, start, |id, (undefined, lanes)| {
        let op = flow.op(id);
        let mut addresses = [Field::Addr, Field::Base].into_iter().filter_map(|field| op.operand(field));
        let is_in_lanes = |address: Registers| lanes.has_some || !address.first.is_vector();
        if addresses.any(|address| bits_in(undefined, address) != 0 && is_in_lanes(address)) {
            found.get_or_insert(op);
        }
        step(op, undefined);
        lanes.step(op, exec);
        found.is_none() && undefined.iter().any(|&(_, bits)| bits != 0)
    });
    found
}

/// Of the first two registers.
fn bits_in(undefined: &Undefined, registers: Registers) -> u64 {
    let own = undefined.iter().filter(|(register, _)| registers.contains(*register));
    own.fold(0, |all, &(register, bits)| {
        all | u64::from(bits) << (32 * usize::from(register != registers.first))
    })
}

fn step(op: Op, undefined: &mut Undefined) {
    let mut taint = Taint { undefined, written: ArrayVec::new() };
    if op.reads().any(|read| bits_in(taint.undefined, read) != 0) {
        op.evaluate(&mut taint);
    }
    let written = taint.written;
    let kept =
        undefined.iter().copied().filter(|&(register, bits)| bits != 0 && !op.writes_any(register.tuple(1)));
    let mut next: Vec<_> = written.into_iter().chain(kept).take(MOST_REGISTERS).collect();
    next.sort_unstable();
    *undefined = std::array::from_fn(|index| next.get(index).copied().unwrap_or((Register::NULL, 0)));
}

struct Taint<'u> {
    undefined: &'u Undefined,
    written: ArrayVec<(Register, u32), 8>,
}

/// Only bits that are certain to be undefined are marked.
#[derive(Clone, Copy)]
struct Bits {
    undefined: u64,
    constant: Option<u64>,
    /// The registers that it was read from, if it is still just that.
    source: Option<Registers>,
}

impl Bits {
    const DEFINED: Bits = Bits::marked(0);

    const fn marked(undefined: u64) -> Bits {
        Bits { undefined, constant: None, source: None }
    }
}

impl Domain for Taint<'_> {
    type Value = Bits;

    fn constant(&mut self, bits: u64) -> Bits {
        Bits { constant: Some(bits), ..Bits::DEFINED }
    }

    fn unknown(&mut self, _: u8) -> Bits {
        Bits::DEFINED
    }

    fn lane(&mut self) -> Bits {
        Bits::DEFINED
    }

    fn read(&mut self, registers: Registers) -> Bits {
        Bits { source: Some(registers), ..Bits::marked(bits_in(self.undefined, registers)) }
    }

    fn unary(&mut self, operator: Unary, width: u8, a: Bits) -> Bits {
        match operator {
            Unary::Truncate | Unary::SignExtend | Unary::Reverse => {
                Bits::marked(operator.fold(width, a.undefined))
            }
            Unary::Not => a,
            _ => Bits::DEFINED,
        }
    }

    fn binary(&mut self, operator: Binary, width: u8, a: Bits, b: Bits) -> Bits {
        use Binary::*;
        Bits::marked(match (operator, b.constant) {
            (Subtract | Xor, _) if a.source.is_some() && a.source == b.source => 0,
            (Add | Subtract | Xor, _) | (Multiply, None) => a.undefined | b.undefined,
            (Or, constant) => (a.undefined | b.undefined) & !constant.unwrap_or(0),
            (Multiply, Some(factor)) => a.undefined.unbounded_shl(factor.trailing_zeros()) & ones(width),
            (And | ShiftLeft | ShiftRight | SignedShiftRight, Some(constant)) => {
                operator.fold(width, a.undefined, constant)
            }
            _ => 0,
        })
    }

    fn select(&mut self, _: Bits, then: Bits, otherwise: Bits) -> Bits {
        Bits::marked(then.undefined & otherwise.undefined)
    }

    fn lane_bit(&mut self, _: Bits) -> Bits {
        Bits::DEFINED
    }

    fn ballot(&mut self, _: Bits) -> Bits {
        Bits::DEFINED
    }

    fn shuffle(&mut self, value: Bits, _: Bits) -> Bits {
        value
    }

    fn scatter(&mut self, _: Bits, _: Bits) -> Bits {
        Bits::DEFINED
    }

    fn write(&mut self, registers: Registers, value: Bits, _: Lanes) {
        let halves = registers.iter().zip([value.undefined as u32, (value.undefined >> 32) as u32]);
        self.written.extend(halves.filter(|&(_, bits)| bits != 0));
    }
}
