//! What each lane holds: an abstract interpretation of one work-group.
//!
//! A caller says with a [`Probe`] which operands it wants, and only the [`Slice`] that feeds them is run, from a
//! [`Start`]. Registers hold [`Value`]s, which are known numbers for each work-item where they can be, and terms
//! over symbols, with [`Bounds`], where they cannot. There are two ways to run:
//!
//! | | goes | what it shows |
//! |---|---|---|
//! | [`all_paths`] | both ways at an unknown branch, and joins | holds whatever the unknowns are: for hover and proofs |
//! | [`each_path`] | one way, with a [`Model`] for which that happens | happens for that model: a witness for a warning |

mod arithmetic;
mod bitwise;
mod bounds;
mod cohort;
mod exploration;
mod fold;
mod frontier;
mod interpreter;
mod lanes;
mod machine;
mod model;
mod pairs;
mod paths;
mod register_file;
mod slice;
mod start;
mod terms;
#[cfg(test)]
mod tests;
mod trace;
mod vector;
mod visit_graph;

pub use arithmetic::Parts;
pub use bounds::Bounds;
pub use exploration::{Explorations, Path, each_path};
use interpreter::{Interpreter, Patience, Progress};
pub use machine::is_pure;
pub use slice::{Probe, Slice};
pub use start::{LARGE_SIZES, Start, WorkGroup};
pub use terms::{Spread, Symbol, Term, TermId, Terms, Value};
pub use trace::{Sample, Trace, Turn, Visit, WaveSet, waves_in};

use crate::flow::Flow;

/// Runs every path at once. Each time that a probed instruction can run is covered by one of its samples.
pub fn all_paths(flow: &Flow, slice: &Slice, start: &Start) -> Trace {
    run_all(flow, slice, start, usize::MAX)
}

/// The same, for what runs in each build. Deeply nested loops soon forget what they write, which keeps the samples true
/// and leaves more of them unknown.
pub fn all_paths_briefly(flow: &Flow, slice: &Slice, start: &Start) -> Trace {
    run_all(flow, slice, start, 2 * start.size(flow) + 2000)
}

fn run_all(flow: &Flow, slice: &Slice, start: &Start, total_steps: usize) -> Trace {
    let patience = Patience { undecided_turns: 4, turns: 4, steps: 8192.min(total_steps / 4), total_steps };
    let mut interpreter = Interpreter::new(flow, slice, start, patience, false);
    while !matches!(interpreter.advance(), Progress::Done) {}
    interpreter.trace
}
