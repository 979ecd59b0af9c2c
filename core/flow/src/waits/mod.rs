//! The scoreboard: which memory operations may be in flight at each point of a program.
//!
//! `event` turns each instruction into the operations that it issues and the counts that it waits for. A forward
//! dataflow analysis over [`InFlight`] then gives each operation its *age*: how many younger ones share its queue, on
//! the path with the fewest. A wait with count N retires the operations of age N or more. `missing` finds the uses that
//! come too early, `feasible` drops those that lie on no path that can run, and `other_lanes` those in lanes that
//! were off. `lds_loads` tells the loads into LDS apart by address, and `translation` adds the events of gfx1250's `xcnt`.

mod branches;
mod early_uses;
mod event;
mod feasible;
mod flat;
mod footprint;
mod hover;
mod in_flight;
mod lds_loads;
mod lockstep;
mod missing;
mod other_lanes;
mod paths;
mod queue;
mod residues;
mod routines;
mod transfer;
mod translation;

use std::ops::Range;

use gcnls_isa::{Counter, Family, Waits};

pub use self::early_uses::early_uses;
pub use self::event::{Event, Hold, Operation, deallocates, is_flat};
pub use self::hover::{Load, ResultWait, WaitEffect, result_wait, wait_effect, wait_effects};
pub use self::in_flight::InFlight;
pub use self::lds_loads::{LdsLoads, NeededWaits};
pub use self::missing::{MissingWait, missing_waits};
pub use self::queue::Queue;
use self::routines::RoutineSummary;
pub use self::transfer::age_after;
pub use self::translation::{is_counted, is_surely_retired, must_follow};
use crate::flow::Flow;
use crate::graph::{BlockId, Forward, Mode, Switch};

/// The events of each block, and what is in flight where it starts.
pub struct Scoreboard {
    family: Family,
    events: Vec<Event>,
    ranges: Vec<Range<usize>>,
    /// For each block, what its last instruction does to VSKIP; empty if that is never on.
    switches: Vec<Option<Switch>>,
    /// For each block of a routine, the effect of the code from there to the return.
    summaries: Vec<Option<RoutineSummary>>,
    starts: Vec<InFlight>,
}

impl Scoreboard {
    pub fn new(flow: &Flow) -> Scoreboard {
        let family = flow.family();
        let events = flow.gather("events", |block, events| {
            flow.ops(block).for_each(|op| event::collect_all(family, block, op, events));
        });
        let ranges = flow.graph.blocks.iter().map(|block| {
            events.partition_point(|event| event.id() < block.first)
                ..events.partition_point(|event| event.id() <= block.last)
        });
        let blocks = &flow.graph.blocks;
        let switches = match blocks.iter().any(|block| block.may_skip) {
            true => blocks.iter().map(|block| Mode::Vskip.switched_by(family, flow.op(block.last))).collect(),
            false => Vec::new(),
        };
        let ranges = ranges.collect();
        let mut scoreboard =
            Scoreboard { family, events, ranges, switches, summaries: Vec::new(), starts: Vec::new() };
        scoreboard.summaries =
            flow.graph.transfers(|id| RoutineSummary::of_block(family, &blocks[id], scoreboard.events(id)));
        scoreboard.starts = flow.graph.solve(&scoreboard);
        scoreboard
    }

    /// Applies what happens at the end of a block, after its events.
    pub fn leave(&self, block: BlockId, state: &mut InFlight) {
        if let Some(&Some(switch)) = self.switches.get(block) {
            state.switch_skipping(switch);
        }
    }

    pub fn events(&self, block: BlockId) -> &[Event] {
        &self.events[self.ranges[block].clone()]
    }

    pub fn at_start(&self, block: BlockId) -> &InFlight {
        &self.starts[block]
    }
}

impl Forward for Scoreboard {
    type State = InFlight;

    fn unknown(&self) -> InFlight {
        InFlight::unknown(self.family)
    }

    fn launched(&self) -> InFlight {
        InFlight::new(self.family)
    }

    fn run(&self, block: BlockId, state: &mut InFlight) {
        self.events(block).iter().for_each(|event| state.apply(event));
        self.leave(block, state);
    }

    fn join(&self, state: &mut InFlight, other: &InFlight) -> bool {
        state.join(other)
    }

    fn resume(&self, entry: BlockId, at_call: &InFlight, at_return: &InFlight) -> InFlight {
        self.summaries[entry]
            .as_ref()
            .map_or_else(|| self.launched(), |summary| summary.resume(at_call, at_return))
    }
}

/// The fewest instructions that wait for these counts, one a line.
pub fn statements(family: Family, waits: Waits) -> String {
    let name = |counter: Counter| counter.name(family);
    let mut lines = Vec::new();
    if family.has_split_counters() {
        let mut waits = waits;
        if let (Some(loads), Some(lds)) = (waits[Counter::Vm], waits[Counter::Lgkm]) {
            lines.push(format!("s_wait_loadcnt_dscnt {:#x}", u16::from_be_bytes([loads, lds])));
            waits[Counter::Vm] = None;
            waits[Counter::Lgkm] = None;
        }
        lines.extend(waits.iter().map(|(counter, count)| format!("s_wait_{} {count}", name(counter))));
    } else {
        let combined = waits.iter().filter(|(counter, _)| Counter::COMBINED.contains(counter));
        let operands: String =
            combined.map(|(counter, count)| format!(" {}({count})", name(counter))).collect();
        lines.extend((!operands.is_empty()).then(|| format!("s_waitcnt{operands}")));
        lines.extend(waits[Counter::Vs].map(|count| format!("s_waitcnt_vscnt null, {count}")));
    }
    lines.join("\n")
}

/// Lowers one count of a wait to at most `count`.
pub fn tighten(waits: &mut Waits, counter: Counter, count: u8) {
    waits[counter] = Some(waits[counter].map_or(count, |known| known.min(count)));
}
