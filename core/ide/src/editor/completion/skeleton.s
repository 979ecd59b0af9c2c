.amdgcn_target "amdgcn-amd-amdhsa--@TARGET@"
.regvar args:s:2 = kernarg_segment_ptr, group:s = workgroup_id_x, item:v = workitem_id_x

.text
.globl my_kernel
.p2align 8
.type my_kernel,@function
my_kernel:
  // `args` has the address of the arguments, `group` the work-group's number, and `item` the work-item's.
  s_endpgm
.size my_kernel, . - my_kernel

// gcnls fills in the register counts, the fields that the pins need, and the metadata's sizes.
.rodata
.p2align 6
.amdhsa_kernel my_kernel
  .amdhsa_kernarg_size 8
  .amdhsa_wavefront_size32 @IS_WAVE32@
.end_amdhsa_kernel

.amdgpu_metadata
---
amdhsa.version: [1, 2]
amdhsa.kernels:
  - .name: my_kernel
    .symbol: my_kernel.kd
    .kernarg_segment_align: 8
    .wavefront_size: @LANES@
    .max_flat_workgroup_size: 256
    .args:
      - {.name: data, .offset: 0, .size: 8, .value_kind: global_buffer, .address_space: global}
...
.end_amdgpu_metadata
