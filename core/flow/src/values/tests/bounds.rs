use fastrand::Rng;
use gcnls_isa::semantics::{Binary, Unary, ones};

use crate::values::Bounds;

/// Some numbers of this width, and bounds that hold them.
fn sample(rng: &mut Rng, width: u8) -> (Vec<u64>, Bounds) {
    let edges = [0, 1, 31, 1 << (width - 1), u64::MAX, rng.u64(..), rng.u64(..64)];
    let base = rng.choice(edges).unwrap();
    let spread = rng.u64(..) & ones(rng.u8(1..=width)) << rng.u32(..4);
    let count = rng.usize(1..4);
    let numbers: Vec<_> = (0..count).map(|_| base.wrapping_add(rng.u64(..) & spread) & ones(width)).collect();
    let bounds = numbers.iter().map(|&number| Bounds::exactly(number)).reduce(Bounds::join).unwrap();
    (numbers, bounds)
}

#[test]
fn the_bounds_of_a_result_hold_every_result() {
    use {Binary::*, Unary::*};
    let mut rng = Rng::with_seed(1);
    for _ in 0..20_000 {
        let width = rng.choice([16, 32, 64]).unwrap();
        let ((lefts, left), (rights, right)) = (sample(&mut rng, width), sample(&mut rng, width));
        let (a, b) = (rng.choice(lefts).unwrap(), rng.choice(rights).unwrap());
        for operator in [
            Add,
            Subtract,
            Multiply,
            And,
            Or,
            Xor,
            ShiftLeft,
            ShiftRight,
            SignedShiftRight,
            Minimum,
            Maximum,
            SignedMinimum,
            SignedMaximum,
            Equal,
            Less,
            SignedLess,
            Carry,
            Borrow,
            AddOverflow,
            SubtractOverflow,
        ] {
            let result = left.binary(operator, width, right);
            assert!(
                result.contains(operator.fold(width, a, b)),
                "{a} {operator:?} {b}: {left:?} {right:?} {result:?}"
            );
        }
        for operator in [Not, Reverse, PopCount, LeadingZeros, TrailingZeros, Truncate, SignExtend] {
            let width = if matches!(operator, Truncate | SignExtend) { rng.u8(1..=width) } else { width };
            let result = left.unary(operator, width);
            assert!(
                result.contains(operator.fold(width, a)),
                "{operator:?} {width} {a}: {left:?} {result:?}"
            );
        }
    }
}

#[test]
fn an_even_number_less_one_is_not_zero() {
    let even = Bounds::of_width(32).binary(Binary::ShiftLeft, 32, Bounds::exactly(1));
    let odd = even.binary(Binary::Subtract, 32, Bounds::exactly(1));
    assert_eq!(odd.binary(Binary::Equal, 32, Bounds::exactly(0)).number(), Some(0));
}
