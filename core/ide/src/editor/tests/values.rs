//! What hover says that registers hold.

use expect_test::expect;

use super::display::hover;
use super::{Fixture, check, check_both};

/// The hover up to the encoding, without what the instruction does.
pub(super) fn values(fixture: &Fixture) -> String {
    let text = hover(fixture);
    let lines = text.lines().take_while(|line| !line.contains("bytes at") && !line.starts_with("Its result"));
    let mut is_meaning = false;
    let is_shown = |line: &&str| {
        is_meaning = line.contains(" On gfx") || is_meaning && line.starts_with('|');
        !is_meaning
    };
    lines.filter(is_shown).flat_map(|line| [line, "\n"]).collect()
}

/// A kernel `k(out, rows, pitch)` with the address of its arguments in `s[0:1]`, and its group's number in `s2`.
/// `size` is a line of its metadata.
pub(super) fn kernel_sized(size: &str, code: &str) -> String {
    format!(
        "k:\n{code}\ns_endpgm\n.rodata\n.amdhsa_kernel k\n.amdhsa_user_sgpr_kernarg_segment_ptr 1\n\
         .amdhsa_next_free_vgpr 32\n.amdhsa_next_free_sgpr 32\n.amdhsa_accum_offset 32\n.end_amdhsa_kernel\n\
         .amdgpu_metadata\namdhsa.version: [1, 2]\namdhsa.kernels:\n\
         - {{.name: k, .symbol: k.kd, .kernarg_segment_size: 16, .kernarg_segment_align: 8, .wavefront_size: 64,\n   \
         .group_segment_fixed_size: 0, .private_segment_fixed_size: 0, .sgpr_count: 32, .vgpr_count: 32,\n   \
         .max_flat_workgroup_size: 128, {size}\n   \
         .args: [{{.name: out, .offset: 0, .size: 8, .value_kind: global_buffer}},\n     \
         {{.name: rows, .offset: 8, .size: 4, .value_kind: by_value}},\n     \
         {{.name: pitch, .offset: 12, .size: 4, .value_kind: by_value}}]}}\n.end_amdgpu_metadata\n"
    )
}

/// With two waves.
pub(super) fn kernel(code: &str) -> String {
    kernel_sized(".reqd_workgroup_size: [128, 1, 1],", code)
}

const ARGUMENTS: &str = "s_load_dwordx4 s[4:7], s[0:1], 0\ns_waitcnt lgkmcnt(0)";

#[test]
fn a_number_is_also_read_as_a_float_a_negative_or_a_mask() {
    check_both(
        "s_mov_b32 s1, 0x80\ns_lshl_b32 $0s0, s1, 1",
        values,
        expect![[r#"
        Writes:
        | s0 = 0x100  // 256
    "#]],
    );
    check_both(
        "s_mov_b32 s1, 1.5\ns_mov_b32 s2, -20\n$0s_xor_b32 s0, s1, s2",
        values,
        expect![[r#"
            Reads:
            | s1 = 0x3fc00000  // 1.5 as a float
            | s2 = 0xffffffec  // -20
            Writes:
            | s0 = 0xc03fffec  // -2.9999952 as a float
            | scc = 1
        "#]],
    );
    check(
        &kernel("v_cmp_gt_u32 $0vcc, 70, v0"),
        values,
        expect![[r#"
        Writes:
        | vcc =
        |   wave 0: 0xffffffffffffffff, lanes 0-63
        |   wave 1: 0x3f, lanes 0-5
    "#]],
    );
}

#[test]
fn lanes_are_a_formula_or_else_a_list() {
    let code = "v_and_b32 v1, 15, v0\nv_bfe_u32 v2, v0, 4, 2\nv_mul_u32_u24 v1, 72, v1";
    check(
        &kernel(&format!("{code}\nv_lshl_add_u32 $0v3, v2, 3, v1")),
        values,
        expect![[r#"
        Writes:
        | v3 = 72 * (lane % 16) + 8 * (lane / 16)
    "#]],
    );
    check(
        &kernel("v_and_b32 v1, 63, v0\nv_mul_u32_u24 $0v1, v1, v1"),
        values,
        expect![[r#"
        Writes:
        | v1 =
        |   lane  0:    0    1    4    9   16   25   36   49   64   81  100  121  144  169  196  225
        |   lane 16:  256  289  324  361  400  441  484  529  576  625  676  729  784  841  900  961
        |   lane 32: 1024 1089 1156 1225 1296 1369 1444 1521 1600 1681 1764 1849 1936 2025 2116 2209
        |   lane 48: 2304 2401 2500 2601 2704 2809 2916 3025 3136 3249 3364 3481 3600 3721 3844 3969
    "#]],
    );
}

#[test]
fn a_load_of_arguments_names_them() {
    check(
        &kernel(&format!("$0{ARGUMENTS}")),
        values,
        expect![[r#"
        Reads:
        | s[0:1] = kernarg
        Writes:
        | s[4:5] = out
        | s6 = rows
        | s7 = pitch
    "#]],
    );
    let code = "s_add_u32 s4, s4, 16\ns_addc_u32 s5, s5, 0\ns_load_dword s8, $0s[4:5], 0";
    check(
        &kernel(&format!("{ARGUMENTS}\n{code}")),
        values,
        expect![[r#"
        Reads:
        | s[4:5] = out + 16
    "#]],
    );
}

#[test]
fn the_factors_of_a_product_are_gathered() {
    let code = "v_lshlrev_b32 v1, 2, v0\nv_mul_lo_u32 v1, v1, s7\nv_lshl_add_u32 $0v1, v1, 1, s2";
    check(
        &kernel(&format!("{ARGUMENTS}\n{code}")),
        values,
        expect![[r#"
        Writes:
        | v1 = group.x + 8 * pitch * tid
    "#]],
    );
}

#[test]
fn the_arguments_of_clrx_have_their_names_and_take_values() {
    let opencl = ".amdcl2\n.gpu gfx906\n.64bit\n.driver_version 200406\n.kernel k\n.config\n.dims x\n.useargs\n\
                  .setupargs\n.arg flag, uchar\n.arg out, float*, global\n.arg rows, uint\n.arg pitch, uint\n.text\n\
                  $0s_load_dwordx4 s[8:11], s[4:5], 56\ns_endpgm";
    let settings = "//- gcnls.toml\ntarget = 'gfx906'\n";
    check(
        &format!("{opencl}\n{settings}"),
        values,
        expect![[r#"
            Reads:
            | s[4:5] = kernarg
            Writes:
            | s[8:9] = out
            | s10 = rows
            | s11 = pitch
            A work-group of 64 is assumed. State its size with `.cws` or the setting `workgroup`.
        "#]],
    );
    let rocm = "# gcnls: arguments=rows:96\n.rocm\n.gpu gfx906\n.kernel k\n.config\n.dims x\n.use_kernarg_segment_ptr\n\
                .arg rows, \"uint\", 4, 4, value, u32\n.arg out, \"float*\", 8, 8, globalbuf, f32, global\n.text\n\
                k:\n.skip 256\n$0s_load_dwordx4 s[8:11], s[0:1], 0\ns_endpgm";
    check(
        &format!("{rocm}\n{settings}"),
        values,
        expect![[r#"
            Reads:
            | s[0:1] = kernarg
            Writes:
            | s8 = rows = 0x60  // 96
            | s9 = kernarg[4]
            | s[10:11] = out
            A work-group of 64 is assumed. State its size with `.cws` or the setting `workgroup`.
        "#]],
    );
}

#[test]
fn a_variable_goes_by_its_name() {
    let code = ".regvar slot:v\nv_lshlrev_b32 slot, 2, v0\nv_add_u32 v1, 16, $0slot";
    check(
        &kernel(code),
        values,
        expect![[r#"
        | .regvar slot:v:1  // line 2
        Here:
        | slot = v0  // live from line 3 to line 4
        Reads:
        | slot = 4 * tid
    "#]],
    );
}

#[test]
fn a_loop_is_shown_by_its_turns() {
    let code = "s_mov_b32 s8, 0\ns_mov_b32 s9, 0\nloop:\n$0s_add_u32 s10, s8, s9\ns_add_u32 s8, s8, 64\n\
                s_xor_b32 s9, s9, 0x800\ns_cmp_lt_u32 s8, s6\ns_cbranch_scc1 loop";
    check(
        &kernel(&format!("{ARGUMENTS}\n{code}")),
        values,
        expect![[r#"
            Reads:
            | s8 = 64 * turn  // turns 0-3
            | s8 = ?          // later turns; ? is a multiple of 64
            | s9 = 0          // turns 0, 2, …
            | s9 = 0x800      // turns 1, 3, …; 2048
            Writes:
            | s10 = 0      // turn 0
            | s10 = 0x840  // turn 1; 2112
            | s10 = 0x80   // turn 2; 128
            | s10 = 0x8c0  // turn 3; 2240
            | s10 = ?      // later turns; ? is a multiple of 64
            | scc = 0      // turns 0-3, …
            | scc = ?      // later turns; ? is 0 or 1
        "#]],
    );
}

#[test]
fn a_value_under_a_mask_says_whose_it_is() {
    check(
        &kernel("v_cmpx_gt_u32 vcc, 20, v0\nv_add_u32 $0v1, 7, v0"),
        values,
        expect![[r#"
        Writes:
        | v1 = lane + 7  // in work-items 0-19
    "#]],
    );
}

#[test]
fn what_is_loaded_stays_unknown_but_for_its_bounds() {
    let code = "ds_read_b32 v1, v0\ns_waitcnt lgkmcnt(0)\nv_and_b32 $0v2, 0xf0, v1";
    check(
        &kernel(code),
        values,
        expect![[r#"
        Writes:
        | v2 = ?  // ? is from 0 to 240, a multiple of 16
    "#]],
    );
    check(
        &kernel("ds_read_b32 v1, v0\nv_mov_b32 v2, $0v1"),
        values,
        expect![[r#"
        Reads:
        | v1 = ?  // unknown
    "#]],
    );
}

#[test]
fn each_call_of_a_macro_has_its_own_value() {
    let code = ".macro SCALE by\nv_mul_u32_u24 $0v1, \\by, v0\n.endm\nSCALE 4\nSCALE 12";
    check(
        &kernel(code),
        values,
        expect![[r#"
        Writes:
        | v1 = 4 * tid   // line 5
        | v1 = 12 * tid  // line 6
        The first of this line's 2 runs.
    "#]],
    );
}

#[test]
fn an_argument_of_a_call_shows_what_goes_in_and_what_comes_out() {
    let code = ".macro ROW to\nv_lshlrev_b32 \\to, 2, \\to\nv_add_u32 \\to, 64, \\to\n.endm\nROW $0v0";
    check(
        &kernel(code),
        values,
        expect![[r#"
        Reads:
        | v0 = tid  // v_lshlrev_b32_e32 v0, 2, v0
        Writes:
        | v0 = 4 * tid + 64  // v_add_u32_e32 v0, 64, v0
    "#]],
    );
}

#[test]
fn a_word_of_data_is_followed_as_the_instruction_that_it_is() {
    let shift_of_v0_into_v1 = ".long 0x24020082";
    check(
        &kernel(&format!("{shift_of_v0_into_v1}\nv_mov_b32 v2, $0v1")),
        values,
        expect![[r#"
        Reads:
        | v1 = 4 * tid
    "#]],
    );
}

#[test]
fn an_unknown_of_many_operations_is_shown_by_its_bounds() {
    let mixed = |steps: usize| {
        let code = "s_xor_b32 s6, s6, 5\ns_lshr_b32 s6, s6, 1\n".repeat(steps);
        kernel(&format!("{ARGUMENTS}\n{code}s_and_b32 $0s6, s6, 0xfc"))
    };
    check(
        &mixed(5),
        values,
        expect![[r#"
        Writes:
        | s6 = ((((((((((rows ^ 5) / 2) ^ 5) / 2) ^ 5) / 2) ^ 5) / 2) ^ 5) / 2) & 0xfc
    "#]],
    );
    check(
        &mixed(6),
        values,
        expect![[r#"
        Writes:
        | s6 = ?  // ? is from 0 to 252, a multiple of 4
    "#]],
    );
}

#[test]
fn an_assumed_size_is_said_to_be_one() {
    check(
        &kernel_sized("", "v_lshlrev_b32 $0v1, 2, v0"),
        values,
        expect![[r#"
        Writes:
        | v1 = 4 * tid
        A work-group of 128 is assumed. State its size with `.reqd_workgroup_size` or the setting `workgroup`.
    "#]],
    );
}

#[test]
fn code_that_no_wave_reaches_says_so() {
    let code = "s_cmp_eq_u32 1, 1\ns_cbranch_scc1 end\nv_mov_b32 $0v1, v0\nend:";
    check(
        &kernel(code),
        values,
        expect![[r#"
        No wave comes here, as the branches before it are decided.
    "#]],
    );
}

#[test]
fn a_buffers_descriptor_is_decoded() {
    let code = "s_and_b32 s5, s5, 0xffff\ns_lshl_b32 s6, s6, 2\ns_mov_b32 s7, 0x27fac\nv_lshlrev_b32 v1, 2, v0\n\
                buffer_load_dword v2, v1, $0s[4:7], 0 offen";
    check(
        &kernel(&format!("{ARGUMENTS}\n{code}")),
        values,
        expect![[r#"
        Reads:
        | s4 = lo(out)
        | s5 = hi(out) & 0xffff
        | s6 = 4 * rows
        | s7 = 0x27fac  // 163756
        As a buffer's descriptor:
        | base = out
        | stride = 0
        | num_records = 4 * rows
        | dst_sel_x = 4    // R
        | dst_sel_y = 5    // G
        | dst_sel_z = 6    // B
        | dst_sel_w = 7    // A
        | num_format = 7   // BUF_NUM_FORMAT_FLOAT
        | data_format = 4  // BUF_DATA_FORMAT_32
        | // the other fields are 0
        A wave touches 4 cache lines of 64 bytes, for 256 bytes. This assumes that the unknown part of the address starts a line.
    "#]],
    );
}

#[test]
fn the_raw_operand_of_a_wait_is_decoded() {
    let meaning = |fixture: &Fixture| values(fixture).lines().take(2).collect::<Vec<_>>().join(" ");
    check_both("$0s_waitcnt 0xc17f", meaning, expect!["Its operand means: | lgkmcnt(1)"]);
    check(
        "// gcnls: target=gfx1201\n$0s_wait_loadcnt_dscnt 0x203",
        meaning,
        expect!["Its operand means: | loadcnt(2) dscnt(3)"],
    );
}

#[test]
fn a_global_access_counts_its_cache_lines() {
    let lines = |fixture: &Fixture| values(fixture).lines().last().unwrap().to_owned();
    let load = |stride: &str| {
        kernel(&format!("{ARGUMENTS}\nv_mul_lo_u32 v1, v0, {stride}\n$0global_load_dword v2, v1, s[4:5]"))
    };
    check(
        &load("4"),
        lines,
        expect![
            "A wave touches 4 cache lines of 64 bytes, for 256 bytes. This assumes that the unknown part of the address starts a line."
        ],
    );
    check(
        &load("64"),
        lines,
        expect![
            "A wave touches 64 cache lines of 64 bytes, for 256 bytes, which would fit in 4. This assumes that the unknown part of the address starts a line."
        ],
    );
    check(
        &load("s7"),
        lines,
        expect![
            "The cache lines that a wave touches are unknown, as the distances between its lanes' addresses are. If they depend on an argument, give that with the setting `arguments`."
        ],
    );
    check(
        &format!("// gcnls: arguments=pitch:8 target=gfx942\n{}", load("s7")),
        lines,
        expect![
            "A wave touches 4 cache lines of 128 bytes, for 256 bytes, which would fit in 2. This assumes that the unknown part of the address starts a line."
        ],
    );
}

#[test]
fn a_line_of_very_many_instructions_says_how_many_were_looked_at() {
    let last = |fixture: &Fixture| {
        values(fixture).lines().filter(|line| line.contains("instructions of")).collect::<String>()
    };
    check(&kernel(".rept 256\nv_mov_b32 $0v1, 3\n.endr"), last, expect![""]);
    check(
        &kernel(".rept 257\nv_mov_b32 $0v1, 3\n.endr"),
        last,
        expect!["These are the line's first 256 instructions of 257."],
    );
}
