//! Walks a source again when it states, late, something that earlier lines depend on.
//!
//! That is its target, wave size or code object version, or a size that follows from later labels. Each walk
//! assumes what the one before it found, and the walk that finds what it assumed is the result.

use std::path::Path;

use gcnls_isa::{Family, Target, Wave};

use super::{Cache, Parsed, Walk};
use crate::code::Code;
use crate::diagnostic::{Diagnostic, Span};
use crate::expression::Value;
use crate::limits::PASSES;
use crate::program::{Options, Program, StepId};
use crate::source::Files;

const DEFAULT_CODE_OBJECT_VERSION: u8 = 6;
/// Caches may grow by their first size and this much more before they are dropped.
const CACHE_SLACK: usize = 8 << 20;

#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Assumptions {
    target: Option<Target>,
    wave: Option<Wave>,
    version: Option<u8>,
    /// The value of each late size, in the order in which the walk asks.
    sizes: Vec<i64>,
    /// Branches that need an `s_nop` after them, sorted.
    padded_branches: Vec<StepId>,
}

#[derive(Default)]
pub(super) struct Findings {
    next: Assumptions,
    wave_stated_at: Option<Span>,
    sizes: Vec<(Value, Span)>,
    lacks_target: bool,
    /// Statements with a value that could not be filled in, sorted.
    pub broken: Vec<StepId>,
}

/// Assembles `root`. The result does not depend on `previous`, whose caches only make it come sooner.
pub fn assemble(previous: Program, root: &Path, files: &dyn Files, options: &Options) -> Program {
    let first_size = previous.cache.first_size;
    let is_spent = previous.cache_size() > 2 * first_size + CACHE_SLACK
        || previous.dialect() != options.dialect
        || options.without_caches;
    let previous = if is_spent { Program::default() } else { previous };
    let (mut program, wave_stated_at) = settle(previous, root, files, options);
    let (stated, default) = (program.target.wave, program.target.processor.default_wave());
    let has_bad_operand = program.diagnostics.iter().any(|diagnostic| diagnostic.code == Code::Operand);
    if let Some(span) =
        wave_stated_at.filter(|_| options.wave.is_none() && stated != default && has_bad_operand)
    {
        let as_llvm = Options { wave: Some(default), ..options.clone() };
        let (mut other, _) = settle(Program::default(), root, files, &as_llvm);
        if !other.has_errors() {
            let (stated, default) = (stated.lanes(), default.lanes());
            let message = format!(
                "this says wave {stated}, but the code assembles only as wave {default}, and is built so"
            );
            other.diagnostics.push(Diagnostic::new(Code::OtherWaveSize, span, message));
            program = other;
        }
    }
    if program.cache.first_size == 0 {
        program.cache.first_size = program.cache_size();
    }
    program
}

fn settle(
    mut program: Program,
    root: &Path,
    files: &dyn Files,
    options: &Options,
) -> (Program, Option<Span>) {
    let mut assumed = Assumptions { wave: program.cache.wave, ..Assumptions::default() };
    for pass in 1.. {
        let mut walk = Walk::new(program, files, options, &assumed);
        walk.run(root);
        let is_settled = walk.is_settled();
        if !is_settled && pass == PASSES {
            let span =
                walk.found.sizes.first().map_or(walk.program.span(walk.cursor.step), |&(_, span)| span);
            let message = format!("sizes here depend on later labels, and do not settle in {PASSES} passes");
            walk.program.diagnostics.push(Diagnostic::new(Code::Limit, span, message));
        }
        let Walk { program: result, mut cache, found, .. } = walk;
        cache.wave = found.next.wave;
        program = Program { cache, ..result };
        if is_settled || pass == PASSES || files.cancelled() {
            return (program, found.wave_stated_at);
        }
        assumed = found.next;
    }
    unreachable!("the last pass returns")
}

impl Program {
    fn cache_size(&self) -> usize {
        let Cache { decodings, memos, substitutions, .. } = &self.cache;
        self.statements.bytes() + decodings.size() + memos.size() + substitutions.size()
    }
}

impl Assumptions {
    fn target(&self, options: &Options) -> Option<Target> {
        let target = self.target.or(options.target)?;
        let stated = self.wave.filter(|_| target.family() >= Family::Gfx10);
        let wave = options.wave.or(stated).unwrap_or(target.processor.default_wave());
        Some(Target { wave, true16: options.true16, ..target })
    }

    fn version(&self, options: &Options) -> u8 {
        self.version.or(options.code_object_version).unwrap_or(DEFAULT_CODE_OBJECT_VERSION)
    }
}

impl Walk<'_> {
    pub(super) fn settle_options(&mut self) {
        self.program.target = self.assumed.target(self.options).unwrap_or_default();
        self.program.code_object_version = self.assumed.version(self.options);
        self.found.lacks_target = self.assumed.target(self.options).is_none();
        // These only ever gain, so that the passes come to an end.
        let Assumptions { target, version, padded_branches, .. } = self.assumed.clone();
        self.found.next = Assumptions { target, version, padded_branches, ..Assumptions::default() };
    }

    fn is_settled(&self) -> bool {
        let (assumed, found, options) = (self.assumed, &self.found.next, self.options);
        assumed.target(options) == found.target(options)
            && assumed.version(options) == found.version(options)
            && assumed.padded_branches == found.padded_branches
            && found
                .sizes
                .iter()
                .enumerate()
                .all(|(index, size)| assumed.sizes.get(index).unwrap_or(&0) == size)
    }

    /// Gives up this walk for one that starts from what the source has just stated.
    fn restart(&mut self) {
        self.found.next.wave = self.assumed.wave;
        self.frames.abandon();
    }

    pub(crate) fn state_target(&mut self, stated: Target, span: Span) -> Parsed<()> {
        let id = |target: Target| (target.processor, target.xnack, target.sramecc);
        let same = |known: Target| id(known) == id(stated);
        if let Some(earlier) = self.program.target_stated_at {
            if same(self.program.target) {
                return Ok(());
            }
            let message = format!("this states {stated}, but the target is {} already", self.program.target);
            self.report(Diagnostic::new(Code::Target, span, message).with_note(earlier, "stated here"));
            return Err(super::Failed);
        }
        // A mode that the command line leaves open does not contradict the source.
        let agrees = |given: &Target| {
            let modes = [(given.xnack, stated.xnack), (given.sramecc, stated.sramecc)];
            given.processor == stated.processor
                && modes.iter().all(|&(given, stated)| given.or(stated) == stated)
        };
        if let Some(given) =
            self.options.target.filter(|given| self.options.target_is_fixed && !agrees(given))
        {
            let message =
                format!("this states {stated}, but the command line asks for {given}; make them agree");
            return Err(self.fail(Code::Target, span, message));
        }
        self.program.target_stated_at = Some(span);
        let has_new_triple =
            stated.has_new_triple || self.options.target.is_some_and(|given| given.has_new_triple);
        self.found.next.target = Some(Target { has_new_triple, ..stated });
        let current = self.program.target;
        if self.found.lacks_target || !same(current) || current.has_new_triple != has_new_triple {
            self.restart();
        }
        Ok(())
    }

    /// Changes the target from here on, as the CLRX dialect does.
    pub(crate) fn switch_target(&mut self, target: Target) {
        (self.program.target, self.found.lacks_target) = (target, false);
    }

    /// The first statement of the wave size counts.
    pub(crate) fn state_wave(&mut self, wave: Wave, span: Span) {
        self.found.next.wave.get_or_insert(wave);
        self.found.wave_stated_at.get_or_insert(span);
    }

    pub(crate) fn state_version(&mut self, version: u8) {
        if self.assumed.version.is_none() && version != self.program.code_object_version {
            self.found.next.version = Some(version);
            self.restart();
        }
        self.program.code_object_version = version;
    }

    pub(super) fn has_target(&self) -> bool {
        !self.found.lacks_target
    }

    /// Whether the target is known. The first statement that needs one and finds none says so.
    pub(crate) fn require_target(&mut self, span: Span) -> bool {
        if self.found.lacks_target && !self.program.diagnostics.iter().any(|found| found.code == Code::Target)
        {
            let example =
                if self.is_clrx() { ".gpu Fiji" } else { ".amdgcn_target \"amdgcn-amd-amdhsa--gfx90a\"" };
            let message = format!(
                "no target is set; add `{example}` with your GPU's name, pass `--target`, or set `target` in gcnls.toml"
            );
            self.program.diagnostics.insert(0, Diagnostic::new(Code::Target, span, message));
        }
        !self.found.lacks_target
    }

    /// The number of an expression that decides how many bytes follow, and may name labels after them.
    pub(crate) fn late_size(&mut self, value: Value, span: Span) -> i64 {
        self.resolve(value).ok().and_then(|resolved| resolved.absolute()).unwrap_or_else(|| {
            self.found.sizes.push((value, span));
            self.assumed.sizes.get(self.found.sizes.len() - 1).copied().unwrap_or(0)
        })
    }

    pub(super) fn settle_sizes(&mut self) {
        for (value, span) in self.found.sizes.clone() {
            let size = self.absolute_value(value, span).unwrap_or(0);
            self.found.next.sizes.push(size);
        }
        if self.found.lacks_target {
            let span = self.line_span(crate::FileId::ROOT, 0);
            self.require_target(span);
        }
    }

    /// A branch that the hardware would mistake is lengthened with an `s_nop`, as in LLVM.
    pub(super) fn note_branch(&mut self, step: StepId, words: i64) {
        if self.program.target.processor.mistakes_branch(words) && !self.is_clrx() {
            let padded = &mut self.found.next.padded_branches;
            if let Err(index) = padded.binary_search(&step) {
                padded.insert(index, step);
            }
        }
    }

    pub(super) fn pad_branch(&mut self) -> Parsed<()> {
        if self.is_padded(self.cursor.step) { self.emit_nops(1) } else { Ok(()) }
    }

    pub(super) fn is_padded(&self, branch: StepId) -> bool {
        self.assumed.padded_branches.binary_search(&branch).is_ok()
    }
}
