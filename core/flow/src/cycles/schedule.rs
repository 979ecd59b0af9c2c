//! Runs a wave through a region: once, or turn after turn until it is in a state that it has been in before.

use std::ops::Range;

use foldhash::HashMap;
use gcnls_isa::{Timing, Traits};

use super::cost::Costs;
use super::region::{Edge, Lanes, NodeId, Region};
use super::turn::{Slot, Turn};
use super::wave::{Time, Wave};
use crate::waits::Queue;

/// Most loops repeat after two or three turns. One whose units run at nearly the same rate first fills a queue, a few
/// cycles a turn, so it may take as many turns as this many instructions allow, within these limits.
const INSTRUCTION_BUDGET: usize = 1_000_000;
const TURNS: Range<usize> = 8..1024;

/// The way by which a node is reached soonest.
#[derive(Clone, Copy)]
struct Arrival {
    from: NodeId,
    /// The cycles lost to the jump.
    lost: u32,
}

/// One run through a region.
pub(super) struct Schedule {
    /// For the instructions of all paths, node by node.
    pub slots: Vec<Slot>,
    of_nodes: Vec<Range<usize>>,
    arrivals: Vec<Option<Arrival>>,
    last_arrival: Option<Arrival>,
    cycles: Time,
    is_steady: bool,
}

impl Schedule {
    /// Along the path that gets to the end soonest.
    pub fn into_turn(mut self, costs: &Costs) -> Turn {
        let backwards: Vec<_> =
            std::iter::successors(self.last_arrival, |it| self.arrivals[it.from]).collect();
        let mut slots = Vec::<Slot>::new();
        for arrival in backwards.iter().rev() {
            slots.extend(self.slots[self.of_nodes[arrival.from].clone()].iter_mut().map(std::mem::take));
            if let Some(branch) = slots.last_mut() {
                branch.jump += arrival.lost;
            }
        }
        Turn::new(costs, slots, self.cycles as u32, self.is_steady)
    }
}

pub(super) fn once(costs: &Costs, timing: &Timing, region: &Region) -> Schedule {
    let (schedule, wave) =
        run(costs, timing, region, Lanes::On, Wave::new(timing, costs.flow.program.target.processor));
    Schedule { cycles: wave.idle(), ..schedule }
}

/// The cycles are the mean of the turns that repeat, rounded down. If the budget ends first, they are those of a turn that
/// starts with nothing in flight, which no other can beat.
pub(super) fn steady(costs: &Costs, timing: &Timing, region: &Region, lanes: Lanes) -> Schedule {
    let awaited = awaited(costs, region);
    let mut wave = Wave::new(timing, costs.flow.program.target.processor);
    let mut seen = HashMap::default();
    let mut elapsed = 0;
    let mut first = None;
    for turn in 0..(INSTRUCTION_BUDGET / region.len().max(1)).clamp(TURNS.start, TURNS.end) as Time {
        let schedule;
        (schedule, wave) = run(costs, timing, region, lanes, wave);
        elapsed += wave.start_turn();
        if let Some((earlier_turn, then)) = seen.insert(wave.signature(&awaited), (turn, elapsed)) {
            return Schedule { cycles: (elapsed - then) / (turn - earlier_turn), ..schedule };
        }
        first.get_or_insert(Schedule { cycles: elapsed, is_steady: false, ..schedule });
    }
    first.expect("at least one turn has run")
}

/// For each queue, one more than the greatest count of a wait in the region.
fn awaited(costs: &Costs, region: &Region) -> [usize; Queue::ALL.len()] {
    let mut awaited = [0; Queue::ALL.len()];
    for op in region.ids().map(|id| costs.flow.op(id)).filter(|op| op.is(Traits::WAIT)) {
        let waits = op.waits();
        for (queue, most) in Queue::ALL.into_iter().zip(&mut awaited) {
            let count = queue.retiring_age(costs.flow.family(), &waits);
            *most = count.map_or(0, |count| usize::from(count) + 1).max(*most);
        }
    }
    awaited
}

fn run<'t>(
    costs: &Costs,
    timing: &Timing,
    region: &Region,
    lanes: Lanes,
    start: Wave<'t>,
) -> (Schedule, Wave<'t>) {
    let origin = start.front();
    let mut departures = Departures::new(region);
    let mut slots = Vec::with_capacity(region.len());
    let mut of_nodes = Vec::new();
    let mut arrivals = Vec::new();
    for node in &region.nodes {
        let (joined, arrival) = departures.join(&node.edges).unzip();
        let mut wave = joined.unwrap_or_else(|| start.clone());
        let first_slot = slots.len();
        for op in
            node.ids().map(|id| costs.flow.op(id)).filter(|&op| lanes == Lanes::On || !node.may_skip(op))
        {
            let slot = wave.issue(op, costs.of(timing, op.id));
            let cycle = slot.cycle - origin;
            let unit_start = slot.unit_start - origin;
            slots.push(Slot { cycle, unit_start, is_in_routine: node.is_in_routine, ..slot });
        }
        of_nodes.push(first_slot..slots.len());
        arrivals.push(arrival);
        departures.push(wave);
    }
    let (end, last_arrival) = departures.join(&region.ends).unzip();
    (Schedule { slots, of_nodes, arrivals, last_arrival, cycles: 0, is_steady: true }, end.unwrap_or(start))
}

/// The wave at the end of each node, kept until the last edge from there is followed.
struct Departures<'t> {
    waves: Vec<Option<Wave<'t>>>,
    edges_left: Vec<usize>,
}

impl<'t> Departures<'t> {
    fn new(region: &Region) -> Self {
        let mut edges_left = vec![0; region.nodes.len()];
        let edges = region.nodes.iter().flat_map(|node| &node.edges).chain(&region.ends);
        edges.for_each(|edge| edges_left[edge.from] += 1);
        Departures { waves: Vec::new(), edges_left }
    }

    fn push(&mut self, wave: Wave<'t>) {
        self.waves.push((self.edges_left[self.waves.len()] > 0).then_some(wave));
    }

    fn follow(&mut self, edge: &Edge) -> (Wave<'t>, Arrival) {
        self.edges_left[edge.from] -= 1;
        let kept = &mut self.waves[edge.from];
        let wave = if self.edges_left[edge.from] == 0 { kept.take() } else { kept.clone() };
        let mut wave = wave.expect("a wave is kept for each edge");
        let front = wave.front();
        if edge.is_jump {
            wave.jump();
        }
        let arrival = Arrival { from: edge.from, lost: (wave.front() - front) as u32 };
        (wave, arrival)
    }

    fn join(&mut self, edges: &[Edge]) -> Option<(Wave<'t>, Arrival)> {
        edges.iter().map(|edge| self.follow(edge)).reduce(|(mut wave, arrival), (other, other_arrival)| {
            let sooner = if other.front() < wave.front() { other_arrival } else { arrival };
            wave.join(&other);
            (wave, sooner)
        })
    }
}
