//! Where `s_set_vgpr_msb` has to stand.
//!
//! An instruction needs only the fields that it has VGPRs in. So the code of a block falls into *runs* that one setting
//! can serve, and making each run as long as it can be gives the fewest. At first every run starts with a setting.
//! Then each block, deepest loops first, tries to inherit the setting of its first run: the blocks before it add what
//! that needs to their last runs, or else set it at their ends, if together they run less often.

use std::cmp::Reverse;

use foldhash::HashMap;
use gcnls_asm::InstructionId;
use gcnls_isa::{Control, Traits, VgprMsb};

use crate::allocate::depths::{Cost, frequency};
use crate::graph::{BlockId, Exit};
use crate::msb::Settings;
use crate::op::Op;

/// How many stretches one demand is passed back through. Beyond that it is set where it has got to.
const MOST_PASSED: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Position {
    /// After any label of the instruction.
    Before(InstructionId),
    /// Before any label of the next instruction, so only on the path that falls through.
    After(InstructionId),
}

pub struct Set {
    pub at: Position,
    pub bits: u8,
    /// The bits before it, on the path that falls through.
    pub previous: u8,
    /// How often it is guessed to run.
    pub weight: Cost,
}

/// What some code needs from a position on.
#[derive(Clone, Copy)]
struct Run {
    at: Position,
    need: VgprMsb,
}

/// A block, or its part between the author's own changes of the setting, or the edge past a branch that is not taken.
struct Stretch {
    /// One for each instruction that needs anything.
    needs: Vec<Run>,
    end: Position,
    weight: Cost,
    /// The stretches that can run just before it.
    sources: Vec<usize>,
    /// The setting that it can also start with, and which cannot be changed.
    given: Option<VgprMsb>,
    /// Each starts with an inserted setting.
    runs: Vec<Run>,
    /// What it relies on at its start.
    inherited: VgprMsb,
    /// What the code after it relies on.
    promised: VgprMsb,
}

/// Enough to take back a change at a stretch's end.
struct Undo {
    stretch: usize,
    run_count: usize,
    last: VgprMsb,
    promised: VgprMsb,
}

#[derive(Default)]
struct Placer {
    /// In the order of their places.
    stretches: Vec<Stretch>,
    journal: Vec<Undo>,
    /// What is left of [`MOST_PASSED`].
    fuel: usize,
}

/// The settings for some blocks, which are given in order. `depths` has each block's depth in loops.
pub fn place_sets(
    settings: &Settings,
    blocks: &[BlockId],
    depths: &[u32],
    need: impl Fn(InstructionId) -> VgprMsb,
) -> Vec<Set> {
    let mut placer = Placer::default();
    let mut ends = HashMap::default();
    for &block in blocks {
        ends.insert(block, placer.add_block(settings, block, depths, &need));
    }
    for &block in blocks {
        let sources = settings.graph.comes_from(block).filter_map(|source| {
            let Ends { last, fall_through, .. } = *ends.get(&source)?;
            let falls = settings.graph.blocks[source].next == Some(block)
                && !settings.graph.targets(source).contains(&block);
            Some(if falls { fall_through } else { last })
        });
        placer.stretches[ends[&block].first].sources = sources.collect();
    }
    let mut order: Vec<_> = (0..placer.stretches.len()).collect();
    order.sort_by_key(|&id| Reverse(placer.stretches[id].weight));
    order.into_iter().for_each(|id| placer.drop_first_set(id));
    placer.sets()
}

/// The stretches by which a block is entered and left.
#[derive(Clone, Copy)]
struct Ends {
    first: usize,
    last: usize,
    fall_through: usize,
}

/// How an instruction bears on the setting.
enum Bearing {
    Needs(VgprMsb),
    /// Afterwards exactly this is known, whatever was before.
    Leaves(VgprMsb),
}

/// A constant write of a part of MODE is taken to need the bits that it would write. Then it changes nothing, whether the manual
/// or LLVM is right about it.
fn bearing(op: Op, need: impl Fn(InstructionId) -> VgprMsb) -> Bearing {
    // Nothing may come between `s_clause` and the instruction that tells its kind.
    let Some(write) = op.msb_write() else {
        return Bearing::Needs(need(op.next().filter(|_| op.is(Traits::CLAUSE)).unwrap_or(op).id));
    };
    match write.setting.and(write.erratum.unwrap_or(VgprMsb::OPEN)) {
        Some(written) if write.setting.implies(VgprMsb::whole(written.bits())) && !write.is_from_register => {
            Bearing::Leaves(written)
        }
        Some(written) if !write.is_from_register => Bearing::Needs(written),
        _ => Bearing::Leaves(VgprMsb::OPEN),
    }
}

/// Joins needs into runs, each as long as it can be.
fn runs(needs: impl Iterator<Item = Run>) -> Vec<Run> {
    let mut runs: Vec<Run> = Vec::new();
    for next in needs {
        match runs.last_mut().and_then(|run| Some((run.need.and(next.need)?, run))) {
            Some((both, run)) => run.need = both,
            None => runs.push(next),
        }
    }
    runs
}

impl Stretch {
    fn new(end: Position, weight: Cost, given: Option<VgprMsb>) -> Stretch {
        let (inherited, promised) = (VgprMsb::OPEN, VgprMsb::OPEN);
        Stretch {
            needs: Vec::new(),
            end,
            weight,
            sources: Vec::new(),
            given,
            runs: Vec::new(),
            inherited,
            promised,
        }
    }

    fn needs_and_promise(&self) -> impl Iterator<Item = Run> {
        let promise = (self.promised != VgprMsb::OPEN).then_some(Run { at: self.end, need: self.promised });
        self.needs.iter().copied().chain(promise)
    }

    /// What holds at its end.
    fn last(&mut self) -> &mut VgprMsb {
        self.runs.last_mut().map_or(&mut self.inherited, |run| &mut run.need)
    }

    /// Each part of the first run that could be inherited in its place, with how many needs that serves. The longest
    /// comes first.
    fn beginnings(&self) -> Vec<(VgprMsb, usize)> {
        let grown = self.needs_and_promise().scan(VgprMsb::OPEN, |all, next| {
            *all = all.and(next.need)?;
            Some(*all)
        });
        let mut beginnings: Vec<_> = grown.zip(1..).collect();
        beginnings.reverse();
        beginnings.dedup_by_key(|&mut (need, _)| need);
        beginnings
    }
}

impl Placer {
    fn add_block(
        &mut self,
        settings: &Settings,
        id: BlockId,
        depths: &[u32],
        need: &impl Fn(InstructionId) -> VgprMsb,
    ) -> Ends {
        let graph = settings.graph;
        let block = &graph.blocks[id];
        let control = Op::new(settings.program, block.last).effects().control;
        let end = match control {
            Control::Next | Control::GetPc => Position::After(block.last),
            _ => Position::Before(block.last),
        };
        let weight = frequency(depths[id]);
        let first = self.stretches.len();
        let mut stretch = Stretch::new(end, weight, settings.on_entry_from_outside(id));
        for op in block.ids().map(|id| Op::new(settings.program, id)) {
            match bearing(op, need) {
                Bearing::Needs(VgprMsb::OPEN) => {}
                Bearing::Needs(need) => stretch.needs.push(Run { at: Position::Before(op.id), need }),
                Bearing::Leaves(known) => {
                    self.add(std::mem::replace(&mut stretch, Stretch::new(end, weight, Some(known))))
                }
            }
        }
        // Code that cannot be seen finds the setting that the author left for it.
        if settings.leaves_sight(id) {
            stretch.promised = settings.at_end(id).certain();
        }
        self.add(stretch);
        let last = self.stretches.len() - 1;
        if let (Control::Branch(_), Exit::Plain, Some(next)) = (control, block.exit, block.next) {
            let loops = graph.loop_forest();
            let enters_loop = loops.innermost(next).is_some_and(|entered| !loops.contains(entered, id));
            let depth = depths[id].min(depths[next] - u32::from(enters_loop));
            let edge = Stretch::new(Position::After(block.last), frequency(depth), None);
            self.add(Stretch { sources: vec![last], ..edge });
        }
        Ends { first, last, fall_through: self.stretches.len() - 1 }
    }

    fn add(&mut self, stretch: Stretch) {
        self.stretches.push(Stretch { runs: runs(stretch.needs_and_promise()), ..stretch });
    }

    /// Lets a stretch do with one setting less, if that adds less elsewhere.
    fn drop_first_set(&mut self, id: usize) {
        let stretch = &self.stretches[id];
        let rest = |(need, served)| (need, runs(stretch.needs_and_promise().skip(served)));
        // One that has inherited a demand already had no setting then, and has at most the one at its end now.
        let choices =
            stretch.beginnings().into_iter().filter(|_| stretch.inherited == VgprMsb::OPEN).map(rest);
        let choices: Vec<_> = choices.filter(|(_, rest)| rest.len() < stretch.runs.len()).collect();
        let (mut least, mut best) = (stretch.weight, None);
        for (need, rest) in choices {
            let (cost, own) = self.start_with(id, need, rest.clone());
            self.take_back(0);
            (self.stretches[id].inherited, self.stretches[id].runs) = (VgprMsb::OPEN, own);
            if let Some(cost) = cost.filter(|&cost| cost < least) {
                (least, best) = (cost, Some((need, rest)));
            }
        }
        if let Some((need, rest)) = best {
            self.start_with(id, need, rest);
            self.journal.clear();
        }
    }

    /// Gives what it costs to inherit `need`, and the runs that `rest` replaces.
    fn start_with(&mut self, id: usize, need: VgprMsb, rest: Vec<Run>) -> (Option<Cost>, Vec<Run>) {
        self.fuel = MOST_PASSED;
        self.stretches[id].inherited = need;
        let own = std::mem::replace(&mut self.stretches[id].runs, rest);
        (self.inherit(id, need), own)
    }

    /// Makes every way into a stretch meet a demand, and gives the weight of the settings that this adds.
    fn inherit(&mut self, id: usize, demand: VgprMsb) -> Option<Cost> {
        self.fuel = self.fuel.checked_sub(1)?;
        let Stretch { given, sources, .. } = &self.stretches[id];
        given.is_none_or(|given| given.implies(demand)).then_some(())?;
        (0..sources.len()).map(|index| self.promise(self.stretches[id].sources[index], demand)).sum()
    }

    /// The same for the end of one stretch. Fails if it has promised something else to another successor.
    fn promise(&mut self, id: usize, demand: VgprMsb) -> Option<Cost> {
        let promised = self.stretches[id].promised.and(demand)?;
        let mark = self.journal.len();
        let stretch = self.change(id, promised);
        let passed = match stretch.last().and(demand) {
            Some(both) if std::mem::replace(stretch.last(), both) == both || !stretch.runs.is_empty() => {
                return Some(0);
            }
            Some(_) => self.inherit(id, demand),
            None => None,
        };
        passed.filter(|&cost| cost < self.stretches[id].weight).or_else(|| {
            self.take_back(mark);
            let stretch = self.change(id, promised);
            stretch.runs.push(Run { at: stretch.end, need: promised });
            Some(stretch.weight)
        })
    }

    fn change(&mut self, id: usize, promised: VgprMsb) -> &mut Stretch {
        let stretch = &mut self.stretches[id];
        let (run_count, last) = (stretch.runs.len(), *stretch.last());
        self.journal.push(Undo {
            stretch: id,
            run_count,
            last,
            promised: std::mem::replace(&mut stretch.promised, promised),
        });
        stretch
    }

    fn take_back(&mut self, mark: usize) {
        for Undo { stretch, run_count, last, promised } in self.journal.drain(mark..).rev() {
            let stretch = &mut self.stretches[stretch];
            stretch.runs.truncate(run_count);
            (*stretch.last(), stretch.promised) = (last, promised);
        }
    }

    fn sets(&self) -> Vec<Set> {
        let mut sets = Vec::new();
        let mut at_ends: Vec<VgprMsb> = Vec::new();
        for (id, stretch) in self.stretches.iter().enumerate() {
            let before =
                stretch.sources.iter().filter(|&&source| source < id).max().map(|&source| at_ends[source]);
            let mut setting = before.or(stretch.given).unwrap_or(VgprMsb::ZERO).then(stretch.inherited);
            for &Run { at, need } in &stretch.runs {
                sets.push(Set { at, bits: need.bits(), previous: setting.bits(), weight: stretch.weight });
                setting = need;
            }
            at_ends.push(setting);
        }
        sets
    }
}
