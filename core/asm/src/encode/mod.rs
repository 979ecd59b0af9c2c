//! Encodes instructions, and notes how they use register variables.
//!
//! The first assembly encodes each variable as a stand-in register. The allocator answers with a [`Plan`], and a second
//! assembly with that plan gives the bytes.

mod directives;
mod high_vgprs;

pub(crate) use directives::declare_variable;
use gcnls_isa::{Access, Bank, EncodeError, Encoded, Feature, Field, Operand, Registers, Value, encode_with};

pub(crate) use self::high_vgprs::check_high_vgprs;
use crate::eval::Slice;
use crate::operand::{Operands, list_registers, stand_in};
use crate::parts::*;
use crate::program::{self, Apart, Mark, VariableUse, Variables};

/// A VOPD pair has six VGPRs at most, in four banks.
const BANK_CHOICES: usize = 4usize.pow(6);

/// Stand-ins start here, and at multiples of four, which suits every tuple.
const FIRST_STAND_IN: usize = 40;

#[derive(Default)]
pub(crate) struct Encoder {
    /// All but the declarations, which are the evaluator's until the end.
    pub variables: Variables,
    /// What `.usereg` has said of the next instruction.
    unseen: Vec<(Access, Option<Slice>, Span)>,
    /// Each `.cf_*` directive, and the labels that it names.
    marks: Vec<(Mark, Vec<(program::Value, Span)>)>,
    /// The buffer for the current instruction's variables, each with its index among the operands.
    slices: Vec<(Slice, usize)>,
}

impl Encoder {
    #[inline]
    pub fn has_unseen_uses(&self) -> bool {
        !self.unseen.is_empty()
    }

    /// Adds what `.usereg` has noted to the instruction that was just placed.
    pub fn add_unseen_uses(&mut self, session: &mut Session, out: &mut Emitter) {
        for (access, slice, span) in std::mem::take(&mut self.unseen) {
            let mut registers = access.registers();
            if let Some(slice @ Slice { variable, index, .. }) = slice {
                let access = out.accesses.len() as u32;
                let operand = self.variables.operands.len() as u32;
                self.variables.uses.push(VariableUse { variable, index, access, operand, offset: 0, span });
                registers = self.planned(session, slice).unwrap_or(registers);
            }
            out.accesses.push(Access::new(registers, access.role(), Field::Implicit));
            out.instructions.last_mut().into_iter().for_each(|instruction| instruction.access_count += 1);
        }
    }

    /// Encodes the current statement, and notes its uses of variables.
    #[inline]
    pub fn encode(
        &mut self,
        session: &mut Session,
        eval: &Evaluator,
        out: &Emitter,
        operands: &mut Operands,
    ) -> Result<Encoded, EncodeError> {
        if eval.slices.is_empty() {
            return encode_values(session, operands);
        }
        let mut slices = std::mem::take(&mut self.slices);
        let mut is_planned = true;
        slices.clear();
        for &slice in &eval.slices {
            let holds = |span: &Span| (span.start..span.end).contains(&slice.span.start);
            // A list's span covers its members, which come after it.
            let at = operands.spans.iter().rposition(holds).unwrap_or(0);
            slices.push((slice, at));
            match self.planned(session, slice) {
                Some(registers) => operands.values[at].value = Value::Registers(registers),
                None => is_planned = false,
            }
        }
        // Uses are matched to accesses by register, and an operand that the hardware ignores may share its planned register
        // with another. So where there can be such operands, the uses come from a second encoding, with distinct stand-ins.
        let planned =
            (is_planned && session.quirks.ignored_operands).then(|| encode_values(session, operands));
        let encoded = match is_planned && planned.is_none() {
            true => encode_values(session, operands),
            false => encode_stand_ins(session, eval, operands, &slices),
        };
        if let Ok(encoded) = &encoded {
            self.note_uses(out, encoded, &operands.values, &slices);
        }
        self.slices = slices;
        planned.unwrap_or(encoded)
    }

    /// Accesses come in the order of the operands, so operands that share a register take its accesses in turn.
    fn note_uses(&mut self, out: &Emitter, encoded: &Encoded, values: &[Operand], slices: &[(Slice, usize)]) {
        let first_access = out.accesses.len() as u32;
        let variables = &mut self.variables;
        let first_operand = variables.operands.len() - slices.len();
        let mut served = 0u64;
        let numbered = encoded.accesses.iter().zip(first_access..);
        for (access, number) in numbered.filter(|(access, _)| access.field() != Field::Implicit) {
            let holders = values.iter().enumerate().filter_map(|(at, operand)| match operand.value {
                Value::Registers(registers) if registers.contains(access.first()) => Some((at, registers)),
                _ => None,
            });
            let rank =
                |&(at, registers): &(usize, Registers)| (served >> at & 1, registers != access.registers());
            let Some((at, registers)) = holders.min_by_key(rank) else { continue };
            served |= 1 << at;
            let Some(own) = slices.iter().position(|&(_, held)| held == at) else { continue };
            let Slice { variable, index, span, .. } = slices[own].0;
            let offset = (access.first().index() - registers.first.index()) as u8;
            let index = index + u16::from(offset);
            let operand = (first_operand + own) as u32;
            variables.uses.push(VariableUse { variable, index, access: number, operand, offset, span });
        }
        for &(one, other, banks) in &encoded.apart {
            let accesses = [one, other].map(|index| first_access + u32::from(index));
            variables.apart.push(Apart { accesses, banks });
        }
    }

    /// Counts one more variable operand, and gives its registers if there is a plan.
    fn planned(&mut self, session: &mut Session, slice: Slice) -> Option<Registers> {
        let variables = &mut self.variables;
        let planned =
            session.options.plan.as_ref().and_then(|plan| plan.registers.get(variables.operands.len()));
        let planned = planned.filter(|(variable, _)| *variable == slice.variable);
        variables.operands.push(slice.variable);
        variables.is_provisional |= planned.is_none();
        planned.map(|&(_, first)| list_registers(session, slice, first.tuple(slice.count as u8)))
    }
}

#[inline]
fn encode_values(session: &Session, operands: &Operands) -> Result<Encoded, EncodeError> {
    encode_with(&session.target, operands.mnemonic, &operands.values, session.quirks.leniency)
}

/// Gives each variable operand registers that no other operand has, in banks that suit a VOPD pair.
fn encode_stand_ins(
    session: &Session,
    eval: &Evaluator,
    operands: &mut Operands,
    slices: &[(Slice, usize)],
) -> Result<Encoded, EncodeError> {
    let is_pair = operands.values.iter().any(|operand| matches!(operand.value, Value::Second(_)));
    let mut first_error = None;
    for choice in 0..if is_pair { BANK_CHOICES } else { 1 } {
        slices.iter().for_each(|&(_, at)| operands.values[at].value = Value::Off);
        for (number, &(slice, at)) in slices.iter().enumerate() {
            let is_scalar = eval.variable(slice.variable).bank == Bank::Sgpr;
            // One scalar value takes one place on the constant bus, however often it is named, and on GFX12
            // the halves of a pair can share a VGPR.
            let is_twin = |(other, _): &&(Slice, usize)| {
                (is_scalar || is_pair && session.target.has(Feature::SharedDualSources))
                    && (other.variable, other.index, other.count)
                        == (slice.variable, slice.index, slice.count)
            };
            let shift = if is_scalar { 0 } else { choice.checked_shr(2 * number as u32).unwrap_or(0) % 4 };
            let is_taken = |registers: Registers| {
                let mut values = operands.values.iter().map(|operand| operand.value);
                values.any(|value| matches!(value, Value::Registers(other) if other.overlaps(registers)))
            };
            let mut candidates =
                (FIRST_STAND_IN..).step_by(4).map(|number| stand_in(eval, slice, number + shift));
            let free =
                candidates.find(|&registers| !is_taken(registers)).map_or(Value::Off, Value::Registers);
            operands.values[at].value =
                slices[..number].iter().find(is_twin).map_or(free, |&(_, twin)| operands.values[twin].value);
        }
        match encode_values(session, operands) {
            Ok(encoded) => return Ok(encoded),
            Err(_) if first_error.is_some() => {}
            Err(mut error) => {
                // The message must name the variables, and not their stand-ins.
                for &(slice, at) in slices {
                    if let Value::Registers(registers) = operands.values[at].value {
                        let written = excerpt(session.trace.span_text(slice.span));
                        error.message = error.message.replace(&registers.to_string(), &written);
                    }
                }
                first_error = Some(error);
            }
        }
    }
    Err(first_error.expect("one choice at least was tried"))
}
