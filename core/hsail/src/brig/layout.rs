//! The fields of each kind of entry in `hsa_code` and `hsa_operand`, under the names of the specification.
//!
//! These drive the writer, the reader and the hover.

use crate::module::ExecutableKind;
use crate::table::modifiers::Field::{self, *};
use crate::words::{self, Vocabulary, Word};

/// Every entry starts with its size and its kind, in 16 bits each.
pub(crate) const ENTRY_HEADER: usize = 4;

/// One kind of entry.
pub(crate) struct Layout {
    pub kind: u16,
    pub name: &'static str,
    pub members: &'static [(&'static str, Member)],
}

/// What a field of an entry holds.
#[derive(Clone, Copy)]
pub(crate) enum Member {
    /// A number of this many bytes.
    Number(usize),
    /// This many zero bytes.
    Reserved(usize),
    Word(usize, Vocabulary),
    Opcode,
    ValueType,
    Alignment,
    Modifier(Field),
    /// The offset of a string in `hsa_data`.
    Text,
    /// The offset of a constant or a list of offsets in `hsa_data`.
    Data,
    Code,
    Operand,
}

impl Member {
    pub fn size(self) -> usize {
        match self {
            Self::Number(size) | Self::Reserved(size) | Self::Word(size, _) => size,
            Self::Modifier(field) => 1 + usize::from(field.is_type()),
            Self::Alignment => 1,
            Self::Opcode | Self::ValueType => 2,
            Self::Text | Self::Data | Self::Code | Self::Operand => 4,
        }
    }
}

impl Layout {
    pub fn size(&self) -> usize {
        ENTRY_HEADER + self.members.iter().map(|member| member.1.size()).sum::<usize>()
    }

    pub fn of_kind(kind: u64) -> Option<&'static Self> {
        let instructions = FORMATS.iter().map(|format| format.layout);
        instructions.chain(OTHERS.iter().copied()).find(|layout| u64::from(layout.kind) == kind)
    }

    pub fn of_executable(kind: ExecutableKind) -> &'static Self {
        [&KERNEL, &FUNCTION, &INDIRECT_FUNCTION, &SIGNATURE][kind as usize]
    }

    /// The offset of a field within the entry.
    pub fn offset_of(&self, name: &str) -> usize {
        let before = self.members.iter().take_while(|member| member.0 != name);
        ENTRY_HEADER + before.map(|member| member.1.size()).sum::<usize>()
    }

    /// The modifiers that an instruction's entry holds, in order.
    pub fn modifiers(&self) -> impl Iterator<Item = Field> {
        self.members.iter().filter_map(|member| match member.1 {
            Member::Modifier(field) => Some(field),
            _ => None,
        })
    }
}

const fn word<W: Word>() -> Member {
    Member::Word(1, W::VOCABULARY)
}

const fn reserved(size: usize) -> (&'static str, Member) {
    ("reserved", Member::Reserved(size))
}

pub(crate) const DEFINITION: u64 = 1;
pub(crate) const CONSTANT: u64 = 2;

const NAME: (&str, Member) = ("name", Member::Text);
const TYPE: (&str, Member) = ("type", Member::ValueType);
const LINKAGE: (&str, Member) = ("linkage", word::<words::Linkage>());
const FLAGS: (&str, Member) = (
    "modifier",
    Member::Word(
        1,
        &[(0, "declaration"), (1, "definition"), (2, "const declaration"), (3, "const definition")],
    ),
);
const EXECUTABLE: &[(&str, Member)] = &[
    NAME,
    ("outArgCount", Member::Number(2)),
    ("inArgCount", Member::Number(2)),
    ("firstInArg", Member::Code),
    ("firstCodeBlockEntry", Member::Code),
    ("nextModuleEntry", Member::Code),
    FLAGS,
    LINKAGE,
    reserved(2),
];

macro_rules! layouts {
    ($($constant:ident $kind:literal $name:literal $members:expr;)*) => {
        $(pub(crate) const $constant: Layout = Layout { kind: $kind, name: $name, members: $members };)*
        const OTHERS: &[&Layout] = &[$(&$constant),*];
    };
}

layouts! {
    NONE 0 "BrigDirectiveNone" &[];
    ARG_BLOCK_END 0x1000 "BrigDirectiveArgBlock" &[];
    ARG_BLOCK_START 0x1001 "BrigDirectiveArgBlock" &[];
    COMMENT 0x1002 "BrigDirectiveComment" &[NAME];
    CONTROL 0x1003 "BrigDirectiveControl"
        &[("control", Member::Word(2, words::Control::VOCABULARY)), reserved(2), ("operands", Member::Data)];
    EXTENSION 0x1004 "BrigDirectiveExtension" &[NAME];
    FBARRIER 0x1005 "BrigDirectiveFbarrier" &[NAME, FLAGS, LINKAGE, reserved(2)];
    FUNCTION 0x1006 "BrigDirectiveExecutable" EXECUTABLE;
    INDIRECT_FUNCTION 0x1007 "BrigDirectiveExecutable" EXECUTABLE;
    KERNEL 0x1008 "BrigDirectiveExecutable" EXECUTABLE;
    LABEL 0x1009 "BrigDirectiveLabel" &[NAME];
    LOC 0x100a "BrigDirectiveLoc"
        &[("filename", Member::Text), ("line", Member::Number(4)), ("column", Member::Number(4))];
    MODULE 0x100b "BrigDirectiveModule" &[
        NAME, ("hsailMajor", Member::Number(4)), ("hsailMinor", Member::Number(4)),
        ("profile", word::<words::Profile>()), ("machineModel", word::<words::MachineModel>()),
        ("defaultFloatRound", word::<words::DefaultRound>()), reserved(1),
    ];
    PRAGMA 0x100c "BrigDirectivePragma" &[("operands", Member::Data)];
    SIGNATURE 0x100d "BrigDirectiveExecutable" EXECUTABLE;
    VARIABLE 0x100e "BrigDirectiveVariable" &[
        NAME, ("init", Member::Operand), TYPE, ("segment", word::<words::Segment>()), ("align", Member::Alignment),
        ("dim", Member::Number(8)), FLAGS, LINKAGE, ("allocation", word::<words::Allocation>()), reserved(1),
    ];

    ADDRESS 0x3000 "BrigOperandAddress"
        &[("symbol", Member::Code), ("reg", Member::Operand), ("offset", Member::Number(8))];
    ALIGN 0x3001 "BrigOperandAlign" &[("align", Member::Alignment), reserved(3)];
    CODE_LIST 0x3002 "BrigOperandCodeList" &[("elements", Member::Data)];
    CODE_REF 0x3003 "BrigOperandCodeRef" &[("ref", Member::Code)];
    CONSTANT_BYTES 0x3004 "BrigOperandConstantBytes" &[TYPE, reserved(2), ("bytes", Member::Data)];
    CONSTANT_IMAGE 0x3006 "BrigOperandConstantImage" &[
        TYPE, ("geometry", word::<words::Geometry>()), ("channelOrder", word::<words::ChannelOrder>()),
        ("channelType", word::<words::ChannelType>()), reserved(3), ("width", Member::Number(8)),
        ("height", Member::Number(8)), ("depth", Member::Number(8)), ("array", Member::Number(8)),
    ];
    CONSTANT_LIST 0x3007 "BrigOperandConstantOperandList" &[TYPE, reserved(2), ("elements", Member::Data)];
    CONSTANT_SAMPLER 0x3008 "BrigOperandConstantSampler" &[
        TYPE, ("coord", word::<words::Coordinates>()), ("filter", word::<words::Filter>()),
        ("addressing", word::<words::Addressing>()), reserved(3),
    ];
    OPERAND_LIST 0x3009 "BrigOperandOperandList" &[("elements", Member::Data)];
    REGISTER 0x300a "BrigOperandRegister"
        &[("regKind", Member::Word(2, words::RegisterKind::VOCABULARY)), ("regNum", Member::Number(2))];
    STRING 0x300b "BrigOperandString" &[("string", Member::Text)];
    WAVESIZE 0x300c "BrigOperandWavesize" &[];
}

/// A kind of instruction: how its mnemonic is written, and its entry.
pub(crate) struct Format {
    /// As the instruction table has it.
    pub name: &'static str,
    /// The order of the parts after the opcode.
    pub syntax: &'static [Field],
    pub layout: &'static Layout,
    /// A shorter entry, for when no modifier is written.
    pub plain_layout: Option<&'static Layout>,
}

/// An instruction's entry, with the given fields after the three that all have.
macro_rules! instruction {
    ($kind:literal $name:literal $($member:literal $field:ident),* $(; $reserved:literal)?) => {
        &Layout {
            kind: $kind,
            name: concat!("BrigInst", $name),
            members: &[
                ("opcode", Member::Opcode),
                ("type", Member::Modifier(Type)),
                ("operands", Member::Data),
                $(($member, Member::Modifier($field)),)*
                $(reserved($reserved))?
            ],
        }
    };
}

macro_rules! formats {
    ($($name:literal $kind:literal [$($syntax:ident)*] {$($members:tt)*} $(or $plain:ident)?)*) => {
        pub(crate) const FORMATS: &[Format] = &[$(Format {
            name: $name,
            syntax: &[$($syntax),*],
            layout: instruction!($kind $name $($members)*),
            plain_layout: formats!(@option $($plain)?),
        }),*];
    };
    (@option) => { None };
    (@option $plain:ident) => { Some($plain) };
}

const BASIC: &Layout = instruction!(0x2002 "Basic");

formats! {
    "Basic" 0x2002 [Type] {}
    "Mod" 0x200a [Ftz Round Pack Type] {"modifier" Ftz, "round" Round, "pack" Pack; 1} or BASIC
    "Mem" 0x2008 [Vector Segment Align Const Equiv Width Type]
        {"segment" Segment, "align" Align, "equivClass" Equiv, "width" Width, "modifier" Const; 3}
    "SourceType" 0x2011 [Vector Type SourceType] {"sourceType" SourceType; 2}
    "Cmp" 0x2004 [Compare Ftz Pack Type SourceType]
        {"sourceType" SourceType, "modifier" Ftz, "compare" Compare, "pack" Pack; 3}
    "Cvt" 0x2005 [Ftz Round Type SourceType] {"sourceType" SourceType, "modifier" Ftz, "round" Round}
    "Br" 0x2003 [Width Type] {"width" Width; 3}
    "Addr" 0x2000 [Segment Type] {"segment" Segment; 3}
    "Seg" 0x200e [Segment Type] {"segment" Segment; 3}
    "SegCvt" 0x200f [Segment NoNull Type SourceType] {"sourceType" SourceType, "segment" Segment, "modifier" NoNull}
    "Atomic" 0x2001 [Operation Segment Order Scope Equiv Type]
        {"segment" Segment, "memoryOrder" Order, "memoryScope" Scope, "atomicOperation" Operation, "equivClass" Equiv; 3}
    "Signal" 0x2010 [Operation Order Type SignalType]
        {"signalType" SignalType, "memoryOrder" Order, "signalOperation" Operation}
    // The last byte is the scope for images, which HSAIL 1.0 cannot set.
    "MemFence" 0x2009 [Order Scope]
        {"memoryOrder" Order, "globalSegmentMemoryScope" Scope, "groupSegmentMemoryScope" Scope; 1}
    "Queue" 0x200d [Segment Order Type] {"segment" Segment, "memoryOrder" Order; 2}
    "Lane" 0x2007 [Vector Width Type SourceType] {"sourceType" SourceType, "width" Width; 1}
    "Image" 0x2006 [Vector Geometry Equiv Type ImageType CoordType]
        {"imageType" ImageType, "coordType" CoordType, "geometry" Geometry, "equivClass" Equiv; 2}
    "QueryImage" 0x200b [Geometry ImageQuery Type ImageType]
        {"imageType" ImageType, "geometry" Geometry, "query" ImageQuery}
    "QuerySampler" 0x200c [SamplerQuery Type] {"query" SamplerQuery; 3}
}
