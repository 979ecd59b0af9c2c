//! The bytes of LDS that an access may touch: all of them, unless the value analysis proves less.

use foldhash::HashMap;
use gcnls_isa::semantics::Binary;

use crate::flow::Flow;
use crate::graph::value_set::ValueSet;
use crate::lds::{Access, Shape};
use crate::values::{Bounds, Terms, Value, WaveSet, waves_in};

/// An index into [`Footprints`]. Equal sets of bytes have one number.
pub type FootprintId = usize;

#[derive(Default)]
pub struct Footprints {
    sets: Vec<ValueSet>,
    by_bytes: HashMap<ValueSet, FootprintId>,
    /// A loop repeats its accesses, and each would cost a pass over the work-group.
    by_access: HashMap<(Shape, u32, WaveSet, [Value; 3]), FootprintId>,
}

impl Footprints {
    /// `None` is an access whose lanes have no plain address, such as a FLAT one.
    pub fn add(&mut self, flow: &Flow, terms: &Terms, access: Option<Access>) -> FootprintId {
        let Footprints { sets, by_bytes, by_access } = self;
        let mut number = |bytes| {
            *by_bytes.entry(bytes).or_insert_with_key(|bytes| {
                sets.push(bytes.clone());
                sets.len() - 1
            })
        };
        let Some(access) = access else { return number(ValueSet::any()) };
        let key = (access.shape, access.bytes(), access.waves, [access.exec, access.base, access.lanes]);
        *by_access.entry(key).or_insert_with(|| number(bytes_touched(flow, terms, &access)))
    }

    pub fn bytes(&self, id: FootprintId) -> &ValueSet {
        &self.sets[id]
    }
}

fn bytes_touched(flow: &Flow, terms: &Terms, access: &Access) -> ValueSet {
    let add = |one: Bounds, other: Bounds| one.binary(Binary::Add, 32, other);
    let within_access = Bounds::of_range(0, u64::from(access.bytes()) - 1);
    let misalignment = u64::from(access.shape.alignment()) - 1;
    let runs = known_runs(terms, access).unwrap_or_else(|| vec![terms.bounds(access.lanes)]);
    let mut parts = Vec::new();
    for &offset in access.shape.offsets() {
        let base = add(terms.bounds(access.base), Bounds::exactly(offset.into()));
        for &run in &runs {
            let first = add(base, run);
            let bytes = add(first, within_access);
            // The manuals do not agree on whether an address past the end wraps round.
            if bytes.max.max(first.max) >= flow.program.target.processor.lds_size().into() {
                return ValueSet::any();
            }
            parts.push(ValueSet::from(bytes));
            // The driver's alignment mode decides whether hardware rounds such an address down.
            if first.possible() & misalignment != 0 {
                parts.push(ValueSet::range((first.min & !misalignment) as i64, first.max as i64));
            }
        }
    }
    ValueSet::union_of(parts)
}

/// What the lanes that may be on add to the base, if each is known. Lanes that leave no gap are joined.
fn known_runs(terms: &Terms, access: &Access) -> Option<Vec<Bounds>> {
    let mut addresses = Vec::new();
    for wave in waves_in(access.waves) {
        let active = access.maybe_active(terms, wave);
        for lane in (0..terms.lanes()).filter(|lane| active >> lane & 1 != 0) {
            addresses.push(terms.in_lane(access.lanes, wave, lane)?);
        }
    }
    addresses.sort_unstable();
    let runs = addresses.chunk_by(|low, high| high - low <= access.bytes().into());
    Some(runs.filter_map(|run| run.iter().copied().map(Bounds::exactly).reduce(Bounds::join)).collect())
}
