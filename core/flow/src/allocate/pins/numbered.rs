//! Refuses code that names a launch register by its number, where a pin makes that mean something else.

use std::hash::Hash;

use gcnls_asm::{Code, Descriptor, Diagnostic, InstructionId, Kernel, LaunchValue};
use gcnls_isa::{Access, Register};

use super::{launch_value, quoted};
use crate::allocate::{Outcome, refuse};
use crate::flow::Flow;
use crate::kernels;
use crate::op::Op;
use crate::set::RegisterSet;

/// A field that is turned on moves the registers after it, and code that names those by number would not notice.
pub fn check_reads(flow: &Flow, kernel: &Kernel, as_written: &Descriptor) -> Outcome<()> {
    let gpu = flow.program.target.processor;
    for value in LaunchValue::all() {
        let Some(before) = value.registers(gpu, as_written) else { continue };
        let after = value.registers(gpu, &kernel.descriptor);
        if after.is_some_and(|after| after.first == before.first) {
            continue;
        }
        let Some(reader) = before.iter().find_map(|register| first_reader(flow, kernel, register)) else {
            continue;
        };
        let change = after.map_or("adds other bits to it".to_owned(), |after| format!("moves it to {after}"));
        let message = format!(
            "{reader} reads {before} by number, which is `{}` in {} as written, but a field that a pin turns on \
             {change}; pin this by its meaning too, or state that field",
            value.name,
            quoted(flow.program, kernel)
        );
        return refuse(reader.span(), message);
    }
    Ok(())
}

/// An instruction that reads, by its number, what a register held at launch.
fn first_reader<'a>(flow: &Flow<'a>, kernel: &Kernel, register: Register) -> Option<Op<'a>> {
    let mut reader = None;
    walk_from_launch(flow, kernel, (), |op, _| {
        let mut accesses = numbered(op).filter(|access| access.registers().contains(register));
        if accesses.clone().any(|access| access.reads()) {
            reader.get_or_insert(op);
        }
        reader.is_none() && accesses.all(|access| access.is_partial())
    });
    reader
}

/// The author does not choose a pin's register, so a scratch register that is free on one GPU can be a pin's on another.
pub fn check_writes(flow: &Flow) -> Outcome<()> {
    let program = flow.program;
    let mut written = RegisterSet::default();
    Op::all(program)
        .flat_map(numbered)
        .filter(|access| access.writes())
        .for_each(|access| written.insert(access.registers()));
    let is_used = |value: &&LaunchValue| {
        program.variables.uses.iter().any(|used| launch_value(program, used) == Some(*value))
    };
    for value in LaunchValue::all().filter(is_used) {
        for kernel in &program.kernels {
            let registers = value.registers(program.target.processor, &kernel.descriptor);
            let elements = registers.into_iter().flat_map(|registers| registers.iter()).zip(0..);
            for (register, index) in elements.filter(|&(register, _)| written.has(register)) {
                Element { kernel, value, index, register }.check(flow)?;
            }
        }
    }
    Ok(())
}

/// One register of a launch value, in one kernel.
struct Element<'k> {
    kernel: &'k Kernel,
    value: &'static LaunchValue,
    index: u16,
    register: Register,
}

impl Element<'_> {
    fn check(&self, flow: &Flow) -> Outcome<()> {
        // A search that tells the writers apart passes the code once for each, so it runs only to word the error.
        let found = self.spoilt_read(flow, |_| ()).and_then(|_| self.spoilt_read(flow, |writer| writer));
        let Some((writer, reader)) = found else { return Ok(()) };
        let writer = flow.op(writer);
        let message = format!(
            "{writer} writes {} by number, which holds `{}` in {} and is read later; use a variable here, \
             or the pin's name if you mean to change it",
            self.register,
            self.value.name,
            quoted(flow.program, self.kernel)
        );
        Err(vec![
            Diagnostic::new(Code::Allocation, writer.span(), message)
                .with_note(reader.span(), "the pin is read here"),
        ])
    }

    /// A read through a pin that follows a write by number, with what `remember` keeps of that write.
    fn spoilt_read<'a, Writer: Copy + Eq + Hash>(
        &self,
        flow: &Flow<'a>,
        remember: impl Fn(InstructionId) -> Writer,
    ) -> Option<(Writer, Op<'a>)> {
        let mut found = None;
        walk_from_launch(flow, self.kernel, None, |op, writer| {
            let mut pinned = op.accesses().zip(op.variable_uses()).filter_map(|(access, used)| {
                let used = used.filter(|used| launch_value(flow.program, used) == Some(self.value))?;
                (used.index..used.index + u16::from(access.registers().count))
                    .contains(&self.index)
                    .then_some(access)
            });
            if pinned.clone().any(|access| access.reads()) {
                found = found.or(writer.map(|writer| (writer, op)));
            }
            if numbered(op).any(|access| access.writes() && access.registers().contains(self.register)) {
                writer.get_or_insert(remember(op.id));
            } else if pinned.any(|access| access.writes() && !access.is_partial()) {
                *writer = None;
            }
            found.is_none()
        });
        found
    }
}

fn numbered(op: Op<'_>) -> impl Iterator<Item = Access> + Clone {
    op.accesses().zip(op.variable_uses()).filter(|(_, used)| used.is_none()).map(|(access, _)| access)
}

/// Follows each path of a kernel for as long as `goes_on` says so.
fn walk_from_launch<'a, State: Copy + Eq + Hash>(
    flow: &Flow<'a>,
    kernel: &Kernel,
    at_launch: State,
    mut goes_on: impl FnMut(Op<'a>, &mut State) -> bool,
) {
    for entry in kernels::launches(kernel).filter_map(|place| flow.program.instruction_at(place)) {
        let mut state = at_launch;
        if goes_on(flow.op(entry), &mut state) {
            flow.graph
                .walk(flow.graph.block_of(entry), entry, state, |id, state| goes_on(flow.op(id), state));
        }
    }
}
