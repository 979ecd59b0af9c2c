//! In wave64 on GFX11, an instruction can get half of a source wrong if EXEC changed between the writes of two.
//!
//! At most two VALU instructions lie between the two writes, and at most four between the later one and the read.

use gcnls_isa::{Access, Family, Registers, Unit, Wave};

use super::event_search::{MergingWalks, Verdict};
use super::gfx10::drains_valu;
use super::remedy::AluCounter::VaVdst;
use super::shape::{reads_vector, writes_vector};
use super::{Authority, EXEC, Remedy, Violation, kinds};
use crate::flow::Flow;
use crate::op::Op;
use crate::set::RegisterSet;

const MOST_BETWEEN_WRITES: u8 = 2;
const MOST_BEFORE_READ: u8 = 4;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Path {
    earlier: Registers,
    /// The result of the later write, once that has happened.
    later: Option<Registers>,
    has_new_exec: bool,
    /// The VALU instructions still to come before the later write; after it, those that may come before the read.
    valus_left: u8,
}

pub fn search(flow: &Flow, violations: &mut Vec<Violation>) {
    if flow.family() != Family::Gfx11 || flow.program.target.wave != Wave::W64 {
        return;
    }
    let partners = partners(flow);
    let mut walks = MergingWalks::new(flow);
    for (id, block) in flow.graph.blocks.iter().enumerate() {
        for (first, earlier) in flow.ops(block).flat_map(|op| results(op).map(move |result| (op.id, result)))
        {
            for valus_left in 0..=MOST_BETWEEN_WRITES {
                let start = Path { earlier, later: None, has_new_exec: false, valus_left };
                walks.follow(id, first, start, |op, path| {
                    let verdict = path.judge(op, &partners);
                    if let Verdict::Violated(registers) = verdict {
                        violations.push(Violation {
                            first,
                            second: op.id,
                            registers,
                            kind: kinds::PARTIAL_FORWARDING,
                            situation: "two VALU writes on either side of a change of EXEC and a wave64 read of both",
                            authority: Authority::Hardware,
                            remedy: Remedy::Drain(VaVdst),
                        });
                    }
                    matches!(verdict, Verdict::Open)
                });
            }
        }
    }
}

fn results(op: Op) -> impl Iterator<Item = Registers> {
    let is_valu = op.effects().unit == Unit::Valu;
    op.accesses().filter(move |&access| is_valu && writes_vector(access)).map(Access::registers)
}

fn sources(op: Op) -> impl Iterator<Item = Registers> {
    op.accesses().filter(|&access| reads_vector(access)).map(Access::registers)
}

/// For each register, those that some VALU instruction reads along with it. No other pair is worth following.
fn partners(flow: &Flow) -> Vec<RegisterSet> {
    let mut partners = vec![RegisterSet::default(); flow.program.target.processor.register_space()];
    for op in Op::all(flow.program).filter(|op| op.effects().unit == Unit::Valu) {
        for one in sources(op) {
            for other in sources(op).filter(|&other| other != one) {
                one.indexes().for_each(|index| partners[index].insert(other));
            }
        }
    }
    partners
}

impl Path {
    fn judge(&mut self, op: Op, partners: &[RegisterSet]) -> Verdict {
        if op.effects().unit != Unit::Valu {
            self.has_new_exec |= op.effects().unit == Unit::Salu && op.writes_any(EXEC);
            return Verdict::over_if(drains_valu(op));
        }
        let earlier = self.earlier;
        if let Some(later) = self.later
            && let Some(read) = sources(op).find(|source| source.overlaps(earlier))
            && sources(op).any(|source| source != read && source.overlaps(later))
        {
            return Verdict::Violated(Some(read));
        }
        if op.writes_any(earlier) || self.later.is_some_and(|later| op.writes_any(later)) {
            return Verdict::Over;
        }
        if self.valus_left > 0 {
            self.valus_left -= 1;
            return Verdict::Open;
        }
        if self.later.is_some() || !self.has_new_exec {
            return Verdict::Over;
        }
        self.later =
            results(op).find(|&result| earlier.indexes().any(|index| partners[index].has_any(result)));
        self.valus_left = MOST_BEFORE_READ;
        Verdict::over_if(self.later.is_none())
    }
}
