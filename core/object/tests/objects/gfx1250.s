// The addresses, literals and descriptor fields that only gfx1250 has.
.amdgcn_target "amdgcn-amd-amdhsa--gfx1250"
.text
.globl k, outside
.p2align 8
.type k, @function
k:
    s_get_pc_i64 s[4:5]
    s_prefetch_inst s[4:5], 0x80, null, 0
    s_get_pc_i64 s[4:5]
    s_add_nc_u64 s[4:5], s[4:5], table@rel64+4
    s_get_pc_i64 s[6:7]
    s_add_nc_u64 s[6:7], s[6:7], outside@gotpcrel+4
    v_mov_b64 v[0:1], 0x123456789a
    s_cbranch_scc0 .Lpost
    s_add_pc_i64 .Lend-.Lpost
.Lpost:
    s_add_pc_i64 4
    s_nop 0
.Lend:
    s_endpgm

.rodata
table: .long 1, 2
.p2align 6
.amdhsa_kernel k
    .amdhsa_user_sgpr_kernarg_segment_ptr 1
    .amdhsa_user_sgpr_kernarg_preload_length 30
    .amdhsa_group_segment_fixed_size 327680
    .amdhsa_named_barrier_count 2
    .amdhsa_next_free_vgpr 1024
    .amdhsa_next_free_sgpr 32
.end_amdhsa_kernel

.amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.kernels:
  - .name: k
    .symbol: k.kd
    .cluster_dims: [2, 2, 1]
    .kernarg_segment_size: 120
    .kernarg_segment_align: 8
    .group_segment_fixed_size: 327680
    .private_segment_fixed_size: 0
    .wavefront_size: 32
    .sgpr_count: 32
    .vgpr_count: 1024
    .max_flat_workgroup_size: 128
.end_amdgpu_metadata

.data
.quad table
