//! Scopes for symbols, labels and variables. A name that is defined in one is kept under its whole path.

use foldhash::HashMap;

use super::scope_tree::{GLOBAL, Path, ScopeId, Tree};
use super::{Evaluator, Ident};
use crate::limits::EXPANSION_DEPTH;
use crate::parser::Parser;
use crate::prelude::*;
use crate::program::DefinitionId;
use crate::syntax::ByName;

#[derive(Default)]
pub(crate) struct Scopes {
    tree: Tree,
    /// The open scopes, each with its `.scope`.
    open: Vec<(ScopeId, Span)>,
    /// Whether a name with no `::` can mean anything but itself here.
    pub in_use: bool,
    /// For a name that was used before any definition: where, and as what.
    awaited: HashMap<Name, (ScopeId, Name)>,
    /// The symbols that a use has created, in a dialect where it does.
    mentioned: ByName<bool>,
    /// The symbol that a name first stood for in a scope, and where.
    borrowed: HashMap<(ScopeId, Name), (Name, Span)>,
    /// The last statement has run, so no symbol is still to come.
    is_complete: bool,
}

impl Scopes {
    pub fn current(&self) -> ScopeId {
        self.open.last().map_or(GLOBAL, |&(scope, _)| scope)
    }

    fn note_change(&mut self) {
        self.in_use = !self.open.is_empty() || self.tree.has_usings(GLOBAL);
    }
}

impl Evaluator {
    pub fn open_scope(&mut self, parser: &mut Parser) -> Parsed<()> {
        let parent = self.scopes.current();
        let span = parser.head();
        if self.scopes.open.len() == EXPANSION_DEPTH {
            return Err(refuse_depth(parser, span));
        }
        let named = if parser.at_end() { None } else { Some(parser.name()) };
        let scope = match named {
            Some(Ok((name, _))) => {
                let name = parser.trace.names.text(name);
                let tree = &mut self.scopes.tree;
                let known = tree.child(parent, name).filter(|_| parser.quirks.definition_reaches_usings);
                let parts = name.splitn(EXPANSION_DEPTH, "::");
                known.unwrap_or_else(|| parts.fold(parent, |outer, part| tree.own_child(outer, part)))
            }
            _ => self.scopes.tree.add_nameless(parent),
        };
        self.scopes.open.push((scope, span));
        self.scopes.note_change();
        named.transpose().map(drop)
    }

    pub fn close_scope(&mut self, parser: &mut Parser) -> Parsed<()> {
        let closed = self.scopes.open.pop();
        self.scopes.note_change();
        closed.map(drop).ok_or_else(|| parser.fail_at_head(Code::Syntax, "no `.scope` is open here"))
    }

    pub fn finish_scopes(&mut self, session: &mut Session) {
        self.scopes.is_complete = true;
        if let Some(&(_, span)) = self.scopes.open.first().filter(|_| session.budget.is_running()) {
            session.fail(Code::Syntax, span, "this scope is never closed; add `.ends`");
        }
    }

    /// `.using` and `.unusing`.
    pub fn use_scope(&mut self, parser: &mut Parser, is_used: bool) -> Parsed<()> {
        let current = self.scopes.current();
        if !is_used && parser.at_end() {
            self.scopes.tree.usings_mut(current).clear();
        } else {
            let scope = self.named_scope(parser)?;
            let usings = self.scopes.tree.usings_mut(current);
            usings.retain(|&using| using != scope);
            usings.extend(is_used.then_some(scope));
        }
        self.scopes.note_change();
        Ok(())
    }

    fn named_scope(&mut self, parser: &mut Parser) -> Parsed<ScopeId> {
        let (name, span) = parser.name()?;
        let text = format!("{}::", parser.trace.names.text(name));
        if parser.quirks.use_creates_name {
            return self.scope_of(parser, Path::new(&text), span);
        }
        self.scopes.tree.follow(self.scopes.current(), Path::new(&text)).ok_or_else(|| {
            let message =
                format!("there is no scope `{}` here; open it first with `.scope`", parser.quote(name));
            parser.fail(Code::UndefinedSymbol, span, message)
        })
    }

    /// The scope in which a path ends. Those that are missing are created.
    fn scope_of(&mut self, session: &mut Session, path: Path, span: Span) -> Parsed<ScopeId> {
        if path.scopes().count() > EXPANSION_DEPTH {
            return Err(refuse_depth(session, span));
        }
        Ok(self.scopes.tree.follow_adding(self.scopes.current(), path))
    }

    #[inline]
    pub(super) fn is_plain(&self, session: &Session, name: Name) -> bool {
        !self.scopes.in_use && !session.trace.names.text(name).as_bytes().contains(&b':')
    }

    fn defined_at(&self, session: &Session, whole: &str) -> Option<Name> {
        session.trace.names.find(whole).filter(|&name| self.symbols().last(name).is_some())
    }

    /// A symbol that is defined, or that a use has created.
    fn existing_at(&self, session: &Session, whole: &str) -> Option<Name> {
        let exists = |&name: &Name| self.symbols().last(name).is_some() || self.scopes.mentioned.get(name);
        session.trace.names.find(whole).filter(exists)
    }

    fn existing_name(&self, session: &Session, name: Name) -> Option<Name> {
        let path = Path::new(session.trace.names.text(name));
        self.scopes.tree.search(self.scopes.current(), path, |whole| self.existing_at(session, whole))
    }

    /// The whole path of the symbol that `name` means here, if one is defined.
    #[inline]
    pub fn visible_name(&self, session: &Session, name: Name) -> Option<Name> {
        let whole = if self.is_plain(session, name) { name } else { self.existing_name(session, name)? };
        self.symbols().last(whole).map(|_| whole)
    }

    pub fn current_scope(&self) -> ScopeId {
        self.scopes.current()
    }

    /// The definition that a forward reference has come to mean, if there is one by now.
    pub fn arrived(&self, session: &Session, awaited: Name) -> Option<DefinitionId> {
        self.symbols().bindings.get(self.arrived_name(session, awaited)?).first
    }

    /// The symbol that a forward reference has come to mean, if one is defined by now.
    pub(super) fn arrived_name(&self, session: &Session, awaited: Name) -> Option<Name> {
        let own = self.symbols().last(awaited).map(|_| awaited);
        let nearest = || {
            let &(scope, written) = self.scopes.awaited.get(&awaited)?;
            let path = Path::new(session.trace.names.text(written));
            self.scopes.tree.search_past(scope, path, |whole| self.defined_at(session, whole))
        };
        match session.quirks.use_creates_name {
            // clrxasm waits for the symbol that the use created. If that never comes, an outer one will do here.
            true => own.or_else(|| self.scopes.is_complete.then(nearest)?),
            false => nearest().or(own),
        }
    }

    /// Notes that an expression waits for the symbol of this whole path.
    pub(super) fn mention(&mut self, session: &Session, whole: Name) {
        if session.quirks.use_creates_name {
            *self.scopes.mentioned.entry(whole) = true;
        }
    }

    /// The whole path that a use of `name` stands for.
    #[inline]
    pub fn used_name(&mut self, session: &mut Session, name: Name, span: Span) -> Name {
        if self.is_plain(session, name) { name } else { self.scoped_use(session, name, span) }
    }

    fn scoped_use(&mut self, session: &mut Session, name: Name, span: Span) -> Name {
        self.table.spoil_recording();
        let scope = self.scopes.current();
        let whole = match self.existing_name(session, name) {
            Some(whole) => {
                self.scopes.borrowed.entry((scope, name)).or_insert((whole, span));
                whole
            }
            None if session.trace.names.text(name) == "." => return name,
            None => {
                let own = match session.quirks.use_creates_name {
                    true => self.name_in_its_scope(session, name, span),
                    false => self.name_as_written(session, name),
                };
                self.scopes.awaited.insert(own, (scope, name));
                own
            }
        };
        self.note_path(name, whole, span)
    }

    fn name_as_written(&mut self, session: &mut Session, name: Name) -> Name {
        let path = Path::new(session.trace.names.text(name));
        let whole = self.scopes.tree.whole_as_written(self.scopes.current(), path);
        session.trace.names.intern(&whole)
    }

    /// The whole path under which a definition of `name` is kept.
    #[inline]
    pub(super) fn defined_name(&mut self, session: &mut Session, name: Name, span: Span) -> Name {
        if self.is_plain(session, name)
            || matches!(session.trace.names.text(name), text if text == "." || text.starts_with(".amdgcn."))
        {
            return name;
        }
        let whole = self.name_in_its_scope(session, name, span);
        self.note_path(name, whole, span)
    }

    /// The whole path of `name` in the scope that it names, or else in the current one.
    fn name_in_its_scope(&mut self, session: &mut Session, name: Name, span: Span) -> Name {
        let text = session.trace.names.text(name).to_owned();
        let path = Path::new(&text);
        let Ok(scope) = self.scope_of(session, path, span) else { return name };
        let tree = &self.scopes.tree;
        let existing = |scope| self.existing_at(session, &tree.whole(scope, path.last));
        let reached =
            session.quirks.definition_reaches_usings.then(|| tree.within(scope, existing)).flatten();
        reached.unwrap_or_else(|| session.trace.names.intern(&tree.whole(scope, path.last)))
    }

    fn note_path(&mut self, written: Name, whole: Name, span: Span) -> Name {
        if written != whole {
            self.table.all_mut().paths.push((span, written, whole));
        }
        whole
    }

    /// A label must not arrive after its name has been taken to mean an outer scope's. clrxasm lets it.
    pub(super) fn check_late_label(&mut self, session: &mut Session, name: Name, label: Ident) -> Parsed<()> {
        let first_use = self.scopes.borrowed.get(&(self.scopes.current(), name));
        let Some(&(_, earlier)) = first_use.filter(|(meant, _)| *meant != label.name) else { return Ok(()) };
        let message = format!(
            "`{}` has meant an outer scope's symbol in this scope so far; give this label another name",
            session.quote(name)
        );
        let code = if session.quirks.allows_late_label { Code::LateLabel } else { Code::Redefinition };
        session.report(Diagnostic::new(code, label.span, message).with_note(earlier, "it is used here"));
        if session.quirks.allows_late_label { Ok(()) } else { Err(Failed) }
    }

    /// Gives forward references the paths that they came to mean.
    pub fn settle_paths(&mut self, session: &mut Session) {
        for index in 0..self.symbols().paths.len() {
            let (span, _, awaited) = self.symbols().paths[index];
            let whole = self.arrived_name(session, awaited).unwrap_or(awaited);
            self.table.all_mut().paths[index].2 = whole;
            session.list_as(span, |trace| trace.names.text(whole).replace("::", "$$"));
        }
    }
}

fn refuse_depth(session: &mut Session, span: Span) -> Failed {
    session.exceed(span, format!("scopes nest more than {EXPANSION_DEPTH} deep here"))
}
