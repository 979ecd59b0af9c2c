//! The two tables through which a loader finds a symbol by name.

use object::elf;

use crate::elf::words;

/// The System V table for the symbols from index 1 on, with one bucket for each.
pub fn system_v(names: &[&str]) -> Vec<u8> {
    let count = names.len() + 1;
    let mut buckets = vec![0; count];
    let mut chains = vec![0; count];
    for (index, name) in (1..).zip(names) {
        let bucket = &mut buckets[elf::hash(name.as_bytes()) as usize % count];
        chains[index as usize] = std::mem::replace(bucket, index);
    }
    words([count as u32; 2].into_iter().chain(buckets).chain(chains)).collect()
}

fn gnu_bucket_count(symbols: usize) -> usize {
    (symbols / 4).max(1)
}

/// The key by which [`gnu`] needs its `symbols` names sorted.
pub fn gnu_bucket(name: &str, symbols: usize) -> usize {
    elf::gnu_hash(name.as_bytes()) as usize % gnu_bucket_count(symbols)
}

/// The GNU table for the defined symbols, which come last and start at index `first`.
pub fn gnu(first: u32, names: &[&str]) -> Vec<u8> {
    const SECOND_BIT_SHIFT: u32 = 26;
    const FILTER_BITS_PER_SYMBOL: usize = 12;
    let mut filter = vec![0u64; (names.len() * FILTER_BITS_PER_SYMBOL / 64 + 1).next_power_of_two()];
    let mut buckets = vec![0; gnu_bucket_count(names.len())];
    let mut chains = vec![0; names.len()];
    for (index, name) in names.iter().enumerate().rev() {
        let hash = elf::gnu_hash(name.as_bytes());
        let filter_words = filter.len();
        filter[hash as usize / 64 % filter_words] |= 1 << (hash % 64) | 1 << (hash >> SECOND_BIT_SHIFT);
        let next_in_bucket =
            std::mem::replace(&mut buckets[gnu_bucket(name, names.len())], first + index as u32);
        chains[index] = hash & !1 | u32::from(next_in_bucket == 0);
    }
    let header = words([buckets.len() as u32, first, filter.len() as u32, SECOND_BIT_SHIFT]);
    header
        .chain(filter.into_iter().flat_map(u64::to_le_bytes))
        .chain(words(buckets))
        .chain(words(chains))
        .collect()
}
