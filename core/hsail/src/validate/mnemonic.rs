//! Whether an instruction's types and modifiers go together, and suit the machine.

use gcnls_source::Code;

use super::Context;
use super::scope::with_article;
use crate::module::Instruction;
use crate::table::Form;
use crate::table::modifiers::Field;
use crate::words::{Round, Segment, Word, alternatives};
use crate::{Checked, Diagnostic, ensure, problem};

/// The instruction's form.
pub(super) fn check(context: &mut Context, instruction: &Instruction) -> Checked<&'static Form> {
    let Instruction { opcode, modifiers, mnemonic: span, .. } = *instruction;
    let form = opcode.form(&modifiers).ok_or_else(|| no_form(instruction))?;
    if let Some(extension) = opcode.extension() {
        context.machine.need(extension, span, &mut context.problems);
    }
    for field in opcode.format().syntax.iter().filter(|field| field.is_type()) {
        modifiers.type_in(*field).map_or(Ok(()), |used| context.check_type(used, span))?;
    }
    if let (Some(field), Some(model)) = (form.pointer, context.machine.model) {
        let bits = Segment::Flat.address_bits(model);
        let suits = modifiers.type_in(field).is_some_and(|used| used.bits() == bits);
        ensure!(
            suits,
            Operand,
            span,
            "the {} must be u{bits}, as an address is in the `{model}` machine model",
            field.noun()
        );
    }
    if context.machine.base_profile {
        let flushes = form.rule(Field::Ftz).allowed == 0 || modifiers.get(Field::Ftz).is_some();
        ensure!(flushes, Unsupported, span, "the `$base` profile has no subnormals, so this needs `_ftz`");
        let round = modifiers.get(Field::Round).and_then(|code| Round::from_code(code.into()));
        let rounds =
            matches!(round, None | Some(Round::ZeroI | Round::ZeroISat | Round::SZeroI | Round::SZeroISat));
        ensure!(
            rounds,
            Unsupported,
            span,
            "the `$base` profile rounds floats in the default way, and integers towards zero"
        );
        ensure!(opcode.name() != "icall", Unsupported, span, "the `$base` profile has no `icall`");
    }
    Ok(form)
}

/// Narrows the opcode's forms field by field, and blames the field that leaves none.
fn no_form(instruction: &Instruction) -> Box<Diagnostic> {
    let Instruction { opcode, modifiers, mnemonic, .. } = instruction;
    let mut forms: Vec<_> = opcode.forms().iter().collect();
    let mut deciding = Vec::new();
    for &field in Field::ALL {
        let (written, before) = (modifiers.get(field), forms.len());
        let allowed = forms.iter().fold(0, |allowed, form| allowed | form.rule(field).allowed);
        let optional = forms.iter().any(|form| !form.rule(field).required);
        forms.retain(|form| form.rule(field).allows(written));
        let spelt = written.and_then(|code| field.spell(code));
        if !forms.is_empty() {
            deciding.extend(spelt.filter(|_| forms.len() < before).map(|word| format!("`_{word}`")));
            continue;
        }
        let with =
            if deciding.is_empty() { String::new() } else { format!(" with {}", deciding.join(" and ")) };
        let (subject, noun) = (format!("`{}`{with}", opcode.name()), field.noun());
        let choices = (0..=u8::MAX)
            .filter(|&code| allowed >> code.min(127) & 1 != 0)
            .filter_map(|code| field.spell(code));
        let choices = alternatives(choices.chain(optional.then(|| "none".into())));
        let message = match spelt {
            _ if allowed == 0 => format!("{subject} takes no {noun}"),
            Some(word) => format!("{subject} cannot have the {noun} {word}; it takes {choices}"),
            None => format!("{subject} needs {}: {choices}", with_article(noun)),
        };
        return problem(Code::Operand, *mnemonic, message);
    }
    unreachable!("a form that allows every field allows the instruction")
}
