//! What a statement does with each name, told from its tokens alone. That holds for statements that never ran.

use foldhash::{HashMap, HashSet};
use gcnls_asm::{Kind, Name, Program, StatementId, Token};
use gcnls_isa::{Mnemonic, Registers};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Role {
    Defines,
    /// Asks whether it is defined, and can do without it.
    Tests,
    Reads,
}

/// A name as it is written.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Term<'a> {
    Plain(Name),
    /// All of it is `\name`.
    Parameter(Name),
    /// A macro puts the middle in, as in `row_\i\()_end`.
    Pasted {
        prefix: &'a str,
        suffix: &'a str,
    },
}

const ASSIGNMENTS: [&str; 4] = [".set", ".equ", ".equiv", ".eqv"];
const DECLARATIONS: [&str; 8] =
    [".regvar", ".irp", ".for", ".enum", ".extern", ".comm", ".lcomm", ".amdgpu_lds"];
const TESTS: [&str; 5] = [".ifdef", ".ifndef", ".ifnotdef", ".elseifdef", ".elseifndef"];
/// The directives whose operands are all expressions.
const EVALUATORS: &str = ".if .ifne .ifeq .ifge .ifgt .ifle .iflt .elseif .rept .rep .while .byte .short .long .int \
                          .quad .fill .zero .skip .space .p2align .balign .align";

pub(super) struct Macro {
    pub parameters: Vec<Name>,
    pub body: Vec<StatementId>,
}

/// The macros that the sources write out, whether or not their definitions ran.
pub(super) struct Roles<'a> {
    program: &'a Program,
    macros: HashMap<Name, Vec<Macro>>,
    /// What each macro does with the argument for a parameter.
    arguments: HashSet<(Name, Name, Role)>,
}

impl<'a> Roles<'a> {
    pub fn new(program: &'a Program) -> Self {
        let mut roles = Self { program, macros: written_macros(program), arguments: HashSet::default() };
        // A macro may hand its argument on to another.
        loop {
            let found = roles.roles_of_arguments();
            if found.len() == roles.arguments.len() {
                return roles;
            }
            roles.arguments = found;
        }
    }

    fn roles_of_arguments(&self) -> HashSet<(Name, Name, Role)> {
        let mut found = self.arguments.clone();
        for (&name, versions) in &self.macros {
            for Macro { parameters, body } in versions {
                let mut note = |term, role| {
                    // `.altmacro` substitutes a parameter that has no backslash.
                    if let Term::Parameter(parameter) | Term::Plain(parameter) = term
                        && parameters.contains(&parameter)
                    {
                        found.insert((name, parameter, role));
                    }
                };
                self.visit_all(body, &mut note);
            }
        }
        found
    }

    /// The name of the macro that a statement calls, and each definition of it.
    pub fn callee(&self, statement: StatementId) -> Option<(Name, &[Macro])> {
        let name = after_labels(self.program.statements.tokens(statement)).first()?.name()?;
        Some((name, self.macros.get(&name)?))
    }

    /// Tells `note` of each name in statements that follow one another, and of what they do with it.
    pub fn visit_all(&self, statements: &[StatementId], note: &mut dyn FnMut(Term<'a>, Role)) {
        for (index, &statement) in statements.iter().enumerate() {
            let is_demand = statements.get(index + 1).is_some_and(|&next| self.is_demand(statement, next));
            self.visit(statement, &mut |term, role| note(term, if is_demand { Role::Reads } else { role }));
        }
    }

    /// An `.error` right under `.ifndef NAME` is how a source asks for a symbol.
    pub fn is_demand(&self, statement: StatementId, next: StatementId) -> bool {
        let text = |statement| self.program.statements.text(statement);
        text(next).starts_with(".err")
            && [".ifndef", ".ifnotdef"].iter().any(|test| text(statement).starts_with(test))
    }

    fn visit(&self, statement: StatementId, note: &mut dyn FnMut(Term<'a>, Role)) {
        self.visit_directive(statement, note);
        let text = self.program.statements.text(statement);
        if let [head, operands @ ..] = after_labels(self.program.statements.tokens(statement))
            && self.callee(statement).is_none()
            && Mnemonic::find(&text[head.range()]).is_some()
        {
            instruction(&text[head.range()], text, operands, note);
        }
    }

    /// Passes over the operands of an instruction, which are most of the work and are only ever read.
    pub fn visit_directive(&self, statement: StatementId, note: &mut dyn FnMut(Term<'a>, Role)) {
        let text = self.program.statements.text(statement);
        let all = self.program.statements.tokens(statement);
        let tokens = after_labels(all);
        terms(text, &all[..all.len() - tokens.len()]).for_each(|(term, _)| note(term, Role::Defines));
        let (head, operands) = tokens.split_at(term_length(tokens));
        if operands.first().is_some_and(|token| token.kind == Kind::Equal) {
            return assignment(text, tokens, note);
        }
        if let Some((name, versions)) = self.callee(statement) {
            return versions.iter().for_each(|version| self.call(name, version, text, operands, note));
        }
        let [head] = head else { return };
        let head = &text[head.range()];
        let is = |known: &str| known.eq_ignore_ascii_case(head);
        if !head.starts_with('.') {
            return;
        }
        if ASSIGNMENTS.into_iter().any(is) {
            assignment(text, operands, note);
        } else if DECLARATIONS.into_iter().any(is) {
            terms(text, operands).for_each(|(term, _)| note(term, Role::Defines));
        } else if TESTS.into_iter().any(is) {
            terms(text, operands).for_each(|(term, _)| note(term, Role::Tests));
        } else if EVALUATORS.split(' ').any(is) || head.starts_with(".amdhsa_") && !is(".amdhsa_kernel") {
            values(text, operands).for_each(|(term, _)| note(term, Role::Reads));
        }
    }

    fn call(
        &self,
        name: Name,
        version: &Macro,
        text: &'a str,
        operands: &[Token],
        note: &mut dyn FnMut(Term<'a>, Role),
    ) {
        for (position, argument) in arguments(operands).enumerate() {
            let (parameter, value) = match argument {
                [key, equal, value @ ..] if equal.kind == Kind::Equal => (key.name(), value),
                value => (version.parameters.get(position).or(version.parameters.last()).copied(), value),
            };
            for role in [Role::Defines, Role::Tests, Role::Reads] {
                let is_evaluated =
                    role == Role::Reads && value.first().is_some_and(|first| first.kind == Kind::Percent);
                if is_evaluated
                    || parameter.is_some_and(|parameter| self.arguments.contains(&(name, parameter, role)))
                {
                    values(text, value).for_each(|(term, _)| note(term, role));
                }
            }
        }
    }
}

/// Each statement of the sources as it is written, with the file and the line.
pub(super) fn written_statements(program: &Program) -> impl Iterator<Item = (usize, usize, StatementId)> {
    let sources = program.sources.iter().enumerate();
    let lines = sources.flat_map(|(file, source)| {
        source.lines.iter().enumerate().map(move |(number, line)| (file, number, line.statement))
    });
    lines.flat_map(|(file, number, whole)| {
        let parts = program.statements.parts(whole);
        let statements = parts.into_iter().flatten().map(|&(_, part)| part);
        statements.chain(parts.is_none().then_some(whole)).map(move |statement| (file, number, statement))
    })
}

fn written_macros(program: &Program) -> HashMap<Name, Vec<Macro>> {
    let mut macros = HashMap::<_, Vec<_>>::default();
    let mut open = Vec::<(Name, Macro)>::new();
    for (.., statement) in written_statements(program) {
        let text = program.statements.text(statement);
        let tokens = program.statements.tokens(statement);
        let is = |directive: &str| text[tokens[0].range()].eq_ignore_ascii_case(directive);
        if is(".macro")
            && let Some(name) = tokens[1].name()
        {
            let parameters = arguments(&tokens[2..]).filter_map(|words| words.first()?.name()).collect();
            open.push((name, Macro { parameters, body: Vec::new() }));
        } else if let Some((name, whole)) = open.pop_if(|_| is(".endm") || is(".endmacro")) {
            macros.entry(name).or_default().push(whole);
        } else if let Some((_, innermost)) = open.last_mut() {
            innermost.body.push(statement);
        }
    }
    macros
}

/// `tokens` start with the name. A new value that is made from the old one does not define it.
fn assignment<'a>(text: &'a str, tokens: &[Token], note: &mut dyn FnMut(Term<'a>, Role)) {
    let (name, value) = tokens.split_at(term_length(tokens));
    let Some((name, _)) = terms(text, name).next() else { return };
    if values(text, value).all(|(term, _)| term != name) {
        note(name, Role::Defines);
    }
    values(text, value).for_each(|(term, _)| note(term, Role::Reads));
}

/// The symbols that an instruction reads; `None` for any other statement.
pub(super) fn read_by_instruction(text: &str, tokens: &[Token]) -> Option<Vec<Name>> {
    let (head, operands) = after_labels(tokens).split_first()?;
    let mnemonic = &text[head.range()];
    let mut names = Vec::new();
    Mnemonic::find(mnemonic)?;
    instruction(mnemonic, text, operands, &mut |term, _| {
        if let Term::Plain(name) = term {
            names.push(name);
        }
    });
    Some(names)
}

/// Whether the last operand of the instruction is a label.
pub(super) fn is_branch(mnemonic: &str) -> bool {
    let starts =
        |start: &&str| mnemonic.get(..start.len()).is_some_and(|own| own.eq_ignore_ascii_case(start));
    ["s_branch", "s_cbranch", "s_call", "s_subvector_loop"].iter().any(starts)
}

/// Modifiers and keywords look like symbols, so only the names that must be numbers count.
fn instruction<'a>(mnemonic: &str, text: &'a str, operands: &[Token], note: &mut dyn FnMut(Term<'a>, Role)) {
    const KEYWORDS: [&str; 2] = ["off", "null"];
    let is_scalar = mnemonic.starts_with("s_") && !is_branch(mnemonic);
    let is_alu = is_scalar || mnemonic.starts_with("v_") && !mnemonic.contains("interp");
    // `hwreg(...)` and its like have words of their own.
    let has_call =
        operands.windows(2).any(|pair| (pair[0].kind, pair[1].kind) == (Kind::Name, Kind::LeftParen));
    for (term, index) in values(text, operands) {
        let before = &operands[..index];
        let word = &text[operands[index].range()];
        let depth = |open, close| {
            let count = |kind| before.iter().filter(|token| token.kind == kind).count();
            count(open) > count(close)
        };
        let is_value = match before {
            _ if depth(Kind::LeftBracket, Kind::RightBracket) => true,
            _ if has_call && depth(Kind::LeftParen, Kind::RightParen) => false,
            [.., key, colon] if colon.kind == Kind::Colon => text[key.range()].starts_with("offset"),
            [.., last] if last.kind == Kind::Comma => is_alu && !KEYWORDS.contains(&word),
            [.., last] => !ends_operand(last),
            [] => {
                is_scalar
                    && !KEYWORDS.contains(&word)
                    && operands.iter().all(|token| token.kind != Kind::Comma)
            }
        };
        if is_value {
            note(term, Role::Reads);
        }
    }
}

fn is_register(word: &str) -> bool {
    let word = word.split('.').next().unwrap_or(word);
    let bank = word.trim_end_matches(|digit: char| digit.is_ascii_digit());
    bank.len() < word.len() && ["v", "s", "a", "acc", "ttmp"].contains(&bank)
        || Registers::named(word).is_some()
}

/// The terms that stand for a value: no register, no bank, no function and no relocation's specifier.
fn values<'a>(text: &'a str, tokens: &[Token]) -> impl Iterator<Item = (Term<'a>, usize)> {
    terms(text, tokens).filter(move |&(term, index)| {
        let next = tokens.get(index + 1).map(|token| token.kind);
        let is_syntax = matches!(next, Some(Kind::LeftParen | Kind::LeftBracket | Kind::At))
            || index > 0 && tokens[index - 1].kind == Kind::At
            || is_register(&text[tokens[index].range()]);
        !(matches!(term, Term::Plain(_)) && is_syntax)
    })
}

/// The names among some tokens, each with the index of its first token.
fn terms<'a>(text: &'a str, tokens: &[Token]) -> impl Iterator<Item = (Term<'a>, usize)> {
    let mut next = 0;
    std::iter::from_fn(move || {
        let start = next
            + tokens[next..].iter().position(|token| matches!(token.kind, Kind::Name | Kind::Backslash))?;
        next = start + term_length(&tokens[start..]);
        let term = match &tokens[start..next] {
            [only] if let Some(name) = only.name() => Term::Plain(name),
            [_, second] if let (Kind::Backslash, Some(name)) = (tokens[start].kind, second.name()) => {
                Term::Parameter(name)
            }
            _ => {
                let written = &text[tokens[start].start as usize..tokens[next - 1].end as usize];
                let (prefix, _) = written.split_once('\\').unwrap_or_default();
                let suffix = written.rsplit('\\').next().and_then(|last| last.strip_prefix("()"));
                Term::Pasted { prefix, suffix: suffix.unwrap_or_default() }
            }
        };
        Some((term, start))
    })
}

/// How many tokens make up the first name, with all that is pasted to it.
fn term_length(tokens: &[Token]) -> usize {
    use Kind::*;
    let continues = |&index: &usize| {
        let (last, next) = (tokens[index - 1], tokens[index]);
        let closes_separator = index >= 2 && tokens[index - 2].kind == Backslash && last.kind == LeftParen;
        let fits = match next.kind {
            Name | Integer | Backslash => matches!(last.kind, Name | Integer | Backslash | RightParen | At),
            LeftParen | At => last.kind == Backslash,
            RightParen => closes_separator,
            _ => false,
        };
        last.end == next.start && fits
    };
    tokens.len().min(1 + (1..tokens.len()).take_while(continues).count())
}

fn after_labels(mut tokens: &[Token]) -> &[Token] {
    while let [colon, rest @ ..] = &tokens[term_length(tokens)..]
        && colon.kind == Kind::Colon
    {
        tokens = rest;
    }
    tokens
}

fn ends_operand(token: &Token) -> bool {
    use Kind::*;
    matches!(token.kind, Name | Integer | Float | String | RightParen | RightBracket)
}

/// Commas part a macro's arguments, and so do blanks between two operands.
fn arguments(tokens: &[Token]) -> impl Iterator<Item = &[Token]> {
    let parted = |last: &Token, next: &Token| {
        let starts_operand = matches!(next.kind, Kind::Name | Kind::Integer | Kind::String | Kind::Backslash);
        last.end < next.start && ends_operand(last) && starts_operand
    };
    // A comma may follow the name in `.macro`.
    let tokens = &tokens[usize::from(tokens.first().is_some_and(|first| first.kind == Kind::Comma))..];
    tokens.split(|token| token.kind == Kind::Comma).flat_map(move |between| {
        let empty = between.is_empty().then_some(between);
        between.chunk_by(move |last, next| !parted(last, next)).chain(empty)
    })
}
