//! The words that start a register, which are worked out once for each name.

use gcnls_isa::{Bank, Register, Registers, SourceModifiers};

use super::folded;
use crate::dialect::Quirks;

/// What the first token of a register says.
#[derive(Clone, Copy)]
pub(crate) enum RegisterName {
    Special(Registers),
    Numbered(Bank, u32, SourceModifiers),
    /// A bank's prefix, which is a register only if brackets follow.
    Bank(Bank),
}

impl RegisterName {
    pub fn of(text: &str, quirks: &Quirks) -> Option<Self> {
        if !quirks.gcn_register_names {
            return Self::exactly(text);
        }
        match folded(text).as_str() {
            "lds" => Some(Self::Special(Register::LDS_DIRECT.tuple(1))),
            word => Self::exactly(word).filter(|_| !word.starts_with('a') && !word.contains('.')),
        }
    }

    fn exactly(text: &str) -> Option<Self> {
        const PREFIXES: [(&str, Bank); 5] = [
            ("v", Bank::Vgpr),
            ("s", Bank::Sgpr),
            ("acc", Bank::Agpr),
            ("a", Bank::Agpr),
            ("ttmp", Bank::Ttmp),
        ];
        let in_bank = |&(prefix, bank): &(&str, Bank)| match without_half(text.strip_prefix(prefix)?) {
            ("", half) => half.is_empty().then_some(Self::Bank(bank)),
            (digits, half) => Some(Self::Numbered(bank, digits.parse().ok()?, half)),
        };
        PREFIXES.iter().find_map(in_bank).or_else(|| Registers::named(text).map(Self::Special))
    }
}

pub(crate) fn without_half(text: &str) -> (&str, SourceModifiers) {
    match text.as_bytes() {
        [.., b'.', b'l'] => (&text[..text.len() - 2], SourceModifiers::LOW),
        [.., b'.', b'h'] => (&text[..text.len() - 2], SourceModifiers::HIGH),
        _ => (text, SourceModifiers::empty()),
    }
}
