//! Formatting. It changes blanks only, and none that can mean something: those among a macro's arguments,
//! inside a directive, in metadata and in comments stay as they are.

use std::collections::BTreeMap;
use std::ops::Range;

use gcnls_asm::Kind;
use gcnls_isa::Mnemonic;
use gcnls_source::{Location, TextEdit};

use super::Editor;
use super::layout::BlockKind;
use super::line::{Line, label_tokens, nesting};

/// One level of indentation.
#[derive(Clone, Copy)]
pub enum Indent {
    Tab,
    Spaces(usize),
}

/// Each changed line is an edit of its own, which keeps the cursor in place, unless that gives more than this.
const MOST_EDITS: usize = 500;

const BLANKS: [char; 2] = [' ', '\t'];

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

/// A line's new text, in the two parts that are placed apart.
struct FormattedLine<'a> {
    line: Line<'a>,
    /// The indentation and the statement.
    code: String,
    comment: &'a str,
    /// The column at which the comment was.
    column: usize,
    /// For a comment beside code, the columns that were between the two.
    gap: Option<usize>,
}

impl Editor<'_> {
    pub fn format(&self, lines: Range<u32>, indent: Indent) -> Vec<TextEdit> {
        // A dump's columns and the host's code are not ours to move.
        if self.program.sources[self.file].framing != gcnls_asm::Framing::Source {
            return Vec::new();
        }
        let unit = match indent {
            Indent::Tab => "\t".to_owned(),
            Indent::Spaces(count) => " ".repeat(count),
        };
        let levels = self.lines(self.file).zip(self.levels());
        let wanted = levels.filter(|(line, _)| lines.contains(&line.number));
        let formatted_lines: Vec<_> =
            wanted.filter_map(|(line, level)| self.format_line(line, unit.repeat(level))).collect();
        let mut changes = Vec::new();
        for paragraph in formatted_lines
            .split_inclusive(|formatted| formatted.code.is_empty() && formatted.comment.is_empty())
        {
            for (formatted, column) in paragraph.iter().zip(comment_columns(paragraph)) {
                let gap = if formatted.comment.is_empty() { 0 } else { column - width(&formatted.code) };
                changes
                    .push((formatted.line, [&formatted.code, &" ".repeat(gap), formatted.comment].concat()));
                changes.extend(self.rest_of_comment(formatted, column));
            }
        }
        changes.retain(|(line, text)| text != line.text());
        changes.chunks(changes.len().div_ceil(MOST_EDITS).max(1)).map(joined).collect()
    }

    /// One level for each block around a line, and one for being under a label. A comment goes with the
    /// statement below it, unless it was indented further than that, as the last remark in a block is.
    fn levels(&self) -> impl Iterator<Item = usize> {
        const DEEPEST: usize = 16;
        let mut levels = Vec::new();
        let mut under_label = false;
        let mut base = 0;
        let margin = |line: Line| width(line.blanks());
        for line in self.lines(self.file).filter(|line| !line.code().is_empty()) {
            let depth = line.block().map_or(0, |block| block.depth as usize + 1);
            let head = line.head().map(|head| head.text());
            let has_label = label_tokens(line.tokens()) > 0;
            let is_instruction = head.is_some_and(|head| Mnemonic::find(head).is_some());
            if depth == 0 {
                under_label &= !head.is_some_and(|head| ENDS_OF_CODE.contains(&head));
                base = usize::from(under_label);
            }
            let level = if has_label { (base + depth).saturating_sub(1) } else { base + depth };
            let level = level.clamp(usize::from(is_instruction && !has_label), DEEPEST);
            under_label |= (has_label || is_instruction) && depth == 0;
            let deeper = level.max(levels.last().copied().unwrap_or(0));
            let comments = (levels.len() as u32..line.number).map(|number| line.at(number));
            levels
                .extend(comments.map(|comment| if margin(comment) > margin(line) { deeper } else { level }));
            levels.push(level);
        }
        levels.into_iter().chain(std::iter::repeat(0))
    }

    /// `None` for a line that is left alone, or that moves with the line on which its comment starts.
    fn format_line<'a>(&self, line: Line<'a>, indent: String) -> Option<FormattedLine<'a>> {
        let text = line.text().trim_end_matches(BLANKS);
        let content = text.trim_start_matches(BLANKS);
        let is_joined =
            text.ends_with('\\') && self.line(line.number + 1).is_some_and(Line::starts_in_comment);
        if line.starts_in_comment()
            || is_joined
            || line.is_in(BlockKind::Metadata)
            || content.starts_with('#')
        {
            return None;
        }
        if line.code().is_empty() {
            let code = if content.is_empty() { String::new() } else { indent };
            return Some(FormattedLine {
                line,
                code,
                comment: content,
                column: width(line.blanks()),
                gap: None,
            });
        }
        // A block comment may carry the statement on to later lines.
        let (old_code, rest) = text.split_at_checked(line.indent() as usize + line.code().len())?;
        let comment = rest.trim_start_matches(BLANKS);
        let column = width(&text[..text.len() - comment.len()]);
        let code = [&indent, text[..line.indent() as usize].trim_start(), &self.respaced(line)].concat();
        let gap = (!comment.is_empty()).then(|| (column - width(old_code)).max(1));
        Some(FormattedLine { line, code, comment, column, gap })
    }

    /// The later lines of a block comment, moved as far as its first, which is now at `column`.
    fn rest_of_comment(
        &self,
        first: &FormattedLine,
        column: usize,
    ) -> impl Iterator<Item = (Line<'_>, String)> {
        let is_inside = |line: &Line| {
            line.starts_in_comment() && !line.at(line.number - 1).text().trim_end().ends_with('\\')
        };
        let later = (first.line.number + 1..).map_while(move |number| self.line(number).filter(is_inside));
        let old_column = first.column;
        later.filter(move |line| column != old_column && !line.text().trim().is_empty()).map(move |line| {
            let margin = (width(line.blanks()) + column).saturating_sub(old_column);
            (line, " ".repeat(margin) + &line.text()[line.blanks().len()..])
        })
    }

    /// An instruction gets one space after each comma and wherever it had more, and none before a comma.
    fn respaced(&self, line: Line) -> String {
        let code = line.code();
        if !line.head().is_some_and(|head| Mnemonic::find(head.text()).is_some() && !self.is_call(head)) {
            return code.to_owned();
        }
        let mut text = String::with_capacity(code.len() + 8);
        let mut done = 0;
        let mut depth = 0;
        let tokens = line.tokens();
        let mut after_comma = false;
        for token in &tokens[..tokens.len() - 1] {
            match &code[done..token.start as usize] {
                comment if !comment.trim().is_empty() => text += comment,
                _ if token.kind == Kind::Comma => {}
                "" if !after_comma || depth > 0 => {}
                _ => text.push(' '),
            }
            text += &code[token.range()];
            done = token.end as usize;
            after_comma = token.kind == Kind::Comma;
            depth += nesting(token.kind);
        }
        text
    }
}

/// Where each comment of a paragraph goes. Those beside code move with it, and those that were aligned stay so.
fn comment_columns(paragraph: &[FormattedLine]) -> impl Iterator<Item = usize> {
    struct Group {
        widest_code: usize,
        least_gap: usize,
    }
    let mut groups = BTreeMap::<usize, Group>::new();
    for formatted in paragraph {
        let Some(gap) = formatted.gap else { continue };
        let group = groups.entry(formatted.column).or_insert(Group { widest_code: 0, least_gap: gap });
        group.widest_code = group.widest_code.max(width(&formatted.code));
        group.least_gap = group.least_gap.min(gap);
    }
    // A comment alone on its line goes on with the one above it, if it starts in the same column.
    let mut continued = None;
    paragraph.iter().map(move |formatted| {
        let continues = |&column: &usize| column == formatted.column && formatted.line.code().is_empty();
        continued = formatted.gap.map(|_| formatted.column).or(continued.filter(continues));
        let aligned = continued.map(|column| groups[&column].widest_code + groups[&column].least_gap);
        aligned.unwrap_or(0).max(width(&formatted.code))
    })
}

/// One edit that gives these lines their new texts, and keeps what lies between them.
fn joined(changes: &[(Line, String)]) -> TextEdit {
    let (first, last) = (changes[0].0, changes[changes.len() - 1].0);
    let bytes = |line: Line| line.source().line_range(line.number as usize);
    let mut text = String::new();
    let mut done = bytes(first).start;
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
