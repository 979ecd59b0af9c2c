//! Metadata blocks: YAML in the source, a note in the code object, and typed values for the analyses.

mod kernels;
mod print;
mod schema;
pub(crate) mod value;
mod yaml;

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use gcnls_isa::{Feature, Processor, Wave};
pub use kernels::{Argument, KernelMetadata, Stated};
use schema::Checker;
pub use schema::{Vocabulary, vocabulary};
use value::{Node, Value};

use crate::code::Code;
use crate::diagnostic::Span;
use crate::kernel::{Block, CodeObjectVersion, NoteKind};
use crate::walk::{Failed, Parsed, Walk};

/// An error, in bytes of a block's text.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Problem {
    range: Range<usize>,
    message: String,
}

impl Problem {
    fn new(range: Range<usize>, message: impl Into<String>) -> Self {
        Self { range, message: message.into() }
    }
}

/// All that follows from a block's text alone.
struct Document {
    root: Node,
    /// The payload of its note.
    note: Vec<u8>,
}

type Read = Result<Document, Vec<Problem>>;

/// The rules that a block is read by.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Rules {
    V2,
    /// Those of LLVM 19 and earlier, for what LLVM 22 no longer builds.
    Earlier,
    Current,
}

impl Rules {
    fn of(version: CodeObjectVersion, processor: &Processor) -> Self {
        match (version.0, processor.name) {
            (2, _) => Rules::V2,
            (3, _) | (_, "gfx940" | "gfx941") => Rules::Earlier,
            _ => Rules::Current,
        }
    }
}

/// Blocks by their text and rules, so that an edit elsewhere does not read them again.
#[derive(Default)]
pub(crate) struct Documents(HashMap<(String, Rules), Arc<Read>>);

impl Document {
    fn read(text: &str, rules: Rules) -> Read {
        Self::read_with(text, rules, |_| ())
    }

    /// Lets `complete` add to the tree before it is checked.
    fn read_with(text: &str, rules: Rules, complete: impl FnOnce(&mut Node)) -> Read {
        let untagged = match rules {
            Rules::V2 => Value::text,
            Rules::Earlier => Value::infer_as_before,
            Rules::Current => Value::infer,
        };
        let mut root = yaml::parse(text, untagged).map_err(|problem| vec![problem])?;
        complete(&mut root);
        let v2 = rules == Rules::V2;
        let mut checker = Checker { source: text, v2, problems: Vec::new() };
        checker.check("the metadata", &mut root, if v2 { &schema::V2 } else { &schema::MESSAGE_PACK });
        if !checker.problems.is_empty() {
            return Err(checker.problems);
        }
        let note = if v2 { print::note(&root).into_bytes() } else { root.to_message_pack() };
        Ok(Self { root, note })
    }
}

/// The lines of a block that writes exactly `note`, if there is such a block.
pub fn metadata_source(note: &[u8], version: CodeObjectVersion, processor: &Processor) -> Option<String> {
    let rules = Rules::of(version, processor);
    let root = match rules {
        Rules::V2 => Document::read(str::from_utf8(note).ok()?, rules).ok()?.root,
        _ => Node::from_message_pack(note)?,
    };
    Some(print::source(&root))
        .filter(|text| Document::read(text, rules).is_ok_and(|again| again.note == note))
}

/// A block's lines as one text, with the indentation that the statements have lost.
struct Text {
    text: String,
    /// Each statement, and its offset in `text`.
    lines: Vec<(usize, Span)>,
    head: Span,
}

impl Text {
    fn span(&self, range: &Range<usize>) -> Span {
        let line = self.lines.partition_point(|&(start, _)| start <= range.start).saturating_sub(1);
        let Some(&(start, line)) = self.lines.get(line) else { return self.head };
        let within = |offset: usize| (offset.saturating_sub(start) as u32).min(line.end);
        if range.is_empty() {
            line
        } else {
            Span { start: within(range.start), end: within(range.end), ..line }
        }
    }
}

impl Walk<'_> {
    pub(crate) fn metadata_block(&mut self, v2: bool) -> Parsed<()> {
        let head = self.cursor.head;
        let has_version =
            if v2 { self.require_v2() } else { self.require_later_version(head, ".amd_amdgpu_hsa_metadata") };
        self.block(looks_like_yaml, |walk, block| {
            has_version?;
            let mut text = walk.block_text(block, head);
            let rules = Rules::of(walk.version(), walk.program.target.processor);
            let read = match v2 || walk.program.variables.declared.is_empty() {
                true => walk.cached_document(std::mem::take(&mut text.text), rules),
                false => walk.completed_document(&text, rules).into(),
            };
            let Document { root, note } = read.as_ref().as_ref().map_err(|problems| {
                problems.iter().for_each(|problem| {
                    _ = walk.fail(Code::Metadata, text.span(&problem.range), &problem.message)
                });
                Failed
            })?;
            walk.program.metadata.extend(kernels::read(root, &|node| text.span(&node.range)));
            walk.emit_note(if v2 { NoteKind::V2Metadata } else { NoteKind::Metadata }, note)
        })
    }

    pub(crate) fn pal_metadata_block(&mut self) -> Parsed<()> {
        let head = self.cursor.head;
        self.block(looks_like_yaml, |walk, _| {
            Err(walk.fail(Code::Unsupported, head, "PAL metadata is not supported; gcnls builds for ROCm"))
        })
    }

    fn cached_document(&mut self, text: String, rules: Rules) -> Arc<Read> {
        let key = (text, rules);
        let read =
            self.cache.documents.0.get(&key).cloned().unwrap_or_else(|| Document::read(&key.0, key.1).into());
        self.documents.0.insert(key, read.clone());
        read
    }

    /// A file that has variables may leave its register counts out.
    fn completed_document(&mut self, text: &Text, rules: Rules) -> Read {
        let has_agprs = self.program.target.has(Feature::Mfma);
        let counts = |kernel: &str| self.register_counts(kernel).unwrap_or_default();
        let document =
            Document::read_with(&text.text, rules, |root| kernels::fill_counts(root, has_agprs, counts))?;
        if let Some(listing) = &mut self.program.listing {
            let mut source = print::source(&document.root);
            text.lines.iter().for_each(|&(_, line)| listing.replace(line, std::mem::take(&mut source)));
        }
        Ok(document)
    }

    fn block_text(&self, block: Block, head: Span) -> Text {
        let (mut text, mut lines) = (String::new(), Vec::new());
        for step in block.lines() {
            text += self.program.indentation(step);
            lines.push((text.len(), self.program.span(step)));
            text += self.program.text(step);
            text.push('\n');
        }
        Text { text, lines, head }
    }

    /// Runs last, so that the wave size of any descriptor comes first.
    pub(crate) fn settle_metadata(&mut self) {
        self.cache.documents = std::mem::take(&mut self.documents);
        if let Some(Stated { value, span }) =
            self.program.metadata.first().map(|kernel| kernel.wavefront_size)
            && let Some(wave) = value.try_into().ok().and_then(Wave::from_lanes)
        {
            self.state_wave(wave, span);
        }
    }
}

fn looks_like_yaml(line: &str) -> bool {
    line.contains(':') || line.starts_with(['-', '{', '}', '[', ']']) || line == "..."
}
