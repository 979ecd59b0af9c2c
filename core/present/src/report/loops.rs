//! The loops and the selection of a report: as text, as JSON and as timelines.

use std::ops::RangeInclusive;
use std::path::Path;

use gcnls_asm::{InstructionId, Program};
use gcnls_driver::Analysis;
use gcnls_flow::cycles::{ExecutionUnit, Loop, Selection, Turn, Work};
use gcnls_ide::cycles::{Presenter, Row};
use gcnls_ide::svg::Picture;
use serde_json::{Value, json};

use super::{offset, origin};
use crate::shown;

/// A chart has the timelines of so many loops, those with the most instructions.
const MOST_TIMELINES: usize = 32;

/// The lines of some instructions, in the file of the first.
struct Extent<'a> {
    path: &'a Path,
    lines: RangeInclusive<u32>,
}

impl<'a> Extent<'a> {
    fn of(program: &'a Program, instructions: &[InstructionId]) -> Self {
        let (path, line) = origin(program, instructions[0]);
        let origins = instructions.iter().map(|&id| origin(program, id)).filter(|&(other, _)| other == path);
        let (first, last) =
            origins.fold((line, line), |(first, last), (_, line)| (line.min(first), line.max(last)));
        Extent { path, lines: first..=last }
    }
}

/// In a binary, the offsets of the first and the last of some instructions.
fn offsets(analysis: &Analysis, instructions: &[InstructionId]) -> Option<(u32, u32)> {
    offset(analysis, *instructions.iter().min()?).zip(offset(analysis, *instructions.iter().max()?))
}

fn place(analysis: &Analysis, program: &Program, instructions: &[InstructionId]) -> String {
    let Extent { path, lines } = Extent::of(program, instructions);
    let lines = format!("{}-{}", lines.start(), lines.end());
    match offsets(analysis, instructions) {
        Some((first, last)) => format!("+{first:#x} to +{last:#x}, lines {lines} of the disassembly"),
        None => format!("{}:{lines}", shown(path)),
    }
}

fn presenting<T>(program: &Program, present: impl FnOnce(&Presenter) -> T) -> T {
    present(&Presenter { program, line_of: &|id| Some(origin(program, id).1 - 1) })
}

fn block(heading: &str, rows: &[Row]) -> String {
    let rows: String = rows.iter().map(|(label, text)| format!("    {label:14}{text}\n")).collect();
    format!("  {heading}\n{rows}")
}

pub fn loop_text(analysis: &Analysis, program: &Program, found: &Loop) -> String {
    let nesting = if found.depth > 0 { format!(", at depth {}", found.depth) } else { String::new() };
    let heading = format!("loop at {}{nesting}", place(analysis, program, &found.instructions));
    block(&heading, &presenting(program, |presenter| presenter.loop_rows(found)))
}

pub fn selection_text(analysis: &Analysis, program: &Program, selection: &Selection) -> String {
    let heading = format!("instructions at {}", place(analysis, program, &selection.instructions));
    block(&heading, &presenting(program, |presenter| presenter.selection_rows(selection)))
}

/// Where the costs are from, as a paragraph.
pub fn source_text(program: &Program) -> Option<String> {
    presenting(program, |presenter| presenter.source()).map(|source| source + "\n")
}

/// Also gives how many loops are left out.
pub fn loop_timelines(program: &Program, loops: &[&Loop]) -> (Picture, usize) {
    let mut drawn: Vec<_> = loops.iter().filter_map(|found| Some((found, found.longest_turn()?))).collect();
    let left_out = drawn.len().saturating_sub(MOST_TIMELINES);
    drawn.sort_by_key(|(found, _)| std::cmp::Reverse(found.instructions.len()));
    drawn.truncate(MOST_TIMELINES);
    drawn.sort_by_key(|(found, _)| (found.first, found.depth));
    let mut picture = Picture::default();
    for (found, turn) in drawn {
        let lines = Extent::of(program, &found.instructions).lines;
        picture.append(presenting(program, |presenter| {
            presenter.timeline(&Presenter::loop_title(found, lines), turn)
        }));
    }
    (picture, left_out)
}

pub fn selection_timeline(program: &Program, selection: &Selection) -> Option<Picture> {
    let title = Presenter::selection_title(Extent::of(program, &selection.instructions).lines);
    presenting(program, |presenter| Some(presenter.timeline(&title, selection.once.as_ref()?)))
}

pub fn loop_object(analysis: &Analysis, program: &Program, found: &Loop) -> Value {
    let mut object =
        code_object(analysis, program, &found.instructions, &found.mix, found.work, found.bound.as_ref());
    object["depth"] = found.depth.into();
    object["has_inner_loops"] = found.has_inner_loops.into();
    object["has_unseen_code"] = found.has_unseen_code.into();
    object["longest_path"] = found.longest.as_ref().map(|turn| turn_object(program, Some(turn))).into();
    object
}

pub fn selection_object(analysis: &Analysis, program: &Program, selection: &Selection) -> Value {
    let Selection { instructions, mix, work, once, repeated } = selection;
    let mut object = code_object(analysis, program, instructions, mix, *work, once.as_ref());
    object["repeated_cycles"] = json!(repeated);
    object
}

fn code_object(
    analysis: &Analysis,
    program: &Program,
    instructions: &[InstructionId],
    mix: &[(&str, u32)],
    work: Work,
    turn: Option<&Turn>,
) -> Value {
    let Extent { path, lines } = Extent::of(program, instructions);
    let Work { flops, integer_operations, loaded, stored, lds_read, lds_written } = work;
    let mut object = turn_object(program, turn);
    object["file"] = shown(path).into();
    object["line"] = json!(lines.start());
    object["end_line"] = json!(lines.end());
    if let Some((first, last)) = offsets(analysis, instructions) {
        object["offset"] = first.into();
        object["end_offset"] = last.into();
    }
    object["instructions"] = instructions.len().into();
    object["mix"] = Value::from_iter(mix.iter().copied());
    object["flops"] = flops.into();
    object["integer_operations"] = integer_operations.into();
    object["bytes"] =
        json!({ "loaded": loaded, "stored": stored, "lds_read": lds_read, "lds_written": lds_written });
    object
}

/// Each member is null where the costs are unknown.
fn turn_object(program: &Program, turn: Option<&Turn>) -> Value {
    let units = |turn: &Turn| {
        Value::from_iter(ExecutionUnit::ALL.map(|unit| (unit.name().to_lowercase(), turn.busy_cycles(unit))))
    };
    let wave = |&Turn { issue, nops, dependencies, waits, busy_units, jumps, .. }: &Turn| {
        json!({
            "issue": issue,
            "nops": nops,
            "dependencies": dependencies,
            "waits": waits,
            "busy_units": busy_units,
            "jumps": jumps,
        })
    };
    let conflicts = |turn: &Turn| {
        json!({
            "lost_cycles": turn.conflicts,
            "is_estimate": turn.are_conflicts_estimated,
            "unknown_accesses": turn.unjudged_accesses,
        })
    };
    json!({
        "cycles": turn.map(|turn| turn.cycles),
        "bound_by": turn.map(|turn| turn.bound_by.to_string().to_lowercase()),
        "is_steady": turn.map(|turn| turn.is_steady),
        "units": turn.map(units),
        "matrix_share": turn.map(|turn| turn.share(ExecutionUnit::Matrix)),
        "wave": turn.map(wave),
        "bank_conflicts": turn.map(conflicts),
        "waits": turn.map(|turn| waits(program, turn)),
    })
}

fn waits(program: &Program, turn: &Turn) -> Value {
    let waits = turn.slots.iter().flat_map(|slot| slot.loads.iter().map(move |distance| (slot, distance)));
    Value::from_iter(waits.map(|(slot, distance)| {
        json!({
            "line": origin(program, slot.instruction).1,
            "load_line": origin(program, distance.load).1,
            "distance": distance.cycles,
            "turns_back": distance.turns_back,
            "stall": slot.stall,
        })
    }))
}
