//! Targets, versions, descriptors and the headers of version 2.

use gcnls_asm::{CodeObjectVersion, Descriptor, KernelField, Program};
use gcnls_isa::{Processor, Target};

use crate::{diagnostics, program};

const COUNTS: &str = ".amdhsa_next_free_vgpr 9\n.amdhsa_next_free_sgpr 20\n";

fn kernel(target: &str, fields: &str) -> Program {
    program(&format!(
        ".amdgcn_target \"amdgcn-amd-amdhsa--{target}\"\nk: .long 0\n.rodata\n\
         .amdhsa_kernel k\n{fields}\n.end_amdhsa_kernel\nlate = 33"
    ))
}

/// `compute_pgm_rsrc3`, `compute_pgm_rsrc1`, `compute_pgm_rsrc2` and the properties.
#[track_caller]
fn registers(program: &Program) -> Vec<u32> {
    assert_eq!(diagnostics(program), [""; 0]);
    let place = program.kernels[0].place;
    let bytes = &program.sections[place.section].bytes[place.offset as usize..][44..60];
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

#[test]
fn defaults_follow_the_family() {
    for (target, expected) in [
        ("gfx600", [0, 0x00ac_0082, 0x80, 0]),
        ("gfx802", [0, 0x00ac_02c2, 0x80, 0]),
        ("gfx900", [0, 0x00ac_00c2, 0x80, 0]),
        ("gfx1030", [0, 0xe0ac_0001, 0x80, 0x400]),
        ("gfx1201", [0, 0xe00c_0001, 0x80, 0x400]),
    ] {
        assert_eq!(registers(&kernel(target, COUNTS)), expected, "{target}");
    }
}

#[test]
fn a_field_may_name_a_later_symbol() {
    let fields = ".amdhsa_next_free_vgpr late\n.amdhsa_next_free_sgpr 0\n.amdhsa_accum_offset late - 1\n\
                  .amdhsa_user_sgpr_kernarg_segment_ptr 1\n.amdhsa_user_sgpr_kernarg_preload_length 3";
    let program = kernel("gfx942", fields);
    assert_eq!(registers(&program), [7, 0x00ac_0044, 0x8a, 0x3_0008]);
    let preloaded: Vec<_> = program.kernels[0].descriptor.preloaded_sgprs().collect();
    use KernelField::{KernargSegmentPtr, PreloadLength, WorkgroupIdX};
    assert_eq!(preloaded, [(KernargSegmentPtr, 0, 2), (PreloadLength, 2, 3), (WorkgroupIdX, 5, 1)]);
}

#[test]
fn one_wrong_field_gives_one_error() {
    for (target, field, expected) in [
        (
            "gfx900",
            ".amdhsa_ieee_mode 2",
            "descriptor at <2>: `.amdhsa_ieee_mode` is 2, and must be from 0 to 1",
        ),
        ("gfx900", ".amdhsa_ieee_mod 1", "did you mean `.amdhsa_ieee_mode`?"),
        ("gfx900", ".amdhsa_tg_split 1", "gfx900 has no `.amdhsa_tg_split`"),
        ("gfx900", ".amdhsa_next_free_vgpr 1", "is stated twice"),
        ("gfx900", ".amdhsa_kernarg_size nowhere", "`nowhere` is not defined"),
        ("gfx900:xnack-", ".amdhsa_reserve_xnack_mask 1", "must be 0 for gfx900:xnack-"),
        (
            "gfx900",
            ".amdhsa_user_sgpr_count 1\n.amdhsa_user_sgpr_queue_ptr 1",
            "is 1, and must be at least 2",
        ),
        ("gfx90a", "", "descriptor at <k>: this block must state `.amdhsa_accum_offset`"),
        ("gfx90a", ".amdhsa_accum_offset 6", "a multiple of 4"),
        ("gfx90a", ".amdhsa_accum_offset 16", "is 16, and must be at most 12"),
        ("gfx1100", ".amdhsa_inst_pref_size 64", "from 0 to 63"),
    ] {
        let found = diagnostics(&kernel(target, &format!("{COUNTS}{field}")));
        assert!(found.len() == 1 && found[0].contains(expected), "{field}: {found:?}");
    }
}

#[test]
fn an_open_block_does_not_hide_the_rest() {
    let program = program(".amdhsa_kernel k\n.amdhsa_next_free_vgpr 1\nk: .byte 7\n.byte 300");
    assert_eq!(program.sections[0].bytes, [7]);
    assert_eq!(diagnostics(&program).len(), 2);
    assert!(diagnostics(&program)[0].ends_with("add `.end_amdhsa_kernel`"));
}

#[test]
fn decoding_finds_values_that_encode_to_the_same_bytes() {
    for processor in Processor::ALL {
        for sgprs in 0..=102 {
            let mut descriptor = Descriptor::new(Target::new(processor), CodeObjectVersion(6));
            descriptor[KernelField::NextFreeSgpr] = sgprs;
            descriptor[KernelField::NextFreeVgpr] = 2 * sgprs + 4;
            descriptor[KernelField::AccumOffset] = 4;
            let decoded = Descriptor::decode(Target::new(processor), &descriptor.encode(), |_| false);
            if descriptor.conflict().is_none() {
                assert_eq!(
                    (decoded.conflict(), decoded.encode()),
                    (None, descriptor.encode()),
                    "{processor} {sgprs}"
                );
            }
        }
    }
}

#[test]
fn each_version_spells_targets_and_flags_its_own_way() {
    let target: Target = "gfx906:sramecc+:xnack+".parse().unwrap();
    for (version, spelling, flags) in
        [(2, "gfx907", 0x32f), (3, "gfx906+xnack+sram-ecc", 0x32f), (4, "gfx906:sramecc+:xnack+", 0xf2f)]
    {
        let version = CodeObjectVersion(version);
        assert_eq!(version.spell(target), format!("amdgcn-amd-amdhsa--{spelling}"));
        assert_eq!(version.read_target(&version.spell(target)), Some(Ok(target)));
        assert_eq!(version.elf_flags(target), flags);
        assert_eq!(version.target_of(target.processor, flags), target);
    }
}

#[test]
fn a_v2_directive_decides_the_version_even_for_earlier_lines() {
    let program = program(
        ".if .option.machine_version_major != 9\n.error \"no\"\n.end\n.endif\n.amdgpu_hsa_kernel k\n\
         k: .amd_kernel_code_t\ncompute_pgm_rsrc1_vgprs = 3\nuser_sgpr_count = 2\n.end_amd_kernel_code_t",
    );
    assert_eq!(registers(&program), [0, 3, 4, 0]);
    assert_eq!((program.code_object_version, program.kernels[0].entry.unwrap().offset), (2, 256));
}

#[test]
fn a_skipped_v2_directive_does_not_count() {
    assert_eq!(program(".if 0\n.hsa_code_object_version 2, 1\n.endif").code_object_version, 6);
}

#[test]
fn versions_do_not_mix() {
    let found = diagnostics(&program(".amdhsa_code_object_version 5\n.hsa_code_object_isa"));
    assert_eq!(
        found,
        [
            "target at <.hsa_code_object_isa>: this belongs to code object version 2, but the source is version 5"
        ]
    );
}
