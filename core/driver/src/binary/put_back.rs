//! Puts an edited code object back into a copy of its bundle or host file.

use std::collections::BTreeSet;
use std::path::Path;

use gcnls_isa::Target;
use gcnls_object::{Format, Image, ReadError, RebundleError, rebundle};
use gcnls_source::excerpt;

use super::{Binary, BinaryError, Choice, MemberName};

/// A file with one code object replaced.
pub struct PutBack {
    /// All of the new file.
    pub file: Vec<u8>,
    /// The one that was replaced.
    pub member: MemberName,
    /// The global symbols of the old code object that the new one lacks.
    pub lost_symbols: Vec<String>,
}

/// Why a code object does not fit.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each message tells of its case and its fields")]
pub enum PutBackError {
    #[error("only a single AMD HSA code object can go into a bundle, and this is none")]
    NoObject,
    #[error(transparent)]
    Object(ReadError),
    #[error(transparent)]
    Container(#[from] BinaryError),
    #[error("the code is for {new}, and cannot stand in for that for {old}")]
    OtherTarget { old: Target, new: Target },
    #[error("the code object there is {}; build with `--format {}`",
        if *is_linked { "linked" } else { "relocatable" }, if *is_linked { "co" } else { "obj" })]
    OtherFormat { is_linked: bool },
    #[error(
        "the host code may look up any global symbol of the old code object, and the new one lacks {}, such as `{}`; \
         edit the whole of what `gcnls disasm` prints", .0.len(), excerpt(&.0[0])
    )]
    LostSymbols(Vec<String>),
    #[error(transparent)]
    Rebundle(#[from] RebundleError),
}

/// Replaces the member at `index`, or else the one that has the object's target and shares most of its symbols.
pub fn put_back(object: &[u8], file: &[u8], index: Option<usize>) -> Result<PutBack, PutBackError> {
    let new = Image::read(object, None).map_err(|error| match error {
        ReadError::Unrecognised | ReadError::Foreign(_) => PutBackError::NoObject,
        error => PutBackError::Object(error),
    })?;
    let exports = BTreeSet::from_iter(new.exports());
    let choice = Choice { target: Some(new.target).filter(|_| index.is_none()), index };
    let mut candidates = Binary::read_all(Path::new(""), file, choice)?;
    let shared = |binary: &Binary| {
        let old = Image::read(&binary.bytes, None);
        old.map_or(0, |old| old.exports().filter(|name| exports.contains(name)).count())
    };
    let most_shared = candidates.iter().map(shared).max();
    candidates.retain(|binary| Some(shared(binary)) == most_shared);
    let replaced = Binary::only(candidates)?;
    let member = replaced.member.clone().ok_or(BinaryError::NoBundle)?;

    let old = Image::read(&replaced.bytes, None).map_err(BinaryError::from)?;
    if !can_stand_in(new.target, old.target) {
        return Err(PutBackError::OtherTarget { old: old.target, new: new.target });
    }
    if replaced.format() != Binary::new(Path::new(""), object, None).format() {
        return Err(PutBackError::OtherFormat { is_linked: replaced.format() == Format::Co });
    }
    let lost = old.exports().filter(|name| !exports.contains(name));
    let lost_symbols: Vec<_> = lost.map(|name| name.escape_ascii().to_string()).collect();
    let is_host_file = file.starts_with(b"\x7fELF");
    if is_host_file && !lost_symbols.is_empty() {
        return Err(PutBackError::LostSymbols(lost_symbols));
    }
    Ok(PutBack { file: rebundle(file, member.index, object)?, member, lost_symbols })
}

/// Whether code for `new` loads wherever that for `old` did. A mode that is left open suits both of its settings.
fn can_stand_in(new: Target, old: Target) -> bool {
    let modes = [(new.xnack, old.xnack), (new.sramecc, old.sramecc)];
    new.processor == old.processor && modes.iter().all(|&(new, old)| new.is_none() || new == old)
}
