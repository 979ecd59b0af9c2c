//! What clang and llvm-objdump really print.

use std::fs;
use std::path::Path;
use std::process::Command;

use gcnls_tests::{gcnls, llvm};
use serde_json::Value;

const SOURCE: &str = r#"typedef float Tile __attribute__((ext_vector_type(4)));
extern "C" int hipLaunchKernel(const void *, struct dim3, struct dim3, void **, unsigned long, void *);
struct dim3 { unsigned x, y, z; };
__attribute__((global)) void load(float *p) {
  float x;
  asm volatile("global_load_dword %0, %1, off" : "=v"(x) : "v"(p));
  WAIT
  p[1] = x + 1;
}
__attribute__((global)) void multiply(Tile *p, float a, float b) {
  Tile d;
  asm volatile("s_nop 1\n v_mfma_f32_16x16x4f32 %0, %1, %2, 0" PAD : "=&v"(d) : "v"(a), "v"(b));
  *p = d;
}
"#;
const PLANTED: [&str; 2] = ["-DWAIT=", "-DPAD="];
const MENDED: [&str; 2] =
    [r#"-DWAIT=asm volatile("s_waitcnt vmcnt(0)" : "+v"(x));"#, r#"-DPAD="\n s_nop 7\n s_nop 7""#];

fn output(command: &mut Command, folder: &Path) -> String {
    let run = command.current_dir(folder).output().unwrap();
    assert!(run.status.success(), "{}", String::from_utf8_lossy(&run.stderr));
    String::from_utf8(run.stdout).unwrap()
}

fn compile(folder: &Path, macros: [&str; 2], flags: &str) {
    fs::write(folder.join("k.hip"), SOURCE).unwrap();
    let usual = "-x hip -nogpulib -nogpuinc -O3 -gline-tables-only --offload-arch=gfx942 k.hip";
    output(llvm("clang").args(usual.split(' ')).args(macros).args(flags.split(' ')), folder);
}

fn findings(folder: &Path, arguments: &[&str]) -> Vec<Value> {
    let json = output(gcnls().args(["check", "--json"]).args(arguments), folder);
    json.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// A finding's code, and the lines of the HIP source that it has notes at.
fn in_source(finding: &Value) -> String {
    let notes = finding["notes"].as_array().unwrap().iter().filter(|note| note["file"] == "k.hip");
    let line = |note: &Value| {
        let is_asm = note["message"].as_str().unwrap().contains("`asm` statement");
        format!(" {}{}", note["line"], if is_asm { " (asm)" } else { "" })
    };
    finding["code"].as_str().unwrap().to_owned() + &String::from_iter(notes.map(line))
}

#[test]
#[ignore = "needs LLVM"]
fn faults_of_inline_assembly_are_reported_at_their_source_lines() {
    let folder = tempfile::tempdir().unwrap();
    let check = |macros, flags| {
        compile(folder.path(), macros, flags);
        Vec::from_iter(findings(folder.path(), &["k.s"]).iter().map(in_source))
    };
    let expected = ["missing-wait 8 6 (asm)", "hazard 13 12 (asm)"];
    assert_eq!(check(PLANTED, "--cuda-device-only -S -o k.s"), expected);
    assert_eq!(check(PLANTED, "--offload-arch=gfx90a -S -o k.s"), expected.repeat(2));
    assert_eq!(check(MENDED, "--offload-arch=gfx90a -S -o k.s"), [""; 0]);
}

#[test]
#[ignore = "needs LLVM"]
fn they_are_found_in_each_kind_of_listing() {
    let folder = tempfile::tempdir().unwrap();
    compile(folder.path(), PLANTED, "--cuda-device-only --no-gpu-bundle-output -c -o k.co");
    for flags in
        ["-d", "-D -r -x", "-S -l -C --symbolize-operands", "-d --no-leading-addr --no-show-raw-insn"]
    {
        let listing = output(llvm("llvm-objdump").args(flags.split(' ')).arg("k.co"), folder.path());
        fs::write(folder.path().join("k.dis"), listing).unwrap();
        let found = findings(folder.path(), &["k.dis", "--target", "gfx942"]);
        assert_eq!(Vec::from_iter(found.iter().map(in_source)), ["missing-wait", "hazard"], "{flags}");
    }
}
