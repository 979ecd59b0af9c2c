use gcnls_asm::KernelField::{self, AccumOffset, NextFreeSgpr, NextFreeVgpr, ReserveVcc};
use gcnls_asm::{Code, Diagnostic, Severity, Topic};
use gcnls_isa::{Bank, Family, Feature, Register};

use super::{Group, Rule, with_value};
use crate::diagnostics::Diagnostics;
use crate::flow::Flow;
use crate::kernels::Body;
use crate::occupancy::{Resource, ResourceUsage};

const CODE: Code = Code::Rule(&Topic {
    name: "register-count",
    severity: Severity::Warning,
    summary: "The descriptor's register counts do not fit the code.",
});

pub const RULE: Rule = Rule {
    code: CODE,
    explanation: "\
A wave gets only the registers that its descriptor declares. From gfx90a on, `.amdhsa_next_free_vgpr` counts
VGPRs and AGPRs together, and `a0` is the register at `.amdhsa_accum_offset`, so that must lie above every
VGPR in use. Before GFX10, VCC must be reserved if the code uses it.

The finding is a hint where hardware rounds the count up far enough, where the code names no AGPR for the
offset to matter to, and where the descriptor declares so many more registers than the code uses that fewer waves fit.",
    target: "gfx900",
    wrong: "\
.globl k
k:
  ds_swizzle_b32 v7, v0
  s_endpgm
.rodata
.amdhsa_kernel k
  .amdhsa_next_free_vgpr 4
  .amdhsa_next_free_sgpr 1
.end_amdhsa_kernel",
    right: "\
.globl k
k:
  ds_swizzle_b32 v7, v0
  s_endpgm
.rodata
.amdhsa_kernel k
  .amdhsa_next_free_vgpr 8
  .amdhsa_next_free_sgpr 1
.end_amdhsa_kernel",
    has_safe_fix: true,
    group: Group::Registers,
    check,
};

const ROUNDED: &str = "it works only because hardware rounds the count up";

fn check(flow: &Flow, diagnostics: &mut Diagnostics) {
    for body in flow.bodies() {
        let mut found = too_few_vgprs(flow, body);
        found.extend(too_few_sgprs(flow, body));
        if found.is_empty() && flow.wants(Severity::Hint) && body.is_plain(flow) {
            found = too_many(flow, body);
        }
        diagnostics.extend(found);
    }
    let unchecked = &flow.program.kernels[flow.bodies().len()..];
    if let Some(first) = unchecked.first() {
        let what = format!(
            "and the other rules about kernels leave out the {} from this one on, as too many share their code",
            unchecked.len()
        );
        diagnostics.give_up(CODE, first.span, &what);
    }
}

/// Says that a field must be raised, because the code uses the highest register of a bank.
fn shortage(flow: &Flow, body: &Body, bank: Bank, field: KernelField, needed: u32) -> Diagnostic {
    let highest =
        Register::from_index(bank.indexes().start + body.touched.extent(bank).saturating_sub(1) as usize);
    let directive = flow.program.dialect().directive_of(field);
    let declared = body.kernel.descriptor[field];
    let message = if flow.program.quirks().exact_register_counts {
        format!("{body} uses {highest}, so `{directive}` must be at least {needed}, not {declared}")
    } else {
        format!("{body} uses {highest}, but gets only {declared} such registers; raise `{directive}`")
    };
    let mut diagnostic = Diagnostic::new(CODE, body.span_of(field), message);
    if let Some(user) =
        body.ops(flow).find(|op| op.accesses().any(|access| access.registers().contains(highest)))
    {
        diagnostic = diagnostic.with_note(user.span(), format!("{highest} is used here"));
    }
    with_value(diagnostic, body.kernel.span_of(field), needed)
}

fn too_few_vgprs(flow: &Flow, body: &Body) -> Vec<Diagnostic> {
    let target = flow.program.target;
    let descriptor = &body.kernel.descriptor;
    let (vgprs, agprs) = (body.touched.extent(Bank::Vgpr), body.touched.extent(Bank::Agpr));
    let mut found = Vec::new();
    let mut accum_offset = descriptor[AccumOffset];
    if (1..vgprs).contains(&accum_offset) {
        accum_offset = vgprs.next_multiple_of(4);
        let unused = (agprs == 0).then_some("it works only because the code names no AGPR");
        found.push(softened(shortage(flow, body, Bank::Vgpr, AccumOffset, accum_offset), unused));
    }
    let needed = body.needed_vgprs(flow.program, accum_offset);
    if needed > descriptor[NextFreeVgpr] {
        let bank =
            if agprs > vgprs || agprs > 0 && target.has(Feature::Gfx90a) { Bank::Agpr } else { Bank::Vgpr };
        let granule = target.processor.vgpr_encoding_granule(descriptor.wave());
        let allocated = descriptor[NextFreeVgpr].max(1).next_multiple_of(granule);
        found.push(softened(
            shortage(flow, body, bank, NextFreeVgpr, needed),
            (needed <= allocated).then_some(ROUNDED),
        ));
    }
    found
}

fn too_few_sgprs(flow: &Flow, body: &Body) -> Option<Diagnostic> {
    let descriptor = &body.kernel.descriptor;
    let needed = body.touched.extent(Bank::Sgpr);
    // A v2 header has one count for all, and does not say which SGPRs are reserved.
    let is_header = flow.program.quirks().descriptor_blocks && flow.program.code_object_version == 2;
    let (allocated, stated_reserve) = match is_header {
        true => (
            descriptor[NextFreeSgpr]
                .next_multiple_of(flow.program.target.processor.sgpr_allocation_granule()),
            0,
        ),
        false => (descriptor.allocated_sgprs(), descriptor.extra_sgprs()),
    };
    let reserved = stated_reserve.max(if body.touched.has_any(Register::VCC_LO.tuple(2)) { 2 } else { 0 });
    let fits = flow.family() >= Family::Gfx10 || needed + reserved <= allocated;
    let diagnostic = if needed > descriptor[NextFreeSgpr] {
        shortage(flow, body, Bank::Sgpr, NextFreeSgpr, needed)
    } else if reserved > descriptor.extra_sgprs() && !fits {
        let message = format!("{body} uses VCC, so `{}` must be 1", ReserveVcc.directive());
        with_value(
            Diagnostic::new(CODE, body.span_of(ReserveVcc), message),
            body.kernel.span_of(ReserveVcc),
            1,
        )
    } else {
        return None;
    };
    Some(softened(diagnostic, fits.then_some(ROUNDED)))
}

/// Makes a finding a hint if there is a reason why the kernel works all the same.
fn softened(diagnostic: Diagnostic, excuse: Option<&str>) -> Diagnostic {
    let Some(excuse) = excuse else { return diagnostic };
    Diagnostic {
        severity: Severity::Hint,
        message: format!("{}; {excuse}", diagnostic.message),
        ..diagnostic
    }
}

fn too_many(flow: &Flow, body: &Body) -> Vec<Diagnostic> {
    let program = flow.program;
    let descriptor = &body.kernel.descriptor;
    let (launch_sgprs, launch_vgprs) = body.launch_counts(program);
    let vgprs = body.needed_vgprs(program, descriptor[AccumOffset]).max(launch_vgprs);
    let sgprs = body.touched.extent(Bank::Sgpr).max(launch_sgprs);
    let declared = ResourceUsage::new(program.target.processor, body, &flow.launch);
    let excess = |(resource, field, needed): (Resource, KernelField, u32)| {
        let mut smaller = declared.clone();
        smaller.amounts[resource as usize] -= descriptor[field].checked_sub(needed)?;
        let (now, then) = (declared.occupancy(), smaller.occupancy());
        (then > now).then(|| {
            let count = descriptor[field];
            let what = resource.name();
            let message = format!(
                "{body} declares {count} {what} and needs {needed}, with which {then} waves \
                 would fit a SIMD instead of {now}"
            );
            let hint = Diagnostic {
                severity: Severity::Hint,
                ..Diagnostic::new(CODE, body.span_of(field), message)
            };
            let keeps_accum_offset =
                field != NextFreeVgpr || descriptor[AccumOffset] <= needed.next_multiple_of(4);
            with_value(hint, body.kernel.span_of(field).filter(|_| keeps_accum_offset), needed)
        })
    };
    [(Resource::Vgprs, NextFreeVgpr, vgprs), (Resource::Sgprs, NextFreeSgpr, sgprs)]
        .into_iter()
        .filter_map(excess)
        .collect()
}
