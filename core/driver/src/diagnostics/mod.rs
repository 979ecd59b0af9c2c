//! Everything that there is to say about an assembled document: what the assembler, the writer and the rules report,
//! and what is wrong with its settings.

mod compiled;
mod finding;
mod fixes;
pub(crate) mod influence;
mod locate;
pub(crate) mod missing;
mod preprocessor;

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::Arc;

use gcnls_asm::{FileId, Program, Span};
use gcnls_flow::{Depth, Launch, LazyDiagnostic, Memos};
use gcnls_isa::Target;
use gcnls_source::{Code, Diagnostic, Files, Fix, Severity, TextEdit};

pub(crate) use self::compiled::{Authorship, SourceFiles};
pub use self::finding::Finding;
pub(crate) use self::locate::Locator;
use self::missing::Missing;
use crate::analysis::{MOST_INCLUDERS, Outcome};
use crate::driver::unusual_wave;
use crate::settings::{Level, Resolved, unused_settings};
use crate::workspace::Includer;
use crate::{Cancelled, Mode};

pub(crate) struct Checker<'a> {
    pub program: &'a Program,
    pub outcome: &'a Outcome,
    pub resolved: &'a Resolved,
    pub launch: &'a Launch,
    /// The includers that a limit left untried, if the document is a fragment that has been assembled on its own.
    pub untried_includers: &'a [Includer],
    pub mode: Mode<'a>,
    pub skips_hints: bool,
    pub memos: Option<&'a Memos>,
}

impl Checker<'_> {
    pub fn findings(&self, files: &dyn Files) -> Result<Vec<Finding>, Cancelled> {
        let Self { program, resolved: Resolved { settings, problems, .. }, .. } = *self;
        let mut locator = Locator::new(program, self.outcome, settings);
        let mut findings: Vec<_> = problems
            .iter()
            .filter_map(|problem| locator.leveled(problem.clone()))
            .map(Finding::from)
            .collect();
        let settings_failed = problems.iter().any(Diagnostic::is_error);
        if settings_failed && !self.mode.is_editor() {
            return Ok(findings);
        }
        // The errors that follow from a root cause would only hide it.
        if let Some(cause) = self.root_cause(&mut locator) {
            findings.push(cause);
            return Ok(findings);
        }
        findings.extend(self.about_target(&locator).filter(|_| !settings_failed).map(Finding::from));
        findings.extend(self.about_includers(&locator).map(Finding::from));
        findings.extend(
            unused_settings(self.resolved, self.launch, &locator, files).into_iter().map(Finding::from),
        );

        let mut diagnostics = program.diagnostics.clone();
        let read = |name: &str| {
            let root = &program.sources[FileId::ROOT].path;
            settings.options().include_candidates(root, name).find_map(|path| files.text(&path).ok())
        };
        let missing = missing::gather(program, &self.outcome.assumed, &mut diagnostics, &read);
        diagnostics.extend(gcnls_object::check(program, settings.format.unwrap_or_default()));
        if matches!(self.mode, Mode::Build) {
            diagnostics.extend(gcnls_object::check_output(program, settings.format.unwrap_or_default()));
        }
        let mut causes: Vec<_> = diagnostics.into_iter().map(LazyDiagnostic::from).collect();
        // The assembler skips code that depends on a missing symbol, and the gaps would mislead the flow analyses.
        if program.missing.is_empty() && !matches!(self.mode, Mode::Report) {
            causes.extend(gcnls_flow::analyse(program, self.launch, self.depth(&locator), self.memos));
        }
        if files.cancelled() {
            return Err(Cancelled);
        }
        findings.extend(
            missing.filter(|_| !settings_failed).map(|missing| self.about_symbols(&locator, missing).into()),
        );
        causes.sort_by_key(|cause| cause.span);
        self.locate_all(&mut locator, causes, &mut findings);
        if self.mode.builds() {
            findings.retain(|finding| finding.severity != Severity::Hint);
        }
        Ok(in_source_order(findings))
    }

    fn document(&self) -> FileId {
        self.outcome.document.unwrap_or(FileId::ROOT)
    }

    fn depth(&self, locator: &Locator) -> Depth {
        let is_raised_hint = |(code, level): (&Code, &Level)| {
            code.severity() == Severity::Hint
                && matches!(level, Level::Shown(Severity::Warning | Severity::Error))
        };
        let wants_hints = !self.skips_hints && locator.may_show_hints()
            || self.resolved.settings.levels.iter().any(is_raised_hint);
        match wants_hints {
            true => Depth::Hints,
            false if !self.skips_hints && locator.shows_lost_padding() => Depth::Padding,
            false => Depth::Warnings,
        }
    }

    /// The need for the C preprocessor, a compiler's other output, or a directive that names a target that cannot be used.
    fn root_cause(&self, locator: &mut Locator) -> Option<Finding> {
        let Self { program, resolved: Resolved { settings, .. }, .. } = *self;
        let root = &program.sources[FileId::ROOT];
        let is_unreadable_target = |found: &&gcnls_asm::Diagnostic| {
            (found.code, found.severity) == (Code::Target, Severity::Error)
                && program.target_stated_at.is_none()
        };
        preprocessor::check(program, &root.path, &root.text, settings.preprocess)
            .filter(|_| program.dump.is_none())
            .or_else(|| compiled::check_for_other_output(program))
            .map(Finding::from)
            .or_else(|| {
                locator.finding(program.diagnostics.iter().find(is_unreadable_target)?.clone().into())
            })
    }

    fn about_target(&self, locator: &Locator) -> Option<Diagnostic> {
        let processor = self.program.target.processor;
        let settings = &self.resolved.settings;
        let first_line = locator.first_line(self.document());
        let Some(target) = self.outcome.guess else {
            let wave = settings.wave.filter(|&wave| !processor.supports(wave))?.lanes();
            let message = format!("the wave size is set to {wave}, and {processor} has only waves of 64");
            return Some(Diagnostic::new(Code::Settings, first_line, message));
        };
        let mut diagnostic = if self.mode.is_editor() {
            let message =
                format!("checked as {target}, which is a guess; nothing is built until a target is stated");
            Diagnostic::new(Code::GuessedTarget, first_line, message)
        } else if self.program.dump.is_some() {
            let message = format!(
                "checked as {target}, which is a guess; hazards differ between GPUs, so pass `--target`"
            );
            Diagnostic::new(Code::GuessedTarget, first_line, message)
        } else {
            let message = format!(
                "no target is stated, and a guess is never built; the code suits {target}, so pass `--target {target}`, \
                 or state one with `.amdgcn_target`, a comment `gcnls: target={target}` or gcnls.toml"
            );
            Diagnostic::new(Code::Target, first_line, message)
        };
        diagnostic.fixes = self.pins(target, locator).into();
        if !diagnostic.is_error() {
            diagnostic.severity = Level::apply(&settings.levels, diagnostic.code, diagnostic.severity)?;
        }
        Some(diagnostic)
    }

    /// A source that may only include the document, by a name that a macro gives, is no cause for doubt in itself.
    fn about_includers(&self, locator: &Locator) -> Option<Diagnostic> {
        let matters = |includer: &&Includer| {
            includer.is_certain || includer.assumed_folder.is_some() || self.program.has_errors()
        };
        let example = self.untried_includers.iter().find(matters)?.path.file_name()?.display();
        let message = format!(
            "this file is checked on its own, as none of the first {MOST_INCLUDERS} sources that may include it reaches it; \
             {} more, such as {example}, were not tried, and an editor tries those that are open first",
            self.untried_includers.len()
        );
        locator.leveled(Diagnostic::new(
            Code::IncompleteAnalysis,
            locator.first_line(self.document()),
            message,
        ))
    }

    /// The ways to turn a guessed target into a stated one.
    fn pins(&self, target: Target, locator: &Locator) -> [Fix; 2] {
        let mut words = format!("target={target}");
        let mut keys = format!("target = \"{target}\"\n");
        if let Some(wave) = unusual_wave(target) {
            words += &format!(" wave={}", wave.lanes());
            keys += &format!("wave = {}\n", wave.lanes());
        }
        let mark = self.program.quirks().comment_mark;
        let text = format!("{mark} gcnls: {words}{}", locator.line_end(self.document()));
        let comment = TextEdit { location: locator.bytes(self.document(), 0..0), text };
        [("a comment", comment), ("gcnls.toml", self.resolved.project.add_section(&keys))]
            .map(|(place, edit)| Fix::new(format!("Pin {target} in {place}"), edit))
    }

    fn about_symbols(&self, locator: &Locator, missing: Missing) -> Diagnostic {
        let span = missing.diagnostic.span;
        let mut diagnostic = match locator.in_document(span) {
            Some(site) if site == span => locator.diagnostic_at(site, &[], &missing.diagnostic),
            Some(site) => locator.diagnostic_at(site, &[span], &missing.diagnostic),
            // The includer asks for them before it comes to the fragment.
            None => Diagnostic {
                span: locator.first_line(self.document()),
                ..locator.diagnostic_at(span, &[span], &missing.diagnostic)
            },
        };
        let mut uses = [span].into_iter().chain(missing.diagnostic.notes.iter().map(|&(used, _)| used));
        let is_own = |Span { step, .. }| {
            self.program.steps[step].file == self.document() && self.program.is_verbatim(step)
        };
        // A fragment that names none of them is not at fault.
        if self.document() != FileId::ROOT && !uses.any(is_own) {
            diagnostic.severity = Severity::Hint;
        }
        let edit = self.resolved.project.add_section(&missing.table);
        diagnostic.fixes.push(Fix::new("Add the missing symbols to gcnls.toml", edit));
        diagnostic
    }

    /// An editor shows one file, so there each `.include` also tells of the errors behind it.
    fn locate_all(&self, locator: &mut Locator, causes: Vec<LazyDiagnostic>, findings: &mut Vec<Finding>) {
        let document = locator.bytes(self.document(), 0..0).path;
        let mut hidden = BTreeMap::<Span, Vec<usize>>::new();
        findings.reserve(causes.len());
        locator.reserve(causes.len());
        for cause in causes {
            let span = cause.span;
            let Some(finding) = locator.finding(cause) else { continue };
            let is_hidden =
                self.mode.is_editor() && finding.is_error() && !is_same(&finding.location.path, &document);
            if is_hidden && let Some(include) = locator.in_document(span) {
                hidden.entry(include).or_default().push(findings.len());
            }
            findings.push(finding);
        }
        for (include, errors) in hidden {
            let errors: Vec<_> = errors.into_iter().map(|index| &findings[index]).collect();
            findings.push(locator.include_summary(include, &errors).into());
        }
    }
}

fn is_same(one: &Arc<Path>, other: &Arc<Path>) -> bool {
    Arc::ptr_eq(one, other) || one == other
}

/// Each file's findings by position, and the files in the order in which they came up.
fn in_source_order(mut findings: Vec<Finding>) -> Vec<Finding> {
    let mut ranks = HashMap::new();
    let mut latest = None::<(Arc<Path>, usize)>;
    let mut key = |Finding { location, .. }: &Finding| {
        // Most findings are in the same file as the one before them.
        latest.take_if(|(path, _)| !Arc::ptr_eq(path, &location.path));
        let (_, rank) = latest.get_or_insert_with(|| {
            let next = ranks.len();
            (location.path.clone(), *ranks.entry(location.path.clone()).or_insert(next))
        });
        (*rank, location.start)
    };
    if !findings.iter().map(&mut key).is_sorted() {
        findings.sort_by_cached_key(key);
    }
    findings
}
