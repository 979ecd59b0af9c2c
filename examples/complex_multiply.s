// y[i] = x[i] * y[i] for complex floats on RDNA 3, in wave 32 and with dual issue.
// gcnls chooses the registers, in banks that suit the pairs, and inserts the waits.
//
//   complex_multiply(const float2 *x, float2 *y, uint32_t count)
//
// Each array is under 4 GiB. Launch at least `count` work-items, in work-groups of 256.

.amdgcn_target "amdgcn-amd-amdhsa--gfx1100"
.autowait

.set GROUP_LOG2, 8

// Set by the hardware at launch. gcnls asks for them in the descriptor.
.regvar args:s:2 = kernarg_segment_ptr, group:s = workgroup_id_x, item:v = workitem_id_x

.regvar x_base:s:2, y_base:s:2, count:s
.regvar index:v, at:v, x:v:2, y:v:2, product:v:2

.text
.globl complex_multiply
.p2align 8
.type complex_multiply,@function
complex_multiply:
  s_load_b64 x_base, args, 0
  s_load_b64 y_base, args, 8
  s_load_b32 count, args, 16
  v_lshl_add_u32 index, group, GROUP_LOG2, item
  v_cmpx_gt_u32 count, index
  s_cbranch_execz .Ldone

  v_lshlrev_b32 at, 3, index
  global_load_b64 x, at, x_base
  global_load_b64 y, at, y_base
  v_dual_mul_f32 product[0], x[1], y[1] :: v_dual_mul_f32 product[1], y[1], x[0]
  v_fma_f32 product[0], x[0], y[0], -product[0]
  v_fmac_f32 product[1], x[1], y[0]
  global_store_b64 at, product, y_base
.Ldone:
  s_endpgm
.size complex_multiply, . - complex_multiply

.rodata
.p2align 6
.amdhsa_kernel complex_multiply
  .amdhsa_kernarg_size 20
  .amdhsa_wavefront_size32 1
  .amdhsa_float_denorm_mode_32 3
.end_amdhsa_kernel

.amdgpu_metadata
---
amdhsa.version: [1, 2]
amdhsa.kernels:
  - .name: complex_multiply
    .symbol: complex_multiply.kd
    .kernarg_segment_align: 8
    .wavefront_size: 32
    .max_flat_workgroup_size: 256
    .reqd_workgroup_size: [256, 1, 1]
    .args:
      - {.name: x, .offset: 0, .size: 8, .value_kind: global_buffer, .address_space: global}
      - {.name: y, .offset: 8, .size: 8, .value_kind: global_buffer, .address_space: global}
      - {.name: count, .offset: 16, .size: 4, .value_kind: by_value}
...
.end_amdgpu_metadata
