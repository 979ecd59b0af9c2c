//! Chooses a register for each group of values: the fewest registers first, and then the least reuse in a hurry.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use foldhash::HashMap;
use gcnls_asm::VariableId;
use gcnls_isa::{Bank, Register};

use super::Outcome;
use super::budget::{Pressure, bank_size};
use super::code::{Linear, Moment, allocatable};
use super::lives::{Lives, Stretch};
use super::pieces::{Piece, Side, cuts, functions_of, pieces, remainders_that};
use super::timeline::{Numbers, Reservations, Tenure};
use crate::graph::BlockId;
use crate::partition::Partition;

/// A register that has rested this many moments is past every hazard, and most loads into it have landed.
const REST: Moment = 48;

/// The search for fewer registers retries this often at most, and less where that would place more groups.
const MOST_RETRIES: usize = 128;
const RETRIED_GROUPS: usize = 100_000;

/// A number of registers for each kernel or function, by its place in the line.
type Counts = BTreeMap<usize, u16>;

impl Piece {
    fn limit(&self, limits: &Counts) -> u16 {
        self.functions.iter().map(|function| limits[function]).min().unwrap_or(1)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Order {
    /// Gives the least where every value is one register with one stretch.
    Time,
    Width,
    Weight,
    /// The variables end to end as they are declared, which an author may have packed well by hand.
    Declaration,
    /// As in the attempt before, but first the groups that it left without a register.
    Hardest,
}

const ORDERS: [Order; 4] = [Order::Time, Order::Width, Order::Declaration, Order::Weight];

/// Groups that are coloured together.
#[derive(Default)]
struct Region {
    members: Vec<usize>,
    /// The functions in which they are live, or which they may pass by, in order.
    spanned: Vec<usize>,
}

struct Colouring<'l> {
    lives: &'l Lives,
    pieces: Vec<Piece>,
    anchors: Vec<Option<u16>>,
    /// How many elements each variable has.
    counts: Vec<u16>,
}

/// The first register of each variable operand.
pub fn assign(code: &Linear, lives: &Lives) -> Outcome<Vec<(VariableId, Register)>> {
    let variables = &code.program.variables;
    let counts = variables.declared.iter().map(|variable| variable.count).collect();
    let mut colouring =
        Colouring { lives, pieces: pieces(code, lives)?, anchors: vec![None; lives.groups.len()], counts };
    let first_routine = code.flow.graph.functions().count() - code.flow.graph.routines.len();
    for bank in [Bank::Sgpr, Bank::Vgpr, Bank::Agpr] {
        let is_member = |&group: &usize| variables.declared[lives.groups[group].variable].bank == bank;
        let mut members: Vec<_> = (0..lives.groups.len()).filter(is_member).collect();
        // A routine's values go first and lowest, so that those of all its callers can keep clear of the same few.
        members.sort_by_key(|&group| {
            let piece = &colouring.pieces[group];
            let routine = piece.functions.last().and_then(|function| function.checked_sub(first_routine));
            (Reverse(routine), piece.start)
        });
        if !members.is_empty() {
            colouring.bank(code, bank, &members)?;
        }
    }
    let mut registers: Vec<_> = variables
        .operands
        .iter()
        .map(|&variable| (variable, Register::from_index(variables.declared[variable].bank.indexes().start)))
        .collect();
    for used in &variables.uses {
        let group = lives.group_of[used.operand as usize];
        let number = colouring.number(group, used.index).unwrap_or(0).saturating_sub(used.offset.into());
        registers[used.operand as usize].1 =
            Register::from_index(variables.declared[used.variable].bank.indexes().start).offset(number);
    }
    Ok(registers)
}

impl Colouring<'_> {
    fn number(&self, group: usize, index: u16) -> Option<u16> {
        Some(self.anchors[group]? + index - self.pieces[group].lowest)
    }

    /// Kernels that share no value are coloured one by one, so that each gets its own least.
    fn bank(&mut self, code: &Linear, bank: Bank, members: &[usize]) -> Outcome<()> {
        let (cuts, pressure) = (cuts(code), Pressure::new(code, self.lives, bank));
        let mut physical = vec![Vec::new(); cuts.len()];
        let live = self.lives.physical.iter().map(|stretch| (Tenure::Live, stretch));
        for (tenure, stretch) in
            live.chain(self.lives.physical_passing.iter().map(|stretch| (Tenure::Passing, stretch)))
        {
            if let Some((_, index)) = allocatable(stretch.index.into()).filter(|found| found.0 == bank) {
                for function in functions_of(&cuts, stretch) {
                    let (start, end) =
                        (stretch.start.max(cuts[function]), stretch.end.min(cuts[function + 1]));
                    physical[function].push((tenure, Stretch { index, start, end }));
                }
            }
        }
        for Region { members, spanned } in self.regions(code, members) {
            let functions: BTreeSet<_> =
                members.iter().flat_map(|&group| &self.pieces[group].functions).copied().collect();
            let Some(&first) = functions.first() else { continue };
            let line = cuts[spanned[0]]..cuts[spanned[spanned.len() - 1] + 1];
            let fixed = spanned.iter().flat_map(|&function| &physical[function]);
            let held = members.iter().flat_map(|&group| self.lives.groups[group].tenures());
            let stretches =
                held.flat_map(|(_, stretches)| stretches).chain(fixed.clone().map(|(_, stretch)| stretch));
            let mut timeline = Reservations::new(line, stretches.map(|stretch| stretch.start));
            for &(tenure, Stretch { index, start, end }) in fixed {
                timeline.take(tenure, start..end, Numbers::one(index));
            }
            let moments = |function: usize| cuts[function]..cuts[function + 1];
            let least_in = |function: usize| {
                physical[function]
                    .iter()
                    .filter(|(tenure, _)| *tenure == Tenure::Live)
                    .map(|(_, stretch)| stretch.index + 1)
                    .fold(pressure.peak(moments(function)).1, u16::max)
            };
            let least: Counts = functions.iter().map(|&function| (function, least_in(function))).collect();
            let size = bank_size(code.program, bank);
            if !self.region(&members, &timeline, &least, size) {
                let fullest =
                    least.iter().max_by_key(|&(_, count)| count).map_or(first, |(&function, _)| function);
                let limit = format!("{} has {size}", code.program.target.processor);
                return Err(vec![pressure.crowding(code, self.lives, moments(fullest)).explain(&limit)]);
            }
        }
        Ok(())
    }

    /// Sorts groups into sets whose functions neither a group nor a call ties to those of another set.
    fn regions(&self, code: &Linear, members: &[usize]) -> impl Iterator<Item = Region> + use<> {
        let graph = &code.flow.graph;
        let count = graph.functions().count();
        let mut tied = Partition::new(count as u32);
        for pair in members.iter().flat_map(|&group| self.pieces[group].functions.windows(2)) {
            tied.unite(pair[0] as u32, pair[1] as u32);
        }
        let has_to_do_with_calls =
            |&block: &BlockId| graph.blocks[block].routine.is_some() || !graph.callees(block).is_empty();
        for (function, blocks) in graph.functions().enumerate() {
            if blocks.iter().any(has_to_do_with_calls) {
                tied.unite(function as u32, count as u32 - 1);
            }
        }
        let mut regions = BTreeMap::<_, Region>::new();
        for &group in members {
            let region = self.pieces[group].functions.first().map(|&function| tied.root(function as u32));
            regions.entry(region).or_default().members.push(group);
        }
        for function in 0..count {
            regions.entry(Some(tied.root(function as u32))).or_default().spanned.push(function);
        }
        regions.into_values()
    }

    /// Finds a colouring, then lowers each function's count towards its `least`. Says whether any fits.
    fn region(&mut self, members: &[usize], fixed: &Reservations, least: &Counts, size: u16) -> bool {
        let retries = (RETRIED_GROUPS / members.len() / least.len()).min(MOST_RETRIES);
        let orders = || ORDERS.into_iter().chain(std::iter::repeat_n(Order::Hardest, retries));
        let (mut queue, roomy) = (Vec::new(), least.keys().map(|&function| (function, size)).collect());
        let mut attempt = |order, limits: &Counts| {
            self.arrange(&mut queue, members, order);
            let extents = self.attempt(&queue, fixed.clone(), order, limits, 0)?;
            Some((
                extents,
                order,
                queue.iter().map(|&group| (group, self.anchors[group])).collect::<Vec<_>>(),
            ))
        };
        let fits = least.values().all(|&least| least <= size);
        let Some(mut best) = orders().take_while(|_| fits).find_map(|order| attempt(order, &roomy)) else {
            return false;
        };
        for (function, &least) in least.iter().take(MOST_RETRIES) {
            for order in orders().skip(1) {
                let mut limits = best.0.clone();
                let Some(limit) = limits.get_mut(function).filter(|limit| **limit > least) else { break };
                *limit -= 1;
                best = attempt(order, &limits).unwrap_or(best);
            }
        }
        let (extents, order, anchors) = best;
        let queue: Vec<_> = anchors.iter().map(|&(group, _)| group).collect();
        if self.attempt(&queue, fixed.clone(), order, &extents, REST).is_none() {
            anchors.into_iter().for_each(|(group, anchor)| self.anchors[group] = anchor);
        }
        true
    }

    /// `queue` is the order of the attempt before.
    fn arrange(&self, queue: &mut Vec<usize>, members: &[usize], order: Order) {
        if order != Order::Hardest {
            *queue = members.to_vec();
        }
        match order {
            Order::Time => {}
            Order::Width | Order::Declaration => {
                queue.sort_by_key(|&group| Reverse(self.pieces[group].width))
            }
            Order::Weight => queue.sort_by_key(|&group| Reverse(self.pieces[group].weight)),
            Order::Hardest => queue.sort_by_key(|&group| self.anchors[group].is_some()),
        }
    }

    /// Gives each group the lowest anchor that is free, and has rested if one has. Returns the registers used,
    /// unless a group is left without.
    fn attempt(
        &mut self,
        queue: &[usize],
        mut timeline: Reservations,
        order: Order,
        limits: &Counts,
        rest: Moment,
    ) -> Option<Counts> {
        queue.iter().for_each(|&group| self.anchors[group] = None);
        if order == Order::Declaration {
            self.place_as_declared(queue, &mut timeline, limits);
        }
        for &group in queue {
            let limit = self.pieces[group].limit(limits);
            let lowest_free =
                |rest| self.first_fit(group, self.blocked(group, &timeline, rest), 0..limit, limit);
            if self.anchors[group].is_none()
                && let Some(anchor) =
                    (rest > 0).then(|| lowest_free(rest)).flatten().or_else(|| lowest_free(0))
            {
                self.place(group, anchor, &mut timeline);
            }
        }
        let mut extents: Counts = limits.keys().map(|&function| (function, 0)).collect();
        for &group in queue {
            let (piece, anchor) = (&self.pieces[group], self.anchors[group]?);
            for function in &piece.functions {
                extents.entry(*function).and_modify(|extent| *extent = (anchor + piece.width).max(*extent));
            }
        }
        Some(extents)
    }

    fn place_as_declared(&mut self, members: &[usize], timeline: &mut Reservations, limits: &Counts) {
        let mut variables: Vec<_> = members.iter().map(|&group| self.pieces[group].variable).collect();
        variables.sort_unstable();
        variables.dedup();
        let (mut starts, mut next) = (HashMap::default(), 0u16);
        for variable in variables {
            starts.insert(variable, next);
            next = next.saturating_add(self.counts[variable.index()]).min(Register::COUNT as u16);
        }
        for &group in members {
            let limit = self.pieces[group].limit(limits);
            let wanted = starts[&self.pieces[group].variable] + self.pieces[group].lowest;
            if let Some(anchor) =
                self.first_fit(group, self.blocked(group, timeline, 0), wanted..wanted + 1, limit)
            {
                self.place(group, anchor, timeline);
            }
        }
    }

    /// The anchors at which some element would meet a register that is taken, or was within `rest` moments.
    fn blocked(&self, group: usize, timeline: &Reservations, rest: Moment) -> Numbers {
        let mut blocked = Numbers::default();
        for (tenure, stretches) in self.lives.groups[group].tenures() {
            for run in simultaneous(stretches) {
                let taken = timeline.taken(tenure, run[0].start.saturating_sub(rest)..run[0].end + rest);
                for stretch in run {
                    blocked = blocked | taken.lowered(stretch.index - self.pieces[group].lowest);
                }
            }
        }
        blocked
    }

    fn first_fit(&self, group: usize, blocked: Numbers, anchors: Range<u16>, limit: u16) -> Option<u16> {
        let piece = &self.pieces[group];
        let mut remainders = piece.remainders;
        for &(index, other, banks) in &piece.apart {
            let other = match other {
                Side::Number(number) => Some(number),
                Side::Element(group, index) => self.number(group, index),
            };
            let clashes = |remainder: &u16| {
                other.is_some_and(|other| (remainder + index - piece.lowest) % banks == other % banks)
            };
            remainders &= !remainders_that(clashes);
        }
        let mut anchors = anchors.take_while(|anchor| anchor + piece.width.max(1) <= limit);
        anchors.find(|&anchor| remainders >> (anchor % 8) & 1 == 1 && !blocked.has(anchor))
    }

    fn place(&mut self, group: usize, anchor: u16, timeline: &mut Reservations) {
        self.anchors[group] = Some(anchor);
        let number = |stretch: &Stretch| Numbers::one(anchor + stretch.index - self.pieces[group].lowest);
        for (tenure, stretches) in self.lives.groups[group].tenures() {
            for run in simultaneous(stretches) {
                let numbers = run.iter().map(number).fold(Numbers::default(), |all, one| all | one);
                timeline.take(tenure, run[0].start..run[0].end, numbers);
            }
        }
    }
}

/// The elements of a tuple mostly live and die together.
fn simultaneous(stretches: &[Stretch]) -> impl Iterator<Item = &[Stretch]> {
    stretches.chunk_by(|one, next| (one.start, one.end) == (next.start, next.end))
}
