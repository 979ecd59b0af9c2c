//! The pipeline for one document, which the command line and the editor share.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use gcnls_asm::{Code, FileId, Files, Options, Program, Severity};
use gcnls_flow::Memos;
use gcnls_isa::Target;
use gcnls_object::Format;

use crate::files::{Dependencies, Snapshot, folder_of, normalize};
use crate::guess::{Guess, is_gpu_code};
use crate::includes::{Includers, is_named_as_fragment};
use crate::locate::Locator;
use crate::output::{OutputError, Outputs, Saved, is_inside, is_ours};
use crate::report::{Detail, Finding, Location, Report, TextEdit};
use crate::settings::{Resolved, Resolver, Settings};
use crate::verdict::Verdict;
use crate::walker::Walker;

/// So many includers are assembled in search of one that reaches a fragment.
const MOST_INCLUDERS: usize = 8;

pub struct Context<'a> {
    pub files: &'a dyn Files,
    pub mode: Mode<'a>,
    /// The command line's settings, which beat all others, or the editor's, which yield to all others.
    pub settings: &'a Settings,
    /// Without one, the first that `gcnls.toml` names for the file.
    pub configuration: Option<&'a str>,
    pub cancel: &'a AtomicBool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Mode<'a> {
    /// Errors and warnings of the file as it stands.
    Build,
    /// As `Build`, and keeps the listing.
    Expand,
    /// Hints too, and a fragment is checked inside an includer from its folder.
    Check,
    /// A missing target is guessed, and other processors' code is left alone.
    Editor { workspace: &'a [PathBuf], open: &'a [PathBuf] },
}

impl Mode<'_> {
    pub(crate) fn builds(self) -> bool {
        matches!(self, Mode::Build | Mode::Expand)
    }

    pub(crate) fn is_editor(self) -> bool {
        matches!(self, Mode::Editor { .. })
    }
}

#[derive(Debug)]
pub struct Cancelled;

#[derive(Default)]
pub struct Analysis {
    path: PathBuf,
    /// `None` until it has been looked for.
    root: Option<PathBuf>,
    guess: Option<Guess>,
    resolver: Resolver,
    resolved: Resolved,
    /// Kept when it is not current too, for the caches in it.
    program: Program,
    memos: Memos,
    outcome: Option<Outcome>,
    findings: Vec<Finding>,
    dependencies: Dependencies,
}

/// How the program came about.
pub(crate) struct Outcome {
    /// `None` if the walk did not reach the document.
    pub document: Option<FileId>,
    pub guess: Option<Target>,
    pub assumed: Vec<(String, i64)>,
}

impl Outcome {
    fn misses_document(&self) -> bool {
        self.document.is_none()
    }
}

impl Analysis {
    /// The path is absolute.
    pub fn new(path: PathBuf) -> Self {
        Self { path: normalize(&path), ..Self::default() }
    }

    /// Brings the analysis up to date, reusing all that it can. After a cancellation it holds nothing.
    pub fn update(&mut self, context: &Context) -> Result<(), Cancelled> {
        let files = Snapshot::new(context.files, context.cancel);
        (self.outcome, self.findings) = (None, Vec::new());
        let result = self.run(context, &files);
        self.dependencies = files.into_dependencies();
        result
    }

    /// Makes the next update infer the target and look for an includer afresh.
    pub fn forget_guesses(&mut self) {
        (self.root, self.guess) = (None, None);
    }

    fn run(&mut self, context: &Context, files: &Snapshot) -> Result<(), Cancelled> {
        if let Err(error) = files.text(&self.path) {
            let message = format!("cannot read this file: {error}");
            self.findings = vec![Report::new(Code::Include, Location::start_of(&self.path), message).into()];
            return Ok(());
        }
        let mut outcome = self.root.clone().map(|root| self.assemble(&root, context, files)).transpose()?;
        if outcome.as_ref().is_none_or(|outcome| outcome.as_ref().is_some_and(Outcome::misses_document)) {
            self.forget_guesses();
            let (root, found) = self.find_root(context, files)?;
            (self.root, outcome) = (Some(root), Some(found));
        }
        let Some(outcome) = outcome.flatten() else {
            self.findings = self.resolved.problems.iter().cloned().map(Finding::from).collect();
            return Ok(());
        };
        let verdict = Verdict {
            program: &self.program,
            outcome: &outcome,
            resolved: &self.resolved,
            mode: context.mode,
            memos: context.mode.is_editor().then_some(&self.memos),
        };
        self.findings = verdict.findings(files)?;
        self.outcome = Some(outcome);
        Ok(())
    }

    /// Assembles a fragment inside the nearest source that reaches it, and any other document on its own.
    fn find_root(
        &mut self,
        context: &Context,
        files: &Snapshot,
    ) -> Result<(PathBuf, Option<Outcome>), Cancelled> {
        let path = self.path.clone();
        let (workspace, open) = match context.mode {
            Mode::Editor { workspace, open } => (workspace, open),
            _ => (&[][..], &[][..]),
        };
        if context.mode.builds() || !is_named_as_fragment(&path) {
            let alone = self.assemble(&path, context, files)?;
            let lacks_context =
                alone.is_some() && self.program.has_errors() && self.program.kernels.is_empty();
            if !(lacks_context && context.mode.is_editor()) {
                return Ok((path, alone));
            }
        }
        let own_guess = self.guess.take();
        for includer in Includers::new(&path, workspace, open, files).take(MOST_INCLUDERS) {
            self.guess = None;
            if let Some(outcome) =
                self.assemble(&includer, context, files)?.filter(|it| !it.misses_document())
            {
                return Ok((includer, Some(outcome)));
            }
        }
        self.guess = own_guess;
        self.assemble(&path, context, files).map(|alone| (path, alone))
    }

    /// `None` if the editor should leave this code alone.
    fn assemble(
        &mut self,
        root: &Path,
        context: &Context,
        files: &Snapshot,
    ) -> Result<Option<Outcome>, Cancelled> {
        self.resolved = self.resolver.resolve(root, &self.path, context, files);
        let Resolved { settings, target_is_fixed, .. } = &mut self.resolved;
        if root != self.path {
            settings.include.push(folder_of(&self.path).into());
        }
        let may_be_foreign = context.mode.is_editor() && settings.target.is_none();
        if may_be_foreign && !is_gpu_code(&self.path, files) && !is_gpu_code(root, files) {
            return Ok(None);
        }
        let listing = context.mode == Mode::Expand;
        let options = Options { target_is_fixed: *target_is_fixed, listing, ..settings.options() };
        let (document, program) = (&self.path, &mut self.program);
        let mut walker = Walker { root, document, options, files, program, assumed: Vec::new() };
        self.guess = walker.walk_or_guess(self.guess.clone())?;
        let guess = self.guess.as_ref().map(|guess| guess.target);
        Ok(Some(Outcome { document: walker.document_file(), assumed: walker.assumed, guess }))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The file that was assembled: the document, or the source that includes it.
    pub fn root(&self) -> &Path {
        self.root.as_deref().unwrap_or(&self.path)
    }

    /// `None` if the document is not AMD GPU code, or cannot be read.
    pub fn program(&self) -> Option<&Program> {
        self.outcome.as_ref().map(|_| &self.program)
    }

    /// The document among the files of the program.
    pub(crate) fn file(&self) -> Option<FileId> {
        self.outcome.as_ref()?.document
    }

    pub fn target(&self) -> Option<Target> {
        self.program().map(|program| program.target)
    }

    pub fn target_is_guessed(&self) -> bool {
        self.outcome.as_ref().is_some_and(|outcome| outcome.guess.is_some())
    }

    pub(crate) fn include_folders(&self) -> &[PathBuf] {
        &self.resolved.settings.include
    }

    pub fn configurations(&self) -> &[String] {
        &self.resolved.project.configurations
    }

    pub fn configuration(&self) -> Option<&str> {
        self.resolved.project.configuration.as_deref()
    }

    /// In the order of the source, with `allow` comments and levels applied.
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    /// Some of the findings, with their messages, related places and fixes.
    pub fn reports<'a>(
        &'a self,
        findings: impl IntoIterator<Item = &'a Finding>,
    ) -> impl Iterator<Item = Report> {
        let document = self.file().unwrap_or(FileId::ROOT);
        let locator = Locator::new(&self.program, document, &self.resolved.settings.levels);
        findings.into_iter().map(move |finding| locator.report(finding))
    }

    pub fn diagnostics(&self) -> Vec<Report> {
        self.reports(&self.findings).collect()
    }

    /// So many reports at most, in the order of the source: errors before warnings, and those before hints.
    pub fn gravest(&self, count: usize) -> Vec<Report> {
        let of_severity =
            |severity| (0..self.findings.len()).filter(move |&at| self.findings[at].severity == severity);
        let severities = [Severity::Error, Severity::Warning, Severity::Hint];
        let mut chosen: Vec<_> = severities.into_iter().flat_map(of_severity).take(count).collect();
        chosen.sort();
        self.reports(chosen.into_iter().map(|index| &self.findings[index])).collect()
    }

    /// The edits of every fix that may be applied unseen.
    pub fn safe_edits(&self) -> Vec<TextEdit> {
        let is_warned = |finding: &&Finding| match &finding.detail {
            Detail::Called(draft, _) => draft.severity == Severity::Warning,
            Detail::Whole(_) => false,
        };
        let reports = self.reports(self.findings.iter().filter(is_warned));
        reports
            .filter_map(|report| report.fixes.into_iter().find(|fix| fix.safe))
            .flat_map(|fix| fix.edits)
            .collect()
    }

    /// The text of a source as it was assembled.
    pub fn text(&self, path: &Path) -> Option<Arc<String>> {
        let source = self.program()?.sources.iter().find(|source| normalize(&source.path) == path)?;
        Some(source.text.clone())
    }

    pub fn files_read(&self) -> impl Iterator<Item = &Path> {
        self.dependencies.read.iter().map(PathBuf::as_path)
    }

    /// The files that were read or looked for: a change to any of them calls for an update.
    pub fn dependencies(&self) -> impl Iterator<Item = &Path> {
        self.files_read().chain(self.dependencies.absent.iter().map(PathBuf::as_path))
    }

    /// Where the output goes unless the user says otherwise. In a configured name, `{stem}` is the source's.
    pub fn output_path(&self) -> PathBuf {
        let Some(configured) = &self.resolved.settings.output else {
            return self.path.with_extension(match self.format() {
                Format::Co => "co",
                Format::Obj => "o",
                Format::Raw => "bin",
            });
        };
        let stem = self.path.file_stem().unwrap_or_default().to_string_lossy();
        normalize(configured.to_string_lossy().replace("{stem}", &stem).as_ref())
    }

    fn format(&self) -> Format {
        self.resolved.settings.format.unwrap_or_default()
    }

    /// `None` after an error, and for a guessed target.
    fn sound_program(&self) -> Option<&Program> {
        let sound = !self.target_is_guessed() && !self.findings.iter().any(Finding::is_error);
        self.program().filter(|_| sound && self.root() == self.path)
    }

    pub fn output(&self) -> Option<Vec<u8>> {
        Some(gcnls_object::write(self.sound_program()?, self.format()))
    }

    /// The source with its macros and symbols worked out, in [`Mode::Expand`].
    pub fn listing(&self) -> Option<String> {
        self.sound_program()?.listing()
    }

    pub fn build_on_save(&self, workspace: &[PathBuf]) -> Saved {
        let Some(program) = self.program().filter(|_| self.root() == self.path) else {
            return Saved::Skipped;
        };
        let path = self.output_path();
        // A mistake can hide the kernel or the target of a file that has been built before.
        if self.findings.iter().any(Finding::is_error) && is_ours(&path) {
            return Saved::Failed { stale: Some(path) };
        }
        let has_writer = gcnls_object::missing_writer(program, self.format()).is_none();
        if program.kernels.is_empty() || self.target_is_guessed() || !has_writer {
            return Saved::Skipped;
        }
        let Some(bytes) = self.output() else { return Saved::Failed { stale: None } };
        if !is_inside(&path, workspace.iter().map(PathBuf::as_path).chain([folder_of(&self.path)])) {
            return Saved::Refused(OutputError::Outside(path));
        }
        let output = Outputs::sparing(self.files_read()).claim(&path, "the build");
        output
            .and_then(|output| output.write_guarded(&bytes))
            .map_or_else(Saved::Refused, |()| Saved::Written(path))
    }
}
