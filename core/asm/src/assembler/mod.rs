//! The assembler: takes statements from the expander, and hands each to the part that it is for.

mod decoded;
mod dump;
mod frontend;
mod instruction;
mod misread;
mod passes;

use std::sync::Arc;

use foldhash::HashMap;

use gcnls_isa::Mnemonic;
use instruction::Results;
pub use passes::{Cache, assemble};

use crate::clrx::{Clrx, ClrxDirective};
use crate::debug::Debug;
use crate::directives::Directive;
use crate::emit::DecodedCode;
use crate::encode::Encoder;
use crate::expand::BodyLine;
use crate::hsa::Hsa;
use crate::parts::*;
use crate::program::StepId;
use crate::session::Spellings;
use crate::syntax::{ByName, StatementId};

/// One pass over a source.
struct Assembler<'a> {
    parser: Parser<'a>,
    eval: Evaluator,
    expander: Expander,
    out: Emitter,
    encoder: Encoder,
    hsa: Hsa,
    debug: Debug,
    /// The state of CLRX's own directives, in that dialect.
    clrx: Option<Box<Clrx>>,
    /// The instructions that come beside the source, and how many of them have been placed.
    decoded: Option<(Arc<DecodedCode>, usize)>,
    cache: StatementCache,
    macro_spellings: Spellings,
    reserved_files: usize,
}

/// What the assembler itself leaves to the next pass.
#[derive(Default)]
struct StatementCache {
    heads: ByName<Option<Head>>,
    /// The likely spelling of each unknown mnemonic or directive, by processor.
    spellings: HashMap<(Name, &'static str), Option<&'static str>>,
    results: Results,
}

/// What a name means at the start of a statement, unless it is a macro's.
#[derive(Clone, Copy)]
enum Head {
    Instruction(Mnemonic),
    Directive(Directive),
    Clrx(ClrxDirective),
    /// [`DecodedCode::DIRECTIVE`].
    Decoded,
    Unknown,
}

impl Head {
    /// Such a directive runs in a skipped branch too, and no macro can take its name.
    fn is_conditional(self) -> bool {
        matches!(
            self,
            Head::Directive(Directive::Test(..) | Directive::EndIf) | Head::Clrx(ClrxDirective::Test(..))
        )
    }
}

impl Assembler<'_> {
    fn run(&mut self) {
        self.reserve();
        while let Some(line) = self.expander.next_line(&mut self.parser, &mut self.eval) {
            if self.expander.is_skipping() {
                self.skip(line);
            } else if let Some((step, statement)) = self.expander.begin_step(&mut self.parser, line) {
                self.run_step(step, statement);
            }
        }
    }

    #[inline(always)]
    fn run_step(&mut self, step: StepId, statement: StatementId) {
        if !self.recall(step, statement) {
            self.parser.move_into(step, statement);
            self.statement();
        }
    }

    /// Makes room in the output for the files that have been loaded since the last call.
    fn reserve(&mut self) {
        let sources = &self.parser.trace.sources;
        let lines = sources[self.reserved_files..].iter().map(|source| source.lines.len()).sum();
        self.reserved_files = sources.len();
        self.out.reserve(lines);
        self.parser.trace.steps.reserve(lines);
    }

    /// Looks at a line in a skipped branch, only as far as conditions need it.
    #[inline(never)]
    fn skip(&mut self, line: BodyLine) {
        let Some((name, position)) = self.expander.skipped_command(&mut self.parser, line) else { return };
        if !self.head(name).is_conditional() {
            self.expander.pass_over(&mut self.parser, &mut self.eval, line);
        } else if let Some((step, statement)) = self.expander.begin_step(&mut self.parser, line) {
            self.parser.move_into(step, statement);
            self.parser.skip(position);
            self.statement();
        }
    }

    #[inline]
    fn head(&mut self, name: Name) -> Head {
        self.cache.heads.get(name).unwrap_or_else(|| {
            let text = self.parser.trace.names.text(name).to_ascii_lowercase();
            let head = self.find_head(&text).unwrap_or(Head::Unknown);
            *self.cache.heads.entry(name).insert(head)
        })
    }

    /// Runs the current statement, after any labels before it. Errors are reported, and the next line is a fresh start.
    fn statement(&mut self) {
        while self.parser.peek_at(1).kind == Kind::Colon {
            self.label();
        }
        let parser = &mut self.parser;
        let token = parser.peek();
        let _ = match (token.name(), token.kind, parser.peek_at(1).kind) {
            (_, Kind::End, _) => Ok(()),
            (_, Kind::Name | Kind::String, Kind::Equal) => self.assignment(),
            (Some(name), ..) => self.command(name),
            _ => Err(parser.unexpected("an instruction, a directive or a label")),
        };
        if std::mem::take(&mut self.expander.has_gap) {
            self.out.hold_place(&mut self.parser);
        }
    }

    fn command(&mut self, name: Name) -> Parsed<()> {
        let token = self.parser.next();
        let span = self.parser.span(token);
        self.parser.set_head(span);
        let key = self.expander.macros.key(&mut self.parser.trace.names, name);
        let head = self.head(name);
        if let Some(called) = self.expander.macros.find(key).filter(|_| !head.is_conditional()) {
            self.expander.call_macro(&mut self.parser, &mut self.eval, called)?;
            self.parser.unlist(span);
            return Ok(());
        }
        match head {
            Head::Instruction(mnemonic) => self.instruction(mnemonic, key),
            Head::Directive(directive) => self.directive(directive, key),
            Head::Clrx(directive) => self.own_directive(directive).and_then(|()| self.parser.end()),
            Head::Decoded => self.decoded_instructions(),
            Head::Unknown => Err(self.unknown_command(name, span)),
        }
    }

    /// Lends a directive the parts that its kind may touch.
    fn directive(&mut self, directive: Directive, key: Name) -> Parsed<()> {
        let Self { parser, eval, expander, out, encoder, hsa, debug, .. } = self;
        let span = parser.head();
        if matches!(directive, Directive::Control(_) | Directive::Scope(_) | Directive::Variables(_)) {
            expander.note_decision(parser);
        }
        match directive {
            Directive::Test(branch, test) => expander.branch(parser, branch, |parser| test(parser, eval)),
            Directive::EndIf => expander.close_condition(parser),
            Directive::Control(run) => run(expander, parser, eval).map(|()| self.reserve()),
            Directive::Scope(run) | Directive::Symbols(run) => run(eval, parser),
            Directive::Variables(run) => run(encoder, parser, eval),
            Directive::Output(run) => run(parser, eval, out),
            Directive::Hsa(run) => run(hsa, parser, eval, out, expander),
            Directive::Debug(run) => run(debug, parser, eval),
            Directive::Integers(size) => self.integers(size, key),
        }?;
        self.parser.end()?;
        if !directive.is_listed() {
            self.parser.unlist(span);
        }
        Ok(())
    }

    #[cold]
    fn unknown_command(&mut self, name: Name, span: Span) -> Failed {
        let macros = &self.expander.macros;
        if !self.parser.reports.lost_lines && !macros.poisoned.contains(&name) {
            let names = &self.parser.trace.names;
            let text = names.text(name);
            let processor = self.parser.target.processor;
            let is_directive = text.starts_with('.');
            let mnemonics = Mnemonic::all().filter(|known| known.exists_on(processor)).map(Mnemonic::name);
            let built_in =
                *self.cache.spellings.entry((name, processor.name)).or_insert_with(|| match is_directive {
                    true => nearest(text, self.parser.options.dialect.directives()),
                    false => nearest(text, mnemonics),
                });
            let macro_names = macros.defined.iter().map(|known| names.text(known.name));
            let like_macro = self.macro_spellings.of(name, || names.find(nearest(text, macro_names)?));
            let right = nearest(text, like_macro.map(|right| names.text(right)).into_iter().chain(built_in));
            let (code, kind) = match is_directive {
                true => (Code::UnknownDirective, "a directive"),
                false => (Code::UnknownInstruction, "an instruction"),
            };
            let message = format!("`{}` is not {kind} or a macro", self.parser.quote(name));
            let diagnostic = Diagnostic::new(code, span, message).with_spelling(right);
            self.parser.report(diagnostic);
        }
        self.out.hold_place(&mut self.parser)
    }
}
