//! Scopes for symbols, labels and variables. A name that is defined in one is kept under its whole path.

use foldhash::{HashMap, HashSet};

use crate::code::Code;
use crate::diagnostic::{Diagnostic, Span};
use crate::id::id;
use crate::interner::Name;
use crate::limits::EXPANSION_DEPTH;
use crate::walk::{Failed, Parsed, Walk};

id!(ScopeId => Scope);

const GLOBAL: ScopeId = ScopeId(0);

#[derive(Default)]
struct Scope {
    /// What stands before its names: `a::b::`. That of a scope with no name starts with `.L`, as no object lists it.
    prefix: String,
    parent: Option<ScopeId>,
    usings: Vec<ScopeId>,
}

pub(crate) struct Scopes {
    all: Vec<Scope>,
    by_prefix: HashMap<String, ScopeId>,
    /// The open scopes, each with its `.scope`.
    open: Vec<(ScopeId, Span)>,
    /// Whether a name can mean anything but itself here.
    in_use: bool,
    /// For a name that was used before any definition: where, and as what.
    awaited: HashMap<Name, (ScopeId, Name)>,
    /// Where a name that an outer scope defines was used from within an inner one.
    borrowed: HashMap<(ScopeId, Name), Span>,
}

impl Default for Scopes {
    fn default() -> Self {
        let (by_prefix, open, awaited, borrowed) = Default::default();
        Self { all: vec![Scope::default()], by_prefix, open, in_use: false, awaited, borrowed }
    }
}

impl Scopes {
    #[inline]
    pub fn in_use(&self) -> bool {
        self.in_use
    }

    pub fn current(&self) -> ScopeId {
        self.open.last().map_or(GLOBAL, |&(scope, _)| scope)
    }

    fn child(&mut self, parent: ScopeId, prefix: String) -> ScopeId {
        *self.by_prefix.entry(prefix.clone()).or_insert_with(|| {
            self.all.push(Scope { prefix, parent: Some(parent), usings: Vec::new() });
            ScopeId::new(self.all.len() - 1)
        })
    }

    /// Tries `find` on the whole paths that `path` can mean in `scope`: inner scopes first, each with its usings.
    fn search<T>(&self, scope: ScopeId, path: &str, find: impl Fn(&str) -> Option<T>) -> Option<T> {
        let (scope, path) = path.strip_prefix("::").map_or((scope, path), |rest| (GLOBAL, rest));
        let (mut stack, mut used) = (Vec::new(), HashSet::default());
        for level in std::iter::successors(Some(scope), |&inner| self.all[inner].parent) {
            let mut next = Some(level);
            while let Some(Scope { prefix, usings, .. }) = next.map(|scope| &self.all[scope]) {
                if let Some(found) = find(&[prefix, path].concat()) {
                    return Some(found);
                }
                stack.extend(usings.iter().filter(|&&using| used.insert(using)));
                next = stack.pop();
            }
        }
        None
    }
}

impl Walk<'_> {
    pub(crate) fn open_scope(&mut self) -> Parsed<()> {
        let (parent, span) = (self.scopes.current(), self.cursor.head);
        if self.scopes.open.len() == EXPANSION_DEPTH {
            return Err(self.abandon(span, format!("scopes nest more than {EXPANSION_DEPTH} deep here")));
        }
        let named = if self.at_end() { None } else { Some(self.name()) };
        let prefix = match named {
            Some(Ok((name, _))) => {
                format!("{}{}::", self.scopes.all[parent].prefix, self.program.names.text(name))
            }
            _ => format!(".L{}::", self.scopes.all.len()),
        };
        let scope = self.scopes.child(parent, prefix);
        self.scopes.open.push((scope, span));
        self.note_scope_change();
        named.transpose().map(drop)
    }

    pub(crate) fn close_scope(&mut self) -> Parsed<()> {
        self.scopes
            .open
            .pop()
            .ok_or_else(|| self.fail(Code::Syntax, self.cursor.head, "no `.scope` is open here"))?;
        self.note_scope_change();
        Ok(())
    }

    pub(crate) fn report_open_scope(&mut self) {
        if let Some(&(_, span)) = self.scopes.open.first().filter(|_| self.frames.is_running()) {
            self.fail(Code::Syntax, span, "this scope is never closed; add `.ends`");
        }
    }

    /// `.using` and `.unusing`.
    pub(crate) fn use_scope(&mut self, is_used: bool) -> Parsed<()> {
        let current = self.scopes.current();
        if !is_used && self.at_end() {
            self.scopes.all[current].usings.clear();
        } else {
            let (name, span) = self.name()?;
            let path = format!("{}::", self.program.names.text(name));
            let found =
                self.scopes.search(current, &path, |prefix| self.scopes.by_prefix.get(prefix).copied());
            let message =
                format!("there is no scope `{}` here; open it first with `.scope`", self.quote(name));
            let scope = found.ok_or_else(|| self.fail(Code::UndefinedSymbol, span, message))?;
            self.scopes.all[current].usings.retain(|&using| using != scope);
            self.scopes.all[current].usings.extend(is_used.then_some(scope));
        }
        self.note_scope_change();
        Ok(())
    }

    fn note_scope_change(&mut self) {
        self.scopes.in_use = !self.scopes.open.is_empty() || !self.scopes.all[GLOBAL].usings.is_empty();
    }

    #[inline]
    fn is_plain(&self, name: Name) -> bool {
        !self.scopes.in_use && !self.program.names.text(name).starts_with(':')
    }

    /// The whole path of the symbol that `name` means here, if one is defined.
    #[inline]
    pub(crate) fn visible_name(&self, name: Name) -> Option<Name> {
        match self.is_plain(name) {
            true => self.program.symbols.last(name).map(|_| name),
            false => self.visible_in(self.scopes.current(), name),
        }
    }

    fn visible_in(&self, scope: ScopeId, name: Name) -> Option<Name> {
        let (names, symbols) = (&self.program.names, &self.program.symbols);
        self.scopes.search(scope, names.text(name), |path| {
            names.find(path).filter(|&whole| symbols.last(whole).is_some())
        })
    }

    /// The symbol that a forward reference has come to mean, if one is defined by now.
    pub(crate) fn arrived_name(&self, awaited: Name) -> Option<Name> {
        match self.scopes.awaited.get(&awaited) {
            Some(&(scope, written)) => self.visible_in(scope, written),
            None => self.program.symbols.last(awaited).map(|_| awaited),
        }
    }

    /// The whole path that a use of `name` stands for.
    #[inline]
    pub(crate) fn used_name(&mut self, name: Name, span: Span) -> Name {
        if self.is_plain(name) { name } else { self.scoped_use(name, span) }
    }

    fn scoped_use(&mut self, name: Name, span: Span) -> Name {
        self.reads.spoil();
        let scope = self.scopes.current();
        let whole = match self.visible_in(scope, name) {
            Some(whole) => {
                self.scopes.borrowed.entry((scope, name)).or_insert(span);
                whole
            }
            None if self.program.names.text(name) == "." => return name,
            None => {
                let own = self.own_name(name);
                self.scopes.awaited.insert(own, (scope, name));
                own
            }
        };
        self.note_path(name, whole, span)
    }

    /// The whole path under which a definition of `name` is kept.
    #[inline]
    pub(crate) fn defined_name(&mut self, name: Name, span: Span) -> Name {
        if self.is_plain(name)
            || matches!(self.program.names.text(name), text if text == "." || text.starts_with(".amdgcn."))
        {
            return name;
        }
        let text = self.program.names.text(name);
        let scope = text.rfind("::").and_then(|at| {
            self.scopes.search(self.scopes.current(), &text[..at + 2], |prefix| {
                self.scopes.by_prefix.contains_key(prefix).then(|| [prefix, &text[at + 2..]].concat())
            })
        });
        let whole = match scope {
            Some(path) => self.program.names.intern(&path),
            None => self.own_name(name),
        };
        self.note_path(name, whole, span)
    }

    fn own_name(&mut self, name: Name) -> Name {
        let text = self.program.names.text(name);
        let prefixed = || [&self.scopes.all[self.scopes.current()].prefix, text].concat();
        let path = text.strip_prefix("::").map_or_else(prefixed, String::from);
        self.program.names.intern(&path)
    }

    fn note_path(&mut self, written: Name, whole: Name, span: Span) -> Name {
        if written != whole {
            self.program.symbols.paths.push((span, written, whole));
        }
        whole
    }

    /// A label must not arrive after its name has been taken to mean an outer scope's.
    pub(crate) fn check_label_is_unborrowed(&mut self, name: Name, span: Span) -> Parsed<()> {
        let Some(&earlier) = self.scopes.borrowed.get(&(self.scopes.current(), name)) else { return Ok(()) };
        let message = format!(
            "`{}` has meant an outer scope's symbol in this scope so far; give this label another name",
            self.quote(name)
        );
        self.report(Diagnostic::new(Code::Redefinition, span, message).with_note(earlier, "it is used here"));
        Err(Failed)
    }

    /// Gives forward references the paths that they came to mean.
    pub(crate) fn settle_paths(&mut self) {
        for index in 0..self.program.symbols.paths.len() {
            let (span, _, awaited) = self.program.symbols.paths[index];
            let whole = self.arrived_name(awaited).unwrap_or(awaited);
            self.program.symbols.paths[index].2 = whole;
            if let Some(listing) = &mut self.program.listing {
                listing.replace(span, self.program.names.text(whole).replace("::", "$$"));
            }
        }
    }
}
