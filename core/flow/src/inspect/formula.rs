//! Finds a formula for numbers that are known in each work-item.
//!
//! Each shape that kernels use is guessed from a few of the numbers. A guess counts only if it gives them all.

use gcnls_isa::semantics::{ones, signed};

use super::expression::Expression::{self, Number};
use super::expression::{Linear, Operator, as_negative};

/// A formula with more names, numbers and operators than this says less than the list.
const LARGEST: usize = 48;

/// An index, such as a work-item's number, with the value there. Lists of them are in the order of the indexes.
pub type Point = (u64, u64);

/// A coordinate of the work-item with the number `n`: `n / unit % extent`.
#[derive(Clone, Copy)]
struct Axis {
    name: &'static str,
    unit: u64,
    extent: u64,
}

impl Axis {
    fn of(self, item: u64) -> u64 {
        item / self.unit % self.extent
    }
}

/// The ways to name a work-item, the most natural first.
pub struct Coordinates(Vec<Vec<Axis>>);

/// A formula for numbers that depend on some indexes, each with its name and extent. The first changes fastest.
pub fn formula_of(indexes: &[(&'static str, u64)], points: &[Point]) -> Option<String> {
    let formula = Coordinates(vec![system(indexes)]).fit(points, 32)?;
    Some(formula.expression(32).to_string())
}

fn system(axes: &[(&'static str, u64)]) -> Vec<Axis> {
    let axis = |unit: &mut u64, &(name, extent): &(_, u64)| {
        Some(Axis { name, unit: std::mem::replace(unit, *unit * extent), extent })
    };
    axes.iter().scan(1, axis).collect()
}

impl Coordinates {
    pub fn new(dimensions: Option<[u32; 3]>, lanes: usize) -> Coordinates {
        let [x, y, z] = dimensions.map_or([lanes as u64, 1, 1], |sizes| sizes.map(u64::from));
        let mut systems = Vec::new();
        if y * z > 1 {
            systems.push(system(&[("tid.x", x), ("tid.y", y), ("tid.z", z)]));
        }
        systems.push(system(&[("lane", lanes as u64), ("wave", (x * y * z).div_ceil(lanes as u64))]));
        if x * y * z > lanes as u64 {
            systems.push(system(&[("tid", x * y * z)]));
        }
        Coordinates(systems)
    }

    /// The shortest formula that was found for the values of some work-items.
    pub fn fit(&self, points: &[Point], width: u8) -> Option<Linear> {
        let fitted = self.0.iter().filter_map(|axes| {
            let formula = by_axes(axes, points, width)?;
            let coordinate = |name: &str, item| Some(axes.iter().find(|axis| axis.name == name)?.of(item));
            gives(&formula, points, width, coordinate).then_some(formula)
        });
        shortest(fitted, width)
    }
}

fn gives(formula: &Linear, points: &[Point], width: u8, name: impl Fn(&str, u64) -> Option<u64>) -> bool {
    let expression = formula.expression(width);
    let holds = |&(index, value): &Point| {
        expression.evaluate(width, &|text| name(text, index)) == Some(value & ones(width))
    };
    expression.size() <= LARGEST && points.iter().all(holds)
}

pub fn shortest(formulas: impl IntoIterator<Item = Linear>, width: u8) -> Option<Linear> {
    formulas.into_iter().min_by_key(|formula| formula.expression(width).size())
}

/// A sum of one function of each axis. Each is read off the line along that axis through the first point.
fn by_axes(axes: &[Axis], points: &[Point], width: u8) -> Option<Linear> {
    let &(origin, at_origin) = points.first()?;
    axes.iter().enumerate().try_fold(Linear::default(), |sum, (position, &axis)| {
        let elsewhere = |item: u64| item - axis.of(item) * axis.unit;
        let counted = if position == 0 { 0 } else { at_origin };
        let along = points.iter().filter(|&&(item, _)| elsewhere(item) == elsewhere(origin));
        let along: Vec<_> =
            along.map(|&(item, value)| (axis.of(item), value.wrapping_sub(counted) & ones(width))).collect();
        Some(sum.plus(Curve { name: axis.name, points: &along, width }.fit()?))
    })
}

/// Values along one axis. There is at least one.
#[derive(Clone, Copy)]
struct Curve<'a> {
    name: &'static str,
    points: &'a [Point],
    width: u8,
}

impl Curve<'_> {
    fn fit(self) -> Option<Linear> {
        let whole = self.in_one_piece();
        if whole.as_ref().is_some_and(|formula| self.only_adds(formula)) {
            return whole;
        }
        shortest(whole.into_iter().chain(self.in_two_pieces()), self.width)
    }

    fn in_one_piece(self) -> Option<Linear> {
        let holds = |formula: &Linear| gives(formula, self.points, self.width, |_, index| Some(index));
        let digits = self.digits().filter(holds);
        // Rows and columns are how the author thinks of it, even where a trick is shorter.
        if digits.as_ref().is_some_and(|formula| self.only_adds(formula)) {
            return digits;
        }
        let least = self.points.iter().map(|&(_, value)| value).min()?;
        let others = [
            self.swizzled(),
            self.xor_of_fields(0),
            self.xor_of_fields(least),
            self.rotated(0),
            self.rotated(1),
        ];
        shortest(digits.into_iter().chain(others.into_iter().flatten().filter(holds)), self.width)
    }

    fn only_adds(self, formula: &Linear) -> bool {
        formula.terms.iter().all(|&(factor, _)| as_negative(factor, self.width).is_none())
    }

    fn index(self) -> Expression {
        Expression::name(self.name)
    }

    fn extent(self) -> u64 {
        self.points.last().map_or(1, |&(index, _)| index + 1)
    }

    fn bits(self) -> u32 {
        self.extent().next_power_of_two().ilog2()
    }

    fn at(self, index: u64) -> Option<u64> {
        self.points.binary_search_by_key(&index, |&(index, _)| index).ok().map(|at| self.points[at].1)
    }

    /// `index / unit % radix`.
    fn digit(self, unit: u64, radix: u64) -> Expression {
        let quotient = self.index().infix(Operator::Divide, Number(unit));
        if unit * radix < self.extent() {
            quotient.infix(Operator::Remainder, Number(radix))
        } else {
            quotient
        }
    }

    /// The indexes at which the values leave a straight line of this slope.
    fn breaks(self, stride: u64) -> impl Iterator<Item = u64> {
        self.points.array_windows().filter_map(move |&[(from, before), (to, after)]| {
            let expected = before.wrapping_add(stride.wrapping_mul(to - from));
            ((expected ^ after) & ones(self.width) != 0).then_some(to)
        })
    }

    /// The steps between neighbours.
    fn strides(self) -> impl Iterator<Item = u64> {
        let neighbours = self.points.array_windows().filter(|[(from, _), (to, _)]| from + 1 == *to);
        neighbours.map(|[(_, before), (_, after)]| after.wrapping_sub(*before))
    }

    /// A stride for each digit of the index, in a mixed radix: `72 * (lane % 16) + 8 * (lane / 16)`.
    fn digits(self) -> Option<Linear> {
        let mut formula = Linear::default();
        let mut rest = self.points.to_vec();
        let mut unit = 1;
        while rest.len() > 1 {
            let higher = Curve { points: &rest, ..self };
            let stride = higher.strides().next().unwrap_or(0);
            let radix = higher.breaks(stride).reduce(gcd).unwrap_or(higher.extent());
            if radix == 1 {
                return None;
            }
            formula.terms.push((stride, self.digit(unit, radix)));
            for (index, value) in &mut rest {
                *value = value.wrapping_sub(stride.wrapping_mul(*index % radix));
                *index /= radix;
            }
            rest.dedup_by_key(|&mut (index, _)| index);
            unit *= radix;
        }
        Some(Linear { constant: rest[0].1, ..formula })
    }

    /// Some terms, and digits for what they leave.
    fn digits_and(self, terms: Linear) -> Option<Linear> {
        let taken = terms.expression(self.width);
        let left = |&(index, value): &Point| {
            Some((index, value.wrapping_sub(taken.evaluate(self.width, &|_| Some(index))?)))
        };
        let points: Vec<_> = self.points.iter().map(left).collect::<Option<_>>()?;
        Some(Curve { points: &points, ..self }.digits()?.plus(terms))
    }

    /// `4 * ((tid + 1) % 256)`. The first step may be the one that wraps, so the caller says which is the stride.
    fn rotated(self, step: usize) -> Option<Linear> {
        let stride = self.strides().nth(step)?;
        let first = self.breaks(stride).next()?;
        let period = self.breaks(stride).skip(1).map(|at| at - first).reduce(gcd).unwrap_or(self.extent());
        let moved = self.index().infix(Operator::Add, Number(period - first % period));
        self.digits_and(Linear::of(stride, moved.infix(Operator::Remainder, Number(period)), 0))
    }

    /// Digits, and XORs of two bit fields: `144 * (lane / 8) + 16 * ((lane % 8) ^ (lane / 8))`.
    fn swizzled(self) -> Option<Linear> {
        // As a ^ b = a + b - 2ab, a pair of bits shows its weight in what the two do not add up to.
        let weight = |low: u32, high: u32| {
            let [neither, one, other, both] =
                [0, 1 << low, 1 << high, 1 << low | 1 << high].map(|at| self.at(at));
            let missing = one?.wrapping_add(other?).wrapping_sub(neither?).wrapping_sub(both?);
            Some((signed(missing, self.width) / 2) as u64)
        };
        let mut swizzles = Linear::default();
        for distance in 1..self.bits() {
            let weights = (0..self.bits() - distance).map(|low| weight(low, low + distance).unwrap_or(0));
            for (weight, low, radix) in bit_fields(weights) {
                let [first, second] = [low, low + distance].map(|bit| self.digit(1 << bit, radix));
                swizzles.terms.push((weight, first.infix(Operator::Xor, second)));
            }
        }
        self.digits_and(swizzles)
    }

    /// Any XOR of shifted bit fields and a number, scaled and added to a base. Triton's layouts are of this kind.
    fn xor_of_fields(self, base: u64) -> Option<Linear> {
        let scale = self.points.iter().map(|&(_, value)| value - base).fold(0, gcd);
        let reduced = |index| (self.at(index)? - base).checked_div(scale);
        let constant = reduced(0)?;
        let columns: Vec<_> =
            (0..self.bits()).map(|bit| reduced(1 << bit).map_or(0, |at| at ^ constant)).collect();
        let mut fields = Vec::new();
        for shift in -(self.bits() as i32)..i32::from(self.width) {
            let moved = |bit: i32| u32::try_from(bit + shift).ok().and_then(|to| 1u64.checked_shl(to));
            fields.extend(bit_fields(
                columns.iter().zip(0..).map(|(column, bit)| column & moved(bit).unwrap_or(0)),
            ));
        }
        fields.sort_by_key(|&(_, low, _)| low);
        let fields = fields.into_iter().map(|(weight, low, radix)| self.digit(1 << low, radix).times(weight));
        let mixed =
            fields.chain([Number(constant)]).reduce(|left, right| left.infix(Operator::Xor, right))?;
        Some(Linear::of(scale, mixed, base))
    }

    /// One number at either end, and a formula elsewhere: `lane < 40 ? 4 * lane : 0x80000000`.
    fn in_two_pieces(self) -> impl Iterator<Item = Linear> {
        let mut runs = self.points.chunk_by(|one, next| one.1 == next.1).map(<[Point]>::len);
        let first = runs.next();
        let cuts = runs.next_back().map(|last| self.points.len() - last).zip(first);
        cuts.into_iter().flat_map(<[usize; 2]>::from).filter_map(move |cut| {
            let (below, above) = self.points.split_at(cut);
            let piece = |points| Some(Curve { points, ..self }.in_one_piece()?.expression(self.width));
            let condition = self.index().infix(Operator::Less, Number(above[0].0));
            Some(Linear::of(1, Expression::choice(condition, piece(below)?, piece(above)?), 0))
        })
    }
}

/// Groups the weights of an index's bits into fields, in which they double. Each is its weight, lowest bit and radix.
fn bit_fields(weights: impl Iterator<Item = u64>) -> Vec<(u64, u32, u64)> {
    let weights: Vec<_> = weights.zip(0..).collect();
    let runs = weights.chunk_by(|one, next| one.0.wrapping_mul(2) == next.0);
    runs.filter(|run| run[0].0 != 0).map(|run| (run[0].0, run[0].1, 1 << run.len())).collect()
}

fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(dimensions: [u32; 3], value: impl Fn(u64) -> u64) -> String {
        let items = 0..dimensions.iter().product::<u32>().into();
        let points: Vec<_> = items.map(|item| (item, value(item) & ones(32))).collect();
        let formula = Coordinates::new(Some(dimensions), 64).fit(&points, 32);
        formula.map_or("none".into(), |formula| formula.expression(32).to_string())
    }

    #[test]
    fn the_shapes_that_kernels_use_are_found() {
        type Shape = fn(u64) -> u64;
        let cases: [(&str, Shape); 17] = [
            ("4 * tid + 16", |t| 4 * t + 16),
            ("72 * (lane % 16) + 8 * (lane / 16)", |t| 72 * (t % 16) + 8 * (t % 64 / 16)),
            ("2048 * wave", |t| t / 64 * 2048),
            ("16 * lane + 1056 * wave", |t| t % 64 * 16 + t / 64 * 1056),
            ("4 * (tid % 6) + 68 * (tid / 6 % 5)", |t| t % 6 * 4 + t / 6 % 5 * 68),
            ("lane / 3 + 100 * wave", |t| t % 64 / 3 + t / 64 * 100),
            ("63 - lane", |t| 63 - t % 64),
            ("-tid", u64::wrapping_neg),
            ("-(lane / 4 % 8)", |t| (t / 4 % 8).wrapping_neg()),
            ("tid - 1", |t| t.wrapping_sub(1)),
            ("12 * (tid ^ 5) + 1000", |t| 12 * (t ^ 5) + 1000),
            ("4 * ((tid + 1) % 256)", |t| (t + 1) % 256 * 4),
            ("(lane + 63) % 64", |t| (t + 63) % 64),
            ("144 * (tid / 8) + 16 * ((tid % 8) ^ (tid / 8 % 8))", |t| t / 8 * 144 + (t ^ t >> 3) % 8 * 16),
            ("tid < 37 ? 4 * tid : 0x80000000", |t| if t < 37 { 4 * t } else { 1 << 31 }),
            ("lane >= 5", |t| (t % 64 >= 5).into()),
            ("none", |t| t * t),
        ];
        for (expected, value) in cases {
            assert_eq!(found([256, 1, 1], value), expected);
        }
        assert_eq!(found([24, 5, 1], |t| t % 24 * 132 + t / 24 * 4), "132 * tid.x + 4 * tid.y");
    }

    #[test]
    fn one_odd_lane_rules_a_formula_out() {
        for odd in 2..254 {
            assert_eq!(found([256, 1, 1], |t| 4 * t + u64::from(t == odd)), "none");
        }
    }
}
