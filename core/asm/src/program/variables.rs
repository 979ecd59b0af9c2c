//! Register variables, their uses, and the allocator's answer to them.

use std::fmt;
use std::ops::Range;

use foldhash::HashMap;
use gcnls_isa::{Access, Bank, Register, Registers};

use super::{Instruction, Place, Program, Span, StepId};
use crate::abi::{KernelField, LaunchValue};
use crate::id::id;
use crate::syntax::{Name, Names};

id!(VariableId => Variable);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variable {
    pub name: Name,
    pub span: Span,
    pub bank: Bank,
    pub count: u16,
    /// The elements of all variables are numbered one after another.
    pub first_element: u32,
    pub pinned: Option<Pin>,
}

/// A pinned variable is only another name for some registers, and has no uses once those are known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pin {
    Registers(Registers),
    /// Each kernel can have it in other registers, so a [`Plan`] gives them for each operand.
    Launch(&'static LaunchValue),
}

impl fmt::Display for Pin {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Pin::Registers(registers) => registers.fmt(f),
            Pin::Launch(value) => f.write_str(value.name),
        }
    }
}

impl Variable {
    /// `x`, `acc[3]` or `acc[4:7]`, without the path of its scope.
    pub(crate) fn element_text(&self, names: &Names, indexes: Range<u16>) -> String {
        let name = names.text(self.name).rsplit("::").next().unwrap_or_default();
        match indexes.len() {
            all if all == self.count.into() => name.into(),
            1 => format!("{name}[{}]", indexes.start),
            _ => format!("{name}[{}:{}]", indexes.start, indexes.end - 1),
        }
    }
}

/// One access of an instruction that reaches a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VariableUse {
    pub variable: VariableId,
    /// The first element that the access reaches.
    pub index: u16,
    /// Which of the program's accesses it is; see [`Program::access_range`].
    pub access: u32,
    /// Which variable operand it stems from, counted through the pass.
    pub operand: u32,
    /// How far the access starts past that operand's first register.
    pub offset: u8,
    pub span: Span,
}

/// Two accesses of a VOPD pair whose registers must differ modulo `banks`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Apart {
    pub accesses: [u32; 2],
    pub banks: u8,
}

/// What a `.cf_*` directive says of the instruction after it, or with `End` of the one before it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mark {
    pub kind: MarkKind,
    pub place: Place,
    pub targets: Vec<Place>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MarkKind {
    Start,
    End,
    Jump,
    ConditionalJump,
    Call,
    Return,
}

#[derive(Default)]
pub struct Variables {
    pub declared: Vec<Variable>,
    /// In the order of their accesses.
    pub uses: Vec<VariableUse>,
    /// For each access, how many uses come before it; empty if there is no use.
    uses_before: Vec<u32>,
    /// The variable of each operand that names one.
    pub operands: Vec<VariableId>,
    pub apart: Vec<Apart>,
    /// Elements that `.rvlin` keeps side by side throughout.
    pub linear: Vec<Range<u32>>,
    pub autowait: Autowait,
    /// Whether an operand is `v256` or higher, as it is written or allocated.
    pub names_high_vgprs: bool,
    /// Whether variables still have stand-in registers, so that the bytes and accesses mean nothing yet.
    pub is_provisional: bool,
}

/// Where `.autowait` is on.
#[derive(Default)]
pub struct Autowait {
    /// Whether the source has a bare `.autowait`, which holds for the lines before it too.
    pub(crate) by_default: bool,
    /// The state from each directive on; `None` is the default.
    pub(crate) switches: Vec<(StepId, Option<bool>)>,
}

impl Autowait {
    pub fn is_on_at(&self, step: StepId) -> bool {
        let earlier = &self.switches[..self.switches.partition_point(|&(switch, _)| switch < step)];
        earlier.last().and_then(|&(_, state)| state).unwrap_or(self.by_default)
    }

    pub fn is_ever_on(&self) -> bool {
        self.switches.iter().any(|&(_, state)| state == Some(true))
    }
}

/// What the allocator and `.autowait` decided.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Plan {
    /// The first register of each operand in [`Variables::operands`].
    pub registers: Vec<(VariableId, Register)>,
    /// Statements in the LLVM dialect, each to run just before a step's instruction. Sorted by step.
    pub insertions: Vec<(StepId, String)>,
    /// The same, to run just after it, and so before any label that follows.
    pub appended: Vec<(StepId, String)>,
    /// The new value of an instruction's constant, which names no label and counts bytes or words across an insertion.
    pub adjusted_operands: HashMap<StepId, i64>,
    /// What to add to a [`Reference`](crate::Reference) whose number counts bytes across an insertion.
    pub addends: HashMap<Span, i64>,
    /// By the kernel's name.
    pub counts: HashMap<String, RegisterCounts>,
    /// The bytes of LDS, scratch and arguments that each kernel's descriptor states, for its metadata.
    pub sizes: HashMap<String, [u32; 3]>,
    /// The fields that each kernel's pins need, to turn on where the source leaves them out.
    pub fields: HashMap<String, Vec<(KernelField, u32)>>,
    /// The first register of a variable that is pinned to a [`LaunchValue`], at each operand that names it.
    pub pins: HashMap<(Span, VariableId), Register>,
}

/// The counts to fill in where a kernel's descriptor or metadata leaves them out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RegisterCounts {
    pub sgprs: u32,
    /// With VCC and the other registers that lie above the numbered ones.
    pub all_sgprs: u32,
    pub accum_offset: u32,
    pub agprs: u32,
    /// With the AGPRs, where they share the file.
    pub all_vgprs: u32,
}

impl Program {
    pub(crate) fn index_variable_uses(&mut self) {
        let Variables { uses, uses_before, .. } = &mut self.variables;
        for (count, used) in uses.iter().enumerate() {
            uses_before.resize(used.access as usize + 1, count as u32);
        }
        if !uses.is_empty() {
            uses_before.resize(self.accesses.len() + 1, uses.len() as u32);
        }
    }

    /// The numbers of an instruction's accesses among all of the program's.
    pub fn access_range(&self, instruction: &Instruction) -> Range<u32> {
        instruction.first_access..instruction.first_access + u32::from(instruction.access_count)
    }

    pub fn variable_uses(&self, instruction: &Instruction) -> &[VariableUse] {
        let Range { start, end } = self.access_range(instruction);
        let before =
            |access: u32| self.variables.uses_before.get(access as usize).map_or(0, |&count| count as usize);
        &self.variables.uses[before(start)..before(end)]
    }

    pub fn access(&self, number: u32) -> Access {
        self.accesses[number as usize]
    }

    /// Says which registers an access really reaches, once the high bits of their numbers are known.
    pub fn move_access(&mut self, number: u32, registers: Registers) {
        let access = &mut self.accesses[number as usize];
        *access = Access::new(registers, access.role(), access.field());
    }

    /// The registers that a use reaches.
    pub fn registers_of(&self, used: &VariableUse) -> Registers {
        self.access(used.access).registers()
    }

    /// `x`, `acc[3]` or `acc[4:7]`.
    pub fn element_text(&self, variable: VariableId, indexes: Range<u16>) -> String {
        self.variables.declared[variable].element_text(&self.names, indexes)
    }
}
