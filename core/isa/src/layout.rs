//! Where one encoding of one generation keeps its fields. The data is `tables/layouts.txt`.

use crate::{Field, field::FieldSet, processor::Generation, short::Short};

/// Up to three runs of bits, as (lowest bit, width), that hold one value from its least significant bit up.
#[derive(Clone, Copy)]
pub(crate) struct Bits {
    runs: Short<(u8, u8), 3>,
    /// `word`, `shift` and `mask` locate the first run without arithmetic. Few fields have a second.
    word: u8,
    shift: u8,
    mask: u32,
}

impl Bits {
    pub const fn new(runs: &[(u8, u8)]) -> Bits {
        let (low, width) = if let [first, ..] = runs { *first } else { (0, 0) };
        let mask = (((1u64 << width) - 1) as u32) << (low % 32);
        Bits { runs: Short::new(runs, (0, 0)), word: low / 32, shift: low % 32, mask }
    }

    pub const fn runs(&self) -> &[(u8, u8)] {
        self.runs.as_slice()
    }

    /// The runs after the first.
    #[cold]
    const fn rest(&self) -> Bits {
        Bits::new(self.runs().split_at(1).1)
    }

    #[inline(always)]
    pub fn read(&self, words: &[u32]) -> u32 {
        let first = (words.get(usize::from(self.word)).copied().unwrap_or(0) & self.mask) >> self.shift;
        if self.runs.length() > 1 { first | self.read_rest(words) } else { first }
    }

    #[inline(never)]
    fn read_rest(&self, words: &[u32]) -> u32 {
        self.runs()[1..].iter().rev().fold(0, |value, &(low, width)| {
            let word = words.get(usize::from(low / 32)).copied().unwrap_or(0);
            value << width | word >> (low % 32) & !(u32::MAX << width)
        }) << self.mask.count_ones()
    }

    /// Replaces the bits with the low bits of `value`.
    #[inline(always)]
    pub const fn write(&self, words: &mut [u32], value: u32) {
        let word = &mut words[self.word as usize];
        *word = *word & !self.mask | value << self.shift & self.mask;
        if self.runs.length() > 1 {
            self.write_rest(words, value);
        }
    }

    #[inline(never)]
    const fn write_rest(&self, words: &mut [u32], value: u32) {
        self.rest().write(words, value >> self.mask.count_ones());
    }
}

bitflags::bitflags! {
    /// What a field can hold and how. An operand takes what both its slot and its field do.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(crate) struct Takes: u32 {
        /// SGPRs, trap temporaries and the special registers without a flag of their own.
        const SGPR = 1 << 0;
        const M0 = 1 << 1;
        const EXEC = 1 << 2;
        const NULL = 1 << 3;
        const VGPR = 1 << 4;
        const AGPR = 1 << 5;
        const INLINE = 1 << 6;
        const LITERAL = 1 << 7;
        /// `lds_direct`.
        const DIRECT = 1 << 8;
        const OFF = 1 << 9;
        /// VCC, which takes no bits.
        const VCC = 1 << 10;
        /// The source may leave that VCC out.
        const OPTIONAL = 1 << 11;
        const NUMBER = 1 << 12;
        const SIGNED = 1 << 13;
        /// The field holds half of the register's number.
        const HALVED = 1 << 14;
        const QUARTERED = 1 << 15;
        /// The field holds the value plus one.
        const FROM_ONE = 1 << 16;
        /// The field has one value, which identifies the encoding.
        const FIXED = 1 << 17;
        /// The field starts at its value, and the decoder takes any.
        const PRESET = 1 << 18;
        /// A modifier that every instruction takes in this encoding.
        const ALWAYS = 1 << 19;
        /// A modifier that only `Leniency::ANY_MODIFIER` can set.
        const LOOSE = 1 << 20;

        const SCALAR = Self::SGPR.bits() | Self::M0.bits() | Self::EXEC.bits() | Self::NULL.bits();
        const SOURCE = Self::SCALAR.bits() | Self::VGPR.bits() | Self::INLINE.bits();
    }
}

/// Where one layout keeps one field, and what the field can hold there.
#[derive(Clone, Copy)]
pub(crate) struct Placement {
    pub bits: Bits,
    pub width: u8,
    pub takes: Takes,
    /// A fixed value, a modifier's default, or the code of `off`.
    pub value: u16,
    /// A bit elsewhere in the instruction that qualifies the field. Where the field takes AGPRs, it is set for an AGPR.
    /// Otherwise, where the field takes `off`, it is set for a register; and in any other field, for a scalar.
    pub flag: Option<u8>,
}

impl Placement {
    pub const fn new(mut runs: &[(u8, u8)], takes: Takes, value: u16, flag: Option<u8>) -> Placement {
        let mut placement = Placement { bits: Bits::new(runs), width: 0, takes, value, flag };
        while let [(_, width), rest @ ..] = runs {
            placement.width += *width;
            runs = rest;
        }
        placement
    }

    /// How many low bits of a register's code the field leaves out.
    pub fn shift(&self) -> u32 {
        u32::from(self.takes.contains(Takes::HALVED)) + 2 * u32::from(self.takes.contains(Takes::QUARTERED))
    }

    #[inline]
    pub fn read_flag(&self, words: &[u32]) -> Option<bool> {
        self.flag.map(|bit| words.get(usize::from(bit / 32)).is_some_and(|word| word >> (bit % 32) & 1 != 0))
    }

    /// Sets the flag, if the field has one. Every flag starts clear.
    #[inline]
    pub fn set_flag(&self, words: &mut [u32]) {
        self.flag.into_iter().for_each(|bit| words[usize::from(bit / 32)] |= 1 << (bit % 32));
    }

    /// The least and the greatest number that the field holds.
    pub fn range(&self) -> (i64, i64) {
        match self.takes {
            takes if takes.contains(Takes::SIGNED) => (-1 << (self.width - 1), (1 << (self.width - 1)) - 1),
            takes if takes.contains(Takes::FROM_ONE) => (0, 1),
            _ => (0, (1 << self.width) - 1),
        }
    }

    pub fn number(&self, words: &[u32]) -> i64 {
        let bits = i64::from(self.bits.read(words)) - i64::from(self.takes.contains(Takes::FROM_ONE));
        let unused = 64 - self.width;
        if self.takes.contains(Takes::SIGNED) { bits << unused >> unused } else { bits }
    }
}

/// Which of an instruction's encodings a layout is. The first five are named after their mnemonic suffixes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Variant {
    /// The short encoding of a vector instruction, and the only one of most others.
    E32,
    E64,
    Sdwa,
    Dpp,
    E64Dpp,
    /// The second instruction of a VOPD pair.
    Second,
    /// The first and the second instruction of a VOPD3 pair, which has three words.
    E96,
    E96Second,
}

impl Variant {
    /// A suffix comes before any that it ends with.
    pub const SUFFIXES: [(&str, Variant); 5] = [
        ("_e32", Variant::E32),
        ("_e64", Variant::E64),
        ("_sdwa", Variant::Sdwa),
        ("_e64_dpp", Variant::E64Dpp),
        ("_dpp", Variant::Dpp),
    ];

    /// One bit for each of the variants.
    pub const fn set(variants: &[Variant]) -> u8 {
        if let [first, rest @ ..] = variants { 1 << *first as u8 | Variant::set(rest) } else { 0 }
    }

    pub(crate) fn is_second(self) -> bool {
        matches!(self, Variant::Second | Variant::E96Second)
    }

    pub fn suffix(self) -> &'static str {
        Variant::SUFFIXES.iter().find(|(_, variant)| *variant == self).map_or("", |(suffix, _)| suffix)
    }
}

/// The longest instruction: an image access with thirteen separate addresses.
pub(crate) const MAX_WORDS: usize = 5;

pub(crate) struct Layout {
    name: Short<u8, 15>,
    pub variant: Variant,
    pub generation: Generation,
    /// Whether it needs `Leniency::UNLISTED_ENCODINGS`.
    pub is_unlisted: bool,
    pub words: u8,
    /// Each format's index, and what is added to its opcodes.
    pub serves: Short<(u8, u16), 4>,
    /// The fixed and preset fields.
    pub template: [u32; MAX_WORDS],
    /// The bits of the fixed fields.
    pub identity: [u32; MAX_WORDS],
    pub fields: FieldSet,
    /// The fields that a signature can permit.
    pub offered: FieldSet,
    /// The modifiers that every instruction takes in this encoding.
    pub always: FieldSet,
    /// The fields whose value is not zero unless the source says so.
    pub defaulted: FieldSet,
    placements: [Placement; Field::ALL.len()],
}

impl Layout {
    pub const fn new(
        name: &str,
        variant: Variant,
        generation: Generation,
        is_unlisted: bool,
        words: u8,
        serves: &[(u8, u16)],
        mut placements: &[(Field, Placement)],
    ) -> Layout {
        let mut layout = Layout {
            name: Short::new(name.as_bytes(), 0),
            variant,
            generation,
            is_unlisted,
            words,
            serves: Short::new(serves, (0, 0)),
            template: [0; MAX_WORDS],
            identity: [0; MAX_WORDS],
            fields: FieldSet::EMPTY,
            offered: FieldSet::EMPTY,
            always: FieldSet::EMPTY,
            defaulted: FieldSet::EMPTY,
            placements: [Placement::new(&[], Takes::empty(), 0, None); Field::ALL.len()],
        };
        while let [(field, placement), rest @ ..] = placements {
            layout.add(*field, placement);
            placements = rest;
        }
        layout
    }

    const fn add(&mut self, field: Field, placement: &Placement) {
        self.placements[field as usize] = *placement;
        self.fields = self.fields.with(field);
        if !placement.takes.contains(Takes::LOOSE) {
            self.offered = self.offered.with(field);
        }
        if placement.takes.contains(Takes::FIXED) {
            placement.bits.write(&mut self.identity, u32::MAX);
        }
        if placement.takes.intersects(Takes::FIXED.union(Takes::PRESET)) {
            placement.bits.write(&mut self.template, placement.value as u32);
        } else if placement.value != 0 {
            self.defaulted = self.defaulted.with(field);
        }
        if placement.takes.contains(Takes::ALWAYS) {
            self.always = self.always.with(field);
        }
    }

    pub fn name(&self) -> &str {
        str::from_utf8(&self.name).unwrap_or_default()
    }

    /// A field that the layout lacks has no bits and takes nothing.
    #[inline]
    pub fn placement(&self, field: Field) -> &Placement {
        &self.placements[field as usize]
    }

    #[inline]
    pub fn read(&self, words: &[u32], field: Field) -> u32 {
        self.placement(field).bits.read(words)
    }

    pub fn identifies(&self, words: &[u32; MAX_WORDS]) -> bool {
        (0..MAX_WORDS).all(|word| (words[word] ^ self.template[word]) & self.identity[word] == 0)
    }

    /// Whether the cache policy asks an atomic for the old value.
    pub fn returns(&self, words: &[u32]) -> bool {
        [Field::Glc, Field::Sc0, Field::Th].iter().any(|&field| self.read(words, field) & 1 != 0)
    }
}
