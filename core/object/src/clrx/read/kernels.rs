//! A kernel's header or descriptor as the directives of its `.config`.

use std::fmt::Write;

use gcnls_asm::Descriptor;
use gcnls_asm::clrx::Setting::{self, *};
use gcnls_asm::clrx::{HEADER_SIZE, header_field};
use gcnls_isa::Family;

use super::source::data;
use super::{Labels, Reader};

pub(super) struct KernelSymbol<'a> {
    pub name: &'a str,
    pub offset: usize,
    pub is_function: bool,
}

fn axes(bits: u64) -> String {
    "xyz".chars().enumerate().filter(|(axis, _)| bits >> axis & 1 != 0).map(|(_, letter)| letter).collect()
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
        let field = |setting| header_field(&header, setting).unwrap_or(0);
        let mut lines = self.resource_lines(field(Rsrc1), field(Rsrc2));
        lines.extend(
            (field(GridCounts) != 0)
                .then(|| format!(".use_grid_workgroup_count {}", axes(field(GridCounts)))),
        );
        if let Some(&[.., a, b, c, d]) =
            self.descriptor(index).filter(|_| self.has_descriptors).map(|bytes| &bytes[..48])
        {
            lines.extend(Rsrc3.statement(u32::from_le_bytes([a, b, c, d]).into()));
        } else {
            lines.push(format!(".codeversion {}, {}", field(CodeMajor), field(CodeMinor)));
            lines.push(format!(
                ".machine {}, {}, {}, {}",
                field(MachineKind),
                field(MachineMajor),
                field(MachineMinor),
                field(MachineStepping)
            ));
        }
        for (bank, first, count) in [
            ('s', field(FirstReservedSgpr), field(ReservedSgprs)),
            ('v', field(FirstReservedVgpr), field(ReservedVgprs)),
        ] {
            lines.extend((count > 0).then(|| format!(".reserved_{bank}gprs {first}, {}", first + count - 1)));
        }
        // CLRX computes these settings if they are absent, so even a zero must be stated.
        let is_needed = |setting| {
            field(setting) != 0
                || !self.has_descriptors
                    && matches!(setting, KernargSize | WaveSgprs | ItemVgprs | EntryOffset | WaveSize)
        };
        let stated = Setting::all()
            .filter(|&setting| is_needed(setting) && !(self.has_descriptors && setting == ElementSize));
        lines.extend(stated.filter_map(|setting| setting.statement(field(setting))));
        source += "    .config\n";
        lines.iter().for_each(|line| _ = writeln!(source, "        {line}"));
        let control = &header[HEADER_SIZE / 2..];
        if control.iter().any(|&byte| byte != 0) {
            let _ = write!(source, "    .control_directive\n{}    .config\n", data(control, &Labels::new()));
        }
        source
    }

    /// CLRX ORs these settings into the two resource words, so they are stated with the values that the words hold.
    fn resource_lines(&self, first: u64, second: u64) -> Vec<String> {
        let vgprs =
            if self.gpu.family() >= Family::Gfx10 { ((first & 31) + 1) * 8 } else { ((first & 63) + 1) * 4 };
        let settings = [
            (Sgprs, (((first >> 6 & 15) + 1) * 8).min(102)),
            (Vgprs, vgprs),
            (FloatMode, first >> 12 & 0xff),
            (UserSgprs, second >> 1 & 31),
        ];
        let dimensions = format!(".dims {}, {}", axes(second >> 7 & 7), axes((2 << (second >> 11 & 3)) - 1));
        [dimensions]
            .into_iter()
            .chain(settings.into_iter().filter_map(|(setting, value)| setting.statement(value)))
            .collect()
    }
}
