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

use foldhash::HashSet;
use gcnls_asm::{Code, Diagnostic, Program};

pub use crate::allocate::{complete, live_range};
use crate::flow::Flow;
pub use crate::occupancy::{Limit, Resource};
pub use crate::report::{Counts, KernelReport, report};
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

/// Runs every rule.
pub fn analyse(program: &Program, depth: Depth) -> Findings {
    // Stand-in registers would only mislead the rules.
    if program.variables.is_provisional {
        return Findings::default();
    }
    let (flow, mut diagnostics) = (Flow::new(program, depth), Vec::new());
    for rule in RULES.iter().filter(|rule| flow.wants(rule.code.severity())) {
        (rule.check)(&flow, &mut diagnostics);
    }
    // One mistake gives one diagnostic, and a clash of names says more than the dead write that it causes.
    let clashes = diagnostics.iter().filter(|found| found.code == Code::RegisterClash);
    let explained: HashSet<_> = clashes.flat_map(|clash| &clash.notes).map(|(span, _)| span.step).collect();
    diagnostics.retain(|found| found.code != Code::DeadWrite || !explained.contains(&found.span.step));
    diagnostics.retain(|diagnostic| flow.wants(diagnostic.severity));
    Findings { diagnostics }
}
