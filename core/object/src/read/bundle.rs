//! Clang's offload bundles: bare, compressed, or in a host file's `.hip_fatbin` section.

use std::borrow::Cow;
use std::io::Read;

use gcnls_isa::{Subarch, Target};
use object::read::elf::{FileHeader, SectionHeader};
use object::read::{Bytes, Error};
use object::{LittleEndian as LE, U16Bytes, U32Bytes, U64Bytes, elf};

use super::{ElfHeader, ReadError};

const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
const COMPRESSED_MAGIC: &[u8] = b"CCOB";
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
        let agrees =
            |own: Option<bool>, wanted: Option<bool>| own.is_none() || wanted.is_none() || own == wanted;
        let own = self.id.find("-gfx").and_then(|dash| self.id[dash + 1..].parse::<Target>().ok());
        own.is_some_and(|own| {
            own.processor == target.processor
                && agrees(own.xnack, target.xnack)
                && agrees(own.sramecc, target.sramecc)
        })
    }
}

/// The AMD GPU code objects in a file of bundles; `None` if it is some other file.
pub fn unbundle(file: &[u8]) -> Result<Option<Vec<Member<'_>>>, ReadError> {
    let mut rest = fat_binary(file).ok().flatten().unwrap_or(file);
    if !rest.starts_with(MAGIC) && !rest.starts_with(COMPRESSED_MAGIC) {
        return Ok(None);
    }
    let mut members = Vec::new();
    let mut allowance = MAX_UNPACKED;
    // A linker joins the bundles of several sources, with zeros between them.
    while let Some(start) = rest.iter().position(|&byte| byte != 0) {
        rest = &rest[start..];
        let length = if rest.starts_with(COMPRESSED_MAGIC) {
            let (unpacked, length) = unpack(rest, &mut allowance)?;
            entries(&unpacked, |id, bytes| members.push(Member { id, bytes: bytes.to_vec().into() }))?;
            length
        } else {
            entries(rest, |id, bytes| members.push(Member { id, bytes: bytes.into() }))?
        };
        rest = &rest[length..];
    }
    Ok(Some(members))
}

fn fat_binary(file: &[u8]) -> Result<Option<&[u8]>, Error> {
    let header = ElfHeader::parse(file)?;
    let sections = header.sections(header.endian()?, file)?;
    let found =
        sections.section_by_name(LE, b".hip_fatbin").filter(|_| header.e_machine(LE) != elf::EM_AMDGPU);
    found.map(|(_, section)| section.data(LE, file)).transpose()
}

fn number(bytes: &mut Bytes, size: usize) -> Result<u64, ReadError> {
    let value = match size {
        2 => bytes.read::<U16Bytes<LE>>().map(|value| value.get(LE).into()),
        4 => bytes.read::<U32Bytes<LE>>().map(|value| value.get(LE).into()),
        _ => bytes.read::<U64Bytes<LE>>().map(|value| value.get(LE)),
    };
    value.map_err(|()| ReadError::Bundle("ends inside its header"))
}

/// Hands over each entry for an AMD GPU, and returns the length of the bundle.
fn entries<'a>(bundle: &'a [u8], mut found: impl FnMut(String, &'a [u8])) -> Result<usize, ReadError> {
    let mut header =
        Bytes(bundle.strip_prefix(MAGIC).ok_or(ReadError::Bundle("holds bytes that belong to no bundle"))?);
    let mut end = 0;
    let mut total = 0;
    for _ in 0..number(&mut header, 8)? {
        let offset = number(&mut header, 8)?;
        let size = number(&mut header, 8)?;
        let id_length = number(&mut header, 8)?;
        let id = header
            .read_bytes(id_length as usize)
            .map_err(|()| ReadError::Bundle("ends inside its header"))?;
        let bytes = bundle.get(offset as usize..).and_then(|rest| rest.get(..size as usize));
        let bytes = bytes.ok_or(ReadError::Bundle("has an entry that reaches past its end"))?;
        end = end.max((offset + size) as usize);
        total += bytes.len();
        if total > bundle.len() {
            return Err(ReadError::Bundle("has entries that overlap"));
        }
        let id = id.0.escape_ascii().to_string();
        if id.split('-').nth(1).is_some_and(Subarch::starts) && !bytes.is_empty() {
            found(id, bytes);
        }
    }
    Ok(end.max(bundle.len() - header.len()))
}

/// The bundle inside a compressed one, and the length of the compressed one.
fn unpack(packed: &[u8], allowance: &mut u64) -> Result<(Vec<u8>, usize), ReadError> {
    const DAMAGED: ReadError = ReadError::Bundle("has compressed data that is damaged or cut short");
    let mut header = Bytes(&packed[COMPRESSED_MAGIC.len()..]);
    let version = number(&mut header, 2)?;
    let method = number(&mut header, 2)?;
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
        0 => {
            unpacked = miniz_oxide::inflate::decompress_to_vec_zlib_with_limit(data, size as usize)
                .map_err(|_| DAMAGED)?
        }
        1 => {
            let decoder = ruzstd::decoding::StreamingDecoder::new(data).map_err(|_| DAMAGED)?;
            decoder.take(size + 1).read_to_end(&mut unpacked).map_err(|_| DAMAGED)?;
        }
        _ => return Err(ReadError::Bundle("is compressed with neither zlib nor zstd")),
    }
    if unpacked.len() as u64 == size { Ok((unpacked, length as usize)) } else { Err(DAMAGED) }
}
