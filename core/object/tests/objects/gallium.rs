//! `.gallium`. Each digest is that of the file that clrxasm writes for the same source.

use gcnls_object::{Format, disassemble_clrx, is_binary};

use crate::clrx::{build, digest, program, read_back};
use crate::messages;

pub fn source(llvm: u32, mesa: u32, bits: u32) -> String {
    format!("LLVM = {llvm}\nMESA = {mesa}\n.{bits}bit\n{}", include_str!("gallium.clrx"))
}

#[test]
fn each_layout_is_written_and_read_back() {
    for (llvm, mesa, bits, expected) in [
        (30_800, 110_000, 32, 0x3687_d60f_10aa_b522),
        (30_900, 130_000, 64, 0xf983_6747_e8d3_484b),
        (40_000, 170_000, 32, 0x1b01_6f25_9a14_02e9),
        (40_000, 170_000, 64, 0xefd1_369b_7a01_e2f0),
    ] {
        let file = build(&source(llvm, mesa, bits));
        assert_eq!(digest(&file), expected, "LLVM {llvm}, Mesa {mesa}, {bits} bits");
        assert!(is_binary(&file[..24]));
        let source = read_back(&file);
        for line in [".arg scalar, 2, 4, 4, sext, general", ".localsize 1024", "s_mov_b32 s13, .Lscratch>>32"]
        {
            assert!(source.contains(line), "{line}: {source}");
        }
    }
}

#[test]
fn a_table_that_no_configuration_gives_comes_back_as_entries() {
    let file = build(".gallium\n.gpu Tonga\n.kernel k\n.proginfo\n.entry 7, 8\n.text\nk: s_endpgm");
    assert!(read_back(&file).contains(".entry 0x7, 0x8\n        .entry 0xb84c, 0x1788\n"));
}

#[test]
fn the_gpu_comes_from_a_header_or_is_said_to_be_a_guess() {
    let code = "s_load_dword s0, s[0:1], 0\nflat_load_dword v0, v[0:1]\ns_endpgm";
    let guessed =
        disassemble_clrx(&build(&format!(".gallium\n.gpu Fiji\n.kernel k\n.text\nk: {code}")), None).unwrap();
    assert!(guessed.source.contains("flat_load_dword"), "{}", guessed.source);
    assert!(matches!(&guessed.warnings[..], [only] if only.contains("`--target`")));
    let file = build(&source(40_000, 170_000, 64).replace("Tonga", "Fiji"));
    let named = disassemble_clrx(&file, None).unwrap();
    assert!(named.source.contains(".gpu Fiji") && named.warnings.is_empty());
}

#[test]
fn one_mistake_gives_one_message() {
    for (lines, code, expected) in [
        (".arg scalar, 4", "s_endpgm", "belongs after a kernel's `.args`"),
        (".args\n.arg scalar, 4, 4, 3", "s_endpgm", "power of two"),
        (".args\n.arg globl, 4", "s_endpgm", "is not a type of argument"),
        (".config\n.proginfo\n.entry 1, 2", "s_endpgm", "either `.config` or `.proginfo`"),
        (".proginfo\n.rept 4\n.entry 1, 2\n.endr", "s_endpgm", "has 3 entries"),
        (".config\n.spilledsgprs 1", "s_endpgm", "`.llvm_version` of 30900"),
        (".config\n.use_dispatch_ptr", "s_endpgm", "`.llvm_version` of 40000"),
        (".config\n.uavid 11", "s_endpgm", "the `.config` of `.amd`"),
        (".scratchsym base", "s_mov_b32 s0, (base + 4) & 0xffffffff", "cannot add 4"),
        (".config", "", "no code follows"),
        (".llvm_version 40000\n.config", "", ".skip 256"),
    ] {
        let found = messages(
            &program(&format!(".gallium\n.gpu Tahiti\n.kernel k\n{lines}\n.text\nk: {code}")),
            Format::Co,
        );
        assert!(matches!(&found[..], [only] if only.contains(expected)), "{lines}: {found:?}");
    }
}
