//! The Vim and TextMate grammars: templates filled with the names in `core/isa`.

use std::collections::{BTreeMap, BTreeSet};

use gcnls_isa::{Mnemonic, Registers};
use serde_json::json;

fn mnemonics() -> BTreeSet<&'static str> {
    Mnemonic::all().map(Mnemonic::name).collect()
}

pub fn vim() -> String {
    let keywords = |group: &str, names: Vec<&str>| {
        let lines = names.chunks(5).map(|names| format!("syntax keyword {group} {}", names.join(" ")));
        lines.collect::<Vec<_>>().join("\n")
    };
    include_str!("../templates/amdgpu.vim")
        .replace("@REGISTERS@", &keywords("amdgpuRegister", Registers::names().collect()))
        .replace("@INSTRUCTIONS@", &keywords("amdgpuInstruction", mnemonics().into_iter().collect()))
}

pub fn textmate() -> String {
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
    include_str!("../templates/amdgpu.tmLanguage.json")
        .replace("@REGISTERS@", &Registers::names().collect::<Vec<_>>().join("|"))
        .replace("\"@INSTRUCTIONS@\"", &patterns.collect::<Vec<_>>().join(",\n        "))
}
