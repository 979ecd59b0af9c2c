//! What CLRX assumes where a statement is silent: the encoding, and the modifiers that differ from LLVM's.

use gcnls_isa::{
    Family, Field, Mnemonic, Operand, Register, SourceModifiers, Syntax, Transfer, Type, Unit, Value, Variant,
};
use gcnls_source::Code;

use super::find;
use super::modifier::Choices;
use crate::operand::Operands;
use crate::parser::Parser;
use crate::program::Span;
use crate::session::{Parsed, Session};

const SDWA: [Field; 4] = [Field::DstSel, Field::DstUnused, Field::Src0Sel, Field::Src1Sel];
const DPP: [Field; 6] =
    [Field::DppCtrl, Field::Dpp8, Field::RowMask, Field::BankMask, Field::BoundCtrl, Field::Fi];
const WHOLE_REGISTER: i64 = 6;
/// `quad_perm:[0,1,2,3]`.
const SAME_LANES: i64 = 0xe4;

impl Operands {
    /// Adds an operand that the source leaves out, unless there is no room, which the encoder then reports.
    fn imply(&mut self, index: usize, value: Value, head: Span) {
        if self.values.try_insert(index, Operand::from(value)).is_ok() {
            self.spans.insert(index, head);
        }
    }

    fn default_to(&mut self, field: Field, value: i64, head: Span) {
        if find(self, field).is_none() {
            self.imply(self.values.len(), Value::Modifier(field, value), head);
        }
    }
}

fn writes_memory(syntax: Syntax) -> bool {
    syntax
        .effects()
        .memory
        .is_some_and(|memory| matches!(memory.transfer, Transfer::Store | Transfer::Atomic))
}

/// Gives the mnemonic with the suffix of the encoding that CLRX would take.
pub fn apply_conventions(
    parser: &mut Parser,
    mnemonic: Mnemonic,
    syntax: Syntax,
    operands: &mut Operands,
    choices: Choices,
) -> Parsed<Mnemonic> {
    if syntax.is_vector() {
        return vector_conventions(parser, mnemonic, syntax, operands, choices);
    }
    if choices.vop3
        || choices.sdwa
        || choices.dpp
        || choices.negated | choices.absolute | choices.extended != 0
    {
        return Err(parser.fail_at_head(Code::Operand, "only vector ALU instructions take these modifiers"));
    }
    if syntax.operand(1) == Some(Type::BufferAddress)
        && let Some(Operand { value: Value::Registers(registers), .. }) = operands.values.get(1)
        && !registers.first.is_vector()
    {
        operands.imply(1, Value::Off, parser.head());
    }
    if syntax.operand(2) == Some(Type::ScalarOffset) {
        scalar_offset_conventions(parser, syntax, operands)?;
    }
    if syntax.permits(Field::Format) && parser.target.family() == Family::Gfx10 {
        operands.default_to(Field::Format, 0, parser.head());
    }
    if syntax.permits(Field::Dmask) {
        operands.default_to(Field::Dmask, 1, parser.head());
        if writes_memory(syntax) && find(operands, Field::Unorm).is_none() {
            return Err(
                parser.fail_at_head(Code::Operand, "an image's stores and atomics need `unorm`; add it")
            );
        }
    }
    // `_e64` asks for eight bytes, which a scalar instruction has only with a literal.
    if mnemonic.suffix() == Some(Variant::E64) && syntax.effects().unit == Unit::Salu {
        let constants = operands
            .values
            .iter_mut()
            .filter(|operand| matches!(operand.value, Value::Integer(_) | Value::Float(_)));
        constants.take(1).for_each(|constant| constant.modifiers |= SourceModifiers::LITERAL);
    }
    Ok(mnemonic.with_suffix(mnemonic.suffix().filter(|&suffix| suffix != Variant::E64)))
}

fn scalar_offset_conventions(session: &mut Session, syntax: Syntax, operands: &mut Operands) -> Parsed<()> {
    let position = find(operands, Field::Offset).unwrap_or(2);
    let offset = operands.values.get_mut(position).map(|operand| &mut operand.value);
    match (session.target.family(), offset) {
        // The 21 bits may be written without their sign.
        (
            Family::Gfx9,
            Some(
                Value::Integer(offset @ 0x10_0000..0x20_0000)
                | Value::Modifier(_, offset @ 0x10_0000..0x20_0000),
            ),
        ) => *offset -= 0x20_0000,
        (Family::Gfx8, Some(&mut Value::Registers(offset)))
            if writes_memory(syntax) && offset.first != Register::M0 =>
        {
            let message = "on GCN 1.2, the offset of a scalar store or atomic is a number or `m0`";
            return Err(session.fail(Code::Operand, operands.spans[2], message));
        }
        _ => {}
    }
    Ok(())
}

fn vector_conventions(
    parser: &mut Parser,
    mnemonic: Mnemonic,
    syntax: Syntax,
    operands: &mut Operands,
    choices: Choices,
) -> Parsed<Mnemonic> {
    let is_bare =
        |operand: &Operand| operand.modifiers.is_empty() && !matches!(operand.value, Value::Modifier(..));
    if choices == Choices::default() && mnemonic.suffix().is_none() && operands.values.iter().all(is_bare) {
        return Ok(in_variant(parser, mnemonic, None, syntax, operands));
    }
    let mut modifiers = SourceModifiers::empty();
    for (bit, position) in syntax.sources().enumerate() {
        let Some(operand) = operands.values.get_mut(position) else { break };
        for (mark, bits) in [
            (SourceModifiers::NEG, choices.negated),
            (SourceModifiers::ABS, choices.absolute),
            (SourceModifiers::SEXT, choices.extended),
        ] {
            operand.modifiers |= if bits >> bit & 1 != 0 { mark } else { SourceModifiers::empty() };
        }
        modifiers |= operand.modifiers;
    }
    let has_any = |fields: &[Field]| fields.iter().any(|&field| find(operands, field).is_some());
    let asked = [
        (Variant::E64, choices.vop3),
        (Variant::Sdwa, choices.sdwa || modifiers.contains(SourceModifiers::SEXT) || has_any(&SDWA)),
        (Variant::Dpp, choices.dpp || has_any(&DPP)),
    ];
    // To CLRX, `_e64` is a size, which SDWA and DPP have too.
    let suffix = mnemonic.suffix().filter(|&suffix| suffix != Variant::E64);
    let mut asked = asked.iter().filter(|(_, is_asked)| *is_asked).map(|row| row.0).chain(suffix);
    let first = asked.next();
    if asked.any(|other| Some(other) != first) {
        let message = "this asks for two encodings at once; VOP3, SDWA and DPP exclude each other";
        return Err(parser.fail_at_head(Code::Operand, message));
    }
    // A sign on a constant is a bit of VOP3, where LLVM would fold it into the value.
    let variant = first
        .or(mnemonic.suffix())
        .or(modifiers.intersects(SourceModifiers::NEG | SourceModifiers::ABS).then_some(Variant::E64));
    Ok(in_variant(parser, mnemonic, variant, syntax, operands))
}

/// Adds the modifiers that CLRX assumes in an encoding.
fn in_variant(
    parser: &Parser,
    mnemonic: Mnemonic,
    variant: Option<Variant>,
    syntax: Syntax,
    operands: &mut Operands,
) -> Mnemonic {
    match variant {
        Some(Variant::Sdwa) if syntax.has_result() => operands.default_to(Field::DstUnused, 0, parser.head()),
        Some(Variant::Sdwa) if parser.target.family() == Family::Gfx8 => {
            operands.default_to(Field::DstSel, WHOLE_REGISTER, parser.head())
        }
        Some(Variant::Dpp) if find(operands, Field::Dpp8).is_none() => {
            operands.default_to(Field::DppCtrl, SAME_LANES, parser.head())
        }
        _ if syntax.permits(Field::OpSelHi) => operands.default_to(Field::OpSelHi, 7, parser.head()),
        _ => {}
    }
    mnemonic.with_suffix(variant)
}
