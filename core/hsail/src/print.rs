//! A module as text, which parses to the same module.

use std::fmt::{self, Display, Formatter, Write};

use crate::brig::number;
use crate::module::{
    Address, Block, Executable, ExecutableKind, Image, Instruction, Module, Register, Spanned, Statement,
    Symbol, Value, Variable,
};
use crate::types::Type;

/// An array's constant starts a new line after this many elements.
const ELEMENTS_PER_LINE: usize = 16;

impl<T: Display> Display for Spanned<T> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        self.node.fmt(out)
    }
}

fn joined(separator: &str, items: impl IntoIterator<Item = impl Display> + Clone) -> impl Display {
    fmt::from_fn(move |out| {
        let mut items = items.clone().into_iter().enumerate();
        items.try_for_each(|(index, item)| write!(out, "{}{item}", if index > 0 { separator } else { "" }))
    })
}

fn quoted(bytes: &[u8]) -> impl Display {
    // `escape_ascii` gives two hexadecimal digits, which is as many as an escape reads.
    fmt::from_fn(move |out| write!(out, "\"{}\"", bytes.escape_ascii()))
}

impl Display for Module {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        block(out, &self.statements, 0)
    }
}

fn block(out: &mut Formatter, statements: &Block, depth: usize) -> fmt::Result {
    let mut previous = None;
    for Spanned { node: statement, .. } in statements {
        let is_executable = |statement: &Statement| matches!(statement, Statement::Executable(_));
        let follows_comment = matches!(previous, Some(&Statement::Comment(_)));
        if previous
            .is_some_and(|previous| is_executable(previous) || is_executable(statement) && !follows_comment)
        {
            out.write_char('\n')?;
        }
        previous = Some(statement);
        let indent = if let Statement::Label(_) = statement { 0 } else { 4 * depth };
        write!(out, "{:indent$}", "")?;
        match statement {
            Statement::ArgBlock(inner) => {
                out.write_str("{\n")?;
                block(out, inner, depth + 1)?;
                writeln!(out, "{:indent$}}}", "")
            }
            Statement::Executable(executable) if executable.has_body() => {
                writeln!(out, "{executable}\n{{")?;
                block(out, &executable.body, depth + 1)?;
                out.write_str("};\n")
            }
            Statement::Comment(_) => writeln!(out, "{statement}"),
            Statement::Label(_) => writeln!(out, "{statement}:"),
            _ => writeln!(out, "{statement};"),
        }?;
    }
    Ok(())
}

/// Without a body, and without the mark that ends it.
impl Display for Statement {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        match self {
            Self::Comment(text) => write!(out, "//{text}"),
            Self::Header(header) => {
                write!(out, "module {}:1:0:{}:{}:{}", header.name, header.profile, header.model, header.round)
            }
            Self::Extension(name) => write!(out, "extension {}", quoted(name)),
            Self::Loc(loc) => write!(out, "loc {} {} {}", loc.line, loc.column, quoted(&loc.file)),
            Self::Pragma(operands) => write!(out, "pragma {}", joined(", ", operands)),
            Self::Control(control, operands) if operands.is_empty() => control.fmt(out),
            Self::Control(control, operands) => write!(out, "{control} {}", joined(", ", operands)),
            Self::Variable(variable) => {
                variable.fmt(out)?;
                variable.initializer.iter().try_for_each(|value| write!(out, " = {value}"))
            }
            Self::Fbarrier(symbol) => write!(out, "{}fbarrier {}", prefix(symbol), symbol.name),
            Self::Executable(executable) => executable.fmt(out),
            Self::Label(name) => name.fmt(out),
            Self::Instruction(instruction) => instruction.fmt(out),
            Self::ArgBlock(_) | Self::Damaged(_) => Ok(()),
        }
    }
}

fn prefix(symbol: &Symbol) -> &'static str {
    ["", "prog ", "decl ", "decl prog "][2 * usize::from(symbol.declaration) + usize::from(symbol.program)]
}

/// Without its initialiser.
impl Display for Variable {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        write!(out, "{}{}", prefix(&self.symbol), if self.per_agent { "alloc(agent) " } else { "" })?;
        if self.alignment != self.element.bytes() as u64 {
            write!(out, "align({}) ", self.alignment)?;
        }
        write!(out, "{}{}_{}", if self.constant { "const " } else { "" }, self.segment, self.element)?;
        if !self.symbol.name.node.is_empty() {
            write!(out, " {}", self.symbol.name)?;
        }
        match self.length {
            Some(0) => out.write_str("[]"),
            Some(length) => write!(out, "[{length}]"),
            None => Ok(()),
        }
    }
}

/// Its heading.
impl Display for Executable {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        const MOST_ON_ONE_LINE: usize = 3;
        write!(out, "{}{} {}", prefix(&self.symbol), self.kind.keyword(), self.symbol.name)?;
        if self.kind != ExecutableKind::Kernel {
            write!(out, "({})", joined(", ", &self.outputs))?;
        }
        match self.inputs.len() {
            ..=MOST_ON_ONE_LINE => write!(out, "({})", joined(", ", &self.inputs)),
            _ => write!(out, "(\n    {})", joined(",\n    ", &self.inputs)),
        }
    }
}

impl Display for Instruction {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        out.write_str(self.opcode.name())?;
        let words =
            self.opcode.format().syntax.iter().filter_map(|&field| field.spell(self.modifiers.get(field)?));
        words.into_iter().try_for_each(|word| write!(out, "_{word}"))?;
        for (index, operand) in self.operands.iter().enumerate() {
            out.write_str(if index > 0 && self.opcode.has_commas() { ", " } else { " " })?;
            match &operand.node {
                Value::Names(names) if !(self.opcode.is_call() && index < 3) => {
                    write!(out, "[{}]", joined(", ", names))
                }
                other => other.fmt(out),
            }?;
        }
        Ok(())
    }
}

impl Display for Register {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        write!(out, "{}{}", self.kind, self.number)
    }
}

impl Display for Address {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        self.symbol.iter().try_for_each(|symbol| write!(out, "[{symbol}]"))?;
        match (self.register, self.offset) {
            (None, 0) if self.symbol.is_some() => Ok(()),
            (None, offset) => write!(out, "[{offset}]"),
            (Some(register), 0) => write!(out, "[{register}]"),
            (Some(register), offset) => write!(out, "[{register}{offset:+}]"),
        }
    }
}

impl Display for Value {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        match self {
            Self::Register(register) => register.fmt(out),
            Self::Wavesize => out.write_str("WAVESIZE"),
            Self::Integer(integer @ 0x1_0000..) => write!(out, "{integer:#x}"),
            Self::Integer(integer) => integer.fmt(out),
            Self::Constant(own, bytes) if own.is_float() => lane(*own, bytes).fmt(out),
            Self::Constant(own, bytes) => typed(*own, bytes).fmt(out),
            Self::Vector(elements) => write!(out, "({})", joined(", ", elements)),
            Self::Address(address) => address.fmt(out),
            Self::Name(name) => name.fmt(out),
            Self::Names(names) => write!(out, "({})", joined(", ", names)),
            Self::Text(text) => quoted(text).fmt(out),
            Self::Image(image) => image.fmt(out),
            Self::Sampler(sampler) => write!(
                out,
                "samp(coord = {}, filter = {}, addressing = {})",
                sampler.coordinates, sampler.filter, sampler.addressing
            ),
            Self::Handles(element, elements) => {
                write!(out, "{element}[](\n    {})", joined(",\n    ", elements))
            }
            Self::Aggregate(elements) => {
                let elements = elements.iter().map(|element| {
                    fmt::from_fn(|out| match &element.node {
                        Self::Constant(own, bytes) => typed(*own, bytes).fmt(out),
                        other => other.fmt(out),
                    })
                });
                write!(out, "{{\n    {}\n}}", joined(",\n    ", elements))
            }
            Self::Align(bytes) => write!(out, "align({bytes})"),
        }
    }
}

impl Display for Image {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        write!(out, "{}(geometry = {}", self.access, self.geometry)?;
        for (name, size) in Self::SIZES.into_iter().zip(self.sizes).filter(|size| size.1 != 0) {
            write!(out, ", {name} = {size}")?;
        }
        write!(out, ", channel_type = {}, channel_order = {})", self.channel_type, self.channel_order)
    }
}

/// A constant with the name of its type.
fn typed(own: Type, bytes: &[u8]) -> impl Display {
    fmt::from_fn(move |out| {
        if !own.is_array() {
            let lanes = bytes.chunks(own.lane().bytes()).rev().map(|bytes| lane(own.lane(), bytes));
            return write!(out, "{own}({})", joined(", ", lanes));
        }
        let element = own.element();
        write!(out, "{own}(")?;
        for (index, bytes) in bytes.chunks(element.bytes()).enumerate() {
            out.write_str(match index {
                0 => "",
                _ if index % ELEMENTS_PER_LINE == 0 => ",\n    ",
                _ => ", ",
            })?;
            match element.is_packed() || element.is_signal() {
                true => Value::Constant(element, bytes.into()).fmt(out),
                false => lane(element, bytes).fmt(out),
            }?;
        }
        out.write_char(')')
    })
}

/// A plain number. A float is in decimal where that gives its bits again.
fn lane(own: Type, bytes: &[u8]) -> impl Display {
    let bits = number(bytes);
    let (single, double) = (f32::from_bits(bits as u32), f64::from_bits(bits));
    fmt::from_fn(move |out| match own {
        Type::F16 => write!(out, "0H{bits:04x}"),
        Type::F32 if single.is_finite() => write!(out, "{single:?}f"),
        Type::F32 => write!(out, "0F{bits:08x}"),
        Type::F64 if double.is_finite() => write!(out, "{double:?}"),
        Type::F64 => write!(out, "0D{bits:016x}"),
        _ if own.is_signed() => own.sign_extended(bits).fmt(out),
        _ => bits.fmt(out),
    })
}
