//! Expressions. Most are folded as they are read; a tree is built only for those that have to wait.

mod integer;
mod operators;
mod parse;
mod resolve;

use std::ops::Range;

use foldhash::HashMap;
pub use integer::integer;
pub(crate) use operators::{Binary, Function, Unary};
pub(crate) use resolve::{Anchor, Resolved, Unresolved};

use crate::diagnostic::Span;
use crate::interner::Name;
use crate::section::{Place, RelocationKind};
use crate::symbols::DefinitionId;
use crate::variables::VariableId;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Value {
    Constant(i64),
    /// Involves an address, or a symbol that is not defined yet.
    Deferred(NodeId),
}

impl Value {
    pub fn constant(self) -> Option<i64> {
        match self {
            Value::Constant(number) => Some(number),
            Value::Deferred(_) => None,
        }
    }
}

/// As wide as a constant, so that a [`Value`] is passed in two registers.
type NodeId = usize;

#[derive(Clone, Debug)]
pub(crate) enum Node {
    /// A label, or `.` if it has no name.
    Address(Place, Option<Name>),
    /// A symbol whose definition had to wait too.
    Defined(DefinitionId),
    /// A symbol with no definition yet. It means the first one to come.
    Forward(Name, Span),
    Variable(VariableId),
    /// The value of a broken definition, whose error is reported already.
    Poison,
    Unary(Unary, Value),
    Binary(Binary, Value, Value),
    Call(Function, Range<u32>),
    Specified(Value, RelocationKind),
}

#[derive(Default)]
pub(crate) struct Expressions {
    nodes: Vec<Node>,
    arguments: Vec<Value>,
    /// What each waiting definition came to when it was last asked, so that chains of them are followed once.
    known: HashMap<DefinitionId, Result<Resolved, Unresolved>>,
}

impl Expressions {
    pub fn defer(&mut self, node: Node) -> Value {
        self.nodes.push(node);
        Value::Deferred(self.nodes.len() - 1)
    }

    /// The node of a value that has to wait.
    pub fn node(&self, value: Value) -> Option<&Node> {
        if let Value::Deferred(node) = value { Some(&self.nodes[node]) } else { None }
    }

    /// The arguments of a [`Node::Call`].
    pub fn arguments(&self, range: Range<u32>) -> &[Value] {
        &self.arguments[range.start as usize..range.end as usize]
    }

    /// The symbols that were used before they were defined.
    pub fn forward_names(&self) -> impl Iterator<Item = Name> {
        self.nodes
            .iter()
            .filter_map(|node| if let Node::Forward(name, _) = *node { Some(name) } else { None })
    }

    /// LLVM's rule for a literal operand: it is PC-relative if it names a symbol outside any subtraction.
    pub fn is_pc_relative(&self, value: Value) -> bool {
        let Value::Deferred(node) = value else { return false };
        match self.nodes[node] {
            Node::Address(..) | Node::Defined(_) | Node::Forward(..) | Node::Specified(..) => true,
            Node::Binary(Binary::Subtract, ..) | Node::Call(..) | Node::Variable(_) | Node::Poison => false,
            Node::Unary(_, operand) => self.is_pc_relative(operand),
            Node::Binary(_, left, right) => self.is_pc_relative(left) || self.is_pc_relative(right),
        }
    }
}
