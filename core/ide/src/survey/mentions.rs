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
use rayon::prelude::*;

use super::{Progress, Survey};
use crate::editor::subject::Spelling;
use crate::editor::trial::{EditsByFile, Trial};
use crate::editor::{Editor, Highlight, Refusal, Subject, Usage};
use crate::files::folder_of;
use crate::index::{Reach, is_named_as_fragment};
use crate::settings::Resolver;
use crate::{Analysis, Cancelled, Includer, Position, TextEdit, real_path};

/// A source, and one of its configurations.
type Unit = (Includer, Option<String>);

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
    /// For each of its files, how many mentions it was given or has found there. It need not look again until there are more.
    seen: HashMap<PathBuf, usize>,
    edits: Vec<TextEdit>,
    trial: Option<Trial>,
}

struct Search<'a> {
    survey: &'a Survey<'a>,
    name: &'a Spelling,
    new_name: Option<&'a str>,
    home: &'a Unit,
    done: AtomicUsize,
}

impl Survey<'_> {
    /// File by file, and those of the subject's own program first.
    pub fn references(&self, Subject { name, home, mentions }: Subject) -> Result<Vec<Highlight>, Cancelled> {
        let search = Search { survey: self, name: &name, new_name: None, home: &home, done: 0.into() };
        let (Found { files, mut mentions, .. }, _) = search.run(mentions).map_err(|_| Cancelled)?;
        Ok(files.iter().filter_map(|file| mentions.remove(file)).flat_map(BTreeMap::into_values).collect())
    }

    /// The edits are tried out before they are offered: every source that reads an edited file must give the same bytes.
    pub fn rename(
        &self,
        Subject { name, home, mentions }: Subject,
        new: &str,
    ) -> Result<Vec<TextEdit>, Refusal> {
        if new == name.text {
            return Ok(Vec::new());
        }
        let search = Search { survey: self, name: &name, new_name: Some(new), home: &home, done: 0.into() };
        let (mut found, mut visits) = search.run(mentions)?;
        let mut edits = EditsByFile::default();
        for edit in visits.iter_mut().flat_map(|(_, visit)| std::mem::take(&mut visit.edits)) {
            edits.entry(found.identity(&edit.location.path).clone()).or_default().push(edit);
        }
        for of_file in edits.values_mut() {
            of_file.sort_by_key(|edit| edit.location.start);
            of_file.dedup_by_key(|edit| edit.location.start);
        }
        let total = search.done.load(Ordering::Relaxed) + visits.len();
        let prove = |(unit, visit): &(Unit, Visit)| {
            let context = self.context(unit.1.as_deref());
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
        found.add(seeds);
        let (mut units, mut visits) = (vec![self.home.clone()], HashMap::<Unit, Visit>::default());
        if self.new_name.is_none() {
            let seen = found.mentions.iter().map(|(file, mentions)| (file.clone(), mentions.len())).collect();
            visits.insert(self.home.clone(), Visit { seen, ..Visit::default() });
        }
        let (mut sources, mut followed) = (HashSet::default(), 0);
        loop {
            let new_files = &found.files[std::mem::replace(&mut followed, found.files.len())..];
            let new_sources = new_files.iter().flat_map(|file| self.readers(file));
            let own = (units.len() == 1).then(|| self.home.0.clone());
            for source in
                own.into_iter().chain(new_sources).filter(|source| sources.insert(real_path(&source.path)))
            {
                units.extend(self.configurations(source).filter(|unit| unit != self.home));
            }
            let is_due = |unit: &&Unit| visits.get(unit).is_none_or(|visit| found.has_more_than(&visit.seen));
            let due: Vec<_> = units.iter().filter(is_due).collect();
            if due.is_empty() {
                let in_order = units.into_iter().filter_map(|unit| visits.remove_entry(&unit));
                return Ok((found, in_order.collect()));
            }
            let rounds = if self.new_name.is_some() { 2 } else { 1 };
            let total = self.done.load(Ordering::Relaxed) + rounds * due.len();
            let visit = |unit: &&Unit| {
                let visit = self.visit(unit, &found).map_err(|refusal| self.refusal(unit, refusal));
                self.advance(total);
                visit
            };
            for (unit, visit) in due.iter().zip(due.par_iter().map(visit).collect::<Vec<_>>()) {
                let mut visit = visit?;
                found.add(std::mem::take(&mut visit.mentions));
                visits.insert((*unit).clone(), visit);
            }
        }
    }

    /// The sources that include a file, and the file itself where it may be one.
    fn readers(&self, file: &Path) -> Vec<Includer> {
        let Survey { workspace, index, settings, cancel, .. } = *self.survey;
        if !workspace.iter().any(|folder| file.starts_with(real_path(folder))) {
            let is_source = real_path(&self.home.0.path) == file;
            index.scan(folder_of(file), if is_source { Reach::Folder } else { Reach::Surroundings }, cancel);
        }
        let graph = index.graph(workspace, settings);
        let itself = graph.source_at(file).filter(|source| !is_named_as_fragment(&source.path));
        itself.into_iter().chain(graph.includers(file)).collect()
    }

    fn configurations(&self, source: Includer) -> impl Iterator<Item = Unit> + use<> {
        let all = Resolver::default().resolve_all(&source.path, &self.survey.context(None));
        all.into_iter().map(move |resolved| (source.clone(), resolved.project.configuration.clone()))
    }

    fn visit(&self, (source, configuration): &Unit, found: &Found) -> Result<Visit, Refusal> {
        let is_home = source.path == self.home.0.path;
        let mut analysis = Analysis::of_source(source, None).claimed(is_home);
        analysis.walk(&self.survey.context(configuration.as_deref()))?;
        let (Some(editor), Some(program)) = (Editor::new(&analysis), analysis.program()) else {
            let has_name =
                self.survey.files.text(&source.path).is_ok_and(|text| text.contains(&self.name.text));
            let is_at_risk = self.new_name.is_some() && has_name && source.is_certain && !source.is_included;
            return if is_at_risk {
                Err(Refusal::Foreign(self.name.text.clone()))
            } else {
                Ok(Visit::default())
            };
        };
        // A part of another source is covered there, where it has its meaning.
        if source.is_included && !is_home && !analysis.is_whole() {
            return Ok(Visit::default());
        }
        let files: Vec<_> = program.sources.iter().map(|source| real_path(&source.path)).collect();
        let known: Vec<_> = files.iter().map(|file| found.mentions.get(file)).collect();
        let is_known =
            |file: FileId, position| known[file.index()].is_some_and(|known| known.contains_key(&position));
        let trace = editor.trace(self.name, is_known);
        let mut visit = Visit { mentions: trace.mentions(), ..Visit::default() };

        let mut places = HashMap::<&Path, HashSet<Position>>::default();
        for (file, known) in files.iter().zip(&known) {
            places.entry(file).or_default().extend(known.iter().flat_map(|known| known.keys()));
        }
        for run in visit
            .mentions
            .chunk_by(|one, next| one.location.path.as_os_str() == next.location.path.as_os_str())
        {
            let file = program.sources.iter().position(|source| *source.path == *run[0].location.path);
            let starts = run.iter().map(|mention| mention.location.start);
            file.into_iter().for_each(|file| places.entry(&files[file]).or_default().extend(starts.clone()));
        }
        visit.seen = places.into_iter().map(|(file, places)| (file.into(), places.len())).collect();

        if let Some(new) = self.new_name {
            let is_kernel =
                program.kernels.iter().any(|kernel| program.names.text(kernel.name) == self.name.text);
            visit.edits = trace.rename(new)?;
            visit.trial = Some(Trial::new(&analysis, program, !is_kernel));
        }
        Ok(visit)
    }

    fn advance(&self, total: usize) {
        (self.survey.progress)(Progress { done: self.done.fetch_add(1, Ordering::Relaxed) + 1, total });
    }

    fn refusal(&self, unit: &Unit, refusal: Refusal) -> Refusal {
        match unit == self.home || matches!(refusal, Refusal::Cancelled) {
            true => refusal,
            false => {
                Refusal::Elsewhere(self.survey.describe(&unit.0.path, unit.1.as_deref()), refusal.into())
            }
        }
    }
}

impl Found {
    fn identity(&mut self, path: &Arc<Path>) -> &PathBuf {
        self.identities.entry(path.clone()).or_insert_with(|| real_path(path))
    }

    fn add(&mut self, mentions: Vec<Highlight>) {
        let mut mentions = mentions.into_iter().peekable();
        while let Some(path) = mentions.peek().map(|first| first.location.path.clone()) {
            let file = self.identity(&path).clone();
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

    fn has_more_than(&self, seen: &HashMap<PathBuf, usize>) -> bool {
        seen.iter().any(|(file, &count)| self.mentions.get(file).is_some_and(|known| known.len() > count))
    }
}
