//! Reads the YAML of a metadata block.
//!
//! Shipped kernels lean on what LLVM's reader lets through and a conforming one refuses: `- item`
//! lists inside `{ }`, and no comma between entries.

use std::ops::Range;

use super::Problem;
use super::value::{MAX_DEPTH, MetadataNode, Value};

type Parsed<T> = Result<T, Problem>;

/// The first document in `text`, with the keys of each map sorted. `untagged` gives scalars their type.
pub fn parse(text: &str, untagged: fn(&str) -> Value) -> Parsed<MetadataNode> {
    let mut reader = Reader { text, at: 0, line_start: 0, depth: 0, untagged };
    reader.skip_space();
    while reader.peek() == b'%' {
        reader.skip_line();
        reader.skip_space();
    }
    if reader.at_marker("---") {
        reader.at += 3;
    }
    let root = reader.block(0)?;
    reader.skip_space();
    if reader.at_end() { Ok(root) } else { reader.fail("this line is indented unlike those above it") }
}

struct Reader<'a> {
    text: &'a str,
    at: usize,
    line_start: usize,
    depth: usize,
    untagged: fn(&str) -> Value,
}

/// Inside brackets, `,[]{}` end a scalar and indentation means nothing.
#[derive(Clone, Copy, PartialEq)]
enum Context {
    Block,
    Flow,
}

impl<'a> Reader<'a> {
    fn byte(&self, at: usize) -> u8 {
        self.text.as_bytes().get(at).copied().unwrap_or(b'\n')
    }

    fn peek(&self) -> u8 {
        self.byte(self.at)
    }

    fn column(&self) -> usize {
        self.at - self.line_start
    }

    fn at_marker(&self, marker: &str) -> bool {
        self.text[self.at..].starts_with(marker) && self.byte(self.at + marker.len()).is_ascii_whitespace()
    }

    fn at_end(&self) -> bool {
        self.at >= self.text.len() || self.column() == 0 && (self.at_marker("...") || self.at_marker("---"))
    }

    fn at_comment(&self) -> bool {
        self.peek() == b'#' && (self.column() == 0 || self.byte(self.at - 1).is_ascii_whitespace())
    }

    fn skip_line(&mut self) {
        self.at = self.text[self.at..].find('\n').map_or(self.text.len(), |length| self.at + length);
    }

    fn skip_blanks(&mut self) {
        while matches!(self.peek(), b' ' | b'\t' | b'\r') {
            self.at += 1;
        }
        if self.at_comment() {
            self.skip_line();
        }
    }

    fn skip_space(&mut self) {
        self.skip_blanks();
        while self.peek() == b'\n' && self.at < self.text.len() {
            self.at += 1;
            self.line_start = self.at;
            self.skip_blanks();
        }
    }

    fn eat(&mut self, byte: u8) -> bool {
        self.skip_blanks();
        let found = self.peek() == byte;
        self.at += usize::from(found);
        found
    }

    fn fail<T>(&self, message: &str) -> Parsed<T> {
        let rest = self.text[self.at..].lines().next().unwrap_or_default();
        Err(Problem::new(self.at..self.at + rest.trim_end().len(), message))
    }

    fn nested(&mut self, read: impl FnOnce(&mut Self) -> Parsed<MetadataNode>) -> Parsed<MetadataNode> {
        if self.depth == MAX_DEPTH {
            return self.fail(&format!("metadata nests more than {MAX_DEPTH} levels deep"));
        }
        self.depth += 1;
        let node = read(self);
        self.depth -= 1;
        node
    }

    /// A value that may span lines, indented by at least `indent`.
    fn block(&mut self, indent: usize) -> Parsed<MetadataNode> {
        let before = self.at;
        self.skip_space();
        if self.at_end() || self.column() < indent {
            return Ok(nothing(before));
        }
        let column = self.column();
        if self.at_marker("-") {
            return self.nested(|reader| reader.block_list(column));
        }
        let first = self.inline(Context::Block)?;
        if self.eat(b':') {
            self.nested(|reader| reader.block_map(column, first))
        } else {
            self.end_line(first)
        }
    }

    fn end_line(&mut self, node: MetadataNode) -> Parsed<MetadataNode> {
        self.skip_blanks();
        if self.peek() == b'\n' {
            Ok(node)
        } else {
            self.fail("a line holds one value; quote text that has `: ` in it")
        }
    }

    fn block_list(&mut self, column: usize) -> Parsed<MetadataNode> {
        let start = self.at;
        let mut items = Vec::new();
        while self.column() == column && self.at_marker("-") {
            self.at += 1;
            items.push(self.block(column + 1)?);
            self.skip_space();
        }
        Ok(MetadataNode { value: Value::List(items), range: start..start + 1 })
    }

    fn block_map(&mut self, column: usize, mut key: MetadataNode) -> Parsed<MetadataNode> {
        let range = key.range.clone();
        let mut entries = Vec::new();
        loop {
            entries.push((key, self.block_value(column)?));
            self.skip_space();
            if self.at_end() || self.column() < column {
                return map(entries, range);
            }
            if self.column() > column {
                return self
                    .fail(&format!("this line is indented by {}, and its map by {column}", self.column()));
            }
            key = self.key(Context::Block)?;
        }
    }

    fn key(&mut self, context: Context) -> Parsed<MetadataNode> {
        let key = self.inline(context)?;
        let alone = context == Context::Flow && matches!(self.peek(), b',' | b'}');
        if self.eat(b':') || alone {
            Ok(key)
        } else {
            Err(Problem::new(key.range, "expected `key: value`, with a space after the colon"))
        }
    }

    /// What follows the colon of a key in `column`.
    fn block_value(&mut self, column: usize) -> Parsed<MetadataNode> {
        self.skip_blanks();
        match self.peek() {
            b'\n' => {
                let before = self.at;
                self.skip_space();
                // A list may start in the column of its key.
                let indent = column + usize::from(!self.at_marker("-"));
                if self.at_end() || self.column() < indent { Ok(nothing(before)) } else { self.block(indent) }
            }
            b'|' | b'>' => Ok(self.block_scalar(column)),
            _ => self.inline(Context::Block).and_then(|value| self.end_line(value)),
        }
    }

    /// `|` keeps the line breaks of the indented text below it, `>` folds them, and `-` drops the last.
    fn block_scalar(&mut self, column: usize) -> MetadataNode {
        let range = self.at..self.at + 1;
        let separator = if self.peek() == b'|' { "\n" } else { " " };
        let ending = if self.byte(self.at + 1) == b'-' { "" } else { "\n" };
        self.skip_line();
        let mut lines = Vec::new();
        let mut margin = None;
        for line in self.text[self.at..].split('\n').skip(1) {
            let indent = line.len() - line.trim_start_matches(' ').len();
            if indent < line.len() && indent < *margin.get_or_insert(indent.max(column + 1)) {
                break;
            }
            lines.push(line.get(margin.unwrap_or(indent)..).unwrap_or_default());
            self.at += 1 + line.len();
        }
        MetadataNode { value: Value::Text(lines.join(separator).trim_end().to_owned() + ending), range }
    }

    /// A scalar, or a list or map in brackets.
    fn inline(&mut self, context: Context) -> Parsed<MetadataNode> {
        let tag = if self.peek() == b'!' { self.word() } else { 0..0 };
        if self.peek() == b'&' {
            self.word();
        }
        let start = self.at;
        let text = match self.peek() {
            b'[' => return self.nested(Self::flow_list),
            b'{' => return self.nested(Self::flow_map),
            b'*' => return self.fail("metadata cannot hold aliases; write the value out"),
            quote @ (b'\'' | b'"') => &self.quoted(quote)?,
            _ => self.plain(context),
        };
        let range = start..self.at;
        if range.is_empty() && tag.is_empty() {
            return self.fail("expected a value");
        }
        let value = match (&self.text[tag.clone()], (self.untagged)(text)) {
            ("" | "!!str", value) | ("!int", value @ Value::Integer(_)) => value,
            ("!bool", value @ Value::Bool(_)) | ("!float", value @ Value::Float(_)) => value,
            ("!float", Value::Integer(value)) => Value::Float(value as f64),
            ("!nil", _) => Value::Nil,
            ("!int" | "!bool" | "!float", _) => {
                return Err(Problem::new(range, "the value does not match its tag"));
            }
            _ => Value::Text(text.to_owned()),
        };
        Ok(MetadataNode { value, range })
    }

    fn word(&mut self) -> Range<usize> {
        let start = self.at;
        while !self.peek().is_ascii_whitespace() {
            self.at += 1;
        }
        let word = start..self.at;
        self.skip_blanks();
        word
    }

    fn quoted(&mut self, quote: u8) -> Parsed<String> {
        let mut text = String::new();
        let mut rest = self.text[self.at + 1..].chars();
        loop {
            text.push(match rest.next() {
                None | Some('\n') => {
                    return self.fail(
                        "the quote is not closed on this line; only double quotes may hold `;` or `//`",
                    );
                }
                Some('\'') if quote == b'\'' && rest.as_str().starts_with('\'') => {
                    rest.next().unwrap_or_default()
                }
                Some(found) if found == char::from(quote) => break,
                Some('\\') if quote == b'"' => match escape(&mut rest) {
                    Some(escaped) => escaped,
                    None => return self.fail("this text has an unknown escape; write a backslash as `\\\\`"),
                },
                Some(other) => other,
            });
        }
        self.at = self.text.len() - rest.as_str().len();
        Ok(text)
    }

    fn flow_list(&mut self) -> Parsed<MetadataNode> {
        let start = self.at;
        let mut items = Vec::new();
        while self.next_in_brackets(start, b']', items.is_empty())? {
            let item = self.inline(Context::Flow)?;
            let range = item.range.clone();
            items.push(if self.eat(b':') { map(vec![(item, self.flow_value()?)], range)? } else { item });
            self.skip_space();
            if !matches!(self.peek(), b',' | b']') {
                let message = "this list needs `,` between its items and `]` after them";
                return Err(Problem::new(start..start + 1, message));
            }
        }
        Ok(MetadataNode { value: Value::List(items), range: start..start + 1 })
    }

    fn flow_map(&mut self) -> Parsed<MetadataNode> {
        let start = self.at;
        let mut entries = Vec::new();
        while self.next_in_brackets(start, b'}', entries.is_empty())? {
            entries.push((self.key(Context::Flow)?, self.flow_value()?));
        }
        map(entries, start..start + 1)
    }

    /// Moves to the next entry of the brackets opened at `start`, or past `close`.
    fn next_in_brackets(&mut self, start: usize, close: u8, first: bool) -> Parsed<bool> {
        self.at += usize::from(first);
        self.skip_space();
        while self.eat(b',') {
            self.skip_space();
        }
        if self.at_end() || self.at_marker("-") {
            let message = format!("this bracket has no `{}`", char::from(close));
            return Err(Problem::new(start..start + 1, message));
        }
        Ok(!self.eat(close))
    }

    fn flow_value(&mut self) -> Parsed<MetadataNode> {
        self.skip_space();
        let start = self.at;
        let mut items = Vec::new();
        if !self.at_marker("-") && !matches!(self.peek(), b',' | b'}' | b']') {
            return self.inline(Context::Flow);
        }
        while self.at_marker("-") {
            self.at += 1;
            self.skip_space();
            items.push(self.inline(Context::Flow)?);
            self.skip_space();
        }
        Ok(MetadataNode { value: Value::List(items), range: start..start })
    }

    fn plain(&mut self, context: Context) -> &'a str {
        let start = self.at;
        let separates = |byte: u8| context == Context::Flow && b",[]{}".contains(&byte);
        loop {
            let byte = self.peek();
            let next = self.byte(self.at + 1);
            let ends_key = byte == b':' && (next.is_ascii_whitespace() || separates(next));
            if byte == b'\n' || ends_key || separates(byte) || self.at_comment() {
                let text = self.text[start..self.at].trim_ascii_end();
                self.at = start + text.len();
                return text;
            }
            self.at += 1;
        }
    }
}

/// LLVM reads a missing value as an empty list.
fn nothing(at: usize) -> MetadataNode {
    MetadataNode { value: Value::List(Vec::new()), range: at..at }
}

fn map(mut entries: Vec<(MetadataNode, MetadataNode)>, range: Range<usize>) -> Parsed<MetadataNode> {
    let is_compound = |key: &MetadataNode| matches!(key.value, Value::List(_) | Value::Map(_));
    if let Some((key, _)) = entries.iter().find(|(key, _)| is_compound(key)) {
        return Err(Problem::new(key.range.clone(), "a key cannot be a list or a map"));
    }
    entries.sort_by(|(left, _), (right, _)| left.value.key_order(&right.value));
    match entries.windows(2).find(|pair| pair[0].0.value == pair[1].0.value) {
        Some(pair) => {
            Err(Problem::new(pair[1].0.range.clone(), "this key is already in the map; remove one"))
        }
        None => Ok(MetadataNode { value: Value::Map(entries), range }),
    }
}

fn escape(rest: &mut std::str::Chars) -> Option<char> {
    const NAMES: &str = "0abtnvfre \"/\\";
    const MEANINGS: &[u8] = b"\0\x07\x08\t\n\x0b\x0c\r\x1b \"/\\";
    let digits = match rest.next()? {
        'x' => 2,
        'u' => 4,
        'U' => 8,
        name => return NAMES.find(name).map(|index| MEANINGS[index].into()),
    };
    char::from_u32((0..digits).try_fold(0, |code, _| Some(code << 4 | rest.next()?.to_digit(16)?))?)
}
