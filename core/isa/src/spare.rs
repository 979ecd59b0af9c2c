//! Bits of an instruction that no operand or modifier of LLVM's syntax sets: the hardware ignores them, or LLVM has no
//! name for them. Other assemblers leave their own values there, which `spare:[13,14]` spells.

use std::fmt::{self, Display, Formatter};

use crate::{Decoded, Encoded, Target, decode, layout::MAX_WORDS};

/// The bits in which an instruction differs from LLVM's encoding of its text, counted from the start of the instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SpareBits([u32; MAX_WORDS]);

/// Why an instruction cannot have some spare bits.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SpareError {
    #[error("this instruction has bits 0 to {last}, and no bit {bit}")]
    PastEnd { bit: u8, last: usize },
    #[error("bit {bit} is not spare here: it belongs to the field `{field}`")]
    InField { bit: u8, field: &'static str },
    #[error("these bits are not spare here: together they make another instruction")]
    OtherInstruction,
}

impl SpareBits {
    /// The name of the modifier.
    pub const NAME: &str = "spare";
    /// The number of bits in the longest instruction.
    pub const LIMIT: usize = 32 * MAX_WORDS;

    pub(crate) fn between(one: &[u32], other: &[u32]) -> Self {
        let mut spare = Self::default();
        for (bits, (one, other)) in spare.0.iter_mut().zip(one.iter().zip(other)) {
            *bits = one ^ other;
        }
        spare
    }

    /// With one more bit, which is below [`Self::LIMIT`].
    pub fn with(mut self, bit: u8) -> Self {
        self.0[usize::from(bit / 32)] |= 1 << (bit % 32);
        self
    }

    pub fn is_empty(self) -> bool {
        self == Self::default()
    }

    /// From the lowest up.
    pub fn iter(self) -> impl Iterator<Item = u8> {
        (0..Self::LIMIT).filter(move |bit| self.0[bit / 32] >> (bit % 32) & 1 != 0).map(|bit| bit as u8)
    }

    /// Inverts these bits, once the decoder has shown that the instruction keeps its operands and modifiers.
    pub fn apply(self, target: &Target, encoded: &mut Encoded) -> Result<(), SpareError> {
        let last = 32 * encoded.words.len() - 1;
        if let Some(bit) = self.iter().find(|&bit| usize::from(bit) > last) {
            return Err(SpareError::PastEnd { bit, last });
        }
        if !self.keeps_meaning(target, &encoded.words) {
            let is_used = |&bit: &u8| !Self::default().with(bit).keeps_meaning(target, &encoded.words);
            let in_field = |bit: u8| {
                let fields = encoded.form.fields(&encoded.words);
                let field =
                    fields.iter().find(|field| (field.low..field.low + field.width).contains(&bit))?;
                Some(SpareError::InField { bit, field: field.name })
            };
            return Err(self
                .iter()
                .filter(is_used)
                .find_map(in_field)
                .unwrap_or(SpareError::OtherInstruction));
        }
        encoded.words = self.inverted(&encoded.words).collect();
        Ok(())
    }

    fn inverted(self, words: &[u32]) -> impl Iterator<Item = u32> {
        words.iter().zip(self.0).map(|(word, bits)| word ^ bits)
    }

    fn keeps_meaning(self, target: &Target, words: &[u32]) -> bool {
        let changed = llvm_encoding(target, self.inverted(words));
        changed.is_some_and(|changed| {
            changed == words || Some(changed) == llvm_encoding(target, words.iter().copied())
        })
    }
}

/// The words that LLVM gives the text of the instruction in `words`.
fn llvm_encoding(target: &Target, words: impl Iterator<Item = u32>) -> Option<Vec<u32>> {
    let bytes: Vec<u8> = words.flat_map(u32::to_le_bytes).collect();
    let decoded = decode(target, &bytes).filter(Decoded::is_spelt)?;
    Some(decoded.spare.inverted(&decoded.encoded.words).collect())
}

impl Display for SpareBits {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let bits: Vec<_> = self.iter().map(|bit| bit.to_string()).collect();
        write!(f, "{}:[{}]", Self::NAME, bits.join(","))
    }
}

impl Decoded {
    /// Whether the printed text, with its spare bits, gives the same bytes.
    pub fn is_spelt(&self) -> bool {
        self.exact || !self.spare.is_empty()
    }

    /// The instruction as other tools print it. Its words stay as they are.
    pub fn without_spare_bits(self) -> Self {
        Self { spare: SpareBits::default(), ..self }
    }
}
