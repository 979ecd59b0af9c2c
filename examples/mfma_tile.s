// C = A * transpose(B) on the matrix cores, one 16 x 16 tile of C for each wave.
//
//   mfma_tile(const half *a, const half *b, float *c, uint32_t columns, uint32_t depth)
//
// All are row-major: A is rows x depth, B is columns x depth, and C is rows x columns. The three sizes are
// positive multiples of 16, and each matrix is under 4 GiB.
// Launch (columns / 16) x (rows / 16) work-groups of 64 work-items.

.amdgcn_target "amdgcn-amd-amdhsa--gfx942"

.set TILE_LOG2, 4
.set TILE, 1 << TILE_LOG2

// Set by the hardware, as the descriptor below asks.
.set s_args, 0
.set s_tile_x, 2
.set s_tile_y, 3
.set v_lane, 0

.set s_a, 4
.set s_b, 6
.set s_c, 8
.set s_columns, 10
.set s_depth, 11

// Lane l holds four neighbours along the depth, from 4 * (l / 16) on, of row l % 16 of each input tile.
// Of the result it holds four rows, from 4 * (l / 16) on, of column l % 16.
.set v_line, 1
.set v_four, 2
.set v_a_offset, 3
.set v_b_offset, 4
.set v_c_offset, 5
.set v_a, 6
.set v_b, 8
.set v_sum, 10

// offset = 2 * ((TILE * tile + line) * depth + four)
.macro INPUT_OFFSET offset, tile
  v_lshl_add_u32 v[\offset], s[\tile], TILE_LOG2, v[v_line]
  v_mul_lo_u32 v[\offset], v[\offset], s[s_depth]
  v_add_lshl_u32 v[\offset], v[\offset], v[v_four], 1
.endm

.text
.globl mfma_tile
.p2align 8
.type mfma_tile,@function
mfma_tile:
  s_load_dwordx8 s[s_a:s_depth], s[s_args:s_args+1], 0
  v_and_b32 v[v_line], TILE - 1, v[v_lane]
  v_lshrrev_b32 v[v_four], TILE_LOG2, v[v_lane]
  v_lshlrev_b32 v[v_four], 2, v[v_four]
  .irp row, 0, 1, 2, 3
    v_mov_b32 v[v_sum+\row], 0
  .endr
  s_waitcnt lgkmcnt(0)
  INPUT_OFFSET v_a_offset, s_tile_y
  INPUT_OFFSET v_b_offset, s_tile_x

.Lnext_step:
  global_load_dwordx2 v[v_a:v_a+1], v[v_a_offset], s[s_a:s_a+1]
  global_load_dwordx2 v[v_b:v_b+1], v[v_b_offset], s[s_b:s_b+1]
  s_sub_u32 s[s_depth], s[s_depth], TILE
  s_cmp_lg_u32 s[s_depth], 0
  s_waitcnt vmcnt(0)
  v_add_u32 v[v_a_offset], 2 * TILE, v[v_a_offset]
  v_add_u32 v[v_b_offset], 2 * TILE, v[v_b_offset]
  v_mfma_f32_16x16x16_f16 v[v_sum:v_sum+3], v[v_a:v_a+1], v[v_b:v_b+1], v[v_sum:v_sum+3]
  s_cbranch_scc1 .Lnext_step

  // offset = 4 * ((TILE * tile_y + four) * columns + TILE * tile_x + line)
  v_lshl_add_u32 v[v_c_offset], s[s_tile_y], TILE_LOG2, v[v_four]
  v_mul_lo_u32 v[v_c_offset], v[v_c_offset], s[s_columns]
  v_lshl_add_u32 v[v_c_offset], s[s_tile_x], TILE_LOG2, v[v_c_offset]
  v_add_lshl_u32 v[v_c_offset], v[v_c_offset], v[v_line], 2

  // A store may read this MFMA's result after seven wait states. The five instructions above count.
  s_nop 1
  .irp row, 0, 1, 2, 3
    .if \row
      v_lshl_add_u32 v[v_c_offset], s[s_columns], 2, v[v_c_offset]
    .endif
    global_store_dword v[v_c_offset], v[v_sum+\row], s[s_c:s_c+1]
  .endr
  s_endpgm
.size mfma_tile, . - mfma_tile

.rodata
.p2align 6
.amdhsa_kernel mfma_tile
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_system_sgpr_workgroup_id_x 1
  .amdhsa_system_sgpr_workgroup_id_y 1
  .amdhsa_kernarg_size 32
  .amdhsa_next_free_sgpr .amdgcn.next_free_sgpr
  .amdhsa_next_free_vgpr .amdgcn.next_free_vgpr
  .amdhsa_accum_offset 16
  .amdhsa_float_denorm_mode_32 3
.end_amdhsa_kernel

.amdgpu_metadata
---
amdhsa.version: [1, 2]
amdhsa.kernels:
  - .name: mfma_tile
    .symbol: mfma_tile.kd
    .kernarg_segment_size: 32
    .kernarg_segment_align: 8
    .group_segment_fixed_size: 0
    .private_segment_fixed_size: 0
    .wavefront_size: 64
    .sgpr_count: 18
    .vgpr_count: 14
    .agpr_count: 0
    .max_flat_workgroup_size: 64
    .reqd_workgroup_size: [64, 1, 1]
    .args:
      - {.name: a, .offset: 0, .size: 8, .value_kind: global_buffer, .address_space: global}
      - {.name: b, .offset: 8, .size: 8, .value_kind: global_buffer, .address_space: global}
      - {.name: c, .offset: 16, .size: 8, .value_kind: global_buffer, .address_space: global}
      - {.name: columns, .offset: 24, .size: 4, .value_kind: by_value}
      - {.name: depth, .offset: 28, .size: 4, .value_kind: by_value}
...
.end_amdgpu_metadata
