//! The `s_set_vgpr_msb` that gcnls inserts, for variables and for `v256` to `v1023`.

use std::fmt::Write;

use gcnls_asm::{Plan, Program};
use gcnls_isa::{Bank, Traits};

use crate::fixture::{completed, completed_with, program};
use crate::variables::{bytes, extent, listing, message};

/// The lines are given and returned with `; ` between them. A variable allows the settings and brings no waits.
#[track_caller]
fn inserted(lines: &str) -> String {
    listing("gfx1250", &format!(".regvar unused:v\n{}", lines.replace("; ", "\n")))
}

fn refusal(lines: &str) -> String {
    message("gfx1250", &format!(".autowait\n{}", lines.replace("; ", "\n")))
}

fn sets(listing: &str) -> usize {
    listing.matches("s_set_vgpr_msb").count()
}

#[test]
fn one_setting_serves_all_that_it_can() {
    assert_eq!(
        inserted("v_mov_b32 v1, 0; v_cmp_eq_u32 v300, v1; v_mov_b32 v600, 0; v_mov_b32 v601, v1; s_endpgm"),
        "s_set_vgpr_msb 0x1; v_mov_b32 v1, 0; v_cmp_eq_u32 v44 /*v300*/, v1; s_set_vgpr_msb 0x180; \
         v_mov_b32 v88 /*v600*/, 0; v_mov_b32 v89 /*v601*/, v1; s_endpgm"
    );
    assert_eq!(sets(&inserted("v_mov_b32 v1, v2; global_load_b128 v[254:257], v0, s[0:1]; s_endpgm")), 0);
}

#[test]
fn a_loop_gets_its_setting_before_its_label() {
    assert_eq!(
        inserted(
            "v_mov_b32 v300, 0; top:; v_mov_b32 v1, v300; s_cbranch_scc0 top; next:; v_mov_b32 v600, 0; s_cbranch_scc1 next; s_endpgm"
        ),
        "s_set_vgpr_msb 0x40; v_mov_b32 v44 /*v300*/, 0; s_set_vgpr_msb 0x4001; top:; v_mov_b32 v1, v44 /*v300*/; \
         s_cbranch_scc0 top; s_set_vgpr_msb 0x180; next:; v_mov_b32 v88 /*v600*/, 0; s_cbranch_scc1 next; s_endpgm"
    );
    // The end of one turn and the start of the next share a setting.
    let turn =
        inserted("top:; v_mov_b32 v1, 0; v_mov_b32 v300, 0; v_mov_b32 v2, 0; s_cbranch_scc0 top; s_endpgm");
    assert!(turn.starts_with("top:; v_mov_b32 v1") && sets(&turn) == 2, "{turn}");
    let by_number = inserted("v_mov_b32 v300, 0; v_mov_b32 v1, 0; s_cbranch_scc0 -2; s_endpgm");
    assert!(
        by_number.ends_with("s_set_vgpr_msb 0x4000; v_mov_b32 v1, 0; s_cbranch_scc0 -2; s_endpgm"),
        "{by_number}"
    );
}

#[test]
fn paths_keep_a_setting_on_which_they_agree() {
    let diamond = |other: &str| {
        sets(&inserted(&format!(
            "v_mov_b32 v300, 0; s_cbranch_scc0 join; v_mov_b32 {other}, 0; join:; v_mov_b32 v302, 0; s_endpgm"
        )))
    };
    assert_eq!([diamond("v301"), diamond("v1")], [1, 3]);
}

#[test]
fn unseen_code_finds_the_bits_as_the_author_left_them() {
    let function = inserted("v_mov_b32 v300, 0; .cf_ret; s_set_pc_i64 s[30:31]");
    assert!(function.contains("s_set_vgpr_msb 0x4000") && sets(&function) == 2, "{function}");
    assert!(refusal("v_mov_b32 v300, 0; s_set_pc_i64 s[30:31]").contains("`.cf_ret`"));
}

#[test]
fn a_routine_whose_address_is_taken_may_be_called_through_it() {
    let routine = |pointer: &str| {
        let code = inserted(&format!(
            "v_mov_b32 v300, 0; s_call_i64 s[30:31], f; s_swap_pc_i64 s[30:31], s[0:1]; v_mov_b32 v1, 0; s_endpgm; \
             f:; v_mov_b32 v301, 0; s_set_pc_i64 s[30:31]; .data; .quad {pointer}"
        ));
        sets(code.split_once("f:").unwrap().1)
    };
    assert_eq!([routine("0"), routine("f")], [0, 2]);
}

#[test]
fn the_authors_settings_still_say_what_low_names_mean() {
    assert_eq!(
        inserted("s_set_vgpr_msb 0x40; v_mov_b32 v1, 0; v_mov_b32 v600, 0; v_mov_b32 v2, 0; s_endpgm"),
        "s_set_vgpr_msb 0x40; v_mov_b32 v1, 0; s_set_vgpr_msb 0x4080; v_mov_b32 v88 /*v600*/, 0; \
         s_set_vgpr_msb 0x8040; v_mov_b32 v2, 0; s_endpgm"
    );
    let variable = inserted(".regvar x:v; s_set_vgpr_msb 0x40; v_mov_b32 x, 0; v_mov_b32 v1, x; s_endpgm");
    assert_eq!(sets(&variable), 3, "{variable}");
    let undecided = "s_cbranch_scc0 on; s_set_vgpr_msb 1; on:; v_mov_b32 v300, v1; s_endpgm";
    assert!(refusal(undecided).contains("not the same on every path"));
}

#[test]
fn a_write_of_mode_is_trusted_with_nothing() {
    for write in
        ["s_setreg_imm32_b32 hwreg(HW_REG_WAVE_MODE, 23, 1), 1", "s_setreg_b32 hwreg(HW_REG_WAVE_MODE), s0"]
    {
        let code = inserted(&format!("v_mov_b32 v300, 0; {write}; v_mov_b32 v301, 0; s_endpgm"));
        let (_, after) = code.split_once(write).unwrap();
        assert!(after.starts_with("; s_nop 0; s_set_vgpr_msb 0x40;"), "{code}");
    }
}

#[test]
fn a_clause_counts_the_settings_in_it() {
    let loads = "global_load_b32 v300, v0, s[0:1]; global_load_b32 v600, v0, s[0:1]; s_endpgm";
    assert_eq!(
        inserted(&format!("s_clause 1; {loads}")),
        "s_set_vgpr_msb 0x40; s_clause 2; global_load_b32 v44 /*v300*/, v0, s[0:1]; s_set_vgpr_msb 0x4080; \
         global_load_b32 v88 /*v600*/, v0, s[0:1]; s_endpgm"
    );
    assert!(refusal(&format!("s_clause 0x101; {loads}")).contains("has breaks"));
}

#[test]
fn what_no_setting_can_serve_is_refused() {
    assert!(refusal("v_dual_mov_b32 v300, 0 :: v_dual_mov_b32 v1, 0").contains("v300 and v1 differ"));
    let scaled = "v_wmma_scale_f32_16x16x128_f8f6f4 v[0:7], v[8:23], v[24:39], v[0:7], v300, v51";
    assert!(refusal(scaled).contains("only from v0 to v255"));
}

#[test]
fn the_checker_refuses_a_wrong_plan() {
    let source =
        ".regvar unused:v\nv_mov_b32 v300, 0\ntop:\nv_mov_b32 v1, v300\ns_cbranch_scc0 top\ns_endpgm";
    let changes: [fn(&mut Plan); 3] = [
        |plan| plan.insertions.clear(),
        |plan| plan.appended.clear(),
        |plan| plan.appended.iter_mut().for_each(|(_, text)| *text = "s_set_vgpr_msb 2".into()),
    ];
    for change in changes {
        let found = completed_with("gfx1250", source, change).diagnostics;
        assert!(found[0].message.contains("could not be proved"), "{found:?}");
    }
}

/// The settings between the label `top` and the branch back to it.
fn sets_in_loop(done: &Program) -> usize {
    let listing = done.listing().unwrap();
    sets(listing.split_once("top:").unwrap().1.split_once(" top").unwrap().0)
}

#[test]
fn values_that_a_loop_uses_together_share_a_group() {
    // The cold values are born first, so first fit would leave the hot ones in two groups.
    let each =
        |line: &str| String::from_iter((0..200).map(|index| line.replace('#', &index.to_string()) + "\n"));
    let source = format!(
        ".regvar hot:v:200, cold:v:200\n{}top:\n{}s_cbranch_scc0 top\n{}s_endpgm",
        each("v_mov_b32 cold[#], 1") + &each("v_mov_b32 hot[#], 0"),
        each("v_add_f32 hot[#], hot[199-#], hot[#]"),
        each("ds_store_2addr_b32 v0, hot[#], cold[#]"),
    );
    let done = completed("gfx1250", &source);
    assert_eq!(done.diagnostics, []);
    assert_eq!(sets_in_loop(&done), 0);
    assert!(extent(&done, Bank::Vgpr) <= 512);
}

#[test]
fn pairs_and_scales_get_groups_that_suit_them() {
    let each =
        |line: &str| String::from_iter((0..300).map(|index| line.replace('#', &index.to_string()) + "\n"));
    let source = format!(
        ".regvar x:v:300, y:v:300, scale:v, m:v:24\n{}{}v_mov_b32 scale, 0\n\
         ds_load_b128 m[0:3], v0\nds_load_b128 m[4:7], v0\nds_load_b128 m[8:11], v0\nds_load_b128 m[12:15], v0\n\
         v_wmma_scale_f32_16x16x128_f8f6f4 m[16:23], m[0:15], m[0:15], 0, scale, scale\n{}s_endpgm",
        each("v_mov_b32 x[#], 0"),
        each("v_mov_b32 y[#], 0"),
        each(
            "v_dual_add_f32 x[#], 1.0, x[#] :: v_dual_add_f32 y[#], 1.0, y[#]\nds_store_2addr_b32 v0, x[#], y[#]"
        ),
    );
    assert_eq!(completed("gfx1250", &source).diagnostics, []);
}

/// The expansion is read as any hand-written source, by an analysis that knows nothing of what was meant.
#[test]
fn random_code_means_the_same_once_it_is_expanded() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..150 {
        let blocks = random.usize(1..8);
        let mut source = String::from(".autowait\n");
        for block in 0..blocks {
            _ = writeln!(source, "b{block}:");
            for _ in 0..random.usize(0..4) {
                let [a, b, c] = [(); 3].map(|()| random.choice([1, 2, 300, 301, 600]).unwrap());
                _ = match random.usize(..4) {
                    0 => writeln!(source, "v_mov_b32 v{a}, 0"),
                    1 => writeln!(source, "v_cmp_eq_u32 v{a}, v{b}"),
                    2 => writeln!(source, "v_fma_f32 v{a}, 1.0, v{b}, v{c}"),
                    _ => writeln!(source, "s_call_i64 s[4:5], routine"),
                };
            }
            let ends = ["s_cbranch_scc0", "s_cbranch_scc1", "s_branch", "//"];
            _ = writeln!(source, "{} b{}", random.choice(ends).unwrap(), random.usize(..=blocks));
        }
        _ = writeln!(
            source,
            "b{blocks}:\ns_endpgm\nroutine:\nv_mov_b32 v300, v1\n.cf_ret\ns_set_pc_i64 s[4:5]"
        );
        let done = completed("gfx1250", &source);
        assert_eq!(done.diagnostics, [], "{source}");
        let read = program("gfx1250", &done.listing().unwrap());
        assert_eq!(bytes(&read), bytes(&done), "{source}");
        assert!(done.instructions.iter().any(|it| it.form.effects().is(Traits::SET_VGPR_MSB)));
        for (index, (one, other)) in done.instructions.iter().zip(&read.instructions).enumerate() {
            // An uncalled routine has lost its `.cf_ret`, which leaves dead code undecided.
            let is_undecided = read.undecided_vgprs.iter().any(|id| id.index() == index);
            assert!(done.accesses(one) == read.accesses(other) || is_undecided, "{source}");
        }
    }
}
