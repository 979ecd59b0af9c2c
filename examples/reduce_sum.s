// Adds up each run of 256 floats with a tree in LDS: sums[g] = values[256 g] + ... + values[256 g + 255].
//
//   reduce_sum(const float *values, float *sums, uint32_t count)
//
// Launch ceil(count / 256) work-groups of 256 work-items, and again on the sums until one is left.
// The count must be below 2^30.

.amdgcn_target "amdgcn-amd-amdhsa--gfx906"

.set GROUP_SIZE_LOG2, 8
.set GROUP_SIZE, 1 << GROUP_SIZE_LOG2

// Set by the hardware, as the descriptor below asks.
.set s_args, 0
.set s_group, 2
.set v_item, 0

.set s_count, 3
.set s_values, 4
.set s_sums, 6
.set s_all_lanes, 8

.set v_index, 1
.set v_offset, 2
.set v_slot, 3
.set v_sum, 4
.set v_other, 5

// The work-items below `half` each take on the sum of the one `half` above; the others drop out.
// A wave with no lanes left still arrives at the barriers.
.macro FOLD half
  ds_write_b32 v[v_slot], v[v_sum]
  v_cmp_gt_u32 vcc, \half, v[v_item]
  s_and_b64 exec, exec, vcc
  s_waitcnt lgkmcnt(0)
  s_barrier
  ds_read_b32 v[v_other], v[v_slot] offset:4*\half
  s_waitcnt lgkmcnt(0)
  v_add_f32 v[v_sum], v[v_sum], v[v_other]
.endm

.text
.globl reduce_sum
.p2align 8
.type reduce_sum,@function
reduce_sum:
  s_load_dwordx4 s[s_values:s_sums+1], s[s_args:s_args+1], 0
  s_load_dword s[s_count], s[s_args:s_args+1], 16
  v_lshl_add_u32 v[v_index], s[s_group], GROUP_SIZE_LOG2, v[v_item]
  v_lshlrev_b32 v[v_offset], 2, v[v_index]
  v_lshlrev_b32 v[v_slot], 2, v[v_item]
  v_mov_b32 v[v_sum], 0
  s_waitcnt lgkmcnt(0)

  // Work-items past the end keep their zero.
  v_cmp_gt_u32 vcc, s[s_count], v[v_index]
  s_and_saveexec_b64 s[s_all_lanes:s_all_lanes+1], vcc
  global_load_dword v[v_sum], v[v_offset], s[s_values:s_values+1]
  s_mov_b64 exec, s[s_all_lanes:s_all_lanes+1]
  s_waitcnt vmcnt(0)

  .set width, GROUP_SIZE
  .rept GROUP_SIZE_LOG2
    .set width, width / 2
    FOLD width
  .endr

  // Only work-item 0 is left.
  v_lshlrev_b32 v[v_offset], 2, s[s_group]
  global_store_dword v[v_offset], v[v_sum], s[s_sums:s_sums+1]
  s_endpgm
.size reduce_sum, . - reduce_sum

.rodata
.p2align 6
.amdhsa_kernel reduce_sum
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_system_sgpr_workgroup_id_x 1
  .amdhsa_kernarg_size 20
  .amdhsa_group_segment_fixed_size 4 * GROUP_SIZE
  .amdhsa_next_free_sgpr .amdgcn.next_free_sgpr
  .amdhsa_next_free_vgpr .amdgcn.next_free_vgpr
  .amdhsa_float_denorm_mode_32 3
.end_amdhsa_kernel

.amdgpu_metadata
---
amdhsa.version: [1, 2]
amdhsa.kernels:
  - .name: reduce_sum
    .symbol: reduce_sum.kd
    .kernarg_segment_size: 20
    .kernarg_segment_align: 8
    .group_segment_fixed_size: 1024
    .private_segment_fixed_size: 0
    .wavefront_size: 64
    .sgpr_count: 16
    .vgpr_count: 6
    .max_flat_workgroup_size: 256
    .reqd_workgroup_size: [256, 1, 1]
    .args:
      - {.name: values, .offset: 0, .size: 8, .value_kind: global_buffer, .address_space: global}
      - {.name: sums, .offset: 8, .size: 8, .value_kind: global_buffer, .address_space: global}
      - {.name: count, .offset: 16, .size: 4, .value_kind: by_value}
...
.end_amdgpu_metadata
