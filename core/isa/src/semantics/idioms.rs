//! The common shapes of meanings, for the analyses that follow operands by name and not by value.
//!
//! They describe the row. DPP, SDWA and `clamp` come on top, and of a VOPD pair they tell one half.

use super::{
    Binary, Unary,
    meaning::{MeaningNode as Node, NodeId, Output},
};
use crate::{Field, Form, Register};

/// `left + right` or `left - right`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sum {
    pub left: Field,
    pub right: Field,
    pub subtracts: bool,
    /// Whether a carry or a borrow comes in as well.
    pub has_carry: bool,
}

/// A scalar comparison of `Field::Src0` with another operand, both of 32 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Comparison {
    pub right: Field,
    operator: Binary,
    is_swapped: bool,
    is_negated: bool,
}

impl Comparison {
    pub fn holds(self, left: u32, right: u32) -> bool {
        let (a, b) = if self.is_swapped { (right, left) } else { (left, right) };
        (self.operator.fold(32, a.into(), b.into()) == 1) != self.is_negated
    }

    pub fn is_signed(self) -> bool {
        self.operator == Binary::SignedLess
    }
}

/// A result that takes each bit from the same bit of its inputs, as lane masks do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Logic {
    Copy(Input),
    And(Input, Input),
    Or(Input, Input),
    Xor(Input, Input),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    Operand(Field),
    Inverted(Field),
    /// EXEC, where no operand names it.
    Exec,
    Other,
}

/// A node, with the others of its meaning.
#[derive(Clone, Copy)]
struct Tree {
    nodes: &'static [Node],
    root: Node,
}

impl Tree {
    fn child(self, id: NodeId) -> Tree {
        Tree { root: self.nodes[usize::from(id)], ..self }
    }

    fn operand(self) -> Option<Field> {
        match self.root {
            Node::Operand(field, None) => Some(field),
            _ => None,
        }
    }

    fn binary(self) -> Option<(Binary, Tree, Tree)> {
        match self.root {
            Node::Binary(operator, _, a, b) => Some((operator, self.child(a), self.child(b))),
            _ => None,
        }
    }

    fn inverted(self) -> Option<Tree> {
        match self.root {
            Node::Unary(Unary::Not, _, a) => Some(self.child(a)),
            _ => None,
        }
    }

    /// SCC, or the lane's bit of a mask.
    fn is_flag(self) -> bool {
        matches!(self.root, Node::LaneBit(_))
            || matches!(self.root, Node::Implicit(registers) if registers.first == Register::SCC)
    }

    fn input(self) -> Input {
        match self.root {
            Node::Operand(field, None) => Input::Operand(field),
            Node::Implicit(registers) if registers.first == Register::EXEC_LO => Input::Exec,
            _ => self.inverted().and_then(Tree::operand).map_or(Input::Other, Input::Inverted),
        }
    }

    fn logic(self) -> Option<Logic> {
        match self.binary() {
            Some((Binary::And, a, b)) => Some(Logic::And(a.input(), b.input())),
            Some((Binary::Or, a, b)) => Some(Logic::Or(a.input(), b.input())),
            Some((Binary::Xor, a, b)) => Some(Logic::Xor(a.input(), b.input())),
            _ => matches!(self.input(), Input::Operand(_) | Input::Exec).then(|| Logic::Copy(self.input())),
        }
    }
}

impl Form {
    /// What goes to an output, if the results are such that `is_wanted` picks one.
    #[inline]
    fn result(self, is_wanted: impl Fn(Output) -> bool) -> Option<Tree> {
        let meaning = self.meaning()?;
        let &(_, id) = meaning.results.iter().find(|(output, _)| is_wanted(*output))?;
        Some(Tree { nodes: meaning.nodes(), root: meaning.nodes()[usize::from(id)] })
    }

    #[inline]
    fn destination(self) -> Option<Tree> {
        self.result(|output| output == Output::Operand(Field::Dst, None))
    }

    #[inline]
    fn only_result(self) -> Option<Tree> {
        self.meaning().filter(|meaning| meaning.results.len() == 1)?;
        self.result(|_| true)
    }

    /// An operand that stands for all the bits of its registers.
    fn whole_operand(self, tree: Tree) -> Option<Field> {
        tree.operand().filter(|&field| self.signature().slot(field).is_some_and(|slot| !slot.kind.is_half()))
    }

    /// The source of a move.
    #[inline]
    pub fn moved(self) -> Option<Field> {
        self.whole_operand(self.only_result()?)
    }

    /// The two operands among which SCC or a mask selects.
    pub fn choices(self) -> Option<[Field; 2]> {
        let tree = self.destination()?;
        let Node::Select(condition, then, otherwise) = tree.root else { return None };
        let choices = [self.whole_operand(tree.child(then))?, self.whole_operand(tree.child(otherwise))?];
        tree.child(condition).is_flag().then_some(choices)
    }

    #[inline]
    pub fn sum(self) -> Option<Sum> {
        let (mut operator, mut left, mut right) = self.destination()?.binary()?;
        let has_carry = right.is_flag();
        if has_carry {
            (operator, left, right) = left.binary()?;
        }
        let subtracts = operator == Binary::Subtract;
        let sum = Sum { left: left.operand()?, right: right.operand()?, subtracts, has_carry };
        (subtracts || operator == Binary::Add).then_some(sum)
    }

    /// Whether SCC or `Field::Sdst` gets the bit that an unsigned sum has no room for.
    pub fn gives_carry(self) -> bool {
        let flag = self
            .result(|output| output == Output::MaskBit || output == Output::Implicit(Register::SCC.tuple(1)));
        match flag.and_then(Tree::binary) {
            Some((Binary::Or, part, _)) => {
                matches!(part.binary(), Some((Binary::Carry | Binary::Borrow, ..)))
            }
            Some((Binary::Less, _, sum)) => matches!(sum.binary(), Some((Binary::Add, ..))),
            flag => matches!(flag, Some((Binary::Carry | Binary::Borrow, ..))),
        }
    }

    /// Whether its last step is an addition, as in `v_lshl_add_u32` and `v_mad_u32_u24`.
    pub fn ends_in_addition(self) -> bool {
        matches!(self.destination().and_then(Tree::binary), Some((Binary::Add, ..)))
    }

    /// Whether it is an arithmetic shift to the right.
    pub fn shifts_sign(self) -> bool {
        matches!(self.destination().and_then(Tree::binary), Some((Binary::SignedShiftRight, ..)))
    }

    /// The operand whose absolute value the result is.
    pub fn absolute(self) -> Option<Field> {
        let tree = self.destination()?;
        let Node::Select(_, negated, plain) = tree.root else { return None };
        let (Binary::Subtract, zero, _) = tree.child(negated).binary()? else { return None };
        tree.child(plain).operand().filter(|_| matches!(zero.root, Node::Constant(0)))
    }

    pub fn comparison(self) -> Option<Comparison> {
        self.only_result()?;
        let scc = self.result(|output| output == Output::Implicit(Register::SCC.tuple(1)))?;
        let test = scc.inverted().unwrap_or(scc);
        let Node::Binary(operator, 32, a, b) = test.root else { return None };
        let [a, b] = [test.child(a).operand()?, test.child(b).operand()?];
        let is_swapped = a != Field::Src0;
        let right = if is_swapped { a } else { b };
        Some(Comparison { right, operator, is_swapped, is_negated: scc.inverted().is_some() })
    }

    /// What `Field::Dst` gets.
    #[inline]
    pub fn logic(self) -> Option<Logic> {
        self.destination()?.logic()
    }

    /// What EXEC gets from a scalar instruction that does not name it, such as `s_and_saveexec_b64`.
    pub fn exec_logic(self) -> Option<Logic> {
        self.result(|output| matches!(output, Output::Implicit(exec) if exec.first == Register::EXEC_LO))?
            .logic()
    }
}
