use gcnls_asm::Options;

use crate::{assemble_with, diagnostics, hex, options, program};

const MFMA: &str = "v_mfma_scale_f32_16x16x128_f8f6f4 v[84:87], a[20:23], v[208:211], v[84:87], v31, v24 \
                    op_sel:[1,0] op_sel_hi:[0,0] cbsz:4 blgp:4";

#[test]
fn spare_bits_are_inverted() {
    let gfx950 = Options { target: Some("gfx950".parse().unwrap()), ..options() };
    let built = |modifier: &str| hex(&assemble_with(&format!("{MFMA} {modifier}"), &gfx950));
    assert_eq!(built(""), "0008acd31f310200540cadd314a1538d");
    assert_eq!(built("spare:[13,14]"), "0068acd31f310200540cadd314a1538d");
    // LLVM sets bit 14, the third item of `op_sel_hi`, for a packed instruction with two sources.
    assert_eq!(hex(&program("v_pk_add_f16 v0, v1, v2")), "00408fd301050218");
    assert_eq!(hex(&program("v_pk_add_f16 v0, v1, v2 spare:[14]")), "00008fd301050218");
    assert_eq!(hex(&program("N = 2\n.rept 2\ns_barrier spare:[N]\nN = N + 1\n.endr")), "04008abf08008abf");
}

#[test]
fn spare_is_still_a_name() {
    assert_eq!(hex(&program("spare = 3\ns_mov_b32 s0, spare")), "830080be");
}

#[test]
fn a_bit_that_means_something_is_refused() {
    for (source, expected) in [
        ("s_getpc_b64 s[0:1] spare:[0,17]", "bit 17 is not spare here: it belongs to the field `dst`"),
        ("s_barrier spare:[16]", "bit 16 is not spare here: it belongs to the field `opcode`"),
        ("s_barrier spare:[32]", "this instruction has bits 0 to 31, and no bit 32"),
        ("s_barrier spare:[0] spare:[1]", "`spare` is given twice"),
        ("s_barrier spare:[]", "expected"),
        ("s_barrier spare:3", "a list of bit numbers"),
        ("s_barrier spare:[999]", "the bit number"),
        ("s_mov_b32 s0, late spare:[40]\nlate = 1", "values are known here"),
    ] {
        let found = diagnostics(&program(source));
        assert!(found.len() == 1 && found[0].contains(expected), "{source}: {found:?}");
    }
}

#[test]
fn the_listing_has_words_in_place_of_spare_bits() {
    let source = "R = 4\nstart: s_getpc_b64 s[R:R+1] /* odd\n*/ spare:[1]\ns_endpgm";
    let built = assemble_with(source, &Options { listing: true, ..options() });
    let listing = built.listing().unwrap();
    assert!(listing.contains("start: .long 0xbe841c02 // s_getpc_b64 s[4:5] spare:[1]\n"), "{listing}");
    assert_eq!(hex(&program(&listing)), hex(&built));
}
