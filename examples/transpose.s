// Transposes a square matrix of floats, in tiles of 32 by 32 that pass through LDS.
//
//   transpose(const float *in, float *out, uint32_t size)
//
// Launch size / 32 by size / 32 work-groups of 32 by 8 work-items. The size must be a multiple of 32, below 32768.
//
// The kernel is right as it stands, but slow: it has a bank conflict for you to remove.
//
// 1. Look at the `ds_read_b128` below. Its hint says "8-way conflict", and its hover draws lanes against banks.
//    Without an editor, run `gcnls values transpose.s`.
// 2. LDS has 32 banks of 4 bytes, so addresses that are 128 bytes apart lie in one bank. The hardware serves this read
//    8 lanes at a time, and each lane reads from a row of its own. As a row is 128 bytes long, all 8 want the same 4
//    banks, and take turns.
// 3. Set PADDING to 4. Each row now starts 4 banks past the one before, the 8 lanes cover all 32, and the hint says
//    "no conflict".
// 4. Try 8 and 16: rows share banks again. Try 1, the usual padding for reads of one dword: it misaligns this one.

.amdgcn_target "amdgcn-amd-amdhsa--gfx942"

.set PADDING, 0 // floats after each row of the tile
.set TILE, 32
.set ROW_BYTES, 4 * (TILE + PADDING)

// Set by the hardware, as the descriptor below asks.
.set s_args, 0
.set s_group_x, 2
.set s_group_y, 3
.set v_item, 0 // x in bits 0 to 9, and y in bits 10 to 19

.set s_in, 4
.set s_out, 6
.set s_size, 8
.set s_stride, 9

.set v_x, 1
.set v_y, 2
.set v_offset, 3
.set v_slot, 4
.set v_row, 5
.set v_data, 6

// The offset in the matrix of column x of row 4 y, within the tile that is so far across and down.
.macro FIND_CORNER across, down
  v_lshlrev_b32 v[v_row], 2, v[v_y]
  v_lshl_add_u32 v[v_row], s[\down], 5, v[v_row]
  v_lshl_add_u32 v[v_offset], s[\across], 5, v[v_x]
  v_mad_u32_u24 v[v_offset], v[v_row], s[s_size], v[v_offset]
  v_lshlrev_b32 v[v_offset], 2, v[v_offset]
.endm

.text
.globl transpose
.p2align 8
.type transpose,@function
transpose:
  s_load_dwordx4 s[s_in:s_out+1], s[s_args:s_args+1], 0
  s_load_dword s[s_size], s[s_args:s_args+1], 16
  v_and_b32 v[v_x], 0x3ff, v[v_item]
  v_bfe_u32 v[v_y], v[v_item], 10, 10
  s_waitcnt lgkmcnt(0)
  s_lshl_b32 s[s_stride], s[s_size], 2

  // Each work-item takes column x of rows 4 y to 4 y + 3. Neighbouring lanes load neighbouring floats.
  FIND_CORNER s_group_x, s_group_y
  .irp row, 0, 1, 2, 3
    global_load_dword v[v_data+\row], v[v_offset], s[s_in:s_in+1]
    v_add_u32 v[v_offset], s[s_stride], v[v_offset]
  .endr
  v_mul_u32_u24 v[v_slot], 4 * ROW_BYTES, v[v_y]
  v_lshl_add_u32 v[v_slot], v[v_x], 2, v[v_slot]
  .irp row, 0, 1, 2, 3
    s_waitcnt vmcnt(3-\row)
    ds_write_b32 v[v_slot], v[v_data+\row] offset:\row*ROW_BYTES
  .endr
  s_waitcnt lgkmcnt(0)
  s_barrier

  // Now each takes columns 4 y to 4 y + 3 of row x, which become part of a column.
  v_mul_u32_u24 v[v_slot], ROW_BYTES, v[v_x]
  v_lshl_add_u32 v[v_slot], v[v_y], 4, v[v_slot]
  ds_read_b128 v[v_data:v_data+3], v[v_slot]

  FIND_CORNER s_group_y, s_group_x
  s_waitcnt lgkmcnt(0)
  .irp row, 0, 1, 2, 3
    .if \row
      v_add_u32 v[v_offset], s[s_stride], v[v_offset]
    .endif
    global_store_dword v[v_offset], v[v_data+\row], s[s_out:s_out+1]
  .endr
  s_endpgm
.size transpose, . - transpose

.rodata
.p2align 6
.amdhsa_kernel transpose
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_system_sgpr_workgroup_id_x 1
  .amdhsa_system_sgpr_workgroup_id_y 1
  .amdhsa_system_vgpr_workitem_id 1
  .amdhsa_kernarg_size 20
  .amdhsa_group_segment_fixed_size 6144 // a tile with up to 16 floats of padding
  .amdhsa_next_free_sgpr .amdgcn.next_free_sgpr
  .amdhsa_next_free_vgpr .amdgcn.next_free_vgpr
  .amdhsa_accum_offset 12
.end_amdhsa_kernel

.amdgpu_metadata
---
amdhsa.version: [1, 2]
amdhsa.kernels:
  - .name: transpose
    .symbol: transpose.kd
    .kernarg_segment_size: 20
    .kernarg_segment_align: 8
    .group_segment_fixed_size: 6144
    .private_segment_fixed_size: 0
    .wavefront_size: 64
    .sgpr_count: 16
    .vgpr_count: 10
    .max_flat_workgroup_size: 256
    .reqd_workgroup_size: [32, 8, 1]
    .args:
      - {.name: in, .offset: 0, .size: 8, .value_kind: global_buffer, .address_space: global}
      - {.name: out, .offset: 8, .size: 8, .value_kind: global_buffer, .address_space: global}
      - {.name: size, .offset: 16, .size: 4, .value_kind: by_value}
...
.end_amdgpu_metadata
