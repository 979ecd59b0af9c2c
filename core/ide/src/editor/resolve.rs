//! What a word stands for.

use std::ops::Range;

use gcnls_asm::{Definition, Expansion, ExpansionKind, FileId, Kind, MacroId, Meaning, Name, Span, StepId};
use gcnls_source::Location;

use super::Editor;
use super::layout::BlockKind;
use super::line::{Line, Word, label_tokens, last_part};
use super::registers::BANKS;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Referent {
    Symbol(Name),
    Macro(Name),
    Parameter(MacroId, Name),
    /// The `1:` that `1b` or `1f` reaches.
    NumericLabel(StepId),
    File(FileId),
}

impl<'a> Word<'a> {
    pub fn referent(self) -> Option<Referent> {
        match (self.name(), self.token.kind) {
            (Some(name), _) => self.parameter(name).or_else(|| self.macro_or_symbol(name)),
            (_, Kind::Integer) => self.numeric_label(),
            (_, Kind::String) => self.line.expansions().find_map(|expansion| match expansion.kind {
                ExpansionKind::Include(file) => Some(Referent::File(file)),
                _ => None,
            }),
            _ => None,
        }
    }

    /// Whether the word is that name, but for the scopes before either.
    pub fn spells(self, name: Name) -> bool {
        let program = self.line.editor.program;
        let short = |name| last_part(program.names.text(name));
        self.name().is_some_and(|own| own == name || program.symbols.has_paths() && short(own) == short(name))
    }

    fn parameter(self, name: Name) -> Option<Referent> {
        let editor = self.line.editor;
        let program = self.line.editor.program;
        editor.parameter_names.get(&name)?;
        let declaration = |id: MacroId| program.macros[id].parameters.iter().find(|found| found.name == name);
        let keyword = || {
            let head = self.line.head().filter(|_| self.next_kind() == Kind::Equal && !self.is_escaped())?;
            head.macro_definition().filter(|&id| declaration(id).is_some())
        };
        let around = || {
            let (id, declared) =
                self.line.macros_around().find_map(|(id, _)| Some((id, declaration(id)?)))?;
            // Under `.altmacro` a bare name is substituted too, and so is gone from the text that ran.
            let lacks_name = |step| program.tokens(step).iter().all(|token| token.name() != Some(name));
            let holds = self.is_escaped()
                || editor.origin(name, declared.span) == Some(self)
                || self.line.first_step().is_some_and(lacks_name);
            holds.then_some(id)
        };
        keyword().or_else(around).map(|id| Referent::Parameter(id, name))
    }

    fn macro_or_symbol(self, name: Name) -> Option<Referent> {
        let editor = self.line.editor;
        let first_step = editor.program.symbols.has_paths().then(|| self.line.first_step()).flatten();
        let path = first_step.map_or(name, |step| editor.path(name, step));
        let is_macro = editor.macro_names.contains(&name);
        let is_symbol = editor.program.symbols.last(path).is_some() || editor.presumed_symbol == Some(path);
        if !(is_macro || is_symbol) || self.is_escaped() || self.is_keyword() {
            return None;
        }
        if self.line.is_in(BlockKind::Metadata) {
            return self.kernel_in_metadata().map(|_| Referent::Symbol(name));
        }
        let Some(head) = self.line.head().filter(|head| head.index <= self.index) else {
            let is_field = self.index == 0 && self.line.is_in(BlockKind::Header);
            return (is_symbol && !is_field).then_some(Referent::Symbol(path));
        };
        let names_macro =
            self == head || self.index == head.index + 1 && [".macro", ".purgem"].contains(&head.text());
        // `offset:`, `vmcnt(` and `v[` are syntax, even where a symbol has the same name.
        let is_syntax = match self.next_kind() {
            Kind::Colon => self.depth() == 0 && !head.text().starts_with('.'),
            Kind::LeftParen => !editor.is_call(head),
            Kind::LeftBracket => BANKS.contains(&self.text()) && !editor.is_variable(path),
            _ => false,
        };
        match (is_symbol && !names_macro && !is_syntax, is_macro && !is_syntax) {
            (true, _) => Some(Referent::Symbol(path)),
            (_, true) => Some(Referent::Macro(name)),
            _ => None,
        }
    }

    /// In metadata, the kernel that the word names as the value of a key such as `.name` or `.symbol`.
    pub fn kernel_in_metadata(self) -> Option<Name> {
        let mut before = std::iter::successors(self.previous(), |word| word.previous());
        let key = before.find(|word| !matches!(word.token.kind, Kind::Stray | Kind::Colon));
        key.filter(|key| [".name", ".symbol", "Name", "SymbolName"].contains(&key.text()))?;
        let program = self.line.editor.program;
        let text = self.text().trim_matches('"');
        let name =
            program.names.find(text.strip_suffix(".kd").or(text.strip_suffix("@kd")).unwrap_or(text))?;
        program.kernels.iter().any(|kernel| kernel.name == name).then_some(name)
    }

    /// The definition of the macro that the word calls or defines: the one that ran, or else the last.
    pub fn macro_definition(self) -> Option<MacroId> {
        let macros = &self.line.editor.program.macros;
        let name = self.name().filter(|name| self.line.editor.macro_names.contains(name))?;
        let mut all = (0..macros.len()).map(MacroId::new).filter(|&id| macros[id].name == name);
        let called = || {
            self.line.expansions().find_map(|expansion| match expansion.kind {
                ExpansionKind::Macro(id) => Some(id).filter(|&id| macros[id].name == name),
                _ => None,
            })
        };
        let defined = || self.line.macros_around().find(|(_, around)| around.name == name).map(|(id, _)| id);
        let redefined = all.clone().nth(1).is_some();
        redefined.then(|| called().or_else(defined)).flatten().or(all.next_back())
    }

    fn numeric_label(self) -> Option<Referent> {
        let program = self.line.editor.program;
        let number = self.text().strip_suffix(['b', 'f'])?;
        let step = self.line.first_step()?;
        let defines = |&step: &StepId| {
            let text = program.text(step);
            let tokens = program.tokens(step);
            tokens[..label_tokens(tokens)].iter().any(|token| &text[token.range()] == number)
        };
        let found = match self.text().ends_with('b') {
            true => (0..=step.index()).map(StepId::new).rfind(defines),
            false => (step.index() + 1..program.steps.len()).map(StepId::new).find(defines),
        };
        found.map(Referent::NumericLabel)
    }

    /// The definitions of a symbol that this word made or saw, over the first runs of its line.
    pub fn definitions(self) -> Vec<&'a Definition> {
        const RUNS: usize = 64;
        let mut steps: Vec<StepId> = self.line.steps().take(RUNS).collect();
        if steps.is_empty() {
            steps.push(self.line.next_step());
        }
        let mut found: Vec<_> = steps.into_iter().filter_map(|step| self.definition_at(step)).collect();
        found.dedup_by(|later, earlier| std::ptr::eq(*later, *earlier));
        found
    }

    pub fn definition_at(self, step: StepId) -> Option<&'a Definition> {
        let editor = self.line.editor;
        let symbols = &self.line.editor.program.symbols;
        let name = editor.path(self.name()?, step);
        let steps = editor.steps_from(step);
        let made_here = |span: Span| steps.contains(&span.step) && editor.origin(name, span) == Some(self);
        let made = symbols.history(name).find(|definition| definition.span.is_some_and(made_here));
        made.or_else(|| symbols.seen_at(name, step))
    }
}

impl Line<'_> {
    /// The step at which a line that never ran would have run: just after the nearest line above it that did. The body
    /// of a macro runs at some later time, so it gets the end of the program and sees the final values.
    pub fn next_step(self) -> StepId {
        let steps = &self.editor.program.steps;
        let above = steps.iter().enumerate().filter(|(_, step)| {
            step.file == self.file && (step.line, step.part) < (self.number, self.part.unwrap_or(0))
        });
        let nearest =
            above.max_by_key(|(_, step)| step.line).filter(|_| self.macros_around().next().is_none());
        StepId::new(nearest.map_or(steps.len(), |(index, _)| index + 1))
    }
}

impl Editor<'_> {
    pub(super) fn is_call(&self, head: Word) -> bool {
        head.name().is_some_and(|name| self.macro_names.contains(&name))
    }

    pub(super) fn is_variable(&self, path: Name) -> bool {
        self.program
            .symbols
            .last(path)
            .is_some_and(|definition| matches!(definition.meaning, Meaning::Variable(..)))
    }

    /// What a name at a step means inside the scopes around it, also where it is only a macro's argument.
    fn path(&self, written: Name, step: StepId) -> Name {
        self.program.symbols.path_within(written, self.steps_from(step))
    }

    /// A step and those that it led to.
    fn steps_from(&self, step: StepId) -> Range<StepId> {
        step..self.expansion_of(step).map_or(StepId(step.0 + 1), |expansion| expansion.end)
    }

    /// The expansion that a step started.
    pub(super) fn expansion_of(&self, call: StepId) -> Option<&Expansion> {
        let index = self.program.expansions.binary_search_by_key(&call, |expansion| expansion.call).ok()?;
        Some(&self.program.expansions[index])
    }

    /// The word that gave `name` to a span: on the span's own line, or else an argument of a call that led
    /// there. `None` for a name that was pasted together.
    pub(super) fn origin(&self, name: Name, span: Span) -> Option<Word<'_>> {
        let own = self.line_of(span.step);
        if self.program.is_verbatim(span.step) {
            let start = self.program.locate(span).range.start - own.offset();
            return own.words().find(|word| word.token.range().start == start);
        }
        let calls = self.program.callers(span.step).map(|expansion| self.line_of(expansion.call));
        let mut words = std::iter::once(own).chain(calls).flat_map(Line::words);
        words.find(|word| word.spells(name) && !word.is_escaped())
    }

    /// Where a definition of `name` is written.
    pub(super) fn written_at(&self, name: Name, span: Span) -> Location {
        self.origin(name, span).map_or_else(|| self.line_of(span.step).location(), Word::location)
    }

    /// Where each definition of a symbol, a macro or a parameter gives its name.
    pub(super) fn declarations(&self, referent: Referent) -> Vec<Span> {
        let program = self.program;
        match referent {
            Referent::Symbol(name) => program.symbols.history(name).filter_map(|found| found.span).collect(),
            Referent::Macro(name) => {
                program.macros.iter().filter(|found| found.name == name).map(|found| found.span).collect()
            }
            Referent::Parameter(id, name) => {
                let parameters = program.macros[id].parameters.iter();
                parameters.filter(|found| found.name == name).map(|found| found.span).collect()
            }
            Referent::NumericLabel(_) | Referent::File(_) => Vec::new(),
        }
    }
}

impl Referent {
    /// Those of the words that stand for it.
    pub fn among<'a>(self, words: impl Iterator<Item = Word<'a>>) -> impl Iterator<Item = Word<'a>> {
        let name = self.name();
        words.filter(move |word| name.is_some_and(|name| word.spells(name)) && word.referent() == Some(self))
    }

    pub fn name(self) -> Option<Name> {
        match self {
            Self::Symbol(name) | Self::Macro(name) | Self::Parameter(_, name) => Some(name),
            Self::NumericLabel(_) | Self::File(_) => None,
        }
    }
}
