//! `.autowait off` and `.autowait on`.

use crate::fixture::{analysed, completed, kernel};
use crate::random::random_kernel;
use crate::variables::{listing, message};

/// A case has `; ` between its lines, and in braces what must be inserted. The rules must then give `warnings`.
#[track_caller]
fn check(target: &str, case: &str, warnings: &[&str]) {
    let code: String = case.split(['{', '}']).step_by(2).collect();
    let source = kernel(&format!("{}\ns_endpgm", code.replace("; ", "\n")), &[]);
    let expected = case.replace(['{', '}'], "");
    let expected: Vec<_> =
        expected.split("; ").filter(|line| !line.starts_with('.')).chain(["s_endpgm"]).collect();
    let listing = listing(target, &source);
    assert_eq!(listing.split_once("k:; ").unwrap().1.split_once("; .rodata").unwrap().0, expected.join("; "));
    let found = analysed(&completed(target, &source), None);
    let codes =
        found.iter().map(|found| found.code.name()).filter(|code| ["missing-wait", "hazard"].contains(code));
    assert_eq!(codes.collect::<Vec<_>>(), warnings, "{case}");
}

const LOAD: &str = "ds_read_b32 v1, v0";
const USE: &str = "v_mov_b32 v2, v1";
const WAIT: &str = "s_waitcnt lgkmcnt(0)";

#[test]
fn the_instruction_that_needs_a_wait_decides() {
    let on_gfx906 = |case: String, warnings: &[&str]| check("gfx906:xnack-", &case, warnings);
    on_gfx906(format!(".autowait; .autowait off; {LOAD}; {USE}; .autowait on"), &["missing-wait"]);
    on_gfx906(format!(".autowait; .autowait off; {LOAD}; .autowait on; {{{WAIT}; }}{USE}"), &[]);
    on_gfx906(format!(".autowait; {LOAD}; .autowait off; {USE}"), &["missing-wait"]);
    on_gfx906(format!(".autowait; {LOAD}; .autowait off; {WAIT}; .autowait on; {USE}"), &[]);
    on_gfx906(
        format!(".autowait; {LOAD}; .autowait off; {USE}; .autowait on; {{{WAIT}; }}{USE}"),
        &["missing-wait"],
    );
}

#[test]
fn a_hazard_across_the_border_is_padded_or_reported() {
    let write = "v_readfirstlane_b32 s2, v1";
    let read = "buffer_store_dword v2, v0, s[4:7], s2 offen";
    check(
        "gfx906:xnack-",
        &format!(".autowait; .autowait off; {write}; .autowait on; {{s_nop 4; }}{read}"),
        &[],
    );
    check("gfx906:xnack-", &format!(".autowait; {write}; .autowait off; {read}"), &["hazard"]);
}

#[test]
fn only_a_bare_directive_holds_for_the_lines_before_it() {
    check("gfx906:xnack-", &format!("{LOAD}; {{{WAIT}; }}{USE}; .autowait"), &[]);
    check("gfx906:xnack-", &format!("{LOAD}; {USE}; .autowait on; {{{WAIT}; }}{USE}"), &["missing-wait"]);
    assert!(message("gfx906", ".autowait maybe").contains("expected `on`, `off` or nothing"));
}

#[test]
fn a_macro_gives_its_caller_back_the_state_that_it_found() {
    let waits = |code: &str| {
        let source = format!(
            ".macro by_hand\n.autowait off\ns_nop 0\n.autowait on\n.endm\n.macro begin\n.autowait off\n.endm\n\
             .macro end\n.autowait on\n.endm\n{}\n{LOAD}\n{USE}\ns_endpgm",
            code.replace("; ", "\n")
        );
        listing("gfx906:xnack-", &source).contains(WAIT)
    };
    assert!(
        waits(".autowait; by_hand") && waits("by_hand; .autowait") && waits(".autowait; begin; by_hand; end")
    );
    assert!(
        !waits("by_hand")
            && !waits(".autowait; .autowait off; by_hand")
            && !waits(".autowait; begin; by_hand")
    );
}

#[test]
fn what_the_allocator_causes_is_still_inserted() {
    let source = ".autowait\n.regvar unread:v, x:v\nds_read_b32 unread, v0\n.autowait off\nv_mov_b32 x, 0\nds_write_b32 x, x\ns_endpgm";
    assert!(listing("gfx90a", source).contains("s_waitcnt lgkmcnt(0); v_mov_b32 v0, 0"));
    // The budget leaves `n` only the neighbour of s0, and the VALU's read of it puts both at risk.
    let source = ".autowait\n.regvar n:s\nk:\ns_mov_b32 n, 1\nv_add_nc_u32 v0, n, v0\n.autowait off\ns_add_co_u32 s0, s0, 1\n\
                  s_mov_b32 m0, s0\ns_endpgm\n.rodata\n.amdhsa_kernel k\n.amdhsa_next_free_sgpr 2\n.end_amdhsa_kernel";
    assert!(listing("gfx1201", source).contains("s_wait_alu depctr_sa_sdst(0); s_mov_b32 m0, s0"));
}

#[test]
fn a_call_by_hand_is_waited_for_after_the_region() {
    let source = ".autowait\n.autowait off\ns_swappc_b64 s[30:31], s[4:5]\ns_nop 0\n.autowait on\nv_mov_b32 v1, v0\ns_endpgm";
    let found = listing("gfx906:xnack-", source);
    assert!(found.starts_with("s_swappc_b64 s[30:31], s[4:5]; s_nop 0; s_waitcnt vmcnt(0)"), "{found}");
}

#[test]
fn a_read_of_lds_by_hand_does_not_count_as_waited_for() {
    let source = ".autowait\nk:\nv_mov_b32 v1, 0\ns_mov_b32 m0, 0\nbuffer_load_dword v0, s[4:7], 0 offen lds\n.autowait off\nds_read_b32 v2, v1\n\
                  .autowait on\nds_read_b32 v3, v1\ns_endpgm\n.rodata\n.amdhsa_kernel k\n.amdhsa_next_free_vgpr 4\n\
                  .amdhsa_next_free_sgpr 8\n.amdhsa_accum_offset 4\n.end_amdhsa_kernel";
    assert!(
        listing("gfx942:xnack-", source)
            .contains("ds_read_b32 v2, v1; s_waitcnt vmcnt(0); ds_read_b32 v3, v1")
    );
}

#[test]
fn random_regions_leave_nothing_missing_outside_them() {
    let targets = ["gfx906", "gfx90a", "gfx942:xnack-", "gfx1030", "gfx1201"];
    let mut inside = 0;
    for (seed, target) in (0..20).zip(targets.into_iter().cycle()) {
        let mut random = fastrand::Rng::with_seed(seed);
        let switched = |line: &str| match random.u8(..16) {
            0 => format!("{line}\n.autowait off\n"),
            1 | 2 => format!("{line}\n.autowait on\n"),
            _ => format!("{line}\n"),
        };
        let source: String = random_kernel(seed, target).lines().map(switched).collect();
        let done = completed(target, &source);
        assert_eq!(done.diagnostics, [], "seed {seed}:\n{source}");
        for found in analysed(&done, None)
            .iter()
            .filter(|found| ["missing-wait", "hazard"].contains(&found.code.name()))
        {
            assert!(!done.variables.autowait.is_on_at(found.span.step), "seed {seed}: {found:?}\n{source}");
            inside += 1;
        }
    }
    assert!(inside > 10, "only {inside} findings in the regions");
}
