//! The instruction tables.

use crate::{Effects, Field, FieldValue, Processor, Waits};

static ROWS: [(&str, Effects); 0] = [];

/// An instruction's name on any GPU, with the encoding suffix that it was written with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Mnemonic(u16);

impl Mnemonic {
    pub fn find(name: &str) -> Option<Mnemonic> {
        Mnemonic::all().find(|mnemonic| mnemonic.name() == name)
    }

    pub fn all() -> impl Iterator<Item = Mnemonic> {
        (0..ROWS.len() as u16).map(Mnemonic)
    }

    /// The name without a suffix.
    pub fn name(self) -> &'static str {
        ROWS[self.0 as usize].0
    }

    pub fn exists_on(self, _: &Processor) -> bool {
        true
    }

    pub fn processors(self) -> impl Iterator<Item = &'static Processor> {
        Processor::ALL.iter().filter(move |processor| self.exists_on(processor))
    }
}

/// An instruction in one encoding of one family.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Form(u32);

impl Form {
    pub fn name(self) -> &'static str {
        ROWS[self.0 as usize].0
    }

    pub fn encoding_name(self) -> &'static str {
        ""
    }

    pub fn effects(self) -> Effects {
        ROWS[self.0 as usize].1
    }

    /// A field's bits, if the encoding has the field.
    pub fn field(self, _words: &[u32], _: Field) -> Option<u32> {
        None
    }

    /// The number in a field: an inline constant, a literal, or a sign-extended offset. `None` for a register.
    pub fn constant(self, _words: &[u32], _: Field) -> Option<i64> {
        None
    }

    /// Every field, from the lowest bit up.
    pub fn fields(self, _words: &[u32]) -> Vec<FieldValue> {
        Vec::new()
    }

    /// What the instruction waits for before the next one issues.
    pub fn waits(self, _words: &[u32]) -> Waits {
        Waits::default()
    }
}
