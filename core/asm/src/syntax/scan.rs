//! Finding bytes in text, sixteen at a time where that is possible.

use wide::u8x16;

/// The index of the first byte at or after `from` that fails `test`.
#[inline]
pub(crate) fn skip(bytes: &[u8], from: usize, test: impl Fn(u8) -> bool) -> usize {
    let rest = bytes.get(from..).unwrap_or_default();
    rest.iter().position(|&byte| !test(byte)).map_or(bytes.len(), |count| from + count)
}

/// The index of the first of `bytes` that is among `wanted`, or else their length.
#[inline(always)]
pub(crate) fn find_any<const N: usize>(bytes: &[u8], wanted: [u8; N]) -> usize {
    let (chunks, _) = bytes.as_chunks();
    for (index, &chunk) in chunks.iter().enumerate() {
        let hits = among(u8x16::from_array(chunk), wanted).to_bitmask();
        if hits != 0 {
            return 16 * index + hits.trailing_zeros() as usize;
        }
    }
    skip(bytes, 16 * chunks.len(), |byte| !wanted.contains(&byte))
}

/// How many of these bytes, from the first on, can be in a name.
#[inline(always)]
pub(crate) fn name_length(bytes: &[u8; 16]) -> usize {
    let within = |bytes: u8x16, first: u8, last: u8| {
        let offsets = bytes - u8x16::splat(first);
        offsets.min(u8x16::splat(last - first)).simd_eq(offsets)
    };
    let bytes = u8x16::from_array(*bytes);
    let in_name =
        within(bytes | u8x16::splat(0x20), b'a', b'z') | within(bytes, b'0', b'9') | among(bytes, *b"_.$");
    in_name.to_bitmask().trailing_ones() as usize
}

#[inline(always)]
fn among<const N: usize>(bytes: u8x16, wanted: [u8; N]) -> u8x16 {
    let mut hits = u8x16::splat(0);
    for one in wanted {
        hits |= bytes.simd_eq(u8x16::splat(one));
    }
    hits
}
