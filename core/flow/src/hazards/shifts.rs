//! On gfx90a, a 64-bit shift goes wrong if its amount is in the last VGPR that the wave was given.

use gcnls_asm::KernelField;
use gcnls_isa::{Access, Bank, Feature, Field, Register, Target, Traits};

use super::{Authority, Inventory, Remedy, Violation, kinds};
use crate::flow::Flow;
use crate::op::Op;

/// Whether this access must not be the last VGPR of an allocation.
pub fn is_faulty_amount(target: &Target, op: Op, access: Access) -> bool {
    has_bug(target)
        && op.is(Traits::SHIFT64)
        && access.field() == Field::Src0
        && access.first().bank() == Bank::Vgpr
}

fn has_bug(target: &Target) -> bool {
    target.has(Feature::Gfx90a) && !target.has(Feature::Gfx940)
}

pub fn search(flow: &Flow, inventory: &Inventory, violations: &mut Vec<Violation>) {
    let target = &inventory.target;
    if !has_bug(target) || !inventory.has(Traits::SHIFT64) {
        return;
    }
    for body in flow.bodies() {
        let descriptor = &body.kernel.descriptor;
        let granule = target.processor.vgpr_encoding_granule(descriptor.wave());
        let allocated = descriptor[KernelField::NextFreeVgpr].max(1).next_multiple_of(granule);
        // No VGPR lies past v255, however many AGPRs follow.
        let last = Register::vgpr(allocated.min(256) as u16 - 1);
        let is_at_fault = |op: &Op| {
            op.is(Traits::SHIFT64)
                && op.accesses().any(|access| access.first() == last && is_faulty_amount(target, *op, access))
        };
        violations.extend(body.ops(flow).filter(is_at_fault).map(|op| Violation {
            first: op.id,
            second: op.id,
            registers: Some(last.tuple(1)),
            kind: kinds::SHIFT64,
            situation: "takes its amount from the last VGPR that its kernel is given",
            authority: Authority::Hardware,
            remedy: Remedy::Rewrite("keep the amount in a lower register"),
        }));
    }
}
