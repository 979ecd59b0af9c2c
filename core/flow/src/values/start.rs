//! Where a run starts, and what hardware and the host have put in the registers and the argument segment by then.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::ops::RangeInclusive;

use foldhash::HashSet;
use gcnls_asm::Argument;
use gcnls_asm::KernelField::{self, *};
use gcnls_isa::{Bank, Feature, Register};

use super::bounds::Bounds;
use super::cohort::Cohort;
use super::register_file::RegisterFile;
use super::terms::{Spread, Symbol, Terms, Value};
use super::trace::WaveSet;
use crate::flow::Flow;
use crate::graph::BlockId;
use crate::kernels::{self, Body};
use crate::occupancy::LARGEST_GROUP;

/// The sizes of a large problem: more than one work-group takes, and far from making a sum wrap round.
pub const LARGE_SIZES: RangeInclusive<u64> = 1 << 14..=1 << 15;

/// The size of the work-group that is run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum WorkGroup {
    /// By the kernel or by the setting `workgroup`.
    Stated([u32; 3]),
    /// The largest that the metadata allows, in one dimension; one wave where there is no metadata.
    Assumed(u32),
    /// One wave stands for each wave of any group of up to this size, and its work-items' numbers are unknown.
    Any(u32),
}

impl WorkGroup {
    pub fn dimensions(self) -> Option<[u32; 3]> {
        match self {
            WorkGroup::Stated(dimensions) => Some(dimensions),
            WorkGroup::Assumed(size) => Some([size, 1, 1]),
            WorkGroup::Any(_) => None,
        }
    }

    /// How many work-items are run.
    pub fn items(self, flow: &Flow) -> usize {
        let size = self.dimensions().map(|dimensions| dimensions.iter().product());
        size.unwrap_or(flow.program.target.wave.lanes()) as usize
    }

    pub fn waves(self, flow: &Flow) -> usize {
        self.items(flow).div_ceil(flow.program.target.wave.lanes() as usize)
    }
}

pub struct Start<'a> {
    pub group: WorkGroup,
    /// `None` for a function or a snippet, in which nothing is known at first.
    pub body: Option<&'a Body<'a>>,
    /// The offsets of the arguments that are taken to lie in [`LARGE_SIZES`].
    pub large_arguments: Vec<u64>,
    entries: Vec<BlockId>,
    is_first_group: bool,
    /// The registers start as symbols with their names.
    is_snippet: bool,
    /// The bytes of the argument segment that are known.
    argument_bytes: BTreeMap<u64, u8>,
}

/// Of its kernel, a run reads only the descriptor, and where the argument buffer is.
impl Hash for Start<'_> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        let Start { group, body, large_arguments, entries, is_first_group, is_snippet, argument_bytes } =
            self;
        let launch = body.map(|body| (&body.kernel.descriptor, self.argument_buffer()));
        (group, launch, large_arguments, entries, is_first_group, is_snippet, argument_bytes).hash(hasher);
    }
}

impl<'a> Start<'a> {
    /// A kernel as the user's settings launch it, in any work-group.
    pub fn kernel(flow: &Flow, body: &'a Body<'a>) -> Start<'a> {
        let assumed = largest_group(body).unwrap_or(flow.program.target.wave.lanes());
        let stated = required_size(body).or(flow.launch.workgroup);
        let mut start =
            Start::with_group(flow, body, stated.map_or(WorkGroup::Assumed(assumed), WorkGroup::Stated));
        for (name, value) in &flow.launch.arguments {
            let offset = name.parse::<u64>().ok();
            let is_meant = |argument: &&Argument| {
                argument.name.as_ref() == Some(name) || Some(argument.offset.value) == offset
            };
            let listed = body.arguments().iter().find(is_meant);
            let place = listed.map(|argument| (argument.offset.value, argument.size.value));
            let is_dword = u32::try_from(*value).is_ok() || i32::try_from(*value as i64).is_ok();
            if let Some((offset, size)) =
                place.or(offset.map(|offset| (offset, if is_dword { 4 } else { 8 })))
            {
                start.set_argument(offset, size, *value);
            }
        }
        start
    }

    /// A kernel in every launch that it allows, whatever the settings say. This is for what writes code.
    pub fn any_launch(flow: &Flow, body: &'a Body<'a>) -> Start<'a> {
        let any = WorkGroup::Any(largest_group(body).unwrap_or(LARGEST_GROUP as u32));
        Start::with_group(flow, body, required_size(body).map_or(any, WorkGroup::Stated))
    }

    /// Starts that together cover every way into the program. The kernels that require no size have `workgroup`, or
    /// else any; nothing else is taken from the settings.
    pub fn everywhere(flow: &'a Flow, workgroup: Option<[u32; 3]>) -> Vec<Start<'a>> {
        let kernel = |body| match (Start::any_launch(flow, body), workgroup) {
            (Start { group: WorkGroup::Any(_), .. }, Some(size)) => {
                Start::with_group(flow, body, WorkGroup::Stated(size))
            }
            (start, _) => start,
        };
        let mut starts: Vec<_> = flow.bodies().iter().map(kernel).collect();
        let launched: HashSet<_> = starts.iter().flat_map(|start| &start.entries).copied().collect();
        starts.extend(
            flow.graph.roots.iter().copied().filter(|root| !launched.contains(root)).map(Start::function),
        );
        starts
    }

    pub fn entries(&self) -> &[BlockId] {
        &self.entries
    }

    /// Code that no kernel of the program leads to.
    pub fn function(entry: BlockId) -> Start<'a> {
        let group = WorkGroup::Any(LARGEST_GROUP as u32);
        Start {
            group,
            body: None,
            large_arguments: Vec::new(),
            entries: vec![entry],
            is_first_group: false,
            is_snippet: false,
            argument_bytes: BTreeMap::new(),
        }
    }

    /// A [function](Self::function) whose values are shown to the user. In a program with no kernel, the setting
    /// `workgroup` says that the program's first instruction is launched.
    pub fn snippet(flow: &Flow, entry: BlockId) -> Start<'a> {
        let function = Start::function(entry);
        let launched = flow.launch.workgroup.filter(|_| flow.program.kernels.is_empty() && entry == 0);
        Start { group: launched.map_or(function.group, WorkGroup::Stated), is_snippet: true, ..function }
    }

    /// The same, in the work-group whose numbers are 0.
    pub fn in_first_group(self) -> Start<'a> {
        Start { is_first_group: true, ..self }
    }

    /// The same, in the first work-group of a problem whose sizes are the arguments at these offsets.
    pub fn in_large_problem(mut self, sizes: Vec<u64>) -> Start<'a> {
        for argument in self.body.map_or(&[][..], Body::arguments) {
            let offset = argument.offset.value;
            if argument.kind.value.starts_with("hidden_global_offset") {
                self.set_argument(offset, argument.size.value, 0);
            } else if argument.size.value == 8 && sizes.contains(&offset) {
                self.set_argument(offset.saturating_add(4), 4, 0);
            }
        }
        Start { large_arguments: sizes, ..self.in_first_group() }
    }

    fn with_group(flow: &Flow, body: &'a Body<'a>, group: WorkGroup) -> Start<'a> {
        let entries = kernels::launches(body.kernel).filter_map(|place| flow.program.instruction_at(place));
        let entries = entries.map(|entry| flow.graph.block_of(entry)).collect();
        let mut start = Start { group, body: Some(body), entries, ..Start::function(0) };
        let kinds = ["hidden_group_size_x", "hidden_group_size_y", "hidden_group_size_z"];
        for (kind, size) in kinds.into_iter().zip(group.dimensions().into_iter().flatten()) {
            if let Some(hidden) = body.arguments().iter().find(|argument| argument.kind.value == kind) {
                start.set_argument(hidden.offset.value, hidden.size.value, size.into());
            }
        }
        start
    }

    fn set_argument(&mut self, offset: u64, size: u64, value: u64) {
        let offsets = (0..size).map(|byte| offset.saturating_add(byte));
        self.argument_bytes.extend(offsets.zip(value.to_le_bytes()));
    }

    /// The number of instructions that a run may come to.
    pub(super) fn size(&self, flow: &Flow) -> usize {
        let size = |body: &Body| body.blocks.iter().map(|&block| flow.graph.blocks[block].ids().len()).sum();
        self.body.map_or(flow.program.instructions.len(), size)
    }

    /// In CLRX's `.amd`, the first SGPR of the buffer descriptor through which the arguments are read.
    pub(super) fn argument_buffer(&self) -> Option<u32> {
        self.body?.configured?.catalyst.argument_buffer()
    }

    /// The dword at an offset of the argument segment.
    pub(super) fn argument(&self, offset: u64, terms: &mut Terms) -> Value {
        let bytes = [0, 1, 2, 3].map(|byte| self.argument_bytes.get(&offset.saturating_add(byte)).copied());
        let ones = u32::from_le_bytes(bytes.map(|byte| byte.unwrap_or(0)));
        let unknown = u32::from_le_bytes(bytes.map(|byte| if byte.is_some() { 0 } else { 0xff }));
        let bounds = match unknown == u32::MAX && self.large_arguments.contains(&offset) {
            true => Bounds::of_range(*LARGE_SIZES.start(), *LARGE_SIZES.end()),
            false => Bounds::of_bits(ones.into(), unknown.into()),
        };
        terms.named_symbol(Symbol::Argument(offset), Spread::Group, bounds)
    }

    /// The dword at an offset of the dispatch packet, where that holds the work-group's size.
    pub(super) fn dispatch_word(&self, offset: u64) -> Option<Value> {
        let [x, y, z] = self.group.dimensions()?;
        let word = [(4, x | y << 16), (8, z)].into_iter().find(|&(at, _)| at == offset)?.1;
        Some(Value::number(word.into()))
    }

    /// EXEC at launch.
    pub(super) fn launched_lanes(&self, flow: &Flow, terms: &mut Terms) -> Value {
        let lanes = terms.lanes();
        if self.group.dimensions().is_none() {
            return terms.named_symbol(Symbol::LaunchedLanes, Spread::Wave, Bounds::of_width(lanes as u8));
        }
        let items = self.group.items(flow);
        terms.per_wave(|wave| u64::MAX >> (64 - (items - wave * lanes).min(lanes)))
    }

    /// The work-group at each entry.
    pub(super) fn cohorts(&self, flow: &Flow, terms: &mut Terms) -> Vec<Cohort> {
        let mut registers = RegisterFile::unknown();
        let exec = self.launched_lanes(flow, terms);
        terms.write(&mut registers, terms.exec_registers(), exec);
        if self.is_snippet {
            name_registers(flow, &mut registers, terms);
        }
        if let Some(body) = self.body {
            self.fill_sgprs(flow, body, &mut registers, terms);
            self.fill_item_ids(
                flow,
                body.kernel.descriptor[WorkitemId].min(2) as usize,
                &mut registers,
                terms,
            );
        } else if let WorkGroup::Stated(dimensions) = self.group {
            let last_axis = dimensions.iter().rposition(|&size| size > 1).unwrap_or(0);
            self.fill_item_ids(flow, last_axis, &mut registers, terms);
        }
        let waves = WaveSet::MAX >> (WaveSet::BITS as usize - terms.waves());
        self.entries.iter().map(|&block| Cohort { block, waves, registers: registers.clone() }).collect()
    }

    fn group_id(&self, axis: u8, width: u8, terms: &mut Terms) -> Value {
        let bounds = Bounds::of_width(if self.is_first_group { 0 } else { width });
        terms.named_symbol(Symbol::GroupId(axis), Spread::Group, bounds)
    }

    fn fill_sgprs(&self, flow: &Flow, body: &Body, registers: &mut RegisterFile, terms: &mut Terms) {
        const GROUP_IDS: [KernelField; 3] = [WorkgroupIdX, WorkgroupIdY, WorkgroupIdZ];
        let descriptor = &body.kernel.descriptor;
        for (field, first, count) in descriptor.preloaded_sgprs() {
            let filled = Register::sgpr(first as u16).tuple(count as u8);
            if let Some(axis) = GROUP_IDS.iter().position(|&id| id == field) {
                registers.set(filled.first, self.group_id(axis as u8, 32, terms));
            } else if field == PreloadLength {
                for (register, dword) in filled.iter().zip(u64::from(descriptor[PreloadOffset])..) {
                    registers.set(register, self.argument(4 * dword, terms));
                }
            } else if matches!(field, DispatchPtr | QueuePtr | KernargSegmentPtr | DispatchId) {
                let pointer =
                    terms.named_symbol(Symbol::Preloaded(field), Spread::Group, Bounds::of_width(64));
                terms.write(registers, filled, pointer);
            }
        }
        if let Some(first) = self.argument_buffer() {
            let address =
                terms.named_symbol(Symbol::Preloaded(KernargSegmentPtr), Spread::Group, Bounds::of_width(64));
            terms.write(registers, Register::sgpr(first as u16).tuple(2), address);
        }
        if flow.program.target.has(Feature::ArchitectedSgprs) {
            let ttmp = |number: usize| Register::from_index(Bank::Ttmp.indexes().start + number);
            registers.set(ttmp(9), self.group_id(0, 32, terms));
            let y = self.group_id(1, 16, terms);
            let z = match descriptor[WorkgroupIdZ] {
                0 => Value::ZERO,
                _ => self.group_id(2, 16, terms),
            };
            registers.set(ttmp(7), terms.pack(&[(y, 0), (z, 16)]));
            if flow.program.target.has(Feature::Gfx1250) {
                // The low twelve bits are the work-group's place, and the next sixteen the cluster's size.
                let bounds = Bounds::of_bits(0, if self.is_first_group { 0xffff_f000 } else { 0xffff_ffff });
                registers.set(ttmp(6), terms.named_symbol(Symbol::InCluster, Spread::Group, bounds));
            }
            // Bits 25 to 29 hold the wave's number in its group.
            let wave = match self.group {
                WorkGroup::Any(_) => terms.symbol(Spread::Wave, Bounds::of_width(5)),
                _ => terms.per_wave(|wave| wave as u64),
            };
            let rest = terms.symbol(Spread::Wave, Bounds::of_bits(0, 0xc1ff_ffff));
            registers.set(ttmp(8), terms.pack(&[(rest, 0), (wave, 25)]));
        }
    }

    fn fill_item_ids(&self, flow: &Flow, last_axis: usize, registers: &mut RegisterFile, terms: &mut Terms) {
        let ids: Vec<_> = (0..=last_axis).map(|axis| (self.item_id(axis, terms), 10 * axis as u64)).collect();
        if flow.program.target.has(Feature::PackedWorkItemId) {
            registers.set(Register::vgpr(0), terms.pack(&ids));
        } else {
            ids.into_iter().zip(0..).for_each(|((id, _), axis)| registers.set(Register::vgpr(axis), id));
        }
    }

    fn item_id(&self, axis: usize, terms: &mut Terms) -> Value {
        let dimensions = match self.group {
            WorkGroup::Stated(dimensions) => dimensions,
            WorkGroup::Assumed(size) => [size, 1, 1],
            WorkGroup::Any(largest) => {
                let bounds = Bounds::of_range(0, u64::from(largest) - 1);
                return terms.named_symbol(Symbol::ItemId(axis as u8), Spread::Lane, bounds);
            }
        };
        let stride: u32 = dimensions[..axis].iter().product();
        terms.per_item(|item| (item as u32 / stride % dimensions[axis]).into())
    }
}

fn name_registers(flow: &Flow, registers: &mut RegisterFile, terms: &mut Terms) {
    let indexes = |bank| flow.program.target.processor.indexes(bank);
    let numbered =
        [Bank::Sgpr, Bank::Vgpr, Bank::Agpr].into_iter().flat_map(indexes).map(Register::from_index);
    for register in numbered.chain([Register::M0]) {
        let spread = if register.is_vector() { Spread::Lane } else { Spread::Wave };
        registers.set(register, terms.named_symbol(Symbol::AtEntry(register), spread, Bounds::of_width(32)));
    }
}

fn is_size(size: u64) -> bool {
    (1..=LARGEST_GROUP).contains(&size)
}

fn largest_group(body: &Body) -> Option<u32> {
    body.metadata
        .map(|metadata| metadata.max_flat_workgroup_size.value)
        .filter(|&size| is_size(size))?
        .try_into()
        .ok()
}

fn required_size(body: &Body) -> Option<[u32; 3]> {
    let configured = || body.configured.map(|kernel| kernel.required_size.map(u64::from));
    let dimensions = body.metadata.and_then(|metadata| metadata.required_dimensions).or_else(configured)?;
    is_size(dimensions.into_iter().fold(1, u64::saturating_mul)).then(|| dimensions.map(|size| size as u32))
}
