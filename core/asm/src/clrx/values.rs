//! Values that wait for the end of the pass. CLRX has no linker, so few of them may stay addresses.

use super::{Clrx, Container, Distance, Part};
use crate::emit::{Fixup, FixupKind, fitted};
use crate::eval::{Anchor, BinaryOp, Expr, Resolved, UnaryOp, Unresolved};
use crate::limits::EXPRESSION_DEPTH;
use crate::parts::*;
use crate::program::{Relocation, RelocationKind, RelocationTarget, SectionId, Value};

/// What AMD's compiler leaves where the driver will put an address.
const UNRELOCATED: i64 = 0x5555_5555;

/// What clrxasm leaves where Mesa will put the address of scratch memory.
const UNRELOCATED_SCRATCH: i64 = 4;

/// A number, and the addresses of sections, each with its factor.
#[derive(Default)]
struct Sum {
    terms: Vec<(SectionId, i64)>,
    number: i64,
}

impl Sum {
    fn add(mut self, other: Sum, factor: i64) -> Sum {
        for (section, count) in other.terms {
            match self.terms.iter_mut().find(|term| term.0 == section) {
                Some(term) => term.1 = term.1.wrapping_add(count.wrapping_mul(factor)),
                None => self.terms.push((section, count.wrapping_mul(factor))),
            }
        }
        self.terms.retain(|term| term.1 != 0);
        Sum { number: self.number.wrapping_add(other.number.wrapping_mul(factor)), ..self }
    }

    fn absolute(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.number)
    }
}

impl Clrx {
    /// The number to store for a fixup.
    pub fn settle(
        &mut self,
        session: &mut Session,
        eval: &mut Evaluator,
        out: &mut Emitter,
        fixup: Fixup,
    ) -> Parsed<i64> {
        let Fixup { place, kind, value, span } = fixup;
        if kind == FixupKind::Branch {
            let resolved = eval.require(session, value, span)?;
            let is_nearby =
                matches!(resolved.plus, Some(Anchor::Section(section, _)) if section == place.section);
            return match is_nearby && resolved.minus.is_none() {
                true => out.settle(session, eval, fixup),
                false => Err(refuse_branch(session, eval, resolved, span)),
            };
        }
        let why = match eval.resolve(session, value) {
            Ok(resolved) if let Some(number) = resolved.absolute() => {
                return fitted(session, number, kind.size(), span);
            }
            Ok(resolved) => resolved.obstacle(),
            Err(why) => why,
        };
        let (whole, shift) = halved(session, eval, value).filter(|_| kind.size() == 4).unwrap_or((value, 0));
        let Some(Sum { terms, number }) = sum(session, eval, whole, 0) else {
            return Err(eval.explain(session, why, span));
        };
        let binary = &self.binary;
        let is_one_of =
            |section, parts: &[Part]| parts.iter().any(|&part| binary.section(part, None) == Some(section));
        let is_distance = terms.iter().fold(0i64, |all, term| all.wrapping_add(term.1)) == 0
            && terms.iter().all(|term| is_one_of(term.0, &[Part::Code, Part::GlobalData, Part::Got]));
        match (binary.container, &terms[..]) {
            (_, []) => fitted(session, number >> shift, kind.size(), span),
            (Container::Rocm, _) if is_distance && kind.size() >= 4 => {
                let size = kind.size();
                self.binary.distances.push(Distance { place, size, terms, addend: number, shift });
                Ok(0)
            }
            (container, &[(data, 1)]) if kind.size() == 4 && out.sections[place.section].is_code() => {
                let placeholder = match container {
                    Container::AmdCl2
                        if is_one_of(data, &[Part::GlobalData, Part::WritableData, Part::ZeroedData]) =>
                    {
                        UNRELOCATED
                    }
                    _ if !is_one_of(data, &[Part::Scratch]) => return Err(eval.explain(session, why, span)),
                    _ if number == 0 => UNRELOCATED_SCRATCH,
                    _ => {
                        let message = format!(
                            "Mesa fills in the start of scratch memory, and cannot add {number} to it"
                        );
                        return Err(session.fail(Code::Relocation, span, message));
                    }
                };
                let kind = if shift == 0 { RelocationKind::Abs32Lo } else { RelocationKind::Abs32Hi };
                let target = RelocationTarget::Section(data);
                let relocation = Relocation { offset: place.offset, kind, target, addend: number, span };
                out.sections[place.section].relocations.push(relocation);
                Ok(placeholder)
            }
            _ => Err(eval.explain(session, why, span)),
        }
    }
}

/// The node of a value, seen through the symbols that stand for it.
fn written_expr(session: &Session, eval: &Evaluator, mut value: Value) -> Option<Expr> {
    let symbols = eval.symbols();
    for _ in 0..EXPRESSION_DEPTH {
        value = match eval.trees().get(value)? {
            &Expr::Defined(id) => symbols.definitions[id].value,
            &Expr::Forward(name, _) => symbols.definitions[eval.arrived(session, name)?].value,
            node => return Some(node.clone()),
        };
    }
    None
}

/// For `x & 0xffffffff`, `x >> 32` and their like, `x` and the number of its low bits that are dropped.
fn halved(session: &Session, eval: &Evaluator, value: Value) -> Option<(Value, u32)> {
    let Expr::Binary(operator, whole, by) = written_expr(session, eval, value)? else { return None };
    match (operator, eval.known(session, by)?) {
        (BinaryOp::And, mask) if mask as u32 == u32::MAX => Some((whole, 0)),
        (BinaryOp::Remainder | BinaryOp::UnsignedRemainder, divisor)
            if divisor != 0 && divisor as u32 == 0 =>
        {
            Some((whole, 0))
        }
        (BinaryOp::ShiftRight | BinaryOp::SignedShiftRight, 32)
        | (BinaryOp::Divide | BinaryOp::UnsignedDivide, 0x1_0000_0000) => Some((whole, 32)),
        _ => None,
    }
}

/// Goes further than a relocation could: addresses may be multiplied, and added to one another.
fn sum(session: &mut Session, eval: &Evaluator, value: Value, depth: usize) -> Option<Sum> {
    session.count_work();
    match eval.resolve(session, value) {
        Ok(Resolved { plus, minus, offset, .. }) => {
            let address = |anchor| match anchor {
                None => Some(Sum::default()),
                Some(Anchor::Section(section, _)) => Some(Sum { terms: vec![(section, 1)], number: 0 }),
                Some(_) => None,
            };
            Some(Sum { terms: Vec::new(), number: offset }.add(address(plus)?, 1).add(address(minus)?, -1))
        }
        Err(Unresolved::NotLinear) if depth < EXPRESSION_DEPTH && !session.budget.is_abandoned() => {
            match written_expr(session, eval, value)? {
                Expr::Unary(UnaryOp::Negate, operand) => {
                    Some(Sum::default().add(sum(session, eval, operand, depth + 1)?, -1))
                }
                Expr::Binary(operator, left, right) => {
                    let left = sum(session, eval, left, depth + 1)?;
                    let right = sum(session, eval, right, depth + 1)?;
                    match (operator, left.absolute(), right.absolute()) {
                        (BinaryOp::Add, ..) => Some(left.add(right, 1)),
                        (BinaryOp::Subtract, ..) => Some(left.add(right, -1)),
                        (BinaryOp::Multiply, _, Some(factor)) => Some(Sum::default().add(left, factor)),
                        (BinaryOp::Multiply, Some(factor), _) => Some(Sum::default().add(right, factor)),
                        (_, left, right) => {
                            Some(Sum { terms: Vec::new(), number: operator.apply(left?, right?)? })
                        }
                    }
                }
                _ => None,
            }
        }
        Err(_) => None,
    }
}

/// A branch in this dialect names a place, and never a distance.
fn refuse_branch(session: &mut Session, eval: &mut Evaluator, resolved: Resolved, span: Span) -> Failed {
    if let why @ Unresolved::Undefined(..) = resolved.obstacle() {
        return eval.explain(session, why, span);
    }
    let written = excerpt(session.trace.span_text(span));
    let message = format!("`{written}` is not a place in this section; name a label, or count from `.`");
    session.fail(Code::Operand, span, message)
}
