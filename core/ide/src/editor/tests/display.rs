use expect_test::expect;
use gcnls_source::{Location, Position, TextEdit};

use super::{Fixture, check, check_both};
use crate::editor::{HintKinds, Paragraph};

pub(super) fn hover(fixture: &Fixture) -> String {
    let paragraphs = fixture.editor.hover(fixture.cursor).map_or(Vec::new(), |hover| hover.paragraphs);
    let show = |paragraph| match paragraph {
        Paragraph::Prose(text) => format!("{text}\n"),
        Paragraph::Code(code) => code.lines().flat_map(|line| ["| ", line, "\n"]).collect(),
    };
    paragraphs.into_iter().map(show).collect()
}

/// The paragraphs on waits, which lie between what an instruction does and its encoding.
fn waits(fixture: &Fixture) -> String {
    hover(fixture)
        .lines()
        .skip(1)
        .take_while(|line| !line.contains("bytes at"))
        .flat_map(|line| [line, "\n"])
        .collect()
}

fn location(fixture: &Fixture, start: Position, length: u32) -> Location {
    let end = Position { column: start.column + length, ..start };
    Location { path: fixture.editor.analysis.path().into(), start, end }
}

pub(super) fn hints(kinds: HintKinds) -> impl Fn(&Fixture) -> String {
    move |fixture| {
        let hints = fixture.editor.hints(0..u32::MAX, kinds);
        let edits = hints.chunk_by(|one, next| one.position == next.position).map(|together| TextEdit {
            location: location(fixture, together[0].position, 0),
            text: together.iter().flat_map(|hint| ["«", &hint.label, "»"]).collect(),
        });
        fixture.apply(&edits.collect::<Vec<_>>())
    }
}

#[test]
fn an_instruction_shows_its_bytes_operands_and_fields() {
    check_both(
        "base = 4\ns_nop 0\n$0v_add_f32 v[base+1], 0.5, v2",
        hover,
        expect![[r#"
            Adds `0.5` and `v2` as 32-bit floats. On gfx600 to gfx1251.
            VOP2, 4 bytes at offset 0x4:
            | v_add_f32_e32 v5, 0.5, v2
            | f0 04 0a 02  // 0x020a04f0
            Operands:
            | dst   v5
            | src0  0.5
            | src1  v2
            Fields:
            | src0      [8:0]    240 (0xf0)
            | src1      [16:9]   2
            | dst       [24:17]  5
            | opcode    [30:25]  1
            | encoding  [31]     0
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
    check_both(
        &LOADS.replace("s_wait", "$0s_wait"),
        waits,
        expect![[r#"
            Retires:
            | global_load_dword v1, v0, s[0:1]  // vmcnt, line 1
            Leaves in flight:
            | global_load_dword v2, v0, s[0:1] offset:4  // vmcnt, line 2
        "#]],
    );
}

#[test]
fn a_load_shows_the_wait_that_its_result_needs() {
    check_both(
        &LOADS.replacen("global", "$0global", 1),
        waits,
        expect![[r#"
            Its result needs:
            | s_waitcnt vmcnt(1)  // before line 4
        "#]],
    );
}

#[test]
fn a_symbol_shows_its_value_there() {
    check_both(
        "n = 1\nn = n << 8\n.long $0n\nn = 3",
        hover,
        expect![[r#"
            | n = 256 (0x100)  // line 2
        "#]],
    );
    check_both(
        "s_nop 0\nhere: s_branch $0here",
        hover,
        expect![[r#"
            | here = .text + 0x4  // line 2
        "#]],
    );
    check_both(
        "n = 0\n.rept 2\n.long $0n\nn = n + 1\n.endr",
        hover,
        expect![[r#"
            The line runs with different values:
            | n = 0  // line 1
            | n = 1  // line 4
        "#]],
    );
    check(
        ".long $0.amdgcn.gfx_generation_number",
        hover,
        expect![[r#"
            | .amdgcn.gfx_generation_number = 9  // set from outside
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
    check_both(
        fixture,
        hover,
        expect![[r#"
            | .macro CLEAR first:req, count=2
            Expands to 2 instructions, 8 bytes:
            | v_mov_b32_e32 v4, 0  // 80 02 08 7e
            | v_mov_b32_e32 v5, 0  // 80 02 0a 7e
        "#]],
    );
    check_both(
        ".macro TAKE name\n.if 1\n\\name = 4\n.endif\n.endm\n$0TAKE base",
        hover,
        expect![[r#"
            | .macro TAKE name
            Expands to no instruction.
            | base = 4
        "#]],
    );
}

#[test]
fn a_directive_and_a_half_typed_instruction_are_described() {
    check_both(
        "$0.p2align 8",
        hover,
        expect![[r#"
        Pads to a multiple of two to this power. A kernel's code needs 8, and its descriptor 6.
    "#]],
    );
    check_both(
        "$0v_mfma_f64_4x4x4f64 v[",
        hover,
        expect![[r#"
            Multiplies the matrices in `src0` and `src1`, and adds the one in `src2`. Each is spread over all lanes, which take part whatever EXEC is. On gfx90a, gfx940 to gfx950.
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
    check_both(
        fixture,
        hints(HintKinds::default()),
        expect![[r#"
            base = 4
            next«6» = base«4» + 2
            .macro LOAD to
              ds_read_b32 v[\to], v[base]«v4» offset:next«6»
            .endm
            LOAD 1
            LOAD 2
            s_waitcnt lgkmcnt(1)«retires v1»
            v_add_f32 v[next]«v6», -v1, v[4]"#]],
    );
    let only_bytes = HintKinds {
        registers: false,
        values: false,
        waits: false,
        banks: false,
        bytes: true,
        live: false,
        cycles: false,
    };
    check_both(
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
    check_both(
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

#[test]
fn data_words_that_are_instructions_are_decoded() {
    check(
        ".type f,@function\nf:\n.long 0x7e020280\ns_endpgm",
        hints(HintKinds::default()),
        expect![[r#"
        .type f,@function
        f:
        .long 0x7e020280«v_mov_b32_e32 v1, 0»
        s_endpgm"#]],
    );
}

const KERNEL: &str = "
.macro STORE value
  global_store_dword v0, \\value, s[0:1]
.endm
k:
  v_mov_b32 v1, 1
  STORE v1
  s_endpgm
.rodata
.amdhsa_kernel k
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_next_free_vgpr 4
  .amdhsa_next_free_sgpr 4
  .amdhsa_accum_offset 4
.end_amdhsa_kernel";

#[test]
fn a_kernel_shows_its_costs_and_its_pressure_along_the_lines() {
    let kernels = |fixture: &Fixture| {
        let kernel = fixture.editor.kernels().remove(0);
        let pressure: Vec<_> = kernel.pressure.iter().map(|at| (at.line + 1, at.vgprs, at.sgprs)).collect();
        fixture.underline([(kernel.location.unwrap(), format!("{}; {pressure:?}", kernel.summary))])
    };
    check(
        KERNEL,
        kernels,
        expect![[r#"
        main.s:4: k:
                  ^^ 2 VGPRs, 2 SGPRs · 0 bytes of LDS · 8 of 8 waves for each SIMD; [(5, 2, 2), (6, 2, 2), (7, 0, 0)]
    "#]],
    );
    let live = |fixture: &Fixture| {
        let all = hints(HintKinds { live: true, ..HintKinds::default() })(fixture);
        all.lines().find(|line| line.contains("v_mov")).unwrap().to_owned()
    };
    check(KERNEL, live, expect!["  v_mov_b32 v1, 1«live: 2 VGPRs, 2 SGPRs»"]);
}

#[test]
fn register_hints_follow_the_order_of_the_source() {
    let fixture = "
// gcnls: target=gfx1100
z = 0
global_store_b32 v[z+1], v[z+2], s[z+4:z+5]
buffer_load_b32 v[z+1], v[z+2], s[z+4:z+7], s[z+8] offen
v_dual_mul_f32 v[z], v[z+1], v[z+2] :: v_dual_add_f32 v[z+3], v[z+4], v[z+5]
.long .amdgcn.next_free_vgpr";
    check(
        fixture,
        hints(HintKinds::default()),
        expect![[r#"
        // gcnls: target=gfx1100
        z = 0
        global_store_b32 v[z+1]«v1», v[z+2]«v2», s[z+4:z+5]«s[4:5]»
        buffer_load_b32 v[z+1]«v1», v[z+2]«v2», s[z+4:z+7]«s[4:7]», s[z+8]«s8» offen
        v_dual_mul_f32 v[z]«v0», v[z+1]«v1», v[z+2]«v2» :: v_dual_add_f32 v[z+3]«v3», v[z+4]«v4», v[z+5]«v5»
        .long .amdgcn.next_free_vgpr"#]],
    );
}

#[test]
fn a_pin_shows_its_value_and_the_registers_of_each_kernel() {
    let source = ".regvar workgroup_id_x:s = workgroup_id_x, args:s = kernarg_segment_ptr
one: s_mov_b32 m0, workgroup_id_x
s_endpgm
two: s_add_u32 m0, args[0], workgroup_id_x
s_endpgm
.rodata
.irp name, one, two
.amdhsa_kernel \\name
.end_amdhsa_kernel
.endr";
    check(
        &source.replace("= workgroup", "= $0workgroup"),
        hover,
        expect![[r#"
            The work-group's number along X.
            | s0  // in one
            | s2  // in two
        "#]],
    );
    check(
        &source.replace(" args:", " $0args:"),
        hover,
        expect![[r#"
            | .regvar args:s:2 = kernarg_segment_ptr  // line 1
            The address of the kernel's arguments.
            | s[0:1]  // in two
        "#]],
    );
}

#[test]
fn variables_show_their_registers_and_the_waits_that_were_inserted() {
    let fixture = "
.autowait
.regvar pair:v:2, sum:v
.regvar id:v = v0
.type f,@function
f:
  ds_read_b64 pair, id
  v_add_f32 sum, $0pair[0], v[pair+1]
  ds_write_b32 id, sum
  s_endpgm";
    check(
        fixture,
        hints(HintKinds::default()),
        expect![[r#"
        .autowait
        .regvar pair:v:2, sum:v
        .regvar id:v = v0
        .type f,@function
        f:
          ds_read_b64 pair«v[2:3]», id«v0»«after s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)»
          v_add_f32 sum«v1», pair[0]«v2», v[pair+1]«v3»«after s_waitcnt lgkmcnt(0)»
          ds_write_b32 id«v0», sum«v1»
          s_endpgm"#]],
    );
    check(
        fixture,
        hover,
        expect![[r#"
            | .regvar pair:v:2  // line 2
            Here:
            | pair[0] = v2  // live from line 6 to line 7
            Reads:
            | pair[0] = ?  // unknown
        "#]],
    );
    check_both(
        ".autowait\n.regvar pair:v:2\nds_read_b64 pair, v0\nds_write2_b32 v0, v1, $0pair[1]\ns_endpgm",
        hover,
        expect![[r#"
            | .regvar pair:v:2  // line 2
            Here:
            | pair[1] = v3  // live from line 3 to line 4
            Reads:
            | pair[1] = ?  // unknown
            LDS: cycles unknown.
            Some lane's address is unknown, or misaligned.
        "#]],
    );
}

#[test]
fn a_call_shows_the_registers_of_its_variables_and_the_names_of_its_labels() {
    let fixture = r"
.regvar pair:v:2
.macro STEP n
  v_mov_b32 pair[2*\n-1], 4*\n
  s_cbranch_scc0 done
.endm
$0STEP 1
ds_write_b64 v0, pair
done: s_endpgm";
    check(
        fixture,
        hover,
        expect![[r#"
        | .macro STEP n
        Expands to 2 instructions, 8 bytes:
        | v_mov_b32_e32 v3, 4  // 84 02 06 7e
        | s_cbranch_scc0 done  // 02 00 84 bf
    "#]],
    );
    check(
        &format!("{fixture}\nmistake"),
        hover,
        expect![[r#"
            | .macro STEP n
            Expands to 2 instructions, 8 bytes:
            | v_mov_b32 pair[2*1-1], 4*1
            | s_cbranch_scc0 done  // 02 00 84 bf
        "#]],
    );
}

#[test]
fn variables_show_no_registers_while_an_error_holds_the_allocator_up() {
    let fixture = "n = 1\n.regvar x:v\n$0v_mov_b32 x, n\nmistake";
    check(
        fixture,
        hover,
        expect![[r#"
            Copies the 32 bits of `src0` to `dst`. On gfx600 to gfx1251.
            Its variables get their registers once the errors are mended.
        "#]],
    );
    check(
        fixture,
        hints(HintKinds { bytes: true, ..HintKinds::default() }),
        expect![[r#"
        n = 1
        .regvar x:v
        v_mov_b32 x, n«1»
        mistake"#]],
    );
}

#[test]
fn no_hint_splits_a_name_that_is_pasted_together() {
    let fixture = "row = 1\nrow2 = 2\n.macro M n\nsum = row\\n + row\n.endm\nM 2";
    check(
        fixture,
        hints(HintKinds::default()),
        expect![[r#"
        row = 1
        row2 = 2
        .macro M n
        sum«3» = row\n + row«1»
        .endm
        M 2"#]],
    );
}

#[test]
fn hover_in_the_clrx_dialect() {
    check(
        ".gpu Fiji\npair = %v[2:3]\ns_nop 0; v_mov_b32 $0pair[1], 0",
        hover,
        expect![[r#"
        | pair = v[2:3]  // line 2
    "#]],
    );
    check(
        ".gpu Fiji\n.$0eqv a, 1",
        hover,
        expect![[r#"
        Names an expression, which is evaluated anew at each use.
    "#]],
    );
    check(
        ".gpu Fiji\ns_nop 0; $0v_mov_b32 v0, 1 vop3; s_endpgm",
        |fixture| hover(fixture).lines().find(|line| line.contains("v_mov")).unwrap().to_owned(),
        expect!["| v_mov_b32_e64 v0, 1"],
    );
}

#[test]
fn each_statement_of_a_clrx_line_has_its_own_hints() {
    check(
        ".gpu Fiji\nn = 2\nv_mov_b32 v[n], 0; v_mov_b32 v[n+1], 0",
        hints(HintKinds::default()),
        expect![[r#"
            .gpu Fiji
            n = 2
            v_mov_b32 v[n]«v2», 0; v_mov_b32 v[n+1]«v3», 0"#]],
    );
}
