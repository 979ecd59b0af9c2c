//! The CLRX dialect. Where clrxasm accepts a source here, it gives the same bytes.

use gcnls_asm::{Dialect, Options, Program};

use super::{assemble_with, diagnostics, hex};

pub fn program(gpu: &str, source: &str) -> Program {
    let options = Options { dialect: Dialect::Clrx, ..Options::default() };
    assemble_with(&format!(".rawcode\n.gpu {gpu}\n{source}\n"), &options)
}

#[track_caller]
fn check(gpu: &str, rows: &[(&str, &str)]) {
    for (source, bytes) in rows {
        assert_eq!(hex(&program(gpu, source)), *bytes, "{source}");
    }
}

#[test]
fn statements_and_expressions() {
    check(
        "Fiji",
        &[
            (".byte 1; .byte 2 # three", "0102"),
            (".byte 1, \\\n 2", "0102"),
            (".ascii \"ab\\\ncd\"; s_n\\\r\no\\\np 1\\\n2", "616263640c0080bf"),
            (".byte 1 + 2 << 2, 7 // 2, -7 %% 2, 0 ? 4 : 5", "09030105"),
            (".byte -16 >>> 2, 1 <@ -1", "fcff"),
            (".hword 1; .word 2; .half 1.5", "010002000000003e"),
            (".asciz \"a\", \"b\"; .string16 \"c\"", "6100620063000000"),
        ],
    );
}

#[test]
fn symbols() {
    check(
        "Fiji",
        &[
            (".eqv twice, n * 2\nn = 1; .byte twice\nn = 4; .byte twice", "0208"),
            ("n = 1\n.undef n\n.ifndef n; .byte 9; .endif", "09"),
            ("quad = %v[8:11]\nlast = %quad[3]\nv_mov_b32 last, quad[1]", "0903167e"),
        ],
    );
}

#[test]
fn loops_conditions_and_macros() {
    check(
        "Fiji",
        &[
            (".for i = 1, i < 9, i * 2\n.byte i\n.endr", "01020408"),
            ("n = 3\n.while n\n.byte n\nn = n - 1\n.endr", "030201"),
            (".ifgpu tonga\n.byte 1\n.elseifarch gcn1.2\n.byte 2\n.endif", "02"),
            (".macro put x\n.byte \\x\n.endm\n.for i = 0, i < 3, i + 1\nput \\%i\n.endr", "000102"),
            (".for i = 0, i < 3, i + 1\n.irp x, \\%i * 2\n.byte \\x\n.endr\n.endr", "000204"),
            (
                ".for i = 0, i < 2, i + 1\n.macro put x=\\%i\n.byte \\x\n.endm\nput\n.purgem put\n.endr",
                "0001",
            ),
            (".macro Put x\n.byte \\x\n.endm\nPUT 5", "05"),
            (
                ".altmacro\n.macro here\nlocal spot\nspot: .byte spot - start\n.endm\nstart: here\nhere",
                "0001",
            ),
        ],
    );
}

#[test]
fn instructions_of_gcn_1_2() {
    check(
        "Tonga",
        &[
            ("S_MOV_B32 S3, lit(1)", "ff0083be01000000"),
            ("v_add_f32 v1, v2, v3 vop3", "010001d102070200"),
            ("v_mul_f32 v1, v2, v3 sdwa", "f906020a02060606"),
            ("v_mov_b32 v1, v2 dpp", "fa02027e02e400ff"),
            ("v_add_f32 v1, -v2, 1.0 mul:2", "010001d102e50128"),
            ("v1 = 7\ns_mov_b32 s0, @v1", "870080be"),
            ("s_waitcnt vmcnt(1) & lgkmcnt(2)", "71028cbf"),
            ("buffer_load_dword v1, v2, s[4:7], 0 offen offset:8", "081050e002010180"),
            ("v_cmp_lg_u32 vcc, 0, v7", "800e9a7d"),
        ],
    );
}

#[test]
fn instructions_of_navi() {
    check(
        "gfx1010",
        &[
            ("v_cmp_eq_u32 s[2:3], v0, v1", "0200c2d400030200"),
            (".wave32\nv_cmp_eq_u32 vcc_lo, v0, v1", "0003847d"),
            ("global_load_dword v1, v[2:3], off inst_offset:16 dlc", "109030dc02007d01"),
        ],
    );
}

#[test]
fn navi_takes_a_literal_in_vop3() {
    check("gfx1010", &[("v_add_f32 v0, 1000, s1", "000003d5ff020000e8030000")]);
}

#[test]
fn one_mistake_is_one_error_at_its_place() {
    for (source, place) in [
        (".byte 1; .byte 300; .byte 2", "<300>"),
        ("pair = %s[2:3]\ns_mov_b32 pair[2], 0", "<pair[2]>"),
        ("v_mov_b32 v0, v1 sdwa dpp", "<v_mov_b32>"),
        ("s_store_dword s0, s[2:3], s4", "<s4>"),
        (".ifgpu Fijj\n.endif", "<Fijj>"),
    ] {
        let found = diagnostics(&program("Fiji", source));
        assert!(matches!(&found[..], [only] if only.contains(place)), "{source}: {found:?}");
    }
}

#[test]
fn a_compare_takes_dpp() {
    check("Fiji", &[("v_cmp_lt_f32 vcc, v1, v2 row_shl:1", "fa04827c010101ff")]);
}
