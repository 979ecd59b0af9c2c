//! The fewest cycles that instructions take on each design, with the source of each figure.
//!
//! A figure that names a trace is the least that was found in that trace of rocprof-trace-decoder's tests. What no source
//! gives has the least value that it can have, so that a sum of these figures is a lower bound. The cycles of matrix
//! instructions are in their rows, and those of LDS follow from its banks.

use crate::processor::Generation;
use crate::{Feature, Form, Processor, Traits, Unit};

/// All figures are in cycles of the shader clock. A latency counts from one instruction's issue to the other's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timing {
    /// It completes "costs are from".
    pub source: &'static str,
    /// Between two instructions of one wave, which is also the length of a wait state.
    pub issue: u32,
    /// The instructions whose issue takes longer.
    pub slow: &'static [(&'static str, u32)],
    /// How long an LDS instruction takes to issue, for each VGPR that it reads.
    pub lds_issue_per_vgpr: u32,
    /// How long a transcendental instruction keeps its unit busy.
    pub transcendental: u32,
    /// Whether the wave issues other instructions meanwhile.
    pub overlaps_transcendentals: bool,
    /// How many times as long the vector unit is busy in wave64, and the transcendental one.
    pub wave64_vector: u32,
    pub wave64_transcendental: u32,
    /// Lost after a branch that is taken.
    pub jump: u32,
    /// To an instruction that reads the result.
    pub vector_latency: u32,
    pub scalar_latency: u32,
    /// From a scalar instruction to a branch on its result.
    pub branch_latency: u32,
    /// From a vector instruction to a scalar one that reads its result.
    pub mask_latency: u32,
    /// From a vector instruction that writes an SGPR to any scalar one, whatever that reads.
    pub vector_to_scalar: u32,
    /// From a vector instruction to any LDS or vector memory instruction, whatever that reads.
    pub vector_to_memory: u32,
    /// From an access's last cycle in the banks to a wait for it.
    pub lds_latency: u32,
    /// From a load to a wait for it, if it hits the first cache.
    pub memory_latency: u32,
    pub scalar_memory_latency: u32,
    /// How far a wave may get ahead of its vector instructions, where those stall after their issue.
    pub run_ahead: u32,
    /// Whether hardware may skip a vector instruction while EXEC is zero.
    pub skips_without_lanes: bool,
}

const CDNA3: Timing = Timing {
    source: "traces of an MI300",
    // mi300_gemmv2; `s_nop 3` takes 16 in mi300_shaderdata.
    issue: 4,
    slow: &[],
    // mi300_template_attention: 8 for `ds_bpermute_b32`, 12 for `ds_write_b64` and over 20 for `ds_write_b128`.
    lds_issue_per_vgpr: 4,
    // mi300_template_attention.
    transcendental: 16,
    overlaps_transcendentals: false,
    wave64_vector: 1,
    wave64_transcendental: 1,
    // mi300_gemmv2, as are the latencies of branches and LDS.
    jump: 16,
    vector_latency: 0,
    scalar_latency: 0,
    branch_latency: 8,
    mask_latency: 0,
    // mi300_template_attention and mi350_histo0 agree on both.
    vector_to_scalar: 20,
    vector_to_memory: 12,
    lds_latency: 42,
    // mi350_histo0, which has lower figures for both than any trace of an MI300.
    memory_latency: 84,
    scalar_memory_latency: 36,
    run_ahead: 0,
    // The ISA manual.
    skips_without_lanes: false,
};

/// There is no trace of one. Its vector, scalar and LDS units are of the same design.
const CDNA2: Timing = Timing { source: "traces of an MI300, and so are estimates for this GPU", ..CDNA3 };

const CDNA4: Timing = Timing {
    source: "traces of an MI350, and the latency of LDS from an MI300",
    // The traces have no LDS instruction, and this LDS is twice as wide.
    lds_issue_per_vgpr: 0,
    // mi350_histo0.
    transcendental: 7,
    ..CDNA3
};

const RDNA2: Timing = Timing {
    source: "a trace of an RDNA 2 GPU",
    // navi2_fifo, unless another source is named.
    issue: 1,
    slow: &[],
    lds_issue_per_vgpr: 0,
    // navi4_sdata.
    transcendental: 4,
    overlaps_transcendentals: true,
    // The ISA manual: a wave64 issues as two halves.
    wave64_vector: 2,
    wave64_transcendental: 2,
    jump: 8,
    vector_latency: 5,
    scalar_latency: 2,
    branch_latency: 8,
    mask_latency: 17,
    vector_to_scalar: 0,
    vector_to_memory: 17,
    // navi3_float.
    lds_latency: 16,
    // No trace has a load that is known to hit the cache.
    memory_latency: 0,
    scalar_memory_latency: 0,
    run_ahead: 0,
    // The ISA manual.
    skips_without_lanes: true,
};

const RDNA3: Timing = Timing {
    source: "traces of RDNA 3 and RDNA 4 GPUs",
    // The ISA manual says only that a wave64 may issue twice.
    wave64_vector: 1,
    // navi3_float, which also has the figures that are RDNA 2's.
    vector_to_memory: 15,
    scalar_memory_latency: 12,
    // The ISA manual: without `s_delay_alu`, a dependent instruction stalls in the ALU and not at issue. No source says how
    // many fit there, so this is several times the 15 cycles in which the ALU drains.
    run_ahead: 128,
    ..RDNA2
};

const RDNA4: Timing = Timing {
    // navi4_barriernop and navi4_sdata.
    slow: &[("v_lshlrev_b64", 2), ("v_mad_co_u64_u32", 4), ("s_add_f32", 3)],
    // Hardware leaves this wait to `s_wait_alu`, for which the traces give no time.
    mask_latency: 0,
    ..RDNA3
};

/// There is no trace of one, so whatever no document gives has its least value.
const CDNA5: Timing = Timing {
    source: "the ISA manual and LLVM's cycles for WMMA, and leave out the latencies that neither gives",
    issue: 1,
    slow: &[],
    lds_issue_per_vgpr: 0,
    // The ISA manual.
    transcendental: 2,
    overlaps_transcendentals: true,
    wave64_vector: 1,
    wave64_transcendental: 1,
    jump: 0,
    vector_latency: 0,
    scalar_latency: 0,
    branch_latency: 0,
    mask_latency: 0,
    vector_to_scalar: 0,
    vector_to_memory: 0,
    lds_latency: 0,
    memory_latency: 0,
    scalar_memory_latency: 0,
    // The ISA manual: as on RDNA 3, and a wave may also issue several products ahead.
    run_ahead: 128,
    skips_without_lanes: true,
};

impl Processor {
    /// `None` where no source gives the costs.
    pub fn timing(&self) -> Option<&'static Timing> {
        match self.generation() {
            Generation::Gfx90a => Some(&CDNA2),
            // Code for the generic target may run on either, and CDNA 4 is nowhere slower.
            Generation::Gfx940 if self.has(Feature::Gfx950) || self.is_generic() => Some(&CDNA4),
            Generation::Gfx940 => Some(&CDNA3),
            Generation::Gfx10 if self.has(Feature::Gfx1030) => Some(&RDNA2),
            Generation::Gfx11 if self.has(Feature::Gfx1170) => None,
            Generation::Gfx11 => Some(&RDNA3),
            Generation::Gfx12 => Some(&RDNA4),
            Generation::Gfx1250 => Some(&CDNA5),
            _ => None,
        }
    }
}

impl Timing {
    /// The cycles until the wave can issue the next instruction, as far as the opcode tells.
    pub fn issue_of(&self, form: Form) -> u32 {
        // These ride along with a neighbour: navi3_float and navi4_sdata give them no cycle, and the manual has
        // `s_set_vgpr_msb` issue with another instruction.
        if form.effects().is(Traits::DELAY_ALU | Traits::WAIT_ALU | Traits::SET_VGPR_MSB) {
            return 0;
        }
        self.slow.iter().find(|(name, _)| *name == form.name()).map_or(self.issue, |&(_, cycles)| cycles)
    }
}

/// The additions and multiplications of each operation, by the word that names it in a mnemonic.
const FLOPS: [(&[&str], u32); 4] = [
    (&["add", "sub", "subrev", "mul"], 1),
    (&["fma", "fmac", "fmaak", "fmamk", "fmas", "mad", "mac", "madak", "madmk"], 2),
    (&["dot2", "dot2c", "dot2acc"], 4),
    (&["dot4"], 8),
];

impl Form {
    /// The floating-point additions and multiplications that a vector instruction does in each lane. Those of a matrix
    /// instruction are its [`Matrix`](crate::Matrix)'s.
    pub fn flops_per_lane(self) -> u32 {
        let has = |wanted: &[&str]| self.name().split('_').any(|word| wanted.contains(&word));
        if self.effects().unit != Unit::Valu || !has(&["f16", "bf16", "f32", "f64"]) {
            return 0;
        }
        let flops = FLOPS.iter().find(|(words, _)| has(words)).map_or(0, |&(_, flops)| flops);
        if has(&["pk"]) { 2 * flops } else { flops }
    }
}
