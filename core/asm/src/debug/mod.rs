//! DWARF: line tables from `.loc` or from the assembly's own lines, and call frames from `.cfi_*`.

mod frames;
mod lines;
mod unit;

pub(crate) use frames::Operand as CfiOperand;
use object::elf::SHF_ALLOC;

use crate::diagnostic::Span;
use crate::section::{Place, Relocation, RelocationKind, RelocationTarget, Section};
use crate::walk::{Parsed, Walk};

const VERSION: u16 = 5;
const ADDRESS_SIZE: u8 = 8;

#[derive(Default)]
pub(crate) struct Debug {
    lines: lines::Table,
    frames: frames::Frames,
}

/// Bytes on their way into a debug section.
#[derive(Default)]
struct Blob {
    bytes: Vec<u8>,
    /// Each has an offset in `bytes`.
    references: Vec<(usize, RelocationKind, Place)>,
}

impl Blob {
    fn bytes(&mut self, bytes: impl AsRef<[u8]>) -> &mut Self {
        self.bytes.extend(bytes.as_ref());
        self
    }

    fn string(&mut self, text: &[u8]) -> &mut Self {
        self.bytes(text).bytes([0])
    }

    fn unsigned(&mut self, value: u64) -> &mut Self {
        leb128::write::unsigned(&mut self.bytes, value).expect("a vector takes any write");
        self
    }

    fn signed(&mut self, value: i64) -> &mut Self {
        leb128::write::signed(&mut self.bytes, value).expect("a vector takes any write");
        self
    }

    fn reference(&mut self, kind: RelocationKind, place: Place) -> &mut Self {
        self.references.push((self.bytes.len(), kind, place));
        self.bytes(&[0; 8][..kind.size().into()])
    }

    /// Adds what `write` writes, after its length in 32 bits.
    fn measured(&mut self, write: impl FnOnce(&mut Self)) -> &mut Self {
        let start = self.bytes([0; 4]).bytes.len();
        write(self);
        let length = (self.bytes.len() - start) as u32;
        self.bytes[start - 4..start].copy_from_slice(&length.to_le_bytes());
        self
    }
}

impl Walk<'_> {
    /// Runs once the code is complete and the instructions are in order.
    pub(crate) fn write_debug_sections(&mut self) {
        // A compiler's `.file` and `.loc` describe the code better than the lines of its output do.
        let describes_assembly = self.options.debug && self.debug.lines.files.is_empty();
        let _ = if describes_assembly { self.describe_assembly() } else { self.write_line_table().map(drop) };
        let _ = self.write_frames();
    }

    /// Appends what `write` writes, given where it will start, and returns that place.
    fn append(&mut self, name: &str, alignment: u64, write: impl FnOnce(&mut Blob, Place)) -> Parsed<Place> {
        let flags = if name == frames::LOADED_SECTION { SHF_ALLOC } else { 0 };
        let mut start = Place::default();
        self.in_section(Section { flags, ..Section::standard(name) }, |walk| {
            walk.pad_to(alignment, None, u64::MAX)?;
            let mut blob = Blob::default();
            start = walk.place();
            write(&mut blob, start);
            walk.emit(&blob.bytes)?;
            walk.section_mut().relocations.extend(blob.references.into_iter().map(
                |(offset, kind, place)| Relocation {
                    offset: start.offset + offset as u32,
                    kind,
                    target: RelocationTarget::Section(place.section),
                    addend: place.offset.into(),
                    span: Span::default(),
                },
            ));
            Ok(())
        })?;
        Ok(start)
    }
}
