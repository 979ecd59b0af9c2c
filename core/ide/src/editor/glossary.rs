//! One line on each directive and each field of a kernel descriptor.

/// Each row is written `name name: text`.
const ROWS: &str = include_str!("glossary.txt");

pub(super) fn describe(directive: &str) -> Option<&'static str> {
    let mut rows = ROWS.lines().filter_map(|row| row.split_once(": "));
    let found = rows.find(|(names, _)| names.split(' ').any(|name| name.eq_ignore_ascii_case(directive)));
    found.map(|(_, text)| text)
}

#[test]
fn every_directive_has_a_row() {
    let fields = gcnls_asm::KernelField::ALL.iter().map(|field| field.directive());
    let missing: Vec<_> =
        gcnls_asm::directive_names().chain(fields).filter(|name| describe(name).is_none()).collect();
    assert!(missing.is_empty(), "add to glossary.txt: {missing:?}");
}
