//! `gcnls values`, and the same facts in `report` and through the protocol.

use std::fs;
use std::process::Output;

use gcnls_tests::project::Project;
use gcnls_tests::{gcnls, root};
use serde_json::{Value, json};

fn transpose(padding: u32) -> String {
    let example = fs::read_to_string(root().join("examples/transpose.s")).unwrap();
    example.replace(".set PADDING, 0", &format!(".set PADDING, {padding}"))
}

/// The number of the first line that starts with this, from 1.
fn line_of(source: &str, start: &str) -> usize {
    1 + source.lines().position(|line| line.trim_start().starts_with(start)).unwrap()
}

fn run(source: &str, call: &str) -> Output {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("transpose.s"), source).unwrap();
    gcnls().args(call.split(' ')).arg("transpose.s").current_dir(&folder).output().unwrap()
}

fn text(source: &str, call: &str) -> String {
    let output = run(source, call);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn objects(source: &str, call: &str) -> Vec<Value> {
    text(source, call).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn the_transpose_goes_as_its_comments_say() {
    let steps = [
        (0, "8-way conflict, 64 cycles", 56),
        (4, "no conflict, 8 cycles", 0),
        (8, "2-way conflict, 16 cycles", 8),
        (16, "4-way conflict, 32 cycles", 24),
    ];
    for (padding, verdict, lost_cycles) in steps {
        let source = transpose(padding);
        let table = text(&source, "values");
        let read = table.lines().find(|row| row.contains("ds_read_b128")).unwrap();
        let address = format!("{} * tid.x + 16 * tid.y", 4 * (32 + padding));
        assert!(read.contains(verdict) && read.ends_with(&address), "{read}");
        assert_eq!(objects(&source, "report --json")[0]["bank_conflicts"]["lost_cycles"], lost_cycles);
        assert_eq!(objects(&source, "check --json").len(), usize::from(lost_cycles > 0));
    }
    assert_eq!(objects(&transpose(1), "check --json")[0]["code"], "misaligned-access");
}

#[test]
fn the_manual_shows_what_the_command_prints() {
    let page = fs::read_to_string(root().join("docs/values.md")).unwrap();
    let source = transpose(0);
    let on_line = format!("values --line {}", line_of(&source, "ds_read_b128"));
    for call in ["values", &on_line] {
        let shown = format!("$ gcnls {call} examples/transpose.s\n{}```", text(&source, call));
        assert!(page.contains(&shown), "{shown}");
    }
}

#[test]
fn json_has_each_work_items_address_in_each_access() {
    let source = transpose(4);
    let accesses = objects(&source, "values --json");
    let addresses =
        |of: fn(u64, u64) -> u64| json!(Vec::from_iter((0..256).map(|item| of(item % 32, item / 32))));
    assert_eq!(accesses.len(), 5);
    assert_eq!(accesses[1]["lds"]["addresses"], addresses(|x, y| 144 * (4 * y + 1) + 4 * x));
    let read = &accesses[4];
    assert_eq!(read["kernel"], "transpose");
    assert_eq!(read["line"], line_of(&source, "ds_read_b128"));
    let expected = json!({"addresses": addresses(|x, y| 144 * x + 16 * y), "cycles": 8, "least_cycles": 8, "estimate": false});
    assert_eq!(read["lds"], expected);
}

#[test]
fn json_has_null_for_a_lane_that_is_off_and_for_an_unknown() {
    let source = "// gcnls: target=gfx942 workgroup=4x1\nv_cmpx_gt_u32 vcc, 3, v0\nv_add_u32 v1, 5, v0\nds_read_b32 v2, v7\n";
    let [sum] = &objects(source, "values --json --line 3")[..] else {
        panic!("the line has one instruction")
    };
    assert_eq!(sum["operands"][0], json!({"name": "v1", "role": "written", "values": [5, 6, 7, null]}));
    assert_eq!(sum.get("lds"), None);
    let access = &objects(source, "values --json")[0]["lds"];
    assert_eq!(access["addresses"], json!([null, null, null, null]));
    assert_eq!(access["cycles"], Value::Null);
}

#[test]
fn a_waits_raw_operand_is_decoded() {
    let shown = text("s_wait_loadcnt_dscnt 0x203\n", "values --target gfx1201 --line 1");
    assert!(shown.ends_with("loadcnt(2) dscnt(3)\n"), "{shown}");
}

#[test]
fn there_is_a_reason_where_there_is_nothing_to_show() {
    let cases = [
        ("s_nop 0\n", "values --target gfx942", 0, "has no LDS access"),
        ("s_nop 0\n", "values --target gfx942 --line 2", 1, "line 2 of transpose.s gives no instruction"),
        ("s_nop 0\n", "values --target gfx942 --line 0", 2, "--line"),
        ("ds_read_b32 v0, s0\n", "values --target gfx942", 1, "error["),
    ];
    for (source, call, status, reason) in cases {
        let output = run(source, call);
        let messages = String::from_utf8_lossy(&output.stderr);
        assert!(output.stdout.is_empty() && messages.contains(reason), "{call}: {messages}");
        assert_eq!(output.status.code(), Some(status), "{call}");
    }
}

#[test]
fn the_servers_picture_follows_an_edit() {
    let source = transpose(0);
    let mut project = Project::new(&[("transpose.s", &source)]);
    project.open("transpose.s");
    let uri = project.uri("transpose.s");
    let on = |start| json!({"textDocument": {"uri": uri}, "line": line_of(&source, start) - 1});
    let mut verdict_after = |padding: u32| {
        project.client.replace_line(
            &uri,
            line_of(&source, ".set PADDING") - 1,
            &format!(".set PADDING, {padding}"),
        );
        assert_eq!(project.client.request("gcnls/banks", on("s_barrier"))["result"], Value::Null);
        project.client.request("gcnls/banks", on("ds_read_b128"))["result"]["verdict"].clone()
    };
    assert_eq!(verdict_after(0), "8-way conflict, 64 cycles");
    assert_eq!(verdict_after(4), "no conflict, 8 cycles");
}

#[test]
fn gfx1250_has_clusters_scaled_offsets_and_its_own_buffer_descriptor() {
    let source = "k:
        s_and_b32 s2, ttmp6, 15
        s_mov_b32 s3, 2
        s_load_b32 s3, s[0:1], s3 scale_offset
        s_load_b64 s[4:5], s[0:1], 0
        s_wait_kmcnt 0
        s_or_b32 s5, s5, 64 << 25
        s_mov_b32 s6, 1
        s_mov_b32 s7, 16 << 12
        buffer_store_b32 v0, v0, s[4:7], s3 offen
        global_store_b64 v0, v[2:3], s[0:1] scale_offset
        s_endpgm
        .rodata
        .amdhsa_kernel k
        .amdhsa_user_sgpr_kernarg_segment_ptr 1
        .amdhsa_next_free_vgpr 8
        .amdhsa_next_free_sgpr 8
        .end_amdhsa_kernel";
    for (line, expected) in
        [(2, "s2 = 0\n"), (10, "s3 = kernarg[8]"), (10, "stride = 0x10"), (11, "2 cache lines of 128 bytes")]
    {
        let shown = text(source, &format!("values --target gfx1250 --line {line}"));
        assert!(shown.contains(expected), "{shown}");
    }
}

#[test]
fn a_catalyst_kernel_reads_its_arguments_from_constant_buffer_1() {
    let source = ".amd\n.gpu Pitcairn\n.kernel k\n.config\n.dims x\n.arg wide, char8\n.arg pitch, uint\n\
        .userdata imm_const_buffer, 0, 4, 4\n.userdata imm_const_buffer, 1, 8, 4\n.text\n\
        s_buffer_load_dword s0, s[8:11], 8\ns_buffer_load_dword s1, s[4:7], 8\ns_waitcnt lgkmcnt(0)\n\
        s_add_u32 s2, s0, s1\ns_endpgm\n";
    let call = format!("values --line {}", line_of(source, "s_add_u32"));
    let named = text(source, &call);
    assert!(named.contains("s0 = pitch\n") && !named.contains("s1 = pitch"), "{named}");
    let stated = text(source, &format!("{call} --arguments pitch=7"));
    assert!(stated.contains("s0 = 7\n"), "{stated}");
}
