//! The tree of scopes, and the order in which a name is looked for in it.

use foldhash::{HashMap, HashSet};

use crate::id::id;

id!(ScopeId => Scope);

pub(super) const GLOBAL: ScopeId = ScopeId(0);

#[derive(Default)]
struct Scope {
    /// What stands before its names: `a::b::`. That of a scope with no name starts with `.L`, as no object lists it.
    prefix: String,
    parent: Option<ScopeId>,
    children: HashMap<String, ScopeId>,
    /// The latest `.using` is last.
    usings: Vec<ScopeId>,
}

pub(super) struct Tree(Vec<Scope>);

impl Default for Tree {
    fn default() -> Self {
        Self(vec![Scope::default()])
    }
}

/// A name as it is written, taken apart at its `::`s.
#[derive(Clone, Copy)]
pub(super) struct Path<'a> {
    is_absolute: bool,
    /// The names of the scopes, each with the `::` after it.
    scopes: &'a str,
    pub last: &'a str,
}

impl<'a> Path<'a> {
    pub fn new(text: &'a str) -> Self {
        let relative = text.strip_prefix("::");
        let rest = relative.unwrap_or(text);
        let (scopes, last) = rest.split_at(rest.rfind("::").map_or(0, |at| at + 2));
        Self { is_absolute: relative.is_some(), scopes, last }
    }

    pub fn is_simple(self) -> bool {
        !self.is_absolute && self.scopes.is_empty()
    }

    pub fn scopes(self) -> impl Iterator<Item = &'a str> {
        self.scopes.split_terminator("::")
    }
}

impl Tree {
    /// The whole path of a name that belongs to `scope`.
    pub fn whole(&self, scope: ScopeId, name: &str) -> String {
        [&self.0[scope].prefix, name].concat()
    }

    /// The whole path of a name, taking it that none of its scopes exists yet.
    pub fn whole_as_written(&self, from: ScopeId, path: Path) -> String {
        self.whole(if path.is_absolute { GLOBAL } else { from }, path.scopes) + path.last
    }

    pub fn has_usings(&self, scope: ScopeId) -> bool {
        !self.0[scope].usings.is_empty()
    }

    pub fn usings_mut(&mut self, scope: ScopeId) -> &mut Vec<ScopeId> {
        &mut self.0[scope].usings
    }

    pub fn add_nameless(&mut self, parent: ScopeId) -> ScopeId {
        self.add(parent, format!(".L{}::", self.0.len()))
    }

    /// The scope `name` of `parent` itself, which is added if it is new.
    pub fn own_child(&mut self, parent: ScopeId, name: &str) -> ScopeId {
        self.0[parent].children.get(name).copied().unwrap_or_else(|| {
            let child = self.add(parent, self.whole(parent, name) + "::");
            self.0[parent].children.insert(name.into(), child);
            child
        })
    }

    fn add(&mut self, parent: ScopeId, prefix: String) -> ScopeId {
        self.0.push(Scope { prefix, parent: Some(parent), ..Scope::default() });
        ScopeId::new(self.0.len() - 1)
    }

    /// Tries `find` on a scope and then, depth first, on those that it uses, from the latest back.
    pub fn within<T>(&self, scope: ScopeId, find: impl Fn(ScopeId) -> Option<T>) -> Option<T> {
        find(scope).or_else(|| {
            let mut stack = self.0[scope].usings.clone();
            let mut seen = HashSet::default();
            while let Some(used) = stack.pop() {
                if used != scope && seen.insert(used) {
                    if let Some(found) = find(used) {
                        return Some(found);
                    }
                    stack.extend(&self.0[used].usings);
                }
            }
            None
        })
    }

    /// Tries `find` within a scope, and then within each one around it.
    fn outwards<T>(&self, scope: ScopeId, find: impl Fn(ScopeId) -> Option<T>) -> Option<T> {
        let mut levels = std::iter::successors(Some(scope), |&inner| self.0[inner].parent);
        levels.find_map(|level| self.within(level, &find))
    }

    /// The scope `name` of `parent`, or of a scope that it uses.
    pub fn child(&self, parent: ScopeId, name: &str) -> Option<ScopeId> {
        self.within(parent, |scope| self.0[scope].children.get(name).copied())
    }

    /// Where the way along a path's scopes starts: at the nearest scope that has the first of them.
    fn start(&self, from: ScopeId, path: Path) -> ScopeId {
        let from = if path.is_absolute { GLOBAL } else { from };
        let has_first = |scope: ScopeId| {
            path.scopes().next().filter(|&first| self.0[scope].children.contains_key(first)).map(|_| scope)
        };
        if path.scopes.is_empty() { from } else { self.outwards(from, has_first).unwrap_or(from) }
    }

    /// The scope in which a path ends, if it exists.
    pub fn follow(&self, from: ScopeId, path: Path) -> Option<ScopeId> {
        path.scopes().try_fold(self.start(from, path), |scope, name| self.child(scope, name))
    }

    /// The same, and adds the scopes that are missing.
    pub fn follow_adding(&mut self, from: ScopeId, path: Path) -> ScopeId {
        let start = self.start(from, path);
        path.scopes()
            .fold(start, |scope, name| self.child(scope, name).unwrap_or_else(|| self.own_child(scope, name)))
    }

    /// Tries `find` on each whole path that a name can mean in the scope `from`, nearest first.
    pub fn search<T>(&self, from: ScopeId, path: Path, find: impl Fn(&str) -> Option<T>) -> Option<T> {
        let find = |scope| find(&self.whole(scope, path.last));
        if path.is_simple() { self.outwards(from, find) } else { self.within(self.follow(from, path)?, find) }
    }

    /// As [`Tree::search`]. If that fails, tries the path from each outer scope, as a nearer scope may hide its first name.
    pub fn search_past<T>(&self, from: ScopeId, path: Path, find: impl Fn(&str) -> Option<T>) -> Option<T> {
        let from = if path.is_absolute { GLOBAL } else { from };
        let as_written = |scope| find(&(self.whole(scope, path.scopes) + path.last));
        self.search(from, path, &find).or_else(|| self.outwards(from, as_written))
    }
}
