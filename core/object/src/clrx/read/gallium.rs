//! A module of Mesa's OpenCL as a `.gallium` source.

use foldhash::{HashMap, HashSet};
use gcnls_asm::clrx::Setting::*;
use gcnls_asm::clrx::{Architecture, Container, GalliumKey, GalliumType, Gpu, HEADER_SIZE, Semantic};
use gcnls_isa::Target;
use object::elf::STB_GLOBAL;

use super::code::{Code, Halves, undecoded_bytes};
use super::cursor::{Cursor, words};
use super::elf::{Elf, Section};
use super::settings::{self, Header, field, statements, unusual};
use super::text::{self, Labels, block, data, name_in_source};
use super::{Form, Listable, Style};
use crate::ReadError;
use crate::clrx::gallium::{COMMENT, EXECUTABLE, MESA_17, SCRATCH_HALVES};

const SCRATCH: &str = ".Lscratch";
const USUAL_SECTIONS: [&str; 8] =
    [".text", ".rel.text", ".data", ".bss", ".AMDGPU.config", ".rodata", ".comment", ".note.GNU-stack"];

/// A module has no magic number. It starts with a small count of kernels and the first one's name, or else with its
/// one section.
pub(crate) fn is_module(file: &[u8]) -> bool {
    const MOST: u64 = 0xffff;
    let mut start = Cursor::new(file, "");
    match start.numbers(4) {
        Ok([0, 1]) => matches!(start.numbers(4), Ok([0, 0 | EXECUTABLE])),
        Ok([1..=MOST, length @ 1..=MOST]) => {
            name_in_source(start.bytes(length).unwrap_or(start.rest)).is_ok()
        }
        _ => false,
    }
}

struct Kernel<'a> {
    name: &'a str,
    offset: usize,
    /// As directives.
    arguments: Vec<String>,
    entries: Vec<[u32; 2]>,
}

pub(super) struct Binary<'a> {
    elf: Elf<'a>,
    is_mesa_17: bool,
    kernels: Vec<Kernel<'a>>,
    halves: Halves,
    gpu: Gpu,
    is_guessed: bool,
}

fn read_kernel<'a>(module: &mut Cursor<'a>) -> Result<Kernel<'a>, ReadError> {
    let [length] = module.numbers(4)?;
    let name = name_in_source(module.bytes(length)?)?;
    let [_section, offset, count] = module.numbers(4)?;
    let argument = |_| {
        let [kind, size, target_size, alignment, is_signed, semantic] = module.numbers(4)?;
        let names = GalliumType::NAMES.get(kind as usize).zip(Semantic::NAMES.get(semantic as usize));
        let ((kind, _), (semantic, _)) =
            names.ok_or(ReadError::Inconsistent("an argument is of an unknown kind"))?;
        let extension = if is_signed != 0 { "sext" } else { "zext" };
        Ok(format!(".arg {kind}, {size}, {target_size}, {alignment}, {extension}, {semantic}"))
    };
    let arguments = (0..count).map(argument).collect::<Result<_, ReadError>>()?;
    Ok(Kernel { name, offset: offset as usize, arguments, entries: Vec::new() })
}

/// The type and the contents of the first section that has code.
fn read_code_section<'a>(module: &mut Cursor<'a>) -> Result<(u64, &'a [u8]), ReadError> {
    module.inside = "a section of the module";
    let [count] = module.numbers(4)?;
    for _ in 0..count {
        let [_id, kind, size, with_header, in_header] = module.numbers(4)?;
        if (with_header, in_header) != (size + 4, size) {
            return Err(ReadError::Inconsistent("a section of the module states sizes that differ"));
        }
        let contents = module.bytes(size)?;
        if [0, EXECUTABLE].contains(&kind) {
            return Ok((kind, contents));
        }
    }
    Err(ReadError::Inconsistent("the module has no section of code"))
}

/// The tables lie in the order of the global symbols of `.text`.
fn read_tables(elf: &Elf, kernels: &mut [Kernel]) -> Result<(), ReadError> {
    let tables = elf.bytes(".AMDGPU.config");
    let size = [24, 40].into_iter().find(|size| size * kernels.len() == tables.len());
    let size =
        size.ok_or(ReadError::Inconsistent("`.AMDGPU.config` does not have 3 or 5 entries for each kernel"))?;
    let in_text = |symbol| elf.section_of(symbol).is_ok_and(|section| section.name == b".text");
    let globals = elf.symbols.iter().filter(|symbol| symbol.binding == STB_GLOBAL && in_text(symbol));
    let mut by_name: HashMap<_, _> = globals
        .zip(tables.chunks(size))
        .map(|(symbol, table)| (symbol.name, (symbol.value, table)))
        .collect();
    let code_size = elf.bytes(".text").len();
    for kernel in kernels {
        let found = by_name.remove(kernel.name.as_bytes());
        let (value, table) =
            found.ok_or(ReadError::Inconsistent("a kernel has no symbol of its own in `.text`"))?;
        if value != kernel.offset as u64 || kernel.offset >= code_size {
            return Err(ReadError::Inconsistent(
                "a kernel's offset is not that of its symbol, or is outside the code",
            ));
        }
        kernel.entries = words(table).as_chunks().0.into();
    }
    Ok(())
}

impl<'a> Binary<'a> {
    pub fn read(file: &'a [u8], target: Option<Target>) -> Result<Self, ReadError> {
        let mut module = Cursor::new(file, "the list of kernels");
        let [count] = module.numbers(4)?;
        let mut kernels = (0..count).map(|_| read_kernel(&mut module)).collect::<Result<Vec<_>, _>>()?;
        let (kind, contents) = read_code_section(&mut module)?;
        let elf = Elf::read(contents)?;
        read_tables(&elf, &mut kernels)?;
        let mut halves = Halves::default();
        for relocation in elf.relocations(".rel.text")? {
            let half = SCRATCH_HALVES.iter().position(|name| name.as_bytes() == relocation.symbol.name);
            let half = half.ok_or(ReadError::Relocation(relocation.kind))?;
            halves.add(relocation.offset, SCRATCH, 0, half == 1, elf.bytes(".text"))?;
        }
        let mut binary = Binary {
            elf,
            is_mesa_17: kind == EXECUTABLE,
            kernels,
            halves,
            gpu: Gpu::default(),
            is_guessed: false,
        };
        let asked =
            target.map(|target| Gpu::of(target.processor).ok_or(ReadError::NotInClrx(target.processor.name)));
        let named = asked.transpose()?.or_else(|| binary.gpu_in_header());
        binary.is_guessed = named.is_none();
        binary.gpu = named.unwrap_or_else(|| binary.likeliest_gpu());
        Ok(binary)
    }

    /// From LLVM 4.0 on, a kernel starts with an HSA header. Only its contents tell that from code.
    fn header(&self, kernel: &Kernel) -> Option<&'a Header> {
        let header = self.elf.bytes(".text").get(kernel.offset..)?.first_chunk()?;
        let is_one = field(header, CodeMajor) <= 0xffff && field(header, EntryOffset) == HEADER_SIZE as u64;
        (kernel.entries.len() == 5 && is_one).then_some(header)
    }

    fn has_headers(&self) -> bool {
        !self.kernels.is_empty() && self.kernels.iter().all(|kernel| self.header(kernel).is_some())
    }

    fn gpu_in_header(&self) -> Option<Gpu> {
        let header = self.header(self.kernels.first()?)?;
        let version = [MachineMajor, MachineMinor, MachineStepping].map(|part| field(header, part) as u32);
        // GCN 1.0 has the version 0, as does a header that names no GPU.
        Gpu::all().find(|gpu| gpu.header_version() == version && version[0] != 0)
    }

    /// The first GPU of the oldest architecture for which the most of the code is instructions.
    fn likeliest_gpu(&self) -> Gpu {
        use Architecture::*;
        let gpus = [Gcn10, Gcn11, Gcn12, Vega].map(Architecture::first_gpu);
        gpus.into_iter()
            .min_by_key(|&gpu| undecoded_bytes(&Code { gpu, ..self.code(true) }))
            .unwrap_or_default()
    }

    fn code(&self, skips_headers: bool) -> Code<'a> {
        let mut labels = Labels::new();
        for kernel in &self.kernels {
            *labels.entry(kernel.offset).or_default() += &format!("{}:\n", kernel.name);
        }
        let starts = self.kernels.iter().map(|kernel| kernel.offset);
        let headers = if self.has_headers() { starts.collect() } else { HashSet::default() };
        let halves = self.halves.clone();
        Code { labels, headers, skips_headers, halves, ..Code::new(self.gpu, self.elf.bytes(".text")) }
    }

    fn config(&self, kernel: &Kernel, has_headers: bool) -> Option<String> {
        let entries = &kernel.entries;
        let spills = [(SpilledSgprs, GalliumKey::SpilledSgprs), (SpilledVgprs, GalliumKey::SpilledVgprs)];
        let spills = unusual(spills.map(|(setting, key)| (setting, key.find(entries).unwrap_or(0))));
        let words @ [first, second] = [GalliumKey::Rsrc1.find(entries)?, GalliumKey::Rsrc2.find(entries)?];
        let counts = settings::register_counts(self.gpu.family(), first);
        if let Some(header) = self.header(kernel).filter(|_| has_headers) {
            let lines = settings::header_lines(header, counts, false).into_iter().chain(spills);
            return Some(block(".config", lines) + &settings::control_directive(header));
        }
        let mut lines = settings::resource_lines(words, counts);
        lines.extend(statements([(UserSgprs, second >> 1 & 31)]));
        let sizes = [
            (LocalSize, self.gpu.architecture().lds_in(second)),
            (ScratchSize, GalliumKey::scratch_size(entries)?),
        ];
        Some(block(".config", lines.into_iter().chain(unusual(sizes)).chain(spills)))
    }

    fn extras(&self) -> Vec<Section<'a>> {
        self.elf.extra_sections(&USUAL_SECTIONS)
    }
}

impl Listable for Binary<'_> {
    fn source(&self, Style { form, is_exact }: Style) -> Option<String> {
        let has_headers = self.has_headers();
        let mut source = text::preamble(Container::Gallium, self.gpu, self.elf.is_64bit);
        source.extend(self.is_mesa_17.then(|| format!(".driver_version {MESA_17}\n")));
        source += match self.kernels.first().map(|kernel| kernel.entries.len()) {
            _ if has_headers => ".llvm_version 40000\n",
            Some(5) => ".llvm_version 30900\n",
            _ => ".llvm_version 30800\n",
        };
        source.extend((!self.halves.is_empty()).then(|| format!(".scratchsym {SCRATCH}\n")));
        for kernel in &self.kernels {
            source += &format!(".kernel {}\n{}", kernel.name, block(".args", kernel.arguments.clone()));
            let entries = kernel.entries.iter().map(|[key, value]| format!(".entry {key:#x}, {value:#x}"));
            source += &match form {
                Form::Config => self.config(kernel, has_headers)?,
                Form::HsaConfig => return None,
                Form::Spelt => block(".proginfo", entries),
            };
        }
        let constants = self.elf.section(".rodata").filter(|section| is_exact || section.size > 0);
        source.extend(constants.map(|section| format!(".rodata\n{}", data(section.bytes, &Labels::new()))));
        source += &format!(".text\n{}", self.code(form == Form::Config).listing());
        if is_exact {
            let comment = Some(self.elf.bytes(".comment")).filter(|&comment| comment != COMMENT);
            source.extend(
                comment.map(|comment| format!(".section .comment\n{}", data(comment, &Labels::new()))),
            );
            source += &text::extra_sections(&self.extras());
        }
        Some(source)
    }

    fn extra_sections(&self) -> Vec<&[u8]> {
        self.extras().iter().map(|section| section.name).collect()
    }

    fn warnings(&self) -> Vec<String> {
        let warning = || {
            format!(
                "the binary names no GPU, and its code is read as {}'s; `--target` names one",
                self.gpu.name()
            )
        };
        self.is_guessed.then(warning).into_iter().collect()
    }
}
