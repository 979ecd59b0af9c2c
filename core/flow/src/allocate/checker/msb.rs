//! Proves the inserted `s_set_vgpr_msb`: it decodes the finished bytes, follows every write of the high bits, and
//! finds that each operand then means the register of its access.

use gcnls_asm::Program;
use gcnls_isa::{Access, Bank, Field, VgprMsb, decode};

use crate::allocate::{Outcome, refuse};
use crate::graph::{BlockId, Forward, Graph};
use crate::msb::Settings;
use crate::op::Op;

/// Its state is the bits that are sure, or `None` where no path has come.
struct Hardware<'a>(Settings<'a>);

impl Hardware<'_> {
    fn entered(&self, block: BlockId, state: Option<VgprMsb>) -> Option<VgprMsb> {
        state.into_iter().chain(self.0.on_entry_from_outside(block)).reduce(VgprMsb::common)
    }

    fn ops(&self, block: BlockId) -> impl Iterator<Item = Op<'_>> {
        self.0.graph.blocks[block].ids().map(|id| Op::new(self.0.program, id))
    }
}

fn after(before: VgprMsb, op: Op) -> VgprMsb {
    match op.msb_write() {
        None => before,
        Some(write) if write.is_from_register => VgprMsb::OPEN,
        Some(write) => before.then(write.setting).common(before.then(write.erratum.unwrap_or(write.setting))),
    }
}

impl Forward for Hardware<'_> {
    type State = Option<VgprMsb>;

    fn unknown(&self) -> Self::State {
        None
    }

    fn after_unseen(&self, before: &Self::State) -> Self::State {
        *before
    }

    fn run(&self, block: BlockId, state: &mut Self::State) {
        *state = self.entered(block, *state).map(|start| self.ops(block).fold(start, after));
    }

    fn join(&self, state: &mut Self::State, other: &Self::State) -> bool {
        let joined = state.iter().chain(other).copied().reduce(VgprMsb::common);
        std::mem::replace(state, joined) != joined
    }
}

pub fn check(program: &Program) -> Outcome<()> {
    let graph = Graph::new(program);
    let hardware = Hardware(Settings::of(program, &graph));
    for (id, state) in graph.solve(&hardware).into_iter().enumerate() {
        let Some(mut setting) = hardware.entered(id, state) else { continue };
        for op in hardware.ops(id) {
            if !means_its_registers(program, op, setting) {
                return fault(op, "its operands may mean other VGPRs");
            }
            setting = after(setting, op);
        }
        let block = &graph.blocks[id];
        if hardware.0.leaves_sight(id) && !setting.implies(hardware.0.at_end(id).certain()) {
            return fault(Op::new(program, block.last), "the code after it may find another setting");
        }
    }
    Ok(())
}

fn means_its_registers(program: &Program, op: Op, setting: VgprMsb) -> bool {
    let is_operand =
        |access: &Access| access.first().bank() == Bank::Vgpr && access.field() != Field::Implicit;
    let meant = || op.accesses().filter(is_operand);
    // A bit that is not sure may be either.
    let holds_under = |unsure: u8| {
        let decoded = decode(&program.target, program.bytes(&program.instructions[op.id]));
        let real =
            decoded.map(|decoded| decoded.with_msb(VgprMsb::whole(unsure).then(setting)).encoded.accesses);
        real.is_some_and(|real| real.into_iter().filter(is_operand).eq(meant()))
    };
    meant().next().is_none() || [0, u8::MAX].into_iter().all(holds_under)
}

fn fault(op: Op, problem: &str) -> Outcome<()> {
    let message = format!(
        "the inserted `s_set_vgpr_msb` could not be proved, so nothing is built: at {op}, {problem}; \
         this is a fault in gcnls, and writing the settings by hand gets round it"
    );
    refuse(op.span(), message)
}
