//! A kernel's registers, LDS and occupancy, as text and as JSON.

use gcnls_asm::Program;
use gcnls_driver::Analysis;
use gcnls_flow::lds::ConflictTotals;
use gcnls_flow::{Counts, KernelReport, Limit};
use gcnls_ide::cycles::mix;
use gcnls_source::excerpt;
use serde_json::{Value, json};

use super::{heading, offset, origin};
use crate::shown;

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

pub fn text(
    analysis: &Analysis,
    program: &Program,
    kernel: &KernelReport,
    conflicts: ConflictTotals,
) -> String {
    let peak = kernel.peak().map_or("no code in this file".into(), |(instruction, live)| {
        let (path, line) = origin(program, instruction);
        match offset(analysis, instruction) {
            Some(offset) => format!("{} at +{offset:#x}", counts(live)),
            None => format!("{} at {}:{line}", counts(live), shown(path)),
        }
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
        ("mix", mix(&kernel.mix)),
        ("occupancy", format!("{} of {} waves a SIMD", kernel.occupancy, kernel.most_waves)),
        ("limited by", limits(kernel)),
    ];
    let rows: String = rows.iter().map(|(label, value)| format!("  {label:12}{value}\n")).collect();
    heading(analysis, program, &excerpt(&kernel.name)) + &rows
}

pub fn object(
    analysis: &Analysis,
    program: &Program,
    kernel: &KernelReport,
    conflicts: ConflictTotals,
) -> Value {
    let counts = |Counts { vgprs, agprs, sgprs }| json!({ "vgprs": vgprs, "agprs": agprs, "sgprs": sgprs });
    let limit = |limit: &Limit| {
        let Limit { resource, declared, for_another_wave } = limit;
        json!({ "resource": resource.name(), "declared": declared, "for_another_wave": for_another_wave })
    };
    let peak = kernel.peak().map(|(instruction, live)| {
        let (path, line) = origin(program, instruction);
        let mut peak = json!({ "file": shown(path), "line": line, "live": counts(live) });
        if let Some(offset) = offset(analysis, instruction) {
            peak["offset"] = offset.into();
        }
        peak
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
