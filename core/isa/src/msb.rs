//! The high bits of VGPR numbers. An operand's field has eight bits, and on gfx1250 the MODE register adds two more.

use std::fmt;

use crate::{
    Access, Bank, Decoded, Feature, Field, Form, Register, Registers, Space, Target, Traits, Transfer, Value,
};

/// The VGPRs of one MSB group, which are those whose numbers have the same high bits.
pub const MSB_GROUP_SIZE: u16 = Bank::DIRECT_VGPRS as u16;

/// The four pairs of high bits, in their order in the operand of `s_set_vgpr_msb`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MsbField {
    Src0,
    Src1,
    Src2,
    Dst,
}

impl MsbField {
    pub const ALL: [MsbField; 4] = [MsbField::Src0, MsbField::Src1, MsbField::Src2, MsbField::Dst];

    const fn shift(self) -> u8 {
        2 * self as u8
    }
}

impl fmt::Display for MsbField {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(["src0", "src1", "src2", "dst"][*self as usize])
    }
}

/// A setting of the high bits, or of some of them. Prints as `src0=0 src1=0 src2=1 dst=1`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VgprMsb {
    /// Zero outside `mask`.
    bits: u8,
    mask: u8,
}

impl VgprMsb {
    /// It says nothing of any bit.
    pub const OPEN: VgprMsb = VgprMsb { bits: 0, mask: 0 };
    /// How kernels start, and how functions are called and return.
    pub const ZERO: VgprMsb = VgprMsb::whole(0);

    /// From the low byte of `s_set_vgpr_msb`'s operand.
    pub const fn whole(bits: u8) -> VgprMsb {
        VgprMsb { bits, mask: u8::MAX }
    }

    pub const fn of(field: MsbField, group: u8) -> VgprMsb {
        VgprMsb { bits: group << field.shift(), mask: 3 << field.shift() }
    }

    /// From the bits of MODE that are in `mask`. There they start at bit 12, with `dst`.
    const fn in_mode(mode: u64, mask: u64) -> VgprMsb {
        VgprMsb { bits: ((mode & mask) >> 12) as u8, mask: (mask >> 12) as u8 }.rotated()
    }

    const fn rotated(self) -> VgprMsb {
        VgprMsb { bits: self.bits.rotate_right(2), mask: self.mask.rotate_right(2) }
    }

    /// With zeros for the bits that it leaves open.
    pub const fn bits(self) -> u8 {
        self.bits
    }

    /// `None` unless it sets both bits of the field.
    pub fn group(self, field: MsbField) -> Option<u8> {
        (self.mask >> field.shift() & 3 == 3).then_some(self.bits >> field.shift() & 3)
    }

    /// Whether it sets a bit of the field.
    pub fn touches(self, field: MsbField) -> bool {
        self.mask >> field.shift() & 3 != 0
    }

    /// Both settings at once, unless they contradict each other.
    #[inline]
    pub fn and(self, other: VgprMsb) -> Option<VgprMsb> {
        ((self.bits ^ other.bits) & self.mask & other.mask == 0).then(|| self.then(other))
    }

    /// This setting, after the bits of `later` have been written over it.
    #[inline]
    pub fn then(self, later: VgprMsb) -> VgprMsb {
        VgprMsb { bits: self.bits & !later.mask | later.bits, mask: self.mask | later.mask }
    }

    /// The bits on which both agree.
    pub fn common(self, other: VgprMsb) -> VgprMsb {
        let mask = self.mask & other.mask & !(self.bits ^ other.bits);
        VgprMsb { bits: self.bits & mask, mask }
    }

    /// Whether it sets every bit of `other` in the same way.
    pub fn implies(self, other: VgprMsb) -> bool {
        self.common(other) == other
    }

    /// The registers that an operand means. An open field leaves them as they are.
    pub fn apply(self, field: Option<MsbField>, registers: Registers) -> Registers {
        let Some(group) = field.and_then(|field| self.group(field)) else { return registers };
        let number = registers.first.number() % MSB_GROUP_SIZE + u16::from(group) * MSB_GROUP_SIZE;
        Register::vgpr(number).tuple(registers.count)
    }

    /// The setting under which an instruction's fields mean the registers of these accesses.
    #[inline]
    pub fn behind(target: &Target, form: Form, words: &[u32], accesses: &[Access]) -> VgprMsb {
        if !target.has(Feature::VgprMsb) {
            return VgprMsb::OPEN;
        }
        let fields = form.msb_fields(target, words, accesses).zip(accesses);
        let each = fields.filter_map(|(field, access)| Some(VgprMsb::of(field?, access.first().msb_group())));
        each.fold(VgprMsb::OPEN, VgprMsb::then)
    }
}

impl fmt::Display for VgprMsb {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let each =
            MsbField::ALL.into_iter().filter_map(|field| Some(format!("{field}={}", self.group(field)?)));
        f.write_str(&Vec::from_iter(each).join(" "))
    }
}

/// What an instruction does to the high bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MsbWrite {
    /// The bits that its author means it to write.
    pub setting: VgprMsb,
    /// Whether their values come from a register, so that `setting` tells only which they are.
    pub is_from_register: bool,
    /// What LLVM says that it writes instead; see [`Feature::SetregClobbersMsb`].
    pub erratum: Option<VgprMsb>,
}

impl Register {
    /// The high bits of a VGPR's number.
    pub const fn msb_group(self) -> u8 {
        (self.number() / MSB_GROUP_SIZE) as u8
    }
}

impl Registers {
    /// These VGPRs as an instruction's field names them.
    pub const fn without_msb(self) -> Registers {
        Register::vgpr(self.first.number() % MSB_GROUP_SIZE).tuple(self.count)
    }
}

impl Form {
    /// The high bits that an operand gets if it is a VGPR. The scales of a WMMA get none.
    pub fn msb_field(self, field: Field) -> Option<MsbField> {
        let memory = || self.effects().memory;
        Some(match field {
            Field::Dst => MsbField::Dst,
            Field::Src0 | Field::Addr => MsbField::Src0,
            Field::Src1 if self.adds_src1() => MsbField::Src2,
            Field::Data if memory()?.space == Space::Buffer => MsbField::Dst,
            Field::LdsAddr if memory()?.transfer == Transfer::Load => MsbField::Dst,
            Field::Src1 | Field::Data | Field::LdsAddr => MsbField::Src1,
            Field::Src2 | Field::Index | Field::Data1 => MsbField::Src2,
            _ => return None,
        })
    }

    /// For each access of the instruction, the high bits that it gets. The halves of a VOPD pair share them.
    pub fn msb_fields<'a>(
        self,
        target: &Target,
        words: &[u32],
        accesses: &'a [Access],
    ) -> impl Iterator<Item = Option<MsbField>> + use<'a> {
        let mut field_of = self.msb_fields_in_turn(target, words);
        accesses.iter().map(move |access| field_of(access.field(), access.registers()))
    }

    /// A function to call with each operand in the order of the source. A second result starts the second half.
    fn msb_fields_in_turn(
        self,
        target: &Target,
        words: &[u32],
    ) -> impl FnMut(Field, Registers) -> Option<MsbField> + use<> {
        let second = self.second(target, words).unwrap_or(self);
        let mut results = 0;
        move |field, registers| {
            results += u8::from(field == Field::Dst);
            let form = if results > 1 { second } else { self };
            (registers.first.bank() == Bank::Vgpr).then(|| form.msb_field(field))?
        }
    }

    /// `None` unless it is `s_set_vgpr_msb` or writes some of MODE.
    pub fn msb_write(self, target: &Target, words: &[u32]) -> Option<MsbWrite> {
        let effects = self.effects();
        if !effects.is(Traits::SET_VGPR_MSB | Traits::SETREG) || !target.has(Feature::VgprMsb) {
            return None;
        }
        let operand = self.field(words, Field::Simm16)?;
        if effects.is(Traits::SET_VGPR_MSB) {
            return Some(MsbWrite {
                setting: VgprMsb::whole(operand as u8),
                is_from_register: false,
                erratum: None,
            });
        }
        const MODE: u32 = 1;
        let (register, offset, size) = (operand & 63, operand >> 6 & 31, (operand >> 11) + 1);
        let literal = self.field(words, Field::Literal);
        let value = u64::from(literal.unwrap_or(0));
        let field = (1 << size) - 1;
        let erratum = literal
            .filter(|_| target.has(Feature::SetregClobbersMsb))
            .map(|_| VgprMsb::in_mode(value, u64::MAX));
        // LLVM itself sets the bits in this way. Those beyond the field have no other use, so they are meant.
        let meant = erratum.filter(|_| VgprMsb::in_mode(value, !field).bits != 0);
        let setting = meant.unwrap_or(VgprMsb::in_mode(value << offset, field << offset));
        (register == MODE).then_some(MsbWrite { setting, is_from_register: literal.is_none(), erratum })
    }
}

impl Decoded {
    /// The instruction with the VGPRs that it means under a setting, in its text and in its accesses.
    pub fn with_msb(mut self, setting: VgprMsb) -> Decoded {
        let (form, words) = (self.encoded.form, &self.encoded.words);
        let mut field_of = form.msb_fields_in_turn(&self.target, words);
        for (operand, &(field, _)) in self.operands.values.iter_mut().zip(&self.operands.roles) {
            if let Value::Registers(registers) = &mut operand.value {
                *registers = setting.apply(field_of(field, *registers), *registers);
            }
        }
        let mut field_of = form.msb_fields_in_turn(&self.target, words);
        for access in &mut self.encoded.accesses {
            let registers = setting.apply(field_of(access.field(), access.registers()), access.registers());
            *access = Access::new(registers, access.role(), access.field());
        }
        self
    }
}
