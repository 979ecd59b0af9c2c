//! Works out deferred expressions, as far as the symbols defined so far allow.

use super::Evaluator;
use super::operators::{BinaryOp, UnaryOp};
use super::tree::Expr;
use crate::limits::EXPRESSION_DEPTH;
use crate::prelude::*;
use crate::program::{DefinitionId, Meaning, RelocationKind, SectionId, Value, VariableId};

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

pub(crate) type Resolution = Result<Resolved, Unresolved>;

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

    fn apply(self, operator: BinaryOp, right: Self) -> Resolution {
        match operator {
            BinaryOp::Add => self.add(right),
            BinaryOp::Subtract => self.add(right.negated()),
            _ if operator.compares() && self.place().is_some() && right.place().is_some() => {
                on_numbers(&[self.add(right.negated())?], |_| operator.apply(self.offset, right.offset))
            }
            _ => on_numbers(&[self, right], |numbers| operator.apply(numbers[0], numbers[1])),
        }
    }

    fn negated(self) -> Self {
        Self { plus: self.minus, minus: self.plus, offset: self.offset.wrapping_neg(), ..self }
    }

    fn add(self, other: Self) -> Result<Self, Unresolved> {
        let mut plus = [self.plus, other.plus];
        let mut minus = [self.minus, other.minus];
        let mut measured = self.measured || other.measured;
        for (first, second) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
            match (plus[first], minus[second]) {
                (Some(Anchor::Section(added, _)), Some(Anchor::Section(taken, _))) if added == taken => {
                    measured = true
                }
                (Some(Anchor::Variable(added)), Some(Anchor::Variable(taken))) if added == taken => {}
                _ => continue,
            }
            plus[first] = None;
            minus[second] = None;
        }
        if [plus, minus].iter().any(|side| side.iter().all(Option::is_some)) {
            return Err(obstacle(&[plus, minus].concat()));
        }
        let offset = self.offset.wrapping_add(other.offset);
        let specifier = self.specifier.or(other.specifier);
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
fn on_numbers(operands: &[Resolved], apply: impl Fn(&[i64]) -> Option<i64>) -> Resolution {
    let numbers = operands.iter().map(|operand| operand.absolute()).collect::<Option<Vec<_>>>();
    let anchors = || operands.iter().flat_map(|operand| [operand.plus, operand.minus]).collect::<Vec<_>>();
    let result = apply(&numbers.ok_or_else(|| obstacle(&anchors()))?).ok_or(Unresolved::DivisionByZero)?;
    Ok(Resolved::number(result, operands.iter().any(|operand| operand.measured)))
}

/// The sizes that follow from later labels, in the order in which a pass asks for them.
#[derive(Default)]
pub(super) struct LateSizes {
    /// What the last pass found.
    pub assumed: Vec<i64>,
    asked: Vec<(Value, Span)>,
}

impl Evaluator {
    pub fn resolve(&self, session: &Session, value: Value) -> Resolution {
        self.resolve_at(session, value, 0)
    }

    /// The number that `value`, written at `span`, has by now.
    pub fn absolute_value(&mut self, session: &mut Session, value: Value, span: Span) -> Parsed<i64> {
        let resolved = self.require(session, value, span)?;
        resolved.absolute().ok_or_else(|| self.explain(session, resolved.obstacle(), span))
    }

    /// As [`Evaluator::resolve`], and reports why that fails.
    pub fn require(&mut self, session: &mut Session, value: Value, span: Span) -> Parsed<Resolved> {
        self.resolve(session, value).map_err(|why| self.explain(session, why, span))
    }

    /// The number that `value` has by now, if any.
    #[inline]
    pub fn known(&self, session: &Session, value: Value) -> Option<i64> {
        value.constant().or_else(|| self.resolve(session, value).ok()?.absolute())
    }

    /// The number of an expression that decides how many bytes follow, and may name labels after them.
    pub fn late_size(&mut self, session: &Session, value: Value, span: Span) -> i64 {
        self.known(session, value).unwrap_or_else(|| {
            let LateSizes { assumed, asked } = &mut self.late_sizes;
            asked.push((value, span));
            assumed.get(asked.len() - 1).copied().unwrap_or(0)
        })
    }

    /// What each late size has turned out to be.
    pub fn settle_sizes(&mut self, session: &mut Session) -> Vec<i64> {
        let asked = self.late_sizes.asked.clone().into_iter();
        asked.map(|(value, span)| self.absolute_value(session, value, span).unwrap_or(0)).collect()
    }

    pub fn first_late_size(&self) -> Option<Span> {
        self.late_sizes.asked.first().map(|&(_, span)| span)
    }

    fn resolve_at(&self, session: &Session, value: Value, depth: usize) -> Resolution {
        let node = match value {
            Value::Constant(number) => return Ok(Resolved::number(number, false)),
            Value::Deferred(_) if depth > 2 * EXPRESSION_DEPTH => return Err(Unresolved::TooDeep),
            Value::Deferred(node) => &self.trees.nodes[node],
        };
        let anchored = |anchor, offset| Ok(Resolved { plus: Some(anchor), offset, ..Resolved::default() });
        let depth = depth + 1;
        let resolve = |operand| self.resolve_at(session, operand, depth);
        match *node {
            Expr::Address(place, _) if let Some(origin) = session.origin(place.section) => {
                Ok(Resolved::number(origin.wrapping_add(place.offset.into()), true))
            }
            Expr::Address(place, name) => anchored(Anchor::Section(place.section, name), place.offset.into()),
            Expr::Defined(id) => self.resolve_definition(session, id, depth),
            Expr::Forward(name, span) => match self.arrived(session, name) {
                Some(id) => self.resolve_definition(session, id, depth),
                None => anchored(Anchor::Undefined(name, span), 0),
            },
            Expr::Variable(variable) => anchored(Anchor::Variable(variable), 0),
            Expr::Poison => Err(Unresolved::Poisoned),
            Expr::Specified(inner, kind) => Ok(Resolved { specifier: Some(kind), ..resolve(inner)? }),
            Expr::Unary(UnaryOp::Plus, operand) => resolve(operand),
            Expr::Unary(UnaryOp::Negate, operand) => resolve(operand).map(Resolved::negated),
            Expr::Unary(operator, operand) => {
                on_numbers(&[resolve(operand)?], |numbers| Some(operator.apply(numbers[0])))
            }
            Expr::Binary(operator, left, right) => resolve(left)?.apply(operator, resolve(right)?),
            Expr::Call(function, ref arguments) => {
                let arguments = arguments.iter().copied().map(resolve).collect::<Result<Vec<_>, _>>()?;
                on_numbers(&arguments, |numbers| (function.apply)(&session.target, numbers))
            }
        }
    }

    pub(super) fn resolve_definition(&self, session: &Session, id: DefinitionId, depth: usize) -> Resolution {
        let definition = self.symbols().definitions[id];
        if definition.is_label || definition.value.constant().is_some() {
            return self.resolve_at(session, definition.value, depth);
        }
        let known = self.trees.known.borrow().get(&id).copied();
        if let Some(known) = known.filter(|known| self.still_holds(session, known)) {
            return known;
        }
        self.trees.known.borrow_mut().insert(id, Err(Unresolved::Circular(definition.name)));
        let result = self.resolve_at(session, definition.value, depth);
        self.trees.known.borrow_mut().insert(id, result);
        result
    }

    pub(super) fn is_poisoned(&self, name: Name) -> bool {
        let value = self.symbols().last(name).map(|definition| definition.value);
        matches!(value, Some(Value::Deferred(node)) if matches!(self.trees.nodes[node], Expr::Poison))
    }

    /// Makes a broken definition silent for everything that has used it or will.
    pub(super) fn poison_in_place(&mut self, id: DefinitionId) {
        self.table.all_mut().definitions[id].value = self.defer(Expr::Poison);
        self.trees.known.borrow_mut().insert(id, Err(Unresolved::Poisoned));
    }

    /// A result goes stale when a symbol that it waits for is defined, or its circle is reported.
    fn still_holds(&self, session: &Session, result: &Resolution) -> bool {
        let awaited = match *result {
            Ok(resolved) => [obstacle(&[resolved.plus]), obstacle(&[resolved.minus])],
            Err(why) => [why; 2],
        };
        awaited.iter().all(|why| match *why {
            Unresolved::Undefined(name, _) => self.arrived_name(session, name).is_none(),
            Unresolved::Circular(name) => !self.is_poisoned(name),
            _ => true,
        })
    }

    /// Reports why the expression at `span` has no value.
    #[cold]
    pub fn explain(&mut self, session: &mut Session, why: Unresolved, span: Span) -> Failed {
        let written = excerpt(session.trace.span_text(span));
        let (code, message) = match why {
            Unresolved::Poisoned => return Failed,
            Unresolved::Undefined(name, named_at) => return self.missing.need(session, name, named_at, span),
            Unresolved::Circular(name) => {
                (Code::Expression, format!("`{}` is defined in terms of itself", session.quote(name)))
            }
            Unresolved::Variable(variable) => {
                let name = session.quote(self.variable(variable).name);
                let advice = format!("its elements are `{name}[0]` and on");
                let message =
                    format!("`{name}` is a register variable, so `{written}` is not a number; {advice}");
                (Code::Expression, message)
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
        session.fail(code, span, message)
    }
}
