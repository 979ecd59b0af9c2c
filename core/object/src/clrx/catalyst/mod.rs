//! `.amd`: an ELF file with each kernel's metadata and header, whose `.text` holds a CAL image for each kernel.

mod image;
mod metadata;
mod notes;
mod resources;

use foldhash::{HashMap, HashSet};
use gcnls_asm::clrx::Setting::{LocalSize, UsePrintf};
use gcnls_asm::clrx::{Binary, Gpu, Owner, Part};
use gcnls_asm::{Code, Diagnostic, Program};
use object::elf::*;

pub(super) use self::image::{NOTE_OWNER, PT_ENCODINGS};
pub(super) use self::metadata::ELEMENTS;
use self::resources::Resources;
use super::container::{ByteWriter, Section};
use super::outer::{self, SectionBuilder};
use super::{added_symbols, bytes, place_among, whole};

// The first drivers with each change to the layout.
/// The notes list buffers in the order of the arguments, and only the user data that there is.
const ORDERED_NOTES: u32 = 112_402;
/// Constant arguments and global data are UAVs, and no longer constant buffers.
const CONSTANT_UAVS: u32 = 134_805;
/// The metadata always names a UAV.
const ALWAYS_UAV: u32 = 144_506;
/// The metadata always names the buffer of `printf`.
const ALWAYS_PRINTF: u32 = 152_603;
/// Of the arguments, only structures take private memory.
const PRIVATE_STRUCTURES: u32 = 159_805;
/// The header starts with the size of private memory.
const PRIVATE_IN_HEADER: u32 = 164_205;

/// The flag in the fifth word of a kernel's header.
pub(super) const USES_PRINTF: u64 = 2;

/// Each GPU's machine in the outer file and in a CAL image, in the order of `Gpu::number`. Vega and later have none.
#[rustfmt::skip]
const MACHINES: [(u16, u32); 22] = [
    (0x3ff, 0x1c), (0x3fe, 0x1b), (0x3fd, 0x1a), (0x402, 0x20), (0x403, 0x21), (0x404, 0x22), (0x405, 0x23), (0x406, 0x24),
    (0x407, 0x25), (0x408, 0x27), (0x409, 0x29), (0x40a, 0x2a), (0x40b, 0x2b), (0x40c, 0x2d), (0x40d, 0x2e), (0x411, 0x31),
    (0x40f, 0x2c), (0x40e, 0x2f), (0x411, 0x31), (0x40e, 0x2f), (0x40f, 0x2c), (0x412, 0x32),
];

pub(super) fn machines(gpu: Gpu) -> Option<(u16, u32)> {
    MACHINES.get(usize::from(gpu.number())).copied()
}

/// The driver that a binary is laid out for.
struct Driver {
    version: u32,
    /// How the binary's comment names it.
    info: Vec<u8>,
}

impl Driver {
    fn of(binary: &Binary) -> Driver {
        let version = binary.driver_version;
        if binary.driver_info.is_empty() {
            let number = format!("{}.{}", version / 100, version % 100);
            let info = format!("@(#) OpenCL 1.2 AMD-APP ({number}).  Driver version: {number} (VM)");
            Driver { version, info: info.into() }
        } else if is_named_twice(binary) {
            Driver { version: u32::MAX, info: Vec::new() }
        } else {
            Driver {
                version: version_in(&binary.driver_info).unwrap_or(u32::MAX),
                info: binary.driver_info.clone(),
            }
        }
    }
}

fn is_named_twice(binary: &Binary) -> bool {
    !binary.driver_info.is_empty() && binary.driver_stated_at.is_some() && binary.driver_version != 0
}

/// 144505 for a text with `AMD-APP (1445.5)`.
fn version_in(info: &[u8]) -> Option<u32> {
    let text = String::from_utf8_lossy(info);
    let mut numbers =
        text.split_once("AMD-APP")?.1.get(2..)?.split(|character: char| !character.is_ascii_digit());
    let mut next = || numbers.next()?.parse::<u32>().ok();
    next()?.checked_mul(100)?.checked_add(next()?)
}

/// What is wrong with the settings that the source gives.
pub(super) fn check(program: &Program) -> Vec<Diagnostic> {
    let binary = &program.binary;
    let driver = Driver::of(binary);
    let configured = binary.kernels.iter().filter(|kernel| kernel.has_config);
    let mut found: Vec<_> =
        configured.flat_map(|kernel| Resources::new(program, &driver, kernel).problems).collect();
    if let Some(span) = binary.driver_stated_at.filter(|_| is_named_twice(binary)) {
        let message = "with both `.driver_version` and `.driver_info`, the binary names no driver and has the newest \
                       layout; remove one of them";
        found.push(Diagnostic::new(Code::LeftOut, span, message));
    }
    found
}

/// What keeps the source from being a whole binary of this format.
pub(super) fn check_completeness(program: &Program) -> Vec<Diagnostic> {
    let binary = &program.binary;
    let whole = |code, message: &str| Diagnostic::new(code, whole(program), message);
    let format = if binary.stated_at.is_some() { "`.amd`" } else { "the default format, `.amd`," };
    if machines(binary.gpu).is_none() {
        let message = format!("{format} has no {}; use `.amdcl2`, `.rocm` or `.rawcode`", binary.gpu.name());
        return vec![whole(Code::Target, &message)];
    }
    let mut found = Vec::new();
    if !bytes(program, Part::Code, None).is_empty() {
        let message =
            format!("{format} has code only in kernels; add `.kernel`, or `.rawcode` for the code alone");
        found.push(whole(Code::Section, &message));
    }
    if binary.kernels.is_empty() && !bytes(program, Part::GlobalData, None).is_empty() {
        found.push(whole(Code::LeftOut, &format!("{format} keeps global data only if there is a kernel")));
    }
    for (index, kernel) in binary.kernels.iter().enumerate().filter(|(_, kernel)| !kernel.has_config) {
        if [Part::Header, Part::Metadata].iter().any(|&part| bytes(program, part, Some(index)).is_empty()) {
            let message =
                format!("a kernel of {format} needs a `.config`, or else both `.header` and `.metadata`");
            found.push(Diagnostic::new(Code::Descriptor, kernel.span, message));
        }
    }
    found
}

/// What describes a kernel to the driver, whether from its configuration or as the source spells it.
struct Description {
    metadata: Vec<u8>,
    header: Vec<u8>,
    notes: Vec<(u32, Vec<u8>)>,
}

impl Description {
    fn spelt(program: &Program, index: usize) -> Description {
        let notes = program.binary.kernels[index].catalyst.notes.iter();
        Description {
            metadata: bytes(program, Part::Metadata, Some(index)).into(),
            header: bytes(program, Part::Header, Some(index)).into(),
            notes: notes
                .map(|&(note_type, section)| (note_type, program.sections[section].bytes.clone()))
                .collect(),
        }
    }

    fn configured(program: &Program, driver: &Driver, index: usize, unique_id: u32) -> Description {
        let kernel = &program.binary.kernels[index];
        let resources = Resources::new(program, driver, kernel);
        let private_from = |first| if driver.version >= first { resources.private_size } else { 0 };
        let flags = 8 * u64::from(program.binary.is_64bit) + USES_PRINTF * kernel.config[UsePrintf];
        let local_size = kernel.config[LocalSize];
        let mut header = ByteWriter::new(false);
        header.words(&[
            private_from(PRIVATE_IN_HEADER),
            0,
            private_from(CONSTANT_UAVS),
            local_size,
            flags,
            1,
            0,
            0,
        ]);
        Description {
            metadata: metadata::write(program, &resources, unique_id),
            header: header.bytes,
            notes: notes::all(&resources),
        }
    }

    fn of_all(program: &Program, driver: &Driver) -> Vec<Description> {
        let kernels = &program.binary.kernels;
        let spelt = (0..kernels.len()).map(|index| bytes(program, Part::Metadata, Some(index)));
        let taken: HashSet<_> = spelt.flat_map(metadata::ids_in).collect();
        let mut free = (1024..).filter(|id| !taken.contains(id));
        let describe = |index: usize| match kernels[index].has_config {
            true => Description::configured(program, driver, index, free.next().unwrap_or_default()),
            false => Description::spelt(program, index),
        };
        (0..kernels.len()).map(describe).collect()
    }
}

pub(super) fn write(program: &Program) -> Vec<u8> {
    let binary = &program.binary;
    let driver = Driver::of(binary);
    let (machine, cal_machine) = machines(binary.gpu).unwrap_or_default();
    let has_kernels = !binary.kernels.is_empty();
    let comment_number = if has_kernels { 6 } else { 4 };
    let [mut data, mut text, mut comment] = [4, 5, comment_number].map(SectionBuilder::new);
    let mut symbols = Vec::new();
    if !binary.compile_options.is_empty() {
        symbols.push(comment.add("__OpenCL_compile_options".into(), STT_OBJECT, &binary.compile_options));
    }
    comment.bytes.extend(&driver.info);
    let global = bytes(program, Part::GlobalData, None);
    if !global.is_empty() {
        let buffer = if driver.version >= CONSTANT_UAVS { 0 } else { 2 };
        symbols.push(data.add(format!("__OpenCL_{buffer}_global"), STT_OBJECT, global));
    }
    let added = added_symbols(program);
    for (index, description) in Description::of_all(program, &driver).iter().enumerate() {
        let name = |piece| format!("__OpenCL_{}_{piece}", program.names.text(binary.kernels[index].name));
        let image = image::write(program, index, cal_machine, &description.notes, &added);
        symbols.push(data.add(name("metadata"), STT_OBJECT, &description.metadata));
        symbols.push(text.add(name("kernel"), STT_FUNC, &image));
        symbols.push(data.add(name("header"), STT_OBJECT, &description.header));
    }
    let numbers: HashMap<_, _> = binary.extras(Owner::Main).zip(comment_number + 1..).collect();
    symbols.extend(place_among(&added, |section| match section {
        Some(section) => Some((*numbers.get(&section)?, 0)),
        None => Some((SHN_ABS.into(), 0)),
    }));
    let mut contents = Vec::new();
    if has_kernels {
        contents.push(Section::new(".rodata", SHT_PROGBITS, SHF_ALLOC, 1, data.bytes));
        contents.push(Section::new(".text", SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR, 1, text.bytes));
    }
    contents.push(Section::new(".comment", SHT_PROGBITS, 0, 1, comment.bytes));
    outer::write(program, machine, 0, &symbols, contents)
}
