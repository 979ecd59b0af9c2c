//! An [`Image`] to source that builds the same code, data, descriptors and notes.

mod address;
mod code;
mod declare;
mod kernels;
mod listing;
mod names;
mod notes;

use std::collections::BTreeMap;
use std::fmt::Write;

use gcnls_asm::{CodeObjectVersion, DecodedCode, Descriptor, ENTRY_OFFSET, Header};
use gcnls_isa::Feature;
use object::elf;

use crate::read::{Image, Section, SectionOffset};
use code::{CodeLister, Repeats, Usage};
use declare::Declarations;
use kernels::DescribedKernel;
use listing::Listing;
use names::Names;

pub struct Disassembly {
    pub source: String,
    /// What a rebuild may not reproduce.
    pub warnings: Vec<String>,
}

impl Disassembly {
    /// What stands before each instruction.
    pub const INDENT: &str = "    ";
}

/// What the bytes are from one location up to the next.
enum Region {
    /// Code or data, as the section's flags say.
    Plain,
    Data,
    /// The index of a kernel.
    Descriptor(usize),
    Header(Box<Header>),
}

pub fn disassemble(image: Image) -> Disassembly {
    list_all(image, None)
}

/// The disassembly line for line, but the instructions that name no symbol are handed over as they were decoded. The
/// assembler makes the same program of that, and neither side spends time on their text.
pub fn outline(image: Image) -> (String, DecodedCode) {
    let mut code = DecodedCode::default();
    (list_all(image, Some(&mut code)).source, code)
}

fn list_all(mut image: Image, mut decoded: Option<&mut DecodedCode>) -> Disassembly {
    image.target.wave =
        kernels::wave(&image, &kernels::find(&image, &Names::new(&image))).unwrap_or(image.target.wave);
    // The flags of gfx1250 tell the triple, and must come out the same.
    if !image.target.has(Feature::Gfx1250) {
        image.target.has_new_triple = code::fills_unused_sources(&image);
    }
    let image = &image;
    let names = Names::new(image);
    let kernels = kernels::find(image, &names);
    let declarations = Declarations::new(image, &kernels);
    let mut disassembler =
        Disassembler { image, names, kernels, declarations, usage: BTreeMap::new(), warnings: Vec::new() };

    let renamed = image.symbols.iter().filter(|symbol| !names::is_spellable(symbol.name));
    disassembler.warnings.extend(renamed.map(|symbol| {
        format!("the name {} cannot be spelt, and changes in a rebuild", names::quoted(symbol.name))
    }));

    // Code comes first: it shows where data needs labels, and which registers a descriptor reserves.
    let mut order: Vec<usize> = (0..image.sections.len()).collect();
    order.sort_by_key(|&index| !image.sections[index].is_code());
    let mut listings = Vec::new();
    for &section in &order {
        listings.push(disassembler.list(section, decoded.as_deref_mut()));
    }
    let mut source = preamble(image);
    source.reserve(listings.iter().map(Listing::len).sum::<usize>() * 5 / 4);
    disassembler.declarations.outside_sections(&disassembler.names, &mut source);
    for (&section, listing) in order.iter().zip(&listings) {
        disassembler.declarations.section(section, listing, &disassembler.names, &mut source);
    }
    image.notes.iter().for_each(|note| notes::list(image, note, &mut source));
    Disassembly { source, warnings: disassembler.warnings }
}

fn preamble(image: &Image) -> String {
    let Image { target, version, .. } = *image;
    let mut text = String::new();
    if target.wave != target.processor.default_wave() {
        _ = writeln!(text, "// gcnls: wave={}", target.wave.lanes());
    }
    // Only the spelling of version 4 and later states both modes.
    _ = writeln!(
        text,
        ".amdhsa_code_object_version {}\n.amdgcn_target \"{}\"",
        version.0,
        CodeObjectVersion(4).spell(target)
    );
    text
}

struct Disassembler<'a> {
    image: &'a Image<'a>,
    names: Names<'a>,
    kernels: Vec<DescribedKernel<'a>>,
    declarations: Declarations<'a>,
    /// By the start of each region of code that has been listed.
    usage: BTreeMap<SectionOffset, Usage>,
    warnings: Vec<String>,
}

impl Disassembler<'_> {
    /// The offsets in a section at which a new region starts.
    fn regions(&self, section: usize) -> BTreeMap<u64, Region> {
        let own = &self.image.sections[section];
        let mut regions = BTreeMap::from([(0, Region::Plain)]);
        for (&SectionOffset { offset, .. }, labels) in self
            .names
            .labels
            .range(SectionOffset { section, offset: 0 }..SectionOffset { section: section + 1, offset: 0 })
        {
            let mut symbols = labels.symbols.iter().map(|&index| &self.image.symbols[index]);
            let object = symbols.clone().find(|symbol| symbol.attributes.kind == elf::STT_OBJECT);
            if let Some(header) = symbols.clone().find_map(|symbol| kernels::header(self.image, symbol)) {
                regions.insert(offset, Region::Header(header.into()));
            } else if let Some(object) = object {
                regions.insert(offset, Region::Data);
                regions
                    .entry(offset.saturating_add(object.attributes.size).min(own.size))
                    .or_insert(Region::Plain);
            } else if !own.is_code() || symbols.any(|symbol| symbol.attributes.kind == elf::STT_FUNC) {
                regions.insert(offset, Region::Plain);
            }
        }
        for (index, kernel) in
            self.kernels.iter().enumerate().filter(|(_, kernel)| kernel.location.section == section)
        {
            regions.insert(kernel.location.offset, Region::Descriptor(index));
        }
        regions
    }

    fn list(&mut self, section: usize, mut decoded: Option<&mut DecodedCode>) -> Listing {
        let own = &self.image.sections[section];
        let regions = self.regions(section);
        let mut listing = Listing::default();
        let mut repeats = Repeats::default();
        let mut offset = 0;
        for ((&start, region), end) in regions.iter().zip(regions.keys().skip(1).copied().chain([own.size])) {
            match region {
                Region::Descriptor(kernel) if offset == start => {
                    offset = self.descriptor(*kernel, own, &mut listing)
                }
                Region::Header(header) if offset == start => {
                    offset = self.header(header, start, own, &mut listing)
                }
                _ => {}
            }
            if offset < end && own.is_code() && !matches!(region, Region::Data) {
                let Self { image, names, warnings, .. } = self;

                let mut code = CodeLister {
                    image,
                    section,
                    names,
                    listing: &mut listing,
                    warnings,
                    repeats: &mut repeats,
                    decoded: decoded.as_deref_mut(),
                    usage: Usage::empty(),
                    addresses: BTreeMap::new(),
                };
                offset = code.list(offset, end);
                self.usage.insert(SectionOffset { section, offset: start }, code.usage);
            } else if offset < end {
                offset = listing.data(own, &mut self.names, offset, end);
            }
        }
        listing
    }

    fn header(&mut self, header: &Header, start: u64, section: &Section, listing: &mut Listing) -> u64 {
        let end = start + Header::SIZE as u64;
        match kernels::header_block(header, self.image.target) {
            Some(block) => listing.item(start, format_args!("{block}")),
            None => _ = listing.data(section, &mut self.names, start, end),
        }
        end
    }

    fn descriptor(&mut self, kernel: usize, section: &Section, listing: &mut Listing) -> u64 {
        let kernel = &self.kernels[kernel];
        let usage =
            self.usage.range(..=kernel.entry).next_back().map_or(Usage::default(), |(_, &usage)| usage);
        let start = kernel.location.offset;
        let (lines, is_exact) = kernel.fields(self.image, usage);
        let entry = start + ENTRY_OFFSET as u64;
        let end = start + Descriptor::SIZE as u64;
        if let Some(function) = kernel.function.filter(|_| is_exact) {
            let name = self.names.spellings[function].as_deref().unwrap_or_default();
            let before = self.declarations.define_by_block(kernel, function, name);
            listing.item(
                start,
                format_args!(
                    "{before}.amdhsa_kernel {name}\n        {}\n    .end_amdhsa_kernel",
                    lines.join("\n        ")
                ),
            );
            return end;
        }
        listing.item(
            start,
            format_args!(
                "// No `.amdhsa_kernel` block gives exactly these bytes. The nearest has:\n    //  {}",
                lines.join("\n    //  ")
            ),
        );
        listing.data(section, &mut self.names, start, entry);
        listing.item(entry, format_args!(".quad {} + {ENTRY_OFFSET} - .", self.names.label(kernel.entry)));
        listing.data(section, &mut self.names, entry + 8, end)
    }
}
