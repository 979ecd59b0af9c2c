//! Lane-aware liveness of variables, and the groups of values that must lie side by side.
//!
//! Going backwards, each live cell carries the masks whose lanes a later read needs. A write serves the lanes of
//! EXEC, and an instruction that makes a mask replaces it by those that it came from. The value begins at the
//! write that leaves no lane in need, so a name that is used again has separate lives, as in SSA form.

use std::collections::BTreeSet;
use std::rc::Rc;

use arrayvec::ArrayVec;
use gcnls_asm::VariableId;
use gcnls_isa::Traits;

use super::code::{Cell, FIRST_ELEMENT, Linear, Moment, Touch, allocatable};
use super::masks::{self, EXEC, Reach};
use super::partition::Partition;
use crate::graph::{BlockId, Exit};
use crate::op::Op;

/// The masks that hold the lanes in which a value is needed, in order; `None` for every lane.
#[derive(Clone, PartialEq)]
struct Need(Option<ArrayVec<Cell, 4>>);

impl Need {
    const ALL: Need = Need(None);

    fn add(&mut self, masks: Option<&[Cell]>) {
        let fits = |own: &mut ArrayVec<Cell, 4>| {
            masks.is_some_and(|masks| {
                masks.iter().all(|mask| {
                    own.binary_search(mask).map_or_else(|at| own.try_insert(at, *mask).is_ok(), |_| true)
                })
            })
        };
        self.0.take_if(|own| !fits(own));
    }
}

/// A time for which one element of a variable, or one physical register, is in use.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Stretch {
    pub index: u16,
    pub start: Moment,
    pub end: Moment,
}

/// Values of one variable that operands tie together: each lies at the same distance from its index.
pub struct Group {
    pub variable: VariableId,
    pub stretches: Vec<Stretch>,
}

impl Group {
    /// Joins the stretches of an element that meet, and puts those that start and end together side by side.
    fn tidy(&mut self) {
        self.stretches.sort_unstable();
        self.stretches.dedup_by(|later, earlier| {
            let meets = later.index == earlier.index && later.start <= earlier.end;
            earlier.end = if meets { earlier.end.max(later.end) } else { earlier.end };
            meets
        });
        self.stretches.sort_unstable_by_key(|stretch| (stretch.start, stretch.end));
    }
}

pub struct Lives {
    pub groups: Vec<Group>,
    /// For each variable operand.
    pub group_of: Vec<usize>,
    /// With the register's index in the flat space.
    pub physical: Vec<Stretch>,
    /// What is live where each block starts, in the order of the cells.
    at_starts: Vec<Vec<(Cell, Need)>>,
}

impl Lives {
    pub fn new(code: &Linear) -> Lives {
        let mut scan = Scan::new(code);
        scan.settle();
        let mut webs = Webs::new(code, &scan.at_starts);
        code.flow.graph.order.iter().rev().for_each(|&block| scan.block(block, Some(&mut webs)));
        webs.into_lives(code, scan.at_starts)
    }

    pub fn variable_live_after(&self, code: &Linear, block: BlockId) -> Option<Cell> {
        let live =
            code.flow.graph.blocks[block].successors().flat_map(|successor| &self.at_starts[successor]);
        live.map(|&(cell, _)| cell)
            .find(|&cell| cell >= FIRST_ELEMENT && code.horizons[cell as usize] < code.moments(block).end)
    }
}

/// A member of the union-find: a variable operand, or a cell that is live where a block starts.
type Node = u32;

struct Live {
    cell: Cell,
    need: Need,
    node: Node,
    end: Moment,
}

struct Scan<'c, 'f, 'a> {
    code: &'c Linear<'f, 'a>,
    reaches: Vec<Reach>,
    /// The cells that may be written in lanes that were not active at the entry.
    is_wide: Vec<bool>,
    /// For each block: code that cannot be seen may read any register that the block's function names.
    named: Vec<Rc<[Cell]>>,
    at_starts: Vec<Vec<(Cell, Need)>>,
    live: Vec<Live>,
    /// For each cell, its place in `live`.
    slots: Vec<Option<u32>>,
    /// Every mask that a need in `live` may name.
    masks: Vec<Cell>,
}

fn named_registers(code: &Linear) -> Vec<Rc<[Cell]>> {
    let (graph, mut named) = (&code.flow.graph, vec![Rc::default(); code.starts.len()]);
    let roots: BTreeSet<_> = graph.roots.iter().collect();
    for function in graph.order.chunk_by(|_, next| !roots.contains(next)) {
        let touches =
            function.iter().flat_map(|&block| graph.blocks[block].ids()).flat_map(|id| code.touches(id));
        let cells: BTreeSet<_> =
            touches.filter(|touch| allocatable(touch.first).is_some()).flat_map(Touch::cells).collect();
        let cells: Rc<[Cell]> = cells.into_iter().collect();
        function.iter().for_each(|&block| named[block] = cells.clone());
    }
    named
}

impl<'c, 'f, 'a> Scan<'c, 'f, 'a> {
    fn new(code: &'c Linear<'f, 'a>) -> Self {
        let (reaches, mut is_wide) = (masks::reaches(code), vec![false; code.horizons.len()]);
        for (op, moment) in code.flow.graph.order.iter().flat_map(|&block| code.ops(block)) {
            if op.is(Traits::WRITE_LANE) || !reaches[moment as usize / 2].contains(Reach::WITHIN) {
                let written = code.touches(op.id).iter().filter(|touch| touch.writes).flat_map(Touch::cells);
                written.for_each(|cell| is_wide[cell as usize] = true);
            }
        }
        let (at_starts, slots) = (vec![Vec::new(); code.starts.len()], vec![None; code.horizons.len()]);
        Scan {
            code,
            reaches,
            is_wide,
            named: named_registers(code),
            at_starts,
            live: Vec::new(),
            slots,
            masks: Vec::new(),
        }
    }

    /// Finds what is live at the start of each block, taking later blocks first.
    fn settle(&mut self) {
        let code = self.code;
        let mut queue: BTreeSet<_> = code.starts.iter().copied().zip(0..).collect();
        while let Some((_, block)) = queue.pop_last() {
            self.block(block, None);
            // What was live stays so, which bounds the search.
            for (cell, need) in self.at_starts[block].clone() {
                self.entry(cell, 0, 0).need.add(need.0.as_deref());
            }
            let mut found: Vec<_> = self.live.iter().map(|live| (live.cell, live.need.clone())).collect();
            found.sort_unstable_by_key(|&(cell, _)| cell);
            if found != self.at_starts[block] {
                self.at_starts[block] = found;
                queue.extend(
                    code.flow
                        .graph
                        .predecessors(block)
                        .iter()
                        .map(|&earlier| (code.starts[earlier], earlier)),
                );
            }
        }
    }

    fn entry(&mut self, cell: Cell, node: Node, end: Moment) -> &mut Live {
        let slot = *self.slots[cell as usize].get_or_insert_with(|| {
            self.live.push(Live { cell, need: Need(Some(ArrayVec::new())), node, end });
            self.live.len() as u32 - 1
        });
        &mut self.live[slot as usize]
    }

    fn remove(&mut self, cell: Cell) -> Option<Live> {
        let slot = self.slots[cell as usize].take()?;
        let removed = self.live.swap_remove(slot as usize);
        self.live
            .get(slot as usize)
            .into_iter()
            .for_each(|moved| self.slots[moved.cell as usize] = Some(slot));
        Some(removed)
    }

    /// Leaves in `live` what is live at the block's start.
    fn block(&mut self, id: BlockId, mut webs: Option<&mut Webs>) {
        let (code, moments) = (self.code, self.code.moments(id));
        self.live.drain(..).for_each(|live| self.slots[live.cell as usize] = None);
        self.enter_from_successors(id, webs.as_deref_mut());
        for (op, moment) in code.ops(id).rev() {
            self.step_back(op, moment, webs.as_deref_mut());
        }
        let Some(webs) = webs else { return };
        for live in &self.live {
            webs.add(live.node, live.cell, moments.start, live.end);
            if let Ok(rank) = self.at_starts[id].binary_search_by_key(&live.cell, |&(cell, _)| cell) {
                webs.unite(live.cell, live.node, webs.first_nodes[id] + rank as Node);
            }
        }
    }

    fn enter_from_successors(&mut self, id: BlockId, mut webs: Option<&mut Webs>) {
        let (block, end) = (self.code.flow.graph.blocks[id], self.code.moments(id).end);
        for successor in block.successors() {
            for rank in 0..self.at_starts[successor].len() {
                let (cell, need) = self.at_starts[successor][rank].clone();
                if self.code.horizons[cell as usize] < end {
                    let node = webs.as_ref().map_or(0, |webs| webs.first_nodes[successor] + rank as Node);
                    let live = self.entry(cell, node, end);
                    live.need.add(need.0.as_deref().filter(|_| block.exit != Exit::Opaque));
                    webs.iter_mut().for_each(|webs| webs.unite(cell, live.node, node));
                }
            }
        }
        if matches!(block.exit, Exit::Unknown | Exit::Opaque) {
            self.named[id].clone().iter().for_each(|&cell| self.entry(cell, 0, end).need = Need::ALL);
        }
        self.masks = self
            .live
            .iter()
            .flat_map(|live| live.need.0.iter().flatten().copied())
            .filter(|&mask| mask != EXEC)
            .chain([EXEC])
            .collect();
        self.masks.sort_unstable();
        self.masks.dedup();
    }

    fn step_back(&mut self, op: Op, moment: Moment, mut webs: Option<&mut Webs>) {
        let touches = self.code.touches(op.id);
        if touches.iter().any(|touch| touch.writes && !touch.is_vector) {
            self.trace_masks(op);
        }
        let tracked =
            touches.iter().filter(|touch| touch.operand.is_some() || allocatable(touch.first).is_some());
        let written_at = if webs.is_some() && self.code.writes_early(op) { moment } else { moment + 1 };
        for touch in tracked.clone().filter(|touch| touch.writes) {
            for cell in touch.cells() {
                let node = touch.operand.unwrap_or(0);
                let live = self.entry(cell, node, moment + 2);
                webs.iter_mut().for_each(|webs| webs.unite(cell, live.node, node));
                if self.begins_here(cell, touch, op, moment)
                    && let (Some(live), Some(webs)) = (self.remove(cell), webs.as_deref_mut())
                {
                    webs.add(node, cell, written_at, live.end);
                }
            }
        }
        let lanes = (op.effects().obeys_exec() && !op.effects().crosses_lanes()).then_some(&[EXEC][..]);
        for touch in tracked.filter(|touch| touch.reads) {
            for cell in touch.cells() {
                let node = touch.operand.unwrap_or(0);
                let live = self.entry(cell, node, moment + 1);
                live.need.add(lanes.filter(|_| touch.is_vector));
                webs.iter_mut().for_each(|webs| webs.unite(cell, live.node, node));
                if self.code.horizons[cell as usize] > moment
                    && let (Some(live), Some(webs)) = (self.remove(cell), webs.as_deref_mut())
                {
                    webs.add(node, cell, moment, live.end);
                }
            }
        }
    }

    /// Takes the lanes that a write serves from its cell's need, and tells whether none of an older value is left.
    fn begins_here(&mut self, cell: Cell, touch: &Touch, op: Op, moment: Moment) -> bool {
        let reach = self.reaches[moment as usize / 2];
        let is_first = self.code.horizons[cell as usize] > moment;
        let serves_all = !touch.is_vector
            || !op.effects().obeys_exec()
            || reach.contains(Reach::ALL)
            || reach.contains(Reach::COVERS) && !self.is_wide[cell as usize];
        let need = &mut self.entry(cell, 0, 0).need;
        if let Some(masks) = need.0.as_mut().filter(|_| !touch.is_partial) {
            masks.retain(|mask| *mask != EXEC);
        }
        is_first || serves_all && !touch.is_partial || need.0.as_ref().is_some_and(|masks| masks.is_empty())
    }

    /// Restates each need in the masks as they were before `op`.
    fn trace_masks(&mut self, op: Op) {
        let changes =
            self.masks.iter().filter_map(|&mask| Some((mask, self.code.mask_written(op, mask)?.cover())));
        let changes: Vec<_> = changes.collect();
        if changes.is_empty() {
            return;
        }
        for need in self.live.iter_mut().map(|live| &mut live.need) {
            for mask in need.0.as_mut().map(std::mem::take).into_iter().flatten() {
                let change = changes.iter().find(|(changed, _)| *changed == mask);
                need.add(change.map_or(Some(&[mask][..]), |(_, cover)| cover.as_deref()));
            }
        }
        self.masks.retain(|&mask| mask == EXEC || changes.iter().all(|(changed, _)| *changed != mask));
        for source in changes.into_iter().flat_map(|(_, cover)| cover.into_iter().flatten()) {
            if !self.masks.contains(&source) {
                self.masks.push(source);
            }
        }
    }
}

/// Unites the operands between which a value flows, and collects the times for which values are live.
struct Webs {
    nodes: Partition,
    /// For each block, the node of the first cell that is live at its start.
    first_nodes: Vec<Node>,
    found: Vec<(Node, Cell, Moment, Moment)>,
    /// For each cell, its latest entry in `found`.
    latest: Vec<Option<u32>>,
}

impl Webs {
    fn new(code: &Linear, at_starts: &[Vec<(Cell, Need)>]) -> Webs {
        let mut count = code.program.variables.operands.len() as Node;
        let first_nodes = at_starts.iter().map(|live| (count, count += live.len() as Node).0).collect();
        let mut webs = Webs {
            nodes: Partition::new(count),
            first_nodes,
            found: Vec::new(),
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

    fn unite(&mut self, cell: Cell, one: Node, other: Node) {
        if cell >= FIRST_ELEMENT {
            self.nodes.unite(one, other);
        }
    }

    /// Blocks come last to first, so a value that passes through many of them gets one entry.
    fn add(&mut self, node: Node, cell: Cell, start: Moment, end: Moment) {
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

    fn into_lives(mut self, code: &Linear, at_starts: Vec<Vec<(Cell, Need)>>) -> Lives {
        self.keep_linear(code);
        let mut lives = Lives { groups: Vec::new(), group_of: Vec::new(), physical: Vec::new(), at_starts };
        // The root of a web is its first operand.
        for (operand, &variable) in code.program.variables.operands.iter().enumerate() {
            let group = lives.group_of.get(self.nodes.root(operand as Node) as usize).copied();
            lives.group_of.push(group.unwrap_or(lives.groups.len()));
            lives.groups.extend(group.is_none().then_some(Group { variable, stretches: Vec::new() }));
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
        lives.groups.iter_mut().for_each(Group::tidy);
        lives
    }
}
