//! What the last update of an analysis found.

use std::cell::LazyCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gcnls_asm::{FileId, Program, Source};
use gcnls_flow::{HintFixes, Launch};
use gcnls_isa::Target;
use gcnls_object::Format;
use gcnls_source::{Code, Diagnostic, Fix, Severity, TextEdit};

use super::{Analysis, Cancelled, Context};
use crate::diagnostics::missing::{self, placeholders};
use crate::diagnostics::{Finding, Locator};
use crate::workspace::{Includer, Unit, Viewpoint};

/// What was assembled, and how.
impl Analysis {
    /// The document.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The file that was assembled: the document, or the source that includes it.
    pub fn root(&self) -> &Path {
        self.assumptions.root.as_ref().map_or(&self.path, |root| &root.path)
    }

    pub(super) fn root_source(&self) -> Includer {
        self.assumptions.root.clone().unwrap_or_else(|| Includer::new(self.path.clone()))
    }

    /// Lets other work assemble the root as this analysis did.
    pub fn viewpoint(&self) -> Viewpoint {
        let unit = Unit { source: self.root_source(), configuration: self.configuration().map(String::from) };
        Viewpoint { unit, guess: self.assumptions.guess.clone() }
    }

    /// `None` if the document is not AMD GPU code, or cannot be read.
    pub fn program(&self) -> Option<&Program> {
        self.outcome.as_ref().map(|_| &self.program)
    }

    /// The document among the files of the program.
    pub fn file(&self) -> Option<FileId> {
        self.outcome.as_ref()?.document
    }

    /// The program's target, stated or guessed.
    pub fn target(&self) -> Option<Target> {
        self.program().map(|program| program.target)
    }

    /// A program for a guessed target has no output.
    pub fn target_is_guessed(&self) -> bool {
        self.outcome.as_ref().is_some_and(|outcome| outcome.guess.is_some())
    }

    /// What the settings say about the launch of the kernels.
    pub fn launch(&self) -> &Launch {
        &self.launch
    }

    /// Where includes are looked for, other than beside the file that names them.
    pub fn include_folders(&self) -> &[PathBuf] {
        &self.resolved.settings.include
    }

    /// Whether the root is a compiler's output for several GPUs, each of which is then a configuration.
    pub fn has_several_targets(&self) -> bool {
        !self.resolved.frame.targets.is_empty()
    }

    /// The configurations that `gcnls.toml` names for the root, or the targets of a root that has several.
    pub fn configurations(&self) -> &[String] {
        if self.has_several_targets() {
            &self.resolved.frame.targets
        } else {
            &self.resolved.project.configurations
        }
    }

    /// The one of them that was used.
    pub fn configuration(&self) -> Option<&str> {
        self.resolved.frame.target.as_deref().or(self.resolved.project.configuration.as_deref())
    }

    /// Whether it was asked for this configuration in vain. Settings with an error may be meant to have it.
    pub fn lacks_configuration(&self, name: &str) -> bool {
        self.configuration() != Some(name)
            && !self.findings().iter().any(|finding| finding.code == Code::Settings)
    }

    /// The text of a source as it was assembled, by the path that diagnostics give it.
    pub fn text(&self, path: &Path) -> Option<Arc<String>> {
        let of_hsail = self.hsail().filter(|_| path == self.path).map(|hsail| &hsail.text);
        self.source(path).map(|source| &source.text).or(of_hsail).cloned()
    }

    pub(crate) fn source(&self, path: &Path) -> Option<&Source> {
        let outcome = self.outcome.as_ref()?;
        let by_path = || outcome.paths.iter().cloned().zip((0..).map(FileId)).collect();
        outcome.files.get_or_init(by_path).get(path).map(|&file| &self.program.sources[file])
    }

    /// The sources and the files of settings.
    pub fn files_read(&self) -> impl Iterator<Item = &Path> {
        self.dependencies.read.iter().map(PathBuf::as_path)
    }

    /// The files that were read or looked for: a change to any of them calls for an update.
    pub fn dependencies(&self) -> impl Iterator<Item = &Path> {
        self.files_read().chain(self.dependencies.absent.iter().map(PathBuf::as_path))
    }
}

/// What is wrong with it.
impl Analysis {
    /// All the diagnostics, in the order of the source, with `allow` comments and levels applied.
    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        self.describe(&self.findings).collect()
    }

    /// The code, severity and place of each diagnostic, which cost nothing more to get.
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    /// Whether any diagnostic is an error, by its code or by a level.
    pub fn has_errors(&self) -> bool {
        self.findings.iter().any(Finding::is_error)
    }

    /// The diagnostics of some of the findings, with their messages, notes and fixes.
    pub fn describe<'a>(
        &'a self,
        findings: impl IntoIterator<Item = &'a Finding>,
    ) -> impl Iterator<Item = Diagnostic> {
        self.describe_with(findings, HintFixes::Wanted)
    }

    /// The same, but a hint may lack its fixes. That is quicker, and enough for an editor to show it.
    pub fn describe_for_display<'a>(
        &'a self,
        findings: impl IntoIterator<Item = &'a Finding>,
    ) -> impl Iterator<Item = Diagnostic> {
        self.describe_with(findings, HintFixes::Unwanted)
    }

    fn describe_with<'a>(
        &'a self,
        findings: impl IntoIterator<Item = &'a Finding>,
        fixes: HintFixes,
    ) -> impl Iterator<Item = Diagnostic> {
        let program = &self.program;
        let project = &self.resolved.project;
        let locator = self.outcome.as_ref().map(|it| Locator::new(program, it, &self.resolved.settings));
        let placeholders = LazyCell::new(|| placeholders::find(program, project));
        findings.into_iter().map(move |finding| {
            let mut diagnostic = finding.describe(locator.as_ref(), fixes);
            if let Some(cause) = finding.cause().filter(|_| finding.is_error()) {
                placeholders::blame(program, &placeholders, cause.span.step, &mut diagnostic);
                if let Some((name, table)) = missing::single(program, &cause.worded(program)) {
                    let title = format!("Add `{name}` to gcnls.toml");
                    diagnostic.fixes.push(Fix::new(title, project.add_section(&table)));
                }
            }
            // A binary has no text to change.
            diagnostic.fixes.retain(|_| !self.is_of_binary());
            diagnostic
        })
    }

    /// So many diagnostics at most, in the order of the source. Errors are chosen first, and hints last.
    pub fn gravest(&self, count: usize) -> Vec<Diagnostic> {
        let of_severity =
            |severity| (0..self.findings.len()).filter(move |&at| self.findings[at].severity == severity);
        let severities = [Severity::Error, Severity::Warning, Severity::Hint];
        let mut chosen: Vec<_> = severities.into_iter().flat_map(of_severity).take(count).collect();
        chosen.sort();
        self.describe(chosen.into_iter().map(|index| &self.findings[index])).collect()
    }

    /// The edit of every fix that may be applied unseen.
    pub(crate) fn safe_edits(&self) -> Vec<TextEdit> {
        let is_warning =
            |finding: &&Finding| finding.cause().is_some_and(|cause| cause.severity == Severity::Warning);
        let warnings = self.describe(self.findings.iter().filter(is_warning));
        warnings.filter_map(|warning| Some(warning.fixes.into_iter().find(|fix| fix.safe)?.edit)).collect()
    }
}

/// What it builds.
impl Analysis {
    /// The bytes of the output, in the format of the settings. `None` after an error, for a guessed target, and for a
    /// fragment.
    pub fn output(&self) -> Option<Vec<u8>> {
        self.hsail_output().or_else(|| Some(gcnls_object::write(self.sound_program()?, self.format())))
    }

    /// Where the output goes unless the user says otherwise.
    pub fn output_path(&self) -> &Path {
        &self.output_path
    }

    pub(crate) fn format(&self) -> Format {
        self.resolved.settings.format.unwrap_or_default()
    }

    /// The source with its macros and symbols worked out, in [`Mode::Expand`](crate::Mode::Expand).
    pub fn listing(&self) -> Option<String> {
        self.sound_program()?.listing()
    }

    /// The listing of the program as the editor has it, with a guessed target too. Where there is none, this gives the
    /// first error, or nothing if the document is not AMD GPU code.
    pub fn expansion(&self, context: &Context) -> Result<Result<String, Option<Box<Diagnostic>>>, Cancelled> {
        let mut whole = Self::of_source(&self.root_source(), self.assumptions.guess.clone())
            .claimed(self.program().is_some());
        whole.keeps_listing = true;
        whole.update(context)?;
        let error = whole.describe(whole.findings.iter().find(|finding| finding.is_error())).next();
        let listing = whole.program().filter(|_| error.is_none()).and_then(Program::listing);
        Ok(listing.ok_or(error.map(Box::new)))
    }

    fn sound_program(&self) -> Option<&Program> {
        self.program().filter(|_| !self.target_is_guessed() && !self.has_errors() && self.root() == self.path)
    }
}
