//! The registers that some path has written.

use crate::flow::Flow;
use crate::graph::{BlockId, Forward};
use crate::set::RegisterSet;

/// For each block, what the code may have written between its kernel's launch and the block's start.
pub fn written(flow: &Flow) -> Vec<RegisterSet> {
    flow.graph.solve(&Written(flow))
}

struct Written<'f, 'a>(&'f Flow<'a>);

impl Forward for Written<'_, '_> {
    type State = RegisterSet;

    fn unknown(&self) -> RegisterSet {
        RegisterSet::ALL
    }

    fn launched(&self) -> RegisterSet {
        RegisterSet::default()
    }

    fn run(&self, block: BlockId, written: &mut RegisterSet) {
        *written |= self.0.usage().of(block).may_write();
    }

    fn join(&self, written: &mut RegisterSet, other: &RegisterSet) -> bool {
        written.unite(other)
    }

    fn resume(&self, entry: BlockId, at_call: &RegisterSet, _: &RegisterSet) -> RegisterSet {
        at_call | &self.0.usage().footprints[self.0.graph.routine_at(entry)].written
    }
}
