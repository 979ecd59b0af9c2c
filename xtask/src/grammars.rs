//! The Vim and TextMate grammars: templates filled with the names in `core/isa` and `core/hsail`.

use std::collections::{BTreeMap, BTreeSet};

use gcnls_asm::LaunchValue;
use gcnls_isa::{Mnemonic, Registers};
use serde_json::json;

/// What sets a dialect's grammar apart.
pub struct Dialect {
    name: &'static str,
    title: &'static str,
    comments: &'static [&'static str],
    /// Whether a statement can start after a `;`.
    has_separator: bool,
}

pub const LLVM: Dialect =
    Dialect { name: "amdgpu", title: "AMD GPU assembly", comments: &["//", ";", "#"], has_separator: false };
pub const CLRX: Dialect =
    Dialect { name: "clrx", title: "AMD GPU assembly (CLRX)", comments: &["#"], has_separator: true };

impl Dialect {
    /// `or` and `after_separator` are in the template's kind of regular expression.
    fn fill(&self, template: &str, or: &str, after_separator: &str) -> String {
        template
            .replace("@NAME@", self.name)
            .replace("@TITLE@", self.title)
            .replace("@LAUNCH_VALUES@", &Vec::from_iter(LaunchValue::all().map(|value| value.name)).join(or))
            .replace("@COMMENT@", &self.comments.join(or))
            .replace("@START@", if self.has_separator { after_separator } else { "^" })
    }
}

fn mnemonics() -> BTreeSet<&'static str> {
    Mnemonic::all().map(Mnemonic::name).collect()
}

pub fn vim(dialect: &Dialect) -> String {
    let keywords = |group: &str, names: Vec<&str>| {
        let lines = names.chunks(5).map(|names| format!("syntax keyword {group} {}", names.join(" ")));
        lines.collect::<Vec<_>>().join("\n")
    };
    dialect
        .fill(include_str!("../templates/amdgpu.vim"), r"\|", r"\%(^\|;\)")
        .replace("@REGISTERS@", &keywords("amdgpuRegister", Registers::names().collect()))
        .replace("@INSTRUCTIONS@", &keywords("amdgpuInstruction", mnemonics().into_iter().collect()))
}

pub fn textmate(dialect: &Dialect) -> String {
    // One pattern for each prefix, so that a word is tried against few names.
    let mut by_prefix = BTreeMap::<&str, Vec<&str>>::new();
    for name in mnemonics() {
        let (prefix, rest) = name.split_at(name.find('_').map_or(0, |at| at + 1));
        by_prefix.entry(prefix).or_default().push(rest);
    }
    let patterns = by_prefix.iter().map(|(prefix, rests)| {
        let pattern = format!(r"(?i)\b{prefix}(?:{})(?:_e32|_e64)?(?:_dpp|_sdwa)?\b", rests.join("|"));
        json!({"name": "support.function.instruction.amdgpu", "match": pattern}).to_string()
    });
    dialect
        .fill(include_str!("../templates/amdgpu.tmLanguage.json"), "|", "(?:^|;)")
        .replace("@REGISTERS@", &Registers::names().collect::<Vec<_>>().join("|"))
        .replace("\"@INSTRUCTIONS@\"", &patterns.collect::<Vec<_>>().join(",\n        "))
}

/// Fills either template for HSAIL. `or` is in its kind of regular expression.
pub fn hsail(template: &str, or: &str) -> String {
    use gcnls_hsail::*;
    let words = |vocabularies: &[Vocabulary]| -> Vec<&str> {
        vocabularies.iter().copied().flatten().map(|(_, word)| word.trim_start_matches('$')).collect()
    };
    let properties = [
        Geometry::VOCABULARY,
        ChannelOrder::VOCABULARY,
        ChannelType::VOCABULARY,
        Addressing::VOCABULARY,
        Coordinates::VOCABULARY,
        Filter::VOCABULARY,
    ];
    let lists = [
        ("@OPCODES@", Opcode::all().map(Opcode::name).collect()),
        ("@KEYWORDS@", keywords().chain(words(&[Control::VOCABULARY])).collect()),
        ("@TYPES@", words(&[Type::VOCABULARY])),
        ("@SEGMENTS@", words(&[Segment::VOCABULARY])),
        ("@HEADER_WORDS@", words(&[Profile::VOCABULARY, MachineModel::VOCABULARY, DefaultRound::VOCABULARY])),
        ("@CONSTANTS@", [words(&properties), vec!["WAVESIZE"]].concat()),
    ];
    lists.iter().fold(template.into(), |text, (name, list)| text.replace(name, &list.join(or)))
}
