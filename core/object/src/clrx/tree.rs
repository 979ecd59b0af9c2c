//! A tree of metadata, written as clrxasm writes it: as YAML or as MessagePack.

use std::fmt::Write;

pub(super) enum Tree {
    Number(u64),
    Text(Vec<u8>),
    True,
    List(Vec<Tree>),
    /// Keys without a value are left out.
    Map(Vec<(&'static str, Option<Tree>)>),
}

/// With C's escapes, and octal ones as short as the next character allows.
pub(super) fn escaped(bytes: &[u8]) -> String {
    let mut text = String::new();
    // Whether a digit would be read as part of the octal escape just written.
    let mut is_open = false;
    for &byte in bytes {
        let letter = b"\x07a\x08b\tt\nn\x0bv\x0cf\rr\"\"''\\\\"
            .chunks(2)
            .find(|pair| pair[0] == byte)
            .map(|pair| pair[1]);
        let is_octal =
            letter.is_none() && (!(b' '..=b'~').contains(&byte) || is_open && matches!(byte, b'0'..=b'7'));
        match letter {
            Some(letter) => text.extend(['\\', letter.into()]),
            None if is_octal => _ = write!(text, "\\{byte:o}"),
            None => text.push(byte.into()),
        }
        is_open = is_octal && byte < 0o100;
    }
    text
}

/// Values line up, unless the key is too long for that.
pub(super) fn key(name: &str, value: &str) -> String {
    format!("{:16} {value}", format!("{name}:"))
}

impl Tree {
    /// The value as it is written on its key's line; `None` for a map, or a list of them.
    fn inline(&self) -> Option<String> {
        Some(match self {
            Tree::Number(number) => number.to_string(),
            Tree::True => "true".into(),
            Tree::Text(bytes) => {
                let is_special = |byte: &u8| !(b' '..0x80).contains(byte) || b"*&!@'\"".contains(byte);
                let is_plain = !bytes.iter().any(is_special)
                    && !matches!(bytes[..], [b' ' | b'0'..=b'9', ..] | [.., b' ']);
                if is_plain { String::from_utf8_lossy(bytes).into() } else { format!("'{}'", escaped(bytes)) }
            }
            Tree::List(items) => {
                format!("[ {} ]", items.iter().map(Tree::inline).collect::<Option<Vec<_>>>()?.join(", "))
            }
            Tree::Map(_) => return None,
        })
    }

    /// `mark`, such as the dash of a list item, ends the indentation of the first key.
    pub(super) fn print(&self, indent: usize, mut mark: &str, yaml: &mut String) {
        match self {
            Tree::List(items) => items.iter().for_each(|item| item.print(indent + 2, "- ", yaml)),
            Tree::Map(entries) => {
                for (name, value) in entries.iter().filter_map(|(name, value)| Some((name, value.as_ref()?)))
                {
                    let inline = value.inline();
                    // The one key that CLRX pads further.
                    let padding = if *name == "FixedWorkGroupSize" { "  " } else { "" };
                    let _ = writeln!(
                        yaml,
                        "{:>indent$}{}{}",
                        std::mem::take(&mut mark),
                        key(name, padding),
                        inline.as_deref().unwrap_or("")
                    );
                    if inline.is_none() {
                        value.print(indent + 2, "", yaml);
                    }
                }
            }
            _ => {}
        }
    }

    pub(super) fn pack(&self, output: &mut Vec<u8>) {
        use rmp::encode::{write_array_len, write_bool, write_map_len, write_str, write_str_len, write_uint};
        // Writing to a vector cannot fail.
        match self {
            Tree::Number(number) => _ = write_uint(output, *number),
            Tree::True => _ = write_bool(output, true),
            Tree::Text(bytes) => {
                let _ = write_str_len(output, bytes.len() as u32);
                output.extend(bytes);
            }
            Tree::List(items) => {
                let _ = write_array_len(output, items.len() as u32);
                items.iter().for_each(|item| item.pack(output));
            }
            Tree::Map(entries) => {
                let present = entries.iter().filter_map(|(key, value)| Some((key, value.as_ref()?)));
                let _ = write_map_len(output, present.clone().count() as u32);
                for (key, value) in present {
                    let _ = write_str(output, key);
                    value.pack(output);
                }
            }
        }
    }
}
