//! Each formula that is shown gives the lanes' values.
//!
//! Random code runs here on numbers, and the text is read back by a parser, so neither shares logic with the analysis.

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

/// The work-item's number is in v0, and these unknowns are in v1 to v3.
const UNKNOWNS: [&str; 3] = ["rows", "pitch", "group.x"];
const PROLOGUE: &str = "s_load_dwordx2 s[4:5], s[0:1], 8\ns_waitcnt lgkmcnt(0)\n\
                        v_mov_b32 v1, s4\nv_mov_b32 v2, s5\nv_mov_b32 v3, s2\n";

/// Some code, and what each VGPR then holds in each work-item. No register is written twice.
fn random_code(rng: &mut Rng, unknowns: [u32; 3]) -> (String, Vec<Vec<u32>>) {
    let mut code = PROLOGUE.to_owned();
    let mut registers = vec![Vec::from_iter(0..ITEMS)];
    registers.extend(unknowns.map(|value| vec![value; ITEMS as usize]));
    // Half of the kernels compute on the work-item's number alone, as LDS addresses do.
    let mut usable = if rng.bool() { vec![0] } else { vec![0, 1, 2, 3] };
    for _ in 0..STEPS {
        let (text, compute) = OPERATIONS[rng.usize(..OPERATIONS.len())];
        let [a, b] = [(); 2].map(|()| usable[rng.usize(..usable.len())]);
        let n = rng.u32(..7);
        let k = rng.choice([3, 7, 15, 36, 72, 100, 0x1f0, 0x8000_0000, 0xffff_fff0]).unwrap();
        let result = registers.len();
        let operands = [("D", format!("v{result}")), ("A", format!("v{a}")), ("B", format!("v{b}"))];
        let operands = operands.into_iter().chain([("N", n.to_string()), ("K", k.to_string())]);
        let line = operands.fold(text.to_owned(), |line, (name, operand)| line.replace(name, &operand));
        writeln!(code, "{line}").unwrap();
        let pairs = registers[a].iter().zip(&registers[b]);
        registers.push(pairs.map(|(&a, &b)| compute(Sources { a, b, n, k })).collect());
        usable.push(result);
    }
    (code, registers)
}

/// C's binary operators, from the loosest to the tightest.
const LEVELS: [&[&str]; 8] =
    [&["|"], &["^"], &["&"], &["==", "!="], &["<", ">="], &["<<", ">>"], &["+", "-"], &["*", "/", "%"]];

/// Evaluates as it reads. Numbers are unsigned, but for the result of `i32(…)`.
struct Reader<'a> {
    tokens: Peekable<std::str::SplitWhitespace<'a>>,
    number_of: &'a dyn Fn(&str) -> u32,
}

impl Reader<'_> {
    fn choice(&mut self) -> i64 {
        let condition = self.binary(0);
        if self.tokens.next_if_eq(&"?").is_none() {
            return condition;
        }
        let then = self.choice();
        assert_eq!(self.tokens.next(), Some(":"));
        let otherwise = self.choice();
        if condition != 0 { then } else { otherwise }
    }

    fn binary(&mut self, level: usize) -> i64 {
        let Some(operators) = LEVELS.get(level) else { return self.operand() };
        let mut left = self.binary(level + 1);
        while let Some(operator) = self.tokens.next_if(|token| operators.contains(token)) {
            left = apply(left, operator, self.binary(level + 1)) & 0xffff_ffff;
        }
        left
    }

    fn operand(&mut self) -> i64 {
        let token = self.tokens.next().unwrap();
        match token {
            "-" => -self.operand() & 0xffff_ffff,
            "(" => self.arguments()[0],
            _ if self.tokens.next_if_eq(&"(").is_some() => call(token, &self.arguments()),
            _ if token.starts_with("0x") => i64::from_str_radix(&token[2..], 16).unwrap(),
            _ => token.parse().unwrap_or_else(|_| (self.number_of)(token).into()),
        }
    }

    fn arguments(&mut self) -> Vec<i64> {
        let mut arguments = vec![self.choice()];
        while self.tokens.next() == Some(",") {
            arguments.push(self.choice());
        }
        arguments
    }
}

fn apply(a: i64, operator: &str, b: i64) -> i64 {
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

fn call(function: &str, arguments: &[i64]) -> i64 {
    match (function, arguments) {
        ("min", &[a, b]) => a.min(b) & 0xffff_ffff,
        ("max", &[a, b]) => a.max(b) & 0xffff_ffff,
        ("i32", &[a]) => (a as i32).into(),
        (_, &[a]) if function.starts_with('u') => a & ((1 << function[1..].parse::<u32>().unwrap()) - 1),
        _ => panic!("there is no function `{function}`"),
    }
}

fn evaluate(formula: &str, number_of: &dyn Fn(&str) -> u32) -> u32 {
    let spaced = ["(", ")", ",", "-"]
        .iter()
        .fold(formula.to_owned(), |text, sign| text.replace(sign, &format!(" {sign} ")));
    let mut reader = Reader { tokens: spaced.split_whitespace().peekable(), number_of };
    let value = reader.choice();
    assert_eq!(reader.tokens.next(), None, "in {formula}");
    value as u32
}

/// The whole formulas that are shown for results, each with the number of its VGPR.
fn formulas(fixture: &Fixture) -> Vec<(usize, String)> {
    let editor = &fixture.editor;
    assert!(!editor.program.has_errors());
    let all: Vec<_> = (0..editor.program.instructions.len()).map(InstructionId::new).collect();
    let inspections =
        editor.inspector().inspect(&all, |_, access| access.writes() && access.first().is_vector());
    let holdings = inspections.into_iter().flat_map(|inspection| inspection.holdings);
    let whole = holdings.filter(|holding| holding.operand.is_result).filter_map(|holding| {
        let content = &holding.rows[0].content;
        let register = holding.registers.to_string()[1..].parse().unwrap();
        (content.list.is_empty() && !content.has_unknown()).then(|| (register, content.formula.clone()))
    });
    whole.collect()
}

#[test]
fn each_formula_gives_the_value_of_each_lane() {
    const KERNELS: u64 = 150;
    let (mut with_lanes, mut with_unknowns) = (0, 0);
    for seed in 0..KERNELS {
        let mut rng = Rng::with_seed(seed);
        let unknowns = [(); 3].map(|()| rng.u32(..) >> rng.choice([0, 0, 12, 26]).unwrap());
        let (code, registers) = random_code(&mut rng, unknowns);
        let mut shown = Vec::new();
        ask("target = 'gfx90a'", &kernel(&code), |fixture| {
            shown = formulas(fixture);
            String::new()
        });
        for (register, formula) in shown.into_iter().filter(|&(register, _)| register > UNKNOWNS.len()) {
            for item in 0..ITEMS {
                let number_of = |name: &str| match name {
                    "tid" => item,
                    "lane" => item % 64,
                    "wave" => item / 64,
                    _ => unknowns[UNKNOWNS.iter().position(|&known| known == name).expect(name)],
                };
                let expected = registers[register][item as usize];
                assert_eq!(
                    evaluate(&formula, &number_of),
                    expected,
                    "v{register} = {formula} at {item} in\n{code}"
                );
            }
            with_lanes += u64::from(formula.contains("lane") || formula.contains("tid"));
            with_unknowns += u64::from(UNKNOWNS.iter().any(|name| formula.contains(name)));
        }
    }
    assert!(
        with_lanes > 4 * KERNELS && with_unknowns > 2 * KERNELS,
        "{with_lanes} and {with_unknowns} formulas"
    );
}
