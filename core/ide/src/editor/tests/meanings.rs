//! What hover says that an instruction does.

use expect_test::expect;

use super::display::hover;
use super::values::kernel;
use super::{Fixture, check, check_both};

/// The hover up to the encoding.
fn meaning(fixture: &Fixture) -> String {
    hover(fixture)
        .lines()
        .take_while(|line| !line.contains("bytes at"))
        .flat_map(|line| [line, "\n"])
        .collect()
}

#[test]
fn an_integer_instruction_shows_what_it_computes() {
    check_both(
        "shift = 2\nv_lshl_$0add_u32 v3, v0, shift, s4",
        meaning,
        expect![[r#"
        Shifts `v0` left by `2`, and adds `s4`. On gfx900 to gfx1251.
        | v3 = (v0 << 2) + s4
        Writes:
        | v3 = entry.s4 + 4 * entry.v0
    "#]],
    );
}

#[test]
fn an_operand_that_the_linker_fills_in_is_not_taken_for_zero() {
    check(
        ".globl table\ns_add_$0u32 s0, s0, table@rel32@lo",
        meaning,
        expect![[r#"
        Adds `src0` and `src1`. SCC gets the carry. On gfx600 to gfx1251.
        Writes:
        | scc = ?  // ? is 0 or 1
    "#]],
    );
}

#[test]
fn a_load_to_lds_names_no_register() {
    check(
        "buffer_load_$0dword v1, s[4:7], 0 offen lds",
        meaning,
        expect![[r#"
        Loads 4 bytes into LDS from the buffer that `s[4:7]` describes. On gfx600 to gfx1251.
        LDS: cycles unknown.
        No source tells how this GPU's banks serve this access.
        Its result needs:
        | s_waitcnt vmcnt(0)
        Modifiers:
        | offen  // the address has an offset in bytes for each lane
        | lds    // the data moves between memory and LDS, and no register takes it
    "#]],
    );
}

#[test]
fn lanes_that_a_register_chooses_come_from_the_values() {
    let code = "v_xor_b32 v1, 16, v0\nv_lshlrev_b32 v1, 2, v1\nds_bper$0mute_b32 v2, v1, v0";
    check(
        &kernel(code),
        meaning,
        expect![[r#"
        Gives each lane the `v0` of another. Its `v1` plus the offset is 4 times the number of that lane. An inactive lane supplies 0. On GFX10 and GFX11 it reaches only its own 32 lanes. It needs the wait of an LDS load, but uses no LDS memory. On gfx801 to gfx1251.
        Reads:
        | v1 = 4 * (tid ^ 16)
        | v0 = tid
        Writes:
        | v2 = tid ^ 16
        Its result needs:
        | s_waitcnt lgkmcnt(0)
        The lane that each lane reads, when the first wave first comes here with all lanes active:
        | v2 = v0 at [lane ^ 16]
        | lanes  0-15: 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31
        | lanes 16-31:  0  1  2  3  4  5  6  7  8  9 10 11 12 13 14 15
        | lanes 32-47: 48 49 50 51 52 53 54 55 56 57 58 59 60 61 62 63
        | lanes 48-63: 32 33 34 35 36 37 38 39 40 41 42 43 44 45 46 47
    "#]],
    );
}
