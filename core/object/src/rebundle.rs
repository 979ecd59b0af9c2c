//! Replaces one code object in a file of offload bundles, and reads the result back to prove that all else is kept.
//!
//! A host file holds the address of each of its bundles, so there a bundle can grow only into the zeros after it.

use std::io;

use crate::ReadError;
use crate::read::bundle::{Bundle, Bundles, COMPRESSED_MAGIC, Compression, Method};

/// What clang aligns the code objects of a HIP bundle to, and a linker the bundles.
const LARGEST_ALIGNMENT: usize = 4096;

#[derive(Debug, thiserror::Error)]
pub enum RebundleError {
    #[error(transparent)]
    Unreadable(#[from] ReadError),
    #[error("it has no code object {0} in a bundle")]
    Absent(usize),
    #[error(
        "the code object has {new} bytes in place of {old}, which makes its bundle {needed} bytes{}, and the host file \
         has room for {room}; shrink the code or its data, or link the host file again with the new bundle",
        if *is_compressed { " at the best compression" } else { "" }
    )]
    NoRoom { old: usize, new: usize, needed: usize, room: usize, is_compressed: bool },
    #[error("the bundle cannot be compressed again: {0}")]
    Compression(#[from] io::Error),
    #[error("reading the result back shows that more than this code object would change")]
    Unproven,
}

/// A copy of `file` with `object` in place of the member that [`unbundle`](crate::unbundle) lists at `index`.
pub fn rebundle(file: &[u8], index: usize, object: &[u8]) -> Result<Vec<u8>, RebundleError> {
    let bundles = Bundles::of(file).ok_or(RebundleError::Absent(index))?;
    let is_hosted = bundles.are_hosted;
    let (bundle, entry) = find(bundles, index)?;
    let start = bundle.range.start;
    let room = bundle.room_end - start;
    let unpacked = with_entry(&bundle, entry, object);
    let stored = match bundle.compression {
        Some(compression) => pack(&unpacked, compression, is_hosted.then_some(bundle.range.len()))?,
        None => unpacked,
    };
    if is_hosted && stored.len() > room {
        let old = bundle.entries[entry].range.len();
        let is_compressed = bundle.compression.is_some();
        return Err(RebundleError::NoRoom {
            old,
            new: object.len(),
            needed: stored.len(),
            room,
            is_compressed,
        });
    }
    let mut result = [&file[..start], &stored].concat();
    if is_hosted || bundle.room_end < file.len() {
        let growth = stored.len().saturating_sub(room).next_multiple_of(LARGEST_ALIGNMENT);
        result.resize(bundle.room_end + growth, 0);
        result.extend_from_slice(&file[bundle.room_end..]);
    }
    prove(file, &result, (start, entry), object).ok_or(RebundleError::Unproven)?;
    Ok(result)
}

/// The bundle that holds a member, and the member's index among its entries.
fn find(bundles: Bundles<'_>, index: usize) -> Result<(Bundle<'_>, usize), RebundleError> {
    let mut earlier = 0;
    for bundle in bundles {
        let bundle = bundle?;
        let members =
            Vec::from_iter((0..bundle.entries.len()).filter(|&entry| bundle.entries[entry].is_member()));
        if let Some(&entry) = members.get(index - earlier) {
            return Ok((bundle, entry));
        }
        earlier += members.len();
    }
    Err(RebundleError::Absent(index))
}

/// The unpacked bundle with new contents for one entry. The others move only if they are in its way.
fn with_entry(bundle: &Bundle, replaced: usize, object: &[u8]) -> Vec<u8> {
    let Bundle { bytes, entries, header_length, .. } = bundle;
    let filled = entries.iter().filter(|entry| !entry.range.is_empty());
    let offsets = filled.fold(LARGEST_ALIGNMENT, |bits, entry| bits | entry.range.start);
    let alignment = 1 << offsets.trailing_zeros();
    let mut order = Vec::from_iter(0..entries.len());
    order.sort_by_key(|&index| (entries[index].range.start, entries[index].range.end));

    let mut result = bytes[..*header_length].to_vec();
    for index in order {
        let entry = &entries[index];
        let contents = if index == replaced { object } else { &bytes[entry.range.clone()] };
        let is_in_the_way = entry.range.start < result.len();
        let offset = if is_in_the_way { result.len().next_multiple_of(alignment) } else { entry.range.start };
        result.resize(offset, 0);
        result.extend_from_slice(contents);
        let record = [offset, contents.len()].map(|number| (number as u64).to_le_bytes());
        result[entry.record..][..16].copy_from_slice(record.as_flattened());
    }
    result
}

/// Compresses as LLVM does by default, and harder if that does not fit in the `old_length` that a host file gave it.
fn pack(bundle: &[u8], compression: Compression, old_length: Option<usize>) -> io::Result<Vec<u8>> {
    let levels: &[u8] = match compression.method {
        Method::Zlib => &[6, 10],
        Method::Zstd => &[3, 12, 19, 22],
    };
    let header_length = with_header(&[], compression, &[])?.len();
    let mut data = Vec::new();
    for &level in levels {
        data = compress(bundle, compression.method, level)?;
        let Some(old_length) = old_length else { break };
        let gap = old_length.checked_sub(header_length + data.len());
        if let Some(filler) = gap.and_then(|gap| filler(compression.method, gap)) {
            data.extend(filler);
            break;
        }
    }
    with_header(bundle, compression, &data)
}

/// What a decompressor passes over. clang-offload-bundler gives it all of a host file's section, whatever length the
/// header states, and zstd takes zeros after a frame for damage.
fn filler(method: Method, length: usize) -> Option<Vec<u8>> {
    const SKIPPABLE_FRAME: u32 = 0x184d_2a50;
    let mut filler = vec![0; length];
    if matches!(method, Method::Zstd) && length > 0 {
        let header = [SKIPPABLE_FRAME, u32::try_from(length.checked_sub(8)?).ok()?].map(u32::to_le_bytes);
        filler[..8].copy_from_slice(header.as_flattened());
    }
    Some(filler)
}

fn compress(bundle: &[u8], method: Method, level: u8) -> io::Result<Vec<u8>> {
    match method {
        Method::Zlib => Ok(miniz_oxide::deflate::compress_to_vec_zlib(bundle, level)),
        Method::Zstd => {
            let mut compressor = zstd::bulk::Compressor::new(level.into())?;
            // The code objects for several GPUs are much alike, and lie megabytes apart.
            compressor.long_distance_matching(true)?;
            compressor.compress(bundle)
        }
    }
}

fn with_header(bundle: &[u8], compression: Compression, data: &[u8]) -> io::Result<Vec<u8>> {
    const HASH_LENGTH: usize = 8;
    let Compression { version, method } = compression;
    let mut packed = [COMPRESSED_MAGIC, &version.to_le_bytes(), &(method as u16).to_le_bytes()].concat();
    // Version 1 does not state its own length, and version 3 has numbers of 64 bits.
    let width = if version == 3 { 8 } else { 4 };
    let total = packed.len() + 2 * width + HASH_LENGTH + data.len();
    for number in (version > 1).then_some(total).into_iter().chain([bundle.len()]) {
        if width == 4 && u32::try_from(number).is_err() {
            return Err(io::Error::other(format!("a header of version {version} holds at most 4 GiB")));
        }
        packed.extend_from_slice(&(number as u64).to_le_bytes()[..width]);
    }
    packed.extend_from_slice(&md5::compute(bundle)[..HASH_LENGTH]);
    packed.extend_from_slice(data);
    Ok(packed)
}

/// Checks that `result` has the entries of `file`, the host's too, but for one of the bundle that starts at `start`.
fn prove(file: &[u8], result: &[u8], (start, replaced): (usize, usize), object: &[u8]) -> Option<()> {
    let mut bundles = Bundles::of(result)?;
    for old in Bundles::of(file)? {
        let old = old.ok()?;
        let new = bundles.next()?.ok()?;
        let expected = old.entries.iter().enumerate().map(|(index, entry)| {
            let is_replaced = old.range.start == start && index == replaced;
            (&entry.id, if is_replaced { object } else { &old.bytes[entry.range.clone()] })
        });
        let found = new.entries.iter().map(|entry| (&entry.id, &new.bytes[entry.range.clone()]));
        let keeps_address = !bundles.are_hosted || new.range.start == old.range.start;
        (expected.eq(found) && keeps_address).then_some(())?;
    }
    bundles.next().is_none().then_some(())
}
