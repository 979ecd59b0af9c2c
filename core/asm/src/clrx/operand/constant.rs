//! Numbers as operands. CLRX picks an inline constant by how a value is written, and never by its bits.

use gcnls_isa::{Operand, SourceModifiers, Type, Value};
use rustc_apfloat::ieee::{Double, Half, Single};

use super::{Reader, eat_function};

use crate::parts::*;

#[derive(Clone, Copy, PartialEq)]
enum Precision {
    Half,
    Single,
    /// The high 32 bits of one.
    Double,
}

impl Precision {
    fn sign(self) -> u64 {
        if self == Precision::Half { 1 << 15 } else { 1 << 31 }
    }

    fn infinity(self) -> u64 {
        [0x7c00, 0x7f80_0000, 0x7ff0_0000][self as usize]
    }
}

/// The inline floats that have a negative too, with their bits in each precision.
const SIGNED: [(f64, [u64; 3]); 4] = [
    (0.5, [0x3800, 0x3f00_0000, 0x3fe0_0000]),
    (1.0, [0x3c00, 0x3f80_0000, 0x3ff0_0000]),
    (2.0, [0x4000, 0x4000_0000, 0x4000_0000]),
    (4.0, [0x4400, 0x4080_0000, 0x4010_0000]),
];
const INVERSE_TWO_PI: (f64, [u64; 3]) =
    (f64::from_bits(0x3fc4_5f30_6dc9_c882), [0x3118, 0x3e22_f983, 0x3fc4_5f30]);

fn inline(bits: u64, precision: Precision) -> Option<Value> {
    let magnitude = bits & !precision.sign();
    let signed = SIGNED.iter().find(|(_, all)| all[precision as usize] == magnitude);
    match signed {
        Some(&(value, _)) => Some(Value::Float(if bits == magnitude { value } else { -value })),
        None if bits == INVERSE_TWO_PI.1[precision as usize] => Some(Value::Float(INVERSE_TWO_PI.0)),
        None => (bits == 0).then_some(Value::Integer(0)),
    }
}

fn literal(value: i64) -> Operand {
    Operand { value: Value::Integer(value), modifiers: SourceModifiers::LITERAL }
}

impl Reader<'_, '_> {
    pub fn constant(&mut self, kind: Type, barred: bool) -> Parsed<Operand> {
        let Self { parser, syntax, .. } = self;
        let is_expression = parser.eat(Kind::At);
        let forced = eat_function(parser, "lit");
        // Scalar instructions have no doubles.
        let float_kind = if kind == Type::B64 && !syntax.is_vector() { Type::B32 } else { kind };
        let float = if is_expression || kind.is_immediate() {
            None
        } else {
            float_operand(parser, float_kind, forced)?
        };
        let operand = match float {
            Some(operand) => operand,
            None => self.integer(kind, forced, barred)?,
        };
        if forced {
            self.parser.close_call()?;
        }
        Ok(operand)
    }

    fn integer(&mut self, kind: Type, forced: bool, barred: bool) -> Parsed<Operand> {
        let Self { parser, eval, operands, .. } = self;
        let (value, span) = parser.spanned(|parser| eval.operand_expression(parser, barred))?;
        if kind.is_immediate() || kind == Type::ScalarOffset {
            let number = eval.late_size(parser, value, span);
            return Ok(if forced { literal(number) } else { Value::Integer(number).into() });
        }
        Ok(match eval.known(parser, value) {
            Some(number @ -16..=64) if !forced => Value::Integer(number).into(),
            Some(number) => literal(number),
            None => {
                operands.deferred = Some((value, span));
                Value::Pending.into()
            }
        })
    }
}

/// `None` if no float comes next. It is `forced` to be a literal inside `lit()`.
pub fn float_operand(parser: &mut Parser, kind: Type, forced: bool) -> Parsed<Option<Operand>> {
    let first = parser.peek();
    let signs = usize::from(matches!(first.kind, Kind::Minus | Kind::Plus));
    let number = parser.peek_at(signs);
    let suffix = parser.peek_at(signs + 1);
    if number.kind != Kind::Float {
        return Ok(None);
    }
    let is_old = parser.modes.old_floats;
    let natural = match kind {
        Type::F16 | Type::V2f16 | Type::Splat | Type::Mix => Precision::Half,
        Type::F64 | Type::B64 if !is_old => Precision::Double,
        _ => Precision::Single,
    };
    let stated = match parser.text(suffix) {
        _ if suffix.start != number.end => None,
        "h" | "H" => Some(Precision::Half),
        "s" | "S" => Some(Precision::Single),
        "l" | "L" => Some(Precision::Double),
        _ => None,
    };
    parser.skip(signs);
    let precision = stated.unwrap_or(natural);
    let (magnitude, is_exact) = float_bits(parser, precision)?;
    parser.skip(usize::from(stated.is_some()));
    if magnitude >= precision.infinity() {
        let message = "this number is too large for the operand's type";
        return Err(parser.fail(Code::OutOfRange, parser.span_from(first), message));
    }
    let bits = magnitude | if first.kind == Kind::Minus { precision.sign() } else { 0 };
    let may_inline = if is_old { precision == Precision::Single || bits == 0 } else { precision == natural };
    if let Some(value) = inline(bits, precision).filter(|_| may_inline && !forced) {
        return Ok(Some(value.into()));
    }
    if !is_exact {
        let message = "a literal holds only the high 32 bits of a double, so this value is rounded; \
                           put it in a register pair to keep it exact";
        parser.report(Diagnostic::new(Code::InexactLiteral, parser.span_from(first), message));
    }
    Ok(Some(literal(bits as i64)))
}

/// The bits of the next token, and whether they are all that the precision has.
fn float_bits(parser: &mut Parser, precision: Precision) -> Parsed<(u64, bool)> {
    Ok(match precision {
        Precision::Half => (parser.float::<Half>()?, true),
        Precision::Single => (parser.float::<Single>()?, true),
        Precision::Double => {
            let bits = parser.float::<Double>()?;
            ((bits + 0x7fff_ffff + (bits >> 32 & 1)) >> 32, bits as u32 == 0)
        }
    })
}
