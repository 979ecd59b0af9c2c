//! The symbols that a source expects from outside. However many they are, they make one diagnostic.

mod def_use;
pub(crate) mod placeholders;
mod roles;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fmt::Write;
use std::sync::Arc;

use gcnls_asm::{Diagnostic, FileId, Name, Program, Span, StepId, modifier_names};
use gcnls_isa::notation::format::{DATA_PREFIX, NUMBER_PREFIX, UNIFIED_PREFIX};
use gcnls_source::{Code, excerpt};

use self::def_use::DefUse;
use self::placeholders::PLACEHOLDER;
use self::roles::{is_branch, read_by_instruction};
use crate::text::mentions;

const MOST_LISTED: usize = 64;
const MOST_CASES: usize = 4;
const DID_NOT_RUN: &str = "did not run";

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

/// A diagnostic about a symbol that had no value where one was needed.
struct Need {
    name: Name,
    span: Span,
    /// A directive needs it, and no other name resembles it, so it must come from outside. Any other need is most
    /// likely a typing mistake, if it is the only one.
    is_certain: bool,
    resembles_another: bool,
}

/// How many distinct symbols a source seems to expect from outside.
struct Tally {
    certain: usize,
    /// Those whose names resemble no defined name, so that they are no typing mistakes.
    unlike_any: usize,
    all: usize,
}

impl Tally {
    fn new(outside: &[&Need], assumed: usize, unreached: usize) -> Self {
        let count = |counts: fn(&Need) -> bool| {
            outside.iter().filter(|need| counts(need)).map(|need| need.name).collect::<HashSet<_>>().len()
        };
        Self {
            certain: count(|need| need.is_certain) + assumed,
            unlike_any: count(|need| !need.resembles_another) + unreached,
            all: count(|_| true) + unreached,
        }
    }

    fn clearly_expects_several(&self) -> bool {
        match self.certain {
            0 => self.unlike_any >= 3,
            1 => self.unlike_any >= 2,
            _ => true,
        }
    }
}

/// Takes the diagnostics of missing symbols out of the list, and makes one of them. `read` gives an include's text.
pub(crate) fn gather(
    program: &Program,
    assumed: &[(String, i64)],
    all: &mut Vec<Diagnostic>,
    read: &dyn Fn(&str) -> Option<Arc<String>>,
) -> Option<Missing> {
    let needs = needs(program, all);
    // A name that is half typed is the usual case, and costs no look at the whole source.
    let is_only_name = |need: &Need| need.name == needs[0].name && !hides_another(program, need);
    let is_one_operand = program.undecided.is_empty() && needs.iter().all(is_only_name);
    if assumed.is_empty() && program.missing.is_empty() && (needs.is_empty() || is_one_operand) {
        return None;
    }
    let def_use = DefUse::new(program, read);
    let demands: HashMap<_, _> =
        needs.iter().filter(|need| need.is_certain).map(|need| (need.name, need)).collect();
    let is_outside =
        |need: &&Need| comes_from_outside(program, &def_use, need, demands.get(&need.name).copied());
    let outside: Vec<_> = needs.iter().filter(is_outside).collect();
    let mut symbols: Vec<_> = assumed.iter().filter_map(|(name, _)| first_use(program, name)).collect();
    // The parameters that the assembler did not get as far as needing.
    let mut unreached = def_use.parameters();
    let reached: HashSet<_> = needs.iter().map(|need| need.name).collect();
    unreached.retain(|&name| !reached.contains(&name) && !is_operand_word(program, name));
    let tally = Tally::new(&outside, symbols.len(), unreached.len());
    // A lone name and likely typing mistakes keep their own diagnostics, whose fixes can add them too.
    if tally.certain == 0 && (tally.all < 2 || tally.unlike_any == 0 || outside.is_empty()) {
        all.iter_mut().for_each(|found| explain_skipped_definition(program, &def_use, found));
        return None;
    }
    // Where a source clearly expects several symbols, a name that resembles another is one more (`pad_h`, `pad_w`).
    // Elsewhere it is listed too, and keeps the diagnostic that offers the other spelling.
    let expects_several = tally.clearly_expects_several();
    let replaced = outside.iter().filter(|need| expects_several || !need.resembles_another);
    let mut explained: HashSet<_> =
        symbols.iter().map(|&(_, span)| span).chain(replaced.map(|need| need.span)).collect();
    symbols.extend(outside.iter().map(|need| (need.name, need.span)));
    symbols.sort_by_key(|&(_, span)| (!explained.contains(&span), span));
    // A symbol that the source itself defines is most likely undefined only because missing ones made it skip lines.
    let has_gaps = tally.certain > 0 || !program.undecided.is_empty();
    let follows = |need: &&Need| has_gaps && (program.symbols.last(need.name).is_none() || need.is_certain);
    explained.extend(needs.iter().filter(follows).filter(|need| !is_outside(need)).map(|need| need.span));
    all.retain(|found| found.code != Code::UndefinedSymbol || !explained.contains(&found.span));
    all.iter_mut().for_each(|found| explain_skipped_definition(program, &def_use, found));

    let mut seen = HashSet::new();
    symbols.retain(|&(name, _)| seen.insert(name));
    let names: Vec<_> = symbols.iter().map(|&(name, _)| name).chain(unreached).collect();
    let mut diagnostic =
        Diagnostic::new(Code::UndefinedSymbol, symbols[0].1, summary(program, &names, assumed));
    let note = |&(name, used): &(Name, Span)| (used, format!("{} is needed here", quoted(program, name)));
    diagnostic.notes = symbols.iter().take(MOST_LISTED).skip(1).map(note).collect();
    Some(Missing { diagnostic, table: table(program, &names, assumed) })
}

fn needs(program: &Program, all: &[Diagnostic]) -> Vec<Need> {
    let certain = program.missing.iter().map(|&(name, span)| Need {
        name,
        span,
        is_certain: true,
        resembles_another: false,
    });
    let spans: HashSet<_> = program.missing.iter().map(|&(_, span)| span).collect();
    let is_other = |found: &&Diagnostic| !spans.contains(&found.span) && !picks_half(program, found.span);
    let others = all.iter().filter(is_other).filter_map(|found| {
        let name = wanted_name(program, found).filter(|&name| !is_operand_word(program, name))?;
        let resembles_another = !found.fixes.is_empty() || program.symbols.last(name).is_some();
        Some(Need { name, span: found.span, is_certain: false, resembles_another })
    });
    certain.chain(others).collect()
}

/// Whether a name is a modifier or a buffer format. Taken for a symbol, it shows a mistake
/// in its own line, such as an operand left out before it, which no setting would mend.
fn is_operand_word(program: &Program, name: Name) -> bool {
    const PREFIXES: [&str; 3] = [DATA_PREFIX, NUMBER_PREFIX, UNIFIED_PREFIX];
    let text = program.names.text(name);
    modifier_names().any(|modifier| modifier == text)
        || PREFIXES.iter().any(|prefix| text.starts_with(prefix))
}

/// Whether a name is `.l` or `.h` on something that has no halves, as in `vcc.l` or `1.5.h`.
fn picks_half(program: &Program, name: Span) -> bool {
    let written = program.text(name.step).get(..name.end as usize).unwrap_or_default();
    written.ends_with(".l") || written.ends_with(".h")
}

/// The symbol that a diagnostic misses, unless that is a label.
fn wanted_name(program: &Program, found: &Diagnostic) -> Option<Name> {
    let name_at = |span: Span| program.names.find(program.span_text(span));
    let is_about_symbol = found.code == Code::UndefinedSymbol && !is_label(program, found.span);
    is_about_symbol.then(|| name_at(found.span).or_else(|| name_at(found.notes.first()?.0)))?
}

/// The assembler stops at the first undefined name of a statement.
fn hides_another(program: &Program, need: &Need) -> bool {
    let step = need.span.step;
    let is_undefined = |name| name != need.name && program.symbols.last(name).is_none();
    match read_by_instruction(program.text(step), program.tokens(step)) {
        Some(names) => names.into_iter().any(is_undefined),
        None => true,
    }
}

/// A symbol that the source demands, or needs before it gives its default, is a parameter though the source sets it.
fn comes_from_outside(program: &Program, def_use: &DefUse, need: &Need, demand: Option<&Need>) -> bool {
    match (program.symbols.last(need.name), demand) {
        (None, _) => !def_use.could_define(need.name),
        (Some(_), Some(demand)) => !is_set_elsewhere(program, def_use, demand),
        (Some(_), None) => def_use.tests(need.name),
    }
}

/// Whether a symbol that an `.error` demands is one that a line which did not run would have set.
fn is_set_elsewhere(program: &Program, def_use: &DefUse, demand: &Need) -> bool {
    let definitions = program.symbols.history(demand.name).count();
    def_use.could_define(demand.name) && definitions == 1 && !program.undecided.is_empty()
}

/// Neither another spelling nor a setting is the way out for a name that the source defines on a line that did not run.
fn explain_skipped_definition(program: &Program, def_use: &DefUse, found: &mut Diagnostic) {
    let name = wanted_name(program, found).filter(|&name| program.symbols.last(name).is_none());
    let Some((name, (file, line))) = name.and_then(|name| Some((name, def_use.definition(name)?))) else {
        return;
    };
    let file = program.sources[FileId::new(file)].path.file_name().unwrap_or_default().display();
    let name = quoted(program, name);
    found.message =
        format!("{name} is not defined, as its definition in {file}, line {}, {DID_NOT_RUN}", line + 1);
    found.fixes.clear();
}

/// The name and the table of `gcnls.toml` for a missing symbol that has kept a diagnostic of its own.
pub(crate) fn single<'a>(program: &'a Program, found: &Diagnostic) -> Option<(&'a str, String)> {
    if found.code != Code::UndefinedSymbol || found.message.ends_with(DID_NOT_RUN) {
        return None;
    }
    let name = program.names.find(program.span_text(found.span))?;
    let is_spelling_offered = !found.fixes.is_empty();
    let may_be_set =
        is_spelling_offered || program.symbols.last(name).is_none() && !is_label(program, found.span);
    may_be_set.then(|| (program.names.text(name), table(program, &[name], &[])))
}

/// Whether an undefined name is meant as a label: it starts with `.L`, or a branch names it.
fn is_label(program: &Program, name: Span) -> bool {
    let (before, rest) = program.text(name.step).split_at(name.start as usize);
    rest.starts_with(".L") || rest == program.span_text(name) && before.split([' ', '\t', ':']).any(is_branch)
}

fn first_use(program: &Program, name: &str) -> Option<(Name, Span)> {
    let name = program.names.find(name)?;
    (0..program.steps.len()).map(StepId::new).find_map(|step| {
        let token = program.tokens(step).iter().find(|token| token.name() == Some(name))?;
        Some((name, Span { step, start: token.start, end: token.end }))
    })
}

fn quoted(program: &Program, name: Name) -> String {
    format!("`{}`", excerpt(program.names.text(name)))
}

fn summary(program: &Program, symbols: &[Name], assumed: &[(String, i64)]) -> String {
    let names: Vec<_> = symbols.iter().take(MOST_LISTED).map(|&name| quoted(program, name)).collect();
    let mut message = match symbols.len() {
        1 => format!("{} is not defined", names[0]),
        count if count == names.len() => format!("{count} symbols are not defined: {}", names.join(", ")),
        count => format!("{count} symbols are not defined, among them {}", names.join(", ")),
    };
    message +=
        "; a value can be set in gcnls.toml, in a comment `gcnls: NAME=VALUE`, or with `-D NAME=VALUE`";
    if !assumed.is_empty() {
        let values: Vec<_> = assumed.iter().map(|(name, value)| format!("{name}={value}")).collect();
        write!(message, " (the rest was checked with {})", values.join(", ")).unwrap();
    }
    message
}

fn table(program: &Program, symbols: &[Name], assumed: &[(String, i64)]) -> String {
    let mut table = String::from("[files.symbols]\n");
    for &name in symbols {
        let name = program.names.text(name);
        let key = if name.contains(['.', '$']) { format!("\"{name}\"") } else { name.into() };
        match assumed.iter().find(|(known, _)| known == name) {
            Some((_, value)) => writeln!(table, "{key} = {value}").unwrap(),
            None => writeln!(table, "{key} {PLACEHOLDER}").unwrap(),
        }
    }
    table
}
