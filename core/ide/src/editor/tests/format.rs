use expect_test::{Expect, expect};

use super::{Fixture, check};
use crate::editor::Indent;

/// Checks too that a second run changes nothing.
#[track_caller]
fn check_format(fixture: &str, expected: Expect) {
    let format = |fixture: &Fixture| fixture.apply(&fixture.editor.format(0..u32::MAX, Indent::Spaces(2)));
    let twice = |fixture: &Fixture| {
        let formatted = format(fixture);
        check(&formatted, format, expect![""]);
        formatted
    };
    check(fixture, twice, expected);
}

#[test]
fn comments_beside_code_move_with_it_and_stay_aligned() {
    let fixture = "
start:
s_mov_b32 s0,0x1234  // first
s_nop 0              // second,
                     // which goes on
// above
s_nop 1 // near

            s_nop 2   /* far,
                         and long */
s_endpgm";
    check_format(
        fixture,
        expect![[r#"
        start:
          s_mov_b32 s0, 0x1234  // first
          s_nop 0               // second,
                                // which goes on
          // above
          s_nop 1 // near

          s_nop 2   /* far,
                       and long */
          s_endpgm"#]],
    );
}

#[test]
fn comments_on_lines_of_their_own_move_with_their_code() {
    let fixture = "
.macro M
/* Two
 * lines.

 */
s_nop 0
    // The last remark.
// What follows.
.endm
      /* Too far,
         and
   ragged. */
      .text
s_nop /* split
  */ 1";
    check_format(
        fixture,
        expect![[r#"
        .macro M
          /* Two
           * lines.

           */
          s_nop 0
          // The last remark.
        // What follows.
        .endm
        /* Too far,
           and
        ragged. */
        .text
        s_nop /* split
          */ 1"#]],
    );
}
