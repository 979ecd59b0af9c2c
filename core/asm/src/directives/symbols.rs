//! The directives that define and describe symbols.

use object::elf::{SHN_COMMON, STB_GLOBAL, STB_LOCAL, STT_FUNC, STT_NOTYPE, STT_OBJECT, STT_TLS};

use super::data::{advance_to, alignment};
use crate::limits::OUTPUT_BYTES;
use crate::parts::*;
use crate::program::{Attributes, SHN_AMDGPU_LDS, Section};

const TYPES: [(&str, &str, u8); 5] = [
    ("function", "STT_FUNC", STT_FUNC),
    ("object", "STT_OBJECT", STT_OBJECT),
    ("common", "STT_COMMON", STT_OBJECT),
    ("tls_object", "STT_TLS", STT_TLS),
    ("notype", "STT_NOTYPE", STT_NOTYPE),
];

pub fn declare(parser: &mut Parser, eval: &mut Evaluator, change: fn(&mut Attributes)) -> Parsed<()> {
    parser.list(|parser| parser.name().map(|(name, _)| change(eval.attributes_mut(name))))
}

/// LLVM takes any undefined symbol as external. Here `.extern` is one of the ways to say so.
pub fn declare_external(parser: &mut Parser, eval: &mut Evaluator) -> Parsed<()> {
    parser.list(|parser| parser.name().map(|(name, _)| eval.leave_undefined(name, true)))
}

pub fn symbol_type(parser: &mut Parser, eval: &mut Evaluator) -> Parsed<()> {
    let (name, _) = parser.name()?;
    parser.eat(Kind::Comma);
    eat_type_mark(parser);
    let written = parser.peek_text().trim_matches('"');
    let Some(&(.., kind)) = TYPES.iter().find(|(word, constant, _)| [*word, *constant].contains(&written))
    else {
        return Err(parser.unexpected("`@function`, `@object` or `@notype`"));
    };
    parser.next();
    eval.attributes_mut(name).kind = kind;
    Ok(())
}

/// The `@`, `%` or `#` before the name of a type or a flag.
pub fn eat_type_mark(parser: &mut Parser) -> bool {
    ["@", "%", "#"].contains(&parser.peek_text()) && parser.eat(parser.peek().kind)
}

pub fn symbol_size(parser: &mut Parser, eval: &mut Evaluator) -> Parsed<()> {
    let (name, _) = parser.name()?;
    parser.comma()?;
    let (value, span) = eval.spanned_expression(parser)?;
    eval.set_size(name, value, span);
    Ok(())
}

/// `name, size`, and whether an alignment follows.
fn sized_symbol(parser: &mut Parser, eval: &mut Evaluator, largest: i64) -> Parsed<(Name, Span, u64, bool)> {
    let (name, span) = parser.name()?;
    eval.check_undefined(parser, Ident { name, span }, "this directive defines it")?;
    parser.comma()?;
    let size = eval.absolute_in(parser, 0..=largest, "the size")? as u64;
    let attributes = eval.attributes_mut(name);
    attributes.kind = STT_OBJECT;
    attributes.size = size;
    Ok((name, span, size, parser.eat(Kind::Comma)))
}

/// `.comm` and `.lcomm`, whose alignment is an exponent.
pub fn common(parser: &mut Parser, eval: &mut Evaluator, out: &mut Emitter, is_local: bool) -> Parsed<()> {
    let (name, span, size, is_aligned) = sized_symbol(parser, eval, OUTPUT_BYTES as i64)?;
    let alignment = if is_aligned { 1 << eval.absolute_in(parser, 0..=31, "the power of two")? } else { 1 };
    let attributes = eval.attributes_mut(name);
    if *attributes.binding.get_or_insert(if is_local { STB_LOCAL } else { STB_GLOBAL }) != STB_LOCAL {
        attributes.common = Some((SHN_COMMON, alignment));
        return Ok(());
    }
    out.in_section(parser, Section::standard(".bss"), |out, session| {
        out.pad_to(session, alignment, Some(&[0]), u64::MAX)?;
        eval.define_label(session, Ident { name, span })?;
        out.emit_repeated(session, &[0], size)
    })
}

pub fn lds_symbol(parser: &mut Parser, eval: &mut Evaluator) -> Parsed<()> {
    let (name, _, _, is_aligned) = sized_symbol(parser, eval, parser.target.processor.lds_size().into())?;
    let alignment = if is_aligned { alignment(parser, eval)? } else { 4 };
    let attributes = eval.attributes_mut(name);
    attributes.binding.get_or_insert(STB_GLOBAL);
    attributes.common = Some((SHN_AMDGPU_LDS, alignment));
    Ok(())
}

pub fn set(parser: &mut Parser, eval: &mut Evaluator, out: &mut Emitter, rule: Option<&str>) -> Parsed<()> {
    eval.name_to_set(parser, rule).and_then(|ident| assign(parser, eval, out, ident))
}

pub fn assign(parser: &mut Parser, eval: &mut Evaluator, out: &mut Emitter, ident: Ident) -> Parsed<()> {
    eval.check_changeable(parser, ident)?;
    let first = parser.peek();
    let value = eval.value_to_assign(parser, ident)?;
    if parser.trace.names.is(ident.name, ".") {
        let span = parser.span_from(first);
        return advance_to(parser, eval, out, value, span, 0);
    }
    eval.assign(parser, ident, value, first)
}
