//! What a change to the files that a source depends on does to that source.

use std::collections::BTreeMap;

use gcnls_source::{Code, Diagnostic, Files, Severity};

use super::trial::fingerprint;
use super::{Includer, Survey};
use crate::settings::Resolver;
use crate::{Analysis, Cancelled, Context};

/// Of a source's errors and warnings, this many are looked at in each configuration, errors first.
const MOST_COMPARED: usize = 1000;

/// How many errors and warnings of each sort a source has, by configuration. An edit of another file moves lines and
/// changes values, so a sort is a code and a message without its numbers.
#[derive(Clone, Default)]
pub struct Faults(BTreeMap<(Option<String>, Code, String), usize>);

/// What a change did to one source.
#[derive(Default)]
pub struct Comparison {
    /// The faults that the change is not to blame for.
    pub tolerated: Faults,
    /// The others. A message names its configuration.
    pub diagnostics: Vec<Diagnostic>,
    /// The configurations that build before and after, to different code.
    pub changed: Vec<Option<String>>,
    /// Whether errors from before the change keep its code from being compared.
    pub is_unknown: bool,
}

impl Survey<'_> {
    /// Analyses a source with the files `before` and with the survey's. `tolerated` is from an earlier comparison
    /// whose diagnostics still stand.
    pub fn compare(
        &self,
        source: &Includer,
        before: &dyn Files,
        tolerated: Option<&Faults>,
    ) -> Result<Comparison, Cancelled> {
        let mut comparison =
            Comparison { tolerated: tolerated.cloned().unwrap_or_default(), ..Default::default() };
        let source = Includer { assumed_folder: None, ..source.clone() };
        if self.files.text(&source.path).is_err() {
            return Ok(comparison);
        }
        for resolved in Resolver::default().resolve_all(&source.path, &self.context(None)) {
            let configuration = &resolved.project.configuration;
            let now = self.context(configuration.as_deref());
            let mut analysis = Analysis::of_source(&source, None);
            analysis.update(&Context { files: before, ..now })?;
            // A part of another source is checked there.
            if source.is_included && !(analysis.program().is_some() && analysis.is_whole()) {
                continue;
            }
            let old_code = code(&analysis);
            if tolerated.is_none() {
                faults(&analysis)
                    .iter()
                    .for_each(|diagnostic| *comparison.tolerated.count(configuration, diagnostic) += 1);
            }
            analysis.update(&now)?;
            match (old_code, code(&analysis)) {
                (Some(old), Some(new)) if old != new => comparison.changed.push(configuration.clone()),
                (None, None) => comparison.is_unknown |= analysis.program().is_some(),
                _ => {}
            }
            let mut left = comparison.tolerated.clone();
            for mut diagnostic in faults(&analysis) {
                match left.count(configuration, &diagnostic) {
                    0 => {
                        diagnostic.message.extend(
                            configuration.iter().map(|name| format!(" (in the configuration `{name}`)")),
                        );
                        comparison.diagnostics.push(diagnostic);
                    }
                    count => *count -= 1,
                }
            }
        }
        Ok(comparison)
    }
}

impl Faults {
    fn count(&mut self, configuration: &Option<String>, diagnostic: &Diagnostic) -> &mut usize {
        let words = diagnostic.message.replace(|digit: char| digit.is_ascii_digit(), "");
        self.0.entry((configuration.clone(), diagnostic.code, words)).or_default()
    }
}

/// `None` after an error.
fn code(analysis: &Analysis) -> Option<u64> {
    analysis.program().filter(|_| !analysis.has_errors()).map(|program| fingerprint(program, true))
}

fn faults(analysis: &Analysis) -> Vec<Diagnostic> {
    let of = |severity| analysis.findings().iter().filter(move |finding| finding.severity == severity);
    analysis.describe(of(Severity::Error).chain(of(Severity::Warning)).take(MOST_COMPARED)).collect()
}
