//! CLRX's containers. Each digest is that of the file that clrxasm writes for the same source.
//! A digest only tells that something changed: `containers.rs` says what the files hold.

use std::path::Path;

use gcnls_asm::{Dialect, Options, Program, assemble};
use gcnls_object::{Format, disassemble_clrx, is_from_clrx, write};

use super::{Text, messages};

pub const ROCM: &str = include_str!("rocm.clrx");
pub const OPENCL: &str = include_str!("opencl.clrx");

pub fn program(source: &str) -> Program {
    let options = Options { dialect: Dialect::Clrx, ..Options::default() };
    assemble(Path::new("main.s"), &Text(source), &options)
}

#[track_caller]
pub fn build(source: &str) -> Vec<u8> {
    let program = program(source);
    assert_eq!(messages(&program, Format::Co), [""; 0], "{source}");
    write(&program, Format::Co)
}

/// The source of a file, which must build the same file.
#[track_caller]
pub fn read_back(file: &[u8]) -> String {
    assert!(is_from_clrx(file));
    let listing = disassemble_clrx(file, Some("gfx802".parse().unwrap())).unwrap();
    assert_eq!(listing.warnings, [""; 0]);
    assert!(build(&listing.source) == file, "{}", listing.source);
    listing.source
}

/// FNV-1a.
pub fn digest(bytes: &[u8]) -> u64 {
    bytes
        .iter()
        .fold(0xcbf2_9ce4_8422_2325, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

#[test]
fn each_rocm_layout_is_written_and_read_back() {
    for (layout, expected) in
        [(0, 0xee03_398d_e793_d143), (1, 0xb184_723c_d94d_d803), (2, 0x0943_6dd8_7815_40d2)]
    {
        let file = build(&format!("LAYOUT = {layout}\n{ROCM}"));
        assert_eq!(digest(&file), expected, "layout {layout}");
        assert!(is_from_clrx(&file));
        // The last layout names the GPU only in its flags, which are Navi's unless `.eflags` is given.
        let listing = disassemble_clrx(&file, (layout == 2).then(|| "gfx900".parse().unwrap())).unwrap();
        assert_eq!(listing.warnings, [""; 0]);
        assert!(
            listing.source.contains(".reqd_work_group_size 16, 4, 1")
                && listing.source.contains("v_lshlrev_b32")
        );
        assert!(build(&listing.source) == file, "{}", listing.source);
    }
}

#[test]
fn each_opencl_layout_is_written_and_read_back() {
    for (driver, bits, expected) in [
        (180_005, 32, 0x6194_5f97_4e91_c7b1),
        (180_005, 64, 0x620a_9d17_18a3_5a5e),
        (191_205, 32, 0x101c_5ebc_3865_381b),
        (191_205, 64, 0x22ef_0394_0270_eb9b),
        (240_500, 32, 0xce70_d6c7_1202_24d2),
        (240_500, 64, 0x8579_828e_161e_071f),
    ] {
        let file = build(&format!("DRIVER = {driver}\n.{bits}bit\n{OPENCL}"));
        assert_eq!(digest(&file), expected, "driver {driver}, {bits} bits");
        assert!(read_back(&file).contains(".config"), "driver {driver}, {bits} bits");
    }
}

#[test]
fn samplers_without_relocations_in_the_code_are_linked_as_clrxasm_does() {
    let data = ".amdcl2\n.gpu Bonaire\n.driver_version 191205\n.globaldata\n.skip 16\n.sampler 1";
    let file = build(&format!("{data}\n.kernel k\n.config\n.dims x\n.text\ns_endpgm\n"));
    assert_eq!(digest(&file), 0x739d_6e08_3116_d490);
    read_back(&file);
}

#[test]
fn the_default_driver_does_not_know_vega() {
    let found = messages(&program(".amdcl2\n.gpu gfx900\n.kernel k\n.config\n.text\ns_endpgm"), Format::Co);
    assert!(matches!(&found[..], [only] if only.contains(".driver_version")), "{found:?}");
}

#[test]
fn symbols_and_relocations_come_in_the_order_of_clrxasms_table() {
    let labels: String = (0..40).map(|n| format!(".global t{n}\nt{n}: .int {n}\n")).collect();
    let each = |line: fn(u32) -> String| (0..40).map(line).collect::<String>();
    let got = each(|n| format!(".gotsym t{n}\n"));
    let uses = each(|n| format!("s_mov_b32 s0, t{n} & 0xffffffff\n"));
    let start = |format: &str| format!(".gpu Fiji\n{format}\n.globaldata\n{labels}");
    let kernel = ".kernel k\n.config\n.dims x\n.text\nk: .skip 256\n";
    let rocm = format!("{}{got}{kernel}s_endpgm\n", start(".rocm\n.newbinfmt"));
    let opencl = format!("{}{kernel}{uses}", start(".amdcl2\n.64bit\n.driver_version 240000\n.hsalayout"));
    assert_eq!(
        [rocm, opencl].map(|source| digest(&build(&source))),
        [0xee84_cca7_b153_33bc, 0x2f74_f365_d05d_6ef5]
    );
}

#[test]
fn a_header_replaces_data_but_never_code() {
    let source =
        |room| format!(".gpu Fiji\n.rocm\n.kernel k\n.config\n.dims x\n.text\nk: {room}\n.p2align 8\n");
    assert_eq!(build(&source(".int 0x7e0002f2")), build(&source(".skip 256")));
    for code in ["v_mov_b32 v0, 1", "v_mov_b32 v0, 1.0"] {
        let found = messages(&program(&source(code)), Format::Co);
        assert!(matches!(&found[..], [only] if only.contains(".skip 256")), "{code}: {found:?}");
    }
}
