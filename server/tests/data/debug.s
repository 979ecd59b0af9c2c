// What a compiler's `-g` output holds.
.amdgcn_target "amdgcn-amd-amdhsa--gfx90a"
.file 0 "/source" "main.cl" md5 0x000102030405060708090a0b0c0d0e0f
.file 1 "/include" "math.h" md5 0xff0102030405060708090a0b0c0d0e0f
.cfi_sections .debug_frame

function:
    .cfi_startproc
    .cfi_llvm_def_aspace_cfa 64, 0, 6
    .loc 0 10 3 prologue_end
    s_nop 0
    .cfi_adjust_cfa_offset 16
    .cfi_offset v40, -8
    .cfi_register s33, s70
    .loc 1 900 0 is_stmt 0 discriminator 200
    .fill 100, 4, 0xbf800000
    .loc 1 2 7
    s_nop 0
    .cfi_rel_offset v41, 4
    .cfi_undefined s4
    .cfi_escape 0x10, 0x21, 0x02, 0x90, 0x22
    .loc 0 11 1 is_stmt 1 epilogue_begin
    s_setpc_b64 s[30:31]
    .cfi_endproc
