//! Encoded instructions, packed so that placing one again is two short copies.

use std::ops::Range;

use gcnls_isa::{Access, Bank, Encoded, Form};

use crate::program::{Instruction, Naming, Origin, Place, StepId};

#[derive(Default)]
pub(crate) struct Encodings {
    bytes: Vec<u8>,
    accesses: Vec<Access>,
}

#[derive(Clone, Copy)]
pub(crate) struct Encoding {
    pub form: Form,
    pub size: u8,
    /// One more than the highest SGPR and the highest VGPR that it names.
    pub extents: [u16; 2],
    naming: Naming,
    first_byte: u32,
    first_access: u32,
    access_count: u8,
}

impl Encodings {
    #[inline]
    pub fn add(&mut self, encoded: &Encoded, naming: Naming) -> Encoding {
        let first_byte = self.bytes.len() as u32;
        let first_access = self.accesses.len() as u32;
        encoded.words.iter().for_each(|word| self.bytes.extend_from_slice(&word.to_le_bytes()));
        let mut extents = [0; 2];
        for &access in &encoded.accesses {
            self.accesses.push(access);
            let past = access.registers().indexes().end;
            for (extent, Range { start, end }) in
                extents.iter_mut().zip([Bank::Sgpr, Bank::Vgpr].map(Bank::indexes))
            {
                *extent = (*extent).max(if past <= end { past.saturating_sub(start) as u16 } else { 0 });
            }
        }
        let size = encoded.words.len() as u8 * 4;
        let access_count = encoded.accesses.len() as u8;
        Encoding { form: encoded.form, size, extents, naming, first_byte, first_access, access_count }
    }

    /// Takes back the one that was added last.
    pub fn remove(&mut self, last: Encoding) {
        self.bytes.truncate(last.first_byte as usize);
        self.accesses.truncate(last.first_access as usize);
    }

    pub fn bytes(&self, encoding: Encoding) -> &[u8] {
        &self.bytes[encoding.first_byte as usize..][..encoding.size.into()]
    }

    #[inline(always)]
    pub fn write_bytes(&self, encoding: Encoding, to: &mut Vec<u8>) {
        append::<_, 16>(to, &self.bytes[encoding.first_byte as usize..], encoding.size.into());
    }

    /// The instruction whose bytes are at `place`. Its accesses are added to `accesses`.
    #[inline(always)]
    pub fn instruction(
        &self,
        encoding: Encoding,
        place: Place,
        step: StepId,
        origin: Origin,
        accesses: &mut Vec<Access>,
    ) -> Instruction {
        let Encoding { form, size, naming, access_count, .. } = encoding;
        let first_access = accesses.len() as u32;
        append::<_, 8>(accesses, &self.accesses[encoding.first_access as usize..], access_count.into());
        Instruction { form, place, size, step, origin, naming, first_access, access_count }
    }

    pub fn size(&self) -> usize {
        self.bytes.len() + size_of_val(&self.accesses[..])
    }
}

/// Appends the first `count` items. To copy `N` and drop the rest takes neither a call nor a loop.
#[inline(always)]
pub fn append<T: Copy, const N: usize>(to: &mut Vec<T>, from: &[T], count: usize) {
    let end = to.len() + count;
    match from.first_chunk::<N>() {
        Some(chunk) if count <= N => to.extend_from_slice(chunk),
        _ => to.extend_from_slice(&from[..count]),
    }
    to.truncate(end);
}
