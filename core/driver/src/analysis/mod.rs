//! The pipeline for one document: settings, assembly, and then the checks.

mod context;
mod hsail;
mod results;
mod root;

use std::collections::HashMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use gcnls_asm::{Cache, DecodedCode, FileId, Options, Program};
use gcnls_flow::{Launch, Memos};
use gcnls_isa::Target;
use gcnls_source::{Code, Diagnostic, Files, Location};

pub use self::context::{Cancelled, Context, Mode};
pub use self::hsail::Hsail;
pub(crate) use self::hsail::is_hsail;
pub(crate) use self::root::MOST_INCLUDERS;
use crate::binary::{CodeMap, MemberName};
use crate::diagnostics::{Authorship, Checker, Finding, SourceFiles};
use crate::driver::{Driver, Guess};
use crate::files::{Dependencies, Snapshot};
use crate::settings::{Level, Resolved, Resolver, check_project_file, is_project_file};
use crate::workspace::{Includer, dialect_by_name, is_gpu_code};

/// All that is known of one document, and the caches that make the next update quick.
#[derive(Default)]
pub struct Analysis {
    path: PathBuf,
    assumptions: Assumptions,
    /// The sources among which the root was looked for, if the document may be a fragment.
    candidates: Option<Vec<Includer>>,
    /// The includers that were passed over for a limit, if none of the candidates reached the document.
    untried: Vec<Includer>,
    skips_hints: bool,
    keeps_listing: bool,
    resolver: Resolver,
    resolved: Resolved,
    output_path: PathBuf,
    /// Kept when it is not current too, as the cache goes on from it.
    program: Program,
    cache: Cache,
    memos: Memos,
    /// `None` if the program is not current.
    outcome: Option<Outcome>,
    /// In place of a program, if the document is HSAIL.
    hsail: Option<Hsail>,
    launch: Launch,
    findings: Vec<Finding>,
    dependencies: Dependencies,
    /// `None` unless the document is the disassembly of a binary.
    pub(crate) code_map: Option<CodeMap>,
}

/// What an analysis has been told or has guessed, so that another of the same document sees it in the same way.
#[derive(Clone, Default)]
pub(crate) struct Assumptions {
    /// The file to assemble. `None` until it has been looked for.
    root: Option<Includer>,
    guess: Option<Guess>,
    /// The user has said that the document is AMD GPU code.
    is_claimed: bool,
}

impl Assumptions {
    /// For other settings, under which the guesses may not hold.
    pub fn without_guesses(&self) -> Self {
        Self { is_claimed: self.is_claimed, ..Self::default() }
    }
}

/// How the program came about.
pub(crate) struct Outcome {
    /// `None` if assembling did not reach the document.
    pub document: Option<FileId>,
    pub guess: Option<Target>,
    /// The values that were taken for symbols which the source demands and no setting gives.
    pub assumed: Vec<(String, i64)>,
    /// The normal path of each of the program's sources.
    pub paths: Vec<Arc<Path>>,
    /// The inverse of `paths`, once it is needed.
    files: OnceLock<HashMap<Arc<Path>, FileId>>,
    /// The files that the program was compiled from.
    pub compiled_from: SourceFiles,
    /// Only findings need it.
    pub authorship: OnceLock<Authorship>,
}

impl Outcome {
    fn misses_document(&self) -> bool {
        self.document.is_none()
    }
}

impl Analysis {
    /// Reads nothing yet. The path is absolute.
    pub fn new(path: PathBuf) -> Self {
        Self { path, ..Self::default() }
    }

    /// For a document that the user has marked as AMD GPU code, so that it needs no sign of that.
    pub fn claimed(mut self, is_claimed: bool) -> Self {
        self.assumptions.is_claimed = is_claimed;
        self
    }

    /// For an analysis whose hints nobody will see.
    pub fn without_hints(self) -> Self {
        Self { skips_hints: true, ..self }
    }

    /// Of a source on its own, even if another includes it.
    pub(crate) fn of_source(source: &Includer, guess: Option<Guess>) -> Self {
        let assumptions = Assumptions { root: Some(source.clone()), guess, is_claimed: false };
        Self::new(source.path.clone()).assuming(assumptions).without_hints()
    }

    /// Of the disassembly of a binary, which the files of each update give under the binary's own path.
    pub(crate) fn of_binary(path: &Path, map: CodeMap, decoded: Option<DecodedCode>) -> Self {
        Self {
            path: path.into(),
            assumptions: Assumptions {
                root: Some(Includer::new(path.into())),
                guess: None,
                is_claimed: true,
            },
            resolver: Resolver::for_binary(),
            cache: decoded.map(Cache::with_decoded).unwrap_or_default(),
            code_map: Some(map),
            ..Self::default()
        }
    }

    /// Of a binary, or a member of one, that cannot be read. It has one error, which gives the reason.
    pub fn of_unreadable(path: &Path, member: Option<MemberName>, reason: &dyn Display) -> Self {
        let findings = vec![unreadable(path, reason).into()];
        Self { findings, ..Self::of_binary(path, CodeMap::new(member, Vec::new()), None) }
    }

    /// Says, before the findings of a binary, that they rest on a guess of its GPU.
    pub(crate) fn add_guessed_target(&mut self, message: String) {
        let hint = Diagnostic::new(Code::GuessedTarget, Location::start_of(&self.path), message);
        if let Some(severity) = Level::apply(&self.resolved.settings.levels, hint.code, hint.severity) {
            self.findings.insert(0, Diagnostic { severity, ..hint }.into());
        }
    }

    pub(crate) fn assumptions(&self) -> Assumptions {
        self.assumptions.clone()
    }

    pub(crate) fn assuming(self, assumptions: Assumptions) -> Self {
        Self { assumptions, ..self }
    }

    /// Brings the analysis up to date, reusing all that it can. After a cancellation it holds nothing.
    pub fn update(&mut self, context: &Context) -> Result<(), Cancelled> {
        let files = self.begin(context);
        let result = self.run(context, &files);
        self.output_path = self.resolved.settings.output_path(&self.path, &files);
        self.dependencies = files.into_dependencies();
        result
    }

    /// As [`Self::update`], but only as far as the program: there are no findings.
    pub(crate) fn update_program(&mut self, context: &Context) -> Result<(), Cancelled> {
        let files = self.begin(context);
        let root = self.root_source();
        if files.text(&root.path).is_ok() {
            self.outcome = self.assemble(&root, context, &files)?;
        }
        Ok(())
    }

    /// Makes the next update infer the target and look for an includer afresh.
    pub fn forget_guesses(&mut self) {
        self.assumptions = self.assumptions.without_guesses();
        self.candidates = None;
        self.untried.clear();
    }

    fn begin<'a>(&mut self, context: &Context<'a>) -> Snapshot<'a> {
        self.path = context.files.normal_path(&self.path);
        self.outcome = None;
        self.hsail = None;
        self.findings = Vec::new();
        Snapshot::new(context.files, context.cancel)
    }

    fn run(&mut self, context: &Context, files: &Snapshot) -> Result<(), Cancelled> {
        if let Some(diagnostics) = self.check_without_assembling(context.mode, files) {
            self.findings = diagnostics.into_iter().map(Finding::from).collect();
            return Ok(());
        }
        if is_hsail(&self.path, files) {
            self.forget_guesses();
            self.check_hsail(context, files);
            return Ok(());
        }
        let Some(outcome) = self.assemble_root(context, files)? else {
            self.findings = self.resolved.problems.iter().cloned().map(Finding::from).collect();
            return Ok(());
        };
        self.launch = self.resolved.launch(&self.program, files);
        let checker = Checker {
            program: &self.program,
            outcome: &outcome,
            resolved: &self.resolved,
            launch: &self.launch,
            untried_includers: &self.untried,
            mode: context.mode,
            skips_hints: self.skips_hints || context.mode.builds(),
            memos: context.mode.is_editor().then_some(&self.memos),
        };
        self.findings = checker.findings(files)?;
        self.outcome = Some(outcome);
        Ok(())
    }

    /// The diagnostics of a file that cannot be read, or of a `gcnls.toml`.
    fn check_without_assembling(&self, mode: Mode, files: &Snapshot) -> Option<Vec<Diagnostic>> {
        match files.text(&self.path) {
            Err(error) => Some(vec![unreadable(&self.path, &error)]),
            Ok(text) if is_project_file(&self.path) && !mode.builds() => {
                Some(check_project_file(&self.path, text))
            }
            Ok(_) => None,
        }
    }

    /// Keeps the root of the last update for as long as it reaches the document.
    fn assemble_root(&mut self, context: &Context, files: &Snapshot) -> Result<Option<Outcome>, Cancelled> {
        if let Some(root) = self.assumptions.root.clone() {
            let outcome = self.assemble(&root, context, files)?;
            if !outcome.as_ref().is_some_and(Outcome::misses_document) {
                return Ok(outcome);
            }
        }
        self.forget_guesses();
        let (root, outcome) = self.find_root(context, files)?;
        self.assumptions.root = Some(root);
        Ok(outcome)
    }

    /// `None` if the editor should leave this code alone.
    fn assemble(
        &mut self,
        Includer { path: root, assumed_folder, .. }: &Includer,
        context: &Context,
        files: &Snapshot,
    ) -> Result<Option<Outcome>, Cancelled> {
        self.resolved = self.resolver.resolve(root, &self.path, context, files);
        let Resolved { settings, target_is_fixed, frame, .. } = &mut self.resolved;
        settings.include.extend(assumed_folder.clone());
        settings.dialect = settings.dialect.or(dialect_by_name(root));
        let may_be_foreign =
            context.mode.is_editor() && settings.target.is_none() && !self.assumptions.is_claimed;
        if may_be_foreign && ![&self.path, root].iter().any(|path| is_gpu_code(path, settings, files)) {
            return Ok(None);
        }
        let listing = self.keeps_listing || matches!(context.mode, Mode::Expand);
        let mut driver = Driver {
            root,
            document: &self.path,
            options: Options {
                target_is_fixed: *target_is_fixed,
                listing,
                framing: frame.framing.clone(),
                ..settings.options()
            },
            files,
            program: &mut self.program,
            cache: &mut self.cache,
            assumed: Vec::new(),
        };
        self.assumptions.guess = driver.run_or_guess(self.assumptions.guess.clone())?;
        Ok(Some(Outcome {
            document: driver.document_file(),
            guess: self.assumptions.guess.as_ref().map(|guess| guess.target),
            assumed: driver.assumed,
            paths: self.program.sources.iter().map(|source| files.normal_path(&source.path).into()).collect(),
            files: OnceLock::new(),
            compiled_from: SourceFiles::of(&self.program, files),
            authorship: OnceLock::new(),
        }))
    }
}

fn unreadable(path: &Path, reason: &dyn Display) -> Diagnostic {
    Diagnostic::new(Code::Include, Location::start_of(path), format!("cannot read this file: {reason}"))
}
