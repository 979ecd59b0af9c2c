// A matrix product whose loop does one thing after another. docs/tuning.md starts here.

.amdgcn_target "amdgcn-amd-amdhsa--gfx942:xnack-"

.ifndef PADDING
  .set PADDING, 0 // bytes after each row in LDS
.endif
.include "gemm.inc"

gemm:
  SET_UP
.Lturn:
  .rept 16
    LOAD \+
  .endr
  NEXT_TILES
  .rept 16
    WRITE \+
  .endr
  .rept 16
    READ \+
  .endr
  .rept 32
    MULTIPLY \+
  .endr
  s_sub_u32 depth, depth, TILE
  s_cmp_lg_u32 depth, 0
  s_cbranch_scc1 .Lturn
  STORE_AND_END
