//! The flags that say how to assemble, in the spellings of gcnls, llvm-mc, clang and clrxasm.

use std::ffi::OsString;
use std::path::PathBuf;

use gcnls_asm::clrx::{self, Architecture, Container, Gpu};
use gcnls_asm::{CodeObjectVersion, Dialect};
use gcnls_isa::{Feature, Subarch, Target, Wave};
use gcnls_object::Format;
use gcnls_source::Severity;

use super::Settings;
use super::value::{Level, one_of, store, unknown};
use crate::Choice;

/// What a command line says about assembling.
#[derive(Default)]
pub struct Flags {
    /// Their paths are as they were written; see [`Settings::anchored`].
    pub settings: Settings,
    /// `--config`: the configuration of `gcnls.toml` to use.
    pub configuration: Option<String>,
    /// `--index`: the code object of a bundle to use.
    pub member_index: Option<usize>,
    /// Whether the call is written for llvm-mc, which reads standard input unless it is given a file.
    pub is_llvm_mc: bool,
    /// `-MD`: write a makefile rule that lists the files read.
    pub write_rule: bool,
    /// `-MF`: where to write that rule.
    pub rule_file: Option<PathBuf>,
    /// `-MT`: what that rule builds, if not the output.
    pub rule_targets: Vec<String>,
    /// `-MP`: give each file read a rule of its own, so that deleting one does not break `make`.
    pub phony_rules: bool,
    subarch: Subarch,
    /// Whether the call is written for clang, to which `-D` is for the C preprocessor only.
    is_clang: bool,
    /// The symbols of `-D` alone, and those of `--defsym` alone.
    macros: Settings,
    defsyms: Settings,
    /// The folders of `-Wa,-I`, which clang searches after those of its own `-I`.
    forwarded_folders: Vec<PathBuf>,
    xnack: Option<bool>,
    sramecc: Option<bool>,
}

#[derive(Clone, Copy)]
enum Shape {
    /// `-c`
    Switch,
    /// `-mcpu=gfx90a` or `-mcpu gfx90a`
    Value,
    /// `-Ifolder` or `-I folder`
    Joined,
    /// `-O2`, `-Wall`: the rest of the word, if there is any.
    Prefix,
}

type Action = fn(&mut Flags, &str) -> Result<(), String>;

/// The first row that fits a word counts. One dash and two are the same, as they are for llvm-mc.
#[rustfmt::skip]
const ROWS: &[(&[&str], Shape, Action)] = {
    use Shape::*;
    &[
        (&["target"], Value, |flags, text| {
            flags.is_clang |= Subarch::starts(text);
            if Subarch::starts(text) { flags.triple(text) } else { flags.processor(text) }
        }),
        (&["mcpu", "offload-arch"], Value, Flags::processor),
        (&["triple"], Value, |flags, text| flags.triple(text).map(|()| flags.is_llvm_mc = true)),
        (&["arch"], Value, |flags, text| if Subarch::starts(text) { flags.subarch(text) } else { flags.architecture(text) }),
        (&["wave"], Value, |flags, text| store(&mut flags.settings.wave, text)),
        (&["altmacro"], Value, |flags, text| store(&mut flags.settings.altmacro, text)),
        (&["dialect"], Value, |flags, text| store(&mut flags.settings.dialect, text)),
        (&["workgroup"], Value, |flags, text| store(&mut flags.settings.workgroup, text)),
        (&["arguments"], Value, |flags, text| flags.settings.add_arguments(&text.replace('=', ":"))),
        (&["launch-lds"], Value, |flags, text| store(&mut flags.settings.launch_lds, text)),
        (&["compiler-hints"], Switch, |flags, _| set(&mut flags.settings.compiler_hints, Some(true))),
        (&["level"], Value, |flags, text| flags.settings.set_level(text)),
        (&["config"], Value, |flags, text| set(&mut flags.configuration, Some(text.into()))),
        (&["index"], Value, |flags, text| {
            set(&mut flags.member_index, Some(text.parse().map_err(|_| "an index is a number from `gcnls disasm --list`")?))
        }),
        (&["code-object-version", "mcode-object-version", "amdhsa-code-object-version"], Value,
            |flags, text| store(&mut flags.settings.code_object_version, text)),
        (&["format"], Value, |flags, text| flags.format(text, &[("co", Format::Co), ("obj", Format::Obj), ("raw", Format::Raw)])),
        (&["filetype"], Value, |flags, text| flags.format(text, &[("obj", Format::Obj)])),
        (&["c"], Switch, |flags, _| set(&mut flags.settings.format, Some(Format::Obj))),
        (&["x"], Value, |flags, text| {
            let languages = [("assembler", false), ("assembler-with-cpp", true)];
            flags.settings.preprocess = one_of(text, "a supported language", &languages)?;
            flags.settings.is_plain = !flags.settings.preprocess;
            set(&mut flags.is_clang, true)
        }),
        (&["I"], Joined, |flags, text| flags.settings.add_include(text)),
        (&["D"], Joined, |flags, text| flags.settings.define(text).and(flags.macros.define(text))),
        (&["defsym"], Value, |flags, text| flags.settings.define(text).and(flags.defsyms.define(text))),
        (&["mattr"], Value, |flags, text| text.split(',').try_for_each(|word| flags.attribute(word))),
        (&["Wa,"], Prefix, |flags, text| flags.forward(text.split(','))),
        (&["mllvm", "Xassembler"], Value, |flags, text| flags.forward([text])),
        (&["g0"], Switch, |flags, _| set(&mut flags.settings.debug, false)),
        (&["g", "g1", "g2", "g3", "ggdb", "gdwarf", "gdwarf-5", "gline-tables-only"], Switch,
            |flags, _| set(&mut flags.settings.debug, true)),
        (&["MD", "MMD"], Switch, |flags, _| set(&mut flags.write_rule, true)),
        (&["MP"], Switch, |flags, _| set(&mut flags.phony_rules, true)),
        (&["MF"], Joined, |flags, text| set(&mut flags.rule_file, Some(text.into()))),
        (&["MT", "MQ"], Joined, |flags, text| { flags.rule_targets.push(text.into()); Ok(()) }),
        (&["w", "noWarnings"], Switch, |flags, _| flags.allow_warnings()),
        // clrxasm's. Each also says that the source is in its dialect.
        (&["gpuType"], Value, Flags::gpu),
        (&["A"], Joined, Flags::architecture),
        (&["includePath"], Value, |flags, text| flags.settings.add_include(text)),
        (&["6", "64bit"], Switch, |flags, _| set(&mut flags.clrx().is_64bit, true)),
        (&["3", "wave32"], Switch, |flags, _| { flags.clrx(); set(&mut flags.settings.wave, Some(Wave::W32)) }),
        (&["S", "forceAddSymbols"], Switch, |flags, _| set(&mut flags.clrx().add_symbols, true)),
        (&["a", "alternate"], Switch, |flags, _| set(&mut flags.clrx().alternate_macros, true)),
        (&["m", "noMacroCase"], Switch, |flags, _| set(&mut flags.clrx().macro_case_counts, true)),
        (&["buggyFPLit"], Switch, |flags, _| set(&mut flags.clrx().modes.old_floats, true)),
        (&["oldModParam"], Switch, |flags, _| set(&mut flags.clrx().modes.old_flags, true)),
        (&["newROCmBinFormat"], Switch, |flags, _| set(&mut flags.clrx().new_rocm_layout, true)),
        (&["policy"], Value, |flags, text| set(&mut flags.clrx().policy, version(text)?)),
        (&["llvmVersion"], Value, |flags, text| set(&mut flags.clrx().llvm_version, version(text)?)),
        (&["driverVersion"], Value, |flags, text| set(&mut flags.clrx().driver_version, version(text)?)),
        (&["binaryFormat"], Value, Flags::container),
        (&["t"], Joined, |flags, text| set(&mut flags.clrx().driver_version, version(text)?)),
        (&["b"], Joined, Flags::container),
        // These change no byte of an assembled file.
        (&["nogpulib", "nogpuinc", "nostdlib", "fPIC", "fpic", "pipe", "assemble", "fintegrated-as", "Qunused-arguments",
           "fcolor-diagnostics", "fno-color-diagnostics"], Switch, |_, _| Ok(())),
        (&["Wl,", "Wp,"], Prefix, |_, _| Err(LACKING.into())),
        (&["O", "W", "rocm-path=", "fdiagnostics-"], Prefix, |_, _| Ok(())),
        (&["mno-"], Prefix, |flags, name| flags.feature(name, false)),
        (&["m"], Prefix, |flags, name| flags.feature(name, true)),
    ]
};

const LACKING: &str = "gcnls does not have this option, and the output might differ without it";

fn set<T>(slot: &mut T, value: T) -> Result<(), String> {
    *slot = value;
    Ok(())
}

fn version(text: &str) -> Result<Option<u32>, String> {
    text.parse().map(Some).map_err(|_| "a version is a number, such as 240500".into())
}

impl Flags {
    /// Reads the flags that it knows, and hands back the other words.
    pub fn parse(words: impl IntoIterator<Item = OsString>) -> Result<(Self, Vec<OsString>), String> {
        let mut flags = Self::default();
        let rest = flags.read(words, |_| false)?;
        // clap would take such a word for a run of short options, and name only its first letter.
        let is_foreign = |word: &&OsString| match word.as_encoded_bytes() {
            [b'-', first, _, ..] => !b"-o".contains(first),
            _ => false,
        };
        if let Some(word) = rest.iter().take_while(|word| *word != "--").find(is_foreign) {
            return Err(format!("`{}`: {LACKING}", word.display()));
        }
        flags.finish().map(|()| (flags, rest))
    }

    /// Which code objects of a bundle the call is about.
    pub fn choice(&self) -> Choice {
        Choice { target: self.settings.target, index: self.member_index }
    }

    /// The settings in a command that a build system recorded, if it is one for an AMD GPU.
    pub(super) fn recorded(words: Vec<String>) -> Option<Result<Settings, String>> {
        let names_gpu =
            |word: &String| word.rsplit('=').next().is_some_and(|value| value.parse::<Target>().is_ok());
        words.iter().any(|word| word.contains("amdgcn") || word.contains("-amdhsa") || names_gpu(word)).then(
            || {
                // Build systems hand every source the C macros of the project, which need not be numbers.
                let mut flags = Self::default();
                // Nor does a `-w` that is meant for a compiler silence the editor.
                let words = words.into_iter().filter(|word| word != "-w");
                flags.read(words.map(OsString::from), |name| ["D", "t", "b"].contains(&name))?;
                flags.finish().map(|()| Settings { dialect: None, ..flags.settings })
            },
        )
    }

    fn read(
        &mut self,
        words: impl IntoIterator<Item = OsString>,
        may_fail: fn(&str) -> bool,
    ) -> Result<Vec<OsString>, String> {
        let mut words = words.into_iter().peekable();
        let mut rest = Vec::new();
        while let Some(word) = words.next() {
            let mut text = word.to_string_lossy();
            // To clrxasm `-g` names a GPU, and to LLVM it asks for line tables.
            let is_gpu = |name: &str| Gpu::find(name).is_some();
            match text.strip_prefix("-g") {
                Some("") if words.peek().is_some_and(|next| is_gpu(&next.to_string_lossy())) => {
                    text = "--gpuType".into()
                }
                Some(name) if is_gpu(name) => text = format!("--gpuType={name}").into(),
                _ => {}
            }
            if let Some(actions) = run_of_switches(&text) {
                actions.into_iter().try_for_each(|action| action(self, ""))?;
                continue;
            }
            let Some((name, value, action)) = find_row(&text) else {
                let ends_flags = word == "--";
                rest.push(word);
                if ends_flags {
                    rest.extend(&mut words);
                }
                continue;
            };
            let (outcome, shown) = match value {
                Some(value) => (action(self, value), text.to_string()),
                None => {
                    let value = words.next().ok_or_else(|| format!("`{text}` needs a value"))?;
                    (action(self, &value.to_string_lossy()), format!("{text} {}", value.display()))
                }
            };
            outcome.or_else(
                |reason| if may_fail(name) { Ok(()) } else { Err(format!("`{shown}`: {reason}")) },
            )?;
        }
        Ok(rest)
    }

    /// Reads the words that clang would hand on to its assembler.
    fn forward<'a>(&mut self, words: impl IntoIterator<Item = &'a str>) -> Result<(), String> {
        let own_folders = self.settings.include.len();
        let rest = self.read(words.into_iter().map(OsString::from), |_| false)?;
        self.forwarded_folders.extend(self.settings.include.drain(own_folders..));
        if rest.is_empty() { Ok(()) } else { Err(LACKING.into()) }
    }

    /// A target id may follow the triple, as it does in `.amdgcn_target`.
    fn triple(&mut self, text: &str) -> Result<(), String> {
        let (architecture, id) = match text.splitn(5, '-').collect::<Vec<_>>()[..] {
            [architecture, _, "amdhsa", _, id] => (architecture, id),
            [architecture, _, "amdhsa", ..] | [architecture, "amdhsa"] => (architecture, ""),
            _ => return Err("only AMD HSA's triples are supported, such as amdgcn-amd-amdhsa".into()),
        };
        self.subarch(architecture)?;
        if id.is_empty() {
            return Ok(());
        }
        self.processor(&self.subarch.target(id).map_err(|error| error.to_string())?.to_string())
    }

    fn subarch(&mut self, text: &str) -> Result<(), String> {
        set(&mut self.subarch, Subarch::parse(text).map_err(|error| error.to_string())?)
    }

    fn processor(&mut self, text: &str) -> Result<(), String> {
        let earlier = self.settings.target;
        store(&mut self.settings.target, text)?;
        match earlier.filter(|&earlier| Some(earlier) != self.settings.target) {
            Some(earlier) => {
                Err(format!("one call assembles for one target, and {earlier} is already given"))
            }
            None => Ok(()),
        }
    }

    fn clrx(&mut self) -> &mut clrx::Options {
        self.settings.dialect.get_or_insert(Dialect::Clrx);
        &mut self.settings.clrx
    }

    fn gpu(&mut self, text: &str) -> Result<(), String> {
        self.clrx();
        store(&mut self.settings.gpu, text)
    }

    fn architecture(&mut self, text: &str) -> Result<(), String> {
        let found = Architecture::find(text)
            .ok_or_else(|| unknown(text, "an architecture", Architecture::names().chain(["amdgcn"])))?;
        self.gpu(found.first_gpu().name())
    }

    fn container(&mut self, text: &str) -> Result<(), String> {
        set(
            &mut self.clrx().container,
            Some(one_of(&text.to_ascii_lowercase(), "a binary format", &Container::NAMES)?),
        )
    }

    fn allow_warnings(&mut self) -> Result<(), String> {
        let warnings = crate::explain::codes().filter(|code| code.severity() == Severity::Warning);
        self.settings.levels.extend(warnings.map(|code| (code, Level::Allow)));
        Ok(())
    }

    fn format(&mut self, text: &str, choices: &[(&str, Format)]) -> Result<(), String> {
        set(&mut self.settings.format, Some(one_of(text, "a supported kind of output", choices)?))
    }

    fn attribute(&mut self, word: &str) -> Result<(), String> {
        match word.strip_prefix('-') {
            _ if word.is_empty() => Ok(()),
            Some(name) => self.feature(name, false),
            None => self.feature(word.trim_start_matches('+'), true),
        }
    }

    fn feature(&mut self, name: &str, on: bool) -> Result<(), String> {
        let settings = &mut self.settings;
        match (name, on) {
            ("xnack", _) => self.xnack = Some(on),
            ("sramecc" | "sram-ecc", _) => self.sramecc = Some(on),
            ("cumode", _) => settings.cumode = Some(on),
            ("real-true16", _) => settings.true16 = Some(on),
            ("wavefrontsize64", true) | ("wavefrontsize32", false) => settings.wave = Some(Wave::W64),
            ("wavefrontsize32", true) | ("wavefrontsize64", false) => settings.wave = Some(Wave::W32),
            ("code-object-v3", _) => {
                settings.code_object_version = Some(CodeObjectVersion(if on { 3 } else { 2 }))
            }
            _ => return Err(LACKING.into()),
        }
        Ok(())
    }

    /// Folds the triple, and the modes that were given on their own, into the target.
    fn finish(&mut self) -> Result<(), String> {
        if let Some(message) = self.settings.conflict() {
            return Err(message);
        }
        self.settings.include.append(&mut self.forwarded_folders);
        if self.is_clang {
            self.settings.symbols = std::mem::take(&mut self.defsyms.symbols);
            self.settings.c_macros = std::mem::take(&mut self.macros.symbols);
        }
        if let Some(target) = self.settings.target.or(self.subarch.implied().map(Target::new)) {
            self.settings.target = Some(self.subarch.admit(target).map_err(|error| error.to_string())?);
        }
        for (name, feature, on) in
            [("xnack", Feature::Xnack, self.xnack), ("sramecc", Feature::Sramecc, self.sramecc)]
        {
            let Some(on) = on else { continue };
            let target = self
                .settings
                .target
                .as_mut()
                .ok_or_else(|| format!("{name} needs a processor; add `-mcpu`"))?;
            match (target.has(feature), feature) {
                (true, Feature::Xnack) => target.xnack = Some(on),
                (true, _) => target.sramecc = Some(on),
                (false, _) if on => return Err(format!("{} has no {name} mode", target.processor)),
                (false, _) => {}
            }
        }
        Ok(())
    }
}

/// clrxasm's short switches, written together as in `-6w`.
fn run_of_switches(word: &str) -> Option<Vec<Action>> {
    let letters = word.strip_prefix('-').filter(|letters| letters.len() > 1)?;
    let action = |letter| Some(find_row(&"63Samw".contains(letter).then(|| format!("-{letter}"))?)?.2);
    letters.chars().map(action).collect()
}

/// The flag's name, its value unless that is the next word, and what to do with it.
fn find_row(word: &str) -> Option<(&'static str, Option<&str>, Action)> {
    let flag = word.strip_prefix("--").or(word.strip_prefix('-'))?;
    ROWS.iter().find_map(|&(names, shape, action)| {
        names.iter().find_map(|&name| match (shape, flag.strip_prefix(name)?) {
            // `--baseline` is no `-b aseline`: clrxasm's short options have one dash.
            (Shape::Joined, _) if word.starts_with("--") && ["b", "t"].contains(&name) => None,
            (Shape::Value | Shape::Joined, "") => Some((name, None, action)),
            (Shape::Value, rest) => Some((name, Some(rest.strip_prefix('=')?), action)),
            (Shape::Switch, rest @ "") | (Shape::Joined | Shape::Prefix, rest) => {
                Some((name, Some(rest), action))
            }
            (Shape::Switch, _) => None,
        })
    })
}
