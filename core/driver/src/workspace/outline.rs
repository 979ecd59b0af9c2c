//! The little that the index keeps of a file.

use std::path::Path;
use std::sync::Arc;

use memchr::memmem::find_iter;

use crate::settings::comments_alone;

const SOURCE_EXTENSIONS: [&str; 11] =
    ["s", "sx", "asm", "inc", "mac", "isa", "dis", "objdump", "amdgcn", "gcn", "clrx"];

#[derive(Default, PartialEq)]
pub(super) struct Outline {
    /// The names in its `.include` lines, whatever conditions they are under.
    pub includes: Vec<String>,
    /// All of the text that bears on settings: a source's `gcnls:` comments, or the whole of a file of settings.
    pub settings: Arc<String>,
}

impl Outline {
    pub fn of(path: &Path, text: &str) -> Self {
        if is_settings_file(path) {
            return Self { includes: Vec::new(), settings: Arc::new(text.into()) };
        }
        Self {
            includes: included_names(text).map(String::from).collect(),
            settings: Arc::new(comments_alone(text)),
        }
    }
}

pub(crate) fn is_named_as_hsail(path: &Path) -> bool {
    has_extension(path, &["hsail"])
}

/// The names in a text's `.include` statements, whatever conditions they are under.
pub(crate) fn included_names(text: &str) -> impl Iterator<Item = &str> {
    const DIRECTIVE: &[u8] = b".include";
    let bytes = text.as_bytes();
    // Directives may be in either case, and these two searches are far quicker than one that ignores it.
    let tails = find_iter(bytes, "nclude").chain(find_iter(bytes, "NCLUDE"));
    tails.filter_map(|tail| {
        let start =
            tail.checked_sub(2).filter(|&start| bytes[start..tail + 6].eq_ignore_ascii_case(DIRECTIVE))?;
        let operand = text[start + DIRECTIVE.len()..].trim_start_matches([' ', '\t']).strip_prefix('"')?;
        let name = &operand[..operand.find(['"', '\n', '\r'])?];
        starts_statement(&text[..start]).then_some(name)
    })
}

/// At the start of a line, or after a label, a block comment or one of CLRX's semicolons.
fn starts_statement(before: &str) -> bool {
    let line = before[before.rfind(['\n', '\r']).map_or(0, |end| end + 1)..].trim_ascii();
    let is_comment = line.starts_with([';', '#']) || line.contains("//");
    line.is_empty() || !is_comment && (line.ends_with([':', ';']) || line.ends_with("*/"))
}

pub(crate) fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|extension| own.eq_ignore_ascii_case(extension)))
}

/// Whether the name says that a file is assembly, for some processor.
pub(crate) fn is_named_as_assembly(path: &Path) -> bool {
    has_extension(path, &SOURCE_EXTENSIONS)
}

/// Whether the name says that a file is only for including.
pub(crate) fn is_named_as_fragment(path: &Path) -> bool {
    has_extension(path, &["inc", "h", "mac"])
}

/// Whether a file is a `gcnls.toml` or a `compile_commands.json`.
pub fn is_settings_file(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name == "gcnls.toml" || name == "compile_commands.json")
}
