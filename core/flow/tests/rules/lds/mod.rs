//! The rules that follow each lane's addresses.

mod addresses;
mod banks;
mod barriers;
mod copies;
mod races;
mod random;
mod sources;

use gcnls_asm::{Diagnostic, Program, Severity};
use gcnls_flow::{Depth, Launch, analyse};

use crate::fixture::{kernel, program};

/// A kernel with its arguments at `s[0:1]`. Statements may be parted by `;`, and end at a mark.
fn source(target: &str, lds: u32, code: &str) -> String {
    let size = format!("group_segment_fixed_size {lds}");
    let mut fields = vec!["user_sgpr_kernarg_segment_ptr 1", "kernarg_size 64", &size];
    fields.extend(["gfx90a", "gfx942", "gfx950"].contains(&target).then_some("accum_offset 16"));
    kernel(&format!("{}\ns_endpgm", code.replace(';', "\n")), &fields)
}

pub fn group_of(size: u32) -> Launch {
    Launch { workgroup: Some([size, 1, 1]), ..Launch::default() }
}

fn findings(rule: &str, target: &str, launch: &Launch, source: &str) -> (Program, Vec<Diagnostic>) {
    let program = program(target, source);
    assert_eq!(program.diagnostics, [], "in\n{source}");
    let at = |depth| {
        let own =
            analyse(&program, launch, depth, None).into_iter().filter(|found| found.code.name() == rule);
        own.map(|found| found.worded(&program).into_owned()).collect::<Vec<_>>()
    };
    let (all, warnings) = (at(Depth::Hints), at(Depth::Warnings));
    let is_warning = |found: &&Diagnostic| found.severity == Severity::Warning;
    assert!(all.iter().filter(is_warning).eq(&warnings), "a build warns otherwise in\n{source}");
    (program, all)
}

/// `//~` marks each line that must be reported: then come `hint` if it is one, and a part of the message.
#[track_caller]
fn check_launched(rule: &str, target: &str, launch: &Launch, source: &str) {
    let (program, found) = findings(rule, target, launch, source);
    let marks =
        source.lines().enumerate().filter_map(|(line, text)| Some((line, text.split_once("//~")?.1.trim())));
    let messages: Vec<_> = found.iter().map(|found| &found.message).collect();
    assert_eq!(found.len(), marks.clone().count(), "on {target}: {messages:#?} in\n{source}");
    for (line, mark) in marks {
        let (severity, words) =
            mark.strip_prefix("hint").map_or((Severity::Warning, mark), |rest| (Severity::Hint, rest.trim()));
        let is_marked = |found: &Diagnostic| {
            program.steps[found.span.step].line as usize == line
                && found.severity == severity
                && found.message.contains(words)
        };
        assert!(
            found.iter().any(is_marked),
            "on {target}, no `{mark}` at line {line}: {messages:#?} in\n{source}"
        );
    }
}

/// With a work-group of 128 and 16 KiB of LDS.
#[track_caller]
fn check(rule: &str, target: &str, code: &str) {
    check_launched(rule, target, &group_of(128), &source(target, 16384, code));
}
