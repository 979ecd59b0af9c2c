//! Short ways to make a module without text.

use crate::module::{
    Address, Executable, ExecutableKind, Header, Instruction, Module, Name, Register, Span, Statement,
    Symbol, Value, Variable,
};
use crate::table::Opcode;
use crate::table::modifiers::{self, Field, LARGEST_ALIGNMENT, LARGEST_WIDTH, Modifiers};
use crate::types::Type;
use crate::words::{self, DefaultRound, MachineModel, Profile, RegisterKind, Round, Segment};

fn name(text: &str) -> Name {
    text.to_owned().into()
}

impl Module {
    /// A module with only its header.
    pub fn new(module_name: &str, profile: Profile, model: MachineModel) -> Self {
        let header = Header { name: name(module_name), profile, model, round: DefaultRound::Default };
        Self { statements: vec![Statement::Header(header).into()] }
    }

    /// Adds a statement at the end.
    pub fn push(&mut self, statement: impl Into<Statement>) -> &mut Self {
        self.statements.push(statement.into().into());
        self
    }
}

impl Symbol {
    /// A definition that other modules do not see.
    pub fn new(text: &str) -> Self {
        Self { name: name(text), declaration: false, program: false }
    }
}

impl Variable {
    /// One value, naturally aligned and with no initialiser.
    pub fn new(name: &str, segment: Segment, element: Type) -> Self {
        Self {
            symbol: Symbol::new(name),
            segment,
            element,
            length: None,
            alignment: element.bytes() as u64,
            constant: false,
            per_agent: false,
            initializer: None,
        }
    }
}

impl Executable {
    /// A definition with no arguments and an empty body.
    pub fn new(kind: ExecutableKind, name: &str) -> Self {
        Self {
            kind,
            symbol: Symbol::new(name),
            outputs: vec![],
            inputs: vec![],
            body: vec![],
            damaged: false,
        }
    }

    /// Adds a formal argument that it reads.
    pub fn input(&mut self, argument: Variable) -> &mut Self {
        self.inputs.push(argument.into());
        self
    }

    /// Adds the formal argument that it writes.
    pub fn output(&mut self, argument: Variable) -> &mut Self {
        self.outputs.push(argument.into());
        self
    }

    /// Adds a statement at the end of its body.
    pub fn push(&mut self, statement: impl Into<Statement>) -> &mut Self {
        self.body.push(statement.into().into());
        self
    }
}

/// One part of a mnemonic, for [`Instruction::with`]. Words such as [`Segment::Global`] convert to it.
#[derive(Clone, Copy, Debug)]
pub struct Modifier(Field, Option<u8>);

impl Modifier {
    /// `_ftz`
    pub const FTZ: Self = Self(Field::Ftz, Some(1));
    /// `_const`
    pub const CONST: Self = Self(Field::Const, Some(1));
    /// `_nonull`
    pub const NO_NULL: Self = Self(Field::NoNull, Some(1));
    /// `_width(all)`
    pub const WIDTH_ALL: Self = Self(Field::Width, Some(modifiers::WIDTH_ALL));
    /// `_width(WAVESIZE)`
    pub const WIDTH_WAVESIZE: Self = Self(Field::Width, Some(modifiers::WIDTH_WAVESIZE));

    /// `_v2`, `_v3` or `_v4`
    pub fn vector(size: u8) -> Self {
        Self(Field::Vector, Some(size))
    }

    /// `_equiv(class)`
    pub fn equiv(class: u8) -> Self {
        Self(Field::Equiv, Some(class))
    }

    /// `_align(bytes)`, for a power of two up to 256.
    pub fn align(bytes: u64) -> Option<Self> {
        modifiers::power_code(bytes, LARGEST_ALIGNMENT).map(|code| Self(Field::Align, Some(code)))
    }

    /// `_width(lanes)`, for a power of two up to 2³¹.
    pub fn width(lanes: u64) -> Option<Self> {
        modifiers::power_code(lanes, LARGEST_WIDTH).map(|code| Self(Field::Width, Some(code)))
    }

    /// One of the types after the first, such as [`Field::SourceType`].
    pub fn typed(field: Field, value: Type) -> Self {
        Self(field, Some(value.0))
    }
}

impl From<Type> for Modifier {
    fn from(value: Type) -> Self {
        Self::typed(Field::Type, value)
    }
}

impl From<Segment> for Modifier {
    fn from(segment: Segment) -> Self {
        Self(Field::Segment, (segment != Segment::Flat).then_some(segment as u8))
    }
}

impl From<Round> for Modifier {
    fn from(round: Round) -> Self {
        Self(Field::Round, (round != Round::Default).then_some(round as u8))
    }
}

macro_rules! modifiers_from {
    ($($word:ident => $field:ident),*) => {$(
        impl From<words::$word> for Modifier {
            fn from(word: words::$word) -> Self {
                Self(Field::$field, Some(word as u8))
            }
        }
    )*};
}

modifiers_from! {
    Pack => Pack, Compare => Compare, Operation => Operation, MemoryOrder => Order, MemoryScope => Scope,
    Geometry => Geometry, ImageQuery => ImageQuery, SamplerQuery => SamplerQuery
}

impl Instruction {
    /// With no type, modifier or operand.
    pub fn new(opcode: Opcode) -> Self {
        Self { opcode, modifiers: Modifiers::default(), mnemonic: Span::default(), operands: Vec::new() }
    }

    /// Sets a type or a modifier, in any order.
    pub fn with(mut self, modifier: impl Into<Modifier>) -> Self {
        let Modifier(field, code) = modifier.into();
        self.modifiers.set(field, code);
        self
    }

    /// Adds an operand.
    pub fn operand(mut self, value: impl Into<Value>) -> Self {
        self.operands.push(value.into().into());
        self
    }
}

impl Register {
    /// The register with this number, of the size that holds the type.
    pub fn holding(value: Type, number: u16) -> Self {
        Self { kind: RegisterKind::holding(value.bits()), number }
    }
}

impl Address {
    /// The start of a variable.
    pub fn of(variable: &str) -> Self {
        Self { symbol: Some(name(variable)), ..Self::default() }
    }

    /// What a register points at.
    pub fn in_register(register: Register) -> Self {
        Self { register: Some(register), ..Self::default() }
    }
}

impl Value {
    /// The arguments of a call, or the targets of `sbr` or `scall`.
    pub fn names<'a>(names: impl IntoIterator<Item = &'a str>) -> Self {
        Self::Names(names.into_iter().map(name).collect())
    }
}

macro_rules! conversions {
    ($($from:ty => $to:ty: $convert:expr,)*) => {$(
        impl From<$from> for $to {
            fn from(value: $from) -> Self {
                $convert(value)
            }
        }
    )*};
}

conversions! {
    Register => Value: Value::Register,
    Address => Value: |address| Value::Address(Box::new(address)),
    &str => Value: |name: &str| Value::Name(name.into()),
    i64 => Value: |integer: i64| Value::Integer(integer.into()),
    f32 => Value: |float: f32| Value::Constant(Type::F32, float.to_le_bytes()[..].into()),
    f64 => Value: |float: f64| Value::Constant(Type::F64, float.to_le_bytes()[..].into()),
    Instruction => Statement: Statement::Instruction,
    Variable => Statement: |variable| Statement::Variable(Box::new(variable)),
    Executable => Statement: |executable| Statement::Executable(Box::new(executable)),
}
