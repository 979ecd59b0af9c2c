//! Which names a source reads, and which it could define, in the parts that ran and in those that might have.

use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use gcnls_asm::{Kind, Name, Program, StatementId};

use super::roles::{Role, Roles, Term, written_statements};

/// A file, by its index, and a line of it.
type FileLine = (usize, usize);

pub(super) struct DefUse<'a> {
    program: &'a Program,
    roles: Roles<'a>,
    definitions: HashMap<Name, FileLine>,
    /// The start and the end of each name that a macro defines by pasting.
    patterns: HashSet<(&'a str, &'a str)>,
    tested: HashSet<Name>,
    /// The files that only undecided statements include.
    unread: Vec<Arc<String>>,
}

impl<'a> DefUse<'a> {
    /// `read` gives the text of the file that an `.include` names.
    pub fn new(program: &'a Program, read: &dyn Fn(&str) -> Option<Arc<String>>) -> Self {
        let roles = Roles::new(program);
        let mut definitions = HashMap::default();
        let mut patterns = HashSet::default();
        let mut tested = HashSet::default();
        let mut statements = written_statements(program).peekable();
        while let Some((file, line, statement)) = statements.next() {
            if statements.peek().is_some_and(|&(.., next)| roles.is_demand(statement, next)) {
                continue;
            }
            roles.visit_directive(statement, &mut |term, role| match (term, role) {
                (Term::Plain(name), Role::Defines) => _ = definitions.entry(name).or_insert((file, line)),
                (Term::Pasted { prefix, suffix }, Role::Defines) if prefix.len() + suffix.len() > 0 => {
                    patterns.insert((prefix, suffix));
                }
                (Term::Plain(name), Role::Tests) => _ = tested.insert(name),
                _ => {}
            });
        }
        let undecided = program.undecided.iter().map(|&statement| program.statements.text(statement));
        let names: HashSet<_> = undecided.flat_map(crate::workspace::included_names).collect();
        let unread = names.into_iter().filter_map(read).collect();
        Self { program, roles, definitions, patterns, tested, unread }
    }

    /// The first line that would define the name by writing it out.
    pub fn definition(&self, name: Name) -> Option<FileLine> {
        self.definitions.get(&name).copied()
    }

    pub fn could_define(&self, name: Name) -> bool {
        let text = self.program.names.text(name);
        let fits = |(prefix, suffix): &(&str, &str)| {
            text.strip_prefix(prefix).is_some_and(|rest| rest.ends_with(suffix))
        };
        self.definitions.contains_key(&name)
            || self.patterns.iter().any(fits)
            || self.unread.iter().any(|file| seems_to_define(file, text))
    }

    /// Whether the source asks if it is defined, as it does before it gives a default.
    pub fn tests(&self, name: Name) -> bool {
        self.tested.contains(&name)
    }

    /// The names that are read, or may be, and that nothing defines. The assembler tells of only the first in each
    /// expression, and of none under a condition that has no value.
    pub fn parameters(&self) -> Vec<Name> {
        let mut read = Vec::new();
        let mut seen = HashSet::default();
        let mut note_reads = |statements: &[StatementId], own_names: &[Name]| {
            let kept: Vec<_> =
                statements.iter().copied().filter(|&statement| !self.retires(statement)).collect();
            self.roles.visit_all(&kept, &mut |term, role| {
                if let (Term::Plain(name), Role::Reads) = (term, role)
                    && !own_names.contains(&name)
                    && seen.insert(name)
                {
                    read.push(name);
                }
            });
        };
        note_reads(&self.statements_that_ran(), &[]);
        let mut pending = VecDeque::from([(&self.program.undecided[..], &[][..])]);
        let mut called = HashSet::default();
        while let Some((statements, parameters)) = pending.pop_front() {
            note_reads(statements, parameters);
            let callees = statements.iter().filter_map(|&statement| self.roles.callee(statement));
            let versions =
                callees.filter(|&(name, _)| called.insert(name)).flat_map(|(_, versions)| versions);
            pending.extend(versions.map(|version| (&version.body[..], &version.parameters[..])));
        }
        read.retain(|&name| self.is_parameter(name));
        read
    }

    /// A name that the source tests may be left out on purpose, and one that starts with a dot is the assembler's.
    fn is_parameter(&self, name: Name) -> bool {
        let symbols = &self.program.symbols;
        symbols.last(name).is_none()
            && symbols.get(name).attributes.binding.is_none()
            && !self.program.names.text(name).starts_with('.')
            && !self.program.names.text(name).contains(':')
            && !self.tests(name)
            && !self.could_define(name)
    }

    /// Conditions are left out: those inside a skipped branch have steps too.
    fn statements_that_ran(&self) -> Vec<StatementId> {
        let is_condition = |statement| {
            let start = self.program.statements.text(statement).get(..3).unwrap_or_default();
            start.eq_ignore_ascii_case(".if") || start.eq_ignore_ascii_case(".el")
        };
        let mut seen = HashSet::default();
        let statements = self.program.steps.iter().map(|step| step.statement);
        statements.filter(|&statement| seen.insert(statement) && !is_condition(statement)).collect()
    }

    /// Generators take a name out of use with `.set name, UNDEF`.
    fn retires(&self, statement: StatementId) -> bool {
        let text = self.program.statements.text(statement);
        let [_, .., before, last, _] = self.program.statements.tokens(statement) else { return false };
        matches!(before.kind, Kind::Comma | Kind::Equal)
            && text[last.range()].to_ascii_lowercase().starts_with("undef")
    }
}

/// For a text that the assembler has not split into tokens.
fn seems_to_define(text: &str, name: &str) -> bool {
    crate::text::mentions(text, name).any(|mention| {
        let after = mention.after.trim_ascii_start();
        match mention.before.trim_ascii() {
            "" => after.starts_with([':', '=']),
            // A directive such as `.set`, or a macro that takes a name.
            head => !head.contains([' ', '\t']) && !head.starts_with(".if") && after.starts_with(','),
        }
    })
}
