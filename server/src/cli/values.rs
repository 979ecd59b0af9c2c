//! `gcnls values`.

use std::num::NonZero;
use std::path::PathBuf;

use gcnls_asm::InstructionId;
use gcnls_driver::output::Outputs;
use gcnls_driver::{Analysis, Binary, Flags, MemberName, Mode};
use gcnls_flow::inspect::{self, FirstRun, Inspector, Numbers};
use gcnls_ide::editor::{Editor, Paragraph};
use serde::Serialize;

use super::render::{self, Renderer};
use super::source::{Input, refuse_idle_index};
use super::streams::Destination;
use super::{Failure, Outcome, tell};

#[derive(clap::Args)]
pub struct Arguments {
    /// An assembly source, a code object, a bundle or a host file; `-` is standard input
    file: PathBuf,
    /// Show every operand of this line's instructions, in place of the LDS accesses
    #[arg(long, value_name = "N")]
    line: Option<NonZero<u32>>,
    /// The same for one instruction of a binary, by the place that `check` gives it
    #[arg(long, value_name = "KERNEL+OFFSET", value_parser = parse_place, conflicts_with = "line")]
    at: Option<(String, u32)>,
    /// Print one JSON object an instruction, with each work-item's numbers as it first runs
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Object {
    kernel: Option<String>,
    file: String,
    line: u32,
    #[serde(flatten)]
    member: Option<MemberName>,
    /// In a binary, from the start of the function.
    #[serde(skip_serializing_if = "Option::is_none")]
    offset: Option<u32>,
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

fn parse_place(text: &str) -> Result<(String, u32), &'static str> {
    let parse = || {
        let (kernel, offset) = text.rsplit_once('+')?;
        let offset = offset
            .strip_prefix("0x")
            .map_or_else(|| offset.parse(), |digits| u32::from_str_radix(digits, 16));
        Some((kernel.to_owned(), offset.ok()?))
    };
    parse().ok_or("expected a kernel and a number of bytes, such as gemm+0x1a4")
}

/// Of a source, or of the one code object that the call picks.
fn analyse(input: &Input, flags: &Flags) -> Result<Analysis, Failure> {
    refuse_idle_index(std::slice::from_ref(input), flags)?;
    if !input.is_binary() {
        return Ok(input.analyse(flags, Mode::Report, |_| ())?);
    }
    let file = input.read_binary().map_err(|error| input.unreadable(&error))?;
    let binary =
        Binary::read(&input.path, &file, flags.choice()).map_err(|error| input.unreadable(&error))?;
    Ok(input.analyse_binary(&binary, flags, Mode::Report))
}

pub fn run(Arguments { file, line, at, json }: Arguments, flags: &Flags) -> Outcome {
    let input = Input::new(&file)?;
    let analysis = analyse(&input, flags)?;
    input.require_gpu_code(&analysis)?;
    let lacks_choice = analysis.has_several_targets() && analysis.has_errors();
    let sound = analysis
        .program()
        .zip(Editor::new(&analysis))
        .filter(|(program, _)| !program.has_errors() && !lacks_choice);
    let Some((program, editor)) = sound else {
        tell(&Renderer::new(&input, &analysis).text());
        return Err(Failure::Reported);
    };
    let name = input.shown(&input.path);
    let instructions = match (line, &at) {
        (Some(line), _) => editor.instructions_on(line.get() - 1),
        (_, Some((kernel, offset))) => Vec::from_iter(analysis.instruction_in(kernel, *offset)),
        (None, None) => {
            let all = (0..program.instructions.len()).map(InstructionId::new);
            all.filter(|&id| inspect::is_lds_access(program, id)).collect()
        }
    };
    match (line, &at) {
        _ if !instructions.is_empty() => {}
        (Some(line), _) => return Err(Failure::Input(format!("line {line} of {name} gives no instruction"))),
        (_, Some((kernel, offset))) => {
            return Err(Failure::Input(format!("no instruction of {name} starts at {kernel}+{offset:#x}")));
        }
        (None, None) => {
            let option = if analysis.is_of_binary() { "--at" } else { "--line" };
            tell(&render::note(&format!(
                "{name} has no LDS access; `{option}` shows any instruction's values"
            )))
        }
    }
    let destination =
        Destination::claim(&mut Outputs::sparing(input.files_read(&analysis)), None, "the values")?;
    if !json {
        let paragraphs = if line.is_some() || at.is_some() {
            editor.values(&instructions)
        } else {
            editor.lds_accesses(&instructions)
        };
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
            let object =
                serde_json::to_string(&object(&analysis, &editor, place, run)).expect("its keys are strings");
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

fn object(analysis: &Analysis, editor: &Editor, (file, line): (String, u32), run: FirstRun) -> Object {
    let operands = run.operands.into_iter().map(|(operand, registers, values)| Operand {
        name: registers.to_string(),
        role: if operand.is_result { "written" } else { "read" },
        values,
    });
    Object {
        kernel: run.origin.kernel,
        file,
        line,
        member: analysis.member().cloned(),
        offset: analysis.code_place_of(run.instruction).and_then(|place| place.offset),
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
