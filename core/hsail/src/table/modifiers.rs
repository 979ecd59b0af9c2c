//! What follows the opcode in a mnemonic: the types and the modifiers.

use std::fmt;

use crate::types::Type;
use crate::words::{self, Segment, Vocabulary, Word, word_of};

macro_rules! fields {
    ($($field:ident $key:literal $noun:literal $vocabulary:expr,)*) => {
        /// One part of a mnemonic. A message blames the first, in this order, that no form of the opcode allows.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Field {
            $(#[doc = concat!("The ", $noun, ".")] $field,)*
        }

        impl Field {
            /// All of them, in order.
            pub const ALL: &[Self] = &[$(Self::$field),*];

            /// As the instruction table has it.
            pub fn key(self) -> &'static str {
                [$($key),*][self as usize]
            }

            /// What a message calls it.
            pub fn noun(self) -> &'static str {
                [$($noun),*][self as usize]
            }

            /// The words for its values. There are none if it takes a number in parentheses.
            pub fn vocabulary(self) -> Vocabulary {
                const VOCABULARIES: &[Vocabulary] = &[$($vocabulary),*];
                VOCABULARIES[self as usize]
            }
        }
    };
}

fields! {
    Operation "op" "operation" words::Operation::VOCABULARY,
    Segment "segment" "segment" Segment::VOCABULARY,
    Type "type" "type" Type::VOCABULARY,
    SourceType "source" "source type" Type::VOCABULARY,
    SignalType "signal" "signal type" Type::VOCABULARY,
    ImageType "image" "image type" Type::VOCABULARY,
    CoordType "coord" "coordinate type" Type::VOCABULARY,
    Geometry "geometry" "geometry" words::Geometry::VOCABULARY,
    ImageQuery "property" "image property" words::ImageQuery::VOCABULARY,
    SamplerQuery "setting" "sampler property" words::SamplerQuery::VOCABULARY,
    Compare "compare" "comparison" words::Compare::VOCABULARY,
    Pack "pack" "packing" words::Pack::VOCABULARY,
    Round "round" "rounding" words::Round::VOCABULARY,
    Order "order" "memory order" words::MemoryOrder::VOCABULARY,
    Scope "scope" "memory scope" words::MemoryScope::VOCABULARY,
    Vector "vector" "vector size" &[(2, "v2"), (3, "v3"), (4, "v4")],
    Ftz "ftz" "`_ftz` modifier" &[(1, "ftz")],
    Const "const" "`_const` modifier" &[(1, "const")],
    NoNull "nonull" "`_nonull` modifier" &[(1, "nonull")],
    Align "align" "alignment" &[],
    Equiv "equiv" "equivalence class" &[],
    Width "width" "width" &[],
}

pub(crate) const FIELDS: usize = Field::ALL.len();
pub(crate) const WIDTH_WAVESIZE: u8 = 33;
pub(crate) const WIDTH_ALL: u8 = 34;
pub(crate) const LARGEST_ALIGNMENT: u64 = 256;
pub(crate) const LARGEST_WIDTH: u64 = 1 << 31;

/// BRIG's number for an alignment or a width: one more than its logarithm.
pub(crate) fn power_code(power: u64, largest: u64) -> Option<u8> {
    (power.is_power_of_two() && power <= largest).then(|| power.ilog2() as u8 + 1)
}

/// The alignment or width with this number.
pub(crate) fn power_of(code: u64, largest: u64) -> Option<u64> {
    (1..=u64::from(largest.ilog2()) + 1).contains(&code).then(|| 1 << (code - 1))
}

impl Field {
    pub(crate) fn is_type(self) -> bool {
        matches!(self, Self::Type | Self::SourceType | Self::SignalType | Self::ImageType | Self::CoordType)
    }

    /// A value as it is written, without the underscore. `None` if the field has no such value.
    pub(crate) fn spell(self, code: u8) -> Option<String> {
        Some(match (self, code) {
            (Self::Width, WIDTH_ALL) => "width(all)".into(),
            (Self::Width, WIDTH_WAVESIZE) => "width(WAVESIZE)".into(),
            (Self::Width, _) => format!("width({})", power_of(code.into(), LARGEST_WIDTH)?),
            (Self::Align, _) => format!("align({})", power_of(code.into(), LARGEST_ALIGNMENT)?),
            (Self::Equiv, _) => format!("equiv({code})"),
            _ => word_of(self.vocabulary(), code.into())?.into(),
        })
    }
}

/// The parts of a mnemonic that are written, each as its number in BRIG.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Modifiers([Option<u8>; FIELDS]);

impl Modifiers {
    /// The field's number, if it is written.
    pub fn get(&self, field: Field) -> Option<u8> {
        self.0[field as usize]
    }

    pub(crate) fn set(&mut self, field: Field, code: Option<u8>) {
        self.0[field as usize] = code;
    }

    /// The type in one of the fields for types.
    pub fn type_in(&self, field: Field) -> Option<Type> {
        self.get(field).map(Type)
    }

    /// How many values the instruction moves.
    pub fn vector_size(&self) -> usize {
        self.get(Field::Vector).unwrap_or(1).into()
    }
}

impl fmt::Debug for Modifiers {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_list()
            .entries(Field::ALL.iter().filter_map(|&field| field.spell(self.get(field)?)))
            .finish()
    }
}
