use gcnls_asm::{Cache, Options, Program};

use crate::bytes::cases;
use crate::{assemble_with, diagnostics, options, reassemble};

const KERNEL: &str = "base = 4\n.macro copy to\nv_mov_b32 v[\\to], v[base]\n.endm\ntop:\n.rept 3\ncopy base + 1\nbase = base + 2\n.endr\n\
                      s_load_dword s[base], s[0:1], base * 4\n.long 0xbf8c0000\ns_cbranch_scc1 top\n\
                      .macro two a=1, b=2\n.irp c, \\a, \\b\n.byte \\c, \\c + \\+\n.endr\n.long \\a + \\@\n.endm\n\
                      two\ntwo\ntwo b=base\n.altmacro\n.rept 2\ntwo %base\nbase = base + 1\n.endr\n.noaltmacro\n";
const TYPED: &[&str] = &[
    "",
    "\n",
    "\r",
    "\r\n",
    "/*",
    "*/",
    "\"",
    ";",
    "1",
    " ",
    "\\",
    "é",
    ".if 0\n",
    ".endif\n",
    "base = 9\n",
    "\n.regvar s:v:2\n",
    "\n.macro s_load_dword a:vararg\n.endm\n",
    ".endm\n",
];

/// All that a program says, in a form that does not depend on the numbers of its names and statements.
pub fn contents(program: &Program) -> impl PartialEq + std::fmt::Debug + use<> {
    let lines = program.sources[0].lines.iter();
    let lines: Vec<_> = lines
        .map(|line| {
            (line.start, line.code, line.continues, program.statements.text(line.statement).to_owned())
        })
        .collect();
    let instructions: Vec<_> =
        program.instructions.iter().map(|one| (*one, program.accesses(one).to_vec())).collect();
    let bytes: Vec<_> = program.sections.iter().map(|section| section.bytes.clone()).collect();
    let places: Vec<_> = program.diagnostics.iter().map(|found| program.locate(found.span)).collect();
    (lines, instructions, bytes, diagnostics(program), places)
}

#[test]
fn any_edits_give_what_a_fresh_start_gives() {
    let sources: Vec<_> = cases().map(|(_, source, _)| source).collect();
    for seed in 0..60 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut text =
            [KERNEL, random.choice(&sources).unwrap(), KERNEL, random.choice(&sources).unwrap()].concat();
        let mut cache = Cache::default();
        let mut edited = Program::default();
        for _ in 0..40 {
            let boundaries: Vec<_> = (0..=text.len()).filter(|&at| text.is_char_boundary(at)).collect();
            let first = random.usize(..boundaries.len());
            let last = (first + random.choice([0, 0, 1, 3, 80]).unwrap()).min(boundaries.len() - 1);
            text.replace_range(boundaries[first]..boundaries[last], random.choice(TYPED).unwrap());
            edited = reassemble(&mut cache, edited, &text, &options());
            let fresh = assemble_with(&text, &Options { without_caches: true, ..options() });
            assert_eq!(contents(&edited), contents(&fresh), "seed {seed}:\n{text}");
        }
    }
}
