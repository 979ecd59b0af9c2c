//! Barriers, and the waves of a work-group that pass different numbers of them.

use gcnls_asm::InstructionId;
use gcnls_isa::{Traits, Unit};

use super::named::is_group_barrier;
use super::scene::{Scene, Witness};
use super::timeline::{Action, Step};
use crate::flow::Flow;
use crate::graph::{BlockId, Decision};
use crate::op::Op;
use crate::values::{Visit, WaveSet, waves_in};

/// One execution. Before GFX12, one instruction both signals and waits.
#[derive(Clone, Copy)]
pub(super) struct Barrier {
    pub signals: bool,
    pub waits: bool,
    /// It is the work-group's own barrier, and not a named one or the cluster's.
    pub is_own: bool,
    /// The waves come to it just once here.
    pub is_certain: bool,
}

impl Barrier {
    pub fn new(op: Op, visit: &Visit) -> Barrier {
        let is_half = |other_half| op.is(Traits::BARRIER) && !op.is(other_half);
        Barrier {
            signals: is_half(Traits::BARRIER_WAIT),
            waits: is_half(Traits::BARRIER_SIGNAL),
            is_own: is_group_barrier(op),
            is_certain: visit.is_certain,
        }
    }
}

#[derive(Clone)]
pub struct UnevenBarrier {
    pub barrier: InstructionId,
    /// A wave that comes to more barriers and one that comes to fewer, each with that number.
    pub more: (usize, usize),
    pub fewer: (usize, usize),
    /// Where the second wave leaves the first.
    pub parting: Decision,
    pub witness: Witness,
}

/// Judges a path that has come to its end.
pub(super) fn uneven_barrier(scene: &Scene, steps: &[Step]) -> Option<UnevenBarrier> {
    let all: WaveSet = scene.path.trace.visits.first()?.waves;
    let mut signals = Vec::new();
    for step in steps {
        match step.action {
            Action::Barrier(barrier) if !barrier.is_own => {}
            Action::Barrier(barrier) if !barrier.is_certain && step.waves != all => return None,
            Action::Barrier(barrier) if barrier.is_certain && barrier.signals => signals.push(step),
            _ => {}
        }
    }
    if signals.iter().all(|step| step.waves == all) {
        return None;
    }
    let counts = waves_in(all).map(|wave| (wave, signals.iter().filter(|step| step.has(wave)).count()));
    let more = counts.clone().min_by_key(|&(_, count)| std::cmp::Reverse(count))?;
    counts.filter(|fewer| fewer.1 < more.1).find_map(|fewer| blame(scene, &signals, more, fewer))
}

fn blame(
    scene: &Scene,
    signals: &[&Step],
    more: (usize, usize),
    fewer: (usize, usize),
) -> Option<UnevenBarrier> {
    let graph = &scene.flow.graph;
    let visits = &scene.path.trace.visits;
    // The first barrier that the other wave does not make up for.
    let mut lead = 0;
    let mut unmatched = None;
    let in_turns = signals.iter().filter(|step| step.has(more.0) != step.has(fewer.0));
    for step in in_turns {
        lead += if step.has(more.0) { 1 } else { -1 };
        unmatched = if lead > 0 { unmatched.or(Some(step)) } else { None };
    }
    let unmatched = unmatched?;
    let both = 1 << more.0 | 1 << fewer.0;
    let parted_at = visits[..unmatched.visit].iter().rposition(|visit| visit.waves & both == both)?;
    let block = &graph.blocks[visits[parted_at].block];
    let is_taken = visits[parted_at].taking >> fewer.0 & 1 != 0;
    let goes_to = if is_taken { block.taken } else { block.next }?;

    // A barrier does not wait for waves that have ended, so a wave may leave the others for good.
    let has_later_barrier = signals.iter().any(|step| step.visit > parted_at && step.has(fewer.0));
    if !has_later_barrier && !share_work(scene.flow, goes_to, visits[unmatched.visit].block) {
        return None;
    }
    Some(UnevenBarrier {
        barrier: unmatched.sample.instruction,
        more,
        fewer,
        parting: Decision { branch: block.last, is_taken },
        witness: scene.witness(unmatched.visit, scene.item(more.0.max(fewer.0), 0)),
    })
}

/// Whether two blocks both lead to one access to LDS or memory.
fn share_work(flow: &Flow, one: BlockId, other: BlockId) -> bool {
    let graph = &flow.graph;
    let mut follows_one = vec![false; graph.blocks.len()];
    graph.reach(one, &mut follows_one);
    let after_other = graph.reach(other, &mut vec![false; graph.blocks.len()]);
    let mut shared = after_other
        .into_iter()
        .filter(|&block| follows_one[block])
        .flat_map(|block| flow.ops(&graph.blocks[block]));
    shared.any(|op| matches!(op.effects().unit, Unit::Lds | Unit::Vmem))
}
