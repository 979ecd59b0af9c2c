use expect_test::expect;

use super::{Fixture, check};
use crate::editor::{HintKinds, Paragraph};
use crate::{Location, Position, TextEdit};

fn hover(fixture: &Fixture) -> String {
    let paragraphs = fixture.editor.hover(fixture.cursor).map_or(Vec::new(), |hover| hover.paragraphs);
    let show = |paragraph| match paragraph {
        Paragraph::Prose(text) => format!("{text}\n"),
        Paragraph::Code(code) => code.lines().flat_map(|line| ["    ", line, "\n"]).collect(),
    };
    paragraphs.into_iter().map(show).collect()
}

/// The paragraphs on waits, which come before that on the encoding.
fn waits(fixture: &Fixture) -> String {
    hover(fixture)
        .lines()
        .take_while(|line| !line.contains("bytes at"))
        .flat_map(|line| [line, "\n"])
        .collect()
}

fn location(fixture: &Fixture, start: Position, length: u32) -> Location {
    let end = Position { column: start.column + length, ..start };
    Location { path: fixture.editor.analysis.path().into(), start, end }
}

fn hints(kinds: HintKinds) -> impl Fn(&Fixture) -> String {
    move |fixture| {
        let hints = fixture.editor.hints(0..u32::MAX, kinds).into_iter();
        let edits = hints.map(|hint| TextEdit {
            location: location(fixture, hint.position, 0),
            text: format!("«{}»", hint.label),
        });
        fixture.apply(&edits.collect::<Vec<_>>())
    }
}

#[test]
fn an_instruction_shows_its_bytes_operands_and_fields() {
    check(
        "base = 4\ns_nop 0\n$0v_add_f32 v[base+1], 0.5, v2",
        hover,
        expect![[r#"
            v_add_f32_e32 v5, 0.5, v2
        VOP2, 4 bytes at offset 0x4:
            f0 04 0a 02  // 0x020a04f0
        Operands:
            dst   v5
            src0  0.5
            src1  v2
        Fields:
            src0      [8:0]    240 (0xf0)
            src1      [16:9]   2
            dst       [24:17]  5
            opcode    [30:25]  1
            encoding  [31]     0
        In each lane, adds its sources (32-bit float). On gfx600 to gfx1201.
    "#]],
    );
}

const LOADS: &str = "
global_load_dword v1, v0, s[0:1]
global_load_dword v2, v0, s[0:1] offset:4
s_waitcnt vmcnt(1)
v_mov_b32 v3, v1
s_endpgm";

#[test]
fn a_wait_shows_what_it_retires_and_what_it_leaves() {
    check(
        &LOADS.replace("s_wait", "$0s_wait"),
        waits,
        expect![[r#"
            s_waitcnt vmcnt(1)
        Retires:
            global_load_dword v1, v0, s[0:1]  // vmcnt, line 1
        Leaves in flight:
            global_load_dword v2, v0, s[0:1] offset:4  // vmcnt, line 2
    "#]],
    );
}

#[test]
fn a_load_shows_the_wait_that_its_result_needs() {
    check(
        &LOADS.replacen("global", "$0global", 1),
        waits,
        expect![[r#"
            global_load_dword v1, v0, s[0:1]
        Its result needs:
            s_waitcnt vmcnt(1)  // before line 4
    "#]],
    );
}

#[test]
fn a_symbol_shows_its_value_there() {
    check(
        "n = 1\nn = n << 8\n.long $0n\nn = 3",
        hover,
        expect![[r#"
            n = 256 (0x100)  // line 2
    "#]],
    );
    check(
        "s_nop 0\nhere: s_branch $0here",
        hover,
        expect![[r#"
            here = .text + 0x4  // line 2
    "#]],
    );
    check(
        "n = 0\n.rept 2\n.long $0n\nn = n + 1\n.endr",
        hover,
        expect![[r#"
        The line runs with different values:
            n = 0  // line 1
            n = 1  // line 4
    "#]],
    );
    check(
        ".long $0.amdgcn.gfx_generation_number",
        hover,
        expect![[r#"
            .amdgcn.gfx_generation_number = 9  // set from outside
    "#]],
    );
}

#[test]
fn a_call_shows_its_expansion_with_bytes() {
    let fixture = r"
.macro CLEAR first:req, count=2
  .irp step, 0, 1
    v_mov_b32 v[\first+\step], 0
  .endr
.endm
$0CLEAR 4";
    check(
        fixture,
        hover,
        expect![[r#"
            .macro CLEAR first:req, count=2
        Expands to 2 instructions, 8 bytes:
            v_mov_b32 v[4+0], 0  // 80 02 08 7e
            v_mov_b32 v[4+1], 0  // 80 02 0a 7e
    "#]],
    );
    check(
        ".macro TAKE name\n.if 1\n\\name = 4\n.endif\n.endm\n$0TAKE base",
        hover,
        expect![[r#"
            .macro TAKE name
        Expands to no instruction.
            base = 4
    "#]],
    );
}

#[test]
fn a_directive_and_a_half_typed_instruction_are_described() {
    check(
        "$0.p2align 8",
        hover,
        expect![[r#"
        Pads to a multiple of two to this power. A kernel's code needs 8, and its descriptor 6.
    "#]],
    );
    check(
        "$0v_mfma_f64_4x4x4f64 v[",
        hover,
        expect![[r#"
        Across the wave, multiplies two matrices and adds a third; the result's type is named first (64-bit float; 4×4 times 4×4; 64-bit float). On gfx90a, gfx940 to gfx950.
    "#]],
    );
    check("s_nop 0 // $0nothing", hover, expect![]);
}

#[test]
fn hints_show_what_all_runs_of_a_line_agree_on() {
    let fixture = r"
base = 4
next = base + 2
.macro LOAD to
  ds_read_b32 v[\to], v[base] offset:next
.endm
LOAD 1
LOAD 2
s_waitcnt lgkmcnt(1)
v_add_f32 v[next], -v1, v[4]";
    check(
        fixture,
        hints(HintKinds::default()),
        expect![[r#"
        base = 4
        next«= 6» = base«= 4» + 2
        .macro LOAD to
          ds_read_b32 v[\to], v[base]«v4» offset:next«= 6»
        .endm
        LOAD 1
        LOAD 2
        s_waitcnt lgkmcnt(1)«retires v1»
        v_add_f32 v[next]«v6», -v1, v[4]"#]],
    );
    let only_bytes = HintKinds { registers: false, values: false, waits: false, bytes: true };
    check(
        "n = 1\ns_mov_b32 s[n], n",
        hints(only_bytes),
        expect![[r#"
        n = 1
        s_mov_b32 s[n], n«81 00 81 be»"#]],
    );
}

#[test]
fn names_are_classified_and_branches_never_taken_are_inactive() {
    let classes = |fixture: &Fixture| {
        let tokens = fixture.editor.classify(0..u32::MAX).into_iter();
        fixture.underline(
            tokens.map(|token| (location(fixture, token.start, token.length), format!("{:?}", token.class))),
        )
    };
    let fixture = r"
.macro M a
.if \a
s_nop 0
.else
.if 1
s_nop 1
.endif
.endif
.endm
n = 1
here: M n";
    check(
        fixture,
        classes,
        expect![[r#"
        main.s:1: .macro M a
                         ^ Macro
        main.s:1: .macro M a
                           ^ Parameter
        main.s:2: .if \a
                       ^ Parameter
        main.s:5: .if 1
                  ^^^^^ Inactive
        main.s:6: s_nop 1
                  ^^^^^^^ Inactive
        main.s:7: .endif
                  ^^^^^^ Inactive
        main.s:10: n = 1
                   ^ Symbol
        main.s:11: here: M n
                   ^^^^ Label
        main.s:11: here: M n
                         ^ Macro
        main.s:11: here: M n
                           ^ Symbol
    "#]],
    );
}
