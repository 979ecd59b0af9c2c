//! Which symbols from outside the source have a part in an error.

use foldhash::HashSet;
use gcnls_asm::{Definition, Diagnostic, Name, Program, StepId};
use gcnls_source::Code;

/// The statements that read some symbols of the settings, or a symbol whose value follows from those.
pub(crate) struct Influence<'a> {
    program: &'a Program,
    steps: HashSet<StepId>,
}

impl<'a> Influence<'a> {
    /// One pass over the program, which then answers for any number of errors.
    pub fn of(program: &'a Program, symbols: &HashSet<Name>) -> Self {
        let mut steps = HashSet::default();
        if symbols.is_empty() {
            return Self { program, steps };
        }
        for step in (0..program.steps.len()).map(StepId::new) {
            let is_influenced = definitions_read(program, step).any(|definition| match definition.span {
                None => symbols.contains(&definition.name),
                Some(span) => steps.contains(&span.step),
            });
            if is_influenced {
                steps.insert(step);
            }
        }
        Self { program, steps }
    }

    pub fn reaches(&self, error: &Diagnostic) -> bool {
        origins(self.program, error.span.step, error.code).any(|step| self.steps.contains(&step))
    }
}

/// The predefined symbols and those of the settings that lead to the error at a step, through values or through the
/// conditions around definitions. This only adds notes to an error, so the search may end early.
pub(crate) fn inputs(program: &Program, step: StepId, code: Code) -> HashSet<Name> {
    const MOST_STEPS: usize = 2000;
    let mut pending = Vec::from_iter(origins(program, step, code));
    let mut seen = HashSet::default();
    let mut inputs = HashSet::default();
    while let Some(step) = pending.pop().filter(|_| seen.len() < MOST_STEPS) {
        if !seen.insert(step) {
            continue;
        }
        for definition in definitions_read(program, step) {
            match definition.span {
                None => _ = inputs.insert(definition.name),
                Some(span) => pending.extend([span.step].into_iter().chain(guard(program, span.step))),
            }
        }
    }
    inputs
}

/// The statements whose operands bear on an error: the calls that led to it, its own, and the condition of an `.error`.
fn origins(program: &Program, step: StepId, code: Code) -> impl Iterator<Item = StepId> {
    let condition = (code == Code::UserError).then(|| guard(program, step)).flatten();
    program.callers(step).map(|caller| caller.call).chain([step]).chain(condition)
}

/// The definitions of the symbols that a statement names, other than labels.
fn definitions_read(program: &Program, step: StepId) -> impl Iterator<Item = &Definition> {
    let names = program.tokens(step).iter().filter_map(|token| token.name());
    names
        .filter_map(move |name| program.symbols.seen_at(name, step))
        .filter(|definition| !definition.is_label)
}

/// The innermost condition around a step, if it is near.
fn guard(program: &Program, step: StepId) -> Option<StepId> {
    const REACH: usize = 64;
    let mut closed = 0;
    (0..step.index()).rev().take(REACH).map(StepId::new).find(|&earlier| {
        let text = program.text(earlier);
        let starts =
            |word: &str| text.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
        let is_guard = closed == 0 && (starts(".if") || starts(".elseif"));
        closed += i32::from(starts(".endif")) - i32::from(starts(".if"));
        is_guard
    })
}
