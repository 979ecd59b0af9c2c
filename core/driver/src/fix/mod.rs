//! Applying the safe fixes of many sources and configurations, which may share files.
//!
//! A fix is right for the assembly that asked for it. So it is first made in memory, every assembly that reads its
//! file runs again, and it is kept only if none of them is harmed. Nothing is written until all are done.

mod assembly;
mod edited_text;
mod harm;
mod working_copy;

use std::collections::{BTreeSet, HashMap, HashSet};

use gcnls_source::{FileIdentity, Severity, TextEdit};

pub use self::assembly::Assembly;
pub use self::harm::Harm;
pub use self::working_copy::EditedFile;
use self::working_copy::{Change, Scope, WorkingCopy};
use crate::{Analysis, Context};

/// A fix can uncover another finding, or make one needless, so fixes are applied in rounds.
pub const MOST_ROUNDS: usize = 16;
/// Fixes that do harm together are tried in halves, to keep the harmless ones. A round splits no more often than this.
const MOST_SPLITS: usize = 128;

/// A warning that `levels` has raised does not count: the code has still been assembled whole.
fn has_errors(analysis: &Analysis) -> bool {
    let mut errors = analysis.findings().iter().filter(|finding| finding.is_error());
    analysis.program().is_none() || errors.any(|finding| finding.code.severity() == Severity::Error)
}

/// None while there are errors, as the rules have then seen only part of the code.
fn safe_edits(analysis: &Analysis) -> Vec<TextEdit> {
    if has_errors(analysis) { Vec::new() } else { analysis.safe_edits() }
}

/// What came of fixing some sources. Nothing has been written yet.
pub struct Fixed<'a> {
    /// The new texts.
    pub files: Vec<EditedFile>,
    /// The fixes that would do harm.
    pub skipped: Vec<Skipped<'a>>,
    /// The assemblies that still had fixes when the rounds ran out.
    pub unfinished: Vec<&'a Assembly>,
}

/// A fix that was left out, at its place in the new text.
pub struct Skipped<'a> {
    /// What it would have changed.
    pub edit: TextEdit,
    /// What it would have harmed.
    pub assembly: &'a Assembly,
    /// How it would have.
    pub harm: Harm,
}

/// Makes the fixes that the assemblies ask for, in memory.
pub fn fix<'a>(assemblies: &'a [Assembly], context: &Context) -> Fixed<'a> {
    let mut fixer = Fixer::new(assemblies, WorkingCopy::new(context.files, Scope::Disk), context);
    let (skipped, unfinished) = fixer.fix_all(assemblies);
    Fixed { files: fixer.copy.into_files(), skipped, unfinished }
}

/// The safe fixes of an editor's document that harm none of its configurations.
pub struct DocumentFixes {
    /// Of the text as it is now, however many rounds they took.
    pub edits: Vec<TextEdit>,
    /// How many fixes the edits make.
    pub fixes: usize,
    /// False if some were left out.
    pub is_complete: bool,
}

/// The fixes of the document of an analysis, saved or not. `None` if there is nothing to change.
pub fn fix_document(analysis: &Analysis, context: &Context) -> Option<DocumentFixes> {
    if safe_edits(analysis).is_empty() {
        return None;
    }
    let document = FileIdentity::of(context.files, analysis.path());
    let assemblies = Assembly::in_each_configuration(analysis, true, false, context);
    let copy = WorkingCopy::new(context.files, Scope::Buffer(document.clone()));
    let mut fixer = Fixer::new(&assemblies, copy, context);
    let (skipped, unfinished) = fixer.fix_all(&assemblies);
    let edited = fixer.copy.edited(&document).filter(|edited| edited.fixes > 0)?;
    let is_complete = skipped.is_empty() && unfinished.is_empty();
    Some(DocumentFixes { edits: edited.edits(), fixes: edited.fixes, is_complete })
}

enum Status {
    Done,
    /// Only fixes that do harm are left.
    Blocked,
    OutOfRounds,
}

struct Fixer<'a, 'c> {
    context: &'c Context<'c>,
    readers: HashMap<&'a FileIdentity, Vec<&'a Assembly>>,
    copy: WorkingCopy<'c>,
    /// The fixes of each file that have been found to do harm. Their lines follow the edits.
    rejected: HashMap<FileIdentity, Vec<Skipped<'a>>>,
}

impl<'a, 'c> Fixer<'a, 'c> {
    fn new(assemblies: &'a [Assembly], copy: WorkingCopy<'c>, context: &'c Context<'c>) -> Self {
        let mut readers = HashMap::<_, Vec<_>>::new();
        for assembly in assemblies {
            assembly.reads.iter().for_each(|file| readers.entry(file).or_default().push(assembly));
        }
        Self { context, readers, copy, rejected: HashMap::new() }
    }

    /// Returns the fixes that were left out, and the assemblies for which the rounds ran out.
    fn fix_all(&mut self, assemblies: &'a [Assembly]) -> (Vec<Skipped<'a>>, Vec<&'a Assembly>) {
        let mut unfinished = Vec::new();
        let mut blocked = Vec::new();
        for assembly in assemblies.iter().filter(|assembly| assembly.wants_fixes) {
            match self.fix(assembly) {
                Status::Done => {}
                Status::Blocked => blocked.push(assembly),
                Status::OutOfRounds => unfinished.push(assembly),
            }
        }
        // The fix of a later assembly may have served in place of one that was refused.
        let mut skipped = Vec::new();
        for assembly in blocked.into_iter().chain(unfinished.iter().copied()) {
            let changes = self.copy.changes(&assembly.analyse(&self.copy.files(), self.context));
            skipped.extend(changes.iter().filter_map(|change| self.take_rejection(change)));
        }
        (skipped, unfinished)
    }

    fn fix(&mut self, assembly: &'a Assembly) -> Status {
        let mut analysis = assembly.analyse(&self.copy.files(), self.context);
        for round in 0..=MOST_ROUNDS {
            let (refused, open): (Vec<_>, Vec<_>) =
                self.copy.changes(&analysis).into_iter().partition(|change| self.rejection(change).is_some());
            if open.is_empty() {
                return if refused.is_empty() { Status::Done } else { Status::Blocked };
            }
            if round < MOST_ROUNDS {
                analysis = self.round(assembly, &analysis, &without_overlaps(open)).unwrap_or(analysis);
            }
        }
        Status::OutOfRounds
    }

    /// Makes the changes that do no harm. If there are any, it returns the assembly's analysis after them.
    fn round(&mut self, assembly: &'a Assembly, before: &Analysis, changes: &[Change]) -> Option<Analysis> {
        let mut accepted = Vec::new();
        let mut after = None;
        let mut groups = vec![changes];
        let mut splits = 0;
        while let Some(group) = groups.pop() {
            match self.trial(assembly, before, &[&accepted, group].concat()) {
                Ok(analysis) => {
                    accepted.extend_from_slice(group);
                    after = Some(analysis);
                }
                Err((_, harm)) if group.len() > 1 && splits < MOST_SPLITS && harm != Harm::Unprovable => {
                    let (first, second) = group.split_at(group.len() / 2);
                    groups.extend([second, first]);
                    splits += 1;
                }
                Err((assembly, harm)) => {
                    let harm = if group.len() > 1 { harm.among(group.len()) } else { harm };
                    for Change { file, edit } in group.iter().cloned() {
                        self.rejected.entry(file).or_default().push(Skipped {
                            edit,
                            assembly,
                            harm: harm.clone(),
                        });
                    }
                }
            }
        }
        self.commit(&accepted);
        after
    }

    /// The author's analysis after its changes, or the first assembly that they harm.
    fn trial(
        &self,
        author: &'a Assembly,
        before: &Analysis,
        changes: &[Change],
    ) -> Result<Analysis, (&'a Assembly, Harm)> {
        let files = self.copy.files_with(changes);
        let after = author.analyse(&files, self.context);
        harm::to_code(before, &after).map_err(|harm| (author, harm))?;
        let mut seen = HashSet::from([std::ptr::from_ref(author)]);
        let touched: BTreeSet<_> = changes.iter().map(|change| &change.file).collect();
        let readers = touched.into_iter().filter_map(|file| self.readers.get(file)).flatten();
        for &reader in readers.filter(|&&reader| seen.insert(reader)) {
            let before = reader.analyse(&self.copy.files(), self.context);
            let after = reader.analyse(&files, self.context);
            harm::to_code(&before, &after).map_err(|harm| (reader, harm))?;
            // A fix may uncover a warning for those who asked for it, and for nobody else.
            let asked_for: HashSet<_> =
                safe_edits(&before).into_iter().map(|edit| Change::new(self.context.files, edit)).collect();
            if changes.iter().any(|change| reader.reads.contains(&change.file) && !asked_for.contains(change))
            {
                harm::to_warnings(&before, &after).map_err(|harm| (reader, harm))?;
            }
        }
        Ok(after)
    }

    fn commit(&mut self, changes: &[Change]) {
        self.copy.commit(changes);
        // From the last one up, so that each is compared with a line that it has not moved.
        let mut changes = Vec::from_iter(changes);
        changes.sort_by_key(|change| std::cmp::Reverse(change.edit.location.start));
        for Change { file, edit } in changes {
            let added = gcnls_source::line_starts(&edit.text).count() as u32 - 1;
            let places =
                self.rejected.get_mut(file).into_iter().flatten().map(|skipped| &mut skipped.edit.location);
            for place in places.filter(|place| place.start >= edit.location.start) {
                place.start.line += added;
                place.end.line += added;
            }
        }
    }

    fn rejection(&self, Change { file, edit }: &Change) -> Option<usize> {
        let is_same = |old: &TextEdit| old.location.start == edit.location.start && old.text == edit.text;
        self.rejected.get(file)?.iter().position(|skipped| is_same(&skipped.edit))
    }

    fn take_rejection(&mut self, change: &Change) -> Option<Skipped<'a>> {
        let index = self.rejection(change)?;
        Some(self.rejected.get_mut(&change.file)?.swap_remove(index))
    }
}

/// A change that touches an earlier one waits for the next round, which shows whether it is still needed.
fn without_overlaps(mut changes: Vec<Change>) -> Vec<Change> {
    changes.sort_by_key(|change| (change.file.clone(), change.edit.location.start));
    changes.dedup_by(|later, earlier| {
        later.file == earlier.file && later.edit.location.start <= earlier.edit.location.end
    });
    changes
}
