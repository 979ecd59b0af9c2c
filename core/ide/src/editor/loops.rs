//! The cycles of loops, tied to the document's lines: lenses, hints and the timeline.

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};

use gcnls_asm::InstructionId;
use gcnls_flow::cycles::{Cause, Loop, Model, Placement, Turn};
use gcnls_source::Location;
use serde::{Deserialize, Serialize};

use super::{Editor, Hint};
use crate::cycles::{Presenter, Row};

pub struct LoopSummary {
    /// The first line of the document that leads to the loop.
    pub location: Location,
    pub summary: String,
    pub has_timeline: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Timeline {
    pub title: String,
    pub summary: Vec<String>,
    pub svg: String,
}

/// Why there is no timeline.
#[derive(Debug, thiserror::Error)]
pub enum NoTimeline {
    #[error("this line is in no loop; select some instructions to see theirs")]
    NoLoop,
    #[error("the selected lines give no instruction; for those of a macro, select its call")]
    NoInstructions,
    #[error("the cycles of {0} are unknown")]
    UnknownCosts(&'static str),
    #[error("registers are not allocated until the errors are mended")]
    NotAllocated,
}

impl Editor<'_> {
    /// `None` while variables have stand-in registers, which would make up dependencies.
    fn cycle_model(&self) -> Option<Model<'_>> {
        (!self.program.variables.is_provisional).then(|| Model::new(self.program, self.analysis.launch()))
    }

    fn line_of_instruction(&self, id: InstructionId) -> Option<u32> {
        self.outermost_line(self.program.instructions[id].step).map(|line| line.number)
    }

    fn presenting<T>(&self, present: impl FnOnce(&Presenter) -> T) -> T {
        present(&Presenter { program: self.program, line_of: &|id| self.line_of_instruction(id) })
    }

    fn lines_of_loop(&self, found: &Loop) -> Option<RangeInclusive<u32>> {
        let lines = found.instructions.iter().filter_map(|&id| self.line_of_instruction(id));
        Some(lines.clone().min()?..=lines.max()?)
    }

    /// Those that some lines of the document lead to, in the order of their places.
    pub fn instructions_within(&self, lines: &Range<u32>) -> Vec<InstructionId> {
        let all = (0..self.program.instructions.len()).map(InstructionId::new);
        all.filter(|&id| self.line_of_instruction(id).is_some_and(|line| lines.contains(&line))).collect()
    }

    /// A repeat that gives the same loop again and again has one summary.
    pub fn loops(&self) -> Vec<LoopSummary> {
        let loops = self.cycle_model().map(|model| model.loops().all).unwrap_or_default();
        let mut by_line = BTreeMap::new();
        for found in &loops {
            let Some(lines) = self.lines_of_loop(found) else { continue };
            let summary = format!("loop: {}", self.presenting(|presenter| presenter.headline(found)));
            by_line.insert((*lines.start(), found.depth, summary), found.bound.is_some());
        }
        let summaries = by_line.into_iter().map(|((line, _, summary), has_timeline)| LoopSummary {
            location: self.whole_line(self.file, line).location(),
            summary,
            has_timeline,
        });
        summaries.collect()
    }

    /// Of the innermost loop at a line. The lines before a loop's first instruction, with its label, are the loop's too.
    pub fn loop_timeline(&self, line: u32) -> Result<Timeline, NoTimeline> {
        let loops = self.cycle_model().ok_or(NoTimeline::NotAllocated)?.loops().all;
        let all = (0..self.program.instructions.len()).map(InstructionId::new);
        let next = all.filter_map(|id| self.line_of_instruction(id)).filter(|&other| other >= line).min();
        let placed = loops.iter().filter_map(|found| Some((found, self.lines_of_loop(found)?)));
        let around = placed.filter(|(_, lines)| next.is_some_and(|next| lines.contains(&next)));
        let (found, lines) = around.rev().max_by_key(|(found, _)| found.depth).ok_or(NoTimeline::NoLoop)?;
        let title = Presenter::loop_title(found, lines.start() + 1..=lines.end() + 1);
        self.timeline(title, found.longest_turn(), self.presenting(|presenter| presenter.loop_rows(found)))
    }

    pub fn selection_timeline(&self, lines: Range<u32>) -> Result<Timeline, NoTimeline> {
        let model = self.cycle_model().ok_or(NoTimeline::NotAllocated)?;
        let selection =
            model.selection(self.instructions_within(&lines)).ok_or(NoTimeline::NoInstructions)?;
        let rows = self.presenting(|presenter| presenter.selection_rows(&selection));
        self.timeline(Presenter::selection_title(lines.start + 1..=lines.end), selection.once.as_ref(), rows)
    }

    fn timeline(&self, title: String, turn: Option<&Turn>, rows: Vec<Row>) -> Result<Timeline, NoTimeline> {
        let turn = turn.ok_or(NoTimeline::UnknownCosts(self.program.target.processor.name))?;
        Ok(self.presenting(|presenter| {
            let rows = rows.into_iter().map(|(label, text)| format!("{label}: {text}"));
            let svg = presenter.timeline(&title, turn).to_element();
            Timeline { title, summary: rows.chain(presenter.source()).collect(), svg }
        }))
    }

    /// One for each line that gave instructions, itself or by a macro call.
    pub(super) fn cycle_hints(&self, lines: Range<u32>) -> Vec<Hint> {
        let Some(model) = self.cycle_model() else { return Vec::new() };
        let wanted = self.instructions_within(&lines);
        let mut by_line = BTreeMap::<u32, Vec<Placement>>::new();
        for placement in model.placements(|id| wanted.binary_search(&id).is_ok()) {
            if let Some(line) = self.line_of_instruction(placement.slot.instruction) {
                by_line.entry(line).or_default().push(placement);
            }
        }
        let hints = by_line.into_iter().map(|(number, placements)| {
            let line = self.whole_line(self.file, number);
            let label = self.presenting(|presenter| cycle_label(presenter, &placements));
            Hint { position: line.position(line.code().len()), label }
        });
        hints.collect()
    }
}

/// For the instructions of one line: their cycles, their stalls with the cause of the longest, and the nearest load.
fn cycle_label(presenter: &Presenter, placements: &[Placement]) -> String {
    let slots = placements.iter().map(|placement| &placement.slot);
    let (first, last) = (&placements[0], &placements[placements.len() - 1]);
    let is_in_one_loop = placements.iter().all(|placement| placement.header == first.header);
    let mut parts = vec![match is_in_one_loop && last.slot.cycle > first.slot.cycle {
        true => format!("cycles {}-{}", first.slot.cycle, last.slot.cycle),
        false => format!("cycle {}", first.slot.cycle),
    }];
    let nearest = slots.clone().flat_map(|slot| &slot.loads).min_by_key(|distance| distance.cycles);
    if let Some(cause) = slots.clone().max_by_key(|slot| slot.stall).and_then(|slot| slot.cause) {
        let total: u32 = slots.clone().map(|slot| slot.stall).sum();
        let is_only_cause = slots.clone().all(|slot| slot.cause.is_none_or(|other| other == cause));
        let is_named_below = nearest.is_some_and(|distance| cause == Cause::Wait(distance.load));
        parts.push(match (is_only_cause, is_named_below) {
            (true, true) => format!("stalls {total}"),
            (true, false) => format!("stalls {total} {}", presenter.cause(cause)),
            (false, _) => format!("stalls {total}, the longest {}", presenter.cause(cause)),
        });
    }
    parts.extend(nearest.map(|distance| presenter.distance(distance)));
    parts.join(" · ")
}
