//! The names of an instruction's bit fields.

/// A bit field, named after its use, so that one name serves every encoding that has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Field {
    /// No field: a register that the instruction uses without naming it.
    Implicit,
    /// The result: scalar or vector, of an operation or a load.
    Dst,
    /// The lane mask that a vector instruction writes: a carry or a comparison's result.
    Sdst,
    Src0,
    Src1,
    Src2,
    /// The lane mask that a vector instruction reads: a carry or a selector.
    Mask,
    /// The vector address.
    Addr,
    /// The data of a store, an atomic or an export.
    Data,
    Data1,
    /// The scalar address: a base pointer or a resource descriptor.
    Base,
    Sampler,
    Soffset,
    Offset,
    Offset0,
    Offset1,
    Simm16,
    Literal,
    Gds,
    Lds,
    Glc,
    OpSel,
    DstSel,
}

/// One field of an encoded instruction, for display.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FieldValue {
    pub name: &'static str,
    /// The lowest bit, counted from the start of the instruction.
    pub low: u8,
    pub width: u8,
    pub value: u32,
}
