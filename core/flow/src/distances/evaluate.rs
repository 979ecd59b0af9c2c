//! What each instruction does to the addresses in registers.

use gcnls_asm::{InstructionId, Origin, Program};
use gcnls_isa::semantics;
use gcnls_isa::{Access, Control, Field, Register, Traits, Transfer, Unit};

use super::find::{ReferenceIndex, is_difference};
use super::provenance::{Source, copies};
use super::state::{Index, State, Value};
use super::sum::{Sum, Term, View};
use crate::op::Op;
use crate::set::RegisterSet;

/// What is added after this many terms counts as unknown, which is the worst case.
const MOST_TERMS: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Jump,
    Memory,
    /// It goes where it can be taken up again unseen: to memory, to a lane, or past a jump that is not followed.
    Escape,
    Other,
}

/// A place from which an address is no longer followed.
pub struct Use {
    pub site: InstructionId,
    pub purpose: Purpose,
    pub value: Value,
}

pub fn gives_address(op: Op) -> bool {
    matches!(op.effects().control, Control::GetPc | Control::Call | Control::SwapPc)
}

pub struct Evaluator<'a> {
    pub program: &'a Program,
    pub references: &'a ReferenceIndex,
    /// The registers whose provenance matters.
    pub feeders: &'a RegisterSet,
    pub uses: Vec<Use>,
}

impl Evaluator<'_> {
    pub fn note(&mut self, site: Op, purpose: Purpose, value: Value) {
        if matches!(value, Value::Address { .. } | Value::Several { .. }) {
            self.uses.push(Use { site: site.id, purpose, value });
        }
    }

    /// What a comparison of known numbers puts in SCC.
    pub fn comparison(&self, op: Op, state: &State) -> Option<bool> {
        let comparison = op.form().comparison()?;
        let number = |field| match self.source(op, state, field)? {
            Value::Number { sum, index: Index::None } => Some(sum.value(View::of(self.program)) as u32),
            _ => None,
        };
        Some(comparison.holds(number(Field::Src0)?, number(comparison.right)?))
    }

    fn source(&self, op: Op, state: &State, field: Field) -> Option<Value> {
        if let Some(registers) = op.operand(field) {
            return state.held(registers.first).cloned();
        }
        op.constant(field)?;
        let constant = Term::Constant(op.id, field);
        let reference = self.references.reference_in(op.id);
        let sum = match reference.filter(|_| op.is_literal(field)) {
            Some(id) if !self.program.references.all[id].is_part => Sum::of_reference(id),
            None if reference.is_none() && op.origin() == Origin::Mnemonic => {
                Sum::default().with_adjustable(constant, 1)
            }
            _ => Sum::new([(constant, 1)]),
        };
        Some(Value::Number { sum, index: Index::None })
    }

    pub fn step(&mut self, op: Op, state: &mut State) {
        let is_touched = |&(register, _): &(Register, Value)| {
            op.accesses().any(|access| access.registers().contains(register))
        };
        if op.effects().unit != Unit::Salu && !state.values.iter().any(is_touched) {
            return self.note_provenance(op, state, None);
        }
        let results = self.results(op, state);
        self.note_provenance(op, state, results[0].as_ref());
        let is_written = |(register, _): &mut (Register, Value)| op.writes_any(register.tuple(1));
        for (register, value) in state.values.extract_if(.., is_written) {
            if !state.provenance.computed.has(register) {
                state.own.remove(register.tuple(1));
            }
            // An address that goes unused is still kept right, for whoever reads the code.
            if !op.reads().any(|read| read.contains(register)) {
                self.note(op, Purpose::Other, value);
            }
        }
        let Some(destination) = op.operand(Field::Dst) else { return };
        for (register, result) in destination.iter().zip(results) {
            let Some(mut value) = result else { continue };
            // A plain number in a register may serve other ends too.
            if let Value::Number { sum, .. } = &mut value {
                sum.adjustable = sum.terms.iter().copied().rfind(|(term, _)| matches!(term, Term::Addend(_)));
            }
            state.values.push((register, value));
            state.own.insert(register.tuple(1));
        }
    }

    /// Records where an instruction's results come from. `result` is the first of them, if that is followed.
    pub fn note_provenance(&self, op: Op, state: &mut State, result: Option<&Value>) {
        if !op.writes().any(|written| self.feeders.has_any(written)) {
            return;
        }
        let is_address = matches!(
            result,
            Some(Value::Address { index: Index::None, .. } | Value::Several { is_indexed: false, .. })
        );
        let sources = if op.is(Traits::WRITE_LANE | Traits::DUAL) {
            // These hold several unrelated values: SGPRs are spilled to lanes, and VOPD is two instructions.
            [Source::Other; 2]
        } else if copies(op) {
            let is_label_difference = |field| {
                let reference = self.references.reference_in(op.id).map(|id| self.program.references.all[id]);
                reference.is_some_and(|reference| is_difference(&reference)) && op.is_literal(field)
            };
            [0, 1].map(|word| state.provenance.of_copy(op, word, is_label_difference))
        } else if op.transfer() == Some(Transfer::Load) && self.may_load_entry(op, state) {
            [Source::Entry; 2]
        } else if op.space().is_some() || is_address {
            [Source::Other; 2]
        } else {
            [Source::Computed; 2]
        };
        for written in op.writes() {
            state.provenance.computed.remove(written);
            state.provenance.entries.remove(written);
            state.own.remove(written);
        }
        let results = op.accesses().filter(|access| access.writes() && access.field() == Field::Dst);
        for (word, register) in results.flat_map(|access| access.registers().iter().enumerate()) {
            match sources[word.min(1)] {
                Source::Entry => state.provenance.entries.insert(register.tuple(1)),
                Source::Other => {}
                Source::Computed => {
                    state.provenance.computed.insert(register.tuple(1));
                    state.own.insert(register.tuple(1));
                }
            }
        }
    }

    /// A table that is known to start with a plain number is no table of labels.
    fn may_load_entry(&self, load: Op, state: &State) -> bool {
        let bases = [Field::Base, Field::Addr].into_iter().filter_map(|field| load.operand(field));
        let mut tables = bases.filter_map(|base| match state.held(base.first)? {
            Value::Address { sum, .. } => sum.place(View::of(self.program)),
            _ => None,
        });
        tables.all(|table| self.references.has_reference_at(table))
    }

    /// What an instruction puts in the first two registers of its result.
    fn results(&mut self, op: Op, state: &State) -> [Option<Value>; 2] {
        let copied = op.form().moved().or(op.is(Traits::READ_FIRST_LANE).then_some(Field::Src0));
        if let Some(field) = copied.filter(|_| !op.is(Traits::DUAL | Traits::DPP | Traits::SDWA)) {
            let pair = op.operand(field).filter(|source| source.count > 1);
            let low = self.source(op, state, field);
            let low =
                low.filter(|value| op.effects().unit == Unit::Salu || !matches!(value, Value::Number { .. }));
            return [low, pair.and_then(|pair| state.held(pair.first.offset(1))).cloned()];
        }
        let is_relative = self
            .references
            .reference_in(op.id)
            .is_some_and(|id| self.program.references.all[id].minus.is_some());
        // Whatever a vector instruction does with a distance counts as adding it.
        const ADDITION: semantics::Sum =
            semantics::Sum { left: Field::Src0, right: Field::Src1, subtracts: false, has_carry: false };
        let adds_distance = is_relative && op.effects().unit == Unit::Valu;
        let sum = if adds_distance { op.form().sum().or(Some(ADDITION)) } else { op.scalar_sum() };
        if let Some(sum) = sum {
            let term =
                |field| self.source(op, state, field).unwrap_or_else(|| Self::unknown_term(op, state, field));
            let [left, right] = [sum.left, sum.right].map(term);
            return [self.add(op, sum, left, right), None];
        }
        if let Some(field) = op.form().absolute()
            && let Some(Value::Number { sum, index: Index::None }) = self.source(op, state, field)
        {
            let sign = if sum.value(View::of(self.program)) < 0 { -1 } else { 1 };
            return [Some(Value::Number { sum: Sum::default().add(&sum, sign), index: Index::None }), None];
        }
        let results = self.consume(op, state);
        match gives_address(op) {
            true => {
                let low = Value::Address { sum: Sum::new([(Term::End(op.id), 1)]), index: Index::None };
                [Some(low), Some(Value::High(op.id))]
            }
            false => [results, None],
        }
    }

    /// What an operand that is not followed adds to a sum.
    fn unknown_term(op: Op, state: &State, field: Field) -> Value {
        let is_entry =
            op.operand(field).is_some_and(|term| state.provenance.source(term.first) == Source::Entry);
        Value::Number { sum: Sum::default(), index: if is_entry { Index::Entry } else { Index::Unknown } }
    }

    fn add(&mut self, op: Op, shape: semantics::Sum, left: Value, right: Value) -> Option<Value> {
        let factor = if shape.subtracts { -1 } else { 1 };
        let is_number = |value: &Value| matches!(value, Value::Number { .. });
        let swaps = factor == 1 && is_number(&left) && !is_number(&right);
        let (base, other) = if swaps { (right, left) } else { (left, right) };
        let (addend, added_index) = match other {
            Value::Number { sum, index } => {
                let is_plain = !shape.has_carry && (factor == 1 || index == Index::None);
                (sum, if is_plain { index } else { Index::Unknown })
            }
            Value::High(_) => (Sum::default(), Index::Unknown),
            Value::Address { .. } | Value::Several { .. } => {
                self.note(op, Purpose::Other, base);
                self.note(op, Purpose::Other, other);
                return None;
            }
        };
        let has_room = |sum: &Sum| sum.terms.len() + addend.terms.len() <= MOST_TERMS;
        match base {
            Value::High(origin) => {
                if addend.references().next().is_some() {
                    let sum = Sum::new([(Term::End(origin), 1)]).add(&addend, factor);
                    self.note(op, Purpose::Other, Value::Address { sum, index: Index::None });
                }
                None
            }
            Value::Several { may_be_bare, .. } => Some(Value::Several { is_indexed: true, may_be_bare }),
            // What is added to an address outside the code counts no bytes that can move.
            Value::Address { sum, index } if !has_room(&sum) || !sum.is_in_code_section(self.program) => {
                let added_index = if addend.terms.is_empty() { added_index } else { Index::Unknown };
                Some(Value::Address { sum, index: index.plus(added_index) })
            }
            Value::Address { sum, index } => {
                Some(Value::Address { sum: sum.add(&addend, factor), index: index.plus(added_index) })
            }
            Value::Number { sum, index } => {
                let sum = Some(sum).filter(has_room)?.add(&addend, factor);
                let index = index.plus(added_index);
                let is_telling = index == Index::None || sum.references().next().is_some();
                is_telling.then_some(Value::Number { sum, index })
            }
        }
    }

    /// Notes the addresses that an instruction other than a move or a sum reads, and gives what its result may be.
    fn consume(&mut self, op: Op, state: &State) -> Option<Value> {
        if op.form().is_scalar_prefetch() {
            return None;
        }
        let mut operands = Vec::new();
        for access in op.accesses().filter(|access| access.reads()) {
            for (_, value) in
                state.values.iter().filter(|(register, _)| access.registers().contains(*register))
            {
                let (purpose, used) = match (op.effects().control, op.space(), access.field()) {
                    (Control::SetPc | Control::SwapPc, ..) => (Purpose::Jump, value.clone()),
                    (_, Some(_), Field::Base | Field::Addr) => {
                        (Purpose::Memory, self.accessed(op, access, value.clone()))
                    }
                    (_, space, field)
                        if space.is_some() || op.is(Traits::WRITE_LANE) && field != Field::Src1 =>
                    {
                        (Purpose::Escape, value.clone())
                    }
                    _ => (Purpose::Other, value.clone()),
                };
                self.note(op, purpose, used);
                operands.push(value);
            }
        }
        // A VGPR into whose lanes SGPRs are spilled holds many values.
        if op.space().is_some() || op.is(Traits::WRITE_LANE) {
            return None;
        }
        if copies(op) || op.is(Traits::DUAL) {
            return Value::one_of(self.program, operands);
        }
        let derived = operands.iter().find_map(|&value| match value {
            Value::Address { sum, .. } => Some(Value::Address { sum: sum.clone(), index: Index::Unknown }),
            &Value::Several { may_be_bare, .. } => Some(Value::Several { is_indexed: true, may_be_bare }),
            _ => None,
        });
        // GFX12 needs the high word sign-extended.
        derived.or_else(|| operands.into_iter().find(|value| matches!(value, Value::High(_))).cloned())
    }

    /// The address that a memory instruction makes of one of its operands.
    fn accessed(&self, op: Op, base: Access, value: Value) -> Value {
        let has_index = op.accesses().any(|access| {
            access.field() != base.field()
                && matches!(access.field(), Field::Base | Field::Addr | Field::Soffset)
        });
        match value {
            Value::Address { mut sum, index } if sum.is_in_code_section(self.program) => {
                sum.terms.push((Term::Constant(op.id, Field::Offset), op.offset_unit()));
                Value::Address { sum, index: if has_index { Index::Unknown } else { index } }
            }
            Value::Several { is_indexed, may_be_bare } => {
                let has_offset = op.constant(Field::Offset).is_some_and(|offset| offset != 0);
                Value::Several { is_indexed: is_indexed || has_offset || has_index, may_be_bare }
            }
            other => other,
        }
    }
}
