//! `v3`, `s[4:7]`, `v[base+1]`, `v0.h`, `vcc` and `[s0, s1]`.

use gcnls_isa::{Bank, Register, Registers, SourceModifiers};

use crate::code::Code;
use crate::lexer::{Kind, Token};
use crate::walk::{Parsed, Walk};

const LONGEST_TUPLE: i64 = 32;

/// What the first token of a register says.
#[derive(Clone, Copy)]
pub(crate) enum RegisterName {
    Special(Registers),
    Numbered(Bank, u32, SourceModifiers),
    /// A bank's prefix, which is a register only if brackets follow.
    Bank(Bank),
}

impl RegisterName {
    pub fn of(text: &str) -> Option<Self> {
        const PREFIXES: [(&str, Bank); 5] = [
            ("v", Bank::Vgpr),
            ("s", Bank::Sgpr),
            ("acc", Bank::Agpr),
            ("a", Bank::Agpr),
            ("ttmp", Bank::Ttmp),
        ];
        let in_bank = |&(prefix, bank): &(&str, Bank)| match without_half(text.strip_prefix(prefix)?) {
            ("", half) => half.is_empty().then_some(Self::Bank(bank)),
            (digits, half) => Some(Self::Numbered(bank, digits.parse().ok()?, half)),
        };
        PREFIXES.iter().find_map(in_bank).or_else(|| Registers::named(text).map(Self::Special))
    }
}

pub(crate) fn without_half(text: &str) -> (&str, SourceModifiers) {
    match text.as_bytes() {
        [.., b'.', b'l'] => (&text[..text.len() - 2], SourceModifiers::LOW),
        [.., b'.', b'h'] => (&text[..text.len() - 2], SourceModifiers::HIGH),
        _ => (text, SourceModifiers::empty()),
    }
}

impl Walk<'_> {
    #[inline(always)]
    pub(crate) fn register_start(&self, ahead: usize) -> Option<RegisterName> {
        let name = self.program.statements.register_name(self.peek_at(ahead))?;
        let lacks_index =
            matches!(name, RegisterName::Bank(_)) && self.peek_at(ahead + 1).kind != Kind::LeftBracket;
        (!lacks_index).then_some(name)
    }

    pub(crate) fn at_register(&self, ahead: usize) -> bool {
        let in_list = self.peek_at(ahead).kind == Kind::LeftBracket;
        let is_variable = !self.program.variables.declared.is_empty() && self.named_element(ahead).is_some();
        is_variable || self.register_start(ahead + usize::from(in_list)).is_some()
    }

    pub(crate) fn at_physical_register(&self) -> bool {
        self.register_start(0).is_some()
    }

    /// The bank whose prefix and `[` come next.
    pub(crate) fn indexed_bank(&self) -> Option<Bank> {
        if let Some(RegisterName::Bank(bank)) = self.register_start(0) { Some(bank) } else { None }
    }

    /// `low]` or `low:high]`.
    #[inline]
    pub(crate) fn index_range(&mut self) -> Parsed<(i64, i64)> {
        let low = self.absolute()?;
        let high = if self.eat(Kind::Colon) { self.absolute()? } else { low };
        self.expect(Kind::RightBracket, "`]`").map(|_| (low, high))
    }

    /// `None` if no register comes next.
    #[inline]
    pub(crate) fn register(&mut self) -> Parsed<Option<(Registers, SourceModifiers)>> {
        if !self.program.variables.declared.is_empty()
            && let Some(operand) = self.variable_operand()?
        {
            return Ok(Some(operand));
        }
        let found = match self.register_start(0) {
            Some(start) => self.single_register(start)?,
            None if self.peek().kind == Kind::LeftBracket && self.at_register(0) => {
                (self.register_list()?, SourceModifiers::empty())
            }
            None => return Ok(None),
        };
        Ok(Some(found))
    }

    #[inline(always)]
    fn single_register(&mut self, start: RegisterName) -> Parsed<(Registers, SourceModifiers)> {
        let first = self.next();
        let (bank, low, high, half) = match start {
            RegisterName::Special(registers) => return Ok((registers, SourceModifiers::empty())),
            RegisterName::Numbered(bank, number, half) => (bank, number.into(), number.into(), half),
            RegisterName::Bank(bank) => {
                self.next();
                let (low, high) = self.index_range()?;
                let half = match self.peek().name().map(|name| without_half(self.program.names.text(name))) {
                    Some(("", half)) => self.consumed(half),
                    _ => SourceModifiers::empty(),
                };
                (bank, low, high, half)
            }
        };
        let size = bank.indexes().len() as i64;
        let has_halves = half.is_empty() || bank == Bank::Vgpr && low == high;
        if !(0 <= low && low <= high && high < size && high - low < LONGEST_TUPLE && has_halves) {
            return Err(self.refuse_range(first, bank, low, high));
        }
        Ok((Register::from_index(bank.indexes().start + low as usize).tuple((high - low + 1) as u8), half))
    }

    #[cold]
    pub(crate) fn refuse_range(
        &mut self,
        first: Token,
        bank: Bank,
        low: i64,
        high: i64,
    ) -> crate::walk::Failed {
        let (prefix, gpu) = (bank.prefix(), self.program.target.processor);
        let size = i64::from(gpu.register_count(bank));
        let written =
            if low == high { format!("{prefix}[{low}]") } else { format!("{prefix}[{low}:{high}]") };
        let rule = match () {
            _ if low > high => "the first register must not come after the last".into(),
            _ if low < 0 || high >= size => format!("{gpu} has only {prefix}0 to {prefix}{}", size - 1),
            _ if high - low >= LONGEST_TUPLE => format!("a tuple has at most {LONGEST_TUPLE} registers"),
            _ => "only a single VGPR has the halves `.l` and `.h`".into(),
        };
        self.fail(Code::Operand, self.span_from(first), format!("this is {written}, and {rule}"))
    }

    /// Consecutive registers, written one by one.
    fn register_list(&mut self) -> Parsed<Registers> {
        let mut whole: Option<Registers> = None;
        while whole.is_none() && self.eat(Kind::LeftBracket) || self.eat(Kind::Comma) {
            let first = self.peek();
            let start = self.register_start(0).ok_or_else(|| self.unexpected("a register"))?;
            let (next, half) = self.single_register(start)?;
            let grown = whole.map_or(next, |whole| whole.first.tuple(whole.count + 1));
            let follows = whole.is_none_or(|whole| {
                whole.indexes().end == next.first.index() && whole.first.bank() == next.first.bank()
            });
            let is_tuple = i64::from(grown.count) <= LONGEST_TUPLE
                && (next.first.bank() != Bank::Special || grown.name().is_some());
            if next.count != 1 || !half.is_empty() || !follows || !is_tuple {
                let message = format!(
                    "a list names the 32-bit registers of one tuple in order, and {next} does not continue it"
                );
                return Err(self.fail(Code::Operand, self.span_from(first), message));
            }
            whole = Some(grown);
        }
        self.expect(Kind::RightBracket, "`,` or `]`")?;
        whole.ok_or_else(|| self.unexpected("a register"))
    }
}
