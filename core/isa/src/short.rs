//! A short list for the static tables. It holds no pointer, so the loader has nothing to relocate at start-up.

use std::ops::Deref;

#[derive(Clone, Copy)]
pub(crate) struct Short<T, const N: usize> {
    items: [T; N],
    length: u8,
}

impl<T: Copy, const N: usize> Short<T, N> {
    pub const fn new(given: &[T], filler: T) -> Self {
        let mut items = [filler; N];
        items.split_at_mut(given.len()).0.copy_from_slice(given);
        Short { items, length: given.len() as u8 }
    }

    pub const fn length(&self) -> u8 {
        self.length
    }

    #[inline]
    pub const fn as_slice(&self) -> &[T] {
        self.items.split_at(self.length as usize).0
    }
}

impl<T: Copy, const N: usize> Deref for Short<T, N> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        self.as_slice()
    }
}
