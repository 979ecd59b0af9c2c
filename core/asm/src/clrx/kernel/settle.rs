//! Completes each kernel's configuration from its code.

use gcnls_isa::Family;

use super::ownership::Usage;
use super::pins::FLAGS;
use crate::abi::USER_SGPRS;
use crate::clrx::Container::AmdCl2;
use crate::clrx::Setting::*;
use crate::clrx::{Access, Architecture, Binary, ClArgument, ClType, ClrxKernel, Config};

/// From this policy on, `.sgprsnum` counts VCC and the other special pairs in every container.
const UNIFIED_SGPRS: u32 = 200;
/// The bits of the second resource word that say which ids a kernel is given.
const ID_BITS: u64 = 0x1b80;

impl Config {
    /// The ids of the work-group, and the highest axis of the work-item's, as the second resource word has them.
    fn id_bits(&self) -> u64 {
        let Some(groups) = self.get(GroupDimensions) else { return self[Rsrc2] & ID_BITS };
        let items = self.get(ItemDimensions).unwrap_or(if self.has(UseEnqueue) { 7 } else { groups });
        groups << 7 | u64::from(items.checked_ilog2().unwrap_or(0)) << 11
    }

    /// The SGPRs and VGPRs that the code writes, or else that the hardware fills at launch.
    pub(super) fn needed(&self, usage: Usage, user_sgprs: u64) -> (u64, u64) {
        let items = match self.get(ItemDimensions).or(self.get(GroupDimensions)) {
            Some(axes) => (u64::BITS - axes.leading_zeros()).into(),
            None => (self[Rsrc2] >> 11 & 3).min(2) + 1,
        };
        let groups = u64::from((self.id_bits() >> 7 & 7).count_ones());
        let filled = user_sgprs + groups + self[GroupInfo] + u64::from(self.has(ScratchSize));
        (usage.sgprs.max(filled), usage.vgprs.max(items))
    }

    pub(super) fn requested_user_sgprs(&self) -> u64 {
        let is_on = |field| FLAGS.iter().any(|&(known, flag, _)| known == field && self.has(flag));
        let listed: u64 = USER_SGPRS.iter().filter(|row| is_on(row.0)).map(|row| u64::from(row.1)).sum();
        (listed + u64::from(self[GridCounts].count_ones())).min(16)
    }

    /// The SGPRs below the `extra` special ones, in a configuration whose `.sgprsnum` leaves those out.
    pub(super) fn numbered_sgprs(&self, binary: &Binary, needed: u64, extra: u64) -> Result<u64, String> {
        let most = binary.gpu.architecture().most_sgprs();
        let sgprs = match self.get(Sgprs) {
            Some(stated) if binary.policy >= UNIFIED_SGPRS => stated.saturating_sub(extra),
            Some(stated) => stated,
            None => needed.min(most - extra),
        };
        if sgprs + extra > most {
            let gpu = binary.gpu.name();
            return Err(format!(
                "{sgprs} SGPRs and {extra} special ones are more than the {most} that {gpu} has"
            ));
        }
        Ok(sgprs)
    }

    pub(super) fn default_machine(&mut self, binary: &Binary) {
        let [major, minor, stepping] = binary.revised(binary.gpu.header_version()).map(u64::from);
        self.default_to(&[(MachineMajor, major), (MachineMinor, minor), (MachineStepping, stepping)]);
    }

    /// The counts and alignments of an HSA header.
    pub(super) fn default_sizes(&mut self, argument_bytes: u64, sgprs: u64, vgprs: u64) {
        self.default_to(&[(KernargSize, argument_bytes), (WaveSgprs, sgprs), (ItemVgprs, vgprs)]);
        self.default_to(&[(KernargAlignment, 4), (GroupAlignment, 4), (PrivateAlignment, 4)]);
    }

    /// The second resource word, where `lds` is the number of bytes that it should ask for.
    pub fn second_resource_word(&self, architecture: Architecture, lds: u64) -> u64 {
        const KEPT: u64 = 0xffff_e440;
        let lds_blocks = lds.div_ceil(architecture.lds_granule());
        let parts = [
            (self.has(ScratchSize).into(), 0),
            (self[UserSgprs], 1),
            (self[GroupInfo], 10),
            (lds_blocks & 0x1ff, 15),
            (self[Exceptions], 24),
        ];
        parts.iter().fold(self[Rsrc2] & KEPT | self.id_bits(), |word, (value, low)| word | value << low)
    }

    /// Adds what the other settings say to the bits that the source gave. `sgprs` counts the special pairs too.
    pub(super) fn settle_resource_words(&mut self, binary: &Binary, sgprs: u64, lds: u64) {
        let is_navi = binary.gpu.family() >= Family::Gfx10;
        let vgpr_blocks = (self[Vgprs].max(1) - 1) / if is_navi { 8 } else { 4 };
        let sgpr_blocks =
            if is_navi && !(binary.has_descriptors && binary.packed_metadata) { 0 } else { (sgprs - 1) / 8 };
        let modes = [
            (Priority, 10),
            (FloatMode, 12),
            (Privileged, 20),
            (Dx10Clamp, 21),
            (DebugMode, 22),
            (IeeeMode, 23),
        ];
        let counts = self[Rsrc1] | vgpr_blocks | sgpr_blocks << 6;
        self.set(Rsrc1, modes.iter().fold(counts, |word, &(mode, low)| word | self[mode] << low));
        self.set(Rsrc2, self.second_resource_word(binary.gpu.architecture(), lds));
        self.set(Rsrc3, self[Rsrc3] | if is_navi { self[SharedVgprs].div_ceil(8) } else { 0 });
    }
}

/// VCC, and above it the XNACK mask and FLAT_SCRATCH where the family has them.
pub(super) fn extra_sgprs(family: Family, flat_scratch: bool, xnack_mask: bool) -> u64 {
    match family {
        Family::Gfx7 if flat_scratch => 4,
        Family::Gfx6 | Family::Gfx7 => 2,
        _ if flat_scratch => 6,
        _ if xnack_mask => 4,
        _ => 2,
    }
}

impl ClrxKernel {
    pub(super) fn settle_hsa(&mut self, binary: &Binary, usage: Usage) {
        let argument_bytes = self.lay_out_arguments(binary);
        let config = &mut self.config;
        config.default_to(&[(UserSgprs, config.requested_user_sgprs()), (GroupDimensions, 0)]);
        let family = binary.gpu.family();
        let most = binary.gpu.architecture().most_sgprs();
        let flat_scratch = usage.flat_scratch || config.has(FlatScratchInit);
        let extra = extra_sgprs(family, flat_scratch, usage.xnack_mask || config.has(Xnack))
            - u64::from(family >= Family::Gfx10 && config.has(Wave32));
        let (sgprs, vgprs) =
            config.needed(Usage { sgprs: usage.sgprs.min(most - 2), ..usage }, config[UserSgprs]);
        let numbered = config.get(Sgprs).map_or(sgprs, |all| all.saturating_sub(extra));
        config.default_to(&[(Sgprs, (sgprs + extra).min(most)), (Vgprs, vgprs)]);
        let sgprs = config[Sgprs].max(1);
        let vgprs = config[Vgprs].max(1);
        if binary.container == AmdCl2 {
            config.default_to(&[(FirstReservedSgpr, numbered), (FirstReservedVgpr, vgprs)]);
        } else {
            config.default_to(&[(CodeMinor, binary.new_layout.into())]);
            config.default_machine(binary);
        }
        config.default_sizes(argument_bytes, sgprs, vgprs);
        let states_lds = binary.container != AmdCl2 && !binary.new_layout;
        config.settle_resource_words(binary, sgprs, if states_lds { config[LocalSize] } else { 0 });
    }

    /// The `.config` of `.amdcl2`.
    pub(super) fn settle_opencl(&mut self, binary: &Binary, usage: Usage) -> Result<(), String> {
        let argument_bytes = self.lay_out_arguments(binary);
        let uses_pipes = self.used_pipes() > 0;
        let config = &mut self.config;
        let architecture = binary.gpu.architecture();
        let is_new = binary.has_inner_binary();
        let levels = [UseArguments, UseSetup, UseEnqueue, UseGeneric];
        let level = levels.iter().rposition(|&flag| config.has(flag)).map_or(0, |index| index as u64 + 1);
        let user_sgprs = 4 + 2 * level;
        let extra = extra_sgprs(binary.gpu.family(), level >= 3, false);
        let (sgprs, vgprs) = config.needed(usage, user_sgprs);
        let sgprs = config.numbered_sgprs(binary, sgprs, extra)?;
        config.default_to(&[(Vgprs, vgprs)]);
        // From Vega on, FLAT_SCRATCH is always set up.
        let more = 2 * u64::from(architecture >= Architecture::Vega && level < 3);
        let flags = [
            (PrivateSegmentBuffer, true),
            (KernargPtr, level >= 1),
            (DispatchPtr, level >= 2),
            (QueuePtr, level >= 4),
            (FlatScratchInit, level >= 3 || architecture == Architecture::Vega),
        ];
        flags.into_iter().for_each(|(flag, on)| config.set(flag, on.into()));
        let group_alignment = 2 * u64::from(config.has(LocalSize));
        let alignments = match is_new {
            true => [4; 3],
            false if config.has(UseEnqueue) => [3, group_alignment, 3],
            false if config.has(ScratchSize) => [3, group_alignment, 4],
            false => [3, group_alignment, 3 * u64::from(uses_pipes)],
        };
        let values = [
            (Sgprs, sgprs),
            (UserSgprs, user_sgprs + more),
            (CodeMinor, is_new.into()),
            (Dx10Clamp, config[Dx10Clamp] | u64::from(is_new)),
            (ElementSize, 2),
            (Pointer64, binary.is_64bit.into()),
            (Xnack, (architecture >= Architecture::Gcn12 && binary.driver_version == 191_205).into()),
            (KernargSize, argument_bytes),
            (WaveSgprs, sgprs + extra),
            (ItemVgprs, config[Vgprs]),
            (FirstReservedVgpr, config[Vgprs]),
            (FirstReservedSgpr, sgprs),
            (KernargAlignment, alignments[0]),
            (GroupAlignment, alignments[1]),
            (PrivateAlignment, alignments[2]),
        ];
        values.into_iter().for_each(|(setting, value)| config.set(setting, value));
        config.settle_resource_words(binary, sgprs + extra, 0);
        Ok(())
    }

    pub fn used_pipes(&self) -> usize {
        let is_used_pipe = |argument: &&ClArgument| {
            (argument.kind, argument.space) == (ClType::Pipe, None) && argument.usage != Access::None
        };
        self.cl_arguments.iter().filter(is_used_pipe).count()
    }
}
