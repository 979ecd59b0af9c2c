//! The cohorts that wait to run, with the calls and loops that they are in.
//!
//! The cohort that comes first in the [order of the blocks](Loops) runs first, so that all paths reach a join before
//! it runs. Those that go round a loop wait until the turn has ended for all.

use super::cohort::{Cohort, Widening};
use super::trace::{Turn, WaveSet};
use crate::graph::{BlockId, LoopId, Loops};

#[derive(Clone)]
pub(super) struct ActiveLoop {
    pub id: LoopId,
    pub turn: u32,
    /// The interpreter's count of steps when the loop was entered.
    pub entered_at: usize,
    /// Some wave may or may not have left it.
    pub is_undecided: bool,
    /// All that it writes is forgotten at once, so that it takes one pass.
    pub is_hurried: bool,
    /// The waves that have come back to the header in this turn.
    pub back: Option<Cohort>,
    /// The state at the header in the last few turns.
    pub headers: Vec<Cohort>,
    /// With the number of turns between two widenings.
    pub widening: Option<(Widening, u32)>,
}

/// A kernel, or one call of a routine.
#[derive(Clone, Default)]
pub(super) struct Frame {
    /// The next to run is the last.
    pub pending: Vec<Cohort>,
    /// From the outside in.
    pub loops: Vec<ActiveLoop>,
    /// The block that made the call.
    pub call: Option<BlockId>,
    pub returned: Option<Cohort>,
}

#[derive(Clone)]
pub(super) struct Frontier {
    pub frame: Frame,
    /// The frames that wait for a call to return, from the outside in.
    pub callers: Vec<Frame>,
    /// The waves that may have ended, while another path of theirs goes on.
    pub maybe_ended: WaveSet,
}

impl Frontier {
    fn frames(&self) -> impl DoubleEndedIterator<Item = &Frame> {
        self.callers.iter().chain([&self.frame])
    }

    pub fn cohorts(&self) -> impl Iterator<Item = &Cohort> {
        self.frames().flat_map(|frame| {
            let going_round = frame.loops.iter().filter_map(|active| active.back.as_ref());
            frame.pending.iter().chain(going_round).chain(&frame.returned)
        })
    }

    /// Whether some of these waves may be on another path.
    pub fn has_alternative(&self, waves: WaveSet) -> bool {
        self.maybe_ended & waves != 0 || self.cohorts().any(|cohort| cohort.waves & waves != 0)
    }

    pub fn turn(&self) -> Turn {
        let mut loops = self.frames().flat_map(|frame| &frame.loops).rev().peekable();
        let Some(turn) = loops.peek().map(|innermost| innermost.turn) else { return Turn::Only };
        if loops.any(|active| active.widening.is_some()) { Turn::Widened } else { Turn::Exact(turn) }
    }

    /// Whether the innermost loop has nothing left to run in this turn.
    pub fn is_turn_over(&self, loops: &Loops) -> bool {
        let next = self.frame.pending.last();
        self.frame
            .loops
            .last()
            .is_some_and(|active| next.is_none_or(|next| !loops.contains(active.id, next.block)))
    }
}
