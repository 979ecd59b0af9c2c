//! Reads an assignment's text as its reader would: C's precedence, on whole numbers. It shares nothing with the printer.

const LEVELS: [&[&str]; 8] =
    [&["|"], &["^"], &["&"], &["==", "!="], &["<=", ">=", "<", ">"], &["<<", ">>"], &["+", "-"], &["*"]];

pub struct Reader<'a> {
    pub rest: &'a str,
    pub lane: u32,
    pub register: &'a dyn Fn(&str) -> i128,
}

impl<'a> Reader<'a> {
    fn eat(&mut self, token: &str) -> bool {
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    pub fn expression(&mut self) -> i128 {
        let condition = self.binary(0);
        if !self.eat(" ? ") {
            return condition;
        }
        let then = self.expression();
        assert!(self.eat(" : "));
        let otherwise = self.expression();
        if condition != 0 { then } else { otherwise }
    }

    fn binary(&mut self, level: usize) -> i128 {
        let Some(operators) = LEVELS.get(level) else { return self.unary() };
        let mut a = self.binary(level + 1);
        while let Some(&operator) = operators.iter().find(|operator| self.eat(&format!(" {operator} "))) {
            let b = self.binary(level + 1);
            a = match operator {
                "|" => a | b,
                "^" => a ^ b,
                "&" => a & b,
                "==" => (a == b).into(),
                "!=" => (a != b).into(),
                "<=" => (a <= b).into(),
                ">=" => (a >= b).into(),
                "<" => (a < b).into(),
                ">" => (a > b).into(),
                "<<" => a << b,
                ">>" => a >> b,
                "+" => a.wrapping_add(b),
                "-" => a.wrapping_sub(b),
                _ => a.wrapping_mul(b),
            };
        }
        a
    }

    fn unary(&mut self) -> i128 {
        if self.eat("~") {
            return !self.unary();
        } else if self.eat("-") {
            return -self.unary();
        }
        let value = self.primary();
        self.slice().map_or(value, |(low, width)| value >> low & ((1 << width) - 1))
    }

    /// The lowest bit and the width in `[7:0]`, `[3]` or `[lane]`.
    pub fn slice(&mut self) -> Option<(i128, i128)> {
        let high = self.eat("[").then(|| self.primary())?;
        let low = if self.eat(":") { self.primary() } else { high };
        assert!(self.eat("]"));
        Some((low, high - low + 1))
    }

    /// A word, or a range of registers such as `v[0:1]`.
    pub fn name(&mut self) -> &'a str {
        let mut end = self.rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(self.rest.len());
        if matches!(&self.rest[..end], "v" | "s" | "a") {
            end = self.rest.find(']').unwrap() + 1;
        }
        let (name, rest) = self.rest.split_at(end);
        self.rest = rest;
        name
    }

    fn primary(&mut self) -> i128 {
        let name = self.name();
        if !self.eat("(") {
            let number =
                name.strip_prefix("0x").map_or_else(|| name.parse(), |hex| i128::from_str_radix(hex, 16));
            return number
                .unwrap_or_else(|_| if name == "lane" { self.lane.into() } else { (self.register)(name) });
        }
        let a = self.expression();
        let b = if self.eat(", ") { self.expression() } else { 0 };
        assert!(self.eat(")"));
        let function = name.trim_end_matches(char::is_numeric);
        let unused = 128 - name[function.len()..].parse().unwrap_or(128_u32);
        match function {
            "" => a,
            "min" => a.min(b),
            "max" => a.max(b),
            "u" => ((a << unused) as u128 >> unused) as i128,
            "i" => a << unused >> unused,
            "popcount" => a.count_ones().into(),
            "clz" => (a.leading_zeros() - unused).into(),
            "ctz" => a.trailing_zeros().min(128 - unused).into(),
            "reverse" => ((a as u128).reverse_bits() >> unused) as i128,
            _ => panic!("`{name}` is no function"),
        }
    }
}
