//! Works out deferred expressions, as far as the symbols defined so far allow.

use super::{Binary, Node, Unary, Value};
use crate::code::Code;
use crate::diagnostic::{Span, excerpt};
use crate::interner::Name;
use crate::limits::EXPRESSION_DEPTH;
use crate::section::{Place, RelocationKind, SectionId};
use crate::symbols::{DefinitionId, Meaning};
use crate::variables::VariableId;
use crate::walk::{Failed, Parsed, Walk};

/// `plus - minus + offset`: the most that a relocation can express.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Resolved {
    pub plus: Option<Anchor>,
    pub minus: Option<Anchor>,
    pub offset: i64,
    pub specifier: Option<RelocationKind>,
    /// Whether a distance between labels went into it. LLVM never makes that an inline constant.
    measured: bool,
}

/// An address that only the linker knows.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Anchor {
    /// The start of a section, and the label through which it was reached.
    Section(SectionId, Option<Name>),
    Variable(VariableId),
    Undefined(Name, Span),
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Unresolved {
    Undefined(Name, Span),
    Circular(Name),
    /// A register variable stands where a number or an address is wanted.
    Variable(VariableId),
    /// An address is multiplied, or added to another, or the like.
    NotLinear,
    DivisionByZero,
    TooDeep,
    Poisoned,
}

impl Resolved {
    fn number(offset: i64, measured: bool) -> Self {
        Self { offset, measured, ..Self::default() }
    }

    pub fn absolute(self) -> Option<i64> {
        (self.plus.is_none() && self.minus.is_none()).then_some(self.offset)
    }

    /// The value, if no label had a part in it.
    pub fn plain(self) -> Option<i64> {
        self.absolute().filter(|_| !self.measured)
    }

    pub fn place(self) -> Option<Place> {
        let (Some(Anchor::Section(section, _)), None) = (self.plus, self.minus) else { return None };
        Some(Place { section, offset: self.offset.try_into().ok()? })
    }

    pub fn meaning(self) -> Meaning {
        match (self.plus, self.minus) {
            (None, None) => Meaning::Absolute(self.offset),
            (Some(Anchor::Variable(variable)), None) => Meaning::Variable(variable, self.offset),
            _ => self.place().map_or(Meaning::Unknown, Meaning::Address),
        }
    }

    /// Why this is not the number or address that was wanted.
    pub fn obstacle(self) -> Unresolved {
        obstacle(&[self.plus, self.minus])
    }

    fn negated(self) -> Self {
        Self { plus: self.minus, minus: self.plus, offset: self.offset.wrapping_neg(), ..self }
    }

    fn add(self, other: Self) -> Result<Self, Unresolved> {
        let (mut plus, mut minus) = ([self.plus, other.plus], [self.minus, other.minus]);
        let mut measured = self.measured || other.measured;
        for (first, second) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
            match (plus[first], minus[second]) {
                (Some(Anchor::Section(added, _)), Some(Anchor::Section(taken, _))) if added == taken => {
                    measured = true
                }
                (Some(Anchor::Variable(added)), Some(Anchor::Variable(taken))) if added == taken => {}
                _ => continue,
            }
            (plus[first], minus[second]) = (None, None);
        }
        if [plus, minus].iter().any(|side| side.iter().all(Option::is_some)) {
            return Err(obstacle(&[plus, minus].concat()));
        }
        let (offset, specifier) =
            (self.offset.wrapping_add(other.offset), self.specifier.or(other.specifier));
        Ok(Self { plus: plus[0].or(plus[1]), minus: minus[0].or(minus[1]), offset, specifier, measured })
    }
}

fn obstacle(anchors: &[Option<Anchor>]) -> Unresolved {
    let undefined = anchors.iter().find_map(|anchor| match *anchor {
        Some(Anchor::Undefined(name, span)) => Some(Unresolved::Undefined(name, span)),
        Some(Anchor::Variable(variable)) => Some(Unresolved::Variable(variable)),
        _ => None,
    });
    undefined.unwrap_or(Unresolved::NotLinear)
}

/// Applies an operation that only numbers have.
fn on_numbers(operands: &[Resolved], apply: impl Fn(&[i64]) -> Option<i64>) -> Result<Resolved, Unresolved> {
    let numbers = operands.iter().map(|operand| operand.absolute()).collect::<Option<Vec<_>>>();
    let anchors = || operands.iter().flat_map(|operand| [operand.plus, operand.minus]).collect::<Vec<_>>();
    let result = apply(&numbers.ok_or_else(|| obstacle(&anchors()))?).ok_or(Unresolved::DivisionByZero)?;
    Ok(Resolved::number(result, operands.iter().any(|operand| operand.measured)))
}

impl Walk<'_> {
    pub(crate) fn resolve(&mut self, value: Value) -> Result<Resolved, Unresolved> {
        self.resolve_at(value, 0)
    }

    /// The number that `value`, written at `span`, has by now.
    pub(crate) fn absolute_value(&mut self, value: Value, span: Span) -> Parsed<i64> {
        let number = self.resolve(value).and_then(|resolved| resolved.absolute().ok_or(resolved.obstacle()));
        number.map_err(|why| self.explain(why, span))
    }

    fn resolve_at(&mut self, value: Value, depth: usize) -> Result<Resolved, Unresolved> {
        let node = match value {
            Value::Constant(number) => return Ok(Resolved::number(number, false)),
            Value::Deferred(_) if depth > 2 * EXPRESSION_DEPTH => return Err(Unresolved::TooDeep),
            Value::Deferred(node) => self.expressions.nodes[node].clone(),
        };
        let anchored = |anchor, offset| Ok(Resolved { plus: Some(anchor), offset, ..Resolved::default() });
        let depth = depth + 1;
        match node {
            Node::Address(place, _) if let Some(origin) = self.clrx.origin(place.section) => {
                Ok(Resolved::number(origin.wrapping_add(place.offset.into()), true))
            }
            Node::Address(place, name) => anchored(Anchor::Section(place.section, name), place.offset.into()),
            Node::Defined(id) => self.resolve_definition(id, depth),
            Node::Forward(name, span) => {
                match self.arrived_name(name).and_then(|name| self.program.symbols.bindings.get(name).first) {
                    Some(id) => self.resolve_definition(id, depth),
                    None => anchored(Anchor::Undefined(name, span), 0),
                }
            }
            Node::Variable(variable) => anchored(Anchor::Variable(variable), 0),
            Node::Poison => Err(Unresolved::Poisoned),
            Node::Specified(inner, kind) => {
                Ok(Resolved { specifier: Some(kind), ..self.resolve_at(inner, depth)? })
            }
            Node::Unary(Unary::Plus, operand) => self.resolve_at(operand, depth),
            Node::Unary(Unary::Negate, operand) => self.resolve_at(operand, depth).map(Resolved::negated),
            Node::Unary(operator, operand) => {
                on_numbers(&[self.resolve_at(operand, depth)?], |numbers| Some(operator.apply(numbers[0])))
            }
            Node::Binary(operator, left, right) => {
                let (left, right) = (self.resolve_at(left, depth)?, self.resolve_at(right, depth)?);
                match operator {
                    Binary::Add => left.add(right),
                    Binary::Subtract => left.add(right.negated()),
                    _ if operator.compares() && left.place().is_some() && right.place().is_some() => {
                        on_numbers(&[left.add(right.negated())?], |_| {
                            operator.apply(left.offset, right.offset)
                        })
                    }
                    _ => on_numbers(&[left, right], |numbers| operator.apply(numbers[0], numbers[1])),
                }
            }
            Node::Call(function, range) => {
                let arguments =
                    range.map(|index| self.resolve_at(self.expressions.arguments[index as usize], depth));
                let arguments = arguments.collect::<Result<Vec<_>, _>>()?;
                on_numbers(&arguments, |numbers| (function.apply)(&self.program.target, numbers))
            }
        }
    }

    pub(crate) fn resolve_definition(
        &mut self,
        id: DefinitionId,
        depth: usize,
    ) -> Result<Resolved, Unresolved> {
        let definition = self.program.symbols.definitions[id];
        if definition.is_label || definition.value.constant().is_some() {
            return self.resolve_at(definition.value, depth);
        }
        if let Some(&known) = self.expressions.known.get(&id).filter(|known| self.still_holds(known)) {
            return known;
        }
        self.expressions.known.insert(id, Err(Unresolved::Circular(definition.name)));
        let result = self.resolve_at(definition.value, depth);
        self.expressions.known.insert(id, result);
        result
    }

    pub(crate) fn is_poisoned(&self, name: Name) -> bool {
        let value = self.program.symbols.last(name).map(|definition| definition.value);
        matches!(value, Some(Value::Deferred(node)) if matches!(self.expressions.nodes[node], Node::Poison))
    }

    /// Makes a broken definition silent for everything that has used it or will.
    pub(crate) fn poison_in_place(&mut self, id: DefinitionId) {
        self.program.symbols.definitions[id].value = self.expressions.defer(Node::Poison);
        self.expressions.known.insert(id, Err(Unresolved::Poisoned));
    }

    /// A result goes stale when a symbol that it waits for is defined, or its circle is reported.
    fn still_holds(&self, result: &Result<Resolved, Unresolved>) -> bool {
        let awaited = match *result {
            Ok(resolved) => [obstacle(&[resolved.plus]), obstacle(&[resolved.minus])],
            Err(why) => [why; 2],
        };
        awaited.iter().all(|why| match *why {
            Unresolved::Undefined(name, _) => self.arrived_name(name).is_none(),
            Unresolved::Circular(name) => !self.is_poisoned(name),
            _ => true,
        })
    }

    /// Reports why the expression at `span` has no value.
    #[cold]
    pub(crate) fn explain(&mut self, why: Unresolved, span: Span) -> Failed {
        let written = excerpt(self.program.span_text(span));
        let (code, message) = match why {
            Unresolved::Poisoned => return Failed,
            Unresolved::Undefined(name, named_at) => return self.need_symbol(name, named_at, span),
            Unresolved::Circular(name) => {
                (Code::Expression, format!("`{}` is defined in terms of itself", self.quote(name)))
            }
            Unresolved::Variable(variable) => {
                let name = self.quote(self.program.variables.declared[variable].name);
                (
                    Code::Expression,
                    format!(
                        "`{name}` is a register variable, so `{written}` is not a number; \
                         its elements are `{name}[0]` and on"
                    ),
                )
            }
            Unresolved::NotLinear => (
                Code::Expression,
                format!(
                    "`{written}` depends on an address that is only known once the code is loaded; \
                     subtract a label of the same section to get a number"
                ),
            ),
            Unresolved::DivisionByZero => (Code::Expression, format!("`{written}` divides by zero")),
            Unresolved::TooDeep => {
                (Code::Limit, format!("this expression nests deeper than the limit of {EXPRESSION_DEPTH}"))
            }
        };
        self.fail(code, span, message)
    }
}
