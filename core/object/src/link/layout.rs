//! Gives sections their order and addresses, and gathers them into segments, as ld.lld does.

use object::elf;
use object::write::elf::ProgramHeader;

use crate::elf::{FILE_HEADER_SIZE, OutputSection, PROGRAM_HEADER_SIZE, is_loaded};

const PAGE: u64 = 4096;

/// An input section goes into the first of these that its name extends with a dot.
const OUTPUT_NAMES: [&str; 7] =
    [".text", ".rodata", ".data.rel.ro", ".data", ".bss", ".init_array", ".fini_array"];

pub fn output_name(name: &str) -> &str {
    let extends = |prefix: &&str| {
        name.strip_prefix(prefix).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    };
    OUTPUT_NAMES.into_iter().find(extends).unwrap_or(name)
}

/// Input sections are joined in the order of this key: `.init_array.7` runs before `.init_array`.
pub fn priority(name: &str) -> Option<u32> {
    let suffix = name.strip_prefix(".init_array").or(name.strip_prefix(".fini_array"))?;
    Some(suffix.trim_start_matches('.').parse().unwrap_or(u32::MAX))
}

/// The segments, in the order of their addresses.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Load {
    ReadOnly,
    Code,
    WritableCode,
    /// Written by the loader alone.
    Relocated,
    Data,
    Never,
}

fn load(output: &OutputSection) -> Load {
    let relocated =
        [".data.rel.ro", ".dynamic", ".got", ".init_array", ".fini_array"].contains(&output.name.as_str());
    match (output.flags & elf::SHF_WRITE != 0, output.flags & elf::SHF_EXECINSTR != 0) {
        _ if !is_loaded(output.flags) => Load::Never,
        (false, false) => Load::ReadOnly,
        (false, true) => Load::Code,
        (true, true) => Load::WritableCode,
        (true, false) if relocated => Load::Relocated,
        (true, false) => Load::Data,
    }
}

/// Sections are laid out in the order of this key.
pub fn rank(output: &OutputSection) -> impl Ord + use<> {
    let within = match output.kind {
        elf::SHT_NOTE => 0,
        elf::SHT_NOBITS => 3,
        elf::SHT_PROGBITS => 2,
        _ if load(output) == Load::ReadOnly => 1,
        _ => 2,
    };
    (load(output), within)
}

/// Sets the address and the offset of each loaded section. `outputs` are in the order of [`rank`].
pub fn place(outputs: &mut [OutputSection]) {
    let mut offset = FILE_HEADER_SIZE + PROGRAM_HEADER_SIZE * segments(outputs).len() as u64;
    let mut address = offset;
    for run in outputs
        .chunk_by_mut(|left, right| load(left) == load(right))
        .filter(|run| load(&run[0]) != Load::Never)
    {
        if load(&run[0]) != Load::ReadOnly {
            // A segment starts on a page of its own, at an address that agrees with its offset in the file.
            let alignment = alignment(run);
            address = address.next_multiple_of(alignment) + offset % alignment;
        }
        let shift = address - offset;
        let padding = address.next_multiple_of(run[0].alignment) - address;
        offset += padding;
        for output in run {
            output.address = address.next_multiple_of(output.alignment);
            address = output.address + output.size();
            let start = if output.kind == elf::SHT_NOBITS { offset } else { output.address - shift };
            output.offset = Some(start);
            offset = start + output.stored().len() as u64;
        }
    }
}

fn alignment(run: &[OutputSection]) -> u64 {
    run.iter().map(|output| output.alignment).fold(PAGE, u64::max)
}

pub fn segments(outputs: &[OutputSection]) -> Vec<ProgramHeader> {
    const READ_WRITE: u32 = elf::PF_R | elf::PF_W;
    let runs = || outputs.chunk_by(|left, right| load(left) == load(right));
    let mut segments = vec![segment(elf::PT_PHDR, elf::PF_R, 8, &[])];
    for run in runs() {
        let flags = match load(&run[0]) {
            Load::ReadOnly => elf::PF_R,
            Load::Code => elf::PF_R | elf::PF_X,
            Load::WritableCode => READ_WRITE | elf::PF_X,
            Load::Relocated | Load::Data => READ_WRITE,
            Load::Never => continue,
        };
        segments.push(segment(elf::PT_LOAD, flags, alignment(run), run));
    }
    let of_kind = |kind| {
        outputs
            .chunk_by(|left, right| left.kind == right.kind)
            .filter(move |run| run[0].kind == kind && is_loaded(run[0].flags))
    };
    segments.extend(of_kind(elf::SHT_DYNAMIC).map(|run| segment(elf::PT_DYNAMIC, READ_WRITE, 8, run)));
    segments.extend(
        runs()
            .filter(|run| load(&run[0]) == Load::Relocated)
            .map(|run| segment(elf::PT_GNU_RELRO, elf::PF_R, 1, run)),
    );
    segments.push(segment(elf::PT_GNU_STACK, READ_WRITE, 0, &[]));
    segments
        .extend(of_kind(elf::SHT_NOTE).map(|run| segment(elf::PT_NOTE, elf::PF_R, run[0].alignment, run)));

    // The headers are loaded too, as the start of the first segment.
    let size = PROGRAM_HEADER_SIZE * segments.len() as u64;
    for (index, start, size) in
        [(0, FILE_HEADER_SIZE, size), (1, 0, segments[1].p_offset + segments[1].p_filesz)]
    {
        let p_offset = start;
        let p_vaddr = start;
        let p_paddr = start;
        let p_memsz = size + segments[index].p_memsz - segments[index].p_filesz;
        segments[index] =
            ProgramHeader { p_offset, p_vaddr, p_paddr, p_filesz: size, p_memsz, ..segments[index] };
    }
    segments
}

fn segment(p_type: u32, p_flags: u32, p_align: u64, run: &[OutputSection]) -> ProgramHeader {
    let (p_vaddr, p_offset) = run.first().map_or((0, 0), |first| (first.address, first.offset.unwrap_or(0)));
    let reach = |size: fn(&OutputSection) -> Option<u64>| {
        run.iter().filter_map(|output| Some(output.address + size(output)? - p_vaddr)).max().unwrap_or(0)
    };
    let p_filesz = reach(|output| (output.kind != elf::SHT_NOBITS).then(|| output.size()));
    ProgramHeader {
        p_type,
        p_flags,
        p_offset,
        p_vaddr,
        p_paddr: p_vaddr,
        p_filesz,
        p_memsz: reach(|output| Some(output.size())),
        p_align,
    }
}
