//! `.amd`. Each digest is that of the file that clrxasm writes for the same source.

use gcnls_object::{Format, check_output, disassemble_clrx, write};

use crate::clrx::{build, digest, program, read_back};
use crate::messages;

pub const CONFIGURED: &str = include_str!("catalyst.clrx");
pub const SPELT: &str = include_str!("spelt.clrx");

#[test]
fn each_layout_is_written_and_read_back() {
    for (driver, bits, expected) in [
        (101_604, 32, 0x045e_3efe_35df_da5e),
        (112_402, 64, 0x0e08_747b_4d2e_3449),
        (134_805, 32, 0x2383_f3d6_2053_dcba),
        (144_506, 64, 0x0295_6400_ca4c_97f9),
        (152_603, 32, 0xc589_82ae_5703_b9cd),
        (159_805, 64, 0x280e_112f_c9b0_d173),
        (164_205, 32, 0xa333_dc8c_c50c_f3ef),
    ] {
        let file = build(&format!("DRIVER = {driver}\n.{bits}bit\n{CONFIGURED}"));
        assert_eq!(digest(&file), expected, "driver {driver}, {bits} bits");
        let source = read_back(&file);
        for line in
            [".userdata imm_const_buffer, 1, 4, 4", ".arg radius, \"uchar3\", uchar3", "s_cbranch_scc0 .L0_8"]
        {
            assert!(source.contains(line), "{line}: {source}");
        }
    }
}

#[test]
fn the_metadata_numbers_and_places_the_arguments() {
    let file = build(&format!("DRIVER = 200000\n{CONFIGURED}"));
    let text = String::from_utf8_lossy(&file);
    for line in [
        ";value:radius:u8:3:1:0\n",
        ";image:from:2D:RO:1:1:16\n;image:mask:3D:RO:0:1:48\n",
        ";pointer:weights:float:1:1:128:c:12:16:RO:0:0\n;constarg:5:weights\n",
        ";pointer:sums:struct:1:1:144:uav:13:24:RW:1:1\n;pointer:spare:i32:1:1:160:uav:11:4:RW:0:0\n",
        ";memory:uavprivate:32\n",
    ] {
        assert!(text.contains(line), "{line}");
    }
}

#[test]
fn a_kernel_can_be_spelt_out_and_keeps_its_ids() {
    let file = build(SPELT);
    assert_eq!(digest(&file), 0x113b_b5f6_cfd5_ced6);
    assert!(String::from_utf8_lossy(&file).contains(";uniqueid:1026\n"));
    assert!(read_back(&file).contains("    .uav\n        .entry 12, 4, 0, 5\n    .condout 1\n"));
}

#[test]
fn a_binary_of_another_writer_says_what_its_source_lacks() {
    let mut file = build(&format!("DRIVER = 200000\n{CONFIGURED}"));
    file.extend(b"signature");
    let listing = disassemble_clrx(&file, None).unwrap();
    assert!(listing.source.contains(".arg done"));
    assert!(
        matches!(&listing.warnings[..], [layout, sections] if layout.contains("not build the same") && sections.ends_with(": .notes"))
    );
}

#[test]
fn one_mistake_gives_one_message() {
    let images: String = (0..12).map(|index| format!(".arg i{index}, image, wronly\n")).collect();
    for (lines, expected) in [
        (".config\n.arg a, int\n.arg a, int", "an earlier argument has this name"),
        (
            ".config\n.arg a, int*, global, , 20\n.arg b, int*, global, , 20",
            "an earlier buffer has the number 20",
        ),
        (".config\n.arg a, int*, global, , 3", "a buffer has a number from 9 to 1023, and this is 3"),
        (".config\n.arg a, int*, global, , 20, unused", "`.uavid`, which is 9, and this states 20"),
        (".config\n.uavid\n.arg a, int*, global\n.arg b, int*, global", "`.uavid`, which has no value"),
        (&format!(".config\n{images}"), "no number below 8 is left for this write-only image"),
        (".config\n.arg a, pipe", "need `.amdcl2`"),
        (".config\n.userdata imm_uav, 0, 14, 4", "must be from 0 to 2"),
        (".config\n.userdata imm_uva, 0, 4, 4", "is not a class of user data"),
        (".config\n.uavid 1024", "must be from 0 to 1023"),
        (".config\n.localsize 40000", "must be from 0 to 32768"),
        (".config\n.priority 1", "is no setting of `.amd`"),
        (".config\n.proginfo\n.entry 1, 2", "cannot be in a kernel that has a `.config`"),
        (".header\n.int 0", "both `.header` and `.metadata`"),
        (".header\n.int 0\n.metadata\n.int 0\n.inputs\n.entry 1, 2", "belongs after `.proginfo` or `.uav`"),
        (".config\n.driver_version 5\n.driver_info \"x\"", "the binary names no driver"),
    ] {
        let found = messages(
            &program(&format!(".amd\n.gpu Tahiti\n.kernel k\n{lines}\n.text\ns_endpgm")),
            Format::Co,
        );
        assert!(matches!(&found[..], [only] if only.contains(expected)), "{lines}: {found:?}");
    }
}

#[test]
fn a_source_without_a_format_may_be_a_fragment_until_it_is_built() {
    for (source, expected) in [
        (".gpu Fiji\ns_endpgm", "has code only in kernels"),
        (".gpu gfx900\n.kernel k\n.config\n.text\ns_endpgm", "has no GFX900"),
        (".gpu Fiji\n.globaldata\n.byte 1", "keeps global data only if there is a kernel"),
    ] {
        let program = program(source);
        assert_eq!(messages(&program, Format::Co), [""; 0]);
        assert!(
            matches!(&check_output(&program, Format::Co)[..], [only] if only.message.contains(expected)),
            "{source}"
        );
        assert!(check_output(&program, Format::Raw).is_empty());
    }
}

#[test]
fn the_raw_format_is_the_code_of_each_kernel() {
    assert_eq!(write(&program(SPELT), Format::Raw), [0, 0, 0x81, 0xbf, 0, 0, 0x81, 0xbf]);
}
