// c[i] = a[i] + b[i] for every i below count.
//
//   vector_add(const float *a, const float *b, float *c, uint32_t count)
//
// Launch ceil(count / 256) work-groups of 256 work-items.

.amdgcn_target "amdgcn-amd-amdhsa--gfx90a"

.set GROUP_SIZE_LOG2, 8

// Set by the hardware, as the descriptor below asks.
.set s_args, 0
.set s_group, 2
.set v_item, 0

.set s_count, 3
.set s_a, 4
.set s_b, 6
.set s_c, 8
.set s_first, 10
.set s_skip, 12

.set v_index, 1
.set v_offset, 2
.set v_a, 3
.set v_b, 4

// Moves a pointer on to this group's elements, so that a lane's own offset always fits 32 bits.
.macro SKIP_TO_GROUP pointer
  s_add_u32 s[\pointer], s[\pointer], s[s_skip]
  s_addc_u32 s[\pointer+1], s[\pointer+1], s[s_skip+1]
.endm

.text
.globl vector_add
.p2align 8
.type vector_add,@function
vector_add:
  s_load_dwordx4 s[s_a:s_b+1], s[s_args:s_args+1], 0
  s_load_dwordx2 s[s_c:s_c+1], s[s_args:s_args+1], 16
  s_load_dword s[s_count], s[s_args:s_args+1], 24
  s_lshl_b32 s[s_first], s[s_group], GROUP_SIZE_LOG2
  s_mov_b32 s[s_first+1], 0
  s_lshl_b64 s[s_skip:s_skip+1], s[s_first:s_first+1], 2
  v_add_u32 v[v_index], s[s_first], v[v_item]
  v_lshlrev_b32 v[v_offset], 2, v[v_item]
  s_waitcnt lgkmcnt(0)

  // The last group may reach past the end.
  v_cmp_gt_u32 vcc, s[s_count], v[v_index]
  s_and_b64 exec, exec, vcc
  s_cbranch_execz .Ldone

  SKIP_TO_GROUP s_a
  SKIP_TO_GROUP s_b
  SKIP_TO_GROUP s_c
  global_load_dword v[v_a], v[v_offset], s[s_a:s_a+1]
  global_load_dword v[v_b], v[v_offset], s[s_b:s_b+1]
  s_waitcnt vmcnt(0)
  v_add_f32 v[v_a], v[v_a], v[v_b]
  global_store_dword v[v_offset], v[v_a], s[s_c:s_c+1]
.Ldone:
  s_endpgm
.size vector_add, . - vector_add

.rodata
.p2align 6
.amdhsa_kernel vector_add
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_system_sgpr_workgroup_id_x 1
  .amdhsa_kernarg_size 28
  .amdhsa_next_free_sgpr .amdgcn.next_free_sgpr
  .amdhsa_next_free_vgpr .amdgcn.next_free_vgpr
  .amdhsa_accum_offset 8
  .amdhsa_float_denorm_mode_32 3
.end_amdhsa_kernel

.amdgpu_metadata
---
amdhsa.version: [1, 2]
amdhsa.kernels:
  - .name: vector_add
    .symbol: vector_add.kd
    .kernarg_segment_size: 28
    .kernarg_segment_align: 8
    .group_segment_fixed_size: 0
    .private_segment_fixed_size: 0
    .wavefront_size: 64
    .sgpr_count: 20
    .vgpr_count: 5
    .max_flat_workgroup_size: 256
    .reqd_workgroup_size: [256, 1, 1]
    .args:
      - {.name: a, .offset: 0, .size: 8, .value_kind: global_buffer, .address_space: global}
      - {.name: b, .offset: 8, .size: 8, .value_kind: global_buffer, .address_space: global}
      - {.name: c, .offset: 16, .size: 8, .value_kind: global_buffer, .address_space: global}
      - {.name: count, .offset: 24, .size: 4, .value_kind: by_value}
...
.end_amdgpu_metadata
