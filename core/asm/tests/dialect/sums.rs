//! A number added to a register variable, outside the brackets of a bank.

use super::{diagnostics, program};

fn errors(statement: &str) -> Vec<String> {
    diagnostics(&program(&format!(".regvar p:s:4, x:v\n{statement}")))
}

#[test]
fn a_sum_is_refused_with_the_element_that_it_means() {
    let cases = [
        ("s_mov_b32 p+1, 0", "p+1", "p[1]"),
        ("s_mov_b32 s0, p + 2*1", "p + 2*1", "p[2]"),
        ("s_mov_b64 s[0:1], p[2:3]-2", "p[2:3]-2", "p[0:1]"),
    ];
    for (statement, sum, meant) in cases {
        let reason = "adds to a register variable, whose elements go in brackets";
        assert_eq!(
            errors(statement),
            [format!("operand at <{sum}>: `{sum}` {reason}; did you mean `{meant}`?")]
        );
    }
    assert_eq!(
        errors("v_mov_b32 x+1"),
        ["out-of-range at <x+1>: `x+1` lies outside `x`, whose elements run from 0 to 0"]
    );
}

#[test]
fn a_sign_after_a_blank_starts_the_next_operand() {
    assert_eq!(errors("v_mov_b32 x -1"), [""; 0]);
}
