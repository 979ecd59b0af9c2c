// A loop for the tests of both editors. The figures of its profile, in loop.csv, are made up.
.amdgcn_target "amdgcn-amd-amdhsa--gfx942"
.macro LANE to
  v_mbcnt_lo_u32_b32 \to, -1, 0
  v_mbcnt_hi_u32_b32 \to, -1, \to
.endm
squares:
  LANE v0
  v_lshlrev_b32 v0, 5, v0
  s_mov_b32 s0, 16
loop:
  ds_read_b64 v[2:3], v0
  s_waitcnt lgkmcnt(0)
  v_mfma_f32_32x32x8_f16 a[0:15], v[2:3], v[2:3], a[0:15]
  v_exp_f32 v4, v4
  s_sub_u32 s0, s0, 1
  s_cmp_lg_u32 s0, 0
  s_cbranch_scc1 loop
  s_endpgm
