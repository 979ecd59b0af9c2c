//! From a line of a disassembly to a place in its binary: a kernel, an offset and an instruction.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};
use std::ops::{Range, RangeInclusive};
use std::sync::OnceLock;

use gcnls_asm::{
    FileId, InstructionId, KernelMetadata, Meaning, Name, Place, Program, STT_AMDGPU_HSA_KERNEL, Span,
};
use gcnls_isa::decode;
use gcnls_object::Disassembly;
use gcnls_source::Location;
use serde::Serialize;

use super::MemberName;
use crate::Analysis;

/// ELF's `STT_FUNC`.
const FUNCTION: u8 = 2;

/// A place in a binary. It prints as `gemm+0x1a4`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct CodePlace {
    /// The kernel or function whose code, descriptor or metadata it is in.
    pub kernel: Option<String>,
    /// Of an instruction, in bytes from that symbol, or without one from the start of its section.
    pub offset: Option<u32>,
    /// Of an instruction in a linked object, as llvm-objdump prints it.
    pub address: Option<u64>,
    /// As `gcnls disasm` prints it. Outside the code, it is the directive or the line of metadata.
    pub instruction: String,
    /// Of an instruction.
    #[serde(skip)]
    section: Option<String>,
    /// The characters of the line that `instruction` takes, from 0.
    #[serde(skip)]
    pub columns: Range<usize>,
}

impl Display for CodePlace {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let name = self.kernel.as_deref().or(self.section.as_deref()).unwrap_or("outside kernels");
        f.write_str(&name.replace(char::is_control, " "))?;
        self.offset.map_or(Ok(()), |offset| write!(f, "+{offset:#x}"))
    }
}

/// What the analysis of a binary knows beside its program.
pub(crate) struct CodeMap {
    member: Option<MemberName>,
    /// Each section's name and address. Empty unless the object is linked.
    addresses: Vec<(String, u64)>,
    index: OnceLock<Index>,
}

struct Index {
    /// For each line, the first instruction that it gives.
    instructions: Vec<Option<InstructionId>>,
    functions: BTreeMap<Place, Name>,
    /// The lines of each descriptor and of each kernel's metadata, by the first.
    descriptions: BTreeMap<u32, (u32, String)>,
}

impl CodeMap {
    pub fn new(member: Option<MemberName>, addresses: Vec<(String, u64)>) -> Self {
        Self { member, addresses, index: OnceLock::new() }
    }

    fn index(&self, program: &Program) -> &Index {
        self.index.get_or_init(|| Index::new(program))
    }

    fn place(&self, program: &Program, line: u32) -> Option<CodePlace> {
        let index = self.index(program);
        let id = *index.instructions.get(line as usize)?;
        let instruction = id.map(|id| &program.instructions[id]);
        let (indentation, text) = match instruction.filter(|instruction| program.lacks_text(instruction.step))
        {
            Some(instruction) => {
                (Disassembly::INDENT.len(), decode(&program.target, program.bytes(instruction))?.to_string())
            }
            None => {
                let source = &program.sources[FileId::ROOT];
                let written = &source.text[source.line_range(line as usize)];
                (written.len() - written.trim_start().len(), written.trim().to_owned())
            }
        };
        let mut found = CodePlace {
            kernel: None,
            offset: None,
            address: None,
            columns: indentation..indentation + text.chars().count(),
            instruction: text,
            section: None,
        };
        let Some(place) = instruction.map(|instruction| instruction.place) else {
            let description = index.descriptions.range(..=line).next_back();
            found.kernel =
                description.filter(|(_, (last, _))| line <= *last).map(|(_, (_, name))| name.clone());
            return Some(found);
        };
        let function = index.functions.range(Place { offset: 0, ..place }..=place).next_back();
        let section = &program.sections[place.section].name;
        let start = self.addresses.iter().find(|(name, _)| name == section);
        found.kernel = function.map(|(_, &name)| program.names.text(name).to_owned());
        found.offset = Some(place.offset - function.map_or(0, |(start, _)| start.offset));
        found.address = start.map(|(_, address)| address + u64::from(place.offset));
        found.section = Some(section.clone());
        Some(found)
    }
}

impl Index {
    fn new(program: &Program) -> Self {
        let mut instructions = vec![None; program.sources[FileId::ROOT].lines.len()];
        for (index, instruction) in program.instructions.iter().enumerate().rev() {
            instructions[program.steps[instruction.step].line as usize] = Some(InstructionId::new(index));
        }
        let functions = program
            .symbols
            .iter()
            .filter(|symbol| [FUNCTION, STT_AMDGPU_HSA_KERNEL].contains(&symbol.attributes.kind));
        let kernels = program.kernels.iter().map(|kernel| program.symbols.get(kernel.name));
        // Where a kernel has an alias, its own name comes last and counts.
        let functions = functions.chain(kernels).filter_map(|symbol| match symbol.meaning {
            Meaning::Address(place) => Some((place, symbol.name)),
            _ => None,
        });
        let functions = functions.chain(clrx_kernels(program));
        let descriptors = program.kernels.iter().map(|kernel| {
            let spans = kernel.stated.iter().map(|&(_, span)| span).chain([kernel.span, kernel.end]);
            (lines(program, spans), program.names.text(kernel.name).to_owned())
        });
        let metadata =
            program.metadata.iter().map(|kernel| (lines(program, spans(kernel)), kernel.name.value.clone()));
        let descriptions =
            descriptors.chain(metadata).map(|(lines, name)| (*lines.start(), (*lines.end(), name)));
        Self { instructions, functions: functions.collect(), descriptions: descriptions.collect() }
    }
}

/// Where each starts. In `.amd` and `.amdcl2` a kernel has a section of its own, and no label.
fn clrx_kernels(program: &Program) -> impl Iterator<Item = (Place, Name)> {
    program.binary.kernels.iter().filter_map(|kernel| Some((kernel.start?, kernel.name)))
}

/// From the first line of some spans to the last.
fn lines(program: &Program, spans: impl Iterator<Item = Span> + Clone) -> RangeInclusive<u32> {
    let lines = spans.map(|span| program.steps[span.step].line);
    lines.clone().min().unwrap_or(0)..=lines.max().unwrap_or(0)
}

/// A disassembly has the keys in the order of the alphabet, so these include the first and the last.
fn spans(kernel: &KernelMetadata) -> impl Iterator<Item = Span> + Clone {
    let arguments =
        kernel.arguments.iter().flat_map(|argument| [Some(argument.offset.span), argument.read_only]);
    let counts = [kernel.agpr_count, Some(kernel.group_segment_fixed_size), Some(kernel.wavefront_size)];
    arguments.chain(counts.map(|count| count.map(|count| count.span))).flatten().chain([kernel.name.span])
}

/// Places in a binary. For a source there are none.
impl Analysis {
    /// Whether its lines are those of a binary's disassembly.
    pub fn is_of_binary(&self) -> bool {
        self.code_map.is_some()
    }

    /// The code object, if the file is a bundle or a host file.
    pub fn member(&self) -> Option<&MemberName> {
        self.code_map.as_ref()?.member.as_ref()
    }

    /// Where a diagnostic or one of its notes lies.
    pub fn code_place(&self, location: &Location) -> Option<CodePlace> {
        (self.is_of_binary() && *location.path == *self.path())
            .then(|| self.code_place_on(location.start.line))?
    }

    /// Where an instruction lies.
    pub fn code_place_of(&self, instruction: InstructionId) -> Option<CodePlace> {
        let program = self.program()?;
        self.code_place_on(program.steps[program.instructions[instruction].step].line)
    }

    /// Where a line of the disassembly lies. It counts from 0.
    pub fn code_place_on(&self, line: u32) -> Option<CodePlace> {
        self.code_map.as_ref()?.place(self.program()?, line)
    }

    /// The instruction that starts so many bytes into a kernel or a function.
    pub fn instruction_in(&self, function: &str, offset: u32) -> Option<InstructionId> {
        let program = self.program()?;
        let name = program.names.find(function)?;
        let start = match clrx_kernels(program).find(|&(_, kernel)| kernel == name) {
            Some((start, _)) => start,
            None if let Meaning::Address(start) = program.symbols.get(name).meaning => start,
            None => return None,
        };
        program.instruction_at(Place { offset: start.offset.checked_add(offset)?, ..start })
    }
}
