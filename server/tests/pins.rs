//! Pins by meaning, beside the registers and the descriptor that clang chooses for the same values.

use std::collections::HashMap;
use std::fs;
use std::process::Command;

use gcnls_tests::{gcnls, llvm};
use tempfile::TempDir;

const TARGETS: [&str; 10] =
    ["gfx700", "gfx803", "gfx906", "gfx908", "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1201"];

/// Each has a builtin of the same name.
const KERNELS: [&str; 5] = [
    "kernarg_segment_ptr workgroup_id_x workitem_id_x",
    "dispatch_ptr kernarg_segment_ptr dispatch_id workgroup_id_x workgroup_id_y",
    "workgroup_id_z",
    "queue_ptr workgroup_id_y workgroup_id_z",
    "workitem_id_x workitem_id_y workitem_id_z",
];

/// Clang lacks this builtin, and LLVM has the intrinsic.
const DISPATCH_ID: &str = r#"ulong __builtin_amdgcn_dispatch_id(void) __asm("llvm.amdgcn.dispatch.id");"#;

fn bank(value: &str) -> char {
    if value.starts_with("workitem") { 'v' } else { 's' }
}

fn output(mut command: Command, folder: &TempDir, source: (&str, &str)) -> Result<String, String> {
    fs::write(folder.path().join(source.0), source.1).unwrap();
    let output = command.arg(source.0).current_dir(folder).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

fn compiled(folder: &TempDir, target: &str, values: &str) -> String {
    let show =
        |value| format!("__asm volatile(\"shown %0\" :: \"{}\"(__builtin_amdgcn_{value}()));", bank(value));
    let source = format!(
        "{DISPATCH_ID} kernel void k(int n) {{ {} }}",
        values.split(' ').map(show).collect::<String>()
    );
    let mut clang = llvm("clang");
    clang
        .args("-target amdgcn-amd-amdhsa -nogpulib -O2 -S -fno-integrated-as -o -".split(' '))
        .arg(format!("-mcpu={target}"));
    output(clang, folder, ("k.cl", &source)).unwrap()
}

/// The launch register that each shown value is a copy of; `None` if an instruction has to extract it.
fn origins(code: &str) -> Vec<Option<String>> {
    let mut copies = HashMap::new();
    let mut shown = Vec::new();
    for line in code.lines().take_while(|line| !line.contains("s_endpgm")) {
        let origin = |name: &str| copies.get(name).cloned().unwrap_or(Some(name.to_owned()));
        match line.split([' ', '\t', ',']).filter(|word| !word.is_empty()).collect::<Vec<_>>()[..] {
            ["shown", register] => shown.push(origin(register)),
            [mnemonic, to, from] if mnemonic.contains("_mov_") => _ = copies.insert(to, origin(from)),
            [mnemonic, to, _, ..] if mnemonic.starts_with(['s', 'v']) => _ = copies.insert(to, None),
            _ => {}
        }
    }
    shown
}

/// The fields that decide the launch registers and are not 0, in order.
fn launch_fields(code: &str) -> Vec<&str> {
    let decides = |line: &&str| line.starts_with(".amdhsa_user_sgpr") || line.starts_with(".amdhsa_system");
    let mut fields: Vec<_> =
        code.lines().map(str::trim).filter(decides).filter(|line| !line.ends_with(" 0")).collect();
    fields.sort_unstable();
    fields
}

fn expanded(folder: &TempDir, target: &str, values: &[&str], fields: &[&str]) -> Result<String, String> {
    let name =
        |value: &&str| format!(".regvar {value}:{} = {value}\nv_mov_b32 v9, {value}[0]\n", bank(value));
    let code: String = values.iter().map(name).collect();
    let source = format!(
        ".globl k\nk:\n{code}s_endpgm\n.rodata\n.amdhsa_kernel k\n{}\n.end_amdhsa_kernel\n",
        fields.join("\n")
    );
    let mut command = gcnls();
    command.args(["expand", "--target", target]);
    output(command, folder, ("k.s", &source))
}

#[test]
#[ignore = "needs LLVM 22"]
fn pins_are_where_clang_finds_them() {
    let folder = tempfile::tempdir().unwrap();
    for (target, values) in TARGETS.into_iter().flat_map(|target| KERNELS.map(|values| (target, values))) {
        let theirs = compiled(&folder, target, values);
        let fields = launch_fields(&theirs);
        let origins = origins(&theirs);
        let values: Vec<_> = values.split(' ').collect();
        assert_eq!(origins.len(), values.len(), "{theirs}");
        let (mut plain, mut registers) = (Vec::new(), Vec::new());
        for (&value, origin) in values.iter().zip(origins) {
            match origin {
                Some(origin) => {
                    plain.push(value);
                    registers.push(origin.replace('[', "").split(':').next().unwrap().to_owned());
                }
                None => {
                    let refusal = expanded(&folder, target, &[value], &fields).unwrap_err();
                    assert!(refusal.contains("is only some bits of a register"), "{target}: {refusal}");
                }
            }
        }
        if plain.is_empty() {
            continue;
        }
        // The pins have to turn their own fields on. X is on by default.
        let is_pinned = |field: &str| {
            let is_for =
                |value: &&str| field.contains(value) || bank(value) == 'v' && field.contains("workitem");
            plain.iter().any(is_for) && !field.contains("workgroup_id_x")
        };
        let others: Vec<_> = fields.iter().copied().filter(|field| !is_pinned(field)).collect();
        let ours = expanded(&folder, target, &plain, &others).unwrap();
        let copied: Vec<_> =
            ours.lines().filter_map(|line| line.trim().strip_prefix("v_mov_b32 v9, ")).collect();
        assert_eq!(copied, registers, "{plain:?} on {target}:\n{theirs}");
        assert_eq!(launch_fields(&ours), fields, "{plain:?} on {target}");
    }
}
