//! Webs: the operands between which a value flows, and which must therefore share a register.

use gcnls_isa::Traits;

use super::code::{Cell, FIRST_ELEMENT, Linear, Moment};
use super::lives::{Group, LiveCells, Lives, Stretch};
use crate::graph::RoutineId;
use crate::op::Op;
use crate::partition::Partition;

/// A member of the union-find: a variable operand, or a cell that is live where a block starts or a routine returns.
pub type Node = u32;

/// Unites the operands between which a value flows, and collects the times for which values are live.
pub struct Webs {
    nodes: Partition,
    /// For each list of [`LiveCells`], the node of its first cell.
    pub first_nodes: Vec<Node>,
    found: Vec<(Node, Cell, Moment, Moment)>,
    /// The values that are live across a call of a routine which does not write their cell.
    pub passing: Vec<(Node, Cell, RoutineId)>,
    /// For each cell, its latest entry in `found`.
    latest: Vec<Option<u32>>,
}

impl Webs {
    pub fn new(code: &Linear, at_starts: &[LiveCells]) -> Webs {
        let mut count = code.program.variables.operands.len() as Node;
        let mut first_nodes = Vec::with_capacity(at_starts.len());
        for live in at_starts {
            first_nodes.push(count);
            count += live.len() as Node;
        }
        let mut webs = Webs {
            nodes: Partition::new(count),
            first_nodes,
            found: Vec::new(),
            passing: Vec::new(),
            latest: vec![None; code.horizons.len()],
        };
        // A matrix instruction's result may share registers with its addend only if it shares all of them.
        for op in Op::all(code.program).filter(|op| op.is(Traits::MFMA | Traits::WMMA)) {
            let touches = code.touches(op.id);
            for result in touches.iter().filter(|touch| touch.writes) {
                let same = touches
                    .iter()
                    .filter(|touch| touch.field == gcnls_isa::Field::Src2 && touch.cells() == result.cells());
                same.filter_map(|touch| touch.operand.zip(result.operand))
                    .for_each(|(one, other)| webs.unite(result.first, one, other));
            }
        }
        webs
    }

    pub fn unite(&mut self, cell: Cell, one: Node, other: Node) {
        if cell >= FIRST_ELEMENT {
            self.nodes.unite(one, other);
        }
    }

    /// Blocks come last to first, so a value that passes through many of them gets one entry.
    pub fn add(&mut self, node: Node, cell: Cell, start: Moment, end: Moment) {
        if let Some(latest) = self.latest[cell as usize].map(|latest| latest as usize)
            && self.found[latest].2 == end
            && (cell < FIRST_ELEMENT || self.nodes.root(node) == self.nodes.root(self.found[latest].0))
        {
            self.found[latest].2 = start;
            return;
        }
        self.latest[cell as usize] = Some(self.found.len() as u32);
        self.found.push((node, cell, start, end));
    }

    /// `.rvlin` ties every value of some elements together.
    fn keep_linear(&mut self, code: &Linear) {
        for elements in &code.program.variables.linear {
            let is_inside = |cell: Cell| {
                cell.checked_sub(FIRST_ELEMENT).is_some_and(|element| elements.contains(&element))
            };
            let nodes: Vec<_> =
                self.found.iter().filter(|entry| is_inside(entry.1)).map(|entry| entry.0).collect();
            nodes.windows(2).for_each(|pair| self.unite(FIRST_ELEMENT, pair[0], pair[1]));
        }
    }

    pub fn into_lives(mut self, code: &Linear, at_starts: Vec<LiveCells>) -> Lives {
        self.keep_linear(code);
        let mut lives = Lives { at_starts, ..Lives::default() };
        // The root of a web is its first operand.
        for (operand, &variable) in code.program.variables.operands.iter().enumerate() {
            let group = lives.group_of.get(self.nodes.root(operand as Node) as usize).copied();
            lives.group_of.push(group.unwrap_or(lives.groups.len()));
            lives.groups.extend(group.is_none().then_some(Group {
                variable,
                stretches: Vec::new(),
                passing: Vec::new(),
            }));
        }
        for (node, cell, start, end) in std::mem::take(&mut self.found) {
            if cell < FIRST_ELEMENT {
                lives.physical.push(Stretch { index: cell as u16, start, end });
            } else if let Some(&group) = lives.group_of.get(self.nodes.root(node) as usize) {
                let group = &mut lives.groups[group];
                group.stretches.push(Stretch {
                    index: (cell - code.first_cell(group.variable)) as u16,
                    start,
                    end,
                });
            }
        }
        self.place_passing(code, &mut lives);
        lives.groups.iter_mut().for_each(Group::tidy);
        lives
    }

    fn place_passing(&mut self, code: &Linear, lives: &mut Lives) {
        let mut passing = std::mem::take(&mut self.passing);
        for (node, cell, _) in &mut passing {
            *node = if *cell < FIRST_ELEMENT { 0 } else { self.nodes.root(*node) };
        }
        passing.sort_unstable_by_key(|&(node, cell, routine)| (routine, node, cell));
        passing.dedup();
        for same_routine in passing.chunk_by(|one, other| one.2 == other.2) {
            let runs = code.footprints[same_routine[0].2].moments(code);
            for &(node, cell, _) in same_routine {
                let (list, index) = match lives.group_of.get(node as usize) {
                    _ if cell < FIRST_ELEMENT => (&mut lives.physical_passing, cell),
                    Some(&group) => {
                        let group = &mut lives.groups[group];
                        (&mut group.passing, cell - code.first_cell(group.variable))
                    }
                    None => continue,
                };
                list.extend(runs.iter().map(|run| Stretch {
                    index: index as u16,
                    start: run.start,
                    end: run.end,
                }));
            }
        }
    }
}
