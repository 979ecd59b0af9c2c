//! Operations that complete out of turn, and waits that only seem to cover something.

use crate::fixture::{check, check_both, findings, kernel};
use crate::variables::check_autowait;

#[test]
fn a_flat_access_is_fixed_with_counts_of_zero_up_to_gfx11() {
    let waits = [
        ("gfx803", "s_waitcnt vmcnt(0)"),
        ("gfx942", "s_waitcnt vmcnt(0) lgkmcnt(0)"),
        ("gfx1100", "s_waitcnt vmcnt(0) lgkmcnt(0)"),
        ("gfx1201", "s_wait_loadcnt_dscnt 0x101"),
    ];
    for (target, wait) in waits {
        let source =
            format!("flat_load_dword v2, v[0:1]\nflat_load_dword v3, v[0:1]\nv_mov_b32 v4, v2 //~ {wait}");
        check_both("missing-wait", target, &source);
    }
}

#[test]
fn a_flat_access_keeps_no_order_on_gfx9() {
    let two = "flat_load_dword v2, v[0:1]\nflat_load_dword v3, v[0:1]\ns_waitcnt vmcnt(1) lgkmcnt(1)\nv_mov_b32 v4, v2";
    check("missing-wait", "gfx900", &format!("{two} //~ s_waitcnt vmcnt(0) lgkmcnt(0)"));
    check("missing-wait", "gfx1030", two);
    let after_global = "
        global_load_dword v2, v[0:1], off
        flat_load_dword v3, v[0:1]
        s_waitcnt vmcnt(1)
        v_mov_b32 v4, v2 //~ s_waitcnt vmcnt(0)";
    check("missing-wait", "gfx900", after_global);
}

#[test]
fn a_flat_load_may_overtake_another_into_its_register() {
    let firsts = [
        ("flat_load_dword v2, v[0:1]", "vmcnt(0) lgkmcnt(0)"),
        ("global_load_dword v2, v[0:1], off", "vmcnt(0)"),
        ("ds_read_b32 v2, v0", "lgkmcnt(0)"),
    ];
    for (target, (first, wait)) in
        ["gfx900", "gfx1030"].into_iter().flat_map(|target| firsts.map(|first| (target, first)))
    {
        check("missing-wait", target, &format!("{first}\nflat_load_dword v2, v[0:1] //~ s_waitcnt {wait}"));
    }
    check("missing-wait", "gfx803", "flat_load_dword v2, v[0:1]\nflat_load_dword v2, v[0:1]");
    check_autowait(
        "gfx803",
        "flat_load_dword v2, v[0:1]; {s_waitcnt vmcnt(0) lgkmcnt(0); }flat_load_dword v2, v[0:1]",
    );
}

#[test]
fn no_weaker_wait_is_advised_after_a_flat_access() {
    let code = "flat_load_dword v2, v[0:1]\nflat_load_dword v3, v[0:1]\ns_waitcnt vmcnt(0) lgkmcnt(0)\nv_mov_b32 v4, v2\n\
                s_waitcnt vmcnt(0) lgkmcnt(0) //~ hint\ns_endpgm";
    check("strict-wait", "gfx1030", &kernel(code, &[]));
}

#[test]
fn what_returns_out_of_turn_does_not_count() {
    let cases = [
        ("gfx942", "global_load_dword v1, v0, s[0:1]\nbuffer_wbl2\ns_waitcnt vmcnt(1)", "s_waitcnt vmcnt(0)"),
        ("gfx942", "global_load_dword v1, v0, s[0:1]\nbuffer_inv\ns_waitcnt vmcnt(1)", "s_waitcnt vmcnt(0)"),
        (
            "gfx900",
            "exp mrt0 v1, v1, v1, v1\nexp pos0 v0, v0, v0, v0\ns_waitcnt expcnt(1)",
            "s_waitcnt expcnt(0)",
        ),
        ("gfx1100", "s_sendmsg_rtn_b32 s1, 128\ns_sendmsg 1\ns_waitcnt lgkmcnt(1)", "s_waitcnt lgkmcnt(0)"),
    ];
    for (target, code, wait) in cases {
        check("missing-wait", target, &format!("{code}\nv_mov_b32 v1, s1 //~ {wait}"));
    }
}

#[test]
fn what_vskip_may_skip_counts_only_while_it_stays_so() {
    let source = |switch: &str, mark: &str| {
        format!(
            "global_load_dword v1, v0, s[0:1]
             {switch}
             global_load_dword v2, v0, s[0:1]
             global_load_dword v3, v0, s[0:1]
             s_waitcnt vmcnt(1)
             v_add_f32 v4, v1, v2
             s_setvskip 0, 0
             v_mov_b32 v4, v2
             v_mov_b32 v4, v1 {mark}"
        )
    };
    let missing = "//~ s_waitcnt vmcnt(0)";
    check_both("missing-wait", "gfx900", &source("s_setvskip s2, 0", missing));
    check("missing-wait", "gfx900", &source("s_setreg_b32 hwreg(HW_REG_MODE, 28, 1), s2", missing));
    check_both("missing-wait", "gfx900", &source("s_setvskip 2, 0", ""));
    check("missing-wait", "gfx900", &source("s_setreg_b32 hwreg(HW_REG_MODE, 0, 4), s2", ""));
}

#[test]
fn a_barrier_tells_its_state_late_on_gfx12() {
    check("missing-wait", "gfx1201", "s_get_barrier_state s0, -1\ns_mov_b32 s1, s0 //~ s_wait_kmcnt 0");
    check(
        "missing-wait",
        "gfx1201",
        "s_barrier_signal_isfirst -1\ns_cselect_b32 s1, 1, 0 //~ s_wait_kmcnt 0",
    );
}

#[test]
fn scratch_is_not_given_up_while_it_is_written() {
    let source = |store: &str, mark: &str| {
        format!(
            "{store}\nglobal_store_b32 v0, v0, s[0:1]\ns_sendmsg sendmsg(MSG_DEALLOC_VGPRS) {mark}\ns_endpgm"
        )
    };
    check(
        "missing-wait",
        "gfx1100",
        &source("scratch_store_b32 off, v0, off", "//~ s_waitcnt_vscnt null, 1"),
    );
    check("missing-wait", "gfx1201", &source("scratch_store_b32 off, v0, off", "//~ s_wait_storecnt 1"));
    check("missing-wait", "gfx1100", &source("flat_store_b32 v[0:1], v0", ""));
}

#[test]
fn a_wait_before_a_barrier_must_cover_something() {
    let source = |before: &str, mark: &str| {
        format!(
            "{before}\nds_write_b32 v0, v1\ns_waitcnt lgkmcnt(1)\ns_barrier {mark}\nds_read_b32 v2, v0\ns_endpgm"
        )
    };
    let missing = "//~ s_waitcnt lgkmcnt(0)";
    let published = "ds_write_b32 v0, v1 offset:4\ns_waitcnt lgkmcnt(0)";
    let cases = [
        (String::new(), missing),
        (published.into(), missing),
        ("ds_read_b32 v3, v0".into(), missing),
        ("ds_write_b32 v0, v1 offset:4".into(), ""),
        (format!("{published}\nds_read_b32 v3, v0"), ""),
    ];
    cases
        .iter()
        .for_each(|(before, mark)| check("missing-wait", "gfx900", &kernel(&source(before, mark), &[])));
}

#[test]
fn what_unseen_code_may_have_left_does_not_excuse_a_wait() {
    let source =
        "ds_write_b32 v0, v1\ns_waitcnt lgkmcnt(14)\ns_barrier //~ s_waitcnt lgkmcnt(0)\nds_read_b32 v2, v0";
    check("missing-wait", "gfx900", source);
}

#[test]
fn an_atomic_reads_what_a_store_writes() {
    let source =
        |first: &str, mark: &str| format!("{first} v0, v1\ns_barrier {mark}\nds_add_rtn_u32 v2, v0, v1");
    check("missing-wait", "gfx900", &source("ds_write_b32", "//~ s_waitcnt lgkmcnt(0)"));
    check("missing-wait", "gfx900", &source("ds_add_u32", ""));
}

#[test]
fn a_load_into_lds_must_land_before_the_barrier_that_publishes_it() {
    let code = "
        buffer_load_dword v0, s[0:3], 0 offen lds
        s_barrier //~ s_waitcnt vmcnt(0)
        s_waitcnt vmcnt(0)
        ds_read_b32 v1, v0
        s_endpgm";
    check("missing-wait", "gfx900", &kernel(code, &[]));
}

#[test]
fn a_barrier_without_its_wait_is_a_warning_however_many_there_are() {
    let once =
        "ds_write_b32 v0, v1\ns_barrier //~ s_waitcnt lgkmcnt(0)\nds_read_b32 v2, v0\ns_waitcnt lgkmcnt(0)\n";
    check("missing-wait", "gfx900", &once.repeat(5));
}

#[test]
fn a_wait_that_covers_no_load_into_lds_does_not_fill_it() {
    let code = "
        buffer_load_dword v0, s[0:3], 0 offen lds
        s_waitcnt vmcnt(1)
        ds_read_b32 v1, v0 //~ s_waitcnt vmcnt(0)
        s_endpgm";
    check("missing-wait", "gfx900", &kernel(code, &[]));
}

#[test]
fn a_finding_names_the_branches_that_decide_it() {
    let source = "
        ds_read_b32 v1, v0
        s_cbranch_vccz either_way
        s_nop 0
    either_way:
        s_cbranch_scc1 use
        s_waitcnt lgkmcnt(0)
    use:
        v_mov_b32 v2, v1";
    let program = crate::fixture::program("gfx900", source);
    let found =
        findings("gfx900", source).into_iter().find(|found| found.code.name() == "missing-wait").unwrap();
    let notes: Vec<_> =
        found.notes[1..].iter().map(|(span, note)| (program.span_text(*span), &**note)).collect();
    assert_eq!(notes, [("s_cbranch_scc1 use", "it happens if this branch is taken")]);
}

#[test]
fn a_finding_says_when_more_branches_decide_it_than_it_lists() {
    let first_note = |branches: usize| {
        let exits: String =
            (0..branches).map(|at| format!("s_cmp_eq_u32 s{at}, 0\ns_cbranch_scc1 end\n")).collect();
        let source = format!("ds_read_b32 v1, v0\n{exits}ds_write_b32 v0, v1\nend: s_endpgm");
        let found = findings("gfx900", &source).swap_remove(0);
        (found.notes.len(), found.notes[1].1.clone())
    };
    let note = "it happens if this branch is not taken";
    assert_eq!(first_note(4), (5, note.into()));
    assert_eq!(
        first_note(5),
        (5, format!("{note}; earlier branches decide it too, and only the last 4 are listed"))
    );
}
