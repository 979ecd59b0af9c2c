//! The sizes of an image instruction's data and addresses, which follow from its modifiers.

use arrayvec::ArrayVec;

use crate::{
    Family, Feature, Field, Target, Type,
    layout::{Bits, Layout},
    signature::{Attributes, Slot},
};

/// For each value of `dim`: its coordinates, and the directions that have gradients.
const DIMENSIONS: [(u8, u8); 8] = [(1, 1), (2, 2), (3, 3), (3, 2), (2, 1), (3, 2), (3, 2), (4, 2)];
pub const FIRST_MULTISAMPLED: u32 = 6;

pub fn data_size(kind: Type, target: &Target, layout: &Layout, words: &[u32]) -> u8 {
    let read = |field| layout.read(words, field) as u8;
    let components = if kind == Type::Gather { 4 } else { read(Field::Dmask).count_ones().max(1) as u8 };
    let packed = read(Field::D16) != 0 && !target.has(Feature::UnpackedD16);
    components.div_ceil(if packed { 2 } else { 1 }) + read(Field::Tfe)
}

fn coordinates_size(slot: &Slot, dim: usize, a16: bool, g16: bool) -> u8 {
    let has = |attribute| u8::from(slot.is(attribute));
    let (coordinates, directions) = DIMENSIONS[dim];
    let components = coordinates * (1 - has(Attributes::NO_POSITION)) + has(Attributes::LOD);
    let gradients = 2 * directions.div_ceil(if g16 || slot.is(Attributes::G16) { 2 } else { 1 });
    has(Attributes::EXTRA1)
        + 2 * has(Attributes::EXTRA2)
        + gradients * has(Attributes::GRADIENTS)
        + components.div_ceil(if a16 { 2 } else { 1 })
}

/// The least and the greatest size of an address before GFX10, where the dimensions are in the descriptor.
pub fn size_range(slot: &Slot, sampled: bool) -> (u8, u8) {
    let most = if sampled { coordinates_size(slot, 2, false, false) } else { 4 };
    // With one direction, both 16-bit gradients can share a register.
    (coordinates_size(slot, 0, true, true) - u8::from(slot.is(Attributes::GRADIENTS)), most)
}

/// The sizes of the tuples that make up an address when they are written as a list, from GFX10 on.
pub fn address_parts(slot: &Slot, layout: &Layout, words: &[u32]) -> ArrayVec<u8, 13> {
    let family = layout.generation.family();
    let a16 = layout.read(words, Field::A16) != 0;
    let total = |parts: &[u8]| parts.iter().sum::<u8>();
    // A ray is a node, an extent, an origin, a direction and its inverse; `a16` packs the last two together.
    let ray: &[u8] = match slot.kind {
        Type::Bvh => &[1, 1, 3, 3, 3][..5 - usize::from(a16)],
        Type::Bvh64 => &[2, 1, 3, 3, 3][..5 - usize::from(a16)],
        Type::Bvh8 => &[2, 2, 3, 3, 1],
        Type::BvhDual => &[2, 2, 3, 3, 2],
        _ => &[],
    };
    let size = match ray {
        [] => coordinates_size(slot, layout.read(words, Field::Dim) as usize, a16, false),
        _ if family == Family::Gfx10 => total(ray),
        _ => return ray.iter().copied().collect(),
    };
    let room = match family {
        Family::Gfx10 => 13,
        _ if family == Family::Gfx11 || layout.fields.has(Field::Addr4) => 5,
        _ => 4,
    };
    let parts = size.min(room);
    (1..=parts).map(|part| if part == parts { size - parts + 1 } else { 1 }).collect()
}

/// Where the first register of an address's part goes.
pub fn part_bits(layout: &Layout, part: usize) -> Bits {
    let byte_after_two_words = |byte: usize| Bits::new(&[(64 + 8 * byte as u8, 8)]);
    match part {
        0 => layout.placement(Field::Addr).bits,
        _ if layout.fields.has(Field::Nsa) => byte_after_two_words(part - 1),
        4 => layout.placement(Field::Addr4).bits,
        _ => byte_after_two_words(part),
    }
}
