//! The hash of the mnemonic table, shared with the build script that fills it.

pub const BUCKETS: usize = 1 << 13;

/// Where the search for a name starts. Letters hash alike in either case.
pub fn bucket(name: &str) -> usize {
    let mix = |hash: u32, byte: u8| hash.wrapping_mul(33) ^ u32::from(byte | 0x20);
    (name.bytes().fold(0, mix).wrapping_mul(0x9e37_79b1) >> (32 - BUCKETS.ilog2())) as usize
}
