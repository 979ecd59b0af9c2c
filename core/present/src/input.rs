//! What a call names: a file, standard input, or text in memory.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt::Display;
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gcnls_driver::workspace::is_named_as_code_object;
use gcnls_driver::{Analysis, Binary, Context, Flags, Mode, is_binary};
use gcnls_source::{Disk, Files, folder_of, read_bytes, read_text};

use crate::Refusal;

const STANDARD_INPUT: &str = "<stdin>";
/// The folder of the files that are only in memory. No place of a diagnostic shows it.
const MEMORY: &str = "/<memory>";

/// A file in memory.
pub enum Contents {
    Text(Arc<String>),
    /// Decoded as a file on disk is, where text is needed.
    Bytes(Vec<u8>),
}

#[derive(PartialEq)]
enum Origin {
    Disk,
    StandardInput,
    Memory { includes_from_disk: bool },
}

/// A source, and with it every file that it may include; or a binary.
pub struct Input {
    pub path: PathBuf,
    /// As the user wrote it.
    name: String,
    origin: Origin,
    /// These hide the files on disk.
    memory: BTreeMap<PathBuf, Contents>,
    pub all_configs: bool,
    /// The search of a folder has found it, and the call does not name it.
    pub was_found: bool,
}

impl Input {
    /// A file, or standard input for `-`.
    pub fn new(path: &Path) -> Result<Self, Refusal> {
        if path != Path::new("-") {
            return Self::file(path);
        }
        let unreadable = |error| Refusal::Input(format!("cannot read -: {error}"));
        let bytes = read_bytes(io::stdin()).map_err(unreadable)?;
        let contents = match is_binary(&bytes) {
            true => Contents::Bytes(bytes),
            false => Contents::Text(read_text(bytes.as_slice()).map_err(unreadable)?),
        };
        let path = working_folder().join(STANDARD_INPUT);
        let input = Self::empty(path, STANDARD_INPUT.into(), Origin::StandardInput);
        Ok(input.with_file(STANDARD_INPUT.as_ref(), contents))
    }

    pub fn file(path: &Path) -> Result<Self, Refusal> {
        let unreadable = |error| Refusal::Usage(format!("cannot read {}: {error}", path.display()));
        path.metadata().map_err(unreadable)?;
        let absolute = std::path::absolute(path).map_err(unreadable)?;
        Ok(Self::empty(Disk.normal_path(&absolute), path.display().to_string(), Origin::Disk))
    }

    /// A source that is in no folder, so that no `gcnls.toml` on disk applies to it.
    pub fn in_memory(name: &str, contents: Contents, includes_from_disk: bool) -> Self {
        let file_name = Path::new(name).file_name().unwrap_or("source".as_ref());
        let origin = Origin::Memory { includes_from_disk };
        Self::empty(Path::new(MEMORY).join(file_name), name.into(), origin)
            .with_file(file_name.as_ref(), contents)
    }

    fn empty(path: PathBuf, name: String, origin: Origin) -> Self {
        Self { path, name, origin, memory: BTreeMap::new(), all_configs: false, was_found: false }
    }

    /// Adds a file by its path from the source's folder, unless one is in memory there.
    pub fn with_file(mut self, name: &Path, contents: Contents) -> Self {
        let path = self.normal_path(&folder_of(&self.path).join(name));
        self.memory.entry(path).or_insert(contents);
        self
    }

    /// A path as the diagnostics of this input show it.
    pub fn shown(&self, path: &Path) -> String {
        if path == self.path { self.name.clone() } else { shown(path) }
    }

    /// What an analysis of this input is about: the file, and of a bundle also the member.
    pub fn subject(&self, analysis: &Analysis) -> String {
        let name = self.shown(analysis.path());
        analysis.member().map(|member| member.in_file(&name)).unwrap_or(name)
    }

    pub fn unreadable(&self, reason: &dyn Display) -> Refusal {
        Refusal::Input(format!("cannot read {}: {reason}", self.name))
    }

    /// Whether it starts as a code object, a bundle or a host file does.
    pub fn is_binary(&self) -> bool {
        const SIGNATURE: u64 = 24;
        match self.held(&self.path) {
            Some(Contents::Text(_)) => false,
            Some(Contents::Bytes(bytes)) => is_binary(bytes),
            // To open a pipe could block.
            None if !self.path.is_file() => false,
            None => fs::File::open(&self.path)
                .and_then(|file| read_bytes(file.take(SIGNATURE)))
                .is_ok_and(|start| is_binary(&start)),
        }
    }

    /// All its bytes. A library may be far larger than a source is allowed to be.
    pub fn read_binary(&self) -> io::Result<Cow<'_, [u8]>> {
        match self.held(&self.path) {
            Some(Contents::Bytes(bytes)) => Ok(bytes.into()),
            None if self.path.is_file() => fs::read(&self.path).map(Cow::from),
            _ => self.bytes(&self.path).map(Cow::from),
        }
    }

    /// Hands `visit` the code objects that the call asks for, or else the analysis of a BRIG module, or one that says why
    /// there are none.
    pub fn with_binaries<T>(
        &self,
        flags: &Flags,
        mode: Mode,
        visit: impl FnOnce(Result<Vec<Binary>, Box<Analysis>>) -> T,
    ) -> T {
        let unreadable = |reason: &dyn Display| Analysis::of_unreadable(&self.path, None, reason).into();
        match self.read_binary() {
            Ok(file) if !is_binary(&file) => {
                visit(Err(unreadable(&"it is no code object; is it cut short, or a pointer of Git LFS?")))
            }
            Ok(file)
                if matches!(mode, Mode::Check)
                    && let Some(module) = Analysis::of_brig(&self.path, &file) =>
            {
                visit(Err(module.into()))
            }
            Ok(file) => {
                visit(Binary::read_all(&self.path, &file, flags.choice()).map_err(|error| unreadable(&error)))
            }
            Err(error) => visit(Err(unreadable(&error))),
        }
    }

    /// Of one of its code objects.
    pub fn analyse_binary(&self, binary: &Binary, flags: &Flags, mode: Mode) -> Analysis {
        let configuration = flags.configuration.as_deref();
        let context = Context { configuration, ..Context::new(self, mode, &flags.settings) };
        binary.analyse(&context).expect("nothing cancels it")
    }

    /// Whether the work of this mode is done on its code objects. A binary is not built again.
    pub fn is_binary_for(&self, mode: Mode) -> bool {
        // As a source, a code object that was cut to nothing would pass.
        let is_named_so = self.origin == Origin::Disk && is_named_as_code_object(&self.path);
        matches!(mode, Mode::Check | Mode::Report) && (is_named_so || self.is_binary())
    }

    pub fn is_piped(&self) -> bool {
        self.origin == Origin::StandardInput
    }

    /// What no output may replace: the files that an analysis read, and that from which standard input comes.
    pub fn files_read<'a>(&'a self, analysis: &'a Analysis) -> impl Iterator<Item = &'a Path> {
        let own = if self.is_piped() { Path::new("/dev/stdin") } else { &self.path };
        analysis.files_read().chain([own])
    }

    /// Hands `visit` the analysis of each configuration, or each code object, that the call asks for. The last is also
    /// returned, so that a caller that is about to exit need not free it.
    pub fn analyse(
        &self,
        flags: &Flags,
        mode: Mode,
        mut visit: impl FnMut(&Analysis),
    ) -> Result<Analysis, Refusal> {
        if self.is_binary_for(mode) {
            return Ok(self.with_binaries(flags, mode, |binaries| {
                let (binaries, unreadable) =
                    binaries.map_or_else(|it| (Vec::new(), Some(*it)), |it| (it, None));
                let analyses = binaries.iter().map(|binary| self.analyse_binary(binary, flags, mode));
                analyses.chain(unreadable).inspect(&mut visit).last().expect("a choice of none is an error")
            }));
        }
        let mut analysis = Analysis::new(self.path.clone());
        let update = |analysis: &mut Analysis, configuration: Option<&str>| {
            let context = Context { configuration, ..Context::new(self, mode, &flags.settings) };
            analysis.forget_guesses();
            analysis.update(&context).expect("nothing cancels it");
        };
        update(&mut analysis, flags.configuration.as_deref());
        if let Some(wanted) = &flags.configuration
            && analysis.lacks_configuration(wanted)
            && !self.was_found
        {
            let known = if analysis.configurations().is_empty() {
                "none".into()
            } else {
                analysis.configurations().join(", ")
            };
            return Err(Refusal::Usage(format!(
                "{} has no configuration `{wanted}`; it has {known}",
                shown(&self.path)
            )));
        }
        visit(&analysis);
        let takes_each_target =
            analysis.has_several_targets() && flags.configuration.is_none() && matches!(mode, Mode::Check);
        for name in analysis
            .configurations()
            .to_vec()
            .iter()
            .skip(1)
            .filter(|_| self.all_configs || takes_each_target)
        {
            update(&mut analysis, Some(name));
            visit(&analysis);
        }
        Ok(analysis)
    }

    /// Refuses HSAIL, for a command that works on a GPU's instructions.
    pub fn require_gpu_code(&self, analysis: &Analysis) -> Result<(), Refusal> {
        match analysis.hsail() {
            Some(_) => Err(Refusal::Input(format!("{} is HSAIL, and holds no GPU code", self.name))),
            None => Ok(()),
        }
    }

    fn held(&self, path: &Path) -> Option<&Contents> {
        if self.memory.is_empty() {
            return None;
        }
        let has_dots = || path.components().any(|part| part == std::path::Component::ParentDir);
        self.memory.get(path).or_else(|| self.memory.get(&has_dots().then(|| self.normal_path(path))?))
    }

    /// The disk, if it may be asked for this path.
    fn disk(&self, path: &Path) -> io::Result<&dyn Files> {
        // The search for `gcnls.toml` goes up from the folder in memory.
        let is_near_memory = || {
            matches!(self.origin, Origin::Memory { .. })
                && (path.starts_with(MEMORY) || Path::new(MEMORY).starts_with(folder_of(path)))
        };
        self.base().filter(|_| !is_near_memory()).ok_or(io::ErrorKind::NotFound.into())
    }
}

impl Files for Input {
    fn text(&self, path: &Path) -> io::Result<Arc<String>> {
        match self.held(path) {
            Some(Contents::Text(text)) => Ok(text.clone()),
            Some(Contents::Bytes(bytes)) => read_text(bytes.as_slice()),
            None => self.disk(path)?.text(path),
        }
    }

    fn bytes(&self, path: &Path) -> io::Result<Vec<u8>> {
        match self.held(path) {
            Some(Contents::Text(text)) => Ok(text.as_bytes().into()),
            Some(Contents::Bytes(bytes)) => Ok(bytes.clone()),
            None => self.disk(path)?.bytes(path),
        }
    }

    fn base(&self) -> Option<&dyn Files> {
        (self.origin != Origin::Memory { includes_from_disk: false }).then_some(&Disk)
    }
}

pub fn working_folder() -> PathBuf {
    std::env::current_dir().unwrap_or_default()
}

/// A path as messages show it: from the working folder, if it is under that.
pub fn shown(path: &Path) -> String {
    let short = path.strip_prefix(MEMORY).or_else(|_| path.strip_prefix(working_folder()));
    short.unwrap_or(path).display().to_string()
}
