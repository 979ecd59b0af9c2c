//! What a kernel does with its arguments, beside what its metadata says of them.

use crate::fixture::{check, kernel};

/// The arguments are a read-only pointer, a pointer and two numbers.
fn with_arguments(code: &str) {
    let metadata = "\
.amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.kernels:
  - .name: k
    .symbol: k.kd
    .args:
      - { .name: from, .offset: 0, .size: 8, .value_kind: global_buffer, .actual_access: read_only }
      - { .name: to, .offset: 8, .size: 8, .value_kind: global_buffer }
      - { .name: rows, .offset: 16, .size: 4, .value_kind: by_value }
      - { .name: columns, .offset: 20, .size: 4, .value_kind: by_value }
    .kernarg_segment_size: 24
    .kernarg_segment_align: 8
    .group_segment_fixed_size: 0
    .private_segment_fixed_size: 0
    .max_flat_workgroup_size: 64
    .wavefront_size: 64
    .sgpr_count: 32
    .vgpr_count: 16
.end_amdgpu_metadata";
    let source = kernel(&format!("{code}\ns_endpgm"), &["user_sgpr_kernarg_segment_ptr 1"]);
    check("kernel-argument", "gfx900", &format!("{source}{metadata}"));
}

#[test]
fn an_address_is_one_argument() {
    for (offset, mark) in [(0, ""), (4, "//~"), (8, ""), (12, "//~"), (16, "//~")] {
        with_arguments(&format!(
            "s_load_dwordx2 s[4:5], s[0:1], {offset} {mark}\nglobal_load_dword v1, v0, s[4:5]"
        ));
    }
}

#[test]
fn half_a_pointer_is_no_number() {
    with_arguments("s_load_dword s4, s[0:1], 12 //~\nv_mov_b32 v1, s4");
    with_arguments("s_load_dword s4, s[0:1], 8 //~\nv_mov_b32 v1, s4");
    with_arguments("s_load_dwordx2 s[4:5], s[0:1], 12\nv_mov_b32 v1, s5");
    with_arguments(
        "s_load_dword s4, s[0:1], 8\ns_load_dword s5, s[0:1], 12\nglobal_store_dword v0, v0, s[4:5]",
    );
}

#[test]
fn nothing_is_stored_through_a_read_only_argument() {
    let storing = |code: &str| with_arguments(&format!("s_load_dwordx4 s[4:7], s[0:1], 0\n{code}"));
    storing("global_store_dword v0, v0, s[4:5] //~\nglobal_store_dword v0, v0, s[4:5] offset:4");
    storing("global_load_dword v1, v0, s[4:5]\nglobal_store_dword v0, v0, s[6:7]");
    storing("s_add_u32 s4, s4, s2\ns_addc_u32 s5, s5, 0\nbuffer_atomic_add v0, v0, s[4:7], 0 offen //~");
    let sum = "v_mov_b32 v3, s5\nv_add_co_u32 v2, vcc, s4, v0\nv_addc_co_u32 v3, vcc, 0, v3, vcc";
    storing(&format!("{sum}\nflat_store_dword v[2:3], v0 //~"));
    storing(
        "s_sub_u32 s8, s6, s4\ns_subb_u32 s9, s7, s5\ns_add_u32 s4, s4, s8\ns_addc_u32 s5, s5, s9\n\
             global_store_dword v0, v0, s[4:5]",
    );
    let either =
        "s_cmp_eq_u32 s2, 0\ns_cbranch_scc1 same\ns_mov_b64 s[4:5], s[6:7]\nsame:\ns_cmp_eq_u32 s2, 0";
    storing(&format!("{either}\ns_cbranch_scc1 end\nglobal_store_dword v0, v0, s[4:5]\nend:"));
}

#[test]
fn an_unwritten_half_counts_if_it_reaches_an_address() {
    let using = |code: &str| {
        check(
            "unwritten-register",
            "gfx900",
            &kernel(&format!("{code}\ns_endpgm"), &["user_sgpr_kernarg_segment_ptr 1"]),
        );
    };
    let add = "v_mov_b32 v4, s1\nv_add_co_u32 v2, vcc, s0, v2\nv_addc_co_u32 v3, vcc, v4, v3, vcc";
    using(&format!("v_lshlrev_b64 v[2:3], 2, v[0:1] //~\n{add}\nflat_store_dword v[2:3], v0"));
    using(&format!("v_lshlrev_b64 v[2:3], 32, v[0:1]\n{add}\nflat_store_dword v[2:3], v0"));
    using("v_mad_u64_u32 v[2:3], vcc, v0, 12, v[0:1]\nds_write_b32 v2, v0");
    using("v_mad_u64_u32 v[2:3], vcc, v0, 12, v[0:1] //~\nds_write_b32 v3, v0");
    using("v_mad_u64_u32 v[2:3], vcc, v0, 12, v[0:1]\ns_not_b64 exec, exec\nds_write_b32 v3, v0");
}
