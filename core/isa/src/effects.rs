//! What an instruction does, in the terms that the analyses ask in.

use crate::{Feature, Target};

/// The part of the GPU that an instruction is issued to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unit {
    /// SOP1, SOP2, SOPC, SOPK and SOPP.
    Salu,
    Smem,
    /// Every VOP encoding, matrix instructions and interpolation.
    Valu,
    /// Buffer, image, flat, global and scratch instructions.
    Vmem,
    /// `ds_*`, and the parameter and direct loads of GFX11 on.
    Lds,
    Export,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Condition {
    Scc0,
    Scc1,
    VccZero,
    VccNonZero,
    ExecZero,
    ExecNonZero,
    /// A debugger's flag, a fork or a subvector loop.
    Other,
}

/// Where execution goes next. `Jump`, `Branch` and `Call` go `Field::Simm16` words past the instruction's end, but
/// `s_add_pc_i64`, which is a `Jump` too, goes `Field::Src0` bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Control {
    Next,
    Jump,
    Branch(Condition),
    /// `s_call_b64`.
    Call,
    /// `s_getpc_b64`, which goes on to the next instruction.
    GetPc,
    /// `s_setpc_b64`, which is also how a function returns, and other jumps to a computed address.
    SetPc,
    /// `s_swappc_b64`.
    SwapPc,
    /// `s_endpgm` and its kin.
    End,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    /// Reached through the scalar cache.
    Scalar,
    /// LDS, or GDS if `Field::Gds` is set.
    Lds,
    Buffer,
    Image,
    Flat,
    Global,
    Scratch,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Transfer {
    Load,
    Store,
    /// It returns the old value if the instruction has a register write among its accesses.
    Atomic,
    /// Invalidates, writes back, probes or prefetches.
    Cache,
    /// Goes through the unit and its counter but touches no memory: `ds_swizzle_b32`, `s_memtime`, GWS.
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Addressing {
    /// One address for each lane, or one for a scalar access.
    Plain,
    /// Two, at `Field::Offset0` and `Field::Offset1` times the size of the data.
    TwoAddresses,
    /// The same, with offsets 64 times as large.
    Stride64,
    /// One address for each lane, whose data is then shared out among the lanes.
    Transposed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Memory {
    pub space: Space,
    pub transfer: Transfer,
    /// At each address. It is 0 where a format or a mask decides, and where the address is not simply the operand's,
    /// as for `ds_append`.
    pub bytes: u8,
    pub addressing: Addressing,
}

bitflags::bitflags! {
    /// The classes that the wait and hazard rules are written in. A table row names them in lower case.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct Traits: u64 {
        /// Waits for memory counters; see [`Form::waits`](crate::Form::waits).
        const WAIT = 1 << 0;
        /// `s_waitcnt_depctr` and `s_wait_alu`.
        const WAIT_ALU = 1 << 1;
        const DELAY_ALU = 1 << 2;
        /// `s_nop` and `v_nop`.
        const NOP = 1 << 3;
        const BARRIER = 1 << 4;
        /// `s_sendmsg` and its kin.
        const MESSAGE = 1 << 5;
        const SETREG = 1 << 6;
        const GETREG = 1 << 7;
        const TRANS = 1 << 8;
        const DOT = 1 << 9;
        /// MFMA and SMFMAC.
        const MFMA = 1 << 10;
        /// SMFMAC and SWMMAC.
        const SPARSE = 1 << 11;
        /// An MFMA on 64-bit floats.
        const DGEMM = 1 << 12;
        /// An MFMA or a WMMA that gfx940 and later CDNA run on the matrix core proper.
        const XDL = 1 << 13;
        /// WMMA and SWMMAC.
        const WMMA = 1 << 14;
        /// `v_accvgpr_read_b32`, `v_accvgpr_write_b32` and `v_accvgpr_mov_b32`.
        const ACC_MOVE = 1 << 15;
        /// `v_readlane_b32`; `Field::Src1` selects the lane.
        const READ_LANE = 1 << 16;
        const READ_FIRST_LANE = 1 << 17;
        /// `v_writelane_b32`; `Field::Src1` selects the lane.
        const WRITE_LANE = 1 << 18;
        const PERMLANE = 1 << 19;
        /// `ds_swizzle_b32`, `ds_permute_b32` and `ds_bpermute_b32`.
        const SHUFFLE = 1 << 20;
        const DIV_FMAS = 1 << 21;
        /// A comparison, scalar or vector.
        const COMPARE = 1 << 22;
        /// `v_cmpx_*`.
        const CMPX = 1 << 23;
        /// M0 is added to a register's number.
        const MOVREL = 1 << 24;
        /// Turns GPR indexing on or changes it.
        const GPR_INDEX = 1 << 25;
        const GPR_INDEX_OFF = 1 << 26;
        /// Moves data between memory and LDS, whatever `Field::Lds` says.
        const LDS_DMA = 1 << 27;
        /// A `ds_*` instruction that always works on GDS.
        const GDS = 1 << 28;
        /// An image instruction that goes through the sampler.
        const SAMPLE = 1 << 29;
        const BVH = 1 << 30;
        const INTERP = 1 << 31;
        /// `lds_param_load` and `lds_direct_load`.
        const LDS_DIRECT = 1 << 32;
        /// The address is made from the lane's number.
        const ADDTID = 1 << 33;
        const RETURN_FROM_TRAP = 1 << 34;
        /// `global_wb` and `global_wbinv`, which count as stores, and `s_dcache_wb`.
        const WRITE_BACK = 1 << 35;
        /// `v_fma_f64` and `v_fmac_f64`, which share their unit with the 64-bit MFMAs.
        const FMA64 = 1 << 36;
        /// Each source has a format of its own: `v_fma_mix*`, and the MFMAs whose passes are those for 8-bit factors.
        const MIXED_FORMATS = 1 << 37;
        /// The encoding is DPP16 or DPP8.
        const DPP = 1 << 38;
        /// The encoding is SDWA.
        const SDWA = 1 << 39;
        /// The encoding is VOPD or VOPD3.
        const DUAL = 1 << 40;
        /// May write part of its result before it has read all its sources, so the two must not overlap.
        const EARLY_WRITE = 1 << 41;
        const SET_VSKIP = 1 << 42;
        const DENORM_MODE = 1 << 43;
        /// The atomics on floats that GFX10 has.
        const FLOAT_ATOMIC = 1 << 44;
        /// `s_clause`.
        const CLAUSE = 1 << 45;
        /// A 64-bit vector shift whose amount is `Field::Src0`.
        const SHIFT64 = 1 << 46;
        const SET_PRIORITY = 1 << 47;
        const SET_HALT = 1 << 48;
        /// A conversion to 8-bit or 16-bit floats that writes only the byte or the half that `op_sel` picks.
        const NARROWS = 1 << 49;
        /// The same, for a pair of 4-bit floats.
        const FP4_RESULT = 1 << 50;
        /// Its result arrives late, and KMcnt counts it.
        const COUNTS_IN_KMCNT = 1 << 51;
        /// `s_trap`.
        const TRAP = 1 << 52;
        /// With `BARRIER`: only one of its two halves, as on GFX12.
        const BARRIER_SIGNAL = 1 << 53;
        const BARRIER_WAIT = 1 << 54;
        /// A store whose data starts at bit 16 of its register.
        const HIGH_HALF = 1 << 55;
        /// `s_set_vgpr_msb`, whose `Field::Simm16` supplies the high bits of later instructions' VGPR numbers.
        const SET_VGPR_MSB = 1 << 56;
        /// ASYNCcnt counts it.
        const ASYNC = 1 << 57;
        /// An instruction of the tensor data mover, which works for the whole wave.
        const TENSOR = 1 << 58;
        /// A load that M0 can send to several work-groups of a cluster.
        const CLUSTER = 1 << 59;
        /// A prefetch, vector or scalar.
        const PREFETCH = 1 << 60;
        /// An arrival at a barrier that is kept in LDS.
        const LDS_BARRIER = 1 << 61;
        /// Sets a named barrier up: with `BARRIER_SIGNAL` how many signals complete it, and with `BARRIER_WAIT` that
        /// the wave's waits are for it. Alone, the wave leaves its barrier.
        const BARRIER_SETUP = 1 << 62;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Effects {
    pub unit: Unit,
    pub control: Control,
    pub memory: Option<Memory>,
    pub traits: Traits,
}

impl Effects {
    /// Whether any of these traits holds.
    pub const fn is(&self, traits: Traits) -> bool {
        self.traits.intersects(traits)
    }

    /// Whether it runs on the matrix core proper, as before gfx940 every MFMA does but the 64-bit ones.
    pub fn is_xdl(&self, target: &Target) -> bool {
        self.is(Traits::XDL)
            || self.is(Traits::MFMA) && !self.is(Traits::DGEMM) && !target.has(Feature::Gfx940)
    }

    /// Whether EXEC decides which lanes take part.
    pub const fn obeys_exec(&self) -> bool {
        let ignores = Traits::READ_LANE
            .union(Traits::WRITE_LANE)
            .union(Traits::MFMA)
            .union(Traits::WMMA)
            .union(Traits::TENSOR);
        !matches!(self.unit, Unit::Salu | Unit::Smem) && !self.is(ignores)
    }

    /// Whether a lane can read another lane's registers.
    pub fn crosses_lanes(&self) -> bool {
        let lanes = Traits::READ_LANE | Traits::READ_FIRST_LANE | Traits::PERMLANE | Traits::SHUFFLE;
        self.is(lanes | Traits::DPP | Traits::MFMA | Traits::WMMA)
    }
}
