//! An entry's fields in words, for the hover.

use super::container::{self, Section};
use super::layout::Member;
use super::number;
use super::sections::Sections;
use super::write::write;
use crate::module::{Module, Span};
use crate::table::Opcode;
use crate::table::modifiers::{LARGEST_ALIGNMENT, power_of};
use crate::types::Type;
use crate::words::word_of;

/// The BRIG entry that a piece of text becomes.
#[derive(Debug, PartialEq, Eq)]
pub struct EntryView {
    /// The text.
    pub span: Span,
    /// The name of its structure, such as `BrigInstMem`.
    pub name: &'static str,
    /// `hsa_code` or `hsa_operand`.
    pub section: &'static str,
    /// From the start of that section.
    pub offset: u64,
    /// In order. Together they are all its bytes.
    pub fields: Vec<FieldView>,
}

/// One field of an entry.
#[derive(Debug, PartialEq, Eq)]
pub struct FieldView {
    /// As the specification has it.
    pub name: &'static str,
    /// As they lie in the file.
    pub bytes: Vec<u8>,
    /// What they mean. It is printable ASCII, whatever the source holds.
    pub meaning: String,
}

/// The innermost entry for the text at an offset.
pub(crate) fn entry_at(module: &Module, cursor: u32) -> Option<EntryView> {
    let written = write(module, Some(cursor));
    let placements = written.placements.iter().rev();
    let placement =
        placements.min_by_key(|placement| (placement.span.end == cursor, placement.span.range().len()))?;
    let bytes = container::join(&written.sections);
    let sections = Sections::new(&container::split(&bytes).ok()?).ok()?;
    let entry = sections.entry(placement.section, placement.offset).ok()?;
    let header = [
        ("byteCount", &entry.bytes[..2], entry.bytes.len().to_string()),
        ("kind", &entry.bytes[2..4], format!("{:#06x}", entry.layout.kind)),
    ];
    let members = entry.members().map(|(name, member, bytes)| {
        (name, bytes, meaning(&sections, member, number(bytes)).unwrap_or_else(|| "none".into()))
    });
    let field = |(name, bytes, meaning): (_, &[u8], _)| FieldView { name, bytes: bytes.into(), meaning };
    Some(EntryView {
        span: placement.span,
        name: entry.layout.name,
        section: placement.section.name(),
        offset: placement.offset,
        fields: header.into_iter().chain(members).map(field).collect(),
    })
}

fn meaning(sections: &Sections, member: Member, value: u64) -> Option<String> {
    const LONGEST_TEXT: usize = 48;
    const LONGEST_DATA: usize = 20;
    let pointer = |section: Section| (value != 0).then(|| format!("{}+{value:#x}", section.name()));
    let shortened = |longest: usize| {
        let data = sections.data(value).ok()?;
        Some((&data[..data.len().min(longest)], if data.len() > longest { "..." } else { "" }))
    };
    match member {
        Member::Number(_) => Some(value.to_string()),
        Member::Reserved(_) => Some(String::new()),
        Member::Word(_, vocabulary) => word_of(vocabulary, value).map(Into::into),
        Member::Opcode => Opcode::from_code(value).map(|opcode| opcode.name().into()),
        Member::ValueType => Type::from_code(value).map(|found| found.to_string()),
        Member::Alignment => power_of(value, LARGEST_ALIGNMENT).map(|bytes| format!("align({bytes})")),
        Member::Modifier(field) => field.spell(value as u8),
        Member::Code => pointer(Section::Code),
        Member::Operand => pointer(Section::Operand),
        Member::Text => {
            let (text, more) = shortened(LONGEST_TEXT)?;
            Some(format!("{}: \"{}{more}\"", pointer(Section::Data)?, text.escape_ascii()))
        }
        Member::Data => {
            let (data, more) = shortened(LONGEST_DATA)?;
            let bytes: Vec<_> = data.iter().map(|byte| format!("{byte:02x}")).collect();
            Some(format!("{}: [{}{more}]", pointer(Section::Data)?, bytes.join(" ")))
        }
    }
}
