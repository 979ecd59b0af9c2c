//! What a name means among scopes. The bytes of the CLRX dialect are clrxasm's, unless a test says otherwise.

use crate::{clrx, diagnostics, hex, program};

/// A source with `;` between its statements, and its bytes in the LLVM dialect and in CLRX's.
const CASES: &[(&str, &str, &str)] = &[
    // `::` is the outermost scope, whatever that uses.
    ("n = 2; .scope S; .ends; .using S; ::n = 3; .byte n, ::n", "0303", "0303"),
    (".scope S; .ends; .using S; ::n = 3; .unusing; .byte n", "03", "03"),
    // A path's last name, and each scope on the way, may come from a `.using`.
    (
        ".scope T; n = 4; .scope U; m = 5; .ends; .ends; .scope S; .using T; .ends; .byte S::n, S::U::m",
        "0405",
        "0405",
    ),
    // The latest `.using` is searched first, and all that it uses, before the one before it.
    (
        ".scope A; n = 1; .ends; .scope B; n = 2; .ends; .scope C; .using A; .ends; \
         .using A; .using B; .using C; .byte n",
        "01",
        "01",
    ),
    // A definition creates the scopes of its path.
    ("S::n = 6; .using S; .byte n", "06", "06"),
    ("S::n = 1; .scope A; S::n = 2; .ends; .byte S::n", "02", "02"),
    // The nearest scope of a name hides the others.
    ("S::n = 1; .scope A; .scope S; .ends; .byte S::n; S::n = 2; .ends", "02", "02"),
    // In CLRX a definition, of a scope too, reaches into what is used.
    (".scope S; n = 1; .ends; .using S; n = 2; .byte S::n, n", "0102", "0202"),
    ("S::T::n = 1; .using S; .scope T; n = 2; .ends; .byte S::T::n", "01", "02"),
    // In CLRX a use creates the symbol that it waits for, and `.ifdef` does not.
    (".byte n; .scope; .byte n; n = 1; .ends; n = 2", "0201", "0202"),
    (".scope S; .byte n; .ends; n = 1; .scope S; .byte n; n = 2; .ends", "0201", "0202"),
    (".ifdef n; .endif; .scope; .byte n; n = 1; .ends; n = 2", "01", "01"),
];

#[test]
fn names_mean_what_each_dialect_says() {
    for (source, in_llvm, in_clrx) in CASES {
        assert_eq!(hex(&program(&source.replace(';', "\n"))), *in_llvm, "{source}");
        assert_eq!(hex(&clrx::program("Fiji", source)), *in_clrx, "{source}");
    }
}

/// clrxasm refuses these.
#[test]
fn an_inner_scope_reaches_what_comes_later_outside() {
    for source in [".scope; .byte n; .ends; n = 7", ".scope A; .byte B::n; .ends; .scope B; n = 7; .ends"] {
        assert_eq!(hex(&program(&source.replace(';', "\n"))), "07", "{source}");
    }
    assert_eq!(hex(&clrx::program("Fiji", ".scope; .byte n; .ends; n = 7")), "07");
    assert_eq!(hex(&clrx::program("Fiji", ".scope A; .byte B::n; .ends; .scope B; n = 7; .ends")), "07");
}

#[test]
fn a_label_that_comes_after_its_name_meant_another_is_reported() {
    let source = "top: .scope; s_branch top; top: .ends";
    let (in_llvm, in_clrx) = (program(&source.replace(';', "\n")), clrx::program("Fiji", source));
    assert!(in_llvm.has_errors() && !in_clrx.has_errors());
    assert_eq!(diagnostics(&in_llvm)[0].replace("redefinition", "late-label"), diagnostics(&in_clrx)[0]);
}

#[test]
fn a_pin_follows_a_statement_that_names_a_variable() {
    for before in ["v_mov_b32 x, 0", "v_mov_b32 x, 0\n.byte 0, 0, 0, 0"] {
        let program = program(&format!(".regvar x:v\n{before}\n.regvar t:v = v2"));
        assert_eq!(diagnostics(&program), [""; 0]);
        assert_eq!(program.variables.declared[1].pinned.unwrap().to_string(), "v2");
    }
}
