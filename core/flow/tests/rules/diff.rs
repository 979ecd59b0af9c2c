//! The comparison of two programs' code.

use gcnls_flow::diff::{Both, CodeDiff, Mark, Note, compare};

use crate::fixture::program;

fn diff(target: &str, old: &str, new: &str) -> CodeDiff {
    let programs = Both { old, new }.map(|source| program(target, source));
    assert!(!programs.old.has_errors() && !programs.new.has_errors(), "{old}\n{new}");
    compare(programs.each_ref())
}

/// The rows that are no context, each with its sign and the kind of its note.
fn changes(diff: &CodeDiff) -> Vec<String> {
    let rows = diff.parts.iter().flat_map(|part| &part.hunks).flatten();
    let line = |row: &gcnls_flow::diff::Row| {
        let sign = match row.mark {
            Mark::Context => return None,
            Mark::Removed => '-',
            Mark::Added => '+',
            Mark::Affected => '!',
        };
        let note = match row.note {
            None => String::new(),
            Some(Note::MovedTo(_) | Note::MovedFrom(_)) => " (moved)".into(),
            Some(Note::OtherValue { register, .. }) => format!(" (value of {register})"),
            Some(Note::OtherKeptValue { register, .. }) => format!(" (rest of {register})"),
            Some(Note::OtherReaders(register)) => format!(" (readers of {register})"),
            Some(Note::FixedName(register)) => format!(" (name of {register})"),
            Some(Note::OtherTarget(_)) => " (target)".into(),
        };
        Some(format!("{sign} {}{note}", row.text))
    };
    rows.filter_map(line).collect()
}

/// In the sources, `;` separates lines.
#[track_caller]
fn check(old: &str, new: &str, expected: &[&str]) {
    let Both { old, new } = Both { old, new }.map(|source| source.replace(';', "\n") + "\ns_endpgm\n");
    assert_eq!(changes(&diff("gfx900", &old, &new)), expected);
}

#[test]
fn a_register_may_be_renamed_for_one_of_its_values() {
    let old = "v_mov_b32 v1, 1\nds_write_b32 v0, v1\nv_mov_b32 v1, 2\nds_write_b32 v0, v1\ns_endpgm";
    let new = "v_mov_b32 v1, 1\nds_write_b32 v0, v1\nv_mov_b32 v7, 2\nds_write_b32 v0, v7\ns_endpgm";
    let diff = diff("gfx900", old, new);
    assert_eq!((diff.parts.len(), diff.renamed), (0, 2));
}

#[test]
fn an_input_keeps_its_register() {
    check(
        "ds_write_b32 v0, v1",
        "ds_write_b32 v0, v2",
        &["- ds_write_b32 v0, v1", "+ ds_write_b32 v0, v2 (value of v2)"],
    );
}

#[test]
fn swapped_operands_are_no_renaming_even_if_their_writers_changed() {
    check(
        "v_mov_b32 v1, 1; v_mov_b32 v2, 2; s_nop 0; v_sub_u32 v3, v1, v2",
        "v_mov_b32 v1, 3; v_mov_b32 v2, 4; s_nop 0; v_sub_u32 v3, v2, v1",
        &[
            "- v_mov_b32_e32 v1, 1",
            "- v_mov_b32_e32 v2, 2",
            "+ v_mov_b32_e32 v1, 3",
            "+ v_mov_b32_e32 v2, 4",
            "- v_sub_u32_e32 v3, v1, v2",
            "+ v_sub_u32_e32 v3, v2, v1 (value of v2)",
        ],
    );
}

#[test]
fn a_change_does_not_spread_to_its_readers() {
    check(
        "v_add_u32 v1, 1, v0; ds_write_b32 v0, v1",
        "v_mul_lo_u32 v5, 3, v0; ds_write_b32 v0, v5",
        &["- v_add_u32_e32 v1, 1, v0", "+ v_mul_lo_u32 v5, 3, v0"],
    );
}

#[test]
fn a_renaming_that_overwrites_a_live_value_is_shown() {
    check(
        "v_mov_b32 v1, 1; v_mov_b32 v2, 2; ds_write_b32 v0, v2; ds_write_b32 v0, v1 offset:4",
        "v_mov_b32 v1, 1; v_mov_b32 v1, 2; ds_write_b32 v0, v1; ds_write_b32 v0, v1 offset:4",
        &["! ds_write_b32 v0, v1 offset:4 (value of v1)"],
    );
    check(
        "s_cmp_eq_u32 s0, 0; s_cselect_b32 m0, 1, 2",
        "s_cmp_eq_u32 s0, 0; s_add_u32 s1, s1, 1; s_cselect_b32 m0, 1, 2",
        &["+ s_add_u32 s1, s1, 1", "! s_cselect_b32 m0, 1, 2 (value of src_scc)"],
    );
}

#[test]
fn lanes_that_a_write_keeps_count_as_read() {
    let masked = |register| {
        format!(
            "v_mov_b32 v1, 1; v_mov_b32 v2, 2; s_mov_b64 exec, 1; v_mov_b32 {register}, 3; s_mov_b64 exec, -1; ds_write_b32 v0, {register}"
        )
    };
    check(&masked("v1"), &masked("v2"), &["- v_mov_b32_e32 v1, 3", "+ v_mov_b32_e32 v2, 3 (rest of v2)"]);
}

#[test]
fn a_label_may_move_with_its_code_and_not_without() {
    let old = "s_cbranch_scc0 skip; s_nop 1; skip: s_nop 2; s_nop 3; s_nop 4";
    check(old, "s_cbranch_scc0 other; s_nop 1; s_nop 7; other: s_nop 2; s_nop 3; s_nop 4", &["+ s_nop 7"]);
    check(
        old,
        "s_cbranch_scc0 skip; s_nop 1; s_nop 2; s_nop 3; skip: s_nop 4",
        &["! s_cbranch_scc0 skip (target)", "- skip:", "+ skip:"],
    );
}

#[test]
fn a_new_branch_does_not_mark_the_values_that_it_joins() {
    let source = |branch| {
        format!(
            "v_mov_b32 v1, 1; ds_write_b32 v0, v1; {branch}; v_mov_b32 v1, 2; skip: ds_write_b32 v0, v1 offset:4"
        )
    };
    check(&source(""), &source("s_cbranch_scc0 skip"), &["+ s_cbranch_scc0 skip", "+ skip:"]);
}

#[test]
fn a_distance_that_stays_while_code_moves_is_a_change() {
    let jump = |filler| {
        format!(
            "s_getpc_b64 s[0:1]\ns_add_u32 s0, s0, 16\ns_addc_u32 s1, s1, 0\ns_setpc_b64 s[0:1]\n{filler}s_nop 1\ns_nop 2\ns_nop 3\ns_endpgm"
        )
    };
    let changes = changes(&diff("gfx900", &jump(""), &jump("s_nop 7\ns_nop 7\ns_nop 7\n")));
    assert!(changes.iter().filter(|row| !row.contains("s_nop 7")).count() >= 2, "{changes:?}");
}

#[test]
fn an_address_follows_its_label_and_its_data_is_compared() {
    let source = |filler, label, word| {
        format!(
            "s_getpc_b64 s[0:1]\ns_add_u32 s0, s0, {label}@rel32@lo+4\ns_addc_u32 s1, s1, {label}@rel32@hi+12\n\
             s_load_dword s2, s[0:1], 0\n{filler}s_endpgm\n.La: .long 1, 2, 3\n.Lb: .long {word}\n"
        )
    };
    let old = source("", ".La", 4);
    assert_eq!(changes(&diff("gfx900", &old, &source("s_nop 7\n", ".La", 4))), ["+ s_nop 7"]);
    assert_eq!(
        changes(&diff("gfx900", &old, &source("", ".La", 5))),
        ["- .long 0x00000004", "+ .long 0x00000005"]
    );
    assert!(
        changes(&diff("gfx900", &old, &source("", ".Lb", 4))).iter().any(|row| row.ends_with("(target)"))
    );
}

#[test]
fn a_distance_keeps_its_sign() {
    let source = |distance| format!("s_endpgm\n.long {distance}\n.long 1\n.Lend: .long 2\n");
    assert_eq!(changes(&diff("gfx900", &source(".Lend - ."), &source(". - .Lend"))).len(), 2);
}

#[test]
fn a_moved_instruction_is_named_so() {
    check(
        "ds_read_b32 v1, v0; s_nop 1; s_nop 2; s_waitcnt 0; ds_write_b32 v0, v1",
        "s_nop 1; s_nop 2; ds_read_b32 v4, v0; s_waitcnt 0; ds_write_b32 v0, v4",
        &["- ds_read_b32 v1, v0 (moved)", "+ ds_read_b32 v4, v0 (moved)"],
    );
}

#[test]
fn names_count_where_code_cannot_be_followed() {
    for rest in [
        "s_swappc_b64 s[30:31], s[4:5]",
        "s_setpc_b64 s[30:31]",
        "s_set_gpr_idx_on s0, gpr_idx(SRC0); v_mov_b32 v0, v3",
    ] {
        let expected = ["- v_mov_b32_e32 v4, 1", "+ v_mov_b32_e32 v5, 1 (name of v5)"];
        check(&format!("v_mov_b32 v4, 1; {rest}"), &format!("v_mov_b32 v5, 1; {rest}"), &expected);
    }
}

#[test]
fn values_are_followed_through_routines() {
    let source = |kept, temporary| {
        format!(
            "v_mov_b32 {kept}, 1; s_call_b64 s[4:5], routine; ds_write_b32 v0, {kept}; s_endpgm;\
             routine: v_mov_b32 {temporary}, 2; ds_write_b32 v0, {temporary} offset:4; s_setpc_b64 s[4:5]"
        )
    };
    check(&source("v1", "v2"), &source("v3", "v4"), &[]);
    check(&source("v1", "v2"), &source("v1", "v1"), &["! ds_write_b32 v0, v1 (value of v1)"]);
}

#[test]
fn functions_are_paired_by_name_without_their_padding() {
    let function = |name: &str, body: &str| format!(".globl {name}\n.p2align 6\n{name}:\n{body}\ns_endpgm\n");
    let old = function("a", "s_nop 1") + &function("b", "s_nop 2");
    let new = function("b", "s_nop 2\ns_nop 3") + &function("a", "s_nop 1");
    assert_eq!(changes(&diff("gfx900", &old, &new)), ["+ s_nop 3"]);
}

/// One line of a random program. Its registers are numbers below [`REGISTERS`], the destination first.
#[derive(Clone, PartialEq)]
enum Line {
    Set(usize, u32),
    Subtract([usize; 3]),
    Store(usize),
    /// Goes to a label if the counter, which it lowers, is odd and not yet spent.
    Branch(usize),
    Label(usize),
}

const REGISTERS: usize = 8;
const LABELS: usize = 3;

fn random_lines(random: &mut fastrand::Rng) -> Vec<Line> {
    let mut lines = Vec::from_iter((0..30).map(|_| match random.u8(..10) {
        0 => Line::Set(random.usize(..REGISTERS), random.u32(..4)),
        1 => Line::Branch(random.usize(..LABELS)),
        2..5 => Line::Store(random.usize(..REGISTERS)),
        _ => Line::Subtract([(); 3].map(|()| random.usize(..REGISTERS))),
    }));
    (0..LABELS).for_each(|label| lines.insert(random.usize(..lines.len()), Line::Label(label)));
    (0..REGISTERS).map(|register| Line::Set(register, 1 << (3 * register))).chain(lines).collect()
}

/// With a random name for each register.
fn source(lines: &[Line], random: &mut fastrand::Rng) -> String {
    let mut names = Vec::from_iter(1..=2 * REGISTERS);
    random.shuffle(&mut names);
    let text = |line: &Line| match *line {
        Line::Set(register, value) => format!("v_mov_b32 v{}, {value}\n", names[register]),
        Line::Subtract([to, left, right]) => {
            format!("v_sub_u32 v{}, v{}, v{}\n", names[to], names[left], names[right])
        }
        Line::Store(register) => format!("ds_write_b32 v0, v{}\n", names[register]),
        Line::Branch(label) => {
            format!("s_lshr_b32 s0, s0, 1\ns_bitcmp1_b32 s0, 0\ns_cbranch_scc1 .L{label}\n")
        }
        Line::Label(label) => format!(".L{label}:\n"),
    };
    String::from_iter(lines.iter().map(text)) + "s_endpgm\n"
}

/// What a program stores. This interpreter shares nothing with the comparison.
fn stores(lines: &[Line], mut branches: u32) -> Vec<u32> {
    let mut registers = [0u32; REGISTERS];
    let mut stored = Vec::new();
    let mut next = 0;
    while let Some(line) = lines.get(next) {
        next += 1;
        match *line {
            Line::Set(register, value) => registers[register] = value,
            Line::Subtract([to, left, right]) => {
                registers[to] = registers[left].wrapping_sub(registers[right])
            }
            Line::Store(register) => stored.push(registers[register]),
            Line::Branch(label) => {
                branches >>= 1;
                if branches & 1 == 1 {
                    next = lines.iter().position(|line| *line == Line::Label(label)).unwrap();
                }
            }
            Line::Label(_) => {}
        }
    }
    stored
}

/// Changes only registers, targets or the order, which is what could pass for a renaming.
fn mutate(lines: &mut Vec<Line>, random: &mut fastrand::Rng) {
    let index = random.usize(REGISTERS..lines.len());
    let register = random.usize(..REGISTERS);
    match (&mut lines[index], random.usize(..5)) {
        (Line::Label(_), _) | (_, 4) => {
            let moved = lines.remove(index);
            lines.insert(random.usize(REGISTERS..lines.len()), moved);
        }
        (Line::Subtract(operands), 3) => operands.swap(1, 2),
        (Line::Subtract(operands), operand) => operands[operand] = register,
        (Line::Set(own, _) | Line::Store(own), _) => *own = register,
        (Line::Branch(label), _) => *label = (*label + 1) % LABELS,
    }
}

#[test]
fn no_renaming_is_shown_and_no_change_of_behaviour_is_hidden() {
    let mut changed = 0;
    for seed in 0..600 {
        let random = &mut fastrand::Rng::with_seed(seed);
        let mut lines = random_lines(random);
        let old = source(&lines, &mut fastrand::Rng::with_seed(seed));
        let renamed = source(&lines, random);
        assert_eq!(changes(&diff("gfx900", &old, &renamed)), [""; 0], "seed {seed}\n{old}\n{renamed}");

        let runs = [(); 16].map(|()| random.u32(..));
        let before = runs.map(|branches| stores(&lines, branches));
        (0..random.usize(1..=2)).for_each(|_| mutate(&mut lines, random));
        if runs.map(|branches| stores(&lines, branches)) != before {
            changed += 1;
            // Half of the time the registers keep their names.
            let new = source(&lines, &mut fastrand::Rng::with_seed(seed + seed % 2));
            assert_ne!(changes(&diff("gfx900", &old, &new)), [""; 0], "seed {seed}\n{old}\n{new}");
        }
    }
    assert!(changed > 200, "only {changed} mutations changed what is stored");
}

#[test]
fn an_insertion_among_instructions_of_one_shape_stays_one_row_after_a_renaming() {
    let source = |first: usize, extra: &str| {
        let loads = (0..20).map(|index| format!("ds_read_b32 v{}, v0 offset:{}\n", first + index, 4 * index));
        let sums = (0..20).map(|index| {
            format!("{}v_add_f32 v{1}, v{1}, v{1}\n", if index == 7 { extra } else { "" }, first + index)
        });
        let stores = (0..20).map(|index| format!("ds_write_b32 v0, v{}\n", first + index));
        String::from_iter(loads.chain(sums).chain(stores)) + "s_endpgm\n"
    };
    let diff = diff("gfx900", &source(1, ""), &source(2, "v_add_f32 v99, v0, v0\n"));
    assert_eq!(changes(&diff), ["+ v_add_f32_e32 v99, v0, v0"]);
}
