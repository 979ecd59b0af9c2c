//! The rules. Each file holds one, with its explanation, check, messages and fixes.

mod bank_conflict;
mod dead_write;
mod divergent_barrier;
mod endless_loop;
mod exec_not_restored;
mod hazard;
mod kernel_argument;
mod lds_bounds;
mod lds_race;
mod llvm_padding;
mod local_kernel;
mod lost_carry;
mod lost_condition;
mod metadata_mismatch;
mod misaligned_access;
mod misaligned_entry;
mod missing_end;
mod missing_wait;
mod preload_entry;
mod register_as_constant;
mod register_clash;
mod register_count;
mod segment_size;
mod strict_wait;
mod unreachable;
mod untyped_symbol;
pub mod unwritten_register;
mod vgpr_comment;
mod vgpr_msb;
mod wave_size;
mod workgroup_size;

use std::fmt::Display;
use std::hash::Hash;

use gcnls_asm::{Code, Diagnostic, Edit, InstructionId, Span, Topic};
use gcnls_isa::{Register, Registers};

use crate::diagnostics::{Diagnostics, MOST_BRANCHES};
use crate::flow::Flow;
use crate::graph::Progress;

pub struct Rule {
    pub code: Code,
    /// In Markdown.
    pub explanation: &'static str,
    /// The target of the two examples.
    pub target: &'static str,
    /// Code that the rule reports.
    pub wrong: &'static str,
    /// The same code, mended.
    pub right: &'static str,
    /// Whether a warning's first fix only adds caution, or sets the one right value, and so may be applied unseen.
    pub has_safe_fix: bool,
    pub(crate) group: Group,
    pub(crate) check: fn(&Flow, &mut Diagnostics),
}

impl Rule {
    /// The cases of its code that have names of their own, such as `hazard/m0-lds`.
    pub fn kinds(&self) -> impl Iterator<Item = &'static Topic> + use<> {
        let code = self.code.name();
        let kinds = crate::hazards::kinds::ALL.iter().copied();
        kinds.filter(move |kind| kind.name.split_once('/').is_some_and(|(own, _)| own == code))
    }
}

/// Rules that run on one thread, because they share an analysis.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Group {
    Lds,
    Waits,
    Registers,
    Hazards,
}

impl Group {
    /// Those that can take longest come first, so that the threads end together.
    pub const ALL: [Group; 4] = [Group::Lds, Group::Waits, Group::Registers, Group::Hazards];
}

pub const LLVM_PADDING: Code = llvm_padding::RULE.code;

pub static RULES: &[Rule] = &[
    missing_wait::RULE,
    strict_wait::RULE,
    lds_race::RULE,
    divergent_barrier::RULE,
    lds_bounds::RULE,
    misaligned_access::RULE,
    bank_conflict::RULE,
    hazard::RULE,
    llvm_padding::RULE,
    unwritten_register::RULE,
    vgpr_msb::RULE,
    vgpr_comment::RULE,
    dead_write::RULE,
    lost_carry::RULE,
    lost_condition::RULE,
    exec_not_restored::RULE,
    endless_loop::RULE,
    register_clash::RULE,
    register_as_constant::RULE,
    unreachable::RULE,
    missing_end::RULE,
    register_count::RULE,
    segment_size::RULE,
    wave_size::RULE,
    kernel_argument::RULE,
    metadata_mismatch::RULE,
    misaligned_entry::RULE,
    local_kernel::RULE,
    untyped_symbol::RULE,
    workgroup_size::RULE,
    preload_entry::RULE,
];

/// SCC goes by that name, although an operand calls it `src_scc`.
fn flag_name(flag: Registers) -> String {
    if flag.first == Register::SCC { "SCC".into() } else { flag.to_string() }
}

/// Offers to put the one right value in place of the one that is written, if there is such a place.
fn with_value(diagnostic: Diagnostic, written: Option<Span>, value: impl Display) -> Diagnostic {
    match written {
        Some(span) => {
            diagnostic.with_fix(format!("Change to {value}"), Edit::Replace(span, value.to_string()))
        }
        None => diagnostic,
    }
}

/// Notes the last branches that decide whether a search from `from` finds what the diagnostic reports.
fn with_decisions<State: Copy + Eq + Hash>(
    flow: &Flow,
    diagnostic: Diagnostic,
    from: InstructionId,
    state: State,
    step: impl FnMut(InstructionId, &mut State) -> Progress,
) -> Diagnostic {
    flow.with_branches(diagnostic, &flow.graph.decisions(from, state, MOST_BRANCHES + 1, step))
}
