//! Comparisons with HSAILasm, from Debian's `hsail-tools`.

use std::fs;
use std::process::Command;

use fastrand::Rng;
use gcnls_hsail::{Container, Opcode, Source};

use crate::generated::{mnemonic, module, operand, right_instruction};
use crate::{EXAMPLE, HEADER, TOUR, build};

/// `None` if it refuses the source.
fn hsailasm(text: &str) -> Option<Vec<u8>> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("k.hsail"), text).unwrap();
    let run = Command::new("HSAILasm").args(["k.hsail", "-o", "k.brig"]).current_dir(&folder).output();
    run.expect("HSAILasm is on the PATH")
        .status
        .success()
        .then(|| fs::read(folder.path().join("k.brig")).unwrap())
}

#[test]
#[ignore = "needs HSAILasm"]
fn hsailasm_builds_the_same_bytes() {
    for text in [TOUR, EXAMPLE, &gcnls_hsail::disassemble(&build(TOUR)).unwrap().text] {
        assert!(hsailasm(text) == Some(build(text)), "{text}");
    }
}

#[test]
#[ignore = "needs HSAILasm"]
fn hsailasm_reads_floats_to_the_same_bits() {
    let mut random = Rng::with_seed(1);
    let mut text = HEADER.to_owned();
    for (suffix, decimal, binary) in [("h", 9, 30), ("f", 37, 160), ("", 307, 1100)] {
        for _ in 0..500 {
            let (whole, fraction) = (random.u8(..10), random.u64(..) >> random.u32(..64));
            let (decimal, binary) = (random.i32(-decimal - 9..decimal), random.i32(-binary..binary));
            text += &format!(
                "pragma {whole}.{fraction}e{decimal}{suffix}, -0x{whole}.{fraction:x}p{binary}{suffix};\n"
            );
        }
    }
    assert!(hsailasm(&text) == Some(build(&text)));
}

#[test]
#[ignore = "needs HSAILasm"]
fn hsailasm_gives_the_same_verdicts_on_instructions() {
    let mut random = Rng::with_seed(1);
    for machine in ["$full:$large", "$base:$small"] {
        let mut right = Vec::new();
        for opcode in Opcode::all() {
            let Some((head, mut operands)) = right_instruction(machine, opcode, &mut random) else {
                continue;
            };
            right.push(format!("{head} {};", operands.join(", ")));
            let other_head = format!("{} {};", mnemonic(opcode, &mut random), operands.join(", "));
            let at = random.usize(..=operands.len());
            operands.splice(at..operands.len().min(at + 1), [operand(&mut random)]);
            for line in [other_head, format!("{head} {};", operands.join(", "))] {
                let text = module(machine, &line);
                assert!(Source::new(&text).build(Container::Brig) == hsailasm(&text), "{machine}: {line}");
            }
        }
        assert!(right.len() > 110, "only {} opcodes were tried", right.len());
        let text = module(machine, &right.join("\n"));
        assert!(hsailasm(&text) == Some(build(&text)), "{text}");
    }
}
