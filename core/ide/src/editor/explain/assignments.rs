//! What an instruction computes, as assignments to its own registers: `v3 = (v0 << 2) + s4`.
//!
//! The evaluator of `core/isa` runs on terms, so the modifiers and constants are already worked into the result.

use gcnls_isa::semantics::{self, Binary, Domain, Lanes, Unary, ones};
use gcnls_isa::{Encoded, Register, Registers, Target, Traits};

use super::term::Operator::{self, *};
use super::term::Term::{self, *};

/// A longer assignment says less than the instruction's sentence does.
const LONGEST: usize = 120;
const UNKNOWN: &str = "unknown";

/// All read the registers as they were before the instruction, and each keeps as many low bits as its left side has.
///
/// Empty where the row has no meaning, where values only move between lanes, and where one would be too long to read.
pub fn assignments(target: &Target, instruction: &Encoded) -> Vec<String> {
    let mut domain = Terms {
        values: Vec::new(),
        operands: instruction.accesses.iter().map(|access| name(access.registers())).collect(),
        has_dpp: instruction.form.effects().is(Traits::DPP),
        crosses_lanes: false,
        assignments: Vec::new(),
    };
    semantics::evaluate_resolved(
        target,
        instruction.form,
        &instruction.words,
        &instruction.accesses,
        &mut domain,
    );
    let is_known = |(_, term): &&(String, Term)| !matches!(term, Name(name, _) if name == UNKNOWN);
    let known = domain.assignments.iter().filter(is_known);
    let lines: Vec<_> = known.map(|(left, term)| format!("{left} = {term}")).collect();
    if domain.crosses_lanes || lines.iter().any(|line| line.len() > LONGEST) { Vec::new() } else { lines }
}

/// A value is its term modulo 2 to the power `bits`, so a chain of sums needs one wrap at most, at its end.
#[derive(Clone)]
struct Value {
    term: Term,
    bits: u8,
    /// Whether the term is each lane's bit of a mask.
    is_ballot: bool,
}

struct Terms {
    values: Vec<Value>,
    /// The registers in the order of the source.
    operands: Vec<String>,
    /// The lanes of DPP are shown apart, so here it is just `dpp(x)`, and every lane has a source and writes.
    has_dpp: bool,
    crosses_lanes: bool,
    assignments: Vec<(String, Term)>,
}

fn name(registers: Registers) -> String {
    if registers.first == Register::SCC { "scc".to_owned() } else { registers.to_string() }
}

fn width_of(registers: Registers) -> u8 {
    if registers.first == Register::SCC { 1 } else { 32 * registers.count }
}

impl Terms {
    fn add(&mut self, term: Term, bits: u8) -> usize {
        self.values.push(Value { term, bits, is_ballot: false });
        self.values.len() - 1
    }

    fn unsigned(&self, value: usize) -> Term {
        let Value { term, bits, .. } = self.values[value].clone();
        term.cast(false, bits)
    }

    fn signed(&self, value: usize, width: u8) -> Term {
        self.congruent(value, width).cast(true, width)
    }

    /// A term whose low bits are the value's.
    fn congruent(&self, value: usize, width: u8) -> Term {
        let term = if self.values[value].bits < width {
            self.unsigned(value)
        } else {
            self.values[value].term.clone()
        };
        term.low_bits(width).filter(|_| width < 32 && !matches!(term, Name(_, 1))).unwrap_or(term)
    }

    /// The same, with a number just below the wrap written as negative.
    fn summand(&self, value: usize, width: u8) -> Term {
        match self.congruent(value, width) {
            Number(number) if (1 << width) - number <= 1 << (width * 3 / 4) => Number(number - (1 << width)),
            term => term,
        }
    }

    /// `a < b`, turned round where that puts a number last, or two registers in the order of the source.
    fn less(&self, a: Term, b: Term) -> Term {
        let position = |term: &Term| match term.clone().modulo(0) {
            Name(name, _) | Bits { name, .. } => self.operands.iter().rposition(|operand| *operand == name),
            Number(_) => Some(usize::MAX),
            _ => None,
        };
        let is_turned = position(&b).is_some_and(|of_b| position(&a) > Some(of_b)) || matches!(a, Number(_));
        if is_turned { b.infix(Greater, a) } else { a.infix(Less, b) }
    }

    /// Assigns only the bits that change, and the halves of a packed result one by one.
    fn assign(&mut self, register: String, width: u8, term: Term) {
        let slice = |low: u8, width: u8, term: &Term| {
            (Bits { name: register.clone(), low, width }.to_string(), term.clone().modulo(width))
        };
        if let (Infix(left, Or, right), 32) = (&term, width) {
            if let Some((low, width, inserted)) = insertion(&register, left, right) {
                return self.assignments.push(slice(low, width, &inserted));
            }
            if let Some(high) =
                shifted_left(left, 16).filter(|_| right.fits(false, 16) && !matches!(**right, Number(_)))
            {
                return self.assignments.extend([slice(0, 16, right), slice(16, 16, high)]);
            }
        }
        self.assignments.push((register, term));
    }
}

fn shifted_left(term: &Term, by: u8) -> Option<&Term> {
    match term {
        _ if by == 0 => Some(term),
        Infix(shifted, ShiftLeft, amount) if **amount == Number(by.into()) => Some(shifted),
        _ => None,
    }
}

/// Reads `kept | placed` as a value that replaces some bits of the register. Gives their start and their number too.
fn insertion(register: &str, kept: &Term, placed: &Term) -> Option<(u8, u8, Term)> {
    let Infix(old, And, mask) = kept else { return None };
    let (Name(old, _), &Number(mask)) = (&**old, &**mask) else { return None };
    let replaced = Some(!(mask as u32)).filter(|&bits| bits != 0 && old == register)?;
    let (low, width) = (replaced.trailing_zeros() as u8, replaced.count_ones() as u8);
    let inserted = match *placed {
        Number(number) if number & mask == 0 => Number(number >> low),
        _ => shifted_left(placed, low)?.clone(),
    };
    (u64::from(replaced >> low) == ones(width) && inserted.fits(false, width))
        .then_some((low, width, inserted))
}

fn sum(a: Term, operator: Operator, b: Term) -> Term {
    match (a, operator, b) {
        (Number(0), Add, only) | (only, _, Number(0)) => only,
        (a @ Number(_), Add, b) if !matches!(b, Number(_)) => sum(b, Add, a),
        (a, Add, Number(number @ ..0)) => a.infix(Subtract, Number(-number)),
        (a, _, b) => a.infix(operator, b),
    }
}

/// Leaves out a bound that cannot be reached, as one of the two of `clamp` often is.
fn extreme(a: Term, operator: Operator, b: Term) -> Term {
    let is_idle = if operator == Minimum { a.range().1 <= b.range().0 } else { a.range().0 >= b.range().1 };
    if is_idle { a } else { a.infix(operator, b) }
}

/// Joins adjacent slices, and the two steps of a carry or a borrow that has one coming in.
fn either(a: Term, b: Term, width: u8) -> Term {
    if let Bits { name, low, width: lower } = &b
        && let Some(Bits { name: other, low: start, width: upper }) = shifted_left(&a, *lower)
        && (other, *start) == (name, low + lower)
    {
        return Bits { name: name.clone(), low: *low, width: lower + upper };
    }
    match (&a, &b) {
        _ if width > 1 => {}
        (Infix(partial, Greater, most), Infix(total, Greater, same))
            if let (Infix(wrapped, Add, carry), &Number(limit)) = (&**total, &**most)
                && most == same
                && carry.fits(false, 1)
                && partial.range().0 >= 0
                && **wrapped == partial.clone().cast(false, limit.count_ones() as u8) =>
        {
            return partial.clone().infix(Add, *carry.clone()).infix(Greater, Number(limit));
        }
        (Infix(minuend, Less, subtrahend), Infix(difference, Less, borrow))
            if borrow.fits(false, 1)
                && **difference == minuend.clone().infix(Subtract, *subtrahend.clone()).cast(false, 32) =>
        {
            return minuend.clone().infix(Less, subtrahend.clone().infix(Add, *borrow.clone()));
        }
        _ => {}
    }
    a.infix(Or, b)
}

impl Domain for Terms {
    type Value = usize;

    fn constant(&mut self, bits: u64) -> usize {
        self.add(Number(bits.into()), 64)
    }

    fn unknown(&mut self, width: u8) -> usize {
        self.add(Name(UNKNOWN.to_owned(), width), width)
    }

    fn lane(&mut self) -> usize {
        self.add(Name("lane".to_owned(), 6), 32)
    }

    fn read(&mut self, registers: Registers) -> usize {
        self.add(Name(name(registers), width_of(registers)), width_of(registers))
    }

    fn unary(&mut self, operator: Unary, width: u8, a: usize) -> usize {
        let call = |function: String, bits| Call(function, self.unsigned(a).into(), bits);
        let (term, bits) = match operator {
            Unary::Truncate => (self.congruent(a, width), width),
            Unary::SignExtend => (self.signed(a, width), 64),
            Unary::Not if width > 1 => (Not(self.congruent(a, width).into()), width),
            Unary::Not => match self.unsigned(a) {
                Infix(left, own, right) if let Some(opposite) = own.opposite() => {
                    (Infix(left, opposite, right), 1)
                }
                bit => (bit.infix(Equal, Number(0)), 1),
            },
            Unary::Reverse => (call(format!("reverse{width}"), width), width),
            Unary::PopCount => (call("popcount".to_owned(), 7), 32),
            Unary::LeadingZeros => (call(format!("clz{width}"), 7), 32),
            Unary::TrailingZeros => (call(format!("ctz{width}"), 7), 32),
        };
        self.add(term, bits)
    }

    fn binary(&mut self, operator: Binary, width: u8, a: usize, b: usize) -> usize {
        let low = |value| self.congruent(value, width);
        let summand = |value| self.summand(value, width);
        let unsigned = |value| self.congruent(value, width).cast(false, width);
        let signed = |value| self.signed(value, width);
        let amount = || self.congruent(b, 32).cast(false, width.ilog2() as u8);
        let overflows = |operator| {
            let exact = sum(signed(a), operator, signed(b));
            exact.infix(Unequal, sum(summand(a), operator, summand(b)).cast(true, width))
        };
        let term = match operator {
            Binary::Add => sum(summand(a), Add, summand(b)),
            Binary::Subtract => sum(low(a), Subtract, low(b)),
            Binary::Multiply => summand(a).infix(Multiply, summand(b)),
            Binary::And if width == 1 => unsigned(a).infix(And, unsigned(b)),
            Binary::And => low(a).infix(And, low(b)),
            Binary::Or => either(low(a), low(b), width),
            Binary::Xor => low(a).infix(Xor, low(b)),
            Binary::ShiftLeft => low(a).infix(ShiftLeft, amount()),
            Binary::ShiftRight => unsigned(a).infix(ShiftRight, amount()),
            Binary::SignedShiftRight => signed(a).infix(ShiftRight, amount()),
            Binary::Minimum => extreme(unsigned(a), Minimum, unsigned(b)),
            Binary::Maximum => extreme(unsigned(a), Maximum, unsigned(b)),
            Binary::SignedMinimum => extreme(signed(a), Minimum, signed(b)),
            Binary::SignedMaximum => extreme(signed(a), Maximum, signed(b)),
            Binary::Equal => unsigned(a).infix(Equal, unsigned(b)),
            Binary::Less => self.less(unsigned(a), unsigned(b)),
            Binary::Borrow => unsigned(a).infix(Less, unsigned(b)),
            Binary::SignedLess => self.less(signed(a), signed(b)),
            Binary::Carry => sum(unsigned(a), Add, unsigned(b)).infix(Greater, Number(ones(width).into())),
            Binary::AddOverflow => overflows(Add),
            Binary::SubtractOverflow => overflows(Subtract),
        };
        let term = if term == Number(1).infix(And, Number(1)) { Number(1) } else { term };
        self.add(term, operator.result_width(width))
    }

    fn select(&mut self, condition: usize, then: usize, otherwise: usize) -> usize {
        match self.unsigned(condition) {
            Number(1) => then,
            condition => {
                self.add(Choice([condition, self.unsigned(then), self.unsigned(otherwise)].into()), 64)
            }
        }
    }

    fn lane_bit(&mut self, mask: usize) -> usize {
        let mask = self.unsigned(mask);
        // A meaning reads the masks that its instruction names. Any other is DPP's own.
        let is_named = matches!(&mask, Name(name, _) if !name.starts_with("exec"));
        self.add(if self.has_dpp && !is_named { Number(1) } else { LaneBit(mask.into()) }, 1)
    }

    fn ballot(&mut self, condition: usize) -> usize {
        self.values.push(Value { term: self.unsigned(condition), bits: 1, is_ballot: true });
        self.values.len() - 1
    }

    fn shuffle(&mut self, value: usize, _: usize) -> usize {
        self.crosses_lanes |= !self.has_dpp;
        match self.unsigned(value) {
            Name(register, width) => self.add(Name(format!("dpp({register})"), width), width),
            _ => value,
        }
    }

    fn scatter(&mut self, value: usize, _: usize) -> usize {
        self.crosses_lanes = true;
        value
    }

    fn write(&mut self, registers: Registers, value: usize, _: Lanes) {
        let width = width_of(registers);
        match self.values[value].clone() {
            Value { term, is_ballot: true, .. } => {
                self.assignments.push((format!("{}[lane]", name(registers)), term))
            }
            _ => self.assign(name(registers), width, self.congruent(value, width)),
        }
    }
}
