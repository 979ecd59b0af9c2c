//! Applying the safe fixes of many sources and configurations, which may share files.
//!
//! A fix is right for the assembly that asked for it. So it is first made in memory, every assembly that reads its
//! file runs again, and it is kept only if none of them is harmed. Nothing is written until all are done.

mod draft;
mod harm;
mod subject;
mod working_copy;

use std::collections::{BTreeSet, HashMap, HashSet};

use gcnls_asm::Severity;

pub use self::harm::Harm;
pub use self::subject::Subject;
pub use self::working_copy::EditedFile;
use self::working_copy::{Change, Scope, WorkingCopy};
use crate::{Analysis, Context, FileIdentity, TextEdit};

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

pub struct Mended<'a> {
    pub files: Vec<EditedFile>,
    pub skipped: Vec<Skipped<'a>>,
    /// The subjects that still had fixes when the rounds ran out.
    pub unfinished: Vec<&'a Subject>,
}

/// A fix that was left out, at its place in the new text.
pub struct Skipped<'a> {
    pub edit: TextEdit,
    /// What it would have harmed.
    pub subject: &'a Subject,
    pub harm: Harm,
}

pub fn mend<'a>(subjects: &'a [Subject], context: &Context) -> Mended<'a> {
    let mut mender = Mender::new(subjects, WorkingCopy::new(context.files, Scope::Disk), context);
    let (skipped, unfinished) = mender.mend_all(subjects);
    Mended { files: mender.copy.into_files(), skipped, unfinished }
}

/// The safe fixes of an editor's document that harm none of its configurations.
pub(crate) struct MendedDocument {
    /// Of the text as it is now, however many rounds they took.
    pub edits: Vec<TextEdit>,
    pub fixes: usize,
    pub is_complete: bool,
}

/// `None` if there is nothing to change.
pub(crate) fn mend_document(analysis: &Analysis, context: &Context) -> Option<MendedDocument> {
    if safe_edits(analysis).is_empty() {
        return None;
    }
    let document = FileIdentity::of(analysis.path());
    let subjects = Subject::in_each_configuration(analysis, true, false, context);
    let copy = WorkingCopy::new(context.files, Scope::Buffer(document.clone()));
    let mut mender = Mender::new(&subjects, copy, context);
    let (skipped, unfinished) = mender.mend_all(&subjects);
    let draft = mender.copy.draft(&document).filter(|draft| draft.fixes > 0)?;
    let is_complete = skipped.is_empty() && unfinished.is_empty();
    Some(MendedDocument { edits: draft.edits(), fixes: draft.fixes, is_complete })
}

enum Progress {
    Done,
    /// Only fixes that do harm are left.
    Thwarted,
    OutOfRounds,
}

struct Mender<'a, 'c> {
    context: &'c Context<'c>,
    readers: HashMap<&'a FileIdentity, Vec<&'a Subject>>,
    copy: WorkingCopy<'c>,
    /// The fixes of each file that have been found to do harm. Their lines follow the edits.
    refusals: HashMap<FileIdentity, Vec<Skipped<'a>>>,
}

impl<'a, 'c> Mender<'a, 'c> {
    fn new(subjects: &'a [Subject], copy: WorkingCopy<'c>, context: &'c Context<'c>) -> Self {
        let mut readers = HashMap::<_, Vec<_>>::new();
        for subject in subjects {
            subject.reads.iter().for_each(|file| readers.entry(file).or_default().push(subject));
        }
        Self { context, readers, copy, refusals: HashMap::new() }
    }

    /// Returns the fixes that were left out, and the subjects for which the rounds ran out.
    fn mend_all(&mut self, subjects: &'a [Subject]) -> (Vec<Skipped<'a>>, Vec<&'a Subject>) {
        let (mut unfinished, mut thwarted) = (Vec::new(), Vec::new());
        for subject in subjects.iter().filter(|subject| subject.wants_fixes) {
            match self.mend(subject) {
                Progress::Done => {}
                Progress::Thwarted => thwarted.push(subject),
                Progress::OutOfRounds => unfinished.push(subject),
            }
        }
        // The fix of a later subject may have served in place of one that was refused.
        let mut skipped = Vec::new();
        for subject in thwarted.into_iter().chain(unfinished.iter().copied()) {
            let changes = self.copy.changes(&subject.analyse(&self.copy.files(), self.context));
            skipped.extend(changes.iter().filter_map(|change| self.take_refusal(change)));
        }
        (skipped, unfinished)
    }

    fn mend(&mut self, subject: &'a Subject) -> Progress {
        let mut analysis = subject.analyse(&self.copy.files(), self.context);
        for round in 0..=MOST_ROUNDS {
            let (refused, open): (Vec<_>, Vec<_>) =
                self.copy.changes(&analysis).into_iter().partition(|change| self.refusal(change).is_some());
            if open.is_empty() {
                return if refused.is_empty() { Progress::Done } else { Progress::Thwarted };
            }
            if round < MOST_ROUNDS {
                analysis = self.round(subject, &analysis, &without_overlaps(open)).unwrap_or(analysis);
            }
        }
        Progress::OutOfRounds
    }

    /// Makes the changes that do no harm. If there are any, it returns the subject's analysis after them.
    fn round(&mut self, subject: &'a Subject, before: &Analysis, changes: &[Change]) -> Option<Analysis> {
        let (mut accepted, mut after) = (Vec::new(), None);
        let (mut groups, mut splits) = (vec![changes], 0);
        while let Some(group) = groups.pop() {
            match self.trial(subject, before, &[&accepted, group].concat()) {
                Ok(analysis) => {
                    accepted.extend_from_slice(group);
                    after = Some(analysis);
                }
                Err((_, harm)) if group.len() > 1 && splits < MOST_SPLITS && harm != Harm::Unprovable => {
                    let (first, second) = group.split_at(group.len() / 2);
                    groups.extend([second, first]);
                    splits += 1;
                }
                Err((subject, harm)) => {
                    let harm = if group.len() > 1 { harm.among(group.len()) } else { harm };
                    for Change { file, edit } in group.iter().cloned() {
                        self.refusals.entry(file).or_default().push(Skipped {
                            edit,
                            subject,
                            harm: harm.clone(),
                        });
                    }
                }
            }
        }
        self.commit(&accepted);
        after
    }

    /// The author's analysis after its changes, or the first subject that they harm.
    fn trial(
        &self,
        author: &'a Subject,
        before: &Analysis,
        changes: &[Change],
    ) -> Result<Analysis, (&'a Subject, Harm)> {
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
            let asked_for: HashSet<_> = safe_edits(&before).into_iter().map(Change::new).collect();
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
            let added = crate::line_starts(&edit.text).count() as u32 - 1;
            let places =
                self.refusals.get_mut(file).into_iter().flatten().map(|skipped| &mut skipped.edit.location);
            for place in places.filter(|place| place.start >= edit.location.start) {
                place.start.line += added;
                place.end.line += added;
            }
        }
    }

    fn refusal(&self, Change { file, edit }: &Change) -> Option<usize> {
        let is_same = |old: &TextEdit| old.location.start == edit.location.start && old.text == edit.text;
        self.refusals.get(file)?.iter().position(|skipped| is_same(&skipped.edit))
    }

    fn take_refusal(&mut self, change: &Change) -> Option<Skipped<'a>> {
        let index = self.refusal(change)?;
        Some(self.refusals.get_mut(&change.file)?.swap_remove(index))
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
