//! A test is one source. `//~` marks each line that must be reported: then come `hint` if it is one, and the fix.

use std::io;
use std::path::Path;
use std::sync::Arc;

use gcnls_asm::{Diagnostic, Dialect, Edit, Files, Options, Plan, Program, Severity, assemble};
use gcnls_flow::{Depth, Launch, Memos, RULES, analyse, complete, resolve_vgprs};
use gcnls_isa::Wave;

struct Source(Arc<String>);

impl Files for Source {
    fn text(&self, _: &Path) -> io::Result<Arc<String>> {
        Ok(self.0.clone())
    }

    fn bytes(&self, _: &Path) -> io::Result<Vec<u8>> {
        Err(io::ErrorKind::NotFound.into())
    }
}

/// A target may end in `/64` for wave64. A source that starts with `.rocm` or `.rawcode` is in the CLRX dialect.
fn program_with_plan(target: &str, source: &str, plan: Option<Plan>) -> Program {
    let (target, wave) =
        target.strip_suffix("/64").map_or((target, None), |target| (target, Some(Wave::W64)));
    let dialect =
        if [".rocm", ".rawcode", ".amd\n", ".gallium"].iter().any(|format| source.starts_with(format)) {
            Dialect::Clrx
        } else {
            Dialect::Llvm
        };
    let options = Options {
        target: Some(target.parse().unwrap()),
        dialect,
        wave,
        plan,
        listing: true,
        ..Options::default()
    };
    assemble(Path::new("test.s"), &Source(Arc::new(source.into())), &options)
}

pub fn program(target: &str, source: &str) -> Program {
    let mut program = program_with_plan(target, source, None);
    resolve_vgprs(&mut program);
    program
}

/// With its registers allocated and its waits inserted.
pub fn completed(target: &str, source: &str) -> Program {
    completed_with(target, source, |_| {})
}

/// Lets `change` tamper with each plan on its way to the assembler.
pub fn completed_with(target: &str, source: &str, change: impl Fn(&mut Plan)) -> Program {
    let mut program = program(target, source);
    complete(&mut program, &mut |program, plan| {
        let mut plan = plan.clone();
        change(&mut plan);
        *program = program_with_plan(target, source, Some(plan));
    });
    program
}

pub fn findings(target: &str, source: &str) -> Vec<Diagnostic> {
    let program = program(target, source);
    assert_eq!(program.diagnostics, [], "in\n{source}");
    analysed(&program, None)
}

pub fn analysed(program: &Program, memos: Option<&Memos>) -> Vec<Diagnostic> {
    analyse(program, &Launch::default(), Depth::Hints, memos)
        .iter()
        .map(|found| found.worded(program).into_owned())
        .collect()
}

/// Makes a kernel `k` of some code. Fields are given without `.amdhsa_`, and the register counts have defaults.
pub fn kernel(code: &str, fields: &[&str]) -> String {
    let is_stated =
        |default: &&str| fields.iter().any(|field| field.split(' ').next() == default.split(' ').next());
    let defaults =
        ["next_free_vgpr 16", "next_free_sgpr 32"].into_iter().filter(|default| !is_stated(default));
    let fields: String =
        fields.iter().copied().chain(defaults).map(|field| format!(".amdhsa_{field}\n")).collect();
    format!(".globl k\nk:\n{code}\n.rodata\n.amdhsa_kernel k\n{fields}.end_amdhsa_kernel\n")
}

#[track_caller]
pub fn check(code: &str, target: &str, source: &str) {
    assert!(RULES.iter().any(|rule| rule.code.name() == code), "there is no rule `{code}`");
    let marks = source
        .lines()
        .enumerate()
        .filter_map(|(line, text)| Some((line, text.split_once("//~")?.1.trim().into())));
    let program = program(target, source);
    let describe = |found: &Diagnostic| {
        let fix = found.fixes.first().map_or("", |fix| match &fix.edit {
            Edit::Replace(_, text) | Edit::InsertBefore(_, text) => text,
        });
        let level = if found.severity == Severity::Hint { "hint" } else { "" };
        (
            program.steps[found.span.step].line as usize,
            format!("{level} {}", fix.replace('\n', "; ")).trim().to_owned(),
        )
    };
    let found: Vec<_> =
        findings(target, source).into_iter().filter(|found| found.code.name() == code).collect();
    let mut described: Vec<_> = found.iter().map(describe).collect();
    described.sort();
    let messages: Vec<_> = found.iter().map(|found| &found.message).collect();
    assert_eq!(described, marks.collect::<Vec<_>>(), "on {target}: {messages:#?}");
    try_fixes(target, source, code);
}

/// The same lines as a source in the CLRX dialect.
pub fn in_clrx(source: &str) -> String {
    format!(".rawcode; {}", source.replace("//", "# //"))
}

/// Checks a source in each dialect that has the target.
#[track_caller]
pub fn check_both(code: &str, target: &str, source: &str) {
    check(code, target, source);
    if ["gfx700", "gfx803", "gfx900", "gfx906", "gfx1010"].contains(&target) {
        check(code, target, &in_clrx(source));
    }
}

/// Each fix must take its finding away, bring no new warning, and leave a source that builds.
pub fn try_fixes(target: &str, source: &str, code: &str) {
    let program = program(target, source);
    let before = findings(target, source);
    let count = |all: &[Diagnostic], counts: &dyn Fn(&Diagnostic) -> bool| {
        all.iter().filter(|found| counts(found)).count()
    };
    for fix in before.iter().filter(|found| found.code.name() == code).flat_map(|found| &found.fixes) {
        let mut fixed = source.to_owned();
        match &fix.edit {
            Edit::Replace(span, text) => fixed.replace_range(program.locate(*span).range, text),
            Edit::InsertBefore(step, text) => {
                fixed.insert_str(program.locate(program.span(*step)).range.start, &format!("{text}\n"));
            }
        }
        let after = findings(target, &fixed);
        let is_same = |found: &Diagnostic| found.code.name() == code;
        let is_warning = |found: &Diagnostic| found.severity == Severity::Warning;
        assert!(count(&after, &is_same) < count(&before, &is_same), "still there:\n{fixed}");
        assert!(count(&after, &is_warning) <= count(&before, &is_warning), "made worse:\n{fixed}");
    }
}
