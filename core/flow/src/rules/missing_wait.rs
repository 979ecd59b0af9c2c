use foldhash::HashSet;
use gcnls_asm::{Code, Diagnostic, Edit, InstructionId, Severity, Topic};
use gcnls_isa::{Access, Counter, Family, Field, Register, Space, Traits, Transfer, Waits};

use super::{Group, Rule};
use crate::draft::Drafts;
use crate::flow::Flow;
use crate::graph::BlockId;
use crate::op::Op;
use crate::set::RegisterSet;
use crate::waits::{Event, Feasibility, Hold, InFlight, Operation, Queue, statements, tighten};

const CODE: Code = Code::Rule(&Topic {
    name: "missing-wait",
    severity: Severity::Warning,
    summary: "A register is used while a memory operation may still hold it.",
});

pub const RULE: Rule = Rule {
    code: CODE,
    explanation: "\
Hardware does not wait for memory. A load writes its registers some time after it issues, and an export,
a GDS operation or a GFX6 store reads its data late. A wait with count N lets N operations stay outstanding.
Vector and LDS operations complete in order, so it covers those that N or more have followed; scalar loads
complete in any order, so only a count of 0 covers one. From GFX9 on, a FLAT load needs both the vector and
the LDS counter.

LDS is checked where that needs no addresses: a barrier that is followed by a read, when no wait has come
since the last write (a hint in a file that does this in three places or more); and a read of LDS that only
a load still in flight can have filled.

The rule follows branches, loops, calls and jumps through `s_getpc_b64`, and drops paths on which two
branches on one scalar value, or on a copy of it with a constant added, contradict each other. It does not
reason about other arithmetic, such as whether a loop ran an odd number of times. The fix is the weakest wait that
serves this instruction and those after it, up to the next wait. After a call to an unknown address,
for registers that are reached through an index, and in the lanes to which `s_andn2 exec, ..., exec` switches
just after a load, the rule is silent.",
    target: "gfx90a",
    wrong: "\
global_load_dword v1, v0, s[0:1]
global_load_dword v2, v0, s[2:3]
v_add_f32 v1, v1, v1
s_waitcnt vmcnt(0)
global_store_dword v2, v1, s[0:1]
s_endpgm",
    right: "\
global_load_dword v1, v0, s[0:1]
global_load_dword v2, v0, s[2:3]
s_waitcnt vmcnt(1)
v_add_f32 v1, v1, v1
s_waitcnt vmcnt(0)
global_store_dword v2, v1, s[0:1]
s_endpgm",
    has_safe_fix: true,
    group: Group::Waits,
    check,
};

/// An access that comes too early, and the wait that mends it.
struct Race {
    user: InstructionId,
    /// None where the two meet in LDS.
    access: Option<Access>,
    operation: Operation,
    wait: Waits,
}

struct Search<'f, 'a> {
    flow: &'f Flow<'a>,
    feasibility: Option<Feasibility<'f, 'a>>,
    races: Vec<Race>,
    /// The operations that were in flight on a race's counter: one missing wait explains all their uses.
    /// For each instruction, a bit for each of its queues.
    explained: Vec<u16>,
    /// The latest race on each counter that no wait has passed since, with what was in flight there.
    open: [(usize, Vec<Operation>); Counter::ALL.len()],
    /// Whether something in the current block has called for a look outside it.
    has_suspect: bool,
}

fn check(flow: &Flow, diagnostics: &mut Drafts) {
    let mut search = Search {
        flow,
        feasibility: None,
        races: Vec::new(),
        explained: vec![0; flow.program.instructions.len()],
        open: Default::default(),
        has_suspect: false,
    };
    let mut memo = flow.memo("races");
    for (id, block) in flow.graph.in_order() {
        memo.unless_barren(id, (block.is_shared, flow.traffic().at_start(id).meaning(flow)), || {
            search.block(id);
            !std::mem::take(&mut search.has_suspect)
        });
    }
    // The copies of a routine share their instructions.
    search.races.sort_by_key(|race| race.user);
    search.races.dedup_by(|race, kept| {
        if race.user == kept.user {
            race.wait.iter().for_each(|(counter, count)| tighten(&mut kept.wait, counter, count));
        }
        race.user == kept.user
    });
    // Code that leaves several barriers without a wait relies on the order in which LDS serves its requests.
    let is_at_barrier = |race: &&Race| flow.op(race.user).is(Traits::BARRIER);
    let line = |race: &Race| flow.program.locate(flow.op(race.user).span());
    let is_habit = search.races.iter().filter(is_at_barrier).map(line).collect::<HashSet<_>>().len() > 2;
    diagnostics.extend(search.races.into_iter().map(|race| {
        let severity = if is_habit && is_at_barrier(&&race) { Severity::Hint } else { Severity::Warning };
        flow.draft(CODE, severity, flow.op(race.user).span(), move |flow| report(flow, &race))
    }));
}

impl Search<'_, '_> {
    fn block(&mut self, id: BlockId) {
        let (flow, block) = (self.flow, &self.flow.graph.blocks[id]);
        let (mut state, mut events) = (flow.traffic().at_start(id).clone(), flow.traffic().events(id));
        let held =
            |state: &InFlight| state.operations().iter().filter_map(|held| held.hold.registers()).collect();
        let mut busy: RegisterSet = held(&state);
        self.open.iter_mut().for_each(|(_, operations)| operations.clear());
        for op in flow.ops(block) {
            while let [event @ Event::Wait(id, waits), rest @ ..] = events
                && *id == op.id
            {
                state.apply(event);
                (busy, events) = (held(&state), rest);
                if !self.races.is_empty() {
                    waits.iter().for_each(|(counter, _)| self.open[counter as usize].1.clear());
                }
            }
            if op.is(Traits::BARRIER) || op.space() == Some(Space::Lds) {
                self.examine_lds(id, op, &state);
            }
            if op.accesses().any(|access| busy.has_any(access.registers())) && !self.examine(id, op, &state) {
                // A full counter may have retired what made it look busy.
                busy = held(&state);
            }
            while let [event @ (Event::Issue(new) | Event::Also(new)), rest @ ..] = events
                && new.id == op.id
            {
                state.apply(event);
                new.hold.registers().into_iter().for_each(|registers| busy.insert(registers));
                events = rest;
            }
        }
    }

    /// LDS addresses are not known, so only a write that no wait has looked at can be blamed.
    fn examine_lds(&mut self, block: BlockId, op: Op, state: &InFlight) {
        // A routine's barrier is not there for what each of its callers has written.
        let is_barrier = op.is(Traits::BARRIER) && !self.flow.graph.blocks[block].is_shared;
        if !is_barrier && (state.is_lds_filled || !reads_lds(op)) {
            return;
        }
        let queue = if is_barrier { Queue::Lds } else { Queue::Vector };
        let is_write =
            |held: &&Operation| (held.queue, held.hold, held.is_waited) == (queue, Hold::Lds, false);
        let Some(&operation) = state.operations().iter().find(is_write) else { return };
        self.has_suspect = true;
        if (!is_barrier || is_lds_read_next(self.flow, block, op))
            && let Some(operation) = self.confirm(operation, block, op)
            && !self.is_explained(&operation)
        {
            self.explain(&operation);
            let family = self.flow.family();
            let wait = Waits::default().with(family, queue.counter(family), operation.age.into());
            self.races.push(Race { user: op.id, access: None, operation, wait });
        }
    }

    fn is_explained(&self, operation: &Operation) -> bool {
        self.explained[operation.id.index()] >> operation.queue as u8 & 1 != 0
    }

    fn explain(&mut self, operation: &Operation) {
        self.explained[operation.id.index()] |= 1 << operation.queue as u8;
    }

    /// The operation, if a path that the branches allow brings it to `user`.
    fn confirm(&mut self, operation: Operation, block: BlockId, user: Op) -> Option<Operation> {
        if (self.flow.graph.blocks[block].first..user.id).contains(&operation.id) {
            return Some(operation).filter(|_| !is_in_other_lanes(self.flow, operation, user));
        }
        self.feasibility.get_or_insert_with(|| Feasibility::new(self.flow)).at(operation, block, user.id)
    }

    /// Tells whether any operation holds a register of the instruction.
    #[inline(never)]
    fn examine(&mut self, block: BlockId, op: Op, state: &InFlight) -> bool {
        let is_indexed = self.flow.graph.blocks[block].is_indexed;
        let (flow, family) = (self.flow, self.flow.family());
        let is_exact = |access: &Access| !(op.is(Traits::MOVREL) || is_indexed && access.first().is_vector());
        let (named, mut race, mut is_held) =
            (op.accesses().map(Access::registers).collect::<RegisterSet>(), None, false);
        for &operation in state
            .operations()
            .iter()
            .filter(|held| held.hold.registers().is_some_and(|held| named.has_any(held)))
        {
            is_held = true;
            let Some(access) =
                op.accesses().filter(is_exact).find(|&access| operation.blocks(flow, op, access))
            else {
                continue;
            };
            self.has_suspect = true;
            let counter = operation.queue.counter(family);
            let (earlier, open) = &self.open[counter as usize];
            if let Some(then) =
                open.iter().find(|then| (then.id, then.queue) == (operation.id, operation.queue))
            {
                tighten(&mut self.races[*earlier].wait, counter, then.age);
            } else if !self.is_explained(&operation)
                && let Some(operation) = self.confirm(operation, block, op)
            {
                let race = race.get_or_insert(Race {
                    user: op.id,
                    access: Some(access),
                    operation,
                    wait: Waits::default(),
                });
                tighten(&mut race.wait, counter, operation.age);
            }
        }
        let Some(race) = race else { return is_held };
        for (counter, _) in race.wait.iter() {
            let operations = state.operations().iter().filter(|held| held.queue.counter(family) == counter);
            operations.clone().for_each(|operation| self.explain(operation));
            let (latest, open) = &mut self.open[counter as usize];
            *latest = self.races.len();
            open.clear();
            open.extend(operations);
        }
        self.races.push(race);
        true
    }
}

/// Whether EXEC has since become lanes that were off at the operation, which is earlier in the user's block.
fn is_in_other_lanes(flow: &Flow, operation: Operation, user: Op) -> bool {
    const FARTHEST: u32 = 32;
    let exec = flow.program.target.lane_mask(Register::EXEC_LO);
    let is_by_lane = |op: Op| op.effects().obeys_exec() && !op.effects().crosses_lanes();
    let is_vector = operation.hold.registers().is_some_and(|held| held.first.is_vector());
    if !is_vector
        || user.id.0 - operation.id.0 > FARTHEST
        || !is_by_lane(user)
        || !is_by_lane(flow.op(operation.id))
    {
        return false;
    }
    let between = (operation.id.0 + 1..user.id.0).map(|id| flow.op(InstructionId(id)));
    let mut changes = between.filter(|op| op.writes_any(exec));
    let complements = |op: Op| {
        op.effects().traits.contains(Traits::AND | Traits::NOT_SECOND)
            && [Field::Dst, Field::Src1].map(|field| op.operand(field)) == [Some(exec); 2]
    };
    changes.next().is_some_and(complements) && changes.next().is_none()
}

fn reads_lds(op: Op) -> bool {
    op.space() == Some(Space::Lds) && op.transfer() == Some(Transfer::Load) && !op.is_gds()
}

/// Whether LDS can be read after a barrier, with no other barrier first to order it.
fn is_lds_read_next(flow: &Flow, block: BlockId, barrier: Op) -> bool {
    let mut is_read = false;
    // GFX12 splits a barrier in two, and the first half is the one that a write has to precede.
    let halves = u8::from(flow.family() >= Family::Gfx12);
    flow.graph.walk(block, barrier.id, 0, |id, barriers| {
        is_read |= reads_lds(flow.op(id));
        *barriers += u8::from(flow.op(id).is(Traits::BARRIER));
        !is_read && *barriers <= halves
    });
    is_read
}

/// What goes wrong, and a note for the operation in flight.
fn describe(user: Op, holder: Op, race: &Race) -> (String, String) {
    let (Some(access), Some(held)) = (race.access, race.operation.hold.registers()) else {
        let verb = if user.is(Traits::BARRIER) { "lets other waves read" } else { "reads" };
        return (
            format!("{user} {verb} LDS while {holder} may still be writing it"),
            "LDS is written here".into(),
        );
    };
    let (verb, doing, done) = match race.operation.hold {
        Hold::Source(_) => ("overwrites", "reading", "read late"),
        _ if access.reads() => ("reads", "loading", "loaded"),
        _ => ("overwrites", "loading", "loaded"),
    };
    let registers = if access.count() < held.count { access.registers() } else { held };
    (
        format!("{user} {verb} {registers} while {holder} may still be {doing} it"),
        format!("{held} is {done} here"),
    )
}

fn report(flow: &Flow, race: &Race) -> Diagnostic {
    let (family, user, holder) = (flow.family(), flow.op(race.user), flow.op(race.operation.id));
    let ((problem, note), wait) = (describe(user, holder, race), statements(family, race.wait));
    let message = format!("{problem}; put `{}` before it", wait.replace('\n', "` and `"));
    let diagnostic = Diagnostic::new(CODE, user.span(), message).with_note(holder.span(), note);
    match too_weak_wait(flow, user, race) {
        Some(weak) => {
            let mut waits = weak.waits();
            race.wait.iter().for_each(|(counter, count)| tighten(&mut waits, counter, count));
            let stricter = statements(family, waits);
            diagnostic
                .with_note(weak.span(), "this wait lets it stay in flight")
                .with_fix(format!("Change the wait to `{stricter}`"), Edit::Replace(weak.span(), stricter))
        }
        None => flow.with_insertion(diagnostic, user, &wait),
    }
}

/// The wait just before `user`, if a lower count in it is the whole fix.
fn too_weak_wait<'a>(flow: &Flow<'a>, user: Op<'a>, race: &Race) -> Option<Op<'a>> {
    let wait = flow.editable_before(user).filter(|wait| wait.is(Traits::WAIT))?;
    let has = |counter: Counter| wait.waits()[counter].is_some();
    let is_one_statement = !statements(flow.family(), wait.waits()).contains('\n');
    (is_one_statement && race.wait.iter().all(|(counter, _)| has(counter))).then_some(wait)
}
