//! Formatting. It changes blanks only, and none that can mean something: those among a macro's arguments,
//! inside a directive, in metadata and in comments stay as they are.

use std::ops::Range;

use gcnls_asm::Kind;
use gcnls_isa::Mnemonic;

use super::Editor;
use super::layout::BlockKind;
use super::line::{Line, label_tokens, nesting};
use crate::{Location, TextEdit};

/// One level of indentation.
#[derive(Clone, Copy)]
pub enum Indent {
    Tab,
    Spaces(usize),
}

/// Each changed line is an edit of its own, which keeps the cursor in place, unless that gives more than this.
const MOST_EDITS: usize = 500;

/// Directives after which the lines no longer belong to the label above.
const ENDS_OF_CODE: [&str; 18] = [
    ".text",
    ".data",
    ".rodata",
    ".bss",
    ".section",
    ".size",
    ".type",
    ".globl",
    ".global",
    ".protected",
    ".weak",
    ".macro",
    ".amdhsa_kernel",
    ".amdgpu_metadata",
    ".amd_amdgpu_hsa_metadata",
    ".amdgpu_hsa_kernel",
    ".ident",
    ".end",
];

impl Editor<'_> {
    pub fn format(&self, lines: Range<u32>, indent: Indent) -> Vec<TextEdit> {
        let unit = match indent {
            Indent::Tab => "\t".to_owned(),
            Indent::Spaces(count) => " ".repeat(count),
        };
        let levels =
            self.lines(self.file).zip(self.levels()).filter(|(line, _)| lines.contains(&line.number));
        let changes = levels.filter_map(|(line, level)| {
            Some((line, self.formatted(line, &unit.repeat(level)).filter(|text| text != line.text())?))
        });
        let changes: Vec<_> = changes.collect();
        changes.chunks(changes.len().div_ceil(MOST_EDITS).max(1)).map(joined).collect()
    }

    /// One level for each block around a line, and one for being under a label. A comment goes with the
    /// statement below it.
    fn levels(&self) -> impl Iterator<Item = usize> {
        const DEEPEST: usize = 16;
        let (mut levels, mut under_label, mut base) = (Vec::new(), false, 0);
        for line in self.lines(self.file) {
            let depth = line.block().map_or(0, |block| block.depth as usize + 1);
            let (head, has_label) = (line.head().map(|head| head.text()), label_tokens(line.tokens()) > 0);
            let is_instruction = head.is_some_and(|head| Mnemonic::find(head).is_some());
            if depth == 0 && !line.code().is_empty() {
                under_label &= !head.is_some_and(|head| ENDS_OF_CODE.contains(&head));
                base = usize::from(under_label);
            }
            let level = if has_label { (base + depth).saturating_sub(1) } else { base + depth };
            under_label |= (has_label || is_instruction) && depth == 0;
            if !line.code().is_empty() {
                let least = usize::from(is_instruction && !has_label);
                levels.resize(line.number as usize + 1, level.clamp(least, DEEPEST));
            }
        }
        levels.into_iter().chain(std::iter::repeat(0))
    }

    /// `None` for a line that is left alone.
    fn formatted(&self, line: Line, indent: &str) -> Option<String> {
        let (text, code) = (line.text(), line.code());
        let content = text.trim_matches([' ', '\t']);
        let opens_comment = self.line(line.number + 1).is_some_and(Line::starts_in_comment);
        if line.starts_in_comment()
            || opens_comment
            || line.is_in(BlockKind::Metadata)
            || content.starts_with('#')
        {
            return None;
        }
        if code.is_empty() {
            return Some(if content.is_empty() { String::new() } else { format!("{indent}{content}") });
        }
        let (before, rest) = text.split_at(line.indent() as usize);
        let statement = [indent, before.trim_start(), &self.respaced(line)].concat();
        let comment = rest[code.len()..].trim_matches([' ', '\t']);
        if comment.is_empty() {
            return Some(statement);
        }
        // A comment keeps its column, so that comments that were aligned stay so.
        let column = width(&text[..text.trim_end_matches([' ', '\t']).len() - comment.len()]);
        Some(format!("{statement}{}{comment}", " ".repeat(column.saturating_sub(width(&statement)).max(1))))
    }

    /// An instruction gets one space after each comma and wherever it had more, and none before a comma.
    fn respaced(&self, line: Line) -> String {
        let code = line.code();
        if !line.head().is_some_and(|head| Mnemonic::find(head.text()).is_some() && !self.is_call(head)) {
            return code.to_owned();
        }
        let (mut text, mut done, mut depth) = (String::with_capacity(code.len() + 8), 0, 0);
        let (tokens, mut after_comma) = (line.tokens(), false);
        for token in &tokens[..tokens.len() - 1] {
            match &code[done..token.start as usize] {
                comment if !comment.trim().is_empty() => text += comment,
                _ if token.kind == Kind::Comma => {}
                "" if !after_comma || depth > 0 => {}
                _ => text.push(' '),
            }
            text += &code[token.range()];
            (done, after_comma) = (token.end as usize, token.kind == Kind::Comma);
            depth += nesting(token.kind);
        }
        text
    }
}

/// One edit that gives these lines their new texts, and keeps what lies between them.
fn joined(changes: &[(Line, String)]) -> TextEdit {
    let (first, last) = (changes[0].0, changes[changes.len() - 1].0);
    let bytes = |line: Line| line.source().line_range(line.number as usize);
    let (mut text, mut done) = (String::new(), bytes(first).start);
    for (line, new) in changes {
        text.extend([&first.source().text[done..bytes(*line).start], new]);
        done = bytes(*line).end;
    }
    let start = first.locate_columns(0..0).start;
    TextEdit { location: Location { start, ..last.locate_columns(0..last.text().len()) }, text }
}

fn width(text: &str) -> usize {
    text.chars().fold(0, |column, c| if c == '\t' { column / 8 * 8 + 8 } else { column + 1 })
}
