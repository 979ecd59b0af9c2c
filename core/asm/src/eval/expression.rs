//! The syntax of expressions.

use std::num::IntErrorKind;
use std::ops::RangeInclusive;

use super::alias::Alias;
use super::operators::{BinaryOp, Function, UnaryOp};
use super::resolve::Unresolved;
use super::tree::Expr;
use super::{Evaluator, Ident};

use crate::limits::EXPRESSION_DEPTH;
use crate::parser::{Cursor, Parser};
use crate::prelude::*;
use crate::program::{Naming, RelocationKind, Value};
use crate::syntax::integer;

/// The least and the most that a number may be.
pub(crate) type Bounds = RangeInclusive<i64>;

impl Evaluator {
    #[inline]
    pub fn expression(&mut self, parser: &mut Parser) -> Parsed<Value> {
        let first = parser.position();
        self.operation(parser, 0, 0).inspect(|&value| list_value(parser, value, first))
    }

    /// An expression whose value is needed now.
    pub fn absolute(&mut self, parser: &mut Parser) -> Parsed<i64> {
        let first = parser.position();
        match self.expression(parser)? {
            Value::Constant(number) => Ok(number),
            deferred => {
                let span = parser.span_from(parser.token_at(first));
                self.absolute_value(parser, deferred, span)
            }
        }
    }

    pub fn absolute_in(&mut self, parser: &mut Parser, range: Bounds, what: &str) -> Parsed<i64> {
        let first = parser.peek();
        let number = self.absolute(parser)?;
        if range.contains(&number) {
            return Ok(number);
        }
        let message = format!("{what} is {number}, and must be from {} to {}", range.start(), range.end());
        Err(parser.fail(Code::OutOfRange, parser.span_from(first), message))
    }

    pub fn unsigned(&mut self, parser: &mut Parser, what: &str) -> Parsed<u32> {
        Ok(self.absolute_in(parser, 0..=u32::MAX.into(), what)? as u32)
    }

    pub fn power_of_two(&mut self, parser: &mut Parser, range: Bounds, what: &str) -> Parsed<i64> {
        let first = parser.peek();
        let number = self.absolute_in(parser, range, what)?;
        if number.count_ones() == 1 {
            return Ok(number);
        }
        let message = format!("{what} is {number}, and must be a power of two");
        Err(parser.fail(Code::OutOfRange, parser.span_from(first), message))
    }

    /// Reads operators that bind tighter than `floor`.
    #[inline(always)]
    fn operation(&mut self, parser: &mut Parser, floor: u8, depth: usize) -> Parsed<Value> {
        let first = parser.position();
        let left = self.term(parser, depth)?;
        match parser.peek().kind {
            Kind::End | Kind::Comma | Kind::Colon | Kind::RightBracket | Kind::RightParen => Ok(left),
            _ => self.operators(parser, first, left, floor, depth),
        }
    }

    /// Reads what follows an operation's first term, which began at the token `first`.
    fn operators(
        &mut self,
        parser: &mut Parser,
        first: usize,
        mut left: Value,
        floor: u8,
        mut depth: usize,
    ) -> Parsed<Value> {
        let first = parser.token_at(first);
        while let Some((operator, level, tokens)) = operator(parser).filter(|found| found.1 > floor) {
            parser.skip(tokens);
            // A tree grows one level deeper with each operator that cannot be folded.
            depth += usize::from(left.constant().is_none());
            let right = self.operation(parser, level, depth)?;
            left = match (left, right) {
                (Value::Constant(left), Value::Constant(right)) => {
                    self.folded(parser, operator.apply(left, right), first)?
                }
                _ => self.defer(Expr::Binary(operator, left, right)),
            };
        }
        let is_choice = floor == 0 && parser.eat(Kind::Question);
        if is_choice { self.choice(parser, left, depth + 1) } else { Ok(left) }
    }

    /// What follows `condition ?`.
    fn choice(&mut self, parser: &mut Parser, condition: Value, depth: usize) -> Parsed<Value> {
        let chosen = self.operation(parser, 0, depth)?;
        parser.expect(Kind::Colon, "`:`")?;
        let otherwise = self.operation(parser, 0, depth)?;
        Ok(match condition {
            Value::Constant(0) => otherwise,
            Value::Constant(_) => chosen,
            _ => self.defer(Expr::Call(Function::CHOICE, [condition, chosen, otherwise].into())),
        })
    }

    /// The result of an operation on numbers that began at `first`. There is none if it divides by zero.
    #[inline]
    fn folded(&mut self, parser: &mut Parser, result: Option<i64>, first: Token) -> Parsed<Value> {
        result.map(Value::Constant).ok_or_else(|| {
            let span = parser.span_from(first);
            self.explain(parser, Unresolved::DivisionByZero, span)
        })
    }

    /// Most terms are a short number, or a symbol that stands for a number.
    #[inline(always)]
    fn term(&mut self, parser: &mut Parser, depth: usize) -> Parsed<Value> {
        let token = parser.peek();
        let number = match (token.small_integer(), token.name()) {
            _ if matches!(parser.peek_at(1).kind, Kind::LeftParen | Kind::At) => None,
            (Some(number), _) => Some(number.into()),
            (_, Some(name)) if !self.scopes.in_use && !parser.options.listing => {
                self.used_constant(name).filter(|&number| Alias::unpacked(number).is_none())
            }
            _ => None,
        };
        let Some(number) = number else { return self.any_term(parser, depth) };
        parser.skip(1);
        Ok(Value::Constant(number))
    }

    fn any_term(&mut self, parser: &mut Parser, depth: usize) -> Parsed<Value> {
        let token = parser.peek();
        if depth > EXPRESSION_DEPTH {
            let span = parser.span(token);
            return Err(self.explain(parser, Unresolved::TooDeep, span));
        }
        let value = match token.kind {
            Kind::Integer => self.number(parser)?,
            Kind::String | Kind::Float | Kind::LeftBracket if !parser.quirks.extended_terms => {
                return Err(parser.unexpected("an integer or a symbol"));
            }
            Kind::Name
                if parser.peek_at(1).kind == Kind::LeftParen
                    && parser.quirks.extended_terms
                    && let Some(function) = Function::find(parser.text(token)) =>
            {
                self.call(parser, function, depth + 1)?
            }
            Kind::Name | Kind::String => self.symbol(parser, depth)?,
            Kind::Float => Value::Constant(parser.float::<rustc_apfloat::ieee::Double>()? as i64),
            Kind::Character => Value::Constant(parser.character()?),
            Kind::LeftParen => self.enclosed(parser, Kind::RightParen, "`)`", depth)?,
            Kind::LeftBracket => self.enclosed(parser, Kind::RightBracket, "`]`", depth)?,
            Kind::Plus => self.unary(parser, UnaryOp::Plus, depth)?,
            Kind::Minus => self.unary(parser, UnaryOp::Negate, depth)?,
            Kind::Tilde => self.unary(parser, UnaryOp::Complement, depth)?,
            Kind::Bang => self.unary(parser, UnaryOp::Not, depth)?,
            _ => return Err(parser.unexpected("a value")),
        };
        let is_specified = parser.peek().kind == Kind::At && parser.quirks.relocation_specifiers;
        if is_specified { self.specified(parser, value) } else { Ok(value) }
    }

    fn enclosed(&mut self, parser: &mut Parser, closer: Kind, what: &str, depth: usize) -> Parsed<Value> {
        parser.next();
        let value = self.operation(parser, 0, depth + 1)?;
        parser.expect(closer, what).map(|_| value)
    }

    fn unary(&mut self, parser: &mut Parser, operator: UnaryOp, depth: usize) -> Parsed<Value> {
        parser.next();
        Ok(match self.term(parser, depth + 1)? {
            Value::Constant(number) => Value::Constant(operator.apply(number)),
            deferred => self.defer(Expr::Unary(operator, deferred)),
        })
    }

    #[inline]
    pub fn number(&mut self, parser: &mut Parser) -> Parsed<Value> {
        let token = parser.next();
        match integer(parser.text(token)).map(u64::try_from) {
            Ok(Ok(number)) => Ok(Value::Constant(number as i64)),
            Ok(Err(_)) | Err(IntErrorKind::PosOverflow) => {
                let message = format!("`{}` does not fit in 64 bits", excerpt(parser.text(token)));
                Err(parser.fail(Code::OutOfRange, parser.span(token), message))
            }
            Err(_) => self.numeric_label_use(parser, token),
        }
    }

    /// `1b` is the latest label `1:`, and `1f` the next.
    fn numeric_label_use(&mut self, parser: &mut Parser, token: Token) -> Parsed<Value> {
        let text = parser.text(token);
        let span = parser.span(token);
        let forward = text.ends_with('f');
        let Some(number) = text.strip_suffix(['b', 'f']).and_then(|digits| digits.parse().ok()) else {
            let looks_octal = text.starts_with('0') && text.parse::<u64>().is_ok();
            let hint = if looks_octal { "; a leading 0 means octal" } else { "" };
            let message = format!("`{}` is not a number{hint}", excerpt(text));
            return Err(parser.fail(Code::Syntax, span, message));
        };
        let name = self.numeric_label(parser, number, forward);
        Ok(self.symbol_value(parser, name, span))
    }

    fn symbol(&mut self, parser: &mut Parser, depth: usize) -> Parsed<Value> {
        let first = parser.position();
        let (written, span) = parser.name()?;
        let name = self.used_name(parser, written, span);
        match self.symbol_value(parser, name, span) {
            Value::Constant(number) if parser.quirks.operand_aliases && Alias::unpacked(number).is_some() => {
                let name = parser.quote(name);
                let message =
                    format!("`{name}` stands for an operand, and has no number; to copy it, write `%{name}`");
                Err(parser.fail(Code::Expression, span, message))
            }
            _ if let Some(&formula) = self.definitions.formulas.get(&name) => {
                self.formula(parser, Ident { name, span }, formula, depth)
            }
            _ if let Some(&successor) = self.definitions.retired.get(&name) => {
                Ok(self.defer(Expr::Forward(successor, span)))
            }
            value => {
                list_value(parser, value, first);
                Ok(value)
            }
        }
    }

    #[inline(always)]
    fn used_constant(&mut self, name: Name) -> Option<i64> {
        self.constant(name).inspect(|_| self.naming = self.naming.max(Naming::Inside))
    }

    /// What a symbol means at this point.
    #[inline]
    pub fn symbol_value(&mut self, session: &Session, name: Name, span: Span) -> Value {
        self.used_constant(name)
            .map_or_else(|| self.waiting_symbol_value(session, name, span), Value::Constant)
    }

    fn waiting_symbol_value(&mut self, session: &Session, name: Name, span: Span) -> Value {
        let Some(id) = self.symbols().bindings.get(name).last else {
            if session.trace.names.text(name) == "." {
                return self.here(session);
            }
            self.mention(session, name);
            return self.defer(Expr::Forward(name, span));
        };
        let definition = self.symbols().definitions[id];
        if definition.is_label {
            return definition.value;
        }
        let value = self.defer(Expr::Defined(id));
        self.resolve(session, value).ok().and_then(|resolved| resolved.plain()).map_or(value, Value::Constant)
    }

    /// The value of `.`.
    pub fn here(&mut self, session: &Session) -> Value {
        self.defer(Expr::Address(session.location, None))
    }

    pub fn call(&mut self, parser: &mut Parser, function: Function, depth: usize) -> Parsed<Value> {
        let first = parser.next();
        parser.next();
        let mut arguments = vec![self.operation(parser, 0, depth)?];
        while parser.eat(Kind::Comma) {
            arguments.push(self.operation(parser, 0, depth)?);
        }
        parser.expect(Kind::RightParen, "`,` or `)`")?;
        let span = parser.span_from(first);
        if let Some(arity) = function.arity.filter(|&arity| arity != arguments.len()) {
            let message = format!("`{}` takes {arity} arguments, not {}", function.name, arguments.len());
            return Err(parser.fail(Code::Expression, span, message));
        }
        match arguments.iter().map(|value| value.constant()).collect::<Option<Vec<_>>>() {
            Some(numbers) => {
                let result = (function.apply)(&parser.target, &numbers);
                self.folded(parser, result, first)
            }
            None => Ok(self.defer(Expr::Call(function, arguments.into()))),
        }
    }

    fn specified(&mut self, parser: &mut Parser, value: Value) -> Parsed<Value> {
        let first = parser.peek();
        while parser.eat(Kind::At) {
            parser.expect(Kind::Name, "a relocation such as `rel32@lo`")?;
        }
        let span = parser.span_from(first);
        let written = parser.trace.span_text(span);
        let row = RelocationKind::SPECIFIERS.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(written));
        let Some((_, kind)) = row else {
            let known = RelocationKind::SPECIFIERS.map(|(name, _)| name).join(", ");
            let message = format!("`{}` is not a relocation; there are {known}", excerpt(written));
            return Err(parser.fail(Code::Syntax, span, message));
        };
        Ok(self.defer(Expr::Specified(value, kind)))
    }

    #[inline(always)]
    pub fn spanned_expression(&mut self, parser: &mut Parser) -> Parsed<(Value, Span)> {
        parser.spanned(|parser| self.expression(parser))
    }

    /// An expression that is a whole operand. Between bars, a `|` ends it.
    #[inline]
    pub fn operand_expression(&mut self, parser: &mut Parser, barred: bool) -> Parsed<Value> {
        if parser.peek().kind == Kind::Name {
            self.naming = Naming::Bare;
        }
        let first = parser.position();
        if !barred {
            return self.expression(parser);
        }
        self.term(parser, 0).inspect(|&value| list_value(parser, value, first))
    }

    pub fn next_argument(&mut self, parser: &mut Parser, range: Bounds, what: &str) -> Parsed<i64> {
        parser.comma()?;
        self.absolute_in(parser, range, what)
    }

    /// The value of an `.eqv`, whose expression is read again at each use.
    fn formula(&mut self, parser: &mut Parser, used: Ident, formula: Cursor, depth: usize) -> Parsed<Value> {
        if depth >= EXPRESSION_DEPTH {
            return Err(self.explain(parser, Unresolved::Circular(used.name), used.span));
        }
        parser.count_work();
        if parser.budget.is_abandoned() {
            return Err(Failed);
        }
        parser.detour(formula, |parser| self.operation(parser, 0, depth + 1))
    }
}

/// Lists the expression that began at the token `first` as a number, unless it is written as one.
#[inline(always)]
fn list_value(parser: &mut Parser, value: Value, first: usize) {
    if parser.options.listing
        && let Value::Constant(number) = value
    {
        list_number(parser, number, parser.token_at(first));
    }
}

fn list_number(parser: &mut Parser, number: i64, first: Token) {
    let span = parser.span_from(first);
    let is_literal = first.kind == Kind::Integer && first.end == span.end;
    if let Some(listing) = parser.listing.as_mut().filter(|_| !is_literal) {
        listing.replace(span, if number > 0xFFFF { format!("{number:#x}") } else { number.to_string() });
    }
}

/// The binary operator that comes next, its level, and the number of its tokens.
#[inline]
fn operator(parser: &Parser) -> Option<(BinaryOp, u8, usize)> {
    let first = parser.peek();
    let (operator, level) = BinaryOp::spelt(&[first.kind])?;
    if parser.quirks.unsigned_operators
        && first.end == parser.peek_at(1).start
        && let Some((operator, level)) = BinaryOp::spelt(&[first.kind, parser.peek_at(1).kind])
    {
        return Some((operator, level, 2));
    }
    Some((operator, if operator == BinaryOp::Both { parser.quirks.logical_and_level } else { level }, 1))
}
