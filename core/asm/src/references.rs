//! How the source names places: what must be known of it before code can move.

use std::sync::OnceLock;

use foldhash::HashMap;
use object::elf::{SHF_ALLOC, SHF_EXECINSTR};

use crate::diagnostic::Span;
use crate::expression::{Binary, Node, Unary, Value};
use crate::limits::EXPRESSION_DEPTH;
use crate::program::Program;
use crate::section::{Place, RelocationKind};
use crate::symbols::DefinitionId;
use crate::walk::{Fixup, FixupKind, Walk};

/// An expression with a label in it, as `plus - minus + number`. The labels follow the code; the number does not.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Reference {
    pub span: Span,
    /// The bytes that hold its value. A `.cf_*` target and an exported alias have none.
    pub place: Option<Place>,
    /// `None` also for what only the linker knows: an undefined symbol, a GOT entry, or an address's high half.
    pub plus: Option<Place>,
    /// For a PC-relative value, its own place.
    pub minus: Option<Place>,
    pub number: i64,
    /// The value is not this sum, but is computed from it, as `(end-start)/4` is.
    pub is_part: bool,
}

/// Bytes of code whose number depends on where they start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Padding {
    pub place: Place,
    /// What it aligns to; `None` for `.org`, and for a count that is computed from labels.
    pub alignment: Option<u64>,
}

#[derive(Default)]
pub struct References {
    /// Those of loaded sections. Another walk of the same statements gives them in the same order.
    pub all: Vec<Reference>,
    pub paddings: Vec<Padding>,
    targets: OnceLock<Vec<Place>>,
}

impl Program {
    /// Whether a branch goes to a place, or an expression may lead a jump there.
    pub fn is_target(&self, place: Place) -> bool {
        let targets = self.references.targets.get_or_init(|| {
            let branches = self.instructions.iter().filter_map(|instruction| self.branch_target(instruction));
            let named = self.references.all.iter().filter_map(|reference| reference.plus);
            let mut targets: Vec<_> = branches.chain(named).collect();
            targets.sort_unstable();
            targets
        });
        targets.binary_search(&place).is_ok()
    }
}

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
    walk: &'w Walk<'a>,
    aliases: HashMap<DefinitionId, Sum>,
}

impl Reader<'_, '_> {
    /// In an instruction, `.` moves with the instruction and not with a label before it, so it counts from `inside`.
    fn sum(&mut self, value: Value, inside: Option<Place>, depth: usize) -> Sum {
        let expressions = &self.walk.expressions;
        let Some(node) = expressions.node(value).filter(|_| depth <= 2 * EXPRESSION_DEPTH) else {
            return Sum { number: value.constant().unwrap_or(0), ..Sum::default() };
        };
        let mut operand = |value| self.sum(value, inside, depth + 1);
        match *node {
            Node::Address(dot, None) if let Some(inside) = inside => Sum {
                plus: Some(inside),
                number: i64::from(dot.offset) - i64::from(inside.offset),
                ..Sum::default()
            },
            Node::Address(place, _) => Sum { plus: Some(place), ..Sum::default() },
            Node::Defined(id) => self.definition(id, depth),
            Node::Forward(name, _) => {
                let bindings = &self.walk.program.symbols.bindings;
                let first = self.walk.arrived_name(name).and_then(|name| bindings.get(name).first);
                first.map_or(Sum::default(), |id| self.definition(id, depth))
            }
            Node::Variable(_) | Node::Poison => Sum::default(),
            Node::Specified(inner, kind) => Sum { specifier: Some(kind), ..operand(inner) },
            Node::Unary(Unary::Plus, inner) => operand(inner),
            Node::Unary(Unary::Negate, inner) => operand(inner).negated(),
            Node::Unary(operator, inner) => match operand(inner) {
                sum if sum.has_label() => Sum { is_part: true, ..sum },
                sum => Sum { number: operator.apply(sum.number), ..sum },
            },
            Node::Binary(operator, left, right) => match (operator, operand(left), operand(right)) {
                (Binary::Add, left, right) => left.add(right),
                (Binary::Subtract, left, right) => left.add(right.negated()),
                (_, left, right) if !left.has_label() && !right.has_label() => {
                    Sum { number: operator.apply(left.number, right.number).unwrap_or(0), ..left }
                }
                (Binary::And, low_half, mask) if mask.number == u32::MAX.into() => low_half,
                (_, left, right) => left.combine(right),
            },
            Node::Call(_, ref range) => {
                let arguments = expressions.arguments(range.clone()).iter();
                arguments.fold(Sum::default(), |sum, &argument| sum.combine(operand(argument)))
            }
        }
    }

    fn definition(&mut self, id: DefinitionId, depth: usize) -> Sum {
        let definition = &self.walk.program.symbols.definitions[id];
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
                let may_be = kind == FixupKind::Literal && sum.plus.is_some() && !self.walk.is_clrx();
                may_be && self.walk.expressions.is_pc_relative(value)
            }
        };
        sum.minus = sum.minus.or(is_relative.then_some(place));
        sum.plus = sum
            .plus
            .filter(|_| !matches!(sum.specifier, Some(Rel32Hi | GotPcRel | GotPcRel32Lo | GotPcRel32Hi)));
        reference(sum, span, Some(place))
    }
}

fn reference(sum: Sum, span: Span, place: Option<Place>) -> Option<Reference> {
    let Sum { plus, minus, number, is_part, .. } = sum;
    sum.has_label().then_some(Reference { span, place, plus, minus, number, is_part })
}

impl Walk<'_> {
    /// Runs before the fixups and the marks are settled.
    pub(crate) fn note_references(&mut self) {
        let (program, mut reader) = (&self.program, Reader { walk: self, aliases: HashMap::default() });
        let mut all = Vec::with_capacity(self.output.fixups.len());
        // Aliases are read in order, which keeps a chain of them from nesting.
        for (index, alias) in program.symbols.definitions.iter().enumerate() {
            if let Some(span) = alias.span.filter(|_| !alias.is_label && alias.value.constant().is_none()) {
                let sum = reader.definition(DefinitionId::new(index), 0);
                let is_exported = program.symbols.attributes.get(alias.name).is_global();
                all.extend(reference(sum, span, None).filter(|_| is_exported));
            }
        }
        let is_loaded =
            |fixup: &&Fixup| program.sections[fixup.place.section].flags & (SHF_ALLOC | SHF_EXECINSTR) != 0;
        all.extend(self.output.fixups.iter().filter(is_loaded).filter_map(|&fixup| reader.stored(fixup)));
        for &(value, span) in self.pending.marks.iter().flat_map(|(_, targets)| targets) {
            all.extend(reference(reader.sum(value, None, 0), span, None));
        }
        self.program.references.all = all;
    }

    pub(crate) fn note_padding(&mut self, alignment: Option<u64>) {
        let place = self.place();
        if self.section_mut().is_code() {
            self.program.references.paddings.push(Padding { place, alignment });
        }
    }
}
