//! The real registers behind `s_set_vgpr_msb`.

use expect_test::expect;

use super::display::{hints, hover};
use super::{Fixture, check};
use crate::editor::HintKinds;

fn on_gfx1250(code: &str) -> String {
    format!("// gcnls: target=gfx1250\n{code}")
}

#[test]
fn hints_show_the_registers_that_the_text_does_not() {
    let code = "s_set_vgpr_msb 0x41\nv_add_f32 v1, v2 /*v258*/, v3\nds_load_b64 v[4:5], v6\n";
    check(
        &on_gfx1250(code),
        hints(HintKinds::default()),
        expect![[r#"
        // gcnls: target=gfx1250
        s_set_vgpr_msb 0x41«src0=1 src1=0 src2=0 dst=1»
        v_add_f32 v1«v257», v2 /*v258*/, v3
        ds_load_b64 v[4:5]«v[260:261]», v6«v262»
    "#]],
    );
}

#[test]
fn hints_show_the_inserted_settings() {
    let code = ".regvar unused:v\nv_mov_b32 v300, 0\ntop:\nv_mov_b32 v1, v300\ns_cbranch_scc0 top\n";
    check(
        &on_gfx1250(code),
        hints(HintKinds::default()),
        expect![[r#"
        // gcnls: target=gfx1250
        .regvar unused:v
        v_mov_b32 v300, 0«after s_set_vgpr_msb 64»«before s_set_vgpr_msb 0x4001»
        top:
        v_mov_b32 v1, v300
        s_cbranch_scc0 top
    "#]],
    );
}

#[test]
fn a_hover_names_the_real_register_and_its_setting() {
    let start = |fixture: &Fixture| hover(fixture).lines().take(2).flat_map(|line| [line, "\n"]).collect();
    check(
        &on_gfx1250("s_set_vgpr_msb 0x41\nv_add_nc_u32 v1, $0v2, v3"),
        start,
        expect![[r#"
        `v2` means `v258` here, by the high bits for src0.
        | s_set_vgpr_msb 0x41  // line 2
    "#]],
    );
    let first = |fixture: &Fixture| hover(fixture).lines().next().unwrap().to_owned();
    let code = "s_cbranch_scc0 on\ns_set_vgpr_msb 1\non: v_mov_b32 v1, $0v2";
    check(&on_gfx1250(code), first, expect!["`v2` means `v2` or `v258` here, by the high bits for src0."]);
}

#[test]
fn highlights_follow_the_real_register() {
    let code = "s_set_vgpr_msb 0x40\nv_mov_b32 $0v1, 0\nv_mov_b32 v2, v1\ns_set_vgpr_msb 1\nv_mov_b32 v2, v1";
    let lines = |fixture: &Fixture| {
        let found = fixture.editor.highlights(fixture.cursor).into_iter();
        format!("{:?}", Vec::from_iter(found.map(|highlight| highlight.location.start.line + 1)))
    };
    check(&on_gfx1250(code), lines, expect!["[3, 6]"]);
}
