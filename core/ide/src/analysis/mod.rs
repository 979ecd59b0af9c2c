//! The pipeline for one document, which the command line and the editor share.

mod build;
mod root;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use gcnls_asm::{Code, FileId, Files, Options, Program, Severity};
use gcnls_flow::Memos;
use gcnls_isa::Target;

pub use self::build::{Build, Obstacle};
use crate::files::{Dependencies, Snapshot, normalize};
use crate::guess::Guess;
use crate::index::{Includer, Index};
use crate::locate::Locator;
use crate::missing::{self, placeholders};
use crate::recognise::{dialect_by_name, is_gpu_code};
use crate::report::{Detail, Finding, Location, QuickFix, Report, TextEdit};
use crate::settings::{Resolved, Resolver, Settings, check_project_file, is_project_file};
use crate::verdict::Verdict;
use crate::walker::Walker;

pub struct Context<'a> {
    pub files: &'a dyn Files,
    pub mode: Mode<'a>,
    /// The command line's settings, which beat all others, or the editor's, which yield to all others.
    pub settings: &'a Settings,
    /// Without one, the first that `gcnls.toml` names for the file.
    pub configuration: Option<&'a str>,
    pub cancel: &'a AtomicBool,
}

#[derive(Clone, Copy)]
pub enum Mode<'a> {
    /// Errors and warnings of the file as it stands.
    Build,
    /// As `Build`, and keeps the listing.
    Expand,
    /// Hints too, and a fragment is checked inside an includer from its folder.
    Check,
    /// A missing target is guessed, and other processors' code is left alone.
    Editor { workspace: &'a [PathBuf], index: &'a Index },
}

impl PartialEq for Mode<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::mem::discriminant(self) == std::mem::discriminant(other)
    }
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
    root: Option<Includer>,
    /// The sources among which the root was looked for, if the document may be a fragment.
    candidates: Option<Vec<Includer>>,
    /// The user has said that the document is AMD GPU code.
    is_claimed: bool,
    skips_hints: bool,
    keeps_listing: bool,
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

/// What an analysis has been told or has guessed, so that another of the same document sees it in the same way.
#[derive(Clone, Default)]
pub(crate) struct Premises {
    root: Option<Includer>,
    guess: Option<Guess>,
    is_claimed: bool,
}

impl Premises {
    /// For other settings, under which the guesses may not hold.
    pub fn without_guesses(&self) -> Self {
        Self { is_claimed: self.is_claimed, ..Self::default() }
    }
}

/// How the program came about.
pub(crate) struct Outcome {
    /// `None` if the walk did not reach the document.
    pub document: Option<FileId>,
    pub guess: Option<Target>,
    pub assumed: Vec<(String, i64)>,
    /// The program's sources by their normal paths, once one has been asked for.
    texts: OnceLock<HashMap<PathBuf, Arc<String>>>,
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

    /// For a document that the user has marked as AMD GPU code, so that it needs no sign of that.
    pub fn claimed(self, is_claimed: bool) -> Self {
        Self { is_claimed, ..self }
    }

    /// For an analysis whose hints nobody will see.
    pub fn without_hints(self) -> Self {
        Self { skips_hints: true, ..self }
    }

    /// Of a source on its own, even if another includes it.
    pub(crate) fn of_source(source: &Includer, guess: Option<Guess>) -> Self {
        Self { root: Some(source.clone()), guess, ..Self::new(source.path.clone()).without_hints() }
    }

    pub(crate) fn premises(&self) -> Premises {
        Premises { root: self.root.clone(), guess: self.guess.clone(), is_claimed: self.is_claimed }
    }

    pub(crate) fn on_premises(self, Premises { root, guess, is_claimed }: Premises) -> Self {
        Self { root, guess, is_claimed, ..self }
    }

    /// Brings the analysis up to date, reusing all that it can. After a cancellation it holds nothing.
    pub fn update(&mut self, context: &Context) -> Result<(), Cancelled> {
        let files = Snapshot::new(context.files, context.cancel);
        (self.outcome, self.findings) = (None, Vec::new());
        let result = self.run(context, &files);
        self.dependencies = files.into_dependencies();
        result
    }

    /// As [`Self::update`], but only as far as the program: there are no findings.
    pub(crate) fn walk(&mut self, context: &Context) -> Result<(), Cancelled> {
        let files = Snapshot::new(context.files, context.cancel);
        let root = self.root.clone().unwrap_or_else(|| Includer::new(self.path.clone()));
        self.outcome = None;
        if files.text(&root.path).is_ok() {
            self.outcome = self.assemble(&root, context, &files)?;
        }
        Ok(())
    }

    /// Makes the next update infer the target and look for an includer afresh.
    pub fn forget_guesses(&mut self) {
        (self.root, self.candidates, self.guess) = (None, None, None);
    }

    fn run(&mut self, context: &Context, files: &Snapshot) -> Result<(), Cancelled> {
        // A file that cannot be read, and `gcnls.toml`, are not assembled.
        let reports = match files.text(&self.path) {
            Err(error) => {
                let message = format!("cannot read this file: {error}");
                Some(vec![Report::new(Code::Include, Location::start_of(&self.path), message)])
            }
            Ok(text) if is_project_file(&self.path) && !context.mode.builds() => {
                Some(check_project_file(&self.path, text))
            }
            Ok(_) => None,
        };
        if let Some(reports) = reports {
            self.findings = reports.into_iter().map(Finding::from).collect();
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
            skips_hints: self.skips_hints || context.mode.builds(),
            memos: context.mode.is_editor().then_some(&self.memos),
        };
        self.findings = verdict.findings(files)?;
        self.outcome = Some(outcome);
        Ok(())
    }

    /// `None` if the editor should leave this code alone.
    fn assemble(
        &mut self,
        Includer { path: root, assumed_folder, .. }: &Includer,
        context: &Context,
        files: &Snapshot,
    ) -> Result<Option<Outcome>, Cancelled> {
        self.resolved = self.resolver.resolve(root, &self.path, context, files);
        let Resolved { settings, target_is_fixed, .. } = &mut self.resolved;
        settings.include.extend(assumed_folder.clone());
        settings.dialect = settings.dialect.or(dialect_by_name(root));
        let may_be_foreign = context.mode.is_editor() && settings.target.is_none() && !self.is_claimed;
        if may_be_foreign && ![&self.path, root].iter().any(|path| is_gpu_code(path, settings, files)) {
            return Ok(None);
        }
        let listing = self.keeps_listing || context.mode == Mode::Expand;
        let options = Options { target_is_fixed: *target_is_fixed, listing, ..settings.options() };
        let (document, program) = (&self.path, &mut self.program);
        let mut walker = Walker { root, document, options, files, program, assumed: Vec::new() };
        self.guess = walker.walk_or_guess(self.guess.clone())?;
        let guess = self.guess.as_ref().map(|guess| guess.target);
        Ok(Some(Outcome {
            document: walker.document_file(),
            assumed: walker.assumed,
            guess,
            texts: OnceLock::new(),
        }))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The file that was assembled: the document, or the source that includes it.
    pub fn root(&self) -> &Path {
        self.root.as_ref().map_or(&self.path, |root| &root.path)
    }

    pub(crate) fn root_source(&self) -> Includer {
        self.root.clone().unwrap_or_else(|| Includer::new(self.path.clone()))
    }

    pub(crate) fn guess(&self) -> Option<&Guess> {
        self.guess.as_ref()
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
        let project = &self.resolved.project;
        let placeholders = std::cell::LazyCell::new(|| placeholders::find(&self.program, project));
        findings.into_iter().map(move |finding| {
            let mut report = locator.report(finding);
            if let (Detail::Called(draft, _), true) = (&finding.detail, finding.is_error()) {
                placeholders::blame(&self.program, &placeholders, draft.span.step, &mut report);
                if let Some((name, table)) = missing::single(&self.program, &draft.worded(&self.program)) {
                    let (title, edits) =
                        (format!("Add `{name}` to gcnls.toml"), vec![project.add_section(&table)]);
                    report.fixes.push(QuickFix { title, safe: false, edits });
                }
            }
            report
        })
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
        let (sources, outcome) = (&self.program.sources, self.outcome.as_ref()?);
        let by_path =
            || sources.iter().map(|source| (normalize(&source.path), source.text.clone())).collect();
        outcome.texts.get_or_init(by_path).get(path).cloned()
    }

    pub fn files_read(&self) -> impl Iterator<Item = &Path> {
        self.dependencies.read.iter().map(PathBuf::as_path)
    }

    /// The files that were read or looked for: a change to any of them calls for an update.
    pub fn dependencies(&self) -> impl Iterator<Item = &Path> {
        self.files_read().chain(self.dependencies.absent.iter().map(PathBuf::as_path))
    }
}
