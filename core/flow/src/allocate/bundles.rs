//! The shape of each web, and the constraints on its registers.

use std::ops::{Range, RangeInclusive};

use gcnls_asm::{Span, VariableId};
use gcnls_isa::{Feature, Space, Traits};

use super::code::{LinearCode, ProgramPoint};
use super::intervals::{LiveIntervals, Segment};
use super::{Outcome, refuse};
use crate::hazards::is_faulty_amount;
use crate::op::Op;

/// A web as the colouring sees it: `width` consecutive registers. Its *base* is the first, which holds element
/// `lowest`.
pub struct Bundle {
    pub variable: VariableId,
    pub lowest: u16,
    pub width: u16,
    pub start: ProgramPoint,
    /// The kernels, functions and routines in which it is live, without those across whose calls it is live.
    pub functions: Vec<usize>,
    /// The total length of its segments.
    pub weight: u64,
    /// A bit for each remainder modulo eight that its base may have.
    pub remainders: u8,
    /// The bases that keep its operands in the MSB groups that were chosen for them.
    pub bases: Range<u16>,
    /// What VOPD asks of it: one of its elements, the operand whose register bank that must avoid, and the number of
    /// banks.
    pub apart: Vec<(u16, Side, u16)>,
}

/// An operand, as one side of a constraint: a physical register, or an element of a web.
#[derive(Clone, Copy)]
pub enum Side {
    Number(u16),
    Element(usize, u16),
}

/// The first point of each kernel, function and routine, and then the end of the last.
pub fn function_bounds(code: &LinearCode) -> Vec<ProgramPoint> {
    code.flow.graph.functions().map(|blocks| code.starts[blocks[0]]).chain([code.end]).collect()
}

pub fn functions_of(function_bounds: &[ProgramPoint], segment: &Segment) -> RangeInclusive<usize> {
    let function_at = |point| function_bounds.partition_point(|&bound| bound <= point) - 1;
    function_at(segment.start)..=function_at(segment.end - 1)
}

pub fn bundles(code: &LinearCode, intervals: &LiveIntervals) -> Outcome<Vec<Bundle>> {
    let function_bounds = function_bounds(code);
    let mut bundles = Vec::from_iter(intervals.webs.iter().map(|web| {
        let segments = || web.segments.iter();
        let lowest = segments().map(|segment| segment.index).min().unwrap_or(0);
        let width = segments().map(|segment| segment.index + 1 - lowest).max().unwrap_or(0);
        let start = segments().map(|segment| segment.start).min().unwrap_or(0);
        let weight = segments().map(|segment| u64::from(segment.end - segment.start)).sum();
        let mut functions: Vec<_> =
            segments().flat_map(|segment| functions_of(&function_bounds, segment)).collect();
        functions.sort_unstable();
        functions.dedup();
        Bundle {
            variable: web.variable,
            lowest,
            width,
            start,
            functions,
            weight,
            remainders: u8::MAX,
            bases: 0..u16::MAX,
            apart: Vec::new(),
        }
    }));
    let program = code.program;
    for op in Op::all(program) {
        for used in program.variable_uses(&program.instructions[op.id]) {
            let bundle = &mut bundles[intervals.web_of[used.operand as usize]];
            let step = alignment(code, op, used);
            let suits = |remainder: &u16| (remainder + used.index - bundle.lowest).is_multiple_of(step);
            bundle.remainders &= remainders_that(suits);
            if bundle.remainders == 0 {
                return misaligned(code, used.span, step);
            }
        }
    }
    avoid_faulty_shifts(code, intervals, &mut bundles);
    let side = |access: u32| match program.variables.uses.binary_search_by_key(&access, |used| used.access) {
        Ok(at) => Side::Element(
            intervals.web_of[program.variables.uses[at].operand as usize],
            program.variables.uses[at].index,
        ),
        Err(_) => Side::Number(program.access(access).first().number()),
    };
    for rule in &program.variables.apart {
        let [one, other] = rule.accesses.map(side);
        for (own, other) in [(one, other), (other, one)] {
            if let Side::Element(web, index) = own {
                bundles[web].apart.push((index, other, rule.banks.into()));
            }
        }
    }
    Ok(bundles)
}

pub fn remainders_that(hold: impl Fn(&u16) -> bool) -> u8 {
    (0..8).filter(hold).map(|remainder| 1 << remainder).sum()
}

/// On gfx90a, the amount of a 64-bit shift must not be in the last allocated VGPR. VGPRs are allocated in eights, so
/// avoiding the last of every eight is enough. A tuple for which that is impossible is left to the `hazard` rule.
fn avoid_faulty_shifts(code: &LinearCode, intervals: &LiveIntervals, bundles: &mut [Bundle]) {
    let program = code.program;
    for op in Op::all(program).filter(|op| op.is(Traits::SHIFT64)) {
        let uses = program.variable_uses(&program.instructions[op.id]).iter();
        for used in uses.filter(|used| is_faulty_amount(&program.target, op, program.access(used.access))) {
            let bundle = &mut bundles[intervals.web_of[used.operand as usize]];
            let safe = remainders_that(|remainder| (remainder + used.index - bundle.lowest) % 8 != 7);
            if bundle.remainders & safe != 0 {
                bundle.remainders &= safe;
            }
        }
    }
}

/// What the first register of a use must be a multiple of.
fn alignment(code: &LinearCode, op: Op, used: &gcnls_asm::VariableUse) -> u16 {
    let registers = code.program.registers_of(used);
    let is_always_even = op.is(Traits::GDS) || op.space() == Some(Space::Image);
    match (registers.first.is_vector(), code.program.target.has(Feature::AlignedVgprTuples)) {
        _ if code.program.access(used.access).field() == gcnls_isa::Field::Implicit => 1,
        (false, _) => registers.count.next_power_of_two().min(4).into(),
        (true, true) if registers.count > 1 || is_always_even => 2,
        (true, _) => 1,
    }
}

fn misaligned<T>(code: &LinearCode, span: Span, step: u16) -> Outcome<T> {
    let written = code.program.span_text(span);
    let gpu = code.program.target.processor;
    refuse(
        span,
        format!(
            "{gpu} needs `{written}` to start at a multiple of {step}, and another tuple of the same values needs \
             it not to; copy them to a variable of their own"
        ),
    )
}
