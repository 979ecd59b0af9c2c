//! What a grammar cannot know: which names are which, and which lines a condition left out.

use std::ops::Range;

use foldhash::HashSet;
use gcnls_asm::{Framing, Kind};
use gcnls_source::Position;

use super::Editor;
use super::layout::{Block, BlockKind};
use super::line::{Line, Word};
use super::resolve::Referent;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Symbol,
    Label,
    Macro,
    Parameter,
    /// A line in a branch that was never taken, code for another processor, or what a dump has beside its code.
    Inactive,
}

/// Part of one line.
pub struct Classified {
    pub start: Position,
    pub length: u32,
    pub class: Class,
}

impl Editor<'_> {
    /// In the order of their positions.
    pub fn classify(&self, lines: Range<u32>) -> Vec<Classified> {
        let inactive = self.inactive_lines();
        let mut found = Vec::new();
        for line in lines.map_while(|number| self.line(number)) {
            if inactive[line.number as usize] || line.is_outside_frame() {
                let start = Position { line: line.number, column: 0 };
                let length = line.text().len() as u32;
                found.extend((length > 0).then_some(Classified { start, length, class: Class::Inactive }));
                continue;
            }
            if line.source().framing == Framing::Dump
                && !line.text()[..line.indent() as usize].trim().is_empty()
            {
                let start = Position { line: line.number, column: 0 };
                found.push(Classified { start, length: line.indent(), class: Class::Inactive });
            }
            for word in line.statements().flat_map(Line::words).filter(|word| word.token.kind == Kind::Name) {
                let Some(class) = self.class(word) else { continue };
                let bytes = word.token.range();
                found.push(Classified {
                    start: word.line.position(bytes.start),
                    length: bytes.len() as u32,
                    class,
                });
            }
        }
        found
    }

    fn class(&self, word: Word) -> Option<Class> {
        match word.referent()? {
            Referent::Symbol(name) if self.program.symbols.last(name)?.is_label => Some(Class::Label),
            Referent::Symbol(_) => Some(Class::Symbol),
            Referent::Macro(_) => Some(Class::Macro),
            Referent::Parameter(..) => Some(Class::Parameter),
            Referent::NumericLabel(_) | Referent::File(_) => None,
        }
    }

    /// For each line, whether it is in a branch that was never taken although its `.if` ran.
    fn inactive_lines(&self) -> Vec<bool> {
        let ran: Vec<bool> = self.first_steps(self.file).of_lines.iter().map(Option::is_some).collect();
        let branches =
            || self.layout(self.file).blocks.iter().filter(|block| block.kind == BlockKind::Branch);
        let inner = |block: &Block| block.first as usize + 1..block.last.max(block.first + 1) as usize;
        // The assembler follows the conditions inside a skipped branch too, so their lines prove nothing.
        let mut worked = ran.clone();
        branches().flat_map(|block| [block.first, block.last]).for_each(|line| worked[line as usize] = false);
        let is_taken = |block: &&Block| worked[inner(block)].contains(&true);
        let decided: HashSet<u32> = branches().filter(is_taken).map(|block| block.chain).collect();
        let mut inactive = vec![false; ran.len()];
        for block in branches().filter(|block| ran[block.chain as usize] && !is_taken(block)) {
            if decided.contains(&block.chain) || !ran[inner(block)].contains(&true) {
                inactive[inner(block)].fill(true);
            }
        }
        inactive
    }
}

impl Line<'_> {
    fn is_outside_frame(self) -> bool {
        match &self.source().framing {
            Framing::Source => false,
            Framing::Part(bytes) => !bytes.contains(&self.offset()),
            Framing::Dump => self.code().is_empty(),
        }
    }
}
