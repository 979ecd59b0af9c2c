//! `gcnls values`.

use std::num::NonZero;
use std::path::PathBuf;

use gcnls_asm::InstructionId;
use gcnls_driver::output::Outputs;
use gcnls_driver::{Flags, Mode};
use gcnls_flow::inspect::{self, FirstRun, Inspector, Numbers};
use gcnls_ide::editor::{Editor, Paragraph};
use serde::Serialize;

use super::render::{self, Renderer};
use super::source::Input;
use super::streams::Destination;
use super::{Failure, Outcome, tell};

#[derive(clap::Args)]
pub struct Arguments {
    /// An assembly source; `-` is standard input
    file: PathBuf,
    /// Show every operand of this line's instructions, in place of the LDS accesses
    #[arg(long, value_name = "N")]
    line: Option<NonZero<u32>>,
    /// Print one JSON object an instruction, with each work-item's numbers as it first runs
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Object {
    kernel: Option<String>,
    file: String,
    line: u32,
    instruction: String,
    reached: bool,
    may_repeat: bool,
    exec_known: bool,
    size_assumed: bool,
    complete: bool,
    operands: Vec<Operand>,
    #[serde(skip_serializing_if = "Option::is_none")]
    lds: Option<Lds>,
}

#[derive(Serialize)]
struct Operand {
    name: String,
    role: &'static str,
    values: Numbers,
}

#[derive(Serialize)]
struct Lds {
    addresses: Numbers,
    cycles: Option<u32>,
    least_cycles: Option<u32>,
    estimate: Option<bool>,
}

pub fn run(Arguments { file, line, json }: Arguments, flags: &Flags) -> Outcome {
    let input = Input::new(&file)?;
    let analysis = input.analyse(flags, Mode::Build, |_| ())?;
    let sound = analysis.program().zip(Editor::new(&analysis)).filter(|(program, _)| !program.has_errors());
    let Some((program, editor)) = sound else {
        tell(&Renderer::new(&input, &analysis).text());
        return Err(Failure::Reported);
    };
    let name = input.shown(&input.path);
    let instructions = match line {
        Some(line) => editor.instructions_on(line.get() - 1),
        None => {
            let all = (0..program.instructions.len()).map(InstructionId::new);
            all.filter(|&id| inspect::is_lds_access(program, id)).collect()
        }
    };
    match line {
        _ if !instructions.is_empty() => {}
        Some(line) => return Err(Failure::Input(format!("line {line} of {name} gives no instruction"))),
        None => {
            tell(&render::note(&format!("{name} has no LDS access; `--line` shows any instruction's values")))
        }
    }
    let destination =
        Destination::claim(&mut Outputs::sparing(input.files_read(&analysis)), None, "the values")?;
    if !json {
        let paragraphs =
            if line.is_some() { editor.values(&instructions) } else { editor.lds_accesses(&instructions) };
        return destination.write(paragraphs.iter().map(text).collect::<String>());
    }
    let mut outcome = Ok(());
    Inspector::new(program, analysis.launch()).in_first_group().first_runs(&instructions, |run| {
        if outcome.is_ok() {
            let call = program.outside_macros(program.instructions[run.instruction].step);
            let place = match line {
                Some(line) => (name.clone(), line.get()),
                None => (input.shown(&program.sources[call.file].path), call.line + 1),
            };
            let object = serde_json::to_string(&object(&editor, place, run)).expect("its keys are strings");
            outcome = destination.write(object + "\n");
        }
    });
    outcome
}

fn text(paragraph: &Paragraph) -> String {
    match paragraph {
        Paragraph::Prose(prose) => format!("{prose}\n"),
        Paragraph::Code(code) => code.lines().flat_map(|line| ["  ", line, "\n"]).collect(),
    }
}

fn object(editor: &Editor, (file, line): (String, u32), run: FirstRun) -> Object {
    let operands = run.operands.into_iter().map(|(operand, registers, values)| Operand {
        name: registers.to_string(),
        role: if operand.is_result { "written" } else { "read" },
        values,
    });
    Object {
        kernel: run.origin.kernel,
        file,
        line,
        instruction: editor.instruction_text(run.instruction),
        reached: run.is_reached,
        may_repeat: run.may_repeat,
        exec_known: run.is_exec_known,
        size_assumed: run.origin.assumed_size.is_some(),
        complete: run.origin.is_complete,
        operands: operands.collect(),
        lds: run.lds.map(|(addresses, cost)| Lds {
            addresses,
            cycles: cost.map(|cost| cost.cycles),
            least_cycles: cost.map(|cost| cost.least_cycles),
            estimate: cost.map(|cost| cost.is_estimate),
        }),
    }
}
