//! AND, OR and XOR, with the algebra that follows EXEC into and out of divergent code.

use arrayvec::ArrayVec;
use gcnls_isa::semantics::{Binary, Unary, ones};

use super::terms::{Spread, Term, Terms, Value};

/// A truth table of this many masks fills 64 bits. Each entry is the table of one of them.
const INPUTS: [u64; 6] = [
    0xaaaa_aaaa_aaaa_aaaa,
    0xcccc_cccc_cccc_cccc,
    0xf0f0_f0f0_f0f0_f0f0,
    0xff00_ff00_ff00_ff00,
    0xffff_0000_ffff_0000,
    0xffff_ffff_0000_0000,
];

/// The most operations that are looked into for one truth table.
const MOST_GATES: usize = 12;

impl Terms {
    /// The better known operand comes second.
    pub(super) fn bitwise(&mut self, operator: Binary, width: u8, a: Value, b: Value) -> Value {
        use Binary::{Add, And, Or, Xor};
        let (first, second) = (self.bounds(a), self.bounds(b));
        let is_disjoint = first.possible() & second.possible() == 0;
        let is_within = first.possible() & !second.ones == 0;
        let is_scalar = self.spread(a).max(self.spread(b)) <= Spread::Wave;
        match (operator, b.constant(), self.bare(a)) {
            (And, ..) if is_disjoint => Value::ZERO,
            (And, ..) if is_within => a,
            (Or, ..) if is_within => b,
            (Or | Xor, ..) if is_disjoint && (!is_scalar || self.is_known(a) || b == Value::ZERO) => {
                self.binary(Add, width, a, b)
            }
            (And, Some(mask), _) if !is_scalar && (mask + 1).is_power_of_two() => {
                self.unary(Unary::Truncate, mask.count_ones() as u8, a)
            }
            (And | Or, ..) if a == b => a,
            (Xor, ..) if a == b => Value::ZERO,
            (Xor, _, Some(Term::Binary(Xor, _, inner, earlier)))
                if self.is_known(earlier) && self.is_known(b) =>
            {
                let both = self.binary(Xor, width, earlier, b);
                self.binary(Xor, width, inner, both)
            }
            _ => {
                let is_mask = is_scalar && usize::from(width) == self.lanes();
                let simpler = is_mask.then(|| self.equal_mask(operator, a, b)).flatten();
                // These operations do not depend on their width.
                simpler.unwrap_or_else(|| self.operation(operator, 64, a, b))
            }
        }
    }

    pub fn and_masks(&mut self, a: Value, b: Value) -> Value {
        self.binary(Binary::And, self.lanes() as u8, a, b)
    }

    pub fn or_masks(&mut self, a: Value, b: Value) -> Value {
        self.binary(Binary::Or, self.lanes() as u8, a, b)
    }

    pub fn mask_without(&mut self, a: Value, b: Value) -> Value {
        let others = self.unary(Unary::Not, self.lanes() as u8, b);
        self.and_masks(a, others)
    }

    fn as_gate(&self, mask: Value) -> Option<(Binary, [Value; 2])> {
        match self.bare(mask)? {
            Term::Binary(operator @ (Binary::And | Binary::Or | Binary::Xor), _, a, b) => {
                Some((operator, [a, b]))
            }
            _ => None,
        }
    }

    /// A mask among those that went into an operation which has the same truth table, or none or all lanes.
    fn equal_mask(&self, operator: Binary, a: Value, b: Value) -> Option<Value> {
        self.as_gate(a).or(self.as_gate(b))?;
        let all = Value::number(ones(self.lanes() as u8));
        let mut inputs: Vec<_> = [a, b].into_iter().filter(|&mask| mask != all).collect();
        let mut gates = ArrayVec::<Value, MOST_GATES>::new();
        // A term is newer than its operands, so opening the newest gate first opens each just once.
        let mut best = None;
        while best.is_none() && !gates.is_full() {
            let newest = *inputs.iter().filter(|&&mask| self.as_gate(mask).is_some()).max()?;
            inputs.retain(|&mask| mask != newest);
            gates.push(newest);
            for operand in self.as_gate(newest)?.1 {
                inputs.extend((operand != all && !inputs.contains(&operand)).then_some(operand));
            }
            if inputs.len() > INPUTS.len() {
                return None;
            }
            let mut tables: Vec<_> = [(Value::ZERO, 0), (all, u64::MAX)].into();
            tables.extend(inputs.iter().copied().zip(INPUTS));
            for &gate in gates.iter().rev() {
                let (operator, operands) = self.as_gate(gate)?;
                tables.push((gate, table_of(&tables, operator, operands)?));
            }
            let wanted = table_of(&tables, operator, [a, b])?;
            best = tables.into_iter().find(|&(_, table)| table == wanted).map(|(mask, _)| mask);
        }
        best
    }
}

fn table_of(tables: &[(Value, u64)], operator: Binary, operands: [Value; 2]) -> Option<u64> {
    let [a, b] =
        operands.map(|operand| tables.iter().find(|&&(mask, _)| mask == operand).map(|&(_, table)| table));
    Some(operator.fold(64, a?, b?))
}
