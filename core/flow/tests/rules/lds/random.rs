//! Random accesses, beside a count of every byte that each work-item touches.

use std::collections::{BTreeSet, HashMap};

use gcnls_flow::cycles::Model;

use super::{findings, group_of, source};
use crate::fixture::program;

const ITEMS: u32 = 128;

struct Access {
    is_write: bool,
    bytes: u32,
    flip: u32,
    stride: u32,
    offset: u32,
}

impl Access {
    fn random(random: &mut fastrand::Rng) -> Access {
        let bytes = 1 << random.u32(..5);
        let flip = [0, 0, 1, 17, 64][random.usize(..5)];
        Access {
            is_write: random.bool(),
            bytes,
            flip,
            stride: bytes * random.u32(1..5),
            offset: bytes * random.u32(..200),
        }
    }

    fn touched(&self, item: u32) -> impl Iterator<Item = u32> + use<> {
        let start = (item ^ self.flip) * self.stride + self.offset;
        start..start + self.bytes
    }

    /// A write stores bytes that differ between the two waves.
    fn code(&self) -> String {
        let Access { is_write, bytes, flip, stride, offset } = *self;
        let (bits, data) = (8 * bytes, format!("v[4:{}]", 3 + bytes.div_ceil(4)));
        let access = match is_write {
            true => format!("ds_write_b{bits} v1, {data}"),
            false => format!("ds_read_{}{bits} {data}, v1", if bytes < 4 { 'u' } else { 'b' }),
        };
        let fill: String = (4..8).map(|register| format!("v_mov_b32 v{register}, v3; ")).collect();
        format!(
            "v_xor_b32 v1, {flip}, v0; v_mul_u32_u24 v1, {stride}, v1; {fill}{access} offset:{offset}; s_waitcnt lgkmcnt(0); "
        )
    }
}

fn has_race(accesses: &[Access]) -> bool {
    let mut users = HashMap::<u32, BTreeSet<(u32, bool)>>::new();
    for (access, item) in accesses.iter().flat_map(|access| (0..ITEMS).map(move |item| (access, item))) {
        access
            .touched(item)
            .for_each(|byte| _ = users.entry(byte).or_default().insert((item / 64, access.is_write)));
    }
    users.values().any(|users| {
        users.iter().any(|&(wave, is_write)| is_write && users.iter().any(|other| other.0 != wave))
    })
}

#[test]
fn a_race_is_found_just_where_two_waves_share_a_byte() {
    let (mut random, mut races) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..150 {
        let epochs = [0, 1].map(|_| [0, 1].map(|_| Access::random(&mut random)));
        let code = epochs
            .each_ref()
            .map(|epoch| epoch.iter().map(Access::code).collect::<String>())
            .join("s_barrier; ");
        let code = format!("v_lshrrev_b32 v3, 6, v0; v_mul_lo_u32 v3, v3, -1; {code}");
        let (_, found) = findings("lds-race", "gfx900", &group_of(ITEMS), &source("gfx900", 16384, &code));
        let expected = epochs.iter().filter(|epoch| has_race(&epoch[..])).count();
        assert_eq!(found.len(), expected, "{code}");
        races += expected;
    }
    assert!((50..250).contains(&races));
}

#[test]
fn lost_cycles_are_those_of_a_count_of_every_dword() {
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..20 {
        let accesses: Vec<_> = (0..40).map(|_| Access::random(&mut random)).collect();
        let lost_in = |access: &Access, items: &[u32]| {
            let dwords: BTreeSet<_> =
                items.iter().flat_map(|&item| access.touched(item)).map(|byte| byte / 4).collect();
            (0..32)
                .map(|bank| dwords.iter().filter(|&dword| dword % 32 == bank).count() as u32)
                .max()
                .unwrap()
                - 1
        };
        let lost = |access: &Access| {
            let items: Vec<_> = (0..ITEMS).collect();
            let phases = |wave: &[u32]| {
                wave.chunks(128 / access.bytes.max(4) as usize)
                    .map(|phase| lost_in(access, phase))
                    .sum::<u32>()
            };
            items.chunks(64).map(phases).max().unwrap()
        };
        let code: String = accesses.iter().map(Access::code).collect();
        let totals =
            Model::new(&program("gfx900", &source("gfx900", 16384, &code)), &group_of(ITEMS)).kernels()[0].1;
        assert_eq!((totals.judged, totals.lost_cycles), (40, accesses.iter().map(lost).sum()), "{code}");
    }
}
