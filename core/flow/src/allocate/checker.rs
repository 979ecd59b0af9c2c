//! Proves an allocation: each read finds, in every lane that it looks at, the value that the source meant.
//!
//! It shares nothing with the allocator but the graph. The allocator reasons backwards, about variables; this runs
//! forwards over the finished code, and follows which variable each physical register holds, in which lanes.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use gcnls_asm::{Program, VariableId};
use gcnls_isa::{Access, Field, Register, Traits, Unit};

use super::{Outcome, refuse};
use crate::flow::Flow;
use crate::graph::{Block, BlockId, Exit, Forward};
use crate::op::Op;
use crate::set::RegisterSet;

/// What the source names: a physical register by its index, then the elements of variables.
type Name = usize;

/// A set of lane masks, each by the index of its first register.
type Masks = u128;
const EXEC: Masks = 1 << Register::EXEC_LO.index();
/// In place of a set of masks: every lane, whatever any register holds.
const EVERY_LANE: Masks = !0;

/// The mask that starts at a register, if one can.
fn mask_bit(register: usize) -> Masks {
    (1 as Masks).checked_shl(register as u32).unwrap_or(0)
}

/// `register` holds the value of `name` in the lanes of each of these masks, or `name` has none there.
#[derive(Clone, Copy, PartialEq)]
struct Claim {
    name: Name,
    register: usize,
    lanes: Masks,
}

/// A set of names whose copies share what they have in common.
#[derive(Clone, PartialEq)]
struct Names(Vec<Rc<[u64; 64]>>);

impl Names {
    fn none(count: usize) -> Names {
        Names(std::iter::repeat_n(Rc::new([0; 64]), count.div_ceil(4096)).collect())
    }

    /// The members of `inside` that are in this set, and those of `outside` that are not.
    fn select(&self, inside: &Names, outside: &Names) -> Names {
        let chunks = self.0.iter().zip(&inside.0).zip(&outside.0).map(|((own, inside), outside)| {
            let chunk = std::array::from_fn(|word| inside[word] & own[word] | outside[word] & !own[word]);
            if chunk == **outside { outside.clone() } else { Rc::new(chunk) }
        });
        Names(chunks.collect())
    }

    fn has(&self, name: Name) -> bool {
        self.0[name / 4096][name / 64 % 64] >> (name % 64) & 1 == 1
    }

    fn insert(&mut self, name: Name) {
        if !self.has(name) {
            Rc::make_mut(&mut self.0[name / 4096])[name / 64 % 64] |= 1 << (name % 64);
        }
    }

    fn extend(&mut self, other: &Names) {
        for (own, other) in self.0.iter_mut().zip(&other.0).filter(|(own, other)| own != other) {
            *own = Rc::new(std::array::from_fn(|word| own[word] | other[word]));
        }
    }
}

#[derive(Clone, PartialEq)]
struct State {
    /// In the order of the names. A name that is written and has no claim is lost.
    claims: Vec<Claim>,
    written: Names,
    /// Written, perhaps, in lanes that were not active at the entry.
    strayed: Names,
    /// The masks with no lane; with only lanes of the entry; with all of those; and with every lane.
    empty: Masks,
    within: Masks,
    covering: Masks,
    full: Masks,
}

impl State {
    fn at_entry(program: &Program, names: usize) -> State {
        let none = Names::none(names);
        let named = Op::all(program)
            .flat_map(|op| operands(program, op, false))
            .filter(|operand| operand.name < Register::COUNT);
        let named: BTreeSet<_> = named.map(|operand| operand.name).collect();
        let mut written = none.clone();
        named.iter().for_each(|&name| written.insert(name));
        let claims =
            named.into_iter().map(|name| Claim { name, register: name, lanes: EVERY_LANE }).collect();
        State { claims, written, strayed: none, empty: 0, within: EXEC, covering: EXEC, full: 0 }
    }

    /// The masks in whose lanes `register` is right for `name`, given the claim on that name.
    fn lanes(&self, claim: Option<Claim>, name: Name, register: usize) -> Masks {
        match claim.filter(|claim| claim.register == register) {
            _ if !self.written.has(name) => EVERY_LANE,
            Some(claim) => claim.lanes | self.empty,
            None => self.empty,
        }
    }

    fn join(&self, other: &State) -> State {
        let find = |state: &State, name| {
            state.claims.binary_search_by_key(&name, |claim| claim.name).ok().map(|at| state.claims[at])
        };
        let others = other.claims.iter().filter(|claim| find(self, claim.name).is_none());
        let mut joined = State { claims: Vec::new(), ..self.clone() };
        for &Claim { name, register, .. } in self.claims.iter().chain(others) {
            let lanes =
                self.lanes(find(self, name), name, register) & other.lanes(find(other, name), name, register);
            joined.claims.extend((lanes & !(self.empty & other.empty) != 0).then_some(Claim {
                name,
                register,
                lanes,
            }));
        }
        joined.claims.sort_by_key(|claim| claim.name);
        joined.written.extend(&other.written);
        joined.strayed.extend(&other.strayed);
        let (empty, within) = (self.empty & other.empty, self.within & other.within);
        State {
            empty,
            within,
            covering: self.covering & other.covering,
            full: self.full & other.full,
            ..joined
        }
    }
}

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
            let (variable, index) = (&program.variables.declared[used.variable], usize::from(used.index));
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
    /// For each name: its claim, and how often its register had changed hands by then.
    claims: Vec<Option<(Claim, u32)>>,
    handovers: [u32; Register::COUNT],
    claimants: Vec<Name>,
    /// The names whose claim does not hold for every lane.
    partial: Vec<Name>,
}

impl Run<'_> {
    fn claim(&self, name: Name) -> Option<Claim> {
        self.claims[name]
            .filter(|&(claim, handovers)| self.handovers[claim.register] == handovers)
            .map(|(claim, _)| claim)
    }

    fn set(&mut self, claim: Claim) {
        let old = self.claims[claim.name].replace((claim, self.handovers[claim.register]));
        self.claimants.extend(old.is_none().then_some(claim.name));
        if claim.lanes != EVERY_LANE && !self.partial.contains(&claim.name) {
            self.partial.push(claim.name);
        }
    }

    /// Returns the first read that may find something else.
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
        self.handovers[register] += 1;
        self.set(Claim { name, register, lanes });
    }

    /// A new mask belongs to a set if what it is made of does.
    fn change_masks(&mut self, op: Op, is_sure: bool, state: &mut State) {
        let rule = MaskRule::new(op, self.program.target.wave.mask_registers());
        let rule = if is_sure { rule } else { MaskRule { results: 0, ..rule } };
        let (claims, handovers) = (&mut self.claims, &self.handovers);
        self.partial.retain(|&name| {
            let Some((claim, count)) = &mut claims[name] else { return false };
            let is_partial = claim.lanes != EVERY_LANE && handovers[claim.register] == *count;
            claim.lanes = if is_partial { rule.subsets(claim.lanes | state.empty) } else { claim.lanes };
            is_partial
        });
        (state.empty, state.within) = (rule.subsets(state.empty), rule.subsets(state.within));
        (state.covering, state.full) = (rule.supersets(state.covering), rule.supersets(state.full));
    }
}

/// What an instruction does to masks.
struct MaskRule {
    traits: Traits,
    /// The masks that it changes in any way; the one that gets its result; and the one that gets the old EXEC.
    changed: Masks,
    results: Masks,
    saved: Masks,
    /// Each source as a mask, or else as a constant.
    sources: [(Masks, Option<i64>); 2],
}

impl MaskRule {
    fn new(op: Op, width: u8) -> MaskRule {
        let whole = |registers: gcnls_isa::Registers| {
            if registers.count == width { mask_bit(registers.first.index()) } else { 0 }
        };
        let touched =
            op.writes().flat_map(|written| written.indexes()).fold(0, |all, index| all | mask_bit(index));
        let written = op
            .accesses()
            .filter(|access| access.writes() && !access.is_partial())
            .fold(0, |all, access| all | whole(access.registers()));
        let source = |field| {
            op.operand(field).map_or_else(|| (0, op.constant(field)), |registers| (whole(registers), None))
        };
        let (effects, saves) = (op.effects(), op.is(Traits::SAVE_EXEC));
        let saved = if saves { op.operand(Field::Dst).map_or(0, whole) } else { 0 };
        let (traits, sources) = match effects.unit {
            Unit::Salu if effects.is(Traits::NOT_SECOND) => {
                (effects.traits, [source(Field::Src0), (0, None)])
            }
            Unit::Salu => (
                effects.traits,
                [source(Field::Src0), if saves { (EXEC, None) } else { source(Field::Src1) }],
            ),
            // A vector comparison gives zero in the lanes that are not active.
            _ if effects.is(Traits::COMPARE) => (Traits::AND, [(EXEC, None), (0, None)]),
            _ => (Traits::empty(), [(0, None); 2]),
        };
        MaskRule {
            traits,
            changed: touched | touched >> (width - 1),
            results: written & !saved,
            saved,
            sources,
        }
    }

    fn apply(&self, set: Masks, has_result: bool) -> Masks {
        set & !self.changed
            | if has_result { self.results } else { 0 }
            | if set & EXEC != 0 { self.saved } else { 0 }
    }

    /// For a set that holds the parts and the unions of its members.
    fn subsets(&self, set: Masks) -> Masks {
        let [one, other] = self.sources.map(|(mask, constant)| set & mask != 0 || constant == Some(0));
        let is = |traits| self.traits.intersects(traits);
        self.apply(
            set,
            is(Traits::MOVE) && one
                || is(Traits::AND) && (one || other)
                || is(Traits::OR | Traits::XOR) && one && other,
        )
    }

    /// For a set that holds whatever has the lanes of a member.
    fn supersets(&self, set: Masks) -> Masks {
        let [one, other] = self.sources.map(|(mask, constant)| set & mask != 0 || constant == Some(-1));
        self.apply(
            set,
            self.traits.contains(Traits::MOVE) && one || self.traits.contains(Traits::OR) && (one || other),
        )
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
        self.registers = self.registers | other.registers;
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
    let (program, graph) = (flow.program, &flow.graph);
    let names = Register::COUNT
        + program.variables.declared.iter().map(|variable| usize::from(variable.count)).sum::<usize>();
    let run = Run {
        program,
        claims: vec![None; names],
        handovers: [0; Register::COUNT],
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
