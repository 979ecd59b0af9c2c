//! Control flow, the analyses that run over it, and the rules that turn them into diagnostics.
//!
//! This crate reads a finished [`Program`]. It knows nothing of files, settings or editors.

mod allocate;
mod census;
mod cores;
pub mod cycles;
mod diagnostics;
pub mod diff;
mod distances;
mod flow;
mod graph;
mod hazards;
pub mod inspect;
mod kernels;
mod launch;
pub mod lds;
mod memo;
mod msb;
mod occupancy;
mod op;
mod pointers;
mod registers;
mod report;
mod rules;
mod set;
mod union_find;
mod uses;
mod values;
mod waits;

use gcnls_asm::Program;

pub use crate::allocate::{complete, live_range};
use crate::diagnostics::Diagnostics;
pub use crate::diagnostics::{HintFixes, LazyDiagnostic};
pub use crate::distances::{Snapshot, prove_distances};
use crate::flow::Flow;
pub use crate::hazards::{Gap, needed_gap};
pub use crate::launch::Launch;
pub use crate::memo::Memos;
pub use crate::msb::{MsbSource, VgprOperand, msb_source, resolve_vgprs, vgpr_operands};
pub use crate::occupancy::{Limit, Resource};
pub use crate::report::{Counts, KernelReport, report};
use crate::rules::Group;
pub use crate::rules::{LLVM_PADDING, RULES, Rule};
pub use crate::uses::register_uses;
pub use crate::waits::{Load, ResultWait, WaitEffect, result_wait, wait_effect, wait_effects};

/// How much to look for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Depth {
    /// Skips the work that can only give hints.
    Warnings,
    /// Of the hints, only [`LLVM_PADDING`].
    Padding,
    Hints,
}

/// Runs every rule.
pub fn analyse(
    program: &Program,
    launch: &Launch,
    depth: Depth,
    memos: Option<&Memos>,
) -> Vec<LazyDiagnostic> {
    // Stand-in registers would only mislead the rules.
    if program.variables.is_provisional {
        return Vec::new();
    }
    let _core = cores::Core::own();
    let flow = Flow::launched(program, launch, depth).with_memos(memos);
    let is_wanted = |code, severity| flow.wants(severity) || depth == Depth::Padding && code == LLVM_PADDING;
    let run = |&group: &Group| {
        let mut diagnostics = Diagnostics::default();
        let rules =
            RULES.iter().filter(|rule| rule.group == group && is_wanted(rule.code, rule.code.severity()));
        rules.for_each(|rule| (rule.check)(&flow, &mut diagnostics));
        diagnostics.0
    };
    let groups = cores::map(&Group::ALL, flow.is_worth_threads, run);
    groups
        .into_iter()
        .flatten()
        .filter(|diagnostic| is_wanted(diagnostic.code, diagnostic.severity))
        .collect()
}
