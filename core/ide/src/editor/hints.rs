//! Inlay hints. A line that ran more than once gets only those on which all its runs agree.

use std::collections::BTreeMap;
use std::ops::Range;

use foldhash::HashMap;
use gcnls_asm::{InstructionId, Kind, Meaning, Origin, Step, StepId};
use gcnls_flow::{Counts, Load, WaitEffect};
use gcnls_source::Position;
use serde::Deserialize;

use super::Editor;
use super::hover::{counted, hex, is_running_count};
use super::kernels::banks;
use super::line::Line;
use super::registers::Mention;
use super::resolve::Referent;

/// A line that ran more often than this gets no hints.
const MOST_RUNS: usize = 256;

#[derive(Clone, Copy, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct HintKinds {
    pub registers: bool,
    /// Of symbols, of the raw operands of waits and `s_set_vgpr_msb`, and of data words that are instructions.
    pub values: bool,
    /// What a wait retires, and the waits that were inserted.
    pub waits: bool,
    /// The cycles and bank conflicts of LDS accesses.
    pub banks: bool,
    pub bytes: bool,
    pub live: bool,
    /// Each instruction's earliest cycle and its stall, and how far each wait is from its load.
    pub cycles: bool,
}

impl Default for HintKinds {
    fn default() -> Self {
        Self {
            registers: true,
            values: true,
            waits: true,
            banks: true,
            bytes: false,
            live: false,
            cycles: false,
        }
    }
}

pub struct Hint {
    pub position: Position,
    pub label: String,
}

/// A label, after so many bytes of a statement.
type Label = (usize, String);

/// One run of a line, with its instructions in the order of their places.
type Run = (StepId, Vec<InstructionId>);

struct Hinter<'a, W> {
    editor: &'a Editor<'a>,
    kinds: HintKinds,
    wait_effects: W,
    live: HashMap<InstructionId, Counts>,
}

impl Editor<'_> {
    pub fn hints(&self, lines: Range<u32>, kinds: HintKinds) -> Vec<Hint> {
        let reports = kinds
            .live
            .then(|| gcnls_flow::report(self.program, self.analysis.launch()))
            .into_iter()
            .flatten();
        let live = reports.flat_map(|report| report.pressure).collect();
        let hinter =
            Hinter { editor: self, kinds, wait_effects: gcnls_flow::wait_effects(self.program), live };
        let mut hints = Vec::new();
        for runs in self.runs(lines.clone()).into_values().filter(|runs| runs.len() <= MOST_RUNS) {
            let line = self.line_of(runs[0].0);
            let mut of_runs = runs.iter().map(|run| hinter.labels(line, run));
            let mut agreed = of_runs.next().unwrap_or_default();
            while let Some(other) = (!agreed.is_empty()).then(|| of_runs.next()).flatten() {
                agreed.retain(|label| other.contains(label));
            }
            hints.extend(
                agreed.into_iter().map(|(byte, label)| Hint { position: line.position(byte), label }),
            );
        }
        if kinds.banks {
            hints.extend(self.bank_hints(lines.clone()));
        }
        if kinds.cycles {
            hints.extend(self.cycle_hints(lines));
        }
        hints.sort_by_key(|hint| hint.position);
        hints
    }

    fn runs(&self, lines: Range<u32>) -> BTreeMap<(u32, u32), Vec<Run>> {
        let is_wanted = |step: StepId| {
            let step = &self.program.steps[step];
            step.file == self.file && lines.contains(&step.line)
        };
        let mut by_step = HashMap::<StepId, Vec<InstructionId>>::default();
        for (index, found) in
            self.program.instructions.iter().enumerate().filter(|(_, found)| is_wanted(found.step))
        {
            by_step.entry(found.step).or_default().push(InstructionId::new(index));
        }
        let mut runs = BTreeMap::<_, Vec<Run>>::new();
        for step in (0..self.program.steps.len()).map(StepId::new).filter(|&step| is_wanted(step)) {
            let run = (step, by_step.remove(&step).unwrap_or_default());
            let Step { line, part, .. } = self.program.steps[step];
            runs.entry((line, part)).or_default().push(run);
        }
        runs
    }
}

impl<W: Fn(InstructionId) -> Option<WaitEffect>> Hinter<'_, W> {
    fn labels(&self, line: Line, (step, instructions): &Run) -> Vec<Label> {
        let Self { editor, kinds, .. } = *self;
        let end = line.code().len();
        let is_own = |id: &&InstructionId| editor.program.instructions[**id].origin != Origin::Inserted;
        let own = instructions.iter().rfind(is_own).copied();
        let registers = own.map(|id| editor.register_mentions(id)).unwrap_or_default();
        let has_stand_ins = own.is_some_and(|id| editor.lacks_registers(&editor.program.instructions[id]));
        let is_hidden =
            |at: &&Mention| at.is_computed || own.is_some_and(|id| editor.hides_high_bits(id, at));
        let hidden = registers.iter().filter(|_| kinds.registers && !has_stand_ins).filter(is_hidden);
        let is_known = |at: &&Mention| own.is_some_and(|id| !editor.may_be_undecided(id, at.access));
        let mut labels: Vec<_> =
            hidden.filter(is_known).map(|at| (at.bytes.end, at.access.registers().to_string())).collect();
        if kinds.values {
            labels.extend(values(line, *step, &registers));
        }
        for &id in instructions.iter().filter(|_| !has_stand_ins) {
            labels.extend(self.remarks(id, own.is_some_and(|own| own < id)).map(|remark| (end, remark)));
        }
        labels.retain(|&(byte, _)| !is_pasted_at(line, byte));
        labels
    }

    fn remarks(&self, id: InstructionId, follows_line: bool) -> impl Iterator<Item = String> {
        let Self { editor, kinds, .. } = *self;
        let instruction = &editor.program.instructions[id];
        let remarks = match instruction.origin {
            Origin::Inserted => {
                let order = if follows_line { "before" } else { "after" };
                [kinds.waits.then(|| format!("{order} {}", editor.text_of(instruction))), None, None, None]
            }
            origin => [
                match origin {
                    _ if !kinds.values => None,
                    Origin::Data => Some(editor.text_of(instruction)),
                    _ => editor.raw_wait(id).or_else(|| editor.msb_fields(id)),
                },
                kinds
                    .waits
                    .then(|| (self.wait_effects)(id))
                    .flatten()
                    .map(|effect| self.retired(&effect.retired)),
                kinds.bytes.then(|| hex(editor.program.bytes(instruction))),
                self.live.get(&id).map(|&live| format!("live: {}", banks(live))),
            ],
        };
        remarks.into_iter().flatten()
    }

    /// The registers that the loads fill.
    fn retired(&self, loads: &[Load]) -> String {
        const NAMED: usize = 4;
        let program = self.editor.program;
        if program.variables.is_provisional {
            return format!("retires {}", counted(loads.len(), "load"));
        }
        let accesses =
            loads.iter().flat_map(|load| program.accesses(&program.instructions[load.instruction]));
        let written: Vec<_> =
            accesses.filter(|access| access.writes()).map(|at| at.registers().to_string()).collect();
        match written.len() {
            0 => "retires no load".to_owned(),
            1..=NAMED => format!("retires {}", written.join(", ")),
            _ => format!("retires {} loads", loads.len()),
        }
    }
}

/// Whether a macro's argument, or the ending `.l`, goes on with the word that ends at this byte.
fn is_pasted_at(line: Line, byte: usize) -> bool {
    let next = line.tokens().iter().find(|token| token.range().start == byte);
    next.is_some_and(|next| matches!(next.kind, Kind::Backslash | Kind::Name))
}

/// The value of each symbol that is not part of a register operand, nor set to a plain number right there.
fn values(line: Line, step: StepId, registers: &[Mention]) -> impl Iterator<Item = Label> {
    let names = line.words().filter(|word| word.token.kind == Kind::Name);
    let outside = names.filter(|word| !registers.iter().any(|at| at.holds(*word)));
    outside.filter(|word| matches!(word.referent(), Some(Referent::Symbol(_)))).filter_map(move |word| {
        let definition =
            word.definition_at(step).filter(|seen| !is_running_count(line.editor.program, seen))?;
        let Meaning::Absolute(value) = definition.meaning else { return None };
        let is_plain =
            matches!(line.tokens()[word.index + 1..], [_, number, _] if number.kind == Kind::Integer);
        let is_set_here = definition.span.is_some_and(|span| span.step == step);
        (!(is_plain && is_set_here)).then(|| (word.token.end as usize, value.to_string()))
    })
}
