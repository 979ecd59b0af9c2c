//! `.text` as instructions. The decoder prints LLVM's syntax, which is kept wherever CLRX reads it to the same bytes.

use std::collections::BTreeSet;
use std::fmt::Write;

use foldhash::{HashMap, HashSet};
use gcnls_asm::clrx::{self, HEADER_SIZE, Setting, header_field};
use gcnls_isa::{Decoded, Field, Target, Wave, decode};

use super::source::{data, label_lines};
use super::{Labels, Reader, assemble_text};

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

impl Reader<'_> {
    pub(super) fn code(&self, bytes: &[u8], mut labels: Labels) -> String {
        let mut headers = HashSet::default();
        let mut wave = Wave::W64;
        for (index, kernel) in self.kernels.iter().enumerate() {
            *labels.entry(kernel.offset).or_default() += &format!("{}:\n", kernel.name);
            let Some(header) = self.header(kernel, index) else { continue };
            headers.extend((!self.has_descriptors).then_some(kernel.offset));
            wave = if header_field(&header, Setting::Wave32) == Some(1) { Wave::W32 } else { wave };
        }
        let target = Target { wave, ..Target::new(self.gpu.processor()) };
        let mut pieces = Vec::new();
        let mut offset = 0;
        while offset < bytes.len() {
            let end =
                labels.range(offset + 1..).next().map_or(bytes.len(), |(&next, _)| next.min(bytes.len()));
            pieces.push(match headers.contains(&offset) {
                true => Piece { offset, size: HEADER_SIZE, text: None, distance: None },
                false => piece(&target, offset, &bytes[offset..end]),
            });
            offset += pieces[pieces.len() - 1].size;
        }
        let encodings = self.encodings(&pieces, wave);
        let target_of = |piece: &Piece| {
            piece
                .offset
                .checked_add_signed(piece.distance? as isize)
                .filter(|target| pieces.binary_search_by_key(target, |piece| piece.offset).is_ok())
        };
        let targets: BTreeSet<_> = pieces.iter().filter_map(target_of).collect();
        let mut source = String::new();
        for piece in &pieces {
            source += &label_lines(&labels, piece.offset);
            source.extend(targets.contains(&piece.offset).then(|| format!(".L{}:\n", piece.offset)));
            let own = &bytes[piece.offset..piece.offset + piece.size];
            let _ = match (piece.statement(), &piece.text, target_of(piece)) {
                _ if headers.contains(&piece.offset) => writeln!(source, "    .skip {HEADER_SIZE}"),
                (statement, ..)
                    if statement
                        .as_ref()
                        .and_then(|text| encodings.get(text))
                        .is_none_or(|encoded| encoded != own) =>
                {
                    write!(source, "{}", words(own, statement))
                }
                (_, Some(text), Some(target)) => writeln!(source, "    {text} .L{target}"),
                (statement, ..) => writeln!(source, "    {}", statement.unwrap_or_default()),
            };
        }
        source + &label_lines(&labels, bytes.len())
    }

    /// What each distinct statement assembles to.
    fn encodings(&self, pieces: &[Piece], wave: Wave) -> HashMap<String, Vec<u8>> {
        let statements: HashSet<_> = pieces.iter().filter_map(Piece::statement).collect();
        let mut source = format!(
            ".rawcode\n.gpu {}\n{}\n",
            self.gpu.name(),
            if wave == Wave::W32 { ".wave32" } else { "" }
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

fn words(bytes: &[u8], meaning: Option<String>) -> String {
    let (words, []) = bytes.as_chunks() else { return data(bytes, &Labels::new()) };
    let words: Vec<_> = words.iter().map(|&word| format!("{:#010x}", u32::from_le_bytes(word))).collect();
    format!("    .int {}{}\n", words.join(", "), meaning.map_or(String::new(), |text| format!(" # {text}")))
}
