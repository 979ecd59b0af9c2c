//! Mnemonics and operands.

use gcnls_source::{Code, excerpt, nearest};

use super::constant::{alignment, constant, initializer};
use super::cursor::Cursor;
use super::lexer::Kind;
use crate::module::{Address, Instruction, Operand, Register, Span, Value};
use crate::table::modifiers::{
    Field, LARGEST_ALIGNMENT, LARGEST_WIDTH, Modifiers, WIDTH_ALL, WIDTH_WAVESIZE, power_code,
};
use crate::table::{self, Opcode, Slot};
use crate::words::{RegisterKind, Word, code_of};
use crate::{Checked, Diagnostic, problem};

/// The text before the first underscore.
pub(super) fn first_part(word: &str) -> &str {
    &word[..word.bytes().position(|byte| byte == b'_').unwrap_or(word.len())]
}

/// An instruction, up to its semicolon.
pub(super) fn instruction(cursor: &mut Cursor, opcode: Opcode) -> Checked<Instruction> {
    let start = cursor.advance();
    let modifiers = modifiers(cursor, opcode)?;
    let mnemonic = cursor.since(start);
    let operands = match opcode.has_commas() {
        true if cursor.at(b';') || !at_operand(cursor) => Vec::new(),
        true => cursor.separated(|cursor| cursor.spanned(operand))?,
        false => target_and_lists(cursor, opcode)?,
    };
    Ok(Instruction { opcode, modifiers, mnemonic, operands })
}

/// Without its semicolon, `ret` must not take the next line as its operand.
fn at_operand(cursor: &Cursor) -> bool {
    let is_label = || cursor.after(cursor.token).is(b':');
    match cursor.token.kind {
        _ if !cursor.token.starts_line => !cursor.at(b'}'),
        Kind::Word => cursor.word() == "WAVESIZE" || crate::Type::named(cursor.word()).is_some(),
        Kind::Punctuation(b'{' | b'}') | Kind::End => false,
        _ => !is_label(),
    }
}

/// Reads the parts of the mnemonic whose first token was just taken, in the order of its format.
fn modifiers(cursor: &mut Cursor, opcode: Opcode) -> Checked<Modifiers> {
    let mut modifiers = Modifiers::default();
    let mut rest = &cursor.slice(cursor.previous)[opcode.name().len()..];
    for &field in opcode.format().syntax {
        let Some(parts) = rest.strip_prefix('_') else { break };
        if !field.vocabulary().is_empty() {
            if let Some((code, length)) = leading_word(field, parts) {
                modifiers.set(field, Some(code));
                rest = &parts[length..];
            }
        } else if parts == field.key() {
            modifiers.set(field, Some(argument(cursor, field)?));
            rest = "";
            if cursor.token.span.start == cursor.previous.end && cursor.word().starts_with('_') {
                rest = cursor.word();
                cursor.advance();
            }
        }
    }
    if rest.is_empty() { Ok(modifiers) } else { Err(stray_modifier(opcode, rest, cursor.previous.end)) }
}

/// The longest word of the field that the parts start with. Some have two parts, as `pp_sat` does.
fn leading_word(field: Field, parts: &str) -> Option<(u8, usize)> {
    let one = first_part(parts).len();
    let two = parts.get(one + 1..).map(|rest| one + 1 + first_part(rest).len());
    two.into_iter()
        .chain([one])
        .find_map(|length| Some((code_of(field.vocabulary(), &parts[..length])?, length)))
}

fn argument(cursor: &mut Cursor, field: Field) -> Checked<u8> {
    if field == Field::Align {
        return Ok(power_code(alignment(cursor)?, LARGEST_ALIGNMENT).unwrap_or_default());
    }
    cursor.enclosed(b"()", |cursor| match field {
        Field::Equiv => {
            cursor.integer_where("an equivalence class is at most 255", |class| class.try_into().ok())
        }
        _ if cursor.eat_word("all") => Ok(WIDTH_ALL),
        _ if cursor.eat_word("WAVESIZE") => Ok(WIDTH_WAVESIZE),
        _ => cursor.integer_where("a width is a power of two up to 2147483648", |width| {
            power_code(width, LARGEST_WIDTH)
        }),
    })
}

/// `rest` is what is left of a mnemonic that ends at `end`.
fn stray_modifier(opcode: Opcode, rest: &str, end: u32) -> Box<Diagnostic> {
    let part = first_part(&rest[1..]);
    let start = end - rest.len() as u32 + 1;
    let span = Span { start: start - u32::from(part.is_empty()), end: start + part.len() as u32 };
    let words = || opcode.format().syntax.iter().flat_map(|field| field.vocabulary()).map(|entry| entry.1);
    let spelling = nearest(part, words()).filter(|_| !words().any(|word| word == part));
    let message = format!("`_{}` cannot stand here: the order is `{}`", excerpt(part), opcode.synopsis());
    Box::new(problem(Code::Operand, span, message).with_spelling(spelling))
}

/// The operands of a call or of `sbr`, which have no commas between them.
fn target_and_lists(cursor: &mut Cursor, opcode: Opcode) -> Checked<Vec<Operand>> {
    let names = |cursor: &mut Cursor| match cursor.at(b')') {
        true => Ok(Value::Names(Vec::new())),
        false => cursor.separated(Cursor::name).map(Value::Names),
    };
    let read = |slot: &Slot| {
        cursor.spanned(|cursor| match slot.kind {
            table::Kind::Arguments => cursor.enclosed(b"()", names),
            table::Kind::Labels | table::Kind::Functions => cursor.enclosed(b"[]", names),
            _ => operand(cursor),
        })
    };
    opcode.forms()[0].operands.iter().map(read).collect()
}

fn operand(cursor: &mut Cursor) -> Checked<Value> {
    match cursor.token.kind {
        Kind::Punctuation(b'[') => address(cursor).map(Value::from),
        Kind::Punctuation(b'(') => cursor
            .enclosed(b"()", |cursor| cursor.separated(|cursor| cursor.spanned(scalar)))
            .map(Value::Vector),
        _ if cursor.at_name() => cursor.name().map(|name| Value::Name(name.node)),
        _ => scalar(cursor),
    }
}

/// A register, `WAVESIZE` or a constant.
fn scalar(cursor: &mut Cursor) -> Checked<Value> {
    if cursor.token.kind == Kind::Name(b'$') {
        return register(cursor).map(Value::Register);
    }
    if cursor.eat_word("WAVESIZE") { Ok(Value::Wavesize) } else { constant(cursor, "an operand") }
}

pub(super) fn pragma_operand(cursor: &mut Cursor) -> Checked<Value> {
    match cursor.token.kind {
        Kind::String => cursor.string().map(Value::Text),
        Kind::Punctuation(b'{') => initializer(cursor, "an operand"),
        _ if cursor.at_name() => operand(cursor),
        _ => scalar(cursor),
    }
}

fn register(cursor: &mut Cursor) -> Checked<Register> {
    let (prefix, digits) = cursor.word().split_at_checked(2).unwrap_or_default();
    let is_decimal = digits.bytes().all(|digit| digit.is_ascii_digit())
        && (digits == "0" || digits.starts_with(|first| first != '0'));
    let Some(kind) = RegisterKind::named(prefix).filter(|_| is_decimal) else {
        return Err(cursor.expected("a register such as `$c0`, `$s0`, `$d0` or `$q0`"));
    };
    let span = cursor.advance_apart()?;
    let number = digits
        .parse()
        .map_err(|_| problem(Code::OutOfRange, span, "BRIG has 16 bits for a register's number"))?;
    Ok(Register { kind, number })
}

/// `[&name]`, `[$s0 + 4]`, or the first and then the second.
fn address(cursor: &mut Cursor) -> Checked<Address> {
    let mut address = Address::default();
    cursor.expect(b'[')?;
    if cursor.at_name() {
        address.symbol = Some(cursor.name()?);
        cursor.expect(b']')?;
        if !cursor.eat(b'[') {
            return Ok(address);
        }
    }
    if cursor.token.kind == Kind::Name(b'$') {
        address.register = Some(register(cursor)?);
    }
    if cursor.eat(b'-') {
        address.offset = (cursor.integer()? as i64).wrapping_neg();
    } else if cursor.eat(b'+') || address.register.is_none() {
        address.offset = cursor.integer()? as i64;
    }
    cursor.expect(b']')?;
    Ok(address)
}
