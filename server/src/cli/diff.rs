//! `gcnls diff`.

use std::borrow::Cow;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use gcnls_driver::diff::{Both, Build, Change, Diff, KernelChanges, LoopChange, LoopFacts, Mark, Part, Row};
use gcnls_driver::output::Outputs;
use gcnls_driver::{Analysis, Binary, BinaryError, Choice, Context, Flags, Mode};
use gcnls_source::Disk;
use serde_json::{Value, json};

use super::render::Renderer;
use super::source::{Input, shown};
use super::streams::Destination;
use super::{Failure, Outcome, tell};

#[derive(clap::Args)]
pub struct Arguments {
    /// A source, a code object or an offload bundle; `-` is a source on standard input
    old: PathBuf,
    /// The same, after the change
    new: PathBuf,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

enum Loaded<'a> {
    Source(Box<Analysis>),
    Binary(Binary<'a>),
}

pub fn run(Arguments { old, new, json }: Arguments, flags: &Flags) -> Outcome {
    if old == Path::new("-") && new == old {
        return Err(Failure::Usage("only one of the two can be standard input".into()));
    }
    let inputs = Both { old: Input::new(&old)?, new: Input::new(&new)? };
    let files = Both { old: binary_file(&inputs.old)?, new: binary_file(&inputs.new)? };
    let loaded = Both {
        old: load(&inputs.old, files.old.as_deref(), flags)?,
        new: load(&inputs.new, files.new.as_deref(), flags)?,
    };
    let is_member = |loaded: &Loaded| matches!(loaded, Loaded::Binary(Binary { member: Some(_), .. }));
    if flags.member_index.is_some() && !is_member(&loaded.old) && !is_member(&loaded.new) {
        return Err(Failure::Usage("`--index` picks a code object from a bundle, and neither is one".into()));
    }
    let sides = [(&inputs.old, &loaded.old), (&inputs.new, &loaded.new)];
    let files_read = sides.into_iter().flat_map(|(input, loaded)| match loaded {
        Loaded::Source(analysis) => input.files_read(analysis).collect(),
        Loaded::Binary(binary) => vec![binary.path.as_path()],
    });
    let destination = Destination::claim(&mut Outputs::sparing(files_read), None, "the differences")?;
    let builds = loaded.each_ref().map(|loaded| match loaded {
        Loaded::Source(analysis) => Build::Source(analysis),
        Loaded::Binary(binary) => Build::Binary(binary),
    });
    let diff = Diff::new(builds, &Context::new(&Disk, Mode::Build, &flags.settings));
    let diff = diff.map_err(|error| {
        Failure::Input(format!("cannot compare {}: {}", shown(&error.path), error.reason))
    })?;
    destination.write(if json { format!("{}\n", object(&diff)) } else { text(&diff) })
}

/// `None` for a source.
fn binary_file(input: &Input) -> Result<Option<Cow<'_, [u8]>>, Failure> {
    Ok(input
        .is_binary()
        .then(|| input.read_binary())
        .transpose()
        .map_err(|error| input.unreadable(&error))?)
}

fn load<'a>(input: &Input, file: Option<&'a [u8]>, flags: &Flags) -> Result<Loaded<'a>, Failure> {
    if let Some(file) = file {
        let binary = match Binary::read(&input.path, file, flags.choice()) {
            // The index is for the other side.
            Err(BinaryError::NoBundle) => {
                Binary::read(&input.path, file, Choice { index: None, ..flags.choice() })
            }
            binary => binary,
        };
        return Ok(Loaded::Binary(binary.map_err(|error| input.unreadable(&error))?));
    }
    let analysis = input.analyse(flags, Mode::Build, |_| ())?;
    input.require_gpu_code(&analysis)?;
    if analysis.has_errors() {
        tell(&Renderer::new(input, &analysis).text());
        return Err(Failure::Reported);
    }
    Ok(Loaded::Source(analysis.into()))
}

fn text(diff: &Diff) -> String {
    let mut blocks = vec![table(diff.changes.iter().map(change_row).collect(), "")];
    blocks.extend(diff.kernels.iter().map(kernel_text));
    blocks.extend(diff.parts.iter().map(part_text));
    blocks.push(summary(diff));
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n")
}

fn summary(diff: &Diff) -> String {
    let counts = [
        (diff.count(Mark::Removed), "removed"),
        (diff.count(Mark::Added), "added"),
        (diff.count(Mark::Affected), "with the same text and another meaning"),
        (diff.renamed, "with renamed registers only"),
    ];
    let counts = Vec::from_iter(
        counts.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("{count} {what}")),
    );
    match (diff.parts.is_empty(), diff.changes.is_empty() && diff.kernels.is_empty()) {
        _ if diff.is_identical => "The two are identical.\n".into(),
        _ if !counts.is_empty() => format!("Lines: {}.\n", counts.join(", ")),
        (true, true) => "The code, data, descriptors and metadata are the same. The files differ in something else, such as symbols.\n".into(),
        (true, false) => "The code and data are the same.\n".into(),
        (false, _) => String::new(),
    }
}

fn table(rows: Vec<(String, String)>, indent: &str) -> String {
    let width = rows.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0);
    rows.iter().map(|(name, text)| format!("{indent}{name:width$}  {text}\n")).collect()
}

fn change_row(Change { name, values }: &Change) -> (String, String) {
    let Both { old, new } = values.each_ref().map(|value| match value {
        Value::Null => "none".into(),
        Value::String(text) => printable(text),
        other => other.to_string(),
    });
    (printable(name), format!("{old} -> {new}"))
}

fn loop_row(change: &LoopChange) -> (String, String) {
    let site = change.new.as_ref().or(change.old.as_ref()).and_then(|facts| facts.site.as_ref());
    let Both { old, new } = change.each_ref().map(|facts| match facts {
        None => "none".into(),
        Some(LoopFacts { instructions, bound: None, .. }) => format!("{instructions} instructions"),
        Some(LoopFacts { instructions, bound: Some((cycles, by)), longest, .. }) => {
            let longest = longest.map_or(String::new(), |cycles| format!(", {cycles} on the longest path"));
            format!("at least {cycles} cycles ({by}){longest}, {instructions} instructions")
        }
    });
    (
        site.map_or("loop".into(), |site| format!("loop at {}:{}", shown(&site.path), site.line)),
        format!("{old} -> {new}"),
    )
}

fn title(names: Both<&String>) -> String {
    if names.differ() {
        format!("{} -> {}", printable(names.old), printable(names.new))
    } else {
        printable(names.new)
    }
}

fn kernel_text(kernel: &KernelChanges) -> String {
    let rows = kernel
        .resources
        .iter()
        .map(change_row)
        .chain(kernel.loops.iter().map(loop_row))
        .chain(kernel.fields.iter().map(change_row));
    let title = kernel.names.as_ref().map_or("outside kernels".into(), |names| title(names.each_ref()));
    format!("{title}\n{}", table(rows.collect(), "  "))
}

fn part_text(part: &Part) -> String {
    let title = match &part.names {
        Both { old: Some(old), new: Some(new) } => title(Both { old, new }),
        Both { old: Some(old), .. } => {
            return format!("@@ {} is removed: {} bytes\n", printable(old), part.bytes.old);
        }
        Both { new, .. } => {
            return format!(
                "@@ {} is new: {} bytes\n",
                printable(new.as_deref().unwrap_or_default()),
                part.bytes.new
            );
        }
    };
    let mut files = Both::default();
    let hunks = Vec::from_iter(part.hunks.iter().map(|hunk| hunk_text(hunk, &mut files)));
    format!("@@ {title}\n{}", hunks.join("  ...\n"))
}

/// The files are named wherever they are others than before, so that a row needs only its two line numbers.
fn hunk_text<'a>(hunk: &'a [Row], files: &mut Both<Option<&'a Path>>) -> String {
    let mut text = String::new();
    for (index, row) in hunk.iter().enumerate() {
        let own = row.sites.each_ref().map(|site| site.as_ref().map(|site| site.path.as_path()));
        let is_unnamed =
            index == 0 && *files == Both::default() && hunk.iter().any(|row| row.sites != Both::default());
        if is_unnamed
            || own.old.is_some_and(|old| Some(old) != files.old)
            || own.new.is_some_and(|new| Some(new) != files.new)
        {
            files.old =
                hunk[index..].iter().find_map(|row| Some(&*row.sites.old.as_ref()?.path)).or(files.old);
            files.new =
                hunk[index..].iter().find_map(|row| Some(&*row.sites.new.as_ref()?.path)).or(files.new);
            let Both { old, new } = files.map(|file| file.map_or("?".into(), shown));
            _ = writeln!(text, "   {old} -> {new}");
        }
        let Both { old, new } = row.sites.each_ref().zip(row.offsets).map(|position| match position {
            (Some(site), _) => site.line.to_string(),
            (None, Some(offset)) if !row.text.ends_with(':') => format!("+{offset:#x}"),
            (None, _) => String::new(),
        });
        let note = row.note.as_ref().map_or(String::new(), |note| format!("  // {note}"));
        _ = writeln!(text, "{} {old:>6} {new:>6}  {}{note}", sign(row.mark), printable(&row.text));
    }
    text
}

/// Names are printed whole, as those of generated kernels may differ only at their ends.
fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

fn sign(mark: Mark) -> char {
    match mark {
        Mark::Context => ' ',
        Mark::Removed => '-',
        Mark::Added => '+',
        Mark::Affected => '!',
    }
}

fn object(diff: &Diff) -> Value {
    let changes = |changes: &[Change]| {
        Value::from_iter(
            changes.iter().map(|it| json!({ "name": it.name, "old": it.values.old, "new": it.values.new })),
        )
    };
    let kernel = |kernel: &KernelChanges| {
        json!({
            "old": kernel.names.as_ref().map(|names| &names.old),
            "new": kernel.names.as_ref().map(|names| &names.new),
            "resources": changes(&kernel.resources),
            "loops": Value::from_iter(kernel.loops.iter().map(loop_object)),
            "fields": changes(&kernel.fields),
        })
    };
    let part = |part: &Part| {
        json!({
            "old": part.names.old,
            "new": part.names.new,
            "old_bytes": part.bytes.old,
            "new_bytes": part.bytes.new,
            "hunks": Value::from_iter(part.hunks.iter().map(|hunk| Value::from_iter(hunk.iter().map(row_object)))),
        })
    };
    json!({
        "identical": diff.is_identical,
        "changes": changes(&diff.changes),
        "kernels": Value::from_iter(diff.kernels.iter().map(kernel)),
        "parts": Value::from_iter(diff.parts.iter().map(part)),
        "removed": diff.count(Mark::Removed),
        "added": diff.count(Mark::Added),
        "affected": diff.count(Mark::Affected),
        "renamed": diff.renamed,
    })
}

fn loop_object(change: &LoopChange) -> Value {
    let Both { old, new } = change.each_ref().map(|facts| {
        facts.as_ref().map(|LoopFacts { site, instructions, bound, longest }| {
            json!({
                "file": site.as_ref().map(|site| shown(&site.path)),
                "line": site.as_ref().map(|site| site.line),
                "instructions": instructions,
                "cycles": bound.as_ref().map(|(cycles, _)| cycles),
                "bound_by": bound.as_ref().map(|(_, by)| by),
                "longest_cycles": longest,
            })
        })
    });
    json!({ "old": old, "new": new })
}

fn row_object(row: &Row) -> Value {
    let Both { old, new } = row.sites.each_ref().zip(row.offsets).map(|(site, offset)| {
        let (file, line) = site.as_ref().map(|site| (shown(&site.path), site.line)).unzip();
        offset.map(|offset| json!({ "file": file, "line": line, "offset": offset }))
    });
    json!({ "mark": sign(row.mark), "old": old, "new": new, "text": row.text, "note": row.note })
}
