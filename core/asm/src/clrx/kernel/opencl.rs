//! The arguments and samplers of `.amdcl2`. Those of `.amd` start in the same way.

use crate::clrx::Container::{Amd, AmdCl2};
use crate::clrx::data::has_next_value;
use crate::clrx::keywords::{choice_of, keyword, plain_word, unsigned};
use crate::clrx::{Access, ClArgument, ClType, Clrx, Owner, Part, Scope, Shape, Space};
use crate::parts::*;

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

impl Clrx {
    /// `name[, "type name"], type`, then what the type takes, then maybe how the kernel uses it.
    pub fn opencl_argument(&mut self, parser: &mut Parser, eval: &mut Evaluator) -> Parsed<()> {
        const USAGES: [(&str, Access); 3] =
            [("unused", Access::None), ("rdonly", Access::Read), ("wronly", Access::Write)];
        self.configured(parser, Scope::All)?;
        let (mut argument, is_pointer) = typed_argument(parser, eval)?;
        match argument.kind {
            _ if is_pointer => pointer_details(parser, &mut argument)?,
            ClType::Image | ClType::Sampler | ClType::Counter => {
                resource_details(parser, eval, &mut argument)?
            }
            _ => {}
        }
        if parser.eat(Kind::Comma) {
            argument.usage = choice_of(parser, "a use of an argument", &USAGES)?;
        }
        self.configured(parser, Scope::All).map(|kernel| kernel.cl_arguments.push(argument))
    }

    /// The six arguments that the runtime passes before a kernel's own.
    pub fn setup_arguments(&mut self, parser: &mut Parser) -> Parsed<()> {
        const NAMES: [&str; 6] = [
            "global_offset_0",
            "global_offset_1",
            "global_offset_2",
            "printf_buffer",
            "vqueue_pointer",
            "aqlwrap_pointer",
        ];
        let span = parser.head();
        let size = if self.only_in(parser, &[AmdCl2])?.is_64bit { 8 } else { 4 };
        let arguments = &mut self.configured(parser, Scope::All)?.cl_arguments;
        if !arguments.is_empty() {
            let message = "`.setupargs` must come before the kernel's other arguments";
            return Err(parser.fail(Code::Descriptor, span, message));
        }
        let kind = ClType::Signed(size, 1);
        let unused = ClArgument { span, type_name: b"size_t".into(), kind, ..Default::default() };
        *arguments =
            NAMES.map(|name| ClArgument { name: format!("_.{name}").into(), ..unused.clone() }).into();
        arguments[3].kind = ClType::Void;
        arguments[3].space = Some(Space::Global);
        Ok(())
    }

    /// In a kernel, the numbers of the samplers that it uses; outside, the values of new ones.
    pub fn samplers(&mut self, parser: &mut Parser, eval: &mut Evaluator) -> Parsed<()> {
        self.only_in(parser, &[Amd, AmdCl2])?;
        self.require_inner_binary(parser)?;
        parser.list(|parser| {
            let (value, span) = parser.spanned(|parser| unsigned(parser, eval))?;
            match self.sections.owner {
                Owner::Kernel(_) => self.configured(parser, Scope::All)?.samplers.push((value, span)),
                _ => self.binary.samplers.push(value),
            }
            Ok(())
        })
    }

    /// `.samplerreloc offset, sampler`.
    pub fn sampler_offset(&mut self, parser: &mut Parser, eval: &mut Evaluator) -> Parsed<()> {
        const MOST_SAMPLERS: i64 = 0xffff;
        let data = self.only_in(parser, &[AmdCl2])?.section(Part::GlobalData, None);
        let (value, span) = eval.spanned_expression(parser)?;
        let offset = match eval.resolve(parser, value).ok().and_then(|resolved| resolved.place()) {
            Some(place) if Some(place.section) == data => place.offset.into(),
            _ => eval.absolute_value(parser, value, span)? as u64,
        };
        let sampler = eval.next_argument(parser, 0..=MOST_SAMPLERS, "the sampler's number")? as usize;
        let offsets = &mut self.binary.sampler_offsets;
        offsets.resize(offsets.len().max(sampler + 1), 0);
        offsets[sampler] = offset;
        Ok(())
    }
}

/// Reads `name[, "type name"], type`, with the size of a structure, and says whether the type is a pointer.
pub(super) fn typed_argument(parser: &mut Parser, eval: &mut Evaluator) -> Parsed<(ClArgument, bool)> {
    let (name, span) = parser.spanned(plain_word)?;
    parser.comma()?;
    let stated = (parser.peek().kind == Kind::String)
        .then(|| parser.string().and_then(|name| parser.comma().map(|()| name)))
        .transpose()?;
    let shape = Shape::NAMES.iter().find(|row| row.1.eq_ignore_ascii_case(parser.peek_text()));
    let shape = shape.map_or(Shape::Plane, |row| row.0);
    let (mut kind, printed) = keyword(parser, "a type of argument", find_type, || [])?;
    let is_pointer =
        !matches!(kind, ClType::Image | ClType::Sampler | ClType::Counter) && parser.eat(Kind::Star);
    if let ClType::Structure(size) = &mut kind {
        *size = eval.next_argument(parser, 0..=i32::MAX.into(), "the size")? as u32;
    }
    let type_name = stated.unwrap_or_else(|| (printed + if is_pointer { "*" } else { "" }).into());
    Ok((
        ClArgument { name, span, type_name, kind, shape, usage: Access::Both, ..Default::default() },
        is_pointer,
    ))
}

pub(super) fn pointer_details(parser: &mut Parser, argument: &mut ClArgument) -> Parsed<()> {
    const SPACES: [(&str, Space); 3] =
        [("global", Space::Global), ("constant", Space::Constant), ("local", Space::Local)];
    parser.comma()?;
    argument.space = Some(choice_of(parser, "an address space", &SPACES)?);
    let has_qualifiers = parser.eat(Kind::Comma);
    while has_qualifiers && !parser.at_item_end() {
        let index = choice_of(parser, "a qualifier", &[("const", 0), ("restrict", 1), ("volatile", 2)])?;
        *[&mut argument.is_const, &mut argument.is_restrict, &mut argument.is_volatile][index] = true;
    }
    Ok(())
}

/// Only in OpenCL 2.0 can a kernel both read and write an image.
pub(super) fn image_access(parser: &mut Parser, allows_both: bool) -> Parsed<Access> {
    use Access::{Both, Read, Write};
    const ACCESSES: [(&str, Access); 6] = [
        ("read_only", Read),
        ("rdonly", Read),
        ("write_only", Write),
        ("wronly", Write),
        ("read_write", Both),
        ("rdwr", Both),
    ];
    let accesses = if allows_both { &ACCESSES } else { &ACCESSES[..4] };
    if has_next_value(parser) { choice_of(parser, "a kind of access", accesses) } else { Ok(Read) }
}

fn resource_details(parser: &mut Parser, eval: &mut Evaluator, argument: &mut ClArgument) -> Parsed<()> {
    if argument.kind == ClType::Image {
        argument.access = image_access(parser, true)?;
    }
    if has_next_value(parser) {
        let last = i64::from(argument.resource_count()) - 1;
        argument.resource = Some(eval.absolute_in(parser, 0..=last, "the resource's number")? as u32);
    }
    Ok(())
}
