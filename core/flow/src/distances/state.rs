//! What is known of addresses in registers at one point of the code.

use std::collections::BTreeSet;

use gcnls_asm::{InstructionId, Program};
use gcnls_isa::{Control, Register};

use super::provenance::Provenance;
use super::sum::{Sum, Term};
use crate::graph::BlockId;
use crate::op::Op;
use crate::set::RegisterSet;

/// The part of a value that is known only at run time.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Index {
    None,
    /// Possibly an unchanged entry of a table of label differences.
    Entry,
    Unknown,
}

impl Index {
    pub fn plus(self, other: Index) -> Index {
        match (self, other) {
            (Index::None, only) | (only, Index::None) => only,
            _ => Index::Unknown,
        }
    }
}

/// What a register holds. Of an address, that is the low word.
#[derive(Clone, PartialEq)]
pub enum Value {
    Number {
        sum: Sum,
        index: Index,
    },
    Address {
        sum: Sum,
        index: Index,
    },
    /// The high word of the address that an instruction gave.
    High(InstructionId),
    /// It depends on the path, and may be the address of an instruction. Each such address has a use of its own.
    Several {
        is_indexed: bool,
        may_be_bare: bool,
    },
}

impl Value {
    /// Whether it may be the result of `s_getpc_b64` itself, which is of use only once a distance is added.
    pub fn is_bare(&self, program: &Program) -> bool {
        match self {
            Value::Address { sum, .. } => match sum.terms[..] {
                [(Term::End(id), _)] => Op::new(program, id).effects().control == Control::GetPc,
                _ => false,
            },
            Value::Several { may_be_bare, .. } => *may_be_bare,
            Value::Number { .. } | Value::High(_) => false,
        }
    }

    /// The join of the values that a register may hold. Addresses of data do not depend on code size, and are dropped.
    pub fn one_of<'v>(program: &Program, values: impl IntoIterator<Item = &'v Value>) -> Option<Value> {
        let traits = values.into_iter().filter_map(|value| {
            let is_indexed = match value {
                Value::Address { sum, index } if sum.points_at_code(program) => *index != Index::None,
                Value::Several { is_indexed, .. } => *is_indexed,
                _ => return None,
            };
            Some((is_indexed, value.is_bare(program)))
        });
        let (is_indexed, may_be_bare) = traits.reduce(|one, other| (one.0 || other.0, one.1 || other.1))?;
        Some(Value::Several { is_indexed, may_be_bare })
    }
}

#[derive(Clone, Default, PartialEq)]
pub struct State {
    /// The registers whose value is followed. They are few, and between blocks they are in order.
    pub values: Vec<(Register, Value)>,
    pub provenance: Provenance,
    /// The registers that may hold what the running routine has computed, and not what its caller left there.
    pub own: RegisterSet,
    /// At a call, the caller's [`State::own`].
    pub callers_own: RegisterSet,
    /// After a branch whose condition is known, the block that it does not go to.
    pub avoided: Option<BlockId>,
    /// Whether only the impossible side of such a branch leads here.
    pub is_dead: bool,
}

impl State {
    pub fn held(&self, register: Register) -> Option<&Value> {
        self.values.iter().find(|(holder, _)| *holder == register).map(|(_, value)| value)
    }

    fn merged_values(
        &self,
        other: &State,
        merge: impl Fn(Register, Option<&Value>, Option<&Value>) -> Option<Value>,
    ) -> Vec<(Register, Value)> {
        let registers: BTreeSet<_> =
            self.values.iter().chain(&other.values).map(|&(register, _)| register).collect();
        let merged = |register| Some((register, merge(register, self.held(register), other.held(register))?));
        registers.into_iter().filter_map(merged).collect()
    }

    pub fn joined(&self, other: &State, program: &Program) -> State {
        if self.is_dead != other.is_dead {
            return if self.is_dead { other.clone() } else { self.clone() };
        }
        State {
            values: self.merged_values(other, |_, one, other| match one == other {
                true => one.cloned(),
                false => Value::one_of(program, one.into_iter().chain(other)),
            }),
            provenance: self.provenance.joined(&other.provenance),
            own: &self.own | &other.own,
            callers_own: &self.callers_own | &other.callers_own,
            avoided: self.avoided.filter(|_| self.avoided == other.avoided),
            is_dead: self.is_dead,
        }
    }

    /// The state after the call that this one is at. `at_return` merges all callers, so it is used for the routine's
    /// own results, and for other registers only to tell whether their value can survive the call.
    pub fn resumed(&self, at_return: &State, program: &Program) -> State {
        State {
            values: self.merged_values(at_return, |register, before, after| {
                match before == after || at_return.own.has(register) {
                    true => after.cloned(),
                    false => Value::one_of(program, after.and(before)),
                }
            }),
            provenance: Provenance {
                computed: (&self.provenance.computed | &at_return.own) & &at_return.provenance.computed,
                entries: at_return.provenance.entries.clone(),
            },
            own: &self.callers_own | &at_return.own,
            is_dead: self.is_dead,
            ..State::default()
        }
    }

    /// Code that cannot be seen may put anything in any register, and its results come in VGPRs.
    pub fn after_unseen(&self, program: &Program) -> State {
        let lasting =
            self.values.iter().filter(|(register, value)| !register.is_vector() || value.is_bare(program));
        let weakened =
            |(register, value): &(Register, Value)| Some((*register, Value::one_of(program, [value])?));
        State {
            values: lasting.filter_map(weakened).collect(),
            provenance: self.provenance.after_unseen(),
            own: self.own.clone(),
            callers_own: self.callers_own.clone(),
            ..*self
        }
    }
}
