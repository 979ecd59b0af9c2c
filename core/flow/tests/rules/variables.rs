//! Register variables and `.autowait`.

use gcnls_asm::{KernelField, Plan, Program, Severity};
use gcnls_isa::Bank;

use crate::fixture::{completed, completed_with, in_clrx, program};
use crate::random::random_kernel;

/// The instructions of the finished program, with `; ` between them. It must have no diagnostic.
#[track_caller]
pub fn listing(target: &str, source: &str) -> String {
    let done = completed(target, source);
    assert_eq!(done.diagnostics, [], "in\n{source}");
    assert_same_in_clrx(source);
    let listing = done.listing().unwrap();
    assert_eq!(bytes(&program(target, &listing)), bytes(&done), "the listing gives other bytes:\n{listing}");
    listing.lines().skip(1).map(str::trim).collect::<Vec<_>>().join("; ")
}

/// On a GPU that both dialects have, they must take or refuse the source alike, and give it the same code.
#[track_caller]
fn assert_same_in_clrx(source: &str) {
    let outcome = |source: &str| {
        let done = completed("gfx906", source);
        done.diagnostics.is_empty().then(|| done.sections[gcnls_asm::SectionId::TEXT].bytes.clone())
    };
    if !source.contains(".amdhsa_kernel") {
        assert_eq!(outcome(&in_clrx(source)), outcome(source), "in the CLRX dialect:\n{source}");
    }
}

#[track_caller]
pub fn message(target: &str, source: &str) -> String {
    let messages: Vec<_> =
        completed(target, source).diagnostics.into_iter().map(|found| found.message).collect();
    assert_eq!(messages.len(), 1, "{messages:#?}");
    messages.concat()
}

pub fn extent(program: &Program, bank: Bank) -> u16 {
    let accesses = program.instructions.iter().flat_map(|instruction| program.accesses(instruction));
    let in_bank = accesses.filter(|access| access.first().bank() == bank);
    in_bank.map(|access| access.first().number() + u16::from(access.count())).max().unwrap_or(0)
}

pub fn bytes(program: &Program) -> Vec<&[u8]> {
    program.sections.iter().map(|section| &section.bytes[..]).collect()
}

fn vgprs(source: &str) -> u16 {
    assert_same_in_clrx(source);
    let done = completed("gfx90a:xnack-", source);
    assert_eq!(done.diagnostics, []);
    extent(&done, Bank::Vgpr)
}

#[test]
fn variables_mix_with_registers_and_macros() {
    let source = ".regvar tid:v = v0, pair:v:2, p:s:2\n.macro copy to\nv_mov_b32 v[\\to+1], tid\n.endm\n\
                  s_mov_b64 p, s[0:1]\nv_add_f32 pair[0], -tid, v1\ncopy pair\nglobal_store_dwordx2 tid, pair, p[0:1]\ns_endpgm";
    assert_eq!(
        listing("gfx90a", source),
        "s_mov_b64 s[0:1], s[0:1]; v_add_f32 v2, -v0, v1; v_mov_b32 v3, v0; global_store_dwordx2 v0, v[2:3], s[0:1]; s_endpgm"
    );
}

#[test]
fn scopes_give_macros_their_own_names() {
    let source = ".scope lib\nstep = 2\n.ends\n.using lib\nn = 1\n.macro skip\n.scope\n.regvar t:s\nn = lib::step + ::n\n\
                  s_mov_b32 t, n + step\ns_branch done\ndone: s_mov_b32 m0, t\n.ends\n.endm\nskip\nskip\ns_nop n";
    let once = |label| format!("s_mov_b32 s0, 5; s_branch {label}; {label}: s_mov_b32 m0, s0");
    assert_eq!(listing("gfx90a", source), format!("{}; {}; s_nop 1", once(".L2$$done"), once(".L3$$done")));
}

#[test]
fn a_name_that_is_used_again_has_separate_lives() {
    let source = ".regvar a:v, b:v, c:v\nv_mov_b32 a, 1\nv_mov_b32 b, 2\nv_add_u32 b, a, b\nv_mov_b32 c, 3\nv_add_u32 c, b, c\n\
                  v_mov_b32 a, 4\nds_write_b32 a, c\ns_endpgm";
    assert_eq!(vgprs(source), 2);
}

#[test]
fn each_element_dies_on_its_own() {
    let source = ".regvar q:v:4, x:v, y:v\nds_read_b128 q, v0\nv_add_u32 x, q[0], q[1]\nv_add_u32 y, q[2], x\n\
                  v_add_u32 y, y, x\nds_write_b32 y, q[3]\ns_endpgm";
    assert_eq!(vgprs(source), 4);
}

/// `x` is written in some lanes, a temporary comes and goes, and `x` is written and read under a narrower mask.
fn twice_written(read: &str) -> u16 {
    vgprs(&format!(
        ".regvar x:v, t:v, saved:s:2\nv_mov_b32 x, 1\nv_mov_b32 t, 2\nds_write_b32 t, t\n\
         s_and_saveexec_b64 saved, vcc\nv_mov_b32 x, 3\n{read}\ns_endpgm"
    ))
}

#[test]
fn a_masked_write_ends_a_value_only_for_reads_under_that_mask() {
    assert_eq!(twice_written("ds_write_b32 x, x\ns_mov_b64 exec, saved"), 1);
    assert_eq!(twice_written("s_mov_b64 exec, saved\nds_write_b32 x, x"), 2);
    assert_eq!(twice_written("v_readlane_b32 s9, x, 5"), 2);
    assert_eq!(
        twice_written(
            "s_xor_b64 exec, exec, saved\nv_mov_b32 x, 4\ns_mov_b64 exec, saved\nds_write_b32 x, x"
        ),
        2
    );
    assert_eq!(twice_written("s_xor_b64 saved, exec, saved\nds_write_b32 x, x"), 1);
}

#[test]
fn values_keep_clear_of_what_a_routine_touches() {
    let call = |how: &str| {
        format!(
            ".regvar kept:v, own:v, back:s:2, pc:s:2\nv_mov_b32 kept, 1\n{how}\nds_write_b32 kept, kept\ns_endpgm\n\
             one: v_mov_b32 own, 2\nv_mov_b32 v1, own\nds_write_b32 own, v1\n.cf_ret\ns_setpc_b64 back\n\
             other: v_mov_b32 v2, 0\ns_setpc_b64 back"
        )
    };
    let computed = "s_getpc_b64 pc\ns_add_u32 pc[0], pc[0], one@rel32@lo+4\ns_addc_u32 pc[1], pc[1], one@rel32@hi+12\ns_swappc_b64 back, pc";
    let kept = |how: &str| {
        let done = completed(
            "gfx90a",
            &call(how).replace("other: v_mov_b32 v2, 0\n", "other: v_mov_b32 v2, 0\n.cf_ret\n"),
        );
        assert!(!done.has_errors(), "{:?}", done.diagnostics);
        done.registers_of(&done.variables.uses[0]).first.number()
    };
    // `own` takes v0, and the routine names v1.
    assert_eq!([kept("s_call_b64 back, one"), kept(computed)], [2, 2]);
    assert_eq!(kept(".cf_call\n.usereg v[0:3]:rw\ns_swappc_b64 back, s[4:5]"), 4);
    assert_eq!(kept(".cf_call one, other\n.usereg v0:w\ns_swappc_b64 back, s[4:5]"), 3);
}

#[test]
fn an_unresolved_jump_names_its_directive() {
    let source = |mark: &str| {
        format!(
            ".regvar x:v\nv_mov_b32 x, 1\n{mark}\ns_setpc_b64 s[0:1]\na: s_endpgm\nb: ds_write_b32 x, x\ns_endpgm"
        )
    };
    assert!(message("gfx90a", &source("")).contains("put `.cf_jump` with its labels"));
    assert_eq!(vgprs(&source(".cf_jump a, b")), 1);
    let call = ".regvar x:v\nv_mov_b32 x, 1\ns_swappc_b64 s[2:3], s[0:1]\nds_write_b32 x, x\ns_endpgm";
    assert!(message("gfx90a", call).contains("put `.cf_call`"));
}

#[test]
fn an_index_reaches_the_whole_variable() {
    let source = ".regvar t:v:3, x:v\nv_mov_b32 t[2], 1\nv_mov_b32 x, 2\nv_mov_b32 t[0], x\nv_mov_b32 t[1], x\nv_movrels_b32 x, t[0]\nds_write_b32 x, x\ns_endpgm";
    assert!(
        listing("gfx1030", source)
            .starts_with("v_mov_b32 v2, 1; v_mov_b32 v1, 2; v_mov_b32 v0, v1; v_mov_b32 v1, v1")
    );
    assert!(message("gfx1030", ".regvar x:v\nv_movrels_b32 x, v4").contains(".usereg v4:rw"));
}

#[test]
fn indexing_is_followed_along_control_flow() {
    let source = |before: &str, after: &str| {
        format!(
            ".regvar row:v:2, x:v\nv_mov_b32 row[1], 1\nv_mov_b32 row[0], 2\n{before}\nread: v_mov_b32 x, row[0]\n\
             s_set_gpr_idx_off\nds_write_b32 x, x\ns_endpgm\n{after}"
        )
    };
    let on = "s_set_gpr_idx_on s2, 1";
    assert_eq!(vgprs(&source("s_branch on", &format!("on: {on}\ns_branch read"))), 2);
    assert_eq!(vgprs(&source("s_call_b64 s[4:5], on", &format!("on: {on}\ns_setpc_b64 s[4:5]"))), 2);
    let by_setreg = source("s_setreg_imm32_b32 hwreg(HW_REG_MODE, 27, 1), 1", "");
    assert_eq!(extent(&completed("gfx900", &by_setreg), Bank::Vgpr), 2);
    assert_eq!(vgprs(&source(&format!("s_cbranch_scc0 read\n{on}\ns_endpgm"), "")), 1);
}

#[test]
fn a_write_that_vskip_may_skip_ends_no_value() {
    let source = |switch: &str| {
        format!(
            ".regvar x:v, t:v\nv_mov_b32 x, 1\nv_mov_b32 t, 2\nds_write_b32 t, t\ns_setvskip {switch}, 0\nv_mov_b32 x, 3\n\
             s_setvskip 0, 0\nds_write_b32 x, x\ns_endpgm"
        )
    };
    assert_eq!([vgprs(&source("s2")), vgprs(&source("0"))], [2, 1]);
    let shared = completed_with("gfx90a", &source("s2"), |plan| plan.registers[1].1 = plan.registers[0].1);
    assert!(shared.diagnostics[0].message.contains("could not be proved"));
}

#[test]
fn an_indexed_write_waits_for_a_load_into_any_register_of_its_variable() {
    let source = ".regvar row:v:2, pair:v:2\nds_read_b64 pair, v0\ns_waitcnt lgkmcnt(0)\nds_read_b32 pair[1], pair[0]\n\
                  ds_write_b32 pair[0], pair[0]\n.rvlin pair\nv_movreld_b32 row[0], 1\nds_write_b64 row[0], row\ns_endpgm";
    assert!(listing("gfx1030", source).contains("s_waitcnt lgkmcnt(1); v_movreld_b32"));
}

#[test]
fn an_indexed_write_is_padded_after_a_store_from_any_register_of_its_variable() {
    let source = ".regvar row:v:4, quad:v:4\nds_read_b128 quad, v9\ns_waitcnt lgkmcnt(0)\ns_set_gpr_idx_on s2, 8\n\
                  .usereg v9:r\nglobal_store_dwordx4 v9, quad, s[0:1]\nv_mov_b32 row[0], 1\ns_set_gpr_idx_off\ns_endpgm";
    assert!(listing("gfx900", source).contains("s_nop 4; v_mov_b32 v0, 1"));
}

#[test]
fn dpp_keeps_a_lane_whose_source_is_off() {
    let count = |target, control: &str| {
        let source = format!(
            ".regvar x:v, t:v\nv_mov_b32 x, 0\nv_mov_b32 t, 5\nds_write_b32 v0, t\nv_mov_b32_dpp x, v0 {control}\n\
             ds_write_b32 v0, x\ns_endpgm"
        );
        extent(&completed(target, &source), Bank::Vgpr)
    };
    assert_eq!(count("gfx900", "quad_perm:[1,0,3,2]"), 3);
    assert_eq!(count("gfx900", "quad_perm:[1,0,3,2] bound_ctrl:1"), 2);
    assert_eq!(count("gfx1030", "row_share:1"), 3);
    assert_eq!(count("gfx1030", "dpp8:[1,0,3,2,5,4,7,6]"), 3);
    assert_eq!(count("gfx1030", "dpp8:[1,0,3,2,5,4,7,6] fi:1"), 2);
}

#[test]
fn a_failed_allocation_brings_no_findings_of_the_rules() {
    let done =
        completed("gfx90a", &format!(".autowait\n{KERNEL}.amdhsa_next_free_vgpr 4\n.end_amdhsa_kernel"));
    assert_eq!((done.diagnostics.len(), crate::fixture::analysed(&done, None)), (1, vec![]));
}

#[test]
fn rvlin_keeps_elements_side_by_side() {
    let source = |line: &str| {
        format!(
            ".regvar t:v:2\n{line}\nv_mov_b32 t[1], 1\nds_write_b32 t[1], t[1]\nv_mov_b32 t[0], 1\ns_endpgm"
        )
    };
    assert_eq!([vgprs(&source("")), vgprs(&source(".rvlin t"))], [1, 2]);
}

#[test]
fn a_pair_gets_different_banks() {
    let source = ".regvar a:v, b:v, x:v, y:v\nv_mov_b32 a, 0\nv_mov_b32 b, 0\nv_dual_add_f32 x, a, b :: v_dual_mul_f32 y, v0, a\nds_store_b32 x, y\ns_endpgm";
    assert!(listing("gfx1100", source).contains("v_dual_add_f32"));
}

#[test]
fn mistakes_are_explained() {
    let cases = [
        (".regvar a:v:4\nv_mov_b32 a[4], 0", "`a[4]` is element 4 of `a`, whose elements run from 0 to 3"),
        (".regvar a:v\ns_mov_b32 s[a], 0", "`a` is in the bank `v`, not `s`"),
        (".regvar a:v\n.long a", "`a` is a register variable"),
        (".regvar a:v, a:s", "`a` is defined already"),
        (".regvar v3:v", "expected a name that is not a register's"),
        (".regvar a:v\nv_mov_b32 v0, a\ns_endpgm", "`v_mov_b32` reads `a` before anything writes it"),
        (
            ".regvar a:v:3\nds_read_b96 a, v0\nds_write_b64 v0, a[1:2]",
            "needs `a[1:2]` to start at a multiple of 2",
        ),
        (
            ".regvar a:v\nv_mov_b32 a, 0\n.if .amdgcn.next_free_vgpr\ns_nop 0\n.endif",
            "this gives other instructions",
        ),
        ("k:\n.scope\ns_branch k\nk:\n.ends", "`k` has meant an outer scope's symbol"),
    ];
    for (source, expected) in cases {
        let found = message("gfx90a", source);
        assert!(found.contains(expected), "{source}\n{found}");
    }
}

const KERNEL: &str = ".regvar big:v:6, acc:a:4, x:v\nk:\nds_read_b128 big[0:3], v0\nds_read_b64 big[4:5], v0\nds_read_b128 acc, v0\n\
                      v_mov_b32 x, 0\nds_write_b128 x, big[0:3]\nds_write_b64 x, big[4:5]\nds_write_b128 x, acc\ns_endpgm\n.rodata\n.amdhsa_kernel k\n";

#[test]
fn counts_that_are_left_out_are_filled_in() {
    let metadata = ".amdgpu_metadata\namdhsa.version: [1, 2]\namdhsa.kernels:\n  - {.name: k, .symbol: k.kd, .kernarg_segment_size: 0, \
                    .kernarg_segment_align: 4, .wavefront_size: 64, .group_segment_fixed_size: 0, .private_segment_fixed_size: 0, \
                    .max_flat_workgroup_size: 64}\n.end_amdgpu_metadata";
    let source = format!("{KERNEL}.end_amdhsa_kernel\n{metadata}");
    let done = completed("gfx90a", &source);
    let descriptor = &done.kernels[0].descriptor;
    let stated = &done.metadata[0];
    assert_eq!([descriptor[KernelField::AccumOffset], descriptor[KernelField::NextFreeVgpr]], [8, 12]);
    assert_eq!((stated.vgpr_count.value, stated.agpr_count.map(|count| count.value)), (12, Some(4)));
    let again = program("gfx90a", &done.listing().unwrap());
    assert_eq!(bytes(&again), bytes(&done));
}

#[test]
fn stated_counts_are_the_budget() {
    let found = message("gfx90a", &format!("{KERNEL}.amdhsa_accum_offset 4\n.end_amdhsa_kernel"));
    assert!(found.contains("`.amdhsa_accum_offset` leaves `k` 4, and here 7 VGPRs are live"), "{found}");
    assert!(found.contains("v0, big;"), "{found}");
    let found = message("gfx90a", &format!("{KERNEL}.amdhsa_next_free_vgpr 4\n.end_amdhsa_kernel"));
    assert!(found.contains("`.amdhsa_next_free_vgpr` leaves `k` 4, and here 7 VGPRs are live"), "{found}");
}

#[test]
fn more_than_the_file_holds_is_an_error() {
    let source = ".regvar many:s:106\n.irp op, s_mov_b32, s_cmp_eq_u32\ni = 0\n.rept 106\n\\op many[i], 0\ni = i + 1\n.endr\n.endr\ns_endpgm";
    assert!(message("gfx90a", source).contains("gfx90a has 102, and here 106 SGPRs are live at once"));
}

/// A case is its own answer, with `; ` between its lines: what is in braces is left out of the source.
#[track_caller]
pub fn check_autowait(target: &str, case: &str) {
    let code: String = case.split(['{', '}']).step_by(2).collect();
    // The first instruction gets a wait for what the caller left.
    let listing = listing(target, &format!(".autowait\ns_nop 0\n{}\ns_endpgm", code.replace("; ", "\n")));
    let waited = listing.split_once("s_nop 0; ").unwrap().1.trim_end_matches("; s_endpgm");
    assert_eq!(waited, case.replace(['{', '}'], ""));
}

#[test]
fn autowait_inserts_the_latest_and_weakest() {
    let cases = [
        (
            "gfx90a:xnack-",
            "ds_read_b32 v1, v0; ds_read_b32 v2, v0; v_mov_b32 v3, 0; {s_waitcnt lgkmcnt(1); }v_mov_b32 v1, v1",
        ),
        ("gfx90a:xnack-", "ds_read_b32 v1, v0; s_waitcnt lgkmcnt(0); v_mov_b32 v1, v1"),
        ("gfx90a:xnack-", "ds_write_b32 v1, v0; {s_waitcnt lgkmcnt(0); }s_barrier"),
        (
            "gfx90a:xnack-",
            "v_readfirstlane_b32 s2, v1; s_nop 1; {s_nop 2; }buffer_store_dword v2, v0, s[4:7], s2 offen",
        ),
        (
            "gfx90a:xnack-",
            "top: {s_waitcnt vmcnt(0); }v_mov_b32 v2, v1; global_load_dword v1, v0, s[0:1]; s_cbranch_scc0 top",
        ),
        (
            "gfx803",
            "flat_load_dword v2, v[0:1]; flat_load_dword v3, v[0:1]; {s_waitcnt vmcnt(0) lgkmcnt(0); }v_mov_b32 v2, v2",
        ),
        ("gfx1201", "v_mov_b32 v0, s0; s_mov_b32 s0, 0; {s_wait_alu depctr_sa_sdst(0); }s_mov_b32 s3, ttmp9"),
        (
            "gfx906",
            "s_sendmsg sendmsg(MSG_INTERRUPT); ds_read_b32 v1, v0; ds_read_b32 v2, v0; {s_waitcnt lgkmcnt(0); }v_mov_b32 v1, v1",
        ),
        (
            "gfx906",
            "s_load_dword s4, s[0:1], 0; ds_read_b32 v1, v0; ds_read_b32 v2, v0; {s_waitcnt lgkmcnt(1); }v_mov_b32 v1, v1",
        ),
        ("gfx1201", "global_load_b32 v1, v0, s[0:1]; {s_wait_loadcnt 0; }v_mov_b32 v1, v1"),
    ];
    for (target, case) in cases {
        check_autowait(target, case);
    }
}

#[test]
fn waits_that_sharing_a_register_causes_need_no_autowait() {
    let source = ".regvar unread:v, x:v\nds_read_b32 unread, v0\nv_mov_b32 x, 0\nds_write_b32 x, x\ns_endpgm";
    assert_eq!(
        listing("gfx90a", source),
        "ds_read_b32 v0, v0; s_waitcnt lgkmcnt(0); v_mov_b32 v0, 0; ds_write_b32 v0, v0; s_endpgm"
    );
    let own = ".regvar x:v\nds_read_b32 x, v0\nds_write_b32 x, x\ns_endpgm";
    assert!(!listing("gfx90a", own).contains("s_waitcnt"));
}

const TARGETS: [&str; 5] = ["gfx906", "gfx90a", "gfx942:xnack-", "gfx1030", "gfx1201"];

#[test]
fn the_checker_accepts_every_allocation_and_the_rules_find_nothing() {
    for (seed, target) in (0..30).zip(TARGETS.into_iter().cycle()) {
        let source = random_kernel(seed, target);
        let done = completed(target, &source);
        assert_eq!(done.diagnostics, [], "seed {seed}:\n{source}");
        let is_left = |found: &gcnls_asm::Diagnostic| matches!(found.code.name(), "missing-wait" | "hazard");
        assert_eq!(
            crate::fixture::analysed(&done, None).into_iter().find(is_left),
            None,
            "seed {seed}:\n{source}"
        );
    }
}

#[test]
fn the_checker_rejects_a_read_from_another_register() {
    for (seed, target) in (0..30).zip(TARGETS.into_iter().cycle()) {
        let source = random_kernel(seed, target);
        let sound = completed(target, &source);
        let is_lone_read = |used: &&gcnls_asm::VariableUse| {
            let access = sound.access(used.access);
            !access.writes() && access.count() == 1 && access.first().is_vector()
        };
        let reads: Vec<_> = sound.variables.uses.iter().filter(is_lone_read).collect();
        let victim = fastrand::Rng::with_seed(seed).choice(reads).unwrap().operand as usize;
        let damage = |plan: &mut Plan| plan.registers[victim].1 = plan.registers[victim].1.offset(1);
        let found = completed_with(target, &source, damage).diagnostics;
        let is_refusal = |found: &gcnls_asm::Diagnostic| {
            found.severity == Severity::Error && found.message.contains("could not be proved")
        };
        assert!(found.iter().any(is_refusal), "seed {seed}: {found:?}");
    }
}

#[test]
fn the_checker_rejects_a_temporary_in_the_other_lanes_register() {
    let source = ".regvar x:v, t:v, saved:s:2\nv_mov_b32 x, 1\nv_mov_b32 t, 2\ns_and_saveexec_b64 saved, vcc\nv_mov_b32 x, 3\n\
                  s_mov_b64 exec, saved\nds_write_b32 x, x\ns_endpgm";
    let found =
        completed_with("gfx90a", source, |plan| plan.registers[1].1 = plan.registers[0].1).diagnostics;
    assert!(found[0].message.contains("v0 may not hold `x` when `ds_write_b32` reads it"), "{found:?}");
}
