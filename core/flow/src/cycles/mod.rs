//! Where the cycles of a loop go, and a lower bound for one turn of one wave.
//!
//! | module | gives |
//! |---|---|
//! | `cost` | what one instruction asks of the GPU, from its effects and the GPU's [`Timing`](gcnls_isa::Timing) |
//! | `region` | the paths through one turn, as a graph with no cycle |
//! | `wave` | the times at which a wave's units and results are ready, and what an instruction does to them |
//! | `schedule` | those times along a region, turn after turn until they repeat |
//! | `turn` | the sums over one turn, and what sets its length |
//!
//! The bound holds for every path, and for any sequence of them, as an instruction can only make a time later, and where
//! paths meet each time is the earliest that one of them gives. For the same reason, code may be left out of a path: the
//! further turns of an inner loop, or a routine that cannot be seen.
//!
//! Nothing here runs during a build or a check.

mod cost;
mod region;
mod schedule;
mod turn;
mod wave;

use foldhash::HashMap;
use gcnls_asm::{InstructionId, Program};

use self::cost::Costs;
pub use self::cost::{ExecutionUnit, Work};
use self::region::{Lanes, Region};
pub use self::turn::{BoundBy, Cause, Distance, Slot, Turn};
use crate::flow::Flow;
use crate::graph::{BlockId, LoopId};
use crate::lds::{self, ConflictTotals};
use crate::report::{KernelReport, kernel_reports, mix};
use crate::{Depth, Launch, kernels};

/// An instruction counts for each loop around it. Together, loops may hold eight times the program's instructions, and
/// this many more.
const SPARE_INSTRUCTIONS: usize = 100_000;

#[derive(Clone, Debug, PartialEq)]
pub struct Loop {
    /// Where a turn starts.
    pub header: InstructionId,
    /// Of its instructions, in the order of their places.
    pub first: InstructionId,
    pub last: InstructionId,
    /// How many loops lie around it.
    pub depth: usize,
    /// With those of inner loops, and without those of routines, in the order of their places.
    pub instructions: Vec<InstructionId>,
    pub mix: Vec<(&'static str, u32)>,
    pub has_inner_loops: bool,
    /// Whether it runs code that no figure counts: an unknown or recursive routine, data, or a broken line.
    pub has_unseen_code: bool,
    /// Of the longest path.
    pub work: Work,
    /// Whichever way its branches go. `None` if the GPU's costs are unknown.
    pub bound: Option<Turn>,
    /// For the turns that take the path with the most work, with all lanes on. `None` if every turn does.
    pub longest: Option<Turn>,
}

impl Loop {
    /// The turn that is worth tuning.
    pub fn longest_turn(&self) -> Option<&Turn> {
        self.longest.as_ref().or(self.bound.as_ref())
    }
}

#[derive(Clone, Debug, Default)]
pub struct Loops {
    /// In the order of their places, each before its inner loops.
    pub all: Vec<Loop>,
    /// For each of the program's kernels, the indexes of the loops that it reaches.
    pub of_kernels: Vec<Vec<usize>>,
    /// The loops that no kernel reaches, as in a snippet with no descriptor.
    pub outside_kernels: Vec<usize>,
    /// How many outer loops are left out, as loops nest too deeply.
    pub omitted: usize,
}

/// Some instructions, each run once and in order, with no branch taken.
#[derive(Clone, Debug, PartialEq)]
pub struct Selection {
    pub instructions: Vec<InstructionId>,
    pub mix: Vec<(&'static str, u32)>,
    pub work: Work,
    /// From a start with nothing in flight, until the last instruction has left its unit.
    pub once: Option<Turn>,
    /// The cycles for each run, if one follows another with no branch in between.
    pub repeated: Option<u32>,
}

/// An instruction's earliest cycle in a turn of the innermost loop around it; outside loops, from its function's start.
#[derive(Clone, Debug)]
pub struct Placement {
    pub slot: Slot,
    /// The header of that loop.
    pub header: Option<InstructionId>,
}

/// Answers for one program, which share its graph and what is known of its LDS accesses.
pub struct Model<'a> {
    costs: Costs<'a>,
}

pub fn loops(program: &Program, launch: &Launch) -> Loops {
    Model::new(program, launch).loops()
}

impl<'a> Model<'a> {
    pub fn new(program: &'a Program, launch: &Launch) -> Self {
        Model { costs: Costs::new(Flow::launched(program, launch, Depth::Hints)) }
    }

    fn flow(&self) -> &Flow<'a> {
        &self.costs.flow
    }

    /// What [`report`](crate::report()) gives, with the cost of each kernel's bank conflicts.
    pub fn kernels(&self) -> Vec<(KernelReport, ConflictTotals)> {
        kernel_reports(self.flow()).into_iter().zip(lds::totals_of(self.flow())).collect()
    }

    /// The loops that the budget allows, inner ones first.
    fn affordable_loops(&self) -> impl Iterator<Item = (LoopId, Region)> {
        let flow = self.flow();
        let budget = 8 * flow.program.instructions.len() + SPARE_INSTRUCTIONS;
        (0..flow.graph.loop_forest().all.len()).scan(budget, move |left, id| {
            let region = Region::of_loop(flow, id, *left / 2);
            *left = left.checked_sub(region.len())?;
            Some((id, region))
        })
    }

    pub fn loops(&self) -> Loops {
        let flow = self.flow();
        let mut all: Vec<_> =
            self.affordable_loops().map(|(id, region)| self.describe(id, &region)).collect();
        all.sort_by_key(|found| (found.first, found.depth));
        let omitted = flow.graph.loop_forest().all.len() - all.len();
        if all.is_empty() {
            return Loops {
                of_kernels: vec![Vec::new(); flow.program.kernels.len()],
                omitted,
                ..Loops::default()
            };
        }
        let headers = all.iter().enumerate().map(|(index, found)| (flow.graph.block_of(found.header), index));
        let by_header: HashMap<BlockId, usize> = headers.collect();
        let mut is_reached = vec![false; all.len()];
        let of_kernels = kernels::bodies(flow).map(|body| {
            let mut reached: Vec<_> =
                body.blocks.iter().filter_map(|block| by_header.get(block).copied()).collect();
            reached.sort_unstable();
            reached.iter().for_each(|&index| is_reached[index] = true);
            reached
        });
        let of_kernels = of_kernels.collect();
        let outside_kernels = (0..all.len()).filter(|&index| !is_reached[index]).collect();
        Loops { all, of_kernels, outside_kernels, omitted }
    }

    fn describe(&self, id: LoopId, region: &Region) -> Loop {
        let flow = self.flow();
        let forest = flow.graph.loop_forest();
        let header = forest.all[id].header;
        let blocks = forest.blocks(id);
        let mut instructions: Vec<_> =
            blocks.iter().flat_map(|&block| flow.graph.blocks[block].ids()).collect();
        instructions.sort_unstable();
        let longest = region.longest_path(&self.costs);
        let is_only_path = longest.len() == region.len() && region.is_one_path() && !region.may_skip();
        Loop {
            header: flow.graph.blocks[header].first,
            first: instructions[0],
            last: instructions[instructions.len() - 1],
            depth: forest.around(header).count() - 1,
            mix: mix(instructions.iter().map(|&id| flow.op(id))),
            instructions,
            has_inner_loops: blocks.iter().any(|&block| forest.innermost(block) != Some(id)),
            has_unseen_code: region.has_unseen_code,
            work: self.costs.work(longest.ids()),
            bound: self.steady_turn(region, Lanes::MayBeOff),
            longest: if is_only_path { None } else { self.steady_turn(&longest, Lanes::On) },
        }
    }

    fn steady_turn(&self, region: &Region, lanes: Lanes) -> Option<Turn> {
        Some(schedule::steady(&self.costs, self.costs.timing.as_ref()?, region, lanes).into_turn(&self.costs))
    }

    /// `None` for no instructions.
    pub fn selection(&self, instructions: Vec<InstructionId>) -> Option<Selection> {
        instructions.first()?;
        let region = Region::of_instructions(&instructions);
        let timing = self.costs.timing.as_ref();
        Some(Selection {
            mix: mix(instructions.iter().map(|&id| self.flow().op(id))),
            work: self.costs.work(region.ids()),
            once: timing.map(|timing| schedule::once(&self.costs, timing, &region).into_turn(&self.costs)),
            repeated: self.steady_turn(&region, Lanes::On).map(|turn| turn.cycles),
            instructions,
        })
    }

    /// For the wanted instructions, with all lanes on. Those on a loop's longest path are placed as in its turn.
    pub fn placements(&self, is_wanted: impl Fn(InstructionId) -> bool) -> Vec<Placement> {
        let Some(timing) = &self.costs.timing else { return Vec::new() };
        let flow = self.flow();
        let graph = &flow.graph;
        let forest = graph.loop_forest();
        let mut placed = HashMap::<InstructionId, Placement>::default();
        let mut place = |slots: Vec<Slot>, around: Option<LoopId>| {
            let header = around.map(|id| graph.blocks[forest.all[id].header].first);
            for slot in slots.into_iter().filter(|slot| is_wanted(slot.instruction)) {
                if !slot.is_in_routine && forest.innermost(graph.block_of(slot.instruction)) == around {
                    placed.entry(slot.instruction).or_insert(Placement { slot, header });
                }
            }
        };
        let has_wanted = |blocks: &[BlockId], around: Option<LoopId>| {
            let mut own = blocks.iter().filter(|&&block| forest.innermost(block) == around);
            own.any(|&block| graph.blocks[block].ids().any(&is_wanted))
        };
        for (id, region) in self.affordable_loops().filter(|&(id, _)| has_wanted(forest.blocks(id), Some(id)))
        {
            place(
                schedule::steady(&self.costs, timing, &region.longest_path(&self.costs), Lanes::On).slots,
                Some(id),
            );
            if !region.is_one_path() {
                place(schedule::steady(&self.costs, timing, &region, Lanes::On).slots, Some(id));
            }
        }
        for blocks in graph.functions().filter(|blocks| has_wanted(blocks, None)) {
            let region = Region::of_function(flow, blocks, SPARE_INSTRUCTIONS);
            place(schedule::once(&self.costs, timing, &region).slots, None);
        }
        let mut placements: Vec<_> = placed.into_values().collect();
        placements.sort_unstable_by_key(|placement| placement.slot.instruction);
        placements
    }
}
