//! The evaluator: symbols, scopes and expressions. Nothing else can read a symbol during a pass.
//!
//! Most expressions are folded as they are read; a tree is built only for those that have to wait.

mod alias;
mod definitions;
mod expression;
mod memo;
mod missing;
mod operators;
mod resolve;
mod scope_tree;
mod scopes;
mod table;
mod tree;

pub(crate) use alias::Alias;
use definitions::Definitions;
pub(crate) use expression::Bounds;
use gcnls_isa::SourceModifiers;
pub(crate) use memo::Memos;
use missing::Missing;
pub(crate) use operators::{BinaryOp, Function, UnaryOp};
use resolve::LateSizes;
pub(crate) use resolve::{Anchor, Resolved, Unresolved};
pub(crate) use scope_tree::ScopeId;
use scopes::Scopes;
use table::{Read, SymbolTable};
pub(crate) use tree::Expr;
use tree::Trees;

use crate::prelude::*;
use crate::program::{Attributes, Naming, Symbols, Value, Variable, VariableId};

/// The whole path of a symbol, and where a statement names it.
#[derive(Clone, Copy)]
pub(crate) struct Ident {
    pub name: Name,
    pub span: Span,
}

/// Elements of one register variable.
#[derive(Clone, Copy)]
pub(crate) struct Slice {
    pub variable: VariableId,
    pub index: u16,
    pub count: u16,
    pub span: Span,
    pub half: SourceModifiers,
}

#[derive(Default)]
pub(crate) struct Evaluator {
    table: SymbolTable,
    trees: Trees,
    scopes: Scopes,
    definitions: Definitions,
    variables: Vec<Variable>,

    late_sizes: LateSizes,
    missing: Missing,
    /// [`Reports::attempts`] when the recording started.
    earlier_reports: usize,
    /// How the current instruction has used symbols so far.
    pub naming: Naming,
    /// The variables among the current instruction's operands that still need registers.
    pub slices: Vec<Slice>,
}

impl Evaluator {
    /// `late_sizes` are those that the last pass found.
    pub fn new(session: &mut Session, late_sizes: Vec<i64>) -> Self {
        let mut eval = Evaluator::default();
        eval.late_sizes.assumed = late_sizes;
        eval.predefine_symbols(session);
        eval
    }

    /// The symbols and the variables, and the undefined symbols that a setting should give.
    pub fn finish(mut self, session: &mut Session) -> (Symbols, Vec<Variable>, Vec<(Name, Span)>) {
        let missing = self.missing.report(session, self.table.all());
        (std::mem::take(self.table.all_mut()), self.variables, missing)
    }

    /// Starts to record the symbols that are read, for [`Memos::remember`].
    #[inline]
    pub fn start_recording(&mut self, session: &Session, is_wanted: bool) {
        self.table.start_recording(is_wanted);
        self.earlier_reports = session.reports.attempts();
        self.naming = Naming::None;
        self.slices.clear();
    }

    /// A statement that has reported something must run again, to report it again.
    fn stop_recording(&mut self, session: &Session) -> Option<&[Read]> {
        self.table.stop_recording().filter(|_| self.earlier_reports == session.reports.attempts())
    }

    /// Ends a recording, and says whether what was read follows from the statement's text alone.
    pub fn has_read_no_symbol(&mut self, session: &Session) -> bool {
        self.stop_recording(session).is_some_and(<[Read]>::is_empty)
    }

    /// Whether each name means the symbol of that name. A scope or a variable can give it another meaning.
    #[inline]
    pub fn names_are_plain(&self) -> bool {
        !self.scopes.in_use && !self.has_variables()
    }

    /// The number that the symbol of this whole path stands for at this point.
    #[inline]
    pub fn constant(&mut self, name: Name) -> Option<i64> {
        self.table.lookup(name).constant
    }

    /// All symbols. A statement that asks for them is not remembered.
    #[inline]
    pub fn symbols(&self) -> &Symbols {
        self.table.all()
    }

    pub fn attributes_mut(&mut self, name: Name) -> &mut Attributes {
        self.table.all_mut().attributes_mut(name)
    }

    /// Has the linker or the loader supply a symbol. `is_declared` if the source says so with `.extern`.
    pub fn leave_undefined(&mut self, name: Name, is_declared: bool) {
        match is_declared {
            true => *self.table.all_mut().external.entry(name) = true,
            false => self.table.all_mut().list(name),
        }
    }

    #[inline]
    pub fn has_variables(&self) -> bool {
        !self.variables.is_empty()
    }

    pub fn variable(&self, id: VariableId) -> &Variable {
        self.table.spoil_recording();
        &self.variables[id]
    }

    /// The trees of the values that have to wait.
    pub fn trees(&self) -> &Trees {
        &self.trees
    }

    /// A value that has to wait. A statement that has one is not remembered.
    pub fn defer(&mut self, expr: Expr) -> Value {
        self.table.spoil_recording();
        self.trees.add(expr)
    }
}
