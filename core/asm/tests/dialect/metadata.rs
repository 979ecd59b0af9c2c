//! Metadata blocks.

use gcnls_asm::{CodeObjectVersion, Program, metadata_source};

use crate::{diagnostics, program};

const EMPTY: &str = "amdhsa.version: [1, 2]\namdhsa.kernels: []\n";
const KERNEL: &str = "\
amdhsa.version: [ 1, 2 ]
amdhsa.kernels:
- .name: k ; a comment
  .symbol: k.kd
  .kernarg_segment_size: 0x10
  .kernarg_segment_align: 8
  .group_segment_fixed_size: 0
  .private_segment_fixed_size: 0
  .wavefront_size: 64
  .sgpr_count: 8
  .vgpr_count: 4 # another
  .max_flat_workgroup_size: 256
  .args:
    - { .name: n, .size: 8, .offset: 8, .value_kind: by_value }
";

fn block(yaml: &str) -> Program {
    program(&format!(".amdgpu_metadata\n---\n{yaml}\n...\n.end_amdgpu_metadata"))
}

#[track_caller]
fn payload(program: &Program) -> &[u8] {
    assert_eq!(diagnostics(program), [""; 0]);
    let note = &program.sections[1].bytes;
    let size = |at: usize| u32::from_le_bytes(*note[at..].first_chunk().unwrap()) as usize;
    &note[12 + size(0).next_multiple_of(4)..][..size(4)]
}

#[test]
fn scalars_get_the_types_that_llvm_gives_them() {
    let cases: &[(&str, &[u8])] = &[
        ("n", b"\xa1n"),
        ("True", b"\xa4True"),
        ("true", b"\xc3"),
        ("'12'", b"\x0c"),
        ("!str 12", b"\xa212"),
        ("010", b"\x08"),
        ("-0x21", b"\xd0\xdf"),
        ("08", b"\xca\x41\0\0\0"),
        ("", b"\x90"),
        ("\"a;\\tb\"", b"\xa4a;\tb"),
        ("'it''s'", b"\xa4it's"),
        ("{ b: 1, a: [x: 2] }", b"\x82\xa1a\x91\x81\xa1x\x02\xa1b\x01"),
        ("|\n  a\n  b", b"\xa4a\nb\n"),
    ];
    for &(written, expected) in cases {
        let program = block(&format!("{EMPTY}z: {written}"));
        assert!(payload(&program).ends_with(&[b"\xa1z", expected].concat()), "{written}");
        let printed =
            metadata_source(payload(&program), CodeObjectVersion(6), program.target.processor).unwrap();
        assert_eq!(payload(&block(printed.trim_start_matches("---\n"))), payload(&program), "{printed}");
    }
}

#[test]
fn targets_that_llvm_22_dropped_keep_the_earlier_booleans() {
    let target = ".amdgcn_target \"amdgcn-amd-amdhsa--gfx941\"";
    let program =
        program(&format!("{target}\n.amdgpu_metadata\n{KERNEL}z: [True, no]\n.end_amdgpu_metadata"));
    assert!(payload(&program).ends_with(b"\xa1z\x92\xc3\xc2"));
    assert!(payload(&program).windows(7).any(|bytes| bytes == b".name\xa1n"));
}

#[test]
fn kernels_are_typed_and_know_their_places() {
    let program = block(KERNEL);
    let kernel = &program.metadata[0];
    assert_eq!(
        (kernel.kernarg_segment_size.value, program.span_text(kernel.kernarg_segment_size.span)),
        (16, "0x10")
    );
    assert_eq!((kernel.symbol.value.as_str(), kernel.arguments[0].offset.value), ("k.kd", 8));
}

#[test]
fn one_mistake_gives_one_error_on_its_line() {
    for (right, wrong, expected) in [
        (
            ".sgpr_count",
            ".sgpr_cuont",
            "at <.sgpr_cuont>: `.sgpr_cuont` is not a key of amdhsa.kernels; did you mean `.sgpr_count`?",
        ),
        ("  .sgpr_count: 8\n", "", "at <.name>: this entry of amdhsa.kernels needs `.sgpr_count`"),
        (
            "by_value",
            "by_valeu",
            "at <by_valeu>: .value_kind is `by_valeu`, and must be a known name; did you mean `by_value`?",
        ),
        ("count: 8", "count: sgprs", "at <sgprs>: .sgpr_count is `sgprs`, and must be a number"),
        (".name: n", ".name: 12", "write `!str 12`"),
        ("[ 1, 2 ]", "[ 1 ]", "is a list of 1, and must be a list of 2 integers"),
        ("[ 1, 2 ]", "[ 1, 2", "at <[>"),
        ("by_value }", "by_value", "at <{>: this bracket has no `}`"),
        (
            "  .sgpr_count",
            "   .sgpr_count",
            "at <.sgpr_count: 8>: this line is indented by 3, and its map by 2",
        ),
        (".sgpr_count: 8", ".sgpr_count:8", "with a space after the colon"),
        (".sgpr_count", ".vgpr_count", "already in the map"),
        ("256", &"[".repeat(10_000), "more than 64 levels"),
    ] {
        let found = diagnostics(&block(&KERNEL.replace(right, wrong)));
        assert!(found.len() == 1 && found[0].contains(expected), "{wrong}: {found:?}");
    }
}

#[test]
fn damaged_text_is_read_or_refused() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..600 {
        let mut text = KERNEL.to_owned();
        for _ in 0..3 {
            let at = text.char_indices().nth(random.usize(..KERNEL.len())).unwrap().0;
            text.insert(at, random.choice("[]{}:,-'\"\\!&*|>#\n\t é".chars().collect::<Vec<_>>()).unwrap());
        }
        let program = block(&text);
        assert_ne!(diagnostics(&program).is_empty(), program.sections.len() == 1, "{text}");
    }
}

#[test]
fn a_v2_note_is_yaml_in_a_fixed_order_without_defaults() {
    let program = program(
        ".amd_amdgpu_hsa_metadata\n{ Kernels:\n- { SymbolName: 'k@kd', Name: 12, Attrs: {}\n\
         Args: - { Size: 0x8, Align: 8, IsPipe: no, IsConst: yes, ValueKind: ByValue, ValueType: F32 } }\n\
         Version: [1, 0] }\n.end_amd_amdgpu_hsa_metadata",
    );
    let expected = "\
---
Version:         [ 1, 0 ]
Kernels:
  - Name:            '12'
    SymbolName:      'k@kd'
    Args:
      - Size:            8
        Align:           8
        ValueKind:       ByValue
        IsConst:         true
...
";
    assert_eq!(str::from_utf8(payload(&program)), Ok(expected));
}

#[test]
fn a_block_of_pal_metadata_is_one_error() {
    let source = ".amdgpu_pal_metadata\n---\namdpal.pipelines:\n  - .api: Vulkan\n...\n.end_amdgpu_pal_metadata\ns_endpgm\n";
    let found = diagnostics(&program(source));
    assert!(matches!(&found[..], [only] if only.contains("PAL metadata")), "{found:?}");
}
