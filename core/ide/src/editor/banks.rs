//! Bank conflicts: their inlay hints, and lanes against banks as text and as data for an editor to draw.

use std::collections::BTreeMap;
use std::ops::Range;

use gcnls_asm::InstructionId;
use gcnls_flow::inspect::{self, Conflicts, Inspection, Obstacle, Picture};
use serde::{Deserialize, Serialize};

use super::hover::Paragraph::{self, Code, Prose};
use super::hover::counted;
use super::{Editor, Hint};

/// The text shows this many columns side by side, and this many cycles.
const COLUMNS: usize = 16;
const MOST_CYCLES: usize = 8;

/// The worst LDS access of a line.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BankView {
    pub instruction: String,
    /// As its inlay hint says it.
    pub verdict: String,
    /// Sentences on what is drawn and what it rests on, with nothing from the source in them.
    pub notes: Vec<String>,
    /// How many neighbouring banks one lane takes.
    pub span: u32,
    /// Of the slowest wave. Empty if the cycles are unknown.
    pub phases: Vec<Phase>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Phase {
    /// Such as `lanes 0-31`.
    pub lanes: String,
    /// For each span of banks, what it serves in each cycle.
    pub queues: Vec<Vec<Request>>,
}

/// Lanes that are served together.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request {
    pub address: u32,
    pub lanes: Vec<usize>,
}

impl Phase {
    fn cycles(&self) -> usize {
        self.queues.iter().map(Vec::len).max().unwrap_or(0)
    }
}

impl Editor<'_> {
    /// `None` if the line, which counts from 0, has no LDS access that can run.
    pub fn banks(&self, line: u32) -> Option<BankView> {
        let mut accesses = self.instructions_on(line);
        accesses.retain(|&id| inspect::is_lds_access(self.program, id));
        accesses.first()?;
        let inspections = self.inspector().inspect(&accesses, |_, _| false);
        let mut view = self.worst_banks(&inspections)?;
        view.notes.extend(self.caveats(&inspections[0].origin).map(|note| note.replace('`', "")));
        Some(view)
    }

    pub(super) fn worst_banks(&self, inspections: &[Inspection]) -> Option<BankView> {
        let each = inspections.iter().filter_map(|inspection| Some((inspection, inspection.banks.as_ref()?)));
        let conflicts = each.clone().map(|(_, banks)| banks.conflicts).reduce(Conflicts::and)?;
        let (worst, banks) =
            each.rev().max_by_key(|(_, banks)| banks.conflicts.worst.map(|cost| cost.rank()))?;
        let mut view = BankView {
            instruction: self.instruction_text(worst.instruction),
            verdict: verdict(conflicts).unwrap_or("cycles unknown".into()),
            notes: Vec::new(),
            span: 1,
            phases: Vec::new(),
        };
        match &banks.picture {
            Ok(picture) => {
                view.notes = notes(picture, conflicts);
                view.span = picture.span;
                view.phases = picture.phases.iter().map(phase).collect();
            }
            Err(Obstacle::Banking) => {
                view.notes.push("No source tells how this GPU's banks serve this access.".into())
            }
            Err(Obstacle::Addresses) => {
                view.notes.push("Some lane's address is unknown, or misaligned.".into())
            }
        }
        Some(view)
    }

    /// One for each statement that gave LDS accesses, itself or by a macro call. It is that of the worst.
    pub(super) fn bank_hints(&self, lines: Range<u32>) -> Vec<Hint> {
        let shown_on = |id: InstructionId| {
            self.lines_leading_to(self.program.instructions[id].step)
                .filter(|line| lines.contains(&line.number))
        };
        let all = (0..self.program.instructions.len()).map(InstructionId::new);
        let is_shown =
            |&id: &InstructionId| inspect::is_lds_access(self.program, id) && shown_on(id).next().is_some();
        let accesses: Vec<_> = all.filter(is_shown).collect();
        if accesses.is_empty() {
            return Vec::new();
        }
        let mut by_position = BTreeMap::<_, Conflicts>::new();
        for (id, conflicts) in self.inspector().conflicts(&accesses) {
            for line in shown_on(id) {
                let all = by_position.entry(line.position(line.code().len())).or_default();
                *all = all.and(conflicts);
            }
        }
        by_position
            .into_iter()
            .filter_map(|(position, all)| Some(Hint { position, label: verdict(all)? }))
            .collect()
    }
}

/// Such as `8-way conflict, 16 cycles`. `None` if no cost is known.
pub(super) fn verdict(conflicts: Conflicts) -> Option<String> {
    let cost = conflicts.worst?;
    let bound = if conflicts.varies { "up to " } else { "" };
    let cycles = counted(cost.cycles as usize, "cycle");
    let figure = match cost.ways {
        1 => format!("no conflict, {bound}{cycles}"),
        ways => format!("{bound}{ways}-way conflict, {cycles}"),
    };
    let limits = [(cost.is_estimate, "estimate"), (conflicts.has_unknown, "where known")];
    let limits: Vec<_> = limits.into_iter().filter_map(|(holds, limit)| holds.then_some(limit)).collect();
    Some(if limits.is_empty() { figure } else { format!("{figure} ({})", limits.join(", ")) })
}

fn phase(phase: &inspect::Phase) -> Phase {
    let request = |own: &inspect::Request| Request { address: own.address, lanes: own.lanes.clone() };
    Phase {
        lanes: phase.lanes(),
        queues: phase.queues.iter().map(|queue| queue.iter().map(request).collect()).collect(),
    }
}

fn notes(picture: &Picture, conflicts: Conflicts) -> Vec<String> {
    let cost = conflicts.worst.filter(|cost| cost.ways > 1);
    let is_estimate = conflicts.worst.is_some_and(|cost| cost.is_estimate);
    let notes = [
        cost.map(|cost| {
            format!("Without conflicts it would take {}.", counted(cost.least_cycles as usize, "cycle"))
        }),
        (picture.wave > 0).then(|| format!("Wave {} is the slowest, and is drawn.", picture.wave)),
        conflicts.varies.then(|| "The cost varies, and the worst case is drawn.".into()),
        (picture.span > 1).then(|| format!("Each lane takes {} neighbouring banks.", picture.span)),
        picture.has_two_addresses.then(|| "The second address goes through the phases again.".into()),
        (!picture.is_placed)
            .then(|| "An unknown adds to every address, and turns the picture round the banks.".into()),
        Some(format!(
            "The phases are {} {}.",
            if is_estimate { "estimated from" } else { "those of" },
            picture.source
        )),
    ];
    notes.into_iter().flatten().collect()
}

/// The verdict, the slowest phase, and the notes.
pub(super) fn drawn(view: &BankView) -> Vec<Paragraph> {
    let notes = Prose(view.notes.join(" "));
    let Some(slowest) = view.phases.iter().rev().max_by_key(|phase| phase.cycles()) else {
        return vec![Prose(format!("LDS: {}.", view.verdict)), notes];
    };
    let which = match view.phases.len() {
        1 => "Its one busy phase".into(),
        count if slowest.cycles() == 1 => format!("The first of its {count} phases"),
        count => format!("The slowest of its {count} phases"),
    };
    let caption = format!("LDS: {}. {which} serves {}:", view.verdict, slowest.lanes);
    vec![Prose(caption), Code(grid(slowest, view.span as usize)), notes]
}

/// A column for each span of banks, a row for each cycle, and in each cell the lane that is served.
fn grid(phase: &Phase, span: usize) -> String {
    let is_shared = phase.queues.iter().flatten().any(|request| request.lanes.len() > 1);
    let row = |label: &str, cells: &mut dyn Iterator<Item = (String, bool)>| {
        let mark = |is_marked| {
            if is_marked {
                "+"
            } else if is_shared {
                " "
            } else {
                ""
            }
        };
        let cells: String = cells.map(|(cell, is_marked)| format!("{cell:>3}{}", mark(is_marked))).collect();
        format!("{label:7}{cells}").trim_end().to_owned()
    };
    let mut rows = Vec::new();
    for (block, queues) in phase.queues.chunks(COLUMNS).enumerate() {
        let banks = (0..queues.len()).map(|column| (block * COLUMNS + column) * span);
        rows.push(row("bank", &mut banks.map(|bank| (bank.to_string(), false))));
        let cycles = queues.iter().map(Vec::len).max().unwrap_or(0);
        for cycle in 0..cycles.clamp(1, MOST_CYCLES) {
            let cell = |queue: &Vec<Request>| {
                queue
                    .get(cycle)
                    .map_or((".".into(), false), |own| (own.lanes[0].to_string(), own.lanes.len() > 1))
            };
            rows.push(row(&format!("cycle {}", cycle + 1), &mut queues.iter().map(cell)));
        }
        rows.extend((cycles > MOST_CYCLES).then(|| format!("// and {} more", cycles - MOST_CYCLES)));
    }
    rows.extend(is_shared.then(|| "// + and later lanes that want the same dword".into()));
    rows.join("\n")
}
