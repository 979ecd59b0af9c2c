//! Why operands do not fit, kept as plain values until one reason is chosen.

use crate::{Field, Mnemonic, Register, Registers, Type, layout::MAX_WORDS, signature::Slot};

#[derive(Clone, Copy)]
pub(super) struct Fault {
    pub operand: Option<u8>,
    pub reason: Reason,
}

#[derive(Clone, Copy)]
pub(super) enum Reason {
    TooMany,
    Count { expected: u8, given: u8 },
    ResultWithLds,
    Modifier(Field),
    Missing(Field),
    Repeated(Field),
    Exclusive(Field, Field),
    Range { field: Field, value: i64, least: i64, most: i64 },
    LongList { field: Field, items: u8 },
    UnusedItem { field: Field, item: u8 },
    SourceModifier(Field),
    Class(&'static Slot),
    Size { slot: &'static Slot, expected: u8 },
    NoSuchRegister,
    ScalarAlignment(u8),
    VectorAlignment,
    MixedBanks,
    NoHalves,
    MixedHalves,
    HalfRange,
    HalfConflict,
    WholeWithOpSel,
    Unrepresentable(Type),
    SignedHalfDouble,
    NoLiteral,
    SecondLiteral,
    ConstantBus([Option<(Option<Register>, u8)>; 3]),
    ReversedDirect,
    ScalarUnderDpp,
    WideDpp,
    PartialAccumulator,
    Overlap(Registers),
    SecondOffset,
    TemporalHint,
    ImageAddress { slot: &'static Slot, words: [u32; MAX_WORDS] },
    Dmask(&'static [u32]),
    NotMultisampled,
    Compressed,
    Unpaired,
    OnlySecond,
    NotDual(Mnemonic),
    Banks { one: Register, other: Register, banks: u8 },
}
