//! Listings of llvm-objdump and rocgdb.

use gcnls_driver::workspace::Index;
use gcnls_driver::{Analysis, Context, Mode, Settings};

use crate::{Memory, analyse};

/// Each instruction's offset, text and words. The load is waited for only if the branch is not taken.
const CODE: [(u64, &str, &[u32]); 7] = [
    (0, "global_load_dword v2, v[0:1], off", &[0xDC50_8000, 0x027F_0000]),
    (8, "s_cbranch_scc1 2", &[0xBF85_0002]),
    (12, "s_waitcnt vmcnt(0)", &[0xBF8C_0F70]),
    (16, "v_mov_b32_e32 v3, v2", &[0x7E06_0302]),
    (20, "v_mov_b32_e32 v4, v2", &[0x7E08_0302]),
    (24, "s_waitcnt vmcnt(0)", &[0xBF8C_0F70]),
    (28, "s_endpgm", &[0xBF81_0000]),
];
const HEADING: &str = "k.co:\tfile format elf64-amdgpu\n\nDisassembly of section .text:\n\n";
const WARNING: &str = "missing-wait: v_mov_b32_e32 v4, v2";

fn objdump() -> Vec<String> {
    let row = |(offset, text, words): (u64, &str, &[u32])| {
        let words = Vec::from_iter(words.iter().map(|word| format!("{word:08X}"))).join(" ");
        format!("\t{text:40}// {:012X}: {words}\n", 0x1900 + offset)
    };
    CODE.map(row).into()
}

/// `prefix` gets the address, the offset and the bytes.
fn gdb(prefix: impl Fn(u64, u64, String) -> String) -> Vec<String> {
    let row = |(offset, text, words): (u64, &str, &[u32])| {
        let bytes = words.iter().flat_map(|word| word.to_le_bytes()).map(|byte| format!("{byte:02x} "));
        let note = if text.contains("branch") { "  # 0x7ffff4a01914 <f<int>(T<2>*)+20>" } else { "" };
        format!("{}{text}{note}\n", prefix(0x7fff_f4a0_1900 + offset, offset, bytes.collect()))
    };
    CODE.map(row).into()
}

fn plain_gdb() -> Vec<String> {
    gdb(|address, offset, _| format!("   {address:#018x} <+{offset}>:\t"))
}

fn run(text: &str, mode: Mode, flags: &str) -> Analysis {
    analyse(&Memory::new(&[("k.s", text)]), Memory::path("k.s"), mode, flags)
}

/// Each finding's code, and the text that it marks.
fn marked(text: &str, analysis: &Analysis) -> Vec<String> {
    let show = |finding: &gcnls_driver::Finding| {
        let (start, end) = (finding.location.start, finding.location.end);
        let line = text.lines().nth(start.line as usize).unwrap();
        format!("{}: {}", finding.code.name(), &line[start.column as usize..end.column as usize])
    };
    analysis.findings().iter().map(show).collect()
}

#[track_caller]
fn check(text: &str, expected: &[&str]) {
    assert_eq!(marked(text, &run(text, Mode::Check, "--target gfx900:xnack-")), expected, "in\n{text}");
}

#[test]
fn every_form_gives_the_same_finding() {
    let rows = objdump().concat();
    let listings = [
        rows.clone(),
        format!("{HEADING}0000000000001900 <f(float*, ns::T<2>)>:\n; /src/k.hip:3\n{rows}\t\t...\n"),
        format!("$ llvm-objdump -d k.co\n<f>:\n{rows}\t\t0000000000000014:  R_AMDGPU_REL32_LO\tg+0x4\n"),
        format!("It hangs here:\n```asm\n{rows}```\nWhy?"),
        format!("{HEADING}{rows}Disassembly of section .rodata:\n\tv_bad v0 // 000000000000: 7E060302\n"),
        format!(
            "Dump of assembler code for function f(int):\n{}End of assembler dump.",
            plain_gdb().concat()
        ),
        format!("k.hip:\n12\t  v_x = *p; /* a\n{}(gdb) p $v2\n$1 = {{0}}", plain_gdb().concat()),
        gdb(|address, offset, bytes| format!("=> {address:#x} <+{offset}>:\t{bytes}\t")).concat(),
        gdb(|address, offset, _| format!("   {address:#x} <a<b<1> >::f(T<2>)+{offset}>:    ")).concat(),
        gdb(|address, offset, _| format!("│B+> {address:#x} <f+{offset}>  ")).concat(),
        gdb(|address, _, _| format!("> {address:#x}:\u{a0}\u{a0}")).concat(),
        gdb(|_, offset, _| format!("   <+{offset}>:\t")).concat(),
        gdb(|_, _, _| String::new()).concat(),
        gdb(|address, offset, _| format!("[rank0]: => {address:#x} <+{offset}>:\t")).concat(),
        objdump().iter().map(|row| format!("2026-05-01T10:00:00.123Z [0]{row}")).collect(),
    ];
    for text in listings {
        check(&text, &[WARNING]);
        check(text.trim_end().replace('\n', "\r\n").as_str(), &[WARNING]);
    }
}

#[test]
fn a_branch_keeps_its_address_when_lines_are_added_or_deleted() {
    for rows in [objdump(), plain_gdb()] {
        let edited = |edit: fn(&mut Vec<String>)| {
            let mut rows = rows.clone();
            edit(&mut rows);
            format!("<f>:\n{}", rows.concat())
        };
        check(&edited(|rows| rows.insert(2, "s_nop 0\n".into())), &[WARNING]);
        check(&edited(|rows| rows.insert(2, rows[2].clone())), &[WARNING]);
        check(&edited(|rows| rows.insert(1, "s_waitcnt vmcnt(0)\n".into())), &[]);
        check(&edited(|rows| rows.swap(1, 2)), &[]);
        let [hint, warning] =
            ["partial-listing", "missing-wait"].map(|code| format!("{code}: {}", CODE[3].1));
        let text = edited(|rows| _ = rows.remove(2));
        let found = marked(&text, &run(&text, Mode::Check, "--target gfx900:xnack-"));
        assert!(found.contains(&hint) && found.contains(&warning), "{found:?}");
    }
}

#[test]
fn no_rule_looks_across_code_that_is_not_shown() {
    let hint = "partial-listing: v_mov_b32_e32 v4, v2";
    for rows in [objdump(), plain_gdb()] {
        check(&format!("{}[...]\n{}", rows[0], rows[4]), &[hint]);
        check(&format!("{}{}", rows[0], rows[4].replace("1914", "1a14")), &[hint]);
        check(&format!("{}(gdb) x/i $pc\n{}", rows[0], rows[4]), &[]);
        check(&format!("{}...\n{}", rows[..3].concat(), rows[4]), &[hint, WARNING]);
        check(&format!("{}(gdb)\n{}", rows[..2].concat(), rows[2..].concat()), &[WARNING]);
        check(&rows[..2].concat(), &[]);
    }
    let bare = format!("<f>:\n{}\ns_branch 1\n...\n{}\n", CODE[0].1, CODE[4].1);
    check(&bare, &[]);
}

#[test]
fn instructions_in_the_order_of_their_source_lines_run_in_that_of_their_addresses() {
    let rows = plain_gdb();
    check(&format!("1\ta\n{}{}2\tb\n{}", rows[..2].concat(), rows[3..].concat(), rows[2]), &[WARNING]);
}

#[test]
fn a_label_may_be_cut_off_or_come_twice() {
    let mut rows = objdump();
    rows[1] = rows[1].replace("scc1 2", "scc1 L0");
    check(&format!("<f>:\n{}", rows[..4].concat()), &[]);
    rows.insert(4, "0000000000001914 <L0>:\n".into());
    let whole = format!("{HEADING}{}", rows.concat());
    check(&whole, &[WARNING]);
    check(&whole.repeat(2), &[WARNING; 2]);
}

#[test]
fn the_raw_bytes_tell_the_target() {
    let guess = |text: &str| run(text, Mode::Check, "").target().unwrap().to_string();
    let end = |word: &str| format!("<f>:\n s_endpgm // 000000000000: {word}");
    assert_eq!(guess(&end("BF810000")), "gfx900");
    assert_eq!(guess(&end("BFB00000")), "gfx1100");
    assert_eq!(
        guess(&format!(
            "a.out.0.hipv4-amdgcn-amd-amdhsa--gfx942: file format elf64-amdgpu\n{}",
            end("BF810000")
        )),
        "gfx942"
    );
    assert!(!run(&end("BF810000"), Mode::Check, "").has_errors());
}

#[test]
fn a_listing_is_not_built_unless_it_is_a_source_too() {
    let build = |text: &str| run(text, Mode::Build, "--target gfx900 --format raw");
    let bytes = CODE.iter().flat_map(|(.., words)| *words).flat_map(|word| word.to_le_bytes());
    assert_eq!(build(&objdump().concat()).output(), Some(bytes.collect()));
    let text = format!("<f>:\n{}", objdump().concat());
    assert_eq!(marked(&text, &build(&text)), ["syntax: <f>:"]);
}

#[test]
fn a_source_that_quotes_a_listing_stays_a_source() {
    let (gdb, objdump) = (plain_gdb().concat(), objdump().concat());
    for text in [
        format!("/*\n{gdb}*/\ns_endpgm"),
        format!("s_endpgm /*\n{gdb}*/"),
        format!(".if 0\n{gdb}.endif\ns_endpgm"),
        format!("{objdump}.p2align 8"),
        format!("n = 1\n{objdump}"),
        format!("l: s_nop 0\n{objdump}"),
        format!("s_nop 0\n{objdump}"),
        "s_nop 0\n...\n".into(),
        "1: s_nop 0\n10: 11: s_nop 0\n".into(),
    ] {
        assert!(run(&text, Mode::Check, "--target gfx900").program().unwrap().dump.is_none(), "{text}");
    }
}

#[test]
fn edits_give_what_a_fresh_start_gives() {
    let pieces = [
        objdump(),
        plain_gdb(),
        ["<f>:\n", "...\n", ".text\n", "(gdb)\n", "/*", "é", ">:", "\r"].map(String::from).into(),
    ]
    .concat();
    let index = Index::default();
    let settings: Settings = toml::from_str("target = 'gfx900'").unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    let mut kept = Analysis::new(Memory::path("k.s"));
    let mut text = String::new();
    let mut dumps = 0;
    for _ in 0..400 {
        let at = text.floor_char_boundary(random.usize(..=text.len()));
        match random.u8(..4) {
            0 => text.replace_range(at..text.floor_char_boundary(at + random.usize(..200)), ""),
            1 => text.insert_str(at, &pieces[random.usize(..pieces.len())]),
            _ => text.insert_str(
                text[..at].rfind('\n').map_or(0, |end| end + 1),
                &pieces[random.usize(..pieces.len())],
            ),
        }
        let files = Memory::new(&[("k.s", &text)]);
        let mode = Mode::Editor { workspace: &[], index: &index };
        let context = Context::new(&files, mode, &settings);
        let mut fresh = Analysis::new(Memory::path("k.s"));
        [&mut kept, &mut fresh].into_iter().for_each(|analysis| analysis.update(&context).unwrap());
        assert_eq!(kept.diagnostics(), fresh.diagnostics(), "in\n{text}");
        dumps += usize::from(fresh.program().is_some_and(|program| program.dump.is_some()));
    }
    assert!((50..350).contains(&dumps), "{dumps}");
}

#[test]
fn zeros_after_a_function_are_padding() {
    let zeros = "v_cndmask_b32_e32 v0, s0, v0, vcc // 000000001920: 00000000\n";
    check(&format!("<f>:\n{}{zeros}", objdump().concat()), &[WARNING]);
}

#[test]
fn the_high_bits_of_vgprs_are_unknown_where_a_listing_is_cut() {
    let code = "global_load_b32 v2, v[0:1], off\ns_set_vgpr_msb 0\nv_mov_b32 v3, v2\n";
    let codes = |text: String| {
        Vec::from_iter(run(&text, Mode::Check, "--target gfx1250").findings().iter().map(|it| it.code.name()))
    };
    assert_eq!(codes(format!("<f>:\n{code}")), ["missing-wait"]);
    assert_eq!(codes(format!("{HEADING}{code}")), [""; 0]);
    assert_eq!(codes(format!("<f>:\ns_nop 0\n...\n{code}")), ["partial-listing"]);
}

#[test]
fn what_the_disassembler_misread_is_taken_by_its_bytes() {
    let found = |rows: &str| {
        let text = format!("<f>:\n{rows}");
        let analysis = run(&text, Mode::Check, "--target gfx1250");
        Vec::from_iter(analysis.findings().iter().map(|it| (it.location.start.line, it.code.name())))
    };
    // One scaled product of four words, which reads v92.
    let product = "ds_load_b32 v92, v81 // 000000000000: D8D80000 5C000051
        v_wmma_ld_scale_paired_b32 v92, v82 matrix_a_reuse // 000000000008: CC352000 0402A55C
        .long 0xcc880064 // 000000000010: CC880064
        v_min_num_f64_e32 v[1:2]/*Invalid register*/, v[8:9], v[8:9]// 000000000014: 1A021108";
    assert_eq!(found(product), [(2, "missing-wait")]);
    let packed =
        "v_pk_mul_f32 v[4:5] /*v[260:261]*/, v[158:159], s[102:103] // 000000000000: CC280004 1800CD9E";
    assert_eq!(found(packed), []);
    // An edited line is checked as it stands.
    assert_eq!(found(&packed.replace("v[158:159]", "v[2:3]")), [(1, "operand")]);
}
