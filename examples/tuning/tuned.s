// The matrix product of first.s, with padded rows in LDS and a pipelined loop. docs/tuning.md ends here.

.amdgcn_target "amdgcn-amd-amdhsa--gfx942:xnack-"

.set PADDING, 16 // bytes after each row in LDS
.include "gemm.inc"

gemm:
  SET_UP
  // A turn starts with its own tiles on their way from LDS, and the next ones on their way from memory.
  .rept 16
    LOAD \+
  .endr
  NEXT_TILES
  .rept 16
    WRITE \+
    LOAD \+
  .endr
  .rept 16
    READ \+
  .endr

.Lturn:
  MULTIPLY 0
  NEXT_TILES
  .rept 16
    MULTIPLY 1+\+
    WRITE \+
    LOAD \+
  .endr
  // A factor is read again once its last product has started.
  .rept 12
    MULTIPLY 17+\+
    READ \+
  .endr
  MULTIPLY 29
  s_sub_u32 depth, depth, TILE
  s_cmp_lg_u32 depth, 0
  MULTIPLY 30
  MULTIPLY 31
  .rept 4
    READ 12+\+
  .endr
  s_cbranch_scc1 .Lturn
  STORE_AND_END
