.amdgcn_target "amdgcn-amd-amdhsa--@TARGET@"
.text
.globl my_kernel
.p2align 8
.type my_kernel,@function
my_kernel:
  // s[0:1] has the address of the arguments, @GROUP@ the work-group's number, and v0 the work-item's.
  s_endpgm
.size my_kernel, . - my_kernel

.rodata
.p2align 6
.amdhsa_kernel my_kernel
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_kernarg_size 8
  .amdhsa_wavefront_size32 @IS_WAVE32@
  .amdhsa_next_free_sgpr 16
  .amdhsa_next_free_vgpr 16
  .amdhsa_accum_offset 16
.end_amdhsa_kernel

.amdgpu_metadata
---
amdhsa.version: [1, 2]
amdhsa.kernels:
  - .name: my_kernel
    .symbol: my_kernel.kd
    .kernarg_segment_size: 8
    .kernarg_segment_align: 8
    .group_segment_fixed_size: 0
    .private_segment_fixed_size: 0
    .wavefront_size: @LANES@
    .sgpr_count: 22
    .vgpr_count: 16
    .max_flat_workgroup_size: 256
    .args:
      - {.name: data, .offset: 0, .size: 8, .value_kind: global_buffer, .address_space: global}
...
.end_amdgpu_metadata
