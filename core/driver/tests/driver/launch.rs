//! The settings `workgroup`, `arguments` and `launch-lds`.

use gcnls_driver::{Analysis, Flags, Mode};
use gcnls_flow::Launch;

use crate::{Memory, analyse, messages};

const KERNEL: &str = "\
.amdgcn_target \"amdgcn-amd-amdhsa--gfx900\"
.globl k
.p2align 8
.type k,@function
k: s_endpgm
.rodata
.p2align 6
.amdhsa_kernel k
.amdhsa_next_free_vgpr 4
.amdhsa_next_free_sgpr 8
.end_amdhsa_kernel
";

const METADATA: &str = "\
.amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.kernels:
  - { .name: k, .symbol: k.kd, .kernarg_segment_size: 8, .kernarg_segment_align: 4, .group_segment_fixed_size: 0,
      .private_segment_fixed_size: 0, .wavefront_size: 64, .sgpr_count: 14, .vgpr_count: 4,
      .max_flat_workgroup_size: 256,
      .args: [{ .name: rows, .offset: 0, .size: 4, .value_kind: by_value },
              { .name: stride, .offset: 4, .size: 4, .value_kind: by_value }] }
.end_amdgpu_metadata
";

fn check(flags: &str, comment: &str, project: &str, rest: &str) -> Analysis {
    let source = format!("// gcnls: {comment}\n{KERNEL}{rest}");
    analyse(
        &Memory::new(&[("k.s", &source), ("gcnls.toml", project)]),
        Memory::path("k.s"),
        Mode::Check,
        flags,
    )
}

#[track_caller]
fn launch(flags: &str, comment: &str, project: &str, rest: &str) -> Launch {
    let analysis = check(flags, comment, project, rest);
    assert_eq!(messages(&analysis), [""; 0]);
    analysis.launch().clone()
}

#[test]
fn flags_comments_and_the_project_file_say_the_same() {
    let expected = Launch {
        workgroup: Some([16, 4, 1]),
        arguments: vec![("rows".into(), 128), ("4".into(), u64::MAX)],
        lds: Some(4096),
    };
    for (flags, comment, project) in [
        ("--workgroup 16x4 --arguments rows=128,4=-1 --launch-lds 4096", "", ""),
        ("--workgroup=16,4,1 --arguments=rows:0x80 --arguments=0x4:-1 --launch-lds=0x1000", "", ""),
        ("", "workgroup=16x4 arguments=rows:128,4:-1 launch-lds=4096", ""),
        ("", "workgroup=16,4, arguments=4:-1,launch-lds=4096,arguments=rows:128", ""),
        ("", "", "workgroup = [16, 4]\nlaunch-lds = 4096\n[arguments]\nrows = 128\n4 = -1"),
        (
            "--arguments rows=128",
            "workgroup=16x4 arguments=rows:1",
            "workgroup = '8x8'\nlaunch-lds = 4096\narguments.4 = -1",
        ),
    ] {
        assert_eq!(launch(flags, comment, project, METADATA), expected, "{flags}{comment}{project}");
    }
}

#[test]
fn a_number_in_a_comment_is_the_symbol_if_the_source_uses_one() {
    let size = |flags, comment, project, rest| launch(flags, comment, project, rest).workgroup;
    assert_eq!(size("", "workgroup=128", "workgroup = 64", ""), Some([128, 1, 1]));
    assert_eq!(size("--workgroup 32", "workgroup=128", "", ""), Some([32, 1, 1]));
    let uses = ".if workgroup != 4\n.error \"not the symbol\"\n.endif\n";
    assert_eq!(size("", "workgroup=4", "", uses), None);
    assert_eq!(size("", "workgroup=4", "workgroup = 64", uses), Some([64, 1, 1]));
    assert_eq!(size("", "workgroup=4 workgroup=256x1", "", uses), Some([256, 1, 1]));
    assert_eq!(size("", "workgroup=4", "", ".if 0\n.long workgroup\n.endif\n"), None);
    assert_eq!(
        launch("", "arguments=3 launch_lds=1", "", ".long arguments, launch_lds\n"),
        Launch::default()
    );
    assert_eq!(launch("", "arguments are in s[0:1]", "", ""), Launch::default());
}

#[test]
fn a_near_miss_in_a_comment_is_a_warning_with_advice() {
    for (comment, advice) in [
        ("workgroup=2048", "at most 1024 work-items"),
        ("workgroup=0", "from 1 up"),
        ("workgroup_size=64", "did you mean the setting `workgroup`"),
        ("workgroup 64", "`workgroup=VALUE`"),
        ("launch_lds=64", "did you mean the setting `launch-lds`"),
        ("arguments=3", "NAME:VALUE"),
        ("arguments.rows=3", "did you mean `arguments=rows:3`"),
    ] {
        let analysis = check("", comment, "", "");
        let [warning] = messages(&analysis).try_into().unwrap();
        assert!(warning.starts_with("1 unused-setting") && warning.contains(advice), "{warning}");
        assert!(analysis.output().is_some() && *analysis.launch() == Launch::default());
    }
}

#[test]
fn a_bad_value_is_an_error() {
    for (comment, project, advice) in [
        ("workgroup=16x", "", "one to three numbers"),
        ("workgroup=2x2x2x2", "", "one to three numbers"),
        ("workgroup=64x64", "", "gives 4096"),
        ("launch-lds=-1", "", "number of bytes"),
        ("arguments=rows=3", "", "NAME:VALUE"),
        ("arguments=rows:1.5", "", "64-bit integer"),
        ("", "workgroup = []", "one to three numbers"),
        ("", "workgroup = [4294967295, 4294967295, 4294967295]", "at most 1024"),
        ("", "arguments.rows = 1.5", "a string or an integer"),
    ] {
        let [error] = messages(&check("", comment, project, "")).try_into().unwrap();
        assert!(error.starts_with("1 settings") && error.contains(advice), "{error}");
    }
    assert!(Flags::parse(["--workgroup=0".into()]).is_err());
}

#[test]
fn an_argument_that_no_kernel_has_is_reported() {
    for (comment, project, rest, advice) in [
        (
            "arguments=strid:4",
            "",
            METADATA,
            "no kernel has an argument named `strid`; did you mean `stride`?",
        ),
        ("", "arguments.depth = 4", METADATA, "no kernel has an argument named `depth`"),
        ("arguments=8:4", "", METADATA, "no kernel has an argument at offset 8"),
        ("arguments=rows:4,8:4", "", "", "no metadata names any, so give its offset in bytes"),
    ] {
        let [warning] = messages(&check("", comment, project, rest)).try_into().unwrap();
        assert!(warning.starts_with("1 unused-setting") && warning.ends_with(advice), "{warning}");
    }
}

#[test]
fn a_comment_that_the_metadata_overrules_is_reported() {
    let required = METADATA.replace(".args", ".reqd_workgroup_size: [64, 2, 1], .args");
    let [warning] = messages(&check("", "workgroup=128", "", &required)).try_into().unwrap();
    assert!(warning.starts_with("1 unused-setting") && warning.ends_with("is 64x2x1"), "{warning}");
    assert_eq!(launch("", "workgroup=64x2", "", &required).workgroup, Some([64, 2, 1]));
    assert_eq!(launch("", "", "workgroup = 128", &required).workgroup, Some([128, 1, 1]));
}
