use gcnls_flow::Launch;

use super::{check, check_launched, findings, group_of, source};

#[track_caller]
fn bounds(target: &str, lds: u32, launch: &Launch, code: &str) {
    check_launched(
        "lds-bounds",
        target,
        launch,
        &source(target, lds, &format!("v_lshlrev_b32 v1, 2, v0; {code}")),
    );
}

#[test]
fn the_last_byte_of_every_address_must_fit() {
    let check = |code| bounds("gfx942", 512, &group_of(128), code);
    check("ds_write_b32 v1, v0");
    check(
        "ds_write_b32 v1, v0 offset:4 //~ work-item 127 touches 4 bytes at LDS address 512, but the kernel declares 512",
    );
    check("ds_read_b64 v[2:3], v1 //~ work-item 127 touches 8 bytes at LDS address 508");
    check("ds_read2st64_b32 v[2:3], v1 offset1:1 //~ work-item 64");
    check("v_add_u32 v1, -4, v1; ds_write_b32 v1, v0 offset:4");
    check("v_add_u32 v1, -4, v1; ds_write_b32 v1, v0 //~ at LDS address -4");
    check("s_mov_b32 m0, 260; s_nop 0; ds_write_addtid_b32 v0 //~ work-item 63");
    check("s_mov_b32 m0, 260; s_nop 0; buffer_load_dword v1, s[8:11], 0 offen lds //~ work-item 63");
    check("v_cmpx_gt_u32 vcc, 100, v0; ds_write_b32 v1, v0 offset:112");
}

#[test]
fn lanes_may_be_switched_off_by_their_addresses() {
    let bounds = |code: &str| bounds("gfx942", 65536, &group_of(128), code);
    let park = |at| format!("v_cmp_gt_u32 vcc, 12, v0; v_mov_b32 v2, {at}; v_cndmask_b32 v1, v2, v1, vcc");
    bounds("v_mov_b32 v1, 0xf00000; ds_read_b32 v2, v1");
    bounds(&format!("{}; ds_read_b32 v2, v1", park("-1")));
    bounds(&format!("{}; ds_write_b32 v1, v0", park("0x10000")));
    let odd_lanes = "v_and_b32 v2, 1, v0; v_lshl_add_u32 v1, v2, 16, v1";
    bounds(&format!("{odd_lanes}; ds_write_b32 v1, v0; ds_read_b32 v2, v1 //~ work-item 1"));
    bounds("ds_write_b32 v1, v0 offset:65400 //~ work-item 34");
    check(
        "misaligned-access",
        "gfx803",
        &format!("v_lshlrev_b32 v1, 2, v0; {}; ds_write_b32 v1, v0", park("-1")),
    );
}

#[test]
fn one_mistake_gives_one_overrun() {
    bounds("gfx942", 256, &group_of(128), "ds_write_b32 v1, v0 //~\nds_read_b32 v2, v1");
    bounds("gfx942", 256, &group_of(128), "ds_write_b32 v1, v0 offset:256 //~ work-item 0");
    let segment_size =
        |code| check_launched("segment-size", "gfx942", &group_of(128), &source("gfx942", 256, code));
    segment_size("ds_write_b8 v0, v0 offset:256");
    segment_size("ds_write_b8 v5, v0 offset:256 //~");
}

#[test]
fn the_launch_may_add_lds() {
    let adding = |lds| Launch { lds: Some(lds), ..group_of(128) };
    bounds("gfx942", 256, &adding(256), "ds_write_b32 v1, v0");
    bounds("gfx942", 0, &adding(508), "ds_write_b32 v1, v0 //~ has 508 bytes, with `launch-lds`");
    bounds("gfx942", 0, &group_of(128), "ds_write_b32 v1, v0 offset:65024");
    bounds("gfx942", 0, &group_of(128), "ds_write_b32 v1, v0 offset:65028 //~ at most 65536");
    let past_fixed = source("gfx942", 256, "ds_write_b8 v0, v0 offset:256");
    check_launched("segment-size", "gfx942", &adding(256), &past_fixed);
}

#[test]
fn m0_limits_lds_before_gfx9() {
    bounds("gfx803", 512, &group_of(128), "s_mov_b32 m0, 256; ds_write_b32 v1, v0 //~ M0 is 256");
    bounds("gfx803", 512, &group_of(128), "s_mov_b32 m0, -1; ds_write_b32 v1, v0");
    bounds("gfx900", 512, &group_of(128), "s_mov_b32 m0, 256; ds_write_b32 v1, v0");
}

#[test]
fn what_needs_an_assumed_size_is_a_hint_that_offers_to_state_it() {
    let unstated = Launch::default();
    bounds("gfx942", 128, &unstated, "ds_write_b32 v1, v0 //~ hint assumes a work-group of 64");
    bounds("gfx942", 128, &unstated, "v_add_u32 v1, 128, v1; ds_write_b32 v1, v0 //~ work-item 0");
    let code = source("gfx942", 128, "v_lshlrev_b32 v1, 2, v0; ds_write_b32 v1, v0");
    let (_, found) = findings("lds-bounds", "gfx942", &unstated, &code);
    assert!(format!("{:?}", found[0].fixes[0].edit).contains("gcnls: workgroup=64"));
}

#[test]
fn an_overrun_names_the_arguments_that_lead_to_it() {
    let code =
        "s_load_dword s4, s[0:1], 8; s_cmp_eq_u32 s4, 7; s_cbranch_scc0 small; v_add_u32 v1, 256, v1; small:
                ds_write_b32 v1, v0 //~ (it happens when the argument at byte 8 is 7)";
    bounds("gfx942", 512, &group_of(128), code);
}

#[test]
fn a_misaligned_lds_access_is_as_grave_as_the_target_makes_it() {
    let check =
        |target, code: &str| check("misaligned-access", target, &format!("v_lshlrev_b32 v1, 3, v0; {code}"));
    check("gfx803", "ds_read_b64 v[2:3], v1; ds_read2_b32 v[2:3], v1 offset0:1 offset1:2; ds_read_u8 v2, v0");
    check(
        "gfx803",
        "ds_read_b128 v[4:7], v1 //~ work-item 1 has LDS address 8, which is 8 past a multiple of 16",
    );
    check("gfx942", "ds_read_b128 v[4:7], v1 //~ hint splits\nds_read_b96 v[4:6], v1");
    check("gfx942", "ds_add_u32 v1, v0 offset:2 //~ needs this access to be aligned");
    check("gfx950", "ds_read_b64_tr_b16 v[2:3], v1 offset:4 //~ needs");
    check("gfx1010", "ds_read_b64 v[2:3], v1 offset:4 //~ needs");
    check("gfx1030", "ds_read_b64 v[2:3], v1 offset:4 //~ hint splits");
    check("gfx803", "s_mov_b64 exec, 0x55; ds_read_b128 v[4:7], v1");
    let outside = "v_add_u32 v2, 0x200000, v1; ds_add_u32 v2, v0 offset:2";
    check("gfx942", &format!("{outside}; ds_add_u32 v1, v0 offset:2 //~ needs"));
}

#[test]
fn a_scalar_load_drops_the_low_bits_of_its_address() {
    let check = |target, code: &str| check("misaligned-access", target, code);
    check("gfx942", "s_load_dword s4, s[0:1], 6 //~ 2 past a multiple of 4");
    check("gfx942", "s_mov_b32 s4, 1; s_load_dword s4, s[0:1], s4 //~ rounds it down");
    let pointer = "s_load_dwordx4 s[4:7], s[0:1], 0; s_waitcnt lgkmcnt(0)";
    check(
        "gfx942",
        &format!("{pointer}; s_add_u32 s4, s4, 2; s_addc_u32 s5, s5, 0; s_load_dword s8, s[4:5], 0 //~"),
    );
    check("gfx942", &format!("{pointer}; s_load_dword s8, s[4:5], s6; s_load_dword s8, s[4:5], 8"));
    check(
        "gfx1201",
        "s_load_u16 s4, s[0:1], 6; s_load_u8 s4, s[0:1], 7; s_load_u16 s4, s[0:1], 7 //~ multiple of 2",
    );
}
