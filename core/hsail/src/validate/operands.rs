//! Whether an instruction's operands suit its form.

use gcnls_source::{Code, excerpt};

use super::Context;
use super::constant::{check_scalar, describe, mismatch, warn_if_cut};
use super::declaration::difference;
use super::scope::{Meaning, Role, with_article};
use crate::brig::write::integer_bits;
use crate::module::{Address, Executable, ExecutableKind, Instruction, Name, Operand, Span, Value, Variable};
use crate::table::modifiers::Field;
use crate::table::{Form, Kind, Slot};
use crate::types::Type;
use crate::words::{RegisterKind, Segment};
use crate::{Checked, ensure, problem};

pub(super) fn check<'m>(context: &mut Context<'m>, instruction: &'m Instruction, form: &Form) -> Checked {
    let Instruction { opcode, operands, mnemonic, .. } = instruction;
    if operands.len() != form.operands.len() {
        let span = operands.get(form.operands.len()).map_or(*mnemonic, |extra| extra.span);
        let wanted: Vec<_> = form.operands.iter().map(|slot| wanted(*slot, instruction)).collect();
        let wanted = if wanted.is_empty() {
            "no operands".into()
        } else {
            format!("{}: {}", wanted.len(), wanted.join("; "))
        };
        let plural = if operands.len() == 1 { "" } else { "s" };
        let message =
            format!("this `{}` has {} operand{plural}, and takes {wanted}", opcode.name(), operands.len());
        return Err(problem(Code::Operand, span, message));
    }
    for (operand, slot) in operands.iter().zip(&form.operands) {
        check_operand(context, instruction, operand, *slot)?;
    }
    if opcode.is_call() { check_call(context, operands) } else { Ok(()) }
}

/// What a slot takes, in words.
fn wanted(slot: Slot, instruction: &Instruction) -> String {
    let place = slot.value_type(&instruction.modifiers);
    let register = format!("a `{}` register", RegisterKind::holding(place.bits()));
    let one = match slot.kind {
        Kind::Destination | Kind::Register => register,
        Kind::Source | Kind::RegisterOrConstant => format!("{register} or a constant of type {place}"),
        Kind::RegisterOrFbarrier => format!("{register} or an fbarrier"),
        Kind::Constant | Kind::Immediate => format!("a constant of type {place}"),
        Kind::UpTo(last) => format!("a constant from 0 to {last}"),
        Kind::Address => "an address in brackets".into(),
        Kind::Label => "a label".into(),
        Kind::Labels => "labels in brackets".into(),
        Kind::Fbarrier => "an fbarrier".into(),
        Kind::Function => "a function".into(),
        Kind::Functions => "functions in brackets".into(),
        Kind::Signature => "a signature".into(),
        Kind::Arguments => "arguments in parentheses".into(),
    };
    match slot.length(&instruction.modifiers) {
        1 => one,
        length => format!("a vector of {length}, each {one}"),
    }
}

fn check_operand<'m>(
    context: &mut Context<'m>,
    instruction: &Instruction,
    operand: &'m Operand,
    slot: Slot,
) -> Checked {
    let (place, length) = (slot.value_type(&instruction.modifiers), slot.length(&instruction.modifiers));
    let unsuitable = |operand: &Operand| {
        let message =
            format!("this is {}, and must be {}", describe(&operand.node), wanted(slot, instruction));
        Err(problem(Code::Operand, operand.span, message))
    };
    match (&operand.node, slot.kind) {
        (Value::Vector(elements), _) if length > 1 && elements.len() == length => {
            for (index, element) in elements.iter().enumerate() {
                if !suits(context, element, slot.kind, place)? {
                    return unsuitable(element);
                }
                let repeats = slot.kind == Kind::Destination
                    && elements[..index].iter().any(|other| other.node == element.node);
                ensure!(
                    !repeats,
                    Operand,
                    element.span,
                    "{} is written twice by this instruction",
                    describe(&element.node)
                );
            }
            Ok(())
        }
        (Value::Address(address), Kind::Address) => {
            check_address(context, instruction, address, operand.span)
        }
        (
            Value::Name(name),
            Kind::Label | Kind::Fbarrier | Kind::RegisterOrFbarrier | Kind::Function | Kind::Signature,
        ) => check_named(context, name, operand.span, slot.kind),
        (Value::Names(names), Kind::Labels | Kind::Functions | Kind::Arguments) => {
            if names.is_empty() && slot.kind != Kind::Arguments {
                return unsuitable(operand);
            }
            names.iter().try_for_each(|name| check_named(context, &name.node, name.span, slot.kind))
        }
        _ if length == 1 && suits(context, operand, slot.kind, place)? => Ok(()),
        _ => unsuitable(operand),
    }
}

/// Whether a register or a constant is of a kind that the slot takes. A constant of the wrong type is an error of its own.
fn suits(context: &mut Context, operand: &Operand, kind: Kind, place: Type) -> Checked<bool> {
    use Kind::*;
    Ok(match (&operand.node, kind) {
        (
            Value::Register(register),
            Destination | Source | Register | RegisterOrConstant | RegisterOrFbarrier,
        ) => register.kind == RegisterKind::holding(place.bits()),
        (Value::Wavesize, Source | Immediate) if !place.takes_integer() => {
            return Err(mismatch(operand, place));
        }
        (Value::Wavesize, Source | Immediate) => true,
        (
            Value::Integer(_) | Value::Constant(..),
            Source | Constant | Immediate | RegisterOrConstant | UpTo(_),
        ) => {
            check_scalar(context, operand, place)?;
            match (&operand.node, kind) {
                (Value::Integer(integer), UpTo(last)) => integer_bits(*integer, place) <= last.into(),
                (Value::Constant(_, bytes), UpTo(last)) => crate::brig::number(bytes) <= last.into(),
                _ => true,
            }
        }
        _ => false,
    })
}

fn check_named(context: &Context, name: &str, span: Span, kind: Kind) -> Checked {
    use ExecutableKind::{Function, IndirectFunction, Signature};
    let meaning = context.scopes.meaning(name);
    let (suits, noun) = match kind {
        Kind::Label | Kind::Labels => (matches!(meaning, Meaning::Label(_)), "label"),
        Kind::Function | Kind::Functions => (
            matches!(meaning, Meaning::Executable(Executable { kind: Function | IndirectFunction, .. })),
            "function",
        ),
        Kind::Signature => {
            (matches!(meaning, Meaning::Executable(Executable { kind: Signature, .. })), "signature")
        }
        Kind::Arguments => {
            (matches!(meaning, Meaning::Variable(_, Role::Actual)), "variable of the call's argument block")
        }
        _ => (matches!(meaning, Meaning::Fbarrier(_)), "fbarrier"),
    };
    let is_unknown = matches!(meaning, Meaning::Unknown);
    let found = meaning.noun();
    ensure!(
        suits || is_unknown,
        Operand,
        span,
        "`{}` is {}, and must be {}",
        excerpt(name),
        with_article(found),
        with_article(noun)
    );
    if let Meaning::Label(block) = meaning {
        let is_near = block.map(std::ptr::from_ref) == context.arg_block.map(std::ptr::from_ref);
        ensure!(is_near, Operand, span, "a branch cannot enter or leave an argument block");
    }
    Ok(())
}

fn check_address(context: &mut Context, instruction: &Instruction, address: &Address, span: Span) -> Checked {
    let segment = instruction.segment();
    let bits = context.machine.model.map(|model| segment.address_bits(model));
    let variable = match &address.symbol {
        Some(name) => addressed_variable(context, instruction, name)?,
        None => {
            let is_addressable = !matches!(segment, Segment::Arg | Segment::Spill);
            ensure!(
                is_addressable,
                Operand,
                span,
                "an address in the {segment} segment must name a variable"
            );
            None
        }
    };
    let Some(bits) = bits else { return Ok(()) };
    if bits == Type::U32.bits() {
        warn_if_cut(address.offset.into(), Type::U32, span, &mut context.problems);
    }
    if let Some(register) = address.register {
        let needed = RegisterKind::holding(bits);
        ensure!(
            register.kind == needed,
            Operand,
            span,
            "a {segment} address has {bits} bits, so it needs a `{needed}` register, and not `{register}`"
        );
        return Ok(());
    }
    // A kernel may read the hidden arguments behind its last one.
    let is_access =
        matches!(instruction.opcode.format().name, "Mem" | "Atomic") && segment != Segment::Kernarg;
    let Some(variable) = variable.filter(|variable| is_access && variable.length != Some(0)) else {
        return Ok(());
    };
    let size = u128::from(variable.length.unwrap_or(1)) * variable.element.bytes() as u128;
    let start = u128::from(address.offset as u64 & (u64::MAX >> (64 - bits)));
    let accessed = instruction.modifiers.type_in(Field::Type).map_or(0, Type::bytes)
        * instruction.modifiers.vector_size();
    ensure!(
        start + accessed as u128 <= size,
        OutOfRange,
        span,
        "{accessed} bytes at offset {} lie outside `{}`, which has {size}",
        address.offset,
        excerpt(&variable.symbol.name.node)
    );
    Ok(())
}

fn addressed_variable<'m>(
    context: &Context<'m>,
    instruction: &Instruction,
    name: &Name,
) -> Checked<Option<&'m Variable>> {
    let (span, shown) = (name.span, || excerpt(&name.node));
    let (variable, role) = match context.scopes.meaning(&name.node) {
        Meaning::Variable(variable, role) => (variable, role),
        Meaning::Unknown => return Ok(None),
        other => {
            return Err(problem(
                Code::Operand,
                span,
                format!("`{}` is {}, and has no address", shown(), with_article(other.noun())),
            ));
        }
    };
    let (segment, own) = (instruction.segment(), variable.segment);
    ensure!(
        own == segment,
        Operand,
        span,
        "`{}` lies in the {own} segment, and this instruction uses {segment} addresses",
        shown()
    );
    let opcode = instruction.opcode.name();
    ensure!(
        role != Role::Input || opcode == "ld",
        Operand,
        span,
        "`{}` is an input, which can only be loaded",
        shown()
    );
    ensure!(
        role != Role::Output || opcode == "st",
        Operand,
        span,
        "`{}` is an output, which can only be stored to",
        shown()
    );
    if let (Some(used), "ld" | "st") = (instruction.modifiers.type_in(Field::Type), opcode) {
        let element = variable.element;
        let suits = used == element || !(used.is_opaque() || element.is_opaque());
        ensure!(suits, Operand, span, "`{}` holds {element}, and cannot be accessed as {used}", shown());
    }
    Ok(Some(variable))
}

/// Checks a call's arguments against each function that it can reach.
fn check_call(context: &Context, operands: &[Operand]) -> Checked {
    let targets: Vec<&str> = match &operands.get(3).unwrap_or(&operands[0]).node {
        Value::Name(name) => vec![name],
        Value::Names(names) => names.iter().map(|name| &*name.node).collect(),
        _ => Vec::new(),
    };
    let mut seen = foldhash::HashSet::default();
    for target in targets.into_iter().filter(|&target| seen.insert(target)) {
        let Meaning::Executable(callee) = context.scopes.meaning(target) else { continue };
        let explained = |span, message: String| {
            Err(Box::new(
                problem(Code::Operand, span, message)
                    .with_note(callee.symbol.name.span, "it is declared here"),
            ))
        };
        for (list, formals, what) in
            [(&operands[1], &callee.outputs, "outputs"), (&operands[2], &callee.inputs, "inputs")]
        {
            let Value::Names(actuals) = &list.node else { continue };
            if actuals.len() != formals.len() {
                let (taken, given) = (formals.len(), actuals.len());
                return explained(
                    list.span,
                    format!("the number of {what} is {taken} for `{}`, and {given} here", excerpt(target)),
                );
            }
            // A formal argument in another segment has an error of its own.
            for (name, formal) in
                actuals.iter().zip(formals).filter(|pair| pair.1.node.segment == Segment::Arg)
            {
                let Meaning::Variable(actual, _) = context.scopes.meaning(&name.node) else { continue };
                let is_open = formal.node.length == Some(0);
                if let Some(property) =
                    difference(actual, &formal.node).filter(|&property| property != "size" || !is_open)
                {
                    let (name_shown, target) = (excerpt(&name.node), excerpt(target));
                    return explained(
                        name.span,
                        format!("`{name_shown}` differs in its {property} from the argument of `{target}`"),
                    );
                }
            }
        }
    }
    Ok(())
}
