//! The bank conflicts of an LDS access over all the times that it runs, and a picture of the worst.

use super::run::{Execution, Run};
use crate::lds::{self, Basis, Cycles};
use crate::op::Op;

/// Of one execution, in its slowest wave.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cost {
    pub cycles: u32,
    /// Without conflicts.
    pub least_cycles: u32,
    /// The cycles of its slowest phase; 1 if it has no conflict.
    pub ways: u32,
    /// Nobody has measured this kind of access on this GPU.
    pub is_estimate: bool,
}

impl Cost {
    pub(super) fn new(cycles: &Cycles) -> Cost {
        Cost {
            cycles: cycles.cycles,
            least_cycles: cycles.least,
            ways: cycles.conflict.map_or(1, |conflict| conflict.ways),
            is_estimate: cycles.banking.basis == Basis::Estimate,
        }
    }

    /// The worse is the greater.
    pub fn rank(self) -> (u32, u32) {
        (self.ways, self.cycles)
    }
}

/// Of any number of executions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Conflicts {
    /// Among those whose cost is known.
    pub worst: Option<Cost>,
    /// Some cost less than the worst, or may.
    pub varies: bool,
    pub has_unknown: bool,
}

impl Conflicts {
    pub fn and(self, other: Conflicts) -> Conflicts {
        let differ = self.worst.zip(other.worst).is_some_and(|(one, other)| one.rank() != other.rank());
        let is_estimate = [self, other].iter().any(|own| own.worst.is_some_and(|cost| cost.is_estimate));
        let worst = self.worst.into_iter().chain(other.worst).max_by_key(|cost| cost.rank());
        Conflicts {
            worst: worst.map(|cost| Cost { is_estimate, ..cost }),
            varies: self.varies || other.varies || differ,
            has_unknown: self.has_unknown || other.has_unknown,
        }
    }
}

/// Which lanes of one wave go to which banks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Picture {
    pub wave: usize,
    /// How many neighbouring banks one lane takes.
    pub span: u32,
    /// Otherwise an unknown is added to all addresses, and turns the picture round the banks.
    pub is_placed: bool,
    /// Each lane has a second address, which goes through the phases again.
    pub has_two_addresses: bool,
    /// Where the phases are known from.
    pub source: &'static str,
    /// Those in which a lane may be on.
    pub phases: Vec<Phase>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Phase {
    /// For each span of banks, what it serves in each cycle.
    pub queues: Vec<Vec<Request>>,
}

impl Phase {
    /// Such as `lanes 0-3, 20-23`.
    pub fn lanes(&self) -> String {
        let mut lanes: Vec<_> =
            self.queues.iter().flatten().flat_map(|request| &request.lanes).copied().collect();
        lanes.sort_unstable();
        super::content::ranges("lane", lanes)
    }
}

/// Lanes that are served together, as they want the same dword.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    /// Of the first of them.
    pub address: u32,
    pub lanes: Vec<usize>,
}

/// Why the cost of an access is unknown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// No source tells how this GPU's banks serve it.
    Banking,
    /// They are unknown, or misaligned.
    Addresses,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Banks {
    pub conflicts: Conflicts,
    /// Of the worst execution.
    pub picture: Result<Picture, Obstacle>,
}

impl Run<'_, '_> {
    pub(super) fn lds_access(&mut self, execution: &Execution) -> Option<lds::Access> {
        lds::Access::new(self.flow, &mut self.trace, execution.waves, &execution.sample)
    }

    /// With the worst execution. Those in which no lane is on do not count.
    pub(super) fn conflicts(
        &mut self,
        executions: &[Execution],
    ) -> (Conflicts, Option<(lds::Access, Cycles)>) {
        let mut all = Conflicts::default();
        let mut worst = None;
        let mut last = None;
        for execution in executions {
            let Some(access) = self.lds_access(execution) else { continue };
            let terms = &self.trace.terms;
            let is_idle = (0..terms.waves()).all(|wave| access.maybe_active(terms, wave) == 0);
            if last.replace(access) == Some(access) || is_idle {
                continue;
            }
            let cycles = access.cycles(terms, &self.flow.program.target);
            let cost = cycles.as_ref().map(Cost::new);
            if cost.map(Cost::rank) > all.worst.map(Cost::rank) {
                worst = cycles.map(|cycles| (access, cycles));
            }
            let varies = cycles.is_some_and(|own| own.conflict.is_some() && !self.is_exec_known(execution));
            all = all.and(Conflicts { worst: cost, varies, has_unknown: cost.is_none() });
        }
        all.has_unknown |= !self.origin.is_complete;
        (all, worst)
    }

    pub(super) fn banks(&mut self, op: Op, executions: &[Execution]) -> Option<Banks> {
        let banking = lds::Banking::of(&self.flow.program.target, &lds::Shape::of(op)?);
        let (conflicts, worst) = self.conflicts(executions);
        let obstacle = if banking.is_some() { Obstacle::Addresses } else { Obstacle::Banking };
        let picture = worst.map(|(access, cycles)| self.picture(&access, &cycles)).ok_or(obstacle);
        (conflicts != Conflicts::default()).then_some(Banks { conflicts, picture })
    }

    fn picture(
        &self,
        access: &lds::Access,
        &Cycles { wave, banking, base, is_placed, .. }: &Cycles,
    ) -> Picture {
        let terms = &self.trace.terms;
        let span = access.shape.alignment().div_ceil(4);
        let phase = |lanes: u64| {
            let mut queues = vec![Vec::<Request>::new(); (banking.banks / span) as usize];
            let known = |lane| Some((lane, access.past_base(terms, wave, lane)?.wrapping_add(base)));
            for (lane, address) in (0..terms.lanes()).filter(|lane| lanes >> lane & 1 != 0).filter_map(known)
            {
                let queue = &mut queues[(banking.bank(address) / span) as usize];
                let shared = queue.iter_mut().find(|request| request.address / 4 == address / 4);
                match shared.filter(|_| access.shape.kind != lds::Kind::Atomic) {
                    Some(request) => request.lanes.push(lane),
                    None => queue.push(Request { address, lanes: vec![lane] }),
                }
            }
            Phase { queues }
        };
        let on = access.maybe_active(terms, wave);
        let phases = banking.phases(self.flow.program.target.wave).map(|lanes| lanes & on);
        Picture {
            wave,
            span,
            is_placed,
            has_two_addresses: access.shape.offsets().len() > 1,
            source: banking.source,
            phases: phases.filter(|&lanes| lanes != 0).map(phase).collect(),
        }
    }
}
