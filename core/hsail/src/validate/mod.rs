//! Whether a module is valid HSAIL. This file has the walk, and the rules for what may stand where.
//!
//! A statement gets at most one error, besides those for undefined names.

pub(crate) mod constant;
mod declaration;
mod directive;
mod machine;
mod mnemonic;
mod operands;
mod scope;

use foldhash::HashSet;
use gcnls_source::{Code, excerpt};

use crate::module::{
    Block, Executable, ExecutableKind, Instruction, Module, Name, Operand, Span, Spanned, Statement, Value,
};
use crate::types::Type;
use crate::{Checked, Problems, Reference, ensure, problem};
use directive::RegisterPool;
use machine::Machine;
use scope::{Meaning, Role, Scopes};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    Module,
    Body,
    ArgBlock,
}

/// The parts of a module or a body, in the order in which they come.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    Start,
    Header,
    Extensions,
    Controls,
    Declarations,
    Code,
}

/// What the checks of one statement see.
struct Context<'m> {
    machine: Machine,
    scopes: Scopes<'m>,
    /// The argument block that the statement is in.
    arg_block: Option<&'m Block>,
    problems: Problems,
}

impl Context<'_> {
    fn check_type(&mut self, used: Type, span: Span) -> Checked {
        self.machine.check_type(used, span, &mut self.problems)
    }

    fn note(&mut self, result: Checked) {
        if let Err(problem) = result {
            self.problems.report(*problem);
        }
    }
}

struct Walk<'m> {
    context: Context<'m>,
    registers: RegisterPool,
    /// Whether the first extension was `CORE`.
    core_only: Option<bool>,
}

/// Adds the module's faults to `problems`, and tells what each name refers to.
pub(crate) fn validate(module: &Module, problems: Problems) -> (Problems, Vec<Reference>) {
    let context =
        Context { machine: Machine::of(module), scopes: Scopes::of(module), arg_block: None, problems };
    let mut walk = Walk { context, registers: RegisterPool::default(), core_only: None };
    walk.block(&module.statements, Place::Module);
    let mut context = walk.context;
    context.note(check_header_exists(module));
    let mut reported = HashSet::default();
    for (name, meaning) in module.statements.iter().filter_map(|statement| Meaning::of(&statement.node)) {
        let is_private =
            meaning.symbol().is_some_and(|symbol| !symbol.program) && meaning.noun() != "signature";
        if is_private && !context.scopes.is_defined(&name.node) && reported.insert(&name.node) {
            let message = format!(
                "`{}` is never defined; write `decl prog` if another module defines it",
                excerpt(&name.node)
            );
            context.problems.report(*problem(Code::UndefinedSymbol, name.span, message));
        }
    }
    (context.problems, context.scopes.references)
}

fn part_of(statement: &Statement) -> Option<Part> {
    Some(match statement {
        Statement::Comment(_) | Statement::Loc(_) | Statement::Pragma(_) | Statement::Damaged(_) => {
            return None;
        }
        Statement::Header(_) => Part::Header,
        Statement::Extension(_) => Part::Extensions,
        Statement::Control(..) => Part::Controls,
        Statement::Variable(_) | Statement::Fbarrier(_) | Statement::Executable(_) => Part::Declarations,
        Statement::Label(_) | Statement::ArgBlock(_) | Statement::Instruction(_) => Part::Code,
    })
}

fn check_header_exists(module: &Module) -> Checked {
    let is_damaged = |statement: &Statement| match statement {
        Statement::Executable(executable) => executable.damaged,
        other => matches!(other, Statement::Damaged(_)),
    };
    let first = module
        .statements
        .iter()
        .find(|statement| is_damaged(&statement.node) || part_of(&statement.node).is_some());
    let span = first.map_or(Span::default(), |first| first.span.first_byte());
    let exists = module.header().is_some() || first.is_some_and(|first| is_damaged(&first.node));
    ensure!(
        exists,
        Declaration,
        span,
        "a module starts with a directive such as `module &name:1:0:$full:$large:$default;`"
    );
    Ok(())
}

/// Checks that a statement of this part may come after those of `reached`.
fn check_order(statement: &Statement, part: Part, reached: Part, place: Place, span: Span) -> Checked {
    let rule = match (part, place) {
        (Part::Header, _) if reached > Part::Start || place != Place::Module => {
            "a module has one `module` directive, and only comments, pragmas and `loc` come before it"
        }
        (Part::Extensions, _) if reached > part || place != Place::Module => {
            "`extension` comes straight after the `module` directive"
        }
        (Part::Controls, _) if reached > part || place != Place::Body => {
            "a control directive comes first in a kernel or a function"
        }
        (Part::Code, Place::Module) => "instructions and labels belong in a kernel or a function",
        (Part::Declarations, Place::Body | Place::ArgBlock) => match statement {
            Statement::Executable(_) => "a kernel, a function or a signature cannot stand inside another",
            Statement::Fbarrier(_) if place == Place::ArgBlock => "an argument block cannot have an fbarrier",
            _ if reached > part => "declarations come before the first label or instruction of their block",
            _ => return Ok(()),
        },
        (_, Place::ArgBlock) if matches!(statement, Statement::ArgBlock(_)) => {
            "an argument block cannot stand inside another"
        }
        _ => return Ok(()),
    };
    Err(problem(Code::Declaration, span, rule))
}

impl<'m> Walk<'m> {
    fn block(&mut self, block: &'m Block, place: Place) {
        let mut reached = Part::Start;
        let mut after_misplaced = false;
        for Spanned { span, node } in block {
            let mut order = Ok(());
            if let Some(part) = part_of(node) {
                order = check_order(node, part, reached, place, *span);
                // A run of statements in the wrong place is one mistake.
                if std::mem::replace(&mut after_misplaced, order.is_err()) && order.is_err() {
                    self.excuse(node);
                    continue;
                }
                reached = if order.is_ok() { reached.max(part) } else { reached };
            }
            if order.is_err() {
                self.excuse(node);
            }
            let result = order.and_then(|()| self.statement(node, *span, place));
            self.context.note(result);
        }
    }

    /// Makes the names of a statement that is not checked known.
    fn excuse(&mut self, statement: &'m Statement) {
        if let Some((name, _)) = Meaning::of(statement) {
            self.context.scopes.declare(name, Meaning::Unknown).ok();
        }
    }

    /// Declares a name, if its own checks pass. If not, its uses are not checked.
    fn declare(&mut self, name: &'m Name, meaning: Meaning<'m>, checks: Checked) -> Checked {
        let earlier =
            self.context.scopes.declare(name, if checks.is_ok() { meaning } else { Meaning::Unknown });
        checks.inspect_err(|_| self.context.scopes.doubt(name))?;
        earlier?.map_or(Ok(()), |earlier| declaration::check_agreement(name, meaning, earlier))
    }

    fn statement(&mut self, statement: &'m Statement, span: Span, place: Place) -> Checked {
        let context = &mut self.context;
        match statement {
            Statement::Instruction(instruction) => return self.instruction(instruction, place),
            Statement::Comment(text) => {
                ensure!(!text.contains(['\n', '\r']), Syntax, span, "a comment is one line")
            }
            Statement::Loc(loc) => {
                ensure!(loc.line > 0 && loc.column > 0, OutOfRange, span, "lines and columns count from 1")
            }
            Statement::Label(name) => declaration::check_name(name, '@', "a label")?,
            Statement::Damaged(names) => names.iter().for_each(|name| context.scopes.excuse(name)),
            Statement::Control(control, operands) => {
                directive::check_control(context, *control, operands, span)?
            }
            Statement::Pragma(operands) => {
                operands.iter().for_each(|operand| self.mention(operand));
                directive::check_pragma(&mut self.context, operands, span, place)?;
            }
            Statement::Extension(name) => {
                ensure!(
                    !crate::is_unsupported_extension(name),
                    Unsupported,
                    span,
                    "{}",
                    crate::VENDOR_REFUSAL
                );
                let is_core = name == b"CORE";
                let agrees = *self.core_only.get_or_insert(is_core) == is_core;
                ensure!(agrees, Declaration, span, "`extension \"CORE\"` says that the module uses no other");
            }
            Statement::Header(header) => {
                self.declare(
                    &header.name,
                    Meaning::Module,
                    declaration::check_name(&header.name, '&', "a module"),
                )?;
            }
            Statement::Fbarrier(symbol) => {
                self.declare(
                    &symbol.name,
                    Meaning::Fbarrier(symbol),
                    declaration::check_symbol(symbol, place),
                )?;
            }
            Statement::Variable(variable) => {
                let role = if place == Place::ArgBlock { Role::Actual } else { Role::Plain };
                let checks = declaration::check_variable(context, variable, place);
                self.declare(&variable.symbol.name, Meaning::Variable(variable, role), checks)?;
            }
            Statement::Executable(executable) => self.executable(executable),
            Statement::ArgBlock(block) => self.arg_block(block, span)?,
        }
        Ok(())
    }

    fn executable(&mut self, executable: &'m Executable) {
        let name = &executable.symbol.name;
        let heading = match executable.damaged {
            true => self.declare(name, Meaning::Unknown, Ok(())),
            false => {
                self.declare(name, Meaning::Executable(executable), declaration::check_heading(executable))
            }
        };
        self.context.note(heading);
        self.context.scopes.enter();
        self.registers = RegisterPool::default();
        let input = if executable.kind == ExecutableKind::Kernel { Role::Plain } else { Role::Input };
        for (arguments, role) in [(&executable.outputs, Role::Output), (&executable.inputs, input)] {
            for Spanned { node: argument, .. } in arguments {
                let checks = declaration::check_argument(&mut self.context, argument, executable);
                let result = self.declare(&argument.symbol.name, Meaning::Variable(argument, role), checks);
                self.context.note(result);
            }
        }
        self.declare_labels(&executable.body, None);
        self.block(&executable.body, Place::Body);
        self.context.scopes.leave();
    }

    /// A label can be used before it stands.
    fn declare_labels(&mut self, block: &'m Block, arg_block: Option<&'m Block>) {
        for statement in block {
            match &statement.node {
                Statement::Label(name) => {
                    let result = self.declare(name, Meaning::Label(arg_block), Ok(()));
                    self.context.note(result);
                }
                Statement::Damaged(names) => names.iter().for_each(|name| self.context.scopes.doubt(name)),
                Statement::ArgBlock(inner) if arg_block.is_none() => self.declare_labels(inner, Some(inner)),
                _ => {}
            }
        }
    }

    fn arg_block(&mut self, block: &'m Block, span: Span) -> Checked {
        let errors = self.context.problems.errors();
        self.context.scopes.enter();
        self.context.arg_block = Some(block);
        self.block(block, Place::ArgBlock);
        self.context.arg_block = None;
        self.context.scopes.leave();
        let is_damaged = block.iter().any(|statement| matches!(statement.node, Statement::Damaged(_)));
        if is_damaged || self.context.problems.errors() > errors {
            Ok(())
        } else {
            check_passing(block, span)
        }
    }

    fn instruction(&mut self, instruction: &'m Instruction, place: Place) -> Checked {
        let Instruction { opcode, operands, mnemonic: span, .. } = instruction;
        let errors = self.context.problems.errors();
        operands.iter().for_each(|operand| self.mention(operand));
        let form = mnemonic::check(&mut self.context, instruction)?;
        let in_block = place == Place::ArgBlock;
        ensure!(
            in_block || !opcode.is_call(),
            Declaration,
            *span,
            "a call stands in an argument block, between `{{` and `}}`"
        );
        let leaves_frame = matches!(opcode.name(), "ret" | "alloca");
        ensure!(
            !(in_block && leaves_frame),
            Declaration,
            *span,
            "`{}` cannot stand in an argument block",
            opcode.name()
        );
        if self.context.problems.errors() > errors {
            Ok(())
        } else {
            operands::check(&mut self.context, instruction, form)
        }
    }

    /// Resolves the names in an operand, and counts its registers.
    fn mention(&mut self, operand: &'m Operand) {
        let Context { scopes, problems, .. } = &mut self.context;
        let mut resolve = |name: &'m Name| scopes.resolve(&name.node, name.span, problems);
        let register = match &operand.node {
            Value::Register(register) => Some(*register),
            Value::Address(address) => {
                address.symbol.iter().for_each(resolve);
                address.register
            }
            Value::Names(names) => return names.iter().for_each(&mut resolve),
            Value::Name(name) => return scopes.resolve(name, operand.span, problems),
            Value::Vector(elements) => return elements.iter().for_each(|element| self.mention(element)),
            _ => None,
        };
        let result = register.map_or(Ok(()), |register| self.registers.take(register, operand.span));
        self.context.note(result);
    }
}

/// An argument block has one call, which passes each of its variables once.
fn check_passing(block: &Block, span: Span) -> Checked {
    let mut calls = block.iter().filter_map(|statement| match &statement.node {
        Statement::Instruction(instruction) if instruction.opcode.is_call() => Some(instruction),
        _ => None,
    });
    let call = calls
        .next()
        .ok_or_else(|| problem(Code::Declaration, span.first_byte(), "an argument block needs a call"))?;
    if let Some(second) = calls.next() {
        return Err(problem(Code::Declaration, second.mnemonic, "an argument block has only one call"));
    }
    let mut passed = HashSet::default();
    for operand in call.operands.iter().skip(1).take(2) {
        let Value::Names(names) = &operand.node else { continue };
        for name in names {
            ensure!(
                passed.insert(&name.node),
                Operand,
                name.span,
                "`{}` is passed twice",
                excerpt(&name.node)
            );
        }
    }
    for (name, _) in block.iter().filter_map(|statement| Meaning::of(&statement.node)) {
        ensure!(
            passed.contains(&name.node),
            Declaration,
            name.span,
            "the block's call does not pass `{}`",
            excerpt(&name.node)
        );
    }
    Ok(())
}
