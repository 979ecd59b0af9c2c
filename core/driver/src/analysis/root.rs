//! Choosing the file to assemble for a document: itself, or for a fragment a source that includes it.

use std::cmp::Reverse;
use std::path::PathBuf;
use std::time::Duration;

use gcnls_asm::{Options, Program};
use gcnls_source::{Files, folder_of};

use super::{Analysis, Cancelled, Context, Mode, Outcome};
use crate::files::Snapshot;
use crate::workspace::{Includer, Index, Reach, included_names, is_named_as_fragment};

/// So many includers are assembled in search of one that reaches a fragment. If none does, the rest are reported.
pub(crate) const MOST_INCLUDERS: usize = 8;

/// A fragment with no includer beside it waits so long for the first scan of the workspace, as on its own it would
/// show false errors. After that it is shown on its own until the scan ends.
const PATIENCE: Duration = Duration::from_millis(500);

/// How sure it is that a document belongs inside another.
#[derive(Clone, Copy, PartialEq)]
enum Fragment {
    /// It lacks something of a whole program.
    Maybe,
    /// Its name says so, or it has errors and nothing of a whole program.
    Likely,
}

impl Analysis {
    /// Assembles a fragment inside the nearest source that reaches it, and any other document on its own.
    pub(super) fn find_root(
        &mut self,
        context: &Context,
        files: &Snapshot,
    ) -> Result<(Includer, Option<Outcome>), Cancelled> {
        let itself = Includer::new(self.path.clone());
        // The outcome of assembling the document on its own, for as long as the program is that one.
        let mut alone = None;
        let mut fragment = Fragment::Likely;
        if context.mode.builds() || !is_named_as_fragment(&self.path) {
            let outcome = self.assemble(&itself, context, files)?;
            match self.as_fragment(outcome.as_ref(), context.mode, files) {
                Some(sureness) => fragment = sureness,
                None => return Ok((itself, outcome)),
            }
            alone = Some(outcome);
        }
        let candidates = self.search(fragment, context);
        self.candidates = Some(candidates.clone());
        let own_guess = self.assumptions.guess.take();
        for includer in candidates.iter().take(MOST_INCLUDERS).cloned() {
            alone = None;
            self.assumptions.guess = None;
            let outcome = self.assemble(&includer, context, files)?;
            if outcome.as_ref().is_some_and(|outcome| !outcome.misses_document()) {
                return Ok((includer, outcome));
            }
        }
        self.untried = candidates.into_iter().skip(MOST_INCLUDERS).collect();
        self.assumptions.guess = own_guess;
        let alone = alone.map_or_else(|| self.assemble(&itself, context, files), Ok)?;
        Ok((itself, alone))
    }

    /// `None` if the document, which has just been assembled on its own, is to stay so.
    fn as_fragment(&self, alone: Option<&Outcome>, mode: Mode, files: &Snapshot) -> Option<Fragment> {
        let Some(alone) = alone else { return Some(Fragment::Maybe) };
        let has_errors = self.program.has_errors();
        // On the command line, a file that builds is never taken for a fragment.
        if mode.builds()
            || self.is_whole()
            || matches!(mode, Mode::Check) && !has_errors && alone.guess.is_none()
        {
            return None;
        }
        let is_bare = self.program.target_stated_at.is_none()
            && included_names(&files.text(&self.path).unwrap_or_default()).next().is_none();
        Some(if has_errors && is_bare && mode.is_editor() { Fragment::Likely } else { Fragment::Maybe })
    }

    /// Whether the program has what only a whole one has.
    pub fn is_whole(&self) -> bool {
        let program = &self.program;
        match (program.target_stated_at, program.kernels.is_empty()) {
            (Some(_), true) => !program.has_errors(),
            (Some(_), false) => true,
            (None, is_empty) => !is_empty && !program.quirks().kernels_in_fragments,
        }
    }

    /// The program, and the options with which it was assembled.
    pub(crate) fn program_and_options(&mut self) -> (&mut Program, Options) {
        (&mut self.program, self.resolved.settings.options())
    }

    /// The document's includers, the best first. Its own folder is searched first, which is quick and most often enough.
    fn search(&self, fragment: Fragment, context: &Context) -> Vec<Includer> {
        let own_index = Index::default();
        let (workspace, index) = match context.mode {
            Mode::Editor { workspace, index } => (workspace, index),
            _ => (&[][..], &own_index),
        };
        let ranked = || self.ranked_includers(index, workspace, context);
        let folder = folder_of(&self.path);
        index.scan(context.files, folder, Reach::Folder, context.cancel);
        let near = ranked();
        if fragment == Fragment::Maybe || near.first().is_some_and(|includer| includer.is_certain) {
            return near;
        }
        match workspace.iter().any(|top| folder.starts_with(top)) {
            true => index.await_first_scan(PATIENCE, context.cancel),
            false => _ = index.scan(context.files, folder, Reach::Surroundings, context.cancel),
        }
        ranked()
    }

    /// Whether the index has learned of other includers since the root was chosen.
    pub fn has_new_includers(&self, context: &Context) -> bool {
        let (Some(candidates), Mode::Editor { workspace, index }) = (&self.candidates, context.mode) else {
            return false;
        };
        let now = self.ranked_includers(index, workspace, context);
        let has_same_root = self.root() != self.path && now.first() == self.assumptions.root.as_ref();
        // The first includer past the limit counts too, since a diagnostic says whether any were left untried.
        let count = MOST_INCLUDERS + 1;
        !has_same_root && now.iter().take(count).ne(candidates.iter().take(count))
    }

    /// Whole programs before parts of them, open files before closed ones, and then the nearest.
    fn ranked_includers(&self, index: &Index, workspace: &[PathBuf], context: &Context) -> Vec<Includer> {
        let graph = index.graph(context.files, workspace, context.settings);
        let mut includers = graph.includers(&context.files.real_path(&self.path));
        let open = index.open_files();
        includers.retain(|includer| !is_named_as_fragment(&includer.path));
        includers.sort_by_cached_key(|Includer { path, is_certain, is_included, .. }| {
            let shared = path.iter().zip(&self.path).take_while(|(one, other)| one == other).count();
            (!is_certain, *is_included, !open.contains(path), Reverse(shared), path.iter().count())
        });
        includers
    }
}
