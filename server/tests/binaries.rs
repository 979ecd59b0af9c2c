//! Code objects, bundles and host files as inputs, and `build --into`.

use std::fs;

use gcnls_tests::{examples, llvm_tool, root, shell};
use serde_json::{Value, json};
use tempfile::TempDir;

const GFX90A: &str = "hipv4-amdgcn-amd-amdhsa--gfx90a";
const GFX942: &str = "hipv4-amdgcn-amd-amdhsa--gfx942";

struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// With `vector_add` as `good.s` for gfx942, as `bad.s` for gfx90a without its last wait, and both built.
    fn with_kernels() -> Self {
        let folder = Self::new();
        let source = fs::read_to_string(root().join("examples/vector_add.s")).unwrap();
        folder.write("good.s", source.replace("gfx90a", "gfx942"));
        folder.write("bad.s", source.replace("  s_waitcnt vmcnt(0)\n", ""));
        folder.run("$GCNLS build good.s bad.s");
        folder.write(
            "both.hipfb",
            bundle(&[(GFX942, folder.read("good.co")), (GFX90A, folder.read("bad.co"))]),
        );
        folder
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }

    /// What a script that must succeed prints on standard output.
    #[track_caller]
    fn run(&self, script: &str) -> String {
        let output = shell(self.0.path(), &format!("set -e; {script}"));
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// What a script that must end with status 1 prints on standard error.
    #[track_caller]
    fn refusal(&self, script: &str) -> String {
        let output = shell(self.0.path(), script);
        assert_eq!(output.status.code(), Some(1), "{script}");
        String::from_utf8(output.stderr).unwrap()
    }

    #[track_caller]
    fn objects(&self, script: &str) -> Vec<Value> {
        self.run(script).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

fn bundle(members: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let mut offset = 32 + members.iter().map(|(id, _)| 24 + id.len()).sum::<usize>();
    let mut bundle = [&b"__CLANG_OFFLOAD_BUNDLE__"[..], &members.len().to_le_bytes()].concat();
    for (id, bytes) in members {
        bundle.extend([offset, bytes.len(), id.len()].map(usize::to_le_bytes).as_flattened());
        bundle.extend(id.as_bytes());
        offset += bytes.len();
    }
    bundle.extend(members.iter().flat_map(|(_, bytes)| bytes));
    bundle
}

fn pick<const N: usize>(object: &Value, keys: [&str; N]) -> Value {
    Value::from_iter(keys.map(|key| object[key].clone()))
}

/// A binary's program is made of decoded instructions, and that of its disassembly of their text.
#[test]
fn a_binary_has_the_findings_of_its_disassembly() {
    let essence = |found: &Value| {
        let notes = found["notes"].as_array().unwrap().iter().map(|note| pick(note, ["line", "message"]));
        json!([pick(found, ["line", "severity", "code", "kind", "message"]), Value::from_iter(notes)])
    };
    let mut random = fastrand::Rng::with_seed(1);
    let mut compared = 0;
    for example in examples() {
        let folder = Folder::new();
        let source = folder.run(&format!("$GCNLS expand '{}'", example.display()));
        let is_caution =
            |line: &str| ["s_wait", "s_nop", "s_barrier"].iter().any(|it| line.trim().starts_with(it));
        let damaged = source.split_inclusive('\n').filter(|line| !is_caution(line) || random.bool());
        folder.write("k.s", damaged.collect::<String>());
        folder.run("$GCNLS build k.s; $GCNLS disasm k.co -o again.s");
        let [of_binary, of_text] =
            ["k.co", "again.s"].map(|file| folder.objects(&format!("$GCNLS check --json {file}")));
        let essences = |all: &[Value]| Vec::from_iter(all.iter().map(essence));
        assert_eq!(essences(&of_binary), essences(&of_text), "{}", example.display());

        let listing = String::from_utf8(folder.read("again.s")).unwrap();
        for found in &of_binary {
            let line = listing.lines().nth(found["line"].as_u64().unwrap() as usize - 1).unwrap();
            assert_eq!(found["instruction"], line.trim());
        }
        compared += of_binary.len();
    }
    assert!(compared > 5, "only {compared} findings");
}

#[test]
fn a_finding_is_placed_by_object_kernel_offset_and_instruction() {
    let folder = Folder::with_kernels();
    let [found] = &folder.objects("$GCNLS check --json both.hipfb")[..] else { panic!("other findings") };
    assert_eq!(
        pick(found, ["code", "file", "object", "object_index", "kernel", "offset", "instruction", "fixes"]),
        json!(["missing-wait", "both.hipfb", GFX90A, 1, "vector_add", 0x64, "v_add_f32_e32 v3, v3, v4", []])
    );
    let text = folder.refusal("$GCNLS check --deny-warnings - < both.hipfb");
    assert!(
        text.contains("--> <stdin>[1: gfx90a]: vector_add+0x64\n  | v_add_f32_e32 v3, v3, v4\n"),
        "{text}"
    );
    assert_eq!(
        folder
            .run("$GCNLS check --json --target gfx942 both.hipfb; $GCNLS check --json --index 0 both.hipfb"),
        ""
    );
}

#[test]
fn gcnls_toml_gives_a_binary_its_levels_and_not_its_target() {
    let folder = Folder::with_kernels();
    folder.write("gcnls.toml", "target = \"gfx1100\"\nwave = 32\n[levels]\nmissing-wait = \"hint\"\n");
    let found = folder.objects("$GCNLS check --json bad.co");
    assert_eq!(
        Vec::from_iter(found.iter().map(|it| pick(it, ["code", "severity"]))),
        [json!(["missing-wait", "hint"])]
    );
}

#[test]
fn an_unreadable_object_hides_no_other_and_no_fix_touches_a_binary() {
    let folder = Folder::with_kernels();
    let file = bundle(&[(GFX942, folder.read("good.co")[..100].to_vec()), (GFX90A, folder.read("bad.co"))]);
    folder.write("cut.hipfb", &file);
    let text = folder.refusal("$GCNLS check --fix cut.hipfb");
    for expected in
        ["cannot read this file: it is damaged or cut short", "cut.hipfb[0: gfx942]", "missing-wait"]
    {
        assert!(text.contains(expected), "{text}");
    }
    assert_eq!(folder.read("cut.hipfb"), file);
}

#[test]
fn report_values_and_diff_take_a_bundle() {
    let folder = Folder::with_kernels();
    let reports = folder.objects("$GCNLS report --json both.hipfb");
    assert_eq!(
        Vec::from_iter(reports.iter().map(|it| pick(it, ["object_index", "kernel", "target", "code_bytes"]))),
        [json!([0, "vector_add", "gfx942", 120]), json!([1, "vector_add", "gfx90a", 116])]
    );
    assert!(folder.refusal("$GCNLS values both.hipfb").contains("2 of its code objects match"));
    let [shift] = &folder.objects("$GCNLS values --json --index 1 both.hipfb --at vector_add+0x28")[..]
    else {
        panic!("other instructions")
    };
    assert_eq!(pick(shift, ["offset", "instruction"]), json!([0x28, "v_lshlrev_b32_e32 v2, 2, v0"]));
    assert_eq!(shift["operands"][0]["values"][5], 20);
    assert!(folder.refusal("$GCNLS values bad.co --at vector_add+2").contains("starts at vector_add+0x2"));
    assert_eq!(folder.run("$GCNLS diff --index 1 both.hipfb bad.s"), "The two are identical.\n");
}

#[test]
fn an_index_needs_a_bundle() {
    let folder = Folder::with_kernels();
    assert_eq!(folder.run("$GCNLS diff --index 1 both.hipfb bad.co"), "The two are identical.\n");
    for command in ["build", "check", "expand", "report", "values", "diff good.co"] {
        let output = shell(folder.0.path(), &format!("$GCNLS {command} good.s --index 0"));
        assert_eq!(output.status.code(), Some(2), "{command}");
        assert!(String::from_utf8_lossy(&output.stderr).contains("from a bundle"), "{command}");
    }
}

#[test]
fn a_kernel_with_a_section_of_its_own_is_named_in_a_place() {
    let folder = Folder::new();
    for format in [".amd", ".amdcl2"] {
        let kernel = |name| format!(".kernel {name}\n.config\n.dims x\n.text\n");
        let code = "s_load_dword s8, s[0:1], 0\ns_mov_b32 m0, s8\nds_write_b32 v0, v0\ns_endpgm";
        folder.write(
            "k.s",
            format!("{format}\n.gpu Bonaire\n{}s_endpgm\n{}{code}\n", kernel("a"), kernel("b")),
        );
        let found = folder.objects("$GCNLS build k.s; $GCNLS check --json k.co");
        let wait = found.iter().find(|it| it["code"] == "missing-wait").unwrap();
        assert_eq!(pick(wait, ["kernel", "offset"]), json!(["b", 4]));
        assert_eq!(
            folder.objects("$GCNLS values --json k.co --at b+4")[0]["instruction"],
            "s_mov_b32 m0, s8"
        );
        assert!(folder.refusal("$GCNLS disasm k.co --dialect llvm").contains("only the CLRX dialect"));
    }
}

#[test]
fn an_opencl_binary_is_read_for_its_kernels_though_it_keeps_their_brig() {
    let folder = Folder::new();
    let brig = ".main\n.section .brig\n.ascii \"HSA BRIG\"";
    folder.write(
        "k.s",
        format!(".amdcl2\n.gpu Bonaire\n.kernel k\n.config\n.dims x\n.text\ns_endpgm\n{brig}\n"),
    );
    folder.run("$GCNLS build k.s; $GCNLS disasm k.co -o again.s; $GCNLS build again.s");
    assert_eq!(folder.read("again.co"), folder.read("k.co"));
    assert_eq!(folder.objects("$GCNLS report --json k.co")[0]["kernel"], "k");
}

#[test]
fn check_says_that_it_has_guessed_the_gpu_of_a_gallium_module() {
    let folder = Folder::new();
    folder.write("k.s", ".gallium\n.gpu Fiji\n.kernel k\n.config\n.dims x\n.text\nk: s_endpgm\n");
    let found = folder.objects("$GCNLS build k.s; $GCNLS check --json k.co");
    assert_eq!(Vec::from_iter(found.iter().map(|it| &it["code"])), ["guessed-target"]);
    for option in ["--target gfx803", "--level guessed-target=allow"] {
        assert_eq!(folder.run(&format!("$GCNLS check --json k.co {option}")), "");
    }
}

#[test]
fn an_edited_object_goes_back_into_a_copy_of_its_bundle() {
    let folder = Folder::with_kernels();
    let before = folder.read("both.hipfb");
    let listing = folder.run("$GCNLS disasm --target gfx90a both.hipfb");
    folder.write("k.s", listing.replace("    v_add_f32", "    s_waitcnt vmcnt(0)\n    v_add_f32"));
    folder.run("$GCNLS build k.s; $GCNLS build k.s --into both.hipfb -o new.hipfb");
    assert_eq!(
        folder.read("new.hipfb"),
        bundle(&[(GFX942, folder.read("good.co")), (GFX90A, folder.read("k.co"))])
    );
    assert_eq!(folder.run("$GCNLS check --json new.hipfb"), "");

    assert!(!shell(folder.0.path(), "$GCNLS build k.s --into both.hipfb -o both.hipfb").status.success());
    assert_eq!(folder.read("both.hipfb"), before);
}

#[test]
fn an_object_that_cannot_stand_in_is_refused() {
    let folder = Folder::with_kernels();
    for (arguments, reason) in [
        (
            "good.s --into both.hipfb --index 1",
            "the code is for gfx942, and cannot stand in for that for gfx90a",
        ),
        ("good.s --into both.hipfb --format obj", "the code object there is linked"),
        ("both.hipfb --into both.hipfb", "only a single AMD HSA code object"),
        ("good.s --into bad.co", "it is not an offload bundle"),
        (
            "good.s good.co --into both.hipfb",
            "an earlier build of this call has replaced both.hipfb[0: gfx942]",
        ),
    ] {
        let text = folder.refusal(&format!("$GCNLS build {arguments} -o new"));
        assert!(text.contains(reason), "{text}");
        assert!(!folder.0.path().join("new").exists());
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn llvm_reads_what_was_put_into_a_host_file() {
    let tool = |name| format!("'{}'", llvm_tool(name).display());
    let [bundler, objcopy, clang] = ["clang-offload-bundler", "llvm-objcopy", "clang"].map(tool);
    let bundler = format!("{bundler} --type=o --targets=host-x86_64-unknown-linux-gnu,{GFX942},{GFX90A}");
    for compression in ["", "--compress"] {
        let folder = Folder::with_kernels();
        let source = String::from_utf8(folder.read("bad.s")).unwrap();
        folder.write("k.s", source.replace("v_add_f32", "s_waitcnt vmcnt(0)\nv_sub_f32"));
        let mut random = fastrand::Rng::with_seed(1);
        let noise = String::from_iter((0..1000).map(|_| format!(".quad {}\n", random.u64(..))));
        folder.write("large.s", format!("{source}.rodata\n{noise}"));
        folder.write("renamed.s", source.replace("vector_add", "other"));
        folder.run(&format!(
            "{bundler} {compression} --bundle-align=4096 --input=/dev/null --input=good.co --input=bad.co --output=old
             {clang} -c -x c /dev/null -o empty.o
             {objcopy} --add-section .hip_fatbin=old empty.o host.o
             $GCNLS build k.s
             $GCNLS build k.s --into host.o -o edited.o
             {objcopy} --dump-section .hip_fatbin=new edited.o /dev/null
             {bundler} --unbundle --input=new --output=host --output=first.co --output=second.co"
        ));
        assert_eq!(folder.read("first.co"), folder.read("good.co"));
        assert_eq!(folder.read("second.co"), folder.read("k.co"));
        assert_eq!(folder.read("edited.o").len(), folder.read("host.o").len());
        assert!(
            folder.refusal("$GCNLS build large.s --into host.o -o x").contains("the host file has room for")
        );
        assert!(folder.refusal("$GCNLS build renamed.s --into host.o -o x").contains("the new one lacks 2"));
    }
}
