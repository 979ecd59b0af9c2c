//! The operands and modifiers that an instruction takes, in any encoding. The data is `tables/signatures.txt`.

use crate::{
    Element, Field, Register, Target,
    field::FieldSet,
    image,
    layout::{Layout, Placement, Takes},
    short::Short,
};

/// What an operand is. Number types decide how a constant is encoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    B16,
    F16,
    Bf16,
    B32,
    F32,
    B64,
    F64,
    V2b16,
    V2f16,
    V2bf16,
    V2b32,
    V2f32,
    /// Two halves that an inline constant fills both of.
    Splat,
    /// A `Bf16` or a float, as `op_sel_hi` says.
    MixBf16,
    /// A half or a float, as `op_sel_hi` says.
    Mix,
    /// One bit for each lane.
    Mask,
    /// A factor of a matrix instruction, as large as the format that a modifier names for it needs.
    Matrix,
    /// An index, an offset, both or neither.
    BufferAddress,
    /// A pointer, or an offset from the scalar base.
    GlobalAddress,
    ScratchAddress,
    /// A scalar access's offset: a number, or a register that `offset:` may add to.
    ScalarOffset,
    /// The components in `dmask`.
    Texel,
    TexelAtomic,
    /// The two values of a compare-and-swap.
    TexelPair,
    /// One component of four texels.
    Gather,
    Coordinates,
    Bvh,
    Bvh64,
    Bvh8,
    BvhDual,
    /// Sixteen bits, signed or not.
    I16,
    U16,
    /// A number in the range of its field.
    I32,
    Branch,
    Hwreg,
    Sendmsg,
    Waitcnt,
    Depctr,
    Delay,
    GprIdx,
    /// `p0`, `p10` or `p20`.
    Parameter,
    /// `attr0.x`.
    Attribute,
    /// `mrt0`.
    Export,
}

impl Type {
    const fn is_number(self) -> bool {
        self as u8 <= Type::Mix as u8
    }

    /// Whether the operand is a number that goes into its field as it is.
    pub const fn is_immediate(self) -> bool {
        self as u8 >= Type::I16 as u8
    }

    pub const fn is_image_address(self) -> bool {
        matches!(self, Type::Coordinates | Type::Bvh | Type::Bvh64 | Type::Bvh8 | Type::BvhDual)
    }

    pub(crate) const fn is_half(self) -> bool {
        matches!(self, Type::B16 | Type::F16 | Type::Bf16)
    }

    pub(crate) const fn is_float(self) -> bool {
        matches!(self, Type::F16 | Type::Bf16 | Type::F32 | Type::F64 | Type::V2f16 | Type::V2f32)
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(crate) struct Attributes: u32 {
        /// Both read and written.
        const RW = 1 << 0;
        const PARTIAL = 1 << 1;
        /// Takes `-` and `|x|`.
        const NEG = 1 << 2;
        /// Takes `sext` although it is a float.
        const SEXT = 1 << 3;
        /// May be `off`.
        const OFF = 1 << 4;
        /// May be left out, and is zero then.
        const OPTIONAL = 1 << 5;
        /// Present only if the atomic returns the old value.
        const RETURNED = 1 << 6;
        /// Overwritten if the atomic returns the old value.
        const RETURNS = 1 << 7;
        const RETURNS_HALF = 1 << 8;
        /// Absent if the load goes to LDS.
        const UNLESS_LDS = 1 << 9;
        /// One register longer with `tfe`.
        const STATUS = 1 << 10;
        /// On GPUs whose tuples start at even registers, this operand must be even although it is one register.
        const EVEN = 1 << 11;
        const UNALIGNED = 1 << 12;
        /// An image address starts with this many of: offsets, bias, value to compare.
        const EXTRA1 = 1 << 13;
        const EXTRA2 = 1 << 14;
        const EXTRA3 = Self::EXTRA1.bits() | Self::EXTRA2.bits();
        const GRADIENTS = 1 << 15;
        /// The gradients are halves.
        const G16 = 1 << 16;
        /// An image address ends with a level of detail, a clamp or a mip level.
        const LOD = 1 << 17;
        const NO_POSITION = 1 << 18;
        /// The image must be multisampled.
        const MSAA = 1 << 19;
        /// Takes inline constants, but not `null` or `src_scc`, which otherwise go wherever those do.
        const NUMBER = 1 << 20;
        /// A mask that the source leaves out in the encodings that imply VCC.
        const UNLESS_IMPLIED = 1 << 21;
    }
}

/// One operand of a signature.
#[derive(Clone, Copy)]
pub(crate) struct Slot {
    pub field: Field,
    pub kind: Type,
    count: u8,
    takes: Takes,
    attributes: Attributes,
}

impl Slot {
    pub const fn new(field: Field, kind: Type, repeats: u8, takes: Takes, attributes: Attributes) -> Slot {
        let wide = matches!(kind, Type::B64 | Type::F64 | Type::V2b32 | Type::V2f32);
        let takes = if attributes.contains(Attributes::OFF) { takes.union(Takes::OFF) } else { takes };
        Slot { field, kind, count: if wide { 2 * repeats } else { repeats }, takes, attributes }
    }

    pub fn is(&self, attributes: Attributes) -> bool {
        self.attributes.intersects(attributes)
    }

    /// Whether a literal can give the operand all of its 64 bits.
    #[inline]
    pub fn has_wide_constants(&self, target: &Target) -> bool {
        matches!(self.kind, Type::B64 | Type::F64) && target.processor.literal_bits() > u32::BITS
    }

    /// What the operand can be in this field. Where the bits cannot tell two banks apart, VGPRs win.
    #[inline]
    pub fn takes(&self, placement: &Placement) -> Takes {
        let takes = self.takes & placement.takes;
        match placement.flag {
            None if takes.contains(Takes::VGPR) && placement.width < 9 => takes & (Takes::VGPR | Takes::OFF),
            None if takes.contains(Takes::VGPR) => takes - Takes::AGPR,
            _ => takes,
        }
    }

    /// Whether the instruction has this operand, given its modifiers.
    #[inline]
    pub fn is_present(&self, layout: &Layout, words: &[u32]) -> bool {
        match self {
            _ if !self.is(Attributes::RETURNED | Attributes::UNLESS_LDS | Attributes::UNLESS_IMPLIED) => true,
            _ if self.is(Attributes::RETURNED) => layout.returns(words),
            _ if self.is(Attributes::UNLESS_LDS) => layout.read(words, Field::Lds) == 0,
            _ => !layout.placement(self.field).takes.contains(Takes::VCC),
        }
    }

    /// How many registers the operand has, given the modifiers and the scalar base; 0 if it must be `off`.
    #[inline]
    pub fn size(&self, target: &Target, layout: &Layout, words: &[u32]) -> u8 {
        if self.kind.is_number() && !self.is(Attributes::STATUS) {
            self.count
        } else {
            self.varying_size(target, layout, words)
        }
    }

    fn varying_size(&self, target: &Target, layout: &Layout, words: &[u32]) -> u8 {
        let read = |field| layout.read(words, field) as u8;
        let has_base = || read(Field::Base) != layout.placement(Field::Base).value as u8;
        match self.kind {
            Type::Mask => target.lane_mask(Register::VCC_LO).count,
            Type::Matrix => {
                // A factor has 2,048 elements, shared among the lanes.
                (Element::of_factor(self.field, layout, words).bits() * 64 / target.wave.lanes()) as u8
            }
            Type::BufferAddress => read(Field::Offen) + read(Field::Idxen) + 2 * read(Field::Addr64),
            Type::GlobalAddress => 2 - u8::from(has_base()),
            // Where no flag enables the vector address, a scratch access has one exactly if it has no scalar base.
            Type::ScratchAddress if layout.placement(Field::Addr).flag.is_none() => u8::from(!has_base()),
            Type::Texel | Type::TexelAtomic | Type::TexelPair | Type::Gather => {
                image::data_size(self.kind, target, layout, words)
            }
            _ if self.is(Attributes::STATUS) => self.count + read(Field::Tfe),
            _ => self.count,
        }
    }
}

/// A modifier that an instruction takes.
#[derive(Clone, Copy)]
pub(crate) struct Permit {
    pub field: Field,
    /// For each item of a list, its bit in the field; `None` for one that must be 0. Empty if item N is bit N.
    pub bits: Short<Option<u8>, 4>,
}

impl Permit {
    pub const fn new(field: Field, bits: &[Option<u8>]) -> Permit {
        Permit { field, bits: Short::new(bits, None) }
    }
}

pub(crate) struct Signature {
    pub slots: Short<Slot, 6>,
    pub permitted: FieldSet,
    refused: FieldSet,
    /// Fields that the instruction always sets, or that default to other than 0.
    pub presets: Short<(Field, u16), 3>,
    /// In the order that they are printed.
    pub permits: Short<Permit, 20>,
}

impl Signature {
    pub const fn new(
        slots: &[Slot],
        permits: &[Permit],
        mut refused: &[Field],
        presets: &[(Field, u16)],
    ) -> Self {
        const NO_SLOT: Slot = Slot::new(Field::Implicit, Type::B32, 0, Takes::empty(), Attributes::empty());
        let mut signature = Signature {
            slots: Short::new(slots, NO_SLOT),
            permitted: FieldSet::EMPTY,
            refused: FieldSet::EMPTY,
            presets: Short::new(presets, (Field::Implicit, 0)),
            permits: Short::new(permits, Permit::new(Field::Implicit, &[])),
        };
        let mut permits = permits;
        while let [permit, rest @ ..] = permits {
            signature.permitted = signature.permitted.with(permit.field);
            permits = rest;
        }
        while let [field, rest @ ..] = refused {
            signature.refused = signature.refused.with(*field);
            refused = rest;
        }
        signature
    }

    pub fn slot(&self, field: Field) -> Option<&Slot> {
        self.slots.iter().find(|slot| slot.field == field)
    }

    /// The modifiers that the instruction takes in a layout.
    #[inline]
    pub fn modifiers(&self, layout: &Layout) -> FieldSet {
        self.permitted.and(layout.offered).or(layout.always).without(self.refused)
    }

    /// How a modifier's list maps to its field. Halves bring an `op_sel` even where the signature has none.
    pub fn permit(&self, field: Field) -> Permit {
        let listed = self.permits.iter().find(|permit| permit.field == field);
        listed.copied().unwrap_or_else(|| {
            let operands = [Field::Src0, Field::Src1, Field::Src2, Field::Dst].into_iter().zip(0..);
            let present =
                operands.filter(|&(operand, _)| field == Field::OpSel && self.slot(operand).is_some());
            let bits: arrayvec::ArrayVec<_, 4> = present.map(|(_, bit)| Some(bit)).collect();
            Permit::new(field, &bits)
        })
    }
}
