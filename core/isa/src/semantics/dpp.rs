//! What DPP does to an instruction's first source, and to the lanes that write.

use super::{
    Binary::*,
    Domain,
    folder::{Folder, Term},
};
use crate::{
    Registers,
    modifiers::{Dpp, DppPattern},
};

/// An instruction's DPP, as values of the domain.
#[derive(Clone, Copy)]
pub struct Routing<V> {
    from_lane: Term<V>,
    /// Whether the lane takes what `from_lane` holds, and not zero.
    takes_source: Term<V>,
    /// Whether the lane writes, if it is active.
    pub writes: Term<V>,
}

impl<V: Copy> Routing<V> {
    pub fn new<D: Domain<Value = V>>(folder: &mut Folder<D>, dpp: Dpp, exec: Registers) -> Self {
        let from_lane = source_lane(folder, dpp.pattern);
        let is_readable = if dpp.fetches_inactive {
            Term::Constant(1)
        } else {
            let exec = folder.read(exec);
            let is_active = folder.lane_bit(exec);
            folder.shuffle(is_active, from_lane)
        };
        let is_in_range = folder.lane_bit(Term::Constant(dpp.pattern.lanes_with_source()));
        let has_source = match dpp.pattern {
            // The manuals do not say whether the first rows read themselves or nothing.
            DppPattern::Broadcast(_) => {
                let either = folder.unknown(1);
                folder.select(is_in_range, is_readable, either)
            }
            _ => folder.binary(And, 1, is_in_range, is_readable),
        };
        let is_enabled = folder.lane_bit(Term::Constant(dpp.enabled));
        if dpp.reads_zero {
            Routing { from_lane, takes_source: has_source, writes: is_enabled }
        } else {
            let writes = folder.select(is_enabled, has_source, Term::Constant(0));
            Routing { from_lane, takes_source: Term::Constant(1), writes }
        }
    }

    pub fn fetch<D: Domain<Value = V>>(&self, folder: &mut Folder<D>, source: Term<V>) -> Term<V> {
        let fetched = folder.shuffle(source, self.from_lane);
        folder.select(self.takes_source, fetched, Term::Constant(0))
    }
}

/// A lane that has no source gets some lane of the wave.
fn source_lane<D: Domain>(folder: &mut Folder<D>, pattern: DppPattern) -> Term<D::Value> {
    let lane = folder.lane();
    let (group, within) = match pattern {
        DppPattern::Permute { bits, selectors } => {
            let group = 1 << bits;
            let own = folder.with(lane, And, u64::from(group) - 1);
            let low_bit = folder.with(own, Multiply, bits.into());
            (group, folder.binary(ShiftRight, 32, Term::Constant(selectors.into()), low_bit))
        }
        DppPattern::Shift { lanes, distance, .. } => {
            (lanes, folder.with(lane, Add, lanes.wrapping_add_signed(distance).into()))
        }
        DppPattern::Share(shared) => (16, Term::Constant(shared.into())),
        DppPattern::Xor(mask) => return folder.with(lane, Xor, mask.into()),
        DppPattern::Broadcast(lanes) => {
            let first = folder.with(lane, And, 64 - u64::from(lanes));
            let last_before = folder.with(first, Subtract, 1);
            let is_first_group = folder.with(lane, Less, lanes.into());
            return folder.select(is_first_group, lane, last_before);
        }
        DppPattern::Reserved => unreachable!("an instruction with a reserved pattern has no meaning"),
    };
    let first = folder.with(lane, And, 64 - u64::from(group));
    let within = folder.with(within, And, u64::from(group) - 1);
    folder.binary(Or, 32, first, within)
}
