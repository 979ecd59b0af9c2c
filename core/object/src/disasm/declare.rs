//! The directives around the listings: sections, symbols' attributes, and labels.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;

use gcnls_asm::{Attributes, STT_AMDGPU_HSA_KERNEL};
use object::elf;

use super::kernels::DescribedKernel;
use super::listing::Listing;
use super::names::{Names, end, quoted};
use crate::read::{Image, Section, SectionOffset, SymbolValue};

const KERNEL_ALIGNMENT: u64 = 256;

pub struct Declarations<'a> {
    image: &'a Image<'a>,
    entries: HashSet<(usize, u64)>,
    /// The descriptors' symbols that an `.amdhsa_kernel` block defines.
    implied: HashSet<usize>,
    /// The visibility to declare for a kernel's symbol. `.amdhsa_kernel` copies it to the descriptor's symbol, and
    /// then makes the kernel's protected if it was the default.
    visibilities: HashMap<usize, u8>,
    section_names: HashSet<&'a [u8]>,
}

impl<'a> Declarations<'a> {
    pub fn new(image: &'a Image<'a>, kernels: &[DescribedKernel]) -> Self {
        let entries = kernels.iter().map(|kernel| (kernel.entry.section, kernel.entry.offset)).collect();
        Self {
            image,
            entries,
            implied: HashSet::new(),
            visibilities: HashMap::new(),
            section_names: HashSet::new(),
        }
    }

    /// Notes that a block defines the descriptor, and returns the directives that must come before it.
    pub fn define_by_block(&mut self, kernel: &DescribedKernel, function: usize, name: &str) -> String {
        let attributes = self.image.symbols[kernel.symbol].attributes;
        self.implied.insert(kernel.symbol);
        self.visibilities.insert(function, attributes.visibility);
        let comes_first = self.image.sections[kernel.location.section].is_code()
            || !self.image.sections[kernel.entry.section].is_code();
        linkage(attributes)
            .filter(|_| comes_first)
            .map(|directive| format!("{directive} {name}\n    "))
            .collect()
    }

    /// Absolute, common and undefined symbols.
    pub fn outside_sections(&self, names: &Names, out: &mut String) {
        for (index, symbol) in self
            .image
            .symbols
            .iter()
            .enumerate()
            .filter(|(_, symbol)| !matches!(symbol.value, SymbolValue::InSection(_)))
        {
            let Some(name) = &names.spellings[index] else { continue };
            self.attributes(index, name, out);
            match (symbol.value, symbol.attributes.common) {
                (SymbolValue::Absolute(value), _) => _ = writeln!(out, ".set {name}, {}", value as i64),
                (_, Some((section, alignment))) => {
                    let directive = if section == elf::SHN_COMMON { ".comm" } else { ".amdgpu_lds" };
                    _ = writeln!(out, "{directive} {name}, {}, {alignment}", symbol.attributes.size);
                }
                _ => {}
            }
        }
    }

    pub fn section(&mut self, section: usize, listing: &Listing, names: &Names, out: &mut String) {
        let own = &self.image.sections[section];
        let unique =
            if self.section_names.insert(own.name) { String::new() } else { format!(",unique,{section}") };
        _ = writeln!(out, "\n.section {}{unique}\n.p2align {}", operands(own), own.alignment.max(1).ilog2());
        let labels = names
            .labels
            .range(SectionOffset { section, offset: 0 }..SectionOffset { section: section + 1, offset: 0 });
        listing.merge(own.size, labels.map(|(location, _)| location.offset), out, |out, offset, ahead| {
            let location = SectionOffset { section, offset };
            let labels = &names.labels[&SectionOffset { section, offset }];
            let define = |out: &mut String, name: &str| match ahead {
                0 => _ = writeln!(out, "{name}:"),
                _ => _ = writeln!(out, ".set {name}, . + {ahead}"),
            };
            // A size that is measured stays right when the code is edited.
            for &index in labels.ends.iter().filter(|index| !self.implied.contains(index)) {
                let name = names.spellings[index].as_deref().unwrap_or_default();
                match ahead {
                    0 => _ = writeln!(out, ".size {name}, . - {name}"),
                    _ => _ = writeln!(out, ".size {name}, . + {ahead} - {name}"),
                }
            }
            if labels
                .symbols
                .iter()
                .any(|&index| self.image.symbols[index].attributes.kind != elf::STT_NOTYPE)
            {
                out.push('\n');
            }
            let is_aligned = own.alignment >= KERNEL_ALIGNMENT && offset.is_multiple_of(KERNEL_ALIGNMENT);
            if self.entries.contains(&(section, offset)) && is_aligned && offset > 0 && ahead == 0 {
                _ = writeln!(out, ".p2align {}", KERNEL_ALIGNMENT.ilog2());
            }
            for &index in labels.symbols.iter().filter(|index| !self.implied.contains(index)) {
                let name = names.spellings[index].as_deref().unwrap_or_default();
                self.attributes(index, name, out);
                define(out, name);
            }
            if labels.synthetic {
                define(out, &Names::synthetic(location));
            }
        });
    }

    fn attributes(&self, index: usize, name: &str, out: &mut String) {
        let mut attributes = self.image.symbols[index].attributes;
        attributes.visibility = self.visibilities.get(&index).copied().unwrap_or(attributes.visibility);
        linkage(attributes).for_each(|directive| _ = writeln!(out, "{directive} {name}"));
        match attributes.kind {
            elf::STT_FUNC => _ = writeln!(out, ".type {name},@function"),
            elf::STT_OBJECT => _ = writeln!(out, ".type {name},@object"),
            STT_AMDGPU_HSA_KERNEL if self.image.version.is_v2() => {
                _ = writeln!(out, ".amdgpu_hsa_kernel {name}")
            }
            _ => {}
        }
        if attributes.size > 0
            && attributes.common.is_none()
            && end(self.image, &self.image.symbols[index]).is_none()
        {
            _ = writeln!(out, ".size {name}, {}", attributes.size);
        }
    }
}

/// The directives that give a symbol its binding and visibility.
fn linkage(attributes: Attributes) -> impl Iterator<Item = &'static str> {
    let binding = if attributes.binding == Some(elf::STB_WEAK) { ".weak" } else { ".globl" };
    let visibility =
        [None, Some(".internal"), Some(".hidden"), Some(".protected")][usize::from(attributes.visibility)];
    attributes.is_global().then_some(binding).into_iter().chain(visibility)
}

/// The operands of a `.section` directive.
fn operands(section: &Section) -> String {
    let is_plain = |name: &[u8]| {
        name.starts_with(b".") && name.iter().all(|byte| byte.is_ascii_alphanumeric() || b"._".contains(byte))
    };
    let name =
        if is_plain(section.name) { section.name.escape_ascii().to_string() } else { quoted(section.name) };
    let letters = [(elf::SHF_ALLOC, 'a'), (elf::SHF_WRITE, 'w'), (elf::SHF_EXECINSTR, 'x')];
    let flags: String =
        letters.iter().filter(|(flag, _)| section.flags & flag != 0).map(|(_, letter)| letter).collect();
    let kind = match section.kind {
        elf::SHT_NOBITS => "nobits",
        elf::SHT_INIT_ARRAY => "init_array",
        elf::SHT_FINI_ARRAY => "fini_array",
        _ => "progbits",
    };
    format!("{name},\"{flags}\",@{kind}")
}
