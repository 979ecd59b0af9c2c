//! Writes metadata as YAML, in LLVM's layout: a version 2 note is this text, byte for byte.

use std::fmt::Write;

use super::value::{MetadataNode, Value};

/// Values line up this far from the start of their key.
const VALUE_COLUMN: usize = 17;

/// The lines of a block that reads back as the same values if `for_source`, or else the text of a version 2 note.
pub fn document(root: &MetadataNode, for_source: bool) -> String {
    let mut printer = Printer { out: "---\n".to_owned(), for_source };
    printer.block(root, 0);
    printer.out + "...\n"
}

struct Printer {
    out: String,
    for_source: bool,
}

impl Printer {
    /// Writes `node` from the current position, which is in column `indent`.
    fn block(&mut self, node: &MetadataNode, indent: usize) {
        match &node.value {
            Value::List(items) if !fits_a_line(node) => {
                for (index, item) in items.iter().enumerate() {
                    self.spaces(if index == 0 { 0 } else { indent });
                    self.out += "- ";
                    self.block(item, indent + 2);
                }
            }
            Value::Map(entries) if !fits_a_line(node) => {
                for (index, (key, value)) in entries.iter().enumerate() {
                    self.spaces(if index == 0 { 0 } else { indent });
                    let start = self.out.len();
                    self.inline(key);
                    self.out.push(':');
                    if fits_a_line(value) {
                        self.spaces((start + VALUE_COLUMN).saturating_sub(self.out.len()).max(1));
                    } else {
                        self.out.push('\n');
                        self.spaces(indent + 2);
                    }
                    self.block(value, indent + 2);
                }
            }
            _ => {
                self.inline(node);
                self.out.push('\n');
            }
        }
    }

    fn spaces(&mut self, count: usize) {
        self.out.extend(std::iter::repeat_n(' ', count));
    }

    fn inline(&mut self, node: &MetadataNode) {
        match &node.value {
            Value::Nil => self.out += "!nil ''",
            Value::Bool(value) => _ = write!(self.out, "{value}"),
            Value::Integer(value) => _ = write!(self.out, "{value}"),
            Value::Float(value) => _ = write!(self.out, "{value:?}"),
            Value::Text(text) => self.text(text),
            Value::Map(_) => self.out += "{}",
            Value::List(items) => {
                self.out += "[ ";
                for (index, item) in items.iter().enumerate() {
                    self.out += if index == 0 { "" } else { ", " };
                    self.inline(item);
                }
                self.out += " ]";
            }
        }
    }

    fn text(&mut self, text: &str) {
        let is_text = matches!(Value::infer(text), Value::Text(_));
        if self.for_source && !matches!(Value::infer_as_before(text), Value::Text(_)) {
            self.out += "!str ";
        }
        // Only double quotes hide a comment marker from the assembler, or a directive at the start of a line.
        let unsafe_in_source = [";", "//", "/*", "\""].iter().any(|mark| text.contains(mark))
            || text.starts_with(".end_")
            || text.starts_with(".amd");
        if text.contains(|c: char| c.is_control() || !c.is_ascii()) || self.for_source && unsafe_in_source {
            self.out.push('"');
            for character in text.chars() {
                match character {
                    '"' | '\\' => self.out.extend(['\\', character]),
                    '\n' => self.out += "\\n",
                    _ if character.is_control() => _ = write!(self.out, "\\x{:02X}", u32::from(character)),
                    _ => self.out.push(character),
                }
            }
            self.out.push('"');
        } else if is_text && is_plain(text) {
            self.out += text;
        } else {
            _ = write!(self.out, "'{}'", text.replace('\'', "''"));
        }
    }
}

fn fits_a_line(node: &MetadataNode) -> bool {
    match &node.value {
        Value::List(items) => items.iter().all(|item| matches!(item.value, Value::Integer(_))),
        Value::Map(entries) => entries.is_empty(),
        _ => true,
    }
}

fn is_plain(text: &str) -> bool {
    const RESERVED: [&str; 7] = ["null", "Null", "NULL", "True", "TRUE", "False", "FALSE"];
    text.chars().all(|character| character.is_ascii_alphanumeric() || "_-^., ".contains(character))
        && !text.starts_with(['-', ',', ' '])
        && !text.starts_with("...")
        && !text.ends_with(' ')
        && !RESERVED.contains(&text)
}
