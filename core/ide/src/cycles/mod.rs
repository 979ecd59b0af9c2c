//! The cycles of loops and selections in words and as a timeline, for the editor and for `report` alike.

mod timeline;

use gcnls_asm::{InstructionId, Program};
use gcnls_flow::cycles::{BoundBy, Cause, Distance, ExecutionUnit, Loop, Selection, Turn, Work};
use gcnls_isa::{Register, Unit};

use crate::editor::counted;

/// A label and its text.
pub type Row = (&'static str, String);

pub struct Presenter<'a> {
    pub program: &'a Program,
    /// The line, from 0, that stands for an instruction.
    pub line_of: &'a dyn Fn(InstructionId) -> Option<u32>,
}

impl Presenter<'_> {
    /// One line.
    pub fn headline(&self, found: &Loop) -> String {
        let mut parts = vec![counted(found.instructions.len(), "instruction")];
        match (&found.bound, &found.longest) {
            (Some(bound), Some(longest)) if longest.cycles != bound.cycles => {
                parts.push(format!("at least {} a turn", cycles(bound.cycles)));
                parts.push(format!("{} on its longest path, {}", longest.cycles, set_by(longest)));
            }
            _ => parts.push(self.bound(found.longest_turn(), " a turn")),
        }
        if let Some(turn) = found.longest_turn() {
            let has_matrix = turn.busy_cycles(ExecutionUnit::Matrix) > 0;
            parts.extend(has_matrix.then(|| format!("matrix unit {}", share(turn, ExecutionUnit::Matrix))));
            parts.extend(
                (turn.conflicts > 0).then(|| format!("{} in bank conflicts", cycles(turn.conflicts))),
            );
        }
        parts.extend(amounts(&[
            (found.work.flops, "FLOPs"),
            (found.work.integer_operations, "integer operations"),
            (found.work.loaded + found.work.stored, "bytes"),
        ]));
        parts.join(" · ")
    }

    pub fn loop_rows(&self, found: &Loop) -> Vec<Row> {
        let mut rows = vec![("bound", self.bound(found.bound.as_ref(), " a turn"))];
        if let Some(longest) = &found.longest {
            let text =
                format!("{}; the rows below but the mix are for this path", self.bound(Some(longest), ""));
            rows.push(("longest path", text));
        }
        rows.extend(self.details(found.longest_turn(), &found.mix, found.work));
        let remarks = [
            (found.has_inner_loops, "no inner loop is repeated"),
            (found.has_unseen_code, "it runs code that is not counted, such as an unknown routine"),
            (
                found.bound.iter().chain(&found.longest).any(|turn| !turn.is_steady),
                "the turns did not settle within the budget, so the bound is that of the first",
            ),
        ];
        rows.extend(
            remarks.into_iter().filter(|&(applies, _)| applies).map(|(_, text)| ("note", text.into())),
        );
        rows
    }

    pub fn selection_rows(&self, selection: &Selection) -> Vec<Row> {
        let mut rows =
            vec![("bound", self.bound(selection.once.as_ref(), ", run once with no branch taken"))];
        rows.extend(
            selection.repeated.map(|each| ("repeated", format!("at least {} each time", cycles(each)))),
        );
        rows.extend(self.details(selection.once.as_ref(), &selection.mix, selection.work));
        rows
    }

    fn bound(&self, turn: Option<&Turn>, of_what: &str) -> String {
        match turn {
            Some(turn) => format!("at least {}{of_what}, {}", cycles(turn.cycles), set_by(turn)),
            None => format!("cycles are unknown for {}", self.program.target.processor),
        }
    }

    fn details(&self, turn: Option<&Turn>, kinds: &[(&str, u32)], work: Work) -> Vec<Row> {
        let mut rows = Vec::new();
        if let Some(turn) = turn {
            rows.extend([("units", units(turn)), ("wave", wave(turn))]);
            rows.extend(conflicts(turn).map(|text| ("conflicts", text)));
            rows.extend(self.nearest_wait(turn).map(|text| ("nearest wait", text)));
        }
        let work = amounts(&[
            (work.flops, "FLOPs"),
            (work.integer_operations, "integer operations"),
            (work.loaded, "bytes loaded"),
            (work.stored, "bytes stored"),
            (work.lds_read, "bytes read from LDS"),
            (work.lds_written, "bytes written to LDS"),
        ]);
        rows.extend([("work", work.join(", ")), ("mix", mix(kinds))]);
        rows.retain(|(_, text)| !text.is_empty());
        rows
    }

    /// The wait that gives a load from memory the least time. LDS's waits are in the bound, and these hardly are.
    fn nearest_wait(&self, turn: &Turn) -> Option<String> {
        let is_from_memory =
            |distance: &Distance| self.program.instructions[distance.load].form.effects().unit != Unit::Lds;
        let waits =
            turn.slots.iter().flat_map(|slot| slot.loads.iter().map(move |distance| (slot, distance)));
        let (wait, distance) = waits.filter(|(_, it)| is_from_memory(it)).min_by_key(|(_, it)| it.cycles)?;
        Some(format!("line {}: {}", (self.line_of)(wait.instruction)? + 1, self.distance(distance)))
    }

    /// Such as `48 cycles after the load on line 12, a turn earlier`.
    pub fn distance(&self, distance: &Distance) -> String {
        let turns = match distance.turns_back {
            0 => String::new(),
            1 => ", a turn earlier".into(),
            turns => format!(", {turns} turns earlier"),
        };
        format!("{} after the load{}{turns}", cycles(distance.cycles), self.on_line(distance.load))
    }

    /// It completes "stalls 8".
    pub fn cause(&self, cause: Cause) -> String {
        match cause {
            Cause::Unit(unit) => format!("for the {} unit", unit.name()),
            Cause::Operand(registers) if registers.first == Register::SCC => "for scc".into(),
            Cause::Operand(registers) => format!("for {registers}"),
            Cause::VectorWroteSgpr => "after a vector write of an SGPR".into(),
            Cause::VectorBeforeMemory => "after a vector instruction".into(),
            Cause::Wait(access) => format!("for the access{}", self.on_line(access)),
            Cause::FullCounter(counter) => {
                format!("as {} is full", counter.name(self.program.target.family()))
            }
        }
    }

    fn on_line(&self, id: InstructionId) -> String {
        (self.line_of)(id).map(|line| format!(" on line {}", line + 1)).unwrap_or_default()
    }

    /// Where the costs are from; `None` if they are unknown.
    pub fn source(&self) -> Option<String> {
        let timing = self.program.target.processor.timing()?;
        Some(format!(
            "Cycles are lower bounds for one wave, not predictions. Costs are from {}.",
            timing.source
        ))
    }
}

pub fn mix(kinds: &[(&str, u32)]) -> String {
    Vec::from_iter(kinds.iter().map(|(kind, count)| format!("{count} {kind}"))).join(", ")
}

fn cycles(count: u32) -> String {
    counted(count as usize, "cycle")
}

/// Those that are not zero.
fn amounts<T: Copy + Into<u64>>(amounts: &[(T, &str)]) -> Vec<String> {
    let present =
        amounts.iter().map(|&(amount, noun)| (amount.into(), noun)).filter(|&(amount, _)| amount > 0);
    present.map(|(amount, noun)| format!("{amount} {noun}")).collect()
}

fn set_by(turn: &Turn) -> String {
    match turn.bound_by {
        BoundBy::Unit(ExecutionUnit::Lds) => "set by LDS".into(),
        BoundBy::Unit(ExecutionUnit::Memory) => "set by memory issue".into(),
        BoundBy::Unit(unit) => format!("set by the {} unit", unit.name()),
        other => format!("set by {other}"),
    }
}

/// Rounded down, so that 100% means that the unit never rests.
fn share(turn: &Turn, unit: ExecutionUnit) -> String {
    format!("{}%", (100.0 * turn.share(unit)).floor())
}

fn units(turn: &Turn) -> String {
    let used = ExecutionUnit::ALL.into_iter().filter(|&unit| turn.busy_cycles(unit) > 0);
    let each = used.map(|unit| format!("{} {} ({})", unit.name(), turn.busy_cycles(unit), share(turn, unit)));
    Vec::from_iter(each).join(", ")
}

fn wave(turn: &Turn) -> String {
    let parts = [
        (turn.issue, "issuing"),
        (turn.nops, "in nops"),
        (turn.dependencies, "in dependent issue"),
        (turn.waits, "in waits"),
        (turn.busy_units, "for busy units"),
        (turn.jumps, "after jumps"),
    ];
    amounts(&parts).join(", ")
}

fn conflicts(turn: &Turn) -> Option<String> {
    let about = if turn.are_conflicts_estimated { "an estimated " } else { "" };
    let lost = (turn.conflicts > 0).then(|| format!("{about}{} of LDS's cycles", turn.conflicts));
    let unknown = match turn.unjudged_accesses {
        0 => None,
        1 => Some("unknown or varying for 1 access".to_owned()),
        count => Some(format!("unknown or varying for {count} accesses")),
    };
    lost.into_iter().chain(unknown).reduce(|lost, unknown| format!("{lost}; {unknown}"))
}
