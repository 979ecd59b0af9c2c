//! The completion `kernel`, which gives a whole kernel that builds.

use std::path::Path;

use gcnls_asm::KernelField;
use gcnls_isa::{Processor, Target, Wave};
use gcnls_source::{Location, Position};

use super::{Completion, CompletionKind, Completions};
use crate::editor::Editor;
use crate::editor::cursor::Cursor;

const WORD: &str = "kernel";

/// For a file that is not AMD GPU code yet: the skeletons, if it has only comments and the word before the cursor.
pub fn completions_in_new_file(path: &Path, text: &str, position: Position) -> Option<Completions> {
    let is_blank = |line: &str| {
        let line = line.trim();
        line.is_empty() || ["//", "/*", "*", ";", "#"].iter().any(|start| line.starts_with(start))
    };
    let mut others = (0..).zip(text.lines()).filter(|&(number, _)| number != position.line);
    if !others.all(|(_, line)| is_blank(line)) {
        return None;
    }
    let line = text.lines().nth(position.line as usize).unwrap_or_default();
    let typed = line.get(..position.column as usize)?.trim_start();
    let start = Position { column: position.column - typed.len() as u32, ..position };
    let location = Location { path: path.into(), start, end: position };
    asks_for_skeleton(typed).then(|| Completions { location, items: for_each_processor() })
}

impl Editor<'_> {
    /// A skeleton for the stated target, or one for each processor if the target is a guess.
    pub(super) fn skeletons(&self, cursor: &Cursor) -> Vec<Completion> {
        let program = self.program;
        let has_room = program.quirks().descriptor_blocks && program.kernels.is_empty();
        let is_wanted =
            cursor.index == 0 && cursor.line.block().is_none() && asks_for_skeleton(cursor.typed_text());
        match has_room && is_wanted {
            false => Vec::new(),
            true if self.analysis.target_is_guessed() => for_each_processor(),
            true => vec![skeleton(WORD.to_owned(), &program.target, program.target_stated_at.is_none())],
        }
    }
}

/// Editors match loosely, so `kernel942` narrows the list to one.
fn asks_for_skeleton(typed: &str) -> bool {
    WORD.starts_with(typed) || typed.starts_with(WORD) && typed.chars().all(char::is_alphanumeric)
}

/// The newest first.
fn for_each_processor() -> Vec<Completion> {
    let real = Processor::ALL.iter().rev().filter(|processor| !processor.is_generic());
    real.map(|processor| skeleton(format!("{WORD} {processor}"), &Target::new(processor), true)).collect()
}

fn skeleton(label: String, target: &Target, states_target: bool) -> Completion {
    let lines = include_str!("skeleton.s").lines().filter(|line| match line.split_whitespace().next() {
        Some(".amdgcn_target") => states_target,
        Some(".amdhsa_wavefront_size32") => KernelField::Wave32.exists_on(target.processor),
        _ => true,
    });
    let template = Vec::from_iter(lines)
        .join("\n")
        .replace("@TARGET@", &target.to_string())
        .replace("@LANES@", &target.wave.lanes().to_string())
        .replace("@IS_WAVE32@", if target.wave == Wave::W32 { "1" } else { "0" });
    Completion {
        label,
        kind: CompletionKind::Skeleton,
        detail: Some("a whole kernel".to_owned()),
        description: Some("A kernel that builds, with its descriptor and metadata.".to_owned()),
        template: Some(template),
    }
}
