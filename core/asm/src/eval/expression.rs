//! The syntax of expressions.

use std::num::IntErrorKind;
use std::ops::RangeInclusive;

use gcnls_source::{Code, excerpt};

use super::Evaluator;
use super::alias::Alias;
use super::operators::{Binary, Function, Unary};
use super::resolve::Unresolved;
use super::tree::Expr;
use crate::dialect::Quirks;
use crate::limits::EXPRESSION_DEPTH;
use crate::parser::{Cursor, Parser};
use crate::program::{Naming, RelocationKind, Span, Value};
use crate::session::{Failed, Parsed, Session};
use crate::syntax::{Kind, Name, Token, integer};

/// The GNU assembler's precedence: `|` and `&` bind tighter than `+`, and shifts as tightly as `*`.
fn binary_operator(kind: Kind, quirks: &Quirks) -> Option<(Binary, u8)> {
    Some(match kind {
        Kind::OrOr => (Binary::Either, 1),
        Kind::AndAnd => (Binary::Both, quirks.logical_and_level),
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

/// Each of these is two tokens with nothing between them.
fn unsigned_operator(first: Kind, second: Kind) -> Option<(Binary, u8)> {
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

impl Evaluator {
    #[inline]
    pub fn expression(&mut self, parser: &mut Parser) -> Parsed<Value> {
        let first = parser.position();
        self.operation(parser, 0, 0).inspect(|&value| list_value(parser, value, first))
    }

    /// An expression with no binary operator outside parentheses.
    fn primary(&mut self, parser: &mut Parser) -> Parsed<Value> {
        let first = parser.position();
        self.term(parser, 0).inspect(|&value| list_value(parser, value, first))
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

    pub fn absolute_in(
        &mut self,
        parser: &mut Parser,
        range: RangeInclusive<i64>,
        what: &str,
    ) -> Parsed<i64> {
        let first = parser.peek();
        let number = self.absolute(parser)?;
        if range.contains(&number) {
            return Ok(number);
        }
        let message = format!("{what} is {number}, and must be from {} to {}", range.start(), range.end());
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
            let span = parser.span_from(first);
            left = self.binary(parser, operator, left, right, span)?;
        }
        if floor == 0 && parser.eat(Kind::Question) {
            self.choice(parser, first, left, depth + 1)
        } else {
            Ok(left)
        }
    }

    /// What follows `condition ?`.
    fn choice(&mut self, parser: &mut Parser, first: Token, condition: Value, depth: usize) -> Parsed<Value> {
        let chosen = self.operation(parser, 0, depth)?;
        parser.expect(Kind::Colon, "`:`")?;
        let arguments = vec![condition, chosen, self.operation(parser, 0, depth)?];
        let span = parser.span_from(first);
        match condition.constant() {
            Some(number) => Ok(arguments[1 + usize::from(number == 0)]),
            None => self.apply(parser, Function::CHOICE, arguments, span),
        }
    }

    #[inline]
    pub fn binary(
        &mut self,
        session: &mut Session,
        operator: Binary,
        left: Value,
        right: Value,
        span: Span,
    ) -> Parsed<Value> {
        match (left, right) {
            (Value::Constant(left), Value::Constant(right)) => {
                self.quotient(session, operator.apply(left, right), span)
            }
            _ => Ok(self.defer(Expr::Binary(operator, left, right))),
        }
    }

    #[inline]
    fn quotient(&mut self, session: &mut Session, result: Option<i64>, span: Span) -> Parsed<Value> {
        result.map(Value::Constant).ok_or_else(|| self.explain(session, Unresolved::DivisionByZero, span))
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
            Kind::Plus => self.unary(parser, Unary::Plus, depth)?,
            Kind::Minus => self.unary(parser, Unary::Negate, depth)?,
            Kind::Tilde => self.unary(parser, Unary::Complement, depth)?,
            Kind::Bang => self.unary(parser, Unary::Not, depth)?,
            _ => return Err(parser.unexpected("a value")),
        };
        if parser.peek().kind == Kind::At && parser.quirks.relocation_specifiers {
            self.specified(parser, value)
        } else {
            Ok(value)
        }
    }

    fn enclosed(&mut self, parser: &mut Parser, closer: Kind, what: &str, depth: usize) -> Parsed<Value> {
        parser.next();
        let value = self.operation(parser, 0, depth + 1)?;
        parser.expect(closer, what).map(|_| value)
    }

    fn unary(&mut self, parser: &mut Parser, operator: Unary, depth: usize) -> Parsed<Value> {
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
            let hint = if text.starts_with('0') && text.parse::<u64>().is_ok() {
                "; a leading 0 means octal"
            } else {
                ""
            };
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
                self.formula(parser, name, span, formula, depth)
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
        self.apply(parser, function, arguments, span)
    }

    pub fn apply(
        &mut self,
        session: &mut Session,
        function: Function,
        arguments: Vec<Value>,
        span: Span,
    ) -> Parsed<Value> {
        if let Some(numbers) = arguments.iter().map(|value| value.constant()).collect::<Option<Vec<_>>>() {
            return self.quotient(session, (function.apply)(&session.target, &numbers), span);
        }
        let range = self.trees.add_arguments(arguments);
        Ok(self.defer(Expr::Call(function, range)))
    }

    fn specified(&mut self, parser: &mut Parser, value: Value) -> Parsed<Value> {
        let first = parser.peek();
        while parser.eat(Kind::At) {
            parser.expect(Kind::Name, "a relocation such as `rel32@lo`")?;
        }
        let span = parser.span_from(first);
        let written = parser.trace.span_text(span);
        let Some(&(_, kind)) =
            RelocationKind::SPECIFIERS.iter().find(|(name, _)| name.eq_ignore_ascii_case(written))
        else {
            let known = RelocationKind::SPECIFIERS.map(|(name, _)| name).join(", ");
            let message = format!("`{}` is not a relocation; there are {known}", excerpt(written));
            return Err(parser.fail(Code::Syntax, span, message));
        };
        Ok(self.defer(Expr::Specified(value, kind)))
    }

    #[inline(always)]
    pub fn spanned_expression(&mut self, parser: &mut Parser) -> Parsed<(Value, Span)> {
        let first = parser.peek();
        let value = self.expression(parser)?;
        Ok((value, parser.span_from(first)))
    }

    /// An expression that is a whole operand. Between bars, a `|` ends it.
    #[inline]
    pub fn operand_expression(&mut self, parser: &mut Parser, barred: bool) -> Parsed<Value> {
        if parser.peek().kind == Kind::Name {
            self.naming = Naming::Bare;
        }
        if barred { self.primary(parser) } else { self.expression(parser) }
    }

    pub fn next_argument(
        &mut self,
        parser: &mut Parser,
        range: RangeInclusive<i64>,
        what: &str,
    ) -> Parsed<i64> {
        parser.comma()?;
        self.absolute_in(parser, range, what)
    }

    /// The value of an `.eqv`, whose expression is read again at each use.
    fn formula(
        &mut self,
        parser: &mut Parser,
        name: Name,
        span: Span,
        formula: Cursor,
        depth: usize,
    ) -> Parsed<Value> {
        if depth >= crate::limits::EXPRESSION_DEPTH {
            return Err(self.explain(parser, Unresolved::Circular(name), span));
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
        listing.replace_with_number(span, number);
    }
}

/// The binary operator that comes next, its level, and the number of its tokens.
#[inline]
fn operator(parser: &Parser) -> Option<(Binary, u8, usize)> {
    let first = parser.peek();
    let (operator, level) = binary_operator(first.kind, parser.quirks)?;
    let second = parser
        .quirks
        .unsigned_operators
        .then(|| parser.peek_at(1))
        .filter(|second| first.end == second.start);
    let unsigned = second.and_then(|second| unsigned_operator(first.kind, second.kind));
    Some(unsigned.map_or((operator, level, 1), |(operator, level)| (operator, level, 2)))
}
