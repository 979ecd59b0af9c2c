//! Directives that choose the current section.

use object::elf::*;

use super::symbols::eat_type_mark;
use crate::parts::*;
use crate::program::Section;

const FLAGS: [(u8, &str, u32); 9] = [
    (b'a', "alloc", SHF_ALLOC),
    (b'w', "write", SHF_WRITE),
    (b'x', "execinstr", SHF_EXECINSTR),
    (b'T', "tls", SHF_TLS),
    (b'e', "exclude", SHF_EXCLUDE),
    (b'M', "merge", SHF_MERGE),
    (b'S', "strings", SHF_STRINGS),
    (b'G', "group", SHF_GROUP),
    (b'R', "retain", SHF_GNU_RETAIN),
];

const TYPES: [(&str, u32); 6] = [
    ("progbits", SHT_PROGBITS),
    ("nobits", SHT_NOBITS),
    ("note", SHT_NOTE),
    ("init_array", SHT_INIT_ARRAY),
    ("fini_array", SHT_FINI_ARRAY),
    ("preinit_array", SHT_PREINIT_ARRAY),
];

pub fn standard_section(parser: &mut Parser, eval: &mut Evaluator, out: &mut Emitter) -> Parsed<()> {
    let name = parser.head_text().to_ascii_lowercase();
    out.switch_section(parser, Section::standard(&name));
    subsection(parser, eval)
}

pub fn subsection(parser: &mut Parser, eval: &mut Evaluator) -> Parsed<()> {
    let first = parser.peek();
    if !parser.at_end() && eval.absolute(parser)? != 0 {
        let message = "subsections are not supported; give the code a section of its own, such as `.text.1`";
        return Err(parser.fail(Code::Unsupported, parser.span_from(first), message));
    }
    Ok(())
}

/// `.section name[, "flags"[, @type[, entry size][, group[, comdat]][, unique, number]]]`.
pub fn section(parser: &mut Parser, eval: &mut Evaluator, out: &mut Emitter) -> Parsed<()> {
    let mut section = Section::standard(&section_name(parser)?);
    let has_flags = parser.eat(Kind::Comma);
    if has_flags {
        section_attributes(parser, eval, &mut section)?;
    }
    let flags = section.flags;
    out.switch_section(parser, section);
    if has_flags && out.current(parser).flags != flags {
        let Section { name, flags: earlier, .. } = out.current(parser);
        let message = format!("`{}` has the flags {earlier:#x} already, not {flags:#x}", excerpt(name));
        return Err(parser.fail(Code::Section, parser.statement_span(), message));
    }
    Ok(())
}

/// A name in quotes, or the tokens up to a blank or a comma: `.note.GNU-stack` is three.
pub fn section_name(parser: &mut Parser) -> Parsed<String> {
    let first = parser.peek();
    match first.kind {
        Kind::String => return parser.text_string(),
        Kind::Comma | Kind::End => return Err(parser.unexpected("a section's name")),
        _ => while parser.next().end == parser.peek().start && !parser.at_item_end() {},
    }
    Ok(parser.trace.span_text(parser.span_from(first)).into())
}

fn section_flags(parser: &mut Parser) -> Parsed<u32> {
    let span = parser.span(parser.peek());
    let mut flags = 0;
    // Older compilers write `#alloc, #write`.
    while eat_type_mark(parser) {
        let row = FLAGS.iter().find(|(_, word, _)| parser.eat_word(word));
        flags |= row.ok_or_else(|| parser.unexpected("`alloc`, `write` or `execinstr`"))?.2;
        if !parser.eat(Kind::Comma) {
            return Ok(flags);
        }
    }
    for letter in parser.string()? {
        let Some((.., flag)) = FLAGS.iter().find(|row| row.0 == letter) else {
            let known: String = FLAGS.iter().map(|row| char::from(row.0)).collect();
            let message = format!("`{}` is not among the section flags, `{known}`", letter.escape_ascii());
            return Err(parser.fail(Code::Section, span, message));
        };
        flags |= flag;
    }
    Ok(flags)
}

/// The flags, and then the type and what follows it.
pub fn section_attributes(parser: &mut Parser, eval: &mut Evaluator, section: &mut Section) -> Parsed<()> {
    section.flags |= section_flags(parser)?;
    if !parser.eat(Kind::Comma) {
        return Ok(());
    }
    eat_type_mark(parser);
    let written = parser.peek_text().trim_matches('"');
    section.kind = match TYPES.into_iter().find(|(name, _)| *name == written) {
        Some((_, kind)) => parser.consumed(kind),
        None if parser.peek().kind == Kind::Integer => eval.unsigned(parser, "the type")?,
        None => return Err(parser.unexpected("`@progbits`, `@nobits` or `@note`")),
    };
    if section.flags & SHF_MERGE != 0 {
        section.entry_size = eval.next_argument(parser, 1..=u32::MAX.into(), "the size of an entry")? as u64;
    }
    if section.flags & SHF_GROUP != 0 {
        parser.comma()?;
        let (signature, _) = parser.name()?;
        section.group = Some((signature, eat_option(parser, "comdat")));
    }
    if eat_option(parser, "unique") {
        section.unique = Some(eval.next_argument(parser, 0..=u32::MAX.into(), "the number")?);
    }
    Ok(())
}

fn eat_option(parser: &mut Parser, word: &str) -> bool {
    parser.text(parser.peek_at(1)) == word && parser.eat(Kind::Comma) && parser.eat_word(word)
}

pub fn ident(parser: &mut Parser, out: &mut Emitter) -> Parsed<()> {
    let text = parser.string()?;
    let comment = Section { flags: SHF_MERGE | SHF_STRINGS, entry_size: 1, ..Section::standard(".comment") };
    out.in_section(parser, comment, |out, session| {
        let is_first = session.location.offset == 0;
        out.emit_repeated(session, &[0], is_first.into())?;
        out.emit(session, &[&text[..], &[0]].concat())
    })
}

pub fn push_section(parser: &mut Parser, eval: &mut Evaluator, out: &mut Emitter) -> Parsed<()> {
    out.push_section(parser);
    section(parser, eval, out)
}

pub fn pop_section(parser: &mut Parser, out: &mut Emitter) -> Parsed<()> {
    out.pop_section(parser)
        .ok_or_else(|| parser.fail_at_head(Code::Section, "there is no `.pushsection` before this"))
}

pub fn previous_section(parser: &mut Parser, out: &mut Emitter) -> Parsed<()> {
    out.return_to_previous(parser)
        .ok_or_else(|| parser.fail_at_head(Code::Section, "no section came before this one"))
}
