//! Which names can be seen, and what they stand for.

use foldhash::{HashMap, HashSet};
use gcnls_source::{Code, excerpt, nearest};

use crate::module::{Block, Executable, Module, Name, Span, Statement, Symbol, Variable};
use crate::{Checked, Problems, Reference, problem};

/// What a name stands for.
#[derive(Clone, Copy)]
pub(super) enum Meaning<'m> {
    Module,
    Variable(&'m Variable, Role),
    Fbarrier(&'m Symbol),
    Executable(&'m Executable),
    /// With the argument block that it is in.
    Label(Option<&'m Block>),
    /// The name is in a statement that could not be read.
    Unknown,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Plain,
    /// A function's, and not a kernel's.
    Input,
    Output,
    /// A variable of an argument block.
    Actual,
}

impl<'m> Meaning<'m> {
    /// What a statement declares.
    pub fn of(statement: &'m Statement) -> Option<(&'m Name, Self)> {
        Some(match statement {
            Statement::Header(header) => (&header.name, Self::Module),
            Statement::Variable(variable) => (&variable.symbol.name, Self::Variable(variable, Role::Plain)),
            Statement::Fbarrier(symbol) => (&symbol.name, Self::Fbarrier(symbol)),
            Statement::Executable(executable) if executable.damaged => {
                (&executable.symbol.name, Self::Unknown)
            }
            Statement::Executable(executable) => (&executable.symbol.name, Self::Executable(executable)),
            _ => return None,
        })
    }

    pub fn symbol(self) -> Option<&'m Symbol> {
        match self {
            Self::Variable(variable, _) => Some(&variable.symbol),
            Self::Fbarrier(symbol) => Some(symbol),
            Self::Executable(executable) => Some(&executable.symbol),
            _ => None,
        }
    }

    fn is_declaration(self) -> bool {
        self.symbol().is_some_and(|symbol| symbol.declaration)
    }

    pub fn noun(self) -> &'static str {
        match self {
            Self::Module => "module",
            Self::Variable(..) => "variable",
            Self::Fbarrier(_) => "fbarrier",
            Self::Executable(executable) => executable.kind.keyword(),
            Self::Label(_) => "label",
            Self::Unknown => "name",
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Binding<'m> {
    pub name: &'m Name,
    pub meaning: Meaning<'m>,
}

type Scope<'m> = HashMap<&'m str, Binding<'m>>;

/// Suggesting a spelling reads every name, so only this many undefined names get one.
const MOST_SUGGESTIONS: usize = 50;

pub(super) struct Scopes<'m> {
    /// For each name of the module its definition, or else its first declaration. That is what uses refer to.
    chosen: Scope<'m>,
    /// What has been declared so far: in the module, the function and the argument block.
    open: Vec<Scope<'m>>,
    /// The names that were reported as undefined.
    missing: HashSet<&'m str>,
    /// The stems of the names in statements that could not be read or were refused.
    doubtful: HashSet<&'m str>,
    pub references: Vec<Reference>,
}

impl<'m> Scopes<'m> {
    pub fn of(module: &'m Module) -> Self {
        let mut chosen = Scope::default();
        for (name, meaning) in module.statements.iter().filter_map(|statement| Meaning::of(&statement.node)) {
            let known = chosen.entry(&name.node).or_insert(Binding { name, meaning });
            if known.meaning.is_declaration() && !meaning.is_declaration() {
                *known = Binding { name, meaning };
            }
        }
        Self {
            chosen,
            open: vec![Scope::default()],
            missing: HashSet::default(),
            doubtful: HashSet::default(),
            references: Vec::new(),
        }
    }

    pub fn enter(&mut self) {
        self.open.push(Scope::default());
    }

    pub fn leave(&mut self) {
        self.open.pop();
    }

    /// Whether the module has a definition of the name, or may have.
    pub fn is_defined(&self, name: &str) -> bool {
        self.doubtful.contains(stem(name))
            || self.chosen.get(name).is_none_or(|known| !known.meaning.is_declaration())
    }

    /// A name goes where its uses will look for it, even if it is declared in the wrong place.
    fn scope_of(&mut self, name: &str) -> &mut Scope<'m> {
        let innermost = self.open.len() - 1;
        &mut self.open[match name.bytes().next() {
            Some(b'&') => 0,
            Some(b'@') => innermost.min(1),
            _ => innermost,
        }]
    }

    /// Keeps a name from being reported as undefined, whichever sigil its uses have.
    pub fn doubt(&mut self, name: &'m Name) {
        self.doubtful.insert(stem(&name.node));
    }

    /// Takes a name in a damaged statement as declared there, unless it is known.
    pub fn excuse(&mut self, name: &'m Name) {
        self.doubt(name);
        if name.node.starts_with(['&', '%', '@']) && self.visible(&name.node).is_none() {
            self.scope_of(&name.node).insert(&name.node, Binding { name, meaning: Meaning::Unknown });
        }
    }

    /// Returns the earlier declaration that this one repeats, which must agree with it.
    pub fn declare(&mut self, name: &'m Name, meaning: Meaning<'m>) -> Checked<Option<Binding<'m>>> {
        if name.node.is_empty() {
            return Ok(None);
        }
        let binding = Binding { name, meaning };
        let target = self.chosen.get(&*name.node).map_or(name.span, |chosen| chosen.name.span);
        self.references.push(Reference { span: name.span, definition: target });
        let scope = self.scope_of(&name.node);
        let earlier =
            scope.get(&*name.node).copied().filter(|earlier| !matches!(earlier.meaning, Meaning::Unknown));
        let Some(earlier) = earlier.filter(|_| !matches!(meaning, Meaning::Unknown)) else {
            scope.insert(&name.node, binding);
            return Ok(None);
        };
        if earlier.meaning.noun() != meaning.noun()
            || !(earlier.meaning.is_declaration() || meaning.is_declaration())
        {
            let message = format!(
                "`{}` is already the name of {}",
                excerpt(&name.node),
                with_article(earlier.meaning.noun())
            );
            return Err(Box::new(
                problem(Code::Redefinition, name.span, message)
                    .with_note(earlier.name.span, "it is declared here"),
            ));
        }
        if !meaning.is_declaration() {
            scope.insert(&name.node, binding);
        }
        Ok(Some(earlier))
    }

    fn visible(&self, name: &str) -> Option<Binding<'m>> {
        let found = self.open.iter().rev().find_map(|scope| scope.get(name))?;
        let is_excused = matches!(found.meaning, Meaning::Unknown);
        Some(*self.chosen.get(name).filter(|_| name.starts_with('&') && !is_excused).unwrap_or(found))
    }

    /// What a name stands for here.
    pub fn meaning(&self, name: &str) -> Meaning<'m> {
        self.visible(name).map_or(Meaning::Unknown, |binding| binding.meaning)
    }

    /// Records a use of a name. One that is undefined is reported at its first use only.
    pub fn resolve(&mut self, name: &'m str, span: Span, problems: &mut Problems) {
        if let Some(binding) = self.visible(name) {
            self.references.push(Reference { span, definition: binding.name.span });
        } else if !self.doubtful.contains(stem(name)) && self.missing.insert(name) {
            let undefined =
                |reason| problem(Code::UndefinedSymbol, span, format!("`{}` is {reason}", excerpt(name)));
            problems.report(match self.chosen.get(name) {
                Some(later) => undefined("used before it is declared; put a `decl` above")
                    .with_note(later.name.span, "it is declared here"),
                None => undefined("not defined here").with_spelling(self.spelling(name)),
            });
        }
    }

    fn spelling(&self, name: &str) -> Option<&'m str> {
        if self.missing.len() > MOST_SUGGESTIONS {
            return None;
        }
        let mut known: Vec<_> = self.open.iter().flat_map(|scope| scope.keys().copied()).collect();
        known.sort_unstable();
        nearest(name, known)
    }
}

/// A name without its sigil, which is what people get wrong.
fn stem(name: &str) -> &str {
    name.trim_start_matches(['&', '%', '@', '$'])
}

pub(super) fn with_article(noun: &str) -> String {
    let vowel = noun.starts_with(['a', 'e', 'i', 'o']) || noun == "fbarrier";
    format!("{} {noun}", if vowel { "an" } else { "a" })
}
