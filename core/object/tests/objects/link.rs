use gcnls_object::Format;
use object::{Object, ObjectSymbol};

use crate::{Elf, LINKED, build, messages, program, section};

fn address_of(file: &Elf, name: &str) -> u64 {
    file.symbol_by_name(name).unwrap().address()
}

fn word(bytes: &[u8], offset: usize) -> u64 {
    u32::from_le_bytes(*bytes[offset..].first_chunk().unwrap()).into()
}

#[test]
fn distances_reach_their_targets() {
    let bytes = build(LINKED, Format::Co);
    let file = Elf::parse(&*bytes).unwrap();
    let (code, text) = section(&file, ".text");
    let (descriptor, rodata) = section(&file, ".rodata");
    let reached = |pc: usize| (code + pc as u64).wrapping_add(word(text, pc + 12) << 32 | word(text, pc + 4));
    assert_eq!(reached(4), address_of(&file, "table") + 4);
    assert_eq!(reached(24), section(&file, ".got").0);
    assert_eq!(code + 44 + (word(text, 40) & 0xffff) * 4, address_of(&file, "cold"));
    assert_eq!((descriptor + word(rodata, 16), code % 256), (code, 0));
}

#[test]
fn the_loader_gets_global_symbols_and_pointers() {
    let bytes = build(LINKED, Format::Co);
    let file = Elf::parse(&*bytes).unwrap();
    let names: Vec<_> = file.dynamic_symbols().map(|symbol| symbol.name().unwrap()).collect();
    assert_eq!(names, ["outside", "kernel", "kernel.kd", "pointers"]);

    let rows: Vec<u64> =
        section(&file, ".rela.dyn").1.as_chunks().0.iter().map(|&row| u64::from_le_bytes(row)).collect();
    let got = section(&file, ".got").0;
    let data = section(&file, ".data").0;
    let table = address_of(&file, "table");
    let relative = 13;
    let symbol = |index: u64| index << 32 | 3;
    assert_eq!(
        rows,
        [data, relative, table + 8, got, symbol(1), 0, data + 8, symbol(1), 4, data + 16, symbol(4), 0]
    );
}

#[test]
fn constructors_are_sorted_and_get_their_bounds() {
    let source = ".long __init_array_start@gotpcrel32@lo, __init_array_end@gotpcrel32@lo\n\
                  .section .init_array\n.quad 2\n.section .init_array.101\n.quad 1";
    let bytes = build(source, Format::Co);
    let file = Elf::parse(&*bytes).unwrap();
    let (start, array) = section(&file, ".init_array");
    assert_eq!([word(array, 0), word(array, 8)], [1, 2]);
    assert_eq!(
        ["__init_array_start", "__init_array_end"].map(|name| address_of(&file, name)),
        [start, start + 16]
    );
    assert_eq!(file.dynamic_symbols().count(), 0);
}

#[test]
fn debug_sections_leave_nothing_to_the_loader() {
    let source = ".globl alias\nbase: .long 0\n.size base, 4\nalias = base\n\
                  .section .debug_info\n.long .debug_str + 3, nowhere\n.section .debug_str\n.zero 4";
    let bytes = build(source, Format::Co);
    let file = Elf::parse(&*bytes).unwrap();
    let exported: Vec<_> =
        file.dynamic_symbols().map(|symbol| (symbol.name().unwrap(), symbol.size())).collect();
    assert_eq!(exported, [("alias", 4)]);
    assert_eq!(section(&file, ".debug_info").1, [3, 0, 0, 0, 0, 0, 0, 0]);
}

#[test]
fn raw_output_is_the_linked_text() {
    assert_eq!(build(".globl next\n.long next - .\nnext: .byte 7", Format::Raw), [4, 0, 0, 0, 7]);
    assert!(messages(&program(LINKED), Format::Raw)[0].contains("lies outside `.text`"));
}

#[test]
fn alignment_counts_towards_the_size_limit() {
    let source = ".irp n, 1, 2, 3, 4, 5, 6, 7, 8, 9\n.section .data.\\n\n.p2align 27\n.byte 1\n.endr";
    assert!(messages(&program(source), Format::Obj)[0].ends_with("the limit is 1073741824"));
}

#[test]
fn what_a_loader_cannot_fill_in_is_an_error_only_once_linked() {
    for (source, expected) in [
        (".rodata\nhere: .quad here", "read-only"),
        ("here: .long here", "only 64-bit pointers"),
        (".globl there\n.long there@rel32@lo, there@rel32@hi", "`there` is not defined here"),
        (".globl there\n.hidden there\n.long there@gotpcrel32@lo", "is hidden"),
        (".amdgpu_lds shared, 4\n.long shared@abs32@lo", "is in LDS"),
        ("s_branch far\n.zero 200000\n.section .text.far\nfar: s_endpgm", "32,768 words"),
    ] {
        let program = program(source);
        let found = messages(&program, Format::Co);
        assert!(found.len() == 1 && found[0].contains(expected), "{source}: {found:?}");
        assert_eq!(messages(&program, Format::Obj), [""; 0]);
    }
}
