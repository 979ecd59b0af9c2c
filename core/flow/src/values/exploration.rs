//! The paths that were found through a kernel, kept so that rules can go over them, and again after an edit.
//!
//! Most edits leave the slice as it was: they change an offset, a wait, or arithmetic that feeds no address. The paths
//! and their values then stay the same, and only the instructions that the samples name have moved.

use std::hash::{Hash, Hasher};
use std::sync::{Arc, Mutex, PoisonError};

use super::interpreter::budget;
use super::model::Model;
use super::paths::explore;
use super::slice::Slice;
use super::start::Start;
use super::trace::{Trace, Visit};
use crate::flow::Flow;
use crate::graph::BlockId;
use crate::memo::{Memo, Movable};
use crate::set::RegisterSet;

pub struct Path<'a> {
    /// From the kernel's start.
    pub trace: &'a mut Trace,
    /// The number of visits that it shares with an earlier path.
    pub shared: usize,
    /// Every wave has come to a point after which nothing is probed. Otherwise the path was cut short.
    pub is_whole: bool,
    /// The values of the unknowns for which the kernel takes this path.
    pub model: &'a Model,
}

/// A path, from where it leaves the one before.
pub(super) struct Branching {
    pub shared: usize,
    pub visits: Vec<Visit>,
    pub is_whole: bool,
    pub model: Model,
}

pub(super) struct Exploration {
    /// With the samples of every path.
    pub trace: Trace,
    pub paths: Vec<Branching>,
    /// The block at which the budget ran out, if it did.
    pub outcome: Result<(), BlockId>,
    /// How much of the budget it took.
    pub steps: usize,
}

impl Exploration {
    fn replay(&mut self, flow: &Flow, slice: &Slice, mut inspect: impl FnMut(Path)) -> Result<(), BlockId> {
        for Branching { shared, visits, is_whole, model } in &self.paths {
            for visit in visits {
                let samples = &mut self.trace.samples[visit.samples.clone()];
                let probed = slice.probed_in(flow, visit.block);
                samples.iter_mut().zip(probed).for_each(|(sample, &id)| sample.instruction = id);
            }
            self.trace.visits.truncate(*shared);
            self.trace.visits.extend_from_slice(visits);
            inspect(Path { trace: &mut self.trace, shared: *shared, is_whole: *is_whole, model });
        }
        self.outcome
    }
}

/// Shows `inspect` paths that together take each side of each branch that a model could be found for. A loop whose
/// length is free takes `turns` turns. Gives the block at which the budget ran out, if it did.
pub fn each_path(
    flow: &Flow,
    slice: &Slice,
    start: &Start,
    turns: u32,
    inspect: impl FnMut(Path),
) -> Result<(), BlockId> {
    explore(flow, slice, start, turns).replay(flow, slice, inspect)
}

/// The explorations of one [memoised](Slice::memoised) slice, kept from edit to edit.
pub struct Explorations<'f, 'p> {
    flow: &'f Flow<'p>,
    slice: &'f Slice<'f>,
    /// Of all that any run of the slice reads; `None` where nothing is kept.
    fingerprint: Option<u64>,
    memo: Mutex<Memo<'f, Kept>>,
}

type Kept = Arc<Mutex<Option<Exploration>>>;

impl Movable for Kept {}

impl<'f, 'p> Explorations<'f, 'p> {
    pub fn new(flow: &'f Flow<'p>, slice: &'f Slice<'f>, name: &'static str) -> Self {
        let memo = flow.memo(name);
        let fingerprint = memo.hasher().map(|hasher| fingerprint(flow, slice, hasher));
        Explorations { flow, slice, fingerprint, memo: memo.into() }
    }

    /// For any other slice.
    pub fn unkept(flow: &'f Flow<'p>, slice: &'f Slice<'f>) -> Self {
        Explorations { flow, slice, fingerprint: None, memo: Mutex::default() }
    }

    /// The same as [`each_path`].
    pub fn each_path(&self, start: &Start, turns: u32, inspect: impl FnMut(Path)) -> Result<(), BlockId> {
        let flow = self.flow;
        let slice = self.slice;
        let key = (self.fingerprint, start, turns);
        let kept = self.memo.lock().unwrap_or_else(PoisonError::into_inner).of_program(key, Kept::default);
        let mut exploration = kept.lock().unwrap_or_else(PoisonError::into_inner);
        // The budget grows with the kernel, so where it plays a part, any edit may change the paths.
        exploration.take_if(|known| known.outcome.is_err() || known.steps > budget(flow, start));
        exploration.get_or_insert_with(|| explore(flow, slice, start, turns)).replay(flow, slice, inspect)
    }
}

fn fingerprint(flow: &Flow, slice: &Slice, mut hasher: impl Hasher) -> u64 {
    let program = flow.program;
    let graph = &flow.graph;
    let ids = 0..graph.blocks.len();
    let live = ids.clone().fold(RegisterSet::default(), |live, block| live | slice.live_in(block));
    program.target.hash(&mut hasher);
    for (id, block) in ids.zip(&graph.blocks) {
        (slice.fingerprint(id), flow.usage().of(id).may_write() & &live).hash(&mut hasher);
        (block.next, block.taken, block.exit, block.is_indexed, block.is_entry, graph.callees(id))
            .hash(&mut hasher);
        graph.successors(id).for_each(|next| next.hash(&mut hasher));
        // A relocated literal is unknown.
        if !program.sections[flow.op(block.first).place().section].relocations.is_empty() {
            let steps = slice.steps(id).iter().map(|step| flow.op(step.id(block)));
            steps.for_each(|op| op.relocation().is_some().hash(&mut hasher));
        }
    }
    hasher.finish()
}
