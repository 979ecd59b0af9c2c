//! Instruction names.

use std::fmt;

use crate::{
    Effects, Field, Leniency, Processor, Target, Type, Unit, Wave, hash,
    layout::Variant,
    semantics::Meaning,
    signature::Signature,
    table::{self, BUCKETS, Candidate, ENTRIES, NAMES_STARTS},
};

/// An instruction's name on any GPU, with the encoding suffix that it was written with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Mnemonic {
    pub(crate) name: u16,
    pub(crate) suffix: Option<Variant>,
}

impl Mnemonic {
    /// Letters may be of either case.
    pub fn find(text: &str) -> Option<Mnemonic> {
        Mnemonic::find_with(text, Leniency::NONE)
    }

    pub fn find_with(text: &str, leniency: Leniency) -> Option<Mnemonic> {
        let without = |&(suffix, variant): &(&str, Variant)| {
            let (stem, end) = text.split_at_checked(text.len().checked_sub(suffix.len())?)?;
            end.eq_ignore_ascii_case(suffix).then_some((stem, Some(variant)))
        };
        let (stem, suffix) = Variant::SUFFIXES.iter().find_map(without).unwrap_or((text, None));
        // LLVM also takes its own names for the two syntaxes of 16-bit operands.
        let stem = stem.strip_suffix("_t16").or(stem.strip_suffix("_fake16")).unwrap_or(stem);
        let probes = (hash::bucket(stem)..).map(|bucket| BUCKETS[bucket % hash::BUCKETS]);
        let matches = |known: &str| known == stem || known.eq_ignore_ascii_case(stem);
        let name = probes.take_while(|&name| name != u16::MAX).find(|&name| matches(table::name(name)))?;
        let is_known = leniency.contains(Leniency::UNLISTED_OPCODES) || table::is_listed(name);
        is_known.then_some(Mnemonic { name, suffix })
    }

    /// Every name and alias, in alphabetical order.
    pub fn all() -> impl Iterator<Item = Mnemonic> {
        (0..NAMES_STARTS.len() as u16 - 1)
            .filter(|&name| table::is_listed(name))
            .map(|name| Mnemonic { name, suffix: None })
    }

    /// The name without a suffix.
    pub fn name(self) -> &'static str {
        table::name(self.name)
    }

    pub fn suffix(self) -> Option<Variant> {
        self.suffix
    }

    pub fn with_suffix(self, suffix: Option<Variant>) -> Mnemonic {
        Mnemonic { suffix, ..self }
    }

    /// Whether the processor has the instruction, at either wave size.
    pub fn exists_on(self, processor: &Processor) -> bool {
        let is_real = |found: Candidate| !ENTRIES[usize::from(found.entry)].is_retired(processor.family);
        let at = |wave| table::by_name(self.name, processor, wave).is_some_and(is_real);
        [Wave::W32, Wave::W64].into_iter().any(|wave| processor.supports(wave) && at(wave))
    }

    pub fn processors(self) -> impl Iterator<Item = &'static Processor> {
        Processor::ALL.iter().filter(move |processor| self.exists_on(processor))
    }

    /// What the name means on a target.
    #[inline]
    pub fn on(self, target: &Target) -> Option<Syntax> {
        self.on_with(target, Leniency::NONE)
    }

    #[inline]
    pub fn on_with(self, target: &Target, leniency: Leniency) -> Option<Syntax> {
        table::by_name_with(self.name, target, leniency).map(Syntax::of)
    }
}

impl fmt::Display for Mnemonic {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}{}", self.name(), self.suffix.map_or("", Variant::suffix))
    }
}

/// What a parser must know of an instruction to tell its keywords from symbols.
#[derive(Clone, Copy)]
pub struct Syntax {
    signature: &'static Signature,
    entry: u16,
}

impl Syntax {
    fn of(Candidate { entry, .. }: Candidate) -> Syntax {
        Syntax { signature: ENTRIES[usize::from(entry)].signature(), entry }
    }

    /// The instruction's own name on the target, of which the mnemonic may be an alias.
    pub fn name(self) -> &'static str {
        table::name(ENTRIES[usize::from(self.entry)].name)
    }

    pub fn has_operand(self, field: Field) -> bool {
        self.signature.slot(field).is_some()
    }

    pub fn effects(self) -> Effects {
        ENTRIES[usize::from(self.entry)].behaviour().effects
    }

    pub fn meaning(self) -> Option<&'static Meaning> {
        ENTRIES[usize::from(self.entry)].meaning()
    }

    /// Whether it is an instruction of the vector ALU.
    pub fn is_vector(self) -> bool {
        self.effects().unit == Unit::Valu
    }

    /// Whether it has a result that is not a lane mask.
    pub fn has_result(self) -> bool {
        self.signature.slot(Field::Dst).is_some()
    }

    /// The positions of the operands that lists of source modifiers count.
    pub fn sources(self) -> impl Iterator<Item = usize> {
        let position = move |field| self.signature.slots.iter().position(|slot| slot.field == field);
        [Field::Attr, Field::Src0, Field::Src1, Field::Src2].into_iter().filter_map(position)
    }

    /// The type of the operand at a position; `None` past the last.
    pub fn operand(self, position: usize) -> Option<Type> {
        self.signature.slots.get(position).map(|slot| slot.kind)
    }

    /// Whether the instruction takes a modifier on some GPU. Those of SDWA and DPP do not count.
    pub fn permits(self, field: Field) -> bool {
        self.signature.permitted.has(field)
    }
}
