//! Scopes for symbols, labels and variables. A name that is defined in one is kept under its whole path.
//!
//! Both dialects look a name up in the same order. The CLRX dialect has two more rules, as clrxasm does: the first
//! mention of a symbol or a scope creates it, and a definition reaches into the scopes of `.using`.

mod tree;

use foldhash::HashMap;
pub(crate) use tree::ScopeId;
use tree::{GLOBAL, Path, Tree};

use crate::code::Code;
use crate::diagnostic::{Diagnostic, Span};
use crate::interner::{ByName, Name};
use crate::limits::EXPANSION_DEPTH;
use crate::walk::{Failed, Parsed, Walk};

#[derive(Default)]
pub(crate) struct Scopes {
    tree: Tree,
    /// The open scopes, each with its `.scope`.
    open: Vec<(ScopeId, Span)>,
    /// Whether a name with no `::` can mean anything but itself here.
    in_use: bool,
    /// For a name that was used before any definition: where, and as what.
    awaited: HashMap<Name, (ScopeId, Name)>,
    /// In the CLRX dialect, the symbols that a use has created.
    mentioned: ByName<bool>,
    /// The symbol that a name first stood for in a scope, and where.
    borrowed: HashMap<(ScopeId, Name), (Name, Span)>,
    /// The last statement has run, so no symbol is still to come.
    is_complete: bool,
}

impl Scopes {
    #[inline]
    pub fn in_use(&self) -> bool {
        self.in_use
    }

    pub fn current(&self) -> ScopeId {
        self.open.last().map_or(GLOBAL, |&(scope, _)| scope)
    }

    fn note_change(&mut self) {
        self.in_use = !self.open.is_empty() || self.tree.has_usings(GLOBAL);
    }
}

impl Walk<'_> {
    pub(crate) fn open_scope(&mut self) -> Parsed<()> {
        let (parent, span) = (self.scopes.current(), self.cursor.head);
        if self.scopes.open.len() == EXPANSION_DEPTH {
            return Err(self.refuse_depth(span));
        }
        let named = if self.at_end() { None } else { Some(self.name()) };
        let scope = match named {
            Some(Ok((name, _))) => {
                let name = self.program.names.text(name);
                let known = self.scopes.tree.child(parent, name).filter(|_| self.is_clrx());
                known.unwrap_or_else(|| {
                    name.splitn(EXPANSION_DEPTH, "::")
                        .fold(parent, |outer, part| self.scopes.tree.own_child(outer, part))
                })
            }
            _ => self.scopes.tree.add_nameless(parent),
        };
        self.scopes.open.push((scope, span));
        self.scopes.note_change();
        named.transpose().map(drop)
    }

    fn refuse_depth(&mut self, span: Span) -> Failed {
        self.abandon(span, format!("scopes nest more than {EXPANSION_DEPTH} deep here"))
    }

    pub(crate) fn close_scope(&mut self) -> Parsed<()> {
        self.scopes
            .open
            .pop()
            .ok_or_else(|| self.fail(Code::Syntax, self.cursor.head, "no `.scope` is open here"))?;
        self.scopes.note_change();
        Ok(())
    }

    pub(crate) fn finish_scopes(&mut self) {
        self.scopes.is_complete = true;
        if let Some(&(_, span)) = self.scopes.open.first().filter(|_| self.frames.is_running()) {
            self.fail(Code::Syntax, span, "this scope is never closed; add `.ends`");
        }
    }

    /// `.using` and `.unusing`.
    pub(crate) fn use_scope(&mut self, is_used: bool) -> Parsed<()> {
        let current = self.scopes.current();
        if !is_used && self.at_end() {
            self.scopes.tree.usings_mut(current).clear();
        } else {
            let scope = self.named_scope()?;
            let usings = self.scopes.tree.usings_mut(current);
            usings.retain(|&using| using != scope);
            usings.extend(is_used.then_some(scope));
        }
        self.scopes.note_change();
        Ok(())
    }

    fn named_scope(&mut self) -> Parsed<ScopeId> {
        let (name, span) = self.name()?;
        let text = format!("{}::", self.program.names.text(name));
        if self.is_clrx() {
            return self.scope_of(Path::new(&text), span);
        }
        self.scopes.tree.follow(self.scopes.current(), Path::new(&text)).ok_or_else(|| {
            let message =
                format!("there is no scope `{}` here; open it first with `.scope`", self.quote(name));
            self.fail(Code::UndefinedSymbol, span, message)
        })
    }

    /// The scope in which a path ends. Those that are missing are created.
    fn scope_of(&mut self, path: Path, span: Span) -> Parsed<ScopeId> {
        if path.scopes().count() > EXPANSION_DEPTH {
            return Err(self.refuse_depth(span));
        }
        Ok(self.scopes.tree.follow_adding(self.scopes.current(), path))
    }

    #[inline]
    fn is_plain(&self, name: Name) -> bool {
        !self.scopes.in_use && !self.program.names.text(name).as_bytes().contains(&b':')
    }

    fn defined_at(&self, whole: &str) -> Option<Name> {
        self.program.names.find(whole).filter(|&name| self.program.symbols.last(name).is_some())
    }

    /// A symbol that is defined, or that a use has created.
    fn existing_at(&self, whole: &str) -> Option<Name> {
        let exists =
            |&name: &Name| self.program.symbols.last(name).is_some() || self.scopes.mentioned.get(name);
        self.program.names.find(whole).filter(exists)
    }

    fn existing_name(&self, name: Name) -> Option<Name> {
        let path = Path::new(self.program.names.text(name));
        self.scopes.tree.search(self.scopes.current(), path, |whole| self.existing_at(whole))
    }

    /// The whole path of the symbol that `name` means here, if one is defined.
    #[inline]
    pub(crate) fn visible_name(&self, name: Name) -> Option<Name> {
        let whole = if self.is_plain(name) { name } else { self.existing_name(name)? };
        self.program.symbols.last(whole).map(|_| whole)
    }

    /// The symbol that a forward reference has come to mean, if one is defined by now.
    pub(crate) fn arrived_name(&self, awaited: Name) -> Option<Name> {
        let own = self.program.symbols.last(awaited).map(|_| awaited);
        let nearest = || {
            let &(scope, written) = self.scopes.awaited.get(&awaited)?;
            let path = Path::new(self.program.names.text(written));
            self.scopes.tree.search_past(scope, path, |whole| self.defined_at(whole))
        };
        match self.is_clrx() {
            // clrxasm waits for the symbol that the use created. If that never comes, an outer one will do here.
            true => own.or_else(|| self.scopes.is_complete.then(nearest)?),
            false => nearest().or(own),
        }
    }

    /// Notes that an expression waits for the symbol of this whole path.
    pub(crate) fn mention(&mut self, whole: Name) {
        if self.is_clrx() {
            *self.scopes.mentioned.entry(whole) = true;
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
        let whole = match self.existing_name(name) {
            Some(whole) => {
                self.scopes.borrowed.entry((scope, name)).or_insert((whole, span));
                whole
            }
            None if self.program.names.text(name) == "." => return name,
            None => {
                let own = match self.is_clrx() {
                    true => self.name_in_its_scope(name, span),
                    false => self.name_as_written(name),
                };
                self.scopes.awaited.insert(own, (scope, name));
                own
            }
        };
        self.note_path(name, whole, span)
    }

    fn name_as_written(&mut self, name: Name) -> Name {
        let path = Path::new(self.program.names.text(name));
        let whole = self.scopes.tree.whole_as_written(self.scopes.current(), path);
        self.program.names.intern(&whole)
    }

    /// The whole path under which a definition of `name` is kept.
    #[inline]
    pub(crate) fn defined_name(&mut self, name: Name, span: Span) -> Name {
        if self.is_plain(name)
            || matches!(self.program.names.text(name), text if text == "." || text.starts_with(".amdgcn."))
        {
            return name;
        }
        let whole = self.name_in_its_scope(name, span);
        self.note_path(name, whole, span)
    }

    /// The whole path of `name` in the scope that it names, or else in the current one.
    fn name_in_its_scope(&mut self, name: Name, span: Span) -> Name {
        let text = self.program.names.text(name).to_owned();
        let path = Path::new(&text);
        let Ok(scope) = self.scope_of(path, span) else { return name };
        let tree = &self.scopes.tree;
        let existing = |scope| self.existing_at(&tree.whole(scope, path.last));
        let reached = self.is_clrx().then(|| tree.within(scope, existing)).flatten();
        reached.unwrap_or_else(|| self.program.names.intern(&tree.whole(scope, path.last)))
    }

    fn note_path(&mut self, written: Name, whole: Name, span: Span) -> Name {
        if written != whole {
            self.program.symbols.paths.push((span, written, whole));
        }
        whole
    }

    /// A label must not arrive after its name has been taken to mean an outer scope's. clrxasm lets it.
    pub(crate) fn check_label_is_unborrowed(&mut self, name: Name, whole: Name, span: Span) -> Parsed<()> {
        let first_use = self.scopes.borrowed.get(&(self.scopes.current(), name));
        let Some(&(_, earlier)) = first_use.filter(|(meant, _)| *meant != whole) else { return Ok(()) };
        let message = format!(
            "`{}` has meant an outer scope's symbol in this scope so far; give this label another name",
            self.quote(name)
        );
        let code = if self.is_clrx() { Code::LateLabel } else { Code::Redefinition };
        self.report(Diagnostic::new(code, span, message).with_note(earlier, "it is used here"));
        if self.is_clrx() { Ok(()) } else { Err(Failed) }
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
