//! The syntax of expressions.

use std::num::IntErrorKind;
use std::ops::RangeInclusive;

use super::{Binary, Function, Node, Unary, Value, integer};
use crate::clrx::Alias;
use crate::code::Code;
use crate::diagnostic::{Span, excerpt};
use crate::interner::Name;
use crate::lexer::{Kind, Token};
use crate::limits::EXPRESSION_DEPTH;
use crate::section::RelocationKind;
use crate::walk::{Parsed, Walk};

/// The GNU assembler's precedence: `|` and `&` bind tighter than `+`, and shifts as tightly as `*`.
fn binary_operator(kind: Kind) -> Option<(Binary, u8)> {
    Some(match kind {
        Kind::OrOr => (Binary::Either, 1),
        Kind::AndAnd => (Binary::Both, 2),
        Kind::EqualEqual => (Binary::Equal, 3),
        Kind::NotEqual => (Binary::NotEqual, 3),
        Kind::Less => (Binary::Less, 3),
        Kind::LessEqual => (Binary::LessEqual, 3),
        Kind::Greater => (Binary::Greater, 3),
        Kind::GreaterEqual => (Binary::GreaterEqual, 3),
        Kind::Plus => (Binary::Add, 4),
        Kind::Minus => (Binary::Subtract, 4),
        Kind::Pipe => (Binary::Or, 5),
        Kind::Bang => (Binary::OrNot, 5),
        Kind::Caret => (Binary::Xor, 5),
        Kind::Ampersand => (Binary::And, 5),
        Kind::Star => (Binary::Multiply, 6),
        Kind::Slash => (Binary::Divide, 6),
        Kind::Percent => (Binary::Remainder, 6),
        Kind::ShiftLeft => (Binary::ShiftLeft, 6),
        Kind::ShiftRight => (Binary::ShiftRight, 6),
        _ => return None,
    })
}

/// The operators that CLRX adds, each of two tokens with nothing between them.
fn clrx_operator(first: Kind, second: Kind) -> Option<(Binary, u8)> {
    Some(match (first, second) {
        (Kind::Less, Kind::At) => (Binary::Below, 3),
        (Kind::LessEqual, Kind::At) => (Binary::BelowEqual, 3),
        (Kind::Greater, Kind::At) => (Binary::Above, 3),
        (Kind::GreaterEqual, Kind::At) => (Binary::AboveEqual, 3),
        (Kind::Slash, Kind::Slash) => (Binary::UnsignedDivide, 6),
        (Kind::Percent, Kind::Percent) => (Binary::UnsignedRemainder, 6),
        (Kind::ShiftRight, Kind::Greater) => (Binary::SignedShiftRight, 6),
        _ => return None,
    })
}

impl Walk<'_> {
    #[inline]
    pub(crate) fn expression(&mut self) -> Parsed<Value> {
        let first = self.cursor.at;
        self.operation(0, 0).inspect(|&value| self.list_value(value, first))
    }

    /// An expression with no binary operator outside parentheses.
    pub(crate) fn primary(&mut self) -> Parsed<Value> {
        let first = self.cursor.at;
        self.term(0).inspect(|&value| self.list_value(value, first))
    }

    /// Lists the expression that began at the token `first` as a number, unless it is written as one.
    #[inline(always)]
    fn list_value(&mut self, value: Value, first: usize) {
        if self.options.listing
            && let Value::Constant(number) = value
        {
            self.list_number(number, self.program.statements.tokens[first]);
        }
    }

    fn list_number(&mut self, number: i64, first: Token) {
        let span = self.span_from(first);
        let is_literal = first.kind == Kind::Integer && first.end == span.end;
        if let Some(listing) = self.program.listing.as_mut().filter(|_| !is_literal) {
            listing.replace_with_number(span, number);
        }
    }

    /// An expression whose value is needed now.
    pub(crate) fn absolute(&mut self) -> Parsed<i64> {
        let first = self.cursor.at;
        match self.expression()? {
            Value::Constant(number) => Ok(number),
            deferred => self.absolute_value(deferred, self.span_from(self.program.statements.tokens[first])),
        }
    }

    pub(crate) fn absolute_in(&mut self, range: RangeInclusive<i64>, what: &str) -> Parsed<i64> {
        let (first, number) = (self.peek(), self.absolute()?);
        if range.contains(&number) {
            return Ok(number);
        }
        let message = format!("{what} is {number}, and must be from {} to {}", range.start(), range.end());
        Err(self.fail(Code::OutOfRange, self.span_from(first), message))
    }

    /// Reads operators that bind tighter than `floor`.
    #[inline(always)]
    pub(crate) fn operation(&mut self, floor: u8, depth: usize) -> Parsed<Value> {
        let (first, left) = (self.cursor.at, self.term(depth)?);
        match self.peek().kind {
            Kind::End | Kind::Comma | Kind::Colon | Kind::RightBracket | Kind::RightParen => Ok(left),
            _ => self.operators(first, left, floor, depth),
        }
    }

    /// Reads what follows an operation's first term, which began at the token `first`.
    fn operators(&mut self, first: usize, mut left: Value, floor: u8, mut depth: usize) -> Parsed<Value> {
        let first = self.program.statements.tokens[first];
        while let Some((operator, level, tokens)) = self.operator().filter(|found| found.1 > floor) {
            self.cursor.at += tokens;
            // A tree grows one level deeper with each operator that cannot be folded.
            depth += usize::from(left.constant().is_none());
            let right = self.operation(level, depth)?;
            left = self.binary(operator, left, right, self.span_from(first))?;
        }
        if floor == 0 && self.eat(Kind::Question) { self.choice(first, left, depth + 1) } else { Ok(left) }
    }

    /// The binary operator that comes next, its level, and the number of its tokens.
    #[inline]
    fn operator(&self) -> Option<(Binary, u8, usize)> {
        let first = self.peek();
        let (operator, level) = binary_operator(first.kind)?;
        if !self.is_clrx() {
            return Some((operator, level, 1));
        }
        let second = self.peek_at(1);
        Some(match clrx_operator(first.kind, second.kind).filter(|_| first.end == second.start) {
            Some((operator, level)) => (operator, level, 2),
            // In CLRX, `&&` binds no tighter than `||`.
            None => (operator, if operator == Binary::Both { 1 } else { level }, 1),
        })
    }

    /// What follows `condition ?`.
    fn choice(&mut self, first: Token, condition: Value, depth: usize) -> Parsed<Value> {
        let chosen = self.operation(0, depth)?;
        self.expect(Kind::Colon, "`:`")?;
        let arguments = vec![condition, chosen, self.operation(0, depth)?];
        match condition.constant() {
            Some(number) => Ok(arguments[1 + usize::from(number == 0)]),
            None => self.apply(Function::CHOICE, arguments, self.span_from(first)),
        }
    }

    #[inline]
    pub(crate) fn binary(
        &mut self,
        operator: Binary,
        left: Value,
        right: Value,
        span: Span,
    ) -> Parsed<Value> {
        match (left, right) {
            (Value::Constant(left), Value::Constant(right)) => {
                self.quotient(operator.apply(left, right), span)
            }
            _ => Ok(self.expressions.defer(Node::Binary(operator, left, right))),
        }
    }

    #[inline]
    fn quotient(&mut self, result: Option<i64>, span: Span) -> Parsed<Value> {
        result.map(Value::Constant).ok_or_else(|| self.explain(super::Unresolved::DivisionByZero, span))
    }

    /// Most terms are a short number, or a symbol that stands for a number.
    #[inline(always)]
    fn term(&mut self, depth: usize) -> Parsed<Value> {
        let token = self.peek();
        let of_symbol = || {
            let name = token.name().filter(|_| !self.scopes.in_use() && !self.options.listing)?;
            self.program.symbols.constant(name).filter(|&number| Alias::unpacked(number).is_none())
        };
        let stands_alone = || !matches!(self.peek_at(1).kind, Kind::LeftParen | Kind::At);
        let Some(number) = token.small_integer().map(i64::from).or_else(of_symbol).filter(|_| stands_alone())
        else {
            return self.any_term(depth);
        };
        token.name().inspect(|&name| self.reads.note(name, number));
        self.cursor.at += 1;
        Ok(Value::Constant(number))
    }

    fn any_term(&mut self, depth: usize) -> Parsed<Value> {
        let token = self.peek();
        if depth > EXPRESSION_DEPTH {
            return Err(self.explain(super::Unresolved::TooDeep, self.span(token)));
        }
        let value = match token.kind {
            Kind::Integer => self.number()?,
            Kind::Name if self.is_clrx() => self.clrx_symbol(depth)?,
            Kind::String | Kind::Float | Kind::LeftBracket if self.is_clrx() => {
                return Err(self.unexpected("an integer or a symbol"));
            }
            Kind::Name if self.peek_at(1).kind == Kind::LeftParen => match Function::find(self.text(token)) {
                Some(function) => self.call(function, depth + 1)?,
                None => self.symbol()?,
            },
            Kind::Name | Kind::String => self.symbol()?,
            Kind::Float => Value::Constant(self.float::<rustc_apfloat::ieee::Double>()? as i64),
            Kind::Character => Value::Constant(self.character()?),
            Kind::LeftParen => self.enclosed(Kind::RightParen, "`)`", depth)?,
            Kind::LeftBracket => self.enclosed(Kind::RightBracket, "`]`", depth)?,
            Kind::Plus => self.unary(Unary::Plus, depth)?,
            Kind::Minus => self.unary(Unary::Negate, depth)?,
            Kind::Tilde => self.unary(Unary::Complement, depth)?,
            Kind::Bang => self.unary(Unary::Not, depth)?,
            _ => return Err(self.unexpected("a value")),
        };
        if self.peek().kind == Kind::At && !self.is_clrx() { self.specified(value) } else { Ok(value) }
    }

    fn enclosed(&mut self, closer: Kind, what: &str, depth: usize) -> Parsed<Value> {
        self.next();
        let value = self.operation(0, depth + 1)?;
        self.expect(closer, what).map(|_| value)
    }

    fn unary(&mut self, operator: Unary, depth: usize) -> Parsed<Value> {
        self.next();
        Ok(match self.term(depth + 1)? {
            Value::Constant(number) => Value::Constant(operator.apply(number)),
            deferred => self.expressions.defer(Node::Unary(operator, deferred)),
        })
    }

    #[inline]
    fn number(&mut self) -> Parsed<Value> {
        let token = self.next();
        match integer(self.text(token)).map(u64::try_from) {
            Ok(Ok(number)) => Ok(Value::Constant(number as i64)),
            Ok(Err(_)) | Err(IntErrorKind::PosOverflow) => {
                let message = format!("`{}` does not fit in 64 bits", excerpt(self.text(token)));
                Err(self.fail(Code::OutOfRange, self.span(token), message))
            }
            Err(_) => self.numeric_label_use(token),
        }
    }

    /// `1b` is the latest label `1:`, and `1f` the next.
    fn numeric_label_use(&mut self, token: Token) -> Parsed<Value> {
        let (text, span) = (self.text(token), self.span(token));
        let forward = text.ends_with('f');
        let Some(number) = text.strip_suffix(['b', 'f']).and_then(|digits| digits.parse().ok()) else {
            let hint = if text.starts_with('0') && text.parse::<u64>().is_ok() {
                "; a leading 0 means octal"
            } else {
                ""
            };
            return Err(self.fail(Code::Syntax, span, format!("`{}` is not a number{hint}", excerpt(text))));
        };
        let name = self.numeric_label(number, forward);
        Ok(self.symbol_value(name, span))
    }

    fn symbol(&mut self) -> Parsed<Value> {
        let (first, (name, span)) = (self.cursor.at, self.name()?);
        let name = self.used_name(name, span);
        let value = self.symbol_value(name, span);
        self.list_value(value, first);
        Ok(value)
    }

    /// What a symbol means at this point.
    #[inline]
    pub(crate) fn symbol_value(&mut self, name: Name, span: Span) -> Value {
        let Some(number) = self.program.symbols.constant(name) else {
            return self.waiting_symbol_value(name, span);
        };
        self.reads.note(name, number);
        Value::Constant(number)
    }

    fn waiting_symbol_value(&mut self, name: Name, span: Span) -> Value {
        self.reads.spoil();
        let Some(id) = self.program.symbols.bindings.get(name).last else {
            if self.program.names.text(name) == "." {
                return self.here();
            }
            self.mention(name);
            return self.expressions.defer(Node::Forward(name, span));
        };
        let definition = self.program.symbols.definitions[id];
        if definition.is_label {
            return definition.value;
        }
        let value = self.expressions.defer(Node::Defined(id));
        self.resolve(value).ok().and_then(|resolved| resolved.plain()).map_or(value, Value::Constant)
    }

    /// The value of `.`.
    pub(crate) fn here(&mut self) -> Value {
        self.expressions.defer(Node::Address(self.place(), None))
    }

    fn call(&mut self, function: Function, depth: usize) -> Parsed<Value> {
        let (first, _) = (self.next(), self.next());
        let mut arguments = vec![self.operation(0, depth)?];
        while self.eat(Kind::Comma) {
            arguments.push(self.operation(0, depth)?);
        }
        self.expect(Kind::RightParen, "`,` or `)`")?;
        let span = self.span_from(first);
        if let Some(arity) = function.arity.filter(|&arity| arity != arguments.len()) {
            let message = format!("`{}` takes {arity} arguments, not {}", function.name, arguments.len());
            return Err(self.fail(Code::Expression, span, message));
        }
        self.apply(function, arguments, span)
    }

    fn apply(&mut self, function: Function, arguments: Vec<Value>, span: Span) -> Parsed<Value> {
        if let Some(numbers) = arguments.iter().map(|value| value.constant()).collect::<Option<Vec<_>>>() {
            return self.quotient((function.apply)(&self.program.target, &numbers), span);
        }
        let start = self.expressions.arguments.len() as u32;
        self.expressions.arguments.extend(arguments);
        Ok(self.expressions.defer(Node::Call(function, start..self.expressions.arguments.len() as u32)))
    }

    fn specified(&mut self, value: Value) -> Parsed<Value> {
        let first = self.peek();
        while self.eat(Kind::At) {
            self.expect(Kind::Name, "a relocation such as `rel32@lo`")?;
        }
        let span = self.span_from(first);
        let written = self.program.span_text(span);
        let Some(&(_, kind)) =
            RelocationKind::SPECIFIERS.iter().find(|(name, _)| name.eq_ignore_ascii_case(written))
        else {
            let known = RelocationKind::SPECIFIERS.map(|(name, _)| name).join(", ");
            let message = format!("`{}` is not a relocation; there are {known}", excerpt(written));
            return Err(self.fail(Code::Syntax, span, message));
        };
        Ok(self.expressions.defer(Node::Specified(value, kind)))
    }
}
