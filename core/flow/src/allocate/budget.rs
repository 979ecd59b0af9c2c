//! Register pressure, the counts that follow from an allocation, and what to say when it does not fit.

use std::ops::Range;

use gcnls_asm::{Code, Diagnostic, KernelField, Plan, Program, RegisterCounts, Span};
use gcnls_isa::{Bank, Feature, Register};

use super::Outcome;
use super::code::{LinearCode, ProgramPoint, allocatable};
use super::intervals::{LiveIntervals, Segment};
use crate::flow::Flow;
use crate::hazards::function_entries;
use crate::kernels::{self, Body};

const BANKS: [(Bank, &str); 3] = [(Bank::Sgpr, "SGPRs"), (Bank::Vgpr, "VGPRs"), (Bank::Agpr, "AGPRs")];
const MOST_NAMED: usize = 24;

pub fn bank_size(program: &Program, bank: Bank) -> u16 {
    program.target.processor.register_count(bank) as u16
}

/// For each block, how many registers of a bank the stated counts of its kernels allow. A function gets none, as its
/// callers may keep values in the higher ones.
pub fn stated_counts(flow: &Flow, bank: Bank) -> Vec<u16> {
    let program = flow.program;
    let all = bank_size(program, bank);
    let mut counts = vec![all; flow.graph.blocks.len()];
    for body in kernels::bodies(flow) {
        let descriptor = &body.kernel.descriptor;
        let (field, count, reserved) = match bank {
            Bank::Sgpr => {
                (KernelField::NextFreeSgpr, body.metadata.map(|it| it.sgpr_count), descriptor.extra_sgprs())
            }
            _ => (KernelField::NextFreeVgpr, body.metadata.map(|it| it.vgpr_count), 0),
        };
        let is_number = |&span: &Span| {
            !matches!(program.span_text(span), ".amdgcn.next_free_sgpr" | ".amdgcn.next_free_vgpr")
        };
        let in_descriptor =
            body.kernel.span_of(field).filter(is_number).map(|_| u64::from(descriptor[field]));
        let in_metadata = body.metadata.zip(count).filter(|&(metadata, count)| !metadata.leaves_out(count));
        let in_metadata = in_metadata.map(|(_, count)| count.value.saturating_sub(reserved.into()));
        let stated = in_descriptor.into_iter().chain(in_metadata).fold(all.into(), u64::min) as u16;
        body.blocks.iter().for_each(|&block| counts[block] = counts[block].min(stated));
    }
    let mut seen = vec![false; counts.len()];
    for entry in function_entries(flow) {
        flow.graph.reach(entry, &mut seen).into_iter().for_each(|block| counts[block] = 0);
    }
    counts
}

/// How many registers of a bank are in use at each point.
pub struct Pressure {
    bank: Bank,
    counts: Vec<u16>,
}

impl Pressure {
    pub fn new(code: &LinearCode, intervals: &LiveIntervals, bank: Bank) -> Pressure {
        let mut changes = vec![0i32; code.end as usize + 1];
        for (_, segment) in segments(code, intervals, bank) {
            changes[segment.start as usize] += 1;
            changes[segment.end as usize] -= 1;
        }
        let counts = changes.into_iter().scan(0, |count, change| {
            *count += change;
            Some(u16::try_from(*count).unwrap_or(u16::MAX))
        });
        Pressure { bank, counts: counts.collect() }
    }

    /// The first point with the highest pressure, and that pressure.
    pub fn peak(&self, points: Range<ProgramPoint>) -> (ProgramPoint, u16) {
        points
            .rev()
            .map(|point| (point, self.counts[point as usize]))
            .max_by_key(|&(_, count)| count)
            .unwrap_or_default()
    }

    pub fn at_peak(
        &self,
        code: &LinearCode,
        intervals: &LiveIntervals,
        points: Range<ProgramPoint>,
    ) -> PeakPressure {
        let (point, count) = self.peak(points);
        let live = segments(code, intervals, self.bank)
            .filter(|(_, segment)| (segment.start..segment.end).contains(&point));
        let mut live: Vec<_> = live.map(|(variable, segment)| (variable, segment.index)).collect();
        live.sort_unstable();
        live.dedup();
        let runs = live.chunk_by(|one, next| (one.0, one.1 + 1) == *next).map(|run| match run[0] {
            (Some(variable), first) => code.program.element_text(variable, first..first + run.len() as u16),
            (None, first) => Register::from_index(first.into()).tuple(run.len().min(255) as u8).to_string(),
        });
        let span = code.flow.op(code.instruction_at(point)).span();
        PeakPressure {
            bank: self.bank,
            span,
            count,
            names: runs.collect(),
            has_calls: !code.footprints.is_empty(),
        }
    }
}

type Owned<'l> = (Option<gcnls_asm::VariableId>, &'l Segment);

fn segments<'l>(
    code: &'l LinearCode,
    intervals: &'l LiveIntervals,
    bank: Bank,
) -> impl Iterator<Item = Owned<'l>> {
    let webs =
        intervals.webs.iter().filter(move |web| code.program.variables.declared[web.variable].bank == bank);
    let physical = intervals
        .physical
        .iter()
        .filter(move |segment| allocatable(segment.index.into()).is_some_and(|found| found.0 == bank));
    let variables = webs.flat_map(|web| web.segments.iter().map(|segment| (Some(web.variable), segment)));
    variables.chain(physical.map(|segment| (None, segment)))
}

/// The point of peak pressure, and what is live there.
pub struct PeakPressure {
    bank: Bank,
    span: Span,
    count: u16,
    names: Vec<String>,
    has_calls: bool,
}

impl PeakPressure {
    pub fn explain(&self, limit: &str) -> Diagnostic {
        let PeakPressure { span, count, names, .. } = self;
        let bank = BANKS.iter().find(|(bank, _)| *bank == self.bank).map_or("", |(_, name)| name);
        let more = if names.len() > MOST_NAMED {
            format!(" and {} more", names.len() - MOST_NAMED)
        } else {
            String::new()
        };
        let calls = if self.has_calls {
            ", and what routines need while a value lives across their call"
        } else {
            ""
        };
        let message = format!(
            "the variables do not fit: {limit}, and here {count} {bank} are live at once, before any gaps that \
             tuples leave{calls}: {}{more}; shorten some of these lives",
            names[..names.len().min(MOST_NAMED)].join(", ")
        );
        Diagnostic::new(Code::Allocation, *span, message)
    }
}

/// For each kernel and bank, one more than the highest register that a variable got.
pub struct Extents(Vec<[u32; 3]>);

impl Extents {
    /// Also puts each kernel's counts in the plan.
    pub fn new(code: &LinearCode, plan: &mut Plan) -> Extents {
        let program = code.program;
        let extents = kernels::bodies(code.flow).map(|body| {
            let (sgprs, vgprs) = body.launch_counts(program);
            let mut of_all = [sgprs, vgprs, 0];
            let mut of_variables = [0; 3];
            for op in body.ops(code.flow) {
                for (access, used) in code.accesses(op.id).iter().zip(op.variable_uses()) {
                    // An indexed access covers the whole variable, so it may start before its operand.
                    let first = used.map_or(access.first, |used| {
                        let register =
                            plan.registers[used.operand as usize].1.offset(used.offset.into()).index() as u32;
                        register + access.first - code.first_cell(used.variable) - u32::from(used.index)
                    });
                    let Some((bank, number)) = allocatable(first) else { continue };
                    let slot = BANKS.iter().position(|row| row.0 == bank).unwrap_or(0);
                    let end = u32::from(number + access.count);
                    of_all[slot] = of_all[slot].max(end);
                    of_variables[slot] = of_variables[slot].max(used.map_or(0, |_| end));
                }
            }
            plan.counts.insert(body.name.into(), counts(program, &body, of_all));
            of_variables
        });
        Extents(extents.collect())
    }

    /// Stated counts are the budget. `flow` is of the allocated program, whose descriptors are final.
    pub fn check(&self, flow: &Flow) -> Outcome<()> {
        for (body, needed) in kernels::bodies(flow).zip(&self.0) {
            for ((bank, name), &needed) in BANKS.into_iter().zip(needed) {
                let (field, allowed) = budget(flow.program, &body, bank);
                if needed > allowed {
                    let code = LinearCode::new(flow)?;
                    let intervals = LiveIntervals::new(&code);
                    let pressure = Pressure::new(&code, &intervals, bank);
                    let blocks = body.blocks.iter().map(|&block| code.points(block));
                    let fullest =
                        blocks.rev().max_by_key(|points| pressure.peak(points.clone()).1).unwrap_or_default();
                    let limit = format!(
                        "they need {needed} {name}, `{}` leaves {body} {allowed}",
                        flow.program.dialect().directive_of(field)
                    );
                    let diagnostic = pressure.at_peak(&code, &intervals, fullest).explain(&limit);
                    return Err(vec![
                        diagnostic
                            .with_note(body.span_of(field), "the budget; leave it out to have it filled in"),
                    ]);
                }
            }
        }
        Ok(())
    }
}

/// The field that limits a bank, and how many registers it leaves.
fn budget(program: &Program, body: &Body, bank: Bank) -> (KernelField, u32) {
    let descriptor = &body.kernel.descriptor;
    let all = descriptor[KernelField::NextFreeVgpr];
    let accum_offset = descriptor[KernelField::AccumOffset];
    match (bank, program.target.has(Feature::Gfx90a)) {
        (Bank::Sgpr, _) => (KernelField::NextFreeSgpr, descriptor[KernelField::NextFreeSgpr]),
        (Bank::Vgpr, true) if accum_offset < all => (KernelField::AccumOffset, accum_offset),
        (Bank::Agpr, true) => (KernelField::NextFreeVgpr, all.saturating_sub(accum_offset)),
        _ => (KernelField::NextFreeVgpr, all),
    }
}

fn counts(program: &Program, body: &Body, [sgprs, vgprs, agprs]: [u32; 3]) -> RegisterCounts {
    let kernel = body.kernel;
    let shares_file = program.target.has(Feature::Gfx90a);
    // `.amdgcn.next_free_vgpr` has no final value yet, so a stated offset counts only if it is the greater.
    let stated =
        kernel.span_of(KernelField::AccumOffset).map_or(0, |_| kernel.descriptor[KernelField::AccumOffset]);
    let accum_offset = vgprs.next_multiple_of(4).max(stated);
    let all_vgprs = match (shares_file, agprs) {
        (true, 0) => vgprs.max(stated),
        (true, _) => accum_offset + agprs,
        (false, _) => vgprs.max(agprs),
    };
    RegisterCounts {
        sgprs,
        all_sgprs: sgprs + kernel.descriptor.extra_sgprs(),
        accum_offset,
        agprs,
        all_vgprs,
    }
}
