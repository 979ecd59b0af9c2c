//! An estimate of the waits that a choice of registers causes, weighed by loop depth.
//!
//! Some accesses cast a *shadow* on their register: the points at which a write of it needs a wait or padding. The
//! author's own writes are beyond help. But when two values share a register, each write of one in the shadow of the
//! other is the allocator's doing. The estimate only guides the choice: `insert` finds what is really needed.

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::ops::Range;

use foldhash::HashMap;
use gcnls_asm::InstructionId;
use gcnls_isa::{Bank, Family, Feature, Field, Traits, Unit};

use super::code::{Cell, CellAccess, LinearCode, ProgramPoint, allocatable};
use super::depths::{Cost, frequency, loop_depths};
use super::intervals::{LiveIntervals, Web};
use crate::graph::BlockId;
use crate::op::Op;

/// For how many instructions a register stays busy: with a part of a load's or an MFMA's result that nothing reads, and
/// as the data of a store of more than 64 bits.
const UNREAD_LOAD: u32 = 64;
const UNREAD_PRODUCT: u32 = 18;
const WIDE_DATA: u32 = 2;
/// The same for a source of a WMMA or a memory instruction on gfx1250.
const LATE_SOURCE: u32 = 8;

/// What a web does to each of its elements, or a function to the physical registers of one bank.
#[derive(Default)]
pub struct Profile(BTreeMap<u16, Events>);

#[derive(Clone, Default)]
struct Events {
    /// The end of each shadow, by its start. They do not overlap.
    shadows: BTreeMap<ProgramPoint, ProgramPoint>,
    /// The writes that lie in none of those, with their weights.
    writes: BTreeMap<ProgramPoint, Cost>,
}

impl Events {
    fn is_shadowed(&self, point: ProgramPoint) -> bool {
        self.shadows.range(..=point).next_back().is_some_and(|(_, &end)| point < end)
    }

    fn add_write(&mut self, point: ProgramPoint, weight: Cost) {
        if !self.is_shadowed(point) {
            self.writes.insert(point, weight);
        }
    }

    fn add_shadow(&mut self, Range { mut start, mut end }: Range<ProgramPoint>) {
        self.writes.extract_if(start..end, |_, _| true).for_each(drop);
        while let Some((&other, &other_end)) =
            self.shadows.range(..=end).next_back().filter(|(_, end)| **end >= start)
        {
            self.shadows.remove(&other);
            start = start.min(other);
            end = end.max(other_end);
        }
        self.shadows.insert(start, end);
    }

    /// The weight of these writes in the shadows of others.
    fn cost_under(&self, others: &Events) -> Cost {
        if self.writes.len() < others.shadows.len() {
            self.writes
                .iter()
                .filter(|(point, _)| others.is_shadowed(**point))
                .map(|(_, weight)| weight)
                .sum()
        } else {
            others
                .shadows
                .iter()
                .flat_map(|(&start, &end)| self.writes.range(start..end))
                .map(|(_, weight)| weight)
                .sum()
        }
    }
}

impl Profile {
    /// The weight of all the writes that could come to need a wait.
    pub fn weight(&self) -> Cost {
        self.0.values().flat_map(|events| events.writes.values()).sum()
    }
}

/// The events of each register of a bank, from the values that have been placed so far.
#[derive(Clone)]
pub struct Ledger {
    /// How many neighbours share their events.
    granule: u16,
    registers: HashMap<u16, Events>,
}

impl Ledger {
    /// The extra cost of giving each element of a profile the register `number(index)`.
    pub fn cost(&self, profile: &Profile, number: impl Fn(u16) -> u16) -> Cost {
        let of_element = |(&index, own): (&u16, &Events)| {
            let known = self.registers.get(&(number(index) / self.granule))?;
            Some(own.cost_under(known) + known.cost_under(own))
        };
        profile.0.iter().filter_map(of_element).sum()
    }

    pub fn add(&mut self, profile: &Profile, number: impl Fn(u16) -> u16) {
        for (&index, own) in &profile.0 {
            let known = self.registers.entry(number(index) / self.granule).or_default();
            own.shadows.iter().for_each(|(&start, &end)| known.add_shadow(start..end));
            own.writes.iter().for_each(|(&point, &weight)| known.add_write(point, weight));
        }
    }
}

pub struct Stalls {
    pub webs: Vec<Profile>,
    /// By the function's index in the linear order.
    physical: HashMap<(usize, Bank), Profile>,
    has_sgpr_hazard: bool,
    has_autowait: bool,
}

impl Stalls {
    pub fn new(code: &LinearCode, intervals: &LiveIntervals) -> Stalls {
        let graph = &code.flow.graph;
        let mut stalls = Stalls {
            webs: intervals.webs.iter().map(|_| Profile::default()).collect(),
            physical: HashMap::default(),
            has_sgpr_hazard: code.program.target.has(Feature::SgprReadHazard),
            has_autowait: code.program.variables.autowait.is_ever_on(),
        };
        let loops = loop_nests(code);
        let depths = loop_depths(graph);
        for (function, blocks) in graph.functions().enumerate() {
            for &block in blocks {
                let nest = graph.loop_forest().innermost(block).map(|id| &loops[id]);
                stalls.add_block(code, intervals, Site { function, block, nest, depth: depths[block] });
            }
        }
        stalls
    }

    /// A ledger that starts with the events of these functions' physical registers.
    pub fn ledger(&self, bank: Bank, functions: &[usize]) -> Ledger {
        // GFX12 tracks the SGPRs that the VALU has read by pairs.
        let granule = if bank == Bank::Sgpr && self.has_sgpr_hazard { 2 } else { 1 };
        let mut ledger = Ledger { granule, registers: HashMap::default() };
        for profile in functions.iter().filter_map(|&function| self.physical.get(&(function, bank))) {
            ledger.add(profile, |number| number);
        }
        ledger
    }

    fn add_block(&mut self, code: &LinearCode, intervals: &LiveIntervals, site: Site) {
        let autowait = &code.program.variables.autowait;
        for (op, point) in code.ops(site.block) {
            // An author who turns `.autowait` off wants the code as it is written.
            let is_by_hand = self.has_autowait && !autowait.is_on_at(op.step());
            let weight = frequency(site.depth + u32::from(is_by_hand));
            let unit = op.effects().unit;
            for access in code.accesses(op.id) {
                let exposes = self.has_sgpr_hazard && unit == Unit::Valu && access.reads && !access.is_vector;
                let still_read = still_read_for(code, op, access);
                if !(access.writes || exposes || still_read > 0) {
                    continue;
                }
                let web = access.operand.map(|operand| intervals.web_of[operand as usize]);
                let pending = LazyCell::new(|| pending_for(code, site.block, op, access));
                for cell in access.cells() {
                    let Some((index, events)) = self.events(code, site.function, web, cell) else { continue };
                    if access.writes && unit != Unit::Smem {
                        events.add_write(point + 1, weight);
                    }
                    if exposes {
                        events.add_shadow(site.earliest_after(code, point)..ProgramPoint::MAX);
                    }
                    let is_unread = access.writes
                        && web.is_some_and(|web| ends_at(&intervals.webs[web], index, point + 2));
                    let busy = if is_unread { *pending } else { still_read };
                    site.following(point, busy).for_each(|points| events.add_shadow(points));
                }
            }
        }
    }

    /// The index and the events of an element or a physical register, unless no variable could share those.
    fn events(
        &mut self,
        code: &LinearCode,
        function: usize,
        web: Option<usize>,
        cell: Cell,
    ) -> Option<(u16, &mut Events)> {
        let (profile, index) = match web {
            Some(web) => (&mut self.webs[web], code.element(cell)?.1),
            None => {
                // `.autowait` follows LLVM, which takes a trap temporary for s0 as well.
                let is_s0 = self.has_sgpr_hazard && Bank::Ttmp.indexes().contains(&(cell as usize));
                let (bank, number) = if is_s0 { (Bank::Sgpr, 0) } else { allocatable(cell)? };
                (self.physical.entry((function, bank)).or_default(), number)
            }
        };
        Some((index, profile.0.entry(index).or_default()))
    }
}

/// For how many instructions a write of a source has to wait.
fn still_read_for(code: &LinearCode, op: Op, access: &CellAccess) -> u32 {
    let unit = op.effects().unit;
    match code.flow.family() {
        Family::Gfx1250 if access.writes => 0,
        Family::Gfx1250 if op.is(Traits::XDL) || matches!(unit, Unit::Vmem | Unit::Smem) => LATE_SOURCE,
        Family::Gfx1250 => u32::from(op.is(Traits::TRANS)),
        family
            if family < Family::Gfx10
                && access.field == Field::Data
                && access.count > 2
                && unit != Unit::Lds =>
        {
            WIDE_DATA
        }
        _ => 0,
    }
}

/// For how many instructions a result is still on its way. The first read of any part waits for all of it.
fn pending_for(code: &LinearCode, block: BlockId, op: Op, result: &CellAccess) -> u32 {
    let most = match op.effects().memory {
        Some(_) => UNREAD_LOAD,
        None if op.is(Traits::MFMA | Traits::XDL) => UNREAD_PRODUCT,
        None => 0,
    };
    let reads_it =
        |access: &CellAccess| access.reads && access.cells().any(|cell| result.cells().contains(&cell));
    let mut later =
        (op.id.0 + 1..=code.flow.graph.blocks[block].last.0).take(most as usize).map(InstructionId);
    later.position(|id| code.accesses(id).iter().any(reads_it)).map_or(most, |count| count as u32)
}

/// Whether the life of an element starts just before `end` and stops there.
fn ends_at(web: &Web, index: u16, end: ProgramPoint) -> bool {
    // An instruction that writes early starts it one point sooner.
    let from = web.segments.partition_point(|segment| segment.start < end - 2);
    let mut starting = web.segments[from..].iter().take_while(|segment| segment.start < end);
    starting.any(|segment| segment.index == index && segment.end == end)
}

/// A loop among those around it.
#[derive(Clone)]
struct Nest {
    /// From its first point to its last.
    points: Range<ProgramPoint>,
    outermost_start: ProgramPoint,
}

fn loop_nests(code: &LinearCode) -> Vec<Nest> {
    let forest = code.flow.graph.loop_forest();
    let of_header = |header| Nest { points: code.points(header), outermost_start: 0 };
    let mut nests: Vec<_> = forest.all.iter().map(|found| of_header(found.header)).collect();
    let widen = |nest: &mut Nest, points: Range<ProgramPoint>| {
        nest.points = nest.points.start.min(points.start)..nest.points.end.max(points.end);
    };
    for block in 0..code.flow.graph.blocks.len() {
        forest.innermost(block).inspect(|&id| widen(&mut nests[id], code.points(block)));
    }
    // Inner loops come first.
    for (id, found) in forest.all.iter().enumerate() {
        let points = nests[id].points.clone();
        found.parent.inspect(|&parent| widen(&mut nests[parent], points));
    }
    for (id, found) in forest.all.iter().enumerate().rev() {
        let outer = found.parent.map(|parent| nests[parent].clone());
        nests[id].outermost_start = outer.map_or(nests[id].points.start, |outer| outer.outermost_start);
    }
    nests
}

/// A block, and the innermost loop around it.
#[derive(Clone, Copy)]
struct Site<'n> {
    function: usize,
    block: BlockId,
    nest: Option<&'n Nest>,
    depth: u32,
}

impl Site<'_> {
    /// The first point that can run after one of the block's.
    fn earliest_after(self, code: &LinearCode, point: ProgramPoint) -> ProgramPoint {
        let is_called = code.flow.graph.blocks[self.block].routine.is_some();
        if is_called { 0 } else { self.nest.map_or(point, |nest| nest.outermost_start) }
    }

    /// The points of so many instructions after the one at `point`, round the loop too.
    fn following(self, point: ProgramPoint, instructions: u32) -> impl Iterator<Item = Range<ProgramPoint>> {
        let ahead = point + 2..point + 2 + 2 * instructions;
        let next_turn = self.nest.map(|Nest { points, .. }| {
            points.start..(points.start + ahead.end.saturating_sub(points.end)).min(points.end)
        });
        [ahead].into_iter().chain(next_turn).filter(|points| !points.is_empty())
    }
}
