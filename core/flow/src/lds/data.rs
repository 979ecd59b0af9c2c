//! Whether two work-items store different values.
//!
//! Data is seldom known. It counts as different where it is made from known numbers that differ, such as the addresses
//! that it was loaded from, or by different computations.

use std::cell::RefCell;
use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::fast::FixedState;
use foldhash::{HashMap, HashSet};
use gcnls_isa::{Field, Register, Space, Traits, Transfer};

use super::access::Access;
use super::footprint::Meeting;
use super::scene::Scene;
use super::shape::Kind;
use crate::op::Op;
use crate::values::{Sample, Spread, Term, TermId, Terms, Value};

/// Whether it is a load whose operands are probed, to tell where data comes from.
pub(super) fn is_source(op: Op) -> bool {
    matches!(op.space(), Some(Space::Buffer | Space::Global | Space::Flat))
        && op.transfer() == Some(Transfer::Load)
}

/// An execution of a store, and which of its offsets is meant.
type Store<'a> = (&'a Sample, &'a Access, usize);

pub(super) struct Data<'a, 'p> {
    scene: &'a Scene<'a, 'p>,
    /// The load that gave each unknown.
    loads: HashMap<TermId, &'a Sample>,
    sources: RefCell<HashMap<TermId, Sources>>,
}

/// What a value is made from.
#[derive(Clone, Copy, Default)]
struct Sources {
    /// Numbers that differ between work-items, or a load whose address may.
    has_varying: bool,
    /// Something that may come from another lane.
    has_foreign: bool,
}

impl<'a, 'p> Data<'a, 'p> {
    pub fn new(scene: &'a Scene<'a, 'p>) -> Self {
        let trace = &*scene.path.trace;
        let mut loads = HashMap::default();
        for (_, sample) in trace.executions() {
            let op = scene.flow.op(sample.instruction);
            let loaded = op.writes().filter(|_| is_source(op)).flat_map(|registers| registers.iter());
            loads.extend(loaded.map(|register| (trace.after(sample, register).term, sample)));
        }
        Data { scene, loads, sources: RefCell::default() }
    }

    fn sources(&self, value: Value) -> Sources {
        if let Some(&known) = self.sources.borrow().get(&value.term) {
            return known;
        }
        let terms = self.scene.terms();
        let sources = match terms.term(value.term) {
            _ if terms.spread(value) == Spread::Group => Sources::default(),
            _ if self.loads.contains_key(&value.term) => Sources { has_varying: true, has_foreign: false },
            Term::Vector => Sources { has_varying: true, has_foreign: false },
            Term::Symbol(_) | Term::Shuffle(..) => Sources { has_varying: false, has_foreign: true },
            Term::Ballot(_) | Term::LaneBit(_) => Sources::default(),
            term => {
                term.operands().map(|operand| self.sources(operand)).fold(Sources::default(), |all, own| {
                    Sources {
                        has_varying: all.has_varying || own.has_varying,
                        has_foreign: all.has_foreign || own.has_foreign,
                    }
                })
            }
        };
        self.sources.borrow_mut().insert(value.term, sources);
        sources
    }

    /// Arithmetic can drop the bits that differ. This tries it, with arbitrary numbers for the shared unknowns.
    fn agree_in_trial(&self, values: [Value; 2], items: [usize; 2]) -> bool {
        let [one, other] =
            [0, 1].map(|side| trial(self.scene.terms(), values[side], items[side], &mut HashMap::default()));
        one.is_some() && one == other
    }

    /// A reduction gives several lanes one result, although each puts in something else.
    fn may_be_reduced(&self, value: Value, items: [usize; 2]) -> bool {
        let lanes = self.scene.terms().lanes();
        items[0] % lanes != items[1] % lanes && self.sources(value).has_foreign
    }

    pub fn differs(&self, stores: [Store; 2], meeting: &Meeting) -> bool {
        let mut comparison = Comparison { data: self, items: meeting.items, seen: HashSet::default() };
        let ((one, one_bits), (other, other_bits)) =
            match [0, 1].map(|side| self.stored(stores[side], meeting.bytes_in[side])) {
                [Some(one), Some(other)] => (one, other),
                [None, None] => return comparison.loads_differ(stores.map(|(sample, ..)| sample)),
                _ => return true,
            };
        match comparison.numbers([one, other]) {
            [Some(one), Some(other)] => {
                let shared_bits = one_bits.len().min(other_bits.len());
                (one >> one_bits.start ^ other >> other_bits.start) & !(u64::MAX << shared_bits) != 0
            }
            _ if one == other && self.may_be_reduced(one, meeting.items) => false,
            _ if one == Value::UNKNOWN || other == Value::UNKNOWN => false,
            _ => comparison.values_differ([one, other]) && !self.agree_in_trial([one, other], meeting.items),
        }
    }

    /// The register's value that a byte of a store comes from, and its bits from there on. A load into LDS has none.
    fn stored(&self, (sample, access, part): Store, byte: u32) -> Option<(Value, Range<u32>)> {
        let op = self.scene.flow.op(sample.instruction);
        let registers =
            op.operand([Field::Data, Field::Data1][part]).filter(|_| access.shape.kind != Kind::Fill)?;
        let value = self.scene.path.trace.before(sample, registers.first.offset((byte / 4) as _));
        let low = if op.is(Traits::HIGH_HALF) { 16 } else { 0 };
        Some((value, low + 8 * (byte % 4)..low + 8 * u32::from(access.shape.bytes.min(4))))
    }
}

fn trial(terms: &Terms, value: Value, item: usize, known: &mut HashMap<TermId, Option<u64>>) -> Option<u64> {
    if let Some(number) = terms.in_lane(value, item / terms.lanes(), item % terms.lanes()) {
        return Some(number);
    }
    if !known.contains_key(&value.term) {
        let bounds = terms.bounds(Value::of(value.term));
        let arbitrary = bounds.ones | bounds.unknown & FixedState::default().hash_one(value.term);
        let computed = terms.term(value.term).compute(|operand| trial(terms, operand, item, known));
        known.insert(value.term, computed.or((terms.spread(value) == Spread::Group).then_some(arbitrary)));
    }
    known[&value.term].map(|number| value.given(number))
}

/// Of a value in one work-item with a value in another.
struct Comparison<'d, 'a, 'p> {
    data: &'d Data<'a, 'p>,
    items: [usize; 2],
    seen: HashSet<[Value; 2]>,
}

impl Comparison<'_, '_, '_> {
    fn numbers(&self, values: [Value; 2]) -> [Option<u64>; 2] {
        let terms = self.data.scene.terms();
        [0, 1].map(|side| {
            terms.in_lane(values[side], self.items[side] / terms.lanes(), self.items[side] % terms.lanes())
        })
    }

    fn values_differ(&mut self, values: [Value; 2]) -> bool {
        if let [Some(one), Some(other)] = self.numbers(values) {
            return one != other;
        }
        if values[0] == values[1] && !self.data.sources(values[0]).has_varying || !self.seen.insert(values) {
            return false;
        }
        if let [Some(&one), Some(&other)] = values.map(|value| self.data.loads.get(&value.term)) {
            return values[0].offset != values[1].offset || self.loads_differ([one, other]);
        }
        match self.data.scene.terms().term(values[0].term) {
            _ if values[0] != values[1] => true,
            Term::Select(condition, then, otherwise) => match self.numbers([condition; 2]) {
                [Some(one), Some(other)] => {
                    self.values_differ([one, other].map(|flag| if flag != 0 { then } else { otherwise }))
                }
                _ => self.values_differ([then; 2]) && self.values_differ([otherwise; 2]),
            },
            Term::Shuffle(..) | Term::Ballot(_) | Term::LaneBit(_) => false,
            term => term.operands().any(|operand| self.values_differ([operand; 2])),
        }
    }

    fn loads_differ(&mut self, loads: [&Sample; 2]) -> bool {
        let flow = self.data.scene.flow;
        let trace = &*self.data.scene.path.trace;
        let [ones, others] = loads.map(|sample| {
            let op = flow.op(sample.instruction);
            let named = op
                .accesses()
                .filter(|operand| matches!(operand.field(), Field::Addr | Field::Base | Field::Soffset));
            let registers = named
                .flat_map(|operand| operand.registers().iter())
                .filter(|&register| register != Register::M0);
            let offset = Value::number(op.byte_offset().unwrap_or(0) as u64);
            std::iter::once(offset).chain(registers.map(move |register| trace.before(sample, register)))
        });
        ones.zip(others).any(|(one, other)| self.values_differ([one, other]))
    }
}
