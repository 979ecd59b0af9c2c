//! How `gcnls report` words its advice and lays out its chart.

use std::fs;

use gcnls_tests::gcnls;

/// The text and the chart for a gfx900 kernel with these descriptor fields.
fn report(fields: &str) -> (String, String) {
    let folder = tempfile::tempdir().unwrap();
    let source = format!(
        ".amdgcn_target \"amdgcn-amd-amdhsa--gfx900\"\n.globl k\n.p2align 8\n.type k,@function\nk:\n\
         v_mov_b32 v1, s0\nds_write_b32 v0, v1\ns_endpgm\n.rodata\n.p2align 6\n.amdhsa_kernel k\n{fields}\n.end_amdhsa_kernel\n"
    );
    fs::write(folder.path().join("k.s"), source).unwrap();
    let run = gcnls().args(["report", "k.s", "--svg", "k.svg"]).current_dir(&folder).output().unwrap();
    assert!(run.status.success(), "{}", String::from_utf8_lossy(&run.stderr));
    (String::from_utf8(run.stdout).unwrap(), fs::read_to_string(folder.path().join("k.svg")).unwrap())
}

#[test]
fn two_limits_are_said_to_hold_together() {
    let (one, _) = report(".amdhsa_next_free_vgpr 28\n.amdhsa_next_free_sgpr 8");
    assert!(one.contains("VGPRs: 4 fewer, at most 24, gain a wave"), "{one}");
    let (two, _) = report(".amdhsa_next_free_vgpr 28\n.amdhsa_next_free_sgpr 80");
    assert!(
        two.contains("at most 24, and SGPRs: 6 fewer, at most 80; both must shrink to gain a wave"),
        "{two}"
    );
}

#[test]
fn each_bank_in_use_has_a_plot_of_its_own() {
    let (_, chart) = report(".amdhsa_next_free_vgpr 4\n.amdhsa_next_free_sgpr 8");
    let plots = chart.split("<g ").filter(|group| group.contains("fill-opacity"));
    let legends: Vec<_> =
        plots.map(|plot| ["VGPRs, at most 2", "SGPRs, at most 1"].map(|it| plot.contains(it))).collect();
    assert_eq!(legends, [[true, false], [false, true]], "{chart}");
}
