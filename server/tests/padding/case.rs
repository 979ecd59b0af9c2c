//! Small random programs, as assembly for gcnls and as machine IR for LLVM.

use std::collections::HashMap;

use fastrand::Rng;

use crate::machine;

#[derive(Clone, PartialEq)]
pub enum Item {
    /// In machine IR.
    Instruction(String),
    Label(usize),
    Branch(usize),
    Jump(usize),
    Call,
}

/// A kernel, or a function that unknown code calls, with a routine of its own.
pub struct Case {
    pub is_kernel: bool,
    pub body: Vec<Item>,
    pub routine: Vec<Item>,
}

impl Case {
    pub fn items(&self) -> impl Iterator<Item = &Item> {
        self.body.iter().chain(&self.routine)
    }

    /// Each way through the case, with at most two turns of a loop, as a case of its own without forks or calls.
    ///
    /// LLVM does not look through calls. At a join it misses a short path if it has seen a longer one, and takes one
    /// path's distance with another's matrix instruction. On a single path it makes none of these mistakes.
    pub fn paths(&self) -> Vec<Case> {
        let (mut paths, mut pending) = (Vec::new(), vec![(0, Vec::new(), false)]);
        while let Some((at, mut path, has_looped)) = pending.pop() {
            let Some(item) = self.body.get(at) else {
                paths.push(Case { is_kernel: self.is_kernel, body: path, routine: Vec::new() });
                continue;
            };
            let jump = [Item::Instruction("S_NOP 0".into())];
            match item {
                Item::Label(_) => {}
                Item::Call => path.extend([&jump[..], &self.routine, &jump].concat()),
                _ => path.push(item.clone()),
            }
            if let Item::Branch(label) | Item::Jump(label) = *item {
                let target = self.body.iter().position(|item| *item == Item::Label(label)).unwrap();
                if target > at || !has_looped {
                    pending.push((target, path.clone(), has_looped || target < at));
                }
            }
            if !matches!(item, Item::Jump(_)) {
                pending.push((at + 1, path, has_looped));
            }
        }
        paths
    }

    /// For one of the [`paths`](Case::paths), on which each branch leads to the next item.
    pub fn machine_ir(&self) -> String {
        let mut text = String::from("  bb.0:\n");
        for (next, item) in (1..).zip(&self.body) {
            text += &match item {
                Item::Instruction(instruction) => format!("    {instruction}\n"),
                _ => format!("    S_BRANCH %bb.{next}\n  bb.{next}:\n"),
            };
        }
        text + if self.is_kernel { "    S_ENDPGM 0\n" } else { "    S_SETPC_B64_return $sgpr92_sgpr93\n" }
    }

    /// One line for each item of the body, the end, the routine's label, each item of the routine, and its return.
    pub fn source(&self, number: usize, spelling: &HashMap<String, String>) -> String {
        let line = |item: &Item| match item {
            Item::Instruction(instruction) => format!("{}\n", spelling[instruction]),
            Item::Label(label) => format!("f{number}_{label}:\n"),
            Item::Branch(label) => format!("s_cbranch_scc0 f{number}_{label}\n"),
            Item::Jump(label) => format!("s_branch f{number}_{label}\n"),
            Item::Call => format!("s_call_b64 s[90:91], r{number}\n"),
        };
        let [body, routine] =
            [&self.body, &self.routine].map(|items| items.iter().map(line).collect::<String>());
        let end = if self.is_kernel { "s_endpgm" } else { "s_setpc_b64 s[92:93]" };
        let back = if routine.is_empty() { "s_endpgm" } else { "s_setpc_b64 s[90:91]" };
        format!(".globl f{number}\nf{number}:\n{body}{end}\nr{number}:\n{routine}{back}\n")
    }
}

/// Every instruction comes just before and just after a few others; then come skips, choices, loops and calls.
pub fn cases(table: &str, processor: &str, rng: &mut Rng) -> Vec<Case> {
    let templates = machine::templates(table, processor);
    let mut cases = Vec::new();
    for template in templates.iter().flatten().flat_map(|template| [template; 4]) {
        let own = vec![Item::Instruction(machine::instruction(template, rng))];
        let body = [run(&templates, 1, rng), own, run(&templates, 1, rng)].concat();
        cases.push(Case { is_kernel: true, body, routine: Vec::new() });
    }
    let has_calls = !["gfx600", "gfx701", "gfx803"].contains(&processor);
    for _ in 0..400 {
        let shape = rng.usize(..if has_calls { 5 } else { 4 });
        let [a, b, c, d] = [3, 2, 2, 3].map(|most| run(&templates, most, rng));
        let (label, branch) = (|label| vec![Item::Label(label)], |label| vec![Item::Branch(label)]);
        let (body, routine) = match shape {
            0 => (vec![a, b, c, d], Vec::new()),
            1 => (vec![a, branch(1), b, label(1), branch(2), c, label(2), d], Vec::new()),
            2 => (vec![a, branch(1), b, vec![Item::Jump(2)], label(1), c, label(2), d], Vec::new()),
            3 => (vec![a, label(1), b, branch(2), c, label(2), branch(1), d], Vec::new()),
            _ => (vec![a, vec![Item::Call], b, vec![Item::Call], c], d),
        };
        cases.push(Case { is_kernel: rng.usize(..4) > 0, body: body.concat(), routine });
    }
    cases
}

/// From one to `most` random instructions.
fn run(templates: &[Vec<String>], most: usize, rng: &mut Rng) -> Vec<Item> {
    let count = rng.usize(1..=most);
    let instruction = |_| {
        let alternatives = rng.choice(templates).unwrap();
        Item::Instruction(machine::instruction(rng.choice(alternatives).unwrap(), rng))
    };
    (0..count).map(instruction).collect()
}
