//! Which symbols an object lists, and the tables that list them.

use std::collections::HashSet;

use gcnls_asm::{Attributes, Meaning, Name, Program, RelocationTarget, Symbol};
use object::elf;

use crate::Format;
use crate::elf::{OutputSection, SYMBOL_SIZE, is_loaded};

/// The symbols of the output, in the order of first mention.
pub fn listed(program: &Program, format: Format) -> Vec<Symbol> {
    // The loader would refuse an object over an undefined name that only debug sections have.
    let sections =
        program.sections.iter().filter(|section| format == Format::Obj || is_loaded(section.flags));
    let needed: HashSet<Name> =
        sections
            .flat_map(|section| &section.relocations)
            .filter_map(|relocation| {
                if let RelocationTarget::Symbol(name) = relocation.target { Some(name) } else { None }
            })
            .collect();
    let is_written = |symbol: &Symbol| {
        let defined_here =
            program.symbols.last(symbol.name).is_some_and(|definition| definition.span.is_some());
        defined_here
            && matches!(symbol.meaning, Meaning::Absolute(_) | Meaning::Address(_))
            && !program.names.text(symbol.name).starts_with(".L")
    };
    let wanted = |symbol: &Symbol| {
        symbol.attributes.is_global()
            || symbol.attributes.common.is_some()
            || is_written(symbol)
            || needed.contains(&symbol.name)
    };
    program.symbols.iter().filter(wanted).collect()
}

/// `STB_*`. An undefined symbol is global unless the source says otherwise, as it must come from outside.
pub fn binding(symbol: &Symbol) -> u8 {
    let implied = if symbol.meaning == Meaning::Unknown { elf::STB_GLOBAL } else { elf::STB_LOCAL };
    symbol.attributes.binding.unwrap_or(implied)
}

/// Whether the loader sees it.
pub fn is_exported(symbol: &Symbol) -> bool {
    binding(symbol) != elf::STB_LOCAL
        && matches!(symbol.attributes.visibility, elf::STV_DEFAULT | elf::STV_PROTECTED)
}

/// A symbol table and its strings. Local symbols must be pushed first.
pub struct Table {
    rows: Vec<u8>,
    strings: Vec<u8>,
    locals: u32,
}

impl Table {
    pub fn new() -> Self {
        Self { rows: vec![0; SYMBOL_SIZE as usize], strings: vec![0], locals: 1 }
    }

    /// Returns the symbol's index.
    pub fn push(
        &mut self,
        name: &str,
        binding: u8,
        attributes: Attributes,
        (section, value): (u16, u64),
    ) -> u32 {
        self.rows.extend((self.strings.len() as u32).to_le_bytes());
        self.rows.extend([binding << 4 | attributes.kind, attributes.visibility]);
        self.rows.extend(section.to_le_bytes());
        self.rows.extend(value.to_le_bytes());
        self.rows.extend(attributes.size.to_le_bytes());
        self.strings.extend(name.as_bytes());
        self.strings.push(0);
        self.locals += u32::from(binding == elf::STB_LOCAL);
        (self.rows.len() as u64 / SYMBOL_SIZE - 1) as u32
    }

    /// The rows and the strings.
    pub fn into_bytes(self) -> [Vec<u8>; 2] {
        [self.rows, self.strings]
    }

    /// Appends `.symtab` and `.strtab`.
    pub fn append_to(self, outputs: &mut Vec<OutputSection>) {
        let link = outputs.len() as u32 + 2;
        let info = self.locals;
        outputs.push(OutputSection {
            link,
            info,
            ..OutputSection::table(".symtab", elf::SHT_SYMTAB, SYMBOL_SIZE, self.rows)
        });
        outputs.push(OutputSection::table(".strtab", elf::SHT_STRTAB, 0, self.strings));
    }
}
