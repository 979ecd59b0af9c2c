//! Chooses the registers of each web, by first fit.
//!
//! The first aim is the fewest registers: several orders are tried, each under a limit one lower than the best so far.
//! The second is to reuse a register as late as that count allows, which saves waits and wait states. If `stalls`
//! still expects some, `weigh` looks for a cheaper colouring. With over 256 VGPRs, `groups` has its say before that.

mod groups;
mod weigh;

use std::cell::LazyCell;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use foldhash::HashMap;
use gcnls_asm::VariableId;
use gcnls_isa::{Bank, MSB_GROUP_SIZE, Register};

use self::groups::GroupContext;
use self::weigh::{Room, spare_registers};
use super::Outcome;
use super::budget::{Pressure, bank_size};
use super::bundles::{Bundle, Side, bundles, function_bounds, functions_of, remainders_that};
use super::code::{LinearCode, ProgramPoint, allocatable};
use super::interference::{Interference, LiveKind, NumberSet};
use super::intervals::{LiveIntervals, Segment};
use super::stalls::Stalls;
use crate::graph::BlockId;
use crate::union_find::UnionFind;

/// A register that has been free for this many points is past every hazard, and most loads into it have landed.
const REUSE_DISTANCE: ProgramPoint = 48;

/// The search for fewer registers retries at most this often, and places at most [`RETRIED_WEBS`] webs in all its
/// retries.
const MOST_RETRIES: usize = 128;
const RETRIED_WEBS: usize = 100_000;

/// A number of registers for each kernel or function, by its index in the linear order.
type Counts = BTreeMap<usize, u16>;

impl Bundle {
    fn limit(&self, limits: &Counts) -> u16 {
        self.functions.iter().map(|function| limits[function]).min().unwrap_or(1)
    }
}

/// The order in which an attempt places the webs.
#[derive(Clone, Copy, PartialEq)]
enum Order {
    /// By their starts, which is optimal where every value is one register with one segment.
    Time,
    Width,
    Weight,
    /// The variables end to end as they are declared, which an author may have packed well by hand.
    Declaration,
    /// As in the attempt before, but first the webs that it left without a register.
    Hardest,
}

const ORDERS: [Order; 4] = [Order::Time, Order::Width, Order::Declaration, Order::Weight];

/// Webs that are coloured together.
#[derive(Default)]
struct Region {
    members: Vec<usize>,
    /// The functions in which they are live, or across whose calls they may be, in order.
    spanned: Vec<usize>,
}

/// An attempt that gave every web its registers.
struct Solution {
    /// The registers that each function then needs.
    extents: Counts,
    order: Order,
    /// Each web with its base, in the order in which they were placed.
    bases: Vec<(usize, Option<u16>)>,
}

/// `WORDS` is the size of its [`NumberSet`]s.
struct Colouring<'l, const WORDS: usize> {
    intervals: &'l LiveIntervals,
    bundles: Vec<Bundle>,
    stalls: Stalls,
    bases: Vec<Option<u16>>,
    /// How many elements each variable has.
    counts: Vec<u16>,
}

/// The first register of each variable operand.
pub fn assign(code: &LinearCode, intervals: &LiveIntervals) -> Outcome<Vec<(VariableId, Register)>> {
    match usize::from(bank_size(code.program, Bank::Vgpr)) {
        ..=Bank::DIRECT_VGPRS => assign_with::<{ Bank::DIRECT_VGPRS / 128 }>(code, intervals),
        _ => assign_with::<{ Bank::MAX_VGPRS / 128 }>(code, intervals),
    }
}

fn assign_with<const WORDS: usize>(
    code: &LinearCode,
    intervals: &LiveIntervals,
) -> Outcome<Vec<(VariableId, Register)>> {
    let variables = &code.program.variables;
    let counts = variables.declared.iter().map(|variable| variable.count).collect();
    let mut colouring = Colouring::<WORDS> {
        intervals,
        bundles: bundles(code, intervals)?,
        stalls: Stalls::new(code, intervals),
        bases: vec![None; intervals.webs.len()],
        counts,
    };
    let first_routine = code.flow.graph.functions().count() - code.flow.graph.routines.len();
    for bank in [Bank::Sgpr, Bank::Vgpr, Bank::Agpr] {
        let is_member = |&web: &usize| variables.declared[intervals.webs[web].variable].bank == bank;
        let mut members: Vec<_> = (0..intervals.webs.len()).filter(is_member).collect();
        // A routine's values go first and lowest, so that those of all its callers can keep clear of the same few.
        members.sort_by_key(|&web| {
            let bundle = &colouring.bundles[web];
            let routine = bundle.functions.last().and_then(|function| function.checked_sub(first_routine));
            (Reverse(routine), bundle.start)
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
        let web = intervals.web_of[used.operand as usize];
        let number = colouring.number(web, used.index).unwrap_or(0).saturating_sub(used.offset.into());
        registers[used.operand as usize].1 =
            Register::from_index(variables.declared[used.variable].bank.indexes().start).offset(number);
    }
    Ok(registers)
}

impl<const WORDS: usize> Colouring<'_, WORDS> {
    fn number(&self, web: usize, index: u16) -> Option<u16> {
        Some(self.bases[web]? + index - self.bundles[web].lowest)
    }

    /// Kernels that share no value are coloured one by one, so that each gets its own lowest count.
    fn bank(&mut self, code: &LinearCode, bank: Bank, members: &[usize]) -> Outcome<()> {
        let function_bounds = function_bounds(code);
        let pressure = Pressure::new(code, self.intervals, bank);
        let physical = physical_segments(self.intervals, bank, &function_bounds);
        let spare = spare_registers(code, bank);
        let group_context = LazyCell::new(|| GroupContext::new(code));
        for Region { members, spanned } in self.regions(code, members) {
            let functions: BTreeSet<_> =
                members.iter().flat_map(|&web| &self.bundles[web].functions).copied().collect();
            let Some(&first) = functions.first() else { continue };
            let extent = function_bounds[spanned[0]]..function_bounds[spanned[spanned.len() - 1] + 1];
            let fixed = spanned.iter().flat_map(|&function| &physical[function]);
            let held = members.iter().flat_map(|&web| self.intervals.webs[web].segments_by_kind());
            let segments =
                held.flat_map(|(_, segments)| segments).chain(fixed.clone().map(|(_, segment)| segment));
            let mut interference = Interference::new(extent, segments.map(|segment| segment.start));
            for &(kind, Segment { index, start, end }) in fixed.clone() {
                interference.take(kind, start..end, NumberSet::one(index));
            }
            let points = |function: usize| function_bounds[function]..function_bounds[function + 1];
            let least_in = |function: usize| {
                physical[function]
                    .iter()
                    .filter(|(kind, _)| *kind == LiveKind::Live)
                    .map(|(_, segment)| segment.index + 1)
                    .fold(pressure.peak(points(function)).1, u16::max)
            };
            let least: Counts = functions.iter().map(|&function| (function, least_in(function))).collect();
            let size = bank_size(code.program, bank);
            let Some(mut solution) = self.region(&members, &interference, &least, size) else {
                let fullest =
                    least.iter().max_by_key(|&(_, count)| count).map_or(first, |(&function, _)| function);
                let limit = format!("{} has {size}", code.program.target.processor);
                return Err(vec![pressure.at_peak(code, self.intervals, points(fullest)).explain(&limit)]);
            };
            let highest =
                solution.extents.values().copied().chain(fixed.map(|(_, segment)| segment.index + 1)).max();
            if highest > Some(MSB_GROUP_SIZE) {
                solution = self.choose_groups(&group_context, &spanned, &interference, &least, solution)?;
            }
            let room = Room {
                fixed: &interference,
                ledger: &self.stalls.ledger(bank, &spanned),
                extents: &solution.extents,
                spare: &spare,
            };
            self.avoid_stalls(solution.bases.iter().map(|&(web, _)| web).collect(), room);
        }
        Ok(())
    }

    /// Partitions the webs, so that no web and no call connects the functions of two regions.
    fn regions(&self, code: &LinearCode, members: &[usize]) -> impl Iterator<Item = Region> + use<WORDS> {
        let graph = &code.flow.graph;
        let count = graph.functions().count();
        let mut tied = UnionFind::new(count as u32);
        for pair in members.iter().flat_map(|&web| self.bundles[web].functions.windows(2)) {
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
        for &web in members {
            let region = self.bundles[web].functions.first().map(|&function| tied.root(function as u32));
            regions.entry(region).or_default().members.push(web);
        }
        for function in 0..count {
            regions.entry(Some(tied.root(function as u32))).or_default().spanned.push(function);
        }
        regions.into_values()
    }

    /// Finds a colouring, then lowers each function's count towards its lower bound in `least`. `None` if none fits
    /// in `size` registers.
    fn region(
        &mut self,
        members: &[usize],
        fixed: &Interference<WORDS>,
        least: &Counts,
        size: u16,
    ) -> Option<Solution> {
        let retries = (RETRIED_WEBS / members.len() / least.len()).min(MOST_RETRIES);
        let orders = || ORDERS.into_iter().chain(std::iter::repeat_n(Order::Hardest, retries));
        let mut queue = Vec::new();
        let roomy = least.keys().map(|&function| (function, size)).collect();
        let mut attempt = |order, limits: &Counts| {
            self.arrange(&mut queue, members, order);
            let extents = self.attempt(&queue, fixed.clone(), order, limits, 0)?;
            Some(Solution {
                extents,
                order,
                bases: queue.iter().map(|&web| (web, self.bases[web])).collect(),
            })
        };
        let fits = least.values().all(|&least| least <= size);
        let mut best = orders().take_while(|_| fits).find_map(|order| attempt(order, &roomy))?;
        for (function, &least) in least.iter().take(MOST_RETRIES) {
            for order in orders().skip(1) {
                let mut limits = best.extents.clone();
                let Some(limit) = limits.get_mut(function).filter(|limit| **limit > least) else { break };
                *limit -= 1;
                best = attempt(order, &limits).unwrap_or(best);
            }
        }
        self.spread_out(&best, fixed);
        Some(best)
    }

    /// Places the webs of a solution once more, within its counts, with their reuse spread out.
    fn spread_out(&mut self, solution: &Solution, fixed: &Interference<WORDS>) {
        let queue: Vec<_> = solution.bases.iter().map(|&(web, _)| web).collect();
        if self.attempt(&queue, fixed.clone(), solution.order, &solution.extents, REUSE_DISTANCE).is_none() {
            solution.bases.iter().for_each(|&(web, base)| self.bases[web] = base);
        }
    }

    /// Sorts the webs for an attempt. On entry, `queue` holds the order of the attempt before.
    fn arrange(&self, queue: &mut Vec<usize>, members: &[usize], order: Order) {
        if order != Order::Hardest {
            *queue = members.to_vec();
        }
        match order {
            Order::Time => {}
            Order::Width | Order::Declaration => queue.sort_by_key(|&web| Reverse(self.bundles[web].width)),
            Order::Weight => queue.sort_by_key(|&web| Reverse(self.bundles[web].weight)),
            Order::Hardest => queue.sort_by_key(|&web| self.bases[web].is_some()),
        }
    }

    /// Gives each web the lowest base that is free for `distance` points around its segments, or else the lowest that
    /// is free at all. Returns the registers used, or `None` if a web gets none.
    fn attempt(
        &mut self,
        queue: &[usize],
        mut interference: Interference<WORDS>,
        order: Order,
        limits: &Counts,
        distance: ProgramPoint,
    ) -> Option<Counts> {
        queue.iter().for_each(|&web| self.bases[web] = None);
        if order == Order::Declaration {
            self.place_as_declared(queue, &mut interference, limits);
        }
        for &web in queue {
            let limit = self.bundles[web].limit(limits);
            let lowest_free =
                |distance| self.fits(web, self.blocked(web, &interference, distance), 0..limit, limit).next();
            if self.bases[web].is_none()
                && let Some(base) =
                    (distance > 0).then(|| lowest_free(distance)).flatten().or_else(|| lowest_free(0))
            {
                self.place(web, base, &mut interference);
            }
        }
        self.extents(queue, limits)
    }

    /// The registers that these webs use in each function of `limits`, or `None` if one has none.
    fn extents(&self, queue: &[usize], limits: &Counts) -> Option<Counts> {
        let mut extents: Counts = limits.keys().map(|&function| (function, 0)).collect();
        for &web in queue {
            let bundle = &self.bundles[web];
            let base = self.bases[web]?;
            for function in &bundle.functions {
                extents.entry(*function).and_modify(|extent| *extent = (base + bundle.width).max(*extent));
            }
        }
        Some(extents)
    }

    fn place_as_declared(
        &mut self,
        members: &[usize],
        interference: &mut Interference<WORDS>,
        limits: &Counts,
    ) {
        let mut variables: Vec<_> = members.iter().map(|&web| self.bundles[web].variable).collect();
        variables.sort_unstable();
        variables.dedup();
        let mut starts = HashMap::default();
        let mut next = 0u16;
        for variable in variables {
            starts.insert(variable, next);
            next = next.saturating_add(self.counts[variable.index()]).min(Register::COUNT as u16);
        }
        for &web in members {
            let limit = self.bundles[web].limit(limits);
            let wanted = starts[&self.bundles[web].variable] + self.bundles[web].lowest;
            if let Some(base) =
                self.fits(web, self.blocked(web, interference, 0), wanted..wanted + 1, limit).next()
            {
                self.place(web, base, interference);
            }
        }
    }

    /// The bases at which some element would meet a register that is taken, or was within `distance` points.
    fn blocked(
        &self,
        web: usize,
        interference: &Interference<WORDS>,
        distance: ProgramPoint,
    ) -> NumberSet<WORDS> {
        let mut blocked = NumberSet::default();
        for (kind, segments) in self.intervals.webs[web].segments_by_kind() {
            for run in simultaneous(segments) {
                let taken =
                    interference.taken(kind, run[0].start.saturating_sub(distance)..run[0].end + distance);
                for segment in run {
                    blocked = blocked | taken.lowered(segment.index - self.bundles[web].lowest);
                }
            }
        }
        blocked
    }

    /// The bases that are not `blocked` and meet the web's constraints, in order.
    fn fits(
        &self,
        web: usize,
        blocked: NumberSet<WORDS>,
        bases: Range<u16>,
        limit: u16,
    ) -> impl Iterator<Item = u16> + use<WORDS> {
        let bundle = &self.bundles[web];
        let mut remainders = bundle.remainders;
        for &(index, other, banks) in &bundle.apart {
            let other = match other {
                Side::Number(number) => Some(number),
                Side::Element(web, index) => self.number(web, index),
            };
            let clashes = |remainder: &u16| {
                other.is_some_and(|other| (remainder + index - bundle.lowest) % banks == other % banks)
            };
            remainders &= !remainders_that(clashes);
        }
        let width = bundle.width.max(1);
        let bases = bases.start.max(bundle.bases.start)..bases.end.min(bundle.bases.end);
        let bases = bases.take_while(move |base| base + width <= limit);
        bases.filter(move |&base| remainders >> (base % 8) & 1 == 1 && !blocked.has(base))
    }

    fn place(&mut self, web: usize, base: u16, interference: &mut Interference<WORDS>) {
        self.bases[web] = Some(base);
        let number = |segment: &Segment| NumberSet::one(base + segment.index - self.bundles[web].lowest);
        for (kind, segments) in self.intervals.webs[web].segments_by_kind() {
            for run in simultaneous(segments) {
                let numbers = run.iter().map(number).fold(NumberSet::default(), |all, one| all | one);
                interference.take(kind, run[0].start..run[0].end, numbers);
            }
        }
    }
}

/// The segments of a bank's physical registers in each function, with `index` as the register's number.
fn physical_segments(
    intervals: &LiveIntervals,
    bank: Bank,
    function_bounds: &[ProgramPoint],
) -> Vec<Vec<(LiveKind, Segment)>> {
    let mut physical = vec![Vec::new(); function_bounds.len()];
    for (kind, segments) in
        [(LiveKind::Live, &intervals.physical), (LiveKind::AcrossCall, &intervals.physical_across_calls)]
    {
        for segment in segments {
            let Some((_, index)) = allocatable(segment.index.into()).filter(|found| found.0 == bank) else {
                continue;
            };
            for function in functions_of(function_bounds, segment) {
                let start = segment.start.max(function_bounds[function]);
                let end = segment.end.min(function_bounds[function + 1]);
                physical[function].push((kind, Segment { index, start, end }));
            }
        }
    }
    physical
}

/// The elements of a tuple mostly live and die together.
fn simultaneous(segments: &[Segment]) -> impl Iterator<Item = &[Segment]> {
    segments.chunk_by(|one, next| (one.start, one.end) == (next.start, next.end))
}
