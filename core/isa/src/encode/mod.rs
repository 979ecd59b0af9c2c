//! Operands to bits: tries an instruction's encodings in turn, shortest first.

mod builder;
mod counterparts;
mod fault;
mod llvm24;
mod loose;
mod memory;
mod messages;
mod modifiers;
mod operands;
mod rules;

use arrayvec::ArrayVec;

use self::fault::{Fault, Reason};
pub(crate) use self::{builder::Builder, memory::NO_ADDRESS};
use crate::{
    Access, Form, Mnemonic, Operand, Target,
    layout::{MAX_WORDS, Variant},
    table::{self, Candidate, ENTRIES},
};

/// More operands than any instruction has, with all its modifiers.
pub const MAX_OPERANDS: usize = 32;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Encoded {
    pub form: Form,
    pub words: ArrayVec<u32, MAX_WORDS>,
    /// Those of the operands are in the order of the source.
    pub accesses: ArrayVec<Access, 18>,
    pub pending: Option<Pending>,
    /// The index of a 64-bit float operand that lost its low 32 bits, since a literal holds only the high ones.
    pub rounded: Option<u8>,
    /// In a VOPD pair: two indexes into `accesses`, and the number of banks modulo which their registers differ.
    pub apart: ArrayVec<(u8, u8, u8), 4>,
}

/// The place, left zero, of an operand whose value is not known yet.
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

pub fn encode(target: &Target, mnemonic: Mnemonic, operands: &[Operand]) -> Result<Encoded, EncodeError> {
    encode_as(target, mnemonic, operands, false)
}

/// Takes, as CLRX does, much that the encoding has bits for and LLVM refuses.
pub fn encode_loosely(
    target: &Target,
    mnemonic: Mnemonic,
    operands: &[Operand],
) -> Result<Encoded, EncodeError> {
    encode_as(target, mnemonic, operands, true)
}

fn encode_as(
    target: &Target,
    mnemonic: Mnemonic,
    operands: &[Operand],
    is_loose: bool,
) -> Result<Encoded, EncodeError> {
    let found = match is_loose {
        true => table::loosely_by_name(mnemonic.name, target),
        false => table::by_name(mnemonic.name, target.processor, target.wave),
    };
    let Some(Candidate { entry, is_long, .. }) = found else {
        return Err(EncodeError::of_mnemonic(mnemonic.absence(target)));
    };
    let layouts = ENTRIES[usize::from(entry)].format_layouts(target.processor.generation);
    // CLRX has a VOP3 form of every vector instruction, but for some of GFX10 that have two sources.
    let forces_long = is_loose
        && mnemonic.suffix == Some(Variant::E64)
        && (target.family() < crate::Family::Gfx10
            || ENTRIES[usize::from(entry)].signature().slot(crate::Field::Src1).is_none());
    let exists = |form: &Form| {
        forces_long || form.entry().has(form.layout().variant) && (is_loose || !form.layout().is_loose)
    };
    let wanted = |form: &Form| match mnemonic.suffix.or(is_long.then_some(Variant::E64)) {
        Some(suffix) => form.layout().variant == suffix,
        None => form.layout().variant != Variant::Second,
    };
    // The encoding that got furthest explains the failure. VOP3 wins a tie, as the one that takes most.
    let mut best: Option<(u16, Form, Fault)> = None;
    for form in layouts.map(|layout| Form { entry, layout }).filter(exists).filter(wanted) {
        let mut builder = Builder::new(target, form);
        builder.is_loose = is_loose;
        match builder.build(operands) {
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
