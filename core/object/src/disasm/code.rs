//! Lists a stretch of instructions, with labels for the addresses that they form.

use std::collections::BTreeMap;

use gcnls_asm::RelocationKind::{self, GotPcRel32Hi, GotPcRel32Lo, Rel16, Rel32Hi, Rel32Lo};
use gcnls_isa::{Control, Decoded, Encoded, Field, Register, Registers, Traits, decode};

use super::listing::{Listing, SHORTEST_FILL, leading_run};
use super::names::Names;
use crate::read::{Image, Reference, Referent, Section, Spot};

/// How many instructions after `s_getpc_b64` the two that add to its result are looked for in.
const LOOKAHEAD: usize = 16;
/// A literal that no inline constant equals.
const OPAQUE_LITERAL: u32 = 0x1234_5679;

/// The special registers that code names, which a descriptor counts beside its SGPRs.
#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub vcc: bool,
    pub flat_scratch: bool,
}

pub struct Code<'a, 'b> {
    pub image: &'a Image<'a>,
    pub section: usize,
    pub names: &'b mut Names<'a>,
    pub listing: &'b mut Listing,
    pub warnings: &'b mut Vec<String>,
    pub usage: Usage,
    /// The literals, by offset, that were found to be parts of an address.
    pub addresses: BTreeMap<u64, Reference>,
}

impl<'a> Code<'a, '_> {
    fn section(&self) -> &'a Section<'a> {
        &self.image.sections[self.section]
    }

    /// Lists from `offset` up to `end`, and returns where it stopped.
    pub fn list(&mut self, mut offset: u64, end: u64) -> u64 {
        let (section, mut falls_through) = (self.section(), true);
        while let Some(bytes @ [_, ..]) = section.bytes.get(offset as usize..end as usize) {
            let padding = (!falls_through)
                .then(|| leading_run(bytes))
                .flatten()
                .filter(|&(word, count)| word == 0 && count * 4 == bytes.len() || count >= SHORTEST_FILL);
            let decoded =
                decode(&self.image.target, bytes).filter(|_| offset.is_multiple_of(4) && padding.is_none());
            offset = match decoded {
                Some(decoded) => {
                    falls_through =
                        !matches!(decoded.encoded.form.effects().control, Control::End | Control::SetPc);
                    self.instruction(offset, &decoded)
                }
                None => {
                    let length = padding.map_or(4 - offset % 4, |(_, count)| count as u64 * 4);
                    self.listing.data(section, self.names, offset, end.min(offset + length))
                }
            };
        }
        offset
    }

    fn instruction(&mut self, offset: u64, decoded: &Decoded) -> u64 {
        let Encoded { form, words, accesses, .. } = &decoded.encoded;
        let (section, end) = (self.section(), offset + words.len() as u64 * 4);
        for access in accesses {
            self.usage.vcc |= access.registers().overlaps(Register::VCC_LO.tuple(2));
            self.usage.flat_scratch |= access.registers().overlaps(Register::FLAT_SCRATCH_LO.tuple(2));
        }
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
            (None, _) => self
                .addresses
                .remove(&(end - 4))
                .and_then(|address| self.literal(offset, decoded, end - 4, address)),
        };
        match symbol {
            Some(symbol) => self.listing.item(offset, format_args!("{}", decoded.with_symbol(&symbol))),
            None if relocation.is_some() => return self.listing.data(section, self.names, offset, end),
            None if decoded.exact => self.listing.item(offset, format_args!("{decoded}")),
            None => {
                let words: Vec<String> = words.iter().map(|word| format!("{word:#010x}")).collect();
                self.listing.item(offset, format_args!(".long {} // {decoded}", words.join(", ")));
            }
        }
        end
    }

    fn branch_target(&mut self, end: u64, decoded: &Decoded) -> Option<String> {
        let Encoded { form, words, .. } = &decoded.encoded;
        let distance = i64::from(form.field(words, Field::Simm16)? as i16) * 4;
        let offset = end
            .checked_add_signed(distance)
            .filter(|&offset| offset <= self.section().size && decoded.exact)?;
        Some(self.names.label(Spot { section: self.section, offset }))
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
        let leading = &words[..words.len() - 1];
        let is_literal =
            form.field(words, Field::Literal).is_some() && at == offset + leading.len() as u64 * 4;
        let probe: Vec<u8> =
            leading.iter().chain([&OPAQUE_LITERAL]).flat_map(|word| word.to_le_bytes()).collect();
        if reference.kind == RelocationKind::Abs32 {
            // A bare name in an instruction is a distance.
            reference.kind = RelocationKind::Abs32Lo;
        }
        (is_literal && reference.kind.size() == 4 && decode(&self.image.target, &probe)?.exact)
            .then(|| self.names.expression(reference))
    }

    /// Finds what the `s_getpc_b64` that ends at `pc` is used to reach.
    fn follow_address(&mut self, pc: u64, getpc: &Decoded) {
        let pair =
            getpc.encoded.accesses.iter().find(|access| access.writes()).map(|access| access.registers());
        let parts = pair.and_then(|pair| self.added_constants(pc, pair));
        let references = &self.section().references;
        let is_relocated = |[low, _]: [Added; 2]| low.literal.is_some_and(|at| references.contains_key(&at));
        if !parts.is_some_and(|parts| is_relocated(parts) || self.name_address(pc, parts).is_some()) {
            let (name, offset) = (self.section().name.escape_ascii(), pc - 4);
            self.warnings.push(format!(
                "{name}+{offset:#x}: the address formed from this s_getpc_b64 has no label, so an edit that moves code may break it"
            ));
        }
    }

    /// The constants that the next instructions add to each half of `pair`, with nothing else touching it between.
    fn added_constants(&self, mut offset: u64, pair: Registers) -> Option<[Added; 2]> {
        let mut low = None;
        for _ in 0..LOOKAHEAD {
            let Encoded { form, words, accesses, .. } =
                decode(&self.image.target, self.section().bytes.get(offset as usize..)?)?.encoded;
            offset += words.len() as u64 * 4;
            let (half, traits) = if low.is_none() {
                (pair.first, Traits::ADD)
            } else {
                (pair.first.offset(1), Traits::ADD | Traits::CARRY)
            };
            let reads_half =
                accesses.iter().any(|access| access.reads() && access.registers() == half.tuple(1));
            if reads_half && form.effects().traits & (Traits::ADD | Traits::CARRY) == traits {
                let value = form.constant(&words, Field::Src1).or(form.constant(&words, Field::Src0))? as u32;
                let added = Added { value, literal: (words.len() > 1).then_some(offset - 4) };
                if let Some(low) = low.replace(added) {
                    return Some([low, added]);
                }
            } else if form.effects().control != Control::Next
                || low.is_none()
                    && accesses.iter().any(|access| access.writes() && access.registers().contains(half))
            {
                return None;
            }
        }
        None
    }

    fn name_address(&mut self, pc: u64, [low, high]: [Added; 2]) -> Option<()> {
        let distance = (u64::from(high.value) << 32 | u64::from(low.value)) as i64;
        let entry = self.image.got.get(&(self.section().address + pc).wrapping_add_signed(distance));
        let (referent, kinds) = match entry {
            Some(entry) => (entry.referent, [GotPcRel32Lo, GotPcRel32Hi]),
            None => (
                Referent::Spot(self.image.spot_from(Spot { section: self.section, offset: pc }, distance)?),
                [Rel32Lo, Rel32Hi],
            ),
        };
        for (at, kind) in [Some(low.literal?), high.literal].into_iter().flatten().zip(kinds) {
            self.addresses.insert(at, Reference { kind, referent, addend: (at - pc) as i64 });
        }
        Some(())
    }
}

/// A constant operand, with the offset of its literal unless it is inline.
#[derive(Clone, Copy)]
struct Added {
    value: u32,
    literal: Option<u64>,
}
