//! Directives that choose the current section.

use object::elf::*;

use crate::code::Code;
use crate::diagnostic::excerpt;
use crate::lexer::Kind;
use crate::section::{Section, SectionId};
use crate::walk::{Parsed, Walk};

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

/// The type and flags that a section has by its name, or by the part of it before a dot.
const STANDARD: [(&str, u32, u32); 9] = [
    (".text", SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR),
    (".rodata", SHT_PROGBITS, SHF_ALLOC),
    (".data", SHT_PROGBITS, SHF_ALLOC | SHF_WRITE),
    (".bss", SHT_NOBITS, SHF_ALLOC | SHF_WRITE),
    (".tdata", SHT_PROGBITS, SHF_ALLOC | SHF_WRITE | SHF_TLS),
    (".tbss", SHT_NOBITS, SHF_ALLOC | SHF_WRITE | SHF_TLS),
    (".init_array", SHT_INIT_ARRAY, SHF_ALLOC | SHF_WRITE),
    (".fini_array", SHT_FINI_ARRAY, SHF_ALLOC | SHF_WRITE),
    (".note", SHT_NOTE, 0),
];

impl Section {
    pub(crate) fn standard(name: &str) -> Section {
        let is_named = |prefix: &str| {
            name.strip_prefix(prefix).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        let (_, kind, flags) =
            STANDARD.into_iter().find(|row| is_named(row.0)).unwrap_or(("", SHT_PROGBITS, 0));
        Section { name: name.into(), kind, flags, alignment: 1, ..Section::default() }
    }
}

impl Walk<'_> {
    pub(crate) fn open_text_section(&mut self) {
        self.find_section(Section { alignment: 4, ..Section::standard(".text") });
    }

    /// The section that has this one's identity, which is this one if it is the first.
    fn find_section(&mut self, section: Section) -> SectionId {
        let identity = (section.name.clone(), section.group.map(|(name, _)| name), section.unique);
        *self.output.known.entry(identity).or_insert_with(|| {
            self.program.sections.push(section);
            SectionId::new(self.program.sections.len() - 1)
        })
    }

    pub(crate) fn switch_section(&mut self, section: Section) {
        self.output.previous = Some(self.output.current);
        self.output.current = self.find_section(section);
    }

    /// Adds to another section, and comes back.
    pub(crate) fn in_section(
        &mut self,
        section: Section,
        add: impl FnOnce(&mut Self) -> Parsed<()>,
    ) -> Parsed<()> {
        let saved = (self.output.current, self.output.previous);
        self.switch_section(section);
        let added = add(self);
        (self.output.current, self.output.previous) = saved;
        added
    }

    pub(super) fn standard_section(&mut self) -> Parsed<()> {
        self.switch_section(Section::standard(
            &self.program.span_text(self.cursor.head).to_ascii_lowercase(),
        ));
        self.subsection()
    }

    pub(super) fn subsection(&mut self) -> Parsed<()> {
        let first = self.peek();
        if !self.at_end() && self.absolute()? != 0 {
            let message =
                "subsections are not supported; give the code a section of its own, such as `.text.1`";
            return Err(self.fail(Code::Unsupported, self.span_from(first), message));
        }
        Ok(())
    }

    /// `.section name[, "flags"[, @type[, entry size][, group[, comdat]][, unique, number]]]`.
    pub(super) fn section(&mut self) -> Parsed<()> {
        let mut section = Section::standard(&self.section_name()?);
        let has_flags = self.eat(Kind::Comma);
        if has_flags {
            section.flags |= self.section_flags()?;
            if self.eat(Kind::Comma) {
                self.section_details(&mut section)?;
            }
        }
        let flags = section.flags;
        self.switch_section(section);
        if has_flags && self.section_mut().flags != flags {
            let section = self.section_mut();
            let message = format!(
                "`{}` has the flags {:#x} already, not {flags:#x}",
                excerpt(&section.name),
                section.flags
            );
            return Err(self.fail(Code::Section, self.program.span(self.cursor.step), message));
        }
        Ok(())
    }

    /// A name in quotes, or the tokens up to a blank or a comma: `.note.GNU-stack` is three.
    pub(crate) fn section_name(&mut self) -> Parsed<String> {
        let first = self.peek();
        match first.kind {
            Kind::String => return self.text_string(),
            Kind::Comma | Kind::End => return Err(self.unexpected("a section's name")),
            _ => {
                while self.next().end == self.peek().start
                    && !matches!(self.peek().kind, Kind::Comma | Kind::End)
                {}
            }
        }
        Ok(self.program.span_text(self.span_from(first)).into())
    }

    pub(crate) fn section_flags(&mut self) -> Parsed<u32> {
        let (span, mut flags) = (self.span(self.peek()), 0);
        // Older compilers write `#alloc, #write`.
        while self.eat_type_mark() {
            let row = FLAGS.iter().find(|(_, word, _)| self.eat_word(word));
            flags |= row.ok_or_else(|| self.unexpected("`alloc`, `write` or `execinstr`"))?.2;
            if !self.eat(Kind::Comma) {
                return Ok(flags);
            }
        }
        for letter in self.string()? {
            let Some((.., flag)) = FLAGS.iter().find(|row| row.0 == letter) else {
                let known: String = FLAGS.iter().map(|row| char::from(row.0)).collect();
                let message =
                    format!("`{}` is not among the section flags, `{known}`", letter.escape_ascii());
                return Err(self.fail(Code::Section, span, message));
            };
            flags |= flag;
        }
        Ok(flags)
    }

    pub(crate) fn section_details(&mut self, section: &mut Section) -> Parsed<()> {
        self.eat_type_mark();
        let written = self.text(self.peek()).trim_matches('"');
        section.kind = match TYPES.into_iter().find(|(name, _)| *name == written) {
            Some((_, kind)) => {
                self.next();
                kind
            }
            None if self.peek().kind == Kind::Integer => {
                self.absolute_in(0..=u32::MAX.into(), "the type")? as u32
            }
            None => return Err(self.unexpected("`@progbits`, `@nobits` or `@note`")),
        };
        if section.flags & SHF_MERGE != 0 {
            self.comma()?;
            section.entry_size = self.absolute_in(1..=u32::MAX.into(), "the size of an entry")? as u64;
        }
        if section.flags & SHF_GROUP != 0 {
            self.comma()?;
            let (signature, _) = self.name()?;
            section.group = Some((signature, self.eat_option("comdat")));
        }
        if self.eat_option("unique") {
            self.comma()?;
            section.unique = Some(self.absolute_in(0..=u32::MAX.into(), "the number")?);
        }
        Ok(())
    }

    fn eat_option(&mut self, word: &str) -> bool {
        self.text(self.peek_at(1)) == word && self.eat(Kind::Comma) && self.eat_word(word)
    }

    pub(super) fn push_section(&mut self) -> Parsed<()> {
        self.output.stack.push((self.output.current, self.output.previous));
        self.section()
    }

    pub(super) fn pop_section(&mut self) -> Parsed<()> {
        let saved = self.output.stack.pop();
        (self.output.current, self.output.previous) = saved.ok_or_else(|| {
            self.fail(Code::Section, self.cursor.head, "there is no `.pushsection` before this")
        })?;
        Ok(())
    }

    pub(super) fn previous_section(&mut self) -> Parsed<()> {
        let previous = self.output.previous.replace(self.output.current);
        self.output.current = previous
            .ok_or_else(|| self.fail(Code::Section, self.cursor.head, "no section came before this one"))?;
        Ok(())
    }

    pub(super) fn ident(&mut self) -> Parsed<()> {
        let text = self.string()?;
        let comment =
            Section { flags: SHF_MERGE | SHF_STRINGS, entry_size: 1, ..Section::standard(".comment") };
        self.in_section(comment, |walk| {
            walk.emit_repeated(&[0], (walk.place().offset == 0).into())?;
            walk.emit(&[&text[..], &[0]].concat())
        })
    }
}
