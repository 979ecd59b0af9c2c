//! Positions and edits as the protocol counts them.

use gcnls_source as source;
use ropey::{Rope, RopeSlice};
use tower_lsp::lsp_types::{Position, PositionEncodingKind, TextDocumentContentChangeEvent};

/// The unit of a position's `character`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Encoding {
    Utf8,
    #[default]
    Utf16,
}

impl Encoding {
    pub fn kind(self) -> PositionEncodingKind {
        match self {
            Self::Utf8 => PositionEncodingKind::UTF8,
            Self::Utf16 => PositionEncodingKind::UTF16,
        }
    }

    /// The client's position, with its column in bytes. A position beyond its line or the text is clamped to that end.
    pub fn decode(self, text: &Rope, position: Position) -> source::Position {
        let last = text.len_lines() as u32 - 1;
        let (line, units) = if position.line > last {
            (last, usize::MAX)
        } else {
            (position.line, position.character as usize)
        };
        let content = line_content(text, line);
        let chars = match self {
            Self::Utf8 => content.byte_to_char(units.min(content.len_bytes())),
            Self::Utf16 => content.utf16_cu_to_char(units.min(content.len_utf16_cu())),
        };
        source::Position { line, column: content.char_to_byte(chars) as u32 }
    }

    pub fn encode(self, text: &Rope, position: source::Position) -> Position {
        if self == Self::Utf8 || text.len_bytes() == text.len_chars() {
            return Position::new(position.line, position.column);
        }
        let content = line_content(text, position.line);
        let chars = content.byte_to_char((position.column as usize).min(content.len_bytes()));
        Position::new(position.line, content.char_to_utf16_cu(chars) as u32)
    }

    pub fn apply(self, text: &mut Rope, change: &TextDocumentContentChangeEvent) {
        let Some(range) = change.range else {
            *text = Rope::from_str(&change.text);
            return;
        };
        let [start, end] = [range.start, range.end].map(|position| {
            let source::Position { line, column } = self.decode(text, position);
            text.byte_to_char(text.line_to_byte(line as usize) + column as usize)
        });
        text.remove(start..end.max(start));
        text.insert(start, &change.text);
    }
}

/// A line without its ending.
fn line_content(text: &Rope, line: u32) -> RopeSlice<'_> {
    let Some(line) = text.get_line(line as usize) else { return "".into() };
    let ending = line.chars_at(line.len_chars()).reversed().take_while(|c| matches!(c, '\n' | '\r')).count();
    line.slice(..line.len_chars() - ending)
}

#[cfg(test)]
mod tests {
    use tower_lsp::lsp_types::Range;

    use super::*;

    fn edited(encoding: Encoding, text: &str, start: (u32, u32), end: (u32, u32)) -> String {
        let range = Range::new(Position::new(start.0, start.1), Position::new(end.0, end.1));
        let change =
            TextDocumentContentChangeEvent { range: Some(range), range_length: None, text: "X".into() };
        let mut rope = Rope::from_str(text);
        encoding.apply(&mut rope, &change);
        rope.to_string()
    }

    #[test]
    fn columns_count_the_agreed_unit() {
        assert_eq!(edited(Encoding::Utf16, "😀ab", (0, 2), (0, 3)), "😀Xb");
        assert_eq!(edited(Encoding::Utf8, "😀ab", (0, 4), (0, 5)), "😀Xb");
        let position = source::Position { line: 0, column: 5 };
        assert_eq!(Encoding::Utf16.encode(&"😀ab".into(), position), Position::new(0, 3));
    }

    #[test]
    fn positions_past_an_end_mean_that_end() {
        assert_eq!(edited(Encoding::Utf16, "ab\r\ncd", (0, 1), (0, 99)), "aX\r\ncd");
        assert_eq!(edited(Encoding::Utf16, "ab\ncd", (1, 1), (9, 0)), "ab\ncX");
    }

    #[test]
    fn only_the_protocols_line_ends_count() {
        assert_eq!(edited(Encoding::Utf16, "a\u{2028}\x0cb\rc", (1, 0), (1, 1)), "a\u{2028}\x0cb\rX");
    }
}
