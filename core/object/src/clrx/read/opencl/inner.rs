//! The HSA object inside a binary for a driver from 191205 on: its code, data, samplers and relocations.

use gcnls_asm::clrx::Gpu;
use gcnls_asm::{NoteKind, RelocationKind};

use super::Kernel;
use crate::ReadError;
use crate::clrx::opencl::CRIMSON;
use crate::clrx::opencl::inner::{CODE, GLOBAL_DATA, SAMPLERS, WRITABLE_DATA, ZEROED_DATA};
use crate::clrx::read::code::{Code, Halves};
use crate::clrx::read::cursor::{Cursor, words};
use crate::clrx::read::elf::{Elf, Section};
use crate::clrx::read::text::{self, Labels, data};

const FIRST_WITH_INNER: u32 = 191_205;
/// The first AMDGPU-PRO, which leaves a stray byte in its last note.
pub(super) const FIRST_PRO: u32 = 203_603;
const CODE_RELOCATIONS: &str = ".rela.hsatext";
const SAMPLER_RELOCATIONS: &str = ".rela.hsadata_readonly_agent";
/// How clrxasm names a sampler, before its number.
const SAMPLER_PREFIX: &str = "&input_bc::&_.Samp";
/// Each section of data, its directive, and the label at its start.
const DATA: [(&str, &str, &str); 3] = [
    (GLOBAL_DATA, ".globaldata", ".Lglobal"),
    (WRITABLE_DATA, ".rwdata", ".Lwritable"),
    (ZEROED_DATA, ".bssdata", ".Lzeroed"),
];

pub(super) struct Inner<'a> {
    elf: Elf<'a>,
    /// The GPU's.
    pub version: Option<[u32; 3]>,
    pub halves: Halves,
    has_sorted_relocations: bool,
    /// The offset in the global data and the number of each sampler.
    sampler_places: Vec<[u64; 2]>,
    pub extras: Vec<Section<'a>>,
}

impl<'a> Inner<'a> {
    /// Also gives the kernels their setups, code and samplers.
    pub fn read(file: &'a [u8], kernels: &mut [Kernel<'a>]) -> Result<Self, ReadError> {
        let elf = Elf::read(file)?;
        read_kernels(&elf, kernels)?;
        let relocations = elf.relocations(CODE_RELOCATIONS)?;
        let mut halves = Halves::default();
        for relocation in &relocations {
            let section = elf.section_of(relocation.symbol)?;
            let target = DATA.iter().find(|row| row.0.as_bytes() == section.name);
            let (_, _, label) =
                target.ok_or(ReadError::Inconsistent("the code refers to a section that is not data"))?;
            let half = [RelocationKind::Abs32Lo, RelocationKind::Abs32Hi]
                .iter()
                .position(|&kind| kind as u32 == relocation.kind);
            let is_high = half.ok_or(ReadError::Relocation(relocation.kind))? == 1;
            let addend = relocation.addend.wrapping_add_unsigned(relocation.symbol.value);
            halves.add(relocation.offset, label, addend, is_high, elf.bytes(CODE))?;
        }
        let has_sorted_relocations = relocations.is_sorted_by_key(|relocation| relocation.offset);
        let places = elf.relocations(SAMPLER_RELOCATIONS)?;
        let sampler_places =
            places.iter().map(|relocation| [relocation.offset, relocation.symbol.value / 8]).collect();
        let known = [
            GLOBAL_DATA,
            WRITABLE_DATA,
            ZEROED_DATA,
            CODE,
            SAMPLERS,
            CODE_RELOCATIONS,
            SAMPLER_RELOCATIONS,
            ".note",
        ];
        let extras = elf.extra_sections(&known);
        Ok(Inner {
            version: gpu_version(elf.bytes(".note"))?,
            halves,
            has_sorted_relocations,
            sampler_places,
            extras,
            elf,
        })
    }

    /// The first driver with this layout.
    pub fn oldest_driver(&self) -> u32 {
        let notes = self.elf.bytes(".note");
        match self.elf.sections.get(1) {
            Some(first) if first.name != b".shstrtab" => FIRST_WITH_INNER,
            _ if notes.len() == 200 && notes[197] != 0 => FIRST_PRO,
            _ => CRIMSON,
        }
    }

    /// All but the kernels.
    pub fn source(&self, is_exact: bool) -> String {
        let mut source = String::new();
        source.extend(
            self.version
                .map(|[_, minor, stepping]| format!(".arch_minor {minor}\n.arch_stepping {stepping}\n")),
        );
        source += &self.samplers();
        let unpadded = self.unpadded_size().filter(|_| is_exact);
        for (name, directive, label) in DATA {
            let Some(&Section { alignment, size, bytes, .. }) = self.elf.section(name) else { continue };
            let bytes =
                unpadded.filter(|_| name == GLOBAL_DATA).and_then(|size| bytes.get(..size)).unwrap_or(bytes);
            source += &match name {
                ZEROED_DATA => format!("{directive} align={alignment}\n{label}:\n    .skip {size}\n"),
                _ => format!("{directive}\n{label}:\n{}", data(bytes, &Labels::new())),
            };
        }
        let places = self.sampler_places.iter().filter(|_| unpadded.is_none());
        source.extend(places.map(|[offset, sampler]| format!(".samplerreloc {offset}, {sampler}\n")));
        if is_exact && !self.extras.is_empty() {
            source += &format!(".inner\n{}", text::extra_sections(&self.extras));
        }
        source
    }

    fn samplers(&self) -> String {
        let bytes = self.elf.bytes(SAMPLERS);
        let value = |entry: &[u8]| match words(entry)[..] {
            [0x1_0008, value] => Some(format!(".sampler {value:#x}\n")),
            _ => None,
        };
        let values: Option<String> = bytes.chunks(8).map(value).collect();
        values.unwrap_or_else(|| format!(".samplerinit\n{}", data(bytes, &Labels::new())))
    }

    /// The size that the source gave the global data, if it had no `.samplerreloc`. clrxasm then puts the first
    /// sampler's symbol a byte for each sampler before that end, and not at its relocation.
    fn unpadded_size(&self) -> Option<usize> {
        let first = self.elf.symbol(&format!("{SAMPLER_PREFIX}0"))?.value;
        let [offset, _] = *self.sampler_places.first()?;
        (first != offset).then(|| (first as usize).saturating_add(self.sampler_places.len()))
    }

    /// Whether only `.hsalayout` gives the order of the kernels and relocations, and the bytes between the kernels.
    pub fn needs_shared_code(&self, kernels: &[Kernel]) -> bool {
        let follow = |end: usize, kernel: &Kernel| {
            (kernel.start == end.next_multiple_of(256))
                .then(|| kernel.start + kernel.setup.len() + kernel.code.len())
        };
        !self.has_sorted_relocations || kernels.iter().try_fold(0, follow) != Some(self.elf.bytes(CODE).len())
    }

    pub fn shared_code(&self, gpu: Gpu, kernels: &[Kernel]) -> String {
        let mut code = Code { halves: self.halves.clone(), ..Code::new(gpu, self.elf.bytes(CODE)) };
        for kernel in kernels {
            *code.labels.entry(kernel.start).or_default() += &format!("{}:\n", kernel.name);
            code.headers.insert(kernel.start);
        }
        code.listing()
    }
}

fn read_kernels<'a>(elf: &Elf<'a>, kernels: &mut [Kernel<'a>]) -> Result<(), ReadError> {
    // clrxasm lists each sampler before the first kernel that uses it.
    let mut waiting = Vec::new();
    let mut samplers = foldhash::HashMap::default();
    for symbol in &elf.symbols {
        match symbol.name.strip_prefix(SAMPLER_PREFIX.as_bytes()) {
            Some(number) => waiting.extend(String::from_utf8_lossy(number).parse::<u32>()),
            None => _ = samplers.insert(symbol.name, std::mem::take(&mut waiting)),
        }
    }
    for kernel in kernels {
        let name = format!("&__OpenCL_{}_kernel", kernel.name);
        kernel
            .split(elf.piece(&name)?.ok_or(ReadError::Inconsistent("a kernel has metadata and no code"))?)?;
        kernel.start = elf.symbol(&name).map_or(0, |symbol| symbol.value as usize);
        kernel.samplers = samplers.remove(name.as_bytes()).unwrap_or_default();
    }
    Ok(())
}

fn gpu_version(notes: &[u8]) -> Result<Option<[u32; 3]>, ReadError> {
    let mut notes = Cursor::new(notes, "a note");
    while !notes.rest.is_empty() {
        let [owner_size, size, note_type] = notes.numbers(4)?;
        notes.bytes(owner_size.next_multiple_of(4))?;
        let contents = notes.bytes(size.next_multiple_of(4))?;
        if let (true, &[_, major, minor, stepping, ..]) =
            (note_type == NoteKind::V2Isa as u64, &words(contents)[..])
        {
            return Ok(Some([major, minor, stepping]));
        }
    }
    Ok(None)
}
