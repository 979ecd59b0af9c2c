//! On gfx1250 other VALU instructions run beside a WMMA instruction, and hardware checks no dependency between them.
//! Only VALU instructions fill the slots in between, so `v_nop` helps and `s_nop` does not.

use gcnls_isa::{Access, Feature, Field, Matrix, Target, Traits, Unit};

use super::{Authority, Inventory, Remedy, Violation, kinds};
use crate::flow::Flow;
use crate::graph::BlockId;
use crate::op::Op;

/// The VALU instructions that can start beside a product. These are the manual's figures for gfx1250, and LLVM's for
/// gfx1251, whose matrix unit is slower.
fn slots(target: &Target, matrix: &Matrix) -> u8 {
    let slots = match matrix.cycles {
        cycles if target.has(Feature::SlowWmma) => cycles / 2,
        cycles if matrix.is_sparse => cycles / 4,
        4 => 1,
        8 if matrix.a.bits() < 16 => 3,
        cycles => cycles / 2,
    };
    slots as u8
}

/// What LLVM 22 pads, which is more for the 8-bit and smaller floats.
fn llvm_slots(product: Op, matrix: &Matrix) -> u8 {
    let has_bytes = matrix.a.bits().max(matrix.b.bits()) == 8;
    let is_slow = matrix.d.is_integer() || product.is(Traits::MIXED_FORMATS) && has_bytes;
    (if is_slow { 8 } else { 4 }) >> u8::from(matrix.is_sparse)
}

/// The most VALU instructions that any pair needs between them.
pub fn longest(target: &Target) -> u8 {
    if target.has(Feature::SlowWmma) { 17 } else { 9 }
}

pub fn search(flow: &Flow, inventory: &Inventory, violations: &mut Vec<Violation>) {
    if inventory.target.has(Feature::Gfx1250) && inventory.has(Traits::XDL) {
        for (id, block) in flow.graph.in_order() {
            flow.ops(block).filter(|op| op.is(Traits::XDL)).for_each(|op| follow(flow, id, op, violations));
        }
    }
}

fn follow(flow: &Flow, block: BlockId, product: Op, violations: &mut Vec<Violation>) {
    let Some(matrix) = product.matrix() else { return };
    let hardware = slots(&flow.program.target, &matrix);
    let demands = [(Authority::Hardware, hardware), (Authority::Llvm, llvm_slots(product, &matrix))];
    let demands = &demands[..if demands[1].1 > hardware && flow.heeds(Authority::Llvm) { 2 } else { 1 }];
    let reach = demands[demands.len() - 1].1 + 1;
    flow.graph.walk(block, product.id, (0, false), |id, (present, is_superseded)| {
        let second = flow.op(id);
        if second.effects().unit != Unit::Valu {
            return true;
        }
        if let Some((access, situation)) = dependency(product, second) {
            for &(authority, slots) in demands {
                let needed = slots + u8::from(second.is(Traits::WMMA));
                violations.extend((*present < needed).then_some(Violation {
                    first: product.id,
                    second: id,
                    registers: Some(access.registers()),
                    kind: kinds::WMMA,
                    situation,
                    authority: if *is_superseded { Authority::Llvm } else { authority },
                    remedy: Remedy::Slots { needed, present: *present },
                }));
            }
        }
        // The matrix unit runs one product at a time, and the manual's table speaks only of the previous one.
        *is_superseded |= second.is(Traits::XDL);
        *present += 1;
        *present < reach
    });
}

/// The access through which a VALU instruction depends on a product. Hardware does order the uses of an accumulator by
/// two products.
fn dependency(product: Op, second: Op) -> Option<(Access, &'static str)> {
    let result = product.operand(Field::Dst)?;
    let is_factor = |access: Access| matches!(access.field(), Field::Src0 | Field::Src1 | Field::Index);
    let is_read = |access: Access| {
        let mut sources = product.accesses().filter(|&own| is_factor(own) || own.field() == Field::Src2);
        sources.any(|own| own.registers().overlaps(access.registers()))
    };
    second.accesses().find_map(|access| {
        let situation = match access.registers().overlaps(result) {
            true if !second.is(Traits::WMMA) => "a WMMA instruction and a VALU use of its result",
            true if is_factor(access) => "a WMMA instruction and another that has its result for a factor",
            false if !second.is(Traits::WMMA) && access.writes() && is_read(access) => {
                "a WMMA instruction and a VALU write of one of its matrices"
            }
            _ => return None,
        };
        Some((access, situation))
    })
}
