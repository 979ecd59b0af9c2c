//! Finds the registers of variables that are pinned by meaning, as in `= workgroup_id_x`.
//!
//! They depend on the descriptor of the kernel that runs the instruction, so the first assembly encodes such a variable
//! as it does any other. The fields that each kernel lacks are turned on first. The registers are then read from the
//! descriptors that the assembler made of that, whatever their format.

mod numbered;

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use gcnls_asm::KernelField::UserSgprCount;
use gcnls_asm::{
    Code, Diagnostic, InstructionId, Kernel, KernelField, LaunchValue, Pin, Plan, Program, Span, VariableId,
    VariableUse, excerpt,
};
use gcnls_isa::{Bank, Feature, Processor, Register, Registers};

use super::{Outcome, Reassemble, refuse};
use crate::Depth;
use crate::flow::Flow;
use crate::graph::{BlockId, Exit};
use crate::hazards::function_entries;
use crate::kernels;
use crate::op::Op;

/// Hardware fills no more, whatever a descriptor asks for.
fn most_user_sgprs(gpu: &Processor) -> u32 {
    if gpu.has(Feature::Gfx1250) { 32 } else { 16 }
}

/// An operand that names a launch value, in one of the kernels that can run it.
struct Request<'a> {
    used: &'a VariableUse,
    value: &'static LaunchValue,
    count: u16,
    kernel: &'a Kernel,
}

/// Replaces each operand that names a launch value with its physical register.
pub fn resolve(program: &mut Program, plan: &mut Plan, reassemble: Reassemble) -> Outcome<()> {
    if unresolved(program).is_none() {
        return Ok(());
    }
    let as_written: Vec<_> = program.kernels.iter().map(|kernel| kernel.descriptor.clone()).collect();
    plan.fields = missing_fields(&Flow::new(program, Depth::Warnings))?;
    if !plan.fields.is_empty() {
        reassemble(program, plan)?;
    }
    let flow = Flow::new(program, Depth::Warnings);
    plan.pins = registers(&flow)?;
    let mut kernels = program.kernels.iter().zip(&as_written);
    kernels.try_for_each(|(kernel, as_written)| numbered::check_reads(&flow, kernel, as_written))?;
    numbered::check_writes(&flow)?;
    drop(flow);
    let vgprs = pinned_vgprs(program);
    reassemble(program, plan)?;
    if let Some(used) = unresolved(program) {
        return refuse(used.span, "the lines before this depend on a register count, which its pin changes");
    }
    vgprs.iter().try_for_each(|pinned| pinned.check_high_bits(program))
}

/// An operand that names a launch value in a VGPR.
struct PinnedVgpr {
    id: InstructionId,
    /// Among the instruction's accesses.
    position: usize,
    span: Span,
    value: &'static LaunchValue,
}

fn pinned_vgprs(program: &Program) -> Vec<PinnedVgpr> {
    let mut found = Vec::new();
    for op in Op::all(program).take_while(|_| program.target.has(Feature::VgprMsb)) {
        found.extend(op.variable_uses().enumerate().filter_map(|(position, used)| {
            let value = launch_value(program, used?).filter(|value| value.bank() == Bank::Vgpr)?;
            Some(PinnedVgpr { id: op.id, position, span: used?.span, value })
        }));
    }
    found
}

impl PinnedVgpr {
    /// The operand has become a plain `v0`, which the author's `s_set_vgpr_msb` can turn into another register.
    fn check_high_bits(&self, program: &Program) -> Outcome<()> {
        let Some((access, Some(field))) = Op::new(program, self.id).msb_accesses().nth(self.position) else {
            return Ok(());
        };
        if access.first().msb_group() == 0 && program.undecided_vgprs.binary_search(&self.id).is_err() {
            return Ok(());
        }
        let message = format!(
            "`{}` is in {}, and your `s_set_vgpr_msb` may make this operand another register; \
             set the high bits for {field} to 0 before this line",
            self.value.name,
            access.registers().without_msb()
        );
        refuse(self.span, message)
    }
}

fn launch_value(program: &Program, used: &VariableUse) -> Option<&'static LaunchValue> {
    match program.variables.declared[used.variable].pinned {
        Some(Pin::Launch(value)) => Some(value),
        _ => None,
    }
}

fn unresolved(program: &Program) -> Option<&VariableUse> {
    program.variables.uses.iter().find(|used| launch_value(program, used).is_some())
}

fn requests<'a>(flow: &Flow<'a>) -> Outcome<Vec<Request<'a>>> {
    let program = flow.program;
    let graph = &flow.graph;
    let pins_in = |block: BlockId| {
        let uses = graph.blocks[block].ids().flat_map(|id| program.variable_uses(&program.instructions[id]));
        uses.filter_map(|used| Some((used, launch_value(program, used)?)))
    };
    let mut requests = Vec::new();
    let mut request = |block, kernel| {
        let count = |used: &VariableUse| program.variables.declared[used.variable].count;
        requests.extend(pins_in(block).map(|(used, value)| Request {
            used,
            value,
            count: count(used),
            kernel,
        }));
    };
    let mut is_reached = vec![false; graph.blocks.len()];
    let mut jumping_anywhere = Vec::new();
    for body in kernels::bodies(flow) {
        for &block in &body.blocks {
            is_reached[block] = true;
            request(block, body.kernel);
        }
        jumping_anywhere.extend(body.has_exit(flow, Exit::Unknown).then_some(body.kernel));
    }
    let entries = function_entries(flow).into_iter();
    let in_functions: HashSet<_> = entries.flat_map(|entry| graph.reach(entry, &mut is_reached)).collect();
    let by_entry: BTreeMap<_, _> =
        program.kernels.iter().filter_map(|kernel| Some((kernel.entry?, kernel))).collect();
    for block in (0..graph.blocks.len()).filter(|block| !is_reached[*block] || in_functions.contains(block)) {
        let Some((used, value)) = pins_in(block).next() else { continue };
        // Dead code belongs to the kernel that it lies in.
        let around = by_entry.range(..=flow.op(graph.blocks[block].first).place()).next_back();
        let Some((_, &around)) = around.filter(|_| !in_functions.contains(&block)) else {
            let message = format!(
                "a kernel's descriptor decides where `{}` is, and no kernel with one reaches this; \
                 add the descriptor, or pin the register by its number",
                value.name
            );
            return refuse(used.span, message);
        };
        jumping_anywhere.iter().chain([&around]).for_each(|kernel| request(block, kernel));
    }
    Ok(requests)
}

/// Has an entry for each kernel whose descriptor must change.
fn missing_fields(flow: &Flow) -> Outcome<HashMap<String, Vec<(KernelField, u32)>>> {
    let program = flow.program;
    let mut missing = HashMap::<String, Vec<_>>::default();
    for Request { value, count, kernel, .. } in requests(flow)? {
        let descriptor = &kernel.descriptor;
        let is_missing = |&(field, least): &(KernelField, u32)| {
            descriptor[field] < least
                && least <= field.max(program.target.processor)
                && field.exists_on(program.target.processor)
        };
        // A descriptor derives its count of user SGPRs, but in a version 2 header one that is left out is 0.
        let lacks_count = descriptor[UserSgprCount] < descriptor.implied_user_sgprs();
        if lacks_count || value.fields(count).any(|field| is_missing(&field)) {
            let fields = missing.entry(program.names.text(kernel.name).into()).or_default();
            for (field, least) in value.fields(count).filter(is_missing) {
                match fields.iter_mut().find(|(known, _)| *known == field) {
                    Some((_, known)) => *known = least.max(*known),
                    None => fields.push((field, least)),
                }
            }
        }
    }
    Ok(missing)
}

fn registers(flow: &Flow) -> Outcome<HashMap<(Span, VariableId), Register>> {
    let program = flow.program;
    let mut found = HashMap::default();
    // One for each variable and kernel.
    let mut errors = BTreeMap::new();
    for request in requests(flow)? {
        let Request { used, kernel, .. } = request;
        let located = request.locate(program).and_then(|registers| {
            let (known, other) = *found.entry((used.span, used.variable)).or_insert((registers, kernel));
            if known.first == registers.first {
                return Ok(());
            }
            let [own, other] = [kernel, other].map(|kernel| quoted(program, kernel));
            Err(request.error(format!(
                "is {known} in {other} and {registers} in {own}, and both run this; give them the same fields, \
                 or copy it to a variable before the code that they share"
            )))
        });
        if let Err(error) = located {
            let declared = program.variables.declared[used.variable].span;
            errors.entry((used.variable, kernel.span)).or_insert(error.with_note(declared, "pinned here"));
        }
    }
    if !errors.is_empty() {
        return Err(errors.into_values().collect());
    }
    Ok(found.into_iter().map(|(operand, (registers, _))| (operand, registers.first)).collect())
}

fn quoted(program: &Program, kernel: &Kernel) -> String {
    format!("`{}`", excerpt(program.names.text(kernel.name)))
}

impl Request<'_> {
    fn error(&self, predicate: String) -> Diagnostic {
        Diagnostic::new(Code::Allocation, self.used.span, format!("`{}` {predicate}", self.value.name))
    }

    fn locate(&self, program: &Program) -> Result<Registers, Diagnostic> {
        let Request { value, kernel, .. } = *self;
        let gpu = program.target.processor;
        let descriptor = &kernel.descriptor;
        let name = || quoted(program, kernel);
        let with_field = |error: Diagnostic, field| match kernel.span_of(field) {
            Some(span) => error.with_note(span, "raise this, or leave it out to have it filled in"),
            None => error.with_note(kernel.span, "this kind of configuration has to ask for it itself"),
        };
        let is_off = |&(field, least): &(KernelField, u32)| descriptor[field] < least;
        if let Some((field, least)) = value.fields(self.count).find(is_off).filter(|_| value.exists_on(gpu)) {
            let predicate = match (value.count, field.max(gpu)) {
                (None, most) if least > most => {
                    return Err(self.error(format!("has at most {most} registers")));
                }
                (None, _) => {
                    format!("has {} registers in {}, and the variable has {least}", descriptor[field], name())
                }
                _ => format!("is turned off in {}", name()),
            };
            return Err(with_field(self.error(predicate), field));
        }
        let Some(registers) = value.registers(gpu, descriptor) else { return Err(self.no_register(program)) };
        if registers.first.bank() == Bank::Ttmp && program.access(self.used.access).writes() {
            return Err(self.error(format!(
                "is in {registers} on {gpu}, and hardware ignores a kernel's write of that; write to another variable"
            )));
        }
        let user_sgprs = descriptor.implied_user_sgprs();
        let (stated, most) = (descriptor[UserSgprCount], most_user_sgprs(gpu));
        if registers.first.bank() != Bank::Sgpr || (user_sgprs..=most).contains(&stated) {
            Ok(registers)
        } else if user_sgprs.max(stated) > most {
            let asked = user_sgprs.max(stated);
            Err(self.error(format!(
                "has no sure place: {} asks for {asked} user SGPRs, and hardware fills {most}",
                name()
            )))
        } else {
            let predicate = format!("needs {user_sgprs} user SGPRs in {}, which has {stated}", name());
            Err(with_field(self.error(predicate), UserSgprCount))
        }
    }

    /// Says which register has the value in some of its bits, if one does.
    fn no_register(&self, program: &Program) -> Diagnostic {
        let gpu = program.target.processor;
        let mut containers = self.value.containers().filter(|container| container.exists_on(gpu));
        let in_use =
            containers.clone().find(|container| container.registers(gpu, &self.kernel.descriptor).is_some());
        self.error(match in_use.or_else(|| containers.next()) {
            Some(container) => format!(
                "is only some bits of a register in {} on {gpu}; pin `{}` and extract them from it: {}",
                quoted(program, self.kernel),
                container.name,
                container.description.trim_end_matches('.').replacen("The", "the", 1)
            ),
            None => {
                let names = LaunchValue::all()
                    .filter(|other| other.exists_on(gpu) && other.bank() == self.value.bank());
                let names: Vec<_> = names.map(|other| other.name).collect();
                format!("is in no register on {gpu}, which has `{}`", names.join("`, `"))
            }
        })
    }
}
