//! The distances that code relies on, and what it takes to keep them when code grows or shrinks.
//!
//! A label moves with the code, and a number does not. So wherever a number takes part in an address, as in `s_branch
//! 3`, `table@rel32@lo+4` or the stride of a jump table, either the code that it spans keeps its size or the number
//! changes. Each such case is a [`Distance`]: a sum of terms, and the place that it must reach.
//!
//! A quick fix asks [`Frozen`] where it may insert. `.autowait` inserts first and then compares the result with a
//! [`Snapshot`] of the program as written, which allows insertions that alignment padding absorbs. Both end in
//! [`Snapshot::prove`].

mod computed;
mod evaluate;
mod find;
mod frozen;
mod layout;
mod proof;
mod provenance;
mod slice;
mod snapshot;
mod state;
mod sum;
mod trace;

use gcnls_asm::{InstructionId, Place, Span};

pub use self::frozen::Frozen;
pub use self::snapshot::{BrokenDistance, Change, Snapshot, prove_distances};
use self::sum::Sum;

pub struct Distance {
    pub kind: Kind,
    /// What relies on it.
    pub span: Span,
    sum: Sum,
    goal: Goal,
    /// The jump or `s_clause` that leads to the code that it spans. A wait for that code can go before it instead.
    pub entered_from: Option<InstructionId>,
}

#[derive(Clone, Copy)]
enum Goal {
    /// The sum is the offset of what lies here, wherever that moves.
    Place(Place),
    /// The sum keeps this value. It counts from a label, or from what only the linker knows.
    Constant(i64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A branch by a number of words.
    Branch,
    /// What is added to the result of `s_getpc_b64`, or to a return address.
    Address,
    /// A label plus a number.
    Offset,
    /// From one entry of a jump table to the next.
    Stride,
    /// From a kernel's entry to the one that firmware with argument preload takes.
    Preload,
    /// The instructions that an `s_clause` covers.
    Clause,
    /// An address in code is computed in a way that cannot be followed, so it may count any bytes of the section.
    Unknown,
}

impl Kind {
    /// What a change of the distance would do. It completes "this would …".
    pub fn harm(self) -> &'static str {
        match self {
            Kind::Branch => "move the target of a branch by number",
            Kind::Address => "change what a PC-relative address reaches",
            Kind::Offset => "change what a label plus a number points at",
            Kind::Stride => "change the stride of a jump table",
            Kind::Preload => "move the entry at +256 that argument preload uses",
            Kind::Clause => "fall inside an `s_clause`",
            Kind::Unknown => "move code that a computed address may count across",
        }
    }

    /// How to write the code so that it need not rely on the distance.
    pub fn remedy(self) -> &'static str {
        match self {
            Kind::Branch => "write the branch as a mnemonic with a label",
            Kind::Address => {
                "give each address its own `s_getpc_b64`, and add `label@rel32@lo+4` right after it"
            }
            Kind::Offset => "put a label at that place",
            Kind::Stride => "leave room in each entry with `.p2align`, or make each entry one `s_branch`",
            Kind::Preload => {
                "end the first entry's code with `s_branch`, and put `.p2align 8` before the second"
            }
            Kind::Clause => "end the clause before this instruction",
            Kind::Unknown => {
                "name a jump's targets with `.cf_jump`, and add a label to `s_getpc_b64` before the address is stored"
            }
        }
    }
}
