//! The rows of a dump whose text is not what their bytes mean, as the disassembler knew less of the GPU than we do.

use foldhash::HashSet;
use gcnls_isa::{Decoded, Target, decode};

use crate::syntax::Row;

/// A disassembler that has lost its step is back in it within so many rows.
const MOST_ROWS_OUT_OF_STEP: usize = 8;

/// A row, with the index and the text of its line.
pub(super) struct Listed<'a> {
    pub line: u32,
    pub text: &'a str,
    pub row: &'a Row,
}

impl Listed<'_> {
    fn bytes(&self) -> &[u8] {
        self.row.bytes.as_ref().map_or(&[], |bytes| bytes.as_slice())
    }

    fn code(&self) -> &str {
        &self.text[self.row.code.clone()]
    }

    fn adjoins(&self, next: &Self) -> bool {
        let end = self.row.address.map(|address| address.wrapping_add(self.bytes().len() as u64));
        !self.bytes().is_empty() && !next.bytes().is_empty() && end.is_some() && end == next.row.address
    }

    /// Whether the disassembler says that it could not read the bytes.
    fn is_given_up(&self) -> bool {
        self.code().starts_with(".long") || self.text.contains("/*Invalid")
    }

    /// Whether it has the operands of its bytes, and lacks a modifier without which they cannot be assembled.
    fn lacks_modifier(&self, decoded: &Decoded) -> bool {
        if decoded.spare.is_empty() {
            return false;
        }
        let (own, count) = (decoded.to_string(), 1 + decoded.operand_texts().len());
        words(self.code()).take(count).eq(words(&own).take(count))
            && !decoded.modifier_texts().iter().all(|modifier| self.code().contains(modifier))
    }
}

/// The lines that must be taken by their bytes.
pub(super) fn misread_lines(rows: &[Listed], target: &Target) -> HashSet<u32> {
    let mut lines = HashSet::default();
    for mut rest in rows.chunk_by(Listed::adjoins) {
        while !rest.is_empty() {
            let count = misread_at_start(rest, target).unwrap_or(0);
            lines.extend(rest[..count].iter().map(|listed| listed.line));
            rest = &rest[count.max(1)..];
        }
    }
    lines
}

/// How many rows there are before the disassembler and the bytes agree again on where an instruction starts.
fn misread_at_start(rows: &[Listed], target: &Target) -> Option<usize> {
    let rows = &rows[..rows.len().min(MOST_ROWS_OUT_OF_STEP)];
    // It may take the first half of an instruction for a whole one, and give up only on the second.
    if rows.iter().take(2).any(Listed::is_given_up) {
        let bytes = Vec::from_iter(rows.iter().flat_map(Listed::bytes).copied());
        let (mut decoded_end, mut listed_end) = (0, 0);
        let mut count = 0;
        while count == 0 || decoded_end != listed_end {
            listed_end += rows.get(count)?.bytes().len();
            count += 1;
            while decoded_end < listed_end {
                decoded_end += 4 * decode(target, &bytes[decoded_end..])?.encoded.words.len();
            }
        }
        // A lone `.long` is data that the user may edit, and is decoded as any other.
        if count > 1 || listed_end > 0 && rows[0].text.contains("/*Invalid") {
            return Some(count);
        }
    }
    rows[0].lacks_modifier(&decode(target, rows[0].bytes())?).then_some(1)
}

/// Without the comments that give a VGPR's whole number.
fn words(code: &str) -> impl Iterator<Item = &str> {
    code.split([' ', '\t', ',']).filter(|word| !word.is_empty() && !word.starts_with("/*"))
}
