use expect_test::expect;

use super::{Fixture, check, check_both};
use crate::editor::Highlight;

fn definitions(fixture: &Fixture) -> String {
    fixture.underline(fixture.editor.definitions(fixture.cursor).into_iter().map(|at| (at, String::new())))
}

fn usages(fixture: &Fixture, found: Vec<Highlight>) -> String {
    fixture.underline(found.into_iter().map(|found| (found.location, format!("{:?}", found.usage))))
}

fn references(fixture: &Fixture) -> String {
    usages(fixture, fixture.editor.references(fixture.cursor))
}

#[test]
fn a_symbol_leads_to_the_definition_in_force() {
    check_both(
        ".set n, 1\n.set n, 2\n.long $0n\n.set n, 3",
        definitions,
        expect![[r#"
        main.s:2: .set n, 2
                       ^
    "#]],
    );
    check_both(
        "n = 1\nn = $0n + 1",
        definitions,
        expect![[r#"
        main.s:1: n = 1
                  ^
    "#]],
    );
    check_both(
        "n = 1\n$0n = n + 1",
        definitions,
        expect![[r#"
        main.s:2: n = n + 1
                  ^
    "#]],
    );
    check_both(
        "n = 1\n.if 0\n.long n$0\n.endif\nn = 2",
        definitions,
        expect![[r#"
        main.s:1: n = 1
                  ^
    "#]],
    );
}

#[test]
fn a_launch_value_is_no_use_of_a_symbol_with_its_name() {
    check(
        ".regvar $0queue_ptr:s = queue_ptr",
        |fixture| fixture.editor.references(fixture.cursor).len().to_string(),
        expect!["1"],
    );
}

#[test]
fn a_line_in_a_macro_leads_to_each_definition_that_it_saw() {
    check_both(
        ".macro M\n.long $0n\n.endm\nn = 1\nM\nM\nn = 2\nM\nn = 3",
        definitions,
        expect![[r#"
        main.s:4: n = 1
                  ^
        main.s:7: n = 2
                  ^
    "#]],
    );
}

#[test]
fn a_symbol_that_a_macro_defines_leads_to_the_argument() {
    check_both(
        ".macro TAKE name\n\\name = 4\n.endm\nTAKE base\n.long $0base",
        definitions,
        expect![[r#"
        main.s:4: TAKE base
                       ^^^^
    "#]],
    );
}

#[test]
fn a_definition_is_found_among_several_statements_of_a_line() {
    check_both(
        ".rawcode\n.gpu fiji\na = 1; b = 2\n.int $0b",
        definitions,
        expect![[r#"
        main.s:3: a = 1; b = 2
                         ^
    "#]],
    );
}

#[test]
fn labels_are_found_in_both_directions() {
    check_both(
        "s_branch $0done\ndone: s_endpgm",
        definitions,
        expect![[r#"
        main.s:2: done: s_endpgm
                  ^^^^
    "#]],
    );
    check_both(
        "1: s_nop 0\n1: s_nop 1\ns_branch $01b\n1: s_nop 2",
        definitions,
        expect![[r#"
        main.s:2: 1: s_nop 1
                  ^
    "#]],
    );
    check_both(
        "1: s_branch $01f\n1: s_nop 2",
        definitions,
        expect![[r#"
        main.s:2: 1: s_nop 2
                  ^
    "#]],
    );
}

#[test]
fn a_call_leads_to_the_macro_that_ran() {
    check_both(
        ".macro M\n.endm\n$0M\n.purgem M\n.macro M\n.endm",
        definitions,
        expect![[r#"
        main.s:1: .macro M
                         ^
    "#]],
    );
}

#[test]
fn a_parameter_leads_to_its_declaration() {
    check_both(
        "to = 1\n.macro M from, to\n.long \\$0to\n.endm",
        definitions,
        expect![[r#"
        main.s:2: .macro M from, to
                                 ^^
    "#]],
    );
    check_both(
        "to = 1\n.macro M from, to\n.long $0to\n.endm\nM",
        definitions,
        expect![[r#"
        main.s:1: to = 1
                  ^^
    "#]],
    );
    check_both(
        ".altmacro\n.macro M to\n.long $0to\n.endm\nM 1",
        definitions,
        expect![[r#"
        main.s:2: .macro M to
                           ^^
    "#]],
    );
    check_both(
        ".macro M from, to\n.endm\nM $0to=1",
        definitions,
        expect![[r#"
        main.s:1: .macro M from, to
                                 ^^
    "#]],
    );
}

#[test]
fn includes_are_crossed_both_ways() {
    check_both(
        ".include \"$0a.inc\"\n//- a.inc\nn = 1",
        definitions,
        expect![[r#"
        a.inc:1: n = 1
                 ^
    "#]],
    );
    check_both(
        "n = 1\n.include \"a.inc\"\n//- a.inc\n.long $0n",
        definitions,
        expect![[r#"
        main.s:1: n = 1
                  ^
    "#]],
    );
    let links = |fixture: &Fixture| {
        let links = fixture.editor.links().into_iter();
        fixture.underline(links.map(|link| (link.location, link.target.path.ends_with("a.inc").to_string())))
    };
    check_both(
        ".include \"a.inc\"\n//- a.inc\n",
        links,
        expect![[r#"
        main.s:1: .include "a.inc"
                            ^^^^^ true
    "#]],
    );
}

#[test]
fn references_leave_out_syntax_and_parameters_of_the_same_name() {
    let fixture = r"
$0offset = 16
ds_read_b32 v0, v[offset:offset] offset:offset
.macro M offset
  .long \offset
.endm
.if 0
  M offset
.endif";
    check_both(
        fixture,
        references,
        expect![[r#"
        main.s:1: offset = 16
                  ^^^^^^ Write
        main.s:2: ds_read_b32 v0, v[offset:offset] offset:offset
                                    ^^^^^^ Read
        main.s:2: ds_read_b32 v0, v[offset:offset] offset:offset
                                           ^^^^^^ Read
        main.s:2: ds_read_b32 v0, v[offset:offset] offset:offset
                                                          ^^^^^^ Read
        main.s:7:   M offset
                      ^^^^^^ Read
    "#]],
    );
}

const SHAPES: &str = r"
// One
// comment.
n = 1
.macro M a
  .if \a
    .long (n + $02) * 3, 4
  .else
    .long 0
  .endif
.endm
start:
n = 2";

#[test]
fn the_outline_has_each_name_once() {
    let outline =
        |fixture: &Fixture| {
            let items = fixture.editor.outline().into_iter();
            fixture.underline(items.map(|item| {
                (item.name_location, format!("{:?} to {}", item.kind, item.location.end.line + 1))
            }))
        };
    check_both(
        SHAPES,
        outline,
        expect![[r#"
        main.s:3: n = 1
                  ^ Symbol to 3
        main.s:4: .macro M a
                         ^ Macro to 10
        main.s:11: start:
                   ^^^^^ Label to 11
    "#]],
    );
    let search = |fixture: &Fixture| fixture.editor.search("SAT").iter().map(|item| item.name).collect();
    check_both(SHAPES, search, expect!["start"]);
}

#[test]
fn blocks_fold_and_selections_grow_through_them() {
    let folds =
        |fixture: &Fixture| fixture.editor.folds().iter().map(|fold| format!("{:?} ", fold.lines)).collect();
    check(SHAPES, folds, expect!["3..=8 4..=5 6..=7 0..=1 "]);
    let selections = |fixture: &Fixture| {
        fixture.underline(fixture.editor.selections(fixture.cursor).into_iter().map(|at| (at, String::new())))
    };
    check(
        SHAPES,
        selections,
        expect![[r#"
        main.s:6:     .long (n + 2) * 3, 4
                                 ^
        main.s:6:     .long (n + 2) * 3, 4
                            ^^^^^^^
        main.s:6:     .long (n + 2) * 3, 4
                            ^^^^^^^^^^^
        main.s:6:     .long (n + 2) * 3, 4
                      ^^^^^^^^^^^^^^^^^^^^
        main.s:5:   .if \a
                    ^^^^^^
        main.s:4: .macro M a
                  ^^^^^^^^^^
    "#]],
    );
}

fn highlights(fixture: &Fixture) -> String {
    usages(fixture, fixture.editor.highlights(fixture.cursor))
}

#[test]
fn a_register_shows_the_writes_that_reach_it_and_the_reads_that_it_reaches() {
    let fixture = "
sum = 1
v_mov_b32 v1, 7
v_mov_b32 v1, 0
again: v_mul_f32 v2, $0v1, v0
v_mov_b32 v[sum], v2
s_cbranch_scc1 again
s_endpgm";
    check_both(
        fixture,
        highlights,
        expect![[r#"
        main.s:3: v_mov_b32 v1, 0
                            ^^ Write
        main.s:4: again: v_mul_f32 v2, v1, v0
                                       ^^ Read
        main.s:5: v_mov_b32 v[sum], v2
                            ^^^^^^ Write
    "#]],
    );
    check_both(
        "s_mov_b64 $0s[0:1], 0\ns_mov_b32 s0, s1\ns_mov_b32 s2, s0\ns_endpgm",
        highlights,
        expect![[r#"
        main.s:1: s_mov_b64 s[0:1], 0
                            ^^^^^^ Write
        main.s:2: s_mov_b32 s0, s1
                                ^^ Read
    "#]],
    );
}

#[test]
fn a_clrx_symbol_leads_to_its_statement_within_a_line() {
    check(
        ".gpu Fiji\nn = 1; pair = %v[2:3] # pair\ns_nop n; v_mov_b32 $0pair[1], 0",
        definitions,
        expect![[r#"
            main.s:2: n = 1; pair = %v[2:3] # pair
                             ^^^^
        "#]],
    );
}
