//! The registers that some path has written.

use super::{Usage, indexable};
use crate::graph::{BlockId, Forward};
use crate::set::RegisterSet;

impl Forward for Usage {
    type State = RegisterSet;

    fn unknown(&self) -> RegisterSet {
        RegisterSet::ALL
    }

    fn launched(&self) -> RegisterSet {
        RegisterSet::default()
    }

    fn run(&self, block: BlockId, written: &mut RegisterSet) {
        let summary = self.of(block);
        *written = *written | summary.written;
        if summary.is_indexed {
            *written = *written | indexable();
        }
    }

    fn join(&self, written: &mut RegisterSet, other: &RegisterSet) -> bool {
        let joined = *written | *other;
        std::mem::replace(written, joined) != joined
    }
}
