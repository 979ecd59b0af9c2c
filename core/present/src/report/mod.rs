//! Each kernel's registers, memory, occupancy and loops.

mod chart;
mod kernel;
mod loops;
mod profile;

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use gcnls_asm::{InstructionId, Program};
use gcnls_driver::Analysis;
use gcnls_flow::KernelReport;
use gcnls_flow::cycles::{Loop, Loops, Model, Selection};
use gcnls_flow::lds::ConflictTotals;
use gcnls_ide::editor::Editor;
use gcnls_ide::svg::Picture;
use gcnls_source::Severity;
use serde_json::{Value, json};

use crate::{Refusal, shown};

#[derive(Default)]
pub struct Options {
    /// One JSON object a line, in place of text.
    pub json: bool,
    pub chart: bool,
    /// Report only on these, counted from 1.
    pub lines: Option<RangeInclusive<u32>>,
    /// An instruction trace to lay over the source.
    pub profile: Option<PathBuf>,
}

pub struct Report {
    pub body: String,
    pub kernels: usize,
    pub chart: Option<Picture>,
    /// What is left out, and why.
    pub notes: Vec<String>,
}

/// What one block of the text, or one JSON object, is about.
enum Subject {
    Kernel(KernelReport, ConflictTotals),
    /// The loops that no kernel reaches.
    Rest,
    Selection(Selection),
}

struct Section<'a> {
    subject: Subject,
    loops: Vec<&'a Loop>,
}

impl Report {
    /// `None` if the source has errors, which its diagnostics tell.
    pub fn new(analysis: &Analysis, options: &Options) -> Option<Result<Self, Refusal>> {
        let has_errors = analysis.findings().iter().any(|finding| finding.code.severity() == Severity::Error);
        analysis.program().filter(|_| !has_errors).map(|program| Self::of_program(analysis, program, options))
    }

    fn of_program(analysis: &Analysis, program: &Program, options: &Options) -> Result<Self, Refusal> {
        let model = Model::new(program, analysis.launch());
        let loops = model.loops();
        let sections = match options.lines.clone() {
            Some(lines) => vec![selected(analysis, &model, &loops, lines)?],
            None => sections(program, &model, &loops),
        };
        // Many code objects of a library hold only data.
        if sections.is_empty() && analysis.member().is_none() {
            let path = shown(analysis.path());
            return Err(Refusal::Input(format!("{path} has no instructions, so there is nothing to report")));
        }
        let mut notes = Vec::new();
        if let Some(member) = analysis.member().filter(|_| sections.is_empty()) {
            notes.push(format!("{} has no instructions", member.in_file(&shown(analysis.path()))));
        }
        if loops.omitted > 0 {
            notes.push(format!("loops nest too deeply, so {} of them are left out", loops.omitted));
        }
        let measure = |path: &PathBuf| profile::report(path, program, &loops, options.json);
        let measured = options.profile.as_ref().map(measure).transpose()?;
        let chart = options.chart.then(|| draw(program, &sections, &mut notes));
        let line = |section: &Section| {
            let mut object = section.object(analysis, program);
            object["file"] = shown(analysis.path()).into();
            if let Some(name) = analysis.configuration() {
                object["config"] = name.into();
            }
            format!("{object}\n")
        };
        let body = match options.json {
            true => sections.iter().map(line).chain(measured).collect(),
            false => text(analysis, program, &sections, measured),
        };
        let kernels =
            sections.iter().filter(|section| matches!(section.subject, Subject::Kernel(..))).count();
        Ok(Self { body, kernels, chart, notes })
    }
}

fn text(analysis: &Analysis, program: &Program, sections: &[Section], measured: Option<String>) -> String {
    let has_cycles =
        |section: &Section| !section.loops.is_empty() || matches!(section.subject, Subject::Selection(_));
    let source = loops::source_text(program).filter(|_| sections.iter().any(has_cycles));
    Vec::from_iter(
        sections.iter().map(|section| section.text(analysis, program)).chain(source).chain(measured),
    )
    .join("\n")
}

/// Each kernel, and then the loops outside them. A snippet with neither kernel nor loop is taken as a selection.
fn sections<'a>(program: &Program, model: &Model, loops: &'a Loops) -> Vec<Section<'a>> {
    let section = |subject, indexes: &[usize]| Section {
        subject,
        loops: indexes.iter().map(|&index| &loops.all[index]).collect(),
    };
    let kernels = model.kernels().into_iter().map(|(kernel, conflicts)| Subject::Kernel(kernel, conflicts));
    let mut sections: Vec<_> =
        kernels.zip(&loops.of_kernels).map(|(kernel, own)| section(kernel, own)).collect();
    if !loops.outside_kernels.is_empty() {
        sections.push(section(Subject::Rest, &loops.outside_kernels));
    }
    if sections.is_empty() {
        let all = model.selection((0..program.instructions.len()).map(InstructionId::new).collect());
        sections.extend(all.map(|all| section(Subject::Selection(all), &[])));
    }
    sections
}

fn selected<'a>(
    analysis: &Analysis,
    model: &Model,
    loops: &'a Loops,
    lines: RangeInclusive<u32>,
) -> Result<Section<'a>, Refusal> {
    let (first, last) = lines.into_inner();
    let instructions = Editor::new(analysis).map(|editor| editor.instructions_within(&(first - 1..last)));
    let selection = model.selection(instructions.unwrap_or_default()).ok_or_else(|| {
        Refusal::Input(format!(
            "lines {first}-{last} give no instruction; for those of a macro, name its call"
        ))
    })?;
    let is_selected = |id: &InstructionId| selection.instructions.binary_search(id).is_ok();
    let loops = loops.all.iter().filter(|found| found.instructions.iter().all(is_selected)).collect();
    Ok(Section { subject: Subject::Selection(selection), loops })
}

impl Section<'_> {
    fn text(&self, analysis: &Analysis, program: &Program) -> String {
        let head = match &self.subject {
            Subject::Kernel(kernel, conflicts) => kernel::text(analysis, program, kernel, *conflicts),
            Subject::Rest => heading(analysis, program, "outside any kernel"),
            Subject::Selection(selection) => {
                heading(analysis, program, "selection") + &loops::selection_text(analysis, program, selection)
            }
        };
        self.loops.iter().fold(head, |text, found| text + &loops::loop_text(analysis, program, found))
    }

    fn object(&self, analysis: &Analysis, program: &Program) -> Value {
        let mut object = match &self.subject {
            Subject::Kernel(kernel, conflicts) => kernel::object(analysis, program, kernel, *conflicts),
            _ => {
                json!({ "kernel": null, "target": program.target.to_string(), "wave": program.target.wave.lanes() })
            }
        };
        if let Subject::Selection(selection) = &self.subject {
            object["selection"] = loops::selection_object(analysis, program, selection);
        }
        object["loops"] =
            self.loops.iter().map(|found| loops::loop_object(analysis, program, found)).collect();
        if let Some(member) = analysis.member() {
            object["object"] = member.id.as_str().into();
            object["object_index"] = member.index.into();
        }
        object
    }
}

fn draw(program: &Program, sections: &[Section], notes: &mut Vec<String>) -> Picture {
    let mut picture = Picture::default();
    let mut left_out = 0;
    for section in sections {
        picture.append(match &section.subject {
            Subject::Kernel(kernel, _) => chart::pressure(program, kernel),
            Subject::Rest => Picture::default(),
            // The turn of a loop tells more than one run of the same instructions.
            Subject::Selection(selection)
                if section.loops.iter().any(|found| found.instructions == selection.instructions) =>
            {
                Picture::default()
            }
            Subject::Selection(selection) => {
                loops::selection_timeline(program, selection).unwrap_or_default()
            }
        });
        let (timelines, undrawn) = loops::loop_timelines(program, &section.loops);
        picture.append(timelines);
        left_out += undrawn;
    }
    if left_out > 0 {
        notes
            .push(format!("the chart leaves out the smallest loops, {left_out} in all; `--lines` draws any"));
    }
    if picture.height == 0 {
        notes.push(format!("the chart is empty, as the cycles of {} are unknown", program.target.processor));
    }
    picture
}

fn heading(analysis: &Analysis, program: &Program, name: &str) -> String {
    let member = analysis.member().map(|member| format!(", code object {}", member.index));
    format!(
        "{name} ({}, wave{}{})\n",
        program.target,
        program.target.wave.lanes(),
        member.unwrap_or_default()
    )
}

/// In a binary, the bytes from the start of its function to an instruction.
fn offset(analysis: &Analysis, instruction: InstructionId) -> Option<u32> {
    analysis.code_place_of(instruction)?.offset
}

/// The line, from 1, that gave an instruction; for one in a macro, the outermost call in that file.
fn origin(program: &Program, instruction: InstructionId) -> (&Path, u32) {
    let step = program.outside_macros(program.instructions[instruction].step);
    (&program.sources[step.file].path, step.line + 1)
}
