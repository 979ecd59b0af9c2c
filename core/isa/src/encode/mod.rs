//! Operands to bits: tries an instruction's encodings in turn, shortest first.

mod builder;
mod counterparts;
mod fault;
mod lenient;
mod llvm24;
mod memory;
mod messages;
mod modifiers;
mod operands;
mod pairs;
mod rules;
mod wide;

use arrayvec::ArrayVec;

use self::fault::{Fault, Reason};
pub(crate) use self::{builder::Builder, memory::NO_ADDRESS};
use crate::{
    Access, Form, Leniency, Mnemonic, Operand, Target,
    layout::{MAX_WORDS, Variant},
    table::{self, Candidate, ENTRIES, Limits},
};

/// More operands than any instruction has, with all its modifiers.
pub const MAX_OPERANDS: usize = 32;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Encoded {
    pub form: Form,
    pub words: ArrayVec<u32, MAX_WORDS>,
    /// The implicit accesses come first, then those of the operands in the order of the source.
    pub accesses: ArrayVec<Access, 18>,
    pub pending: Option<Pending>,
    /// The index of a 64-bit float operand that lost its low 32 bits, since a literal holds only the high ones.
    pub rounded: Option<u8>,
    /// The bank constraints of a VOPD pair. In `(i, j, n)`, the registers of `accesses[i]` and `accesses[j]` must
    /// differ modulo `n`.
    pub apart: ArrayVec<(u8, u8, u8), 4>,
}

/// An operand whose value is not known yet. Its bits are left zero, for a fixup.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pending {
    /// The operand's index.
    pub operand: u8,
    /// The byte offset in the instruction.
    pub offset: u8,
    pub kind: PendingKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PendingKind {
    /// A 32-bit literal.
    Literal,
    /// A 64-bit literal.
    WideLiteral,
    /// A signed 16-bit count of words from the instruction's end.
    Branch,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct EncodeError {
    /// The operand at fault; `None` if it is the mnemonic or the instruction as a whole.
    pub operand: Option<u8>,
    pub message: String,
    /// Whether the instruction means the same without that operand.
    pub is_surplus: bool,
}

impl EncodeError {
    fn of_mnemonic(message: String) -> Self {
        Self { operand: None, message, is_surplus: false }
    }
}

/// Encodes by LLVM's rules.
pub fn encode(target: &Target, mnemonic: Mnemonic, operands: &[Operand]) -> Result<Encoded, EncodeError> {
    encode_with(target, mnemonic, operands, Leniency::NONE)
}

pub fn encode_with(
    target: &Target,
    mnemonic: Mnemonic,
    operands: &[Operand],
    leniency: Leniency,
) -> Result<Encoded, EncodeError> {
    let Some(Candidate { entry, is_long, .. }) = table::by_name_with(mnemonic.name, target, leniency) else {
        return Err(EncodeError::of_mnemonic(mnemonic.absence(target)));
    };
    if mnemonic.suffix.is_none()
        && ENTRIES[usize::from(entry)].behaviour().limits.contains(Limits::VOPD3_FIRST)
        && let Ok(encoded) =
            encode_with(target, Mnemonic { suffix: Some(Variant::E96), ..mnemonic }, operands, leniency)
    {
        return Ok(encoded);
    }
    let layouts = ENTRIES[usize::from(entry)].format_layouts(target.processor.generation());
    let forces_long = leniency.contains(Leniency::ANY_VOP3)
        && mnemonic.suffix == Some(Variant::E64)
        && (target.family() < crate::Family::Gfx10
            || ENTRIES[usize::from(entry)].signature().slot(crate::Field::Src1).is_none());
    let exists = |form: &Form| {
        forces_long
            || form.entry().has_on(form.layout().variant, target)
                && (leniency.contains(Leniency::UNLISTED_ENCODINGS) || !form.layout().is_unlisted)
    };
    let wanted = |form: &Form| match mnemonic.suffix.or(is_long.then_some(Variant::E64)) {
        Some(suffix) => form.layout().variant == suffix,
        None => !form.layout().variant.is_second(),
    };
    // The encoding that got furthest explains the failure. VOP3 wins a tie, as the one that takes most.
    let mut best: Option<(u16, Form, Fault)> = None;
    for form in layouts.map(|layout| Form { entry, layout }).filter(exists).filter(wanted) {
        let mut builder = Builder::new(target, form);
        builder.leniency = leniency;
        match builder.build(operands).and_then(|()| builder.yield_to_wider_pair()) {
            Ok(()) => {
                if target.has_new_triple {
                    builder.mark_signed_sources(mnemonic);
                }
                return match builder.violation {
                    None => Ok(builder.finish()),
                    Some(fault) => Err(fault.explain(target, builder.form, operands)),
                };
            }
            Err(fault) => {
                let rank = 2 * builder.progress + u16::from(form.layout().variant == Variant::E64);
                if best.is_none_or(|(best, ..)| rank > best) {
                    best = Some((rank, builder.form, fault));
                }
            }
        }
    }
    Err(match best {
        Some((_, form, fault)) => fault.explain(target, form, operands),
        None => EncodeError::of_mnemonic(messages::missing_encoding(target, mnemonic, entry)),
    })
}

type Outcome = Result<(), Fault>;

fn fail<T>(operand: u8, reason: Reason) -> Result<T, Fault> {
    Err(Fault { operand: Some(operand), reason })
}
