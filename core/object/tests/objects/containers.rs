//! What CLRX's containers hold, as an ELF reader sees it. The values are those in the files that clrxasm writes.

use gcnls_asm::{MetadataNode, STT_AMDGPU_HSA_KERNEL};
use object::elf::*;
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader, Sym};
use object::{FileFlags, LittleEndian as LE, Object, ObjectSection, ObjectSymbol};

use super::clrx::{OPENCL, ROCM, build};
use super::{Elf, section};

const S_ENDPGM: u64 = 0xbf81_0000;
const KERNEL_HEADER_SIZE: usize = 256;

/// An ELF reader needs its tables aligned in memory, which they are not inside another file.
struct Aligned {
    words: Vec<u64>,
}

impl Aligned {
    fn new(bytes: &[u8]) -> Self {
        let mut words = vec![0u64; bytes.len().div_ceil(8)];
        object::pod::bytes_of_slice_mut(&mut words)[..bytes.len()].copy_from_slice(bytes);
        Self { words }
    }

    fn elf(&self) -> Elf<'_> {
        Elf::parse(object::pod::bytes_of_slice(&self.words)).unwrap()
    }
}

fn number(bytes: &[u8], offset: usize, size: usize) -> u64 {
    bytes[offset..offset + size].iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
}

fn section_names<'a>(file: &impl Object<'a>) -> String {
    file.sections().map(|section| section.name().unwrap().to_owned()).collect::<Vec<_>>().join(" ")
}

/// Each note's type and contents.
fn notes<'a>(file: &Elf<'a>) -> Vec<(u32, &'a [u8])> {
    let header = file.section_by_name(".note").unwrap().elf_section_header();
    let notes = header.notes(LE, file.data()).unwrap().unwrap();
    notes.map(Result::unwrap).map(|note| (note.n_type(LE), note.desc())).collect()
}

fn rocm(layout: u8) -> Aligned {
    Aligned::new(&build(&format!("LAYOUT = {layout}\n{ROCM}")))
}

#[test]
fn each_rocm_layout_has_its_sections_and_segments() {
    for (layout, flags, abi_version, sections) in [
        (0, 0, 0, ".rodata .dynsym .hash .dynstr .text .dynamic .note .AMDGPU.config"),
        (1, 2, 0, ".note .rodata .dynsym .hash .dynstr .text .dynamic"),
        (2, 0x33, 1, ".note .dynsym .hash .dynstr .rodata .text .dynamic"),
    ] {
        let bytes = rocm(layout);
        let file = bytes.elf();
        let header = file.elf_header();
        assert_eq!((header.e_type(LE), header.e_machine(LE)), (ET_DYN, EM_AMDGPU));
        assert_eq!((header.e_flags(LE), header.e_ident.abi_version), (flags, abi_version), "layout {layout}");
        assert_eq!(section_names(&file), format!("{sections} .comment .symtab .shstrtab .strtab"));

        let segments = file.elf_program_headers();
        let loads = segments.iter().filter(|segment| segment.p_type(LE) == PT_LOAD);
        let loads: Vec<_> = loads.map(|segment| (segment.p_vaddr(LE), segment.p_flags(LE))).collect();
        assert_eq!(loads, [(0, PF_R), (0x1000, PF_R | PF_X), (0x2000, PF_R | PF_W)]);
        assert_eq!(segments.iter().any(|segment| segment.p_type(LE) == PT_NOTE), layout > 0);
        assert!(section(&file, ".rodata").1.ends_with(&[3, 1, 4, 1, 5].map(u32::to_le_bytes).concat()));
    }
}

#[test]
fn the_loader_finds_each_rocm_kernel() {
    let headed = [("fill", STT_AMDGPU_HSA_KERNEL, 0x1000), ("idle", STT_AMDGPU_HSA_KERNEL, 0x1200)];
    let described = [
        ("fill", STT_FUNC, 0x1000),
        ("fill.kd", STT_OBJECT, 0x600),
        ("idle", STT_FUNC, 0x1100),
        ("idle.kd", STT_OBJECT, 0x640),
    ];
    for (layout, expected) in [(0, &headed[..]), (1, &headed), (2, &described)] {
        let bytes = rocm(layout);
        let file = bytes.elf();
        let (hash, _) = file.elf_section_table().hash(LE, file.data()).unwrap().unwrap();
        let symbols = file.elf_dynamic_symbol_table();
        assert_eq!(symbols.len(), expected.len() + 1);
        for &(name, kind, address) in expected {
            let key = name.as_bytes();
            let (_, symbol) =
                hash.find(LE, key, object::elf::hash(key), None, symbols, &Default::default()).unwrap();
            assert_eq!((symbol.st_type(), symbol.st_value(LE)), (kind, address), "{name} in layout {layout}");
        }
    }
}

#[test]
fn a_rocm_header_holds_the_configuration() {
    let bytes = rocm(0);
    let text = section(&bytes.elf(), ".text").1;
    for (field, offset, size, expected) in [
        ("the GPU's major version", 10, 2, 9),
        ("the entry's offset", 16, 8, 256),
        ("COMPUTE_PGM_RSRC1", 48, 4, 0xc_0042),
        ("COMPUTE_PGM_RSRC2", 52, 4, 0x8984),
        ("the enabled SGPRs", 56, 2, 8),
        ("LDS", 64, 4, 512),
        ("the arguments' size", 72, 8, 16),
        ("SGPRs", 84, 2, 16),
        ("VGPRs", 86, 2, 10),
        ("the first instruction", KERNEL_HEADER_SIZE, 4, 0xc006_0300),
    ] {
        assert_eq!(number(text, offset, size), expected, "{field}");
    }
}

#[test]
fn a_rocm_descriptor_holds_the_configuration_and_leads_to_its_code() {
    let bytes = rocm(2);
    let (address, data) = section(&bytes.elf(), ".rodata");
    for (start, lds, resources, entry) in [(0, 512, 0x984_000c_0042, 0x1000), (64, 0, 0x80_000c_0000, 0x1100)]
    {
        assert_eq!(number(data, start, 4), lds);
        assert_eq!(number(data, start + 48, 8), resources);
        assert_eq!(address + start as u64 + number(data, start + 16, 8), entry);
    }
}

#[test]
fn rocm_metadata_describes_the_kernels() {
    let bytes = rocm(0);
    let [(1, version), (3, isa), (10, yaml)] = notes(&bytes.elf())[..] else { panic!("other notes") };
    assert_eq!([number(version, 0, 4), number(version, 4, 4)], [2, 1]);
    assert_eq!([4, 8, 12].map(|offset| number(isa, offset, 4)), [9, 0, 0]);
    let yaml = str::from_utf8(yaml).unwrap().split_whitespace().collect::<Vec<_>>().join(" ");
    for expected in [
        "- Name: fill SymbolName: fill.kd Language: OpenCL C LanguageVersion: [ 1, 2 ]",
        "- Name: out TypeName: 'uint*' Size: 8 Align: 8 ValueKind: GlobalBuffer",
        "KernargSegmentSize: 16 GroupSegmentFixedSize: 512",
        "NumSGPRs: 16 NumVGPRs: 10",
        "- Name: idle",
    ] {
        assert!(yaml.contains(expected), "{expected} is not in {yaml}");
    }

    let bytes = rocm(2);
    let [(32, packed)] = notes(&bytes.elf())[..] else { panic!("other notes") };
    let root = MetadataNode::from_message_pack(packed).unwrap();
    let [fill, idle] = root.get("amdhsa.kernels").unwrap().items() else { panic!("other kernels") };
    assert_eq!([fill, idle].map(|kernel| kernel.get(".symbol")?.text()), [Some("fill.kd"), Some("idle.kd")]);
    let keys = [".group_segment_fixed_size", ".sgpr_count", ".vgpr_count", ".max_flat_workgroup_size"];
    assert_eq!(keys.map(|key| fill.get(key)?.unsigned()), [512, 16, 10, 64].map(Some));
    let kinds = fill.get(".args").unwrap().items().iter().map(|argument| argument.get(".value_kind")?.text());
    assert_eq!(kinds.collect::<Vec<_>>(), [Some("global_buffer"), Some("by_value")]);
}

fn opencl(driver: u32, bits: u8) -> Vec<u8> {
    build(&format!("DRIVER = {driver}\n.{bits}bit\n{OPENCL}"))
}

#[track_caller]
fn symbol_bytes<'a>(file: &object::File<'a>, name: &str) -> &'a [u8] {
    let symbol = file.symbol_by_name(name).unwrap_or_else(|| panic!("no {name}"));
    let section = file.section_by_index(symbol.section_index().unwrap()).unwrap();
    &section.data().unwrap()[symbol.address() as usize..][..symbol.size() as usize]
}

#[test]
fn an_opencl_file_describes_its_kernel() {
    for driver in [180_005, 191_205, 240_500] {
        for (bits, machine) in [(32, 0xaf5a), (64, 0xaf5b)] {
            let bytes = opencl(driver, bits);
            let file = object::File::parse(&bytes[..]).unwrap();
            assert_eq!((file.is_64(), number(&bytes, 18, 2)), (bits == 64, machine));
            assert!(matches!(file.flags(), FileFlags::Elf { e_flags: 9, .. }), "9 is Tonga");
            assert_eq!(section_names(&file), ".shstrtab .strtab .symtab .comment .rodata .text");
            assert_eq!(symbol_bytes(&file, "__OpenCL_compiler_options"), b"-O3");

            // The record's second word is its size, and it ends with each argument's name and type.
            let record = symbol_bytes(&file, "__OpenCL_&__OpenCL_scale_kernel_metadata");
            let word = usize::from(bits / 8);
            assert_eq!(number(record, word, word), record.len() as u64);
            let names = b"factor\0float\0in\0float4*\0staging\0uint*\0picture\0image2d_t\0";
            assert!(record[..record.len() - 6 * word].ends_with(names), "driver {driver}, {bits} bits");
        }
    }
}

#[test]
fn an_opencl_record_gives_each_argument_its_offset_and_type() {
    const FIRST_ENTRY: usize = 0x12c;
    const ENTRY_SIZE: usize = 88;
    const SETUP_ARGUMENTS: usize = 6;
    let bytes = opencl(240_500, 64);
    let file = object::File::parse(&bytes[..]).unwrap();
    let record = symbol_bytes(&file, "__OpenCL_&__OpenCL_scale_kernel_metadata");
    assert_eq!(
        [0x38, 0x40, 0x48].map(|offset| number(record, offset, 8)),
        [64, 1, 1],
        "the work-group's size"
    );
    assert_eq!(number(record, 0xa0, 8), SETUP_ARGUMENTS as u64 + 4);
    // The offset, the type, the pointee's alignment, type and address space, and the class.
    for (index, expected) in
        [[0x60, 11, 0, 0, 0, 4], [0x70, 7, 16, 11, 4, 5], [0x80, 7, 4, 8, 3, 5], [0x90, 1, 1, 0, 0, 2]]
            .iter()
            .enumerate()
    {
        let entry = &record[FIRST_ENTRY + ENTRY_SIZE * (SETUP_ARGUMENTS + index)..];
        assert_eq!(
            &[48, 52, 56, 60, 64, 76].map(|offset| number(entry, offset, 4)),
            expected,
            "argument {index}"
        );
    }
}

#[test]
fn an_old_opencl_driver_gets_a_stub_a_header_and_the_code() {
    const STUB_SIZE: usize = 0xa60;
    let bytes = opencl(180_005, 32);
    let file = object::File::parse(&bytes[..]).unwrap();
    let kernel = symbol_bytes(&file, "__ISA_&__OpenCL_scale_kernel_binary");
    assert_eq!(kernel.len(), STUB_SIZE + KERNEL_HEADER_SIZE + 20);
    assert_eq!(number(kernel, 0, 4), STUB_SIZE as u64);
    assert_eq!(number(kernel, 4, 4), 4, "the number of instructions");
    assert_eq!(number(kernel, kernel.len() - 4, 4), S_ENDPGM);
}

#[test]
fn a_later_opencl_driver_gets_an_inner_object_that_relocates_its_table() {
    for (driver, sections) in [
        (191_205, ".hsadata_readonly_agent .hsatext .rela.hsatext .note .strtab .symtab .shstrtab"),
        (240_500, ".shstrtab .strtab .note .hsadata_readonly_agent .hsatext .symtab .rela.hsatext"),
    ] {
        let outer = Aligned::new(&opencl(driver, 64));
        let inner = Aligned::new(section(&outer.elf(), ".text").1);
        let file = inner.elf();
        assert_eq!((file.elf_header().e_type(LE), file.elf_header().e_machine(LE)), (ET_REL, EM_AMDGPU));
        assert_eq!(section_names(&file), sections);
        assert!(
            section(&file, ".hsadata_readonly_agent")
                .1
                .starts_with(&[2, 7, 1, 8].map(u32::to_le_bytes).concat())
        );

        let code = section(&file, ".hsatext").1;
        assert_eq!(number(code, code.len() - 4, 4), S_ENDPGM);
        let table = file.elf_symbol_table();
        let name = |symbol| table.symbol_name(LE, symbol).unwrap();
        let kernel = table.symbols().iter().find(|symbol| symbol.st_type() == STT_AMDGPU_HSA_KERNEL).unwrap();
        assert_eq!((name(kernel), kernel.st_size(LE)), (&b"&__OpenCL_scale_kernel"[..], code.len() as u64));

        // One R_AMDGPU_ABS32_LO, on the literal of the second instruction.
        let relocations = section(&file, ".rela.hsatext").1;
        assert_eq!(relocations.len(), 24);
        assert_eq!(
            [number(relocations, 0, 8), number(relocations, 8, 4)],
            [KERNEL_HEADER_SIZE as u64 + 12, 1]
        );
        let symbol = &table.symbols()[number(relocations, 12, 4) as usize];
        assert_eq!(name(symbol), b"__hsa_section.hsadata_readonly_agent");
    }
}
