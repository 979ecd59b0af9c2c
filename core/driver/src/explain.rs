//! The explanations of diagnostic codes, in Markdown.

use gcnls_flow::{RULES, Rule};
use gcnls_isa::Mnemonic;
use gcnls_source::{Code, Topic, excerpt, nearest};

/// Every code, the rules first.
pub fn codes() -> impl Iterator<Item = Code> {
    RULES.iter().map(|rule| rule.code).chain(Code::BUILT_IN.iter().copied())
}

/// All that an `allow` comment or a level can name. A kind stands as a code of its own.
pub(crate) fn codes_and_kinds() -> impl Iterator<Item = Code> {
    codes().chain(RULES.iter().flat_map(Rule::kinds).map(Code::Rule))
}

fn kinds_table(rule: &Rule) -> String {
    let rows: String = rule.kinds().map(|kind| format!("| `{}` | {} |\n", kind.name, kind.summary)).collect();
    if rows.is_empty() { rows } else { format!("| kind | meaning |\n|---|---|\n{rows}\n") }
}

fn section(rule: &Rule) -> String {
    let kinds = kinds_table(rule);
    let Rule { code, explanation, target, wrong, right, .. } = rule;
    let Topic { name, summary, .. } = code.topic();
    let severity = code.severity().name();
    format!(
        "## {name}\n\n{summary} By default a {severity}.\n\n{explanation}\n\n{kinds}\
         Wrong, on {target}:\n\n```asm\n{wrong}\n```\n\nRight:\n\n```asm\n{right}\n```\n"
    )
}

/// What a code means. The word may be a misspelt instruction too, which the error then names.
pub fn explain(word: &str) -> Result<String, String> {
    if let Some(rule) = RULES.iter().find(|rule| rule.code.name() == word) {
        return Ok(section(rule));
    }
    if let Some(Topic { severity, summary, .. }) =
        codes_and_kinds().find(|code| code.name() == word).map(Code::topic)
    {
        let more = word.split_once('/').map(|(code, _)| format!(" `gcnls explain {code}` has more."));
        return Ok(format!(
            "## {word}\n\n{summary} Severity: {}.{}\n",
            severity.name(),
            more.unwrap_or_default()
        ));
    }
    let known = codes_and_kinds().map(Code::name).chain(Mnemonic::all().map(Mnemonic::name));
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
         `gcnls: allow(CODE)` silences a warning or a hint on its line or, standing alone, on the next, and\n\
         [`gcnls.toml`](settings.md) sets levels. Both also take a kind, such as `hazard/m0-lds`.\n\n\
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
