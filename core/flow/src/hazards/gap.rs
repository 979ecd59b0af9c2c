//! What the tables ask for between two instructions, for showing it to users.

use gcnls_asm::Program;

use super::{Authority, Purpose, Remedy, violations};
use crate::flow::Flow;
use crate::{Depth, Launch};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Gap {
    /// The wait states that hardware needs; on gfx1250, the VALU instructions.
    pub needed: u8,
    /// The same, with those that only LLVM gives.
    pub padded: u8,
    /// What hardware needs in between, where that is not counted in wait states.
    pub statement: Option<String>,
}

/// Of a program that consists of the two instructions.
pub fn needed_gap(pair: &Program) -> Gap {
    let launch = Launch::default();
    let flow = Flow::launched(pair, &launch, Depth::Hints);
    let mut gap = Gap::default();
    for violation in violations(&flow, Purpose::Report) {
        gap.padded = gap.padded.max(violation.shortfall());
        match violation.remedy {
            _ if violation.authority != Authority::Hardware => {}
            Remedy::States { needed, .. } | Remedy::Slots { needed, .. } => {
                gap.needed = gap.needed.max(needed)
            }
            _ => gap.statement = violation.statement(&flow, 0),
        }
    }
    gap
}
