//! What CLRX assumes where a statement is silent: the encoding, and the modifiers that differ from LLVM's.

use gcnls_isa::{Family, Field, Operand, Register, SourceModifiers, Transfer, Type, Unit, Value, Variant};

use super::modifier::Choices;
use super::{Reader, find};
use crate::parts::*;

const SDWA: [Field; 4] = [Field::DstSel, Field::DstUnused, Field::Src0Sel, Field::Src1Sel];
const DPP: [Field; 6] =
    [Field::DppCtrl, Field::Dpp8, Field::RowMask, Field::BankMask, Field::BoundCtrl, Field::Fi];
const WHOLE_REGISTER: i64 = 6;
/// `quad_perm:[0,1,2,3]`.
const SAME_LANES: i64 = 0xe4;

impl Reader<'_, '_> {
    /// Adds an operand that the source leaves out, unless there is no room, which the encoder then reports.
    fn imply(&mut self, index: usize, value: Value) {
        if self.operands.values.try_insert(index, value.into()).is_ok() {
            self.operands.spans.insert(index, self.parser.head());
        }
    }

    fn default_to(&mut self, field: Field, value: i64) {
        if find(self.operands, field).is_none() {
            self.imply(self.operands.values.len(), Value::Modifier(field, value));
        }
    }

    fn writes_memory(&self) -> bool {
        let memory = self.syntax.effects().memory;
        memory.is_some_and(|memory| matches!(memory.transfer, Transfer::Store | Transfer::Atomic))
    }

    /// Gives the mnemonic the suffix of the encoding that CLRX would take.
    pub fn apply_conventions(&mut self) -> Parsed<()> {
        let variant =
            if self.syntax.is_vector() { self.vector_conventions()? } else { self.other_conventions()? };
        self.operands.mnemonic = self.operands.mnemonic.with_suffix(variant);
        Ok(())
    }

    fn other_conventions(&mut self) -> Parsed<Option<Variant>> {
        let syntax = self.syntax;
        let suffix = self.operands.mnemonic.suffix();
        if self.choices != Choices::default() {
            return Err(self
                .parser
                .fail_at_head(Code::Operand, "only vector ALU instructions take these modifiers"));
        }
        if syntax.operand(1) == Some(Type::BufferAddress)
            && let Some(Operand { value: Value::Registers(registers), .. }) = self.operands.values.get(1)
            && !registers.first.is_vector()
        {
            self.imply(1, Value::Off);
        }
        if syntax.operand(2) == Some(Type::ScalarOffset) {
            self.scalar_offset_conventions()?;
        }
        if syntax.permits(Field::Format) && self.parser.target.family() == Family::Gfx10 {
            self.default_to(Field::Format, 0);
        }
        if syntax.permits(Field::Dmask) {
            self.default_to(Field::Dmask, 1);
            if self.writes_memory() && find(self.operands, Field::Unorm).is_none() {
                return Err(self
                    .parser
                    .fail_at_head(Code::Operand, "an image's stores and atomics need `unorm`; add it"));
            }
        }
        // `_e64` asks for eight bytes, which a scalar instruction has only with a literal.
        if suffix == Some(Variant::E64) && syntax.effects().unit == Unit::Salu {
            let is_constant =
                |operand: &&mut Operand| matches!(operand.value, Value::Integer(_) | Value::Float(_));
            if let Some(constant) = self.operands.values.iter_mut().find(is_constant) {
                constant.modifiers |= SourceModifiers::LITERAL;
            }
        }
        Ok(suffix.filter(|&suffix| suffix != Variant::E64))
    }

    fn scalar_offset_conventions(&mut self) -> Parsed<()> {
        let writes_memory = self.writes_memory();
        let position = find(self.operands, Field::Offset).unwrap_or(2);
        let offset = self.operands.values.get_mut(position).map(|operand| &mut operand.value);
        match (self.parser.target.family(), offset) {
            // The 21 bits may be written without their sign.
            (Family::Gfx9, Some(Value::Integer(offset) | Value::Modifier(_, offset)))
                if (0x10_0000..0x20_0000).contains(offset) =>
            {
                *offset -= 0x20_0000
            }
            (Family::Gfx8, Some(&mut Value::Registers(offset)))
                if writes_memory && offset.first != Register::M0 =>
            {
                let message = "on GCN 1.2, the offset of a scalar store or atomic is a number or `m0`";
                return Err(self.parser.fail(Code::Operand, self.operands.spans[2], message));
            }
            _ => {}
        }
        Ok(())
    }

    fn vector_conventions(&mut self) -> Parsed<Option<Variant>> {
        let Self { syntax, choices, .. } = *self;
        let mnemonic = self.operands.mnemonic;
        let is_bare =
            |operand: &Operand| operand.modifiers.is_empty() && !matches!(operand.value, Value::Modifier(..));
        if choices == Choices::default()
            && mnemonic.suffix().is_none()
            && self.operands.values.iter().all(is_bare)
        {
            return Ok(self.in_variant(None));
        }
        let mut modifiers = SourceModifiers::empty();
        for (bit, position) in syntax.sources().enumerate() {
            let Some(operand) = self.operands.values.get_mut(position) else { break };
            for (modifier, bits) in [
                (SourceModifiers::NEG, choices.negated),
                (SourceModifiers::ABS, choices.absolute),
                (SourceModifiers::SEXT, choices.extended),
            ] {
                operand.modifiers |= if bits >> bit & 1 != 0 { modifier } else { SourceModifiers::empty() };
            }
            modifiers |= operand.modifiers;
        }
        let has_any = |fields: &[Field]| fields.iter().any(|&field| find(self.operands, field).is_some());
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
            return Err(self.parser.fail_at_head(Code::Operand, message));
        }
        // A sign on a constant is a bit of VOP3, where LLVM would fold it into the value.
        let variant = first
            .or(mnemonic.suffix())
            .or(modifiers.intersects(SourceModifiers::NEG | SourceModifiers::ABS).then_some(Variant::E64));
        Ok(self.in_variant(variant))
    }

    /// Adds the modifiers that CLRX assumes in an encoding.
    fn in_variant(&mut self, variant: Option<Variant>) -> Option<Variant> {
        let syntax = self.syntax;
        match variant {
            Some(Variant::Sdwa) if syntax.has_result() => self.default_to(Field::DstUnused, 0),
            Some(Variant::Sdwa) if self.parser.target.family() == Family::Gfx8 => {
                self.default_to(Field::DstSel, WHOLE_REGISTER)
            }
            Some(Variant::Dpp) if find(self.operands, Field::Dpp8).is_none() => {
                self.default_to(Field::DppCtrl, SAME_LANES)
            }
            _ if syntax.permits(Field::OpSelHi) => self.default_to(Field::OpSelHi, 7),
            _ => {}
        }
        variant
    }
}
