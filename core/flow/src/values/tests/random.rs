use std::fmt::Write;

use fastrand::Rng;
use gcnls_asm::Program;
use gcnls_isa::{Field, Register, Registers};

use super::emulator::{self, Seen};
use super::{kernel, lds_instructions, reads_of};
use crate::flow::Flow;
use crate::op::Op;
use crate::registers::{Definition, DefinitionSearch, definitions};
use crate::values::{Sample, Slice, Spread, Start, Symbol, Term, Terms, Trace, Value, all_paths, each_path};
use crate::{Depth, Launch};

const WAVES: usize = 3;

/// `S` and `V` stand for registers, `P` and `W` for pairs of them, `N` for a small number and `K` for any.
const INSTRUCTIONS: &[&str] = &[
    "s_add_u32 S, S, S",
    "s_add_u32 S, S, K",
    "s_sub_u32 S, S, S",
    "s_addc_u32 S, S, S",
    "s_subb_u32 S, S, N",
    "s_mul_i32 S, S, K",
    "s_lshl_b32 S, S, N",
    "s_lshr_b32 S, S, N",
    "s_ashr_i32 S, S, N",
    "s_and_b32 S, S, K",
    "s_or_b32 S, S, K",
    "s_xor_b32 S, S, K",
    "s_xor_b32 S, S, S",
    "s_min_i32 S, S, S",
    "s_min_u32 S, S, K",
    "s_cselect_b32 S, S, K",
    "s_cselect_b64 P, -1, 0",
    "s_mov_b32 S, K",
    "s_not_b32 S, S",
    "s_sext_i32_i8 S, S",
    "s_bfe_u32 S, S, 0x50003",
    "s_cmp_lt_i32 S, S",
    "s_lshl_b64 P, P, N",
    "s_and_b64 P, P, P",
    "s_xor_b64 P, P, P",
    "s_andn2_b64 P, P, P",
    "s_or_b64 P, P, P",
    "s_mov_b64 P, P",
    "s_bcnt1_i32_b64 S, P",
    "s_add_u32 s8, s8, S\ns_addc_u32 s9, s9, N\ns_mov_b64 P, s[8:9]",
    "s_sub_u32 s10, s8, S\ns_subb_u32 s11, s9, S\ns_lshr_b64 P, s[10:11], N",
    "v_add_u32 V, S, V",
    "v_add_u32 V, K, V",
    "v_sub_u32 V, V, V",
    "v_subrev_u32 V, S, V",
    "v_mul_u32_u24 V, K, V",
    "v_mul_lo_u32 V, V, S",
    "v_lshlrev_b32 V, N, V",
    "v_lshrrev_b32 V, N, V",
    "v_ashrrev_i32 V, N, V",
    "v_and_b32 V, K, V",
    "v_or_b32 V, K, V",
    "v_or_b32 V, V, V",
    "v_xor_b32 V, K, V",
    "v_mov_b32 V, S",
    "v_mov_b32 V, v0",
    "v_lshl_add_u32 V, V, N, S",
    "v_mad_i32_i24 V, V, N, V",
    "v_bfe_i32 V, V, N, N",
    "v_add_u16 V, V, V",
    "v_cndmask_b32 V, V, V, P",
    "v_cmp_lt_u32 P, V, S",
    "v_readfirstlane_b32 S, V",
    "v_readlane_b32 S, V, N",
    "v_writelane_b32 V, S, N",
    "v_mov_b32 V, V row_shr:1",
    "v_lshlrev_b64 W, N, W",
    "v_mad_u64_u32 W, vcc, V, S, W",
    "v_add_co_u32 v2, vcc, S, v2\nv_addc_co_u32 v3, vcc, 0, v3, vcc\nv_lshrrev_b64 W, N, v[2:3]",
];

/// A statement that holds others, at `B` and `C`. `L` is its label, and `M` and `R` are a mask and a count of its own.
const STRUCTURES: &[&str] = &[
    "s_cmp_lt_u32 S, S\ns_cbranch_scc1 La\nB\nLa:",
    "s_bitcmp1_b32 S, N\ns_cbranch_scc1 La\nB\ns_branch Lb\nLa:\nC\nLb:",
    "s_and_b64 vcc, exec, P\ns_cbranch_vccz La\nB\nLa:",
    "v_cmp_gt_u32 vcc, V, V\ns_and_saveexec_b64 M, vcc\ns_cbranch_execz La\nB\nLa:\ns_or_b64 exec, exec, M",
    "v_cmp_gt_u32 vcc, S, V\ns_and_saveexec_b64 M, vcc\ns_xor_b64 M, exec, M\nB\ns_or_saveexec_b64 M, M\n\
     s_xor_b64 exec, exec, M\nC\ns_or_b64 exec, exec, M",
    "s_and_b32 R, S, 7\nLa:\nB\ns_sub_u32 R, R, 1\ns_cbranch_scc0 La",
    "s_mov_b32 R, 0\nLa:\ns_cmp_ge_u32 R, N\ns_cbranch_scc1 Lb\nB\ns_add_u32 R, R, 2\ns_branch La\nLb:",
    "s_and_b32 R, S, 7\ns_bitcmp1_b32 S, 0\ns_cbranch_scc1 Lb\nLa:\nB\nLb:\nC\ns_sub_u32 R, R, 1\ns_cbranch_scc0 La",
    "s_mov_b64 M, 0\ns_mov_b32 R, 0\nLa:\nB\ns_add_u32 R, R, 1\nv_and_b32 v9, 3, V\nv_cmp_gt_u32 vcc, R, v9\n\
     s_or_b64 M, vcc, M\ns_andn2_b64 exec, exec, M\ns_cbranch_execnz La\ns_or_b64 exec, exec, M",
    "s_call_b64 s[4:5], routine",
];

struct Writer {
    rng: Rng,
    text: String,
    labels: usize,
}

impl Writer {
    fn statements(&mut self, depth: usize) {
        for _ in 0..self.rng.usize(1..6) {
            let templates = match self.rng.u32(..8) {
                0 | 1 if depth < 3 => STRUCTURES,
                2 => &["ds_write_b32 V, v0", "v_mov_b32 v8, S\nds_write_b32 v8, v0"],
                _ => INSTRUCTIONS,
            };
            let template = self.rng.choice(templates).unwrap();
            self.expand(template, depth);
        }
    }

    fn expand(&mut self, template: &str, depth: usize) {
        self.labels += 1;
        let label = self.labels;
        for letter in template.chars().chain(['\n']) {
            let rng = &mut self.rng;
            let text = &mut self.text;
            let pair = 2 * rng.usize(..3);
            let _ = match letter {
                'S' => write!(text, "s{}", rng.usize(8..14)),
                'V' => write!(text, "v{}", rng.usize(2..8)),
                'P' => write!(text, "s[{}:{}]", 8 + pair, 9 + pair),
                'W' => write!(text, "v[{}:{}]", 2 + pair, 3 + pair),
                'N' => write!(text, "{}", rng.usize(..12)),
                'K' => write!(
                    text,
                    "{}",
                    rng.choice([0, 1, 3, 4, 15, 64, 255, 0x1000, -1, -16, i32::MAX]).unwrap()
                ),
                'L' => write!(text, ".L{label}"),
                'M' => write!(text, "s[{}:{}]", 20 + 2 * depth, 21 + 2 * depth),
                'R' => write!(text, "s{}", 30 + depth),
                'B' | 'C' => {
                    self.statements(depth + 1);
                    Ok(())
                }
                _ => text.write_char(letter),
            };
        }
    }
}

fn program(seed: u64) -> (String, Program) {
    let mut writer = Writer { rng: Rng::with_seed(seed), text: String::new(), labels: 0 };
    let start = "s_load_dwordx4 s[8:11], s[0:1], 0\ns_mov_b32 s12, N\nv_readfirstlane_b32 s13, v0\ns_cmp_eq_u32 s8, s9";
    writer.expand(start, 0);
    (2..8).for_each(|register| writer.expand(&format!("v_mul_u32_u24 v{register}, N, v0"), 0));
    (0..3).for_each(|_| writer.statements(0));
    writer.expand("ds_write_b32 V, v0\ns_endpgm\nroutine:", 0);
    writer.statements(3);
    writer.expand("s_setpc_b64 s[4:5]", 0);
    let program = kernel("gfx900", &writer.text);
    (writer.text, program)
}

/// A value's number in one lane, for these arguments, unless it depends on another unknown.
fn evaluate(
    terms: &Terms,
    value: Value,
    arguments: &[u32],
    wave: usize,
    lane: usize,
    fuel: &mut u32,
) -> Option<u64> {
    *fuel = fuel.checked_sub(1)?;
    let mut at = |value, lane| evaluate(terms, value, arguments, wave, lane, fuel);
    if let Some(number) = terms.in_lane(value, wave, lane) {
        return Some(number);
    }
    Some(value.given(match terms.term(value.term) {
        Term::Symbol(Symbol::Argument(offset)) => arguments[offset as usize / 4].into(),
        Term::Wrapped(a) => at(a, lane)?,
        Term::Unary(operator, width, a) => operator.fold(width, at(a, lane)?),
        Term::Binary(operator, width, a, b) => operator.fold(width, at(a, lane)?, at(b, lane)?),
        Term::Select(condition, then, otherwise) => {
            let arm = if at(condition, lane)? != 0 { then } else { otherwise };
            at(arm, lane)?
        }
        Term::Pair(low, high) => at(low, lane)? | at(high, lane)? << 32,
        Term::LaneBit(mask) => at(mask, lane)? >> lane & 1,
        Term::Ballot(bit) => (0..64).try_fold(0, |mask, lane| Some(mask | at(bit, lane)? << lane))?,
        Term::Shuffle(value, from) => {
            let from = at(from, lane)?;
            at(value, from as usize)?
        }
        _ => return None,
    }))
}

/// Whether a sample allows what the emulator saw, and if so whether it tells all of it.
fn compare(
    flow: &Flow,
    trace: &Trace,
    sample: &Sample,
    seen: &Seen,
    arguments: &[u32],
    wave: usize,
) -> Option<bool> {
    let terms = &trace.terms;
    let address = trace.before(sample, flow.op(sample.instruction).operand(Field::Addr)?.first);
    let exec = seen.addresses.iter().rev().fold(0, |mask, address| mask << 1 | u64::from(address.is_some()));
    let active = seen.addresses.iter().enumerate().filter_map(|(lane, &address)| Some((lane, address?)));
    let first = active.clone().next().map(|(_, address)| address);
    let is_flat = terms.spread(address) == Spread::Lane || active.clone().all(|(_, own)| Some(own) == first);
    let mut is_exact = (sample.instruction == seen.instruction && is_flat).then_some(true)?;
    for (value, lane, number) in
        active.step_by(5).map(|(lane, own)| (address, lane, own)).chain([(sample.exec, 0, exec)])
    {
        let computed = evaluate(terms, value, arguments, wave, lane, &mut 2000);
        (terms.bounds(value).contains(number) && computed.is_none_or(|computed| computed == number))
            .then_some(())?;
        is_exact &= computed.is_some();
    }
    Some(is_exact)
}

fn with_programs(mut test: impl FnMut(&str, &Flow, &Slice, &Start, u64)) {
    let count = std::env::var("PROGRAMS").map_or(150, |count| count.parse().unwrap());
    let launch = Launch { workgroup: Some([64 * WAVES as u32, 1, 1]), ..Launch::default() };
    for seed in 0..count {
        let (text, program) = program(seed);
        let flow = Flow::launched(&program, &launch, Depth::Hints);
        let probed = lds_instructions(&program);
        let slice = Slice::new(&flow, reads_of(&probed));
        test(&format!("seed {seed}:\n{text}"), &flow, &slice, &Start::kernel(&flow, &flow.bodies()[0]), seed);
    }
}

#[test]
fn all_paths_cover_every_execution() {
    let mut exact = 0;
    let mut all = 0;
    with_programs(|text, flow, slice, start, seed| {
        let trace = all_paths(flow, slice, start);
        assert!(trace.is_complete, "{text}");
        let mut rng = Rng::with_seed(seed);
        let arguments =
            [0; 4].map(|_| [rng.u32(..), rng.u32(..200), rng.u32(u32::MAX - 9..)][rng.usize(..3)]);
        for wave in 0..WAVES {
            for seen in emulator::run(flow.program, wave, &arguments).iter().take(40) {
                let own = trace.executions().filter(|(visit, _)| visit.waves >> wave & 1 != 0);
                let best =
                    own.filter_map(|(_, sample)| compare(flow, &trace, sample, seen, &arguments, wave)).max();
                assert!(
                    best.is_some(),
                    "no sample allows {seen:?} in wave {wave} with {arguments:?}, in {text}"
                );
                exact += usize::from(best == Some(true));
                all += 1;
            }
        }
    });
    assert!(2 * exact > all, "only {exact} of {all} are known");
}

#[test]
fn each_path_is_what_happens_for_its_model() {
    let mut witnessed = 0;
    with_programs(|text, flow, slice, start, _| {
        let outcome = each_path(flow, slice, start, 3, |path| {
            let mut arguments = [0; 4];
            for (symbol, number) in path.model.assignments(&path.trace.terms) {
                let Symbol::Argument(offset) = symbol else { panic!("{symbol:?} is not in the program") };
                arguments[offset as usize / 4] = number as u32;
            }
            for wave in 0..WAVES {
                let mut happened = emulator::run(flow.program, wave, &arguments).into_iter();
                let mut is_next = true;
                for (visit, sample) in
                    path.trace.executions().filter(|(visit, _)| visit.waves >> wave & 1 != 0)
                {
                    is_next &= visit.is_certain;
                    if visit.is_certain {
                        let mut candidates = happened.by_ref().take(if is_next { 1 } else { usize::MAX });
                        let is_found = candidates
                            .any(|seen| compare(flow, path.trace, sample, &seen, &arguments, wave).is_some());
                        assert!(
                            is_found,
                            "{sample:?} does not happen in wave {wave} with {arguments:?}, in {text}"
                        );
                        witnessed += 1;
                    }
                }
            }
        });
        assert_eq!(outcome, Ok(()), "{text}");
    });
    assert!(witnessed > 1000, "only {witnessed} samples are certain");
}

#[test]
fn remembered_definitions_are_those_of_a_fresh_search() {
    for seed in 0..60 {
        let (text, program) = program(seed);
        let flow = Flow::new(&program, Depth::Hints);
        for (op, register) in register_reads(&program) {
            let mut fresh = DefinitionSearch::default().find(&flow, op, register);
            fresh.sort_unstable();
            assert_eq!(definitions(&flow, op, register), fresh, "{register} at {:?} in\n{text}", op.id);
        }
    }
}

#[test]
fn a_shared_search_finds_only_true_definitions_in_any_order() {
    for seed in 0..60 {
        let (text, program) = program(seed);
        let flow = Flow::new(&program, Depth::Hints);
        let mut reads: Vec<_> = register_reads(&program).collect();
        Rng::with_seed(seed).shuffle(&mut reads);
        let mut shared = DefinitionSearch::default();
        for (reader, register) in reads {
            let all = definitions(&flow, reader, register);
            let found = shared.find(&flow, reader, register);
            assert!(found.iter().all(|one| all.contains(one)), "{register} at {:?} in\n{text}", reader.id);
        }
    }
}

fn register_reads(program: &Program) -> impl Iterator<Item = (Op<'_>, Register)> {
    Op::all(program).flat_map(|op| op.reads().flat_map(Registers::iter).map(move |read| (op, read)))
}

#[test]
fn each_definition_has_a_path_to_its_read_with_no_other_write() {
    for seed in 0..60 {
        let (text, program) = program(seed);
        let flow = Flow::new(&program, Depth::Hints);
        for (reader, register) in register_reads(&program) {
            for definition in definitions(&flow, reader, register) {
                let Definition::Instruction(writer) = definition else { continue };
                let mut is_reached = false;
                flow.graph.walk(flow.graph.block_of(writer), writer, (), |id, ()| {
                    is_reached |= id == reader.id;
                    !is_reached && !flow.op(id).writes_any(register.tuple(1))
                });
                assert!(is_reached, "{register} from {writer:?} to {:?} in\n{text}", reader.id);
            }
        }
    }
}
