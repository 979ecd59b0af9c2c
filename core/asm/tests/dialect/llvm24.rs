//! What LLVM 24 writes, and so Triton 3.9. The bytes are those of its assembler.

use gcnls_asm::{Options, Program};

use crate::{assemble_with, diagnostics, hex};

fn program(target: &str, source: &str) -> Program {
    assemble_with(&format!(".amdgcn_target \"{target}\"\n{source}"), &Options::default())
}

const GFX942: &str = "amdgpu9.42-amd-amdhsa-unknown-gfx942";
const GFX1100: &str = "amdgpu11.00-amd-amdhsa-unknown-gfx1100";
const GFX1201: &str = "amdgpu12.01-amd-amdhsa-unknown-gfx1201";

#[test]
fn a_triple_must_suit_its_processor() {
    assert_eq!(program(&format!("{GFX942}:xnack-"), "").target.to_string(), "gfx942:xnack-");
    let found = diagnostics(&program("amdgpu9.50-amd-amdhsa--gfx942", ""));
    assert!(
        found.iter().any(|it| it.contains("the triple is for gfx950, and the processor is gfx942")),
        "{found:?}"
    );
}

#[test]
fn the_triple_decides_where_the_versions_differ() {
    for (target, source, bytes) in [
        ("amdgcn-amd-amdhsa--gfx1100", "v_mul_lo_u32 v3, s3, v1", "03002cd703020200"),
        (GFX1100, "v_mul_lo_u32 v3, s3, v1", "03002cd703020202"),
        (GFX1201, "v_s_exp_f32 s3, 0", "030080d680000102"),
        (GFX1201, "v_cndmask_b32_e64 v0, 0, 1, s0", "000001d580020100"),
        (GFX1201, "v_s_log_f16 s0, 4.0", "000083d6ff00010200440000"),
        (GFX1100, "v_dot4_i32_i8 v3, s1, v128, s95", "034016cc01007f79"),
        (GFX1100, "v_subrev_f32_e64_dpp v0, v236, v16 dpp8:[2,2,0,0,4,1,1,1]", "000005d5e9200200ec12c024"),
        (GFX942, "v_mul_lo_u32 v3, s3, v1", "030085d203020200"),
    ] {
        assert_eq!(hex(&program(target, source)), bytes, "{target}: {source}");
    }
}

#[test]
fn a_listing_keeps_a_triple_that_an_option_gave() {
    let options = Options { target: Some(program(GFX1100, "").target), listing: true, ..Options::default() };
    let listing = assemble_with("v_mul_lo_u32 v3, s3, v1", &options).listing().unwrap();
    assert_eq!(hex(&assemble_with(&listing, &Options::default())), "03002cd703020202");
}

#[test]
fn functions() {
    let sizes =
        ".byte instprefsize(0), instprefsize(128), instprefsize(129), instprefsize(9000), min(3, 2, 5)";
    assert_eq!(hex(&program(GFX1100, sizes)), "0001023f02");
    assert_eq!(hex(&program(GFX1201, sizes)), "0001024702");
}

#[test]
fn the_halves_of_a_pair_share_a_source_on_gfx12() {
    let shared = "v_dual_mul_f32 v0, s0, v0 :: v_dual_subrev_f32 v1, s0, v0";
    assert_eq!(hex(&program(GFX1201, shared)), "0000ccc800000000");
    assert!(program(GFX1100, shared).has_errors());
    assert!(program(GFX1201, "v_dual_mul_f32 v0, s0, v0 :: v_dual_mul_f32 v1, s0, v4").has_errors());
    assert!(program(GFX1201, "v_dual_mul_f32 v0, s0, v0 :: v_dual_mul_f32 v0, s0, v1").has_errors());
}

/// Lines of `processor line`, each with LLVM 24's bytes after an arrow, or `refused`.
#[test]
fn the_processors_and_instructions_that_llvm_22_lacks() {
    for case in include_str!("llvm24.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let (processor, rest) = case.split_once(' ').unwrap();
        let (line, expected) = rest.split_once(" => ").unwrap();
        let program = program(&format!("amdgpu-amd-amdhsa--{processor}"), line);
        assert_eq!(if program.has_errors() { "refused".into() } else { hex(&program) }, expected, "{case}");
    }
}

#[test]
fn gfx1170_has_no_ieee_mode() {
    let kernel = |field| {
        format!(
            "k:\n.rodata\n.amdhsa_kernel k\n{field}\n.amdhsa_next_free_vgpr 1\n.amdhsa_next_free_sgpr 1\n.end_amdhsa_kernel"
        )
    };
    assert!(!program("amdgpu11.70-amd-amdhsa--gfx1170", &kernel("")).has_errors());
    assert!(program("amdgpu11.70-amd-amdhsa--gfx1170", &kernel(".amdhsa_ieee_mode 1")).has_errors());
    assert!(!program("amdgpu11.54-amd-amdhsa--gfx1154", &kernel(".amdhsa_ieee_mode 1")).has_errors());
}

#[test]
fn a_matrix_shape_that_gfx1250_lacks_gets_a_warning_each_time() {
    let twice = "v_wmma_f32_16x16x16_f16 v[0:7], v[8:11], v[12:15], v[0:7]\n".repeat(2);
    assert_eq!(program(GFX1201, &twice).diagnostics, []);
    let retired = program("amdgcn-amd-amdhsa--gfx1250", &twice);
    assert_eq!((retired.has_errors(), retired.diagnostics.len()), (false, 2));
}
