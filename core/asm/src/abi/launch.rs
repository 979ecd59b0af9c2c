//! What hardware puts in registers when it starts a kernel, by the names that `.regvar` pins.

use gcnls_isa::{Bank, Feature, Processor, Register, Registers};

use super::Descriptor;
use super::KernelField::{self, *};
use super::field::Owners;

/// A value that a kernel finds in its registers, such as the work-group's number.
#[derive(Debug, PartialEq, Eq)]
pub struct LaunchValue {
    pub name: &'static str,
    /// How many registers it fills; `None` if the kernel chooses.
    pub count: Option<u8>,
    /// The least values of the fields that ask for it.
    fields: &'static [(KernelField, u32)],
    /// Which GPUs can have it in registers of its own, given that they have its fields.
    owners: Owners,
    pub description: &'static str,
}

const fn row(
    name: &'static str,
    count: u8,
    fields: &'static [(KernelField, u32)],
    owners: Owners,
    description: &'static str,
) -> LaunchValue {
    LaunchValue { name, count: if count == 0 { None } else { Some(count) }, fields, owners, description }
}

#[rustfmt::skip]
static ROWS: [LaunchValue; 19] = {
    use Feature::{ArchitectedSgprs, PackedWorkItemId};
    use Owners::*;
    [
        row("private_segment_buffer", 4, &[(PrivateSegmentBuffer, 1)], All, "The buffer resource of scratch memory."),
        row("dispatch_ptr", 2, &[(DispatchPtr, 1)], All, "The address of the dispatch packet, which has the grid's size."),
        row("queue_ptr", 2, &[(QueuePtr, 1)], All, "The address of the queue that the dispatch came from."),
        row("kernarg_segment_ptr", 2, &[(KernargSegmentPtr, 1)], All, "The address of the kernel's arguments."),
        row("dispatch_id", 2, &[(DispatchId, 1)], All, "The number of the dispatch in its queue."),
        row("flat_scratch_init", 2, &[(FlatScratchInit, 1)], All, "What FLAT_SCRATCH is set up from."),
        row("private_segment_size", 1, &[(PrivateSegmentSizeSgpr, 1)], All, "The bytes of scratch for each work-item."),
        row("kernarg_preload", 0, &[(PreloadLength, 1)], All, "The preloaded arguments, a dword in each register."),
        row("workgroup_id_x", 1, &[(WorkgroupIdX, 1)], All, "The work-group's number along X."),
        row("workgroup_id_y", 1, &[(WorkgroupIdY, 1)], All, "The work-group's number along Y."),
        row("workgroup_id_z", 1, &[(WorkgroupIdZ, 1)], Without(ArchitectedSgprs), "The work-group's number along Z."),
        row("workgroup_id_yz", 1, &[(WorkgroupIdY, 1), (WorkgroupIdZ, 1)], With(ArchitectedSgprs), "The work-group's Y in bits 0 to 15, and its Z in bits 16 to 31."),
        row("workgroup_info", 1, &[(WorkgroupInfo, 1)], All, "The work-group's size in waves, and whether this wave is its first."),
        row("private_segment_wavefront_offset", 1, &[(PrivateSegmentOffset, 1)], All, "The offset of the wave's scratch."),
        row("workitem_id_x", 1, &[(WorkitemId, 0)], All, "The work-item's number in its group, along X."),
        row("workitem_id_y", 1, &[(WorkitemId, 1)], Without(PackedWorkItemId), "The work-item's number in its group, along Y."),
        row("workitem_id_z", 1, &[(WorkitemId, 2)], Without(PackedWorkItemId), "The work-item's number in its group, along Z."),
        row("workitem_id_xy", 1, &[(WorkitemId, 1)], With(PackedWorkItemId), "The work-item's X in bits 0 to 9, and its Y in bits 10 to 19."),
        row("workitem_id_xyz", 1, &[(WorkitemId, 2)], With(PackedWorkItemId), "The work-item's X in bits 0 to 9, its Y in bits 10 to 19, and its Z in bits 20 to 29."),
    ]
};

impl LaunchValue {
    pub fn all() -> impl Iterator<Item = &'static LaunchValue> + Clone {
        ROWS.iter()
    }

    pub fn find(name: &str) -> Option<&'static LaunchValue> {
        Self::all().find(|value| value.name == name)
    }

    /// The fields that decide which registers are filled.
    pub(crate) fn deciding_fields() -> impl Iterator<Item = KernelField> {
        Self::all().map(|value| value.fields[0].0).chain([UserSgprCount])
    }

    pub fn bank(&self) -> Bank {
        if self.fields[0].0 == WorkitemId { Bank::Vgpr } else { Bank::Sgpr }
    }

    /// The least values of the fields that give a kernel `count` registers of it.
    pub fn fields(&self, count: u16) -> impl Iterator<Item = (KernelField, u32)> {
        let length = self.count.is_none().then_some(count.into());
        self.fields.iter().map(move |&(field, value)| (field, length.unwrap_or(value)))
    }

    /// Whether some descriptor gives it registers of its own.
    pub fn exists_on(&self, processor: &Processor) -> bool {
        self.owners.include(processor) && self.fields.iter().all(|(field, _)| field.exists_on(processor))
    }

    /// The values that have this one in some of their bits, on some GPU.
    pub fn containers(&self) -> impl Iterator<Item = &'static LaunchValue> + Clone {
        let has_field =
            |other: &LaunchValue| other.fields.iter().any(|(field, _)| *field == self.fields[0].0);
        Self::all().filter(move |&other| {
            matches!(other.owners, Owners::With(_)) && other != self && has_field(other)
        })
    }

    /// Where a kernel finds it. `None` if it is off, or shares a register with another value.
    pub fn registers(&self, processor: &Processor, descriptor: &Descriptor) -> Option<Registers> {
        let is_on = |value: &LaunchValue| {
            value.exists_on(processor)
                && value.fields.iter().all(|&(field, least)| descriptor[field] >= least)
        };
        let is_own = |&(field, value): &(KernelField, u32)| {
            self.fields.iter().any(|own| own.0 == field && own.1 >= value)
        };
        let holds_more = |container: &LaunchValue| !container.fields.iter().all(is_own);
        let is_shared = self.containers().any(|container| is_on(container) && holds_more(container));
        let ttmp = |number| Register::from_index(Bank::Ttmp.indexes().start + number).tuple(1);
        match self.fields[0] {
            _ if !is_on(self) || is_shared => None,
            (WorkitemId, _) if processor.has(Feature::PackedWorkItemId) => Some(Register::vgpr(0).tuple(1)),
            (WorkitemId, axis) => Some(Register::vgpr(axis as u16).tuple(1)),
            (WorkgroupIdX, _) if processor.has(Feature::ArchitectedSgprs) => Some(ttmp(9)),
            (WorkgroupIdY, _) if processor.has(Feature::ArchitectedSgprs) => Some(ttmp(7)),
            (field, _) => {
                let (_, first, count) = descriptor.preloaded_sgprs().find(|filled| filled.0 == field)?;
                Some(Register::sgpr(first as u16).tuple(count as u8))
            }
        }
    }
}
