use expect_test::expect;

use super::{Fixture, check};
use crate::editor::Indent;

fn rename(new: &str) -> impl Fn(&Fixture) -> String {
    move |fixture| match fixture
        .editor
        .subject_to_rename(fixture.cursor)
        .and_then(|it| it.rename(&fixture.survey, new))
    {
        Ok(edits) => fixture.apply(&edits),
        Err(refusal) => refusal.to_string(),
    }
}

fn expand(fixture: &Fixture) -> String {
    let fix = fixture.editor.expand_call(fixture.cursor.line, fixture.context);
    fix.map_or("not offered".to_owned(), |fix| fixture.apply(&fix.edits))
}

fn format(fixture: &Fixture) -> String {
    let edits = fixture.editor.format(0..u32::MAX, Indent::Spaces(2));
    assert!(fixture.editor.keeps_code(&edits, fixture.context));
    fixture.apply(&edits)
}

#[test]
fn rename_goes_through_includes_arguments_and_skipped_lines() {
    let fixture = r#"
.include "a.inc"
TAKE old
.long $0old
.if 0
.long old // old
.endif
//- a.inc
.macro TAKE old
\old = 4
.endm
.long old"#;
    check(
        fixture,
        rename("new"),
        expect![[r#"
        .macro TAKE old
        \old = 4
        .endm
        .long new
        //-
        .include "a.inc"
        TAKE new
        .long new
        .if 0
        .long new // old
        .endif
    "#]],
    );
    check(
        ".macro M $0a\n.long \\a\n.endm\nM a=1",
        rename("b"),
        expect![[r#"
        .macro M b
        .long \b
        .endm
        M b=1"#]],
    );
    check(
        ".macro M\n.endm\n$0M\n.purgem M",
        rename("N"),
        expect![[r#"
        .macro N
        .endm
        N
        .purgem N"#]],
    );
}

#[test]
fn renaming_a_kernel_renames_its_descriptor_and_its_metadata() {
    let fixture = r#"
.globl old
$0old: s_endpgm
.rodata
.amdhsa_kernel old
.amdhsa_next_free_vgpr 4
.amdhsa_next_free_sgpr 0
.amdhsa_accum_offset 4
.end_amdhsa_kernel
.hidden old.kd
.amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.kernels:
- {.name: "old", .symbol: old.kd, .vec_type_hint: old, .kernarg_segment_size: 0, .kernarg_segment_align: 8,
   .group_segment_fixed_size: 0, .private_segment_fixed_size: 0, .wavefront_size: 64, .sgpr_count: 0,
   .vgpr_count: 4, .max_flat_workgroup_size: 64}
.end_amdgpu_metadata"#;
    let changed_lines = |fixture: &Fixture| {
        rename("new")(fixture)
            .lines()
            .filter(|line| line.contains("new"))
            .flat_map(|line| [line, "\n"])
            .collect()
    };
    check(
        fixture,
        changed_lines,
        expect![[r#"
        .globl new
        new: s_endpgm
        .amdhsa_kernel new
        .hidden new.kd
        - {.name: "new", .symbol: new.kd, .vec_type_hint: old, .kernarg_segment_size: 0, .kernarg_segment_align: 8,
    "#]],
    );
}

#[test]
fn rename_refuses_with_the_reason() {
    check("$0a = 1\nb = 2", rename("b"), expect!["`b` is already the name of a symbol"]);
    check("$0a = 1", rename("v12"), expect!["`v12` is already the name of a register"]);
    check(
        "$0a = 1",
        rename("two words"),
        expect!["`two words` is not a name; use letters, digits, `_`, `.` and `$`, and no digit first"],
    );
    check("$0s_nop 0", rename("b"), expect!["only a symbol, a label, a macro or a parameter can be renamed"]);
    check(
        "// gcnls: N=1\n.long $0N",
        rename("b"),
        expect!["`N` is predefined or comes from the settings; change it there"],
    );
    check(
        ".macro M a\nv_\\a = 1\n.endm\nM x\n.long $0v_x",
        rename("b"),
        expect!["`v_x` is pasted together by a macro (line 4), so no edit of the name would reach it"],
    );
    check(
        "$0v_x = 1\n.macro M a\n.long v_\\a\n.endm\nM x",
        rename("b"),
        expect!["renaming `v_x` would change the code: a macro pastes or compares this name, or the new one"],
    );
}

#[test]
fn a_call_is_expanded_only_where_that_keeps_the_code() {
    check(
        ".macro M a\n.rept 2\ns_nop \\a\n.endr\n.endm\n  $0M 3 // why",
        expand,
        expect![[r#"
        .macro M a
        .rept 2
        s_nop \a
        .endr
        .endm
          s_nop 3
          s_nop 3 // why"#]],
    );
    check(".macro M\nat\\@: s_nop 0\n.endm\n$0M\nM", expand, expect!["not offered"]);
}

#[test]
fn all_safe_fixes_apply_together_and_a_warning_can_be_allowed() {
    let fixture = "
.text
  ds_read_b32 v1, v0
  ds_write_b32 v0, v1
  ds_read_b32 v2, v0
  ds_write_b32 v0, v2
  s_endpgm";
    check(
        fixture,
        |fixture| fixture.apply(&fixture.editor.fix_all(fixture.context).unwrap().edits),
        expect![[r#"
            .text
              ds_read_b32 v1, v0
              s_waitcnt lgkmcnt(0)
              ds_write_b32 v0, v1
              ds_read_b32 v2, v0
              s_waitcnt lgkmcnt(0)
              ds_write_b32 v0, v2
              s_endpgm"#]],
    );
    let allow = |fixture: &Fixture| {
        let first = &fixture.editor.analysis.diagnostics()[0];
        fixture.apply(&fixture.editor.allow(first).unwrap().edits)
    };
    check(
        fixture,
        allow,
        expect![[r#"
            .text
              ds_read_b32 v1, v0
              /* gcnls: allow(missing-wait) */
              ds_write_b32 v0, v1
              ds_read_b32 v2, v0
              ds_write_b32 v0, v2
              s_endpgm"#]],
    );
}

#[test]
fn formatting_changes_only_blanks_without_meaning() {
    let fixture = r"
   .macro M a  b
v_mov_b32   v[\a] ,v[\b]
      .endm
  .text
   start:
// Before.
M 1  2
.if 1
v_add_f32 v0,v1,  /* x */ v2      // aligned
	inner: s_nop  0
.else
 /* kept
      as is */
.endif
s_endpgm
  .size start, 4";
    check(
        fixture,
        format,
        expect![[r#"
            .macro M a  b
              v_mov_b32 v[\a], v[\b]
            .endm
            .text
            start:
              // Before.
              M 1  2
              .if 1
                v_add_f32 v0, v1,  /* x */ v2      // aligned
              inner: s_nop 0
              .else
              /* kept
                   as is */
              .endif
              s_endpgm
            .size start, 4"#]],
    );
    let again = |formatted: &Fixture| {
        check(&format(formatted), format, expect![""]);
        String::new()
    };
    check(fixture, again, expect![""]);
}

#[test]
fn rename_keeps_to_the_scope() {
    let fixture = "
.macro EMIT value
.long \\value
.endm
n = 1
.scope inner
$0n = 2
EMIT n
.ends
.long n, inner::n";
    check(
        fixture,
        rename("count"),
        expect![[r#"
        .macro EMIT value
        .long \value
        .endm
        n = 1
        .scope inner
        count = 2
        EMIT count
        .ends
        .long n, inner::count"#]],
    );
}

#[test]
fn many_changed_lines_become_few_edits() {
    let outcome = |fixture: &Fixture| {
        assert_eq!(format(fixture), "  s_nop 0\r\n\r\n".repeat(1001));
        fixture.editor.format(0..u32::MAX, Indent::Tab).len().to_string()
    };
    check(&"s_nop 0\r\n\r\n".repeat(1001), outcome, expect!["334"]);
}

#[test]
fn the_clrx_dialect_is_formatted_and_renamed_too() {
    let fixture = "
.rawcode
.gpu fiji
$0n = 2
.for i = 0, i < n, i + 1
.ifarch gcn1.2
s_mov_b32 s0,n; s_nop n # why
.elseifgpu tonga
s_nop 0
.endif
.endr";
    check(
        fixture,
        format,
        expect![[r#"
        .rawcode
        .gpu fiji
        n = 2
        .for i = 0, i < n, i + 1
          .ifarch gcn1.2
            s_mov_b32 s0, n; s_nop n # why
          .elseifgpu tonga
            s_nop 0
          .endif
        .endr"#]],
    );
    let last_uses =
        |fixture: &Fixture| rename("count")(fixture).lines().nth(5).unwrap_or_default().to_owned();
    check(fixture, last_uses, expect!["s_mov_b32 s0,count; s_nop count # why"]);
    check(
        ".gpu fiji\n.if64; n = 1; .endif\n  m = 2",
        format,
        expect![[r#"
        .gpu fiji
        .if64; n = 1; .endif
        m = 2"#]],
    );
}
