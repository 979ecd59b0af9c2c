//! What an instruction does, for hover and `gcnls explain`: a sentence, what it computes, its lanes and its matrices.

mod assignments;
mod gaps;
mod lanes;
mod matrix;
mod page;
mod sample;
mod sentences;
mod term;
#[cfg(test)]
mod tests;
mod wave;

use gcnls_asm::InstructionId;
use gcnls_isa::{Decoded, Field, Mnemonic, Register, Target, Traits};

pub use self::page::explain_instruction;
use super::Editor;
use super::hover::Paragraph::{self, Code, Prose};
use super::hover::table;

const ALL_ACTIVE: &str = "with all lanes active";

/// What a mnemonic does on a target or, if that lacks it, on the newest GPU that has it.
pub(super) fn sentence(mnemonic: Mnemonic, target: &Target) -> Option<String> {
    let elsewhere = || mnemonic.on(page::candidates(mnemonic, None, None).first()?);
    sentences::sentence(mnemonic.on(target).or_else(elsewhere)?)
}

/// One instruction with its operands.
struct Explanation<'a> {
    target: &'a Target,
    instruction: Decoded,
}

impl<'a> Explanation<'a> {
    fn new(target: &'a Target, instruction: Decoded) -> Self {
        Explanation { target, instruction }
    }

    /// One for each half of a VOPD pair, with the operands in place of their names.
    fn sentences(&self) -> String {
        let encoded = &self.instruction.encoded;
        let forms = [encoded.form].into_iter().chain(encoded.form.second(self.target, &encoded.words));
        let operands = self.instruction.operand_texts();
        let mut halves =
            operands.chunk_by(|_, (next, _)| *next != "dst" || !encoded.form.effects().is(Traits::DUAL));
        let sentences = forms.filter_map(|form| {
            let operands = halves.next().unwrap_or_default();
            let mut text = sentence(Mnemonic::find(form.name())?, self.target)?;
            let is_set = |field| form.takes(field) && form.field(&encoded.words, field) == Some(1);
            if is_set(Field::Lds) {
                text = text.replace("into `dst`", "into LDS");
            }
            if is_set(Field::Gds) {
                text = text.replace("LDS or GDS", "GDS").replace("LDS", "GDS");
            }
            let operand = |part| {
                operands.iter().find(|(name, _)| *name == part).map_or(part, |(_, text)| text.as_str())
            };
            Some(text.split('`').map(operand).collect::<Vec<_>>().join("`"))
        });
        sentences.collect::<Vec<_>>().join(" At the same time: ")
    }

    fn assignments(&self) -> Option<Paragraph> {
        let lines = assignments::assignments(self.target, &self.instruction.encoded);
        (!lines.is_empty()).then(|| Code(lines.join("\n")))
    }

    /// A plain offset needs no words.
    fn modifiers(&self) -> Vec<Paragraph> {
        let name = self.instruction.encoded.form.name();
        let texts = self.instruction.modifier_texts().into_iter().filter(|text| !text.starts_with("offset"));
        let rows: Vec<_> = texts
            .filter_map(|text| Some(vec![text.clone(), format!("// {}", sentences::modifier(&text, name)?)]))
            .collect();
        if rows.is_empty() {
            Vec::new()
        } else {
            vec![Prose("Modifiers:".to_owned()), table(rows, usize::MAX)]
        }
    }

    /// All that follows from the instruction alone.
    fn lanes_and_matrices(&self) -> Vec<Paragraph> {
        let Explanation { target, instruction } = self;
        let form = instruction.encoded.form;
        let words = &instruction.encoded.words;
        if let Some(layout) = form.matrix_layout(target, words) {
            let cost = matrix::shape_and_cost(&layout.matrix, form.passes(words));
            return [cost, gaps::gaps(target, instruction), matrix::layouts(target, instruction, &layout)]
                .concat();
        }
        match form.transposition(target, words) {
            Some(transposition) => lanes::transposed(target, transposition),
            None => lanes::routes(target, instruction, &|_, _| None, ALL_ACTIVE),
        }
    }
}

impl Editor<'_> {
    /// `None` where the bytes do not hold the operands: the linker fills one in, or variables have no registers yet.
    fn explanation(&self, id: InstructionId) -> Option<Explanation<'_>> {
        let program = self.program;
        let instruction = &program.instructions[id];
        let own_bytes = instruction.place.offset..instruction.end().offset;
        let relocations = &program.sections[instruction.place.section].relocations;
        if self.lacks_registers(instruction)
            || relocations.iter().any(|relocation| own_bytes.contains(&relocation.offset))
        {
            return None;
        }
        Some(Explanation::new(&program.target, program.decoded(instruction)?))
    }

    /// What an instruction does, which GPUs have it, and what it computes.
    pub(super) fn meaning(&self, id: InstructionId) -> Vec<Paragraph> {
        let Some(mnemonic) = Mnemonic::find(self.program.instructions[id].form.name()) else {
            return Vec::new();
        };
        match self.explanation(id) {
            Some(explanation) => [on_gpus(explanation.sentences(), mnemonic)]
                .into_iter()
                .chain(explanation.assignments())
                .collect(),
            None => vec![self.about(mnemonic)],
        }
    }

    /// What a mnemonic does, and which GPUs have it.
    pub(super) fn about(&self, mnemonic: Mnemonic) -> Paragraph {
        on_gpus(sentence(mnemonic, &self.program.target).unwrap_or_default(), mnemonic)
    }

    /// Its modifiers, and how it moves values between lanes.
    pub(super) fn modifiers_and_lanes(&self, id: InstructionId) -> Vec<Paragraph> {
        let Some(explanation) = self.explanation(id) else { return Vec::new() };
        let mut lanes = explanation.lanes_and_matrices();
        if lanes.is_empty()
            && explanation.instruction.encoded.form.effects().is(Traits::PERMLANE | Traits::SHUFFLE)
        {
            lanes = self.chosen_lanes(id, &explanation);
        }
        [explanation.modifiers(), lanes].concat()
    }

    /// Where registers choose the lanes, the value analysis may know what they hold.
    fn chosen_lanes(
        &self,
        id: InstructionId,
        Explanation { target, instruction }: &Explanation,
    ) -> Vec<Paragraph> {
        let mut operands = Vec::new();
        self.inspector().first_runs(&[id], |run| {
            if operands.is_empty() && run.is_reached {
                operands = run.operands;
            }
        });
        let known = |register: Register, lane: u32| {
            let mut sources = operands.iter().filter(|(operand, ..)| !operand.is_result);
            let (.., numbers) = sources.find(|(_, registers, _)| *registers == register.tuple(1))?;
            *numbers.get(lane as usize)?
        };
        lanes::routes(
            target,
            instruction,
            &known,
            &format!("when the first wave first comes here {ALL_ACTIVE}"),
        )
    }
}

fn on_gpus(sentences: String, mnemonic: Mnemonic) -> Paragraph {
    Prose(format!("{sentences} On {}.", mnemonic.gpus().join(", ")))
}
