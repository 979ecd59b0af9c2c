//! `.amdhsa_kernel`.

use gcnls_isa::Wave;
use object::elf::{STB_GLOBAL, STB_LOCAL, STT_OBJECT, STV_DEFAULT, STV_PROTECTED};

use super::{Descriptor, ENTRY_OFFSET, Kernel, KernelField};
use crate::code::Code;
use crate::diagnostic::{Diagnostic, Span, excerpt, nearest};
use crate::expression::{Binary, Value};
use crate::interner::Name;
use crate::section::Place;
use crate::symbols::{Attributes, Meaning};
use crate::variables::RegisterCounts;
use crate::walk::{Failed, Parsed, Walk};

#[derive(Default)]
pub(crate) struct Kernels {
    /// A compiler's fields name symbols that it sets after the block, so all are read at the end.
    waiting: Vec<Waiting>,
    pub(super) version_stated_at: Option<Span>,
    /// The last `.amdgpu_hsa_kernel`.
    pub(super) v2_name: Option<(Name, Span)>,
}

struct Waiting {
    name: Name,
    span: Span,
    end: Span,
    place: Place,
    fields: Vec<(KernelField, Value, Span)>,
    is_sound: bool,
}

impl Walk<'_> {
    pub(crate) fn descriptor_block(&mut self) -> Parsed<()> {
        let (head, named) = (self.cursor.head, self.name());
        if named.is_err() {
            self.rest();
        }
        let looks_inside = |text: &str| text.starts_with(".amdhsa_");
        self.block(looks_inside, |walk, block| {
            let (name, span) = named?;
            walk.require_later_version(head, ".amd_kernel_code_t")?;
            let (place, end, is_sound) =
                (walk.place(), walk.program.span(block.end), walk.require_target(head));
            let mut kernel = Waiting { name, span, end, place, fields: Vec::new(), is_sound };
            for step in block.lines().filter(|_| is_sound) {
                walk.move_to(step);
                kernel.is_sound &= walk.descriptor_field(&mut kernel.fields).is_ok();
            }
            walk.emit_descriptor(name, span).map(|()| walk.kernels.waiting.push(kernel))
        })
    }

    fn descriptor_field(&mut self, fields: &mut Vec<(KernelField, Value, Span)>) -> Parsed<()> {
        let (token, processor) = (self.next(), self.program.target.processor);
        let (span, written) = (self.span(token), excerpt(self.text(token)));
        let Some(field) = KernelField::find(&written) else {
            let known = KernelField::ALL
                .iter()
                .filter(|field| field.exists_on(processor))
                .map(|field| field.directive());
            let message =
                format!("`{written}` is not a field of `.amdhsa_kernel`, and the block holds nothing else");
            self.report(
                Diagnostic::new(Code::Descriptor, span, message).with_spelling(nearest(&written, known)),
            );
            return Err(Failed);
        };
        if !field.exists_on(processor) {
            return Err(self.fail(
                Code::Descriptor,
                span,
                format!("{processor} has no `{written}`; remove this line"),
            ));
        }
        if let Some(&(_, _, earlier)) = fields.iter().find(|(stated, ..)| *stated == field) {
            let message = format!("`{written}` is stated twice; remove one");
            self.report(
                Diagnostic::new(Code::Descriptor, span, message).with_note(earlier, "first stated here"),
            );
            return Err(Failed);
        }
        let (value, span) = self.spanned_expression()?;
        if let (KernelField::Wave32, Some(is_32 @ 0..=1)) = (field, value.constant()) {
            self.state_wave(if is_32 == 1 { Wave::W32 } else { Wave::W64 }, span);
        }
        fields.push((field, value, span));
        self.end()
    }

    /// Defines `name.kd`, with the binding and visibility that the kernel's symbol has by now.
    fn emit_descriptor(&mut self, name: Name, span: Span) -> Parsed<()> {
        let own = self.program.names.intern(&format!("{}.kd", self.program.names.text(name)));
        self.define_label(own, span)?;
        let kernel = self.program.symbols.get(name).attributes;
        let implied = if self.program.symbols.last(name).is_some() { STB_LOCAL } else { STB_GLOBAL };
        let (binding, size) = (kernel.binding.or(Some(implied)), Descriptor::SIZE as u64);
        *self.program.symbols.attributes_mut(own) =
            Attributes { binding, kind: STT_OBJECT, size, common: None, ..kernel };

        let (entry, start) = (self.symbol_value(name, span), self.here());
        let distance = self.binary(Binary::Subtract, entry, start, span)?;
        self.emit(&[0; ENTRY_OFFSET])?;
        self.emit_value(distance, 8, span)?;
        self.emit(&[0; Descriptor::SIZE - ENTRY_OFFSET - 8])
    }

    /// Fills in every descriptor but for its entry, which is a fixup.
    pub(crate) fn settle_kernels(&mut self) {
        for waiting in std::mem::take(&mut self.kernels.waiting) {
            let Waiting { name, span, end, place, .. } = waiting;
            let symbol = self.program.symbols.get(name);
            let is_known = symbol.meaning != Meaning::Unknown || symbol.attributes.is_global();
            // The distance to the entry is fixed, so the loader must not put another symbol in its place.
            if is_known && symbol.attributes.visibility == STV_DEFAULT {
                self.program.symbols.attributes_mut(name).visibility = STV_PROTECTED;
            }
            let Ok(descriptor) = self.settle_descriptor(&waiting) else { continue };
            self.program.sections[place.section].bytes[place.offset as usize..][..Descriptor::SIZE]
                .copy_from_slice(&descriptor.encode());
            let entry = if let Meaning::Address(entry) = symbol.meaning { Some(entry) } else { None };
            let stated = waiting.fields.iter().map(|&(field, _, span)| (field, span)).collect();
            self.program.kernels.push(Kernel { name, span, end, place, entry, descriptor, stated });
        }
        let (version, processor) = (self.version(), self.program.target.processor);
        if !version.supports(processor) {
            let stated = self.kernels.version_stated_at.or(self.program.target_stated_at);
            let span = stated.unwrap_or_else(|| self.line_span(crate::FileId::ROOT, 0));
            self.fail(
                Code::Target,
                span,
                format!("{processor} needs code object version 6, not {}", version.0),
            );
        }
    }

    fn settle_descriptor(&mut self, kernel: &Waiting) -> Parsed<Descriptor> {
        let (mut descriptor, mut is_sound) =
            (Descriptor::new(self.program.target, self.version()), kernel.is_sound);
        descriptor[KernelField::WorkgroupProcessorMode] &= u32::from(!self.options.cumode);
        for &(field, value, span) in &kernel.fields {
            is_sound &= self.field_value(field, value, span).map(|value| descriptor[field] = value).is_ok();
        }
        if !is_sound {
            return Err(Failed);
        }
        let span_of =
            |wanted| kernel.fields.iter().find(|(field, ..)| *field == wanted).map(|&(_, _, span)| span);
        let counts = self.register_counts(self.program.names.text(kernel.name));
        if let Some(counts) = counts {
            self.fill_counts(&mut descriptor, counts, kernel);
        }
        let missing = descriptor
            .fields()
            .filter(|_| counts.is_none())
            .filter(|&field| field.is_required() && span_of(field).is_none());
        let missing: Vec<&str> = missing.map(KernelField::directive).collect();
        if !missing.is_empty() {
            return Err(self.fail(
                Code::Descriptor,
                kernel.span,
                format!("this block must state `{}`", missing.join("` and `")),
            ));
        }
        let implied = descriptor.implied_user_sgprs();
        if span_of(KernelField::UserSgprCount).is_none() {
            descriptor[KernelField::UserSgprCount] = implied;
        }
        let Some((field, rule)) = descriptor.conflict().filter(|_| !self.program.variables.is_provisional)
        else {
            return Ok(descriptor);
        };
        let message = format!("`{}` is {}, and must be {rule}", field.directive(), descriptor[field]);
        Err(self.fail(Code::Descriptor, span_of(field).unwrap_or(kernel.span), message))
    }

    /// Fills in the register counts that a block leaves out.
    fn fill_counts(&mut self, descriptor: &mut Descriptor, counts: RegisterCounts, kernel: &Waiting) {
        let is_open = |field: KernelField| kernel.fields.iter().all(|(stated, ..)| *stated != field);
        // A stated total that is too small is the allocator's to explain, so the offset stays inside it.
        let total = if is_open(KernelField::NextFreeVgpr) {
            counts.all_vgprs
        } else {
            descriptor[KernelField::NextFreeVgpr]
        };
        let rows = [
            (KernelField::NextFreeVgpr, counts.all_vgprs),
            (KernelField::NextFreeSgpr, counts.sgprs),
            (KernelField::AccumOffset, counts.accum_offset.min(total.max(1).next_multiple_of(4))),
        ];
        let mut listed = String::new();
        for (field, count) in rows {
            if is_open(field) && field.exists_on(self.program.target.processor) {
                descriptor[field] = count;
                listed += &format!("  {} {count}\n", field.directive());
            }
        }
        if let Some(listing) = &mut self.program.listing {
            listing.replace(Span { end: 0, ..kernel.end }, listed);
        }
    }

    fn field_value(&mut self, field: KernelField, value: Value, span: Span) -> Parsed<u32> {
        let (number, max) = (self.absolute_value(value, span)?, field.max(self.program.target.processor));
        u32::try_from(number).ok().filter(|&number| number <= max).ok_or_else(|| {
            self.fail(
                Code::Descriptor,
                span,
                format!("`{}` is {number}, and must be from 0 to {max}", field.directive()),
            )
        })
    }
}
