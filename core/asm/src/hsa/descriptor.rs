//! `.amdhsa_kernel`.

use gcnls_isa::Wave;
use object::elf::{STB_GLOBAL, STB_LOCAL, STT_OBJECT, STV_DEFAULT, STV_PROTECTED};

use super::{Hsa, register_counts};
use crate::abi::{Descriptor, ENTRY_OFFSET, KernelField};
use crate::eval::{BinaryOp, Expr};
use crate::parts::*;
use crate::program::{Attributes, Kernel, Meaning, RegisterCounts, Value};
use crate::syntax::FileId;

pub(super) struct Waiting {
    name: Name,
    span: Span,
    end: Span,
    place: Place,
    fields: Vec<(KernelField, Value, Span)>,
    is_sound: bool,
}

impl Hsa {
    pub fn descriptor_block(
        &mut self,
        parser: &mut Parser,
        eval: &mut Evaluator,
        out: &mut Emitter,
        expander: &mut Expander,
    ) -> Parsed<()> {
        let head = parser.head();
        let named = parser.name();
        if named.is_err() {
            parser.rest();
        }
        let looks_inside = |text: &str| text.starts_with(".amdhsa_");
        expander.block(parser, looks_inside, |parser, block| {
            let (name, span) = named?;
            self.require_v3(parser, head, ".amd_kernel_code_t")?;
            let place = parser.location;
            let end = parser.trace.span(block.end);
            let is_sound = parser.require_target(head);
            let mut kernel = Waiting { name, span, end, place, fields: Vec::new(), is_sound };
            for step in block.lines().filter(|_| is_sound) {
                parser.move_to(step);
                kernel.is_sound &= self.read_field(parser, eval, &mut kernel).is_ok();
            }
            emit_descriptor(parser, eval, out, Ident { name, span }).map(|()| self.waiting.push(kernel))
        })
    }

    fn read_field(&mut self, parser: &mut Parser, eval: &mut Evaluator, kernel: &mut Waiting) -> Parsed<()> {
        let token = parser.next();
        let processor = parser.target.processor;
        let span = parser.span(token);
        let written = excerpt(parser.text(token));
        let Some(field) = KernelField::find(&written) else {
            let fields = KernelField::ALL.iter().filter(|field| field.exists_on(processor));
            let right = nearest(&written, fields.map(|field| field.directive()));
            let message =
                format!("`{written}` is not a field of `.amdhsa_kernel`, and the block holds nothing else");
            return Err(parser.report(Diagnostic::new(Code::Descriptor, span, message).with_spelling(right)));
        };
        if !field.exists_on(processor) {
            let message = format!("{processor} has no `{written}`; remove this line");
            return Err(parser.fail(Code::Descriptor, span, message));
        }
        if let Some(&(_, _, earlier)) = kernel.fields.iter().find(|(stated, ..)| *stated == field) {
            let message = format!("`{written}` is stated twice; remove one");
            let diagnostic = Diagnostic::new(Code::Descriptor, span, message);
            return Err(parser.report(diagnostic.with_note(earlier, "first stated here")));
        }
        let (value, span) = eval.spanned_expression(parser)?;
        if let (KernelField::Wave32, Some(is_32 @ 0..=1)) = (field, value.constant()) {
            self.state_wave(if is_32 == 1 { Wave::W32 } else { Wave::W64 }, span);
        }
        kernel.fields.push((field, value, span));
        parser.end()
    }

    /// Fills in every descriptor but for its entry, which is a fixup. `is_provisional` if variables have no registers yet.
    pub fn settle_descriptors(
        &mut self,
        session: &mut Session,
        eval: &mut Evaluator,
        out: &mut Emitter,
        is_provisional: bool,
    ) {
        for waiting in std::mem::take(&mut self.waiting) {
            let Waiting { name, span, end, place, .. } = waiting;
            let symbol = eval.symbols().get(name);
            let is_known = symbol.meaning != Meaning::Unknown || symbol.attributes.is_global();
            // The distance to the entry is fixed, so the loader must not put another symbol in its place.
            if is_known && symbol.attributes.visibility == STV_DEFAULT {
                eval.attributes_mut(name).visibility = STV_PROTECTED;
            }
            let Ok(descriptor) = settle_descriptor(session, eval, &waiting, is_provisional) else { continue };
            out.sections[place.section].bytes[place.offset as usize..][..Descriptor::SIZE]
                .copy_from_slice(&descriptor.encode());
            let entry = if let Meaning::Address(entry) = symbol.meaning { Some(entry) } else { None };
            let stated = waiting.fields.iter().map(|&(field, _, span)| (field, span)).collect();
            self.kernels.push(Kernel { name, span, end, place, entry, descriptor, stated });
        }
        let version = session.version;
        let processor = session.target.processor;
        if !version.supports(processor) {
            let stated = self.version_stated_at.or(session.target_stated_at);
            let span = stated.unwrap_or_else(|| session.line_span(FileId::ROOT, 0));
            let message = format!("{processor} needs code object version 6, not {}", version.0);
            session.fail(Code::Target, span, message);
        }
    }
}

/// Defines `name.kd`, with the binding and visibility that the kernel's symbol has by now.
fn emit_descriptor(session: &mut Session, eval: &mut Evaluator, out: &mut Emitter, of: Ident) -> Parsed<()> {
    let Ident { name, span } = of;
    let own = session.trace.names.intern(&format!("{}.kd", session.trace.names.text(name)));
    eval.define_label(session, Ident { name: own, span })?;
    let kernel = eval.symbols().get(name).attributes;
    let implied = if eval.symbols().last(name).is_some() { STB_LOCAL } else { STB_GLOBAL };
    let binding = kernel.binding.or(Some(implied));
    let size = Descriptor::SIZE as u64;
    *eval.attributes_mut(own) = Attributes { binding, kind: STT_OBJECT, size, common: None, ..kernel };

    let entry = eval.symbol_value(session, name, span);
    let start = eval.here(session);
    let distance = eval.defer(Expr::Binary(BinaryOp::Subtract, entry, start));
    out.emit(session, &[0; ENTRY_OFFSET])?;
    out.emit_value(session, distance, 8, span)?;
    out.emit(session, &[0; Descriptor::SIZE - ENTRY_OFFSET - 8])
}

fn settle_descriptor(
    session: &mut Session,
    eval: &mut Evaluator,
    kernel: &Waiting,
    is_provisional: bool,
) -> Parsed<Descriptor> {
    let mut descriptor = Descriptor::new(session.target, session.version);
    let mut sound = if kernel.is_sound { Ok(()) } else { Err(Failed) };
    descriptor[KernelField::WorkgroupProcessorMode] &= u32::from(!session.options.cumode);
    for &(field, value, span) in &kernel.fields {
        let max = field.max(session.target.processor);
        match eval.absolute_value(session, value, span) {
            Ok(number) if (0..=max.into()).contains(&number) => descriptor[field] = number as u32,
            Ok(number) => {
                let message = format!("`{}` is {number}, and must be from 0 to {max}", field.directive());
                sound = Err(session.fail(Code::Descriptor, span, message));
            }
            Err(failed) => sound = Err(failed),
        }
    }
    sound?;
    let span_of =
        |wanted| kernel.fields.iter().find(|(field, ..)| *field == wanted).map(|&(_, _, span)| span);
    let counts = register_counts(session, eval, session.trace.names.text(kernel.name));
    if let Some(counts) = counts {
        fill_counts(session, &mut descriptor, counts, kernel);
    }
    let is_missing =
        |field: &KernelField| counts.is_none() && field.is_required() && span_of(*field).is_none();
    let missing: Vec<_> = descriptor.fields().filter(is_missing).map(KernelField::directive).collect();
    if !missing.is_empty() {
        let message = format!("this block must state `{}`", missing.join("` and `"));
        return Err(session.fail(Code::Descriptor, kernel.span, message));
    }
    let implied = descriptor.implied_user_sgprs();
    if span_of(KernelField::UserSgprCount).is_none() {
        descriptor[KernelField::UserSgprCount] = implied;
    }
    let Some((field, rule)) = descriptor.conflict().filter(|_| !is_provisional) else {
        return Ok(descriptor);
    };
    let message = format!("`{}` is {}, and must be {rule}", field.directive(), descriptor[field]);
    Err(session.fail(Code::Descriptor, span_of(field).unwrap_or(kernel.span), message))
}

/// Fills in the register counts that a block leaves out, and the fields that its pins need.
fn fill_counts(session: &mut Session, descriptor: &mut Descriptor, counts: RegisterCounts, kernel: &Waiting) {
    let is_open = |field: KernelField| kernel.fields.iter().all(|(stated, ..)| *stated != field);
    // The allocator reports a stated total that is too small. `AccumOffset` is capped by it, to avoid a second error.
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
    let for_pins = session.options.planned_fields(session.trace.names.text(kernel.name));
    let mut listed = String::new();
    for &(field, count) in for_pins.into_iter().flatten().chain(&rows) {
        if is_open(field) && field.exists_on(session.target.processor) {
            descriptor[field] = count;
            listed += &format!("  {} {count}\n", field.directive());
        }
    }
    session.list_as(Span { end: 0, ..kernel.end }, |_| listed);
}
