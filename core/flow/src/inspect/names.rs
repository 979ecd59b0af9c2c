//! What a kernel's arguments and the other unknowns of a launch are called.

use gcnls_asm::{Argument, KernelField, excerpt};

use super::expression::{Expression, Operator};
use crate::values::Symbol;

/// Formulas use these words themselves.
const RESERVED: [&str; 8] = ["lane", "wave", "tid", "turn", "kernarg", "dispatch", "queue", "padding"];
const AXES: [char; 3] = ['x', 'y', 'z'];

#[derive(Clone, Copy)]
pub struct Names<'a>(pub &'a [Argument]);

impl Names<'_> {
    pub fn symbol(self, symbol: Symbol) -> Option<Expression> {
        Some(Expression::name(match symbol {
            Symbol::Argument(offset) => return Some(self.dword(offset)),
            Symbol::GroupId(axis) => format!("group.{}", AXES[usize::from(axis)]),
            Symbol::InCluster => "in_cluster".into(),
            Symbol::ItemId(axis) => format!("tid.{}", AXES[usize::from(axis)]),
            Symbol::Preloaded(KernelField::KernargSegmentPtr) => "kernarg".into(),
            Symbol::Preloaded(KernelField::DispatchPtr) => "dispatch".into(),
            Symbol::Preloaded(KernelField::QueuePtr) => "queue".into(),
            Symbol::Preloaded(KernelField::DispatchId) => "dispatch.id".into(),
            Symbol::AtEntry(register) => format!("entry.{register}"),
            Symbol::LaunchedLanes => "entry.exec".into(),
            Symbol::Preloaded(_) | Symbol::Unknown(_) => return None,
        }))
    }

    /// Whether the metadata has one argument of 64 bits at this offset. `None` if it does not say.
    pub fn is_pair(self, offset: u64) -> Option<bool> {
        let argument = self.covering(offset).filter(|argument| argument.size.value <= 8)?;
        Some((argument.offset.value, argument.size.value) == (offset, 8))
    }

    /// The 64 bits at an offset of the argument segment.
    pub fn pair(self, offset: u64) -> Expression {
        let whole = self.covering(offset).filter(|_| self.is_pair(offset) == Some(true));
        Expression::name(whole.and_then(name).unwrap_or_else(|| format!("kernarg64[{offset}]")))
    }

    /// The 32 bits at an offset of the argument segment.
    pub fn dword(self, offset: u64) -> Expression {
        let named = self.covering(offset).and_then(|argument| {
            let start = argument.offset.value;
            let text = name(argument);
            match (argument.size.value, offset - start) {
                (8, 0) => Some(Expression::call("lo", [self.pair(start)])),
                (8, 4) => Some(Expression::call("hi", [self.pair(start)])),
                (4, 0) => text.map(Expression::Name),
                (..4, 0) => self.packed(offset),
                (_, byte) => Some(Expression::name(format!("{}[{byte}]", text?))),
            }
        });
        named.unwrap_or_else(|| Expression::name(format!("kernarg[{offset}]")))
    }

    /// Arguments of less than a dword, side by side.
    fn packed(self, offset: u64) -> Option<Expression> {
        let bytes = [0, 1, 2, 3].map(|byte| (byte, self.covering(offset.saturating_add(byte))));
        let pieces = bytes.chunk_by(|one, next| one.1 == next.1).map(|run| {
            let (byte, argument) = run[0];
            let piece = Expression::Name(argument.map_or(Some("padding".into()), name)?);
            Some(if byte == 0 {
                piece
            } else {
                piece.infix(Operator::ShiftLeft, Expression::Number(8 * byte))
            })
        });
        pieces.reduce(|left, right| Some(left?.infix(Operator::Or, right?)))?
    }

    fn covering(&self, offset: u64) -> Option<&Argument> {
        let covers = |argument: &&Argument| {
            offset.checked_sub(argument.offset.value).is_some_and(|byte| byte < argument.size.value)
        };
        self.0.iter().find(covers)
    }
}

/// A hidden argument is known by its kind. A name that could be misread in a formula is quoted.
fn name(argument: &Argument) -> Option<String> {
    let kind = Some(&argument.kind.value).filter(|kind| kind.starts_with("hidden_"));
    let name = excerpt(argument.name.as_ref().filter(|name| !name.is_empty()).or(kind)?);
    let is_word =
        name.chars().all(|c| c.is_alphanumeric() || c == '_') && !name.starts_with(char::is_numeric);
    Some(if is_word && !RESERVED.contains(&name.as_str()) { name } else { format!("{name:?}") })
}
