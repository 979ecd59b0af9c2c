//! The hints and the pictures of bank conflicts.

use expect_test::expect;

use super::display::hints;
use super::values::{kernel, values};
use super::{Fixture, check, check_both};
use crate::editor::HintKinds;

fn hinted_lines(fixture: &Fixture) -> String {
    let kinds = HintKinds { registers: false, values: false, waits: false, ..HintKinds::default() };
    hints(kinds)(fixture).lines().filter(|line| line.contains('«')).flat_map(|line| [line, "\n"]).collect()
}

fn picture(fixture: &Fixture) -> String {
    values(fixture)
        .lines()
        .skip_while(|line| !line.starts_with("LDS"))
        .flat_map(|line| [line, "\n"])
        .collect()
}

#[test]
fn each_access_gets_its_cycles_and_a_call_gets_those_of_its_worst() {
    let code = ".macro READ stride\nv_mul_u32_u24 v1, \\stride, v0\nds_read_b32 v2, v1\n.endm\n\
                READ 4\nREAD 32\nREAD 36\nds_write_b32 v1, v0\nds_read_b32 v3, v2";
    check(
        &kernel(code),
        hinted_lines,
        expect![[r#"
        ds_read_b32 v2, v1«up to 8-way conflict, 16 cycles»
        READ 4«no conflict, 2 cycles»
        READ 32«8-way conflict, 16 cycles»
        READ 36«no conflict, 2 cycles»
        ds_write_b32 v1, v0«no conflict, 2 cycles (estimate)»
    "#]],
    );
}

#[test]
fn the_hints_can_be_turned_off() {
    let source = kernel("v_lshlrev_b32 v1, 5, v0\nds_read_b32 v2, v1");
    check(&source, hints(HintKinds { banks: false, ..HintKinds::default() }), expect![""]);
}

#[test]
fn hover_draws_the_slowest_phase() {
    check(
        &kernel("v_lshlrev_b32 v1, 4, v0\n$0ds_read_b32 v2, v1"),
        picture,
        expect![[r#"
        LDS: 4-way conflict, 8 cycles. The slowest of its 2 phases serves lanes 0-31:
        | bank     0  1  2  3  4  5  6  7  8  9 10 11 12 13 14 15
        | cycle 1  0  .  .  .  1  .  .  .  2  .  .  .  3  .  .  .
        | cycle 2  8  .  .  .  9  .  .  . 10  .  .  . 11  .  .  .
        | cycle 3 16  .  .  . 17  .  .  . 18  .  .  . 19  .  .  .
        | cycle 4 24  .  .  . 25  .  .  . 26  .  .  . 27  .  .  .
        | bank    16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31
        | cycle 1  4  .  .  .  5  .  .  .  6  .  .  .  7  .  .  .
        | cycle 2 12  .  .  . 13  .  .  . 14  .  .  . 15  .  .  .
        | cycle 3 20  .  .  . 21  .  .  . 22  .  .  . 23  .  .  .
        | cycle 4 28  .  .  . 29  .  .  . 30  .  .  . 31  .  .  .
        Without conflicts it would take 2 cycles. The phases are those of rocprofiler-compute's LDS examples.
    "#]],
    );
}

#[test]
fn lanes_that_want_one_dword_share_a_cell() {
    check(
        &kernel("v_and_b32 v1, 0x3c, v0\n$0ds_read_b32 v2, v1"),
        picture,
        expect![[r#"
        LDS: no conflict, 2 cycles. The first of its 2 phases serves lanes 0-31:
        | bank     0   1   2   3   4   5   6   7   8   9  10  11  12  13  14  15
        | cycle 1  0+  4+  8+ 12+ 16+ 20+ 24+ 28+  .   .   .   .   .   .   .   .
        | bank    16  17  18  19  20  21  22  23  24  25  26  27  28  29  30  31
        | cycle 1  .   .   .   .   .   .   .   .   .   .   .   .   .   .   .   .
        | // + and later lanes that want the same dword
        The phases are those of rocprofiler-compute's LDS examples.
    "#]],
    );
}

#[test]
fn a_deep_conflict_is_cut_short_and_a_snippet_needs_no_kernel() {
    let code =
        "s_mov_b64 exec, 0x1ff\nv_mbcnt_lo_u32_b32 v0, -1, 0\nv_lshlrev_b32 v1, 7, v0\n$0ds_write_b32 v1, v0";
    check_both(
        code,
        picture,
        expect![[r#"
            LDS: 9-way conflict, 10 cycles (estimate). Its one busy phase serves lanes 0-8:
            | bank     0  1  2  3  4  5  6  7  8  9 10 11 12 13 14 15
            | cycle 1  0  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .
            | cycle 2  1  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .
            | cycle 3  2  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .
            | cycle 4  3  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .
            | cycle 5  4  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .
            | cycle 6  5  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .
            | cycle 7  6  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .
            | cycle 8  7  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .
            | // and 1 more
            | bank    16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31
            | cycle 1  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .  .
            Without conflicts it would take 2 cycles. The phases are estimated from the ISA manuals' general rule.
        "#]],
    );
}

#[test]
fn an_unknown_cost_has_its_reason() {
    check(
        &kernel("ds_read_b32 v1, v0\n$0ds_read_b32 v2, v1"),
        picture,
        expect![[r#"
        LDS: cycles unknown.
        Some lane's address is unknown, or misaligned.
    "#]],
    );
    let code = "v_lshlrev_b32 v1, 4, v0\n$0ds_write_b128 v1, v[4:7]";
    check(
        &format!("// gcnls: target=gfx950\n{}", kernel(code)),
        picture,
        expect![[r#"
        LDS: cycles unknown.
        No source tells how this GPU's banks serve this access.
    "#]],
    );
}

#[test]
fn an_editor_gets_every_phase_with_each_lane_in_its_bank() {
    let code = "v_mul_u32_u24 v1, 160, v0\n$0ds_read_b128 v[4:7], v1";
    let phases = |fixture: &Fixture| {
        assert!(fixture.editor.banks(fixture.cursor.line - 1).is_none());
        let view = fixture.editor.banks(fixture.cursor.line).unwrap();
        let mut lanes = Vec::new();
        for (column, queue) in view.phases.iter().flat_map(|phase| phase.queues.iter().enumerate()) {
            for request in queue {
                assert_eq!(request.address as usize, 160 * request.lanes[0]);
                assert_eq!(request.address / 4 % 32, column as u32 * view.span);
                lanes.extend_from_slice(&request.lanes);
            }
        }
        lanes.sort_unstable();
        assert!(lanes.into_iter().eq(0..64));
        format!("{}: {} phases, first {}", view.verdict, view.phases.len(), view.phases[0].lanes)
    };
    check(
        &format!("// gcnls: target=gfx942\n{}", kernel(code)),
        phases,
        expect!["2-way conflict, 16 cycles: 8 phases, first lanes 0-3, 20-23"],
    );
}
