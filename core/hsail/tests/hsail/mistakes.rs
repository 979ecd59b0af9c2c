//! One mistake gives one diagnostic, and what follows it is still checked.

use gcnls_hsail::Source;

use crate::{EXAMPLE, TOUR};

/// The text in the example, what takes its place, and a part of the message.
const IN_EXAMPLE: &[(&str, &str, &str)] = &[
    ("module &saxpy_module:1:0:$full:$large:$default;", "", "a module starts with"),
    ("module &", "modle &", "did you mean `module`"),
    (":1:0:", ":1:1:", "only 1:0"),
    ("$large", "$big", "expected `$small` or `$large`"),
    ("$default;", "$default", "expected `;`"),
    ("$default;", "$default;\nextension \"amd:dg\";", "not supported"),
    ("$full", "$base", "needs `_ftz`"),
    ("function &", "functon &", "did you mean `function`"),
    ("arg_f32 %a,", "arg_f32 %a", "expected `)`"),
    ("arg_f32 %a,", "arg_f23 %a,", "`f23` is no type"),
    ("arg_f32 %a,", "kernarg_f32 %a,", "arg segment"),
    ("%y)\n{", "%y)\n", "expected `{`"),
    ("ret;\n};", "ret;\n", "has no `}`"),
    ("ret;\n};", "ret;\n}", "expected `;`"),
    ("ret;\n};", "ret\n};", "expected `;`"),
    ("fma_f32", "fmaa_f32", "did you mean `fma`"),
    ("fma_f32", "fma_u32", "cannot have the type u32; it takes f16, f32 or f64"),
    ("fma_f32", "fma", "needs a type"),
    ("fma_f32", "fma_f32_ftz", "the order is `fma[_ftz][_round]_type`"),
    ("fma_f32", "gcn_min3_f32", "not supported"),
    ("fma_f32", "amd_gcn_min3_f32", "needs `extension \"amd:gcn\";`"),
    ("$s1, $s2;", "$s1, 1.0;", "must be of type f32, such as `1.0f`"),
    ("$s1, $s2;", "$s1, $d2;", "must be a `$s` register"),
    ("$s1, $s2;", "$s1;", "has 3 operands, and takes 4"),
    ("$s1, $s2;", "$s1, $s2", "expected `;`"),
    ("$s1, $s2;", "$s1, $s2048;", "the limit is 2048"),
    ("$s0, [%result]", "$s0, [%a]", "is an input"),
    ("$s0, [%result]", "$s0, [%result][4]", "lie outside `%result`"),
    ("$s0, [%result]", "$s0, [%reslt]", "did you mean `%result`"),
    ("requireddim 1", "requireddim 4", "1, 2 or 3"),
    ("@done;", "@done;\n requireddim 1;", "comes first"),
    ("@done;", "@done;\n group_u8 %late;\n ld_group_u8 $s0, [%late];", "declarations come before"),
    ("@done:", "@done", "expected `:`"),
    ("@done:", "@end:", "`@done` is not defined"),
    ("@done:", "@done: @done:", "already the name of a label"),
    ("@done:", "}\n@done:", "more of the body follows"),
    ("$d0, 4, $d1", "$d0, 0x10000000000000000, $d1", "too large"),
    ("$s0, 0;", "$s0, 3;", "from 0 to 2"),
    ("[$d1]", "[$s1]", "needs a `$d` register"),
    ("align(4)_f32 $s3", "align(3)_f32 $s3", "power of two"),
    ("arg_f32 %sum;", "arg_u32 %sum;", "differs in its type"),
    ("arg_f32 %sum;", "arg_f32 %sum; arg_u8 %spare;", "does not pass `%spare`"),
    ("%x_i, %y_i)", "%x_i)", "the number of inputs is 3"),
    ("%x_i, %y_i)", "%x_i, %x_i)", "passed twice"),
    ("call &multiply_add", "call &saxpy", "is a kernel, and must be a function"),
    ("[%sum];", "[%sum]; br @done;", "cannot enter or leave"),
    ("[%sum];", "[%sum]; ret;", "cannot stand in an argument block"),
    ("%n)", "%n);", "expected `{`"),
    ("%n)\n{", "%n)\n;", "expected `{`"),
    ("%result)(", "%result){(", "expected `(`"),
    ("$s1, $s2;", "$s1; $s2;", "this `;` ends the statement"),
    ("$s1, $s2;", "$s1,; $s2;", "expected an operand"),
    ("$s1, $s2;", "$s1,} $s2;", "expected an operand"),
    ("$s0, 0;", "$s0, 0};", "expected `;`"),
    ("$s4, [$d2];", "$s4, [$d2],", "expected an operand"),
    ("$s4, [$d2];", "$s4, [$d2]; {", "cannot stand inside another"),
    ("    {\n", "", "more of the body follows"),
    ("    }\n", "", "has no `}`"),
    ("    }\n", "    };\n", "cannot start with `;`"),
    ("@done:", "done:", "no instruction `done`"),
    ("@done:", "%done:", "cannot start with `%done`"),
    ("arg_f32 %sum;", "arg_f32 sum;", "expected a name"),
    ("arg_f32 %sum;", "arg_f32 &sum;", "starts with `%`"),
    ("kernarg_u64 %y", "kernarg_u64 $y", "expected a name"),
    ("function &", "function ", "expected a name"),
    ("function &", "function %", "starts with `&`"),
    ("cvt_u64_u32 $d0, $s0", "imagefence; imagefence", "extension \"IMAGE\""),
];

const IN_TOUR: &[(&str, &str, &str)] = &[
    ("extension \"IMAGE\";", "", "extension \"IMAGE\""),
    ("\"tour.cl\"", "\"tour.cl", "no closing quote"),
    ("global_s16 &later = -2;", "", "never defined"),
    ("global_s16 &later =", "align(4) global_s16 &later =", "in its alignment"),
    ("= -2", "= - ?", "expected a constant"),
    ("= -2", "= 70000", "does not fit s16, and becomes 0x1170"),
    ("0.25f,", "0x1p-130f,", "subnormal"),
    ("0.25f,", "0x1p128f,", "too large for f32, and becomes infinity"),
    ("(1.0h,", "(65520.0h,", "too large for f16, and becomes infinity"),
    ("[$s0 - 8]", "[$s0 + 0x100000004]", "does not fit u32, and becomes 0x4"),
    ("extension \"", "extention \"", "did you mean `extension`"),
    ("\"IMAGE\"", "IMAGE", "expected a string"),
    ("global_s16 &later =", "global_s16 %later =", "starts with `&`"),
    ("decl function &", "decl function @", "starts with `&`"),
    ("// The end.\n};", "", "has no `}`"),
    ("normalized, filter = linear", "normalized; filter = linear", "expected `)`"),
    ("{u8(1), align(4)", "{{u8(1)}, align(4)", "a constant with a type"),
    ("0.25f,", "0.25,", "must be of type f32"),
    ("{u8(1), align(4)", "{1, align(4)", "a constant with a type"),
    ("&signals[2]", "&signals[3]", "has 16 bytes, and sig64[3] has 24"),
    ("(1.0h, -0.333h)", "(1.0h)", "takes 2"),
    ("height = 4, ", "", "needs `height`"),
    ("alloc(agent) ", "", "needs `alloc(agent)`"),
    ("coord = normalized", "coord = unnormalized", "needs `coord = normalized`"),
    ("($s0, $s1), [", "($s0, $s0), [", "written twice"),
    ("scar_wg", "scar_agent", "it takes wave or wg"),
];

#[test]
fn each_mistake_is_reported_once_and_hides_no_other() {
    const LATER: &str = "\nkernel &later_kernel() { not_b32 $s0, $c0; };\n";
    let mut failures = Vec::new();
    for (text, cases) in [(EXAMPLE, IN_EXAMPLE), (TOUR, IN_TOUR)] {
        for (right, wrong, expected) in cases {
            assert!(text.contains(right), "{right}");
            let diagnostics = Source::new(&(text.replacen(right, wrong, 1) + LATER)).diagnostics;
            let messages: Vec<_> = diagnostics.into_iter().map(|diagnostic| diagnostic.message).collect();
            if !matches!(&messages[..], [own, later] if own.contains(expected) && later.contains("`$c0`")) {
                failures.push(format!("{right:?} to {wrong:?}: {messages:#?}"));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn a_comment_that_is_left_open_is_one_mistake() {
    for place in ["fma_f32", "$s1, $s2;", "prog kernel", "ld_arg_f32 $s4"] {
        let diagnostics = Source::new(&EXAMPLE.replacen(place, &format!("/* {place}"), 1)).diagnostics;
        let messages: Vec<_> = diagnostics.iter().map(|diagnostic| &diagnostic.message).collect();
        assert_eq!(messages, ["this comment has no `*/`"], "before {place}");
    }
}

#[test]
fn a_flood_of_errors_ends_at_a_stated_limit() {
    let diagnostics = Source::new(&"?;".repeat(50_000)).diagnostics;
    assert_eq!(diagnostics.len(), 10_001);
    assert_eq!(diagnostics[10_000].message, "there are over 10000 errors, so the rest is not checked");
}
