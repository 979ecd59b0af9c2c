//! The directives that open a kernel and configure it.

use crate::clrx::Container::{self, Amd, AmdCl2, Gallium, Rocm};
use crate::clrx::data::has_next_value;
use crate::clrx::keywords::{keyword, plain_word, power_of_two, unsigned};
use crate::clrx::sections::Owner;
use crate::clrx::{Clrx, ClrxKernel, Part, Scope, Setting, Takes};
use crate::directives::sized_number;
use crate::parts::*;

const WITH_KERNELS: &[Container] = &[Amd, AmdCl2, Gallium, Rocm];

impl Clrx {
    pub fn open_kernel(&mut self, parser: &mut Parser, out: &mut Emitter) -> Parsed<()> {
        self.only_in(parser, WITH_KERNELS)?;
        let (name, span) = parser.name()?;
        let kernels = &mut self.binary.kernels;
        let wave32 = self.wave32;
        let index = *self.code.by_name.entry(name).or_insert_with(|| {
            kernels.push(ClrxKernel { name, span, wave32, ..ClrxKernel::default() });
            kernels.len() - 1
        });
        let first = if self.binary.separates_code() { Part::Code } else { Part::Config };
        self.resume(parser, out, Owner::Kernel(index), (first, Some(index)));
        Ok(())
    }

    pub fn function_kernel(&mut self, parser: &mut Parser) -> Parsed<()> {
        self.only_in(parser, &[Rocm])?;
        self.current_kernel(parser).map(|index| self.binary.kernels[index].is_function = true)
    }

    pub fn open_config(&mut self, parser: &mut Parser, out: &mut Emitter, is_hsa: bool) -> Parsed<()> {
        self.open_own(parser, out, Part::Config, if is_hsa { &[AmdCl2] } else { WITH_KERNELS })?;
        self.choose_config(parser, is_hsa)
    }

    pub fn open_control_directive(&mut self, parser: &mut Parser, out: &mut Emitter) -> Parsed<()> {
        self.open_own(parser, out, Part::ControlDirective, &[AmdCl2, Gallium, Rocm])?;
        self.choose_config(parser, true)
    }

    fn choose_config(&mut self, parser: &mut Parser, is_hsa: bool) -> Parsed<()> {
        let is_hsa = is_hsa || matches!(self.binary.container, Rocm | Gallium);
        let index = self.current_kernel(parser)?;
        let kernel = &mut self.binary.kernels[index];
        if std::mem::replace(&mut kernel.has_config, true) && kernel.is_hsa != is_hsa {
            let message = "a kernel has either `.config`, or `.hsaconfig` and `.control_directive`";
            return Err(parser.fail_at_head(Code::Descriptor, message));
        }
        kernel.is_hsa = is_hsa;
        Ok(())
    }

    /// The kernel whose configuration is open, if that has settings of this scope.
    pub fn configured(&mut self, parser: &mut Parser, scope: Scope) -> Parsed<&mut ClrxKernel> {
        let index = self.current_kernel(parser)?;
        let binary = &mut self.binary;
        let is_open = binary.section(Part::Config, Some(index)) == Some(parser.location.section);
        let container = binary.container;
        let kernel = &mut binary.kernels[index];
        // These two containers open the configuration with the kernel.
        if is_open && matches!(container, Rocm | Gallium) {
            kernel.has_config = true;
            kernel.is_hsa = true;
        }
        let needs = match scope {
            _ if !is_open || !kernel.has_config => "a kernel's `.config`",
            Scope::Hsa if !kernel.is_hsa => "`.hsaconfig`, or the `.config` of `.rocm` or `.gallium`",
            Scope::OpenCl if kernel.is_hsa || container != AmdCl2 => "the `.config` of `.amdcl2`",
            Scope::Rocm if container != Rocm => "the `.config` of `.rocm`",
            Scope::Metadata if !matches!(container, Rocm | Gallium) => "the `.config` of `.rocm`",
            _ => {
                binary.describes_metadata |= scope == Scope::Metadata;
                return Ok(&mut self.binary.kernels[index]);
            }
        };
        Err(parser.refuse_directive(Code::Descriptor, &format!("belongs in {needs}")))
    }

    /// As [`Self::configured`], for what `.rocm` keeps in its metadata and `containers` in their own way.
    pub fn described(&mut self, parser: &mut Parser, containers: &[Container]) -> Parsed<&mut ClrxKernel> {
        let is_rocm = self.only_in(parser, containers)?.container == Rocm;
        self.configured(parser, if is_rocm { Scope::Metadata } else { Scope::All })
    }

    /// A directive of the table of settings.
    pub fn setting(&mut self, parser: &mut Parser, eval: &mut Evaluator) -> Parsed<()> {
        let setting = Setting::find(parser.head_text()).expect("the table led here");
        self.settings(parser, eval, &[setting])
    }

    pub fn settings(
        &mut self,
        parser: &mut Parser,
        eval: &mut Evaluator,
        settings: &[Setting],
    ) -> Parsed<()> {
        for (index, &setting) in settings.iter().enumerate() {
            self.configured(parser, setting.scope())?;
            if index > 0 {
                parser.comma()?;
            }
            let first = parser.peek();
            let value = self.setting_value(parser, eval, setting.takes())?;
            let span = if first.kind == Kind::End { parser.head() } else { parser.span_from(first) };
            let kernel = self.configured(parser, setting.scope())?;
            kernel.config.state(setting, value, span);
            kernel.wave32 |= setting == Setting::Wave32;
        }
        Ok(())
    }

    fn setting_value(&mut self, parser: &mut Parser, eval: &mut Evaluator, takes: Takes) -> Parsed<u64> {
        let value = match takes {
            Takes::Nothing => 1,
            Takes::UpTo(u64::MAX) => eval.absolute(parser)?,
            // A 32-bit field may be written as -1.
            Takes::UpTo(0xffff_ffff) => sized_number(parser, eval, 4)? & 0xffff_ffff,
            Takes::UpTo(most) => eval.absolute_in(parser, 0..=most as i64, "the value")?,
            Takes::Sgprs => {
                let most = self.known_gpu(parser)?.architecture().most_sgprs();
                eval.absolute_in(parser, 0..=most as i64, "the number of SGPRs")?
            }
            Takes::Power(least, most) => power_of_two(parser, eval, least, most)?.ilog2().into(),
        };
        Ok(value as u64)
    }

    /// `first, last`, which are kept as the first and a count.
    pub fn reserved(
        &mut self,
        parser: &mut Parser,
        eval: &mut Evaluator,
        first: Setting,
        count: Setting,
    ) -> Parsed<()> {
        self.settings(parser, eval, &[first, count])?;
        let config = &mut self.configured(parser, Scope::Hsa)?.config;
        let Some(more) = config[count].checked_sub(config[first]) else {
            let message = "the first register must not come after the last";
            return Err(parser.fail(Code::OutOfRange, parser.statement_span(), message));
        };
        config.set(count, more + 1);
        Ok(())
    }

    /// `.dims`: the ids of the work-group that a kernel is given, and those of the work-item if they differ.
    pub fn dimensions(&mut self, parser: &mut Parser) -> Parsed<()> {
        let groups = axes(parser)?;
        let items = parser.optional(axes)?;
        let span = parser.statement_span();
        let config = &mut self.configured(parser, Scope::All)?.config;
        config.state(Setting::GroupDimensions, groups, span);
        if let Some(items) = items {
            config.set(Setting::ItemDimensions, items);
        }
        Ok(())
    }

    pub fn grid_counts(&mut self, parser: &mut Parser) -> Parsed<()> {
        let axes = axes(parser)?;
        self.configured(parser, Scope::Hsa).map(|kernel| kernel.config.set(Setting::GridCounts, axes))
    }

    pub fn default_features(&mut self, parser: &mut Parser) -> Parsed<()> {
        use Setting::*;
        let is_opencl = self.binary.container == AmdCl2;
        let is_64bit = self.binary.is_64bit;
        let config = &mut self.configured(parser, Scope::Hsa)?.config;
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
    pub fn work_group_size(
        &mut self,
        parser: &mut Parser,
        eval: &mut Evaluator,
        containers: &[Container],
        field: fn(&mut ClrxKernel) -> &mut [u32; 3],
    ) -> Parsed<()> {
        let mut size = [1; 3];
        for (axis, extent) in size.iter_mut().enumerate() {
            let is_given = if axis == 0 { !parser.at_item_end() } else { has_next_value(parser) };
            if is_given {
                *extent = unsigned(parser, eval)?;
            }
        }
        if size.contains(&0) && size != [0; 3] {
            let message = "a work-group's sizes are either all zero or none";
            return Err(parser.fail(Code::OutOfRange, parser.statement_span(), message));
        }
        self.described(parser, containers).map(|kernel| *field(kernel) = size)
    }

    pub fn type_hint(&mut self, parser: &mut Parser) -> Parsed<()> {
        let hint = plain_word(parser)?;
        self.described(parser, &[AmdCl2, Rocm]).map(|kernel| kernel.type_hint = hint)
    }

    pub fn kernel_argument(&mut self, parser: &mut Parser, eval: &mut Evaluator) -> Parsed<()> {
        match self.binary.container {
            Rocm => self.rocm_argument(parser, eval),
            AmdCl2 => self.opencl_argument(parser, eval),
            _ => self.unwritten_setting(parser),
        }
    }

    /// `.userdata class, slot, first SGPR, count`, which tells how many user SGPRs a Catalyst kernel has.
    pub fn user_data(&mut self, parser: &mut Parser, eval: &mut Evaluator) -> Parsed<()> {
        self.only_in(parser, &[Amd])?;
        plain_word(parser)?;
        eval.next_argument(parser, 0..=u32::MAX.into(), "the slot")?;
        let first = eval.next_argument(parser, 0..=15, "the first SGPR")?;
        let end = (first + eval.next_argument(parser, 0..=16 - first, "the number of SGPRs")?) as u64;
        let config = &mut self.configured(parser, Scope::All)?.config;
        config.set(Setting::UserSgprs, end.max(config[Setting::UserSgprs]));
        Ok(())
    }

    /// A setting of `.amd` or `.gallium`. Those containers have no writer, so its operands are skipped.
    pub fn unwritten_setting(&mut self, parser: &mut Parser) -> Parsed<()> {
        self.only_in(parser, &[Amd, Gallium])?;
        parser.rest();
        Ok(())
    }

    /// In a configuration, some of these names are settings.
    pub fn unwritten_section(&mut self, parser: &mut Parser, out: &mut Emitter) -> Parsed<()> {
        let is_setting = !parser.at_end() && out.current(parser).name == ".config";
        self.unwritten_setting(parser)?;
        if is_setting { Ok(()) } else { self.open_own(parser, out, Part::Unwritten, &[Amd, Gallium]) }
    }
}

/// Letters such as `xy`, as one bit each.
fn axes(parser: &mut Parser) -> Parsed<u64> {
    if parser.at_item_end() {
        return Ok(0);
    }
    let add = |bits: u64, letter: char| Some(bits | 1 << "xyz".find(letter.to_ascii_lowercase())?);
    keyword(parser, "a set of the letters x, y and z", |text| text.chars().try_fold(0, add), || [])
}
