//! A code object as a program: its disassembly, analysed as any source is.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gcnls_asm::Dialect;
use gcnls_isa::Target;
use gcnls_object::{Format, Image, ReadError, disassemble, disassemble_clrx, is_from_clrx, unbundle};
use gcnls_source::Files;

use crate::{Analysis, Cancelled, Context, Settings};

/// A code object, with the source that builds it again.
pub struct Binary {
    /// The file that it came from. Its analysis has this path, and the lines of `source`.
    pub path: PathBuf,
    /// Of a bundle, the one member.
    pub bytes: Vec<u8>,
    /// What `gcnls disasm` prints.
    pub source: Arc<String>,
    /// That of `source`.
    pub dialect: Dialect,
    /// What the source may not reproduce.
    pub warnings: Vec<String>,
}

/// Why a file gives no [`Binary`].
#[derive(Debug, thiserror::Error)]
pub enum BinaryError {
    /// It is damaged, or of another kind.
    #[error(transparent)]
    Unreadable(#[from] ReadError),
    /// It is a bundle with these members, and the target does not pick one of them.
    #[error("it is a bundle of [{}], and `--target` must pick exactly one", .0.join(", "))]
    Choice(Vec<String>),
}

impl Binary {
    /// Whether a file starts as an ELF file or an offload bundle does, and so is no source.
    pub fn is_one(file: &[u8]) -> bool {
        file.starts_with(b"\x7fELF") || !matches!(unbundle(file), Ok(None))
    }

    /// Reads a code object, or the member of a bundle that suits the target of the settings.
    pub fn read(path: &Path, file: &[u8], settings: &Settings) -> Result<Self, BinaryError> {
        let Some(members) = unbundle(file)? else {
            return Ok(Self::disassemble(path, file, settings.target)?);
        };
        let suitable =
            members.iter().filter(|member| settings.target.is_none_or(|target| member.suits(target)));
        match suitable.collect::<Vec<_>>()[..] {
            [member] => Ok(Self::disassemble(path, &member.bytes, None)?),
            _ => Err(BinaryError::Choice(members.iter().map(|member| member.id.clone()).collect())),
        }
    }

    /// Of a code object, or of bare code for `target`.
    pub fn disassemble(path: &Path, bytes: &[u8], target: Option<Target>) -> Result<Self, ReadError> {
        let (dialect, disassembly) = match is_from_clrx(bytes) {
            true => (Dialect::Clrx, disassemble_clrx(bytes, target)?),
            false => (Dialect::Llvm, disassemble(Image::read(bytes, target)?)),
        };
        let source = disassembly.source.into();
        Ok(Self { path: path.into(), bytes: bytes.into(), source, dialect, warnings: disassembly.warnings })
    }

    /// Whether it is linked, relocatable or bare code.
    pub fn format(&self) -> Format {
        const RELOCATABLE: u8 = 1;
        match self.bytes.strip_prefix(b"\x7fELF").map(|header| header.get(12)) {
            None => Format::Raw,
            Some(Some(&RELOCATABLE)) if !self.dialect.quirks().chooses_container => Format::Obj,
            Some(_) => Format::Co,
        }
    }

    /// No file is read. Of the settings only the launch and the levels count, as the binary states the rest.
    pub fn analyse(&self, context: &Context) -> Result<Analysis, Cancelled> {
        let settings = context.settings.for_binary(self.dialect, self.format());
        let mut analysis = Analysis::new(self.path.clone()).claimed(true);
        analysis.update(&Context { files: self, settings: &settings, configuration: None, ..*context })?;
        Ok(analysis)
    }
}

impl Files for Binary {
    fn text(&self, path: &Path) -> io::Result<Arc<String>> {
        if path == self.normal_path(&self.path) {
            Ok(self.source.clone())
        } else {
            Err(io::ErrorKind::NotFound.into())
        }
    }
}
