//! The rules. Each file holds one, with its explanation, check, messages and fixes.

mod hazard;
mod missing_wait;

use gcnls_asm::{Code, Diagnostic};

use crate::flow::Flow;

pub struct Rule {
    pub code: Code,
    pub summary: &'static str,
    /// In Markdown.
    pub explanation: &'static str,
    /// The target of the two examples.
    pub target: &'static str,
    /// Code that the rule reports.
    pub wrong: &'static str,
    /// The same code, mended.
    pub right: &'static str,
    pub(crate) check: fn(&Flow, &mut Vec<Diagnostic>),
}

pub static RULES: &[Rule] = &[missing_wait::RULE, hazard::RULE];
