//! Values, and the terms that they are made of.
//!
//! A value is a term plus a number, so stepping an address makes nothing new. Each term is stored once, which makes
//! equal values equal bits and lets every computation be remembered. A term that is known in every lane is a vector.

use foldhash::{HashMap, HashSet};
use gcnls_asm::KernelField;
use gcnls_isa::semantics::{Binary, Unary, ones};
use gcnls_isa::{Register, Wave};

use super::bounds::Bounds;
use super::trace::WaveSet;
use super::vector::{Shape, Vector};

/// A deeper term becomes a symbol with the same bounds, so that walks over terms can recurse.
const DEEPEST: u16 = 128;

/// What a small kernel makes.
const USUAL_TERMS: usize = 800;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TermId(u32);

impl TermId {
    pub const ZERO: TermId = TermId(0);
    const UNKNOWN: TermId = TermId(1);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The low `width` bits of `term + offset`, in each lane. The width is 64 wherever the sum cannot wrap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value {
    pub term: TermId,
    pub width: u8,
    pub offset: u64,
}

impl Value {
    pub const ZERO: Value = Value::number(0);
    /// In a register: anything, and not the same as any other. It becomes a symbol when it is read.
    pub const UNKNOWN: Value = Value::of(TermId::UNKNOWN);

    pub const fn number(number: u64) -> Value {
        Value { term: TermId::ZERO, width: 64, offset: number }
    }

    pub const fn of(term: TermId) -> Value {
        Value { term, width: 64, offset: 0 }
    }

    #[inline]
    pub fn constant(self) -> Option<u64> {
        (self.term == TermId::ZERO).then_some(self.offset)
    }

    /// Its number, where its term has this one.
    #[inline]
    pub fn given(self, term: u64) -> u64 {
        term.wrapping_add(self.offset) & ones(self.width)
    }
}

/// The widest set of work-items in which a value is certain to be the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Spread {
    Group,
    Wave,
    Lane,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Symbol {
    /// The dword at this offset of the argument segment.
    Argument(u64),
    /// By axis.
    GroupId(u8),
    ItemId(u8),
    /// gfx1250's ttmp6: the work-group's place in its cluster, and the cluster's size.
    InCluster,
    /// The 64 bits that a field of the descriptor asks for, such as the address of the argument segment.
    Preloaded(KernelField),
    LaunchedLanes,
    /// What a register holds where a [snippet](super::Start::snippet) starts.
    AtEntry(Register),
    /// It has a number of its own.
    Unknown(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Term {
    Zero,
    /// Known numbers, of which the least is 0.
    Vector,
    Symbol(Symbol),
    /// A value that wraps, as a part of a wider one.
    Wrapped(Value),
    Unary(Unary, u8, Value),
    Binary(Binary, u8, Value, Value),
    Select(Value, Value, Value),
    /// Two registers, the low one first.
    Pair(Value, Value),
    LaneBit(Value),
    /// Of all lanes, active or not.
    Ballot(Value),
    Shuffle(Value, Value),
    /// An unknown function of two values, such as floating-point arithmetic. The number tells functions apart.
    Opaque(u64, Value, Value),
}

impl Term {
    #[inline]
    pub fn operands(self) -> impl Iterator<Item = Value> + Clone {
        let (operands, count) = match self {
            Term::Zero | Term::Vector | Term::Symbol(_) => ([Value::ZERO; 3], 0),
            Term::Wrapped(a) | Term::Unary(_, _, a) | Term::LaneBit(a) | Term::Ballot(a) => ([a; 3], 1),
            Term::Binary(_, _, a, b) | Term::Pair(a, b) | Term::Shuffle(a, b) | Term::Opaque(_, a, b) => {
                ([a, b, b], 2)
            }
            Term::Select(condition, then, otherwise) => ([condition, then, otherwise], 3),
        };
        (0..count).map(move |index| operands[index])
    }

    /// Its number in one lane, if it is arithmetic on operands whose numbers there are given.
    pub fn compute(self, mut number: impl FnMut(Value) -> Option<u64>) -> Option<u64> {
        Some(match self {
            Term::Wrapped(a) => number(a)?,
            Term::Unary(operator, width, a) => operator.fold(width, number(a)?),
            Term::Binary(operator, width, a, b) => operator.fold(width, number(a)?, number(b)?),
            Term::Select(condition, then, otherwise) => {
                let arm = if number(condition)? != 0 { then } else { otherwise };
                number(arm)?
            }
            Term::Pair(low, high) => number(low)? | number(high)? << 32,
            _ => return None,
        })
    }
}

/// A Bloom filter of the symbols and opaque terms that a term depends on.
pub type SymbolSet = u64;

pub(super) struct Entry {
    pub term: Term,
    pub bounds: Bounds,
    pub spread: Spread,
    pub symbols: SymbolSet,
    depth: u16,
    /// Its numbers, if any lane's is known.
    pub vector: Option<Box<Vector>>,
}

pub struct Terms {
    pub(super) shape: Shape,
    entries: Vec<Entry>,
    /// What each term that was asked for came to.
    pub(super) results: HashMap<Term, Value>,
    /// The vectors, by their hashes.
    pub(super) vectors: HashMap<u64, Vec<TermId>>,
    /// Unknown functions of constants. A path is not free to choose their one true result, so they do not count as
    /// [`Spread::Group`], except as operands of a function that has a free one too.
    fixed: HashSet<TermId>,
    pub(super) wave_flags: HashMap<WaveSet, Value>,
    leaves: u32,
}

impl Terms {
    pub fn new(wave: Wave, waves: usize) -> Terms {
        let mut terms = Terms {
            shape: Shape { waves, lanes: wave.lanes() as usize },
            entries: Vec::with_capacity(USUAL_TERMS),
            results: HashMap::with_capacity_and_hasher(USUAL_TERMS, Default::default()),
            vectors: HashMap::default(),
            fixed: HashSet::default(),
            wave_flags: HashMap::default(),
            leaves: 0,
        };
        terms.push(Term::Zero, Spread::Group, Bounds::exactly(0), None);
        terms.symbol(Spread::Lane, Bounds::of_width(32));
        terms
    }

    pub fn waves(&self) -> usize {
        self.shape.waves
    }

    /// Of one wave.
    pub fn lanes(&self) -> usize {
        self.shape.lanes
    }

    #[inline]
    pub(super) fn entry(&self, term: TermId) -> &Entry {
        &self.entries[term.index()]
    }

    #[inline]
    pub fn term(&self, id: TermId) -> Term {
        self.entry(id).term
    }

    /// The term that a value is, if it adds nothing to it.
    #[inline]
    pub fn bare(&self, value: Value) -> Option<Term> {
        (value == Value::of(value.term)).then(|| self.term(value.term))
    }

    #[inline]
    pub fn spread(&self, value: Value) -> Spread {
        self.entry(value.term).spread
    }

    pub fn symbols(&self, value: Value) -> SymbolSet {
        self.entry(value.term).symbols
    }

    /// The symbols and unknown functions that a value is made of.
    pub fn leaves(&self, value: Value) -> Vec<TermId> {
        let mut pending = vec![value];
        let mut seen = HashSet::default();
        let mut leaves = Vec::new();
        while let Some(Value { term: id, .. }) = pending.pop() {
            match self.term(id) {
                _ if !seen.insert(id) => {}
                Term::Symbol(_) | Term::Opaque(..) => leaves.push(id),
                term => pending.extend(term.operands()),
            }
        }
        leaves
    }

    pub fn bounds(&self, value: Value) -> Bounds {
        let bounds = self.entry(value.term).bounds;
        match value == Value::of(value.term) {
            true => bounds,
            false => {
                bounds.truncate(value.width).binary(Binary::Add, value.width, Bounds::exactly(value.offset))
            }
        }
    }

    /// Whether every lane's number is known.
    #[inline]
    pub fn is_known(&self, value: Value) -> bool {
        matches!(self.entry(value.term).term, Term::Zero | Term::Vector)
    }

    /// The number in one lane.
    #[inline]
    pub fn in_lane(&self, value: Value, wave: usize, lane: usize) -> Option<u64> {
        let known = || self.entry(value.term).vector.as_ref()?.get(wave, lane, self.shape);
        value.constant().or_else(|| Some(value.given(known()?)))
    }

    /// The number that a scalar has in one wave.
    pub fn in_wave(&self, value: Value, wave: usize) -> Option<u64> {
        self.in_lane(value, wave, 0)
    }

    /// The low `width` bits of a term plus a number.
    #[inline]
    pub(super) fn value(&self, term: TermId, offset: u64, width: u8) -> Value {
        let offset = offset & ones(width);
        let fits = self.entry(term).bounds.max.checked_add(offset).is_some_and(|max| max <= ones(width));
        Value { term, width: if fits { 64 } else { width }, offset }
    }

    /// A new unknown.
    pub fn symbol(&mut self, spread: Spread, bounds: Bounds) -> Value {
        self.push(Term::Symbol(Symbol::Unknown(self.leaves)), spread, bounds, None)
    }

    /// The one unknown of this name.
    pub fn named_symbol(&mut self, symbol: Symbol, spread: Spread, bounds: Bounds) -> Value {
        self.remembered(Term::Symbol(symbol), |terms| terms.push(Term::Symbol(symbol), spread, bounds, None))
    }

    /// A 32-bit result of an unknown function.
    pub(super) fn opaque(&mut self, function: u64, a: Value, b: Value) -> Value {
        let term = Term::Opaque(function, a, b);
        self.remembered(term, |terms| {
            let is_fixed = |value: &Value| value.constant().is_some() || terms.fixed.contains(&value.term);
            let spread =
                [a, b].iter().filter(|value| !is_fixed(value)).map(|&value| terms.spread(value)).max();
            let result = terms.push(term, spread.unwrap_or(Spread::Wave), Bounds::of_width(32), None);
            terms.fixed.extend(spread.is_none().then_some(result.term));
            result
        })
    }

    #[inline]
    pub(super) fn remembered(&mut self, term: Term, compute: impl FnOnce(&mut Terms) -> Value) -> Value {
        if let Some(&result) = self.results.get(&term) {
            return result;
        }
        let result = compute(self);
        self.results.insert(term, result);
        result
    }

    /// Stores a term, unless its bounds leave it one number.
    pub(super) fn push(
        &mut self,
        term: Term,
        spread: Spread,
        bounds: Bounds,
        vector: Option<Box<Vector>>,
    ) -> Value {
        if let Some(number) = bounds.number().filter(|_| term != Term::Zero) {
            return Value::number(number);
        }
        let operands = term.operands().map(|operand| self.entry(operand.term));
        let (depth, mut symbols) = operands.fold((0, 0), |(depth, symbols), operand| {
            (depth.max(operand.depth + 1), symbols | operand.symbols)
        });
        if depth > DEEPEST {
            let symbol = Term::Symbol(Symbol::Unknown(self.leaves));
            return self.push(symbol, spread.max(Spread::Wave), bounds, vector);
        }
        if matches!(term, Term::Symbol(_) | Term::Opaque(..)) {
            symbols |= 1 << (self.leaves % SymbolSet::BITS);
            self.leaves += 1;
        }
        self.entries.push(Entry { term, bounds, spread, symbols, depth, vector });
        Value::of(TermId(self.entries.len() as u32 - 1))
    }
}
