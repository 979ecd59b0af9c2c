//! Turns on what a kernel's pins need, where its configuration leaves that out.

use crate::abi::KernelField;
use crate::clrx::Container::{AmdCl2, Gallium};
use crate::clrx::Setting::{self, *};
use crate::clrx::{Binary, ClrxKernel};

/// Each field, its flag in an HSA header, and the flag that gives it in the `.config` of `.amdcl2`. `.useenqueue` and
/// `.usegeneric` give more SGPRs, but also change how the driver runs the kernel.
pub(super) const FLAGS: [(KernelField, Setting, Option<Setting>); 7] = [
    (KernelField::PrivateSegmentBuffer, PrivateSegmentBuffer, None),
    (KernelField::DispatchPtr, DispatchPtr, Some(UseSetup)),
    (KernelField::QueuePtr, QueuePtr, None),
    (KernelField::KernargSegmentPtr, KernargPtr, Some(UseArguments)),
    (KernelField::DispatchId, DispatchId, None),
    (KernelField::FlatScratchInit, FlatScratchInit, None),
    (KernelField::PrivateSegmentSizeSgpr, PrivateSegmentSize, None),
];

const GROUP_IDS: [KernelField; 3] =
    [KernelField::WorkgroupIdX, KernelField::WorkgroupIdY, KernelField::WorkgroupIdZ];

impl ClrxKernel {
    pub(super) fn turn_on(&mut self, binary: &Binary, fields: &[(KernelField, u32)]) {
        let has_header = self.is_hsa && binary.allows_headers();
        let config = &mut self.config;
        // Without `.dims`, an HSA configuration has no ids, and any other has those of `.pgmrsrc2`.
        let word = if self.is_hsa && binary.container != Gallium { 0 } else { config[Rsrc2] };
        let mut groups = word >> 7 & 7;
        let mut last_item_axis = (word >> 11 & 3).min(2);
        for &(field, value) in fields {
            if let Some(&(_, in_header, in_opencl)) = FLAGS.iter().find(|row| row.0 == field) {
                let flag =
                    has_header.then_some(in_header).or(in_opencl.filter(|_| binary.container == AmdCl2));
                if let Some(flag) = flag {
                    config.set(flag, 1);
                }
            } else if let Some(axis) = GROUP_IDS.iter().position(|&id| id == field) {
                groups |= 1 << axis;
            } else if field == KernelField::WorkitemId {
                last_item_axis = last_item_axis.max(value.into());
            } else if field == KernelField::WorkgroupInfo {
                config.set(GroupInfo, 1);
            }
        }
        if config.get(GroupDimensions).is_none() {
            config.set(GroupDimensions, groups);
            config.set(ItemDimensions, (2 << last_item_axis) - 1);
        }
    }
}
