//! Random instructions of every family: the assembler and the decoder agree with each other, and with llvm-mc.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::Output;
use std::sync::Arc;
use std::{fs, io};

use fastrand::Rng;
use gcnls_asm::{Code, Files, Options, Program, assemble};
use gcnls_isa::{Family, Target, Wave, decode};

const TARGETS: [(&str, Wave); 19] = [
    ("gfx600", Wave::W64),
    ("gfx701", Wave::W64),
    ("gfx803", Wave::W64),
    ("gfx810", Wave::W64),
    ("gfx900", Wave::W64),
    ("gfx908", Wave::W64),
    ("gfx90a", Wave::W64),
    ("gfx942", Wave::W64),
    ("gfx950", Wave::W64),
    ("gfx1010", Wave::W64),
    ("gfx1030", Wave::W32),
    ("gfx1100", Wave::W32),
    ("gfx1151", Wave::W64),
    ("gfx1200", Wave::W64),
    ("gfx1201", Wave::W32),
    ("gfx1250", Wave::W32),
    ("gfx1251", Wave::W32),
    ("gfx1154", Wave::W32),
    ("gfx1170", Wave::W64),
];

/// How many different texts are kept for each mnemonic and encoding.
const SAMPLES: usize = 4;

fn targets() -> impl Iterator<Item = Target> {
    TARGETS.into_iter().map(|(name, wave)| Target { wave, ..name.parse().unwrap() })
}

/// `core/asm/tests/dialect/llvm24.rs` has LLVM 24's bytes for the others.
fn targets_of_llvm_22() -> impl Iterator<Item = Target> {
    targets().filter(|target| !["gfx1154", "gfx1170"].contains(&target.processor.name))
}

/// `INSTRUCTION_SEED` picks other instructions.
fn rng() -> Rng {
    Rng::with_seed(std::env::var("INSTRUCTION_SEED").map_or(1, |seed| seed.parse().unwrap()))
}

/// Redraws one field-sized run of bits, often to a source code that selects DPP, SDWA or a literal.
fn mutate(rng: &mut Rng, bits: u128) -> u128 {
    let (low, width, value) = match rng.u8(..5) {
        0 => (32 * rng.u32(..2), 9, rng.choice([0xe9, 0xea, 0xf9, 0xfa, 0xff]).unwrap()),
        _ => (rng.u32(..118), rng.choice([1, 1, 2, 3, 7, 8, 9]).unwrap(), rng.u128(..)),
    };
    let mask = ((1 << width) - 1) << low;
    bits & !mask | value << low & mask
}

/// An instruction that a disassembler found.
struct Sample {
    /// Its mnemonic and encoding.
    form: String,
    text: String,
    bits: u128,
}

fn disassemble(target: &Target, words: &[u128]) -> Vec<Sample> {
    let sample = |&bits: &u128| {
        let decoded = decode(target, &[&bits.to_le_bytes()[..], &[0; 4]].concat())?.without_spare_bits();
        let form = format!("{} {}", decoded.encoded.form.name(), decoded.encoded.form.encoding_name());
        Some(Sample { form, text: decoded.to_string(), bits })
    };
    words.iter().filter_map(sample).collect()
}

/// What `disassemble` finds in a sweep over the opcode bits, and in mutations of that. Each list is of one form.
fn random_samples(disassemble: impl Fn(&[u128]) -> Vec<Sample>) -> Vec<Vec<Sample>> {
    let rng = &mut rng();
    const VGPRS: u128 = (0x108 | 0x110 << 9 | 0x120 << 18) << 32;
    let low_opcodes = [0x7e00, 0xbe80]
        .into_iter()
        .flat_map(|top| (0..0x200).map(move |opcode| top << 16 | opcode << 8 | 2));
    let high_opcodes = (0..1 << 18)
        .map(|top: u128| top << 14)
        .filter(|word| word >> 29 == 7 || word >> 27 == 0x18 || word & 0xffff == 0);
    let mut words: Vec<_> =
        low_opcodes.chain(high_opcodes).map(|word| word | (VGPRS * u128::from(rng.bool()))).collect();
    words.push(0xd3ad_0800_0000_0000_d3ac_0000 | VGPRS | VGPRS << 64);
    for scales in [0xcc35, 0xcc3a] {
        words.extend(
            [0xcc33, 0xcc88]
                .map(|product| scales << 16 | (0x102 | 0x104 << 9) << 32 | product << 80 | VGPRS << 64),
        );
    }
    let mut found = BTreeMap::<String, Vec<Sample>>::new();
    for _ in 0..4 {
        for sample in disassemble(&words) {
            let samples = found.entry(sample.form.clone()).or_default();
            if samples.len() < SAMPLES {
                samples.push(sample);
            } else if rng.bool() {
                samples[rng.usize(1..SAMPLES)] = sample;
            }
        }
        words = found
            .values()
            .flatten()
            .flat_map(|sample| [sample.bits; 3])
            .map(|bits| mutate(rng, bits))
            .collect();
    }
    found.into_values().collect()
}

struct Text(String);

impl Files for Text {
    fn text(&self, _: &Path) -> io::Result<Arc<String>> {
        Ok(Arc::new(self.0.clone()))
    }

    fn bytes(&self, _: &Path) -> io::Result<Vec<u8>> {
        Err(io::ErrorKind::NotFound.into())
    }
}

fn program(target: &Target, lines: &[String]) -> Program {
    let options = Options { target: Some(*target), wave: Some(target.wave), ..Options::default() };
    assemble(Path::new("main.s"), &Text(lines.join("\n")), &options)
}

/// The lines that assemble, with their bytes.
fn assemble_each(target: &Target, lines: &[String]) -> Vec<(String, Vec<u8>)> {
    let program = program(target, lines);
    let assembled = program.instructions.iter().map(|instruction| {
        let bytes =
            &program.sections[0].bytes[instruction.place.offset as usize..][..instruction.size.into()];
        (lines[program.steps[instruction.step].line as usize].clone(), bytes.to_vec())
    });
    assembled.collect()
}

#[track_caller]
fn assert_none(target: &Target, what: &str, differences: Vec<String>) {
    assert!(
        differences.is_empty(),
        "{target}: {} {what}:\n{}",
        differences.len(),
        differences[..differences.len().min(30)].join("\n")
    );
}

#[test]
fn what_assembles_decodes_to_text_that_gives_the_same_bytes() {
    let quick = ["gfx701", "gfx950", "gfx1170", "gfx1201", "gfx1251"];
    targets()
        .filter(|target| quick.contains(&target.processor.name))
        .for_each(|target| _ = round_trip(target));
}

/// Checks random instructions against the decoder, and returns their lines and bytes.
fn round_trip(target: Target) -> Vec<(String, Vec<u8>)> {
    let samples = random_samples(|words| disassemble(&target, words));
    let texts: Vec<_> = samples.into_iter().flatten().map(|sample| sample.text).collect();
    let assembled = assemble_each(&target, &texts);
    assert!(assembled.len() > 3000, "{target}: only {} lines assemble", assembled.len());
    let decoded = assembled.iter().map(|(_, bytes)| decode(&target, bytes).filter(|decoded| decoded.exact));
    let texts: Vec<_> =
        decoded.map(|decoded| decoded.map_or_else(String::new, |decoded| decoded.to_string())).collect();
    let again: BTreeMap<_, _> = assemble_each(&target, &texts).into_iter().collect();
    let changed = assembled.iter().zip(&texts).filter(|((_, bytes), text)| again.get(*text) != Some(bytes));
    assert_none(
        &target,
        "lines change",
        changed.map(|((line, _), text)| format!("{line}  ->  {text}")).collect(),
    );
    assembled
}

#[test]
fn text_with_its_spare_bits_assembles_to_its_words() {
    let mut rng = rng();
    for target in targets() {
        let sparse =
            |_| (rng.u128(..) & rng.u128(..) & rng.u128(..) | u128::from(rng.u16(..)) << 16).to_le_bytes();
        let decoded = (0..4000).map(sparse).filter_map(|bytes| decode(&target, &bytes));
        let spelt: Vec<_> = decoded.filter(|decoded| decoded.is_spelt()).collect();
        let exact = spelt.iter().filter(|decoded| decoded.exact).count();
        assert!(exact > 1000 && spelt.len() > exact + 50, "{target}: {exact} of {} are exact", spelt.len());
        let spelt: Vec<_> =
            spelt.into_iter().map(|decoded| (decoded.to_string(), decoded.encoded.words)).collect();
        let texts: Vec<_> = spelt.iter().map(|(text, _)| text.clone()).collect();
        let assembled: BTreeMap<_, _> = assemble_each(&target, &texts).into_iter().collect();
        let changed = spelt.into_iter().filter(|(text, words)| {
            assembled.get(text) != Some(&words.iter().flat_map(|word| word.to_le_bytes()).collect())
        });
        assert_none(
            &target,
            "lines are refused or give other bytes",
            changed.map(|(text, _)| text).collect(),
        );
    }
}

#[test]
fn a_garbled_line_gives_at_most_one_diagnostic() {
    let cases = fs::read_to_string(gcnls_tests::root().join("core/asm/tests/dialect/operands.txt")).unwrap();
    let lines =
        cases.lines().filter(|line| line.starts_with("gfx")).map(|line| line.split_once(' ').unwrap().1);
    let lines: Vec<Vec<_>> = lines.map(|line| line.split_inclusive([' ', ':', '(', '[']).collect()).collect();
    let mut rng = rng();
    for target in targets() {
        let garble = |_| {
            let (mut pieces, other) = (rng.choice(&lines).unwrap().clone(), rng.choice(&lines).unwrap());
            let at = rng.usize(1..=pieces.len());
            pieces.splice(at..pieces.len().min(at + rng.usize(..2)), rng.choice(other).copied());
            pieces.concat()
        };
        let program = program(&target, &(0..1000).map(garble).collect::<Vec<_>>());
        let mut steps = program
            .diagnostics
            .iter()
            .filter(|found| found.code == Code::Operand)
            .map(|found| found.span.step);
        let mut seen = BTreeSet::new();
        assert!(steps.all(|step| seen.insert(step)), "{target}");
    }
}

/// For each line, llvm-mc's bytes, or `None` if it refuses the line. On GFX12 it takes halves only if it is asked to.
fn llvm(target: &Target, lines: &[&str]) -> Vec<Option<Vec<u8>>> {
    let answers = llvm_in_one_mode(target, lines);
    if target.family() < Family::Gfx12 {
        return answers;
    }
    let with_halves = llvm_in_one_mode(&Target { true16: Some(true), ..*target }, lines);
    answers.into_iter().zip(with_halves).map(|(whole, halves)| whole.or(halves)).collect()
}

/// Runs llvm-mc on `input`, so that it prints each instruction with its bytes.
fn llvm_mc(target: &Target, action: &str, input: String) -> Output {
    let source = tempfile::NamedTempFile::new().unwrap();
    fs::write(&source, input).unwrap();
    gcnls_tests::llvm("llvm-mc")
        .args([action, "-triple=amdgcn-amd-amdhsa", "-show-encoding", &format!("-mcpu={target}")])
        .arg(format!("-mattr=+wavefrontsize{}", target.wave.lanes()))
        .args((target.true16 == Some(true)).then_some("-mattr=+real-true16"))
        .arg(source.path())
        .env("LLVM_DISABLE_SYMBOLIZATION", "1")
        .output()
        .unwrap()
}

/// The bytes of the first instruction in llvm-mc's listing.
fn listed_bytes(listing: &str) -> Option<Vec<u8>> {
    let (list, _) = listing.split_once("encoding: [")?.1.split_once(']')?;
    list.split(',').map(|byte| u8::from_str_radix(byte.strip_prefix("0x")?, 16).ok()).collect()
}

fn llvm_in_one_mode(target: &Target, lines: &[&str]) -> Vec<Option<Vec<u8>>> {
    let cases: Vec<_> = lines.iter().map(|line| format!(".byte 0\n{line}\n")).collect();
    let output = llvm_mc(target, "-assemble", cases.concat());
    let mut answers: Vec<_> =
        String::from_utf8(output.stdout).unwrap().split(".byte\t0").skip(1).map(listed_bytes).collect();
    assert_eq!(answers.len(), lines.len(), "llvm-mc stopped early on {target}");
    // After some errors llvm-mc still lists the instruction, with its bytes.
    let owners: Vec<usize> =
        (0..).zip(&cases).flat_map(|(index, case)| case.lines().map(move |_| index)).collect();
    for message in String::from_utf8(output.stderr).unwrap().lines() {
        if let Some((position, _)) = message.split_once(": error: ") {
            let line: usize = position.rsplit(':').nth(1).unwrap().parse().unwrap();
            answers[owners[line - 1]] = None;
        }
    }
    answers
}

/// llvm-mc drops `sc1` from a 64-bit float atomic that returns to AGPRs.
fn llvm_loses_a_bit(line: &str) -> bool {
    line.contains("f64 a[") && line.contains("sc1")
}

/// llvm-mc misses two rules of gfx1250: a 64-bit shift has one scalar source, and a pair's sources lie in different banks.
fn llvm_misses_a_rule(target: &Target, line: &str) -> bool {
    let names = ["v_lshrrev_b64 ", "v_ashrrev_i64 ", "v_dual_dot2acc_f32_bf16 "];
    target.family() == Family::Gfx1250 && names.iter().any(|name| line.starts_with(name))
}

/// LLVM 22 refuses a pair whose halves share a VGPR, which GFX12 and LLVM 24 allow. It also lacks gfx1251's
/// packed 64-bit instructions.
fn needs_llvm_24(target: &Target, line: &str) -> bool {
    let name = line.split(' ').next().unwrap_or_default();
    if name.starts_with("v_pk_") && name.ends_with("64") || name.starts_with("v_wmma_f64") {
        return true;
    }
    let vgprs = |half: &str| -> Vec<u8> {
        half.split([' ', ',']).filter_map(|word| word.strip_prefix('v')?.parse().ok()).collect()
    };
    let shares = |(x, y)| vgprs(x).iter().any(|number| vgprs(y).contains(number));
    target.family() >= Family::Gfx12 && line.split_once("::").is_some_and(shares)
}

#[test]
#[ignore = "needs LLVM 22"]
fn llvm_gives_the_same_bytes() {
    for target in targets_of_llvm_22() {
        let mut assembled = round_trip(target);
        assembled.retain(|(line, _)| !llvm_loses_a_bit(line));
        let answers = llvm(&target, &assembled.iter().map(|(line, _)| line.as_str()).collect::<Vec<_>>());
        let (built, mut refused): (Vec<_>, Vec<_>) =
            assembled.iter().zip(answers).partition(|(_, answer)| answer.is_some());
        let different = built.iter().filter(|((_, bytes), answer)| answer.as_ref() != Some(bytes));
        let describe =
            |((line, ours), theirs): &(&(String, Vec<u8>), _)| format!("{line}  {ours:02x?}  {theirs:02x?}");
        assert_none(&target, "lines differ", different.map(describe).collect());
        refused.retain(|((line, _), _)| !needs_llvm_24(&target, line));
        // docs/compatibility.md lists the rare kinds of line that only gcnls takes.
        if refused.len() > assembled.len() / 200 {
            assert_none(&target, "lines are refused by llvm-mc", refused.iter().map(describe).collect());
        }
    }
}

/// The two common ways to crash llvm-mc's disassembler: the SDWA selector 7, which has no name, and before GFX10 the
/// code of a literal in a long encoding.
fn may_crash_llvm(target: &Target, bits: u128) -> bool {
    const SDWA: u128 = 0xf9;
    const LITERAL: u128 = 0xff;
    let has_selector_7 =
        |words: u128| words & 0x1ff == SDWA && [40, 48, 56].iter().any(|low| words >> low & 7 == 7);
    let has_literal = [0, 32, 41, 50].iter().any(|low| bits >> low & 0xff == LITERAL);
    [0, 32, 64].iter().any(|low| has_selector_7(bits >> low))
        || has_literal && target.family() < Family::Gfx10
}

/// Brackets keep an instruction from running on into the next bits. A batch that crashes llvm-mc is halved
/// until the bits at fault are alone, and those are left out.
fn disassemble_with_llvm(target: &Target, words: &[u128]) -> Vec<Sample> {
    let safe = words.iter().filter(|&&bits| !may_crash_llvm(target, bits));
    let input = safe.map(|bits| format!("{:?}\n", bits.to_le_bytes())).collect();
    let output = llvm_mc(target, "-disassemble", input);
    if output.status.code().is_none() {
        let halves = words.chunks(words.len().div_ceil(2)).filter(|_| words.len() > 1);
        return halves.flat_map(|half| disassemble_with_llvm(target, half)).collect();
    }
    let sample = |line: &str| {
        let text = line.split_once(';')?.0.trim();
        let bits = listed_bytes(line)?.iter().rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte));
        // A comment marks an operand that LLVM itself finds invalid.
        let form = text.split(' ').next().filter(|_| !text.contains("/*"))?;
        Some(Sample { form: form.into(), text: text.into(), bits })
    };
    String::from_utf8(output.stdout).unwrap().lines().filter_map(sample).collect()
}

/// Our own decoder cannot draw an instruction that our tables lack. LLVM disassembles from GFX8 on.
#[test]
#[ignore = "needs LLVM 22"]
fn what_llvm_disassembles_assembles_and_decodes() {
    // To LLVM 22, gfx1251 has the opcodes of gfx1250.
    let has_own_opcodes =
        |target: &Target| target.family() >= Family::Gfx8 && target.processor.name != "gfx1251";
    for target in targets_of_llvm_22().filter(has_own_opcodes) {
        let samples = random_samples(|words| disassemble_with_llvm(&target, words));
        let texts: Vec<_> = samples.into_iter().flatten().map(|sample| sample.text).collect();
        let answers = llvm(&target, &texts.iter().map(String::as_str).collect::<Vec<_>>());
        let valid = texts.iter().zip(answers).filter_map(|(text, bytes)| Some((text, bytes?)));
        let valid: Vec<_> = valid.filter(|(text, _)| !llvm_loses_a_bit(text)).collect();
        assert!(valid.len() > 3000, "{target}: LLVM gives only {} lines", valid.len());

        let ours: BTreeMap<_, _> = assemble_each(&target, &texts).into_iter().collect();
        let problem = |(text, theirs): &(&String, Vec<u8>)| match ours.get(*text) {
            None if llvm_misses_a_rule(&target, text) => None,
            None => Some(format!("{text}  is refused")),
            Some(bytes) if bytes != theirs => Some(format!("{text}  {bytes:02x?}  {theirs:02x?}")),
            Some(bytes) => decode(&target, bytes).is_none().then(|| format!("{text}  does not decode")),
        };
        assert_none(&target, "of LLVM's lines fail", valid.iter().filter_map(problem).collect());
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn llvm_agrees_with_the_operand_cases() {
    let cases = fs::read_to_string(gcnls_tests::root().join("core/asm/tests/dialect/operands.txt")).unwrap();
    for (case, result) in cases.lines().zip(cases.lines().skip(1)).filter(|(case, _)| case.starts_with("gfx"))
    {
        let expected = result.split_whitespace().next().unwrap();
        if expected.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            let (settings, line) = case.split_once(' ').unwrap();
            let mut target: Target = settings.split('+').next().unwrap().parse().unwrap();
            target.wave = if settings.contains("+wavefrontsize64") { Wave::W64 } else { target.wave };
            let bytes =
                llvm(&target, &[&format!("done = 7\nbase = 3\n{line}")]).remove(0).unwrap_or_default();
            assert_eq!(
                bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>(),
                expected,
                "{case}"
            );
        }
    }
}
