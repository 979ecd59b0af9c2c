//! What a grammar cannot know: which names are which, and which lines a condition left out.

use std::ops::Range;

use gcnls_asm::Kind;

use super::Editor;
use super::layout::BlockKind;
use super::line::Word;
use super::resolve::Referent;
use crate::Position;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Symbol,
    Label,
    Macro,
    Parameter,
    /// A line in a branch that was never taken.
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
        let (inactive, mut found) = (self.inactive_lines(), Vec::new());
        for line in lines.map_while(|number| self.line(number)) {
            if inactive[line.number as usize] {
                let (start, length) = (Position { line: line.number, column: 0 }, line.text().len() as u32);
                found.extend((length > 0).then_some(Classified { start, length, class: Class::Inactive }));
                continue;
            }
            found.extend(line.words().filter(|word| word.token.kind == Kind::Name).filter_map(|word| {
                let (class, bytes) = (self.class(word)?, word.token.range());
                Some(Classified { start: line.position(bytes.start), length: bytes.len() as u32, class })
            }));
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

    /// For each line, whether it is in a branch of which no line ran although its `.if` did.
    fn inactive_lines(&self) -> Vec<bool> {
        let mut ran = vec![false; self.program.sources[self.file].lines.len()];
        for step in self.program.steps.iter().filter(|step| step.file == self.file) {
            ran[step.line as usize] = true;
        }
        let mut inactive = vec![false; ran.len()];
        for block in &self.layout(self.file).blocks {
            let inner = block.first as usize + 1..block.last.max(block.first + 1) as usize;
            if block.kind == BlockKind::Branch
                && ran[block.chain as usize]
                && !ran[inner.clone()].contains(&true)
            {
                inactive[inner].fill(true);
            }
        }
        inactive
    }
}
