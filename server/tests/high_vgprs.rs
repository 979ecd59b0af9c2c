//! Clang's code for kernels that need over 256 VGPRs: as it is, with its `s_set_vgpr_msb` damaged, and with variables.

use std::collections::BTreeSet;
use std::fs;
use std::ops::Range;

use gcnls_tests::{gcnls, llvm, root};
use tempfile::TempDir;

const SET: &str = "s_set_vgpr_msb";

fn text(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes).unwrap()
}

fn compiled() -> String {
    let options =
        "-target amdgcn-amd-amdhsa -mcpu=gfx1250 -nogpulib -O2 -mllvm -amdgpu-internalize-symbols -S -o -";
    let source = root().join("server/tests/data/many_vgprs.cl");
    let output = llvm("clang").args(options.split(' ')).arg(source).output().unwrap();
    assert!(output.status.success(), "{}", text(output.stderr));
    text(output.stdout)
}

/// What a command prints for a source.
fn run(arguments: &str, source: &str) -> String {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("k.s"), source).unwrap();
    let output = gcnls().args(arguments.split(' ')).arg("k.s").current_dir(&folder).output().unwrap();
    assert!(output.status.success(), "{}", text(output.stderr));
    text(output.stdout)
}

/// The codes of the warnings.
fn warnings(source: &str) -> Vec<String> {
    let findings = run("check --json", source);
    let findings = findings.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
    findings.filter(|it| it["severity"] != "hint").map(|it| it["code"].as_str().unwrap().to_owned()).collect()
}

/// Each VGPR operand of a line: its bytes with any comment, its first real register, and its size.
fn operands(line: &str) -> Vec<(Range<usize>, u32, u32)> {
    let numbers =
        |text: &str| Vec::from_iter(text.split(|c: char| !c.is_ascii_digit()).flat_map(str::parse::<u32>));
    let starts = line.match_indices('v').map(|(start, _)| start).filter(|&start| {
        line[..start].ends_with([' ', '-', '|'])
            && line[start + 1..].starts_with(|c: char| c == '[' || c.is_ascii_digit())
    });
    let operand = |start: usize| {
        let end = line[start..].find([',', ' ', '|']).map_or(line.len(), |length| start + length);
        let end =
            if line[end..].starts_with(" /*") { end + line[end..].find("*/").unwrap() + 2 } else { end };
        let real = numbers(line[start..end].rsplit("/*").next().unwrap());
        (start..end, real[0], real[real.len() - 1] + 1 - real[0])
    };
    starts.map(operand).collect()
}

/// The code with no setting of the high bits and no comment on them. `name` spells the real registers.
fn rewritten(code: &str, name: impl Fn(u32, u32) -> String) -> String {
    let is_dropped =
        |line: &&str| [SET, "s_clause", "next_free_vgpr", ".vgpr_count"].iter().any(|it| line.contains(it));
    let lines = code.lines().filter(|line| !is_dropped(line)).map(|line| {
        // Clang also sets the bits through this write of MODE, with which each kernel starts.
        if let Some((write, _)) = line.split_once("MODE, 25, 1), ") {
            return format!("{write}MODE, 25, 1), 1\n  v_mov_b32 {}, v0\n", name(0, 1));
        }
        let mut line = line.to_owned();
        for (bytes, first, count) in operands(&line).into_iter().rev() {
            line.replace_range(bytes, &name(first, count));
        }
        line + "\n"
    });
    lines.collect()
}

fn sets_of_each_kernel(code: &str) -> Vec<usize> {
    code.split(".amdhsa_kernel ").take(3).map(|kernel| kernel.matches(SET).count()).collect()
}

#[test]
#[ignore = "needs clang 22"]
fn it_is_clean_and_its_disassembly_has_the_same_comments() {
    let code = compiled();
    assert!(sets_of_each_kernel(&code).iter().all(|&count| count > 10));
    assert_eq!(warnings(&code), [""; 0]);
    let folder = TempDir::new().unwrap();
    let object = folder.path().join("k.co");
    run(&format!("build -o {}", object.display()), &code);
    let disassembly = text(gcnls().arg("disasm").arg(object).output().unwrap().stdout);
    assert!(real_operands(&disassembly) == real_operands(&code));
}

/// The first real register and the size of each VGPR operand.
fn real_operands(code: &str) -> Vec<(u32, u32)> {
    code.lines().flat_map(operands).map(|(_, first, count)| (first, count)).collect()
}

/// The same for the kernel `tiles`, as llvm-objdump follows the settings.
fn real_operands_by_llvm(source: &str) -> Vec<(u32, u32)> {
    let folder = TempDir::new().unwrap();
    let object = folder.path().join("k.co");
    run(&format!("build -o {}", object.display()), source);
    let output = llvm("llvm-objdump").arg("--disassemble-symbols=tiles").arg(object).output().unwrap();
    real_operands(&text(output.stdout))
}

/// Damage may go unreported only if it leaves no trace. Each operand that it moves then had no comment to disagree
/// with, being below v256, and now means registers that are allocated.
#[test]
#[ignore = "needs clang 22"]
fn a_lost_or_wrong_setting_is_reported() {
    let code = compiled();
    let lines: Vec<_> = code.lines().collect();
    let sets: Vec<_> = (0..lines.len()).filter(|&index| lines[index].contains(SET)).collect();
    let meant = real_operands_by_llvm(&code);
    let allocated = meant.iter().map(|&(first, count)| first + count).max().unwrap().next_multiple_of(16);
    let (mut codes, mut silent) = (BTreeSet::new(), Vec::new());
    for &index in &sets[..sets_of_each_kernel(&code)[0]] {
        for replacement in ["s_nop 0", "s_set_vgpr_msb 0xaa"] {
            let mut damaged = lines.clone();
            damaged[index] = replacement;
            let damaged = damaged.join("\n");
            let found = warnings(&damaged);
            if found.is_empty() {
                let real = real_operands_by_llvm(&damaged);
                let moved: Vec<_> = meant.iter().zip(&real).filter(|(meant, real)| meant != real).collect();
                for &(&(meant, _), &(first, count)) in &moved {
                    let is_traceless = meant < 256 && first + count <= allocated;
                    assert!(is_traceless, "line {}: v{meant} became v{first}", index + 1);
                }
                silent.push((replacement, !moved.is_empty()));
            }
            codes.extend(found);
        }
    }
    // The setting before the loop is replaced before any use, so damage to it moves nothing. The other is lost on the
    // path that skips the loop: zeros go to the wrong accumulators, and the loop's path still writes the right ones.
    assert_eq!(silent, [("s_nop 0", false), ("s_set_vgpr_msb 0xaa", false), ("s_nop 0", true)]);
    for code in ["vgpr-comment", "vgpr-msb", "unwritten-register", "missing-wait"] {
        assert!(codes.contains(code), "no `{code}`");
    }
}

#[test]
#[ignore = "needs clang 22"]
fn with_variables_or_real_names_it_needs_no_more_settings() {
    let code = compiled();
    let range = |name, first, count| format!("{name}[{first}:{}]", first + count - 1);
    let sources = [
        format!(".autowait\n{}", rewritten(&code, |first, count| range("v", first, count)))
            .replace(".end_amdhsa_kernel", ".amdhsa_next_free_vgpr 512\n.end_amdhsa_kernel")
            .replace("    .wavefront_size", "    .vgpr_count: 512\n    .wavefront_size"),
        format!(".regvar r:v:512\n{}", rewritten(&code, |first, count| range("r", first, count))),
        // The order of the elements now tells nothing of clang's groups.
        format!(".regvar r:v:640\n{}", rewritten(&code, |first, count| range("r", first + 100, count))),
    ];
    let clangs = sets_of_each_kernel(&code);
    for source in sources {
        let expanded = run("expand", &source);
        let ours = sets_of_each_kernel(&expanded);
        assert!(
            ours.iter().zip(&clangs).all(|(ours, clangs)| ours <= clangs),
            "{ours:?}, and clang has {clangs:?}"
        );
        assert_eq!(warnings(&expanded), [""; 0]);
    }
}
