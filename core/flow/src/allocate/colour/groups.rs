//! Trades a colouring of over 256 VGPRs for one that needs fewer `s_set_vgpr_msb`.
//!
//! Each class of webs in turn goes to the MSB group that attracts it most and has room. That is repeated, with the
//! classes that have not had their turn taken to be where they were before. Several orders are tried, and then
//! `annealing` goes on from the best. Each result is judged by the settings that it would really get.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use gcnls_asm::InstructionId;
use gcnls_isa::{Bank, MSB_GROUP_SIZE, VgprMsb};

use super::{Colouring, Counts, Order, Solution, simultaneous};
use crate::allocate::affinity::{Affinity, Class, GROUPS, group_of};
use crate::allocate::annealing::{SAMPLES, anneal};
use crate::allocate::budget::{bank_size, stated_counts};
use crate::allocate::code::{LinearCode, ProgramPoint};
use crate::allocate::depths::{Cost, loop_depths};
use crate::allocate::interference::{Interference, LiveKind};
use crate::allocate::msb::place_sets;
use crate::allocate::{Outcome, refuse};
use crate::graph::BlockId;
use crate::msb::Settings;

/// How often one order is repeated, at most, and how many webs are placed in all of those rounds.
const MOST_ROUNDS: usize = 4;
const REPEATED_WEBS: usize = 10_000;

/// The registers of each group that `annealing` leaves free, for the gaps between tuples.
const GAPS: u16 = 4;

/// `annealing` ends in a local minimum, so it starts again from the best result. It runs at most this often, and on at
/// most [`ANNEALED_SIZE`] webs and changes in all, but at least once.
const MOST_ANNEALINGS: usize = 8;
const ANNEALED_SIZE: usize = 16_000;

/// Costs rest on a guess at how often loops run. So those within one part in this many count as equal, and the shorter
/// code wins.
const PRECISION: Cost = 100;

/// What the search needs to know of the whole program.
pub struct GroupContext<'c, 'a> {
    code: &'c LinearCode<'c, 'a>,
    functions: Vec<&'c [BlockId]>,
    settings: Settings<'c>,
    depths: Vec<u32>,
    /// For each block, how many VGPRs its kernels' descriptors allow.
    allowed: Vec<u16>,
}

impl<'c, 'a> GroupContext<'c, 'a> {
    pub fn new(code: &'c LinearCode<'c, 'a>) -> Self {
        let graph = &code.flow.graph;
        GroupContext {
            code,
            functions: graph.functions().collect(),
            settings: Settings::of(code.program, graph),
            depths: loop_depths(graph),
            allowed: stated_counts(code.flow, Bank::Vgpr),
        }
    }

    /// Each count, raised as far as it is allowed and lets as many waves fit.
    fn at_no_cost(&self, counts: &Counts) -> Counts {
        let target = self.code.program.target;
        let file = target.processor.total_vgprs(target.wave) as u16;
        let granule = target.processor.vgpr_allocation_granule(target.wave) as u16;
        let raise = |(&function, &count): (&usize, &u16)| {
            let waves = (file / count.max(1).next_multiple_of(granule)).max(1);
            let allowed = self.functions[function].iter().map(|&block| self.allowed[block]);
            (function, allowed.fold(file / waves / granule * granule, u16::min).max(count))
        };
        counts.iter().map(raise).collect()
    }
}

/// Which group a class tries first.
#[derive(Clone, Copy, PartialEq)]
enum Choice {
    Strongest,
    AsBefore,
}

/// A colouring, with the settings that it would get.
struct Candidate {
    cost: Cost,
    set_count: usize,
    solution: Solution,
}

/// The search in one region.
struct Search<'s, 'l, 'a, const WORDS: usize> {
    colouring: &'s mut Colouring<'l, WORDS>,
    context: &'s GroupContext<'s, 'a>,
    fixed: &'s Interference<WORDS>,
    affinity: &'s Affinity,
    webs: &'s [usize],
    blocks: Vec<BlockId>,
    candidates: Vec<Candidate>,
    /// An instruction that some colouring left without a setting.
    unserved: Option<InstructionId>,
}

impl<const WORDS: usize> Colouring<'_, WORDS> {
    /// Afterwards each web's bundle keeps its operands in their groups. `least` counts the physical registers too.
    pub(super) fn choose_groups(
        &mut self,
        context: &GroupContext,
        spanned: &[usize],
        fixed: &Interference<WORDS>,
        least: &Counts,
        solution: Solution,
    ) -> Outcome<Solution> {
        let webs: Vec<_> = solution.bases.iter().map(|&(web, _)| web).collect();
        let functions: Vec<_> = spanned.iter().map(|&function| context.functions[function]).collect();
        let affinity = Affinity::new(context.code, self.intervals, &context.depths, &functions, &webs);
        let mut blocks = functions.concat();
        blocks.sort_unstable();
        let tight: Counts = solution
            .extents
            .iter()
            .map(|(&function, &count)| (function, count.max(least[&function])))
            .collect();
        let roomy = context.at_no_cost(&tight);
        let all =
            tight.keys().map(|&function| (function, bank_size(context.code.program, Bank::Vgpr))).collect();
        let mut search = Search {
            colouring: self,
            context,
            fixed,
            affinity: &affinity,
            webs: &webs,
            blocks,
            candidates: Vec::new(),
            unserved: None,
        };
        search.judge(solution.extents, &webs);
        search.try_within(&tight);
        if roomy != tight {
            search.try_within(&roomy);
        }
        if search.candidates.is_empty() && all != roomy {
            search.try_within(&all);
        }
        let runs = (ANNEALED_SIZE / (webs.len() + affinity.changes.len())).clamp(1, MOST_ANNEALINGS);
        (0..runs as u64).for_each(|seed| search.improve(&roomy, seed));
        let most = search.cheapest().map_or(0, |best| best.cost + best.cost / PRECISION);
        let Search { candidates, unserved, .. } = search;
        let cheap = candidates.into_iter().filter(|candidate| candidate.cost <= most);
        let Some(Candidate { solution: best, .. }) = cheap.min_by_key(|it| (it.set_count, it.cost)) else {
            let op =
                context.code.flow.op(unserved.expect("the first colouring was refused for an instruction"));
            let message = format!(
                "no registers were found for {op}: like operands of a VOPD pair must lie in the same 256 VGPRs, and \
                 scales in the first 256; split some pairs, or shorten the lives of their values"
            );
            return refuse(op.span(), message);
        };
        best.bases.iter().for_each(|&(web, base)| self.bases[web] = base);
        webs.iter().for_each(|&web| self.keep_in_groups(web, &affinity.starts[&web]));
        self.spread_out(&best, fixed);
        Ok(best)
    }

    /// Limits a web to the bases at which the operands that start at these elements stay in their groups.
    fn keep_in_groups(&mut self, web: usize, starts: &[u16]) {
        let Some(base) = self.bases[web] else { return };
        let offsets = || starts.iter().filter_map(|&index| Some(self.number(web, index)? % MSB_GROUP_SIZE));
        let (below, above) = (offsets().min().unwrap_or(base), offsets().max().unwrap_or(0));
        self.bundles[web].bases = base.saturating_sub(below)..base + MSB_GROUP_SIZE - above;
    }
}

impl<const WORDS: usize> Search<'_, '_, '_, WORDS> {
    fn cheapest(&self) -> Option<&Candidate> {
        self.candidates.iter().min_by_key(|candidate| candidate.cost)
    }

    fn is_perfect(&self) -> bool {
        self.cheapest().is_some_and(|best| best.cost == 0)
    }

    /// Keeps the present colouring, unless one so far is as cheap and as short. `queue` is the order in which it was made.
    fn judge(&mut self, extents: Counts, queue: &[usize]) {
        let colouring = &*self.colouring;
        let needs = match self.affinity.needs(|web, index| colouring.number(web, index).unwrap_or(0)) {
            Ok(needs) => needs,
            Err(id) => return self.unserved = Some(id),
        };
        let need = |id| needs.get(&id).copied().unwrap_or(VgprMsb::OPEN);
        let sets = place_sets(&self.context.settings, &self.blocks, &self.context.depths, need);
        let cost = sets.iter().map(|set| set.weight).sum();
        if self.candidates.iter().all(|other| cost < other.cost || sets.len() < other.set_count) {
            let bases = queue.iter().map(|&web| (web, colouring.bases[web])).collect();
            let solution = Solution { extents, order: Order::Time, bases };
            self.candidates.push(Candidate { cost, set_count: sets.len(), solution });
        }
    }

    fn try_within(&mut self, limits: &Counts) {
        if self.is_perfect() {
            return;
        }
        let mut queue = Vec::new();
        self.colouring.arrange(&mut queue, self.webs, Order::Declaration);
        if let Some(extents) =
            self.colouring.attempt(&queue, self.fixed.clone(), Order::Declaration, limits, 0)
        {
            self.judge(extents, &queue);
        }
        let declared = self.present_groups();
        let rounds = (REPEATED_WEBS / self.webs.len()).clamp(2, MOST_ROUNDS);
        for order in self.orders() {
            self.repeat(order.clone(), vec![None; declared.len()], Choice::Strongest, rounds, limits);
            self.repeat(order, declared.clone(), Choice::AsBefore, 1, limits);
        }
    }

    /// Judges some rounds in one order. A class that finds no room goes first in the next.
    fn repeat(
        &mut self,
        mut order: Vec<usize>,
        mut groups: Vec<Option<u8>>,
        choice: Choice,
        rounds: usize,
        limits: &Counts,
    ) {
        for _ in 0..rounds {
            if self.is_perfect() {
                return;
            }
            let before = groups.clone();
            let (queue, homeless) = self.round(&order, &mut groups, choice, limits);
            let Some(extents) = self.colouring.extents(&queue, limits) else {
                order.sort_by_key(|&class| !homeless[class]);
                continue;
            };
            self.judge(extents, &queue);
            if groups == before || choice == Choice::AsBefore {
                return;
            }
        }
    }

    /// The group of each class's first operand.
    fn present_groups(&self) -> Vec<Option<u8>> {
        let group =
            |&web: &usize| self.colouring.number(web, *self.affinity.starts[&web].first()?).map(group_of);
        self.affinity.classes.iter().map(|class| class.webs.iter().find_map(group)).collect()
    }

    /// Anneals the groups of the best colouring, and places the webs in the groups that this gives.
    fn improve(&mut self, limits: &Counts, seed: u64) {
        let Some(best) = self.cheapest().filter(|best| best.cost > 0) else { return };
        best.solution.bases.clone().into_iter().for_each(|(web, base)| self.colouring.bases[web] = base);
        let points = self.fullest_points();
        let load = |class: &Class| {
            let mut load = [0; SAMPLES];
            for segment in class.webs.iter().flat_map(|&web| &self.colouring.intervals.webs[web].segments) {
                let [start, end] =
                    [segment.start, segment.end].map(|end| points.partition_point(|&point| point < end));
                load[start..end].iter_mut().for_each(|count| *count += 1);
            }
            load
        };
        let loads: Vec<_> = self.affinity.classes.iter().map(load).collect();
        let limit = limits.values().copied().min().unwrap_or(0);
        let room = std::array::from_fn(|group| {
            let numbers = group as u16 * MSB_GROUP_SIZE..limit.min((group as u16 + 1) * MSB_GROUP_SIZE);
            points.map(|point| {
                let taken = self.fixed.taken(LiveKind::Live, point..point + 1);
                numbers.clone().filter(|&number| !taken.has(number)).count() as i16 - GAPS as i16
            })
        });
        let groups = self.present_groups().into_iter().map(|group| group.unwrap_or(0)).collect();
        let groups: Vec<_> =
            anneal(self.affinity, groups, &loads, room, seed).into_iter().map(Some).collect();
        for order in self.orders() {
            self.repeat(order, groups.clone(), Choice::AsBefore, 2, limits);
        }
    }

    /// For each equal part of the webs' extent, the point at which most of their elements are live.
    fn fullest_points(&self) -> [ProgramPoint; SAMPLES] {
        let segments = self.webs.iter().flat_map(|&web| &self.colouring.intervals.webs[web].segments);
        let mut events: Vec<_> =
            segments.flat_map(|segment| [(segment.start, 1), (segment.end, -1)]).collect();
        events.sort_unstable();
        let mut fullest = [(0, 0); SAMPLES];
        let mut live = 0;
        for (index, &(point, change)) in events.iter().enumerate() {
            live += change;
            let part = &mut fullest[index * SAMPLES / events.len()];
            *part = (*part).max((live, point));
        }
        let mut points = fullest.map(|(_, point)| point);
        points.sort_unstable();
        points
    }

    /// Orders of the classes. In each, those that have no choice come first.
    fn orders(&self) -> [Vec<usize>; 4] {
        let classes = &self.affinity.classes;
        let bundles = |class: usize| classes[class].webs.iter().map(|&web| &self.colouring.bundles[web]);
        let mut by_time: Vec<_> = (0..classes.len()).collect();
        by_time.sort_by_key(|&class| bundles(class).map(|bundle| bundle.start).min());
        let [mut by_width, mut by_weight] = [by_time.clone(), by_time.clone()];
        by_width.sort_by_cached_key(|&class| Reverse(bundles(class).map(|bundle| bundle.width).max()));
        by_weight
            .sort_by_cached_key(|&class| Reverse(bundles(class).map(|bundle| bundle.weight).sum::<u64>()));
        [by_attraction(classes), by_time, by_width, by_weight].map(|mut order| {
            order.sort_by_key(|&class| classes[class].forced.is_none());
            order
        })
    }

    /// Places every class that fits. Gives the webs in that order, and for each class whether it found no room.
    fn round(
        &mut self,
        order: &[usize],
        groups: &mut [Option<u8>],
        choice: Choice,
        limits: &Counts,
    ) -> (Vec<usize>, Vec<bool>) {
        let mut interference = self.fixed.clone();
        let mut homeless = vec![false; order.len()];
        self.webs.iter().for_each(|&web| self.colouring.bases[web] = None);
        let classes = &self.affinity.classes;
        for &id in order {
            let class = &classes[id];
            let mut pulls = class.pulls;
            for (&neighbour, weight) in &class.neighbours {
                groups[neighbour].inspect(|&group| pulls[usize::from(group)] += weight);
            }
            let mut choices: [u8; GROUPS] = std::array::from_fn(|group| group as u8);
            let kept = groups[id].filter(|_| choice == Choice::AsBefore);
            choices.sort_by_key(|&group| (kept != Some(group), Reverse(pulls[usize::from(group)])));
            let mut allowed =
                choices.into_iter().filter(|&group| class.forced.is_none_or(|forced| forced == group));
            groups[id] =
                allowed.find(|&group| self.place_class(class, Some(group), &mut interference, limits));
            // A web that is wider than a group, or than its gaps, can lie across two.
            homeless[id] = groups[id].is_none() && !self.place_class(class, None, &mut interference, limits);
        }
        (order.iter().flat_map(|&class| &classes[class].webs).copied().collect(), homeless)
    }

    /// Places all of a class's webs or none.
    fn place_class(
        &mut self,
        class: &Class,
        group: Option<u8>,
        interference: &mut Interference<WORDS>,
        limits: &Counts,
    ) -> bool {
        let is_tied = class.webs.len() > 1 || class.forced.is_some();
        if is_tied && group.is_none() {
            return false;
        }
        let mut saved = Vec::new();
        for (index, &web) in class.webs.iter().enumerate() {
            let limit = self.colouring.bundles[web].limit(limits);
            let bases = group.map_or(0..limit, |group| self.bases_in(web, group));
            let colouring = &mut *self.colouring;
            let Some(base) =
                colouring.fits(web, colouring.blocked(web, interference, 0), bases, limit).next()
            else {
                class.webs[..index].iter().for_each(|&web| colouring.bases[web] = None);
                interference.restore(saved);
                return false;
            };
            if index + 1 < class.webs.len() {
                for (kind, segments) in colouring.intervals.webs[web].segments_by_kind() {
                    simultaneous(segments)
                        .for_each(|run| interference.save(kind, run[0].start..run[0].end, &mut saved));
                }
            }
            colouring.place(web, base, interference);
        }
        true
    }

    /// The bases at which all of a web's operands start in a group.
    fn bases_in(&self, web: usize, group: u8) -> Range<u16> {
        let starts = &self.affinity.starts[&web];
        let offset =
            |index: Option<&u16>| index.map_or(0, |index| index - self.colouring.bundles[web].lowest);
        let first = u16::from(group) * MSB_GROUP_SIZE;
        first.saturating_sub(offset(starts.first()))
            ..(first + MSB_GROUP_SIZE).saturating_sub(offset(starts.last()))
    }
}

/// The classes in the order in which Prim's algorithm would take them: each is the one that those before it attract most.
fn by_attraction(classes: &[Class]) -> Vec<usize> {
    let mut seeds: Vec<_> = (0..classes.len()).collect();
    seeds.sort_by_cached_key(|&class| Reverse(classes[class].neighbours.values().sum::<Cost>()));
    let mut attractions = vec![Some(0); classes.len()];
    let mut order = Vec::new();
    for seed in seeds {
        let mut pending = BinaryHeap::from([(0, Reverse(seed))]);
        while let Some((_, Reverse(class))) = pending.pop() {
            if attractions[class].take().is_none() {
                continue;
            }
            order.push(class);
            for (&neighbour, weight) in &classes[class].neighbours {
                if let Some(attraction) = &mut attractions[neighbour] {
                    *attraction += weight;
                    pending.push((*attraction, Reverse(neighbour)));
                }
            }
        }
    }
    order
}
