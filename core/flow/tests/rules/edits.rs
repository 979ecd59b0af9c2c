//! What is remembered of blocks changes no finding.

use fastrand::Rng;
use gcnls_flow::{Depth, Launch, Memos, analyse};

use crate::fixture::{analysed, kernel, program};

/// `#` stands for a digit from 0 to 3. Few registers make for many findings, and for blocks that are alike.
const LINES: &[&str] = &[
    "global_load_dword v#, v0, s[0:1]",
    "global_store_dword v0, v#, s[0:1]",
    "ds_read_b32 v#, v#",
    "ds_write_b32 v#, v#",
    "s_load_dword s#, s[0:1], 0",
    "s_waitcnt vmcnt(#)",
    "s_waitcnt lgkmcnt(0)",
    "s_barrier",
    "s_nop #",
    "v_add_f32 v#, v#, v#",
    "v_mov_b32 v#, #",
    "v_mov_b32_dpp v#, v# row_shr:1",
    "v_readfirstlane_b32 s#, v#",
    "v_cmpx_lt_u32 v#, v#",
    "s_mov_b64 exec, -1",
    "s_cmp_eq_u32 s#, #",
    "s_cbranch_scc1 at#",
    ".fill 1#, 4, 0xbf8f0000",
    ".p2align 5",
];

/// For gfx900. Most edits of these keep the paths, and some change an address, a mask or a branch.
const LDS_LINES: &[&str] = &[
    "v_lshlrev_b32 v1, #, v0",
    "v_mul_u32_u24 v2, 0x#0, v0",
    "v_xor_b32 v1, 0x#00, v1",
    "v_add_u32 v2, s#, v2",
    "ds_read_b32 v3, v1 offset:#",
    "ds_read_b64 v[4:5], v2 offset:0x#00",
    "ds_write_b32 v1, v0 offset:0x#00",
    "ds_write_b32 v2, v3 offset:0x#000",
    "s_waitcnt lgkmcnt(0)",
    "s_barrier",
    "s_nop #",
    "v_add_f32 v6, v3, v#",
    "s_add_u32 s#, s#, 0x#0",
    "s_load_dword s3, s[0:1], #",
    "v_cmpx_gt_u32 0x#0, v0",
    "s_mov_b64 exec, -1",
    "s_cmp_eq_u32 s#, #\ns_cbranch_scc1 at#",
];

fn line(lines: &[&str], random: &mut Rng) -> String {
    let pattern = random.choice(lines).unwrap();
    pattern.chars().map(|next| if next == '#' { random.digit(4) } else { next }).collect()
}

/// A random program of four labelled parts, after each of some random edits.
fn versions(lines: &[&str], seed: u64, length: usize) -> impl Iterator<Item = String> {
    let mut random = Rng::with_seed(seed);
    let mut parts: [Vec<_>; 4] =
        std::array::from_fn(|_| (0..length).map(|_| line(lines, &mut random)).collect());
    (0..30).map(move |_| {
        let part = &mut parts[random.usize(..4)];
        let at = random.usize(..=part.len());
        part.splice(
            at..(at + random.usize(..2)).min(part.len()),
            random.bool().then(|| line(lines, &mut random)),
        );
        let code: String =
            (0..).zip(&parts).map(|(at, part)| format!("at{at}:\n{}\n", part.join("\n"))).collect();
        code + "s_endpgm"
    })
}

#[test]
fn any_edits_give_what_a_fresh_start_gives() {
    let mut found = 0;
    for seed in 0..60 {
        let memos = Memos::default();
        for code in versions(LINES, seed, 20) {
            let target =
                ["gfx900:xnack+", "gfx1010/64", "gfx1010/64", "gfx900"][(seed as usize + found / 500) % 4];
            let program = program(target, &kernel(&code, &[]));
            let fresh = analysed(&program, None);
            assert_eq!(analysed(&program, Some(&memos)), fresh, "seed {seed}:\n{code}");
            found += fresh.len();
        }
    }
    assert!(found > 10_000, "only {found} findings were compared");
}

#[test]
fn kept_paths_give_the_same_findings_about_lds() {
    let launch = Launch { workgroup: Some([128, 1, 1]), ..Launch::default() };
    let mut codes = Vec::new();
    for seed in 0..12 {
        let memos = Memos::default();
        for code in versions(LDS_LINES, seed, 6) {
            let fields = ["group_segment_fixed_size 2048", "user_sgpr_kernarg_segment_ptr 1"];
            let program = program("gfx900", &kernel(&code, &fields));
            let [fresh, kept] = [None, Some(&memos)].map(|memos| {
                let found = analyse(&program, &launch, Depth::Hints, memos);
                Vec::from_iter(found.iter().map(|found| found.worded(&program).into_owned()))
            });
            assert_eq!(kept, fresh, "seed {seed}:\n{code}");
            codes.extend(fresh.iter().map(|found| found.code.name()));
        }
    }
    for code in ["lds-race", "lds-bounds", "bank-conflict", "misaligned-access"] {
        assert!(
            codes.iter().filter(|&&found| found == code).count() > 20,
            "few findings of {code} were compared"
        );
    }
}
