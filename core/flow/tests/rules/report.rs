use gcnls_flow::{Counts, KernelReport, Launch, Limit, Resource, report};

use crate::fixture::{kernel, program};

fn only(target: &str, code: &str, fields: &[&str]) -> KernelReport {
    let [only] = report(&program(target, &kernel(code, fields)), &Launch::default()).try_into().unwrap();
    only
}

#[test]
fn occupancy_names_what_must_go_to_gain_a_wave() {
    let cases: [(_, &[_], _, _); 6] = [
        ("gfx900", &["next_free_vgpr 66"], 3, (Resource::Vgprs, 66, 64)),
        ("gfx900", &["next_free_sgpr 90"], 8, (Resource::Sgprs, 96, 88)),
        ("gfx90a", &["group_segment_fixed_size 40000", "accum_offset 4"], 4, (Resource::Lds, 40000, 32768)),
        ("gfx1100", &["next_free_vgpr 100"], 12, (Resource::Vgprs, 100, 96)),
        ("gfx1250", &["next_free_vgpr 265"], 3, (Resource::Vgprs, 265, 256)),
        ("gfx1250", &["group_segment_fixed_size 170000"], 8, (Resource::Lds, 170000, 163840)),
    ];
    for (target, fields, occupancy, (resource, declared, for_another_wave)) in cases {
        let kernel = only(target, "s_endpgm", fields);
        assert_eq!(
            (kernel.occupancy, kernel.limits),
            (occupancy, vec![Limit { resource, declared, for_another_wave }])
        );
    }
    assert_eq!(only("gfx900", "s_endpgm", &[]).limits, []);
}

#[test]
fn pressure_counts_values_from_their_write_to_their_last_read() {
    let code = "
        v_mov_b32 v5, 1
        v_mov_b32 v9, 2
        v_add_f32 v5, v5, v9
        ds_write_b32 v0, v5
        s_endpgm";
    let kernel = only("gfx900", code, &[]);
    assert_eq!(kernel.pressure.iter().map(|(_, live)| live.vgprs).collect::<Vec<_>>(), [2, 3, 3, 2, 0]);
    assert_eq!(kernel.peak().map(|(instruction, _)| instruction.0), Some(1));
    assert_eq!((kernel.used, kernel.code_bytes), (Counts { vgprs: 10, agprs: 0, sgprs: 0 }, 24));
    assert_eq!(kernel.mix[0], ("vector ALU", 3));
}

#[test]
fn occupancy_counts_the_group_and_the_lds_of_the_launch() {
    let program = program("gfx900", &kernel("s_endpgm", &["group_segment_fixed_size 8192"]));
    let launched = |workgroup, lds| {
        let [only] = report(&program, &Launch { workgroup, lds, arguments: Vec::new() }).try_into().unwrap();
        (only.lds_bytes, only.occupancy)
    };
    assert_eq!(launched(None, None), (8192, 10));
    // Eight groups of four waves fit in 64 KiB, on four SIMDs.
    assert_eq!(launched(Some([16, 16, 1]), None), (8192, 8));
    assert_eq!(launched(Some([16, 16, 1]), Some(24576)), (32768, 2));
}
