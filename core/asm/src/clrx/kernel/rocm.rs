//! The directives that `.rocm` makes its metadata and its GOT from.

use super::Kernel;
use super::setting::Scope;
use crate::clrx::Container::Rocm;
use crate::clrx::{Part, Printf};
use crate::code::Code;
use crate::lexer::Kind;
use crate::walk::{Parsed, Walk};

/// One value of an argument's property, in each place that spells it.
#[derive(Debug, PartialEq, Eq)]
pub struct Word {
    /// With blanks between them; the first is printed.
    pub source: &'static str,
    pub yaml: &'static str,
    pub packed: &'static str,
}

const fn word(source: &'static str, yaml: &'static str, packed: &'static str) -> Word {
    Word { source, yaml, packed }
}

pub const VALUE_KINDS: &[Word] = &[
    word("value", "ByValue", "by_value"),
    word("globalbuf", "GlobalBuffer", "global_buffer"),
    word("dynshptr", "DynamicSharedPointer", "dynamic_shared_pointer"),
    word("sampler", "Sampler", "sampler"),
    word("image", "Image", "image"),
    word("pipe", "Pipe", "pipe"),
    word("queue", "Queue", "queue"),
    word("gox globaloffsetx", "HiddenGlobalOffsetX", "hidden_global_offset_x"),
    word("goy globaloffsety", "HiddenGlobalOffsetY", "hidden_global_offset_y"),
    word("goz globaloffsetz", "HiddenGlobalOffsetZ", "hidden_global_offset_z"),
    word("none", "HiddenNone", "hidden_none"),
    word("printfbuf", "HiddenPrintfBuffer", "hidden_printf_buffer"),
    word("defqueue", "HiddenDefaultQueue", "hidden_default_queue"),
    word("complact", "HiddenCompletionAction", "hidden_completion_action"),
    word("multigridsyncarg", "HiddenMultiGridSyncArg", "hidden_multigrid_sync_arg"),
];

pub const VALUE_TYPES: &[Word] = &[
    word("struct", "Struct", "struct"),
    word("i8 char", "I8", "i8"),
    word("u8 uchar", "U8", "u8"),
    // clrxasm takes `ushort` for signed. No runtime reads the type.
    word("i16 short ushort", "I16", "i16"),
    word("u16", "U16", "u16"),
    word("f16 half", "F16", "f16"),
    word("i32 int", "I32", "i32"),
    word("u32 uint", "U32", "u32"),
    word("f32 float", "F32", "f32"),
    word("i64 long", "I64", "i64"),
    word("u64 ulong", "U64", "u64"),
    word("f64 double", "F64", "f64"),
];

pub const ADDRESS_SPACES: &[Word] = &[
    word("private", "Private", "private"),
    word("global", "Global", "global"),
    word("constant", "Constant", "constant"),
    word("local", "Local", "local"),
    word("generic", "Generic", "generic"),
    word("region", "Region", "region"),
];

/// MessagePack leaves the first out.
pub const ACCESSES: &[Word] = &[
    word("default", "Default", ""),
    word("read_only rdonly", "ReadOnly", "read_only"),
    word("write_only wronly", "WriteOnly", "write_only"),
    word("read_write rdwr", "ReadWrite", "read_write"),
];

pub const QUALIFIERS: &[Word] = &[
    word("const", "IsConst", ".is_const"),
    word("restrict", "IsRestrict", ".is_restrict"),
    word("volatile", "IsVolatile", ".is_volatile"),
    word("pipe", "IsPipe", ".is_pipe"),
];

/// A property that its kind does not have is `None`.
#[derive(Clone, Debug)]
pub struct RocmArgument {
    pub name: Vec<u8>,
    pub type_name: Vec<u8>,
    pub size: u64,
    /// Its alignment, or under `.metadatav3` its offset.
    pub position: u64,
    pub kind: &'static Word,
    pub value_type: &'static Word,
    pub pointee_alignment: Option<u64>,
    pub space: Option<&'static Word>,
    pub access: Option<&'static Word>,
    pub actual_access: Option<&'static Word>,
    pub qualifiers: Vec<&'static Word>,
}

const LARGEST: u64 = 1 << 32;

impl Walk<'_> {
    fn property(&mut self, what: &str, words: &'static [Word]) -> Parsed<&'static Word> {
        let find = |text: &str| {
            words.iter().find(|word| word.source.split(' ').any(|name| name.eq_ignore_ascii_case(text)))
        };
        self.keyword(what, find, || words.iter().flat_map(|word| word.source.split(' ')))
    }

    /// `[name][, "type"], size, [alignment], kind, type[, pointee alignment][, space][, access][, actual access] qualifiers`.
    pub(super) fn rocm_argument(&mut self) -> Parsed<()> {
        let end = self
            .configured(Scope::Metadata)?
            .rocm_arguments
            .last()
            .map_or(0, |last| last.position + last.size);
        let name = if self.peek().kind == Kind::Comma { Vec::new() } else { self.word()? };
        let type_name = if self.peek_at(1).kind == Kind::String {
            self.comma().and_then(|()| self.string())?
        } else {
            Vec::new()
        };
        let size = self.next_argument(1..=LARGEST as i64, "the size")? as u64;
        let position = match (self.has_next_value(), self.program.binary.packed_metadata) {
            (true, false) => self.power_of_two(1, LARGEST)?,
            (false, false) => size.next_power_of_two(),
            // An offset of 0 is the same as none.
            (given, true) => match if given { self.unsigned()? } else { 0 } {
                0 => end.next_multiple_of(size.next_power_of_two()),
                offset => offset.into(),
            },
        };
        let kind = self.comma().and_then(|()| self.property("a kind of argument", VALUE_KINDS))?;
        let value_type = self.comma().and_then(|()| self.property("a type of value", VALUE_TYPES))?;
        let is = |kinds: &[&str]| kinds.contains(&kind.source);
        let pointee_alignment = is(&["dynshptr"])
            .then(|| self.comma().and_then(|()| self.power_of_two(1, LARGEST)))
            .transpose()?;
        let space = is(&["dynshptr", "globalbuf"])
            .then(|| self.comma().and_then(|()| self.property("an address space", ADDRESS_SPACES)))
            .transpose()?;
        let mut access = || {
            if self.eat(Kind::Comma) { self.property("a kind of access", ACCESSES) } else { Ok(&ACCESSES[0]) }
        };
        let (access, actual_access) = (
            is(&["image", "pipe"]).then(&mut access).transpose()?,
            is(&["globalbuf", "image", "pipe"]).then(&mut access).transpose()?,
        );
        let mut given = Vec::new();
        while !self.at_end() {
            given.push(self.property("a qualifier", QUALIFIERS)?);
        }
        let qualifiers = QUALIFIERS.iter().filter(|qualifier| given.contains(qualifier)).collect();
        let argument = RocmArgument {
            name,
            type_name,
            size,
            position,
            kind,
            value_type,
            pointee_alignment,
            space,
            access,
            actual_access,
            qualifiers,
        };
        self.configured(Scope::Metadata).map(|kernel| kernel.rocm_arguments.push(argument))
    }

    pub(in crate::clrx) fn kernel_text(&mut self, field: fn(&mut Kernel) -> &mut Vec<u8>) -> Parsed<()> {
        let text = self.string()?;
        self.described(&[Rocm]).map(|kernel| *field(kernel) = text)
    }

    fn version_pair(&mut self) -> Parsed<[u32; 2]> {
        Ok([self.unsigned()?, self.comma().and_then(|()| self.unsigned())?])
    }

    pub(in crate::clrx) fn language(&mut self) -> Parsed<()> {
        self.kernel_text(|kernel| &mut kernel.language)?;
        let version = if self.eat(Kind::Comma) { self.version_pair()? } else { [0; 2] };
        self.described(&[Rocm]).map(|kernel| kernel.language_version = Some(version))
    }

    pub(in crate::clrx) fn metadata_version(&mut self) -> Parsed<()> {
        let version = self.version_pair()?;
        self.only_in(&[Rocm])
            .map(|binary| (binary.metadata_version, binary.describes_metadata) = (Some(version), true))
    }

    /// `[id], size, ..., "format"`.
    pub(in crate::clrx) fn printf(&mut self) -> Parsed<()> {
        let first = self.peek();
        let id = (first.kind != Kind::Comma).then(|| self.unsigned()).transpose()?;
        if id.is_some_and(|id| !self.program.binary.printf_ids.insert(id)) {
            return Err(self.fail(
                Code::Redefinition,
                self.span_from(first),
                "an earlier `.printf` has this id",
            ));
        }
        let mut sizes = Vec::new();
        while self.comma().map(|()| self.peek().kind != Kind::String)? {
            sizes.push(self.unsigned()?);
        }
        let format = self.string()?;
        let binary = self.only_in(&[Rocm])?;
        binary.describes_metadata = true;
        binary.printfs.push(Printf { id, sizes, format });
        Ok(())
    }

    /// `.gotsym symbol[, label of its entry]`.
    pub(in crate::clrx) fn got_symbol(&mut self) -> Parsed<()> {
        let symbol = self.name()?;
        self.only_in(&[Rocm])?.got.push(symbol);
        let got = self.part((Part::Got, None));
        let current = std::mem::replace(&mut self.output.current, got);
        let labelled = if self.eat(Kind::Comma) {
            self.name().and_then(|(name, span)| self.define_label(name, span))
        } else {
            Ok(())
        };
        let added = self.emit(&[0; 8]);
        self.output.current = current;
        labelled.and(added)
    }
}
