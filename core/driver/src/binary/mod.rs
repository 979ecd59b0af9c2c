//! A code object as a program: its disassembly, analysed as any source is.

mod comments;
mod place;
mod put_back;

use std::borrow::Cow;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gcnls_asm::{DecodedCode, Dialect};
use gcnls_isa::{Processor, Target, Wave};
use gcnls_object::{
    Disassembly, Format, Image, ReadError, disassemble, disassemble_clrx, doubt_about_gpu, is_from_clrx,
    outline, unbundle,
};
use gcnls_source::Files;
use serde::Serialize;

pub(crate) use self::place::CodeMap;
pub use self::place::CodePlace;
pub use self::put_back::{PutBack, PutBackError, put_back};
use crate::{Analysis, Cancelled, Context, Mode};

/// Whether a file that starts with these bytes is an ELF file, a bundle or BRIG. 24 bytes are enough to tell.
pub fn is_binary(start: &[u8]) -> bool {
    gcnls_object::is_binary(start) || gcnls_hsail::find_module(start).is_some()
}

/// One code object.
pub struct Binary<'a> {
    /// The file that it came from. Its analysis has this path, and the lines of its disassembly.
    pub path: PathBuf,
    /// Which one it is, if the file is a bundle or a host file.
    pub member: Option<MemberName>,
    /// Of a bundle, the one member.
    pub bytes: Cow<'a, [u8]>,
    /// The GPU, for bytes that do not name it.
    target: Option<Target>,
}

/// A line of `gcnls disasm --list`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct MemberName {
    /// Its number among the code objects of its file, from 0.
    #[serde(rename = "object_index")]
    pub index: usize,
    /// Such as `hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-`.
    #[serde(rename = "object")]
    pub id: String,
}

/// Which code objects of a bundle are wanted. By default all are.
#[derive(Clone, Copy, Default)]
pub struct Choice {
    /// Also the GPU of bare code.
    pub target: Option<Target>,
    /// See [`MemberName::index`].
    pub index: Option<usize>,
}

/// Why a file gives no [`Binary`], or that no source.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each message tells of its case and its fields")]
pub enum BinaryError {
    #[error("it is a BRIG module, and holds no GPU code; `gcnls check` and `gcnls disasm` take it")]
    Brig,
    #[error(transparent)]
    Unreadable(#[from] ReadError),
    #[error("only the CLRX dialect can spell its format; leave `--dialect` out")]
    OnlyInClrx,
    #[error("it is not an offload bundle")]
    NoBundle,
    #[error("the bundle has no code for an AMD GPU")]
    Empty,
    #[error("{matching} of its code objects match; pick one with `--target` or `--index`:\n{}", MemberName::list(.members).trim_end())]
    Choice { matching: usize, members: Vec<MemberName> },
    #[error("it is for {own}, not for {asked}")]
    OtherTarget { own: Target, asked: Target },
    #[error("{0} has no wave32")]
    NoWave32(&'static Processor),
}

impl MemberName {
    /// One a line.
    pub fn list<'a>(members: impl IntoIterator<Item = &'a Self>) -> String {
        members.into_iter().map(|Self { index, id }| format!("{index:>4}  {id}\n")).collect()
    }

    /// A short name for it in a file of that name, such as `librocrand.so[5: gfx90a:xnack+]`.
    pub fn in_file(&self, file: &str) -> String {
        let target = self.id.find("-gfx").map_or(&*self.id, |dash| &self.id[dash + 1..]);
        format!("{file}[{}: {target}]", self.index)
    }
}

impl<'a> Binary<'a> {
    /// Of a code object, or of bare code for `target`.
    pub fn new(path: &Path, bytes: &'a [u8], target: Option<Target>) -> Self {
        Self { path: path.into(), member: None, bytes: bytes.into(), target }
    }

    /// A code object, or the chosen members of a bundle, of which there is at least one.
    pub fn read_all(path: &Path, file: &'a [u8], choice: Choice) -> Result<Vec<Self>, BinaryError> {
        if gcnls_hsail::find_module(file).is_some() {
            return Err(BinaryError::Brig);
        }
        let Some(members) = unbundle(file)? else {
            let only = Self::new(path, file, choice.target);
            return if choice.index.is_some() { Err(BinaryError::NoBundle) } else { Ok(vec![only]) };
        };
        let mut names = Vec::new();
        let mut chosen = Vec::new();
        for (index, member) in members.into_iter().enumerate() {
            names.push(MemberName { index, id: member.id.clone() });
            if choice.index.is_none_or(|wanted| wanted == index)
                && choice.target.is_none_or(|target| member.suits(target))
            {
                let name = names.last().cloned();
                chosen.push(Self { path: path.into(), member: name, bytes: member.bytes, target: None });
            }
        }
        match (names.is_empty(), chosen.is_empty()) {
            (true, _) => Err(BinaryError::Empty),
            (_, true) => Err(BinaryError::Choice { matching: 0, members: names }),
            _ => Ok(chosen),
        }
    }

    /// A code object, or the one member of a bundle that is chosen.
    pub fn read(path: &Path, file: &'a [u8], choice: Choice) -> Result<Self, BinaryError> {
        Self::only(Self::read_all(path, file, choice)?)
    }

    /// Refuses a choice of several.
    pub fn only(mut chosen: Vec<Self>) -> Result<Self, BinaryError> {
        match chosen.len() {
            1 => Ok(chosen.remove(0)),
            matching => {
                let members = chosen.into_iter().filter_map(|binary| binary.member).collect();
                Err(BinaryError::Choice { matching, members })
            }
        }
    }

    /// That of the assembler which wrote it.
    pub fn dialect(&self) -> Dialect {
        if is_from_clrx(&self.bytes) { Dialect::Clrx } else { Dialect::Llvm }
    }

    /// The source that builds it again, by default in its own dialect. `wave` is for code that has no kernel descriptor.
    pub fn disassemble(
        &self,
        dialect: Option<Dialect>,
        wave: Option<Wave>,
    ) -> Result<Disassembly, BinaryError> {
        if dialect.unwrap_or_else(|| self.dialect()).quirks().chooses_container {
            return Ok(disassemble_clrx(&self.bytes, self.target)?);
        }
        let mut image = match Image::read(&self.bytes, self.target) {
            Err(ReadError::Foreign(_) | ReadError::Unrecognised) if is_from_clrx(&self.bytes) => {
                return Err(BinaryError::OnlyInClrx);
            }
            image => image?,
        };
        let own = image.target;
        if let Some(asked) = self.target.filter(|asked| asked.processor != own.processor) {
            return Err(BinaryError::OtherTarget { own, asked });
        }
        image.target.wave = wave.unwrap_or(own.wave);
        match own.processor.supports(image.target.wave) {
            true => Ok(comments::with_real_vgprs(image.target, disassemble(image))),
            false => Err(BinaryError::NoWave32(own.processor)),
        }
    }

    /// Whether it is linked, relocatable or bare code.
    pub fn format(&self) -> Format {
        const RELOCATABLE: u8 = 1;
        match self.bytes.strip_prefix(b"\x7fELF").map(|header| header.get(12)) {
            _ if self.dialect().quirks().chooses_container => Format::Co,
            None => Format::Raw,
            Some(Some(&RELOCATABLE)) => Format::Obj,
            Some(_) => Format::Co,
        }
    }

    /// Of the settings only the launch and the levels count, as the binary states the rest. If it cannot be read, the
    /// analysis has an error that says why.
    pub fn analyse(&self, context: &Context) -> Result<Analysis, Cancelled> {
        // The rules need the text of hardly any instruction, and a report or a hover may quote all.
        let source = match self.source(matches!(context.mode, Mode::Check)) {
            Ok(source) => source,
            Err(error) => return Ok(Analysis::of_unreadable(&self.path, self.member.clone(), &error)),
        };
        let path = context.files.normal_path(&self.path);
        let files = Overlaid { path: &path, text: source.text.into(), base: context.files };
        let mut settings = context.settings.for_binary();
        (settings.dialect, settings.format) = (Some(self.dialect()), Some(self.format()));
        let map = CodeMap::new(self.member.clone(), source.addresses);
        let mut analysis = Analysis::of_binary(&path, map, source.decoded);
        analysis.update(&Context { files: &files, settings: &settings, ..*context })?;
        if let Some(doubt) = doubt_about_gpu(&self.bytes, self.target) {
            analysis.add_guessed_target(doubt);
        }
        Ok(analysis)
    }

    fn source(&self, omits_instructions: bool) -> Result<Source, ReadError> {
        if is_from_clrx(&self.bytes) {
            let text = disassemble_clrx(&self.bytes, self.target)?.source;
            return Ok(Source { text, decoded: None, addresses: Vec::new() });
        }
        let image = Image::read(&self.bytes, self.target)?;
        let addresses = image.section_addresses();
        Ok(if omits_instructions {
            let (text, decoded) = outline(image);
            Source { text, decoded: Some(decoded), addresses }
        } else {
            Source { text: disassemble(image).source, decoded: None, addresses }
        })
    }
}

/// What is assembled for a binary.
struct Source {
    text: String,
    decoded: Option<DecodedCode>,
    addresses: Vec<(String, u64)>,
}

/// A disassembly in the place of its binary, beside the `gcnls.toml` of that.
struct Overlaid<'a> {
    path: &'a Path,
    text: Arc<String>,
    base: &'a dyn Files,
}

impl Files for Overlaid<'_> {
    fn text(&self, path: &Path) -> io::Result<Arc<String>> {
        if path == self.path { Ok(self.text.clone()) } else { self.base.text(path) }
    }

    fn base(&self) -> Option<&dyn Files> {
        Some(self.base)
    }
}
