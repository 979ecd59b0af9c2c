//! Random programs give the same with the caches as without: at first, and with what earlier programs left in them.

use fastrand::Rng;
use gcnls_asm::{Cache, Dialect, Options, Program};

use crate::edits::contents;
use crate::{assemble_with, options, reassemble};

/// Statements for every GPU and both dialects. `$` stands for a value, and `@` for the name of a symbol.
const COMMON: &[&str] = &[
    "@ = $",
    "@ = (@ + 1) & 7",
    ".set @, $",
    ".byte $, $, 0, 0",
    ".long $",
    ".long 0xbf800000 + ($)",
    ".long 0x7e0002ff, $",
    "v_mov_b32 v[$], $",
    "s_mov_b32 s[$], ($) * 100",
    "v_add_f32 v1, s[$], v[$]",
    "s_nop $",
    "s_waitcnt vmcnt($)",
    "ds_read_b32 v1, v2 offset:$",
    "global_load_dword v1, v[2:3], off",
    "s_load_dword s4, s[0:1], $",
    "1: s_cbranch_scc1 1b",
    "s_mov_b32 s0, later",
    "emit $",
    "emit",
    "twice $",
    ".purgem emit\n.macro emit x=$\n.short \\x, 1\n.endm",
    ".macro s_nop x\n.long \\x\n.endm\ns_nop $\n.purgem s_nop",
    ".irp x, $, $\nv_mov_b32 v1, \\x\n.endr",
    ".irpc x, 123\n.long \\x + @\n.endr",
    ".scope\n@ = 5\nemit $\ns_nop $\n.ends",
    ".scope inner\n@ = $\n.ends\n.using inner\ns_nop $\n.unusing",
    ".altmacro\nemit %@\n.irp x, %@\n.long \\x\n.endr\n.noaltmacro",
];
const LLVM: &[&str] = &[
    "emit x=$",
    ".long max(@, $)",
    "s_mov_b32 s0, .amdgcn.next_free_vgpr",
    "v_cmp_eq_u32_e64 s[2:3], $, v0",
];
const CLRX: &[&str] = &[
    "emit \\%$",
    "twice \\%$",
    ".irp x, \\%$, 2\n.long \\x\n.endr",
    ".purgem emit\n.macro emit x=\\%@\n.long \\x\n.endm\nemit",
    "pair = %s[2 * ($):2 * ($) + 1]\ns_mov_b64 pair, 0",
    "off = %s[4:5]\nglobal_load_dword v1, v2, off",
    "global_load_dword v1, v2, off",
    "emit \\%formula",
    "s_nop formula",
    "s_branch 8",
    ".for @ = 0, 0, 1\n.endr",
    ".undef @\na = 1; b = 2",
    ".buggyfplit\ns_mov_b64 s[0:1], 1.0\n.nobuggyfplit\ns_mov_b64 s[0:1], 1.0",
];
const START: &str = "a = 1\nb = 2\n.macro emit x=7\n.long \\x\nv_mov_b32 v0, \\x\n.endm\n\
                     .macro twice x\nemit \\x\n.rept 2\n.long \\x + \\@\n.endr\n.endm\n";

fn block(random: &mut Rng, own: &[&str], depth: u32) -> String {
    let mut text = String::new();
    for _ in 0..random.usize(2..7) {
        let template = match random.u8(..10) {
            0 | 1 if depth > 0 => format!(".rept 3\n{}@ = (@ + 1) & 7\n.endr", block(random, own, depth - 1)),
            2 if depth > 0 => format!(".if @ & 1\n{}.endif", block(random, own, depth - 1)),
            3..6 => random.choice(own).unwrap().to_string(),
            _ => random.choice(COMMON).unwrap().to_string(),
        };
        for character in template.chars() {
            match character {
                '$' => text += random.choice(["a", "b", "a+b", "3"]).unwrap(),
                '@' => text += random.choice(["a", "b"]).unwrap(),
                _ => text.push(character),
            }
        }
        text.push('\n');
    }
    text
}

fn compare(dialect: Dialect, own: &[&str], header: &str, targets: &[&str]) {
    let mut cache = Cache::default();
    let mut kept = Program::default();
    let mut sound = 0;
    const PROGRAMS: u64 = 120;
    for seed in 0..PROGRAMS {
        let random = &mut Rng::with_seed(seed);
        let target = targets[seed as usize / 10 % targets.len()];
        let text = format!("{START}{header}{}later:\n", block(random, own, 3));
        let options = Options { dialect, target: Some(target.parse().unwrap()), ..Options::default() };
        let expected = assemble_with(&text, &Options { without_caches: true, ..options.clone() });
        kept = reassemble(&mut cache, kept, &text, &options);
        for cached in [&assemble_with(&text, &options), &kept] {
            assert_eq!(contents(cached), contents(&expected), "{target}, seed {seed}:\n{text}");
        }
        sound += u64::from(!expected.has_errors());
    }
    assert!(sound > PROGRAMS / 3, "only {sound} programs assemble");
}

#[test]
fn caches_change_nothing_in_the_llvm_dialect() {
    compare(Dialect::Llvm, LLVM, "", &["gfx90a", "gfx1030", "gfx942", "gfx1100", "gfx950", "gfx1201"]);
}

#[test]
fn caches_change_nothing_in_the_clrx_dialect() {
    compare(Dialect::Clrx, CLRX, ".rawcode\n.eqv formula, a + 1\n", &["gfx900", "gfx1010", "gfx906"]);
}

#[test]
fn a_cache_is_not_used_with_a_program_that_it_did_not_give() {
    let mut cache = Cache::default();
    reassemble(&mut cache, Program::default(), "s_nop 1\n", &options());
    // Its first statement has the number that `s_nop 1` has in the cache.
    let other = assemble_with("s_nop 2\n", &options());
    let expected = contents(&other);
    assert_eq!(contents(&reassemble(&mut cache, other, "s_nop 2\n", &options())), expected);
}
