//! `.amdcl2`: an ELF file with each kernel's metadata, whose `.text` holds the code in a form that depends on the driver.

pub(super) mod inner;
pub(super) mod metadata;
mod stub;

use gcnls_asm::clrx::{Binary, Gpu, HEADER_SIZE, Owner, Part};
use gcnls_asm::{Code, Diagnostic, Program};
use object::elf::*;

pub(super) use self::inner::ZEROED_DATA;
use super::container::{Section, Symbol};
use super::outer::{self, SectionBuilder};
use super::{added_symbols, bytes, place_among, repeated_arguments, whole};

/// From this driver on, the metadata has hints, and the inner binary another order.
pub(super) const CRIMSON: u32 = 200_406;
/// The ELF machine of a 32-bit binary. That of a 64-bit one is the next.
pub(super) const MACHINE: u16 = 0xaf5a;

/// The ELF flags that name each GPU from Fiji on, in the order of `Gpu::number`. A row holds from its driver version on.
pub(super) const GPU_CODES: [(u32, &[u8]); 11] = [
    (0, &[16, 15]),
    (191_205, &[17, 16, 15]),
    (200_406, &[16, 15, 17, 13, 12, 17, 12, 13]),
    (203_603, &[14, 13, 15, 16, 17, 15, 17, 16]),
    (223_600, &[13, 12, 14, 15, 16, 14, 16, 15, 18, 17]),
    (226_400, &[14, 13, 15, 16, 17, 15, 17, 16, 18, 19, 20]),
    (234_800, &[15, 14, 16, 17, 18, 16, 18, 17, 19, 20, 21]),
    (244_200, &[13, 12, 14, 15, 16, 14, 16, 15, 18, 17, 19]),
    (248_200, &[13, 12, 14, 16, 18, 14, 18, 16, 20, 19, 21]),
    (252_700, &[13, 12, 14, 16, 18, 14, 18, 16, 21, 20, 23, 24, 25, 26, 27]),
    (258_000, &[13, 12, 14, 16, 18, 14, 18, 16, 21, 20, 23, 24, 25, 26, 27, 28, 29]),
];
/// Those of the GPUs before Fiji, with 0 for GCN 1.0, which has no OpenCL 2.0.
const EARLY_GPU_CODES: [u8; 13] = [0, 0, 0, 0, 6, 1, 2, 3, 0, 7, 8, 9, 4];

pub(super) fn gpu_code(gpu: Gpu, driver_version: u32) -> Option<u8> {
    let (_, later) = GPU_CODES.iter().rfind(|(first, _)| *first <= driver_version)?;
    EARLY_GPU_CODES.iter().chain(*later).nth(gpu.number().into()).copied().filter(|&code| code != 0)
}

pub(super) fn check(program: &Program) -> Vec<Diagnostic> {
    let binary = &program.binary;
    let mut found = Vec::new();
    let gpu = binary.gpu.name();
    let version = binary.driver_version;
    if gpu_code(binary.gpu, version).is_none() {
        let message = match GPU_CODES.iter().find(|(first, _)| gpu_code(binary.gpu, *first).is_some()) {
            Some((first, _)) => format!(
                "the layout of driver {version} has no {gpu}; add `.driver_version` with {first} or later"
            ),
            None => format!("no `.driver_version` of `.amdcl2` has {gpu}; use `.rocm` or `.rawcode`"),
        };
        found.push(Diagnostic::new(
            Code::Target,
            program.target_stated_at.unwrap_or(whole(program)),
            message,
        ));
    }
    found.extend(
        inner::data_problem(program).map(|message| Diagnostic::new(Code::Section, whole(program), message)),
    );
    let samplers = inner::sampler_count(program);
    for (index, kernel) in binary.kernels.iter().enumerate() {
        let has = |parts: &[Part]| parts.iter().any(|&part| binary.section(part, Some(index)).is_some());
        let room =
            kernel.start.map(|start| program.sections[start.section].bytes.len() - start.offset as usize);
        let problem =
            if kernel.has_config && has(&[Part::Metadata, Part::IsaMetadata, Part::Setup, Part::Stub]) {
                Some("a kernel has either a configuration, or `.metadata`, `.setup` and their like as data")
            } else if binary.has_inner_binary() && has(&[Part::IsaMetadata, Part::Stub]) {
                Some("`.stub` and `.isametadata` need a `.driver_version` before 191205")
            } else {
                let lacks_room = binary.shares_code
                    && !kernel.has_config
                    && room.is_some_and(|room| room < setup(program, index).len());
                lacks_room.then_some(
                    "under `.hsalayout`, a kernel's code starts with room for its setup; add `.skip 256`",
                )
            };
        found.extend(problem.map(|message| Diagnostic::new(Code::Descriptor, kernel.span, message)));
        found.extend(repeated_arguments(kernel));
        found.extend(metadata::resources(kernel).err());
        for &(sampler, span) in kernel.samplers.iter().filter(|&&(sampler, _)| sampler as usize >= samplers) {
            found.push(Diagnostic::new(
                Code::OutOfRange,
                span,
                format!("this is sampler {sampler}, and the binary has {samplers}"),
            ));
        }
    }
    found
}

/// The bytes before a kernel's first instruction.
fn setup(program: &Program, index: usize) -> &[u8] {
    let binary = &program.binary;
    let kernel = &program.binary.kernels[index];
    match binary.section(Part::Setup, Some(index)) {
        _ if kernel.has_config => &kernel.header,
        None if binary.shares_code => {
            let spelt =
                bytes(program, Part::Code, None).get(kernel.start.unwrap_or_default().offset as usize..);
            spelt.and_then(|code| code.get(..HEADER_SIZE)).unwrap_or(&[0; HEADER_SIZE])
        }
        _ => bytes(program, Part::Setup, Some(index)),
    }
}

fn acl_version(binary: &Binary) -> &[u8] {
    match binary.acl_version.is_empty() {
        true if binary.has_inner_binary() => b"AMD-COMP-LIB-v0.8 (0.0.SC_BUILD_NUMBER)",
        true => b"AMD-COMP-LIB-v0.8 (0.0.326)",
        false => &binary.acl_version,
    }
}

/// The symbols, and what they name in `.comment`, `.rodata` and `.text`. `extras` has the other sections' numbers.
fn contents(
    program: &Program,
    names: &[String],
    extras: &[(gcnls_asm::SectionId, usize)],
) -> (Vec<Symbol>, [SectionBuilder; 3]) {
    let binary = &program.binary;
    let mut symbols = Vec::new();
    let [mut comment, mut data, mut text] = [4, 5, 6].map(SectionBuilder::new);
    if !binary.compile_options.is_empty() {
        symbols.push(comment.add("__OpenCL_compiler_options".into(), STT_OBJECT, &binary.compile_options));
    }
    for (index, name) in names.iter().enumerate() {
        symbols.push(data.add(
            format!("__OpenCL_{name}_metadata"),
            STT_OBJECT,
            &metadata::write(program, index),
        ));
    }
    if let Some(&(id, section)) = extras.iter().find(|(id, _)| program.sections[*id].name == ".brig") {
        symbols.push(SectionBuilder::new(section).add(
            "__BRIG__".into(),
            STT_OBJECT,
            &program.sections[id].bytes,
        ));
    }
    for (index, name) in names.iter().enumerate().filter(|_| !binary.has_inner_binary()) {
        let code =
            [&stub::write(program, index), setup(program, index), bytes(program, Part::Code, Some(index))]
                .concat();
        symbols.push(text.add(format!("__ISA_{name}_binary"), STT_FUNC, &code));
        symbols.push(data.add(
            format!("__ISA_{name}_metadata"),
            STT_OBJECT,
            stub::isa_metadata(program, index),
        ));
    }
    symbols.push(comment.add("acl_version_string".into(), STT_OBJECT, acl_version(binary)));
    symbols.extend(place_among(&added_symbols(program), |section| match section {
        Some(section) => extras.iter().find(|(id, _)| *id == section).map(|&(_, number)| (number, 0)),
        None => Some((SHN_ABS.into(), 0)),
    }));
    (symbols, [comment, data, text])
}

pub(super) fn write(program: &Program) -> Vec<u8> {
    let binary = &program.binary;
    let has_kernels = !binary.kernels.is_empty();
    let has_text = has_kernels || binary.has_inner_binary();
    let extras: Vec<_> =
        binary.extras(Owner::Main).zip(5 + usize::from(has_kernels) + usize::from(has_text)..).collect();
    let names: Vec<_> = binary
        .kernels
        .iter()
        .map(|kernel| format!("&__OpenCL_{}_kernel", program.names.text(kernel.name)))
        .collect();
    let (symbols, [comment, data, text]) = contents(program, &names, &extras);
    let code = if binary.has_inner_binary() { inner::write(program, &names) } else { text.bytes };
    let mut sections = vec![Section::new(".comment", SHT_PROGBITS, 0, 1, comment.bytes)];
    sections.extend(has_kernels.then(|| Section::new(".rodata", SHT_PROGBITS, SHF_ALLOC, 1, data.bytes)));
    sections
        .extend(has_text.then(|| Section::new(".text", SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR, 1, code)));
    let flags = gpu_code(binary.gpu, binary.driver_version).unwrap_or(0).into();
    outer::write(program, MACHINE + u16::from(binary.is_64bit), flags, &symbols, sections)
}
