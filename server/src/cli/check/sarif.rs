//! Diagnostics as a log in SARIF 2.1.0. Section numbers are those of the OASIS standard.

use std::borrow::Cow;
use std::path::{Component, Path};

use gcnls_driver::explain::{codes, explain};
use gcnls_present::render::{Fix, Record, Region};
use gcnls_source::{Code, Disk, Files};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use serde_json::{Value, json};

use crate::cli::source::working_folder;

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
/// What relative paths start from: the working folder.
const BASE: &str = "SRCROOT";
/// All but what RFC 3986 calls unreserved.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// The pieces of a whole log around its [`result`]s, of which there may be too many to copy.
pub fn log<'a>(
    results: impl Iterator<Item = &'a str>,
    problems: &[String],
) -> impl Iterator<Item = Cow<'a, [u8]>> {
    let rules = Vec::from_iter(codes().map(rule));
    let tool = json!({"driver": {"name": "gcnls", "version": env!("CARGO_PKG_VERSION"), "rules": rules}});
    let notifications = problems.iter().map(|problem| json!({"level": "error", "message": message(problem)}));
    let invocations = json!([{
        "executionSuccessful": problems.is_empty(),
        "toolExecutionNotifications": Vec::from_iter(notifications),
    }]);
    let bases = json!({BASE: {"uri": format!("{}/", uri(&working_folder()).trim_end_matches('/'))}});
    let start = format!(
        r#"{{"$schema":"{SCHEMA}","version":"2.1.0","runs":[{{"tool":{tool},"invocations":{invocations},"originalUriBaseIds":{bases},"columnKind":"unicodeCodePoints","results":["#
    );
    let listed =
        results.enumerate().flat_map(|(index, result)| [if index == 0 { "\n" } else { ",\n" }, result]);
    let rest = listed.chain(["\n]}]}\n"]).map(|text| Cow::Borrowed(text.as_bytes()));
    [Cow::Owned(start.into_bytes())].into_iter().chain(rest)
}

fn rule(code: Code) -> Value {
    let description = message(code.topic().summary);
    let help = message(&explain(code.name()).expect("every code has an explanation"))["text"].take();
    json!({
        "id": code.name(),
        "shortDescription": description,
        "fullDescription": description,
        "help": {"text": help, "markdown": help},
        "defaultConfiguration": {"level": level(code.severity().name())},
    })
}

pub fn result(record: &Record) -> String {
    let related = record.notes.iter().enumerate().map(|(id, note)| {
        let mut related = location(&note.region);
        related["id"] = id.into();
        related["message"] = message(note.message);
        related
    });
    let mut result = json!({
        "ruleId": record.code,
        "level": level(record.severity),
        "message": message(record.message),
        "locations": [location(&record.region)],
        "relatedLocations": Vec::from_iter(related),
        "fixes": Vec::from_iter(record.fixes.iter().filter(|_| record.region.place.is_none()).map(fix)),
    });
    for (key, value) in [("kind", record.kind), ("config", record.config)] {
        if let Some(value) = value {
            result["properties"][key] = value.into();
        }
    }
    result.to_string()
}

fn level(severity: &str) -> &str {
    if severity == "hint" { "note" } else { severity }
}

/// Text from a source must not become a placeholder (3.11.5) or a link (3.11.6).
fn message(text: &str) -> Value {
    json!({"text": text.replace('{', "{{").replace('}', "}}").replace("](", "] (")})
}

fn fix(fix: &Fix) -> Value {
    let changes = fix.edits.iter().map(|edit| {
        let replacement =
            json!({"deletedRegion": region(&edit.region), "insertedContent": {"text": edit.text}});
        json!({"artifactLocation": artifact(&edit.region.file), "replacements": [replacement]})
    });
    json!({
        "description": message(fix.title),
        "artifactChanges": Vec::from_iter(changes),
        "properties": {"safe": fix.safe},
    })
}

/// A place in a binary has an address and a function, and no line.
fn location(at: &Region) -> Value {
    let mut location = json!({"physicalLocation": {"artifactLocation": artifact(&at.file)}});
    let Some(place) = &at.place else {
        location["physicalLocation"]["region"] = region(at);
        return location;
    };
    location["logicalLocations"] = json!([{"name": place.to_string(), "fullyQualifiedName": at.to_string()}]);
    location["properties"] = json!({"instruction": place.instruction});
    if let Some(address) = place.address {
        location["physicalLocation"]["address"] = json!({"absoluteAddress": address, "kind": "instruction"});
    }
    location
}

/// A preprocessor's line marker may give a line the number 0, which SARIF does not have.
fn region(region: &Region) -> Value {
    json!({
        "startLine": region.line.max(1),
        "startColumn": region.column,
        "endLine": region.end_line.max(1),
        "endColumn": region.end_column,
    })
}

fn artifact(file: &str) -> Value {
    let working = working_folder();
    let path = Disk.normal_path(&working.join(file));
    match path.strip_prefix(&working) {
        Ok(inner) => json!({"uri": uri(inner), "uriBaseId": BASE}),
        Err(_) => json!({"uri": uri(&path)}),
    }
}

/// A relative reference for a relative path, and a `file` URI for an absolute one.
fn uri(path: &Path) -> String {
    let segment = |component: Component| match component {
        Component::RootDir => None,
        Component::Prefix(drive) => Some(drive.as_os_str().to_string_lossy().replace('\\', "/")),
        name => Some(percent_encode(name.as_os_str().as_encoded_bytes(), RESERVED).to_string()),
    };
    let scheme = if path.is_absolute() { "file:///" } else { "" };
    scheme.to_owned() + &Vec::from_iter(path.components().filter_map(segment)).join("/")
}
