//! Dependencies that hardware does not check, as tables, and the searches for those that a program leaves open.
//!
//! A hazard that ends after a number of wait states is a row in `states`, `gfx940` or `matrix`, and `search` follows
//! it. One that ends with an event is a row in `gfx10`, `gfx1250` or `scalar_unit`, and `event_search` follows it. Both take every
//! path, through calls and returns too, for as long as the hazard lasts.

mod clauses;
mod coexecution;
mod event_search;
mod expert;
mod forwarding;
mod gap;
mod gfx10;
mod gfx1250;
mod gfx940;
pub mod kinds;
mod matrix;
mod remedy;
mod replay;
mod review;
mod scalar_reads;
mod scalar_unit;
mod search;
mod shape;
mod shifts;
mod states;

use std::cmp::Reverse;

use gcnls_asm::{InstructionId, Severity, Topic};
use gcnls_isa::{Control, Family, Feature, Register, Registers, Target, Traits, Transfer, Unit};

pub use self::clauses::longest_clause;
pub use self::gap::{Gap, needed_gap};
use self::remedy::vector_nops;
pub use self::remedy::{Remedy, longest_nop, nops, wait_states};
pub use self::replay::replay;
pub use self::shifts::is_faulty_amount;
use crate::flow::Flow;
use crate::graph::BlockId;
use crate::memo::Movable;
use crate::op::Op;

const VCC: Registers = Register::VCC_LO.tuple(2);
const EXEC: Registers = Register::EXEC_LO.tuple(2);

/// Two instructions that are too close, or one that is at fault by itself and is named twice.
#[derive(Clone, Copy, Debug)]
pub struct Violation {
    pub first: InstructionId,
    pub second: InstructionId,
    /// The registers of the second instruction that tie the two together.
    pub registers: Option<Registers>,
    pub kind: &'static Topic,
    /// Such as "a VALU write of an SGPR and a memory instruction that reads it". With [`Remedy::Rewrite`], it
    /// says what the second instruction does wrong.
    pub situation: &'static str,
    pub authority: Authority,
    pub remedy: Remedy,
}

impl Movable for Violation {
    fn moved(self, by: i32) -> Self {
        Violation { first: self.first.moved(by), second: self.second.moved(by), ..self }
    }
}

/// Who asks for a remedy, from the strongest evidence to the weakest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Authority {
    /// A manual, a measurement, or a hardware bug that LLVM describes as one.
    Hardware,
    /// Hardware, but only if XNACK is on, which the target leaves open.
    Xnack,
    /// A manual can be read to ask for it, and one of AMD's own compilers holds that hardware checks it.
    Disputed,
    /// A change that is proposed for LLVM, with no measurement yet.
    Proposed,
    /// LLVM pads here, and nothing says that hardware needs it.
    Llvm,
}

impl Authority {
    pub fn severity(self) -> Severity {
        if self == Authority::Hardware { Severity::Warning } else { Severity::Hint }
    }
}

/// What the violations are wanted for. Padding assumes the worst of code that cannot be seen.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Report,
    Pad,
}

/// The kinds of instruction that a program contains, so that no time goes into hazards that it cannot have.
struct Inventory {
    target: Target,
    /// The union of the traits of its instructions.
    traits: Traits,
    writes_scalar_memory: bool,
    may_test_stale_vccz: bool,
}

impl Inventory {
    fn new(flow: &Flow) -> Inventory {
        let mut traits = Traits::empty();
        let mut writes_scalar_memory = false;
        for effects in Op::all(flow.program).map(Op::effects) {
            traits |= effects.traits;
            writes_scalar_memory |= effects.unit == Unit::Smem
                && effects.memory.is_some_and(|memory| writes_memory(memory.transfer));
        }
        let mut using_vcc =
            flow.graph.in_order().filter(|&(id, _)| flow.usage().of(id).touched().has_any(VCC));
        let may_test_stale_vccz = flow.family() < Family::Gfx10
            && using_vcc.any(|(_, block)| flow.ops(block).any(scalar_unit::tests_vccz));
        Inventory { target: flow.program.target, traits, writes_scalar_memory, may_test_stale_vccz }
    }

    fn family(&self) -> Family {
        self.target.family()
    }

    fn has(&self, traits: Traits) -> bool {
        self.traits.intersects(traits)
    }

    fn is_gfx101(&self) -> bool {
        self.family() == Family::Gfx10 && !self.target.has(Feature::Gfx1030)
    }
}

fn writes_memory(transfer: Transfer) -> bool {
    matches!(transfer, Transfer::Store | Transfer::Atomic)
}

/// Every violation, in no order, and perhaps several for one instruction.
pub fn violations(flow: &Flow, purpose: Purpose) -> Vec<Violation> {
    let inventory = Inventory::new(flow);
    let mut violations = Vec::new();
    if flow.family() < Family::Gfx10 {
        search::search(flow, &mut violations);
    }
    event_search::search(flow, &inventory, &mut violations);
    coexecution::search(flow, &inventory, &mut violations);
    gfx1250::search(flow, &inventory, &mut violations);
    expert::search(flow, purpose, &mut violations);
    forwarding::search(flow, &mut violations);
    scalar_reads::search(flow, purpose, &mut violations);
    clauses::search(flow, &inventory, &mut violations);
    shifts::search(flow, &inventory, &mut violations);
    violations
}

/// The violations to report, in order: none that the remedy for another would end too.
pub fn findings(flow: &Flow) -> Vec<Violation> {
    let mut violations = violations(flow, Purpose::Report);
    violations.sort_by_key(|violation| {
        (violation.second, violation.authority, Reverse(violation.shortfall()), violation.first)
    });
    violations.dedup_by(|later, earlier| {
        let is_same_gap = later.second == earlier.second && later.shortfall() > 0 && earlier.shortfall() > 0;
        is_same_gap || mends(flow, earlier, later)
    });
    violations
}

/// Whether the remedy for `earlier` lies between the two instructions of `later`, and is enough for them too.
fn mends(flow: &Flow, earlier: &Violation, later: &Violation) -> bool {
    let is_same_block = || flow.graph.blocks[flow.graph.block_of(earlier.second)].last >= later.second;
    let is_inside = (earlier.second..later.second).contains(&later.first);
    let is_enough = match (earlier.remedy, later.remedy) {
        (Remedy::States { .. }, Remedy::States { .. }) => earlier.shortfall() >= later.shortfall(),
        (Remedy::Slots { .. }, Remedy::Slots { .. }) => earlier.shortfall() >= later.shortfall(),
        (Remedy::Slots { .. }, Remedy::Statement("v_nop")) => true,
        // The search has gone on as if the earlier wait were there.
        (Remedy::Count(..), _) => false,
        (Remedy::Rewrite(_), _) => earlier.second == later.second && earlier.remedy == later.remedy,
        (one, other) => one == other,
    };
    !is_inside && is_enough && earlier.authority <= later.authority && is_same_block()
}

/// Statements that end every hazard through a vector register.
pub fn register_padding(target: &Target) -> String {
    match target.family() {
        Family::Gfx1250 => format!("s_wait_alu 0\n{}", vector_nops(coexecution::longest(target))),
        Family::Gfx12 => "s_wait_alu 0\nv_nop".into(),
        Family::Gfx10 | Family::Gfx11 => "s_waitcnt_depctr 0\nv_nop".into(),
        family => nops(family, if target.has(Feature::Mfma) { matrix::LONGEST } else { states::LONGEST }),
    }
}

/// Statements that end every hazard between this program and code that cannot be seen.
pub fn full_padding(flow: &Flow) -> String {
    let inventory = Inventory::new(flow);
    let padding = register_padding(&flow.program.target);
    let mut lines = Vec::new();
    for row in event_search::rows(&inventory) {
        if let Remedy::Statement(statement) = row.remedy {
            lines.extend(statement.lines());
        }
    }
    lines.retain(|line| !line.starts_with("s_nop") && !padding.lines().any(|given| given == *line));
    lines.dedup();
    lines.push(&padding);
    lines.join("\n")
}

/// The first block of each function that other code calls. In a file without kernel descriptors, an entry that
/// never returns is taken for a kernel.
pub fn function_entries(flow: &Flow) -> Vec<BlockId> {
    let blocks = &flow.graph.blocks;
    let returns = |&block: &BlockId| {
        blocks[block].exit.may_return() && flow.op(blocks[block].last).effects().control == Control::SetPc
    };
    let is_function = |members: &&[BlockId]| {
        let entry = &blocks[members[0]];
        entry.is_entry
            && !entry.is_launch
            && (!flow.program.kernels.is_empty() || members.iter().any(returns))
    };
    let mut entries: Vec<_> = flow.graph.functions().filter(is_function).map(|members| members[0]).collect();
    entries.sort_unstable();
    entries
}
