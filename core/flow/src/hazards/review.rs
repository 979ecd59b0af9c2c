//! A second look at a breach, for a reason to doubt that hardware minds.

use gcnls_isa::{Traits, Unit};

use super::{Authority, Breach, EXEC, distance, matrix};
use crate::flow::Flow;
use crate::graph::BlockId;

/// What lies between two instructions.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Path {
    states: u8,
    /// The instructions other than `s_nop`.
    work: u8,
    /// The states for which matrix instructions have stalled, each waiting for the one before.
    stalled: u8,
    /// The states for which the matrix unit stays busy.
    busy: u8,
    has_matrix: bool,
    /// A SALU instruction has replaced the first one's result.
    is_overwritten: bool,
}

/// `reach` is how far LLVM would look back for the first instruction.
#[cold]
pub fn review(flow: &Flow, block: BlockId, breach: &Breach, needed: u8, reach: u8) -> Authority {
    let paths = paths(flow, block, breach, 2 * reach);
    let skips_work = |short: &Path| {
        let is_detour = |long: &&Path| long.states >= needed && long.states - short.states < reach;
        paths.iter().filter(is_detour).any(|long| long.work > short.work)
    };
    let authority = |path: &Path| match path {
        _ if path.is_overwritten => Authority::Llvm,
        _ if path.states.saturating_add(path.stalled) >= needed => Authority::Manual,
        _ if skips_work(path) => Authority::Shortcut,
        _ => Authority::Hardware,
    };
    paths.iter().filter(|path| path.states < needed).map(authority).min().unwrap_or(Authority::Hardware)
}

fn paths(flow: &Flow, block: BlockId, breach: &Breach, longest: u8) -> Vec<Path> {
    let (first, link, mut paths) = (flow.op(breach.first), breach.registers.unwrap_or(EXEC), Vec::new());
    let start = Path { busy: matrix::passes(first).saturating_sub(1), ..Path::default() };
    flow.graph.walk(block, first.id, start, |id, path| {
        let op = flow.op(id);
        let stall = if op.is(Traits::MFMA) { path.busy } else { 0 };
        // The tables already allow for the second instruction's wait for the first.
        let own_stall = if path.has_matrix { stall } else { 0 };
        paths.extend(
            (id == breach.second)
                .then_some(Path { stalled: path.stalled.saturating_add(own_stall), ..*path }),
        );
        if op.is(Traits::MFMA) {
            (path.stalled, path.busy, path.has_matrix) =
                (path.stalled.saturating_add(stall), matrix::passes(op), true);
        }
        let (units, states) = ([first, op].map(|op| op.effects().unit), distance(flow.family(), op));
        path.is_overwritten |= units == [Unit::Valu, Unit::Salu] && op.writes_any(link);
        path.work += u8::from(!op.is(Traits::NOP));
        path.states += states;
        path.busy = path.busy.saturating_sub(states);
        id != first.id && path.states < longest
    });
    paths
}
