//! Completion. Many editors take the first item on Enter, and in assembly most lines end in a word. So where the
//! typed word may be what the user means, the list is empty or starts with that word.

mod offers;
mod skeleton;
mod word_state;

use gcnls_asm::{LaunchValue, MacroId, StepId};
use gcnls_isa::Mnemonic;
use gcnls_source::{Files, Location, Position};

use self::offers::Offer;
pub use self::skeleton::completions_in_new_file;
use self::word_state::WordState;
use super::line::has_in_order;
use super::signature::Signature;
use super::{Editor, glossary, hover};

/// The list is sent again after each key, so it is kept short.
const MOST_OFFERED: usize = 100;

/// The list is valid only for the word as it is typed now, as one more letter can finish the word and empty the list.
pub struct Completions {
    /// What a completion replaces.
    pub location: Location,
    /// The likeliest first.
    pub items: Vec<Completion>,
}

pub struct Completion {
    pub label: String,
    pub kind: CompletionKind,
    pub detail: Option<String>,
    pub description: Option<String>,
    /// Text to insert in place of the label, in which each [`Completion::NAME`] is for the user to name.
    pub template: Option<String>,
}

impl Completion {
    pub const NAME: &str = "my_kernel";
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum CompletionKind {
    Parameter,
    Macro,
    Instruction,
    Modifier,
    Register,
    Symbol,
    Label,
    Directive,
    Field,
    Value,
    File,
    Skeleton,
    /// The word as it is typed, where that may be right although nothing defines it yet.
    New,
}

use CompletionKind::*;

impl Editor<'_> {
    /// `files` are listed for the path of an include.
    pub fn completions(&self, position: Position, files: &dyn Files) -> Option<Completions> {
        let mut cursor = self.cursor(position)?;
        let mut found = self.offers(&mut cursor, files);
        let typed = cursor.typed_text();
        found.retain(|(_, label)| matches_loosely(label, typed));
        found.sort_by_cached_key(|(kind, label)| (!label.starts_with(typed), *kind, natural_order(label)));
        found.dedup();
        let state = self.word_state(&cursor, &found);
        match state {
            WordState::Partial => {}
            WordState::Finished => found.clear(),
            WordState::Possible(_) if found.is_empty() => {}
            WordState::Possible(kind) => {
                found.retain(|(_, label)| label != typed);
                found.insert(0, (kind, typed.to_owned()));
            }
        }
        let step = cursor.line.next_step();
        let described = found.into_iter().take(MOST_OFFERED).map(|offer| self.describe(offer, step));
        let mut items: Vec<_> = described.collect();
        if state == WordState::Partial {
            items.splice(0..0, self.skeletons(&cursor));
        }
        Some(Completions { location: cursor.line.locate_columns(cursor.typed), items })
    }

    fn describe(&self, (kind, label): Offer, step: StepId) -> Completion {
        let program = self.program;
        let name = self.program.names.find(&label);
        let mnemonic = Mnemonic::find(&label).filter(|_| kind == Instruction);
        let detail = match kind {
            Instruction => mnemonic.and_then(|found| {
                Some(Signature::of_instruction(found, found.synopses(&program.target).first()?).label)
            }),
            Macro => {
                let last = program.macros.iter().rposition(|found| Some(found.name) == name);
                last.map(|index| self.macro_signature(MacroId::new(index)).label)
            }
            Symbol => name
                .and_then(|name| program.symbols.seen_at(name, step))
                .map(|seen| hover::value(program, seen)),
            New => Some("as typed".to_owned()),
            _ => None,
        };
        let description = match kind {
            Directive | Field => glossary::describe(&label, program.dialect()).map(str::to_owned),
            Value => LaunchValue::find(&label).map(|value| value.description.to_owned()),
            _ => mnemonic.and_then(|found| super::explain::sentence(found, &program.target)),
        };
        Completion { label, kind, detail, description, template: None }
    }
}

/// As in editors, the first letter starts one of the label's words, and the others follow in their order.
fn matches_loosely(label: &str, typed: &str) -> bool {
    let mut starts = std::iter::once(0).chain(label.match_indices(['_', '.']).map(|(at, _)| at + 1));
    let starts_alike =
        |rest: &str| rest.bytes().zip(typed.bytes()).take(1).all(|(a, b)| a.eq_ignore_ascii_case(&b));
    starts.any(|start| starts_alike(&label[start..]) && has_in_order(&label[start..], typed))
}

/// A key under which each run of digits counts as a number, so that `x2` comes before `x16`.
fn natural_order(label: &str) -> Vec<u8> {
    let mut key = Vec::with_capacity(label.len() + 8);
    for run in label.as_bytes().chunk_by(|one, next| one.is_ascii_digit() == next.is_ascii_digit()) {
        if run[0].is_ascii_digit() {
            // Of two numbers, the one with fewer digits is less.
            key.extend([b'0', u8::try_from(run.len()).unwrap_or(u8::MAX)]);
        }
        key.extend(run);
    }
    key
}
