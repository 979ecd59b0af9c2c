//! CLRX's operand syntax: tokens to the operands of `gcnls_isa`.

mod constant;
mod conventions;
mod modifier;
mod register;
mod special;

use arrayvec::ArrayString;
use gcnls_isa::{Family, Field, Leniency, Mnemonic, Operand, SourceModifiers, Syntax, Type, Value};
pub(crate) use register::Alias;

use self::modifier::Choices;
use crate::code::Code;
use crate::diagnostic::Span;
use crate::lexer::Kind;
use crate::operand::Operands;
use crate::walk::{Parsed, Walk};

/// The parts of names that CLRX lets stand for one another.
const SYNONYMS: [(&str, &str); 17] = [
    ("_lg_", "_ne_"),
    ("s_cmp_ne_", "s_cmp_lg_"),
    ("_t_", "_tru_"),
    ("_tru_", "_t_"),
    ("v_add_u32", "v_add_i32"),
    ("v_sub_u32", "v_sub_i32"),
    ("v_subrev_u32", "v_subrev_i32"),
    ("v_add_i32", "v_add_u32"),
    ("v_sub_i32", "v_sub_u32"),
    ("v_subrev_i32", "v_subrev_u32"),
    ("v_addc_", "v_add_co_ci_"),
    ("v_subb_", "v_sub_co_ci_"),
    ("v_subbrev_", "v_subrev_co_ci_"),
    ("qsad_u8", "qsad_pk_u16_u8"),
    ("v_mad_mix", "v_fma_mix"),
    ("buffer_wbinvl1", "buffer_gl0_inv"),
    ("_decptr", "_depctr"),
];

fn synonyms(name: &str) -> impl Iterator<Item = Mnemonic> {
    let applicable = SYNONYMS.iter().filter(move |(part, _)| name.contains(part));
    applicable.filter_map(|(part, other)| Mnemonic::find_with(&name.replacen(part, other, 1), Leniency::CLRX))
}

/// `name` is in lower case.
pub(super) fn find_mnemonic(name: &str) -> Option<Mnemonic> {
    Mnemonic::find_with(name, Leniency::CLRX).or_else(|| synonyms(name).next())
}

/// A keyword in lower case; empty if it is too long to be one.
fn folded(text: &str) -> ArrayString<32> {
    let mut word = ArrayString::from(text).unwrap_or_default();
    word.make_ascii_lowercase();
    word
}

impl Walk<'_> {
    /// Gives the mnemonic that names the encoding to take.
    pub(crate) fn clrx_operands(
        &mut self,
        mnemonic: Mnemonic,
        span: Span,
        operands: &mut Operands,
    ) -> Parsed<Mnemonic> {
        let (mnemonic, syntax) = self.clrx_syntax(mnemonic, span)?;
        let mut choices = Choices::default();
        let mut more = syntax.operand(0).is_some() && !self.at_end()
            || self.at_register(0) && self.peek_at(1).kind != Kind::Colon;
        for position in 0.. {
            if !more {
                break;
            }
            self.clrx_operand(syntax, position, operands)?;
            more = self.eat(Kind::Comma);
        }
        while !self.at_end() {
            self.clrx_modifier(syntax, operands, &mut choices)?;
        }
        self.apply_conventions(mnemonic, syntax, operands, choices)
    }

    fn clrx_syntax(&mut self, mnemonic: Mnemonic, span: Span) -> Parsed<(Mnemonic, Syntax)> {
        let target = self.program.target;
        let present = |mnemonic: Mnemonic| Some((mnemonic, mnemonic.on_with(&target, Leniency::CLRX)?));
        let found = present(mnemonic).or_else(|| {
            let name = self.program.span_text(span).to_ascii_lowercase();
            // Only within GFX9 is this one name for the fused and the unfused instruction.
            let is_gone = name.starts_with("v_mad_mix") && target.family() != Family::Gfx9;
            synonyms(&name).filter(|_| !is_gone).find_map(present)
        });
        found.ok_or_else(|| self.fail(Code::Unsupported, span, mnemonic.absence(&target)))
    }

    /// Reads a keyword in any case, if it comes next.
    fn eat_keyword(&mut self, word: &str) -> bool {
        self.text(self.peek()).eq_ignore_ascii_case(word) && self.eat(Kind::Name)
    }

    #[inline]
    fn eat_function(&mut self, name: &str) -> bool {
        self.peek_at(1).kind == Kind::LeftParen && self.eat_keyword(name) && self.eat(Kind::LeftParen)
    }

    fn clrx_operand(&mut self, syntax: Syntax, position: usize, operands: &mut Operands) -> Parsed<()> {
        let (first, expected) = (self.peek(), syntax.operand(position));
        let operand = match expected {
            Some(kind) if kind.is_image_address() && first.kind == Kind::LeftBracket => {
                return self.separate_addresses(operands);
            }
            Some(Type::Branch) => self.pending(operands)?.into(),
            Some(kind) if let Some(number) = self.clrx_special(kind)? => Value::Integer(number).into(),
            _ if let Some(alias) = self.clrx_register()? => {
                return self.push(operands, alias.value().into(), first);
            }
            _ => self.signed_operand(syntax, expected.unwrap_or(Type::B32), operands)?,
        };
        self.push(operands, operand, first)
    }

    fn pending(&mut self, operands: &mut Operands) -> Parsed<Value> {
        operands.deferred = Some(self.spanned_expression()?);
        Ok(Value::Pending)
    }

    /// `[v4, v[9:10]]`, in which each register of a range is an address.
    fn separate_addresses(&mut self, operands: &mut Operands) -> Parsed<()> {
        let (open, head) = (self.next(), operands.values.len());
        self.push(operands, Value::List(0).into(), open)?;
        while operands.values.len() == head + 1 || self.eat(Kind::Comma) {
            let first = self.peek();
            let Some(Alias::Registers(range)) = self.clrx_register()? else {
                return Err(self.unexpected("a register"));
            };
            range.iter().try_for_each(|register| {
                self.push(operands, Value::Registers(register.tuple(1)).into(), first)
            })?;
        }
        self.expect(Kind::RightBracket, "`,` or `]`")?;
        operands.values[head] = Value::List((operands.values.len() - head - 1) as u8).into();
        operands.spans[head] = self.span_from(open);
        Ok(())
    }

    /// An operand inside any of `sext()`, `-`, and `abs()` or `|x|`.
    fn signed_operand(&mut self, syntax: Syntax, kind: Type, operands: &mut Operands) -> Parsed<Operand> {
        let mut modifiers = SourceModifiers::empty();
        modifiers.set(SourceModifiers::SEXT, self.eat_function("sext"));
        let (start, negative) = (self.cursor, self.eat(Kind::Minus));
        let barred = self.eat(Kind::Pipe);
        modifiers.set(SourceModifiers::ABS, barred || self.eat_function("abs"));
        let register = self.clrx_register()?;
        // Before a number, `-` is part of the value.
        let negates = negative && (register.is_some() || modifiers.contains(SourceModifiers::ABS));
        modifiers.set(SourceModifiers::NEG, negates);
        if negative && !negates {
            self.cursor = start;
        }
        let operand = match register {
            Some(alias) => alias.value().into(),
            None if self.eat_keyword("off") => Value::Off.into(),
            None => self.clrx_constant(syntax, kind, operands, barred)?,
        };
        if barred {
            self.expect(Kind::Pipe, "the closing `|`")?;
        }
        let calls = usize::from(modifiers.contains(SourceModifiers::ABS) && !barred)
            + usize::from(modifiers.contains(SourceModifiers::SEXT));
        (0..calls).try_for_each(|_| self.close_call())?;
        Ok(Operand { modifiers: operand.modifiers | modifiers, ..operand })
    }
}

/// The index of a modifier among the operands.
fn find(operands: &Operands, wanted: Field) -> Option<usize> {
    operands
        .values
        .iter()
        .position(|operand| matches!(operand.value, Value::Modifier(field, _) if field == wanted))
}
