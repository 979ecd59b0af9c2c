//! Follows the paths of each kernel, and shows each execution of an LDS access or a barrier to those who judge it.

use foldhash::HashSet;
use gcnls_asm::{InstructionId, Severity};
use gcnls_isa::{Space, Traits, Transfer};

use super::access::Access;
use super::alignment::{Alignment, Misalignment};
use super::barriers::{Barrier, UnevenBarrier, uneven_barrier};
use super::costs::Costs;
use super::cycles::Cycles;
use super::data;
use super::guards::Guards;
use super::limits::{Limits, Overrun};
use super::races::{EarlyUse, Race, Races};
use super::scene::Scene;
use super::shape::{Kind, Shape, is_address};
use super::tile::Tile;
use super::timeline::{Action, Step};
use crate::census::Class;
use crate::cores;
use crate::flow::Flow;
use crate::graph::BlockId;
use crate::kernels::Body;
use crate::op::Op;
use crate::values::{Explorations, Probe, Sample, Slice, Start, WorkGroup};

/// A buffer of two is first written again in a loop's third turn.
const TURNS_FOR_RACES: u32 = 3;

/// Every instruction that a survey probes has one of these classes.
const CANDIDATES: Class = Class::LDS.union(Class::MEMORY).union(Class::BARRIER);

/// Those of one kernel.
#[derive(Default)]
pub struct Findings {
    /// The slowest execution of each access whose cycles are known, in order. Empty unless hints are wanted.
    pub costs: Vec<(InstructionId, Cycles)>,
    pub overruns: Vec<Overrun>,
    pub misalignments: Vec<Misalignment>,
    pub races: Vec<Race>,
    pub early_uses: Vec<EarlyUse>,
    pub uneven_barrier: Option<UnevenBarrier>,
    /// Where the budget for paths ran out, and that for comparing accesses.
    pub unfollowed: Option<InstructionId>,
    pub uncompared: Option<InstructionId>,
    /// The offsets of the arguments whose [`Guards`] hid accesses from the search for races.
    sizes: Vec<u64>,
}

/// What each of [`Flow::bodies`] does wrong.
pub fn survey(flow: &Flow) -> Vec<Findings> {
    if flow.bodies().is_empty() {
        return Vec::new();
    }
    let probed: Vec<_> = flow.all_of(CANDIDATES).filter(|&op| is_probed(op)).map(|op| op.id).collect();
    let slice = Slice::memoised(flow, Probe { instructions: &probed, operands: &is_wanted }, "LDS slice");
    let paths = Explorations::new(flow, &slice, "LDS paths");
    let starts: Vec<_> = flow.bodies().iter().map(|body| (body, Start::kernel(flow, body))).collect();
    let mut findings = survey_launches(flow, &probed, &paths, &starts);

    let is_guarded = |&index: &usize| !findings[index].sizes.is_empty() && findings[index].races.is_empty();
    let guarded: Vec<_> = (0..findings.len()).filter(is_guarded).collect();
    let in_large_problem = |&index: &usize| {
        let body = &flow.bodies()[index];
        (body, Start::kernel(flow, body).in_large_problem(findings[index].sizes.clone()))
    };
    let starts: Vec<_> = guarded.iter().map(in_large_problem).collect();
    for (index, large) in guarded.into_iter().zip(survey_launches(flow, &probed, &paths, &starts)) {
        // A kernel that then overruns its LDS is not meant for so large a problem.
        if large.overruns.is_empty() {
            let found = &mut findings[index];
            found.races = large.races;
            found.unfollowed = found.unfollowed.or(large.unfollowed);
            found.uncompared = found.uncompared.or(large.uncompared);
        }
    }
    findings
}

fn survey_launches<'p>(
    flow: &Flow<'p>,
    probed: &[InstructionId],
    paths: &Explorations,
    launches: &[(&Body<'p>, Start)],
) -> Vec<Findings> {
    let first_pass = cores::map(launches, flow.is_worth_threads, |(body, start)| {
        Surveyor::new(flow, body, probed, false).run(paths, start)
    });
    let (mut findings, undecided): (Vec<_>, Vec<_>) = first_pass.into_iter().unzip();

    // Two writes of one value do not race. Data costs far more to follow than addresses, so it waits for such a pair.
    let writes: HashSet<_> = undecided.iter().flatten().copied().collect();
    if !writes.is_empty() {
        let with_loads = flow.all_of(CANDIDATES).filter(|&op| is_probed(op) || data::is_source(op));
        let instructions: Vec<_> = with_loads.map(|op| op.id).collect();
        let operands =
            |op: Op, operand| is_wanted(op, operand) || data::is_source(op) || writes.contains(&op.id);
        let slice = Slice::new(flow, Probe { instructions: &instructions, operands: &operands });
        let paths = Explorations::unkept(flow, &slice);
        for (index, (body, start)) in
            launches.iter().enumerate().filter(|&(index, _)| !undecided[index].is_empty())
        {
            findings[index] = Surveyor::new(flow, body, probed, true).run(&paths, start).0;
        }
    }
    findings
}

fn is_probed(op: Op) -> bool {
    match op.effects().memory {
        None => op.is(Traits::BARRIER | Traits::BARRIER_SETUP),
        Some(memory) if matches!(memory.space, Space::Lds | Space::Scalar) => memory.bytes > 0,
        Some(memory) => {
            memory.transfer == Transfer::Load && op.writes().next().is_none() || op.is(Traits::LDS_DMA)
        }
    }
}

fn is_wanted(op: Op, operand: gcnls_isa::Access) -> bool {
    is_address(op, operand) || op.space() == Some(Space::Scalar) && operand.reads()
}

struct Surveyor<'a, 'p> {
    flow: &'a Flow<'p>,
    body: &'a Body<'p>,
    costs: Option<Costs>,
    limits: Limits,
    alignment: Alignment,
    /// `None` where no race could be a warning. A hint would not be worth a second survey.
    guards: Option<Guards>,
    /// Whether several waves run, and what is found between them is wanted.
    compares_waves: bool,
    /// `None` where the order of accesses cannot matter.
    races: Option<Races>,
    uneven_barrier: Option<UnevenBarrier>,
    /// The barriers of the current path, and its accesses if their order matters.
    steps: Vec<Step>,
}

impl<'a, 'p> Surveyor<'a, 'p> {
    fn new(flow: &'a Flow<'p>, body: &'a Body<'p>, probed: &[InstructionId], has_data: bool) -> Self {
        let group = Start::kernel(flow, body).group;
        let wants_hints = flow.wants(Severity::Hint);
        let is_stated = matches!(group, WorkGroup::Stated(_));
        let compares_waves = group.waves(flow) > 1 && (wants_hints || is_stated);
        let probed_in = |&block: &BlockId| {
            let block = &flow.graph.blocks[block];
            probed[probed.partition_point(|&id| id < block.first)..]
                .iter()
                .take_while(|&&id| id <= block.last)
        };
        let can_race = |op: Op| {
            let is_candidate = compares_waves || op.space() != Some(Space::Lds);
            is_candidate && Shape::of(op).is_some_and(|shape| shape.kind != Kind::Read)
        };
        let has_order = body.blocks.iter().flat_map(probed_in).any(|&id| can_race(flow.op(id)));
        Surveyor {
            flow,
            body,
            costs: wants_hints.then(Costs::default),
            limits: Limits::new(flow, body),
            alignment: Alignment::default(),
            guards: (has_order && compares_waves && is_stated).then(Guards::default),
            compares_waves,
            races: has_order.then(|| Races::new(compares_waves, has_data)),
            uneven_barrier: None,
            steps: Vec::new(),
        }
    }

    /// Also gives the writes whose data would tell whether they race.
    fn run(mut self, paths: &Explorations, start: &Start) -> (Findings, HashSet<InstructionId>) {
        let flow = self.flow;
        let body = self.body;
        let turns = if self.races.is_some() { TURNS_FOR_RACES } else { 1 };
        let followed =
            paths.each_path(start, turns, |path| self.inspect(Scene::new(flow, body, start, path)));
        let mut races = self.races.unwrap_or_default();
        if self.uneven_barrier.is_some() {
            // Waves that are out of step race everywhere, for that one reason. The first race shows where it starts.
            races.found.truncate(1);
        }
        let findings = Findings {
            costs: self.costs.map(Costs::into_sorted).unwrap_or_default(),
            overruns: self.limits.found,
            misalignments: self.alignment.found,
            races: races.found,
            early_uses: races.early_uses,
            uneven_barrier: self.uneven_barrier,
            unfollowed: followed.err().map(|block| flow.graph.blocks[block].first),
            uncompared: races.uncompared,
            sizes: self.guards.into_iter().flat_map(|guards| guards.sizes).collect(),
        };
        (findings, races.undecided)
    }

    fn inspect(&mut self, mut scene: Scene) {
        let shared_steps = self.steps.partition_point(|step| step.visit < scene.path.shared);
        self.steps.truncate(shared_steps);
        for index in scene.path.shared..scene.path.trace.visits.len() {
            self.visit(&mut scene, index);
        }
        if self.compares_waves && scene.path.is_whole && self.uneven_barrier.is_none() {
            self.uneven_barrier = uneven_barrier(&scene, &self.steps);
        }
        if let Some(races) = &mut self.races {
            races.inspect(&scene, &self.steps, shared_steps);
        }
    }

    fn visit(&mut self, scene: &mut Scene, index: usize) {
        let visit = scene.path.trace.visits[index].clone();
        for number in 0..scene.path.trace.samples(&visit).len() {
            let sample = scene.path.trace.samples(&visit)[number].clone();
            let op = self.flow.op(sample.instruction);
            if op.is(Traits::BARRIER | Traits::BARRIER_SETUP) {
                let action = Action::Barrier(Barrier::new(op, &visit));
                self.steps.push(Step { visit: index, waves: visit.waves, sample, action });
            } else if op.is(Traits::TENSOR) {
                for (_, waves) in Tile::groups(op, scene.path.trace, visit.waves, &sample) {
                    if let Some(access) = Access::new(self.flow, scene.path.trace, waves, &sample) {
                        self.access(scene, index, sample.clone(), access);
                    }
                }
            } else if let Some(access) = Access::new(self.flow, scene.path.trace, visit.waves, &sample) {
                self.access(scene, index, sample, access);
            } else if visit.is_certain && op.space() == Some(Space::Scalar) {
                self.alignment.inspect_scalar(scene, index, &sample);
            }
        }
    }

    fn access(&mut self, scene: &mut Scene, visit: usize, sample: Sample, access: Access) {
        if let Some(costs) = &mut self.costs {
            costs.inspect(scene, &access);
        }
        if let Some(guards) = &mut self.guards {
            guards.inspect(self.body, scene.terms(), access.exec);
        }
        if scene.path.trace.visits[visit].is_certain {
            self.limits.inspect(scene, visit, &sample, &access);
            self.alignment.inspect_lds(scene, visit, &access);
            if self.races.is_some() {
                self.steps.push(Step { visit, waves: access.waves, sample, action: Action::Access(access) });
            }
        }
    }
}
