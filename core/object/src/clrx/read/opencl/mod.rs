//! A binary of AMD's OpenCL 2.0 driver as an `.amdcl2` source.

mod config;
mod inner;

use gcnls_asm::clrx::{Container, Gpu};

use self::inner::{FIRST_PRO, Inner};
use super::code::Code;
use super::cursor::Cursor;
use super::elf::{Elf, Section};
use super::text::{self, part, string_setting};
use super::{Form, Listable, Style};
use crate::ReadError;
use crate::clrx::opencl::metadata::{DUMMY_NAME, NAMES_FAMILY};
use crate::clrx::opencl::{CRIMSON, GPU_CODES, gpu_code};

/// The last driver that has no inner binary.
const OLD_DRIVER: u32 = 180_005;

#[derive(Default)]
struct Kernel<'a> {
    name: &'a str,
    metadata: &'a [u8],
    isa_metadata: &'a [u8],
    stub: &'a [u8],
    setup: &'a [u8],
    /// Where its setup lies in the inner binary's code.
    start: usize,
    code: &'a [u8],
    /// The code as source.
    listing: String,
    /// The numbers of the samplers that it is the first to use.
    samplers: Vec<u32>,
}

impl<'a> Kernel<'a> {
    /// Takes its setup, which says where it ends, and then its code.
    fn split(&mut self, bytes: &'a [u8]) -> Result<(), ReadError> {
        let [.., size] = Cursor::new(bytes, "a kernel's setup").numbers::<5>(4)?;
        let halves = bytes.split_at_checked(size as usize);
        (self.setup, self.code) =
            halves.ok_or(ReadError::Inconsistent("a kernel's code starts after its end"))?;
        Ok(())
    }

    /// Before the inner binary, the outer file has a symbol for the stub, the setup and the code.
    fn read_old(&mut self, elf: &Elf<'a>) -> Result<(), ReadError> {
        let piece = |piece| elf.piece(&format!("__ISA_&__OpenCL_{}_kernel_{piece}", self.name));
        self.isa_metadata = piece("metadata")?.unwrap_or_default();
        let bytes = piece("binary")?.ok_or(ReadError::Inconsistent("a kernel has metadata and no code"))?;
        let [size] = Cursor::new(bytes, "a kernel's stub").numbers(4)?;
        let mut whole = Cursor::new(bytes, "a kernel's stub");
        self.stub = whole.bytes(size)?;
        self.split(whole.rest)
    }

    fn names_family(&self) -> bool {
        let start = [DUMMY_NAME, b"\0GFX"].concat();
        self.metadata.windows(start.len()).any(|window| window == start)
    }

    fn spelt(&self) -> String {
        let parts = [
            (".metadata", self.metadata),
            (".isametadata", self.isa_metadata),
            (".stub", self.stub),
            (".setup", self.setup),
        ];
        parts.iter().map(|(directive, bytes)| part(directive, bytes)).collect()
    }
}

pub(super) struct Binary<'a> {
    is_64bit: bool,
    gpu: Gpu,
    driver_version: u32,
    compile_options: &'a [u8],
    acl_version: &'a [u8],
    kernels: Vec<Kernel<'a>>,
    inner: Option<Inner<'a>>,
    extras: Vec<Section<'a>>,
}

impl<'a> Binary<'a> {
    pub fn read(file: &'a [u8]) -> Result<Self, ReadError> {
        let elf = Elf::read(file)?;
        let mut kernels = Vec::new();
        for name in elf.kernel_names("__OpenCL_&__OpenCL_", "_kernel_metadata")? {
            let metadata =
                elf.piece(&format!("__OpenCL_&__OpenCL_{name}_kernel_metadata"))?.unwrap_or_default();
            kernels.push(Kernel { name, metadata, ..Kernel::default() });
        }
        let is_old = elf.section(".text").is_none()
            || elf.symbols.iter().any(|symbol| symbol.name.starts_with(b"__ISA_"));
        let inner = (!is_old).then(|| Inner::read(elf.bytes(".text"), &mut kernels)).transpose()?;
        let layout = match inner.as_ref().map_or(OLD_DRIVER, Inner::oldest_driver) {
            CRIMSON if kernels.first().is_some_and(Kernel::names_family) => NAMES_FAMILY,
            oldest => oldest,
        };
        let (gpu, driver_version) =
            find_gpu(elf.flags, layout, inner.as_ref().and_then(|inner| inner.version))?;
        for (index, kernel) in kernels.iter_mut().enumerate() {
            if is_old {
                kernel.read_old(&elf)?;
            }
            let start = kernel.start + kernel.setup.len();
            let halves =
                inner.as_ref().map(|inner| inner.halves.within(start, kernel.code.len())).unwrap_or_default();
            kernel.listing = Code { kernel: Some(index), halves, ..Code::new(gpu, kernel.code) }.listing();
        }
        Ok(Binary {
            is_64bit: elf.is_64bit,
            gpu,
            driver_version,
            compile_options: elf.piece("__OpenCL_compiler_options")?.unwrap_or_default(),
            acl_version: elf.piece("acl_version_string")?.unwrap_or_default(),
            kernels,
            inner,
            extras: elf.extra_sections(&[".comment", ".rodata", ".text"]),
        })
    }
}

/// The GPU and the oldest driver that give it this code in the ELF flags. Drivers from Crimson on have one layout and
/// differ in their codes, so there the GPU's `version` decides.
fn find_gpu(code: u32, layout: u32, version: Option<[u32; 3]>) -> Result<(Gpu, u32), ReadError> {
    let is_open = layout >= CRIMSON && layout != FIRST_PRO;
    // The first AMDGPU-PRO has notes of its own, and the drivers after it have only its codes.
    let firsts = GPU_CODES.iter().map(|row| row.0 + u32::from(row.0 == FIRST_PRO));
    let later = firsts.filter(|&first| is_open && first > layout);
    let drivers = [layout].into_iter().chain(later);
    let pairs = drivers.flat_map(|driver| Gpu::all().map(move |gpu| (gpu, driver)));
    let misfit = |&(gpu, driver): &(Gpu, u32)| {
        let own = gpu.opencl_version();
        // Of GPUs with one code, the last has the name that it was sold under.
        (
            version.map(|version| (own[0] != version[0], own != version)),
            driver,
            std::cmp::Reverse(gpu.number()),
        )
    };
    let matching = pairs.filter(|&(gpu, driver)| gpu_code(gpu, driver).map(u32::from) == Some(code));
    matching.min_by_key(misfit).ok_or(ReadError::Inconsistent("its ELF flags name no GPU of its driver"))
}

impl Listable for Binary<'_> {
    fn source(&self, Style { form, is_exact }: Style) -> Option<String> {
        let mut source = text::preamble(Container::AmdCl2, self.gpu, self.is_64bit);
        source += &format!(".driver_version {}\n", self.driver_version);
        source += &string_setting(".compile_options", self.compile_options);
        source += &string_setting(".acl_version", self.acl_version);
        if is_exact && !self.extras.is_empty() {
            source += &format!(".main\n{}", text::extra_sections(&self.extras));
        }
        let shared = self.inner.as_ref().filter(|inner| is_exact && inner.needs_shared_code(&self.kernels));
        source.extend(shared.map(|_| ".hsalayout\n"));
        source.extend(self.inner.as_ref().map(|inner| inner.source(is_exact)));
        for kernel in &self.kernels {
            source += &format!(".kernel {}\n", kernel.name);
            source += &match form {
                Form::Spelt => kernel.spelt(),
                _ => config::source(self, kernel, form == Form::HsaConfig)?,
            };
            source.extend(shared.is_none().then(|| format!(".text\n{}", kernel.listing)));
        }
        source.extend(shared.map(|inner| format!(".text\n{}", inner.shared_code(self.gpu, &self.kernels))));
        Some(source)
    }

    fn extra_sections(&self) -> Vec<&[u8]> {
        let of_inner = self.inner.iter().flat_map(|inner| &inner.extras);
        self.extras.iter().chain(of_inner).map(|section| section.name).collect()
    }
}
