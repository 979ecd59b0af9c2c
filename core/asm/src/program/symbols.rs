//! The symbol table. It keeps every definition, since `.set` gives one name many.

use std::ops::Range;

use super::{Place, Span, StepId, VariableId};
use crate::id::id;
use crate::syntax::{ByName, Name};

/// Stands for the section of a symbol that the linker places in LDS.
pub const SHN_AMDGPU_LDS: u16 = 0xff00;

id! {
    /// Definitions are numbered in the order in which they ran.
    DefinitionId => Definition
}

#[derive(Clone, Copy, Debug)]
pub struct Definition {
    pub name: Name,
    /// Where the name is written; nowhere for a predefined symbol or one from `-D`.
    pub span: Option<Span>,
    pub is_label: bool,
    /// Final once the pass is over.
    pub meaning: Meaning,
    /// The definition of the same name that this one replaced.
    pub previous: Option<DefinitionId>,
    /// The value as written, for as long as `meaning` is unknown.
    pub(crate) value: Value,
}

/// What an expression has come to so far.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Value {
    Constant(i64),
    /// Involves an address, or a symbol that is not defined yet: the index of a tree in the evaluator.
    /// It is as wide as a constant, so that a value is passed in two registers.
    Deferred(usize),
}

impl Value {
    pub fn constant(self) -> Option<i64> {
        match self {
            Value::Constant(number) => Some(number),
            Value::Deferred(_) => None,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Meaning {
    /// Undefined, or defined by something that is.
    #[default]
    Unknown,
    Absolute(i64),
    Address(Place),
    /// An element of a register variable. The variable's own name stands for its first.
    Variable(VariableId, i64),
    /// In the CLRX dialect: `name = %v[2:3]`.
    Registers(gcnls_isa::Registers),
}

/// What directives say of a name, in ELF's terms.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Attributes {
    /// `STB_*`, where a directive gave one.
    pub binding: Option<u8>,
    /// `STV_*`.
    pub visibility: u8,
    /// `STT_*`.
    pub kind: u8,
    pub size: u64,
    /// The `SHN_*` index and the alignment of a symbol that the linker places: `.comm` or `.amdgpu_lds`.
    pub common: Option<(u16, u64)>,
}

impl Attributes {
    pub fn is_global(&self) -> bool {
        self.binding.is_some_and(|binding| binding != object::elf::STB_LOCAL)
    }
}

/// A symbol as the pass left it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Symbol {
    pub name: Name,
    pub meaning: Meaning,
    pub attributes: Attributes,
}

/// What a name stands for at this point of the pass.
#[derive(Clone, Copy, Default)]
pub(crate) struct Binding {
    pub first: Option<DefinitionId>,
    pub last: Option<DefinitionId>,
    /// The value of `last` where it is a plain number: all that most uses need.
    pub constant: Option<i64>,
}

#[derive(Default)]
pub struct Symbols {
    pub definitions: Vec<Definition>,
    pub(crate) bindings: ByName<Binding>,
    pub(crate) attributes: ByName<Attributes>,
    /// Each name that is defined or has attributes, in the order of first mention.
    pub(crate) order: Vec<Name>,
    listed: ByName<bool>,
    /// Each name that stood for a longer path, as written and whole, in the order of the pass.
    pub(crate) paths: Vec<(Span, Name, Name)>,
    /// Named by `.extern`.
    pub(crate) external: ByName<bool>,
}

impl Symbols {
    pub fn get(&self, name: Name) -> Symbol {
        let meaning = self.last(name).map_or(Meaning::Unknown, |definition| definition.meaning);
        Symbol { name, meaning, attributes: self.attributes.get(name) }
    }

    /// Every symbol that is defined, declared or left to the linker, `.L` labels too.
    pub fn iter(&self) -> impl Iterator<Item = Symbol> {
        self.order.iter().map(|&name| self.get(name))
    }

    /// The plain number that a name stands for at this point of the pass.
    #[inline]
    pub(crate) fn constant(&self, name: Name) -> Option<i64> {
        self.bindings.get(name).constant
    }

    pub fn last(&self, name: Name) -> Option<&Definition> {
        self.bindings.get(name).last.map(|id| &self.definitions[id])
    }

    pub fn first(&self, name: Name) -> Option<&Definition> {
        self.bindings.get(name).first.map(|id| &self.definitions[id])
    }

    /// The definitions of `name`, newest first.
    pub fn history(&self, name: Name) -> impl Iterator<Item = &Definition> {
        std::iter::successors(self.last(name), |later| later.previous.map(|id| &self.definitions[id]))
    }

    /// The name under which a symbol is kept, in a scope its whole path, for the first of `steps` that calls it `written`.
    pub fn path_within(&self, written: Name, steps: Range<StepId>) -> Name {
        let later = self.paths[self.paths.partition_point(|(span, ..)| span.step < steps.start)..].iter();
        let found = later.take_while(|(span, ..)| span.step < steps.end).find(|path| path.1 == written);
        found.map_or(written, |&(.., whole)| whole)
    }

    pub fn has_paths(&self) -> bool {
        !self.paths.is_empty()
    }

    /// The definition that a use of `name` at `step` saw: the one in force, or else the first to come.
    pub fn seen_at(&self, name: Name, step: StepId) -> Option<&Definition> {
        let name = self.path_within(name, step..StepId(step.0 + 1));
        let in_force = |definition: &&Definition| definition.span.is_none_or(|span| span.step < step);
        self.history(name).find(in_force).or_else(|| self.first(name))
    }

    pub(crate) fn attributes_mut(&mut self, name: Name) -> &mut Attributes {
        self.list(name);
        self.attributes.entry(name)
    }

    pub(crate) fn list(&mut self, name: Name) {
        if !std::mem::replace(self.listed.entry(name), true) {
            self.order.push(name);
        }
    }

    pub(crate) fn define(&mut self, name: Name, span: Option<Span>, value: Value) -> DefinitionId {
        self.list(name);
        let id = DefinitionId::new(self.definitions.len());
        let binding = self.bindings.entry(name);
        let previous = binding.last.replace(id);
        binding.first.get_or_insert(id);
        binding.constant = value.constant();
        let meaning = binding.constant.map_or(Meaning::Unknown, Meaning::Absolute);
        self.definitions.push(Definition { name, span, is_label: false, meaning, previous, value });
        id
    }
}
