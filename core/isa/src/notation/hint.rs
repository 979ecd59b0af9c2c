//! GFX12's temporal hints. Three bits mean different things for loads, stores and atomics.

use std::fmt::{self, Write};

use crate::{Memory, Transfer};

/// A `th` modifier's value is an index into these, so that the encoder can check the name against the access.
const HINTS: [(&str, Option<Transfer>, u32); 25] = {
    const LOAD: Option<Transfer> = Some(Transfer::Load);
    const STORE: Option<Transfer> = Some(Transfer::Store);
    const ATOMIC: Option<Transfer> = Some(Transfer::Atomic);
    [
        ("TH_DEFAULT", None, 0),
        ("TH_LOAD_RT", None, 0),
        ("TH_LOAD_NT", LOAD, 1),
        ("TH_LOAD_HT", LOAD, 2),
        ("TH_LOAD_LU", LOAD, 3),
        ("TH_LOAD_BYPASS", LOAD, 3),
        ("TH_LOAD_NT_RT", LOAD, 4),
        ("TH_LOAD_RT_NT", LOAD, 5),
        ("TH_LOAD_NT_HT", LOAD, 6),
        ("TH_STORE_RT", None, 0),
        ("TH_STORE_NT", STORE, 1),
        ("TH_STORE_HT", STORE, 2),
        ("TH_STORE_WB", STORE, 3),
        ("TH_STORE_BYPASS", STORE, 3),
        ("TH_STORE_NT_RT", STORE, 4),
        ("TH_STORE_RT_NT", STORE, 5),
        ("TH_STORE_NT_HT", STORE, 6),
        ("TH_STORE_NT_WB", STORE, 7),
        ("TH_ATOMIC_RT", None, 0),
        ("TH_ATOMIC_RETURN", ATOMIC, 1),
        ("TH_ATOMIC_RT_RETURN", ATOMIC, 1),
        ("TH_ATOMIC_NT", ATOMIC, 2),
        ("TH_ATOMIC_NT_RETURN", ATOMIC, 3),
        ("TH_ATOMIC_CASCADE_RT", ATOMIC, 4),
        ("TH_ATOMIC_CASCADE_NT", ATOMIC, 6),
    ]
};

const SCOPE_SYSTEM: u32 = 3;

pub struct TemporalHint;

impl TemporalHint {
    /// The value of `Field::Th` for a name such as `TH_LOAD_NT`.
    pub fn find(name: &str) -> Option<i64> {
        TemporalHint::names().position(|known| known == name).map(|index| index as i64)
    }

    pub fn names() -> impl Iterator<Item = &'static str> {
        HINTS.iter().map(|(name, ..)| *name)
    }

    pub(crate) fn name(value: i64) -> Option<&'static str> {
        HINTS.get(value as usize).map(|(name, ..)| *name)
    }

    /// Bits that have no name are kept as the number of names plus those bits.
    pub(crate) fn bits_of(value: i64) -> i64 {
        HINTS.get(value as usize).map_or(value - HINTS.len() as i64, |&(.., bits)| bits.into())
    }

    pub(crate) fn suits(value: i64, memory: Option<Memory>, scope: u32) -> bool {
        let Some(&(name, Some(kind), bits)) = HINTS.get(value as usize) else { return true };
        let transfer = match memory.map(|memory| memory.transfer) {
            Some(transfer @ (Transfer::Store | Transfer::Atomic)) => transfer,
            _ => Transfer::Load,
        };
        kind == transfer
            && (bits != 3 || kind == Transfer::Atomic || name.ends_with("BYPASS") == (scope == SCOPE_SYSTEM))
    }

    pub(crate) fn of(bits: u32, memory: Option<Memory>, scope: u32) -> i64 {
        let mut named = (0..HINTS.len() as i64).filter(|&value| TemporalHint::bits_of(value) == bits.into());
        named
            .find(|&value| TemporalHint::suits(value, memory, scope))
            .unwrap_or(HINTS.len() as i64 + i64::from(bits))
    }

    pub(crate) fn print(f: &mut impl Write, value: i64) -> fmt::Result {
        match TemporalHint::name(value) {
            Some(name) => write!(f, "th:{name}"),
            None => write!(f, "th:{}", TemporalHint::bits_of(value)),
        }
    }
}
