//! The operands that are numbers with a syntax of their own: `vmcnt(0)`, `hwreg(...)`, `attr0.x`, `mrt0`.

use gcnls_isa::notation::{self, Names, Part};
use gcnls_isa::{Counter, Family, Type, Waits};

use crate::code::Code;
use crate::expression::Function;
use crate::lexer::{Kind, Token};
use crate::walk::{Failed, Parsed, Walk};

impl Walk<'_> {
    /// `None` if the operand is written as a plain expression.
    #[inline]
    pub(super) fn special(&mut self, expected: Option<Type>) -> Parsed<Option<i64>> {
        let number = match expected {
            Some(Type::Waitcnt) if self.at_item() => self.wait_counts(),
            Some(Type::Depctr) if self.at_item() => self.dependency_counts(),
            Some(Type::Delay) if self.at_item() => self.delay(),
            Some(Type::Hwreg) if self.eat_call("hwreg") => self.hardware_register(),
            Some(Type::Hwreg) if self.eat_brace("{") => self.hardware_register_fields(),
            Some(Type::Sendmsg) if self.eat_call("sendmsg") => self.send_message(),
            Some(Type::GprIdx) if self.eat_call("gpr_idx") => self.index_modes(),
            Some(Type::Parameter) => self.one_of(&notation::PARAMETERS, "an interpolation parameter"),
            Some(Type::Attribute) => self.attribute(),
            Some(Type::Export) => self.export_target(),
            _ => return Ok(None),
        };
        number.map(Some)
    }

    /// Whether `name(` comes next, and is not one of the functions of expressions.
    fn at_item(&self) -> bool {
        self.peek().kind == Kind::Name
            && self.peek_at(1).kind == Kind::LeftParen
            && Function::find(self.text(self.peek())).is_none()
    }

    fn eat_brace(&mut self, brace: &str) -> bool {
        self.text(self.peek()) == brace && self.eat(self.peek().kind)
    }

    /// Reads `name(...)` items to the end of the line. `item` is given the name, and reads the inside.
    fn items(
        &mut self,
        separators: &[Kind],
        mut item: impl FnMut(&mut Self, Token) -> Parsed<()>,
    ) -> Parsed<()> {
        loop {
            let name = self.expect(Kind::Name, "a counter's name")?;
            self.expect(Kind::LeftParen, "`(`")?;
            item(self, name)?;
            self.close_call()?;
            if !separators.iter().any(|&separator| self.eat(separator)) && self.at_end() {
                return Ok(());
            }
        }
    }

    fn repeated(&mut self, name: Token) -> Failed {
        self.fail(Code::Operand, self.span(name), format!("`{}` is given twice; keep one", self.text(name)))
    }

    /// As in LLVM, a counter that is named again takes the later count, and `_sat` caps a count at the limit.
    fn wait_counts(&mut self) -> Parsed<i64> {
        const NAMES: [&str; 3] = ["vmcnt", "expcnt", "lgkmcnt"];
        let (family, mut waits) = (self.program.target.family(), Waits::default());
        self.items(&[Kind::Ampersand, Kind::Comma], |walk, token| {
            let text = walk.text(token);
            let (name, saturates) = text.strip_suffix("_sat").map_or((text, false), |name| (name, true));
            let index = NAMES.iter().position(|known| *known == name);
            let index = index.ok_or_else(|| walk.unknown_name(token, "a counter of `s_waitcnt`", NAMES))?;
            let counter = Counter::COMBINED[index];
            let count = if saturates {
                walk.absolute()
            } else {
                walk.absolute_in(0..=counter.limit(family).into(), NAMES[index])
            }?;
            waits = waits.with(family, counter, count.try_into().unwrap_or(u32::MAX));
            Ok(())
        })?;
        Ok(waits.pack(family).into())
    }

    /// The index of the part that `name` names for the first time.
    fn new_part(
        &mut self,
        parts: impl Iterator<Item = Part> + Clone,
        name: Token,
        seen: &mut u32,
    ) -> Parsed<usize> {
        let index = parts.clone().position(|part| part.name == self.text(name));
        let index = index
            .ok_or_else(|| self.unknown_name(name, "a part of this operand", parts.map(|part| part.name)))?;
        let is_new = *seen >> index & 1 == 0;
        *seen |= 1 << index;
        if is_new { Ok(index) } else { Err(self.repeated(name)) }
    }

    fn dependency_counts(&mut self) -> Parsed<i64> {
        let parts = notation::dependency_counters(&self.program.target);
        let (mut operand, mut seen) = (notation::no_dependencies(&self.program.target), 0);
        self.items(&[Kind::Ampersand, Kind::Comma], |walk, name| {
            let part = parts[walk.new_part(parts.iter().copied(), name, &mut seen)?];
            operand = part.set(operand, walk.absolute_in(0..=part.most(), part.name)?);
            Ok(())
        })?;
        Ok(operand)
    }

    fn delay(&mut self) -> Parsed<i64> {
        let (mut operand, mut seen) = (0, 0);
        self.items(&[Kind::Pipe], |walk, name| {
            let (part, names) = notation::DELAY
                [walk.new_part(notation::DELAY.iter().map(|(part, _)| *part), name, &mut seen)?];
            operand = part.set(operand, walk.one_of(names, "a delay")?);
            Ok(())
        })?;
        Ok(operand)
    }

    /// One of `names`, or else a number up to `most`. Tells which of the two it was.
    fn name_or_number(&mut self, names: Names, most: i64, what: &str) -> Parsed<(i64, bool)> {
        let (token, target) = (self.peek(), self.program.target);
        let text = self.text(token);
        if let Some(value) = names.value(&target, text) {
            return Ok(self.consumed((value.into(), true)));
        }
        let is_symbol = token.name().is_some_and(|name| self.program.symbols.constant(name).is_some());
        if names.knows(text)
            || !is_symbol
                && ["HW_REG_", "MSG_", "GS_OP_", "SYSMSG_"].iter().any(|prefix| text.starts_with(prefix))
        {
            return Err(self.unknown_name(
                token,
                &format!("a {what}"),
                names.on(&target).map(|name| name.text),
            ));
        }
        Ok((self.absolute_in(0..=most, what)?, false))
    }

    /// One part of a hardware register operand, as its field holds it.
    fn hardware_register_part(&mut self, index: usize) -> Parsed<i64> {
        let most = notation::HWREG[index].most();
        match index {
            0 => Ok(self.name_or_number(notation::HARDWARE_REGISTERS, most, "hardware register")?.0),
            1 => self.absolute_in(0..=most, "the bit offset"),
            _ => Ok(self.absolute_in(1..=most + 1, "the number of bits")? - 1),
        }
    }

    /// What follows `hwreg(`: a register, and maybe an offset and a size.
    fn hardware_register(&mut self) -> Parsed<i64> {
        let [id, offset, size] = notation::HWREG;
        let mut operand = id.set(size.set(0, size.most()), self.hardware_register_part(0)?);
        if self.eat(Kind::Comma) {
            operand = offset.set(operand, self.hardware_register_part(1)?);
            self.comma()?;
            operand = size.set(operand, self.hardware_register_part(2)?);
        }
        self.close_call().map(|()| operand)
    }

    /// What follows the brace of `{id: 1, offset: 0, size: 32}`.
    fn hardware_register_fields(&mut self) -> Parsed<i64> {
        let [.., size] = notation::HWREG;
        let (mut operand, mut seen) = (size.set(0, size.most()), 0);
        while seen == 0 || self.eat(Kind::Comma) {
            let name = self.expect(Kind::Name, "`id`, `offset` or `size`")?;
            let index = self.new_part(notation::HWREG.into_iter(), name, &mut seen)?;
            self.expect(Kind::Colon, "`:`")?;
            operand = notation::HWREG[index].set(operand, self.hardware_register_part(index)?);
        }
        if self.eat_brace("}") { Ok(operand) } else { Err(self.unexpected("`,` or `}`")) }
    }

    /// What follows `sendmsg(`. A message that is given by name must have exactly the arguments that suit it.
    fn send_message(&mut self) -> Parsed<i64> {
        let ([message, operation, stream], target, first) =
            (notation::SENDMSG, self.program.target, self.peek());
        let most = if target.family() >= Family::Gfx11 { 0xff } else { message.most() };
        let (id, named) = self.name_or_number(notation::MESSAGES, most, "message")?;
        let needed = notation::message_operations(&target, id);
        let (mut operand, mut suits) = (id, needed.is_none());
        if self.eat(Kind::Comma) {
            let names = if id == message.most() {
                notation::SYSTEM_OPERATIONS
            } else {
                notation::GEOMETRY_OPERATIONS
            };
            let (code, _) = self.name_or_number(names, operation.most(), "message operation")?;
            operand |= operation.set(0, code);
            suits = needed.is_some_and(|(names, _)| names.text(&target, code).is_some());
            if self.eat(Kind::Comma) {
                operand = stream.set(operand, self.absolute_in(0..=stream.most(), "the stream")?);
                suits &= code != 0 && needed.is_some_and(|(_, streams)| streams);
            }
        }
        if named && !suits {
            let names = needed
                .iter()
                .flat_map(|(names, _)| names.on(&target))
                .map(|name| name.text)
                .collect::<Vec<_>>()
                .join(", ");
            let rule = match needed {
                None => "takes no operation".into(),
                Some((_, true)) => format!("takes one of {names}, and a stream with any but GS_OP_NOP"),
                Some((_, false)) => format!("takes one of {names}, and no stream"),
            };
            return Err(self.fail(
                Code::Operand,
                self.span_from(first),
                format!("{} {rule}", self.text(first)),
            ));
        }
        self.close_call().map(|()| operand)
    }

    /// What follows `gpr_idx(`.
    fn index_modes(&mut self) -> Parsed<i64> {
        let mut modes = 0;
        while if modes == 0 { self.peek().kind != Kind::RightParen } else { self.eat(Kind::Comma) } {
            let (name, mode) = (self.peek(), 1 << self.one_of(&notation::INDEX_MODES, "an index mode")?);
            if modes & mode != 0 {
                return Err(self.repeated(name));
            }
            modes |= mode;
        }
        self.close_call().map(|()| modes)
    }

    fn attribute(&mut self) -> Parsed<i64> {
        let read = |text: &str| {
            let (number, channel) = text.strip_prefix("attr")?.split_once('.')?;
            let number = i64::from(number.parse::<u8>().ok()?);
            let channel = notation::CHANNELS.iter().position(|known| *known == channel)?;
            (number <= notation::LAST_ATTRIBUTE).then_some(number << 2 | channel as i64)
        };
        let code = read(self.text(self.peek()))
            .ok_or_else(|| self.unexpected("an attribute, from `attr0.x` to `attr32.w`"))?;
        Ok(self.consumed(code))
    }

    fn export_target(&mut self) -> Parsed<i64> {
        let token = self.expect(Kind::Name, "an export target, such as `mrt0` or `pos0`")?;
        notation::export_target(&self.program.target, self.text(token))
            .ok_or_else(|| self.unknown_name(token, "an export target", []))
    }
}
