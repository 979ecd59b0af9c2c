//! References and rename across all the sources that share a file.
//!
//! A mention in a shared file leads into each source that includes the file. What the word means there has mentions
//! of its own, which may lie in other shared files. The search ends when no source has anything to add.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use foldhash::{HashMap, HashSet};
use gcnls_asm::FileId;
use gcnls_driver::Cancelled;
use gcnls_driver::workspace::{
    Ambiguity, EditsByFile, Includer, Progress, Survey, Trial, Unit, Units, Viewpoint,
};
use gcnls_source::{Files, Position, TextEdit};
use rayon::prelude::*;

use crate::editor::subject::{Spelling, has_word};
use crate::editor::{Editor, Highlight, Refusal, Subject, Usage};

/// The mentions so far.
#[derive(Default)]
struct Found {
    /// The identities of their files, in the order of discovery.
    files: Vec<PathBuf>,
    mentions: HashMap<PathBuf, BTreeMap<Position, Highlight>>,
    identities: HashMap<Arc<Path>, PathBuf>,
}

/// What one unit has to say.
#[derive(Default)]
struct Visit {
    mentions: Vec<Highlight>,
    /// For each of the unit's files, how many mentions were known after the visit. The unit is visited again only if
    /// another adds to them.
    seen: HashMap<PathBuf, usize>,
    edits: Vec<TextEdit>,
    trial: Option<Trial>,
}

struct Search<'a> {
    survey: &'a Survey<'a>,
    name: &'a Spelling,
    new_name: Option<&'a str>,
    home: &'a Viewpoint,
    done: AtomicUsize,
}

impl Subject {
    /// File by file, and those of the subject's own program first.
    pub fn references(self, survey: &Survey) -> Result<Vec<Highlight>, Cancelled> {
        let Self { name, home, mentions } = self;
        let search = Search { survey, name: &name, new_name: None, home: &home, done: 0.into() };
        let (Found { files, mut mentions, .. }, _) = search.run(mentions).map_err(|_| Cancelled)?;
        Ok(files.iter().filter_map(|file| mentions.remove(file)).flat_map(BTreeMap::into_values).collect())
    }

    /// The edits are tried out before they are offered: every source that reads an edited file must give the same bytes.
    pub fn rename(self, survey: &Survey, new: &str) -> Result<Vec<TextEdit>, Refusal> {
        let Self { name, home, mentions } = self;
        if new == name.text {
            return Ok(Vec::new());
        }
        let search = Search { survey, name: &name, new_name: Some(new), home: &home, done: 0.into() };
        let (mut found, mut visits) = search.run(mentions)?;
        let mut edits = EditsByFile::default();
        for edit in visits.iter_mut().flat_map(|(_, visit)| std::mem::take(&mut visit.edits)) {
            edits.entry(found.identity(survey.files, &edit.location.path).clone()).or_default().push(edit);
        }
        for of_file in edits.values_mut() {
            of_file.sort_by_key(|edit| edit.location.start);
            of_file.dedup_by_key(|edit| edit.location.start);
        }
        let total = search.done.load(Ordering::Relaxed) + visits.len();
        let prove = |(unit, visit): &(Unit, Visit)| {
            let context = survey.context(unit.configuration.as_deref());
            let passes = visit.trial.as_ref().map_or(Ok(true), |trial| trial.passes(&edits, &context))?;
            search.advance(total);
            if passes { Ok(()) } else { Err(search.refusal(unit, Refusal::ChangesCode(name.text.clone()))) }
        };
        match visits.par_iter().find_map_first(|visit| prove(visit).err()) {
            Some(refusal) => Err(refusal),
            None => Ok(edits.into_values().flatten().collect()),
        }
    }
}

impl Search<'_> {
    fn run(&self, seeds: Vec<Highlight>) -> Result<(Found, Vec<(Unit, Visit)>), Refusal> {
        let mut found = Found::default();
        found.add(self.survey.files, seeds);
        let mut visits = HashMap::<Unit, Visit>::default();
        let mut units = Units::default();
        units.add(&self.home.unit.source, self.survey)?;
        let mut followed_files = 0;
        loop {
            for source in
                found.files[followed_files..].iter().flat_map(|file| self.survey.readers(file, self.home))
            {
                units.add(&source, self.survey)?;
            }
            followed_files = found.files.len();
            let is_due = |unit: &&Unit| visits.get(unit).is_none_or(|visit| found.has_more_than(&visit.seen));
            let due: Vec<_> = units.iter().filter(is_due).collect();
            if due.is_empty() {
                return Ok((found, units.iter().filter_map(|unit| visits.remove_entry(unit)).collect()));
            }
            for (unit, mut visit) in due.iter().zip(self.visit_all(&due, &found)?) {
                found.add(self.survey.files, std::mem::take(&mut visit.mentions));
                visits.insert((*unit).clone(), visit);
            }
        }
    }

    /// Of several refusals the first counts, whichever thread came to it.
    fn visit_all(&self, units: &[&Unit], found: &Found) -> Result<Vec<Visit>, Refusal> {
        let assemblies_of_each = if self.new_name.is_some() { 2 } else { 1 };
        let total = self.done.load(Ordering::Relaxed) + assemblies_of_each * units.len();
        let visit = |unit: &&Unit| {
            let visit = self.visit(unit, found).map_err(|refusal| self.refusal(unit, refusal));
            self.advance(total);
            visit
        };
        units.par_iter().map(visit).collect::<Vec<_>>().into_iter().collect()
    }

    fn visit(&self, unit: &Unit, found: &Found) -> Result<Visit, Refusal> {
        let source = &unit.source;
        let mut analysis = self.survey.assemble(unit, self.home)?;
        let Some(assembled) = analysis.program() else { return self.pass_over_foreign(source) };
        let is_home = source.path == self.home.unit.source.path;
        // A part of another source is covered there, where it has its meaning, unless it also builds alone.
        if source.is_included && !is_home && !analysis.is_whole() && assembled.has_errors() {
            return Ok(Visit::default());
        }
        let ambiguities = self.survey.add_skipped_includes(&mut analysis);
        let (Some(editor), Some(program)) = (Editor::new(&analysis), analysis.program()) else {
            return self.pass_over_foreign(source);
        };
        let files: Vec<_> =
            program.sources.iter().map(|source| self.survey.files.real_path(&source.path)).collect();
        let known: Vec<_> = files.iter().map(|file| found.mentions.get(file)).collect();
        let is_known =
            |file: FileId, position| known[file.index()].is_some_and(|known| known.contains_key(&position));
        let trace = editor.trace(self.name, is_known);
        let mentions = trace.mentions();
        let mut visit = Visit {
            seen: found.counts_with(self.survey.files, &files, &mentions),
            mentions,
            ..Visit::default()
        };
        if let Some(new) = self.new_name {
            let is_kernel =
                program.kernels.iter().any(|kernel| program.names.text(kernel.name) == self.name.text);
            let has_name = |name| program.sources.iter().any(|source| has_word(&source.text, name));
            if !ambiguities.is_empty() && (has_name(&self.name.text) || has_name(new)) {
                ambiguities
                    .iter()
                    .try_for_each(|include| self.check_ambiguity(include, found, &mut visit))?;
            }
            visit.edits = trace.rename(new)?;
            visit.trial = Some(Trial::new(&analysis, program, !is_kernel));
        }
        Ok(visit)
    }

    /// The name may cross an include that cannot be followed, in either direction.
    fn check_ambiguity(&self, include: &Ambiguity, found: &Found, visit: &mut Visit) -> Result<(), Refusal> {
        for (path, _) in include.files.iter().filter(|(_, text)| has_word(text, &self.name.text)) {
            let file = self.survey.files.real_path(path);
            if !visit.mentions.is_empty() || found.mentions.contains_key(&file) {
                return Err(Refusal::Ambiguous(include.name.clone()));
            }
            visit.seen.insert(file, 0);
        }
        Ok(())
    }

    /// Another processor's source may share a file of constants. A rename must not break it in silence.
    fn pass_over_foreign(&self, source: &Includer) -> Result<Visit, Refusal> {
        let has_name = self.survey.files.text(&source.path).is_ok_and(|text| text.contains(&self.name.text));
        match self.new_name.is_some() && has_name && source.is_certain && !source.is_included {
            true => Err(Refusal::Foreign(self.name.text.clone())),
            false => Ok(Visit::default()),
        }
    }

    fn advance(&self, total: usize) {
        (self.survey.progress)(Progress { done: self.done.fetch_add(1, Ordering::Relaxed) + 1, total });
    }

    fn refusal(&self, unit: &Unit, refusal: Refusal) -> Refusal {
        match *unit == self.home.unit || matches!(refusal, Refusal::Cancelled) {
            true => refusal,
            false => Refusal::Elsewhere(
                self.survey.describe(&unit.source.path, unit.configuration.as_deref()),
                refusal.into(),
            ),
        }
    }
}

impl Found {
    fn identity(&mut self, files: &dyn Files, path: &Arc<Path>) -> &PathBuf {
        self.identities.entry(path.clone()).or_insert_with(|| files.real_path(path))
    }

    fn add(&mut self, files: &dyn Files, mentions: Vec<Highlight>) {
        let mut mentions = mentions.into_iter().peekable();
        while let Some(path) = mentions.peek().map(|first| first.location.path.clone()) {
            let file = self.identity(files, &path).clone();
            if !self.mentions.contains_key(&file) {
                self.files.push(file.clone());
            }
            let known = self.mentions.entry(file).or_default();
            while let Some(mention) =
                mentions.next_if(|next| next.location.path.as_os_str() == path.as_os_str())
            {
                let usage = mention.usage;
                // What defines the name in any source is a definition.
                let kept = known.entry(mention.location.start).or_insert(mention);
                if usage == Usage::Write {
                    kept.usage = usage;
                }
            }
        }
    }

    /// How many mentions each file of `identities` would have with `more`, which are all in those files.
    fn counts_with(
        &self,
        files: &dyn Files,
        identities: &[PathBuf],
        more: &[Highlight],
    ) -> HashMap<PathBuf, usize> {
        let known = |file| self.mentions.get(file).into_iter().flat_map(BTreeMap::keys).copied();
        let mut places: HashMap<_, HashSet<_>> =
            identities.iter().map(|file| (file.clone(), known(file).collect())).collect();
        for run in more.chunk_by(|one, next| one.location.path.as_os_str() == next.location.path.as_os_str())
        {
            let starts = run.iter().map(|mention| mention.location.start);
            places.entry(files.real_path(&run[0].location.path)).or_default().extend(starts);
        }
        places.into_iter().map(|(file, places)| (file, places.len())).collect()
    }

    fn has_more_than(&self, seen: &HashMap<PathBuf, usize>) -> bool {
        seen.iter().any(|(file, &count)| self.mentions.get(file).is_some_and(|known| known.len() > count))
    }
}
