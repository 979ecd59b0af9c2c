use gcnls_asm::Edit;

use crate::{diagnostics, hex, program};

/// Each source has one mistake, and gets one diagnostic, which starts like this.
const MISTAKES: &[(&str, &str)] = &[
    (
        "s_nopp 0",
        "unknown-instruction at <s_nopp>: `s_nopp` is not an instruction or a macro; did you mean `s_nop`?",
    ),
    (
        ".globbl k",
        "unknown-directive at <.globbl>: `.globbl` is not a directive or a macro; did you mean `.globl`?",
    ),
    ("v_tmp = 1\n.byte v_tpm", "undefined-symbol at <v_tpm>: `v_tpm` is not defined; did you mean `v_tmp`?"),
    (
        ".rept n\n.endr\nn = 1",
        "undefined-symbol at <n>: the value of `n` is needed here, before it is defined",
    ),
    ("s_branch 1f", "undefined-symbol at <1f>: `1:` is not defined"),
    (".if N\nx = 1\n.else\n.error \"no\"\n.endif\n.fill x", "undefined-symbol at <N>: `N` is not defined"),
    (
        ".ifndef N\n.error \"say how many\"\n.end\n.endif\n.fill N",
        "undefined-symbol at <.error \"say how many\">: `N` is not",
    ),
    ("x = 1 / 0\n.byte x, x + 1\n.if x\n.endif", "expression at <1 / 0>: `1 / 0` divides by zero"),
    ("a = b\nb = a\n.byte a, b", "expression at <a>: `b` is defined in terms of itself"),
    ("k:\n.long k * 2", "expression at <k * 2>: `k * 2` depends on an address"),
    (".byte 256", "out-of-range at <256>: 256 (0x100) does not fit in 8 bits"),
    (".short x\nx = -40000", "out-of-range at <x>: -40000"),
    (".byte 08", "syntax at <08>: `08` is not a number; a leading 0 means octal"),
    (".quad 0x10000000000000000", "out-of-range at <0x10000000000000000>"),
    ("s_branch far\n.fill 70000, 4, 0\nfar:", "out-of-range at <far>: `far` is 70000 words away"),
    ("k:\nk: s_nop 0", "redefinition at <k>: `k` is defined already"),
    ("k:\nk = 1", "redefinition at <k>: `k` is defined already, and a label cannot change"),
    (".macro m\n.byte 300\n.endm\nm\nm", "out-of-range at <300>"),
    (".macro m a:req\n.endm\nm", "macro at <m>: `m` needs a value for `a`"),
    (".macro m a\n.endm\nm 1, 2", "macro at <2>: `m` takes 1 argument"),
    (".macro m a, a\n.endm\nm 1", "macro at <a>: there are two parameters `a`"),
    (".macro m\ns_nop 0", "macro at <.macro>: this `.macro` is never closed"),
    (".rept -1\n.endr", "out-of-range at <-1>"),
    ("s_branch k\n.if 0\nk:", "syntax at <.if>: this condition is never closed"),
    (".endif", "syntax at <.endif>: `.endif` has no `.if` before it"),
    ("s_branch k\n/* open\nk:", "syntax at <>: a `/*` on this line is never closed"),
    (".include \"lost.inc\"\nMACRO\n.fill x", "include at <\"lost.inc\">: `lost.inc` is not in"),
    (".byte\u{a0}1", "syntax at <\u{a0}>: expected a value, found the character U+00A0"),
    (".ascii \"\u{fffd}\"", "syntax at <\"\u{fffd}\">: this string holds bytes that are not UTF-8"),
    (".bss\n.byte 1", "section at <.byte 1>: `.bss` can hold only zeros"),
    (".balign 3", "out-of-range at <3>: the alignment is 3 bytes"),
    (".macro m\nm\n.endm\nm", "limit at <m>: macros, repeats and includes nest more than"),
    (".include \"main.s\"", "limit at <.include \"main.s\">"),
    (".macro m a\nm \\a\\a\\a\\a\n.endm\nm x", "limit at <m x>: a statement of this expansion grows past"),
    (".rept 1 << 40\n.endr", "limit at <.rept 1 << 40>: the source expands to more than"),
    (".fill 1 << 40", "limit at <.fill 1 << 40>: the output would be"),
    ("a: .fill b - a + 1\nb:", "limit at <b - a + 1>: sizes here depend on later labels"),
];

#[test]
fn one_mistake_gives_one_diagnostic() {
    for (source, expected) in MISTAKES {
        let found = diagnostics(&program(source));
        assert!(found.len() == 1 && found[0].starts_with(expected), "{source}\n{found:#?}");
    }
}

#[test]
fn deep_expressions_are_refused() {
    let chain: String = (0..5000).map(|index| format!("x{index} = x{}\n", index + 1)).collect();
    for source in [
        format!(".byte {}1", "(".repeat(100_000)),
        format!("k: .long k{}", "+k-k".repeat(100_000)),
        chain + "x5000 = 1\n.byte x0",
    ] {
        let found = diagnostics(&program(&source));
        assert!(found.len() == 1 && found[0].starts_with("limit"), "{}", found.len());
    }
}

#[test]
fn a_broken_line_hides_no_other() {
    let program = program(".byte (\n.macro m\n.byte 256\n.ascii \"open\ns_nopp");
    assert_eq!(program.diagnostics.len(), 5, "{:#?}", diagnostics(&program));
}

#[test]
fn an_error_from_altmacro_names_the_setting() {
    let found = diagnostics(&program(".altmacro\n.macro m size\nsize = 1\n.endm\nm 2"));
    assert!(found[0].contains("altmacro = \"llvm14\""), "{found:?}");
}

#[test]
fn the_old_form_of_a_load_to_lds_has_a_fix() {
    let source = "buffer_load_dword v1, v2, s[4:7], 0 offen lds";
    let found = program(source).diagnostics;
    let Edit::Replace(span, text) = &found[0].fixes[0].edit else { panic!("{found:?}") };
    let fixed = [&source[..span.start as usize], text, &source[span.end as usize..]].concat();
    assert_eq!(hex(&program(&fixed)), "001051e002000180");
}

#[test]
fn a_source_past_a_limit_leaves_nothing_to_analyse() {
    let program = program("s_nop 0\n.fill 1 << 40");
    assert!(program.has_errors() && program.instructions.is_empty());
}

#[test]
fn a_repeat_that_must_pass_a_limit_is_refused_after_one_round() {
    for source in [
        ".rept 7000000\ns_cbranch_scc1 1f\n.endr\n1:",
        ".macro m to\n1: s_branch \\to\n.endm\n.rept 5000\n.rept 1000\nm 1b\n.endr\n.endr",
    ] {
        let program = program(source);
        assert!(matches!(&diagnostics(&program)[..], [only] if only.starts_with("limit")), "{source}");
        assert!(program.steps.len() < 3000, "{source}");
    }
}

#[test]
fn a_repeat_whose_rounds_differ_runs_on() {
    for (source, bytes) in [
        ("n = 0\n.rept 1 << 40\n.if n == 2\n.exitm\n.endif\n.byte n\nn = n + 1\n.endr", "0001"),
        ("n = 4000\n.rept 4000\n.rept n\nx = 1\n.endr\nn = 0\n.endr\n.byte x", "01"),
    ] {
        assert_eq!(hex(&program(source)), bytes);
    }
}
