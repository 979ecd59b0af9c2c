//! What the encoder does differently for each dialect.

bitflags::bitflags! {
    /// Each entry departs from LLVM's rules in one way. The encoder asks for an entry, and never for the dialect.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Leniency: u32 {
        // Instructions and encodings.

        /// The opcodes in `tables/instructions/unlisted.txt`.
        const UNLISTED_OPCODES = 1 << 0;
        /// The encodings that `tables/layouts.txt` marks `loose`.
        const UNLISTED_ENCODINGS = 1 << 1;
        /// `_e64` on any vector instruction, except those with two sources from GFX10 on.
        const ANY_VOP3 = 1 << 2;

        // Modifiers.

        /// Any general modifier, such as `glc` or `clamp`, that the encoding has a field for.
        const ANY_MODIFIER = 1 << 3;
        /// A list such as `op_sel` gives the bits of its field, whatever operands the instruction has.
        const RAW_LISTS = 1 << 4;
        /// `-`, `abs` and `sext` on a source of any type.
        const ANY_SOURCE_MODIFIER = 1 << 5;
        /// `-` and `abs` on a constant set their fields, where LLVM changes the constant to keep a short encoding.
        const UNFOLDED_SIGNS = 1 << 6;

        // Operands that the hardware ignores.

        /// A result that the modifiers switch off.
        const UNUSED_RESULT = 1 << 7;
        /// An address and an offset on an LDS instruction that has no operand.
        const UNUSED_LDS_ADDRESS = 1 << 8;
        /// A VGPR in place of `off` as a buffer's address.
        const UNUSED_BUFFER_ADDRESS = 1 << 9;
        /// A pair as the 32-bit mask of `v_cmp_class_f64`.
        const WIDE_CLASS_MASK = 1 << 10;
        /// More registers in an image address than its `dim` needs.
        const PADDED_IMAGE_ADDRESS = 1 << 11;

        // Registers and constants.

        /// A nine-bit source is anything that its field can hold.
        const ANY_SOURCE = 1 << 12;
        /// `xnack_mask` on every GFX8 GPU.
        const XNACK_MASK_ON_GFX8 = 1 << 13;
        /// Scalar tuples at any alignment that the vector ALU can reach.
        const UNALIGNED_SGPRS = 1 << 14;
        /// `tfe` adds a register to any buffer or flat result, `r128` halves a resource, and a gather always gives four.
        const PLAIN_SIZES = 1 << 15;
        /// `lit(N)` is those 32 bits in an operand of any type, and in GFX7's scalar offset.
        const RAW_LITERALS = 1 << 16;
        /// An index mode fills its whole field, and not four bits of it.
        const WIDE_INDEX_MODE = 1 << 17;
        /// A compressed export enables exactly the halves that it names.
        const PARTIAL_COMPRESSED_EXPORT = 1 << 18;
        /// The unused destination field of `v_cmpx` is zero, where LLVM puts EXEC.
        const ZERO_CMPX_DESTINATION = 1 << 19;

        // Rules.

        /// Only the constant bus, modifiers that exclude each other, `compr` and 64-bit DPP are checked.
        const FEWER_RULES = 1 << 20;
        /// An interpolation's M0 takes no place on the constant bus.
        const FREE_INTERPOLATION_M0 = 1 << 21;
        /// An implied VCC takes no place on the constant bus beside a literal.
        const FREE_VCC_BESIDE_LITERAL = 1 << 22;
    }
}

impl Leniency {
    pub const NONE: Leniency = Leniency::empty();
    pub const CLRX: Leniency = Leniency::all();
}
