//! What a register holds at one time, in the shortest true form.

use gcnls_isa::semantics::{Binary, ones};

use super::expression::{Expression, Linear, Operator, as_negative, numeral};
use super::sum::{Sum, number_in};
use super::symbolic::Writer;
use crate::values::{Bounds, Spread, Value};

const LIST_COLUMNS: usize = 16;
const MOST_RANGES: usize = 4;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Content {
    /// A number or a formula, in which `?` is an unknown without a name. Empty if there is a list.
    pub formula: String,
    /// The number in other forms, or what is known of `?`.
    pub remarks: Vec<String>,
    /// Lines of numbers, each starting with whose they are.
    pub list: Vec<String>,
}

/// What kind of thing a register is taken to hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Scalar,
    Vector,
    /// A bit for each lane.
    Mask,
}

impl Content {
    pub fn unknown() -> Content {
        Content { formula: "?".into(), ..Content::default() }
    }

    pub fn is_unknown(&self) -> bool {
        self.formula == "?" && self.remarks.is_empty()
    }

    pub(super) fn new(writer: &Writer, value: Value, width: u8, kind: Kind) -> Content {
        let numbers: Vec<_> = writer.items.iter().map(|&item| number_in(writer.terms, value, item)).collect();
        if let Some(number) = numbers[0].filter(|_| numbers.iter().all(|&other| other == numbers[0])) {
            return Content::number(number, width, kind);
        }
        let sum = Sum::new(writer.terms, value, width, writer.items);
        let has_numbers = numbers.iter().any(Option::is_some);
        let formula = Content::of_sum(writer, &sum, None, kind);
        match formula.filter(|content| !has_numbers || kind != Kind::Mask && !content.has_unknown()) {
            Some(content) => content,
            None if has_numbers => Content { list: list(writer, &numbers, kind), ..Content::default() },
            None => Content::with_listed_part(writer, sum, kind),
        }
    }

    /// A sum that gains `step` in each turn of a loop.
    pub(super) fn stepping(writer: &Writer, first: &Sum, step: &Sum, kind: Kind) -> Option<Content> {
        let turn = Expression::name("turn");
        let is_number = step.unknowns.is_empty() && step.known.iter().all(|&number| number == step.known[0]);
        let gain = match is_number {
            true => (step.known[0], turn),
            false => (1, writer.whole(step)?.infix(Operator::Multiply, turn)),
        };
        Content::of_sum(writer, first, Some(gain), kind)
    }

    /// Whether its formula has a `?`.
    pub fn has_unknown(&self) -> bool {
        self.remarks.iter().any(|remark| remark.starts_with('?')) || self.formula == "?"
    }

    fn number(number: u64, width: u8, kind: Kind) -> Content {
        let reading = match kind {
            Kind::Mask => Some(lanes_of(number)),
            _ if number < 10 => None,
            _ => as_negative(number, width).map(|magnitude| format!("-{magnitude}")).or_else(|| {
                let float = (width == 32).then(|| as_float(number as u32)).flatten();
                float.or_else(|| (number <= ones(32)).then(|| number.to_string()))
            }),
        };
        let formula = if number < 10 { number.to_string() } else { format!("{number:#x}") };
        Content { formula, remarks: reading.into_iter().collect(), list: Vec::new() }
    }

    fn of_sum(writer: &Writer, sum: &Sum, last: Option<(u64, Expression)>, kind: Kind) -> Option<Content> {
        let mut known = writer.known(sum)?;
        known.terms.extend(last);
        Some(Content::with_unknowns(writer, sum, known, kind))
    }

    /// The unknowns that have no name are gathered in one `?`.
    fn with_unknowns(writer: &Writer, sum: &Sum, known: Linear, kind: Kind) -> Content {
        let terms = writer.terms;
        let width = sum.width;
        let mut named = Linear::default();
        let mut nameless = None;
        for &(factor, value) in &sum.unknowns {
            match writer.unknown(value, width) {
                Some(expression) => named.terms.push((factor, expression)),
                None => {
                    let own = terms.bounds(value).truncate(width).binary(
                        Binary::Multiply,
                        width,
                        Bounds::exactly(factor),
                    );
                    let (bounds, spread) = nameless.unwrap_or((Bounds::exactly(0), Spread::Group));
                    nameless =
                        Some((bounds.binary(Binary::Add, width, own), spread.max(terms.spread(value))));
                }
            }
        }
        let mut remarks = Vec::new();
        if let Some((bounds, spread)) = nameless {
            let facts = facts(bounds, width, (kind == Kind::Vector).then_some(spread));
            if facts.is_empty() {
                return Content::unknown();
            }
            named.terms.push((1, Expression::name("?")));
            remarks.push(format!("? is {}", facts.join(", ")));
        }
        Content { formula: named.plus(known).expression(width).to_string(), remarks, list: Vec::new() }
    }

    /// Unknowns, plus numbers that no formula gives.
    fn with_listed_part(writer: &Writer, sum: Sum, kind: Kind) -> Content {
        let content = Content::with_unknowns(writer, &sum, Linear::of(1, Expression::name("these"), 0), kind);
        let numbers: Vec<_> = sum.known.into_iter().map(Some).collect();
        if content.is_unknown() { content } else { Content { list: list(writer, &numbers, kind), ..content } }
    }
}

/// The float with these bits, if it is one that somebody might have written.
fn as_float(bits: u32) -> Option<String> {
    let float = f32::from_bits(bits);
    (1e-6..1e7).contains(&float.abs()).then(|| format!("{float:?} as a float"))
}

/// What is known of an unknown.
fn facts(bounds: Bounds, width: u8, spread: Option<Spread>) -> Vec<String> {
    let mut facts = Vec::new();
    let low_bits = bounds.unknown.trailing_zeros().min(63);
    let (step, residue) = (1u64 << low_bits, bounds.ones & !(u64::MAX << low_bits));
    if bounds.max - bounds.min == step {
        facts.push(format!("{} or {}", numeral(bounds.min), numeral(bounds.max)));
    } else {
        if bounds.min > residue || bounds.max < ones(width) - (step - 1) {
            facts.push(format!("from {} to {}", numeral(bounds.min), numeral(bounds.max)));
        }
        match (step, residue) {
            (1, _) => {}
            (_, 0) => facts.push(format!("a multiple of {}", numeral(step))),
            _ => facts.push(format!("{} modulo {}", numeral(residue), numeral(step))),
        }
        // Known bits between unknown ones follow neither from the range nor from the step.
        let gaps =
            !bounds.unknown & u64::MAX.checked_shr(bounds.unknown.leading_zeros()).unwrap_or(0) & !(step - 1);
        if gaps != 0 {
            facts.push(format!("{:#x} in the bits {gaps:#x}", bounds.ones & gaps));
        }
    }
    match spread {
        Some(Spread::Group) => facts.push("the same in all work-items".into()),
        Some(Spread::Wave) => facts.push("the same in all lanes".into()),
        _ => {}
    }
    facts
}

fn lanes_of(mask: u64) -> String {
    match mask {
        0 => "no lane".into(),
        _ => ranges("lane", (0..64).filter(|lane| mask >> lane & 1 != 0)),
    }
}

/// Such as `lanes 0-15, 32-47`, from numbers in order.
pub fn ranges(noun: &str, numbers: impl IntoIterator<Item = usize>) -> String {
    let numbers: Vec<_> = numbers.into_iter().collect();
    let range = |run: &[usize]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    let mut runs = numbers.chunk_by(|one, next| one + 1 == *next).map(range);
    let mut shown: Vec<_> = runs.by_ref().take(MOST_RANGES).collect();
    shown.extend(runs.next().map(|_| "…".into()));
    format!("{noun}{} {}", if numbers.len() == 1 { "" } else { "s" }, shown.join(", "))
}

/// By wave if the lanes of each agree, by lane if the waves agree, and else by work-item.
fn list(writer: &Writer, numbers: &[Option<u64>], kind: Kind) -> Vec<String> {
    let lanes = writer.terms.lanes();
    let cell = |number: Option<u64>| number.map_or("?".into(), numeral);
    let points: Vec<_> = writer.items.iter().copied().zip(numbers.iter().copied()).collect();
    let waves: Vec<_> = points.chunk_by(|one, next| one.0 / lanes == next.0 / lanes).collect();
    if waves.len() > 1 && waves.iter().all(|wave| wave.iter().all(|point| point.1 == wave[0].1)) {
        let row = |&(item, number): &(usize, Option<u64>)| match number.filter(|_| kind == Kind::Mask) {
            Some(mask) => format!("wave {}: {mask:#x}, {}", item / lanes, lanes_of(mask)),
            None => format!("wave {}: {}", item / lanes, cell(number)),
        };
        return waves.iter().map(|wave| row(&wave[0])).collect();
    }
    let by_lane =
        |wave: &[(usize, _)]| Vec::from_iter(wave.iter().map(|&(item, number)| (item % lanes, number)));
    let first = by_lane(waves[0]);
    let (name, points) =
        if waves.iter().all(|wave| by_lane(wave) == first) { ("lane", &first) } else { ("tid", &points) };
    let width = points.iter().map(|&(_, number)| cell(number).len()).max().unwrap_or(0);
    let columns = if width > 5 { LIST_COLUMNS / 2 } else { LIST_COLUMNS };
    let digits = points.last().map_or(0, |(index, _)| index.to_string().len());
    let row = |row: &[(usize, Option<u64>)]| {
        let mut cells = vec![format!("{:>width$}", "-"); columns];
        row.iter().for_each(|&(index, number)| cells[index % columns] = format!("{:>width$}", cell(number)));
        format!("{name} {:>digits$}: {}", row[0].0 / columns * columns, cells.join(" "))
    };
    points.chunk_by(|one, next| one.0 / columns == next.0 / columns).map(row).collect()
}
