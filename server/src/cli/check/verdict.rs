//! What `check` has to say about one program: its findings, less those that a baseline accepts, in words.

use std::collections::{HashMap, HashSet};
use std::fmt::{self, Display, Formatter};
use std::iter::Sum;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gcnls_driver::output::Outputs;
use gcnls_driver::{Analysis, Finding};
use gcnls_present::render::{MOST_SHOWN, Renderer};
use gcnls_source::{Code, Diagnostic, Position, Severity};

use super::baseline::Baseline;
use super::fingerprint::Fingerprint;
use super::{Format, github, sarif};
use crate::cli::folders::Selection;
use crate::cli::source::Input;
use crate::cli::streams::{Destination, print_each};
use crate::cli::{Failure, count};

pub struct Judge<'a> {
    pub format: Format,
    pub baseline: Option<&'a Baseline>,
    pub selection: &'a Selection,
}

/// Of one source in one configuration, or of one code object.
#[derive(Default)]
pub struct Verdict {
    entries: Vec<Entry>,
    /// The findings that need no entry, as they are printed already or never, and no other program can have them.
    others: Tally,
    /// A note on how many findings the text leaves out.
    pub omitted: String,
    /// The entries of the baseline that findings have matched.
    pub accepted: Vec<Fingerprint>,
    pub files_read: Vec<PathBuf>,
}

struct Entry {
    severity: Severity,
    /// `None` unless other programs may have the same finding.
    site: Option<Site>,
    /// `None` if the text leaves it out.
    worded: Option<String>,
}

/// Equal for the findings that several sources have in a file that they share.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Site {
    path: Arc<Path>,
    start: (u32, u32),
    code: &'static str,
    configuration: Option<String>,
}

impl Judge<'_> {
    pub fn verdict(&self, input: &Input, analysis: &Analysis) -> Result<Verdict, Failure> {
        let (findings, accepted) = match self.baseline {
            Some(baseline) => baseline.sift(analysis),
            None => (analysis.findings().iter().collect(), Vec::new()),
        };
        let files_read = input.files_read(analysis).map(PathBuf::from).collect();
        let mut verdict = Verdict { accepted, files_read, ..Verdict::default() };
        let mut renderer = Renderer::new(input, analysis);
        if self.may_print_at_once(analysis) {
            Destination::claim(&mut Outputs::sparing(input.files_read(analysis)), None, "the diagnostics")?;
            findings.iter().for_each(|finding| verdict.others.add(finding.severity));
            print_each(analysis.describe(findings).map(|diagnostic| self.word(&mut renderer, &diagnostic)))?;
            return Ok(verdict);
        }
        let (shown, hidden) = self.split(findings);
        for (finding, diagnostic) in shown.iter().zip(analysis.describe(shown.iter().copied())) {
            let worded = Some(self.word(&mut renderer, &diagnostic));
            verdict.entries.push(Entry {
                severity: finding.severity,
                site: self.site(finding, analysis),
                worded,
            });
        }
        verdict.omitted = renderer.omitted(hidden.len());
        for finding in hidden {
            match self.site(finding, analysis) {
                None => verdict.others.add(finding.severity),
                site => verdict.entries.push(Entry { severity: finding.severity, site, worded: None }),
            }
        }
        Ok(verdict)
    }

    /// There may be a hundred megabytes of JSON, which need not be kept if no other program's lines have to come first.
    fn may_print_at_once(&self, analysis: &Analysis) -> bool {
        let is_alone = self.selection.inputs.len() == 1 && !self.selection.has_folder;
        self.format == Format::Json && self.baseline.is_none() && is_alone && analysis.member().is_none()
    }

    /// Those to put into words, and the rest.
    fn split<'f>(&self, mut findings: Vec<&'f Finding>) -> (Vec<&'f Finding>, Vec<&'f Finding>) {
        if self.format != Format::Text {
            return (findings, Vec::new());
        }
        findings.sort_by_key(|finding| finding.severity);
        let rest = findings.split_off(findings.len().min(MOST_SHOWN));
        (findings, rest)
    }

    fn word(&self, renderer: &mut Renderer, diagnostic: &Diagnostic) -> String {
        match self.format {
            Format::Text => renderer.diagnostic(diagnostic) + "\n\n",
            Format::Json => renderer.object(diagnostic) + "\n",
            Format::Sarif => sarif::result(&renderer.record(diagnostic)),
            Format::Github => github::annotation(&renderer.record(diagnostic)),
        }
    }

    /// Sources that a call names one by one each get all their findings.
    fn site(&self, finding: &Finding, analysis: &Analysis) -> Option<Site> {
        let Position { line, column } = finding.location.start;
        let is_about_settings = finding.code == Code::Settings;
        let is_in_binary = analysis.is_of_binary() && *finding.location.path == *analysis.path();
        (self.selection.has_folder && !is_in_binary).then(|| Site {
            path: finding.location.path.clone(),
            start: (line, column),
            code: finding.code.name(),
            configuration: analysis.configuration().filter(|_| !is_about_settings).map(String::from),
        })
    }
}

impl Verdict {
    pub fn worded(&self) -> impl Iterator<Item = (Severity, &str)> {
        self.entries.iter().filter_map(|entry| Some((entry.severity, entry.worded.as_deref()?)))
    }

    pub fn tally(&self) -> Tally {
        let mut tally = self.others;
        self.entries.iter().for_each(|entry| tally.add(entry.severity));
        tally
    }
}

/// Keeps a finding in a shared file only for the first program that has it.
pub fn remove_repeats(verdicts: &mut [Verdict]) {
    let mut seen = HashSet::new();
    for verdict in verdicts {
        // One call of a macro may have several findings of a kind.
        let mut ranks = HashMap::new();
        verdict.entries.retain_mut(|entry| {
            let Some(site) = entry.site.take() else { return true };
            let rank = ranks.entry(site.clone()).and_modify(|rank| *rank += 1).or_insert(0_usize);
            seen.insert((site, entry.severity, *rank))
        });
    }
}

/// How many errors, warnings and hints there are.
#[derive(Clone, Copy, Default)]
pub struct Tally([usize; 3]);

impl Tally {
    fn add(&mut self, severity: Severity) {
        self.0[severity as usize] += 1;
    }

    pub fn has(self, severity: Severity) -> bool {
        self.0[severity as usize] > 0
    }
}

impl Sum for Tally {
    fn sum<I: Iterator<Item = Self>>(tallies: I) -> Self {
        tallies.fold(Self::default(), |sum, more| Self(std::array::from_fn(|at| sum.0[at] + more.0[at])))
    }
}

impl Display for Tally {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let [errors, warnings, hints] = self.0;
        write!(f, "{}, {}, {}", count(errors, "error"), count(warnings, "warning"), count(hints, "hint"))
    }
}
