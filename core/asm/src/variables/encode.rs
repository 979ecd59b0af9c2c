//! Encodes an instruction whose variables have no registers yet, or those of a plan, and notes their uses.

use gcnls_isa::{
    Bank, EncodeError, Encoded, Feature, Field, Leniency, Mnemonic, Operand, Registers, Value, encode_with,
};

use super::operands::{FIRST_STAND_IN, Slice};
use super::{Apart, VariableUse};
use crate::diagnostic::{Span, excerpt};
use crate::walk::Walk;

/// A VOPD pair has six VGPRs at most, in four banks.
const BANK_CHOICES: usize = 4usize.pow(6);

impl Walk<'_> {
    #[inline]
    fn encode(&self, mnemonic: Mnemonic, operands: &[Operand]) -> Result<Encoded, EncodeError> {
        let leniency = if self.is_clrx() { Leniency::CLRX } else { Leniency::NONE };
        encode_with(&self.program.target, mnemonic, operands, leniency)
    }

    /// Encodes the current statement's operands, which are written at `spans`, and notes its uses of variables.
    #[inline]
    pub(crate) fn encode_operands(
        &mut self,
        mnemonic: Mnemonic,
        values: &mut [Operand],
        spans: &[Span],
    ) -> Result<Encoded, EncodeError> {
        match self.pending.operands.is_empty() {
            true => self.encode(mnemonic, values),
            false => self.encode_variables(mnemonic, values, spans),
        }
    }

    fn encode_variables(
        &mut self,
        mnemonic: Mnemonic,
        values: &mut [Operand],
        spans: &[Span],
    ) -> Result<Encoded, EncodeError> {
        let (mut slices, mut is_planned) = (std::mem::take(&mut self.pending.operands), true);
        for (slice, at) in &mut slices {
            let holds = |span: &Span| (span.start..span.end).contains(&slice.span.start);
            // A list's span covers its members, which come after it.
            *at = spans.iter().rposition(holds).unwrap_or(0);
            match self.planned(*slice) {
                Some(registers) => values[*at].value = Value::Registers(registers),
                None => is_planned = false,
            }
        }
        // CLRX names operands that the hardware ignores. Only stand-ins tell them from those with the same register.
        let planned = (is_planned && self.is_clrx()).then(|| self.encode(mnemonic, values));
        let encoded = match is_planned && planned.is_none() {
            true => self.encode(mnemonic, values),
            false => self.encode_stand_ins(mnemonic, values, &slices),
        };
        if let Ok(encoded) = &encoded {
            self.note_uses(encoded, values, &slices);
        }
        self.pending.operands = slices;
        planned.unwrap_or(encoded)
    }

    /// Accesses come in the order of the operands, so operands that share a register take its accesses in turn.
    fn note_uses(&mut self, encoded: &Encoded, values: &[Operand], slices: &[(Slice, usize)]) {
        let (first_access, variables) = (self.program.accesses.len() as u32, &mut self.program.variables);
        let (first_operand, mut served) = (variables.operands.len() - slices.len(), 0u64);
        for (access, number) in encoded
            .accesses
            .iter()
            .zip(first_access..)
            .filter(|(access, _)| access.field() != Field::Implicit)
        {
            let holders = values.iter().enumerate().filter_map(|(at, operand)| match operand.value {
                Value::Registers(registers) if registers.contains(access.first()) => Some((at, registers)),
                _ => None,
            });
            let rank =
                |&(at, registers): &(usize, Registers)| (served >> at & 1, registers != access.registers());
            let Some((at, registers)) = holders.min_by_key(rank) else { continue };
            served |= 1 << at;
            let Some(own) = slices.iter().position(|&(_, held)| held == at) else { continue };
            let (Slice { variable, index, span, .. }, offset) =
                (slices[own].0, (access.first().index() - registers.first.index()) as u8);
            let (index, operand) = (index + u16::from(offset), (first_operand + own) as u32);
            variables.uses.push(VariableUse { variable, index, access: number, operand, offset, span });
        }
        for &(one, other, banks) in &encoded.apart {
            variables
                .apart
                .push(Apart { accesses: [one, other].map(|index| first_access + u32::from(index)), banks });
        }
    }

    /// Gives each variable operand registers that no other operand has, in banks that suit a VOPD pair.
    fn encode_stand_ins(
        &self,
        mnemonic: Mnemonic,
        operands: &mut [Operand],
        slices: &[(Slice, usize)],
    ) -> Result<Encoded, EncodeError> {
        let is_pair = operands.iter().any(|operand| matches!(operand.value, Value::Second(_)));
        let mut first_error = None;
        for choice in 0..if is_pair { BANK_CHOICES } else { 1 } {
            slices.iter().for_each(|&(_, at)| operands[at].value = Value::Off);
            for (number, &(slice, at)) in slices.iter().enumerate() {
                let is_scalar = self.program.variables.declared[slice.variable].bank == Bank::Sgpr;
                // One scalar value takes one place on the constant bus, however often it is named, and on GFX12
                // the halves of a pair can share a VGPR.
                let is_twin = |(other, _): &&(Slice, usize)| {
                    (is_scalar || is_pair && self.program.target.has(Feature::SharedDualSources))
                        && (other.variable, other.index, other.count)
                            == (slice.variable, slice.index, slice.count)
                };
                let shift =
                    if is_scalar { 0 } else { choice.checked_shr(2 * number as u32).unwrap_or(0) % 4 };
                let is_taken = |registers: Registers| {
                    let mut values = operands.iter().map(|operand| operand.value);
                    values.any(|value| matches!(value, Value::Registers(other) if other.overlaps(registers)))
                };
                let mut candidates =
                    (FIRST_STAND_IN..).step_by(4).map(|number| self.stand_in(slice, number + shift));
                let free =
                    candidates.find(|&registers| !is_taken(registers)).map_or(Value::Off, Value::Registers);
                operands[at].value =
                    slices[..number].iter().find(is_twin).map_or(free, |&(_, twin)| operands[twin].value);
            }
            match self.encode(mnemonic, operands) {
                Ok(encoded) => return Ok(encoded),
                Err(error) => {
                    _ = first_error.get_or_insert_with(|| self.in_written_terms(error, operands, slices))
                }
            }
        }
        Err(first_error.expect("one choice at least was tried"))
    }

    fn in_written_terms(
        &self,
        mut error: EncodeError,
        operands: &[Operand],
        slices: &[(Slice, usize)],
    ) -> EncodeError {
        for &(slice, at) in slices {
            if let Value::Registers(registers) = operands[at].value {
                error.message = error
                    .message
                    .replace(&registers.to_string(), &excerpt(self.program.span_text(slice.span)));
            }
        }
        error
    }

    /// Counts one more variable operand, and gives its registers if there is a plan.
    pub(super) fn planned(&mut self, slice: Slice) -> Option<Registers> {
        let variables = &mut self.program.variables;
        let planned =
            self.options.plan.as_ref().and_then(|plan| plan.registers.get(variables.operands.len()));
        let planned = planned.filter(|(variable, _)| *variable == slice.variable);
        variables.operands.push(slice.variable);
        variables.is_provisional |= planned.is_none();
        planned.map(|&(_, first)| self.listed(slice, first.tuple(slice.count as u8)))
    }
}
