//! The wait states between a matrix instruction and each kind of use of its registers.
//!
//! Each kind is a pair of instructions that is assembled and put to the hazard rules, so the figures are theirs.

use gcnls_flow::{Gap, needed_gap};
use gcnls_isa::{Decoded, Family, Feature, Field, Target, Traits};

use super::sample;
use crate::editor::hover::Paragraph::{self, Prose};
use crate::editor::hover::table;

/// The first registers of the operands, far enough apart for the largest.
const D: u32 = 0;
const A: u32 = 64;
const B: u32 = 80;
const C: u32 = 96;
const OTHER_D: u32 = 128;
/// For an index or the scales, and for what the other instruction of a pair needs.
const EXTRA: &str = "v192";
const EXTRA_PAIR: &str = "v[192:193]";
const SPARE: &str = "v200";

pub fn gaps(target: &Target, instruction: &Decoded) -> Vec<Paragraph> {
    let is_mfma = instruction.encoded.form.effects().is(Traits::MFMA);
    let is_counted = instruction.encoded.form.effects().is(Traits::MFMA | Traits::XDL);
    let row = |(kind, first, second): (&str, String, String)| {
        let gap = needed_gap(&sample::program(target, &format!("{first}\n{second}")).ok()?);
        let Gap { needed, padded, statement } = gap;
        let needs = statement.or_else(|| is_counted.then(|| needed.to_string()))?;
        let padding = (padded > needed).then(|| format!("// LLVM pads {padded}"));
        Some([needs, kind.to_owned()].into_iter().chain(padding).collect::<Vec<_>>())
    };
    let caption = match is_counted {
        true if !is_mfma => "The vector ALU instructions, such as `v_nop`, that it needs in between:",
        true => "The wait states that it needs; a different matrix instruction as the next may need others:",
        false => "What it needs in between, for which any vector ALU instruction will do:",
    };
    let pairs = Probe { target, instruction }.pairs();
    vec![Prose(caption.to_owned()), table(pairs.into_iter().filter_map(row), usize::MAX)]
}

struct Probe<'a> {
    target: &'a Target,
    instruction: &'a Decoded,
}

impl Probe<'_> {
    /// The first CDNA keeps C and D in AGPRs, which only two moves can reach.
    fn has_separate_accumulators(&self) -> bool {
        self.target.has(Feature::Mfma) && !self.target.has(Feature::Gfx90a)
    }

    fn accumulator_bank(&self) -> char {
        if self.has_separate_accumulators() { 'a' } else { 'v' }
    }

    fn size(&self, field: Field) -> u32 {
        let access = self.instruction.encoded.accesses.iter().find(|access| access.field() == field);
        access.map_or(1, |access| access.count().into())
    }

    /// The instruction with its own modifiers, and these first registers.
    fn with(&self, d: u32, a: u32, c: u32) -> String {
        let tuple = |bank, first: u32, field| format!("{bank}[{first}:{}]", first + self.size(field) - 1);
        let accumulators = self.accumulator_bank();
        let operand = |(name, text): (&str, String)| match name {
            "dst" => tuple(accumulators, d, Field::Dst),
            "src0" => tuple(if a == D { accumulators } else { 'v' }, a, Field::Src0),
            "src1" => tuple('v', B, Field::Src1),
            "src2" if self.size(Field::Src2) > 1 => tuple(accumulators, c, Field::Src2),
            "src2" => tuple(accumulators, c, Field::Dst),
            _ if text.starts_with("v[") => EXTRA_PAIR.to_owned(),
            _ => EXTRA.to_owned(),
        };
        let operands: Vec<_> = self.instruction.operand_texts().into_iter().map(operand).collect();
        let name = self.instruction.encoded.form.name();
        format!("{name} {} {}", operands.join(", "), self.instruction.modifier_texts().join(" "))
    }

    fn valu_write(&self, accumulator: u32) -> String {
        match self.has_separate_accumulators() {
            true => format!("v_accvgpr_write_b32 a{accumulator}, {SPARE}"),
            false => format!("v_mov_b32 v{accumulator}, {SPARE}"),
        }
    }

    /// Each kind of use, with its two instructions.
    fn pairs(&self) -> Vec<(&'static str, String, String)> {
        let own = || self.with(D, A, C);
        let is_sparse = self.instruction.encoded.form.effects().is(Traits::SPARSE);
        let valu_read = match self.has_separate_accumulators() {
            true => format!("v_accvgpr_read_b32 {SPARE}, a{D}"),
            false => format!("v_mov_b32 {SPARE}, v{D}"),
        };
        let mask = if self.target.family() < Family::Gfx10 { "vcc, " } else { "" };
        let mut pairs =
            vec![("before the next accumulates into the same D", self.with(D, A, D), self.with(D, A, D))];
        if self.size(Field::Dst) > 2 {
            pairs.push(("before the next accumulates into a part of D", own(), self.with(D + 2, A, D + 2)));
        }
        pairs.extend([
            ("before the next takes D as A or B", own(), self.with(OTHER_D, D, OTHER_D)),
            ("before the vector ALU reads D", own(), valu_read),
            ("before the vector ALU overwrites D", own(), self.valu_write(D)),
        ]);
        if !self.has_separate_accumulators() {
            pairs.extend([
                ("before a store reads D", own(), format!("ds_write_b32 {SPARE}, v{D}")),
                ("before a load overwrites D", own(), format!("ds_read_b32 v{D}, {SPARE}")),
            ]);
        }
        if self.target.has(Feature::Gfx1250) {
            pairs.push(("before the vector ALU overwrites A or B", own(), self.valu_write(A)));
        }
        if !is_sparse {
            pairs.push(("before the vector ALU overwrites C", own(), self.valu_write(C)));
        }
        pairs.extend([
            ("after the vector ALU wrote A or B", format!("v_mov_b32 v{A}, {SPARE}"), own()),
            (
                "after the vector ALU wrote the accumulator",
                self.valu_write(if is_sparse { D } else { C }),
                own(),
            ),
            ("after the vector ALU wrote EXEC", format!("v_cmpx_eq_u32 {mask}{SPARE}, {SPARE}"), own()),
        ]);
        pairs
    }
}
