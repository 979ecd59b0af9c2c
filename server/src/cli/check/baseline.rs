//! A file of accepted findings.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use gcnls_driver::{Analysis, Finding};
use gcnls_source::{Disk, Files, folder_of};
use serde::Deserialize;

use super::fingerprint::{Fingerprint, Subject, fingerprints, name_from};
use crate::cli::source::{shown, working_folder};
use crate::cli::{Failure, count};

/// The one key of the file, by which it is also recognised.
const KEY: &str = "gcnls-baseline";

#[derive(Deserialize)]
struct Contents {
    #[serde(rename = "gcnls-baseline")]
    findings: Vec<Fingerprint>,
}

pub struct Baseline {
    path: PathBuf,
    /// The context of each accepted finding, by its subject. `None` accepts all.
    contexts: Option<HashMap<Subject, Vec<u32>>>,
}

impl Baseline {
    pub fn read(path: &Path) -> Result<Self, Failure> {
        let name = path.display();
        let refusal = |reason: &dyn std::fmt::Display| {
            Failure::Usage(format!(
                "cannot read the baseline {name}: {reason}; `gcnls check --write-baseline {name}` writes one"
            ))
        };
        let text = Disk.text(path).map_err(|error| refusal(&error))?;
        let Contents { findings } = serde_json::from_str(&text).map_err(|error| refusal(&error))?;
        let mut contexts = HashMap::<_, Vec<_>>::new();
        for Fingerprint { subject, context } in findings {
            contexts.entry(subject).or_default().push(context);
        }
        Ok(Self { contexts: Some(contexts), ..Self::at(path) })
    }

    /// For a file that is about to be written. It may replace only a baseline, so that a slip in a call loses nothing.
    pub fn accepting_all(path: &Path) -> Result<Self, Failure> {
        let may_replace = match Disk.text(path) {
            Ok(text) => text.trim().is_empty() || text.contains(&format!("\"{KEY}\":")),
            Err(error) => error.kind() == ErrorKind::NotFound,
        };
        let refusal =
            || format!("{} is not a baseline, so `--write-baseline` leaves it as it is", path.display());
        may_replace.then(|| Self::at(path)).ok_or_else(|| Failure::Usage(refusal()))
    }

    fn at(path: &Path) -> Self {
        Self { path: Disk.normal_path(&working_folder().join(path)), contexts: None }
    }

    /// The new findings, and the entries that accept the others. An entry accepts one finding of a program.
    pub fn sift<'a>(&self, analysis: &'a Analysis) -> (Vec<&'a Finding>, Vec<Fingerprint>) {
        let found = fingerprints(analysis, folder_of(&self.path));
        let Some(contexts) = &self.contexts else { return (Vec::new(), found) };
        // For each subject, how many entries of each context have accepted nothing yet.
        let mut unused = HashMap::new();
        for Fingerprint { subject, .. } in &found {
            unused
                .entry(subject)
                .or_insert_with(|| counted(contexts.get(subject).into_iter().flatten().copied()));
        }
        let mut accepted = Vec::new();
        let mut new = Vec::from_iter(analysis.findings().iter().zip(&found));
        // Those whose neighbours are unchanged go first, so that of several equal lines the added one is called new.
        for needs_context in [true, false] {
            new.retain(|(_, Fingerprint { subject, context })| {
                let unused = unused.get_mut(subject).expect("it has every subject that was found");
                let context = if needs_context { Some(*context) } else { unused.keys().next().copied() };
                let Some(context) = context.filter(|context| take(unused, *context)) else { return true };
                accepted.push(Fingerprint { subject: subject.clone(), context });
                false
            });
        }
        (new.into_iter().map(|(finding, _)| finding).collect(), accepted)
    }

    /// The end of the summary. An entry for a file that the call has not read may still be needed, if the file is there.
    pub fn summary<'a>(
        &self,
        accepted: impl Iterator<Item = &'a [Fingerprint]>,
        files_read: &HashSet<&Path>,
    ) -> String {
        let used: usize = merged(accepted).values().sum();
        let name = shown(&self.path);
        let Some(contexts) = &self.contexts else {
            return format!("; wrote {} to {name}", count(used, "finding"));
        };
        let folder = folder_of(&self.path);
        let read: HashSet<_> = files_read.iter().map(|path| name_from(folder, path)).collect();
        let is_settled = |file: &String| read.contains(file) || !folder.join(file).exists();
        let listed = contexts.iter().filter(|(subject, _)| is_settled(&subject.file));
        let gone = listed.map(|(_, contexts)| contexts.len()).sum::<usize>().saturating_sub(used);
        let advice =
            (gone > 0).then(|| format!(", and lists {gone} more that `--write-baseline` would drop"));
        format!("; {name} accepts {}{}", count(used, "finding"), advice.unwrap_or_default())
    }
}

/// A baseline of the findings of some programs. They are sorted and one to a line, so that its diffs are small.
pub fn text<'a>(programs: impl Iterator<Item = &'a [Fingerprint]>) -> String {
    let line = |finding| format!("\n  {}", serde_json::to_string(finding).expect("every key is a string"));
    let lines = merged(programs).into_iter().flat_map(|(finding, times)| vec![line(finding); times]);
    format!("{{\"{KEY}\": [{}\n]}}\n", Vec::from_iter(lines).join(","))
}

/// Each fingerprint, as often as the program that has it most: programs that share a file share its entries.
fn merged<'a>(programs: impl Iterator<Item = &'a [Fingerprint]>) -> BTreeMap<&'a Fingerprint, usize> {
    let mut most = BTreeMap::new();
    for (finding, times) in programs.flat_map(counted) {
        let known = most.entry(finding).or_default();
        *known = times.max(*known);
    }
    most
}

fn counted<T: Ord>(items: impl IntoIterator<Item = T>) -> BTreeMap<T, usize> {
    let mut counts = BTreeMap::new();
    items.into_iter().for_each(|item| *counts.entry(item).or_default() += 1);
    counts
}

/// Lowers a count, if there is one.
fn take(counts: &mut BTreeMap<u32, usize>, context: u32) -> bool {
    let Some(times) = counts.remove(&context) else { return false };
    counts.extend((times > 1).then(|| (context, times - 1)));
    true
}
