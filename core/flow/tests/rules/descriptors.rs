use crate::fixture::{check, kernel};

/// The metadata of `k`, with its sizes of LDS and arguments, and the arguments.
fn metadata(lds: &str, kernarg: &str, arguments: &[&str]) -> String {
    let arguments: String = arguments.iter().map(|argument| format!("      - {argument}\n")).collect();
    format!(
        ".amdgpu_metadata\namdhsa.version: [1, 2]\namdhsa.kernels:\n  - .name: k
    .symbol: k.kd
    .wavefront_size: 64
    .max_flat_workgroup_size: 64
    .kernarg_segment_align: 8
    .sgpr_count: 32
    .vgpr_count: 16
    .private_segment_fixed_size: 0
    .group_segment_fixed_size: {lds}
    .kernarg_segment_size: {kernarg}
    .args:\n{arguments}.end_amdgpu_metadata\n"
    )
}

const POINTER: &str = "{ .offset: 0, .size: 8, .value_kind: global_buffer }";

#[test]
fn agprs_count_from_the_accum_offset_where_the_file_is_shared() {
    let code = "v_accvgpr_write_b32 a9, v5\ns_endpgm";
    check("register-count", "gfx90a", &kernel(code, &["next_free_vgpr 16 //~ 18", "accum_offset 8"]));
    check("register-count", "gfx90a", &kernel(code, &["next_free_vgpr 24", "accum_offset 4 //~ 8"]));
    check("register-count", "gfx908", &kernel(code, &["next_free_vgpr 10"]));
}

#[test]
fn too_few_sgprs_and_too_many_vgprs() {
    check("register-count", "gfx900", &kernel("s_mov_b32 s40, 0\ns_endpgm", &["next_free_sgpr 8 //~ 41"]));
    check(
        "register-count",
        "gfx900",
        &kernel("v_mov_b32 v9, 0\ns_endpgm", &["next_free_vgpr 128 //~ hint 10"]),
    );
    check("register-count", "gfx900", &kernel("v_mov_b32 v9, 0\ns_endpgm", &["next_free_vgpr 24"]));
}

#[test]
fn lds_and_scratch_must_be_declared_unless_sized_at_launch() {
    check(
        "segment-size",
        "gfx900",
        &kernel("ds_swizzle_b32 v0, v0\nds_write_b32 v0, v0 //~ hint\ns_endpgm", &[]),
    );
    check("segment-size", "gfx900", &kernel("scratch_store_dword v0, v0, off //~\ns_endpgm", &[]));
    let dynamic = metadata("0", "4", &["{ .offset: 0, .size: 4, .value_kind: dynamic_shared_pointer }"]);
    check("segment-size", "gfx900", &(kernel("ds_write_b32 v0, v0\ns_endpgm", &[]) + &dynamic));
}

#[test]
fn the_descriptor_must_have_the_wave_size_of_the_code() {
    check("wave-size", "gfx1030/64", &kernel("s_endpgm", &["wavefront_size32 1 //~ 0"]));
}

#[test]
fn only_loads_through_the_unchanged_argument_pointer_are_bounded() {
    let fields = ["user_sgpr_kernarg_segment_ptr 1", "kernarg_size 12"];
    let code = "s_load_dwordx4 s[4:7], s[0:1], 8\ns_load_dwordx2 s[0:1], s[0:1], 0\ns_load_dword s2, s[0:1], 64\ns_endpgm";
    check("kernel-argument", "gfx900", &kernel(code, &fields));
    check("kernel-argument", "gfx701", &kernel("s_load_dword s2, s[0:1], 3 //~\ns_endpgm", &fields));
}

#[test]
fn arguments_must_be_apart_aligned_and_inside() {
    let arguments = [
        POINTER,
        "{ .offset: 4, .size: 8, .value_kind: by_value } # //~",
        "{ .offset: 12, .size: 8, .value_kind: global_buffer } # //~ hint",
        "{ .offset: 22, .size: 8, .value_kind: global_buffer } # //~",
    ];
    check("kernel-argument", "gfx900", &metadata("0", "16 # //~ 30", &arguments));
}

#[test]
fn metadata_must_agree_with_its_descriptor() {
    let descriptor = kernel("s_endpgm", &["group_segment_fixed_size 512"]);
    for size in ["1024 # //~ 512", "256 # //~ 512"] {
        check("metadata-mismatch", "gfx900", &(descriptor.clone() + &metadata(size, "8", &[POINTER])));
    }
}
