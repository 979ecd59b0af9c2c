//! Typed indexes into the flat arrays of a program.

/// Declares a `u32` index type, and lets it index a `Vec` of the item that it names.
macro_rules! id {
    ($(#[$doc:meta])* $name:ident $(=> $item:ty)?) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub u32);

        impl $name {
            #[inline]
            pub const fn new(index: usize) -> Self {
                Self(index as u32)
            }

            #[inline]
            pub const fn index(self) -> usize {
                self.0 as usize
            }
        }

        $(
            impl std::ops::Index<$name> for Vec<$item> {
                type Output = $item;

                #[inline]
                fn index(&self, id: $name) -> &$item {
                    &self[id.index()]
                }
            }

            impl std::ops::IndexMut<$name> for Vec<$item> {
                #[inline]
                fn index_mut(&mut self, id: $name) -> &mut $item {
                    &mut self[id.index()]
                }
            }
        )?
    };
}
pub(crate) use id;
