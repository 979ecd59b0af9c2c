//! The arguments of a `.rocm` kernel, and the words for their properties.

use crate::program::Span;

/// One value of an argument's property, in each place that spells it.
#[derive(Debug, PartialEq, Eq)]
pub struct Word {
    /// With blanks between them; the first is printed.
    pub source: &'static str,
    pub yaml: &'static str,
    pub packed: &'static str,
}

const fn word(source: &'static str, yaml: &'static str, packed: &'static str) -> Word {
    Word { source, yaml, packed }
}

pub const VALUE_KINDS: &[Word] = &[
    word("value", "ByValue", "by_value"),
    word("globalbuf", "GlobalBuffer", "global_buffer"),
    word("dynshptr", "DynamicSharedPointer", "dynamic_shared_pointer"),
    word("sampler", "Sampler", "sampler"),
    word("image", "Image", "image"),
    word("pipe", "Pipe", "pipe"),
    word("queue", "Queue", "queue"),
    word("gox globaloffsetx", "HiddenGlobalOffsetX", "hidden_global_offset_x"),
    word("goy globaloffsety", "HiddenGlobalOffsetY", "hidden_global_offset_y"),
    word("goz globaloffsetz", "HiddenGlobalOffsetZ", "hidden_global_offset_z"),
    word("none", "HiddenNone", "hidden_none"),
    word("printfbuf", "HiddenPrintfBuffer", "hidden_printf_buffer"),
    word("defqueue", "HiddenDefaultQueue", "hidden_default_queue"),
    word("complact", "HiddenCompletionAction", "hidden_completion_action"),
    word("multigridsyncarg", "HiddenMultiGridSyncArg", "hidden_multigrid_sync_arg"),
];

pub const VALUE_TYPES: &[Word] = &[
    word("struct", "Struct", "struct"),
    word("i8 char", "I8", "i8"),
    word("u8 uchar", "U8", "u8"),
    // clrxasm takes `ushort` for signed. No runtime reads the type.
    word("i16 short ushort", "I16", "i16"),
    word("u16", "U16", "u16"),
    word("f16 half", "F16", "f16"),
    word("i32 int", "I32", "i32"),
    word("u32 uint", "U32", "u32"),
    word("f32 float", "F32", "f32"),
    word("i64 long", "I64", "i64"),
    word("u64 ulong", "U64", "u64"),
    word("f64 double", "F64", "f64"),
];

pub const ADDRESS_SPACES: &[Word] = &[
    word("private", "Private", "private"),
    word("global", "Global", "global"),
    word("constant", "Constant", "constant"),
    word("local", "Local", "local"),
    word("generic", "Generic", "generic"),
    word("region", "Region", "region"),
];

/// MessagePack leaves the first out.
pub const ACCESSES: &[Word] = &[
    word("default", "Default", ""),
    word("read_only rdonly", "ReadOnly", "read_only"),
    word("write_only wronly", "WriteOnly", "write_only"),
    word("read_write rdwr", "ReadWrite", "read_write"),
];

pub const QUALIFIERS: &[Word] = &[
    word("const", "IsConst", ".is_const"),
    word("restrict", "IsRestrict", ".is_restrict"),
    word("volatile", "IsVolatile", ".is_volatile"),
    word("pipe", "IsPipe", ".is_pipe"),
];

/// A property that its kind does not have is `None`.
#[derive(Clone, Debug)]
pub struct RocmArgument {
    pub name: Vec<u8>,
    pub span: Span,
    pub type_name: Vec<u8>,
    pub size: u64,
    /// Its alignment, or under `.metadatav3` its offset.
    pub position: u64,
    pub kind: &'static Word,
    pub value_type: &'static Word,
    pub pointee_alignment: Option<u64>,
    pub space: Option<&'static Word>,
    pub access: Option<&'static Word>,
    pub actual_access: Option<&'static Word>,
    pub qualifiers: Vec<&'static Word>,
}
