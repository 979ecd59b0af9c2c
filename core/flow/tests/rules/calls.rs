//! Routines are analysed once, whatever the depth and the number of their calls.

use std::collections::BTreeSet;

use fastrand::Rng;
use gcnls_asm::{Program, Severity};
use gcnls_isa::Bank;

use crate::fixture::{analysed, check, completed, completed_with, findings, kernel, program};
use crate::variables::extent;

/// Routines `f1` to `f{depth}`. Each calls the next `calls` times, and the last runs `innermost`.
fn nest(depth: usize, calls: usize, innermost: &str) -> String {
    let routine = |level: usize| {
        let call = format!("s_call_b64 s[{}:{}], f{}\n", 2 * level + 10, 2 * level + 11, level + 1);
        let body = if level == depth { format!("{innermost}\n") } else { call.repeat(calls) };
        format!("f{level}:\n{body}s_setpc_b64 s[{}:{}]\n", 2 * level + 8, 2 * level + 9)
    };
    (1..=depth).map(routine).collect()
}

#[test]
fn a_load_is_followed_through_a_billion_calls() {
    let source = |innermost: &str, mark: &str| {
        let code =
            format!("ds_read_b32 v1, v0\ns_call_b64 s[10:11], f1\nv_mov_b32 v2, v1 {mark}\ns_endpgm\n");
        code + &nest(30, 2, innermost)
    };
    check("missing-wait", "gfx900", &source("s_nop 0", "//~ s_waitcnt lgkmcnt(0)"));
    check("missing-wait", "gfx900", &source("s_waitcnt lgkmcnt(0)", ""));
    check("missing-wait", "gfx900", &source("ds_write_b32 v0, v0", ""));
}

#[test]
fn each_caller_keeps_the_age_of_its_own_load() {
    let source = "
        global_load_dword v1, v0, s[0:1]
        s_call_b64 s[4:5], routine
        v_mov_b32 v3, v1 //~ s_waitcnt vmcnt(1)
        s_waitcnt vmcnt(0)
        global_load_dword v1, v0, s[0:1]
        global_load_dword v2, v0, s[0:1]
        s_call_b64 s[4:5], routine
        s_waitcnt vmcnt(2)
        v_mov_b32 v3, v1
        s_endpgm
    routine:
        global_store_dword v0, v0, s[0:1]
        s_setpc_b64 s[4:5]";
    check("missing-wait", "gfx900", source);
}

#[test]
fn recursion_and_tail_calls_are_followed() {
    let source = "
        s_call_b64 s[4:5], loads
        v_mov_b32 v2, v1 //~ s_waitcnt lgkmcnt(0)
        s_waitcnt lgkmcnt(0)
        s_call_b64 s[4:5], tail
        v_mov_b32 v2, v1
        s_endpgm
    loads:
        s_cbranch_scc0 bottom
        v_writelane_b32 v9, s4, 0
        s_call_b64 s[4:5], loads
        v_readlane_b32 s4, v9, 0
        s_branch tail
    bottom:
        ds_read_b32 v1, v0
    tail:
        s_setpc_b64 s[4:5]";
    check("missing-wait", "gfx900", source);
}

#[test]
fn nothing_follows_a_call_that_never_returns() {
    let source = "ds_read_b32 v1, v0\ns_call_b64 s[4:5], stop\nv_mov_b32 v2, v1\ns_endpgm\nstop: s_endpgm";
    check("missing-wait", "gfx900", source);
}

#[test]
fn branches_on_one_value_are_taken_together_across_a_call() {
    let source = |routine: &str, mark: &str| {
        format!(
            "s_cmp_eq_u32 s6, 0
             s_cbranch_scc1 skip
             ds_read_b32 v1, v0
         skip:
             s_call_b64 s[4:5], routine
             s_cmp_eq_u32 s6, 0
             s_cbranch_scc1 use
             s_waitcnt lgkmcnt(0)
         use:
             v_mov_b32 v2, v1 {mark}
             s_endpgm
         routine:
             {routine}
             s_setpc_b64 s[4:5]"
        )
    };
    check("missing-wait", "gfx900", &source("s_mov_b32 s7, 0", ""));
    check("missing-wait", "gfx900", &source("s_mov_b32 s6, s7", "//~ s_waitcnt lgkmcnt(0)"));
}

#[test]
fn a_routine_writes_registers_only_for_its_own_caller() {
    let source = "
        s_call_b64 s[4:5], routine
        ds_swizzle_b32 v0, v1
        ds_swizzle_b32 v0, v2 //~
        v_mov_b32 v2, 0
        s_call_b64 s[4:5], routine
        s_endpgm
    routine:
        v_mov_b32 v1, 0
        s_setpc_b64 s[4:5]";
    check("unwritten-register", "gfx900", &kernel(source, &[]));
}

/// `#` stands for a digit from 1 to 4.
const LINES: &[&str] = &[
    "global_load_dword v#, v0, s[0:1]",
    "global_store_dword v0, v#, s[0:1]",
    "ds_read_b32 v#, v0",
    "s_waitcnt vmcnt(#)",
    "s_waitcnt lgkmcnt(1)",
    "s_cbranch_cdbgsys 1f\nds_read_b32 v#, v0\n1:",
    "s_cbranch_cdbgsys 1f\ns_waitcnt vmcnt(1)\n1:",
    "CALL",
    "CALL",
];

/// The same random code with routines, and with macros in their place. It ends in one read.
fn called_and_expanded(random: &mut Rng) -> [String; 2] {
    const ROUTINES: usize = 4;
    let mut line = |caller: usize| match *random.choice(LINES).unwrap() {
        "CALL" if caller < ROUTINES => format!("call{}\n", random.usize(caller + 1..=ROUTINES)),
        "CALL" => String::new(),
        pattern => pattern.replace('#', &random.u8(1..=4).to_string()) + "\n",
    };
    let bodies: Vec<String> = (0..=ROUTINES).map(|caller| (0..4).map(|_| line(caller)).collect()).collect();
    let main = format!("{}s_setprio 3\nv_mov_b32 v9, v1\ns_endpgm\n", bodies[0]);
    let mut macros = String::new();
    let mut calls = String::new();
    let mut routines = String::new();
    for (number, body) in bodies.iter().enumerate().skip(1) {
        let link = format!("s[{}:{}]", 2 * number + 8, 2 * number + 9);
        macros += &format!(".macro call{number}\n{body}.endm\n");
        calls += &format!(".macro call{number}\ns_call_b64 {link}, f{number}\n.endm\n");
        if bodies[..number].iter().any(|caller| caller.contains(&format!("call{number}"))) {
            routines += &format!("f{number}:\n{body}s_setpc_b64 {link}\n");
        }
    }
    [calls + &main + &routines, macros + &main]
}

#[test]
fn a_summary_leaves_in_flight_what_the_code_in_line_would() {
    let mut outcomes = BTreeSet::new();
    for seed in 0..200 {
        let sources = called_and_expanded(&mut Rng::with_seed(seed));
        // For each count, whether a wait for it before the last read finds the load of v1 still in flight.
        let [called, expanded] = sources.clone().map(|source| {
            [0, 1, 2, 3].map(|count| {
                let program = program(
                    "gfx900",
                    &source
                        .replace("s_setprio 3", &format!("s_waitcnt vmcnt({count}) lgkmcnt({count}) ; last")),
                );
                let is_read =
                    |instruction: &gcnls_asm::Instruction| program.text(instruction.step).contains("v9");
                let wait = program.instructions.iter().position(is_read).unwrap() - 1;
                let effect = gcnls_flow::wait_effect(&program, gcnls_asm::InstructionId::new(wait)).unwrap();
                let text =
                    |load: &gcnls_flow::Load| program.text(program.instructions[load.instruction].step);
                effect.in_flight.iter().any(|load| text(load).contains(" v1,"))
            })
        });
        assert_eq!(called, expanded, "seed {seed}:\n{}", sources[0]);
        outcomes.insert(called);
    }
    assert_eq!(outcomes.len(), 4, "{outcomes:?}");
}

#[test]
fn autowait_leaves_nothing_to_report_in_routines() {
    for seed in 0..40 {
        let [source, _] = called_and_expanded(&mut Rng::with_seed(seed));
        let done = completed("gfx900:xnack-", &format!(".autowait\n{source}"));
        assert_eq!(done.diagnostics, [], "seed {seed}:\n{source}");
        let warning = analysed(&done, None).into_iter().find(|found| found.severity == Severity::Warning);
        assert_eq!(warning, None, "seed {seed}:\n{source}");
    }
}

fn register_of(program: &Program, variable: &str) -> u16 {
    let is_named = |used: &&gcnls_asm::VariableUse| program.span_text(used.span) == variable;
    program.registers_of(program.variables.uses.iter().find(is_named).unwrap()).first.number()
}

const TEMPORARY: &str = "v_mov_b32 t, 9\nds_write_b32 t, t";

#[test]
fn values_outlive_calls_of_any_depth() {
    let code = ".regvar t:v, kept:v\nv_mov_b32 v0, 7\nv_mov_b32 kept, 8\ns_call_b64 s[10:11], f1\nds_write_b32 v0, kept\ns_endpgm\n";
    let source = format!("{code}{}", nest(30, 2, TEMPORARY));
    let done = completed("gfx900", &source);
    assert_eq!(done.diagnostics, []);
    assert_eq!(BTreeSet::from(["t", "kept"].map(|name| register_of(&done, name))), [1, 2].into());

    for victim in [0, register_of(&done, "kept")] {
        let damage = |plan: &mut gcnls_asm::Plan| {
            let of_temporary = plan.registers.iter_mut().filter(|(variable, _)| variable.index() == 0);
            of_temporary.for_each(|(_, register)| *register = gcnls_isa::Register::vgpr(victim));
        };
        let found = completed_with("gfx900", &source, damage).diagnostics;
        assert!(found[0].message.contains("could not be proved"), "{found:?}");
    }
}

#[test]
fn values_that_pass_one_routine_at_different_calls_share_a_register() {
    let call = ".scope\n.regvar kept:v\nv_mov_b32 kept, 1\ns_call_b64 s[10:11], f1\nds_write_b32 kept, kept\n.ends\n";
    let source = format!(".regvar t:v\n.rept 500\n{call}.endr\ns_endpgm\n{}", nest(2, 1, TEMPORARY));
    let done = completed("gfx900", &source);
    assert_eq!((&done.diagnostics[..], extent(&done, Bank::Vgpr)), (&[][..], 2));
}

#[test]
fn code_that_cannot_be_seen_needs_a_directive_at_any_depth() {
    let message = |code: &str| completed("gfx900", code).diagnostics.pop().map(|found| found.message);
    let across =
        ".regvar kept:v\nv_mov_b32 kept, 1\ns_call_b64 s[10:11], f1\nds_write_b32 kept, kept\ns_endpgm\n";
    let found = message(&format!("{across}{}", nest(6, 1, "s_swappc_b64 s[2:3], s[0:1]")));
    assert!(
        found.unwrap().starts_with("`kept` may be live here, and it is not known what this call touches")
    );
    assert_eq!(message(&format!("{across}{}", nest(6, 1, ".cf_call\ns_swappc_b64 s[2:3], s[0:1]"))), None);

    let through_pointer = format!(
        ".regvar t:v\nv_mov_b32 v0, 1\ns_swappc_b64 s[2:3], s[0:1]\nds_write_b32 v0, v0\ns_endpgm\n\
         .globl f\nf: {TEMPORARY}\n.cf_ret\ns_setpc_b64 s[2:3]"
    );
    assert!(message(&through_pointer).unwrap().contains("put `.cf_call`"));
}

#[test]
fn only_the_return_address_returns() {
    let message = |routine: &str| {
        let source = format!(
            ".regvar x:v\nv_mov_b32 x, 1\ns_call_b64 s[10:11], f\nv_mov_b32 x, 2\nds_write_b32 x, x\ns_endpgm\nf:\n{routine}"
        );
        completed("gfx900", &source.replace("; ", "\n")).diagnostics.pop().map(|found| found.message)
    };
    let returns = [
        "s_mov_b64 s[12:13], s[10:11]; s_setpc_b64 s[12:13]",
        "v_writelane_b32 v9, s10, 0; v_writelane_b32 v9, s11, 1; s_mov_b32 s10, 0; v_readlane_b32 s10, v9, 0; s_setpc_b64 s[10:11]",
        "s_load_dwordx2 s[10:11], s[0:1], 0; .cf_ret; s_setpc_b64 s[10:11]",
    ];
    returns.into_iter().for_each(|routine| assert_eq!(message(routine), None, "{routine}"));
    let jumps = [
        ("s_add_u32 s10, s10, 4; s_setpc_b64 s[10:11]", "or `.cf_ret` if it returns"),
        ("s_load_dwordx2 s[10:11], s[0:1], 0; s_setpc_b64 s[10:11]", "or `.cf_ret` if it returns"),
        ("s_addk_i32 s10, 4; .cf_ret; s_setpc_b64 s[10:11]", "in place of the `.cf_ret`"),
        ("s_call_b64 s[12:13], g; s_endpgm; g: .cf_ret; s_setpc_b64 s[10:11]", "in place of the `.cf_ret`"),
        ("s_getpc_b64 s[12:13]; s_branch g; g: .cf_ret; s_setpc_b64 s[12:13]", "in place of the `.cf_ret`"),
    ];
    for (routine, advice) in jumps {
        assert!(message(routine).is_some_and(|message| message.ends_with(advice)), "{routine}");
    }
}

#[test]
fn padding_after_a_marked_instruction_does_not_cut_the_flow() {
    for marked in [".cf_call\ns_swappc_b64 s[2:3], s[0:1]", ".cf_cjump end\ns_setpc_b64 s[0:1]"] {
        let source = format!(
            ".regvar kept:v, t:v\nv_mov_b32 kept, 1\n{marked}\n.p2align 6\n{TEMPORARY}\nds_write_b32 kept, kept\nend: s_endpgm"
        );
        let done = completed("gfx900", &source);
        assert_eq!((&done.diagnostics[..], extent(&done, Bank::Vgpr)), (&[][..], 2), "{marked}");
    }
}

#[test]
fn a_function_that_is_also_called_here_waits_for_callers_outside() {
    let source =
        ".autowait\ns_call_b64 s[30:31], f\ns_endpgm\n.globl f\nf: ds_read_b32 v0, v0\ns_setpc_b64 s[30:31]";
    let listing = completed("gfx900", source).listing().unwrap();
    let (_, after_load) = listing.split_once("ds_read_b32").unwrap();
    assert!(after_load.contains("s_waitcnt lgkmcnt(0)"), "{listing}");
}

#[test]
fn a_dead_write_is_found_in_a_routine_only_if_no_caller_reads_it() {
    let source = "
        s_call_b64 s[4:5], routine
        s_call_b64 s[4:5], routine
        ds_write_b32 v0, v1
        s_endpgm
    routine:
        v_mov_b32 v1, 0
        v_mov_b32 v2, 0 //~ hint
        s_setpc_b64 s[4:5]";
    check("dead-write", "gfx900", &kernel(source, &[]));
    assert_eq!(
        findings("gfx900", &kernel(source, &[]))
            .iter()
            .filter(|found| found.code.name() == "unreachable")
            .count(),
        0
    );
}
