//! The text of a meaning or of a definition, as a tree.

use crate::text::Line;

pub enum Expression {
    Number(i128),
    /// A name, with its arguments if it has any. An operator is named by its symbol, and `x[7:0]` by `[`.
    Apply(String, Vec<Expression>),
}

/// `target = value`.
pub struct Statement {
    pub target: Expression,
    pub value: Expression,
}

/// From the loosest to the tightest, as in Rust.
const OPERATORS: [&[&str]; 7] =
    [&["==", "!=", "<", "<=", ">", ">="], &["|"], &["^"], &["&"], &["<<", ">>"], &["+", "-"], &["*"]];

/// Reads statements with `;` between them.
pub fn statements(line: &Line, text: &str) -> Vec<Statement> {
    let statement = |text| {
        let mut parser = Parser { line, rest: text };
        let target = parser.primary();
        parser.expect("=");
        let value = parser.expression();
        parser.expect("");
        Statement { target, value }
    };
    text.split(';').map(statement).collect()
}

fn apply<const N: usize>(name: &str, arguments: [Expression; N]) -> Expression {
    Expression::Apply(name.into(), arguments.into())
}

struct Parser<'a> {
    line: &'a Line,
    rest: &'a str,
}

impl<'a> Parser<'a> {
    /// The next token, which is empty at the end.
    fn peek(&self) -> &'a str {
        let rest = self.rest.trim_start();
        let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '.';
        let length = match rest.find(|c| !is_word(c)) {
            Some(0) => {
                let symbols = OPERATORS.iter().copied().flatten().filter(|symbol| rest.starts_with(**symbol));
                symbols.map(|symbol| symbol.len()).max().unwrap_or(1)
            }
            end => end.unwrap_or(rest.len()),
        };
        &rest[..length]
    }

    fn next(&mut self) -> &'a str {
        let token = self.peek();
        self.rest = &self.rest.trim_start()[token.len()..];
        token
    }

    fn eat(&mut self, token: &str) -> bool {
        let is_next = self.peek() == token;
        if is_next {
            self.next();
        }
        is_next
    }

    fn expect(&mut self, token: &str) {
        if !self.eat(token) {
            self.line.fail(format!("the meaning does not go on rightly at `{}`", self.rest.trim()));
        }
    }

    fn expression(&mut self) -> Expression {
        let condition = self.binary(0);
        if !self.eat("?") {
            return condition;
        }
        let then = self.expression();
        self.expect(":");
        apply("?", [condition, then, self.expression()])
    }

    fn binary(&mut self, level: usize) -> Expression {
        let Some(operators) = OPERATORS.get(level) else { return self.unary() };
        let mut left = self.binary(level + 1);
        while operators.contains(&self.peek()) {
            left = apply(self.next(), [left, self.binary(level + 1)]);
        }
        left
    }

    fn unary(&mut self) -> Expression {
        if self.eat("-") {
            return apply("-", [Expression::Number(0), self.unary()]);
        } else if self.eat("~") {
            return apply("~", [self.unary()]);
        }
        let mut value = self.primary();
        while self.eat("[") {
            let bounds = self.list(":", "]");
            value = Expression::Apply("[".into(), [value].into_iter().chain(bounds).collect());
        }
        value
    }

    fn list(&mut self, separator: &str, end: &str) -> Vec<Expression> {
        let mut items = vec![self.expression()];
        while self.eat(separator) {
            items.push(self.expression());
        }
        self.expect(end);
        items
    }

    fn primary(&mut self) -> Expression {
        match self.next() {
            "(" => {
                let inner = self.expression();
                self.expect(")");
                inner
            }
            "{" => Expression::Apply("{".into(), self.list(",", "}")),
            number if number.starts_with(|c: char| c.is_ascii_digit()) => {
                Expression::Number(self.line.wide_number(number).into())
            }
            name if name.starts_with(|c: char| c.is_ascii_alphabetic()) => {
                let arguments = if self.eat("(") { self.list(",", ")") } else { Vec::new() };
                Expression::Apply(name.into(), arguments)
            }
            other => self.line.fail(format!("`{other}` cannot start an expression")),
        }
    }
}
