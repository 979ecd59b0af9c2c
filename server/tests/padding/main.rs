//! What `.autowait` writes goes back to LLVM's wait and hazard passes, which must find nothing to add.

mod case;
mod machine;

use std::collections::{BTreeSet, HashMap};
use std::fmt::Write;
use std::fs;
use std::process::Command;

use fastrand::Rng;

use crate::case::{Case, Item, cases};

const HAZARD_PASSES: &str = "-run-pass=post-RA-hazard-rec,amdgpu-wait-sgpr-hazards";
const WAIT_PASS: &str = "-run-pass=si-insert-waitcnts";
const EXPERT_WAIT_PASS: &str = "-run-pass=si-insert-waitcnts -amdgpu-expert-scheduling-mode";
const EXPERT_MODE: &str = "S_SETREG_IMM32_B32 2, 2074, implicit-def $mode, implicit $mode";

struct Tools {
    target: &'static str,
    processor: &'static str,
}

impl Tools {
    fn output(&self, command: &mut Command, file_name: &str, input: &str) -> String {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join(file_name), input).unwrap();
        let output = command.arg(file_name).current_dir(&folder).output().unwrap();
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.success(),
            "{}: {}",
            self.target,
            errors.chars().take(3000).collect::<String>()
        );
        String::from_utf8(output.stdout).unwrap()
    }

    fn llc(&self, cases: &[Case], passes: &str) -> String {
        let mut input = String::from("--- |\n");
        for (number, case) in cases.iter().enumerate() {
            let convention = if case.is_kernel { "amdgpu_kernel" } else { "" };
            writeln!(input, "  define {convention} void @f{number}() {{ ret void }}").unwrap();
        }
        for (number, case) in cases.iter().enumerate() {
            write!(input, "...\n---\nname: f{number}\nbody: |\n{}", case.machine_ir()).unwrap();
        }
        let xnack = if self.target.ends_with('+') { "-mattr=+xnack" } else { "-mattr=-xnack" };
        let flags = ["-mtriple=amdgcn-amd-amdhsa", &format!("-mcpu={}", self.processor), xnack, "-o", "-"];
        self.output(gcnls_tests::llvm("llc").args(flags).args(passes.split(' ')), "cases.mir", &input)
    }

    /// The instructions of each case after some passes.
    fn bodies(&self, cases: &[Case], passes: &str) -> Vec<String> {
        // The pass always sets the wait that a direct load carries, also to a weaker one, and always sets the mode.
        let is_compared = |line: &&str| {
            line.starts_with("    ") && !line.contains("LDS_DIRECT_LOAD") && line.trim() != EXPERT_MODE
        };
        let text = self.llc(cases, passes);
        let bodies = text.split("\nbody:").skip(1).map(|rest| rest.split_once("\n...").unwrap().0);
        bodies.map(|body| body.lines().filter(is_compared).collect::<Vec<_>>().join("\n")).collect()
    }

    /// The assembly for each instruction of the cases.
    fn spelling(&self, cases: &[Case]) -> HashMap<String, String> {
        let instructions = cases.iter().flat_map(Case::items).filter_map(|item| match item {
            Item::Instruction(instruction) => Some(instruction.clone()),
            _ => None,
        });
        let distinct: BTreeSet<_> = instructions.collect();
        let body = distinct.iter().cloned().map(Item::Instruction).collect();
        let text = self
            .llc(&[Case { is_kernel: true, body, routine: Vec::new() }], "-start-after=branch-relaxation");
        let lines = text.lines().map(|line| line.split(';').next().unwrap().trim());
        let printed: Vec<_> =
            lines.filter(|line| line.starts_with(char::is_alphabetic) && !line.ends_with(':')).collect();
        assert_eq!(printed[distinct.len()], "s_endpgm");
        distinct.into_iter().zip(printed.into_iter().map(String::from)).collect()
    }

    /// The lines of each case as `gcnls expand` prints them, without its first label.
    fn expanded(&self, source: &str) -> Vec<Vec<String>> {
        let text =
            self.output(gcnls_tests::gcnls().args(["expand", "--target", self.target]), "cases.s", source);
        let lines = |case: &str| {
            case.lines().skip(2).map(|line| line.trim().to_owned()).filter(|line| !line.is_empty()).collect()
        };
        text.split(".globl").skip(1).map(lines).collect()
    }

    /// The machine IR of a line that `.autowait` wrote.
    fn inserted(&self, line: &str) -> String {
        let (name, operands) = line.split_once(' ').unwrap_or((line, ""));
        let constant = || {
            let flags = ["-triple=amdgcn-amd-amdhsa", &format!("-mcpu={}", self.processor), "-show-encoding"];
            let text = self.output(gcnls_tests::llvm("llvm-mc").args(flags), "line.s", line);
            let bytes = text.split_once("encoding: [0x").unwrap().1;
            u16::from_str_radix(&format!("{}{}", &bytes[5..7], &bytes[..2]), 16).unwrap()
        };
        match name {
            "v_nop" => "V_NOP_e32 implicit $exec".into(),
            "s_mov_b32" => "$sgpr_null = S_MOV_B32 0".into(),
            "v_mov_b32" => {
                let number = operands.rsplit_once('v').unwrap().1;
                format!("$vgpr{number} = V_MOV_B32_e32 $vgpr{number}, implicit $exec")
            }
            "s_wait_alu" => format!("S_WAITCNT_DEPCTR {}", constant()),
            _ if operands.starts_with("null") => {
                format!("{} $sgpr_null, {}", name.to_uppercase(), constant())
            }
            _ => format!("{} {}", name.to_uppercase(), constant()),
        }
    }

    /// The cases with what `.autowait` inserts.
    fn padded(&self, cases: &[Case]) -> Vec<Case> {
        let spelling = self.spelling(cases);
        let source: String =
            cases.iter().enumerate().map(|(number, case)| case.source(number, &spelling)).collect();
        let (plain, padded) = (self.expanded(&source), self.expanded(&format!(".autowait\n{source}")));
        let mut known = HashMap::new();
        let mut translate = |line: String| {
            Item::Instruction(known.entry(line).or_insert_with_key(|line| self.inserted(line)).clone())
        };
        let merge = |(case, (plain, padded)): (&Case, (Vec<String>, Vec<String>))| {
            let (mut plain, mut padded) = (plain.into_iter(), padded.into_iter());
            let mut gap = || {
                let own = plain.next().unwrap();
                padded.by_ref().take_while(|line| *line != own).map(&mut translate).collect::<Vec<_>>()
            };
            let mut fill = |items: &[Item]| {
                let mut filled: Vec<_> =
                    items.iter().flat_map(|item| gap().into_iter().chain([item.clone()])).collect();
                filled.extend(gap());
                filled
            };
            let (body, _label, routine) = (fill(&case.body), fill(&[]), fill(&case.routine));
            Case { is_kernel: case.is_kernel, body, routine }
        };
        cases.iter().zip(plain.into_iter().zip(padded)).map(merge).collect()
    }

    /// The paths that LLVM adds to, with `+` before each addition.
    fn shortfalls(&self, cases: &[Case], passes: &str) -> Vec<String> {
        let paths: Vec<_> = cases.iter().flat_map(Case::paths).collect();
        let (given, wanted) = (self.bodies(&paths, "-run-pass=none"), self.bodies(&paths, passes));
        assert_eq!((given.len(), wanted.len()), (paths.len(), paths.len()));
        let marked = |(given, wanted): (&String, &String)| {
            let mut own = given.lines().peekable();
            let mark = |line| format!("{}{line}\n", if own.next_if_eq(&line).is_some() { ' ' } else { '+' });
            wanted.lines().map(mark).collect()
        };
        let falls_short = |(given, wanted): &(&String, &String)| match passes {
            EXPERT_WAIT_PASS => waits_for_less(given, wanted),
            _ => given != wanted,
        };
        given.iter().zip(&wanted).filter(falls_short).map(marked).collect()
    }
}

/// In the expert scheduling mode LLVM merges ALU waits and drops those that it finds needless, so counts are compared.
fn waits_for_less(given: &str, wanted: &str) -> bool {
    const VA_VDST_AND_VM_VSRC: [u16; 2] = [0xf000, 0x001c];
    // Each instruction other than a wait, with the counts before it; and all other lines.
    let split = |body: &str| {
        let (mut counts, mut guarded, mut lines) = (VA_VDST_AND_VM_VSRC, Vec::new(), Vec::new());
        for line in body.lines().map(str::trim) {
            if let Some(operand) = line.strip_prefix("S_WAITCNT_DEPCTR ") {
                let operand = operand.parse::<i32>().unwrap() as u16;
                counts = std::array::from_fn(|at| counts[at].min(operand & VA_VDST_AND_VM_VSRC[at]));
                continue;
            }
            lines.push(line.to_owned());
            if !line.starts_with("S_WAIT") {
                guarded.push(counts);
            }
            // A count holds until the next instruction on its counter, and LLVM may put its wait off until then.
            let opcode = line.split_once(" = ").map_or(line, |(_, rest)| rest);
            if !opcode.starts_with("S_") && !opcode.starts_with("successors") {
                let at = usize::from(!opcode.starts_with("V_"));
                counts[at] = VA_VDST_AND_VM_VSRC[at];
            }
        }
        (guarded, lines)
    };
    let ((own, own_lines), (llvm, llvm_lines)) = (split(given), split(wanted));
    // Once LLVM has dropped a wait, it may need a later one that the dropped one made needless. So the first difference
    // on each counter decides.
    let is_weaker = |at: usize| own.iter().map(|counts| counts[at]).gt(llvm.iter().map(|counts| counts[at]));
    own_lines != llvm_lines || is_weaker(0) || is_weaker(1)
}

/// `PADDING_SEED` picks other cases.
fn compare(table: &str, passes: &str, targets: &[&'static str]) {
    let seed = std::env::var("PADDING_SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut report = String::new();
    for target in targets {
        let tools = Tools { target, processor: target.split(':').next().unwrap() };
        let mut cases = cases(table, tools.processor, &mut Rng::with_seed(seed));
        // At a function's entry and return LLVM waits for all counters, in use or not.
        cases.iter_mut().for_each(|case| case.is_kernel |= passes != HAZARD_PASSES);
        if passes == EXPERT_WAIT_PASS {
            cases.iter_mut().for_each(|case| case.body.insert(0, Item::Instruction(EXPERT_MODE.into())));
        }
        assert!(
            !tools.shortfalls(&cases[cases.len() - 200..], passes).is_empty(),
            "{target}: the cases need no padding"
        );
        let mut shortfalls = tools.shortfalls(&tools.padded(&cases), passes);
        shortfalls.sort_by_key(String::len);
        for path in shortfalls.iter().take(3) {
            writeln!(report, "{target}, one of {}:\n{path}", shortfalls.len()).unwrap();
        }
    }
    assert!(report.is_empty(), "{report}");
}

fn compare_hazards(targets: &[&'static str]) {
    compare(include_str!("../data/machine.txt"), HAZARD_PASSES, targets);
}

/// LLVM waits for a count of zero while scalar loads and LDS accesses share a counter, so each kind gets its own turn.
#[test]
#[ignore = "needs LLVM 22"]
fn waits() {
    for left_out in ["S_LOAD", "DS_"] {
        let lines = include_str!("../data/memory.txt").lines().filter(|line| !line.contains(left_out));
        // On GFX6, LLVM also waits for a store to read its data after `vmcnt` has shown it to be complete.
        let targets = ["gfx803", "gfx900:xnack-", "gfx942:xnack-", "gfx1030", "gfx1100", "gfx1201"];
        compare(&lines.collect::<Vec<_>>().join("\n"), WAIT_PASS, &targets);
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn gfx1250() {
    compare_hazards(&["gfx1250"]);
    compare(include_str!("../data/memory.txt"), WAIT_PASS, &["gfx1250"]);
}

#[test]
#[ignore = "needs LLVM 22"]
fn expert_scheduling() {
    compare(include_str!("../data/memory.txt"), EXPERT_WAIT_PASS, &["gfx1201", "gfx1250"]);
}

#[test]
#[ignore = "needs LLVM 22"]
fn gcn() {
    compare_hazards(&["gfx600", "gfx701", "gfx803", "gfx900:xnack-", "gfx900:xnack+"]);
}

#[test]
#[ignore = "needs LLVM 22"]
fn cdna() {
    compare_hazards(&["gfx908:xnack-", "gfx90a:xnack-", "gfx942:xnack-", "gfx950:xnack-"]);
}

#[test]
#[ignore = "needs LLVM 22"]
fn rdna() {
    compare_hazards(&["gfx1010:xnack-", "gfx1010:xnack+", "gfx1030", "gfx1100", "gfx1201"]);
}
