//! Inserted code must leave every branch and PC-relative address reaching what it reached before.

use gcnls_asm::{Origin, Program, Section, SectionId};
use gcnls_flow::prove_distances;

use crate::fixture::{check, completed, completed_with, findings, program};

pub const LOAD: &str = "ds_read_b32 v1, v0";
pub const USE: &str = "v_mov_b32 v2, v1";

/// The finished source, with `; ` between its lines. It must build the same bytes and relocations by itself.
#[track_caller]
pub fn expanded(target: &str, source: &str) -> String {
    let done = completed(target, &format!(".autowait\n{source}"));
    assert_eq!(done.diagnostics, [], "in\n{source}");
    let listing = done.listing().unwrap();
    let contents = |program: &Program| -> Vec<_> {
        let addends = |section: &Section| -> Vec<_> {
            section
                .relocations
                .iter()
                .map(|relocation| (relocation.offset, relocation.kind, relocation.addend))
                .collect()
        };
        program.sections.iter().map(|section| (section.bytes.clone(), addends(section))).collect()
    };
    assert_eq!(contents(&program(target, &listing)), contents(&done), "{listing}");
    listing.lines().skip(1).map(str::trim).collect::<Vec<_>>().join("; ")
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in\n{text}");
}

#[track_caller]
pub fn assert_refused(target: &str, source: &str, part: &str) {
    let messages: Vec<_> = completed(target, &format!(".autowait\n{source}")).diagnostics;
    assert_eq!(messages.len(), 1, "{messages:#?}");
    assert_has(&messages[0].message, part);
}

#[test]
fn a_branch_by_number_or_by_a_label_plus_a_number_is_adjusted() {
    let cases = [
        ("", "2", "3"),
        (".set words, 2", "words", "3"),
        ("", "later", "3"),
        ("", "here+8", "3"),
        ("", ".+12", "3"),
        ("", "end-4", "3"),
        ("", "end-12", "0"),
        (".set alias, here+8", "alias", "3"),
    ];
    for (definition, written, adjusted) in cases {
        let source = format!(
            "{definition}\n{LOAD}\ns_cbranch_scc0 {written}\nhere:\ns_setprio 1\n{USE}\ns_endpgm\nend:\n.set later, 2"
        );
        assert_has(&expanded("gfx900:xnack-", &source), &format!("s_cbranch_scc0 {adjusted};"));
    }
    let backward = format!("{LOAD}\n{USE}\ns_cbranch_scc0 65532\ns_endpgm");
    assert_has(&expanded("gfx900:xnack-", &backward), "s_cbranch_scc0 -6;");
}

#[test]
fn a_branch_by_number_runs_the_wait_at_its_target() {
    let source = format!("{LOAD}\ns_cbranch_scc0 1\ns_setprio 1\n{USE}\ns_endpgm");
    assert_has(&expanded("gfx900:xnack-", &source), "s_cbranch_scc0 1; s_setprio 1; s_waitcnt lgkmcnt(0);");
}

#[test]
fn each_run_of_a_macro_is_adjusted_by_itself() {
    let source = format!(".macro skip\ns_cbranch_scc0 1\n{USE}\n.endm\nskip\n{LOAD}\nskip\ns_endpgm");
    let text = expanded("gfx900:xnack-", &source);
    assert_has(&text, &format!("s_cbranch_scc0 1; {USE}; {LOAD}; s_cbranch_scc0 2;"));
}

#[test]
fn the_addends_of_a_relative_address_follow_the_wait_that_gfx12_needs() {
    for kind in ["rel32", "gotpcrel32"] {
        let source = format!(
            "v_cndmask_b32 v1, 0, 1, s4\ns_getpc_b64 s[4:5]\ns_sext_i32_i16 s5, s5\n\
             s_add_co_u32 s4, s4, table@{kind}@lo+8\ns_add_co_ci_u32 s5, s5, table@{kind}@hi+16\n\
             s_load_b32 s6, s[4:5], 0\ns_endpgm\n.rodata\ntable: .long 1"
        );
        let text = expanded("gfx1200", &source);
        let waits_before = |half: &str| {
            let start = text.find("s_getpc").unwrap();
            4 * text[start..text.find(half).unwrap()].matches("s_wait_alu").count()
        };
        assert!(waits_before("@lo") > 0, "{text}");
        assert_has(&text, &format!("@lo+{};", 8 + waits_before("@lo")));
        assert_has(&text, &format!("@hi+{};", 16 + waits_before("@hi")));
    }
}

#[test]
fn an_address_is_followed_across_a_branch_and_into_data_among_the_code() {
    let source = format!(
        "{LOAD}\ns_getpc_b64 s[4:5]\ns_branch on\non:\n{USE}\ns_add_u32 s4, s4, 28\ns_addc_u32 s5, s5, 0\n\
         s_load_dword s6, s[4:5], 4\ns_endpgm\n.long -1, -1"
    );
    assert_has(&expanded("gfx900:xnack-", &source), "s_add_u32 s4, s4, 32;");
}

#[test]
fn a_constant_that_outgrows_its_field_counts_its_own_literal() {
    let source = format!(
        "{LOAD}\ns_getpc_b64 s[4:5]\ns_add_u32 s4, s4, 64\n{USE}\ns_load_dword s6, s[4:5], 0\ns_endpgm\n.fill 12, 4, -1"
    );
    assert_has(&expanded("gfx900:xnack-", &source), "s_add_u32 s4, s4, 72;");
}

#[test]
fn a_long_branch_by_the_sign_of_its_distance_stays_as_written() {
    let source = format!(
        "{LOAD}\ns_getpc_b64 s[4:5]\ns_add_i32 s6, far, 4\ns_cmp_ge_i32 s6, 0\ns_cbranch_scc1 forward\n\
         s_abs_i32 s6, s6\ns_sub_u32 s4, s4, s6\ns_subb_u32 s5, s5, 0\ns_setpc_b64 s[4:5]\n\
         forward:\ns_add_u32 s4, s4, s6\ns_addc_u32 s5, s5, 0\ns_setpc_b64 s[4:5]\nfar:\n{USE}\ns_endpgm"
    );
    assert_has(&expanded("gfx900:xnack-", &source), "s_add_i32 s6, far, 4;");
}

#[test]
fn a_table_of_addresses_in_data_is_adjusted() {
    let source =
        format!("{LOAD}\nstart:\n{USE}\ns_setprio 1\ns_endpgm\n.data\n.quad start+8, start\n.long start+4-.");
    assert_has(&expanded("gfx900:xnack-", &source), ".quad start+12, start; .long start+4-.+4");
}

fn jump_table(mark: &str, entry: &str, padding: &str) -> String {
    format!(
        "{LOAD}\ns_lshl_b32 s4, s2, 3\ns_getpc_b64 s[6:7]\npc:\ns_add_u32 s4, s4, case0-pc\ns_add_u32 s6, s6, s4\n\
         s_addc_u32 s7, s7, 0\n{mark}\ns_setpc_b64 s[6:7]\n{padding}\ncase0:\n{entry}\ns_branch done\n{padding}\n\
         case1:\n{entry}\ns_branch done\ndone:\ns_endpgm"
    )
}

#[test]
fn a_wait_leaves_a_jump_table_unless_padding_has_room_for_it() {
    let mark = ".cf_jump case0, case1";
    let text = expanded("gfx900:xnack-", &jump_table(mark, USE, ""));
    assert_has(
        &text,
        &format!("s_waitcnt lgkmcnt(0); s_setpc_b64 s[6:7]; case0:; {USE}; s_branch done; case1:; {USE}"),
    );
    let padded = expanded("gfx900:xnack-", &jump_table(mark, USE, ".p2align 5"));
    assert_has(&padded, &format!("case0:; s_waitcnt lgkmcnt(0); {USE}"));
    assert_refused(
        "gfx900:xnack-",
        &jump_table(mark, &format!("{LOAD}\n{USE}"), ""),
        "stride of a jump table",
    );
    assert_refused("gfx900:xnack-", &jump_table("", USE, ""), "`.cf_jump`");
}

#[test]
fn a_table_of_labels_has_no_stride() {
    for mark in [".cf_jump a, b", ""] {
        let source = format!(
            "s_load_dword s4, s[0:1], 0\ns_getpc_b64 s[6:7]\npc:\ns_add_u32 s6, s6, s4\n{mark}\ns_setpc_b64 s[6:7]\n\
             a:\n{LOAD}\n{USE}\ns_endpgm\nb:\ns_endpgm\n.rodata\n.long a-pc, b-pc"
        );
        assert_has(&expanded("gfx900:xnack-", &source), &format!("s_waitcnt lgkmcnt(0); {USE}"));
    }
}

#[test]
fn nothing_goes_inside_a_clause() {
    let clause = |first: &str| {
        format!(
            "{LOAD}\ns_clause 1\nglobal_load_dword {first}, v0, s[0:1]\nglobal_load_dword v3, v1, s[0:1]\ns_endpgm"
        )
    };
    assert_has(
        &expanded("gfx1030", &clause("v2")),
        "s_waitcnt lgkmcnt(0); s_clause 1; global_load_dword v2, v0, s[0:1]; global",
    );
    assert_refused("gfx1030", &clause("v1"), "inside an `s_clause`");
    let padded = "v_readfirstlane_b32 s0, v0\ns_clause 1\nglobal_load_b32 v1, v0, s[2:3]\nglobal_load_b32 v2, v0, s[0:1]\ns_endpgm";
    let text = expanded("gfx1200", &format!("v_add_f32 v4, s0, v0\n{padded}"));
    assert_has(&text, "s_clause 1; global_load_b32 v1, v0, s[2:3]; global_load_b32 v2");
}

#[test]
fn the_preload_entry_stays_at_256_bytes() {
    let source = |padding: &str| {
        format!(
            "k:\ns_load_dword s2, s[0:1], 0\ns_mov_b32 s3, s2\ns_branch main\n{padding}\nmain:\ns_endpgm\n.rodata\n\
             .amdhsa_kernel k\n.amdhsa_user_sgpr_kernarg_segment_ptr 1\n.amdhsa_user_sgpr_kernarg_preload_length 2\n\
             .amdhsa_next_free_vgpr 4\n.amdhsa_next_free_sgpr 8\n.amdhsa_accum_offset 4\n.end_amdhsa_kernel"
        )
    };
    for padding in [".p2align 8", ".org k+256"] {
        assert_has(&expanded("gfx942:xnack-", &source(padding)), "s_waitcnt lgkmcnt(0); s_mov_b32 s3, s2");
    }
    assert_refused("gfx942:xnack-", &source(".fill 60, 4, 0xbf800000"), "entry at +256");
}

#[test]
fn what_no_number_can_mend_is_refused() {
    assert_refused("gfx900", &format!("{LOAD}\n.long 0xbf840001\n{USE}\ns_endpgm"), "as a mnemonic");
    assert_refused(
        "gfx900",
        &format!(".globl x\n.set x, a+12\na:\n{LOAD}\n{USE}\ns_endpgm"),
        "label plus a number",
    );
    let shared = format!(
        "{LOAD}\ns_mov_b32 s8, 16\ns_getpc_b64 s[4:5]\ns_add_u32 s4, s4, s8\n{USE}\ns_load_dword s6, s[4:5], 0\ns_endpgm"
    );
    assert_refused("gfx900", &shared, "PC-relative address");
    let mistaken = format!("{LOAD}\ns_cbranch_scc0 62\n{USE}\n.rept 61\ns_setprio 1\n.endr\ns_endpgm");
    assert_refused("gfx1010", &mistaken, "branch by number");
}

#[test]
fn the_allocators_own_waits_keep_distances_too() {
    // `a` and `b` share a register, so the store must have read the one before the other is written.
    let source = ".regvar a:v:4, b:v:4\nds_read_b128 a, v0\ns_waitcnt lgkmcnt(0)\ns_cbranch_scc0 8\n\
                  global_store_dwordx4 v0, a, s[0:1]\n.irp i, 0, 1, 2, 3\nv_mov_b32 b[\\i], 0\n.endr\n\
                  ds_write_b128 v0, b\ns_endpgm";
    let done = completed("gfx900", source);
    assert!(done.instructions.iter().any(|instruction| instruction.origin == Origin::Inserted));
    assert_eq!(done.diagnostics, []);
    let branch = done.instructions.iter().find_map(|instruction| done.branch_target(instruction));
    assert_eq!(branch, done.instructions.last().map(|end| end.place));
}

#[test]
fn the_clrx_dialect_is_adjusted_alike() {
    let source = |wait: &str, bytes: u32| {
        format!(
            ".rawcode\n.autowait\n{LOAD}\ns_cbranch_scc0 .+{}\ns_getpc_b64 s[4:5]\ns_add_u32 s4, s4, {bytes}\n{wait}\n{USE}\n\
             s_load_dword s6, s[4:5], 0\ns_endpgm",
            bytes + 8
        )
    };
    let text = |source: String| completed("gfx900:xnack-", &source).sections[SectionId::TEXT].bytes.clone();
    assert_eq!(text(source("", 16)), text(source("s_waitcnt lgkmcnt(0)", 20)));
}

#[test]
fn an_adjustment_that_the_assembler_loses_is_caught() {
    let source = format!(".autowait\n{LOAD}\ns_cbranch_scc0 1\n{USE}\ns_endpgm");
    assert!(completed_with("gfx900", &source, |plan| plan.adjusted_operands.clear()).has_errors());
}

#[test]
fn a_quick_fix_is_offered_only_where_it_moves_nothing() {
    let fix = "//~ s_waitcnt lgkmcnt(0)";
    let cases = [
        format!("{LOAD}\ns_branch here+4\nhere:\ns_setprio 1\n{USE} {fix}\ns_endpgm"),
        format!("{LOAD}\ns_cbranch_scc0 here+4\nhere:\n{USE} //~\ns_endpgm"),
        format!(
            "{LOAD}\ns_getpc_b64 s[4:5]\n{USE} //~\ns_add_u32 s4, s4, t@rel32@lo+8\ns_endpgm\n.rodata\nt:"
        ),
        format!(
            "{LOAD}\ns_getpc_b64 s[4:5]\ns_add_u32 s4, s4, t@rel32@lo+4\n{USE} {fix}\ns_endpgm\nt: .long -1"
        ),
        format!(
            "{LOAD}\ns_getpc_b64 s[4:5]\npc:\n{USE} {fix}\ns_add_u32 s4, s4, t-pc\ns_endpgm\nt: .long -1"
        ),
        format!("{LOAD}\n{USE} //~\ns_branch 4\n.p2align 5\ns_endpgm"),
    ];
    for source in cases {
        check("missing-wait", "gfx900", &source);
    }
    let table = findings("gfx900", &jump_table(".cf_jump case0, case1", USE, ""));
    assert!(table.iter().any(|found| found.message.contains("stride") && found.fixes.is_empty()));
}

#[test]
fn the_proof_tells_a_harmless_edit_from_a_harmful_one() {
    let source = |inside: &str, after: &str| {
        program("gfx900", &format!("s_branch 1\n{inside}\ns_setprio 1\n{after}\ns_endpgm"))
    };
    assert!(prove_distances(&source("", ""), &source("", "s_nop 0")).is_ok());
    assert!(prove_distances(&source("", ""), &source("s_nop 0", "")).is_err());
    assert!(prove_distances(&source("s_nop 0", ""), &source("s_nop 3", "")).is_ok());
    assert!(prove_distances(&source("s_nop 0", "s_setprio 2"), &source("", "s_setprio 2")).is_err());
}

#[test]
fn only_a_hint_goes_without_its_fix_when_none_is_wanted() {
    use gcnls_flow::{Depth, HintFixes, Launch, analyse};
    let source = "v_cmp_eq_u32 vcc, 0, v0\nv_cndmask_b32 v1, 0, v0, vcc\nds_read_b32 v2, v1\nds_write_b32 v0, v2\ns_endpgm";
    let program = crate::fixture::program("gfx942", source);
    let found = analyse(&program, &Launch::default(), Depth::Hints, None);
    let fixes = |code: &str| {
        let own = found.iter().find(|found| found.code.name() == code).unwrap();
        [HintFixes::Wanted, HintFixes::Unwanted].map(|fixes| own.worded_with(&program, fixes).fixes.len())
    };
    assert_eq!([fixes("llvm-padding"), fixes("missing-wait")], [[1, 0], [1, 1]]);
}

const LOAD_1250: &str = "ds_load_b32 v1, v0";

#[test]
fn a_jump_by_bytes_is_followed_and_adjusted() {
    let jump = |distance| {
        format!(
            "{LOAD_1250}\ns_cbranch_scc0 post\ns_add_pc_i64 {distance}\npost:\n{USE}\nend:\n{USE}\ns_endpgm"
        )
    };
    let text = expanded("gfx1250", &jump("end-post"));
    assert_has(&text, &format!("end-post; post:; s_wait_dscnt 0; {USE}; end:; s_wait_dscnt 0; {USE}"));
    assert_has(&expanded("gfx1250", &jump("4")), "s_add_pc_i64 8;");
    assert_refused("gfx1250", &jump("s[0:1]"), "computed address");
}

#[test]
fn the_addend_of_a_64_bit_address_follows_a_wait() {
    let source = format!(
        "s_load_b64 s[4:5], s[0:1], 0\ns_get_pc_i64 s[2:3]\ns_mov_b32 s6, s4\n\
         s_add_nc_u64 s[2:3], s[2:3], there@rel64+8\ns_set_pc_i64 s[2:3]\nthere:\n{LOAD_1250}\n{USE}\ns_endpgm"
    );
    assert_has(&expanded("gfx1250", &source), "there@rel64+12;");
}

#[test]
fn a_prefetch_of_code_holds_nothing_in_place() {
    let source =
        format!("s_get_pc_i64 s[0:1]\ns_prefetch_inst s[0:1], 16, null, 0\n{LOAD_1250}\n{USE}\ns_endpgm");
    assert_has(&expanded("gfx1250", &source), "s_wait_dscnt 0;");
}
