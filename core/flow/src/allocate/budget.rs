//! Register pressure, the counts that follow from an allocation, and what to say when it does not fit.

use std::ops::Range;

use gcnls_asm::{Code, Diagnostic, KernelField, Plan, Program, RegisterCounts, Span};
use gcnls_isa::{Bank, Feature, Register};

use super::Outcome;
use super::code::{Linear, Moment, allocatable};
use super::lives::{Lives, Stretch};
use crate::flow::Flow;
use crate::kernels::{self, Body};

const BANKS: [(Bank, &str); 3] = [(Bank::Sgpr, "SGPRs"), (Bank::Vgpr, "VGPRs"), (Bank::Agpr, "AGPRs")];
const MOST_NAMED: usize = 24;

pub fn bank_size(program: &Program, bank: Bank) -> u16 {
    if bank == Bank::Sgpr {
        program.target.processor.addressable_sgprs() as u16
    } else {
        bank.indexes().len() as u16
    }
}

/// How many registers of a bank are in use at each moment.
pub struct Pressure {
    bank: Bank,
    counts: Vec<u16>,
}

impl Pressure {
    pub fn new(code: &Linear, lives: &Lives, bank: Bank) -> Pressure {
        let mut changes = vec![0i32; code.end as usize + 1];
        for (_, stretch) in stretches(code, lives, bank) {
            changes[stretch.start as usize] += 1;
            changes[stretch.end as usize] -= 1;
        }
        let counts = changes.into_iter().scan(0, |count, change| {
            *count += change;
            Some(u16::try_from(*count).unwrap_or(u16::MAX))
        });
        Pressure { bank, counts: counts.collect() }
    }

    /// The first of the moments with the most, and that count.
    pub fn peak(&self, moments: Range<Moment>) -> (Moment, u16) {
        moments
            .rev()
            .map(|moment| (moment, self.counts[moment as usize]))
            .max_by_key(|&(_, count)| count)
            .unwrap_or_default()
    }

    pub fn crowding(&self, code: &Linear, lives: &Lives, moments: Range<Moment>) -> Crowding {
        let (moment, count) = self.peak(moments);
        let live = stretches(code, lives, self.bank)
            .filter(|(_, stretch)| (stretch.start..stretch.end).contains(&moment));
        let mut live: Vec<_> = live.map(|(variable, stretch)| (variable, stretch.index)).collect();
        live.sort_unstable();
        live.dedup();
        let runs = live.chunk_by(|one, next| (one.0, one.1 + 1) == *next).map(|run| match run[0] {
            (Some(variable), first) => code.program.element_text(variable, first..first + run.len() as u16),
            (None, first) => Register::from_index(first.into()).tuple(run.len().min(255) as u8).to_string(),
        });
        let span = code.flow.op(code.instruction_at(moment)).span();
        Crowding {
            bank: self.bank,
            span,
            count,
            names: runs.collect(),
            has_calls: !code.footprints.is_empty(),
        }
    }
}

type Owned<'l> = (Option<gcnls_asm::VariableId>, &'l Stretch);

fn stretches<'l>(code: &'l Linear, lives: &'l Lives, bank: Bank) -> impl Iterator<Item = Owned<'l>> {
    let groups =
        lives.groups.iter().filter(move |group| code.program.variables.declared[group.variable].bank == bank);
    let physical = lives
        .physical
        .iter()
        .filter(move |stretch| allocatable(stretch.index.into()).is_some_and(|found| found.0 == bank));
    let variables =
        groups.flat_map(|group| group.stretches.iter().map(|stretch| (Some(group.variable), stretch)));
    variables.chain(physical.map(|stretch| (None, stretch)))
}

/// The point of peak pressure, and what is live there.
pub struct Crowding {
    bank: Bank,
    span: Span,
    count: u16,
    names: Vec<String>,
    has_calls: bool,
}

impl Crowding {
    pub fn explain(&self, limit: &str) -> Diagnostic {
        let Crowding { span, count, names, .. } = self;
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
    pub fn new(code: &Linear, plan: &mut Plan) -> Extents {
        let program = code.program;
        let extents = kernels::bodies(code.flow).map(|body| {
            let (sgprs, vgprs) = body.launch_counts(program);
            let (mut of_all, mut of_variables) = ([sgprs, vgprs, 0], [0; 3]);
            for op in body.ops(code.flow) {
                for (touch, used) in code.touches(op.id).iter().zip(op.variable_uses()) {
                    // An indexed touch starts before its operand.
                    let first = used.map_or(touch.first, |used| {
                        let register =
                            plan.registers[used.operand as usize].1.offset(used.offset.into()).index() as u32;
                        register + touch.first - code.first_cell(used.variable) - u32::from(used.index)
                    });
                    let Some((bank, number)) = allocatable(first) else { continue };
                    let (slot, end) = (
                        BANKS.iter().position(|row| row.0 == bank).unwrap_or(0),
                        u32::from(number + touch.count),
                    );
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
                    let code = Linear::new(flow)?;
                    let lives = Lives::new(&code);
                    let pressure = Pressure::new(&code, &lives, bank);
                    let blocks = body.blocks.iter().map(|&block| code.moments(block));
                    let fullest = blocks
                        .rev()
                        .max_by_key(|moments| pressure.peak(moments.clone()).1)
                        .unwrap_or_default();
                    let limit = format!(
                        "they need {needed} {name}, `{}` leaves {body} {allowed}",
                        flow.program.dialect().directive_of(field)
                    );
                    let diagnostic = pressure.crowding(&code, &lives, fullest).explain(&limit);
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
    let (all, accum_offset) = (descriptor[KernelField::NextFreeVgpr], descriptor[KernelField::AccumOffset]);
    match (bank, program.target.has(Feature::Gfx90a)) {
        (Bank::Sgpr, _) => (KernelField::NextFreeSgpr, descriptor[KernelField::NextFreeSgpr]),
        (Bank::Vgpr, true) if accum_offset < all => (KernelField::AccumOffset, accum_offset),
        (Bank::Agpr, true) => (KernelField::NextFreeVgpr, all.saturating_sub(accum_offset)),
        _ => (KernelField::NextFreeVgpr, all),
    }
}

fn counts(program: &Program, body: &Body, [sgprs, vgprs, agprs]: [u32; 3]) -> RegisterCounts {
    let (kernel, shares_file) = (body.kernel, program.target.has(Feature::Gfx90a));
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
