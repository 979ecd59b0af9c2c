//! Symbols that had no value when it was needed. What to say of them is known only at the end.

use foldhash::HashSet;

use crate::prelude::*;
use crate::program::{Location, Symbols};
use crate::session::Spellings;

#[derive(Default)]
pub(super) struct Missing {
    needs: Vec<Need>,
    needed_at: HashSet<(Location, Name)>,
    /// Those that a `-D` should give.
    pub settings: Vec<(Name, Span)>,
}

struct Need {
    name: Name,
    named_at: Span,
    used_at: Span,
}

impl Missing {
    /// The expression at `used_at` needs a symbol that is not defined at this point.
    pub fn need(&mut self, session: &mut Session, name: Name, named_at: Span, used_at: Span) -> Failed {
        if !session.reports.lost_lines && self.needed_at.insert((session.trace.locate(named_at), name)) {
            self.needs.push(Need { name, named_at, used_at });
            session.count_error(used_at);
        }
        Failed
    }

    /// Reports each need, and gives the symbols that a `-D` should define.
    pub fn report(mut self, session: &mut Session, symbols: &Symbols) -> Vec<(Name, Span)> {
        let in_directive = |need: &&Need| session.trace.text(need.used_at.step).starts_with('.');
        let in_directives: HashSet<Name> =
            self.needs.iter().filter(in_directive).map(|need| need.name).collect();
        let mut spellings = Spellings::default();
        for Need { name, named_at, used_at } in self.needs {
            let quoted = session.quote(name);
            if let Some(later) = symbols.first(name).and_then(|first| first.span) {
                let message = format!(
                    "the value of `{quoted}` is needed here, before it is defined; move its definition up"
                );
                let diagnostic = Diagnostic::new(Code::UndefinedSymbol, used_at, message);
                session.add_diagnostic(diagnostic.with_note(later, "defined here"));
                continue;
            }
            let names = &session.trace.names;
            let defined = symbols.iter().filter(|symbol| symbols.last(symbol.name).is_some());
            let candidates = defined.map(|symbol| names.text(symbol.name));
            let is_written_so = quoted == names.text(name);
            let right =
                spellings.of(name, || names.find(is_written_so.then(|| nearest(&quoted, candidates))??));
            if right.is_none() && in_directives.contains(&name) {
                self.settings.push((name, named_at));
            }
            let mut diagnostic =
                Diagnostic::new(Code::UndefinedSymbol, named_at, format!("`{quoted}` is not defined"))
                    .with_spelling(right.map(|right| names.text(right)));
            if used_at.step != named_at.step {
                diagnostic = diagnostic.with_note(used_at, "its value is needed here");
            }
            session.add_diagnostic(diagnostic);
        }
        self.settings
    }
}
