//! A profile's figures on a program's instructions, lines and loops.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use gcnls_asm::{ExpansionKind, FileId, InstructionId, Program, Step};
use gcnls_flow::cycles::{Loop, Loops};
use gcnls_isa::Control;
use gcnls_source::excerpt;

use super::{Figures, Profile, matching};

/// How many of the worst lines are listed.
const WORST: usize = 10;

/// A line of one of a program's files, from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SourceLine {
    /// Among the program's sources.
    pub file: FileId,
    /// From 0.
    pub line: u32,
}

impl SourceLine {
    fn of(step: &Step) -> Self {
        Self { file: step.file, line: step.line }
    }

    /// Its statement, as it is written.
    pub fn text(self, program: &Program) -> String {
        excerpt(program.statements.text(program.sources[self.file].lines[self.line as usize].statement))
    }
}

/// The sum over the instructions that a line gives.
#[derive(Clone, Copy, Debug, Default)]
pub struct LineFigures {
    /// Their sum.
    pub figures: Figures,
    /// How many of them ran.
    pub instructions: usize,
}

/// A loop that ran, and is as it was in the profiled build.
pub struct MeasuredLoop {
    /// With its bound.
    pub found: Loop,
    /// Of all waves together.
    pub turns: u64,
    /// The mean latency and idle time of a turn, with all the turns of the loops inside it.
    pub cycles: f64,
    /// The part of those that it stalled.
    pub stall: f64,
    /// The part of those that lay between its instructions.
    pub idle: f64,
}

/// What a profile says about a program.
pub struct Overlay<'a> {
    program: &'a Program,
    /// For each instruction that has a row.
    measured: Vec<Option<Measured>>,
    /// Whether every row of the program's kernels lies where its address says.
    pub is_same_build: bool,
    /// How many instructions of those kernels ran, and how many of these the program has.
    pub rows: usize,
    /// See `rows`.
    pub matched_rows: usize,
    /// Of those kernels, with the rows that do not match.
    pub total: Figures,
    /// Of the rows that match.
    pub matched: Figures,
    /// The kernels of the profile that the program does not have.
    pub other_kernels: Vec<String>,
}

#[derive(Clone, Copy)]
struct Measured {
    figures: Figures,
    /// Its address in the profiled build, less its offset now.
    shift: u64,
}

impl<'a> Overlay<'a> {
    /// Finds the instructions that the profile measured.
    pub fn new(profile: &Profile, program: &'a Program) -> Self {
        let (slots, placements) = matching::place(&profile.groups, program);
        let mut overlay = Self {
            program,
            measured: vec![None; program.instructions.len()],
            is_same_build: placements.iter().flatten().all(|placement| placement.is_exact),
            rows: 0,
            matched_rows: 0,
            total: Figures::default(),
            matched: Figures::default(),
            other_kernels: Vec::new(),
        };
        for (group, placement) in profile.groups.iter().zip(placements) {
            let Some(placement) = placement else {
                overlay.other_kernels.push(group.name.clone().unwrap_or_else(|| "code with no name".into()));
                continue;
            };
            for (row, slot) in group.rows.iter().zip(placement.slots) {
                let ran = usize::from(row.figures.hits > 0);
                overlay.rows += ran;
                overlay.total += row.figures;
                let Some(slot) = slot.map(|slot| &slots[slot]) else { continue };
                overlay.matched_rows += ran;
                overlay.matched += row.figures;
                let shift = row.address.wrapping_sub(slot.place.offset.into());
                let measured = overlay.measured[slot.instruction.index()]
                    .get_or_insert(Measured { figures: Figures::default(), shift });
                measured.figures +=
                    if slot.is_padding { Figures { hits: 0, ..row.figures } } else { row.figures };
            }
        }
        overlay
    }

    /// Why no figure can be shown, if none can.
    pub fn refusal(&self) -> Option<String> {
        let others =
            Vec::from_iter(self.other_kernels.iter().map(|name| format!("`{}`", excerpt(name)))).join(", ");
        let of = if others.is_empty() { String::new() } else { format!("it is of {others}, and ") };
        (self.matched_rows == 0)
            .then(|| format!("{of}none of its instructions matches this code for {}", self.program.target))
    }

    /// How well it fits, in a sentence or two.
    pub fn summary(&self) -> String {
        let Self { rows, matched_rows, .. } = *self;
        let fit = match self.is_same_build {
            true => format!("The profile matches this build in all {rows} instructions that ran."),
            false => format!(
                "The profile is of another build. {matched_rows} of the {rows} instructions that ran still match, with {:.1}% of \
                 the latency; the rest is left out.",
                100.0 * self.share(self.matched)
            ),
        };
        match &self.other_kernels[..] {
            [] => fit,
            [only] => format!("{fit} It also has `{}`, which is left out.", excerpt(only)),
            several => format!("{fit} It also has {} other kernels, which are left out.", several.len()),
        }
    }

    /// The part of all latency, from 0 to 1.
    pub fn share(&self, figures: Figures) -> f64 {
        figures.latency as f64 / self.total.latency.max(1) as f64
    }

    /// The instructions that ran, in the order of their places.
    pub fn instructions(&self) -> impl Iterator<Item = (InstructionId, Figures)> {
        let measured = self.measured.iter().enumerate();
        let figures =
            measured.filter_map(|(index, it)| Some((InstructionId::new(index), it.as_ref()?.figures)));
        figures.filter(|(_, figures)| *figures != Figures::default())
    }

    /// Each instruction counts for its own line, and for each macro call, repeat and include that leads to it.
    pub fn lines(&self) -> BTreeMap<SourceLine, LineFigures> {
        let program = self.program;
        self.sums(|id| {
            let step = program.instructions[id].step;
            let steps = program.callers(step).map(|expansion| expansion.call).chain([step]);
            let mut lines = Vec::from_iter(steps.map(|step| SourceLine::of(&program.steps[step])));
            // A macro that calls itself passes a line more than once.
            lines.sort_unstable();
            lines.dedup();
            lines
        })
    }

    /// The lines outside macros with the most latency. No instruction counts for two of them.
    pub fn worst(&self) -> Vec<(SourceLine, LineFigures)> {
        let program = self.program;
        worst(self.sums(|id| [SourceLine::of(program.outside_macros(program.instructions[id].step))]))
    }

    /// The instructions in the bodies of macros with the most latency, each over all its calls.
    pub fn worst_in_macros(&self) -> Vec<(SourceLine, LineFigures)> {
        let program = self.program;
        worst(self.sums(|id| {
            let step = program.instructions[id].step;
            let is_in_macro =
                program.callers(step).any(|caller| matches!(caller.kind, ExpansionKind::Macro(_)));
            is_in_macro.then(|| SourceLine::of(&program.steps[step]))
        }))
    }

    fn sums<Lines: IntoIterator<Item = SourceLine>>(
        &self,
        lines: impl Fn(InstructionId) -> Lines,
    ) -> BTreeMap<SourceLine, LineFigures> {
        let mut sums = BTreeMap::<_, LineFigures>::new();
        for (id, figures) in self.instructions() {
            for line in lines(id) {
                let sum = sums.entry(line).or_default();
                sum.figures += figures;
                sum.instructions += 1;
            }
        }
        sums
    }

    /// In the order of their places. A loop that has been edited is left out, as its figures would be another loop's.
    pub fn loops(&self, loops: &Loops) -> Vec<MeasuredLoop> {
        let measure = |found: &Loop| {
            let header = self.measured[found.header.index()].filter(|header| header.figures.hits > 0)?;
            let measured = Vec::from_iter(found.instructions.iter().map(|id| self.measured[id.index()]));
            let is_unmoved = |it: &Option<Measured>| it.is_some_and(|it| it.shift == header.shift);
            if !self.is_same_build && !measured.iter().all(is_unmoved) {
                return None;
            }
            let mut sum = Figures::default();
            measured.iter().flatten().for_each(|it| sum += it.figures);
            let turns = self.turns(found.header);
            let [latency, stall, idle] =
                [sum.latency, sum.stall, sum.idle].map(|cycles| cycles as f64 / turns as f64);
            Some(MeasuredLoop { found: found.clone(), turns, cycles: latency + idle, stall, idle })
        };
        loops.all.iter().filter_map(measure).collect()
    }

    /// The fewest hits from a loop's header to the first branch, as a trace can count an `s_barrier` twice.
    fn turns(&self, header: InstructionId) -> u64 {
        let instructions = &self.program.instructions.as_slice()[header.index()..];
        let straight =
            instructions.iter().take_while(|it| it.form.effects().control == Control::Next).count();
        let measured = self.measured[header.index()..].iter().take(straight + 1).flatten();
        measured.map(|it| it.figures.hits).filter(|&hits| hits > 0).min().unwrap_or(1)
    }
}

fn worst(sums: BTreeMap<SourceLine, LineFigures>) -> Vec<(SourceLine, LineFigures)> {
    let mut lines = Vec::from_iter(sums);
    lines.sort_by_key(|(_, sum)| Reverse(sum.figures.latency));
    lines.truncate(WORST);
    lines
}
