//! What changed between two builds, each a source or a code object.

mod facts;
mod metadata;
mod settings;
mod subject;

use std::path::PathBuf;

use gcnls_flow::diff::{self, Note, PartDiff};
pub use gcnls_flow::diff::{Both, Mark};
use gcnls_isa::Register;

pub use self::facts::{Change, KernelChanges, LoopChange, LoopFacts};
use self::subject::Subject;
use crate::{Analysis, Binary, Context};

/// One of the two things to compare.
#[derive(Clone, Copy)]
pub enum Build<'a> {
    /// One that has no errors.
    Source(&'a Analysis),
    /// Its lines are those of its disassembly.
    Binary(&'a Binary<'a>),
}

/// Why a build cannot be compared.
#[derive(Debug, thiserror::Error)]
#[error("cannot compare {}: {reason}", path.display())]
pub struct DiffError {
    /// Of the source or the code object.
    pub path: PathBuf,
    /// It completes the message.
    pub reason: String,
}

/// A line of a source or of a disassembly. For an instruction in a macro it is the outermost call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Site {
    /// Of the source, the include or the code object.
    pub path: PathBuf,
    /// From 1.
    pub line: u32,
}

/// All that differs.
pub struct Diff {
    /// Whether the two give the same bytes.
    pub is_identical: bool,
    /// What concerns no one kernel.
    pub changes: Vec<Change>,
    /// Those that differ in more than their instructions.
    pub kernels: Vec<KernelChanges>,
    /// The kernels, functions and data whose contents differ.
    pub parts: Vec<Part>,
    /// How many instructions differ in nothing but the names of their registers.
    pub renamed: usize,
}

/// A kernel, a function or a stretch of data.
pub struct Part {
    /// `None` in a build that lacks it.
    pub names: Both<Option<String>>,
    /// Without the padding after it.
    pub bytes: Both<u32>,
    /// The changes, each with a few rows around it. There are none unless both builds have the part.
    pub hunks: Vec<Vec<Row>>,
}

/// An instruction, a label or some data.
pub struct Row {
    /// Whether and how it has changed.
    pub mark: Mark,
    /// Only instructions have lines.
    pub sites: Both<Option<Site>>,
    /// In its section.
    pub offsets: Both<Option<u32>>,
    /// As the new build has it, unless it was removed.
    pub text: String,
    /// Why it is shown, where its text does not tell.
    pub note: Option<String>,
}

impl Diff {
    /// The context is for the analysis of binaries.
    pub fn new(builds: Both<Build>, context: &Context) -> Result<Self, DiffError> {
        let old = Subject::new(builds.old, builds.new, context)?;
        let new = Subject::new(builds.new, builds.old, context)?;
        let subjects = Both { old: &old, new: &new };
        let code = diff::compare(subjects.map(Subject::program));
        let (changes, kernels) = facts::compare(subjects, &code);
        Ok(Self {
            is_identical: old.bytes == new.bytes,
            changes,
            kernels,
            parts: code.parts.into_iter().map(|found| part(subjects, found)).collect(),
            renamed: code.renamed,
        })
    }

    /// How many rows have a mark.
    pub fn count(&self, mark: Mark) -> usize {
        self.parts.iter().flat_map(|part| &part.hunks).flatten().filter(|row| row.mark == mark).count()
    }
}

fn part(subjects: Both<&Subject>, PartDiff { names, bytes, hunks }: PartDiff) -> Part {
    let row = |row: diff::Row| Row {
        mark: row.mark,
        sites: subjects
            .zip(row.places)
            .map(|(subject, place)| subject.site(place?).filter(|_| row.is_instruction)),
        offsets: row.places.map(|place| place.map(|place| place.offset)),
        text: row.text,
        note: row.note.map(|note| wording(subjects, note)),
    };
    Part { names, bytes, hunks: hunks.into_iter().map(|hunk| hunk.into_iter().map(row).collect()).collect() }
}

fn wording(subjects: Both<&Subject>, note: Note) -> String {
    let sources = |writers: Both<Option<_>>| {
        subjects
            .zip(writers)
            .map(|(subject, writer)| writer.map_or("the entry".into(), |place| subject.describe(place)))
    };
    let name = |register: Register| register.to_string().replace("src_", "");
    match note {
        Note::MovedTo(place) => format!("moved to {}", subjects.new.describe(place)),
        Note::MovedFrom(place) => format!("moved from {}", subjects.old.describe(place)),
        Note::OtherValue { register, writers } => {
            let Both { old, new } = sources(writers);
            format!("{} holds another value: from {new}, was from {old}", name(register))
        }
        Note::OtherKeptValue { register, writers } => {
            let Both { old, new } = sources(writers);
            format!(
                "the lanes or bits of {} that it keeps hold another value: from {new}, was from {old}",
                name(register)
            )
        }
        Note::OtherReaders(register) => {
            format!("what it writes to {} reaches other instructions", name(register))
        }
        Note::FixedName(register) => {
            format!("code that cannot be followed may depend on the name of {}", name(register))
        }
        Note::OtherTarget(places) => {
            let Both { old, new } = subjects.zip(places).map(|(subject, place)| subject.describe(place));
            format!("leads to another place: {new}, was {old}")
        }
    }
}
