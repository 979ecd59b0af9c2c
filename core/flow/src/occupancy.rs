//! How many waves of a kernel fit on one SIMD.

use std::ops::RangeInclusive;

use gcnls_asm::KernelField::{GroupSegmentSize, NextFreeSgpr, NextFreeVgpr, WorkgroupProcessorMode};
use gcnls_isa::{Family, Processor, Wave};

use crate::kernels::Body;
use crate::launch::Launch;

/// The work-items that a work-group can have on any GPU.
pub const LARGEST_GROUP: u64 = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resource {
    Vgprs,
    Sgprs,
    /// In bytes.
    Lds,
}

impl Resource {
    pub const ALL: [Resource; 3] = [Resource::Vgprs, Resource::Sgprs, Resource::Lds];

    pub fn name(self) -> &'static str {
        ["VGPRs", "SGPRs", "LDS bytes"][self as usize]
    }
}

/// A resource that holds occupancy down.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limit {
    pub resource: Resource,
    pub declared: u32,
    /// The most that lets one more wave fit.
    pub for_another_wave: u32,
}

/// What a kernel asks of a compute unit.
#[derive(Clone)]
pub struct ResourceUsage {
    processor: &'static Processor,
    wave: Wave,
    /// From GFX10, whether a work-group is kept to one of the two compute units that share an LDS.
    is_cu_mode: bool,
    /// The sizes, in waves, that its work-groups can have.
    group_waves: RangeInclusive<u32>,
    /// For each resource. SGPRs include those that are reserved above the numbered ones.
    pub amounts: [u32; 3],
}

impl ResourceUsage {
    pub fn new(processor: &'static Processor, body: &Body, launch: &Launch) -> ResourceUsage {
        let descriptor = &body.kernel.descriptor;
        let wave = body.kernel.descriptor.wave();
        let waves = |size: u64| (size.clamp(1, LARGEST_GROUP) as u32).div_ceil(wave.lanes());
        let required =
            body.metadata.and_then(|metadata| metadata.required_workgroup_size).map(|size| size.value);
        // Zeros stand for no requirement.
        let launched = launch.workgroup.map(|extents| extents.into_iter().map(u64::from).product());
        let required = required.filter(|&size| size > 0).or(launched);
        let largest = body.metadata.map_or(LARGEST_GROUP, |metadata| metadata.max_flat_workgroup_size.value);
        let sgprs = descriptor[NextFreeSgpr].saturating_add(descriptor.extra_sgprs());
        let lds = descriptor[GroupSegmentSize].saturating_add(launch.lds.unwrap_or(0));
        ResourceUsage {
            processor,
            wave,
            is_cu_mode: processor.family >= Family::Gfx10 && descriptor[WorkgroupProcessorMode] == 0,
            group_waves: waves(required.unwrap_or(1))..=waves(required.unwrap_or(largest)),
            amounts: [descriptor[NextFreeVgpr], sgprs, lds],
        }
    }

    /// Waves on each SIMD, with the work-group size that gives the most.
    pub fn occupancy(&self) -> u32 {
        let allowed = Resource::ALL.map(|resource| self.allowed(resource, self.amounts[resource as usize]));
        allowed.into_iter().fold(u32::MAX, u32::min)
    }

    /// The resources that must all shrink to gain a wave; none if nothing can.
    pub fn limits(&self) -> Vec<Limit> {
        let occupancy = self.occupancy();
        let limit = |resource| {
            let declared = self.amounts[resource as usize];
            let gains = |amount| self.allowed(resource, amount) > occupancy;
            // The greatest amount that gains a wave, found one bit at a time.
            let raise = |found: u32, bit: u32| {
                Some(found | 1u32 << bit).filter(|&more| more <= declared && gains(more)).unwrap_or(found)
            };
            let for_another_wave = gains(0).then(|| (0..u32::BITS).rev().fold(0, raise))?;
            Some(Limit { resource, declared, for_another_wave })
        };
        let limits: Option<Vec<_>> = Resource::ALL.into_iter().map(limit).collect();
        limits.into_iter().flatten().filter(|limit| limit.for_another_wave < limit.declared).collect()
    }

    /// The waves that this much of one resource lets fit.
    fn allowed(&self, resource: Resource, amount: u32) -> u32 {
        let processor = self.processor;
        let waves = match (resource, processor.family) {
            (Resource::Vgprs, _) => {
                let granule = processor.vgpr_allocation_granule(self.wave);
                processor.total_vgprs(self.wave) / amount.max(1).next_multiple_of(granule)
            }
            (Resource::Sgprs, Family::Gfx6 | Family::Gfx7) => ten_less(&[48, 56, 64, 72, 80], amount),
            (Resource::Sgprs, Family::Gfx8 | Family::Gfx9) => ten_less(&[80, 88, 100], amount),
            (Resource::Sgprs, _) => u32::MAX,
            (Resource::Lds, _) => {
                self.group_waves.clone().map(|size| self.in_groups(size, amount)).fold(0, u32::max)
            }
        };
        waves.clamp(1, processor.max_waves_per_simd())
    }

    /// Whole work-groups share the LDS and the barriers. A group of one wave needs no barrier.
    fn in_groups(&self, group_waves: u32, lds: u32) -> u32 {
        let units = 1 + u32::from(self.processor.family >= Family::Gfx10 && !self.is_cu_mode);
        let simds = units * self.processor.simds_per_cu();
        let by_slots = simds * self.processor.max_waves_per_simd() / group_waves;
        let barriers = if self.processor.family >= Family::Gfx10 { 8 * simds } else { 16 };
        let by_barriers = if group_waves == 1 { u32::MAX } else { barriers };
        let granule = self.processor.lds_granule();
        let by_lds = (units * self.processor.lds_size() / granule)
            .checked_div(lds.div_ceil(granule))
            .unwrap_or(u32::MAX);
        (by_slots.min(by_barriers).min(by_lds) * group_waves).div_ceil(simds)
    }
}

/// Ten waves, less one for each step that the amount passes.
fn ten_less(steps: &[u32], amount: u32) -> u32 {
    10 - steps.iter().filter(|&&step| amount > step).count() as u32
}
