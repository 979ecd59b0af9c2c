//! Random kernels that are written in variables: they diverge, loop, call, and read across lanes.

use fastrand::Rng;
use gcnls_isa::{Family, Feature, Target, Wave};

struct RandomKernel {
    random: Rng,
    target: Target,
    declared: Vec<String>,
    lines: Vec<String>,
    /// The routines so far, which the code that is being written may call.
    routines: usize,
}

/// The values that are defined at one point.
#[derive(Clone, Default)]
struct Values {
    vectors: Vec<String>,
    scalars: Vec<String>,
}

const ROUTINES: usize = 3;

pub fn random_kernel(seed: u64, target: &str) -> String {
    let mut kernel = RandomKernel {
        random: Rng::with_seed(seed),
        target: target.parse().unwrap(),
        declared: Vec::new(),
        lines: Vec::new(),
        routines: 0,
    };
    let values = |first: &str| Values { vectors: vec![first.into()], scalars: vec!["s0".into()] };
    for number in 0..ROUTINES {
        kernel.declared.push(format!(".regvar back{number}:s:2, argument{number}:v"));
        kernel.emit(format!("routine{number}:"));
        let result = kernel.block(values(&format!("argument{number}")), 3, 1);
        kernel.emit(format!("v_mov_b32 argument{number}, {result}\n.cf_ret\ns_setpc_b64 back{number}"));
        kernel.routines += 1;
    }
    let routines = std::mem::take(&mut kernel.lines).join("\n");
    for number in 0..ROUTINES {
        kernel.emit(format!("v_mov_b32 argument{number}, v0\ns_call_b64 back{number}, routine{number}"));
    }
    kernel.block(values("v0"), 10 + seed as usize, 0);
    let RandomKernel { declared, lines, .. } = kernel;
    format!(".autowait\n.regvar pc:s:2\n{}\n{}\ns_endpgm\n{routines}", declared.join("\n"), lines.join("\n"))
}

impl RandomKernel {
    fn declare(&mut self, bank: char, count: u8) -> String {
        let name = format!("{bank}_{}", self.declared.len());
        self.declared.push(format!(".regvar {name}:{bank}:{count}"));
        name
    }

    /// `EXEC`, `VCC` and `MASK` stand for what suits the wave size.
    fn emit(&mut self, text: String) {
        let names =
            if self.target.wave == Wave::W32 { ["exec_lo", "vcc_lo", "b32"] } else { ["exec", "vcc", "b64"] };
        self.lines.push(text.replace("EXEC", names[0]).replace("VCC", names[1]).replace("MASK", names[2]));
    }

    /// Returns the latest vector.
    fn block(&mut self, mut values: Values, length: usize, depth: u8) -> String {
        for _ in 0..length {
            let mut recent = |all: &[String]| {
                self.random.choice(all.iter().rev().take(8).collect::<Vec<_>>()).unwrap().clone()
            };
            let a = recent(&values.vectors);
            let b = recent(&values.vectors);
            let s = recent(&values.scalars);
            let new = self.declare('v', 1);
            let scalar = self.declare('s', 1);
            let text = match self.random.u8(..if depth < 2 { 14 } else { 11 }) {
                0 | 1 => format!("v_xor_b32 {new}, {a}, {b}"),
                2 => format!("v_xor_b32 {a}, {s}, {b}"),
                3 => format!("v_writelane_b32 {a}, {s}, 3"),
                4 => format!("v_readlane_b32 {scalar}, {a}, 5"),
                5 => format!("s_load_dword {scalar}, s[2:3], {s}"),
                6 => format!("v_mov_b32 {new}, {b}\nv_mov_b32_dpp {new}, {a} row_shr:1"),
                7 => format!("ds_write_b32 {a}, {b}"),
                8 => self.tuple(&mut values, &a, &b),
                9 => format!("v_mov_b32 {new}, {a}\nds_swizzle_b32 {new}, {new} offset:31"),
                10 if self.routines == 0 => format!("v_mov_b32 {new}, {a}"),
                10 => format!(
                    "v_mov_b32 argument#, {a}\ns_getpc_b64 pc\ns_add_u32 pc[0], pc[0], routine#@rel32@lo+4\n\
                     s_addc_u32 pc[1], pc[1], routine#@rel32@hi+12\n.cf_call routine#\ns_swappc_b64 back#, pc\nv_mov_b32 {new}, argument#"
                )
                .replace('#', &self.random.usize(..self.routines).to_string()),
                kind => self.diverge(kind, &values, [&new, &a, &b], depth),
            };
            let is_written = |name: &String| text.contains(&format!(" {name},"));
            values.vectors.extend(Some(new).filter(is_written));
            values.scalars.extend(Some(scalar).filter(is_written));
            self.emit(text);
        }
        values
            .vectors
            .iter()
            .rev()
            .take(3)
            .for_each(|value| self.emit(format!("ds_write_b32 {value}, {value}")));
        values.vectors.pop().unwrap()
    }

    fn tuple(&mut self, values: &mut Values, a: &str, b: &str) -> String {
        let quad = self.declare('v', 4);
        values.vectors.extend((0..4).map(|index| format!("{quad}[{index}]")));
        if self.target.family() != Family::Gfx9 || !self.target.has(Feature::Mfma) {
            return format!("ds_read_b128 {quad}, {a}");
        }
        let sums = self.declare('a', 4);
        let reads: String =
            (0..4).map(|index| format!("\nv_accvgpr_read_b32 {quad}[{index}], {sums}[{index}]")).collect();
        format!(
            "v_mfma_f32_4x4x1f32 {sums}, {a}, {b}, 0\nv_mfma_f32_4x4x1f32 {sums}, {b}, {a}, {sums}{reads}"
        )
    }

    /// Emits a construct that writes `merged`, and returns its last lines.
    fn diverge(&mut self, kind: u8, values: &Values, [merged, a, b]: [&String; 3], depth: u8) -> String {
        let saved = self.declare('s', self.target.wave.mask_registers());
        let compare = format!("v_cmp_lt_u32 VCC, {a}, {b}");
        let label = format!("at_{saved}");
        let (opening, middle, closing) = match kind {
            11 => (
                format!("{compare}\ns_and_saveexec_MASK {saved}, VCC\nv_mov_b32 {merged}, {a}"),
                format!("s_xor_MASK EXEC, EXEC, {saved}"),
                format!("s_mov_MASK EXEC, {saved}"),
            ),
            12 => (
                format!("s_mov_MASK {saved}, 0\n{label}:"),
                format!("{compare}\ns_or_MASK {saved}, VCC, {saved}"),
                format!(
                    "s_andn2_MASK EXEC, EXEC, {saved}\ns_cbranch_execnz {label}\ns_or_MASK EXEC, EXEC, {saved}"
                ),
            ),
            _ => (
                format!("v_mov_b32 {merged}, {a}\ns_cbranch_scc0 {label}"),
                format!("s_or_saveexec_MASK {saved}, -1"),
                format!("s_mov_MASK EXEC, {saved}\n{label}:"),
            ),
        };
        for line in [opening, middle] {
            self.emit(line);
            self.block(values.clone(), 4, depth + 1);
        }
        format!("v_mov_b32 {merged}, {b}\n{closing}")
    }
}
