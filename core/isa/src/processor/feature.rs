//! What only some GPUs have.

/// What a processor's family does not tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Feature {
    /// The `xnack` mode exists.
    Xnack,
    /// The `sramecc` mode exists.
    Sramecc,
    /// AGPRs and the MFMA instructions: gfx908 and later CDNA.
    Mfma,
    /// gfx90a and later CDNA: one file of VGPRs and AGPRs.
    Gfx90a,
    /// A tuple of VGPRs or AGPRs starts at an even register.
    AlignedVgprTuples,
    /// Hardware can load a kernel's first arguments into SGPRs.
    KernargPreload,
    /// gfx940 and later CDNA.
    Gfx940,
    Gfx950,
    /// gfx1030 and all later RDNA.
    Gfx1030,
    /// gfx1170 to gfx1172: GFX11 with the WMMA, the 8-bit floats, the minima and the maxima of GFX12.
    Gfx1170,
    /// gfx1250 and gfx1251: four times the VGPRs that an instruction can name, clusters and named barriers.
    Gfx1250,
    /// The double-precision ALU has packed and matrix instructions, and takes DPP with `row_share` as its pattern.
    Gfx1251,
    /// The matrix unit takes two or four times as long as gfx1250's.
    SlowWmma,
    /// Hardware sets up the scratch base itself.
    ArchitectedFlatScratch,
    /// Work-group ids arrive in trap temporaries.
    ArchitectedSgprs,
    /// The three work-item ids share v0.
    PackedWorkItemId,
    /// Every kernel is given a fixed number of SGPRs.
    SgprInitBug,
    /// Hardware does not wait for the result of a transcendental instruction.
    TransUseHazard,
    /// Each 16-bit component of a buffer or image access takes a whole VGPR.
    UnpackedD16,
    Gds,
    Images,
    RayTracing,
    /// `v_mad_f32`, `v_mac_f32` and their kin.
    MadF32,
    MadMix,
    FmaMix,
    /// `v_fmac_f32` and `v_xnor_b32`.
    Fmac,
    Dot,
    /// The two-operand dot products, such as `v_dot2c_f32_f16`.
    DotAccumulate,
    Fp8,
    Xf32,
    /// Scalar float instructions, and a scalar second source under DPP.
    ScalarFloat,
    /// A 16-bit operand is one half of a VGPR, `v0.l` or `v0.h`.
    True16,
    /// A setting decides whether the source names those halves; see [`Target::true16`](crate::Target::true16).
    OptionalTrue16,
    /// The two instructions of a VOPD pair can read the same VGPR.
    SharedDualSources,
    /// A pair of two moves can read the same bank.
    UnbankedDualMoves,
    /// A barrier is two instructions, a signal and a wait.
    SplitBarrier,
    /// Once the vector ALU has read an SGPR, hardware does not wait for a write of it before the next read.
    SgprReadHazard,
    /// MODE supplies the high bits of VGPR numbers, so that a wave can have more than 256.
    VgprMsb,
    /// By LLVM's account, `s_setreg_imm32_b32` to any part of MODE also copies those bits from its constant.
    SetregClobbersMsb,
    /// No processor has it: it marks the rows that need `Leniency::UNLISTED_OPCODES`.
    Unlisted,
    /// A mode of the target, which no processor has by itself.
    Wave64,
}

#[derive(Clone, Copy)]
pub(crate) struct Features(u64);

impl Features {
    pub const NONE: Features = Features(0);

    pub const fn has(self, feature: Feature) -> bool {
        self.0 >> feature as u32 & 1 != 0
    }

    pub fn meets(self, needs: Features, shuns: Features) -> bool {
        self.0 & (needs.0 | shuns.0) == needs.0
    }

    pub const fn with(mut self, mut features: &[Feature]) -> Features {
        while let [feature, rest @ ..] = features {
            self.0 |= 1 << *feature as u32;
            features = rest;
        }
        self
    }

    pub const fn without(self, features: &[Feature]) -> Features {
        Features(self.0 & !Features::NONE.with(features).0)
    }
}
