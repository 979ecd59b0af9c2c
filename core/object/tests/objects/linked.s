.amdgcn_target "amdgcn-amd-amdhsa--gfx900"

.globl outside

.text
.globl kernel
.p2align 8
.type kernel,@function
kernel:
    s_getpc_b64 s[0:1]
    s_add_u32 s0, s0, table@rel32@lo+8
    s_addc_u32 s1, s1, table@rel32@hi+16
    s_getpc_b64 s[2:3]
    s_add_u32 s2, s2, outside@gotpcrel32@lo+4
    s_addc_u32 s3, s3, outside@gotpcrel32@hi+12
    s_cbranch_scc1 cold
.Lagain:
    s_cbranch_vccz .Lagain
    s_endpgm
.size kernel, . - kernel

.section .text.cold,"ax",@progbits
.p2align 2
cold:
    s_endpgm

.rodata
.p2align 6
.amdhsa_kernel kernel
    .amdhsa_next_free_vgpr 1
    .amdhsa_next_free_sgpr 4
.end_amdhsa_kernel
.type table,@object
table:
    .long 1, 2, 3
    .asciz "a string of \"some\" length"
.size table, . - table

.data
.p2align 3
.globl pointers
pointers:
    .quad table + 8, outside + 4, pointers

.bss
.p2align 4
counter:
    .zero 40

.amdgpu_metadata
amdhsa.version: [ 1, 2 ]
amdhsa.kernels: []
.end_amdgpu_metadata
