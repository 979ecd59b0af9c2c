//! `.text` as instructions. The decoder prints LLVM's syntax, which is kept wherever CLRX reads it to the same bytes.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use foldhash::{HashMap, HashSet};
use gcnls_asm::clrx::{self, Gpu, HEADER_SIZE};
use gcnls_isa::{Decoded, Field, Target, Wave, decode};

use super::assemble_text;
use super::text::{Labels, data, label_lines};
use crate::ReadError;

/// By offset, the words that a driver fills with half of an address, each as an expression.
#[derive(Clone, Default)]
pub(super) struct Halves(BTreeMap<usize, String>);

impl Halves {
    pub fn add(
        &mut self,
        offset: u64,
        label: &str,
        addend: i64,
        is_high: bool,
        code: &[u8],
    ) -> Result<(), ReadError> {
        if !offset.is_multiple_of(4) || offset.saturating_add(4) > code.len() as u64 {
            return Err(ReadError::Inconsistent("a relocation is not at a word of the code"));
        }
        let address = if addend == 0 { label.into() } else { format!("({label}{addend:+})") };
        self.0.insert(offset as usize, address + if is_high { ">>32" } else { "&0xffffffff" });
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Those in a part of the code, counted from its start.
    pub fn within(&self, start: usize, size: usize) -> Halves {
        Halves(
            self.0.range(start..start + size).map(|(offset, half)| (offset - start, half.clone())).collect(),
        )
    }
}

/// Takes the place of half an address while an instruction is decoded and proved, as it can only be a literal.
const STAND_IN: u32 = 0x5555_5555;

pub(super) struct Code<'a> {
    pub gpu: Gpu,
    pub wave: Wave,
    pub bytes: &'a [u8],
    /// The number of the kernel, if the code is one kernel's own. It keeps labels apart.
    pub kernel: Option<usize>,
    pub labels: Labels,
    /// The offsets of the kernels' HSA headers.
    pub headers: HashSet<usize>,
    /// Whether headers come as room for a configuration to fill, and not as data.
    pub skips_headers: bool,
    pub halves: Halves,
}

struct Piece {
    offset: usize,
    size: usize,
    /// `None` for data. A branch lacks its last operand.
    text: Option<String>,
    /// From the start of a branch to its target.
    distance: Option<i64>,
}

impl Piece {
    /// The text with a branch target relative to `.`, so that it assembles to the same bytes anywhere.
    fn statement(&self) -> Option<String> {
        Some(self.text.clone()? + &self.distance.map_or(String::new(), |distance| format!(" .{distance:+}")))
    }
}

fn piece(target: &Target, offset: usize, bytes: &[u8]) -> Piece {
    let Some(decoded) = decode(target, bytes).map(Decoded::without_spare_bits) else {
        return Piece { offset, size: bytes.len().min(4), text: None, distance: None };
    };
    let mut text = decoded.to_string();
    let form = decoded.encoded.form;
    let words = &decoded.encoded.words;
    let distance = form.branch_bytes(words).map(|bytes| 4 + bytes);
    if distance.is_some() {
        text.truncate(text.rfind(' ').unwrap_or(text.len()));
    }
    // CLRX has other names for the hardware registers, and needs all three arguments.
    if let (Some(start), Some(end), Some(operand)) =
        (text.find("hwreg("), text.find(')'), form.field(words, Field::Simm16))
    {
        let [id, first, last] = gcnls_isa::notation::HWREG.map(|part| part.get(operand.into()));
        text.replace_range(start..end, &format!("hwreg(@{id}, {first}, {}", last + 1));
    }
    Piece { offset, size: 4 * words.len(), text: Some(text), distance }
}

/// How much of the code is not made of instructions of its GPU.
pub(super) fn undecoded_bytes(code: &Code) -> usize {
    code.pieces(code.bytes).iter().filter(|piece| piece.text.is_none()).map(|piece| piece.size).sum()
}

impl<'a> Code<'a> {
    pub fn new(gpu: Gpu, bytes: &'a [u8]) -> Self {
        let (labels, headers, halves) = Default::default();
        Self { gpu, wave: Wave::W64, bytes, kernel: None, labels, headers, skips_headers: true, halves }
    }

    fn pieces(&self, bytes: &[u8]) -> Vec<Piece> {
        let target = Target { wave: self.wave, ..Target::new(self.gpu.processor()) };
        let mut pieces = Vec::new();
        let mut offset = 0;
        while offset < bytes.len() {
            let end = self
                .labels
                .range(offset + 1..)
                .next()
                .map_or(bytes.len(), |(&next, _)| next.min(bytes.len()));
            pieces.push(match self.headers.contains(&offset) {
                true => Piece { offset, size: HEADER_SIZE.min(end - offset), text: None, distance: None },
                false => piece(&target, offset, &bytes[offset..end]),
            });
            offset += pieces[pieces.len() - 1].size;
        }
        pieces
    }

    pub fn listing(&self) -> String {
        let mut bytes = self.bytes.to_vec();
        self.halves
            .0
            .keys()
            .for_each(|&offset| bytes[offset..offset + 4].copy_from_slice(&STAND_IN.to_le_bytes()));
        let pieces = self.pieces(&bytes);
        let encodings = self.encodings(&pieces);
        let target_of = |piece: &Piece| {
            piece
                .offset
                .checked_add_signed(piece.distance? as isize)
                .filter(|target| pieces.binary_search_by_key(target, |piece| piece.offset).is_ok())
        };
        let targets: BTreeSet<_> = pieces.iter().filter_map(target_of).collect();
        let label = self.kernel.map_or(".L".into(), |kernel| format!(".L{kernel}_"));
        let mut source = String::new();
        for piece in &pieces {
            source += &label_lines(&self.labels, piece.offset);
            source.extend(targets.contains(&piece.offset).then(|| format!("{label}{}:\n", piece.offset)));
            let own = &bytes[piece.offset..piece.offset + piece.size];
            let is_proved = |text: &String| encodings.get(text).is_some_and(|encoded| encoded == own);
            let statement = piece.statement().filter(is_proved).and_then(|text| self.with_half(piece, text));
            let _ = match (statement, &piece.text, target_of(piece)) {
                _ if self.headers.contains(&piece.offset) && self.skips_headers => {
                    writeln!(source, "    .skip {}", own.len())
                }
                _ if self.headers.contains(&piece.offset) => write!(source, "{}", data(own, &Labels::new())),
                (None, ..) => write!(source, "{}", self.words(piece)),
                (_, Some(text), Some(target)) => writeln!(source, "    {text} {label}{target}"),
                (Some(statement), ..) => writeln!(source, "    {statement}"),
            };
        }
        source + &label_lines(&self.labels, bytes.len())
    }

    /// The statement with its relocation, if it has one; `None` if that is not its literal.
    fn with_half(&self, piece: &Piece, statement: String) -> Option<String> {
        let stand_in = format!("{STAND_IN:#x}");
        match self.halves.0.range(piece.offset..piece.offset + piece.size).next() {
            None => Some(statement),
            Some((&offset, half))
                if offset == piece.offset + 4 && statement.matches(&stand_in).count() == 1 =>
            {
                Some(statement.replace(&stand_in, half))
            }
            Some(_) => None,
        }
    }

    fn words(&self, piece: &Piece) -> String {
        let bytes = &self.bytes[piece.offset..piece.offset + piece.size];
        let (words, []) = bytes.as_chunks() else { return data(bytes, &Labels::new()) };
        let word = |(&word, offset)| match self.halves.0.get(&offset) {
            Some(half) => half.clone(),
            None => format!("{:#010x}", u32::from_le_bytes(word)),
        };
        let words: Vec<_> = words.iter().zip((piece.offset..).step_by(4)).map(word).collect();
        let meaning = piece.statement().map_or(String::new(), |text| format!(" # {text}"));
        format!("    .int {}{meaning}\n", words.join(", "))
    }

    /// What each distinct statement assembles to.
    fn encodings(&self, pieces: &[Piece]) -> HashMap<String, Vec<u8>> {
        let statements: HashSet<_> = pieces.iter().filter_map(Piece::statement).collect();
        let mut source = format!(
            ".rawcode\n.gpu {}\n{}\n",
            self.gpu.name(),
            if self.wave == Wave::W32 { ".wave32" } else { "" }
        );
        source.extend(statements.iter().flat_map(|statement| [statement, "\n"]));
        let program = assemble_text(&source, clrx::Options::default());
        program
            .instructions
            .iter()
            .map(|instruction| (program.text(instruction.step).into(), program.bytes(instruction).into()))
            .collect()
    }
}
