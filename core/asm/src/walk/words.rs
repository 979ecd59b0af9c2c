//! Finds the instructions among the data words of a code section. Many shipped kernels are nothing but `.long`.
//!
//! A stretch of words is code if execution is seen to reach it, or if it decodes all the way to an instruction
//! that execution does not pass, as a table of numbers hardly ever does.

use foldhash::{HashMap, HashSet};
use gcnls_isa::{Control, Encoded, Form, Target, decode};
use object::elf::{STT_FUNC, STT_OBJECT};

use super::Walk;
use crate::program::{Program, StepId};
use crate::section::Place;
use crate::symbols::Meaning;

/// Bytes that one data directive added to a code section.
pub(crate) struct Words {
    pub start: Place,
    pub end: u32,
    pub step: StepId,
}

/// Decoded instructions by their words, kept from one walk to the next.
#[derive(Default)]
pub(crate) struct Decodings {
    target: Option<Target>,
    /// By the first word, and the second where it has one. Longer instructions are rare, and are not kept.
    known: HashMap<(u32, Option<u32>), u32>,
    all: Vec<Encoded>,
    longer: Option<Encoded>,
}

impl Decodings {
    fn at(&mut self, target: Target, bytes: &[u8]) -> Option<&Encoded> {
        if self.target != Some(target) {
            *self = Self { target: Some(target), ..Self::default() };
        }
        let mut words = bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word));
        let (first, second) = (words.next()?, words.next());
        if let Some(&index) = self.known.get(&(first, None)).or_else(|| self.known.get(&(first, second))) {
            return Some(&self.all[index as usize]);
        }
        let encoded = decode(&target, bytes)?.encoded;
        if encoded.words.len() > 2 {
            return Some(self.longer.insert(encoded));
        }
        self.known.insert((first, encoded.words.get(1).copied()), self.all.len() as u32);
        self.all.push(encoded);
        self.all.last()
    }

    pub fn size(&self) -> usize {
        size_of_val(&self.all[..])
    }
}

fn falls_through(form: Form) -> bool {
    !matches!(form.effects().control, Control::Jump | Control::SetPc | Control::End)
}

struct Sweep<'a> {
    program: &'a mut Program,
    decodings: &'a mut Decodings,
    /// Entries, branch targets, and the ends of instructions that fall through into words.
    reached: HashSet<Place>,
}

impl Walk<'_> {
    pub(super) fn decode_words(&mut self) {
        let mut words = std::mem::take(&mut self.output.words);
        if words.is_empty() {
            return;
        }
        words.sort_by_key(|words| words.start);
        let program = &mut self.program;
        let (mut labels, mut tables, mut reached) =
            (HashSet::default(), HashSet::default(), HashSet::default());
        for symbol in program.symbols.iter() {
            let Meaning::Address(place) = symbol.meaning else { continue };
            labels.insert(place);
            match symbol.attributes.kind {
                STT_FUNC => reached.insert(place),
                STT_OBJECT => tables.insert(place),
                _ => false,
            };
        }
        reached.insert(Place::default());
        for instruction in &program.instructions {
            reached.extend(program.branch_target(instruction));
            if falls_through(instruction.form)
                && words.binary_search_by_key(&instruction.end(), |words| words.start).is_ok()
            {
                reached.insert(instruction.end());
            }
        }
        let mut sweep = Sweep { program, decodings: &mut self.cache.decodings, reached };
        let adjoins = |one: &Words, next: &Words| {
            Place { offset: one.end, ..one.start } == next.start && !labels.contains(&next.start)
        };
        words.chunk_by(adjoins).filter(|run| !tables.contains(&run[0].start)).for_each(|run| sweep.run(run));
    }
}

impl Sweep<'_> {
    /// Keeps the code in a run of words that no label divides.
    fn run(&mut self, mut run: &[Words]) {
        let (mut place, end) = (run[0].start, run[run.len() - 1].end);
        while place.offset < end && place.offset.is_multiple_of(4) {
            let kept = (self.program.instructions.len(), self.program.accesses.len());
            let is_reached = self.reached.contains(&place);
            let is_closed = self.stretch(&mut run, &mut place, end);
            if is_reached || is_closed {
                for instruction in &self.program.instructions[kept.0..] {
                    self.reached.extend(self.program.branch_target(instruction));
                }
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
    fn stretch(&mut self, run: &mut &[Words], place: &mut Place, end: u32) -> bool {
        loop {
            let bytes = &self.program.sections[place.section].bytes[place.offset as usize..end as usize];
            let Some(encoded) = self.decodings.at(self.program.target, bytes) else { return false };
            while run[0].end <= place.offset {
                *run = &run[1..];
            }
            let size = encoded.words.len() as u8 * 4;
            self.program.push_instruction(encoded.form, *place, size, run[0].step, &encoded.accesses);
            place.offset += u32::from(size);
            if !falls_through(encoded.form) {
                return true;
            }
        }
    }
}
