//! The text of one file over the rounds of fixes.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use gcnls_source::{Location, Position, TextEdit, apply, line_starts};

pub(super) struct EditedText {
    pub path: Arc<Path>,
    pub text: Arc<String>,
    pub fixes: usize,
    original: Arc<String>,
    /// For each line that no fix has changed, its index in the original.
    origins: Vec<Option<usize>>,
}

impl EditedText {
    pub fn new(path: Arc<Path>, text: Arc<String>) -> Self {
        let origins = (0..line_starts(&text).count()).map(Some).collect();
        Self { path, original: text.clone(), text, fixes: 0, origins }
    }

    /// The edits do not touch each other.
    pub fn commit(&mut self, mut edits: Vec<&TextEdit>) {
        edits.sort_by_key(|edit| edit.location.start);
        let mut origins = Vec::new();
        let mut done = 0;
        for TextEdit { location, text } in &edits {
            let first = location.start.line as usize;
            origins.extend(self.origins.get(done..first).unwrap_or_default());
            let shares_line = first < done;
            origins.extend(std::iter::repeat_n(None, line_starts(text).count() - usize::from(shares_line)));
            done = location.end.line as usize + 1;
        }
        origins.extend(self.origins.get(done..).unwrap_or_default());
        self.origins = origins;
        self.fixes += edits.len();
        self.text = apply(&self.text, edits).0.into();
    }

    /// What turns the original into the text: an edit for each run of changed lines.
    pub fn edits(&self) -> Vec<TextEdit> {
        let (old, new) = (lines(&self.original), lines(&self.text));
        let pairs =
            self.origins.iter().zip(new).filter_map(|(origin, new)| Some((old[(*origin)?].clone(), new)));
        let kept = pairs.filter(|(old, new)| self.original[old.clone()] == self.text[new.clone()]);
        let end = |text: &str| text.len()..text.len();
        let position = |offset| {
            let line = old.partition_point(|line| line.start <= offset) - 1;
            Position { line: line as u32, column: (offset - old[line].start) as u32 }
        };
        let mut edits = Vec::new();
        let mut old_done = 0;
        let mut new_done = 0;
        for (old, new) in kept.chain([(end(&self.original), end(&self.text))]) {
            let (removed, added) = (&self.original[old_done..old.start], &self.text[new_done..new.start]);
            if removed != added {
                // Most fixes put lines above one that stays, and an editor then keeps the cursor and marks on it.
                let (end, text) =
                    added.strip_suffix(removed).map_or((old.start, added), |text| (old_done, text));
                let location =
                    Location { path: self.path.clone(), start: position(old_done), end: position(end) };
                edits.push(TextEdit { location, text: text.into() });
            }
            old_done = old.end;
            new_done = new.end;
        }
        edits
    }
}

/// The bytes of each line, with its line end.
fn lines(text: &str) -> Vec<Range<usize>> {
    let ends = line_starts(text).skip(1).chain([text.len()]);
    line_starts(text).zip(ends).map(|(start, end)| start..end).collect()
}
