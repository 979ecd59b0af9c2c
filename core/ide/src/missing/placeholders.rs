//! Errors that follow from a value which the fix for missing symbols made up.

use foldhash::HashSet;
use gcnls_asm::{Code, Name, Program, StepId, excerpt};

use crate::report::{Location, Related, Report};
use crate::settings::Project;

/// What stands after a made-up symbol's name in `gcnls.toml`. Once the user changes the value, it is theirs.
pub(super) const PLACEHOLDER: &str = "= 1 # a placeholder";

/// The search for an error's inputs reads no more statements than this.
const MOST_STEPS: usize = 2000;
const MOST_NAMED: usize = 8;

/// Each placeholder in `gcnls.toml` whose value the program was given.
pub(crate) fn find(program: &Program, project: &Project) -> Vec<(Name, Location)> {
    let placeholder = |(location, line): (Location, &str)| {
        let key = line.trim_ascii().strip_suffix(PLACEHOLDER)?.trim_ascii().trim_matches('"');
        let name = program.names.find(key)?;
        let first = program.symbols.history(name).last()?;
        (first.span.is_none() && first.meaning == gcnls_asm::Meaning::Absolute(1)).then_some((name, location))
    };
    project.own_lines().filter_map(placeholder).collect()
}

/// Points from the error at `step` to the placeholders that its values come from.
pub(crate) fn blame(program: &Program, placeholders: &[(Name, Location)], step: StepId, error: &mut Report) {
    if placeholders.is_empty() {
        return;
    }
    let inputs = inputs(program, step, error.code, Flow::ValuesAndConditions);
    let blamed: Vec<_> = placeholders.iter().filter(|(name, _)| inputs.contains(name)).collect();
    let quoted = |name| format!("`{}`", excerpt(program.names.text(name)));
    let names: Vec<_> = blamed.iter().take(MOST_NAMED).map(|&&(name, _)| quoted(name)).collect();
    let more = if blamed.len() > MOST_NAMED { " and others" } else { "" };
    if !blamed.is_empty() {
        error.message += &format!(" (gcnls.toml still has a placeholder for {}{more})", names.join(", "));
    }
    error.related.extend(blamed.into_iter().map(|(name, location)| Related {
        location: location.clone(),
        message: format!("{} is a placeholder; give it its real value", quoted(*name)),
    }));
}

/// What counts as a way from a symbol to a definition.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Flow {
    Values,
    /// Also the condition under which the definition ran.
    ValuesAndConditions,
}

/// The predefined symbols and those from the settings that flow into the error at a step.
pub(crate) fn inputs(program: &Program, step: StepId, code: Code, flow: Flow) -> HashSet<Name> {
    let mut pending: Vec<_> = program.callers(step).map(|caller| caller.call).chain([step]).collect();
    pending.extend((code == Code::UserError).then(|| guard(program, step)).flatten());
    let (mut seen, mut inputs) = (HashSet::default(), HashSet::default());
    while let Some(step) = pending.pop().filter(|_| seen.len() < MOST_STEPS) {
        if !seen.insert(step) {
            continue;
        }
        let names = program.tokens(step).iter().filter_map(|token| token.name());
        for definition in names.filter_map(|name| program.symbols.seen_at(name, step)) {
            match definition.span {
                None => _ = inputs.insert(definition.name),
                Some(_) if definition.is_label => {}
                Some(span) if flow == Flow::Values => pending.push(span.step),
                Some(span) => pending.extend([span.step].into_iter().chain(guard(program, span.step))),
            }
        }
    }
    inputs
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
