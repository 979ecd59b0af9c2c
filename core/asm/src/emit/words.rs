//! Finds the instructions among the data words of a code section. Many shipped kernels are nothing but `.long`.
//!
//! A run of words is code if execution is seen to reach it, or if it decodes all the way to an instruction
//! that execution does not pass, as a table of numbers hardly ever does.

use foldhash::{HashMap, HashSet};
use gcnls_isa::{Control, Form, Target, decode, pattern};
use object::elf::{STT_FUNC, STT_OBJECT};

use super::encodings::{Encoding, Encodings};
use crate::program::{Meaning, Naming, Origin, Place, Program, StepId};

/// Bytes that one data directive added to a code section.
pub(crate) struct Words {
    pub start: Place,
    pub end: u32,
    pub step: StepId,
}

/// Decoded instructions by their words, kept from one pass to the next.
#[derive(Default)]
pub(crate) struct Decodings {
    target: Option<Target>,
    is_off: bool,
    /// By their bits. Instructions of more than two words are rare, and are decoded each time.
    short: HashMap<u32, Encoding>,
    long: HashMap<u64, Encoding>,
    /// Those of two words by their [`pattern`], as most that are new differ from a known one only in a number.
    similar: HashMap<(Form, u64), Encoding>,
    encodings: Encodings,
}

impl Decodings {
    /// `likely_size` says where to look first.
    #[inline]
    fn at(&mut self, target: Target, bytes: &[u8], likely_size: u32) -> Option<Encoding> {
        let short = u32::from_le_bytes(*bytes.first_chunk()?);
        let long = bytes.first_chunk().copied().map(u64::from_le_bytes);
        let as_short = || self.short.get(&short);
        let as_long = || self.long.get(&long?);
        if let Some(&known) =
            if likely_size == 8 { as_long().or_else(as_short) } else { as_short().or_else(as_long) }
        {
            return Some(known);
        }
        self.decode(&target, bytes, short, long)
    }

    #[inline(never)]
    fn decode(&mut self, target: &Target, bytes: &[u8], short: u32, long: Option<u64>) -> Option<Encoding> {
        let pattern = long.and_then(|long| pattern(target, long));
        let encoding = match pattern.and_then(|pattern| self.similar.get(&pattern)) {
            Some(&similar) => similar,
            None => self.encodings.add(&decode(target, bytes).as_ref()?.encoded, Naming::None),
        };
        match (encoding.size, long) {
            _ if self.is_off => {}
            (4, _) => _ = self.short.insert(short, encoding),
            (8, Some(long)) => {
                self.long.insert(long, encoding);
                self.similar.extend(pattern.filter(|&(form, _)| form == encoding.form).zip(Some(encoding)));
            }
            _ => {}
        }
        Some(encoding)
    }

    /// Adds the instructions among `words` to a program. With `is_off`, nothing is remembered.
    pub fn find_instructions(&mut self, program: &mut Program, mut words: Vec<Words>, is_off: bool) {
        if words.is_empty() {
            return;
        }
        words.sort_by_key(|words| words.start);
        let mut labels = Vec::new();
        let mut tables = HashSet::default();
        let mut reached = HashSet::default();
        for symbol in program.symbols.iter() {
            let Meaning::Address(place) = symbol.meaning else { continue };
            labels.push(place);
            match symbol.attributes.kind {
                STT_FUNC => reached.insert(place),
                STT_OBJECT => tables.insert(place),
                _ => false,
            };
        }
        reached.insert(Place::default());
        for (index, instruction) in program.instructions.iter().enumerate() {
            reached.extend(program.branch_target(instruction));
            if program.instructions.get(index + 1).is_none_or(|next| next.place != instruction.end())
                && falls_through(instruction.form)
                && words.binary_search_by_key(&instruction.end(), |words| words.start).is_ok()
            {
                reached.insert(instruction.end());
            }
        }
        if self.target != Some(program.target) {
            *self = Decodings { target: Some(program.target), is_off, ..Decodings::default() };
        }
        let count = words.iter().map(|words| (words.end - words.start.offset) as usize / 4).sum();
        program.instructions.reserve(count);
        program.accesses.reserve(4 * count);
        let mut sweep = Sweep { program, decodings: self, reached, targets: Vec::new() };
        labels.sort_unstable();
        let mut labels = labels.into_iter().peekable();
        let adjoins = |one: &Words, next: &Words| {
            while labels.next_if(|&label| label < next.start).is_some() {}
            Place { offset: one.end, ..one.start } == next.start && labels.peek() != Some(&next.start)
        };
        words.chunk_by(adjoins).filter(|run| !tables.contains(&run[0].start)).for_each(|run| sweep.run(run));
    }

    pub fn size(&self) -> usize {
        (self.short.len() + self.long.len() + self.similar.len()) * 32 + self.encodings.size()
    }
}

pub(crate) fn falls_through(form: Form) -> bool {
    !matches!(form.effects().control, Control::Jump | Control::SetPc | Control::End)
}

struct Sweep<'a> {
    program: &'a mut Program,
    decodings: &'a mut Decodings,
    /// Entries, branch targets, and the ends of instructions that fall through into words.
    reached: HashSet<Place>,
    /// Where the branches of the current block go.
    targets: Vec<Place>,
}

impl Sweep<'_> {
    /// Keeps the code in a run of words that no label divides.
    fn run(&mut self, mut run: &[Words]) {
        let mut place = run[0].start;
        let end = run[run.len() - 1].end;
        while place.offset < end && place.offset.is_multiple_of(4) {
            let kept = (self.program.instructions.len(), self.program.accesses.len());
            let is_reached = self.reached.contains(&place);
            let is_closed = self.decode_block(&mut run, &mut place, end);
            if is_reached || is_closed {
                self.reached.extend(&self.targets);
                if !is_closed && place.offset == end {
                    self.reached.insert(place);
                }
            } else {
                self.program.instructions.truncate(kept.0);
                self.program.accesses.truncate(kept.1);
            }
            // The word that did not decode stays data.
            place.offset += if is_closed { 0 } else { 4 };
        }
    }

    /// Adds instructions until one does not fall through, and says whether there was such a one.
    fn decode_block(&mut self, run: &mut &[Words], place: &mut Place, end: u32) -> bool {
        self.targets.clear();
        loop {
            let bytes = &self.program.sections[place.section].bytes[place.offset as usize..end as usize];
            while run.len() > 1 && run[0].end <= place.offset {
                *run = &run[1..];
            }
            let Some(encoding) = self.decodings.at(self.program.target, bytes, run[0].end - place.offset)
            else {
                return false;
            };
            let Program { instructions, accesses, .. } = self.program;
            let encodings = &self.decodings.encodings;
            let instruction = encodings.instruction(encoding, *place, run[0].step, Origin::Data, accesses);
            instructions.push(instruction);
            place.offset += u32::from(encoding.size);
            if encoding.form.effects().control != Control::Next {
                self.targets.extend(self.program.branch_target(&instruction));
                if !falls_through(encoding.form) {
                    return true;
                }
            }
        }
    }
}
