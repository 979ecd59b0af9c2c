//! The names of the settings, and how a word of a `gcnls:` comment gives each.

use gcnls_source::nearest;

use super::Settings;
use super::value::store;

pub(super) struct Setting {
    pub name: &'static str,
    /// How a word of a comment sets it, if one can.
    pub set: Option<Setter>,
    /// What other tools call it, without separators.
    mistaken_as: &'static [&'static str],
    /// Such a setting changes no byte. Its name is a natural one for a symbol, and remains free for that.
    pub is_about_launch: bool,
}

type Setter = fn(&mut Settings, &str) -> Result<(), String>;

#[rustfmt::skip]
const SETTINGS: &[Setting] = &[
    in_comments("dialect", &["syntax"], |settings, text| store(&mut settings.dialect, text)),
    in_comments("gpu", &["gputype"], |settings, text| store(&mut settings.gpu, text)),
    in_comments("target", &["mcpu", "arch", "offloadarch", "processor", "gfx", "targetid", "xnack", "sramecc"],
        |settings, text| store(&mut settings.target, text)),
    in_comments("wave", &["wavesize", "wavefront", "wavefrontsize", "wave32", "wave64", "warpsize"],
        |settings, text| store(&mut settings.wave, text)),
    in_comments("code-object-version", &["codeobject", "coversion", "cov", "amdhsacodeobjectversion"],
        |settings, text| store(&mut settings.code_object_version, text)),
    in_comments("altmacro", &[], |settings, text| store(&mut settings.altmacro, text)),
    in_comments("cumode", &["wgpmode"], |settings, text| store(&mut settings.cumode, text)),
    in_comments("true16", &["realtrue16"], |settings, text| store(&mut settings.true16, text)),
    in_comments("include", &["includepath", "includedir"], Settings::add_include),
    not_in_comments("symbols", &["defines", "defsym"]),
    not_in_comments("levels", &[]),
    in_comments("compiler-hints", &[], |settings, text| store(&mut settings.compiler_hints, text)),
    not_in_comments("output", &[]),
    about_launch("workgroup", &["workgroupsize", "reqdworkgroupsize", "blockdim"],
        |settings, text| store(&mut settings.workgroup, text)),
    about_launch("arguments", &["args", "kernargs"], Settings::add_arguments),
    about_launch("launch-lds", &["lds", "dynamiclds"], |settings, text| store(&mut settings.launch_lds, text)),
];

const fn not_in_comments(name: &'static str, mistaken_as: &'static [&'static str]) -> Setting {
    Setting { name, set: None, mistaken_as, is_about_launch: false }
}

const fn in_comments(name: &'static str, mistaken_as: &'static [&'static str], set: Setter) -> Setting {
    Setting { set: Some(set), ..not_in_comments(name, mistaken_as) }
}

const fn about_launch(name: &'static str, mistaken_as: &'static [&'static str], set: Setter) -> Setting {
    Setting { is_about_launch: true, ..in_comments(name, mistaken_as, set) }
}

/// The keys of `gcnls.toml` that say where settings apply.
pub(super) const EXCLUDE: &str = "exclude";
pub(super) const FILES: &str = "files";
pub(super) const GLOB: &str = "glob";
pub(super) const CONFIGURATIONS: &str = "configurations";

impl Settings {
    /// The name of every setting, as `gcnls.toml` has it.
    pub fn keys() -> impl Iterator<Item = &'static str> {
        SETTINGS.iter().map(|setting| setting.name)
    }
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
        let [name, own] = [name, self.name].map(bare);
        self.mistaken_as.iter().copied().chain([own.as_str()]).any(|known| {
            // Any short name is one letter away from some other, and many long ones end alike.
            let is_comparable = known.len() > 3 && name.get(..1) == known.get(..1);
            name == known || is_comparable && nearest(&name, [known]).is_some()
        })
    }

    /// Ends a message about a word of a comment that resembles this setting.
    pub fn advice(&self) -> String {
        match self.set {
            Some(_) => format!("; did you mean the setting `{}`?", self.name),
            None => format!("; the setting `{}` belongs in gcnls.toml", self.name),
        }
    }
}
