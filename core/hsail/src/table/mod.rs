//! The instructions: `instructions.txt` and `amd.txt` as data, and the match of a mnemonic against it.

mod load;
pub(crate) mod modifiers;

use std::fmt;
use std::sync::LazyLock;

use crate::brig::layout::{Format, Layout};
use crate::types::Type;
use load::Table;
use modifiers::{FIELDS, Field, Modifiers};

static TABLE: LazyLock<Table> =
    LazyLock::new(|| Table::load(concat!(include_str!("instructions.txt"), include_str!("amd.txt"))));

/// An operation, such as `add` or `ld`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Opcode(u8);

struct Row {
    name: &'static str,
    code: u16,
    extension: Option<&'static str>,
    format: &'static Format,
    summary: &'static str,
    /// The opcodes of a paragraph share their forms.
    paragraph: usize,
}

impl Opcode {
    /// The opcode that is written so, without types and modifiers.
    pub fn named(name: &str) -> Option<Self> {
        TABLE.by_name.get(name).copied()
    }

    /// The opcode that a mnemonic starts with. Only a vendor's have an underscore in their names.
    pub(crate) fn of_mnemonic(mnemonic: &str) -> Option<Self> {
        const MOST_PARTS: usize = 4;
        let ends = mnemonic.match_indices('_').map(|(at, _)| at).chain([mnemonic.len()]);
        let parts = if mnemonic.starts_with("amd_") { MOST_PARTS } else { 1 };
        ends.take(parts).filter_map(|end| Self::named(&mnemonic[..end])).last()
    }

    /// All of them, with those of extensions.
    pub fn all() -> impl Iterator<Item = Self> {
        (0..TABLE.rows.len() as u8).map(Self)
    }

    pub(crate) fn from_code(code: u64) -> Option<Self> {
        TABLE.by_code.get(&code.try_into().ok()?).copied()
    }

    /// Its number in BRIG.
    pub fn code(self) -> u16 {
        self.row().code
    }

    /// The extension that a module must name to use it.
    pub fn extension(self) -> Option<&'static str> {
        self.row().extension
    }

    fn row(self) -> &'static Row {
        &TABLE.rows[usize::from(self.0)]
    }

    /// As it is written.
    pub fn name(self) -> &'static str {
        self.row().name
    }

    /// One sentence on what it does.
    pub fn summary(self) -> &'static str {
        self.row().summary
    }

    pub(crate) fn format(self) -> &'static Format {
        self.row().format
    }

    pub(crate) fn forms(self) -> &'static [Form] {
        &TABLE.paragraphs[self.row().paragraph]
    }

    /// The form that allows these modifiers.
    pub(crate) fn form(self, modifiers: &Modifiers) -> Option<&'static Form> {
        self.forms().iter().find(|form| form.allows(modifiers))
    }

    /// The kind of its entry. Arithmetic with no modifier takes the shortest.
    pub(crate) fn layout(self, modifiers: &Modifiers) -> &'static Layout {
        let format = self.format();
        let plain = || format.syntax.iter().all(|&field| field.is_type() || modifiers.get(field).is_none());
        format.plain_layout.filter(|_| plain()).unwrap_or(format.layout)
    }

    pub(crate) fn is_call(self) -> bool {
        self.has_operand(Kind::Arguments)
    }

    /// Whether commas stand between its operands. They do not before a list of names.
    pub(crate) fn has_commas(self) -> bool {
        !self.is_call() && !self.has_operand(Kind::Labels)
    }

    fn has_operand(self, kind: Kind) -> bool {
        self.forms()[0].operands.iter().any(|slot| slot.kind == kind)
    }

    /// The order of its modifiers, with those in brackets that some form does without: `add[_ftz][_round][_pack]_type`.
    pub fn synopsis(self) -> String {
        let part = |&field: &Field| {
            let rules = || self.forms().iter().map(|form| form.rule(field));
            let argument = if field.vocabulary().is_empty() { "(n)" } else { "" };
            match (rules().any(|rule| rule.allowed != 0), rules().all(|rule| rule.required)) {
                (false, _) => String::new(),
                (true, true) => format!("_{}{argument}", field.key()),
                (true, false) => format!("[_{}{argument}]", field.key()),
            }
        };
        self.name().to_owned() + &self.format().syntax.iter().map(part).collect::<String>()
    }
}

impl fmt::Debug for Opcode {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(self.name())
    }
}

/// One legal combination of types and modifiers, with its operands.
pub(crate) struct Form {
    rules: [Rule; FIELDS],
    /// The type that has the size of a flat address.
    pub pointer: Option<Field>,
    pub operands: Vec<Slot>,
}

/// What a form says of one field.
#[derive(Clone, Copy, Default)]
pub(crate) struct Rule {
    /// A bit for each value that may be written. The last stands for all from 127 up: no field has to tell those apart.
    pub allowed: u128,
    pub required: bool,
    /// What BRIG holds when none is written.
    pub default: u8,
}

impl Rule {
    pub fn allows(self, value: Option<u8>) -> bool {
        value.map_or(!self.required, |code| self.allowed >> code.min(127) & 1 != 0)
    }
}

impl Form {
    pub fn rule(&self, field: Field) -> Rule {
        self.rules[field as usize]
    }

    pub fn allows(&self, modifiers: &Modifiers) -> bool {
        Field::ALL.iter().all(|&field| self.rule(field).allows(modifiers.get(field)))
    }
}

/// The place of one operand.
#[derive(Clone, Copy)]
pub(crate) struct Slot {
    pub kind: Kind,
    pub length: Length,
    typed: Typed,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Destination,
    Source,
    Register,
    Constant,
    /// A constant or `WAVESIZE`.
    Immediate,
    RegisterOrConstant,
    /// A constant from zero to this.
    UpTo(u8),
    Address,
    Label,
    Labels,
    Fbarrier,
    RegisterOrFbarrier,
    Function,
    Functions,
    Signature,
    Arguments,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Length {
    Fixed(u8),
    /// As the `_v` modifier says.
    Modifier,
}

#[derive(Clone, Copy)]
enum Typed {
    Fixed(Type),
    Field(Field),
    /// The instruction's packed type with unsigned lanes.
    Unsigned,
}

impl Slot {
    /// The type of its registers and constants. That of a name or an address means nothing.
    pub fn value_type(self, modifiers: &Modifiers) -> Type {
        let in_field = |field| modifiers.type_in(field).unwrap_or(Type::U32);
        match self.typed {
            Typed::Fixed(fixed) => fixed,
            Typed::Field(field) => in_field(field),
            Typed::Unsigned => in_field(Field::Type).unsigned(),
        }
    }

    /// How many values it holds. More than one make a vector.
    pub fn length(self, modifiers: &Modifiers) -> usize {
        match self.length {
            Length::Fixed(length) => length.into(),
            Length::Modifier => modifiers.vector_size(),
        }
    }
}
