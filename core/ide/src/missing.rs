//! The symbols that a source expects from outside. However many they are, they make one diagnostic.

use std::collections::{BTreeSet, HashSet};
use std::fmt::Write;

use gcnls_asm::{Code, Diagnostic, Name, Program, Span, StepId, excerpt};

use gcnls_isa::Mnemonic;

use crate::files::mentions;

const MOST_LISTED: usize = 64;
const MOST_CASES: usize = 4;

pub(crate) struct Missing {
    pub diagnostic: Diagnostic,
    /// The symbols as a table of `gcnls.toml`, with values to start from.
    pub table: String,
}

/// Values for symbols that the source demands with an `.error`, and that select among cases as in `.if VERSION == 5`.
/// Without one, no case would be assembled. The sets of values come in the order of trying, the largest first.
pub(crate) fn assumptions(program: &Program) -> Vec<Vec<(String, i64)>> {
    let demands = program.missing.iter().filter(|(_, span)| program.text(span.step).starts_with(".err"));
    let names: BTreeSet<_> = demands.map(|&(name, _)| program.names.text(name)).collect();
    let cases = |name: &str| -> BTreeSet<i64> {
        let comparisons = program.sources.iter().flat_map(|source| mentions(&source.text, name));
        let operands = comparisons.filter_map(|mention| mention.after.trim_start().strip_prefix("=="));
        operands.filter_map(|rest| rest.trim_start().split([' ', ')']).next()?.parse().ok()).collect()
    };
    let symbols: Vec<_> = names.into_iter().take(MOST_LISTED).map(|name| (name, cases(name))).collect();
    let count = symbols.iter().map(|(_, cases)| cases.len()).max().unwrap_or(0);
    let values = |rank| {
        let value = |cases: &BTreeSet<i64>| cases.iter().nth_back(rank).or(cases.first()).copied();
        symbols.iter().filter_map(|(name, cases)| Some((name.to_string(), value(cases)?))).collect()
    };
    (0..count.min(MOST_CASES)).map(values).collect()
}

/// Takes the diagnostics of missing symbols out of the list, and makes one of them.
pub(crate) fn gather(
    program: &Program,
    assumed: &[(String, i64)],
    all: &mut Vec<Diagnostic>,
) -> Option<Missing> {
    let mut symbols: Vec<_> = assumed.iter().filter_map(|(name, _)| first_use(program, name)).collect();
    symbols.extend_from_slice(&program.missing);
    symbols.extend(other_parameters(program, &symbols, all));
    let spans: HashSet<_> = symbols.iter().map(|&(_, span)| span).collect();
    let first = *spans.iter().min()?;
    let mut seen = HashSet::new();
    symbols.sort_by_key(|&(_, span)| span);
    symbols.retain(|&(name, _)| seen.insert(name));
    all.retain(|found| found.code != Code::UndefinedSymbol || !spans.contains(&found.span));
    Some(Missing {
        diagnostic: summary(program, &symbols, assumed, first),
        table: table(program, &symbols, assumed),
    })
}

/// Alone, an undefined operand or a name that resembles another is most likely a slip. Where a source clearly expects
/// several symbols, such names are more of them (`pad_h` beside `pad_w`), and so is one that is needed before it
/// gets its default.
fn other_parameters(program: &Program, known: &[(Name, Span)], all: &[Diagnostic]) -> Vec<(Name, Span)> {
    let needed =
        all.iter().filter(|found| found.code == Code::UndefinedSymbol && !is_label(program, found.span));
    let name_at = |span: Span| program.names.find(program.span_text(span));
    let named = needed
        .filter_map(|found| Some((name_at(found.span).or_else(|| name_at(found.notes.first()?.0))?, found)));
    let is_new =
        |&(name, found): &(Name, &Diagnostic)| found.fixes.is_empty() && program.symbols.last(name).is_none();
    let unlike_any: HashSet<_> = named.clone().filter(is_new).map(|(name, _)| name).collect();
    let certain: HashSet<_> = known.iter().map(|&(name, _)| name).collect();
    let expects_several = certain.len() >= 2 || unlike_any.len() >= 3 && !program.kernels.is_empty();
    named.filter(|_| expects_several).map(|(name, found)| (name, found.span)).collect()
}

/// Going by its name, or by its being the only operand of an instruction, as the target of a branch is.
fn is_label(program: &Program, name: Span) -> bool {
    let (before, rest) = program.text(name.step).split_at(name.start as usize);
    let follows_mnemonic = before.split_whitespace().next_back().and_then(Mnemonic::find).is_some();
    rest.starts_with(".L") || follows_mnemonic && rest == program.span_text(name)
}

fn first_use(program: &Program, name: &str) -> Option<(Name, Span)> {
    let name = program.names.find(name)?;
    (0..program.steps.len()).map(StepId::new).find_map(|step| {
        let token = program.tokens(step).iter().find(|token| token.name() == Some(name))?;
        Some((name, Span { step, start: token.start, end: token.end }))
    })
}

fn summary(program: &Program, symbols: &[(Name, Span)], assumed: &[(String, i64)], span: Span) -> Diagnostic {
    let listed = &symbols[..symbols.len().min(MOST_LISTED)];
    let names: Vec<_> =
        listed.iter().map(|&(name, _)| format!("`{}`", excerpt(program.names.text(name)))).collect();
    let mut message = match symbols.len() {
        1 => format!("{} is not defined", names[0]),
        count if count == listed.len() => format!("{count} symbols are not defined: {}", names.join(", ")),
        count => format!("{count} symbols are not defined, among them {}", names.join(", ")),
    };
    message +=
        "; a value can be set in gcnls.toml, in a comment `gcnls: NAME=VALUE`, or with `-D NAME=VALUE`";
    for (name, value) in assumed {
        write!(message, " (the rest was checked with {name}={value})").unwrap();
    }
    let mut diagnostic = Diagnostic::new(Code::UndefinedSymbol, span, message);
    let others = listed.iter().zip(names).filter(|((_, used), _)| *used != span);
    diagnostic.notes = others.map(|(&(_, used), name)| (used, format!("{name} is needed here"))).collect();
    diagnostic
}

fn table(program: &Program, symbols: &[(Name, Span)], assumed: &[(String, i64)]) -> String {
    let mut table = String::from("[files.symbols]\n");
    for &(name, _) in symbols {
        let name = program.names.text(name);
        let key = if name.contains(['.', '$']) { format!("\"{name}\"") } else { name.into() };
        match assumed.iter().find(|(known, _)| known == name) {
            Some((_, value)) => writeln!(table, "{key} = {value}").unwrap(),
            None => writeln!(table, "{key} = 1 # a placeholder").unwrap(),
        }
    }
    table
}
