//! A build in the form in which it is compared.
//!
//! A code object rounds register counts, spells addresses in its own way and has padding for instructions. So a source
//! that is compared with one is built and disassembled too, and only its lines are taken from the source.

use std::collections::BTreeMap;

use gcnls_asm::{Meaning, Place, Program, SectionId};
use gcnls_flow::Launch;
use gcnls_object::Format;
use gcnls_source::Severity;

use super::{Build, DiffError, Site};
use crate::{Analysis, Binary, Context};

pub(super) struct Subject<'a> {
    kind: Kind<'a>,
    pub launch: Launch,
    /// The file that it is or builds.
    pub bytes: Vec<u8>,
}

enum Kind<'a> {
    Source(&'a Analysis),
    Binary(Box<Analysis>),
    Rebuilt {
        disassembly: Box<Analysis>,
        source: &'a Analysis,
        /// The start of each section and each symbol of the disassembly, with its place in the source.
        anchors: BTreeMap<Place, Place>,
    },
}

impl<'a> Subject<'a> {
    pub fn new(build: Build<'a>, other: Build, context: &Context) -> Result<Self, DiffError> {
        match (build, other) {
            (Build::Binary(binary), _) => {
                let analysis = analyse(binary, context)?;
                // A binary has no settings, and occupancy and conflicts depend on them.
                let launch =
                    if let Build::Source(source) = other { source.launch() } else { analysis.launch() }
                        .clone();
                Ok(Self { kind: Kind::Binary(analysis), launch, bytes: binary.bytes.to_vec() })
            }
            (Build::Source(source), Build::Source(_)) => Ok(Self {
                kind: Kind::Source(source),
                launch: source.launch().clone(),
                bytes: built(source, Format::Co)?,
            }),
            (Build::Source(source), Build::Binary(other)) => {
                let bytes = built(source, other.format())?;
                let disassembly = analyse(&Binary::new(source.path(), &bytes, source.target()), context)?;
                let anchors = anchors(program(&disassembly), program(source));
                Ok(Self {
                    kind: Kind::Rebuilt { disassembly, source, anchors },
                    launch: source.launch().clone(),
                    bytes,
                })
            }
        }
    }

    pub fn analysis(&self) -> &Analysis {
        match &self.kind {
            Kind::Source(analysis) => analysis,
            Kind::Binary(disassembly) | Kind::Rebuilt { disassembly, .. } => disassembly,
        }
    }

    pub fn program(&self) -> &Program {
        program(self.analysis())
    }

    /// Where the instruction at a place is written.
    pub fn site(&self, place: Place) -> Option<Site> {
        let (program, place) = match &self.kind {
            Kind::Rebuilt { source, anchors, .. } => {
                let (start, own) = anchors
                    .range(..=place)
                    .next_back()
                    .filter(|(start, _)| start.section == place.section)?;
                (program(source), Place { offset: own.offset + (place.offset - start.offset), ..*own })
            }
            _ => (self.program(), place),
        };
        let step = program.outside_macros(program.instructions[program.instruction_at(place)?].step);
        Some(Site { path: program.sources[step.file].path.clone(), line: step.line + 1 })
    }

    /// A place as a note names it.
    pub fn describe(&self, place: Place) -> String {
        match self.site(place) {
            Some(Site { path, line }) if path == self.analysis().path() => format!("line {line}"),
            Some(Site { path, line }) => format!("{}:{line}", path.file_name().unwrap_or_default().display()),
            None => format!("{}+{:#x}", self.program().sections[place.section].name, place.offset),
        }
    }
}

fn program(analysis: &Analysis) -> &Program {
    analysis.program().expect("a subject is made only of an analysis with a program")
}

/// In that format, or else in the one that the source's settings ask for.
fn built(source: &Analysis, format: Format) -> Result<Vec<u8>, DiffError> {
    let output = source
        .output()
        .ok_or_else(|| DiffError { path: source.path().into(), reason: "it does not build".into() })?;
    let program = program(source);
    let is_sound =
        || gcnls_object::check(program, format).iter().all(|found| found.severity != Severity::Error);
    let can_convert = format != source.format() && !program.quirks().chooses_container && is_sound();
    Ok(if can_convert { gcnls_object::write(program, format) } else { output })
}

fn analyse(binary: &Binary, context: &Context) -> Result<Box<Analysis>, DiffError> {
    let refusal = |reason| DiffError { path: binary.path.clone(), reason };
    let analysis = binary.analyse(context).map_err(|cancelled| refusal(cancelled.to_string()))?;
    if analysis.program().is_none() {
        return Err(refusal(analysis.gravest(1).pop().map(|error| error.message).unwrap_or_default()));
    }
    if program(&analysis).has_errors() {
        let first = analysis
            .gravest(1)
            .pop()
            .map(|error| format!("; line {}: {}", error.span.start.line + 1, error.message));
        return Err(refusal(format!("its disassembly does not assemble{}", first.unwrap_or_default())));
    }
    Ok(analysis.into())
}

fn anchors(disassembly: &Program, source: &Program) -> BTreeMap<Place, Place> {
    let start = |index| Place { section: SectionId::new(index), offset: 0 };
    let sections = disassembly.sections.iter().enumerate().filter_map(|(index, section)| {
        Some((start(index), start(source.sections.iter().position(|own| own.name == section.name)?)))
    });
    let mut anchors = BTreeMap::from_iter(sections);
    for symbol in disassembly.symbols.iter() {
        let name = disassembly.names.text(symbol.name);
        // The disassembler makes up the names of its local labels.
        let own = source
            .names
            .find(name)
            .filter(|_| !name.starts_with(".L"))
            .map(|name| source.symbols.get(name).meaning);
        if let (Meaning::Address(place), Some(Meaning::Address(own))) = (symbol.meaning, own) {
            anchors.insert(place, own);
        }
    }
    anchors
}
