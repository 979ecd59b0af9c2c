//! Follows the program counter from `s_getpc_b64` and from calls, through registers, to where it is used.

use std::cell::RefCell;

use gcnls_asm::{InstructionId, Program};
use gcnls_isa::{Condition, Control, Field, Register, Unit};

use super::evaluate::{Evaluator, Purpose, Use, gives_address};
use super::find::ReferenceIndex;
use super::slice::{Slice, jumps_by_register};
use super::state::{State, Value};
use crate::graph::{BlockId, Exit, Forward, Graph};
use crate::op::Op;

#[derive(Default)]
pub struct Trace {
    pub uses: Vec<Use>,
    /// The jumps through a register whose address is not followed as one sum.
    pub blind_jumps: Vec<BlindJump>,
}

#[derive(Clone, Copy)]
pub struct BlindJump {
    pub id: InstructionId,
    /// Its address may be the result of arithmetic, and not just what was loaded or passed.
    pub is_computed: bool,
}

pub fn trace(program: &Program, graph: &Graph, references: &ReferenceIndex) -> Trace {
    let mut ends = graph.blocks.iter().map(|block| Op::new(program, block.last));
    if references.get_pcs.is_empty() && !ends.any(|op| gives_address(op) || jumps_by_register(op)) {
        return Trace::default();
    }
    let runs = graph.blocks.iter().map(|_| RefCell::new(None)).collect();
    let tracer = Tracer { program, graph, references, slice: Slice::new(program, graph, references), runs };
    let states = graph.solve(&tracer);
    let has_unseen_call = graph
        .blocks
        .iter()
        .any(|block| block.exit == Exit::Opaque && gives_address(Op::new(program, block.last)));
    let mut evaluator = tracer.evaluator();
    let mut blind_jumps = Vec::new();
    for (id, block) in graph.blocks.iter().enumerate() {
        let last = Op::new(program, block.last);
        // The solver does not run a block that leads nowhere.
        let Run { uses, jump, values, is_dead } =
            tracer.runs[id].take().unwrap_or_else(|| tracer.evaluate(id, &mut states[id].clone()));
        evaluator.uses.extend(uses);
        // An unknown jump comes back to this code if it counts from here, or returns from a call that is not followed.
        let comes_back_unseen = block.exit == Exit::Unknown && (has_unseen_call || jump.is_none());
        blind_jumps.extend(jump.filter(|_| !is_dead));
        let successors = graph.successors(id);
        let goes_on = block.exit == Exit::Plain && successors.clone().next().is_some();
        for (register, value) in values {
            if comes_back_unseen && !last.reads().any(|read| read.contains(register)) {
                evaluator.note(last, Purpose::Escape, value);
            } else if !goes_on || successors.clone().any(|next| states[next].held(register) != Some(&value)) {
                evaluator.note(last, Purpose::Other, value);
            }
        }
    }
    Trace { uses: evaluator.uses, blind_jumps }
}

/// What evaluating a block has shown.
struct Run {
    uses: Vec<Use>,
    jump: Option<BlindJump>,
    /// At its end.
    values: Vec<(Register, Value)>,
    is_dead: bool,
}

struct Tracer<'a> {
    program: &'a Program,
    graph: &'a Graph,
    references: &'a ReferenceIndex,
    slice: Slice,
    /// The latest run of each block. At the fixed point, that is the run from its final state.
    runs: Vec<RefCell<Option<Run>>>,
}

impl Tracer<'_> {
    fn evaluator(&self) -> Evaluator<'_> {
        Evaluator {
            program: self.program,
            references: self.references,
            feeders: &self.slice.feeders,
            uses: Vec::new(),
        }
    }

    fn evaluate(&self, id: BlockId, state: &mut State) -> Run {
        let block = &self.graph.blocks[id];
        if state.avoided.take() == Some(id) {
            *state = State { is_dead: true, ..State::default() };
        }
        let mut evaluator = self.evaluator();
        let last = Op::new(self.program, block.last);
        let is_taken = self.run_body(id, state, &mut evaluator);
        let jump = last.operand(Field::Src0).filter(|_| jumps_by_register(last)).and_then(|address| {
            let is_blind = !matches!(state.held(address.first), Some(Value::Address { .. }));
            is_blind
                .then(|| BlindJump { id: last.id, is_computed: state.provenance.computed.has(address.first) })
        });
        evaluator.step(last, state);
        state.values.retain(
            |(_, value)| !matches!(value, Value::Number { sum, .. } if sum.references().next().is_none()),
        );
        state.values.sort_unstable_by_key(|&(register, _)| register);
        state.callers_own =
            if block.exit == Exit::Call { std::mem::take(&mut state.own) } else { Default::default() };
        let avoided = is_taken.and_then(|is_taken| if is_taken { block.next } else { block.taken });
        state.avoided = avoided.filter(|_| block.next != block.taken);
        Run { uses: evaluator.uses, jump, values: state.values.clone(), is_dead: state.is_dead }
    }

    /// Runs all of a block but its last instruction, and tells whether that is taken, if it is a branch and this is
    /// known. Tensile's long branch adds or subtracts by the sign of the distance, and the other way leads nowhere.
    fn run_body(&self, id: BlockId, state: &mut State, evaluator: &mut Evaluator) -> Option<bool> {
        let block = &self.graph.blocks[id];
        let body = &self.slice.bodies[id];
        let ops = block.ids().take_while(|&id| id != block.last).map(|id| Op::new(self.program, id));
        let is_touched =
            |&(register, _): &(Register, Value)| body.reads.has(register) || body.writes.has(register);
        if !body.starts_sum && !state.values.iter().any(is_touched) {
            if !(&body.writes & &self.slice.feeders).is_empty() {
                ops.for_each(|op| evaluator.note_provenance(op, state, None));
            }
            return None;
        }
        let taken_if = match Op::new(self.program, block.last).effects().control {
            Control::Branch(Condition::Scc0) => Some(false),
            Control::Branch(Condition::Scc1) => Some(true),
            _ => None,
        };
        let mut scc = None;
        for op in ops {
            if taken_if.is_some() && op.effects().unit == Unit::Salu && op.writes_any(Register::SCC.tuple(1))
            {
                scc = evaluator.comparison(op, state);
            }
            evaluator.step(op, state);
        }
        Some(scc? == taken_if?)
    }
}

impl Forward for Tracer<'_> {
    type State = State;

    fn unknown(&self) -> State {
        State::default()
    }

    fn run(&self, block: BlockId, state: &mut State) {
        self.runs[block].replace(Some(self.evaluate(block, state)));
    }

    fn join(&self, state: &mut State, other: &State) -> bool {
        if state == other {
            return false;
        }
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
