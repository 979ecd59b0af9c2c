//! The sources that the benchmark generates: a polynomial over a stream of values, written five ways.

use std::fmt::Write;

/// How a generated kernel spells its steps.
#[derive(Clone, Copy)]
enum Style {
    /// Instructions with named registers, as kernel generators write them.
    Unrolled,
    /// Nested macros with conditions, as people write them.
    Macros,
    /// `.long` words, as kernels that ship without their source have them.
    Words,
    /// Numbered registers, in the CLRX dialect.
    Clrx,
    /// Every step has two mistakes.
    Broken,
}

/// Each source with its name.
pub fn generate() -> Vec<(&'static str, String)> {
    let kinds = [
        ("small", Style::Unrolled, 200),
        ("large", Style::Unrolled, 5_000),
        ("macros", Style::Macros, 2_000),
        ("words", Style::Words, 5_000),
        ("errors", Style::Broken, 1_000),
        ("clrx-large", Style::Clrx, 6_000),
    ];
    kinds.into_iter().map(|(name, style, steps)| (name, kernel(style, steps))).collect()
}

fn kernel(style: Style, steps: usize) -> String {
    let (prologue, epilogue) = match style {
        Style::Clrx => (".rawcode\n.gpu gfx900\ns_count = 4\n", "s_endpgm\n"),
        _ => (PROLOGUE, EPILOGUE),
    };
    let mut text = prologue.to_owned();
    for index in 0..steps {
        if index % 64 == 0 {
            writeln!(text, "s_cmp_eq_u32 s[s_count], {index}\ns_cbranch_scc1 .Lpart{index}").unwrap();
        }
        text += &step(style, index);
        if index % 64 == 0 {
            writeln!(text, ".Lpart{index}:").unwrap();
        }
    }
    text + epilogue
}

fn step(style: Style, index: usize) -> String {
    let sum = index % 16;
    let offset = index * 8 % 4096;
    let factor = 0x3f80_0000 + index * 977;
    let unrolled = || {
        format!(
            "// term {index}
global_load_dwordx2 v[v_x:v_x+1], v[v_offset], s[s_data:s_data+1] offset:{offset}
ds_read_b32 v[v_weight], v[v_offset] offset:{index}*4
s_add_u32 s[s_count], s[s_count], {index}
s_waitcnt lgkmcnt(0)
v_mul_f32 v[v_weight], {factor:#x}, v[v_weight] // scale
s_waitcnt vmcnt(0)
v_fma_f32 v[v_sum+{sum}], v[v_x], v[v_weight], v[v_sum+{sum}]
v_fma_f32 v[v_sum+{sum}], v[v_x+1], -v[v_weight], v[v_sum+{sum}]
ds_write_b32 v[v_offset], v[v_sum+{sum}] offset:{offset}
"
        )
    };
    match style {
        Style::Unrolled => unrolled(),
        Style::Macros => format!("TERM {index}, {factor:#x}\n"),
        Style::Words => {
            format!(".long 0x0a0606ff, {factor:#x}\n.long {:#x}\n", 0x0208_0903 + (sum << 17)).repeat(4)
        }
        Style::Clrx => format!(
            "global_load_dwordx2 v[20:21], v0, s[2:3] inst_offset:{offset}
ds_read_b32 v3, v0 offset:{index}*4
s_add_u32 s4, s4, {index}
s_waitcnt vmcnt(0) & lgkmcnt(0)
v_mul_f32 v3, {factor:#x}, v3 # scale
v_fma_f32 v[4+{sum}], v20, v3, v[4+{sum}]
v_fma_f32 v[4+{sum}], v21, -v3, v[4+{sum}]
ds_write_b32 v0, v[4+{sum}] offset:{offset}
"
        ),
        Style::Broken => unrolled().replace("v_mul_f32", "v_mul_f33").replace("s_add_u32 s[", "s_add_u32 v["),
    }
}

const PROLOGUE: &str = r#".amdgcn_target "amdgcn-amd-amdhsa--gfx90a"
.set s_data, 2
.set s_count, 4
.set v_offset, 0
.set v_weight, 3
.set v_sum, 4
.set v_x, 20
.macro ACCUMULATE sum, x, negated
  .if \negated
    v_fma_f32 v[\sum], v[\x], -v[v_weight], v[\sum]
  .else
    v_fma_f32 v[\sum], v[\x], v[v_weight], v[\sum]
  .endif
.endm
.macro TERM index, factor
  global_load_dwordx2 v[v_x:v_x+1], v[v_offset], s[s_data:s_data+1] offset:\index*8%4096
  ds_read_b32 v[v_weight], v[v_offset] offset:\index*4
  s_waitcnt vmcnt(0) lgkmcnt(0)
  v_mul_f32 v[v_weight], \factor, v[v_weight]
  half = 0
  .rept 2
    ACCUMULATE v_sum+\index%16, v_x+half, half
    half = half + 1
  .endr
.endm
.globl polynomial
.p2align 8
.type polynomial,@function
polynomial:
s_load_dwordx2 s[s_data:s_data+1], s[0:1], 0
s_load_dword s[s_count], s[0:1], 8
v_lshlrev_b32 v[v_offset], 3, v0
cleared = v_weight
.rept 17
  v_mov_b32 v[cleared], 0
  cleared = cleared + 1
.endr
s_waitcnt lgkmcnt(0)
"#;

const EPILOGUE: &str = ".irp part, 0, 4, 8, 12
  global_store_dwordx4 v[v_offset], v[v_sum+\\part:v_sum+\\part+3], s[s_data:s_data+1] offset:\\part*4
.endr
s_endpgm
.rodata
.p2align 6
.amdhsa_kernel polynomial
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_kernarg_size 12
  .amdhsa_group_segment_fixed_size 65536
  .amdhsa_next_free_vgpr 24
  .amdhsa_next_free_sgpr 8
  .amdhsa_accum_offset 24
.end_amdhsa_kernel
";
