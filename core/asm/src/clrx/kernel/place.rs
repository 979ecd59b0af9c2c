//! Puts each kernel's finished configuration where the container keeps it.

use gcnls_isa::Family;

use super::Setting::*;
use super::ownership::Usage;
use super::{HEADER_SIZE, Kernel};
use crate::clrx::Container::Gallium;
use crate::clrx::Part;
use crate::code::Code;
use crate::diagnostic::Diagnostic;
use crate::kernel::{Descriptor, KernelField};
use crate::section::{Place, SectionId};
use crate::symbols::Meaning;
use crate::walk::{Failed, Parsed, Walk};

const CONTROL_DIRECTIVE_SIZE: usize = 128;

impl Walk<'_> {
    pub(in crate::clrx) fn settle_clrx_kernels(&mut self) {
        for (index, usage) in self.register_usage().into_iter().enumerate() {
            let mut kernel = std::mem::take(&mut self.program.binary.kernels[index]);
            let _ = self.settle_clrx_kernel(&mut kernel, index, usage);
            self.program.binary.kernels[index] = kernel;
        }
    }

    fn settle_clrx_kernel(&mut self, kernel: &mut Kernel, index: usize, usage: Usage) -> Parsed<()> {
        let own_code = self.program.binary.section(Part::Code, Some(index));
        let start =
            own_code.map_or_else(|| self.kernel_label(kernel), |section| Ok(Place { section, offset: 0 }))?;
        kernel.start = Some(start);
        if !kernel.has_config {
            return Ok(());
        }
        let binary = &self.program.binary;
        kernel.config.default_to(&[
            (FloatMode, 0xc0),
            (CodeMajor, 1),
            (MachineKind, 1),
            (EntryOffset, HEADER_SIZE as u64),
            (WaveSize, 6),
        ]);
        if kernel.is_hsa {
            kernel.settle_hsa(binary, usage);
        } else if let Err(message) = kernel.settle_opencl(binary, usage) {
            return Err(self.fail(
                Code::Descriptor,
                kernel.config.span(Sgprs).unwrap_or(kernel.span),
                message,
            ));
        }
        let control = binary
            .section(Part::ControlDirective, Some(index))
            .map(|section| &self.program.sections[section].bytes[..]);
        if let Some(size) = control.map(<[u8]>::len).filter(|&size| size != CONTROL_DIRECTIVE_SIZE) {
            let message = format!(
                "this kernel's `.control_directive` has {size} bytes, and must have {CONTROL_DIRECTIVE_SIZE}"
            );
            return Err(self.fail(Code::Descriptor, kernel.span, message));
        }
        kernel.header = kernel.config.header(control.unwrap_or_default());
        let descriptor = kernel.config.descriptor(&kernel.header);
        let has_header = own_code.is_none() && (binary.container != Gallium || binary.llvm_version >= 40_000);
        let (place, entry) = match has_header {
            true if binary.has_descriptors => (self.place_descriptor(kernel, index, &descriptor)?, start),
            true => (
                self.fill_room(kernel, start, &kernel.header, "its label")?,
                Place { offset: start.offset + HEADER_SIZE as u32, ..start },
            ),
            false => (start, start),
        };
        self.publish_kernel(kernel, &descriptor, place, entry);
        Ok(())
    }

    fn kernel_label(&mut self, kernel: &Kernel) -> Parsed<Place> {
        match self.program.symbols.get(kernel.name).meaning {
            Meaning::Address(place) if place.section == SectionId::TEXT => Ok(place),
            _ if self.frames.lost_lines => Err(Failed),
            _ => {
                let name = self.quote(kernel.name);
                Err(self.fail(
                    Code::UndefinedSymbol,
                    kernel.span,
                    format!("kernel `{name}` has no code; add the label `{name}:` to `.text`"),
                ))
            }
        }
    }

    fn place_descriptor(&mut self, kernel: &Kernel, index: usize, descriptor: &[u8]) -> Parsed<Place> {
        let place =
            Place { section: self.part((Part::GlobalData, None)), offset: (index * Descriptor::SIZE) as u32 };
        self.fill_room(kernel, place, descriptor, "`.globaldata`, for each kernel in turn")
    }

    /// Writes over the bytes that the source has set aside. Where there is code instead, CLRX would destroy it.
    fn fill_room(&mut self, kernel: &Kernel, place: Place, bytes: &[u8], after: &str) -> Parsed<Place> {
        let (start, end) =
            (place.offset as usize, Place { offset: place.offset + bytes.len() as u32, ..place });
        let instructions = &self.program.instructions;
        let next = instructions.get(instructions.partition_point(|instruction| instruction.place < place));
        let is_taken = next.is_some_and(|instruction| instruction.place < end);
        match self.program.sections[place.section]
            .bytes
            .get_mut(start..start + bytes.len())
            .filter(|_| !is_taken)
        {
            Some(room) => room.copy_from_slice(bytes),
            None => {
                let message = format!(
                    "this kernel's configuration needs {0} bytes of room; put `.skip {0}` after {after}",
                    bytes.len()
                );
                self.report(Diagnostic::new(Code::Descriptor, kernel.span, message));
                return Err(Failed);
            }
        }
        Ok(place)
    }

    /// Shows the kernel to the analyses as the hardware will see it.
    fn publish_kernel(&mut self, kernel: &Kernel, bytes: &[u8], place: Place, entry: Place) {
        let config = &kernel.config;
        let mut descriptor =
            Descriptor::decode(self.program.target, bytes, |field| field == KernelField::ReserveVcc);
        // A header states the wave size in a field that a descriptor lacks. VGPRs then come in blocks twice as large.
        if config[WaveSize] == 5
            && self.program.target.family() >= Family::Gfx10
            && descriptor[KernelField::Wave32] == 0
        {
            descriptor[KernelField::Wave32] = 1;
            descriptor[KernelField::NextFreeVgpr] *= 2;
        }
        descriptor[KernelField::KernargSize] = config[KernargSize].try_into().unwrap_or(u32::MAX);
        let stated =
            [(KernelField::GroupSegmentSize, LocalSize), (KernelField::PrivateSegmentSize, ScratchSize)];
        let stated =
            stated.iter().filter_map(|&(field, setting)| Some((field, config.span(setting)?))).collect();
        let (name, span) = (kernel.name, kernel.span);
        self.program.kernels.push(crate::Kernel {
            name,
            span,
            end: span,
            place,
            entry: Some(entry),
            descriptor,
            stated,
        });
    }
}
