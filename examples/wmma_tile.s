// C = A * transpose(B) on gfx1250's matrix cores, one 16 x 16 tile of C for each wave.
//
//   wmma_tile(const half *a, const half *b, float *c, uint32_t columns, uint32_t depth)
//
// All are row-major: A is rows x depth, B is columns x depth, and C is rows x columns. `rows` and `columns` are
// positive multiples of 16, `depth` is one of 32, and each matrix is under 4 GiB.
// Launch (columns / 16) x (rows / 16) work-groups of 32 work-items, without clusters.
//
// The kernel turns on the two modes in which hardware waits for less, and `.autowait` makes up for that.
// `gcnls expand` shows the `s_wait_xcnt` and `s_wait_alu` that it inserts.

.amdgcn_target "amdgcn-amd-amdhsa--gfx1250"
.autowait

.set TILE_LOG2, 4
.set STEP, 32

.regvar args:s:2 = kernarg_segment_ptr, tile_x:s = workgroup_id_x, tile_y:s = workgroup_id_y
.regvar lane:v = workitem_id_x
.regvar a:s:2, b:s:2, c:s:2, columns:s, depth:s

// Lane l holds row l % 16 of each input tile: eight neighbours along the depth from 8 * (l / 16) on, and the eight that
// lie 16 further. Of the result it holds eight rows, from 8 * (l / 16) on, of column l % 16.
.regvar line:v, eight:v, a_offset:v, b_offset:v, c_offset:v
.regvar a_tile:v:8, b_tile:v:8, sum:v:8

// offset = (16 * tile + line) * depth + eight, in bytes
.macro INPUT_OFFSET offset, tile
  v_lshl_add_u32 \offset, \tile, TILE_LOG2, line
  v_mul_lo_u32 \offset, \offset, depth
  v_add_lshl_u32 \offset, \offset, eight, 1
.endm

.text
.globl wmma_tile
.p2align 8
.type wmma_tile,@function
wmma_tile:
  s_setreg_imm32_b32 hwreg(HW_REG_WAVE_MODE, 25, 1), 1        // XNACK may replay several groups of accesses
  s_setreg_imm32_b32 hwreg(HW_REG_WAVE_SCHED_MODE, 0, 2), 2   // expert scheduling
  s_load_b64 a, args, 0
  s_load_b64 b, args, 8
  s_load_b64 c, args, 16
  s_load_b32 columns, args, 24
  s_load_b32 depth, args, 28
  v_and_b32 line, 15, lane
  v_lshrrev_b32 eight, TILE_LOG2, lane
  v_lshlrev_b32 eight, 3, eight
  .irp row, 0, 1, 2, 3, 4, 5, 6, 7
    v_mov_b32 sum[\row], 0
  .endr
  INPUT_OFFSET a_offset, tile_y
  INPUT_OFFSET b_offset, tile_x

.Lnext_step:
  global_load_b128 a_tile[0:3], a_offset, a
  global_load_b128 a_tile[4:7], a_offset, a offset:32
  global_load_b128 b_tile[0:3], b_offset, b
  global_load_b128 b_tile[4:7], b_offset, b offset:32
  s_sub_co_u32 depth, depth, STEP
  s_cmp_lg_u32 depth, 0
  v_wmma_f32_16x16x32_f16 sum, a_tile, b_tile, sum
  v_add_nc_u32 a_offset, 2 * STEP, a_offset
  v_add_nc_u32 b_offset, 2 * STEP, b_offset
  s_cbranch_scc1 .Lnext_step

  // offset = (16 * tile_y + eight) * columns + 16 * tile_x + line, in floats
  v_lshl_add_u32 c_offset, tile_y, TILE_LOG2, eight
  v_mul_lo_u32 c_offset, c_offset, columns
  v_lshl_add_u32 c_offset, tile_x, TILE_LOG2, c_offset
  v_add_nc_u32 c_offset, c_offset, line
  .irp row, 0, 1, 2, 3, 4, 5, 6, 7
    .if \row
      v_add_nc_u32 c_offset, columns, c_offset
    .endif
    global_store_b32 c_offset, sum[\row], c scale_offset
  .endr
  s_endpgm
.size wmma_tile, . - wmma_tile

.rodata
.p2align 6
.amdhsa_kernel wmma_tile
  .amdhsa_kernarg_size 32
  .amdhsa_float_denorm_mode_32 3
.end_amdhsa_kernel

.amdgpu_metadata
---
amdhsa.version: [1, 2]
amdhsa.kernels:
  - .name: wmma_tile
    .symbol: wmma_tile.kd
    .kernarg_segment_align: 8
    .wavefront_size: 32
    .max_flat_workgroup_size: 32
    .reqd_workgroup_size: [32, 1, 1]
    .args:
      - {.name: a, .offset: 0, .size: 8, .value_kind: global_buffer, .address_space: global}
      - {.name: b, .offset: 8, .size: 8, .value_kind: global_buffer, .address_space: global}
      - {.name: c, .offset: 16, .size: 8, .value_kind: global_buffer, .address_space: global}
      - {.name: columns, .offset: 24, .size: 4, .value_kind: by_value}
      - {.name: depth, .offset: 28, .size: 4, .value_kind: by_value}
...
.end_amdgpu_metadata
