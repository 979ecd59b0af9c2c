//! Adds a plan's adjustments to the numbers that count bytes across inserted code.

use gcnls_isa::{Operand, SourceModifiers, Value as OperandValue};

use super::Walk;
use crate::diagnostic::Span;
use crate::expression::{Binary, Node, Value};
use crate::lexer::Kind;
use crate::operand::Operands;
use crate::variables::Plan;

impl Walk<'_> {
    /// Replaces the number that is the current instruction's last constant operand.
    pub(super) fn adjust_operand(&mut self, plan: &Plan, operands: &mut Operands) {
        let Some(&adjusted) = plan.adjusted_operands.get(&self.cursor.step) else { return };
        let is_number =
            |operand: &Operand| matches!(operand.value, OperandValue::Integer(_) | OperandValue::Pending);
        let Some(index) = operands.values.iter().rposition(is_number) else { return };
        let operand = &mut operands.values[index];
        (operand.value, operands.deferred) = (OperandValue::Integer(adjusted), None);
        if let Some(listing) = &mut self.program.listing {
            let is_literal = operand.modifiers.contains(SourceModifiers::LITERAL);
            let text = if is_literal { format!("lit({adjusted})") } else { adjusted.to_string() };
            listing.overwrite(operands.spans[index], text);
        }
    }

    /// Adjusts the expressions that have waited for the end of the walk.
    pub(super) fn adjust_fixups(&mut self, plan: &Plan) {
        for index in 0..self.output.fixups.len() {
            let (value, span) = (self.output.fixups[index].value, self.output.fixups[index].span);
            let Some(&change) = plan.addends.get(&span).filter(|&&change| change != 0) else {
                continue;
            };
            self.list_adjustment(value, span, change);
            self.output.fixups[index].value =
                self.expressions.defer(Node::Binary(Binary::Add, value, Value::Constant(change)));
        }
    }

    /// Writes `+-4` for less, since a subtraction would keep LLVM from taking the value as PC-relative.
    fn list_adjustment(&mut self, value: Value, span: Span, change: i64) {
        let tokens = self.program.tokens(span.step);
        let inside = &tokens[..tokens.partition_point(|token| token.start < span.end)];
        let addend = match (self.expressions.node(value), inside) {
            (Some(&Node::Binary(Binary::Add, _, Value::Constant(addend))), [.., plus, last])
                if plus.kind == Kind::Plus && last.kind == Kind::Integer =>
            {
                Some((Span { start: last.start, ..span }, addend))
            }
            _ => None,
        };
        let Some(listing) = &mut self.program.listing else { return };
        match addend {
            Some((written, addend)) => listing.overwrite(written, addend.wrapping_add(change).to_string()),
            None => listing.overwrite(Span { start: span.end, ..span }, format!("+{change}")),
        }
    }
}
