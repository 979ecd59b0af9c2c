use gcnls_flow::cycles::Model;
use gcnls_flow::lds::ConflictTotals;
use gcnls_isa::{Addressing, Mnemonic, Processor, Target, Transfer};

use super::{check, group_of, source};
use crate::fixture::program;

#[track_caller]
fn strided(target: &str, stride: u32, access: &str) {
    check(
        "bank-conflict",
        target,
        &format!("v_and_b32 v0, 63, v0; v_mul_u32_u24 v1, {stride}, v0; {access}"),
    );
}

#[test]
fn a_conflict_names_two_lanes_and_their_bank() {
    strided("gfx942", 4, "ds_read_b32 v2, v1");
    strided("gfx942", 132, "ds_read_b32 v2, v1");
    strided("gfx942", 0, "ds_read_b32 v2, v1");
    strided(
        "gfx942",
        32,
        "ds_read_b32 v2, v1 //~ hint 8-way bank conflict: lanes 0 and 4 take turns at bank 0, and `ds_read_b32` takes 16 cycles instead of 2
         ds_read_b32 v2, v1 offset:12 //~ hint at bank 3,
         ds_write_b32 v1, v0 //~ hint an estimated 16 cycles
         ds_read2_b32 v[2:3], v1 offset1:1 //~ hint 32 cycles instead of 4",
    );
    strided("gfx942", 2, "ds_read_u16 v2, v1");
    strided("gfx942", 0, "ds_add_u32 v1, v0 //~ hint 32-way");
}

#[test]
fn each_gpu_has_its_own_banks_and_phases() {
    strided("gfx942", 128, "ds_read_b32 v2, v1 //~ hint 64 cycles instead of 2");
    strided("gfx950", 128, "ds_read_b32 v2, v1 //~ hint 32 cycles instead of 1");
    strided("gfx950", 128, "ds_write_b32 v1, v0");
    strided("gfx1100", 128, "ds_load_b32 v2, v1 //~ hint takes 32 cycles instead of 1");
    strided("gfx1100/64", 128, "ds_load_b32 v2, v1 //~ hint an estimated 64 cycles instead of 2");
    // Lanes 16 to 31 move on by half the banks, where only crossed phases meet lanes 0 to 15.
    let halves = "v_and_b32 v2, 16, v0; v_lshl_add_u32 v1, v2, 2, v1; ds_read_b128 v[4:7], v1";
    strided("gfx1201", 16, halves);
    strided("gfx1100", 16, &format!("{halves} //~ hint 2-way bank conflict: lanes 0 and 20"));
}

#[test]
fn only_lanes_that_are_on_and_aligned_count() {
    strided(
        "gfx942",
        128,
        "s_mov_b64 exec, 5; ds_read_b32 v2, v1 //~ hint 2-way bank conflict: lanes 0 and 2",
    );
    strided("gfx942", 128, "s_load_dwordx2 s[4:5], s[0:1], 0; s_mov_b64 exec, s[4:5]; ds_read_b32 v2, v1");
    strided("gfx942", 128, "ds_read_b64 v[2:3], v1 offset:4");
    strided("gfx900", 128, "ds_read_b32 v2, v1 gds; ds_swizzle_b32 v2, v1");
}

#[test]
fn an_unknown_base_hides_only_the_bank() {
    let based = "s_load_dword s4, s[0:1], 0; v_add_u32 v1, s4, v1; ds_read_b32 v2, v1";
    strided(
        "gfx942",
        64,
        &format!("{based} //~ hint 16-way bank conflict: lanes 0 and 2 take turns at one bank"),
    );
}

#[test]
fn lost_cycles_are_summed() {
    let code = "v_lshlrev_b32 v1, 3, v0; ds_read_b32 v2, v1; ds_read_b64 v[2:3], v1; ds_read_b32 v4, v1; ds_read_b32 v2, v2";
    let totals = Model::new(&program("gfx942", &source("gfx942", 1024, code)), &group_of(128)).kernels()[0].1;
    assert_eq!(
        totals,
        ConflictTotals { accesses: 4, judged: 3, conflicting: 2, lost_cycles: 4, is_estimate: false }
    );
}

#[test]
fn the_tables_move_the_bytes_that_names_spell_out() {
    let sizes = [
        ("b8", 1),
        ("u8", 1),
        ("i8", 1),
        ("byte", 1),
        ("ubyte", 1),
        ("sbyte", 1),
        ("b16", 2),
        ("u16", 2),
        ("i16", 2),
        ("short", 2),
        ("ushort", 2),
        ("sshort", 2),
        ("b32", 4),
        ("dword", 4),
        ("b64", 8),
        ("dwordx2", 8),
        ("b96", 12),
        ("dwordx3", 12),
        ("b128", 16),
        ("dwordx4", 16),
    ];
    let mut checked = 0;
    for (mnemonic, processor) in
        Mnemonic::all().flat_map(|name| ["gfx803", "gfx950", "gfx1201"].map(|gpu| (name, gpu)))
    {
        let target = Target::new(Processor::find(processor).unwrap());
        let Some(memory) = mnemonic.on(&target).and_then(|syntax| syntax.effects().memory) else { continue };
        let name = mnemonic.name();
        let spelt = name.split('_').find_map(|word| sizes.iter().find(|size| size.0 == word));
        let is_irregular = ["src2", "bvh", "store_lds", "load_tr"].iter().any(|word| name.contains(word));
        if let Some(&(_, bytes)) = spelt.filter(|_| memory.transfer != Transfer::Other && !is_irregular) {
            assert_eq!(memory.bytes, bytes, "{name}");
            assert_eq!(
                memory.addressing == Addressing::Stride64,
                name.contains("st64") || name.contains("stride64"),
                "{name}"
            );
            checked += 1;
        }
    }
    assert!(checked > 500);
}
