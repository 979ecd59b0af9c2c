use foldhash::{HashMap, HashSet};
use gcnls_asm::{Code, Diagnostic, InstructionId, Severity, Topic};
use gcnls_isa::semantics::{Input, Logic};
use gcnls_isa::{Control, Register, Registers, Traits, Unit};

use super::{Group, Rule};
use crate::diagnostics::Diagnostics;
use crate::flow::Flow;
use crate::graph::{BlockId, Exit, LoopId};
use crate::op::Op;
use crate::registers::{Definition, definitions, only_definition};
use crate::set::RegisterSet;
use crate::values::{Probe, Slice, Start, Turn, all_paths, all_paths_briefly, is_pure};

const CODE: Code = Code::Rule(&Topic {
    name: "endless-loop",
    severity: Severity::Warning,
    summary: "A loop's exit depends on nothing that the loop changes.",
});

pub const RULE: Rule = Rule {
    code: CODE,
    explanation: "\
Every branch out of the loop tests values that are the same in each turn, so a wave that goes round once never
leaves, and the GPU hangs. Often the counter's step is missing, or goes to another register than the one that is
compared. It is the same in a loop that turns lanes off by a comparison of such values, until none is left.
A loop that reads memory or a timer for its exit is left alone, and so is one that does nothing, which
is a way to stop a wave on purpose.",
    target: "gfx900",
    wrong: "\
top:
global_atomic_add v0, v1, s[0:1]
s_cmp_lt_u32 s4, s5
s_cbranch_scc1 top
s_endpgm",
    right: "\
top:
global_atomic_add v0, v1, s[0:1]
s_add_u32 s4, s4, 1
s_cmp_lt_u32 s4, s5
s_cbranch_scc1 top
s_endpgm",
    has_safe_fix: false,
    group: Group::Hazards,
    check,
};

fn check(flow: &Flow, diagnostics: &mut Diagnostics) {
    let loops = flow.graph.loop_forest();
    let mut memo = flow.memo("ending loops");
    let mut suspects = Vec::new();
    for id in 0..loops.all.len() {
        let mut search = || {
            let suspect = Invariance::new(flow, id).endless();
            let is_clean = suspect.is_none();
            suspects.extend(suspect);
            is_clean
        };
        match *loops.blocks(id) {
            [only] if flow.graph.blocks[only].exit == Exit::Plain => {
                let leaves = flow.graph.successors(only).any(|next| next != only);
                memo.unless_known_clean(only, leaves, search);
            }
            _ => _ = search(),
        }
    }
    if suspects.is_empty() {
        return;
    }
    let repeating = repeating_loops(flow, &suspects, diagnostics);
    for Suspect { last, inputs, .. } in suspects.into_iter().filter(|suspect| repeating.contains(&suspect.id))
    {
        let op = flow.op(last);
        let inputs: Vec<_> = inputs.iter().map(|register| register.to_string()).collect();
        let reason = match (op.effects().control, inputs.is_empty()) {
            (Control::Branch(_), false) => {
                format!("{op} depends only on {}, which it does not change", inputs.join(", "))
            }
            (Control::Branch(_), true) => format!("{op} tests only constants"),
            _ => "no branch leads out of it".into(),
        };
        diagnostics.push(Diagnostic::new(
            CODE,
            op.span(),
            format!("this loop cannot end once it repeats: {reason}"),
        ));
    }
}

struct Suspect {
    id: LoopId,
    /// The last branch out of the loop, or else its last instruction.
    last: InstructionId,
    /// What its exits depend on.
    inputs: RegisterSet,
}

/// Compilers join paths with branches that look like loops and never go round. These are the loops that can.
fn repeating_loops(flow: &Flow, suspects: &[Suspect], diagnostics: &mut Diagnostics) -> HashSet<LoopId> {
    let graph = &flow.graph;
    let loops = flow.graph.loop_forest();
    let mut instructions: Vec<_> = suspects.iter().map(|suspect| suspect.last).collect();
    instructions.sort_unstable();
    let slice = Slice::new(flow, Probe { instructions: &instructions, operands: &|_, _| false });
    let kernels = flow.bodies().iter().map(|body| Start::kernel(flow, body));
    let functions =
        graph.roots.iter().filter(|&&root| !graph.blocks[root].is_launch).map(|&root| Start::function(root));
    let mut repeating = HashSet::default();
    let mut unchecked = None;
    for start in kernels.chain(functions) {
        let mut undecided = None;
        for run in [all_paths_briefly, all_paths] {
            let trace = run(flow, &slice, &start);
            // In a third turn, a flag that only picks the way in has had its effect.
            let later = trace.visits.iter().filter(|visit| matches!(visit.turn, Turn::Exact(2..)));
            repeating.extend(later.filter_map(|visit| loops.innermost(visit.block)));
            let is_undecided = |id| trace.hurried_loops.contains(id) && !repeating.contains(id);
            undecided = suspects.iter().find(|suspect| is_undecided(&suspect.id));
            if undecided.is_none() {
                break;
            }
        }
        unchecked = unchecked.or(undecided);
    }
    if let Some(suspect) = unchecked {
        // With no sign that it is a loop at all, nothing says that it is probably wrong.
        let message =
            "`endless-loop` ran out of budget for values, and cannot tell whether this loop goes round";
        let diagnostic = Diagnostic::new(Code::IncompleteAnalysis, flow.op(suspect.last).span(), message);
        diagnostics.push(Diagnostic { severity: Severity::Hint, ..diagnostic });
    }
    repeating
}

/// The comparison by which an instruction takes lanes out of EXEC.
fn narrowing_comparison<'a>(flow: &Flow<'a>, op: Op<'a>, exec: Registers) -> Option<Op<'a>> {
    let comparison = if op.is(Traits::CMPX) {
        op
    } else {
        let Logic::And(one, other) = op.form().exec_logic().or(op.form().logic())? else { return None };
        let is_exec = |input| match input {
            Input::Operand(field) => op.operand(field) == Some(exec),
            input => input == Input::Exec,
        };
        let mask = op.reads().find(|&read| read != exec).filter(|_| is_exec(one) || is_exec(other))?;
        only_definition(flow, op, mask.first).filter(|writer| {
            writer.is(Traits::COMPARE) && flow.graph.block_of(writer.id) == flow.graph.block_of(op.id)
        })?
    };
    is_pure(comparison).then_some(comparison)
}

/// Finds what stays the same in every turn of one loop.
struct Invariance<'f, 'a> {
    flow: &'f Flow<'a>,
    id: LoopId,
    /// For the instructions that have been asked about. One that is being asked about counts as changing.
    is_invariant: HashMap<InstructionId, bool>,
    inputs: RegisterSet,
}

/// A test that takes a longer chain of instructions than this counts as changing.
const LONGEST_CHAIN: u32 = 64;

impl<'f, 'a> Invariance<'f, 'a> {
    fn new(flow: &'f Flow<'a>, id: LoopId) -> Self {
        Invariance { flow, id, is_invariant: HashMap::default(), inputs: RegisterSet::default() }
    }

    fn contains(&self, block: BlockId) -> bool {
        self.flow.graph.loop_forest().contains(self.id, block)
    }

    fn endless(mut self) -> Option<Suspect> {
        let flow = self.flow;
        let graph = &self.flow.graph;
        let blocks = graph.loop_forest().blocks(self.id);
        let mut exits = Vec::new();
        for &id in blocks.iter().rev() {
            let block = &graph.blocks[id];
            let callees = graph.called_routines(id).flat_map(|routine| graph.blocks_of(routine));
            let may_end = |&callee: &BlockId| {
                graph.blocks[callee].exit != Exit::Plain || graph.successors(callee).next().is_none()
            };
            let returns = |callee: &&BlockId| matches!(graph.blocks[**callee].exit, Exit::Return { .. });
            (matches!(block.exit, Exit::Plain | Exit::Call)
                && !callees.filter(|callee| !returns(callee)).any(may_end))
            .then_some(())?;
            if graph.successors(id).any(|next| !self.contains(next)) {
                let branch = flow.op(block.last);
                let is_conditional =
                    matches!(branch.effects().control, Control::Branch(_)) && branch.reads().next().is_some();
                let is_fixed = is_conditional
                    && (self.reads_invariants(branch, LONGEST_CHAIN) || self.keeps_its_lanes(branch));
                is_fixed.then_some(())?;
                exits.push(id);
            }
        }
        let is_work = |op: Op| {
            op.effects().unit != Unit::Salu || op.writes().any(|written| written.first < Register::VCC_LO)
        };
        let ops = || blocks.iter().flat_map(|&block| flow.ops(&graph.blocks[block]));
        let may_stop = ops().any(|op| op.is(Traits::TRAP | Traits::SET_HALT));
        let last = graph.blocks[*exits.first().or(blocks.last())?].last;
        (!may_stop && ops().any(is_work) && exits.iter().all(|&exit| self.runs_in_each_turn(exit)))
            .then_some(Suspect { id: self.id, last, inputs: self.inputs })
    }

    /// Whether no path gets round the loop without passing a block.
    fn runs_in_each_turn(&self, block: BlockId) -> bool {
        let header = self.flow.graph.loop_forest().all[self.id].header;
        let mut seen = HashSet::from_iter([block]);
        let mut pending = vec![header];
        while let Some(from) = pending.pop().filter(|_| header != block) {
            if self.flow.graph.successors(from).any(|next| next == header) {
                return false;
            }
            pending.extend(
                self.flow.graph.successors(from).filter(|&next| self.contains(next) && seen.insert(next)),
            );
        }
        true
    }

    /// Whether a branch tests EXEC, which only one comparison of invariants narrows. A lane that passes it once always does.
    fn keeps_its_lanes(&mut self, branch: Op) -> bool {
        let flow = self.flow;
        let exec = flow.program.target.lane_mask(Register::EXEC_LO);
        let blocks = flow.graph.loop_forest().blocks(self.id);
        let has_call = blocks.iter().any(|&block| flow.graph.blocks[block].exit == Exit::Call);
        if has_call || branch.reads().any(|read| !read.overlaps(exec)) {
            return false;
        }
        let ops = blocks.iter().flat_map(|&block| flow.ops(&flow.graph.blocks[block]));
        let [narrowing] = ops.filter(|op| op.writes_any(exec)).collect::<Vec<_>>()[..] else { return false };
        let is_just_before =
            flow.graph.block_of(narrowing.id) == flow.graph.block_of(branch.id) && narrowing.id < branch.id;
        let Some(comparison) = narrowing_comparison(flow, narrowing, exec).filter(|_| is_just_before) else {
            return false;
        };
        let mut operands = comparison.reads().filter(|read| !read.overlaps(exec)).flat_map(Registers::iter);
        operands.all(|register| self.holds_invariant(comparison, register, LONGEST_CHAIN))
    }

    fn reads_invariants(&mut self, op: Op, chain: u32) -> bool {
        let exec = op.effects().obeys_exec().then(|| self.flow.program.target.lane_mask(Register::EXEC_LO));
        op.reads()
            .chain(exec)
            .flat_map(Registers::iter)
            .all(|register| self.holds_invariant(op, register, chain))
    }

    /// Whether a register comes from outside the loop alone, or from one instruction in it that is invariant itself.
    fn holds_invariant(&mut self, reader: Op, register: Register, chain: u32) -> bool {
        let flow = self.flow;
        let inside = |&definition: &Definition| match definition {
            Definition::Instruction(id) => self.contains(flow.graph.block_of(id)).then_some(id),
            Definition::Launch | Definition::Unknown => None,
        };
        let definitions = definitions(flow, reader, register);
        let Some(id) = definitions.iter().find_map(inside) else {
            let blocks = flow.graph.loop_forest().blocks(self.id);
            self.inputs.insert(register.tuple(1));
            let is_written_unseen = |&block: &BlockId| {
                flow.usage().of(block).is_indexed
                    || flow.usage().callees_write(&flow.graph, block, register.tuple(1))
            };
            return !definitions.contains(&Definition::Unknown) || !blocks.iter().any(is_written_unseen);
        };
        if definitions.len() > 1 || chain == 0 {
            return false;
        }
        if let Some(&known) = self.is_invariant.get(&id) {
            return known;
        }
        self.is_invariant.insert(id, false);
        let op = flow.op(id);
        let is_function = is_pure(op) || op.is(Traits::READ_LANE | Traits::READ_FIRST_LANE);
        let is_invariant = is_function
            && !op.accesses().any(|access| access.is_partial())
            && self.reads_invariants(op, chain - 1);
        self.is_invariant.insert(id, is_invariant);
        is_invariant
    }
}
