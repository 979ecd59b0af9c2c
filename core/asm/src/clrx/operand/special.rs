//! The operands that are numbers with a syntax of their own: `hwreg(...)`, `sendmsg(...)`, `vmcnt(0)`, `attr0.x`.

use gcnls_isa::Family::{self, Gfx6, Gfx8, Gfx9, Gfx10};
use gcnls_isa::{Counter, Type, Waits, notation};

use super::eat_function;
use crate::clrx::keywords::{choice_of, keyword};
use crate::operand::attribute_code;
use crate::parts::*;
use crate::syntax::folded;

/// A name, its number, and the first family that has it.
pub(super) type Names = [(&'static str, i64, Family)];

#[rustfmt::skip]
const HARDWARE_REGISTERS: &Names = &[
    ("mode", 1, Gfx6), ("status", 2, Gfx6), ("trapsts", 3, Gfx6), ("hw_id", 4, Gfx6), ("gpr_alloc", 5, Gfx6),
    ("lds_alloc", 6, Gfx6), ("ib_sts", 7, Gfx6), ("pc_lo", 8, Gfx6), ("pc_hi", 9, Gfx6), ("inst_dw0", 10, Gfx6),
    ("inst_dw1", 11, Gfx6), ("ib_dbg0", 12, Gfx6), ("ib_dbg1", 13, Gfx8), ("flush_ib", 14, Gfx9),
    ("sh_mem_bases", 15, Gfx9), ("tba_lo", 16, Gfx9), ("tba_hi", 17, Gfx9), ("tma_lo", 18, Gfx9), ("tma_hi", 19, Gfx9),
    ("sq_shader_tba_lo", 16, Gfx9), ("sq_shader_tba_hi", 17, Gfx9), ("sq_shader_tma_lo", 18, Gfx9),
    ("sq_shader_tma_hi", 19, Gfx9), ("flat_scr_lo", 20, Gfx10), ("flat_scr_hi", 21, Gfx10), ("xnack_mask", 22, Gfx10),
    ("pops_packer", 25, Gfx10),
];

#[rustfmt::skip]
const MESSAGES: &Names = &[
    ("interrupt", 1, Gfx6), ("gs", 2, Gfx6), ("gs_done", 3, Gfx6), ("savewave", 4, Gfx8), ("stall_wave_gen", 5, Gfx9),
    ("halt_waves", 6, Gfx9), ("ordered_ps_done", 7, Gfx9), ("early_prim_dealloc", 8, Gfx9), ("gs_alloc_req", 9, Gfx9),
    ("get_doorbell", 10, Gfx9), ("sysmsg", 15, Gfx6), ("system", 15, Gfx6),
];

const GEOMETRY_OPERATIONS: &Names =
    &[("nop", 0, Gfx6), ("cut", 1, Gfx6), ("emit", 2, Gfx6), ("emit_cut", 3, Gfx6)];
const PARAMETERS: [(&str, i64); 3] = [("p10", 0), ("p20", 1), ("p0", 2)];

/// `None` if an operand of this type is an expression or registers.
#[inline]
pub fn special_number(parser: &mut Parser, eval: &mut Evaluator, kind: Type) -> Parsed<Option<i64>> {
    let number = match kind {
        Type::Waitcnt if parser.peek().kind == Kind::Name => wait_counts(parser, eval),
        Type::Hwreg => function(parser, "hwreg", |parser| hardware_register(parser, eval)),
        Type::Sendmsg => function(parser, "sendmsg", |parser| send_message(parser, eval)),
        Type::Parameter => choice_of(parser, "an interpolation parameter", &PARAMETERS),
        Type::Attribute => spaced_attribute(parser),
        Type::Export => keyword(parser, "an export target, such as `mrt0` or `pos0`", export_target, || []),
        _ => return Ok(None),
    };
    number.map(Some)
}

/// There may be blanks around its dot.
fn spaced_attribute(parser: &mut Parser) -> Parsed<i64> {
    let mut text = String::new();
    let found = (0..3).find_map(|ahead| {
        text += parser.text(parser.peek_at(ahead));
        Some((ahead + 1, attribute_code(&folded(&text), 63)?))
    });
    let (tokens, code) =
        found.ok_or_else(|| parser.unexpected("an attribute, from `attr0.x` to `attr63.w`"))?;
    parser.skip(tokens);
    Ok(code)
}

fn function(parser: &mut Parser, name: &str, inside: impl FnOnce(&mut Parser) -> Parsed<i64>) -> Parsed<i64> {
    if !eat_function(parser, name) {
        return Err(parser.unexpected(&format!("`{name}(`")));
    }
    inside(parser).and_then(|number| parser.close_call().map(|()| number))
}

/// One of `names`, with `prefix` or without, or `@` and a number up to `most`.
pub fn named_number(
    parser: &mut Parser,
    eval: &mut Evaluator,
    what: &str,
    prefix: &str,
    names: &Names,
    most: i64,
) -> Parsed<i64> {
    if parser.eat(Kind::At) {
        return eval.absolute_in(parser, 0..=most, what);
    }
    let family = parser.target.family();
    let present = names.iter().filter(move |row| row.2 <= family);
    let find = |text: &str| {
        let word = folded(text);
        present.clone().find(|row| row.0 == word.strip_prefix(prefix).unwrap_or(&word)).map(|row| row.1)
    };
    keyword(parser, what, find, || present.clone().map(|row| row.0))
}

fn wait_counts(parser: &mut Parser, eval: &mut Evaluator) -> Parsed<i64> {
    const COUNTERS: [(&str, Counter); 3] =
        [("vmcnt", Counter::Vm), ("expcnt", Counter::Exp), ("lgkmcnt", Counter::Lgkm)];
    let family = parser.target.family();
    let mut waits = Waits::default();
    loop {
        let counter = choice_of(parser, "a counter of `s_waitcnt`", &COUNTERS)?;
        parser.expect(Kind::LeftParen, "`(`")?;
        let count = eval.absolute_in(parser, 0..=counter.limit(family).into(), counter.name(family))?;
        waits = waits.with(family, counter, count as u32);
        parser.close_call()?;
        if !parser.eat(Kind::Ampersand) && parser.at_end() {
            return Ok(waits.pack(family).into());
        }
    }
}

fn hardware_register(parser: &mut Parser, eval: &mut Evaluator) -> Parsed<i64> {
    let [id, offset, size] = notation::HWREG;
    let register =
        named_number(parser, eval, "a hardware register", "hwreg_", HARDWARE_REGISTERS, id.most())?;
    let first = eval.next_argument(parser, 0..=offset.most(), "the bit offset")?;
    let count = eval.next_argument(parser, 1..=size.most() + 1, "the number of bits")?;
    Ok(size.set(offset.set(register, first), count - 1))
}

/// Only the geometry messages have an operation, and all of those but `nop` a stream.
fn send_message(parser: &mut Parser, eval: &mut Evaluator) -> Parsed<i64> {
    let [message, operation, stream] = notation::SENDMSG;
    let id = named_number(parser, eval, "a message", "msg_", MESSAGES, message.most())?;
    if !matches!(id, 2 | 3) {
        return Ok(id);
    }
    parser.comma()?;
    let mut code =
        named_number(parser, eval, "a message operation", "gs_op_", GEOMETRY_OPERATIONS, operation.most())?;
    if code == 2 && parser.eat(Kind::Minus) {
        code = choice_of(parser, "the rest of `emit-cut`", &[("cut", 3)])?;
    }
    let number = if code == 0 { 0 } else { eval.next_argument(parser, 0..=stream.most(), "the stream")? };
    Ok(stream.set(operation.set(id, code), number))
}

fn export_target(text: &str) -> Option<i64> {
    let word = folded(text);
    let numbered = |&(prefix, first, count): &(&str, u8, u8)| {
        let number = word.strip_prefix(prefix)?.parse::<u8>().ok()?;
        (number < count).then(|| i64::from(first + number))
    };
    match word.as_str() {
        "mrtz" => Some(8),
        "null" => Some(9),
        _ => [("mrt", 0, 8), ("pos", 12, 4), ("param", 32, 32)].iter().find_map(numbered),
    }
}
