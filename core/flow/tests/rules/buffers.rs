//! Loads straight into LDS, which `.autowait` and `missing-wait` tell apart by address.

use crate::fixture::{analysed, check, completed, kernel};

const ONE_WAVE: &str = ".max_flat_workgroup_size: 64";
const FOUR_WAVES: &str = ".max_flat_workgroup_size: 256, .reqd_workgroup_size: [256, 1, 1]";
const UP_TO_FOUR_WAVES: &str = ".max_flat_workgroup_size: 256";

/// `v1` is four times the work-item's number, `s8` the same for the wave's first lane, and `s9` an argument.
/// `FILL x` loads a dword for each work-item into the buffer at `x`.
fn source(code: &str, size: &str) -> String {
    let statement = |text: &str| match text.trim().strip_prefix("FILL ") {
        Some(at) => format!("s_add_u32 m0, s8, {at}\ns_nop 0\nbuffer_load_dword v1, s[4:7], 0 offen lds\n"),
        None => format!("{text}\n"),
    };
    let prologue = "s_load_dwordx4 s[4:7], s[0:1], 0; s_load_dword s9, s[0:1], 16; v_lshlrev_b32 v1, 2, v0
        v_and_b32 v2, 0xf00, v1; v_readfirstlane_b32 s8, v2; s_waitcnt lgkmcnt(0)";
    let code: String = format!("{prologue}; {code}; s_endpgm").split([';', '\n']).map(statement).collect();
    let kernel = kernel(&code, &["user_sgpr_kernarg_segment_ptr 1", "group_segment_fixed_size 16384"]);
    if size.is_empty() {
        return kernel;
    }
    format!(
        "{kernel}.amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.kernels:
  - {{ .name: k, .symbol: k.kd, .wavefront_size: 64, {size}, .kernarg_segment_size: 20,
      .kernarg_segment_align: 8, .sgpr_count: 32, .vgpr_count: 16, .group_segment_fixed_size: 16384,
      .private_segment_fixed_size: 0 }}
.end_amdgpu_metadata"
    )
}

/// `{N}` marks each `vmcnt(N)` that must be inserted.
#[track_caller]
fn check_waits(code: &str, size: &str) {
    let written: String = code.split(['{', '}']).step_by(2).collect();
    let by_hand = code.replace('{', "s_waitcnt vmcnt(").replace('}', "); ");
    let [automatic, expected] = [written, by_hand].map(|code| {
        let program = completed("gfx900:xnack-", &format!(".autowait\n{}", source(&code, size)));
        assert_eq!(program.diagnostics, []);
        assert!(analysed(&program, None).iter().all(|found| found.code.name() != "missing-wait"));
        // A wait for both counters is one instruction, so only the counts of `vmcnt` are compared.
        let counts = program.instructions.iter().filter_map(|instruction| {
            let word = u32::from_le_bytes(*program.bytes(instruction).first_chunk()?);
            match instruction.form.name() {
                "s_waitcnt" => {
                    Some(format!("{:?}", instruction.form.waits(&[word])[gcnls_isa::Counter::Vm]?))
                }
                name => Some(name.to_owned()),
            }
        });
        counts.collect::<Vec<_>>().join(" ")
    });
    assert_eq!(automatic, expected);
    let waits = |text: &str| text.split(' ').filter(|word| word.parse::<u8>().is_ok()).count();
    assert_eq!(waits(&expected), code.matches('{').count() + code.matches("vmcnt").count(), "{expected}");
}

#[test]
fn a_read_waits_only_for_its_own_buffer() {
    for size in [ONE_WAVE, FOUR_WAVES, UP_TO_FOUR_WAVES] {
        check_waits("FILL 0; FILL 1024; s_waitcnt vmcnt(1); ds_read_b32 v3, v1", size);
        check_waits("FILL 0; FILL 1024; s_waitcnt vmcnt(1); {0}ds_read_b32 v3, v1 offset:1024", size);
        check_waits(
            "FILL 0; FILL 1024; {1}ds_read_b32 v3, v1; ds_read_b32 v4, v1; {0}ds_write_b32 v1, v0 offset:1024",
            size,
        );
        check_waits("FILL 0; FILL 1024; FILL 2048; {1}ds_read2st64_b32 v[4:5], v1 offset1:4", size);
    }
}

#[test]
fn what_is_not_proved_for_every_launch_overlaps() {
    // Without metadata, a work-group may have 1,024 work-items.
    check_waits("FILL 0; FILL 1024; s_waitcnt vmcnt(1); {0}ds_read_b32 v3, v1", "");
    check_waits("FILL 0; FILL 4096; s_waitcnt vmcnt(1); ds_read_b32 v3, v1", "");
    check_waits("FILL 0; FILL s9; {0}ds_read_b32 v3, v1", ONE_WAVE);
    check_waits("FILL 0; FILL 1024; v_add_u32 v2, s2, v1; {0}ds_read_b32 v3, v2", ONE_WAVE);
    check_waits("FILL 0; FILL 256; {0}ds_read_b64 v[4:5], v1", ONE_WAVE);
    check_waits("FILL 0; FILL 1024; {0}flat_load_dword v3, v[0:1]", ONE_WAVE);
}

#[test]
fn a_misaligned_address_may_be_rounded_down() {
    let read =
        |offset: u32| format!("v_mov_b32 v2, {offset}; FILL 4; FILL 1024; WAITds_read_b128 v[4:7], v2");
    check_waits(&read(260).replace("WAIT", "{1}"), ONE_WAVE);
    check_waits(&read(272).replace("WAIT", ""), ONE_WAVE);
}

#[test]
fn a_shuffle_touches_no_byte_and_a_store_from_lds_does() {
    check_waits("FILL 0; ds_bpermute_b32 v3, v1, v0; ds_swizzle_b32 v4, v0", ONE_WAVE);
    check_waits("FILL 0; {0}buffer_store_lds_dword s[4:7], 0 lds", ONE_WAVE);
}

#[test]
fn a_wait_for_a_register_serves_an_older_load_too() {
    let load = "buffer_load_dword v5, v1, s[4:7], 0 offen";
    check_waits(&format!("FILL 0; {load}; FILL 1024; {{1}}v_mov_b32 v6, v5; ds_read_b32 v3, v1"), ONE_WAVE);
}

#[test]
fn a_barrier_waits_for_what_is_read_before_the_next() {
    let code =
        "FILL 0; FILL 1024; {1}s_barrier; ds_read_b32 v3, v1; {0}s_barrier; ds_read_b32 v4, v1 offset:1024";
    check_waits(code, FOUR_WAVES);
    check_waits(code, UP_TO_FOUR_WAVES);
}

#[test]
fn buffers_may_alternate_in_a_loop() {
    let repeat = "s_sub_u32 s9, s9, 1; s_cmp_lg_u32 s9, 0; s_cbranch_scc1 again";
    let toggled = |step: &str, wait: &str| {
        format!(
            "FILL 0; s_mov_b32 s10, 0; s_mov_b32 s11, 0
             again: ; v_add_u32 v2, s10, v1; {step}; FILL s10; {wait}s_barrier; ds_read_b32 v3, v2; s_barrier; {repeat}"
        )
    };
    let by_counter = "s_add_u32 s11, s11, 1; s_and_b32 s10, s11, 1; s_lshl_b32 s10, s10, 10";
    let of_three = "s_add_u32 s10, s10, 1024; s_cmp_eq_u32 s10, 3072; s_cselect_b32 s10, 0, s10";
    // The buffers meet only after 200 turns.
    let late =
        "s_add_u32 s11, s11, 1; s_cmp_eq_u32 s11, 200; s_cselect_b32 s12, 0, 1024; s_xor_b32 s10, s10, s12";
    for size in [FOUR_WAVES, UP_TO_FOUR_WAVES] {
        for step in ["s_xor_b32 s10, s10, 1024", by_counter, of_three] {
            check_waits(&toggled(step, "{1}"), size);
            check_waits(&toggled(step, "s_waitcnt vmcnt(1); "), size);
        }
        check_waits(&toggled(late, "{0}"), size);
    }
    let unrolled = format!(
        "FILL 0; again: ; FILL 1024; {{1}}ds_read_b32 v3, v1; FILL 0; {{1}}ds_read_b32 v4, v1 offset:1024; {repeat}"
    );
    check_waits(&unrolled, ONE_WAVE);
}

#[test]
fn waves_that_meet_at_different_barriers_wait_for_everything() {
    let code = |tested: &str, wait: &str| {
        format!(
            "s_cmp_eq_u32 {tested}, 0; s_cbranch_scc0 reader; FILL 0; {wait}s_barrier; s_endpgm
             reader: ; s_barrier; ds_read_b32 v3, v1"
        )
    };
    check_waits(&code("s8", "{0}"), UP_TO_FOUR_WAVES);
    check_waits(&code("s8", "{0}"), FOUR_WAVES);
    check_waits(&code("s9", ""), FOUR_WAVES);
    let rejoined = "s_cmp_eq_u32 s8, 0; s_cbranch_scc0 all; s_mov_b32 s9, 1; all: ";
    check_waits(&format!("{rejoined}; FILL 0; FILL 1024; {{1}}s_barrier; ds_read_b32 v3, v1"), FOUR_WAVES);
    check_waits(&format!("{rejoined}; {}", code("s9", "{0}")), FOUR_WAVES);
}

#[test]
fn the_rule_knows_which_buffer_is_in_flight() {
    let check = |code: &str| check("missing-wait", "gfx900", &source(code, FOUR_WAVES));
    check("FILL 1024; ds_read_b32 v3, v1");
    check("FILL 1024; ds_read_b32 v3, v1 offset:1024 //~ s_waitcnt vmcnt(0)");
    check("FILL 0; FILL 1024; s_waitcnt vmcnt(1); ds_read_b32 v3, v1");
    check("FILL 0; FILL 1024; s_waitcnt vmcnt(1); ds_read_b32 v3, v1 offset:1024 //~ s_waitcnt vmcnt(0)");
    check(
        "FILL 0; FILL 1024; FILL 2048; s_waitcnt vmcnt(2); ds_write_b32 v1, v0 offset:1024 //~ s_waitcnt vmcnt(1)",
    );
}

#[test]
fn one_missing_wait_gives_one_finding_with_the_weakest_fix() {
    let check = |code: &str| check("missing-wait", "gfx900", &source(code, FOUR_WAVES));
    let fills = "FILL 0; FILL 1024; FILL 2048";
    let second = "ds_read_b32 v4, v1 offset:1024";
    check(&format!("{fills}; ds_read_b32 v3, v1 //~ s_waitcnt vmcnt(2)"));
    check(&format!("{fills}; s_barrier //~ s_waitcnt vmcnt(2)\nds_read_b32 v3, v1"));
    check(&format!("{fills}; ds_read_b32 v3, v1 //~ s_waitcnt vmcnt(1)\n{second}"));
    check(&format!(
        "FILL 4096; s_waitcnt vmcnt(0); {fills}; ds_read_b32 v3, v1 //~ s_waitcnt vmcnt(1)\n{second}"
    ));
    check(&format!(
        "buffer_load_dword v5, v1, s[4:7], 0 offen; {fills}; v_mov_b32 v6, v5 //~ s_waitcnt vmcnt(1)\n{second}"
    ));
}
