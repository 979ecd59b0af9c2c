use super::*;
use crate::{Mnemonic, Processor, table};

/// The instruction with these fields set, and all others 0.
fn instruction(processor: &str, name: &str, fields: &[(Field, u32)]) -> (Target, Form, [u32; 5]) {
    let target = Target::new(Processor::find(processor).unwrap());
    let entry =
        table::by_name(Mnemonic::find(name).unwrap().name, target.processor, target.wave).unwrap().entry;
    let layout = table::ENTRIES[usize::from(entry)].layouts(target.processor.generation()).next().unwrap();
    let (form, mut words) = (Form { entry, layout }, [0; 5]);
    for &(field, value) in fields {
        form.layout().placement(field).bits.write(&mut words, value);
    }
    (target, form, words)
}

fn summary(processor: &str, name: &str, fields: &[(Field, u32)]) -> String {
    let (target, form, words) = instruction(processor, name, fields);
    let Matrix { m, n, k, blocks, a, b, d, cycles, co_issue, .. } = form.matrix(&target, &words).unwrap();
    format!("{blocks} {m}x{n}x{k} {a} {b} {d} {cycles} {co_issue:?}")
}

#[test]
fn shapes_types_and_cycles() {
    for (processor, name, expected) in [
        ("gfx908", "v_mfma_f32_32x32x1f32", "2 32x32x1 f32 f32 f32 64 After(8)"),
        ("gfx908", "v_mfma_i32_4x4x4i8", "16 4x4x4 i8 i8 i32 8 Never"),
        ("gfx90a", "v_mfma_f32_16x16x4bf16_1k", "4 16x16x4 bf16 bf16 f32 32 After(4)"),
        ("gfx90a", "v_mfma_f64_4x4x4f64", "4 4x4x4 f64 f64 f64 16 Never"),
        ("gfx942", "v_mfma_f32_32x32x2_f32", "1 32x32x2 f32 f32 f32 64 Never"),
        ("gfx942", "v_mfma_f32_16x16x32_bf8_fp8", "1 16x16x32 bf8 fp8 f32 16 After(4)"),
        ("gfx942", "v_smfmac_f32_32x32x16_f16", "1 32x32x16 f16 f16 f32 32 After(8)"),
        ("gfx950", "v_mfma_f64_16x16x4_f64", "1 16x16x4 f64 f64 f64 64 Unknown"),
        ("gfx1100", "v_wmma_f16_16x16x16_f16", "1 16x16x16 f16 f16 f16 32 Never"),
        ("gfx1201", "v_swmmac_f32_16x16x32_fp8_bf8", "1 16x16x32 fp8 bf8 f32 8 Never"),
    ] {
        assert_eq!(summary(processor, name, &[]), expected, "{name}");
    }
}

#[test]
fn modifiers_choose_types() {
    let mixed =
        |a, b| summary("gfx950", "v_mfma_scale_f32_32x32x64_f8f6f4", &[(Field::Cbsz, a), (Field::Blgp, b)]);
    assert_eq!(mixed(4, 1), "1 32x32x64 fp4 bf8 f32 64 Unknown");
    assert_eq!(mixed(4, 2), "1 32x32x64 fp4 fp6 f32 32 Unknown");
    assert_eq!(mixed(4, 5), "1 32x32x64 fp4 undefined f32 64 Unknown");
    let signed_b = summary("gfx1100", "v_wmma_i32_16x16x16_iu4", &[(Field::NegLo, 2)]);
    assert_eq!(signed_b, "1 16x16x16 u4 i4 i32 16 Never");
}
