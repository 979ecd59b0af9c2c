//! What is remembered of blocks changes no finding.

use fastrand::Rng;
use gcnls_flow::Memos;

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

fn line(random: &mut Rng) -> String {
    let pattern = random.choice(LINES).unwrap();
    pattern.chars().map(|next| if next == '#' { random.digit(4) } else { next }).collect()
}

#[test]
fn any_edits_give_what_a_fresh_start_gives() {
    let mut found = 0;
    for seed in 0..60 {
        let mut random = Rng::with_seed(seed);
        let memos = Memos::default();
        let mut parts: [Vec<_>; 4] = std::array::from_fn(|_| (0..20).map(|_| line(&mut random)).collect());
        for _ in 0..30 {
            let part = &mut parts[random.usize(..4)];
            let at = random.usize(..=part.len());
            part.splice(
                at..(at + random.usize(..2)).min(part.len()),
                random.bool().then(|| line(&mut random)),
            );
            let code: String =
                (0..).zip(&parts).map(|(at, part)| format!("at{at}:\n{}\n", part.join("\n"))).collect();
            let target =
                ["gfx900:xnack+", "gfx1010/64", "gfx1010/64", "gfx900"][(seed as usize + found / 500) % 4];
            let program = program(target, &kernel(&(code.clone() + "s_endpgm"), &[]));
            let fresh = analysed(&program, None);
            assert_eq!(analysed(&program, Some(&memos)), fresh, "seed {seed}:\n{code}");
            found += fresh.len();
        }
    }
    assert!(found > 10_000, "only {found} findings were compared");
}
