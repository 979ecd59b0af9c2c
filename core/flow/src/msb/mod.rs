//! Which VGPRs the operands mean, where `s_set_vgpr_msb` supplies the high bits of their numbers.
//!
//! [`resolve_vgprs`] runs after each assembly and puts the real registers in the program's accesses, so no other
//! analysis needs to know. Only the author's own settings count, and only for `v0` to `v255`. A variable or a higher
//! name means itself, and `allocate/msb` inserts what makes hardware agree.

mod operands;
mod settings;

use gcnls_asm::{InstructionId, Origin, Program};
use gcnls_isa::{Access, Feature, MsbField, Register, Registers, VgprMsb};

pub use self::operands::{VgprOperand, vgpr_operands};
pub use self::settings::{Groups, Setting, Settings, writers};
use crate::graph::Graph;
use crate::op::Op;

/// Does nothing on a processor with 256 VGPRs, and nothing new the second time.
pub fn resolve_vgprs(program: &mut Program) {
    if !has_settings(program) {
        return;
    }
    let graph = Graph::new(program);
    let settings = Settings::new(program, &graph);
    let mut moved = Vec::new();
    let mut undecided = Vec::new();
    for block in 0..graph.blocks.len() {
        for (op, setting) in settings.in_block(block) {
            for (number, access, field) in relative_accesses(program, op) {
                match meant(setting, field, access.registers()) {
                    Some(real) if real == access.registers() => {}
                    Some(real) => moved.push((number, real)),
                    None => undecided.push(op.id),
                }
            }
        }
    }
    undecided.dedup();
    program.undecided_vgprs = undecided;
    moved.into_iter().for_each(|(number, real)| program.move_access(number, real));
}

/// Whether the author ever makes the high bits anything but zero. A write from a register alone only restores MODE.
pub fn has_settings(program: &Program) -> bool {
    let sets_bit = |op: Op| {
        let write = op.msb_write().filter(|_| op.origin() != Origin::Inserted);
        // A dump that clears the bits may start after they were set.
        write.is_some_and(|write| {
            program.dump.is_some() || write.setting.bits() | write.erratum.map_or(0, VgprMsb::bits) != 0
        })
    };
    program.target.has(Feature::VgprMsb) && Op::all(program).any(sets_bit)
}

/// The accesses whose meaning depends on the author's setting, each with its number among the program's.
pub fn relative_accesses<'a>(
    program: &'a Program,
    op: Op<'a>,
) -> impl Iterator<Item = (u32, Access, MsbField)> + use<'a> {
    let numbers = program.access_range(&program.instructions[op.id]);
    let all = numbers.zip(op.msb_accesses()).zip(op.variable_uses());
    all.filter_map(|((number, (access, field)), used)| {
        (used.is_none() && access.first().index() < Register::DIRECT).then_some((number, access, field?))
    })
}

/// `None` if the setting does not tell, or if the tuple would end beyond the last VGPR.
pub fn meant(setting: Setting, field: MsbField, written: Registers) -> Option<Registers> {
    let real = VgprMsb::of(field, setting[field].only()?).apply(Some(field), written);
    (real.indexes().end <= Register::COUNT).then_some(real)
}

/// Where an operand gets the high bits of its number.
pub struct MsbSource {
    pub field: MsbField,
    /// The registers that it may mean. Empty if the bits may come from a register.
    pub meanings: Vec<Registers>,
    /// The author's instructions that may have set them last.
    pub writers: Vec<InstructionId>,
}

/// For an operand that is written as one of `v0` to `v255`. `None` where the author has no settings.
pub fn msb_source(program: &Program, id: InstructionId, access: Access) -> Option<MsbSource> {
    let graph = has_settings(program).then(|| Graph::new(program))?;
    let settings = Settings::new(program, &graph);
    let (op, setting) = settings.in_block(graph.block_of(id)).find(|(op, _)| op.id == id)?;
    let field = op.msb_accesses().find(|&(own, _)| own == access)?.1?;
    let groups = setting[field].iter().filter(|_| setting[field].is_known());
    Some(MsbSource {
        field,
        meanings: groups
            .map(|group| VgprMsb::of(field, group).apply(Some(field), access.registers()))
            .collect(),
        writers: writers(program, &graph, id, field).into_iter().flatten().collect(),
    })
}
