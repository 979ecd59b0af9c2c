//! Each kernel with its code, its descriptor and its metadata.

use std::fmt;

use foldhash::HashMap;
use gcnls_asm::clrx::ClrxKernel;
use gcnls_asm::{
    Argument, Kernel, KernelField, KernelMetadata, Meaning, Name, Place, Program, Span, excerpt,
};
use gcnls_isa::{Bank, Feature, Register, Registers};

use crate::census::Class;
use crate::flow::Flow;
use crate::graph::{BlockId, Exit};
use crate::op::Op;
use crate::set::RegisterSet;

/// Kernels that share code are each checked with it. Together they may reach eight times the program's blocks, and this
/// many more.
const SPARE_BLOCKS: usize = 100_000;

/// A kernel with its code. It prints as its name, in backquotes.
pub struct Body<'a> {
    pub kernel: &'a Kernel,
    pub name: &'a str,
    pub metadata: Option<&'a KernelMetadata>,
    /// What a source in the CLRX dialect says of it.
    pub configured: Option<&'a ClrxKernel>,
    /// From the metadata, or from CLRX's `.arg`s.
    arguments: &'a [Argument],
    /// The blocks that it can reach, in reverse postorder.
    pub blocks: Vec<BlockId>,
    /// Every register that those blocks name.
    pub touched: RegisterSet,
}

/// Where hardware can start a kernel. With argument preload, firmware that supports it skips 256 bytes.
pub fn launches(kernel: &Kernel) -> impl Iterator<Item = Place> + use<> {
    let preloads = kernel.descriptor.has_preload_entry();
    let second = kernel.entry.filter(|_| preloads).map(|entry| Place { offset: entry.offset + 256, ..entry });
    kernel.entry.into_iter().chain(second)
}

/// The symbols with an address that other objects and the loader can see.
pub fn exported_places(program: &Program) -> impl Iterator<Item = (Name, Place)> {
    program.symbols.iter().filter_map(|symbol| match symbol.meaning {
        Meaning::Address(place) if symbol.attributes.is_global() => Some((symbol.name, place)),
        _ => None,
    })
}

/// Every kernel in turn.
pub fn bodies<'a>(flow: &Flow<'a>) -> impl Iterator<Item = Body<'a>> {
    let program = flow.program;
    let graph = &flow.graph;
    let metadata: HashMap<_, _> =
        program.metadata.iter().map(|entry| (described_kernel(entry), entry)).collect();
    let configured: HashMap<_, _> =
        program.binary.kernels.iter().map(|kernel| (kernel.name, kernel)).collect();
    let mut seen = vec![false; graph.blocks.len()];
    program.kernels.iter().map(move |kernel| {
        let entries = launches(kernel).filter_map(|place| program.instruction_at(place));
        let blocks: Vec<_> =
            entries.flat_map(|entry| graph.reach(graph.block_of(entry), &mut seen)).collect();
        blocks.iter().for_each(|&block| seen[block] = false);
        let touched =
            blocks.iter().fold(RegisterSet::default(), |set, &block| set | flow.usage().of(block).touched());
        let name = program.names.text(kernel.name);
        let metadata = metadata.get(name).copied();
        let configured = configured.get(&kernel.name).copied();
        let arguments =
            metadata.map(|metadata| &metadata.arguments).or(configured.map(|kernel| &kernel.arguments));
        Body {
            kernel,
            name,
            metadata,
            configured,
            arguments: arguments.map_or(&[], Vec::as_slice),
            blocks,
            touched,
        }
    })
}

/// The first kernels, as many as the rules can afford. Every rule about kernels goes over the shared code for each.
pub fn checked_bodies<'a>(flow: &Flow<'a>) -> Vec<Body<'a>> {
    let budget = 8 * flow.graph.blocks.len() + SPARE_BLOCKS;
    let spend = |left: &mut usize, body: Body<'a>| {
        *left = left.checked_sub(body.blocks.len())?;
        Some(body)
    };
    bodies(flow).scan(budget, spend).collect()
}

/// The name of the kernel whose descriptor an entry of the metadata points at.
fn described_kernel(metadata: &KernelMetadata) -> &str {
    metadata.symbol.value.strip_suffix(".kd").unwrap_or(&metadata.symbol.value)
}

impl Body<'_> {
    pub fn arguments(&self) -> &[Argument] {
        self.arguments
    }

    /// The argument that a byte of the segment belongs to.
    pub fn argument_at(&self, offset: u64) -> Option<&Argument> {
        let holds = |argument: &&Argument| {
            offset.checked_sub(argument.offset.value).is_some_and(|byte| byte < argument.size.value)
        };
        self.arguments().iter().find(holds)
    }

    pub fn ops<'p>(&self, flow: &Flow<'p>) -> impl Iterator<Item = Op<'p>> {
        self.blocks.iter().flat_map(|&block| flow.ops(&flow.graph.blocks[block]))
    }

    /// Its instructions that have any of these classes.
    pub fn ops_of<'p>(&self, flow: &Flow<'p>, wanted: Class) -> impl Iterator<Item = Op<'p>> {
        let blocks = self.blocks.iter().map(|&block| &flow.graph.blocks[block]);
        blocks.flat_map(move |block| flow.census().in_block(block, wanted)).map(|id| flow.op(id))
    }

    pub fn has_exit(&self, flow: &Flow, exit: Exit) -> bool {
        self.blocks.iter().any(|&block| flow.graph.blocks[block].exit == exit)
    }

    /// Whether all of its code can be seen, and every register that it uses is named.
    pub fn is_plain(&self, flow: &Flow) -> bool {
        let is_plain = |&block: &BlockId| {
            matches!(flow.graph.blocks[block].exit, Exit::Plain | Exit::Call | Exit::Return { .. })
                && !flow.usage().of(block).is_indexed
        };
        !self.blocks.is_empty() && self.blocks.iter().all(is_plain)
    }

    /// The SGPRs into which hardware puts what a field asks for.
    pub fn preloaded(&self, field: KernelField) -> Option<Registers> {
        let (_, first, count) =
            self.kernel.descriptor.preloaded_sgprs().find(|preload| preload.0 == field)?;
        Some(Register::sgpr(first as u16).tuple(count as u8))
    }

    /// How many SGPRs and VGPRs hardware fills at launch.
    pub fn launch_counts(&self, program: &Program) -> (u32, u32) {
        let descriptor = &self.kernel.descriptor;
        let ends = descriptor.preloaded_sgprs().map(|(_, first, count)| first + count);
        let ids = if program.target.has(Feature::PackedWorkItemId) {
            0
        } else {
            descriptor[KernelField::WorkitemId]
        };
        (ends.fold(descriptor[KernelField::UserSgprCount], u32::max), 1 + ids)
    }

    /// The SGPRs in which GPUs before GFX12 would find the work-group's number, if this one does not.
    pub fn former_id_sgprs(&self, program: &Program) -> Option<Registers> {
        let descriptor = &self.kernel.descriptor;
        let ids = [KernelField::WorkgroupIdX, KernelField::WorkgroupIdY, KernelField::WorkgroupIdZ];
        let count: u32 = ids.into_iter().map(|field| descriptor[field]).sum();
        let first = Register::sgpr(descriptor[KernelField::UserSgprCount] as u16);
        (program.target.has(Feature::ArchitectedSgprs) && count > 0).then(|| first.tuple(count as u8))
    }

    /// The registers that hardware fills at launch.
    pub fn launched(&self, program: &Program) -> RegisterSet {
        let (sgprs, vgprs) = self.launch_counts(program);
        [Register::sgpr(0).tuple(sgprs as u8), Register::vgpr(0).tuple(vgprs as u8)].into_iter().collect()
    }

    /// Where a field's value is written; the kernel's name if it is not.
    pub fn span_of(&self, field: KernelField) -> Span {
        self.kernel.span_of(field).unwrap_or(self.kernel.span)
    }

    /// The least `.amdhsa_next_free_vgpr` that its code fits, where AGPRs start at `accum_offset`.
    pub fn needed_vgprs(&self, program: &Program, accum_offset: u32) -> u32 {
        match (self.touched.extent(Bank::Vgpr), self.touched.extent(Bank::Agpr)) {
            (vgprs, agprs @ 1..) if program.target.has(Feature::Gfx90a) => vgprs.max(accum_offset + agprs),
            (vgprs, agprs) => vgprs.max(agprs),
        }
    }
}

impl fmt::Display for Body<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "`{}`", excerpt(self.name))
    }
}
