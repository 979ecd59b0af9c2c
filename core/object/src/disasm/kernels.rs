//! Finds the descriptors and headers of kernels, and spells them as blocks.

use std::collections::HashMap;
use std::fmt::Write;

use gcnls_asm::{Descriptor, ENTRY_OFFSET, Header, KernelField, RelocationKind, STT_AMDGPU_HSA_KERNEL};
use gcnls_isa::{Target, Wave};
use object::elf;

use super::code::Usage;
use super::names::Names;
use crate::read::{Image, SectionOffset, Symbol, SymbolValue};

/// A descriptor, and the code that it leads to.
pub struct DescribedKernel<'a> {
    pub bytes: &'a [u8; Descriptor::SIZE],
    pub location: SectionOffset,
    pub symbol: usize,
    pub entry: SectionOffset,
    /// The symbol at `entry` after which the descriptor is named.
    pub function: Option<usize>,
}

pub fn find<'a>(image: &Image<'a>, names: &Names) -> Vec<DescribedKernel<'a>> {
    let spelt = || image.symbols.iter().enumerate().filter(|&(index, _)| names.spellings[index].is_some());
    let by_name: HashMap<&[u8], usize> = spelt().map(|(index, symbol)| (symbol.name, index)).collect();
    let kernel = |(symbol, own): (usize, &Symbol)| {
        let (name, SymbolValue::InSection(location)) = (own.name.strip_suffix(b".kd")?, own.value) else {
            return None;
        };
        let bytes = image.bytes(location)?;
        let entry = entry(image, location, bytes)?;
        let function = by_name
            .get(name)
            .copied()
            .filter(|&index| image.symbols[index].value == SymbolValue::InSection(entry));
        Some(DescribedKernel { bytes, location, symbol, entry, function })
    };
    spelt().filter_map(kernel).collect()
}

fn entry(image: &Image, location: SectionOffset, bytes: &[u8; Descriptor::SIZE]) -> Option<SectionOffset> {
    let mut references = image.sections[location.section]
        .references
        .range(location.offset..location.offset + Descriptor::SIZE as u64);
    match (references.next(), references.next()) {
        (None, _) => image.location_from(location, i64::from_le_bytes(*bytes[ENTRY_OFFSET..].first_chunk()?)),
        (Some((&at, reference)), None)
            if at == location.offset + ENTRY_OFFSET as u64 && reference.kind == RelocationKind::Rel64 =>
        {
            image.location_from(
                image.location_of(reference.referent)?,
                reference.addend.wrapping_sub(ENTRY_OFFSET as i64),
            )
        }
        _ => None,
    }
}

/// The header of a version 2 kernel, if that is what `symbol` names.
pub fn header(image: &Image, symbol: &Symbol) -> Option<Header> {
    let SymbolValue::InSection(location) = symbol.value else { return None };
    let is_relocated = image.sections[location.section]
        .references
        .range(location.offset..location.offset + Header::SIZE as u64)
        .next()
        .is_some();
    let is_kernel = image.version.is_v2() && symbol.attributes.kind == STT_AMDGPU_HSA_KERNEL && !is_relocated;
    image.bytes(location).filter(|_| is_kernel).copied().map(Header)
}

/// The wave size of the first kernel.
pub fn wave(image: &Image, kernels: &[DescribedKernel]) -> Option<Wave> {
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

impl DescribedKernel<'_> {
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
        let has_symbols = self.function.is_some_and(|function| {
            has_block_attributes(&image.symbols[self.symbol], &image.symbols[function])
        });
        (lines, descriptor.conflict().is_none() && descriptor.encode() == bytes && has_symbols)
    }
}

/// Whether `.amdhsa_kernel` would give the two symbols these attributes.
fn has_block_attributes(descriptor: &Symbol, function: &Symbol) -> bool {
    let own = descriptor.attributes;
    let theirs = function.attributes;
    let visibility = if own.visibility == elf::STV_DEFAULT { elf::STV_PROTECTED } else { own.visibility };
    (own.kind, own.size, own.binding, visibility)
        == (elf::STT_OBJECT, Descriptor::SIZE as u64, theirs.binding, theirs.visibility)
}

/// An `.amd_kernel_code_t` block, unless the header has bits that no field names.
pub fn header_block(header: &Header, target: Target) -> Option<String> {
    let mut text = ".amd_kernel_code_t\n".to_owned();
    let mut rebuilt = Header::new(target, false);
    let defaults = rebuilt.clone();
    for (field, ((name, value), (_, default))) in header.fields().zip(defaults.fields()).enumerate() {
        if value != default {
            rebuilt.set(field, value).ok()?;
            _ = writeln!(text, "        {name} = {value}");
        }
    }
    (rebuilt == *header).then(|| text + "    .end_amd_kernel_code_t")
}
