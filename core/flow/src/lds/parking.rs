//! Lanes that a kernel switches off by giving them an address outside LDS, where hardware reads 0 and drops a write.

use std::ops::{Range, RangeInclusive};

use super::access::Access;
use super::scene::Scene;
use super::shape::Kind;

/// What lies outside this range is near enough to LDS to be a slip.
const FAR: Range<u32> = 1 << 20..(1u32 << 20).wrapping_neg();

/// The addresses of one access that are meant to miss LDS.
pub(super) struct Parking {
    /// All that a work-group can have.
    size: u32,
    picks_lanes: bool,
    bytes: u8,
}

impl Parking {
    pub fn of(scene: &Scene, access: &Access) -> Parking {
        let size = scene.flow.program.target.processor.lds_size();
        Parking { size, picks_lanes: picks_lanes(scene, access, size), bytes: access.shape.bytes }
    }

    /// Whether all of some addresses are, whatever the access.
    pub fn has_all(addresses: RangeInclusive<u64>) -> bool {
        *addresses.start() >= FAR.start.into() && *addresses.end() < FAR.end.into()
    }

    pub fn has(&self, address: u32) -> bool {
        // No step between elements of several bytes leads to -1.
        let is_marker = address == u32::MAX && self.bytes > 1;
        FAR.contains(&address) || is_marker || self.picks_lanes && address >= self.size
    }
}

/// Whether a write sends chosen lanes past all the LDS of the GPU: several to one address, or some from between those
/// that stay inside. A tile that is too large may look the same, but then its reads overrun too.
fn picks_lanes(scene: &Scene, access: &Access, size: u32) -> bool {
    if access.shape.kind != Kind::Write {
        return false;
    }
    let terms = scene.terms();
    let items: Vec<_> = access.items(terms).collect();
    let is_outside = |address: u32| address >= size;
    let is_picked = |pair: &[(usize, u32)]| {
        let (own, next) = (pair[0].1, pair[1].1);
        is_outside(own) && (own == next || !is_outside(next) && own as i32 > 0)
    };
    let mut waves = items.chunk_by(|one, other| one.0 / terms.lanes() == other.0 / terms.lanes());
    waves.any(|wave| wave.iter().any(|lane| !is_outside(lane.1)) && wave.windows(2).any(is_picked))
}
