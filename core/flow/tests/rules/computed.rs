//! Addresses that pass through tables, memory, lanes and routines on the way to their use.

use crate::distances::{LOAD, USE, assert_has, assert_refused, expanded};

const TARGET: &str = "gfx900:xnack-";
const STRIDE: &str = "stride of a jump table";
const COMPUTED: &str = "a computed address";
const MARK: &str = ".cf_jump a, b";

/// A jump through `s[6:7]` to cases of which the first needs a wait inside it.
fn cases(address: &str, mark: &str, data: &str) -> String {
    format!(
        "{address}\n{mark}\ns_setpc_b64 s[6:7]\na:\n{LOAD}\n{USE}\ns_endpgm\nb:\ns_endpgm\nend:\n.data\n{data}"
    )
}

/// The same, to `pc` plus `s4`.
fn indexed(index: &str, mark: &str, data: &str) -> String {
    cases(&format!("{index}\ns_getpc_b64 s[6:7]\npc:\ns_add_u32 s6, s6, s4"), mark, data)
}

#[track_caller]
fn assert_waits(source: &str) {
    assert_has(&expanded(TARGET, source), &format!("s_waitcnt lgkmcnt(0); {USE}"));
}

#[test]
fn only_an_unscaled_entry_that_counts_from_the_base_goes_by_label() {
    let load = "s_load_dword s4, s[0:1], 0";
    let table = "table: .long a-pc, b-pc";
    let from = |label: &str| {
        format!("s_getpc_b64 s[0:1]\ns_add_u32 s0, s0, {label}@rel32@lo+4\ns_load_dword s4, s[0:1], s2")
    };
    let by_label = [
        from("table"),
        "global_load_dword v3, v0, s[0:1]\nv_readfirstlane_b32 s4, v3".into(),
        "s_mov_b32 s4, a-pc\ns_cselect_b32 s4, s4, b-pc".into(),
        "s_mov_b32 s4, a-pc\ns_cbranch_scc0 on\ns_mov_b32 s4, b-pc\non:".into(),
    ];
    let by_number = [
        ("s_lshl_b32 s4, s2, 4".into(), table),
        ("s_cselect_b32 s4, 8, 24".into(), table),
        (String::new(), table),
        (format!("{load}\ns_lshl_b32 s4, s4, 2"), table),
        (format!("{load}\ns_cbranch_scc0 on\ns_mov_b32 s4, 24\non:"), table),
        (load.into(), ".long a-end, b-a"),
        (from("numbers"), "numbers: .long 8, 24\n.long a-pc, b-pc"),
    ];
    for (mark, refusal) in [(MARK, STRIDE), ("", COMPUTED)] {
        for index in &by_label {
            assert_waits(&indexed(index, mark, table));
        }
        for (index, data) in &by_number {
            assert_refused(TARGET, &indexed(index, mark, data), refusal);
        }
    }
}

#[test]
fn a_table_may_count_from_its_own_start() {
    let address = "s_getpc_b64 s[6:7]\ns_add_u32 s6, s6, table@rel32@lo+4\ns_load_dword s4, s[6:7], s2\n\
                   s_add_u32 s6, s6, s4";
    assert_waits(&cases(address, MARK, "table: .long a-table, b-table"));
}

#[test]
fn a_number_after_a_scaled_difference_keeps_the_code_that_it_counts() {
    let source = |mark: &str| {
        format!(
            "s_load_dword s4, s[0:1], 0\ns_lshl_b32 s4, s4, 2\ns_getpc_b64 s[6:7]\npc:\ns_add_u32 s6, s6, s4\n{mark}\n\
             s_setpc_b64 s[6:7]\na:\ns_endpgm\nb:\n{LOAD}\n{USE}\nend:\ns_endpgm\n.data\n.long (a-pc)/4, (end-pc)/4-3"
        )
    };
    assert_refused(TARGET, &source(MARK), STRIDE);
    assert_refused(TARGET, &source(""), COMPUTED);
}

#[test]
fn arithmetic_on_a_loaded_address_counts_bytes() {
    let load = "s_load_dwordx2 s[6:7], s[0:1], 0";
    let data = ".quad a, b";
    let sums = [
        "s_add_u32 s6, s6, 16",
        "s_or_b32 s6, s6, s2",
        "s_lshl4_add_u32 s8, s2, s6\ns_mov_b32 s9, s7\ns_mov_b64 s[6:7], s[8:9]",
        "v_add_u32 v3, s6, v0\nv_readfirstlane_b32 s6, v3",
        "s_cbranch_scc0 on\ns_add_u32 s6, s6, 16\non:",
    ];
    for (mark, refusal) in [(MARK, STRIDE), ("", COMPUTED)] {
        assert_waits(&cases(load, mark, data));
        for sum in sums {
            assert_refused(TARGET, &cases(&format!("{load}\n{sum}"), mark, data), refusal);
        }
    }
}

#[test]
fn an_address_is_followed_out_of_a_routine_and_past_one() {
    let routine = format!("{LOAD}\n{USE}\ns_setpc_b64 s[10:11]\n.long -1");
    let read = |bytes: u32| format!("s_add_u32 s6, s6, {bytes}\ns_load_dword s8, s[6:7], 0\ns_endpgm");
    let out_of = format!("s_call_b64 s[10:11], f\n{}\nf:\ns_getpc_b64 s[6:7]\n{routine}", read(16));
    assert_has(&expanded(TARGET, &out_of), "s_add_u32 s6, s6, 20;");
    let past = format!("s_getpc_b64 s[6:7]\ns_call_b64 s[10:11], f\n{}\nf:\n{routine}", read(36));
    assert_has(&expanded(TARGET, &past), "s_add_u32 s6, s6, 40;");
}

#[test]
fn a_bare_program_counter_that_escapes_keeps_the_code() {
    let escapes = [
        "v_writelane_b32 v3, s6, 0",
        "v_mov_b32 v3, s6\nds_write_b32 v0, v3",
        "s_cselect_b32 s6, s6, s2\nv_writelane_b32 v3, s6, 0",
    ];
    for escape in escapes {
        let source = |sum: &str| format!("s_getpc_b64 s[6:7]\n{sum}\n{escape}\n{LOAD}\n{USE}\nf:\ns_endpgm");
        assert_refused(TARGET, &source(""), COMPUTED);
        assert_waits(&source("s_add_u32 s6, s6, f@rel32@lo+4"));
    }
    let return_address = format!(
        "s_call_b64 s[30:31], f\ns_endpgm\nf:\nv_writelane_b32 v3, s30, 0\nv_writelane_b32 v3, s31, 1\n{LOAD}\n{USE}\n\
         v_readlane_b32 s30, v3, 0\nv_readlane_b32 s31, v3, 1\ns_setpc_b64 s[30:31]"
    );
    assert_waits(&return_address);
}

#[test]
fn a_routine_leaves_no_address_that_it_overwrote_or_that_another_caller_had() {
    let call = "s_getpc_b64 s[4:5]\ns_add_u32 s4, s4, f@rel32@lo+4\ns_swappc_b64 s[10:11], s[4:5]";
    let pointer = "s_load_dwordx2 s[4:5], s[0:1], 0";
    let read = "s_load_dword s6, s[4:5], 4";
    let rest = format!("{read}\n{LOAD}\n{USE}\ns_endpgm\nf:");
    assert_waits(&format!("{call}\n{rest}\n{pointer}\ns_setpc_b64 s[10:11]"));
    assert_waits(&format!("{call}\n{pointer}\ns_call_b64 s[10:11], f\n{rest}\ns_setpc_b64 s[10:11]"));
}

#[test]
fn a_choice_among_functions_in_vgprs_counts_no_bytes() {
    for choice in ["v_cndmask_b32 v3, s6, v4", "v_dual_cndmask_b32 v3, s6, v4 :: v_dual_mov_b32 v6, v5"] {
        let address = format!(
            "s_getpc_b64 s[6:7]\ns_add_u32 s6, s6, a@rel32@lo+4\n{choice}\nv_readfirstlane_b32 s6, v3"
        );
        assert_has(&expanded("gfx1100", &cases(&address, "", "")), &format!("s_waitcnt lgkmcnt(0); {USE}"));
    }
}
