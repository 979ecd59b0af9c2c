//! The directives of an `.amdhsa_kernel` block: where each goes, its default, and who has it.

use Home::{Folded, Stored};
use Owners::{All, Between, Since, With, Without};
use gcnls_isa::Family::{self, Gfx7, Gfx8, Gfx9, Gfx10, Gfx11, Gfx12};
use gcnls_isa::Feature::{self, ArchitectedFlatScratch, Gfx90a, Gfx1170, Gfx1250, KernargPreload};
use gcnls_isa::Processor;

use super::{Bits, PROPERTIES, RSRC1, RSRC2, bits};

pub(crate) const RSRC3: u16 = 44;
const PRELOAD: u16 = 58;

#[derive(Clone, Copy)]
enum Home {
    /// Written as it is.
    Stored(Bits),
    /// Takes part in a register count, and may be at most this.
    Folded(u32),
}

/// The GPUs that have a field or a launch value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Owners {
    All,
    Since(Family),
    Between(Family, Family),
    With(Feature),
    Without(Feature),
}

impl Owners {
    pub fn include(self, processor: &Processor) -> bool {
        match self {
            All => true,
            Since(first) => processor.family >= first,
            Between(first, last) => (first..=last).contains(&processor.family),
            With(feature) => processor.has(feature),
            Without(feature) => !processor.has(feature),
        }
    }
}

macro_rules! fields {
    ($($variant:ident $name:literal $home:expr, $default:literal, $owners:expr;)*) => {
        /// A directive of an `.amdhsa_kernel` block.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum KernelField {
            $($variant,)*
        }

        impl KernelField {
            pub const ALL: &[KernelField] = &[$(KernelField::$variant,)*];
        }

        const ROWS: &[(&str, Home, u32, Owners)] = &[$((concat!(".amdhsa_", $name), $home, $default, $owners),)*];
    };
}

fields! {
    GroupSegmentSize        "group_segment_fixed_size"            Stored(bits(0, 0, 32)), 0, All;
    PrivateSegmentSize      "private_segment_fixed_size"          Stored(bits(4, 0, 32)), 0, All;
    KernargSize             "kernarg_size"                        Stored(bits(8, 0, 32)), 0, All;
    UserSgprCount           "user_sgpr_count"                     Stored(bits(RSRC2, 1, 5)), 0, All;
    PrivateSegmentBuffer    "user_sgpr_private_segment_buffer"    Stored(bits(PROPERTIES, 0, 1)), 0, Without(ArchitectedFlatScratch);
    DispatchPtr             "user_sgpr_dispatch_ptr"              Stored(bits(PROPERTIES, 1, 1)), 0, All;
    QueuePtr                "user_sgpr_queue_ptr"                 Stored(bits(PROPERTIES, 2, 1)), 0, All;
    KernargSegmentPtr       "user_sgpr_kernarg_segment_ptr"       Stored(bits(PROPERTIES, 3, 1)), 0, All;
    DispatchId              "user_sgpr_dispatch_id"               Stored(bits(PROPERTIES, 4, 1)), 0, All;
    FlatScratchInit         "user_sgpr_flat_scratch_init"         Stored(bits(PROPERTIES, 5, 1)), 0, Without(ArchitectedFlatScratch);
    PrivateSegmentSizeSgpr  "user_sgpr_private_segment_size"      Stored(bits(PROPERTIES, 6, 1)), 0, All;
    PreloadLength           "user_sgpr_kernarg_preload_length"    Stored(bits(PRELOAD, 0, 7)), 0, With(KernargPreload);
    PreloadOffset           "user_sgpr_kernarg_preload_offset"    Stored(bits(PRELOAD, 7, 9)), 0, With(KernargPreload);
    Wave32                  "wavefront_size32"                    Stored(bits(PROPERTIES, 10, 1)), 0, Since(Gfx10);
    UsesDynamicStack        "uses_dynamic_stack"                  Stored(bits(PROPERTIES, 11, 1)), 0, All;
    EnablePrivateSegment    "enable_private_segment"              Stored(bits(RSRC2, 0, 1)), 0, With(ArchitectedFlatScratch);
    PrivateSegmentOffset    "system_sgpr_private_segment_wavefront_offset" Stored(bits(RSRC2, 0, 1)), 0, Without(ArchitectedFlatScratch);
    WorkgroupIdX            "system_sgpr_workgroup_id_x"          Stored(bits(RSRC2, 7, 1)), 1, All;
    WorkgroupIdY            "system_sgpr_workgroup_id_y"          Stored(bits(RSRC2, 8, 1)), 0, All;
    WorkgroupIdZ            "system_sgpr_workgroup_id_z"          Stored(bits(RSRC2, 9, 1)), 0, All;
    WorkgroupInfo           "system_sgpr_workgroup_info"          Stored(bits(RSRC2, 10, 1)), 0, All;
    WorkitemId              "system_vgpr_workitem_id"             Stored(bits(RSRC2, 11, 2)), 0, All;
    NextFreeVgpr            "next_free_vgpr"                      Folded(1024), 0, All;
    NextFreeSgpr            "next_free_sgpr"                      Folded(u32::MAX), 0, All;
    AccumOffset             "accum_offset"                        Folded(256), 0, With(Gfx90a);
    ReserveVcc              "reserve_vcc"                         Folded(1), 1, All;
    ReserveFlatScratch      "reserve_flat_scratch"                Folded(1), 1, Since(Gfx7);
    ReserveXnackMask        "reserve_xnack_mask"                  Folded(1), 0, Since(Gfx8);
    RoundMode32             "float_round_mode_32"                 Stored(bits(RSRC1, 12, 2)), 0, All;
    RoundMode16And64        "float_round_mode_16_64"              Stored(bits(RSRC1, 14, 2)), 0, All;
    DenormMode32            "float_denorm_mode_32"                Stored(bits(RSRC1, 16, 2)), 0, All;
    DenormMode16And64       "float_denorm_mode_16_64"             Stored(bits(RSRC1, 18, 2)), 3, All;
    Dx10Clamp               "dx10_clamp"                          Stored(bits(RSRC1, 21, 1)), 1, Between(Family::Gfx6, Gfx11);
    RoundRobin              "round_robin_scheduling"              Stored(bits(RSRC1, 21, 1)), 0, Since(Gfx12);
    IeeeMode                "ieee_mode"                           Stored(bits(RSRC1, 23, 1)), 1, Between(Family::Gfx6, Gfx11);
    Fp16Overflow            "fp16_overflow"                       Stored(bits(RSRC1, 26, 1)), 0, Since(Gfx9);
    WorkgroupProcessorMode  "workgroup_processor_mode"            Stored(bits(RSRC1, 29, 1)), 1, Between(Gfx10, Gfx12);
    MemoryOrdered           "memory_ordered"                      Stored(bits(RSRC1, 30, 1)), 1, Since(Gfx10);
    ForwardProgress         "forward_progress"                    Stored(bits(RSRC1, 31, 1)), 1, Since(Gfx10);
    SharedVgprCount         "shared_vgpr_count"                   Stored(bits(RSRC3, 0, 4)), 0, Between(Gfx10, Gfx11);
    PrefetchSize            "inst_pref_size"                      Stored(bits(RSRC3, 4, 8)), 0, Since(Gfx11);
    NamedBarrierCount       "named_barrier_count"                 Stored(bits(RSRC3, 14, 3)), 0, With(Gfx1250);
    TgSplit                 "tg_split"                            Stored(bits(RSRC3, 16, 1)), 0, With(Gfx90a);
    ExceptionInvalid        "exception_fp_ieee_invalid_op"        Stored(bits(RSRC2, 24, 1)), 0, All;
    ExceptionDenormal       "exception_fp_denorm_src"             Stored(bits(RSRC2, 25, 1)), 0, All;
    ExceptionDivision       "exception_fp_ieee_div_zero"          Stored(bits(RSRC2, 26, 1)), 0, All;
    ExceptionOverflow       "exception_fp_ieee_overflow"          Stored(bits(RSRC2, 27, 1)), 0, All;
    ExceptionUnderflow      "exception_fp_ieee_underflow"         Stored(bits(RSRC2, 28, 1)), 0, All;
    ExceptionInexact        "exception_fp_ieee_inexact"           Stored(bits(RSRC2, 29, 1)), 0, All;
    ExceptionIntDivision    "exception_int_div_zero"              Stored(bits(RSRC2, 30, 1)), 0, All;
}

impl KernelField {
    pub fn find(directive: &str) -> Option<KernelField> {
        Self::ALL.iter().copied().find(|field| field.directive() == directive)
    }

    pub fn directive(self) -> &'static str {
        ROWS[self as usize].0
    }

    pub fn exists_on(self, processor: &Processor) -> bool {
        let owns = ROWS[self as usize].3.include(processor);
        let is_dropped = match self {
            Self::ReserveFlatScratch => processor.has(ArchitectedFlatScratch),
            Self::Dx10Clamp | Self::IeeeMode => processor.has(Gfx1170),
            _ => false,
        };
        owns && !is_dropped
    }

    /// Whether a block must state it.
    pub fn is_required(self) -> bool {
        matches!(self, Self::NextFreeVgpr | Self::NextFreeSgpr | Self::AccumOffset)
    }

    pub fn max(self, processor: &Processor) -> u32 {
        match (self, self.home(processor)) {
            (Self::PreloadLength, _) if processor.has(Gfx1250) => 32,
            (Self::PreloadLength, _) => 16,
            (Self::NextFreeVgpr, _) if !processor.has(Gfx1250) => 512,
            (Self::PrefetchSize, _) if processor.family == Gfx11 => 63,
            (_, Stored(bits)) => bits.max() as u32,
            (_, Folded(max)) => max,
        }
    }

    pub(super) fn default(self) -> u32 {
        ROWS[self as usize].2
    }

    fn home(self, processor: &Processor) -> Home {
        match self {
            // It takes the bit with which other GPUs enable the trap handler.
            Self::UserSgprCount if processor.has(Gfx1250) => Stored(bits(RSRC2, 1, 6)),
            _ => ROWS[self as usize].1,
        }
    }

    pub(super) fn bits_on(self, processor: &Processor) -> Option<Bits> {
        if let Stored(bits) = self.home(processor) { Some(bits) } else { None }
    }

    /// Where a version 2 header has it.
    pub(super) fn bits(self) -> Option<Bits> {
        if let Stored(bits) = ROWS[self as usize].1 { Some(bits) } else { None }
    }
}
