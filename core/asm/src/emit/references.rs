//! Finds the [`Reference`]s among the values that have waited for the end.

use foldhash::HashMap;
use object::elf::{SHF_ALLOC, SHF_EXECINSTR};

use super::Emitter;
use super::fixups::{Fixup, FixupKind};
use crate::eval::{BinaryOp, Evaluator, Expr, UnaryOp};
use crate::limits::EXPRESSION_DEPTH;
use crate::prelude::*;
use crate::program::{DefinitionId, Reference, RelocationKind, Value};

/// The value of an expression, as far as its labels are concerned.
#[derive(Clone, Copy, Default)]
struct Sum {
    plus: Option<Place>,
    minus: Option<Place>,
    number: i64,
    specifier: Option<RelocationKind>,
    /// It went through an operator other than `+` and `-`.
    is_part: bool,
}

impl Sum {
    fn has_label(self) -> bool {
        self.plus.is_some() || self.minus.is_some()
    }

    fn negated(self) -> Sum {
        Sum { plus: self.minus, minus: self.plus, number: self.number.wrapping_neg(), ..self }
    }

    fn add(self, other: Sum) -> Sum {
        let clashes = self.plus.and(other.plus).or(self.minus.and(other.minus)).is_some();
        if clashes || self.is_part || other.is_part {
            return self.combine(other);
        }
        Sum {
            plus: self.plus.or(other.plus),
            minus: self.minus.or(other.minus),
            number: self.number.wrapping_add(other.number),
            specifier: self.specifier.or(other.specifier),
            is_part: false,
        }
    }

    /// Of two operands, keeps the one that counts bytes from a label.
    fn combine(self, other: Sum) -> Sum {
        let weight = |sum: Sum| (sum.has_label(), sum.number != 0);
        Sum { is_part: true, ..if weight(other) > weight(self) { other } else { self } }
    }
}

struct Reader<'w, 'a> {
    session: &'w Session<'a>,
    eval: &'w Evaluator,
    aliases: HashMap<DefinitionId, Sum>,
}

impl Reader<'_, '_> {
    /// In an instruction, `.` moves with the instruction and not with a label before it, so it counts from `inside`.
    fn sum(&mut self, value: Value, inside: Option<Place>, depth: usize) -> Sum {
        let trees = self.eval.trees();
        let Some(node) = trees.get(value).filter(|_| depth <= 2 * EXPRESSION_DEPTH) else {
            return Sum { number: value.constant().unwrap_or(0), ..Sum::default() };
        };
        let mut operand = |value| self.sum(value, inside, depth + 1);
        match *node {
            Expr::Address(dot, None) if let Some(inside) = inside => Sum {
                plus: Some(inside),
                number: i64::from(dot.offset) - i64::from(inside.offset),
                ..Sum::default()
            },
            Expr::Address(place, _) => Sum { plus: Some(place), ..Sum::default() },
            Expr::Defined(id) => self.definition(id, depth),
            Expr::Forward(name, _) => {
                self.eval.arrived(self.session, name).map_or(Sum::default(), |id| self.definition(id, depth))
            }
            Expr::Variable(_) | Expr::Poison => Sum::default(),
            Expr::Specified(inner, kind) => Sum { specifier: Some(kind), ..operand(inner) },
            Expr::Unary(UnaryOp::Plus, inner) => operand(inner),
            Expr::Unary(UnaryOp::Negate, inner) => operand(inner).negated(),
            Expr::Unary(operator, inner) => match operand(inner) {
                sum if sum.has_label() => Sum { is_part: true, ..sum },
                sum => Sum { number: operator.apply(sum.number), ..sum },
            },
            Expr::Binary(operator, left, right) => match (operator, operand(left), operand(right)) {
                (BinaryOp::Add, left, right) => left.add(right),
                (BinaryOp::Subtract, left, right) => left.add(right.negated()),
                (_, left, right) if !left.has_label() && !right.has_label() => {
                    Sum { number: operator.apply(left.number, right.number).unwrap_or(0), ..left }
                }
                (BinaryOp::And, low_half, mask) if mask.number == u32::MAX.into() => low_half,
                (_, left, right) => left.combine(right),
            },
            Expr::Call(_, ref arguments) => {
                arguments.iter().fold(Sum::default(), |sum, &argument| sum.combine(operand(argument)))
            }
        }
    }

    fn definition(&mut self, id: DefinitionId, depth: usize) -> Sum {
        let definition = &self.eval.symbols().definitions[id];
        if definition.is_label || definition.value.constant().is_some() {
            return self.sum(definition.value, None, depth);
        }
        if let Some(&known) = self.aliases.get(&id) {
            return known;
        }
        // A circle of definitions is an error already, and ends here.
        self.aliases.insert(id, Sum::default());
        let sum = self.sum(definition.value, None, depth + 1);
        self.aliases.insert(id, sum);
        sum
    }

    fn stored(&mut self, Fixup { place, kind, value, span }: Fixup) -> Option<Reference> {
        use RelocationKind::*;
        let inside = Place { offset: place.offset + 1, ..place };
        let mut sum = self.sum(value, (!matches!(kind, FixupKind::Data(_))).then_some(inside), 0);
        let is_relative = match sum.specifier {
            Some(specifier) => !matches!(specifier, Abs32Lo | Abs32Hi | Abs64),
            None => {
                let is_address = matches!(kind, FixupKind::Literal(_)) && sum.plus.is_some();
                is_address
                    && self.session.quirks.pc_relative_literals
                    && self.eval.trees().is_pc_relative(value)
            }
        };
        sum.minus = sum.minus.or(is_relative.then_some(place));
        sum.plus.take_if(|_| matches!(sum.specifier, Some(Rel32Hi | GotPcRel | GotPcRel32Lo | GotPcRel32Hi)));
        reference(sum, span, Some(place))
    }
}

fn reference(sum: Sum, span: Span, place: Option<Place>) -> Option<Reference> {
    let Sum { plus, minus, number, is_part, .. } = sum;
    sum.has_label().then_some(Reference { span, place, plus, minus, number, is_part })
}

impl Emitter {
    /// Runs before the fixups are applied. `jumps` are the labels of `.cf_*` directives.
    pub fn references(&self, session: &Session, eval: &Evaluator, jumps: &[(Value, Span)]) -> Vec<Reference> {
        let symbols = eval.symbols();
        let mut reader = Reader { session, eval, aliases: HashMap::default() };
        let mut all = Vec::with_capacity(self.fixups.len());
        // Aliases are read in order, which keeps a chain of them from nesting.
        for (index, alias) in symbols.definitions.iter().enumerate() {
            if let Some(span) = alias.span.filter(|_| !alias.is_label && alias.value.constant().is_none()) {
                let sum = reader.definition(DefinitionId::new(index), 0);
                let is_exported = symbols.attributes.get(alias.name).is_global();
                all.extend(reference(sum, span, None).filter(|_| is_exported));
            }
        }
        let is_loaded =
            |fixup: &&Fixup| self.sections[fixup.place.section].flags & (SHF_ALLOC | SHF_EXECINSTR) != 0;
        all.extend(self.fixups.iter().filter(is_loaded).filter_map(|&fixup| reader.stored(fixup)));
        all.extend(jumps.iter().filter_map(|&(to, span)| reference(reader.sum(to, None, 0), span, None)));
        all
    }
}
