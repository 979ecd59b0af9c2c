//! The one table of settings. Comments, `gcnls.toml`, its schema, and its completion and hover all read it.

use gcnls_asm::clrx::Gpu;
use gcnls_asm::{Code, CodeObjectVersion, Severity, nearest};
use gcnls_isa::Processor;

use super::Settings;
use super::value::store;

pub(super) struct Setting {
    pub name: &'static str,
    pub description: &'static str,
    pub values: Values,
    /// How a word of a `gcnls:` comment sets it, if one can.
    pub set: Option<Setter>,
    /// What other tools call it, without separators.
    mistaken_as: &'static [&'static str],
}

type Setter = fn(&mut Settings, &str) -> Result<(), String>;

#[derive(Clone, Copy)]
pub(super) enum Values {
    /// One of these strings.
    Words(&'static [&'static str]),
    /// A string such as one of these.
    Examples(fn() -> Vec<&'static str>),
    Numbers(fn() -> Vec<u8>),
    Truth,
    Path,
    Paths,
    Symbols,
    Levels,
}

pub(super) const SETTINGS: &[Setting] = &[
    Setting {
        name: "dialect",
        description: "The syntax of the source. By default its directives tell.",
        values: Values::Words(&["llvm", "clrx"]),
        set: Some(|settings, text| store(&mut settings.dialect, text)),
        mistaken_as: &["syntax"],
    },
    Setting {
        name: "gpu",
        description: "The GPU by its name in CLRX, such as Fiji.",
        values: Values::Examples(|| Gpu::all().map(Gpu::name).collect()),
        set: Some(|settings, text| store(&mut settings.gpu, text)),
        mistaken_as: &["gputype"],
    },
    Setting {
        name: "target",
        description: "The GPU and its modes, such as gfx90a:xnack-.",
        values: Values::Examples(|| Processor::ALL.iter().map(|processor| processor.name).collect()),
        set: Some(|settings, text| store(&mut settings.target, text)),
        mistaken_as: &["mcpu", "arch", "offloadarch", "processor", "gfx", "targetid", "xnack", "sramecc"],
    },
    Setting {
        name: "wave",
        description: "The wave size. By default it is 32 from GFX10 on, and 64 before.",
        values: Values::Numbers(|| vec![32, 64]),
        set: Some(|settings, text| store(&mut settings.wave, text)),
        mistaken_as: &["wavesize", "wavefront", "wavefrontsize", "wave32", "wave64", "warpsize"],
    },
    Setting {
        name: "code-object-version",
        description: "The version of the code object, for a source that states none. By default it is 6.",
        values: Values::Numbers(|| CodeObjectVersion::SUPPORTED.collect()),
        set: Some(|settings, text| store(&mut settings.code_object_version, text)),
        mistaken_as: &["codeobject", "coversion", "cov", "amdhsacodeobjectversion"],
    },
    Setting {
        name: "altmacro",
        description: "Whose rule `.altmacro` follows. LLVM 14 substitutes a parameter only after a backslash.",
        values: Values::Words(&["llvm14", "llvm22"]),
        set: Some(|settings, text| store(&mut settings.altmacro, text)),
        mistaken_as: &[],
    },
    Setting {
        name: "cumode",
        description: "Whether a work-group stays on one compute unit, from GFX10 on.",
        values: Values::Truth,
        set: Some(|settings, text| store(&mut settings.cumode, text)),
        mistaken_as: &["wgpmode"],
    },
    Setting {
        name: "true16",
        description: "Whether 16-bit operands name the halves of a VGPR, as in `v0.l`.",
        values: Values::Truth,
        set: Some(|settings, text| store(&mut settings.true16, text)),
        mistaken_as: &["realtrue16"],
    },
    Setting {
        name: "include",
        description: "Folders to look for includes in.",
        values: Values::Paths,
        set: Some(|settings, text| {
            settings.include.push(text.into());
            Ok(())
        }),
        mistaken_as: &["includepath", "includedir"],
    },
    Setting {
        name: "symbols",
        description: "Symbols to define, each with an integer.",
        values: Values::Symbols,
        set: None,
        mistaken_as: &["defines", "defsym"],
    },
    Setting {
        name: "levels",
        description: "The level of each warning or hint, by its code or its kind.",
        values: Values::Levels,
        set: None,
        mistaken_as: &[],
    },
    Setting {
        name: "output",
        description: "The output's path, in which `{stem}` is the source's name without its ending.",
        values: Values::Path,
        set: None,
        mistaken_as: &[],
    },
];

/// A key of `gcnls.toml` that says where settings apply, with its description.
pub(super) type Grouping = (&'static str, &'static str);

pub(super) const FILES: Grouping = ("files", "Sections for the files that match a glob. A later one wins.");
pub(super) const GLOB: Grouping = ("glob", "The files that this section is for, as in .gitignore.");
pub(super) const CONFIGURATIONS: Grouping =
    ("configurations", "Named variants of a source. The first is the default.");

pub(super) const LEVELS: [&str; 4] = ["allow", "hint", "warning", "error"];

/// The name of every setting.
pub(super) fn keys() -> impl Iterator<Item = &'static str> {
    SETTINGS.iter().map(|setting| setting.name)
}

pub(super) fn find(name: &str) -> Option<&'static Setting> {
    SETTINGS.iter().find(|setting| setting.name == name)
}

/// The setting that someone who writes this name most likely means.
pub(super) fn resembled(name: &str) -> Option<&'static Setting> {
    SETTINGS.iter().find(|setting| setting.is_resembled_by(name))
}

impl Setting {
    pub fn is_resembled_by(&self, name: &str) -> bool {
        let bare = |name: &str| name.to_ascii_lowercase().replace(['_', '-', '.'], "");
        let (name, own) = (bare(name), bare(self.name));
        self.mistaken_as.iter().copied().chain([own.as_str()]).any(|known| {
            // Any short name is one letter away from some other, and many long ones end alike.
            let is_comparable = known.len() > 3 && name.get(..1) == known.get(..1);
            name == known || is_comparable && nearest(&name, [known]).is_some()
        })
    }

    /// Whether a symbol's value may have been meant for this setting.
    pub fn takes(&self, number: i64) -> bool {
        match self.values {
            Values::Numbers(numbers) => numbers().into_iter().any(|known| i64::from(known) == number),
            Values::Truth => matches!(number, 0 | 1),
            _ => false,
        }
    }
}

/// The codes and kinds that can be given a level.
pub(super) fn adjustable_codes() -> impl Iterator<Item = Code> {
    crate::explain::codes_and_kinds().filter(|code| code.severity() != Severity::Error)
}
