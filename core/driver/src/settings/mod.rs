//! What a file is assembled with: flags, `gcnls:` comments, `gcnls.toml`, `compile_commands.json` and the editor.

mod comments;
mod database;
mod dialect;
mod exclusions;
mod extend;
mod flags;
mod frame;
mod launch;
mod project;
mod project_file;
mod resolve;
mod schema;
mod table;
mod unused;
mod uses;
mod value;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use gcnls_asm::clrx::{self, Gpu};
use gcnls_asm::{CodeObjectVersion, Dialect, Options};
use gcnls_isa::{Target, Wave};
use gcnls_object::Format;
use gcnls_source::{Code, Files};
use schemars::JsonSchema;
use serde::Deserialize;

pub(crate) use self::comments::{allowed, allowed_by_line, comments_alone, first_allow_above, may_allow};
pub use self::dialect::recognise as recognise_dialect;
pub use self::exclusions::Exclusions;
pub use self::flags::Flags;
use self::launch::{ArgumentKey, ArgumentValue, LdsBytes, Workgroup};
pub(crate) use self::project::Project;
pub(crate) use self::project_file::check_project_file;
pub use self::project_file::is_project_file;
pub(crate) use self::resolve::{Resolved, Resolver};
pub use self::schema::schema;
pub(crate) use self::unused::unused_settings;
pub(crate) use self::value::Level;
use self::value::{Altmacro, Parsed, keyed, scalar};

/// What one source of settings says.
///
/// It comes from [`Flags`], or is deserialised from a map with the keys of `gcnls.toml`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "kebab-case")]
#[schemars(deny_unknown_fields, description = "Settings that beat those of the sections.")]
pub struct Settings {
    /// The GPU and its modes, such as gfx90a:xnack-.
    #[serde(deserialize_with = "scalar")]
    #[schemars(with = "Parsed<Target>")]
    pub(crate) target: Option<Target>,
    /// The wave size. By default it is 32 from GFX10 on, and 64 before.
    #[serde(deserialize_with = "scalar")]
    #[schemars(with = "Parsed<Wave>")]
    pub(crate) wave: Option<Wave>,
    /// The syntax of the source. By default its directives tell.
    #[serde(deserialize_with = "scalar")]
    #[schemars(with = "Parsed<Dialect>")]
    pub(crate) dialect: Option<Dialect>,
    /// The GPU by its name in CLRX, such as Fiji.
    #[serde(deserialize_with = "scalar")]
    #[schemars(with = "Parsed<Gpu>")]
    gpu: Option<Gpu>,
    /// The version of the code object, for a source that states none. By default it is 6.
    #[serde(deserialize_with = "scalar")]
    #[schemars(with = "Parsed<CodeObjectVersion>")]
    code_object_version: Option<CodeObjectVersion>,
    /// Whose rule `.altmacro` follows. LLVM 14 substitutes a parameter only after a backslash.
    #[serde(deserialize_with = "scalar")]
    #[schemars(with = "Parsed<Altmacro>")]
    altmacro: Option<Altmacro>,
    /// Whether a work-group stays on one compute unit, from GFX10 on.
    #[serde(deserialize_with = "scalar")]
    #[schemars(with = "bool")]
    cumode: Option<bool>,
    /// Whether 16-bit operands name the halves of a VGPR, as in `v0.l`.
    #[serde(deserialize_with = "scalar")]
    #[schemars(with = "bool")]
    true16: Option<bool>,
    /// Folders to look for includes in.
    #[schemars(with = "Vec<String>")]
    pub(crate) include: Vec<PathBuf>,
    /// Symbols to define, each with an integer.
    #[serde(deserialize_with = "keyed")]
    #[schemars(with = "BTreeMap<String, i64>")]
    symbols: BTreeMap<value::SymbolName, i64>,
    /// The level of each warning or hint, by its code or its kind: `"allow"`, `"hint"`, `"warning"` or `"error"`.
    #[serde(deserialize_with = "keyed")]
    #[schemars(with = "schema::Levels")]
    pub(crate) levels: BTreeMap<Code, Level>,
    /// Whether code that a compiler wrote gets hints too. By default only its inline assembly does.
    #[serde(deserialize_with = "scalar")]
    #[schemars(with = "bool")]
    pub(crate) compiler_hints: Option<bool>,
    /// The output's path, in which `{stem}` is the source's name without its ending.
    #[schemars(with = "String")]
    output: Option<PathBuf>,
    /// The size of a work-group, as in `256` or `[16, 16]`, for a kernel with no `.reqd_workgroup_size`.
    #[schemars(with = "Workgroup")]
    workgroup: Option<Workgroup>,
    /// The values of kernel arguments, each by its name in the metadata or by its offset in bytes.
    #[serde(deserialize_with = "keyed")]
    #[schemars(with = "BTreeMap<String, i64>")]
    arguments: BTreeMap<ArgumentKey, ArgumentValue>,
    /// The bytes of LDS that the launch adds to the kernel's own.
    #[serde(deserialize_with = "scalar")]
    #[schemars(with = "Parsed<LdsBytes>")]
    launch_lds: Option<LdsBytes>,
    // The rest describe one call of the assembler, so only the command line has them.
    /// The kind of output. By default it is a code object.
    #[serde(skip)]
    pub format: Option<Format>,
    /// Where the assembler was called, which is searched for an include first.
    #[serde(skip)]
    pub working_folder: Option<PathBuf>,
    #[serde(skip)]
    debug: bool,
    #[serde(skip)]
    clrx: clrx::Options,
    /// The symbols that `-D` names with no value, to which the two dialects give different ones.
    #[serde(skip)]
    valueless: BTreeSet<String>,
    /// Whether the sources ask for the C preprocessor, whatever their names.
    #[serde(skip)]
    pub(crate) preprocess: bool,
    /// Whether `-x assembler` says that they are not preprocessed, whatever their names.
    #[serde(skip)]
    is_plain: bool,
    /// The `-D` of a call of clang, which reach only a source that it preprocesses.
    #[serde(skip)]
    c_macros: BTreeMap<value::SymbolName, i64>,
}

impl Settings {
    /// Takes from `lower` whatever these settings leave open.
    fn fill_from(&mut self, lower: &Settings) {
        let possible = |wave: &Wave| self.target.is_none_or(|target| target.processor.supports(*wave));
        self.wave = self.wave.or(lower.wave.filter(possible));
        let target = self.stated_target().or(lower.stated_target());
        self.gpu = self.gpu.or(lower.gpu.filter(|_| self.target.is_none()));
        self.target = target;
        self.dialect = self.dialect.or(lower.dialect);
        self.code_object_version = self.code_object_version.or(lower.code_object_version);
        self.altmacro = self.altmacro.or(lower.altmacro);
        self.cumode = self.cumode.or(lower.cumode);
        self.true16 = self.true16.or(lower.true16);
        self.compiler_hints = self.compiler_hints.or(lower.compiler_hints);
        self.output = self.output.take().or_else(|| lower.output.clone());
        self.include.extend_from_slice(&lower.include);
        self.symbols = lower.symbols.clone().into_iter().chain(std::mem::take(&mut self.symbols)).collect();
        self.workgroup = self.workgroup.or(lower.workgroup);
        self.arguments =
            lower.arguments.clone().into_iter().chain(std::mem::take(&mut self.arguments)).collect();
        self.launch_lds = self.launch_lds.or(lower.launch_lds);
        self.c_macros.extend(lower.c_macros.clone());
        // A level for a code beats a lower source's levels for the kinds of that code.
        let is_open = |kind: &Code| {
            kind.name()
                .split_once('/')
                .is_none_or(|(code, _)| self.levels.keys().all(|set| set.name() != code))
        };
        let lower_levels: Vec<_> =
            lower.levels.clone().into_iter().filter(|(code, _)| is_open(code)).collect();
        self.levels = lower_levels.into_iter().chain(std::mem::take(&mut self.levels)).collect();
    }

    /// `gpu` beats a `target` that names another processor. One that names the same adds its modes.
    fn stated_target(&self) -> Option<Target> {
        let Some(processor) = self.gpu.map(Gpu::processor) else { return self.target };
        self.target.filter(|target| target.processor == processor).or(Some(Target::new(processor)))
    }

    /// What to say if `gpu` and `target` name different processors.
    fn conflict(&self) -> Option<String> {
        let gpu = self.gpu?;
        let target = self.target?;
        let name = gpu.name();
        let processor = gpu.processor();
        (processor != target.processor).then(|| {
            format!("the target {target} has no effect, as the GPU {name} is also given, which is a {processor}; keep one")
        })
    }

    /// What other calls may pass for the same source, where these settings of a command line beat those of its files:
    /// the same but for the target, and none at all.
    pub(crate) fn weakened(&self) -> Vec<Self> {
        let Self { format, working_folder, levels, .. } = self.clone();
        let untargeted = Self { target: None, gpu: None, wave: None, ..self.clone() };
        let mut weakened = vec![untargeted, Self { format, working_folder, levels, ..Self::default() }];
        weakened.dedup();
        weakened.retain(|settings| settings != self);
        weakened
    }

    /// For a disassembly, which states all but the launch and the levels.
    pub(crate) fn for_binary(&self) -> Self {
        Self {
            levels: self.levels.clone(),
            workgroup: self.workgroup,
            arguments: self.arguments.clone(),
            launch_lds: self.launch_lds,
            ..Self::default()
        }
    }

    /// Makes symbols of the C macros, if clang would put their values into this source.
    fn for_source(mut self, source: &Path) -> Self {
        if self.preprocess || !self.is_plain && source.extension().is_some_and(|extension| extension == "S") {
            self.symbols.append(&mut self.c_macros);
        }
        self
    }

    /// Makes relative paths start at `folder`.
    pub fn anchored(mut self, folder: &Path) -> Self {
        for path in self.include.iter_mut().chain(&mut self.output) {
            *path = folder.join(&*path);
        }
        self
    }

    /// In a configured name, `{stem}` is the source's.
    pub(crate) fn output_path(&self, source: &Path, files: &dyn Files) -> PathBuf {
        let Some(configured) = &self.output else {
            return source.with_extension(match self.format.unwrap_or_default() {
                Format::Co if crate::analysis::is_hsail(source, files) => "brig",
                Format::Co => "co",
                Format::Obj => "o",
                Format::Raw => "bin",
            });
        };
        let stem = source.file_stem().unwrap_or_default().to_string_lossy();
        files.normal_path(configured.to_string_lossy().replace("{stem}", &stem).as_ref())
    }

    fn add_include(&mut self, folder: &str) -> Result<(), String> {
        self.include.push(folder.into());
        Ok(())
    }

    pub(crate) fn options(&self) -> Options {
        let dialect = self.dialect.unwrap_or_default();
        let value_of = |name: &String, value| {
            if dialect.quirks().valueless_symbol_is_zero && self.valueless.contains(name) { 0 } else { value }
        };
        Options {
            dialect,
            clrx: clrx::Options { gpu: self.gpu, ..self.clrx.clone() },
            target: self.target,
            wave: self.wave,
            code_object_version: self.code_object_version.map(|version| version.0),
            working_folder: self.working_folder.clone(),
            include_folders: self.include.clone(),
            symbols: self
                .symbols
                .iter()
                .map(|(name, &value)| (name.0.clone(), value_of(&name.0, value)))
                .collect(),
            altmacro_needs_backslash: self.altmacro == Some(Altmacro::Llvm14),
            cumode: self.cumode == Some(true),
            true16: self.true16,
            debug: self.debug,
            ..Options::default()
        }
    }
}
