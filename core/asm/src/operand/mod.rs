//! The LLVM dialect's operand syntax: tokens to the operands of `gcnls_isa`.

mod modifier;
mod register;
mod special;

use arrayvec::ArrayVec;
use gcnls_isa::{Encoded, Family, Field, MAX_OPERANDS, Marks, Mnemonic, Operand, Syntax, Type, Value};
use rustc_apfloat::ieee::Double;

pub(crate) use self::register::without_half;
use crate::diagnostic::{Code, Diagnostic, Span, excerpt, nearest};
use crate::expression;
use crate::lexer::{Kind, Token};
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
    pub(crate) fn encode_instruction(
        &mut self,
        mnemonic: Mnemonic,
        span: Span,
    ) -> Parsed<(Encoded, Deferred)> {
        let mut operands = Operands::default();
        let syntax = self.syntax(mnemonic, span)?;
        self.operands(syntax, &mut operands)?;
        self.encode_parsed(mnemonic, span, &mut operands)
    }

    #[inline]
    pub(crate) fn encode_parsed(
        &mut self,
        mnemonic: Mnemonic,
        span: Span,
        operands: &mut Operands,
    ) -> Parsed<(Encoded, Deferred)> {
        match self.encode_operands(mnemonic, &mut operands.values, &operands.spans) {
            Ok(encoded) => {
                if let Some(index) = encoded.rounded {
                    let message = "a literal holds only the high 32 bits of a double, so this value is cut short; \
                                   put it in a register pair to keep it exact";
                    self.report(Diagnostic::new(
                        Code::InexactLiteral,
                        operands.spans[usize::from(index)],
                        message,
                    ));
                }
                Ok((encoded, operands.deferred))
            }
            Err(error) => {
                let index = error.operand.map(usize::from).filter(|&index| index < operands.values.len());
                let Some(index) = index else { return Err(self.fail(Code::Operand, span, error.message)) };
                Err(self.refuse_operand(operands, index, error.message))
            }
        }
    }

    fn syntax(&mut self, mnemonic: Mnemonic, span: Span) -> Parsed<Syntax> {
        let target = self.program.target;
        mnemonic.on(&target).ok_or_else(|| self.fail(Code::Unsupported, span, mnemonic.absence(&target)))
    }

    /// Says what an operand with symbols in it came to. A symbol that has no value is the mistake itself.
    #[cold]
    fn refuse_operand(&mut self, operands: &Operands, index: usize, mut message: String) -> Failed {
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
        self.fail(Code::Operand, span, message)
    }

    /// As in LLVM, the commas between operands may be left out.
    fn operands(&mut self, mut syntax: Syntax, operands: &mut Operands) -> Parsed<()> {
        let mut position = 0;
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
            } else {
                let operand = self.operand(syntax, expected, operands)?;
                position += usize::from(!matches!(operand.value, Value::Modifier(..)));
                self.push(operands, operand, first)?;
            }
            self.eat(Kind::Comma);
        }
        Ok(())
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
        // Two flags are named like registers: `a16`, which follows the last operand, and `scc`.
        let is_flag = expected.is_none() || syntax.permits(Field::Scc) && self.text(self.peek()) == "scc";
        if !is_flag && let Some(register) = self.register()? {
            return Ok(register);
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

    #[inline]
    pub(crate) fn push(&mut self, operands: &mut Operands, operand: Operand, first: Token) -> Parsed<()> {
        let span = self.span_from(first);
        if operands.values.try_push(operand).is_err() {
            return Err(self.fail(
                Code::Operand,
                span,
                format!("no instruction has more than {MAX_OPERANDS} operands"),
            ));
        }
        operands.spans.push(span);
        Ok(())
    }

    /// `[v4, v9, v[2:3]]`.
    fn address_list(&mut self, operands: &mut Operands) -> Parsed<()> {
        let (open, head) = (self.next(), operands.values.len());
        self.push(operands, Value::List(0).into(), open)?;
        loop {
            let first = self.peek();
            let register = self.register()?.ok_or_else(|| self.unexpected("a register"))?;
            self.push(operands, register, first)?;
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
    fn consumed<T>(&mut self, meaning: T) -> T {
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
        let (mut marks, mut calls) = (Marks::empty(), 0);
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
            marks |= Marks::NEG;
        }
        for (name, mark) in
            [("sext", Marks::SEXT), ("neg", Marks::NEG), ("abs", Marks::ABS), ("lit", Marks::LITERAL)]
        {
            if !marks.contains(mark) && self.eat_call(name) {
                (marks, calls) = (marks | mark, calls + 1);
            }
        }
        let barred = !marks.contains(Marks::ABS) && self.eat(Kind::Pipe);
        // LLVM reads `lit` between bars and gives it no effect.
        if barred && self.eat_call("lit") {
            let operand = self.plain(expected, operands, false)?;
            self.close_call()?;
            return self.close_marks(first, operand, marks, true, calls);
        }
        let operand = self.plain(expected, operands, barred)?;
        self.close_marks(first, operand, marks, barred, calls)
    }

    fn close_marks(
        &mut self,
        first: Token,
        operand: Operand,
        mut marks: Marks,
        barred: bool,
        calls: u8,
    ) -> Parsed<Operand> {
        if barred {
            self.expect(Kind::Pipe, "the closing `|`")?;
            marks |= Marks::ABS;
        }
        (0..calls).try_for_each(|_| self.close_call())?;
        let problem = match operand.value {
            Value::Integer(_) | Value::Float(_) => None,
            Value::Registers(_) if marks.contains(Marks::LITERAL) => {
                Some("`lit` takes a number, not a register")
            }
            Value::Registers(_) => None,
            _ => (!marks.is_empty())
                .then_some("modifiers apply only to registers and to values that are known here"),
        };
        match problem {
            Some(message) => Err(self.fail(Code::Operand, self.span_from(first), message)),
            None => Ok(Operand { marks: operand.marks | marks, ..operand }),
        }
    }

    /// A register, `off`, a float or an expression. Between bars, a `|` ends the expression.
    #[inline]
    fn plain(&mut self, expected: Option<Type>, operands: &mut Operands, barred: bool) -> Parsed<Operand> {
        if let Some(register) = self.register()? {
            return Ok(register);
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
        let value = if barred { self.primary() } else { self.expression() }?;
        Ok(match value.constant().or_else(|| self.resolve(value).ok()?.plain()) {
            Some(number) => Value::Integer(number).into(),
            None => {
                operands.deferred = Some((value, self.span_from(first)));
                Value::Pending.into()
            }
        })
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
        let spelling = known.iter().copied().find(|&name| Some(name) == nearest(text, known.iter().copied()));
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
