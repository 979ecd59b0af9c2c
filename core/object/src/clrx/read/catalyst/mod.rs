//! A binary of the Catalyst driver as an `.amd` source.

mod config;

use gcnls_asm::clrx::{CalNote, Container, Gpu, NoteForm};
use object::elf::PT_NOTE;

use super::code::Code;
use super::cursor::{Cursor, words};
use super::elf::{Elf, Section};
use super::text::{self, Labels, block, data, data_lines, part, string_setting};
use super::{Form, Listable, Style};
use crate::ReadError;
use crate::clrx::catalyst::{NOTE_OWNER, PT_ENCODINGS, machines};
use crate::clrx::tree::escaped;

/// Those that have this machine in the outer file.
pub(super) fn gpus(machine: u16) -> impl Iterator<Item = Gpu> {
    Gpu::all().filter(move |&gpu| machines(gpu).is_some_and(|known| known.0 == machine))
}

struct Kernel<'a> {
    name: &'a str,
    header: &'a [u8],
    metadata: &'a [u8],
    /// Each with its type.
    notes: Vec<(u32, &'a [u8])>,
    data: Section<'a>,
    /// As source.
    code: String,
    extras: Vec<Section<'a>>,
}

pub(super) struct Binary<'a> {
    is_64bit: bool,
    gpu: Gpu,
    compile_options: &'a [u8],
    driver_info: &'a [u8],
    global_data: &'a [u8],
    kernels: Vec<Kernel<'a>>,
    extras: Vec<Section<'a>>,
}

impl<'a> Binary<'a> {
    pub fn read(file: &'a [u8]) -> Result<Self, ReadError> {
        let elf = Elf::read(file)?;
        // Where GPUs share a machine, the metadata says which is meant. Else it is the last, as the others are code names.
        let devices = String::from_utf8_lossy(elf.bytes(".rodata"));
        let is_named =
            |gpu: &Gpu| devices.contains(&format!(";device:{}\n", gpu.name().to_ascii_lowercase()));
        let gpu = gpus(elf.machine).max_by_key(is_named).unwrap_or_default();
        let names = elf.kernel_names("__OpenCL_", "_metadata")?;
        let kernels = names.iter().enumerate().map(|(index, name)| Kernel::read(&elf, gpu, name, index));
        let kernels = kernels.collect::<Result<Vec<_>, _>>()?;
        let compile_options = elf.piece("__OpenCL_compile_options")?.unwrap_or_default();
        let comment = elf.bytes(".comment");
        // Without kernels, clrxasm writes the symbol of the global data and not the data.
        let global_data = match kernels.is_empty() {
            true => None,
            false => elf.piece("__OpenCL_0_global")?.or(elf.piece("__OpenCL_2_global")?),
        };
        Ok(Binary {
            is_64bit: elf.is_64bit,
            gpu,
            compile_options,
            driver_info: comment.strip_prefix(compile_options).unwrap_or(comment),
            global_data: global_data.unwrap_or_default(),
            kernels,
            extras: elf.extra_sections(&[".rodata", ".text", ".comment"]),
        })
    }
}

impl<'a> Kernel<'a> {
    fn read(elf: &Elf<'a>, gpu: Gpu, name: &'a str, index: usize) -> Result<Self, ReadError> {
        let piece = |piece, lack| {
            elf.piece(&format!("__OpenCL_{name}_{piece}"))?.ok_or(ReadError::Inconsistent(lack))
        };
        let image = Elf::read(piece("kernel", "a kernel has metadata and no code")?)?;
        let [start, end] = encoding(&image, gpu)?;
        let section = |name: &str| {
            let is_inside = |section: &&Section| {
                section.offset >= start && section.offset.saturating_add(section.size) <= end
            };
            image.sections.iter().filter(is_inside).find(|section| section.name == name.as_bytes()).copied()
        };
        let code =
            section(".text").ok_or(ReadError::Inconsistent("a kernel's image has no `.text` for its GPU"))?;
        let notes = image
            .segments
            .iter()
            .find(|segment| segment.kind == PT_NOTE && (start..end).contains(&segment.offset));
        Ok(Kernel {
            name,
            header: piece("header", "a kernel has no header")?,
            metadata: piece("metadata", "a kernel has no metadata")?,
            notes: read_notes(notes.map_or(&[], |segment| segment.bytes))?,
            data: section(".data").unwrap_or_default(),
            code: Code { kernel: Some(index), ..Code::new(gpu, code.bytes) }.listing(),
            extras: image.extra_sections(&[".text", ".data"]),
        })
    }

    fn spelt(&self) -> String {
        let header = words(self.header).iter().map(u32::to_string).collect::<Vec<_>>().join(", ");
        let header = match self.header.len() {
            32 => block(".header", [format!(".int {header}")]),
            _ => part(".header", self.header),
        };
        let lines = self.metadata.split_inclusive(|&byte| byte == b'\n');
        let metadata = block(".metadata", lines.map(|line| format!(".ascii \"{}\"", escaped(line))));
        self.notes
            .iter()
            .fold(header + &metadata, |source, &(note_type, contents)| source + &note(note_type, contents))
    }
}

/// The start and the end of the part of an image that is for this GPU. Another part may have the kernel in AMD IL.
fn encoding(image: &Elf, gpu: Gpu) -> Result<[u64; 2], ReadError> {
    let table = image.segments.iter().find(|segment| segment.kind == PT_ENCODINGS);
    let table = table.ok_or(ReadError::Inconsistent("a kernel's image has no table of encodings"))?;
    let mut entries = Cursor::new(table.bytes, "a table of encodings");
    while !entries.rest.is_empty() {
        let [machine, _type, start, size, _flags] = entries.numbers(4)?;
        if machines(gpu).is_some_and(|known| u64::from(known.1) == machine) {
            return Ok([start, start + size]);
        }
    }
    Err(ReadError::Inconsistent("a kernel's image has no code for the binary's GPU"))
}

fn read_notes(segment: &[u8]) -> Result<Vec<(u32, &[u8])>, ReadError> {
    let mut segment = Cursor::new(segment, "a CAL note");
    let mut notes = Vec::new();
    while !segment.rest.is_empty() {
        let [owner_size, size, note_type] = segment.numbers(4)?;
        if segment.bytes(owner_size)? != NOTE_OWNER {
            return Err(ReadError::Inconsistent("a kernel has a note that is not CAL's"));
        }
        notes.push((note_type as u32, segment.bytes(size)?));
    }
    Ok(notes)
}

fn note(note_type: u32, contents: &[u8]) -> String {
    let Some(note) = CalNote::of_type(note_type) else {
        return block(&format!(".calnote {note_type:#x}"), data_lines(contents));
    };
    let (directive, width) = match (note.form(), &words(contents)[..]) {
        (NoteForm::Word, [word]) if contents.len() == 4 => {
            return format!("    {} {word}\n", note.directive());
        }
        (NoteForm::Entries(directives, width), _) => {
            (directives.split(' ').next().unwrap_or_default(), width)
        }
        _ => return block(note.directive(), data_lines(contents)),
    };
    let entries = contents.chunks_exact(4 * width);
    let rest = data_lines(entries.remainder());
    let number =
        |word: &u32| if note == CalNote::ProgInfo { format!("{word:#010x}") } else { word.to_string() };
    let line =
        |entry| format!("{directive} {}", words(entry).iter().map(number).collect::<Vec<_>>().join(", "));
    block(note.directive(), entries.map(line).chain(rest))
}

impl Listable for Binary<'_> {
    fn source(&self, Style { form, is_exact }: Style) -> Option<String> {
        let mut source = text::preamble(Container::Amd, self.gpu, self.is_64bit);
        source += &string_setting(".compile_options", self.compile_options);
        source += &string_setting(".driver_info", self.driver_info);
        if !self.global_data.is_empty() {
            source += &format!(".globaldata\n{}", data(self.global_data, &Labels::new()));
        }
        source.extend(is_exact.then(|| text::extra_sections(&self.extras)));
        for kernel in &self.kernels {
            source += &format!(".kernel {}\n", kernel.name);
            source += &match form {
                Form::Config => {
                    config::lines(kernel).map_or_else(|| kernel.spelt(), |lines| block(".config", lines))
                }
                Form::HsaConfig => return None,
                Form::Spelt => kernel.spelt(),
            };
            // The data that clrxasm supplies itself has no size of entry.
            source += &match (is_exact, kernel.data.size, kernel.data.entry_size) {
                (true, 0, _) => block(".data", []),
                (true, _, 0) => String::new(),
                _ => part(".data", kernel.data.bytes),
            };
            source.extend(is_exact.then(|| text::extra_sections(&kernel.extras)));
            source += &format!(".text\n{}", kernel.code);
        }
        Some(source)
    }

    fn extra_sections(&self) -> Vec<&[u8]> {
        let of_kernels = self.kernels.iter().flat_map(|kernel| &kernel.extras);
        self.extras.iter().chain(of_kernels).map(|section| section.name).collect()
    }
}
