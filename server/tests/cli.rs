//! `gcnls build` and `gcnls check`, as a shell or a build system calls them.

use std::fs;
use std::io::Write;
use std::process::Stdio;

use gcnls_tests::{examples, gcnls};
use serde_json::Value;
use tempfile::TempDir;

const KERNEL: &str = r#".amdgcn_target "amdgcn-amd-amdhsa--gfx90a"
  s_load_dword s4, s[0:1], 0
  s_waitcnt lgkmcnt(0)
  s_mov_b32 m0, s4
  s_endpgm
"#;

struct Folder(TempDir);

struct Run {
    status: i32,
    output: Vec<u8>,
    messages: String,
}

impl Folder {
    fn new(files: &[(&str, &str)]) -> Self {
        let folder = Self(TempDir::new().unwrap());
        files.iter().for_each(|(name, text)| folder.write(name, text));
        folder
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    fn read(&self, name: &str) -> Option<Vec<u8>> {
        fs::read(self.0.path().join(name)).ok()
    }

    fn run(&self, call: &str) -> Run {
        self.pipe(call, "")
    }

    fn pipe(&self, call: &str, input: &str) -> Run {
        let mut command = gcnls();
        command.args(call.split(' ')).current_dir(&self.0);
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        let result = child.wait_with_output().unwrap();
        Run {
            status: result.status.code().unwrap(),
            output: result.stdout,
            messages: String::from_utf8(result.stderr).unwrap(),
        }
    }
}

impl Run {
    #[track_caller]
    fn succeeds(self) -> Vec<u8> {
        assert_eq!(self.status, 0, "{}", self.messages);
        self.output
    }

    #[track_caller]
    fn exits(self, status: i32, message: &str) {
        assert!(
            self.status == status && self.messages.contains(message),
            "{}: {}",
            self.status,
            self.messages
        );
    }

    /// The errors and warnings among the JSON lines, as `file:line:column severity code`.
    fn places(self) -> Vec<String> {
        let place = |line: &str| {
            let found: Value = serde_json::from_str(line).unwrap();
            let [file, line, column, severity, code] =
                ["file", "line", "column", "severity", "code"].map(|key| &found[key]);
            format!("{file}:{line}:{column} {severity} {code}").replace('"', "")
        };
        String::from_utf8(self.output)
            .unwrap()
            .lines()
            .map(place)
            .filter(|place| !place.contains(" hint "))
            .collect()
    }
}

#[test]
fn the_examples_report_only_the_conflict_that_one_is_about() {
    let result = gcnls().args(["check", "--json"]).args(examples()).output().unwrap();
    let found: serde_json::Value = serde_json::from_slice(&result.stdout).unwrap();
    assert_eq!((found["code"].as_str(), result.status.code()), (Some("bank-conflict"), Some(0)));
    assert!(found["file"].as_str().unwrap().ends_with("transpose.s"));
}

#[test]
fn a_failed_build_keeps_the_last_good_output() {
    let folder = Folder::new(&[("k.s", KERNEL)]);
    folder.run("build k.s").succeeds();
    let good = folder.read("k.co").unwrap();
    assert!(good.starts_with(b"\x7fELF"));
    folder.write("k.s", KERNEL.replace("s_endpgm", "s_endpgn"));
    folder.run("build k.s").exits(1, "k.co was kept, and is stale");
    assert_eq!(folder.read("k.co").unwrap(), good);
    folder.write("k.s", KERNEL.replace("s_endpgm", "s_nop 0\ns_endpgm"));
    folder.run("build k.s").succeeds();
    assert_ne!(folder.read("k.co").unwrap(), good);
}

#[test]
fn only_an_explicit_output_replaces_a_foreign_file() {
    let folder = Folder::new(&[("k.s", KERNEL), ("k.co", "the vendor's")]);
    folder.run("build k.s").exits(1, "-o k.co");
    assert_eq!(folder.read("k.co").unwrap(), b"the vendor's");
    folder.run("build k.s -o k.co --format raw").succeeds();
    folder.run("build k.s").succeeds();
    folder.write("k.co", "patched since");
    folder.run("build k.s").exits(1, "-o k.co");
}

#[test]
fn wrong_calls_exit_with_2() {
    let folder = Folder::new(&[("k.s", KERNEL), ("k.asm", KERNEL)]);
    for (call, message) in [
        ("build", "name a source"),
        ("build absent.s", "cannot read absent.s"),
        ("build k.s k.asm", "would both write k.co"),
        ("build k.s -o ./k.s", "is an input"),
        ("build k.s --target gfx1310", "gcnls has no tables for gfx1310"),
        ("build k.s --wave 16", "32, 64"),
        ("build k.s -D N=four", "integer"),
        ("build k.s --config big", "no configuration `big`"),
        ("build k.s -D N=4U", "64-bit integer"),
        ("build k.s -mtgsplit", "`-mtgsplit`"),
        ("build k.s -mattr=+dpp8", "dpp8"),
        ("build k.s -triple=amdgcn-amd-amdpal", "amdgcn-amd-amdhsa"),
        ("build k.s -filetype=asm", "`-filetype=asm`"),
        ("build k.s -Wa,--noexecstack", "--noexecstack"),
        ("build k.s -fsanitize=address", "-fsanitize=address"),
        ("check k.s --jsno", "--json"),
    ] {
        folder.run(call).exits(2, message);
    }
    assert_eq!((folder.read("k.co"), folder.read("k.s").unwrap()), (None, KERNEL.into()));
}

#[test]
fn a_target_is_neither_guessed_nor_contradicted() {
    let folder = Folder::new(&[("k.s", KERNEL), ("bare.s", "s_wait_loadcnt 0\ns_endpgm\n")]);
    folder.run("build bare.s").exits(1, "--target gfx1201");
    assert_eq!(folder.run("check --json k.s --target gfx1201").places(), ["k.s:1:16 error target"]);
    assert_eq!((folder.read("bare.co"), folder.read("k.co")), (None, None));
}

#[test]
fn the_command_line_beats_comments_and_the_project() {
    let project = "target = 'gfx900'\nsymbols = { A = 1, B = 1, C = 1 }";
    let folder = Folder::new(&[("gcnls.toml", project), ("k.s", "; gcnls: B=2 C=2\n.byte A, B, C, D\n")]);
    assert_eq!(folder.run("build k.s -DC=0x3 -D D --format raw -o -").succeeds(), [1, 2, 3, 1]);
}

#[test]
fn a_compilers_source_that_is_gone_is_named_and_not_quoted() {
    let code = ".file 1 \"gone.hip\"\ns_load_dword s4, s[0:1], 0\n.loc 1 28 5\ns_mov_b32 m0, s4\ns_endpgm";
    let folder = Folder::new(&[("k.s", code)]);
    let messages = folder.run("check k.s --target gfx942").messages;
    assert!(messages.contains("gone.hip:28:") && !messages.contains("28 |"), "{messages}");
}

#[test]
fn each_configuration_has_its_output() {
    let project = "target = 'gfx900'\n\
                   configurations.small = { symbols.N = 1, output = 'out/{stem}-small.bin' }\n\
                   configurations.large = { symbols.N = 2, output = 'out/{stem}-large.bin' }";
    let folder = Folder::new(&[("gcnls.toml", project), ("k.s", ".long N\n")]);
    assert_eq!(folder.run("build k.s --config large --format raw -o -").succeeds(), [2, 0, 0, 0]);
    folder.run("build k.s --all-configs --format raw").succeeds();
    assert_eq!(["out/k-small.bin", "out/k-large.bin"].map(|name| folder.read(name).unwrap()[0]), [1, 2]);
    folder.run("build k.s --all-configs -o one.co").exits(2, "would both write");
}

#[test]
fn json_is_in_source_order_and_counts_characters() {
    let source = KERNEL.replace("s_waitcnt lgkmcnt(0)", "").replace("s_endpgm", "/* größe */ s_endpgn");
    let folder = Folder::new(&[("k.s", &source)]);
    let run = folder.run("check --json ./k.s");
    assert_eq!(run.status, 1);
    let places = run.places();
    assert!(places[0].starts_with("./k.s:4:") && places[0].ends_with("warning missing-wait"), "{places:?}");
    assert_eq!(places[1..], ["./k.s:5:15 error unknown-instruction"]);
}

#[test]
fn warnings_fail_only_on_request() {
    let folder = Folder::new(&[("k.s", &KERNEL.replace("s_waitcnt lgkmcnt(0)", "")), ("good.s", KERNEL)]);
    folder.run("build k.s").exits(0, "warning[missing-wait]");
    folder.run("check --deny-warnings good.s").succeeds();
    folder.run("check --deny-warnings good.s k.s").exits(1, "warning[missing-wait]");
    folder.write("gcnls.toml", "levels.missing-wait = 'error'");
    folder.run("build k.s").exits(1, "error[missing-wait]");
}

#[test]
fn fixing_keeps_the_rest_of_the_file_as_it_is() {
    let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let broken = KERNEL.replace("  s_waitcnt lgkmcnt(0)\n", "");
    let folder = Folder::new(&[("k.s", &windows(&broken))]);
    folder.run("check --fix --deny-warnings k.s k.s").succeeds();
    assert_eq!(String::from_utf8(folder.read("k.s").unwrap()).unwrap(), windows(KERNEL));

    let latin1 = [b"; Gr\xf6\xdfe\n", broken.as_bytes()].concat();
    folder.write("k.s", &latin1);
    folder.run("check --fix k.s").exits(0, "not UTF-8");
    assert_eq!(folder.read("k.s").unwrap(), latin1);
}

#[test]
fn every_encoding_builds_the_same_bytes() {
    let folder = Folder::new(&[("k.s", KERNEL)]);
    let expected = folder.run("build k.s -o -").succeeds();
    let utf16 = format!("\u{feff}{KERNEL}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [utf16, [b"; \xe9\n", KERNEL.as_bytes()].concat(), KERNEL.replace('\n', "\r").into()] {
        folder.write("k.s", bytes);
        assert_eq!(folder.run("build k.s -o -").succeeds(), expected);
    }
    folder.write("k.s", expected);
    folder.run("build k.s -o -").exits(1, "gcnls disasm");
}

const PORTABLE: &str = ".include \"n.inc\"\ns_mov_b32 s0, N + M\nv_cmp_eq_u32 vcc, v0, v1\ns_endpgm\n";
const LLVM_MC_FLAGS: &str = "-triple=amdgcn-amd-amdhsa -mcpu=gfx1010 -mattr=-xnack,+wavefrontsize64 \
                             --amdhsa-code-object-version=5 --defsym N=4 -I inc -filetype=obj";
const CLANG_FLAGS: &str = "-x assembler -target amdgcn--amdhsa -mcpu=gfx1010:xnack- -mwavefrontsize64 \
                           -mcode-object-version=5 -Wa,-defsym,N=4 -Iinc -O3 -Wall -c";

fn portable() -> Folder {
    Folder::new(&[("k.s", PORTABLE), ("inc/n.inc", "M = 2\n")])
}

#[test]
fn the_flags_of_llvm_mc_and_clang_mean_the_same_as_ours() {
    let folder = portable();
    let ours = "--target gfx1010:xnack- --wave 64 --code-object-version 5 -D N=4 -I inc --format obj";
    let expected = folder.run(&format!("build {ours} k.s -o -")).succeeds();
    let older_clang = CLANG_FLAGS.replace("-mcpu=gfx1010:xnack-", "--offload-arch=gfx1010 -mno-xnack");
    for flags in [LLVM_MC_FLAGS, CLANG_FLAGS, &older_clang] {
        assert_eq!(folder.run(&format!("build {flags} k.s -o -")).succeeds(), expected, "{flags}");
    }
    assert_eq!(folder.pipe(&format!("build {LLVM_MC_FLAGS} -o -"), PORTABLE).succeeds(), expected);

    let entry = serde_json::json!([{ "directory": ".", "file": "k.s", "command": format!("clang {CLANG_FLAGS} -DNAME=text k.s") }]);
    folder.write("compile_commands.json", entry.to_string());
    assert_eq!(folder.run("build -c k.s -o -").succeeds(), expected);
}

#[test]
#[ignore = "needs LLVM 22"]
fn the_same_flags_give_the_code_and_header_of_llvm_mc_and_clang() {
    let folder = portable();
    let tool = |name: &str, call: &str| {
        let result = gcnls_tests::llvm(name).args(call.split(' ')).current_dir(&folder.0).output().unwrap();
        assert!(result.status.success(), "{}", String::from_utf8_lossy(&result.stderr));
        String::from_utf8(result.stdout).unwrap()
    };
    let describe = || {
        let header = tool("llvm-readelf", "--file-header --hex-dump=.text k.o");
        let matters =
            |line: &&str| ["Type:", "ABI", "Flags:", "0x0000"].iter().any(|word| line.contains(word));
        header.lines().filter(matters).map(String::from).collect::<Vec<_>>()
    };
    for (name, flags) in [("llvm-mc", LLVM_MC_FLAGS), ("clang", CLANG_FLAGS)] {
        tool(name, &format!("{flags} k.s -o k.o"));
        let expected = describe();
        folder.run(&format!("build {flags} k.s -o k.o")).succeeds();
        assert_eq!(describe(), expected);
    }
}

#[test]
fn a_makefile_rule_lists_every_file_read() {
    let source = format!("{KERNEL}.include \"a b.inc\"\n.rodata\n.incbin \"table.bin\"\n");
    let folder = Folder::new(&[("k.s", &source), ("a b.inc", ""), ("table.bin", "1234"), ("gcnls.toml", "")]);
    folder.run("build k.s -c -MD -o out.o").succeeds();
    let expected = "out.o: \\\n  a\\ b.inc \\\n  gcnls.toml \\\n  k.s \\\n  table.bin\n";
    assert_eq!(String::from_utf8(folder.read("out.d").unwrap()).unwrap(), expected);
    folder.run("build k.s -MD -MT all -MF rule.mk").succeeds();
    assert!(folder.read("rule.mk").unwrap().starts_with(b"all: "));
}

#[test]
fn a_source_for_the_c_preprocessor_gets_one_message() {
    let macros = "#define TOTAL v4\nv_mov_b32 TOTAL, 0\nv_add_f32 TOTAL, TOTAL, v1\n";
    let silent = "#ifdef FAST\ns_nop 0\n#else\ns_nop 1\n#endif\n";
    let comment = "# define the loop\n# if it is long\n.byte 256\n";
    let folder = Folder::new(&[
        ("a.s", macros),
        ("b.S", silent),
        ("c.s", comment),
        ("gcnls.toml", "target = 'gfx900'"),
    ]);
    let expected = ["a.s:1:1 error preprocessor", "b.S:1:1 error preprocessor", "c.s:3:7 error out-of-range"];
    assert_eq!(folder.run("check --json a.s b.S c.s").places(), expected);
}

#[test]
fn line_markers_lead_back_to_the_original() {
    let run = Folder::new(&[])
        .pipe("check --json --target gfx900 -", "# 1 \"k.S\"\n\n# 40 \"sizes.h\" 1\n\n.byte 256\n");
    assert_eq!(run.places(), ["sizes.h:41:7 error out-of-range"]);
}

#[cfg(unix)]
#[test]
fn an_output_that_is_a_link_stays_one() {
    let folder = Folder::new(&[("k.s", KERNEL), ("store/real.co", "old")]);
    std::os::unix::fs::symlink("store/real.co", folder.0.path().join("link.co")).unwrap();
    folder.run("build k.s -o link.co").succeeds();
    assert!(folder.0.path().join("link.co").is_symlink());
    assert!(folder.read("store/real.co").unwrap().starts_with(b"\x7fELF"));
}

#[test]
fn the_options_of_clrxasm_choose_its_dialect() {
    let folder =
        Folder::new(&[("k.s", ".if64; .byte N; .endif # the low byte\n.ifarch gcn1.2; .byte 2; .endif\n")]);
    for flags in [
        "-b rawcode -g Fiji -6 -D N=7",
        "-brawcode -gFiji -6w -DN=7",
        "--binaryFormat=rawcode --arch=gcn1.2 --64bit -DN=7 -w",
    ] {
        assert_eq!(folder.run(&format!("build {flags} k.s -o -")).succeeds(), [7, 2]);
    }
    assert_eq!(folder.run("build -b gallium -g Fiji --format raw k.s -o -").succeeds(), [2]);
}

const COPY: &str = r#".amdgcn_target "amdgcn-amd-amdhsa--gfx900"
copy:
  ds_read_b64 v[1:2], v0
  s_waitcnt lgkmcnt(0)
  ds_write_b64 v0, v[1:2] offset:8
  s_endpgm
.rodata
.amdhsa_kernel copy
  .amdhsa_group_segment_fixed_size 16
  .amdhsa_next_free_vgpr 100
  .amdhsa_next_free_sgpr 1
.end_amdhsa_kernel
"#;

#[test]
fn a_report_gives_the_same_figures_as_text_json_and_a_chart() {
    let folder = Folder::new(&[("k.s", COPY)]);
    let report: Value = serde_json::from_slice(&folder.run("report --json k.s").succeeds()).unwrap();
    let figures = [
        ("/used/vgprs", 3),
        ("/declared/vgprs", 100),
        ("/lds_bytes", 16),
        ("/code_bytes", 24),
        ("/instructions", 4),
        ("/occupancy", 2),
        ("/peak/live/vgprs", 3),
    ];
    figures.iter().for_each(|&(path, value)| assert_eq!(report.pointer(path), Some(&value.into()), "{path}"));
    let text = String::from_utf8(folder.run("report k.s --svg k.svg").succeeds()).unwrap();
    for part in ["copy (gfx900, wave64)", "24 bytes, 4 instructions", "2 of 10 waves a SIMD"] {
        assert!(text.contains(part), "{text}");
    }
    let chart = String::from_utf8(folder.read("k.svg").unwrap()).unwrap();
    assert!(chart.contains("<svg") && chart.contains("copy"), "{chart}");
}

#[test]
fn a_broken_source_gets_its_error_and_no_report() {
    let folder = Folder::new(&[("k.s", &COPY.replace("s_endpgm", "s_endpgn"))]);
    folder.run("report k.s --svg k.svg").exits(1, "s_endpgn");
    assert_eq!(folder.read("k.svg"), None);
}

#[test]
fn an_instruction_is_explained_for_a_target() {
    let folder = Folder::new(&[]);
    let printed = |call: &str| String::from_utf8(folder.run(call).succeeds()).unwrap();
    assert!(printed("explain v_mfma_f32_32x32x8f16").contains("64 cycles"));
    assert!(printed("explain v_mfma_f32_32x32x8f16 --target gfx942").contains("32 cycles"));
    assert!(printed("explain v_wmma_f32_16x16x16_f16 --wave 64").contains("D[i][j] in v[0:3]"));
    folder.run("explain v_mfma_f32_32x32x8f16 --target gfx1100").exits(2, "it is an instruction of gfx908");
    folder.run("explain v_mov_b33").exits(2, "did you mean `v_mov_b32`?");
}

#[test]
fn every_listed_code_is_explained() {
    let folder = Folder::new(&[]);
    let printed = |call: &str| String::from_utf8(folder.run(call).succeeds()).unwrap();
    let list = printed("explain");
    assert!(list.starts_with("missing-wait"), "{list}");
    for code in list.lines().filter_map(|line| line.split(' ').next()) {
        assert!(printed(&format!("explain {code}")).contains(code), "{code}");
    }
    assert!(printed("explain hazard").contains("Wrong, on gfx90a"));
    folder.run("explain hazrd").exits(2, "did you mean `hazard`?");
}
