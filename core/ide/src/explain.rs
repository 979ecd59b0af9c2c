//! The explanations of diagnostic codes, in Markdown.

use gcnls_asm::{Code, Severity, excerpt, nearest};
use gcnls_flow::{RULES, Rule};
use gcnls_isa::Mnemonic;

/// The codes that do not come from a rule.
const SUMMARIES: &[(Code, &str)] = &[
    (Code::Syntax, "A statement cannot be read."),
    (Code::UnknownInstruction, "A word is neither an instruction nor a macro."),
    (Code::UnknownDirective, "A directive does not exist."),
    (Code::UndefinedSymbol, "The value of a symbol is needed, and nothing defines it."),
    (Code::Redefinition, "A name that can have only one definition gets a second."),
    (Code::Expression, "An expression has no value, or not the kind that is needed."),
    (Code::OutOfRange, "A value does not fit its field."),
    (Code::Macro, "A macro, a repeat or a condition is defined, called or closed wrongly."),
    (Code::Include, "A file cannot be found or read."),
    (Code::Section, "A section is declared wrongly, or cannot hold what is put in it."),
    (Code::Limit, "The source runs past a limit on nesting, steps or size."),
    (Code::UserError, "The source reached an `.error` or `.err` directive."),
    (Code::UserWarning, "The source reached a `.warning` directive."),
    (Code::Operand, "An instruction cannot take these operands or modifiers."),
    (Code::Unsupported, "The target lacks an instruction or a feature."),
    (Code::InexactLiteral, "A 64-bit float loses its low half, as a literal holds only 32 bits."),
    (Code::Target, "The target is missing, unknown or contradicted."),
    (Code::Descriptor, "A kernel descriptor has a field that is missing, unknown or out of range."),
    (Code::Metadata, "The metadata is not valid YAML, or does not match its schema."),
    (Code::Relocation, "The output format cannot hold a reference."),
    (
        Code::Allocation,
        "Variables do not fit, or a wait cannot be inserted, or control flow needs a `.cf_*` directive.",
    ),
    (Code::Settings, "`gcnls.toml`, a `gcnls:` comment or a compile command is wrong."),
    (Code::Preprocessor, "The file needs the C preprocessor."),
    (Code::GuessedTarget, "The file states no target, so the editor has inferred one."),
];

fn severity(code: Code) -> &'static str {
    match code.severity() {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Hint => "hint",
    }
}

fn section(rule: &Rule) -> String {
    let Rule { code, summary, explanation, target, wrong, right, .. } = rule;
    let (name, severity) = (code.name(), severity(*code));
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
    if let Some(&(code, summary)) = SUMMARIES.iter().find(|(code, _)| code.name() == word) {
        return Ok(format!("## {word}\n\n{summary} Severity: {}.\n", severity(code)));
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
    let known = Code::ALL.iter().map(|code| code.name()).chain(Mnemonic::all().map(Mnemonic::name));
    let way_out = nearest(word, known)
        .map_or("`gcnls explain` lists the codes".into(), |right| format!("did you mean `{right}`?"));
    Err(format!("`{}` is neither a diagnostic code nor an instruction; {way_out}", excerpt(word)))
}

/// Every code with its default severity and its summary, the rules first.
pub fn codes() -> impl Iterator<Item = (&'static str, &'static str, &'static str)> {
    let all = RULES.iter().map(|rule| (rule.code, rule.summary)).chain(SUMMARIES.iter().copied());
    all.map(|(code, summary)| (code.name(), severity(code), summary))
}

/// The manual's page of rules.
pub fn rules_page() -> String {
    let row = |(index, (name, severity, summary))| match index < RULES.len() {
        true => format!("| [`{name}`](#{name}) | {severity} | {summary} |\n"),
        false => format!("| `{name}` | {severity} | {summary} |\n"),
    };
    let rows: String = codes().enumerate().map(row).collect();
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
    fn every_code_is_explained() {
        for code in Code::ALL {
            assert!(explain(code.name()).is_ok(), "`{}` needs a rule or a summary", code.name());
        }
    }

    #[test]
    fn a_misspelt_code_names_the_nearest() {
        assert!(explain("hazzard").unwrap_err().ends_with("did you mean `hazard`?"));
    }
}
