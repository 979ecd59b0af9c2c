//! Inferring a target: the source is assembled for one candidate after another, and the best fit wins.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::path::Path;

use gcnls_asm::{Diagnostic, FileId, Options, StepId};
use gcnls_isa::{Feature, Processor, Target, Wave};
use gcnls_source::{Code, Severity};

use super::Driver;
use crate::Cancelled;
use crate::diagnostics::influence::Influence;
use crate::text::mentions;

/// One processor for each instruction set. Of two that fit equally the earlier wins, so a GPU comes before those
/// that only add to it.
const CANDIDATES: [&str; 17] = [
    "gfx900", "gfx906", "gfx908", "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1010", "gfx1100", "gfx1151",
    "gfx1201", "gfx1170", "gfx1250", "gfx1251", "gfx803", "gfx701", "gfx600",
];

#[derive(Clone)]
pub(crate) struct Guess {
    pub target: Target,
    evidence: Evidence,
    /// Statements that ruled out earlier candidates. Once one is gone, an earlier candidate may fit again.
    deciding: Vec<String>,
}

/// A guess is kept between keystrokes for as long as this stays the same.
#[derive(Clone, Copy, PartialEq)]
struct Evidence {
    given: Option<Target>,
    states_target: bool,
    foreign_instructions: usize,
    misfits: usize,
    reaches_document: bool,
}

/// How badly a candidate fits. Less is better, and an earlier field outweighs all later ones.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Penalty {
    misses_document: bool,
    /// The `.error`s that no symbol of the settings has a part in, so that only the target can be to blame.
    target_refusals: usize,
    /// All the `.error`s that ran.
    refusals: usize,
    errors: usize,
    /// The instructions of a dump whose listed bytes are those of another GPU.
    misfits: usize,
}

impl Driver<'_> {
    /// Assembles for the stated target if there is one and it reaches the document, and else for a guess.
    pub fn run_or_guess(&mut self, earlier: Option<Guess>) -> Result<Option<Guess>, Cancelled> {
        if let Some(guess) = earlier {
            self.run_for(guess.target)?;
            if self.evidence() == guess.evidence
                && guess.deciding.iter().all(|statement| self.has_run(statement))
            {
                return Ok(Some(guess));
            }
        }
        self.run(self.options.clone())?;
        let Evidence { given, states_target, reaches_document, .. } = self.evidence();
        if states_target || self.options.target_is_fixed || given.is_some() && reaches_document {
            return Ok(None);
        }
        self.choose().map(Some)
    }

    fn run_for(&mut self, target: Target) -> Result<(), Cancelled> {
        let wave = self.options.wave.filter(|&wave| target.processor.supports(wave)).or(unusual_wave(target));
        self.run(Options { target: Some(target), wave, ..self.options.clone() })
    }

    /// Leaves the program assembled for the best candidate.
    fn choose(&mut self) -> Result<Guess, Cancelled> {
        let mut candidates = candidates(self.dumped_id(), self.document, self.root);
        let mut target = candidates[0];
        let mut least = None;
        // The statements that the best candidate so far refuses.
        let mut refused = BTreeSet::new();
        let mut deciding = Vec::new();
        let mut tried = 0;
        while let Some(&candidate) = candidates.get(tried) {
            tried += 1;
            self.run_for(candidate)?;
            let penalty = self.penalty();
            if least.is_none_or(|least| penalty < least) {
                let statements =
                    self.errors(may_depend_on_target).map(|error| self.program.text(error.span.step));
                let still_refused = statements.map(String::from).collect();
                deciding.extend(refused.difference(&still_refused).next().cloned());
                target = candidate;
                least = Some(penalty);
                refused = still_refused;
            }
            // A misspelling is as wrong on every GPU.
            if !penalty.misses_document
                && penalty.misfits == 0
                && self.errors(may_depend_on_target).next().is_none()
            {
                break;
            }
            candidates.splice(tried..tried, self.variants(candidate));
        }
        if target != candidates[tried - 1] {
            self.run_for(target)?;
        }
        deciding.retain(|statement| self.has_run(statement));
        Ok(Guess { target, evidence: self.evidence(), deciding })
    }

    fn misfits(&self) -> usize {
        self.program.dump.as_ref().map_or(0, |dump| dump.misfits)
    }

    /// The name of the file that a dump is of. Tools that unbundle a code object name it after its target.
    fn dumped_id(&self) -> &str {
        let text = self.program.dump.as_ref().map_or("", |_| &self.program.sources[FileId::ROOT].text);
        mentions(text, "file format").next().map_or("", |heading| heading.before)
    }

    fn has_run(&self, statement: &str) -> bool {
        (0..self.program.steps.len()).any(|step| self.program.text(StepId::new(step)) == statement)
    }

    /// The other modes of a candidate that might mend the errors that it gave.
    fn variants(&self, candidate: Target) -> Vec<Target> {
        let mut variants = Vec::new();
        if candidate != Target::new(candidate.processor) {
            return variants;
        }
        let program = &*self.program;
        let about_xnack =
            program.diagnostics.iter().any(|found| program.text(found.span.step).contains("xnack"));
        if about_xnack && candidate.has(Feature::Xnack) {
            variants.extend([false, true].map(|on| Target { xnack: Some(on), ..candidate }));
        }
        if program.target.wave == Wave::W32 && self.options.wave.is_none() {
            variants.push(Target { wave: Wave::W64, ..candidate });
        }
        variants
    }

    fn errors(&self, counts: fn(Code) -> bool) -> impl Iterator<Item = &Diagnostic> {
        let errors = self.program.diagnostics.iter().filter(|found| found.severity == Severity::Error);
        errors.filter(move |error| counts(error.code))
    }

    fn penalty(&self) -> Penalty {
        let refusals = || self.errors(|code| code == Code::UserError);
        let symbols = self.options.symbols.iter().filter_map(|(name, _)| self.program.names.find(name));
        let influence = LazyCell::new(|| Influence::of(self.program, &symbols.collect()));
        Penalty {
            target_refusals: refusals().filter(|error| !influence.reaches(error)).count(),
            misses_document: self.document_file().is_none(),
            refusals: refusals().count(),
            errors: self.errors(|_| true).count(),
            misfits: self.misfits(),
        }
    }

    fn evidence(&self) -> Evidence {
        Evidence {
            given: self.options.target,
            states_target: self.program.target_stated_at.is_some(),
            foreign_instructions: self.errors(|code| code == Code::Unsupported).count(),
            misfits: self.misfits(),
            reaches_document: self.document_file().is_some(),
        }
    }
}

/// The wave size of a guess, if it had to be guessed too.
pub(crate) fn unusual_wave(guess: Target) -> Option<Wave> {
    Some(guess.wave).filter(|&wave| wave != guess.processor.default_wave())
}

fn may_depend_on_target(code: Code) -> bool {
    use Code::*;
    matches!(code, Unsupported | Operand | OutOfRange | Descriptor | Target | UserError)
}

/// The processors that the paths name come first, and the nearer the name is to the file the sooner.
fn candidates(dumped: &str, document: &Path, root: &Path) -> Vec<Target> {
    let usual = || CANDIDATES.iter().filter_map(|name| Processor::find(name));
    let parts = document.iter().rev().chain(root.iter().rev()).filter_map(|part| part.to_str());
    let words = [dumped]
        .into_iter()
        .chain(parts)
        .flat_map(|part| part.split(|next: char| !next.is_ascii_alphanumeric()));
    let mut processors = Vec::new();
    for word in words.map(str::to_ascii_lowercase).filter(|word| word.starts_with("gfx")) {
        // `gfx94x` and `gfx11` name several.
        let fits = |processor: &&Processor| match word.strip_suffix('x') {
            Some(start) => processor.name.starts_with(start.trim_end_matches('x')),
            None => word[3..].parse() == Ok(processor.version.major),
        };
        processors.extend(Processor::find(&word).into_iter().chain(usual().filter(fits)));
    }
    let mut targets: Vec<Target> = Vec::new();
    for target in processors.into_iter().chain(usual()).map(Target::new) {
        if !targets.contains(&target) {
            targets.push(target);
        }
    }
    targets
}
