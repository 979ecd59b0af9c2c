//! Gives register variables their registers, and inserts the waits and wait states that a program lacks.
//!
//! The allocator is a first-fit colouring of live intervals. It never spills, splits or copies: the author's
//! instructions stay as they are, and a program that does not fit is an error.
//!
//! Variables that are pinned by meaning get their registers from `pins`. For the others:
//!
//! 1. `code` lays the blocks out in reverse postorder and numbers the program points.
//! 2. `intervals` solves liveness backwards, lane by lane with the help of `masks`. `webs` joins the definitions and
//!    uses between which a value flows, and the elements that one operand names together.
//! 3. `validate` refuses code in which a value could be live in code that cannot be seen.
//! 4. `bundles` gives each web its width and its constraints: alignment, VOPD banks and hardware bugs.
//! 5. `colour` gives each bundle the lowest registers that `interference` shows to be free. It tries several orders and
//!    keeps the one that needs the fewest registers. Within that count, `stalls` weighs the waits that a choice causes.
//!    With over 256 VGPRs, `affinity` tells which values should share the high bits of their numbers.
//! 6. `budget` works out the descriptor's counts, or explains why the stated ones are too small.
//!
//! Every decision goes into a [`Plan`], and the source is assembled again with it, so that there is one encoder and one
//! evaluator. `checker`, which shares none of this reasoning, proves the result. In the same way `msb` then adds
//! `s_set_vgpr_msb`, and `insert` adds waits and padding, round by round, until none is missing.

mod affinity;
mod annealing;
mod budget;
mod bundles;
mod checker;
mod code;
mod colour;
mod depths;
mod footprints;
mod insert;
mod insert_waits;
mod interference;
mod intervals;
mod masks;
mod msb;
mod padding;
mod pins;
mod placement;
mod stalls;
mod validate;
mod webs;

use foldhash::HashMap;
use gcnls_asm::KernelField::{
    GroupSegmentSize, KernargSegmentPtr, KernargSize, PreloadLength, PrivateSegmentSize,
};
use gcnls_asm::{
    Code, Diagnostic, InstructionId, Kernel, KernelMetadata, Origin, Plan, Program, Span, VariableUse,
};
use gcnls_isa::Form;

use self::budget::Extents;
use self::code::LinearCode;
use self::intervals::LiveIntervals;
use crate::Depth;
use crate::flow::Flow;
use crate::msb::resolve_vgprs;

/// An insertion can make another necessary, as when it splits a clause. After this many rounds, the program is refused.
const MOST_ROUNDS: usize = 16;

/// Gives a program its real VGPRs, and finishes it if it has variables or `.autowait`. `assemble` assembles its source
/// again under a plan.
///
/// Errors and warnings are added to the program's diagnostics.
pub fn complete(program: &mut Program, assemble: &mut dyn FnMut(&mut Program, &Plan)) {
    resolve_vgprs(program);
    let mut warnings = Vec::new();
    if let Err(errors) = try_to_complete(program, assemble, &mut warnings) {
        program.diagnostics.extend(errors);
        // The rules would only report the waits that are now missing.
        program.variables.is_provisional = true;
    }
    program.diagnostics.extend(warnings);
}

type Outcome<T> = Result<T, Vec<Diagnostic>>;

/// Assembles the source again under a plan.
type Reassemble<'a> = &'a mut dyn FnMut(&mut Program, &Plan) -> Outcome<()>;

fn try_to_complete(
    program: &mut Program,
    assemble: &mut dyn FnMut(&mut Program, &Plan),
    warnings: &mut Vec<Diagnostic>,
) -> Outcome<()> {
    let has_variables = !program.variables.declared.is_empty();
    if has_variables && program.has_errors() {
        // The rules would take the stand-ins for sizes that contradict the descriptor.
        program.variables.is_provisional |= program.metadata.iter().any(leaves_out_size);
        return Ok(());
    }
    if !has_variables && !program.variables.autowait.is_ever_on() {
        return Ok(());
    }
    msb::check_operands_are_decided(program)?;
    let written = written_instructions(program);
    let mut assemble_and_check = |program: &mut Program, plan: &Plan, is_allocated: bool| {
        let had_errors = program.has_errors();
        assemble(program, plan);
        resolve_vgprs(program);
        // The new error is already among the program's diagnostics.
        if program.has_errors() && !had_errors {
            Err(Vec::new())
        } else {
            check_unchanged(program, &written, is_allocated)
        }
    };
    let mut plan = Plan { sizes: segment_sizes(program), ..Plan::default() };
    pins::resolve(program, &mut plan, &mut |program, plan| assemble_and_check(program, plan, false))?;
    let mut reassemble = |program: &mut Program, plan: &Plan| assemble_and_check(program, plan, true);
    if has_variables {
        let extents = allocate(&Flow::new(program, Depth::Warnings), &mut plan, warnings)?;
        reassemble(program, &plan)?;
        let flow = Flow::new(program, Depth::Warnings);
        extents.check(&flow)?;
        checker::check(&flow)?;
        check_argument_sizes(&flow)?;
    }
    let needs_msb = msb::is_needed(program) && !program.has_errors();
    if needs_msb {
        msb::insert(program, &mut plan, &mut reassemble)?;
    }
    insert::all(program, &mut plan, &mut reassemble)?;
    // A size can follow from a register count.
    let sizes = segment_sizes(program);
    if sizes != plan.sizes && program.metadata.iter().any(leaves_out_size) {
        reassemble(program, &Plan { sizes, ..plan })?;
    }
    if needs_msb { checker::msb::check(program) } else { Ok(()) }
}

fn segment_sizes(program: &Program) -> HashMap<String, [u32; 3]> {
    let sizes = |kernel: &Kernel| {
        [GroupSegmentSize, PrivateSegmentSize, KernargSize].map(|field| kernel.descriptor[field])
    };
    program.kernels.iter().map(|kernel| (program.names.text(kernel.name).into(), sizes(kernel))).collect()
}

/// The runtime sets aside as many bytes as the metadata says, so 0 must not stand in for a size that nothing gives.
fn check_argument_sizes(flow: &Flow) -> Outcome<()> {
    for body in crate::kernels::bodies(flow) {
        let Some(metadata) = body.metadata else { continue };
        let descriptor = &body.kernel.descriptor;
        let takes_arguments = descriptor[KernargSegmentPtr] != 0 || descriptor[PreloadLength] != 0;
        let is_unknown = body.kernel.span_of(KernargSize).is_none() && metadata.arguments.is_empty();
        if takes_arguments && is_unknown && metadata.leaves_out(metadata.kernarg_segment_size) {
            let message = format!(
                "{body} takes arguments, and nothing says how many bytes they have; list them in `.args`, \
                 or state `.kernarg_segment_size`"
            );
            return refuse(metadata.symbol.span, message);
        }
    }
    Ok(())
}

fn leaves_out_size(metadata: &KernelMetadata) -> bool {
    let sizes = [
        metadata.group_segment_fixed_size,
        metadata.private_segment_fixed_size,
        metadata.kernarg_segment_size,
    ];
    sizes.into_iter().any(|size| metadata.leaves_out(size))
}

fn refuse<T>(span: Span, message: impl Into<String>) -> Outcome<T> {
    Err(vec![Diagnostic::new(Code::Allocation, span, message)])
}

fn allocate(flow: &Flow, plan: &mut Plan, warnings: &mut Vec<Diagnostic>) -> Outcome<Extents> {
    let code = LinearCode::new(flow)?;
    let intervals = LiveIntervals::new(&code);
    warnings.extend(validate::early_reads(&code));
    validate::check_exits(&code, &intervals)?;
    plan.registers = colour::assign(&code, &intervals)?;
    Ok(Extents::new(&code, plan))
}

fn written_instructions(program: &Program) -> Vec<(Form, Span)> {
    let written = program.instructions.iter().filter(|instruction| instruction.origin != Origin::Inserted);
    written.map(|instruction| (instruction.form, program.span(instruction.step))).collect()
}

/// A plan is valid only for the instructions that it was made for, and a condition on a register count or a code size
/// can change them.
fn check_unchanged(program: &Program, before: &[(Form, Span)], is_allocated: bool) -> Outcome<()> {
    let after = written_instructions(program);
    let shared = before.iter().zip(&after).take_while(|(old, new)| old.0.name() == new.0.name()).count();
    if shared == before.len().max(after.len()) && !(is_allocated && program.variables.is_provisional) {
        return Ok(());
    }
    let last_shared = shared.checked_sub(1).map(|index| after[index].1.step);
    let steps =
        (last_shared.map_or(0, |step| step.index() + 1)..program.steps.len()).map(gcnls_asm::StepId::new);
    let mut directives = steps
        .filter(|&step| [".if", ".else", ".rep"].iter().any(|name| program.text(step).starts_with(name)));
    let span = directives.next().or(last_shared).map(|step| program.span(step)).unwrap_or_default();
    refuse(
        span,
        "this gives other instructions once registers are allocated and waits inserted; \
         code cannot depend on `.amdgcn.next_free_vgpr` or on distances between labels here",
    )
}

/// The first and the last instruction at which the value of a use is live.
pub fn live_range(program: &Program, used: &VariableUse) -> Option<(InstructionId, InstructionId)> {
    let flow = Flow::new(program, Depth::Warnings);
    let code = LinearCode::new(&flow).ok()?;
    let intervals = LiveIntervals::new(&code);
    let web = &intervals.webs[intervals.web_of[used.operand as usize]];
    let indexes = used.index..used.index + u16::from(program.registers_of(used).count);
    let own = web.segments.iter().filter(|segment| indexes.contains(&segment.index));
    let ids =
        own.flat_map(|segment| [segment.start, segment.end - 1]).map(|point| code.instruction_at(point));
    Some((ids.clone().min()?, ids.max()?))
}
