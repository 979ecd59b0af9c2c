//! What hardware and the loader do before a kernel's first instruction.

use gcnls_asm::Code;
use gcnls_flow::{Launch, Limit, Resource, report};

use crate::fixture::{check, completed, findings, kernel, program};

const POINTER: &str = "user_sgpr_kernarg_segment_ptr 1";

#[test]
fn gfx12_has_the_work_groups_number_in_trap_temporaries() {
    let reading = |register: &str, mark: &str| {
        format!("v_mov_b32 v1, {register} {mark}\nglobal_store_b32 v0, v1, s[0:1]\ns_endpgm")
    };
    check("unwritten-register", "gfx1100", &kernel(&reading("s2", ""), &[POINTER]));
    check("unwritten-register", "gfx1201", &kernel(&reading("s2", "//~"), &[POINTER]));
    check("unwritten-register", "gfx1201", &kernel(&reading("ttmp9", ""), &[POINTER]));
    check("unwritten-register", "gfx1201", &kernel(&reading("ttmp7", "//~"), &[POINTER]));
    check(
        "unwritten-register",
        "gfx1201",
        &kernel(&reading("ttmp7", ""), &[POINTER, "system_sgpr_workgroup_id_y 1"]),
    );
    check(
        "unwritten-register",
        "gfx1201",
        &kernel(&reading("s2", ""), &[POINTER, "system_sgpr_workgroup_info 1"]),
    );
    assert!(findings("gfx1201", &kernel(&reading("s2", ""), &[POINTER]))[0].message.contains("ttmp9"));
    let both = format!("s_mov_b64 s[6:7], s[2:3] //~\n{}", reading("s7", ""));
    check("unwritten-register", "gfx1201", &kernel(&both, &[POINTER, "system_sgpr_workgroup_id_y 1"]));
}

#[test]
fn an_unwritten_register_counts_only_if_its_value_reaches_something() {
    let code = |mark: &str, last: &str| {
        kernel(
            &format!(
                "top:\ns_add_u32 s9, s8, 1 {mark}\nv_mov_b32 v1, s9\nv_add_f32 v2, v1, v0\n{last}\ns_endpgm"
            ),
            &[],
        )
    };
    for last in ["", "s_cbranch_execnz top", "v_mov_b32 v2, 0\nds_write_b32 v0, v2"] {
        check("unwritten-register", "gfx900", &code("", last));
    }
    for last in ["ds_write_b32 v0, v2", "s_cbranch_scc0 top", "v_cmpx_eq_u32 vcc, v2, v0"] {
        check("unwritten-register", "gfx900", &code("//~", last));
    }
}

#[test]
fn sgprs_come_in_granules_of_16_from_gfx8() {
    let using = |register: u32, mark: &str| {
        kernel(
            &format!("s_mov_b32 s{register}, 0\ns_endpgm"),
            &[&format!("next_free_sgpr 12 //~ {mark} {}", register + 1).replace("  ", " ")],
        )
    };
    check("register-count", "gfx900", &using(25, "hint"));
    check("register-count", "gfx900", &using(26, ""));
    check("register-count", "gfx700", &using(12, ""));
}

#[test]
fn only_the_trap_that_aborts_ends_a_kernel() {
    check("missing-end", "gfx942", &kernel("s_trap 2", &["accum_offset 4"]));
    check("missing-end", "gfx942", &kernel("s_trap 3 //~", &["accum_offset 4"]));
}

#[test]
fn nothing_runs_on_from_a_function_that_ends_in_an_abort() {
    let is_refused = |end: &str| {
        let code = format!(".autowait\n{end}\n.p2alignl 7, 0xbf9f0000\n.fill 8, 4, 0xbf9f0000");
        completed("gfx1201", &kernel(&code, &[])).has_errors()
    };
    assert_eq!(["s_trap 2", "s_trap 2\ns_mov_b32 s0, 0", "s_trap 3"].map(is_refused), [false, false, true]);
    for (trap, mark) in [(2, ""), (3, "//~")] {
        let code = format!("s_trap {trap}\n.type f,@function\nf:\ns_setprio 1 {mark}");
        check("missing-end", "gfx900", &kernel(&code, &[]));
    }
}

#[test]
fn lds_must_fit_the_hardware() {
    let declaring =
        |size: &str| kernel("s_endpgm", &[&format!("group_segment_fixed_size {size}"), "accum_offset 4"]);
    check("segment-size", "gfx942", &declaring("65536"));
    check("segment-size", "gfx942", &declaring("65540 //~"));
    check("segment-size", "gfx950", &declaring("163840"));
}

#[test]
fn occupancy_counts_lds_in_granules() {
    // 160 KiB are 128 granules of 1,280 bytes, so five work-groups get 25 each.
    let metadata = metadata("[256, 1, 1]", "256");
    let source = kernel("s_endpgm", &["group_segment_fixed_size 32768", "accum_offset 4"]) + &metadata;
    let [only] = report(&program("gfx950", &source), &Launch::default()).try_into().unwrap();
    let limit = Limit { resource: Resource::Lds, declared: 32768, for_another_wave: 32000 };
    assert_eq!((only.occupancy, only.limits), (4, vec![limit]));
}

fn metadata(required: &str, largest: &str) -> String {
    format!(
        ".amdgpu_metadata\namdhsa.version: [1, 2]\namdhsa.kernels:\n  - .name: k\n    .symbol: k.kd
    .reqd_workgroup_size: {required}
    .max_flat_workgroup_size: {largest}
    .wavefront_size: 64\n    .kernarg_segment_align: 8\n    .kernarg_segment_size: 0\n    .sgpr_count: 32
    .vgpr_count: 16\n    .private_segment_fixed_size: 0\n    .group_segment_fixed_size: 0\n.end_amdgpu_metadata\n"
    )
}

#[test]
fn a_required_work_group_must_be_allowed_and_possible() {
    let cases = [
        ("[16, 16, 1]", "256"),
        ("[0, 0, 0]", "64"),
        ("[16, 16, 2]", "256 # //~ 512"),
        ("[64, 32, 1] # //~", "2048"),
        ("[0, 0, 0]", "0 # //~"),
    ];
    for (required, largest) in cases {
        check("workgroup-size", "gfx900", &metadata(required, largest));
    }
}

#[test]
fn a_kernel_must_be_exported_by_its_descriptor() {
    let source = |before: &str, mark: &str, after: &str| {
        format!(
            "{before}\nk:\ns_endpgm\n.rodata\n.amdhsa_kernel k {mark}\n.amdhsa_next_free_vgpr 1\n.amdhsa_next_free_sgpr 1\n.end_amdhsa_kernel\n{after}"
        )
    };
    check("local-kernel", "gfx900", &source(".weak k", "", ""));
    check("local-kernel", "gfx900", &source("", "//~ .globl k", ".globl k"));
    check("local-kernel", "gfx900", &source(".globl k\n.hidden k", "//~", ""));
}

#[test]
fn a_v2_kernel_keeps_its_name_beside_a_local_label() {
    let source = ".amdgpu_hsa_kernel k\nk:\n.Lfunc_begin0:\nk$local:\n.amd_kernel_code_t\n.end_amd_kernel_code_t\ns_endpgm";
    assert_eq!(report(&program("gfx900", source), &Launch::default())[0].name, "k");
    check("local-kernel", "gfx900", source);
}

#[test]
fn only_an_address_that_the_loader_looks_up_needs_a_type() {
    let source = |declarations: &str, data: &str| format!(".data\n{declarations}\nx:\n{data}");
    check("untyped-symbol", "gfx900", &source(".globl x", ".quad x //~ .type x,@object\n.quad x+4"));
    check("untyped-symbol", "gfx900", &source(".globl x", ".quad x-."));
    for declarations in ["", ".globl x\n.protected x", ".globl x\n.type x,@object"] {
        check("untyped-symbol", "gfx900", &source(declarations, ".quad x"));
    }
}

#[test]
fn the_preload_entry_must_skip_only_the_loads_of_arguments() {
    let preloading = |code: &str, mark: &str| {
        let length = format!("user_sgpr_kernarg_preload_length 2 {mark}");
        check("preload-entry", "gfx942", &kernel(code, &[POINTER, &length, "accum_offset 4"]));
    };
    let load = "s_load_dwordx2 s[2:3], s[0:1], 0";
    let store = "global_store_dword v0, v0, s[2:3]\ns_endpgm";
    preloading(&format!("{load}\ns_branch main\n.p2align 8\nmain:\n{store}"), "");
    preloading(&format!("s_trap 2\n.fill 63, 4, 0xbf800000\n{store}"), "");
    preloading(&format!("{load}\ns_add_u32 s2, s2, 4 //~\n.p2align 8\n{store}"), "");
    preloading(&format!("ds_write_b32 v0, v0 //~\n.p2align 8\n{store}"), "");
    preloading(store, "//~");
    preloading(&format!("s_nop 0\n.rept 40\nv_mov_b32 v1, 1000\n.endr\n{store}"), "//~");
    // Each entry brings the argument to s[8:9] in its own way.
    let apart =
        "s_load_dwordx2 s[8:9], s[0:1], 0\ns_branch main\n.p2align 8\ns_mov_b64 s[8:9], s[2:3]\nmain:";
    preloading(&format!("{apart}\nglobal_store_dword v0, v0, s[8:9]\ns_endpgm"), "");
    let elsewhere = apart.replacen(", 0", ", 8 //~", 1);
    preloading(&format!("{elsewhere}\nglobal_store_dword v0, v0, s[8:9]\ns_endpgm"), "");

    let effects = ["s_mov_b64 exec, 3", "v_cmpx_eq_u32 vcc, 0, v0", "s_barrier", "s_cbranch_execz out"];
    for skipped in effects.into_iter().chain(["s_mov_b32 s3, 0", "s_mov_b32 s2, s3"]) {
        preloading(&format!("{load}\n{skipped} //~\n.p2align 8\n{store}\nout: s_endpgm"), "");
    }
    let prologues = [
        "s_load_dwordx2 s[2:3], s[0:1], 4 //~",
        "s_load_dwordx2 s[2:3], s[0:1], s4 //~",
        "s_load_dwordx2 s[2:3], s[6:7], 0 //~",
        "s_add_u32 s0, s0, 8\ns_load_dwordx2 s[2:3], s[0:1], 0 //~",
        "s_load_dword s3, s[0:1], 4\ns_load_dword s2, s[0:1]",
        "s_mov_b64 s[2:3], s[0:1]\ns_load_dwordx4 s[8:11], s[2:3], 0\ns_mov_b64 s[2:3], s[8:9]",
        "s_load_dwordx4 s[8:11], s[0:1], 0\ns_mov_b64 s[2:3], s[10:11] //~",
    ];
    for prologue in prologues {
        preloading(&format!("{prologue}\n.p2align 8\n{store}"), "");
    }
    // Both entries decide alike, as in Tensile's kernels.
    let decide = "s_cmp_eq_u32 s2, 0\ns_cbranch_scc0 1f\ns_mov_b64 s[2:3], s[0:1]\n1:";
    preloading(&format!("{load}\n{decide}\ns_branch main\n.p2align 8\n{decide}\nmain:\n{store}"), "");
}

#[test]
fn preload_starts_at_its_offset() {
    let fields = ["user_sgpr_kernarg_preload_length 1", "user_sgpr_kernarg_preload_offset 3"];
    for offset in ["12", "0 //~"] {
        let code = format!("s_load_dword s2, s[0:1], {offset}\n.p2align 8\ns_setreg_b32 1, s2\ns_endpgm");
        check("preload-entry", "gfx942", &kernel(&code, &[POINTER, fields[0], fields[1], "accum_offset 4"]));
    }
}

#[test]
fn a_clash_is_found_however_far_apart_its_parts_are() {
    let gap = ".rept 400\ns_setprio 1\n.endr";
    let source = format!(
        "v_a = 1\nv_b = 1\nv_mov_b32 v[v_a], 0\n{gap}\nv_mov_b32 v[v_b], 1 //~\n{gap}\nds_write_b32 v0, v[v_a]\ns_endpgm"
    );
    check("register-clash", "gfx900", &source);
}

#[test]
fn kernels_that_share_too_much_code_are_said_to_be_unchecked() {
    let source = ".macro kernel\n.globl k\\@\n.text\n.p2align 8\nk\\@:\ns_branch shared\n.rodata\n.amdhsa_kernel k\\@\n\
                  .amdhsa_next_free_vgpr 4\n.amdhsa_next_free_sgpr 4\n.end_amdhsa_kernel\n.endm\n.rept 120\nkernel\n.endr\n\
                  .text\nshared:\n.rept 1000\ns_cbranch_scc0 1f\n1:\n.endr\nv_mov_b32 v3, 0\ns_endpgm";
    let stops = findings("gfx900", source).into_iter().filter(|found| found.code == Code::IncompleteAnalysis);
    assert_eq!(stops.count(), 1);
    assert_eq!(report(&program("gfx900", source), &Launch::default()).last().unwrap().used.vgprs, 4);
}

#[test]
fn preloading_has_one_entry_on_gfx1250() {
    let fields = [POINTER, "user_sgpr_kernarg_preload_length 2"];
    let code = "global_store_b32 v0, v0, s[2:3]\ns_endpgm";
    assert_eq!(findings("gfx1250", &kernel(code, &fields)), []);
}
