//! Turns the accesses that meet their own wave's load into LDS into one finding for each wait that is missing.

use std::collections::BTreeMap;

use foldhash::HashSet;
use gcnls_asm::InstructionId;
use gcnls_isa::{Counter, Traits};

use super::{Event, MissingWait, tighten};
use crate::census::Class;
use crate::flow::Flow;
use crate::lds::EarlyUse;

/// A use that the wait of an earlier finding can serve tightens that wait. `reported` is in the order of its users.
pub fn early_uses(flow: &Flow, reported: &mut [MissingWait]) -> Vec<EarlyUse> {
    // Another thread makes the survey, which is not worth waiting for here.
    if flow.census().all(Class::LOADS_ELSEWHERE).next().is_none() {
        return Vec::new();
    }
    let mut all: Vec<_> = flow.lds().iter().flat_map(|kernel| &kernel.early_uses).collect();
    // Such an arrival tells that the copies before it are complete, with no wait on their counter.
    if !all.is_empty() && flow.all_of(Class::LDS).any(|op| op.is(Traits::LDS_BARRIER)) {
        all.retain(|early| !early.queue.is_copy());
    }
    // Warnings go first, so that no hint stands for one.
    all.sort_by_key(|early| (early.witness.assumed.is_some(), early.user));
    let mut explained: HashSet<_> = reported.iter().map(|missing| missing.operation.id).collect();
    let mut kept = BTreeMap::<(Counter, InstructionId), EarlyUse>::new();
    for early in all {
        let counter = early.queue.counter(flow.family());
        let is_new = explained.insert(early.load);
        let until_user = reported.partition_point(|missing| missing.user <= early.user);
        let is_related =
            |missing: &&mut MissingWait| missing.user == early.user || missing.wait[counter].is_some();
        if let Some(missing) = reported[..until_user].iter_mut().rfind(is_related)
            && let Some(age) = age_at(flow, early, missing.user)
        {
            tighten(&mut missing.wait, counter, count_at(flow, missing.user, counter, age));
        } else if let Some((_, first)) =
            kept.range_mut((counter, InstructionId(0))..=(counter, early.user)).next_back()
            && let Some(age) = age_at(flow, early, first.user)
        {
            first.age = first.age.min(age);
        } else if is_new {
            kept.insert(
                (counter, early.user),
                EarlyUse { age: count_at(flow, early.user, counter, early.age), ..early.clone() },
            );
        }
    }
    kept.into_values().collect()
}

/// The events of an instruction's block that come before it.
fn events_before<'f>(flow: &'f Flow, id: InstructionId) -> &'f [Event] {
    let events = flow.scoreboard().events(flow.graph.block_of(id));
    &events[..events.partition_point(|event| event.id() < id)]
}

/// The age of a load at an earlier instruction of its user's block, if a wait there can serve the user too.
fn age_at(flow: &Flow, early: &EarlyUse, earlier: InstructionId) -> Option<u8> {
    if flow.graph.block_of(earlier) != flow.graph.block_of(early.user) {
        return None;
    }
    let mut between = events_before(flow, early.user).iter().rev().take_while(|event| event.id() >= earlier);
    between.try_fold(early.age, |age, event| match event {
        Event::Wait(_, waits) if waits[early.queue.counter(flow.family())].is_some() => None,
        Event::Issue(later) if later.queue == early.queue => age.checked_sub(1),
        _ => Some(age),
    })
}

/// The count to write before an instruction for a load of some age: zero while a FLAT access is in flight.
fn count_at(flow: &Flow, id: InstructionId, counter: Counter, age: u8) -> u8 {
    let mut state = flow.scoreboard().at_start(flow.graph.block_of(id)).clone();
    events_before(flow, id).iter().for_each(|event| state.apply(event));
    if state.can_count(counter) { age } else { 0 }
}
