//! Links one program into the shared object that ROCm loads.

mod dynamic;
mod hash;
mod layout;
pub mod reference;

use std::collections::{BTreeMap, HashMap};

use gcnls_asm::{
    Meaning, Name, Place, Program, Relocation, RelocationTarget, Section, SectionId, Span, Symbol,
};
use object::elf;

use crate::elf::OutputSection;
use crate::symbols;
use reference::{Action, Binding};

pub use layout::output_name;

const POINTER_SIZE: u64 = 8;

/// A byte of an output section.
#[derive(Clone, Copy, Default)]
struct OutputOffset {
    /// An index into `Linked::outputs`.
    output: usize,
    offset: u64,
}

/// The sections that the linker makes itself, in the order in which they follow the program's.
#[derive(Clone, Copy)]
enum Synthetic {
    Symbols,
    GnuHash,
    Hash,
    Strings,
    Relocations,
    Dynamic,
    Got,
}

pub struct Linked<'a> {
    program: &'a Program,
    /// The program's sections, and those of its debug information.
    sections: &'a [Section],
    outputs: Vec<OutputSection>,
    /// Where each of the program's sections starts.
    starts: Vec<OutputOffset>,
    /// The symbols that the linker defines: common ones, and the bounds of the constructors and destructors.
    placed: HashMap<Name, OutputOffset>,
    /// The index in `outputs` of the first synthetic section.
    first_synthetic: usize,
    /// The index in the file of each output section; 0 for one that is left out.
    indexes: Vec<u16>,
    symbols: Vec<Symbol>,
    /// The dynamic symbols: the undefined ones, then the others in the order of the GNU hash table.
    exported: Vec<Symbol>,
    /// The offset of each target's entry.
    got: BTreeMap<RelocationTarget, u64>,
    /// How many dynamic relocations need no symbol. They come first.
    relative_count: u64,
    /// Branches to another section that cannot reach it.
    pub too_far: Vec<Span>,
}

impl<'a> Linked<'a> {
    pub fn new(program: &'a Program, sections: &'a [Section]) -> Self {
        let mut linked = Self {
            program,
            sections,
            outputs: Vec::new(),
            starts: Vec::new(),
            placed: HashMap::new(),
            first_synthetic: 0,
            indexes: Vec::new(),
            symbols: symbols::listed(program, crate::Format::Co),
            exported: Vec::new(),
            got: BTreeMap::new(),
            relative_count: 0,
            too_far: Vec::new(),
        };
        linked.gather_sections();
        linked.define_bounds();
        linked.add_synthetic_sections();
        linked.lay_out();
        linked.relocate();
        linked
    }

    pub fn into_text(mut self) -> Vec<u8> {
        self.outputs.swap_remove(self.starts[SectionId::TEXT.index()].output).bytes
    }

    pub fn into_code_object(mut self) -> Vec<u8> {
        let [rows, strings] = self.table(self.exported.iter()).into_bytes();
        self.synthetic(Synthetic::Symbols).bytes = rows;
        self.synthetic(Synthetic::Strings).bytes = strings;
        self.synthetic(Synthetic::Dynamic).bytes = self.dynamic_section();
        for (output, link) in [
            (Synthetic::Symbols, Synthetic::Strings),
            (Synthetic::Dynamic, Synthetic::Strings),
            (Synthetic::GnuHash, Synthetic::Symbols),
            (Synthetic::Hash, Synthetic::Symbols),
            (Synthetic::Relocations, Synthetic::Symbols),
        ] {
            self.synthetic(output).link = self.indexes[self.first_synthetic + link as usize].into();
        }
        let locals = self
            .symbols
            .iter()
            .filter(|symbol| !symbols::is_exported(symbol) && self.locate(symbol).0 != elf::SHN_UNDEF);
        let table = self.table(locals.chain(&self.exported));

        let mut kept: Vec<_> =
            self.indexes.into_iter().zip(self.outputs).filter(|&(index, _)| index != 0).collect();
        kept.sort_by_key(|&(index, _)| index);
        let mut outputs: Vec<OutputSection> = kept.into_iter().map(|(_, output)| output).collect();
        table.append_to(&mut outputs);
        crate::elf::write(self.program, elf::ET_DYN, &layout::segments(&outputs), &outputs)
    }

    fn synthetic(&mut self, synthetic: Synthetic) -> &mut OutputSection {
        &mut self.outputs[self.first_synthetic + synthetic as usize]
    }

    /// Joins sections that share an output name, and finds room for common symbols.
    fn gather_sections(&mut self) {
        let outputs = &mut self.outputs;
        let mut by_name = HashMap::new();
        let mut append = |section: &Section| {
            let name = output_name(&section.name);
            let like = OutputSection::like("", section);
            let index = *by_name.entry(name.to_owned()).or_insert_with(|| {
                outputs.push(OutputSection::like(name, section));
                outputs.len() - 1
            });
            let output = &mut outputs[index];
            let offset = output.size().next_multiple_of(like.alignment);
            output.bytes.resize(offset as usize, 0);
            output.bytes.extend(&section.bytes);
            output.flags = (output.flags | like.flags) & !elf::SHF_GROUP;
            output.alignment = output.alignment.max(like.alignment);
            output.kind = if output.kind == like.kind { output.kind } else { elf::SHT_PROGBITS };
            OutputOffset { output: index, offset }
        };
        let mut order: Vec<_> = self.sections.iter().enumerate().collect();
        order.sort_by_key(|(_, section)| layout::priority(&section.name));
        self.starts = vec![OutputOffset::default(); order.len()];
        order.into_iter().for_each(|(index, section)| self.starts[index] = append(section));
        for symbol in &self.symbols {
            if let Some((elf::SHN_COMMON, alignment)) = symbol.attributes.common {
                let kind = elf::SHT_NOBITS;
                let flags = elf::SHF_ALLOC | elf::SHF_WRITE;
                let bytes = vec![0; symbol.attributes.size as usize];
                let room =
                    Section { name: ".bss".into(), kind, flags, alignment, bytes, ..Section::default() };
                self.placed.insert(symbol.name, append(&room));
            }
        }
    }

    /// Defines `__init_array_start` and its kin, where the program uses them.
    fn define_bounds(&mut self) {
        for symbol in self.symbols.iter_mut().filter(|symbol| symbol.meaning == Meaning::Unknown) {
            let Some((name, is_end)) = reference::bound(self.program.names.text(symbol.name)) else {
                continue;
            };
            // The two bounds of an array that is not there only need to be equal.
            let output = self.outputs.iter().position(|output| output.name == name);
            let location = output.map(|output| OutputOffset {
                output,
                offset: if is_end { self.outputs[output].size() } else { 0 },
            });
            self.placed.insert(symbol.name, location.unwrap_or_default());
            symbol.attributes.visibility = elf::STV_HIDDEN;
        }
    }

    /// Each relocation, with where it applies and what the linker does about it.
    fn references(&self) -> impl Iterator<Item = (OutputOffset, &'a Relocation, Action)> + use<'a> {
        let program = self.program;
        self.sections.iter().zip(self.starts.clone()).flat_map(move |(section, start)| {
            section.relocations.iter().filter_map(move |relocation| {
                let location = OutputOffset { offset: start.offset + u64::from(relocation.offset), ..start };
                Some((location, relocation, reference::action(program, section, relocation).ok()?))
            })
        })
    }

    /// Gives each section its index and address. `outputs` keeps its order, as other fields index it.
    fn lay_out(&mut self) {
        let is_kept = |(index, output): &(usize, OutputSection)| match *index < self.first_synthetic {
            true => output.flags & elf::SHF_EXCLUDE == 0 && output.name != ".note.GNU-stack",
            false => !output.bytes.is_empty(),
        };
        let (mut kept, dropped): (Vec<_>, Vec<_>) =
            std::mem::take(&mut self.outputs).into_iter().enumerate().partition(is_kept);
        kept.sort_by_key(|(_, output)| layout::rank(output));
        let (order, mut outputs): (Vec<usize>, Vec<OutputSection>) = kept.into_iter().unzip();
        layout::place(&mut outputs);

        let mut all: Vec<_> = order
            .into_iter()
            .zip(outputs)
            .zip(1..)
            .chain(dropped.into_iter().map(|output| (output, 0)))
            .collect();
        all.sort_by_key(|&((original, _), _)| original);
        (self.outputs, self.indexes) = all.into_iter().map(|((_, output), index)| (output, index)).unzip();
    }

    fn address(&self, location: OutputOffset) -> u64 {
        self.outputs[location.output].address + location.offset
    }

    /// A symbol's section index and value.
    fn locate(&self, symbol: &Symbol) -> (u16, u64) {
        let at = |location: OutputOffset, offset: u32| {
            (self.indexes[location.output], self.address(location) + u64::from(offset))
        };
        match symbol.meaning {
            Meaning::Address(Place { section, offset }) => at(self.starts[section.index()], offset),
            Meaning::Absolute(value) => (elf::SHN_ABS, value as u64),
            Meaning::Unknown | Meaning::Variable(..) | Meaning::Registers(_) => {
                self.placed.get(&symbol.name).map_or((elf::SHN_UNDEF, 0), |&location| at(location, 0))
            }
        }
    }

    fn value(&self, target: RelocationTarget) -> i64 {
        match target {
            RelocationTarget::Symbol(name) => self.locate(&self.program.symbols.get(name)).1 as i64,
            RelocationTarget::Section(section) => self.address(self.starts[section.index()]) as i64,
        }
    }

    fn relocate(&mut self) {
        let got = |offset| OutputOffset { output: self.first_synthetic + Synthetic::Got as usize, offset };
        let mut pointers: Vec<_> =
            self.got.iter().map(|(&target, &offset)| (got(offset), target, 0)).collect();
        let got = self.address(got(0));
        for (location, &Relocation { kind, target, addend, span, .. }, action) in self.references() {
            let here = self.address(location) as i64;
            let value = match action {
                Action::Value => self.value(target),
                Action::Distance => self.value(target).wrapping_sub(here),
                Action::ThroughGot => (got + self.got[&target]) as i64 - here,
                Action::AtLoad => {
                    pointers.push((location, target, addend));
                    continue;
                }
            };
            if !reference::patch(
                &mut self.outputs[location.output].bytes[location.offset as usize..],
                kind,
                value.wrapping_add(addend),
            ) {
                self.too_far.push(span);
            }
        }
        let needs_symbol = |target| reference::binding(self.program, target) != Binding::Internal;
        pointers.sort_by_key(|&(location, target, _)| (needs_symbol(target), self.address(location)));
        self.synthetic(Synthetic::Relocations).bytes = self.leave_to_loader(pointers);
    }
}
