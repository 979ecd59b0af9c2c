//! Each formula that is shown gives the lanes' values.
//!
//! Random code runs here on numbers, and the text is read back by a parser, so neither shares logic with the analysis.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::iter::Peekable;

use fastrand::Rng;
use gcnls_asm::InstructionId;

use super::values::kernel;
use super::{Fixture, ask};

const ITEMS: u32 = 128;
const STEPS: usize = 12;

/// `D` stands for the result, `A` and `B` for registers, `N` for a small number and `K` for a larger one.
type Operation = (&'static str, fn(Sources) -> u32);

#[derive(Clone, Copy)]
struct Sources {
    a: u32,
    b: u32,
    n: u32,
    k: u32,
}

const OPERATIONS: &[Operation] = &[
    ("v_add_u32 D, A, B", |s| s.a.wrapping_add(s.b)),
    ("v_add_u32 D, K, A", |s| s.k.wrapping_add(s.a)),
    ("v_sub_u32 D, A, B", |s| s.a.wrapping_sub(s.b)),
    ("v_sub_u32 D, K, A", |s| s.k.wrapping_sub(s.a)),
    ("v_mul_lo_u32 D, A, B", |s| s.a.wrapping_mul(s.b)),
    ("v_mad_u64_u32 v[30:31], vcc, A, B, 0\nv_mov_b32 D, v30", |s| s.a.wrapping_mul(s.b)),
    ("v_mul_u32_u24 D, K, A", |s| (s.k & 0xff_ffff).wrapping_mul(s.a & 0xff_ffff)),
    ("v_lshlrev_b32 D, N, A", |s| s.a << s.n),
    ("v_lshlrev_b32 D, B, A", |s| s.a.wrapping_shl(s.b)),
    ("v_lshrrev_b32 D, N, A", |s| s.a >> s.n),
    ("v_ashrrev_i32 D, N, A", |s| (s.a as i32 >> s.n) as u32),
    ("v_lshl_add_u32 D, A, N, B", |s| (s.a << s.n).wrapping_add(s.b)),
    ("v_lshl_or_b32 D, A, N, B", |s| s.a << s.n | s.b),
    ("v_bfe_u32 D, A, N, 3", |s| s.a >> s.n & 7),
    ("v_and_b32 D, K, A", |s| s.k & s.a),
    ("v_or_b32 D, K, A", |s| s.k | s.a),
    ("v_xor_b32 D, K, A", |s| s.k ^ s.a),
    ("v_xor_b32 D, A, B", |s| s.a ^ s.b),
    ("v_not_b32 D, A", |s| !s.a),
    ("v_min_u32 D, A, B", |s| s.a.min(s.b)),
    ("v_max_i32 D, A, B", |s| (s.a as i32).max(s.b as i32) as u32),
    ("v_add_u16 D, A, B", |s| s.a.wrapping_add(s.b) & 0xffff),
    ("v_cmp_gt_u32 vcc, K, A\nv_cndmask_b32 D, A, B, vcc", |s| if s.k > s.a { s.b } else { s.a }),
    (
        "v_cmp_lt_i32 vcc, A, B\nv_cndmask_b32 D, N, A, vcc",
        |s| if (s.a as i32) < s.b as i32 { s.a } else { s.n },
    ),
];

type Address = (&'static str, fn(u64, Sources) -> u64);

/// Each leaves an address in `v[28:29]`, from the pointer in `s[4:5]` and two registers.
const ADDRESSES: &[Address] = &[
    ("v_mad_u64_u32 v[28:29], vcc, A, B, s[4:5]", |out, s| out.wrapping_add(u64::from(s.a) * u64::from(s.b))),
    ("v_mad_i64_i32 v[28:29], vcc, A, N, s[4:5]", |out, s| {
        out.wrapping_add_signed(i64::from(s.a as i32) * i64::from(s.n))
    }),
    ("v_mov_b32 v29, s5\nv_add_co_u32 v28, vcc, s4, A\nv_addc_co_u32 v29, vcc, 0, v29, vcc", |out, s| {
        out.wrapping_add(s.a.into())
    }),
    ("v_mov_b32 v28, A\nv_ashrrev_i32 v29, 31, A\nv_lshlrev_b64 v[28:29], N, v[28:29]", |_, s| {
        (i64::from(s.a as i32) << s.n) as u64
    }),
];

/// The work-item's number is in v0, and all of these but the pointer are in v1 to v3.
const UNKNOWNS: [&str; 4] = ["rows", "pitch", "group.x", "out"];
const PROLOGUE: &str = "s_load_dwordx4 s[4:7], s[0:1], 0\ns_waitcnt lgkmcnt(0)\n\
                        v_mov_b32 v1, s6\nv_mov_b32 v2, s7\nv_mov_b32 v3, s2\n";

/// Code in the making, with what each VGPR holds in each work-item. None of those is written twice.
struct Generator {
    code: String,
    registers: Vec<Vec<u32>>,
    usable: Vec<usize>,
}

impl Generator {
    /// Adds some lines with random operands, and gives each work-item's sources.
    fn add(&mut self, rng: &mut Rng, lines: &str) -> Vec<Sources> {
        let [a, b] = [(); 2].map(|()| self.usable[rng.usize(..self.usable.len())]);
        let n = rng.u32(..7);
        let k = rng.choice([3, 7, 15, 36, 72, 100, 0x1f0, 0x8000_0000, 0xffff_fff0]).unwrap();
        let registers = [("D", self.registers.len()), ("A", a), ("B", b)];
        let operands = registers.map(|(name, number)| (name, format!("v{number}")));
        let operands = operands.into_iter().chain([("N", n.to_string()), ("K", k.to_string())]);
        let lines = operands.fold(lines.to_owned(), |lines, (name, operand)| lines.replace(name, &operand));
        writeln!(self.code, "{lines}").unwrap();
        self.registers[a].iter().zip(&self.registers[b]).map(|(&a, &b)| Sources { a, b, n, k }).collect()
    }
}

/// Code that ends in a store of each result, and the values of those and of the address, by their registers' names.
fn random_code(rng: &mut Rng, [rows, pitch, group, out]: [u64; 4]) -> (String, BTreeMap<String, Vec<u64>>) {
    let mut registers = vec![Vec::from_iter(0..ITEMS)];
    registers.extend([rows, pitch, group].map(|value| vec![value as u32; ITEMS as usize]));
    // Half of the kernels compute on the work-item's number alone, as LDS addresses do.
    let usable = if rng.bool() { vec![0] } else { vec![0, 1, 2, 3] };
    let mut generator = Generator { code: PROLOGUE.to_owned(), registers, usable };
    let mut results = BTreeMap::new();
    for _ in 0..STEPS {
        let (lines, compute) = OPERATIONS[rng.usize(..OPERATIONS.len())];
        let values: Vec<_> = generator.add(rng, lines).into_iter().map(compute).collect();
        let register = generator.registers.len();
        results.insert(format!("v{register}"), values.iter().map(|&value| value.into()).collect());
        generator.usable.push(register);
        generator.registers.push(values);
    }
    let (lines, compute) = ADDRESSES[rng.usize(..ADDRESSES.len())];
    let addresses = generator.add(rng, lines).into_iter().map(|sources| compute(out, sources)).collect();
    let stores: String =
        results.keys().flat_map(|name| ["global_store_dword v[28:29], ", name, ", off\n"]).collect();
    results.insert("v[28:29]".into(), addresses);
    (generator.code + &stores, results)
}

/// C's binary operators, from the loosest to the tightest.
const LEVELS: [&[&str]; 8] =
    [&["|"], &["^"], &["&"], &["==", "!="], &["<", ">="], &["<<", ">>"], &["+", "-"], &["*", "/", "%"]];

/// Evaluates as it reads. Numbers are unsigned, but for the result of `i32(…)`.
struct Reader<'a> {
    tokens: Peekable<std::str::SplitWhitespace<'a>>,
    number_of: &'a dyn Fn(&str) -> u64,
    width: u32,
}

impl Reader<'_> {
    fn choice(&mut self) -> i128 {
        let condition = self.binary(0);
        if self.tokens.next_if_eq(&"?").is_none() {
            return condition;
        }
        let then = self.choice();
        assert_eq!(self.tokens.next(), Some(":"));
        let otherwise = self.choice();
        if condition != 0 { then } else { otherwise }
    }

    fn binary(&mut self, level: usize) -> i128 {
        let Some(operators) = LEVELS.get(level) else { return self.operand() };
        let mut left = self.binary(level + 1);
        while let Some(operator) = self.tokens.next_if(|token| operators.contains(token)) {
            left = low_bits(apply(left, operator, self.binary(level + 1)), self.width);
        }
        left
    }

    fn operand(&mut self) -> i128 {
        let token = self.tokens.next().unwrap();
        match token {
            "-" => low_bits(-self.operand(), self.width),
            "(" => self.arguments(self.width)[0],
            _ if self.tokens.next_if_eq(&"(").is_some() => self.call(token),
            _ if token.starts_with("0x") => i128::from_str_radix(&token[2..], 16).unwrap(),
            _ => token.parse().unwrap_or_else(|_| (self.number_of)(token).into()),
        }
    }

    fn arguments(&mut self, width: u32) -> Vec<i128> {
        let outer = std::mem::replace(&mut self.width, width);
        let mut arguments = vec![self.choice()];
        while self.tokens.next() == Some(",") {
            arguments.push(self.choice());
        }
        self.width = outer;
        arguments
    }

    fn call(&mut self, function: &str) -> i128 {
        let width = match function {
            "min" | "max" => self.width,
            "lo" | "hi" => 64,
            _ => 32,
        };
        match (function, &self.arguments(width)[..]) {
            ("min", &[a, b]) => low_bits(a.min(b), width),
            ("max", &[a, b]) => low_bits(a.max(b), width),
            ("lo", &[a]) => low_bits(a, 32),
            ("hi", &[a]) => low_bits(a >> 32, 32),
            ("pair", &[low, high]) => low_bits(low, 32) | low_bits(high, 32) << 32,
            ("carry32", &[a, b]) => (a + b) >> 32,
            ("i32", &[a]) => (a as i32).into(),
            (_, &[a]) if function.starts_with('u') => low_bits(a, function[1..].parse().unwrap()),
            _ => panic!("there is no function `{function}`"),
        }
    }
}

fn low_bits(number: i128, width: u32) -> i128 {
    number & ((1 << width) - 1)
}

fn apply(a: i128, operator: &str, b: i128) -> i128 {
    match operator {
        "|" => a | b,
        "^" => a ^ b,
        "&" => a & b,
        "==" => (a == b).into(),
        "!=" => (a != b).into(),
        "<" => (a < b).into(),
        ">=" => (a >= b).into(),
        "<<" => a << b,
        ">>" => a >> b,
        "+" => a + b,
        "-" => a - b,
        "*" => a.wrapping_mul(b),
        "/" => a / b,
        _ => a % b,
    }
}

fn evaluate(formula: &str, width: u32, number_of: &dyn Fn(&str) -> u64) -> u64 {
    let signs = ["(", ")", ",", "-"].into_iter();
    let spaced = signs.fold(formula.to_owned(), |text, sign| text.replace(sign, &format!(" {sign} ")));
    let mut reader = Reader { tokens: spaced.split_whitespace().peekable(), number_of, width };
    let value = reader.choice();
    assert_eq!(reader.tokens.next(), None, "in {formula}");
    low_bits(value, width) as u64
}

/// The whole formulas that are shown for the operands of the stores, by their registers' names.
fn formulas(fixture: &Fixture) -> BTreeMap<String, String> {
    let editor = &fixture.editor;
    assert!(!editor.program.has_errors());
    let end = editor.program.instructions.len();
    let stores: Vec<_> = (end - 1 - STEPS..end - 1).map(InstructionId::new).collect();
    let inspections = editor.inspector().inspect(&stores, |_, access| access.first().is_vector());
    let whole = inspections.into_iter().flat_map(|inspection| inspection.holdings).filter_map(|holding| {
        let content = &holding.rows[0].content;
        (content.list.is_empty() && !content.has_unknown())
            .then(|| (holding.registers.to_string(), content.formula.clone()))
    });
    whole.collect()
}

#[test]
fn each_formula_gives_the_value_of_each_lane() {
    const KERNELS: u64 = 100;
    let mut checked = Vec::new();
    for seed in 0..KERNELS {
        let mut rng = Rng::with_seed(seed);
        let unknowns =
            [32, 32, 32, 0].map(|unused| rng.u64(..) >> unused >> rng.choice([0, 0, 12, 26]).unwrap());
        let (code, results) = random_code(&mut rng, unknowns);
        let mut shown = BTreeMap::new();
        ask("target = 'gfx90a'", &kernel(&code), |fixture| {
            shown = formulas(fixture);
            String::new()
        });
        // An address may be shown as two halves, which have no entry.
        for (name, formula) in shown.into_iter().filter(|(name, _)| results.contains_key(name)) {
            let width = if name.contains(':') { 64 } else { 32 };
            for (item, &expected) in (0..).zip(&results[&name]) {
                let number_of = |name: &str| match name {
                    "tid" => item,
                    "lane" => item % 64,
                    "wave" => item / 64,
                    _ => unknowns[UNKNOWNS.iter().position(|&known| known == name).expect(name)],
                };
                let value = evaluate(&formula, width, &number_of);
                assert_eq!(value, expected, "{name} = {formula} at {item} in\n{code}");
            }
            checked.push(formula);
        }
    }
    for name in ["lane", "tid", "rows", "out"] {
        let count = checked.iter().filter(|formula| formula.contains(name)).count();
        assert!(count as u64 > KERNELS / 3, "only {count} formulas have `{name}`");
    }
}
