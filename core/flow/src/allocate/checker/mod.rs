//! Proves an allocation: each read finds, in every lane that it looks at, the value that the source meant.
//!
//! It shares nothing with the allocator but the graph. The allocator reasons backwards, about variables; this runs
//! forwards over the finished code, and follows which variable each physical register holds, in which lanes.

mod masks;
pub mod msb;
mod state;

use std::cell::RefCell;

use gcnls_asm::{Program, VariableId};
use gcnls_isa::{Access, Field, Register, Traits};

use self::masks::{EVERY_LANE, EXEC, MaskRule, Masks, mask_bit};
use self::state::{Claim, Name, Names, State};
use super::{Outcome, refuse};
use crate::flow::Flow;
use crate::graph::{Block, BlockId, Exit, Forward};
use crate::op::Op;
use crate::set::RegisterSet;

/// One register of an access, with the name that the source gave it.
#[derive(Clone, Copy)]
struct Operand {
    name: Name,
    register: usize,
    access: Access,
    /// An index decides whether it is reached at all.
    is_indexed: bool,
}

fn operands<'a>(
    program: &'a Program,
    op: Op<'a>,
    in_indexed_block: bool,
) -> impl Iterator<Item = Operand> + Clone + use<'a> {
    op.accesses().zip(op.variable_uses()).flat_map(move |(access, used)| {
        let (register, count) = (access.first().index(), usize::from(access.count()));
        let may_be_indexed = access.field() != Field::Implicit
            && (op.is(Traits::MOVREL) || in_indexed_block && access.first().is_vector());
        let (name, register, all) = used.map_or((register, register, count), |used| {
            let variable = &program.variables.declared[used.variable];
            let index = usize::from(used.index);
            let first = Register::COUNT + variable.first_element as usize;
            if may_be_indexed {
                (first, register.saturating_sub(index), variable.count.into())
            } else {
                (first + index, register, count)
            }
        });
        (0..all).map(move |at| Operand {
            name: name + at,
            register: (register + at).min(Register::COUNT - 1),
            access,
            is_indexed: all > count,
        })
    })
}

/// Runs one block. Its claims are kept by name while it does.
struct Run<'a> {
    program: &'a Program,
    /// For each name, its claim and the value of `generations` for its register when the claim was made.
    claims: Vec<Option<(Claim, u32)>>,
    /// How often each register has been written. A write thus voids all claims on the register at once.
    generations: [u32; Register::COUNT],
    claimants: Vec<Name>,
    /// The names whose claim does not hold for every lane.
    partial: Vec<Name>,
}

impl Run<'_> {
    fn claim(&self, name: Name) -> Option<Claim> {
        self.claims[name]
            .filter(|&(claim, generations)| self.generations[claim.register] == generations)
            .map(|(claim, _)| claim)
    }

    fn set(&mut self, claim: Claim) {
        let old = self.claims[claim.name].replace((claim, self.generations[claim.register]));
        if old.is_none() {
            self.claimants.push(claim.name);
        }
        if claim.lanes != EVERY_LANE && !self.partial.contains(&claim.name) {
            self.partial.push(claim.name);
        }
    }

    /// Returns the first read that may find another value than its name stands for.
    fn block<'a>(&mut self, flow: &Flow<'a>, block: &Block, state: &mut State) -> Option<(Op<'a>, Operand)> {
        let mut fault = None;
        std::mem::take(&mut state.claims).into_iter().for_each(|claim| self.set(claim));
        for op in flow.ops(block) {
            let all = operands(self.program, op, block.is_indexed);
            let is_sure = !(block.may_skip && op.is_skippable());
            let is_read = |operand: &Operand| {
                operand.access.reads() && !(operand.access.writes() && op.is(Traits::WRITE_LANE))
            };
            let own_lanes = op.effects().obeys_exec() && !op.effects().crosses_lanes();
            let is_wrong = |operand: &Operand| {
                let wanted = if own_lanes && operand.access.first().is_vector() { EXEC } else { EVERY_LANE };
                state.lanes(self.claim(operand.name), operand.name, operand.register) & wanted != wanted
            };
            fault = fault.or_else(|| Some((op, all.clone().filter(is_read).find(is_wrong)?)));
            all.filter(|operand| operand.access.writes())
                .for_each(|operand| self.write(op, operand, is_sure, state));
            if op.writes().any(|written| written.first.index() < Masks::BITS as usize) {
                self.change_masks(op, is_sure, state);
            }
        }
        self.claimants.sort_unstable();
        state.claims = self.claimants.iter().filter_map(|&name| self.claim(name)).collect();
        self.claimants.drain(..).for_each(|name| self.claims[name] = None);
        self.partial.clear();
        fault
    }

    /// A write that is not sure to run gives no lane its value.
    fn write(&mut self, op: Op, operand: Operand, is_sure: bool, state: &mut State) {
        let Operand { name, register, access, is_indexed } = operand;
        if op.is(Traits::WRITE_LANE) || state.within & EXEC == 0 {
            state.strayed.insert(name);
        }
        let has_all = state.full & EXEC != 0 || state.covering & EXEC != 0 && !state.strayed.has(name);
        let served = match access.first().is_vector() && op.effects().obeys_exec() && !has_all {
            _ if access.is_partial() || is_indexed || !is_sure => 0,
            true => EXEC,
            false => EVERY_LANE,
        };
        let lanes = state.lanes(self.claim(name), name, register) | served;
        state.written.insert(name);
        self.generations[register] += 1;
        self.set(Claim { name, register, lanes });
    }

    /// Updates every set of masks for an instruction that writes a mask.
    fn change_masks(&mut self, op: Op, is_sure: bool, state: &mut State) {
        let rule = MaskRule::new(op, self.program.target.wave.mask_registers());
        let rule = if is_sure { rule } else { rule.unsure() };
        let claims = &mut self.claims;
        let generations = &self.generations;
        self.partial.retain(|&name| {
            let Some((claim, count)) = &mut claims[name] else { return false };
            let is_partial = claim.lanes != EVERY_LANE && generations[claim.register] == *count;
            if is_partial {
                claim.lanes = rule.subsets(claim.lanes | state.empty);
            }
            is_partial
        });
        state.empty = rule.subsets(state.empty);
        state.within = rule.subsets(state.within);
        state.covering = rule.supersets(state.covering);
        state.full = rule.supersets(state.full);
    }
}

/// What a routine may write, with the routines that it calls in turn.
#[derive(Clone, PartialEq)]
struct Clobbers {
    names: Names,
    registers: RegisterSet,
    /// The masks that may differ afterwards: all, if it runs code that cannot be seen.
    masks: Masks,
}

impl Clobbers {
    fn of(flow: &Flow, blocks: &[BlockId], names: usize) -> Clobbers {
        let mut clobbers =
            Clobbers { names: Names::none(names), registers: RegisterSet::default(), masks: 0 };
        let width = flow.program.target.wave.mask_registers();
        for block in blocks.iter().map(|&block| &flow.graph.blocks[block]) {
            let all = flow.ops(block).flat_map(|op| operands(flow.program, op, block.is_indexed));
            for Operand { name, register, .. } in all.filter(|operand| operand.access.writes()) {
                clobbers.names.insert(name);
                clobbers.registers.insert(Register::from_index(register).tuple(1));
                clobbers.masks |= mask_bit(register) | mask_bit(register) >> (width - 1);
            }
            if matches!(block.exit, Exit::Opaque | Exit::Unknown) {
                clobbers.masks = !0;
            }
        }
        clobbers
    }

    fn unite(&mut self, other: &Clobbers) -> bool {
        let before = self.clone();
        self.names.extend(&other.names);
        self.registers |= &other.registers;
        self.masks |= other.masks;
        *self != before
    }
}

struct Checker<'f, 'a> {
    flow: &'f Flow<'a>,
    run: RefCell<Run<'a>>,
    at_entry: State,
    /// For each routine.
    clobbers: Vec<Clobbers>,
}

impl Forward for Checker<'_, '_> {
    type State = State;

    fn unknown(&self) -> State {
        self.at_entry.clone()
    }

    fn after_unseen(&self, before: &State) -> State {
        let claims = before.claims.iter().copied().filter(|claim| claim.lanes == EVERY_LANE).collect();
        State { claims, empty: 0, within: 0, covering: 0, full: 0, ..before.clone() }
    }

    fn run(&self, block: BlockId, state: &mut State) {
        self.run.borrow_mut().block(self.flow, &self.flow.graph.blocks[block], state);
    }

    fn join(&self, state: &mut State, other: &State) -> bool {
        let joined = state.join(other);
        let has_changed = joined != *state;
        *state = joined;
        has_changed
    }

    /// A name that the routine writes is as it is at the return. Any other keeps its claim if its register is left alone.
    fn resume(&self, entry: BlockId, at_call: &State, at_return: &State) -> State {
        let Clobbers { names, registers, masks } = &self.clobbers[self.flow.graph.routine_at(entry)];
        let is_untouched =
            |claim: &&Claim| !names.has(claim.name) && !registers.has(Register::from_index(claim.register));
        let kept = at_call.claims.iter().filter(is_untouched).map(|&claim| match claim.lanes {
            EVERY_LANE => claim,
            lanes => Claim { lanes: lanes & !masks, ..claim },
        });
        let results = at_return.claims.iter().copied().filter(|claim| names.has(claim.name));
        let mut claims: Vec<_> = kept.chain(results).collect();
        claims.sort_by_key(|claim| claim.name);
        State {
            claims,
            written: names.select(&at_return.written, &at_call.written),
            strayed: names.select(&at_return.strayed, &at_call.strayed),
            empty: at_call.empty & !masks | at_return.empty,
            within: at_call.within & !masks | at_return.within,
            covering: at_call.covering & !masks | at_return.covering,
            full: at_call.full & !masks | at_return.full,
        }
    }
}

pub fn check(flow: &Flow) -> Outcome<()> {
    let program = flow.program;
    let graph = &flow.graph;
    let names = Register::COUNT
        + program.variables.declared.iter().map(|variable| usize::from(variable.count)).sum::<usize>();
    let run = Run {
        program,
        claims: vec![None; names],
        generations: [0; Register::COUNT],
        claimants: Vec::new(),
        partial: Vec::new(),
    };
    let clobbers =
        graph.over_callees(|routine| Clobbers::of(flow, graph.blocks_of(routine), names), Clobbers::unite);
    let checker = Checker { flow, run: run.into(), at_entry: State::at_entry(program, names), clobbers };
    for (block, mut state) in graph.blocks.iter().zip(graph.solve(&checker)) {
        if let Some((op, operand)) = checker.run.borrow_mut().block(flow, block, &mut state) {
            return refuse(op.span(), describe(program, op, operand));
        }
    }
    Ok(())
}

fn describe(program: &Program, op: Op, Operand { name, register, .. }: Operand) -> String {
    let register = Register::from_index(register);
    let meant = name.checked_sub(Register::COUNT).map_or("its own value".into(), |element| {
        let variable =
            program.variables.declared.partition_point(|variable| variable.first_element as usize <= element)
                - 1;
        let index = (element - program.variables.declared[variable].first_element as usize) as u16;
        format!("`{}`", program.element_text(VariableId::new(variable), index..index + 1))
    });
    format!(
        "the allocation could not be proved, so nothing is built: {register} may not hold {meant} when {op} reads it; \
         this is a fault in gcnls, and pinning the variable gets round it"
    )
}
