//! The arguments and samplers of `.amdcl2`.

use super::setting::Scope;
use crate::clrx::Container::{Amd, AmdCl2};
use crate::clrx::Part;
use crate::clrx::sections::Owner;
use crate::code::Code;
use crate::diagnostic::Span;
use crate::lexer::Kind;
use crate::walk::{Parsed, Walk};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClType {
    Void,
    /// The size of an element in bytes, and the number of them.
    Signed(u8, u8),
    Unsigned(u8, u8),
    Float(u8, u8),
    /// With its size.
    Structure(u32),
    Image,
    Sampler,
    Counter,
    Pipe,
    Queue,
    Event,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Local,
    Constant,
    Global,
}

/// Numbered as the metadata has them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    None,
    Read,
    Write,
    Both,
}

#[derive(Clone, Debug)]
pub struct ClArgument {
    pub name: Vec<u8>,
    pub span: Span,
    pub type_name: Vec<u8>,
    /// For a pointer, what it points at.
    pub kind: ClType,
    /// Set for a pointer.
    pub space: Option<Space>,
    pub is_const: bool,
    pub is_restrict: bool,
    pub is_volatile: bool,
    /// An image's qualifier.
    pub access: Access,
    /// The number of an image or a sampler.
    pub resource: Option<u32>,
    pub usage: Access,
}

/// Each name, and the one that the metadata gives it unless the source says another.
const OPAQUE_TYPES: [(&str, &str, ClType); 14] = [
    ("void", "void", ClType::Void),
    ("structure", "structure", ClType::Structure(0)),
    ("image", "image2d_t", ClType::Image),
    ("image1d", "image1d_t", ClType::Image),
    ("image1d_array", "image1d_array_t", ClType::Image),
    ("image1d_buffer", "image1d_buffer_t", ClType::Image),
    ("image2d", "image2d_t", ClType::Image),
    ("image2d_array", "image2d_array_t", ClType::Image),
    ("image3d", "image3d_t", ClType::Image),
    ("sampler", "sampler_t", ClType::Sampler),
    ("counter32", "counter32_t", ClType::Counter),
    ("pipe", "pipe", ClType::Pipe),
    ("queue", "queue_t", ClType::Queue),
    ("clkevent", "clk_event_t", ClType::Event),
];

fn find_type(text: &str) -> Option<(ClType, String)> {
    let name = text.to_ascii_lowercase();
    if let Some(&(_, printed, kind)) = OPAQUE_TYPES.iter().find(|row| row.0 == name) {
        return Some((kind, printed.into()));
    }
    let (element, count) = name.split_at(name.trim_end_matches(|last: char| last.is_ascii_digit()).len());
    let count = if count.is_empty() {
        1
    } else {
        count.parse().ok().filter(|count| [2, 3, 4, 8, 16].contains(count))?
    };
    let integer = |name| Some(1 << ["char", "short", "int", "long"].iter().position(|known| *known == name)?);
    let kind = match (element, element.strip_prefix('u')) {
        ("float", _) => ClType::Float(4, count),
        ("double", _) => ClType::Float(8, count),
        (_, Some(signed)) => ClType::Unsigned(integer(signed)?, count),
        _ => ClType::Signed(integer(element)?, count),
    };
    Some((kind, name))
}

impl ClArgument {
    fn new(name: Vec<u8>, span: Span, type_name: Vec<u8>, kind: ClType, usage: Access) -> Self {
        let [is_const, is_restrict, is_volatile] = [false; 3];
        Self {
            name,
            span,
            type_name,
            kind,
            space: None,
            is_const,
            is_restrict,
            is_volatile,
            access: Access::None,
            resource: None,
            usage,
        }
    }

    /// The size of an element and the number of them, for a number or a vector that is passed by value.
    pub(super) fn elements(&self) -> Option<(u64, u64)> {
        match (self.kind, self.space) {
            (
                ClType::Signed(size, count) | ClType::Unsigned(size, count) | ClType::Float(size, count),
                None,
            ) => Some((size.into(), count.into())),
            _ => None,
        }
    }
}

impl Walk<'_> {
    /// `name[, "type name"], type`, then what the type takes, then maybe how the kernel uses it.
    pub(super) fn opencl_argument(&mut self) -> Parsed<()> {
        const USAGES: [(&str, Access); 3] =
            [("unused", Access::None), ("rdonly", Access::Read), ("wronly", Access::Write)];
        self.configured(Scope::All)?;
        let (span, name) = (self.span(self.peek()), self.word()?);
        self.comma()?;
        let stated = (self.peek().kind == Kind::String)
            .then(|| self.string().and_then(|name| self.comma().map(|()| name)))
            .transpose()?;
        let (mut kind, printed) = self.keyword("a type of argument", find_type, || [])?;
        let is_pointer =
            !matches!(kind, ClType::Image | ClType::Sampler | ClType::Counter) && self.eat(Kind::Star);
        if let ClType::Structure(size) = &mut kind {
            *size = self.next_argument(0..=i32::MAX.into(), "the size")? as u32;
        }
        let type_name = stated.unwrap_or_else(|| (printed + if is_pointer { "*" } else { "" }).into());
        let mut argument = ClArgument::new(name, span, type_name, kind, Access::Both);
        match kind {
            _ if is_pointer => self.pointer_details(&mut argument)?,
            ClType::Image | ClType::Sampler | ClType::Counter => self.resource_details(&mut argument)?,
            _ => {}
        }
        if self.eat(Kind::Comma) {
            argument.usage = self.choice_of("a use of an argument", &USAGES)?;
        }
        self.configured(Scope::All).map(|kernel| kernel.cl_arguments.push(argument))
    }

    fn pointer_details(&mut self, argument: &mut ClArgument) -> Parsed<()> {
        const SPACES: [(&str, Space); 3] =
            [("global", Space::Global), ("constant", Space::Constant), ("local", Space::Local)];
        self.comma()?;
        argument.space = Some(self.choice_of("an address space", &SPACES)?);
        let has_qualifiers = self.eat(Kind::Comma);
        while has_qualifiers && !matches!(self.peek().kind, Kind::Comma | Kind::End) {
            let index = self.choice_of("a qualifier", &[("const", 0), ("restrict", 1), ("volatile", 2)])?;
            *[&mut argument.is_const, &mut argument.is_restrict, &mut argument.is_volatile][index] = true;
        }
        Ok(())
    }

    fn resource_details(&mut self, argument: &mut ClArgument) -> Parsed<()> {
        use Access::{Both, Read, Write};
        const ACCESSES: [(&str, Access); 6] = [
            ("read_only", Read),
            ("rdonly", Read),
            ("write_only", Write),
            ("wronly", Write),
            ("read_write", Both),
            ("rdwr", Both),
        ];
        if argument.kind == ClType::Image {
            argument.access =
                if self.has_next_value() { self.choice_of("a kind of access", &ACCESSES)? } else { Read };
        }
        if self.has_next_value() {
            argument.resource = Some(
                self.absolute_in(0..=i64::from(argument.resource_count()) - 1, "the resource's number")?
                    as u32,
            );
        }
        Ok(())
    }

    /// The six arguments that the runtime passes before a kernel's own.
    pub(in crate::clrx) fn setup_arguments(&mut self) -> Parsed<()> {
        const NAMES: [&str; 6] = [
            "global_offset_0",
            "global_offset_1",
            "global_offset_2",
            "printf_buffer",
            "vqueue_pointer",
            "aqlwrap_pointer",
        ];
        let (span, size) = (self.cursor.head, if self.only_in(&[AmdCl2])?.is_64bit { 8 } else { 4 });
        let arguments = &mut self.configured(Scope::All)?.cl_arguments;
        if !arguments.is_empty() {
            return Err(self.fail(
                Code::Descriptor,
                span,
                "`.setupargs` must come before the kernel's other arguments",
            ));
        }
        *arguments = NAMES
            .map(|name| {
                ClArgument::new(
                    format!("_.{name}").into(),
                    span,
                    b"size_t".into(),
                    ClType::Signed(size, 1),
                    Access::None,
                )
            })
            .into();
        (arguments[3].kind, arguments[3].space) = (ClType::Void, Some(Space::Global));
        Ok(())
    }

    /// In a kernel, the numbers of the samplers that it uses; outside, the values of new ones.
    pub(in crate::clrx) fn samplers(&mut self) -> Parsed<()> {
        if self.only_in(&[Amd, AmdCl2])?.container == Amd {
            return self.unwritten_setting();
        }
        self.require_inner_binary()?;
        self.list(|walk| {
            let (first, value) = (walk.peek(), walk.unsigned()?);
            let span = walk.span_from(first);
            match walk.clrx.sections.owner {
                Owner::Kernel(_) => walk.configured(Scope::All)?.samplers.push((value, span)),
                _ => walk.program.binary.samplers.push(value),
            }
            Ok(())
        })
    }

    /// `.samplerreloc offset, sampler`.
    pub(in crate::clrx) fn sampler_offset(&mut self) -> Parsed<()> {
        const MOST_SAMPLERS: i64 = 0xffff;
        let data = self.only_in(&[AmdCl2])?.section(Part::GlobalData, None);
        let (value, span) = self.spanned_expression()?;
        let offset = match self.resolve(value).ok().and_then(|resolved| resolved.place()) {
            Some(place) if Some(place.section) == data => place.offset.into(),
            _ => self.absolute_value(value, span)? as u64,
        };
        let sampler = self.next_argument(0..=MOST_SAMPLERS, "the sampler's number")? as usize;
        let offsets = &mut self.program.binary.sampler_offsets;
        offsets.resize(offsets.len().max(sampler + 1), 0);
        offsets[sampler] = offset;
        Ok(())
    }
}

impl ClArgument {
    /// How many resources of its kind and access a kernel can have.
    pub fn resource_count(&self) -> u32 {
        match (self.kind, self.access) {
            (ClType::Image, Access::Read) => 128,
            (ClType::Image, _) => 64,
            _ => 16,
        }
    }
}
