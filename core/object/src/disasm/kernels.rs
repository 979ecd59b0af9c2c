//! Finds the descriptors and headers of kernels, and spells them as blocks.

use std::collections::HashMap;
use std::fmt::Write;

use gcnls_asm::{Descriptor, ENTRY_OFFSET, Header, KernelField, RelocationKind, STT_AMDGPU_HSA_KERNEL};
use gcnls_isa::{Target, Wave};
use object::elf;

use super::code::Usage;
use super::names::Names;
use crate::read::{Home, Image, Spot, Symbol};

/// A descriptor, and the code that it leads to.
pub struct Kernel<'a> {
    pub bytes: &'a [u8; Descriptor::SIZE],
    pub spot: Spot,
    pub symbol: usize,
    pub entry: Spot,
    /// The symbol at `entry` after which the descriptor is named.
    pub function: Option<usize>,
}

pub fn find<'a>(image: &Image<'a>, names: &Names) -> Vec<Kernel<'a>> {
    let spelt = || image.symbols.iter().enumerate().filter(|&(index, _)| names.spellings[index].is_some());
    let by_name: HashMap<&[u8], usize> = spelt().map(|(index, symbol)| (symbol.name, index)).collect();
    let kernel = |(symbol, own): (usize, &Symbol)| {
        let (name, Home::At(spot)) = (own.name.strip_suffix(b".kd")?, own.home) else { return None };
        let bytes = image.bytes(spot)?;
        let entry = entry(image, spot, bytes)?;
        let function =
            by_name.get(name).copied().filter(|&index| image.symbols[index].home == Home::At(entry));
        Some(Kernel { bytes, spot, symbol, entry, function })
    };
    spelt().filter_map(kernel).collect()
}

fn entry(image: &Image, spot: Spot, bytes: &[u8; Descriptor::SIZE]) -> Option<Spot> {
    let mut references =
        image.sections[spot.section].references.range(spot.offset..spot.offset + Descriptor::SIZE as u64);
    match (references.next(), references.next()) {
        (None, _) => image.spot_from(spot, i64::from_le_bytes(*bytes[ENTRY_OFFSET..].first_chunk()?)),
        (Some((&at, reference)), None)
            if at == spot.offset + ENTRY_OFFSET as u64 && reference.kind == RelocationKind::Rel64 =>
        {
            image.spot_from(
                image.spot_of(reference.referent)?,
                reference.addend.wrapping_sub(ENTRY_OFFSET as i64),
            )
        }
        _ => None,
    }
}

/// The header of a version 2 kernel, if that is what `symbol` names.
pub fn header(image: &Image, symbol: &Symbol) -> Option<Header> {
    let Home::At(spot) = symbol.home else { return None };
    let is_relocated = image.sections[spot.section]
        .references
        .range(spot.offset..spot.offset + Header::SIZE as u64)
        .next()
        .is_some();
    let is_kernel = image.version.is_v2() && symbol.attributes.kind == STT_AMDGPU_HSA_KERNEL && !is_relocated;
    image.bytes(spot).filter(|_| is_kernel).copied().map(Header)
}

/// The wave size of the first kernel.
pub fn wave(image: &Image, kernels: &[Kernel]) -> Option<Wave> {
    let described = kernels.first().map(|kernel| Descriptor::decode(image.target, kernel.bytes, |_| false));
    let headed = || {
        image
            .symbols
            .iter()
            .find_map(|symbol| header(image, symbol))
            .map(|header| header.descriptor(image.target))
    };
    described.or_else(headed).map(|descriptor| descriptor.wave())
}

impl Kernel<'_> {
    /// The lines between `.amdhsa_kernel` and its end, and whether they give these very bytes and symbols.
    pub fn fields(&self, image: &Image, usage: Usage) -> (Vec<String>, bool) {
        use KernelField::*;
        let reserved =
            |field| usage.contains(if field == ReserveVcc { Usage::VCC } else { Usage::FLAT_SCRATCH });
        let descriptor = Descriptor::decode(image.target, self.bytes, reserved);
        let mut defaults = Descriptor::new(image.target, image.version);
        defaults[UserSgprCount] = descriptor.implied_user_sgprs();
        let is_shown = |&field: &KernelField| {
            field.is_required() || field == Wave32 || descriptor[field] != defaults[field]
        };
        let lines = descriptor
            .fields()
            .filter(is_shown)
            .map(|field| format!("{} {}", field.directive(), descriptor[field]))
            .collect();

        let mut bytes = *self.bytes;
        bytes[ENTRY_OFFSET..][..8].fill(0);
        let is_exact = descriptor.conflict().is_none() && descriptor.encode() == bytes;
        (
            lines,
            is_exact
                && self
                    .function
                    .is_some_and(|function| follows(&image.symbols[self.symbol], &image.symbols[function])),
        )
    }
}

/// Whether a block would give the two symbols these attributes.
fn follows(descriptor: &Symbol, function: &Symbol) -> bool {
    let (own, theirs) = (descriptor.attributes, function.attributes);
    let visibility = if own.visibility == elf::STV_DEFAULT { elf::STV_PROTECTED } else { own.visibility };
    (own.kind, own.size, own.binding, visibility)
        == (elf::STT_OBJECT, Descriptor::SIZE as u64, theirs.binding, theirs.visibility)
}

/// An `.amd_kernel_code_t` block, unless the header has bits that no field names.
pub fn header_block(header: &Header, target: Target) -> Option<String> {
    let (mut text, mut rebuilt) = (".amd_kernel_code_t\n".to_owned(), Header::new(target, false));
    let defaults = rebuilt.clone();
    for (field, ((name, value), (_, default))) in header.fields().zip(defaults.fields()).enumerate() {
        if value != default {
            rebuilt.set(field, value).ok()?;
            _ = writeln!(text, "        {name} = {value}");
        }
    }
    (rebuilt == *header).then(|| text + "    .end_amd_kernel_code_t")
}
