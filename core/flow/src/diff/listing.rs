//! A program's loaded sections as a sequence of instructions, labels and data.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use foldhash::HashMap;
use gcnls_asm::{
    Descriptor, Header, InstructionId, Meaning, Name, Place, Program, Reference, RelocationTarget, SectionId,
};
use gcnls_isa::{Control, NOP};
use object::elf::{SHF_ALLOC, SHF_EXECINSTR, SHT_NOTE, STT_FUNC, STT_OBJECT};
use smallvec::SmallVec;

use super::item::{
    Item, ItemKind, Shapes, bytes, data_text, decoded, end, ends, is_branch, relocations, shape,
};
use crate::flow::Flow;
use crate::graph::jumps::{self, Pointer};

/// The words that tools put between functions: zeros, `s_nop 0` and `s_code_end`.
const PADDING: [[u8; 4]; 3] = [[0; 4], NOP, 0xBF9F_0000_u32.to_le_bytes()];

/// From one function or object to the next.
pub struct Part {
    pub name: String,
    pub is_code: bool,
    pub places: Range<Place>,
    pub items: Range<usize>,
}

#[derive(Default)]
pub struct Listing {
    pub items: Vec<Item>,
    pub parts: Vec<Part>,
    /// The item of each label.
    pub labels: HashMap<Place, usize>,
    /// The item of each instruction, but for padding.
    pub instructions: Vec<Option<usize>>,
    names: HashMap<Place, Name>,
}

impl Listing {
    pub fn new(flow: &Flow, shapes: &mut Shapes) -> Listing {
        let program = flow.program;
        let mut builder = Builder::new(flow, shapes);
        let starts = part_starts(program);
        let ends = starts.keys().skip(1).map(Some).chain([None]);
        for ((&start, name), next) in starts.iter().zip(ends) {
            let section_end = Place { offset: program.sections[start.section].bytes.len() as u32, ..start };
            builder.part(name, start..next.map_or(section_end, |&next| next.min(section_end)));
        }
        let mut listing = Listing { instructions: vec![None; program.instructions.len()], ..builder.listing };
        for (index, item) in listing.items.iter().enumerate() {
            match item.kind {
                ItemKind::Instruction(id) => listing.instructions[id.index()] = Some(index),
                ItemKind::Label => _ = listing.labels.insert(item.place, index),
                ItemKind::Data => {}
            }
        }
        for definition in program.symbols.definitions.iter().filter(|definition| definition.is_label) {
            if let Meaning::Address(place) = definition.meaning {
                listing.names.insert(place, definition.name);
            }
        }
        listing
    }

    fn label_name(&self, program: &Program, place: Place) -> String {
        match self.names.get(&place) {
            Some(&name) => program.names.text(name).to_owned(),
            None => format!("{}+{:#x}", program.sections[place.section].name, place.offset),
        }
    }

    /// An item as users see it.
    pub fn text(&self, program: &Program, item: usize) -> String {
        let item = &self.items[item];
        let symbol = || {
            let relocated =
                relocations(program, item).iter().find_map(|relocation| match relocation.target {
                    RelocationTarget::Symbol(name) => Some(program.names.text(name).to_owned()),
                    RelocationTarget::Section(_) => None,
                });
            relocated.or_else(|| Some(self.label_name(program, *item.targets.first()?)))
        };
        match (item.kind, decoded(program, item), symbol()) {
            (ItemKind::Label, ..) => format!("{}:", self.label_name(program, item.place)),
            (_, Some(decoded), Some(symbol)) if is_branch(&decoded) => {
                decoded.with_symbol(&symbol).to_string()
            }
            (_, Some(decoded), _) if !decoded.is_spelt() => {
                format!("{} // {decoded}", data_text(bytes(program, item)))
            }
            (_, Some(decoded), Some(symbol)) => format!("{decoded} // {symbol}"),
            (_, Some(decoded), None) => decoded.to_string(),
            (_, None, Some(symbol)) => format!("{} // {symbol}", data_text(bytes(program, item))),
            (_, None, None) => data_text(bytes(program, item)),
        }
    }
}

/// The start of each loaded section, function and object, with its name.
fn part_starts(program: &Program) -> BTreeMap<Place, &str> {
    let is_loaded = |id: SectionId| {
        let section = &program.sections[id];
        section.flags & (SHF_ALLOC | SHF_EXECINSTR) != 0 && section.kind != SHT_NOTE
    };
    let sections = (0..program.sections.len()).map(SectionId::new);
    let sections =
        sections.map(|section| (Place { section, offset: 0 }, program.sections[section].name.as_str()));
    let symbols = program.symbols.iter().filter_map(|symbol| match symbol.meaning {
        Meaning::Address(place)
            if symbol.attributes.is_global() || [STT_FUNC, STT_OBJECT].contains(&symbol.attributes.kind) =>
        {
            Some((place, program.names.text(symbol.name)))
        }
        _ => None,
    });
    let kernels =
        program.kernels.iter().filter_map(|kernel| Some((kernel.entry?, program.names.text(kernel.name))));
    let mut starts = BTreeMap::new();
    for (place, name) in sections.chain(symbols).chain(kernels).filter(|(place, _)| is_loaded(place.section))
    {
        starts.insert(place, name);
    }
    starts
}

struct Builder<'a, 's> {
    program: &'a Program,
    shapes: &'s mut Shapes,
    /// The shapes of instructions that point nowhere, by their bytes.
    known_shapes: HashMap<&'a [u8], u32>,
    /// Where each instruction branches, or what address the code before it has computed for it.
    destinations: HashMap<InstructionId, SmallVec<[Place; 1]>>,
    /// The expressions with labels, by the bytes that hold them. Those of branches are left out.
    references: BTreeMap<Place, &'a Reference>,
    labels: BTreeSet<Place>,
    /// The start and the size of each descriptor. They are compared field by field elsewhere.
    descriptors: BTreeMap<Place, u32>,
    listing: Listing,
}

impl<'a, 's> Builder<'a, 's> {
    fn new(flow: &Flow<'a>, shapes: &'s mut Shapes) -> Self {
        let program = flow.program;
        let size = if program.code_object_version == 2 { Header::SIZE } else { Descriptor::SIZE } as u32;
        let described = program.kernels.iter().filter(|_| program.quirks().descriptor_blocks);
        let descriptors: BTreeMap<_, _> = described.map(|kernel| (kernel.place, size)).collect();
        let is_in_descriptor = |place: Place| {
            let before = descriptors.range(..=place).next_back();
            before.is_some_and(|(start, size)| {
                start.section == place.section && place.offset - start.offset < *size
            })
        };
        let is_in_branch = |place: Place| {
            program
                .instruction_at(place)
                .is_some_and(|id| program.branch_target(&program.instructions[id]).is_some())
        };
        let stored =
            program.references.all.iter().filter_map(|reference| Some((reference.place?, reference)));
        let references: BTreeMap<_, _> =
            stored.filter(|&(place, _)| !is_in_descriptor(place) && !is_in_branch(place)).collect();
        let destinations = destinations(flow);
        let mentioned = references.iter().flat_map(|(&place, reference)| ends(place, reference));
        let labels = destinations.values().flatten().copied().chain(mentioned).collect();
        let listing = Listing::default();
        Builder {
            program,
            shapes,
            known_shapes: HashMap::default(),
            destinations,
            references,
            labels,
            descriptors,
            listing,
        }
    }

    fn part(&mut self, name: &str, places: Range<Place>) {
        let program = self.program;
        let section = &program.sections[places.start.section];
        let first = self.listing.items.len();
        let mut next_instruction = program.instructions.partition_point(|it| it.place < places.start);
        let mut place = places.start;
        while place < places.end {
            let instruction = program.instructions.get(next_instruction);
            if let Some(instruction) = instruction.filter(|instruction| instruction.place <= place) {
                self.push(
                    ItemKind::Instruction(InstructionId::new(next_instruction)),
                    instruction.place,
                    instruction.size.into(),
                );
                next_instruction += 1;
                place = instruction.end();
            } else if let Some(size) = self.descriptors.get(&place) {
                place.offset += size;
            } else {
                let size =
                    self.data_size(place, instruction.map_or(places.end, |it| it.place.min(places.end)));
                self.push(ItemKind::Data, place, size);
                place.offset += size;
            }
        }
        if places.end.offset as usize == section.bytes.len() {
            self.push_labels(places.end, 1);
        }
        self.drop_padding(first);
        let items = first..self.listing.items.len();
        if !items.is_empty() {
            self.listing.parts.push(Part { name: name.into(), is_code: section.is_code(), places, items });
        }
    }

    /// Data is cut at labels, addresses and descriptors. Each `s_nop` that aligns code is an item, as in a disassembly.
    fn data_size(&self, place: Place, limit: Place) -> u32 {
        let inside = Place { offset: place.offset + 1, ..place };
        let cuts = [
            self.labels.range(inside..).next(),
            self.references.range(inside..).next().map(|(at, _)| at),
            self.descriptors.range(inside..).next().map(|(at, _)| at),
        ];
        let end = cuts.into_iter().flatten().fold(limit, |end, &cut| end.min(cut));
        let bytes = &self.program.sections[place.section].bytes[place.offset as usize..end.offset as usize];
        match bytes.as_chunks::<4>().0 {
            [] => bytes.len() as u32,
            [first, ..] if *first == NOP || self.references.contains_key(&place) => 4,
            words => 4 * words.iter().take_while(|&word| *word == words[0]).count() as u32,
        }
    }

    /// Those that lie in some bytes. One that points into an instruction has the offset in its shape.
    fn push_labels(&mut self, start: Place, size: u32) {
        let end = Place { offset: start.offset + size, ..start };
        for place in Vec::from_iter(self.labels.extract_if(start..end, |_| true)) {
            let shape = self.shapes.number(format!("label at byte {}", place.offset - start.offset));
            self.listing.items.push(Item {
                kind: ItemKind::Label,
                place,
                size: 0,
                shape,
                targets: SmallVec::new(),
            });
        }
    }

    fn push(&mut self, kind: ItemKind, place: Place, size: u32) {
        self.push_labels(place, size);
        let mut item = Item { kind, place, size, shape: 0, targets: SmallVec::new() };
        if let ItemKind::Instruction(id) = kind {
            item.targets = self.destinations.remove(&id).unwrap_or_default();
        }
        let references = Vec::from_iter(self.references.range(place..end(&item)).map(|(&at, &it)| (at, it)));
        item.targets.extend(references.iter().flat_map(|&(at, reference)| ends(at, reference)));
        let is_plain =
            item.targets.is_empty() && references.is_empty() && relocations(self.program, &item).is_empty();
        let is_cacheable = is_plain && kind != ItemKind::Data;
        let bytes = bytes(self.program, &item);
        item.shape = match self.known_shapes.get(bytes).filter(|_| is_cacheable) {
            Some(&shape) => shape,
            None => self.shapes.number(shape(self.program, &item, &references)),
        };
        if is_cacheable {
            self.known_shapes.insert(bytes, item.shape);
        }
        self.listing.items.push(item);
    }

    /// What fills the space after a function's last exit depends only on the function's size.
    fn drop_padding(&mut self, first: usize) {
        let program = self.program;
        let items = &mut self.listing.items;
        let is_padding = |item: &Item| {
            item.size >= 4
                && item.targets.is_empty()
                && bytes(program, item).chunks(4).all(|word| PADDING.iter().any(|it| it == word))
        };
        let Some(last) = (first..items.len()).rfind(|&index| !is_padding(&items[index])) else { return };
        if let ItemKind::Instruction(id) = items[last].kind
            && matches!(
                program.instructions[id].form.effects().control,
                Control::End | Control::Jump | Control::SetPc
            )
        {
            items.truncate(last + 1);
        }
    }
}

fn destinations(flow: &Flow) -> HashMap<InstructionId, SmallVec<[Place; 1]>> {
    let program = flow.program;
    let graph = &flow.graph;
    let start = |block: usize| program.instructions[graph.blocks[block].first].place;
    let mut destinations = HashMap::<_, SmallVec<[Place; 1]>>::default();
    let mut add = |from: InstructionId, to: Place| {
        let places = destinations.entry(from).or_default();
        if to.offset as usize <= program.sections[to.section].bytes.len() && !places.contains(&to) {
            places.push(to);
        }
    };
    for (id, block) in graph.blocks.iter().enumerate() {
        let named = program.branch_target(&program.instructions[block.last]);
        // Functions are compared by name and in any order, so running on into another is like a jump.
        let next_function = block.next.filter(|&next| graph.blocks[next].is_entry).map(start);
        let is_padding = PADDING.iter().any(|word| word == program.bytes(&program.instructions[block.last]));
        let targets = graph.targets(id).iter().map(|&target| start(target));
        named
            .into_iter()
            .chain(targets)
            .chain(next_function.filter(|_| !is_padding))
            .for_each(|to| add(block.last, to));
    }
    for (op, pointer) in jumps::addresses(program) {
        if let Pointer::Place(place) = pointer {
            add(op.id, place);
        }
    }
    destinations
}
