//! Values that wait for the end of the walk. CLRX has no linker, so few of them may stay addresses.

use super::{Container, Distance, Part};
use crate::code::Code;
use crate::diagnostic::{Span, excerpt};
use crate::expression::{Anchor, Binary, Node, Resolved, Unary, Unresolved, Value};
use crate::limits::EXPRESSION_DEPTH;
use crate::section::{Relocation, RelocationKind, RelocationTarget, SectionId};
use crate::walk::{Failed, Fixup, Parsed, Walk};

/// What AMD's compiler leaves where the driver will put an address.
const UNRELOCATED: i64 = 0x5555_5555;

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

impl Walk<'_> {
    /// The number to store in data or a literal.
    pub(crate) fn settle_clrx_value(&mut self, Fixup { place, kind, value, span }: Fixup) -> Parsed<i64> {
        let why = match self.resolve(value) {
            Ok(resolved) if let Some(number) = resolved.absolute() => {
                return self.fitted(number, kind.size(), span);
            }
            Ok(resolved) => resolved.obstacle(),
            Err(why) => why,
        };
        let (whole, shift) = self.halved(value).filter(|_| kind.size() == 4).unwrap_or((value, 0));
        let Some(Sum { terms, number }) = self.sum(whole, 0) else { return Err(self.explain(why, span)) };
        let binary = &self.program.binary;
        let is_one_of =
            |section, parts: &[Part]| parts.iter().any(|&part| binary.section(part, None) == Some(section));
        let is_distance = terms.iter().fold(0i64, |all, term| all.wrapping_add(term.1)) == 0
            && terms.iter().all(|term| is_one_of(term.0, &[Part::Code, Part::GlobalData, Part::Got]));
        match (binary.container, &terms[..]) {
            (_, []) => self.fitted(number >> shift, kind.size(), span),
            (Container::Rocm, _) if is_distance && kind.size() >= 4 => {
                self.program.binary.distances.push(Distance {
                    place,
                    size: kind.size(),
                    terms,
                    addend: number,
                    shift,
                });
                Ok(0)
            }
            (Container::AmdCl2, &[(data, 1)])
                if is_one_of(data, &[Part::GlobalData, Part::WritableData, Part::ZeroedData])
                    && kind.size() == 4
                    && self.program.sections[place.section].is_code() =>
            {
                let (kind, target) = (
                    if shift == 0 { RelocationKind::Abs32Lo } else { RelocationKind::Abs32Hi },
                    RelocationTarget::Section(data),
                );
                self.program.sections[place.section].relocations.push(Relocation {
                    offset: place.offset,
                    kind,
                    target,
                    addend: number,
                    span,
                });
                Ok(UNRELOCATED)
            }
            _ => Err(self.explain(why, span)),
        }
    }

    /// The node of a value, seen through the symbols that stand for it.
    fn written_node(&self, mut value: Value) -> Option<Node> {
        let symbols = &self.program.symbols;
        for _ in 0..EXPRESSION_DEPTH {
            value = match self.expressions.node(value)? {
                &Node::Defined(id) => symbols.definitions[id].value,
                &Node::Forward(name, _) => {
                    symbols.definitions[symbols.bindings.get(self.arrived_name(name)?).first?].value
                }
                node => return Some(node.clone()),
            };
        }
        None
    }

    /// For `x & 0xffffffff`, `x >> 32` and their like, `x` and the number of its low bits that are dropped.
    fn halved(&mut self, value: Value) -> Option<(Value, u32)> {
        let Node::Binary(operator, whole, by) = self.written_node(value)? else { return None };
        match (operator, self.resolve(by).ok()?.absolute()?) {
            (Binary::And, mask) if mask as u32 == u32::MAX => Some((whole, 0)),
            (Binary::Remainder | Binary::UnsignedRemainder, divisor)
                if divisor != 0 && divisor as u32 == 0 =>
            {
                Some((whole, 0))
            }
            (Binary::ShiftRight | Binary::SignedShiftRight, 32)
            | (Binary::Divide | Binary::UnsignedDivide, 0x1_0000_0000) => Some((whole, 32)),
            _ => None,
        }
    }

    /// Goes further than a relocation could: addresses may be multiplied, and added to one another.
    fn sum(&mut self, value: Value, depth: usize) -> Option<Sum> {
        self.count_line();
        match self.resolve(value) {
            Ok(Resolved { plus, minus, offset, .. }) => {
                let mut anchors = [(plus, 1), (minus, -1)]
                    .into_iter()
                    .filter_map(|(anchor, factor)| Some((anchor?, factor)));
                anchors.try_fold(Sum { terms: Vec::new(), number: offset }, |sum, (anchor, factor)| {
                    match anchor {
                        Anchor::Section(section, _) => {
                            Some(sum.add(Sum { terms: vec![(section, 1)], number: 0 }, factor))
                        }
                        _ => None,
                    }
                })
            }
            Err(Unresolved::NotLinear) if depth < EXPRESSION_DEPTH && self.frames.ran_to_end() => {
                match self.written_node(value)? {
                    Node::Unary(Unary::Negate, operand) => {
                        Some(Sum::default().add(self.sum(operand, depth + 1)?, -1))
                    }
                    Node::Binary(operator, left, right) => {
                        let (left, right) = (self.sum(left, depth + 1)?, self.sum(right, depth + 1)?);
                        match (operator, left.absolute(), right.absolute()) {
                            (Binary::Add, ..) => Some(left.add(right, 1)),
                            (Binary::Subtract, ..) => Some(left.add(right, -1)),
                            (Binary::Multiply, _, Some(factor)) => Some(Sum::default().add(left, factor)),
                            (Binary::Multiply, Some(factor), _) => Some(Sum::default().add(right, factor)),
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
    pub(crate) fn refuse_clrx_branch(&mut self, resolved: Resolved, span: Span) -> Failed {
        if let why @ Unresolved::Undefined(..) = resolved.obstacle() {
            return self.explain(why, span);
        }
        let written = excerpt(self.program.span_text(span));
        self.fail(
            Code::Operand,
            span,
            format!("`{written}` is not a place in this section; name a label, or count from `.`"),
        )
    }
}
