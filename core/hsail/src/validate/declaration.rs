//! The rules for variables, fbarriers and the headings of kernels and functions.

use gcnls_source::{Code, excerpt};

use super::constant::{check_alignment, check_form, check_scalar, mismatch};
use super::scope::{Binding, Meaning};
use super::{Context, Place};
use crate::module::{Executable, ExecutableKind, Name, Operand, Symbol, Value, Variable};
use crate::types::Type;
use crate::words::{Allocation, Segment};
use crate::{Checked, ensure, problem};

/// Checks a name that is declared where names start with `sigil`.
pub(super) fn check_name(name: &Name, sigil: char, what: &str) -> Checked {
    let shown = || excerpt(&name.node);
    let Some(rest) = name.node.strip_prefix(sigil) else {
        return Err(problem(
            Code::Declaration,
            name.span,
            format!("{what} needs a name that starts with `{sigil}`"),
        ));
    };
    let starts_well = rest.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_');
    let is_name =
        starts_well && rest.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.'));
    ensure!(
        is_name,
        Syntax,
        name.span,
        "`{}` is no name: a letter or `_` comes first, then those, digits or `.`",
        shown()
    );
    Ok(())
}

pub(super) fn check_symbol(symbol: &Symbol, place: Place) -> Checked {
    if place == Place::Module {
        return check_name(&symbol.name, '&', "what a module declares");
    }
    ensure!(
        !symbol.declaration && !symbol.program,
        Declaration,
        symbol.name.span,
        "`decl` and `prog` are for a module's names only"
    );
    check_name(&symbol.name, '%', "what a kernel or a function declares")
}

/// Checks a variable that is no formal argument.
pub(super) fn check_variable(context: &mut Context, variable: &Variable, place: Place) -> Checked {
    let Variable { symbol, segment, .. } = variable;
    let span = symbol.name.span;
    check_symbol(symbol, place)?;
    let rule = match (segment, place) {
        (Segment::Flat | Segment::Region, _) => Some("this segment has no variables"),
        (Segment::Arg, Place::ArgBlock) => None,
        (_, Place::ArgBlock) => Some("an argument block can only have variables of the arg segment"),
        (Segment::Arg, _) => Some("the arg segment is for a function's arguments and for argument blocks"),
        (Segment::Kernarg, _) => Some("the kernarg segment is for a kernel's arguments"),
        (Segment::Spill, Place::Module) => {
            Some("the spill segment is for the variables of a kernel or a function")
        }
        _ => None,
    };
    if let Some(rule) = rule {
        return Err(problem(Code::Declaration, span, rule));
    }
    ensure!(
        variable.length != Some(0) || symbol.declaration,
        Declaration,
        span,
        "this array needs a size or an initialiser"
    );
    check_storage(context, variable)
}

/// The rules that hold wherever a variable stands.
fn check_storage(context: &mut Context, variable: &Variable) -> Checked {
    let &Variable { segment, element, alignment, constant, ref symbol, .. } = variable;
    let span = symbol.name.span;
    let is_static = matches!(segment, Segment::Global | Segment::Readonly);
    ensure!(
        element != Type::B1 && !element.is_array(),
        Declaration,
        span,
        "a variable cannot have the type {element}"
    );
    context.check_type(element, span)?;
    check_alignment(alignment, span)?;
    let size = element.bytes() as u64;
    ensure!(
        alignment >= size,
        Declaration,
        span,
        "{element} needs an alignment of at least {size}, and this has {alignment}"
    );
    ensure!(
        size.checked_mul(variable.length.unwrap_or(1)).is_some(),
        OutOfRange,
        span,
        "this array's size in bytes does not fit 64 bits"
    );
    let may_hold_handles = is_static || matches!(segment, Segment::Arg | Segment::Kernarg);
    ensure!(
        may_hold_handles || !element.is_image_or_sampler(),
        Declaration,
        span,
        "the {segment} segment cannot hold {element}"
    );
    ensure!(
        !variable.per_agent || segment == Segment::Global,
        Declaration,
        span,
        "`alloc(agent)` is for the global segment only"
    );
    ensure!(
        !constant || is_static,
        Declaration,
        span,
        "`const` is for the global and readonly segments only"
    );
    let Some(initializer) = &variable.initializer else {
        ensure!(
            !constant || symbol.declaration,
            Declaration,
            span,
            "a `const` variable needs an initialiser"
        );
        return Ok(());
    };
    ensure!(!symbol.declaration, Declaration, span, "a `decl` cannot have an initialiser");
    ensure!(
        is_static,
        Declaration,
        span,
        "only variables of the global and readonly segments can have an initialiser"
    );
    let is_allocated = !element.is_image_or_sampler() || variable.allocation() == Allocation::Agent;
    ensure!(
        is_allocated,
        Declaration,
        span,
        "a global image or sampler with an initialiser needs `alloc(agent)`"
    );
    match variable.length {
        Some(length) => check_array(context, initializer, element, length),
        None => check_scalar(context, initializer, element),
    }
}

fn check_array(context: &mut Context, initializer: &Operand, element: Type, length: u64) -> Checked {
    let suits = match initializer.node {
        Value::Aggregate(_) => element.is_bits(),
        Value::Constant(own, _) => own == element.array(),
        Value::Handles(own, _) => own == element,
        _ => false,
    };
    if !suits {
        return Err(mismatch(initializer, element.array()));
    }
    check_form(context, initializer)?;
    let (given, needed) = (initializer.node.size(), length * element.bytes() as u64);
    ensure!(
        given == needed,
        Operand,
        initializer.span,
        "this has {given} bytes, and {element}[{length}] has {needed}"
    );
    Ok(())
}

pub(super) fn check_heading(executable: &Executable) -> Checked {
    let Executable { kind, symbol, outputs, inputs, .. } = executable;
    let span = symbol.name.span;
    check_symbol(symbol, Place::Module)?;
    let is_plain = !symbol.declaration && !symbol.program;
    ensure!(
        is_plain || *kind != ExecutableKind::Signature,
        Declaration,
        span,
        "a signature takes neither `decl` nor `prog`"
    );
    ensure!(
        executable.has_body() || executable.body.is_empty(),
        Declaration,
        span,
        "a declaration or a signature has no body"
    );
    let most = usize::from(*kind != ExecutableKind::Kernel);
    ensure!(
        outputs.len() <= most,
        Declaration,
        span,
        "this has {} output arguments, and can have {most}",
        outputs.len()
    );
    ensure!(
        inputs.len() <= u16::MAX.into(),
        Limit,
        span,
        "this has {} arguments, and BRIG can hold 65535",
        inputs.len()
    );
    Ok(())
}

pub(super) fn check_argument(context: &mut Context, argument: &Variable, owner: &Executable) -> Checked {
    let span = argument.symbol.name.span;
    if owner.kind != ExecutableKind::Signature || !argument.symbol.name.node.is_empty() {
        check_symbol(&argument.symbol, Place::Body)?;
    }
    let is_kernel = owner.kind == ExecutableKind::Kernel;
    let segment = if is_kernel { Segment::Kernarg } else { Segment::Arg };
    ensure!(
        argument.segment == segment,
        Declaration,
        span,
        "this {}'s arguments lie in the {segment} segment",
        owner.kind.keyword()
    );
    let is_last = owner.inputs.last().is_some_and(|last| std::ptr::eq(&last.node, argument));
    let is_sized = argument.length != Some(0) || is_last && !is_kernel;
    ensure!(
        is_sized,
        Declaration,
        span,
        "this array needs a size: only a function's last input can do without"
    );
    check_storage(context, argument)
}

/// Checks a declaration or a definition against an earlier one of its name and kind.
pub(super) fn check_agreement(name: &Name, meaning: Meaning, earlier: Binding) -> Checked {
    let linkage = |meaning: Meaning| meaning.symbol().map(|symbol| symbol.program);
    let difference = match (meaning, earlier.meaning) {
        _ if linkage(meaning) != linkage(earlier.meaning) => Some("linkage"),
        (Meaning::Variable(new, _), Meaning::Variable(old, _)) => {
            let is_open = new.length == Some(0) || old.length == Some(0);
            difference(new, old).filter(|&property| property != "size" || !is_open)
        }
        (Meaning::Executable(new), Meaning::Executable(old)) => {
            let counts = |executable: &Executable| (executable.outputs.len(), executable.inputs.len());
            let differ = new
                .arguments()
                .zip(old.arguments())
                .any(|(new, old)| difference(&new.node, &old.node).is_some());
            (differ || counts(new) != counts(old)).then_some("arguments")
        }
        _ => None,
    };
    let Some(property) = difference else { return Ok(()) };
    let message = format!("`{}` differs from its earlier declaration in its {property}", excerpt(&name.node));
    Err(Box::new(
        problem(Code::Redefinition, name.span, message).with_note(earlier.name.span, "it is declared here"),
    ))
}

/// The first property in which two variables differ, with the size last.
pub(super) fn difference(one: &Variable, other: &Variable) -> Option<&'static str> {
    let properties = [
        (one.full_type() != other.full_type(), "type"),
        (one.segment != other.segment, "segment"),
        (one.alignment != other.alignment, "alignment"),
        (one.constant != other.constant, "`const`"),
        (one.per_agent != other.per_agent, "allocation"),
        (one.length != other.length, "size"),
    ];
    properties.into_iter().find(|property| property.0).map(|property| property.1)
}
