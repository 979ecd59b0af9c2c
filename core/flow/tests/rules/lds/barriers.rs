#[track_caller]
fn check(code: &str) {
    let start = "v_readfirstlane_b32 s4, v0; v_lshlrev_b32 v1, 2, v0; s_cmp_eq_u32 s4, 0";
    super::check("divergent-barrier", "gfx942", &format!("{start}; {code}"));
}

#[test]
fn a_wave_that_skips_a_barrier_and_works_on_is_reported() {
    check(
        "s_cbranch_scc0 on; s_barrier //~ wave 1 misses this barrier\non:; global_store_dword v1, v0, s[0:1]",
    );
    check(
        "s_barrier; s_cbranch_scc1 on; s_barrier //~ wave 1 comes to 3 barriers in all, and wave 0 to 2\non:; s_barrier",
    );
    check(
        "v_cmpx_gt_u32 vcc, 64, v0; s_cbranch_execz on; s_barrier //~\non:; s_mov_b64 exec, -1; ds_read_b32 v2, v1",
    );
    check("again:; s_barrier //~\ns_sub_u32 s4, s4, 64; s_cbranch_scc0 again; ds_read_b32 v2, v1");
}

#[test]
fn waves_may_use_other_barriers_run_ahead_or_end() {
    check("s_cbranch_scc0 other; s_barrier; s_branch on; other:; s_barrier; on:; ds_read_b32 v2, v1");
    check("s_cbranch_scc0 a; s_barrier; a:; s_barrier; s_cbranch_scc1 b; s_barrier; b:; ds_read_b32 v2, v1");
    check("s_barrier; s_cbranch_scc0 end; s_barrier; ds_read_b32 v2, v1; end:");
    check(
        "s_load_dword s5, s[0:1], 0; s_cmp_eq_u32 s5, 0; s_cbranch_scc0 on; s_barrier; on:; ds_read_b32 v2, v1",
    );
}
