//! Errors that follow from a value which the fix for missing symbols made up.

use gcnls_asm::{Name, Program, StepId};
use gcnls_source::{Diagnostic, Location, excerpt};

use crate::diagnostics::influence::inputs;
use crate::settings::Project;

/// What stands after a made-up symbol's name in `gcnls.toml`. Once the user changes the value, it is theirs.
pub(super) const PLACEHOLDER: &str = "= 1 # a placeholder";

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
pub(crate) fn blame(
    program: &Program,
    placeholders: &[(Name, Location)],
    step: StepId,
    error: &mut Diagnostic,
) {
    if placeholders.is_empty() {
        return;
    }
    let inputs = inputs(program, step, error.code);
    let blamed: Vec<_> = placeholders.iter().filter(|(name, _)| inputs.contains(name)).collect();
    let quoted = |name| format!("`{}`", excerpt(program.names.text(name)));
    let names: Vec<_> = blamed.iter().take(MOST_NAMED).map(|&&(name, _)| quoted(name)).collect();
    let more = if blamed.len() > MOST_NAMED { " and others" } else { "" };
    if !blamed.is_empty() {
        error.message += &format!(" (gcnls.toml still has a placeholder for {}{more})", names.join(", "));
    }
    let note = |(name, location): &(Name, Location)| {
        (location.clone(), format!("{} is a placeholder; give it its real value", quoted(*name)))
    };
    error.notes.extend(blamed.into_iter().map(note));
}
