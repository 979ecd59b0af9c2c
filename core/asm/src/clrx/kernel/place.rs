//! Puts each kernel's finished configuration where the container keeps it.

use gcnls_isa::{Family, Target};

use super::header::HEADER_SIZE;
use super::ownership::Usage;
use crate::abi::{Descriptor, KernelField};
use crate::clrx::Container::{Amd, Gallium};
use crate::clrx::Setting::{self, *};
use crate::clrx::{Binary, Clrx, ClrxKernel, Part};
use crate::parts::*;
use crate::program::{Kernel, Meaning, SectionId};

const CONTROL_DIRECTIVE_SIZE: usize = 128;

impl Clrx {
    /// Gives the kernels whose launch is known, as the analyses are to see them.
    pub fn settle_kernels(
        &mut self,
        session: &mut Session,
        eval: &Evaluator,
        out: &mut Emitter,
    ) -> Vec<Kernel> {
        let mut published = Vec::new();
        for (index, usage) in self.register_usage(out, session.target.family()).into_iter().enumerate() {
            let mut kernel = std::mem::take(&mut self.binary.kernels[index]);
            published
                .extend(self.settle_kernel(session, eval, out, &mut kernel, index, usage).ok().flatten());
            self.binary.kernels[index] = kernel;
        }
        published
    }

    fn settle_kernel(
        &mut self,
        session: &mut Session,
        eval: &Evaluator,
        out: &mut Emitter,
        kernel: &mut ClrxKernel,
        index: usize,
        usage: Usage,
    ) -> Parsed<Option<Kernel>> {
        let own_code = self.binary.section(Part::Code, Some(index));
        let start = match own_code {
            Some(section) => Place { section, offset: 0 },
            None => kernel_label(session, eval, kernel)?,
        };
        kernel.start = Some(start);
        let binary = &self.binary;
        if !kernel.has_config {
            if binary.container == Gallium {
                kernel.fill_gallium_table(binary);
            }
            let Some(entry) = kernel.read_spelt_launch(binary, out, index) else { return Ok(None) };
            kernel.header = kernel.config.header(&[]);
            let descriptor = kernel.config.descriptor(&kernel.header);
            return Ok(Some(published(session.target, kernel, &descriptor, start, entry)));
        }
        kernel.config.default_to(&[
            (FloatMode, Setting::USUAL_FLOAT_MODE),
            (CodeMajor, 1),
            (MachineKind, 1),
            (EntryOffset, HEADER_SIZE as u64),
            (WaveSize, 6),
        ]);
        if let Some(fields) = session.options.planned_fields(session.trace.names.text(kernel.name)) {
            kernel.turn_on(binary, fields);
        }
        if let Err(message) = kernel.settle_counts(binary, usage) {
            let span = kernel.config.span(Sgprs).unwrap_or(kernel.span);
            return Err(session.fail(Code::Descriptor, span, message));
        }
        let control = binary
            .section(Part::ControlDirective, Some(index))
            .map(|section| &out.sections[section].bytes[..]);
        if let Some(size) = control.map(<[u8]>::len).filter(|&size| size != CONTROL_DIRECTIVE_SIZE) {
            let message = format!(
                "this kernel's `.control_directive` has {size} bytes, and must have {CONTROL_DIRECTIVE_SIZE}"
            );
            return Err(session.fail(Code::Descriptor, kernel.span, message));
        }
        kernel.header = kernel.config.header(control.unwrap_or_default());
        let descriptor = kernel.config.descriptor(&kernel.header);
        let has_header = own_code.is_none() && binary.allows_headers();
        let (place, entry) = match has_header {
            true if binary.has_descriptors => {
                let section = self.part(session, out, (Part::GlobalData, None));
                let place = Place { section, offset: (index * Descriptor::SIZE) as u32 };
                let after = "`.globaldata`, for each kernel in turn";
                (fill_room(session, out, kernel, place, &descriptor, after)?, start)
            }
            true => (
                fill_room(session, out, kernel, start, &kernel.header, "its label")?,
                Place { offset: start.offset + HEADER_SIZE as u32, ..start },
            ),
            false => (start, start),
        };
        Ok(Some(published(session.target, kernel, &descriptor, place, entry)))
    }
}

impl ClrxKernel {
    /// Fails with what is wrong with its count of SGPRs.
    fn settle_counts(&mut self, binary: &Binary, usage: Usage) -> Result<(), String> {
        match binary.container {
            Amd => self.settle_catalyst(binary, usage)?,
            Gallium => self.settle_gallium(binary, usage),
            _ if self.is_hsa => self.settle_hsa(binary, usage),
            _ => self.settle_opencl(binary, usage)?,
        }
        Ok(())
    }
}

fn kernel_label(session: &mut Session, eval: &Evaluator, kernel: &ClrxKernel) -> Parsed<Place> {
    match eval.symbols().get(kernel.name).meaning {
        Meaning::Address(place) if place.section == SectionId::TEXT => Ok(place),
        _ if session.reports.lost_lines => Err(Failed),
        _ => {
            let name = session.quote(kernel.name);
            let message = format!("kernel `{name}` has no code; add the label `{name}:` to `.text`");
            Err(session.fail(Code::UndefinedSymbol, kernel.span, message))
        }
    }
}

/// Writes over the bytes that the source has set aside. Where there is code instead, CLRX would destroy it.
fn fill_room(
    session: &mut Session,
    out: &mut Emitter,
    kernel: &ClrxKernel,
    place: Place,
    bytes: &[u8],
    after: &str,
) -> Parsed<Place> {
    let start = place.offset as usize;
    let end = Place { offset: place.offset + bytes.len() as u32, ..place };
    let instructions = &out.instructions;
    let next = instructions.get(instructions.partition_point(|instruction| instruction.place < place));
    let is_taken = next.is_some_and(|instruction| instruction.place < end);
    let size = bytes.len();
    let Some(room) = out.sections[place.section].bytes.get_mut(start..start + size).filter(|_| !is_taken)
    else {
        let message = format!(
            "this kernel's configuration needs {size} bytes of room; put `.skip {size}` after {after}"
        );
        return Err(session.fail(Code::Descriptor, kernel.span, message));
    };
    room.copy_from_slice(bytes);
    Ok(place)
}

/// The kernel as the hardware will see it.
fn published(target: Target, kernel: &ClrxKernel, bytes: &[u8], place: Place, entry: Place) -> Kernel {
    let config = &kernel.config;
    let mut descriptor = Descriptor::decode(target, bytes, |field| field == KernelField::ReserveVcc);
    // A header states the wave size in a field that a descriptor lacks. VGPRs then come in blocks twice as large.
    if config[WaveSize] == 5 && target.family() >= Family::Gfx10 && descriptor[KernelField::Wave32] == 0 {
        descriptor[KernelField::Wave32] = 1;
        descriptor[KernelField::NextFreeVgpr] *= 2;
    }
    descriptor[KernelField::KernargSize] = config[KernargSize].try_into().unwrap_or(u32::MAX);
    let stated = [
        (KernelField::GroupSegmentSize, LocalSize),
        (KernelField::PrivateSegmentSize, ScratchSize),
        (KernelField::UserSgprCount, UserSgprs),
        (KernelField::WorkgroupIdX, GroupDimensions),
        (KernelField::WorkgroupIdY, GroupDimensions),
        (KernelField::WorkgroupIdZ, GroupDimensions),
        (KernelField::WorkitemId, GroupDimensions),
    ];
    let stated = stated.iter().filter_map(|&(field, setting)| Some((field, config.span(setting)?))).collect();
    let name = kernel.name;
    let span = kernel.span;
    Kernel { name, span, end: span, place, entry: Some(entry), descriptor, stated }
}
