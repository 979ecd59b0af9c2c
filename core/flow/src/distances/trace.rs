//! Follows the program counter from `s_getpc_b64` and from calls, through registers, to where it is used.

use gcnls_asm::{InstructionId, Program};
use gcnls_isa::{Condition, Control, Field, Register, Unit};

use super::evaluate::{Evaluator, Purpose, Use, gives_address};
use super::find::Holders;
use super::state::{State, Value};
use crate::graph::{BlockId, Exit, Forward, Graph};
use crate::op::Op;

#[derive(Default)]
pub struct Trace {
    pub uses: Vec<Use>,
    /// The jumps through a register whose address is not followed as one sum.
    pub blind_jumps: Vec<BlindJump>,
}

pub struct BlindJump {
    pub id: InstructionId,
    /// Its address may be the result of arithmetic, and not just what was loaded or passed.
    pub is_computed: bool,
}

fn jumps_by_register(op: Op) -> bool {
    matches!(op.effects().control, Control::SetPc | Control::SwapPc)
}

pub fn trace(program: &Program, graph: &Graph, holders: &Holders) -> Trace {
    if !Op::all(program).any(|op| gives_address(op) || jumps_by_register(op)) {
        return Trace::default();
    }
    let tracer = Tracer { program, graph, holders };
    let states = graph.solve(&tracer);
    let has_unseen_call = graph
        .blocks
        .iter()
        .any(|block| block.exit == Exit::Opaque && gives_address(Op::new(program, block.last)));
    let (mut evaluator, mut blind_jumps) = (tracer.evaluator(), Vec::new());
    for (id, block) in graph.blocks.iter().enumerate() {
        let (mut state, last) = (states[id].clone(), Op::new(program, block.last));
        let jump = tracer.run_noting(id, &mut state, &mut evaluator);
        // An unknown jump comes back to this code if it counts from here, or returns from a call that is not followed.
        let comes_back_unseen = block.exit == Exit::Unknown && (has_unseen_call || jump.is_none());
        blind_jumps.extend(jump.filter(|_| !state.is_dead));
        let successors = graph.successors(id);
        let goes_on = block.exit == Exit::Plain && successors.clone().next().is_some();
        for (register, value) in state.values {
            if comes_back_unseen && !last.reads().any(|read| read.contains(register)) {
                evaluator.note(last, Purpose::Escape, value);
            } else if !goes_on || successors.clone().any(|next| states[next].held(register) != Some(&value)) {
                evaluator.note(last, Purpose::Other, value);
            }
        }
    }
    Trace { uses: evaluator.uses, blind_jumps }
}

struct Tracer<'a> {
    program: &'a Program,
    graph: &'a Graph,
    holders: &'a Holders,
}

impl<'a> Tracer<'a> {
    fn evaluator(&self) -> Evaluator<'a> {
        Evaluator { program: self.program, holders: self.holders, uses: Vec::new() }
    }

    /// Runs a block, and gives the blind jump that it ends in, if any.
    fn run_noting(&self, id: BlockId, state: &mut State, evaluator: &mut Evaluator) -> Option<BlindJump> {
        let block = &self.graph.blocks[id];
        if state.avoided.take() == Some(id) {
            *state = State { is_dead: true, ..State::default() };
        }
        let (mut scc, mut jump) = (None, None);
        for op in block.ids().map(|id| Op::new(self.program, id)) {
            if op.effects().unit == Unit::Salu && op.writes_any(Register::SCC.tuple(1)) {
                scc = evaluator.comparison(op, state);
            }
            if jumps_by_register(op)
                && let Some(address) = op.operand(Field::Src0)
                && !matches!(state.held(address.first), Some(Value::Address { .. }))
            {
                jump =
                    Some(BlindJump { id: op.id, is_computed: state.provenance.computed.has(address.first) });
            }
            evaluator.step(op, state);
        }
        state.values.retain(
            |(_, value)| !matches!(value, Value::Number { sum, .. } if sum.references().next().is_none()),
        );
        state.values.sort_unstable_by_key(|&(register, _)| register);
        state.callers_own =
            if block.exit == Exit::Call { std::mem::take(&mut state.own) } else { Default::default() };
        // Tensile's long branch adds or subtracts by the sign of the distance, and the other way leads nowhere.
        let is_taken = match Op::new(self.program, block.last).effects().control {
            Control::Branch(Condition::Scc0) => scc.map(|is_set| !is_set),
            Control::Branch(Condition::Scc1) => scc,
            _ => None,
        };
        let avoided = is_taken.and_then(|is_taken| if is_taken { block.next } else { block.taken });
        state.avoided = avoided.filter(|_| block.next != block.taken);
        jump
    }
}

impl Forward for Tracer<'_> {
    type State = State;

    fn unknown(&self) -> State {
        State::default()
    }

    fn run(&self, block: BlockId, state: &mut State) {
        self.run_noting(block, state, &mut self.evaluator());
    }

    fn join(&self, state: &mut State, other: &State) -> bool {
        let joined = state.joined(other, self.program);
        std::mem::replace(state, joined) != *state
    }

    fn after_unseen(&self, before: &State) -> State {
        before.after_unseen(self.program)
    }

    fn resume(&self, _entry: BlockId, at_call: &State, at_return: &State) -> State {
        at_call.resumed(at_return, self.program)
    }
}
