//! `gcnls report`.

mod chart;

use std::path::{Path, PathBuf};

use gcnls_asm::{InstructionId, Program};
use gcnls_driver::output::Outputs;
use gcnls_driver::{Flags, Mode};
use gcnls_flow::lds::{ConflictTotals, conflict_totals};
use gcnls_flow::{Counts, KernelReport, Limit};
use gcnls_source::{Severity, excerpt};
use serde_json::{Value, json};

use super::render::{self, Renderer};
use super::source::{Input, shown};
use super::streams::Destination;
use super::{Failure, Outcome, tell};

#[derive(clap::Args)]
pub struct Arguments {
    /// An assembly source; `-` is standard input
    file: PathBuf,
    /// Print one JSON object a kernel
    #[arg(long)]
    json: bool,
    /// Also write a chart of the live registers along the code
    #[arg(long, value_name = "OUT")]
    svg: Option<PathBuf>,
}

pub fn run(Arguments { file, json, svg }: Arguments, flags: &Flags) -> Outcome {
    let input = Input::new(&file)?;
    let analysis = input.analyse(flags, Mode::Build, |_| ())?;
    let has_errors = analysis.findings().iter().any(|finding| finding.code.severity() == Severity::Error);
    let Some(program) = analysis.program().filter(|_| !has_errors) else {
        tell(&Renderer::new(&input, &analysis).text());
        return Err(Failure::Reported);
    };
    let kernels = gcnls_flow::report(program, analysis.launch());
    if kernels.is_empty() {
        return Err(Failure::Input(format!(
            "{} defines no kernel, so there is nothing to report",
            shown(&input.path)
        )));
    }
    let mut outputs = Outputs::sparing(input.files_read(&analysis));
    let destination = Destination::claim(&mut outputs, None, "the report")?;
    if let Some(path) = svg {
        Destination::claim(&mut outputs, Some(&path), "the chart")?.write(chart::svg(program, &kernels))?;
        tell(&render::note(&format!("wrote {}", path.display())));
    }
    let each =
        kernels.iter().zip(conflict_totals(program, analysis.launch())).map(
            |(kernel, conflicts)| match json {
                true => format!("{}\n", object(program, kernel, conflicts)),
                false => text(program, kernel, conflicts),
            },
        );
    destination.write(each.collect::<Vec<_>>().join(if json { "" } else { "\n" }))
}

/// The line, from 1, that gave an instruction; for one in a macro, the outermost call in that file.
fn origin(program: &Program, instruction: InstructionId) -> (&Path, u32) {
    let step = program.outside_macros(program.instructions[instruction].step);
    (&program.sources[step.file].path, step.line + 1)
}

fn counts(Counts { vgprs, agprs, sgprs }: Counts) -> String {
    let agprs = if agprs > 0 { format!(", {agprs} AGPRs") } else { String::new() };
    format!("{vgprs} VGPRs{agprs}, {sgprs} SGPRs")
}

/// What it takes to fit one more wave.
fn limits(kernel: &KernelReport) -> String {
    let cut = |&Limit { resource, declared, for_another_wave }: &Limit| {
        format!("{}: {} fewer, at most {for_another_wave}", resource.name(), declared - for_another_wave)
    };
    let cuts = Vec::from_iter(kernel.limits.iter().map(cut)).join(", and ");
    match kernel.limits.len() {
        0 if kernel.occupancy < kernel.most_waves => "the work-group size".into(),
        0 => "nothing".into(),
        1 => format!("{cuts}, gain a wave"),
        2 => format!("{cuts}; both must shrink to gain a wave"),
        _ => format!("{cuts}; all must shrink to gain a wave"),
    }
}

/// What bank conflicts cost, to follow the size of LDS.
fn lost_cycles(totals: ConflictTotals) -> String {
    let ConflictTotals { accesses, judged, conflicting, lost_cycles, is_estimate } = totals;
    let unknown =
        if judged < accesses { format!(" ({} more are unknown)", accesses - judged) } else { String::new() };
    let about = if is_estimate { "an estimated " } else { "" };
    match (accesses, judged, conflicting) {
        (0, ..) => String::new(),
        (_, 0, _) => "; bank conflicts are unknown".into(),
        (.., 0) => format!("; bank conflicts in 0 of {judged} accesses{unknown}"),
        _ => format!(
            "; bank conflicts in {conflicting} of {judged} accesses{unknown} cost a wave {about}{lost_cycles} cycles"
        ),
    }
}

fn text(program: &Program, kernel: &KernelReport, conflicts: ConflictTotals) -> String {
    let mix: Vec<_> = kernel.mix.iter().map(|(kind, count)| format!("{count} {kind}")).collect();
    let peak = kernel.peak().map_or("no code in this file".into(), |(instruction, live)| {
        let (path, line) = origin(program, instruction);
        format!("{} at {}:{line}", counts(live), shown(path))
    });
    let rows = [
        ("used", counts(kernel.used)),
        (
            "declared",
            format!(
                "{} vector registers, {} SGPRs with the reserved ones",
                kernel.declared_vgprs, kernel.declared_sgprs
            ),
        ),
        ("peak", peak),
        ("LDS", format!("{} bytes{}", kernel.lds_bytes, lost_cycles(conflicts))),
        ("scratch", format!("{} bytes a work-item", kernel.scratch_bytes)),
        ("code", format!("{} bytes, {} instructions", kernel.code_bytes, kernel.pressure.len())),
        ("mix", mix.join(", ")),
        ("occupancy", format!("{} of {} waves a SIMD", kernel.occupancy, kernel.most_waves)),
        ("limited by", limits(kernel)),
    ];
    let rows: String = rows.iter().map(|(label, value)| format!("  {label:12}{value}\n")).collect();
    format!("{} ({}, wave{})\n{rows}", excerpt(&kernel.name), program.target, program.target.wave.lanes())
}

fn object(program: &Program, kernel: &KernelReport, conflicts: ConflictTotals) -> Value {
    let counts = |Counts { vgprs, agprs, sgprs }| json!({ "vgprs": vgprs, "agprs": agprs, "sgprs": sgprs });
    let limit = |limit: &Limit| {
        let Limit { resource, declared, for_another_wave } = limit;
        json!({ "resource": resource.name(), "declared": declared, "for_another_wave": for_another_wave })
    };
    let peak = kernel.peak().map(|(instruction, live)| {
        let (path, line) = origin(program, instruction);
        json!({ "file": shown(path), "line": line, "live": counts(live) })
    });
    json!({
        "kernel": kernel.name,
        "target": program.target.to_string(),
        "wave": program.target.wave.lanes(),
        "used": counts(kernel.used),
        "declared": { "vgprs": kernel.declared_vgprs, "sgprs": kernel.declared_sgprs },
        "lds_bytes": kernel.lds_bytes,
        "bank_conflicts": {
            "accesses": conflicts.accesses,
            "judged": conflicts.judged,
            "conflicting": conflicts.conflicting,
            "lost_cycles": conflicts.lost_cycles,
            "is_estimate": conflicts.is_estimate,
        },
        "scratch_bytes": kernel.scratch_bytes,
        "code_bytes": kernel.code_bytes,
        "instructions": kernel.pressure.len(),
        "mix": Value::from_iter(kernel.mix.iter().copied()),
        "occupancy": kernel.occupancy,
        "most_waves": kernel.most_waves,
        "limits": Value::from_iter(kernel.limits.iter().map(limit)),
        "peak": peak,
    })
}
