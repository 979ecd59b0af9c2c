//! One path through a kernel, and what a finding on it must tell so that a reader can see it happen.

use std::cell::OnceCell;
use std::sync::Arc;

use foldhash::HashSet;
use gcnls_asm::{Diagnostic, Edit, InstructionId, KernelField, Severity, excerpt};

use crate::flow::Flow;
use crate::graph::Decision;
use crate::kernels::Body;
use crate::values::{LARGE_SIZES, Path, Start, Symbol, Terms, WorkGroup};

pub(super) struct Scene<'a, 'p> {
    pub flow: &'a Flow<'p>,
    pub body: &'a Body<'p>,
    pub path: Path<'a>,
    start: &'a Start<'a>,
    route: OnceCell<Arc<Route>>,
}

/// What the findings on one path share.
struct Route {
    entry: InstructionId,
    /// The branches that went one way by choice, each with the number of its visit.
    choices: Vec<(usize, Decision)>,
    /// Values for which they do, in words.
    values: Vec<String>,
    /// Values that the launch is taken to have, whatever the branches.
    premises: Vec<String>,
    /// The kernel can read the size of its work-group, so any value may depend on that.
    knows_size: bool,
}

#[derive(Clone)]
pub struct Witness {
    route: Arc<Route>,
    visit: usize,
    /// The size of the work-group, if the finding rests on it and it is only assumed.
    pub assumed: Option<u32>,
}

impl<'a, 'p> Scene<'a, 'p> {
    pub fn new(flow: &'a Flow<'p>, body: &'a Body<'p>, start: &'a Start<'a>, path: Path<'a>) -> Self {
        Scene { flow, body, path, start, route: OnceCell::new() }
    }

    pub fn terms(&self) -> &Terms {
        &self.path.trace.terms
    }

    pub fn item(&self, wave: usize, lane: usize) -> usize {
        wave * self.terms().lanes() + lane
    }

    /// For a finding at a visit, which needs the work-items up to `last_item`. Every work-group has work-item 0.
    pub fn witness(&self, visit: usize, last_item: usize) -> Witness {
        let route = self.route.get_or_init(|| self.route().into()).clone();
        let assumed = match self.start.group {
            WorkGroup::Assumed(size) if last_item > 0 || route.knows_size => Some(size),
            _ => None,
        };
        Witness { route, visit, assumed }
    }

    fn route(&self) -> Route {
        let blocks = &self.flow.graph.blocks;
        let visits = &self.path.trace.visits;
        let chosen = visits.iter().enumerate().filter(|(_, visit)| visit.is_chosen);
        let choices = chosen.map(|(index, visit)| {
            (index, Decision { branch: blocks[visit.block].last, is_taken: visit.taking != 0 })
        });
        let in_words = |(symbol, number)| Some(format!("{} is {number}", self.name(symbol)?));
        let mut assignments = self.path.model.assignments(self.terms());
        let mut premises = Vec::new();
        for symbol in self.start.large_arguments.iter().copied().map(Symbol::Argument) {
            let chosen = assignments.iter().position(|&(assigned, _)| assigned == symbol);
            premises.push(chosen.map_or((symbol, *LARGE_SIZES.start()), |at| assignments.remove(at)));
        }
        let has_size_argument =
            self.body.arguments().iter().any(|argument| argument.kind.value.starts_with("hidden_group_size"));
        Route {
            entry: blocks[visits[0].block].first,
            choices: choices.collect(),
            values: assignments.into_iter().filter_map(in_words).collect(),
            premises: premises.into_iter().filter_map(in_words).collect(),
            knows_size: has_size_argument || self.body.preloaded(KernelField::DispatchPtr).is_some(),
        }
    }

    fn name(&self, symbol: Symbol) -> Option<String> {
        match symbol {
            Symbol::Argument(offset) => {
                let argument = self.body.arguments().iter().find(|argument| argument.offset.value == offset);
                Some(match argument.and_then(|argument| argument.name.as_ref()) {
                    Some(name) => format!("`{}`", excerpt(name)),
                    None => format!("the argument at byte {offset}"),
                })
            }
            Symbol::GroupId(axis) => Some(format!("the work-group's {}", ["x", "y", "z"][usize::from(axis)])),
            _ => None,
        }
    }
}

impl Witness {
    /// Of a finding that is wrong wherever it happens.
    pub fn severity(&self) -> Severity {
        if self.assumed.is_some() { Severity::Hint } else { Severity::Warning }
    }

    /// Adds the branches and the values that lead to a finding, and the size that it assumes.
    pub fn explain(&self, flow: &Flow, mut diagnostic: Diagnostic) -> Diagnostic {
        let Route { entry, choices, values, premises, .. } = &*self.route;
        // A loop's branch is noted once, with the way that it went last.
        let mut seen = HashSet::default();
        let earlier =
            choices.iter().rev().filter(|&&(visit, _)| visit < self.visit).map(|&(_, decision)| decision);
        let mut decisions: Vec<_> = earlier.filter(|decision| seen.insert(decision.branch)).collect();
        decisions.reverse();
        let values = [&premises[..], if decisions.is_empty() { &[] } else { values }].concat();
        if !values.is_empty() {
            let place = if premises.is_empty() { "" } else { "in work-group 0 " };
            diagnostic.message += &format!(" (it happens {place}when {})", values.join(" and "));
        }
        diagnostic = flow.with_branches(diagnostic, &decisions);
        let Some(size) = self.assumed else { return diagnostic };
        diagnostic.message +=
            &format!("; this assumes a work-group of {size} in one dimension, as no size is stated");
        let comment = Edit::InsertBefore(flow.op(*entry).step(), format!("/* gcnls: workgroup={size} */"));
        diagnostic.with_fix(format!("State that a work-group has {size} work-items"), comment)
    }
}
