//! The rules for control directives and pragmas, and the limit on registers.

use super::constant::{check_form, check_scalar, describe};
use super::{Context, Place};
use crate::brig::write::integer_bits;
use crate::module::{Operand, Register, Span, Value};
use crate::words::{Control, RegisterKind};
use crate::{Checked, ensure};

pub(super) fn check_control(
    context: &mut Context,
    control: Control,
    operands: &[Operand],
    span: Span,
) -> Checked {
    let (count, place) = control.operands();
    ensure!(
        operands.len() == count,
        Operand,
        span,
        "the number of operands of `{control}` is {count}, and this has {}",
        operands.len()
    );
    let (range, is_size) = match control {
        Control::RequiredDim => (1..=3, false),
        Control::EnableBreakExceptions | Control::EnableDetectExceptions | Control::MaxDynamicGroupSize => {
            (0..=u64::MAX, false)
        }
        _ => (1..=u64::MAX, true),
    };
    for operand in operands {
        match operand.node {
            Value::Wavesize if is_size => {}
            Value::Integer(integer) => {
                let rule = if is_size { "at least 1" } else { "1, 2 or 3" };
                let value = integer_bits(integer, place);
                ensure!(
                    range.contains(&value),
                    OutOfRange,
                    operand.span,
                    "an operand of `{control}` is {rule}, and this is {value}"
                );
                check_scalar(context, operand, place)?;
            }
            _ => ensure!(false, Operand, operand.span, "`{control}` takes plain integers"),
        }
    }
    Ok(())
}

pub(super) fn check_pragma(context: &mut Context, operands: &[Operand], span: Span, place: Place) -> Checked {
    ensure!(!operands.is_empty(), Operand, span, "a pragma needs an operand");
    for operand in operands {
        match &operand.node {
            Value::Register(_) => ensure!(
                place != Place::Module,
                Operand,
                operand.span,
                "only a kernel or a function has registers"
            ),
            other @ (Value::Vector(_) | Value::Address(_) | Value::Names(_) | Value::Align(_)) => {
                ensure!(false, Operand, operand.span, "a pragma cannot take {}", describe(other));
            }
            _ => check_form(context, operand)?,
        }
    }
    Ok(())
}

/// The registers that one kernel or function uses. All below the highest of a kind count as used.
#[derive(Default)]
pub(super) struct RegisterPool {
    counts: [u32; 4],
    exceeded: bool,
}

impl RegisterPool {
    const MOST_CONTROL: u32 = 128;
    /// For `$s`, `$d` and `$q` together, in 32-bit words.
    const MOST_WORDS: u32 = 2048;

    /// Fails for the first register that goes past a limit.
    pub fn take(&mut self, register: Register, span: Span) -> Checked {
        let count = &mut self.counts[register.kind as usize];
        *count = (*count).max(u32::from(register.number) + 1);
        let [controls, singles, doubles, quads] = self.counts;
        let words = singles + 2 * doubles + 4 * quads;
        if controls <= Self::MOST_CONTROL && words <= Self::MOST_WORDS
            || std::mem::replace(&mut self.exceeded, true)
        {
            return Ok(());
        }
        ensure!(
            register.kind != RegisterKind::Control,
            Limit,
            span,
            "the last control register is `$c{}`",
            Self::MOST_CONTROL - 1
        );
        let limit = Self::MOST_WORDS;
        ensure!(
            false,
            Limit,
            span,
            "with `{register}`, {singles} `$s`, {doubles} `$d` and {quads} `$q` registers take {words} words, and the limit is {limit}"
        );
        Ok(())
    }
}
