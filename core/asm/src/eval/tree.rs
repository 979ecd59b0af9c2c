//! The trees of the expressions that have to wait.

use std::cell::RefCell;

use foldhash::HashMap;

use super::operators::{BinaryOp, Function, UnaryOp};
use super::resolve::Resolution;
use crate::prelude::*;
use crate::program::{DefinitionId, RelocationKind, Value, VariableId};

#[derive(Clone, Debug)]
pub(crate) enum Expr {
    /// A label, or `.` if it has no name.
    Address(Place, Option<Name>),
    /// A symbol whose definition had to wait too.
    Defined(DefinitionId),
    /// A symbol with no definition yet. It means the first one to come.
    Forward(Name, Span),
    Variable(VariableId),
    /// The value of a broken definition, whose error is reported already.
    Poison,
    Unary(UnaryOp, Value),
    Binary(BinaryOp, Value, Value),
    Call(Function, Box<[Value]>),
    Specified(Value, RelocationKind),
}

#[derive(Default)]
pub(crate) struct Trees {
    pub(super) nodes: Vec<Expr>,

    /// What each waiting definition came to when it was last asked, so that chains of them are followed once.
    pub(super) known: RefCell<HashMap<DefinitionId, Resolution>>,
}

impl Trees {
    pub fn add(&mut self, node: Expr) -> Value {
        self.nodes.push(node);
        Value::Deferred(self.nodes.len() - 1)
    }

    /// The root of a value that has to wait.
    pub fn get(&self, value: Value) -> Option<&Expr> {
        if let Value::Deferred(node) = value { Some(&self.nodes[node]) } else { None }
    }

    /// The symbols that were used before they were defined.
    pub fn forward_names(&self) -> impl Iterator<Item = Name> {
        let name = |node: &Expr| if let Expr::Forward(name, _) = *node { Some(name) } else { None };
        self.nodes.iter().filter_map(name)
    }

    /// LLVM's rule for a literal operand: it is PC-relative if it names a symbol outside any subtraction.
    pub fn is_pc_relative(&self, value: Value) -> bool {
        let Value::Deferred(node) = value else { return false };
        match self.nodes[node] {
            Expr::Address(..) | Expr::Defined(_) | Expr::Forward(..) | Expr::Specified(..) => true,
            Expr::Binary(BinaryOp::Subtract, ..) | Expr::Call(..) | Expr::Variable(_) | Expr::Poison => false,
            Expr::Unary(_, operand) => self.is_pc_relative(operand),
            Expr::Binary(_, left, right) => self.is_pc_relative(left) || self.is_pc_relative(right),
        }
    }
}
