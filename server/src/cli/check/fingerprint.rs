//! What a finding is known by when its line has moved.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use gcnls_driver::{Analysis, Finding};
use gcnls_source::{Code, line_starts};
use serde::{Deserialize, Serialize};

/// So many bytes of a line count. A generated line may be long, and have thousands of findings.
const LONGEST_TEXT: usize = 200;
/// So many lines on either side are searched for a statement.
const FARTHEST_NEIGHBOUR: u32 = 16;

/// It has no line number, and no message, as a message may quote one.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Fingerprint {
    #[serde(flatten)]
    pub subject: Subject,
    /// A hash of the statements before and after. It only decides among findings with the same subject.
    pub context: u32,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Subject {
    /// From the baseline's folder, with `/` between its parts.
    pub file: String,
    /// In a binary.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    kernel: Option<String>,
    code: String,
    /// The line, without its comment and with the least spacing.
    text: String,
}

pub fn fingerprints(analysis: &Analysis, folder: &Path) -> Vec<Fingerprint> {
    let mut files = HashMap::new();
    let fingerprint = |finding: &Finding| {
        let path = &finding.location.path;
        let file = files.entry(path.clone()).or_insert_with(|| File::new(analysis, path, folder));
        file.fingerprint(finding)
    };
    analysis.findings().iter().map(fingerprint).collect()
}

/// A path as a [`Subject`] has it.
pub fn name_from(folder: &Path, path: &Path) -> String {
    let relative = pathdiff::diff_paths(path, folder).unwrap_or_else(|| path.into());
    Vec::from_iter(relative.iter().map(|part| part.to_string_lossy())).join("/")
}

struct File<'a> {
    name: String,
    lines: Lines<'a>,
}

enum Lines<'a> {
    Source {
        text: Arc<String>,
        starts: Vec<usize>,
    },
    /// Those of its disassembly.
    Binary(&'a Analysis),
}

impl<'a> File<'a> {
    fn new(analysis: &'a Analysis, path: &Path, folder: &Path) -> Self {
        let lines = if analysis.is_of_binary() && path == analysis.path() {
            Lines::Binary(analysis)
        } else {
            let text = analysis.text(path).unwrap_or_default();
            Lines::Source { starts: line_starts(&text).collect(), text }
        };
        Self { name: name_from(folder, path), lines }
    }

    fn fingerprint(&self, finding: &Finding) -> Fingerprint {
        let line = finding.location.start.line;
        // A missing target is shown on the first line, whatever that holds.
        let text = if finding.code == Code::Target { String::new() } else { self.statement(line) };
        let kernel = match self.lines {
            Lines::Source { .. } => None,
            Lines::Binary(analysis) => analysis.code_place_on(line).and_then(|place| place.kernel),
        };
        let before = self.first_statement((line.saturating_sub(FARTHEST_NEIGHBOUR)..line).rev());
        let after = self.first_statement(line + 1..=line + FARTHEST_NEIGHBOUR);
        Fingerprint {
            subject: Subject { file: self.name.clone(), kernel, code: finding.code.name().into(), text },
            context: crc32fast::hash(format!("{before}\n{after}").as_bytes()),
        }
    }

    fn first_statement(&self, lines: impl Iterator<Item = u32>) -> String {
        lines.map(|line| self.statement(line)).find(|text| !text.is_empty()).unwrap_or_default()
    }

    fn statement(&self, line: u32) -> String {
        match &self.lines {
            Lines::Source { text, starts } => {
                let offset = |line: u32| starts.get(line as usize).copied().unwrap_or(text.len());
                normalised(&text[offset(line)..offset(line + 1)])
            }
            Lines::Binary(analysis) => {
                analysis.code_place_on(line).map(|place| normalised(&place.instruction)).unwrap_or_default()
            }
        }
    }
}

/// What `gcnls fmt` and an edit of a comment leave the same. A blank is kept only between two words.
fn normalised(line: &str) -> String {
    let is_word = |character: char| character.is_alphanumeric() || "_.$\\".contains(character);
    let mut text = String::new();
    let mut rest = line;
    let mut after_blank = false;
    while let Some(character) = rest.chars().next().filter(|_| text.len() < LONGEST_TEXT) {
        if rest.starts_with([';', '#']) || rest.starts_with("//") {
            break;
        }
        if let Some(comment) = rest.strip_prefix("/*") {
            rest = comment.split_once("*/").map_or("", |(_, after)| after);
            after_blank = true;
            continue;
        }
        rest = &rest[character.len_utf8()..];
        if !character.is_whitespace() {
            text.extend((after_blank && text.ends_with(is_word) && is_word(character)).then_some(' '));
            text.push(character);
        }
        after_blank = character.is_whitespace();
    }
    text
}

#[test]
fn spacing_and_comments_do_not_count() {
    for line in ["v_add_f32 v0,v[a+1],v2", "\t/* 0x1a4 */ v_add_f32\tv0 , v[a + 1], v2 // sum\r\n"] {
        assert_eq!(normalised(line), "v_add_f32 v0,v[a+1],v2");
    }
}
