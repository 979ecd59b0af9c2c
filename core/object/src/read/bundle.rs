//! Clang's offload bundles: bare, compressed, or in a host file's `.hip_fatbin` section.

use std::borrow::Cow;
use std::io::Read;
use std::ops::Range;

use gcnls_isa::{Subarch, Target};
use object::read::elf::{FileHeader, SectionHeader};
use object::read::{Bytes, Error};
use object::{LittleEndian as LE, U16Bytes, U32Bytes, U64Bytes, elf};

use super::{ElfHeader, ReadError};

const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
pub(crate) const COMPRESSED_MAGIC: &[u8] = b"CCOB";
/// What the compressed bundles of one file may unpack to.
const MAX_UNPACKED: u64 = 4 << 30;

/// A code object in a bundle.
pub struct Member<'a> {
    /// Such as `hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-`.
    pub id: String,
    pub bytes: Cow<'a, [u8]>,
}

impl Member<'_> {
    /// Whether its id names the processor of `target`, and no mode that `target` contradicts.
    pub fn suits(&self, target: Target) -> bool {
        Self::id_suits(&self.id, target)
    }

    /// The same for an id alone, as a bundle of text has them.
    pub fn id_suits(id: &str, target: Target) -> bool {
        let agrees =
            |own: Option<bool>, wanted: Option<bool>| own.is_none() || wanted.is_none() || own == wanted;
        let own = id.find("-gfx").and_then(|dash| id[dash + 1..].parse::<Target>().ok());
        own.is_some_and(|own| {
            own.processor == target.processor
                && agrees(own.xnack, target.xnack)
                && agrees(own.sramecc, target.sramecc)
        })
    }
}

/// The bundles of a file, in order. A linker joins those of several sources, with zeros between them.
pub(crate) struct Bundles<'a> {
    file: &'a [u8],
    /// The part of the file that is yet to be read.
    rest: Range<usize>,
    /// Whether they are in a section of a host file.
    pub are_hosted: bool,
    /// What the remaining ones may unpack to.
    allowance: u64,
}

pub(crate) struct Bundle<'a> {
    /// Where it is stored in the file.
    pub range: Range<usize>,
    /// The end of the zeros after it.
    pub room_end: usize,
    pub compression: Option<Compression>,
    /// Unpacked.
    pub bytes: Cow<'a, [u8]>,
    pub entries: Vec<Entry>,
    /// The length of the header, with the records of the entries.
    pub header_length: usize,
}

pub(crate) struct Entry {
    pub id: String,
    /// Of its contents, in the unpacked bundle.
    pub range: Range<usize>,
    /// Where the header states its offset, and then its size.
    pub record: usize,
}

#[derive(Clone, Copy)]
pub(crate) struct Compression {
    /// Of the header, from 1 to 3.
    pub version: u16,
    pub method: Method,
}

/// The values are those in the header.
#[derive(Clone, Copy)]
pub(crate) enum Method {
    Zlib = 0,
    Zstd = 1,
}

impl Entry {
    /// Whether it holds code for an AMD GPU.
    pub fn is_member(&self) -> bool {
        self.id.split('-').nth(1).is_some_and(Subarch::starts) && !self.range.is_empty()
    }
}

/// Whether a file that starts with these bytes is an ELF file, a bundle or a Gallium module. 24 bytes are enough to tell.
pub fn is_binary(start: &[u8]) -> bool {
    start.starts_with(&elf::ELFMAG) || is_bundle(start) || crate::clrx::is_gallium_module(start)
}

fn is_bundle(start: &[u8]) -> bool {
    // A source may start with the four letters, but not with the zero that is the version's high byte.
    start.starts_with(MAGIC)
        || start.starts_with(COMPRESSED_MAGIC) && start.get(5).is_none_or(|&byte| byte == 0)
}

/// The AMD GPU code objects in a file of bundles; `None` if it is some other file.
pub fn unbundle(file: &[u8]) -> Result<Option<Vec<Member<'_>>>, ReadError> {
    let Some(bundles) = Bundles::of(file) else { return Ok(None) };
    let mut members = Vec::new();
    for bundle in bundles {
        let Bundle { bytes, entries, .. } = bundle?;
        members.extend(entries.into_iter().filter(Entry::is_member).map(|Entry { id, range, .. }| {
            let bytes = match bytes {
                Cow::Borrowed(bytes) => bytes[range].into(),
                Cow::Owned(ref bytes) => bytes[range].to_vec().into(),
            };
            Member { id, bytes }
        }));
    }
    Ok(Some(members))
}

impl<'a> Bundles<'a> {
    /// `None` if it is some other file.
    pub fn of(file: &'a [u8]) -> Option<Self> {
        let section = fat_binary(file).ok().flatten();
        let are_hosted = section.is_some();
        let rest = section.unwrap_or(0..file.len());
        is_bundle(&file[rest.clone()]).then_some(Self { file, rest, are_hosted, allowance: MAX_UNPACKED })
    }

    fn read(&mut self) -> Result<Bundle<'a>, ReadError> {
        let stored = &self.file[self.rest.clone()];
        let (bytes, packed) = match stored.starts_with(COMPRESSED_MAGIC) {
            true => {
                let (unpacked, compression, length) = unpack(stored, &mut self.allowance)?;
                (Cow::Owned(unpacked), Some((compression, length)))
            }
            false => (Cow::Borrowed(stored), None),
        };
        let (entries, header_length) = entries(&bytes)?;
        let unpacked_length = entries.iter().map(|entry| entry.range.end).fold(header_length, usize::max);
        let (compression, packed_length) = packed.unzip();
        let length = packed_length.unwrap_or(unpacked_length);
        let bytes = if compression.is_some() { bytes } else { Cow::Borrowed(&stored[..length]) };
        let range = self.rest.start..self.rest.start + length;
        self.rest.start = range.end + stored[length..].iter().take_while(|&&byte| byte == 0).count();
        Ok(Bundle { range, room_end: self.rest.start, compression, bytes, entries, header_length })
    }
}

impl<'a> Iterator for Bundles<'a> {
    type Item = Result<Bundle<'a>, ReadError>;

    fn next(&mut self) -> Option<Self::Item> {
        (!self.rest.is_empty()).then(|| self.read().inspect_err(|_| self.rest = 0..0))
    }
}

/// Where a host file has its bundles.
fn fat_binary(file: &[u8]) -> Result<Option<Range<usize>>, Error> {
    let header = ElfHeader::parse(file)?;
    let sections = header.sections(header.endian()?, file)?;
    let found =
        sections.section_by_name(LE, b".hip_fatbin").filter(|_| header.e_machine(LE) != elf::EM_AMDGPU);
    let Some((_, section)) = found else { return Ok(None) };
    let length = section.data(LE, file)?.len();
    let start = section.sh_offset(LE) as usize;
    Ok((length > 0).then(|| start..start + length))
}

fn number(bytes: &mut Bytes, size: usize) -> Result<u64, ReadError> {
    let value = match size {
        2 => bytes.read::<U16Bytes<LE>>().map(|value| value.get(LE).into()),
        4 => bytes.read::<U32Bytes<LE>>().map(|value| value.get(LE).into()),
        _ => bytes.read::<U64Bytes<LE>>().map(|value| value.get(LE)),
    };
    value.map_err(|()| ReadError::Bundle("ends inside its header"))
}

/// The entries of the bundle that `bundle` starts with, and the length of its header.
fn entries(bundle: &[u8]) -> Result<(Vec<Entry>, usize), ReadError> {
    let mut header =
        Bytes(bundle.strip_prefix(MAGIC).ok_or(ReadError::Bundle("holds bytes that belong to no bundle"))?);
    let mut entries = Vec::new();
    let mut total = 0;
    for _ in 0..number(&mut header, 8)? {
        let record = bundle.len() - header.len();
        let offset = number(&mut header, 8)? as usize;
        let size = number(&mut header, 8)? as usize;
        let id_length = number(&mut header, 8)?;
        let id = header
            .read_bytes(id_length as usize)
            .map_err(|()| ReadError::Bundle("ends inside its header"))?;
        let end = offset.checked_add(size).filter(|&end| end <= bundle.len());
        let end = end.ok_or(ReadError::Bundle("has an entry that reaches past its end"))?;
        total += size;
        if total > bundle.len() {
            return Err(ReadError::Bundle("has entries that overlap"));
        }
        entries.push(Entry { id: id.0.escape_ascii().to_string(), range: offset..end, record });
    }
    Ok((entries, bundle.len() - header.len()))
}

/// The bundle inside a compressed one, how it was compressed, and the length of the compressed one.
fn unpack(packed: &[u8], allowance: &mut u64) -> Result<(Vec<u8>, Compression, usize), ReadError> {
    const DAMAGED: ReadError = ReadError::Bundle("has compressed data that is damaged or cut short");
    /// LLVM's highest levels use windows beyond the default limit of zstd's streams.
    const LARGEST_WINDOW_LOG: u32 = 31;
    let mut header = Bytes(&packed[COMPRESSED_MAGIC.len()..]);
    let version = number(&mut header, 2)? as u16;
    let method = match number(&mut header, 2)? {
        0 => Method::Zlib,
        1 => Method::Zstd,
        _ => return Err(ReadError::Bundle("is compressed with neither zlib nor zstd")),
    };
    let (length, size) = match version {
        1 => (packed.len() as u64, number(&mut header, 4)?),
        2 => (number(&mut header, 4)?, number(&mut header, 4)?),
        3 => (number(&mut header, 8)?, number(&mut header, 8)?),
        _ => return Err(ReadError::Bundle("is compressed in a format other than versions 1 to 3")),
    };
    let _hash = number(&mut header, 8)?;
    let data = packed.get(packed.len() - header.len()..length as usize).ok_or(DAMAGED)?;
    *allowance = allowance.checked_sub(size).ok_or(ReadError::Bundle("unpacks to more than 4 GiB"))?;
    let mut unpacked = Vec::new();
    match method {
        Method::Zlib => {
            unpacked = miniz_oxide::inflate::decompress_to_vec_zlib_with_limit(data, size as usize)
                .map_err(|_| DAMAGED)?
        }
        Method::Zstd => {
            let mut decoder = zstd::Decoder::with_buffer(data).map_err(|_| DAMAGED)?.single_frame();
            decoder.window_log_max(LARGEST_WINDOW_LOG).map_err(|_| DAMAGED)?;
            decoder.take(size + 1).read_to_end(&mut unpacked).map_err(|_| DAMAGED)?;
        }
    }
    match unpacked.len() as u64 == size {
        true => Ok((unpacked, Compression { version, method }, length as usize)),
        false => Err(DAMAGED),
    }
}
