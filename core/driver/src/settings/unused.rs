//! Settings that have no effect. Any name can be a symbol, so a misspelt setting is a symbol that nothing uses.

use gcnls_asm::{CodeObjectVersion, FileId, KernelMetadata, Program};
use gcnls_flow::Launch;
use gcnls_source::{Code, Diagnostic, Files, Location, excerpt};

use super::comments::Assignment;
use super::launch::{Workgroup, parse_arguments};
use super::table::{self, Setting};
use super::uses::Uses;
use super::value::{SymbolName, Value};
use super::{Resolved, Settings};
use crate::diagnostics::Locator;

/// A source with more has one cause for them, such as a comment that was copied from another.
const MOST_SHOWN: usize = 16;

pub(crate) fn unused_settings(
    resolved: &Resolved,
    launch: &Launch,
    locator: &Locator,
    files: &dyn Files,
) -> Vec<Diagnostic> {
    let program = locator.program;
    let settings = &resolved.settings;
    // A file that could not be read may hold any name.
    if program.diagnostics.iter().any(|diagnostic| diagnostic.code == Code::Include) {
        return Vec::new();
    }
    let uses = Uses::new(program, settings, files);
    let symbols = || resolved.assignments.iter().filter(|word| word.is_symbol);
    let in_comments =
        symbols().filter(|word| !uses.contains(&word.name)).filter_map(|word| about_symbol(word, locator));

    // Other settings serve many sources, so a symbol of theirs that this one does not use is no mistake in itself.
    let is_from_comment = |name: &str| symbols().any(|word| word.name == name);
    let misplaced = settings.symbols.iter().filter_map(|(SymbolName(name), &value)| {
        let (setting, actual) = number_setting_meant(name, value, program, settings)?;
        (value != actual && !is_from_comment(name) && !uses.contains(name)).then(|| {
            format!("the source never uses the symbol `{name}`; the setting is `{setting}`, and it is still {actual}")
        })
    });
    let dropped = settings.c_macros.iter().filter(|(name, _)| !settings.symbols.contains_key(name));
    let dropped = dropped.filter(|(name, _)| uses.contains(&name.0)).map(|(name, value)| {
        format!(
            "`-D {0}` defines nothing here, as clang does not preprocess this file; for a symbol, pass `-Wa,-defsym,{0}={value}`",
            excerpt(&name.0)
        )
    });
    let elsewhere = misplaced
        .chain(dropped)
        .map(|message| Diagnostic::new(Code::UnusedSetting, locator.first_line(FileId::ROOT), message));
    let all = in_comments
        .chain(elsewhere)
        .chain(about_workgroup(resolved, launch, locator))
        .chain(about_arguments(resolved, locator));
    all.filter_map(|diagnostic| locator.leveled(diagnostic)).take(MOST_SHOWN).collect()
}

fn locate(word: &Assignment, locator: &Locator) -> Option<Location> {
    Some(locator.bytes(locator.file(&word.path)?, word.range.clone()))
}

/// For a symbol that a comment defines and the source does not use.
fn about_symbol(word: &Assignment, locator: &Locator) -> Option<Diagnostic> {
    let name = excerpt(&word.name);
    let location = locate(word, locator)?;
    if let Some(set) = table::find(&word.name).and_then(|setting| setting.set) {
        // The word then counts as the setting of this name, if it can.
        let reason = set(&mut Settings::default(), &word.value).err()?;
        let message =
            format!("the source uses no symbol `{name}`, and this is no value for that setting: {reason}");
        return Some(Diagnostic::new(Code::UnusedSetting, location, message));
    }
    let message = format!("`{name}` is not a setting, and the source uses no such symbol");
    let (code, advice) = match (table::resembled(&word.name), name.strip_prefix("arguments.")) {
        (_, Some(argument)) => {
            (Code::UnusedSetting, format!("; did you mean `arguments={argument}:{}`?", word.value))
        }
        (Some(setting @ Setting { is_about_launch: true, .. }), _) => (Code::UnusedSetting, setting.advice()),
        // The source would be built with the wrong settings.
        (Some(setting), _) => (Code::Settings, setting.advice()),
        (None, _) => (Code::UnusedSetting, String::new()),
    };
    Some(Diagnostic::new(code, location, message + &advice))
}

/// A comment's size, where each kernel requires another. Other settings serve many sources, and yield in silence.
fn about_workgroup(resolved: &Resolved, launch: &Launch, locator: &Locator) -> Option<Diagnostic> {
    let program = locator.program;
    let size = launch.workgroup?;
    let gives_size =
        |word: &&Assignment| word.name == "workgroup" && Workgroup::parse(&word.value) == Ok(Workgroup(size));
    let word = resolved.assignments.iter().find(gives_size)?;
    // Zeros stand for no requirement.
    let requires_another = |kernel: &KernelMetadata| {
        kernel
            .required_dimensions
            .is_some_and(|required| !required.contains(&0) && required != size.map(u64::from))
    };
    let [x, y, z] = program.metadata.first()?.required_dimensions?;
    if program.metadata.len() < program.kernels.len() || !program.metadata.iter().all(requires_another) {
        return None;
    }
    let message =
        format!("`workgroup` has no effect, as the metadata's `.reqd_workgroup_size` is {x}x{y}x{z}");
    Some(Diagnostic::new(Code::UnusedSetting, locate(word, locator)?, message))
}

/// The keys of `arguments` that no kernel has. After an error, a kernel or its metadata may only be lost.
fn about_arguments(resolved: &Resolved, locator: &Locator) -> impl Iterator<Item = Diagnostic> {
    let program = locator.program;
    let keys =
        resolved.settings.arguments.keys().filter(|_| !program.kernels.is_empty() && !program.has_errors());
    keys.filter_map(|key| {
        let message = format!("`arguments` has a value without effect: {}", key.mismatch(program)?);
        let gives_key = |word: &&Assignment| {
            word.name == "arguments"
                && parse_arguments(&word.value).is_ok_and(|given| given.iter().any(|(known, _)| known == key))
        };
        let location = resolved.assignments.iter().find(gives_key).and_then(|word| locate(word, locator));
        Some(Diagnostic::new(
            Code::UnusedSetting,
            location.unwrap_or_else(|| locator.first_line(FileId::ROOT)),
            message,
        ))
    })
}

/// The setting that a symbol's name and value both suit, and the value that the setting has.
fn number_setting_meant(
    name: &str,
    value: i64,
    program: &Program,
    settings: &Settings,
) -> Option<(&'static str, i64)> {
    let is_version = u8::try_from(value).is_ok_and(|version| CodeObjectVersion::SUPPORTED.contains(&version));
    let candidates = [
        ("wave", matches!(value, 32 | 64), program.target.wave.lanes().into()),
        ("code-object-version", is_version, program.code_object_version.into()),
        ("cumode", matches!(value, 0 | 1), (settings.cumode == Some(true)).into()),
    ];
    candidates.into_iter().find_map(|(setting, takes_value, actual)| {
        (takes_value && table::find(setting)?.is_resembled_by(name)).then_some((setting, actual))
    })
}
