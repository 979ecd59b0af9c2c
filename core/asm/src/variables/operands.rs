//! Variables as operands: `x`, `acc[3]`, `acc[4:7]` and `v[acc+3]`.

use gcnls_isa::{Access, Bank, Field, Register, Registers, Role, SourceModifiers};

use super::{Mark, VariableId, VariableUse};
use crate::code::Code;
use crate::diagnostic::{Diagnostic, Span, excerpt};
use crate::expression;
use crate::lexer::Kind;
use crate::operand::without_half;
use crate::symbols::Meaning;
use crate::walk::{Failed, Parsed, Walk};

/// Stand-ins start here, and at multiples of four, which suits every tuple.
pub(super) const FIRST_STAND_IN: usize = 40;
const LONGEST_TUPLE: u16 = 32;
const MOST_UNSEEN_USES: usize = 200;

/// Elements of one variable.
#[derive(Clone, Copy)]
pub(crate) struct Slice {
    pub variable: VariableId,
    pub index: u16,
    pub count: u16,
    pub span: Span,
    pub half: SourceModifiers,
}

/// What is noted for an instruction, or for the end of the walk, that has yet to come.
#[derive(Default)]
pub(crate) struct Pending {
    /// The variables among the current statement's operands, each with its index among all of them.
    pub operands: Vec<(Slice, usize)>,
    /// From `.usereg`.
    unseen: Vec<(Access, Option<Slice>, Span)>,
    pub(crate) marks: Vec<(Mark, Vec<(expression::Value, Span)>)>,
}

impl Pending {
    #[inline]
    pub fn first_unseen_use(&self) -> Option<Span> {
        self.unseen.first().map(|&(.., span)| span)
    }
}

impl Walk<'_> {
    /// The variable and the element that a value names.
    fn element(&mut self, value: expression::Value) -> Option<(VariableId, i64)> {
        let Meaning::Variable(variable, index) = self.resolve(value).ok()?.meaning() else { return None };
        Some((variable, index))
    }

    /// The element that a name stands for, and the half that its ending picks.
    pub(crate) fn named_element(&self, ahead: usize) -> Option<(VariableId, i64, SourceModifiers)> {
        let token = Some(self.peek_at(ahead)).filter(|token| token.kind == Kind::Name)?;
        let element = |name, half| match self.program.symbols.last(self.visible_name(name)?)?.meaning {
            Meaning::Variable(variable, index) => Some((variable, index, half)),
            _ => None,
        };
        element(token.name()?, SourceModifiers::empty()).or_else(|| {
            let (text, half) = Some(without_half(self.text(token))).filter(|(_, half)| !half.is_empty())?;
            element(self.program.names.find(text)?, half)
        })
    }

    /// `None` if no variable comes next.
    pub(super) fn variable_slice(&mut self) -> Parsed<Option<Slice>> {
        let (first, start) = (self.peek(), self.cursor.at);
        // A variable may be called `acc` or `a`, and then hides that way of naming AGPRs.
        let (variable, low, high, mut half) = match self.named_element(0).ok_or_else(|| self.indexed_bank()) {
            Err(Some(bank)) => match self.elements_in_bank(bank)? {
                Some((variable, low, high)) => (variable, low, high, SourceModifiers::empty()),
                None => {
                    self.cursor.at = start;
                    return Ok(None);
                }
            },
            Ok((variable, base, half)) => {
                let (written, span) = self.name()?;
                let whole = self.used_name(written, span);
                let declared = &self.program.variables.declared[variable];
                let last = if whole == declared.name { i64::from(declared.count) - 1 } else { 0 };
                let (low, high) = if self.eat(Kind::LeftBracket) { self.index_range()? } else { (0, last) };
                (variable, base.saturating_add(low), base.saturating_add(high), half)
            }
            Err(None) => return Ok(None),
        };
        if self.peek().kind == Kind::Name
            && let ("", written) = without_half(self.text(self.peek()))
        {
            self.next();
            half = written;
        }
        let (span, count) = (self.span_from(first), self.program.variables.declared[variable].count);
        if !(0 <= low && low <= high && high < count.into()) {
            let (name, written) =
                (self.program.element_text(variable, 0..count), excerpt(self.program.span_text(span)));
            let asked =
                if low == high { format!("element {low}") } else { format!("elements {low} to {high}") };
            let message =
                format!("`{written}` is {asked} of `{name}`, whose elements run from 0 to {}", count - 1);
            return Err(self.fail(Code::OutOfRange, span, message));
        }
        Ok(Some(Slice { variable, index: low as u16, count: (high - low + 1) as u16, span, half }))
    }

    /// `v[acc+1:acc+2]`, unless the brackets hold numbers.
    fn elements_in_bank(&mut self, bank: Bank) -> Parsed<Option<(VariableId, i64, i64)>> {
        let (first, _) = (self.next(), self.next());
        let low = self.expression()?;
        let Some((variable, low)) = self.element(low) else { return Ok(None) };
        let high = self.eat(Kind::Colon).then(|| self.expression()).transpose()?;
        let high = high.map_or(Some((variable, low)), |high| self.element(high));
        self.expect(Kind::RightBracket, "`]`")?;
        let declared = &self.program.variables.declared[variable];
        let name = self.program.element_text(variable, 0..declared.count);
        let message = match high {
            _ if declared.bank != bank => {
                format!("`{name}` is in the bank `{}`, not `{}`", declared.bank.prefix(), bank.prefix())
            }
            Some((same, high)) if same == variable => return Ok(Some((variable, low, high))),
            _ => format!(
                "a tuple that starts in `{name}` must end in it, since variables lie in no fixed order"
            ),
        };
        Err(self.fail(Code::Operand, self.span_from(first), message))
    }

    /// A variable as an operand. Unless it is pinned, [`Walk::encode_operands`] gives it its register.
    pub(crate) fn variable_operand(&mut self) -> Parsed<Option<(Registers, SourceModifiers)>> {
        let Some(slice) = self.variable_slice()? else { return Ok(None) };
        self.reads.spoil();
        if self.at_sum(slice) {
            return Err(self.refuse_sum(slice));
        }
        if slice.count > LONGEST_TUPLE {
            let message = format!(
                "this is {} registers, and a tuple has at most {LONGEST_TUPLE}; give a range",
                slice.count
            );
            return Err(self.fail(Code::Operand, slice.span, message));
        }
        let registers = match self.pinned(slice) {
            Some(registers) => self.listed(slice, registers),
            None => {
                self.pending.operands.push((slice, 0));
                self.stand_in(slice, 0)
            }
        };
        Ok(Some((registers, slice.half)))
    }

    /// Whether something is added to the elements. Commas may be left out, so in `p -1` the sign starts an operand.
    fn at_sum(&self, slice: Slice) -> bool {
        let sign = self.peek();
        matches!(sign.kind, Kind::Plus | Kind::Minus)
            && (sign.start == slice.span.end || sign.end < self.peek_at(1).start)
    }

    /// Reports `p+1`, with the element that it was meant to name.
    #[cold]
    fn refuse_sum(&mut self, slice: Slice) -> Failed {
        let sign = self.peek();
        let offset = match self.absolute() {
            Ok(offset) => offset,
            Err(failed) => return failed,
        };
        let (span, variable) = (slice.span.to(self.span_from(sign)), slice.variable);
        let count = self.program.variables.declared[variable].count;
        let (name, written) =
            (self.program.element_text(variable, 0..count), excerpt(self.program.span_text(span)));
        let width = if slice.count == count { 1 } else { slice.count };
        let first = u16::try_from(offset.saturating_add(slice.index.into())).ok();
        let Some(first) = first.filter(|&first| first <= count - width) else {
            let message =
                format!("`{written}` lies outside `{name}`, whose elements run from 0 to {}", count - 1);
            return self.fail(Code::OutOfRange, span, message);
        };
        let meant = self.program.element_text(variable, first..first + width);
        let message = format!("`{written}` adds to a register variable, whose elements go in brackets");
        self.report(Diagnostic::new(Code::Operand, span, message).with_spelling(Some(&meant)));
        Failed
    }

    pub(super) fn pinned(&self, slice: Slice) -> Option<Registers> {
        let whole = self.program.variables.declared[slice.variable].pinned?;
        Some(whole.first.offset(slice.index).tuple(slice.count as u8))
    }

    pub(super) fn stand_in(&self, slice: Slice, number: usize) -> Registers {
        let bank = self.program.variables.declared[slice.variable].bank;
        Register::from_index(bank.indexes().start + number).tuple(slice.count as u8)
    }

    pub(super) fn listed(&mut self, slice: Slice, registers: Registers) -> Registers {
        if let Some(listing) = &mut self.program.listing {
            let half = [(SourceModifiers::LOW, ".l"), (SourceModifiers::HIGH, ".h")]
                .into_iter()
                .find(|(mark, _)| slice.half == *mark);
            listing.replace(slice.span, format!("{registers}{}", half.map_or("", |(_, text)| text)));
        }
        registers
    }

    /// Reads registers or a variable, and then what the next instruction does with them.
    pub(super) fn note_unseen_use(&mut self, role: impl Fn(&mut Self) -> Parsed<Role>) -> Parsed<()> {
        let first = self.peek();
        let (registers, slice) = match self.variable_slice()? {
            Some(slice) => {
                self.pinned(slice).map_or((self.stand_in(slice, 0), Some(slice)), |pinned| (pinned, None))
            }
            None => match self.register()? {
                Some((registers, _)) => (registers, None),
                None => return Err(self.unexpected("a register or a variable")),
            },
        };
        let (role, span) = (role(self)?, self.span_from(first));
        if slice.is_some_and(|slice| slice.count > LONGEST_TUPLE)
            || self.pending.unseen.len() == MOST_UNSEEN_USES
        {
            let message = format!(
                "one instruction takes {MOST_UNSEEN_USES} ranges of {LONGEST_TUPLE} registers at most"
            );
            return Err(self.fail(Code::Limit, span, message));
        }
        self.pending.unseen.push((Access::new(registers, role, Field::Implicit), slice, span));
        Ok(())
    }

    /// Adds what `.usereg` has noted to the instruction that was just placed.
    pub(crate) fn add_unseen_uses(&mut self) {
        for (access, slice, span) in std::mem::take(&mut self.pending.unseen) {
            let mut registers = access.registers();
            if let Some(slice @ Slice { variable, index, .. }) = slice {
                let (access, operand) =
                    (self.program.accesses.len() as u32, self.program.variables.operands.len() as u32);
                self.program.variables.uses.push(VariableUse {
                    variable,
                    index,
                    access,
                    operand,
                    offset: 0,
                    span,
                });
                registers = self.planned(slice).unwrap_or(registers);
            }
            self.program.accesses.push(Access::new(registers, access.role(), Field::Implicit));
            self.program
                .instructions
                .last_mut()
                .into_iter()
                .for_each(|instruction| instruction.access_count += 1);
        }
    }
}
