//! Follows the program counter from `s_getpc_b64` and from calls, through registers, to where it is used.

use std::collections::BTreeSet;

use gcnls_asm::{InstructionId, Origin, Place, Program};
use gcnls_isa::{Access, Condition, Control, Field, Register, Traits, Unit};

use super::find::Holders;
use super::sum::{Sum, Term, View};
use crate::graph::jumps;
use crate::op::Op;

/// What is added after this many terms counts as unknown, which is the worst case.
const MOST_TERMS: usize = 32;

/// What a register holds. Of an address, that is the low word.
#[derive(Clone, PartialEq)]
pub enum Value {
    /// If it `is_indexed`, something unknown has been added to the sum.
    Number {
        sum: Sum,
        is_indexed: bool,
    },
    Address {
        sum: Sum,
        is_indexed: bool,
    },
    /// The high word of the address that an instruction gave.
    High(InstructionId),
    /// It depends on the path, and may be the address of an instruction. Each such address has a use of its own.
    Several {
        is_indexed: bool,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Jump,
    Memory,
    Other,
}

/// A place from which an address is no longer followed.
pub struct Use {
    pub site: InstructionId,
    pub purpose: Purpose,
    pub value: Value,
}

/// The registers of which something is known. They are few.
type State = Vec<(Register, Value)>;

fn held(state: &State, register: Register) -> Option<&Value> {
    state.iter().find(|(holder, _)| *holder == register).map(|(_, value)| value)
}

fn gives_address(op: Op) -> bool {
    matches!(op.effects().control, Control::GetPc | Control::Call | Control::SwapPc)
}

pub fn uses(program: &Program, holders: &Holders) -> Vec<Use> {
    if !Op::all(program).any(gives_address) {
        return Vec::new();
    }
    let mut tracer = Tracer { program, holders, starts: block_starts(program), uses: Vec::new() };
    let states = tracer.solve();
    tracer.uses.clear();
    for (block, state) in states.iter().enumerate() {
        for (successor, outgoing) in tracer.run(block, state.clone()) {
            let lost = outgoing
                .into_iter()
                .filter(|(register, value)| held(&states[successor], *register) != Some(value));
            let last = tracer.last(block);
            lost.for_each(|(_, value)| tracer.note(last, Purpose::Other, value));
        }
    }
    tracer.uses
}

fn jump_targets(program: &Program, op: Op) -> Vec<InstructionId> {
    let marked = super::find::marked_targets(program, op).filter_map(|place| program.instruction_at(place));
    marked.chain(jumps::target(program, op)).collect()
}

/// The first instruction of each block, then one past the last instruction.
fn block_starts(program: &Program) -> Vec<InstructionId> {
    let mut starts = vec![InstructionId(0), InstructionId::new(program.instructions.len())];
    for op in Op::all(program).filter(|op| !matches!(op.effects().control, Control::Next | Control::GetPc)) {
        starts.push(InstructionId(op.id.0 + 1));
        starts.extend(jump_targets(program, op));
    }
    starts.sort_unstable();
    starts.dedup();
    starts
}

struct Tracer<'a> {
    program: &'a Program,
    holders: &'a Holders,
    starts: Vec<InstructionId>,
    uses: Vec<Use>,
}

impl<'a> Tracer<'a> {
    fn last(&self, block: usize) -> Op<'a> {
        Op::new(self.program, InstructionId(self.starts[block + 1].0 - 1))
    }

    fn note(&mut self, site: Op, purpose: Purpose, value: Value) {
        if matches!(value, Value::Address { .. } | Value::Several { .. }) {
            self.uses.push(Use { site: site.id, purpose, value });
        }
    }

    /// The state at the start of each block.
    fn solve(&mut self) -> Vec<State> {
        let mut states: Vec<Option<State>> = vec![None; self.starts.len() - 1];
        for root in 0..states.len() {
            if states[root].is_some() {
                continue;
            }
            states[root] = Some(State::new());
            let mut pending = BTreeSet::from([root]);
            while let Some(block) = pending.pop_first() {
                for (successor, incoming) in self.run(block, states[block].clone().unwrap_or_default()) {
                    let joined = match &states[successor] {
                        Some(known) => self.join(known, &incoming),
                        None => self.join(&incoming, &incoming),
                    };
                    if states[successor].as_ref() != Some(&joined) {
                        states[successor] = Some(joined);
                        pending.insert(successor);
                    }
                }
            }
        }
        states.into_iter().flatten().collect()
    }

    /// The result is in the order of its registers.
    fn join(&self, one: &State, other: &State) -> State {
        let registers: BTreeSet<_> = one.iter().chain(other).map(|&(register, _)| register).collect();
        let joined = |register| match [one, other].map(|state| held(state, register)) {
            [one, other] if one == other => one.cloned(),
            differing => self.one_of(differing.into_iter().flatten()),
        };
        registers.into_iter().filter_map(|register| Some((register, joined(register)?))).collect()
    }

    /// What is left of values once it is not known which a register holds. Addresses of data can be forgotten.
    fn one_of<'v>(&self, values: impl Iterator<Item = &'v Value>) -> Option<Value> {
        let indexing = values.filter_map(|value| match value {
            Value::Address { sum, is_indexed } if points_at_code(self.program, sum) => Some(*is_indexed),
            Value::Several { is_indexed } => Some(*is_indexed),
            _ => None,
        });
        indexing.max().map(|is_indexed| Value::Several { is_indexed })
    }

    /// The successors of a block, each with the state that it gets.
    fn run(&mut self, block: usize, mut state: State) -> Vec<(usize, State)> {
        let (last, mut scc) = (self.last(block), None);
        for id in self.starts[block].0..=last.id.0 {
            let op = Op::new(self.program, InstructionId(id));
            if op.effects().unit == Unit::Salu && op.writes_any(Register::SCC.tuple(1)) {
                scc = self.comparison(op, &state);
            }
            self.step(op, &mut state);
        }
        state.retain(
            |(_, value)| !matches!(value, Value::Number { sum, .. } if sum.references().next().is_none()),
        );
        // Tensile's long branch adds or subtracts by the sign of the distance, and the other way leads nowhere.
        let is_taken = match last.effects().control {
            Control::Branch(Condition::Scc0) => scc.map(|is_set| !is_set),
            Control::Branch(Condition::Scc1) => scc,
            Control::Jump | Control::SetPc | Control::End => Some(true),
            _ => None,
        };
        let targets = jump_targets(self.program, last).into_iter().filter(|_| is_taken != Some(false));
        let blocks = targets.filter_map(|target| self.starts.binary_search(&target).ok());
        let mut successors: Vec<_> = blocks.map(|target| (target, state.clone())).collect();
        let goes_on = is_taken != Some(true) && block + 2 < self.starts.len();
        let is_call = matches!(last.effects().control, Control::Call | Control::SwapPc);
        if is_call || successors.is_empty() && !goes_on {
            state.iter().for_each(|(_, value)| self.note(last, Purpose::Other, value.clone()));
        }
        if is_call {
            // The routine may have put anything in any register, and results come in VGPRs.
            let scalars = state.iter().filter(|(register, _)| !register.is_vector());
            state = scalars
                .filter_map(|(register, value)| Some((*register, self.one_of([value].into_iter())?)))
                .collect();
        }
        successors.extend(goes_on.then_some((block + 1, state)));
        successors
    }

    fn comparison(&self, op: Op, state: &State) -> Option<bool> {
        let relation = Some(op).filter(|op| op.is(Traits::COMPARE))?.form().relation()?;
        let number = |field| match self.source(op, state, field)? {
            Value::Number { sum, is_indexed: false } => Some(sum.value(View::of(self.program)) as i32),
            _ => None,
        };
        let (left, right) = (number(Field::Src0)?, number(Field::Src1)?);
        Some(relation.holds(if relation.is_signed {
            left.cmp(&right)
        } else {
            (left as u32).cmp(&(right as u32))
        }))
    }

    fn source(&self, op: Op, state: &State, field: Field) -> Option<Value> {
        if let Some(registers) = op.operand(field) {
            return held(state, registers.first).cloned();
        }
        op.constant(field)?;
        let (constant, reference) = (Term::Constant(op.id, field), self.holders.reference_in(op.id));
        let sum = match reference.filter(|_| jumps::is_literal(op, field)) {
            Some(id) if !self.program.references.all[id].is_part => Sum::of_reference(id),
            None if reference.is_none() && op.origin() == Origin::Mnemonic => {
                Sum::default().with_adjustable(constant, 1)
            }
            _ => Sum::new([(constant, 1)]),
        };
        Some(Value::Number { sum, is_indexed: false })
    }

    fn step(&mut self, op: Op, state: &mut State) {
        let is_touched = |&(register, _): &(Register, Value)| {
            op.accesses().any(|access| access.registers().contains(register))
        };
        if op.effects().unit != Unit::Salu && !state.iter().any(is_touched) {
            return;
        }
        let results = self.results(op, state);
        let is_written = |(register, _): &mut (Register, Value)| op.writes_any(register.tuple(1));
        for (register, value) in state.extract_if(.., is_written) {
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
            state.push((register, value));
        }
    }

    /// What an instruction puts in the first two registers of its result.
    fn results(&mut self, op: Op, state: &State) -> [Option<Value>; 2] {
        let [first, second] = op.source_fields();
        if op.is(Traits::MOVE | Traits::READ_FIRST_LANE) && !op.is(Traits::DUAL | Traits::DPP | Traits::SDWA)
        {
            let pair = op.operand(first).filter(|source| source.count > 1);
            let low = self.source(op, state, first);
            let low =
                low.filter(|value| op.effects().unit == Unit::Salu || !matches!(value, Value::Number { .. }));
            return [low, pair.and_then(|pair| held(state, pair.first.offset(1))).cloned()];
        }
        let is_relative = self
            .holders
            .reference_in(op.id)
            .is_some_and(|id| self.program.references.all[id].minus.is_some());
        let is_scalar_sum = op.is(Traits::ADD | Traits::SUBTRACT) && op.effects().unit == Unit::Salu;
        if is_scalar_sum || is_relative && op.effects().unit == Unit::Valu {
            let [left, right] = [first, second].map(|field| self.source(op, state, field));
            return [self.add(op, left, right), None];
        }
        if op.is(Traits::ABSOLUTE)
            && let Some(Value::Number { sum, is_indexed: false }) = self.source(op, state, first)
        {
            let sign = if sum.value(View::of(self.program)) < 0 { -1 } else { 1 };
            return [Some(Value::Number { sum: Sum::default().add(&sum, sign), is_indexed: false }), None];
        }
        let results = self.consume(op, state);
        match gives_address(op) {
            true => {
                let low = Value::Address { sum: Sum::new([(Term::End(op.id), 1)]), is_indexed: false };
                [Some(low), Some(Value::High(op.id))]
            }
            false => [results, None],
        }
    }

    fn add(&mut self, op: Op, left: Option<Value>, right: Option<Value>) -> Option<Value> {
        let factor = if op.is(Traits::SUBTRACT) { -1 } else { 1 };
        let is_number = |value: &Option<Value>| matches!(value, None | Some(Value::Number { .. }));
        let swaps = factor == 1 && (left.is_none() || is_number(&left) && !is_number(&right));
        let (base, other) = if swaps { (right, left) } else { (left, right) };
        let (addend, is_exact) = match other {
            Some(Value::Number { sum, is_indexed }) => (sum, !is_indexed && !op.is(Traits::CARRY)),
            Some(address @ (Value::Address { .. } | Value::Several { .. })) => {
                [base, Some(address)]
                    .into_iter()
                    .flatten()
                    .for_each(|value| self.note(op, Purpose::Other, value));
                return None;
            }
            None | Some(Value::High(_)) => (Sum::default(), false),
        };
        let has_room = |sum: &Sum| sum.terms.len() + addend.terms.len() <= MOST_TERMS;
        match base? {
            Value::High(origin) => {
                if addend.references().next().is_some() {
                    let sum = Sum::new([(Term::End(origin), 1)]).add(&addend, factor);
                    self.note(op, Purpose::Other, Value::Address { sum, is_indexed: false });
                }
                None
            }
            Value::Several { .. } => Some(Value::Several { is_indexed: true }),
            // What is added to an address outside the code counts no bytes that can move.
            Value::Address { sum, .. } if !has_room(&sum) || !is_in_code_section(self.program, &sum) => {
                Some(Value::Address { sum, is_indexed: true })
            }
            Value::Address { sum, is_indexed } => {
                Some(Value::Address { sum: sum.add(&addend, factor), is_indexed: is_indexed || !is_exact })
            }
            Value::Number { sum, is_indexed } => {
                let (sum, is_indexed) =
                    (Some(sum).filter(has_room)?.add(&addend, factor), is_indexed || !is_exact);
                let is_telling = !is_indexed || sum.references().next().is_some();
                is_telling.then_some(Value::Number { sum, is_indexed })
            }
        }
    }

    /// Notes the addresses that an instruction other than a move or a sum reads, and gives what its result may be.
    fn consume(&mut self, op: Op, state: &State) -> Option<Value> {
        let mut operands = Vec::new();
        for access in op.accesses().filter(|access| access.reads()) {
            for (_, value) in state.iter().filter(|(register, _)| access.registers().contains(*register)) {
                let (purpose, used) = match (op.effects().control, op.space(), access.field()) {
                    (Control::SetPc | Control::SwapPc, ..) => (Purpose::Jump, value.clone()),
                    (_, Some(_), Field::Base | Field::Addr) => {
                        (Purpose::Memory, self.accessed(op, access, value.clone()))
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
        let selects = op.reads().any(|read| read.contains(Register::SCC));
        if selects || op.is(Traits::READ_LANE | Traits::MOVE) {
            return self.one_of(operands.into_iter());
        }
        let derived = operands.iter().find_map(|value| match value {
            Value::Address { sum, .. } => Some(Value::Address { sum: sum.clone(), is_indexed: true }),
            Value::Several { .. } => Some(Value::Several { is_indexed: true }),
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
            Value::Address { mut sum, is_indexed } if is_in_code_section(self.program, &sum) => {
                sum.terms.push((Term::Constant(op.id, Field::Offset), op.offset_unit()));
                Value::Address { sum, is_indexed: is_indexed || has_index }
            }
            Value::Several { is_indexed } => {
                let has_offset = op.constant(Field::Offset).is_some_and(|offset| offset != 0);
                Value::Several { is_indexed: is_indexed || has_offset || has_index }
            }
            other => other,
        }
    }
}

fn is_in_code_section(program: &Program, sum: &Sum) -> bool {
    sum.place(View::of(program)).is_some_and(|Place { section, .. }| program.sections[section].is_code())
}

/// Whether a sum points at an instruction, and not at data among them.
pub fn points_at_code(program: &Program, sum: &Sum) -> bool {
    let Some(place) = sum.place(View::of(program)) else { return false };
    let after = program.instructions.partition_point(|instruction| instruction.end() <= place);
    let is_inside = program.instructions.get(after).is_some_and(|instruction| instruction.place <= place);
    is_inside || matches!(sum.terms[..], [(Term::End(_), _)])
}
