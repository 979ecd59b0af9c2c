mod reader;

use std::collections::BTreeSet;

use expect_test::{Expect, expect};
use gcnls_isa::{Bank, Decoded, Mnemonic, Processor, Register, Registers, Syntax, Target, Traits, Wave};

use self::reader::Reader;
use super::assignments::assignments;
use super::*;

/// Each instruction of each target, once for each different way in which it is written.
pub fn every_instruction() -> Vec<(Target, Mnemonic, Syntax)> {
    let mut seen = BTreeSet::new();
    let mut all = Vec::new();
    for processor in Processor::ALL {
        for wave in [Wave::W32, Wave::W64].into_iter().filter(|&wave| processor.supports(wave)) {
            let target = Target { wave, ..Target::new(processor) };
            for (mnemonic, syntax) in
                Mnemonic::all().filter_map(|mnemonic| Some((mnemonic, mnemonic.on(&target)?)))
            {
                let is_gfx90a = target.has(gcnls_isa::Feature::Gfx90a);
                let design = (processor.family, is_gfx90a, target.has(gcnls_isa::Feature::Gfx1170));
                if mnemonic.exists_on(processor) && seen.insert((syntax.name(), design, wave.lanes())) {
                    all.push((target, mnemonic, syntax));
                }
            }
        }
    }
    all
}

fn text(paragraphs: &[Paragraph]) -> String {
    paragraphs.iter().map(|(Prose(text) | Code(text))| format!("{text}\n")).collect()
}

fn instruction(target: &str, statement: &str) -> (Target, Decoded) {
    let target = target.parse().unwrap();
    (target, sample::decoded(&target, statement).unwrap())
}

#[track_caller]
fn check_lanes(target: &str, statement: &str, expected: Expect) {
    let (target, decoded) = instruction(target, statement);
    expected.assert_eq(&text(&Explanation::new(&target, decoded).lanes_and_matrices()));
}

/// Holds the printed assignments to the evaluator, on registers that are random or at the edges of their ranges.
/// Gives how many it has read.
fn read_back(target: &Target, instruction: &Decoded) -> usize {
    let lines = assignments(target, &instruction.encoded);
    let accessed = instruction.encoded.accesses.iter().flat_map(|access| access.registers().iter());
    let tuples: Vec<_> = accessed.flat_map(|first| [first.tuple(1), first.tuple(2)]).collect();
    let named = |name: &str| match Registers::named(name) {
        Some(special) => special,
        None => *tuples
            .iter()
            .find(|tuple| tuple.first.bank() != Bank::Special && tuple.to_string() == name)
            .unwrap(),
    };
    let lines: Vec<_> = lines.iter().filter(|line| !line.contains("unknown")).collect();
    let is_scalar = !instruction.encoded.accesses.iter().any(|access| access.first().is_vector());
    for seed in 0..if lines.is_empty() {
        0
    } else if is_scalar {
        12
    } else {
        1
    } {
        let known = |register: Register, lane: u32| {
            let lane = if register.is_vector() { lane } else { 0 };
            let mut random =
                fastrand::Rng::with_seed(seed << 32 | (register.index() as u64) << 8 | u64::from(lane));
            let edges = [0, 1, 0x7fff, 0x8000, 0x7fff_ffff, 0x8000_0000, 0xffff_ffff];
            Some(match register {
                Register::EXEC_LO | Register::EXEC_HI => 0xffff_ffff,
                Register::SCC => random.u64(0..2),
                _ => edges.get(random.usize(..14)).copied().unwrap_or(random.u64(..1 << 32)),
            })
        };
        let writes = wave::run(target, &instruction.encoded, &known);
        for lane in (0..if is_scalar { 1 } else { target.wave.lanes() }).step_by(3) {
            let register = |name: &str| {
                let words = named(name).iter().enumerate();
                words
                    .map(|(index, register)| i128::from(known(register, lane).unwrap()) << (32 * index))
                    .sum()
            };
            for line in &lines {
                let mut reader = Reader { rest: line, lane, register: &register };
                let written = named(reader.name());
                let whole = if written.first == Register::SCC { 1 } else { 32 * i128::from(written.count) };
                let (low, width) = reader.slice().unwrap_or((0, whole));
                reader.rest = reader.rest.strip_prefix(" = ").unwrap();
                let read = reader.expression() & ((1 << width) - 1);
                let (_, cells) = writes.iter().find(|(registers, _)| *registers == written).unwrap();
                let computed = i128::from(cells[lane as usize].number.unwrap()) >> low & ((1 << width) - 1);
                assert_eq!((read, reader.rest), (computed, ""), "{instruction} on {target}: {line}");
            }
        }
    }
    lines.len()
}

#[test]
fn assignments_say_what_the_evaluator_computes() {
    let modifiers = [
        "",
        " clamp",
        " op_sel:[1,0,1]",
        " op_sel:[0,1,1,1]",
        " op_sel:[1,0] op_sel_hi:[0,0]",
        " dst_sel:BYTE_1 dst_unused:UNUSED_PRESERVE src0_sel:WORD_1",
        " dst_sel:WORD_0 dst_unused:UNUSED_SEXT src0_sel:BYTE_2",
    ];
    let mut count = 0;
    for target in ["gfx950", "gfx1201"].map(|name| name.parse::<Target>().unwrap()) {
        let has_meaning = |mnemonic: &Mnemonic| {
            let own = mnemonic.on(&target).filter(|syntax| syntax.name() == mnemonic.name());
            own.and_then(Syntax::meaning).is_some_and(|meaning| !meaning.text().contains("= unknown"))
        };
        for example in
            Mnemonic::all().filter(has_meaning).filter_map(|mnemonic| sample::example_text(&target, mnemonic))
        {
            let (head, operands) = example.split_once(", ").unwrap_or((&example, ""));
            let rest = operands.split_once(", ").map_or(String::new(), |(_, rest)| format!(", {rest}"));
            let front = example.rsplit_once(", ").map_or(head, |(front, _)| front);
            let constants = ["-3", "16", "0x07060302"].into_iter();
            let with_constants = constants
                .flat_map(|number| [format!("{head}, {number}{rest}"), format!("{front}, {number}")]);
            let with_modifiers = modifiers.iter().map(|modifier| format!("{example}{modifier}"));
            for statement in with_modifiers.chain(with_constants) {
                count +=
                    sample::decoded(&target, &statement).map_or(0, |decoded| read_back(&target, &decoded));
            }
        }
    }
    assert!(count > 4000, "{count}");
}

#[test]
fn assignments_show_width_and_sign() {
    let lines = [
        ("gfx942", "v_lshl_add_u32 v3, v0, 2, s4"),
        ("gfx942", "v_lshlrev_b32 v0, v1, v2"),
        ("gfx942", "v_ashrrev_i32 v0, 31, v2"),
        ("gfx942", "v_add_u32 v0, -4, v2"),
        ("gfx942", "v_add_u16 v0, v1, v2"),
        ("gfx942", "v_sub_i32 v0, v1, v2 clamp"),
        ("gfx942", "v_mad_u32_u24 v0, v1, s2, v3"),
        ("gfx942", "v_mul_hi_i32 v0, v1, v2"),
        ("gfx942", "v_bfe_u32 v0, v1, 4, 8"),
        ("gfx942", "v_cmp_gt_i32 vcc, s0, v1"),
        ("gfx942", "v_cndmask_b32 v0, -v1, v2, s[4:5]"),
        ("gfx942", "v_pk_add_u16 v0, v1, v2 op_sel:[1,0]"),
        ("gfx942", "v_or_b32 v0, sext(v1), v2 dst_sel:BYTE_1 dst_unused:UNUSED_PRESERVE src0_sel:BYTE_2"),
        ("gfx942", "v_add_u32 v0, v1, v2 row_shr:1 row_mask:0x5"),
        ("gfx942", "s_addc_u32 s1, s1, s3"),
        ("gfx942", "s_subb_u32 s1, s1, s3"),
        ("gfx942", "s_add_i32 s0, s0, 1"),
        ("gfx942", "s_and_saveexec_b64 s[0:1], vcc"),
        ("gfx1100", "v_perm_b32 v0, v1, v2, 0x07060302"),
        ("gfx1100", "v_dual_mov_b32 v0, v2 :: v_dual_add_f32 v1, v3, v4"),
        // With its selector in a register, this one is past the longest that is shown.
        ("gfx942", "v_perm_b32 v0, v1, v2, s0"),
    ];
    let row = |(target, statement)| {
        let (target, decoded) = instruction(target, statement);
        format!("{statement}  // {}", assignments(&target, &decoded.encoded).join("; ")).trim_end().to_owned()
            + "\n"
    };
    expect![[r#"
        v_lshl_add_u32 v3, v0, 2, s4  // v3 = (v0 << 2) + s4
        v_lshlrev_b32 v0, v1, v2  // v0 = v2 << v1[4:0]
        v_ashrrev_i32 v0, 31, v2  // v0 = i32(v2) >> 31
        v_add_u32 v0, -4, v2  // v0 = v2 - 4
        v_add_u16 v0, v1, v2  // v0 = u16(v1[15:0] + v2[15:0])
        v_sub_i32 v0, v1, v2 clamp  // v0 = max(min(i32(v1) - i32(v2), 0x7fffffff), -0x80000000)
        v_mad_u32_u24 v0, v1, s2, v3  // v0 = v1[23:0] * s2[23:0] + v3
        v_mul_hi_i32 v0, v1, v2  // v0 = u64(i32(v1) * i32(v2)) >> 32
        v_bfe_u32 v0, v1, 4, 8  // v0 = (v1 >> 4) & 0xff
        v_cmp_gt_i32 vcc, s0, v1  // vcc[lane] = i32(s0) > i32(v1)
        v_cndmask_b32 v0, -v1, v2, s[4:5]  // v0 = s[4:5][lane] ? v2 : (v1 ^ 0x80000000)
        v_pk_add_u16 v0, v1, v2 op_sel:[1,0]  // v0[15:0] = v1[31:16] + v2[15:0]; v0[31:16] = v1[31:16] + v2[31:16]
        v_or_b32 v0, sext(v1), v2 dst_sel:BYTE_1 dst_unused:UNUSED_PRESERVE src0_sel:BYTE_2  // v0[15:8] = i8(v1[23:16]) | v2
        v_add_u32 v0, v1, v2 row_shr:1 row_mask:0x5  // v0 = dpp(v1) + v2
        s_addc_u32 s1, s1, s3  // s1 = s1 + s3 + scc; scc = s1 + s3 + scc > 0xffffffff
        s_subb_u32 s1, s1, s3  // s1 = s1 - s3 - scc; scc = s1 < s3 + scc
        s_add_i32 s0, s0, 1  // s0 = s0 + 1; scc = i32(s0) + 1 != i32(s0 + 1)
        s_and_saveexec_b64 s[0:1], vcc  // s[0:1] = exec; exec = vcc & exec; scc = (vcc & exec) != 0
        v_perm_b32 v0, v1, v2, 0x07060302  // v0[15:0] = v2[31:16]; v0[31:16] = v1[31:16]
        v_dual_mov_b32 v0, v2 :: v_dual_add_f32 v1, v3, v4  // v0 = v2
        v_perm_b32 v0, v1, v2, s0  //
    "#]].assert_eq(&lines.map(row).concat());
}

#[test]
fn sentences_name_the_real_operands() {
    let (target, pair) = instruction("gfx1100", "v_dual_mov_b32 v0, v2 :: v_dual_sub_f32 v1, 1.0, v4");
    assert_eq!(
        Explanation::new(&target, pair).sentences(),
        "Copies the 32 bits of `v2` to `v0`. At the same time: Subtracts `v4` from `1.0` as 32-bit floats."
    );
}

#[test]
fn a_sentence_names_the_memory_that_a_modifier_chooses() {
    for (statement, expected) in [
        ("ds_read_b32 v0, v1 gds", "Loads 4 bytes into `v0` from GDS at `v1` plus the offset."),
        ("ds_read_b32 v0, v1", "Loads 4 bytes into `v0` from LDS at `v1` plus the offset."),
        ("global_load_dword v0, s[0:1] lds", "Loads 4 bytes into LDS from global memory."),
    ] {
        let (target, decoded) = instruction("gfx900", statement);
        assert_eq!(Explanation::new(&target, decoded).sentences(), expected);
    }
}

#[test]
fn a_matrix_instruction() {
    check_lanes(
        "gfx942",
        "v_mfma_f32_32x32x8_f16 a[0:15], v[0:1], v[2:3], a[0:15]",
        expect![[r#"
        D = A × B + C: A is 32×8 f16, B is 8×32 f16, and D is 32×32 f32. It takes 32 cycles (8 passes) for 16384 FLOPs. Scalar, LDS and memory instructions can issue meanwhile, and vector ALU ones in the last 28 cycles.
        The wait states that it needs; a different matrix instruction as the next may need others:
        0   before the next accumulates into the same D
        9   before the next accumulates into a part of D
        11  before the next takes D as A or B
        11  before the vector ALU reads D
        11  before the vector ALU overwrites D
        11  before a store reads D
        11  before a load overwrites D
        7   before the vector ALU overwrites C
        2   after the vector ALU wrote A or B
        2   after the vector ALU wrote the accumulator
        4   after the vector ALU wrote EXEC
        The lane, the register within its operand, and the lowest bit of each element:
        A[i][k] in v[0:1]
        lane = i + 32 * (k / 4)
        register = k / 2 % 2
        bit = 16 * (k % 2)
        A   lane 0     lane 1     lane 32    lane 63
        v0  [0][0..1]  [1][0..1]  [0][4..5]  [31][4..5]
        v1  [0][2..3]  [1][2..3]  [0][6..7]  [31][6..7]
        B[k][j] in v[2:3]
        lane = 32 * (k / 4) + j
        register = k / 2 % 2
        bit = 16 * (k % 2)
        B   lane 0     lane 1     lane 32    lane 63
        v2  [0..1][0]  [0..1][1]  [4..5][0]  [4..5][31]
        v3  [2..3][0]  [2..3][1]  [6..7][0]  [6..7][31]
        D[i][j] in a[0:15], and C in a[0:15]
        lane = 32 * (i / 4 % 2) + j
        register = i % 4 + 4 * (i / 8)
        D    lane 0   lane 1   lane 32  lane 63
        a0   [0][0]   [0][1]   [4][0]   [4][31]
        a1   [1][0]   [1][1]   [5][0]   [5][31]
        a4   [8][0]   [8][1]   [12][0]  [12][31]
        a15  [27][0]  [27][1]  [31][0]  [31][31]
    "#]],
    );
}

#[test]
fn a_sparse_one_of_rdna() {
    check_lanes(
        "gfx1201",
        "v_swmmac_f16_16x16x32_f16 v[0:3], v[4:7], v[8:15], v16 index_key:1",
        expect![[r#"
        D += A × B: A is 16×32 sparse f16, B is 32×16 f16, and D is 16×16 f16. It takes 16 cycles for 16384 FLOPs. Scalar, LDS and memory instructions can issue meanwhile, but no vector ALU ones.
        What it needs in between, for which any vector ALU instruction will do:
        v_nop  before the next takes D as A or B
        The lane, the register within its operand, and the lowest bit of each element:
        A[i][k] in v[4:7]
        lane = i + 16 * (k / 8 % 2)
        register = k / 4 % 2 + 2 * (k / 16)
        // of each four along k, the two that are stored lie there side by side
        A   lane 0       lane 1       lane 16      lane 31
        v4  [0][0..3]    [1][0..3]    [0][8..11]   [15][8..11]
        v5  [0][4..7]    [1][4..7]    [0][12..15]  [15][12..15]
        v6  [0][16..19]  [1][16..19]  [0][24..27]  [15][24..27]
        v7  [0][20..23]  [1][20..23]  [0][28..31]  [15][28..31]
        B[k][j] in v[8:15]
        lane = 16 * (k / 8 % 2) + j
        register = k / 2 % 4 + 4 * (k / 16)
        bit = 16 * (k % 2)
        B    lane 0       lane 1       lane 16      lane 31
        v8   [0..1][0]    [0..1][1]    [8..9][0]    [8..9][15]
        v9   [2..3][0]    [2..3][1]    [10..11][0]  [10..11][15]
        v12  [16..17][0]  [16..17][1]  [24..25][0]  [24..25][15]
        v15  [22..23][0]  [22..23][1]  [30..31][0]  [30..31][15]
        D[i][j] in v[0:3]
        lane = 16 * (i / 8) + j
        register = i / 2 % 4
        bit = 16 * (i % 2)
        D   lane 0     lane 1     lane 16      lane 31
        v0  [0..1][0]  [0..1][1]  [8..9][0]    [8..9][15]
        v1  [2..3][0]  [2..3][1]  [10..11][0]  [10..11][15]
        v2  [4..5][0]  [4..5][1]  [12..13][0]  [12..13][15]
        v3  [6..7][0]  [6..7][1]  [14..15][0]  [14..15][15]
        The index of A[i][k] in v16
        lane = i + 16 * (k / 8 % 2)
        bit = 4 * (k / 4 % 2) + 8 * (k / 16) + 16
        // two bits for each stored element give its k % 4
    "#]],
    );
}

#[test]
fn broadcasts_and_undefined_modifiers_are_told() {
    let has = |target, statement, expected: &str| {
        let (target, decoded) = instruction(target, statement);
        let found = text(&Explanation::new(&target, decoded).lanes_and_matrices());
        assert!(found.contains(expected), "{found}");
    };
    has("gfx942", "v_mfma_f32_16x16x1_4b_f32 a[0:15], v0, v1, 0 blgp:3", "from lane [(lane + 16) % 64]");
    has("gfx942", "v_mfma_f32_16x16x1_4b_f32 a[0:15], v0, v1, 0 cbsz:3", "so the result is undefined");
    has(
        "gfx950",
        "v_mfma_f32_16x16x128_f8f6f4 a[0:3], v[0:7], v[8:15], 0 cbsz:5",
        "so the layout is undefined",
    );
}

#[test]
fn every_matrix_instruction_has_its_gaps_and_formulas() {
    let is_matrix = |syntax: &Syntax| syntax.effects().is(Traits::MFMA | Traits::WMMA);
    for (target, mnemonic, syntax) in every_instruction().into_iter().filter(|(.., syntax)| is_matrix(syntax))
    {
        let example = sample::example(&target, mnemonic).unwrap_or_else(|| panic!("{mnemonic} on {target}"));
        let found = text(&Explanation::new(&target, example).lanes_and_matrices());
        let expected = match syntax.effects() {
            effects if effects.is(Traits::MFMA) => 8..=usize::MAX,
            effects if effects.is(Traits::XDL) => 3..=usize::MAX,
            _ => 1..=1,
        };
        let gaps = found
            .lines()
            .filter(|line| line.contains("  before the ") || line.contains("  after the "))
            .count();
        assert!(expected.contains(&gaps) && !found.contains("= \n"), "{mnemonic} on {target}: {found}");
    }
}

#[test]
fn lanes_of_dpp() {
    check_lanes(
        "gfx942",
        "v_add_f32 v0, v0, v0 row_shr:2 row_mask:0x7 bound_ctrl:0",
        expect![[r#"
        The lane that each lane reads, with all lanes active (z reads 0; - is not written):
        dpp(v0) = v0 at [lane - 2]
        lanes  0-15:  z  z  0  1  2  3  4  5  6  7  8  9 10 11 12 13
        lanes 16-31:  z  z 16 17 18 19 20 21 22 23 24 25 26 27 28 29
        lanes 32-47:  z  z 32 33 34 35 36 37 38 39 40 41 42 43 44 45
        lanes 48-63:  -  -  -  -  -  -  -  -  -  -  -  -  -  -  -  -
    "#]],
    );
    check_lanes(
        "gfx942",
        "v_max_f32 v0, v1, v0 row_bcast:15",
        expect![[r#"
        The lane that each lane reads, with all lanes active (? is not known):
        dpp(v1) = v1 at [16 * (lane / 16) - 1]
        lanes  0-15:  ?  ?  ?  ?  ?  ?  ?  ?  ?  ?  ?  ?  ?  ?  ?  ?
        lanes 16-31: 15 15 15 15 15 15 15 15 15 15 15 15 15 15 15 15
        lanes 32-47: 31 31 31 31 31 31 31 31 31 31 31 31 31 31 31 31
        lanes 48-63: 47 47 47 47 47 47 47 47 47 47 47 47 47 47 47 47
    "#]],
    );
    check_lanes(
        "gfx1100",
        "v_mov_b32 v0, v1 dpp8:[7,6,5,4,3,2,1,0]",
        expect![[r#"
        The lane that each lane reads, with all lanes active:
        dpp(v1) = v1 at [lane ^ 7]
        lanes  0-15:  7  6  5  4  3  2  1  0 15 14 13 12 11 10  9  8
        lanes 16-31: 23 22 21 20 19 18 17 16 31 30 29 28 27 26 25 24
    "#]],
    );
}

#[test]
fn lanes_of_swizzles_and_permutes() {
    check_lanes(
        "gfx1100",
        "ds_swizzle_b32 v0, v0 offset:swizzle(BROADCAST,8,2)",
        expect![[r#"
        The lane that each lane reads, with all lanes active:
        v0 = v0 at [8 * (lane / 8) + 2]
        lanes  0-15:  2  2  2  2  2  2  2  2 10 10 10 10 10 10 10 10
        lanes 16-31: 18 18 18 18 18 18 18 18 26 26 26 26 26 26 26 26
    "#]],
    );
    check_lanes(
        "gfx950",
        "v_permlane32_swap_b32 v0, v1",
        expect![[r#"
        The lane that each lane reads, with all lanes active (- is not written):
        v0 = v1 at [lane - 32]
        lanes  0-15:  -  -  -  -  -  -  -  -  -  -  -  -  -  -  -  -
        lanes 16-31:  -  -  -  -  -  -  -  -  -  -  -  -  -  -  -  -
        lanes 32-47:  0  1  2  3  4  5  6  7  8  9 10 11 12 13 14 15
        lanes 48-63: 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31
        v1 = v0 at [lane + 32]
        lanes  0-15: 32 33 34 35 36 37 38 39 40 41 42 43 44 45 46 47
        lanes 16-31: 48 49 50 51 52 53 54 55 56 57 58 59 60 61 62 63
        lanes 32-47:  -  -  -  -  -  -  -  -  -  -  -  -  -  -  -  -
        lanes 48-63:  -  -  -  -  -  -  -  -  -  -  -  -  -  -  -  -
    "#]],
    );
    check_lanes("gfx1100", "v_permlanex16_b32 v0, v1, s0, s1", expect![[r#""#]]);
}

#[test]
fn lanes_of_a_transposed_load() {
    check_lanes(
        "gfx950",
        "ds_read_b64_tr_b16 v[0:1], v2",
        expect![[r#"
        Each address points at 4 elements of 16 bits. A lane receives 4, from the low bits up, and its element `e` is `from[at]`: number `at` of those at the address of lane `from`.
        from = lane / 4 % 4 + 16 * (lane / 16) + 4 * e
        at = lane % 4
               lane 0  lane 1  lane 4  lane 17  lane 63
        e = 0  0[0]    0[1]    1[0]    16[1]    51[3]
        e = 1  4[0]    4[1]    5[0]    20[1]    55[3]
        e = 2  8[0]    8[1]    9[0]    24[1]    59[3]
        e = 3  12[0]   12[1]   13[0]   28[1]    63[3]
    "#]],
    );
}

#[test]
fn a_page_lists_operands_and_modifiers() {
    let page = explain_instruction("v_lshl_add_u32", "gfx942".parse().ok(), None).unwrap().unwrap();
    expect![[r#"
        Shifts `src0` left by `src1`, and adds `src2`.
        On gfx900 to gfx1251. This is for gfx942 in wave64; `--target` and `--wave` choose.
        For `v_lshl_add_u32 v0, v1, v2, v3`:
        v0 = (v1 << v2[4:0]) + v3
        Encodings:
        VOP3  v_lshl_add_u32 dst:v, src0:v|s|const, src1:v|s|const, src2:v|s|const
        Operands:
        dst   the result  VGPR
        src0  a source    VGPR, SGPR, constant
        src1  a source    VGPR, SGPR, constant
        src2  a source    VGPR, SGPR, constant
    "#]]
    .assert_eq(&text(&page));
    let page = explain_instruction("ds_read2_b32", None, None).unwrap().unwrap();
    expect![[r#"
        Loads 4 bytes from each of two places in LDS into `dst`. They lie at `addr` plus `offset0` and plus `offset1`, which count in units of that size.
        On gfx600 to gfx1251. This is for gfx1036 in wave32; `--target` and `--wave` choose.
        Encodings:
        DS  ds_read2_b32 dst:v×2, addr:v [offset0: offset1: gds]
        Operands:
        dst   the result                              VGPR; 2 registers
        addr  each lane's address, or its part of it  VGPR
        Modifiers:
        offset0:  where the first of the two places lies
        offset1:  where the second of the two places lies
        gds       works on GDS, which all work-groups share, in place of LDS
    "#]].assert_eq(&text(&page));
}

#[test]
fn an_implied_mask_is_shown_as_vcc() {
    let page = text(&explain_instruction("v_add_co_u32", "gfx942".parse().ok(), None).unwrap().unwrap());
    assert!(
        page.contains("dst:v, sdst:vcc×2,") && page.contains("vcc[lane] = v1 + v2 > 0xffffffff"),
        "{page}"
    );
}

#[test]
fn a_page_says_why_it_cannot_be_had() {
    let error = |text, target: &str, wave| {
        explain_instruction(text, target.parse().ok(), wave).unwrap().unwrap_err() + "\n"
    };
    let errors = [
        error("v_wmma_f32_16x16x16_f16", "gfx942", None),
        error("v_mov_b32", "gfx942", Some(Wave::W32)),
        error("v_mov_b32 v0", "", None),
        error("s_nop 0\ns_nop 0", "", None),
    ];
    expect![[r#"
        cannot explain `v_wmma_f32_16x16x16_f16` on gfx942: it is an instruction of gfx1100 to gfx1201
        there is no wave32 on gfx942
        cannot explain `v_mov_b32 v0` on gfx1250: `v_mov_b32` takes 2 operands (dst and src0), and this has 1
        cannot explain `s_nop 0 s_nop 0` on gfx1250: give one instruction at a time
    "#]]
    .assert_eq(&errors.concat());
}
