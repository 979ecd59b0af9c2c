//! Runs passes over a source until what it states late is settled, and makes a [`Program`] of the last.
//!
//! Earlier lines depend on the target, the wave size, the code object version, and sizes that follow from later
//! labels. Each pass assumes what the one before it found, and the pass that finds what it assumed is the result.

use std::mem::take;
use std::path::Path;
use std::sync::Arc;

use gcnls_isa::Wave;
use gcnls_source::Files;

use super::{Assembler, StatementCache};
use crate::debug::Debug;
use crate::emit::{DecodedCode, Decodings};
use crate::encode::{Encoder, check_high_vgprs};
use crate::expand::ExpansionCache;
use crate::hsa::{Documents, Hsa, Settings};
use crate::limits::PASSES;
use crate::parts::*;
use crate::program::{Dump, Options, Program, StepId};
use crate::session::Spellings;
use crate::syntax::{FileId, Framing};

/// Caches may grow by their first size and this much more before they are dropped.
const CACHE_SLACK: usize = 8 << 20;

/// What one assembly of a source leaves to the next, so that an edit costs little.
#[derive(Default)]
pub struct Cache {
    /// The [`Statements::identity`] whose names and statements all else here refers to.
    identity: u64,
    statements: StatementCache,
    expansions: ExpansionCache,
    documents: Documents,
    decodings: Decodings,
    /// The wave size that the source stated, which it most likely states again.
    wave: Option<Wave>,
    /// The size after the first assembly.
    first_size: usize,
    /// It is part of the source, and so is never dropped.
    decoded: Option<Arc<DecodedCode>>,
}

#[derive(Default)]
struct Assumptions {
    stated: Settings,
    /// The value of each late size, in the order in which a pass asks.
    sizes: Vec<i64>,
    /// Branches that need an `s_nop` after them, sorted.
    padded_branches: Vec<StepId>,
}

struct Pass {
    program: Program,
    found: Assumptions,
    wave_stated_at: Option<Span>,
    /// Where the error goes if the passes never settle: at the first late size, or else at the last statement.
    blame: Result<Span, StepId>,
}

/// Assembles `root` from nothing.
pub fn assemble(root: &Path, files: &dyn Files, options: &Options) -> Program {
    Cache::default().assemble(Program::default(), root, files, options)
}

impl Cache {
    /// For a source that asks for these instructions with [`DecodedCode::DIRECTIVE`].
    pub fn with_decoded(code: DecodedCode) -> Self {
        Self { decoded: Some(code.into()), ..Self::default() }
    }

    fn emptied(&self) -> Self {
        Self { decoded: self.decoded.clone(), ..Self::default() }
    }

    /// Gives what [`assemble`] gives, and does so sooner if `previous` is what this cache gave last.
    pub fn assemble(
        &mut self,
        mut previous: Program,
        root: &Path,
        files: &dyn Files,
        options: &Options,
    ) -> Program {
        let is_spent = self.size(&previous) > 2 * self.first_size + CACHE_SLACK;
        let lexes_alike = previous.dialect() == options.dialect
            && previous.dump.is_some() == (options.framing == Framing::Dump);
        if is_spent || self.identity != previous.statements.identity || !lexes_alike {
            previous = self.restart(options);
        }
        let Pass { mut program, wave_stated_at, .. } = self.settle(previous, root, files, options);
        let stated = program.target.wave;
        let default = program.target.processor.default_wave();
        let has_bad_operand = program.diagnostics.iter().any(|diagnostic| diagnostic.code == Code::Operand);
        if let Some(span) =
            wave_stated_at.filter(|_| options.wave.is_none() && stated != default && has_bad_operand)
        {
            let mut cache = self.emptied();
            let options = Options { wave: Some(default), ..options.clone() };
            let mut other = cache.assemble(Program::default(), root, files, &options);
            if !other.has_errors() {
                let [stated, default] = [stated, default].map(Wave::lanes);
                let message = format!(
                    "this says wave {stated}, but the code assembles only as wave {default}, and is built so"
                );
                other.diagnostics.push(Diagnostic::new(Code::OtherWaveSize, span, message));
                program = other;
                *self = cache;
            }
        }
        if self.first_size == 0 {
            self.first_size = self.size(&program);
        }
        program
    }

    /// Forgets all, and gives an empty program to go on from.
    fn restart(&mut self, options: &Options) -> Program {
        let mut program = Program::default();
        program.trace.statements.dialect = options.dialect;
        *self = Cache { identity: program.statements.identity, ..self.emptied() };
        program
    }

    fn size(&self, program: &Program) -> usize {
        let results = self.statements.results.size() + self.expansions.substitutions.size();
        program.statements.bytes() + results + self.decodings.size()
    }

    fn settle(&mut self, mut program: Program, root: &Path, files: &dyn Files, options: &Options) -> Pass {
        let mut assumed = Assumptions::default();
        assumed.stated.wave = self.wave.filter(|_| !options.without_caches);
        for number in 1.. {
            if options.without_caches {
                program = self.restart(options);
            }
            let mut assembler = Assembler::new(program, self, files, options, &assumed);
            assembler.start_dialect();
            assembler.expander.open_root(&mut assembler.parser, root);
            let dump = (options.framing == Framing::Dump).then(|| assembler.run_dump());
            if dump.is_none() {
                assembler.run();
            }
            let mut pass = assembler.finish(self, dump);
            self.wave = pass.found.stated.wave;
            let is_settled = assumed.agree_with(&pass.found, options);
            if !is_settled && number == PASSES {
                let message =
                    format!("sizes here depend on later labels, and do not settle in {PASSES} passes");
                let span = pass.blame.unwrap_or_else(|last| pass.program.span(last));
                pass.program.diagnostics.push(Diagnostic::new(Code::Limit, span, message));
            }
            if is_settled || number == PASSES || files.cancelled() {
                return pass;
            }
            Pass { program, found: assumed, .. } = pass;
        }
        unreachable!("the last pass returns")
    }
}

impl Assumptions {
    fn agree_with(&self, found: &Assumptions, options: &Options) -> bool {
        self.stated.target(options) == found.stated.target(options)
            && self.stated.version(options) == found.stated.version(options)
            && self.padded_branches == found.padded_branches
            && found.sizes.iter().enumerate().all(|(index, size)| self.sizes.get(index).unwrap_or(&0) == size)
    }
}

impl<'a> Assembler<'a> {
    /// Takes over the names and statements of `previous`, and the memory of its long arrays.
    fn new(
        previous: Program,
        cache: &mut Cache,
        files: &'a dyn Files,
        options: &'a Options,
        assumed: &Assumptions,
    ) -> Self {
        let Program { mut trace, instructions, accesses, .. } = previous;
        cache.expansions.sources =
            trace.sources.drain(..).map(|source| (source.path.clone(), source)).collect();
        trace.steps.clear();
        trace.expansions.clear();
        let stated = assumed.stated;
        let mut session =
            Session::new(trace, files, options, stated.target(options), stated.version(options));
        let eval = Evaluator::new(&mut session, assumed.sizes.clone());
        Assembler {
            clrx: None,
            parser: Parser::new(session),
            eval,
            expander: Expander::new(take(&mut cache.expansions)),
            out: Emitter::new(instructions, accesses, &assumed.padded_branches),
            encoder: Encoder::default(),
            hsa: Hsa::new(stated, take(&mut cache.documents)),
            debug: Debug::default(),
            decoded: cache.decoded.clone().map(|code| (code, 0)),
            cache: take(&mut cache.statements),
            macro_spellings: Spellings::default(),
            reserved_files: 0,
        }
    }

    /// Settles all that has waited for the end of the source, and gives the late sizes.
    fn settle(&mut self, program: &mut Program) -> Vec<i64> {
        let Self { parser, eval, out, encoder, hsa, .. } = self;
        eval.settle_symbols(parser);
        let sizes = eval.settle_sizes(parser);
        if !parser.has_target {
            let span = parser.line_span(FileId::ROOT, 0);
            parser.require_target(span);
        }
        hsa.settle_descriptors(parser, eval, out, encoder.variables.is_provisional);
        hsa.state_wave_of_metadata();
        out.adjust_fixups(parser, eval);
        program.references.all = out.references(parser, eval, &encoder.jump_targets());
        self.apply_fixups();
        self.eval.settle_paths(&mut self.parser);
        program.marks = self.encoder.settle_marks(&mut self.parser, &mut self.eval);
        sizes
    }

    /// Gathers the parts' results.
    fn finish(mut self, cache: &mut Cache, dump: Option<Dump>) -> Pass {
        let mut program = Program { dump, ..Program::default() };
        self.expander.report_open_conditions(&mut self.parser, 0);
        self.eval.finish_scopes(&mut self.parser);
        let is_complete = !self.parser.budget.is_abandoned();
        let sizes = if is_complete { self.settle(&mut program) } else { Vec::new() };
        self.finish_dialect(&mut program, is_complete);
        let Self { parser, eval, expander, out, mut encoder, mut hsa, debug, .. } = self;
        let mut session = parser.into_session();
        if !session.budget.is_abandoned() && session.quirks.debug_information {
            program.debug = debug.finish(&mut session);
        }
        cache.documents = hsa.take_documents(is_complete);
        let blame = eval.first_late_size().ok_or(session.step);
        (program.symbols, encoder.variables.declared, program.missing) = eval.finish(&mut session);
        program = Program {
            trace: session.trace,
            target: session.target,
            target_stated_at: session.target_stated_at,
            code_object_version: session.version.0,
            macros: expander.macros.defined,
            undecided: expander.undecided,
            variables: encoder.variables,
            kernels: hsa.kernels,
            metadata: hsa.metadata,
            printed: session.reports.printed,
            diagnostics: session.reports.diagnostics,

            listing: session.listing,
            ..program
        };
        let (words, padded_branches) = out.finish(&mut program);
        if session.budget.is_exceeded {
            // Nobody should wait for an analysis of the millions that a runaway source has given.
            program.instructions = Vec::new();
        } else if is_complete {
            cache.decodings.find_instructions(&mut program, words, session.options.without_caches);
        }
        program.instructions.sort_by_key(|instruction| instruction.place);
        program.index_variable_uses();
        check_high_vgprs(&mut program);
        cache.statements = self.cache;
        cache.expansions = expander.cache;
        let found = Assumptions { stated: hsa.found, sizes, padded_branches };
        Pass { program, found, wave_stated_at: hsa.wave_stated_at, blame }
    }
}
