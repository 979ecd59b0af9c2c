use super::*;
use crate::{Mnemonic, Processor, table};

/// The instruction with these fields set, and all others 0.
fn instruction(processor: &str, name: &str, fields: &[(Field, u32)]) -> (Target, Form, [u32; 5]) {
    let target = Target::new(Processor::find(processor).unwrap());
    let entry =
        table::by_name(Mnemonic::find(name).unwrap().name, target.processor, target.wave).unwrap().entry;
    let layout = table::ENTRIES[usize::from(entry)].layouts(target.processor.generation()).next().unwrap();
    let form = Form { entry, layout };
    let mut words = [0; 5];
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

#[test]
fn elements_lie_where_amd_puts_them() {
    use MatrixPart::*;
    // The indexes are block, i, j and k. The place is the lane, the register and the bit.
    for (processor, name, fields, part, indexes, expected) in [
        ("gfx908", "v_mfma_f32_32x32x1f32", &[][..], Accumulator, [1, 31, 31, 0], [63, 31, 0]),
        ("gfx90a", "v_mfma_f32_4x4x4f16", &[], A, [15, 3, 0, 3], [63, 1, 16]),
        ("gfx90a", "v_mfma_f64_4x4x4f64", &[], Accumulator, [1, 2, 3, 0], [39, 0, 0]),
        ("gfx942", "v_mfma_f64_16x16x4_f64", &[], Accumulator, [0, 13, 1, 0], [17, 6, 0]),
        ("gfx942", "v_mfma_i32_32x32x16_i8", &[], B, [0, 0, 5, 14], [37, 1, 16]),
        ("gfx942", "v_smfmac_f32_16x16x32_f16", &[], A, [0, 2, 0, 13], [18, 1, 0]),
        ("gfx942", "v_smfmac_f32_16x16x32_f16", &[(Field::Abid, 2)], Index, [0, 2, 0, 13], [18, 0, 20]),
        ("gfx950", "v_smfmac_f32_16x16x64_f16", &[], B, [0, 0, 1, 43], [17, 5, 16]),
        ("gfx950", "v_mfma_f32_16x16x128_f8f6f4", &[], A, [0, 0, 0, 81], [16, 4, 8]),
        ("gfx950", "v_mfma_f32_32x32x64_f8f6f4", &[(Field::Cbsz, 2)], A, [0, 0, 0, 37], [32, 0, 30]),
        (
            "gfx950",
            "v_mfma_scale_f32_16x16x128_f8f6f4",
            &[(Field::OpSelHi, 2)],
            ScaleB,
            [0, 0, 3, 70],
            [35, 0, 16],
        ),
        ("gfx1100", "v_wmma_f16_16x16x16_f16", &[(Field::OpSel, 4)], Accumulator, [0, 5, 2, 0], [18, 2, 16]),
        ("gfx1201", "v_wmma_f32_16x16x16_f16", &[], A, [0, 1, 0, 13], [17, 2, 16]),
        ("gfx1201", "v_swmmac_i32_16x16x32_iu8", &[(Field::IndexKey, 1)], Index, [0, 0, 0, 21], [16, 0, 20]),
        ("gfx1170", "v_wmma_f32_16x16x16_f16", &[], A, [0, 1, 0, 13], [17, 2, 16]),
        ("gfx1250", "v_wmma_f32_16x16x4_f32", &[], A, [0, 2, 0, 3], [18, 1, 0]),
        ("gfx1250", "v_wmma_f32_16x16x32_f16", &[], A, [0, 1, 0, 27], [17, 5, 16]),
        ("gfx1250", "v_wmma_f32_16x16x64_fp8_fp8", &[], B, [0, 0, 3, 25], [19, 2, 8]),
        ("gfx1250", "v_wmma_f32_16x16x128_f8f6f4", &[], A, [0, 0, 0, 81], [16, 8, 8]),
        ("gfx1250", "v_wmma_f32_16x16x128_f8f6f4", &[(Field::MatrixAFmt, 2)], A, [0, 0, 0, 96], [16, 6, 0]),
        ("gfx1250", "v_wmma_f32_32x16x128_f4", &[], A, [0, 17, 0, 41], [17, 9, 4]),
        ("gfx1250", "v_wmma_f32_32x16x128_f4", &[], Accumulator, [0, 26, 3, 0], [19, 10, 0]),
        ("gfx1250", "v_swmmac_f32_16x16x64_f16", &[], B, [0, 0, 0, 49], [16, 8, 16]),
        ("gfx1250", "v_wmma_scale_f32_32x16x128_f4", &[], ScaleA, [0, 20, 0, 70], [20, 0, 16]),
        (
            "gfx1250",
            "v_wmma_scale16_f32_16x16x128_f8f6f4",
            &[(Field::MatrixBScale, 1)],
            ScaleB,
            [0, 0, 3, 85],
            [19, 1, 8],
        ),
    ] {
        let (target, form, words) = instruction(processor, name, fields);
        let [block, i, j, k] = indexes;
        let found = form.matrix_layout(&target, &words).unwrap().locate(part, MatrixIndex { block, i, j, k });
        assert_eq!([found.lane, found.low / 32, found.low % 32], expected, "{name}, {part:?}");
    }
}

#[test]
fn a_broadcast_needs_enough_blocks() {
    let read = |cbsz, abid| {
        let fields = [(Field::Cbsz, cbsz), (Field::Abid, abid)];
        let (target, form, words) = instruction("gfx942", "v_mfma_f32_16x16x1_4b_f32", &fields);
        form.matrix_layout(&target, &words).unwrap().lane_read(MatrixPart::A, 37)
    };
    assert_eq!([read(1, 1), read(2, 1), read(1, 2), read(3, 0)], [Some(53), Some(21), None, None]);
}

#[test]
fn transposed_loads_give_each_lane_a_column() {
    for (processor, name, expected) in [
        ("gfx950", "ds_read_b64_tr_b16", (30, 3)),
        ("gfx950", "ds_read_b64_tr_b8", (23, 3)),
        ("gfx950", "ds_read_b96_tr_b6", (19, 11)),
        ("gfx950", "ds_read_b64_tr_b4", (19, 11)),
        ("gfx1201", "global_load_tr_b128", (27, 3)),
        ("gfx1250", "ds_load_tr16_b128", (27, 3)),
        ("gfx1250", "ds_load_tr8_b64", (23, 3)),
        ("gfx1250", "global_load_tr6_b96", (7, 11)),
        ("gfx1250", "ds_load_tr4_b64", (11, 11)),
    ] {
        let (target, form, words) = instruction(processor, name, &[]);
        assert_eq!(form.transposition(&target, &words).unwrap().source(27, 3), expected, "{name}");
    }
}
