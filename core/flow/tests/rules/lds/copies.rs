//! gfx1250's asynchronous and tensor copies, and its named barriers.

use super::check;

const BARRIER: &str = "s_barrier_signal -1; s_barrier_wait -1";

/// v1 is a dword for each work-item, and v2 that of the same lane in the neighbouring wave. LDS holds something.
const START: &str =
    "v_lshlrev_b32 v1, 2, v0; v_xor_b32 v2, 128, v1; ds_store_b32 v1, v0 offset:8192; s_wait_dscnt 0";

/// Each wave loads two rows of 64 bytes to 256 times its number, with 16 bytes of padding between.
const TENSOR: &str = "s_mov_b32 s4, 1; s_bfe_u32 s5, ttmp8, 0x50019; s_lshl_b32 s5, s5, 8
    s_mov_b32 s8, 2 << 16 | 1 << 20 | 3 << 22 | 3 << 25; s_mov_b32 s11, 16 << 16; s_mov_b32 s12, 2
    tensor_load_to_lds s[4:7], s[8:15]";

#[test]
fn an_asynchronous_load_is_in_flight_until_its_own_wait() {
    let fill = "global_load_async_to_lds_b32 v1, v1, s[0:1]";
    let read = "s_barrier_wait -1; ds_load_b32 v3, v2";
    let late =
        format!("{START}; {fill}; s_wait_loadcnt 0; s_barrier_signal -1 //~ put `s_wait_asynccnt 0`\n{read}");
    check("lds-race", "gfx1250", &late);
    check("lds-race", "gfx1250", &format!("{START}; {fill}; s_wait_asynccnt 0; s_barrier_signal -1; {read}"));
    let own = format!("{START}; {fill}; {fill} offset:512; ds_load_b32 v3, v1 //~ put `s_wait_asynccnt 1`");
    check("missing-wait", "gfx1250", &own);
}

#[test]
fn a_copy_out_of_lds_keeps_no_order_with_lds_instructions() {
    let spill = "global_store_async_from_lds_b32 v1, v1, s[0:1]";
    check(
        "missing-wait",
        "gfx1250",
        &format!("{START}; ds_store_b32 v1, v0; {spill} //~ put `s_wait_dscnt 0`"),
    );
    check(
        "missing-wait",
        "gfx1250",
        &format!("{START}; {spill}; ds_store_b32 v1, v0 //~ may still be reading it"),
    );
    check("missing-wait", "gfx1250", &format!("{START}; {spill}; ds_load_b32 v3, v1"));
}

#[test]
fn a_tile_covers_its_rows_and_not_its_padding() {
    let read = |byte| format!("v_mov_b32 v4, {byte}; ds_load_b32 v3, v4");
    check("missing-wait", "gfx1250", &format!("{START}; {TENSOR}; {} //~ LDS byte 140", read(140)));
    for outside in [64, 144] {
        check("missing-wait", "gfx1250", &format!("{START}; {TENSOR}; {}", read(outside)));
    }
    let waited = format!("{START}; {TENSOR}; s_wait_tensorcnt 0");
    check("lds-race", "gfx1250", &format!("{waited}; {} //~ `tensor_load_to_lds`", read(256)));
    check("lds-race", "gfx1250", &format!("{waited}; {BARRIER}; {}", read(256)));
}

#[test]
fn a_named_barrier_orders_only_its_members() {
    // Waves 0 and 1 share barrier 1, and waves 2 and 3 barrier 2.
    let join = format!(
        "{START}; s_bfe_u32 s2, ttmp8, 0x4001a; s_add_co_u32 m0, s2, 2 << 16 | 1; s_barrier_init m0; s_barrier_join m0
        {BARRIER}; ds_store_b32 v1, v0"
    );
    let meet = "s_wait_dscnt 0; s_barrier_signal m0; s_barrier_wait 1";
    check("lds-race", "gfx1250", &format!("{join}; {meet}; ds_load_b32 v3, v2"));
    check(
        "lds-race",
        "gfx1250",
        &format!("{join}; {meet}; v_xor_b32 v2, 256, v1; ds_load_b32 v3, v2 //~ no barrier orders"),
    );
    let in_flight = "s_barrier_signal m0 //~ put `s_wait_dscnt 0`\ns_barrier_wait 1; ds_store_b32 v2, v1";
    check("lds-race", "gfx1250", &format!("{join}; {meet}; ds_load_b32 v3, v1; {in_flight}"));
    let unknown =
        format!("{START}; s_load_b32 s2, s[0:1], 0; s_wait_kmcnt 0; s_mov_b32 m0, s2; ds_store_b32 v1, v0");
    check("lds-race", "gfx1250", &format!("{unknown}; {meet}; ds_load_b32 v3, v2"));
}

#[test]
fn a_copy_can_follow_an_access_that_some_waves_skip() {
    let unknown =
        "global_load_b32 v4, v1, s[0:1]; s_wait_loadcnt 0; v_readfirstlane_b32 s4, v4; s_cmp_eq_u32 s4, 0";
    let skipped = "s_cbranch_scc1 .Lskip; ds_load_b32 v3, v1 offset:8192\n.Lskip:";
    let fill = "global_load_async_to_lds_b32 v1, v1, s[0:1]";
    check("missing-wait", "gfx1250", &format!("{START}; {unknown}; {skipped}\n{fill}"));
}
