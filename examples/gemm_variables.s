// C = A * transpose(B) on the matrix cores, with no register number and no wait: gcnls chooses them.
// Each wave computes 32 x 32 of C, as two by two tiles of 16 x 16.
//
//   gemm(const half *a, const half *b, float *c, uint32_t columns, uint32_t depth)
//
// All are row-major: A is rows x depth, B is columns x depth, and C is rows x columns. Rows and columns are
// positive multiples of 32 and the depth one of 16, and each matrix is under 4 GiB.
// Launch (columns / 32) x (rows / 32) work-groups of 64 work-items.

.amdgcn_target "amdgcn-amd-amdhsa--gfx942:xnack-"
.autowait

.set TILE_LOG2, 4
.set TILE, 1 << TILE_LOG2

// Set by the hardware at launch. gcnls asks for them in the descriptor.
.regvar args:s:2 = kernarg_segment_ptr, lane:v = workitem_id_x
.regvar block_x:s = workgroup_id_x, block_y:s = workgroup_id_y

.regvar a_base:s:2, b_base:s:2, c_base:s:2, columns:s, depth:s

// Lane l holds four neighbours along the depth, from 4 * (l / 16) on, of row l % 16 of each input tile.
// Of each result tile it holds four rows, from 4 * (l / 16) on, of column l % 16.
.regvar line:v, four:v
.regvar a_offsets:v:2, b_offsets:v:2, a_tiles:v:4, b_tiles:v:4, sums:a:16

// offsets[i] = 2 * ((TILE * (2 * block + i) + line) * depth + four)
.macro INPUT_OFFSETS offsets, block
  .scope
    .regvar row:v, start:v
    v_lshl_add_u32 row, \block, TILE_LOG2 + 1, line
    v_mul_lo_u32 start, row, depth
    v_add_lshl_u32 \offsets[0], start, four, 1
    v_lshl_add_u32 \offsets[1], depth, TILE_LOG2 + 1, \offsets[0]
  .ends
.endm

.text
.globl gemm
.p2align 8
.type gemm,@function
gemm:
  s_load_dwordx2 a_base, args, 0
  s_load_dwordx2 b_base, args, 8
  s_load_dwordx2 c_base, args, 16
  s_load_dword columns, args, 24
  s_load_dword depth, args, 28
  v_and_b32 line, TILE - 1, lane
  v_lshrrev_b32 four, TILE_LOG2, lane
  v_lshlrev_b32 four, 2, four
  .rept 16
    v_accvgpr_write_b32 sums[\+], 0
  .endr
  INPUT_OFFSETS a_offsets, block_y
  INPUT_OFFSETS b_offsets, block_x

.Lnext_step:
  .irp i, 0, 1
    global_load_dwordx2 a_tiles[2*\i:2*\i+1], a_offsets[\i], a_base
    global_load_dwordx2 b_tiles[2*\i:2*\i+1], b_offsets[\i], b_base
    v_add_u32 a_offsets[\i], 2 * TILE, a_offsets[\i]
    v_add_u32 b_offsets[\i], 2 * TILE, b_offsets[\i]
  .endr
  .irp y, 0, 1
    .irp x, 0, 1
      .set tile, sums + 8 * \y + 4 * \x
      v_mfma_f32_16x16x16_f16 tile[0:3], a_tiles[2*\y:2*\y+1], b_tiles[2*\x:2*\x+1], tile[0:3]
    .endr
  .endr
  s_sub_u32 depth, depth, TILE
  s_cmp_lg_u32 depth, 0
  s_cbranch_scc1 .Lnext_step

  // corner = 4 * ((2 * TILE * block_y + four) * columns + 2 * TILE * block_x + line)
  .regvar corner:v, at:v, skip:s
  v_lshl_add_u32 corner, block_y, TILE_LOG2 + 1, four
  v_mul_lo_u32 corner, corner, columns
  v_lshl_add_u32 corner, block_x, TILE_LOG2 + 1, corner
  v_add_lshl_u32 corner, corner, line, 2
  .irp y, 0, 1
    .irp row, 0, 1, 2, 3
      s_mul_i32 skip, columns, 4 * (TILE * \y + \row)
      v_add_u32 at, skip, corner
      global_store_dword at, sums[8*\y+\row], c_base
      global_store_dword at, sums[8*\y+4+\row], c_base offset:4*TILE
    .endr
  .endr
  s_endpgm
.size gemm, . - gemm

// gcnls fills in the register counts here and in the metadata, and the metadata's sizes.
.rodata
.p2align 6
.amdhsa_kernel gemm
  .amdhsa_kernarg_size 32
  .amdhsa_float_denorm_mode_32 3
.end_amdhsa_kernel

.amdgpu_metadata
---
amdhsa.version: [1, 2]
amdhsa.kernels:
  - .name: gemm
    .symbol: gemm.kd
    .kernarg_segment_align: 8
    .wavefront_size: 64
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
