//! DWARF: line tables from `.loc` or from the assembly's own lines, and call frames from `.cfi_*`.

mod frames;
mod lines;

use std::borrow::Cow;
use std::collections::HashMap;

use gcnls_asm::{Place, Program, Relocation, RelocationKind, RelocationTarget, Section, SectionId, Span};
use gimli::write::{self, Address, EndianVec, RelocateWriter, Writer};
use gimli::{Encoding, Format, LittleEndian};
use object::elf::{SHF_ALLOC, SHT_NOBITS, SHT_PROGBITS};

const ENCODING: Encoding = Encoding { format: Format::Dwarf32, version: 5, address_size: 8 };

/// The program's sections with its debug information added. A [`SectionId`] of the program is valid here too.
pub fn with_debug_sections(program: &Program) -> Cow<'_, [Section]> {
    let mut written = write::Sections::new(Contents::new());
    lines::write(program, &mut written)
        .and_then(|()| frames::write(&program.debug, &mut written))
        .expect("the assembler has checked every value against its field");

    let mut sections = Cow::from(&program.sections[..]);
    let mut starts = HashMap::new();
    // gimli visits a section after those that it refers to.
    let Ok(()) = written.for_each(|id, contents| {
        if contents.len() > 0 {
            let sections = sections.to_mut();
            let start = append(sections, id, contents.bytes.slice());
            starts.insert(id, start);
            let relocations = contents.relocations.iter().map(|entry| relocation(entry, start, &starts));
            let section = &mut sections[start.section.index()];
            section.relocations.extend(relocations);
            section.relocations.sort_by_key(|relocation| relocation.offset);
        }
        Ok::<_, std::convert::Infallible>(())
    });
    sections
}

/// What gimli writes for one section.
#[derive(Clone)]
struct Contents {
    bytes: EndianVec<LittleEndian>,
    relocations: Vec<write::Relocation>,
}

impl Contents {
    fn new() -> Self {
        Self { bytes: EndianVec::new(LittleEndian), relocations: Vec::new() }
    }
}

impl RelocateWriter for Contents {
    type Writer = EndianVec<LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.bytes
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.bytes
    }

    fn relocate(&mut self, relocation: write::Relocation) {
        self.relocations.push(relocation);
    }
}

/// The symbols that gimli sees are the program's sections.
fn address(place: Place) -> Address {
    Address::Symbol { symbol: place.section.index(), addend: place.offset.into() }
}

/// Returns where the bytes start. The source may have opened the section itself: a compiler puts a label in an
/// empty `.debug_line`, through which its `.debug_info` finds the table.
fn append(sections: &mut Vec<Section>, id: gimli::SectionId, bytes: &[u8]) -> Place {
    let is_it =
        |section: &Section| section.name == id.name() && section.group.is_none() && section.unique.is_none();
    let index = sections.iter().position(is_it).unwrap_or_else(|| {
        let flags = if id == gimli::SectionId::EhFrame { SHF_ALLOC } else { 0 };
        sections.push(Section { name: id.name().into(), kind: SHT_PROGBITS, flags, ..Section::default() });
        sections.len() - 1
    });
    let alignment = match id {
        gimli::SectionId::EhFrame | gimli::SectionId::DebugFrame => ENCODING.address_size,
        _ => 1,
    };
    let section = &mut sections[index];
    if section.kind == SHT_NOBITS {
        section.kind = SHT_PROGBITS;
    }
    section.alignment = section.alignment.max(alignment.into());
    let offset = section.bytes.len().next_multiple_of(alignment.into());
    section.bytes.resize(offset, 0);
    section.bytes.extend(bytes);
    Place { section: SectionId(index as u32), offset: offset as u32 }
}

/// `entry` lies in the contents at `start`, and `starts` has those of every debug section that it may refer to.
fn relocation(
    entry: &write::Relocation,
    start: Place,
    starts: &HashMap<gimli::SectionId, Place>,
) -> Relocation {
    let base = match entry.target {
        write::RelocationTarget::Symbol(index) => Place { section: SectionId(index as u32), offset: 0 },
        write::RelocationTarget::Section(id @ gimli::SectionId::DebugLineStr) => {
            Place { offset: starts[&id].offset + lines::TAG_LENGTH as u32, ..starts[&id] }
        }
        write::RelocationTarget::Section(id) => starts[&id],
    };
    let kind = match (entry.eh_pe, entry.size) {
        (Some(_), _) => RelocationKind::Rel32,
        (None, 4) => RelocationKind::Abs32,
        (None, _) => RelocationKind::Abs64,
    };
    Relocation {
        offset: start.offset + entry.offset as u32,
        kind,
        target: RelocationTarget::Section(base.section),
        addend: i64::from(base.offset) + entry.addend,
        span: Span::default(),
    }
}
