//! The makefile rule of `-MD`, which tells make or ninja when to build again.

use std::path::Path;

use gcnls_driver::Flags;

use super::source::shown;

pub fn text(output: &Path, files_read: &[&Path], flags: &Flags) -> String {
    let mut text =
        if flags.rule_targets.is_empty() { escape(output) } else { flags.rule_targets.join(" ") } + ":";
    text.extend(files_read.iter().map(|path| format!(" \\\n  {}", escape(path))));
    text.push('\n');
    text.extend(files_read.iter().filter(|_| flags.phony_rules).map(|path| format!("\n{}:\n", escape(path))));
    text
}

fn escape(path: &Path) -> String {
    shown(path).replace('$', "$$").replace('#', "\\#").replace(' ', "\\ ")
}
