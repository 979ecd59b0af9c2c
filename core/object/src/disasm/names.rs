//! The names in the listing. A symbol may hold any bytes, and is quoted so that it still reads as one name.

use std::collections::{BTreeMap, HashSet};
use std::fmt::Write;

use gcnls_asm::RelocationKind;
use gcnls_isa::Registers;
use object::elf;

use crate::read::{Image, Reference, Referent, SectionOffset, Symbol, SymbolValue};

/// A string literal that holds exactly `bytes`.
pub fn quoted(bytes: &[u8]) -> String {
    let mut text = String::from('"');
    let escape =
        |text: &mut String, bytes: &[u8]| bytes.iter().for_each(|byte| _ = write!(text, "\\{byte:03o}"));
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            match character {
                '"' | '\\' => text.extend(['\\', character]),
                '\n' => text += "\\n",
                _ if is_printable(character) => text.push(character),
                _ => escape(&mut text, character.encode_utf8(&mut [0; 4]).as_bytes()),
            }
        }
        escape(&mut text, chunk.invalid());
    }
    text + "\""
}

fn is_printable(character: char) -> bool {
    character.is_alphanumeric() || character.is_ascii_graphic() || character == ' '
}

/// Whether a symbol keeps this name in quotes, where only `\"` and `\\` are escapes.
pub fn is_spellable(name: &[u8]) -> bool {
    str::from_utf8(name).is_ok_and(|name| name.chars().all(is_printable))
}

/// Whether `name` reads as a symbol without quotes, both as a label and as an operand.
fn is_plain(name: &[u8]) -> bool {
    let is_word = name.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_.$".contains(byte));
    let Some(name) = str::from_utf8(name).ok().filter(|_| is_word) else { return false };
    let bank = name.trim_end_matches(|character: char| character.is_ascii_digit());
    let is_register = ["s", "v", "a", "acc", "ttmp"].contains(&bank) || Registers::named(name).is_some();
    name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_') && !is_register
}

/// Where a symbol ends, if it has a size that fits its section.
pub fn end(image: &Image, symbol: &Symbol) -> Option<SectionOffset> {
    let (SymbolValue::InSection(start), size @ 1..) = (symbol.value, symbol.attributes.size) else {
        return None;
    };
    let offset = start.offset.checked_add(size).filter(|&end| end <= image.sections[start.section].size)?;
    Some(SectionOffset { offset, ..start })
}

/// The symbols at a location, and whether a reference needs a label of our own there.
#[derive(Default)]
pub struct Labels {
    pub symbols: Vec<usize>,
    /// The symbols whose last byte is just before it.
    pub ends: Vec<usize>,
    pub synthetic: bool,
}

pub struct Names<'a> {
    image: &'a Image<'a>,
    /// The spelling of each symbol; `None` for a local one whose name is taken or reserved.
    pub spellings: Vec<Option<String>>,
    pub labels: BTreeMap<SectionOffset, Labels>,
}

impl<'a> Names<'a> {
    pub fn new(image: &'a Image<'a>) -> Self {
        let globals = image.symbols.iter().filter(|symbol| symbol.attributes.is_global());
        let mut taken: HashSet<&[u8]> = globals.map(|symbol| symbol.name).collect();
        let mut names = Self { image, spellings: Vec::new(), labels: BTreeMap::new() };
        for (index, symbol) in image.symbols.iter().enumerate() {
            let is_reserved = symbol.name.starts_with(b".") || symbol.value == SymbolValue::External;
            let is_kept = symbol.attributes.is_global() || !is_reserved && taken.insert(symbol.name);
            let spell = || {
                if is_plain(symbol.name) {
                    symbol.name.escape_ascii().to_string()
                } else {
                    quoted(symbol.name)
                }
            };
            names.spellings.push(is_kept.then(spell));
            if let (SymbolValue::InSection(location), true) = (symbol.value, is_kept) {
                names.labels.entry(location).or_default().symbols.push(index);
                if let Some(end) = end(image, symbol) {
                    names.labels.entry(end).or_default().ends.push(index);
                }
            }
        }
        names
    }

    pub fn synthetic(location: SectionOffset) -> String {
        format!(".L{}_{:x}", location.section, location.offset)
    }

    /// A label for `location`, which the listing will define.
    pub fn label(&mut self, location: SectionOffset) -> String {
        let labels = self.labels.entry(location).or_default();
        // A linker refuses to measure the distance to a symbol that the loader may replace.
        let is_fixed = |&&index: &&usize| {
            let symbol = &self.image.symbols[index];
            is_plain(symbol.name)
                && (!symbol.attributes.is_global() || symbol.attributes.visibility != elf::STV_DEFAULT)
        };
        let own = labels.symbols.iter().find(is_fixed).and_then(|&index| self.spellings[index].clone());
        labels.synthetic |= own.is_none();
        own.unwrap_or_else(|| Self::synthetic(location))
    }

    /// The expression that gives a reference in an instruction.
    pub fn operand(&mut self, reference: Reference) -> String {
        let row = RelocationKind::SPECIFIERS.iter().find(|row| row.1 == reference.kind);
        self.specified(reference, row.map_or("", |row| row.0))
    }

    /// The same in data. It lacks the `- .` that `Rel32` and `Rel64` need there.
    pub fn expression(&mut self, reference: Reference) -> String {
        // The size of a `.quad` says all that a 64-bit kind needs.
        if reference.kind.size() == 8 { self.specified(reference, "") } else { self.operand(reference) }
    }

    fn specified(&mut self, Reference { referent, addend, .. }: Reference, specifier: &str) -> String {
        let name = match referent {
            Referent::Location(location) => self.label(location),
            Referent::Symbol(index) => match (&self.spellings[index], &self.image.symbols[index]) {
                (Some(spelling), _) => spelling.clone(),
                (None, &Symbol { value: SymbolValue::InSection(location), .. }) => self.label(location),
                (None, symbol) => quoted(symbol.name),
            },
        };
        if addend == 0 { name + specifier } else { format!("{name}{specifier}{addend:+}") }
    }
}
