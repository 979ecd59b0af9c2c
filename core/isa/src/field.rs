//! The names of an instruction's bit fields. A modifier is a field that the source sets by name.

/// How the source writes a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// It is an operand, or follows from the instruction and its operands.
    Operand,
    /// `glc`.
    Flag,
    /// `offset:16`.
    Decimal,
    /// `dmask:0xf`.
    Hex,
    /// `op_sel:[0,1]`, the first item in the lowest bit.
    List,
    /// `dst_sel:WORD_1`, by the value's index among these.
    Named(&'static [&'static str]),
    /// A syntax of its own; see [`notation`](crate::notation).
    Special,
}

const SELECTORS: Style = Style::Named(&["BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3", "WORD_0", "WORD_1", "DWORD"]);
const UNUSED: Style = Style::Named(&["UNUSED_PAD", "UNUSED_SEXT", "UNUSED_PRESERVE"]);
const SCOPES: Style = Style::Named(&["SCOPE_CU", "SCOPE_SE", "SCOPE_DEV", "SCOPE_SYS"]);
const MATRIX_FORMATS: Style =
    Style::Named(&["MATRIX_FMT_FP8", "MATRIX_FMT_BF8", "MATRIX_FMT_FP6", "MATRIX_FMT_BF6", "MATRIX_FMT_FP4"]);
const SCALE_ROWS: Style = Style::Named(&["MATRIX_SCALE_ROW0", "MATRIX_SCALE_ROW1"]);
const SCALE_FORMATS: Style =
    Style::Named(&["MATRIX_SCALE_FMT_E8", "MATRIX_SCALE_FMT_E5M3", "MATRIX_SCALE_FMT_E4M3"]);
const DIMENSIONS: Style = Style::Named(&[
    "SQ_RSRC_IMG_1D",
    "SQ_RSRC_IMG_2D",
    "SQ_RSRC_IMG_3D",
    "SQ_RSRC_IMG_CUBE",
    "SQ_RSRC_IMG_1D_ARRAY",
    "SQ_RSRC_IMG_2D_ARRAY",
    "SQ_RSRC_IMG_2D_MSAA",
    "SQ_RSRC_IMG_2D_MSAA_ARRAY",
]);

macro_rules! fields {
    (
        operands { $($(#[$operand_doc:meta])* $operand:ident $operand_name:literal,)* }
        modifiers { $($(#[$doc:meta])* $modifier:ident $name:literal $style:expr,)* }
    ) => {
        /// A bit field, named after its use, so that one name serves every encoding that has it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Field {
            $($(#[$operand_doc])* $operand,)*
            $($(#[$doc])* $modifier,)*
        }

        impl Field {
            pub const ALL: &'static [Field] = &[$(Field::$operand,)* $(Field::$modifier,)*];

            pub const fn name(self) -> &'static str {
                match self {
                    $(Field::$operand => $operand_name,)*
                    $(Field::$modifier => $name,)*
                }
            }

            pub const fn style(self) -> Style {
                use Style::*;
                match self {
                    $(Field::$modifier => $style,)*
                    _ => Operand,
                }
            }

            /// The modifier of this name.
            #[allow(unreachable_patterns, reason = "two fields may share a name; the first is found")]
            pub fn modifier(name: &str) -> Option<Field> {
                match name {
                    $($name => Some(Field::$modifier),)*
                    _ => None,
                }
            }
        }
    };
}

fields! {
    operands {
        /// No field: a register that the instruction uses without naming it.
        Implicit "implicit",
        /// The result: scalar or vector, of an operation or a load.
        Dst "dst",
        /// The lane mask that a vector instruction writes: a carry or a comparison's result.
        Sdst "sdst",
        Src0 "src0",
        Src1 "src1",
        Src2 "src2",
        /// The lane mask that a vector instruction reads: a carry or a selector.
        Mask "mask",
        /// Which elements of a sparse matrix are present.
        Index "index",
        Scale0 "scale0",
        Scale1 "scale1",
        /// The vector address.
        Addr "addr",
        Addr4 "addr4",
        /// The address in LDS of an asynchronous copy.
        LdsAddr "lds_addr",
        /// The data of a store, an atomic or an export.
        Data "data",
        Data1 "data1",
        Data2 "data2",
        Data3 "data3",
        /// The scalar address: a base pointer or a resource descriptor.
        Base "base",
        Sampler "sampler",
        /// The parts of a tensor's descriptor after the first, which is `Base`.
        Group1 "group1",
        Group2 "group2",
        Group3 "group3",
        Soffset "soffset",
        Simm16 "simm16",
        Literal "literal",
        Attr "attr",
        Target "target",
        Encoding "encoding",
        Segment "segment",
        /// The source code that announces an SDWA or DPP word.
        Selector "selector",
        Opcode "opcode",
        Neg "neg",
        Abs "abs",
        Sext "sext",
        /// Whether a scalar access has an immediate offset.
        Imm "imm",
        /// Whether a scalar access has a register offset as well.
        Soe "soe",
        /// How many words of further image addresses follow.
        Nsa "nsa",
        /// Which sources an export sends.
        Enable "enable",
        /// Bits that hardware ignores, and that LLVM does not leave zero.
        Unused "unused",
    }
    modifiers {
        Offset "offset" Decimal,
        Offset0 "offset0" Decimal,
        Offset1 "offset1" Decimal,
        ScaleOffset "scale_offset" Flag,
        Gds "gds" Flag,
        Lds "lds" Flag,
        Offen "offen" Flag,
        Idxen "idxen" Flag,
        Addr64 "addr64" Flag,
        Format "format" Special,
        Glc "glc" Flag,
        Slc "slc" Flag,
        Dlc "dlc" Flag,
        Nv "nv" Flag,
        Scc "scc" Flag,
        Sc0 "sc0" Flag,
        Sc1 "sc1" Flag,
        Nt "nt" Flag,
        Th "th" Special,
        Scope "scope" SCOPES,
        Dmask "dmask" Hex,
        Dim "dim" DIMENSIONS,
        Unorm "unorm" Flag,
        R128 "r128" Flag,
        A16 "a16" Flag,
        Tfe "tfe" Flag,
        Lwe "lwe" Flag,
        Da "da" Flag,
        D16 "d16" Flag,
        Done "done" Flag,
        Compr "compr" Flag,
        Vm "vm" Flag,
        RowEn "row_en" Flag,
        High "high" Flag,
        WaitExp "wait_exp" Decimal,
        WaitVdst "wait_vdst" Decimal,
        WaitVaVdst "wait_va_vdst" Decimal,
        WaitVmVsrc "wait_vm_vsrc" Decimal,
        OpSel "op_sel" List,
        OpSelHi "op_sel_hi" List,
        NegLo "neg_lo" List,
        NegHi "neg_hi" List,
        IndexKey "index_key" Decimal,
        Bitop3 "bitop3" Hex,
        SrcByte "byte_sel" Decimal,
        DstByte "byte_sel" Decimal,
        Cbsz "cbsz" Decimal,
        Abid "abid" Decimal,
        Blgp "blgp" Decimal,
        NegMatrix "neg" List,
        MatrixAFmt "matrix_a_fmt" MATRIX_FORMATS,
        MatrixBFmt "matrix_b_fmt" MATRIX_FORMATS,
        MatrixAScale "matrix_a_scale" SCALE_ROWS,
        MatrixBScale "matrix_b_scale" SCALE_ROWS,
        MatrixAScaleFmt "matrix_a_scale_fmt" SCALE_FORMATS,
        MatrixBScaleFmt "matrix_b_scale_fmt" SCALE_FORMATS,
        MatrixAReuse "matrix_a_reuse" Flag,
        MatrixBReuse "matrix_b_reuse" Flag,
        ScaleSel "scale_sel" Decimal,
        Clamp "clamp" Flag,
        Omod "omod" Special,
        DstSel "dst_sel" SELECTORS,
        DstUnused "dst_unused" UNUSED,
        Src0Sel "src0_sel" SELECTORS,
        Src1Sel "src1_sel" SELECTORS,
        DppCtrl "dpp_ctrl" Special,
        Dpp8 "dpp8" Special,
        RowMask "row_mask" Hex,
        BankMask "bank_mask" Hex,
        BoundCtrl "bound_ctrl" Decimal,
        Fi "fi" Decimal,
    }
}

impl Field {
    /// This operand's bit in the fields `Neg`, `Abs`, `Sext` and `OpSel`.
    pub(crate) const fn operand_bit(self) -> u32 {
        match self {
            Field::Src0 => 1,
            Field::Src1 => 2,
            Field::Src2 => 4,
            Field::Dst => 8,
            _ => 0,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct FieldSet(u128);

const _: () = assert!(Field::ALL.len() <= u128::BITS as usize);

impl FieldSet {
    pub const EMPTY: FieldSet = FieldSet(0);

    pub const fn with(self, field: Field) -> FieldSet {
        FieldSet(self.0 | 1 << field as u32)
    }

    pub const fn has(self, field: Field) -> bool {
        self.0 >> field as u32 & 1 != 0
    }

    pub const fn and(self, other: FieldSet) -> FieldSet {
        FieldSet(self.0 & other.0)
    }

    pub const fn or(self, other: FieldSet) -> FieldSet {
        FieldSet(self.0 | other.0)
    }

    pub const fn without(self, other: FieldSet) -> FieldSet {
        FieldSet(self.0 & !other.0)
    }
}

impl Iterator for FieldSet {
    type Item = Field;

    fn next(&mut self) -> Option<Field> {
        if self.0 == 0 {
            return None;
        }
        let field = *Field::ALL.get(self.0.trailing_zeros() as usize)?;
        self.0 &= self.0 - 1;
        Some(field)
    }
}

/// One run of bits of an encoded instruction, for display.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FieldValue {
    pub name: &'static str,
    /// The lowest bit, counted from the start of the instruction.
    pub low: u8,
    pub width: u8,
    pub value: u32,
}
