//! A kernel descriptor as values, and as its 64 bytes.

use std::ops::{Index, IndexMut};

use gcnls_isa::{Family, Feature, Target, Wave};

use super::KernelField::{self, *};
use super::{Bits, CodeObjectVersion, RSRC3, SGPR_BLOCKS, VGPR_BLOCKS, bits};

const ACCUM_BLOCKS: Bits = bits(RSRC3, 0, 6);
const SGPR_GRANULE: u32 = 8;
/// What every kernel is given where `Feature::SgprInitBug` holds.
const FIXED_SGPRS: u32 = 96;

/// The SGPRs that each field asks for, in the order in which the hardware fills them from s0.
pub(crate) const USER_SGPRS: [(KernelField, u32); 8] = [
    (PrivateSegmentBuffer, 4),
    (DispatchPtr, 2),
    (QueuePtr, 2),
    (KernargSegmentPtr, 2),
    (DispatchId, 2),
    (FlatScratchInit, 2),
    (PrivateSegmentSizeSgpr, 1),
    (PreloadLength, 1),
];

/// The SGPRs that follow the user SGPRs, one for each field.
const SYSTEM_SGPRS: [KernelField; 5] =
    [WorkgroupIdX, WorkgroupIdY, WorkgroupIdZ, WorkgroupInfo, PrivateSegmentOffset];

/// The value of every field, indexed by [`KernelField`]. A field that the target lacks is 0.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Descriptor {
    target: Target,
    values: [u32; KernelField::ALL.len()],
}

impl Index<KernelField> for Descriptor {
    type Output = u32;

    fn index(&self, field: KernelField) -> &u32 {
        &self.values[field as usize]
    }
}

impl IndexMut<KernelField> for Descriptor {
    fn index_mut(&mut self, field: KernelField) -> &mut u32 {
        &mut self.values[field as usize]
    }
}

impl Descriptor {
    /// Whether firmware that preloads arguments starts the kernel 256 bytes past its label. All of gfx1250's can preload,
    /// so it has no need to.
    pub fn has_preload_entry(&self) -> bool {
        self[KernelField::PreloadLength] > 0 && !self.target.has(Feature::Gfx1250)
    }

    pub const SIZE: usize = 64;

    /// What a block that states nothing gives.
    pub fn new(target: Target, version: CodeObjectVersion) -> Self {
        let mut descriptor = Self { target, values: [0; KernelField::ALL.len()] };
        for field in descriptor.fields() {
            descriptor[field] = field.default();
        }
        descriptor[Wave32] = (target.wave == Wave::W32).into();
        descriptor[ReserveXnackMask] = target.may_replay().into();
        descriptor[ForwardProgress] &= u32::from(version.assumes_forward_progress());
        descriptor
    }

    /// The largest register counts that give `bytes`, where `reserved` says which `Reserve*` fields are set.
    pub fn decode(target: Target, bytes: &[u8], reserved: impl Fn(KernelField) -> bool) -> Self {
        let mut descriptor = Self { target, values: [0; KernelField::ALL.len()] };
        for field in descriptor.fields() {
            descriptor[field] = match (field, field.bits_on(target.processor)) {
                (_, Some(bits)) => (bits.read(bytes) as u32).min(field.max(target.processor)),
                (AccumOffset, _) => (ACCUM_BLOCKS.read(bytes) as u32 + 1) * 4,
                (ReserveXnackMask, _) => target.may_replay().into(),
                (ReserveVcc | ReserveFlatScratch, _) => reserved(field).into(),
                _ => 0,
            };
        }
        let addressable = target.processor.addressable_sgprs();
        let sgprs = (SGPR_BLOCKS.read(bytes) as u32 + 1) * SGPR_GRANULE;
        if sgprs > addressable.next_multiple_of(SGPR_GRANULE)
            && ReserveFlatScratch.exists_on(target.processor)
        {
            descriptor[ReserveFlatScratch] = 1;
        }
        descriptor[NextFreeVgpr] = (VGPR_BLOCKS.read(bytes) as u32 + 1) * descriptor.vgpr_granule();
        descriptor[NextFreeSgpr] = match target.family() {
            family if family >= Family::Gfx10 => addressable,
            _ => (sgprs - descriptor.extra_sgprs()).min(addressable),
        };
        descriptor
    }

    /// The fields that the target has.
    pub fn fields(&self) -> impl Iterator<Item = KernelField> + use<> {
        let processor = self.target.processor;
        KernelField::ALL.iter().copied().filter(move |field| field.exists_on(processor))
    }

    pub fn wave(&self) -> Wave {
        if self[Wave32] == 0 { Wave::W64 } else { Wave::W32 }
    }

    /// Each field that has the hardware fill SGPRs at launch, with the first of them and their count.
    pub fn preloaded_sgprs(&self) -> impl Iterator<Item = (KernelField, u32, u32)> {
        let lay_out = |next: &mut u32, (field, size): (KernelField, u32)| {
            let count = self[field] * size;
            *next += count;
            Some((field, *next - count, count))
        };
        // From GFX12, the work-group's number arrives in trap temporaries.
        let ids_in_sgprs = !self.target.has(Feature::ArchitectedSgprs);
        let system = SYSTEM_SGPRS.into_iter().map(move |field| {
            let is_id = matches!(field, WorkgroupIdX | WorkgroupIdY | WorkgroupIdZ);
            (field, u32::from(ids_in_sgprs || !is_id))
        });
        let system = system.scan(self[UserSgprCount], lay_out);
        USER_SGPRS.into_iter().scan(0, lay_out).chain(system).filter(|&(_, _, count)| count > 0)
    }

    /// The count of user SGPRs that the other fields ask for.
    pub fn implied_user_sgprs(&self) -> u32 {
        USER_SGPRS.iter().map(|&(field, size)| self[field] * size).sum()
    }

    /// Before GFX10, VCC, the XNACK mask and FLAT_SCRATCH lie above the numbered SGPRs, in that order.
    pub fn extra_sgprs(&self) -> u32 {
        let [vcc, flat_scratch] = [ReserveVcc, ReserveFlatScratch].map(|field| self[field] != 0);
        self.target.processor.extra_sgprs(vcc, flat_scratch, self.target.may_replay())
    }

    fn numbered_sgprs(&self) -> u32 {
        self[NextFreeSgpr].max(if self[PreloadLength] == 0 { 0 } else { self[UserSgprCount] })
    }

    fn vgpr_granule(&self) -> u32 {
        self.target.processor.vgpr_encoding_granule(self.wave())
    }

    fn vgpr_blocks(&self) -> u32 {
        self[NextFreeVgpr].saturating_sub(1) / self.vgpr_granule()
    }

    fn sgpr_blocks(&self) -> u32 {
        let count = match self.target.family() {
            family if family >= Family::Gfx10 => 0,
            _ if self.target.has(Feature::SgprInitBug) => FIXED_SGPRS,
            _ => self.numbered_sgprs().saturating_add(self.extra_sgprs()),
        };
        count.saturating_sub(1) / SGPR_GRANULE
    }

    /// The SGPRs that hardware gives a wave before GFX10, with the reserved ones.
    pub fn allocated_sgprs(&self) -> u32 {
        let granule = self.target.processor.sgpr_allocation_granule();
        ((self.sgpr_blocks() + 1).saturating_mul(SGPR_GRANULE)).div_ceil(granule).saturating_mul(granule)
    }

    fn max_numbered_sgprs(&self) -> u32 {
        let addressable = self.target.processor.addressable_sgprs();
        match self.target.family() {
            family if family >= Family::Gfx10 => u32::MAX,
            _ if self.target.has(Feature::SgprInitBug) => FIXED_SGPRS - self.extra_sgprs(),
            Family::Gfx8 | Family::Gfx9 => addressable,
            _ => addressable - self.extra_sgprs(),
        }
    }

    /// The first field that does not go with the others, and what it must be instead.
    pub fn conflict(&self) -> Option<(KernelField, String)> {
        let target = self.target;
        let max_vgprs = (VGPR_BLOCKS.max() as u32 + 1) * self.vgpr_granule();
        let allocated = self[NextFreeVgpr].max(1).next_multiple_of(4);
        let preloaded = 4 * (self[PreloadOffset] + self[PreloadLength]);
        let accum = self[AccumOffset];
        let implied = self.implied_user_sgprs();
        Some(if self[NextFreeVgpr] > max_vgprs {
            (NextFreeVgpr, format!("at most {max_vgprs} on {target}"))
        } else if self.numbered_sgprs() > self.max_numbered_sgprs() {
            (NextFreeSgpr, format!("at most {} on {target}", self.max_numbered_sgprs()))
        } else if self[UserSgprCount] < implied {
            (UserSgprCount, format!("at least {implied}, which the `.amdhsa_user_sgpr_*` fields ask for"))
        } else if self[PreloadLength] > 0 && (1..preloaded).contains(&self[KernargSize]) {
            (KernargSize, format!("at least {preloaded}, where the preloaded arguments end"))
        } else if target.has(Feature::Gfx90a) && (accum == 0 || !accum.is_multiple_of(4)) {
            (AccumOffset, "a multiple of 4 from 4 to 256".to_owned())
        } else if accum > allocated {
            (AccumOffset, format!("at most {allocated}, as `.amdhsa_next_free_vgpr` counts AGPRs too"))
        } else if self[ReserveXnackMask] != u32::from(target.may_replay()) {
            (ReserveXnackMask, format!("{} for {target}", u32::from(target.may_replay())))
        } else if self[SharedVgprCount] > 0 && self.wave() == Wave::W32 {
            (SharedVgprCount, "0 in wave32".to_owned())
        } else if self[SharedVgprCount] * 2 + self.vgpr_blocks() > 63 {
            (SharedVgprCount, format!("at most {} beside this many VGPRs", (63 - self.vgpr_blocks()) / 2))
        } else {
            return None;
        })
    }

    /// The bytes, with the offset of the entry left zero.
    pub fn encode(&self) -> [u8; Self::SIZE] {
        let mut bytes = [0; Self::SIZE];
        for field in self.fields() {
            match field.bits_on(self.target.processor) {
                Some(bits) => bits.write(&mut bytes, self[field].into()),
                None if field == AccumOffset => {
                    ACCUM_BLOCKS.write(&mut bytes, (self[field].saturating_sub(1) / 4).into())
                }
                None => {}
            }
        }
        VGPR_BLOCKS.write(&mut bytes, self.vgpr_blocks().into());
        SGPR_BLOCKS.write(&mut bytes, self.sgpr_blocks().into());
        bytes
    }
}
