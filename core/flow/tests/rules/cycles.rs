//! The lower bound of loops. Each figure is worked out from the costs in `core/isa/src/timing.rs`.

use gcnls_asm::InstructionId;
use gcnls_flow::Launch;
use gcnls_flow::cycles::{BoundBy, ExecutionUnit, Loop, Loops, Model, Turn, Work, loops};

use crate::fixture::{kernel, program};

const MFMA: &str = "v_mfma_f32_32x32x8_f16 a[0:15], v[0:1], v[2:3], a[0:15]";

/// `;` separates lines.
fn all_loops(target: &str, source: &str) -> Loops {
    let program = program(target, &source.replace(';', "\n"));
    assert!(!program.has_errors(), "{source}\n{:?}", program.diagnostics);
    loops(&program, &Launch::default())
}

/// Its branch and jump add 20 cycles on CDNA, and 9 on RDNA.
fn around(target: &str, body: &str) -> Loop {
    all_loops(target, &format!("top:; {body}; s_cbranch_vccz top; out: s_endpgm")).all.remove(0)
}

fn turn(target: &str, body: &str) -> Turn {
    around(target, body).bound.unwrap()
}

/// On any path, and on the longest.
fn bounds(found: &Loop) -> (u32, Option<u32>) {
    (found.bound.as_ref().unwrap().cycles, found.longest.as_ref().map(|turn| turn.cycles))
}

#[test]
fn each_cost_shows_in_the_bound() {
    let dense = "v_mfma_f32_16x16x4_f32 a[0:3], v0, v1, a[0:3]";
    let wmma = "v_wmma_f32_16x16x16_f16 v[0:7], v[8:15], v[16:23], v[0:7]";
    let cases = [
        ("gfx942", "v_mov_b32 v0, 0", 24),
        ("gfx942", "s_nop 7", 52),
        ("gfx942", "v_exp_f32 v0, v1", 36),
        ("gfx950", "v_exp_f32 v0, v1", 27),
        ("gfx942", "ds_write_b32 v0, v1", 28),
        ("gfx942", "ds_write_b128 v0, v[4:7]", 40),
        // The wait can issue 2 + 42 cycles after the read.
        ("gfx942", "ds_read_b32 v1, v0; s_waitcnt lgkmcnt(0)", 68),
        ("gfx942", "global_load_dword v1, v0, s[0:1]; s_waitcnt vmcnt(0)", 108),
        // Two turns share the latency of 84 and a wait of 4.
        ("gfx942", "s_waitcnt vmcnt(1); global_load_dword v1, v0, s[0:1]", 44),
        // Scalar loads return in any order, so this wait names none.
        ("gfx942", "s_load_dword s2, s[0:1], 0; s_load_dword s3, s[0:1], 0; s_waitcnt lgkmcnt(1)", 32),
        ("gfx942", "v_cmp_eq_u32 s[0:1], 0, v0; s_mov_b32 s4, 0", 44),
        ("gfx942", "v_mov_b32 v2, 0; ds_read_b32 v1, v0", 36),
        // The vector ALU works under a matrix instruction of the matrix core, and not under the others.
        ("gfx942", &format!("{MFMA}; v_mov_b32 v9, 0; v_mov_b32 v9, 0"), 32),
        ("gfx942", &format!("{dense}; v_mov_b32 v9, 0; v_mov_b32 v9, 0"), 60),
        ("gfx1100", "v_mov_b32 v0, 0; v_mov_b32 v1, 0", 11),
        ("gfx1100", "v_dual_mov_b32 v0, 0 :: v_dual_mov_b32 v1, 0; s_delay_alu 0", 10),
        // A dependent instruction stalls in the ALU, and the branch passes it; on RDNA 2 it stalls at issue.
        ("gfx1100", ".rept 4; v_add_f32 v0, v0, v0; .endr", 20),
        ("gfx1030", ".rept 4; v_add_f32 v0, v0, v0; .endr", 25),
        ("gfx1100", ".rept 8; v_exp_f32 v1, v0; v_mov_b32 v2, 0; .endr", 32),
        ("gfx1100", wmma, 32),
        ("gfx1201", "v_mov_b32 v2, 0; ds_load_b32 v1, v0", 25),
        ("gfx1201", "v_mov_b32 v2, 0; ds_load_b32 v1, v0; s_setreg_imm32_b32 hwreg(26, 0, 2), 2", 12),
        ("gfx1201", "v_lshlrev_b64 v[0:1], 1, v[2:3]", 11),
        ("gfx1250", "s_set_vgpr_msb 0; v_mov_b32 v0, 0; s_mov_b32 s0, 0", 3),
        ("gfx1250", ".rept 4; v_wmma_f32_16x16x64_fp8_fp8 v[0:7], v[8:15], v[16:23], v[0:7]; .endr", 16),
        ("gfx1251", "v_wmma_f32_16x16x32_f16 v[0:7], v[8:15], v[16:23], v[0:7]", 16),
    ];
    for (target, body, cycles) in cases {
        let turn = turn(target, body);
        assert_eq!((turn.cycles, turn.is_steady), (cycles, true), "{target}: {body}");
    }
}

#[test]
fn the_largest_part_sets_the_bound() {
    let cases = [
        (&*format!("{MFMA}; {MFMA}"), BoundBy::Unit(ExecutionUnit::Matrix)),
        (".rept 9; v_mov_b32 v0, 0; .endr", BoundBy::Unit(ExecutionUnit::Vector)),
        ("v_exp_f32 v0, v1; v_exp_f32 v0, v1", BoundBy::Unit(ExecutionUnit::Transcendental)),
        ("s_nop 15", BoundBy::Nops),
        ("ds_read_b32 v1, v0; s_waitcnt lgkmcnt(0)", BoundBy::Latency),
        (".rept 9; v_readfirstlane_b32 s0, v0; s_mov_b32 s1, 0; .endr", BoundBy::Dependencies),
        (".rept 9; s_waitcnt 0; v_mov_b32 v0, 0; s_mov_b32 s1, 0; .endr", BoundBy::Issue),
    ];
    for (body, part) in cases {
        let turn = turn("gfx942", body);
        assert_eq!(turn.bound_by, part, "{body}");
        let parts = [turn.issue, turn.nops, turn.jumps, turn.dependencies, turn.waits, turn.busy_units];
        assert_eq!(parts.iter().sum::<u32>(), turn.cycles, "{body}");
    }
}

#[test]
fn a_branch_counts_with_its_cheaper_side() {
    assert_eq!(bounds(&around("gfx942", "s_cbranch_scc1 skip; s_nop 15; skip:")), (40, Some(88)));
    // Falling through one instruction is cheaper than the jump over it.
    assert_eq!(bounds(&around("gfx942", "s_cbranch_scc1 skip; s_nop 0; skip:")), (28, Some(28)));
    assert_eq!(bounds(&around("gfx942", "s_cbranch_scc1 out; s_nop 15")), (88, None));
    assert_eq!(bounds(&around("gfx942", "s_cbranch_scc1 top; s_nop 15")), (20, Some(88)));
}

#[test]
fn an_inner_loop_is_not_repeated() {
    let found =
        all_loops("gfx942", "top: s_nop 1; inner: s_nop 15; s_cbranch_scc1 inner; s_cbranch_vccz top").all;
    let shapes: Vec<_> = found.iter().map(|it| (it.depth, it.has_inner_loops, bounds(it).0)).collect();
    assert_eq!(shapes, [(0, true, 96), (1, false, 84)]);
}

#[test]
fn a_loop_that_is_entered_in_its_middle_can_be_left_at_its_header() {
    // The shortest turn takes 48 cycles, through `middle` and `header`. The bound leaves out the `s_nop 0`.
    let body = "s_cbranch_scc1 slow; middle: s_nop 0; header: s_cbranch_execz done; s_branch middle
                slow: s_nop 15; s_branch header; done:";
    assert_eq!(bounds(&around("gfx942", body)).0, 44);
}

#[test]
fn a_call_counts_its_routine_if_that_can_be_seen() {
    let with_routine = |routine: &str| {
        let source = format!(
            "top: s_call_b64 s[0:1], f; s_cbranch_vccz top; s_endpgm; f: {routine}; s_setpc_b64 s[0:1]"
        );
        let found = all_loops("gfx942", &source).all.remove(0);
        (bounds(&found).0, found.has_unseen_code)
    };
    assert_eq!(with_routine("s_nop 15"), (124, false));
    assert_eq!(with_routine("s_cbranch_scc1 back; s_call_b64 s[2:3], f; back:"), (80, true));
    let unknown = around("gfx942", "s_swappc_b64 s[0:1], s[2:3]");
    assert_eq!((bounds(&unknown).0, unknown.has_unseen_code), (24, true));
}

#[test]
fn calls_are_followed_sixteen_deep() {
    for (depth, has_unseen_code) in [(16, false), (17, true)] {
        let routine = |level| {
            let call = if level < depth {
                format!("s_call_b64 s[{0}:{0}+1], f{1}", 2 * level, level + 1)
            } else {
                "".into()
            };
            format!("f{level}: {call}; s_setpc_b64 s[{0}:{0}+1];", 2 * level - 2)
        };
        let routines: String = (1..=depth).map(routine).collect();
        let found = all_loops("gfx942", &format!("top: s_call_b64 s[0:1], f1; s_branch top; {routines}"));
        assert_eq!(found.all[0].has_unseen_code, has_unseen_code);
    }
}

#[test]
fn rdna_may_skip_what_has_no_lanes() {
    let work = ".rept 40; v_mov_b32 v0, 0; .endr";
    assert_eq!(bounds(&around("gfx1100", &format!("s_mov_b32 exec_lo, s0; {work}"))), (10, Some(50)));
    // The branch waits 7 cycles for EXEC, and shows that a lane is on.
    let guarded = format!("s_mov_b32 exec_lo, s0; s_cbranch_execz out; {work}");
    assert_eq!(bounds(&around("gfx1100", &guarded)).0, 58);
    assert_eq!(bounds(&around("gfx942", &format!("s_mov_b64 exec, s[0:1]; {work}"))), (184, None));
}

#[test]
fn a_wait_knows_how_far_back_its_load_is() {
    let distance = |body: &str| {
        let slots = turn("gfx942", body).slots;
        let [distance] =
            slots.iter().flat_map(|slot| slot.loads.clone()).collect::<Vec<_>>().try_into().unwrap();
        (distance.load.0, distance.cycles, distance.turns_back)
    };
    let load = "global_load_dword v1, v0, s[0:1]";
    assert_eq!(distance(&format!("{load}; {load}; s_nop 3; s_waitcnt vmcnt(1)")), (0, 20, 0));
    assert_eq!(distance(&format!("s_nop 15; s_waitcnt vmcnt(0); {load}; s_nop 15")), (2, 148, 1));
    assert_eq!(distance(&format!("s_waitcnt vmcnt(2); {load}; s_nop 15")), (1, 84 + 2 * 92, 3));
}

#[test]
fn conflicts_count_only_if_every_turn_has_them() {
    let lds = |setup: &str, step: &str| {
        let code = format!("{setup}; top: ds_read_b32 v2, v1; {step}; s_cbranch_vccz top; s_endpgm");
        let source = kernel(&code, &["accum_offset 4", "group_segment_fixed_size 65536"]);
        let turn = all_loops("gfx942", &source).all.remove(0).bound.unwrap();
        (turn.busy_cycles(ExecutionUnit::Lds), turn.conflicts, turn.unjudged_accesses, turn.cycles)
    };
    assert_eq!(lds("v_lshlrev_b32 v1, 2, v0", ""), (2, 0, 0, 24));
    assert_eq!(lds("v_lshlrev_b32 v1, 7, v0", ""), (64, 62, 0, 64));
    assert_eq!(lds("v_lshlrev_b32 v1, 7, v0", "v_mov_b32 v1, 0"), (2, 0, 1, 28));
}

#[test]
fn work_is_counted_where_cycles_are_unknown() {
    let found = around(
        "gfx908",
        "v_mfma_f32_32x32x8f16 a[0:15], v[0:1], v[2:3], a[0:15]; v_mfma_i32_4x4x4i8 a[0:3], v0, v1, a[0:3]
         v_fma_f32 v0, v0, v0, v0; v_pk_mul_f16 v0, v0, v0; v_add_u32 v0, v0, v0; v_max_f32 v0, v0, v0
         global_load_dwordx2 v[0:1], v0, s[0:1]; s_load_dwordx4 s[4:7], s[0:1], 0; global_store_short v0, v1, s[0:1]
         ds_read2_b32 v[0:1], v0 offset1:1; ds_write_b8 v0, v1",
    );
    let work = Work {
        flops: 2 * 32 * 32 * 8 + 4 * 64,
        integer_operations: 2 * 4 * 4 * 4 * 16,
        loaded: 8 * 64 + 16,
        stored: 2 * 64,
        lds_read: 8 * 64,
        lds_written: 64,
    };
    assert_eq!((found.bound, found.work), (None, work));
}

#[test]
fn a_selection_runs_until_its_units_are_idle() {
    let program = program("gfx942", &format!("s_nop 0\n{MFMA}\n{MFMA}\ns_nop 0"));
    let model = Model::new(&program, &Launch::default());
    let selection = model.selection((0..3).map(InstructionId).collect()).unwrap();
    assert_eq!((selection.once.unwrap().cycles, selection.repeated), (68, Some(64)));
}

#[test]
fn turns_that_do_not_settle_give_the_first() {
    // LDS needs 2 cycles more for a turn than the wave, and the loop is too long to run until the queue is full.
    let source = |filler| {
        let body =
            format!(".rept {filler}; s_delay_alu 0; .endr; .rept 3; ds_load_b128 v[4:7], v0; .endr; s_nop 0");
        turn("gfx1100", &format!("{body}; ds_load_b32 v4, v0; ds_load_b32 v4, v0; ds_load_b128 v[4:7], v0"))
    };
    let [short, long] = [1, 30_000].map(source);
    assert_eq!([(short.cycles, short.is_steady), (long.cycles, long.is_steady)], [(18, true), (16, false)]);
}

#[test]
fn loops_that_nest_too_deeply_are_counted_as_left_out() {
    let nest = |depth: usize| {
        let heads = (0..depth).map(|level| format!("l{level}: .rept 9; s_nop 0; .endr;"));
        let tails = (0..depth).rev().map(|level| format!("s_cbranch_scc1 l{level};"));
        let found = all_loops("gfx900", &heads.chain(tails).collect::<String>());
        (found.all.len(), found.omitted)
    };
    assert_eq!([nest(149), nest(150)], [(149, 0), (149, 1)]);
}

/// A loop with branches against loops with none, each of which takes a fixed sequence of its paths.
#[test]
fn no_sequence_of_paths_beats_the_bound() {
    let shared = [
        "v_add_f32 v4, v4, v5",
        "v_exp_f32 v5, v4",
        "v_readfirstlane_b32 s4, v5",
        "s_add_u32 s4, s4, 1",
        "s_nop 3",
        "ds_read_b128 v[8:11], v6",
        "ds_write_b64 v6, v[8:9]",
        "global_load_dword v7, v6, s[0:1]",
        "s_load_dword s5, s[0:1], 0",
        "s_waitcnt vmcnt(1)",
        "s_waitcnt lgkmcnt(0)",
        "s_waitcnt lgkmcnt(2)",
    ];
    let wmma = "v_wmma_f32_16x16x16_f16 v[0:7], v[8:15], v[16:23], v[0:7]";
    let mut random = fastrand::Rng::with_seed(1);
    for (target, matrix) in [("gfx942", MFMA), ("gfx1100", wmma)].repeat(60) {
        let mut stretch = || {
            let pick = |_| *shared.get(random.usize(..shared.len() + 3)).unwrap_or(&matrix);
            Vec::from_iter((0..4).map(pick)).join(";")
        };
        let [before, one, other, after] = [(); 4].map(|()| stretch());
        let branching = format!("{before}; s_cbranch_scc1 1f; {one}; s_branch 2f; 1: {other}; 2: {after}");
        let bound = turn(target, &branching).cycles;
        let paths = [
            format!("{before}; s_cbranch_scc1 out; {one}; s_branch 2f; s_endpgm; 2: {after}"),
            format!("{before}; s_cbranch_scc1 1f; s_endpgm; 1: {other}; {after}"),
        ];
        for sequence in [&[0][..], &[1], &[0, 1], &[0, 0, 1], &[0, 1, 1]] {
            let turns = Vec::from_iter(sequence.iter().map(|&path| &*paths[path]));
            let unrolled = turn(target, &turns.join("; s_cbranch_vccz 3f; s_endpgm; 3:"));
            assert!(unrolled.cycles >= bound * sequence.len() as u32, "{target}, {sequence:?}: {branching}");
        }
    }
}
