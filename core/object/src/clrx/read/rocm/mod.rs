//! A `.rocm` binary as source.

mod kernels;
mod notes;
mod source;

use gcnls_asm::clrx::{self, Gpu};
use gcnls_asm::{NoteKind, STT_AMDGPU_HSA_KERNEL};
use gcnls_isa::{Processor, Target};
use object::elf::*;
use object::read::elf::{ElfFile64, FileHeader, SectionHeader};
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, SectionIndex};

use self::kernels::KernelSymbol;
use super::text::Labels;
use super::{Form, OTHER_LAYOUT, Style, build};
use crate::{Disassembly, ReadError};

type Elf<'a> = ElfFile64<'a, LittleEndian>;

/// Whether the file has the comment that CLRX gives a `.rocm` binary.
pub(super) fn has_clrx_comment(file: &[u8]) -> bool {
    let comment = Elf::parse(file).ok().and_then(|elf| elf.section_by_name(".comment")?.data().ok());
    comment.is_some_and(|comment| comment.starts_with(b"CLRX ROCmBinGenerator"))
}

pub(super) fn disassemble(file: &[u8], target: Option<Target>) -> Result<Disassembly, ReadError> {
    let reader = Reader::new(file, target)?;
    let mut warnings = Vec::new();
    let add_symbols = reader.symbols.iter().any(|symbol| !reader.got.contains(&symbol.name));
    if add_symbols {
        warnings.push(
            "the binary has global symbols beside its kernels; build the source with `-S` to keep them"
                .into(),
        );
    }
    let output = |source: &String| build(source, clrx::Options { add_symbols, ..clrx::Options::default() });
    // Metadata reads better as directives. Where they do not give its bytes, it is listed as those.
    let sources = |is_exact| [Form::Config, Form::Spelt].map(|form| reader.source(Style { form, is_exact }));
    let exact = sources(true).into_iter().find(|source| output(source).is_some_and(|output| output == file));
    let source = exact.unwrap_or_else(|| {
        warnings.push(OTHER_LAYOUT.into());
        let [described, spelt] = sources(false);
        if output(&described) == output(&spelt) { described } else { spelt }
    });
    Ok(Disassembly { source, warnings })
}

/// A global symbol that is not a kernel.
struct Global<'a> {
    name: &'a str,
    section: Option<SectionIndex>,
    value: u64,
    size: u64,
    is_weak: bool,
}

struct Reader<'a> {
    elf: Elf<'a>,
    gpu: Gpu,
    has_descriptors: bool,
    /// Each note's type and contents.
    notes: Vec<(u32, &'a [u8])>,
    kernels: Vec<KernelSymbol<'a>>,
    symbols: Vec<Global<'a>>,
    got: Vec<&'a str>,
}

impl<'a> Reader<'a> {
    fn new(file: &'a [u8], target: Option<Target>) -> Result<Self, ReadError> {
        let elf = Elf::parse(file)?;
        let header = elf.elf_header();
        if (header.e_machine(LittleEndian), header.e_type(LittleEndian)) != (EM_AMDGPU, ET_DYN) {
            return Err(ReadError::Inconsistent(
                "the CLRX dialect is printed only for a linked ROCm code object",
            ));
        }
        let mut notes = Vec::new();
        for section in elf.sections().filter(|section| section.name() == Ok(".note")) {
            for note in section.elf_section_header().notes(LittleEndian, file)?.into_iter().flatten() {
                notes.push(note.map(|note| (note.n_type(LittleEndian), note.desc()))?);
            }
        }
        let has_descriptors = header.e_ident.abi_version != 0;
        let mut reader = Reader {
            elf,
            gpu: Gpu::default(),
            has_descriptors,
            notes,
            kernels: Vec::new(),
            symbols: Vec::new(),
            got: Vec::new(),
        };
        reader.gpu =
            target.and_then(|target| Gpu::of(target.processor)).map_or_else(|| reader.find_gpu(), Ok)?;
        reader.read_symbols()?;
        Ok(reader)
    }

    fn note(&self, kind: NoteKind) -> Option<&'a [u8]> {
        self.notes.iter().find(|note| note.0 == kind as u32).map(|note| note.1)
    }

    fn section(&self, name: &str) -> Option<&'a [u8]> {
        self.elf.section_by_name(name)?.data().ok()
    }

    fn version(&self) -> Option<[u32; 3]> {
        let (words, _) = self.note(NoteKind::V2Isa)?.get(4..)?.as_chunks();
        Some(words.first_chunk()?.map(u32::from_le_bytes))
    }

    fn find_gpu(&self) -> Result<Gpu, ReadError> {
        let machine = self.elf.elf_header().e_flags(LittleEndian) as u8;
        let of_processor = |processor: &Processor| {
            Gpu::of(processor).or_else(|| Gpu::all().find(|gpu| gpu.family() == processor.family))
        };
        let found = match self.version() {
            Some(version) => Gpu::all()
                .filter(|gpu| gpu.rocm_version()[0] == version[0])
                .min_by_key(|gpu| gpu.rocm_version() != version),
            None => Processor::from_elf_mach(machine).and_then(of_processor),
        };
        found.ok_or(ReadError::Processor(machine))
    }

    fn read_symbols(&mut self) -> Result<(), ReadError> {
        let mut names = Vec::new();
        for symbol in self.elf.dynamic_symbols() {
            let name = symbol.name()?;
            let entry = symbol.elf_symbol();
            let section = symbol.section_index().map(|index| self.elf.section_by_index(index)).transpose()?;
            let value = symbol
                .address()
                .wrapping_sub(section.and_then(|section| section.file_range()).map_or(0, |range| range.0));
            names.push(name);
            if [STT_FUNC, STT_AMDGPU_HSA_KERNEL].contains(&entry.st_type()) {
                let is_function = entry.st_type() == STT_FUNC && entry.st_visibility() == STV_DEFAULT;
                self.kernels.push(KernelSymbol { name, offset: value as usize, is_function });
            } else if entry.st_visibility() == STV_DEFAULT {
                self.symbols.push(Global {
                    name,
                    section: symbol.section_index(),
                    value,
                    size: symbol.size(),
                    is_weak: symbol.is_weak(),
                });
            }
        }
        let (entries, _) = self.section(".rela.dyn").unwrap_or_default().as_chunks::<24>();
        let number =
            |entry: &[u8; 24]| u32::from_le_bytes([entry[12], entry[13], entry[14], entry[15]]) as usize;
        self.got =
            entries.iter().filter_map(|entry| names.get(number(entry).checked_sub(1)?).copied()).collect();
        Ok(())
    }

    fn labels(&self, section: SectionIndex) -> Labels {
        let mut labels = Labels::new();
        for symbol in self.symbols.iter().filter(|symbol| symbol.section == Some(section)) {
            let name = symbol.name;
            *labels.entry(symbol.value as usize).or_default() += &format!("{name}:\n");
            if let Some(end) = self.end(symbol) {
                labels.entry(end).or_default().insert_str(0, &format!(".size {name}, . - {name}\n"));
            }
        }
        labels
    }

    /// Where a symbol ends, if it has a size that fits the bytes of its section.
    fn end(&self, symbol: &Global) -> Option<usize> {
        let bytes = self.elf.section_by_index(symbol.section?).ok()?.data().ok()?;
        let end = usize::try_from(symbol.value.checked_add(symbol.size)?).ok()?;
        (symbol.size > 0 && end <= bytes.len()).then_some(end)
    }
}
