//! The numbers and flags of a kernel's configuration, one row each.

use std::ops::Index;
use std::sync::LazyLock;

use foldhash::HashMap;

use crate::program::Span;

/// What a setting's directive takes.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Takes {
    Nothing,
    UpTo(u64),
    /// A power of two in this range, of which the exponent is kept.
    Power(u64, u64),
    /// A count of SGPRs, whose limit depends on the GPU.
    Sgprs,
    /// The number of a resource, or nothing for [`Setting::NO_RESOURCE`].
    Resource,
}

/// The configurations that have a setting.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Scope {
    All,
    /// Those with an HSA header: `.rocm`, `.gallium` and `.hsaconfig`.
    Hsa,
    /// Those, and that of `.gallium` before it had headers.
    HsaOrGallium,
    /// The `.config` of `.amd`.
    Catalyst,
    /// The `.config` of `.amdcl2`.
    OpenCl,
    Rocm,
    /// The metadata of `.rocm`.
    Metadata,
    /// That, and the tables of `.gallium` from LLVM 3.9 on.
    Spills,
}

macro_rules! settings {
    ($($name:ident $directives:literal $scope:ident $takes:expr,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Setting {
            $($name,)*
        }

        const ROWS: &[(Setting, &str, Scope, Takes)] = {
            use Takes::*;
            &[$((Setting::$name, $directives, Scope::$scope, $takes),)*]
        };
    };
}

const U16: Takes = Takes::UpTo(0xffff);
const U32: Takes = Takes::UpTo(0xffff_ffff);
const U64: Takes = Takes::UpTo(u64::MAX);
const ALIGNMENT: Takes = Takes::Power(16, 1 << 62);

// A row without a directive is set by one that takes several values, or follows from the others.
settings! {
    Sgprs ".sgprsnum .hsa_sgprsnum" All Sgprs,
    Vgprs ".vgprsnum .hsa_vgprsnum" All UpTo(256),
    SharedVgprs ".shared_vgprs" Rocm UpTo(120),
    Rsrc1 ".pgmrsrc1 .hsa_pgmrsrc1" All U32,
    Rsrc2 ".pgmrsrc2 .hsa_pgmrsrc2" All U32,
    Rsrc3 ".pgmrsrc3" Rocm U32,
    FloatMode ".floatmode .hsa_floatmode" All UpTo(0xff),
    Priority ".priority .hsa_priority" All UpTo(3),
    Exceptions ".exceptions .hsa_exceptions" All UpTo(0x7f),
    UserSgprs ".userdatanum .hsa_userdatanum" HsaOrGallium UpTo(16),
    Privileged ".privmode .hsa_privmode" All Nothing,
    DebugMode ".debugmode .hsa_debugmode" All Nothing,
    Dx10Clamp ".dx10clamp .hsa_dx10clamp" All Nothing,
    IeeeMode ".ieeemode .hsa_ieeemode" All Nothing,
    GroupInfo ".tgsize .hsa_tgsize" All Nothing,
    GroupDimensions "" All UpTo(7),
    ItemDimensions "" All UpTo(7),
    LocalSize ".localsize .workgroup_group_segment_size .group_segment_fixed_size .hwlocal .hsa_localsize" All UpTo(0x1_0000),
    ScratchSize ".scratchbuffer .workitem_private_segment_size .private_segment_fixed_size .hsa_scratchbuffer" All U32,
    GdsSize ".gds_segment_size .gdssize" All U32,

    RegionSize ".hwregion" Catalyst U32,
    PrivateUavSize ".uavprivate" Catalyst U32,
    UavId ".uavid" Catalyst Resource,
    PrintfId ".printfid" Catalyst Resource,
    ConstantsId ".cbid" Catalyst Resource,
    PrivateId ".privateid" Catalyst Resource,
    UsePrintf ".useprintf" Catalyst Nothing,
    UseConstants ".useconstdata" Catalyst Nothing,
    EarlyExit ".earlyexit" Catalyst U32,
    CondOut ".condout" Catalyst U32,

    UseArguments ".useargs" OpenCl Nothing,
    UseSetup ".usesetup" OpenCl Nothing,
    UseEnqueue ".useenqueue" OpenCl Nothing,
    UseGeneric ".usegeneric" OpenCl Nothing,

    CodeMajor "" Hsa U32,
    CodeMinor "" Hsa U32,
    MachineKind "" Hsa U16,
    MachineMajor "" Hsa U16,
    MachineMinor "" Hsa U16,
    MachineStepping "" Hsa U16,
    EntryOffset ".kernel_code_entry_offset" Hsa U64,
    PrefetchOffset ".kernel_code_prefetch_offset" Hsa U64,
    PrefetchSize ".kernel_code_prefetch_size" Hsa U64,
    MaxScratch ".max_scratch_backing_memory" Hsa U64,
    PrivateSegmentBuffer ".use_private_segment_buffer" Hsa Nothing,
    DispatchPtr ".use_dispatch_ptr" Hsa Nothing,
    QueuePtr ".use_queue_ptr" Hsa Nothing,
    KernargPtr ".use_kernarg_segment_ptr" Hsa Nothing,
    DispatchId ".use_dispatch_id" Hsa Nothing,
    FlatScratchInit ".use_flat_scratch_init" Hsa Nothing,
    PrivateSegmentSize ".use_private_segment_size" Hsa Nothing,
    GridCounts "" Hsa UpTo(7),
    Wave32 ".use_wave32" Rocm Nothing,
    OrderedAppend ".use_ordered_append_gds" Hsa Nothing,
    ElementSize ".private_elem_size" Hsa Power(2, 16),
    Pointer64 ".use_ptr64" Hsa Nothing,
    DynamicStack ".use_dynamic_call_stack" Hsa Nothing,
    DebugEnabled ".use_debug_enabled" Hsa Nothing,
    Xnack ".use_xnack_enabled" Hsa Nothing,
    KernargSize ".kernarg_segment_size" Hsa U64,
    Barriers ".workgroup_fbarrier_count" Hsa U32,
    WaveSgprs ".wavefront_sgpr_count" Hsa U16,
    ItemVgprs ".workitem_vgpr_count" Hsa U16,
    FirstReservedVgpr "" Hsa UpTo(255),
    ReservedVgprs "" Hsa UpTo(255),
    FirstReservedSgpr "" Hsa Sgprs,
    ReservedSgprs "" Hsa Sgprs,
    DebugOffsetSgpr ".debug_wavefront_private_segment_offset_sgpr" Hsa Sgprs,
    DebugBufferSgpr ".debug_private_segment_buffer_sgpr" Hsa Sgprs,
    KernargAlignment ".kernarg_segment_align" Hsa ALIGNMENT,
    GroupAlignment ".group_segment_align" Hsa ALIGNMENT,
    PrivateAlignment ".private_segment_align" Hsa ALIGNMENT,
    WaveSize ".wavefront_size" Hsa Power(1, 256),
    CallConvention ".call_convention" Hsa U32,
    LoaderSymbol ".runtime_loader_kernel_symbol" Hsa U64,

    NotedKernargSize ".md_kernarg_segment_size" Metadata U64,
    NotedKernargAlignment ".md_kernarg_segment_align" Metadata Power(1, 1 << 62),
    NotedLocalSize ".md_group_segment_fixed_size" Metadata U64,
    NotedScratchSize ".md_private_segment_fixed_size" Metadata U64,
    NotedWaveSize ".md_wavefront_size" Metadata Power(1, 256),
    NotedSgprs ".md_sgprsnum" Metadata Sgprs,
    NotedVgprs ".md_vgprsnum" Metadata UpTo(256),
    SpilledSgprs ".spilledsgprs" Spills U32,
    SpilledVgprs ".spilledvgprs" Spills U32,
    MaxGroupSize ".max_flat_work_group_size" Metadata U64,
}

impl Setting {
    /// The value of a directive such as `.uavid` that has no operand.
    pub const NO_RESOURCE: u64 = 0xffff_fffe;
    /// Denormal doubles are kept, and denormal singles are flushed.
    pub const USUAL_FLOAT_MODE: u64 = 0xc0;

    pub fn all() -> impl Iterator<Item = Setting> {
        ROWS.iter().map(|row| row.0)
    }

    pub(crate) fn find(directive: &str) -> Option<Setting> {
        static BY_DIRECTIVE: LazyLock<HashMap<&str, Setting>> = LazyLock::new(|| {
            Setting::all().flat_map(|setting| setting.directives().map(move |name| (name, setting))).collect()
        });
        BY_DIRECTIVE.get(&directive.to_ascii_lowercase()[..]).copied()
    }

    pub(crate) fn directives(self) -> impl Iterator<Item = &'static str> {
        ROWS[self as usize].1.split(' ')
    }

    /// The settings that only `.amd` has, each with its directive.
    pub fn only_in_catalyst() -> impl Iterator<Item = (Setting, &'static str)> {
        ROWS.iter().filter(|row| row.2 == Scope::Catalyst).map(|row| (row.0, row.1))
    }

    pub(crate) fn scope(self) -> Scope {
        ROWS[self as usize].2
    }

    pub(crate) fn takes(self) -> Takes {
        ROWS[self as usize].3
    }

    /// The directive that gives the setting a value as it is kept. `None` if it has none, or is a flag that is off.
    pub fn statement(self, value: u64) -> Option<String> {
        let name = self.directives().next().filter(|name| !name.is_empty())?;
        match self.takes() {
            Takes::Nothing => (value != 0).then(|| name.into()),
            Takes::Resource if value == Self::NO_RESOURCE => Some(name.into()),
            Takes::Power(..) => Some(format!("{name} {}", 1u64.checked_shl(value as u32)?)),
            _ if matches!(self, Setting::Rsrc1 | Setting::Rsrc2 | Setting::Rsrc3 | Setting::FloatMode) => {
                Some(format!("{name} {value:#x}"))
            }
            _ => Some(format!("{name} {value}")),
        }
    }
}

/// The value of each setting, which reads as 0 where there is none.
#[derive(Clone, Debug)]
pub struct Config {
    values: [Option<u64>; ROWS.len()],
    spans: Vec<(Setting, Span)>,
}

impl Default for Config {
    fn default() -> Self {
        Self { values: [None; ROWS.len()], spans: Vec::new() }
    }
}

impl Index<Setting> for Config {
    type Output = u64;

    fn index(&self, setting: Setting) -> &u64 {
        self.values[setting as usize].as_ref().unwrap_or(&0)
    }
}

impl Config {
    pub fn get(&self, setting: Setting) -> Option<u64> {
        self.values[setting as usize]
    }

    pub fn has(&self, flag: Setting) -> bool {
        self[flag] != 0
    }

    pub(crate) fn set(&mut self, setting: Setting, value: u64) {
        self.values[setting as usize] = Some(value);
    }

    pub(crate) fn set_or_clear(&mut self, setting: Setting, value: Option<u64>) {
        self.values[setting as usize] = value;
    }

    pub(crate) fn state(&mut self, setting: Setting, value: u64, span: Span) {
        self.set(setting, value);
        self.spans.retain(|(earlier, _)| *earlier != setting);
        self.spans.push((setting, span));
    }

    pub(crate) fn span(&self, setting: Setting) -> Option<Span> {
        self.spans.iter().find(|(stated, _)| *stated == setting).map(|row| row.1)
    }

    /// Gives settings their values, unless they have some.
    pub(crate) fn default_to(&mut self, defaults: &[(Setting, u64)]) {
        defaults.iter().for_each(|&(setting, value)| _ = self.values[setting as usize].get_or_insert(value));
    }
}
