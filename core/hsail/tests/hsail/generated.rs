//! Random instructions, of which some are right.

use std::mem::replace;

use fastrand::Rng;
use gcnls_hsail::{Field, Opcode, Source};

const DECLARATIONS: &str = "extension \"IMAGE\";\nextension \"amd:gcn\";\nextension \"amd:mipmap\";\n\
global_u32 &g[8];\ngroup_u64 &s;\nfbarrier &b;\n";
const REGISTERS: &[&str] = &["$s1", "$d1", "$c1", "$q1"];
const OTHERS: &[&str] = &[
    "1",
    "-7",
    "WAVESIZE",
    "1.5f",
    "2.5",
    "0.1h",
    "u8x4(1, 2, 3, 4)",
    "[&g][4]",
    "[&s]",
    "[$s2+4]",
    "[$d2-4]",
    "@l",
    "&b",
    "($s1, $s2)",
    "($d1, $d2)",
    "($s1, 2, $s3)",
    "($s1, $s2, $s3, $s4)",
    "($d1, $d2, $d3, $d4)",
];

/// A module for this machine, with these instructions in a kernel.
pub fn module(machine: &str, instructions: &str) -> String {
    format!("module &m:1:0:{machine}:$default;\n{DECLARATIONS}kernel &k() {{\n@l:\n{instructions}\n}};\n")
}

/// A part of the synopsis, such as `_round`, with a random value.
fn modifier(part: &str, random: &mut Rng) -> String {
    match part.strip_suffix("(n)") {
        Some(key) => format!("_{key}({})", 1 << random.u32(..8)),
        None => {
            let words = Field::ALL.iter().find(|field| field.key() == part).unwrap().vocabulary();
            format!("_{}", random.choice(words).unwrap().1)
        }
    }
}

pub fn mnemonic(opcode: Opcode, random: &mut Rng) -> String {
    let synopsis = opcode.synopsis()[opcode.name().len()..].replace("[_", "_?").replace(']', "");
    let parts = synopsis.split('_').skip(1).map(|part| match part.strip_prefix('?') {
        Some(_) if random.bool() => String::new(),
        optional => modifier(optional.unwrap_or(part), random),
    });
    opcode.name().to_owned() + &parts.collect::<String>()
}

pub fn operand(random: &mut Rng) -> &'static str {
    let choices = if random.bool() { REGISTERS } else { OTHERS };
    choices[random.usize(..choices.len())]
}

/// Searches for an instruction that gcnls takes, by replacing the part at which its diagnostic points.
pub fn right_instruction(
    machine: &str,
    opcode: Opcode,
    random: &mut Rng,
) -> Option<(String, Vec<&'static str>)> {
    let (mut head, mut operands) = (mnemonic(opcode, random), Vec::<&str>::new());
    for _ in 0..400 {
        let line = format!("{head} {};", operands.join(", "));
        let text = module(machine, &line);
        let Some(first) = Source::new(&text).diagnostics.into_iter().next() else {
            return Some((head, operands));
        };
        let column = first.span.start as usize - text.rfind(&line).unwrap();
        let starts = operands
            .iter()
            .scan(head.len() + 1, |next, operand| Some(replace(next, *next + operand.len() + 2)));
        match starts.take_while(|&start| start <= column).count().checked_sub(1) {
            _ if first.message.contains(", and takes ") => operands.push(operand(random)),
            Some(blamed) => operands[blamed] = operand(random),
            None => (head, operands) = (mnemonic(opcode, random), Vec::new()),
        }
    }
    None
}
