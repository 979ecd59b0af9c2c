//! The directives of code object version 2. Reaching any of them makes the source version 2.

use gcnls_isa::{Processor, Target, Version, Wave};

use super::{Hsa, emit_note};
use crate::abi::{Header, KernelField, NoteKind, STT_AMDGPU_HSA_KERNEL, v2_isa_note};
use crate::parts::*;
use crate::program::{Kernel, Meaning};

/// A field that headers once had. Its value is read and goes nowhere.
const RETIRED_FIELD: &str = "max_scratch_backing_memory_byte_size";

impl Hsa {
    pub(super) fn require_v2(&mut self, parser: &mut Parser) -> Parsed<()> {
        let head = parser.head();
        self.require_version(parser, 2, head)
    }

    pub fn v2_version(&mut self, parser: &mut Parser, eval: &mut Evaluator, out: &mut Emitter) -> Parsed<()> {
        self.require_v2(parser)?;
        let major = eval.unsigned(parser, "the major version")?;
        parser.comma()?;
        let minor = eval.unsigned(parser, "the minor version")?;
        emit_note(parser, out, NoteKind::V2Version, [major, minor].map(u32::to_le_bytes).as_flattened())
    }

    /// `.hsa_code_object_isa [major, minor, stepping, "vendor", "architecture"]`.
    pub fn v2_isa(&mut self, parser: &mut Parser, eval: &mut Evaluator, out: &mut Emitter) -> Parsed<()> {
        self.require_v2(parser)?;
        let first = parser.peek();
        let target = parser.target;
        if parser.at_end() {
            let note = v2_isa_note(target, target.processor.version, b"AMD", b"AMDGPU");
            return emit_note(parser, out, NoteKind::V2Isa, &note);
        }
        let mut number = |what| {
            eval.absolute_in(parser, 0..=u8::MAX.into(), what)
                .and_then(|number| parser.comma().map(|()| number as u8))
        };
        let isa = Version {
            major: number("the major version")?,
            minor: number("the minor version")?,
            stepping: number("the stepping")?,
        };
        let vendor = isa_name(parser)?;
        parser.comma()?;
        let architecture = isa_name(parser)?;
        // The note may name another GPU than the one that the code is built for, so it decides only if nothing else does.
        let is_open = !parser.options.target_is_fixed && parser.target_stated_at.is_none();
        if is_open && let Some(processor) = Processor::ALL.iter().find(|known| known.version == isa) {
            let given = parser.options.target.filter(|given| given.processor == processor);
            let stated = given.unwrap_or(Target::new(processor));
            let span = parser.span_from(first);
            self.state_target(parser, stated, span)?;
        }
        emit_note(parser, out, NoteKind::V2Isa, &v2_isa_note(target, isa, &vendor, &architecture))
    }

    pub fn v2_isa_name(&mut self, parser: &mut Parser, out: &mut Emitter) -> Parsed<()> {
        self.require_v2(parser)?;
        self.target_directive(parser)?;
        let name = parser.version.spell(parser.target);
        emit_note(parser, out, NoteKind::V2IsaName, name.as_bytes())
    }

    /// `.amdgpu_hsa_kernel name`, at which the register counts start again.
    pub fn v2_kernel(&mut self, parser: &mut Parser, eval: &mut Evaluator) -> Parsed<()> {
        self.require_v2(parser)?;
        let (name, span) = parser.name()?;
        eval.attributes_mut(name).kind = STT_AMDGPU_HSA_KERNEL;
        self.v2_name = Some((name, span));
        eval.restart_register_counts();
        Ok(())
    }

    pub fn v2_header(
        &mut self,
        parser: &mut Parser,
        eval: &mut Evaluator,
        out: &mut Emitter,
        expander: &mut Expander,
    ) -> Parsed<()> {
        let head = parser.head();
        let is_v2 = self.require_v2(parser);
        let looks_inside = |text: &str| text.contains('=');
        expander.block(parser, looks_inside, |parser, block| {
            is_v2?;
            let target = parser.target;
            let place = parser.location;
            let mut header = Header::new(target, parser.options.cumode);
            let mut is_sound = parser.require_target(head);
            let mut stated = Vec::new();
            for step in block.lines() {
                parser.move_to(step);
                is_sound &= self.header_field(parser, eval, &mut header, &mut stated).is_ok();
            }
            if let Some((name, span)) = self.v2_symbol_at(eval, place).filter(|_| is_sound) {
                let entry = u32::try_from(header.entry())
                    .ok()
                    .and_then(|distance| place.offset.checked_add(distance));
                let entry = entry.map(|offset| Place { offset, ..place });
                let end = parser.trace.span(block.end);
                if let Some(fields) = parser.options.planned_fields(parser.trace.names.text(name)) {
                    turn_on(parser, &mut header, fields, &stated, end);
                }
                let descriptor = header.descriptor(target);
                self.kernels.push(Kernel { name, span, end, place, entry, descriptor, stated });
            }
            out.emit(parser, &header.0)
        })
    }

    /// The name of the header at `place`: a label there that is declared a kernel, or else the last label there, or
    /// else the last kernel named. Compilers put a local label, such as `k$local`, beside the kernel's own.
    fn v2_symbol_at(&self, eval: &Evaluator, place: Place) -> Option<(Name, Span)> {
        let symbols = eval.symbols();
        let labels = symbols.definitions.iter().rev().filter(|definition| definition.is_label);
        let labels = labels.take_while(|label| label.meaning == Meaning::Address(place));
        let here =
            labels.min_by_key(|label| symbols.attributes.get(label.name).kind != STT_AMDGPU_HSA_KERNEL);
        here.and_then(|label| Some((label.name, label.span?))).or(self.v2_name)
    }

    fn header_field(
        &mut self,
        parser: &mut Parser,
        eval: &mut Evaluator,
        header: &mut Header,
        stated: &mut Vec<(KernelField, Span)>,
    ) -> Parsed<()> {
        let token = parser.next();
        let span = parser.span(token);
        let name = excerpt(parser.text(token));
        let field = Header::find(&name);
        if field.is_none() && name != RETIRED_FIELD {
            let message =
                format!("`{name}` is not a field of `.amd_kernel_code_t`, and the block holds nothing else");
            let diagnostic = Diagnostic::new(Code::Descriptor, span, message);
            return Err(parser.report(diagnostic.with_spelling(nearest(&name, Header::names()))));
        }
        parser.expect(Kind::Equal, "`=`")?;
        let (value, span) = eval.spanned_expression(parser)?;
        let number = eval.absolute_value(parser, value, span)?;
        if let Some(Err(max)) = field.map(|field| header.set(field, number)) {
            let message = format!("`{name}` is {number}, and must be from 0 to {max}");
            return Err(parser.fail(Code::Descriptor, span, message));
        }
        stated.extend(field.and_then(Header::launch_field).map(|field| (field, span)));
        match (name.as_str(), number) {
            ("wavefront_size", 5) | ("enable_wavefront_size32", 1)
                if !parser.target.processor.supports(Wave::W32) =>
            {
                return Err(parser.fail(Code::Descriptor, span, format!("{} has no wave32", parser.target)));
            }
            ("wavefront_size", 5) | ("enable_wavefront_size32", 1) => self.state_wave(Wave::W32, span),
            ("wavefront_size", 6) | ("enable_wavefront_size32", 0) => self.state_wave(Wave::W64, span),
            _ => {}
        }
        parser.end()
    }
}

/// Sets those of the fields that pins need which a header leaves out, and then the count of user SGPRs.
fn turn_on(
    parser: &mut Parser,
    header: &mut Header,
    fields: &[(KernelField, u32)],
    stated: &[(KernelField, Span)],
    end: Span,
) {
    let is_open = |field| stated.iter().all(|&(known, _)| known != field);
    let open = fields.iter().filter(|&&(field, _)| is_open(field));
    let mut listed: String =
        open.filter_map(|&(field, value)| header.set_launch_field(field, value)).collect();
    if is_open(KernelField::UserSgprCount) {
        listed.extend(
            header.set_launch_field(KernelField::UserSgprCount, header.implied_user_sgprs(parser.target)),
        );
    }
    parser.list_as(Span { end: 0, ..end }, |_| listed);
}

fn isa_name(parser: &mut Parser) -> Parsed<Vec<u8>> {
    let (name, span) = parser.spanned(Parser::string)?;
    if name.len() < u16::MAX.into() {
        return Ok(name);
    }
    let message = format!("this name has {} bytes; the note holds 65534", name.len());
    Err(parser.fail(Code::OutOfRange, span, message))
}
