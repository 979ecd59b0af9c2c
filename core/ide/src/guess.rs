//! Inferring a target: the source is assembled for one candidate after another, and the best fit wins.

use std::collections::BTreeSet;
use std::path::Path;

use gcnls_asm::{Code, Diagnostic, Name, Options, Severity, StepId};
use gcnls_isa::{Feature, Processor, Target, Wave};

use crate::analysis::Cancelled;
use crate::missing::placeholders::{Flow, inputs};
use crate::walker::Walker;

/// One processor for each instruction set. Of two that fit equally the earlier wins, so a GPU comes before those
/// that only add to it.
const CANDIDATES: [&str; 14] = [
    "gfx900", "gfx906", "gfx908", "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1010", "gfx1100", "gfx1151",
    "gfx1201", "gfx803", "gfx701", "gfx600",
];

#[derive(Clone)]
pub(crate) struct Guess {
    pub target: Target,
    evidence: Evidence,
    /// Statements that ruled out earlier candidates. Once one is gone, an earlier candidate may fit again.
    grounds: Vec<String>,
}

/// A guess is kept between keystrokes for as long as this stays the same.
#[derive(Clone, Copy, PartialEq)]
struct Evidence {
    given: Option<Target>,
    states_target: bool,
    foreign_instructions: usize,
    reaches_document: bool,
}

/// Less is better, and the fields are in the order of their weight.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Misfit {
    misses_document: bool,
    /// The `.error`s that no symbol of the settings has a part in, so that only the target can be to blame.
    target_refusals: usize,
    refusals: usize,
    errors: usize,
}

impl Walker<'_> {
    /// Walks for the stated target if there is one and it reaches the document, and else for a guess.
    pub fn walk_or_guess(&mut self, earlier: Option<Guess>) -> Result<Option<Guess>, Cancelled> {
        if let Some(guess) = earlier {
            self.walk_for(guess.target)?;
            if self.evidence() == guess.evidence && guess.grounds.iter().all(|ground| self.runs(ground)) {
                return Ok(Some(guess));
            }
        }
        self.walk(self.options.clone())?;
        let Evidence { given, states_target, reaches_document, .. } = self.evidence();
        if states_target || self.options.target_is_fixed || given.is_some() && reaches_document {
            return Ok(None);
        }
        self.choose().map(Some)
    }

    fn walk_for(&mut self, target: Target) -> Result<(), Cancelled> {
        let wave = self.options.wave.filter(|&wave| target.processor.supports(wave)).or(unusual_wave(target));
        self.walk(Options { target: Some(target), wave, ..self.options.clone() })
    }

    /// Leaves the program assembled for the best candidate.
    fn choose(&mut self) -> Result<Guess, Cancelled> {
        let mut candidates = candidates(self.document, self.root);
        let (mut target, mut least, mut refused, mut grounds) =
            (candidates[0], None, BTreeSet::new(), Vec::new());
        let mut tried = 0;
        while let Some(&candidate) = candidates.get(tried) {
            tried += 1;
            self.walk_for(candidate)?;
            let misfit = self.misfit();
            if least.is_none_or(|least| misfit < least) {
                let statements =
                    self.errors(may_depend_on_target).map(|error| self.program.text(error.span.step));
                let still_refused = statements.map(String::from).collect();
                grounds.extend(refused.difference(&still_refused).next().cloned());
                (target, least, refused) = (candidate, Some(misfit), still_refused);
            }
            // A misspelling is as wrong on every GPU.
            if !misfit.misses_document && self.errors(may_depend_on_target).next().is_none() {
                break;
            }
            candidates.splice(tried..tried, self.variants(candidate));
        }
        if target != candidates[tried - 1] {
            self.walk_for(target)?;
        }
        grounds.retain(|ground| self.runs(ground));
        Ok(Guess { target, evidence: self.evidence(), grounds })
    }

    fn runs(&self, statement: &str) -> bool {
        (0..self.program.steps.len()).any(|step| self.program.text(StepId::new(step)) == statement)
    }

    /// The other modes of a candidate that might mend the errors of its walk.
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

    fn misfit(&self) -> Misfit {
        const MOST_TRACED: usize = 16;
        let is_setting =
            |name: &Name| self.options.symbols.iter().any(|(set, _)| set == self.program.names.text(*name));
        let is_about_target = |error: &&Diagnostic| {
            !inputs(self.program, error.span.step, error.code, Flow::Values).iter().any(is_setting)
        };
        Misfit {
            target_refusals: self
                .errors(|code| code == Code::UserError)
                .take(MOST_TRACED)
                .filter(is_about_target)
                .count(),
            misses_document: self.document_file().is_none(),
            refusals: self.errors(|code| code == Code::UserError).count(),
            errors: self.errors(|_| true).count(),
        }
    }

    fn evidence(&self) -> Evidence {
        Evidence {
            given: self.options.target,
            states_target: self.program.target_stated_at.is_some(),
            foreign_instructions: self.errors(|code| code == Code::Unsupported).count(),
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
fn candidates(document: &Path, root: &Path) -> Vec<Target> {
    let usual = || CANDIDATES.iter().filter_map(|name| Processor::find(name));
    let parts = document.iter().rev().chain(root.iter().rev()).filter_map(|part| part.to_str());
    let words = parts.flat_map(|part| part.split(|next: char| !next.is_ascii_alphanumeric()));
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
