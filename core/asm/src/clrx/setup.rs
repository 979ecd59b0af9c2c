//! The directives that choose the GPU and the container, and those that ask about them.

use gcnls_isa::{Family, Feature, Target, Wave, decode};

use super::keywords::{architecture_name, container_name, gpu_name, unsigned};
use super::{Architecture, Binary, Clrx, Container, Gpu, Setting, VERSION};
use crate::parts::*;
use crate::program::Kernel;
use crate::syntax::FileId;

impl Clrx {
    pub fn new(session: &mut Session, expander: &mut Expander, out: &mut Emitter) -> Self {
        let options = &session.options.clrx;
        let gpu = options.gpu.or_else(|| Gpu::of(session.options.target?.processor));
        let container = options.container.unwrap_or_default();
        let binary = Binary {
            container,
            gpu: gpu.unwrap_or_default(),
            is_64bit: options.is_64bit,
            driver_version: options.driver_version.unwrap_or(container.default_driver_version()),
            llvm_version: options.llvm_version.unwrap_or_default(),
            policy: options.policy.unwrap_or(VERSION),
            add_symbols: options.add_symbols,
            new_layout: options.new_rocm_layout,
            ..Binary::default()
        };
        let mut clrx = Clrx { binary, ..Clrx::default() };
        session.modes = options.modes;
        session.altmacro = options.alternate_macros;
        expander.macros.ignores_case = !options.macro_case_counts;
        if let Some(target) = options.gpu.map(|gpu| Target::new(gpu.processor())).or(session.options.target) {
            session.switch_target(target);
        }
        clrx.set_wave32(session, session.options.wave == Some(Wave::W32));
        clrx.open_first_section(session, out, options.container.is_some());
        clrx
    }

    /// Completes the kernels. Their register counts leave out the instructions that are written as data.
    pub fn finish(&mut self, session: &mut Session, eval: &Evaluator, out: &mut Emitter) -> Vec<Kernel> {
        out.instructions.sort_by_key(|instruction| instruction.place);
        let processor = session.target.processor;
        if session.options.target.is_some() && Gpu::of(processor).is_none() {
            let span = session.line_span(FileId::ROOT, 0);
            let message = format!("the CLRX dialect has no {processor}; name one of its GPUs with `.gpu`");
            session.fail(Code::Target, span, message);
        }
        let kernels = &self.binary.kernels;
        let stated = |setting, value| kernels.iter().any(|kernel| kernel.config.get(setting) == Some(value));
        let is_written_as_32 = self.had_wave32;
        let is_32 = stated(Setting::WaveSize, 5);
        if processor.has(Feature::Xnack) && !stated(Setting::Xnack, 1) {
            session.target.xnack.get_or_insert(false);
        }
        // The analyses know one wave size for a whole program.
        self.set_wave32(session, is_written_as_32 || is_32);
        let kernels = self.settle_kernels(session, eval, out);
        if !is_written_as_32 && session.target.wave == Wave::W32 && !eval.has_variables() {
            narrow_lane_masks(&session.target, out);
        }
        kernels
    }

    /// Unlike LLVM, CLRX assumes wave 64 on every GPU.
    pub fn set_wave32(&mut self, session: &mut Session, on: bool) {
        let is_possible = session.target.family() >= Family::Gfx10;
        session.target.wave = if on && is_possible { Wave::W32 } else { Wave::W64 };
        self.wave32 = on;
        self.had_wave32 |= on;
    }

    fn require_start(&mut self, parser: &mut Parser, out: &Emitter) -> Parsed<()> {
        if out.instructions.is_empty() && self.binary.kernels.is_empty() {
            return Ok(());
        }
        Err(parser.refuse_directive(Code::Target, "must come before all kernels and code"))
    }

    /// An unknown name abandons the pass, since most instructions below would be errors too.
    pub fn choose_gpu(
        &mut self,
        parser: &mut Parser,
        out: &Emitter,
        read: fn(&mut Parser) -> Parsed<Gpu>,
    ) -> Parsed<()> {
        let gpu = read(parser).inspect_err(|_| parser.budget.abandon())?;
        if gpu != self.binary.gpu {
            self.require_start(parser, out)?;
        }
        self.binary.gpu = gpu;
        parser.target_stated_at = Some(parser.statement_span());
        parser.switch_target(Target::new(gpu.processor()));
        self.set_wave32(parser, self.wave32);
        Ok(())
    }

    pub fn choose_container(
        &mut self,
        parser: &mut Parser,
        out: &mut Emitter,
        container: Container,
    ) -> Parsed<()> {
        self.require_start(parser, out)?;
        self.binary.container = container;
        if self.binary.driver_stated_at.is_none() && parser.options.clrx.driver_version.is_none() {
            self.binary.driver_version = container.default_driver_version();
        }
        self.binary.stated_at = Some(parser.statement_span());
        self.open_first_section(parser, out, true);
        Ok(())
    }

    /// `.amd3`.
    pub fn choose_navi_container(&mut self, parser: &mut Parser, out: &mut Emitter) -> Parsed<()> {
        use_descriptors(&mut self.binary);
        self.binary.packed_metadata = true;
        self.choose_container(parser, out, Container::Rocm)
    }

    pub fn choose_driver(&mut self, parser: &mut Parser, eval: &mut Evaluator) -> Parsed<()> {
        let version = unsigned(parser, eval)?;
        let binary = self.only_in(parser, &[Container::Amd, Container::AmdCl2, Container::Gallium])?;
        binary.driver_version = version;
        binary.driver_stated_at = Some(parser.statement_span());
        Ok(())
    }

    pub fn choose_bitness(&mut self, parser: &mut Parser, out: &Emitter, is_64bit: bool) -> Parsed<()> {
        self.require_start(parser, out).map(|()| self.binary.is_64bit = is_64bit)
    }

    /// Fails unless the current directive is in one of `containers`.
    pub fn only_in(&mut self, parser: &mut Parser, containers: &[Container]) -> Parsed<&mut Binary> {
        let current = self.binary.container;
        if containers.contains(&current) {
            return Ok(&mut self.binary);
        }
        let names: Vec<_> = containers.iter().map(|container| format!("`.{}`", container.name())).collect();
        let complaint = format!("needs {}, and the format is `.{}`", names.join(" or "), current.name());
        Err(parser.refuse_directive(Code::UnknownDirective, &complaint))
    }

    /// The GPU, for a directive whose meaning depends on it.
    pub fn known_gpu(&mut self, parser: &mut Parser) -> Parsed<Gpu> {
        let head = parser.head();
        if parser.require_target(head) { Ok(self.binary.gpu) } else { Err(Failed) }
    }

    pub fn is_gpu(&mut self, parser: &mut Parser) -> Parsed<bool> {
        Ok(gpu_name(parser)? == self.known_gpu(parser)?)
    }

    /// `.ifarch Vega` holds on Vega 20 too.
    pub fn is_architecture(&mut self, parser: &mut Parser) -> Parsed<bool> {
        let wanted = architecture_name(parser)?;
        let actual = self.known_gpu(parser)?.architecture();
        Ok(wanted == actual || (wanted, actual) == (Architecture::Vega, Architecture::Vega20))
    }

    pub fn is_container(&mut self, parser: &mut Parser) -> Parsed<bool> {
        Ok(container_name(parser)? == self.binary.container)
    }
}

/// CLRX's disassembler writes a lane mask as a pair even in a wave32 kernel, where the hardware uses one register.
fn narrow_lane_masks(target: &Target, out: &mut Emitter) {
    for instruction in &mut out.instructions {
        let Place { section, offset } = instruction.place;
        let bytes = &out.sections[section].bytes[offset as usize..instruction.end().offset as usize];
        if let Some(decoded) = decode(target, bytes) {
            instruction.first_access = out.accesses.len() as u32;
            instruction.access_count = decoded.encoded.accesses.len() as u8;
            out.accesses.extend_from_slice(&decoded.encoded.accesses);
        }
    }
}

/// `.llvm10binfmt`.
pub fn use_descriptors(binary: &mut Binary) {
    binary.new_layout = true;
    binary.has_descriptors = true;
}
