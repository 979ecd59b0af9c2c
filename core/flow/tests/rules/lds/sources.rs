//! The same kernel as words, with variables, and in the CLRX dialect.

use gcnls_flow::{Depth, analyse};

use super::{check_launched, group_of, source};
use crate::fixture::{completed, program};

const RULES: [&str; 4] = ["bank-conflict", "lds-bounds", "lds-race", "misaligned-access"];

/// Each of [`RULES`] finds one fault in it.
const FAULTY: &str = "s_mov_b32 m0, -1
v_lshlrev_b32 OWN, 3, v0
v_xor_b32 OTHER, 512, OWN
ds_write_b32 OWN, v0
ds_read_u16 DATA, OTHER offset:1
s_waitcnt lgkmcnt(0)
v_add_u32 OWN, vcc, 1024, OWN
ds_read_b32 DATA, OWN";

fn with_registers() -> String {
    FAULTY.replace("OWN", "v1").replace("OTHER", "v2").replace("DATA", "v3")
}

#[track_caller]
fn assert_all_found(source: &str) {
    let program = completed("gfx803", source);
    assert_eq!(program.diagnostics, []);
    let found = analyse(&program, &group_of(128), Depth::Hints, None);
    let is_found = |rule| found.iter().any(|found| found.code.name() == rule);
    assert_eq!(RULES.map(is_found), [true; 4], "in\n{source}");
}

#[test]
fn words_are_checked_as_their_instructions_are() {
    let written = source("gfx803", 1536, &with_registers());
    assert_all_found(&written);
    let program = program("gfx803", &written);
    let bytes: Vec<_> =
        program.instructions.iter().flat_map(|instruction| program.bytes(instruction)).copied().collect();
    let words = bytes.as_chunks().0.iter().map(|&word| format!(".long {:#x}\n", u32::from_le_bytes(word)));
    assert_all_found(&source("gfx803", 1536, &words.collect::<String>()));
}

#[test]
fn variables_are_checked_in_their_registers() {
    assert_all_found(&source("gfx803", 1536, &format!(".regvar OWN:v, OTHER:v, DATA:v\n{FAULTY}")));
}

#[test]
fn the_clrx_dialect_is_checked_too() {
    let kernel = |code: &str| {
        format!(".rocm\n.kernel k\n.config\n.dims x\n.localsize 1536\n.text\nk:\n.skip 256\n{code}\ns_endpgm")
    };
    assert_all_found(&kernel(&with_registers()));
    let past_m0 = "s_mov_b32 m0, 64\nds_write_b8 v0, v0 # //~ M0 is 64";
    check_launched("lds-bounds", "gfx803", &group_of(128), &kernel(past_m0));
}
