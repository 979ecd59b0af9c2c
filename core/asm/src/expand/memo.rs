//! Remembers what the lines of a body became, for each set of arguments.

use foldhash::HashMap;

use crate::session::Session;
use crate::syntax::StatementId;

/// A long body that most calls leave at once must not take room for all its lines each time.
const MOST_LINES: usize = 1 << 20;

/// What the arguments of one run of a body follow from.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Arguments {
    /// The statement that calls a macro, and its `.macro`.
    Call(StatementId, StatementId),
    /// The directive of a repeat, and which of its values is taken.
    Value(StatementId, u32),
}

#[derive(Clone, Copy, Default)]
pub(super) struct Substituted {
    /// The body may have been edited since, so a line is known by this and not by its index.
    pub written: StatementId,
    pub result: StatementId,
    /// Of the text before blanks and comments were cut off.
    pub length: u32,
}

#[derive(Default)]
pub(crate) struct Substitutions {
    starts: HashMap<(Arguments, u32), u32>,
    pub(super) lines: Vec<Substituted>,
}

impl Substitutions {
    /// Where the `count` lines of a run start, if there is room for them.
    pub(super) fn start(&mut self, arguments: Arguments, count: usize) -> Option<usize> {
        let key = (arguments, count as u32);
        let end = self.lines.len();
        if end + count > MOST_LINES {
            return self.starts.get(&key).map(|&start| start as usize);
        }
        let start = self.starts.entry(key).or_insert_with(|| {
            self.lines.resize(end + count, Substituted::default());
            end as u32
        });
        Some(*start as usize)
    }

    /// Roughly the memory in use.
    pub fn size(&self) -> usize {
        self.starts.len() * 32 + size_of_val(&self.lines[..])
    }
}

/// Whether substitutions may be remembered by the text of their arguments, which `.altmacro` reads another way.
pub(super) fn may_remember(session: &Session) -> bool {
    !session.altmacro && !session.options.without_caches
}
