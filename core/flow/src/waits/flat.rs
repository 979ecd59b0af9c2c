//! The FLAT loads that go through a kernel's argument. The host cannot point into a work-group's LDS, so these
//! come from memory, and the vector counter alone covers them.

use foldhash::HashMap;
use gcnls_asm::InstructionId;
use gcnls_isa::semantics::Binary;
use gcnls_isa::{Field, Register};

use super::is_flat;
use crate::census::Class;
use crate::flow::Flow;
use crate::kernels::Body;
use crate::op::Op;
use crate::values::{Probe, Slice, Start, Symbol, Term, TermId, Terms, Turn, Value, all_paths};

/// In order.
pub fn global_loads(flow: &Flow) -> Vec<InstructionId> {
    let is_load = |op: &Op| is_flat(*op) && op.writes().next().is_some();
    let mut loads: Vec<_> = flow.all_of(Class::MEMORY).filter(is_load).map(|op| op.id).collect();
    let probe = Probe { instructions: &loads, operands: &|_, access| access.field() == Field::Addr };
    let slice = Slice::new(flow, probe);
    let mut is_global = HashMap::default();
    for start in Start::everywhere(flow, flow.launch.workgroup) {
        let trace = all_paths(flow, &slice, &start);
        let mut origins =
            start.body.map(|body| Origins { body, terms: &trace.terms, known: HashMap::default() });
        // Widening forgets where a pointer came from. One that a loop only advances stays in its address space.
        for (_, sample) in trace.executions().filter(|(visit, _)| visit.turn != Turn::Widened) {
            let address =
                flow.op(sample.instruction).operand(Field::Addr).filter(|address| address.count == 2);
            let high = address.map(|address| trace.before(sample, address.first.offset(1)));
            let is_argument =
                origins.as_mut().zip(high).is_some_and(|(origins, high)| origins.is_argument(high));
            *is_global.entry(sample.instruction).or_insert(true) &= is_argument;
        }
    }
    loads.retain(|load| is_global.get(load) == Some(&true));
    loads
}

struct Origins<'a> {
    body: &'a Body<'a>,
    terms: &'a Terms,
    /// Terms share their operands, so each is looked into once.
    known: HashMap<TermId, bool>,
}

impl Origins<'_> {
    /// Whether an address, or its high half, is a pointer among the arguments plus some offset.
    fn is_argument(&mut self, value: Value) -> bool {
        if let Some(&known) = self.known.get(&value.term) {
            return known;
        }
        let is_argument = match self.terms.term(value.term) {
            Term::Symbol(Symbol::Argument(offset)) => self.is_high_half_of_pointer(offset),
            Term::Binary(Binary::Add, _, one, other) => self.is_argument(one) || self.is_argument(other),
            Term::Binary(Binary::ShiftRight, 64, whole, amount) => {
                amount == Value::number(32) && self.is_argument(whole)
            }
            Term::Binary(Binary::Subtract, _, base, _)
            | Term::Pair(_, base)
            | Term::Wrapped(base)
            | Term::Shuffle(base, _) => self.is_argument(base),
            Term::Select(_, one, other) => self.is_argument(one) && self.is_argument(other),
            _ => false,
        };
        self.known.insert(value.term, is_argument);
        is_argument
    }

    fn is_high_half_of_pointer(&self, offset: u64) -> bool {
        match self.body.arguments() {
            // Without metadata, an argument may also be an index that is added to the address of LDS.
            [] => !self.body.touched.has(Register::SHARED_BASE),
            arguments => arguments.iter().any(|argument| {
                argument.kind.value == "global_buffer" && argument.offset.value.checked_add(4) == Some(offset)
            }),
        }
    }
}
