//! Random programs that jump about in every way that counts bytes. An interpreter of their linked bytes says what
//! they do, before and after code is inserted.

use fastrand::Rng;
use gcnls_asm::{Edit, Meaning, Program, RelocationKind, RelocationTarget, SectionId};
use gcnls_flow::prove_distances;
use gcnls_isa::{Field, NOP, decode};

use crate::fixture::{completed, findings, program};

/// A source in which `<a,b,n>` stands for the bytes from the label `b` to `a`, divided by `n`.
fn maze(random: &mut Rng) -> String {
    let rooms = random.usize(3..9);
    let mut code = String::new();
    let mut data = String::new();
    for room in 0..rooms {
        let to = format!("room{}", random.usize(room + 1..=rooms));
        let near = format!("room{}", random.usize(..=rooms));
        let mut work = || {
            *random
                .choice(&[
                    "",
                    "",
                    "ds_read_b32 v1, v0\n",
                    "v_mov_b32 v2, v1\n",
                    "v_cndmask_b32 v3, v0, v0, s[4:5]\n",
                ])
                .unwrap()
        };
        let first = work();
        let second = work();
        let third = work();
        let get_pc = format!("from{room}:\ns_getpc_b64 s[4:5]\npc{room}:\n{second}add{room}:\n");
        let jump = format!("{third}s_setpc_b64 s[4:5]");
        let way_on = match random.u8(..12) {
            0 => format!("s_cbranch_scc1 <{to},pc{room},4>\npc{room}:\n{second}"),
            1 => format!("s_cbranch_scc1 {near}+<{to},{near},1>"),
            2 => format!("from{room}:\ns_cbranch_scc1 .+<{to},from{room},1>"),
            3 => format!(".set alias{room}, {near}+<{to},{near},1>\ns_cbranch_scc1 alias{room}"),
            4 => format!("{get_pc}s_add_u32 s4, s4, <{to},pc{room},1>\n{jump}"),
            5 => format!("{get_pc}s_add_u32 s4, s4, {to}@rel32@lo+4+<add{room},pc{room},1>\n{jump}"),
            6 => {
                format!("{get_pc}s_add_i32 s6, {to}, 4+<add{room},pc{room},1>\ns_add_u32 s4, s4, s6\n{jump}")
            }
            7 => format!("{get_pc}s_mov_b32 s6, {to}-from{room}-4\ns_add_u32 s4, s4, s6\n{jump}"),
            8 => {
                data += &format!("table{room}: .long {near}+<{to},{near},1>-base{room}\n");
                format!(
                    "{get_pc}s_add_u32 s4, s4, table{room}@rel32@lo+4+<add{room},pc{room},1>\ns_load_dword s6, s[4:5], 0\n\
                     s_getpc_b64 s[4:5]\nbase{room}:\ns_add_u32 s4, s4, s6\n.cf_jump {to}\ns_setpc_b64 s[4:5]"
                )
            }
            9 => format!(
                "{get_pc}s_add_u32 s4, s4, <word{room},pc{room},1>-4\n{third}s_load_dword s20, s[4:5], 4\ns_branch {to}\n\
                 word{room}: .long -{room}-1"
            ),
            10 => format!(
                "s_mul_i32 s6, s2, <right{room},left{room},1>\n{get_pc}s_add_u32 s4, s4, left{room}-pc{room}\ns_add_u32 s4, s4, s6\n\
                 .cf_jump left{room}, right{room}\ns_setpc_b64 s[4:5]\nleft{room}:\n{third}s_mov_b32 s20, 1\ns_branch {to}\n\
                 right{room}:\n{third}s_mov_b32 s20, 2"
            ),
            _ => format!(".p2align {}", random.u8(3..6)),
        };
        code += &format!("room{room}:\n{first}s_mov_b32 s20, {}\n{way_on}\n", 1000 + room);
    }
    format!("{code}room{rooms}:\ns_mov_b32 s20, 2000\ns_endpgm\n.rodata\n{data}")
}

/// Fills in the numbers of a maze. They decide the sizes of instructions, so this goes on until they hold.
fn numbered(target: &str, maze: &str) -> Option<String> {
    let fill = |offset: &dyn Fn(&str) -> i64| -> String {
        let part = |(index, part): (usize, &str)| match part.split(',').collect::<Vec<_>>()[..] {
            [to, from, unit] if index % 2 == 1 => {
                format!("({})", (offset(to) - offset(from)) / unit.parse::<i64>().unwrap())
            }
            _ => part.into(),
        };
        maze.split(['<', '>']).enumerate().map(part).collect()
    };
    let mut source = fill(&|_| 0);
    for _ in 0..8 {
        let built = program(target, &source);
        let next = fill(&|label| match built
            .symbols
            .iter()
            .find(|symbol| built.names.text(symbol.name) == label)
            .unwrap()
            .meaning
        {
            Meaning::Address(place) => place.offset.into(),
            other => panic!("`{label}` is {other:?}"),
        });
        if std::mem::replace(&mut source, next) == source {
            return Some(source);
        }
    }
    None
}

const SECTION_SPACING: usize = 1 << 12;

fn linked(program: &Program) -> Vec<u8> {
    let start = |section: SectionId| section.index() * SECTION_SPACING;
    let mut memory = vec![0xff; program.sections.len() * SECTION_SPACING];
    for (section, own) in program.sections.iter().zip((0..).step_by(SECTION_SPACING)) {
        memory[own..][..section.bytes.len()].copy_from_slice(&section.bytes);
        for relocation in &section.relocations {
            let RelocationTarget::Section(target) = relocation.target else { panic!("every label is local") };
            assert!(matches!(relocation.kind, RelocationKind::Rel32 | RelocationKind::Rel32Lo));
            let at = own + relocation.offset as usize;
            let value = start(target) as i64 + relocation.addend - at as i64;
            memory[at..at + 4].copy_from_slice(&(value as i32).to_le_bytes());
        }
    }
    memory
}

/// The values that s20 takes, where `choices` decides each branch and table. `None` if execution goes astray.
fn run(program: &Program, choices: u32) -> Option<Vec<u32>> {
    let memory = linked(program);
    let mut pc = 0u32;
    let mut sgprs = [0u32; 32];
    let mut trace = Vec::new();
    for _ in 0..1000 {
        let bytes = memory.get(pc as usize..)?;
        if bytes.starts_with(&NOP) {
            pc += 4;
            continue;
        }
        let encoded = decode(&program.target, bytes)?.encoded;
        let form = encoded.form;
        let words = &encoded.words[..];
        let register = |field| {
            encoded
                .accesses
                .iter()
                .find(|access| access.field() == field)
                .map(|access| access.first().index())
        };
        sgprs[2] = choices >> (trace.len() % 32) & 1;
        let source = |field| {
            register(field)
                .map_or_else(|| Some(form.constant(words, field)? as u32), |index| sgprs.get(index).copied())
        };
        pc += 4 * words.len() as u32;
        let result = match form.name() {
            "s_endpgm" => return Some(trace),
            "s_cbranch_scc1" if sgprs[2] == 0 => continue,
            "s_branch" | "s_cbranch_scc1" => {
                pc = pc.wrapping_add_signed(form.branch_bytes(words)? as i32);
                continue;
            }
            "s_setpc_b64" => {
                pc = source(Field::Src0)?;
                continue;
            }
            "s_getpc_b64" => pc,
            "s_mov_b32" => source(Field::Src0)?,
            "s_mul_i32" => source(Field::Src0)?.wrapping_mul(source(Field::Src1)?),
            name if name.starts_with("s_add_") => source(Field::Src0)?.wrapping_add(source(Field::Src1)?),
            name if name.starts_with("s_load_") => {
                let address = source(Field::Base)?.wrapping_add(source(Field::Offset)?);
                u32::from_le_bytes(*memory.get(address as usize..)?.first_chunk()?)
            }
            _ => continue,
        };
        let destination = register(Field::Dst)?;
        *sgprs.get_mut(destination)? = result;
        trace.extend((destination == 20).then_some(result));
    }
    None
}

fn behaviour(program: &Program) -> Vec<Option<Vec<u32>>> {
    [0, !0, 0x5555, 0xaaaa, 0x3333, 0xcccc].map(|choices| run(program, choices)).into()
}

/// Each with its target, and with what it does.
fn mazes(count: u64) -> impl Iterator<Item = (&'static str, String, Vec<Option<Vec<u32>>>)> {
    (0..count).filter_map(|seed| {
        let target = ["gfx900:xnack-", "gfx1030/64", "gfx1200/64"][seed as usize % 3];
        let source = numbered(target, &maze(&mut Rng::with_seed(seed)))?;
        let written = program(target, &source);
        assert_eq!(written.diagnostics, [], "{source}");
        let expected = behaviour(&written);
        assert!(
            expected.iter().all(|trace| trace.as_ref().is_some_and(|trace| trace.ends_with(&[2000]))),
            "{source}"
        );
        Some((target, source, expected))
    })
}

#[test]
fn autowait_keeps_what_a_maze_does_or_refuses() {
    let mut built = 0;
    let mut refusals = Vec::new();
    for (target, source, expected) in mazes(300) {
        let done = completed(target, &format!(".autowait\n{source}"));
        if let Some(refusal) = done.diagnostics.first() {
            refusals.push(format!("{}\n{source}", refusal.message));
            continue;
        }
        built += 1;
        let listing = done.listing().unwrap();
        assert_eq!(behaviour(&done), expected, "on {target}:\n{source}\nbecame\n{listing}");
        assert_eq!(linked(&program(target, &listing)), linked(&done), "on {target}:\n{listing}");
    }
    assert!(
        refusals.len() * 10 < built,
        "{} of them, such as {}",
        refusals.len(),
        refusals[..5].join("\n\n")
    );
}

#[test]
fn each_quick_fix_keeps_what_a_maze_does() {
    let mut fixes = 0;
    for (target, source, expected) in mazes(150) {
        let before = program(target, &source);
        for fix in findings(target, &source).iter().flat_map(|found| &found.fixes) {
            let Edit::InsertBefore(step, text) = &fix.edit else { continue };
            let mut fixed = source.clone();
            fixed.insert_str(before.locate(before.span(*step)).range.start, &format!("{text}\n"));
            let after = program(target, &fixed);
            assert_eq!(behaviour(&after), expected, "on {target}:\n{fixed}");
            assert_eq!(prove_distances(&before, &after), Ok(()), "on {target}:\n{fixed}");
            fixes += 1;
        }
    }
    assert!(fixes > 20, "only {fixes} fixes were offered");
}

#[test]
fn the_proof_passes_no_insertion_that_changes_what_a_maze_does() {
    let mut harmful = 0;
    for (target, source, expected) in mazes(40) {
        let before = program(target, &source);
        for instruction in &before.instructions {
            let mut changed = source.clone();
            changed.insert_str(before.locate(before.span(instruction.step)).range.start, "s_setprio 1\n");
            let after = program(target, &changed);
            if behaviour(&after) != expected {
                assert!(prove_distances(&before, &after).is_err(), "on {target}:\n{changed}");
                harmful += 1;
            }
        }
    }
    assert!(harmful > 100, "only {harmful} insertions did harm");
}
