//! Inlay hints. A line that ran more than once gets only those on which all its runs agree.

use std::collections::BTreeMap;
use std::ops::Range;

use gcnls_asm::{InstructionId, Kind, Meaning, StepId};
use gcnls_flow::{Load, WaitEffect};
use serde::Deserialize;

use super::Editor;
use super::hover::hex;
use super::line::Line;
use super::registers::Mention;
use super::resolve::Referent;
use crate::Position;

#[derive(Clone, Copy, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct HintKinds {
    pub registers: bool,
    pub values: bool,
    pub waits: bool,
    pub bytes: bool,
}

impl Default for HintKinds {
    fn default() -> Self {
        Self { registers: true, values: true, waits: true, bytes: false }
    }
}

#[derive(PartialEq, Eq)]
pub struct Hint {
    pub position: Position,
    pub label: String,
}

type WaitEffects<'a> = dyn Fn(InstructionId) -> Option<WaitEffect> + 'a;

/// One run of a line.
#[derive(Clone, Copy)]
struct Run {
    step: StepId,
    instruction: Option<InstructionId>,
}

impl Editor<'_> {
    pub fn hints(&self, lines: Range<u32>, kinds: HintKinds) -> Vec<Hint> {
        let (waits, mut hints) = (gcnls_flow::wait_effects(self.program), Vec::new());
        for runs in self.runs(lines).into_values() {
            let line = self.line_of(runs[0].step);
            let mut of_runs = runs.iter().map(|&run| self.hints_of_run(line, run, kinds, &waits));
            let mut agreed = of_runs.next().unwrap_or_default();
            while let Some(other) = (!agreed.is_empty()).then(|| of_runs.next()).flatten() {
                agreed.retain(|hint| other.contains(hint));
            }
            hints.append(&mut agreed);
        }
        hints
    }

    fn runs(&self, lines: Range<u32>) -> BTreeMap<u32, Vec<Run>> {
        let is_wanted = |step: StepId| {
            let line = self.line_of(step);
            line.file == self.file && lines.contains(&line.number)
        };
        let instructions =
            self.program.instructions.iter().enumerate().filter(|(_, found)| is_wanted(found.step));
        let by_step: BTreeMap<_, _> =
            instructions.map(|(index, found)| (found.step, InstructionId::new(index))).collect();
        let mut runs = BTreeMap::<u32, Vec<Run>>::new();
        for step in (0..self.program.steps.len()).map(StepId::new).filter(|&step| is_wanted(step)) {
            let run = Run { step, instruction: by_step.get(&step).copied() };
            runs.entry(self.program.steps[step].line).or_default().push(run);
        }
        runs
    }

    fn hints_of_run(&self, line: Line, run: Run, kinds: HintKinds, waits: &WaitEffects) -> Vec<Hint> {
        let registers = run.instruction.map(|id| self.register_mentions(id)).unwrap_or_default();
        let (end, mut hints) = (line.code().len(), Vec::new());
        if kinds.registers {
            let computed = registers.iter().filter(|mention| mention.is_computed);
            hints.extend(computed.map(|mention| (mention.bytes.end, mention.access.registers().to_string())));
        }
        if kinds.values {
            hints.extend(self.values(line, run.step, &registers));
        }
        if let Some(effect) = run.instruction.filter(|_| kinds.waits).and_then(waits) {
            hints.push((end, self.retired(&effect.retired)));
        }
        if let Some(id) = run.instruction.filter(|_| kinds.bytes) {
            hints.push((end, hex(self.program.bytes(&self.program.instructions[id]))));
        }
        hints.into_iter().map(|(byte, label)| Hint { position: line.position(byte), label }).collect()
    }

    /// The value of each symbol that is not part of a register operand, nor set to a plain number right there.
    fn values(&self, line: Line, step: StepId, registers: &[Mention]) -> Vec<(usize, String)> {
        let names = line.words().filter(|word| word.token.kind == Kind::Name);
        let outside =
            names.filter(|word| !registers.iter().any(|at| at.bytes.contains(&word.token.range().start)));
        let values = outside.filter_map(|word| {
            let Referent::Symbol(name) = word.referent()? else { return None };
            let definition = word.definition_at(name, step)?;
            let Meaning::Absolute(value) = definition.meaning else { return None };
            let is_plain =
                matches!(line.tokens()[word.index + 1..], [_, number, _] if number.kind == Kind::Integer);
            let is_set_here = definition.span.is_some_and(|span| span.step == step);
            (!(is_plain && is_set_here)).then(|| (word.token.end as usize, format!("= {value}")))
        });
        values.collect()
    }

    /// The registers that the loads fill.
    fn retired(&self, loads: &[Load]) -> String {
        const NAMED: usize = 4;
        let accesses =
            loads.iter().flat_map(|load| self.program.accesses(&self.program.instructions[load.instruction]));
        let written: Vec<_> =
            accesses.filter(|access| access.writes()).map(|at| at.registers().to_string()).collect();
        match written.len() {
            0 => "retires no load".to_owned(),
            1..=NAMED => format!("retires {}", written.join(", ")),
            _ => format!("retires {} loads", loads.len()),
        }
    }
}
