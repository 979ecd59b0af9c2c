//! A kernel's header or descriptor as the directives of its `.config`.

use gcnls_asm::Descriptor;
use gcnls_asm::clrx::Setting::*;
use gcnls_asm::clrx::{HEADER_SIZE, header_field};
use gcnls_isa::Wave;

use super::Reader;
use crate::clrx::read::code::Code;
use crate::clrx::read::settings::{control_directive, field, header_lines, register_counts};
use crate::clrx::read::text::{Labels, block};

pub(super) struct KernelSymbol<'a> {
    pub name: &'a str,
    pub offset: usize,
    pub is_function: bool,
}

impl Reader<'_> {
    fn descriptor(&self, index: usize) -> Option<&[u8; Descriptor::SIZE]> {
        self.section(".rodata")?.get(index * Descriptor::SIZE..)?.first_chunk()
    }

    /// The kernel's header; a descriptor is converted to the header with the same values.
    /// `None` for a header that no `.config` gave.
    pub(super) fn header(&self, kernel: &KernelSymbol, index: usize) -> Option<[u8; HEADER_SIZE]> {
        if !self.has_descriptors {
            let header = *self.section(".text")?.get(kernel.offset..)?.first_chunk()?;
            return Some(header).filter(|header| {
                header_field(header, KernargAlignment).is_some_and(|exponent| (4..63).contains(&exponent))
            });
        }
        let descriptor = self.descriptor(index)?;
        let mut header = [0; HEADER_SIZE];
        for (to, from, size) in [(16, 16, 8), (48, 48, 10), (60, 4, 4), (64, 0, 4)] {
            header[to..to + size].copy_from_slice(&descriptor[from..from + size]);
        }
        Some(header)
    }

    pub(super) fn kernel(&self, kernel: &KernelSymbol, index: usize) -> String {
        let mut source =
            format!(".kernel {}\n{}", kernel.name, if kernel.is_function { "    .fkernel\n" } else { "" });
        let Some(header) = self.header(kernel, index) else { return source };
        let counts = register_counts(self.gpu.family(), field(&header, Rsrc1));
        let mut lines = header_lines(&header, counts, self.has_descriptors);
        if let Some(&[.., a, b, c, d]) =
            self.descriptor(index).filter(|_| self.has_descriptors).map(|bytes| &bytes[..48])
        {
            lines.extend(Rsrc3.statement(u32::from_le_bytes([a, b, c, d]).into()));
        }
        // The metadata follows, and belongs in the configuration.
        source += &control_directive(&header);
        source + &block(".config", lines)
    }

    pub(super) fn code(&self, bytes: &[u8], labels: Labels) -> String {
        let mut code = Code { labels, ..Code::new(self.gpu, bytes) };
        for (index, kernel) in self.kernels.iter().enumerate() {
            *code.labels.entry(kernel.offset).or_default() += &format!("{}:\n", kernel.name);
            let Some(header) = self.header(kernel, index) else { continue };
            code.headers.extend((!self.has_descriptors).then_some(kernel.offset));
            if field(&header, Wave32) == 1 {
                code.wave = Wave::W32;
            }
        }
        code.listing()
    }
}
