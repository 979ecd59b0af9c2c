//! Accesses past the end of a work-group's LDS.

use foldhash::HashSet;
use gcnls_asm::{InstructionId, KernelField};
use gcnls_isa::{Family, Register};

use super::access::Access;
use super::parking::Parking;
use super::scene::{Scene, Witness};
use super::shape::Kind;
use crate::flow::Flow;
use crate::kernels::Body;
use crate::values::{Sample, waves_in};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Limit {
    /// The descriptor's size, with what the setting `launch-lds` adds.
    Declared(u32),
    /// All that a work-group can have, where the launch may add any amount.
    Hardware(u32),
    /// Before GFX9.
    M0(u32),
}

impl Limit {
    pub fn bytes(self) -> u32 {
        let (Limit::Declared(bytes) | Limit::Hardware(bytes) | Limit::M0(bytes)) = self;
        bytes
    }
}

/// How much LDS a kernel's work-group has.
pub fn capacity(flow: &Flow, body: &Body) -> Limit {
    let fixed = body.kernel.descriptor[KernelField::GroupSegmentSize];
    match flow.launch.lds {
        Some(added) => Limit::Declared(fixed.saturating_add(added)),
        None if fixed > 0 && !has_dynamic_lds(body) => Limit::Declared(fixed),
        None => Limit::Hardware(flow.program.target.processor.lds_size()),
    }
}

/// Whether a kernel says that its launch adds LDS.
pub fn has_dynamic_lds(body: &Body) -> bool {
    let mut kinds = body.arguments().iter().map(|argument| &*argument.kind.value);
    body.configured.is_some_and(|kernel| kernel.has_dynamic_lds())
        || kinds.any(|kind| matches!(kind, "dynamic_shared_pointer" | "hidden_dynamic_lds_size"))
}

#[derive(Clone)]
pub struct Overrun {
    pub instruction: InstructionId,
    pub limit: Limit,
    pub item: usize,
    pub address: u32,
    pub bytes: u32,
    /// An unknown adds to the address.
    pub is_least: bool,
    pub witness: Witness,
}

pub(super) struct Limits {
    capacity: Limit,
    pub found: Vec<Overrun>,
    /// The instructions in `found`, each with whether the finding assumes a size.
    reported: HashSet<(InstructionId, bool)>,
}

impl Limits {
    pub fn new(flow: &Flow, body: &Body) -> Limits {
        Limits { capacity: capacity(flow, body), found: Vec::new(), reported: HashSet::default() }
    }

    pub fn inspect(&mut self, scene: &Scene, visit: usize, sample: &Sample, access: &Access) {
        let terms = scene.terms();
        let shape = &access.shape;
        let limit = self.limit(scene, sample, access);
        let base = terms.bounds(access.base);
        let is_past = |address: u64| address + u64::from(access.bytes()) > limit.bytes().into();
        let furthest = shape.offsets().iter().copied().max().unwrap_or(0);
        let lanes = terms.bounds(access.lanes);
        let [least, greatest] = [lanes.min, lanes.max].map(|lane| base.min + lane + u64::from(furthest));
        let are_parked = Parking::has_all(least..=greatest);
        // A large base may stand for a negative one.
        if base.max > i32::MAX as u64 || !is_past(greatest) || are_parked {
            return;
        }
        let parking = Parking::of(scene, access);
        let overrun = access.items(terms).find_map(|(item, first)| {
            let past_base = first.wrapping_sub(shape.offsets()[0]).wrapping_add(furthest);
            let address = past_base.wrapping_add(base.min as u32);
            let may_wrap_into_lds = address.checked_add((base.max - base.min) as u32).is_none();
            (is_past(address.into()) && !parking.has(address) && !may_wrap_into_lds)
                .then_some((item, address))
        });
        let Some((item, address)) = overrun else { return };
        let instruction = access.instruction;
        let witness = scene.witness(visit, item);
        if self.reported.insert((instruction, witness.assumed.is_some())) {
            self.found.push(Overrun {
                instruction,
                limit,
                item,
                address,
                bytes: access.bytes(),
                is_least: base.min < base.max,
                witness,
            });
        }
    }

    fn limit(&self, scene: &Scene, sample: &Sample, access: &Access) -> Limit {
        if scene.flow.family() >= Family::Gfx9 || access.shape.kind == Kind::Fill {
            return self.capacity;
        }
        let m0 = scene.path.trace.before(sample, Register::M0);
        let in_waves = waves_in(access.waves).map(|wave| scene.terms().in_wave(m0, wave).unwrap_or(u64::MAX));
        match in_waves.max().filter(|&m0| m0 < self.capacity.bytes().into()) {
            Some(m0) => Limit::M0(m0 as u32),
            None => self.capacity,
        }
    }
}
