//! Typed operations on the nodes of one meaning. Each node is kept as the Rust text of a `MeaningNode`.

use crate::text::Line;

#[derive(Clone, Copy, PartialEq)]
pub struct Type {
    pub width: u8,
    pub is_signed: bool,
}

impl Type {
    pub const BIT: Type = Type::unsigned(1);
    pub const WORD: Type = Type::unsigned(32);
    /// Holds any sum or product that `clamp` saturates.
    pub const EXACT: Type = Type { width: 64, is_signed: true };

    pub const fn unsigned(width: u8) -> Type {
        Type { width, is_signed: false }
    }

    /// Reads `u24` or `i64`.
    pub fn named(name: &str) -> Option<Type> {
        let width = name.strip_prefix(['u', 'i'])?.parse().ok().filter(|width| (1..=64).contains(width))?;
        Some(Type { width, is_signed: name.starts_with('i') })
    }

    /// Arithmetic has 16, 32 or 64 bits.
    fn promoted(self) -> Type {
        Type { width: if self.width == 16 { 16 } else { self.width.next_multiple_of(32) }, ..self }
    }

    /// The name of a primitive, or of its signed twin.
    fn pick(self, name: &str) -> String {
        format!("{}{name}", if self.is_signed { "Signed" } else { "" })
    }
}

/// Numbers and `unknown` take the type of what they meet.
#[derive(Clone, Copy)]
pub enum Value {
    Number(i128),
    Unknown,
    Node(usize, Type),
}

pub struct Graph<'a> {
    pub line: &'a Line,
    pub nodes: Vec<String>,
    /// The type of a number that meets nothing with a type.
    pub default: Type,
    /// Whether `+`, `-` and `*` have 64 bits, whatever their operands have.
    pub is_exact: bool,
}

impl Graph<'_> {
    /// Equal nodes are one node.
    pub fn node(&mut self, code: String, kind: Type) -> Value {
        let known = self.nodes.iter().position(|known| *known == code && !code.starts_with("Unknown"));
        let index = known.unwrap_or_else(|| {
            self.nodes.push(code);
            self.nodes.len() - 1
        });
        Value::Node(index, kind)
    }

    pub fn type_of(&self, value: Value) -> Type {
        self.common(&[value])
    }

    /// The widest of the types, which is signed if one of that width is.
    fn common(&self, values: &[Value]) -> Type {
        let types = values.iter().filter_map(|value| match value {
            Value::Node(_, kind) => Some(*kind),
            _ => None,
        });
        types.max_by_key(|kind| (kind.width, kind.is_signed)).unwrap_or(self.default)
    }

    /// The node of a value, truncated or extended by its own sign.
    pub fn index(&mut self, value: Value, to: Type) -> usize {
        let converted = match value {
            Value::Number(number) => {
                self.node(format!("Constant({:#x})", number as u64 & u64::MAX >> (64 - to.width)), to)
            }
            Value::Unknown => self.node(format!("Unknown({})", to.width), to),
            Value::Node(index, from) if to.width < from.width => {
                self.node(format!("Unary(Unary::Truncate, {}, {index})", to.width), to)
            }
            Value::Node(index, from) if to.width > from.width && from.is_signed => {
                self.node(format!("Unary(Unary::SignExtend, {}, {index})", from.width), Type::unsigned(64))
            }
            Value::Node(index, _) => return index,
        };
        self.index(converted, to)
    }

    pub fn cast(&mut self, value: Value, to: Type) -> Value {
        Value::Node(self.index(value, to), to)
    }

    pub fn unary(&mut self, name: &str, a: Value, result: Option<Type>) -> Value {
        let kind = self.type_of(a);
        let a = self.index(a, kind);
        self.node(format!("Unary(Unary::{name}, {}, {a})", kind.width), result.unwrap_or(kind))
    }

    fn primitive(&mut self, name: &str, kind: Type, operands: [Value; 2], result: Type) -> Value {
        let [a, b] = operands.map(|operand| self.index(operand, kind));
        self.node(format!("Binary(Binary::{name}, {}, {a}, {b})", kind.width), result)
    }

    fn shift(&mut self, symbol: &str, a: Value, amount: Value) -> Value {
        let kind = self.type_of(a).promoted();
        if let Value::Number(0) = amount {
            return self.cast(a, kind);
        }
        let name = if symbol == "<<" { "ShiftLeft".into() } else { kind.pick("ShiftRight") };
        let a = self.index(a, kind);
        let amount = self.index(amount, self.type_of(amount));
        self.node(format!("Binary(Binary::{name}, {}, {a}, {amount})", kind.width), kind)
    }

    /// An operator or a built-in function of two values. `None` if there is none of this name.
    pub fn binary(&mut self, name: &str, a: Value, b: Value) -> Option<Value> {
        let kind = self.common(&[a, b]);
        let arithmetic = if self.is_exact { Type::EXACT } else { kind.promoted() };
        let mut same = |name: &str, kind| self.primitive(name, kind, [a, b], kind);
        Some(match (name, a, b) {
            ("+", Value::Number(a), Value::Number(b)) => Value::Number(a + b),
            ("-", Value::Number(a), Value::Number(b)) => Value::Number(a - b),
            ("*", Value::Number(a), Value::Number(b)) => Value::Number(a * b),
            ("+", ..) => same("Add", arithmetic),
            ("-", ..) => same("Subtract", arithmetic),
            ("*", ..) => same("Multiply", arithmetic),
            ("&", ..) => same("And", kind),
            ("|", ..) => same("Or", kind),
            ("^", ..) => same("Xor", kind),
            ("min", ..) => same(&kind.pick("Minimum"), kind),
            ("max", ..) => same(&kind.pick("Maximum"), kind),
            ("<<" | ">>", ..) => self.shift(name, a, b),
            ("==", ..) => self.primitive("Equal", kind, [a, b], Type::BIT),
            ("<", ..) => self.primitive(&kind.pick("Less"), kind, [a, b], Type::BIT),
            (">", ..) => self.binary("<", b, a)?,
            ("!=", ..) => self.negated("==", a, b)?,
            ("<=", ..) => self.negated(">", a, b)?,
            (">=", ..) => self.negated("<", a, b)?,
            ("carry" | "borrow" | "add_overflow" | "subtract_overflow", ..) => {
                self.primitive(&crate::text::variant(name), kind, [a, b], Type::BIT)
            }
            ("shuffle" | "scatter", ..) => {
                let kind = self.type_of(a);
                let value = self.index(a, kind);
                let lane = self.index(b, Type::WORD);
                self.node(format!("{}({value}, {lane})", crate::text::variant(name)), kind)
            }
            _ => return None,
        })
    }

    fn negated(&mut self, name: &str, a: Value, b: Value) -> Option<Value> {
        let opposite = self.binary(name, a, b)?;
        Some(self.unary("Not", opposite, None))
    }

    pub fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        let Value::Node(condition, Type::BIT) = condition else {
            self.line.fail("what stands before `?` must have one bit")
        };
        let kind = self.common(&[then, otherwise]);
        let [then, otherwise] = [then, otherwise].map(|arm| self.index(arm, kind));
        self.node(format!("Select({condition}, {then}, {otherwise})"), kind)
    }

    /// `width` bits from bit `low` up, unsigned.
    pub fn slice(&mut self, value: Value, low: Value, width: u8) -> Value {
        let whole = Type::unsigned(self.type_of(value).width);
        let value = self.cast(value, whole);
        let shifted = self.shift(">>", value, low);
        match (low, shifted) {
            (Value::Number(low), Value::Node(index, _)) if low + i128::from(width) == whole.width.into() => {
                Value::Node(index, Type::unsigned(width))
            }
            _ => self.cast(shifted, Type::unsigned(width)),
        }
    }

    /// `{high, low}`.
    pub fn concatenate(&mut self, high: Value, low: Value) -> Value {
        let (Value::Node(high, high_type), Value::Node(low, low_type)) = (high, low) else {
            self.line.fail("a number between braces needs a type")
        };
        let result = Type::unsigned(high_type.width + low_type.width);
        let kind = result.promoted();
        let shifted = self.shift("<<", Value::Node(high, kind), Value::Number(low_type.width.into()));
        self.primitive("Or", kind, [shifted, Value::Node(low, kind)], result)
    }

    /// The nearest value that a narrower type has.
    pub fn saturate(&mut self, value: Value, to: Type) -> Value {
        let kind = self.type_of(value);
        let least = if to.is_signed { -1 << (to.width - 1) } else { 0 };
        let greatest = least + (1 << to.width) - 1;
        let mut value = self.primitive(&kind.pick("Minimum"), kind, [value, Value::Number(greatest)], kind);
        if kind.is_signed {
            value = self.primitive("SignedMaximum", kind, [value, Value::Number(least)], kind);
        }
        self.cast(value, to)
    }
}
