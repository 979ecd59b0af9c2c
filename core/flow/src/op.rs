//! One instruction, as the analyses see it.

use std::fmt;

use gcnls_asm::{
    ExpansionKind, Instruction, InstructionId, Kind, Naming, Origin, Place, Program, Relocation, Span,
    StepId, VariableUse,
};
use gcnls_isa::semantics::{self, Domain, Sum};
use gcnls_isa::{
    Access, Counter, Effects, Family, Feature, Field, Form, Matrix, Modifiers, MsbField, MsbWrite, Register,
    Registers, Space, Traits, Transfer, Unit, Waits,
};

/// Prints as its mnemonic, in backquotes.
#[derive(Clone, Copy)]
pub struct Op<'a> {
    pub id: InstructionId,
    program: &'a Program,
    instruction: &'a Instruction,
}

impl<'a> Op<'a> {
    #[inline]
    pub fn new(program: &'a Program, id: InstructionId) -> Self {
        Op { id, program, instruction: &program.instructions[id] }
    }

    pub fn all(program: &'a Program) -> impl Iterator<Item = Op<'a>> {
        let numbered = program.instructions.iter().enumerate();
        numbered.map(move |(index, instruction)| Op { id: InstructionId::new(index), program, instruction })
    }

    /// The instruction that ends where this one starts.
    pub fn previous(self) -> Option<Op<'a>> {
        let previous = Op::new(self.program, InstructionId(self.id.0.checked_sub(1)?));
        (previous.end() == self.place()).then_some(previous)
    }

    /// The instruction that starts where this one ends.
    pub fn next(self) -> Option<Op<'a>> {
        let id = InstructionId(self.id.0 + 1);
        (self.program.instructions.get(id.index())?.place == self.end()).then(|| Op::new(self.program, id))
    }

    /// Whether it was inserted after the instruction of its step, where a jump to the next one passes it by.
    pub fn is_appended(self) -> bool {
        let mut own =
            std::iter::successors(Some(self), |op| op.previous()).take_while(|op| op.step() == self.step());
        self.origin() == Origin::Inserted && own.any(|op| op.origin() != Origin::Inserted)
    }

    pub fn form(self) -> Form {
        self.instruction.form
    }

    #[inline]
    pub fn effects(self) -> Effects {
        self.form().effects()
    }

    /// Whether any of these traits holds.
    #[inline]
    pub fn is(self, traits: Traits) -> bool {
        self.effects().is(traits)
    }

    pub fn space(self) -> Option<Space> {
        self.effects().memory.map(|memory| memory.space)
    }

    pub fn transfer(self) -> Option<Transfer> {
        self.effects().memory.map(|memory| memory.transfer)
    }

    /// Whether it reads and writes no lane that is off.
    #[inline]
    pub fn uses_only_active_lanes(self) -> bool {
        self.effects().obeys_exec() && !self.effects().crosses_lanes()
    }

    /// Whether it does nothing while VSKIP is on.
    pub fn is_skippable(self) -> bool {
        !matches!(self.effects().unit, Unit::Salu | Unit::Smem)
    }

    /// Whether data goes between memory and LDS without passing through a register.
    pub fn is_lds_dma(self) -> bool {
        self.is(Traits::LDS_DMA) || self.flag(Field::Lds)
    }

    pub fn is_gds(self) -> bool {
        self.is(Traits::GDS) || self.flag(Field::Gds)
    }

    #[inline]
    pub fn accesses(self) -> impl Iterator<Item = Access> + Clone + use<'a> {
        self.program.accesses(self.instruction).iter().copied()
    }

    /// For each access, the use of a variable that it stems from.
    pub fn variable_uses(self) -> impl Iterator<Item = Option<&'a VariableUse>> + Clone + use<'a> {
        let uses = self.program.variable_uses(self.instruction);
        self.program
            .access_range(self.instruction)
            .map(|number| uses.iter().find(|used| used.access == number))
    }

    /// Each access, with a number for what the source calls its first register: the register's own index, or past
    /// those the element of a variable.
    pub fn named_accesses(self) -> impl Iterator<Item = (Access, u32)> + Clone + use<'a> {
        let program = self.program;
        self.accesses().zip(self.variable_uses()).map(move |(access, used)| {
            let element = used
                .map(|used| program.variables.declared[used.variable].first_element + u32::from(used.index));
            (
                access,
                element.map_or(access.first().index() as u32, |element| Register::COUNT as u32 + element),
            )
        })
    }

    /// The name, as in [`Op::named_accesses`], that a field starts at.
    pub fn operand_name(self, field: Field) -> Option<u32> {
        self.named_accesses().find(|(access, _)| access.field() == field).map(|(_, name)| name)
    }

    #[inline]
    pub fn reads(self) -> impl Iterator<Item = Registers> + Clone + use<'a> {
        self.accesses().filter(|access| access.reads()).map(Access::registers)
    }

    #[inline]
    pub fn writes(self) -> impl Iterator<Item = Registers> + Clone + use<'a> {
        self.accesses().filter(|access| access.writes()).map(Access::registers)
    }

    pub fn writes_any(self, registers: Registers) -> bool {
        self.writes().any(|written| written.overlaps(registers))
    }

    /// The registers that a field names.
    pub fn operand(self, field: Field) -> Option<Registers> {
        Component { form: self.form(), accesses: self.program.accesses(self.instruction) }.operand(field)
    }

    #[inline]
    fn with_words<T>(self, read: impl FnOnce(Form, &[u32]) -> T) -> T {
        let Place { section, offset } = self.place();
        let chunks = self.program.sections[section].bytes[offset as usize..].as_chunks().0;
        // To copy the most that an instruction can have takes no branch for each word.
        let words: [u32; 5] = match chunks.first_chunk() {
            Some(ahead) => ahead.map(u32::from_le_bytes),
            None => std::array::from_fn(|index| chunks.get(index).copied().map_or(0, u32::from_le_bytes)),
        };
        read(self.form(), &words[..usize::from(self.instruction.size / 4)])
    }

    /// Tells the domain what the instruction writes. Gives `false`, with no call made, if that is not known: it has
    /// no meaning, or the linker fills in its literal.
    pub fn evaluate(self, domain: &mut impl Domain) -> bool {
        self.with_words(|form, words| {
            let is_relocated = form.field(words, Field::Literal).is_some() && self.relocation().is_some();
            let accesses = self.program.accesses(self.instruction);
            !is_relocated && semantics::evaluate_resolved(&self.program.target, form, words, accesses, domain)
        })
    }

    /// Each access, with the field of `s_set_vgpr_msb` that supplies its high bits.
    pub fn msb_accesses(self) -> impl Iterator<Item = (Access, Option<MsbField>)> + use<'a> {
        let accesses = self.program.accesses(self.instruction);
        self.accesses()
            .zip(self.with_words(|form, words| form.msb_fields(&self.program.target, words, accesses)))
    }

    /// What it does to the high bits of VGPR numbers.
    #[inline]
    pub fn msb_write(self) -> Option<MsbWrite> {
        if !self.is(Traits::SET_VGPR_MSB | Traits::SETREG) {
            return None;
        }
        self.with_words(|form, words| form.msb_write(&self.program.target, words))
    }

    /// Whether an index or an uncertain setting of the high bits can change which VGPRs it uses.
    pub fn is_indexable(self) -> bool {
        self.effects().unit == Unit::Valu || self.program.target.has(Feature::VgprMsb) && self.is_skippable()
    }

    /// The relocation that changes its bytes.
    pub fn relocation(self) -> Option<&'a Relocation> {
        let Place { section, offset } = self.place();
        let relocations = &self.program.sections[section].relocations;
        let next = relocations.get(relocations.partition_point(|relocation| relocation.offset < offset));
        next.filter(|relocation| relocation.offset < self.end().offset)
    }

    pub fn field(self, field: Field) -> Option<u32> {
        self.with_words(|form, words| form.field(words, field))
    }

    pub fn flag(self, field: Field) -> bool {
        self.field(field).is_some_and(|bits| bits != 0)
    }

    pub fn constant(self, field: Field) -> Option<i64> {
        self.with_words(|form, words| form.constant(words, field))
    }

    /// Whether an operand is its literal.
    pub fn is_literal(self, field: Field) -> bool {
        self.with_words(|form, words| form.is_literal(&self.program.target, words, field))
    }

    /// The shape, types and cycles of a matrix instruction.
    pub fn matrix(self) -> Option<Matrix> {
        self.with_words(|form, words| form.matrix(&self.program.target, words))
    }

    /// The passes of an MFMA; 0 for everything else.
    pub fn passes(self) -> u8 {
        self.with_words(Form::passes)
    }

    /// Whether a source is one that other waves change, such as `lds_direct`.
    pub fn has_volatile_source(self) -> bool {
        self.with_words(|form, words| form.has_volatile_source(&self.program.target, words))
    }

    pub fn modifiers(self) -> Modifiers {
        self.with_words(Form::modifiers)
    }

    #[inline]
    pub fn is_move(self) -> bool {
        self.form().moved().is_some()
    }

    /// What a scalar addition or subtraction has for terms.
    #[inline]
    pub fn scalar_sum(self) -> Option<Sum> {
        (self.effects().unit == Unit::Salu).then(|| self.form().sum())?
    }

    /// The two halves of a VOPD pair, or else the instruction itself.
    pub fn components(self) -> impl Iterator<Item = Component<'a>> {
        let accesses = self.program.accesses(self.instruction);
        let is_dual = self.is(Traits::DUAL);
        let second = is_dual
            .then(|| self.with_words(|form, words| form.second(&self.program.target, words)))
            .flatten();
        // A half's accesses start with the registers that it does not name, and then its destination.
        let start_of_second = || {
            let destination = accesses.iter().rposition(|access| access.field() == Field::Dst)?;
            Some(accesses[..destination].iter().rposition(|access| access.field() != Field::Implicit)? + 1)
        };
        let (first_accesses, second_accesses) =
            accesses.split_at(second.and_then(|_| start_of_second()).unwrap_or(accesses.len()));
        let first = Component { form: self.form(), accesses: first_accesses };
        [first].into_iter().chain(second.map(|form| Component { form, accesses: second_accesses }))
    }

    /// The bytes that one step of a memory instruction's offset counts. On GFX6 and GFX7, a scalar one counts dwords.
    pub fn offset_unit(self) -> i64 {
        if self.effects().unit == Unit::Smem && self.program.target.family() < Family::Gfx8 { 4 } else { 1 }
    }

    /// The bytes that one step of an offset in a register counts: with `scale_offset`, the size of the data.
    pub fn offset_scale(self) -> u64 {
        self.effects()
            .memory
            .filter(|_| self.flag(Field::ScaleOffset))
            .map_or(1, |memory| memory.bytes.into())
    }

    /// A memory instruction's constant offset.
    pub fn byte_offset(self) -> Option<i64> {
        match self.effects().unit {
            Unit::Lds => self.field(Field::Offset).map(i64::from),
            _ => Some(self.constant(Field::Offset)? * self.offset_unit()),
        }
    }

    pub fn waits(self) -> Waits {
        self.with_words(Form::waits)
    }

    /// Whether it is `s_wait_idle`, the only wait for more than `s_waitcnt` can name.
    pub fn is_wait_for_idle(self) -> bool {
        self.is(Traits::WAIT) && self.waits().iter().count() > Counter::COMBINED.len()
    }

    pub fn place(self) -> Place {
        self.instruction.place
    }

    /// The place just past its last byte.
    pub fn end(self) -> Place {
        self.instruction.end()
    }

    pub fn origin(self) -> Origin {
        self.instruction.origin
    }

    pub fn naming(self) -> Naming {
        self.instruction.naming
    }

    pub fn step(self) -> StepId {
        self.instruction.step
    }

    pub fn span(self) -> Span {
        self.program.span(self.step())
    }

    /// Whether no macro or repeat gives its line a second use.
    pub fn runs_once(self) -> bool {
        self.program.callers(self.step()).all(|caller| matches!(caller.kind, ExpansionKind::Include(_)))
    }

    /// Whether replacing its statement would change this instruction and nothing else, and lose no spare bits.
    pub fn is_editable(self) -> bool {
        let has_label =
            self.program.tokens(self.step()).get(1).is_some_and(|token| token.kind == Kind::Colon);
        let has_spare_bits = || {
            let decoded = gcnls_isa::decode(&self.program.target, self.program.bytes(self.instruction));
            decoded.is_some_and(|decoded| !decoded.spare.is_empty())
        };
        self.origin() == Origin::Mnemonic && !has_label && self.runs_once() && !has_spare_bits()
    }
}

/// An instruction, or one half of a VOPD pair.
#[derive(Clone, Copy)]
pub struct Component<'a> {
    pub form: Form,
    pub accesses: &'a [Access],
}

impl Component<'_> {
    /// The registers that a field names.
    pub fn operand(self, field: Field) -> Option<Registers> {
        self.accesses.iter().find(|access| access.field() == field).map(|access| access.registers())
    }
}

impl fmt::Display for Op<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "`{}`", self.form().name())
    }
}
