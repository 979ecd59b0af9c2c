//! `gcnls report --profile`.

use std::path::Path;

use gcnls_asm::Program;
use gcnls_driver::profile::{Figures, LineFigures, MeasuredLoop, Overlay, Profile, SourceLine};
use gcnls_flow::cycles::Loops;
use gcnls_source::Files;
use serde_json::{Value, json};

use super::origin;
use crate::shown;
use crate::{Input, Refusal};

/// What follows the rest of the report: a block of text, or one more JSON object.
pub fn report(path: &Path, program: &Program, loops: &Loops, json: bool) -> Result<String, Refusal> {
    let unreadable =
        |error: &dyn std::fmt::Display| format!("cannot read the profile {}: {error}", path.display());
    let input = Input::file(path)?;
    let file = input.text(&input.path).map_err(|error| Refusal::Input(unreadable(&error)))?;
    let profile = Profile::parse(&file).map_err(|error| Refusal::Input(unreadable(&error)))?;
    let overlay = Overlay::new(&profile, program);
    if let Some(reason) = overlay.refusal() {
        return Err(Refusal::Input(format!("the profile {} does not fit: {reason}", path.display())));
    }
    let loops = overlay.loops(loops);
    Ok(match json {
        true => format!("{}\n", json!({ "kernel": null, "profile": object(program, &overlay, &loops) })),
        false => text(program, &overlay, &loops),
    })
}

fn text(program: &Program, overlay: &Overlay, loops: &[MeasuredLoop]) -> String {
    let line_row = |(line, LineFigures { figures, .. }): (SourceLine, LineFigures)| {
        let Figures { hits, latency, stall, idle } = figures;
        let place = format!("{}:{}", shown(&program.sources[line.file].path), line.line + 1);
        let share = format!("{:.1}%", 100.0 * overlay.share(figures));
        [
            place,
            share,
            hits.to_string(),
            latency.to_string(),
            stall.to_string(),
            idle.to_string(),
            line.text(program),
        ]
    };
    let lines = |title, lines: Vec<_>| {
        table(
            [title, "share", "hits", "latency", "stall", "idle", ""],
            lines.into_iter().map(line_row).collect(),
        )
    };
    let loop_row = |measured: &MeasuredLoop| {
        let (path, line) = origin(program, measured.found.first);
        let bound = measured.found.bound.as_ref();
        [
            format!("{}{}:{line}", "  ".repeat(measured.found.depth), shown(path)),
            measured.turns.to_string(),
            format!("{:.0}", measured.cycles),
            format!("{:.0}", measured.stall),
            format!("{:.0}", measured.idle),
            bound.map_or("unknown".into(), |turn| turn.cycles.to_string()),
            bound.map_or(String::new(), |turn| turn.bound_by.to_string()),
        ]
    };
    let tables = [
        table(
            ["loops", "turns", "cycles a turn", "stall", "idle", "bound", "set by"],
            loops.iter().map(loop_row).collect(),
        ),
        lines("worst lines", overlay.worst()),
        lines("worst in macros", overlay.worst_in_macros()),
    ];
    format!("{}\n{}", overlay.summary(), tables.concat())
}

/// The first and the last column are text, and the others numbers. Without rows there is no table.
fn table<const N: usize>(header: [&str; N], mut rows: Vec<[String; N]>) -> String {
    if rows.is_empty() {
        return String::new();
    }
    rows.insert(0, header.map(String::from));
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    let line = |row: &[String; N]| {
        let cells = row.iter().zip(widths).enumerate().map(|(column, (cell, width))| {
            match column == 0 || column == N - 1 {
                true => format!("  {cell:width$}"),
                false => format!("  {cell:>width$}"),
            }
        });
        format!("{}\n", String::from_iter(cells).trim_end())
    };
    format!("\n{}", String::from_iter(rows.iter().map(line)))
}

fn object(program: &Program, overlay: &Overlay, loops: &[MeasuredLoop]) -> Value {
    let line = |(line, LineFigures { figures, instructions }): (SourceLine, LineFigures)| {
        let mut object = json!(figures);
        object["file"] = json!(shown(&program.sources[line.file].path));
        object["line"] = json!(line.line + 1);
        object["text"] = json!(line.text(program));
        object["instructions"] = json!(instructions);
        object["share"] = json!(overlay.share(figures));
        object
    };
    let of_loop = |measured: &MeasuredLoop| {
        let (path, line) = origin(program, measured.found.first);
        let bound = measured.found.bound.as_ref();
        json!({
            "file": shown(path),
            "line": line,
            "turns": measured.turns,
            "measured_cycles": measured.cycles,
            "measured_stall": measured.stall,
            "measured_idle": measured.idle,
            "cycles": bound.map(|turn| turn.cycles),
            "bound_by": bound.map(|turn| turn.bound_by.to_string()),
        })
    };
    json!({
        "same_build": overlay.is_same_build,
        "rows": overlay.rows,
        "matched_rows": overlay.matched_rows,
        "other_kernels": overlay.other_kernels,
        "total": overlay.total,
        "matched": overlay.matched,
        "loops": Value::from_iter(loops.iter().map(of_loop)),
        "worst": Value::from_iter(overlay.worst().into_iter().map(line)),
        "worst_in_macros": Value::from_iter(overlay.worst_in_macros().into_iter().map(line)),
        "lines": Value::from_iter(overlay.lines().into_iter().map(line)),
    })
}
