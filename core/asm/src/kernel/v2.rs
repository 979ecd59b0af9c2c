//! The directives of code object version 2. Reaching any of them makes the source version 2.

use gcnls_isa::{Processor, Target, Version, Wave};

use super::{CodeObjectVersion, Header, Kernel, NoteKind};
use crate::code::Code;
use crate::diagnostic::{Diagnostic, excerpt, nearest};
use crate::expression::Value;
use crate::lexer::Kind;
use crate::section::Place;
use crate::walk::{Failed, Parsed, Walk};

pub const STT_AMDGPU_HSA_KERNEL: u8 = 10;

/// A field that headers once had. Its value is read and goes nowhere.
const RETIRED_FIELD: &str = "max_scratch_backing_memory_byte_size";

/// The payload of the note that `.hsa_code_object_isa` writes.
pub fn v2_isa_note(target: Target, isa: Version, vendor: &[u8], architecture: &[u8]) -> Vec<u8> {
    let Version { major, minor, stepping } = CodeObjectVersion::v2_isa(target, isa);
    let lengths = [vendor, architecture].map(|name| (name.len() as u16 + 1).to_le_bytes());
    let numbers = [major, minor, stepping].map(|number| u32::from(number).to_le_bytes());
    [lengths.as_flattened(), numbers.as_flattened(), vendor, &[0], architecture, &[0]].concat()
}

/// The version in such a payload.
pub fn v2_isa_version(payload: &[u8]) -> Option<Version> {
    Some(Version { major: *payload.get(4)?, minor: *payload.get(8)?, stepping: *payload.get(12)? })
}

impl Walk<'_> {
    pub(crate) fn require_v2(&mut self) -> Parsed<()> {
        self.require_version(2, self.cursor.head)
    }

    pub(crate) fn v2_version(&mut self) -> Parsed<()> {
        self.require_v2()?;
        let major = self.absolute_in(0..=u32::MAX.into(), "the major version")? as u32;
        self.comma()?;
        let minor = self.absolute_in(0..=u32::MAX.into(), "the minor version")? as u32;
        self.emit_note(NoteKind::V2Version, [major, minor].map(u32::to_le_bytes).as_flattened())
    }

    /// `.hsa_code_object_isa [major, minor, stepping, "vendor", "architecture"]`.
    pub(crate) fn v2_isa(&mut self) -> Parsed<()> {
        self.require_v2()?;
        let (first, target) = (self.peek(), self.program.target);
        if self.at_end() {
            return self.emit_note(
                NoteKind::V2Isa,
                &v2_isa_note(target, target.processor.version, b"AMD", b"AMDGPU"),
            );
        }
        let mut number = |what| {
            self.absolute_in(0..=u8::MAX.into(), what).and_then(|number| self.comma().map(|()| number as u8))
        };
        let isa = Version {
            major: number("the major version")?,
            minor: number("the minor version")?,
            stepping: number("the stepping")?,
        };
        let (vendor, (), architecture) = (self.isa_name()?, self.comma()?, self.isa_name()?);
        // The note may name another GPU than the one that the code is built for, so it decides only if nothing else does.
        let is_open = !self.options.target_is_fixed && self.program.target_stated_at.is_none();
        if let Some(processor) =
            Processor::ALL.iter().find(|processor| processor.version == isa).filter(|_| is_open)
        {
            let stated = self
                .options
                .target
                .filter(|given| given.processor == processor)
                .unwrap_or(Target::new(processor));
            self.state_target(stated, self.span_from(first))?;
        }
        self.emit_note(NoteKind::V2Isa, &v2_isa_note(target, isa, &vendor, &architecture))
    }

    fn isa_name(&mut self) -> Parsed<Vec<u8>> {
        let (span, name) = (self.span(self.peek()), self.string()?);
        if name.len() < u16::MAX.into() {
            return Ok(name);
        }
        Err(self.fail(
            Code::OutOfRange,
            span,
            format!("this name has {} bytes; the note holds 65534", name.len()),
        ))
    }

    pub(crate) fn v2_isa_name(&mut self) -> Parsed<()> {
        self.require_v2()?;
        self.target_directive()?;
        self.emit_note(NoteKind::V2IsaName, self.version().spell(self.program.target).as_bytes())
    }

    /// `.amdgpu_hsa_kernel name`, at which the register counts start again.
    pub(crate) fn v2_kernel(&mut self) -> Parsed<()> {
        self.require_v2()?;
        let (name, span) = self.name()?;
        self.program.symbols.attributes_mut(name).kind = STT_AMDGPU_HSA_KERNEL;
        self.kernels.v2_name = Some((name, span));
        for counter in [self.counts.sgprs, self.counts.vgprs] {
            self.program.symbols.define(counter, None, Value::Constant(0), false);
        }
        Ok(())
    }

    pub(crate) fn v2_header(&mut self) -> Parsed<()> {
        let (head, is_v2) = (self.cursor.head, self.require_v2());
        let looks_inside = |text: &str| text.contains('=');
        self.block(looks_inside, |walk, block| {
            is_v2?;
            let (target, place) = (walk.program.target, walk.place());
            let (mut header, mut is_sound) =
                (Header::new(target, walk.options.cumode), walk.require_target(head));
            for step in block.lines() {
                walk.move_to(step);
                is_sound &= walk.header_field(&mut header).is_ok();
            }
            if let Some((name, span)) = walk.v2_symbol_at(place).filter(|_| is_sound) {
                let entry = u32::try_from(header.entry())
                    .ok()
                    .and_then(|distance| place.offset.checked_add(distance));
                let (entry, descriptor) =
                    (entry.map(|offset| Place { offset, ..place }), header.descriptor(target));
                let end = walk.program.span(block.end);
                walk.program.kernels.push(Kernel {
                    name,
                    span,
                    end,
                    place,
                    entry,
                    descriptor,
                    stated: Vec::new(),
                });
            }
            walk.emit(&header.0)
        })
    }

    /// The name of the header at `place`: a label there that is declared a kernel, or else the last label there, or
    /// else the last kernel named. Compilers put a local label, such as `k$local`, beside the kernel's own.
    fn v2_symbol_at(&self, place: Place) -> Option<(crate::Name, crate::Span)> {
        let symbols = &self.program.symbols;
        let labels = symbols.definitions.iter().rev().filter(|definition| definition.is_label);
        let labels = labels.take_while(|label| label.meaning == crate::Meaning::Address(place));
        let here =
            labels.min_by_key(|label| symbols.attributes.get(label.name).kind != STT_AMDGPU_HSA_KERNEL);
        here.and_then(|label| Some((label.name, label.span?))).or(self.kernels.v2_name)
    }

    fn header_field(&mut self, header: &mut Header) -> Parsed<()> {
        let token = self.next();
        let (span, name) = (self.span(token), excerpt(self.text(token)));
        let field = Header::find(&name);
        if field.is_none() && name != RETIRED_FIELD {
            let message =
                format!("`{name}` is not a field of `.amd_kernel_code_t`, and the block holds nothing else");
            self.report(
                Diagnostic::new(Code::Descriptor, span, message)
                    .with_spelling(nearest(&name, Header::names())),
            );
            return Err(Failed);
        }
        self.expect(Kind::Equal, "`=`")?;
        let (value, span) = self.spanned_expression()?;
        let number = self.absolute_value(value, span)?;
        if let Some(Err(max)) = field.map(|field| header.set(field, number)) {
            return Err(self.fail(
                Code::Descriptor,
                span,
                format!("`{name}` is {number}, and must be from 0 to {max}"),
            ));
        }
        match (name.as_str(), number) {
            ("wavefront_size", 5) | ("enable_wavefront_size32", 1)
                if !self.program.target.processor.supports(Wave::W32) =>
            {
                return Err(self.fail(
                    Code::Descriptor,
                    span,
                    format!("{} has no wave32", self.program.target),
                ));
            }
            ("wavefront_size", 5) | ("enable_wavefront_size32", 1) => self.state_wave(Wave::W32, span),
            ("wavefront_size", 6) | ("enable_wavefront_size32", 0) => self.state_wave(Wave::W64, span),
            _ => {}
        }
        self.end()
    }
}
