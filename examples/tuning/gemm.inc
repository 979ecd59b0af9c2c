// All of a matrix product but its main loop, which first.s and tuned.s each write in their own way.
// docs/tuning.md leads from the one to the other.
//
//   gemm(const half *a, const half *b, float *c, uint32_t columns, uint32_t depth)
//
// C = A * transpose(B). All are row-major: A is rows x depth, B is columns x depth, and C is rows x columns.
// Each size is a positive multiple of 64, and each matrix is under 4 GiB.
// Launch (columns / 64) x (rows / 64) work-groups of 64 work-items.
//
// A turn takes a tile of 64 x 64 from A and one from B. They pass through LDS, as memory is best read along the rows,
// while a matrix instruction wants a row in each lane. One wave's LDS accesses run in order, so there is no barrier.

.autowait

.set TILE, 64
.set TILE_ROW_BYTES, 2 * TILE
.set LDS_ROW_BYTES, TILE_ROW_BYTES + PADDING
.set LDS_TILE_BYTES, TILE * LDS_ROW_BYTES

.regvar args:s:2 = kernarg_segment_ptr, lane:v = workitem_id_x
.regvar block_x:s = workgroup_id_x, block_y:s = workgroup_id_y
.regvar a_base:s:2, b_base:s:2, c_base:s:2, columns:s, depth:s, unloaded:s
.regvar line:v, half:v, offsets:v:8, write_at:v, read_at:v
.regvar staged:v:64, factors:v:64, sums:a:64

// Pieces 0 to 7 are eight rows of A's tile each, and pieces 8 to 15 the same of B's.
.macro LOAD piece
  .if (\piece) < 8
    global_load_dwordx4 staged[4*(\piece):4*(\piece)+3], offsets[\piece], a_base
  .else
    global_load_dwordx4 staged[4*(\piece):4*(\piece)+3], offsets[(\piece)-8], b_base
  .endif
.endm

.macro WRITE piece
  ds_write_b128 write_at, staged[4*(\piece):4*(\piece)+3] offset:8*(\piece)*LDS_ROW_BYTES
.endm

// Factors 4 k to 4 k + 3 cover quarter k of the depth: two halves of A's rows, then two of B's.
.macro READ factor
  ds_read_b128 factors[4*(\factor):4*(\factor)+3], read_at offset:32*((\factor)%4)*LDS_ROW_BYTES+32*((\factor)/4)
.endm

// Products 8 k to 8 k + 7 use the factors of quarter k.
.macro MULTIPLY product
  .set quarter, factors + 16 * ((\product) / 8) + 2 * ((\product) / 4 % 2)
  .set from_a, quarter + 4 * ((\product) / 2 % 2)
  .set from_b, quarter + 8 + 4 * ((\product) % 2)
  .set sum, sums + 16 * ((\product) % 4)
  v_mfma_f32_32x32x8_f16 sum[0:15], from_a[0:1], from_b[0:1], sum[0:15]
.endm

.macro ADD_TO pointer, bytes
  s_add_u32 \pointer[0], \pointer[0], \bytes
  s_addc_u32 \pointer[1], \pointer[1], 0
.endm

// The pointers stop at the last tiles, so a load ahead of its turn stays inside the matrices.
.macro NEXT_TILES
  .scope
    .regvar step:s
    s_sub_i32 unloaded, unloaded, TILE
    s_cmp_gt_i32 unloaded, 0
    s_cselect_b32 step, TILE_ROW_BYTES, 0
    ADD_TO a_base, step
    ADD_TO b_base, step
  .ends
.endm

.macro SET_UP
  .regvar row_bytes:s, skip:s, row:v, chunk:v
  s_load_dwordx2 a_base, args, 0
  s_load_dwordx2 b_base, args, 8
  s_load_dwordx2 c_base, args, 16
  s_load_dword columns, args, 24
  s_load_dword depth, args, 28
  .set element, 0
  .rept 64
    v_accvgpr_write_b32 sums[element], 0
    .set element, element + 1
  .endr

  // Lane l loads and writes 16 bytes of row l / 8 of each piece.
  v_lshrrev_b32 row, 3, lane
  v_and_b32 chunk, 7, lane
  v_lshlrev_b32 chunk, 4, chunk
  v_mul_u32_u24 write_at, LDS_ROW_BYTES, row
  v_add_u32 write_at, chunk, write_at
  s_mov_b32 unloaded, depth
  s_lshl_b32 row_bytes, depth, 1
  v_mul_lo_u32 offsets[0], row, row_bytes
  v_add_u32 offsets[0], chunk, offsets[0]
  .irp piece, 1, 2, 3, 4, 5, 6, 7
    v_lshl_add_u32 offsets[\piece], row_bytes, 3, offsets[\piece-1]
  .endr
  s_mul_i32 row_bytes, row_bytes, TILE
  s_mul_i32 skip, row_bytes, block_y
  ADD_TO a_base, skip
  s_mul_i32 skip, row_bytes, block_x
  ADD_TO b_base, skip

  // It reads 16 bytes of row l % 32 of each factor.
  v_and_b32 line, 31, lane
  v_lshrrev_b32 half, 5, lane
  v_mul_u32_u24 read_at, LDS_ROW_BYTES, line
  v_lshl_add_u32 read_at, half, 4, read_at
.endm

// Element e of a sum of 32 x 32 lies in row 8 * (e / 4) + 4 * half + e % 4, and in column `line`.
.macro STORE_AND_END
  .regvar corner:v, at:v
  v_lshlrev_b32 corner, 2, half
  v_lshl_add_u32 corner, block_y, 6, corner
  v_mul_lo_u32 corner, corner, columns
  v_lshl_add_u32 corner, block_x, 6, corner
  v_add_lshl_u32 corner, corner, line, 2
  .irp y, 0, 1
    .irp e, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
      s_mul_i32 skip, columns, 4 * (32 * \y + 8 * (\e / 4) + \e % 4)
      v_add_u32 at, skip, corner
      global_store_dword at, sums[32*\y+\e], c_base
      global_store_dword at, sums[32*\y+16+\e], c_base offset:4*32
    .endr
  .endr
  s_endpgm
  .size gemm, . - gemm
.endm

.rodata
.p2align 6
.amdhsa_kernel gemm
  .amdhsa_kernarg_size 32
  .amdhsa_group_segment_fixed_size 2 * LDS_TILE_BYTES
  .amdhsa_float_denorm_mode_32 3
.end_amdhsa_kernel

.amdgpu_metadata
---
amdhsa.version: [1, 2]
amdhsa.kernels:
  - .name: gemm
    .symbol: gemm.kd
    .kernarg_segment_size: 32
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

.text
.globl gemm
.p2align 8
.type gemm,@function
