//! `gcnls diff`.

use std::fs;

use gcnls_tests::project::kernel;
use gcnls_tests::{examples, shell};
use serde_json::{Value, json};

/// What a script prints among `old.s` and `new.s`, with runs of spaces squeezed.
fn run(old: &str, new: &str, script: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("old.s"), old)
        .and_then(|()| fs::write(folder.path().join("new.s"), new))
        .unwrap();
    let output = shell(folder.path(), &format!("({script}) 2>&1 | tr -s ' '"));
    String::from_utf8(output.stdout).unwrap()
}

fn example(name: &str) -> String {
    fs::read_to_string(examples().into_iter().find(|path| path.ends_with(name)).unwrap()).unwrap()
}

#[test]
fn each_example_is_identical_to_what_it_builds() {
    for path in examples() {
        let source = fs::read_to_string(&path).unwrap();
        let script = "$GCNLS build old.s -o k.co 2>log; $GCNLS build old.s --format obj -o k.o 2>log; \
                      $GCNLS diff old.s new.s; $GCNLS diff old.s k.co; $GCNLS diff k.o new.s";
        assert_eq!(run(&source, &source, script), "The two are identical.\n".repeat(3), "{}", path.display());
    }
}

#[test]
fn figures_come_before_instructions() {
    let body = |register: &str, extra: &str| {
        kernel(
            "",
            &format!(
                "v_mov_b32 {register}, 1\nagain:\nv_add_f32 {register}, {register}, v0\n{extra}s_cbranch_execnz again"
            ),
        )
    };
    let new = body("v5", "s_nop 7\n").replace("next_free_vgpr 8", "next_free_vgpr 128");
    let text = run(&body("v1", ""), &new, "$GCNLS diff old.s new.s");
    let positions = [
        "main\n VGPRs 2 -> 6\n",
        " occupancy 8 -> 4\n",
        " loop at new.s:9 at least ",
        " .amdhsa_next_free_vgpr 8 -> 128\n",
        "@@ main\n old.s -> new.s\n again:\n 9 9 v_add_f32_e32 v5, v5, v0\n+ 10 s_nop 7\n 10 11 s_cbranch_execnz again\n",
        "Lines: 1 added, 2 with renamed registers only.\n",
    ]
    .map(|expected| text.find(expected).unwrap_or_else(|| panic!("{expected}\n{text}")));
    assert!(positions.is_sorted(), "{text}");
}

#[test]
fn a_source_keeps_its_lines_beside_a_code_object() {
    let old = example("vector_add.s");
    let new = old.replacen("v_add_f32", "v_sub_f32", 1).replacen(".name: a,", ".name: left,", 1);
    let line = new.lines().position(|line| line.contains("v_sub_f32")).unwrap() + 1;
    let output = run(&old, &new, "$GCNLS build old.s -o old.co 2>log; $GCNLS diff old.co new.s --json");
    let diff: Value = serde_json::from_str(&output).unwrap();
    assert_eq!(diff["kernels"][0]["fields"], json!([{"name": ".args[0].name", "old": "a", "new": "left"}]));
    let added =
        diff["parts"][0]["hunks"][0].as_array().unwrap().iter().find(|row| row["mark"] == "+").unwrap();
    assert_eq!((&added["new"]["file"], &added["new"]["line"]), (&json!("new.s"), &json!(line)));
    assert_eq!([&diff["removed"], &diff["added"], &diff["affected"]], [1, 1, 0]);
}

#[test]
fn an_sgpr_that_the_launch_fills_is_known_by_what_it_holds() {
    let source = |register: &str, field: &str| {
        kernel("", &format!("s_mov_b32 m0, {register}"))
            .replace(".end_amdhsa_kernel", &format!("{field}\n.end_amdhsa_kernel"))
    };
    let pointer = ".amdhsa_user_sgpr_dispatch_ptr 1";
    let forgotten = run(&source("s0", ""), &source("s0", pointer), "$GCNLS diff old.s new.s");
    assert!(forgotten.contains("! 7 7 s_mov_b32 m0, s0 // s0 holds another value"), "{forgotten}");
    let followed = run(&source("s0", ""), &source("s2", pointer), "$GCNLS diff old.s new.s");
    assert!(followed.ends_with("Lines: 1 with renamed registers only.\n"), "{followed}");
}

#[test]
fn a_renaming_that_needs_a_wait_shows_in_the_warnings() {
    let source = |register: &str| {
        kernel("", &format!("ds_read_b32 v1, v0\nv_mov_b32 {register}, 0\nds_write_b32 v0, {register}"))
    };
    let text = run(&source("v2"), &source("v1"), "$GCNLS diff old.s new.s");
    assert!(text.contains("missing-wait warnings 0 -> 1\n"), "{text}");
}

#[test]
fn bad_input_is_refused() {
    let good = kernel("", "");
    for (script, expected) in [
        ("$GCNLS diff old.s new.s", "unknown-instruction"),
        (
            "$GCNLS build old.s -o k.co; head -c 200 k.co >cut.co; $GCNLS diff cut.co old.s",
            "cannot compare cut.co: cannot read this file: it is damaged",
        ),
        ("$GCNLS diff old.s absent.s", "cannot read absent.s"),
        ("$GCNLS diff old.s old.s >>old.s", "old.s"),
    ] {
        let text = run(&good, &kernel("", "v_nonsense"), &format!("{script} || echo failed"));
        assert!(text.contains(expected) && text.ends_with("failed\n"), "{text}");
    }
}

#[test]
fn every_field_of_a_version_2_header_is_compared() {
    let source = |field: &str| {
        format!(
            ".hsa_code_object_version 2,1\n.hsa_code_object_isa 8,0,3,\"AMD\",\"AMDGPU\"\n.amdgpu_hsa_kernel k\nk:\n\
             .amd_kernel_code_t\n{field}\n.end_amd_kernel_code_t\ns_endpgm\n"
        )
    };
    let script = "$GCNLS diff old.s new.s; $GCNLS build old.s 2>log; $GCNLS build new.s 2>log; $GCNLS diff old.co new.co";
    for field in ["is_ptr64", "private_element_size", "gds_segment_byte_size", "priority", "float_mode"] {
        let text = run(&source(""), &source(&format!("{field} = 1")), script);
        assert_eq!(text, format!("k\n {field} 0 -> 1\n\nThe code and data are the same.\n").repeat(2));
    }
}

#[test]
fn the_configuration_of_an_opencl_kernel_is_compared() {
    let source = |config: &str| {
        format!(".amdcl2\n.gpu Fiji\n.kernel k\n.config\n.dims x\n{config}\n.text\ns_endpgm\n")
    };
    for (old, new, expected) in [
        (".arg a, uint\n.arg b, float", ".arg b, float\n.arg a, uint", " .arg[0].name a -> b\n"),
        (".arg a, uint*, global", ".arg a, uint*, constant", " .arg[0].space global -> constant\n"),
        (".cws 64", ".cws 256", " .reqd_work_group_size [64,1,1] -> [256,1,1]\n"),
        ("", ".priority 2", " priority 0 -> 2\n"),
    ] {
        let text = run(&source(old), &source(new), "$GCNLS diff old.s new.s");
        assert!(text.contains(expected), "{text}");
    }
}

/// Unless it is told otherwise, clang-offload-bundler puts a member right after the header.
#[test]
fn a_member_of_a_bundle_may_start_at_any_byte() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("k.s"), example("vector_add.s")).unwrap();
    shell(folder.path(), "$GCNLS build k.s");
    let member = fs::read(folder.path().join("k.co")).unwrap();
    let id = b"hipv4-amdgcn-amd-amdhsa--gfx90a";
    let numbers = [1, 56 + id.len(), member.len(), id.len()].map(|number| (number as u64).to_le_bytes());
    let bundle = [&b"__CLANG_OFFLOAD_BUNDLE__"[..], numbers.as_flattened(), id, &member].concat();
    fs::write(folder.path().join("k.hipfb"), bundle).unwrap();
    let output = shell(folder.path(), "$GCNLS diff k.hipfb k.s 2>&1");
    assert_eq!(String::from_utf8(output.stdout).unwrap(), "The two are identical.\n");
}
