//! What drivers before 191205 expect before each kernel: a block of statistics about it.

use gcnls_asm::Program;
use gcnls_asm::clrx::Part;
use gcnls_asm::clrx::Setting::*;
use gcnls_isa::{Unit, decode};

use crate::clrx::bytes;

const SIZE: u64 = 0xa60;

pub(super) fn isa_metadata(program: &Program, index: usize) -> &[u8] {
    const USUAL: [u8; 20] = [0, 0, 0x68, 0, 0, 0, 0, 0, 0, 0, 0, 8, 0x42, 9, 0, 0, 0, 0, 0, 0];
    program
        .binary
        .section(Part::IsaMetadata, Some(index))
        .map_or(&USUAL, |section| &program.sections[section].bytes)
}

/// How many instructions there are: in all, for vector memory, and for LDS.
fn count(program: &Program, mut code: &[u8]) -> [u64; 3] {
    let mut counts = [0; 3];
    while code.len() >= 4 {
        let encoded = decode(&program.target, code).map(|decoded| decoded.encoded);
        let unit = encoded.as_ref().map(|encoded| encoded.form.effects().unit);
        counts[0] += 1;
        counts[1] += u64::from(unit == Some(Unit::Vmem));
        counts[2] += u64::from(unit == Some(Unit::Lds));
        code = &code[4 * encoded.map_or(1, |encoded| encoded.words.len())..];
    }
    counts
}

pub(super) fn write(program: &Program, index: usize) -> Vec<u8> {
    let kernel = &program.binary.kernels[index];
    let code = bytes(program, Part::Code, Some(index));
    if !kernel.has_config {
        return bytes(program, Part::Stub, Some(index)).into();
    }
    let config = &kernel.config;
    let [all, global, local] = count(program, code);
    let sgprs = config[Sgprs];
    let vgprs = config[Vgprs];
    let with_setup = (kernel.header.len() + code.len()) as u64;
    let all_sgprs = if config.has(UseEnqueue) { config[WaveSgprs] } else { sgprs + 2 };
    let second_word = config.second_resource_word(program.binary.gpu.architecture(), config[LocalSize]);
    #[rustfmt::skip]
    let fields = [
        (0, SIZE), (4, all), (8, vgprs), (0x24, all), (0x28, global), (0x2c, local), (0x34, sgprs + vgprs), (0x3c, all_sgprs),
        (0xb8, SIZE), (0x164, 3), (0x168, 12 + u64::from(config.has(LocalSize))),
        (0x9a0, SIZE), (0x9a8, 0x100), (0x9ac, with_setup), (0x9b8, 0x200), (0x9c0, SIZE + with_setup), (0x9d0, SIZE + with_setup),
        (0x9d8, vgprs), (0x9dc, all_sgprs), (0x9e8, vgprs), (0x9ec, sgprs), (0x9f0, config[FloatMode]), (0x9f8, 1),
        (0xa08, config[ScratchSize].div_ceil(4)), (0xa0c, config[LocalSize]), (0xa10, 0xffff_ffff), (0xa48, second_word),
    ];
    let mut stub = vec![0; SIZE as usize];
    fields.iter().for_each(|&(at, value)| stub[at..at + 4].copy_from_slice(&(value as u32).to_le_bytes()));
    stub
}
