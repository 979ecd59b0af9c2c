use crate::program;

fn mnemonics(source: &str) -> Vec<&'static str> {
    program(source).instructions.iter().map(|instruction| instruction.form.name()).collect()
}

#[test]
fn words_that_execution_reaches_are_instructions() {
    let source = "s_nop 0\n.long 0xc0020040\n.long 0\n.byte 0, 0, 0x8c, 0xbf\ns_branch k\nk: .long 0x7e000301\ns_endpgm";
    assert_eq!(
        mnemonics(source),
        ["s_nop", "s_load_dword", "s_waitcnt", "s_branch", "v_mov_b32", "s_endpgm"]
    );
}

#[test]
fn words_that_end_as_code_does_are_instructions() {
    assert_eq!(mnemonics("s_endpgm\n.long 0x7e000301, 0xbf810000"), ["s_endpgm", "v_mov_b32", "s_endpgm"]);
}

#[test]
fn data_stays_data() {
    let source = "s_endpgm\ntable: .long 1, 2, 0x7e000301\n.type t, @object\nt: .long 0xbf810000\n.rodata\n.long 0xbf810000";
    assert_eq!(mnemonics(source), ["s_endpgm"]);
}
