//! The names of the hazards, which `allow` comments and levels take.

use gcnls_asm::{Severity, Topic};

macro_rules! kinds {
    ($($constant:ident $name:literal $summary:literal,)*) => {
        $(pub const $constant: &Topic =
            &Topic { name: concat!("hazard/", $name), severity: Severity::Warning, summary: $summary };)*

        pub const ALL: &[&Topic] = &[$($constant,)*];
    };
}

kinds! {
    SETREG "setreg" "A hardware register is accessed too soon after a write of it.",
    VSKIP "vskip" "Up to GFX9, MODE is read or a vector instruction runs too soon after VSKIP changes.",
    SGPR_MEMORY "sgpr-memory" "Up to GFX9, a memory instruction reads an SGPR too soon after a VALU write of it.",
    SGPR_VALU "sgpr-valu" "From gfx940 on, a VALU instruction reads an SGPR too soon after a VALU write of it.",
    LANE_SELECT "lane-select" "Up to GFX9, an SGPR selects a lane too soon after a VALU write of it.",
    LANE_ACCESS "lane-access" "From gfx940 on, one lane is accessed too soon after a VALU write of EXEC or the VGPR.",
    DIV_FMAS "div-fmas" "Up to GFX9, `v_div_fmas` runs too soon after a VALU write of VCC.",
    ZERO_FLAG "zero-flag" "Up to GFX9, `vccz` or `execz` is a source too soon after a VALU write of the mask.",
    STALE_VCCZ "stale-vccz" "Up to GFX9, VCCZ is tested after a write of half of VCC; up to GFX7, also after a scalar load.",
    DPP "dpp" "On GFX8 and GFX9, DPP runs too soon after a VALU write of its source or of EXEC.",
    STORE_DATA "store-data" "Up to GFX9, the data of a store of more than 64 bits is overwritten too soon.",
    M0_LDS "m0-lds" "On GFX9, a load into LDS, an `addtid` access, a direct read or an interpolation follows a write of M0.",
    M0_MESSAGE "m0-message" "On GFX8 and GFX9, a message, `s_ttracedata` or a GDS access follows a write of M0.",
    M0_MOVREL "m0-movrel" "On GFX9, `s_movrel` follows a write of M0.",
    TRANS_USE "trans-use" "From gfx940 on, on GFX11 and on gfx1250, the result of a transcendental instruction is read too soon; on gfx1250, also its source is overwritten.",
    PARTIAL_WRITE "partial-write" "From gfx940 on, a VGPR is used straight after a write of part of it.",
    PERMLANE "permlane" "`v_permlane` runs too soon after `v_cmpx`, or on gfx950 after a VALU write of its source.",
    DOT_RESULT "dot-result" "From gfx90a on, the result of a dot product is used too soon.",
    MFMA_INPUT "mfma-input" "The matrix unit takes a register or EXEC too soon after a VALU write of it.",
    MFMA_CHAIN "mfma-chain" "A matrix instruction reads the result of another too soon.",
    MFMA_RESULT "mfma-result" "Another kind of instruction uses the result of a matrix instruction too soon.",
    MFMA_OVERWRITE "mfma-overwrite" "An accumulator is overwritten while a matrix instruction still reads it.",
    DGEMM_MEMORY "dgemm-memory" "On gfx90a, a 64-bit MFMA is all that parts a VALU write from a memory instruction's read.",
    SHIFT64 "shift64" "On gfx90a, a 64-bit shift takes its amount from the last VGPR of the allocation.",
    XNACK_CLAUSE "xnack-clause" "With XNACK, a run of memory instructions would not do the same if it were replayed.",
    SCALAR_STORE "scalar-store" "The wave ends after a scalar store with no `s_dcache_wb`.",
    GWS "gws" "From GFX9 on, a GWS instruction is not followed at once by a wait for it.",
    SGPR_OVERWRITE "sgpr-overwrite" "On GFX10.1, an SGPR or EXEC is written while another unit may still read it.",
    LDS_BRANCH "lds-branch" "On GFX10.1, an LDS and a vector memory instruction lie on either side of a branch.",
    NSA "nsa" "On GFX10.1, an image instruction with separate addresses is in a clause, or just before a buffer access.",
    DENORM_MODE "denorm-mode" "On GFX10, `s_denorm_mode` runs too soon after a float atomic.",
    LONG_CLAUSE "long-clause" "`s_clause` covers more than 63 instructions, or on GFX11 and GFX12 more than 32.",
    PARTIAL_FORWARDING "partial-forwarding" "In wave64 on GFX11, two fresh results are read that a change of EXEC lies between.",
    WMMA "wmma" "A WMMA instruction takes a fresh result of another as a factor; on gfx1250, also the VALU uses that result or overwrites a source too soon.",
    LDS_DIRECT "lds-direct" "From GFX11 on, a direct or parameter load overwrites a VGPR that is still in use.",
    SGPR_READ "sgpr-read" "On GFX12, and for a wave64 mask on GFX11, an SGPR that the VALU read is written and read again.",
    VA_VDST "va-vdst" "In the expert scheduling mode, a memory instruction uses a VGPR that the VALU is not done with.",
    VM_VSRC "vm-vsrc" "In the expert scheduling mode, a VGPR is overwritten before a memory instruction has read it.",
    SCRATCH_BASE "scratch-base" "On gfx1250, the scratch base is read soon after a write of s102 or s103.",
    ASYNC_ARRIVE "async-arrive" "On gfx1250, `ds_atomic_async_barrier_arrive_b64` lacks a wait for `vm_vsrc` on either side.",
    TENSOR_COUNT "tensor-count" "On gfx1250, nothing limits the tensor instructions that are outstanding.",
}
