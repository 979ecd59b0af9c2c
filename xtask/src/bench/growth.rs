//! How time and memory grow with ten times as much of one thing.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use super::timing::{peak_memory, percentile, run};

/// What is grown, the count in the smaller source, and a template. `|` cuts the template into parts. A part with a `#` is
/// repeated, with each number in its place. A part that starts with `>` goes into the file `#.inc`, and not the source.
const THINGS: [(&str, usize, &str); 10] = [
    ("lines", 50_000, "v_add_f32 v0, #, v0\n"),
    ("labels", 10_000, "s_cmp_eq_u32 s0, #\ns_cbranch_scc1 .L#\nv_add_f32 v0, 1.0, v0\n.L#:\n"),
    ("symbols", 20_000, ".set n#, #\ns_add_u32 s0, s0, n#\n"),
    (
        "kernels",
        500,
        ".text\n.globl k#\n.p2align 8\n.type k#,@function\nk#: v_mov_b32 v1, #\ns_endpgm\n.rodata\n.p2align 6\n\
         .amdhsa_kernel k#\n.amdhsa_next_free_vgpr 2\n.amdhsa_next_free_sgpr 8\n.end_amdhsa_kernel\n.text\n",
    ),
    ("variables", 2_000, ".regvar x#:v\nv_mov_b32 x#, #\nv_add_f32 v0, x#, v0\n"),
    (
        "diagnostics",
        10_000,
        "ds_read_b32 v1, v0\nv_add_f32 v2, #, v1\ns_waitcnt lgkmcnt(0)\nv_mul_f33 v2, v2, v2\n",
    ),
    ("includes", 500, ".include \"#.inc\"\n|>ds_read_b32 v1, v0\nv_add_f32 v2, #, v1\n"),
    ("undefined names on a line", 5_000, ".long |name#,|0\n"),
    ("misspelt macro calls", 1_000, ".macro load_tile_#\ns_nop 0\n.endm\n|laod_tile_#\n"),
    ("scopes", 5_000, ".scope s#\nn = #\n.ends\n|s_add_u32 s0, s0, s#::n\n"),
];

fn write_source(folder: &Path, text: &str, count: usize) -> io::Result<PathBuf> {
    fs::create_dir_all(folder)?;
    let mut source = String::new();
    for part in text.split('|') {
        for number in 0..if part.contains('#') { count } else { 1 } {
            let numbered = part.replace('#', &number.to_string());
            match numbered.strip_prefix('>') {
                Some(contents) => fs::write(folder.join(format!("{number}.inc")), contents)?,
                None => source += &numbered,
            }
        }
    }
    let path = folder.join("grown.s");
    fs::write(&path, source + "s_endpgm\n").map(|()| path)
}

/// Times `check --json`, which does all that a build does and prints every diagnostic.
pub fn measure(gcnls: &Path, scratch: &Path, runs: usize) -> io::Result<()> {
    println!(
        "| grown | from | ms | MB | ten times as many, ms | MB | time | memory |\n|---|{}",
        "--:|".repeat(7)
    );
    for (name, count, text) in THINGS {
        let check = |count: usize| {
            let source = write_source(&scratch.join(format!("grown-{count}")), text, count)?;
            let mut check = Command::new(gcnls);
            check.args(["check", "--json", "--target=gfx906"]).arg(source);
            io::Result::Ok([check])
        };
        let mut small = check(count)?;
        let mut large = check(10 * count)?;
        let mut small_times = Vec::new();
        let mut large_times = Vec::new();
        for _ in 0..runs {
            run(&mut small, &mut small_times)?;
            run(&mut large, &mut large_times)?;
        }
        let [time, large_time] = [small_times, large_times].map(|times| percentile(times, 50));
        let memory = peak_memory(&small)?;
        let large_memory = peak_memory(&large)?;
        let growth = format!("{:.1}x | {:.1}x", large_time / time, large_memory / memory);
        println!(
            "| {name} | {count} | {time:.1} | {memory:.0} | {large_time:.0} | {large_memory:.0} | {growth} |"
        );
    }
    Ok(())
}
