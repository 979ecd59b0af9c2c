//! Places in files, and edits of their text.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

/// A place between two characters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Position {
    /// From 0.
    pub line: u32,
    /// From 0, in bytes of UTF-8.
    pub column: u32,
}

/// A range of a file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    /// Without `.` or `..`.
    pub path: Arc<Path>,
    /// Before the first character.
    pub start: Position,
    /// After the last character.
    pub end: Position,
}

impl Location {
    /// The empty range at the start of a file.
    pub fn start_of(path: &Path) -> Self {
        Self { path: path.into(), start: Position::default(), end: Position::default() }
    }

    /// A range of bytes of the file's text. This counts lines from the top, so it is not for many ranges.
    pub fn within(path: &Path, text: &str, range: Range<usize>) -> Self {
        let position = |offset: usize| {
            let earlier = line_starts(text).take_while(|&start| start <= offset);
            let (line, start) = earlier.enumerate().last().unwrap_or_default();
            Position { line: line as u32, column: (offset - start) as u32 }
        };
        Self { path: path.into(), start: position(range.start), end: position(range.end) }
    }
}

/// New text for a range of a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TextEdit {
    /// The file may not exist yet; this is then its start.
    pub location: Location,
    /// What takes the place of the range.
    pub text: String,
}

/// The text after the edits, and how many were made. One that touches an earlier one is left out.
pub fn apply<'a>(text: &str, edits: impl IntoIterator<Item = &'a TextEdit>) -> (String, usize) {
    let starts: Vec<_> = line_starts(text).collect();
    let offset = |position: Position| starts[position.line as usize] + position.column as usize;
    let mut edits: Vec<_> = edits.into_iter().collect();
    edits.sort_by_key(|edit| edit.location.start);
    let mut result = String::new();
    let mut copied = 0;
    let mut count = 0;
    for edit in edits {
        let start = offset(edit.location.start);
        if start > copied || count == 0 {
            result.extend([&text[copied..start], &edit.text]);
            copied = offset(edit.location.end);
            count += 1;
        }
    }
    (result + &text[copied..], count)
}

/// The offset of each line. Lines end as an editor's do: at `\n`, `\r\n` or `\r`.
pub fn line_starts(text: &str) -> impl Iterator<Item = usize> {
    let bytes = text.as_bytes();
    let ends = memchr::memchr2_iter(b'\n', b'\r', bytes).filter(|&at| !bytes[at..].starts_with(b"\r\n"));
    std::iter::once(0).chain(ends.map(|end| end + 1))
}
