//! Improves the choice of MSB groups by simulated annealing.
//!
//! It moves and swaps classes, and counts the instructions at which some field has to change. Registers are not placed
//! here: a group only has to hold its classes' values at the points where most are live.

use smallvec::SmallVec;

use super::affinity::{Affinity, End, GROUPS};
use super::depths::Cost;

/// At how many points the groups' room is watched.
pub const SAMPLES: usize = 32;

/// A count of registers at each of those points.
pub type Load = [i16; SAMPLES];

/// Each class is tried this often, or less if more than [`MOST_VISITS`] changes would be looked at.
const SWEEPS: usize = 150;
const MOST_VISITS: usize = 1_500_000;

/// At first, one in so many of the moves that add one setting is taken. At the end none is.
const UPHILL: usize = 5;

struct Annealer<'a> {
    affinity: &'a Affinity,
    loads: &'a [Load],
    /// What each group has left.
    room: [Load; GROUPS],
    groups: Vec<u8>,
    /// For each class, the changes that it takes part in.
    changes: Vec<SmallVec<[u32; 6]>>,
}

/// `groups` and `loads` have an entry for each class, and `room` is what each group has when it holds none.
pub fn anneal(
    affinity: &Affinity,
    groups: Vec<u8>,
    loads: &[Load],
    room: [Load; GROUPS],
    seed: u64,
) -> Vec<u8> {
    let mut annealer =
        Annealer { affinity, loads, room, changes: vec![SmallVec::new(); groups.len()], groups };
    for (change, index) in affinity.changes.iter().zip(0..) {
        for end in change.pairs.iter().flatten() {
            if let &End::Class(class) = end
                && annealer.changes[class as usize].last() != Some(&index)
            {
                annealer.changes[class as usize].push(index);
            }
        }
    }
    (0..loads.len()).for_each(|class| annealer.add_room(class, -1));
    // The choice that it starts from does fit.
    annealer.room.iter_mut().flatten().for_each(|left| *left = (*left).max(0));
    annealer.run(seed);
    annealer.groups
}

impl Annealer<'_> {
    fn run(&mut self, seed: u64) {
        let is_free =
            |&class: &usize| self.affinity.classes[class].forced.is_none() && !self.changes[class].is_empty();
        let free: Vec<_> = (0..self.groups.len()).filter(is_free).collect();
        let sweeps = (MOST_VISITS / self.changes.iter().map(SmallVec::len).sum::<usize>().max(1)).min(SWEEPS);
        let mut random = fastrand::Rng::with_seed(seed);
        for sweep in 0..sweeps {
            for &class in &free {
                // Only a group that a neighbour is in can be better.
                let changes = &self.changes[class];
                let change =
                    &self.affinity.changes[changes[random.u32(..changes.len() as u32) as usize] as usize];
                let mut groups =
                    change.pairs.iter().filter(|pair| pair.contains(&End::Class(class as u32))).flatten();
                let Some(to) =
                    groups.find_map(|&end| Some(self.group(end)).filter(|&to| to != self.groups[class]))
                else {
                    continue;
                };
                let is_hot = random.u32(..(UPHILL * sweeps) as u32) as usize + 4 * sweep / 3 < sweeps;
                let allowance = if is_hot { change.weight } else { 0 };
                let partner = free[random.u32(..free.len() as u32) as usize];
                self.try_move(class, to, partner, allowance as i64);
            }
        }
    }

    /// If the class does not fit in its new group, `partner` may leave that in exchange.
    fn try_move(&mut self, class: usize, to: u8, partner: usize, allowance: i64) {
        let from = self.groups[class];
        let mut added = self.put(class, to);
        let swaps = self.is_overfull(to) && self.groups[partner] == to && partner != class;
        if swaps {
            added += self.put(partner, from);
        }
        if added > allowance || self.is_overfull(to) || self.is_overfull(from) {
            self.shift(class, from);
            if swaps {
                self.shift(partner, to);
            }
        }
    }

    /// Gives what the move adds to the cost.
    fn put(&mut self, class: usize, group: u8) -> i64 {
        let before = self.cost_around(class);
        self.shift(class, group);
        self.cost_around(class) as i64 - before as i64
    }

    fn shift(&mut self, class: usize, group: u8) {
        self.add_room(class, 1);
        self.groups[class] = group;
        self.add_room(class, -1);
    }

    fn add_room(&mut self, class: usize, sign: i16) {
        let room = &mut self.room[usize::from(self.groups[class])];
        room.iter_mut().zip(&self.loads[class]).for_each(|(left, load)| *left += sign * load);
    }

    fn is_overfull(&self, group: u8) -> bool {
        self.room[usize::from(group)].iter().any(|&left| left < 0)
    }

    fn group(&self, end: End) -> u8 {
        match end {
            End::Class(class) => self.groups[class as usize],
            End::Group(group) => group,
        }
    }

    fn cost_around(&self, class: usize) -> Cost {
        let changes = self.changes[class].iter().map(|&index| &self.affinity.changes[index as usize]);
        let needed = changes
            .filter(|change| change.pairs.iter().any(|&[one, other]| self.group(one) != self.group(other)));
        needed.map(|change| change.weight).sum()
    }
}
