//! What instructions compute: the tables' last column, run by the evaluator on numbers.

mod wave;

use std::collections::{BTreeMap, BTreeSet};

use gcnls_isa::semantics::{evaluate, ones};
use gcnls_isa::{Access, Control, Mnemonic, Processor, Register, Registers, Target, Traits, Unit, decode};
use wave::{Vector, Wave};

use crate::fixture;

fn number(text: &str) -> Option<u64> {
    match text.strip_prefix("0x") {
        Some(hex) => Some(u64::from_str_radix(hex, 16).unwrap()),
        None => (text != "?").then(|| text.parse::<i64>().unwrap() as u64),
    }
}

/// Reads `vcc`, `v3` or `s[0:1]`.
fn registers(name: &str) -> Registers {
    Registers::named(name).unwrap_or_else(|| {
        let (bank, range) = name.split_at(1);
        let range: Vec<u16> =
            range.trim_matches(['[', ']']).split(':').map(|end| end.parse().unwrap()).collect();
        let first = match bank {
            "s" => Register::sgpr(range[0]),
            "v" => Register::vgpr(range[0]),
            _ => Register::agpr(range[0]),
        };
        first.tuple(range.len() as u8)
    })
}

/// The registers that the items set. A list repeats over the lanes.
fn inputs(items: &str, lanes: u64) -> BTreeMap<Register, Vector> {
    let mut inputs = BTreeMap::new();
    for (name, values) in items.split_whitespace().map(|item| item.split_once('=').unwrap()) {
        let vector: Vector = match values.strip_prefix("lane+") {
            Some(first) => (0..lanes).map(|lane| Some(number(first)? + lane)).collect(),
            None => values.split(',').map(number).cycle().take(lanes as usize).collect(),
        };
        for (word, register) in registers(name).iter().enumerate() {
            let words = vector.iter().map(|bits| bits.map(|bits| bits >> (32 * word) & ones(32)));
            inputs.insert(register, words.collect());
        }
    }
    inputs
}

fn check_case(target: &str, case: &str) {
    let [text, before, after] = case.split(" | ").collect::<Vec<_>>()[..] else { panic!("{case}") };
    let program = fixture::program(target, text);
    assert_eq!(program.diagnostics, [], "{case}");
    let encoded =
        decode(&program.target, program.bytes(program.instructions.first().unwrap())).unwrap().encoded;
    let mut wave = Wave::new(&program.target, inputs(before, program.target.wave.lanes().into()));
    assert_eq!(evaluate(&program.target, encoded.form, &encoded.words, &mut wave), after != "-", "{case}");
    for (place, values) in after.split_whitespace().filter_map(|item| item.split_once('=')) {
        let (name, first_lane) = place.split_once('@').unwrap_or((place, "0"));
        let registers = registers(name);
        for (lane, value) in (first_lane.parse().unwrap()..).zip(values.split(',')) {
            let expected = number(value).map(|bits| bits & ones(32 * registers.count));
            assert_eq!(wave.held(registers, lane), expected, "{name} in lane {lane} on {target}: {case}");
        }
    }
}

fn check_cases(cases: &str) {
    let mut targets = "";
    for line in cases.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        match line.strip_prefix('[') {
            Some(heading) => targets = heading.trim_end_matches(']'),
            None => targets.split(' ').for_each(|target| check_case(target, line)),
        }
    }
}

#[test]
fn each_meaning_gives_the_right_values() {
    check_cases(include_str!("rows.txt"));
}

#[test]
fn modifiers_and_other_lanes_give_the_right_values() {
    check_cases(include_str!("modifiers.txt"));
}

/// The second operand is 2. The first is less, equal, greater, negative, or equal in its low bits alone.
#[test]
fn each_comparison_tests_what_its_name_says() {
    for name in ["gfx600", "gfx942", "gfx1100"] {
        let target: Target = name.parse().unwrap();
        let mask = target.lane_mask(Register::VCC_LO);
        for mnemonic in Mnemonic::all().filter(|mnemonic| mnemonic.on(&target).is_some()) {
            let words: Vec<_> = mnemonic.name().split('_').collect();
            let [unit, kind @ ("cmp" | "cmpk" | "cmpx"), relation, operands] = words[..] else { continue };
            if operands.starts_with('f') {
                continue;
            }
            let is_wide = operands.ends_with("64");
            let half = if operands.ends_with("16") && name == "gfx1100" { ".l" } else { "" };
            let register = |first: u8| match is_wide {
                true => format!("{unit}[{first}:{}]", first + 1),
                false => format!("{unit}{first}{half}"),
            };
            let has_mask = unit == "v" && (kind == "cmp" || name != "gfx1100");
            let destination = if has_mask { format!("{mask}, ") } else { String::new() };
            let second = if kind == "cmpk" { "2".into() } else { register(2) };
            let text = format!("{mnemonic} {destination}{}, {second}", register(0));
            for first in [1, 2, 3, -1, 0x1_0000_0002_i64] {
                let value = match &operands[1..] {
                    "16" => (first as i16).into(),
                    "32" => (first as i32).into(),
                    _ => first,
                };
                let order = if operands.starts_with('i') { value.cmp(&2) } else { (value as u64).cmp(&2) };
                let holds = match relation {
                    "eq" => order.is_eq(),
                    "ne" | "lg" => order.is_ne(),
                    "lt" => order.is_lt(),
                    "le" => order.is_le(),
                    "gt" => order.is_gt(),
                    "ge" => order.is_ge(),
                    _ => relation != "f",
                };
                let result = match (unit, kind) {
                    ("s", _) => "scc",
                    (_, "cmp") => "vcc_lo",
                    _ => "exec_lo",
                };
                let before = format!("{unit}[0:1]={first} {unit}[2:3]=2 exec=1");
                check_case(name, &format!("{text} | {before} | {result}={}", u8::from(holds)));
            }
        }
    }
}

/// How the names start of the ALU instructions that have no float in their names and no meaning.
const WITHOUT_MEANING: [&str; 6] = [
    // Their operands are wider than 64 bits.
    "v_perm_pk16 v_pk_add_nc_u64 v_pk_sub_nc_u64 v_pk_lshl_add_u64",
    // M0 picks their registers.
    "s_movrel v_movrel v_swaprel",
    // They ask the hardware, or set it up.
    "s_get s_set s_sendmsg s_alloc_vgpr s_barrier v_screen_partition v_mfma_ld_scale",
    "v_wmma_ld_scale s_monitor_sleep",
    // They write no register.
    "s_wait s_sleep s_nop s_clause s_delay_alu s_denorm_mode s_round_mode s_icache_inv s_inst_prefetch s_trap",
    "s_decperflevel s_incperflevel s_ttracedata s_version s_wakeup v_nop v_clrexcp v_pipeflush v_illegal",
];

#[test]
fn each_integer_instruction_has_a_meaning_or_is_listed() {
    let is_float = |word: &str| ["f16", "f32", "f64", "bf16", "fp8", "bf8"].contains(&word);
    let mut missing = BTreeSet::new();
    for mnemonic in Mnemonic::all().filter(|mnemonic| !mnemonic.name().split('_').any(is_float)) {
        for target in Processor::ALL.iter().map(Target::new) {
            let Some(syntax) = mnemonic.on(&target) else { continue };
            let effects = syntax.effects();
            let computes = matches!(effects.unit, Unit::Salu | Unit::Valu) || effects.is(Traits::SHUFFLE);
            let is_listed = WITHOUT_MEANING
                .iter()
                .flat_map(|line| line.split(' '))
                .any(|prefix| mnemonic.name().starts_with(prefix));
            let is_excused =
                is_listed || effects.control != Control::Next || effects.is(Traits::MFMA | Traits::WMMA);
            if computes && !is_excused && syntax.meaning().is_none() {
                missing.insert((mnemonic.name(), target.family()));
            }
        }
    }
    // The sources disagree on what becomes of its high half.
    assert_eq!(missing, [("v_sat_pk_u8_i16", gcnls_isa::Family::Gfx10)].into());
}

/// Words that start as an ALU or LDS instruction does, on some family.
fn random_instruction(random: &mut fastrand::Rng) -> Vec<u8> {
    const STARTS: [(u32, u32); 14] = [
        (0b10, 2),
        (0b1011, 4),
        (0x17d, 9),
        (0x17e, 9),
        (0, 1),
        (0, 1),
        (0x3f << 1, 8),
        (0x3e, 7),
        (0x34, 6),
        (0x35, 6),
        (0x1a7, 9),
        (0x198, 9),
        (0x32, 6),
        (0x36, 6),
    ];
    let (start, length) = random.choice(STARTS).unwrap();
    let mut words = [start << (32 - length) | random.u32(..) >> length, random.u32(..), random.u32(..), 0];
    if length < 2 || length == 7 || length == 8 {
        // The source codes that announce SDWA, DPP16, DPP8 and a literal.
        let source = random.choice([0xf9, 0xfa, 0xe9, 0xff, words[0] & 0x1ff]).unwrap();
        words[0] = words[0] & !0x1ff | source;
    } else if random.bool() && length >= 6 {
        // Most long integer instructions have no meaning with `neg`, `abs` or `op_sel`.
        words[0] &= !0xff00;
        words[1] &= u32::MAX >> 5;
    }
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// `Wave` asserts the rest: widths, and that reads come first. `v_permlane64_b32` keeps its destination in wave32,
/// which the encoder does not list.
#[test]
fn the_evaluator_uses_the_registers_that_the_encoder_lists() {
    let mut random = fastrand::Rng::with_seed(16);
    for target in
        ["gfx600", "gfx803", "gfx950", "gfx1030", "gfx1030/64", "gfx1100", "gfx1100/64", "gfx1201", "gfx1250"]
    {
        let target = fixture::program(target, "").target;
        let exec = target.lane_mask(Register::EXEC_LO);
        let mut evaluated = 0;
        for _ in 0..4000 {
            let Some(decoded) = decode(&target, &random_instruction(&mut random)) else { continue };
            let encoded = &decoded.encoded;
            let listed = |is_wanted: fn(&Access) -> bool| -> BTreeSet<_> {
                let accesses = encoded.accesses.iter().filter(|access| is_wanted(access));
                accesses.flat_map(|access| access.registers().iter()).collect()
            };
            let read = listed(|access| access.reads() || access.is_partial());
            let filled = read.iter().map(|&register| {
                let mut bits = || Some(random.u64(..) & ones(if register == Register::SCC { 1 } else { 32 }));
                let lanes = target.wave.lanes() as usize;
                (
                    register,
                    if register.is_vector() {
                        (0..lanes).map(|_| bits()).collect()
                    } else {
                        vec![bits(); lanes]
                    },
                )
            });
            let mut wave = Wave::new(&target, filled.collect());
            if !evaluate(&target, encoded.form, &encoded.words, &mut wave) {
                assert!(wave.read.is_empty() && wave.written.is_empty(), "{decoded}");
            } else if decoded.exact && encoded.form.name() != "v_permlane64_b32" {
                // An instruction for the other wave size uses more of EXEC than the encoder says, or less.
                let is_plain = |register: &Register| *register != Register::EXEC_HI;
                let written = listed(|access| access.writes());
                wave.written.sort();
                wave.written.dedup();
                assert!(
                    wave.written.iter().copied().filter(is_plain).eq(written.into_iter().filter(is_plain)),
                    "{decoded}"
                );
                let is_listed = |register: Register| read.contains(&register) || exec.contains(register);
                assert!(wave.read.iter().copied().filter(is_plain).all(is_listed), "{decoded}");
                evaluated += 1;
            }
        }
        assert!(evaluated > 300, "only {evaluated} on {target}");
    }
}
