//! The LLVM dialect's operand syntax: tokens to the operands of `gcnls_isa`.

mod modifier;
mod register;
mod special;

use arrayvec::ArrayVec;
use gcnls_isa::{
    EncodeError, Family, Field, MAX_OPERANDS, Mnemonic, Operand, SourceModifiers, Syntax, Type, Value,
};
use rustc_apfloat::ieee::Double;

pub(crate) use self::register::{RegisterName, without_half};
use crate::code::Code;
use crate::diagnostic::{Diagnostic, Edit, Span, excerpt, nearest};
use crate::expression;
use crate::lexer::{Kind, Token};
use crate::program::Naming;
use crate::walk::{Failed, Parsed, Walk};

/// An operand whose value is not known yet, and where it is written.
pub(crate) type Deferred = Option<(expression::Value, Span)>;

#[derive(Default)]
pub(crate) struct Operands {
    pub values: ArrayVec<Operand, MAX_OPERANDS>,
    pub spans: ArrayVec<Span, MAX_OPERANDS>,
    pub deferred: Deferred,
}

impl Walk<'_> {
    #[inline]
    fn syntax(&mut self, mnemonic: Mnemonic, span: Span) -> Parsed<Syntax> {
        let target = self.program.target;
        mnemonic.on(&target).ok_or_else(|| self.fail(Code::Unsupported, span, mnemonic.absence(&target)))
    }

    /// Says what an operand with symbols in it came to. A symbol that has no value is the mistake itself.
    #[cold]
    pub(crate) fn refuse_operands(&mut self, operands: &Operands, head: Span, error: EncodeError) -> Failed {
        let EncodeError { operand, mut message, is_surplus } = error;
        let Some(index) = operand.map(usize::from).filter(|&index| index < operands.values.len()) else {
            return self.fail(Code::Operand, head, message);
        };
        let span = operands.spans[index];
        match (operands.values[index].value, operands.deferred) {
            (Value::Pending, Some((value, at))) if at == span && self.absolute_value(value, at).is_err() => {
                return Failed;
            }
            (Value::Registers(registers), _) if self.pending.operands.is_empty() => {
                let written = &self.program.statements.text(self.cursor.statement)
                    [span.start as usize..span.end as usize];
                if !written.contains(&registers.to_string()) {
                    message = message.replacen(
                        &format!("`{registers}`"),
                        &format!("`{}` ({registers})", excerpt(written)),
                        1,
                    );
                }
            }
            _ => {}
        }
        let mut diagnostic = Diagnostic::new(Code::Operand, span, message);
        if let Some(next) = operands.spans.get(index + 1).filter(|_| is_surplus) {
            let title = format!("Remove `{}`", excerpt(self.program.span_text(span)));
            diagnostic =
                diagnostic.with_fix(title, Edit::Replace(Span { end: next.start, ..span }, String::new()));
        }
        self.report(diagnostic);
        Failed
    }

    /// As in LLVM, the commas between operands may be left out.
    pub(crate) fn operands(&mut self, mnemonic: Mnemonic, span: Span, operands: &mut Operands) -> Parsed<()> {
        let (mut syntax, mut position) = (self.syntax(mnemonic, span)?, 0);
        while !self.at_end() {
            let (first, expected) = (self.peek(), syntax.operand(position));
            if self.at_pair_separator(0) {
                let (mnemonic, span) = self.second_mnemonic()?;
                (syntax, position) = (self.syntax(mnemonic, span)?, 0);
                self.push(operands, Value::Second(mnemonic).into(), first)?;
                continue;
            }
            let takes_list =
                expected.is_some_and(Type::is_image_address) && self.program.target.family() >= Family::Gfx10;
            if first.kind == Kind::LeftBracket && takes_list {
                self.address_list(operands)?;
                position += 1;
            } else if self.may_be_register(syntax, expected)
                && let Some((registers, modifiers)) = self.register()?
            {
                self.push(operands, Operand { value: Value::Registers(registers), modifiers }, first)?;
                position += 1;
            } else {
                let operand = self.operand(syntax, expected, operands)?;
                position += usize::from(!matches!(operand.value, Value::Modifier(..)));
                self.push(operands, operand, first)?;
            }
            self.eat(Kind::Comma);
        }
        Ok(())
    }

    /// Two flags are named like registers: `a16`, which follows the last operand, and `scc`.
    #[inline]
    fn may_be_register(&self, syntax: Syntax, expected: Option<Type>) -> bool {
        expected.is_some_and(|kind| !kind.is_immediate())
            && !(syntax.permits(Field::Scc) && self.text(self.peek()) == "scc")
    }

    #[inline]
    fn operand(
        &mut self,
        syntax: Syntax,
        expected: Option<Type>,
        operands: &mut Operands,
    ) -> Parsed<Operand> {
        if let Some(number) = self.special(expected)? {
            return Ok(Value::Integer(number).into());
        }
        match self.modifier(syntax, expected)? {
            Some(modifier) => Ok(modifier.into()),
            None => self.marked(expected, operands),
        }
    }

    fn at_pair_separator(&self, ahead: usize) -> bool {
        self.peek_at(ahead).kind == Kind::Colon && self.peek_at(ahead + 1).kind == Kind::Colon
    }

    fn second_mnemonic(&mut self) -> Parsed<(Mnemonic, Span)> {
        self.skip_tokens(2);
        let token = self.expect(Kind::Name, "a `v_dual_` instruction")?;
        let (name, span) = (self.text(token), self.span(token));
        let Some(mnemonic) = Mnemonic::find(name) else {
            let spelling = nearest(name, Mnemonic::all().map(Mnemonic::name));
            let message = format!("`{}` is not an instruction", excerpt(name));
            self.report(Diagnostic::new(Code::UnknownInstruction, span, message).with_spelling(spelling));
            return Err(Failed);
        };
        Ok((mnemonic, span))
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, operands: &mut Operands, operand: Operand, first: Token) -> Parsed<()> {
        let span = self.span_from(first);
        if operands.values.is_full() {
            return Err(self.refuse_surplus(span));
        }
        operands.values.push(operand);
        operands.spans.push(span);
        Ok(())
    }

    #[cold]
    fn refuse_surplus(&mut self, span: Span) -> Failed {
        self.fail(Code::Operand, span, format!("no instruction has more than {MAX_OPERANDS} operands"))
    }

    /// `[v4, v9, v[2:3]]`.
    fn address_list(&mut self, operands: &mut Operands) -> Parsed<()> {
        let (open, head) = (self.next(), operands.values.len());
        self.push(operands, Value::List(0).into(), open)?;
        loop {
            let first = self.peek();
            let (registers, modifiers) = self.register()?.ok_or_else(|| self.unexpected("a register"))?;
            self.push(operands, Operand { value: Value::Registers(registers), modifiers }, first)?;
            if !self.eat(Kind::Comma) {
                break;
            }
        }
        self.expect(Kind::RightBracket, "`,` or `]`")?;
        operands.values[head] = Value::List((operands.values.len() - head - 1) as u8).into();
        operands.spans[head] = self.span_from(open);
        Ok(())
    }

    fn skip_tokens(&mut self, tokens: usize) {
        for _ in 0..tokens {
            self.next();
        }
    }

    /// Passes over the token that `meaning` was read from.
    pub(crate) fn consumed<T>(&mut self, meaning: T) -> T {
        self.next();
        meaning
    }

    /// Reads `name(`, if that comes next.
    fn eat_call(&mut self, name: &str) -> bool {
        self.peek_at(1).kind == Kind::LeftParen && self.eat_word(name) && self.eat(Kind::LeftParen)
    }

    pub(crate) fn close_call(&mut self) -> Parsed<()> {
        self.expect(Kind::RightParen, "`)`").map(drop)
    }

    /// An operand inside any of `sext()`, `-` or `neg()`, `|x|` or `abs()`, and `lit()`.
    #[inline]
    fn marked(&mut self, expected: Option<Type>, operands: &mut Operands) -> Parsed<Operand> {
        let first = self.peek();
        if !matches!(first.kind, Kind::Minus | Kind::Pipe) && self.peek_at(1).kind != Kind::LeftParen {
            return self.plain(expected, operands, false);
        }
        let (mut modifiers, mut calls) = (SourceModifiers::empty(), 0);
        if first.kind == Kind::Minus && self.peek_at(1).kind == Kind::Minus {
            return Err(self.fail(
                Code::Syntax,
                self.span(first),
                "`--` is ambiguous here; write `neg(-1)`, or add parentheses",
            ));
        }
        // Before a number, `-` is part of the value.
        let second = self.peek_at(1);
        if first.kind == Kind::Minus
            && (second.kind == Kind::Pipe || self.text(second) == "abs" || self.at_register(1))
        {
            self.next();
            modifiers |= SourceModifiers::NEG;
        }
        for (name, mark) in [
            ("sext", SourceModifiers::SEXT),
            ("neg", SourceModifiers::NEG),
            ("abs", SourceModifiers::ABS),
            ("lit", SourceModifiers::LITERAL),
        ] {
            if !modifiers.contains(mark) && self.eat_call(name) {
                (modifiers, calls) = (modifiers | mark, calls + 1);
            }
        }
        let barred = !modifiers.contains(SourceModifiers::ABS) && self.eat(Kind::Pipe);
        // LLVM reads `lit` between bars and gives it no effect.
        if barred && self.eat_call("lit") {
            let operand = self.plain(expected, operands, false)?;
            self.close_call()?;
            return self.close_marks(first, operand, modifiers, true, calls);
        }
        let operand = self.plain(expected, operands, barred)?;
        self.close_marks(first, operand, modifiers, barred, calls)
    }

    fn close_marks(
        &mut self,
        first: Token,
        operand: Operand,
        mut modifiers: SourceModifiers,
        barred: bool,
        calls: u8,
    ) -> Parsed<Operand> {
        if barred {
            self.expect(Kind::Pipe, "the closing `|`")?;
            modifiers |= SourceModifiers::ABS;
        }
        (0..calls).try_for_each(|_| self.close_call())?;
        let problem = match operand.value {
            Value::Integer(_) | Value::Float(_) => None,
            Value::Registers(_) if modifiers.contains(SourceModifiers::LITERAL) => {
                Some("`lit` takes a number, not a register")
            }
            Value::Registers(_) => None,
            _ => (!modifiers.is_empty())
                .then_some("modifiers apply only to registers and to values that are known here"),
        };
        match problem {
            Some(message) => Err(self.fail(Code::Operand, self.span_from(first), message)),
            None => Ok(Operand { modifiers: operand.modifiers | modifiers, ..operand }),
        }
    }

    /// A register, `off`, a float or an expression.
    #[inline]
    fn plain(&mut self, expected: Option<Type>, operands: &mut Operands, barred: bool) -> Parsed<Operand> {
        if let Some((registers, modifiers)) = self.register()? {
            return Ok(Operand { value: Value::Registers(registers), modifiers });
        }
        let first = self.peek();
        let negative = first.kind == Kind::Minus;
        if self.peek_at(negative.into()).kind == Kind::Float {
            self.eat(Kind::Minus);
            let magnitude = f64::from_bits(self.float::<Double>()?);
            return Ok(Value::Float(if negative { -magnitude } else { magnitude }).into());
        }
        if first.kind == Kind::Name && expected != Some(Type::Branch) && self.eat_word("off") {
            return Ok(Value::Off.into());
        }
        if expected.is_none() && first.kind == Kind::Name && self.peek_at(1).kind != Kind::LeftParen {
            self.refuse_misspelt_modifier(first)?;
        }
        let value = self.operand_expression(barred)?;
        Ok(match value.constant().or_else(|| self.resolve(value).ok()?.plain()) {
            Some(number) => Value::Integer(number).into(),
            None => {
                operands.deferred = Some((value, self.span_from(first)));
                Value::Pending.into()
            }
        })
    }

    /// An expression that is a whole operand. Between bars, a `|` ends it.
    #[inline]
    pub(crate) fn operand_expression(&mut self, barred: bool) -> Parsed<expression::Value> {
        if self.peek().kind == Kind::Name {
            self.reads.naming = Naming::Bare;
        }
        if barred { self.primary() } else { self.expression() }
    }

    /// Reports a name that is not among `known`, with the nearest that is.
    #[cold]
    pub(crate) fn unknown_name<'a>(
        &mut self,
        token: Token,
        what: &str,
        known: impl IntoIterator<Item = &'a str>,
    ) -> Failed {
        let (text, gpu) = (self.text(token), self.program.target.processor);
        let known: Vec<_> = known.into_iter().collect();
        let spelling = nearest(text, known.iter().copied());
        let mut message = format!("`{}` is not {what} on {gpu}", excerpt(text));
        if spelling.is_none() && (1..=12).contains(&known.len()) {
            message += &format!("; write one of {}", known.join(", "));
        }
        self.report(Diagnostic::new(Code::Operand, self.span(token), message).with_spelling(spelling));
        Failed
    }

    /// The index of the next name among `names`.
    fn one_of(&mut self, names: &[&str], what: &str) -> Parsed<i64> {
        let token = self.expect(Kind::Name, what)?;
        let found = names.iter().position(|name| *name == self.text(token));
        found.map(|index| index as i64).ok_or_else(|| self.unknown_name(token, what, names.iter().copied()))
    }
}
