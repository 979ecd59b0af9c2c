//! The module's header and its three sections, alone or in an ELF file.

use object::write::Object;
use object::{Architecture, BinaryFormat, Endianness, Object as _, ObjectSection, SectionKind};

use super::{ReadError, number};
use crate::words::MachineModel;

const MAGIC: &[u8] = b"HSA BRIG";
const ELF_SECTION: &str = ".brig";
const MODULE_HEADER: usize = 104;
const SECTION_ALIGNMENT: usize = 16;
/// A section's header has its size, the header's size and the name's length before the name.
const NAME_OFFSET: usize = 16;

/// One of the three sections.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Section {
    Data,
    Code,
    Operand,
}

impl Section {
    pub const ALL: [Self; 3] = [Self::Data, Self::Code, Self::Operand];

    pub fn name(self) -> &'static str {
        ["hsa_data", "hsa_code", "hsa_operand"][self as usize]
    }

    /// The header of an empty section. HSAILasm leaves seven spare bytes after the name.
    pub fn header(self) -> Vec<u8> {
        let name = self.name().as_bytes();
        let size = (NAME_OFFSET + name.len() + 7).next_multiple_of(4);
        let mut bytes =
            [&[0; 8], &(size as u32).to_le_bytes()[..], &(name.len() as u32).to_le_bytes(), name].concat();
        bytes.resize(size, 0);
        bytes
    }
}

/// Puts the sections behind a header and an index.
pub(crate) fn join(sections: &[Vec<u8>; 3]) -> Vec<u8> {
    let mut bytes = vec![0; MODULE_HEADER + 8 * sections.len()];
    let put = |bytes: &mut [u8], at: usize, value: usize| {
        bytes[at..at + 8].copy_from_slice(&(value as u64).to_le_bytes())
    };
    bytes.reserve(sections.iter().map(|section| section.len() + SECTION_ALIGNMENT).sum());
    for (index, section) in sections.iter().enumerate() {
        let start = bytes.len();
        bytes.extend_from_slice(section);
        bytes.resize(bytes.len().next_multiple_of(SECTION_ALIGNMENT), 0);
        put(&mut bytes, MODULE_HEADER + 8 * index, start);
        put(&mut bytes, start, section.len());
    }
    let size = bytes.len();
    bytes[..8].copy_from_slice(MAGIC);
    bytes[8] = 1;
    put(&mut bytes, 16, size);
    bytes[92] = sections.len() as u8;
    put(&mut bytes, 96, MODULE_HEADER);
    bytes
}

/// The parts of a module's bytes.
pub(crate) struct Parts<'a> {
    /// Each with the offset of its first entry.
    pub sections: [(&'a [u8], usize); 3],
    /// The names of any further sections, such as those for a debugger.
    pub others: Vec<String>,
    /// The number of bytes after the module. A linker joins the modules of its inputs in one section.
    pub excess: usize,
}

fn slice(bytes: &[u8], start: u64, size: u64) -> Option<&[u8]> {
    bytes.get(usize::try_from(start).ok()?..)?.get(..usize::try_from(size).ok()?)
}

pub(crate) fn split(bytes: &[u8]) -> Result<Parts<'_>, ReadError> {
    let fail = |message: String| Err(ReadError(message));
    if !bytes.starts_with(MAGIC) {
        return fail("this is no BRIG module, as it does not start with `HSA BRIG`".into());
    }
    let Some(header) = bytes.get(..MODULE_HEADER) else {
        return fail(format!("the module ends after {} of its header's {MODULE_HEADER} bytes", bytes.len()));
    };
    let (major, minor, size) = (number(&header[8..12]), number(&header[12..16]), number(&header[16..24]));
    if (major, minor) != (1, 0) {
        return fail(format!("BRIG {major}.{minor} is not supported, only 1.0"));
    }
    let Some((bytes, excess)) = size.try_into().ok().and_then(|size| bytes.split_at_checked(size)) else {
        return fail(format!("the module is truncated: it has {} of its {size} bytes", bytes.len()));
    };
    let count = number(&header[92..96]);
    let Some(index) = slice(bytes, number(&header[96..]), 8 * count) else {
        return fail(format!("the index of {count} sections lies outside the module"));
    };
    let mut parts = Parts { sections: [(&[], 0); 3], others: Vec::new(), excess: excess.len() };
    if count < parts.sections.len() as u64 {
        return fail(format!("the module has {count} sections, and needs at least 3"));
    }
    for (position, start) in index.chunks_exact(8).map(number).enumerate() {
        let Some((name, section, first)) = section_at(bytes, start) else {
            return fail(format!(
                "section {position}, at {start:#x}, lies outside the module or has a damaged header"
            ));
        };
        match Section::ALL.get(position) {
            None => parts.others.push(name),
            Some(expected) if expected.name() == name => parts.sections[position] = (section, first),
            Some(expected) => {
                return fail(format!("section {position} is `{name}`, and must be `{}`", expected.name()));
            }
        }
    }
    Ok(parts)
}

fn section_at(bytes: &[u8], start: u64) -> Option<(String, &[u8], usize)> {
    const LONGEST_NAME: usize = 80;
    let header = slice(bytes, start, NAME_OFFSET as u64)?;
    let section = slice(bytes, start, number(&header[..8]))?;
    let whole_header = slice(section, 0, number(&header[8..12]))?;
    let name = slice(whole_header, NAME_OFFSET as u64, number(&header[12..]))?;
    let name = name[..name.len().min(LONGEST_NAME)].escape_ascii().to_string();
    (whole_header.len() % 4 == 0).then_some((name, section, whole_header.len()))
}

/// A relocatable ELF file with the module in its `.brig` section, as GCC wrote it for an x86 host.
pub(crate) fn to_elf(brig: &[u8], model: MachineModel) -> Vec<u8> {
    let host = if model == MachineModel::Large { Architecture::X86_64 } else { Architecture::I386 };
    let mut file = Object::new(BinaryFormat::Elf, host, Endianness::Little);
    let section = file.add_section(Vec::new(), ELF_SECTION.into(), SectionKind::ReadOnlyData);
    file.set_section_data(section, brig, SECTION_ALIGNMENT as u64);
    // Without this, a linker makes the program's stack executable.
    file.add_section(Vec::new(), ".note.GNU-stack".into(), SectionKind::Other);
    file.write().expect("an object with no symbols or relocations can be written")
}

/// The module that these bytes are, or that they hold in a `.brig` section.
pub fn find_module(bytes: &[u8]) -> Option<&[u8]> {
    if bytes.starts_with(MAGIC) {
        return Some(bytes);
    }
    let file = object::File::parse(bytes).ok()?;
    let section = file.section_by_name(ELF_SECTION)?;
    // AMD's OpenCL 2.0 binaries keep the module beside the GPU code that was made of it, which is what they are for.
    section.data().ok().filter(|_| file.symbol_by_name("acl_version_string").is_none())
}
