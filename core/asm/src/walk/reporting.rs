//! Reports each mistake once, however often its line runs.

use foldhash::{HashMap, HashSet};

use super::{Failed, Walk};
use crate::code::{Code, Severity};
use crate::diagnostic::{Diagnostic, Span, excerpt, nearest};
use crate::interner::Name;
use crate::limits;
use crate::program::{Location, Step};
use crate::source::FileId;

/// What each unknown name most likely means, among the source's own names.
#[derive(Default)]
pub(crate) struct Spellings(HashMap<Name, Option<Name>>);

impl Spellings {
    /// A search reads all of the source's names, so only the first few unknown ones get one.
    pub fn of(&mut self, name: Name, search: impl FnOnce() -> Option<Name>) -> Option<Name> {
        if self.0.len() == limits::SPELLINGS {
            return *self.0.get(&name)?;
        }
        *self.0.entry(name).or_insert_with(search)
    }
}

#[derive(Default)]
pub(crate) struct Reports {
    seen: HashSet<(Location, String)>,
    errors: usize,
    pub macro_spellings: Spellings,
    /// Symbols that had no value when it was needed. What to say of them is known only at the end.
    needs: Vec<Need>,
    needed_at: HashSet<(Location, Name)>,
    /// After an `.end` that an error led to, the walk goes on for navigation alone.
    pub muted: bool,
    /// Lines of macros in which `.altmacro` replaced a parameter that has no backslash.
    pub bare_name_lines: HashSet<(FileId, u32)>,
}

struct Need {
    name: Name,
    named_at: Span,
    used_at: Span,
}

impl Reports {
    pub fn has_errors(&self) -> bool {
        self.errors > 0
    }
}

impl Walk<'_> {
    #[cold]
    pub(crate) fn report(&mut self, diagnostic: Diagnostic) {
        self.reads.spoil();
        if !self.reports.muted {
            self.report_always(diagnostic);
        }
    }

    pub(crate) fn report_always(&mut self, mut diagnostic: Diagnostic) {
        if self.reports.seen.insert((self.program.locate(diagnostic.span), diagnostic.message.clone())) {
            self.blame_altmacro(&mut diagnostic);
            let (span, is_error) = (diagnostic.span, diagnostic.severity == Severity::Error);
            self.program.diagnostics.push(diagnostic);
            if is_error {
                self.count_error(span);
            }
        }
    }

    fn blame_altmacro(&self, diagnostic: &mut Diagnostic) {
        let step = diagnostic.span.step;
        let mut steps =
            std::iter::once(step).chain(self.program.callers(step).map(|expansion| expansion.call));
        let has_bare_name = |step| {
            let Step { file, line, .. } = self.program.steps[step];
            self.reports.bare_name_lines.contains(&(file, line))
        };
        if diagnostic.severity == Severity::Error && !self.is_clrx() && steps.any(has_bare_name) {
            diagnostic.message += "; `.altmacro` replaced a parameter with no backslash here, as LLVM 22 does, and \
                                   `altmacro = \"llvm14\"` in gcnls.toml turns that off";
        }
    }

    fn count_error(&mut self, span: Span) {
        self.reports.errors += 1;
        if self.reports.errors == limits::ERRORS {
            self.abandon(
                span,
                format!("there are {} errors by here, so the rest is not read", limits::ERRORS),
            );
        }
    }

    #[cold]
    pub(crate) fn fail(&mut self, code: Code, span: Span, message: impl Into<String>) -> Failed {
        self.report(Diagnostic::new(code, span, message));
        Failed
    }

    /// A name as it appears in a message.
    pub(crate) fn quote(&self, name: Name) -> String {
        let text = crate::clrx::written_name(self.program.names.text(name));
        crate::directives::numeric_label_number(text)
            .map_or_else(|| excerpt(text), |number| format!("{number}:"))
    }

    /// The expression at `used_at` needs a symbol that is not defined at this point.
    pub(crate) fn need_symbol(&mut self, name: Name, named_at: Span, used_at: Span) -> Failed {
        if !self.frames.lost_lines && self.reports.needed_at.insert((self.program.locate(named_at), name)) {
            self.reports.needs.push(Need { name, named_at, used_at });
            self.count_error(used_at);
        }
        Failed
    }

    pub(super) fn report_missing_symbols(&mut self) {
        let needs = std::mem::take(&mut self.reports.needs);
        let in_directive = |need: &&Need| self.program.text(need.used_at.step).starts_with('.');
        let settings: HashSet<Name> = needs.iter().filter(in_directive).map(|need| need.name).collect();
        let mut spellings = Spellings::default();
        for Need { name, named_at, used_at } in needs {
            let (program, quoted) = (&self.program, self.quote(name));
            let mut diagnostic = match program.symbols.first(name).and_then(|first| first.span) {
                Some(later) => {
                    let message = format!(
                        "the value of `{quoted}` is needed here, before it is defined; move its definition up"
                    );
                    Diagnostic::new(Code::UndefinedSymbol, used_at, message).with_note(later, "defined here")
                }
                None => {
                    let defined =
                        program.symbols.iter().filter(|symbol| program.symbols.last(symbol.name).is_some());
                    let candidates = defined.map(|symbol| program.names.text(symbol.name));
                    let is_written_so = quoted == program.names.text(name);
                    let right = spellings.of(name, || {
                        program.names.find(is_written_so.then(|| nearest(&quoted, candidates))??)
                    });
                    let right = right.map(|right| program.names.text(right));
                    let diagnostic = Diagnostic::new(
                        Code::UndefinedSymbol,
                        named_at,
                        format!("`{quoted}` is not defined"),
                    );
                    let diagnostic = diagnostic.with_spelling(right);
                    if right.is_none() && settings.contains(&name) {
                        self.program.missing.push((name, named_at));
                    }
                    match used_at.step == named_at.step {
                        true => diagnostic,
                        false => diagnostic.with_note(used_at, "its value is needed here"),
                    }
                }
            };
            self.blame_altmacro(&mut diagnostic);
            self.program.diagnostics.push(diagnostic);
        }
    }
}
