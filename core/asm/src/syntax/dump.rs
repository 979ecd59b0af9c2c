//! The lines of a dump: the disassembly that llvm-objdump, rocgdb or the ROCm debug agent prints, with whatever was
//! pasted around it.
//!
//! ```text
//! 0000000000001900 <sum(float*)>:
//!     s_branch 4                      // 000000001914: BF820004 <sum(float*)+0x28>
//! Dump of assembler code for function sum(float*):
//! => 0x00007ffff4a01914 <+20>:    04 00 82 bf    s_branch 4  # 0x7ffff4a01928 <sum(float*)+40>
//! ```

use std::ops::Range;

use gcnls_isa::Mnemonic;

use super::{extent, in_name};
use crate::dialect::Dialect;

/// What one line is. Ranges are bytes of the line.
pub(crate) enum DumpLine {
    /// Empty, or a comment.
    Blank,
    Row(Row),
    Label(Label),
    /// `.amdgcn_target`, which a user may add.
    Target(Range<usize>),
    /// The heading of a file or a section.
    Heading {
        is_code: bool,
    },
    /// A command, or a fence of Markdown: what follows was printed apart from what came before.
    Prompt,
    /// Stands for code that is not shown.
    Ellipsis,
    /// A line of the compiler's source with its number, as gdb interleaves them.
    Numbered(u32),
    /// A directive or the start of a block comment, which only a source has.
    OfSource,
    Prose,
}

/// An instruction, or words that the disassembler could not decode.
pub(crate) struct Row {
    pub code: Range<usize>,
    pub address: Option<u64>,
    pub bytes: Option<RawBytes>,
    /// Whether an assembler would take the line as it is.
    is_source: bool,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct RawBytes {
    /// As many as the longest instruction has.
    first: [u8; 20],
    pub count: u32,
}

impl RawBytes {
    pub fn first_word(&self) -> u32 {
        u32::from_le_bytes(std::array::from_fn(|index| self.first[index]))
    }

    /// Empty if there are too many for an instruction.
    pub fn as_slice(&self) -> &[u8] {
        self.first.get(..self.count as usize).unwrap_or_default()
    }
}

pub(crate) struct Label {
    /// From the name to the colon. A demangled name may have any characters.
    pub code: Range<usize>,
    pub name_length: usize,
    pub style: LabelStyle,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum LabelStyle {
    Source,
    Objdump,
    /// It also starts a dump of its own.
    Debugger,
}

/// Why a text is taken for a dump.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DumpSign {
    /// Each instruction has llvm-objdump's comment, and there is nothing else. It is a valid source too.
    Comments,
    /// The bytes of the first line that no source could have.
    Line(Range<usize>),
}

/// A text that starts with so many instructions, and no address, is a source.
const MOST_BARE_ROWS: usize = 64;

const FUNCTION_HEADINGS: [&str; 2] = ["Dump of assembler code for function ", "Disassembly for function "];
const PROMPTS: [&str; 6] = ["(gdb)", "(rocgdb)", "(roc-gdb)", "$ ", "```", "Dump of assembler code from"];
const DATA: [&str; 3] = [".long", ".short", ".byte"];
/// A word that starts so is meant as a mnemonic, even while it is misspelt.
const PREFIXES: [&str; 9] =
    ["s_", "v_", "ds_", "flat_", "global_", "scratch_", "buffer_", "tbuffer_", "image_"];

/// Reads only as far as it must: for a source, that is its first directive.
pub fn recognise_dump(text: &str) -> Option<DumpSign> {
    let (mut bare_rows, mut has_addresses, mut has_more) = (0, false, false);
    // The first line that only a disassembler prints, and the first that is a sign only beside addresses.
    let (mut printed, mut pasted) = (None, None);
    let mut start = 0;
    for line in text.split(['\n', '\r']) {
        let bytes = start..start + line.len();
        start = bytes.end + 1;
        match DumpLine::read(line) {
            DumpLine::OfSource => return None,
            DumpLine::Row(Row { address, is_source, .. }) => {
                has_addresses |= address.is_some();
                // The last line of a paste may have lost its comment.
                has_more |= bare_rows > 0;
                bare_rows += usize::from(address.is_none());
                printed = printed.or((!is_source).then_some(bytes));
            }
            DumpLine::Blank
            | DumpLine::Target(_)
            | DumpLine::Label(Label { style: LabelStyle::Source, .. }) => {}
            DumpLine::Heading { .. } | DumpLine::Label(_) => printed = printed.or(Some(bytes)),
            DumpLine::Prompt | DumpLine::Ellipsis => pasted = pasted.or(Some(bytes)),
            DumpLine::Numbered(_) | DumpLine::Prose => has_more = true,
        }
        let sign = printed.clone().filter(|_| has_addresses || bare_rows > 0);
        if let Some(line) = sign.or(pasted.clone().filter(|_| has_addresses)) {
            return Some(DumpSign::Line(line));
        }
        if bare_rows == MOST_BARE_ROWS {
            return None;
        }
    }
    (has_addresses && !has_more).then_some(DumpSign::Comments)
}

impl DumpLine {
    pub fn read(line: &str) -> Self {
        let content = line.trim();
        let found = extent(line.as_bytes(), 0, Dialect::Llvm.quirks());
        if content.starts_with("/*") && found.open_comment.is_some() {
            return Self::OfSource;
        }
        if found.code.is_empty() {
            return Self::Blank;
        }
        let code = &line[found.code.clone()];
        if let Some(label) = Label::read(line, code) {
            return Self::Label(label);
        }
        match Self::row(line) {
            Some(Self::Row(Row { is_source: true, address: None, .. })) if found.open_comment.is_some() => {
                Self::OfSource
            }
            Some(row) => row,
            None if first_word(code) == ".amdgcn_target" => Self::Target(found.code),
            None => Self::without_code(content),
        }
    }

    /// Also an ellipsis, for an address with something else than AMD GPU code.
    fn row(line: &str) -> Option<Self> {
        let unmarked = without_marks(without_log_prefix(line));
        let prefix = debugger_prefix(unmarked);
        let (mut bytes, rest) = prefix.map_or((None, unmarked), |(_, rest)| raw_bytes(rest));
        let mut address = prefix.map(|(address, _)| address);
        let found = extent(rest.as_bytes(), 0, Dialect::Llvm.quirks());
        let statement = &rest[found.code];
        if let Some((listed, words)) = objdump_comment(&rest[found.end..]) {
            (address, bytes) = (Some(listed), words);
        } else if !starts_instruction(statement) {
            return prefix.map(|_| Self::Ellipsis);
        }
        let code = without_target(statement);
        let is_source = code == statement && rest.len() == line.trim_ascii_start().len();
        Some(Self::Row(Row { code: range_in(line, code), address, bytes, is_source }))
    }

    fn without_code(content: &str) -> Self {
        let word = content.split_whitespace().next().unwrap_or_default();
        if let Some(section) = content.strip_prefix("Disassembly of section ") {
            Self::Heading { is_code: section.contains("text") }
        } else if content.contains("file format elf") || content.contains("file format ELF") {
            Self::Heading { is_code: true }
        } else if PROMPTS.iter().any(|prompt| content.starts_with(prompt)) {
            Self::Prompt
        } else if word.trim_start_matches(['[', '(', '<']).starts_with("...") || word.contains('…') {
            Self::Ellipsis
        } else if matches!(word.as_bytes(), [b'.', letter, ..] if letter.is_ascii_alphabetic()) {
            Self::OfSource
        } else {
            word.parse().map_or(Self::Prose, Self::Numbered)
        }
    }
}

impl Label {
    /// `code` is the line without its comments.
    fn read(line: &str, code: &str) -> Option<Self> {
        let before_colon = code.strip_suffix(':')?;
        let unaddressed = match before_colon.split_once(char::is_whitespace) {
            Some((address, rest)) if address.len() >= 8 && hexadecimal(address).is_some() => rest,
            _ => before_colon,
        };
        let function = FUNCTION_HEADINGS.iter().find_map(|heading| before_colon.strip_prefix(heading));
        let bracketed = unaddressed.strip_prefix('<').and_then(|rest| rest.strip_suffix('>'));
        // gdb names a source file in the same way, as in `kernel.hip:`.
        let is_plain = unaddressed.bytes().all(in_name) && !unaddressed.trim_start_matches('.').contains('.');
        let (name, style) = match (function, bracketed) {
            (Some(name), _) => (name, LabelStyle::Debugger),
            (_, Some(name)) if !name.starts_with('+') => (name, LabelStyle::Objdump),
            _ if is_plain && unaddressed == before_colon => (unaddressed, LabelStyle::Source),
            _ if is_plain => (unaddressed, LabelStyle::Objdump),
            _ => return None,
        };
        let code = range_in(line, name).start..range_in(line, code).end;
        (!name.is_empty()).then_some(Self { code, name_length: name.len(), style })
    }
}

/// Takes off what a log puts before each line, such as `[rank0]:` or `2026-05-01T10:00:00.123Z`.
fn without_log_prefix(mut line: &str) -> &str {
    let is_in_time = |next: char| next.is_ascii_digit() || "-:.,+TZ".contains(next);
    loop {
        let text = line.trim_start();
        let after_time = text.trim_start_matches(is_in_time);
        // With one colon, it is a label.
        let has_time = text[..text.len() - after_time.len()].matches(':').count() > 1;
        line = match text.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            Some((tag, rest)) if tag.contains(char::is_alphanumeric) => rest.trim_start_matches(':'),
            _ if has_time && after_time.starts_with([' ', '\t']) && text[..2].parse::<u8>().is_ok() => {
                after_time
            }
            _ => return line,
        };
    }
}

/// Takes off the marks of the current instruction, of a breakpoint and of a quotation, and the border of gdb's window.
fn without_marks(line: &str) -> &str {
    let is_mark = |next: char| next.is_whitespace() || "=>|│".contains(next);
    let rest = line.trim_start_matches(is_mark);
    let breakpoint = ["B+", "b+", "B-", "b-"].iter().find_map(|mark| rest.strip_prefix(mark));
    breakpoint.map_or(rest, |rest| rest.trim_start_matches(is_mark))
}

/// Reads `0x7ffff4a01914 <sum+20>:`, of which either half may be missing. Then the offset stands for the address.
fn debugger_prefix(text: &str) -> Option<(u64, &str)> {
    let (address, rest) = match text.strip_prefix("0x") {
        Some(rest) => {
            let (digits, rest) = rest.split_at(rest.bytes().take_while(u8::is_ascii_hexdigit).count());
            (Some(hexadecimal(digits)?), rest.trim_start())
        }
        None => (None, text),
    };
    let Some(rest) = rest.strip_prefix('<') else {
        return Some((address?, rest.strip_prefix(':').unwrap_or(rest)));
    };
    // A template's name has such brackets too.
    let ends_symbol = |&end: &usize| {
        let after = &rest[end + 1..];
        after.starts_with(':') && !after.starts_with("::")
            || after.starts_with("  ")
            || after.starts_with('\t')
    };
    let end = rest.match_indices('>').map(|(end, _)| end).find(ends_symbol)?;
    let offset = || rest[..end].rsplit_once('+').and_then(|(_, offset)| offset.parse().ok()).unwrap_or(0);
    Some((address.unwrap_or_else(offset), rest[end + 1..].trim_start_matches(':')))
}

/// Reads `// 000000001914: BF820004`.
fn objdump_comment(text: &str) -> Option<(u64, Option<RawBytes>)> {
    let (address, rest) = text.trim_start().strip_prefix("//")?.trim_start().split_once(':')?;
    Some((hexadecimal(address).filter(|_| address.len() >= 8)?, raw_bytes(rest).0))
}

/// Reads an encoding, as bytes or as words, and gives what follows it.
fn raw_bytes(text: &str) -> (Option<RawBytes>, &str) {
    let mut bytes = RawBytes::default();
    let mut rest = text.trim_start();
    while let Some(digits) = rest.split_whitespace().next().filter(|digits| matches!(digits.len(), 2 | 8))
        && let Some(value) = hexadecimal(digits)
    {
        let (start, size) = (bytes.count as usize, digits.len() / 2);
        if let Some(room) = bytes.first.get_mut(start..start + size) {
            room.copy_from_slice(&value.to_le_bytes()[..size]);
        }
        bytes.count += size as u32;
        rest = rest[digits.len()..].trim_start();
    }
    ((bytes.count > 0).then_some(bytes), rest)
}

fn starts_instruction(statement: &str) -> bool {
    let word = first_word(statement);
    let is_mnemonic =
        PREFIXES.iter().any(|prefix| word.starts_with(prefix)) || Mnemonic::find(word).is_some();
    let rest = &statement[word.len()..];
    let stands_apart =
        rest.chars().next().is_none_or(char::is_whitespace) && !rest.trim_start().starts_with('=');
    // The shell has an `export` too.
    (is_mnemonic || DATA.contains(&word)) && stands_apart && (word.contains('_') || !rest.contains('='))
}

/// Takes off the note on where a branch goes: `# 0x7ffff4a01928 <sum+40>` or `<sum+0x28>`.
fn without_target(statement: &str) -> &str {
    let code = statement.trim_end_matches('│').trim_end();
    let note = code.find("# 0x").or_else(|| code.ends_with('>').then(|| code.find(" <"))?);
    code[..note.unwrap_or(code.len())].trim_end()
}

fn first_word(code: &str) -> &str {
    &code[..code.bytes().take_while(|&byte| in_name(byte)).count()]
}

fn hexadecimal(digits: &str) -> Option<u64> {
    u64::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'))
}

/// Where a slice of a line lies in it.
fn range_in(line: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - line.as_ptr().addr();
    start..start + part.len()
}
