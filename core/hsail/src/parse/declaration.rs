//! The module's header, variables, and the headings of kernels and functions.

use gcnls_source::{Code, excerpt, nearest};

use super::constant::{alignment, initializer};
use super::cursor::Cursor;
use super::instruction::first_part;
use super::lexer::Kind;
use crate::module::{Executable, ExecutableKind, Header, Span, Spanned, Symbol, Variable};
use crate::types::Type;
use crate::words::{Segment, Word};
use crate::{Checked, problem};

/// What follows `module`.
pub(super) fn header(cursor: &mut Cursor) -> Checked<Header> {
    fn field<T>(cursor: &mut Cursor, read: impl FnOnce(&mut Cursor) -> Checked<T>) -> Checked<Spanned<T>> {
        cursor.expect(b':')?;
        cursor.spanned(|cursor| read(cursor))
    }
    let name = cursor.name()?;
    let (major, minor) =
        (field(cursor, |cursor| cursor.integer())?, field(cursor, |cursor| cursor.integer())?);
    if (major.node, minor.node) != (1, 0) {
        let message = format!("HSAIL {}:{} is not supported, only 1:0", major.node, minor.node);
        return Err(problem(Code::Unsupported, major.span.to(minor.span), message));
    }
    Ok(Header {
        name,
        profile: field(cursor, |cursor| cursor.member())?.node,
        model: field(cursor, |cursor| cursor.member())?.node,
        round: field(cursor, |cursor| cursor.member())?.node,
    })
}

/// `decl` and `prog`, as a symbol that has no name yet.
pub(super) fn prefix(cursor: &mut Cursor) -> Symbol {
    Symbol { declaration: cursor.eat_word("decl"), program: cursor.eat_word("prog"), ..Symbol::new("") }
}

pub(super) fn starts_variable(word: &str) -> bool {
    matches!(word, "alloc" | "align" | "const") || Segment::named(first_part(word)).is_some()
}

/// A variable or a formal argument. The validator says where a name may be left out.
pub(super) fn variable(cursor: &mut Cursor, mut symbol: Symbol) -> Checked<Variable> {
    let per_agent = cursor.eat_word("alloc");
    if per_agent {
        cursor.enclosed(b"()", |cursor| {
            cursor.eat_word("agent").then_some(()).ok_or_else(|| cursor.expected("`agent`"))
        })?;
    }
    let stated_alignment = cursor.eat_word("align").then(|| alignment(cursor)).transpose()?;
    let constant = cursor.eat_word("const");
    let (segment, element) = segment_and_type(cursor)?;
    symbol.name.span = cursor.previous;
    if !matches!(cursor.token.kind, Kind::Punctuation(b',' | b')' | b'[')) {
        symbol.name = cursor.name()?;
    }
    let size = |cursor: &mut Cursor| match cursor.at(b']') {
        true => Ok(0),
        false => {
            cursor.integer_where("an array has at least one element", |length| (length > 0).then_some(length))
        }
    };
    let mut length = cursor.at(b'[').then(|| cursor.enclosed(b"[]", size)).transpose()?;
    let initializer =
        cursor.eat(b'=').then(|| cursor.spanned(|cursor| initializer(cursor, "a constant"))).transpose()?;
    if let (Some(length @ 0), Some(value)) = (&mut length, &initializer) {
        *length = value.node.size().div_ceil(element.bytes() as u64).max(1);
    }
    let alignment = stated_alignment.unwrap_or(element.bytes() as u64);
    Ok(Variable { symbol, segment, element, length, alignment, constant, per_agent, initializer })
}

fn segment_and_type(cursor: &mut Cursor) -> Checked<(Segment, Type)> {
    let parts =
        cursor.word().split_once('_').and_then(|(segment, rest)| Some((Segment::named(segment)?, rest)));
    let Some((segment, type_name)) = parts else {
        return Err(cursor.expected("a segment and a type, such as `global_u32`"));
    };
    let whole = cursor.advance();
    let element = Type::named(type_name).ok_or_else(|| {
        let span = Span { start: whole.end - type_name.len() as u32, ..whole };
        let spelling = nearest(type_name, Type::VOCABULARY.iter().map(|entry| entry.1));
        Box::new(
            problem(Code::Syntax, span, format!("`{}` is no type", excerpt(type_name)))
                .with_spelling(spelling),
        )
    })?;
    Ok((segment, element))
}

/// Takes the keywords of a kernel, a function or a signature, if they come next.
pub(super) fn executable_kind(cursor: &mut Cursor) -> Checked<Option<ExecutableKind>> {
    let kind = match cursor.word() {
        "kernel" => ExecutableKind::Kernel,
        "function" => ExecutableKind::Function,
        "signature" => ExecutableKind::Signature,
        "indirect" => ExecutableKind::IndirectFunction,
        _ => return Ok(None),
    };
    cursor.advance();
    if kind == ExecutableKind::IndirectFunction && !cursor.eat_word("function") {
        return Err(cursor.expected("`function`"));
    }
    Ok(Some(kind))
}

/// The name and the formal arguments.
pub(super) fn heading(cursor: &mut Cursor, executable: &mut Executable) -> Checked {
    let arguments = |cursor: &mut Cursor| match cursor.at(b')') {
        true => Ok(Vec::new()),
        false => cursor.separated(|cursor| cursor.spanned(|cursor| variable(cursor, Symbol::new("")))),
    };
    executable.symbol.name = cursor.name()?;
    if executable.kind != ExecutableKind::Kernel {
        executable.outputs = cursor.enclosed(b"()", arguments)?;
    }
    executable.inputs = cursor.enclosed(b"()", arguments)?;
    Ok(())
}
