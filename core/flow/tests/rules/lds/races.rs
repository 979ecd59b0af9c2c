use gcnls_flow::Launch;

use super::{check_launched, findings, group_of, source};

/// `v1` is a work-item's own dword, `v2` that of one in another wave, and `s4` an argument.
const START: &str =
    "s_load_dword s4, s[0:1], 0; v_lshlrev_b32 v1, 2, v0; v_xor_b32 v2, 256, v1; v_readfirstlane_b32 s5, v0";
const SYNC: &str = "s_waitcnt lgkmcnt(0); s_barrier";
const AGAIN: &str = "s_sub_u32 s4, s4, 1; s_cmp_lg_u32 s4, 0; s_cbranch_scc1 again";

#[track_caller]
fn check_on(target: &str, code: &str) {
    super::check(
        "lds-race",
        target,
        &format!("{START}; {}", code.replace("SYNC", SYNC).replace("AGAIN", AGAIN)),
    );
}

#[track_caller]
fn check(code: &str) {
    check_on("gfx942", code);
}

#[test]
fn a_race_needs_two_waves_one_byte_and_a_write() {
    check(
        "ds_write_b32 v1, v0; ds_read_b32 v3, v2 //~ work-item 64 (wave 1) reads LDS byte 0, which work-item 0 (wave 0) writes",
    );
    check("ds_read_b32 v3, v2; ds_write_b8 v1, v0 offset:3 //~ writes LDS byte 3");
    check("ds_write_b32 v1, v0; SYNC; ds_read_b32 v3, v2");
    check("ds_write_b32 v1, v0; v_xor_b32 v2, 4, v1; ds_read_b32 v3, v2");
    check("ds_write_b16 v1, v0; ds_read_u16 v3, v2 offset:2");
    check("ds_read_b32 v3, v1; ds_read_b32 v4, v2");
    check("ds_write2st64_b32 v1, v0, v0 offset1:2; ds_read_b32 v3, v2 offset:512 //~ byte 512");
    check("ds_add_u32 v1, v0; ds_add_u32 v2, v0");
    check("ds_add_u32 v1, v0; ds_read_b32 v3, v2 //~ updates");
    check("v_cmpx_gt_u32 vcc, 64, v0; ds_write_b32 v1, v0; ds_read_b32 v3, v2");
    check("v_cmpx_gt_u32 vcc, s4, v0; ds_write_b32 v1, v0; ds_read_b32 v3, v2");
    check(
        "v_add_u32 v1, s4, v1; v_add_u32 v2, s4, v2; ds_write_b32 v1, v0; ds_read_b32 v3, v2 //~ a byte of LDS",
    );
    check("v_add_u32 v1, s4, v1; ds_write_b32 v1, v0; ds_read_b32 v3, v2");
}

#[test]
fn one_missing_barrier_gives_one_diagnostic() {
    check(
        "again:; ds_write_b32 v1, v0; ds_write_b32 v1, v0 offset:512
         ds_read_b32 v3, v2 //~
         ds_read_b32 v4, v2 offset:512; SYNC; AGAIN",
    );
}

#[test]
fn a_missing_barrier_is_not_reported_again_in_the_code_of_other_waves() {
    let halves = |sync: &str, mark: &str| {
        let code = format!(
            "v_lshlrev_b32 v1, 2, v0; v_xor_b32 v2, 256, v1; v_readfirstlane_b32 s5, v0
             s_cmp_lt_u32 s5, 128; s_cbranch_scc0 upper
             ds_read_b32 v3, v2; {sync}
             ds_write_b32 v1, v0 {mark}
             ds_write_b32 v1, v0 offset:512; s_endpgm
             upper:; ds_read_b32 v3, v1; {sync}; s_endpgm"
        );
        check_launched("lds-race", "gfx942", &group_of(256), &source("gfx942", 1024, &code));
    };
    halves("", "//~ writes LDS byte 0");
    halves(SYNC, "");
}

#[test]
fn an_epilogue_that_meets_loads_in_flight_at_several_exits_is_reported_once() {
    let fill = |at| format!("s_lshl2_add_u32 m0, s5, {at}; s_nop 0; global_load_lds_dword v1, s[0:1]");
    let code = |mark: &str, sync: &str| {
        format!(
            "{}; s_barrier; s_cmp_eq_u32 s4, 1; s_cbranch_scc1 epilogue; s_waitcnt vmcnt(0)
             {}; s_barrier {mark}
             epilogue:; {sync}; ds_write_b32 v2, v0; ds_write_b32 v2, v0 offset:512",
            fill(0),
            fill(512)
        )
    };
    check(&code("//~ may still be in flight", ""));
    check(&code("", "s_waitcnt vmcnt(0); s_barrier"));
}

#[test]
fn two_writes_race_if_their_data_differs() {
    let by_lane = "v_and_b32 v2, 252, v1";
    check(&format!("{by_lane}; ds_write_b32 v2, v0 //~ both write LDS byte 0"));
    check(&format!("{by_lane}; ds_write_b32 v2, v2; ds_read_b32 v3, v2"));
    check(&format!("{by_lane}; ds_write_b8 v2, v1; ds_write_b16_d16_hi v2, v0 offset:2"));
    check(&format!("{by_lane}; v_mov_b32 v3, s4; ds_write_b32 v2, v3"));
    let flags = "s_or_b32 s4, s4, s5; s_bitset0_b32 s4, BIT; v_mov_b32 v3, s4; ds_write_b32 v2, v3";
    check(&format!("{by_lane}; {}", flags.replace("BIT", "6")));
    check(&format!("{by_lane}; s_bitset0_b32 s4, 6; {} //~", flags.replace("BIT", "7")));
    let loaded = |from| {
        format!("{by_lane}; global_load_dword v3, {from}, s[0:1]; v_mul_f32 v3, v3, v3; ds_write_b32 v2, v3")
    };
    check(&loaded("v2"));
    check(&format!("{} //~", loaded("v1")));
    let halves = "v_and_b32 v2, 124, v1; v_and_b32 v3, 252, v1; global_load_dword v3, v3, s[0:1]";
    check(&format!("{halves}; ds_write_b32 v2, v3 //~"));
    check(&format!(
        "{halves}; v_xor_b32 v4, 128, v1; ds_bpermute_b32 v4, v4, v3; v_max_f32 v3, v3, v4; ds_write_b32 v2, v3"
    ));
    check(&format!("{by_lane}; v_mov_b32 v3, 0; ds_write_b32 v2, v3; v_mov_b32 v3, 1; ds_write_b32 v2, v3"));
    check("v_mov_b32 v3, 0; ds_write_b32 v1, v3; ds_write_b32 v2, v3");
    check("v_mov_b32 v3, 0; ds_write_b32 v1, v3; global_load_dword v3, v1, s[0:1]; ds_write_b32 v2, v3 //~");
}

#[test]
fn loops_are_followed_with_their_buffers() {
    let turn = |mark| format!("again:; ds_write_b32 v1, v0 {mark}\nSYNC; ds_read_b32 v3, v2");
    check(&format!("{}; AGAIN", turn("//~ (it happens when the argument at byte 0 is 3)")));
    check(&format!("{}; SYNC; AGAIN", turn("")));
    check(&format!("{}; v_xor_b32 v1, 512, v1; v_xor_b32 v2, 512, v2; AGAIN", turn("")));
    check(&format!("s_mov_b32 s4, 1; {}; AGAIN", turn("")));
    check(&format!(
        "s_mov_b32 s4, 100000; {}; SYNC; AGAIN; ds_write_b32 v1, v0; ds_read_b32 v3, v2 //~",
        turn("")
    ));
}

#[test]
fn a_read_ahead_for_a_turn_that_never_comes_is_harmless() {
    let turns = "again:; s_waitcnt lgkmcnt(0); v_add_u32 v4, v4, v3; ds_read_b32 v3, v2; AGAIN";
    let last = |stored| format!("{turns}; s_waitcnt lgkmcnt(0); ds_write_b32 v1, {stored}");
    let guarded = |stored| last(stored).replace("v3; ds_read", "v3; s_barrier; ds_read");
    check(&guarded("v4"));
    check(&format!("{} //~", guarded("v3")));
    check(&format!("{} //~", last("v4")));
}

#[test]
fn a_load_in_flight_at_several_barriers_is_reported_once() {
    let fill = |at| format!("s_lshl2_add_u32 m0, s5, {at}; s_nop 0; global_load_lds_dword v1, s[0:1]");
    let read = "ds_read_b32 v3, v2 offset:512";
    check(&format!(
        "{}; {}; s_waitcnt vmcnt(1); s_barrier //~ put `s_waitcnt vmcnt(0)`\n{read}; SYNC; {read}",
        fill(0),
        fill(512)
    ));
}

#[test]
fn a_mistake_is_not_repeated_for_each_way_that_leads_to_it() {
    let read = "ds_read_b32 v3, v2";
    check(&format!(
        "s_cmp_eq_u32 s4, 0; s_cbranch_scc1 other; {read}; s_barrier //~ in flight
         s_branch on; other:; {read}; s_barrier; on:; ds_write_b32 v1, v0"
    ));
    let halves = format!(
        "{START}; s_cmp_lt_u32 s5, 128; s_cbranch_scc0 other; {read}; ds_write_b32 v1, v0 //~
         s_endpgm; other:; v_and_b32 v2, 252, v1; {read}"
    );
    check_launched("lds-race", "gfx942", &group_of(256), &source("gfx942", 1024, &halves));
}

#[test]
fn waves_that_are_out_of_step_give_their_first_race() {
    let turn = "ds_write_b32 v1, v0; SYNC; ds_read_b32 v3, v2";
    check(&format!("s_cmp_eq_u32 s5, 0; s_cbranch_scc0 on; s_barrier; on:; {turn} //~\nSYNC; {turn}"));
}

#[test]
fn an_access_must_be_complete_at_the_barrier() {
    let reads = "ds_read_b32 v3, v2; ds_read_b32 v4, v2 offset:512; ds_read_b32 v5, v2 offset:1024";
    check(&format!(
        "{reads}; s_barrier //~ put `s_waitcnt lgkmcnt(1)`\nds_write_b32 v1, v0; ds_write_b32 v1, v0 offset:512"
    ));
    check(&format!(
        "{reads}; s_waitcnt lgkmcnt(1); s_barrier; ds_write_b32 v1, v0; ds_write_b32 v1, v0 offset:512"
    ));
    check("ds_read_b32 v3, v2; s_barrier; SYNC; ds_write_b32 v1, v0");
    // `missing-wait` has this one.
    check("ds_write_b32 v1, v0; s_barrier; ds_read_b32 v3, v2");
}

#[test]
fn loads_into_lds_are_writes_on_their_own_counter() {
    let fill = |at| format!("s_lshl2_add_u32 m0, s5, {at}; s_nop 0; global_load_lds_dword v1, s[0:1]");
    let both = format!("{}; {}; s_waitcnt vmcnt(1)", fill(0), fill(512));
    check(&format!("{both}; s_barrier; ds_read_b32 v3, v2"));
    check(&format!("{both}; ds_read_b32 v3, v2 //~ writes with `global_load_lds_dword`"));
    check(&format!("{both}; s_barrier //~ put `s_waitcnt vmcnt(0)`\nds_read_b32 v3, v2 offset:512"));
    check("s_mov_b32 m0, 0; s_nop 0; global_load_lds_dword v1, s[0:1] //~ both write");
    check("s_mov_b32 m0, 0; v_and_b32 v1, 252, v1; global_load_lds_dword v1, s[0:1]");
}

#[test]
fn a_split_barrier_orders_what_precedes_its_signal_before_what_follows_its_wait() {
    let (write, signal) = ("ds_store_b32 v1, v0; s_wait_dscnt 0", "s_barrier_signal -1");
    check_on("gfx1201", &format!("{write}; {signal}; s_barrier_wait -1; ds_load_b32 v3, v2"));
    check_on("gfx1201", &format!("{write}; {signal}; ds_load_b32 v3, v2 //~\ns_barrier_wait -1"));
    check_on("gfx1201", &format!("{signal}; {write}; s_barrier_wait -1; ds_load_b32 v3, v2 //~"));
}

#[test]
fn waves_may_run_different_code_or_end_early() {
    let roles = |first, second| {
        format!("s_cmp_eq_u32 s5, 0; s_cbranch_scc0 other; {first}\ns_endpgm; other:; {second}")
    };
    check(&roles("ds_write_b32 v1, v0; SYNC", "s_barrier; ds_read_b32 v3, v2"));
    check(&roles("ds_write_b32 v1, v0", "s_barrier; ds_read_b32 v3, v2"));
    check(&roles("s_barrier; ds_write_b32 v1, v0", "s_barrier; ds_read_b32 v3, v2 //~"));
    check(&roles("s_barrier; ds_write_b32 v1, v0", "ds_read_b32 v3, v2; SYNC"));
}

#[test]
fn no_race_is_claimed_where_something_unknown_may_order_the_waves() {
    let test = "s_waitcnt lgkmcnt(0); v_cmp_eq_u32 vcc, 0, v4";
    check(&format!(
        "ds_write_b32 v1, v0; ds_read_b32 v4, v1 offset:512; {test}; s_cbranch_vccz on; s_barrier; on:; ds_read_b32 v3, v2"
    ));
    check(&format!(
        "ds_write_b32 v1, v0; ds_write_b32 v1, v1 offset:512; again:; ds_read_b32 v4, v2 offset:512; {test}
         s_cbranch_vccnz again; ds_read_b32 v3, v2"
    ));
}

#[test]
fn under_an_assumed_size_a_race_is_a_hint() {
    let metadata = ".amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.kernels:
  - { .name: k, .symbol: k.kd, .max_flat_workgroup_size: 256, .kernarg_segment_size: 64, .kernarg_segment_align: 8,
      .sgpr_count: 32, .vgpr_count: 16, .group_segment_fixed_size: 1024, .private_segment_fixed_size: 0, .wavefront_size: 64 }
.end_amdgpu_metadata";
    let code =
        format!("{START}; ds_write_b32 v1, v0; ds_read_b32 v3, v2 //~ hint assumes a work-group of 256");
    let source = source("gfx942", 1024, &code) + metadata;
    check_launched("lds-race", "gfx942", &Launch::default(), &source);
    assert_eq!(findings("lds-race", "gfx942", &group_of(64), &source).1, []);
}

#[test]
fn a_guard_for_the_end_of_the_data_hides_no_race() {
    let below_size = "v_lshl_add_u32 v4, s2, 7, v0; v_cmp_gt_i32 vcc, s4, v4";
    let below_rest = "s_lshl_b32 s6, s2, 7; s_sub_u32 s6, s4, s6; v_cmp_gt_u32 vcc, s6, v0";
    for guard in [below_size, below_rest] {
        let write = format!(
            "{guard}; s_and_saveexec_b64 s[8:9], vcc; s_cbranch_execz join; ds_write_b32 v1, v0
             join:; s_or_b64 exec, exec, s[8:9]"
        );
        check(&format!(
            "{write}; ds_read_b32 v3, v2 //~ in work-group 0 when the argument at byte 0 is 16384"
        ));
        check(&format!("{write}; SYNC; ds_read_b32 v3, v2"));
    }
    // The overrun shows that the size must be small.
    check(&format!(
        "{below_size}; s_and_b64 exec, exec, vcc; ds_write_b32 v1, v0; ds_read_b32 v3, v2
         ds_write_b32 v1, v0 offset:16128"
    ));
}
