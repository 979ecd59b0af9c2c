//! The directives that `.rocm` makes its metadata and its GOT from.

use crate::clrx::Container::Rocm;
use crate::clrx::data::has_next_value;
use crate::clrx::keywords::{keyword, plain_word, power_of_two, unsigned};
use crate::clrx::{
    ACCESSES, ADDRESS_SPACES, Clrx, ClrxKernel, Part, Printf, QUALIFIERS, RocmArgument, Scope, VALUE_KINDS,
    VALUE_TYPES, Word,
};
use crate::parts::*;

const LARGEST: u64 = 1 << 32;

impl Clrx {
    /// `[name][, "type"], size, [alignment], kind, type[, pointee alignment][, space][, access][, actual access] qualifiers`.
    pub fn rocm_argument(&mut self, parser: &mut Parser, eval: &mut Evaluator) -> Parsed<()> {
        let earlier = &self.configured(parser, Scope::Metadata)?.rocm_arguments;
        let end = earlier.last().map_or(0, |last| last.position + last.size);
        let span = parser.span(parser.peek());
        let name = if parser.peek().kind == Kind::Comma { Vec::new() } else { plain_word(parser)? };
        let type_name = if parser.peek_at(1).kind == Kind::String {
            parser.comma().and_then(|()| parser.string())?
        } else {
            Vec::new()
        };
        let size = eval.next_argument(parser, 1..=LARGEST as i64, "the size")? as u64;
        let position = match (has_next_value(parser), self.binary.packed_metadata) {
            (true, false) => power_of_two(parser, eval, 1, LARGEST)?,
            (false, false) => size.next_power_of_two(),
            // An offset of 0 is the same as none.
            (given, true) => match if given { unsigned(parser, eval)? } else { 0 } {
                0 => end.next_multiple_of(size.next_power_of_two()),
                offset => offset.into(),
            },
        };
        let kind = parser.comma().and_then(|()| property(parser, "a kind of argument", VALUE_KINDS))?;
        let value_type = parser.comma().and_then(|()| property(parser, "a type of value", VALUE_TYPES))?;
        let is = |kinds: &[&str]| kinds.contains(&kind.source);
        let pointee_alignment = is(&["dynshptr"])
            .then(|| parser.comma().and_then(|()| power_of_two(parser, eval, 1, LARGEST)))
            .transpose()?;
        let space = is(&["dynshptr", "globalbuf"])
            .then(|| parser.comma().and_then(|()| property(parser, "an address space", ADDRESS_SPACES)))
            .transpose()?;
        let mut access = || {
            let given = parser.optional(|parser| property(parser, "a kind of access", ACCESSES))?;
            Ok(given.unwrap_or(&ACCESSES[0]))
        };
        let stated_access = is(&["image", "pipe"]).then(&mut access).transpose()?;
        let actual_access = is(&["globalbuf", "image", "pipe"]).then(&mut access).transpose()?;
        let mut given = Vec::new();
        while !parser.at_end() {
            given.push(property(parser, "a qualifier", QUALIFIERS)?);
        }
        let qualifiers = QUALIFIERS.iter().filter(|qualifier| given.contains(qualifier)).collect();
        let argument = RocmArgument {
            name,
            span,
            type_name,
            size,
            position,
            kind,
            value_type,
            pointee_alignment,
            space,
            access: stated_access,
            actual_access,
            qualifiers,
        };
        self.configured(parser, Scope::Metadata).map(|kernel| kernel.rocm_arguments.push(argument))
    }

    pub fn kernel_text(
        &mut self,
        parser: &mut Parser,
        field: fn(&mut ClrxKernel) -> &mut Vec<u8>,
    ) -> Parsed<()> {
        let text = parser.string()?;
        self.described(parser, &[Rocm]).map(|kernel| *field(kernel) = text)
    }

    pub fn language(&mut self, parser: &mut Parser, eval: &mut Evaluator) -> Parsed<()> {
        self.kernel_text(parser, |kernel| &mut kernel.language)?;
        let version = if parser.eat(Kind::Comma) { version_pair(parser, eval)? } else { [0; 2] };
        self.described(parser, &[Rocm]).map(|kernel| kernel.language_version = Some(version))
    }

    pub fn metadata_version(&mut self, parser: &mut Parser, eval: &mut Evaluator) -> Parsed<()> {
        let version = version_pair(parser, eval)?;
        let binary = self.only_in(parser, &[Rocm])?;
        binary.metadata_version = Some(version);
        binary.describes_metadata = true;
        Ok(())
    }

    /// `[id], size, ..., "format"`.
    pub fn printf(&mut self, parser: &mut Parser, eval: &mut Evaluator) -> Parsed<()> {
        let first = parser.peek();
        let id = (first.kind != Kind::Comma).then(|| unsigned(parser, eval)).transpose()?;
        if id.is_some_and(|id| !self.binary.printf_ids.insert(id)) {
            let message = "an earlier `.printf` has this id";
            return Err(parser.fail(Code::Redefinition, parser.span_from(first), message));
        }
        let mut sizes = Vec::new();
        while parser.comma().map(|()| parser.peek().kind != Kind::String)? {
            sizes.push(unsigned(parser, eval)?);
        }
        let format = parser.string()?;
        let binary = self.only_in(parser, &[Rocm])?;
        binary.describes_metadata = true;
        binary.printfs.push(Printf { id, sizes, format });
        Ok(())
    }

    /// `.gotsym symbol[, label of its entry]`.
    pub fn got_symbol(&mut self, parser: &mut Parser, eval: &mut Evaluator, out: &mut Emitter) -> Parsed<()> {
        let symbol = parser.name()?;
        self.only_in(parser, &[Rocm])?.got.push(symbol);
        let got = self.part(parser, out, (Part::Got, None));
        let current = parser.location.section;
        out.enter(parser, got);
        let mut labelled = Ok(());
        if parser.eat(Kind::Comma) {
            let label =
                parser.name().and_then(|(name, span)| eval.define_label(parser, Ident { name, span }));
            labelled = label.map(|label| self.note_label(parser, eval, out, label));
        }
        let added = out.emit(parser, &[0; 8]);
        out.enter(parser, current);
        labelled.and(added)
    }
}

fn property(parser: &mut Parser, what: &str, words: &'static [Word]) -> Parsed<&'static Word> {
    let find = |text: &str| {
        words.iter().find(|word| word.source.split(' ').any(|name| name.eq_ignore_ascii_case(text)))
    };
    keyword(parser, what, find, || words.iter().flat_map(|word| word.source.split(' ')))
}

fn version_pair(parser: &mut Parser, eval: &mut Evaluator) -> Parsed<[u32; 2]> {
    Ok([unsigned(parser, eval)?, parser.comma().and_then(|()| unsigned(parser, eval))?])
}
