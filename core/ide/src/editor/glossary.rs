//! One line on each directive and each field of a kernel descriptor.

use gcnls_asm::Dialect;

/// Each row is written `name name: text`.
const ROWS: &str = include_str!("glossary.txt");
/// What the CLRX dialect adds, or means otherwise.
const CLRX_ROWS: &str = include_str!("glossary_clrx.txt");

pub(super) fn describe(directive: &str, dialect: Dialect) -> Option<&'static str> {
    let own = if dialect == Dialect::Clrx { CLRX_ROWS } else { "" };
    let mut rows = own.lines().chain(ROWS.lines()).filter_map(|row| row.split_once(": "));
    let found = rows.find(|(names, _)| names.split(' ').any(|name| name.eq_ignore_ascii_case(directive)));
    found.map(|(_, text)| text)
}

#[test]
fn every_directive_has_a_row() {
    for dialect in [Dialect::Llvm, Dialect::Clrx] {
        let fields = gcnls_asm::KernelField::ALL.iter().map(|field| field.directive());
        let names = dialect.directives().into_iter().chain(fields);
        let missing: Vec<_> = names.filter(|name| describe(name, dialect).is_none()).collect();
        assert!(missing.is_empty(), "add to the glossary: {missing:?}");
    }
}
