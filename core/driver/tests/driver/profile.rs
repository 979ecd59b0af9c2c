//! Profiles, and the lines that their rows land on.

use gcnls_driver::profile::{Overlay, Profile};
use gcnls_driver::{Analysis, Mode};

use crate::{Memory, analyse};

const HEADER: &str = "CodeObj,Vaddr,Instruction,Hitcount,Latency,Stall,Idle,Source\n";

fn assembled(files: &[(&str, &str)]) -> Analysis {
    let analysis = analyse(&Memory::new(files), Memory::path(files[0].0), Mode::Build, "--target=gfx942");
    assert!(!analysis.has_errors(), "{:?}", crate::messages(&analysis));
    analysis
}

/// The rows of a kernel at `address`, each an offset, a text and a latency. Each ran twice, unless its latency is 0.
fn rows(name: &str, address: u64, rows: &[(u64, &str, u64)]) -> String {
    let row = |&(offset, text, latency): &(u64, &str, u64)| {
        format!("1,{},\"{text}\",{},{latency},{},0,\"\"\n", address + offset, 2 * latency.min(1), latency / 2)
    };
    format!("1,{address},\"; {name}\",0,0,0,0,\"\"\n") + &String::from_iter(rows.iter().map(row))
}

/// Whether it is the same build, and `file:line=latency` for each line.
fn lay(files: &[(&str, &str)], rows: &str) -> (bool, String) {
    let analysis = assembled(files);
    let program = analysis.program().unwrap();
    let overlay = Overlay::new(&Profile::parse(&format!("{HEADER}{rows}")).unwrap(), program);
    let lines = overlay.lines().into_iter().map(|(line, sum)| {
        let stem = program.sources[line.file].path.file_stem().unwrap().display();
        format!("{stem}:{}={}", line.line + 1, sum.figures.latency)
    });
    (overlay.is_same_build, Vec::from_iter(lines).join(" "))
}

#[test]
fn figures_are_summed_through_macros_repeats_and_includes() {
    let files = [
        ("k.s", ".include \"m.inc\"\nk:\nPAIR 1\n.rept 2\nPAIR 2\n.endr\n.include \"end.inc\"\n"),
        ("m.inc", ".macro PAIR n\nv_mov_b32 v\\n, 0\ns_nop \\n\n.endm\n"),
        ("end.inc", "s_endpgm\n"),
    ];
    let texts = [
        "v_mov_b32_e32 v1, 0",
        "s_nop 1",
        "v_mov_b32_e32 v2, 0",
        "s_nop 2",
        "v_mov_b32_e32 v2, 0",
        "s_nop 2",
        "s_endpgm",
    ];
    let mut trace =
        Vec::from_iter(texts.into_iter().zip(0..).map(|(text, index)| (4 * index, text, 1 << index)));
    trace.push((28, "s_nop 0", 0));
    let expected = "k:3=3 k:4=60 k:5=60 k:7=64 m:2=21 m:3=42 end:1=64";
    assert_eq!(lay(&files, &rows("k", 5632, &trace)), (true, expected.into()));
}

#[test]
fn spellings_addresses_and_padding_do_not_matter() {
    let source = "k:\ns_getpc_b64 s[0:1]\ns_add_u32 s0, s0, table@rel32@lo+4\n.p2align 4\nagain: s_waitcnt 0\ns_cbranch_scc1 again\n\
                  s_endpgm\n.rodata\ntable: .long 1\n";
    let trace = [
        (0, "s_getpc_b64 s[0:1]", 1),
        (4, "s_add_u32 s0, s0, 0xfffff03c", 2),
        (12, "s_nop 0", 4),
        (16, "s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)", 8),
        (20, "s_cbranch_scc1 65534", 16),
        (24, "s_endpgm", 32),
    ];
    assert_eq!(
        lay(&[("k.s", source)], &rows("k", 256, &trace)),
        (true, "k:2=1 k:3=6 k:5=8 k:6=16 k:7=32".into())
    );
}

#[test]
fn after_an_edit_a_gap_leads_to_the_copy_that_ran() {
    let tail = "v_mov_b32 v1, 1\nv_mov_b32 v2, 2\ns_endpgm\n";
    let trace = [
        (0, "s_nop 1", 1),
        (4, "s_cbranch_scc1 3", 2),
        (20, "v_mov_b32_e32 v1, 1", 4),
        (24, "v_mov_b32_e32 v2, 2", 8),
        (28, "s_endpgm", 16),
    ];
    let lay = |source: String| lay(&[("k.s", &source)], &rows("k", 256, &trace));
    let same = lay(format!("k: s_nop 1\ns_cbranch_scc1 second\n{tail}second:\n{tail}"));
    assert_eq!(same, (true, "k:1=1 k:2=2 k:7=4 k:8=8 k:9=16".into()));
    let edited = lay(format!(
        "k: s_nop 2\ns_cbranch_scc1 second\n{tail}{tail}second:\n{}",
        tail.replace("v2, 2", "v2, 3")
    ));
    assert_eq!(edited, (false, "k:2=2 k:10=4 k:12=16".into()));
}

#[test]
fn a_literal_may_be_printed_as_an_inline_constant() {
    let trace = [(0, "s_addc_u32 s1, s1, -1", 1), (8, "s_endpgm", 2)];
    let lay = |operand| {
        lay(&[("k.s", &format!("k: s_addc_u32 s1, s1, {operand}\ns_endpgm"))], &rows("k", 256, &trace))
    };
    assert_eq!(lay("k@rel32@hi+12"), (true, "k:1=1 k:2=2".into()));
    assert_eq!(lay("lit(-1)"), (true, "k:1=1 k:2=2".into()));
    assert_eq!(lay("-1"), (false, "k:1=1 k:2=2".into()));
    assert_eq!(lay("lit(-2)"), (false, "k:2=2".into()));
}

#[test]
fn equal_neighbours_lose_their_figures_if_one_is_gone() {
    let trace = [(0, "s_nop 1", 1), (4, "s_sleep 9", 2), (8, "s_sleep 9", 4), (12, "s_endpgm", 8)];
    let lay = |source| lay(&[("k.s", source)], &rows("k", 256, &trace)).1;
    assert_eq!(lay("k: s_nop 1\ns_sleep 9\ns_endpgm"), "k:1=1 k:3=8");
    assert_eq!(lay("k: s_nop 2\ns_sleep 9\ns_sleep 9\ns_endpgm"), "k:2=2 k:3=4 k:4=8");
}

#[test]
fn random_edits_leave_each_figure_on_its_instruction() {
    let line = |number: u64| format!("s_movk_i32 s1, {number:#x}");
    let texts = Vec::from_iter((1..=300).map(line));
    let trace =
        Vec::from_iter(texts.iter().zip(0..).map(|(text, index)| (4 * index, text.as_str(), index + 1)));
    for seed in 0..100 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut numbers = Vec::from_iter(1..=300);
        for edit in (0..3).rev() {
            let start = 100 * edit + random.usize(10..30);
            // Some insertions are longer than the search for the nearest match reaches.
            numbers
                .splice(start..start + random.usize(1..50), (0..random.u64(..150)).map(|extra| 1000 + extra));
        }
        let source = format!("k:\n{}", String::from_iter(numbers.iter().map(|&number| line(number) + "\n")));
        let kept = numbers
            .iter()
            .zip(2..)
            .filter(|&(&number, _)| number <= 300)
            .map(|(number, line)| format!("k:{line}={number}"));
        assert_eq!(
            lay(&[("k.s", &source)], &rows("k", 256, &trace)),
            (false, Vec::from_iter(kept).join(" ")),
            "seed {seed}"
        );
    }
}

#[test]
fn another_kernel_is_left_out_however_alike() {
    let trace = |latency| [(0, "s_nop 1", latency), (4, "s_endpgm", latency)];
    let both = rows("other", 256, &trace(100)) + &rows("k", 512, &trace(1));
    assert_eq!(lay(&[("k.s", "k: s_nop 1\ns_endpgm")], &both), (true, "k:1=1 k:2=1".into()));
    assert_eq!(
        lay(&[("k.s", "renamed: s_nop 1\ns_endpgm")], &rows("k", 512, &trace(1))),
        (true, "k:1=1 k:2=1".into())
    );

    let analysis = assembled(&[("k.s", "unlike: s_nop 2\ns_nop 3")]);
    let profile = Profile::parse(&format!("{HEADER}{both}")).unwrap();
    let refusal = Overlay::new(&profile, analysis.program().unwrap()).refusal().unwrap();
    assert_eq!(refusal, "it is of `other`, `k`, and none of its instructions matches this code for gfx942");
}

#[test]
fn a_row_is_never_run_as_a_directive() {
    let trace = [(0, ".rept 9", 1), (4, "s_nop 1 /*", 2), (8, "s_nop : .end", 4), (12, "s_endpgm", 8)];
    assert_eq!(
        lay(&[("k.s", "k: s_nop 1\ns_nop 1\ns_nop 1\ns_endpgm")], &rows("k", 0, &trace)),
        (false, "k:4=8".into())
    );
}

#[test]
fn a_loop_is_measured_only_while_it_is_unchanged() {
    let trace = "1,0,; k,0,0,0,0\n1,0,s_nop 1,1,4,0,900\n1,4,s_barrier,20,120,20,30\n1,8,s_cbranch_scc1 65534,10,40,0,10\n1,12,s_endpgm,1,4,0,0";
    let profile = Profile::parse(&format!("{HEADER}{trace}")).unwrap();
    let loops = |before: &str, inside: &str| {
        let analysis = assembled(&[(
            "k.s",
            &format!("k: s_nop 1\n{before}\nagain: s_barrier\n{inside}\ns_cbranch_scc1 again\ns_endpgm"),
        )]);
        let program = analysis.program().unwrap();
        let loops =
            Overlay::new(&profile, program).loops(&gcnls_flow::cycles::loops(program, analysis.launch()));
        Vec::from_iter(loops.iter().map(|measured| (measured.turns, measured.cycles, measured.stall)))
    };
    assert_eq!(loops("", ""), [(10, 20.0, 2.0)]);
    assert_eq!(loops("s_nop 5", ""), [(10, 20.0, 2.0)]);
    assert_eq!(loops("", "s_nop 5"), []);
}

#[test]
fn files_are_read_as_spreadsheets_save_them() {
    let analysis = assembled(&[("k.s", "k: v_mov_b32 v1, 0\ns_endpgm")]);
    for text in [
        "Codeobj,Vaddr,Instruction,Hitcount,Latency,Stall\n1,5632,\"v_mov_b32 v1, 0\",2,1234,0\n1,5636,s_endpgm,2,8,0\n",
        "sep=;\r\nMy trace\r\n\r\nVADDR;Instruction;Hit Count;Latency;Stall;\r\n5.636;s_endpgm;2,0;8;0;\r\n5.632;v_mov_b32 v1, 0;2;1.234;0;\r\n;;4;1.242;0;",
        "Stall\tLatency\tHitcount\tInstruction\tVaddr\r0\t1\u{a0}234\t2\tv_mov_b32\u{a0}v1, 0\t0x1600\r0\t8.0\t2\ts_endpgm\t5.636E+03\r",
        "Vaddr, Instruction, Hitcount, Latency, Stall\n0, \"v_mov_b32 v1, 0\", 1, \"1,000\", 0\n4, s_endpgm, 2, 8, 0\n\
         Vaddr, Instruction, Hitcount, Latency, Stall\n0, \"v_mov_b32 v1, 0\", 1, 234, 0\n",
    ] {
        let overlay = Overlay::new(&Profile::parse(text).unwrap(), analysis.program().unwrap());
        let figures =
            Vec::from_iter(overlay.instructions().map(|(_, figures)| (figures.hits, figures.latency)));
        assert_eq!((overlay.is_same_build, figures), (true, vec![(2, 1234), (2, 8)]), "{text}");
    }
}

#[test]
fn a_bad_file_is_refused_with_its_cause() {
    let with_header = |rows: &str| format!("{HEADER}{rows}");
    for (text, expected) in [
        ("Name,Calls,TotalDurationNs\nk,1,5".into(), "no line names the columns Instruction and Hitcount"),
        ("Vaddr,Instruction,Hitcount,Stall".into(), "it has no column Latency"),
        ("Vaddr|Instruction|Hitcount|Latency|Stall".into(), "its columns are not separated by"),
        (with_header(""), "no instruction in it ran"),
        (
            with_header("1,0,s_nop 0,1,4,0,0\n1,4,s_nop 0,1,#REF!,0,0"),
            "line 3: Latency is `#REF!`, which is not a whole number",
        ),
        (with_header("1,0,s_nop 0,1,4.5,0,0"), "line 2: Latency is `4.5`, which is not a whole number"),
        (
            with_header("1,0,s_nop 0,1,4.000,0,0"),
            "line 2: Latency is `4.000`, which may be thousands or decimals",
        ),
        (with_header("1,0,s_nop 0,1,4"), "line 2: Stall is empty"),
        (
            with_header("1,7.41E+06,s_nop 0,1,4,0,0\n1,7.41E+06,s_nop 1,1,4,0,0"),
            "`s_nop 0` and `s_nop 1` both have the address 7410000",
        ),
    ] {
        let message = Profile::parse(&text).err().unwrap().to_string();
        assert!(message.starts_with(expected), "{message}");
    }
}
