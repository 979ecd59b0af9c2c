//! The directives that choose the GPU and the container, and those that ask about them.

use gcnls_isa::{Family, Feature, Target, Wave, decode};

use super::{Architecture, Binary, Container, Gpu, Setting, VERSION};
use crate::code::Code;
use crate::diagnostic::{Diagnostic, excerpt, nearest};
use crate::lexer::Kind;
use crate::source::FileId;
use crate::walk::{Parsed, Walk};

impl Walk<'_> {
    pub(crate) fn begin_clrx(&mut self) {
        let options = &self.options.clrx;
        let gpu = options.gpu.or_else(|| Gpu::of(self.options.target?.processor));
        self.program.binary = Binary {
            container: options.container.unwrap_or_default(),
            gpu: gpu.unwrap_or_default(),
            is_64bit: options.is_64bit,
            driver_version: options.driver_version.unwrap_or(Binary::DEFAULT_DRIVER_VERSION),
            llvm_version: options.llvm_version.unwrap_or_default(),
            policy: options.policy.unwrap_or(VERSION),
            add_symbols: options.add_symbols,
            new_layout: options.new_rocm_layout,
            ..Binary::default()
        };
        (self.macros.alternate, self.macros.ignores_case) =
            (options.alternate_macros, !options.macro_case_counts);
        self.clrx.modes = options.modes;
        if let Some(target) = options.gpu.map(|gpu| Target::new(gpu.processor())).or(self.options.target) {
            self.switch_target(target);
        }
        self.set_wave32(self.options.wave == Some(Wave::W32));
        self.open_first_section(options.container.is_some());
    }

    pub(crate) fn finish_clrx(&mut self) {
        self.program.instructions.sort_by_key(|instruction| instruction.place);
        let processor = self.program.target.processor;
        if self.options.target.is_some() && Gpu::of(processor).is_none() {
            let span = self.line_span(FileId::ROOT, 0);
            let message = format!("the CLRX dialect has no {processor}; name one of its GPUs with `.gpu`");
            self.fail(Code::Target, span, message);
        }
        let kernels = &self.program.binary.kernels;
        let stated = |setting, value| kernels.iter().any(|kernel| kernel.config.get(setting) == Some(value));
        let (is_written_as_32, is_32) = (self.clrx.had_wave32, stated(Setting::WaveSize, 5));
        if processor.has(Feature::Xnack) && !stated(Setting::Xnack, 1) {
            self.program.target.xnack.get_or_insert(false);
        }
        // The analyses know one wave size for a whole program.
        self.set_wave32(is_written_as_32 || is_32);
        self.settle_clrx_kernels();
        if !is_written_as_32
            && self.program.target.wave == Wave::W32
            && self.program.variables.declared.is_empty()
        {
            self.narrow_lane_masks();
        }
    }

    /// CLRX's disassembler writes a lane mask as a pair even in a wave32 kernel, where the hardware uses one register.
    fn narrow_lane_masks(&mut self) {
        let program = &mut self.program;
        for index in 0..program.instructions.len() {
            let Some(decoded) = decode(&program.target, program.bytes(&program.instructions[index])) else {
                continue;
            };
            let (instruction, accesses) = (&mut program.instructions[index], &decoded.encoded.accesses);
            (instruction.first_access, instruction.access_count) =
                (program.accesses.len() as u32, accesses.len() as u8);
            program.accesses.extend_from_slice(accesses);
        }
    }

    /// Unlike LLVM, CLRX assumes wave 64 on every GPU.
    pub(super) fn set_wave32(&mut self, on: bool) {
        let is_possible = self.program.target.family() >= Family::Gfx10;
        self.program.target.wave = if on && is_possible { Wave::W32 } else { Wave::W64 };
        self.clrx.wave32 = on;
        self.clrx.had_wave32 |= on;
    }

    /// Reads a name in any case, and gives what `find` makes of it.
    pub(super) fn keyword<T, Names: IntoIterator<Item = &'static str>>(
        &mut self,
        what: &str,
        find: impl Fn(&str) -> Option<T>,
        known: impl FnOnce() -> Names,
    ) -> Parsed<T> {
        // Some names, such as `2d`, start with a digit.
        let token =
            if self.peek().kind == Kind::Integer { self.next() } else { self.expect(Kind::Name, what)? };
        let text = self.text(token);
        if let Some(found) = find(text) {
            return Ok(found);
        }
        let known: Vec<_> = known().into_iter().collect();
        let spelling = nearest(text, known.iter().copied());
        let mut message = format!("`{}` is not {what}", excerpt(text));
        if spelling.is_none() && !known.is_empty() {
            message += &format!("; write one of {}", known.join(", "));
        }
        self.report(Diagnostic::new(Code::Syntax, self.span(token), message).with_spelling(spelling));
        Err(crate::walk::Failed)
    }

    /// The value beside the next name in `table`.
    pub(super) fn choice_of<T: Copy>(&mut self, what: &str, table: &[(&'static str, T)]) -> Parsed<T> {
        let find =
            |text: &str| table.iter().find(|(name, _)| name.eq_ignore_ascii_case(text)).map(|row| row.1);
        self.keyword(what, find, || table.iter().map(|row| row.0))
    }

    pub(super) fn gpu_name(&mut self) -> Parsed<Gpu> {
        self.keyword("a GPU", Gpu::find, Gpu::names)
    }

    pub(super) fn architecture_name(&mut self) -> Parsed<Architecture> {
        self.keyword("an architecture", Architecture::find, Architecture::names)
    }

    pub(super) fn container_name(&mut self) -> Parsed<Container> {
        self.choice_of("a binary format", &Container::NAMES)
    }

    fn require_start(&mut self) -> Parsed<()> {
        if self.program.instructions.is_empty() && self.program.binary.kernels.is_empty() {
            return Ok(());
        }
        let message =
            format!("`{}` must come before all kernels and code", self.program.span_text(self.cursor.head));
        Err(self.fail(Code::Target, self.cursor.head, message))
    }

    /// After a mistake in the name, the lines below are not worth a message each.
    pub(super) fn choose_gpu(&mut self, gpu: Parsed<Gpu>) -> Parsed<()> {
        let gpu = gpu.inspect_err(|_| self.frames.abandon())?;
        if gpu != self.program.binary.gpu {
            self.require_start()?;
        }
        self.program.binary.gpu = gpu;
        self.program.target_stated_at = Some(self.program.span(self.cursor.step));
        self.switch_target(Target::new(gpu.processor()));
        self.set_wave32(self.clrx.wave32);
        Ok(())
    }

    pub(super) fn choose_container(&mut self, container: Container) -> Parsed<()> {
        self.require_start()?;
        self.program.binary.container = container;
        self.program.binary.stated_at = Some(self.program.span(self.cursor.step));
        self.open_first_section(true);
        Ok(())
    }

    /// `.amd3`.
    pub(super) fn choose_navi_container(&mut self) -> Parsed<()> {
        let binary = &mut self.program.binary;
        (binary.new_layout, binary.has_descriptors, binary.packed_metadata) = (true, true, true);
        self.choose_container(Container::Rocm)
    }

    pub(super) fn choose_bitness(&mut self, is_64bit: bool) -> Parsed<()> {
        self.require_start().map(|()| self.program.binary.is_64bit = is_64bit)
    }

    /// Fails unless the current directive is in one of `containers`.
    pub(super) fn only_in(&mut self, containers: &[Container]) -> Parsed<&mut Binary> {
        let (current, head) = (self.program.binary.container, self.cursor.head);
        if containers.contains(&current) {
            return Ok(&mut self.program.binary);
        }
        let names: Vec<_> = containers.iter().map(|container| format!("`.{}`", container.name())).collect();
        let (directive, names) = (self.program.span_text(head), names.join(" or "));
        Err(self.fail(
            Code::UnknownDirective,
            head,
            format!("`{directive}` needs {names}, and the format is `.{}`", current.name()),
        ))
    }

    /// The GPU, for a directive whose meaning depends on it.
    pub(super) fn known_gpu(&mut self) -> Parsed<Gpu> {
        if self.require_target(self.cursor.head) {
            Ok(self.program.binary.gpu)
        } else {
            Err(crate::walk::Failed)
        }
    }

    pub(super) fn is_gpu(&mut self) -> Parsed<bool> {
        Ok(self.gpu_name()? == self.known_gpu()?)
    }

    /// Vega 20 passes for Vega.
    pub(super) fn is_architecture(&mut self) -> Parsed<bool> {
        let (wanted, actual) = (self.architecture_name()?, self.known_gpu()?.architecture());
        Ok(wanted == actual || (wanted, actual) == (Architecture::Vega, Architecture::Vega20))
    }

    pub(super) fn is_container(&mut self) -> Parsed<bool> {
        Ok(self.container_name()? == self.program.binary.container)
    }

    pub(super) fn unsigned(&mut self) -> Parsed<u32> {
        Ok(self.absolute_in(0..=u32::MAX.into(), "the value")? as u32)
    }
}
