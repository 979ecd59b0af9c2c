//! The rules, each tested on small sources through [`fixture::check`].

mod arguments;
mod branches;
mod buffers;
mod calls;
mod clrx;
mod computed;
mod cycles;
mod descriptors;
mod diff;
mod distances;
mod edits;
mod fixture;
mod flags;
mod hazards;
mod high_vgprs;
mod launch;
mod lds;
mod mazes;
mod meanings;
mod msb;
mod ordering;
mod pins;
mod random;
mod regions;
mod registers;
mod report;
mod stalls;
mod unchecked;
mod variables;
mod waits;

use gcnls_flow::RULES;

#[test]
fn each_wrong_example_is_reported_and_each_right_one_is_clean() {
    for rule in RULES {
        let codes = |source| {
            fixture::findings(rule.target, source).iter().map(|found| found.code).collect::<Vec<_>>()
        };
        assert_eq!(codes(rule.wrong), [rule.code], "{}", rule.wrong);
        assert_eq!(codes(rule.right), [], "{}", rule.right);
        fixture::try_fixes(rule.target, rule.wrong, rule.code.name());
    }
}
