//! Lists a run of instructions, with labels for the addresses that they form.

use std::collections::BTreeMap;

use foldhash::HashMap;
use gcnls_asm::DecodedCode;
use gcnls_asm::RelocationKind::{self, Rel16};
use gcnls_isa::{Control, Decoded, Encoded, Family, Field, Register, Target, decode};

use super::address;
use super::listing::{Item, Listing, SHORTEST_FILL, fill, leading_run, numbers};
use super::names::Names;
use crate::read::{Image, Reference, Section, SectionOffset};

/// A word of a literal, which no inline constant and no shorter literal equals.
const OPAQUE_LITERAL: u32 = 0x1234_5679;

bitflags::bitflags! {
    /// The special registers that code names, which a descriptor counts beside its SGPRs.
    #[derive(Clone, Copy, Default)]
    pub struct Usage: u8 {
        const VCC = 1;
        const FLAT_SCRATCH = 2;
    }
}

impl Usage {
    fn of(encoded: &Encoded) -> Self {
        let names = |first: Register| {
            encoded.accesses.iter().any(|access| access.registers().overlaps(first.tuple(2)))
        };
        let all = [(Self::VCC, Register::VCC_LO), (Self::FLAT_SCRATCH, Register::FLAT_SCRATCH_LO)];
        all.into_iter().filter(|&(_, first)| names(first)).map(|(usage, _)| usage).collect()
    }
}

/// A cache of the instructions that name no label, by their words. Most instructions of a kernel are repeats.
pub type Repeats = HashMap<u128, (Listed, Usage)>;

/// Where an instruction has been listed before.
#[derive(Clone, Copy)]
pub enum Listed {
    Text(Item),
    /// Its position in the [`DecodedCode`].
    Decoded(usize),
}

/// An instruction of up to three words, and its length, as one number.
fn key(bytes: &[u8]) -> Option<u128> {
    let words = bytes.as_chunks().0.iter().map(|&word| u128::from(u32::from_le_bytes(word)));
    (words.len() <= 3).then(|| words.fold(1, |key, word| key << 32 | word))
}

/// Whether the code is encoded as under LLVM 24's triples. The first instruction that is exact
/// under only one of the two encodings decides.
pub fn fills_unused_sources(image: &Image) -> bool {
    let [old, new] = [false, true].map(|has_new_triple| Target { has_new_triple, ..image.target });
    let tell = |mut bytes: &[u8]| loop {
        let decoded = decode(&old, bytes);
        if let Some(decoded) = &decoded
            && decode(&new, bytes).is_some_and(|other| other.exact != decoded.exact)
        {
            return Some(!decoded.exact);
        }
        bytes = bytes.get(4 * decoded.map_or(1, |decoded| decoded.encoded.words.len())..)?;
    };
    let mut code = image.sections.iter().filter(|section| section.is_code());
    image.target.family() >= Family::Gfx10 && code.find_map(|section| tell(section.bytes)) == Some(true)
}

pub struct CodeLister<'a, 'b> {
    pub image: &'a Image<'a>,
    pub section: usize,
    pub names: &'b mut Names<'a>,
    pub listing: &'b mut Listing,
    pub warnings: &'b mut Vec<String>,
    pub repeats: &'b mut Repeats,
    /// Takes the instructions that name no label in place of the listing.
    pub decoded: Option<&'b mut DecodedCode>,
    pub usage: Usage,
    /// The literals, by offset, that were found to be parts of an address.
    pub addresses: BTreeMap<u64, Reference>,
}

impl<'a> CodeLister<'a, '_> {
    fn section(&self) -> &'a Section<'a> {
        &self.image.sections[self.section]
    }

    /// Lists from `offset` up to `end`, and returns where it stopped.
    pub fn list(&mut self, mut offset: u64, end: u64) -> u64 {
        let section = self.section();
        let mut falls_through = true;
        while let Some(bytes @ [_, ..]) = section.bytes.get(offset as usize..end as usize) {
            let is_aligned = offset.is_multiple_of(4);
            if is_aligned
                && let Some(length) =
                    self.padding(offset, bytes, falls_through).or_else(|| self.repeat(offset, bytes))
            {
                offset += length;
                falls_through = true;
            } else if is_aligned && let Some(decoded) = decode(&self.image.target, bytes) {
                falls_through =
                    !matches!(decoded.encoded.form.effects().control, Control::End | Control::SetPc);
                offset = self.instruction(offset, &decoded);
            } else {
                offset = self.listing.data(section, self.names, offset, end.min(offset + 4 - offset % 4));
            }
        }
        offset
    }

    /// Lists the zeros that `bytes` start with, or a long run of one word after an exit, and returns the length.
    fn padding(&mut self, offset: u64, bytes: &[u8], falls_through: bool) -> Option<u64> {
        let next_reference =
            || self.section().references.range(offset..).next().map_or(u64::MAX, |(at, _)| at - offset);
        let unrelocated = (!falls_through || bytes.starts_with(&[0; 4]))
            .then(|| next_reference().min(bytes.len() as u64))?;
        let (word, count) = leading_run(&bytes[..unrelocated as usize])
            .filter(|&(word, count)| word == 0 || count >= SHORTEST_FILL)?;
        self.listing.item(offset, format_args!("{}", fill(word, count)));
        Some(count as u64 * 4)
    }

    /// Lists the instruction that `bytes` start with, if it is a repeat, and returns its length.
    fn repeat(&mut self, offset: u64, bytes: &[u8]) -> Option<u64> {
        let known = |length| Some((length as u64, *self.repeats.get(&key(bytes.get(..length)?)?)?));
        let (length, (listed, usage)) = [8, 4, 12].into_iter().find_map(known)?;
        if !self.addresses.is_empty()
            || self.section().references.range(offset..offset + length).next().is_some()
        {
            return None;
        }
        match listed {
            Listed::Text(item) => self.listing.repeat(offset, item),
            Listed::Decoded(position) => {
                self.decoded.as_mut()?.repeat(position);
                self.listing.decoded(offset);
            }
        }
        self.usage |= usage;
        Some(length)
    }

    fn instruction(&mut self, offset: u64, decoded: &Decoded) -> u64 {
        let Encoded { form, words, .. } = &decoded.encoded;
        let usage = Usage::of(&decoded.encoded);
        let section = self.section();
        let end = offset + words.len() as u64 * 4;
        let bytes = &section.bytes[offset as usize..end as usize];
        self.usage |= usage;
        let relocation =
            section.references.range(offset..end).next().map(|(&at, &reference)| (at, reference));
        let symbol = match (relocation, form.effects().control) {
            (Some((_, reference @ Reference { kind: Rel16, .. })), _) => {
                Some(self.names.expression(reference))
            }
            (Some((at, reference)), _) => self.literal(offset, decoded, at, reference),
            (None, Control::Jump | Control::Branch(_) | Control::Call) => self.branch_target(end, decoded),
            (None, Control::GetPc) => {
                self.follow_address(end, decoded);
                None
            }
            (None, _) => {
                let at = end - u64::from(form.literal_size(words));
                self.addresses
                    .remove(&at)
                    .filter(|_| at < end)
                    .and_then(|address| self.literal(offset, decoded, at, address))
            }
        };
        match symbol {
            Some(symbol) => self.listing.item(offset, format_args!("{}", decoded.with_symbol(&symbol))),
            None if relocation.is_some() => return self.listing.data(section, self.names, offset, end),
            None if decoded.is_spelt() => {
                let listed = self.plain_instruction(offset, decoded);
                if let (Some(key), Control::Next) = (key(bytes), form.effects().control) {
                    self.repeats.insert(key, (listed, usage));
                }
            }
            None => self.listing.item(offset, format_args!("{} // {decoded}", numbers(bytes, 4))),
        }
        end
    }

    fn plain_instruction(&mut self, offset: u64, decoded: &Decoded) -> Listed {
        match &mut self.decoded {
            Some(code) if decoded.encoded.form.effects().control == Control::Next => {
                self.listing.decoded(offset);
                Listed::Decoded(code.push(&decoded.encoded))
            }
            _ => {
                self.listing.item(offset, format_args!("{decoded}"));
                Listed::Text(self.listing.last())
            }
        }
    }

    fn branch_target(&mut self, end: u64, decoded: &Decoded) -> Option<String> {
        let Encoded { form, words, .. } = &decoded.encoded;
        let distance = form.branch_bytes(words)?;
        let offset = end
            .checked_add_signed(distance)
            .filter(|&offset| offset <= self.section().size && decoded.exact)?;
        let mut label = |offset| self.names.label(SectionOffset { section: self.section, offset });
        match form.branch_operand()? {
            // The assembler pads such a branch if it goes to a label, which would move the code after it.
            (Field::Simm16, _) => {
                (!self.image.target.processor.mistakes_branch(distance / 4)).then(|| label(offset))
            }
            // A distance between labels always takes 64 bits.
            _ => (form.literal_size(words) == 8).then(|| format!("{}-{}", label(offset), label(end))),
        }
    }

    /// The expression for a reference at `at`, if that is the instruction's literal and the rest can be spelt.
    fn literal(
        &mut self,
        offset: u64,
        decoded: &Decoded,
        at: u64,
        mut reference: Reference,
    ) -> Option<String> {
        let Encoded { form, words, .. } = &decoded.encoded;
        let size = form.literal_size(words) as usize;
        let mut probe = words.clone();
        probe[words.len() - size / 4..].fill(OPAQUE_LITERAL);
        let probe: Vec<u8> = probe.iter().flat_map(|word| word.to_le_bytes()).collect();
        if reference.kind == RelocationKind::Abs32 {
            // A bare name in an instruction is a distance.
            reference.kind = RelocationKind::Abs32Lo;
        }
        let is_literal = size > 0 && at == offset + (probe.len() - size) as u64;
        let fits = (4..=size).contains(&reference.kind.size().into());
        // The literal of a symbol is as wide as the operand allows.
        let keeps_size = size == 8 || !form.widens_pending_literal(&self.image.target, words);
        (is_literal && fits && keeps_size && decode(&self.image.target, &probe)?.exact)
            .then(|| self.names.operand(reference))
    }

    fn follow_address(&mut self, pc: u64, getpc: &Decoded) {
        match address::literals(self.image, SectionOffset { section: self.section, offset: pc }, &getpc.encoded) {
            Some(literals) => self.addresses.extend(literals),
            None => self.warnings.push(format!(
                "{}+{:#x}: the address formed from this s_getpc_b64 has no label, so an edit that moves code may break it",
                self.section().name.escape_ascii(),
                pc - 4
            )),
        }
    }
}
