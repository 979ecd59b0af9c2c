//! The object that a linker takes: each section as it was assembled, with its relocations.

use std::collections::{BTreeMap, HashMap};

use gcnls_asm::{Attributes, Meaning, Name, Program, RelocationTarget, Section, Symbol};
use object::elf;

use crate::elf::{OutputSection, RELOCATION_SIZE, relocation, words};
use crate::symbols::{self, Table};

/// The `SHT_GROUP` sections come first, then the program's, those of relocations, and the symbols.
pub fn write(program: &Program, sections: &[Section]) -> Vec<u8> {
    // Names are numbered as edits bring them, so their text decides the order.
    let key = |signature| (program.names.text(signature), signature);
    let mut groups: BTreeMap<(&str, Name), Vec<u32>> = BTreeMap::new();
    for (signature, comdat) in sections.iter().filter_map(|section| section.group) {
        groups.insert(key(signature), vec![if comdat { elf::GRP_COMDAT } else { 0 }]);
    }
    let first = groups.len() as u32 + 1;
    let relocated = sections.iter().filter(|section| !section.relocations.is_empty()).count();
    let symtab = first + (sections.len() + relocated) as u32;
    let (table, indexes) =
        symbol_table(program, first, sections.len(), groups.keys().map(|&(_, signature)| signature));

    let copy = |section: &Section| OutputSection {
        bytes: section.bytes.clone(),
        ..OutputSection::like(&section.name, section)
    };
    let mut outputs: Vec<OutputSection> = sections.iter().map(copy).collect();
    for (index, section) in (first..).zip(sections) {
        let mut members = vec![index];
        if !section.relocations.is_empty() {
            members.push(first + outputs.len() as u32);
            outputs.push(OutputSection { link: symtab, info: index, ..relocations(section, &indexes) });
        }
        if let Some(group) = section.group.and_then(|(signature, _)| groups.get_mut(&key(signature))) {
            group.extend(members);
        }
    }
    let group = |((_, signature), members)| {
        let table = OutputSection::table(".group", elf::SHT_GROUP, 4, words(members).collect());
        OutputSection { link: symtab, info: indexes[&signature], ..table }
    };
    outputs.splice(0..0, groups.into_iter().map(group));
    table.append_to(&mut outputs);
    crate::elf::write(program, elf::ET_REL, &[], &outputs)
}

/// Starts with one symbol for each section, whose index in the file is `first` or later.
fn symbol_table(
    program: &Program,
    first: u32,
    section_count: usize,
    signatures: impl Iterator<Item = Name>,
) -> (Table, HashMap<Name, u32>) {
    let mut table = Table::new();
    let mut indexes = HashMap::new();
    for index in (first..).take(section_count) {
        table.push(
            "",
            elf::STB_LOCAL,
            Attributes { kind: elf::STT_SECTION, ..Attributes::default() },
            (index as u16, 0),
        );
    }
    // A group's signature needs a symbol, which one of the program's replaces below if it has that name.
    for (index, signature) in (1..).zip(signatures) {
        let name = program.names.text(signature);
        indexes.insert(signature, table.push(name, elf::STB_LOCAL, Attributes::default(), (index, 0)));
    }
    let mut listed = symbols::listed(program, crate::Format::Obj);
    listed.sort_by_key(|symbol| symbols::binding(symbol) != elf::STB_LOCAL);
    for symbol @ &Symbol { name, meaning, attributes } in &listed {
        let location = match meaning {
            Meaning::Address(place) => ((first + place.section.0) as u16, place.offset.into()),
            Meaning::Absolute(value) => (elf::SHN_ABS, value as u64),
            Meaning::Unknown | Meaning::Variable(..) | Meaning::Registers(_) => {
                attributes.common.unwrap_or((elf::SHN_UNDEF, 0))
            }
        };
        indexes.insert(
            name,
            table.push(program.names.text(name), symbols::binding(symbol), attributes, location),
        );
    }
    (table, indexes)
}

fn relocations(section: &Section, indexes: &HashMap<Name, u32>) -> OutputSection {
    let rows = section.relocations.iter().flat_map(|entry| {
        let symbol = match entry.target {
            RelocationTarget::Symbol(name) => indexes[&name],
            RelocationTarget::Section(id) => id.0 + 1,
        };
        relocation(entry.offset.into(), symbol, entry.kind as u32, entry.addend)
    });
    let table = OutputSection::table(
        format!(".rela{}", section.name),
        elf::SHT_RELA,
        RELOCATION_SIZE,
        rows.collect(),
    );
    OutputSection { flags: elf::SHF_INFO_LINK | section.flags & elf::SHF_GROUP, ..table }
}
