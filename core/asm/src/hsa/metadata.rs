//! Metadata blocks.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use gcnls_isa::{Feature, Wave};

use super::{Hsa, emit_note, register_counts};
use crate::abi::NoteKind;
use crate::expand::Block;
use crate::metadata::{Document, Reading, Rules, fill_in, read_kernels};
use crate::parts::*;
use crate::program::Stated;

/// Blocks by their text and rules, so that an edit elsewhere does not read them again.
#[derive(Default)]
pub(crate) struct Documents(HashMap<(String, Rules), Arc<Reading>>);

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
        let part = Span { start: within(range.start), end: within(range.end), ..line };
        if range.is_empty() { line } else { part }
    }
}

impl Hsa {
    pub fn metadata_block(
        &mut self,
        parser: &mut Parser,
        eval: &Evaluator,
        out: &mut Emitter,
        expander: &mut Expander,
        v2: bool,
    ) -> Parsed<()> {
        let head = parser.head();
        let has_version = if v2 {
            self.require_v2(parser)
        } else {
            self.require_v3(parser, head, ".amd_amdgpu_hsa_metadata")
        };
        expander.block(parser, looks_like_yaml, |parser, block| {
            has_version?;
            let mut text = block_text(parser, block, head);
            let rules = Rules::of(parser.version, parser.target.processor);
            let read = match v2 || !eval.has_variables() {
                true => self.known_document(std::mem::take(&mut text.text), rules),
                false => completed_document(parser, eval, &text, rules).into(),
            };
            let document = read.as_ref().as_ref().map_err(|problems| {
                problems.iter().for_each(|problem| {
                    _ = parser.fail(Code::Metadata, text.span(&problem.range), &problem.message)
                });
                Failed
            })?;
            self.metadata.extend(read_kernels(&document.root, &|node| text.span(&node.range)));
            emit_note(parser, out, if v2 { NoteKind::V2Metadata } else { NoteKind::Metadata }, &document.note)
        })
    }

    fn known_document(&mut self, text: String, rules: Rules) -> Arc<Reading> {
        let key = (text, rules);
        let earlier = self.earlier_documents.0.get(&key).cloned();
        let read = earlier.unwrap_or_else(|| Document::read(&key.0, key.1).into());
        self.documents.0.insert(key, read.clone());
        read
    }

    /// Runs at the end of the pass, since a descriptor's wave size overrides the metadata's, wherever it is written.
    pub fn state_wave_of_metadata(&mut self) {
        if let Some(Stated { value, span }) = self.metadata.first().map(|kernel| kernel.wavefront_size)
            && let Some(wave) = value.try_into().ok().and_then(Wave::from_lanes)
        {
            self.state_wave(wave, span);
        }
    }
}

pub fn pal_metadata_block(parser: &mut Parser, expander: &mut Expander) -> Parsed<()> {
    let head = parser.head();
    expander.block(parser, looks_like_yaml, |parser, _| {
        Err(parser.fail(Code::Unsupported, head, "PAL metadata is not supported; gcnls builds for ROCm"))
    })
}

/// A file that has variables may leave out its register counts and the sizes of its segments.
fn completed_document(session: &mut Session, eval: &Evaluator, text: &Text, rules: Rules) -> Reading {
    let has_agprs = session.target.has(Feature::Mfma);
    let counts = |kernel: &str| register_counts(session, eval, kernel).unwrap_or_default();
    // Descriptors are settled last, so the sizes are stand-ins until there is a plan.
    let sizes = |kernel: &str| {
        session.options.plan.as_ref().map_or(Some([0; 3]), |plan| plan.sizes.get(kernel).copied())
    };
    let document = Document::read_with(&text.text, rules, |root| fill_in(root, has_agprs, counts, sizes))?;
    if let Some(listing) = &mut session.listing {
        let mut source = document.source();
        text.lines.iter().for_each(|&(_, line)| listing.replace(line, std::mem::take(&mut source)));
    }
    Ok(document)
}

fn block_text(session: &Session, block: Block, head: Span) -> Text {
    let mut text = String::new();
    let mut lines = Vec::new();
    for step in block.lines() {
        text += session.trace.indentation(step);
        lines.push((text.len(), session.trace.span(step)));
        text += session.trace.text(step);
        text.push('\n');
    }
    Text { text, lines, head }
}

fn looks_like_yaml(line: &str) -> bool {
    line.contains(':') || line.starts_with(['-', '{', '}', '[', ']']) || line == "..."
}
