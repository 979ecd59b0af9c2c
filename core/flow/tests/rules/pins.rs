//! Variables that are pinned by meaning, and the sizes that metadata leaves out.

use gcnls_asm::{Dialect, KernelField, Program};

use crate::fixture::{analysed, completed, program};
use crate::variables::{bytes, message};

/// Declares a variable for each launch value, with that value's name, and copies each one's first register.
fn copies(values: &str) -> String {
    let copy = |value: &str| {
        let bank = if value.starts_with("workitem") { "v" } else { "s" };
        format!(".regvar {value}:{bank} = {value}\nv_mov_b32 v9, {value}[0]\n")
    };
    values.split(' ').map(copy).collect::<String>() + "s_endpgm\n"
}

fn described(name: &str, fields: &str) -> String {
    let fields: String = fields.split_terminator(", ").map(|field| format!(".amdhsa_{field}\n")).collect();
    format!(".rodata\n.p2align 6\n.amdhsa_kernel {name}\n{fields}.end_amdhsa_kernel\n.text\n")
}

fn kernel(values: &str, fields: &str) -> String {
    format!(".globl k\nk:\n{}{}", copies(values), described("k", fields))
}

/// The registers that the copies read. `expand` must give the same bytes.
#[track_caller]
fn sources(target: &str, source: &str) -> String {
    let done = completed(target, source);
    assert_eq!(done.diagnostics, [], "in\n{source}");
    if done.dialect() == Dialect::Llvm {
        let listing = done.listing().unwrap();
        assert_eq!(
            bytes(&program(target, &listing)),
            bytes(&done),
            "the listing gives other bytes:\n{listing}"
        );
    }
    let read = |instruction| done.accesses(instruction).iter().find(|access| access.reads());
    let copies = done.instructions.iter().filter(|instruction| instruction.form.name() == "v_mov_b32");
    Vec::from_iter(copies.filter_map(read).map(|access| access.registers().to_string())).join(" ")
}

#[test]
fn each_family_has_its_own_registers() {
    let usual = "kernarg_segment_ptr workgroup_id_x workgroup_id_y workitem_id_x";
    let all_user = "private_segment_buffer dispatch_ptr queue_ptr kernarg_segment_ptr dispatch_id flat_scratch_init \
                    private_segment_size workgroup_id_x workgroup_info private_segment_wavefront_offset";
    let cases = [
        ("gfx600", usual, "", "s0 s2 s3 v0"),
        ("gfx906", all_user, "", "s0 s4 s6 s8 s10 s12 s14 s15 s16 s17"),
        ("gfx906", "workgroup_id_z workitem_id_z workitem_id_y", "", "s1 v2 v1"),
        ("gfx906", "workgroup_id_y", "system_sgpr_workgroup_id_x 0", "s0"),
        ("gfx942", usual, "user_sgpr_dispatch_ptr 1", "s2 s4 s5 v0"),
        ("gfx942", "workitem_id_xyz", "", "v0"),
        (
            "gfx942",
            "kernarg_segment_ptr kernarg_preload workgroup_id_x",
            "user_sgpr_kernarg_preload_length 6",
            "s0 s2 s8",
        ),
        ("gfx942", "kernarg_preload workgroup_id_x", "", "s0 s1"),
        ("gfx1100", usual, "user_sgpr_count 14", "s0 s14 s15 v0"),
        ("gfx1201", usual, "", "s0 ttmp9 ttmp7 v0"),
        ("gfx1201", "workgroup_id_yz workitem_id_xy", "", "ttmp7 v0"),
    ];
    for (target, values, fields, expected) in cases {
        assert_eq!(sources(target, &kernel(values, fields)), expected, "{values} on {target}");
    }
}

#[test]
fn only_a_pin_that_is_used_turns_its_field_on() {
    let source = format!(".regvar unused:s = queue_ptr\n{}", kernel("workgroup_id_yz", ""));
    let done = completed("gfx1201", &source);
    let fields = [KernelField::QueuePtr, KernelField::WorkgroupIdY, KernelField::WorkgroupIdZ];
    assert_eq!(fields.map(|field| done.kernels[0].descriptor[field]), [0, 1, 1]);
}

#[test]
fn what_is_off_or_no_plain_register_is_an_error() {
    let cases = [
        (
            "gfx906",
            "kernarg_segment_ptr",
            "user_sgpr_kernarg_segment_ptr 0",
            "`kernarg_segment_ptr` is turned off in `k`",
        ),
        ("gfx906", "workitem_id_z", "system_vgpr_workitem_id 1", "`workitem_id_z` is turned off in `k`"),
        ("gfx906", "kernarg_segment_ptr", "user_sgpr_count 1", "needs 2 user SGPRs in `k`, which has 1"),
        (
            "gfx942",
            "workgroup_id_x",
            "user_sgpr_dispatch_ptr 1, user_sgpr_kernarg_preload_length 16",
            "asks for 18 user SGPRs",
        ),
        (
            "gfx90a",
            "workitem_id_y",
            "",
            "only some bits of a register in `k` on gfx90a; pin `workitem_id_xy`",
        ),
        ("gfx1100", "workitem_id_x", "system_vgpr_workitem_id 2", "pin `workitem_id_xyz`"),
        ("gfx1100", "workitem_id_xy", "system_vgpr_workitem_id 2", "pin `workitem_id_xyz`"),
        ("gfx1201", "workgroup_id_z", "", "pin `workgroup_id_yz`"),
        ("gfx1201", "workgroup_id_y", "system_sgpr_workgroup_id_z 1", "pin `workgroup_id_yz`"),
        (
            "gfx906",
            "workitem_id_xy",
            "",
            "is in no register on gfx906, which has `workitem_id_x`, `workitem_id_y`",
        ),
        ("gfx942", "flat_scratch_init", "", "is in no register on gfx942"),
        ("gfx906", "kernarg_preload", "", "is in no register on gfx906"),
    ];
    for (target, values, fields, expected) in cases {
        let found = message(target, &kernel(values, fields));
        assert!(found.contains(expected), "{values} on {target}: {found}");
    }
    let preloaded =
        |count, fields| kernel("kernarg_preload", fields).replace(":s =", &format!(":s:{count} ="));
    assert!(message("gfx942", &preloaded(17, "")).contains("has at most 16 registers"));
    assert!(
        message("gfx942", &preloaded(4, "user_sgpr_kernarg_preload_length 2"))
            .contains("has 2 registers in `k`")
    );
}

#[test]
fn gfx1250_fills_32_user_sgprs() {
    let preloading = |length| {
        let fields = format!("user_sgpr_kernarg_segment_ptr 1, user_sgpr_kernarg_preload_length {length}");
        kernel("kernarg_preload", &fields)
    };
    assert_eq!(sources("gfx1250", &preloading(30)), "s2");
    assert!(message("gfx1250", &preloading(31)).contains("asks for 33 user SGPRs, and hardware fills 32"));
}

#[test]
fn the_authors_high_bits_must_not_move_a_launch_value() {
    let under = |lines: &str| kernel("workitem_id_x", "").replace("k:\n", &format!("k:\n{lines}\n"));
    assert_eq!(sources("gfx1250", &under("s_set_vgpr_msb 4")), "v0");
    for lines in ["s_set_vgpr_msb 1", "s_cbranch_scc0 on\ns_set_vgpr_msb 1\non:"] {
        assert!(message("gfx1250", &under(lines)).contains("set the high bits for src0 to 0"));
    }
}

#[test]
fn a_declaration_must_suit_its_value() {
    let cases = [
        (".regvar p:s:4 = kernarg_segment_ptr", "needs a variable that is declared `:s:2`"),
        (".regvar i:s = workitem_id_x", "needs a variable that is declared `:v:1`"),
        (".regvar i:s = workgroup_x", "is neither a register"),
        (".regvar workgroup_id_x:s = s5, i:s = workgroup_id_x", "this source's name for registers too"),
        (".regvar i:s = workgroup_id_x\ns_mov_b32 m0, i", "no kernel with one reaches this"),
    ];
    for (source, expected) in cases {
        let found = message("gfx906", source);
        assert!(found.contains(expected), "{source}\n{found}");
    }
}

#[test]
fn a_symbol_with_the_name_of_a_value_keeps_its_meaning() {
    let code = ".set workgroup_id_x, 7\n.regvar workitem_id_x:v = v3, own:s = s[workgroup_id_x], x:s = workgroup_id_x\nk:\n\
                v_mov_b32 v9, own\nv_mov_b32 v9, workitem_id_x\nv_mov_b32 v9, x\ns_endpgm\n";
    assert_eq!(sources("gfx906", &(code.to_owned() + &described("k", ""))), "s7 v3 s0");
}

#[test]
fn each_kernel_has_its_own_layout() {
    let source = |end: &str| {
        format!(
            ".regvar x:s = workgroup_id_x, args:s = kernarg_segment_ptr\n\
             one: v_mov_b32 v9, x\n{end}\nv_mov_b32 v9, x\ns_endpgm\n\
             two: v_mov_b32 v9, args[0]\nshared: v_mov_b32 v9, x\ns_endpgm\n{}{}",
            described("two", ""),
            described("one", "")
        )
    };
    assert_eq!(sources("gfx906", &source("s_endpgm")), "s0 s0 s0 s2");
    let found = message("gfx906", &source("s_branch shared"));
    assert!(found.contains("is s2 in `two` and s0 in `one`, and both run this"), "{found}");
    let function =
        format!("{}.globl f\nf: v_mov_b32 v9, queue_ptr[0]\ns_setpc_b64 s[30:31]", kernel("queue_ptr", ""));
    assert!(message("gfx906", &function).contains("no kernel with one reaches this"));
}

#[test]
fn a_field_does_not_move_a_register_that_is_read_by_number() {
    let source =
        |code: &str, fields| kernel("dispatch_ptr", fields).replace("k:\n", &format!("k:\n{code}\n"));
    let stated = "user_sgpr_kernarg_segment_ptr 1";
    let found = message("gfx906", &source("s_nop 0\ns_mov_b32 m0, s1", stated));
    assert!(
        found.contains("`kernarg_segment_ptr` in `k` as written") && found.contains("moves it to s[2:3]"),
        "{found}"
    );
    assert_eq!(sources("gfx906", &source("s_mov_b32 s2, 0\ns_mov_b32 m0, s2", stated)), "s0");
    assert_eq!(
        sources("gfx906", &source("s_mov_b32 m0, s3", &format!("{stated}, user_sgpr_dispatch_ptr 1"))),
        "s0"
    );
    let packed = kernel("workitem_id_xy", "").replace("k:\n", "k:\nds_write_b32 v0, v0\n");
    assert!(message("gfx942", &packed).contains("adds other bits to it"));
}

#[test]
fn variables_keep_clear_of_a_pin_until_its_last_use() {
    let code =
        ".regvar x:s = workgroup_id_x, t:s\nk:\ns_mov_b32 t, 1\nv_mov_b32 v9, t\nv_mov_b32 v9, x\ns_endpgm\n";
    assert_eq!(sources("gfx906", &(code.to_owned() + &described("k", ""))), "s1 s0");
}

#[test]
fn a_version_2_header_gets_its_fields_and_its_count() {
    let source = |fields: &str| {
        format!(
            ".hsa_code_object_version 2,1\n.amdgpu_hsa_kernel k\nk:\n.amd_kernel_code_t\ngranulated_workitem_vgpr_count = 3\n\
             {fields}\n.end_amd_kernel_code_t\n{}",
            copies("kernarg_segment_ptr workgroup_id_y workitem_id_y")
        )
    };
    assert_eq!(sources("gfx803", &source("")), "s0 s2 v1");
    assert_eq!(
        sources("gfx803", &source("enable_sgpr_grid_workgroup_count_x = 1\ncompute_pgm_rsrc2_tgid_x_en = 1")),
        "s0 s4 v1"
    );
    assert_eq!(sources("gfx803", &source("user_sgpr_count = 6")), "s0 s6 v1");
    assert!(message("gfx803", &source("compute_pgm_rsrc2_tgid_y_en = 0")).contains("is turned off"));
}

#[test]
fn a_clrx_configuration_gets_its_flags_and_axes() {
    let code = copies("kernarg_segment_ptr workgroup_id_y workitem_id_y");
    let rocm = |config: &str| format!(".rocm\n.kernel k\n.config\n{config}\n.text\nk: .skip 256\n{code}");
    assert_eq!(sources("gfx803", &rocm("")), "s0 s2 v1");
    assert_eq!(sources("gfx803", &rocm(".use_dispatch_ptr\n.dims xy")), "s2 s5 v1");
    assert!(message("gfx803", &rocm(".dims x, xy")).contains("`workgroup_id_y` is turned off"));
    let opencl =
        |config: &str| format!(".rawcode\n.amdcl2\n.64bit\n.kernel k\n.config\n{config}\n.text\n{code}");
    assert_eq!(sources("gfx803", &opencl("")), "s4 s6 v1");
    assert_eq!(sources("gfx803", &opencl(".usesetup\n.dims xy")), "s6 s9 v1");
}

fn with_metadata(fields: &str, entry: &str) -> String {
    format!(
        ".regvar x:v\n.globl k\nk:\nv_mov_b32 x, 0\nv_mov_b32 v5, x\ns_endpgm\n.amdgpu_metadata\namdhsa.version: [1, 2]\namdhsa.kernels:\n  \
         - {{.name: k, .symbol: k.kd, .kernarg_segment_align: 8, .wavefront_size: 64, .max_flat_workgroup_size: 64, {entry}\n     \
         .args: [{{.offset: 8, .size: 2, .value_kind: by_value}}, {{.offset: 0, .size: 8, .value_kind: by_value}}]}}\n\
         .end_amdgpu_metadata\n{}",
        described("k", fields)
    )
}

fn sizes(program: &Program) -> [u64; 3] {
    let entry = &program.metadata[0];
    [entry.group_segment_fixed_size, entry.private_segment_fixed_size, entry.kernarg_segment_size]
        .map(|size| size.value)
}

#[test]
fn metadata_takes_its_sizes_from_the_descriptor_or_the_arguments() {
    let cases = [
        ("", "", [0, 0, 12]),
        ("group_segment_fixed_size 4096, private_segment_fixed_size 16, kernarg_size 64", "", [4096, 16, 64]),
        ("private_segment_fixed_size 4*.amdgcn.next_free_vgpr", "", [0, 24, 12]),
        ("group_segment_fixed_size 4096", ".group_segment_fixed_size: 8,", [8, 0, 12]),
    ];
    for (fields, entry, expected) in cases {
        let source = with_metadata(fields, entry);
        sources("gfx906", &source);
        assert_eq!(sizes(&completed("gfx906", &source)), expected, "{fields}");
    }
}

#[test]
fn sizes_are_not_made_up() {
    let elsewhere = completed("gfx906", &with_metadata("", "").replace("k.kd", "other.kd"));
    assert!(
        elsewhere.diagnostics[0].message.contains(".kernarg_segment_size"),
        "{:?}",
        elsewhere.diagnostics
    );
    let broken = with_metadata("group_segment_fixed_size 64", "").replace("x:v", "x:v = v1") + "mistake";
    assert_eq!(analysed(&completed("gfx906", &broken), None), []);
}

#[test]
fn arguments_that_nothing_describes_get_no_size() {
    let source = |fields: &str, entry| {
        with_metadata(&format!("user_sgpr_kernarg_segment_ptr 1{fields}"), entry).replace(".args:", ".other:")
    };
    assert!(message("gfx906", &source("", "")).contains("nothing says how many bytes they have"));
    for (fields, entry, expected) in
        [(", kernarg_size 8", "", 8), (", kernarg_size 0", "", 0), ("", ".kernarg_segment_size: 0,", 0)]
    {
        let done = completed("gfx906", &source(fields, entry));
        assert_eq!((done.has_errors(), sizes(&done)), (false, [0, 0, expected]), "{fields}{entry}");
    }
}

fn with_group_id(code: &str) -> String {
    let pins = ".regvar args:s:2 = kernarg_segment_ptr, x:s = workgroup_id_x";
    format!("{pins}\n.globl k\nk:\n{}\ns_endpgm\n{}", code.replace("; ", "\n"), described("k", ""))
}

#[test]
fn a_pin_in_a_trap_register_is_not_written() {
    for write in ["s_lshl_b32 x, x, 8", "s_load_dword x, args, 0", "v_readfirstlane_b32 x, v0"] {
        let source = with_group_id(&format!("{write}; v_mov_b32 v9, x"));
        assert!(
            message("gfx1201", &source).contains("is in ttmp9 on gfx1201, and hardware ignores"),
            "{write}"
        );
        assert_eq!(completed("gfx1100", &source).diagnostics, []);
    }
}

#[test]
fn a_write_by_number_does_not_reach_a_pin() {
    let spoilt = [
        ("s_mov_b32 s0, 5; v_mov_b32 v9, x", "writes s0 by number, which holds `workgroup_id_x`"),
        (".regvar mine:s = s0; s_mov_b32 mine, 5; v_mov_b32 v9, x", "writes s0"),
        ("s_mov_b64 s[2:3], args; v_mov_b32 v9, x", "writes s2"),
        ("s_mov_b32 s1, 0; v_mov_b32 v9, args[1]", "writes s1 by number, which holds `kernarg_segment_ptr`"),
        ("again: v_mov_b32 v9, x; s_mov_b32 s0, 5; s_cbranch_execnz again", "writes s0"),
        ("s_cbranch_execz on; s_mov_b32 s0, 5; on: v_mov_b32 v9, x", "writes s0"),
    ];
    for (code, expected) in spoilt {
        let found = message("gfx906", &with_group_id(code));
        assert!(found.contains(expected), "{code}: {found}");
    }
    for code in [
        "v_mov_b32 v9, x; s_mov_b32 s0, 5",
        "s_add_u32 s0, x, 1; v_mov_b32 v9, s0",
        "s_mov_b32 s0, 5; s_mov_b32 x, 1; v_mov_b32 v9, x",
        "s_mov_b32 s1, 0; v_mov_b32 v9, args[0]",
        "s_cbranch_execz on; s_mov_b32 s0, 5; s_endpgm; on: v_mov_b32 v9, x",
    ] {
        assert_eq!(completed("gfx906", &with_group_id(code)).diagnostics, [], "{code}");
    }
    assert_eq!(sources("gfx1201", &with_group_id(spoilt[0].0)), "ttmp9");
}
