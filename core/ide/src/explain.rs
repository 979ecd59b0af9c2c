//! The explanations of diagnostic codes, in Markdown.

use gcnls_asm::{Code, Topic, excerpt, nearest};
use gcnls_flow::{RULES, Rule};
use gcnls_isa::Mnemonic;

/// Every code, the rules first.
pub fn codes() -> impl Iterator<Item = Code> {
    RULES.iter().map(|rule| rule.code).chain(Code::BUILT_IN.iter().copied())
}

fn section(rule: &Rule) -> String {
    let Rule { code, explanation, target, wrong, right, .. } = rule;
    let (Topic { name, summary, .. }, severity) = (code.topic(), code.severity().name());
    format!(
        "## {name}\n\n{summary} By default a {severity}.\n\n{explanation}\n\n\
         Wrong, on {target}:\n\n```asm\n{wrong}\n```\n\nRight:\n\n```asm\n{right}\n```\n"
    )
}

/// What a code means, or which processors have an instruction.
pub fn explain(word: &str) -> Result<String, String> {
    if let Some(rule) = RULES.iter().find(|rule| rule.code.name() == word) {
        return Ok(section(rule));
    }
    if let Some(Topic { severity, summary, .. }) = codes().find(|code| code.name() == word).map(Code::topic) {
        return Ok(format!("## {word}\n\n{summary} Severity: {}.\n", severity.name()));
    }
    if let Some(mnemonic) = Mnemonic::find(word) {
        let description = mnemonic.description().map(|text| text + "\n\n").unwrap_or_default();
        let processors: Vec<_> = mnemonic.processors().map(|processor| processor.name).collect();
        return Ok(format!(
            "## {}\n\n{description}An instruction of {}.\n",
            mnemonic.name(),
            processors.join(", ")
        ));
    }
    let known = codes().map(Code::name).chain(Mnemonic::all().map(Mnemonic::name));
    let way_out = nearest(word, known)
        .map_or("`gcnls explain` lists the codes".into(), |right| format!("did you mean `{right}`?"));
    Err(format!("`{}` is neither a diagnostic code nor an instruction; {way_out}", excerpt(word)))
}

/// The manual's page of rules.
pub fn rules_page() -> String {
    let row = |code: Code| {
        let Topic { name, severity, summary } = code.topic();
        let link =
            if matches!(code, Code::Rule(_)) { format!("[`{name}`](#{name})") } else { format!("`{name}`") };
        format!("| {link} | {} | {summary} |\n", severity.name())
    };
    let rows: String = codes().map(row).collect();
    let sections: Vec<_> = RULES.iter().map(section).collect();
    format!(
        "<!-- Written by `cargo xtask generate` from core/flow/src/rules. -->\n\n# Rules\n\n\
         An error means that no right bytes exist, a warning that the code builds but is probably wrong on the GPU, and\n\
         a hint that it is right and could be better. `gcnls explain CODE` prints a code's section. A comment\n\
         `gcnls: allow(CODE)` silences a warning or a hint on its line or the next, and [`gcnls.toml`](settings.md) sets levels.\n\n\
         | code | severity | meaning |\n|---|---|---|\n{rows}\n{}",
        sections.join("\n")
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_two_codes_share_a_name() {
        let names: std::collections::HashSet<_> = codes().map(Code::name).collect();
        assert_eq!(names.len(), codes().count());
    }

    #[test]
    fn a_misspelt_code_names_the_nearest() {
        assert!(explain("hazzard").unwrap_err().ends_with("did you mean `hazard`?"));
    }
}
