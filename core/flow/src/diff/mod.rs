//! What changed between the code of two programs, apart from renamed registers and moved labels.
//!
//! Each program becomes a [`Listing`] of instructions, labels and data, whose shapes leave out register numbers and
//! distances. [`align`] guesses which items belong together, and [`check`] trusts none of that: a pair counts as
//! unchanged only if the shapes are equal, each register holds the corresponding value, and each branch goes to the
//! corresponding label. So a bad guess makes the diff longer, and hides nothing.

mod align;
mod check;
mod hunks;
mod item;
mod listing;
mod values;

use foldhash::HashMap;
use gcnls_asm::{InstructionId, Place, Program};
use gcnls_isa::Register;

pub use self::align::common_subsequence;
use self::align::{Alignment, Strategy};
use self::check::Verdict;
use self::item::{ItemKind, Shapes};
use self::listing::Listing;
use self::values::{Operand, Values};
use crate::Depth;
use crate::flow::Flow;

/// Something of the old program, and the same of the new one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Both<T> {
    pub old: T,
    pub new: T,
}

impl<T> Both<T> {
    pub fn map<U>(self, mut convert: impl FnMut(T) -> U) -> Both<U> {
        Both { old: convert(self.old), new: convert(self.new) }
    }

    pub fn zip<U>(self, other: Both<U>) -> Both<(T, U)> {
        Both { old: (self.old, other.old), new: (self.new, other.new) }
    }

    pub fn each_ref(&self) -> Both<&T> {
        Both { old: &self.old, new: &self.new }
    }

    pub fn differ(&self) -> bool
    where
        T: PartialEq,
    {
        self.old != self.new
    }
}

pub struct CodeDiff {
    /// Those that differ, in the order of the new program.
    pub parts: Vec<PartDiff>,
    /// How many instructions differ in nothing but the names of their registers.
    pub renamed: usize,
    /// For each old instruction that has one, the new one in its place.
    pub counterparts: HashMap<InstructionId, InstructionId>,
}

/// A kernel, a function or a stretch of data.
pub struct PartDiff {
    /// Its symbol, or else its section. `None` in a program that lacks it.
    pub names: Both<Option<String>>,
    pub bytes: Both<u32>,
    /// The changes, each with a few rows around it. There are none unless both programs have the part.
    pub hunks: Vec<Vec<Row>>,
}

/// An instruction, a label or some data.
pub struct Row {
    pub mark: Mark,
    pub is_instruction: bool,
    pub places: Both<Option<Place>>,
    /// As the new program has it, unless it was removed.
    pub text: String,
    pub note: Option<Note>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    Context,
    Removed,
    Added,
    /// It reads the same and means something else.
    Affected,
}

/// Why a row is shown, where its text does not tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Note {
    MovedTo(Place),
    MovedFrom(Place),
    /// The register that it reads holds another value. Each value is given by the first instruction that writes it.
    OtherValue {
        register: Register,
        writers: Both<Option<Place>>,
    },
    /// The same, for the lanes or bits of its destination that it leaves as they were.
    OtherKeptValue {
        register: Register,
        writers: Both<Option<Place>>,
    },
    /// What it writes to the register is read by other instructions.
    OtherReaders(Register),
    /// The register has another name, which code that cannot be followed may depend on.
    FixedName(Register),
    OtherTarget(Both<Place>),
}

/// One of the two programs, as the comparison sees it.
struct Side<'a> {
    program: &'a Program,
    listing: Listing,
    values: Values,
}

impl<'a> Side<'a> {
    fn new(program: &'a Program, shapes: &mut Shapes) -> Self {
        let flow = Flow::new(program, Depth::Warnings);
        let listing = Listing::new(&flow, shapes);
        let values = Values::new(&flow, &listing.parts);
        Side { program, listing, values }
    }

    fn instruction(&self, item: usize) -> Option<InstructionId> {
        if let ItemKind::Instruction(id) = self.listing.items[item].kind { Some(id) } else { None }
    }

    fn operands(&self, item: usize) -> &[Operand] {
        self.instruction(item).map_or(&[], |id| self.values.operands(id))
    }
}

pub fn compare(programs: Both<&Program>) -> CodeDiff {
    let mut shapes = Shapes::default();
    let sides = programs.map(|program| Side::new(program, &mut shapes));
    let sides = sides.each_ref();
    let attempt = |strategy| {
        let alignment = Alignment::new(sides, strategy);
        let verdict = Verdict::new(sides, &alignment);
        (alignment, verdict)
    };
    let mut best = attempt(Strategy::ByName);
    if best.1.changed_items > 0 {
        best = std::cmp::min_by_key(best, attempt(Strategy::ByValue), |(_, verdict)| verdict.changed_items);
    }
    let (alignment, verdict) = best;
    let counterpart =
        |pair: Both<usize>| sides.old.instruction(pair.old).zip(sides.new.instruction(pair.new));
    CodeDiff {
        parts: alignment
            .parts
            .iter()
            .filter_map(|&parts| hunks::of_part(sides, parts, &alignment, &verdict))
            .collect(),
        renamed: verdict.renamed,
        counterparts: alignment.pairs().filter_map(counterpart).collect(),
    }
}
