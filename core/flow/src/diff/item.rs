//! An instruction, a label or some data, and its shape: its text without register numbers and distances.

use std::fmt::Write;

use foldhash::HashMap;
use gcnls_asm::{InstructionId, Place, Program, Reference, Relocation, RelocationTarget};
use gcnls_isa::{Bank, Decoded, Field, NOP, Register, Registers, decode};
use smallvec::SmallVec;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ItemKind {
    Instruction(InstructionId),
    /// A place that something branches to or takes the address of, with or without a name.
    Label,
    /// A word, a run of equal words, or less than a word.
    Data,
}

pub struct Item {
    pub kind: ItemKind,
    pub place: Place,
    pub size: u32,
    pub shape: u32,
    /// The places that it leads or points to. Each has a label.
    pub targets: SmallVec<[Place; 1]>,
}

/// Numbers the shapes of both programs.
#[derive(Default)]
pub struct Shapes(HashMap<String, u32>);

impl Shapes {
    pub fn number(&mut self, shape: String) -> u32 {
        let next = self.0.len() as u32;
        *self.0.entry(shape).or_insert(next)
    }
}

/// The labels of an expression that is stored at `place`. Its own address is none, and `.` is one byte further on.
pub fn ends(place: Place, reference: &Reference) -> impl Iterator<Item = Place> + use<> {
    let own = place..=Place { offset: place.offset + 1, ..place };
    [reference.plus, reference.minus].into_iter().flatten().filter(move |end| !own.contains(end))
}

pub fn end(item: &Item) -> Place {
    Place { offset: item.place.offset + item.size, ..item.place }
}

pub fn bytes<'a>(program: &'a Program, item: &Item) -> &'a [u8] {
    &program.sections[item.place.section].bytes[item.place.offset as usize..][..item.size as usize]
}

pub fn relocations<'a>(program: &'a Program, item: &Item) -> &'a [Relocation] {
    let all = &program.sections[item.place.section].relocations;
    let before = |place: Place| all.partition_point(|relocation| relocation.offset < place.offset);
    &all[before(item.place)..before(end(item))]
}

pub fn decoded(program: &Program, item: &Item) -> Option<Decoded> {
    let bytes = bytes(program, item);
    let is_code = matches!(item.kind, ItemKind::Instruction(_))
        || bytes == NOP && program.sections[item.place.section].is_code();
    is_code.then(|| decode(&program.target, bytes))?
}

pub fn is_branch(decoded: &Decoded) -> bool {
    decoded.encoded.form.branch_bytes(&decoded.encoded.words).is_some()
}

pub fn data_text(bytes: &[u8]) -> String {
    let (words, rest) = bytes.as_chunks();
    let word = |word: &[u8; 4]| format!("{:#010x}", u32::from_le_bytes(*word));
    match words {
        [] => format!(".byte {}", Vec::from_iter(rest.iter().map(u8::to_string)).join(", ")),
        [first, _, _, ..] if words.iter().all(|other| other == first) => {
            format!(".fill {}, 4, {}", words.len(), word(first))
        }
        _ => format!(".long {}", Vec::from_iter(words.iter().map(word)).join(", ")),
    }
}

/// Leaves out only what is compared in another way: the registers that are among the accesses, and the distances to targets.
pub fn shape(program: &Program, item: &Item, references: &[(Place, &Reference)]) -> String {
    let relocations = relocations(program, item);
    let bytes = bytes(program, item);
    let ends_in_distance = references.iter().any(|&(place, reference)| {
        let rest = bytes.get(place.offset.wrapping_sub(item.place.offset) as usize..).unwrap_or_default();
        distance(reference).is_some_and(|distance| {
            rest == distance.to_le_bytes() || rest == i64::from(distance as i32).to_le_bytes()
        })
    });
    let mut shape = match decoded(program, item).filter(Decoded::is_spelt) {
        Some(decoded) => {
            let has_literal = decoded.encoded.form.field(&decoded.encoded.words, Field::Literal).is_some();
            let named = item.targets.first().filter(|_| is_branch(&decoded));
            let anonymous = decoded.with_registers(|registers| anonymous(&decoded, registers));
            match named.is_some() || has_literal && ends_in_distance {
                true => anonymous.with_symbol("a distance").to_string(),
                false => anonymous.to_string(),
            }
        }
        None if item.size == 4 && ends_in_distance => "a distance".into(),
        None => data_text(bytes),
    };
    for &(place, reference) in references {
        let only_added = Reference { minus: None, ..*reference };
        _ = write!(shape, ", {} added labels plus {}", ends(place, &only_added).count(), reference.number);
    }
    for Relocation { offset, kind, target, addend, .. } in relocations {
        _ = write!(shape, ", {kind:?} at byte {}", offset - item.place.offset);
        // The addend of a section holds the place of a local label, which is among the targets.
        if let RelocationTarget::Symbol(name) = target {
            _ = write!(shape, " of {} plus {addend}", program.names.text(*name));
        }
    }
    shape
}

/// The low word of an expression that is the distance between two places of a section, plus a number.
fn distance(reference: &Reference) -> Option<u32> {
    let (plus, minus) =
        reference.plus.zip(reference.minus).filter(|(plus, minus)| plus.section == minus.section)?;
    Some(plus.offset.wrapping_sub(minus.offset).wrapping_add(reference.number as u32))
}

/// As many registers from the start of the bank, if the instruction could use any others in their place.
fn anonymous(decoded: &Decoded, registers: Registers) -> Registers {
    let bank = registers.first.bank();
    let is_followed = decoded.encoded.accesses.iter().any(|access| access.registers() == registers);
    match matches!(bank, Bank::Sgpr | Bank::Vgpr | Bank::Agpr) && is_followed {
        true => Register::from_index(bank.indexes().start).tuple(registers.count),
        false => registers,
    }
}
