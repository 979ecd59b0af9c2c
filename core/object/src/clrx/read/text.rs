//! Data, strings and sections as directives.

use std::collections::BTreeMap;
use std::fmt::Write;

use gcnls_asm::clrx::{Container, Gpu};
use object::elf::*;

use super::elf::Section;
use crate::ReadError;
use crate::clrx::tree::escaped;

/// By offset, the lines that define the symbols of a section and measure their sizes.
pub(super) type Labels = BTreeMap<usize, String>;

/// A kernel's or an argument's name, which source cannot quote.
pub(super) fn name_in_source(name: &[u8]) -> Result<&str, ReadError> {
    let is_plain = |name: &&str| {
        name.starts_with(|first: char| !first.is_ascii_digit())
            && name.chars().all(|character| character.is_ascii_alphanumeric() || "_.$".contains(character))
    };
    str::from_utf8(name)
        .ok()
        .filter(is_plain)
        .ok_or(ReadError::Inconsistent("a kernel's name is not an identifier"))
}

pub(super) fn preamble(container: Container, gpu: Gpu, is_64bit: bool) -> String {
    format!(".{}\n.gpu {}\n.{}bit\n", container.name(), gpu.name(), if is_64bit { 64 } else { 32 })
}

/// Nothing if the string is empty.
pub(super) fn string_setting(directive: &str, string: &[u8]) -> String {
    if string.is_empty() { String::new() } else { format!("{directive} \"{}\"\n", escaped(string)) }
}

/// A kernel's directive, with the lines that belong to it.
pub(super) fn block(directive: &str, lines: impl IntoIterator<Item = String>) -> String {
    lines.into_iter().fold(format!("    {directive}\n"), |block, line| block + "        " + &line + "\n")
}

/// The lines that give bytes.
pub(super) fn data_lines(bytes: &[u8]) -> Vec<String> {
    data(bytes, &Labels::new()).lines().map(|line| line.trim_start().into()).collect()
}

/// A part of a kernel; nothing if it is empty.
pub(super) fn part(directive: &str, bytes: &[u8]) -> String {
    if bytes.is_empty() { String::new() } else { block(directive, data_lines(bytes)) }
}

/// A section that `.section` makes.
pub(super) fn extra_section(section: &Section, labels: &Labels) -> String {
    let letters = [(SHF_ALLOC, 'a'), (SHF_WRITE, 'w'), (SHF_EXECINSTR, 'x')].into_iter();
    let flags: String =
        letters.filter(|&(flag, _)| section.flags & u64::from(flag) != 0).map(|row| row.1).collect();
    let (kind, room) = match section.kind {
        SHT_NOBITS => ("nobits", format!("    .skip {}\n", section.size)),
        SHT_NOTE => ("note", String::new()),
        _ => ("progbits", String::new()),
    };
    let name = escaped(section.name);
    format!(
        ".section \"{name}\", \"{flags}\", @{kind} align={}\n{}{room}",
        section.alignment,
        data(section.bytes, labels)
    )
}

pub(super) fn extra_sections(sections: &[Section]) -> String {
    sections.iter().map(|section| extra_section(section, &Labels::new())).collect()
}

pub(super) fn label_lines(labels: &Labels, offset: usize) -> String {
    labels.get(&offset).cloned().unwrap_or_default()
}

pub(super) fn data(bytes: &[u8], labels: &Labels) -> String {
    let mut source = label_lines(labels, 0);
    let mut offset = 0;
    while offset < bytes.len() {
        let rest = &bytes[offset
            ..labels.range(offset + 1..).next().map_or(bytes.len(), |(&next, _)| next.min(bytes.len()))];
        let zeros = rest.iter().take_while(|&&byte| byte == 0).count();
        let length = if zeros >= 16 { zeros } else { rest.len().min(16) };
        let items =
            || rest[..length].iter().map(|byte| format!("{byte:#04x}")).collect::<Vec<_>>().join(", ");
        let _ = if zeros >= 16 {
            writeln!(source, "    .skip {zeros}")
        } else {
            writeln!(source, "    .byte {}", items())
        };
        offset += length;
        source += &label_lines(labels, offset);
    }
    source
}
