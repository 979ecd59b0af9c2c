//! Runs the lines of a dump. It has no macros or conditions, so the expander has no part in this.

use std::mem::take;
use std::ops::Range;

use foldhash::{HashMap, HashSet};

use super::Assembler;
use super::misread::{Listed, misread_lines};
use crate::emit::falls_through;
use crate::parts::*;
use crate::program::{Address, Dump, StepId};
use crate::syntax::{DumpLine, FileId, Label, LabelStyle, RawBytes, Row, Source, StatementId};

/// So many missing bytes are taken for instructions that were deleted, unless an ellipsis stands in their place.
const MOST_DELETED: u64 = 16;

/// What a disassembler makes of the zeros between functions, on GFX8 and GFX9. It is no valid instruction.
const ZERO_WORD: &str = "v_cndmask_b32_e32 v0, s0, v0, vcc";

/// A line's index, and what it is.
type Entry = (u32, DumpLine);

/// What lies between a row and the one before it.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Seam {
    #[default]
    None,
    Ellipsis,
    /// They were printed by different commands, or belong to different sections.
    Piece,
}

#[derive(Default)]
struct Reader {
    dump: Dump,
    /// How many lines define each label.
    labels: HashMap<Name, usize>,
    /// The addresses of the current piece.
    listed: HashSet<u64>,
    /// The lines of the current piece that are taken by their bytes.
    misread: HashSet<u32>,
    space: u32,
    /// The addresses that the last row with an address takes, if its size is known.
    previous: Option<Range<u64>>,
    seam: Seam,
    /// The lines of the labels since the last row. They come after any gap before the next.
    waiting_labels: Vec<u32>,
}

impl Assembler<'_> {
    pub(super) fn run_dump(&mut self) -> Dump {
        self.reserve();
        let mut entries = code_entries(&self.parser.trace.sources[FileId::ROOT]);
        let mut reader = Reader::default();
        for (line, _) in entries.iter().filter(|(_, entry)| matches!(entry, DumpLine::Label(_))) {
            let name = self.parser.trace.statements.tokens(self.statement_on(*line))[0].name();
            *reader.labels.entry(name.unwrap_or_default()).or_default() += 1;
        }
        for piece in entries.chunk_by_mut(|_, (_, next)| !starts_piece(next)) {
            order_by_address(piece);
            reader.listed = piece.iter().filter_map(address_of).collect();
            reader.misread = self.misread_lines(piece);
            reader.seam = Seam::Piece;
            for (line, entry) in piece {
                if self.parser.budget.count_line() {
                    self.parser.poll(Some((FileId::ROOT, *line as usize)));
                }
                match entry {
                    _ if !self.parser.budget.is_running() => return reader.dump,
                    DumpLine::Row(row) => reader.row(self, *line, row),
                    DumpLine::Label(_) => reader.waiting_labels.push(*line),
                    DumpLine::Target(_) => _ = self.run_line(*line),
                    DumpLine::Ellipsis => reader.seam = reader.seam.max(Seam::Ellipsis),
                    _ => {}
                }
            }
        }
        reader.define_labels(self);
        reader.dump
    }

    fn statement_on(&self, line: u32) -> StatementId {
        self.parser.trace.sources[FileId::ROOT].lines[line as usize].statement
    }

    fn run_line(&mut self, line: u32) -> StepId {
        let statement = self.statement_on(line);
        let step = self.parser.record(statement, FileId::ROOT, line, 0);
        self.run_step(step, statement);
        step
    }

    /// Runs a line as if it were data words, among which the instructions are found later.
    fn run_as_bytes(&mut self, line: u32, bytes: &[u8]) -> StepId {
        let statement = self.statement_on(line);
        let step = self.parser.record(statement, FileId::ROOT, line, 0);
        self.parser.move_into(step, statement);
        let start = self.parser.location;
        let _ = self.out.emit(&mut self.parser, bytes);
        self.out.note_words(&self.parser, start);
        step
    }

    fn misread_lines(&self, piece: &[Entry]) -> HashSet<u32> {
        let source = &self.parser.trace.sources[FileId::ROOT];
        let rows = piece.iter().filter_map(|(line, entry)| {
            let DumpLine::Row(row) = entry else { return None };
            Some(Listed { line: *line, text: &source.text[source.line_range(*line as usize)], row })
        });
        misread_lines(&Vec::from_iter(rows), &self.parser.target)
    }

    fn runs_on(&self) -> bool {
        self.out.instructions.last().is_some_and(|last| falls_through(last.form))
    }

    fn is_padding(&self, line: u32) -> bool {
        self.parser.trace.statements.text(self.statement_on(line)) == ZERO_WORD && !self.runs_on()
    }
}

impl Reader {
    fn row(&mut self, assembler: &mut Assembler, line: u32, row: &Row) {
        let misread = row.bytes.as_ref().filter(|_| self.misread.contains(&line));
        if misread.is_none() && assembler.is_padding(line) {
            return;
        }
        let remark = self.join(assembler, row.address);
        let start = assembler.parser.location.offset;
        self.dump.has_start |= start == 0 && !self.waiting_labels.is_empty();
        self.define_labels(assembler);
        let reports = assembler.parser.reports.attempts();
        let step = match misread {
            Some(bytes) => assembler.run_as_bytes(line, bytes.as_slice()),
            None => assembler.run_line(line),
        };
        let is_sound = assembler.parser.reports.attempts() == reports;
        if let Some(value) = row.address {
            let address = Address { space: self.space, value };
            self.dump.addresses.insert(start, address);
            self.dump.offsets.entry(address).or_insert(start);
            let assembled = is_sound.then_some(assembler.parser.location.offset - start);
            let size = row.bytes.map(|bytes| bytes.count).or(assembled);
            self.previous = size.map(|size| value..value.saturating_add(size.into()));
        }
        if assembler.out.waits_for_label(step) {
            self.resolve_branch(assembler, step, start, row.bytes);
        }
        // The high half of the first word has the encoding, and most often the opcode.
        let word = assembler.out.current(&assembler.parser).bytes[start as usize..].first_chunk();
        if let (Some(&word), Some(listed), true) = (word, row.bytes, is_sound) {
            self.dump.misfits += usize::from(u32::from_le_bytes(word) >> 16 != listed.first_word() >> 16);
        }
        if let Some(message) = remark {
            let span = assembler.parser.trace.span(step);
            assembler.parser.report(Diagnostic::new(Code::PartialListing, span, message));
        }
    }

    /// Accounts for what is missing before a row, and gives what the user should know of that.
    fn join(&mut self, assembler: &mut Assembler, address: Option<u64>) -> Option<String> {
        let seam = take(&mut self.seam);
        let offset = assembler.parser.location.offset;
        match (seam, self.previous.clone().zip(address)) {
            (_, Some((previous, address))) if address == previous.end => return None,
            (Seam::None, None) => return None,
            // A line has been copied, lengthened or moved.
            (Seam::None, Some((previous, address)))
                if previous.contains(&address) || self.listed.contains(&previous.end) =>
            {
                return None;
            }
            (Seam::None, Some((Range { end, .. }, address))) if address.wrapping_sub(end) <= MOST_DELETED => {
                for value in (end..address).step_by(4) {
                    self.dump.offsets.entry(Address { space: self.space, value }).or_insert(offset);
                }
                let count = address.wrapping_sub(end);
                return assembler.runs_on().then(|| format!(
                    "the {count} bytes before this instruction are missing, and the code is checked as if they were \
                     deleted; if they were only left out, put a line `...` in their place"
                ));
            }
            _ => {}
        }
        self.previous = None;
        self.space += u32::from(seam == Seam::Piece);
        if offset == 0 {
            return None;
        }
        self.dump.gaps.push(offset);
        assembler.out.hold_place(&mut assembler.parser);
        let message = "the code before this instruction is not shown, so no rule looks across the gap";
        (seam != Seam::Piece && assembler.runs_on()).then(|| message.into())
    }

    /// A function may be printed twice, and each section has an `L0`. The first label of a name counts.
    fn define_labels(&mut self, assembler: &mut Assembler) {
        for line in self.waiting_labels.drain(..) {
            let statement = assembler.statement_on(line);
            let Assembler { parser, eval, .. } = assembler;
            let step = parser.record(statement, FileId::ROOT, line, 0);
            parser.move_into(step, statement);
            if let Ok((name, span)) = parser.name()
                && eval.symbols().last(name).is_none()
            {
                let _ = eval.define_label(parser, Ident { name, span });
            }
        }
    }

    /// Where the label of a branch is cut off or ambiguous, the listed bytes have its offset.
    fn resolve_branch(
        &mut self,
        assembler: &mut Assembler,
        step: StepId,
        start: u32,
        bytes: Option<RawBytes>,
    ) {
        let label = assembler.parser.trace.tokens(step).iter().rev().find_map(|token| token.name());
        match bytes.filter(|_| label.and_then(|name| self.labels.get(&name)) != Some(&1)) {
            Some(bytes) => assembler.out.fill_in_branch(bytes.first_word() as u16),
            None => _ = self.dump.resolved.insert(start),
        }
    }
}

/// The lines outside data sections, which `llvm-objdump -D` prints as if they were code.
fn code_entries(source: &Source) -> Vec<Entry> {
    let mut is_in_code = true;
    let entry = |line: usize| {
        let entry = DumpLine::read(&source.text[source.line_range(line)]);
        match entry {
            DumpLine::Heading { is_code } => is_in_code = is_code,
            DumpLine::Prompt => is_in_code = true,
            _ => {}
        }
        is_in_code.then_some((line as u32, entry))
    };
    (0..source.lines.len()).filter_map(entry).collect()
}

fn starts_piece(entry: &DumpLine) -> bool {
    matches!(
        entry,
        DumpLine::Heading { .. }
            | DumpLine::Prompt
            | DumpLine::Label(Label { style: LabelStyle::Debugger, .. })
    )
}

fn address_of((_, entry): &Entry) -> Option<u64> {
    if let DumpLine::Row(row) = entry { row.address } else { None }
}

/// gdb's `disassemble /m` prints the instructions in the order of their source lines.
fn order_by_address(piece: &mut [Entry]) {
    let number =
        |(_, entry): &Entry| if let DumpLine::Numbered(number) = *entry { Some(number) } else { None };
    let numbers: Vec<_> = piece.iter().filter_map(number).collect();
    if numbers.len() > 1 && numbers.is_sorted_by(|one, next| one < next) {
        // A line with no address stays after the line above it.
        let first = piece[0].0;
        let mut keys = vec![0; (piece[piece.len() - 1].0 - first) as usize + 1];
        let mut key = 0;
        for entry in &*piece {
            key = address_of(entry).unwrap_or(key);
            keys[(entry.0 - first) as usize] = key;
        }
        piece.sort_by_key(|(line, _)| keys[(line - first) as usize]);
    }
}
