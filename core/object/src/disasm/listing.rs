//! The text of one section, into which labels go once every reference is known.

use std::fmt::{self, Write};
use std::ops::Range;

use gcnls_asm::DecodedCode;
use gcnls_asm::RelocationKind::{Rel32, Rel64};

use super::Disassembly;
use super::names::{Names, quoted};
use crate::read::Section;

const WORDS_IN_A_LINE: usize = 4;
/// A run of so many equal words becomes one `.fill`.
pub const SHORTEST_FILL: usize = 8;

#[derive(Default)]
pub struct Listing {
    text: String,
    /// Each item's offset in the section, and that of its text.
    items: Vec<(u64, usize)>,
    /// The runs of empty lines in the text that stand for decoded instructions.
    decoded: Vec<Range<usize>>,
}

/// Where one item is in a listing's text.
#[derive(Clone, Copy)]
pub struct Item {
    start: usize,
    end: usize,
}

impl Listing {
    pub fn len(&self) -> usize {
        self.text.len()
    }

    pub fn last(&self) -> Item {
        Item { start: self.items.last().map_or(0, |&(_, start)| start), end: self.text.len() }
    }

    pub fn repeat(&mut self, offset: u64, Item { start, end }: Item) {
        self.items.push((offset, self.text.len()));
        self.text.extend_from_within(start..end);
    }

    /// Keeps a line for the next instruction of the [`DecodedCode`].
    pub fn decoded(&mut self, offset: u64) {
        let position = self.text.len();
        self.items.push((offset, position));
        self.text.push('\n');
        match self.decoded.last_mut() {
            Some(run) if run.end == position => run.end += 1,
            _ => self.decoded.push(position..position + 1),
        }
    }

    /// Adds the text of the bytes that start at `offset`.
    pub fn item(&mut self, offset: u64, text: fmt::Arguments) {
        if self.items.last().is_none_or(|&(last, _)| last != offset) {
            self.items.push((offset, self.text.len()));
        }
        self.text += Disassembly::INDENT;
        _ = self.text.write_fmt(text);
        self.text.push('\n');
    }

    /// Lists the bytes from `start` up to `end`, or just beyond if a relocation straddles it. Returns where it stopped.
    pub fn data(&mut self, section: &Section, names: &mut Names, mut start: u64, end: u64) -> u64 {
        for (&offset, &reference) in section.references.range(start..end) {
            self.plain_data(section, start, offset);
            let here = if matches!(reference.kind, Rel32 | Rel64) { " - ." } else { "" };
            let directive = match reference.kind.size() {
                2 => ".short",
                4 => ".long",
                _ => ".quad",
            };
            self.item(offset, format_args!("{directive} {}{here}", names.expression(reference)));
            start = offset + reference.kind.size() as u64;
        }
        self.plain_data(section, start, end);
        start.max(end)
    }

    fn plain_data(&mut self, section: &Section, mut start: u64, end: u64) {
        if section.bytes.is_empty() && start < end {
            return self.item(start, format_args!(".zero {}", end - start));
        }
        while let Some(rest @ [_, ..]) = section.bytes.get(start as usize..end as usize) {
            let (length, text) = data_line(rest, start);
            self.item(start, format_args!("{text}"));
            start += length as u64;
        }
    }

    /// Appends the text to `out`. For each of the ascending `offsets`, `label` is called before the item that holds
    /// it, with the offset and how many bytes into that item it lies.
    pub fn merge(
        &self,
        size: u64,
        offsets: impl Iterator<Item = u64>,
        out: &mut String,
        mut label: impl FnMut(&mut String, u64, u64),
    ) {
        let mut copied = 0;
        for offset in offsets {
            let item = self
                .items
                .partition_point(|&(start, _)| start <= offset)
                .checked_sub(1)
                .filter(|_| offset < size);
            let (start, position) = item.map_or((offset, self.text.len()), |item| self.items[item]);
            self.copy(copied..position, out);
            copied = position;
            label(out, offset, offset - start);
        }
        self.copy(copied..self.text.len(), out);
    }

    /// Appends a part of the text, with a directive that asks for each run of decoded instructions in it.
    fn copy(&self, Range { mut start, end }: Range<usize>, out: &mut String) {
        for run in &self.decoded[self.decoded.partition_point(|run| run.end <= start)..] {
            let lines = run.start.max(start)..run.end.min(end);
            if lines.is_empty() {
                break;
            }
            *out += &self.text[start..lines.start];
            _ = write!(out, "{} {}", DecodedCode::DIRECTIVE, lines.len());
            start = lines.start;
        }
        *out += &self.text[start..end];
    }
}

/// The first word of `bytes`, and how many times it repeats.
pub fn leading_run(bytes: &[u8]) -> Option<(u32, usize)> {
    let (words, _) = bytes.as_chunks::<4>();
    let first = words.first()?;
    Some((u32::from_le_bytes(*first), words.iter().take_while(|&word| word == first).count()))
}

/// A directive for the start of `bytes`, which lie at `offset`, and how many of them it covers.
pub fn data_line(bytes: &[u8], offset: u64) -> (usize, String) {
    const SHORTEST_STRING: usize = 8;
    const LONGEST_STRING: usize = 96;
    let is_text = |byte: &&u8| byte.is_ascii_graphic() || b" \n".contains(byte);
    let text = &bytes[..bytes.iter().take(LONGEST_STRING).take_while(is_text).count()];
    let text = text.split_inclusive(|&byte| byte == b'\n').next().unwrap_or_default();
    match leading_run(bytes).filter(|_| offset.is_multiple_of(4)) {
        _ if text.len() >= SHORTEST_STRING => (text.len(), format!(".ascii {}", quoted(text))),
        Some((word, count @ SHORTEST_FILL..)) => (count * 4, fill(word, count)),
        Some(_) => {
            let length = (bytes.len() / 4).min(WORDS_IN_A_LINE) * 4;
            (length, numbers(&bytes[..length], 4))
        }
        None => {
            let length = bytes.len().min(4 - offset as usize % 4);
            (length, numbers(&bytes[..length], 1))
        }
    }
}

pub fn fill(word: u32, count: usize) -> String {
    format!(".fill {count}, 4, {word:#010x}")
}

/// A `.long` or `.byte` directive, for values of that `size`. Tables are long, and `format!` is slow at this.
pub fn numbers(bytes: &[u8], size: usize) -> String {
    let digit = |nibble: u8| char::from(b"0123456789abcdef"[usize::from(nibble)]);
    let mut text = String::with_capacity(8 + 6 * bytes.len());
    text += if size == 1 { ".byte" } else { ".long" };
    for (index, value) in bytes.chunks(size).enumerate() {
        text += if index == 0 { " 0x" } else { ", 0x" };
        for byte in value.iter().rev() {
            text.push(digit(byte >> 4));
            text.push(digit(byte & 15));
        }
    }
    text
}
