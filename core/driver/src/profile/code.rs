//! The instructions of a profile and of a program, in a form in which they can be compared.
//!
//! The profiler's text comes from whichever LLVM it was built with, and the spellings of those differ. So the text is
//! assembled, and both sides are printed from their bytes.

use std::path::Path;

use foldhash::{HashMap, HashSet};
use gcnls_asm::{Instruction, InstructionId, Options, Place, Program, assemble};
use gcnls_isa::{Decoded, Field, Mnemonic, NOP, Target, decode};

use super::table::Row;

use crate::files::OneFile;

/// The longest instruction has five words.
const LONGEST: u32 = 20;

#[derive(Clone, Copy)]
pub(super) struct Code {
    /// Stands for its text, without a branch's distance and a literal.
    pub text: u32,
    pub size: u32,
    pub literal: Option<u32>,
    /// How many bytes past its own start it branches.
    pub distance: Option<i64>,
    /// The text and the literal of a row whose size shows that a small constant in it was a literal.
    pub as_literal: Option<(u32, Option<u32>)>,
}

/// An instruction of the program, or an `s_nop` that aligns its code.
pub(super) struct Slot {
    pub place: Place,
    /// For padding, the instruction before it.
    pub instruction: InstructionId,
    pub is_padding: bool,
    /// Its literal depends on where things lie.
    pub has_address: bool,
    pub code: Code,
}

impl Slot {
    /// Whether a row is this instruction, wherever either may branch.
    pub fn matches(&self, row: Option<Code>) -> bool {
        let is_this =
            |(text, literal)| text == self.code.text && (self.has_address || literal == self.code.literal);
        row.is_some_and(|row| is_this((row.text, row.literal)) || row.as_literal.is_some_and(is_this))
    }
}

/// Whether the row after this one is the next instruction. A profile leaves out the code that never ran.
pub(super) fn is_next(row: &Row, code: Option<Code>, next: &Row) -> bool {
    next.address - row.address <= code.map_or(LONGEST, |code| code.size).into()
}

pub(super) struct Reader {
    target: Target,
    /// The first instruction with each text.
    texts: HashMap<String, Code>,
}

impl Reader {
    pub fn new(target: Target) -> Self {
        Self { target, texts: HashMap::default() }
    }

    fn code(&mut self, bytes: &[u8]) -> Code {
        let decoded = decode(&self.target, bytes).map(Decoded::without_spare_bits);
        let text =
            decoded.as_ref().map_or_else(|| format!("{bytes:?}"), |it| it.with_symbol("_").to_string());
        let next = self.texts.len() as u32;
        let encoded = decoded.map(|decoded| decoded.encoded);
        let distance = encoded.as_ref().and_then(|it| it.form.branch_bytes(&it.words));
        let code = Code {
            text: next,
            size: bytes.len() as u32,
            as_literal: None,
            literal: encoded.and_then(|it| it.form.field(&it.words, Field::Literal)),
            distance: distance.map(|distance| distance.saturating_add(bytes.len() as i64)),
        };
        Code { text: self.texts.entry(text).or_insert(code).text, ..code }
    }

    /// In the order of their places.
    pub fn slots(&mut self, program: &Program) -> Vec<Slot> {
        let mut addresses: HashSet<Place> = program.references.all.iter().filter_map(|it| it.place).collect();
        for (section, id) in program.sections.iter().zip((0..).map(gcnls_asm::SectionId)) {
            addresses.extend(section.relocations.iter().map(|it| Place { section: id, offset: it.offset }));
        }
        let nop = self.code(&NOP);
        let mut known = HashMap::<&[u8], Code>::default();
        let mut slots = Vec::with_capacity(program.instructions.len());
        for (index, instruction) in program.instructions.iter().enumerate() {
            let bytes = program.bytes(instruction);
            let code = *known.entry(bytes).or_insert_with(|| self.code(bytes));
            let end = instruction.end();
            let has_address =
                code.literal.is_some() && addresses.contains(&Place { offset: end.offset - 4, ..end });
            let id = InstructionId::new(index);
            slots.push(Slot {
                place: instruction.place,
                instruction: id,
                is_padding: false,
                has_address,
                code,
            });
            let padding = padding(program, instruction, program.instructions.get(index + 1));
            slots.extend(padding.map(|place| Slot {
                place,
                instruction: id,
                is_padding: true,
                has_address: false,
                code: nop,
            }));
        }
        slots
    }

    /// `None` for a row that is no instruction of the target.
    pub fn rows(&mut self, rows: &[Row]) -> Vec<Option<Code>> {
        let mut codes = self.assemble(rows.iter().map(|row| Some(row.text.clone())));
        for (row, code) in rows.iter().zip(&mut codes).filter(|(_, code)| code.is_none()) {
            // What the assembler refuses can still be in a program as data, and is then known by its text.
            *code = self
                .texts
                .get(&row.text)
                .copied()
                .filter(|code| code.literal.is_none() && code.distance.is_none());
        }
        // LLVM prints a literal of -1, such as the high half of a distance, as it prints the inline constant.
        let longer = self.assemble(rows.windows(2).zip(&codes).map(|(pair, code)| {
            let has_extra_word = pair[1].address - pair[0].address == u64::from(code.as_ref()?.size) + 4;
            has_extra_word.then(|| with_literal(&pair[0].text))?
        }));
        for (code, longer) in codes.iter_mut().zip(longer) {
            if let (Some(code), Some(longer)) = (code, longer) {
                code.size = longer.size;
                code.as_literal = Some((longer.text, longer.literal));
            }
        }
        codes
    }

    fn assemble(&mut self, texts: impl Iterator<Item = Option<String>>) -> Vec<Option<Code>> {
        let lines =
            Vec::from_iter(texts.map(|text| text.filter(|text| is_instruction(text)).unwrap_or_default()));
        let options = Options {
            target: Some(self.target),
            wave: Some(self.target.wave),
            true16: self.target.true16,
            ..Options::default()
        };
        let program = assemble(Path::new(OneFile::PATH), &OneFile(lines.join("\n").into()), &options);
        let mut codes = vec![None; lines.len()];
        for instruction in &program.instructions {
            codes[program.steps[instruction.step].line as usize] =
                Some(self.code(program.bytes(instruction)));
        }
        codes
    }
}

/// The text with `lit()` around the last operand that is a decimal number.
fn with_literal(text: &str) -> Option<String> {
    let mut words = Vec::from_iter(text.split(' ').map(String::from));
    let word = words.iter_mut().rfind(|word| word.trim_end_matches(',').parse::<f64>().is_ok())?;
    *word = word.replace(word.trim_end_matches(','), &format!("lit({})", word.trim_end_matches(',')));
    Some(words.join(" "))
}

/// The places of the `s_nop`s between two instructions.
fn padding(
    program: &Program,
    instruction: &Instruction,
    next: Option<&Instruction>,
) -> impl Iterator<Item = Place> + use<> {
    let start = instruction.end();
    let end = next.filter(|next| next.place.section == start.section).map_or(start, |next| next.place);
    let gap = &program.sections[start.section].bytes[start.offset as usize..end.offset as usize];
    let count = gap.chunks(4).take_while(|&word| word == NOP).count() as u32;
    (0..count).map(move |word| Place { offset: start.offset + 4 * word, ..start })
}

/// A profile is data, so no directive, comment or string in it may reach the assembler.
fn is_instruction(text: &str) -> bool {
    text.split(' ').next().and_then(Mnemonic::find).is_some()
        && text.chars().all(|letter| letter.is_ascii_alphanumeric() || " _.,:|&+-()[]".contains(letter))
        && !text.split_once(' ').is_some_and(|(_, operands)| operands.starts_with(':'))
}
