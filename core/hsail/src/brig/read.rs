//! The entries of `hsa_code` to a module. Whether that is valid HSAIL is for the validator to say.

use foldhash::HashMap;

use super::ReadError;
use super::container::{Parts, Section};
use super::layout::{self, CONSTANT, DEFINITION, Layout};
use super::read_operand::OperandReader;
use super::sections::{Entry, Sections};
use crate::module::{
    Block, Executable, ExecutableKind, Header, Instruction, Loc, Module, Spanned, Statement, Symbol, Value,
    Variable,
};
use crate::table::modifiers::{Field, Modifiers};
use crate::table::{Form, Length, Opcode};
use crate::types::Type;
use crate::words::{Allocation, Control, Linkage, MachineModel, Segment};

const FIRST_VENDOR_OPCODE: u64 = 0x8000;
const EXECUTABLES: [ExecutableKind; 4] = [
    ExecutableKind::Kernel,
    ExecutableKind::Function,
    ExecutableKind::IndirectFunction,
    ExecutableKind::Signature,
];

struct Reader<'a> {
    sections: &'a Sections<'a>,
    operands: OperandReader<'a>,
    /// The offsets of the entries that are left.
    rest: &'a [u32],
    end: u64,
    model: MachineModel,
}

pub(crate) fn read(parts: &Parts) -> Result<Module, ReadError> {
    let sections = &Sections::new(parts)?;
    let (rest, end) = sections.code_offsets();
    let operands = OperandReader { sections, locals: Vec::new(), function: 0..0 };
    let mut reader = Reader { sections, operands, rest, end, model: MachineModel::Large };
    Ok(Module { statements: reader.block(end, Linkage::Module)? })
}

impl<'a> Reader<'a> {
    fn position(&self) -> u64 {
        self.rest.first().map_or(self.end, |&offset| offset.into())
    }

    fn next(&mut self) -> Result<Entry<'a>, ReadError> {
        let offset =
            self.rest.split_off_first().ok_or_else(|| ReadError("hsa_code ends inside a function".into()))?;
        self.sections.entry(Section::Code, (*offset).into())
    }

    /// The statements before `end`, or those of an argument block. `place` is the linkage of names there.
    fn block(&mut self, end: u64, place: Linkage) -> Result<Block, ReadError> {
        let mut block = Block::new();
        while self.position() < end {
            let entry = self.next()?;
            if entry.is(&layout::ARG_BLOCK_END) && place == Linkage::Arg {
                return Ok(block);
            } else if entry.is(&layout::COMMENT) {
                let text = self.sections.text(entry.values::<1>()[0])?;
                let lines = text.strip_prefix("//").unwrap_or(&text).split(['\n', '\r']);
                block.extend(lines.map(|line| Spanned::from(Statement::Comment(line.into()))));
            } else if !entry.is(&layout::NONE) {
                block.push(self.statement(&entry, end, place)?.into());
            }
        }
        match place {
            Linkage::Arg => {
                Err(ReadError(format!("hsa_code at {end:#x}: a function ends inside an argument block")))
            }
            _ => Ok(block),
        }
    }

    fn statement(&mut self, entry: &Entry, end: u64, place: Linkage) -> Result<Statement, ReadError> {
        let first = entry.all_values().first().copied().unwrap_or_default();
        let executable = EXECUTABLES.into_iter().find(|&kind| entry.is(Layout::of_executable(kind)));
        Ok(match executable {
            Some(kind) if place == Linkage::Module => self.executable(entry, kind)?.into(),
            _ if entry.layout.modifiers().next().is_some() => self.instruction(entry)?.into(),
            _ if entry.is(&layout::VARIABLE) => self.variable(entry, place)?.into(),
            _ if entry.is(&layout::LABEL) => Statement::Label(self.sections.text(first)?.into()),
            _ if entry.is(&layout::EXTENSION) => Statement::Extension(self.sections.data(first)?.into()),
            _ if entry.is(&layout::PRAGMA) => Statement::Pragma(self.operands.list(first, Some(Type::U64))?),
            _ if entry.is(&layout::MODULE) => Statement::Header(self.header(entry)?),
            _ if entry.is(&layout::FBARRIER) => {
                let [name, flags, linkage] = entry.values();
                Statement::Fbarrier(self.symbol(entry, [name, flags, linkage], place)?)
            }
            _ if entry.is(&layout::LOC) => {
                let [file, line, column] = entry.values();
                let file = if file == 0 { &[] } else { self.sections.data(file)? };
                Statement::Loc(Loc { line: line as u32, column: column as u32, file: file.into() })
            }
            _ if entry.is(&layout::CONTROL) => {
                let control: Control = entry.word(first)?;
                Statement::Control(
                    control,
                    self.operands.list(entry.values::<2>()[1], Some(control.operands().1))?,
                )
            }
            _ if entry.is(&layout::ARG_BLOCK_START) && place == Linkage::Function => {
                self.operands.locals.push(HashMap::default());
                let block = self.block(end, Linkage::Arg)?;
                self.operands.locals.pop();
                Statement::ArgBlock(block)
            }
            _ => return Err(entry.fault("cannot stand here")),
        })
    }

    fn header(&mut self, entry: &Entry) -> Result<Header, ReadError> {
        let [name, major, minor, profile, model, round] = entry.values();
        if (major, minor) != (1, 0) {
            return Err(entry.fault(format!("is for HSAIL {major}.{minor}, and only 1.0 is supported")));
        }
        self.model = entry.word(model)?;
        let name = self.sections.text(name)?.into();
        Ok(Header { name, profile: entry.word(profile)?, model: self.model, round: entry.word(round)? })
    }

    fn symbol(
        &mut self,
        entry: &Entry,
        [name, flags, linkage]: [u64; 3],
        place: Linkage,
    ) -> Result<Symbol, ReadError> {
        let linkage: Linkage = entry.word(linkage)?;
        if linkage != place && linkage != Linkage::Program {
            return Err(entry.fault(format!("has the linkage `{linkage}`, and must have `{place}` there")));
        }
        if flags > DEFINITION {
            return Err(entry.fault(format!("has the unknown modifier bits {:#x}", flags & !DEFINITION)));
        }
        let name = self.sections.text(name)?;
        if let Some(scope) = self.operands.locals.last_mut() {
            scope.insert(name.clone(), entry.offset);
        }
        Ok(Symbol {
            name: name.into(),
            declaration: flags != DEFINITION,
            program: linkage == Linkage::Program,
        })
    }

    fn variable(&mut self, entry: &Entry, place: Linkage) -> Result<Variable, ReadError> {
        let [name, initializer, code, segment, alignment, length, flags, linkage, allocation] =
            entry.values();
        let full_type = entry.value_type(code)?;
        let (segment, allocation): (Segment, Allocation) = (entry.word(segment)?, entry.word(allocation)?);
        let variable = Variable {
            symbol: self.symbol(entry, [name, flags & !CONSTANT, linkage], place)?,
            segment,
            element: full_type.element(),
            length: full_type.is_array().then_some(length),
            alignment: entry.alignment(alignment)?,
            constant: flags & CONSTANT != 0,
            per_agent: segment == Segment::Global && allocation == Allocation::Agent,
            initializer: (initializer != 0)
                .then(|| self.operands.operand(initializer, Some(full_type)))
                .transpose()?,
        };
        if variable.allocation() != allocation {
            return Err(
                entry.fault(format!("has {allocation} allocation, which the {segment} segment lacks"))
            );
        }
        if length != 0 && !full_type.is_array() {
            return Err(entry.fault(format!("has {length} elements, and is no array")));
        }
        Ok(variable)
    }

    fn executable(&mut self, entry: &Entry, kind: ExecutableKind) -> Result<Executable, ReadError> {
        let [name, outputs, inputs, first_input, first_statement, end, flags, linkage] = entry.values();
        let mut executable = Executable::new(kind, "");
        executable.symbol = self.symbol(entry, [name, flags, linkage], executable.linkage())?;
        self.operands.locals.push(HashMap::default());
        self.operands.function = entry.offset..end;
        let check = |reader: &Self, field: &str, stated: u64| match reader.position() {
            position if position == stated => Ok(()),
            position => {
                Err(entry.fault(format!("has {stated:#x} as its {field}, which must be {position:#x}")))
            }
        };
        executable.outputs = self.arguments(outputs, executable.argument_linkage())?;
        check(self, "firstInArg", first_input)?;
        executable.inputs = self.arguments(inputs, executable.argument_linkage())?;
        check(self, "firstCodeBlockEntry", first_statement)?;
        executable.body = self.block(end, Linkage::Function)?;
        check(self, "nextModuleEntry", end)?;
        self.operands.locals.pop();
        self.operands.function = 0..0;
        Ok(executable)
    }

    fn arguments(&mut self, count: u64, place: Linkage) -> Result<Vec<Spanned<Variable>>, ReadError> {
        let argument = |_| match self.next()? {
            entry if entry.is(&layout::VARIABLE) => Ok(self.variable(&entry, place)?.into()),
            entry => Err(entry.fault("stands where a formal argument must")),
        };
        (0..count).map(argument).collect()
    }

    fn instruction(&mut self, entry: &Entry) -> Result<Instruction, ReadError> {
        let mut values = entry.all_values();
        let (list, code) = (values.remove(2), values.remove(0));
        let opcode = Opcode::from_code(code).ok_or_else(|| match code {
            FIRST_VENDOR_OPCODE.. => {
                entry.fault(format!("has the opcode {code:#x} of a vendor's extension that is not supported"))
            }
            _ => entry.fault(format!("has the unknown opcode {code}")),
        })?;
        let format = opcode.format();
        if !entry.is(format.layout) && !format.plain_layout.is_some_and(|plain| entry.is(plain)) {
            return Err(entry.fault(format!(
                "holds `{}`, which needs a {}",
                opcode.name(),
                format.layout.name
            )));
        }
        let mut offsets: Vec<_> = self.sections.list(list)?.collect();
        if opcode.is_call() && offsets.len() > 1 {
            offsets.swap(0, 1);
        }
        let stored: Vec<_> = entry.layout.modifiers().zip(values).collect();
        let mut forms = opcode.forms().iter();
        let Some((form, modifiers)) = forms.find_map(|form| Some((form, written_modifiers(form, &stored)?)))
        else {
            return Err(entry.fault(format!("has types or modifiers that `{}` cannot have", opcode.name())));
        };
        let mut instruction = Instruction { modifiers, ..Instruction::new(opcode) };
        for (index, offset) in offsets.into_iter().enumerate() {
            let slot = form.operands.get(index);
            let mut operand = self.operands.operand(offset, slot.map(|slot| slot.value_type(&modifiers)))?;
            match &mut operand.node {
                Value::Vector(elements) if slot.is_some_and(|slot| slot.length == Length::Modifier) => {
                    instruction.modifiers.set(Field::Vector, Some(elements.len().min(127) as u8));
                }
                Value::Address(address) if instruction.segment().address_bits(self.model) == 32 => {
                    let offset = u32::try_from(address.offset);
                    address.offset = (offset
                        .map_err(|_| entry.fault("has a 32-bit address with a larger offset"))?
                        as i32)
                        .into();
                }
                _ => {}
            }
            instruction.operands.push(operand);
        }
        Ok(instruction)
    }
}

/// The modifiers, but for the vector's size, with which this form gives the stored values.
fn written_modifiers(form: &Form, stored: &[(Field, u64)]) -> Option<Modifiers> {
    let mut modifiers = Modifiers::default();
    for &(field, value) in stored {
        let (rule, code) = (form.rule(field), u8::try_from(value).ok()?);
        let written = (rule.required || code != rule.default).then_some(code);
        // A fence stores its one scope twice.
        let agrees = stored.iter().all(|other| other.0 != field || other.1 == value);
        if !agrees || !rule.allows(written) {
            return None;
        }
        modifiers.set(field, written);
    }
    Some(modifiers)
}
