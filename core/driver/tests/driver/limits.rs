//! Inputs just past the driver's limits.

use std::fs;

use gcnls_driver::Mode;
use gcnls_source::Disk;

use crate::{Memory, analyse, messages};

#[test]
fn includers_that_were_not_tried_are_reported() {
    let check = |near_misses: usize| {
        let folder = tempfile::tempdir().unwrap();
        let includer = |reaches| format!(".if {reaches}\n.include \"part.inc\"\n.endif\n");
        for index in 0..near_misses {
            fs::write(folder.path().join(format!("a{index}.s")), includer(0)).unwrap();
        }
        fs::write(folder.path().join("z.s"), includer(1)).unwrap();
        fs::write(folder.path().join("part.inc"), "s_nop 0\n").unwrap();
        analyse(&Disk, folder.path().join("part.inc"), Mode::Check, "--target gfx90a")
    };
    let within = check(7);
    assert!(within.root().ends_with("z.s") && messages(&within).is_empty());
    let [warning] = messages(&check(8)).try_into().unwrap();
    assert!(
        warning.starts_with("1 incomplete-analysis") && warning.contains("1 more, such as z.s"),
        "{warning}"
    );
}

/// GFX8 has the most errors, and is the only target that another value of the symbol would suit.
#[test]
fn a_guess_blames_the_target_or_the_settings_for_every_error() {
    let refusal = ".if doubled > 2\n.error \"too large\"\n.endif\n";
    for count in [1, 16, 17, 200] {
        let source = format!(
            "doubled = 2 * N\n{}.if .amdgcn.gfx_generation_number != 8\n.error \"GFX8 only\"\n.else\n{}.endif\n",
            refusal.repeat(count),
            refusal.repeat(2),
        );
        let analysis = analyse(&Memory::new(&[("k.s", &source)]), Memory::path("k.s"), Mode::Check, "-DN=4");
        assert_eq!(analysis.target().unwrap().processor.name, "gfx803", "{count}");
    }
}
