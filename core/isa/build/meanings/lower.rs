//! From the statements of a meaning to its nodes and results.

use std::collections::BTreeMap;

use super::{
    Definitions, Qualifiers, Row,
    graph::{Graph, Type, Value},
    syntax::{Expression, Statement},
};
use crate::text::variant;

/// The names that meanings have for the fields of operands.
const OPERANDS: [(&str, &str); 8] = [
    ("d", "dst"),
    ("a", "src0"),
    ("b", "src1"),
    ("c", "src2"),
    ("k", "simm16"),
    ("addr", "addr"),
    ("data", "data"),
    ("mask", "mask"),
];

/// The modifiers that lie in the bits of `neg`, `abs` and `op_sel`, or give them another use.
const SOURCE_BITS: [&str; 4] = ["bitop3", "neg_lo", "op_sel", "fi"];

const SCC: &str = "Implicit(Register::SCC.tuple(1))";

pub struct Lowering<'a> {
    pub graph: Graph<'a>,
    /// The Rust text of each `Output`, and its node.
    pub results: Vec<(String, usize)>,
    pub takes_source_bits: bool,
    row: &'a Row<'a>,
    definitions: &'a Definitions,
    qualifiers: Qualifiers,
    /// What the statements so far have assigned.
    assigned: BTreeMap<&'a str, Value>,
    /// In a packed meaning, the half that is being computed.
    half: Option<u8>,
}

impl<'a> Lowering<'a> {
    pub fn new(row: &'a Row, definitions: &'a Definitions, qualifiers: Qualifiers) -> Self {
        let mut lowering = Lowering {
            graph: Graph { line: row.line, nodes: Vec::new(), default: Type::WORD, is_exact: false },
            results: Vec::new(),
            takes_source_bits: false,
            row,
            definitions,
            qualifiers,
            assigned: BTreeMap::new(),
            half: None,
        };
        let natural = lowering.operand("d").or_else(|| lowering.operand("a"));
        lowering.graph.default = natural.map_or(Type::WORD, |(_, kind)| kind);
        lowering
    }

    /// The Rust text and the type of `a` or `a.1`, if the instruction has that operand.
    fn operand(&self, name: &str) -> Option<(String, Type)> {
        let (name, element) = match name.split_once('.') {
            Some((name, element)) => (name, Some(self.row.line.number(element) as u8)),
            None => (name, self.half),
        };
        let (_, field) = OPERANDS.iter().find(|(known, _)| *known == name)?;
        let width = match (self.row.signature.kind(field)?, element) {
            ("b16" | "f16", None) | ("v2b16", Some(0..2)) => 16,
            ("b32" | "f32" | "i16" | "u16", None) | ("b64" | "v2b32", Some(0..2)) | ("b32x4", Some(0..4)) => {
                32
            }
            ("b64" | "mask", None) => 64,
            _ => return None,
        };
        let code = format!("Operand(Field::{}, {element:?})", variant(field));
        Some((code, Type { width, is_signed: self.qualifiers.is_signed }))
    }

    /// A scalar instruction uses as much of EXEC as its operands are wide.
    fn scalar_exec(&self) -> String {
        format!("Implicit(Register::EXEC_LO.tuple({}))", self.graph.default.width / 32)
    }

    fn lane_bit(&mut self, mask: String) -> Value {
        let mask = self.graph.node(mask, Type::BIT);
        let mask = self.graph.index(mask, Type::BIT);
        self.graph.node(format!("LaneBit({mask})"), Type::BIT)
    }

    fn leaf(&mut self, name: &str) -> Option<Value> {
        if matches!(name, "scc" | "vcc") && !self.row.reads.contains(&name) {
            self.row.line.fail(format!("the row lacks the tag `reads={name}`"));
        }
        self.takes_source_bits |= SOURCE_BITS.contains(&name);
        let (code, kind) = match name {
            "unknown" => return Some(Value::Unknown),
            "mask" => return Some(self.lane_bit(self.operand(name)?.0)),
            "vcc" => return Some(self.lane_bit("ImplicitMask(Register::VCC_LO)".into())),
            "active" => return Some(self.lane_bit("ImplicitMask(Register::EXEC_LO)".into())),
            "lane" => ("Lane".into(), Type::WORD),
            "lanes" => ("WaveSize".into(), Type::WORD),
            "scc" => (SCC.into(), Type::BIT),
            "exec" if self.row.is_scalar => (self.scalar_exec(), self.graph.default),
            "exec" => ("ImplicitMask(Register::EXEC_LO)".into(), Type::unsigned(64)),
            _ if name == "offset" || SOURCE_BITS.contains(&name) => {
                (format!("Modifier(Field::{})", variant(name)), Type::WORD)
            }
            _ => self.operand(name)?,
        };
        Some(self.graph.node(code, kind))
    }

    fn built_in(&mut self, name: &str, arguments: &[Value]) -> Option<Value> {
        let graph = &mut self.graph;
        Some(match (name, arguments) {
            (_, []) => self.leaf(name)?,
            ("~", &[a]) => graph.unary("Not", a, None),
            ("reverse", &[a]) => graph.unary("Reverse", a, None),
            ("popcount", &[a]) => graph.unary("PopCount", a, Some(Type::WORD)),
            ("clz", &[a]) => graph.unary("LeadingZeros", a, Some(Type::WORD)),
            ("ctz", &[a]) => graph.unary("TrailingZeros", a, Some(Type::WORD)),
            ("?", &[condition, then, otherwise]) => graph.select(condition, then, otherwise),
            ("[", &[value, bit]) => graph.slice(value, bit, 1),
            ("[", &[value, Value::Number(high), Value::Number(low)]) => {
                graph.slice(value, Value::Number(low), (high - low + 1) as u8)
            }
            ("{", _) => arguments.iter().copied().reduce(|high, low| graph.concatenate(high, low))?,
            (_, &[a]) => match name.strip_prefix("saturate_") {
                Some(to) => graph.saturate(a, Type::named(to)?),
                None => graph.cast(a, Type::named(name)?),
            },
            (_, &[a, b]) => graph.binary(name, a, b)?,
            _ => return None,
        })
    }

    fn expression(&mut self, expression: &Expression, parameters: &BTreeMap<&str, Value>) -> Value {
        let (name, arguments) = match expression {
            Expression::Number(number) => return Value::Number(*number),
            Expression::Apply(name, arguments) => (name.as_str(), arguments),
        };
        if let Some(&value) =
            parameters.get(name).or(self.assigned.get(name)).filter(|_| arguments.is_empty())
        {
            return value;
        }
        let arguments: Vec<_> =
            arguments.iter().map(|argument| self.expression(argument, parameters)).collect();
        self.apply(name, arguments)
    }

    fn apply(&mut self, name: &str, arguments: Vec<Value>) -> Value {
        if let Some(definition) = self.definitions.find(name, arguments.len()) {
            let names = definition.parameters.iter().map(String::as_str);
            return self.expression(&definition.body, &names.zip(arguments).collect());
        }
        self.built_in(name, &arguments).unwrap_or_else(|| {
            self.row.line.fail(format!("this row has no `{name}` of {} arguments", arguments.len()))
        })
    }

    /// A value for `d`, which `clamp` computes without overflow and then saturates.
    fn result(&mut self, expression: &Expression, kind: Type, clamps: bool) -> Value {
        if clamps && kind.width == 64 {
            return self.saturating_sum(expression, kind);
        }
        self.graph.is_exact = clamps;
        let value = self.expression(expression, &BTreeMap::new());
        self.graph.is_exact = false;
        if clamps { self.graph.saturate(value, kind) } else { self.graph.cast(value, kind) }
    }

    /// No type is wide enough for the exact value of a 64-bit sum.
    fn saturating_sum(&mut self, expression: &Expression, kind: Type) -> Value {
        let (function, terms) = match expression {
            Expression::Apply(name, terms) if name == "+" && kind.is_signed => {
                ("signed_saturating_sum", terms)
            }
            Expression::Apply(name, terms) if name == "+" => ("saturating_sum", terms),
            Expression::Apply(name, terms) if name == "-" && !kind.is_signed => {
                ("saturating_difference", terms)
            }
            _ => self.row.line.fail("only a sum or an unsigned difference can clamp to 64 bits"),
        };
        let terms: Vec<_> = terms.iter().map(|term| self.expression(term, &BTreeMap::new())).collect();
        self.apply(function, terms)
    }

    fn packed_result(&mut self, expression: &Expression, clamps: bool) -> Value {
        let [high, low] = [1, 0].map(|half| {
            self.half = Some(half);
            self.result(expression, Type { width: 16, is_signed: self.qualifiers.is_signed }, clamps)
        });
        self.half = None;
        self.graph.concatenate(high, low)
    }

    /// The Rust text and the type of what a statement writes. `None` for a name of the meaning's own.
    fn output(&self, name: &str) -> Option<(String, Type)> {
        match name {
            "scc" => Some((SCC.into(), Type::BIT)),
            "sdst" => Some(("MaskBit".into(), Type::BIT)),
            "exec" if self.row.is_scalar => Some((self.scalar_exec(), self.graph.default)),
            "exec" => Some(("ExecBit".into(), Type::BIT)),
            _ => self.operand(name),
        }
    }

    pub fn run(&mut self, statements: &'a [Statement], clamps: bool) {
        let mut written = Vec::new();
        for Statement { target, value } in statements {
            let Expression::Apply(name, _) = target else { self.row.line.fail("a number is assigned to") };
            let Some((output, kind)) = self.output(name) else {
                let value = self.expression(value, &BTreeMap::new());
                self.assigned.insert(name, value);
                continue;
            };
            let value = match name.as_str() {
                "d" if self.qualifiers.is_packed => self.packed_result(value, clamps),
                _ => self.result(value, kind, clamps && name.starts_with('d')),
            };
            self.results.push((output, self.graph.index(value, kind)));
            self.assigned.insert(name, value);
            let name = name.split('.').next().unwrap_or(name);
            written.push(OPERANDS.iter().find(|(known, _)| *known == name).map_or(name, |&(_, field)| field));
        }
        let mut expected: Vec<_> =
            self.row.signature.written().chain(self.row.writes.iter().copied()).collect();
        expected.sort_unstable();
        written.sort_unstable();
        written.dedup();
        if written != expected {
            self.row.line.fail(format!("the meaning writes {written:?}, and the instruction {expected:?}"));
        }
    }
}
