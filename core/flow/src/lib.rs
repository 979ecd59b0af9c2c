//! Control flow, the analyses that run over it, and the rules that turn them into diagnostics.
//!
//! This crate reads a finished [`Program`]. It knows nothing of files, settings or editors.

mod allocate;
mod flow;
mod graph;
mod hazards;
mod kernels;
mod occupancy;
mod op;
mod registers;
mod report;
mod rules;
mod set;
mod uses;
mod waits;

use std::panic::resume_unwind;
use std::thread;

use foldhash::HashSet;
use gcnls_asm::{Code, Diagnostic, Program};

pub use crate::allocate::{complete, live_range};
use crate::flow::Flow;
pub use crate::occupancy::{Limit, Resource};
pub use crate::report::{Counts, KernelReport, report};
use crate::rules::Group;
pub use crate::rules::{RULES, Rule};
pub use crate::uses::register_uses;
pub use crate::waits::{Load, ResultWait, WaitEffect, result_wait, wait_effect, wait_effects};

/// How much to look for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Depth {
    /// Skips the work that can only give hints.
    Warnings,
    Hints,
}

#[derive(Debug, Default)]
pub struct Findings {
    pub diagnostics: Vec<Diagnostic>,
}

/// The number of instructions from which threads save more time than they take to start.
const WORTH_THREADS: usize = 4000;

/// Runs every rule.
pub fn analyse(program: &Program, depth: Depth) -> Findings {
    // Stand-in registers would only mislead the rules.
    if program.variables.is_provisional {
        return Findings::default();
    }
    let flow = Flow::new(program, depth);
    let run = |group| {
        let mut diagnostics = Vec::new();
        for rule in RULES.iter().filter(|rule| rule.group() == group && flow.wants(rule.code.severity())) {
            (rule.check)(&flow, &mut diagnostics);
        }
        diagnostics
    };
    let mut diagnostics = match program.instructions.len() < WORTH_THREADS {
        true => [Group::Registers, Group::Waits, Group::Hazards].map(run).concat(),
        false => thread::scope(|scope| {
            let others = [Group::Waits, Group::Hazards].map(|group| scope.spawn(move || run(group)));
            let mut diagnostics = run(Group::Registers);
            diagnostics.extend(
                others
                    .into_iter()
                    .flat_map(|other| other.join().unwrap_or_else(|panic| resume_unwind(panic))),
            );
            diagnostics
        }),
    };
    // One mistake gives one diagnostic, and a clash of names says more than the dead write that it causes.
    let clashes = diagnostics.iter().filter(|found| found.code == Code::RegisterClash);
    let explained: HashSet<_> = clashes.flat_map(|clash| &clash.notes).map(|(span, _)| span.step).collect();
    diagnostics.retain(|found| found.code != Code::DeadWrite || !explained.contains(&found.span.step));
    diagnostics.retain(|diagnostic| flow.wants(diagnostic.severity));
    Findings { diagnostics }
}
