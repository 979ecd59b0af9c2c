//! Trades a colouring for one that is expected to cause fewer waits.

use std::cmp::Reverse;

use gcnls_isa::{Bank, Feature};

use super::{Colouring, Counts, REUSE_DISTANCE};
use crate::allocate::budget::stated_counts;
use crate::allocate::code::LinearCode;
use crate::allocate::depths::Cost;
use crate::allocate::interference::Interference;
use crate::allocate::stalls::Ledger;
use crate::graph::BlockId;

/// What a region's webs are placed into.
#[derive(Clone, Copy)]
pub struct Room<'r, const WORDS: usize> {
    /// The live intervals and the events of the physical registers.
    pub fixed: &'r Interference<WORDS>,
    pub ledger: &'r Ledger,
    /// Each function stays within the greater of these two counts.
    pub extents: &'r Counts,
    pub spare: &'r [u16],
}

/// Gives the webs of a queue other bases, or fails on the way.
type Strategy<'l, const WORDS: usize> = fn(&mut Colouring<'l, WORDS>, &[usize], Room<WORDS>) -> Option<()>;

impl<'l, const WORDS: usize> Colouring<'l, WORDS> {
    /// `queue` has the webs in the order in which they were placed. Only a cheaper colouring is kept.
    pub(super) fn avoid_stalls(&mut self, queue: Vec<usize>, room: Room<WORDS>) {
        let total = |this: &Self| this.charges(queue.iter(), room).sum::<Cost>();
        let mut least = total(self);
        if least == 0 {
            return;
        }
        let mut by_weight = queue.clone();
        by_weight.sort_by_cached_key(|&web| Reverse(self.stalls.webs[web].weight()));
        let strategies: [(Strategy<'l, WORDS>, _); 3] =
            [(Self::place_anew, &queue), (Self::place_anew, &by_weight), (Self::move_singly, &by_weight)];
        for (strategy, order) in strategies {
            let kept: Vec<_> = queue.iter().map(|&web| self.bases[web]).collect();
            match strategy(self, order, room).map(|()| total(self)).filter(|&cost| cost < least) {
                Some(0) => break,
                Some(cost) => least = cost,
                None => queue.iter().zip(kept).for_each(|(&web, base)| self.bases[web] = base),
            }
        }
    }

    /// Gives each web in turn its cheapest base. Where registers are scarce, that can leave a later one with none.
    fn place_anew(&mut self, queue: &[usize], room: Room<WORDS>) -> Option<()> {
        queue.iter().for_each(|&web| self.bases[web] = None);
        let mut interference = room.fixed.clone();
        let mut ledger = room.ledger.clone();
        for &web in queue {
            let (base, _) = self.cheapest_fit(web, &interference, &ledger, room)?;
            self.place(web, base, &mut interference);
            self.charge(web, &mut ledger);
        }
        Some(())
    }

    /// Moves each web that has a cheaper gap between the others. The place that it leaves is not used again.
    fn move_singly(&mut self, queue: &[usize], room: Room<WORDS>) -> Option<()> {
        let with_later: Vec<_> = self.charges(queue.iter().rev(), room).collect();
        let mut interference = room.fixed.clone();
        let mut ledger = room.ledger.clone();
        let mut costs = Vec::new();
        for (&web, with_later) in queue.iter().zip(with_later.into_iter().rev()) {
            self.place(web, self.bases[web]?, &mut interference);
            costs.push(with_later.max(self.charge(web, &mut ledger)));
        }
        for (&web, present) in queue.iter().zip(costs).filter(|&(_, cost)| cost > 0) {
            if let Some((base, _)) =
                self.cheapest_fit(web, &interference, &ledger, room).filter(|&(_, cost)| cost < present)
            {
                self.place(web, base, &mut interference);
                self.charge(web, &mut ledger);
            }
        }
        Some(())
    }

    /// What each web adds to the cost of those before it.
    fn charges<'q>(
        &self,
        webs: impl Iterator<Item = &'q usize>,
        room: Room<WORDS>,
    ) -> impl Iterator<Item = Cost> {
        let mut ledger = room.ledger.clone();
        webs.map(move |&web| self.charge(web, &mut ledger))
    }

    /// Among equally cheap bases, one that has long been free comes first, and one beyond the count last.
    fn cheapest_fit(
        &self,
        web: usize,
        interference: &Interference<WORDS>,
        ledger: &Ledger,
        room: Room<WORDS>,
    ) -> Option<(u16, Cost)> {
        let Room { extents, spare, .. } = room;
        let bundle = &self.bundles[web];
        let limit = bundle.limit(extents);
        let widest = bundle
            .functions
            .iter()
            .map(|function| extents[function].max(spare[*function]))
            .min()
            .unwrap_or(limit);
        let rested = self.fits(web, self.blocked(web, interference, REUSE_DISTANCE), 0..limit, limit);
        let free = self.fits(web, self.blocked(web, interference, 0), 0..widest, widest);
        let mut cheapest = None;
        for base in rested.chain(free) {
            let cost = ledger.cost(&self.stalls.webs[web], |index| base + index - bundle.lowest);
            if cheapest.is_none_or(|(_, least)| cost < least) {
                cheapest = Some((base, cost));
            }
            if cost == 0 {
                break;
            }
        }
        cheapest
    }

    /// Enters a web that has its registers, and gives what that costs.
    fn charge(&self, web: usize, ledger: &mut Ledger) -> Cost {
        let number = |index| self.number(web, index).unwrap_or(0);
        let cost = ledger.cost(&self.stalls.webs[web], number);
        ledger.add(&self.stalls.webs[web], number);
        cost
    }
}

/// For each function, how many registers it may take to save waits. Only GFX12's SGPRs are both free and worth having.
pub fn spare_registers(code: &LinearCode, bank: Bank) -> Vec<u16> {
    let is_wanted = bank == Bank::Sgpr && code.program.target.has(Feature::SgprReadHazard);
    let of_blocks = is_wanted.then(|| stated_counts(code.flow, bank));
    let of_function =
        |blocks: &[BlockId]| blocks.iter().map(|&block| Some(of_blocks.as_ref()?[block])).min().flatten();
    code.flow.graph.functions().map(|blocks| of_function(blocks).unwrap_or(0)).collect()
}
