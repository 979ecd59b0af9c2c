//! Diagnostics as the workflow commands of GitHub Actions.

use std::fmt::Write;
use std::path::Path;

use gcnls_present::render::{Record, Region};
use gcnls_source::{Disk, Files};

use super::fingerprint::name_from;
use crate::cli::source::working_folder;

pub fn annotation(record: &Record) -> String {
    let Region { line, column, end_line, end_column, .. } = record.region;
    let command = if record.severity == "hint" { "notice" } else { record.severity };
    let title = property(&format!("gcnls: {}", record.kind.unwrap_or(record.code)));
    let mut properties = format!("title={title},file={}", property(&from_checkout(&record.region.file)));
    // A binary has no lines to annotate, and GitHub takes columns only within one line.
    if record.region.place.is_none() {
        _ = write!(properties, ",line={line},endLine={end_line}");
        if line == end_line {
            _ = write!(properties, ",col={column},endColumn={end_column}");
        }
    }
    // The log shows the message alone, so it has the place too.
    let mut message = format!("{}: {}", record.region, record.message);
    for note in &record.notes {
        _ = write!(message, "\n{}: {}", note.region, note.message);
    }
    if let Some(name) = record.config {
        _ = write!(message, "\nin configuration `{name}`");
    }
    format!("::{command} {properties}::{}\n", data(&message))
}

/// An `error` or a `notice` that has no place.
pub fn unplaced(command: &str, message: &str) -> String {
    format!("::{command} title=gcnls::{}\n", data(message))
}

/// GitHub knows a file by its path from the top of the checkout, wherever the step runs.
fn from_checkout(file: &str) -> String {
    let working = working_folder();
    let checkout = std::env::var_os("GITHUB_WORKSPACE");
    let top = checkout.as_deref().map(Path::new).filter(|top| working.starts_with(top));
    name_from(top.unwrap_or(&working), &Disk.normal_path(&working.join(file)))
}

fn data(text: &str) -> String {
    let escaped = text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
    escaped.replace(char::is_control, " ")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
