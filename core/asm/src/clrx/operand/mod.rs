//! CLRX's operand syntax: tokens to the operands of `gcnls_isa`.

mod constant;
mod conventions;
mod modifier;
mod register;
mod special;

use gcnls_isa::{Family, Field, Leniency, Mnemonic, Operand, SourceModifiers, Syntax, Type, Value};
use modifier::Choices;
pub(crate) use register::read_alias;
use register::register_or_alias;
use special::special_number;

use crate::eval::Alias;
use crate::operand::{Operands, at_register};
use crate::parts::*;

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
pub(crate) fn find_mnemonic(name: &str) -> Option<Mnemonic> {
    Mnemonic::find_with(name, Leniency::CLRX).or_else(|| synonyms(name).next())
}

/// Reads the operands of one instruction.
struct Reader<'r, 'a> {
    parser: &'r mut Parser<'a>,
    eval: &'r mut Evaluator,
    operands: &'r mut Operands,
    syntax: Syntax,
    choices: Choices,
}

pub fn read_operands(parser: &mut Parser, eval: &mut Evaluator, operands: &mut Operands) -> Parsed<()> {
    let head = parser.head();
    let (mnemonic, syntax) = find_syntax(parser, operands.mnemonic, head)?;
    operands.mnemonic = mnemonic;
    let has_operands = syntax.operand(0).is_some() && !parser.at_end()
        || at_register(parser, eval, 0) && parser.peek_at(1).kind != Kind::Colon;
    let mut reader = Reader { parser, eval, operands, syntax, choices: Choices::default() };
    let mut position = 0;
    while if position == 0 { has_operands } else { reader.parser.eat(Kind::Comma) } {
        reader.operand(syntax.operand(position))?;
        position += 1;
    }
    while !reader.parser.at_end() {
        reader.modifier()?;
    }
    reader.apply_conventions()
}

fn find_syntax(session: &mut Session, mnemonic: Mnemonic, span: Span) -> Parsed<(Mnemonic, Syntax)> {
    let target = session.target;
    let present = |mnemonic: Mnemonic| Some((mnemonic, mnemonic.on_with(&target, Leniency::CLRX)?));
    let found = present(mnemonic).or_else(|| {
        let name = session.trace.span_text(span).to_ascii_lowercase();
        // Only within GFX9 is this one name for the fused and the unfused instruction.
        let is_gone = name.starts_with("v_mad_mix") && target.family() != Family::Gfx9;
        synonyms(&name).filter(|_| !is_gone).find_map(present)
    });
    found.ok_or_else(|| session.fail(Code::Unsupported, span, mnemonic.absence(&target)))
}

/// Reads a keyword in any case, if it comes next.
fn eat_keyword(parser: &mut Parser, word: &str) -> bool {
    parser.peek_text().eq_ignore_ascii_case(word) && parser.eat(Kind::Name)
}

#[inline]
fn eat_function(parser: &mut Parser, name: &str) -> bool {
    parser.peek_at(1).kind == Kind::LeftParen && eat_keyword(parser, name) && parser.eat(Kind::LeftParen)
}

impl Reader<'_, '_> {
    fn operand(&mut self, expected: Option<Type>) -> Parsed<()> {
        let Self { parser, eval, operands, .. } = self;
        let first = parser.peek();
        let operand = match expected {
            Some(kind) if kind.is_image_address() && first.kind == Kind::LeftBracket => {
                return operands.read_list(parser, |operands, parser| addresses(parser, eval, operands));
            }
            Some(Type::Branch) => {
                operands.deferred = Some(eval.spanned_expression(parser)?);
                Value::Pending.into()
            }
            Some(kind) if let Some(number) = special_number(parser, eval, kind)? => {
                Value::Integer(number).into()
            }
            _ if let Some(alias) = register_or_alias(parser, eval)? => alias.value().into(),
            _ => self.signed_operand(expected.unwrap_or(Type::B32))?,
        };
        self.operands.push(self.parser, operand, first)
    }

    /// An operand inside any of `sext()`, `-`, and `abs()` or `|x|`.
    fn signed_operand(&mut self, kind: Type) -> Parsed<Operand> {
        let Self { parser, eval, .. } = self;
        let mut modifiers = SourceModifiers::empty();
        modifiers.set(SourceModifiers::SEXT, eat_function(parser, "sext"));
        let start = parser.cursor();
        let negative = parser.eat(Kind::Minus);
        let barred = parser.eat(Kind::Pipe);
        modifiers.set(SourceModifiers::ABS, barred || eat_function(parser, "abs"));
        let register = register_or_alias(parser, eval)?;
        // Before a number, `-` is part of the value.
        let negates = negative && (register.is_some() || modifiers.contains(SourceModifiers::ABS));
        modifiers.set(SourceModifiers::NEG, negates);
        if negative && !negates {
            parser.seek(start);
        }
        let operand = match register {
            Some(alias) => alias.value().into(),
            None if eat_keyword(parser, "off") => Value::Off.into(),
            None => self.constant(kind, barred)?,
        };
        if barred {
            self.parser.expect(Kind::Pipe, "the closing `|`")?;
        }
        let calls = usize::from(modifiers.contains(SourceModifiers::ABS) && !barred)
            + usize::from(modifiers.contains(SourceModifiers::SEXT));
        (0..calls).try_for_each(|_| self.parser.close_call())?;
        Ok(Operand { modifiers: operand.modifiers | modifiers, ..operand })
    }
}

/// A member of a list. Each register of a range is an address.
fn addresses(parser: &mut Parser, eval: &mut Evaluator, operands: &mut Operands) -> Parsed<()> {
    let first = parser.peek();
    let Some(Alias::Registers(range)) = register_or_alias(parser, eval)? else {
        return Err(parser.unexpected("a register"));
    };
    range.iter().try_for_each(|one| operands.push(parser, Value::Registers(one.tuple(1)).into(), first))
}

/// The index of a modifier among the operands.
fn find(operands: &Operands, wanted: Field) -> Option<usize> {
    let is_wanted = |operand: &Operand| matches!(operand.value, Value::Modifier(field, _) if field == wanted);
    operands.values.iter().position(is_wanted)
}
