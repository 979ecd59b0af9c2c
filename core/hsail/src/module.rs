//! A module as plain data. The parser, the reader of BRIG and a compiler all make one.

use gcnls_source::Site;
use smallvec::SmallVec;

use crate::table::Opcode;
use crate::table::modifiers::{Field, Modifiers};
use crate::types::Type;
use crate::words::{
    Addressing, Allocation, ChannelOrder, ChannelType, Control, Coordinates, DefaultRound, Filter, Geometry,
    Linkage, MachineModel, Profile, RegisterKind, Segment, Word,
};

/// A range of bytes in the source. It is empty in a module that was not made from text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    /// The first byte.
    pub start: u32,
    /// After the last byte.
    pub end: u32,
}

impl Span {
    pub(crate) fn to(self, last: Self) -> Self {
        Self { start: self.start, end: last.end }
    }

    pub(crate) fn first_byte(self) -> Self {
        Self { end: self.end.min(self.start + 1), ..self }
    }

    /// Whether a cursor at this offset is in it or just behind it.
    pub fn touches(self, offset: u32) -> bool {
        (self.start..=self.end).contains(&offset)
    }

    /// For slicing the source.
    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }
}

impl Site for Span {
    type Edit = (Span, String);

    fn replacement(self, text: String) -> Self::Edit {
        (self, text)
    }
}

/// Something with its place in the source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Spanned<T> {
    /// Where it is written.
    pub span: Span,
    /// What it is.
    pub node: T,
}

impl<T> From<T> for Spanned<T> {
    fn from(node: T) -> Self {
        Self { span: Span::default(), node }
    }
}

/// With its first character: `&` in a module, `%` in a function, and `@` for a label.
pub type Name = Spanned<String>;
/// An operand of an instruction or a directive, or an initialiser.
pub type Operand = Spanned<Value>;
/// Statements in order.
pub type Block = Vec<Spanned<Statement>>;

/// The unit that becomes one BRIG file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Module {
    /// Only comments, pragmas and `loc` come before the header.
    pub statements: Block,
}

/// What becomes an entry of `hsa_code`, or several.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Statement {
    /// One line, without its `//`.
    Comment(String),
    /// The `module` directive.
    Header(Header),
    /// An extension that the module uses.
    Extension(Vec<u8>),
    /// Where the code after it came from.
    Loc(Loc),
    /// Data for a finalizer or another tool.
    Pragma(Vec<Operand>),
    /// A control directive.
    Control(Control, Vec<Operand>),
    /// A variable.
    Variable(Box<Variable>),
    /// A barrier for some of a work-group's work-items.
    Fbarrier(Symbol),
    /// A kernel, a function or a signature.
    Executable(Box<Executable>),
    /// The target of a branch.
    Label(Name),
    /// One call with its arguments.
    ArgBlock(Block),
    /// An instruction.
    Instruction(Instruction),
    /// What could not be parsed, with the names that it may have declared. Their uses are not checked.
    Damaged(Vec<Name>),
}

/// The `module` directive, for HSAIL 1.0.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Header {
    /// The module's.
    pub name: Name,
    /// What the agent must support.
    pub profile: Profile,
    /// The size of addresses.
    pub model: MachineModel,
    /// For instructions that name no rounding.
    pub round: DefaultRound,
}

/// A position in the source that a compiler read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Loc {
    /// From 1.
    pub line: u32,
    /// From 1.
    pub column: u32,
    /// Empty if none is known.
    pub file: std::sync::Arc<[u8]>,
}

/// A name that is declared or defined.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Symbol {
    /// Empty for a signature's argument that has none.
    pub name: Name,
    /// `decl`: the definition comes later, or in another module.
    pub declaration: bool,
    /// `prog`: other modules see it.
    pub program: bool,
}

impl Symbol {
    /// Its linkage, in a place whose names have the given one.
    pub(crate) fn linkage(&self, of_place: Linkage) -> Linkage {
        if self.program { Linkage::Program } else { of_place }
    }
}

/// A variable or a formal argument.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variable {
    /// Its name and linkage.
    pub symbol: Symbol,
    /// Where it lies.
    pub segment: Segment,
    /// The type of an element, if it is an array.
    pub element: Type,
    /// An array's number of elements, which is 0 if it is left open.
    pub length: Option<u64>,
    /// In bytes.
    pub alignment: u64,
    /// `const`.
    pub constant: bool,
    /// `alloc(agent)`: each agent has a copy.
    pub per_agent: bool,
    /// Its first value.
    pub initializer: Option<Operand>,
}

impl Variable {
    pub(crate) fn full_type(&self) -> Type {
        if self.length.is_some() { self.element.array() } else { self.element }
    }

    pub(crate) fn allocation(&self) -> Allocation {
        match self.segment {
            Segment::Global if !self.per_agent => Allocation::Program,
            Segment::Global | Segment::Readonly => Allocation::Agent,
            _ => Allocation::Automatic,
        }
    }
}

/// What an [`Executable`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExecutableKind {
    /// What a dispatch starts.
    Kernel,
    /// What `call` and `scall` reach.
    Function,
    /// What `icall` reaches too.
    IndirectFunction,
    /// The arguments that an `icall` passes.
    Signature,
}

impl ExecutableKind {
    /// As it is written.
    pub fn keyword(self) -> &'static str {
        ["kernel", "function", "indirect function", "signature"][self as usize]
    }
}

/// A kernel, a function or a signature.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Executable {
    /// Which of them.
    pub kind: ExecutableKind,
    /// Its name and linkage.
    pub symbol: Symbol,
    /// At most one, and none for a kernel.
    pub outputs: Vec<Spanned<Variable>>,
    /// The other formal arguments.
    pub inputs: Vec<Spanned<Variable>>,
    /// Empty for a declaration and a signature.
    pub body: Block,
    /// Whether its heading could not be parsed. Calls to it are then not checked.
    pub damaged: bool,
}

impl Executable {
    pub(crate) fn has_body(&self) -> bool {
        !self.symbol.declaration && self.kind != ExecutableKind::Signature
    }

    pub(crate) fn linkage(&self) -> Linkage {
        self.symbol.linkage(if self.kind == ExecutableKind::Signature {
            Linkage::None
        } else {
            Linkage::Module
        })
    }

    pub(crate) fn argument_linkage(&self) -> Linkage {
        if self.has_body() { Linkage::Function } else { Linkage::None }
    }

    /// The outputs, and then the inputs.
    pub fn arguments(&self) -> impl Iterator<Item = &Spanned<Variable>> {
        self.outputs.iter().chain(&self.inputs)
    }
}

/// An opcode with its modifiers and operands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Instruction {
    /// The operation.
    pub opcode: Opcode,
    /// The types and the modifiers that are written.
    pub modifiers: Modifiers,
    /// Where both are written.
    pub mnemonic: Span,
    /// In the order of the text, so a call's target is first.
    pub operands: Vec<Operand>,
}

impl Instruction {
    /// The segment of its address. Most that name none use flat addresses.
    pub fn segment(&self) -> Segment {
        let implied = || Some(self.opcode.forms().first()?.rule(Field::Segment).default);
        let code = self.modifiers.get(Field::Segment).or_else(implied);
        code.and_then(|code| Segment::from_code(code.into())).unwrap_or(Segment::Flat)
    }
}

/// A virtual register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Register {
    /// Its size.
    pub kind: RegisterKind,
    /// Each kind counts from 0.
    pub number: u16,
}

/// What an operand is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value {
    /// `$s0`
    Register(Register),
    /// `WAVESIZE`
    Wavesize,
    /// An integer that takes the type of its place, and is cut to that size.
    Integer(i128),
    /// A float, or a constant that names its type. An array's elements follow each other. All are little-endian.
    Constant(Type, SmallVec<[u8; 16]>),
    /// `($s0, $s1)`
    Vector(Vec<Operand>),
    /// `[&table][$d0 + 4]`
    Address(Box<Address>),
    /// A label, a function or anything else with a name.
    Name(String),
    /// The arguments of a call, or the targets of `sbr` or `scall`.
    Names(Vec<Name>),
    /// A string in a pragma.
    Text(Vec<u8>),
    /// `roimg(geometry = 1d, ...)`
    Image(Box<Image>),
    /// `samp(coord = normalized, ...)`
    Sampler(Sampler),
    /// Images or samplers of this type.
    Handles(Type, Vec<Operand>),
    /// `{u8(1), align(4), f32(2.0f)}`
    Aggregate(Vec<Operand>),
    /// Padding in an aggregate, up to a multiple of this many bytes.
    Align(u64),
}

impl Value {
    /// The bytes that it fills as an initialiser.
    pub(crate) fn size(&self) -> u64 {
        match self {
            Self::Constant(_, bytes) => bytes.len() as u64,
            Self::Image(_) | Self::Sampler(_) => Type::SAMP.bytes() as u64,
            Self::Handles(_, elements) | Self::Aggregate(elements) => {
                elements.iter().fold(0, |size: u64, element| match element.node {
                    Self::Align(alignment) => size.checked_next_multiple_of(alignment).unwrap_or(size),
                    ref other => size + other.size(),
                })
            }
            _ => 0,
        }
    }
}

/// The sum of a variable's address, a register and a number.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Address {
    /// The variable.
    pub symbol: Option<Name>,
    /// It has the size of the segment's addresses.
    pub register: Option<Register>,
    /// In bytes. It is cut to the size of the segment's addresses.
    pub offset: i64,
}

/// The initialiser of an image.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Image {
    /// `roimg`, `woimg` or `rwimg`.
    pub access: Type,
    /// Which of the sizes it has.
    pub geometry: Geometry,
    /// Its channels.
    pub channel_order: ChannelOrder,
    /// How they are stored.
    pub channel_type: ChannelType,
    /// As [`Image::SIZES`] names them; 0 for those that the geometry lacks.
    pub sizes: [u64; 4],
}

impl Image {
    /// The properties that are sizes.
    pub const SIZES: [&str; 4] = ["width", "height", "depth", "array"];
}

/// The initialiser of a sampler.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sampler {
    /// `coord`
    pub coordinates: Coordinates,
    /// `filter`
    pub filter: Filter,
    /// `addressing`
    pub addressing: Addressing,
}
