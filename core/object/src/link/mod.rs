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

use crate::elf::Part;
use crate::symbols::{self};
use reference::{Action, Binding};

pub use layout::output_name;

const POINTER_SIZE: u64 = 8;

/// A byte of a part, which is named by its place in `Linked::parts`.
#[derive(Clone, Copy, Default)]
struct Spot {
    part: usize,
    offset: u64,
}

/// The parts that the linker makes, in the order in which they follow those of the program.
#[derive(Clone, Copy)]
enum Made {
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
    parts: Vec<Part>,
    /// Where each of the program's sections starts.
    starts: Vec<Spot>,
    /// The symbols that the linker defines: common ones, and the bounds of the constructors and destructors.
    placed: HashMap<Name, Spot>,
    /// The place in `parts` of the first that the linker made.
    first_made: usize,
    /// The index in the file of each part; 0 for one that is left out.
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
        let symbols = symbols::listed(program, crate::Format::Co);
        let (parts, starts, placed, indexes, exported, got, relative_count, too_far) = Default::default();
        let mut linked = Self {
            program,
            sections,
            parts,
            starts,
            placed,
            first_made: 0,
            indexes,
            symbols,
            exported,
            got,
            relative_count,
            too_far,
        };
        linked.gather_sections();
        linked.define_bounds();
        linked.make_parts();
        linked.lay_out();
        linked.relocate();
        linked
    }

    pub fn into_text(mut self) -> Vec<u8> {
        self.parts.swap_remove(self.starts[SectionId::TEXT.index()].part).bytes
    }

    pub fn into_code_object(mut self) -> Vec<u8> {
        let [rows, strings] = self.table(self.exported.iter()).into_bytes();
        (self.made(Made::Symbols).bytes, self.made(Made::Strings).bytes) = (rows, strings);
        self.made(Made::Dynamic).bytes = self.dynamic_section();
        for (part, link) in [
            (Made::Symbols, Made::Strings),
            (Made::Dynamic, Made::Strings),
            (Made::GnuHash, Made::Symbols),
            (Made::Hash, Made::Symbols),
            (Made::Relocations, Made::Symbols),
        ] {
            self.made(part).link = self.indexes[self.first_made + link as usize].into();
        }
        let locals = self
            .symbols
            .iter()
            .filter(|symbol| !symbols::is_exported(symbol) && self.locate(symbol).0 != elf::SHN_UNDEF);
        let table = self.table(locals.chain(&self.exported));

        let mut kept: Vec<_> =
            self.indexes.into_iter().zip(self.parts).filter(|&(index, _)| index != 0).collect();
        kept.sort_by_key(|&(index, _)| index);
        let mut parts: Vec<Part> = kept.into_iter().map(|(_, part)| part).collect();
        table.append_to(&mut parts);
        crate::elf::write(self.program, elf::ET_DYN, &layout::segments(&parts), &parts)
    }

    fn made(&mut self, made: Made) -> &mut Part {
        &mut self.parts[self.first_made + made as usize]
    }

    /// Joins sections that share an output name, and finds room for common symbols.
    fn gather_sections(&mut self) {
        let (parts, mut by_name) = (&mut self.parts, HashMap::new());
        let mut append = |section: &Section| {
            let (name, like) = (output_name(&section.name), Part::like("", section));
            let index = *by_name.entry(name.to_owned()).or_insert_with(|| {
                parts.push(Part::like(name, section));
                parts.len() - 1
            });
            let part = &mut parts[index];
            let offset = part.size().next_multiple_of(like.alignment);
            part.bytes.resize(offset as usize, 0);
            part.bytes.extend(&section.bytes);
            part.flags = (part.flags | like.flags) & !elf::SHF_GROUP;
            part.alignment = part.alignment.max(like.alignment);
            part.kind = if part.kind == like.kind { part.kind } else { elf::SHT_PROGBITS };
            Spot { part: index, offset }
        };
        let mut order: Vec<_> = self.sections.iter().enumerate().collect();
        order.sort_by_key(|(_, section)| layout::priority(&section.name));
        self.starts = vec![Spot::default(); order.len()];
        order.into_iter().for_each(|(index, section)| self.starts[index] = append(section));
        for symbol in &self.symbols {
            if let Some((elf::SHN_COMMON, alignment)) = symbol.attributes.common {
                let (kind, flags) = (elf::SHT_NOBITS, elf::SHF_ALLOC | elf::SHF_WRITE);
                let bytes = vec![0; symbol.attributes.size as usize];
                let room =
                    Section { name: ".bss".into(), kind, flags, alignment, bytes, ..Section::default() };
                self.placed.insert(symbol.name, append(&room));
            }
        }
    }

    fn define_bounds(&mut self) {
        for symbol in self.symbols.iter_mut().filter(|symbol| symbol.meaning == Meaning::Unknown) {
            let Some((name, is_end)) = reference::bound(self.program.names.text(symbol.name)) else {
                continue;
            };
            // The two bounds of an array that is not there only need to be equal.
            let part = self.parts.iter().position(|part| part.name == name);
            let spot =
                part.map(|part| Spot { part, offset: if is_end { self.parts[part].size() } else { 0 } });
            self.placed.insert(symbol.name, spot.unwrap_or_default());
            symbol.attributes.visibility = elf::STV_HIDDEN;
        }
    }

    fn references(&self) -> impl Iterator<Item = (Spot, &'a Relocation, Action)> + use<'a> {
        let program = self.program;
        self.sections.iter().zip(self.starts.clone()).flat_map(move |(section, start)| {
            section.relocations.iter().filter_map(move |relocation| {
                let spot = Spot { offset: start.offset + u64::from(relocation.offset), ..start };
                Some((spot, relocation, reference::action(program, section, relocation).ok()?))
            })
        })
    }

    fn lay_out(&mut self) {
        let is_kept = |(index, part): &(usize, Part)| match *index < self.first_made {
            true => part.flags & elf::SHF_EXCLUDE == 0 && part.name != ".note.GNU-stack",
            false => !part.bytes.is_empty(),
        };
        let (mut kept, dropped): (Vec<_>, Vec<_>) =
            std::mem::take(&mut self.parts).into_iter().enumerate().partition(is_kept);
        kept.sort_by_key(|(_, part)| layout::rank(part));
        let (order, mut parts): (Vec<usize>, Vec<Part>) = kept.into_iter().unzip();
        layout::place(&mut parts);

        let mut all: Vec<_> =
            order.into_iter().zip(parts).zip(1..).chain(dropped.into_iter().map(|part| (part, 0))).collect();
        all.sort_by_key(|&((original, _), _)| original);
        (self.parts, self.indexes) = all.into_iter().map(|((_, part), index)| (part, index)).unzip();
    }

    fn address(&self, spot: Spot) -> u64 {
        self.parts[spot.part].address + spot.offset
    }

    /// A symbol's section index and value.
    fn locate(&self, symbol: &Symbol) -> (u16, u64) {
        let at = |spot: Spot, offset: u32| (self.indexes[spot.part], self.address(spot) + u64::from(offset));
        match symbol.meaning {
            Meaning::Address(Place { section, offset }) => at(self.starts[section.index()], offset),
            Meaning::Absolute(value) => (elf::SHN_ABS, value as u64),
            Meaning::Unknown | Meaning::Variable(..) | Meaning::Registers(_) => {
                self.placed.get(&symbol.name).map_or((elf::SHN_UNDEF, 0), |&spot| at(spot, 0))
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
        let got = |offset| Spot { part: self.first_made + Made::Got as usize, offset };
        let mut pointers: Vec<_> =
            self.got.iter().map(|(&target, &offset)| (got(offset), target, 0)).collect();
        let got = self.address(got(0));
        for (spot, &Relocation { kind, target, addend, span, .. }, action) in self.references() {
            let here = self.address(spot) as i64;
            let value = match action {
                Action::Value => self.value(target),
                Action::Distance => self.value(target).wrapping_sub(here),
                Action::ThroughGot => (got + self.got[&target]) as i64 - here,
                Action::AtLoad => {
                    pointers.push((spot, target, addend));
                    continue;
                }
            };
            if !reference::patch(
                &mut self.parts[spot.part].bytes[spot.offset as usize..],
                kind,
                value.wrapping_add(addend),
            ) {
                self.too_far.push(span);
            }
        }
        let needs_symbol = |target| reference::binding(self.program, target) != Binding::Internal;
        pointers.sort_by_key(|&(spot, target, _)| (needs_symbol(target), self.address(spot)));
        self.made(Made::Relocations).bytes = self.leave_to_loader(pointers);
    }
}
