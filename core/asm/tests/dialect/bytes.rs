use gcnls_asm::{Options, RelocationKind};

use crate::{assemble_with, hex, options, program};

/// The title, source and bytes of each case.
pub fn cases() -> impl Iterator<Item = (&'static str, &'static str, &'static str)> {
    include_str!("cases.txt").split("\n== ").skip(1).map(|case| {
        let (title, rest) = case.split_once('\n').unwrap();
        let (source, bytes) = rest.split_once("=> ").unwrap();
        (title, source, bytes.trim())
    })
}

#[test]
fn sources_give_their_bytes() {
    for (title, source, bytes) in cases() {
        assert_eq!(hex(&program(source)), bytes, "{title}");
    }
}

#[test]
fn line_ends_do_not_matter() {
    for (title, source, bytes) in cases() {
        for line_end in ["\r\n", "\r", " \t\n"] {
            assert_eq!(hex(&program(&source.replace('\n', line_end))), bytes, "{title}");
        }
    }
}

#[test]
fn listings_give_the_same_bytes_without_macros() {
    for (title, source, bytes) in cases() {
        let listing = assemble_with(source, &Options { listing: true, ..options() }).listing().unwrap();
        let listed = program(&listing);
        assert_eq!(hex(&listed), bytes, "{title}:\n{listing}");
        assert!(listed.expansions.is_empty() && !listing.contains(".if"), "{title}:\n{listing}");
    }
}

#[test]
fn a_listing_shows_numbers() {
    let source = "x = 4\n.macro m r\nv_mov_b32 v[\\r + 1], x * 2\n.endm\ntop: m x\ns_branch top";
    let listed = assemble_with(source, &Options { listing: true, ..options() });
    assert_eq!(
        listed.listing().unwrap(),
        "; gcnls: target=gfx90a wave=64\ntop:\n  v_mov_b32 v[5], 8\n  s_branch top\n"
    );
}

#[test]
fn a_later_number_is_used_as_it_is() {
    assert_eq!(hex(&program("s_mov_b32 s0, later\nlater = 7")), "ff0080be07000000");
}

#[test]
fn includes_are_found_beside_their_includer() {
    let files = ".include \"lib/a.inc\"\n.byte x\n--- lib/a.inc\n.include \"b.inc\"\n--- lib/b.inc\nx = 3\n.incbin \"c\", 1, 2\n--- lib/c\nabcd";
    assert_eq!(hex(&program(files)), "626303");
}

#[test]
fn llvm_14_leaves_bare_parameter_names_alone() {
    let source = "n = 1\n.altmacro\n.macro m n\n.byte n, \\n\n.endm\nm 2";
    assert_eq!(hex(&program(source)), "0202");
    let old = Options { altmacro_needs_backslash: true, ..options() };
    assert_eq!(hex(&assemble_with(source, &old)), "0102");
}

#[test]
fn the_first_rdna_parts_never_branch_by_0x3f() {
    let size = |target: &str| {
        let options = Options { target: Some(target.parse().unwrap()), ..options() };
        hex(&assemble_with("s_branch 1f\n.fill 63, 4, 0\n1:", &options)).len() / 8
    };
    assert_eq!([size("gfx1010"), size("gfx1030")], [65, 64]);
}

#[test]
fn addresses_in_other_sections_are_left_to_the_linker() {
    let program = program(
        ".globl far\ns_add_u32 s0, s0, table@rel32@lo + 4\n.quad far + 8\n.long table - .\n.rodata\n.byte 0\ntable:",
    );
    let relocations: Vec<_> =
        program.sections[0].relocations.iter().map(|one| (one.offset, one.kind, one.addend)).collect();
    assert_eq!(
        relocations,
        [(4, RelocationKind::Rel32Lo, 5), (8, RelocationKind::Abs64, 8), (16, RelocationKind::Rel32, 1)]
    );
}

#[test]
fn a_source_with_no_statement_gives_no_bytes() {
    assert_eq!(hex(&program("; nothing yet\n")), "");
}
