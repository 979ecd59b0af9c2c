//! Chooses the code that a dialect has all to itself. Its smaller differences are rows in `dialect.rs`.

use gcnls_isa::Mnemonic;

use super::{Assembler, Head};
use crate::abi::KernelField;
use crate::clrx::{self, Clrx, ClrxDirective};
use crate::dialect::Dialect;
use crate::directives;
use crate::emit::DecodedCode;
use crate::expand::Verdict;
use crate::operand::{self, Operands};
use crate::program::Program;
use crate::session::Parsed;

impl Assembler<'_> {
    pub(super) fn start_dialect(&mut self) {
        if self.parser.options.dialect == Dialect::Clrx {
            self.clrx = Some(Clrx::new(&mut self.parser, &mut self.expander, &mut self.out).into());
        }
    }

    /// `name` is in lower case.
    pub(super) fn find_head(&self, name: &str) -> Option<Head> {
        if self.decoded.is_some() && name == DecodedCode::DIRECTIVE {
            return Some(Head::Decoded);
        }
        if self.clrx.is_none() {
            let directive = directives::find(name).map(Head::Directive);
            return directive.or_else(|| Mnemonic::find(name).map(Head::Instruction));
        }
        match clrx::find_directive(name) {
            Some(ClrxDirective::Shared(directive)) => Some(Head::Directive(directive)),
            own => own.map(Head::Clrx).or_else(|| clrx::find_mnemonic(name).map(Head::Instruction)),
        }
    }

    pub(super) fn own_directive(&mut self, directive: ClrxDirective) -> Parsed<()> {
        let Self { parser, eval, expander, out, clrx, .. } = self;
        match (clrx, directive) {
            (Some(clrx), ClrxDirective::Own(run)) => run(clrx, parser, eval, out),
            (Some(clrx), ClrxDirective::Test(branch, test)) => {
                expander.branch(parser, branch, |parser| test(clrx, parser).map(Verdict::from))
            }
            _ => {
                unreachable!("`find_head` gives these only in the CLRX dialect, and unwraps the shared ones")
            }
        }
    }

    pub(super) fn label(&mut self) {
        let Self { parser, eval, out, clrx, .. } = self;
        if let (Ok(label), Some(clrx)) = (eval.label(parser), clrx) {
            clrx.note_label(parser, eval, out, label);
        }
    }

    /// `name = value`.
    pub(super) fn assignment(&mut self) -> Parsed<()> {
        let Self { parser, eval, out, clrx, .. } = self;
        let ident = eval.name_to_define(parser)?;
        parser.set_head(ident.span);
        parser.next();
        match clrx {
            None => directives::assign(parser, eval, out, ident),
            Some(clrx) => clrx.assign(parser, eval, out, ident),
        }
    }

    #[inline(always)]
    pub(super) fn read_operands(&mut self, operands: &mut Operands) -> Parsed<()> {
        match self.clrx {
            None => operand::read_operands(&mut self.parser, &mut self.eval, operands),
            Some(_) => clrx::read_operands(&mut self.parser, &mut self.eval, operands),
        }
    }

    pub(super) fn apply_fixups(&mut self) {
        let Self { parser, eval, out, clrx, .. } = self;
        out.apply_fixups(|out, fixup| match clrx {
            None => out.settle(parser, eval, fixup),
            Some(clrx) => clrx.settle(parser, eval, out, fixup),
        });
    }

    /// Completes the kernels and the binary that the dialect's own directives describe.
    pub(super) fn finish_dialect(&mut self, program: &mut Program, is_complete: bool) {
        let Some(mut clrx) = self.clrx.take() else { return };
        if is_complete {
            self.hsa.kernels.extend(clrx.finish(&mut self.parser, &self.eval, &mut self.out));
        }
        program.binary = clrx.binary;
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
