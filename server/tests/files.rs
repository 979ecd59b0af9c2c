//! No call harms a file, whatever names lead to it.
#![cfg(unix)]

use std::fs;
use std::os::unix::fs::MetadataExt;

use gcnls_tests::shell;
use tempfile::TempDir;

const RACY: &str = "s_load_dword s4, s[0:1], 0\ns_mov_b32 m0, s4\n";
const MENDED: &str = "s_load_dword s4, s[0:1], 0\ns_waitcnt lgkmcnt(0)\ns_mov_b32 m0, s4\n";
const GFX9: (&str, &str) = ("gcnls.toml", "target = 'gfx900:xnack-'\n");
const DESCRIPTOR: &str =
    ".rodata\n.amdhsa_kernel k\n.amdhsa_next_free_vgpr COUNT\n.amdhsa_next_free_sgpr 8\n.end_amdhsa_kernel\n";

struct Folder(TempDir);

impl Folder {
    fn new(files: &[(&str, &str)]) -> Self {
        let folder = TempDir::new().unwrap();
        for (name, text) in files {
            let path = folder.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        Self(folder)
    }

    fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.0.path().join(name)).unwrap()).into()
    }

    /// Returns what the script wrote to standard error.
    #[track_caller]
    fn run(&self, script: &str, status: i32, message: &str) -> String {
        let result = shell(self.0.path(), script);
        let messages = String::from_utf8_lossy(&result.stderr).into_owned();
        assert!(result.status.code() == Some(status) && messages.contains(message), "{script}: {result:?}");
        messages
    }
}

#[test]
fn no_output_replaces_an_input() {
    let source = format!(".include \"a.inc\"\nk:\ns_endpgm\n{DESCRIPTOR}.incbin \"table.bin\"\n");
    let files = [
        GFX9,
        ("k.s", &source),
        ("a.inc", "COUNT = 1\n"),
        ("table.bin", "1234"),
        ("compile_commands.json", "[]"),
        ("other.s", "s_endpgm\n"),
        ("deep/er/note", ""),
    ];
    let folder = Folder::new(&files);
    let links = "ln -s k.s soft; ln k.s hard; ln -s . here; ln -s ../deep deep/up; ln k.s other.d";
    folder.run(&format!("{links}; $GCNLS build k.s -o a.co; cp a.co saved.co"), 0, "");
    let names = "k.s soft hard here/k.s deep/up/../k.s absent/../k.s k.s/ a.inc table.bin gcnls.toml compile_commands.json";
    for name in names.split(' ') {
        for call in ["build k.s -o", "build k.s -o x.co -MD -MF", "report k.s --svg"] {
            folder.run(&format!("$GCNLS {call} {name}"), 2, "is an input");
        }
    }
    for call in [
        "build - -o k.s <k.s",
        "build k.s -o - >>k.s",
        "build other.s k.s -MD",
        "expand k.s >>a.inc",
        "check --json k.s >>hard",
        "disasm a.co -o here/a.co",
        "disasm a.co >>a.co",
    ] {
        folder.run(&format!("$GCNLS {call}"), 2, "is an input");
    }
    files.iter().for_each(|(name, text)| assert_eq!(folder.read(name), *text));
    folder.run("cmp a.co saved.co && test ! -e x.co", 0, "");
}

#[test]
fn no_two_outputs_are_one_file() {
    let folder = Folder::new(&[GFX9, ("a.s", "s_endpgm\n"), ("b.s", "s_nop 0\n")]);
    folder.run("ln -s a.co b.co; ln -s . here", 0, "");
    for call in
        ["a.s b.s", "a.s -o x.d -MD", "a.s -o x -MD -MF here/x", "a.s -MD -MF b.co", "a.s -o - -MD -MF -"]
    {
        folder.run(&format!("$GCNLS build {call}"), 2, "would both write");
    }
    folder.run("$GCNLS build a.s b.s -o /dev/null && test ! -e a.co && test ! -e x", 0, "");
}

#[test]
fn a_source_stays_the_same_file_and_is_changed_once() {
    for (call, old, new) in [("check --fix", RACY, MENDED), ("fmt", "s_nop   0\n", "  s_nop 0\n")] {
        let folder = Folder::new(&[GFX9, ("k.s", old)]);
        let facts = || {
            let metadata = fs::metadata(folder.0.path().join("k.s")).unwrap();
            (metadata.ino(), metadata.nlink(), metadata.mode(), metadata.uid())
        };
        folder.run("ln k.s hard.s; ln -s k.s soft.s; chmod 640 k.s", 0, "");
        let before = facts();
        folder.run(&format!("$GCNLS {call} k.s hard.s soft.s"), 0, "");
        assert_eq!((folder.read("hard.s"), facts()), (new.into(), before));
    }
}

#[test]
fn a_fix_goes_to_the_include_that_was_read_through_a_link() {
    let source = ".include \"link/../a.inc\"\n";
    let folder =
        Folder::new(&[GFX9, ("k.s", source), ("a.inc", RACY), ("far/a.inc", RACY), ("far/in/x", "")]);
    folder.run("ln -s far/in link; $GCNLS check --fix k.s", 0, "applied 1 fix to far/a.inc");
    assert_eq!([folder.read("a.inc"), folder.read("far/a.inc")], [RACY, MENDED]);
}

#[test]
fn a_fix_that_runs_out_of_room_loses_nothing() {
    let source = format!("{RACY}{}", "s_nop 0\n".repeat(2000));
    let folder = Folder::new(&[GFX9, ("k.s", &source)]);
    folder.run("trap '' XFSZ; ulimit -f 8; $GCNLS check --fix k.s", 1, "cannot fix k.s");
    assert_eq!(folder.read("k.s"), source);
    folder.run("ls -A >&2", 0, "").lines().for_each(|name| assert!(!name.starts_with(".gcnls"), "{name}"));
}

#[test]
fn a_fix_that_breaks_another_configuration_is_skipped_and_the_others_are_kept() {
    let project = "configurations.new.target = 'gfx1200'\nconfigurations.old.target = 'gfx1100'\n";
    let own = ".if .amdgcn.gfx_generation_number == 12\ns_load_b32 s6, s[0:1], 0\ns_mov_b32 m0, s6\n.endif\n";
    let shared = "s_load_b32 s4, s[0:1], 0\ns_mov_b32 m0, s4\n";
    for option in ["--all-configs", "--config new"] {
        let folder = Folder::new(&[("gcnls.toml", project), ("k.s", &format!("{own}{shared}"))]);
        let call = format!("$GCNLS check --fix {option} k.s");
        let messages = folder.run(&call, 0, "applied");
        let text = folder.read("k.s");
        assert_eq!(text.matches("s_wait_kmcnt").count(), 1, "{text}");
        assert!(text.contains("s_wait_kmcnt 0\ns_mov_b32 m0, s6"), "{text}");
        let refusal =
            "did not write `s_wait_kmcnt 0` at k.s:7, as k.s in configuration `old` would get an error";
        assert!(option == "--all-configs" || messages.contains(refusal), "{messages}");
        folder.run("$GCNLS check --all-configs k.s", 0, "");
    }
}

#[test]
fn a_fix_moves_nothing_under_a_distance_of_another_configuration() {
    let project = "target = 'gfx900:xnack-'\nconfigurations = { a.symbols.SKIP = 0, b.symbols.SKIP = 1 }";
    let source = format!(".if SKIP\ns_cbranch_scc1 3\n.endif\n{RACY}s_endpgm\n");
    let folder = Folder::new(&[("gcnls.toml", project), ("k.s", &source)]);
    folder.run("$GCNLS check --fix --all-configs k.s", 0, "configuration `b` relies on a distance at line 2");
    assert_eq!(folder.read("k.s"), source);
}

#[test]
fn fixes_of_different_kinds_are_all_proved_and_written() {
    let source = format!("COUNT = 1\n.globl k\ns_endpgm\nk:\n{RACY}v_mov_b32 v40, 0\ns_endpgm\n{DESCRIPTOR}");
    let folder = Folder::new(&[GFX9, ("k.s", &source)]);
    folder.run("$GCNLS check --fix k.s", 0, "applied 3 fixes");
    let text = folder.read("k.s");
    assert!([MENDED, ".p2align 8\nk:", "vgpr 41"].iter().all(|part| text.contains(part)), "{text}");
}

#[test]
fn fixes_that_are_left_when_the_rounds_run_out_are_told_of() {
    // Each inclusion needs a stricter wait than the one before, and one line gets one fix a round.
    let load = |register| format!("global_load_dword v{register}, v0, s[0:1]\n");
    let part = |last| (1..=last).map(load).collect::<String>() + ".include \"use.inc\"\ns_waitcnt vmcnt(0)\n";
    let source: String = (1..=20).rev().map(part).collect();
    let folder = Folder::new(&[GFX9, ("k.s", &source), ("use.inc", "v_mov_b32 v0, v1\n")]);
    folder.run("$GCNLS check --fix k.s", 0, "k.s still has fixes after 16 rounds");
    folder.run("$GCNLS check --fix --deny-warnings k.s", 0, "applied 4 fixes");
}

#[test]
fn a_fix_of_a_shared_include_must_suit_every_input() {
    let kernel = |count: u32| {
        format!("COUNT = {count}\n.globl k\nk:\nv_mov_b32 v40, 0\ns_endpgm\n.include \"common.inc\"\n")
    };
    let large = kernel(100).replace("v40", "v99");
    let folder = Folder::new(&[GFX9, ("a.s", &kernel(4)), ("b.s", &large), ("common.inc", DESCRIPTOR)]);
    folder.run("$GCNLS check --fix a.s b.s", 0, "at common.inc:3, as b.s would get a warning");
    folder.run("echo s_oops >>b.s; $GCNLS check --fix a.s b.s", 1, "as b.s has errors");
    assert_eq!(folder.read("common.inc"), DESCRIPTOR);
}

#[test]
#[cfg(target_os = "linux")]
fn a_failed_write_to_standard_output_is_an_error() {
    let source = format!("COUNT = 1\n.print \"hello\"\nk:\n{RACY}s_endpgm\n{DESCRIPTOR}");
    let folder = Folder::new(&[GFX9, ("k.s", &source), ("long.s", ".rept 20000\ns_nop 0\n.endr\n")]);
    folder.run("$GCNLS build k.s", 0, "");
    let calls = "build k.s,build k.s -o -,check --json k.s,check --json k.s long.s,expand k.s,disasm k.co,\
                 report k.s,explain,explain hazard,completions bash,--help,--version";
    for call in calls.split(',') {
        folder.run(&format!("$GCNLS {call} >/dev/full"), 1, "cannot write to standard output");
        folder.run(&format!("$GCNLS {call} 1</dev/null"), 1, "cannot write to standard output");
        if cfg!(target_env = "gnu") {
            folder.run(&format!("$GCNLS {call} >&-"), 1, "cannot write to standard output");
        }
    }
    assert_eq!(folder.run("($GCNLS expand long.s; echo $? >&2) | true", 0, ""), "1\n");
}

#[test]
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn a_limit_on_memory_aborts_no_build() {
    let long = ".rept 5000\nv_add_f32 v0, v1, v2\n.endr\ns_endpgm\n";
    let folder =
        Folder::new(&[GFX9, ("a.s", long), ("b.s", long), ("huge.s", ".rodata\n.fill 15000000, 4, 1\n")]);
    for limit in ["-v", "-d"] {
        folder.run(&format!("ulimit {limit} 200000; $GCNLS build a.s && $GCNLS build a.s b.s"), 0, "");
    }
    // No thread with such a stack can start.
    folder.run("ulimit -v 200000; RUST_MIN_STACK=400000000 $GCNLS build a.s", 0, "");
    folder.run("ulimit -d 60000; $GCNLS build a.s", 0, "");
    folder.run("ulimit -d 60000; $GCNLS build huge.s", 1, "out of memory");
}
