//! The static tables that the build script makes from `tables/`, and the ways into them.

use std::ops::Range;

use crate::{
    Addressing, Condition, Control, Counter, Effects, Family, Feature, Field, Leniency, Memory, Processor,
    Register, Space, Target, Traits, Transfer, Unit, Wave,
    layout::{Layout, Placement, Takes, Variant},
    matrix::{Element, Factor, Product},
    processor::{Features, Generation},
    semantics::{
        Binary, Meaning, Unary,
        meaning::{MeaningNode, Output},
    },
    short::Short,
    signature::{Attributes, Permit, Signature, Slot, Type},
};

include!(concat!(env!("OUT_DIR"), "/tables.rs"));

/// One opcode of one row.
pub(crate) struct Entry {
    pub name: u16,
    pub format: u8,
    pub opcode: u16,
    signature: u16,
    behaviour: u16,
    /// Past the last meaning if the row has none.
    pub meaning: u16,
    needs: Features,
    shuns: Features,
    /// One bit for each `Variant` that the format has and this instruction lacks.
    missing: u8,
}

/// What a name or an opcode means in some generations.
#[derive(Clone, Copy)]
pub(crate) struct Candidate {
    pub entry: u16,
    generations: u16,
    /// Whether the name stands for the VOP3 encoding alone.
    pub is_long: bool,
}

pub(crate) struct Behaviour {
    pub effects: Effects,
    pub reads: Implicit,
    pub writes: Implicit,
    pub limits: Limits,
    /// The counters that a wait's operand names, from its high byte down.
    pub counts: &'static [Counter],
    pub product: Option<Product>,
    /// The size of the elements that a load transposes.
    pub transposed_bits: Option<u8>,
}

bitflags::bitflags! {
    /// The registers that an instruction uses without naming them.
    #[derive(Clone, Copy)]
    pub(crate) struct Implicit: u8 {
        const SCC = 1;
        const VCC = 2;
        const EXEC = 4;
        const M0 = 8;
    }

    #[derive(Clone, Copy)]
    pub(crate) struct Limits: u8 {
        /// The sources are swapped, so the first cannot be `lds_direct`.
        const REVERSED = 1;
        /// Only one scalar source, even where other instructions take two.
        const ONE_SCALAR = 2;
        /// It runs on the double-precision ALU, and so has DPP only with `Feature::Gfx1251`.
        const DP_ALU = 4;
        /// gfx1250 lacks it, although LLVM 22 assembles it there.
        const RETIRED = 8;
        /// LLVM encodes a pair that starts with it as VOPD3 if it can, although VOPD is shorter.
        const VOPD3_FIRST = 16;
    }
}

fn group(starts: &[u16], index: usize) -> Range<usize> {
    starts[index].into()..starts[index + 1].into()
}

#[inline]
fn select(candidates: &[Candidate], processor: &Processor, wave: Wave) -> Option<Candidate> {
    let generation = 1 << processor.generation() as u8;
    let features = processor.features_at(wave);
    candidates.iter().copied().find(|candidate| {
        let entry = &ENTRIES[usize::from(candidate.entry)];
        candidate.generations & generation != 0 && features.meets(entry.needs, entry.shuns)
    })
}

pub(crate) fn name(index: u16) -> &'static str {
    &NAMES[NAMES_STARTS[usize::from(index)] as usize..NAMES_STARTS[usize::from(index) + 1] as usize]
}

pub(crate) fn by_name(name: u16, processor: &Processor, wave: Wave) -> Option<Candidate> {
    select(&ENTRIES_BY_NAME[group(&ENTRIES_BY_NAME_STARTS, name.into())], processor, wave)
}

impl Candidate {
    fn is_unlisted(&self) -> bool {
        ENTRIES[usize::from(self.entry)].needs.has(Feature::Unlisted)
    }
}

pub(crate) fn is_listed(name: u16) -> bool {
    !ENTRIES_BY_NAME[group(&ENTRIES_BY_NAME_STARTS, name.into())].iter().all(Candidate::is_unlisted)
}

/// An unlisted row counts only where the processor has no instruction of that name.
#[inline]
pub(crate) fn by_name_with(name: u16, target: &Target, leniency: Leniency) -> Option<Candidate> {
    by_name(name, target.processor, target.wave).or_else(|| {
        if !leniency.contains(Leniency::UNLISTED_OPCODES) {
            return None;
        }
        let generation = 1 << target.processor.generation() as u8;
        let mut candidates = ENTRIES_BY_NAME[group(&ENTRIES_BY_NAME_STARTS, name.into())].iter().copied();
        candidates.find(|candidate| candidate.generations & generation != 0 && candidate.is_unlisted())
    })
}

pub(crate) fn entry_by_opcode(format: u8, opcode: u32, target: &Target) -> Option<u16> {
    let index = group(&FIRST_OPCODES, format.into()).nth(opcode as usize)?;
    select(&ENTRIES_BY_OPCODE[group(&ENTRIES_BY_OPCODE_STARTS, index)], target.processor, target.wave)
        .map(|candidate| candidate.entry)
}

/// The indexes of a generation's layouts, the most specific first.
pub(crate) fn layouts(generation: Generation) -> Range<usize> {
    group(&LAYOUTS_STARTS, generation as usize)
}

impl Entry {
    pub fn signature(&self) -> &'static Signature {
        &SIGNATURES[usize::from(self.signature)]
    }

    pub fn behaviour(&self) -> &'static Behaviour {
        &BEHAVIOURS[usize::from(self.behaviour)]
    }

    #[inline]
    pub fn is_retired(&self, family: Family) -> bool {
        family >= Family::Gfx1250 && self.behaviour().limits.contains(Limits::RETIRED)
    }

    pub fn has(&self, variant: Variant) -> bool {
        self.missing & 1 << variant as u8 == 0
    }

    #[inline]
    pub fn has_on(&self, variant: Variant, target: &Target) -> bool {
        self.has(variant)
            || matches!(variant, Variant::Dpp | Variant::E64Dpp)
                && self.behaviour().limits.contains(Limits::DP_ALU)
                && target.has(Feature::Gfx1251)
    }

    /// The indexes of the layouts that can encode this entry, in the order to try them.
    pub fn layouts(&self, generation: Generation) -> impl Iterator<Item = u16> {
        self.format_layouts(generation).filter(|&index| {
            let layout = &LAYOUTS[usize::from(index)];
            self.has(layout.variant) && !layout.is_unlisted
        })
    }

    /// Those that it lacks too.
    pub fn format_layouts(&self, generation: Generation) -> impl Iterator<Item = u16> {
        let index = generation as usize * FORMAT_COUNT + usize::from(self.format);
        LAYOUTS_BY_FORMAT[group(&LAYOUTS_BY_FORMAT_STARTS, index)].iter().copied()
    }
}
