//! Everything that there is to say about an assembled document.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::Arc;

use gcnls_asm::{Code, Diagnostic, Dialect, FileId, Files, Program, Severity, Span};
use gcnls_flow::{Depth, LazyDiagnostic, Memos};
use gcnls_isa::Target;

use crate::analysis::{Cancelled, Mode, Outcome};
use crate::guess::unusual_wave;
use crate::locate::Locator;
use crate::missing::{self, Missing};
use crate::preprocessor;
use crate::report::{Finding, QuickFix, Report, TextEdit};
use crate::settings::{Level, Resolved, unused_settings};

pub(crate) struct Verdict<'a> {
    pub program: &'a Program,
    pub outcome: &'a Outcome,
    pub resolved: &'a Resolved,
    pub mode: Mode<'a>,
    pub skips_hints: bool,
    pub memos: Option<&'a Memos>,
}

impl Verdict<'_> {
    pub fn findings(&self, files: &dyn Files) -> Result<Vec<Finding>, Cancelled> {
        let Self { program, resolved: Resolved { settings, problems, .. }, .. } = *self;
        let mut locator = Locator::new(program, self.document(), &settings.levels);
        let mut findings: Vec<_> = problems
            .iter()
            .filter_map(|problem| locator.leveled(problem.clone()))
            .map(Finding::from)
            .collect();
        let settings_failed = problems.iter().any(Report::is_error);
        if settings_failed && !self.mode.is_editor() {
            return Ok(findings);
        }
        // What follows from one of these would only be noise.
        if let Some(cause) = self.root_cause(&mut locator) {
            findings.push(cause);
            return Ok(findings);
        }
        findings.extend(self.about_target(&locator).filter(|_| !settings_failed).map(Finding::from));
        findings.extend(unused_settings(self.resolved, &locator, files).into_iter().map(Finding::from));

        let mut diagnostics = program.diagnostics.clone();
        let read = |name: &str| {
            let root = &program.sources[FileId::ROOT].path;
            settings.options().include_candidates(root, name).find_map(|path| files.text(&path).ok())
        };
        let missing = missing::gather(program, &self.outcome.assumed, &mut diagnostics, &read);
        diagnostics.extend(gcnls_object::check(program, settings.format.unwrap_or_default()));
        if self.mode == Mode::Build {
            diagnostics.extend(gcnls_object::missing_writer(program, settings.format.unwrap_or_default()));
        }
        let mut drafts: Vec<_> = diagnostics.into_iter().map(LazyDiagnostic::from).collect();
        // The walk skips code that depends on a missing symbol, and the gaps would mislead the flow analyses.
        if program.missing.is_empty() {
            drafts.extend(gcnls_flow::analyse(program, &Default::default(), self.depth(), self.memos));
        }
        if files.cancelled() {
            return Err(Cancelled);
        }
        findings.extend(
            missing.filter(|_| !settings_failed).map(|missing| self.about_symbols(&locator, missing).into()),
        );
        drafts.sort_by_key(|draft| draft.span);
        self.locate_all(&mut locator, drafts, &mut findings);
        if self.mode.builds() {
            findings.retain(|finding| finding.severity != Severity::Hint);
        }
        Ok(in_source_order(findings))
    }

    fn document(&self) -> FileId {
        self.outcome.document.unwrap_or(FileId::ROOT)
    }

    fn depth(&self) -> Depth {
        let is_raised_hint = |(code, level): (&Code, &Level)| {
            code.severity() == Severity::Hint
                && matches!(level, Level::Report(Severity::Warning | Severity::Error))
        };
        let wants_hints = !self.skips_hints || self.resolved.settings.levels.iter().any(is_raised_hint);
        if wants_hints { Depth::Hints } else { Depth::Warnings }
    }

    /// The need for the C preprocessor, or a directive that names a target that cannot be used.
    fn root_cause(&self, locator: &mut Locator) -> Option<Finding> {
        let (program, settings) = (self.program, &self.resolved.settings);
        let root = &program.sources[FileId::ROOT];
        let is_unreadable_target = |found: &&Diagnostic| {
            (found.code, found.severity) == (Code::Target, Severity::Error)
                && program.target_stated_at.is_none()
        };
        preprocessor::check(program, &root.path, &root.text, settings.preprocess).map(Finding::from).or_else(
            || locator.finding(program.diagnostics.iter().find(is_unreadable_target)?.clone().into()),
        )
    }

    fn about_target(&self, locator: &Locator) -> Option<Report> {
        let (Target { processor, .. }, settings) = (self.program.target, &self.resolved.settings);
        let first_line = locator.bytes(self.document(), self.program.sources[self.document()].line_range(0));
        let Some(target) = self.outcome.guess else {
            let wave = settings.wave.filter(|&wave| !processor.supports(wave))?.lanes();
            let message = format!("the wave size is set to {wave}, and {processor} has only waves of 64");
            return Some(Report::new(Code::Settings, first_line, message));
        };
        let mut report = if self.mode.is_editor() {
            let message =
                format!("checked as {target}, which is a guess; nothing is built until a target is stated");
            Report::new(Code::GuessedTarget, first_line, message)
        } else {
            let message = format!(
                "no target is stated, and a guess is never built; the code suits {target}, so pass `--target {target}`, \
                 or state one with `.amdgcn_target`, a comment `gcnls: target={target}` or gcnls.toml"
            );
            Report::new(Code::Target, first_line, message)
        };
        report.fixes = self.pins(target, locator).into();
        if !report.is_error() {
            report.severity = Level::apply(&settings.levels, report.code, report.severity)?;
        }
        Some(report)
    }

    /// The ways to turn a guessed target into a stated one.
    fn pins(&self, target: Target, locator: &Locator) -> [QuickFix; 2] {
        let (mut words, mut keys) = (format!("target={target}"), format!("target = \"{target}\"\n"));
        if let Some(wave) = unusual_wave(target) {
            words += &format!(" wave={}", wave.lanes());
            keys += &format!("wave = {}\n", wave.lanes());
        }
        let mark = if self.program.dialect() == Dialect::Clrx { "#" } else { "//" };
        let text = format!("{mark} gcnls: {words}{}", locator.line_end(self.document()));
        let comment = TextEdit { location: locator.bytes(self.document(), 0..0), text };
        [("a comment", comment), ("gcnls.toml", self.resolved.project.add_section(&keys))].map(
            |(place, edit)| QuickFix {
                title: format!("Pin {target} in {place}"),
                safe: false,
                edits: vec![edit],
            },
        )
    }

    fn about_symbols(&self, locator: &Locator, missing: Missing) -> Report {
        let span = missing.diagnostic.span;
        let mut report = match locator.in_document(span) {
            Some(site) if site == span => locator.report_at(site, &[], &missing.diagnostic),
            Some(site) => locator.report_at(site, &[span], &missing.diagnostic),
            // The includer asks for them before it comes to the fragment.
            None => {
                let first_line = self.program.sources[self.document()].line_range(0);
                Report {
                    location: locator.bytes(self.document(), first_line),
                    ..locator.report_at(span, &[span], &missing.diagnostic)
                }
            }
        };
        let mut uses = [span].into_iter().chain(missing.diagnostic.notes.iter().map(|&(used, _)| used));
        let is_own = |Span { step, .. }| {
            self.program.steps[step].file == self.document() && self.program.is_verbatim(step)
        };
        // A fragment that names none of them is not at fault.
        if self.document() != FileId::ROOT && !uses.any(is_own) {
            report.severity = Severity::Hint;
        }
        let edits = vec![self.resolved.project.add_section(&missing.table)];
        report.fixes.push(QuickFix {
            title: "Add the missing symbols to gcnls.toml".into(),
            safe: false,
            edits,
        });
        report
    }

    /// An editor shows one file, so there each `.include` also tells of the errors behind it.
    fn locate_all(&self, locator: &mut Locator, drafts: Vec<LazyDiagnostic>, findings: &mut Vec<Finding>) {
        let document = locator.bytes(self.document(), 0..0).path;
        let mut hidden = BTreeMap::<Span, Vec<usize>>::new();
        findings.reserve(drafts.len());
        locator.reserve(drafts.len());
        for draft in drafts {
            let span = draft.span;
            let Some(finding) = locator.finding(draft) else { continue };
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
    let (mut ranks, mut latest) = (HashMap::new(), None::<(Arc<Path>, usize)>);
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
