//! Runs a meaning on the operands of one encoded instruction.

use arrayvec::ArrayVec;

use super::{
    Binary, Domain, Lanes, Meaning, Unary,
    dpp::Routing,
    folder::{Folder, Term},
    meaning::{MOST_RESULTS, MeaningNode, NodeId, Output},
    ones,
    operands::{self, Location},
};
use crate::{
    Access, Family, Field, Form, Register, Registers, Target, Traits, Type, VgprMsb,
    modifiers::{BitRange, DppPattern, Modifiers, Unused},
    signature::{Attributes, Slot},
};

type Writes<V> = ArrayVec<(Registers, Term<V>), MOST_RESULTS>;

/// Tells the domain what an instruction writes: each register gets a `write`. For VOPD that is both halves, and
/// one without a meaning writes an unknown value.
///
/// Gives `false`, with no call made, if the row has no meaning, or if the manuals do not say what the instruction
/// does with these modifiers.
pub fn evaluate<D: Domain>(target: &Target, form: Form, words: &[u32], domain: &mut D) -> bool {
    evaluate_resolved(target, form, words, &[], domain)
}

/// The same, on the registers of the instruction's accesses, which have the high bits that its words lack.
pub fn evaluate_resolved<D: Domain>(
    target: &Target,
    form: Form,
    words: &[u32],
    accesses: &[Access],
    domain: &mut D,
) -> bool {
    let first = (form, meaning_with_modifiers(form, words));
    let second = form.second(target, words).map(|second| (second, meaning_with_modifiers(second, words)));
    if first.1.is_none() && second.is_none_or(|(_, meaning)| meaning.is_none()) {
        return false;
    }
    let msb = VgprMsb::behind(target, form, words, accesses);
    let resolved = Resolved { msb, accesses: if second.is_none() { accesses } else { &[] } };
    let mut folder = Folder { domain };
    let mut writes = Writes::new();
    for (form, meaning) in [first].into_iter().chain(second) {
        let mut evaluator = Evaluator::new(target, form, words, resolved, &mut folder, &mut writes);
        match meaning {
            Some(meaning) => evaluator.run(meaning),
            None => {
                let is_double = form.signature().slot(Field::Dst).is_some_and(|dst| dst.kind == Type::F64);
                let unknown = evaluator.folder.unknown(if is_double { 64 } else { 32 });
                evaluator.write_operand(Field::Dst, None, unknown);
            }
        }
    }
    for (registers, term) in writes {
        let is_masked = registers.first.is_vector() && form.effects().obeys_exec();
        let value = folder.value(term);
        folder.domain.write(registers, value, if is_masked { Lanes::Active } else { Lanes::All });
    }
    true
}

fn meaning_with_modifiers(form: Form, words: &[u32]) -> Option<&'static Meaning> {
    let meaning = form.meaning()?;
    let modifiers = form.modifiers(words);
    if modifiers.are_neutral() {
        return Some(meaning);
    }
    let is_defined = |slot: &Slot| {
        let is_set = |modifier| modifiers.is_set(modifier, slot.field);
        let takes_op_sel = match slot.kind {
            Type::V2b16 | Type::V2b32 => true,
            kind => kind.is_half() && (form.family() >= Family::Gfx11 || form.takes(Field::OpSel)),
        };
        (slot.is(Attributes::NEG) || !is_set(Field::Neg) && !is_set(Field::Abs))
            && (takes_op_sel || !is_set(Field::OpSel))
    };
    if !meaning.takes_source_bits && !form.signature().slots.iter().all(is_defined)
        || modifiers.dpp().is_some_and(|dpp| dpp.pattern == DppPattern::Reserved)
    {
        return None;
    }
    // Integers saturate from GFX8 on.
    if modifiers.clamps() {
        meaning.clamped().filter(|_| form.family() >= Family::Gfx8)
    } else {
        Some(meaning)
    }
}

/// What is known of the operands' registers, beside the words.
#[derive(Clone, Copy)]
struct Resolved<'a> {
    msb: VgprMsb,
    /// Empty for VOPD, whose halves have fields of the same names.
    accesses: &'a [Access],
}

struct Evaluator<'a, 'd, D: Domain> {
    target: &'a Target,
    form: Form,
    words: &'a [u32],
    resolved: Resolved<'a>,
    modifiers: Modifiers,
    /// Of the modifiers. Most instructions have none, and need no look at each.
    are_neutral: bool,
    folder: &'a mut Folder<'d, D>,
    routing: Option<Routing<D::Value>>,
    /// The domain gets these once everything has been read.
    writes: &'a mut Writes<D::Value>,
}

/// A meaning's nodes, with the values of those that were needed so far.
struct Values<V> {
    meaning: &'static Meaning,
    known: ArrayVec<Option<Term<V>>, { NodeId::MAX as usize }>,
}

impl<'a, 'd, V: Copy, D: Domain<Value = V>> Evaluator<'a, 'd, D> {
    fn new(
        target: &'a Target,
        form: Form,
        words: &'a [u32],
        resolved: Resolved<'a>,
        folder: &'a mut Folder<'d, D>,
        writes: &'a mut Writes<V>,
    ) -> Self {
        let modifiers = form.modifiers(words);
        let exec = target.lane_mask(Register::EXEC_LO);
        let routing = modifiers.dpp().map(|dpp| Routing::new(folder, dpp, exec));
        Evaluator {
            target,
            form,
            words,
            resolved,
            modifiers,
            are_neutral: modifiers.are_neutral(),
            folder,
            routing,
            writes,
        }
    }

    fn run(&mut self, meaning: &'static Meaning) {
        let mut values = Values { meaning, known: ArrayVec::new() };
        values.known.extend(meaning.nodes().iter().map(|_| None));
        let wants_flags = self.folder.domain.wants_flags();
        let is_wanted =
            |(output, _): &&(Output, NodeId)| wants_flags || matches!(output, Output::Operand(..));
        for &(output, node) in meaning.results.iter().filter(is_wanted) {
            let value = self.node(&mut values, node);
            match output {
                Output::Operand(field, element) => self.write_operand(field, element, value),
                Output::Implicit(registers) => self.writes.push((registers, value)),
                Output::MaskBit => self.write_mask(self.destination(Field::Sdst), value),
                Output::ExecBit => self.write_mask(Some(self.target.lane_mask(Register::EXEC_LO)), value),
            }
        }
    }

    /// Evaluates on demand, so that the arm of a select which a constant rules out costs nothing.
    fn node(&mut self, values: &mut Values<V>, id: NodeId) -> Term<V> {
        if let Some(known) = values.known[usize::from(id)] {
            return known;
        }
        let term = match values.meaning.nodes()[usize::from(id)] {
            MeaningNode::Constant(bits) => Term::Constant(bits),
            MeaningNode::Unknown(width) => self.folder.unknown(width),
            MeaningNode::Lane => self.folder.lane(),
            MeaningNode::WaveSize => Term::Constant(self.target.wave.lanes().into()),
            MeaningNode::Operand(field, None) => self.source(field, values.meaning.is_signed),
            MeaningNode::Operand(field, Some(element)) => self.element(field, element),
            MeaningNode::Modifier(field) => Term::Constant(self.form.layout().read(self.words, field).into()),
            MeaningNode::Implicit(registers) => self.folder.read(registers),
            MeaningNode::ImplicitMask(first) => self.folder.read(self.target.lane_mask(first)),
            MeaningNode::Unary(operator, width, a) => {
                let a = self.node(values, a);
                self.folder.unary(operator, width, a)
            }
            MeaningNode::Binary(operator, width, a, b) => {
                let a = self.node(values, a);
                let b = self.node(values, b);
                self.folder.binary(operator, width, a, b)
            }
            MeaningNode::Select(condition, then, otherwise) => match self.node(values, condition) {
                Term::Constant(condition) => self.node(values, if condition != 0 { then } else { otherwise }),
                condition => {
                    let [then, otherwise] = [then, otherwise].map(|id| self.node(values, id));
                    self.folder.select(condition, then, otherwise)
                }
            },
            MeaningNode::LaneBit(mask) => {
                let mask = self.node(values, mask);
                self.folder.lane_bit(mask)
            }
            MeaningNode::Shuffle(value, lane) => {
                let [value, lane] = [value, lane].map(|id| self.node(values, id));
                self.folder.shuffle(value, lane)
            }
            MeaningNode::Scatter(value, lane) => {
                let [value, lane] = [value, lane].map(|id| self.node(values, id));
                self.folder.scatter(value, lane)
            }
        };
        values.known[usize::from(id)] = Some(term);
        term
    }

    fn slot(&self, field: Field) -> &'static Slot {
        self.form.signature().slot(field).expect("the build script checks the operands that a meaning names")
    }

    /// Most operands are numbered registers, which their accesses give without a look at the words.
    #[inline]
    fn locate(&self, slot: &Slot) -> Location {
        let Resolved { msb, accesses } = self.resolved;
        if let Some(access) = accesses.iter().find(|access| access.field() == slot.field)
            && access.count() == slot.size(self.target, self.form.layout(), self.words)
            && (access.first().is_vector() || access.first() < Register::VCC_LO)
        {
            return Location::Registers(access.registers());
        }
        match operands::locate(self.target, self.form, self.words, slot) {
            Location::Registers(registers) if msb != VgprMsb::OPEN && registers.first.is_vector() => {
                Location::Registers(msb.apply(self.form.msb_field(slot.field), registers))
            }
            location => location,
        }
    }

    /// The whole of what an operand's registers or constant hold: 32 or 64 bits.
    fn fetch(&mut self, location: Location, width: u8, is_signed: bool) -> Term<V> {
        match location {
            Location::Constant(bits) | Location::WideLiteral(bits) => Term::Constant(bits & ones(width)),
            Location::Literal(bits) if is_signed => Term::Constant(bits as i32 as u64 & ones(width)),
            Location::Literal(bits) => Term::Constant(bits.into()),
            Location::Reserved => self.folder.unknown(width),
            Location::Registers(registers) => match registers.first {
                Register::NULL => Term::Constant(0),
                Register::VCCZ => self.is_empty(Register::VCC_LO),
                Register::EXECZ => self.is_empty(Register::EXEC_LO),
                Register::SCC => self.folder.read(registers),
                // The apertures and `lds_direct`.
                first if first >= Register::FIRST_READ_ONLY && !first.is_vector() => {
                    self.folder.unknown(width)
                }
                _ => self.folder.read(registers),
            },
        }
    }

    fn is_empty(&mut self, mask: Register) -> Term<V> {
        let mask = self.folder.read(self.target.lane_mask(mask));
        self.folder.binary(Binary::Equal, self.target.wave.lanes() as u8, mask, Term::Constant(0))
    }

    /// An operand's value, after DPP, the choice of its bits, and `sext`, `abs` and `neg`.
    fn source(&mut self, field: Field, is_signed: bool) -> Term<V> {
        let slot = self.slot(field);
        let width = operands::width(self.target, slot.kind);
        let mut value = self.fetch(self.locate(slot), width.max(32), is_signed);
        if self.are_neutral && width >= 32 {
            return value;
        }
        if let (Field::Src0, Some(routing)) = (field, self.routing) {
            value = routing.fetch(self.folder, value);
        }
        let bits = self.modifiers.bits(field);
        if width < 32 || bits != BitRange::WHOLE {
            value = self.folder.extract(value, BitRange { width: bits.width.min(width), ..bits });
        }
        if bits.width < width && self.modifiers.is_set(Field::Sext, field) {
            value = self.folder.sign_extend(value, bits.width, width);
        }
        if slot.is(Attributes::NEG) {
            let sign = 1 << (width - 1);
            if self.modifiers.is_set(Field::Abs, field) {
                value = self.folder.binary(Binary::And, width, value, Term::Constant(sign - 1));
            }
            if self.modifiers.is_set(Field::Neg, field) {
                value = self.folder.binary(Binary::Xor, width, value, Term::Constant(sign));
            }
        }
        value
    }

    fn element(&mut self, field: Field, element: u8) -> Term<V> {
        let slot = self.slot(field);
        let element = self.modifiers.element(field, slot.kind, element);
        match self.locate(slot) {
            location if slot.kind == Type::V2b16 => {
                let word = self.fetch(location, 32, false);
                self.folder.extract(word, BitRange::half(element == 1))
            }
            Location::Registers(registers) if element < registers.count => {
                self.fetch(Location::Registers(registers.first.offset(element.into()).tuple(1)), 32, false)
            }
            location if element == 0 => self.fetch(location, 32, false),
            // The manuals define only the first element of a constant.
            _ => self.folder.unknown(32),
        }
    }

    /// `None` where the result goes nowhere, as into `null`.
    fn destination(&self, field: Field) -> Option<Registers> {
        match self.locate(self.slot(field)) {
            Location::Registers(registers) if registers.first != Register::NULL => Some(registers),
            _ => None,
        }
    }

    /// Puts a result into the bits and the lanes of an operand that take it.
    fn write_operand(&mut self, field: Field, element: Option<u8>, result: Term<V>) {
        let Some(registers) = self.destination(field) else { return };
        if let Some(element) = element {
            return self.writes.push((registers.first.offset(element.into()).tuple(1), result));
        }
        let mut value = self.insert(field, registers, result);
        if let Some(routing) = self.routing.filter(|routing| !matches!(routing.writes, Term::Constant(1))) {
            let old = self.folder.read(registers);
            value = self.folder.select(routing.writes, value, old);
        }
        self.writes.push((registers, value));
    }

    fn insert(&mut self, field: Field, register: Registers, mut result: Term<V>) -> Term<V> {
        let bits = self.modifiers.bits(field);
        if bits == BitRange::WHOLE {
            return result;
        }
        let unused = self.modifiers.unused();
        if unused == Unused::SignExtend {
            result = self.folder.sign_extend(result, bits.width, 32);
        } else if bits.width < operands::width(self.target, self.slot(field).kind) {
            result = self.folder.unary(Unary::Truncate, bits.width, result);
        }
        let placed = self.folder.with(result, Binary::ShiftLeft, bits.low.into());
        if unused != Unused::Preserve {
            return placed;
        }
        // `v_swap_b16` may write both halves of one register.
        let old = match self.writes.iter().position(|&(written, _)| written == register) {
            Some(earlier) => self.writes.remove(earlier).1,
            None => self.folder.read(register),
        };
        let kept = self.folder.with(old, Binary::And, (!bits.mask()).into());
        self.folder.binary(Binary::Or, 32, kept, placed)
    }

    fn write_mask(&mut self, registers: Option<Registers>, mut bit: Term<V>) {
        let Some(registers) = registers else { return };
        if let Some(routing) = self.routing {
            // A lane that DPP turns off gives zero in a comparison. The manuals do not say so of a carry.
            let is_comparison = self.form.effects().is(Traits::COMPARE);
            let when_off = if is_comparison { Term::Constant(0) } else { self.folder.unknown(1) };
            bit = self.folder.select(routing.writes, bit, when_off);
        }
        let mask = self.folder.ballot(bit);
        self.writes.push((registers, mask));
    }
}
