//! How time and memory grow with ten times as much of one thing.

use std::path::Path;
use std::process::Command;
use std::{fs, io};

use super::timing::{peak_memory, percentile, run};

/// The smaller count, and the text of one of them, with `#` for its number.
const THINGS: [(&str, usize, &str); 6] = [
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
];

/// Times `check --json`, which does all that a build does and prints every diagnostic.
pub fn measure(gcnls: &Path, scratch: &Path, runs: usize) -> io::Result<()> {
    println!(
        "| grown | from | ms | MB | ten times as many, ms | MB | time | memory |\n|---|{}",
        "--:|".repeat(7)
    );
    for (name, count, text) in THINGS {
        let check = |count: usize| {
            let source = scratch.join(format!("grown-{count}.s"));
            let body: String = (0..count).map(|number| text.replace('#', &number.to_string())).collect();
            fs::write(&source, body + "s_endpgm\n")?;
            let mut check = Command::new(gcnls);
            check.args(["check", "--json", "--target=gfx906"]).arg(source);
            io::Result::Ok([check])
        };
        let (mut small, mut large, mut times) = (check(count)?, check(10 * count)?, (Vec::new(), Vec::new()));
        for _ in 0..runs {
            run(&mut small, &mut times.0)?;
            run(&mut large, &mut times.1)?;
        }
        let (time, later_time) = (percentile(times.0, 50), percentile(times.1, 50));
        let (memory, later_memory) = (peak_memory(&small)?, peak_memory(&large)?);
        let growth = format!("{:.1}x | {:.1}x", later_time / time, later_memory / memory);
        println!(
            "| {name} | {count} | {time:.1} | {memory:.0} | {later_time:.0} | {later_memory:.0} | {growth} |"
        );
    }
    Ok(())
}
