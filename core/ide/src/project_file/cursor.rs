//! Where a cursor is in TOML that may be half typed, which a parser would refuse.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Header,
    Key,
    Value,
}

pub struct Cursor<'a> {
    /// The keys that lead to the word: those of its table for a key, and its own key too for a value.
    pub path: Vec<&'a str>,
    pub role: Role,
    /// With its quotes. It is empty where nothing has been typed yet.
    pub word: Range<usize>,
}

/// An inline table or an array that is open.
struct Nest {
    is_table: bool,
    /// The length of the path at its start.
    depth: usize,
}

impl<'a> Cursor<'a> {
    /// `None` in a comment.
    pub fn at(text: &'a str, offset: usize) -> Option<Self> {
        let mut path = Vec::new();
        let mut role = Role::Key;
        let mut nests = Vec::<Nest>::new();
        let mut header_depth = 0;
        let mut start = 0;
        while let Some(first) = text[start..].chars().next().filter(|_| start <= offset) {
            let end = start + token_length(&text[start..]);
            let is_word = is_bare(first) || matches!(first, '"' | '\'');
            match first {
                _ if is_word && offset <= end => return Some(Self { path, role, word: start..end }),
                _ if start == offset => break,
                '#' if offset <= end => return None,
                _ if is_word && role != Role::Value => path.push(unquoted(&text[start..end])),
                '[' if role != Role::Value => (path, role) = (Vec::new(), Role::Header),
                ']' if role == Role::Header => (header_depth, role) = (path.len(), Role::Value),
                '=' => role = Role::Value,
                '[' | '{' => {
                    nests.push(Nest { is_table: first == '{', depth: path.len() });
                    role = if first == '{' { Role::Key } else { Role::Value };
                }
                ']' | '}' => {
                    path.truncate(nests.pop().map_or(path.len(), |nest| nest.depth));
                    role = Role::Value;
                }
                ',' | '\n' if nests.last().is_none_or(|nest| nest.is_table) => {
                    path.truncate(nests.last().map_or(header_depth, |nest| nest.depth));
                    role = Role::Key;
                }
                _ => {}
            }
            start = end;
        }
        Some(Self { path, role, word: offset..offset })
    }
}

pub fn unquoted(word: &str) -> &str {
    word.trim_matches(['"', '\''])
}

/// A `/` needs quotes, and counts here so that completion can add them.
fn is_bare(character: char) -> bool {
    character.is_alphanumeric() || "_-/".contains(character)
}

/// A string that is not closed ends with its line.
fn token_length(text: &str) -> usize {
    let line_length = || text.find(['\r', '\n']).unwrap_or(text.len());
    match text.chars().next() {
        Some('#') => line_length(),
        Some(quote @ ('"' | '\'')) => {
            text[1..line_length()].find(quote).map_or_else(line_length, |length| length + 2)
        }
        Some(first) if !is_bare(first) => first.len_utf8(),
        _ => text.find(|next| !is_bare(next)).unwrap_or(text.len()),
    }
}
