//! Webs: the operands between which a value flows, and which must therefore share a register.

use gcnls_isa::Traits;

use super::code::{Cell, FIRST_ELEMENT, LinearCode, ProgramPoint};
use super::intervals::{LiveCells, LiveIntervals, Segment, Web};
use crate::graph::RoutineId;
use crate::op::Op;
use crate::union_find::UnionFind;

/// A member of the union-find: a variable operand, or a cell that is live where a block starts or a routine returns.
pub type WebNode = u32;

/// Unites the operands between which a value flows, and collects the segments in which values are live.
pub struct WebBuilder {
    nodes: UnionFind,
    /// For each list of [`LiveCells`], the node of its first cell.
    pub first_nodes: Vec<WebNode>,
    found: Vec<Found>,
    /// The values that are live across a call of a routine which does not write their cell.
    pub across_calls: Vec<(WebNode, Cell, RoutineId)>,
    /// For each cell, its latest entry in `found`.
    latest: Vec<Option<u32>>,
}

/// A segment whose web is not settled yet.
struct Found {
    node: WebNode,
    cell: Cell,
    start: ProgramPoint,
    end: ProgramPoint,
}

impl WebBuilder {
    pub fn new(code: &LinearCode, at_starts: &[LiveCells]) -> WebBuilder {
        let mut count = code.program.variables.operands.len() as WebNode;
        let mut first_nodes = Vec::with_capacity(at_starts.len());
        for live in at_starts {
            first_nodes.push(count);
            count += live.len() as WebNode;
        }
        let mut builder = WebBuilder {
            nodes: UnionFind::new(count),
            first_nodes,
            found: Vec::new(),
            across_calls: Vec::new(),
            latest: vec![None; code.earliest_writes.len()],
        };
        // A matrix instruction's result may share registers with its addend only if it shares all of them.
        for op in Op::all(code.program).filter(|op| op.is(Traits::MFMA | Traits::WMMA)) {
            let accesses = code.accesses(op.id);
            for result in accesses.iter().filter(|access| access.writes) {
                let same = accesses.iter().filter(|access| {
                    access.field == gcnls_isa::Field::Src2 && access.cells() == result.cells()
                });
                same.filter_map(|access| access.operand.zip(result.operand))
                    .for_each(|(one, other)| builder.unite(result.first, one, other));
            }
        }
        builder
    }

    pub fn unite(&mut self, cell: Cell, one: WebNode, other: WebNode) {
        if cell >= FIRST_ELEMENT {
            self.nodes.unite(one, other);
        }
    }

    /// Blocks come last to first, so a segment often extends the one before it, and the two become one.
    pub fn add(&mut self, node: WebNode, cell: Cell, start: ProgramPoint, end: ProgramPoint) {
        if let Some(latest) = self.latest[cell as usize].map(|latest| latest as usize)
            && self.found[latest].start == end
            && (cell < FIRST_ELEMENT || self.nodes.root(node) == self.nodes.root(self.found[latest].node))
        {
            self.found[latest].start = start;
            return;
        }
        self.latest[cell as usize] = Some(self.found.len() as u32);
        self.found.push(Found { node, cell, start, end });
    }

    /// `.rvlin` ties every value of some elements together.
    fn keep_linear(&mut self, code: &LinearCode) {
        for elements in &code.program.variables.linear {
            let is_inside = |cell: Cell| {
                cell.checked_sub(FIRST_ELEMENT).is_some_and(|element| elements.contains(&element))
            };
            let nodes: Vec<_> =
                self.found.iter().filter(|entry| is_inside(entry.cell)).map(|entry| entry.node).collect();
            nodes.windows(2).for_each(|pair| self.unite(FIRST_ELEMENT, pair[0], pair[1]));
        }
    }

    pub fn into_intervals(mut self, code: &LinearCode, at_starts: Vec<LiveCells>) -> LiveIntervals {
        self.keep_linear(code);
        let mut intervals = LiveIntervals { at_starts, ..LiveIntervals::default() };
        // The root of a web is its first operand.
        for (operand, &variable) in code.program.variables.operands.iter().enumerate() {
            let web = intervals.web_of.get(self.nodes.root(operand as WebNode) as usize).copied();
            intervals.web_of.push(web.unwrap_or(intervals.webs.len()));
            if web.is_none() {
                intervals.webs.push(Web { variable, segments: Vec::new(), across_calls: Vec::new() });
            }
        }
        for Found { node, cell, start, end } in std::mem::take(&mut self.found) {
            if cell < FIRST_ELEMENT {
                intervals.physical.push(Segment { index: cell as u16, start, end });
            } else if let Some(&web) = intervals.web_of.get(self.nodes.root(node) as usize) {
                let web = &mut intervals.webs[web];
                web.segments.push(Segment {
                    index: (cell - code.first_cell(web.variable)) as u16,
                    start,
                    end,
                });
            }
        }
        self.place_across_calls(code, &mut intervals);
        intervals.webs.iter_mut().for_each(Web::tidy);
        intervals
    }

    /// Gives each value that is live across a call the points of the routine and of its callees.
    fn place_across_calls(&mut self, code: &LinearCode, intervals: &mut LiveIntervals) {
        let mut across_calls = std::mem::take(&mut self.across_calls);
        for (node, cell, _) in &mut across_calls {
            *node = if *cell < FIRST_ELEMENT { 0 } else { self.nodes.root(*node) };
        }
        across_calls.sort_unstable_by_key(|&(node, cell, routine)| (routine, node, cell));
        across_calls.dedup();
        for same_routine in across_calls.chunk_by(|one, other| one.2 == other.2) {
            let runs = code.footprints[same_routine[0].2].points(code);
            for &(node, cell, _) in same_routine {
                let (list, index) = match intervals.web_of.get(node as usize) {
                    _ if cell < FIRST_ELEMENT => (&mut intervals.physical_across_calls, cell),
                    Some(&web) => {
                        let web = &mut intervals.webs[web];
                        (&mut web.across_calls, cell - code.first_cell(web.variable))
                    }
                    None => continue,
                };
                list.extend(runs.iter().map(|run| Segment {
                    index: index as u16,
                    start: run.start,
                    end: run.end,
                }));
            }
        }
    }
}
