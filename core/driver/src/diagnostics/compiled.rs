//! A compiler's output: which lines the compiler wrote, which come from `asm` statements, and from what source.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gcnls_asm::{DebugFile, FileId, Framing, LineRow, Origin, Program, Source, StepId};
use gcnls_source::{Code, Diagnostic, Files, Location, Position, folder_of};

use crate::text::{Mention, mentions};

/// The comments that LLVM puts around a function, and around the two kinds of inline assembly.
const FUNCTION: [&str; 2] = ["; -- Begin function", "; -- End function"];
const ASM_STATEMENT: [&str; 2] = [";;#ASMSTART", ";;#ASMEND"];
const FILE_SCOPE_ASM: [&str; 2] =
    ["; Start of file scope inline assembly", "; End of file scope inline assembly"];

/// The release whose padding `llvm-padding` describes. Others pad differently.
const KNOWN_LLVM: &str = "clang version 22.";

const ALL_LINES: Range<u32> = 0..u32::MAX;

/// Who wrote the lines of a program's root.
pub(crate) struct Authorship {
    /// Ranges of lines, in order. Those of `inline` lie within them.
    compiled: Vec<Range<u32>>,
    inline: Vec<Range<u32>>,
    has_handwritten_code: bool,
    /// Whether the compiler is [`KNOWN_LLVM`].
    pub is_from_known_llvm: bool,
}

impl Authorship {
    pub fn of(program: &Program) -> Self {
        // A dump does not tell who wrote what, and is not the place to improve it.
        if program.dump.is_some() {
            return Self {
                compiled: vec![ALL_LINES],
                inline: Vec::new(),
                has_handwritten_code: false,
                is_from_known_llvm: false,
            };
        }
        let root = &program.sources[FileId::ROOT];
        let mut inline = between(root, ASM_STATEMENT);
        let compiled = between(root, FUNCTION);
        // `-fno-verbose-asm` leaves out the comments around functions.
        let signature = mentions(&root.text, ".ident").find(|ident| ident.after.contains("clang version"));
        let is_from_known_llvm = signature.as_ref().is_some_and(|ident| ident.after.contains(KNOWN_LLVM));
        if compiled.is_empty() && signature.is_none() {
            return Self { compiled, inline, has_handwritten_code: true, is_from_known_llvm };
        }
        inline.extend(between(root, FILE_SCOPE_ASM));
        inline.sort_by_key(|lines| lines.start);
        let written =
            program.instructions.iter().filter(|instruction| instruction.origin != Origin::Inserted);
        let lines = written.map(|instruction| root_line(program, instruction.step));
        let has_inline_code = !inline.is_empty() && lines.clone().any(|line| find(&inline, line).is_some());
        let is_foreign = |line| find(&compiled, line).or_else(|| find(&inline, line)).is_none();
        if !compiled.is_empty() && lines.clone().any(is_foreign) {
            return Self { compiled, inline, has_handwritten_code: true, is_from_known_llvm };
        }
        // With no code from elsewhere, the descriptors and the metadata are the compiler's too.
        Self { compiled: vec![ALL_LINES], inline, has_handwritten_code: has_inline_code, is_from_known_llvm }
    }

    pub fn has_handwritten_code(&self) -> bool {
        self.has_handwritten_code
    }

    pub fn is_compilers(&self, program: &Program, step: StepId) -> bool {
        !self.compiled.is_empty()
            && find(&self.compiled, root_line(program, step)).is_some()
            && self.asm_statement(program, step).is_none()
    }

    /// The line of the comment that opens the inline assembly around a step.
    pub fn asm_statement(&self, program: &Program, step: StepId) -> Option<u32> {
        find(&self.inline, root_line(program, step)).map(|lines| lines.start)
    }
}

/// The one diagnostic for what `-S` gives in place of a GPU's assembly: LLVM's IR, or the host's half of a HIP source.
pub(super) fn check_for_other_output(program: &Program) -> Option<Diagnostic> {
    const TRIPLE: &str = "target triple";
    const SECTION: &str = ".hipFatBinSegment";
    if !program.has_errors() || program.dump.is_some() {
        return None;
    }
    let Source { path, text, framing, .. } = &program.sources[FileId::ROOT];
    let at = |word: &str, found: Mention, message: &str| {
        Diagnostic::new(
            Code::Target,
            Location::within(path, text, found.end - word.len()..found.end),
            message,
        )
    };
    let is_triple = |found: &Mention| found.starts_line() && found.after.starts_with(" = \"");
    if let Some(found) = mentions(text, TRIPLE).find(is_triple) {
        let message = "this is LLVM's IR; for assembly, compile with `-fno-gpu-rdc` and without `-emit-llvm`";
        return Some(at(TRIPLE, found, message));
    }
    let is_section = |found: &Mention| *framing == Framing::Source && found.before.trim_ascii() == ".section";
    let message = "this is the host's code of a HIP source; compile with `--cuda-device-only` for the GPU's";
    mentions(text, SECTION).find(is_section).map(|found| at(SECTION, found, message))
}

/// The lines from each opening comment up to its closing one.
fn between(source: &Source, [opener, closer]: [&str; 2]) -> Vec<Range<u32>> {
    let lines = |mark| mentions(&source.text, mark).map(|mention| source.line_at(mention.end - 1) as u32);
    let mut ends = lines(closer);
    let range = |start| Some(start..ends.find(|&end| end > start)?);
    lines(opener).map_while(range).collect()
}

fn find(ranges: &[Range<u32>], line: u32) -> Option<&Range<u32>> {
    ranges.get(ranges.partition_point(|lines| lines.end <= line)).filter(|lines| lines.contains(&line))
}

/// The line of the root that led to a step.
fn root_line(program: &Program, step: StepId) -> u32 {
    program.steps[program.callers(step).last().map_or(step, |outermost| outermost.call)].line
}

/// The paths of the files that `.file` directives name, by their numbers.
pub(crate) struct SourceFiles {
    /// Where the compiler ran, if file 0 says so, and else the root's folder.
    folder: PathBuf,
    paths: BTreeMap<u32, Arc<Path>>,
}

/// Where an instruction was compiled from.
pub(super) struct SourceLine {
    pub location: Location,
    /// The outermost call, if that line was inlined.
    pub inlined_at: Option<Location>,
}

impl SourceFiles {
    pub fn of(program: &Program, files: &dyn Files) -> Self {
        let path = |bytes: &[u8]| PathBuf::from(String::from_utf8_lossy(bytes).into_owned());
        let listed = &program.debug.files;
        let mut folder = folder_of(&program.sources[FileId::ROOT].path).to_owned();
        folder.extend(listed.get(&0).map(|file| path(&file.directory)));
        let resolve = |(&number, file): (&u32, &DebugFile)| {
            let directory = if number == 0 { folder.clone() } else { folder.join(path(&file.directory)) };
            (number, files.normal_path(&directory.join(path(&file.name))).into())
        };
        Self { paths: listed.iter().map(resolve).collect(), folder }
    }

    /// `None` if no `.loc` is in force, or it has the line 0, which stands for code of no one line.
    pub(super) fn line_of(&self, program: &Program, step: StepId) -> Option<SourceLine> {
        let row = row_at(program, step)?;
        let location = point(self.paths.get(&row.file)?.clone(), row.line, row.column)?;
        Some(SourceLine { location, inlined_at: self.inlined_at(program, row) })
    }

    /// LLVM gives the chain of calls in a comment: `.loc 1 9 3 ; load.h:9:3 @[ tile.h:4:7 @[ k.hip:16:13 ] ]`.
    fn inlined_at(&self, program: &Program, row: &LineRow) -> Option<Location> {
        let step = program.steps[row.step];
        let source = &program.sources[step.file];
        let (_, call) = source.text[source.line_range(step.line as usize)].rsplit_once(" @[ ")?;
        let (rest, last) = call.trim_end_matches([' ', ']']).rsplit_once(':')?;
        let with_column = rest.rsplit_once(':').and_then(|(name, line)| Some((name, line.parse().ok()?)));
        let (name, line, column) = match with_column {
            Some((name, line)) => (name, line, last.parse().ok()?),
            None => (rest, last.parse().ok()?, 0),
        };
        let listed = program.debug.files.iter().find(|(_, file)| file.name == name.as_bytes());
        let unlisted = || PathBuf::from_iter(self.folder.join(name).components()).into();
        point(listed.map_or_else(unlisted, |(number, _)| self.paths[number].clone()), line, column)
    }
}

/// The `.loc` that a step comes after.
fn row_at(program: &Program, step: StepId) -> Option<&LineRow> {
    let rows = &program.debug.rows;
    rows[..rows.partition_point(|row| row.step <= step)].last()
}

/// Whether a step gave an instruction that a `.loc` describes. A descriptor comes after one too.
pub(super) fn is_described_code(program: &Program, step: StepId) -> bool {
    row_at(program, step).is_some_and(|row| {
        let wanted = (row.place.section, step);
        program.instructions.binary_search_by_key(&wanted, |found| (found.place.section, found.step)).is_ok()
    })
}

/// DWARF counts from 1, and has 0 for a line or a column that is not known.
fn point(path: Arc<Path>, line: u32, column: u32) -> Option<Location> {
    let position = Position { line: line.checked_sub(1)?, column: column.saturating_sub(1) };
    Some(Location { path, start: position, end: position })
}
