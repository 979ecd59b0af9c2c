use gcnls_asm::{Code, Diagnostic, Severity, Topic};

use super::{Group, Rule};
use crate::diagnostics::Diagnostics;
use crate::flow::Flow;
use crate::lds::{Kind, LateWait, Race, Shape};
use crate::op::Op;
use crate::waits::{missing_waits, statements};

const CODE: Code = Code::Rule(&Topic {
    name: "lds-race",
    severity: Severity::Warning,
    summary: "Two waves touch one byte of LDS, one of them writing, in no fixed order.",
});

pub const RULE: Rule = Rule {
    code: CODE,
    explanation: "\
The LDS accesses of one wave run in order, but those of two waves are ordered only by a barrier that both pass with the
first access complete. A barrier does not wait for memory, so a wait must come before it. On GFX12 the first access must
be complete at `s_barrier_signal`, and the second must follow `s_barrier_wait`. Loads straight to LDS count as writes.
gfx1250's asynchronous and tensor copies count too, until `asynccnt` or `tensorcnt` shows them complete. A named barrier orders
the waves that signal it before those that have joined it and wait, if its number and its member count are known.

The rule works out each work-item's addresses along paths that some arguments make the kernel take, with three turns of
a loop whose length they decide. It names two work-items, their byte, and the branches and arguments that lead there.
Two atomics do not race, nor do two writes unless their data is made from something that differs. A read ahead, whose
result the path never uses, does not count. Of waves that pass different numbers of barriers, only the first race is shown.

If the work-group's size is stated, accesses under a guard such as `256 * group + tid < n` are checked in work-group 0
with a large `n`, where all lanes pass. Under a guard without the work-group's number, such as `tid < n`, they are
checked once the setting `arguments` gives `n`.

It is silent where an address, a lane's bit of EXEC or a wave's way at a branch depends on loaded data, and in a kernel
whose waves poll a flag in LDS. The work-group's size is `.reqd_workgroup_size` or the setting `workgroup`. Otherwise
`.max_flat_workgroup_size` is assumed, and a race is only a hint.

For one kernel, the LDS rules run 16 times its instructions and 100,000 more, and compare 50 million pairs of accesses
or lanes. Past either budget they report `incomplete-analysis`.",
    target: "gfx900",
    wrong: "\
.globl k
k:
  v_lshlrev_b32 v1, 2, v0
  ds_write_b32 v1, v0
  v_xor_b32 v1, 256, v1
  ds_read_b32 v2, v1
  s_endpgm
.rodata
.amdhsa_kernel k
  .amdhsa_group_segment_fixed_size 512
  .amdhsa_next_free_vgpr 4
  .amdhsa_next_free_sgpr 4
.end_amdhsa_kernel
.amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.kernels:
  - { .name: k, .symbol: k.kd, .reqd_workgroup_size: [128, 1, 1], .max_flat_workgroup_size: 128,
      .kernarg_segment_size: 0, .kernarg_segment_align: 8, .sgpr_count: 4, .vgpr_count: 4,
      .group_segment_fixed_size: 512, .private_segment_fixed_size: 0, .wavefront_size: 64 }
.end_amdgpu_metadata",
    right: "\
.globl k
k:
  v_lshlrev_b32 v1, 2, v0
  ds_write_b32 v1, v0
  v_xor_b32 v1, 256, v1
  s_waitcnt lgkmcnt(0)
  s_barrier
  ds_read_b32 v2, v1
  s_endpgm
.rodata
.amdhsa_kernel k
  .amdhsa_group_segment_fixed_size 512
  .amdhsa_next_free_vgpr 4
  .amdhsa_next_free_sgpr 4
.end_amdhsa_kernel
.amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.kernels:
  - { .name: k, .symbol: k.kd, .reqd_workgroup_size: [128, 1, 1], .max_flat_workgroup_size: 128,
      .kernarg_segment_size: 0, .kernarg_segment_align: 8, .sgpr_count: 4, .vgpr_count: 4,
      .group_segment_fixed_size: 512, .private_segment_fixed_size: 0, .wavefront_size: 64 }
.end_amdgpu_metadata",
    has_safe_fix: false,
    group: Group::Lds,
    check,
};

fn check(flow: &Flow, diagnostics: &mut Diagnostics) {
    if let Some(id) = flow.lds().iter().find_map(|kernel| kernel.unfollowed) {
        let what = "and the other rules about LDS, barriers and alignment ran out of budget here, and left some \
                    paths of this kernel unchecked";
        diagnostics.give_up(CODE, flow.op(id).span(), what);
    } else if let Some(id) = flow.lds().iter().find_map(|kernel| kernel.uncompared) {
        let what = "ran out of budget for comparing accesses, and checked this kernel no further";
        diagnostics.give_up(CODE, flow.op(id).span(), what);
    }
    let mut races: Vec<_> = flow.lds().iter().flat_map(|kernel| &kernel.races).collect();
    if races.iter().any(|race| race.late_wait.is_some()) {
        let missing = missing_waits(flow).all;
        let is_reported = |race: &Race, late: LateWait| {
            missing
                .iter()
                .any(|missing| missing.user == late.barrier || missing.operation.id == race.accesses[0].0)
        };
        races.retain(|race| race.late_wait.is_none_or(|late| !is_reported(race, late)));
    }
    let place = |race: &Race| race.late_wait.map_or(race.accesses[1].0, |late| late.barrier);
    races.sort_by_key(|race| (place(race), race.witness.assumed));
    races.dedup_by_key(|race| place(race));
    diagnostics.extend(races.into_iter().cloned().map(|race| {
        flow.lazy(CODE, race.witness.severity(), flow.op(place(&race)).span(), move |flow| {
            report(flow, &race)
        })
    }));
}

fn verb(op: Op) -> &'static str {
    match Shape::of(op).map(|shape| shape.kind) {
        Some(Kind::Read | Kind::Spill) => "reads",
        Some(Kind::Atomic) => "updates",
        _ => "writes",
    }
}

fn report(flow: &Flow, race: &Race) -> Diagnostic {
    let lanes = flow.program.target.wave.lanes() as usize;
    let [earlier, later] = race.accesses.map(|(id, _)| flow.op(id));
    let [first, second] = race.accesses.map(|(_, item)| format!("work-item {item} (wave {})", item / lanes));
    let byte = race.address.map_or("a byte of LDS".into(), |address| format!("LDS byte {address}"));
    let [earlier_verb, later_verb] = [earlier, later].map(verb);
    let note = format!("{first} {earlier_verb} it here");
    let diagnostic = match race.late_wait {
        Some(LateWait { barrier, waits }) => {
            let barrier = flow.op(barrier);
            let wait = statements(flow.family(), waits);
            let message = format!(
                "{earlier} may still be in flight at this barrier: in it {first} {earlier_verb} {byte}, which {second} \
                 {later_verb} after the barrier; put `{}` before it",
                wait.replace('\n', "` and `")
            );
            let diagnostic = Diagnostic::new(CODE, barrier.span(), message)
                .with_note(earlier.span(), note)
                .with_note(later.span(), format!("{second} {later_verb} it here"));
            flow.with_insertion(diagnostic, barrier, &wait)
        }
        None if earlier.id == later.id => {
            let message =
                format!("{first} and {second} both write {byte} with {later}, and their data differs");
            Diagnostic::new(CODE, later.span(), message)
        }
        None => {
            let message = format!(
                "{second} {later_verb} {byte}, which {first} {earlier_verb} with {earlier}, and no barrier orders the two"
            );
            Diagnostic::new(CODE, later.span(), message).with_note(earlier.span(), note)
        }
    };
    race.witness.explain(flow, diagnostic)
}
