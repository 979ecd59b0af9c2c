//! What bank conflicts cost each kernel.

use super::banks::Basis;
use super::shape::Shape;
use crate::flow::Flow;

/// Each instruction counts once, with its slowest wave and execution.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ConflictTotals {
    /// The LDS instructions with an address in each lane.
    pub accesses: usize,
    /// Those whose cycles are known, and of these the ones with a conflict.
    pub judged: usize,
    pub conflicting: usize,
    pub lost_cycles: u32,
    /// Some figure is no measurement.
    pub is_estimate: bool,
}

/// For each of the program's kernels.
pub(crate) fn totals_of(flow: &Flow) -> Vec<ConflictTotals> {
    let totals = crate::kernels::bodies(flow).enumerate().map(|(index, body)| {
        let costs =
            flow.lds().get(index).into_iter().flat_map(|found| &found.costs).map(|(_, cycles)| cycles);
        ConflictTotals {
            accesses: body.ops(flow).filter_map(Shape::of).filter(|shape| !shape.kind.is_copy()).count(),
            judged: costs.clone().count(),
            conflicting: costs.clone().filter(|cycles| cycles.conflict.is_some()).count(),
            lost_cycles: costs.clone().map(|cycles| cycles.cycles - cycles.least).sum(),
            is_estimate: costs.clone().any(|cycles| cycles.banking.basis == Basis::Estimate),
        }
    });
    totals.collect()
}
