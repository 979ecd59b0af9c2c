//! The directives that open a kernel and configure it.

use super::gallium::{Block, is_header_only};
use crate::clrx::Container::{self, Amd, AmdCl2, Gallium, Rocm};
use crate::clrx::data::has_next_value;
use crate::clrx::keywords::{keyword, plain_word, power_of_two, unsigned, word};
use crate::clrx::{Binary, Clrx, ClrxKernel, Config, Owner, Part, Scope, Setting, Takes};
use crate::directives::lists;
use crate::parts::*;

const WITH_KERNELS: &[Container] = &[Amd, AmdCl2, Gallium, Rocm];
/// The directives of [`Scope::All`] that `.amd` has, and those that `.gallium` lacks.
const IN_CATALYST: &str = ".dims .sgprsnum .vgprsnum .pgmrsrc2 .floatmode .exceptions .ieeemode .tgsize .localsize .hwlocal .scratchbuffer";
const NOT_IN_GALLIUM: &str = ".hwlocal .gdssize .group_segment_fixed_size .private_segment_fixed_size";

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
        if self.binary.container == Gallium {
            self.open_own(parser, out, Part::Config, &[Gallium])?;
        }
        Ok(())
    }

    pub fn function_kernel(&mut self, parser: &mut Parser) -> Parsed<()> {
        self.only_in(parser, &[Rocm])?;
        self.current_kernel(parser).map(|index| self.binary.kernels[index].is_function = true)
    }

    pub fn open_config(&mut self, parser: &mut Parser, out: &mut Emitter, is_hsa: bool) -> Parsed<()> {
        if self.binary.container == Gallium && !is_hsa {
            return self.open_block(parser, Block::Config);
        }
        self.open_own(parser, out, Part::Config, if is_hsa { &[AmdCl2] } else { WITH_KERNELS })?;
        self.choose_config(parser, is_hsa)?;
        let index = self.current_kernel(parser)?;
        let has = |part| self.binary.section(part, Some(index)).is_some();
        if self.binary.container == Amd && [Part::Header, Part::Metadata, Part::Note(0)].into_iter().any(has)
        {
            let complaint = "cannot be in a kernel that has `.header`, `.metadata` or a CAL note";
            return Err(parser.refuse_directive(Code::Descriptor, complaint));
        }
        Ok(())
    }

    pub fn open_control_directive(&mut self, parser: &mut Parser, out: &mut Emitter) -> Parsed<()> {
        self.open_own(parser, out, Part::ControlDirective, &[AmdCl2, Gallium, Rocm])?;
        match self.binary.container {
            Gallium if self.binary.allows_headers() => Ok(()),
            Gallium => Err(parser.refuse_directive(Code::Descriptor, &self.needs_llvm(40_000))),
            _ => self.choose_config(parser, true),
        }
    }

    fn needs_llvm(&self, least: u32) -> String {
        format!("needs an `.llvm_version` of {least} or later, and it is {}", self.binary.llvm_version)
    }

    fn choose_config(&mut self, parser: &mut Parser, is_hsa: bool) -> Parsed<()> {
        let is_hsa = is_hsa || self.binary.container == Rocm;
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
        let container = self.binary.container;
        let is_open =
            self.is_in_config(parser) && (container != Gallium || self.sections.block == Some(Block::Config));
        let kernel = &mut self.binary.kernels[index];
        // This container opens the configuration with the kernel.
        if is_open && container == Rocm {
            kernel.has_config = true;
            kernel.is_hsa = true;
        }
        let is_hsa = kernel.is_hsa;
        let belongs = |place| format!("belongs in {place}");
        let complaint = match scope {
            _ if !is_open || !kernel.has_config => belongs("a kernel's `.config`"),
            Scope::Hsa | Scope::HsaOrGallium if !is_hsa => {
                belongs("`.hsaconfig`, or the `.config` of `.rocm` or `.gallium`")
            }
            Scope::Hsa if !self.binary.allows_headers() => self.needs_llvm(40_000),
            Scope::Catalyst if container != Amd => belongs("the `.config` of `.amd`"),
            Scope::OpenCl if is_hsa || container != AmdCl2 => belongs("the `.config` of `.amdcl2`"),
            Scope::Rocm | Scope::Metadata if container != Rocm => belongs("the `.config` of `.rocm`"),
            Scope::Spills if container == Gallium && self.binary.llvm_version < 30_900 => {
                self.needs_llvm(30_900)
            }
            Scope::Spills if !matches!(container, Rocm | Gallium) => {
                belongs("the `.config` of `.rocm` or `.gallium`")
            }
            _ => {
                self.binary.describes_metadata |= matches!(scope, Scope::Metadata | Scope::Spills);
                return Ok(&mut self.binary.kernels[index]);
            }
        };
        Err(parser.refuse_directive(Code::Descriptor, &complaint))
    }

    /// As [`Self::configured`], for the settings that the current directive changes.
    fn changed_config(&mut self, parser: &mut Parser, scope: Scope) -> Parsed<&mut Config> {
        let directive = parser.head_text().to_ascii_lowercase();
        let container = self.binary.container;
        let is_foreign = match container {
            Amd => scope == Scope::All && !lists(IN_CATALYST, &directive),
            Gallium => lists(NOT_IN_GALLIUM, &directive),
            _ => false,
        };
        if is_foreign {
            let complaint = format!("is no setting of `.{}`", container.name());
            return Err(parser.refuse_directive(Code::Descriptor, &complaint));
        }
        if container == Gallium && is_header_only(&directive) {
            return Ok(self.configured(parser, Scope::Hsa)?.gallium.header_only.get_or_insert_default());
        }
        self.configured(parser, scope).map(|kernel| &mut kernel.config)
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
            self.changed_config(parser, setting.scope())?;
            if index > 0 {
                parser.comma()?;
            }
            let first = parser.peek();
            let value = self.setting_value(parser, eval, setting)?;
            let span = if first.kind == Kind::End { parser.head() } else { parser.span_from(first) };
            self.changed_config(parser, setting.scope())?.state(setting, value, span);
            self.configured(parser, setting.scope())?.wave32 |= setting == Setting::Wave32;
        }
        Ok(())
    }

    fn setting_value(&mut self, parser: &mut Parser, eval: &mut Evaluator, setting: Setting) -> Parsed<u64> {
        let takes = match (setting, self.binary.container) {
            (Setting::LocalSize, Amd | Gallium) => Takes::UpTo(Binary::OLD_LDS_LIMIT),
            _ => setting.takes(),
        };
        let value = match takes {
            Takes::Nothing => 1,
            Takes::UpTo(u64::MAX) => eval.absolute(parser)?,
            Takes::UpTo(0xffff_ffff) => word(parser, eval)?.into(),
            Takes::Resource if parser.at_end() => Setting::NO_RESOURCE as i64,
            Takes::Resource => eval.absolute_in(parser, 0..=1023, "the resource's number")?,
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
        let config = self.changed_config(parser, Scope::All)?;
        config.state(Setting::GroupDimensions, groups, span);
        config.set_or_clear(Setting::ItemDimensions, items);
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
            Gallium => self.gallium_argument(parser, eval),
            _ => self.catalyst_argument(parser, eval),
        }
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
