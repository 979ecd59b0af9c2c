//! Control flow, the analyses that run over it, and the rules that turn them into diagnostics.
//!
//! This crate reads a finished [`Program`]. It knows nothing of files, settings or editors.

mod allocate;
mod census;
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

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, OnceLock};
use std::thread;

use gcnls_asm::Program;

pub use crate::allocate::{complete, live_range};
use crate::diagnostics::Diagnostics;
pub use crate::diagnostics::{HintFixes, LazyDiagnostic};
pub use crate::distances::{Snapshot, prove_distances};
use crate::flow::Flow;
pub use crate::hazards::{Gap, needed_gap};
pub use crate::launch::Launch;
pub use crate::memo::Memos;
pub use crate::msb::{VgprOperand, msb_writers, resolve_vgprs, vgpr_operands};
pub use crate::occupancy::{Limit, Resource};
pub use crate::report::{Counts, KernelReport, report};
use crate::rules::Group;
pub use crate::rules::{RULES, Rule};
pub use crate::uses::register_uses;
pub use crate::waits::{Load, ResultWait, WaitEffect, result_wait, wait_effect, wait_effects};

/// How much to look for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Depth {
    /// Skips the work that can only give hints.
    Warnings,
    Hints,
}

/// The number of instructions from which threads save more time than it takes to start them and give them memory.
const WORTH_THREADS: usize = 20_000;

static CORES: LazyLock<usize> = LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));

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
    // After an edit most blocks are remembered, and what is left is too little to share out.
    let is_update = memos.is_some_and(|memos| !memos.is_empty());
    let flow = Flow::launched(program, launch, depth).with_memos(memos);
    let run = |group| {
        let mut diagnostics = Diagnostics::default();
        let rules = RULES.iter().filter(|rule| rule.group == group && flow.wants(rule.code.severity()));
        rules.for_each(|rule| (rule.check)(&flow, &mut diagnostics));
        diagnostics.0
    };
    let groups = Group::ALL.map(|_| OnceLock::new());
    let next = AtomicUsize::new(0);
    let work = || {
        let indexes = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        for index in indexes.take_while(|&index| index < groups.len()) {
            groups[index].get_or_init(|| run(Group::ALL[index]));
        }
    };
    let threads = match is_update || program.instructions.len() < WORTH_THREADS {
        true => 1,
        false => CORES.min(groups.len()),
    };
    thread::scope(|scope| {
        // Where a limit on memory or on processes allows no more threads, this one does their work.
        (1..threads).for_each(|_| _ = thread::Builder::new().spawn_scoped(scope, work));
        work();
    });
    groups
        .into_iter()
        .filter_map(OnceLock::into_inner)
        .flatten()
        .filter(|diagnostic| flow.wants(diagnostic.severity))
        .collect()
}
