//! Chooses the code that a dialect has all to itself. Its smaller differences are rows in `dialect.rs`.

use gcnls_isa::Mnemonic;

use super::Head;
use crate::abi::KernelField;
use crate::clrx::{self, Clrx, ClrxDirective};
use crate::dialect::Dialect;
use crate::directives;
use crate::emit::{Emitter, Fixup};
use crate::eval::Evaluator;
use crate::expand::{Expander, Verdict};
use crate::operand::{self, Operands};
use crate::parser::Parser;
use crate::program::{Kernel, Program};
use crate::session::{Parsed, Session};

pub(super) enum Frontend {
    Llvm,
    Clrx(Box<Clrx>),
}

impl Frontend {
    pub fn new(session: &mut Session, expander: &mut Expander, out: &mut Emitter) -> Self {
        match session.options.dialect {
            Dialect::Llvm => Self::Llvm,
            Dialect::Clrx => Self::Clrx(Box::new(Clrx::new(session, expander, out))),
        }
    }

    /// `name` is in lower case.
    pub fn head(&self, name: &str) -> Head {
        let found = match self {
            Self::Llvm => directives::find(name)
                .map(Head::Directive)
                .or_else(|| Mnemonic::find(name).map(Head::Instruction)),
            Self::Clrx(_) => match clrx::find_directive(name) {
                Some(ClrxDirective::Shared(directive)) => Some(Head::Directive(directive)),
                own => own.map(Head::Clrx).or_else(|| clrx::find_mnemonic(name).map(Head::Instruction)),
            },
        };
        found.unwrap_or(Head::Unknown)
    }

    pub fn directive(
        &mut self,
        directive: ClrxDirective,
        parser: &mut Parser,
        eval: &mut Evaluator,
        expander: &mut Expander,
        out: &mut Emitter,
    ) -> Parsed<()> {
        match (self, directive) {
            (Self::Clrx(clrx), ClrxDirective::Own(run)) => run(clrx, parser, eval, out),
            (Self::Clrx(clrx), ClrxDirective::Test(branch, test)) => {
                expander.branch(parser, branch, |parser| test(clrx, parser).map(Verdict::from))
            }
            _ => unreachable!("`head` gives these only in the CLRX dialect, and unwraps the shared ones"),
        }
    }

    pub fn label(&mut self, parser: &mut Parser, eval: &mut Evaluator, out: &Emitter) -> Parsed<()> {
        let label = eval.label(parser)?;
        if let Self::Clrx(clrx) = self {
            clrx.note_label(parser, eval, out, label);
        }
        Ok(())
    }

    /// `name = value`.
    pub fn assignment(&mut self, parser: &mut Parser, eval: &mut Evaluator, out: &mut Emitter) -> Parsed<()> {
        let (name, span) = eval.name_to_define(parser)?;
        parser.set_head(span);
        parser.next();
        match self {
            Self::Llvm => directives::assign(parser, eval, out, name, span),
            Self::Clrx(clrx) => clrx.assign(parser, eval, out, name, span),
        }
    }

    /// Gives the mnemonic that names the encoding to take.
    #[inline(always)]
    pub fn operands(
        &self,
        parser: &mut Parser,
        eval: &mut Evaluator,
        mnemonic: Mnemonic,
        operands: &mut Operands,
    ) -> Parsed<Mnemonic> {
        match self {
            Self::Llvm => operand::read_operands(parser, eval, mnemonic, operands).map(|()| mnemonic),
            Self::Clrx(_) => clrx::read_operands(parser, eval, mnemonic, operands),
        }
    }

    /// The number to store for a fixup.
    pub fn settle(
        &mut self,
        session: &mut Session,
        eval: &mut Evaluator,
        out: &mut Emitter,
        fixup: Fixup,
    ) -> Parsed<i64> {
        match self {
            Self::Llvm => out.settle(session, eval, fixup),
            Self::Clrx(clrx) => clrx.settle(session, eval, out, fixup),
        }
    }

    /// Completes the kernels that the dialect's own directives describe, once the code is complete.
    pub fn finish(&mut self, session: &mut Session, eval: &Evaluator, out: &mut Emitter) -> Vec<Kernel> {
        match self {
            Self::Llvm => Vec::new(),
            Self::Clrx(clrx) => clrx.finish(session, eval, out),
        }
    }

    pub fn into_binary(self) -> clrx::Binary {
        match self {
            Self::Llvm => clrx::Binary::default(),
            Self::Clrx(clrx) => clrx.binary,
        }
    }
}

impl Dialect {
    /// The name of every directive.
    pub fn directives(self) -> Vec<&'static str> {
        match self {
            Dialect::Llvm => directives::names().collect(),
            Dialect::Clrx => clrx::directive_names().collect(),
        }
    }

    /// The directive that decides a field of the descriptor.
    pub fn directive_of(self, field: KernelField) -> &'static str {
        match (self, field) {
            (Dialect::Clrx, KernelField::NextFreeVgpr) => ".vgprsnum",
            (Dialect::Clrx, KernelField::NextFreeSgpr) => ".sgprsnum",
            (Dialect::Clrx, KernelField::GroupSegmentSize) => ".localsize",
            (Dialect::Clrx, KernelField::PrivateSegmentSize) => ".scratchbuffer",
            _ => field.directive(),
        }
    }
}

impl Program {
    /// Plain LLVM-dialect source that gives the same bytes, if [`Options::listing`] asked for it.
    pub fn listing(&self) -> Option<String> {
        let listing = self.listing.as_ref()?;
        let source = match self.dialect() {
            Dialect::Llvm => listing.source(self),
            Dialect::Clrx => clrx::translation(self),
        };
        Some(format!("; gcnls: target={} wave={}\n{source}", self.target, self.target.wave.lanes()))
    }
}
