//! A module to its three sections.
//!
//! Entries and strings are added in the order of the text, inner operands first, which is HSAILasm's order.
//! A module with errors is written as far as it can be, for the hover.

use std::sync::Arc;

use foldhash::HashMap;

use super::container::Section;
use super::layout::{self, CONSTANT, DEFINITION, Layout, Member};
use crate::module::{
    Address, Block, Executable, Instruction, Module, Operand, Register, Span, Spanned, Statement, Symbol,
    Value, Variable,
};
use crate::table::modifiers::{LARGEST_ALIGNMENT, power_code};
use crate::types::Type;
use crate::words::{Linkage, MachineModel};

/// Where the entry for a piece of text lies.
#[derive(Clone, Copy)]
pub(crate) struct Placement {
    pub span: Span,
    pub section: Section,
    pub offset: u64,
}

pub(crate) struct Written {
    pub sections: [Vec<u8>; 3],
    /// Those that touch the offset that was asked about.
    pub placements: Vec<Placement>,
}

/// Four bytes that are to hold the offset of a name's entry.
struct Fixup<'m> {
    name: &'m str,
    section: Section,
    at: usize,
}

/// The names of a module, a function or an argument block, and the uses that wait for its end.
#[derive(Default)]
struct Scope<'m> {
    offsets: HashMap<&'m str, u64>,
    fixups: Vec<Fixup<'m>>,
}

struct Writer<'m> {
    written: Written,
    strings: HashMap<Box<[u8]>, u64>,
    /// The innermost is last.
    scopes: Vec<Scope<'m>>,
    /// The file of the last `loc` and its offset, as a `loc` need not spell the name out again.
    file: Option<(&'m Arc<[u8]>, u64)>,
    model: MachineModel,
    cursor: Option<u32>,
}

/// Writes the module, and tells which entries belong to the text at `cursor`.
pub(crate) fn write(module: &Module, cursor: Option<u32>) -> Written {
    let mut writer = Writer {
        written: Written { sections: Section::ALL.map(Section::header), placements: Vec::new() },
        strings: HashMap::default(),
        scopes: vec![Scope::default()],
        file: None,
        model: module.model(),
        cursor,
    };
    writer.block(&module.statements, Linkage::Module);
    writer.close_scope();
    writer.written
}

/// The bytes of a plain integer in a place of this type.
pub(crate) fn integer_bits(integer: i128, place: Type) -> u64 {
    if place == Type::B1 {
        (integer as u64 != 0).into()
    } else {
        integer as u64 & (u64::MAX >> (64 - place.bits().min(64)))
    }
}

fn alignment_code(bytes: u64) -> u64 {
    power_code(bytes, LARGEST_ALIGNMENT).unwrap_or_default().into()
}

fn definition_flag(symbol: &Symbol) -> u64 {
    if symbol.declaration { 0 } else { DEFINITION }
}

impl<'m> Writer<'m> {
    fn end_of(&self, section: Section) -> u64 {
        self.written.sections[section as usize].len() as u64
    }

    /// Adds an entry, given the values of all its fields but the reserved ones.
    fn entry(&mut self, section: Section, span: Span, layout: &Layout, values: &[u64]) -> u64 {
        let offset = self.end_of(section);
        let bytes = &mut self.written.sections[section as usize];
        bytes.extend((layout.size() as u16).to_le_bytes());
        bytes.extend(layout.kind.to_le_bytes());
        let mut values = values.iter();
        for &(_, member) in layout.members {
            let value = if let Member::Reserved(_) = member { 0 } else { *values.next().expect(layout.name) };
            bytes.extend_from_slice(&value.to_le_bytes()[..member.size()]);
        }
        if self.cursor.is_some_and(|cursor| span.touches(cursor)) {
            self.written.placements.push(Placement { span, section, offset });
        }
        offset
    }

    fn patch(&mut self, section: Section, at: usize, offset: u64) {
        self.written.sections[section as usize][at..at + 4].copy_from_slice(&(offset as u32).to_le_bytes());
    }

    fn data(&mut self, contents: &[u8]) -> u64 {
        let offset = self.end_of(Section::Data);
        let bytes = &mut self.written.sections[Section::Data as usize];
        bytes.extend((contents.len() as u32).to_le_bytes());
        bytes.extend_from_slice(contents);
        bytes.resize(bytes.len().next_multiple_of(4), 0);
        offset
    }

    /// Equal strings and constants are stored once. Lists are not.
    fn string(&mut self, contents: impl AsRef<[u8]>) -> u64 {
        let contents = contents.as_ref();
        self.strings.get(contents).copied().unwrap_or_else(|| {
            let offset = self.data(contents);
            self.strings.insert(contents.into(), offset);
            offset
        })
    }

    fn file_name(&mut self, file: &'m Arc<[u8]>) -> u64 {
        let known = self.file.filter(|last| Arc::ptr_eq(last.0, file));
        let offset = known.map_or_else(|| self.string(file), |last| last.1);
        self.file.insert((file, offset)).1
    }

    fn list(&mut self, offsets: &[u64]) -> u64 {
        let bytes = offsets.iter().flat_map(|&offset| (offset as u32).to_le_bytes());
        self.data(&bytes.collect::<smallvec::SmallVec<[u8; 32]>>())
    }

    /// The scope in which a name is defined, or in which a use of it waits: a label's is the function.
    fn scope_of(&mut self, name: &str) -> &mut Scope<'m> {
        let innermost = self.scopes.len() - 1;
        &mut self.scopes[match name.bytes().next() {
            Some(b'&') => 0,
            Some(b'@') => innermost.min(1),
            _ => innermost,
        }]
    }

    /// Uses go to the definition, or to the first declaration if there is none.
    fn define(&mut self, name: &'m str, declaration: bool, offset: u64) {
        let known = self.scope_of(name).offsets.entry(name).or_insert(offset);
        if !declaration {
            *known = offset;
        }
    }

    fn refer(&mut self, name: &'m str, section: Section, at: usize) {
        if name.starts_with('%') {
            let offset = self.scopes.iter().rev().find_map(|scope| scope.offsets.get(name));
            return self.patch(section, at, offset.copied().unwrap_or_default());
        }
        // A label's name is stored where it is first used.
        if name.starts_with('@') {
            self.string(name);
        }
        self.scope_of(name).fixups.push(Fixup { name, section, at });
    }

    fn close_scope(&mut self) {
        let Scope { offsets, fixups } = self.scopes.pop().unwrap_or_default();
        for Fixup { name, section, at } in fixups {
            self.patch(section, at, offsets.get(name).copied().unwrap_or_default());
        }
    }

    fn block(&mut self, block: &'m Block, linkage: Linkage) {
        for Spanned { span, node } in block {
            self.statement(node, *span, linkage);
        }
    }

    fn statement(&mut self, statement: &'m Statement, span: Span, linkage: Linkage) {
        let offset = self.end_of(Section::Code);
        let (layout, values): (_, &[u64]) = match statement {
            Statement::Instruction(instruction) => return self.instruction(instruction, span),
            Statement::Executable(executable) => return self.executable(executable, span),
            Statement::Variable(variable) => return self.variable(variable, span, linkage),
            Statement::Damaged(_) => return,
            Statement::Comment(text) => (&layout::COMMENT, &[self.string(format!("//{text}"))]),
            Statement::Extension(name) => (&layout::EXTENSION, &[self.string(name)]),
            Statement::Loc(loc) => {
                (&layout::LOC, &[self.file_name(&loc.file), loc.line.into(), loc.column.into()])
            }
            Statement::Pragma(operands) => (&layout::PRAGMA, &[self.operand_list(operands, None)]),
            Statement::Control(control, operands) => (
                &layout::CONTROL,
                &[*control as u64, self.operand_list(operands, Some(control.operands().1))],
            ),
            Statement::Header(header) => {
                self.define(&header.name.node, false, offset);
                let name = self.string(&header.name.node);
                (
                    &layout::MODULE,
                    &[name, 1, 0, header.profile as u64, header.model as u64, header.round as u64],
                )
            }
            Statement::Fbarrier(symbol) => {
                self.define(&symbol.name.node, symbol.declaration, offset);
                let name = self.string(&symbol.name.node);
                (&layout::FBARRIER, &[name, definition_flag(symbol), symbol.linkage(linkage) as u64])
            }
            Statement::Label(name) => {
                self.define(&name.node, false, offset);
                (&layout::LABEL, &[self.string(&name.node)])
            }
            Statement::ArgBlock(block) => return self.arg_block(block, span),
        };
        self.entry(Section::Code, span, layout, values);
    }

    fn arg_block(&mut self, block: &'m Block, span: Span) {
        self.entry(Section::Code, span.first_byte(), &layout::ARG_BLOCK_START, &[]);
        self.scopes.push(Scope::default());
        self.block(block, Linkage::Arg);
        self.close_scope();
        self.entry(
            Section::Code,
            Span { start: span.end.saturating_sub(1), ..span },
            &layout::ARG_BLOCK_END,
            &[],
        );
    }

    fn variable(&mut self, variable: &'m Variable, span: Span, linkage: Linkage) {
        let Variable { symbol, initializer, .. } = variable;
        let values = [
            self.string(&symbol.name.node),
            initializer.as_ref().map_or(0, |value| self.operand(value, Some(variable.element))),
            variable.full_type().0.into(),
            variable.segment as u64,
            alignment_code(variable.alignment),
            variable.length.unwrap_or(0),
            definition_flag(symbol) | if variable.constant { CONSTANT } else { 0 },
            symbol.linkage(linkage) as u64,
            variable.allocation() as u64,
        ];
        let offset = self.entry(Section::Code, span, &layout::VARIABLE, &values);
        self.define(&symbol.name.node, symbol.declaration, offset);
    }

    fn executable(&mut self, executable: &'m Executable, span: Span) {
        let Executable { symbol, outputs, inputs, .. } = executable;
        let layout = Layout::of_executable(executable.kind);
        let after = |arguments: usize| (layout.size() + arguments * layout::VARIABLE.size()) as u64;
        let start = self.end_of(Section::Code);
        let values = [
            self.string(&symbol.name.node),
            outputs.len() as u64,
            inputs.len() as u64,
            start + after(outputs.len()),
            start + after(outputs.len() + inputs.len()),
            0,
            definition_flag(symbol),
            executable.linkage() as u64,
        ];
        self.entry(Section::Code, span.to(symbol.name.span), layout, &values);
        self.define(&symbol.name.node, symbol.declaration, start);
        self.scopes.push(Scope::default());
        for argument in executable.arguments() {
            self.variable(&argument.node, argument.span, executable.argument_linkage());
        }
        self.block(&executable.body, Linkage::Function);
        self.close_scope();
        self.patch(
            Section::Code,
            start as usize + layout.offset_of("nextModuleEntry"),
            self.end_of(Section::Code),
        );
    }

    fn instruction(&mut self, instruction: &'m Instruction, span: Span) {
        let Instruction { opcode, modifiers, operands, .. } = instruction;
        let Some(form) = opcode.form(modifiers) else { return };
        let mut offsets = smallvec::SmallVec::<[u64; 6]>::new();
        for (operand, slot) in operands.iter().zip(&form.operands) {
            offsets.push(match &operand.node {
                Value::Address(address) => {
                    self.address(address, operand.span, instruction.segment().address_bits(self.model))
                }
                _ => self.operand(operand, Some(slot.value_type(modifiers))),
            });
        }
        // The entry has a call's outputs before its target.
        if opcode.is_call() && offsets.len() > 1 {
            offsets.swap(0, 1);
        }
        let layout = opcode.layout(modifiers);
        let code = |field| u64::from(modifiers.get(field).unwrap_or(form.rule(field).default));
        let mut values: smallvec::SmallVec<[u64; 8]> = layout.modifiers().map(code).collect();
        values.insert(0, opcode.code().into());
        values.insert(2, self.list(&offsets));
        self.entry(Section::Code, span, layout, &values);
    }

    fn register(&mut self, register: Register, span: Span) -> u64 {
        self.entry(Section::Operand, span, &layout::REGISTER, &[register.kind as u64, register.number.into()])
    }

    fn address(&mut self, address: &'m Address, span: Span, bits: u32) -> u64 {
        let register = address.register.map_or(0, |register| self.register(register, span));
        let values = [0, register, address.offset as u64 & (u64::MAX >> (64 - bits))];
        let offset = self.entry(Section::Operand, span, &layout::ADDRESS, &values);
        if let Some(symbol) = &address.symbol {
            self.refer(&symbol.node, Section::Operand, offset as usize + layout::ENTRY_HEADER);
        }
        offset
    }

    fn operand_list(&mut self, operands: &'m [Operand], place: Option<Type>) -> u64 {
        let offsets: Vec<_> = operands.iter().map(|operand| self.operand(operand, place)).collect();
        self.list(&offsets)
    }

    /// `place` is the type that the operand must have. In a pragma or an aggregate there is none.
    fn operand(&mut self, operand: &'m Operand, place: Option<Type>) -> u64 {
        let span = operand.span;
        let (layout, values): (_, &[u64]) = match &operand.node {
            Value::Register(register) => return self.register(*register, span),
            Value::Address(address) => return self.address(address, span, 64),
            Value::Wavesize => (&layout::WAVESIZE, &[]),
            Value::Integer(integer) => {
                let place = place.filter(|place| place.takes_integer()).unwrap_or(Type::U64);
                let bytes = &integer_bits(*integer, place).to_le_bytes()[..place.bytes()];
                (&layout::CONSTANT_BYTES, &[place.stored().0.into(), self.string(bytes)])
            }
            Value::Constant(own, bytes) => {
                let stored = place.filter(|place| place.is_bits()).map_or(*own, Type::stored);
                (&layout::CONSTANT_BYTES, &[stored.0.into(), self.string(bytes)])
            }
            Value::Vector(elements) => (&layout::OPERAND_LIST, &[self.operand_list(elements, place)]),
            Value::Aggregate(elements) => (&layout::CONSTANT_LIST, &[0, self.operand_list(elements, None)]),
            Value::Handles(element, elements) => {
                (&layout::CONSTANT_LIST, &[element.array().0.into(), self.operand_list(elements, None)])
            }
            Value::Align(bytes) => (&layout::ALIGN, &[alignment_code(*bytes)]),
            Value::Text(text) => (&layout::STRING, &[self.string(text)]),
            Value::Image(image) => {
                let [width, height, depth, array] = image.sizes;
                let (order, channel) = (image.channel_order as u64, image.channel_type as u64);
                let access = image.access.0.into();
                (
                    &layout::CONSTANT_IMAGE,
                    &[access, image.geometry as u64, order, channel, width, height, depth, array],
                )
            }
            Value::Sampler(sampler) => (
                &layout::CONSTANT_SAMPLER,
                &[
                    Type::SAMP.0.into(),
                    sampler.coordinates as u64,
                    sampler.filter as u64,
                    sampler.addressing as u64,
                ],
            ),
            Value::Name(name) => {
                let offset = self.entry(Section::Operand, span, &layout::CODE_REF, &[0]);
                self.refer(name, Section::Operand, offset as usize + layout::ENTRY_HEADER);
                return offset;
            }
            Value::Names(names) => {
                let list = self.list(&vec![0; names.len()]);
                for (index, name) in names.iter().enumerate() {
                    self.refer(&name.node, Section::Data, list as usize + 4 * (index + 1));
                }
                (&layout::CODE_LIST, &[list])
            }
        };
        self.entry(Section::Operand, span, layout, values)
    }
}
