//! The directives that open a kernel and configure it.

use super::setting::{Scope, Takes};
use super::{Kernel, Setting};
use crate::clrx::Container::{self, Amd, AmdCl2, Gallium, Rocm};
use crate::clrx::Part;
use crate::clrx::sections::Owner;
use crate::code::Code;
use crate::lexer::Kind;
use crate::walk::{Parsed, Walk};

const WITH_KERNELS: &[Container] = &[Amd, AmdCl2, Gallium, Rocm];

impl Walk<'_> {
    pub(in crate::clrx) fn open_kernel(&mut self) -> Parsed<()> {
        self.only_in(WITH_KERNELS)?;
        let (name, span) = self.name()?;
        let (kernels, wave32) = (&mut self.program.binary.kernels, self.clrx.wave32);
        let index = *self.clrx.code.by_name.entry(name).or_insert_with(|| {
            kernels.push(Kernel { name, span, wave32, ..Kernel::default() });
            kernels.len() - 1
        });
        let first = if self.program.binary.separates_code() { Part::Code } else { Part::Config };
        self.resume(Owner::Kernel(index), (first, Some(index)));
        Ok(())
    }

    pub(in crate::clrx) fn function_kernel(&mut self) -> Parsed<()> {
        self.only_in(&[Rocm])?;
        self.current_kernel().map(|index| self.program.binary.kernels[index].is_function = true)
    }

    pub(in crate::clrx) fn open_config(&mut self, is_hsa: bool) -> Parsed<()> {
        self.open_own(Part::Config, if is_hsa { &[AmdCl2] } else { WITH_KERNELS })?;
        self.choose_config(is_hsa)
    }

    pub(in crate::clrx) fn open_control_directive(&mut self) -> Parsed<()> {
        self.open_own(Part::ControlDirective, &[AmdCl2, Gallium, Rocm])?;
        self.choose_config(true)
    }

    fn choose_config(&mut self, is_hsa: bool) -> Parsed<()> {
        let is_hsa = is_hsa || matches!(self.program.binary.container, Rocm | Gallium);
        let index = self.current_kernel()?;
        let kernel = &mut self.program.binary.kernels[index];
        if std::mem::replace(&mut kernel.has_config, true) && kernel.is_hsa != is_hsa {
            let message = "a kernel has either `.config`, or `.hsaconfig` and `.control_directive`";
            return Err(self.fail(Code::Descriptor, self.cursor.head, message));
        }
        kernel.is_hsa = is_hsa;
        Ok(())
    }

    /// The kernel whose configuration is open, if that has settings of this scope.
    pub(super) fn configured(&mut self, scope: Scope) -> Parsed<&mut Kernel> {
        let (index, head) = (self.current_kernel()?, self.cursor.head);
        let binary = &mut self.program.binary;
        let is_open = binary.section(Part::Config, Some(index)) == Some(self.output.current);
        let (container, kernel) = (binary.container, &mut binary.kernels[index]);
        // These two containers open the configuration with the kernel.
        if is_open && matches!(container, Rocm | Gallium) {
            (kernel.has_config, kernel.is_hsa) = (true, true);
        }
        let needs = match scope {
            _ if !is_open || !kernel.has_config => "a kernel's `.config`",
            Scope::Hsa if !kernel.is_hsa => "`.hsaconfig`, or the `.config` of `.rocm` or `.gallium`",
            Scope::OpenCl if kernel.is_hsa || container != AmdCl2 => "the `.config` of `.amdcl2`",
            Scope::Rocm if container != Rocm => "the `.config` of `.rocm`",
            Scope::Metadata if !matches!(container, Rocm | Gallium) => "the `.config` of `.rocm`",
            _ => {
                binary.describes_metadata |= scope == Scope::Metadata;
                return Ok(&mut self.program.binary.kernels[index]);
            }
        };
        Err(self.fail(
            Code::Descriptor,
            head,
            format!("`{}` belongs in {needs}", self.program.span_text(head)),
        ))
    }

    /// As [`Self::configured`], for what `.rocm` keeps in its metadata and `containers` in their own way.
    pub(super) fn described(&mut self, containers: &[Container]) -> Parsed<&mut Kernel> {
        let is_rocm = self.only_in(containers)?.container == Rocm;
        self.configured(if is_rocm { Scope::Metadata } else { Scope::All })
    }

    /// A directive of the table of settings.
    pub(in crate::clrx) fn setting(&mut self) -> Parsed<()> {
        let setting = Setting::find(self.program.span_text(self.cursor.head)).expect("the table led here");
        self.settings(&[setting])
    }

    pub(in crate::clrx) fn settings(&mut self, settings: &[Setting]) -> Parsed<()> {
        for (index, &setting) in settings.iter().enumerate() {
            self.configured(setting.scope())?;
            if index > 0 {
                self.comma()?;
            }
            let (first, value) = (self.peek(), self.setting_value(setting.takes())?);
            let span = if first.kind == Kind::End { self.cursor.head } else { self.span_from(first) };
            let kernel = self.configured(setting.scope())?;
            kernel.config.state(setting, value, span);
            kernel.wave32 |= setting == Setting::Wave32;
        }
        Ok(())
    }

    fn setting_value(&mut self, takes: Takes) -> Parsed<u64> {
        let value = match takes {
            Takes::Nothing => 1,
            Takes::UpTo(u64::MAX) => self.absolute()?,
            // A 32-bit field may be written as -1.
            Takes::UpTo(0xffff_ffff) => self.sized_number(4)? & 0xffff_ffff,
            Takes::UpTo(most) => self.absolute_in(0..=most as i64, "the value")?,
            Takes::Sgprs => {
                let most = self.known_gpu()?.architecture().most_sgprs();
                self.absolute_in(0..=most as i64, "the number of SGPRs")?
            }
            Takes::Power(least, most) => self.power_of_two(least, most)?.ilog2().into(),
        };
        Ok(value as u64)
    }

    pub(super) fn power_of_two(&mut self, least: u64, most: u64) -> Parsed<u64> {
        let (first, value) = (self.peek(), self.absolute_in(least as i64..=most as i64, "the value")? as u64);
        if value.is_power_of_two() {
            return Ok(value);
        }
        Err(self.fail(
            Code::OutOfRange,
            self.span_from(first),
            format!("the value is {value}, and must be a power of two"),
        ))
    }

    /// `first, last`, which are kept as the first and a count.
    pub(in crate::clrx) fn reserved(&mut self, first: Setting, count: Setting) -> Parsed<()> {
        self.settings(&[first, count])?;
        let config = &mut self.configured(Scope::Hsa)?.config;
        let Some(more) = config[count].checked_sub(config[first]) else {
            return Err(self.fail(
                Code::OutOfRange,
                self.program.span(self.cursor.step),
                "the first register must not come after the last",
            ));
        };
        config.set(count, more + 1);
        Ok(())
    }

    /// Letters such as `xy`, as one bit each.
    fn axes(&mut self) -> Parsed<u64> {
        if matches!(self.peek().kind, Kind::Comma | Kind::End) {
            return Ok(0);
        }
        let add = |bits: u64, letter: char| Some(bits | 1 << "xyz".find(letter.to_ascii_lowercase())?);
        self.keyword("a set of the letters x, y and z", |text| text.chars().try_fold(0, add), || [])
    }

    /// `.dims`: the ids of the work-group that a kernel is given, and those of the work-item if they differ.
    pub(in crate::clrx) fn dimensions(&mut self) -> Parsed<()> {
        let groups = self.axes()?;
        let items = if self.eat(Kind::Comma) { Some(self.axes()?) } else { None };
        let config = &mut self.configured(Scope::All)?.config;
        config.set(Setting::GroupDimensions, groups);
        items.inspect(|&items| config.set(Setting::ItemDimensions, items));
        Ok(())
    }

    pub(in crate::clrx) fn grid_counts(&mut self) -> Parsed<()> {
        let axes = self.axes()?;
        self.configured(Scope::Hsa).map(|kernel| kernel.config.set(Setting::GridCounts, axes))
    }

    pub(in crate::clrx) fn default_features(&mut self) -> Parsed<()> {
        use Setting::*;
        let (is_opencl, is_64bit) = (self.program.binary.container == AmdCl2, self.program.binary.is_64bit);
        let config = &mut self.configured(Scope::Hsa)?.config;
        Setting::all()
            .filter(|&flag| (PrivateSegmentBuffer as u8..=Xnack as u8).contains(&(flag as u8)))
            .for_each(|flag| config.set(flag, 0));
        let pointer = is_64bit || !is_opencl;
        for (setting, value) in [
            (PrivateSegmentBuffer, 1),
            (KernargPtr, 1),
            (ElementSize, 2),
            (DispatchPtr, (!is_opencl).into()),
            (Pointer64, pointer.into()),
        ] {
            config.set(setting, value);
        }
        Ok(())
    }

    /// Up to three sizes, of which those left out are 1.
    pub(in crate::clrx) fn work_group_size(
        &mut self,
        containers: &[Container],
        field: fn(&mut Kernel) -> &mut [u32; 3],
    ) -> Parsed<()> {
        let mut size = [1; 3];
        for (axis, extent) in size.iter_mut().enumerate() {
            if if axis == 0 {
                !matches!(self.peek().kind, Kind::Comma | Kind::End)
            } else {
                self.has_next_value()
            } {
                *extent = self.unsigned()?;
            }
        }
        if size.contains(&0) && size != [0; 3] {
            return Err(self.fail(
                Code::OutOfRange,
                self.program.span(self.cursor.step),
                "a work-group's sizes are either all zero or none",
            ));
        }
        self.described(containers).map(|kernel| *field(kernel) = size)
    }

    pub(in crate::clrx) fn type_hint(&mut self) -> Parsed<()> {
        let hint = self.word()?;
        self.described(&[AmdCl2, Rocm]).map(|kernel| kernel.type_hint = hint)
    }

    /// A name that is not a symbol's.
    pub(super) fn word(&mut self) -> Parsed<Vec<u8>> {
        self.expect(Kind::Name, "a name").map(|token| self.text(token).into())
    }

    pub(in crate::clrx) fn kernel_argument(&mut self) -> Parsed<()> {
        match self.program.binary.container {
            Rocm => self.rocm_argument(),
            AmdCl2 => self.opencl_argument(),
            _ => self.unwritten_setting(),
        }
    }

    /// `.userdata class, slot, first SGPR, count`, which tells how many user SGPRs a Catalyst kernel has.
    pub(in crate::clrx) fn user_data(&mut self) -> Parsed<()> {
        self.only_in(&[Amd]).map(drop).and_then(|()| self.word())?;
        self.next_argument(0..=u32::MAX.into(), "the slot")?;
        let first = self.next_argument(0..=15, "the first SGPR")?;
        let end = (first + self.next_argument(0..=16 - first, "the number of SGPRs")?) as u64;
        let config = &mut self.configured(Scope::All)?.config;
        config.set(Setting::UserSgprs, end.max(config[Setting::UserSgprs]));
        Ok(())
    }

    /// The operands of what is never written are not checked.
    pub(in crate::clrx) fn unwritten_setting(&mut self) -> Parsed<()> {
        self.only_in(&[Amd, Gallium]).map(drop).map(|()| _ = self.rest())
    }

    /// In a configuration, some of these names are settings.
    pub(in crate::clrx) fn unwritten_section(&mut self) -> Parsed<()> {
        let is_setting = !self.at_end() && self.section_mut().name == ".config";
        self.unwritten_setting()?;
        if is_setting { Ok(()) } else { self.open_own(Part::Unwritten, &[Amd, Gallium]) }
    }
}
